"""The exact power series of ln tr exp(Σ xᵢMᵢ) for integer matrices Mᵢ, on one cluster.

The traces of products outgrow 64 bits, so they are found modulo 2⁶⁴ and as many primes as they
need, and put together by the Chinese remainder theorem.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

import numpy as np
import scipy
import sympy as sp
from flint import fmpq, fmpq_mpoly, fmpq_mpoly_ctx

from gibbsym.aliases import Array
from gibbsym.gibbs.numeric.large.sectors import Move, Moves
from gibbsym.symbolic.operators.space import Space

WORD = 2**64  # unsigned integers wrap around here, at no cost
# A sum of 2¹⁰ products of residues of a prime below 2²⁶ fits a word.
PRIME_BOUND, MAX_COLUMNS = 2**26, 2**10
ENTRIES_AT_ONCE = 2**16  # in one power, so that it stays in the cache

Monomial = tuple[int, ...]
Powers = dict[Monomial, Array]
_Sparse: TypeAlias = "scipy.sparse.csr_array"


class Task(NamedTuple):
    """The input of `log_trace` for one cluster: its space, its matrices and the highest power.

    Each integer matrix is a sum of `Move`s, given with their coefficients.
    """

    space: Space
    matrices: list[dict[Move, int]]
    power: int


def ring(variables: int) -> fmpq_mpoly_ctx:
    """Return FLINT's ring of polynomials with rational coefficients in so many variables xᵢ."""
    return fmpq_mpoly_ctx.get(("x", variables), "lex")


class _Matrix:
    """A sparse integer matrix whose entries may exceed 64 bits, for use modulo various numbers."""

    def __init__(self, space: Space, terms: dict[Move, int]) -> None:
        self.size, self._values = space.dimension, list(terms.values())
        numbered: dict[Move, complex] = {move: i + 1 for i, move in enumerate(terms)}
        self.rows, self.columns, self._numbers = Moves(space, numbered).rows(np.arange(self.size))
        sizes = np.array([abs(value) for value in self._values], float)
        self.norm = np.bincount(self.rows, sizes[abs(self._numbers) - 1]).max(initial=0)

    def _entries(self, modulus: int) -> Array:
        signed = [0, *self._values, *(-value for value in reversed(self._values))]
        return np.array([value % modulus for value in signed], np.uint64)[self._numbers]

    def modulo(self, modulus: int) -> _Sparse:
        entries = self._entries(modulus), (self.rows, self.columns)
        matrix = scipy.sparse.csr_array(entries, (self.size,) * 2)
        matrix.data = _reduced(matrix.data, modulus)
        return matrix

    def as_charge(self, sectors: Array) -> Array | None:
        """Return the diagonal, if the matrix is diagonal and constant in each sector; or None."""
        if (self.rows != self.columns).any() or self.norm > WORD // 4:
            return None
        values = np.zeros(self.size, np.int64)
        np.add.at(values, self.rows, self._entries(WORD).view(np.int64))
        by_sector = np.zeros(self.size, np.int64)
        by_sector[sectors] = values
        return values if (by_sector[sectors] == values).all() else None


def _reduced(values: Array, modulus: int) -> Array:
    if modulus != WORD:
        values -= values // np.uint64(modulus) * np.uint64(modulus)  # quicker than %
    return values


def _moduli(bound: int) -> Iterator[int]:
    yield WORD
    product, prime = WORD, PRIME_BOUND
    while product <= 2 * bound:
        prime = sp.prevprime(prime)
        product *= prime
        yield prime


def _times(matrices: dict[int, _Sparse], powers: Powers, modulus: int) -> Powers:
    found: Powers = {}
    for monomial, power in powers.items():
        for i, matrix in matrices.items():
            key = (*monomial[:i], monomial[i] + 1, *monomial[i + 1 :])
            product = _reduced(matrix @ power, modulus)
            found[key] = _reduced(found[key] + product, modulus) if key in found else product
    return found


def _diagonal_sums(
    matrices: dict[int, _Sparse], places: Array, task: Task, modulus: int
) -> dict[Monomial, Array]:
    """Return the diagonal of each power of M = Σ xᵢMᵢ, by monomial in x and modulo `modulus`.

    An entry of Mᵃ⁺ᵇ is a dot product of columns of (Mᵀ)ᵃ and Mᵇ, so only half the powers are
    formed. All sectors share one array, whose column j belongs to the j-th state of each; `places`
    gives each state's j.
    """
    transposed = {i: matrix.T.tocsr() for i, matrix in matrices.items()}
    is_symmetric = all(
        np.array_equal(getattr(matrices[i], part), getattr(transposed[i], part))
        for i in matrices
        for part in ("indptr", "indices", "data")
    )
    sums: dict[Monomial, Array] = defaultdict(lambda: np.zeros(len(places), np.uint64))
    step = min(max(ENTRIES_AT_ONCE // len(places), 8), MAX_COLUMNS)
    for start in range(0, places.max() + 1, step):
        columns = np.arange(start, min(start + step, places.max() + 1))
        left = right = {(0,) * len(task.matrices): (places[:, None] == columns).astype(np.uint64)}
        for power in range(1, task.power + 1):
            if power % 2:
                right = _times(matrices, right, modulus)
            else:
                left = right if is_symmetric else _times(transposed, left, modulus)
            for first, a in left.items():
                for second, b in right.items():
                    monomial = tuple(map(int.__add__, first, second))
                    sums[monomial] += _reduced(np.einsum("ij,ij->i", a, b), modulus)
    return sums


def _traces(
    matrices: dict[int, _Matrix], sectors: Array, groups: Array, task: Task
) -> dict[Monomial, list[int]]:
    """Return the coefficients of tr (Σ xᵢMᵢ)ⁿ for n ≥ 1, within each group of sectors."""
    order = np.argsort(sectors, kind="stable")
    places = np.empty(len(sectors), int)
    places[order] = np.arange(len(sectors)) - np.searchsorted(sectors[order], sectors[order])
    norm = math.ceil(1.001 * sum(matrix.norm for matrix in matrices.values())) + 1
    found: dict[Monomial, list[int]] = defaultdict(lambda: [0] * (groups.max() + 1))
    product = 1
    for modulus in _moduli(len(sectors) * norm**task.power):
        own = {i: matrix.modulo(modulus) for i, matrix in matrices.items()}
        inverse = pow(product, -1, modulus)
        for monomial, values in _diagonal_sums(own, places, task, modulus).items():
            totals = np.zeros(len(found[monomial]), np.uint64)
            np.add.at(totals, groups, _reduced(values, modulus))
            pairs = zip(found[monomial], totals.tolist(), strict=True)
            found[monomial] = [x + (r - x) * inverse % modulus * product for x, r in pairs]
        product *= modulus
    return {key: [x - product * (2 * x > product) for x in row] for key, row in found.items()}


def _moments(task: Task) -> list[fmpq_mpoly]:
    """Return the normalised moments tr (Σ xᵢMᵢ)ⁿ / (n! tr 1) for each n, as polynomials in x."""
    size, polynomials = task.space.dimension, ring(len(task.matrices))
    matrices = {i: _Matrix(task.space, terms) for i, terms in enumerate(task.matrices) if terms}
    rows, columns = np.hstack([(m.rows, m.columns) for m in matrices.values()])
    links = scipy.sparse.csr_array((np.ones(len(rows)), (rows, columns)), (size, size))
    sectors = scipy.sparse.csgraph.connected_components(links, directed=False)[1]
    # A conserved charge is a number in each sector, and needs no powers of its own.
    charges = {i: q for i, m in matrices.items() if (q := m.as_charge(sectors)) is not None}
    groups = np.zeros(size, int)
    for values in charges.values():
        codes = groups * size + np.unique(values, return_inverse=True)[1]
        groups = np.unique(codes, return_inverse=True)[1]
    rest = {i: matrix for i, matrix in matrices.items() if i not in charges}
    traces = _traces(rest, sectors, groups, task) if rest else {}
    moments = [polynomials.constant(0) for _ in range(task.power + 1)]
    _, examples, counts = np.unique(groups, return_index=True, return_counts=True)
    for group, (state, count) in enumerate(zip(examples, counts.tolist(), strict=True)):
        own: dict[int, dict[Monomial, int]] = defaultdict(dict)
        own[0][(0,) * len(task.matrices)] = count
        for monomial, by_group in traces.items():
            own[sum(monomial)][monomial] = by_group[group]
        shift = sum(
            (int(q[state]) * polynomials.gen(i) for i, q in charges.items()), moments[0] * 0
        )
        for power, terms in own.items():
            term = polynomials.from_dict(terms) / (math.factorial(power) * size)
            for extra in range(task.power + 1 - power if charges else 1):
                moments[power + extra] += term
                term = term * shift / (extra + 1)
    return moments


def log_trace(task: Task) -> dict[Monomial, fmpq]:
    """Return the Taylor coefficients of ln(tr exp(Σ xᵢMᵢ) / tr 1), keyed by the powers of the x."""
    moments = _moments(task)
    logs: list[fmpq_mpoly] = []
    for n in range(1, task.power + 1):  # from Z′ = Z (ln Z)′
        known = sum((k * log * moments[n - k] for k, log in enumerate(logs, 1)), moments[0] * 0)
        logs.append(moments[n] - known / n)
    return {tuple(map(int, key)): c for log in logs for key, c in log.terms()}
