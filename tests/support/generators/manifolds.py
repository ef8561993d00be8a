"""Gibbs manifolds, their geometry, and the measures of quantum information."""

import mpmath
import numpy as np
import oracles
import sympy as sp
from scipy.stats import unitary_group

import gibbsym as gs
from generators.brute_force import Gibbs, spin_matrix
from generators.runner import agree, family

KINDS = ("kubo-mori", "sld", "wigner-yanase")


def observables(dice, size, count):
    """Hermitian matrices that are generic, or degenerate, or that commute."""
    rng, kind = dice.numpy, dice.choice(["generic", "degenerate", "commuting", "diagonal"])
    shared = np.eye(size) if kind == "diagonal" else unitary_group.rvs(size, random_state=rng)

    def one():
        if kind == "generic":
            return oracles.random_hermitian(rng, size)
        basis = unitary_group.rvs(size, random_state=rng) if kind == "degenerate" else shared
        matrix = basis * rng.permutation([-1, 1, *rng.integers(-1, 2, size - 2)]) @ basis.conj().T
        return (matrix + matrix.conj().T) / 2

    return [one() for _ in range(count)]


def pauli_words(dice, sites, count):
    words = set()
    while len(words) < count:
        words |= {"".join(dice.choices("IXYZ", k=sites))} - {"I" * sites}
    words = sorted(words)
    terms = [[(1, *((i, a.lower()) for i, a in enumerate(w) if a != "I"))] for w in words]
    matrices = [spin_matrix([0.5] * sites, t) * 2 ** len(t[0][1:]) for t in terms]
    return words, matrices


def lagrange(dice, count, coldest=1e-4):
    return np.array([float(dice.coupling()) for _ in range(count)]) / dice.temperature(coldest) / 4


@family(1200)
def states(dice):
    size, count = dice.randint(2, 7), dice.randint(1, 3)
    matrices, lam = observables(dice, size, count), lagrange(dice, count)
    reference, shift, base = None, 0, 0
    if dice.chance(0.3):
        reference = oracles.random_state(dice.numpy, size)
        base, shift = oracles.function_of(reference, np.log), oracles.entropy(reference)
    right = Gibbs(np.tensordot(lam, matrices, 1) - base)
    is_certified = dice.chance(0.25) and abs(lam).sum() < 300  # colder ones may take a minute
    state = gs.GibbsManifold(matrices, reference).at(lam, 20 if is_certified else None)
    noise = 1e-13 * (1 + abs(lam).sum())
    agree("ln Z", state.log_partition, right.log_partition + shift, atol=noise)
    agree("means", state.expectations, [right.expect(m) for m in matrices], atol=noise)
    agree("correlation", state.correlation, right.metric(matrices), atol=1e-20)
    agree("ρ", state.density_matrix, right.rho)
    kind, probe = dice.choice(KINDS), oracles.random_hermitian(dice.numpy, size)
    agree(kind, state.fisher(kind), right.metric(matrices, kind), atol=1e-20)
    agree("a mean", state.expect(probe), right.expect(probe), atol=noise)
    tau, turned = dice.choice([0, 1, 0.5, dice.random()]), right.turned(probe)
    log_p = np.log(right.p[0]) - right.excess
    weights = np.exp((1 - tau) * log_p[:, None] + tau * log_p)
    agree("a correlator", state.correlator(probe, probe, tau), (weights * abs(turned) ** 2).sum())
    if reference is None:
        agree("S", state.entropy, right.entropy)


@family(700)
def fits(dice):
    size, count = dice.randint(2, 7), dice.randint(1, 3)
    matrices = observables(dice, size, count)
    right = Gibbs(np.tensordot(lagrange(dice, count, 0.5), matrices, 1))
    manifold, means = gs.GibbsManifold(matrices), [right.expect(m).real for m in matrices]
    found = manifold.fit(means) if dice.chance(0.5) else manifold.project(right.rho)
    reached = Gibbs(np.tensordot(found.lagrange, matrices, 1))
    agree("means", [reached.expect(m) for m in matrices], means, atol=1e-9)
    agree("ρ", found.density_matrix, right.rho, 1e-6)
    expected = right.metric([matrices[0], matrices[-1]])[0, 1]
    expected += right.expect(matrices[0]) * right.expect(matrices[-1])
    product = gs.canonical_correlation(matrices[0], matrices[-1], found)
    agree("⟨X;Y⟩", product, expected, atol=1e-6)


@family(600)
def closed_manifolds(dice):
    count = dice.randint(1, 3)
    words, matrices = pauli_words(dice, dice.randint(1, 3), count)
    manifold, lam = gs.GibbsManifold(words), lagrange(dice, count)
    right = Gibbs(np.tensordot(lam, matrices, 1))

    def value(expr):
        return gs.lambdify(manifold.lagrange, expr)(*lam)

    agree("ln Z", value(manifold.copies(3).log_partition), 3 * right.log_partition)
    agree("means", value(manifold.expectations).ravel(), [*map(right.expect, matrices)], atol=1e-11)
    agree("correlation", value(manifold.correlation), right.metric(matrices), atol=1e-20)
    agree("S", value(manifold.entropy), right.entropy)
    (word,), (probe,) = pauli_words(dice, len(words[0]), 1)
    agree("a mean", value(manifold.expect(word)), right.expect(probe), atol=1e-11)
    response = -right.metric([probe, *matrices])[0, 1:]
    agree("a response", value(manifold.response(word)).ravel(), response, atol=1e-11)


def curvature(metric, third):
    """The scalar curvature of a Hessian metric, from its third derivatives."""
    inverse = np.linalg.inv(metric)
    whole = np.einsum("abc,def,ad,be,cf", third, third, inverse, inverse, inverse)
    traced = np.einsum("abc,bc", third, inverse)
    return (whole - traced @ inverse @ traced) / 4


@family(300)
def classical_geometry(dice):
    size = dice.randint(3, 5)
    rows = [list(range(size)), [dice.randint(0, 2) for _ in range(size - 3)] + [0, 0, 1]]
    manifold, lam = gs.GibbsManifold(rows), lagrange(dice, 2, 1)
    p = np.exp(-lam @ rows) / np.exp(-lam @ rows).sum()
    centred = rows - (rows @ p)[:, None]
    metric, third = centred * p @ centred.T, np.einsum("ai,bi,ci,i", *[centred] * 3, p)

    def value(expr):
        return gs.lambdify(manifold.lagrange, expr)(*lam)

    agree("a cumulant", value(manifold.cumulant(0, 0, 1)), third[0, 0, 1], atol=1e-12)
    agree("curvature", value(manifold.scalar_curvature), curvature(metric, third), 1e-6, 1e-7)
    chart = manifold.chart(manifold.lagrange)
    agree("volume", value(chart.volume_element), np.linalg.det(metric) ** 0.5)


@family(200)
def inverses(dice):
    words, matrices = pauli_words(dice, 1, dice.randint(1, 3))
    if dice.chance(0.4):
        matrices = [np.diag(dice.choice([[1, 0, -1], [0, 1, 2], [0, 0, 3]]))]
        words = [matrices[0].diagonal().tolist()]
    lam, means = lagrange(dice, len(words), 1), sp.symbols(f"g:{len(words)}", real=True)
    right = Gibbs(np.tensordot(lam, matrices, 1))
    inverse = gs.lambdify(means, gs.GibbsManifold(words).inverse(means))
    agree("λ", inverse(*(right.expect(m).real for m in matrices)).ravel(), lam, atol=1e-9)


def density_matrix(dice, size, rank):
    basis = unitary_group.rvs(size, random_state=dice.numpy) if dice.chance(0.8) else np.eye(size)
    weights = np.ones(rank) if dice.chance(0.3) else dice.numpy.dirichlet(np.ones(rank))
    return basis[:, :rank] * weights / weights.sum() @ basis[:, :rank].conj().T


@family(1200)
def information(dice):
    dims, info = [2, 2, *dice.choice([[], [2], [3]])], gs.information
    size, last = int(np.prod(dims)), len(dims) - 1
    rho, sigma = (density_matrix(dice, size, dice.choice([1, 2, size, size])) for _ in range(2))
    found = {
        "reduced": info.reduced(rho, [last], dims=dims),
        "pair": info.reduced(rho, [0, last], dims=dims),
        "entropy": info.entropy(rho, dims=dims),
        "part": info.entropy(rho, [last], dims=dims),
        "renyi": info.entropy(rho, [0], 0.5, dims=dims),
        "third": info.entropy(rho, order=3, dims=dims),
        "least": info.entropy(rho, [0], np.inf, dims=dims),
        "purity": info.purity(rho, [0, last], dims=dims),
        "mutual": info.mutual_information(rho, [0], [last], dims=dims),
        "concurrence": info.concurrence(rho, dims=dims),
        "negativity": info.negativity(rho, [last], dims=dims),
        "fidelity": info.fidelity(rho, sigma, dims=dims),
        "distance": info.trace_distance(rho, sigma, dims=dims),
    }
    for name, right in oracles.measures(rho, sigma, dims).items():
        has_roots = name in ("renyi", "concurrence", "fidelity")  # of eigenvalues that are noise
        agree(name, found[name], right, atol=2e-7 if has_roots else 1e-12)


@family(500)
def cold_information(dice):
    words, matrices = pauli_words(dice, 3, dice.randint(2, 5))
    manifold, info = gs.GibbsManifold(words), gs.information
    first, second = (lagrange(dice, len(words)) for _ in range(2))
    right, other = (Gibbs(np.tensordot(lam, matrices, 1)) for lam in (first, second))
    state, rival = manifold.at(first), manifold.at(second)
    expected = oracles.measures(right.rho, other.rho, [2, 2, 2])
    agree("S of a part", info.entropy(state, [2]), expected["part"], atol=1e-9)
    agree("concurrence", info.concurrence(state), expected["concurrence"], atol=2e-7)
    agree("negativity", info.negativity(state, [2]), expected["negativity"], atol=1e-9)
    agree("fidelity", info.fidelity(state, rival), expected["fidelity"], atol=2e-7)
    agree("distance", info.trace_distance(state, rival), expected["distance"], atol=1e-9)
    cross = right.expect(np.tensordot(second, matrices, 1)) + other.log_partition
    noise = 1e-13 * (1 + abs(first).sum() + abs(second).sum()) * (1 + abs(second).sum())
    agree("S(ρ‖σ)", gs.relative_entropy(state, rival), cross - right.entropy, atol=noise)


@family(400)
def relative_entropies(dice):
    size = dice.randint(2, 5)
    if dice.chance(0.5):
        rho, sigma = (
            density_matrix(dice, size, dice.randint(1, size)),
            oracles.random_state(dice.numpy, size),
        )
        right = -oracles.entropy(rho) - np.trace(rho @ oracles.function_of(sigma, np.log))
        agree("S(ρ‖σ)", gs.relative_entropy(rho, sigma), right, atol=1e-12)
        return
    counts = [[1] + [dice.choice([0, 1, 5, 10**9]) for _ in range(size - 1)] for _ in range(2)]
    p, q = ([sp.Rational(n, sum(row)) for n in row] for row in counts)
    found = gs.relative_entropy(p, q)
    if any(a and not b for a, b in zip(p, q, strict=True)):
        assert found == sp.oo, f"{found} for an outcome that cannot occur"
        return
    with mpmath.workdps(60):
        terms = (
            mpmath.mpf(a.p) / a.q * mpmath.log(mpmath.mpf((a / b).p) / (a / b).q)
            for a, b in zip(p, q, strict=True)
            if a
        )
        agree("S(p‖q)", sp.N(found, 30), sum(terms))
