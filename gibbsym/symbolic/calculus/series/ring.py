"""Arithmetic on series in a small positive quantity ω, whose exponents are any real constants.

A coefficient may depend on ω, but more slowly than any power of it, as ln ω does.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import sympy as sp

from gibbsym.symbolic.algebra.sign import Sign
from gibbsym.symbolic.balls.enclosure import NO_VALUE, Enclosure
from gibbsym.symbolic.calculus.proof_context import DependsOnSign, ProofContext
from gibbsym.symbolic.core.budget import GiveUp
from gibbsym.symbolic.core.precision import working_precision
from gibbsym.symbolic.core.traversal import symbols_of
from gibbsym.symbolic.domain import Point

#: The cost in steps of one product of coefficients.
PRODUCT_STEPS = 20

#: For each exponent, the products that add up to its coefficient. Only those kept are formed.
_Pending = dict[sp.Expr, list[tuple[sp.Expr, ...]]]


class TooShort(GiveUp):
    """All known terms of a series have cancelled, so a longer series is needed.

    `power` is that of a term whose coefficient is only known as a series in 1/ln t.
    """

    def __init__(self, power: sp.Expr | None = None) -> None:
        super().__init__("no leading term was found")
        self.power = power


class Bounded(sp.Dummy):
    """An unknown function that stays bounded. A remainder O(f) is written as Bounded() · f."""

    def __new__(cls, name: str = "O", dummy_index: int | None = None, **_: bool) -> "Bounded":
        return super().__new__(cls, name, dummy_index, real=True)


@dataclass(frozen=True)
class AsymptoticSeries:
    """A truncated series Σ c ωᵉ + O(ω^end), with its `terms` (e, c) in order of rising e.

    There are several `ends` if it is not known which is least. `obstacle` is then the difference of
    exponents whose sign is unknown. With no end, the series is exact.
    """

    terms: tuple[tuple[sp.Expr, sp.Expr], ...] = ()
    ends: tuple[sp.Expr, ...] = ()
    obstacle: sp.Expr | None = None

    @property
    def lowest(self) -> tuple[sp.Expr, ...]:
        """The exponent of the first term, or those of the remainder if there is no term."""
        return (self.terms[0][0],) if self.terms else self.ends

    @property
    def rest(self) -> "AsymptoticSeries":
        """The series without its first term."""
        return replace(self, terms=self.terms[1:])

    def scaled(self, exponent: sp.Expr, factor: sp.Expr) -> "AsymptoticSeries":
        """Multiply by factor · ω^exponent."""
        terms = tuple((_sum(e, exponent), c * factor) for e, c in self.terms)
        return replace(self, terms=terms, ends=tuple(_sum(e, exponent) for e in self.ends))

    def failure(self) -> GiveUp:
        """Return the exception that says why no more terms are known."""
        return TooShort() if self.obstacle is None else DependsOnSign(self.obstacle)


def monomial(coefficient: sp.Expr, exponent: sp.Expr = sp.S.Zero) -> AsymptoticSeries:
    """Return the exact series coefficient · ω^exponent."""
    return AsymptoticSeries(((exponent, coefficient),) if coefficient != 0 else ())


def _sum(a: sp.Expr, b: sp.Expr) -> sp.Expr:
    total = a + b
    return total if total.is_Rational else sp.expand_mul(total)


class SeriesRing:
    """Adds and multiplies series, and keeps the first `length` terms of each result."""

    def __init__(self, work: ProofContext, length: int) -> None:
        self.work, self.length = work, length

    def add(self, *parts: AsymptoticSeries) -> AsymptoticSeries:
        """Return the sum."""
        pending: _Pending = defaultdict(list)
        for part in parts:
            for exponent, coefficient in part.terms:
                pending[exponent].append((coefficient,))
        return self._collect(pending, [end for part in parts for end in part.ends], parts)

    def multiply(self, a: AsymptoticSeries, b: AsymptoticSeries) -> AsymptoticSeries:
        """Return the product. Each remainder is scaled by the other factor's largest term."""
        pending: _Pending = defaultdict(list)
        for e, c in a.terms:
            for f, d in b.terms:
                pending[_sum(e, f)].append((c, d))
        ends = [_sum(e, f) for x, y in ((a, b), (b, a)) for e in x.ends for f in y.lowest]
        return self._collect(pending, ends, (a, b))

    def taylor(
        self, coefficient: Callable[[int], sp.Expr], small: AsymptoticSeries
    ) -> AsymptoticSeries:
        """Return Σ coefficient(n) · smallⁿ: an analytic function of a series that tends to 0."""
        parts, power = [monomial(coefficient(0))], small
        for n in range(1, self.length + 1):
            if not power.terms:
                break
            if (factor := coefficient(n)) != 0:
                parts.append(power.scaled(sp.S.Zero, factor))
            power = self.multiply(power, small)
        remainder = AsymptoticSeries((), power.lowest, small.obstacle)
        # An error in `small` enters at the first order, even if that term happens to vanish.
        return self.add(*parts, remainder, AsymptoticSeries((), small.ends))

    def _collect(
        self, pending: _Pending, ends: list[sp.Expr], inputs: Iterable[AsymptoticSeries]
    ) -> AsymptoticSeries:
        obstacle = next((part.obstacle for part in inputs if part.obstacle is not None), None)
        ends, waiting = self._least(ends), self._sorted(pending)
        terms: list[tuple[sp.Expr, sp.Expr]] = []
        while waiting and len(terms) < self.length:
            exponent = waiting[0]
            if any(self._gap(end, exponent).is_not_negative for end in ends):
                waiting.pop(0)  # it is lost in the remainder
                continue
            rivals = [*waiting[1:], *ends]
            unsure = next((e for e in rivals if not self._gap(exponent, e).is_not_negative), None)
            if unsure is not None:
                obstacle = unsure - exponent
                break
            equal = [e for e in waiting if self._gap(exponent, e) is Sign.ZERO]
            waiting = [e for e in waiting if e not in equal]
            products = [factors for e in equal for factors in pending[e]]
            self.work.budget.spend(PRODUCT_STEPS * len(products))
            if (total := sp.Add(*(sp.Mul(*factors) for factors in products))) != 0:
                terms.append((exponent, total))
        return AsymptoticSeries(tuple(terms), tuple(self._least([*ends, *waiting])), obstacle)

    def _gap(self, low: sp.Expr, high: sp.Expr) -> Sign:
        if low.is_Rational and high.is_Rational:
            difference = high.p * low.q - low.p * high.q
            return Sign.of((difference > 0) - (difference < 0))
        return self.work.proved_sign(high - low)

    def _least(self, exponents: list[sp.Expr]) -> list[sp.Expr]:
        """Drop the exponents that are proved to be no less than another."""
        kept: list[sp.Expr] = []
        for exponent in self._sorted(exponents):
            if not any(self._gap(other, exponent).is_not_negative for other in kept):
                kept.append(exponent)
        return kept

    def _sorted(self, exponents: Iterable[sp.Expr]) -> list[sp.Expr]:
        """Sort exponents by their value at one point. `_gap` must still prove that order."""
        distinct = list(dict.fromkeys(exponents))
        if all(e.is_Rational for e in distinct):
            return sorted(distinct, key=lambda e: e.p / e.q)
        others = [x for x in symbols_of(*distinct) if x not in self._point]
        point = self._point | next(self.work.domain.generic_points(others, 1))
        with working_precision(64):
            try:
                value = Enclosure(point)
                return sorted(distinct, key=lambda e: float(value(e)))
            except NO_VALUE:
                return distinct

    @cached_property
    def _point(self) -> Point:
        return next(self.work.domain.sample_points([], 1), {})
