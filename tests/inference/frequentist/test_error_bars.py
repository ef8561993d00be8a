"""The default answers: free of the prior where the data measure, and with intervals that hold."""

import numpy as np
import pytest
import scipy
import simulate
from numpy.testing import assert_allclose
from scipy.stats import norm

import gibbsym as gs
from gibbsym.inference.bayes import posterior
from gibbsym.inference.frequentist.feldman_cousins import bounded_interval

Sample = gs.Sample
PAIR = gs.GibbsManifold(simulate.pauli_strings(2))
BELL = np.array([1, 0, 0, 1]) / 2**0.5


def bell_posterior(alpha=None):
    rho = simulate.noisy(BELL, "white", 0.02)
    return gs.estimate(PAIR, simulate.tomography(rho, 1000, np.random.default_rng(0)), alpha)


def holds(found, truth):
    return found.interval[0] <= truth <= found.interval[1]


@pytest.mark.parametrize(
    ("value", "confidence", "published"),
    [(0, 0.6827, (0, 1)), (1, 0.6827, (0.24, 2)), (-1, 0.9, (0, 0.81)), (2, 0.95, (0.35, 3.96))],
)
def test_intervals_against_feldman_and_cousins_table_x(value, confidence, published):
    sigmas = norm.ppf((1 + confidence) / 2)
    assert_allclose(bounded_interval(value, 1, sigmas, (0, 99)), published, atol=0.011)
    mirrored = bounded_interval(-value, 1, sigmas, (-99, 0))
    assert_allclose(mirrored, -np.array(published)[::-1], atol=0.011)


def test_the_fidelity_of_a_good_state_covers():
    rng, level = np.random.default_rng(0), gs.GibbsManifold(simulate.pauli_strings(3))
    ket = simulate.target("W", 3, rng)
    rho, truth = simulate.noisy(ket, "white", 0.01), 0.99 + 0.01 / 8
    posts = [gs.estimate(level, simulate.tomography(rho, 100, rng)) for _ in range(100)]
    assert 0.58 < np.mean([holds(post.fidelity(ket), truth) for post in posts]) < 0.84
    assert np.mean([holds(post.fidelity(ket, 0.95), truth) for post in posts]) > 0.89


@pytest.mark.parametrize(("name", "kind"), [("random", "white"), ("W", "damping")])
def test_convex_functions_are_within_their_errors(name, kind):
    rng = np.random.default_rng(1)
    rho, scores = simulate.noisy(simulate.target(name, 2, rng), kind, 0.05), []
    questions = [("purity", None), ("purity", [1]), ("concurrence", [0, 1]), ("negativity", [0])]
    truths = [getattr(gs.information, key)(rho, sites) for key, sites in questions]
    for _ in range(16):
        post = gs.estimate(PAIR, simulate.tomography(rho, 1000, rng))
        found = [getattr(post, key)(sites) for key, sites in questions]
        scores.append([(e.mean - x) / e.error for e, x in zip(found, truths, strict=True)])
    spreads = np.sqrt(np.mean(np.square(scores), axis=0))
    assert (spreads > 0.5).all() and (spreads < 1.7).all()


def test_a_separable_state_is_not_called_entangled():
    post = gs.estimate(PAIR, simulate.tomography(np.eye(4) / 4, 500, np.random.default_rng(0)))
    assert post.concurrence().mean == post.negativity(0).mean == 0
    assert post.concurrence().interval[0] == 0 and holds(post.purity(level=0.95), 0.25)


def test_one_shot_in_each_setting_says_little():
    post = gs.estimate(PAIR, simulate.tomography(np.eye(4) / 4, 1, np.random.default_rng(0)))
    assert post.concurrence().error > 0.1 and post.fidelity(BELL).error > 0.1
    assert post.expect("II").interval == (1, 1) and not post.expect("II").rests_on_prior


def test_a_weak_signal_is_not_shrunk_unless_alpha_is_given():
    coin, sample = gs.GibbsManifold({"heads": [1, 0]}), Sample.from_counts([60, 40])
    post = gs.estimate(coin, sample)
    assert_allclose([post.expectations[0], post.errors[0]], [0.6, 0.049], atol=0.0011)
    found = post.lagrange()["heads"]
    assert_allclose([found.mean, found.error], [-np.log(1.5), 24**-0.5], rtol=1e-6)
    assert post.posterior.estimates == gs.estimate(coin, sample, post.alpha).estimates
    assert post.posterior.expectations[0] < 0.58


def test_the_posterior_is_sampled_only_when_it_is_needed(monkeypatch):
    monkeypatch.setattr(posterior, "integrate", None)
    post = bell_posterior()
    assert "without the prior's bias" in repr(post) and "λ at the peak" in repr(post)
    assert post.fidelity(BELL).mean == pytest.approx(0.985, abs=0.005)
    with pytest.raises(TypeError):
        post.draws()


def test_the_draws_give_the_posteriors_answers():
    post = bell_posterior(alpha=2)
    states, weights = post.draws()
    assert_allclose(weights @ states.expectations, post.expectations, atol=1e-9)
    assert_allclose(weights @ gs.information.concurrence(states), post.concurrence().mean)
    assert_allclose(weights @ gs.information.purity(states, 0), post.purity(0).mean)


def test_what_was_not_measured_is_marked():
    post = gs.estimate(gs.GibbsManifold(["X", "Z"]), Sample.from_settings({"Z": [80, 20]}))
    assert [found.rests_on_prior for found in post.estimates.values()] == [True, False]
    assert post.purity().rests_on_prior and post.fidelity([1, 1]).rests_on_prior
    assert [row[1].endswith("*") for row in post.table()[1]] == [True, False]
    assert "rests on the prior" in gs.plot.posterior(post).axes[0].get_legend_handles_labels()[1]


@pytest.mark.parametrize(
    ("sample", "error"),
    [
        (Sample.from_means(["X", "Z"], [0.1, 0.3], 100, errors=[0.05, 0.15]), 0.15),
        (Sample.from_means(["X", "Z"], [0, 0.3], 100, "stein"), 0.095),
        (Sample.from_projectors([[1, 0], [0, 1], [1, 1]], [65, 35, 50]), 0.095),
    ],
)
def test_every_kind_of_data_gives_its_own_mean(sample, error):
    found = gs.estimate(gs.GibbsManifold(["X", "Z"]), sample).expect("Z")
    assert_allclose([found.mean, found.error], [0.3, error], atol=0.004)


def test_a_tail_that_never_occurs_does_not_widen_the_error():
    counts, k = np.array([109, 65, 22, 3, 1] + [0] * 36), np.arange(41)
    for sample in (Sample.from_counts(counts), Sample.from_means([k], [0.61], 200)):
        post = gs.estimate(gs.GibbsManifold([k], 1 / np.cumprod(np.r_[1.0, 1:41])), sample)
        assert_allclose([post.expectations[0], post.errors[0]], [0.615, 0.056], atol=0.006)


def test_a_target_in_any_form():
    post = bell_posterior()
    for target in ([1, 0, 0, 1], np.outer(BELL, BELL), gs.operator(np.outer(BELL, BELL))):
        assert post.fidelity(target).mean == pytest.approx(post.expect(np.outer(BELL, BELL)).mean)


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda post: post.expect(BELL), "use fidelity"),
        (lambda post: post.linear([1, 0, 0, 1]), "use fidelity"),
        (lambda post: post.fidelity(np.eye(4) / 4), "a pure state"),
        (lambda post: post.fidelity([1, 0]), "mismatched sizes"),
        (lambda post: post.negativity([0, 1]), "both sides"),
        (lambda post: post.concurrence([0]), "two qubits"),
    ],
)
def test_unclear_questions_are_refused(attempt, message):
    with pytest.raises(gs.GibbsymError, match=message):
        attempt(bell_posterior())


def test_a_mean_outside_the_level_follows_it_in_a_long_tail():
    """For the geometric distribution, P(0) = 1/(1 + μ) and ⟨n²⟩ = μ + 2μ²."""
    (n,), counts = gs.variables(n=range(200)), [500, 250, 125, 63, 31, 16, 8, 4, 2, 1]
    post = gs.estimate(gs.GibbsManifold([n]), gs.Sample.from_counts(dict(enumerate(counts))))
    mean, error = post.linear(n)
    assert error == pytest.approx((mean * (1 + mean) / 1000) ** 0.5, rel=0.1)
    assert post.expect(n.equals(0)).error == pytest.approx(error / (1 + mean) ** 2, rel=0.1)
    assert post.expect(n**2).error == pytest.approx(error * (1 + 4 * mean), rel=0.1)


def test_stated_errors_pass_to_a_product_whatever_the_size():
    sample = gs.Sample.from_means(["ZI", "IZ"], [0.9, 0.9], 1, errors=[0.01, 0.01])
    product = gs.estimate(gs.GibbsManifold(["ZI", "IZ"]), sample).expect("ZZ")
    assert product.error == pytest.approx(0.009 * 2**0.5, rel=0.02)


def test_the_evidence_counts_the_far_tail_of_the_prior():
    """Hydrogen's levels crowd together, so that ever larger λ still change the state."""
    levels, counts = -1 / np.arange(1.0, 21) ** 2, np.array([26] + [10] * 19)
    u = np.linspace(-25, 25, 20_001)
    log_p = scipy.special.log_softmax(-np.outer(np.sinh(u) / 100, levels), axis=1)
    p = np.exp(log_p)
    variance = (p * (levels - (p @ levels)[:, None]) ** 2).sum(1)
    prior = np.exp(-(p * log_p).sum(1)) * variance**0.5 * np.cosh(u)
    right = np.log(prior @ np.exp((log_p - np.log(counts / counts.sum())) @ counts) / prior.sum())
    manifolds = {"none": gs.GibbsManifold([], [1] * 20), "one": gs.GibbsManifold([list(levels)])}
    found = gs.compare(manifolds, gs.Sample.from_counts(counts), alpha=1)
    assert abs(found.log_evidence["one"] - right) < 3 * found.error["one"] < 0.5
