"""Sums and integrals whose terms overflow in floats, lie on a step or hide a faint pole."""

import numpy as np
import pytest
import sympy as sp
from oracles import may_refuse
from scipy.stats import poisson

import gibbsym as gs

x, p = sp.symbols("x p", positive=True)
n = sp.Symbol("n", integer=True)
oo, INDICES = sp.oo, np.arange(5000)
POISSON = p**n * sp.exp(-p) / sp.factorial(n)


def close(value):
    return pytest.approx(value, rel=1e-9, abs=0)


@pytest.mark.parametrize("mean", [3, 60, 120, 170, 500])
def test_a_poisson_average_goes_on_where_the_factorial_overflows(mean):
    rabi = gs.lambdify(p, sp.Sum(POISSON * sp.cos(sp.sqrt(n + 1)), (n, 0, oo)))
    right = poisson.pmf(INDICES, mean) @ np.cos(np.sqrt(INDICES + 1))
    assert [rabi(mean), *rabi([mean, mean])] == close([right] * 3)


def test_a_slow_tail_goes_on_where_a_cosh_overflows():
    total = gs.lambdify(p, sp.Sum(sp.log(2 * sp.cosh(n / p)) ** -2, (n, 0, oo)))
    assert total(0.01) == close(np.log(2) ** -2 + 1e-4 * np.pi**2 / 6)


def test_the_tail_of_an_integral_is_not_cut_off_by_an_overflow():
    body = sp.sqrt(1 + (p * x) ** 2) / sp.log(2 * sp.cosh(p * x)) / (1 + x**2)
    with may_refuse():
        assert gs.lambdify(p, sp.Integral(body, (x, 0, oo)))(1e-5) == close(2.2661741140547456)


@pytest.mark.parametrize("spacing", [0.1, 0.25])
def test_a_level_at_the_cutoff_is_not_rounded_away(spacing):
    cutoff = 3 * sp.Rational(str(spacing))
    body = sp.Piecewise((0, n * p > cutoff), (sp.exp(-(n**2) / 9), True))
    with may_refuse():
        total = gs.lambdify(p, sp.Sum(body, (n, 0, oo)))(spacing)
        assert total == close(np.exp(-(INDICES[:4] ** 2) / 9).sum())


def test_terms_that_overflow_to_nothing_stay_in_floats(monkeypatch):
    monkeypatch.delattr("gibbsym.symbolic.numeric.float_routes._by_balls")
    body = n ** sp.Rational(3, 2) / (sp.exp(n / p) + n)
    assert gs.lambdify(p, sp.Sum(body, (n, 0, oo)))(0.01) == close(np.exp(-100))


@pytest.mark.parametrize("body", [sp.exp(-(x**4)) / (x - p), sp.exp(-(x**4)) / (x - p) ** 2])
def test_a_pole_of_little_weight_still_diverges(body):
    with pytest.raises(gs.GibbsymError, match="diverges"):
        gs.lambdify(p, sp.Integral(body, (x, 0, oo)))(3)


def test_a_removable_singularity_is_no_pole(monkeypatch):
    monkeypatch.delattr("gibbsym.symbolic.numeric.float_routes._by_balls")
    body = sp.sinh(x - p) / (x - p) * sp.sqrt(1 + x**4)
    assert gs.lambdify(p, sp.Integral(body, (x, 0, 2 * p)))(1) == close(3.89886868787177)
