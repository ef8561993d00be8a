"""Numerical checks of closed forms, limits and series against their originals, at a few points.

The numbers come from ball arithmetic and quadrature, which share no rule with the closed forms. A
check guards against a faulty rule. It proves nothing, and can only reject a result.
"""

import itertools
from collections.abc import Iterator
from contextlib import suppress

import sympy as sp
from flint import acb, arb

from gibbsym.errors import Mismatch
from gibbsym.symbolic.balls.arithmetic import Divergent
from gibbsym.symbolic.balls.enclosure import LOW_EFFORT, NO_VALUE, Enclosure
from gibbsym.symbolic.calculus.proof_context import quoted
from gibbsym.symbolic.core.precision import working_precision
from gibbsym.symbolic.core.traversal import (
    INFINITIES,
    OPERATIONS,
    Binder,
    bit_size,
    holds,
    nodes,
    substitute,
    symbols_of,
)
from gibbsym.symbolic.domain import Domain, Point

#: The points of one comparison: a generic one, and then some with special values.
MAX_POINTS = 5
#: The precision for a sum or an integral.
BITS = 64
#: A limit or a series is looked at from the distances 2^−n.
NEAR, NEARER = 30, 60
#: Large or small constants bring those distances closer, by up to this many bits.
MAX_SHIFT = 400
#: A discrepancy counts only if it exceeds the change between those distances by this factor or
#: more.
CLEAR = 10_000
#: A smaller gap may be a term that has not died out at those distances.
_DUST = arb(2) ** -NEAR


class Disagreement(Mismatch):
    """A symbolic result clearly differs from the numerical value of its original at some point."""

    def __init__(self, original: sp.Basic, point: Point) -> None:
        place = ", ".join(f"{quoted(x)} = {value}" for x, value in point.items())
        super().__init__(
            f"the result for {quoted(original)} disagrees with its numerical value"
            + (f" at {place}" if place else "")
        )


def _points(original: sp.Basic, domain: Domain, count: int = MAX_POINTS) -> Iterator[Point]:
    symbols = symbols_of(original)
    for generic in domain.sample_points(symbols, 1):
        special = [{x: sp.Integer(n)} for n in (0, 1) for x in symbols]
        special += [{x: generic[y]} for x, y in itertools.combinations(symbols, 2)]
        special += [dict.fromkeys(symbols, sp.Integer(2))] if symbols else []
        points = (generic | values for values in ({}, *special))
        yield from itertools.islice(filter(domain.contains, points), count)


def _value(expr: sp.Expr, point: Point) -> acb:
    with suppress(*NO_VALUE):
        return acb(Enclosure(point, LOW_EFFORT).value(expr))
    return acb("nan")


def _has_no_length(original: sp.Expr, point: Point) -> bool:
    """An integral from a to a counts as 0 even if its integrand, as 1/(b − a), has no value."""
    ranges = original.limits if isinstance(original, sp.Integral) else ()
    return any(substitute(high - low, point) == 0 for _, low, high in ranges)


def check_operation(original: sp.Expr, closed: sp.Expr, domain: Domain) -> None:
    """Raise Disagreement if a sum, a product or an integral clearly is not its closed form."""
    with working_precision(BITS):
        for point in _points(original, domain):
            claimed = _value(closed, point)
            if not claimed.is_finite() or _has_no_length(original, point):
                continue
            try:
                found = acb(Enclosure(point, LOW_EFFORT).value(original))
            except Divergent:
                raise Disagreement(original, point) from None
            except NO_VALUE:
                continue
            if found.is_finite() and not found.overlaps(claimed):
                raise Disagreement(original, point)


def _approached(expr: sp.Expr, t: sp.Symbol, point: Point, order: int = 1) -> tuple[acb, acb]:
    """Return the values at two tiny t, with enough precision for cancellation to t^order."""
    # The zero of an infinite sum would take minutes at this precision. Its series has been proved
    # by a change of sign.
    if any(isinstance(node, Binder) and holds(node, sp.Sum) for node in nodes([expr])):
        return acb("nan"), acb("nan")
    spare = 2 if holds(expr, OPERATIONS) else 8
    # A constant such as 10⁻²³ moves the range in which the limit sets in.
    shift = min(2 * bit_size(expr), MAX_SHIFT)
    with working_precision((NEARER + shift) * (abs(order) + spare)):
        far, near = (_value(expr, point | {t: sp.S.Half ** (n + shift)}) for n in (NEAR, NEARER))
    return far, near


def check_limit(
    body: sp.Expr, x: sp.Symbol, end: sp.Expr, value: sp.Expr, nonzero: sp.Tuple, domain: Domain
) -> None:
    """Raise Disagreement if the body clearly does not tend to `value` as x → `end` (0⁺ or ∞).

    Points at which one of the expressions in `nonzero` vanishes are skipped.
    """
    t, original = sp.Dummy("t", positive=True), sp.Limit(body, x, end)
    moved = substitute(body, {x: 1 / t if end is sp.oo else t})
    count = 1 if holds(body, OPERATIONS) else MAX_POINTS
    for point in _regular(_points(original, domain, count), nonzero):
        with working_precision(8 * NEARER):
            far, near = _approached(moved, t, point)
            if value in INFINITIES:
                wrong_way = -near.real if value is sp.oo else near.real
                differs = wrong_way > CLEAR * abs(far) or CLEAR**4 * abs(near - far) < abs(near)
            else:
                claimed = _value(value, point)
                runs_away = abs(near) > CLEAR * (abs(far) + abs(claimed) + 1)
                differs = runs_away or abs(near - claimed) > CLEAR**2 * abs(near - far) + _DUST
        if differs:
            raise Disagreement(original, point)


def _regular(points: Iterator[Point], nonzero: sp.Tuple) -> Iterator[Point]:
    """Yield the points at which none of `nonzero` vanishes. The others are separate cases."""
    for point in points:
        with working_precision(BITS):
            is_regular = not any(_value(condition, point).contains(0) for condition in nonzero)
        if is_regular:
            yield point


def check_series(
    expr: sp.Expr, series: sp.Expr, t: sp.Symbol, order: sp.Expr, nonzero: sp.Tuple, domain: Domain
) -> None:
    """Raise Disagreement if (expr − series)/t^order clearly grows as t → 0⁺.

    Points at which one of the expressions in `nonzero` vanishes are skipped.
    """
    for point in _regular(_points(sp.Limit(expr, t, 0), domain, 2), nonzero):
        far, near = _approached((expr - series) / t**order, t, point, int(order))
        if abs(near) > CLEAR * (abs(far) + 1):
            raise Disagreement(expr, point)


def check_closed_ends(
    expr: sp.Expr, series: sp.Expr, t: sp.Symbol, order: sp.Expr, domain: Domain
) -> None:
    """Check a finished series where a parameter that is only nonnegative takes the value 0."""
    for x in symbols_of(expr):
        for end in domain.closed_ends(x) if x != t else ():
            there, claimed = substitute(sp.Tuple(expr, series), {x: end})
            check_series(there, claimed, t, order, sp.Tuple(), domain.pinned(x, end))
