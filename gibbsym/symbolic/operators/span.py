"""Linear relations among observables, up to multiples of the identity."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from typing import TypeVar

import numpy as np
import sympy as sp
from sympy.polys.domains.domainelement import DomainElement
from sympy.polys.matrices import DomainMatrix

from gibbsym.aliases import Array, ExprLike
from gibbsym.symbolic.algebra.compact.tidy import Tidier
from gibbsym.symbolic.algebra.rational_functions import Frac
from gibbsym.symbolic.core.budget import GiveUp
from gibbsym.symbolic.core.complex_parts import real_and_imaginary
from gibbsym.symbolic.core.numbers import exact
from gibbsym.symbolic.core.traversal import nodes
from gibbsym.symbolic.operators.coefficients import is_nonzero, machine_number, real_point, vanishes
from gibbsym.symbolic.operators.explicit import Explicit
from gibbsym.symbolic.operators.operator import Operator
from gibbsym.symbolic.operators.space import MAX_MATRIX
from gibbsym.symbolic.operators.words import IDENTITY, Word, multiply, summed

Parts = dict[sp.Expr, Operator]  # for Σ θ × operator, with no symbol in any operator
Entry = TypeVar("Entry", Frac, DomainElement)
MAX_EXACT_ENTRIES = 100_000  # past this, arrays are reduced in floats
_NOISE = 1e-13  # the rounding error of a computed operator, relative to its norm
_CLEARLY_POSITIVE = 1e-9  # an eigenvalue of a Gram matrix of unit vectors that rounding cannot fake


def independent(operators: Sequence[Operator]) -> tuple[list[int], sp.Matrix]:
    """Select a basis among the operators, up to multiples of the identity.

    Return the indices of the first independent ones, and the matrix whose column j gives operator j
    in that basis.
    """
    if not operators:
        return [], sp.zeros(0, 0)
    if (coordinates := _coordinates(operators)) is not None:
        vectors, noise = coordinates
        lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
        if (lengths > noise).all():
            gram = vectors @ vectors.T / np.outer(lengths, lengths)
            if np.linalg.eigvalsh(gram)[0] > _CLEARLY_POSITIVE:
                return list(range(len(operators))), sp.eye(len(operators))
        entries = sum(len(op.values) for op in operators if isinstance(op, Explicit))
        if entries > MAX_EXACT_ENTRIES or any(op.rounded for op in operators):
            return reduce_floats(vectors, noise)
    rows: dict[Word, dict[int, sp.Expr]] = {}
    for column, op in enumerate(operators):
        for word, coefficient in op.terms.items():
            if word != IDENTITY:
                rows.setdefault(word, {})[column] = coefficient
    return reduce_exactly(list(rows.values()), len(operators))


def reduce_exactly(rows: list[dict[int, sp.Expr]], columns: int) -> tuple[list[int], sp.Matrix]:
    """Return the pivots and the nonzero rows of the reduced row echelon form."""
    rows = [_scaled(row) for row in rows if row]
    if not rows:
        return [], sp.zeros(0, columns)
    parts = nodes(entry for row in rows for entry in row.values())
    if any(part.is_Symbol for part in parts) and all(map(_is_rational_in_logarithms, parts)):
        field, rows = Tidier(), [{j: _split(c) for j, c in row.items()} for row in rows]
        with suppress(GiveUp):
            return field.run(lambda: _reduce_in(field, rows, columns))
    matrix = DomainMatrix.from_dict_sympy(len(rows), columns, dict(enumerate(rows)), extension=True)
    matrix = matrix.to_field()
    if matrix.domain.is_Numerical:  # among algebraic numbers, 0 has only one form
        echelon, pivots = matrix.rref()
        return list(pivots), echelon[: len(pivots), :].to_Matrix()
    return _eliminate(list(matrix.to_dod().values()), columns, matrix.domain.to_sympy, bool)


def _scaled(row: dict[int, sp.Expr]) -> dict[int, sp.Expr]:
    """Divide a row by an entry that is not 0, which clears the surds of spin matrices."""
    divisor = next(filter(is_nonzero, row.values()), sp.S.One)
    return {j: c / divisor for j, c in row.items()}


def _is_rational_in_logarithms(part: sp.Basic) -> bool:
    is_arithmetic = part.is_Add or part.is_Mul or (part.is_Pow and part.exp.is_Integer)
    return is_arithmetic or part.is_Symbol or part.is_Rational or isinstance(part, sp.log)


def _split(entry: sp.Expr) -> sp.Expr:
    """Expand each ln pq into ln p + ln q, since the field takes logarithms as independent."""
    return entry.xreplace({call: _split_logarithm(call.args[0]) for call in entry.atoms(sp.log)})


def _split_logarithm(argument: sp.Expr) -> sp.Expr:
    """Return ln(argument) as a sum over its positive factors, with ln(1/x) written as −ln x."""
    parts = sp.expand_log(sp.log(sp.factor(argument)), factor=True)
    fractions = (x for x in parts.atoms(sp.log) if x.free_symbols and sp.numer(x.args[0]).is_number)
    return parts.xreplace({call: -sp.log(1 / call.args[0]) for call in fractions})


def _reduce_in(
    field: Tidier, rows: list[dict[int, sp.Expr]], columns: int
) -> tuple[list[int], sp.Matrix]:
    """Reduce the rows as FLINT's polynomials, which is far quicker than as SymPy's."""
    converted = [{j: field.convert(c) for j, c in row.items()} for row in rows]
    return _eliminate(converted, columns, field.plain, lambda entry: bool(entry.num))


def _eliminate(
    left: list[dict[int, Entry]],
    columns: int,
    plain: Callable[[Entry], sp.Expr],
    has_terms: Callable[[Entry], bool],
) -> tuple[list[int], sp.Matrix]:
    """Gauss-Jordan elimination of sparse rows of rational functions, which `plain` writes out.

    Their arithmetic knows no identity such as cos² + sin² = 1, so each pivot is confirmed.
    """
    done: dict[int, dict[int, Entry]] = {}
    is_null = cache(vanishes)
    for j in range(columns):
        usable = (i for i, row in enumerate(left) if j in row and not is_null(plain(row[j])))
        if (i := next(usable, None)) is None:
            continue
        # What is left in the earlier columns has been proved to be 0.
        pivot = left.pop(i)
        pivot = {k: entry / pivot[j] for k, entry in pivot.items() if k >= j}
        for row in (row for row in [*done.values(), *left] if j in row):
            factor = row[j]
            for k, entry in pivot.items():
                row[k] = row[k] - factor * entry if k in row else -factor * entry
                if not has_terms(row[k]):
                    del row[k]
        done[j] = pivot
    echelon = sp.zeros(len(done), columns)
    for i, row in enumerate(done.values()):
        for k, entry in row.items():
            echelon[i, k] = plain(entry)
    return list(done), echelon


def reduce_floats(vectors: Array, noise: Array) -> tuple[list[int], sp.Matrix]:
    """Find the independent rows of a float array, each of which is uncertain by its `noise`.

    Return their indices, and the matrix whose column j gives row j in terms of them.
    """
    columns = np.asarray(np.linalg.qr(vectors.T, mode="r"))  # shorter, with the same relations
    lengths = np.linalg.norm(columns, axis=0)
    pivots: list[int] = []
    echelon = np.zeros((len(noise),) * 2)
    for j, column in enumerate(columns.T):
        basis = columns[:, pivots] / lengths[pivots]
        weights = np.linalg.lstsq(basis, column)[0] if pivots else np.zeros(0)
        slack = noise[j] + abs(weights) @ (noise[pivots] / lengths[pivots])
        if np.linalg.norm(column - basis @ weights) > slack:
            echelon[len(pivots), j] = 1
            pivots.append(j)
        else:
            significant = np.where(abs(weights) > noise[j], weights, 0)
            echelon[: len(pivots), j] = significant / lengths[pivots]
    return pivots, sp.Matrix(len(pivots), len(noise), lambda i, j: exact(echelon[i, j]))


def _coordinates(operators: Sequence[Operator]) -> tuple[Array, Array] | None:
    """Real coordinates of the operators without their identity part, and the noise in them.

    Of a Hermitian operator, the sum of the real and imaginary parts loses nothing. Symbols take
    generic values: operators that are independent at one point are independent as functions.
    The operators must be Hermitian at that point, and the result is None if none is found.
    """
    if symbolic := {c for op in operators if op.free_symbols for c in op.terms.values()}:
        if (point := real_point(symbolic)) is None:
            return None
        operators = [op.subs(point) for op in operators]
    if any(isinstance(op, Explicit) for op in operators):
        return _coordinates_by_entry(operators)
    return _coordinates_by_word(operators)


def _coordinates_by_entry(operators: Sequence[Operator]) -> tuple[Array, Array]:
    size = operators[0].space.dimension
    triplets = [op.triplets() for op in operators]
    keys = [rows * size + columns for rows, columns, _ in triplets]
    diagonal_keys = np.arange(size) * (size + 1)
    every_key = np.concatenate([diagonal_keys, *keys])
    if size <= MAX_MATRIX:  # quicker than sorting
        used = np.zeros(size * size, bool)
        used[every_key] = True
        places = np.flatnonzero(used)
    else:
        places = np.unique(every_key)
    vectors = np.empty((len(operators), len(places)))
    for vector, key, (_, _, values) in zip(vectors, keys, triplets, strict=True):
        vector[:] = np.bincount(places.searchsorted(key), values.real + values.imag, len(places))
    noise = _NOISE * np.linalg.norm(vectors, axis=1)
    diagonal = places.searchsorted(diagonal_keys)
    vectors[:, diagonal] -= vectors[:, diagonal].mean(1, keepdims=True)
    return vectors, noise


def _coordinates_by_word(operators: Sequence[Operator]) -> tuple[Array, Array]:
    words = dict.fromkeys(word for op in operators for word in op.terms)
    index = {word: i for i, word in enumerate(words)}
    vectors = np.zeros((len(operators), len(index)))
    for vector, op in zip(vectors, operators, strict=True):
        for word, coefficient in op.terms.items():
            value = machine_number(coefficient)
            vector[index[word]] = value.real + value.imag
    noise = _NOISE * np.linalg.norm(vectors, axis=1)
    if IDENTITY in index:
        vectors[:, index[IDENTITY]] = 0
    return vectors, noise


def combination(
    weights: Sequence[ExprLike], operators: Sequence[Operator], rounded: bool = False
) -> Operator:
    """Return Σ weight × operator. If anything is `rounded`, arrays are added as floats."""
    pairs = [(exact(w), op) for w, op in zip(weights, operators, strict=True) if w != 0]
    space = operators[0].space
    rounded = rounded or any(op.rounded for _, op in pairs)
    if not (rounded and any(isinstance(op, Explicit) for _, op in pairs)):
        terms = summed((word, multiply(w, c)) for w, op in pairs for word, c in op.terms.items())
        return Operator(space, terms, rounded)
    if all(op.is_diagonal for _, op in pairs):
        index = np.arange(space.dimension)
        values = np.sum([machine_number(w) * op.diagonal() for w, op in pairs], axis=0)
        return Explicit(space, index, index, values)
    matrix = np.asarray(sum(machine_number(w) * op.numpy() for w, op in pairs))
    rows, columns = np.nonzero(matrix)
    return Explicit(space, rows, columns, matrix[rows, columns])


def null_vectors(pivots: list[int], echelon: sp.Matrix) -> list[list[sp.Expr]]:
    """Return a basis of the null space of a matrix in reduced row echelon form."""
    vectors = []
    for free in range(echelon.cols):
        if free not in pivots:
            vector = [sp.Integer(j == free) for j in range(echelon.cols)]
            for row, pivot in enumerate(pivots):
                vector[pivot] = -echelon[row, free]
            vectors.append(vector)
    return vectors


def parts_of(op: Operator) -> Parts:
    """Write a Hermitian operator as Σ θ A, and return {θ: A}.

    The real factors θ hold all its symbols, and the operators A hold none.
    """
    if not op.free_symbols:
        return {sp.S.One: op}
    terms: dict[sp.Expr, list[tuple[Word, sp.Expr]]] = defaultdict(list)
    pieces: dict[sp.Expr, list[tuple[sp.Expr, sp.Expr]]] = {}
    for word, c in op.terms.items():
        if c not in pieces:
            pieces[c] = [
                (multiply(unit, number), theta)
                for unit, part in zip((sp.S.One, sp.I), real_and_imaginary(c), strict=True)
                for term in sp.Add.make_args(part)
                if term != 0
                for number, theta in [term.as_independent(*op.free_symbols, as_Add=False)]
            ]
        for number, theta in pieces[c]:
            terms[theta].append((word, number))
    thetas = sorted(terms, key=sp.default_sort_key)
    return {theta: Operator(op.space, summed(terms[theta]), op.rounded) for theta in thetas}
