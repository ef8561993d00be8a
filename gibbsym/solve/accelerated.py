"""Quantum fits that need no diagonalisation and no exact Hessian.

The exponential comes from real matrix products, in single precision while that is enough. For
Pauli strings, one Walsh-Hadamard transform of ρ gives a close estimate of the Hessian; Anderson's
mixing corrects what it misses.
"""

import math
from functools import cached_property
from typing import Any, cast

import numpy as np

from gibbsym.operators.operator import machine_number
from gibbsym.operators.walsh import hadamard
from gibbsym.operators.words import IDENTITY, index_mask
from gibbsym.solve.family import Array
from gibbsym.solve.quantum import Quantum

MAX_STRINGS = 400


def _taylor_like(degree: int, reach: float) -> Array:
    """Coefficients of Chebyshev's approximation to exp(−x) on |x| ≤ reach, four to a row."""
    terms = [(-reach) ** n / math.factorial(n) for n in range(30)]
    short = np.polynomial.chebyshev.cheb2poly(
        np.polynomial.chebyshev.poly2cheb(terms)[: degree + 1]
    )
    scaled = short / reach ** np.arange(degree + 1)
    rows = [[*scaled[i : i + 4], 0.0] for i in range(0, degree, 4)]
    rows[-1][-1] = scaled[-1]
    return np.array(rows)


_SERIES = {np.float32: (1.3, _taylor_like(8, 1.3)), np.float64: (1.3, _taylor_like(12, 1.3))}


def _times(a: Array, b: Array, real: bool) -> Array:
    """The product of commuting Hermitian matrices, each stored as real part plus imaginary part."""
    if real:
        return a @ b
    symmetric = b + b.T
    symmetric *= 0.5
    product = a @ symmetric
    product += a.T @ (b - symmetric)
    return product


def weights(exponent: Array, real: bool) -> tuple[float, Array]:
    """Return ln tr exp(−K) and the flat state, by scaling and squaring."""
    size, kind = len(exponent), exponent.dtype.type
    reach, series = _SERIES[kind]
    powers = np.empty((4, size, size), kind)
    mean = float(exponent.trace()) / size
    powers[0] = exponent
    powers[0].flat[:: size + 1] -= mean
    powers[1] = _times(powers[0], powers[0], real)
    powers[2] = _times(powers[1], powers[0], real)
    powers[3] = _times(powers[1], powers[1], real)
    bound = float(np.linalg.norm(powers[3])) ** 0.25
    squarings = max(math.ceil(math.log2(bound / reach + 1e-300)), 0)
    scaled = (series * 0.5 ** (squarings * np.arange(5))).astype(kind)
    parts = (scaled[:, 1:] @ powers.reshape(4, -1)).reshape(-1, size, size)
    parts.reshape(len(parts), -1)[:, :: size + 1] += scaled[:, :1]
    result, powers[3] = parts[-1], powers[3] * kind(0.5 ** (4 * squarings))
    for part in parts[-2::-1]:
        result = _times(result, powers[3], real) + part
    log_scale = 0.0
    for _ in range(squarings):
        norm = float(np.linalg.norm(result))
        result /= norm
        result, log_scale = _times(result, result, real), 2 * (log_scale + math.log(norm))
    total = float(result.trace())
    return log_scale + math.log(total) - mean, result.ravel() / kind(total)


class _PauliHessian:
    """C ≈ V (V + D/12)⁻¹ V, from the symmetrised covariance V and D = ⟨[A, [K, B]]⟩."""

    def __init__(self, family: Quantum, words: list) -> None:
        parts, self.states = family.factor.parts, family.states
        self.sites = len(family.factor.space.dims)
        index = {word: i for i, word in enumerate(words)}
        self.weights = np.zeros((len(parts), len(words)))
        for row, op in zip(self.weights, parts, strict=True):
            for word in op.terms.keys() - {IDENTITY}:
                row[index[word]] = machine_number(op.terms[word])
        x, z = (np.array([index_mask(word[i], self.sites) for word in words]) for i in (0, 1))
        self.size, ys = family.size, np.bitwise_count(x & z)
        swaps = np.bitwise_count(z[:, None] & x)
        clash = ((swaps + swaps.T) & 1).astype(bool)
        places = x * self.states + z
        self.singles = self._lookup(places, ys)
        self.pairs = self._lookup(places[:, None] ^ places, ys[:, None] + ys + 2 * swaps)
        self.pairs[1][clash] = 0
        c, b = np.nonzero(clash)
        a, pair = np.nonzero(clash[:, c] ^ clash[:, b])
        c, b = c[pair], b[pair]
        turns = ys[a] + ys[c] + ys[b] + 2 * (swaps[a, c] + swaps[a, b] + swaps[c, b])
        self.triples = self._lookup(places[a] ^ places[c] ^ places[b], turns)
        self.middles, self.cells = c, a * len(words) + b
        states = np.arange(self.states)
        self.gather = states * self.states + (states ^ states[:, None])

    @staticmethod
    def _lookup(places: Array, turns: Array) -> tuple[Array, Array]:
        """⟨iⁿ XˣZᶻ⟩ is real, and so is ± the table's sum of real and imaginary parts."""
        return places, np.array([1.0, -1, -1, 1])[turns & 3]

    def __call__(self, lam: Array, flat: Array) -> Array:
        table = (flat[self.gather].astype(float) @ hadamard(self.sites)).ravel()
        means, pairs, triples = (table[p] * s for p, s in (self.singles, self.pairs, self.triples))
        couplings = np.r_[lam, -1][: len(self.weights)] @ self.weights
        double = np.bincount(self.cells, triples * couplings[self.middles], pairs.size).reshape(
            pairs.shape
        )
        own = self.weights[: self.size]
        plain = own @ (pairs - np.outer(means, means)) @ own.T
        inverse = np.linalg.inv(plain)
        return inverse + inverse @ (own @ double @ own.T / 3) @ inverse


class Accelerated:
    def __init__(self, family: Quantum, spread: Array) -> None:
        self.family, self.inverse = family, np.linalg.inv(spread)
        self.scales = np.sqrt(spread.diagonal())

    @cached_property
    def _inverse_hessian(self) -> _PauliHessian | None:
        if not self.family.is_pauli:
            return None
        words = list({w: 0 for op in self.family.factor.parts for w in op.terms if w != IDENTITY})
        return _PauliHessian(self.family, words) if len(words) <= MAX_STRINGS else None

    def _evaluate(self, lam: Array, target: Array, kind: type) -> tuple[float, Array, Array]:
        family = self.family
        exponent: Array = family.exponents(lam).astype(kind).reshape(family.states, -1)
        log_z, flat = weights(exponent, family.real)
        return log_z + lam @ target, family.rows @ flat.astype(float) - target, flat

    def fit(self, target: Array) -> tuple[Array, bool]:
        """Return the best λ found, and whether it has converged."""
        target, kind, inverse = target - self.family.offset, np.float32, self.inverse
        lam = inverse @ (self.family.traces - target)
        if not abs(lam * self.scales).max() < 1e3:
            return 0 * lam, False
        value, residual, flat = self._evaluate(lam, target, kind)
        moves: list[Array] = []
        changes: list[Array] = []
        for _ in range(80):
            miss = abs(residual / self.scales).max()
            if self._inverse_hessian and miss > 3e-3:
                inverse, moves, changes = self._inverse_hessian(lam, flat), [], []
            step = inverse @ residual
            if moves:
                past = np.array(changes[-12:])
                shaped = past @ inverse
                # A long step is no tangent, so each counts only up to its second-order error.
                gram = shaped @ past.T
                gram += np.diag(gram.diagonal() * (gram.diagonal() + 1e-12) + 1e-300)
                mix = np.linalg.solve(gram, shaped @ residual)
                mixed = step - mix @ (np.array(moves[-12:]) + shaped)
                step = mixed if mixed @ residual > 0 else step
            length = abs(step * self.scales).max()
            if kind is np.float64 and miss < 3e-11:
                return lam + step, bool(length < 1e-6)
            if not length < 1e3 or abs(lam * self.scales).max() > 30:
                break
            before, kind = kind, cast(Any, np.float64) if miss < 1e-4 else kind
            step /= max(length, 1)
            for _ in range(8):
                trial = self._evaluate(lam + step, target, kind)
                if trial[0] < value + 100 * np.finfo(before).eps * (
                    abs(value) + abs(lam) @ self.scales
                ):
                    break
                step /= 3
            moves.append(step)
            changes.append(trial[1] - residual)
            lam, (value, residual, flat) = lam + step, trial
        return lam, False
