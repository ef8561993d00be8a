"""The goodness of fit, on sparse counts too."""

import numpy as np
import pytest
import simulate
import zoo
from scipy.stats import chi2

import gibbsym as gs


@pytest.mark.parametrize(("marginal", "bits", "size"), [([0.5, 0.5], 6, 120), ([0.8, 0.2], 5, 50)])
def test_p_is_uniform_on_sparse_counts(marginal, bits, size):
    rng, level = np.random.default_rng(0), simulate.independent(*[2] * bits)
    samples = (simulate.table([marginal] * bits, size, rng) for _ in range(80))
    p = np.array([gs.estimate(level, sample).goodness.p for sample in samples])
    assert (p < 0.05).mean() < 0.12 and 0.3 < (p < 0.5).mean() < 0.65


def test_p_is_uniform_for_a_mixed_state_whose_fit_is_on_the_boundary():
    rng, level = np.random.default_rng(0), gs.GibbsManifold(simulate.pauli_strings(3))
    rho = simulate.noisy(simulate.target("random", 3, rng), "white", 0.5)
    samples = (simulate.tomography(rho, 30, rng) for _ in range(100))
    p = np.array([gs.estimate(level, sample).goodness.p for sample in samples])
    assert (p < 0.05).mean() < 0.1 and 0.38 < (p < 0.5).mean() < 0.62


def test_a_correlated_pair_among_many_bits_is_found():
    sample = simulate.correlated_pair(np.random.default_rng(0))
    fit = gs.estimate(simulate.independent(*[2] * 12), sample).goodness
    assert fit.is_misfit and "for sparse counts" in str(fit)


def test_ten_fair_coins_fit():
    sample = gs.read_sample(zoo.CASES / "files" / "ten_fair_coins.json")
    assert gs.estimate(simulate.independent(*[2] * 10), sample).goodness.p > 0.1


def test_empty_columns_add_nothing():
    table = np.array([[20, 10, 0, 0], [10, 20, 0, 0], [15, 15, 0, 0]])
    fit = gs.estimate(simulate.independent(3, 4), gs.Sample.from_counts(table)).goodness
    assert fit.dof == 2 and fit.p == pytest.approx(chi2.sf(fit.chi2, 2), rel=0.1)


def test_the_sparse_test_against_simulated_deviances():
    counts = np.array([12, 2, 4, 8, 3, 6, 10, 4, 2, 6, 9, 4, 6])
    fit = gs.estimate(gs.GibbsManifold([], np.ones(13)), gs.Sample.from_counts(counts)).goodness
    repeats = np.random.default_rng(0).multinomial(76, np.ones(13) / 13, 100_000)
    deviances = 2 * (repeats * np.log(np.maximum(repeats, 1) * 13 / 76)).sum(1)
    assert fit.is_sparse and fit.p == pytest.approx((deviances > fit.chi2).mean(), rel=0.04)
