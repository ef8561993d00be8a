"""Posteriors, evidence and search, against quadrature and the paper."""

import copy
import json
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import simulate
import sympy as sp
import zoo
from numpy.testing import assert_allclose
from scipy.integrate import quad
from scipy.optimize import minimize
from scipy.stats import chi2

import gibbsym as gs
from gibbsym.inference.bayes import annealing, marginal_likelihood, softplus
from gibbsym.inference.fitting import optimiser, problem

Sample = gs.Sample
STORED = json.loads((zoo.CASES / "reference_values.json").read_text())
REFERENCE = {entry["id"]: float(entry["value"]) for entry in STORED}
WOLF = Sample.from_counts([3246, 3449, 2897, 2841, 3635, 3932])
COIN, BLOCH = gs.GibbsManifold([[1, 0]]), gs.GibbsManifold(["X", "Y", "Z"])
DIE = {
    "O": gs.GibbsManifold([], np.ones(6)),
    "G": gs.GibbsManifold([np.arange(1, 7) - 3.5, [1, 1, -2, -2, 1, 1]]),
    "F": gs.GibbsManifold(list(np.eye(6)[1:])),
}


def test_the_bayes_factors_of_wolfs_die():
    result = gs.compare(DIE, WOLF)
    assert_allclose(result.alpha, REFERENCE["wolf.alpha"])
    assert_allclose(result.chi2["G"], REFERENCE["wolf.chi2.GF.entropy"], rtol=1e-10)
    for r in result.refinements:
        step = r.coarse + r.fine
        assert_allclose(np.exp(r.log_odds), REFERENCE[f"wolf.bayes_exact.{step}"], rtol=0.01)
        assert_allclose(np.exp(r.log_occam_ratio), REFERENCE[f"wolf.eq21.{step}"], rtol=1e-6)
    assert (result.best, result.verdict, result.between("O", "G")) == (
        "G",
        "inconclusive",
        "expand",
    )
    assert gs.compare(DIE, WOLF, prior={"O": 1, "G": 5, "F": 1}).verdict == "keep"


@pytest.mark.parametrize("r", [0.73, 0.995])
@pytest.mark.parametrize("degrees", [1, 2, 3])
def test_the_bayes_factors_of_the_qubit(r, degrees):
    tilt, levels = np.radians(degrees), {"ising": gs.GibbsManifold(["Z"]), "heisenberg": BLOCH}
    sample = Sample.from_means(
        list("XYZ"), [r * np.sin(tilt), 0, r * np.cos(tilt)], 20_000, "stein"
    )
    result = gs.compare(levels, sample, REFERENCE[f"qubit.r{r}.alpha"])
    wanted = REFERENCE[f"qubit.r{r}.deg{degrees}.bayes_exact"]
    assert_allclose(np.exp(result.log_odds(*levels)), wanted, rtol=0.01)


def test_one_expression_gives_digits_a_sweep_and_a_series():
    r, theta, N, alpha = sp.symbols("r theta N alpha", positive=True)
    means, domain = [r * sp.sin(theta), 0, r * sp.cos(theta)], {r: (0, 1), theta: (0, sp.pi / 2)}
    odds = gs.occam_ratio(gs.GibbsManifold(["Z"]), BLOCH, means, N, alpha, domain)
    sweep = gs.lambdify((r, theta, N, alpha), odds)
    found = sweep(0.73, np.radians([1, 2, 3]), 20_000, REFERENCE["qubit.r0.73.alpha"])
    assert_allclose(found, [REFERENCE[f"qubit.r0.73.deg{d}.eq21"] for d in (1, 2, 3)])
    entropy = sp.log(N / alpha / odds) / (N - alpha)
    assert gs.verify(entropy, r * sp.atanh(r) * theta**2 / 2, {r: (0, 1)}, order=(theta, 4))


def test_the_papers_method():
    post = gs.estimate(DIE["G"], WOLF, method="paper")
    assert_allclose(post.state.lagrange, [REFERENCE[f"wolf.posterior_lambda{a}"] for a in (1, 2)])
    with pytest.raises(gs.GibbsymError, match=r"Eq\. 15"):
        gs.estimate(DIE["G"], Sample.from_counts([100] * 6), method="paper")


@pytest.mark.parametrize(("heads", "tails", "alpha"), [(5, 0, 10), (50, 0, 2), (3, 9, 0.5)])
def test_a_coin_against_quadrature(heads, tails, alpha):
    def moment(n):
        def weight(angle):  # with p = sin² of it, the volume C10 is uniform
            p, q = np.sin(angle) ** 2, np.cos(angle) ** 2
            return p ** (heads + n) * q**tails * (p**p * q**q) ** -alpha

        return quad(weight, 0, np.pi / 2, epsabs=0)[0]

    mean = moment(1) / moment(0)
    error = (moment(2) / moment(0) - mean**2) ** 0.5
    post = gs.estimate(COIN, Sample.from_counts([heads, tails]), alpha)
    assert abs(post.expectations[0] - mean) < 0.02 * error
    assert_allclose(post.errors, [error], rtol=0.02)


def test_five_heads_in_five():
    sample = Sample.from_counts([5, 0])
    post = gs.estimate(COIN, sample)
    assert 0.85 < post.expectations[0] < 0.95 and post.errors[0] > 0.08
    assert_allclose(gs.estimate(COIN, sample, 10).state.probabilities[0], 0.676741057112837)


def test_a_collapsed_error_bar_is_not_passed_off_as_sound():
    post = gs.estimate(COIN, Sample.from_counts([50, 0]), 2, "laplace")
    assert np.isnan(post.errors[0]) and "boundary" in post.notes[0]


def test_a_perfectly_fair_die():
    sample = Sample.from_counts([100] * 6)
    assert gs.estimate(DIE["F"], sample).errors.min() > 0.8 * np.sqrt(5 / 36 / 600)
    assert gs.compare(DIE, sample).best == "O"


def test_means_outside_the_bloch_ball():
    post = gs.estimate(BLOCH, Sample.from_means(list("XYZ"), [0.9, 0.5, 0.3], 100, "separately"))
    assert_allclose(post.expectations, [0.9, 0.5, 0.3], atol=0.01)
    post = post.posterior
    assert 0.9 < np.linalg.norm(post.expectations) < 1 and post.errors.min() > 0.02


def test_bare_means_that_do_not_commute_need_their_measurement():
    with pytest.raises(gs.GibbsymError, match="how they were measured"):
        Sample.from_means(["X", "Z"], [0.1, 0.2], 100)


def test_means_that_fix_the_counts_are_as_good_as_them():
    means = Sample.from_means(list("XYZ"), [0.2, -0.4, 0.6], [10, 20, 50])
    counts = Sample.from_settings({"X": [6, 4], "Y": [6, 14], "Z": [40, 10]})
    assert_allclose(gs.estimate(BLOCH, means).errors, gs.estimate(BLOCH, counts).errors, rtol=1e-3)


@pytest.mark.parametrize("method", ["laplace", "paper"])
def test_the_order_of_outcomes_does_not_matter(method):
    m = gs.GibbsManifold({"z": [1, -1]})
    for sample in (Sample.from_counts([70, 30]), Sample.from_means([[1, -1]], [0.4], 100)):
        post = gs.estimate(m, sample, 1e-6, method)
        assert_allclose([post.state.expectations[0], post.linear("z")[0]], 0.4, rtol=1e-6)


def test_the_peak_from_projectors_against_a_general_optimiser():
    kets = np.array([[1, 0], [0, 1], [1, 1], [1, 1j], [2, -1]]) / np.sqrt([1, 1, 2, 2, 5])[:, None]
    counts, alpha = np.array([40, 11, 37, 20, 9]), 3

    def depth(lagrange):
        state = BLOCH.at(lagrange)
        p = np.einsum("oi,ij,oj->o", kets.conj(), state.density_matrix, kets).real
        return -counts @ np.log(p / p.sum()) - alpha * state.entropy

    post = gs.estimate(BLOCH, Sample.from_projectors(kets, counts), alpha)
    assert_allclose(post.state.lagrange, minimize(depth, np.zeros(3)).x, atol=1e-4)


def test_rival_peaks_are_reported():
    post = gs.estimate(
        gs.GibbsManifold(["XX", "YY"]), Sample.from_settings({"ZZ": [400, 100, 100, 400]})
    )
    assert_allclose(post.rivals[0].expectations, -post.state.expectations, atol=1e-4)
    assert "2 separate peaks" in post.notes[0]


def test_goodness_of_fit():
    table = np.array([[30, 10, 5], [20, 25, 40]])
    system = gs.variables(a=["x", "y"], b=[1, 2, 3])
    m = gs.GibbsManifold(system.a.indicators + system.b.indicators)
    fit = gs.estimate(m, Sample.from_counts(table)).goodness
    deviance = 2 * (table * np.log(table * 130 / np.outer(table.sum(1), table.sum(0)))).sum()
    assert_allclose([fit.chi2, fit.dof, fit.p], [deviance, 2, chi2.sf(deviance, 2)], rtol=1e-10)
    assert fit.is_misfit


def test_degrees_of_freedom_count_the_rank_of_the_fit():
    sample = Sample.from_settings({"X": [95, 5], "Y": [90, 10], "Z": [50, 50]})
    assert gs.estimate(BLOCH, sample).goodness.dof == 1


@pytest.mark.parametrize("level", [BLOCH, gs.GibbsManifold(list(np.eye(4)[1:]))])
def test_annealing_agrees_with_importance_sampling(level):
    quantum = level is BLOCH
    sample = (
        simulate.qubit([0.2, 0, 0.9], 90, np.random.default_rng(0))
        if quantum
        else Sample.from_counts([9, 0, 4, 20])
    )
    experiment, rng = problem.Experiment.of([level], sample), np.random.default_rng(1)
    task = problem.Problem(experiment, experiment.rows(level))
    peaks = optimiser.PeakOptimiser(task).peaks(2.0)
    plain = marginal_likelihood.integrate(task, peaks, 2.0, rng, for_draws=True, strict=True)
    target = softplus.Softplus(task, 2.0, peaks[0].state)
    annealed = annealing.anneal(target.log_density, target.start, rng, 4096, careful=True)
    assert plain.method == "importance sampling"
    assert abs(annealed.log_integral - plain.log_integral) < 2 * annealed.error < 1
    means = task.states(target.coordinates(annealed.points)).flat.mean(0)
    assert_allclose(means, plain.weights @ task.states(plain.points).flat, atol=0.01)


def test_two_qubit_tomography_recovers_its_state():
    m = gs.GibbsManifold(simulate.pauli_strings(2))
    rng = np.random.default_rng(3)
    truth = m.at(0.4 * rng.normal(size=15))
    post = gs.estimate(m, simulate.tomography(truth.density_matrix, 500, rng))
    assert 4 < (((post.expectations - truth.expectations) / post.errors) ** 2).sum() < 35
    assert not post.is_approximate and not post.goodness.is_misfit
    assert np.linalg.eigvalsh(post.state.density_matrix).min() > 0


def test_intervals_cover():
    rng, hits = np.random.default_rng(0), []
    for _ in range(120):
        bloch = simulate.bloch_from_prior(5, rng)
        found = gs.estimate(BLOCH, simulate.qubit(bloch, 30, rng), 5).estimates.values()
        hits += [e.interval[0] < x < e.interval[1] for e, x in zip(found, bloch, strict=True)]
    assert 0.61 < np.mean(hits) < 0.76


def test_results_repeat():
    first, second = (gs.compare(DIE, Sample.from_counts([3, 1, 4, 1, 5, 9])) for _ in "ab")
    assert first.log_evidence == second.log_evidence


@pytest.mark.parametrize("seed", range(3))
def test_search_finds_the_planted_terms(seed):
    planted, sample = simulate.planted_chain(seed)
    assert set(gs.search(simulate.local_strings(4), sample).best.names) == set(planted)


def test_few_candidates_are_searched_exhaustively():
    face = np.arange(1, 7)
    candidates = {
        "centre": face - 3.5,
        "axis": [0, 0, 1, 1, 0, 0],
        "again": 2 * face,
        "five": face == 5,
    }
    result = gs.search(candidates, WOLF)
    assert result.exhaustive and result.tried == 16
    assert result.best.names in (("centre", "axis"), ("axis", "again"))


def test_a_peak_at_huge_couplings():
    """Small fields X under a huge ZZ mimic XX, which these data want and the level lacks."""
    sample = Sample.from_settings({"XX": [247, 3, 3, 247], "ZZ": [247, 3, 3, 247]})
    level = gs.GibbsManifold(["XI", "IX", "ZZ"])
    post = gs.estimate(level, sample).posterior
    assert post.goodness.is_bound and "no peak" in repr(post) and "χ² ≤" in repr(post)
    assert not post.is_approximate and post.expect("XX").mean == pytest.approx(0.98, abs=0.03)
    assert post.rivals and abs(post.expectations[0]) < post.errors[0]  # X → −X is a symmetry
    assert np.isnan(gs.estimate(level, sample, method="laplace").posterior.errors).all()


def test_executors_change_nothing():
    _, sample = simulate.planted_chain(0)
    labels = simulate.local_strings(4)[:20]
    alone = gs.search(labels, sample)
    with ThreadPoolExecutor(2) as pool:
        assert repr(gs.search(labels, sample, pool)) == repr(alone)


def test_notebooks_show_names_as_text():
    post = gs.estimate(gs.GibbsManifold({"<b>": [1, 0]}), Sample.from_counts([3, 4]))
    assert "<td>&lt;b&gt;</td>" in post._repr_html_()
    assert "Verdict" in gs.compare(DIE, WOLF)._repr_html_()


def test_data_beyond_the_boundary_are_a_misfit_even_without_spare_data():
    sample = Sample.from_settings({"X": [975, 25], "Z": [975, 25]})
    post = gs.estimate(gs.GibbsManifold(["X", "Z"]), sample, method="laplace")
    assert post.goodness.is_misfit and post.goodness.dof == 1
    assert [row[0] for row in post.table()[1]] == ["X", "Z"]


def test_the_outcomes_of_a_spin_are_its_values():
    m = gs.GibbsManifold({"m": gs.spins(1)[0].z})
    post = gs.estimate(m, Sample.from_counts({1: 90, 0: 10}))
    assert post.linear("m")[0] == pytest.approx(0.9)


def test_observations_by_column():
    a, b = gs.variables(a=[0, 1], b=[0, 1])
    sample = Sample.from_observations({"b": [1, 1, 1, 0], "a": [0, 0, 1, 0]})
    assert gs.estimate(gs.GibbsManifold([a, b]), sample).linear(a)[0] == pytest.approx(0.25)


def test_the_papers_method_sees_only_the_means():
    counts = Sample.from_settings({"X": [60, 40], "Y": [50, 50], "Z": [70, 30]})
    means = Sample.from_means(["X", "Y", "Z"], [0.2, 0, 0.4], 300, "stein")
    a, b = (gs.estimate(BLOCH, sample, method="paper") for sample in (counts, means))
    assert a.alpha == pytest.approx(b.alpha) and a.goodness == b.goodness
    assert_allclose([a.expectations, a.errors], [b.expectations, b.errors], atol=1e-9)
    kets = [[1, 0], [0, 1], [1, 1], [1, -1], [1, -1j], [1, 1j]]
    photons = Sample.from_projectors(kets, [500, 500, 700, 300, 900, 100])
    assert gs.estimate(BLOCH, photons, method="paper").linear("Z")[0] == pytest.approx(0, abs=1e-9)


SAMPLES = {
    "counts": lambda: Sample.from_counts({0: 30, 1: 10}),
    "settings": lambda: Sample.from_settings({"X": [30, 10], "Z": {"0": 5, "1": 9}}),
    "projectors": lambda: Sample.from_projectors([[1, 0], [0, 1], [1, 1]], [40, 10, 30]),
    "means": lambda: Sample.from_means(["X", "Z"], [0.3, 0.5], 100, "stein"),
}


def pickled(value):
    return pickle.loads(pickle.dumps(value))


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, pickled])
@pytest.mark.parametrize("kind", SAMPLES)
def test_samples_and_results_pickle_and_copy(kind, duplicate):
    sample, plane = SAMPLES[kind](), gs.GibbsManifold(["X", "Z"])
    post = gs.estimate(plane, sample)
    unused = duplicate(post)
    assert gs.estimate(plane, duplicate(sample)).estimates == post.estimates
    for twin in (unused, duplicate(post)):
        assert twin.expect("Z") == post.expect("Z")
        assert_allclose(twin.state.density_matrix, post.state.density_matrix)
    result = gs.compare({"z": gs.GibbsManifold(["Z"]), "xz": plane}, sample, method="laplace")
    assert duplicate(result) == result
    found = gs.search(plane, sample)
    assert repr(duplicate(found)) == repr(found)


def test_methods_and_verdicts_behave_as_strings():
    result = gs.compare(DIE, WOLF, method="laplace")
    assert repr(result.between("O", "G")) == "'expand'"
    assert json.dumps([result.verdict, result.method["G"]]) == (
        '["inconclusive", "Laplace (approximate)"]'
    )


def test_kets_of_other_packages_are_read_as_kets(peer):
    qutip, info = peer("qutip"), peer("qiskit.quantum_info")
    kets = [[1, 0, 0, 0], [1, 1j, 0, 0], [1, 0, 1, 0], [0, 0, 1, 1], [0, 1, 0, 0]]
    level = gs.GibbsManifold(["XI", "ZI", "IY", "IZ"])

    def means(projectors):
        sample = Sample.from_projectors(projectors, [50, 40, 30, 5, 9])
        return gs.estimate(level, sample, method="laplace").expectations

    for theirs in (
        [info.Statevector(ket).reverse_qargs() for ket in kets],
        [qutip.Qobj(np.array(ket)) for ket in kets],
        [qutip.Qobj(np.array(ket)).dag() for ket in kets],
    ):
        assert_allclose(means(theirs), means(kets), atol=1e-9)


def test_many_degrees_of_freedom_are_not_multiplied_out():
    assert gs.formulas.chi2_tail(1, 10**12).has(sp.gamma)


TOSSES = Sample.from_counts([7, 3])
COINS = {"fair": gs.GibbsManifold([], [1, 1]), "bent": COIN}


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: Sample([7, 3]), "make a sample with"),
        (lambda: Sample.from_counts({"a": [1, 2], "b": [3, 4]}), "needs one count"),
        (lambda: Sample.from_counts([7, 3], variables=5), "a list of names"),
        (lambda: Sample.from_observations(5), "a list of labels"),
        (lambda: Sample.from_observations([[[1]], [[2]]]), "a list of labels"),
        (lambda: Sample.from_observations({"a": 5}), "use Sample.from_counts"),
        (lambda: Sample.from_observations({"a": [1]}, ["b"]), "have no column"),
        (lambda: Sample.from_observations({"a": [1], "b": [1, 2]}), "differ in length"),
        (lambda: Sample.from_settings(["X"]), "a dict of settings"),
        (lambda: Sample.from_settings({"X": {0.0: 5}}), "as a string of bits"),
        (lambda: Sample.from_settings({"X": [[1], [2, 3]]}), "real numbers"),
        (lambda: Sample.from_settings({"X": [1, 2]}, register="0"), "a whole number"),
        (lambda: Sample.from_settings({"X": [1, 2]}, order="right"), "order is one of"),
        (lambda: Sample.from_projectors(5, [5]), "kets or matrices"),
        (lambda: Sample.from_projectors([[0, 0]], [5]), "not all zero"),
        (lambda: Sample.from_projectors([["a", "b"]], [5]), "a ket is a list of numbers"),
        (lambda: Sample.from_projectors([[1, 0], [1, 0, 0]], [5, 5]), "as large as the first"),
        (lambda: Sample.from_means(["Z"], [0.1], 10, measured="jointly"), "measured is one of"),
        (lambda: gs.estimate(["Z"], TOSSES), "expected a manifold"),
        (lambda: gs.estimate(COIN, TOSSES, alpha=np.ones(2)), "α must be a positive number"),
        (lambda: gs.estimate(COIN, TOSSES, method=np.ones(2)), "the method is one of"),
        (lambda: gs.estimate(COIN, TOSSES, rng=-1), "rng is a whole number"),
        (lambda: gs.estimate(COIN, TOSSES).expect("Z", level="most"), "between 0 and 1"),
        (lambda: gs.compare({"a": COIN, "b": None}, TOSSES), "expected a manifold"),
        (lambda: gs.compare(COINS, TOSSES, prior={"fair": "x", "bent": 1}), "positive weight"),
        (lambda: gs.compare(COINS, TOSSES).between("fair", "loaded"), "no level 'loaded'"),
        (lambda: gs.search(["Z"], TOSSES, keep=1.5), "one level to keep"),
        (lambda: gs.search(["Z"], TOSSES, executor=4), "expected an executor"),
        (lambda: gs.occam_ratio(["Z"], BLOCH), "expected a manifold"),
        (lambda: gs.Entropic(COIN, 1, COIN.at([0.5])), "an exact state"),
        (lambda: gs.Entropic(COIN, sp.eye(2)), "a number or a SymPy expression"),
        (lambda: Sample.from_counts([1e308, 1e308]), "must be finite"),
        (lambda: gs.formulas.chi2_tail(sp.eye(2), 1), "a number or a SymPy expression"),
        (lambda: gs.formulas.chi2_quadratic(1, sp.eye(2), [1, 2, 3]), "k × k matrix"),
        (lambda: gs.formulas.interpolation(sp.eye(2), sp.eye(3), 1, 1), "of one shape"),
    ],
)
def test_bad_input_is_refused_with_its_cause(attempt, message):
    with pytest.raises(gs.GibbsymError, match=message):
        attempt()


def test_the_odds_for_a_huge_sample_are_not_written_out():
    fair, coin = gs.GibbsManifold([], [1, 1]), gs.GibbsManifold([[1, 0]])
    size, alpha, f = 10**9, 100, 0.50001
    entropy = f * np.log(2 * f) + (1 - f) * np.log(2 * (1 - f))
    wanted = (size / alpha) ** 0.5 * np.exp(-(size - alpha) * entropy)
    odds = gs.occam_ratio(fair, coin, [f], size, alpha)
    assert_allclose(gs.lambdify([], odds)(), wanted, rtol=1e-6)
