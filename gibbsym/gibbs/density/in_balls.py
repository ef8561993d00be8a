"""Density matrices in ball (interval) arithmetic, for results with rigorous error bounds.

The eigenvectors of a degenerate matrix cannot be enclosed in balls. So a matrix is replaced by a
nearby one whose eigensystem is known, and each result is widened by a perturbation bound.
"""

from collections.abc import Sequence
from functools import cached_property, reduce
from typing import NamedTuple

import mpmath
import numpy as np
import sympy as sp
from flint import acb, acb_mat, arb, ctx

from gibbsym.aliases import Array
from gibbsym.gibbs.density.density import SPIN_FLIP, Density
from gibbsym.gibbs.density.kernels import Functions, Kernel
from gibbsym.gibbs.spectrum.factors import blocks
from gibbsym.symbolic.balls.enclosure import Enclosure
from gibbsym.symbolic.core.complex_parts import real_and_imaginary
from gibbsym.symbolic.core.precision import to_mpf
from gibbsym.symbolic.operators.operator import Operator
from gibbsym.symbolic.operators.space import Space
from gibbsym.symbolic.operators.span import reduce_exactly
from gibbsym.symbolic.operators.subsystems import Sites, partial_trace, subspace

MAX_STATES = 256
#: When K moves by δ, a correlator moves by at most 2δ‖A‖‖B‖, by Hölder's inequality. A metric
#: averages centred ones over imaginary times and short real times, and moves by under 50δ‖A‖‖B‖.
SENSITIVITY = 100

_as_complex = np.frompyfunc(acb, 1, 1)
_conjugate = np.frompyfunc(acb.conjugate, 1, 1)
_exp = np.frompyfunc(arb.exp, 1, 1)
FUNCTIONS = Functions(_exp, np.frompyfunc(lambda x: x.hypgeom_1f1(1, 2), 1, 1))


def adjoint(matrix: Array) -> Array:
    """Return the conjugate transpose."""
    return _conjugate(matrix).T


def real_if_possible(values: Array) -> Array:
    """Drop the imaginary parts of complex balls, if all of them are zero to within the error."""
    balls = list(map(acb, np.ravel(np.array(values, object))))
    is_real = all(x.imag.contains(0) and x.imag.rad() <= 2 * x.real.rad() for x in balls)
    return np.frompyfunc(lambda x: x.real, 1, 1)(values) if is_real else values


def _product(*matrices: Array) -> Array:
    whole = reduce(acb_mat.__mul__, (acb_mat(matrix.tolist()) for matrix in matrices))
    return np.array(whole.tolist(), object)


def _norm(matrix: Array) -> arb:
    """An upper bound on the Frobenius norm, and so on the operator norm."""
    return sum((entry.abs_upper() ** 2 for entry in matrix.flat), arb(0)).sqrt().upper()


def _widened(values: Array, radius: arb) -> Array:
    return values + acb(arb(0, radius), arb(0, radius))


def enclosed(op: Operator) -> Array:
    """Return the matrix of an operator as complex balls."""
    op.space.require(MAX_STATES, "a sum over eigenstates to many digits")
    matrix, enclose = np.full((op.space.dimension,) * 2, acb(0), object), Enclosure()
    for place, value in op.entries().items():
        matrix[place] = acb(*map(enclose, real_and_imaginary(value)))
    return matrix


class Nearby(NamedTuple):
    """An approximate eigendecomposition of a Hermitian matrix, with a rigorous error bound.

    `values` are exact numbers, and `vectors` are balls around a unitary U. The matrix differs from
    U diag(values) U† by at most `error` in norm.
    """

    values: Array
    vectors: Array
    error: arb

    @property
    def eigenvalues(self) -> Array:
        """Balls around the true eigenvalues, by Weyl's inequality."""
        return self.values + arb(0, self.error)


def diagonalised(matrix: Array) -> Nearby:
    """Diagonalise the midpoint of a Hermitian ball matrix by blocks, and bound the residual."""
    size, context = len(matrix), mpmath.MPContext()
    context.prec = ctx.prec
    values, vectors = np.empty(size, object), np.full((size, size), acb(0), object)
    present = np.frompyfunc(acb.is_zero, 1, 1)(matrix) == 0
    error = arb(0)
    for group in blocks(size, *np.nonzero(present)):
        place, one = np.ix_(group, group), np.eye(len(group), dtype=object)
        middle = [[context.mpc(to_mpf(entry.mid())) for entry in row] for row in matrix[place]]
        found, columns = context.eigh(context.matrix(middle))
        basis = np.array([[acb(context.mpc(x)) for x in row] for row in columns.tolist()], object)
        # The unitary part of a matrix V is within ‖V†V − 1‖ of it.
        basis = _widened(basis, _norm(_product(adjoint(basis), basis) - one))
        values[group], vectors[place] = [arb(x).mid() for x in found], basis
        rotated = _product(adjoint(basis), matrix[place], basis)
        error = error.max(_norm(rotated - one * values[group]))
    return Nearby(values, vectors, error.upper())


def _root(value: arb) -> arb:
    """Return the square root of a ball whose true value is known not to be negative."""
    return value.sqrt() if value > 0 else arb(0).union(value.abs_upper().sqrt())


class BallDensity(Density):
    """A density matrix whose entries are complex balls, so that its measures have error bounds.

    Eigenvalues below `noise`, which is the error of the input, count as 0. `exact` is the same
    matrix in closed form, if it was given so.
    """

    def __init__(
        self, space: Space, matrix: Array, noise: arb | int = 0, exact: Operator | None = None
    ) -> None:
        self.space, self._matrix = space, _as_complex(matrix)
        self._noise, self._exact = noise, exact

    @cached_property
    def _eigensystem(self) -> Nearby:
        self.space.require(MAX_STATES, "diagonalising a state to many digits")
        return diagonalised(self._matrix)

    @cached_property
    def nullity(self) -> int:
        """How many eigenvalues are known to count as 0. The rest may still be unresolved."""
        values = self._eigensystem.eigenvalues
        count = sum(value < self._noise for value in values)
        if self._exact is None or not any(value.contains(0) for value in values):
            return count
        # No ball tells 0 from a tiny eigenvalue, but the exact rank does.
        rows: list[dict[int, sp.Expr]] = [{} for _ in values]
        for (i, j), entry in self._exact.entries().items():
            rows[i][j] = entry
        return count + len(values) - len(reduce_exactly(rows, len(values))[0])

    @cached_property
    def _square_root(self) -> Array:
        """√ρ as balls, widened by the bound ‖√A − √B‖² ≤ ‖A − B‖ for positive matrices.

        The error is doubled, to allow for the eigenvalues that are clipped to 0.
        """
        values, vectors, error = self._eigensystem
        roots = np.array([value.sqrt() if value > self._noise else arb(0) for value in values])
        return _widened(_product(vectors * roots, adjoint(vectors)), (2 * error).sqrt())

    def matrix(self) -> Array:
        return self._matrix

    def reduced(self, keep: Sites) -> "BallDensity":
        if keep == tuple(range(len(self.space.sites))):
            return self
        matrix = partial_trace(self._matrix, self.space, keep)
        return BallDensity(subspace(self.space, keep), matrix, self._noise)

    def _flipped(self) -> "BallDensity":
        flip = SPIN_FLIP.astype(object)
        return BallDensity(self.space, flip @ _conjugate(self._matrix) @ flip, self._noise)

    def _populations(self) -> tuple[Array, Array]:
        p = [value for value in self._eigensystem.eigenvalues if not value < self._noise]
        return np.array(p, object), np.array([value.log() for value in p], object)

    def _overlaps(self, other: "BallDensity") -> Array:
        half = _product(self._square_root, other._square_root)
        squares = diagonalised(_product(half, adjoint(half))).eigenvalues
        return np.array(list(map(_root, squares)), object)

    def entropy(self, order: sp.Expr) -> arb:
        if order != 1:
            return super().entropy(order)
        # A ball around 0 has no logarithm, but −p ln p lies between 0 and √p.
        terms = (-p * p.log() if p > 0 else _root(p) for p in self._populations()[0])
        return sum(terms, arb(0))

    def expect(self, probe: Operator) -> arb:
        """Return tr ρA."""
        return (self._matrix * enclosed(probe).T).sum().real

    def relative_entropy(self, other: "BallDensity") -> arb:
        """Return the relative entropy S(ρ‖σ) as a ball, where σ is `other`.

        It is NaN, which asks for more precision, while an eigenvalue of σ is neither known to be 0
        nor resolved. The error of ln σ is at most that of σ divided by its least eigenvalue.
        """
        values, vectors, error = other._eigensystem
        weights = _product(adjoint(vectors), self._matrix, vectors).diagonal()
        null, support = np.split(np.argsort(values), [other.nullity])
        if not (least := values[support[0]] - error) > 0:
            return arb.nan()
        blur = error / least * arb(0, 1)
        if len(null):
            # The null space is off by the error over the gap too, by Davis and Kahan's theorem.
            outside, noise = weights[null].sum().real + 2 * blur, max(self._noise, other._noise)
            if not outside < noise:
                return arb("inf") if outside > noise else arb.nan()
        mean = sum(weights[i].real * values[i].log() for i in support) + blur
        return -self.entropy(sp.S.One) - mean

    def _negative_weight(self, matrix: Array) -> arb:
        values = diagonalised(matrix).eigenvalues
        return -sum((value.min(0) for value in values if not value > -self._noise), arb(0))

    def _largest(self, values: Array) -> arb:
        return reduce(arb.max, values)

    def _log_of_powers(self, order: sp.Expr) -> arb:
        return _exp(self._populations()[1] * self._number(order)).sum().log()

    def _number(self, value: sp.Expr) -> arb:
        return Enclosure()(value)


def spectral_sums(
    exponent: Operator,
    kernel: Kernel,
    left: Sequence[Operator],
    right: Sequence[Operator],
    centred: bool,
) -> Array:
    """Return the Lehmann sums Σ w(pᵢ, pⱼ) Aᵢⱼ Bⱼᵢ as balls, for each A in `left` and B in `right`.

    The sums run over the eigenstates of exp(−K)/Z, where K is `exponent` and w is `kernel`. With
    `centred`, each operator has its mean subtracted first.
    """
    energies, vectors, error = diagonalised(enclosed(exponent))
    log_p = -energies - _exp(-energies).sum().log()
    weights = kernel(log_p[:, None], log_p[None, :], FUNCTIONS)

    def elements(op: Operator) -> tuple[Array, arb]:
        matrix = enclosed(op)
        rotated = _product(adjoint(vectors), matrix, vectors)
        if centred:
            rotated -= np.eye(len(matrix), dtype=object) * (rotated.diagonal() * _exp(log_p)).sum()
        return rotated, _norm(matrix)

    rows, columns = list(map(elements, left)), list(map(elements, right))
    sums = [
        [_widened((weights * a * b.T).sum(), SENSITIVITY * error * m * n) for b, n in columns]
        for a, m in rows
    ]
    return np.array(sums, object)
