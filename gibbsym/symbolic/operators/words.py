"""Words: products of one-site operators, which form a basis of all operators.

A site with two states carries a Pauli matrix. Any other carries a matrix unit |i⟩⟨j|, with |0⟩⟨0|
written as 1 minus the other diagonal units, so that each operator has one expansion. On a boson
without a cutoff, the same pair (i, j) stands for the normal-ordered (a†)ⁱ aʲ.
"""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, TypeVar

import numpy as np
import sympy as sp
from numpy.typing import NDArray

from gibbsym.symbolic.operators.space import UNBOUNDED, Space

PHASES = (sp.S.One, sp.I, sp.S.NegativeOne, -sp.I)  # the powers of i
Indices = NDArray[np.int64]
Units = tuple[tuple[int, int, int], ...]  # (site, row, column) of each matrix unit, by site
Key = TypeVar("Key", bound=Hashable)


class Word(NamedTuple):
    """A product of one-site operators: a Pauli string, times matrix units on the other sites.

    Bit s of `x` and `z` gives the Pauli matrix on site s; both set is Y. `units` holds (site, i, j)
    for each |i⟩⟨j|.
    """

    x: int = 0
    z: int = 0
    units: Units = ()

    @property
    def sites(self) -> list[int]:
        """The sites on which it is not the identity."""
        return [*bits(self.x | self.z), *(site for site, _, _ in self.units)]

    @property
    def is_diagonal(self) -> bool:
        """Is the word's matrix diagonal?"""
        return not self.x and all(row == column for _, row, column in self.units)

    def adjoint(self) -> "Word":
        """Return the adjoint, in which each |i⟩⟨j| becomes |j⟩⟨i| and Pauli matrices stay."""
        return Word(self.x, self.z, tuple((site, j, i) for site, i, j in self.units))

    def moved(self, places: Mapping[int, int]) -> "Word":
        """Return the factors on the sites in `places`, each site s renumbered as `places[s]`."""
        x = sum(1 << places[site] for site in bits(self.x) if site in places)
        z = sum(1 << places[site] for site in bits(self.z) if site in places)
        units = sorted((places[site], i, j) for site, i, j in self.units if site in places)
        return Word(x, z, tuple(units))

    def beside(self, other: "Word") -> "Word":
        """Return the product with a word that lies wholly on later sites."""
        return Word(self.x | other.x, self.z | other.z, self.units + other.units)

    def spelt(self, space: Space) -> str:
        """Return text such as "X0 Z1 |0><2|3", in which each factor ends with its site."""
        letters = {(1, 0): "X", (1, 1): "Y", (0, 1): "Z"}
        paulis = [f"{letters[self.x >> s & 1, self.z >> s & 1]}{s}" for s in bits(self.x | self.z)]
        units = [_spelt_unit(*unit, space) for unit in self.units]
        return " ".join(paulis + units) or "1"


def _spelt_unit(site: int, i: int, j: int, space: Space) -> str:
    if space.dims[site] != UNBOUNDED:
        return f"|{i}><{j}|{site}"
    powers = ((f"a{site}†", i), (f"a{site}", j))
    return " ".join(name if n == 1 else f"{name}^{n}" for name, n in powers if n)


IDENTITY = Word()
Terms = dict[Word, sp.Expr]


def bits(mask: int) -> Iterator[int]:
    """Yield the positions of the bits that are set, lowest first."""
    while mask:
        lowest = mask & -mask
        yield lowest.bit_length() - 1
        mask ^= lowest


def anticommute(a: Word, b: Word) -> bool:
    """Do two Pauli strings anticommute?

    They do if they have different Pauli matrices on an odd number of sites.
    """
    return bool(((a.x & b.z) ^ (a.z & b.x)).bit_count() % 2)


def pauli_product(a: Word, b: Word) -> tuple[int, Word]:
    """Return n and c such that a·b = iⁿ c.

    As Y = iXZ, a string is XˣZᶻ times an i for each Y. Moving a Z of a past an X of b gives i².
    """
    x, z = a.x ^ b.x, a.z ^ b.z
    ys_lost = (a.x & a.z).bit_count() + (b.x & b.z).bit_count() - (x & z).bit_count()
    swaps = (a.z & b.x).bit_count()
    return (ys_lost + 2 * swaps) % 4, Word(x, z)


def product(a: Word, b: Word, space: Space) -> list[tuple[sp.Expr, Word]]:
    """Return the words of a·b, each with its coefficient."""
    turns, paulis = pauli_product(a, b)
    phase = PHASES[turns]
    if not (a.units or b.units):
        return [(phase, paulis)]
    return [
        (phase if n == 1 else phase * n, Word(paulis.x, paulis.z, units))
        for n, units in units_product(a.units, b.units, space.dims)
    ]


def units_product(a: Units, b: Units, dims: Sequence[int]) -> list[tuple[int, Units]]:
    """Return the terms of a product of matrix units or ladder operators, with their counts."""
    terms: list[tuple[int, Units]] = [(1, ())]
    left, right = ({site: (i, j) for site, i, j in units} for units in (a, b))
    for site in sorted(left | right):
        if site in left and site in right:
            local = _unit_product(site, dims[site], *left[site], *right[site])
        else:
            local = [(1, ((site, *(left.get(site) or right[site])),))]
        terms = [(count * n, units + unit) for count, units in terms for n, unit in local]
    return terms


def _unit_product(
    site: int, dimension: int, i: int, j: int, k: int, m: int
) -> list[tuple[int, Units]]:
    """The product of the units (i, j) and (k, m) on one site."""
    if dimension == UNBOUNDED:  # Wick's theorem: n of the j annihilators meet n of the k creators
        terms = (
            (math.comb(j, n) * math.perm(k, n), i + k - n, j + m - n) for n in range(min(j, k) + 1)
        )
        return [(count, ((site, p, q),) if p or q else ()) for count, p, q in terms]
    if j != k:  # |i⟩⟨j|k⟩⟨m| vanishes
        return []
    return matrix_unit(site, dimension, i, m)


def matrix_unit(site: int, dimension: int, i: int, j: int) -> list[tuple[int, Units]]:
    """Return the terms of |i⟩⟨j|. There is one, except that |0⟩⟨0| = 1 − Σ |n⟩⟨n|."""
    if i == j == 0:
        return [(1, ()), *((-1, ((site, n, n),)) for n in range(1, dimension))]
    return [(1, ((site, i, j),))]


def multiply(a: sp.Expr, b: sp.Expr) -> sp.Expr:
    """Return the product of two coefficients, expanded so that cancellations show as zero."""
    if a is sp.S.One:
        return b
    if b is sp.S.One:
        return a
    if a.is_Add or b.is_Add:
        return sp.Add(*(x * y for x in sp.Add.make_args(a) for y in sp.Add.make_args(b)))
    return a * b


def summed(pairs: Iterable[tuple[Key, sp.Expr]]) -> dict[Key, sp.Expr]:
    """Add up the coefficients of each key, and drop those that cancel."""
    parts = defaultdict(list)
    for key, coefficient in pairs:
        parts[key].append(coefficient)
    totals = ((key, own[0] if len(own) == 1 else sp.Add(*own)) for key, own in parts.items())
    return {key: total for key, total in totals if total is not sp.S.Zero}


def from_entries(entries: Mapping[tuple[int, int], sp.Expr], space: Space) -> Terms:
    """Expand a matrix in words, one site at a time."""
    # A key is a word on the sites that are done, and a row and a column on the others.
    partial = {(IDENTITY, i, j): value for (i, j), value in entries.items()}
    for site, stride in enumerate(space.strides):
        pairs = []
        for (word, row, column), value in partial.items():
            i, row = divmod(row, stride)
            j, column = divmod(column, stride)
            for weight, local in _expand_unit(site, space.dims[site], i, j):
                pairs.append(((word.beside(local), row, column), multiply(weight, value)))
        partial = summed(pairs)
    return {word: value for (word, _, _), value in partial.items()}


def _expand_unit(site: int, dimension: int, i: int, j: int) -> list[tuple[sp.Expr, Word]]:
    """Write |i⟩⟨j| on one site in words."""
    if dimension == 2:
        bit, half = 1 << site, sp.S.Half
        signed_half = -half if i else half
        if i == j:
            return [(half, IDENTITY), (signed_half, Word(z=bit))]
        return [(half, Word(x=bit)), (sp.I * signed_half, Word(x=bit, z=bit))]
    return [(sp.Integer(n), Word(units=units)) for n, units in matrix_unit(site, dimension, i, j)]


def action(word: Word, space: Space) -> tuple[sp.Expr, Indices, Indices, Indices]:
    """Return a phase, and the rows, columns and signs of the word's nonzero entries.

    The word acts as XˣZᶻ: a Z gives a sign and an X flips a site. The phase is an i for each Y.
    """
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
        up = 1 - 2 * (columns // space.strides[site] % 2)  # +1 in state 0, and −1 in state 1
        if word.x >> site & 1:
            rows = rows + up * space.strides[site]
        if word.z >> site & 1:
            signs = signs * up
    return PHASES[(word.x & word.z).bit_count() % 4], rows, columns, signs


def index_mask(mask: int, sites: int) -> int:
    """Reverse the bits of a word's mask, in which site 0 is lowest, to match a state's index."""
    return int(f"{mask:0{sites}b}"[::-1], 2)
