"""Exact Laurent series in a small positive variable."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import sympy as sp

from gibbsym.algebra.decide import is_zero, sign_on
from gibbsym.exact.budget import GiveUp
from gibbsym.exact.derivative import Differentiator
from gibbsym.exact.domain import Domain
from gibbsym.exact.trees import nodes, substitute

MAX_TERMS = 40
_QUOTIENTS = {
    sp.coth: lambda x: sp.cosh(x) / sp.sinh(x),
    sp.csch: lambda x: 1 / sp.sinh(x),
    sp.tan: lambda x: sp.sin(x) / sp.cos(x),
    sp.cot: lambda x: sp.cos(x) / sp.sin(x),
    sp.sec: lambda x: 1 / sp.cos(x),
    sp.csc: lambda x: 1 / sp.sin(x),
    sp.acot: lambda x: sp.atan(1 / x),  # which shows its jump
    sp.sinc: lambda x: sp.sin(x) / x,
    sp.sign: lambda x: x / sp.Abs(x),
}


class _TooShort(Exception):
    """Cancellation has used up every known term."""


@dataclass
class Series:
    """t^start (c₀ + c₁t + …), known as far as the list goes."""

    start: int
    terms: list[sp.Expr]

    @property
    def end(self) -> int:
        return self.start + len(self.terms)

    def __getitem__(self, power: int) -> sp.Expr:
        return self.terms[power - self.start] if power >= self.start else sp.S.Zero

    def __add__(self, other: "Series") -> "Series":
        start, end = min(self.start, other.start), min(self.end, other.end)
        return Series(start, [self[n] + other[n] for n in range(start, end)]).trimmed()

    def __mul__(self, other: "Series") -> "Series":
        a, b = self.terms, other.terms
        terms = [
            sp.Add(*(a[i] * b[n - i] for i in range(n + 1) if a[i] != 0 and b[n - i] != 0))
            for n in range(min(len(a), len(b)))
        ]
        return Series(self.start + other.start, terms)

    def trimmed(self) -> "Series":
        zeros = next((i for i, c in enumerate(self.terms) if c != 0), len(self.terms))
        return Series(self.start + zeros, self.terms[zeros:])


class _Expander:
    def __init__(self, t: sp.Symbol, length: int, domain: Domain, nonzero: list[sp.Expr]) -> None:
        self.t, self.length, self.domain, self.nonzero = t, length, domain, nonzero
        self.known: dict[sp.Expr, Series] = {}
        self.derive = Differentiator()

    def constant(self, value: sp.Expr) -> Series:
        return Series(0, [value] + [sp.S.Zero] * (self.length - 1))

    def __call__(self, root: sp.Expr) -> Series:
        moving = {self.t}
        for node in nodes([root]):
            if any(argument in moving for argument in node.args):
                moving.add(node)
        return self._expand(root, moving)

    def _expand(self, expr: sp.Expr, moving: set[sp.Expr]) -> Series:
        if expr not in moving:
            return self.constant(expr)
        if expr not in self.known:
            self.known[expr] = self._rule(expr, moving)
        return self.known[expr]

    def _rule(self, expr: sp.Expr, moving: set[sp.Expr]) -> Series:
        if expr == self.t:
            return Series(1, self.constant(sp.S.One).terms)
        if expr.is_Add or expr.is_Mul:
            first, *rest = (self._expand(argument, moving) for argument in expr.args)
            return sum(rest, first) if expr.is_Add else math.prod(rest, start=first)
        if expr.is_Pow:
            if expr.exp in moving:
                return self(sp.exp(expr.exp * sp.log(expr.base), evaluate=False))
            return self._power(self._expand(expr.base, moving), expr.exp)
        if type(expr) in _QUOTIENTS:
            return self(_QUOTIENTS[type(expr)](expr.args[0]))
        if not expr.is_Function or len(expr.args) != 1:
            raise GiveUp(f"there is no series for {type(expr).__name__}")
        inner = self._expand(expr.args[0], moving)
        if isinstance(expr, sp.Abs):
            inner = self._leading(inner)
            if not (sign := sign_on(inner.terms[0], self.domain)):
                return inner * self.constant(sp.sign(inner.terms[0]))
            return inner * self.constant(sp.Integer(sign))
        return self._compose(expr.func, inner)

    def _leading(self, series: Series, until: float = math.inf) -> Series:
        """Drop the first terms for as long as they are proved to vanish."""
        while series.start < until:
            if not series.terms:
                raise _TooShort
            if not is_zero(series.terms[0], self.domain):
                self.nonzero.append(series.terms[0])
                break
            series = Series(series.start + 1, series.terms[1:])
        return series

    def _power(self, base: Series, exponent: sp.Expr) -> Series:
        if exponent.is_Integer and 0 < exponent <= 4:
            return math.prod([base] * (exponent - 1), start=base)
        base = self._leading(base)
        start, a = base.start * exponent, base.terms
        if not start.is_Integer:
            raise GiveUp("the series has fractional powers")
        terms = [a[0] ** exponent]
        for n in range(1, len(a)):
            parts = ((exponent * k - n + k) * a[k] * terms[n - k] for k in range(1, n + 1))
            terms.append(sp.Add(*parts) / (n * a[0]))
        return Series(int(start), terms)

    def _at_branch_point(self, function: type, inner: Series, end: sp.Expr) -> Series:
        """acos x = 2 asin √((1 − x)/2), which has a series where two roots of a cubic cross."""
        gap = (self.constant(sp.S.One) + inner * self.constant(-end)) * self.constant(sp.S.Half)
        angle = self._compose(sp.asin, self._power(gap, sp.S.Half))
        slope = 2 * end if function is sp.acos else -2 * end
        return self.constant(function(end)) + angle * self.constant(slope)

    def _compose(self, function: type, inner: Series) -> Series:
        inner = self._leading(inner, until=0)
        if inner.start < 0:
            raise GiveUp("the argument of a function diverges")
        if inner.end <= 0:
            raise _TooShort
        x, centre = sp.Dummy(real=True), inner[0]
        for special in (sp.S.Zero, sp.S.One, sp.S.NegativeOne):
            if not centre.is_Number and is_zero(centre - special, self.domain):
                centre = special
        if function in (sp.acos, sp.asin) and abs(centre) == 1:
            return self._at_branch_point(function, inner, centre)
        if function is sp.log:
            self.nonzero.append(centre)
        step = Series(1, [inner[n] for n in range(1, inner.end)]).trimmed()
        total, power, slope = self.constant(sp.S.Zero), self.constant(sp.S.One), function(x)
        for n in range(min(inner.end, self.length)):
            value = substitute(slope, {x: centre})
            if value.has(sp.zoo, sp.nan, sp.oo, -sp.oo, sp.Derivative, sp.Subs, sp.DiracDelta):
                raise GiveUp(f"{function.__name__} is singular there")
            total += power * self.constant(value / math.factorial(n))
            power, slope = power * step, self.derive(slope, x)
        if function in (sp.floor, sp.ceiling, sp.Heaviside):
            raise GiveUp(f"{function.__name__} jumps")
        return Series(total.start, total.terms[: max(inner.end - total.start, 0)])


def coefficients(
    expr: sp.Expr,
    t: sp.Symbol,
    order: int,
    domain: Domain | None = None,
    nonzero: list[sp.Expr] | None = None,
) -> Iterator[tuple[int, sp.Expr]]:
    """Yield each power below t^order with its coefficient, for t → 0 from above.

    The series may fail where a leading term vanishes. Those terms are added to `nonzero`.
    """
    length, nonzero = max(order, 1), [] if nonzero is None else nonzero
    while length <= MAX_TERMS:
        try:
            series = _Expander(t, length, domain or Domain(), nonzero)(expr)
        except _TooShort:
            length *= 2
            continue
        if series.end >= order:
            return ((n, series[n]) for n in range(series.start, order))
        length += order - series.end
    raise GiveUp("the series needs too many terms")
