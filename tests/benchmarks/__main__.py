"""Prints the tables of docs/benchmarks.md: python tests/benchmarks [part ...]"""

import importlib
import os
import sys
from pathlib import Path

PARTS = [
    "derivation",
    "evaluation",
    "thermal",
    "fitting",
    "information",
    "large",
    "features",
    "checking",
    "integrating",
    "phases",
    "perturbing",
    "waits",
    "soundness",
    "generated",
    "manuscripts",
    "inferring",
    "commands",
    "calibration",
    "error_bars",
    "misfits",
]
# These print tables of their own.
SIMULATIONS = ("calibration", "error_bars", "misfits", "soundness", "generated")

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
sys.path.append(str(Path(__file__).parents[1] / "support"))
# Once it has freed a large block, the C library keeps memory that arrays give back, as it does in
# a long run. Without this, a peer's time for long arrays would depend on the parts before it.
bytes(30 * 2**20)

for part in sys.argv[1:] or PARTS:
    if part not in PARTS:
        sys.exit(f"the parts are {', '.join(PARTS)}")
    print(f"\n## {part.capitalize()}\n")
    if part not in SIMULATIONS:
        print("| Work | gibbsym | Peer | Its time | Ratio |\n|---|---|---|---|---|")
    importlib.import_module(part).run()
