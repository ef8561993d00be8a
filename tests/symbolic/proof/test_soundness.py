"""No wrong verdict and no wrong digit: known faults, generated statements, and the safety net."""

import itertools
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import flint
import mpmath
import numpy as np
import pytest
import statements
import sympy as sp
from statements import a, b, c, h, k, m, n, t, x, y
from sympy import Abs, I, Integral, Limit, Rational, Sum, cos, cosh, exp, log, oo, pi, sqrt

import gibbsym as gs
from gibbsym.symbolic.calculus import cross_check
from gibbsym.symbolic.calculus.rules import mellin

f, OPERATOR = sp.Function("f"), sp.Function("A", commutative=False)
J, HALF = sp.Symbol("J"), Rational(1, 2)
BESSEL_RATIO = Limit(x * (sp.besselk(1, x) / sp.besselk(2, x) - 1), x, oo)
SQUARE = (m - 17) ** 2
KINKED = Integral(exp(-a * x**2 - Abs(x - 1)), (x, -oo, oo))


@pytest.mark.parametrize(
    ("status", "lhs", "rhs", "options"),
    [
        ("proved", BESSEL_RATIO, -3 * HALF, {}),
        ("refuted", BESSEL_RATIO, 3 * HALF, {}),
        ("proved", Limit((1 - x) * sp.polylog(HALF, x) ** 2, x, 1, "-"), pi, {}),
        ("proved", Limit(sp.Heaviside(1 - cos(x)), x, 0), 1, {}),
        ("undecided", Limit(sp.hyper((k,), (), 1 / k), k, oo), sp.E, {}),
        ("proved", Integral(exp(2 * pi * I * n * x), (x, 0, 1)), 0, {}),
        ("refuted", KINKED.subs(a, 1), sqrt(pi) * exp(-3 * HALF / 2), {}),
        ("undecided", sp.acos(x), I * sp.acosh(x), {"domain": {x: (1, oo)}}),
        ("proved", Limit(log(-1 - I * x), x, 0), -I * pi, {}),
        ("refuted", sp.frac(1 - x), 0, {"order": (x, 1)}),
        ("proved", 2 ** (I * (x + 1)), exp(I * log(2)), {"order": (x, 1)}),
        ("undecided", Limit(x * sp.gamma(h + x), x, 0), 0, {}),
        ("proved", h, J, {"domain": {h: (0, J)}, "relation": "<"}),
        ("proved", Abs(y - x), y - x, {"domain": {y: (x, 1)}}),
        ("proved", Limit(Limit(sp.tanh(a * h), a, oo), h, 0, "-"), -1, {"domain": {h: (0, oo)}}),
        ("proved", Sum(Abs(k), (k, 0, -2)), -1, {}),
        ("proved", sp.zeta(2 + x), pi**2 / 6, {"order": (x, 1)}),
        ("refuted", sp.Derivative(sp.zeta(x), x), 0, {}),
        ("proved", Limit(sp.Piecewise((1, x < 5), (0, True)), x, oo), 0, {}),
        (
            "proved",
            Limit(((x ** (x + 1) + (x + 1) ** x) / x ** (x + 1)) ** x, x, oo),
            exp(sp.E),
            {},
        ),
        ("proved", Limit(sp.besseli(0, x) * exp(-x) * sqrt(x), x, oo), 1 / sqrt(2 * pi), {}),
        ("refuted", Integral((x / (x**a + x)).diff(x), (x, 1, oo)), HALF, {"domain": {a: (1, 3)}}),
        ("supported", sp.Piecewise((1, log(1 + exp(-x)) > 0), (0, True)), 1, {}),
        ("undecided", sp.polygamma(-2, -5 * HALF), 0, {"relation": "<"}),
        ("undecided", sp.LambertW(x, 1), 0, {}),
        ("undecided", Sum(exp(-a * k * m * n), (k, 1, 999), (m, 1, 999), (n, 1, 999)), 0, {}),
        ("refuted", Sum(k**k**k, (k, 1, 12)), 1, {}),
        (
            "proved",
            Integral(sp.sin(x) ** a * sp.sin(x), (x, 0, pi / 2)),
            sqrt(pi) * sp.gamma(a / 2 + 1) / sp.gamma(a / 2 + 3 * HALF) / 2,
            {},
        ),
        ("refuted", Sum((-1) ** (k + m) / (k**2 + 1), (k, 0, oo)), 0, {}),
        ("undecided", Abs(sqrt((x + I) * (x - I) - 5)) ** 2, x**2 - 4, {}),
        ("undecided", sp.Subs(sp.Derivative(Abs(x), x, 2), x, 0), 0, {}),
        ("undecided", sp.Subs(sp.Derivative(log(I * x - 1), x), x, 0), -I, {}),
        ("proved", Integral(1 / (x + y), (y, 0, 1), (x, 0, 1)), 2 * log(2), {}),
    ],
)
def test_verdicts_that_were_once_wrong(status, lhs, rhs, options):
    assert gs.verify(lhs, rhs, **options).status == status


@pytest.mark.parametrize(
    ("expr", "right", "wrong", "order"),
    [
        # The zero at 1 is double, and so no root.
        (gs.root((x - 1) ** 2 * (x - 1 - t), x, (0, 4)), 1 + t, 1, 2),
        # The mass of the integrand runs into the end of the range.
        (Integral(x ** (pi * t - 1) * sp.sin(t * cos(x)), (x, 0, 1)), 1 / pi, 0, 1),
        (Integral(Abs(x) * exp(sp.sin(x / t)), (x, 0, -(t**2))), -(t**4) / 2, t**4 / 2, 5),
    ],
)
def test_series_whose_rule_has_a_broken_condition(expr, right, wrong, order):
    assert gs.verify(expr, right, order=(t, order)).status != "refuted"
    assert gs.verify(expr, wrong, order=(t, order)).status != "proved"


STEP = sp.floor(y)


@pytest.mark.parametrize(
    ("expr", "usual", "symbol", "place", "there"),
    [
        (Limit(a * Integral(exp(-(m**2) * x**3 - a * x), (x, 0, oo)), a, 0), 0, m, 0, 1),
        (Limit(Integral(exp(sp.sin(x) - x / a), (x, 0, y**2)) / a, a, 0), 1, y, 0, 0),
        (Integral(cos(2 * pi * (STEP - 17) * x), (x, 0, 1)), 0, y, 17, 1),
        (Integral(cos(pi * sp.sign(7 * y - 3) * x), (x, 0, 1)), 0, y, Rational(3, 7), 1),
        (sp.binomial(2 * SQUARE - 1, SQUARE) / sp.binomial(2 * SQUARE, SQUARE), HALF, m, 17, 1),
        (Limit(gs.root(y**2 * x + a * (x - 1), x, (-1, 2)), a, 0), 0, y, 0, 1),
        (Sum((-1) ** (k * STEP), (k, 0, 2 * n - 1)), 0, y, 0, 2 * n),
    ],
)
def test_a_special_value_is_not_lost(expr, usual, symbol, place, there):
    assert gs.verify(expr, usual).status != "proved"
    assert gs.verify(expr.subs(symbol, place), there).status == "proved"


@pytest.mark.parametrize(
    ("lhs", "rhs", "order"),
    [
        (
            Integral(c * exp(-c * x) * (1 + exp(-(x**3) - x)), (x, 0, oo)),
            1 + Integral(c * exp(-c * x) * exp(-(x**3) - x), (x, 0, oo)),
            None,
        ),
        (Sum(exp(-(t**2) * k**2) * (1 + 0**k), (k, 0, oo)), sqrt(pi) / t / 2 + HALF, (t, 1)),
        (Limit(a * Sum(sp.sin(pi * x) ** 2 * x**2, (x, -oo, HALF)), a, 0), 0, None),
        (Integral(sp.sin(x), (x, 0, 2 * pi)) * Integral(1 / x, (x, -1, 1)), 0, None),
    ],
)
def test_what_fails_at_one_point_or_has_no_value_is_not_proved(lhs, rhs, order):
    assert gs.verify(lhs, rhs, order=order).status != "proved"


def test_euler_maclaurin_needs_derivatives_that_die_out():
    integral = Integral(sp.sinc(x**2), (x, 0, oo))
    verdict = gs.verify(Sum(sp.sinc(t**2 * k**2), (k, 0, oo)), integral / t + HALF, order=(t, 3))
    assert verdict.status != "proved"


@pytest.mark.parametrize(
    ("expr", "point", "wanted"),
    [
        (Integral(exp(-a * (x**6 - 8 * x**4 + 16 * x**2)), (x, -oo, oo)), 100, 0.0886434878832087),
        (Integral(exp(-x) + exp(-a * (log(x) - 3) ** 2), (x, 0, oo)), 1e4, 1.35601577295316),
        (Integral(sp.Max(1, a * sp.sin(x)), (x, 0, 3)), 1.001, 3.00005960166494),
        (Sum(exp(-a * k + k**2 / 100 - k**3 / 10**5), (k, 0, oo)), 2.5, 26.1757772631396),
        (Sum(exp(-k * (log(k + 1) - a) ** 2), (k, 0, oo)), 6, 36.6506302529279),
    ],
)
def test_floats_find_a_second_peak(expr, point, wanted):
    assert gs.lambdify(a, expr)(point) == pytest.approx(wanted, rel=1e-9)


@pytest.mark.parametrize(
    ("symbols", "expr", "point", "wanted"),
    [
        (x, (1 - x) * sp.polylog(HALF, x) ** 2, [1], np.pi),
        (a, Integral(exp(-a * x**2 + 2 * pi * I * x), (x, -oo, oo)), [1], 9.167696056805e-5),
        (a, KINKED, [1], 0.741362454584358),
        (m, sp.sinc(pi * m), [0], 1),
        (x, cos(sqrt(x)), [-1], np.cosh(1)),
        (x, sp.LambertW(x, -1), [-0.36787944], -1.0000798057616),
        (c, Integral(c / cosh(c * x) ** 2, (x, 0, oo)), [0], 0),
        (a, Integral(Abs(a + exp(I * x)) ** 2, (x, 0, 2 * pi)), [2], 10 * np.pi),
        (x, 3 / x**3 * Integral(t**3 / (exp(t) - 1), (t, 0, x)), [2], 0.4411284737276),
        (a, Integral(sqrt(1 + a**2 - 2 * a * cos(t)), (t, 0, pi)), [1], 4),
        (x, sp.floor(10 * x), [0.3], 3),
        (x, sp.Heaviside(x - Rational(3, 10)), [0.3], 0.5),
        (x, sqrt(x**2 - Rational(9, 100)), [0.3], 0),
        ([x, y], sp.binomial(x, y), [-1, 2], 1),
        (x, sp.Piecewise((1, sp.tanh(x) < 1), (0, True)), [500], 1),
        (a, Integral(exp(-a * x) / (1 + exp(x)), (x, 0, oo)), [-0.5], np.pi / 2),
        (n, Integral(cos(n * x), (x, 0, pi)), [0.5], 2),
        ([x, y], (x**4 + 2 * y**4) ** 2 / (x**4 + y**4), [0, 0], 0),
    ],
)
@pytest.mark.parametrize("digits", [None, 20])
def test_values_that_were_once_wrong(symbols, expr, point, wanted, digits):
    assert complex(gs.lambdify(symbols, expr, digits)(*point)) == pytest.approx(wanted, rel=1e-9)


@pytest.mark.parametrize("digits", [None, 10])
@pytest.mark.parametrize("power", [3, 5, 9])
def test_a_limit_that_fails_along_one_curve_is_no_value(digits, power):
    function = gs.lambdify([x, y], x * y**power / (x**2 + y ** (2 * power)), digits)
    try:
        assert mpmath.isnan(function(0, 0))
    except gs.PrecisionError as error:
        assert "no exact proof" in str(error)


def test_a_closed_form_is_not_used_against_its_assumptions():
    geometric = gs.lambdify(a, Sum(exp(-a * k), (k, 0, oo)))
    for value in (-1.0, [1, 0]):
        with pytest.raises(gs.GibbsymError, match="diverges"):
            geometric(value)


def test_limits_in_thermodynamics():
    fermions = gs.Thermodynamics(-sp.polylog(2, -exp(a * b)) / b, beta=b)
    assert fermions.zero_temperature(fermions.grand_potential) == -(a**2) / 2
    relativistic = gs.Thermodynamics(log(sp.besselk(2, b) / b), beta=b)
    assert relativistic.zero_temperature((relativistic.energy - 1) * b) == 3 * HALF


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: gs.verify(sp.Function("psi", complex=True)(x), 0), "not real"),
        (lambda: gs.verify(OPERATOR(x) * OPERATOR(y), OPERATOR(y) * OPERATOR(x)), "not commute"),
        (lambda: gs.verify(sp.MatrixSymbol("A", n, n), 0), "symbolic size"),
        (
            lambda: gs.verify(Sum((-1) ** (2 * k), (k, HALF, n + HALF)), n + 1),
            "declared an integer",
        ),
        (lambda: gs.verify(x, x, [0, 1]), "a domain is a dict"),
        (lambda: gs.lambdify([x, y], x + y)([1, 2], [1, 2, 3]), "do not broadcast"),
        (lambda: gs.lambdify(x, sp.airyai(x)), "cannot evaluate"),
    ],
)
def test_bad_input_gets_an_error_of_ours(call, message):
    with pytest.raises(gs.GibbsymError, match=message):
        call()


@pytest.mark.parametrize("make", statements.FAMILIES, ids=lambda make: make.__name__)
@pytest.mark.slow
def test_generated_statements(make):
    dice = statements.Dice(make.__name__)
    made = list(itertools.chain(make(dice), make(dice)))
    verdicts = [statement.verdict() for statement in made]
    assert [(s, v) for s, v in zip(made, verdicts, strict=True) if s.is_wrong(v)] == []
    assert {verdict.status for verdict in verdicts} & {"proved", "refuted"} or not any(
        statement.true for statement in made
    )


def test_a_counterexample_lies_in_the_domain():
    point = gs.verify(Abs(h), h, {h: (y, 1 - y), y: (-1, oo)}).counterexample
    assert -1 < point[y] < point[h] < 1 - point[y] and point[h] < 0
    assert gs.verify(Sum(k, (k, 1, a)), a**2).counterexample[a].is_Integer
    assert gs.verify(Limit((x + y) / y, x, 0) * sp.sign(y) ** 2, 1).status != "refuted"


@pytest.mark.mismatch
def test_the_second_opinion_catches_a_broken_rule(monkeypatch):
    monkeypatch.setattr(mellin, "_gamma", lambda term, u, work: sp.Integer(7))
    integral = Integral(exp(-a * x), (x, 0, oo))
    verdict = gs.verify(integral, 7)
    assert verdict.status == "undecided" and "disagrees with its numerical value" in verdict.reason
    assert gs.lambdify(a, integral)(2.0) == pytest.approx(0.5)
    with pytest.raises(gs.NoClosedFormError, match="disagrees"):
        _ = gs.Thermodynamics(log(integral), a).energy


@pytest.mark.mismatch
def test_the_second_opinion_on_limits_and_series():
    small, nothing = sp.Dummy(positive=True), (sp.Tuple(), cross_check.Domain())
    cross_check.check_limit(sp.sin(small) / small, small, sp.S.Zero, sp.S.One, *nothing)
    for wrong in (sp.Rational(1001, 1000), oo):
        with pytest.raises(cross_check.Disagreement):
            cross_check.check_limit(sp.sin(small) / small, small, sp.S.Zero, wrong, *nothing)
    with pytest.raises(cross_check.Disagreement):
        cross_check.check_series(exp(small), 1 + small, small, sp.Integer(3), *nothing)


def test_the_argument_names_its_steps():
    proof = gs.verify(Integral(x**3 / (exp(a * x) - 1), (x, 0, oo)), pi**4 / (15 * a**4)).argument
    assert "Mellin transform" in proof[0] and "normal form" in proof[-1]
    refutation = gs.verify(Integral(c * exp(-c * x), (x, 0, oo)), 1).argument
    assert "a separate look at c = 0" in refutation[0] and "at c = 0 the sides" in refutation[-1]


def test_threads_leave_the_precision_as_it_was():
    before = flint.ctx.prec, flint.ctx.cap
    integral = Integral(sqrt(x) * exp(-a * x**3) / (1 + x), (x, 0, oo))
    with ThreadPoolExecutor(4) as pool:
        values = list(pool.map(lambda d: gs.lambdify(a, integral, d)(1), [10, 20, 30, 40] * 2))
    assert (flint.ctx.prec, flint.ctx.cap) == before
    assert all(abs(value - values[3]) < 1e-10 for value in values)


def test_ctrl_c_interrupts_a_quadrature(request):
    slow = gs.lambdify(a, Integral(cos(a * x**3) / (1 + x), (x, 0, 300)), 100)
    before, main = flint.ctx.prec, threading.main_thread().ident
    if threading.get_ident() != main:
        pytest.skip("signals reach the main thread only")
    # A process that was started in the background ignores the signal.
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, handler))
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.3, signal.pthread_kill, (main, signal.SIGINT)).start()
        slow(1)
    assert flint.ctx.prec == before
