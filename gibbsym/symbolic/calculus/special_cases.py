"""The special values of parameters, at which a result may have a form of its own."""

from collections.abc import Iterable, Iterator

import sympy as sp

from gibbsym.symbolic.algebra.sign import Sign
from gibbsym.symbolic.calculus.proof_context import ProofContext, quoted
from gibbsym.symbolic.core.budget import GiveUp
from gibbsym.symbolic.core.traversal import (
    holds,
    is_abstract,
    is_undefined,
    nodes,
    substitute,
    symbols_of,
)
from gibbsym.symbolic.derivative import derivative

SpecialValue = tuple[sp.Symbol, sp.Expr]

_ZERO_ONLY_AT_ZERO = (
    sp.Abs,
    sp.sign,
    sp.sinh,
    sp.tanh,
    sp.asinh,
    sp.atanh,
    sp.asin,
    sp.atan,
    sp.erf,
)
#: The turns of an angle whose whole values are looked at one by one.
MAX_TURNS = 5
_NEVER_ZERO = (sp.exp, sp.cosh, sp.gamma)


def special_values(work: ProofContext, symbols: Iterable[sp.Symbol]) -> list[SpecialValue]:
    """Return pairs (symbol, value) that cover every zero of the expressions in `work.nonzero`.

    A general result may fail at these. Signs are proved on open ranges, so the closed end of a
    range, such as 0 for x ≥ 0, is always among them.
    """
    conditioned = symbols_of(*work.nonzero)
    found = [(x, end) for x in (*symbols, *conditioned) for end in work.domain.closed_ends(x)]
    found += [value for expr in dict.fromkeys(work.nonzero) for value in _zeros(expr, work)]
    return [(x, value) for x, value in dict.fromkeys(found) if not work.domain.excludes(x, value)]


def _zeros(expr: sp.Expr, work: ProofContext) -> Iterator[SpecialValue]:
    if (expr.is_Pow and expr.exp.is_negative) or isinstance(expr, _NEVER_ZERO):
        return
    if expr.is_Mul or expr.is_Pow or isinstance(expr, _ZERO_ONLY_AT_ZERO):
        for factor in expr.args if expr.is_Mul else expr.args[:1]:
            yield from _zeros(factor, work)
    elif work.proved_sign(expr).is_strict:
        return
    elif isinstance(expr, sp.log):
        yield from _zeros(expr.args[0] - 1, work)
    elif (turns := _whole_turns(expr, work)) is not None:
        for gap in turns:
            yield from _zeros(gap, work)
    elif solved := _solved(expr, work):
        yield solved
    elif (simpler := _with_same_zeros(expr, work)) is not None:
        yield from _zeros(simpler, work)
    else:
        raise GiveUp(f"the result may differ where {quoted(expr)} = 0")


def _whole_turns(expr: sp.Expr, work: ProofContext) -> list[sp.Expr] | None:
    """Return θ/2π − j for each whole j at which cos θ − 1 may vanish, if θ is proved bounded."""
    if not isinstance(cosine := expr + 1, sp.cos):
        return None
    share = sp.factor(cosine.args[0] / (2 * sp.pi))
    for bound in range(MAX_TURNS):
        if all(work.proved_sign(bound + 1 - side * share) is Sign.POSITIVE for side in (1, -1)):
            return [sp.factor(share - j) for j in range(-bound, bound + 1)]
    return None


def _solved(expr: sp.Expr, work: ProofContext) -> SpecialValue | None:
    """Solve expr = 0 for a symbol in which it is linear, preferring a non-integer, or give None."""
    for x in sorted(symbols_of(expr), key=lambda x: bool(x.is_integer)):
        if expr.is_polynomial(x) and not any(map(is_abstract, nodes([expr]))):
            slope = derivative(expr, x)
            if not slope.has(x) and work.proved_sign(slope).is_strict:
                value = -substitute(expr, {x: sp.S.Zero}) / slope
                return None if is_undefined(value) else (x, value)
    return None


def _with_same_zeros(expr: sp.Expr, work: ProofContext) -> sp.Expr | None:
    """Return a simpler expression that vanishes wherever a sum does."""
    if not expr.is_Add:
        return None
    directions = [work.proved_sign(term).direction for term in expr.args]
    if set(directions) in ({1}, {-1}):
        return expr.args[0]  # all the terms must vanish, and so this one
    if sorted(directions) == [-1, 1] and holds(expr, sp.exp):
        up, down = sorted(expr.args, key=lambda term: -work.proved_sign(term).direction)
        ratio = sp.powsimp(-up / down)
        if isinstance(ratio, sp.exp) and work.proved_sign(down).is_strict:
            return ratio.args[0]
    if expr.is_rational_function() and not (factored := sp.factor(expr)).is_Add:
        return factored if factored.as_coeff_Mul()[1] not in (expr, -expr) else None
    return None
