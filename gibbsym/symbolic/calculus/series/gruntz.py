"""Limits and leading terms of a real expression as t → 0⁺, by Gruntz's algorithm.

Every decision on a sign or a zero is proved. The expression is expanded in its most rapidly varying
scale ω, which is t or an exponential. The coefficients vary more slowly, and are expanded in turn.
"""

import math
from collections.abc import Callable
from functools import cached_property, reduce
from typing import TypeVar

import sympy as sp

from gibbsym.symbolic.calculus.proof_context import ProofContext
from gibbsym.symbolic.calculus.series.function_calls import (
    Lead,
    abstract_call,
    logarithm_of_factors,
    replacement,
)
from gibbsym.symbolic.calculus.series.ring import (
    AsymptoticSeries,
    Bounded,
    SeriesRing,
    TooShort,
    monomial,
)
from gibbsym.symbolic.core.budget import GiveUp
from gibbsym.symbolic.core.function_table import lookup
from gibbsym.symbolic.core.traversal import (
    dependents,
    holds,
    is_undefined,
    nodes,
    substitute,
)
from gibbsym.symbolic.derivative import Differentiator

T = TypeVar("T")

#: The terms that a series may need, and how deep scales within scales may go.
MAX_LENGTH, MAX_SCALES = 48, 12
#: If more terms leave the remainder at one power of t this often, they always will.
MAX_TRIES_AT_ONE_POWER = 4
#: What holds for all t below this holds in the limit. Any other small number would do.
SMALL = sp.Rational(1, 1000)
#: A whole power up to this is multiplied out, which needs no leading term.
MAX_PLAIN_POWER = 8


class _Faster(Exception):
    """Restarts an expansion in the scale exp(−rate), which varies faster than the present ω."""

    def __init__(self, rate: sp.Expr) -> None:
        self.rate = rate


def with_enough_terms(
    task: "Callable[[Asymptotics], T]", t: sp.Symbol, work: ProofContext, length: int = 2
) -> T:
    """Run a task on an `Asymptotics`, with longer series each time that too many terms cancel."""
    stuck: list[sp.Expr | None] = []
    while True:
        attempt = work.aside()
        try:
            result = task(Asymptotics(t, attempt, length))
        except TooShort as reason:
            stuck.append(reason.power)
            if reason.power is not None and stuck.count(reason.power) >= MAX_TRIES_AT_ONE_POWER:
                raise GiveUp("it is an endless series in the logarithm of the variable") from None
            if length >= MAX_LENGTH:
                raise
            length = min(length + max(length // 2, 1), MAX_LENGTH)
        else:
            work.adopt(attempt)
            return result


class Asymptotics:
    """Finds limits, signs and leading terms as t → 0⁺, with series of `length` terms."""

    def __init__(self, t: sp.Symbol, work: ProofContext, length: int, depth: int = 0) -> None:
        if depth > MAX_SCALES:
            raise GiveUp("there are too many scales")
        self.t, self.work, self.length = t, work.within(t, sp.S.Zero, SMALL), length
        self.depth = depth
        self.ring = SeriesRing(self.work, length)
        #: Each function at a singular point, in simpler ones. A remainder is thus named only once.
        self.replaced: dict[sp.Expr, sp.Expr] = {}
        self._scales: dict[sp.Expr | None, _Scale] = {}
        self._nesting = 0

    @cached_property
    def slower(self) -> "Asymptotics":
        """The `Asymptotics` in the variable −1/ln t, for coefficients that hold logarithms."""
        return Asymptotics(sp.Dummy("s", positive=True), self.work, self.length, self.depth + 1)

    def series(self, expr: sp.Expr) -> tuple["_Scale", AsymptoticSeries]:
        """Return the expression's most rapidly varying scale ω, and its series in ω."""
        rate, self._nesting = None, self._nesting + 1
        try:
            for _ in range(MAX_SCALES if self._nesting < 4 * MAX_SCALES else 0):
                if rate not in self._scales:
                    self._scales[rate] = _Scale(self, rate)
                try:
                    return self._scales[rate], self._scales[rate](expr)
                except _Faster as faster:
                    rate = faster.rate
        finally:
            self._nesting -= 1
        raise GiveUp("there are too many scales")

    def finite_limit(self, expr: sp.Expr, or_bounded: bool = False) -> sp.Expr | None:
        """Return the limit, or None if it may diverge. `or_bounded` allows a remainder in it."""
        if not expr.has(self.t):
            return expr if or_bounded else self._without_remainder(expr)
        scale, series = self.series(expr)
        centre = scale.centre(series)
        return None if centre is None else scale.slow.finite_limit(centre[0], or_bounded)

    def _without_remainder(self, constant: sp.Expr) -> sp.Expr:
        if not holds(constant, Bounded):
            return constant
        unknowns = constant.atoms(Bounded)
        known = substitute(constant, dict.fromkeys(unknowns, sp.S.Zero))
        if not self.work.is_zero(constant - known):
            raise TooShort
        return known

    def limit(self, expr: sp.Expr) -> sp.Expr:
        """Return the limit, which may be ±∞."""
        value = self.finite_limit(expr)
        if value is not None:
            return value
        lead = self.lead(expr)
        if lead.trend <= 0:
            return lead.coefficient if lead.trend == 0 else sp.S.Zero
        return self.work.sign(lead.coefficient) * sp.oo

    def lead(self, expr: sp.Expr) -> Lead:
        """Return the leading term, whose coefficient is 0 only if the expression is."""
        if not expr.has(self.t):
            if self.work.is_zero(expr):
                return Lead(sp.S.Zero)
            constant = self._without_remainder(expr)
            self.work.nonzero.append(constant)
            return Lead(constant)
        scale, series = self.series(expr)
        series, slow = scale.leading(series)
        if not series.terms:
            return slow
        exponent = series.terms[0][0]
        size = scale.power(exponent) * scale.in_t(slow.scale)
        return Lead(slow.coefficient, size, -self.work.sign(exponent) or slow.trend)

    def sign(self, expr: sp.Expr) -> int:
        """Return the sign that the expression has for all small enough t."""
        if not expr.has(self.t):
            return self.work.sign(self.lead(expr).coefficient)
        scale, series = self.series(expr)
        series = scale.leading(series)[0]
        return scale.slow.sign(series.terms[0][1]) if series.terms else 0


class _Scale:
    """Expands expressions in powers of ω = exp(−rate), or of ω = t if `rate` is None."""

    def __init__(self, owner: Asymptotics, rate: sp.Expr | None) -> None:
        self.owner, self.work, self.ring = owner, owner.work, owner.ring
        self.is_power = rate is None
        self.rate = 1 / owner.slower.t if rate is None else rate
        #: What expands the coefficients.
        self.slow = owner.slower if self.is_power else owner
        self._known: dict[sp.Expr, AsymptoticSeries] = {}
        self._derive = Differentiator()
        #: Whether a coefficient has held ln ω so far, so that a remainder may do so too.
        self.has_logarithms = False

    def power(self, exponent: sp.Expr) -> sp.Expr:
        return self.owner.t**exponent if self.is_power else sp.exp(-exponent * self.rate)

    def in_t(self, slow: sp.Expr) -> sp.Expr:
        """Rewrite a coefficient from the slower variable −1/ln t to t."""
        return substitute(slow, {self.slow.t: -1 / sp.log(self.owner.t)}) if self.is_power else slow

    def __call__(self, expr: sp.Expr) -> AsymptoticSeries:
        remainders = [node for node in nodes([expr]) if isinstance(node, Bounded)]
        return self._expand(expr, dependents(expr, [self.owner.t, *remainders]))

    def _expand(self, expr: sp.Expr, moving: set[sp.Basic]) -> AsymptoticSeries:
        if expr not in self._known:
            self._known[expr] = self._rule(expr, moving)
        return self._known[expr]

    def _rule(self, expr: sp.Expr, moving: set[sp.Basic]) -> AsymptoticSeries:
        if expr not in moving:
            self.work.require_real(expr)
            return monomial(expr)
        if expr.is_Symbol:
            is_omega = self.is_power and expr == self.owner.t
            return monomial(sp.S.One, sp.S.One) if is_omega else monomial(expr)
        if expr.is_Add:
            return self.ring.add(*(self._expand(term, moving) for term in expr.args))
        if expr.is_Mul:
            return reduce(self.ring.multiply, (self._expand(f, moving) for f in expr.args))
        if expr.is_Pow and expr.exp in moving:
            # The power has a value where its base vanishes, though the logarithm has none.
            self.work.require_positive(self._factored(self._expand(expr.base, moving))[1])
            return self._exp(expr.exp * sp.log(expr.base, evaluate=False))
        if expr.is_Pow:
            self.work.require_real(expr.exp)
            return self._power(self._expand(expr.base, moving), expr.exp)
        if isinstance(expr, sp.exp):
            return self._exp(expr.args[0])
        if isinstance(expr, sp.log):
            if (split := logarithm_of_factors(self.owner, expr)) != expr:
                return self(split)
            return self._log(self._expand(expr.args[0], moving))
        if expr not in self.owner.replaced:
            self.owner.replaced[expr] = replacement(self.owner, expr, moving)
        simpler = self.owner.replaced[expr]
        return self._taylor(expr, moving) if simpler == expr else self(simpler)

    def leading(self, series: AsymptoticSeries) -> tuple[AsymptoticSeries, Lead]:
        """Drop vanishing first terms. Return the rest, and the `Lead` of its first coefficient."""
        while series.terms:
            exponent, coefficient = series.terms[0]
            if not self._vanishes(coefficient):
                lead = self.slow.lead(coefficient)
                if lead.coefficient != 0:
                    for following in series.rest.lowest:
                        self.work.sign(following - exponent)  # a tie is a special case
                    return series, lead
            series = series.rest
        if series.ends:
            raise series.failure()
        return series, Lead(sp.S.Zero)

    def _vanishes(self, coefficient: sp.Expr) -> bool:
        return self.slow.work.is_zero(coefficient)

    def centre(self, series: AsymptoticSeries) -> tuple[sp.Expr, AsymptoticSeries] | None:
        """Return the coefficient of ω⁰ and the higher terms, or None if the series may diverge."""
        centre = sp.S.Zero
        while series.terms and self.work.proved_sign(series.terms[0][0]).direction <= 0:
            exponent, coefficient = series.terms[0]
            if self.work.is_zero(exponent):
                centre = coefficient
            elif not self._vanishes(coefficient):
                if holds(coefficient, Bounded):
                    raise TooShort
                return None
            series = series.rest
        if any(self.work.proved_sign(e).direction <= 0 for e in series.lowest):
            raise series.failure()
        self.work.require_positive(*series.lowest)
        return centre, series

    def _factored(self, series: AsymptoticSeries) -> tuple[sp.Expr, sp.Expr, AsymptoticSeries]:
        """Write a series as c · ωᵉ · (1 + small), and return e, c and small."""
        series = self.leading(series)[0]
        if not series.terms:
            raise GiveUp("a denominator or the argument of a logarithm vanishes")
        exponent, coefficient = series.terms[0]
        return exponent, coefficient, series.rest.scaled(-exponent, 1 / coefficient)

    def _require_positive(self, coefficient: sp.Expr) -> None:
        if self.slow.sign(coefficient) <= 0:
            raise GiveUp("a root or a logarithm is not real near the point")

    def _power(self, base: AsymptoticSeries, exponent: sp.Expr) -> AsymptoticSeries:
        if exponent.is_Integer and 0 < exponent <= MAX_PLAIN_POWER:
            return reduce(self.ring.multiply, [base] * int(exponent))
        if not (base.terms or base.ends) and self.work.sign(exponent) > 0:
            return base
        power, coefficient, small = self._factored(base)
        if not exponent.is_integer:
            self._require_positive(coefficient)

        def binomial(n: int) -> sp.Expr:
            return math.prod((exponent - k for k in range(n)), start=1 / sp.factorial(n))

        series = self.ring.taylor(binomial, small)
        if coefficient.is_Mul and not exponent.is_Integer:
            coefficient = sp.powsimp(coefficient, combine="exp")
        return series.scaled(sp.expand_mul(power * exponent), coefficient**exponent)

    def _log(self, series: AsymptoticSeries) -> AsymptoticSeries:
        power, coefficient, small = self._factored(series)
        self._require_positive(coefficient)
        first = sp.log(coefficient) - power * self.rate
        self.has_logarithms |= power != 0
        return self.ring.taylor(lambda n: sp.Rational((-1) ** (n + 1), n) if n else first, small)

    def _exp(self, argument: sp.Expr) -> AsymptoticSeries:
        """Expand exp(c · rate + slow + small) as ω^−c exp(slow) times a Taylor series.

        Raises `_Faster` if the exponential varies faster than ω.
        """
        series = self(argument)
        split = self.centre(series)
        multiple = sp.S.Zero
        if split and split[0].has(self.slow.t):
            multiple = self.slow.finite_limit(sp.expand_mul(split[0] / self.rate))
        if split is None or multiple is None:
            # Only the scale is wanted. Whether its coefficient vanishes somewhere does not matter.
            probe = Asymptotics(
                self.owner.t, self.work.aside(), self.owner.length, self.owner.depth + 1
            )
            probe.replaced = self.owner.replaced
            raise _Faster(probe.lead(argument).scale)
        centre, small = split
        slow = sp.expand_mul(centre - multiple * self.rate) if multiple != 0 else centre
        series = self.ring.taylor(lambda n: 1 / sp.factorial(n), small)
        return series.scaled(sp.expand_mul(-multiple), sp.exp(slow))

    def _taylor(self, expr: sp.Expr, moving: set[sp.Basic]) -> AsymptoticSeries:
        """Expand a function about a point at which it is smooth."""
        x, entry = sp.Dummy(real=True), lookup(expr)
        if entry:
            argument, function = entry.argument(expr), expr.func(*entry.at(expr, x))
        else:
            call = abstract_call(expr)
            argument = call.args[0]
            function = call.func(x).diff(x, getattr(expr, "derivative_count", 0))
        split = self.centre(self._expand(argument, moving))
        if split is None:
            raise TooShort
        slopes = [function]

        def coefficient(n: int) -> sp.Expr:
            while len(slopes) <= n:
                slopes.append(self._derive(slopes[-1], x))
                self.work.budget.spend(len(nodes(slopes[-1:])))
            value = substitute(slopes[n], {x: split[0]})
            if is_undefined(value) or (entry and holds(value, (sp.Derivative, sp.Subs))):
                raise GiveUp(f"{type(expr).__name__} has no Taylor series there")
            return value / sp.factorial(n)

        return self.ring.taylor(coefficient, split[1])
