"""Adaptive importance sampling with Student's t proposals, to integrate a density and sample it.

The efficiency of a set of weights is Kish's effective sample size over the number of draws.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import scipy

from gibbsym.aliases import Array
from gibbsym.inference.arguments import Route
from gibbsym.inference.likelihood.flat import TINY

Density = Callable[[Array, bool], tuple[Array, Array]]  # points, gradient? → ln density, gradient

TAILS = 6  # the degrees of freedom of a Student proposal, whose tails must outlast the density's
CUBE_MARGIN = 1e-12  # keeps the quantiles of uniform numbers finite

# The search for a mode. Lengths are in standard deviations, as they are guessed so far.
_MAX_MODE_STEPS = 40
_DIFFERENCE = 0.02  # for the Hessian from gradients
_CURVATURE_RANGE = (0.1, 1e6)  # limits how far one step may revise the guess
_LONGEST_STEP = 30  # for each coordinate
_STEP_SHARES = np.array([0.03, 0.1, 0.3, 0.6, 1, 2, 4])  # of Newton's step; all are tried at once
_MODE_GAIN = 0.01  # nats; less is no progress

# Importance sampling. An efficiency is the effective number of draws as a share of all.
_POINTS = 4096
_PILOT_POINTS = 256  # for each coordinate, in the early rounds
_TRUSTED = (0.5, 0.5, 0.5, 0.25, 0.25)  # the efficiency that is accepted, in each round
_PILOT_ROUNDS = 2
_HOPELESS = 0.03
_PROMISING = 0.4
_EXCELLENT = 0.8

# The widths of the draws for far tails. Half of them are no wider than those found so far.
_FAR_SCALES = np.r_[np.ones(8), 4.0 ** np.arange(1, 9)]


@dataclass
class Draws:
    """A sampler's result: weighted draws from a density, and the logarithm of its integral."""

    points: Array
    weights: Array  # these add up to 1
    log_integral: float
    error: float  # of log_integral
    method: Route
    chains: int = 0  # how many Markov chains are interleaved in the points, or 0 if none

    def effective_count(self, values: Array) -> float:
        """Return the effective sample size of the draws.

        For importance sampling it is 1/Σw². For Markov chains it is the least over the quantities
        in the columns of `values`, which has a row for each draw.
        """
        if not self.chains:
            return float(1 / (self.weights @ self.weights))
        # The means of single chains scatter by the variance over what one chain is worth.
        history = values.reshape(-1, self.chains, values.shape[1])
        variance = history.var((0, 1)) + TINY
        scatter = history.mean(0).var(0) + TINY / len(history)
        return float(min(self.chains * (variance / scatter).min(), len(values)))


class StudentMixture:
    """An equally weighted mixture of multivariate Student's t distributions, used as a proposal.

    Each component is centre + root·t, where t is standard with `tails` degrees of freedom.
    """

    def __init__(self, centres: Array, roots: Array, tails: float = TAILS) -> None:
        self.centres = centres
        self.roots = roots
        self.tails = tails
        self.inverse_roots = np.linalg.inv(roots)
        k = centres.shape[1]
        gammas = math.lgamma((tails + k) / 2) - math.lgamma(tails / 2)
        standard = gammas - k / 2 * np.log(tails * np.pi)
        self._log_norms = standard - np.linalg.slogdet(roots)[1] - np.log(len(centres))

    def draw(self, uniform: Array) -> Array:
        """Convert uniform points in the unit cube of k + 1 dimensions to draws in k dimensions."""
        scale = np.sqrt(self.tails / 2 / scipy.special.gammaincinv(self.tails / 2, uniform[:, :1]))
        parts = np.array_split(scipy.special.ndtri(uniform[:, 1:]) * scale, len(self.centres))
        components = zip(self.centres, self.roots, parts, strict=True)
        return np.vstack([centre + part @ root.T for centre, root, part in components])

    def evaluate(self, points: Array) -> tuple[Array, Array, Array]:
        """Return at each point the log density, its gradient, and each component's share of it."""
        white = (points - self.centres[:, None]) @ self.inverse_roots.mT
        spread = 1 + (white**2).sum(2) / self.tails
        power = (self.tails + points.shape[1]) / 2
        logs = self._log_norms[:, None] - power * np.log(spread)
        total = np.logaddexp.reduce(logs)
        shares = np.exp(logs - total)
        stiffness = 2 * power / self.tails * shares / spread
        gradient = -((white @ self.inverse_roots) * stiffness[:, :, None]).sum(0)
        return total, gradient, shares

    def refitted(self, points: Array, weights: Array) -> "StudentMixture":
        """Return a mixture moved towards the weighted mean and covariance of the points.

        `weights` has a row for each component.
        """
        centres, roots, k = [], [], points.shape[1]
        for centre, root, own in zip(self.centres, self.roots, weights + TINY, strict=True):
            own = own / own.sum()
            trust = 1 / (1 + 3 * k * (own @ own))  # few good draws move the proposal little
            mean = own @ points
            covariance = ((points - mean).T * own) @ (points - mean)
            spread = covariance * (self.tails - 1) / self.tails
            centres.append(trust * mean + (1 - trust) * centre)
            roots.append(np.linalg.cholesky(trust * spread + (1 - trust) * root @ root.T))
        return StudentMixture(np.array(centres), np.array(roots), self.tails)


def find_mode(density: Density, point: Array, root: Array) -> tuple[Array, Array]:
    """Find a density's mode by Newton's method, and a square root of the covariance there.

    `point` and `root` are first guesses of the two. The Hessian comes from differences of
    gradients.
    """
    for _ in range(_MAX_MODE_STEPS):
        values, slopes = density(np.vstack([point, point + _DIFFERENCE * root.T]), True)
        hessian = (slopes[0] - slopes[1:]) @ root / _DIFFERENCE
        doubled, axes = np.linalg.eigh(hessian + hessian.T)
        curvatures = abs(doubled) / 2
        root = root @ axes / np.sqrt(np.clip(curvatures, *_CURVATURE_RANGE))
        white = slopes[0] @ root
        excess = max(np.linalg.norm(white) / _LONGEST_STEP / len(point) ** 0.5, 1)
        trials = point + _STEP_SHARES[:, None] * (root @ white) / excess
        heights = density(trials, False)[0]
        if heights.max() > values[0]:
            point = trials[heights.argmax()]
        progressed = heights.max() > values[0] + _MODE_GAIN
        if not progressed and curvatures.min() > _CURVATURE_RANGE[0]:
            break
    return point, root


def normalised(log_weights: Array) -> tuple[Array, float]:
    """Return normalised weights from their logarithms, and the effective share of the draws."""
    weights = np.exp(log_weights - log_weights.max())
    weights /= weights.sum()
    return weights, float(1 / (weights @ weights) / len(weights))


def with_far_tails(log_density: Callable[[Array], Array], found: Draws) -> Draws:
    """Recompute the integral in `found` with a far wider proposal, to catch weight in the tails.

    The new value is kept only if it exceeds the old by more than its own error. Where an
    observable's values crowd together, the density has weight at many scales of λ. The efficiency
    of a proposal that never goes there cannot show it.
    """
    k, centre = found.points.shape[1], found.weights @ found.points
    offsets = found.points - centre
    root = np.linalg.cholesky((offsets.T * found.weights) @ offsets)
    proposal = StudentMixture(
        np.tile(centre, (len(_FAR_SCALES), 1)), _FAR_SCALES[:, None, None] * root
    )
    cube = scipy.stats.qmc.Sobol(k + 1, rng=0).random(_POINTS)
    points = proposal.draw(np.clip(cube, CUBE_MARGIN, 1 - CUBE_MARGIN))
    log_weights = log_density(points) - proposal.evaluate(points)[0]
    error = float(np.sqrt(max(1 / normalised(log_weights)[1] - 1, 0) / _POINTS))
    total = float(scipy.special.logsumexp(log_weights) - np.log(_POINTS))
    is_larger = total - found.log_integral > error
    return replace(found, log_integral=total, error=error) if is_larger else found


def importance(
    density: Density, proposal: StudentMixture, rng: np.random.Generator
) -> Draws | None:
    """Integrate and sample a density by adaptive importance sampling on Sobol points.

    The proposal is refitted for a few rounds. Different seeds can agree on a wrong value, so a
    result is returned only if the effective sample size is large, and otherwise None.
    """
    k = proposal.centres.shape[1]
    count = min(_PILOT_POINTS * 2 ** int(np.log2(k)), _POINTS)  # Sobol needs a power of 2
    for attempt, trusted in enumerate(_TRUSTED):
        cube = scipy.stats.qmc.Sobol(k + 1, rng=rng).random(count)
        points = proposal.draw(np.clip(cube, CUBE_MARGIN, 1 - CUBE_MARGIN))
        log_proposal, _, shares = proposal.evaluate(points)
        log_weights = density(points, False)[0] - log_proposal
        weights, efficiency = normalised(log_weights)
        if count == _POINTS and efficiency > trusted:
            error = np.sqrt(max(1 / efficiency - 1, 0) / count)
            total = scipy.special.logsumexp(log_weights) - np.log(count)
            return Draws(points, weights, float(total), float(error), Route.IMPORTANCE)
        is_pilot = attempt < _PILOT_ROUNDS
        if not is_pilot and efficiency < _HOPELESS:
            break
        if efficiency < _EXCELLENT:
            proposal = proposal.refitted(points, shares * weights)
        if efficiency > _PROMISING or not is_pilot:
            count = _POINTS
    return None
