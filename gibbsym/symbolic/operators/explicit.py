"""Operators given as arrays, which are stored as sparse entries and made exact only on demand."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

import numpy as np
import scipy
import sympy as sp

from gibbsym.aliases import Array
from gibbsym.symbolic.core.numbers import exact_entry
from gibbsym.symbolic.core.traversal import symbols_of
from gibbsym.symbolic.operators import words
from gibbsym.symbolic.operators.coefficients import conjugate, machine_number
from gibbsym.symbolic.operators.operator import Operator, SignedMatrix
from gibbsym.symbolic.operators.space import Space
from gibbsym.symbolic.operators.words import Indices, Terms

_MAX_DENSE = 512  # rows; a small array is quicker than a sparse one
# Both are relative to the largest entry.
_ASYMMETRY = 1e-12  # what a few products of float matrices leave of A − A†
_DUST = 8e-16  # what one cancellation in floats leaves of a zero: a few ulp


class Explicit(Operator):
    """An `Operator` that is stored as the rows, columns and values of its nonzero matrix entries.

    `values` holds doubles, complex doubles, integers that a double can hold, or SymPy objects.
    """

    def __init__(self, space: Space, rows: Indices, columns: Indices, values: Array) -> None:
        self.space = space
        self.rows = rows
        self.columns = columns
        self.values = values

    def on(self, space: Space) -> Operator:
        if space is self.space:
            return self
        return Explicit(space, self.rows, self.columns, self.values)

    @property
    def _holds_floats(self) -> bool:
        return self.values.dtype.kind in "fc"

    @cached_property
    def terms(self) -> Terms:  # type: ignore[override]
        """The expansion in products of one-site operators, which is costly for a large array."""
        return words.from_entries(self.entries(), self.space)

    @cached_property
    def rounded(self) -> bool:  # type: ignore[override]
        """Whether an entry seems to have been computed in floats, and not typed."""
        if not self._holds_floats:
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
        size = self.space.dimension
        if self.is_diagonal:
            skew = self.values.imag
        elif self._holds_floats and size <= _MAX_DENSE:
            dense = np.zeros((size, size), self._numbers.dtype)
            dense[self.rows, self.columns] = self._numbers
            skew = dense - dense.conj().T
        else:
            matrix = scipy.sparse.csr_array((self.values, (self.rows, self.columns)), (size, size))
            skew = (matrix - matrix.conj().T).data
        allowed = _ASYMMETRY * abs(self.values).max(initial=0) if self._holds_floats else 0
        return bool(abs(skew).max(initial=0) <= allowed)

    def pieces(self) -> Iterator[SignedMatrix]:
        rows, columns, values = self.rows, self.columns, self.values
        is_float = self._holds_floats
        mirror = is_float and self.is_hermitian
        if mirror:  # the upper triangle decides, so that the exact matrix is Hermitian too
            upper = rows <= columns
            rows, columns, values = rows[upper], columns[upper], values[upper]
            values = np.where(rows == columns, values.real, values)
        dust = _DUST * abs(values).max(initial=0) if is_float and not self.is_diagonal else 0
        places = defaultdict(list)
        for place, value in enumerate(values.tolist()):
            places[value].append(place)
        for value, where in places.items():
            entry = _without_dust(value, dust) if is_float else sp.sympify(value)
            i, j = rows[where], columns[where]
            yield SignedMatrix(entry, i, j, np.ones_like(i))
            if mirror and (above := i != j).any():
                yield SignedMatrix(conjugate(entry), j[above], i[above], np.ones_like(i[above]))

    def triplets(self) -> tuple[Indices, Indices, Array]:
        return self.rows, self.columns, self._numbers

    @cached_property
    def _numbers(self) -> Array:
        if self.values.dtype == object:
            return np.array([machine_number(value) for value in self.values])
        return self.values if self._holds_floats else self.values.astype(float)

    def diagonal(self) -> Array:
        result = np.zeros(self.space.dimension)
        on_diagonal = self.rows == self.columns
        result[self.rows[on_diagonal]] = self._numbers[on_diagonal].real
        return result


def _without_dust(value: complex, dust: float) -> sp.Expr:
    """Convert a float exactly, but drop a real or imaginary part that is only rounding noise.

    That is a part no larger than `dust` which seems computed, and not typed.
    """
    total = sp.S.Zero
    for part, unit in ((value.real, 1), (value.imag, sp.I)):
        entry, rounded = exact_entry(part)
        if not (rounded and abs(part) <= dust):
            total += unit * entry
    return total
