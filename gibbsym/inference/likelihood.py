"""The likelihood of each kind of measurement, as a function of the state.

Operators and states are flat, as in `solve.thermal`. A likelihood is 0 where the state predicts
the data exactly, so −2 ln L is the deviance, which is the paper's χ² = 2NS.
"""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any

import numpy as np

from gibbsym.solve.family import Array
from gibbsym.solve.thermal import Thermal, thermal

TINY = 1e-300


class Term(ABC):
    """One part of the data. `rows` holds the operators whose expectation values it depends on."""

    rows: Any
    freedom: int  # independent numbers in the data

    @abstractmethod
    def evaluate(self, states: Thermal) -> tuple[Array, Array]:
        """Return ln L, and its derivatives in the expectation values of the rows."""

    @abstractmethod
    def information(self, state: Thermal, changes: Array, observed: bool) -> Array:
        """Return R such that R Rᵀ is the information along some changes of those values."""

    @abstractmethod
    def summary(self) -> tuple[Any, Array, Array]:
        """Return operators, their sample means, and a weight for each."""

    @abstractmethod
    def variance(self, state: Thermal, weights: Array) -> float:
        """Return the variance of a weighted sum of those sample means."""

    def predicted(self, states: Thermal) -> Array:
        return (self.rows @ states.flat.T).T

    def pulled(self, states: Thermal) -> tuple[Array, Array]:
        """Return ln L, and the flat operator that is its gradient in ρ."""
        value, slopes = self.evaluate(states)
        return value, (self.rows.T @ slopes.T).T

    def forces(self, states: Thermal) -> tuple[Array, Array]:
        """Return ln L, and the flat operator whose product with G is ∂ ln L/∂λ."""
        value, pull = self.pulled(states)
        return value, -states.unscaled(states.scaled(pull[:, None]))[:, 0]


class Counts(Term):
    """Multinomial counts, one row of them for each setting.

    If the outcomes are not complete, they are Poisson counts whose common intensity is unknown.
    """

    def __init__(self, rows: Any, counts: Array, complete: bool = True) -> None:
        self.rows, self.counts, self.complete = rows, counts, complete
        self.shots = counts.sum(1, keepdims=True)
        self.frequencies, self.freedom = (counts / self.shots).ravel(), counts.size - len(counts)
        self._seen = np.flatnonzero(counts)

    def _probabilities(self, states: Thermal) -> tuple[Array, Any]:
        y = np.maximum(self.predicted(states), TINY)
        total = 1.0 if self.complete else y.sum(1, keepdims=True)
        return (y if self.complete else y / total), total

    def evaluate(self, states: Thermal) -> tuple[Array, Array]:
        (p, total), n, seen = self._probabilities(states), self.counts.ravel(), self._seen
        value = np.log(p[:, seen] / self.frequencies[seen]) @ n[seen]
        slopes = n / np.maximum(p, 1e-150)
        return value, slopes if self.complete else (slopes - self.shots[0]) / total

    def information(self, state: Thermal, changes: Array, observed: bool) -> Array:
        (p,), total = self._probabilities(state)
        if not self.complete:
            changes = (changes - changes.sum(1, keepdims=True) * p) / total
        if observed:
            return changes * (np.sqrt(self.counts.ravel()) / np.maximum(p, 1e-100))
        floor = 1e-15 if state.flat is not state.p else TINY  # below it, a quantum p is rounding
        return (
            changes * np.sqrt(self.shots / np.maximum(p, floor).reshape(self.counts.shape)).ravel()
        )

    def summary(self) -> tuple[Any, Array, Array]:
        return self.rows, self.frequencies, np.broadcast_to(self.shots, self.counts.shape).ravel()

    def variance(self, state: Thermal, weights: Array) -> float:
        p, w = (x.reshape(self.counts.shape) for x in (self._probabilities(state)[0], weights))
        return float(((p * (w - (p * w).sum(1, keepdims=True)) ** 2) / self.shots).sum())


class Gaussian(Term):
    """Means with stated standard errors."""

    def __init__(self, rows: Array, means: Array, errors: Array) -> None:
        self.rows, self.means, self.errors, self.freedom = rows, means, errors, len(means)

    def evaluate(self, states: Thermal) -> tuple[Array, Array]:
        pulls = (self.means - self.predicted(states)) / self.errors
        return -0.5 * (pulls**2).sum(1), pulls / self.errors

    def information(self, state: Thermal, changes: Array, observed: bool) -> Array:
        return changes / self.errors

    def summary(self) -> tuple[Any, Array, Array]:
        return self.rows, self.means, self.errors**-2.0

    def variance(self, state: Thermal, weights: Array) -> float:
        return float(((weights * self.errors) ** 2).sum())


class _Tilt:
    """Finds the state μ nearest to ω that has given means, and S(μ‖ω), for a batch of ω."""

    def __init__(self, features: Array, means: Array, identity: Array, quantum: bool) -> None:
        traces = features @ identity / identity.sum()
        centred = features - np.outer(traces, identity)
        scales = np.linalg.norm(centred, axis=1)
        scales[scales <= 1e-13 * np.linalg.norm(features, axis=1)] = np.inf  # a constant
        left, values, right = np.linalg.svd(centred / scales[:, None], full_matrices=False)
        keep = values > 1e-11
        self.basis, self.quantum = right[keep], quantum
        self.target = (means - traces) / scales @ left[:, keep] / values[keep]
        self._uniform = np.zeros(len(self.basis))
        self._uniform = self._solve(np.zeros((1, len(identity))))[0][0]

    def _solve(self, exponents: Array) -> tuple[Array, Array]:
        def objective(rows: Array, kappa: Array) -> tuple[Array, Thermal]:
            states = thermal(exponents[rows] + kappa @ self.basis, self.quantum)
            return states.log_z + kappa @ self.target, states

        # This start is exact if ω differs from the uniform state only by the measured observables.
        kappa, live = self._uniform - exponents @ self.basis.T, np.arange(len(exponents))
        values, states = objective(live, kappa)
        for _ in range(100):
            residual = states.flat @ self.basis.T - self.target
            if not (far := abs(residual).max(1, initial=0) > 1e-13).any():
                break
            damping = 1e-3 * np.linalg.norm(residual, axis=1)[:, None, None] + TINY
            hessian = states.correlation(self.basis) + damping * np.eye(len(self.basis))
            steps = np.linalg.solve(hessian, residual[:, :, None])[far, :, 0]
            live = live[far]
            for _ in range(12):
                trial, states = objective(live, kappa[live] + steps)
                if not (
                    worse := trial > values[live] + 1e-14 * (1 + abs(kappa[live]).max(1))
                ).any():
                    break
                steps[worse] /= 4
            kappa[live], values[live] = kappa[live] + steps, trial
        return kappa, values

    def __call__(self, exponents: Array) -> tuple[Array, Thermal]:
        """`exponents` is −ln ω."""
        kappa, values = self._solve(exponents)
        return -values, thermal(exponents + kappa @ self.basis, self.quantum)

    def root(self, state: Thermal, changes: Array) -> Array:
        """Whiten changes of the means of `basis` by their correlation in the state."""
        values, vectors = np.linalg.eigh(state.correlation(self.basis)[0])
        return changes @ vectors / np.sqrt(np.maximum(values, 1e-16))


class JointMeans(Term):
    """Means of commuting observables, without the counts behind them.

    By Cramér's theorem their law is exp(−N S(μ‖p)), with p the distribution of joint outcomes.
    """

    def __init__(self, rows: Any, values: Array, means: Array, size: float) -> None:
        self.rows, self.values, self.means, self.size = rows, values, means, size
        self._tilt = _Tilt(values, means, np.ones(values.shape[1]), False)
        self.freedom = len(self._tilt.basis)

    def _outcomes(self, states: Thermal) -> Array:
        return -np.log(np.maximum(self.predicted(states), TINY))

    def evaluate(self, states: Thermal) -> tuple[Array, Array]:
        entropy, nearest = self._tilt(exponents := self._outcomes(states))
        return -self.size * entropy, self.size * np.exp(np.minimum(nearest.log_p + exponents, 300))

    def information(self, state: Thermal, changes: Array, observed: bool) -> Array:
        outcomes = Thermal(self._outcomes(state))
        return self.size**0.5 * self._tilt.root(outcomes, changes @ self._tilt.basis.T)

    def summary(self) -> tuple[Any, Array, Array]:
        return (self.rows.T @ self.values.T).T, self.means, self.size / (self.values.var(1) + TINY)

    def variance(self, state: Thermal, weights: Array) -> float:
        return float(
            Thermal(self._outcomes(state)).correlation((weights @ self.values)[None])[0, 0, 0]
            / self.size
        )


class Stein(Term):
    """The paper's Eq. 9. For observables that do not commute, no real measurement has this law."""

    def __init__(
        self, rows: Array, means: Array, size: float, identity: Array, quantum: bool
    ) -> None:
        self._tilt = _Tilt(rows, means, identity, quantum)
        self.rows, self.size, self.freedom = self._tilt.basis, size, len(self._tilt.basis)

    def _nearest(self, states: Thermal) -> tuple[Array, Array]:
        entropy, nearest = self._tilt(states.assemble(-states.log_p))
        return -self.size * entropy, self.size * (nearest.flat - states.flat)

    def evaluate(self, states: Thermal) -> tuple[Array, Array]:
        value, pull = self.pulled(states)
        return value, pull @ self.rows.T

    def pulled(self, states: Thermal) -> tuple[Array, Array]:
        value, excess = self._nearest(states)
        return value, states.log_slope(excess)

    def forces(self, states: Thermal) -> tuple[Array, Array]:
        value, excess = self._nearest(states)
        return value, -excess

    def information(self, state: Thermal, changes: Array, observed: bool) -> Array:
        return self.size**0.5 * self._tilt.root(state, changes)

    def summary(self) -> tuple[Any, Array, Array]:
        return self.rows, self._tilt.target, np.full(len(self.rows), self.size)

    def variance(self, state: Thermal, weights: Array) -> float:
        return float(state.correlation((weights @ self.rows)[None])[0, 0, 0] / self.size)


class Likelihood:
    """All the data. With no terms it is the constant 1, which leaves the prior."""

    def __init__(self, terms: list[Term], size: float, identity: Array, quantum: bool) -> None:
        self.terms, self.size, self.identity, self.quantum = terms, size, identity, quantum
        self.freedom = sum(term.freedom for term in terms)

    def without_data(self) -> "Likelihood":
        return Likelihood([], 0, self.identity, self.quantum)

    def _sum(self, method: str, states: Thermal) -> tuple[Array, Array]:
        value, gradient = np.zeros(len(states.p)), np.zeros(states.flat.shape)
        for term in self.terms:
            part = getattr(term, method)(states)
            value, gradient = value + part[0], gradient + part[1]
        return value, gradient

    def value(self, states: Thermal) -> Array:
        return sum((term.evaluate(states)[0] for term in self.terms), np.zeros(len(states.p)))

    def pulled(self, states: Thermal) -> tuple[Array, Array]:
        return self._sum("pulled", states)

    def forces(self, states: Thermal) -> tuple[Array, Array]:
        return self._sum("forces", states)

    def changes(self, tangents: Array) -> list[Array]:
        """Return how each term's expectation values move along some changes of ρ."""
        return [(term.rows @ tangents.T).T for term in self.terms]

    def information(self, state: Thermal, changes: list[Array], observed: bool = False) -> Any:
        roots = (
            term.information(state, c, observed)
            for term, c in zip(self.terms, changes, strict=True)
        )
        return sum(root @ root.T for root in roots)

    @property
    def is_complete_table(self) -> bool:
        """Was every state of a classical system counted? Then the likelihood has one peak."""
        (term, *others) = self.terms
        return (
            not others
            and not self.quantum
            and isinstance(term, Counts)
            and term.counts.shape == (1, len(self.identity))
        )

    @cached_property
    def _inversion(self) -> tuple[Array, Array, Array]:
        """An orthonormal basis of what was measured, the map from means to it, and the means."""
        rows, means, weights = zip(*(term.summary() for term in self.terms), strict=True)
        table = np.vstack([r if isinstance(r, np.ndarray) else r.toarray() for r in rows])
        data, roots = np.concatenate(means), np.sqrt(np.concatenate(weights))
        if all(getattr(term, "complete", True) for term in self.terms):
            pin = np.linalg.norm(table * roots[:, None]) / np.linalg.norm(self.identity)
            table = np.vstack([table, self.identity])
            data = np.r_[data, 1]
            roots = np.r_[roots, 1e3 * pin]
        left, values, right = np.linalg.svd(table * roots[:, None], full_matrices=False)
        keep = values > 1e-12 * values[0]
        return right[keep], (left[:, keep] / values[keep]).T * roots, data

    @property
    def measured(self) -> Array:
        """An orthonormal basis of the level that was measured, with the identity."""
        return self._inversion[0]

    @cached_property
    def directions(self) -> Array:
        """The same without the identity: an orthonormal basis of traceless operators."""
        unit = self.identity / np.linalg.norm(self.identity)
        centred = self.measured - np.outer(self.measured @ unit, unit)
        _, values, right = np.linalg.svd(centred, full_matrices=False)
        return right[values > 1e-6]

    def covers(self, rows: Array) -> bool:
        if self.is_complete_table:
            return True
        missed = rows - rows @ self.measured.T @ self.measured
        return bool((np.linalg.norm(missed, axis=-1) <= 1e-7 * np.linalg.norm(rows, axis=-1)).all())

    def linear_estimate(self, row: Array, state: Thermal) -> tuple[float, float] | None:
        """Return the linear estimate and its error in a state, or None if it was not measured."""
        if self.is_complete_table:  # the outcomes are the states, in some order
            weights = self.terms[0].rows @ row
            value = weights @ self.terms[0].summary()[1]
        elif not self.covers(np.array([row, self.identity])):
            return None
        else:
            basis, inverse, data = self._inversion
            weights, norm = basis @ row @ inverse, basis @ self.identity @ inverse
            value = weights @ data / (norm @ data)  # a ratio, if the intensity is unknown
            weights = (weights - value * norm) / (norm @ data)
        parts = np.split(weights, np.cumsum([len(term.summary()[1]) for term in self.terms]))
        return float(value), sum(
            t.variance(state, w) for t, w in zip(self.terms, parts, strict=False)
        ) ** 0.5
