"""The body of an integral or a sum, prepared for repeated evaluation in ball arithmetic.

It also guesses the body's kinks and singular points, at which quadrature splits the range.
"""

from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cached_property, lru_cache, partial
from typing import Protocol

import sympy as sp
from flint import acb, arb, ctx

from gibbsym.symbolic.balls.arithmetic import Divergent, NotReal
from gibbsym.symbolic.balls.integrand_code import program_for
from gibbsym.symbolic.core.branches import BRANCHED, branch, guards
from gibbsym.symbolic.core.budget import GiveUp
from gibbsym.symbolic.core.complex_parts import is_complex
from gibbsym.symbolic.core.function_table import JUMPS, Ball
from gibbsym.symbolic.core.traversal import BINDERS, holds, nodes, substitute

#: Bits of the working precision that are left for rounding errors.
SPARE_BITS = 48
#: Zeros of an oscillating factor are looked for at this many multiples of π/2, at most.
MAX_QUARTER_TURNS = 64


class BallEvaluator(Protocol):
    """The methods of `enclosure.Enclosure` that an integrand uses, to avoid an import cycle."""

    point: dict[sp.Basic, sp.Expr | Ball]

    def value(self, expr: sp.Basic) -> Ball:
        """Return the ball of an expression."""

    def spend(self, evaluations: int) -> None:
        """Charge some evaluations to the budget."""

    def moved(self, values: Mapping[sp.Basic, sp.Expr | Ball], analytic: bool) -> "BallEvaluator":
        """Return a new evaluator whose point is this one's, updated with `values`."""


class Integrand:
    """An integrand or summand as a function of a ball x. `outer` fixes its other symbols."""

    def __init__(self, body: sp.Expr, x: sp.Symbol, outer: BallEvaluator, analytic: bool) -> None:
        """Compile the body. `analytic` says that the other symbols may be off the real axis."""
        self.body, self.x, self.outer, self.always_analytic = body, x, outer, analytic
        self.is_complex, self.jumps = is_complex(body), holds(body, JUMPS)
        self._program = program_for(body, x)
        self._constants = list(map(outer.value, self._program.constants if self._program else ()))

    def __call__(self, x: Ball, analytic: bool = False) -> Ball:
        """Return the value on the ball x. With `analytic`, it is NaN unless analytic there."""
        analytic = analytic or self.always_analytic
        if not analytic and isinstance(x, acb) and x.imag.is_zero():
            x = x.real
        if self._program is None:
            return self.outer.moved({self.x: x}, analytic).value(self.body)
        code = self._program.analytic if analytic else self._program.pointwise
        return code(x, *self._constants)

    def at_a_point(self, x: Ball, analytic: bool = False) -> Ball:
        """Return the value at x, or NaN if an inner sum or integral diverges there.

        Divergence at a single point need not make the outer integral diverge.
        """
        try:
            return self(x, analytic)
        except Divergent:
            return arb.nan()

    @cached_property
    def goal(self) -> int:
        """The bits of accuracy to aim for, limited by the precision and by the parameters."""
        balls = [value for value in self.outer.point.values() if not isinstance(value, sp.Basic)]
        known = min((b.rel_accuracy_bits() for b in balls if not b.is_zero()), default=ctx.prec)
        return max(min(max(ctx.prec - SPARE_BITS, ctx.prec // 2), known), 4)

    @cached_property
    def exact(self) -> sp.Expr:
        """The body with every other symbol that has an exact value replaced by it."""
        return self.pinned(self.body, self.x)

    def pinned(self, expr: sp.Expr, bound: sp.Symbol | None = None) -> sp.Expr:
        """Substitute into `expr` every symbol that has an exact value, except `bound`."""
        point = self.outer.point.items()
        return substitute(expr, {s: v for s, v in point if isinstance(v, sp.Basic) and s != bound})

    def breaks(self, low: arb, high: arb) -> list[sp.Expr]:
        """Return sorted exact points in (low, high) at which the body may fail to be analytic.

        They only say where to split the range, so a wrong guess is harmless.
        """
        found: dict[sp.Expr, arb] = {}
        suspects = [
            g for g in _guards(self.body) if g.has(self.x) and self._may_vanish(g, low, high)
        ]
        for guard in map(partial(self.pinned, bound=self.x), suspects):
            for place in _candidates(guard, self.x, low, high):
                with suppress(NotReal):
                    ball = self.outer.value(place)
                    is_new = not any(ball.overlaps(other) for other in found.values())
                    if is_new and isinstance(ball, arb) and low < ball < high:
                        height = self.outer.moved({self.x: ball}, False).value(guard)
                        found |= {place: ball} if height.contains(0) else {}
        return sorted(found, key=lambda place: found[place].mid())

    def _may_vanish(self, guard: sp.Expr, low: arb, high: arb) -> bool:
        if guard == self.x and not low < 0 < high:
            return False
        with suppress(NotReal):
            value = self.outer.moved({self.x: low.union(high)}, False).value(guard)
            return value.contains(0) or not value.is_finite()
        return True


class TightIntegrand(Integrand):
    """An `Integrand` that is slower but overestimates less on a wide ball.

    A divisor or a radicand that comes close to 0 is bounded by the mean value theorem, and 1/cosh
    is taken as one function, since a wide ball around cosh holds 0.
    """

    def __init__(self, f: Integrand) -> None:
        powers = filter(_is_over_cosh_or_sinh, nodes([f.body], BINDERS))
        inverses = {p: _INVERSES[p.base.func](*p.base.args) ** -p.exp for p in powers}
        super().__init__(substitute(f.body, inverses), f.x, f.outer, f.always_analytic)
        sums = (guard for guard in _guards(self.body) if guard.is_Add and guard.has(f.x))
        smooth = (guard for guard in sums if not holds(guard, (*BINDERS, *BRANCHED, *JUMPS)))
        self._slopes = {guard: guard.diff(f.x) for guard in smooth}

    def __call__(self, x: Ball, analytic: bool = False) -> Ball:
        value = super().__call__(x, analytic)
        if x.rad() == 0 or (value.is_finite() and value.rad() < abs(value.mid())):
            return value
        tighter: dict[sp.Basic, Ball] = {self.x: x}
        centre = self.outer.moved({self.x: x.mid()}, True)
        for guard, slope in self._slopes.items():
            ball = self.outer.moved(tighter, True)  # which is NaN unless the guard is analytic
            centred = centre.value(guard) + ball.value(slope) * (x - x.mid())
            if centred.is_finite() and centred.rad() < ball.value(guard).rad() < arb.pos_inf():
                tighter[guard] = centred
        tight = self.outer.moved(tighter, True).value(self.body)
        return tight if tight.is_finite() and not value.rad() < tight.rad() else value


_INVERSES = {sp.cosh: sp.sech, sp.sinh: sp.csch}


def _is_over_cosh_or_sinh(node: sp.Basic) -> bool:
    is_inverse = node.is_Pow and node.exp.is_Integer and node.exp < 0
    return bool(is_inverse and node.base.func in _INVERSES)


_guards = lru_cache(maxsize=256)(guards)


def _candidates(guard: sp.Expr, x: sp.Symbol, low: arb, high: arb) -> list[sp.Expr]:
    """Return exact points at which a guard may vanish."""
    places = [sp.S.Zero, sp.S.One, sp.S.NegativeOne]
    for part in nodes([guard], BINDERS):
        if part.is_Add and part.has(x) and part.is_polynomial(x):
            places += polynomial_zeros(part, x)
    if guard.has(sp.sin, sp.cos) and (high - low) < MAX_QUARTER_TURNS:
        first = _floor(low * 2 / arb.pi())
        turns = range(first, _floor(high * 2 / arb.pi()) + 2)
        places += [n * sp.pi / 2 for n in turns]
        if isinstance(guard, sp.sin) and (slope := guard.args[0].diff(x)).is_number:
            first, last = (_floor(end * float(slope / sp.pi)) for end in (low, high))
            offset = substitute(guard.args[0], {x: sp.S.Zero}) / sp.pi % 1
            turns = range(min(first, last), max(first, last) + 2)[:MAX_QUARTER_TURNS]
            places += [(n - offset) * sp.pi / slope for n in turns]
    return places


def _floor(value: arb) -> int:
    return int(value.mid().floor().unique_fmpz())


def polynomial_zeros(polynomial: sp.Expr, x: sp.Symbol) -> list[sp.Expr]:
    """Return the zeros of a polynomial of the first or second degree, real or not."""
    match sp.Poly(polynomial, x).all_coeffs():
        case [a, b]:
            return [-b / a]
        case [a, b, c]:
            spread = sp.sqrt(sp.expand(b**2 - 4 * a * c))
            return [(-b - spread) / (2 * a), (-b + spread) / (2 * a)]
    return []


def piecewise_value(node: sp.Piecewise, value: Callable[[sp.Expr], Ball], analytic: bool) -> Ball:
    """Return the branch that holds on the whole ball, or else a ball around all the branches."""

    def sign_of(expr: sp.Expr) -> int:
        whole = value(expr)
        ball = whole.real
        is_real = not is_complex(expr) and (analytic or isinstance(whole, arb))
        if not (is_real and (ball > 0 or ball < 0 or ball == 0)):
            raise GiveUp("the condition is not settled")
        return int(ball > 0) - int(ball < 0)

    with suppress(GiveUp):
        return value(branch(node, sign_of))
    if analytic or node.args[-1].cond is not sp.true:
        return arb.nan()
    try:
        first, *others = (value(pair.expr) for pair in node.args)
    except NotReal:
        return arb.nan()
    for other in others:
        first = first.union(other) if type(first) is type(other) else acb(first).union(acb(other))
    return first
