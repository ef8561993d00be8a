"""Levels that hold square roots of quadratic forms, evaluated without cancellation.

With each root s as one more parameter the levels are linear, and form a classical family. The
chain rule then gives C = Jᵀ Σ J + Σ h·s ∇²s, where h = −⟨∂E/∂s⟩/s is regular at s = 0.
"""

import itertools
from collections.abc import Sequence

import numpy as np
import sympy as sp

from gibbsym.algebra.calculus import derivative
from gibbsym.operators.operator import number
from gibbsym.solve.classical import Levels
from gibbsym.solve.family import Array, Family
from gibbsym.spectrum.levels import LevelTable
from gibbsym.spectrum.radicals import Squares


class _Root:
    """s = |Yλ + y|."""

    def __init__(self, squares: Squares, symbols: Sequence[sp.Symbol]) -> None:
        scales = np.sqrt([number(weight) for weight in squares.weights])
        slopes = [[number(derivative(form, x)) for x in symbols] for form in squares.forms]
        self.slopes = scales[:, None] * np.array(slopes)
        origin = dict.fromkeys(symbols, sp.S.Zero)
        self.offset = (scales * [number(form.xreplace(origin)) for form in squares.forms])[:, None]
        self.columns = np.flatnonzero(self.slopes.any(0)).tolist()
        self.form = self.slopes.T @ self.slopes
        # Q − ∇s ∇sᵀ cancels if Q is nearly of rank 1.
        singular = np.linalg.svd(self.slopes, compute_uv=False)
        self.delicate = len(singular) < 2 or singular[1] < 0.01 * singular[0]

    def direction(self, lam: Array) -> tuple[Array, Array]:
        """Return s and the unit vector along Yλ + y, which at s = 0 may be any."""
        vector = np.dot(self.slopes, lam)
        if self.offset.any():
            vector += self.offset
        length = np.sqrt(np.einsum("in,in->n", vector, vector))
        if len(null := (length < 1e-150).nonzero()[0]):
            vector[:, null], vector[0, null], length[null] = 0, 1e-150, 1e-150
        vector /= length
        return length, vector

    def bend(self, unit: Array) -> Array:
        """s ∇²s as a sum of squares, by Lagrange's identity."""
        total = np.zeros((len(self.form),) * 2 + unit.shape[1:])
        for i, j in itertools.combinations(range(len(unit)), 2):
            turn = self.slopes[j][:, None] * unit[i] - self.slopes[i][:, None] * unit[j]
            total += turn[:, None] * turn
        return total


class RadicalLevels(Family):
    def __init__(self, table: LevelTable, symbols: Sequence[sp.Symbol]) -> None:
        self.size = k = len(symbols)
        self.roots = [_Root(squares, symbols) for squares in table.radicands]
        slopes = np.array([[number(c) for c in row] for row in table.slopes]).T
        self.linear = np.flatnonzero(slopes[:k].any(1)).tolist()
        weights = np.log(table.counts) - [number(c) for c in table.constants]
        self.levels = Levels(np.vstack([slopes[self.linear], slopes[k:]]), weights)
        self.width = max(self.levels.width, k * k)

    def moments(self, lam: Array, order: int) -> list[Array]:
        k, first = self.size, len(self.linear)
        lengths, units = zip(*(root.direction(lam) for root in self.roots), strict=True)
        features = np.array([*lam[self.linear], *lengths])
        log_z, *found = self.levels.moments(features, order)
        if not order:
            return [log_z]
        # The chain rule, by rows: for each λ, the features that it moves and how fast.
        chain: list[list[tuple[int, Array | None]]] = [[] for _ in range(k)]
        for i, column in enumerate(self.linear):
            chain[column].append((i, None))
        for i, (root, unit) in enumerate(zip(self.roots, units, strict=True), first):
            self._mend_small(features, found[0], i)
            gradient = np.dot(root.slopes.T, unit)
            for column in root.columns:
                chain[column].append((i, gradient[column]))
        means = np.zeros(lam.shape)
        for a in range(k):
            _contract(found[0], chain[a], means[a])
        if order == 1:
            return [log_z, means]
        covariance, result = found[1], np.zeros((k, *lam.shape))
        stiffness = -found[0][first:] / features[first:]
        for i, (root, h) in enumerate(zip(self.roots, stiffness, strict=True), first):
            if not root.delicate:
                covariance[i, i] -= h
        for a in range(k):
            half = _contract(covariance, chain[a], np.zeros(features.shape))
            for b in range(a, k):
                _contract(half, chain[b], result[a, b])
                for root, h in zip(self.roots, stiffness, strict=True):
                    if root.form[a, b] and not root.delicate:
                        result[a, b] += root.form[a, b] * h
                result[b, a] = result[a, b]
        for root, unit, h in zip(self.roots, units, stiffness, strict=True):
            if root.delicate:
                result += h * root.bend(unit)
        return [log_z, means, result]

    def _mend_small(self, features: Array, means: Array, i: int) -> None:
        """Near s = 0, pair each level with its mirror image, whose weight is exp(−2|c|s) times its."""
        slopes = self.levels.values[i]
        lower = slopes < 0
        if len(near := (features[i] < 1e-3 / -slopes[lower].max()).nonzero()[0]):
            weights = np.exp(self.levels.weights(features[:, near])[1])
            excess = -np.expm1(2 * slopes[lower, None] * features[i, near])
            means[i, near] = slopes[lower] @ (weights[lower] * excess) / weights.sum(0)


def _contract(rows: Array, links: list[tuple[int, Array | None]], out: Array) -> Array:
    """Set `out` to Σ rate × row."""
    for count, (i, rate) in enumerate(links):
        if count:
            out += rows[i] if rate is None else rows[i] * rate
        else:
            np.multiply(rows[i], 1.0 if rate is None else rate, out=out)
    return out
