"""Operators given as arrays. They become exact only when a closed form or many digits ask."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import sympy as sp
from numpy.typing import NDArray

from gibbsym.exact.numbers import exact_entry
from gibbsym.exact.trees import symbols_of
from gibbsym.operators import words
from gibbsym.operators.operator import Operator, Piece, conjugate, machine_number
from gibbsym.operators.space import Space
from gibbsym.operators.words import Indices, Terms

ROUNDING = 1e-12  # relative asymmetry that is put down to floats


class Explicit(Operator):
    """The nonzero entries of a matrix. `values` holds numbers, or SymPy objects if exact."""

    def __init__(self, space: Space, rows: Indices, columns: Indices, values: NDArray[Any]) -> None:
        self.space, self.rows, self.columns, self.values = space, rows, columns, values

    def on(self, space: Space) -> Operator:
        return (
            self if space is self.space else Explicit(space, self.rows, self.columns, self.values)
        )

    @cached_property
    def terms(self) -> Terms:  # type: ignore[override]
        return words.from_entries(self.entries(), self.space)

    @cached_property
    def rounded(self) -> bool:  # type: ignore[override]
        if self.values.dtype.kind not in "fc":
            return False
        return any(exact_entry(value)[1] for value in np.unique(self.values).tolist())

    @cached_property
    def is_diagonal(self) -> bool:
        return self.rows is self.columns or bool((self.rows == self.columns).all())

    @cached_property
    def free_symbols(self) -> set[sp.Symbol]:
        return set(symbols_of(*set(self.values))) if self.values.dtype == object else set()

    @cached_property
    def is_hermitian(self) -> bool:
        if self.values.dtype == object:
            entries = self.entries()
            mirrored = all(entries.get((j, i)) == conjugate(v) for (i, j), v in entries.items())
            return mirrored or self == self.dag
        if self.is_diagonal:
            skew = self.values.imag
        else:
            from scipy import sparse

            size = self.space.dimension
            matrix = sparse.csr_array((self.values, (self.rows, self.columns)), (size, size))
            skew = (matrix - matrix.conj().T).data
        return bool(abs(skew).max(initial=0) <= ROUNDING * abs(self.values).max(initial=0))

    def pieces(self) -> Iterator[Piece]:
        rows, columns, values = self.rows, self.columns, self.values
        is_float = values.dtype.kind in "fc"
        mirror = is_float and self.is_hermitian
        if mirror:  # the upper triangle decides, so that the exact matrix is Hermitian too
            upper = rows <= columns
            rows, columns, values = rows[upper], columns[upper], values[upper]
            values = np.where(rows == columns, values.real, values)
        dust = 8e-16 * abs(values).max(initial=0) if is_float and not self.is_diagonal else 0
        places = defaultdict(list)
        for place, value in enumerate(values.tolist()):
            places[value].append(place)
        for value, where in places.items():
            entry = _without_dust(value, dust) if is_float else sp.sympify(value)
            r, c = rows[where], columns[where]
            yield entry, r, c, np.ones_like(r)
            if mirror and (off := r != c).any():
                yield conjugate(entry), c[off], r[off], np.ones_like(r[off])

    def triplets(self) -> tuple[Indices, Indices, NDArray[Any]]:
        return self.rows, self.columns, self._numbers

    @cached_property
    def _numbers(self) -> NDArray[Any]:
        if self.values.dtype == object:
            return np.array([machine_number(value) for value in self.values])
        return self.values if self.values.dtype.kind in "fc" else self.values.astype(float)

    def diagonal(self) -> NDArray[np.float64]:
        result, on = np.zeros(self.space.dimension), self.rows == self.columns
        result[self.rows[on]] = self._numbers[on].real
        return result


def _without_dust(value: complex, dust: float) -> sp.Expr:
    """What a cancellation in floats left behind is zero."""
    total = sp.S.Zero
    for part, unit in ((value.real, 1), (value.imag, sp.I)):
        entry, rounded = exact_entry(part)
        total += 0 if rounded and abs(part) <= dust else unit * entry
    return total
