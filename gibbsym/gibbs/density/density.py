"""The measures of quantum information, each written once for every arithmetic.

Vectors lie along the last axis and matrices along the last two. Only floats have a batch.
"""

import math
from abc import ABC, abstractmethod
from typing import Self

import numpy as np
import sympy as sp

from gibbsym.aliases import Array
from gibbsym.symbolic.operators.space import Space
from gibbsym.symbolic.operators.subsystems import Sites, partial_transpose

#: σy ⊗ σy, which with complex conjugation reverses two spins.
SPIN_FLIP = np.array([[0, 0, 0, -1], [0, 0, 1, 0], [0, 1, 0, 0], [-1, 0, 0, 0]])


class Density(ABC):
    """A density matrix on some sites. A subclass supplies what depends on the kind of number."""

    space: Space

    @abstractmethod
    def matrix(self) -> Array:
        """Return ρ."""

    @abstractmethod
    def reduced(self, keep: Sites) -> "Density":
        """Return the state of some sites, in their order."""

    @abstractmethod
    def _flipped(self) -> Self:
        """(σy ⊗ σy) ρ* (σy ⊗ σy), for two qubits."""

    @abstractmethod
    def _populations(self) -> tuple[Array, Array]:
        """The eigenvalues p and their logarithms. Those that are 0 may be left out."""

    @abstractmethod
    def _overlaps(self, other: Self) -> Array:
        """The singular values of √ρ √σ, which are the roots of the eigenvalues of ρσ."""

    @abstractmethod
    def _negative_weight(self, matrix: Array) -> Array:
        """The sum of the moduli of a Hermitian matrix's negative eigenvalues."""

    @abstractmethod
    def _largest(self, values: Array) -> Array:
        """The largest of some values."""

    @abstractmethod
    def _log_of_powers(self, order: sp.Expr) -> Array:
        """ln Σ p^order."""

    @abstractmethod
    def _number(self, value: sp.Expr) -> Array:
        """An exact value in this arithmetic."""

    def tidied(self, value: Array) -> Array:
        """Return a result in its final form."""
        return value

    def entropy(self, order: sp.Expr) -> Array:
        """Return Rényi's ln(tr ρ^α)/(1 − α), or its limit at α = 1 or ∞."""
        if order not in (1, math.inf):
            return self.tidied(self._log_of_powers(order) / self._number(1 - order))
        p, log_p = self._populations()
        return self.tidied(0 - ((p * log_p).sum(-1) if order == 1 else self._largest(log_p)))

    def purity(self) -> Array:
        """Return tr ρ²."""
        return self.tidied((self._populations()[0] ** 2).sum(-1))

    def concurrence(self) -> Array:
        """Return Wootters' max(0, s₁ − s₂ − s₃ − s₄), from the overlaps of ρ and ρ̃, s₁ largest."""
        overlaps = self._overlaps(self._flipped())
        excess = 2 * overlaps - overlaps.sum(-1, keepdims=True)
        zero = np.full_like(excess[..., :1], self._number(sp.S.Zero))
        return self._largest(np.concatenate([zero, excess], -1))

    def negativity(self, sites: Sites) -> Array:
        """Return the negative weight of ρ with some sites transposed."""
        return self._negative_weight(partial_transpose(self.matrix(), self.space.dims, sites))

    def fidelity(self, other: Self) -> Array:
        """Return (tr |√ρ √σ|)²."""
        return self.tidied(self._overlaps(other).sum(-1) ** 2)

    def trace_distance(self, other: Self) -> Array:
        """Return ½ tr |ρ − σ|. The difference has no trace, so that is its negative weight."""
        return self._negative_weight(self.matrix() - other.matrix())
