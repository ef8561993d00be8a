"""Batches of states exp(−K)/Z, kept as ln p and eigenvectors so that cold ones lose nothing.

A Hermitian matrix S + iT is stored flat as the real matrix S + T. The dot product of two such
arrays is the trace of the product. A diagonal operator is stored as its diagonal.
"""

from functools import cached_property
from typing import Any

import numpy as np

from gibbsym.solve.classical import log_softmax
from gibbsym.solve.family import Array


def pack(matrices: Array) -> Array:
    real = matrices.real + matrices.imag if np.iscomplexobj(matrices) else matrices
    return real.reshape(*real.shape[:-2], real.shape[-1] ** 2)


def unpack(flat: Array, real: bool = False) -> Array:
    size = round(flat.shape[-1] ** 0.5)
    square = flat.reshape(*flat.shape[:-1], size, size)
    return square if real else square * (0.5 + 0.5j) + square.mT * (0.5 - 0.5j)


def logarithmic_mean(log_p: Array) -> Array:
    """(p − q)/(ln p − ln q) for each pair along the last axis."""
    gap = np.maximum(abs(log_p[..., :, None] - log_p[..., None, :]), 1e-300)
    return np.exp(np.maximum(log_p[..., :, None], log_p[..., None, :])) * (-np.expm1(-gap) / gap)


class Thermal:
    """Diagonal states. The first axis of every array runs over the batch."""

    def __init__(self, energies: Array) -> None:
        self.log_p, self.log_z = log_softmax(-energies)
        self.p = np.exp(self.log_p)

    @property
    def flat(self) -> Array:
        return self.p

    def assemble(self, eigenvalues: Array) -> Array:
        """Return the flat operator with the states' eigenvectors and these eigenvalues."""
        return eigenvalues

    def scaled(self, operators: Array) -> Array:
        """Return δG in coordinates in which the dot product is the canonical correlation."""
        anchor = np.take_along_axis(
            np.broadcast_to(operators, (len(self.p), *operators.shape[-2:])),
            self.p.argmax(1)[:, None, None],
            2,
        )
        moved = operators - anchor
        moved -= moved @ self.p[:, :, None]
        moved *= np.sqrt(self.p)[:, None]
        return moved

    def unscaled(self, scaled: Array) -> Array:
        """Return ∫ ρ^ν δG ρ^(1−ν) dν, which is −∂ρ/∂λ, from the result of `scaled`."""
        return scaled * np.sqrt(self.p)[:, None]

    def log_slope(self, changes: Array) -> Array:
        """Return the change in ln ρ for a change in each ρ."""
        return changes / np.maximum(self.p, 1e-150)

    def correlation(self, operators: Array) -> Array:
        scaled = self.scaled(operators)
        return scaled @ scaled.mT

    def volume_slope(self, whitened: Array) -> Array:
        """Return the scaled operator whose product with δG is −∂ ln √det C / ∂λ."""
        return 0.5 * (whitened**2).sum(1) / np.sqrt(np.maximum(self.p, 1e-300))


class QuantumThermal(Thermal):
    def __init__(self, energies: Array, vectors: Array) -> None:
        super().__init__(energies)
        self.vectors, self.real = vectors, not np.iscomplexobj(vectors)

    @cached_property
    def flat(self) -> Array:
        return self.assemble(self.p)

    def assemble(self, eigenvalues: Array) -> Array:
        return pack((self.vectors * eigenvalues[:, None]) @ self.vectors.conj().mT)

    @cached_property
    def root_mean(self) -> Array:
        return np.sqrt(logarithmic_mean(self.log_p))[:, None]

    def rotated(self, operators: Array, real: bool = False) -> Array:
        """Return flat operators as matrices in the eigenbasis."""
        return _sandwich(self.vectors.conj().mT, unpack(operators, real), self.vectors)

    def restored(self, matrices: Array) -> Array:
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
        return self.restored(
            self.rotated(changes[:, None]) / np.maximum(self.root_mean**2, 1e-150)
        )[:, 0]

    def volume_slope(self, whitened: Array) -> Array:
        """∂C is the third cumulant, whose weights are second divided differences of exp."""
        root = np.maximum(self.root_mean, 1e-150)
        matrices = unpack(whitened) / root
        chains = matrices.transpose(0, 3, 2, 1) @ matrices.transpose(0, 2, 1, 3)  # [n, j, i, k]
        x = self.log_p - 1e-4 * np.arange(self.p.shape[1])  # apart, as a force need not be exact
        first, gap = logarithmic_mean(x), x[:, :, None] - x[:, None]
        states = np.arange(x.shape[1])
        gap[:, states, states] = 1
        second = (first[:, :, :, None] - first[:, :, None]) / gap[:, None]
        doubled = (np.exp(x)[:, None] - first) / gap.mT
        doubled[:, states, states] = np.exp(x) / 2
        second[:, :, states, states] = doubled
        return pack((chains * second).sum(1) / root[:, 0])


def _sandwich(left: Array, matrices: Array, right: Array) -> Array:
    """left · M · right for each state and each of its matrices, as two products for each state."""
    count, size = left.shape[:2]
    many = matrices.shape[-3]
    if size > 32:
        return left[:, None] @ matrices @ right[:, None]
    half = (matrices.reshape(*matrices.shape[:-3], many * size, size) @ right).reshape(
        count, many, size, size
    )
    full = left @ half.transpose(0, 2, 1, 3).reshape(count, size, many * size)
    return np.ascontiguousarray(full.reshape(count, size, many, size).transpose(0, 2, 1, 3))


def thermal(exponents: Array, quantum: bool, real: bool = False, blocks: Any = None) -> Thermal:
    """Return the states exp(−K)/Z for flat K. `blocks` lists index arrays of equal-sized blocks."""
    if not quantum:
        return Thermal(exponents)
    matrices = unpack(exponents, real)
    if blocks is None:
        return QuantumThermal(*np.linalg.eigh(matrices))
    energies, vectors = np.empty(matrices.shape[:-1]), np.zeros_like(matrices)
    for index in blocks:
        place = (slice(None), index[:, :, None], index[:, None, :])
        energies[:, index], vectors[place] = np.linalg.eigh(matrices[place])
    return QuantumThermal(energies, vectors)
