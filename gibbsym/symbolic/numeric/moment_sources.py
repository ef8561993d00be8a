"""Closed forms that carry a quicker and safer way to evaluate them.

ln Z, the expectations and the correlation matrix come from one list of energies. Evaluating that
list, with shifted weights and centred variances, avoids the cancellations of the printed form.

So a manifold registers the very objects that it hands out, for as long as it lives, and `lambdify`
looks them up by identity. Any other expression is evaluated as it stands, to the same accuracy.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol
from weakref import WeakValueDictionary

import sympy as sp
from flint import arb

from gibbsym.aliases import Array


class FloatMoments(Protocol):
    """Gives ln Z, g and C in floats, up to an order."""

    def one_point(self, point: Sequence[float], order: int) -> list[Array]:
        """Return the quantities at one λ."""

    def many_points(self, points: Sequence[Array], order: int) -> list[Array]:
        """Return them with the batch axis last. `points` has one row for each parameter."""


class MomentSource(Protocol):
    """ln Z (order 0), the expectations (1) and the correlation matrix (2), as numbers."""

    @property
    def symbols(self) -> tuple[sp.Symbol, ...]:
        """The Lagrange parameters, in the order of a point's entries."""

    @property
    def floats(self) -> FloatMoments:
        """The evaluation in floats."""

    def balls(self, point: list[sp.Expr], order: int, bits: int) -> list[arb]:
        """Return the entries of one quantity, as balls with this many good bits."""


@dataclass(frozen=True, eq=False)
class Known:
    """Says that an expression is a quantity of this source, or one entry of it."""

    source: MomentSource
    order: int
    index: tuple[int, ...]  # empty for the whole quantity
    expr: sp.Basic  # holding it keeps its id from being reused


#: By the id of each expression. An entry goes when the source that owns it does.
_REGISTER: WeakValueDictionary[int, Known] = WeakValueDictionary()


def register(quantity: sp.Basic, source: MomentSource, order: int) -> list[Known]:
    """Record that a quantity and its entries come from a source, which must keep the result."""
    entries = enumerate(quantity.flat()) if order else ()
    found = [Known(source, order, divmod(i, quantity.cols)[:order], x) for i, x in entries]
    found = [known for known in [*found, Known(source, order, (), quantity)] if known.expr.args]
    _REGISTER.update({id(known.expr): known for known in found})
    return found


def recall(expr: object) -> Known | None:
    """Return the source of an expression or a matrix, or None if it is evaluated as written."""
    return _REGISTER.get(id(expr))
