"""Estimates from means, by Laplace's method, and by the formulas of the paper."""

import numpy as np
import pytest
from oracles import close, negativity
from scipy.special import rel_entr, softmax

import gibbsym as gs

FACES = np.arange(1, 7)
COUNTS = np.array([110, 140, 150, 170, 190, 240])


def test_the_evidence_of_the_paper_is_its_eq_21():
    levels = {"fair": gs.GibbsManifold([[1] * 6]), "any": gs.GibbsManifold(list(np.eye(6)[:5]))}
    found = gs.compare(levels, gs.Sample.from_counts(COUNTS), alpha=50, method="paper")
    entropy = rel_entr(COUNTS / 1000, 1 / 6).sum()
    assert found.log_odds("fair", "any") == close(5 / 2 * np.log(1000 / 50) - 950 * entropy)


def test_the_paper_interpolates_only_what_was_measured():
    sample = gs.Sample.from_settings({"Z": [80, 20]})
    found = gs.estimate(gs.GibbsManifold(["X", "Z"]), sample, alpha=25, method="paper")
    assert found.state.lagrange == pytest.approx([0, -np.arctanh(0.6) * 100 / 125])


def test_the_draws_of_laplaces_method_have_the_width_of_the_posterior():
    sample = gs.Sample.from_settings({"Z": [8000, 2000]})
    states, weights = gs.estimate(gs.GibbsManifold(["Z"]), sample, 1, "laplace").draws()
    values = states.expectations[:, 0]
    assert weights.sum() == close(1) and weights @ values == pytest.approx(0.6, abs=1e-3)
    assert (weights @ (values - 0.6) ** 2) ** 0.5 == close(0.8 / 100, 0.06)


def test_the_posterior_negativity_is_the_mean_over_its_draws():
    counts = {"XX": [45, 5, 5, 45], "YY": [5, 45, 45, 5], "ZZ": [45, 5, 5, 45]}
    manifold = gs.GibbsManifold(list(counts))
    found = gs.estimate(manifold, gs.Sample.from_settings(counts), 1, "laplace")
    states, weights = found.draws()
    values = [negativity(rho, [2, 2], 0) for rho in states.density_matrix]
    assert found.negativity([0]).mean == close(weights @ values)


def test_the_mean_of_a_die_has_the_standard_error_of_its_gibbs_state():
    die = gs.GibbsManifold([FACES])
    found = gs.estimate(die, gs.Sample.from_means([FACES], [4.5], 10**6), method="laplace")
    p = softmax(-die.fit([4.5]).lagrange * FACES)
    assert found.linear(FACES) == close((4.5, (p @ (FACES - 4.5) ** 2) ** 0.5 / 1000), 1e-3)


def test_means_that_fix_every_frequency_are_counts():
    spin = [[1, 0, -1], [1, 0, 1]]
    sample = gs.Sample.from_means(spin, [0.2, 0.8], 100)
    found = gs.estimate(gs.GibbsManifold([[0, 1, 0]]), sample).goodness
    assert (found.chi2, found.dof) == (close(2 * rel_entr([50, 30], 40).sum()), 1)


def test_a_parameter_that_was_not_measured_costs_no_degree_of_freedom():
    sample = gs.Sample.from_means(["X", "Z"], [0.3, 0.4], 100, errors=[0.1, 0.1])
    found = gs.estimate(gs.GibbsManifold(["Y", "Z"]), sample, method="laplace").goodness
    assert (found.chi2, found.dof) == (close(9, 1e-6), 1)


def test_the_classical_law_of_eq_9_gives_back_the_sample_mean():
    sample = gs.Sample.from_means([[1, -1]], [0.6], 100, measured="stein")
    found = gs.estimate(gs.GibbsManifold([[1, -1]]), sample)
    assert found.expectations == close([0.6], 1e-6)


def test_means_on_the_boundary_are_data_and_means_outside_are_not():
    found = gs.estimate(gs.GibbsManifold([FACES]), gs.Sample.from_means([FACES], [6], 100), 1)
    assert 5.9 < found.expectations[0] < 6
    with pytest.raises(gs.InfeasibleError, match="give their standard `errors`"):
        gs.estimate(gs.GibbsManifold([FACES]), gs.Sample.from_means([FACES], [6.5], 100))


def by_the_paper(observables, settings):
    sample = gs.Sample.from_settings(settings)
    return gs.estimate(gs.GibbsManifold(observables), sample, 10, "paper")


REFUSALS = {
    "are nested": lambda: by_the_paper(["X"], {"Z": [8, 2]}),
    "Eq. 12 gives certainty": lambda: by_the_paper(["Z"], {"Z": [10, 0]}),
    "within the measured one": lambda: gs.compare(
        {"z": gs.GibbsManifold(["Z"]), "x": gs.GibbsManifold(["X"])},
        gs.Sample.from_settings({"Z": [8, 2]}),
        10,
        method="paper",
    ),
    "do not fix the intensity": lambda: gs.estimate(
        gs.GibbsManifold(["Z"]), gs.Sample.from_projectors([[1, 0], [1, 1]], [8, 5]), 10, "paper"
    ),
    "expected a sample": lambda: gs.estimate(gs.GibbsManifold(["Z"]), [8, 2]),
    "show no entanglement": lambda: gs.estimate(
        gs.GibbsManifold(["ZZ"]), gs.Sample.from_settings({"ZZ": [4, 1, 1, 4]})
    ).concurrence(),
}


@pytest.mark.parametrize("words", REFUSALS)
def test_the_refusal_names_its_cause(words):
    with pytest.raises(gs.GibbsymError, match=words):
        REFUSALS[words]()
