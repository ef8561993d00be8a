"""A safeguard on the prover: a numerical search for counterexamples to what it has proved.

It shares no rule with the prover. The sides are evaluated in interval arithmetic at many points at
once: generic ones, simple numbers, and points near the ends of each range.
"""

from collections.abc import Iterator
from functools import cache

import numpy as np
import sympy as sp

from gibbsym.aliases import Array
from gibbsym.symbolic.balls.arithmetic import NoEnclosure
from gibbsym.symbolic.balls.intervals import IntervalEnclosure, minus, needs_balls, thin
from gibbsym.symbolic.core.traversal import BINDERS, holds
from gibbsym.symbolic.domain import Domain, Point

#: The points of a search: for elementary functions, for special ones, and for integrals or sums.
MANY_POINTS, SOME_POINTS, FEW_POINTS = 256, 32, 6
#: Values that often are special, and the shares of a range that lie near its ends.
SIMPLE = [0, 1, -1, 2, 0.5, -2, 3, -0.5]
ENDS = [share for n in (2, 4, 7, 11) for share in (10.0**-n, 1 - 10.0**-n)]
#: The share of the points that is of each of these two kinds.
SHARE_OF_SPECIAL = 0.2
#: An integer is not taken beyond this, since it may be the length of a sum.
MAX_INTEGER = 200
#: The points that are handed on, to be confirmed in exact arithmetic.
MAX_SUSPECTS = 4


def suspect_points(
    sides: sp.Tuple, is_equation: bool, box: Domain, symbols: list[sp.Symbol]
) -> Iterator[Point]:
    """Yield a few points at which intervals show lhs < rhs, or lhs ≠ rhs for an equation."""
    count = FEW_POINTS if holds(sides, BINDERS) else SOME_POINTS
    count = count if needs_balls(sides) else MANY_POINTS
    if not symbols:
        return  # a constant has been compared already, to many more digits
    with np.errstate(all="ignore"):
        columns = {x: _values(x, box, i)[:count] for i, x in enumerate(symbols)}
        bounds = IntervalEnclosure({x: thin(column) for x, column in columns.items()}, count)
        try:
            low, high = minus(*map(bounds, sides))
        except NoEnclosure:
            return  # as for a complex constant, which the first look has dealt with
    fails = ((high < 0) | (is_equation & (low > 0))) & ~bounds.is_not_real
    for i in np.flatnonzero(fails)[:MAX_SUSPECTS]:
        yield {x: sp.Rational(float(column[i])) for x, column in columns.items()}


@cache
def _draws(position: int) -> tuple[Array, Array]:
    """Return random positions in (0, 1) for one symbol, and simple values that override them.

    NaN means no override. A short search takes only the first points, which are 0, the two ends and
    generic ones.
    """
    rng = np.random.default_rng(position)
    shares, simple = rng.uniform(0, 1, MANY_POINTS), np.full(MANY_POINTS, np.nan)
    near_end, is_simple = rng.uniform(0, 1, (2, MANY_POINTS)) < SHARE_OF_SPECIAL
    shares[near_end] = rng.choice(ENDS, near_end.sum())
    simple[is_simple] = rng.choice(SIMPLE, is_simple.sum())
    shares[1:3], simple[:3] = ENDS[:2], [0, np.nan, np.nan]
    return shares, simple


def _values(x: sp.Symbol, box: Domain, position: int) -> Array:
    """Return sample values of one symbol across its range, including 0 if that is a closed end."""
    share, simple = _draws(position)
    low, high = map(float, box.range(x))
    if np.isfinite(high - low):
        values = low + (high - low) * share
    elif np.isfinite(low) or np.isfinite(high):
        values = low + share / (1 - share) if np.isfinite(low) else high - (1 - share) / share
    else:
        values = (share - 0.5) / (share * (1 - share))
    is_inside = (low < simple) & (simple < high)
    if not x.is_nonzero and box.closed_ends(x):
        is_inside |= simple == 0
    values = np.where(is_inside, simple, values)
    return values.clip(-MAX_INTEGER, MAX_INTEGER).round() if x.is_integer else values
