"""Floats and certified digits of formulas, against mpmath."""

import mpmath
import numpy as np
import oracles
import pytest
import sympy as sp
import zoo
from numpy.testing import assert_allclose

import gibbsym as gs

x, y = sp.symbols("x y", real=True)
KEYS = ("log_partition", "expectations", "correlation")


def hard_points(k, few):
    """The origin, beside it, level crossings, beside them, and the cold."""
    rng, ones, axes = np.random.default_rng(k), np.ones(k), np.eye(k)
    points = [0 * ones, 1e-9 * rng.normal(size=k), 30 * ones, 800 * axes[0]]
    beside = [s * rng.integers(-1, 2, k) + 1e-7 * rng.normal(size=k) for s in (1, 30, 800)]
    return np.array(points if few else [*points, ones, -30 * axes[-1], 800 * ones, *beside])


@pytest.mark.parametrize("name", zoo.ZOO)
@pytest.mark.slow
def test_floats_against_certified_digits(name):
    m = zoo.manifold(name)
    points = hard_points(len(m.lagrange), zoo.ZOO[name]["dimension"] > 16)
    f = gs.lambdify(m.lagrange, [getattr(m, key) for key in KEYS])
    together, batch = f(*points.T), m.at(points)
    norm = max(5 * abs(op.triplets()[2]).max() for op in m.observables.values())
    slack = [1e-300, 1e-13 * norm, 1e-26 * norm**2 if m.model.is_quantum else 1e-300]
    for i, point in enumerate(points):
        certified, alone = m.at(point, digits=12), f(*point.tolist())
        for order, key in enumerate(KEYS):
            wanted = np.array(getattr(certified, key), float).ravel()
            for found in (together[order][i], alone[order], getattr(batch, key)[i]):
                assert np.asarray(found).dtype == float
                assert (
                    abs(np.ravel(found) - wanted).max() <= 1e-9 * abs(wanted).max() + slack[order]
                )


def test_a_tiny_variance_is_not_found_by_subtraction():
    m = zoo.manifold("ising_ring12")
    J, h = 30, -21
    # To leading order one spin flips, or all do.
    wanted = 12 * 4 * np.exp(-4 * J + 2 * h)
    assert_allclose(gs.lambdify(m.lagrange, m.correlation[1, 1])(J, h), wanted)
    assert_allclose(m.at([J, h]).correlation[1, 1], wanted)


@pytest.mark.parametrize(
    ("expr", "at", "wanted"),
    [
        (sp.log(2 * sp.cosh(x)), 800, 800),
        (sp.sinh(x) / sp.cosh(x), -800, -1),
        (sp.atanh(x) / x, 0, 1),
        (sp.atanh(x) / x, 1e-9, 1),
        (sp.coth(x) - 1 / x, 1e-9, 1e-9 / 3),
        ((1 - sp.cos(x)) / x**2, 0, 0.5),
        (1 - sp.tanh(x) ** 2, 30, 4 * np.exp(-60)),
        (x * sp.log(x), 0, 0),
        ((x**2 - 1) / (x - 1), 1, 2),
        (sp.sqrt(x**2 + 1) - x, 1e12, 5e-13),
    ],
)
def test_typed_expressions(expr, at, wanted):
    f = gs.lambdify(x, expr)
    assert_allclose([f(at), *f(np.full(3, at))], wanted, rtol=1e-9)


@pytest.mark.parametrize(
    ("expr", "at"),
    [(1 / x, 0), (sp.atanh(x), 1), (sp.atanh(x), 2), (sp.sqrt(x), -1), (sp.Abs(x) / x, 0)],
)
def test_poles_and_points_outside_stay_so(expr, at):
    assert not np.isfinite(gs.lambdify(x, expr)(at))


def test_a_singularity_in_one_radicand_is_filled():
    r = sp.sqrt(x**2 + y**2)
    assert gs.lambdify((x, y), sp.tanh(r) / r)(0, 0) == 1
    assert np.isnan(gs.lambdify((x, y), x * y / r**2)(0, 0))


def test_matrix_axes_come_last():
    values = gs.lambdify(x, sp.diag(1 / sp.cosh(x) ** 2, 1))(np.arange(5))
    assert_allclose(values, [np.diag([np.cosh(i) ** -2, 1]) for i in range(5)])


def test_many_digits_leave_the_callers_precision_alone():
    before = mpmath.mp.prec
    value = gs.lambdify(x, (sp.exp(x) - 1 - x) / x**2, digits=60)("1e-30")
    root = gs.GibbsManifold(["Z"]).fit(["-1/3"], digits=35).lagrange[0]
    assert mpmath.mp.prec == before
    with mpmath.workdps(200):
        tiny = mpmath.mpf("1e-30")
        assert abs(value - (mpmath.expm1(tiny) - tiny) / tiny**2) < 1e-60
        assert abs(root - mpmath.log(2) / 2) < 1e-36


def test_a_float_means_its_shortest_decimal():
    assert gs.lambdify(x, 10 * x - 1, digits=40)(0.1) == 0


def test_an_exact_zero_is_proved_and_a_pole_stays():
    assert gs.lambdify(x, sp.cosh(x) ** 2 - sp.sinh(x) ** 2 - 1, digits=30)(3) == 0
    assert list(gs.GibbsManifold(["X", "Z"]).at([0, 0], digits=30).expectations) == [0, 0]
    assert not mpmath.isfinite(gs.lambdify(x, 1 / x, digits=30)(0))


@pytest.mark.parametrize("seed", range(3))
def test_certified_digits_against_mpmath(seed):
    rng = np.random.default_rng(seed)
    roots = [
        sp.Matrix(rng.integers(-3, 4, (4, 4))) + sp.I * sp.Matrix(rng.integers(-1, 2, (4, 4)))
        for _ in "ab"
    ]
    G, point = [a + a.H for a in roots], [sp.Rational(1, 3), sp.Rational(-2, 7)]
    state = gs.GibbsManifold(G).at(point, digits=40)
    for key, wanted in zip(
        KEYS, oracles.moments(oracles.by_eigenvalues(G), point, 45), strict=True
    ):
        assert oracles.error(getattr(state, key), wanted) < 1e-40


def test_a_limit_is_taken_at_the_given_length():
    n, (a, b) = sp.Symbol("n", integer=True, positive=True), gs.variables(a=[1, -1], b=[1, -1])
    ring = gs.chain([a * b], n)
    variance = gs.lambdify([*ring.lagrange, n], ring.correlation[0, 0])
    assert variance(0, [1, 2, 3]).tolist() == pytest.approx([0, 4, 3])


def test_a_long_formula_at_a_crossing():
    m = zoo.manifold("alternating_chain6")
    assert gs.lambdify(m.lagrange, m.entropy)(0, 1) == pytest.approx(m.at([0, 1]).entropy)
    with pytest.raises(gs.PrecisionError, match="`at`"):
        gs.lambdify(m.lagrange, m.entropy, 20)(0, 1)


def test_a_point_without_a_limit_stays_undefined():
    a, b = sp.symbols("a b")
    for expr in (a * b / (a**2 + b**2), a**2 / b, sp.sin(1 / a)):
        assert np.isnan(gs.lambdify([a, b], expr)(0, 0))


@pytest.mark.parametrize("degenerate", [False, True])
def test_many_digits_of_a_large_block(degenerate):
    half = (
        np.ones((20, 20), int) if degenerate else np.random.default_rng(0).integers(-3, 4, (20, 20))
    )
    matrix = (half + half.T).tolist()
    value = gs.GibbsManifold([matrix]).at(["1/7"], digits=40).log_partition
    with mpmath.workdps(60):
        weights = mpmath.expm(-mpmath.matrix(matrix) / 7)
        assert abs(value - mpmath.log(sum(weights[i, i] for i in range(20)))) < 1e-40


@pytest.mark.parametrize("name", ["tfim_ring6", "xx_ring6"])
def test_a_small_free_ring_is_not_diagonalised_at_each_point(name, monkeypatch):
    m = zoo.manifold(name)
    wanted = m.at(points := np.random.default_rng(0).normal(size=(5, len(m.lagrange)))).correlation
    function = gs.lambdify(m.lagrange, m.correlation)
    function(*points.T)
    monkeypatch.setattr(np.linalg, "eigh", None)
    np.testing.assert_allclose(function(*points.T), wanted, rtol=1e-8, atol=1e-10)


def test_a_tiny_limit_of_a_long_formula_is_found():
    m = zoo.manifold("spin1_oblique")
    doubled = gs.lambdify(m.lagrange, 2 * m.expectations[0])  # no longer the manifold's own
    assert doubled([300, 800], 0, 0) == pytest.approx([4 * np.exp(-300), 0], rel=1e-9, abs=0)
