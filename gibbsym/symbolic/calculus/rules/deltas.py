"""Integrals with Dirac's δ."""

from collections.abc import Iterator

import sympy as sp

from gibbsym.symbolic.algebra.sign import Sign
from gibbsym.symbolic.calculus.proof_context import ProofContext
from gibbsym.symbolic.calculus.term_shapes import NoRule, polynomial, products_of
from gibbsym.symbolic.core.budget import GiveUp, suggestion
from gibbsym.symbolic.core.traversal import INFINITIES, holds, substitute
from gibbsym.symbolic.derivative import derivative

#: Where an argument is not monotonic, its range is cut at these places.
TURNING_POINTS = (sp.S.Zero, sp.pi, -sp.pi)


def with_deltas(
    body: sp.Expr, x: sp.Symbol, low: sp.Expr, high: sp.Expr, work: ProofContext
) -> sp.Expr:
    """Return ∫ Σ f(x) δ(h(x)) dx, as the sum of f/|h′| over the zeros of each h in the range."""
    total = sp.S.Zero
    for factors in products_of(body, x, waves=False):
        deltas = [f for f in factors if isinstance(f, sp.DiracDelta) and f.has(x)]
        weight = sp.Mul(*factors) / sp.Mul(*deltas)
        if len(deltas) != 1 or holds(weight, sp.DiracDelta):
            raise GiveUp("each term must hold exactly one δ")
        argument, order = (*deltas[0].args, 0)[:2]
        slope = derivative(argument, x)
        if order and slope.has(x):
            raise NoRule
        if order:  # a kink would give a further δ
            work.require_continuous(*work.parts(weight))
        weight = derivative(weight, *[x] * order) / (-slope) ** order  # by parts
        for zero, direction in _zeros(argument, x, low, high, work):
            value = substitute(direction * weight / slope, {x: zero})
            work.require_continuous(*work.parts(value))
            work.require_continuous(*work.parts(weight))
            total += value
    work.rules.append("the sifting property of δ")
    return total


def _zeros(
    h: sp.Expr, x: sp.Symbol, low: sp.Expr, high: sp.Expr, work: ProofContext
) -> Iterator[tuple[sp.Expr, int]]:
    """Yield each zero with the sign of h′. A strictly monotonic stretch has at most one."""
    inner = work.within(x, low, high)
    inner.require_continuous(h)
    if inner.proved_sign(h).is_strict and not any(
        work.is_zero(substitute(h, {x: end})) for end in (low, high) if end not in INFINITIES
    ):
        return
    if not (sign := inner.proved_sign(derivative(h, x))).is_strict:
        cut = next((c for c in TURNING_POINTS if _is_inside(c, low, high, work)), None)
        if cut is None or not work.proved_sign(substitute(h, {x: cut})).is_strict:
            raise GiveUp("the argument of δ may have a double zero")
        yield from _zeros(h, x, low, cut, work)
        yield from _zeros(h, x, cut, high, work)
        return
    for zero in _guesses(h, x):
        if _is_inside(zero, low, high, work) and work.is_zero(substitute(h, {x: zero})):
            work.require_real(zero)
            yield zero, sign.direction
            return
    raise GiveUp("the zero in δ could not be placed inside or outside the range")


def _guesses(h: sp.Expr, x: sp.Symbol) -> list[sp.Expr]:
    """Return candidates for the zeros, which the caller verifies."""
    y = sp.Dummy()
    if line := polynomial(h, x, 1):
        return [-line[0] / line[1]]
    for wave in h.atoms(sp.cos):  # a band, as in δ(E + 2t cos ka)
        line, rate = polynomial(substitute(h, {wave: y}), y, 1), wave.args[0] / x
        if line and not sp.Tuple(*line, rate).has(x):
            angle = sp.acos(-line[0] / line[1])
            return [place / rate for place in (angle, -angle, 2 * sp.pi - angle)]
    return suggestion(lambda: sp.solve(substitute(h, {x: y}), y, check=False))


def _is_inside(place: sp.Expr, low: sp.Expr, high: sp.Expr, work: ProofContext) -> bool:
    for call in place.atoms(sp.acos):  # an arccosine lies between 0 and π
        if _is_inside(call.args[0], -sp.S.One, sp.S.One, work):
            share = sp.Dummy(positive=True)
            place = place.xreplace({call: sp.pi * share})
            work = work.within(share, sp.S.Zero, sp.S.One)
    gaps = [side * (place - end) for end, side in ((low, 1), (high, -1)) if end not in INFINITIES]
    return not place.has(sp.I) and all(work.proved_sign(gap) is Sign.POSITIVE for gap in gaps)
