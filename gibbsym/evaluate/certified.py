"""Values at one exact point, by ball arithmetic at rising precision."""

from collections.abc import Sequence

import sympy as sp
from flint import arb, ctx

from gibbsym.algebra.balls import Enclosure, NotReal, precisions, settled
from gibbsym.algebra.decide import is_zero
from gibbsym.algebra.domain import Point
from gibbsym.algebra.exact import nodes, substitute
from gibbsym.algebra.limits import limit_at
from gibbsym.errors import PrecisionError

EXTRA_BITS = 100_000
UNDERFLOW = -1080


def enclose(
    entries: Sequence[sp.Expr], point: Point, bits: int, underflow: bool = False
) -> list[arb]:
    """Return balls whose radii are below 2^−bits of the largest entry.

    An entry at a removable singularity is its limit, one at a pole is infinite or NaN, and one
    that is not real is NaN. With `underflow`, what no double can hold may be returned as zero.
    """
    exprs, final = dict(enumerate(entries)), {}
    for attempt, precision in enumerate(precisions(bits + 64, bits + EXTRA_BITS)):
        with ctx.workprec(precision):
            value, balls = Enclosure(point), {}
            for i, expr in list(exprs.items()):
                try:
                    balls[i] = value(expr)
                    if attempt in (1, 3) and not balls[i].is_finite():
                        exprs[i] = _filled(expr, point, value)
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


def _filled(expr: sp.Expr, point: Point, value: Enclosure) -> sp.Expr:
    """Take the limit in the symbols of those parts that are singular at the point."""
    moving = set()
    for node in nodes([expr]):
        ball, inputs = value.known.get(node), [value.known.get(a) for a in node.args]
        fails = ball is not None and not ball.is_finite()
        if fails and all(x is None or x.is_finite() for x in inputs):
            if node in (sp.nan, sp.zoo, sp.oo, -sp.oo):
                return sp.nan
            moving |= node.free_symbols
    return limit_at(expr, tuple((s, point[s]) for s in sorted(moving, key=sp.default_sort_key)))
