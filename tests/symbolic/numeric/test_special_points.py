"""lambdify at NaN, at infinity, off the real branch and near singularities."""

import mpmath as mp
import numpy as np
import pytest
import sympy as sp
from numpy.testing import assert_allclose
from oracles import close, may_refuse, number

import gibbsym as gs

x, y, mu, B = sp.symbols("x y mu B", real=True)
t, u, v, T = sp.symbols("t u v T", positive=True)
R, oo = sp.Rational, sp.oo


def test_a_whole_exponent_may_be_an_argument_of_a_range_to_minus_infinity():
    n = sp.Symbol("n", integer=True, positive=True)
    moment = gs.lambdify(n, sp.Integral(x**n * sp.exp(-(x**2) / 2), (x, -oo, oo)))
    assert_allclose(moment([1, 2, 3]), [0, np.sqrt(2 * np.pi), 0], atol=1e-8)


def test_an_infinite_argument_does_not_spoil_the_accuracy():
    f = gs.lambdify([x, y], (sp.coth(x) - 1 / x) * sp.tanh(y))
    with may_refuse():
        assert f(1e-9, np.inf) == close(1e-9 / 3)


def test_a_real_value_by_way_of_complex_numbers_is_not_nan():
    assert gs.lambdify(x, x / (sp.sinh(sp.sqrt(x)) / sp.sqrt(x) - 1))(-1e-20) == close(6)


@pytest.mark.parametrize(
    "expr, point",
    [(sp.LambertW(x, -1), 1.0), (sp.loggamma(x), -0.25)],
    ids=["LambertW", "loggamma"],
)
def test_a_scalar_off_the_real_branch_is_nan(expr, point):
    assert abs(number(expr, {x: point}).imag) > 1
    assert np.isnan(gs.lambdify([x], expr)(point))


NOT_FINITE = {
    "polylog": (sp.polylog(2, x), -np.inf, -2, lambda: mp.polylog(2, -2)),
    "integral": (
        sp.Integral(t / (sp.exp(t - x) + 1), (t, 0, oo)),
        np.inf,
        0,
        lambda: np.pi**2 / 12,
    ),
}


@pytest.mark.parametrize("expr, infinite, finite, right", NOT_FINITE.values(), ids=NOT_FINITE)
def test_a_missing_or_infinite_argument_gives_no_finite_value(expr, infinite, finite, right):
    values = gs.lambdify(x, expr)([np.nan, infinite, finite])
    assert np.isnan(values[0]) and not np.isfinite(values[1])
    assert values[2] == close(float(right()))


def test_a_double_integral_over_the_plane_has_a_value_in_floats():
    exponent = -20 * x**4 - y**4 + 3 * x * y
    grid, step = np.linspace(-5, 5, 1001, retstep=True)
    right = np.exp(sp.lambdify([x, y], exponent)(grid[:, None], grid)).sum() * step**2
    assert gs.lambdify([], sp.Integral(sp.exp(exponent), (x, -oo, oo), (y, -oo, oo)))() == close(
        right
    )


def test_a_peak_far_from_the_origin_is_integrated():
    weight, width, centre, rest = t / (1 + t), 1, 10**5, sp.exp(-t)
    peak = weight / sp.cosh((t - u) / width) ** 2
    right = mp.quad(
        sp.lambdify(t, peak.subs(u, centre), "mpmath"), centre + np.linspace(-60, 60, 25)
    )
    right += sp.integrate(rest, (t, 0, oo))
    assert gs.lambdify(u, sp.Integral(rest + peak, (t, 0, oo)))(float(centre)) == close(
        float(right)
    )


def test_onsagers_heat_capacity_is_found_near_the_critical_point():
    J, point = 1, "2.2692"
    k = 2 * sp.sinh(2 * J / T) / sp.cosh(2 * J / T) ** 2
    mean = (
        sp.Integral(sp.log((1 + sp.sqrt(1 - k**2 * sp.sin(x) ** 2)) / 2), (x, 0, sp.pi / 2)) / sp.pi
    )
    plane = gs.Thermodynamics(sp.log(2 * sp.cosh(2 * J / T)) + mean, beta=1 / T)
    energy = (
        -J
        * sp.coth(2 * J / T)
        * (1 + 2 / sp.pi * (2 * sp.tanh(2 * J / T) ** 2 - 1) * sp.elliptic_k(k**2))
    )
    with mp.workdps(50):
        right = float(mp.diff(sp.lambdify(T, energy, "mpmath"), mp.mpf(point)))
    assert gs.lambdify(T, plane.heat_capacity)(float(point)) == close(right, 1e-6)
