"""Counting the zeros of one equation in a bracket, by subdivision in interval arithmetic.

A cell holds no zero if the bounds on the equation exclude 0. It holds exactly one if the equation
is monotonic on it and changes sign. Any other cell is split. Many values of the parameters are
treated at once. For the method, see Moore, Kearfott and Cloud, Introduction to Interval Analysis.
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np
import sympy as sp
from flint import arb

from gibbsym.aliases import Array
from gibbsym.symbolic.balls import intervals
from gibbsym.symbolic.balls.enclosure import LOW_EFFORT, NO_VALUE, Enclosure
from gibbsym.symbolic.balls.endpoint_integrals import T, multiplied_out
from gibbsym.symbolic.balls.endpoint_models import Germs
from gibbsym.symbolic.balls.intervals import IntervalEnclosure, sign, thin
from gibbsym.symbolic.core.branches import BRANCHED
from gibbsym.symbolic.core.budget import GiveUp, library_errors_as
from gibbsym.symbolic.core.precision import series_length, working_precision
from gibbsym.symbolic.core.traversal import BINDERS, INFINITIES, holds, substitute
from gibbsym.symbolic.derivative import derivative

#: A cell is split at this share, which is not ½ so that simple numbers are no ends of cells.
SHARE = sp.Rational(8089, 2**14)
#: The cells that one count may use, and the same where each costs an integral or a sum.
MAX_CELLS, MAX_DEAR_CELLS = 40_000, 400
#: The neighbouring points of a sweep that are first counted together, and with how many cells.
RUN, CELLS_FOR_A_RUN = 12, 60
#: The cells that are bounded at once, so that they stay in the processor's cache.
BATCH = 2**13
#: A cell at an end shrinks by this factor, until it is so small that its width is squared.
SHRINK, SMALL = 8, 2.0**-24
#: The terms of the Taylor series at an end, and the width from which on they are tried.
END_TERMS, END_WIDTH = 8, 1 / 16

#: The proved sign of an equation beside each end of its bracket: 0 if it vanishes at the end, and
#: None if nothing is known.
EndSigns: TypeAlias = tuple[int | None, int | None]
UNKNOWN_SIGNS: EndSigns = (None, None)

_LINE = sp.Dummy("t", real=True)
_DISTANCES = [0, 0.017, 0.13, 0.53, 2.1, 17, np.inf]


@dataclass
class Census:
    """The result of counting zeros: the cells that isolate them, for each parameter value."""

    #: For each point, the cells that hold exactly one zero. A cell has a row for each unknown.
    cells: list[list[Array]]
    #: For some points, a place at which the subdivision came to no end.
    unresolved: dict[int, Array] = field(default_factory=dict)

    @property
    def is_single(self) -> Array:
        """A mask of the parameter values at which the bracket certainly holds exactly one zero."""
        counts = enumerate(map(len, self.cells))
        return np.array([count == 1 and i not in self.unresolved for i, count in counts], bool)


class _Subintervals(NamedTuple):
    """A batch of cells [low, high]. `owner` indexes the parameter values that each belongs to."""

    owner: Array
    low: Array
    high: Array

    def taken(self, chosen: Array | slice) -> "_Subintervals":
        return _Subintervals(*(row[chosen] for row in self))


class BracketEnd:
    """An equation rewritten in the distance t from one end of its bracket, by x = place(t).

    What cancels at the end, such as 3x − 1 at x = 1/3, is then exactly 0. `grid` holds the ends of
    the first cells in t. `sign` is that of the equation beside the end, if it has been proved.
    """

    def __init__(
        self,
        equation: sp.Expr,
        x: sp.Symbol,
        place: sp.Expr,
        grid: list[float],
        sign: int | None = None,
    ) -> None:
        self.sign = sign
        self.t = _LINE if place == _LINE else T
        self.place, self.grid = place, np.array(grid)
        self.equation = multiplied_out(substitute(equation, {x: place}))
        self.slope = derivative(self.equation, self.t)
        if self.slope.is_rational_function() and self.slope.free_symbols == {self.t}:
            self.slope = sp.factor(self.slope)  # which shows the sign at a multiple zero

    @cached_property
    def vanishes_at_the_end(self) -> bool:
        """Whether the end is itself a zero, and no flat stretch of zeros can adjoin it."""
        is_analytic = self.t is T and not holds(self.equation, BRANCHED)
        return is_analytic and (self.sign == 0 or substitute(self.equation, {T: sp.S.Zero}) == 0)

    def sign_near(self, end: float, width: float, value: Enclosure) -> int:
        """Return the sign on all of 0 < t ≤ width, or beyond ±1/width, or 0 if it is not known."""
        with suppress(GiveUp, *NO_VALUE), library_errors_as(GiveUp), series_length(END_TERMS):
            return Germs(T, arb(width), value.value).sign(self._near_ends[end])
        return 0

    @cached_property
    def _near_ends(self) -> dict[float, sp.Expr]:
        places = {0: T, np.inf: 1 / T, -np.inf: -1 / T}
        ends = (end for end in self.grid if end in places)
        return {end: substitute(self.equation, {self.t: places[end]}) for end in ends}


def sides_of(
    equation: sp.Expr, x: sp.Symbol, low: sp.Expr, high: sp.Expr, signs: EndSigns = UNKNOWN_SIGNS
) -> list[BracketEnd]:
    """Cover a bracket by one `BracketEnd` for each finite end, or by one for the whole line."""
    if low in INFINITIES and high in INFINITIES:
        beyond = _DISTANCES[2:]
        return [BracketEnd(equation, x, _LINE, [*(-1.01 * d for d in reversed(beyond)), *beyond])]
    if low in INFINITIES or high in INFINITIES:
        place, sign = (low + T, signs[0]) if high is sp.oo else (high - T, signs[1])
        return [BracketEnd(equation, x, place, _DISTANCES, sign)]
    halves = ((low + (high - low) * T, SHARE), (high - (high - low) * T, 1 - SHARE))
    return [
        BracketEnd(equation, x, place, [*_DISTANCES[:3], float(last)], sign)
        for (place, last), sign in zip(halves, signs, strict=True)
    ]


def census_in_runs(
    sides: list[BracketEnd],
    parameters: Mapping[sp.Basic, Array],
    count: int,
    share: float,
    kind: type,
) -> Census:
    """Count and isolate the zeros of one equation, at `count` values of the parameters at once.

    `parameters` gives each symbol one interval for each of those points. `kind` is float or
    `np.longdouble`, and `share` scales the number of cells. In a sweep, one count on the hull of a
    run of points mostly holds for them all.
    """
    limit = MAX_DEAR_CELLS if holds(sides[0].equation, BINDERS) else int(share * MAX_CELLS)
    if count < RUN**2:
        return _census(sides, parameters, count, kind, limit)
    starts = np.arange(0, count, RUN)
    hulls = {
        x: np.array([np.minimum.reduceat(low, starts), np.maximum.reduceat(high, starts)])
        for x, (low, high) in parameters.items()
    }
    runs = _census(sides, hulls, len(starts), kind, CELLS_FOR_A_RUN)
    found = Census([runs.cells[i // RUN] for i in range(count)])
    left = np.flatnonzero(np.isin(np.arange(count) // RUN, list(runs.unresolved)))
    own = {x: bounds[:, left] for x, bounds in parameters.items()}
    singly = _census(sides, own, len(left), kind, limit)
    for i, cells in zip(left, singly.cells, strict=True):
        found.cells[i] = cells
    found.unresolved = {int(left[i]): cell for i, cell in singly.unresolved.items()}
    return found


def _census(
    sides: list[BracketEnd],
    parameters: Mapping[sp.Basic, Array],
    count: int,
    kind: type,
    limit: int,
) -> Census:
    """Subdivide for each point, until it is settled or has used `limit` cells."""
    found, spent = Census([[] for _ in range(count)]), np.zeros(count, int)
    with np.errstate(all="ignore"):
        for side in sides:
            grid: Array = side.grid.astype(kind)
            owner = np.arange(count).repeat(len(grid) - 1)
            pending = [_Subintervals(owner, np.tile(grid[:-1], count), np.tile(grid[1:], count))]
            while pending:
                cells = pending.pop()
                if len(cells.owner) > BATCH:
                    pending += [cells.taken(slice(BATCH, None)), cells.taken(slice(BATCH))]
                    continue
                spent += np.bincount(cells.owner, minlength=count)
                is_empty, has_one = _examined(side, cells, parameters)
                for i, cell in _in_x(side, cells.taken(has_one), parameters):
                    found.cells[i].append(cell)
                left = cells.taken(~(is_empty | has_one))
                middle = middle_of(left.low, left.high)
                goes_on = (left.low < middle) & (middle < left.high) & (spent[left.owner] < limit)
                found.unresolved |= _in_x(side, left.taken(~goes_on), parameters)
                if (goes_on := goes_on & ~np.isin(left.owner, list(found.unresolved))).any():
                    pending.append(_halves(left.taken(goes_on), middle[goes_on]))
    return found


def _halves(cells: _Subintervals, middle: Array) -> _Subintervals:
    owner, low, high = cells
    return _Subintervals(
        np.tile(owner, 2), np.concatenate([low, middle]), np.concatenate([middle, high])
    )


def middle_of(low: Array, high: Array) -> Array:
    """Return the point at which to split each cell, geometrically if it spans many scales."""
    near, far = np.minimum(abs(low), abs(high)), np.maximum(abs(low), abs(high))
    to_zero = far * np.where(far < SMALL, far, 1 / SHRINK)
    to_infinity = near * np.where(near > 1 / SMALL, near, SHRINK)
    geometric = near ** float(1 - SHARE) * far ** float(SHARE)
    size = np.select([near == 0, far == np.inf], [to_zero, to_infinity], geometric)
    is_wide = (far > SHRINK * near) & ((low >= 0) | (high <= 0))
    return np.where(is_wide, np.where(high > 0, size, -size), low + (high - low) * float(SHARE))


def _bounds(
    side: BracketEnd, t: Array, owner: Array, parameters: Mapping[sp.Basic, Array]
) -> IntervalEnclosure:
    box = {x: bounds[:, owner] for x, bounds in parameters.items()}
    return IntervalEnclosure(box | {side.t: t}, len(owner))


def _in_x(
    side: BracketEnd, cells: _Subintervals, parameters: Mapping[sp.Basic, Array]
) -> list[tuple[int, Array]]:
    """Return each cell's owner, and its ends as values of the unknown."""
    if not len(cells.owner):
        return []
    ends = _bounds(side, np.array(cells[1:]), cells.owner, parameters)(side.place)
    return list(zip(cells.owner.tolist(), ends.T[:, None].astype(float), strict=True))


def _examined(
    side: BracketEnd, cells: _Subintervals, parameters: Mapping[sp.Basic, Array]
) -> tuple[Array, Array]:
    """Return which cells hold no zero, and which hold exactly one."""
    owner, low, high = cells
    count = len(owner)
    # The cells and both their ends are bounded in one go.
    t = np.concatenate([[low, high], thin(low), thin(high)], axis=1)
    bounds = _bounds(side, t, np.tile(owner, 3), parameters)
    whole, at_low, at_high = np.split(bounds(side.equation).copy(), 3, axis=1)
    is_empty = (sign(whole) != 0) | bounds.is_not_real[:count]
    is_continuous = ~bounds.may_break[:count]
    is_bounded = np.isfinite(whole).all(0)
    at_low[:, (low == -np.inf) | ((low == 0) & ~is_bounded)] = [[-np.inf], [np.inf]]
    at_high[:, high == np.inf] = [[-np.inf], [np.inf]]

    slope = _bounds(side, t[:, :count], owner, parameters)(side.slope)
    # By the mean value theorem, the equation is within this of its value at either end.
    change = intervals.times(slope, intervals.outward(np.array([np.zeros(count), high - low])))
    nearby = (intervals.plus(at_low, change), intervals.minus(at_high, change))
    is_empty |= is_continuous & ((sign(nearby[0]) != 0) | (sign(nearby[1]) != 0))

    rises = is_continuous * ((slope[0] >= 0).astype(int) - (slope[1] <= 0))
    # In the cold, 1 − tanh(1/T) rounds to 0, and only the proof shows its sign.
    first = np.where((low == 0) & (sign(at_low) == 0), side.sign or 0, sign(at_low)) * rises
    last = sign(at_high) * rises
    leaves_a_zero = (low == 0) & is_bounded & (last > 0) & side.vanishes_at_the_end
    is_empty |= (first > 0) | (last < 0) | leaves_a_zero
    has_one = (first < 0) & (last > 0) & ~is_empty
    for i in np.flatnonzero(~(is_empty | has_one) & ((low == 0) | np.isinf(high - low))):
        own = {x: bounds[:, owner[i]] for x, bounds in parameters.items()}
        is_empty[i] = _is_clear_at_the_end(side, low[i], high[i], own)
    return is_empty, has_one


def _is_clear_at_the_end(
    side: BracketEnd, low: float, high: float, parameters: Mapping[sp.Basic, Array]
) -> bool:
    """Does a Taylor model prove that a cell at an end of the bracket holds no zero?

    Plain intervals may give only 0/0 or ∞ − ∞ there.
    """
    end = low if low in (0, -np.inf) else high
    width = np.nextafter(float(high if end == 0 else 1 / min(abs(low), abs(high))), 1)
    if width > END_WIDTH:
        return False
    with working_precision(intervals.BALL_BITS):
        point = {x: arb(least).union(arb(most)) for x, (least, most) in parameters.items()}
        return bool(side.sign_near(end, width, Enclosure(point, LOW_EFFORT)))
