"""Telling a statement that only says again what an earlier one said."""

import itertools
from collections.abc import Hashable

import sympy as sp
from sympy.core.function import AppliedUndef

from gibbsym.manuscript.notation.nodes import bound_by
from gibbsym.manuscript.notation.spelling import INDEX

_MOST_SIDES = 8  # of a chain, at either end, that are remembered


class StatedEquations:
    """Every pair of sides that the manuscript has equated so far, with the place of the first."""

    def __init__(self) -> None:
        self._sources: dict[frozenset[Hashable], str] = {}

    def add(self, sides: list[sp.Expr], source: str) -> None:
        """Remember a chain."""
        ends = dict.fromkeys(map(_outline, sides[:_MOST_SIDES] + sides[-_MOST_SIDES:]))
        for pair in itertools.combinations(ends, 2):
            self._sources.setdefault(frozenset(pair), source)

    def source_of(self, left: sp.Expr, right: sp.Expr) -> str:
        """Return the place at which these sides were equated, or "" if they were not."""
        return self._sources.get(frozenset([_outline(left), _outline(right)]), "")


def _outline(expr: sp.Basic, bound: tuple[sp.Expr, ...] = ()) -> Hashable:
    """Return a form in which neither the name of a bound variable nor that Z is Z(β) shows."""
    if expr in bound:
        return bound.index(expr), "bound"
    if isinstance(expr, sp.Symbol | AppliedUndef):
        is_general = INDEX not in expr.name and all(x.is_Symbol for x in expr.args)
        return expr.name, *(_outline(x, bound) for x in expr.args if not is_general)
    parts = [_outline(x, (*bound, *bound_by(expr))) for x in expr.args]
    is_unordered = expr.is_Add or (expr.is_Mul and expr.is_commutative)
    return (
        (type(expr).__name__, frozenset(parts) if is_unordered else tuple(parts)) if parts else expr
    )
