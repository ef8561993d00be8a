"""Numerical estimates of the limit at a singular point, from values along many paths to it.

This is the fallback where no exact limit is found. It proves nothing.
"""

from collections.abc import Iterator
from contextlib import suppress

import sympy as sp
from flint import acb, arb

from gibbsym.errors import PrecisionError
from gibbsym.symbolic.balls.arithmetic import NotReal
from gibbsym.symbolic.balls.enclosure import ComplexEnclosure, Enclosure
from gibbsym.symbolic.calculus.removable import approaches
from gibbsym.symbolic.core.precision import precisions, settled, working_precision
from gibbsym.symbolic.core.traversal import is_undefined, substitute, symbols_of
from gibbsym.symbolic.derivative import derivative
from gibbsym.symbolic.domain import Point

#: A double is 0 below 2 to this power.
UNDERFLOW = -1080
LEAST = arb(2) ** UNDERFLOW
#: The point is looked at from the distances 2^−n, and from the closer ones if its value is tiny.
DISTANCES, CLOSER = (200, 400), (1200, 1400)
#: They are scaled by this, so that a wave such as cos(π/x) does not repeat at them.
UNEVEN = sp.Rational(997, 1009)
#: Values that agree to this share are the same double, near enough.
AGREEMENT = 2.0**-50
#: A path along a valley comes closer to its floor by these powers of the distance.
HUGGING = (2, 3, 7)
#: At the first distance, a larger value shows a pole.
POLE = 2**95
#: Valleys that are followed, at most.
MAX_VALLEYS = 4


def is_tame(guard: sp.Expr) -> bool:
    """Can numerical probes be trusted to follow the zeros of this denominator or radicand?

    They cannot if it is a polynomial with an irreducible factor of degree above 2.
    """
    factors = sp.factor_list(guard)[1] if guard.is_polynomial() else []
    return all(sp.total_degree(factor) <= 2 for factor, _ in factors)


def _valleys(guard: sp.Expr, symbols: list[sp.Symbol], point: Point) -> list[sp.Matrix]:
    """Return the directions from the point along which `guard` stays 0, to its lowest order."""
    slopes = [derivative(guard, x) for x in symbols]
    rows = [[substitute(slope, point) for slope in slopes]]
    if not any(rows[0]):
        rows = [[substitute(derivative(slope, x), point) for x in symbols] for slope in slopes]
    is_rational = all(entry.is_Rational for row in rows for entry in row)
    return sp.Matrix(rows).nullspace() if is_rational else []


def _paths(
    symbols: list[sp.Symbol], point: Point, singular: list[sp.Expr], t: sp.Symbol
) -> Iterator[list[sp.Expr]]:
    yield from approaches(len(symbols), t)
    valleys = [tuple(v) for guard in singular for v in _valleys(guard, symbols, point)]
    valleys += [tuple(row) for row in sp.eye(len(symbols)).tolist()] if len(symbols) > 1 else []
    for valley in list(dict.fromkeys(valleys))[:MAX_VALLEYS]:
        for power in HUGGING:
            yield [slope * t + (i * i + 2) * t**power for i, slope in enumerate(valley)]


def nearby_value(
    expr: sp.Expr, point: Point, singular: list[sp.Expr], distances: tuple[int, int] = DISTANCES
) -> sp.Expr:
    """Estimate the limit at a point from nearby values on many paths, or NaN if they differ."""
    t, symbols, pairs = sp.Dummy(), symbols_of(expr), []
    for steps in _paths(symbols, point, singular, t):
        with suppress(NotReal):
            moved = [point[x] + step for x, step in zip(symbols, steps, strict=True)]
            places = ([x.xreplace({t: UNEVEN / 2**n}) for x in moved] for n in distances)
            pairs.append([_ball(expr, dict(zip(symbols, place, strict=True))) for place in places])
    pairs = [pair for pair in pairs if all(ball.is_finite() for ball in pair)]
    if not pairs:
        raise PrecisionError(
            f"the formula is singular at {point}, and could not be evaluated nearby"
        )
    if all(abs(near) < abs(far) * AGREEMENT or not abs(near) > LEAST for far, near in pairs):
        return sp.S.Zero
    first = pairs[0][1]
    agree = all(abs(ball - first) < abs(first) * AGREEMENT for pair in pairs for ball in pair)
    if agree:
        return sp.Rational(first.mid().str(20, radius=False))
    is_tiny = distances == DISTANCES and all(abs(near) < 1 / POLE for _, near in pairs)
    return nearby_value(expr, point, singular, CLOSER) if is_tiny else sp.nan


def has_no_real_limit(expr: sp.Expr, point: Point) -> bool:
    """Is the point exactly singular, and the formula huge or clearly not real just beside it?"""
    if not is_undefined(substitute(expr, point)):
        return False
    steps = next(approaches(len(point), sp.S.Half ** DISTANCES[0]))
    beside = {x: value + step for (x, value), step in zip(point.items(), steps, strict=True)}
    with working_precision(8 * DISTANCES[0]):
        value = acb(ComplexEnclosure(beside).value(expr))
        return bool(abs(value.imag) > abs(value) * AGREEMENT or abs(value) > POLE)


def _ball(expr: sp.Expr, point: Point) -> arb:
    for precision in precisions(2048, 16384):
        with working_precision(precision):
            ball = Enclosure(point)(expr)
            if settled([ball], 64) or abs(ball) < LEAST:
                return ball
    return arb.nan()
