"""Closed forms that carry a quicker and safer way to evaluate them.

ln Z, the expectations and the correlation matrix come from one list of energies. Evaluating that
list, with shifted weights and centred variances, avoids the cancellations of the printed form.

SymPy's classes have no room for an attribute, and a subclass would not equal a typed expression.
So the note rides on the tuple that holds the arguments of the outermost node. Type, hash and
equality stay as they are. Whatever SymPy builds from the expression has new tuples and so no note,
and is evaluated as it stands, to the same accuracy.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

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
    index: tuple[int, ...] = ()  # empty for the whole quantity


class _NotedArguments(tuple[sp.Basic, ...]):
    """The arguments of a node, with what is known of that node."""

    known: Known
    whole: sp.Basic  # the quantity of which the node is an entry


def _noted(expr: sp.Expr, known: Known, whole: sp.Basic) -> sp.Expr:
    """Return a twin with the note. The node itself may be shared, through SymPy's cache."""
    if not expr.args:
        return expr
    twin = object.__new__(type(expr))
    attributes, slots = object.__getstate__(expr)  # type: ignore[misc]
    for name, value in {**(attributes or {}), **slots}.items():  # type: ignore[has-type]
        setattr(twin, name, value)
    twin._args = _NotedArguments(expr.args)
    twin._args.known, twin._args.whole = known, whole
    return twin


def with_source(quantity: sp.Basic, source: MomentSource, order: int) -> sp.Basic:
    """Return an equal expression or matrix, each entry of which carries its source."""
    if order == 0:
        return _noted(quantity, Known(source, order), quantity)
    entries = [
        _noted(entry, Known(source, order, divmod(place, quantity.cols)[:order]), quantity)
        for place, entry in enumerate(quantity.flat())
    ]
    return sp.ImmutableMatrix(*quantity.shape, entries)


def recall(expr: sp.Basic) -> Known | None:
    """Return what an expression or a matrix carries, or None if it must be evaluated as written."""
    if isinstance(expr, sp.MatrixBase):
        notes = (entry.args for entry in expr.flat() if isinstance(entry.args, _NotedArguments))
        first = next(notes, None)
        if first is not None and first.known.order > 0 and first.whole == expr:
            return Known(first.known.source, first.known.order)
        return None
    if isinstance(expr, sp.Expr) and isinstance(expr.args, _NotedArguments):
        return expr.args.known
    return None
