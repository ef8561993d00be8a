"""Closed forms whose derivation left a quicker and safer way to evaluate them.

ln Z, the expectations and the correlation matrix come from one list of energy levels. Evaluating
the levels, with shifted weights and centred variances, avoids the cancellations of the printed
form. This index is only a cache: an entry lives as long as its manifold, and an expression that
is not found is evaluated as it stands, to the same accuracy.
"""

from dataclasses import dataclass
from typing import Any, Protocol
from weakref import WeakValueDictionary

import sympy as sp


class Moments(Protocol):
    """ln Z (order 0), the expectations (1) and the correlation matrix (2), as numbers."""

    symbols: tuple[sp.Symbol, ...]

    @property
    def floats(self) -> Any:
        """Has `one_point(point, order)` and `many_points(rows, order)`, batch axis last."""

    def balls(self, point: list[sp.Expr], order: int, bits: int) -> list[Any]:
        """Return the entries of one quantity, certified."""


@dataclass(eq=False)
class Known:
    source: Moments
    order: int
    index: tuple[int, ...] = ()  # one entry of the quantity, or all of it


_INDEX: WeakValueDictionary[sp.Basic, Known] = WeakValueDictionary()


def remember(expr: sp.Basic, source: Moments, order: int) -> list[Known]:
    """Index a quantity and its entries. The caller keeps the returned records alive."""
    records = {expr: Known(source, order)}
    if order:
        for (i, j), entry in expr.todok().items():
            records[entry] = Known(source, order, (i, j)[:order])
    _INDEX.update(records)
    return list(records.values())


def recall(expr: sp.Basic) -> Known | None:
    return _INDEX.get(expr)
