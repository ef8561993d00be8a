"""Values at one exact point, by ball arithmetic at rising precision."""

from collections.abc import Sequence
from contextlib import suppress

import sympy as sp
from flint import arb

from gibbsym.algebra.decide import is_zero
from gibbsym.calculus.removable import approaches, limit_at
from gibbsym.errors import PrecisionError
from gibbsym.exact.balls import Enclosure, NotReal
from gibbsym.exact.domain import Point
from gibbsym.exact.precision import precisions, settled, working_precision
from gibbsym.exact.trees import nodes, size, substitute, symbols_of

EXTRA_BITS = 100_000
UNDERFLOW = -1080
MAX_EXACT = 400  # operations; for a float, a larger formula is quicker to approach numerically


def enclose(
    entries: Sequence[sp.Expr], point: Point, bits: int, underflow: bool = False
) -> list[arb]:
    """Return balls whose radii are below 2^−bits of the largest entry.

    An entry at a removable singularity is its limit, one at a pole is infinite or NaN, and one
    that is not real is NaN. With `underflow`, which is for doubles, what they cannot hold may be
    returned as zero, and a limit need not be exact.
    """
    exprs, final = dict(enumerate(entries)), {}
    for attempt, precision in enumerate(precisions(bits + 64, bits + EXTRA_BITS)):
        with working_precision(precision):
            value, balls = Enclosure(point), {}
            for i, expr in list(exprs.items()):
                try:
                    balls[i] = value(expr)
                    if attempt in (1, 3) and not balls[i].is_finite():
                        exprs[i] = _filled(expr, point, value, not underflow)
                        balls[i] = value(exprs[i])
                except NotReal:
                    exprs[i] = sp.nan
                if exprs[i] in (sp.nan, sp.oo, -sp.oo):
                    final[i] = value(exprs.pop(i))
                    balls.pop(i, None)
            tiny = underflow and all(abs(b) < arb(2) ** UNDERFLOW for b in balls.values())
            if tiny or settled(balls.values(), bits):
                return [(balls | final)[i] for i in range(len(entries))]
            if attempt == 2 and not underflow and all(b.contains(0) for b in balls.values()):
                zeros = [i for i, expr in exprs.items() if is_zero(substitute(expr, point))]
                exprs |= dict.fromkeys(zeros, sp.S.Zero)
    raise PrecisionError(
        f"the value at {point} could not be certified with {precision} bits; "
        "it may be a zero or a singularity that has no exact proof"
    )


def _filled(expr: sp.Expr, point: Point, value: Enclosure, certain: bool) -> sp.Expr:
    """Take the limit in the symbols of those parts that are singular at the point."""
    moving = set()
    for node in nodes([expr]):
        ball, inputs = value.known.get(node), [value.known.get(a) for a in node.args]
        fails = ball is not None and not ball.is_finite()
        if fails and all(x is None or x.is_finite() for x in inputs):
            if node in (sp.nan, sp.zoo, sp.oo, -sp.oo):
                return sp.nan
            moving |= node.base.free_symbols if node.is_Pow else node.free_symbols
    # The limit is shared by all values of the other symbols, unless they set the order of a zero.
    powers = {s for node in nodes([expr]) if node.is_Pow for s in node.exp.free_symbols}
    pinned = {s: x for s, x in point.items() if s.is_integer or s in powers - moving}
    place = tuple((s, point[s]) for s in sorted(moving - pinned.keys(), key=sp.default_sort_key))
    expr = substitute(expr, pinned)
    if certain or size(expr) <= MAX_EXACT:
        found = limit_at(expr, place)
        if found is not sp.nan:
            return found
    near = _nearby(expr, point)
    if certain and near is not sp.nan:
        raise PrecisionError(
            f"the formula is singular at {point}, and its limit there has no exact proof; "
            "the manifold's `at` needs no formula"
        )
    return near


def _nearby(expr: sp.Expr, point: Point) -> sp.Expr:
    """The value that every approach has reached at a distance of 2^−400, or else NaN."""
    t, moving, pairs = sp.Dummy(), symbols_of(expr), []
    for steps in approaches(len(moving), t):
        with suppress(NotReal):
            ends = []
            for distance in (sp.S.Half**200, sp.S.Half**400):
                moved = {
                    s: point[s] + d.subs(t, distance) for s, d in zip(moving, steps, strict=True)
                }
                ends.append(_ball(expr, point | moved))
            pairs.append(ends)
    if not pairs or not all(ball.is_finite() for pair in pairs for ball in pair):
        return sp.nan
    if all(near.contains(0) or abs(near) < abs(far) * 2.0**-50 for far, near in pairs):
        return sp.S.Zero
    first = pairs[0][1]
    agree = all(abs(ball - first) < abs(first) * 2.0**-50 for pair in pairs for ball in pair)
    return sp.Rational(first.mid().str(20, radius=False)) if agree else sp.nan


def _ball(expr: sp.Expr, point: Point) -> arb:
    for precision in precisions(2048, 16384):
        with working_precision(precision):
            ball = Enclosure(point)(expr)
            if settled([ball], 64) or abs(ball) < arb(2) ** UNDERFLOW:
                return ball
    return arb.nan()
