"""Heat capacity, entropy and susceptibility against SymPy's lambdify of the same expressions."""

import itertools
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


def open_chain(*sizes):
    spins = gs.spins(*sizes)
    return in_a_field(spins, J * sum(a.dot(b) for a, b in itertools.pairwise(spins)))


def hubbard_dimer():
    c = gs.fermions(4)
    hops = c[0].dag * c[2] + c[1].dag * c[3]
    moment = (c[0].n - c[1].n + c[2].n - c[3].n) / 2
    return -J * (hops + hops.dag) + D * (c[0].n * c[1].n + c[2].n * c[3].n) - B * moment


def ising_chain():
    spins = gs.lattice(gs.qubits(1), 1)
    return -J * spins[0].z * spins[1].z - B * spins[0].z


FURTHER = {
    "Spin ½": lambda: open_chain("1/2"),
    "Spin 7/2": lambda: open_chain("7/2"),
    "Spins ½, 1, ½": lambda: open_chain("1/2", 1, "1/2"),
    "Open chain of 4": lambda: open_chain(*["1/2"] * 4),
    "Heisenberg ring of 6": lambda: ring(6),
    "Spin-1 triangle": lambda: ring(3, 1),
    "Hubbard dimer": hubbard_dimer,
}
HARD = {
    "An oscillator": lambda: (J - B) * gs.bosons(1)[0].n,
    "The infinite Ising chain": ising_chain,
}


def ratios(name):
    """Yield both times at each size, for each quantity."""
    t = gs.thermodynamics((MODELS | FURTHER | HARD)[name](), 1 / T)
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


def rows(title, names):
    cases = [times for name in names for times in ratios(name)]
    for size, pairs in zip(SIZES, zip(*cases, strict=True), strict=True):
        ours, peer = map(statistics.geometric_mean, zip(*pairs, strict=True))
        ratio = min(theirs / own for own, theirs in pairs)
        row(f"{title}, at {size} (worst {ratio:.2g}×)", ours, "`sympy.lambdify(cse=True)`", peer)


def run():
    rows(f"{len(MODELS)} magnets", MODELS)
    rows(f"{len(FURTHER)} further models", FURTHER)
    for name in HARD:
        rows(name, [name])
