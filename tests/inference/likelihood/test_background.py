"""Photon counts with known dark counts, against a plain fit of Poisson's law."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracles import PAULI
from scipy.optimize import minimize

import gibbsym as gs

QUBIT = gs.GibbsManifold(list("XYZ"))
AXES = np.vstack([np.eye(3), -np.eye(3)])
PROJECTORS = [(np.eye(2) + np.tensordot(axis, [PAULI[n] for n in "XYZ"], 1)) / 2 for axis in AXES]


def mean_counts(bloch, intensity, times, dark):
    return times * (intensity * (1 + AXES @ bloch) / 2 + dark)


@pytest.mark.parametrize("seed", range(6))
def test_the_estimate_its_error_and_its_deviance(seed):
    rng = np.random.default_rng(seed)
    bloch, times, dark = rng.uniform(-0.5, 0.5, 3), rng.uniform(1, 3, 6), rng.uniform(0, 3e4, 6)
    counts = rng.poisson(mean_counts(bloch, 2e4, times, dark))

    def means(p):
        return mean_counts(p[:3], 2e4 * p[3], times, dark)

    def deviance(p):
        return 2 * (means(p) - counts + counts * np.log(counts / means(p))).sum()

    best = minimize(deviance, [*bloch, 1], method="Nelder-Mead", tol=1e-10)
    slopes = np.array([means(best.x + step) - means(best.x) for step in np.eye(4)])
    errors = np.linalg.inv(slopes / means(best.x) @ slopes.T).diagonal()[:3] ** 0.5
    post = gs.estimate(QUBIT, gs.Sample.from_projectors(PROJECTORS, counts, times, background=dark))
    assert_allclose(post.expectations, best.x[:3], atol=0.05 * errors.min())
    assert_allclose(post.errors, errors, rtol=0.01)
    assert (post.goodness.chi2, post.goodness.dof) == (pytest.approx(best.fun, abs=1e-4), 2)
    assert_allclose(post.posterior.expectations, best.x[:3], atol=0.2 * errors.min())
    mean, error = post.linear("Z")
    assert abs(mean - best.x[2]) < 2 * error and 0.99 * errors[2] < error < 1.5 * errors[2]


def test_a_file_takes_the_rate(read):
    sample = read("photon,count\nH,9000\nV,3000\n", photons=["photon"], background=2000)
    assert gs.estimate(gs.GibbsManifold(["Z"]), sample).expectations[0] == pytest.approx(0.75, 1e-3)


@pytest.mark.parametrize("rate", [-1, np.nan, [1, 2], 100])
def test_an_impossible_rate_is_refused(rate):
    with pytest.raises(gs.GibbsymError, match=r"background|finite"):
        gs.Sample.from_projectors(PROJECTORS, [50] * 6, background=rate)
