"""The special values of parameters at which a limit or a series has a form of its own."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

import sympy as sp

from gibbsym.algebra.decide import is_zero, prove_sign
from gibbsym.calculus.limits import limit
from gibbsym.calculus.removable import limit_at
from gibbsym.exact.budget import Budget, GiveUp
from gibbsym.exact.derivative import derivative
from gibbsym.exact.domain import Domain
from gibbsym.exact.trees import is_undefined, substitute, symbols_of

STEPS = 200_000
_ZERO_ONLY_AT_ZERO = (sp.Abs, sp.sinh, sp.tanh, sp.asinh, sp.atanh, sp.asin, sp.atan)
Value = tuple[sp.Symbol, sp.Expr]


def special_values(nonzero: Iterable[sp.Expr], domain: Domain) -> list[Value]:
    """Return equations x = value, one of which holds wherever one of the expressions vanishes."""
    found = (value for expr in dict.fromkeys(nonzero) for value in _zeros(expr, domain))
    return [(x, v) for x, v in dict.fromkeys(found) if not v.is_number or _allows(domain, x, v)]


def _allows(domain: Domain, x: sp.Symbol, value: sp.Expr) -> bool:
    """Bounds that hold other symbols may let the value in."""
    low, high = domain.intervals.get(x, (-sp.oo, sp.oo))
    ends = low if low.is_number else -sp.oo, high if high.is_number else sp.oo
    return domain.narrowed(x, *ends).allows(x, value)


def proved_sign(expr: sp.Expr, domain: Domain) -> int | None:
    """The sign in the code of `signs`, which tells strict from weak."""
    box, moved = domain.straighten()
    with suppress(GiveUp):
        return prove_sign(substitute(expr, moved), box, Budget(STEPS))
    return None


def _zeros(expr: sp.Expr, domain: Domain) -> Iterator[Value]:
    symbols = symbols_of(expr)
    if not symbols or (expr.is_Pow and expr.exp.is_negative) or isinstance(expr, sp.exp):
        return
    if expr.is_Mul or expr.is_Pow or isinstance(expr, _ZERO_ONLY_AT_ZERO):
        for factor in expr.args if expr.is_Mul else expr.args[:1]:
            yield from _zeros(factor, domain)
    elif proved_sign(expr, domain) in (2, -2):  # which says nothing of a range's closed end
        yield from ((x, sp.S.Zero) for x in symbols if 0 in domain.range(x))
    elif linear := [x for x in symbols if derivative(expr, x).is_number and derivative(expr, x)]:
        x = min(linear, key=lambda x: bool(x.is_integer))
        yield x, -substitute(expr, {x: sp.S.Zero}) / derivative(expr, x)
    elif expr.is_Add and all((proved_sign(term, domain) or 0) > 0 for term in expr.args):
        yield from _zeros(expr.args[0], domain)  # all the terms must vanish, and so this one
    elif expr.is_rational_function() and not (factored := sp.factor(expr)).is_Add:
        yield from _zeros(factored, domain)
    else:
        raise GiveUp(f"the result may differ where {expr} = 0")


def limit_everywhere(
    expr: sp.Expr, symbol: sp.Symbol, point: sp.Expr, side: int, domain: Domain
) -> sp.Expr:
    """Return the limit, with a case for each special value at which it differs."""
    nonzero: list[sp.Expr] = []
    usual, cases = limit(expr, symbol, point, side, domain, nonzero), []
    for x, value in special_values(nonzero, domain):
        if is_undefined(there := substitute(expr, {x: value})):
            continue
        own = limit_everywhere(there, symbol, substitute(point, {x: value}), side, domain)
        if is_undefined(expected := substitute(usual, {x: value})):
            expected = limit_at(usual, ((x, value),))
        gap = own - expected
        if own != expected and (gap.has(sp.nan, sp.oo, -sp.oo) or not is_zero(gap, domain)):
            cases.append((own, sp.Eq(x, value)))
    return sp.Piecewise(*cases, (usual, True)) if cases else usual
