"""Each command as a user runs it, start-up included, on small and large inputs."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import baselines as peers
import numpy as np
from timing import row

EXAMPLES = Path(__file__).parents[2] / "docs" / "examples"
RING = """
system.spins = {spins}
observables.bonds = "sum(S[i - 1].dot(S[i]) for i in range({n}))"
observables.field = "sum(s.z for s in S)"
"""


def write_inputs(folder):
    work = peers.tomography(4)
    counts = dict(zip(work.settings, np.array(work.counts).tolist(), strict=True))
    (folder / "four.json").write_text(json.dumps(counts))
    (folder / "four.toml").write_text('system.qubits = 4\nobservables.all = "everything"')
    (folder / "local.toml").write_text('system.qubits = 4\nobservables.all = "nearest neighbours"')
    (folder / "ring8.toml").write_text(RING.format(spins=["1/2"] * 8, n=8))
    rng, names = np.random.default_rng(0), list("abcdefghi")
    votes = (rng.normal(size=(100_000, 9)) + rng.normal(size=(100_000, 1)) > 0).astype(int)
    np.savetxt(folder / "votes.csv", votes, "%d", ",", header=",".join(names), comments="")
    variables = "".join(f"system.variables.{name} = [0, 1]\n" for name in names)
    levels = 'levels = {fields = "single sites", pairs = "all pairs"}'
    (folder / "votes.toml").write_text(f'{variables}observables.all = "all pairs"\n{levels}')


JOBS = [
    ("--help", ""),
    ("paper", ""),
    ("paper --digits 400", ""),
    ("paper --label D9", ""),
    ("check check_manuscript.py", ""),
    ("derive qubit.toml", ""),
    ("derive ring8.toml", ", Heisenberg ring of 8"),
    ("estimate wolf.toml wolf.csv", ""),
    ("compare wolf.toml wolf.csv", ""),
    ("estimate four.toml four.json", ", 255 parameters"),
    ("search local.toml four.json", ", 39 candidates"),
    ("estimate votes.toml votes.csv", ", 100,000 rows, 45 parameters"),
    ("compare votes.toml votes.csv", ", 9 against 45 parameters"),
]


def run():
    with tempfile.TemporaryDirectory() as folder:
        write_inputs(Path(folder))
        for line, remark in JOBS:
            words = [str(EXAMPLES / w) if (EXAMPLES / w).is_file() else w for w in line.split()]
            start = time.perf_counter()
            done = subprocess.run(
                [sys.executable, "-m", "gibbsym", *words], cwd=folder, capture_output=True
            )
            assert done.returncode == line.startswith("check"), done.stderr
            row(f"`gibbsym {line}`{remark}", time.perf_counter() - start)
