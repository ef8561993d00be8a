"""Splitting exp(X − λ·G) into factors whose traces multiply."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import sympy as sp
from numpy.typing import NDArray

from gibbsym.operators.explicit import Explicit
from gibbsym.operators.operator import Operator
from gibbsym.operators.space import Space
from gibbsym.operators.span import combination
from gibbsym.operators.walsh import as_parities
from gibbsym.operators.words import IDENTITY, Indices, Terms, Word, bits
from gibbsym.spectrum import pauli


@dataclass(eq=False)
class Factor:
    """The part of each observable, and of the reference's exponent X, on one subsystem."""

    space: Space
    columns: list[int]  # which observables have a part here
    operators: list[Operator]
    base: Operator | None

    @property
    def parts(self) -> list[Operator]:
        return self.operators + ([] if self.base is None else [self.base])

    @cached_property
    def is_diagonal(self) -> bool:
        return all(op.is_diagonal for op in self.parts)

    @property
    def has_words(self) -> bool:
        return not any(isinstance(op, Explicit) for op in self.parts)

    def weights(self, lagrange: Sequence[sp.Expr]) -> list[sp.Expr]:
        """The coefficients of `parts` in K = λ·G − X."""
        own = [lagrange[column] for column in self.columns]
        return own + ([] if self.base is None else [sp.S.NegativeOne])

    def exponent(self, lagrange: Sequence[sp.Expr]) -> Terms:
        return combination(self.weights(lagrange), self.parts).terms if self.parts else {}


def split(
    space: Space, observables: Sequence[Operator], base: Operator | None
) -> tuple[list[Factor], int]:
    """Return the factors, and the number of states by which their product is degenerate."""
    parts = [*observables, *([] if base is None else [base])]
    if any(isinstance(op, Explicit) for op in parts):
        rewritten = list(_until_none(map(as_parities, parts)))
        if len(rewritten) >= len(observables) > 0:
            space = rewritten[0].space
            parts[: len(rewritten)] = rewritten
            parts = [op.on(space) for op in parts]
        if len(rewritten) < len(parts):
            columns = list(range(len(observables)))
            base = None if base is None else parts[-1]
            return [Factor(space, columns, parts[: len(observables)], base)], 1
    words = list({word: 0 for op in parts for word in op.terms if word != IDENTITY})
    spaces: list[Space] = []
    images: dict[Word, tuple[int, Any, Word]] = {}
    for own_space, own_images in _subsystems(words, space):
        images |= {word: (len(spaces), sign, image) for word, (sign, image) in own_images.items()}
        spaces.append(own_space)
    spaces = spaces or [Space.plain(1)]
    shares: list[dict[int, Terms]] = [defaultdict(dict) for _ in spaces]
    for column, op in enumerate(parts):
        touched = {images[word][0] for word in op.terms if word != IDENTITY} or {0}
        for word, coefficient in op.terms.items():
            if word == IDENTITY:  # kept with the factors, so that 1 + e^−ε stays as it is
                for i in touched:
                    shares[i][column][word] = coefficient / len(touched)
            else:
                i, sign, image = images[word]
                shares[i][column][image] = coefficient if sign > 0 else -coefficient
    factors = []
    for own_space, share in zip(spaces, shares, strict=True):
        found = {column: Operator(own_space, terms) for column, terms in share.items()}
        own_base = found.pop(len(observables), None)
        factors.append(Factor(own_space, list(found), list(found.values()), own_base))
    return factors, space.dimension // math.prod(s.dimension for s in spaces)


def _until_none(values: Iterator[Operator | None]) -> Iterator[Operator]:
    for value in values:
        if value is None:
            return
        yield value


def support(word: Word) -> int:
    return word.x | word.z | sum(1 << site for site, _, _ in word.units)


def _subsystems(
    words: list[Word], space: Space
) -> Iterator[tuple[Space, dict[Word, tuple[int, Word]]]]:
    supports = list(map(support, words))
    for group in pauli.connected(set(supports)):
        members = [word for word, mask in zip(words, supports, strict=True) if mask & group]
        if any(word.units for word in members):
            places = {site: i for i, site in enumerate(bits(group))}
            own = Space.plain(*(space.dims[site] for site in places))
            yield own, {word: (1, word.moved(places)) for word in members}
            continue
        for strings in pauli.independent_sets(members, len(space.dims)):
            qubits, images = pauli.compress(strings, len(space.dims))
            yield Space.plain(*[2] * qubits), dict(zip(strings, images, strict=True))


def blocks(size: int, rows: Indices, columns: Indices) -> list[Indices]:
    """Return the sets of states that these entries connect."""
    labels = np.arange(size)
    while True:
        lowest = labels.copy()
        np.minimum.at(lowest, rows, labels[columns])
        np.minimum.at(lowest, columns, labels[rows])
        lowest = lowest[lowest]
        if (lowest == labels).all():
            order = np.argsort(labels, kind="stable")
            return np.split(order, np.flatnonzero(np.diff(labels[order])) + 1)
        labels = lowest


def distinct_columns(rows: Iterator[NDArray[np.int64]], size: int) -> tuple[Indices, Indices]:
    """Number the distinct columns of an integer table; return their first places and the map."""
    codes, count = np.zeros(size, np.int64), 1
    for row in rows:
        width = int(row.max() - row.min()) + 1
        if count * width > 2**62:
            codes = np.unique(codes, return_inverse=True)[1]
            count = int(codes.max()) + 1
        codes, count = codes * width + (row - row.min()), count * width
    _, first, inverse = np.unique(codes, return_index=True, return_inverse=True)
    return first, inverse


def joint_values(
    operators: Sequence[Operator], limit: int
) -> tuple[list[list[sp.Expr]], Indices] | None:
    """Return the exact values of diagonal operators on each class of equal states, and its size.

    None means that there are more classes than the limit.
    """
    size, tables = operators[0].space.dimension, []
    for op in operators:
        tallies: dict[sp.Expr, Indices] = {}
        if isinstance(op, Explicit):
            values, index = [sp.S.Zero], np.zeros(size, np.int64)
            for value, rows, _, _ in op.pieces():
                index[rows] = len(values)
                values.append(value)
            tables.append((values, index))
            continue
        for value, rows, _, signs in op.pieces():
            tallies.setdefault(value, np.zeros(size, np.int64))[rows] += signs
        first, index = distinct_columns(iter(tallies.values()), size)
        if len(first) > limit:
            return None
        tables.append(
            ([sp.Add(*(c * int(n[i]) for c, n in tallies.items())) for i in first], index)
        )
    first, classes = distinct_columns((index for _, index in tables), size)
    if len(first) > limit:
        return None
    return [[values[i] for i in index[first]] for values, index in tables], np.bincount(classes)
