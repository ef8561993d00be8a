"""Batches of Gibbs states exp(−K)/Z in floats, stored as log probabilities and eigenvectors.

The logarithms keep tiny populations accurate. Operators are packed into real vectors, called flat:
a Hermitian matrix S + iT becomes the flattened S + T, so that the dot product of two such vectors
is the trace of the product. A diagonal operator is stored as its diagonal.
"""

from functools import cached_property

import numpy as np

from gibbsym.aliases import Array
from gibbsym.errors import PrecisionError
from gibbsym.gibbs.numeric.classical import log_softmax
from gibbsym.gibbs.numeric.family import COLD, ROUNDING, TINY, snapped

ROOT_OF_TINY = 1e-150  # stands in for 0 in a divisor, where the quotient is squared later
NUDGE = 1e-4  # keeps ln p apart in a divided difference, where a force need not be exact
MAX_STACKED = 32  # larger matrices are multiplied as quickly one by one


def pack(matrices: Array) -> Array:
    """Pack each Hermitian matrix S + iT into a real vector, the flattened S + T."""
    real = matrices.real + matrices.imag if np.iscomplexobj(matrices) else matrices
    return real.reshape(*real.shape[:-2], real.shape[-1] ** 2)


def unpack(flat: Array, real: bool = False) -> Array:
    """Undo `pack`: S is the symmetric part and T the antisymmetric one, unless all is `real`."""
    size = round(flat.shape[-1] ** 0.5)
    square = flat.reshape(*flat.shape[:-1], size, size)
    return square if real else square * (0.5 + 0.5j) + square.mT * (0.5 - 0.5j)


def logarithmic_mean(log_p: Array) -> Array:
    """Return (p − q)/(ln p − ln q) for each pair along the last axis."""
    rows, columns = log_p[..., :, None], log_p[..., None, :]
    gap = np.maximum(abs(rows - columns), TINY)
    return np.exp(np.maximum(rows, columns)) * (-np.expm1(-gap) / gap)


class SpectralBatch:
    """A batch of classical states p ∝ exp(−energies), and the base class for quantum ones.

    The first axis of every array runs over the batch.
    """

    def __init__(self, energies: Array) -> None:
        self.log_p, self.log_z = log_softmax(-energies)
        self.p = np.exp(self.log_p)

    @property
    def flat(self) -> Array:
        """Each state as a real vector: its probabilities, or its packed density matrix."""
        return self.p

    def assemble(self, eigenvalues: Array) -> Array:
        """Return the flat operator with the states' eigenvectors and these eigenvalues."""
        return eigenvalues

    def scaled(self, operators: Array) -> Array:
        """Return each δG = G − ⟨G⟩ as a vector whose dot products are Kubo-Mori correlations."""
        # Measured from its value in the likeliest state, G has a mean that does not cancel.
        each = np.broadcast_to(operators, (len(self.p), *operators.shape[-2:]))
        anchor = np.take_along_axis(each, self.p.argmax(1)[:, None, None], axis=2)
        moved = operators - anchor
        moved -= moved @ self.p[:, :, None]
        moved *= np.sqrt(self.p)[:, None]
        return moved

    def unscaled(self, scaled: Array) -> Array:
        """Return ∫ ρ^ν δG ρ^(1−ν) dν, which is −∂ρ/∂λ, from the result of `scaled`."""
        return scaled * np.sqrt(self.p)[:, None]

    def log_slope(self, changes: Array) -> Array:
        """Return the first-order change of ln ρ, for a flat change of each state ρ."""
        return changes / np.maximum(self.p, ROOT_OF_TINY)

    def correlation(self, operators: Array) -> Array:
        """Return the Kubo-Mori correlation matrix of flat operators in each state."""
        scaled = self.scaled(operators)
        return scaled @ scaled.mT

    def volume_slope(self, whitened: Array) -> Array:
        """Return the vector whose dot product with `scaled(G)` is −∂ ln √det C/∂λ for that G.

        `whitened` holds linear combinations of the results of `scaled` that are orthonormal.
        """
        return 0.5 * (whitened**2).sum(1) / np.sqrt(np.maximum(self.p, TINY))


class QuantumBatch(SpectralBatch):
    """A batch of quantum Gibbs states, given by K's eigenvalues and its eigenvectors as columns."""

    def __init__(self, energies: Array, vectors: Array) -> None:
        super().__init__(energies)
        self.energies = energies
        self.vectors, self.real = vectors, not np.iscomplexobj(vectors)

    @cached_property
    def flat(self) -> Array:
        return self.assemble(self.p)

    def assemble(self, eigenvalues: Array) -> Array:
        return pack((self.vectors * eigenvalues[:, None]) @ self.vectors.conj().mT)

    @cached_property
    def root_mean(self) -> Array:
        """The square root of the Kubo-Mori weight (pᵢ − pⱼ)/(ln pᵢ − ln pⱼ), for each i and j."""
        return np.sqrt(logarithmic_mean(self.log_p))[:, None]

    def rotated(self, operators: Array, real: bool = False) -> Array:
        """Return flat operators as matrices in the eigenbasis."""
        return _sandwich(self.vectors.conj().mT, unpack(operators, real), self.vectors)

    def restored(self, matrices: Array) -> Array:
        """Transform matrices from the eigenbasis back to the original basis, and pack them."""
        return pack(_sandwich(self.vectors, matrices, self.vectors.conj().mT))

    def scaled(self, operators: Array, real: bool = False) -> Array:
        flat = pack(self.rotated(operators, real))
        diagonal = flat[..., :: self.p.shape[1] + 1]
        diagonal -= diagonal @ self.p[:, :, None]
        flat *= pack(self.root_mean)
        return flat

    def unscaled(self, scaled: Array) -> Array:
        return self.restored(unpack(scaled) * self.root_mean)

    def log_slope(self, changes: Array) -> Array:
        means = np.maximum(self.root_mean**2, ROOT_OF_TINY)
        return self.restored(self.rotated(changes[:, None]) / means)[:, 0]

    def volume_slope(self, whitened: Array) -> Array:
        """Return the vector whose dot product with `scaled(G)` is −∂ ln √det C/∂λ for that G.

        The derivative of C is the third cumulant, whose weights are second divided differences of
        exp.
        """
        root = np.maximum(self.root_mean, ROOT_OF_TINY)
        matrices = unpack(whitened) / root
        # chains[n, j, i, k] = Σₐ Mₐ[i, j] Mₐ[j, k]
        chains = matrices.transpose(0, 3, 2, 1) @ matrices.transpose(0, 2, 1, 3)
        return pack((chains * _second_differences(self.log_p)).sum(1) / root[:, 0])


def _second_differences(log_p: Array) -> Array:
    """The divided differences exp[xⱼ, xᵢ, xₖ] of each state's x = ln p, indexed [n, j, i, k]."""
    states = np.arange(log_p.shape[1])
    x = log_p - NUDGE * states
    first, gap = logarithmic_mean(x), x[:, :, None] - x[:, None]
    gap[:, states, states] = 1  # the entries with i = k are filled in below
    second = (first[:, :, :, None] - first[:, :, None]) / gap[:, None]
    repeated = (np.exp(x)[:, None] - first) / gap.mT
    repeated[:, states, states] = np.exp(x) / 2
    second[:, :, states, states] = repeated
    return second


def _sandwich(left: Array, matrices: Array, right: Array) -> Array:
    """left · M · right for each state and each of its matrices, as two products for each state."""
    count, size = left.shape[:2]
    many = matrices.shape[-3]
    if size > MAX_STACKED:
        return left[:, None] @ matrices @ right[:, None]
    stacked = matrices.reshape(*matrices.shape[:-3], many * size, size)
    half = (stacked @ right).reshape(count, many, size, size)
    side_by_side = half.transpose(0, 2, 1, 3).reshape(count, size, many * size)
    full = (left @ side_by_side).reshape(count, size, many, size)
    return np.ascontiguousarray(full.transpose(0, 2, 1, 3))


def diagonalise(
    exponents: Array, real: bool = False, blocks: list[Array] | None = None
) -> QuantumBatch:
    """Diagonalise a batch of packed exponents K, and return the states exp(−K)/Z.

    Each array in `blocks` has the basis indices of the diagonal blocks of one size, as rows.
    """
    matrices = unpack(exponents, real)
    try:
        if blocks is None:
            energies, vectors = np.linalg.eigh(matrices)
        else:
            energies, vectors = np.empty(matrices.shape[:-1]), np.zeros_like(matrices)
        for index in blocks or ():
            place = (slice(None), index[:, :, None], index[:, None, :])
            energies[:, index], vectors[place] = np.linalg.eigh(matrices[place])
    except np.linalg.LinAlgError:
        raise _NotDiagonalisable("λ·G is too large for floats; use `digits`") from None
    if abs(energies).max(initial=0) > COLD / 10:  # the rounding would split a degenerate level
        for row in energies.reshape(-1, energies.shape[-1]):
            row[:] = snapped(row, ROUNDING * abs(row).max())
    return QuantumBatch(energies, vectors)


class _NotDiagonalisable(PrecisionError, np.linalg.LinAlgError):
    """The error for a failed diagonalisation, which solvers can also catch as a LinAlgError."""


def thermal(exponents: Array, quantum: bool, real: bool = False) -> SpectralBatch:
    """Return the states exp(−K)/Z, for K as packed matrices if `quantum` and else as diagonals."""
    return diagonalise(exponents, real) if quantum else SpectralBatch(exponents)
