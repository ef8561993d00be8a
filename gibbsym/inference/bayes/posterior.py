"""Posterior means, error bars and credible intervals, from Monte Carlo or Laplace's Gaussian."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from gibbsym.aliases import Array
from gibbsym.errors import ConvergenceError
from gibbsym.inference.arguments import Method, Route, Seed, generator
from gibbsym.inference.bayes.importance import Draws
from gibbsym.inference.bayes.marginal_likelihood import integrate
from gibbsym.inference.fitting.optimiser import Iterate, PeakOptimiser
from gibbsym.inference.summary import Estimate, from_draws, from_gaussians

_BATCH_ENTRIES = 2**20  # of the states that are held at once
_COLLAPSED = 0.1  # an error bar below this share of one count has collapsed on the boundary
_GAUSSIAN_DRAWS = 2048


class Bayes:
    """The posterior ∝ L(ρ) exp(−αS(ρ‖σ)) on one level, and summaries of quantities under it.

    The weight α, the peaks and the Monte Carlo draws are each computed on first use.
    """

    def __init__(
        self, climber: PeakOptimiser, alpha: float | None, method: Method, rng: Seed
    ) -> None:
        self.climber = climber
        self.seed = rng
        self._problem = climber.problem
        self._given_alpha = alpha
        self._asked = method

    @cached_property
    def alpha(self) -> float:
        """The prior's weight α, as given or else inferred from the data."""
        return self._given_alpha or self.climber.default_alpha()

    @cached_property
    def peaks(self) -> list[Iterate]:
        """The local maxima of ln L − αS, the highest first."""
        return self.climber.peaks(self.alpha)

    @cached_property
    def sampled(self) -> Draws | None:
        """Monte Carlo draws of the coordinates z, or None if a Gaussian approximation is used."""
        if self._asked in (Method.LAPLACE, Method.PAPER):
            return None
        rng, strict = generator(self.seed), self._asked is Method.EXACT
        problem, peaks = self._problem, self.peaks
        return integrate(problem, peaks, self.alpha, rng, for_draws=True, strict=strict)

    @property
    def route(self) -> Route:
        """The method by which the posterior was in fact computed."""
        if self.sampled:
            return self.sampled.method
        return Route.PAPER_GAUSSIAN if self._asked is Method.PAPER else Route.LAPLACE

    @property
    def numerical_error(self) -> float:
        """The Monte Carlo error of the posterior means, in error bars. It is NaN without draws."""
        if self.sampled is None:
            return np.nan
        values = self._at_draws(lambda states: states @ self._problem.rows.T)
        return self.sampled.effective_count(values) ** -0.5

    @cached_property
    def weighted_points(self) -> tuple[Array, Array]:
        """Posterior draws of z and their weights: from a sampler or from Laplace's Gaussian."""
        if self.sampled:
            return self.sampled.points, self.sampled.weights
        if self.peaks[0].recedes:
            raise ConvergenceError("this level has no peak and was not sampled; use a larger one")
        variances, axes = np.linalg.eigh(self._covariance)
        white = generator(self.seed).normal(size=(_GAUSSIAN_DRAWS, len(axes)))
        points = self.peaks[0].z + white * np.sqrt(abs(variances)) @ axes.T
        return points, np.full(_GAUSSIAN_DRAWS, 1 / _GAUSSIAN_DRAWS)

    def of_function(self, function: Callable[[Array], Array], credibility: float) -> list[Estimate]:
        """Return the posterior mean, error and interval of each output of a function of the state.

        `function` maps a batch of flattened states to an array with a column for each output.
        """
        return from_draws(self._at_draws(function), self.weighted_points[1], credibility)

    def of_operators(self, rows: Array, credibility: float) -> list[Estimate]:
        """Return the posterior mean, error and interval of ⟨A⟩ for each flattened operator A.

        A Gaussian error bar that has collapsed at the boundary of state space is given as NaN.
        """
        if self.sampled:
            return self.of_function(lambda states: states @ rows.T, credibility)
        state, problem = self.peaks[0].state, self._problem
        errors = self._gaussian_errors(state.scaled(rows)[0] @ state.scaled(problem.basis)[0].T)
        spread = np.linalg.norm(rows @ problem.basis.T, axis=1) / problem.state_count**0.5
        one_count = spread / (problem.likelihood.size + self.alpha)
        errors[errors < _COLLAPSED * one_count] = np.nan
        return from_gaussians(rows @ state.flat[0], errors, credibility)

    def of_lagrange(self, shift: Array | float, credibility: float) -> list[Estimate]:
        """Return the posterior mean, error and interval of each Lagrange parameter plus `shift`."""
        to_lagrange = self._problem.to_lagrange
        if self.sampled:
            values = self.sampled.points @ to_lagrange.T + shift
            return from_draws(values, self.sampled.weights, credibility)
        errors = self._gaussian_errors(to_lagrange)
        return from_gaussians(to_lagrange @ self.peaks[0].z + shift, errors, credibility)

    def _at_draws(self, function: Callable[[Array], Array]) -> Array:
        points, _ = self.weighted_points
        size = max(_BATCH_ENTRIES // len(self._problem.likelihood.identity), 1)
        batches = (points[i : i + size] for i in range(0, len(points), size))
        return np.vstack([function(self._problem.states(batch).flat) for batch in batches])

    def _gaussian_errors(self, slopes: Array) -> Array:
        """Propagate the Gaussian posterior to standard deviations, given gradients in z as rows."""
        return np.sqrt(abs((slopes @ self._covariance * slopes).sum(1)))

    @cached_property
    def _covariance(self) -> Array:
        _, curvature = self._problem.curvature(self.peaks[0].state, self.alpha)
        if self.peaks[0].recedes:  # with no peak there is no Gaussian
            return np.full_like(curvature, np.nan)
        return np.linalg.inv(curvature)
