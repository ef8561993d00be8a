"""Conversion of the arguments of `verify` to exact sides, paired entry by entry, and an order."""

from collections.abc import Mapping
from typing import Protocol, runtime_checkable

import numpy as np
import sympy as sp
from sympy.core.function import AppliedUndef

from gibbsym.aliases import ExprLike, Foreign
from gibbsym.errors import GibbsymError
from gibbsym.symbolic.calculus.api import as_power
from gibbsym.symbolic.core.budget import library_errors_as
from gibbsym.symbolic.core.numbers import exact
from gibbsym.symbolic.core.traversal import entries_of, nodes, require_real
from gibbsym.symbolic.operators.operator import Operator

Order = tuple[sp.Symbol, sp.Rational]


@runtime_checkable
class Span(Protocol):
    """What `verify` needs of a level of description, which is a linear span of observables.

    Its canonical matrix is the same for all its bases, so two levels are compared by that.
    """

    @property
    def observables(self) -> Mapping[str, Operator]:
        """The observables that span the level, by name."""

    def matrix(self) -> sp.MatrixBase:
        """Return a matrix that identifies the span, whatever its basis."""


def as_order(order: tuple[sp.Symbol, ExprLike] | sp.Order | None) -> Order | None:
    """Convert (ε, n) or `sympy.O(ε**n)` to the pair (ε, n). None stays None."""
    if isinstance(order, sp.Order) and order.point == (0,):
        factor, power = order.expr.as_coeff_exponent(order.variables[0])
        order = (order.variables[0], power) if factor.is_number else order
    if order is None:
        return None
    if isinstance(order, tuple) and len(order) == 2 and isinstance(order[0], sp.Symbol):
        return order[0], as_power(order[1])
    raise GibbsymError(f"an order is (ε, n) or sympy.O(ε**n), got {order!r}")


def as_side(value: Foreign) -> sp.Expr | sp.MatrixBase:
    """Convert one side of a statement to an exact SymPy expression or matrix."""
    if isinstance(value, Operator | Span):
        return value.matrix()
    if isinstance(value, sp.MatrixExpr) and not isinstance(value, sp.MatrixBase):
        if not all(sp.S(length).is_Integer for length in value.shape):
            raise GibbsymError(
                "a matrix of symbolic size has no entries to compare; give it a size"
            )
        with library_errors_as(GibbsymError):
            return exact(value.doit(deep=False).as_explicit())
    if isinstance(value, np.ndarray | sp.NDimArray) and value.shape:
        value = value.tolist()
    if isinstance(value, list | tuple):
        rows = [
            list(map(exact, row)) if isinstance(row, list | tuple) else exact(row) for row in value
        ]
        with library_errors_as(lambda _: GibbsymError("the rows of a side must have one length")):
            return sp.ImmutableMatrix(rows)
    side = exact(value)
    if not isinstance(side, sp.Expr | sp.MatrixBase | sp.NDimArray):
        raise GibbsymError(f"a side must be an expression or a matrix, got {value!r}")
    return side


def entry_pairs(
    lhs: sp.Expr | sp.MatrixBase, rhs: sp.Expr | sp.MatrixBase
) -> list[tuple[sp.Expr, sp.Expr]]:
    """Pair the entries of the sides. A right side of 0 fits every shape."""
    left, right = entries_of(lhs), entries_of(rhs)
    shapes = [shape_of(side) for side in (lhs, rhs)]
    if shapes[0] != shapes[1]:
        if right != [0]:
            raise GibbsymError(
                "the sides have different shapes, "
                f"{shapes[0] or 'scalar'} and {shapes[1] or 'scalar'}"
            )
        right *= len(left)
    for node in nodes([*left, *right]):
        if isinstance(node, AppliedUndef):
            require_real(node)
        elif isinstance(node, sp.Sum | sp.Product | sp.Integral):
            _require_fitting_index(node)
    return list(zip(left, right, strict=True))


def _require_fitting_index(operation: sp.Expr) -> None:
    """Raise if the variable of a sum or an integral is declared an integer but takes other values.

    SymPy simplifies under assumptions at once: for an integer k, it makes (−1)^2k into 1.
    """
    for index, *ends in operation.limits:
        is_fractional = any(end.is_finite and end.is_integer is False for end in ends)
        if index.is_integer and (is_fractional or isinstance(operation, sp.Integral)):
            raise GibbsymError(
                f"{index} is declared an integer, but takes other values in {operation}; "
                "declare it real"
            )


def shape_of(side: sp.Expr | sp.MatrixBase) -> tuple[int, ...]:
    """Return the shape of a side without its axes of length 1, so () for a scalar."""
    is_array = isinstance(side, sp.MatrixBase | sp.NDimArray)
    return tuple(length for length in side.shape if length != 1) if is_array else ()
