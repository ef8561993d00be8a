"""Gaussian states against matrices with a cutoff, and exponentials and local Fisher information."""

import numpy as np
import scipy
import sympy as sp

import gibbsym as gs
from generators.brute_force import Gibbs
from generators.runner import agree, family
from generators.systems import Magnet, operator

g, mu, T = sp.Symbol("g"), sp.Symbol("mu"), sp.Symbol("T", positive=True)
KINDS = ["sld", "wigner-yanase", "kubo-mori"]
CUTOFF, STEP = 13, 1e-4


def plain_fisher(rho, slope, kind):
    p, vectors = np.linalg.eigh(rho)
    a, b = np.meshgrid(*[np.maximum(p, 1e-15)] * 2)
    logarithmic = a * scipy.special.exprel(np.log(b / a))
    mean = {"sld": (a + b) / 2, "wigner-yanase": (a**0.5 + b**0.5) ** 2 / 4}.get(kind, logarithmic)
    return (abs(vectors.conj().T @ slope @ vectors) ** 2 / mean).sum()


def plain_entropy(rho, order=1):
    p = np.maximum(np.linalg.eigvalsh(rho), 1e-300)
    return -p @ np.log(p) if order == 1 else np.log((p**order).sum()) / (1 - order)


def first_site(rho, size):
    return np.einsum("ikjk->ij", rho.reshape(size, -1, size, len(rho) // size))


def two_modes(dice):
    """H as a function of the ladder operators: often with equal, uncoupled or displaced modes."""
    second = dice.choice([1, 1, sp.Rational(3, 2)])
    hop, pair, squeeze, push = (dice.choice([0, 0, 1, -1]) * sp.Rational(1, 8) for _ in range(4))
    phase, moved = dice.choice([1, 1, sp.I]), dice.randrange(4)

    def hamiltonian(a, b, dag, number, coupling):
        parts = [dag(a) @ b, a @ b, a @ a / 2, b]
        weights = [number(hop * phase), number(pair), number(squeeze * phase), number(push)]
        weights[moved] += coupling
        total = sum(w * part for w, part in zip(weights, parts, strict=True))
        return dag(a) @ a + number(second) * (dag(b) @ b) + total + dag(total)

    return hamiltonian


@family(300)
def gaussian_measures(dice):
    hamiltonian, lower = two_modes(dice), np.diag(np.sqrt(np.arange(1.0, CUTOFF)), 1)
    ladders = np.kron(lower, np.eye(CUTOFF)), np.kron(np.eye(CUTOFF), lower)
    value, temperature = dice.choice([0.0, 0.0625]), dice.choice([0.02, dice.uniform(0.1, 0.3)])
    model = gs.thermodynamics(hamiltonian(*gs.bosons(2), lambda x: x.dag, sp.S, g), 1 / T)
    state, other = (model.at({g: x, T: t}).state for x, t in [(value, temperature), (-0.05, 0.2)])

    def matrix(x):
        return hamiltonian(*ladders, lambda m: m.conj().T, complex, x)

    def rho(x, t=temperature):
        return Gibbs(matrix(x), t).rho

    whole, info = rho(value), gs.information
    part, order = first_site(whole, CUTOFF), dice.choice([1, 2, 3])
    agree("an entropy", info.entropy(state, [0], order), plain_entropy(part, order), 1e-6, 1e-9)
    agree("the entropy", info.entropy(state), plain_entropy(whole), 1e-6, 1e-9)
    agree("the purity", info.purity(state), np.trace(whole @ whole), 1e-7)
    transposed = whole.reshape([CUTOFF] * 4).swapaxes(0, 2).reshape(whole.shape)
    negative = -np.minimum(np.linalg.eigvalsh(transposed), 0).sum()
    agree("the negativity", info.negativity(state, [0]), negative, 1e-3, 1e-5)
    roots = [
        (v * abs(p) ** 0.5) @ v.conj().T for p, v in map(np.linalg.eigh, (whole, rho(-0.05, 0.2)))
    ]
    overlap = np.linalg.svd(roots[0] @ roots[1], compute_uv=False).sum() ** 2
    agree("the fidelity", info.fidelity(state, other), overlap, 1e-6)
    slope = (rho(value + STEP) - rho(value - STEP)) / (2 * STEP)
    kind, change = dice.choice(KINDS), (matrix(1) - matrix(0)) / temperature
    expected = Gibbs(matrix(value), temperature).metric([change], kind)[0, 0]
    agree("Fisher's of all", info.fisher(state, g, None, kind), expected, 1e-5, 1e-12)
    if temperature > 0.1:  # or else the matrices lose their small eigenvalues
        expected = plain_fisher(part, first_site(slope, CUTOFF), kind)
        agree("Fisher's of a mode", info.fisher(state, g, [0], kind), expected, 1e-4, 1e-6)


@family(100)
def gaussian_closed_forms(dice):
    """Closed forms against the numbers, which the family above holds against matrices."""
    a, b = gs.bosons(2)
    x, y, level = a + a.dag, b + b.dag, dice.choice([1, 1, 2])
    coupling = dice.choice(
        [x * y, a.dag * b + b.dag * a, a * b + (a * b).dag, x**2 + y, sp.I * (a - a.dag)]
    )
    hamiltonian = (1 - mu) * (a.n + level * b.n) + g * coupling
    model = gs.thermodynamics(hamiltonian, 1 / T, domain={mu: (-1, 0), g: ("-1/5", "1/5")})
    point = {g: dice.choice([-0.15, 0.01, 0.19]), mu: -0.25, T: dice.temperature(0.05, 100)}
    info, sites, kind = gs.information, dice.choice([[0], [1], None]), dice.choice(KINDS)
    parameter, order = dice.choice([g, mu, T]), dice.choice([1, 2, "1/2", sp.oo])
    measure = dice.choice(
        [
            lambda state: info.entropy(state, sites, order),
            lambda state: info.negativity(state, [1]),
            lambda state: info.fisher(state, parameter, sites, kind),
            lambda state: info.fidelity(info.reduced(state, [0]), info.reduced(state, [1])),
        ]
    )
    found = gs.lambdify(list(point), measure(model.state))(*point.values())
    agree("the closed form", found, measure(model.at(point).state), 1e-7)


@family(200)
def local_fisher_information(dice):
    magnet, kind = Magnet(dice, 16), dice.choice(KINDS)
    manifold = gs.GibbsManifold([operator(magnet.spins, own) for own in magnet.terms if own])
    matrices = np.array([m for m, own in zip(magnet.parts, magnet.terms, strict=True) if own])
    lagrange = np.array([float(dice.coupling()) / 4 for _ in matrices])
    index, size = dice.randrange(len(matrices)), int(2 * magnet.sizes[0] + 1)

    def rho(step):
        return first_site(
            Gibbs(np.tensordot(lagrange, matrices, 1) + step * matrices[index]).rho, size
        )

    found = gs.information.fisher(manifold.at(lagrange), manifold.lagrange[index], [0], kind)
    slope = (rho(STEP) - rho(-STEP)) / (2 * STEP)
    agree("the information", found, plain_fisher(rho(0), slope, kind), 1e-5, 1e-12)


@family(200, floor=0.7)
def exponentials(dice):
    magnet, t = Magnet(dice, 9), sp.Symbol("t")
    factor = dice.choice([-1, sp.I, 1 - 2 * sp.I])
    found = gs.exp(factor * t * magnet.hamiltonian([]) + 1).matrix()
    irrational = (x for x in found.atoms(sp.Function, sp.Pow) if x.is_number)
    found = sp.lambdify(t, found.xreplace({x: x.evalf(17) for x in irrational}))(1 / 3)
    matrix = sum(float(c) * m for c, m in zip(magnet.values.values(), magnet.parts, strict=True))
    agree("the exponential", found, scipy.linalg.expm(complex(factor) * matrix / 3) * np.e)
