"""Bounds on the generators of the normal form, derived from the domain of the symbols.

For example, x > 0 gives 1 < exp x < ∞. The proofs of sign in `positivity.py` use these bounds.
"""

from abc import abstractmethod
from dataclasses import dataclass

import sympy as sp
from flint import arb, fmpq

from gibbsym.symbolic.algebra.elementary import Elementary
from gibbsym.symbolic.algebra.rational_functions import Frac, Generator, Kind, Poly
from gibbsym.symbolic.algebra.sign import Sign
from gibbsym.symbolic.balls.enclosure import NO_VALUE, Enclosure
from gibbsym.symbolic.core.function_table import POSITIVE, REAL_LINE
from gibbsym.symbolic.core.numbers import from_fmpq, to_fmpq
from gibbsym.symbolic.core.precision import working_precision
from gibbsym.symbolic.domain import Domain, below, whole_part

#: A bound beyond 2 to this power, or below its inverse, would make coefficients too long.
MAX_BOUND_BITS = 300


@dataclass
class Range:
    """The open interval (low, high) in which a generator lies.

    `is_weak` means that it may also reach an end, or be undefined, on a set without interior.
    """

    low: sp.Expr
    high: sp.Expr
    is_weak: bool = False


class Ranged(Elementary):
    """Extends `Elementary` by bounds on each generator, given a domain and some assumed signs."""

    domain: Domain
    assumed: dict[sp.Expr, int]

    def reset(self) -> None:
        super().reset()
        self._ranges: dict[Generator, Range] = {}
        self._rational_ranges: dict[Generator, tuple[fmpq | None, fmpq | None]] = {}

    @abstractmethod
    def sign_of(self, value: Frac | Poly) -> Sign:
        """Return what can be proved of the sign."""

    def range(self, generator: Generator) -> Range:
        """Return the interval in which a generator lies."""
        if generator not in self._ranges:
            found = self._find_range(generator)
            for factor, direction in self.assumed.items():
                cut = generator.expr - factor
                if cut.is_Rational and below(found.low, cut) and below(cut, found.high):
                    ends = (cut, found.high) if direction > 0 else (found.low, cut)
                    found = Range(*ends, is_weak=True)
            self._ranges[generator] = found
        return self._ranges[generator]

    def rational_range(self, generator: Generator) -> tuple[fmpq | None, fmpq | None]:
        """Return rational bounds at or just outside the range, and None for a missing one."""
        if generator not in self._rational_ranges:
            found = self.range(generator)
            low, high = _just_outside(found.low, -1), _just_outside(found.high, 1)
            if low is None and below(sp.S.Zero, found.low):
                low = fmpq(0)
            self._rational_ranges[generator] = low, high
        return self._rational_ranges[generator]

    def is_surely_positive(self, g: Generator) -> bool:
        """Is the generator defined and strictly positive on the whole box?

        An exponential is so wherever it is defined, even if it reaches an end of its range.
        """
        found = self.range(g)
        if found.is_weak:
            return g.kind is Kind.EXP and self._is_defined(g)
        return found.low == 0 or below(sp.S.Zero, found.low)

    def _is_defined(self, g: Generator) -> bool:
        if g.kind not in (Kind.EXP, Kind.ROOT) or not self.range(g).is_weak:
            return g.kind is Kind.SYMBOL or not self.range(g).is_weak
        value = self.lift(g.argument)
        inputs = self.used(value.num, value.den)
        return self.sign_of(value.den).is_strict and all(map(self._is_defined, inputs))

    def _find_range(self, g: Generator) -> Range:
        if g.expr.is_number:
            low, high = _just_outside(g.expr, -1), _just_outside(g.expr, 1)
            if low is not None and high is not None and low != high:
                return Range(from_fmpq(low), from_fmpq(high))
        if g.kind is Kind.SYMBOL:
            return Range(*self.domain.range(g.expr))
        if g.kind in (Kind.OPAQUE, Kind.PARITY):
            return self._opaque_range(g)
        inner = self._argument_range(g)
        if g.kind is Kind.TAN:
            return _tangent_range(inner)
        # The other functions rise, so they map the ends to the ends.
        return Range(_image(g, inner.low), _image(g, inner.high), inner.is_weak)

    def _opaque_range(self, g: Generator) -> Range:
        if g.is_positive:
            is_defined = g.argument is None or self.sign_of(g.argument).is_strict
            return Range(*POSITIVE, is_weak=not is_defined)
        return Range(*REAL_LINE, is_weak=True)

    def _argument_range(self, g: Generator) -> Range:
        """Bound the argument of a generator.

        An argument that is linear in one generator gets its range from that. Any other is compared
        with 0, and under a root or a logarithm also with 1.
        """
        value = self.lift(g.argument)
        used = self.used(value.num, value.den)
        needs_positive = g.kind in (Kind.LOG, Kind.ROOT)
        found = Range(*REAL_LINE)
        if len(used) == 1 and value.den.is_one() and value.num.total_degree() == 1:
            slope = from_fmpq(value.num.leading_coefficient())
            offset = self.plain(value.num.subs({used[0].index: 0}))
            inner = self.range(used[0])
            ends = [offset + slope * end for end in (inner.low, inner.high)]
            found = Range(*(ends if slope > 0 else reversed(ends)))
        else:
            for landmark in (sp.S.Zero, sp.S.One) if needs_positive else (sp.S.Zero,):
                sign = self.sign_of(value - int(landmark))
                if sign.direction:
                    ends = [landmark, found.high] if sign.direction > 0 else [found.low, landmark]
                    found = Range(ends[0], ends[1], found.is_weak or not sign.is_strict)
        if needs_positive and found.low != 0 and not below(sp.S.Zero, found.low):
            found = Range(sp.S.Zero, found.high, is_weak=True)
        inherits = any(self.range(inner).is_weak for inner in used)
        found.is_weak |= inherits or not self.sign_of(value.den).is_strict
        return found


def _image(g: Generator, end: sp.Expr) -> sp.Expr:
    if g.kind is Kind.ROOT:
        return end ** sp.Rational(1, g.order)
    if g.kind is Kind.LOG:
        return -sp.oo if end == 0 else sp.log(end)
    return sp.exp(end) if g.kind is Kind.EXP else sp.atan(end)


def _tangent_range(angle: Range) -> Range:
    """Return the range of tan over a range of angles: the whole line, if that may hold a pole."""
    if angle.low.is_finite and angle.high.is_finite:
        next_pole = (whole_part(angle.low / sp.pi + sp.S.Half) + sp.S.Half) * sp.pi
        if angle.high == next_pole or below(angle.high, next_pole):
            low, high = sp.tan(angle.low), sp.tan(angle.high)
            ends = -sp.oo if low is sp.zoo else low, sp.oo if high is sp.zoo else high
            return Range(*ends, angle.is_weak)
    return Range(*REAL_LINE, is_weak=True)


def _just_outside(bound: sp.Expr, side: int) -> fmpq | None:
    """Return a rational at or just below (side −1) or above (side 1) a constant bound.

    The result is None if the bound is infinite, has no value, or is extremely large or small.
    """
    if bound.is_Rational or bound.is_infinite:
        return None if bound.is_infinite else to_fmpq(bound)
    with working_precision(64):
        try:
            ball = Enclosure()(bound)
        except NO_VALUE:
            return None
        edge = ball.lower() if side < 0 else ball.upper()
        is_handy = ball.is_finite() and arb(2) ** -MAX_BOUND_BITS < abs(edge) < 2**MAX_BOUND_BITS
        return edge.fmpq() if is_handy else None
