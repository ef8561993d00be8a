"""Where the symbols of a formula range."""

import random
from collections.abc import Iterator
from typing import Any

import sympy as sp
from sympy.core.assumptions import check_assumptions

from gibbsym.aliases import Intervals
from gibbsym.errors import GibbsymError
from gibbsym.exact.balls import constant_sign
from gibbsym.exact.numbers import exact
from gibbsym.exact.trees import substitute, symbol_list

Interval = tuple[sp.Expr, sp.Expr]
Point = dict[sp.Symbol, sp.Expr]


def below(a: sp.Expr, b: sp.Expr) -> bool:
    """Is the constant a, which may be infinite, certainly less than b?"""
    if a == b or a is sp.oo or b is -sp.oo:
        return False
    return a is -sp.oo or b is sp.oo or constant_sign(b - a) == 1


def _bound(value: Any, missing: sp.Expr) -> sp.Expr:
    if isinstance(value, str) and value.lstrip("+-") in ("oo", "inf"):
        return -sp.oo if value.startswith("-") else sp.oo
    return missing if value is None else exact(value)


class Domain:
    """An open interval for each symbol, on top of the symbol's own assumptions.

    A bound may hold other symbols, as in {h: (0, J)}; `straighten` turns that into a box.
    """

    def __init__(self, intervals: "Intervals | Domain | None" = None) -> None:
        if isinstance(intervals, Domain):
            intervals = intervals.intervals
        self.intervals: dict[sp.Symbol, Interval] = {}
        symbol_list(intervals or (), "the keys of a domain")
        for symbol, bounds in (intervals or {}).items():
            if not isinstance(bounds, tuple | list | sp.Tuple) or len(bounds) != 2:
                raise GibbsymError(f"the domain of {symbol} must be (low, high), got {bounds!r}")
            low, high = _bound(bounds[0], -sp.oo), _bound(bounds[1], sp.oo)
            self.intervals[symbol] = (low, high)
            if not below(*self.range(symbol)):
                raise GibbsymError(f"the domain ({low}, {high}) leaves no value for {symbol}")

    def range(self, symbol: sp.Symbol) -> Interval:
        """Return constant bounds. Those of an integer lie halfway between integers."""
        low, high = self.intervals.get(symbol, (-sp.oo, sp.oo))
        low, high = (low if low.is_number else -sp.oo), (high if high.is_number else sp.oo)
        margin = sp.S.Half if symbol.is_integer and not symbol.is_nonzero else 0
        if symbol.is_nonnegative and below(low, sp.S.Zero):
            low = sp.S.Zero - margin
        if symbol.is_nonpositive and below(sp.S.Zero, high):
            high = sp.S.Zero + margin
        if symbol.is_integer:
            return sp.floor(low) + sp.S.Half, sp.ceiling(high) - sp.S.Half
        return low, high

    def narrowed(self, symbol: sp.Symbol, low: sp.Expr, high: sp.Expr) -> "Domain":
        """Return the domain with a new interval for one symbol, which may be empty."""
        result = Domain()
        result.intervals = self.intervals | {symbol: (low, high)}
        return result

    def allows(self, symbol: sp.Symbol, value: sp.Expr) -> bool:
        low, high = self.intervals.get(symbol, (-sp.oo, sp.oo))
        inside = below(low, value) and below(value, high)
        return inside and bool(check_assumptions(value, against=symbol))

    def straighten(self) -> tuple["Domain", Point]:
        """Return a box, and each symbol with symbolic bounds in terms of the box's symbols."""
        box, moved = Domain(), {}
        for symbol, (low, high) in self.intervals.items():
            if low.is_number and high.is_number:
                box.intervals[symbol] = (low, high)
                continue
            if symbol.is_integer:
                raise GibbsymError(f"the bounds of the integer {symbol} must be numbers")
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
        """Map a share in (0, 1) into the range of the symbol."""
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
        """Yield points that are special in no way, the same ones on every call."""
        rng = random.Random(1)
        for _ in range(count):
            yield {s: self.at(s, sp.Rational(rng.randint(6000, 94_000), 100_003)) for s in symbols}
