"""The operators of the models in cases/zoo.json, in the order of their parameters."""

import itertools
import json
from pathlib import Path

import sympy as sp

import gibbsym as gs

CASES = Path(__file__).parents[1] / "cases"
ZOO = {model["name"]: model for model in json.loads((CASES / "zoo.json").read_text())}
HALF = sp.S.Half


def bonds(sites):
    return list(zip(sites, sites[1:] + sites[:1], strict=True))


def heisenberg(pairs, spins):
    return [sum(a.dot(b) for a, b in pairs), sum(s.z for s in spins)]


def heisenberg_ring(n):
    S = list(gs.spins(*[HALF] * n))
    return heisenberg(bonds(S), S)


def ising_ring(n, *fields):
    q = list(gs.qubits(n))
    return [-sum(a.z * b.z for a, b in bonds(q))] + [-sum(getattr(s, f) for s in q) for f in fields]


def classical_ring(n, values):
    return list(gs.variables(**{f"s{i}": values for i in range(n)}))


def classical_ising(n):
    s = classical_ring(n, [1, -1])
    return [-sum(a * b for a, b in bonds(s)), -sum(s)]


def zero_field_splitting(j):
    (S,) = gs.spins(j)
    return [S.z**2, S.x**2 - S.y**2, S.z]


def oblique(j):
    (S,) = gs.spins(j)
    return [S.z**2, S.x, S.z]


def with_spins(sizes, build):
    return lambda: build(*gs.spins(*sizes))


def xy(a, b):
    return a.x * b.x + a.y * b.y


def xyz_dimer():
    a, b = gs.qubits(2)
    return [a.x * b.x, a.y * b.y, a.z * b.z, a.cross(b).z, a.z + b.z]


def hubbard_dimer():
    up1, down1, up2, down2 = c = gs.fermions(4)
    hop = up1.dag * up2 + down1.dag * down2
    return [-(hop + hop.dag), up1.n * down1.n + up2.n * down2.n, -sum(mode.n for mode in c)]


def anderson_atom():
    up, down = gs.fermions(2)
    return [up.n + down.n, up.n * down.n, (up.n - down.n) / 2]


def jaynes_cummings():
    a, atom = gs.tensor(gs.bosons(1, 4), gs.spins(HALF))
    return [a.n, atom.z, a * atom.plus + a.dag * atom.minus]


def blume_capel():
    s = classical_ring(6, [-1, 0, 1])
    return [-sum(a * b for a, b in bonds(s)), sum(a**2 for a in s)]


def potts():
    s = classical_ring(6, [0, 1, 2])
    return [-sum(a.equals(b) for a, b in bonds(s)), -sum(a.equals(0) for a in s)]


def wolf_die():
    (face,) = gs.variables(face=range(1, 7))
    return [face - 3.5, 1 - 3 * face.equals(3, 4)]


def rotations(label):
    return [label[-i:] + label[:-i] for i in range(len(label))]


OBSERVABLES = {
    "qubit_general": lambda: ["X", "Y", "Z"],
    "qubit_reference": lambda: ["X", "Y"],
    "spin1_general": with_spins([1], list),
    "spin3half_general": with_spins([3 * HALF], list),
    "spin1_zfs": lambda: zero_field_splitting(1),
    "spin3half_zfs": lambda: zero_field_splitting(3 * HALF),
    "spin1_oblique": lambda: oblique(1),
    "heisenberg_dimer": with_spins([HALF] * 2, lambda a, b: heisenberg([(a, b)], [a, b])),
    "heisenberg_dimer_general": with_spins([HALF] * 2, lambda a, b: [a.dot(b), *(a + b)]),
    "xxz_dimer_inhomogeneous": with_spins(
        [HALF] * 2, lambda a, b: [xy(a, b), a.z * b.z, a.z + b.z, a.z - b.z]
    ),
    "xyz_dimer_dm": xyz_dimer,
    "mixed_dimer": with_spins([HALF, 1], lambda s, S: [s.dot(S), S.z**2, s.z + S.z]),
    "biquadratic_dimer": with_spins([1, 1], lambda a, b: [a.dot(b), a.dot(b) ** 2, a.z + b.z]),
    "spin5half_dimer": with_spins([5 * HALF] * 2, lambda a, b: heisenberg([(a, b)], [a, b])),
    "kambe_trimer": with_spins([HALF] * 3, lambda a, b, c: [b.dot(a + c), a.dot(c), (a + b + c).z]),
    "scalene_trimer": with_spins(
        [HALF] * 3, lambda a, b, c: [a.dot(b), b.dot(c), a.dot(c), (a + b + c).z]
    ),
    "heisenberg_ring4": lambda: heisenberg_ring(4),
    "heisenberg_ring6": lambda: heisenberg_ring(6),
    "tetrahedron": with_spins([HALF] * 4, lambda *S: heisenberg(itertools.combinations(S, 2), S)),
    "ising_heisenberg_diamond": with_spins(
        [HALF] * 4,
        lambda a, b, c, d: [xy(a, b), a.z * b.z, (a + b).z * (c + d).z, (a + b + c + d).z],
    ),
    "tfim_ring3": lambda: ising_ring(3, "x"),
    "tfim_ring4": lambda: ising_ring(4, "x"),
    "tfim_ring6": lambda: ising_ring(6, "x"),
    "xx_ring6": with_spins([HALF] * 6, lambda *S: [sum(xy(*p) for p in bonds(S)), sum(S).z]),
    "hubbard_dimer": hubbard_dimer,
    "anderson_atom": anderson_atom,
    "jaynes_cummings": jaynes_cummings,
    "ising_ring8": lambda: classical_ising(8),
    "ising_ring12": lambda: classical_ising(12),
    "ising_ring16": lambda: classical_ising(16),
    "blume_capel_ring6": blume_capel,
    "potts3_ring6": potts,
    "wolf_die": wolf_die,
    "five_qubit_code": lambda: rotations("XZZXI"),
    "cluster_ring6": lambda: rotations("XZIIIZ"),
    "independent_qubits20": lambda: [q.z for q in gs.qubits(20)],
    "spin2_oblique": lambda: oblique(2),
    "mixed_field_ising_ring5": lambda: ising_ring(5, "x", "z"),
    "alternating_chain6": with_spins(
        [HALF] * 6, lambda a, b, c, d, e, f: [a.dot(b) + c.dot(d) + e.dot(f), b.dot(c) + d.dot(e)]
    ),
}
REFERENCES = {"qubit_reference": [3 * HALF / 2, HALF / 2]}


def symbols(name):
    return sp.symbols(ZOO[name]["parameters"], real=True)


def manifold(name):
    return gs.GibbsManifold(OBSERVABLES[name](), REFERENCES.get(name), symbols(name))


def constant(name):
    """What B6 adds to the zoo's ln Z: the entropy of the reference."""
    return -sum(p * sp.log(p) for p in REFERENCES.get(name, []))


def textbook_form(name):
    text = ZOO[name]["lnZ"]
    return text and sp.sympify(text, {s.name: s for s in symbols(name)}, rational=True)
