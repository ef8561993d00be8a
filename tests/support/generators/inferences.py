"""Estimates, evidence and the paper's formulas, against quadrature and plain fits."""

import numpy as np
import simulate
import sympy as sp
from scipy import optimize, special, stats

import gibbsym as gs
from generators.manifolds import density_matrix
from generators.runner import agree, family

GRID = np.linspace(0, np.pi / 2, 20_001)[1:-1]


def coin_posterior(heads, tails, alpha):
    """The weights of p = sin²θ on a grid, in which the volume is uniform, and the log evidence."""
    p = np.sin(GRID) ** 2
    log_prior = -alpha * (special.rel_entr(p, 0.5) + special.rel_entr(1 - p, 0.5))
    size = heads + tails
    log_likelihood = -size * (
        special.rel_entr(heads / size, p) + special.rel_entr(tails / size, 1 - p)
    )
    log_weights = log_prior + log_likelihood
    return (
        p,
        special.softmax(log_weights),
        special.logsumexp(log_weights) - special.logsumexp(log_prior),
    )


@family(300)
def posteriors(dice):
    heads, tails = dice.choice([1, 5, 40, 900]), dice.choice([0, 1, 5, 700])
    alpha, sample = dice.choice([0.5, 4, 50]), gs.Sample.from_counts([heads, tails])
    coin, (p, weights, log_evidence) = (
        gs.GibbsManifold([[1, 0]]),
        coin_posterior(heads, tails, alpha),
    )
    post, mean = gs.estimate(coin, sample, alpha, rng=dice.randrange(99)), weights @ p
    error = (weights @ (p - mean) ** 2) ** 0.5
    agree("the mean", post.expectations[0], mean, atol=0.1 * error)
    agree("the error", post.errors[0], error, 0.1)
    result = gs.compare({"fair": gs.GibbsManifold([[1, 1]]), "free": coin}, sample, alpha)
    agree(
        "evidence", result.log_evidence["free"], log_evidence, atol=6 * result.error["free"] + 2e-3
    )


@family(400)
def contingency_tables(dice):
    """Independence has a fit in closed form: the product of the margins."""
    shape = dice.randint(2, 3), dice.randint(2, 4)
    counts = dice.numpy.integers(dice.choice([0, 200]), 400, shape) * (
        dice.numpy.random(shape) < 0.9
    )
    counts += (
        np.eye(*shape, dtype=int)
        + np.eye(*shape, shape[1] - shape[0], dtype=int)
        + 20 * dice.chance(0.5)
    )
    counts[0] += 1
    a, b = gs.variables(a=range(shape[0]), b=range(shape[1]))
    level = gs.GibbsManifold(
        [s.equals(i) for s, n in zip((a, b), shape, strict=True) for i in range(1, n)]
    )
    post, size = gs.estimate(level, gs.Sample.from_counts(counts)), counts.sum()
    fit = np.outer(counts.sum(1), counts.sum(0)) / size
    agree("χ²", post.goodness.chi2, 2 * special.rel_entr(counts, fit).sum(), 1e-6, 1e-6)
    assert post.goodness.dof == (shape[0] - 1) * (shape[1] - 1), "the degrees of freedom"
    share = counts[1].sum() / size
    agree("a linear estimate", post.linear(a.equals(1))[0], share)
    agree("an estimate", post.expectations[0], share, atol=1.5 / size)


@family(300)
def qubit_tomography(dice):
    rho, shots = density_matrix(dice, 2, dice.randint(1, 2)), dice.choice([100, 1000, 100_000])
    counts = simulate.pauli_counts(rho, shots, dice.numpy)
    post = gs.estimate(gs.GibbsManifold(list("XYZ")), gs.Sample.from_settings(counts))
    table = np.array([counts[axis] for axis in "XYZ"])
    means = (table[:, 0] - table[:, 1]) / shots

    def deviance(bloch):
        return (
            2 * special.rel_entr(table, shots * (1 + np.outer(bloch, [1, -1])) / 2 + 1e-300).sum()
        )

    def on_the_sphere(vector):
        return deviance(vector / np.linalg.norm(vector))

    is_inside = means @ means <= 1
    best = (
        0
        if is_inside
        else optimize.minimize(on_the_sphere, means, method="Nelder-Mead", tol=1e-12).fun
    )
    agree("χ²", post.goodness.chi2, best, 1e-3, 2e-3)
    agree("linear estimates", [post.linear(axis)[0] for axis in "XYZ"], means, atol=1e-7)
    agree("estimates", post.expectations, means, atol=4 / shots)


@family(200)
def occam_ratios(dice):
    size, alpha, k = dice.choice([1, 20, 5000]), dice.fraction(), dice.randint(1, 9)
    x, z = (sp.Rational(dice.choice([0, dice.randint(-6, 6)]), 10) for _ in range(2))
    coarse, fine = gs.GibbsManifold(["Z"]), gs.GibbsManifold(["X", "Z"])
    entropies = [stats.entropy([1 + r, 1 - r]) for r in (float(z), np.hypot(float(x), float(z)))]
    right = np.log(size / float(alpha)) / 2 - (size - float(alpha)) * (entropies[0] - entropies[1])
    agree(
        "ln odds",
        sp.log(sp.N(gs.occam_ratio(coarse, fine, [x, z], size, alpha), 30)),
        right,
        atol=1e-10,
    )
    density = gs.Entropic(fine, alpha).density(fine.state(expectations=[x, z]))
    agree("a density", sp.N(density, 30), np.exp(-float(alpha) * (np.log(2) - entropies[1])))
    chi2, formulas = dice.fraction() * dice.choice([1, 30]), gs.formulas
    agree("a tail", sp.N(formulas.chi2_tail(chi2, k), 30), stats.chi2.sf(float(chi2), k))
    agree("a density", sp.N(formulas.chi2_density(chi2, k), 30), stats.chi2.pdf(float(chi2), k))
    quadratic = formulas.chi2_quadratic(size, [[2, 1], [1, 1]], [x, z])
    agree("χ²", quadratic, size * (x**2 - 2 * x * z + 2 * z**2))
