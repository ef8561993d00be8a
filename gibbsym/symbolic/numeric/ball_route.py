"""Certified values at one exact point, by ball arithmetic at rising precision.

This is the slowest and surest method of `lambdify`. It also fills removable singularities.
"""

from collections.abc import Sequence
from contextlib import suppress

import sympy as sp
from flint import acb, arb

from gibbsym.errors import PrecisionError
from gibbsym.symbolic.algebra.decide import is_zero
from gibbsym.symbolic.balls.arithmetic import NotReal
from gibbsym.symbolic.balls.enclosure import ComplexEnclosure, Enclosure
from gibbsym.symbolic.calculus.removable import limit_at, singular_guards
from gibbsym.symbolic.core.branches import guards
from gibbsym.symbolic.core.budget import GiveUp, library_errors_as
from gibbsym.symbolic.core.function_table import JUMPS
from gibbsym.symbolic.core.precision import precisions, settled, working_precision
from gibbsym.symbolic.core.traversal import (
    INFINITIES,
    OPERATIONS,
    holds,
    is_undefined,
    nodes,
    size,
    substitute,
)
from gibbsym.symbolic.domain import Point
from gibbsym.symbolic.numeric.singular_points import (
    UNDERFLOW,
    has_no_real_limit,
    is_tame,
    nearby_value,
)
from gibbsym.symbolic.roots.solution import Solution

#: The bits beyond those asked for: at first, and at most.
FIRST_EXTRA_BITS, EXTRA_BITS = 64, 100_000
#: The most for a root, and for an integral or a sum.
ROOT_EXTRA_BITS, QUADRATURE_EXTRA_BITS = 20_000, 1200
#: For a float, a formula with more operations is approached numerically, which is quicker.
MAX_EXACT = 400

_NOT_FINITE = (sp.nan, *INFINITIES)


def enclose(
    entries: Sequence[sp.Expr], point: Point, bits: int, underflow: bool = False
) -> list[arb]:
    """Evaluate expressions at a point, as balls with radii below 2^−bits of the largest entry.

    An entry at a removable singularity is its limit, one at a pole is infinite or NaN, and one that
    is not real is NaN. An infinite argument gives the limit. With `underflow`, which is for
    doubles, what they cannot hold may be returned as zero, and a limit need not be exact.
    """
    if any(value in INFINITIES for value in point.values()):
        entries, point = _at_a_finite_point(entries, point)
    exprs, final = dict(enumerate(entries)), {}
    most = bits + _extra_bits(sp.Tuple(*entries))
    for attempt, precision in enumerate(precisions(bits + FIRST_EXTRA_BITS, most)):
        with working_precision(precision):
            value, balls = Enclosure(point), {}
            for i, expr in list(exprs.items()):
                try:
                    balls[i] = value(expr)
                    # One failure may be a mere lack of bits. A limit may be singular in turn.
                    if attempt in (1, 3) and not balls[i].is_finite():
                        exprs[i] = _filled(expr, point, certain=not underflow)
                        balls[i] = value(exprs[i])
                except NotReal:
                    if (detour := _real_by_detour(expr, point, attempt > 0)) is None:
                        exprs[i] = sp.nan
                    else:
                        balls[i] = detour
                if exprs[i] in _NOT_FINITE:
                    final[i] = value(exprs.pop(i))
                    balls.pop(i, None)
            is_tiny = underflow and all(abs(b) < arb(2) ** UNDERFLOW for b in balls.values())
            if is_tiny or settled(balls.values(), bits):
                return [(balls | final)[i] for i in range(len(entries))]
            unbounded = (expr for i, expr in exprs.items() if not balls[i].is_finite())
            if attempt and any(holds(expr, sp.Integral) and expr.has(sp.I) for expr in unbounded):
                raise PrecisionError(
                    f"an integral has no bound at {point}, so its path may cross a branch cut or "
                    "a pole; split its range there, or write the integrand in real functions"
                )
            if attempt == 2 and not underflow and all(b.contains(0) for b in balls.values()):
                zeros = [i for i, expr in exprs.items() if is_zero(substitute(expr, point))]
                exprs |= dict.fromkeys(zeros, sp.S.Zero)
    raise PrecisionError(
        f"the value at {point} could not be certified with {precision} bits; "
        "it may be a zero, a jump or a singularity that has no exact proof"
    )


def _at_a_finite_point(entries: Sequence[sp.Expr], point: Point) -> tuple[list[sp.Expr], Point]:
    """Substitute x = ±1/s² for each infinite argument, so that its limit is the one at s = 0."""
    small = {x: sp.Dummy(x.name, real=True) for x, value in point.items() if value in INFINITIES}
    far = {x: sp.sign(point[x]) / s**2 for x, s in small.items()}
    finite = {x: value for x, value in point.items() if x not in small}
    moved = substitute(sp.Tuple(*entries), far)
    if not is_undefined(there := substitute(moved, finite)):
        moved, finite = there, {}
    point = finite | dict.fromkeys(small.values(), sp.S.Zero)
    with library_errors_as(PrecisionError):  # at s = 0 a step has a value, but not its limit
        return [limit_at(entry, point) if holds(entry, JUMPS) else entry for entry in moved], point


def _extra_bits(expr: sp.Basic) -> int:
    if holds(expr, OPERATIONS):
        return QUADRATURE_EXTRA_BITS
    return ROOT_EXTRA_BITS if holds(expr, Solution) else EXTRA_BITS


def _real_by_detour(expr: sp.Expr, point: Point, may_be_singular: bool) -> arb | None:
    """Evaluate in complex balls a value such as cos √−1, which is real though a part is not.

    None certifies that the value is not real. A ball that is not finite asks for more bits.
    """
    try:
        value = acb(ComplexEnclosure(point).value(expr))
    except NotReal:
        return None
    if value.is_finite() and not value.imag.contains(0):
        return None
    if may_be_singular and not value.is_finite() and has_no_real_limit(expr, point):
        return None
    return value.real + arb(0, value.imag.abs_upper())  # real, to the precision that it settles to


def _filled(expr: sp.Expr, point: Point, certain: bool) -> sp.Expr:
    """Return the limit if the formula is singular at the point, and else the formula."""
    value = _from_all_sides(expr, point, certain)
    # A positive symbol, such as T, comes to 0 only from above. So does a square.
    squares = {x: x**2 for x, place in point.items() if place == 0 and x.is_nonnegative}
    if value is sp.nan and squares:
        with suppress(PrecisionError):
            return _from_all_sides(substitute(expr, squares), point, certain)
    return value


def _from_all_sides(expr: sp.Expr, point: Point, certain: bool) -> sp.Expr:
    if not {sp.zoo, *_NOT_FINITE[:1]}.isdisjoint(nodes([expr])):
        return sp.nan
    singular = singular_guards(expr, point)
    if not any(is_zero(substitute(guard, point)) for guard in singular):
        return expr
    # A whole number does not vary, and nor does an exponent, which sets the order of a zero.
    exponents = {x for node in nodes([expr]) if node.is_Pow for x in node.exp.free_symbols}
    # Nor does the argument of a step elsewhere in the formula, which has a value of its own.
    steps = [node for node in nodes([expr]) if not node.is_Piecewise and isinstance(node, JUMPS)]
    smooth = expr.xreplace({step: sp.Dummy() for step in steps})
    poles = [guard for guard in singular if guard in guards(smooth)] if steps else singular
    fixed = (exponents | sp.Tuple(*steps).free_symbols) - sp.Tuple(*poles).free_symbols
    expr = substitute(expr, {x: v for x, v in point.items() if x.is_integer or x in fixed})
    if expr.is_number:
        return sp.nan if expr.has(sp.zoo, sp.nan) else expr
    is_small = size(expr) <= MAX_EXACT
    if certain or is_small:
        with suppress(GiveUp):
            return limit_at(expr, point)
    near = nearby_value(expr, point, singular)
    if near is not sp.nan and (certain or (is_small and not all(map(is_tame, singular)))):
        raise PrecisionError(
            f"the formula is singular at {point}, and its limit there has no exact proof; "
            "substitute these values one by one, or use the manifold's `at`, which needs no formula"
        )
    return near
