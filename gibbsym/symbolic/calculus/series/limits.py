"""One-sided limits, leading terms and truncated series: the entry points to `gruntz.py`."""

import sympy as sp

from gibbsym.symbolic.calculus.proof_context import ProofContext
from gibbsym.symbolic.calculus.series.function_calls import Lead
from gibbsym.symbolic.calculus.series.gruntz import Asymptotics, with_enough_terms
from gibbsym.symbolic.calculus.series.ring import Bounded, TooShort
from gibbsym.symbolic.core.budget import GiveUp
from gibbsym.symbolic.core.traversal import INFINITIES, holds, nodes, substitute

#: Each power of t with its coefficient, which may hold ln t.
Terms = list[tuple[sp.Expr, sp.Expr]]


def approach(expr: sp.Expr, x: sp.Symbol, point: sp.Expr, side: int, t: sp.Symbol) -> sp.Expr:
    """Substitute x = point + side · t, or ±1/t at ±∞, so that x → point becomes t → 0⁺."""
    if point.has(*INFINITIES) and point not in INFINITIES:
        raise GiveUp("it is unclear where the variable tends")
    place = sp.sign(point) / t if point in INFINITIES else point + side * t
    # For a whole number n, (−b)ⁿ is cos(πn) bⁿ, which is real between the whole numbers too.
    powers = (n for n in nodes([expr]) if n.is_Pow and n.exp.is_integer and n.exp.has(x))
    signs = {
        power: sp.cos(sp.pi * power.exp, evaluate=False) * (-power.base) ** power.exp
        for power in powers
        if power.base.is_negative
    }
    return substitute(expr, {x: place} | {p: substitute(v, {x: place}) for p, v in signs.items()})


def one_sided(
    expr: sp.Expr, x: sp.Symbol, point: sp.Expr, side: int, work: ProofContext
) -> sp.Expr:
    """Return the limit of a real expression from above (side 1) or from below (side −1)."""
    t = sp.Dummy("t", positive=True)
    near = approach(expr, x, point, side, t)
    if not near.has(t):
        work.require_real(near)
    return with_enough_terms(lambda small: small.limit(near), t, work)


def leading_term(expr: sp.Expr, t: sp.Symbol, work: ProofContext) -> Lead:
    """Return the leading term of a real expression as t → 0 from above."""
    return with_enough_terms(lambda small: small.lead(expr), t, work)


def final_sign(expr: sp.Expr, t: sp.Symbol, work: ProofContext) -> int:
    """Return the sign that a real expression has for all small t."""
    return with_enough_terms(lambda small: small.sign(expr), t, work)


def is_bounded(near: sp.Expr, t: sp.Symbol, work: ProofContext) -> bool:
    """Is the expression proved to stay bounded as t → 0?"""
    return with_enough_terms(lambda small: small.finite_limit(near, True), t, work) is not None


def terms_below(expr: sp.Expr, t: sp.Symbol, order: sp.Expr, work: ProofContext) -> Terms:
    """Return the terms of a real expression that are not O(t^order), as t → 0 from above."""
    first_length = max(int(sp.ceiling(order)), 1)
    return with_enough_terms(lambda small: _terms(expr, order, small), t, work, first_length)


def _terms(expr: sp.Expr, order: sp.Expr, small: Asymptotics) -> Terms:
    work = small.work
    scale, series = small.series(expr)
    if not scale.is_power:
        split = scale.centre(series)
        if split is None:
            raise GiveUp("it may grow exponentially")
        return _terms(split[0], order, small)  # the rest is below every power
    found: Terms = []
    # The remainder may hold logarithms if anything does, and must then be of a higher power.
    margin = 1 if scale.has_logarithms else 0
    for end in series.ends:
        gap = work.proved_sign(end - order)
        if not (gap.is_not_negative and gap.direction >= margin):
            raise series.failure()
        if margin:
            work.sign(end - order)
    for exponent, coefficient in series.terms:
        position = work.sign(exponent - order)
        if position == 0 and coefficient.has(scale.slow.t):
            coefficient = _growing_part(coefficient, scale.slow)
        elif position >= 0:
            break
        if holds(coefficient, Bounded):
            raise TooShort(exponent if coefficient.has(scale.slow.t) else None)
        found.append((exponent, scale.in_t(coefficient)))
    return found


def _growing_part(coefficient: sp.Expr, slow: Asymptotics) -> sp.Expr:
    """Return the part of a coefficient that grows with |ln t|, since tⁿ ln t is not O(tⁿ)."""
    terms = _terms(coefficient, sp.S.Zero, slow)
    return sp.Add(*(c * slow.t**power for power, c in terms))
