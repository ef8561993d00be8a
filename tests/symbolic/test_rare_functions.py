"""Functions that few formulas hold: their values, derivatives and identities."""

import mpmath as mp
import numpy as np
import pytest
import sympy as sp
from oracles import close, error
from sympy import Integral, Sum, cos, exp, oo, sin

import gibbsym as gs

x, y = sp.symbols("x y", real=True)
t = sp.Symbol("t", positive=True)
n, k = sp.symbols("n k", integer=True, positive=True)

IDENTITIES = {
    "Lambert's function": (sp.LambertW(t) * exp(sp.LambertW(t)), t),
    "a root of a quintic": ((r := sp.CRootOf(x**5 - x - 1, 0)) ** 6, r**2 + r),
    "a harmonic number": (sp.harmonic(n + 1, 2) - sp.harmonic(n, 2), 1 / (n + 1) ** 2),
    "a complex tanh": (
        sp.tanh(t + sp.I * y) * sp.cosh(t + sp.I * y),
        sp.sinh(t + sp.I * y),
    ),
    "a complex coth": (
        sp.coth(t + sp.I * y) * sp.sinh(t + sp.I * y),
        sp.cosh(t + sp.I * y),
    ),
}


@pytest.mark.parametrize(("lhs", "rhs"), IDENTITIES.values(), ids=IDENTITIES)
def test_the_identity_is_proved_and_its_double_is_refuted(lhs, rhs):
    assert gs.verify(lhs, rhs).status == "proved"
    assert gs.verify(lhs, 2 * rhs).status == "refuted"


@pytest.mark.parametrize(("kind", "slopes"), [(sp.Max, [1, 4]), (sp.Min, [0.5, 1])])
def test_the_slope_of_the_larger_or_smaller_of_two(kind, slopes):
    manifold = gs.GibbsManifold.from_log_partition(kind(t, t**2), [t])
    assert gs.lambdify(t, -manifold.expectations[0])([0.25, 2]) == close(slopes)


def test_sympy_differentiates_and_prints_a_derivative_of_zeta():
    slope = -gs.GibbsManifold.from_log_partition(sp.zeta(t), [t], {t: (1, oo)}).expectations[0]
    assert gs.lambdify(t, slope.diff(t))(3) == close(float(mp.zeta(3, derivative=2)))
    assert sp.latex(slope**2) == r"{\zeta^{(1)}\left(t\right)}^{2}"


INTEGRALS = {  # an integrand in x and t, its range, and its integral at t = 2
    "an angle on the right": (sp.atan2(x, t), (-1, 2), lambda x: mp.atan2(x, 2)),
    "an angle on the left": (sp.atan2(t, x), (-2, 1), lambda x: mp.atan2(2, x)),
    "an inverse cotangent": (sp.acot(t * x), (1, 2), lambda x: mp.acot(2 * x)),
}


@pytest.mark.parametrize(("body", "ends", "right"), INTEGRALS.values(), ids=INTEGRALS)
def test_an_integral_of_an_angle_to_many_digits(body, ends, right):
    found = gs.lambdify(t, Integral(body, (x, *ends)), digits=20)(2)
    with mp.workdps(30):
        assert error(found, mp.quad(right, ends)) < 1e-19


def test_a_tail_that_holds_a_sum_of_waves():
    found = gs.lambdify(t, Integral((cos(t * x) + cos(x)) / (1 + x**2), (x, 0, oo)), digits=10)(2)
    assert error(found, mp.pi / 2 * (mp.exp(-2) + mp.exp(-1))) < 1e-9


def test_a_finite_sum_has_its_own_length_at_each_point():
    lengths = np.arange(1, 200)
    found = gs.lambdify([t, n], Sum(sp.sqrt(k + t), (k, 1, n)))(0.5, lengths)
    assert found == close(np.cumsum(np.sqrt(lengths + 0.5)), 1e-12)


def test_a_sum_whose_length_is_a_floor():
    total = gs.lambdify(t, Sum(sp.sqrt(k), (k, 1, sp.floor(exp(t) + sin(t)))), digits=15)
    assert error(total(1), 1 + mp.sqrt(2) + mp.sqrt(3)) < 1e-14


def test_an_infinite_integral_of_a_complex_root_has_no_real_value():
    integral = Integral(sp.sqrt(t - x) * exp(-(x**3)), (x, 0, oo))
    assert mp.isnan(gs.lambdify(t, integral, digits=10)(1))


def test_a_pole_beside_a_complex_root_has_no_real_value():
    assert mp.isnan(gs.lambdify(x, sp.sqrt(x - 2) + 1 / sp.log(x), digits=10)(1))


def test_a_long_product_is_broken_into_named_halves():
    factors = sp.symbols("a:t")
    product = sp.Mul(*(sp.sin(factor) for factor in factors))
    math = gs.latex(product, width=42)
    assert "A_{1}" in math and [math.count(rf"\sin {f}") for f in factors] == [1] * len(factors)


def test_a_zero_that_has_no_proof_gets_no_digits():
    wronskian = sp.besselj(0, x) * sp.bessely(1, x) - sp.besselj(1, x) * sp.bessely(0, x)
    with pytest.raises(gs.PrecisionError, match="could not be certified"):
        gs.lambdify(x, wronskian + 2 / (sp.pi * x), digits=10)(1)


def test_a_formula_that_is_singular_everywhere_gets_no_value():
    with pytest.raises(gs.PrecisionError, match="could not be evaluated nearby"):
        gs.lambdify(x, 1 / (sin(x) ** 2 + cos(x) ** 2 - 1))(1)
