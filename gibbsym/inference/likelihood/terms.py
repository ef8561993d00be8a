"""The log-likelihood ln L(ρ) of each kind of measurement, with its gradient and information.

Operators and states are flattened to real vectors, as in `flat.py`. Each ln L is 0 where the state
predicts the data exactly, so −2 ln L is the deviance, which is the paper's χ² = 2NS.
"""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from gibbsym.aliases import Array
from gibbsym.gibbs.numeric.spectral_batch import QuantumBatch, SpectralBatch
from gibbsym.inference.likelihood.flat import TINY, Rows
from gibbsym.inference.likelihood.tilt import Tilt

# Floors on a probability in a denominator, which leave room for the products that follow.
_SLOPE_FLOOR = 1e-150
_CURVATURE_FLOOR = 1e-100
_QUANTUM_FLOOR = 1e-15  # below it, a probability that came from eigenvectors is rounding
_FAINTEST = 1e-9  # share of the counts that a state is given, however badly it explains them
_MAX_NEWTON_STEPS, _SETTLED = 30, 1e-13
_MAX_LOG_RATIO = 300  # its exponential can still be squared


class SampleMeans(NamedTuple):
    """Flattened operators, their sample means and weights: the input of linear inversion."""

    rows: Rows
    means: Array
    weights: Array  # roughly the inverse variances


class LikelihoodTerm(ABC):
    """The base class of one independent factor of the likelihood, such as a set of counts.

    A term depends on the state only through the expectation values of the operators in `rows`.
    """

    rows: Rows  # the operators whose expectation values it depends on
    freedom: int  # independent numbers in the data
    is_normalised = True  # False if the intensity is unknown

    @abstractmethod
    def evaluate(self, states: SpectralBatch) -> tuple[Array, Array]:
        """Return ln L of each state, and its derivatives in the expectation values of `rows`."""

    @abstractmethod
    def information(self, state: SpectralBatch, changes: Array, observed: bool) -> Array:
        """Return a square root R of the Fisher information matrix R Rᵀ at a state.

        Each row of `changes` is a direction, given as the change in the expectation values of
        `rows`. If `observed`, counts give their observed information instead of the expected one.
        """

    @abstractmethod
    def sample_means(self) -> SampleMeans:
        """Return the measured operators, their sample means, and weights for linear inversion."""

    @abstractmethod
    def variance(self, state: SpectralBatch, weights: Array) -> float:
        """Return the sampling variance of Σ weight × sample mean, if `state` is the true state."""

    def predicted(self, states: SpectralBatch) -> Array:
        """Return the expectation value of each of this term's operators in each state."""
        return (self.rows @ states.flat.T).T

    def state_gradient(self, states: SpectralBatch) -> tuple[Array, Array]:
        """Return ln L of each state, and its gradient ∂ ln L/∂ρ as a flattened operator."""
        value, slopes = self.evaluate(states)
        return value, (self.rows.T @ slopes.T).T

    def lagrange_gradient(self, states: SpectralBatch) -> tuple[Array, Array]:
        """Return ln L of each state, and a flattened operator X with ∂ ln L/∂λₐ = tr(X Gₐ)."""
        value, gradient = self.state_gradient(states)
        return value, -states.unscaled(states.scaled(gradient[:, None]))[:, 0]


class Counts(LikelihoodTerm):
    """The likelihood of multinomial counts n, which is ln L = Σ n ln(p/frequency).

    `counts` has a row for each measurement setting, and `rows` has the flattened measurement
    operator of each outcome. If not `is_normalised`, the counts are Poisson variables whose common
    intensity is unknown.
    """

    #: The total of a setting says nothing about the state, so errors are those at a fixed total.
    has_fixed_total = True

    def __init__(self, rows: Rows, counts: Array, is_normalised: bool = True) -> None:
        self.rows = rows
        self.counts = counts
        self.is_normalised = is_normalised
        self.freedom = counts.size - len(counts)
        self._shots = counts.sum(1, keepdims=True)
        self._frequencies = (counts / self._shots).ravel()
        self._seen = np.flatnonzero(counts)

    def probabilities(self, states: SpectralBatch) -> tuple[Array, Array | float]:
        """Return the probability of each outcome in each state, and the normalising divisor.

        The probabilities are the rates tr(ρP) over that divisor, which is 1 if `is_normalised`.
        """
        rates = np.maximum(self.predicted(states), TINY)
        if self.is_normalised:
            return rates, 1.0
        total = rates.sum(1, keepdims=True)
        return rates / total, total

    def evaluate(self, states: SpectralBatch) -> tuple[Array, Array]:
        p, total = self.probabilities(states)
        counts, seen = self.counts.ravel(), self._seen
        value = np.log(p[:, seen] / self._frequencies[seen]) @ counts[seen]
        slopes = counts / np.maximum(p, _SLOPE_FLOOR)
        return value, slopes if self.is_normalised else (slopes - self._shots[0]) / total

    def slopes(self, state: SpectralBatch, changes: Array) -> Array:
        """Convert small changes of the rates tr(ρP) to changes of the outcomes' probabilities."""
        if self.is_normalised:
            return changes
        (p,), total = self.probabilities(state)
        return (changes - changes.sum(1, keepdims=True) * p) / total

    def information(self, state: SpectralBatch, changes: Array, observed: bool) -> Array:
        (p,), _ = self.probabilities(state)
        changes = self.slopes(state, changes)
        if observed:
            return changes * (np.sqrt(self.counts.ravel()) / np.maximum(p, _CURVATURE_FLOOR))
        floor = _QUANTUM_FLOOR if isinstance(state, QuantumBatch) else TINY
        by_setting = np.maximum(p, floor).reshape(self.counts.shape)
        return changes * np.sqrt(self._shots / by_setting).ravel()

    def sample_means(self) -> SampleMeans:
        shots = np.broadcast_to(self._shots, self.counts.shape).ravel()
        return SampleMeans(self.rows, self._frequencies, shots)

    def variance(self, state: SpectralBatch, weights: Array) -> float:
        p = self.probabilities(state)[0].reshape(self.counts.shape)
        values = weights.reshape(self.counts.shape)
        deviations = values - self.has_fixed_total * (p * values).sum(1, keepdims=True)
        return float((p * deviations**2 / self._shots).sum())


class CountsWithBackground(Counts):
    """The likelihood of Poisson counts n with the means μ = I·rate + dark, for known dark counts.

    The rates are tr(ρP). The unknown intensity I is profiled out: for each state it takes its
    likeliest value. The probabilities are μ/N.
    """

    has_fixed_total = False  # it tells how large a share of the counts is dark

    def __init__(self, rows: Rows, counts: Array, dark: Array) -> None:
        super().__init__(rows, counts[None], is_normalised=False)
        self._dark = dark / counts.sum()

    def _intensity(self, rates: Array) -> Array:
        """Return the maximum-likelihood intensity, as I/N, for each state's rates.

        It solves Σ n·rate/μ = Σ rate by Newton's method on the reciprocal of the sum, which is
        nearly linear in I.
        """
        total = rates.sum(1, keepdims=True)
        intensity = (1 - self._dark.sum()) / total
        for _ in range(_MAX_NEWTON_STEPS):
            shares = rates / (intensity * rates + self._dark)
            first, second = ((shares**n @ self._frequencies)[:, None] for n in (1, 2))
            step = first * (first / total - 1) / second
            intensity = np.maximum(intensity + step, _FAINTEST / total)
            if (abs(step) <= _SETTLED * intensity).all():
                break
        return intensity

    def probabilities(self, states: SpectralBatch) -> tuple[Array, Array]:
        rates = np.maximum(self.predicted(states), TINY)
        intensity = self._intensity(rates)
        return intensity * rates + self._dark, 1 / intensity

    def evaluate(self, states: SpectralBatch) -> tuple[Array, Array]:
        # At the likeliest intensity, a change in it does nothing to ln L, so the slopes hold.
        value, slopes = super().evaluate(states)
        return value - self._shots[0] * (self.probabilities(states)[0].sum(1) - 1), slopes

    def slopes(self, state: SpectralBatch, changes: Array) -> Array:
        (p,), total = self.probabilities(state)
        signal = p - self._dark
        taken_up = (changes @ (signal / p))[:, None] / (signal**2 / p).sum()  # by the intensity
        return (changes - taken_up * signal) / total

    def sample_means(self) -> SampleMeans:
        rows, frequencies, weights = super().sample_means()
        return SampleMeans(rows, frequencies - self._dark, weights)


class Averages(LikelihoodTerm):
    """The base class of likelihood terms whose data are sample means instead of counts."""

    _observed: Array  # expectation values of the rows that would reproduce the data

    def residuals(self, states: SpectralBatch) -> Array:
        """Return the observed minus the predicted means of the operators, for each state."""
        return self._observed - self.predicted(states)


class GaussianMeans(Averages):
    """The likelihood of means with independent Gaussian errors of known size."""

    def __init__(self, rows: Array, means: Array, errors: Array) -> None:
        self.rows = rows
        self.freedom = len(means)
        self._observed = means
        self._errors = errors

    def evaluate(self, states: SpectralBatch) -> tuple[Array, Array]:
        residuals = self.residuals(states) / self._errors
        return -0.5 * (residuals**2).sum(1), residuals / self._errors

    def information(self, state: SpectralBatch, changes: Array, observed: bool) -> Array:
        return changes / self._errors

    def sample_means(self) -> SampleMeans:
        return SampleMeans(self.rows, self._observed, self._errors**-2.0)

    def variance(self, state: SpectralBatch, weights: Array) -> float:
        return float(((weights * self._errors) ** 2).sum())


class JointMeans(Averages):
    """The likelihood of sample means of commuting observables, measured on the same N shots.

    By Cramér's theorem it is exp(−N S(μ‖p)). Here p is the state's distribution of joint outcomes,
    and μ the distribution nearest to p that has the sample means. `rows` holds the projector on
    each outcome, and `values` the observables' values on them.
    """

    def __init__(self, rows: Rows, values: Array, means: Array, size: float) -> None:
        self._values = values
        self._means = means
        self._size = size
        self._tilt = Tilt(values, means, np.ones(values.shape[1]), quantum=False)
        self.rows = rows
        self.freedom = len(self._tilt.basis)
        self._observed = self._tilt.target @ self._tilt.basis

    def _exponents(self, states: SpectralBatch) -> Array:
        """Return −ln p for the probability p of each joint outcome in each state."""
        return -np.log(np.maximum(self.predicted(states), TINY))

    def evaluate(self, states: SpectralBatch) -> tuple[Array, Array]:
        exponents = self._exponents(states)
        entropy, nearest = self._tilt(exponents)
        ratios = np.exp(np.minimum(nearest.log_p + exponents, _MAX_LOG_RATIO))  # μ/p = −∂S/∂p
        return -self._size * entropy, self._size * ratios

    def information(self, state: SpectralBatch, changes: Array, observed: bool) -> Array:
        outcomes = SpectralBatch(self._exponents(state))
        return self._size**0.5 * self._tilt.whitened(outcomes, changes @ self._tilt.basis.T)

    def sample_means(self) -> SampleMeans:
        observables = (self.rows.T @ self._values.T).T
        return SampleMeans(observables, self._means, self._size / (self._values.var(1) + TINY))

    def variance(self, state: SpectralBatch, weights: Array) -> float:
        outcomes = SpectralBatch(self._exponents(state))
        return float(outcomes.correlation((weights @ self._values)[None]).item() / self._size)


class Stein(Averages):
    """The likelihood of the paper's Eq. 9, which is based on the quantum Stein lemma.

    It is ln L = −N S(μ‖ρ), where μ is the state nearest to ρ that has the sample means. For
    observables that do not commute, no real measurement has this distribution.
    """

    def __init__(
        self, rows: Array, means: Array, size: float, identity: Array, quantum: bool
    ) -> None:
        self._size = size
        self._tilt = Tilt(rows, means, identity, quantum)
        self.rows = self._tilt.basis
        self.freedom = len(self.rows)
        self._observed = self._tilt.target

    def _excess(self, states: SpectralBatch) -> tuple[Array, Array]:
        """Return ln L, and its gradient in ln ρ, which is N(μ − ρ)."""
        entropy, nearest = self._tilt(states.assemble(-states.log_p))
        return -self._size * entropy, self._size * (nearest.flat - states.flat)

    def evaluate(self, states: SpectralBatch) -> tuple[Array, Array]:
        value, gradient = self.state_gradient(states)
        return value, gradient @ self.rows.T

    def state_gradient(self, states: SpectralBatch) -> tuple[Array, Array]:
        value, excess = self._excess(states)
        return value, states.log_slope(excess)

    def lagrange_gradient(self, states: SpectralBatch) -> tuple[Array, Array]:
        value, excess = self._excess(states)
        return value, -excess

    def information(self, state: SpectralBatch, changes: Array, observed: bool) -> Array:
        return self._size**0.5 * self._tilt.whitened(state, changes)

    def sample_means(self) -> SampleMeans:
        return SampleMeans(self.rows, self._tilt.target, np.full(len(self.rows), self._size))

    def variance(self, state: SpectralBatch, weights: Array) -> float:
        return float(state.correlation((weights @ self.rows)[None]).item() / self._size)
