"""The domain of a formula: an open interval for each symbol, and sample points inside it."""

import itertools
import random
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache

import sympy as sp
from sympy.core.assumptions import check_assumptions

from gibbsym.aliases import ExprLike, Intervals
from gibbsym.errors import GibbsymError
from gibbsym.symbolic.balls.enclosure import NO_VALUE, Enclosure, constant_sign
from gibbsym.symbolic.core.budget import GiveUp
from gibbsym.symbolic.core.function_table import REAL_LINE, Interval
from gibbsym.symbolic.core.numbers import exact
from gibbsym.symbolic.core.precision import working_precision
from gibbsym.symbolic.core.traversal import INFINITIES, substitute, symbol_list

Point = dict[sp.Symbol, sp.Expr]

#: Generic points lie at multiples of 1/_SHARES of a range. It is prime, to avoid simple fractions.
_SHARES = 100_003
#: They stay this many such steps away from either end.
_MARGIN = 6000
WHOLE_PART_BITS = 256
#: A search for a point takes this many at each of these scales, for ln(1 − p − q) or √(x − 100).
_SCATTERED, _SCALES = 12, (sp.S.One, sp.Rational(1, 30), sp.Integer(1000), sp.Integer(10**9))


def below(a: sp.Expr, b: sp.Expr) -> bool:
    """Is the constant a, which may be infinite, certainly less than b?"""
    if a == b or a is sp.oo or b is -sp.oo:
        return False
    if a.is_Rational and b.is_Rational:
        return bool(a.p * b.q < b.p * a.q)
    return a is -sp.oo or b is sp.oo or constant_sign(b - a) == 1


def whole_part(value: sp.Expr) -> sp.Expr:
    """Return the floor of a constant, or one less if it is too near a whole number to tell."""
    if value.is_Rational or value in INFINITIES:
        return sp.floor(value)
    with working_precision(WHOLE_PART_BITS), suppress(*NO_VALUE):
        ball = Enclosure()(value)
        if ball.rad() < 0.25 and abs(ball) < 2**WHOLE_PART_BITS:
            return sp.Integer(int(ball.lower().floor().unique_fmpz()))
    raise GiveUp(f"the whole part of {value} is not known")


@lru_cache(maxsize=4096)
def _meets_assumptions(value: sp.Expr, symbol: sp.Symbol) -> bool | None:
    # What was declared implies the rest, and is a few facts in place of thirty.
    answer: bool | None = check_assumptions(value, **symbol._assumptions_orig)
    return answer


def _bound(value: ExprLike | None, missing: sp.Expr) -> sp.Expr:
    if isinstance(value, str) and value.lstrip("+-") in ("oo", "inf"):
        return -sp.oo if value.startswith("-") else sp.oo
    return missing if value is None else exact(value)


def interval_of(symbol: sp.Symbol, bounds: object) -> Interval:
    """Read a user's pair (low, high), in which None is an infinite end."""
    if not isinstance(bounds, tuple | list | sp.Tuple) or len(bounds) != 2:
        raise GibbsymError(f"the domain of {symbol} must be (low, high), got {bounds!r}")
    return _bound(bounds[0], -sp.oo), _bound(bounds[1], sp.oo)


class Domain:
    """An open interval for each symbol, on top of the symbol's own assumptions.

    A bound may hold other symbols, as in {h: (0, J)}, which then implies J > 0.
    """

    def __init__(self, intervals: "Intervals | Domain | None" = None) -> None:
        if isinstance(intervals, Domain):
            intervals = intervals.intervals
        if not isinstance(intervals, Mapping | None):
            raise GibbsymError(f"a domain is a dict such as {{x: (0, 1)}}, got {intervals!r}")
        self.intervals: dict[sp.Symbol, Interval] = {}
        symbol_list(intervals or (), "the keys of a domain")
        for symbol, bounds in (intervals or {}).items():
            self.intervals[symbol] = interval_of(symbol, bounds)
        for symbol in list(self.intervals):
            self._tighten(symbol)
        for symbol, (low, high) in self.intervals.items():
            if low == high or not below(*self.range(symbol)):
                raise GibbsymError(f"the domain ({low}, {high}) leaves no value for {symbol}")

    def _tighten(self, symbol: sp.Symbol) -> None:
        """Use that a range is not empty, and that it lies within the symbol's assumptions."""
        low, high = self.intervals[symbol]
        if low.is_number and high.is_number:
            return
        self._require_positive(high - low)
        if symbol.is_positive and (low is -sp.oo or low.is_nonpositive):
            self._require_positive(high)
            low = sp.S.Zero
        if symbol.is_negative and (high is sp.oo or high.is_nonnegative):
            self._require_positive(-low)
            high = sp.S.Zero
        self.intervals[symbol] = low, high

    def _require_positive(self, gap: sp.Expr) -> None:
        """Narrow the range of x so that gap > 0, if the gap has the form a + bx.

        Any other gap is ignored, which only leaves the domain larger.
        """
        offset, rest = gap.as_coeff_Add()
        slope, x = rest.as_coeff_Mul()
        if not (x.is_Symbol and offset.is_Rational and slope.is_Rational):
            return
        (low, high), edge = self.intervals.get(x, REAL_LINE), -offset / slope
        if slope > 0 and low.is_number and below(low, edge):
            self.intervals[x] = edge, high
        elif slope < 0 and high.is_number and below(edge, high):
            self.intervals[x] = low, edge

    def constant_bounds(self, symbol: sp.Symbol) -> Interval:
        """Return the stated interval, with infinity for a bound that holds symbols."""
        low, high = self.intervals.get(symbol, REAL_LINE)
        return low if low.is_number else -sp.oo, high if high.is_number else sp.oo

    def range(self, symbol: sp.Symbol) -> Interval:
        """Return constant bounds for a symbol, from its interval and its sign assumptions.

        The bounds of an integer symbol lie halfway between integers.
        """
        low, high = self.constant_bounds(symbol)
        margin = sp.S.Half if symbol.is_integer and not symbol.is_nonzero else 0
        if symbol.is_nonnegative and below(low, sp.S.Zero):
            low = sp.S.Zero - margin
        if symbol.is_nonpositive and below(sp.S.Zero, high):
            high = sp.S.Zero + margin
        if symbol.is_integer:
            return whole_part(low) + sp.S.Half, -whole_part(-high) - sp.S.Half
        return low, high

    def ends(self, symbol: sp.Symbol) -> Interval:
        """Return the range of a symbol, keeping a bound that holds other symbols."""
        pairs = zip(self.intervals.get(symbol, REAL_LINE), self.range(symbol), strict=True)
        low, high = (constant if stated.is_number else stated for stated, constant in pairs)
        return low, high

    def without(self, symbols: Iterable[sp.Symbol]) -> dict[sp.Symbol, Interval]:
        """Return the intervals of the other symbols, unless their bounds hold one of these."""
        each, gone = self.intervals.items(), set(symbols)
        return {x: ends for x, ends in each if gone.isdisjoint(sp.Tuple(x, *ends).free_symbols)}

    def gaps(self, symbols: Iterable[sp.Symbol]) -> list[sp.Expr]:
        """Return what must be positive for these symbols to lie within their ranges."""
        sides = ((x, *end) for x in symbols for end in zip(self.ends(x), (1, -1), strict=True))
        return [side * (x - end) for x, end, side in sides if end not in INFINITIES]

    @property
    def moving_gaps(self) -> list[sp.Expr]:
        """Those of the gaps that tie several symbols together."""
        return [gap for gap in self.gaps(self.intervals) if len(gap.free_symbols) > 1]

    def narrowed(self, symbol: sp.Symbol, low: sp.Expr, high: sp.Expr) -> "Domain":
        """Return the domain with a new interval for one symbol, which may be empty."""
        result = Domain()
        result.intervals = self.intervals | {symbol: (low, high)}
        return result

    def pinned(self, symbol: sp.Symbol, value: sp.Expr) -> "Domain":
        """Return a domain for the other symbols that covers every point with symbol = value."""
        result = Domain()
        for x, ends in self.intervals.items():
            low, high = (substitute(end, {symbol: value}) for end in ends)
            if x != symbol:
                result.intervals[x] = -sp.oo if low.has(x) else low, sp.oo if high.has(x) else high
        if not value.is_number:
            low, high = self.range(symbol)
            for gap in (value - low, high - value) if 0 not in self.closed_ends(symbol) else ():
                result._require_positive(gap)
        return result

    def allows(self, symbol: sp.Symbol, value: sp.Expr) -> bool:
        """Is the value certainly within the symbol's constant bounds and its assumptions?"""
        low, high = self.constant_bounds(symbol)
        inside = below(low, value) and below(value, high)
        return inside and bool(_meets_assumptions(value, symbol))

    def excludes(self, symbol: sp.Symbol, value: sp.Expr) -> bool:
        """Is the value, which may hold other symbols, certainly not one that the symbol takes?"""
        if value in self.intervals.get(symbol, ()):
            return True
        if not value.is_number:
            return False
        low, high = self.constant_bounds(symbol)
        outside = below(value, low) or below(high, value)
        return outside or _meets_assumptions(value, symbol) is False

    def contains(self, point: Point) -> bool:
        """Does the point certainly meet every bound and assumption?"""
        for x, value in point.items():
            low, high = (substitute(end, point) for end in self.intervals.get(x, REAL_LINE))
            if not (self.allows(x, value) and below(low, value) and below(value, high)):
                return False
        return True

    def closed_ends(self, symbol: sp.Symbol) -> list[sp.Expr]:
        """Return [0] if the symbol's range ends at 0 and includes it, as for x ≥ 0, else []."""
        reaches = 0 in self.range(symbol) and self.allows(symbol, sp.S.Zero)
        return [sp.S.Zero] if reaches else []

    def straighten(self) -> tuple["Domain", Point]:
        """Change variables so that all bounds are constant. Return that box and the substitution.

        For example, 0 < h < J becomes h = Jt with 0 < t < 1. The box covers the domain. It may also
        cover points at which two bounds are reversed.
        """
        box, moved = Domain(), {}
        for symbol, (low, high) in self.intervals.items():
            if (low.is_number and high.is_number) or symbol.is_integer:
                box.intervals[symbol] = self.constant_bounds(symbol)
                continue
            t = sp.Dummy(symbol.name, positive=True)
            if low is -sp.oo or high is sp.oo:
                moved[symbol] = high - t if low is -sp.oo else low + t
            else:
                moved[symbol] = low + (high - low) * t
                box.intervals[t] = (sp.S.Zero, sp.S.One)
        for _ in range(len(moved)):
            moved = {symbol: substitute(value, moved) for symbol, value in moved.items()}
        if any(value.has(*moved) for value in moved.values()):
            raise GibbsymError("the bounds of this domain refer to each other in a circle")
        return box, moved

    def at(self, symbol: sp.Symbol, share: sp.Rational) -> sp.Expr:
        """Map a number in (0, 1) monotonically into the symbol's range, which may be infinite."""
        low, high = self.range(symbol)
        stretch = 4 if symbol.is_integer else 1
        if low is -sp.oo and high is sp.oo:
            value = stretch * (share - sp.S.Half) / (share * (1 - share))
        elif high is sp.oo:
            value = low + stretch * share / (1 - share)
        elif low is -sp.oo:
            value = high - stretch * (1 - share) / share
        else:
            value = low + (high - low) * share
        return sp.floor(value + sp.S.Half) if symbol.is_integer else value

    def generic_points(self, symbols: list[sp.Symbol], count: int) -> Iterator[Point]:
        """Yield pseudo-random exact points within the constant bounds, the same on each call."""
        rng = random.Random(1)
        for _ in range(count):
            shares = (rng.randint(_MARGIN, _SHARES - _MARGIN - 3) for _ in symbols)
            yield {
                x: self.at(x, sp.Rational(n, _SHARES)) for x, n in zip(symbols, shares, strict=True)
            }

    def sample_points(self, symbols: list[sp.Symbol], count: int) -> Iterator[Point]:
        """Yield up to `count` generic points that also meet the bounds which hold symbols.

        Each point has values for `symbols`, and for every symbol that the domain mentions.
        """
        box, moved = self.straighten()
        tied = sp.Tuple(*symbols, *(sp.Tuple(*ends) for ends in self.intervals.values()))
        wanted = sorted(tied.free_symbols | set(self.intervals), key=sp.default_sort_key)
        free = substitute(sp.Tuple(*wanted), moved).free_symbols
        inside = box.generic_points(sorted(free, key=sp.default_sort_key), 12 * count)
        points = ({x: substitute(moved.get(x, x), point) for x in wanted} for point in inside)
        return itertools.islice(filter(self.contains, points), count)

    def scattered_points(self, symbols: list[sp.Symbol]) -> Iterator[Point]:
        """Yield sample points of several sizes, in a search for one at which a formula is real."""
        if not symbols:
            yield {}
            return
        for scale in _SCALES:
            for point in self.sample_points(symbols, _SCATTERED):
                scaled = {x: value if x.is_integer else scale * value for x, value in point.items()}
                if scale == 1 or self.contains(scaled):
                    yield scaled
