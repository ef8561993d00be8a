"""A registry by which `lambdify` recognises a manifold's own ln Z, expectations and correlations.

These all come from one list of energies. Evaluating that list, with shifted weights and centred
variances, avoids the cancellations of the printed form. So a manifold registers the very objects
that it hands out, for as long as it lives, and `lambdify` looks them up by identity. Any other
expression is evaluated as it stands, to the same accuracy.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol
from weakref import WeakValueDictionary

import sympy as sp
from flint import arb

from gibbsym.aliases import Array


class FloatMoments(Protocol):
    """The interface through which a manifold gives `lambdify` its ln Z, g and C in floats."""

    def one_point(self, point: Sequence[float], order: int) -> list[Array]:
        """Return ln Z, g and C, up to the index `order`, at one value of the parameters λ."""

    def many_points(self, points: Sequence[Array], order: int) -> list[Array]:
        """Return ln Z, g and C, up to the index `order`, with the points on the last axis.

        `points` has one row for each parameter.
        """


class MomentSource(Protocol):
    """A numerical evaluator of ln Z (order 0), expectations (1) and the correlation matrix (2)."""

    @property
    def symbols(self) -> tuple[sp.Symbol, ...]:
        """The Lagrange parameters, in the order of a point's entries."""

    @property
    def floats(self) -> FloatMoments:
        """The evaluator of these quantities in floats."""

    def balls(self, point: list[sp.Expr], order: int, bits: int) -> list[arb]:
        """Return the entries of ln Z, g or C (order 0, 1 or 2), as balls with `bits` good bits."""


@dataclass(frozen=True, eq=False)
class Known:
    """A record that an expression is the ln Z, g or C of a `MomentSource`, or one entry of it."""

    source: MomentSource
    order: int
    index: tuple[int, ...]  # empty for the whole quantity
    expr: sp.Basic  # holding it keeps its id from being reused


#: By the id of each expression. An entry goes when the source that owns it does.
_REGISTER: WeakValueDictionary[int, Known] = WeakValueDictionary()


def register(quantity: sp.Basic, source: MomentSource, order: int) -> list[Known]:
    """Register an expression or a matrix, and its entries, as a source's moment of this order.

    The registry is weak, so the source must keep the records that are returned.
    """
    entries = enumerate(quantity.flat()) if order else ()
    found = [Known(source, order, divmod(i, quantity.cols)[:order], x) for i, x in entries]
    found = [known for known in [*found, Known(source, order, (), quantity)] if known.expr.args]
    _REGISTER.update({id(known.expr): known for known in found})
    return found


def recall(expr: object) -> Known | None:
    """Return the record of a registered expression or matrix, by identity, or else None."""
    return _REGISTER.get(id(expr))
