"""Heat capacity, entropy and susceptibility against SymPy's lambdify of the same expressions."""

import os
import statistics

import numpy as np
import sympy as sp
import zoo
from baselines import best_time
from timing import row

import gibbsym as gs

T = sp.Symbol("T", positive=True)
J, D, B = sp.symbols("J D B", real=True)
COUPLINGS = {J: 1.3, D: 0.4, B: 0.25}
SIZES = {"10⁵ points": 10**5, "200 points": 200, "one point": 1}


def in_a_field(spins, hamiltonian):
    return hamiltonian - B * sum(s.z for s in spins)


def ring(count, spin="1/2"):
    spins = gs.spins(*[spin] * count)
    pairs = zoo.bonds(spins) if count > 2 else [spins]
    return in_a_field(spins, J * sum(a.x * b.x + a.y * b.y + a.z * b.z for a, b in pairs))


def ising(count):
    spins = gs.qubits(count)
    return in_a_field(spins, -J * sum(a.z * b.z for a, b in zoo.bonds(spins)))


def anisotropic(spin):
    (s,) = gs.spins(spin)
    return in_a_field([s], D * s.z**2)


def staggered_dimer():
    a, b = gs.qubits(2)
    return J * (a.x * b.x + a.y * b.y) + D * (a.z - b.z) - B * (a.z + b.z)


def transverse_dimer():
    a, b = gs.qubits(2)
    return -J * a.z * b.z - B * (a.x + b.x)


MODELS = {
    "Heisenberg dimer": lambda: ring(2),
    "Heisenberg triangle": lambda: ring(3),
    "Heisenberg ring of 4": lambda: ring(4),
    "Spin-1 dimer": lambda: ring(2, 1),
    "Spin-3/2 dimer": lambda: ring(2, "3/2"),
    "Ising ring of 6": lambda: ising(6),
    "Spin 1 with anisotropy": lambda: anisotropic(1),
    "Spin 5/2 with anisotropy": lambda: anisotropic("5/2"),
    "XX dimer in a staggered field": staggered_dimer,
    "Ising dimer in a transverse field": transverse_dimer,
}


def ratios(name):
    """Yield both times at each size, for each quantity."""
    t = gs.thermodynamics(MODELS[name](), 1 / T)
    for quantity in (t.heat_capacity, t.entropy, t.susceptibility(B)):
        symbols = [T, *(x for x in COUPLINGS if quantity.has(x))]
        functions = gs.lambdify(symbols, quantity), sp.lambdify(symbols, quantity, cse=True)
        times = []
        for count in SIZES.values():
            temperatures = np.linspace(0.05, 10, count) if count > 1 else 0.7
            point = [temperatures, *(COUPLINGS[x] for x in symbols[1:])]
            assert np.allclose(*(f(*point) for f in functions), rtol=1e-7, atol=1e-10)
            times.append([best_time(lambda: f(*point) is None, 3, 3)[0] for f in functions])  # noqa: B023
        if os.environ.get("VERBOSE"):
            print(name, *(f"{ours:.2g} s {peer / ours:.2f}×" for ours, peer in times), flush=True)
        yield times


def run():
    cases = [times for name in MODELS for times in ratios(name)]
    for size, pairs in zip(SIZES, zip(*cases, strict=True), strict=True):
        ours, peer = map(statistics.geometric_mean, zip(*pairs, strict=True))
        work = f"C, S and χ at {size}: geometric mean of {len(MODELS)} models"
        row(work, ours, "`sympy.lambdify(cse=True)`", peer)
        ours, peer = max(pairs, key=lambda pair: pair[0] / pair[1])
        row("The worst of these", ours, "the same", peer)
