"""Building a manifold, and its states as numbers."""

import numpy as np
import oracles
import pytest
import sympy as sp
from numpy.testing import assert_allclose
from scipy.linalg import logm

import gibbsym as gs

X, Y, Z = gs.qubits(1)[0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([[np.array([[0, 1], [0, 0]])]], "observable 1 is not Hermitian; use"),
        ([["X", "ZZ"]], "mismatched sizes.* 2 states.* 4"),
        ([["X"], [1, 0]], "full rank.*mix in"),
        ([["X"], np.full((2, 2), 0.5)], "full rank.*mix in"),
        ([["X"], [1, 2, 3]], "mismatched sizes.* 2 states.* 3"),
        (["XZ"], "wrap it in a list"),
        ([X], "wrap it in a list"),
        ([np.eye(2)], "wrap it in a list"),
        ([[1, 2, 3]], "wrap it in a list"),
        ([["XQ"]], "not a Pauli label"),
        ([[[1, np.nan]]], "needs finite"),
        ([[]], "give a reference"),
        ([["X", "Z"], None, sp.symbols("a,")], "expected 2 Lagrange"),
        ([["X", "Z"], None, [sp.Symbol("a"), sp.Symbol("a", positive=True)]], "called a"),
    ],
)
def test_bad_input_names_its_cause(arguments, message):
    with pytest.raises(gs.GibbsymError, match=message):
        gs.GibbsManifold(*arguments)


def test_lagrange_parameters_are_named():
    assert str(gs.GibbsManifold([X, Z]).lagrange) == "(lambda_1, lambda_2)"
    assert str(gs.GibbsManifold({"x": X}).lagrange) == "(lambda_x,)"


def test_the_level_o():
    m = gs.GibbsManifold([], [3, 1])
    assert m.dimension == 0
    assert_allclose(m.at([]).probabilities, [0.75, 0.25])
    assert gs.verify(m.entropy, sp.log(4) - 3 * sp.log(3) / 4)


@pytest.mark.parametrize("seed", range(4))
def test_a_state_against_the_matrix_exponential(seed):
    rng = np.random.default_rng(seed)
    size = 3 + seed
    *G, probe = (oracles.random_hermitian(rng, size) for _ in range(4))
    sigma, point = oracles.random_state(rng, size), rng.normal(size=3)
    m, rho = gs.GibbsManifold(G, sigma), oracles.gibbs(G, point, logm(sigma))
    state = m.at(point)
    relative = (rho @ (logm(rho) - logm(sigma))).trace().real
    assert_allclose(state.density_matrix, rho, atol=1e-12)
    assert_allclose(state.expectations, [(rho @ g).trace().real for g in G])
    assert_allclose(state.expect(probe), (rho @ probe).trace().real)
    assert_allclose(gs.relative_entropy(state, sigma), relative)
    assert_allclose(state.entropy, -relative - (sigma @ logm(sigma)).trace().real)
    assert_allclose(state.entropy, state.log_partition + point @ state.expectations)
    steps = 1e-5 * np.eye(3)
    slopes = (m.at(point - steps).expectations - m.at(point + steps).expectations) / 2e-5
    assert_allclose(state.correlation, slopes, atol=1e-7)


@pytest.mark.parametrize("seed", range(3))
def test_the_relevant_part_obeys_pythagoras(seed):
    rng = np.random.default_rng(seed)
    rho, sigma = oracles.random_state(rng, 4), oracles.random_state(rng, 4)
    part = gs.GibbsManifold(["XX", "ZI", "YZ"], sigma).project(rho)
    S = gs.relative_entropy
    assert_allclose(S(rho, sigma), S(rho, part) + S(part, sigma))


def test_batches_keep_their_shape():
    m, points = gs.GibbsManifold([X, Z]), np.random.default_rng(0).normal(size=(4, 5, 2))
    batch = m.at(points)
    assert batch.correlation.shape == batch.density_matrix.shape == (4, 5, 2, 2)
    assert_allclose(batch.correlation[2, 3], m.at(points[2, 3]).correlation)
    assert_allclose(m.fit(batch.expectations).lagrange, points)
    assert m.at(np.zeros((0, 2))).expectations.shape == (0, 2)
    with pytest.raises(gs.GibbsymError, match="expected 2 values"):
        m.at([1, 2, 3])


def test_there_is_no_absolute_tolerance():
    m = gs.GibbsManifold([1e-24 * Z.numpy()])
    assert_allclose(m.at([1e24]).expectations, [-1e-24 * np.tanh(1)])
    assert_allclose(m.fit([-1e-24 * np.tanh(1)]).lagrange, [1e24])


def test_zero_temperature():
    state = gs.GibbsManifold([[0, 0, 1]]).at([np.inf])
    assert_allclose(state.probabilities, [0.5, 0.5, 0])
    assert_allclose(state.entropy, np.log(2))


def test_relative_entropy_at_low_rank_and_in_the_cold():
    pure, half = np.diag([1.0, 0, 0]), np.diag([0.5, 0.5, -1e-17])
    assert_allclose(gs.relative_entropy(pure, half), np.log(2))
    assert gs.relative_entropy(half, pure) == np.inf
    m = gs.GibbsManifold([X, Z])
    assert_allclose(gs.relative_entropy(m.at([800, 0]), m.at([0, 900])), 900)
    assert_allclose(gs.relative_entropy(m.at([1e-7, 0]), m.at([0, 0])), 0.5e-14, rtol=1e-6)


def test_independent_factors_need_no_matrix():
    q = gs.qubits(100)
    m = gs.GibbsManifold([s.z for s in q])
    assert_allclose(m.at(np.ones(100)).expect(q[0].z * q[5].z + q[3].x), np.tanh(1) ** 2)
    assert m.expectations[57] == -sp.tanh(m.lagrange[57])


def test_sizes_past_the_limits_are_refused():
    q = list(gs.qubits(40))
    m = gs.GibbsManifold(
        [sum(a.z * b.z for a, b in zip(q, q[1:] + q[:1], strict=True)), sum(s.x + s.z for s in q)]
    )
    with pytest.raises(gs.TooLargeError, match="limit"):
        m.at([1, 1])
    with pytest.raises(gs.NoClosedFormError, match="with `order`"):
        _ = m.log_partition


x = sp.Symbol("x", real=True)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: m.at([[1, 2], [3]]), "expected real numbers"),
        (lambda m: m.at({"1": [1, 2], "2": [1, 2, 3]}), "regular array"),
        (lambda m: m.at([10**400, 1]), "too large for a float"),
        (lambda m: m.at(np.zeros((0, 2)), digits=20), "at least one point"),
        (lambda m: m.state([sp.I, 1]), "expected real numbers or expressions"),
        (lambda m: m.state(expectations=[sp.oo, 0]), "must be finite"),
        (lambda m: m.fit([10**400, 0], digits=20), "means overflow"),
        (lambda m: m.cumulant([0]), "a cumulant needs one or more"),
        (lambda m: m.copies(sp.eye(2)), "copies must be positive"),
        (lambda m: m.chart(1), "must be SymPy symbols"),
        (lambda m: m.chart(m.lagrange).fibration("X"), "base must be a GibbsManifold"),
        (lambda m: m.project(m.state([x, x]), order=2), "a symbol and a whole number"),
        (lambda m: m.project(m.at([1, 1]), digits=9, order=x), "a symbol and a whole number"),
        (lambda m: m.level | "X", "expected a level"),
        (lambda m: gs.Level.complete(2), "expected a system"),
        (lambda m: gs.GibbsManifold(["X"], m.at([np.inf, 0])), "lacks full rank"),
        (lambda m: gs.relative_entropy(m.at(np.ones((2, 2))), m.at(np.ones((3, 2)))), "broadcast"),
        (lambda m: gs.relative_entropy(m.state(), m.at([1, 1])), "compared with an exact one"),
        (lambda m: m.from_log_partition(sp.eye(2) * x, [x]), "must be one expression"),
        (lambda m: m.from_log_partition(-(x**2), [x]).fit([1]), "finite and convex"),
    ],
)
def test_bad_calls_name_their_cause(call, message):
    with pytest.raises(gs.GibbsymError, match=message):
        call(gs.GibbsManifold(["X", "Z"]))
