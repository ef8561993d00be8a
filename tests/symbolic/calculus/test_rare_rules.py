"""Integrals, series, limits and roots that need a rule of their own, against mpmath."""

import mpmath as mp
import numpy as np
import pytest
import sympy as sp
from oracles import close, number
from sympy import Integral, Rational, cos, exp, oo, pi, sin

import gibbsym as gs

x, y = sp.symbols("x y", real=True)
t = sp.Symbol("t", positive=True)


@pytest.mark.parametrize("power", [Rational(3, 2), Rational(-3, 2), -2], ids=str)
def test_the_mean_of_a_power_of_a_cosine(power):
    found = gs.simplify(Integral((3 + cos(x)) ** power, (x, 0, pi)))
    right = mp.quad(lambda x: (3 + mp.cos(x)) ** float(power), [0, mp.pi])
    assert not found.has(Integral) and number(found, {}) == close(float(right), 1e-13)


def test_a_bose_integral_without_its_first_term():
    found = gs.simplify(Integral(x**3 * exp(-x) / (exp(x) - 1), (x, 0, oo)))
    assert sp.expand(found) == pi**4 / 15 - 6


def test_taylors_formula_under_the_sign():
    found = gs.series(Integral(sp.sqrt(1 + t * exp(x)), (x, 0, 1)), t, 3).removeO()
    right = 1 + t * (sp.E - 1) / 2 - t**2 * (sp.E**2 - 1) / 16
    assert sp.expand((found - right).rewrite(exp)) == 0


def test_an_order_must_be_a_fraction():
    with pytest.raises(gs.GibbsymError, match="a whole number or a fraction"):
        gs.series(exp(t), t, pi)


def test_an_exact_state_takes_the_limit_where_its_formulas_are_singular():
    state = gs.GibbsManifold(["X", "Z"]).state([0, 0])
    assert state.correlation == sp.eye(2)


def test_the_root_of_an_equation_that_holds_an_integral():
    root = gs.root(Integral(exp(y * x**3), (x, 0, 1)) - 1 - t, y, (0, oo))
    right = mp.findroot(lambda y: mp.quad(lambda x: mp.exp(y * x**3), [0, 1]) - 2, 2)
    assert gs.lambdify(t, root)(1) == close(float(right), 1e-12)


@pytest.mark.parametrize(
    ("side", "up", "limit"), [(1, 1, pi / 4), (-1, 1, 3 * pi / 4), (-1, -1, -3 * pi / 4)]
)
def test_the_limit_of_an_angle_keeps_its_quadrant(side, up, limit):
    assert gs.simplify(sp.Limit(sp.atan2(up * sin(t), side * sp.tan(t)), t, 0)) == limit


def test_a_limit_has_its_own_value_where_an_exponential_is_one():
    limit = gs.simplify(sp.Limit(t / ((exp(y) - 1) ** 2 + t), t, 0))
    assert [limit.subs(y, value) for value in (-1, 0, 1)] == [0, 1, 0]


def test_limits_from_two_sides_may_agree_in_different_forms():
    right, left = sp.log(6) * sin(x) / x, (sp.log(2) + sp.log(3)) * sp.sinh(x) / x
    value = gs.lambdify(x, sp.Piecewise((right, x > 0), (left, True)), digits=15)(0)
    assert float(value) == close(np.log(6), 1e-14)


def test_a_long_sweep_of_a_system_of_equations():
    roots = gs.root([x + y - t, x - y**3], [x, y], [(0, 2), (0, 2)])
    right = np.linspace(0.5, 0.9, 9000)
    first, second = gs.lambdify(t, roots)(right**3 + right)
    np.testing.assert_allclose([first, second], [right**3, right], rtol=1e-12)
