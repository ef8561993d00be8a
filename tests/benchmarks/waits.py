"""Work that a user waits for: sweeps of means, long rings, refusals and a command."""

import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import magnets
import numpy as np
import sympy as sp
from integrating import best
from large import timed
from magnets import B, J, T
from timing import row

import gibbsym as gs

TEMPERATURES = np.geomspace(0.05, 20, 200)


def means():
    spins = gs.spins(*["1/2"] * 13)

    def correlation(temperature):
        exchange, _ = magnets.ring(13)
        model = gs.thermodynamics(exchange, 1 / T)
        return model.at({T: temperature}).expect(spins[0].z * spins[2].z)

    correlation(2.0)
    ours, one = (timed(lambda t=t: correlation(t))[0] for t in (TEMPERATURES, 1.0))
    row("⟨S₀ᶻS₂ᶻ⟩ in a ring of 13, at 200 temperatures", ours, "one temperature", one)


def transverse_ring():
    q = gs.qubits(200)
    hamiltonian = -sum(q[i].z * q[i - 1].z for i in range(200)) - sum(q).x * 9 / 10
    at = gs.thermodynamics(hamiltonian, 1 / T).at({T: TEMPERATURES[::2]})
    return at.energy, at.entropy, at.heat_capacity


def classical_chain():
    s = gs.lattice(gs.variables(s=[1, -1]), 1)
    chain = gs.thermodynamics(-J * s[0] * s[1] - B * s[0], 1 / T)
    for name, coldest in [("heat_capacity", 0.1), ("entropy", 0.5), ("entropy", 0.1)]:
        point = {J: 1.0, B: 0.3, T: np.geomspace(coldest, 20, 100_000)}
        formula = getattr(chain, name)
        functions = gs.lambdify([*point], formula), sp.lambdify([*point], formula, cse=True)
        (ours, right), (theirs, plain) = (best(partial(f, *point.values())) for f in functions)
        wrong = np.mean(abs(plain / right - 1) > 1e-9)
        title = f"`{name}` of the infinite Ising chain, at 10⁵ points from T = {coldest}"
        row(title, ours, f"`sympy.lambdify`, off by over 10⁻⁹ at {wrong:.0%}", theirs)


def refusal(name, work):
    def refused():
        try:
            work()
        except gs.GibbsymError:
            return
        raise AssertionError(f"{name} has an answer")

    row(f"A refusal: {name}", timed(refused)[0])


def refusals():
    s, x = gs.lattice(gs.variables(s=[1, -1]), 1), sp.Symbol("x")
    for reach in (3, 7):
        bonds = sum(s[0] * s[r] / r for r in range(1, reach + 1))
        model = lambda: gs.thermodynamics(-J * bonds - B * s[0], 1 / T)  # noqa: B023, E731
        refusal(f"ln Z of a chain of range {reach}", lambda model=model: model().log_partition)
    across = sp.Integral(sp.log(sp.exp(sp.I * x) + sp.Rational(1, 3)) * x, (x, 1, 5))
    refusal("30 digits of an integral across a cut", gs.lambdify([], sp.im(across), 30))


def eight_qubits():
    rng = np.random.default_rng(0)
    terms = [f"{a}[{i}] * {a}[{i + 1}]" for a in "XYZ" for i in range(7)]
    hamiltonian = " + ".join(f"{rng.uniform(-1, 1):.2f} * {term}" for term in terms)
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder) / "generic.toml").write_text(
            'system.qubits = 8\nsymbols = { T = "positive" }\n[thermodynamics]\n'
            f'beta = "1/T"\nhamiltonian = "{hamiltonian} - sum(X) / 3"\n'
        )
        command = [Path(sys.executable).with_name("gibbsym"), "derive", path, "--at", "T=1"]
        start = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True)
        row("`derive --at` on eight generic qubits", time.perf_counter() - start)


def run():
    means()
    row(
        "U, S and C of a transverse Ising ring of 200, at 100 temperatures",
        timed(transverse_ring)[0],
    )
    classical_chain()
    refusals()
    eight_qubits()
