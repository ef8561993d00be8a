"""Linear relations among observables, up to multiples of the identity."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import sympy as sp
from numpy.typing import NDArray
from sympy.polys.matrices import DomainMatrix

from gibbsym.exact.domain import Domain
from gibbsym.exact.numbers import exact
from gibbsym.exact.trees import symbols_of
from gibbsym.operators.explicit import Explicit
from gibbsym.operators.operator import Operator, machine_number
from gibbsym.operators.words import IDENTITY, multiply, summed

RANK_TOLERANCE = 1e-13  # for operators that carry rounding error, relative to their norm
MAX_EXACT_ENTRIES = 100_000


def independent(operators: Sequence[Operator]) -> tuple[list[int], sp.Matrix]:
    """Return the first independent operators, and the matrix whose columns express all in them."""
    if not operators:
        return [], sp.zeros(0, 0)
    vectors, noise = _vectors(operators)
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    if (lengths > noise).all():
        gram = vectors @ vectors.T / np.outer(lengths, lengths)
        if np.linalg.eigvalsh(gram)[0] > 1e-9:
            return list(range(len(operators))), sp.eye(len(operators))
    bulk = sum(len(op.values) for op in operators if isinstance(op, Explicit))
    if bulk > MAX_EXACT_ENTRIES or any(op.rounded for op in operators):
        return reduce_floats(vectors, noise)
    rows: dict[Any, dict[int, sp.Expr]] = {}
    for column, op in enumerate(operators):
        for word, coefficient in op.terms.items():
            if word != IDENTITY:
                rows.setdefault(word, {})[column] = coefficient
    return reduce_exactly(list(rows.values()), len(operators))


def reduce_exactly(rows: list[dict[int, sp.Expr]], columns: int) -> tuple[list[int], sp.Matrix]:
    """Return the pivots and the nonzero rows of the reduced row echelon form."""
    # Dividing each row by an entry clears the surds of spin matrices.
    rows = [{j: c / next(iter(row.values())) for j, c in row.items()} for row in rows if row]
    if not rows:
        return [], sp.zeros(0, columns)
    matrix = DomainMatrix.from_dict_sympy(len(rows), columns, dict(enumerate(rows)), extension=True)
    echelon, pivots = matrix.to_field().rref()
    return list(pivots), echelon[: len(pivots), :].to_Matrix()


def reduce_floats(vectors: NDArray[Any], noise: NDArray[Any]) -> tuple[list[int], sp.Matrix]:
    """The same for the rows of a float array, each of which is uncertain by its `noise`."""
    columns = np.asarray(np.linalg.qr(vectors.T, mode="r"))
    lengths = np.linalg.norm(columns, axis=0)
    pivots: list[int] = []
    weights = np.zeros((len(noise),) * 2)
    for j, column in enumerate(columns.T):
        basis = columns[:, pivots] / lengths[pivots]
        found = np.linalg.lstsq(basis, column)[0] if pivots else np.zeros(0)
        slack = noise[j] + abs(found) @ (noise[pivots] / lengths[pivots])
        if np.linalg.norm(column - basis @ found) > slack:
            weights[len(pivots), j] = 1
            pivots.append(j)
        else:
            weights[: len(pivots), j] = np.where(abs(found) > noise[j], found, 0) / lengths[pivots]
    return pivots, sp.Matrix(len(pivots), len(noise), lambda i, j: exact(weights[i, j]))


def _vectors(operators: Sequence[Operator]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Real coordinates of the operators without their identity part, and the noise in them."""
    symbols = symbols_of(*(s for op in operators for s in op.free_symbols))
    if symbols:
        point = next(Domain().generic_points(symbols, 1))
        operators = [op.subs({s: abs(x) for s, x in point.items()}) for op in operators]
    if any(isinstance(op, Explicit) for op in operators):
        size = operators[0].space.dimension
        parts = [op.triplets() for op in operators]
        keys = [rows * size + columns for rows, columns, _ in parts]
        identity = np.arange(size) * (size + 1)
        used = np.zeros(size * size, bool) if size <= 4096 else None
        if used is None:
            places = np.unique(np.concatenate([identity, *keys]))
        else:
            used[np.concatenate([identity, *keys])] = True
            places = np.flatnonzero(used)
        vectors = np.array([
            np.bincount(np.searchsorted(places, key), values.real + values.imag, len(places))
            for key, (_, _, values) in zip(keys, parts, strict=True)
        ])  # fmt: skip
        noise = RANK_TOLERANCE * np.linalg.norm(vectors, axis=1)
        diagonal = np.searchsorted(places, identity)
        vectors[:, diagonal] -= vectors[:, diagonal].mean(1, keepdims=True)
        return vectors, noise
    index = {word: i for i, word in enumerate({w: 0 for op in operators for w in op.terms})}
    vectors = np.zeros((len(operators), len(index)))
    for row, op in zip(vectors, operators, strict=True):
        for word, coefficient in op.terms.items():
            row[index[word]] = (value := machine_number(coefficient)).real + value.imag
    noise = RANK_TOLERANCE * np.linalg.norm(vectors, axis=1)
    if IDENTITY in index:
        vectors[:, index[IDENTITY]] = 0
    return vectors, noise


def combination(
    weights: Sequence[Any], operators: Sequence[Operator], rounded: bool = False
) -> Operator:
    """Return Σ weight × operator. Arrays of floats are added as such."""
    pairs = [(exact(w), op) for w, op in zip(weights, operators, strict=True) if w != 0]
    space = operators[0].space
    rounded = rounded or any(op.rounded for _, op in pairs)
    if rounded and any(isinstance(op, Explicit) for _, op in pairs):
        if all(op.is_diagonal for _, op in pairs):
            index = np.arange(space.dimension)
            values = np.sum([machine_number(w) * op.diagonal() for w, op in pairs], axis=0)
            return Explicit(space, index, index, values)
        matrix: Any = sum(machine_number(w) * op.numpy() for w, op in pairs)
        rows, columns = np.nonzero(matrix)
        return Explicit(space, rows, columns, matrix[rows, columns])
    terms = summed((word, multiply(w, c)) for w, op in pairs for word, c in op.terms.items())
    return Operator(space, terms, rounded)


def null_vectors(pivots: list[int], echelon: sp.Matrix) -> list[list[sp.Expr]]:
    """Return a basis of the relations that a reduced row echelon form shows."""
    vectors = []
    for free in range(echelon.cols):
        if free not in pivots:
            vector = [sp.Integer(j == free) for j in range(echelon.cols)]
            for row, pivot in enumerate(pivots):
                vector[pivot] = -echelon[row, free]
            vectors.append(vector)
    return vectors
