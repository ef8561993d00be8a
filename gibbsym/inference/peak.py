"""The maximum of ln L − αS, the best fit to the data, and the default α."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gibbsym.errors import GibbsymError
from gibbsym.inference.problem import Problem
from gibbsym.solve.family import Array
from gibbsym.solve.thermal import Thermal

STARTS = 4  # each with its mirror image
RIVAL_GAP = 12.0  # a peak that is more nats than this below the best has no weight
PATIENCE = 300  # steps
SCOUTING = 16  # steps, for a climb that may be one of many
COLD = 1e3  # a range of ln p


@dataclass
class Point:
    z: Array
    state: Thermal
    log_likelihood: float
    entropy: float
    # Near a degenerate ground state, huge λ mimic observables outside the level (by perturbation
    # theory). Data that need those pull along a curved valley, often all the way to λ = ∞.
    recedes: bool = False

    def height(self, alpha: float) -> float:
        return self.log_likelihood - alpha * self.entropy


def checked_alpha(alpha: float | None) -> float | None:
    try:
        if alpha is None or 0 < float(alpha) < np.inf:
            return None if alpha is None else float(alpha)
    except (TypeError, ValueError):
        pass
    raise GibbsymError(f"α must be a positive number, or None to infer it; got {alpha!r}")


class Climber:
    def __init__(self, problem: Problem) -> None:
        self.problem, self.likelihood = problem, problem.likelihood
        self._path: list[tuple[float, Point]] = []  # rough peaks, by falling α
        self._rugged = False  # has one start ever been too few?

    def at(self, z: Array) -> Point:
        state = self.problem.states(z)
        return Point(
            z, state, float(self.likelihood.value(state)[0]), float(self.problem.entropy(state)[0])
        )

    @cached_property
    def _changes(self) -> list[Array]:
        return self.likelihood.changes(self.problem.basis)

    def _step(self, point: Point, alpha: float) -> tuple[Array, float]:
        """Return a Gauss-Newton step and its slope."""
        problem, state = self.problem, point.state
        if problem.is_full:
            # ρ is linear in the means, and a step in them needs no inverse of C, however cold.
            pull = problem.basis @ self.likelihood.pulled(state)[1][0] + alpha * point.z
            correlation = state.correlation(problem.basis)[0]
            system = self.likelihood.information(state, self._changes, observed=True) @ correlation
            system.flat[:: problem.size + 1] += alpha
            step = -np.linalg.solve(system, pull)
            return step, float(-pull @ correlation @ step)
        correlation, fisher = problem.geometry(state)
        gradient = (
            problem.basis @ self.likelihood.forces(state)[1][0] - alpha * correlation @ point.z
        )
        hessian = fisher + alpha * correlation
        hessian.flat[:: problem.size + 1] += 1e-15 * hessian.trace() + 1e-300
        step = np.linalg.solve(hessian, gradient)
        step /= max(
            np.linalg.norm(step) / (4 * problem.states_count**0.5 + np.linalg.norm(point.z)), 1
        )
        return step, float(gradient @ step)

    def climb(
        self, point: Point, alpha: float, tolerance: float = 1e-14, patience: int = SCOUTING
    ) -> tuple[Point, int]:
        """Climb until a step promises less than the tolerance, in nats. Return the steps too.

        A cold point on a quantum sub-level that still moves after `patience` steps recedes.
        """
        count, curved = 0, self.problem.quantum and not self.problem.is_full
        while self.problem.size and not point.recedes and (count := count + 1) <= PATIENCE:
            with np.errstate(all="ignore"):
                try:
                    step, slope = self._step(point, alpha)
                except np.linalg.LinAlgError:
                    break
                if not np.isfinite(step).all():
                    break
                rounding = 1e-15 * (self.likelihood.size + alpha) * (1 + 1e-3 * abs(point.z).max())
                trial = self._search(point, step, slope, alpha, rounding)
            gain = trial.height(alpha) - point.height(alpha)
            point = trial
            stalled = gain < rounding and (slope > 100 * rounding or count > 60)
            if slope < tolerance or stalled:
                break
            if curved and count >= patience and np.ptp(point.state.log_p) > COLD:
                point = replace(point, recedes=True)
        return point, count

    def _search(
        self, point: Point, step: Array, slope: float, alpha: float, rounding: float
    ) -> Point:
        start, length = point.height(alpha), 1.0
        for _ in range(40):
            trial = self.at(point.z + length * step)
            if (gain := trial.height(alpha) - start) >= 0.05 * length * slope - rounding:
                break
            length /= 3
        else:
            return point
        # Gauss-Newton steps are too short where the data pull towards the boundary.
        while not self.problem.is_full and gain > 0.7 * length * slope + rounding and length < 1e3:
            further = self.at(point.z + (length := 2 * length) * step)
            if not further.height(alpha) > trial.height(alpha):
                break
            trial, gain = further, further.height(alpha) - start
        return trial

    @cached_property
    def _effective_size(self) -> float:
        return self.problem.effective_size()

    def _descend(self, stop: float, tolerance: float) -> Point:
        """Lower α towards `stop`, or until the fit improves by less than the tolerance."""
        if not self._path:
            alpha = max(self._effective_size / 4, 1e-3 * self.likelihood.size)
            self._path.append(
                (alpha, self.climb(self.at(np.zeros(self.problem.size)), alpha, alpha)[0])
            )
        factor = 4.0
        while (alpha := self._path[-1][0]) > 4 * stop:
            last, alpha = self._path[-1][1], max(alpha / factor, stop)
            point, steps = self.climb(last, alpha, max(0.1 * alpha, tolerance))
            self._path.append((alpha, point))
            factor = min(2 * factor, 64) if steps <= 1 else 4
            if (
                not stop
                and point.log_likelihood - last.log_likelihood < tolerance
                and alpha < 1e-3 * self.likelihood.size
            ):
                break
        return next((p for a, p in self._path if a <= 4 * stop), self._path[-1][1])

    def peaks(self, alpha: float) -> list[Point]:
        """Return the peak, then any rivals."""
        found = [self.climb(self._descend(alpha, 0), alpha)[0]]
        self._rugged = self._rugged or self._may_have_rivals(found[0])
        if self._rugged:
            rng = np.random.default_rng(0)
            for start in rng.normal(size=(STARTS, self.problem.size)):
                start *= (
                    self.problem.states_count**0.5 / np.linalg.norm(start) * rng.uniform(0.5, 1.5)
                )
                for z in (start, -start):
                    rough = self.climb(self.at(z), max(alpha, 1e-3 * self.likelihood.size), 1e-3)[0]
                    found.append(self.climb(rough, alpha, 1e-9)[0])
        found.sort(key=lambda point: -round(point.height(alpha), 5))
        kept = [
            found[0] if len(found) == 1 and not found[0].recedes else self._finish(found[0], alpha)
        ]
        for point in found[1:]:
            if point.height(alpha) > kept[0].height(alpha) - RIVAL_GAP and all(
                self._apart(point, k, alpha) for k in kept
            ):
                kept.append(point)
        return kept

    def _finish(self, point: Point, alpha: float) -> Point:
        return self.climb(replace(point, recedes=False), alpha, patience=PATIENCE // 2)[0]

    def _apart(self, a: Point, b: Point, alpha: float) -> bool:
        """Is there a valley between the two?"""
        return self.at((a.z + b.z) / 2).height(alpha) < min(a.height(alpha), b.height(alpha)) - 1e-3

    def _may_have_rivals(self, point: Point) -> bool:
        """Data that are complete and fit well have one peak; others may have several."""
        if self.problem.is_full or not self.problem.size or self.likelihood.is_complete_table:
            return False
        freedom = self.likelihood.freedom
        misfit = -2 * point.log_likelihood > freedom + 6 * (2 * freedom) ** 0.5
        return misfit or not self.likelihood.covers(self.problem.basis)

    @cached_property
    def rough_fit(self) -> Point:
        if not self.problem.is_full and not self.likelihood.is_complete_table and self.problem.size:
            alpha = 1e-3 * self.likelihood.size
            self._path = [(alpha, self.peaks(alpha)[0])]
        return self._descend(0, 0.03)

    @cached_property
    def best_fit(self) -> Point:
        """The limit α → 0, which is the maximum of the likelihood even on the boundary."""
        point, (alpha, _) = self.rough_fit, self._path[-1]
        for _ in range(40):
            last, point = point, self.climb(point, alpha := alpha / 8, patience=PATIENCE // 2)[0]
            if abs(point.log_likelihood - last.log_likelihood) < 1e-12 * max(
                1, -point.log_likelihood, 1e-3 * self.likelihood.size
            ):
                break
        return point

    def default_alpha(self) -> float:
        """Eq. 16 with the prior's share capped at 1/4, so that it holds also where Eq. 15 fails."""
        k, size = self.problem.size, self._effective_size
        if not k:
            return size / 3
        fit = self.best_fit if self.likelihood.is_complete_table else self.rough_fit
        if size < 1e-6 * self.likelihood.size:  # the data see this level only at second order
            size = max(self.problem.effective_size(fit.z), 1.0)
        return size * k / max(2 * size * fit.entropy - k, 3 * k)
