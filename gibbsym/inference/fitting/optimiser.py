"""Optimisation on one level: the posterior's peak, the maximum-likelihood fit and the default α.

The objective ln L − αS(ρ‖σ) is called the height, and a local maximisation of it a climb. Heights,
gains and their tolerances are in nats. A state is "cold" if its probabilities span many orders of
magnitude, as they do at large λ.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gibbsym.aliases import Array
from gibbsym.gibbs.numeric.spectral_batch import SpectralBatch
from gibbsym.inference.fitting.problem import Problem

# One climb
_MAX_STEPS = 300
_SCOUTING_STEPS = 16  # the `patience` of an exploratory climb, which may be one of many
_FINAL_STEPS = 150  # and of one whose result is reported
_SLOW_STEPS = 60  # after these, a step that gains nothing ends the climb, whatever it promised
_COLD = 1e3  # a range of ln p
_CONVERGED = 1e-14
_ROUNDING = 1e-15  # of a height, for each count
_Z_ROUNDING = 1e-3  # and its relative growth with each unit of z

# The line search
_MAX_SHORTENINGS = 40
_SUFFICIENT_GAIN = 0.05  # Armijo's share of what the slope promises
_AMPLE_GAIN = 0.7  # a parabola's top gives 0.5, so with more than this the top lies further on
_MAX_STRETCH = 1e3

# Lowering α
_WEAK_PRIOR = 1e-3  # an α/N at which the data dominate, though the state is not yet cold
_COOLING = 4.0  # the factor from one α to the next
_MAX_COOLING = 64  # while each climb takes a single step
_ROUGH_FIT = 0.03  # a gain in ln L that no longer matters for the default α
_FIT_ROUNDING = 1e-12  # relative, in ln L
_MAX_FIT_ROUNDS = 40  # each divides α by 8
_BLIND = 1e-6  # a Fisher information per count below this is treated as zero

# Several peaks
_STARTS = 4  # each with its mirror image
_ROUGH_PEAK = 1e-3  # also the least depth of a valley between two peaks
_RIVAL_PEAK = 1e-9
_TIE_DIGITS = 5  # of peaks that are equally high to these, the first found comes first
_RIVAL_GAP = 12.0  # a peak that is this far below the best has no weight
_MISFIT_SIGMAS = 6  # of χ² above its mean


@dataclass
class Iterate:
    """A point of the optimisation: its coordinates z, its state, ln L and S(ρ‖σ).

    `recedes` marks a point at which the fit was still improving at very large λ, so that there may
    be no finite maximum.
    """

    z: Array
    state: SpectralBatch
    log_likelihood: float
    entropy: float
    # Near a degenerate ground state, huge λ mimic observables outside the level (by perturbation
    # theory). Data that need those pull along a curved valley, often all the way to λ = ∞.
    recedes: bool = False

    def height(self, alpha: float) -> float:
        """Return the objective ln L − αS(ρ‖σ) at this point, for the prior's weight α."""
        return self.log_likelihood - alpha * self.entropy


class _Stage(NamedTuple):
    """An approximate maximum of ln L − αS at one α, on the path along which α is lowered."""

    alpha: float
    point: Iterate


class PeakOptimiser:
    """Maximises ln L − αS(ρ‖σ) on one level, by Gauss-Newton steps with continuation in α.

    It starts at a large α, where the maximum is near σ, and follows the maximum as α is lowered.
    Unless the maximum is known to be unique, random starts are added when the data do not measure
    the whole level or, if `is_thorough`, when the fit is bad.
    """

    def __init__(self, problem: Problem, is_thorough: bool = True) -> None:
        self.problem, self._is_thorough = problem, is_thorough
        self._likelihood = problem.likelihood
        self._weak_alpha = _WEAK_PRIOR * problem.likelihood.size
        self._path: list[_Stage] = []  # by falling α
        self._is_rugged = False  # once random starts were needed, they are always used

    def at(self, z: Array) -> Iterate:
        """Evaluate the state, ln L and the relative entropy at the coordinates z."""
        state = self.problem.states(z)
        log_likelihood = float(self._likelihood.value(state)[0])
        return Iterate(z, state, log_likelihood, float(self.problem.entropy(state)[0]))

    def climb(
        self,
        point: Iterate,
        alpha: float,
        tolerance: float = _CONVERGED,
        patience: int = _SCOUTING_STEPS,
    ) -> Iterate:
        """Maximise ln L − αS locally from `point`, until a step's predicted gain is < `tolerance`.

        On an incomplete quantum level the maximum may lie at λ = ∞. So a very cold point that is
        still moving after `patience` steps is returned with `recedes` set.
        """
        return self._counted_climb(point, alpha, tolerance, patience)[0]

    def _counted_climb(
        self, point: Iterate, alpha: float, tolerance: float, patience: int = _SCOUTING_STEPS
    ) -> tuple[Iterate, int]:
        may_recede = self.problem.quantum and not self.problem.is_complete
        steps = 0
        while self.problem.dimension and not point.recedes and steps < _MAX_STEPS:
            steps += 1
            with np.errstate(all="ignore"):  # a step that overflows is not taken
                try:
                    step, slope = self._step(point, alpha)
                except np.linalg.LinAlgError:
                    break
                if not np.isfinite(step).all():
                    break
                rounding = _ROUNDING * (self._likelihood.size + alpha)
                rounding *= 1 + _Z_ROUNDING * abs(point.z).max()
                last, point = point, self._line_search(point, step, slope, alpha, rounding)
            gained_nothing = point.height(alpha) - last.height(alpha) < rounding
            promised_much = slope > 100 * rounding
            if slope < tolerance or (gained_nothing and (promised_much or steps > _SLOW_STEPS)):
                break
            if may_recede and steps >= patience and np.ptp(point.state.log_p) > _COLD:
                point = replace(point, recedes=True)
        return point, steps

    def _step(self, point: Iterate, alpha: float) -> tuple[Array, float]:
        """Return a Gauss-Newton step in z, and the gain in ln L − αS predicted to first order."""
        problem, state = self.problem, point.state
        if problem.is_complete:
            return self._step_in_means(point, alpha)
        correlation, curvature = problem.curvature(state, alpha)
        _, (pull,) = self._likelihood.lagrange_gradient(state)
        gradient = problem.basis @ pull - alpha * correlation @ point.z
        step = np.linalg.solve(curvature, gradient)
        # A length of √states changes a typical ln p by 1.
        longest = 4 * problem.state_count**0.5 + np.linalg.norm(point.z)
        step /= max(np.linalg.norm(step) / longest, 1)
        return step, float(gradient @ step)

    def _step_in_means(self, point: Iterate, alpha: float) -> tuple[Array, float]:
        """Return the step and predicted gain as `_step` does, for the level of all observables.

        There ρ is linear in the expectation values. Taking derivatives in those avoids inverting
        the correlation matrix, which is nearly singular in a cold state.
        """
        problem, state = self.problem, point.state
        _, (pull,) = self._likelihood.state_gradient(state)
        gradient = problem.basis @ pull + alpha * point.z  # in the means, where ∂S = −z
        correlation = state.correlation(problem.basis)[0]
        system = self._likelihood.information(state, self._changes, observed=True) @ correlation
        system.flat[:: problem.dimension + 1] += alpha
        step = -np.linalg.solve(system, gradient)
        return step, float(-gradient @ correlation @ step)

    @cached_property
    def _changes(self) -> list[Array]:
        return self._likelihood.changes(self.problem.basis)

    def _line_search(
        self, point: Iterate, step: Array, slope: float, alpha: float, rounding: float
    ) -> Iterate:
        """Backtrack along `step` until Armijo's condition holds, or extend a step that is short."""
        start, length = point.height(alpha), 1.0
        for _ in range(_MAX_SHORTENINGS):
            trial = self.at(point.z + length * step)
            if trial.height(alpha) - start >= _SUFFICIENT_GAIN * length * slope - rounding:
                break
            length /= 3
        else:
            return point
        # Gauss-Newton steps are too short where the data pull towards the boundary.
        while not self.problem.is_complete and length < _MAX_STRETCH:
            if not trial.height(alpha) - start > _AMPLE_GAIN * length * slope + rounding:
                break
            length *= 2
            further = self.at(point.z + length * step)
            if not further.height(alpha) > trial.height(alpha):
                break
            trial = further
        return trial

    @cached_property
    def _effective_size(self) -> float:
        return self.problem.effective_size(self.problem.origin)

    def _descend(self, stop: float, tolerance: float) -> Iterate:
        """Follow the maximum as α is lowered in stages, and return a rough one for α near `stop`.

        If `stop` is 0, go on until the prior is weak and a stage gains less than `tolerance` in ln
        L. The stages are kept for later calls.
        """
        if not self._path:
            alpha = max(self._effective_size / _COOLING, self._weak_alpha)
            start = self.climb(self.at(self.problem.origin), alpha, tolerance=alpha)
            self._path.append(_Stage(alpha, start))
        factor, near_enough = _COOLING, _COOLING * stop
        while (last := self._path[-1]).alpha > near_enough:
            alpha = max(last.alpha / factor, stop)
            # The next stage moves the peak by about α anyway.
            point, steps = self._counted_climb(last.point, alpha, max(0.1 * alpha, tolerance))
            self._path.append(_Stage(alpha, point))
            factor = min(2 * factor, _MAX_COOLING) if steps <= 1 else _COOLING
            gain = point.log_likelihood - last.point.log_likelihood
            if not stop and gain < tolerance and alpha < self._weak_alpha:
                break
        reached = (stage.point for stage in self._path if stage.alpha <= near_enough)
        return next(reached, self._path[-1].point)

    def peaks(self, alpha: float) -> list[Iterate]:
        """Return the local maxima of ln L − αS that were found, the highest first.

        Maxima that are far lower than the best, or that no valley separates from it, are left out.
        """
        found = [self.climb(self._descend(alpha, 0), alpha)]
        self._is_rugged = self._is_rugged or self._may_have_rivals(found[0])
        if self._is_rugged:
            found += self._from_random_starts(alpha)
        best, *others = sorted(found, key=lambda point: -round(point.height(alpha), _TIE_DIGITS))
        if others or best.recedes:
            best = self.climb(replace(best, recedes=False), alpha, patience=_FINAL_STEPS)
        kept = [best]
        for point in others:
            has_weight = point.height(alpha) > best.height(alpha) - _RIVAL_GAP
            if has_weight and all(self._are_apart(point, peak, alpha) for peak in kept):
                kept.append(point)
        return kept

    def _from_random_starts(self, alpha: float) -> list[Iterate]:
        rng, found = np.random.default_rng(0), []
        for start in rng.normal(size=(_STARTS, self.problem.dimension)):
            start *= self.problem.state_count**0.5 / np.linalg.norm(start) * rng.uniform(0.5, 1.5)
            for z in (start, -start):
                rough = self.climb(self.at(z), max(alpha, self._weak_alpha), _ROUGH_PEAK)
                found.append(self.climb(rough, alpha, _RIVAL_PEAK))
        return found

    def _are_apart(self, a: Iterate, b: Iterate, alpha: float) -> bool:
        """Return whether two maxima are distinct: the objective dips midway between them."""
        midway = self.at((a.z + b.z) / 2)
        return midway.height(alpha) < min(a.height(alpha), b.height(alpha)) - _ROUGH_PEAK

    @property
    def _has_one_peak(self) -> bool:
        """Whether the maximum is known to be unique, so that one start is enough.

        ln L is concave in ρ on the complete level, and in z for a complete table of counts.
        """
        problem = self.problem
        return problem.is_complete or not problem.dimension or self._likelihood.is_complete_table

    def _may_have_rivals(self, point: Iterate) -> bool:
        """Return whether to look for other maxima than `point`, from random starts.

        Data that measure the whole level and fit well are taken to give a single maximum.
        """
        if self._has_one_peak:
            return False
        freedom = self._likelihood.freedom
        is_misfit = -2 * point.log_likelihood > freedom + _MISFIT_SIGMAS * (2 * freedom) ** 0.5
        return (is_misfit and self._is_thorough) or not self._likelihood.covers(self.problem.basis)

    @cached_property
    def rough_fit(self) -> Iterate:
        """A quick maximum-likelihood fit, whose ln L is within a small part of 1 of the best."""
        if not self._has_one_peak:
            self._path = [_Stage(self._weak_alpha, self.peaks(self._weak_alpha)[0])]
        return self._descend(0, _ROUGH_FIT)

    @cached_property
    def best_fit(self) -> Iterate:
        """The maximum-likelihood fit, found as the limit α → 0 so that it may near the boundary."""
        point = self.rough_fit
        alpha = self._path[-1].alpha
        for _ in range(_MAX_FIT_ROUNDS):
            alpha /= 8
            last, point = point, self.climb(point, alpha, patience=_FINAL_STEPS)
            scale = max(1, -point.log_likelihood, self._weak_alpha)
            if abs(point.log_likelihood - last.log_likelihood) < _FIT_ROUNDING * scale:
                break
        return point

    def default_alpha(self) -> float:
        """Return the prior's weight α = Nk/max(χ² − k, 3k), inferred from the data.

        N is the effective sample size, k the number of parameters, and χ² = 2N S(fit‖σ). This is
        the paper's Eq. 16 with the prior's share α/(α + N) capped at 1/4, so that it holds also
        where the condition χ² > k of Eq. 15 fails.
        """
        k, size = self.problem.dimension, self._effective_size
        if not k:
            return size / 3
        fit = self.best_fit if self._likelihood.is_complete_table else self.rough_fit
        if size < _BLIND * self._likelihood.size:  # the data see this level only at second order
            size = max(self.problem.effective_size(fit.z), 1.0)
        chi2 = 2 * size * fit.entropy
        return size * k / max(chi2 - k, 3 * k)
