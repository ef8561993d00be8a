"""Formulas whose form is rare, and for which a general rule has an exception."""

import mpmath as mp
import numpy as np
import pytest
import sympy as sp
from oracles import close, may_refuse, number
from sympy import Abs, Derivative, Integral, Sum, cos, exp, oo, pi, sin, sqrt

import gibbsym as gs

x, y, a, b = sp.symbols("x y a b", real=True)
t, p, T = sp.symbols("t p T", positive=True)
n, k = sp.symbols("n k", integer=True)
A, B = sp.symbols("A B", commutative=False)

VALUES = {  # a formula, a point, and its value there
    "a float beyond doubles": (1 / (exp((x - 5.0) / 0.005) + 1), {x: 5}, 0.5),
    "a branch that floats lack": (
        Integral(sp.Piecewise((exp(x**3), x <= a), (sp.Si(x), True)), (x, 0, 2)),
        {a: 1},
        mp.quad(lambda x: mp.exp(x**3), [0, 1]) + mp.quad(mp.si, [1, 2]),
    ),
    "a floor in a limit": (
        Sum(sqrt(k), (k, 0, sp.floor(100 * y))),
        {y: 0.29},
        sum(np.arange(30) ** 0.5),
    ),
    "a limit that cancels": (Integral(exp(sin(x)), (x, 0, 1 - cos(y))), {y: 1e-6}, 5e-13),
    "a short range": (
        Integral(exp(sin(x)), (x, a, a + b)),
        {a: 1, b: 1e-12},
        np.exp(np.sin(1)) * 1e-12,
    ),
    "against an assumption": (sqrt(p + sp.I * y), {p: -1, y: 1}, (-1 + 1j) ** 0.5),
    "a high polygamma": (sp.polygamma(100, x), {x: 2000}, mp.polygamma(100, 2000)),
    "a tiny Bessel function": (
        10**7 + exp(x) * sp.besselk(0, x),
        {x: 699},
        10**7 + mp.exp(699) * mp.besselk(0, 699),
    ),
    "a tiny constant": ((1 - sp.erf(60)) * exp(x), {x: 3600}, mp.erfc(60) * mp.exp(3600)),
    "a step beside a limit": (sin(x) / x + sp.KroneckerDelta(y, 0), {x: 0, y: 0}, 2),
    "a floor beside a limit": (sin(x) / x + sp.floor(y), {x: 0, y: 1}, 2),
    "a step at infinity": (sp.Heaviside(1 / x), {x: np.inf}, 1),
}


@pytest.mark.parametrize("expr, point, right", VALUES.values(), ids=VALUES)
def test_the_value(expr, point, right):
    assert gs.lambdify(list(point), expr)(*point.values()) == close(complex(right), 1e-9)


@pytest.mark.parametrize(
    "expr, value", [(Integral(sqrt(a - x) * exp(-(x**3)), (x, 0, 2)), 1), (cos(pi / a), 0)]
)
def test_what_has_no_real_value_gets_none(expr, value):
    with may_refuse():
        assert np.isnan(gs.lambdify(a, expr)(value))


@pytest.mark.parametrize(
    "body, order, right",
    [(Abs(x - a), 2, 2), (sp.atan(1 / (x - a)), 1, -np.pi)],
    ids=["kink", "jump"],
)
def test_a_moving_jump_keeps_its_delta_function(body, order, right):
    with may_refuse():
        assert gs.lambdify(a, Derivative(Integral(body, (x, 0, 1)), a, order))(0.5) == close(right)


def test_a_solution_next_to_the_end_of_its_bracket_is_found():
    m, _ = gs.root([x - sp.tanh(y / T), y - sp.tanh(x / T)], [x, y], [(0, 1), (0, 1)])
    cold, hot = gs.lambdify(T, m)([0.09, 2])
    assert cold == close(np.tanh(1 / 0.09), 1e-11) and np.isnan(hot)


def test_false_statements_at_a_single_point_are_not_proved():
    assert not gs.verify(sp.Limit(Abs(a - b) ** t, t, 0), 1)
    assert not gs.verify((1 + cos(x)) / (2 + cos(x) + y * sin(x)), 0, {y: (-1, 1)}, relation=">")


def test_an_identity_of_operators_is_not_refuted_outside_its_domain():
    assert gs.verify(Abs(n - k) * A, (n - k) * A, {k: (0, n)}).status != "refuted"


def test_simplify_keeps_the_value_of_an_integral():
    modulus = Integral(Abs(sqrt(x)) * exp(x**3), (x, -1, 1))
    assert gs.simplify(modulus).has(Abs)
    assert not gs.simplify(
        Integral((sin(x) ** (x / 2) / cos(x) ** (x / 2)), (x, 0, pi / 2))
    ).free_symbols


def test_a_temperature_is_positive():
    assert gs.Thermodynamics(sp.log(T), beta=1 / T**2).high_temperature(T) == T


@pytest.mark.parametrize(
    "text, right",
    [
        (r"\sum_{m=-1/2}^{1/2} (-1)^{2m}", -2),
        (r"\int_{-1}^{1} |p| dp", 1),
        (r"\diffp[2,1]{x^3y^3}{x,y}", 18 * 2 * 9),
        (r"\pdv[order={2,1}]{x^3y^3}{x,y}", 18 * 2 * 9),
        (r"x/\num{2e3}", 0.001),
    ],
)
def test_the_reading_of_latex(text, right):
    assert number(gs.parse_latex(text, [x, y, p]).doit(), {x: 2, y: 3}) == close(right)


def test_a_derivative_of_symbolic_order_is_no_first_derivative():
    with may_refuse():
        assert gs.parse_latex(r"\dv[n]{x^5}{x}", [x, n]).has(n)


def test_latex_says_what_the_formula_says():
    stepped = sp.Heaviside(x - 1) * sqrt(x - 1) / (1 + sqrt(x - 1))
    assert r"\theta" in gs.latex(stepped, where=True)
    assert gs.latex(cos(x) * A) == r"\cos\left(x\right)\, A"
    assert "k/2" not in gs.latex(exp(sp.Product(k, (k, 1, 5)) / 2))
    bound = sp.Dummy("y")
    assert "y'" in gs.latex(Integral(sqrt(y + bound), (bound, 0, oo)))
    long = Derivative(sp.Function("f")(x), x) * sum(x**i for i in range(30))
    assert r"\left(\frac{d}{d x}" in gs.latex(long, width=40)
    m = gs.root(x - sp.tanh(x / T), x, (0, 1))
    with pytest.raises(gs.GibbsymError, match="look alike"):
        gs.latex(m - m.subs(T, 2 * T))
