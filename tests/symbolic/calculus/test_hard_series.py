"""Series of roots, of integrals that grow, and of functions with no power series."""

import numpy as np
import pytest
import sympy as sp
from oracles import close, may_refuse, number

import gibbsym as gs

x, y, mu, B = sp.symbols("x y mu B", real=True)
t, u, v, T = sp.symbols("t u v T", positive=True)
R, oo = sp.Rational, sp.oo


@pytest.mark.parametrize(
    "expr", [sp.LambertW(1 / t**2), sp.LambertW(u / t)], ids=["first", "second"]
)
def test_a_series_of_lamberts_function_in_logarithms_ends(expr):
    with may_refuse():
        gs.series(expr, t, 1)


def test_a_verdict_on_lamberts_function_at_infinity_is_not_proved():
    assert gs.verify(sp.LambertW(1 / t), -sp.log(t), order=(t, 1)).status in (
        "refuted",
        "undecided",
    )


def test_a_function_of_a_root_has_a_series():
    s = R(3, 2)
    z = gs.root(sp.polylog(s, v) - u, v, (0, 1))
    a2, a3 = -(2 ** (-s - 1)), 4**-s - 2 * 3 ** (-s - 1)  # by reverting the two power series
    found = gs.series(sp.polylog(s + 1, z) / u, u, 3)
    assert number(found, {u: R(1, 2)}) == close(float(1 + a2 / 2 + a3 / 4))


def test_an_integral_that_grows_as_a_logarithm_has_a_series():
    body, constant = sp.tanh(v) / v, np.log(4 / np.pi) + np.euler_gamma
    found = gs.series(sp.Integral(body, (v, 0, 1 / u)), u, 1)
    assert number(found, {u: R(1, 50)}) == close(np.log(50) + constant)


@pytest.mark.slow
def test_an_anharmonic_well_has_a_cold_heat_capacity():
    weight = sp.Integral(sp.exp(-(x**2 / 2 + u * x**4) / T), (x, -oo, oo))
    well = gs.Thermodynamics(sp.log(weight * sp.sqrt(T)), beta=1 / T)
    right = 1 - 6 * u * T  # ln Z = ln T - 3uT + …, since <x⁴> = 3T²
    assert sp.expand(well.low_temperature(well.heat_capacity, order=2) - right) == 0


def test_a_sum_over_levels_has_a_cold_heat_capacity():
    n = sp.Symbol("n", integer=True, nonnegative=True)
    term, degeneracy, gap = (2 * n + 1) * sp.exp(-n * (n + 1) / T), 3, 2
    rotor = gs.Thermodynamics(sp.log(sp.Sum(term, (n, 0, oo))), beta=1 / T)
    found = rotor.low_temperature(rotor.heat_capacity)
    assert number(found, {T: R(1, 10)}) == close(degeneracy * (10 * gap) ** 2 * np.exp(-10 * gap))


def test_the_logarithm_of_a_binomial_follows_stirlings_formula():
    found = gs.series(t * sp.log(sp.binomial((u + 1) / t - 1, u / t)), t, R(1, 2))
    assert number(found, {u: 3, t: R(1, 10)}) == close(4 * np.log(4) - 3 * np.log(3))
