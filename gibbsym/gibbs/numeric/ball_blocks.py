"""tr exp(−K) and its derivatives in ball (interval) arithmetic, one diagonal block at a time."""

import itertools
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import sympy as sp
from flint import acb, arb, arb_mat, arb_poly, ctx, fmpq, fmpq_mat

from gibbsym.aliases import Array
from gibbsym.errors import TooLargeError
from gibbsym.gibbs.spectrum.factors import blocks
from gibbsym.symbolic.balls.enclosure import Enclosure
from gibbsym.symbolic.core.complex_parts import real_and_imaginary
from gibbsym.symbolic.core.numbers import to_fmpq
from gibbsym.symbolic.core.precision import working_precision
from gibbsym.symbolic.operators.operator import Operator

MAX_BLOCK = 256
MIN_FOR_EIGENVALUES = 17  # in smaller blocks, the matrix exponential is quicker
SEPARATED = 1e-8  # from eigenvalues this far apart, Newton's method goes each to its own


class _Entry(NamedTuple):
    """One nonzero entry of an exact matrix, split into its real and imaginary parts."""

    row: int
    column: int
    real: sp.Expr
    imag: sp.Expr


class BallBlock:
    """One diagonal block of some exact operators, on which exp(−K) is evaluated as balls.

    If any is complex, each S + iT is stored as the real [[S, −T], [T, S]], which doubles traces.
    """

    def __init__(self, states: Array, operators: list[list[_Entry]]) -> None:
        self.states, count = states, len(states)
        if count > MAX_BLOCK:
            raise TooLargeError(
                f"many digits are limited to blocks of {MAX_BLOCK} states, not {count}"
            )
        place = {state: i for i, state in enumerate(states.tolist())}
        inside = [[entry for entry in op if entry.row in place] for op in operators]
        self.copies = 2 if any(entry.imag != 0 for op in inside for entry in op) else 1
        self.size = count * self.copies
        self._entries: list[dict[tuple[int, int], sp.Expr]] = []
        for op in inside:
            found = {}
            for row, column, real, imag in op:
                i, j = place[row], place[column]
                found[i, j] = real
                if self.copies == 2:
                    found[i + count, j + count] = real
                    found[i + count, j], found[i, j + count] = imag, -imag
            self._entries.append({place: x for place, x in found.items() if x != 0})

    def _filled(
        self, kind: type[arb_mat | fmpq_mat], convert: Callable[[sp.Expr], arb | fmpq]
    ) -> list[arb_mat | fmpq_mat]:
        matrices = [kind(self.size, self.size) for _ in self._entries]
        for matrix, entries in zip(matrices, self._entries, strict=True):
            for place, value in entries.items():
                matrix[place] = convert(value)
        return matrices

    @cached_property
    def _rational(self) -> list[fmpq_mat] | None:
        if all(value.is_Rational for op in self._entries for value in op.values()):
            return self._filled(fmpq_mat, to_fmpq)
        return None

    def _exponent(self, weights: Sequence[sp.Expr]) -> tuple[arb_mat, list[arb_mat]]:
        """Return −K = −Σ weight × operator and the list of operators, as matrices of balls."""
        enclose = Enclosure()
        if self._rational is None:
            matrices = self._filled(arb_mat, enclose)
        else:
            matrices = list(map(arb_mat, self._rational))
        terms = (matrix * enclose(w) for w, matrix in zip(weights, matrices, strict=True))
        return -sum(terms, arb_mat(self.size, self.size)), matrices

    def exponential(self, weights: Sequence[sp.Expr]) -> Array:
        """Return exp(−K) on the block's states, with complex entries if it has them."""
        exponent, _ = self._exponent(weights)
        rows, count = np.array(exponent.exp().tolist(), object), len(self.states)
        if self.copies == 1:
            return rows
        return np.frompyfunc(acb, 2, 1)(rows[:count, :count], rows[count:, :count])

    def sums(self, weights: Sequence[sp.Expr], count: int, order: int) -> list[Array]:
        """Return the block's part of Z = tr e^−K, Z⟨G⟩ and Z⟨G;G⟩, up to the order 0, 1 or 2.

        K is Σ weight × operator, and the G are the first `count` operators. The last two results
        are, up to sign, the derivatives of Z by their weights.
        """
        by_eigenvalues = order == 0 and self.size >= MIN_FOR_EIGENVALUES
        if by_eigenvalues and self._rational and all(w.is_Rational for w in weights):
            terms = (m * to_fmpq(w) for w, m in zip(weights, self._rational, strict=True))
            energies = _eigenvalues(sum(terms, fmpq_mat(self.size, self.size)))
            return [sum(((-energy).exp() for energy in energies), arb(0)) / self.copies]
        exponent, matrices = self._exponent(weights)
        weight, observables = exponent.exp(), matrices[:count]
        results = [weight.trace()]
        if order >= 1:
            results.append(np.array([_trace_of_product(weight, g) for g in observables], object))
        if order == 2:
            slopes = [_frechet(exponent, g) for g in observables]
            rows = [[_trace_of_product(slope, g) for g in observables] for slope in slopes]
            results.append(np.array(rows, object).reshape(count, count))
        return [result / self.copies for result in results]


def split_blocks(operators: Sequence[Operator], states: int) -> list[BallBlock]:
    """Split operators on a space of dimension `states` into their common diagonal blocks."""
    matrices = [op.entries() for op in operators]
    values = {value for matrix in matrices for value in matrix.values()}
    parts = {value: real_and_imaginary(value) for value in values}
    entries = [[_Entry(i, j, *parts[v]) for (i, j), v in matrix.items()] for matrix in matrices]
    places = [place for matrix in matrices for place in matrix]
    rows, columns = np.array(places, int).reshape(-1, 2).T
    return [BallBlock(group, entries) for group in blocks(states, rows, columns)]


def _eigenvalues(matrix: fmpq_mat) -> list[arb]:
    """Return balls that enclose the eigenvalues of a symmetric rational matrix.

    Newton's method refines the eigenvalues in floats, and a change of sign of the characteristic
    polynomial around each proves the enclosure. If that fails, FLINT isolates the roots.
    """
    polynomial, goal = matrix.charpoly(), ctx.prec
    entries = np.array([float(x) for x in arb_mat(matrix).entries()]).reshape(matrix.nrows(), -1)
    rough = np.linalg.eigvalsh(entries) if np.isfinite(entries).all() else np.zeros(2)
    if np.diff(rough).min() > SEPARATED * abs(rough).max():
        with working_precision(goal + 4 * len(rough)):  # a long polynomial cancels
            p, roots = arb_poly(polynomial), [arb(x) for x in rough.tolist()]
            slope, radius = p.derivative(), arb(abs(rough).max()) * arb(2) ** -goal
            for _ in range((goal // 32).bit_length()):  # each step doubles the 32 or more good bits
                roots = [(x - p(x) / slope(x)).mid() for x in roots]
            apart = all(b - a > 2 * radius for a, b in itertools.pairwise(roots))
            if apart and all(p(x - radius) * p(x + radius) < 0 for x in roots):
                return [x + arb(0, radius) for x in roots]
    return [root.real for root, count in polynomial.complex_roots() for _ in range(count)]


def _trace_of_product(a: arb_mat, b: arb_mat) -> arb:
    """tr AB as one dot product, without the rest of AB."""
    size = a.nrows() ** 2
    return (arb_mat(1, size, a.entries()) * arb_mat(size, 1, b.transpose().entries()))[0, 0]


def _frechet(exponent: arb_mat, direction: arb_mat) -> arb_mat:
    """Return the Fréchet derivative of exp at A along E, as a corner of exp [[A, E], [0, A]]."""
    n, rows = exponent.nrows(), exponent.tolist()
    top = [row + extra for row, extra in zip(rows, direction.tolist(), strict=True)]
    bottom = [[0] * n + row for row in rows]
    whole = arb_mat(top + bottom).exp().tolist()
    return arb_mat([row[n:] for row in whole[:n]])
