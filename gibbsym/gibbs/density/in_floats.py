"""Density matrices in floats, stored as eigenvectors and logarithms ln p of the eigenvalues.

The logarithms keep the tiny populations of a low-temperature state accurate. A reduced state comes
from the singular values of √ρ, and not from ρ itself: the root of an eigenvalue that rounding has
left at 10⁻¹⁶ would be an error of 10⁻⁸ in a concurrence.
"""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import sympy as sp

from gibbsym.aliases import Array
from gibbsym.errors import GibbsymError, PrecisionError
from gibbsym.gibbs.density.density import SPIN_FLIP, Density
from gibbsym.gibbs.density.kernels import Functions, Kernel
from gibbsym.gibbs.numeric.family import TINY
from gibbsym.gibbs.numeric.quantum import Quantum
from gibbsym.gibbs.spectrum.factors import Factor, blocks
from gibbsym.symbolic.operators.operator import Operator
from gibbsym.symbolic.operators.space import MAX_MATRIX, Space
from gibbsym.symbolic.operators.subsystems import Sites, arrangement, subspace

LOG_ZERO = -1e200  # stands in for ln 0, so that 0 ln 0 and 0⁰ need no special case
ROUNDING = 1e-15  # LAPACK's error, relative to the largest value and to the root of the size
NEGATIVE_TOLERANCE = 1e-9  # an eigenvalue no further below 0 is put down to rounding
FULL_RANK = 1e-12  # an eigenvalue above this is more than rounding
SMALL_WEIGHT = 1e-5  # a plain partial trace would leave a smaller one fewer than ten digits
ROOT_TOLERANCE = 1e-7  # the error that is allowed in a measure that takes roots of eigenvalues
LEAK = 1e-14  # the weight that rounding in the eigenvectors can put outside a support
SERIES_RADIUS = 1e-3  # within it, four terms of eˣ − 1 − x are more accurate than the difference
NEAR_ONE = 0.1  # closer to 1 than this, a Rényi entropy would lose a digit or more to cancellation


def _exprel(x: Array) -> Array:
    """(eˣ − 1)/x for x ≤ 0."""
    x = np.minimum(x, -TINY)
    return np.expm1(x) / x


FUNCTIONS = Functions(np.exp, _exprel, lambda x, y: (np.maximum(x, y), np.minimum(x, y)))


def _logarithm(values: Array) -> Array:
    return np.log(values, out=np.full(values.shape, LOG_ZERO), where=values > 0)


def _log_sum(logs: Array) -> Array:
    """ln Σ exp along the last axis, which keeps the digits of terms far below the largest."""
    ordered = np.sort(logs, -1)
    return ordered[..., -1] + np.log1p(np.exp(ordered[..., :-1] - ordered[..., -1:]).sum(-1))


def _denoised(values: Array, scale: Array, size: int) -> Array:
    """Set to 0 the values that are within the rounding error of a matrix of this scale and size."""
    return np.where(abs(values) > ROUNDING * np.sqrt(size) * scale, values, 0)


@np.errstate(all="ignore")
def _gaps(log_p: Array, log_q: Array) -> Array:
    """Return the relative entropy's terms p ln(p/q) − p + q, accurately even where p is near q."""
    p, q, x = np.exp(log_p), np.exp(log_q), log_q - log_p
    series = p * x * x * (1 / 2 + x / 6 + x * x / 24 + x**3 / 120)
    direct = np.where(x < 1, p * (np.expm1(x) - x), q - p - p * x)
    return np.where(abs(x) < SERIES_RADIUS, series, direct)


def _blocks(matrices: Array) -> list[Array]:
    """Return the index sets of the diagonal blocks that all matrices of a batch share."""
    present = np.asarray(matrices.any(axis=tuple(range(matrices.ndim - 2))))
    if present[0].all():
        return [np.arange(len(present))]
    return blocks(len(present), *np.nonzero(present))


class FloatDensity(Density):
    """A density matrix in floats, or a batch of them, stored by its eigendecomposition.

    `logs` are the logarithms of the eigenvalues, which need not be normalised, and the columns of
    `vectors` are the eigenvectors. A batch may share one set of them. A diagonal state has None.
    """

    #: The error that each √p, and each p, has from the rounding in a reduced Gibbs state.
    root_error, error = 0.0, 0.0
    _error_of_reduced_root = ROUNDING

    def __init__(self, space: Space, logs: Array, vectors: Array | None) -> None:
        self.space, self._vectors, self._logs = space, vectors, logs

    @property
    def _is_diagonal(self) -> bool:
        return self._vectors is None

    @cached_property
    def log_p(self) -> Array:
        """The logarithms of the eigenvalues."""
        shifted = self._logs - self._logs.max(-1, keepdims=True)
        return shifted - _log_sum(shifted)[..., None]

    @cached_property
    def p(self) -> Array:
        """The eigenvalues."""
        return np.exp(self.log_p)

    @property
    def vectors(self) -> Array:
        """The eigenvectors, as columns."""
        if self._vectors is None:
            self.space.require(MAX_MATRIX, "a density matrix")
            return np.eye(self.space.dimension)
        return self._vectors

    @cached_property
    def _root(self) -> Array:
        """A matrix square root W, such that ρ = W W†."""
        return self.vectors * np.exp(self.log_p / 2)[..., None, :]

    def matrix(self) -> Array:
        return self._root @ self._root.conj().mT

    def reduced(self, keep: Sites) -> "FloatDensity":
        if keep == tuple(range(len(self.space.sites))):
            return self
        space, (index, signs) = subspace(self.space, keep), arrangement(self.space, keep)
        if self._is_diagonal:
            return FloatDensity(space, _log_sum(self.log_p[..., index]), None)
        root = self._root[..., index, :]
        if (signs < 0).any():
            root *= signs[..., None]
        # The traced sites join the columns of W.
        root = root.reshape(*root.shape[:-3], len(index), index.shape[1] * root.shape[-1])
        used = root.any(axis=tuple(range(root.ndim - 2))).astype(float)
        values = np.empty(root.shape[:-1])
        vectors = np.zeros((*values.shape, len(index)), root.dtype)
        for group in _blocks(used @ used.T):
            columns = np.flatnonzero(used[group].any(0))
            block = (
                root[..., group[:, None], columns]
                if len(columns) >= len(group)
                else root[..., group, :]
            )
            # This has the same left singular vectors.
            square = np.matrix_transpose(np.linalg.qr(block.mT, "r"))
            vectors[..., group[:, None], group], found, _ = np.linalg.svd(square)
            values[..., group] = _denoised(found, found[..., :1], len(group))
        part = FloatDensity(space, 2 * _logarithm(values), vectors)
        part.root_error, part.error = self._error_of_reduced_root, self.error
        return part

    def _flipped(self) -> "FloatDensity":
        vectors = SPIN_FLIP @ self.vectors.conj()
        return FloatDensity(self.space, self.log_p, vectors)

    def _populations(self) -> tuple[Array, Array]:
        return self.p, self.log_p

    def _overlaps(self, other: "FloatDensity") -> Array:
        if self._is_diagonal and other._is_diagonal:
            return np.exp((self.log_p + other.log_p) / 2)
        return np.linalg.svd(self._root.conj().mT @ other._root, compute_uv=False)

    def relative_entropy(self, other: "FloatDensity") -> Array:
        """Return S(ρ‖σ) = Σ |⟨i|j⟩|² (p ln(p/q) − p + q), in which no term is negative."""
        axes: tuple[int, ...] = (-1,)
        overlap, leak = np.ones(1), 0.0
        if self._is_diagonal and other._is_diagonal:
            log_p, log_q = self.log_p, other.log_p
        else:
            overlap, axes, leak = abs(self.vectors.conj().mT @ other.vectors) ** 2, (-1, -2), LEAK
            log_p, log_q = self.log_p[..., :, None], other.log_p[..., None, :]
        is_empty, is_outside = log_p < LOG_ZERO / 2, log_q < LOG_ZERO / 2
        # A Gibbs state has weight everywhere, even where that underflows.
        weights = np.exp(log_p) if isinstance(self, MatrixDensity) else ~is_empty
        terms = np.where(is_empty, np.exp(log_q), np.where(is_outside, 0, _gaps(log_p, log_q)))
        is_infinite = (overlap * is_outside * weights).sum(axes) > leak
        return np.where(is_infinite, np.inf, (overlap * terms).sum(axes))

    def _negative_weight(self, matrix: Array) -> Array:
        total = np.zeros(matrix.shape[:-2])
        for group in _blocks(matrix):
            values = np.linalg.eigvalsh(matrix[..., group[:, None], group])
            values = _denoised(values, abs(values).max(-1, keepdims=True), len(group))
            total -= np.minimum(values, 0).sum(-1)
        return total

    def _largest(self, values: Array) -> Array:
        return values.max(-1)

    def _log_of_powers(self, order: sp.Expr) -> Array:
        alpha, step = float(order), float(order - 1)
        if alpha < 1 and (self.error or self.root_error):
            raised = (np.sqrt(self.p) + self.root_error) ** 2 + self.error
            if ((raised**alpha - self.p**alpha).sum(-1) > ROOT_TOLERANCE).any():
                raise PrecisionError(
                    f"the entropy of order {order} depends on eigenvalues that are too small for "
                    "floats; make the state with `digits`"
                )
        if abs(step) > NEAR_ONE:
            return _log_sum(alpha * self.log_p)
        # Σ p^α = 1 + Σ (p^α − p), in which the larger of the two powers is taken out.
        changes = np.exp(min(alpha, 1) * self.log_p) * np.expm1(abs(step) * self.log_p)
        return np.log1p(np.sign(step) * changes.sum(-1))

    def _number(self, value: sp.Expr) -> Array:
        return np.array(float(value))

    def _elements(self, operators: Sequence[Operator]) -> tuple[Array, Array]:
        """Return the operators' matrices in the eigenbasis of ρ, and a bound on each one's norm.

        Entries at the level of rounding are set to 0, since they would swamp the true fluctuations
        of a low-temperature state.
        """
        matrices = np.array([op.numpy() for op in operators])
        scales = abs(matrices).sum(-1).max(-1)[:, None]  # no eigenvalue is larger
        basis = self.vectors[..., None, :, :]
        rotated = basis.conj().mT @ matrices @ basis
        return _denoised(rotated, scales[..., None], self.space.dimension), scales

    def metric(self, kernel: Kernel, operators: Sequence[Operator]) -> Array:
        """Return the quantum Fisher matrix Σ w(pᵢ, pⱼ) δAᵢⱼ δBⱼᵢ, for a symmetric kernel w."""
        elements, scales = self._elements(operators)
        rows, columns = np.nonzero(np.triu(elements.any(tuple(range(elements.ndim - 2))), 1))
        weights = kernel(self.log_p[..., rows], self.log_p[..., columns], FUNCTIONS)
        above = elements[..., rows, columns]
        quantum = 2 * ((above * weights[..., None, :]) @ above.conj().mT).real
        # Measured from its value in the likeliest state, an observable's mean does not cancel.
        diagonal = elements.diagonal(0, -2, -1).real + 0 * self.p[..., None, :]
        anchor = np.take_along_axis(diagonal, self.p.argmax(-1)[..., None, None], -1)
        centred = _denoised(diagonal - anchor, scales, self.space.dimension)
        centred -= centred @ self.p[..., None]
        return (centred * self.p[..., None, :]) @ centred.mT + quantum

    def correlator(self, kernel: Kernel, a: Operator, b: Operator) -> Array:
        """Return the Lehmann sum Σ w(pᵢ, pⱼ) Aᵢⱼ Bⱼᵢ. The kernel w may have its own batch axis."""
        elements, _ = self._elements([a, b])
        products = elements[..., 0, :, :] * elements[..., 1, :, :].mT
        rows, columns = np.nonzero(products.any(tuple(range(products.ndim - 2))))
        weights = kernel(self.log_p[..., rows], self.log_p[..., columns], FUNCTIONS)
        terms = weights * products[..., rows, columns]
        total = terms.sum(-1)
        is_real = not _denoised(total.imag, abs(terms).sum(-1), products.shape[-1] ** 2).any()
        return total.real if is_real else total


class MatrixDensity(FloatDensity):
    """Density matrices in floats that are given by their entries, and diagonalised on demand."""

    _error_of_reduced_root = 0.0  # a zero eigenvalue of a matrix that was given is taken as exact
    _is_diagonal = False  # the matrix is held in full, whatever its entries

    def __init__(self, space: Space, matrices: Array, error: float = 0.0) -> None:
        self.space, self.error = space, error
        self._matrices = matrices / matrices.trace(0, -2, -1).real[..., None, None]

    def _lies_above(self, bound: float) -> bool:
        """Are all eigenvalues above the bound? Cholesky's test costs far less than finding them."""
        try:
            np.linalg.cholesky(self._matrices - bound * np.eye(self.space.dimension))
        except np.linalg.LinAlgError:
            return False
        return True

    def require_positive(self) -> None:
        """Raise an error if an eigenvalue is negative beyond rounding."""
        if not self._lies_above(-NEGATIVE_TOLERANCE):
            lowest = np.linalg.eigvalsh(self._matrices).min()
            raise GibbsymError(f"a state cannot have the negative eigenvalue {lowest:.3g}")

    @cached_property
    def _root(self) -> Array:
        """Cholesky's factor, unless an eigenvalue may be a rounded 0, which must be set to 0."""
        if self._lies_above(FULL_RANK):
            return np.linalg.cholesky(self._matrices)
        return super()._root

    def _logs_by_blocks(self, vectors: Array | None) -> Array:
        """Diagonalise each block separately and return ln p; fill in `vectors`, if it is given."""
        p = np.empty(self._matrices.shape[:-1])
        for group in _blocks(self._matrices):
            place = ... if len(group) == p.shape[-1] else (..., group[:, None], group)
            if vectors is None:
                values = np.linalg.eigvalsh(self._matrices[place])
            else:
                values, vectors[place] = np.linalg.eigh(self._matrices[place])
            p[..., group] = _denoised(values, values[..., -1:], len(group))
        return _logarithm(p)

    @cached_property
    def _logs(self) -> Array:  # type: ignore[override]
        return self._logs_by_blocks(None)

    @cached_property
    def _vectors(self) -> Array:  # type: ignore[override]
        vectors = np.zeros_like(self._matrices)
        self._logs = self._logs_by_blocks(vectors)
        return vectors

    def matrix(self) -> Array:
        return self._matrices

    def reduced(self, keep: Sites) -> FloatDensity:
        if keep == tuple(range(len(self.space.sites))):
            return self
        index, signs = arrangement(self.space, keep)
        terms = self._matrices[..., index[:, None], index] * (signs[:, None] * signs)
        traced = MatrixDensity(subspace(self.space, keep), terms.sum(-1), self.error)
        return traced if (traced.p > SMALL_WEIGHT).all() else super().reduced(keep)


class Eigenstates:
    """Builds the Gibbs state of one subsystem as a `FloatDensity`, by diagonalising at given λ."""

    def __init__(self, factor: Factor) -> None:
        self._factor = factor

    @cached_property
    def _family(self) -> Quantum:
        self._factor.space.require(MAX_MATRIX, "a whole state")
        return Quantum(self._factor)

    @cached_property
    def _shared(self) -> tuple[Array, Array] | None:
        """The operators' eigenvalues and eigenvectors, if one basis serves every λ; or None."""
        parts = self._factor.parts
        if self._factor.is_diagonal:
            size = self._factor.space.dimension
            return np.array([op.diagonal() for op in parts]).reshape(len(parts), size), np.zeros(0)
        if len(parts) > 1 or self._factor.base is not None:
            return None
        unit = self._family.diagonalised(np.ones((1, 1)))
        return unit.energies, unit.vectors[0]

    def at(self, lagrange: Array) -> FloatDensity:
        """Return the subsystem's states, given the whole model's λ along the last axis."""
        factor = self._factor
        batch, size = lagrange.shape[:-1], factor.space.dimension
        own = lagrange[..., factor.columns].reshape(math.prod(batch), len(factor.columns))
        if self._shared is None:
            states = self._family.diagonalised(own.T)
            energies, vectors = states.energies, states.vectors.reshape(*batch, size, size)
        else:
            values, vectors = self._shared
            energies = (own if factor.base is None else np.c_[own, -np.ones(len(own))]) @ values
        energies = energies.reshape(*batch, size)
        if factor.is_diagonal:
            return FloatDensity(factor.space, -energies, None)
        # Rounding splits a degenerate ground level, which a cold enough state would feel.
        gaps = energies - energies.min(-1, keepdims=True)
        gaps = _denoised(gaps, abs(energies).max(-1, keepdims=True), size)
        return FloatDensity(factor.space, -gaps, vectors)
