"""ln Z, g and C in floats from exact energies that hold square roots, such as √(λ₁² + λ₂²).

With each root s as one more parameter the energies are linear, and form a classical family. The
chain rule then gives C = Jᵀ Σ J + Σ h·s ∇²s, where h = −⟨∂E/∂s⟩/s is regular at s = 0.
"""

import itertools
from collections.abc import Sequence

import numpy as np
import sympy as sp

from gibbsym.aliases import Array
from gibbsym.gibbs.closed.energies import EnergyTable
from gibbsym.gibbs.numeric.classical import Energies
from gibbsym.gibbs.numeric.family import Family
from gibbsym.gibbs.spectrum.radicals import Squares
from gibbsym.symbolic.derivative import derivative
from gibbsym.symbolic.operators.coefficients import machine_number

SHORTEST = 1e-150  # stands in for a root of 0; its square is still a float


class Splitting:
    """A square root in the energies, as the length s = |slopes·λ + offset| of a vector."""

    def __init__(self, squares: Squares, symbols: Sequence[sp.Symbol]) -> None:
        scales = np.sqrt([machine_number(weight) for weight in squares.weights])
        slopes = [[machine_number(derivative(form, x)) for x in symbols] for form in squares.forms]
        self.slopes = scales[:, None] * np.array(slopes)
        origin = dict.fromkeys(symbols, sp.S.Zero)
        self.offset = scales * [machine_number(form.xreplace(origin)) for form in squares.forms]

    def direction(self, lam: Array) -> tuple[Array, Array]:
        """Return the length s and the unit vector at each λ. The latter is arbitrary at s = 0."""
        vector = self.slopes @ lam + self.offset[:, None]
        length = np.hypot.reduce(vector)
        null = length < SHORTEST
        vector[:, null] = 0
        vector[0, null] = length[null] = SHORTEST
        return length, vector / length

    def bend(self, unit: Array) -> Array:
        """Return s times its Hessian in λ, as a sum of squares by Lagrange's identity."""
        pairs = itertools.combinations(zip(self.slopes[:, :, None], unit, strict=True), 2)
        turns = np.array([a * n - b * m for (a, m), (b, n) in pairs])
        return np.einsum("pan,pbn->abn", turns, turns)


class RadicalEnergies(Family):
    """The family of a subsystem whose exact energies are linear in λ and in some square roots.

    The λ and the roots together are called its features.
    """

    def __init__(self, table: EnergyTable, symbols: Sequence[sp.Symbol]) -> None:
        self.size = len(symbols)
        self.roots = [Splitting(squares, symbols) for squares in table.radicands]
        slopes = np.array([[machine_number(c) for c in row] for row in table.slopes]).T
        log_weights = np.log(table.counts) - [machine_number(c) for c in table.constants]
        self.energies = Energies.merged(slopes, log_weights)
        self.width = self.energies.width
        reach = [np.hypot.reduce(root.slopes) for root in self.roots]
        self.norms = abs(slopes).max(1) @ np.vstack([np.eye(self.size), *reach])

    def variance(self, lam: Array) -> Array:
        lengths = (root.direction(lam)[0] for root in self.roots)
        return self.energies.variance(np.vstack([lam, *lengths]))

    def _pulls(self, features: Array) -> Array:
        """Return the thermal average −⟨∂E/∂s⟩ for each square root s in the energies.

        Each energy with the slope c < 0 is paired with its mirror image, whose weight is
        exp(2cs) times its own. That keeps the digits of their difference where s is small.
        """
        _, weights = self.energies.weights(features)
        slopes = np.minimum(self.energies.values[self.size :], 0)
        pulls = [
            c @ (weights * np.expm1(2 * c[:, None] * s))
            for c, s in zip(slopes, features[self.size :], strict=True)
        ]
        return np.array(pulls) / weights.sum(0)

    def moments(self, lam: Array, order: int) -> list[Array]:
        if not self.roots:
            return self.energies.moments(lam, order)
        k = self.size
        lengths, units = zip(*(root.direction(lam) for root in self.roots), strict=True)
        features = np.vstack([lam, *lengths])
        log_z, *linear = self.energies.moments(features, order)
        if order == 0:
            return [log_z]
        pulls = self._pulls(features)
        gradients = np.array([r.slopes.T @ unit for r, unit in zip(self.roots, units, strict=True)])
        means = linear[0][:k] - (pulls[:, None] * gradients).sum(0)
        if order == 1:
            return [log_z, means]
        covariance = linear[1]  # Σ, of the features; J is the identity above the gradients
        half = covariance[:, :k] + np.einsum("urn,rbn->ubn", covariance[:, k:], gradients)
        correlation = half[:k] + np.einsum("ran,rbn->abn", gradients, half[k:])
        for root, length, unit, pull in zip(self.roots, lengths, units, pulls, strict=True):
            correlation += pull / length * root.bend(unit)
        return [log_z, means, correlation]
