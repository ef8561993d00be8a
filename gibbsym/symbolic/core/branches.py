"""Singular points of a formula, and the resolution of piecewise functions.

`guards` lists expressions whose zeros include every pole, kink and branch point. `branch` replaces
|x|, max, Piecewise and the like by the smooth formula that holds for given signs.
"""

from collections.abc import Callable

import sympy as sp
from sympy.core.relational import Relational

from gibbsym.symbolic.core.budget import GiveUp
from gibbsym.symbolic.core.function_table import lookup
from gibbsym.symbolic.core.traversal import BINDERS, nodes

#: Returns 1, 0 or −1 for an expression that keeps that sign, and raises if it cannot tell.
SignOf = Callable[[sp.Expr], int]

#: The piecewise functions that `branch` can replace by a smooth formula.
BRANCHED = (
    *(sp.Abs, sp.sign, sp.Heaviside, sp.Max, sp.Min),
    *(sp.acot, sp.atan2, sp.KroneckerDelta, sp.Piecewise),
)


def guards(expr: sp.Basic) -> list[sp.Expr]:
    """Return expressions that vanish wherever the formula has a pole, a kink or a branch point."""
    found: list[sp.Expr] = []
    for node in nodes([expr], BINDERS):
        if node.is_Pow and not (node.exp.is_Integer and node.exp > 0):
            found.append(node.base)
        elif isinstance(node, Relational):
            found.append(node.lhs - node.rhs)
        elif entry := lookup(node):
            if entry.is_alias and entry.definition:
                found += guards(entry.definition(*node.args))
            found += [entry.argument(node) - end for end in entry.interval(node) if end.is_finite]
            found += entry.breaks(*node.args) if entry.breaks else []
            found += [entry.poles(*node.args)] if entry.poles else []
    factors = (factor for guard in found for factor in sp.Mul.make_args(guard))
    return [factor for factor in dict.fromkeys(factors) if factor.free_symbols]


def branch(node: sp.Expr, sign_of: SignOf) -> sp.Expr:
    """Return the smooth formula that a piecewise function equals, such as −x for |x| with x < 0.

    `sign_of` supplies the sign of each expression on which the choice depends.
    """
    first = node.args[0]
    if isinstance(node, sp.Piecewise):
        for value, condition in node.args:
            if _is_met(condition, sign_of):
                return value
        return sp.nan
    if isinstance(node, sp.Max | sp.Min):
        better = 1 if isinstance(node, sp.Max) else -1
        for other in node.args[1:]:
            first = other if sign_of(other - first) == better else first
        return first
    if isinstance(node, sp.atan2):
        return _angle(first, node.args[1], sign_of)
    if isinstance(node, sp.KroneckerDelta):
        return sp.Integer(int(sign_of(first - node.args[1]) == 0))
    sign = sp.Integer(sign_of(first))
    if isinstance(node, sp.Heaviside):
        return (1 + sign) / 2 if sign else node.args[1]
    if isinstance(node, sp.acot):
        return (sign or 1) * sp.pi / 2 - sp.atan(first)
    return sign * first if isinstance(node, sp.Abs) else sign


def _angle(y: sp.Expr, x: sp.Expr, sign_of: SignOf) -> sp.Expr:
    try:
        if sign_of(x) > 0:
            return sp.atan(y / x)
    except GiveUp:
        pass  # the sign of y may still settle it
    if sign := sign_of(y):
        return sign * sp.pi / 2 - sp.atan(x / y)
    return sp.pi if sign_of(x) else sp.nan


def _is_met(condition: sp.Basic, sign_of: SignOf) -> bool:
    if isinstance(condition, Relational):
        return bool(condition.func(sign_of(condition.lhs - condition.rhs), 0))
    if isinstance(condition, sp.And | sp.Or):
        combine = all if isinstance(condition, sp.And) else any
        return combine(_is_met(part, sign_of) for part in condition.args)
    if isinstance(condition, sp.Not):
        return not _is_met(condition.args[0], sign_of)
    if condition in (sp.true, sp.false):
        return bool(condition)
    raise GiveUp(f"there is no rule for the condition {condition}")
