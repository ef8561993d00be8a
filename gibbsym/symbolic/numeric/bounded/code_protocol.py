"""How integrals, sums and roots use floating-point code, which in turn calls them."""

from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np
import sympy as sp

from gibbsym.aliases import Array

#: Takes one number or array for each symbol. Returns the values, the bounds, and where a part of
#: each expression is certainly not real.
Run = Callable[..., tuple[list[Array], list[Array], list[Array | bool]]]


class BoundedCode(Protocol):
    """What an operation needs of `floats.FloatCode`."""

    def function(self, kind: type) -> Run:
        """Return the code that gives values with their bounds."""

    def plain(self, *columns: Array) -> list[Array]:
        """Return the values alone."""


Compiler = Callable[[Sequence[sp.Symbol], Sequence[sp.Expr]], BoundedCode]


def rows_of(code: BoundedCode, columns: Sequence[Array]) -> Array:
    """Return the values of some code, with one row for each expression."""
    return np.array(
        np.broadcast_arrays(*code.plain(*columns), *columns)[: -len(columns)], columns[0].dtype
    )


def errors_of(code: BoundedCode, columns: Sequence[Array]) -> Array:
    """Return absolute bounds on the errors of those rows."""
    kind = columns[0].dtype.type
    errors = np.broadcast_arrays(*code.function(kind)(*columns)[1], *columns)[: -len(columns)]
    return np.array(errors, kind) * np.finfo(kind).eps


def with_bound(code: BoundedCode, *columns: Array) -> tuple[Array, Array]:
    """Return the value of one expression, and an absolute bound on its error."""
    kind = columns[0].dtype.type
    (value,), (error,), _ = code.function(kind)(*columns)
    value, error, *_ = np.broadcast_arrays(value, error * np.finfo(kind).eps, *columns)
    return value, error
