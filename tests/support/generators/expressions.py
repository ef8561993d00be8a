"""Formulas: their numbers, compact forms, series, verdicts, LaTeX, roots, integrals and sums."""

import mpmath
import numpy as np
import sympy as sp

import gibbsym as gs
from generators.runner import Undecided, agree, family

x, y = sp.symbols("x y", real=True)
t, w = sp.symbols("t w", positive=True)
c = sp.Symbol("c", nonnegative=True)
n = sp.Symbol("n", integer=True)
R, oo = sp.Rational, sp.oo
ENTIRE = [sp.exp, sp.sin, sp.cos, sp.sinh, sp.cosh]
EVERYWHERE_REAL = [*ENTIRE, sp.tanh, sp.atan, sp.asinh, sp.erf]
SOMEWHERE_REAL = [sp.log, sp.sqrt, sp.atanh, sp.asin, sp.acosh, sp.coth, sp.gamma]


def tree(dice, leaves, functions, depth=3):
    """A random formula. Its leaves repeat and are shifted, so that parts are related."""
    if depth == 0:
        return dice.choice([1, 1, 2, -1, R(1, 2)]) * dice.choice(leaves) + dice.choice(
            [0, 0, 0, 1, -1]
        )
    a, b = (tree(dice, leaves, functions, d) for d in (depth - 1, dice.randrange(depth)))
    call = dice.choice(functions)(tree(dice, leaves, functions, min(depth - 1, 1)))
    return dice.choice([a + b, a - call, a * call, call, call**2, a / (2 + call**2)])


def formula(dice, leaves, functions, depth=3):
    while (expr := tree(dice, leaves, functions, depth)).has(sp.zoo, sp.nan, oo, -oo, sp.I):
        pass
    return expr


def exactly(expr, point, digits=120):
    """The value by mpmath, or None where it is infinite or changes with the precision.

    A float stands for its shortest decimal.
    """
    function, values = sp.lambdify(list(point), expr, "mpmath"), []
    for own in (digits, 2 * digits):
        with mpmath.workdps(own):
            try:
                values.append(function(*(mpmath.mpf(str(v)) for v in point.values())))
            except (ZeroDivisionError, ValueError):
                return None
    first, second = map(mpmath.mpmathify, values)
    is_settled = mpmath.isfinite(second) and abs(first - second) <= abs(second) * 1e-30
    return second if is_settled else None


def is_real_throughout(expr, point):
    parts = (exactly(part, point) for part in expr.atoms(sp.Function, sp.Pow))
    return all(value is not None and value.imag == 0 and abs(value) < 1e200 for value in parts)


def real_case(dice, leaves, functions, values, depth=3):
    """A formula, a point at which all its parts are real and finite, and its value there."""
    while True:
        expr = formula(dice, leaves, functions, depth)
        point = {
            s: abs(dice.choice(values)) if s.is_nonnegative else dice.choice(values) for s in leaves
        }
        point |= {s: 1 for s in leaves if s.is_positive and not point[s]}
        if is_real_throughout(expr, point) and (value := exactly(expr, point)) is not None:
            return expr, point, value


@family(1500)
def numbers(dice):
    values = [0, 1, -1, 0.5, 1e-9, -1e-18, 3, -5, 1 - 1e-12, 1.25, -0.375]
    expr, point, right = real_case(dice, [x, y], EVERYWHERE_REAL + SOMEWHERE_REAL, values)
    digits = dice.choice([None, None, None, 30])
    function = gs.lambdify([x, y], expr, digits)
    if digits:
        with mpmath.workdps(60):
            found = function(*map(str, point.values()))
            assert abs(found - right) <= 1e-29 * abs(right), f"{expr} at {point} is {found}"
        return
    agree(f"{expr} at {point}", function(*point.values()), right, 2e-9)
    sweep = function([point[x], np.nan], point[y])
    agree(f"{expr} in a sweep", sweep[0], right, 2e-9)
    assert np.isnan(sweep[1]) or not expr.has(x), f"{expr} is {sweep[1]} at NaN"


@family(400)
def numbers_at_the_ends(dice):
    """Each function has a known limit at infinity, and some are not real at −3."""
    limits = {
        sp.tanh(x): 1,
        sp.atan(x): np.pi / 2,
        sp.erfc(x): 0,
        x / (2 + x): 1,
        x * sp.exp(-x): 0,
    }
    limits |= {sp.coth(x) - 1 / x: 1, sp.log(2 * sp.cosh(x)) - x: 0, x * sp.log(1 + 1 / x): 1}
    (first, a), (second, b) = dice.sample(list(limits.items()), 2)
    weight, small = dice.signed(), 10.0 ** -dice.randint(0, 12)
    expr = (weight * first + second + 20) * (sp.cosh(y) - 1)
    right = (float(weight) * a + b + 20) * 2 * np.sinh(small / 2) ** 2
    agree(f"{expr} at infinity", gs.lambdify([x, y], expr)(np.inf, small), right)
    unreal = dice.choice([sp.log, sp.sqrt, sp.atanh, sp.asin, sp.acosh, sp.LambertW])(x) + first
    found = gs.lambdify(x, unreal, dice.choice([None, 20]))(-3)
    assert found != found, f"{unreal} is {found} at −3"


@family(1200)
def compact_forms(dice):
    functions = [*ENTIRE, *ENTIRE, sp.tanh, sp.log, sp.sqrt, sp.Abs, sp.atanh, sp.atan]
    values = [0, R(1, 3), R(-5, 7), R(9, 4), -3, 1]
    expr, point, right = real_case(dice, dice.choice([[x], [x, t], [c, x]]), functions, values)
    compact = gs.simplify(expr)
    # A compact form may have a removable singularity at a simple point, which lambdify fills.
    found = exactly(compact, point)
    found = gs.lambdify(list(point), compact)(*point.values()) if found is None else found
    agree(f"{expr} → {compact} at {point}", found, right, atol=1e-100)


@family(400)
def compact_complex_forms(dice):
    phase = sp.exp(sp.I * dice.signed() * x)
    inner = dice.choice([phase, phase**2, phase + 2, (sp.I * x + 1) ** dice.randint(2, 4)])
    outer = dice.choice([sp.sqrt, sp.log, sp.Abs, sp.conjugate, sp.re, lambda z: sp.sqrt(z**2)])
    expr, point = outer(inner) * formula(dice, [x], ENTIRE, 1), {x: R(dice.randint(8, 40), 7)}
    found, right = (sp.N(e.subs(point), 30) for e in (gs.simplify(expr, {x: (1, 6)}), expr))
    agree(f"{expr} at {point}", found, right, atol=1e-25)


@family(700)
def series(dice):
    expr, order = formula(dice, [t], [*ENTIRE, sp.tanh, sp.atan], 2), dice.randint(1, 4)
    with mpmath.workdps(40):
        terms = mpmath.taylor(sp.lambdify(t, expr, "mpmath"), 0, order - 1)
    power = dice.choice([0, 0, -1, R(1, 2)])
    found = gs.series(expr * t**power, t, order + power)
    right = mpmath.polyval(terms[::-1], 0.25) * 0.25 ** float(power)
    agree(f"the series of {expr}", sp.N(found.subs(t, R(1, 4)), 30), right, atol=1e-25)


REWRITINGS = [
    sp.expand,
    sp.together,
    sp.expand_trig,
    lambda e: e.rewrite(sp.sinh, sp.exp).rewrite(sp.tanh, sp.exp),
]


@family(1200)
def verdicts(dice):
    expr = formula(dice, dice.choice([[x], [x, t], [c, x]]), [*ENTIRE, sp.tanh, sp.Abs], 2)
    other = dice.choice(REWRITINGS)(expr)
    far, tiny = dice.choice([1, 30, 1000]), R(1, 10 ** dice.randint(0, 40))
    slips = [tiny, sp.Abs(x + far) - x - far, 1 - sp.sign(c), sp.sqrt((x - tiny) ** 2) - sp.Abs(x)]
    is_true = dice.chance(0.5)
    verdict = gs.verify(expr, other if is_true else other + dice.choice(slips))
    assert verdict.status != ("refuted" if is_true else "proved"), f"{expr}, {other}: {verdict}"
    if verdict.status not in ("proved", "refuted"):
        raise Undecided(f"{expr}, {other}: {verdict}")


@family(500)
def latex_read_back(dice):
    values = [R(1, 3), R(-5, 7), R(9, 4)]
    expr, point, right = real_case(
        dice, [x, t], [*EVERYWHERE_REAL, *SOMEWHERE_REAL, sp.Abs], values
    )
    read = gs.parse_latex(gs.latex(expr), [x, t])
    agree(f"{expr} read as {read}", sp.N(read.subs(point), 30), right, atol=1e-25)


@family(600)
def roots(dice):
    """The zeros are planted, some close together and some outside the bracket."""
    first, shape = dice.signed(), dice.choice([x, sp.sinh(x), sp.tanh(x / 9), x**3 + x])
    zeros = [
        first,
        *(
            first + R(dice.choice([1, -1, 3]), 10**k)
            for k in dice.sample(range(5), dice.randint(0, 2))
        ),
    ]
    factors = [shape.subs(x, x - zero - y) for zero in zeros]
    equation = sp.Mul(*factors) * dice.choice([1, sp.exp(-x), 2 + sp.sin(x)])
    bracket = dice.choice([(-20, 20), (R(1, 7), 20), (first + R(1, 70), 30)])
    inside = [zero for zero in zeros if bracket[0] < zero < bracket[1]]
    try:
        found = gs.lambdify(y, gs.root(equation, x, bracket), dice.choice([None, 20]))(0)
    except gs.GibbsymError as error:
        if "several zeros" not in str(error):
            raise
        assert len(inside) > 1, f"{equation} is said to have several zeros in {bracket}"
        return
    assert len(inside) < 2, f"{found} is one of the zeros {inside} of {equation}"
    assert bool(inside) != (found != found), f"{found} for the zeros {inside}"
    agree(f"the zero of {equation}", [found][: len(inside)], inside)


@family(500)
def integrals(dice):
    power, rate = (
        dice.choice([0, 1, 2, R(1, 2), R(3, 2)]),
        dice.choice([R(1, 100), 1, dice.fraction(), 50]),
    )
    centre = dice.choice([0, 1, -2, 30])
    weight = dice.choice(
        [
            sp.exp(-w * t),
            1 / (sp.exp(w * (t - centre)) + 1),
            sp.exp(-w * (t - centre) ** 2),
            t / (sp.exp(w * t) - 1),
            sp.exp(-w * sp.Abs(t - centre)),
            sp.log(1 + sp.exp(-w * t)),
        ]
    )
    end = dice.choice([oo, oo, 2])
    integral = sp.Integral(t**power * weight, (t, 0, end))
    body = sp.lambdify(t, integral.function.subs(w, rate), "mpmath")
    cuts = {
        p + side * k / float(rate)
        for p in (0, centre)
        for side in (-1, 1)
        for k in (0, 0.1, 1, 4, 20)
    }
    cuts = [0, *sorted(p for p in cuts if 0 < p < end), float(end)]
    with mpmath.workdps(25):
        scale = max(abs(body(mpmath.mpf(p))) for p in [1e-3, 2, *cuts[1:-1]])
        right = scale * mpmath.quad(lambda p: body(p) / scale if p > 1e-20 else 0, cuts)
    form = dice.choice([integral, integral, gs.simplify(integral)])
    agree(f"{form} at {rate}", gs.lambdify(w, form, dice.choice([None, None, 15]))(rate), right)


@family(300)
def sums(dice):
    rate, power = dice.choice([R(1, 20), 1, dice.fraction(), 200]), dice.randint(0, 2)
    term = (
        (n + 1) ** power
        * dice.choice([1, (-1) ** n])
        * sp.exp(-w * dice.choice([n, n**2, n * (n + 1)]))
    )
    start, end = dice.choice([0, 1]), dice.choice([oo, oo, 0, 7])
    total, body = sp.Sum(term, (n, start, end)), sp.lambdify(n, term.subs(w, rate), "mpmath")
    with mpmath.workdps(60):
        right = mpmath.fsum(
            body(mpmath.mpf(k)) for k in range(start, int(min(end, 130 / rate + 5)) + 1)
        )
    form = dice.choice([total, gs.simplify(total)])
    agree(
        f"{form} at {rate}",
        gs.lambdify(w, form)(float(rate)),
        right,
        atol=1e-45 if rate < 10 else 1e-300,
    )
