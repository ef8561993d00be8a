"""Products of one-site operators, which form a basis of all operators.

A site with two states carries a Pauli matrix. Any other carries a matrix unit |i⟩⟨j|, with
|0⟩⟨0| written as 1 minus the other diagonal units, so that each operator has one expansion.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import sympy as sp
from numpy.typing import NDArray

from gibbsym.operators.space import Space

PHASES = (sp.S.One, sp.I, sp.S.NegativeOne, -sp.I)
Indices = NDArray[np.int64]


class Word(NamedTuple):
    """Bit s of `x` and `z` gives the Pauli matrix on site s; both set is Y."""

    x: int = 0
    z: int = 0
    units: tuple[tuple[int, int, int], ...] = ()  # (site, row, column), by site

    @property
    def sites(self) -> list[int]:
        return [*bits(self.x | self.z), *(site for site, _, _ in self.units)]

    @property
    def is_diagonal(self) -> bool:
        return not self.x and all(row == column for _, row, column in self.units)

    def transposed_units(self) -> "Word":
        return Word(self.x, self.z, tuple((site, j, i) for site, i, j in self.units))

    def moved(self, places: Mapping[int, int]) -> "Word":
        """Return the part on the sites in `places`, renumbered as that says."""
        x, z = (sum(1 << places[s] for s in bits(mask) if s in places) for mask in self[:2])
        units = sorted((places[s], i, j) for s, i, j in self.units if s in places)
        return Word(x, z, tuple(units))


IDENTITY = Word()
Terms = dict[Word, sp.Expr]


def bits(mask: int) -> Iterator[int]:
    while mask:
        low = mask & -mask
        yield low.bit_length() - 1
        mask ^= low


def anticommute(a: Word, b: Word) -> bool:
    return bool(((a.x & b.z) ^ (a.z & b.x)).bit_count() % 2)


def pauli_product(a: Word, b: Word) -> tuple[int, Word]:
    """Return n and c such that a·b = iⁿ c."""
    x, z = a.x ^ b.x, a.z ^ b.z
    ys = (a.x & a.z).bit_count() + (b.x & b.z).bit_count() - (x & z).bit_count()
    return (ys + 2 * (a.z & b.x).bit_count()) % 4, Word(x, z)


def product(a: Word, b: Word, space: Space) -> list[tuple[int, Word]]:
    """Return the words of a·b, each with its power of i."""
    units = {site: (i, j) for site, i, j in a.units}
    for site, k, m in b.units:
        i, j = units.get(site, (k, k))
        if j != k:
            return []
        units[site] = (i, m)
    words = [pauli_product(a, b)]
    for site, (i, j) in sorted(units.items()):
        local: list[tuple[int, Any]] = [(0, ((site, i, j),))]
        if i == j == 0:
            local = [(0, ()), *((2, ((site, k, k),)) for k in range(1, space.dims[site]))]
        words = [((n + m) % 4, Word(w.x, w.z, w.units + u)) for n, w in words for m, u in local]
    return words


def multiply(a: sp.Expr, b: sp.Expr) -> sp.Expr:
    """Multiply out, so that a coefficient that cancels is seen to be zero."""
    if a is sp.S.One or b is sp.S.One:
        return b if a is sp.S.One else a
    if a.is_Add or b.is_Add:
        return sp.Add(*(x * y for x in sp.Add.make_args(a) for y in sp.Add.make_args(b)))
    return a * b


def summed(pairs: Iterable[tuple[Any, sp.Expr]]) -> dict[Any, sp.Expr]:
    parts = defaultdict(list)
    for word, coefficient in pairs:
        parts[word].append(coefficient)
    totals = ((word, cs[0] if len(cs) == 1 else sp.Add(*cs)) for word, cs in parts.items())
    return {word: total for word, total in totals if total is not sp.S.Zero}


def from_entries(entries: Mapping[tuple[int, int], sp.Expr], space: Space) -> Terms:
    """Expand a matrix in words, one site at a time."""
    partial = {(IDENTITY, i, j): value for (i, j), value in entries.items()}
    for site, stride in enumerate(space.strides):
        pairs = []
        for (word, row, column), value in partial.items():
            (i, row), (j, column) = divmod(row, stride), divmod(column, stride)
            for weight, local in _expand_unit(site, space.dims[site], i, j):
                joined = Word(word.x | local.x, word.z | local.z, word.units + local.units)
                pairs.append(((joined, row, column), multiply(weight, value)))
        partial = summed(pairs)
    return {word: value for (word, _, _), value in partial.items()}


def _expand_unit(site: int, dimension: int, i: int, j: int) -> list[tuple[sp.Expr, Word]]:
    if dimension == 2:
        bit, half = 1 << site, sp.S.Half
        if i == j:
            return [(half, IDENTITY), (-half if i else half, Word(0, bit))]
        return [(half, Word(bit, 0)), (sp.I * (-half if i else half), Word(bit, bit))]
    if i or j:
        return [(sp.S.One, Word(units=((site, i, j),)))]
    others = ((sp.S.NegativeOne, Word(units=((site, k, k),))) for k in range(1, dimension))
    return [(sp.S.One, IDENTITY), *others]


def action(word: Word, space: Space) -> tuple[sp.Expr, Indices, Indices, Indices]:
    """Return a phase, and the rows, columns and signs of the word's nonzero entries."""
    columns = np.arange(space.dimension)
    if space.is_binary:
        x, z = index_mask(word.x, len(space.dims)), index_mask(word.z, len(space.dims))
        signs = 1 - 2 * (np.bitwise_count(columns & z) & 1).astype(np.int64)
        return PHASES[(x & z).bit_count() % 4], columns ^ x, columns, signs
    for site, _, j in word.units:
        columns = columns[columns // space.strides[site] % space.dims[site] == j]
    rows = columns + sum((i - j) * space.strides[site] for site, i, j in word.units)
    signs = np.ones_like(columns)
    for site in bits(word.x | word.z):
        up = 1 - 2 * (columns // space.strides[site] % 2)
        if word.x >> site & 1:
            rows = rows + up * space.strides[site]
        if word.z >> site & 1:
            signs = signs * up
    return PHASES[(word.x & word.z).bit_count() % 4], rows, columns, signs


def index_mask(mask: int, sites: int) -> int:
    """Site 0 is the lowest bit of a word's mask, but the highest of a state's index."""
    return int(f"{mask:0{sites}b}"[::-1], 2)
