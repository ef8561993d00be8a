"""ln Z, means and covariances in floats for commuting observables, by a sum over their states."""

from functools import cached_property

import numpy as np

from gibbsym.aliases import Array
from gibbsym.gibbs.numeric.family import CHUNK, Family
from gibbsym.symbolic.operators.walsh import signs, walsh

# A variance below this share of the second moment has lost too much to the subtraction.
CANCELLATION = 4e-6
FAINT = 1e-4  # a smaller ln Z has lost too much in 1 + the rest
NEGLIGIBLE = 1e-17  # a share of a sum that is below its rounding
MAX_MERGED_OBSERVABLES = 16  # more of them tell nearly all states apart
STATES_AT_ONCE = 4096


class Energies(Family):
    """A classical Gibbs family given by a table of values: Z = Σ exp(log_weights − λ·values).

    `values` has a row for each observable and a column for each level. `log_weights` are the
    logarithms of the levels' degeneracies or prior weights.
    """

    free_order = 2

    def __init__(self, values: Array, log_weights: Array) -> None:
        self.size, count = values.shape
        self.width = max(count, self.size**2)
        low, high = values.min(1, initial=np.inf), values.max(1, initial=-np.inf)
        self.offset = np.clip(0.0, low, high)  # values far from 0 are measured from the nearest
        self.shifted = bool(self.offset.any())
        self.values = values - self.offset[:, None] if self.shifted else values
        self.log_weights = log_weights[:, None]
        self.norms = abs(self.values).max(1, initial=0)

    @classmethod
    def merged(cls, values: Array, log_weights: Array) -> "Energies":
        """Build the family, merging the states with equal values and adding up their weights."""
        if not 0 < len(values) <= MAX_MERGED_OBSERVABLES:
            return cls(values, log_weights)
        order = np.lexsort(values)
        values, log_weights = values[:, order], log_weights[order]
        differs_from_previous = (values[:, 1:] != values[:, :-1]).any(0)
        starts = np.flatnonzero(np.r_[True, differs_from_previous])
        return cls(values[:, starts], np.logaddexp.reduceat(log_weights, starts))

    @cached_property
    def _powers(self) -> Array | None:
        """The rows 1, G and G⊗G, if they are few enough to give all moments in one product."""
        k, count = self.values.shape
        if k * k * count > 4 * CHUNK:
            return None
        squares = (self.values[:, None] * self.values).reshape(k * k, count)
        return np.vstack([np.ones(count), self.values, squares])

    def weights(self, lam: Array) -> tuple[Array, Array]:
        """Return the largest log Boltzmann weight at each λ, and all weights relative to it."""
        exponents = np.dot(self.values.T, -lam)
        exponents += self.log_weights
        top = exponents.max(0)
        exponents -= top
        return top, np.exp(exponents, out=exponents)

    def moments(self, lam: Array, order: int) -> list[Array]:
        k, powers = self.size, self._powers
        top, weights = self.weights(lam)
        if powers is None:
            sums = np.vstack([weights.sum(0), self.values @ weights])
        else:
            rows_needed = (1, 1 + k, 1 + k + k * k)[order]
            sums = np.dot(powers[:rows_needed], weights)
        total, averages = sums[0], sums[1:]
        log_z = np.log(total)
        log_z += top
        if self.shifted:
            log_z -= self.offset @ lam
        (faint,) = (abs(log_z) < FAINT).nonzero()
        if len(faint):  # as in ln(1 + e^−30): the largest weight is 1, and is kept out of the sum
            others = np.sort(weights[:, faint], 0)[:-1].sum(0)
            log_z[faint] = np.log1p(others) + (top[faint] - self.offset @ lam[:, faint])
        if order == 0:
            return [log_z]
        averages /= total
        means = averages[:k]
        results = [log_z, means + self.offset[:, None] if self.shifted else means]
        if order == 1:
            return results
        if powers is None:
            return [*results, self._centred(weights)]
        # Both are views of the second moments, which become covariances in place.
        diagonal, covariance = averages[k :: k + 1], averages[k:].reshape(k, k, len(total))
        floor = diagonal * CANCELLATION
        covariance -= means[:, None] * means
        (cold,) = (diagonal < floor).any(0).nonzero()
        if len(cold):
            covariance[:, :, cold] = self._centred(weights[:, cold])
        return [*results, covariance]

    def _centred(self, weights: Array) -> Array:
        """Return the covariances, measured from the likeliest level to avoid cancellation."""
        k, (energies, count) = self.size, weights.shape
        p = (weights / weights.sum(0)).T
        anchor = self.values[:, weights.argmax(0)].T
        first, second = np.zeros((count, k)), np.zeros((count, k, k))
        step = max(8 * CHUNK // max(k * count, 1), 1)
        for start in range(0, energies, step):
            root = np.sqrt(p[:, None, start : start + step])
            scaled = (self.values[:, start : start + step] - anchor[:, :, None]) * root
            first += (scaled @ root.mT)[..., 0]
            second += scaled @ scaled.mT
        return np.moveaxis(second - first[:, :, None] * first[:, None], 0, -1)

    def entropy(self, lam: Array) -> Array:
        log_p, _ = log_softmax(self.log_weights.T - lam.T @ self.values)
        return (np.exp(log_p) * (self.log_weights.T - log_p)).sum(1)

    def variance(self, lam: Array) -> Array:
        exponents = lam.T @ self.values
        return spread(log_softmax(self.log_weights.T - exponents)[0], exponents)


def spread(log_p: Array, values: Array) -> Array:
    """Return the variance of `values` under the probabilities exp(log_p), along the last axis.

    The values are measured from the likeliest one, which avoids cancellation.
    """
    moved = values - np.take_along_axis(values, log_p.argmax(-1)[..., None], -1)
    p = np.exp(log_p)
    return (p * moved * moved).sum(-1) - (p * moved).sum(-1) ** 2


def log_softmax(exponents: Array) -> tuple[Array, Array]:
    """Return ln p and ln Z for p = exp(exponents)/Z along the last axis, accurate even as p → 1."""
    best = exponents.argmax(-1)[..., None]
    top = np.take_along_axis(exponents, best, -1)
    weights = np.exp(exponents - top)
    np.put_along_axis(weights, best, 0, -1)
    rest = np.log1p(weights.sum(-1, keepdims=True))
    return exponents - top - rest, (top + rest)[..., 0]


class Parities(Family):
    """A classical Gibbs family of Ising variables, evaluated by the Walsh-Hadamard transform.

    The observables are sums of products of `bits` variables ±1. Each of `masks` names the variables
    of one product, and `weights` has a row of coefficients for each observable. One transform of
    the probabilities gives every moment.
    """

    def __init__(self, bits: int, masks: Array, weights: Array, log_weights: Array | None) -> None:
        self.size, self.width = len(weights), 2**bits
        self.masks, self.weights, self.log_weights = masks, weights, log_weights
        self._pair_masks = masks[:, None] ^ masks  # the product of two parities is a parity
        self._scale, self.norms = (weights**2).sum(), abs(weights).sum(1)
        self._one_each = np.array_equal(weights, np.eye(len(weights)))
        # Few couplings are nonzero, so the way to the energies is two thin products: one for the
        # high half of the bits, and one for the low half.
        low_bits = bits // 2
        high, high_places = np.unique(masks >> low_bits, return_inverse=True)
        low, low_places = np.unique(masks % 2**low_bits, return_inverse=True)
        self._places = (high_places, low_places)
        self._high = signs(high, np.arange(2 ** (bits - low_bits))).T
        self._low = signs(low, np.arange(2**low_bits))

    def _exponents(self, lam: Array) -> Array:
        couplings = np.zeros((self._high.shape[1], len(self._low)))
        couplings[self._places] = -lam @ self.weights
        exponents = (self._high @ couplings @ self._low).ravel()
        return exponents if self.log_weights is None else exponents + self.log_weights

    def moments(self, lam: Array, order: int) -> list[Array]:
        found = [self._at(point, order) for point in lam.T]
        return [np.moveaxis(np.array(parts), 0, -1) for parts in zip(*found, strict=True)]

    def _at(self, lam: Array, order: int) -> list[Array]:
        weights = self._exponents(lam)
        best = weights.argmax()
        top = weights[best]
        weights -= top
        np.exp(weights, out=weights)
        weights[best] = 0  # for the sum of the others, which may be far below its 1
        others = weights.sum()
        weights[best] = 1
        log_z, total = top + np.log1p(others), 1 + others
        if order == 0:
            return [log_z]
        parities = walsh(weights)
        means = parities[self.masks] / total
        results = [log_z, self.weights @ means]
        if order == 2:
            covariance = parities.take(self._pair_masks) * (1 / total)
            covariance -= means[:, None] * means
            if not self._one_each:
                covariance = self.weights @ covariance @ self.weights.T
            if covariance.trace() < CANCELLATION * self._scale:
                covariance = self._centred(weights / total, best)
            results.append(covariance)
        return results

    def _centred(self, p: Array, best: np.intp) -> Array:
        """Return the covariances by a direct sum about the likeliest state, without cancellation.

        States of negligible probability are skipped.
        """
        first, second = np.zeros(self.size), np.zeros((self.size, self.size))
        anchor = signs(self.masks, np.array([best]))
        possible = np.flatnonzero(p)
        by_weight = possible[np.argsort(-p[possible])]
        for states in np.array_split(by_weight, len(by_weight) // STATES_AT_ONCE + 1):
            if p[states[0]] * len(by_weight) * self._scale < NEGLIGIBLE * second.trace():
                break
            root = np.sqrt(p[states])
            scaled = self.weights @ (signs(self.masks, states) - anchor) * root
            first += scaled @ root
            second += scaled @ scaled.T
        return second - np.outer(first, first)

    def uniform_covariance(self) -> Array:
        varying = self.weights[:, self.masks != 0]  # distinct parities are orthonormal
        return varying @ varying.T

    def entropy(self, lam: Array) -> Array:
        log_p, _ = log_softmax(np.array([self._exponents(point) for point in lam.T]))
        surprise = -log_p if self.log_weights is None else self.log_weights - log_p
        return (np.exp(log_p) * surprise).sum(1)

    def variance(self, lam: Array) -> Array:
        exponents = np.array([self._exponents(point) for point in lam.T])
        return spread(log_softmax(exponents)[0], exponents)
