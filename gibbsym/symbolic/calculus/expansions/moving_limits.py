"""The series of an integral whose limits move with a small parameter t.

Near the place to which a limit tends, the integrand is expanded in the distance s from that place,
and integrated term by term. Terms that are not integrable there make the integral grow. They are
taken out of the integrand, so that what is left gives a constant.
"""

from contextlib import suppress

import sympy as sp

from gibbsym.symbolic.calculus.attempts import first_that_applies
from gibbsym.symbolic.calculus.expansions.finite_parts import finite_part
from gibbsym.symbolic.calculus.proof_context import ProofContext
from gibbsym.symbolic.calculus.series.limits import approach, final_sign, one_sided, terms_below
from gibbsym.symbolic.calculus.series.ring import Bounded
from gibbsym.symbolic.calculus.term_shapes import NoRule, polynomial
from gibbsym.symbolic.core.budget import GiveUp
from gibbsym.symbolic.core.traversal import INFINITIES, substitute, unnested
from gibbsym.symbolic.derivative import derivative

#: The power of ln s in a term, at most.
MAX_LOGS = 12


def with_moving_limits(node: sp.Integral, t: sp.Symbol, length: int, work: ProofContext) -> sp.Expr:
    """Expand an integral whose limits, but not its body, depend on t, with a remainder."""
    body, (x, *limits) = unnested(node)
    if body.has(t):
        raise NoRule
    low, high = (_End(body, x, limit, t, length, work) for limit in limits)
    work.rules.append("the series of the integrand, term by term")
    if not (low.growing or high.growing):
        return high.near - low.near + work.close(sp.Integral(body, (x, low.place, high.place)))
    if low.place == 0 and high.place is sp.oo and not low.growing:
        with suppress(GiveUp):
            return high.near - low.near + first_that_applies([high.from_zero], work)
    middle = _between(low.place, high.place, work)
    return high.near - low.near + high.finite_part(middle) - low.finite_part(middle)


def _between(low: sp.Expr, high: sp.Expr, work: ProofContext) -> sp.Expr:
    """Return a point inside the range, on the same side of 0 as an infinite end."""
    if low not in INFINITIES and high not in INFINITIES:
        return (low + high) / 2
    finite, infinite = (high, low) if low in INFINITIES else (low, high)
    if finite in INFINITIES:
        raise NoRule
    side = sp.sign(infinite)
    return finite + side if work.sign(side * finite) > 0 else side


class _End:
    """The expansion of an integral near one of its limits, which tends to `place` as t → 0."""

    def __init__(
        self,
        body: sp.Expr,
        x: sp.Symbol,
        limit: sp.Expr,
        t: sp.Symbol,
        length: int,
        work: ProofContext,
    ) -> None:
        self._body, self._x, self._work = body, x, work
        self._s = s = sp.Dummy("s", positive=True)
        self.place = one_sided(limit, t, sp.S.Zero, 1, work) if limit.has(t) else limit
        #: The terms of the integrand in s that are not integrable at 0.
        self.growing: list[tuple[sp.Expr, sp.Expr]] = []
        #: The antiderivative of all the terms, at the limit, with a remainder.
        self.near = sp.S.Zero
        if not limit.has(t):
            return
        if self.place in INFINITIES:
            side = sp.sign(self.place)
            self._distance, in_s = side / x, -side * approach(body, x, self.place, 1, s) / s**2
        else:
            side = final_sign(limit - self.place, t, work)
            self._distance = side * (x - self.place)
            in_s = side * approach(body, x, self.place, side, s)
        terms = terms_below(in_s, s, sp.Integer(length), work)
        self.growing = [(power, c) for power, c in terms if work.sign(power + 1) <= 0]
        distance = substitute(self._distance, {x: limit})
        self.near = self._antiderivative(terms, distance) + Bounded() * distance ** (length + 1)

    def _antiderivative(self, terms: list[tuple[sp.Expr, sp.Expr]], distance: sp.Expr) -> sp.Expr:
        """Integrate terms sᵖ lnⁿs. Each factor ln s is a derivative by the power."""
        total, logarithm, p = sp.S.Zero, sp.Dummy(), sp.Dummy("p")
        for power, coefficient in terms:
            in_log = substitute(coefficient, {sp.log(self._s): logarithm})
            weights = polynomial(in_log, logarithm, MAX_LOGS)
            if not weights or sp.Tuple(*weights).has(self._s):
                raise NoRule
            for n, weight in enumerate(weights):
                if weight != 0 and self._work.is_zero(power + 1):
                    total += weight * sp.log(distance) ** (n + 1) / (n + 1)
                elif weight != 0:
                    general = derivative(distance**p / p, *[p] * n)
                    total += weight * substitute(general, {p: power + 1})
        return total

    def from_zero(self, work: ProofContext) -> sp.Expr:
        """Return the constant to add to `near`, to get the integral from 0 to a large limit."""
        y = sp.Dummy("y", positive=True)
        in_s = sp.Add(*(c * self._s**power for power, c in self.growing))
        growing = -substitute(in_s, {self._s: 1 / y}) / y**2  # a power has the finite part 0
        return finite_part(substitute(self._body, {self._x: y}) - growing, y, work)

    def finite_part(self, middle: sp.Expr) -> sp.Expr:
        """Return the constant to add to `near`, to get the integral from `middle` to this limit."""
        x, body, constant = self._x, self._body, sp.S.Zero
        if self.growing:
            in_s = sp.Add(*(c * self._s**power for power, c in self.growing))
            body -= substitute(in_s, {self._s: self._distance}) * derivative(self._distance, x)
            constant = self._antiderivative(self.growing, substitute(self._distance, {x: middle}))
        side = self._work.sign(self.place if self.place in INFINITIES else self.place - middle)
        ends = (middle, self.place) if side > 0 else (self.place, middle)
        return side * self._work.close(sp.Integral(body, (x, *ends))) - constant
