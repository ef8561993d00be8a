"""Entropies, entanglement, fidelity and Fisher information, from a covariance matrix.

The quadratures are r = (x₀, p₀, x₁, …), with x = (a + a†)/√2 and [rᵢ, rⱼ] = iJᵢⱼ. The covariance
matrix is V = ⟨δrᵢδrⱼ + δrⱼδrᵢ⟩, which is 1 in the vacuum. The eigenvalues of −(VJ)² are the squares
of the symplectic eigenvalues ν, and the state is equivalent to thermal modes with 2n + 1 = ν.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np
import sympy as sp

from gibbsym.aliases import Array
from gibbsym.gibbs.density.kernels import MEANS, Functions
from gibbsym.symbolic.operators.subsystems import Sites


class Symplectic(Protocol):
    """The symplectic eigenvalues of a positive matrix M, and the projectors Q of −(MJ)²."""

    values: Array
    counts: Array  # the modes for which each value stands, which is half the rank of its Q

    def combined(self, weights: Array) -> Array:
        """Return Σ wₖQₖ."""

    def traces(self, x: Array, y: Array) -> Array:
        """Return tr QₖXQₗY, for all k and l."""


class Arithmetic(Protocol):
    """What the formulas need of one kind of number. Functions act on each entry of an array."""

    functions: Functions

    def log(self, x: Array) -> Array:
        """Return ln x."""

    def root(self, x: Array) -> Array:
        """Return √x, where x is known not to be negative."""

    def at_least_one(self, x: Array) -> Array:
        """Return max(1, x)."""

    def number(self, value: sp.Expr) -> Array:
        """Convert an exact number."""

    def tidied(self, value: Array) -> Array:
        """Shorten a closed form."""

    def symplectic(self, matrix: Array) -> Symplectic:
        """Decompose a positive symmetric matrix."""

    def eigenvalues(self, matrix: Array) -> tuple[Array, Array]:
        """Return the eigenvalues of a matrix whose spectrum is real, and half the count of each."""


def symplectic_form(size: int) -> Array:
    """Return J."""
    return np.kron(np.eye(size // 2, dtype=int), np.array([[0, 1], [-1, 0]]))


def inverse(matrix: Array, modes: Symplectic) -> Array:
    """Return M⁻¹, which is −JMJ times the inverse of −(MJ)²."""
    form = symplectic_form(matrix.shape[-1])
    return -form @ matrix @ form @ modes.combined(1 / modes.values**2)


class Moments(NamedTuple):
    """V and the column ⟨r⟩, or their derivatives by a parameter. Batch axes come first."""

    matrix: Array
    means: Array

    def of(self, sites: Sites) -> "Moments":
        """Keep some modes."""
        rows = [2 * site + n for site in sites for n in (0, 1)]
        return Moments(self.matrix[..., rows, :][..., rows], self.means[..., rows, :])


class Covariance:
    """A Gaussian state, with the methods of a `Density`.

    `slopes` has one entry to a parameter. `modes` is the decomposition of V, if that is known.
    """

    def __init__(
        self,
        moments: Moments,
        slopes: Sequence[Moments],
        numbers: Arithmetic,
        modes: Symplectic | None = None,
    ) -> None:
        self.moments, self._slopes, self._numbers, self._modes = moments, slopes, numbers, modes
        self._form = symplectic_form(moments.matrix.shape[-1])

    def reduced(self, keep: Sites) -> "Covariance":
        """Return the state of some modes, which has their rows and columns."""
        if keep == tuple(range(len(self._form) // 2)):
            return self
        slopes = [slope.of(keep) for slope in self._slopes]
        return Covariance(self.moments.of(keep), slopes, self._numbers)

    def tidied(self, value: Array) -> Array:
        """Leave a sum of entropies as it is, since they share no term."""
        return value

    def modes(self) -> Symplectic:
        """Return the symplectic decomposition of V."""
        return self._modes or self._numbers.symplectic(self.moments.matrix)

    def entropy(self, order: sp.Expr) -> Array:
        """Return Rényi's entropy. A mode has the populations nᵏ/(n + 1)ᵏ⁺¹."""
        modes, log = self.modes(), self._numbers.log
        upper, lower = (modes.values + 1) / 2, (modes.values - 1) / 2  # n + 1 and n
        if order == 1:
            terms = upper * log(upper) - lower * log(lower)
        elif order in (2, math.inf):
            terms = log(modes.values if order == 2 else upper)
        else:
            alpha = self._numbers.number(order)
            terms = (alpha * log(upper) + log(1 - (lower / upper) ** alpha)) / (alpha - 1)
        return (modes.counts * terms).sum(-1)

    def purity(self) -> Array:
        """Return tr ρ² = Π 1/ν."""
        modes = self.modes()
        return self._numbers.tidied((modes.values**-modes.counts).prod(-1))

    def negativity(self, sites: Sites) -> Array:
        """Transposing reverses p. Each ν < 1 of the result multiplies the trace norm by 1/ν."""
        signs = np.ones(len(self._form), int)
        signs[[2 * site + 1 for site in sites]] = -1
        modes = self._numbers.symplectic(self.moments.matrix * np.outer(signs, signs))
        return ((self._numbers.at_least_one(1 / modes.values) ** modes.counts).prod(-1) - 1) / 2

    def fidelity(self, other: "Covariance") -> Array:
        """Return (tr |√ρ √σ|)², by the formula of Banchi, Braunstein and Pirandola."""
        numbers, form, root = self._numbers, self._form, self._numbers.root
        first, second = self.moments.matrix, other.moments.matrix
        modes = numbers.symplectic(first + second)
        divisor = numbers.tidied(inverse(first + second, modes))
        mixed = np.eye(len(form), dtype=int) - second @ form @ first @ form
        auxiliary = numbers.tidied(form @ divisor @ mixed)
        squares, counts = numbers.eigenvalues(-auxiliary @ auxiliary)
        overlap = ((root(squares) + root(squares - 1)) ** counts).prod(-1)
        shift = self.moments.means - other.moments.means
        exponent = numbers.tidied(-(shift.mT @ divisor @ shift)[..., 0, 0])
        spread = ((modes.values / 2) ** modes.counts).prod(-1)
        return overlap / spread * numbers.functions.exp(exponent)

    def fisher(self, kind: str, i: int = 0, j: int = 0) -> Array:
        """Return the monotone metric Σ dρ dρ/m(p, q), for the parameters i and j.

        A change of V moves a quantum between two modes, or adds one to both. A change of ⟨r⟩ adds
        one. Each multiplies a population by some n/(n + 1), so the sums over them are geometric.
        """
        modes, tidied, form = self.modes(), self._numbers.tidied, self._form
        first, second = self._slopes[i], self._slopes[j]
        a, b = modes.values[..., :, None], modes.values[..., None, :]
        x, y, turned = first.matrix @ form, second.matrix @ form, self.moments.matrix @ form
        plain, rotated = -modes.traces(x, y), modes.traces(turned @ x, turned @ y) / (a * b)
        moved = tidied(plain + rotated) / self._mean(kind, (a + 1) * (b - 1), (a - 1) * (b + 1))
        added = tidied(rotated - plain) / self._mean(kind, (a + 1) * (b + 1), (a - 1) * (b - 1))
        weights = 1 / (modes.values * self._mean(kind, modes.values + 1, modes.values - 1))
        displaced = -first.means.mT @ form @ turned @ modes.combined(weights) @ second.means
        return (tidied(moved / 4) + tidied(added / 4)).sum((-2, -1)) + tidied(
            2 * displaced[..., 0, 0]
        )

    def _mean(self, kind: str, p: Array, q: Array) -> Array:
        numbers = self._numbers
        return numbers.tidied(p * MEANS[kind](numbers.log(q / p), numbers.functions))
