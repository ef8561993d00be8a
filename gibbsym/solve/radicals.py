"""Levels that hold square roots of quadratic forms, evaluated without cancellation.

With each root s as one more parameter the levels are linear, and form a classical family. The
chain rule then gives C = Jᵀ Σ J + Σ h·s ∇²s, where h = −⟨∂E/∂s⟩/s is regular at s = 0.
"""

import itertools
from collections.abc import Sequence

import numpy as np
import sympy as sp

from gibbsym.exact.derivative import derivative
from gibbsym.operators.operator import machine_number
from gibbsym.solve.classical import Energies
from gibbsym.solve.family import Array, Family
from gibbsym.spectrum.energies import EnergyTable
from gibbsym.spectrum.radicals import Squares


class Root:
    """s = |slopes·λ + offset|."""

    def __init__(self, squares: Squares, symbols: Sequence[sp.Symbol]) -> None:
        scales = np.sqrt([machine_number(weight) for weight in squares.weights])
        slopes = [[machine_number(derivative(form, x)) for x in symbols] for form in squares.forms]
        self.slopes = scales[:, None] * np.array(slopes)
        origin = dict.fromkeys(symbols, sp.S.Zero)
        self.offset = scales * [machine_number(form.xreplace(origin)) for form in squares.forms]

    def direction(self, lam: Array) -> tuple[Array, Array]:
        """Return s and the unit vector, which at s = 0 may be any."""
        vector = self.slopes @ lam + self.offset[:, None]
        length = np.hypot.reduce(vector)
        null = length < 1e-150
        vector[:, null], vector[0, null], length[null] = 0, 1e-150, 1e-150
        return length, vector / length

    def bend(self, unit: Array) -> Array:
        """s ∇²s as a sum of squares, by Lagrange's identity."""
        pairs = itertools.combinations(zip(self.slopes[:, :, None], unit, strict=True), 2)
        turns = np.array([a * n - b * m for (a, m), (b, n) in pairs])
        return np.einsum("pan,pbn->abn", turns, turns)


class RadicalEnergies(Family):
    def __init__(self, table: EnergyTable, symbols: Sequence[sp.Symbol]) -> None:
        self.size = len(symbols)
        self.roots = [Root(squares, symbols) for squares in table.radicands]
        slopes = np.array([[machine_number(c) for c in row] for row in table.slopes]).T
        self.levels = Energies.merged(
            slopes, np.log(table.counts) - [machine_number(c) for c in table.constants]
        )
        self.width = self.levels.width

    def moments(self, lam: Array, order: int) -> list[Array]:
        k, found = self.size, [root.direction(lam) for root in self.roots]
        features = np.vstack([lam, *(length for length, _ in found)])
        log_z, *moments = self.levels.moments(features, order)
        if not (order and found):
            return [log_z, *moments]
        # Each level is paired with its mirror image, whose weight is exp(−2|c|s) times its own.
        weights, slopes = self.levels.weights(features)[1], np.minimum(self.levels.values[k:], 0)
        pulls = [
            c @ (weights * np.expm1(2 * c[:, None] * s))
            for c, s in zip(slopes, features[k:], strict=True)
        ]
        pull = np.array(pulls) / weights.sum(0)
        gradients = np.array(
            [root.slopes.T @ unit for root, (_, unit) in zip(self.roots, found, strict=True)]
        )
        results = [log_z, moments[0][:k] - (pull[:, None] * gradients).sum(0)]
        if order == 2:
            half = moments[1][:, :k] + np.einsum("urn,rbn->ubn", moments[1][:, k:], gradients)
            results.append(half[:k] + np.einsum("ran,rbn->abn", gradients, half[k:]))
            for root, (length, unit), force in zip(self.roots, found, pull, strict=True):
                results[2] += force / length * root.bend(unit)
        return results
