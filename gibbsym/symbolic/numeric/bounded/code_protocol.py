"""The interface by which float integrals, sums and roots compile and call their bodies.

`bounded_code.py` imports those modules, so they use this protocol in place of its `FloatCode`.
"""

from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np
import sympy as sp

from gibbsym.aliases import Array

#: Takes one number or array for each symbol. Returns the values, the bounds, and where a part of
#: each expression is certainly not real.
Run = Callable[..., tuple[list[Array], list[Array], list[Array | bool]]]


class BoundedCode(Protocol):
    """The methods of `bounded_code.FloatCode` that integrals, sums and roots use."""

    def function(self, kind: type) -> Run:
        """Return the compiled function for a float type, which gives values and error bounds."""

    def plain(self, *columns: Array) -> list[Array]:
        """Return the values of the expressions, without error bounds."""


Compiler = Callable[[Sequence[sp.Symbol], Sequence[sp.Expr]], BoundedCode]


def rows_of(code: BoundedCode, columns: Sequence[Array]) -> Array:
    """Evaluate compiled code at many points, and return one row for each of its expressions."""
    return np.array(
        np.broadcast_arrays(*code.plain(*columns), *columns)[: -len(columns)], columns[0].dtype
    )


def errors_of(code: BoundedCode, columns: Sequence[Array]) -> Array:
    """Return absolute error bounds for compiled code, with one row for each of its expressions."""
    kind = columns[0].dtype.type
    errors = np.broadcast_arrays(*code.function(kind)(*columns)[1], *columns)[: -len(columns)]
    return np.array(errors, kind) * np.finfo(kind).eps


def with_bound(code: BoundedCode, *columns: Array) -> tuple[Array, Array]:
    """Return the value of one expression, and an absolute bound on its error."""
    kind = columns[0].dtype.type
    (value,), (error,), _ = code.function(kind)(*columns)
    value, error, *_ = np.broadcast_arrays(value, error * np.finfo(kind).eps, *columns)
    return value, error
