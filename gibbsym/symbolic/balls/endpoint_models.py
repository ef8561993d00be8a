"""Taylor models: rigorous bounds on a function for 0 < t ≤ width, even if it is singular at 0.

A germ is exp(growth) · Σ tᵖ Λ^q g(t), with Λ = −ln t, where each g is smooth and known by its
Taylor series with a remainder. Whatever is small or bounded but not smooth becomes a constant ball.
That is valid because all else holds for each value in the ball, and so for the true one.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache, reduce

import sympy as sp
from flint import arb, arb_series, fmpq

from gibbsym.symbolic.balls.arithmetic import NotReal, step
from gibbsym.symbolic.core.branches import BRANCHED, branch
from gibbsym.symbolic.core.budget import GiveUp
from gibbsym.symbolic.core.function_table import lookup
from gibbsym.symbolic.core.traversal import dependents, substitute

Scale = tuple[Fraction, Fraction]  # p and q
UNIT_SCALE = (Fraction(0), Fraction(0))
#: What decays exponentially is bounded by this power of t, which no factor in practice outgrows.
DECAY_POWER = 24
#: A larger exponent is not worked out as a whole power.
MAX_WHOLE_POWER = 10_000
#: A number in [0, 1] that may depend on t.
SHARE = sp.Function("share", real=True)

_SERIES = {kind: kind.__name__ for kind in (sp.exp, sp.sin, sp.cos, sp.atan, sp.asin, sp.acos)}
_SERIES |= {sp.erf: "erf", sp.erfc: "erfc", sp.gamma: "gamma", sp.loggamma: "lgamma"}

#: For u ≥ 1. These are Stirling's formula, and the facts that erfc(u) exp(u²) and K(u) eᵘ fall.
_FOR_LARGE: dict[type, Callable[..., sp.Expr]] = {
    sp.gamma: lambda u: sp.exp(_FOR_LARGE[sp.loggamma](u)),
    sp.loggamma: lambda u: (
        (u - sp.S.Half) * sp.log(u) - u + sp.log(2 * sp.pi) / 2 + SHARE(u) / (12 * u)
    ),
    sp.erfc: lambda u: SHARE(u) * sp.exp(-(u**2)),
    sp.erf: lambda u: 1 - SHARE(u) * sp.exp(-(u**2)),
    sp.besselk: lambda n, u: SHARE(n, u) * sp.besselk(n, 1) * sp.exp(1 - u),
    sp.atan: lambda u: sp.pi / 2 - sp.atan(1 / u),
}


class Unresolved(GiveUp):
    """No bound was found on 0 < t ≤ width. A smaller width may succeed."""


class Unbounded(Unresolved):
    """The function certainly grows faster than any power of 1/t."""


def ball_of(number: Fraction) -> arb:
    """Return a fraction as a ball."""
    return arb(fmpq(number.numerator, number.denominator))


@dataclass(frozen=True)
class Jet:
    """The Taylor coefficients of a smooth function at 0, and bounds on them over [0, width]."""

    at_zero: arb_series
    anywhere: arb_series

    def __add__(self, other: "Jet") -> "Jet":
        return Jet(self.at_zero + other.at_zero, self.anywhere + other.anywhere)

    def __mul__(self, other: "Jet") -> "Jet":
        return Jet(self.at_zero * other.at_zero, self.anywhere * other.anywhere)

    def map(self, function: Callable[[arb_series], arb_series]) -> "Jet":
        """Return the jet of a function of this one."""
        return Jet(function(self.at_zero), function(self.anywhere))

    @property
    def length(self) -> int:
        """How many coefficients are known."""
        return min(self.at_zero.prec, self.anywhere.prec)

    @property
    def range(self) -> arb:
        """A ball around all the values of the function."""
        return self.anywhere[0]

    def over_t(self) -> "Jet":
        """Return the jet of g(t)/t, for a function with g(0) = 0.

        Each new coefficient is a mean of the next old one over [0, t], so the bounds shift by one.
        """
        return self.map(lambda series: arb_series(series.coeffs()[1:], prec=series.prec - 1))


@dataclass(frozen=True)
class Germ:
    """A model of a function near t = 0: exp(growth) · Σ tᵖ (−ln t)^q g(t).

    `terms` maps each scale (p, q) to the `Jet` of its smooth factor g.
    """

    terms: dict[Scale, Jet]
    growth: sp.Expr = sp.S.Zero


class Germs:
    """Builds a `Germ`, a rigorous expansion valid on 0 < t ≤ width, for any expression in t.

    `constant` evaluates the parts that are free of t. The caller sets the length of Arb's series.
    """

    def __init__(self, t: sp.Symbol, width: arb, constant: Callable[[sp.Expr], arb]) -> None:
        self.t, self.width, self.constant = t, width, constant
        #: Whether some constant ball stands for a function of t.
        self.is_blurred = False
        self._t = Jet(arb_series([0, 1]), arb_series([width.union(arb(0)), 1]))
        self._known: dict[sp.Expr, Germ] = {t: Germ({(Fraction(1), Fraction(0)): _flat(arb(1))})}

    def __call__(self, expr: sp.Expr) -> Germ:
        """Return the germ, with its exponential factor multiplied out."""
        return self._settled(self._of(expr, _moving(expr, self.t)))

    def leading(self, germ: Germ) -> tuple[Scale, Jet]:
        """Factor out the dominant scale tᵖΛ^q. Return (p, q) and the jet of what remains."""
        if not germ.terms:
            return UNIT_SCALE, _flat(arb(0))
        scale = min(germ.terms, key=lambda scale: (scale[0], -scale[1]))
        return scale, self._relative(germ, scale)

    def _relative(self, germ: Germ, scale: Scale) -> Jet:
        """Return the jet of the germ's terms divided by a scale, which none of them may outgrow."""
        total = _flat(arb(0))
        for (power, logs), jet in germ.terms.items():
            gap, extra = power - scale[0], logs - scale[1]
            if gap < 0 or (gap == 0 and extra > 0):
                raise Unresolved("the argument of a function diverges")
            whole = int(gap) if extra == 0 else max(math.ceil(gap) - 1, 0)
            if (gap, extra) != (whole, 0):
                jet *= self._blur(self._supremum(gap - whole, extra).union(arb(0)))
            total += jet * self._t.map(lambda t, n=whole: t**n) if whole else jet  # type: ignore[misc]
        return total

    def _blur(self, values: arb) -> Jet:
        """Return a constant jet for a function known only to lie in `values`; set `is_blurred`."""
        self.is_blurred = True
        return _flat(values)

    def _supremum(self, power: Fraction, logs: Fraction) -> arb:
        """Bound tᵖ Λ^q, which tends to 0. It rises with t until Λ has fallen to q/p."""
        depth = -self.width.log()
        if logs > 0:
            depth = depth.max(ball_of(logs / power))
        return (-ball_of(power) * depth).exp() * depth ** ball_of(logs)

    def sign(self, expr: sp.Expr) -> int:
        """Return the sign that an expression has for all t up to the width."""
        germ = self._of(expr, _moving(expr, self.t))
        value = self.leading(germ)[1].range
        if germ.terms and not (value > 0 or value < 0):
            raise Unresolved("a sign is not settled")
        return int(value > 0) - int(value < 0)

    def _of(self, expr: sp.Expr, moving: set[sp.Basic]) -> Germ:
        if expr not in self._known:
            try:
                self._known[expr] = self._rule(expr, moving)
            except Unbounded:  # of a part, which says nothing of the whole
                raise Unresolved("two exponentials could not be compared") from None
        return self._known[expr]

    def _rewritten(self, expr: sp.Expr) -> Germ:
        return self._of(expr, _moving(expr, self.t))

    def _rule(self, expr: sp.Expr, moving: set[sp.Basic]) -> Germ:
        if expr not in moving:
            return _germ({UNIT_SCALE: _flat(self.constant(expr))})
        if expr.func == SHARE:
            return Germ({UNIT_SCALE: self._blur(arb(0.5, 0.5))})
        if expr.is_Add:
            total = reduce(self._add, (self._of(term, moving) for term in expr.args))
            return self._without_dust(total, expr)
        if expr.is_Mul:
            return reduce(self._multiply, (self._of(factor, moving) for factor in expr.args))
        if expr.is_Pow and expr.exp.is_Rational:
            return self._power(self._of(expr.base, moving), Fraction(expr.exp.p, expr.exp.q))
        if expr.is_Pow and expr.exp not in moving and (whole := self._whole(expr.exp)) is not None:
            return self._power(self._of(expr.base, moving), Fraction(whole))
        if expr.is_Pow:
            return self._exp(expr.exp * sp.log(expr.base))
        if isinstance(expr, sp.exp):
            return self._exp(expr.args[0])
        if isinstance(expr, sp.log):
            return self._log(self._of(expr.args[0], moving))
        if isinstance(expr, BRANCHED):
            return self._rewritten(branch(expr, self.sign))
        return self._function(expr, moving)

    def _whole(self, exponent: sp.Expr) -> int | None:
        """Return the value of a parameter that is a whole number, which allows a negative base."""
        ball = self.constant(exponent)
        is_whole = isinstance(ball, arb) and ball.is_exact() and ball.is_integer()
        return int(ball.unique_fmpz()) if is_whole and abs(ball) < MAX_WHOLE_POWER else None

    def _without_dust(self, total: Germ, expr: sp.Expr) -> Germ:
        """Set a sum's constant coefficient to exactly 0 if its formula vanishes at t = 0.

        Balls alone cannot show that cos(π/3 + t) − 1/2 starts at 0.
        """
        jet = total.terms.get(UNIT_SCALE)
        if not jet or len(total.terms) > 1 or total.growth != 0 or not jet.at_zero[0].contains(0):
            return total
        if not _is_plain(expr, self.t) or substitute(expr, {self.t: sp.S.Zero}) != 0:
            return total
        exact = arb_series([0, *jet.at_zero.coeffs()[1:]], prec=jet.length)
        return _germ({UNIT_SCALE: Jet(exact, jet.anywhere)})

    def _add(self, a: Germ, b: Germ) -> Germ:
        if not a.terms or not b.terms:
            return a if a.terms else b
        if a.growth != b.growth:
            try:
                b = self._settled(Germ(b.terms, b.growth - a.growth))
            except Unresolved:
                a, b = b, self._settled(Germ(a.terms, a.growth - b.growth))
        return self._collected([*a.terms.items(), *b.terms.items()], a.growth)

    def _multiply(self, a: Germ, b: Germ) -> Germ:
        products = [
            ((p + r, q + s), left * right)
            for (p, q), left in a.terms.items()
            for (r, s), right in b.terms.items()
        ]
        return self._collected(products, a.growth + b.growth)

    def _collected(self, terms: list[tuple[Scale, Jet]], growth: sp.Expr) -> Germ:
        """Join the terms whose powers differ by whole numbers."""
        groups: dict[Scale, dict[Scale, Jet]] = {}
        for (power, logs), jet in terms:
            group = groups.setdefault((power % 1, logs), {})
            group[power, logs] = group[power, logs] + jet if (power, logs) in group else jet
        joined = (
            next(iter(group.items())) if len(group) == 1 else self.leading(Germ(group))
            for group in groups.values()
        )
        return _germ(dict(joined), growth)

    def _power(self, base: Germ, exponent: Fraction) -> Germ:
        if exponent.denominator == 1 and 0 < exponent <= 8:
            return reduce(self._multiply, [base] * int(exponent))
        (power, logs), jet = self.leading(base)
        if exponent.denominator == 1:
            if jet.range.contains(0):
                raise Unresolved("a denominator may vanish")
            jet = jet.map(lambda g: (g if exponent > 0 else g.inv()) ** abs(int(exponent)))
        else:
            _require_positive(jet)
            jet = jet.map(lambda g: g ** ball_of(exponent))
        growth = base.growth * sp.Rational(exponent.numerator, exponent.denominator)
        return Germ({(power * exponent, logs * exponent): jet}, growth)

    def _exp(self, exponent: sp.Expr) -> Germ:
        germ = self._rewritten(exponent)
        try:
            jet = self._relative(self._settled(germ), UNIT_SCALE)
        except Unresolved:
            # Multiplied out, the exponents of two factors can cancel exactly.
            return Germ({UNIT_SCALE: _flat(arb(1))}, _expanded(exponent))
        return Germ({UNIT_SCALE: jet.map(arb_series.exp)})

    def _settled(self, germ: Germ) -> Germ:
        """Absorb the factor exp(growth) into the terms, unless it outgrows every power of 1/t."""
        if germ.growth == 0 or not germ.terms:
            return Germ(germ.terms)
        exponent = self._rewritten(germ.growth)
        try:
            (power, logs), jet = self.leading(self._settled(exponent))
        except Unbounded:  # then the exponent is beyond 1/t, too
            scale, jet = self.leading(exponent)
            inverse = sp.exp(-exponent.growth) / self.t * _scale(self.t, scale, -1)
            size = self.leading(self._rewritten(1 + inverse))
            (power, logs), jet = (
                (Fraction(-1), Fraction(0)),
                self._blur(jet.range / self._bound(*size)),
            )
        rate = -jet.range
        if power > 0 or (power == 0 and logs <= 0):
            factor = {UNIT_SCALE: self._relative(Germ({(power, logs): jet}), UNIT_SCALE)}
            factor = {UNIT_SCALE: factor[UNIT_SCALE].map(arb_series.exp)}
        elif (power, logs) == (0, 1) and rate.is_finite():
            factor = self._below_power(rate.lower())  # exp(−rate · Λ) is a power of t
        elif rate > 0 and logs >= 0 and (power < 0 or logs > 1):
            factor = self._decay(rate.lower(), power, logs)
        elif rate < 0 and power < 0 and not self.leading(germ)[1].range.contains(0):
            raise Unbounded("it grows exponentially")
        else:
            raise Unresolved("an exponent is not settled")
        return self._multiply(Germ(germ.terms), Germ(factor))

    def _bound(self, scale: Scale, jet: Jet) -> arb:
        return self._relative(Germ({scale: jet}), UNIT_SCALE).range.abs_upper()

    def _below_power(self, rate: arb) -> dict[Scale, Jet]:
        power = Fraction(int((rate * 64 - 0.5).floor().mid().unique_fmpz()), 64)
        top = self.width ** (rate - ball_of(power))
        return {(power, Fraction(0)): self._blur(top.union(arb(0)))}

    def _decay(self, rate: arb, power: Fraction, logs: Fraction) -> dict[Scale, Jet]:
        """Bound exp(−rate · tᵖΛ^q) by a multiple of a high power of t."""
        depth = -self.width.log()
        exponent = rate * (-ball_of(power) * depth).exp() * depth ** ball_of(logs)
        # The exponent is convex in Λ, so its slope at the width is the least.
        slope = exponent * (ball_of(logs) / depth - ball_of(power))
        if not (slope > DECAY_POWER and (logs == 0 or logs >= 1)):
            raise Unresolved("the decay has not yet set in")
        top = (DECAY_POWER * depth - exponent).exp()
        return {(Fraction(DECAY_POWER), Fraction(0)): self._blur(top.union(arb(0)))}

    def _log(self, germ: Germ) -> Germ:
        (power, logs), jet = self.leading(germ)
        _require_positive(jet)
        if logs:
            raise Unresolved("there is no bound for a logarithm of a logarithm")
        terms = {UNIT_SCALE: jet.map(arb_series.log)}
        terms[Fraction(0), Fraction(1)] = _flat(-ball_of(power))
        return self._add(_germ(terms), self._rewritten(germ.growth))

    def _function(self, expr: sp.Expr, moving: set[sp.Basic]) -> Germ:
        entry, kind = lookup(expr), type(expr)
        if entry is None:
            raise Unresolved(f"there is no bound for {kind.__name__}")
        if entry.definition and kind not in _SERIES:
            return self._rewritten(entry.definition(*expr.args))
        if not moving.isdisjoint(entry.parameters(expr)):
            raise Unresolved(f"there is no bound for {kind.__name__}")
        x = entry.argument(expr)
        try:
            jet = self._relative(self(x), UNIT_SCALE)
        except Unresolved:
            return self._of_large(expr, x)
        if kind in _SERIES:
            return _germ({UNIT_SCALE: jet.map(getattr(arb_series, _SERIES[kind]))})
        balls = [jet.range if part == x else self.constant(part) for part in expr.args]
        return Germ({UNIT_SCALE: self._blur(step(expr)(*balls))})

    def _of_large(self, expr: sp.Expr, x: sp.Expr) -> Germ:
        sign = self.sign(x)  # which also shows that x is real
        if isinstance(expr, sp.sin | sp.cos):
            return Germ({UNIT_SCALE: self._blur(arb(0, 1))})
        is_large = sign > 0 and self._bound(*self.leading(self(1 / x))) <= 1
        if type(expr) not in _FOR_LARGE or not is_large:
            raise Unresolved(f"there is no bound for {type(expr).__name__}")
        return self._rewritten(_FOR_LARGE[type(expr)](*expr.args))


@lru_cache(maxsize=1024)
def _moving(expr: sp.Expr, t: sp.Symbol) -> set[sp.Basic]:
    return dependents(expr, [t])


@lru_cache(maxsize=1024)
def _expanded(exponent: sp.Expr) -> sp.Expr:
    return sp.expand_mul(sp.expand_log(exponent, factor=True))


def _flat(value: arb) -> Jet:
    if not isinstance(value, arb):
        raise Unresolved("there are no bounds for complex values")
    return Jet(arb_series([value]), arb_series([value]))


def _scale(t: sp.Symbol, scale: Scale, exponent: int) -> sp.Expr:
    power, logs = (sp.Rational(n.numerator, n.denominator) * exponent for n in scale)
    return t**power * (-sp.log(t)) ** logs


def _germ(terms: dict[Scale, Jet], growth: sp.Expr = sp.S.Zero) -> Germ:
    """Drop the terms that vanish, and move each zero at t = 0 into the power of t."""
    kept = {}
    for (power, logs), jet in terms.items():
        if jet.range.is_zero():
            continue
        while jet.length > 1 and jet.at_zero[0].is_zero():
            power, jet = power + 1, jet.over_t()
        kept[power, logs] = jet
    return Germ(kept, growth)


def _require_positive(jet: Jet) -> None:
    if jet.range < 0:
        raise NotReal("a root or a logarithm has a negative argument")
    if not jet.range > 0:
        raise Unresolved("the argument of a root or a logarithm may vanish")


def _is_plain(expr: sp.Expr, t: sp.Symbol) -> bool:
    """Is the expression built from entire functions of t, so that its jet is its Taylor series?"""
    entire = (sp.Add, sp.Mul, sp.Symbol, sp.exp, sp.sin, sp.cos, sp.cosh, sp.sinh)
    others = (node for node in dependents(expr, [t]) if not isinstance(node, entire))
    return all(node.is_Pow and node.exp.is_Integer and node.exp > 0 for node in others)
