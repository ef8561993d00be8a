"""Exact eigenvectors of a sparse matrix whose entries are rational functions and radicals.

The vectors are not normalised, which would need square roots. Each right eigenvector comes with the
left one that is dual to it, and that is all that traces and spectra need.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple, TypeVar

import numpy as np
import sympy as sp

from gibbsym.errors import Mismatch, NoClosedFormError
from gibbsym.gibbs.spectrum.eigenvalues import block_eigenvalues
from gibbsym.gibbs.spectrum.factors import blocks
from gibbsym.symbolic.algebra.compact.tidy import Tidier
from gibbsym.symbolic.algebra.rational_functions import Frac, Kind
from gibbsym.symbolic.operators.coefficients import is_nonzero, vanishes

Key = TypeVar("Key", bound=Hashable)
Matrix = dict[tuple[int, int], Frac]  # the nonzero entries, by row and column


def collected(pairs: Iterable[tuple[Key, Frac]]) -> dict[Key, Frac]:
    """Add up the values of each key, and drop those that cancel."""
    totals: dict[Key, Frac] = {}
    for key, value in pairs:
        totals[key] = totals[key] + value if key in totals else value
    return {key: total for key, total in totals.items() if not total.num.is_zero()}


def times(a: Matrix, b: Matrix) -> Matrix:
    """Return the product of two matrices."""
    rows = defaultdict(list)
    for (j, k), value in b.items():
        rows[j].append((k, value))
    return collected(((i, k), x * y) for (i, j), x in a.items() for k, y in rows[j])


def reciprocal(value: Frac) -> Frac:
    """Return 1/value with no root in the denominator, where it would hide common factors."""
    return value.field.rationalised(1 / value)


def is_null(value: Frac, field: Tidier) -> bool:
    """Is it 0? Radicals and functions may obey relations that the field does not know."""
    if all(generator.kind is Kind.SYMBOL for generator in field.used(value.num)):
        return bool(value.num.is_zero())
    return vanishes(field.plain(value.num), field.domain)


def require_null(values: Iterable[Frac], field: Tidier, what: str) -> None:
    """Raise Mismatch if numbers show that one of these remainders is not 0."""
    if any(is_nonzero(field.plain(value.num), field.domain) for value in values):
        raise Mismatch(f"{what} failed its check; give the couplings of H₀ numbers")


def grouped(pairs: Iterable[tuple[Frac, Key]], field: Tidier) -> list[tuple[Frac, list[Key]]]:
    """Return each distinct energy with the states that have it."""
    alike: dict[str, tuple[Frac, list[Key]]] = {}
    for energy, state in pairs:
        alike.setdefault(f"{energy.num} / {energy.den}", (energy, []))[1].append(state)
    levels: list[tuple[Frac, list[Key]]] = []
    for energy, states in alike.values():
        equal = (own for other, own in levels if is_null(energy - other, field))
        if (earlier := next(equal, None)) is None:
            levels.append((energy, states))
        else:
            earlier += states
    return levels


class Eigenbasis(NamedTuple):
    """Eigenvalues, with the columns of `right` and the rows of `left`, where left · right = 1."""

    values: list[Frac]
    left: Matrix
    right: Matrix

    def transformed(self, matrix: Matrix) -> Matrix:
        """Return a matrix in this basis."""
        return times(self.left, times(matrix, self.right))

    def selected(self, kept: Sequence[int]) -> "Eigenbasis":
        """Return the basis of the subspace that some of the vectors span."""
        place = {old: new for new, old in enumerate(kept)}
        left = {(place[n], i): x for (n, i), x in self.left.items() if n in place}
        right = {(i, place[n]): x for (i, n), x in self.right.items() if n in place}
        return Eigenbasis([self.values[n] for n in kept], left, right)

    def refined(self, matrix: Matrix, field: Tidier) -> "Eigenbasis":
        """Return the eigenbasis of another matrix, which keeps this subspace, within it."""
        inner = eigenbasis(self.transformed(matrix), len(self.values), field)
        return Eigenbasis(
            inner.values, times(inner.left, self.left), times(self.right, inner.right)
        )


def eigenbasis(matrix: Matrix, size: int, field: Tidier) -> Eigenbasis:
    """Diagonalise a matrix that is similar to a Hermitian one, block by block."""
    found = Eigenbasis([], {}, {})
    rows, columns = np.array(list(matrix), int).reshape(-1, 2).T
    for block in blocks(size, rows, columns):
        indices = block.tolist()
        own = {(i, j): matrix[i, j] for i in indices for j in indices if (i, j) in matrix}
        levels = _levels(own, indices, field)
        for value, count in levels:
            projector = {(i, i): field.lift(1) for i in indices}  # Lagrange's polynomial
            for other in (x for x, _ in levels if x is not value):
                shifted = collected([*own.items(), *(((i, i), -other) for i in indices)])
                scale = reciprocal(value - other)
                projector = {ij: x * scale for ij, x in times(projector, shifted).items()}
            for _ in range(count):
                projector = _split_off(projector, value, found, field)
    diagonal = (((n, n), -value) for n, value in enumerate(found.values))
    remainder = collected([*found.transformed(matrix).items(), *diagonal])
    require_null(remainder.values(), field, "an eigenbasis")
    return found


def _levels(block: Matrix, indices: list[int], field: Tidier) -> list[tuple[Frac, int]]:
    zero = field.lift(0)
    if len(indices) == 1:
        return [(block.get((indices[0], indices[0]), zero), 1)]
    entries = [[field.plain(block.get((i, j), zero)) for j in indices] for i in indices]
    roots = block_eigenvalues(np.array(entries, object), Tidier(field.domain))
    if sp.Tuple(*roots).has(sp.CRootOf, sp.acos):
        raise NoClosedFormError(
            "some levels have no form in square roots; put more of the Hamiltonian into the "
            "perturbation, or leave out `order` and take numbers with `at`"
        )
    levels = grouped(((field.rationalised(field.convert(root)), root) for root in roots), field)
    return [(value, len(equal)) for value, equal in levels]


def _split_off(projector: Matrix, value: Frac, basis: Eigenbasis, field: Tidier) -> Matrix:
    """Move one eigenvector from a projector P to the basis, and return the projector on the rest.

    As P² = P, column i and row i are a right and a left eigenvector, whose product is Pᵢᵢ.
    """
    pivot = next(i for (i, j), x in projector.items() if i == j and not is_null(x, field))
    n, scale = len(basis.values), reciprocal(projector[pivot, pivot])
    right = {(i, n): x * scale for (i, j), x in projector.items() if j == pivot}
    left = {(n, j): x for (i, j), x in projector.items() if i == pivot}
    basis.values.append(value)
    basis.left.update(left)
    basis.right.update(right)
    return collected([*projector.items(), *((ij, -x) for ij, x in times(right, left).items())])
