"""The likelihood of a whole sample, and estimates of the state by linear inversion.

Linear inversion solves tr(ρA) = sample mean, for all measured operators A, by weighted least
squares. It also finds the span of those operators, which is called the measured level.
"""

import math
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gibbsym.aliases import Array
from gibbsym.gibbs.numeric.spectral_batch import SpectralBatch
from gibbsym.inference.likelihood.flat import flat_identity
from gibbsym.inference.likelihood.terms import Counts, LikelihoodTerm

_TRACE_WEIGHT = 1e3  # tr ρ = 1 is known, so it outweighs all the data by this factor
_INVERSION_RANK = 1e-12  # a singular value this far below the largest is rounding
_DIRECTION_RANK = 1e-6  # the same among unit rows, when the identity is taken out of their span
_COVER_TOLERANCE = 1e-7  # the share of an operator that the inversion's rounding leaves unmeasured


class LinearEstimate(NamedTuple):
    """An unbiased estimate, and its standard error."""

    value: float
    error: float


class _Inversion(NamedTuple):
    """The weighted least-squares solution for the part of ρ that the data determine."""

    basis: Array  # an orthonormal basis of the span of the measured operators
    inverse: Array  # takes the sample means to the means of the basis, by weighted least squares
    means: Array


class Likelihood:
    """The likelihood L(ρ) of a sample: the product of independent `LikelihoodTerm` factors.

    With no terms it is the constant 1, so that the posterior is the prior. `size` is the number of
    copies measured, `dims` the dimensions of the sites, `identity` the flattened identity operator,
    and `freedom` the number of degrees of freedom in the data.
    """

    def __init__(
        self, terms: list[LikelihoodTerm], size: float, dims: tuple[int, ...], quantum: bool
    ) -> None:
        self.terms = terms
        self.size = size
        self.dims = dims
        self.identity = flat_identity(math.prod(dims), quantum)
        self.quantum = quantum
        self.freedom = sum(term.freedom for term in terms)

    def without_data(self) -> "Likelihood":
        """Return the constant likelihood on the same system."""
        return Likelihood([], 0, self.dims, self.quantum)

    def value(self, states: SpectralBatch) -> Array:
        """Return ln L of each state."""
        return sum((term.evaluate(states)[0] for term in self.terms), np.zeros(len(states.p)))

    def state_gradient(self, states: SpectralBatch) -> tuple[Array, Array]:
        """Return ln L of each state, and its gradient ∂ ln L/∂ρ as a flattened operator."""
        return _total((term.state_gradient(states) for term in self.terms), states)

    def lagrange_gradient(self, states: SpectralBatch) -> tuple[Array, Array]:
        """Return ln L of each state, and a flattened operator X with ∂ ln L/∂λₐ = tr(X Gₐ)."""
        return _total((term.lagrange_gradient(states) for term in self.terms), states)

    def changes(self, tangents: Array) -> list[Array]:
        """For each term, return the change in its operators' means for each change of ρ given."""
        return [(term.rows @ tangents.T).T for term in self.terms]

    def information(
        self, state: SpectralBatch, changes: list[Array], observed: bool = False
    ) -> Array | float:
        """Return the Fisher information matrix at a state, or 0 if there are no data.

        `changes` comes from the method of that name, and fixes the directions in state space. If
        `observed`, counts give their observed information instead of the expected one.
        """
        pairs = zip(self.terms, changes, strict=True)
        roots = (term.information(state, own, observed) for term, own in pairs)
        return sum(root @ root.T for root in roots)

    @cached_property
    def is_complete_table(self) -> bool:
        """Whether the data are one count for each state of a classical system.

        The likelihood then has a single peak on every level.
        """
        if self.quantum or len(self.terms) != 1:
            return False
        (term,) = self.terms
        states = len(self.identity)
        is_table = isinstance(term, Counts) and term.counts.shape == (1, states)
        return is_table and bool((term.rows != 0).sum() == states)  # with no errors of readout

    @cached_property
    def _inversion(self) -> _Inversion:
        parts = [term.sample_means() for term in self.terms]
        table = np.vstack([r if isinstance(r, np.ndarray) else r.toarray() for r, _, _ in parts])
        means = np.concatenate([part.means for part in parts])
        roots = np.sqrt(np.concatenate([part.weights for part in parts]))
        if all(term.is_normalised for term in self.terms):
            scale = np.linalg.norm(table * roots[:, None]) / np.linalg.norm(self.identity)
            table = np.vstack([table, self.identity])
            means = np.r_[means, 1]
            roots = np.r_[roots, _TRACE_WEIGHT * scale]
        left, values, right = np.linalg.svd(table * roots[:, None], full_matrices=False)
        keep = values > _INVERSION_RANK * values[0]
        return _Inversion(right[keep], (left[:, keep] / values[keep]).T * roots, means)

    @cached_property
    def directions(self) -> Array:
        """An orthonormal basis of the traceless parts of the measured operators, as rows."""
        measured = self._inversion.basis
        unit = self.identity / np.linalg.norm(self.identity)
        traceless = measured - np.outer(measured @ unit, unit)
        _, values, right = np.linalg.svd(traceless, full_matrices=False)
        return right[values > _DIRECTION_RANK]

    def covers(self, rows: Array) -> bool:
        """Return whether all these flattened operators lie in the span of the measured ones."""
        if self.is_complete_table:
            return True
        measured = self._inversion.basis
        missed = np.linalg.norm(rows - rows @ measured.T @ measured, axis=-1)
        return bool((missed <= _COVER_TOLERANCE * np.linalg.norm(rows, axis=-1)).all())

    def linear_state(self) -> Array | None:
        """Return the flattened ρ by linear inversion, or None if its trace is not positive."""
        basis, inverse, means = self._inversion
        state = inverse @ means @ basis
        trace = state @ self.identity
        return state / trace if trace > _COVER_TOLERANCE else None

    def linear_estimate(self, row: Array, state: SpectralBatch) -> LinearEstimate | None:
        """Estimate the mean of the flattened operator `row` by linear inversion.

        The standard error is computed as if `state` were the true state. The result is None if the
        measured operators do not determine this mean.
        """
        if self.is_complete_table:  # the outcomes are the states, in some order
            (counts,) = self.terms
            weights = counts.rows @ row
            value = weights @ counts.sample_means().means
        elif self.covers(np.array([row, self.identity])):
            basis, inverse, means = self._inversion
            weights = basis @ row @ inverse
            trace_weights = basis @ self.identity @ inverse
            trace = trace_weights @ means  # 1, unless the intensity is unknown
            value = weights @ means / trace
            weights = (weights - value * trace_weights) / trace  # the slopes of that ratio
        else:
            return None
        ends = np.cumsum([len(term.sample_means().means) for term in self.terms])
        by_term = np.split(weights, ends)[:-1]  # the rest belongs to tr ρ = 1, which has no error
        variance = sum(t.variance(state, w) for t, w in zip(self.terms, by_term, strict=True))
        return LinearEstimate(float(value), variance**0.5)


def _total(parts: Iterable[tuple[Array, Array]], states: SpectralBatch) -> tuple[Array, Array]:
    """Add up the terms' values and gradients."""
    value, gradient = np.zeros(len(states.p)), np.zeros(states.flat.shape)
    for own_value, own_gradient in parts:
        value += own_value
        gradient += own_gradient
    return value, gradient
