"""The body of an integral or a sum, as a quick function of one ball."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cached_property, lru_cache
from typing import Protocol

import sympy as sp
from flint import acb, arb, ctx

from gibbsym.exact.arithmetic import NotReal, Step, holomorphic_step, step
from gibbsym.exact.branches import branch, guards
from gibbsym.exact.budget import GiveUp
from gibbsym.exact.functions import JUMPS, Ball, lookup
from gibbsym.exact.parts import is_complex
from gibbsym.exact.trees import BINDERS, dependents, holds, nodes, substitute

#: Bits of the working precision that are left for rounding errors.
SPARE_BITS = 48
#: Zeros of an oscillating factor are looked for at this many multiples of π/2, at most.
MAX_QUARTER_TURNS = 64


class Evaluator(Protocol):
    """What an integrand needs of `balls.Enclosure`."""

    point: dict[sp.Basic, sp.Expr | Ball]

    def value(self, expr: sp.Basic) -> Ball: ...

    def spend(self, evaluations: int) -> None: ...

    def moved(self, values: Mapping[sp.Basic, sp.Expr | Ball], analytic: bool) -> "Evaluator": ...


@lru_cache(maxsize=256)
def _plan(body: sp.Expr, x: sp.Symbol) -> tuple[list[sp.Basic], list[sp.Basic]]:
    """Return the constants of the body, and the parts that vary in the order of evaluation."""
    moving = dependents(body, [x])
    varying = [node for node in nodes([body], BINDERS) if node in moving and node != x]
    inputs = (part for node in varying for part in node.args)
    return [part for part in dict.fromkeys([*inputs, body]) if part not in moving], varying


class Integrand:
    """A function of x at fixed values of its other symbols."""

    def __init__(self, body: sp.Expr, x: sp.Symbol, outer: Evaluator, analytic: bool) -> None:
        """`analytic` says that the other symbols are off the real axis."""
        self.body, self.x, self.outer, self.always_analytic = body, x, outer, analytic
        self.is_complex, self.jumps = is_complex(body), holds(body, JUMPS)
        constants, self._varying = _plan(body, x)
        # Nested operations and Piecewise need the general evaluator, which is slower.
        self._is_straight = all(map(_is_straight, self._varying))
        if self._is_straight:
            self._slots = {node: i for i, node in enumerate([x, *constants, *self._varying])}
            self._constants = [outer.value(node) for node in constants]
            self._programs = {
                False: self._program(_pointwise),
                True: self._program(holomorphic_step),
            }

    def _program(self, rule: Callable[[sp.Expr], Step]) -> list[tuple[Step, list[int]]]:
        return [(rule(node), [self._slots[part] for part in node.args]) for node in self._varying]

    def __call__(self, x: Ball, analytic: bool = False) -> Ball:
        """With `analytic`, the value is NaN unless the function is analytic on the whole ball."""
        analytic = analytic or self.always_analytic
        if not analytic and isinstance(x, acb) and x.imag.is_zero():
            x = x.real
        if not self._is_straight:
            return self.outer.moved({self.x: x}, analytic).value(self.body)
        values = [x, *self._constants]
        for function, inputs in self._programs[analytic]:
            value = function(*[values[i] for i in inputs])
            if not value.is_finite():
                return arb.nan()
            values.append(value)
        return values[self._slots[self.body]]

    @cached_property
    def goal(self) -> int:
        """The bits to aim for, which cannot be more than the parameters have."""
        balls = [value for value in self.outer.point.values() if not isinstance(value, sp.Basic)]
        known = min((b.rel_accuracy_bits() for b in balls if not b.is_zero()), default=ctx.prec)
        return max(min(max(ctx.prec - SPARE_BITS, ctx.prec // 2), known), 4)

    @cached_property
    def exact(self) -> sp.Expr:
        """The body with every other symbol that has an exact value replaced by it."""
        return self.pinned(self.body, self.x)

    def pinned(self, expr: sp.Expr, bound: sp.Symbol | None = None) -> sp.Expr:
        point = self.outer.point.items()
        return substitute(expr, {s: v for s, v in point if isinstance(v, sp.Basic) and s != bound})

    def breaks(self, low: arb, high: arb) -> list[sp.Expr]:
        """Guess where it is not analytic between the limits. A wrong guess is harmless."""
        if not any(guard.has(self.x) for guard in guards(self.body)):
            return []
        found: dict[sp.Expr, arb] = {}
        for guard in (guard for guard in guards(self.exact) if guard.has(self.x)):
            for place in _candidates(guard, self.x, low, high):
                with suppress(NotReal):
                    ball = self.outer.value(place)
                    is_new = not any(ball.overlaps(other) for other in found.values())
                    if is_new and isinstance(ball, arb) and low < ball < high:
                        height = self.outer.moved({self.x: ball}, False).value(guard)
                        found |= {place: ball} if height.contains(0) else {}
        return sorted(found, key=lambda place: found[place].mid())


def _is_straight(node: sp.Basic) -> bool:
    entry = lookup(node)
    return node.is_Add or node.is_Mul or node.is_Pow or bool(entry and not entry.is_alias)


def _pointwise(node: sp.Expr) -> Step:
    """A root is bounded even on a ball that reaches just below zero, if it may be complex there."""
    usual = step(node)
    if not (node.is_Pow and node.exp.is_Rational and node.exp.q > 1 and node.exp > 0):
        return usual

    def root(base: Ball, exponent: arb) -> Ball:
        if not base.contains(0):
            return usual(base, exponent)
        top = base.abs_upper() ** exponent
        return acb(arb(0, top), arb(0, top))

    return root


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
        ball = value(expr).real
        if is_complex(expr) or not (ball > 0 or ball < 0 or ball == 0):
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
