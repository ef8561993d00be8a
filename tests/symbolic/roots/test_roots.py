"""A root is the only zero in its bracket, or else there is an error or a NaN."""

import itertools

import mpmath as mp
import numpy as np
import pytest
import sympy as sp
from numpy.testing import assert_allclose
from oracles import number

import gibbsym as gs
from gibbsym.symbolic.balls.intervals import IntervalEnclosure

x, y, mu, B = sp.symbols("x y mu B", real=True)
t, u, v, T = sp.symbols("t u v T", positive=True)
R, oo = sp.Rational, sp.oo


def test_a_root_of_a_very_flat_equation_is_found():
    levels, particles = [-1, 2, 2, 2], 1
    filling = sum(1 / (sp.exp((e - mu) / T) + 1) for e in levels)
    level = gs.lambdify(T, gs.root(filling - particles, mu, (-1, 2)))
    assert level(0.01) == pytest.approx(
        0.5 - 0.005 * np.log(3), abs=1e-9
    )  # as many holes as particles


def test_a_system_with_a_solution_in_its_brackets_is_not_nan():
    a, point, start = 3, R(3, 10), (0.3698, 2505)
    pressure = 8 * T / (3 * t - 1) - a / t**2
    work = 8 * T / 3 * sp.log((3 * v - 1) / (3 * u - 1)) + a / v - a / u
    equations = [pressure.subs(t, u) - pressure.subs(t, v), work - pressure.subs(t, u) * (v - u)]
    right = sp.nsolve([e.subs(T, point) for e in equations], [u, v], start, prec=30)
    found = gs.lambdify(T, gs.root(equations, [u, v], [(R(1, 3), 1), (1, oo)]))(float(point))
    assert_allclose(np.array(found, float), np.array(right, float).ravel(), rtol=1e-7)


# The equation, its bracket, the parameter, the digits, and points between which the sign changes.
SEVERAL_ZEROS = {
    "floats": (
        R(999, 125) / (3 * x - 1) - 3 / x**2 - y,
        (R(1, 3), oo),
        "0.996005",
        None,
        [0.9, 0.97, 1.03, 1.1],
    ),
    "digits": (
        R(198, 25) / (3 * x - 1) - 3 / x**2 - y,
        (R(1, 2), 10),
        "0.9605",
        15,
        [0.7, 0.9, 1.1, 1.4],
    ),
}


@pytest.mark.parametrize(
    "equation, bracket, value, digits, between", SEVERAL_ZEROS.values(), ids=SEVERAL_ZEROS
)
def test_three_close_zeros_in_one_bracket_are_an_error(equation, bracket, value, digits, between):
    signs = [number(equation, {x: point, y: R(value)}).real for point in between]
    assert all(a * b < 0 for a, b in itertools.pairwise(signs))
    with pytest.raises(gs.GibbsymError):
        gs.lambdify(y, gs.root(equation, x, bracket), digits=digits)(
            value if digits else float(value)
        )


ONE_ZERO = {  # the equation, its unknown, its bracket, and T
    "Curie-Weiss at its edge": (x - sp.tanh(x / T), x, (0, 1), 1 - 1e-6),
    "in a field": (x - sp.tanh((x + R(1, 10)) / T), x, (0, 1), 0.5),
    "Langevin": (x - sp.coth(3 * x / T) + T / (3 * x), x, (0, 1), 0.7),
    "rotors": (x - sp.besseli(1, 2 * x / T) / sp.besseli(0, 2 * x / T), x, (0, 1), 0.7),
    "van der Waals": (8 * T / (3 * x - 1) - 3 / x**2 - 1, x, (R(1, 3), oo), 1.1),
    "beside a pole": (sp.tan(x) - x * T, x, (sp.pi, 3 * sp.pi / 2), 1.0),
    "partly not real": (sp.sqrt(1 - x**2) - x * T, x, (0, 2), 1.0),
    "tiny": (x * sp.exp(-x * 10**23) - T / 10**24, x, (0, R(1, 10**23)), 1.0),
}


@pytest.mark.parametrize("equation, unknown, bracket, value", ONE_ZERO.values(), ids=ONE_ZERO)
def test_the_equation_changes_sign_at_its_root(equation, unknown, bracket, value):
    found = gs.lambdify(T, gs.root(equation, unknown, bracket))(value)
    near = [sp.Rational(found * (1 + side * 1e-8)) for side in (-1, 1)]
    below, above = (number(equation, {unknown: point, T: R(value)}).real for point in near)
    assert bracket[0] < found < bracket[1] and below * above < 0


@pytest.mark.parametrize(
    "equation, bracket",
    [
        (x - sp.tanh(2 * x + R(1, 100)), (-1, 1)),
        ((x - 1) * (x - 1 - R(1, 10**9)) * (x - 1 + R(1, 10**9)), (0, 3)),
        (sp.exp(-((x - 700) ** 2)) * 800 + 1 - x, (0, oo)),
    ],
    ids=["magnet", "a billionth apart", "behind a narrow peak"],
)
@pytest.mark.parametrize("digits", [None, 20])
def test_several_zeros_are_an_error(equation, bracket, digits):
    with pytest.raises(gs.GibbsymError, match=r"several zeros|could not be counted"):
        gs.lambdify([], gs.root(equation, x, bracket), digits)()


def test_a_system_with_several_solutions_is_an_error():
    equations = [x - sp.tanh(2 * y + R(1, 100)), y - sp.tanh(2 * x)]
    with pytest.raises(gs.GibbsymError, match="several"):
        gs.lambdify([], gs.root(equations, [x, y], [(-1, 1), (-1, 1)]))()


@pytest.mark.parametrize("seed", range(40))
def test_intervals_hold_the_values_inside_them(seed):
    rng = np.random.default_rng(seed)
    steps = [sp.exp, sp.sin, sp.cos, sp.tanh, sp.coth, sp.cosh, sp.sqrt, sp.log, sp.Abs, sp.erf]
    f, g, h = rng.choice(steps, 3)
    expr = f(x * g(x) - 1) ** int(rng.choice([-2, -1, 1, 3])) + x / h(x + 2)
    low = rng.normal(size=20) * 2
    high = low + 10 ** rng.uniform(-12, 0.5, 20)
    with np.errstate(all="ignore"):
        bounds = IntervalEnclosure({x: np.array([low, high])}, 20)(expr)
    parts = sp.lambdify(x, [expr, g(x), h(x + 2)], "mpmath")
    with mp.workdps(40):
        for inside in (low, high, (low + high) / 2):
            for point, least, most in zip(inside, *bounds, strict=True):
                values = parts(mp.mpf(point))
                is_real = not any(isinstance(value, mp.mpc) for value in values)
                assert not is_real or least <= values[0] <= most
