"""Annealed sequential Monte Carlo, for densities on which plain importance sampling fails.

Particles start in a Gaussian q and pass through q^(1−s) p^s to the density p, as the share s rises
from 0 to 1. At each stage they are reweighted, resampled, and moved by Hamiltonian dynamics.
"""

from typing import NamedTuple

import numpy as np
import scipy

from gibbsym.aliases import Array
from gibbsym.inference.arguments import Route
from gibbsym.inference.bayes.importance import (
    CUBE_MARGIN,
    Density,
    Draws,
    StudentMixture,
    normalised,
)

_PARTICLES = 64
_GAUSSIAN_TAILS = 1e7  # a Student distribution with these is a Gaussian
_NO_DENSITY = -1e300  # stands for ln 0, since 0 × ∞ would be NaN

_MAX_STAGES = 600
_CAREFUL_EFFICIENCY = 0.95  # of one stage's weights, if the integral is wanted
_QUICK_EFFICIENCY = 0.6  # and if only the draws are
_LEAST_RISE = 1e-9
_ANCESTRY = 3  # particles that share ancestors make the plain error too small, by up to this

_ACCEPTANCE = 0.75  # near the best for Hamiltonian Monte Carlo
_JITTER = (0.5, 1.3)  # of each particle's step, so that no orbit is periodic
_MAX_MOMENTUM = 100  # an orbit that diverges stays finite, and is then rejected
_LEAST_SPREAD = 1e-3  # in case all particles are copies of one
_ADAPTATION = 0.3  # the share of the way to its ideal that a scale goes in one move
_WARM_UP = 12  # moves at the full density before draws are kept
_ORBIT = 2.2  # standard deviations; somewhat over a quarter period, which decorrelates a Gaussian
_LEAPS = (3, 24)  # the range of their number in such an orbit


class _Particles(NamedTuple):
    """The particles' positions, with the target ln p, the starting ln q and their gradients.

    Gradients are in whitened coordinates, in which the first Gaussian of q has unit covariance.
    """

    points: Array
    log_target: Array
    log_start: Array
    target_gradient: Array
    start_gradient: Array

    def blend(self, share: float) -> tuple[Array, Array]:
        """Return the log density (1 − s) ln q + s ln p and its gradient; s is `share`."""
        value = self.log_start + share * (self.log_target - self.log_start)
        gradient = self.start_gradient + share * (self.target_gradient - self.start_gradient)
        return value, gradient


class _Annealer:
    """A population of particles on its way from the Gaussian q to the target density p."""

    def __init__(self, density: Density, start: StudentMixture, rng: np.random.Generator) -> None:
        self._density = density
        self._start = StudentMixture(start.centres, start.roots, _GAUSSIAN_TAILS)
        self._rng = rng
        self._root = start.roots[0]
        k = len(self._root)
        self._scales = np.ones(k)  # of the step, along each axis
        self.step = k**-0.25  # this keeps the acceptance steady as k grows
        self.share = 0.0
        cube = rng.uniform(CUBE_MARGIN, 1, (_PARTICLES, k + 1))
        self.particles = self._at(self._start.draw(cube))

    def _at(self, points: Array) -> _Particles:
        log_target, target_gradient = self._density(points, True)
        log_start, start_gradient, _ = self._start.evaluate(points)
        return _Particles(
            points,
            np.maximum(log_target, _NO_DENSITY),
            log_start,
            target_gradient @ self._root,
            start_gradient @ self._root,
        )

    def move(self, leaps: int, adapt: bool = True) -> None:
        """Make one Hamiltonian Monte Carlo move of each particle, with `leaps` leapfrog steps.

        If `adapt`, the step sizes are tuned afterwards.
        """
        trial = self.particles
        value, force = trial.blend(self.share)
        momentum = self._rng.normal(size=force.shape)
        before = value - (momentum**2).sum(1) / 2
        steps = self._scales * self.step * self._rng.uniform(*_JITTER, (_PARTICLES, 1))
        for _ in range(leaps):
            momentum = np.clip(momentum + steps * force / 2, -_MAX_MOMENTUM, _MAX_MOMENTUM)
            trial = self._at(trial.points + (steps * momentum) @ self._root.T)
            value, force = trial.blend(self.share)
            momentum = np.clip(momentum + steps * force / 2, -_MAX_MOMENTUM, _MAX_MOMENTUM)
        after = value - (momentum**2).sum(1) / 2
        accepted = np.log(self._rng.uniform(size=_PARTICLES)) < after - before
        for old, new in zip(self.particles, trial, strict=True):
            old[accepted] = new[accepted]
        if adapt:
            self._adapt(accepted.mean())

    def _adapt(self, acceptance: float) -> None:
        """Tune the leapfrog step towards the target acceptance rate, and its scale on each axis.

        For a Gaussian of width w, positions spread by w and forces by 1/w, so their ratio gives w².
        """
        self.step *= np.exp(acceptance - _ACCEPTANCE)
        positions = self.particles.points @ self._start.inverse_roots[0].T
        _, forces = self.particles.blend(self.share)
        widths = np.sqrt((positions.std(0) + _LEAST_SPREAD) / (forces.std(0) + _LEAST_SPREAD))
        self._scales *= (widths / self._scales) ** _ADAPTATION

    def advance(self, wanted_efficiency: float) -> tuple[float, float]:
        """Take one annealing step: raise the exponent s, then reweight and resample the particles.

        The step is as large as keeps the effective sample size at the fraction `wanted_efficiency`.
        Return the increase in the logarithm of the normalising integral, and its variance.
        """
        gaps = self.particles.log_target - self.particles.log_start
        rise = remaining = 1 - self.share
        weights, efficiency = normalised(rise * gaps)
        while efficiency < wanted_efficiency and rise > _LEAST_RISE:
            rise *= 0.8
            weights, efficiency = normalised(rise * gaps)
        self.share = 1.0 if rise == remaining else self.share + rise
        comb = (self._rng.uniform() + np.arange(_PARTICLES)) / _PARTICLES  # systematic resampling
        chosen = np.minimum(np.searchsorted(np.cumsum(weights), comb), _PARTICLES - 1)
        self.particles = _Particles(*(array[chosen] for array in self.particles))
        gain = scipy.special.logsumexp(rise * gaps) - np.log(_PARTICLES)
        return float(gain), (1 / efficiency - 1) / _PARTICLES

    def draws(self, count: int) -> Array:
        """Return about `count` draws from the target density, by further Hamiltonian moves.

        The step size is tuned during a warm-up and then fixed, as detailed balance requires.
        """
        history = []
        for turn in range(-_WARM_UP, count // _PARTICLES):
            is_warm = turn >= 0
            self.move(int(np.clip(_ORBIT / self.step, *_LEAPS)) + turn % 3, adapt=not is_warm)
            if is_warm:
                history.append(self.particles.points.copy())
        return np.vstack(history)


def anneal(
    density: Density, start: StudentMixture, rng: np.random.Generator, draws: int, careful: bool
) -> Draws | None:
    """Integrate and sample a density by annealing from `start`, or return None if it stalls.

    `draws` is the number of draws wanted; with 0 the final particles are returned. `careful` takes
    the smaller annealing steps that an accurate integral needs.
    """
    with np.errstate(all="ignore"):  # an orbit that overflows is rejected
        annealer = _Annealer(density, start, rng)
        log_integral, variance = 0.0, 0.0
        for stage in range(_MAX_STAGES):
            if annealer.share == 1:
                break
            gain, noise = annealer.advance(_CAREFUL_EFFICIENCY if careful else _QUICK_EFFICIENCY)
            log_integral += gain
            variance += noise
            annealer.move(leaps=7 if stage % 2 else 4)
        else:
            return None
        points = annealer.draws(draws) if draws else annealer.particles.points
    weights = np.full(len(points), 1 / len(points))
    error = _ANCESTRY * variance**0.5
    return Draws(points, weights, log_integral, error, Route.ANNEALING, _PARTICLES)
