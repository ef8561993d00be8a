"""Use the frequentist estimate if the data determine a quantity, and else the posterior.

When the prior's weight α was inferred and not chosen by the user, it must not bias quantities that
the data determine.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np

from gibbsym.aliases import Array
from gibbsym.gibbs.numeric.spectral_batch import QuantumBatch, SpectralBatch, unpack
from gibbsym.inference.arguments import generator
from gibbsym.inference.bayes.laplace import is_near_boundary
from gibbsym.inference.bayes.posterior import Bayes
from gibbsym.inference.fitting.positive import denoised
from gibbsym.inference.frequentist.convex import Convex
from gibbsym.inference.frequentist.feldman_cousins import Bounds
from gibbsym.inference.frequentist.one_step import HEDGE, LEAST_SHARE, LinearReading, OneStep
from gibbsym.inference.summary import Estimate, from_gaussians

_VAGUE = 0.25  # of an observable's range; an indirect estimate with a larger error says nothing
_ROUGH = 0.01  # nats by which a state that only supplies weights may miss its peak
_WHOLE = 1e-12  # an eigenvalue this near a whole number is that number, but for rounding


class EstimatorChoice:
    """Estimates quantities on one level, choosing between the data alone and the posterior.

    A quantity that the data determine gets the frequentist estimate, unless `is_bayesian`. Any
    other comes from the posterior and is marked `rests_on_prior`.
    """

    def __init__(self, bayes: Bayes, is_bayesian: bool) -> None:
        self.bayes = bayes
        self.is_bayesian = is_bayesian
        self._problem = bayes.climber.problem

    @cached_property
    def _is_level_measured(self) -> bool:
        return self._problem.likelihood.covers(self._problem.basis)

    @cached_property
    def _start(self) -> SpectralBatch:
        """The state from which the one-step estimator starts, which should be near the true one.

        It is a fit without the prior if the data measure the whole level and not `is_bayesian`, and
        otherwise the posterior's peak.
        """
        problem = self._problem
        if self.is_bayesian or not self._is_level_measured:
            return self.bayes.peaks[0].state
        if problem.quantum and problem.is_complete:
            inverted = problem.likelihood.linear_state()
            if inverted is not None:
                p, vectors = denoised(inverted[None])
                return QuantumBatch(-np.log(p), vectors)
        return self.bayes.climber.rough_fit.state

    @cached_property
    def _step(self) -> OneStep:
        return OneStep(self._problem, self._start, self._warm)

    @cached_property
    def _warm(self) -> SpectralBatch:
        """The starting state, smoothed by a few pseudo-counts so that no probability is zero.

        It stays on the level's manifold, where the covariances say how a mean that was not measured
        follows the others.
        """
        if self._problem.is_complete:
            return self._problem.hedged(self._start, HEDGE, LEAST_SHARE)
        climber = self.bayes.climber
        near = climber.at(self._problem.coordinates(self._start.assemble(-self._start.log_p))[0])
        return climber.climb(near, HEDGE, _ROUGH).state

    def of_operators(self, rows: Array, credibility: float) -> list[Estimate]:
        """Estimate ⟨A⟩ for each flattened operator A, from the data or else from the posterior."""
        pairs = zip(rows, self._step.sees(rows), strict=True)
        measured = [self._measured(row, seen, credibility) for row, seen in pairs]
        found = {i: own for i, own in enumerate(measured) if own and not self.is_bayesian}
        if rest := [i for i in range(len(rows)) if i not in found]:
            for i, own in zip(rest, self.bayes.of_operators(rows[rest], credibility), strict=True):
                found[i] = replace(own, rests_on_prior=measured[i] is None)
        return [found[i] for i in range(len(rows))]

    def _measured(self, row: Array, is_seen: bool, credibility: float) -> Estimate | None:
        """Return the frequentist estimate of an operator's mean, or None if the data give none."""
        low, high = bounds = self._spectrum_ends(row)
        if low == high:  # a constant needs no data
            return Estimate(low, 0.0, bounds)
        if not is_seen:
            return None
        found = self._step.estimate(self._step.read(row), bounds, credibility)
        # A mean that is inferred through the model, not measured, may differ between peaks.
        if self._problem.likelihood.covers(row):
            return found
        return None if self._has_rivals or found.error > _VAGUE * (high - low) else found

    @property
    def _has_rivals(self) -> bool:
        return not self._is_level_measured and len(self.bayes.peaks) > 1

    def _spectrum_ends(self, row: Array) -> Bounds:
        values = np.linalg.eigvalsh(unpack(row)) if self._problem.quantum else row
        ends = np.array([values.min(), values.max()])
        is_whole = abs(ends - ends.round()) < _WHOLE * np.ptp(ends)
        low, high = np.where(is_whole, ends.round() + 0.0, ends).tolist()
        return low, high

    def linear(self, row: Array) -> tuple[float, float] | None:
        """Return the estimate by linear inversion and its error, if the operator was measured."""
        likelihood = self._problem.likelihood
        found = likelihood.linear_estimate(row, self._hedged)
        if found and likelihood.is_complete_table:  # counts spread over a long tail would swamp it
            reading = LinearReading(found.value, likelihood.terms[0].rows @ row, 0.0)
            return found.value, self._step.error(reading)
        return None if found is None else (found.value, found.error)

    @cached_property
    def _hedged(self) -> SpectralBatch:
        return self._problem.hedged(self._start, HEDGE)

    def of_convex(self, convex: Convex, credibility: float) -> Estimate:
        """Estimate purity, concurrence or negativity, from the data or else from the posterior."""
        is_measured = not self._has_rivals and convex.is_seen(self._step)
        if is_measured and not self.is_bayesian:
            return convex.estimate(self._step, credibility, generator(self.bayes.seed))
        (found,) = self.bayes.of_function(
            lambda states: convex.values(convex.part.reduced(states))[:, None], credibility
        )
        return replace(found, rests_on_prior=not is_measured)

    @cached_property
    def data_fix_lagrange(self) -> bool:
        """Whether the data alone determine all Lagrange parameters λ.

        They do not near the boundary of state space, where they allow λ = ∞.
        """
        if self._has_rivals or len(self._step.blind_directions):
            return False
        fit = self.bayes.climber.best_fit
        return not (fit.recedes or is_near_boundary(self._problem, fit, 0.0))

    def of_lagrange(self, shift: Array | float, credibility: float) -> list[Estimate]:
        """Estimate each Lagrange parameter plus `shift`, by maximum likelihood or the posterior."""
        if self.is_bayesian or not self.data_fix_lagrange:
            found = self.bayes.of_lagrange(shift, credibility)
            return [replace(own, rests_on_prior=not self.data_fix_lagrange) for own in found]
        fit, to_lagrange = self.bayes.climber.best_fit, self._problem.to_lagrange
        _, fisher = self._problem.geometry(fit.state)
        variances = (to_lagrange * np.linalg.solve(fisher, to_lagrange.T).T).sum(1)
        return from_gaussians(to_lagrange @ fit.z + shift, np.sqrt(variances), credibility)
