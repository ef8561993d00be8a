"""Errors of a summand or an integrand at the nodes where its running bound says nothing.

A value there may be finite and yet false. After an overflow, 60ⁿ/n! and 1/ln cosh x are 0 just as
1/(eˣ + 1) is, and a step may be rounded to its wrong side. Interval arithmetic tells these apart.
"""

import numpy as np
import sympy as sp

from gibbsym.aliases import Array
from gibbsym.symbolic.balls.intervals import IntervalEnclosure, outward, thin
from gibbsym.symbolic.core.traversal import BINDERS, nodes
from gibbsym.symbolic.numeric.bounded.code_protocol import Compiler, rows_of, with_bound

#: Multiples of this are taken to be exact.
EXACT_STEP = 2.0**-10


class CheckedBody:
    """A summand or an integrand, compiled so that each finite value has an error to go by."""

    def __init__(self, body: sp.Expr, symbols: list[sp.Symbol], compiler: Compiler) -> None:
        self.code = compiler(symbols, [body])
        # Inner sums, integrals and roots check themselves, and would be slow in intervals.
        inner = {node: sp.Dummy() for node in nodes([body], BINDERS) if isinstance(node, BINDERS)}
        self._inner = compiler(symbols, list(inner))
        self._symbols, self._outer = [*symbols, *inner.values()], body.xreplace(inner)

    def with_error(self, *columns: Array) -> tuple[Array, Array]:
        """Return the values and their absolute errors. The columns broadcast."""
        values, errors = with_bound(self.code, *columns)
        is_blind = np.isfinite(values) & ~np.isfinite(errors)
        if is_blind.any():
            errors = errors.copy()
            own = [np.broadcast_to(column, values.shape)[is_blind] for column in columns]
            errors[is_blind] = abs(self._bounds(own) - values[is_blind]).max(0)
        return values, errors

    def _bounds(self, columns: list[Array]) -> Array:
        # An input stands for its shortest decimal, which it is exactly only for such as 3 or 0.25.
        rows = [*columns, *rows_of(self._inner, columns)]
        boxes = (np.where(x % EXACT_STEP == 0, x, outward(thin(x.astype(float)))) for x in rows)
        box = dict(zip(self._symbols, boxes, strict=True))
        return IntervalEnclosure(box, len(columns[0]))(self._outer)
