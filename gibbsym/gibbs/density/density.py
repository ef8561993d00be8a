"""The abstract density matrix, on which entropies, entanglement and distances are defined.

The formulas here serve floats, balls and closed forms alike. Vectors lie along the last axis and
matrices along the last two. Only floats may have leading axes, for a batch of states.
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
    """A density matrix ρ, with its entropies, entanglement measures and distances to others.

    A subclass supplies the linear algebra for one kind of number: floats, balls or closed forms.
    """

    space: Space

    @abstractmethod
    def matrix(self) -> Array:
        """Return the density matrix ρ as an array."""

    @abstractmethod
    def reduced(self, keep: Sites) -> "Density":
        """Return the reduced state of the sites in `keep`, in that order, tracing out the rest."""

    @abstractmethod
    def _flipped(self) -> Self:
        """Return Wootters' spin-flipped state (σy ⊗ σy) ρ* (σy ⊗ σy) of two qubits."""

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
        """Return ln tr ρ^order, from which the Rényi entropy follows."""

    @abstractmethod
    def _number(self, value: sp.Expr) -> Array:
        """Convert an exact SymPy value to this subclass's kind of number."""

    def tidied(self, value: Array) -> Array:
        """Simplify a result if it is a closed form. Numbers are returned unchanged."""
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
        """Return Wootters' concurrence max(0, s₁ − s₂ − s₃ − s₄) of two qubits.

        The s are the singular values of √ρ √ρ̃, largest first, where ρ̃ is the spin-flipped state.
        """
        overlaps = self._overlaps(self._flipped())
        excess = 2 * overlaps - overlaps.sum(-1, keepdims=True)
        zero = np.full_like(excess[..., :1], self._number(sp.S.Zero))
        return self._largest(np.concatenate([zero, excess], -1))

    def negativity(self, sites: Sites) -> Array:
        """Return Σ |negative eigenvalues| of the partial transpose of ρ on these sites."""
        return self._negative_weight(partial_transpose(self.matrix(), self.space.dims, sites))

    def fidelity(self, other: Self) -> Array:
        """Return (tr |√ρ √σ|)²."""
        return self.tidied(self._overlaps(other).sum(-1) ** 2)

    def trace_distance(self, other: Self) -> Array:
        """Return ½ tr |ρ − σ|, which is Σ |negative eigenvalues| since ρ − σ is traceless."""
        return self._negative_weight(self.matrix() - other.matrix())
