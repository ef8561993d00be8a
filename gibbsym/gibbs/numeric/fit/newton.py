"""Newton's method for the λ that give prescribed means, with a trust region as a fallback.

Lengths are measured in whitened coordinates, in which the covariance of the uniform state is the
identity. So no tolerance depends on the units of the observables.
"""

from typing import NamedTuple

import numpy as np

from gibbsym.aliases import Array
from gibbsym.errors import BoundaryError, ConvergenceError, InfeasibleError
from gibbsym.gibbs.numeric.family import TINY, Family

TOLERANCE = 1e-10  # in the means, in units of each observable's spread
EPS = np.finfo(float).eps

# Plain steps. After a Newton step of length ε the error is ε².
MAX_PLAIN_STEPS = 16
LAST_SQUARED_STEP = 1e-13
NEAR_SQUARED_DISTANCE = 49  # rounding also halts the steps at the boundary, but only further out

# The trust region
MAX_CAREFUL_STEPS = 400
LAST_STEP = 1e-7  # its square is far below the tolerance
RESOLVED = 30  # a curvature counts if it is this many times the rounding in the residual
PROGRESS = 0.8  # a step is idle unless it shrinks the best residual by this factor
MAX_IDLE, MAX_IDLE_IN_NOISE = 60, 5
NOISE_FLOOR = 1e-12  # a residual below this may be all rounding, whatever its estimate says
SUFFICIENT_GAIN = 0.01  # of what the slope promises
LONG_STEP = 10  # suggests that the objective falls without bound
MAX_RADIUS = 1e12

# The diagnosis of a failure
COLD = 1e20  # at this λ, ln Z is the ground energy to within rounding
OUTSIDE = 1e-13  # a target this far beyond a supporting plane is not there by rounding
OFFSET_SHARE = 1e-5  # a large mean is known to this times the tolerance, or to a few ulp
FLAT = 100  # a curvature below this many residuals may be that of a face
GAP, CLEARLY_CURVED = 1e6, 1e-7  # the other curvatures exceed it by this factor, or this value


def solve_each(matrices: Array, vectors: Array) -> Array:
    """Solve positive definite systems whose last axis is the batch. Failure gives NaN or inf."""
    k, count = vectors.shape
    if count == 1 and k > 32:  # one large system: Cholesky's method halves the work
        from scipy.linalg.lapack import dposv

        _, solution, failed = dposv(matrices[..., 0].T, vectors, lower=True)
        return solution + np.nan if failed else solution
    if k > 8 or (k > 2 and count < 8 * k * k):  # LAPACK wins unless they are many and small
        try:
            return np.linalg.solve(matrices.T, vectors.T[:, :, None])[:, :, 0].T
        except np.linalg.LinAlgError:
            return np.full(vectors.shape, np.nan)
    # Gaussian elimination on the whole batch at once
    a, x = matrices.copy(), vectors.copy()
    for i in range(k - 1):
        ratios = a[i + 1 :, i] / a[i, i]
        a[i + 1 :, i + 1 :] -= ratios[:, None] * a[i, i + 1 :]
        x[i + 1 :] -= ratios * x[i]
    for i in range(k - 1, -1, -1):
        x[i] /= a[i, i]
        if i:
            x[:i] -= a[:i, i] * x[i]
    return x


class Expansion(NamedTuple):
    """The means and the inverse Hessian at one λ, from which a whole batch takes its first step."""

    lam: Array
    means: Array
    inverse: Array


class Newton:
    """Solves for the λ with given means in one family, by Newton's method on ln Z + λ·target.

    `spread` is the covariance matrix that sets the scale, and `start` a λ at which everything is
    finite. `bounded` says that the observables are bounded, so that ln Z is finite for every λ.
    """

    def __init__(self, family: Family, spread: Array, start: Array, bounded: bool = True) -> None:
        self.family, self.spread, self.start, self.bounded = family, spread, start, bounded
        self.scales = np.sqrt(spread.diagonal())
        if not (np.isfinite(spread).all() and self.scales.all()):
            raise ConvergenceError(
                "the variances of the observables overflow or underflow a float; rescale them"
            )
        values, vectors = np.linalg.eigh(spread / np.outer(self.scales, self.scales))
        self.condition = values[-1] / max(values[0], TINY)
        #: `whiten` takes a whitened step to a step in λ, and `colour` is its inverse.
        self.whiten = vectors / np.sqrt(np.maximum(values, TINY)) / self.scales[:, None]
        self.colour = (vectors * np.sqrt(abs(values)) * self.scales[:, None]).T

    def plain(self, targets: Array, start: Expansion) -> tuple[Array, Array]:
        """Take Newton steps of capped length for a whole batch; return λ and a convergence mask."""
        lam, done = np.empty(targets.shape), np.zeros(targets.shape[1], bool)
        with np.errstate(all="ignore"):
            for chunk in self.family.chunks(targets.shape[1]):
                lam[:, chunk], done[chunk] = self._plain(targets[:, chunk], start)
        return lam, done

    def _squared_lengths(self, steps: Array) -> Array:
        return np.square(np.dot(self.colour, steps)).sum(0)

    def _plain(self, targets: Array, start: Expansion) -> tuple[Array, Array]:
        lam, step = start.lam, np.dot(start.inverse, start.means - targets)
        squares = self._squared_lengths(step)
        longest = squares.max()
        for _ in range(MAX_PLAIN_STEPS):
            if not longest < 1:  # no step is longer than 1, and one that failed is 0
                step = np.where(np.isfinite(squares), step / np.maximum(np.sqrt(squares), 1), 0)
            lam = lam + step
            _, means, correlation = self.family.moments(lam, 2)
            step = solve_each(correlation, means - targets)
            squares = self._squared_lengths(step)
            longest = squares.max()
            if longest < LAST_SQUARED_STEP:
                break
        is_near = self._squared_lengths(lam) < NEAR_SQUARED_DISTANCE
        return lam + step, (squares < LAST_SQUARED_STEP) & is_near

    def careful(self, target: Array, lam: Array) -> Array:
        """Fit one point by a trust-region method from `lam`, or raise an error saying why not."""
        with np.errstate(all="ignore"):
            return _Descent(self, target, lam).run()


class _Local(NamedTuple):
    """The objective ln Z + λ·target at one λ, with its whitened residual and Hessian."""

    value: float
    residual: Array
    hessian: Array
    noise: float  # the rounding error in the residual


class _Descent:
    """A trust-region minimisation of the convex ln Z + λ·target, which diagnoses any failure."""

    def __init__(self, newton: Newton, target: Array, lam: Array) -> None:
        self.newton, self.target = newton, target
        self.lam, self.here = lam, self._evaluate(lam)

    def _evaluate(self, lam: Array) -> _Local:
        whiten = self.newton.whiten
        log_z, means, correlation = (x[..., 0] for x in self.newton.family.moments(lam[:, None], 2))
        sizes = abs(self.target) + np.sqrt(abs(correlation.diagonal()))
        return _Local(
            value=log_z + lam @ self.target,
            residual=(means - self.target) @ whiten,
            hessian=whiten.T @ correlation @ whiten,
            noise=EPS * np.linalg.norm(abs(whiten).T @ sizes),
        )

    def run(self) -> Array:
        whiten, step = self.newton.whiten, self.lam
        radius, best, idle = 1.0, np.inf, 0
        for _ in range(MAX_CAREFUL_STEPS):
            _, residual, hessian, noise = self.here
            size = float(np.linalg.norm(residual))
            curvatures, axes = np.linalg.eigh(hessian)
            along = residual @ axes
            if curvatures[0] > RESOLVED * noise and np.linalg.norm(along / curvatures) < LAST_STEP:
                return self.lam + whiten @ axes @ (along / curvatures)
            idle += 1
            if size < PROGRESS * best:
                best, idle = size, 0
            is_in_noise = size < NOISE_FLOOR + 100 * noise
            if size <= noise or idle > (MAX_IDLE_IN_NOISE if is_in_noise else MAX_IDLE):
                break
            # Adding size/radius to each curvature keeps the step within the radius.
            whitened = axes @ (along / (abs(curvatures) + size / radius))
            step, length = whiten @ whitened, float(np.linalg.norm(whitened))
            if length > LONG_STEP:
                self._check_feasible(self.lam, step)
            trial = self._evaluate(self.lam + step)
            if self._is_better(trial, promised=whitened @ residual):
                self.lam, self.here = self.lam + step, trial
                radius = min(3 * radius, MAX_RADIUS)
            else:
                radius = min(radius, length) / 4
        return self._verdict(step)

    def _is_better(self, trial: _Local, promised: float) -> bool:
        """Accept a step if it lowers the objective enough or, within rounding, the residual."""
        here = self.here
        rounding = 8 * EPS * (abs(here.value) + abs(self.lam) @ abs(self.target) + 1)
        gain = here.value - trial.value
        if gain > SUFFICIENT_GAIN * promised and gain > rounding:
            return True
        is_closer = np.linalg.norm(trial.residual) < np.linalg.norm(here.residual)
        return bool(gain > -rounding and is_closer)

    def _slack(self, direction: Array) -> float:
        """Return how far direction·target lies above the lowest eigenvalue of direction·G.

        The distance is relative to the size of the terms. If it is negative, the target is beyond a
        supporting plane of the possible means, and no state has it.
        """
        size = abs(direction) @ (self.newton.scales + abs(self.target))
        if not (self.newton.bounded and 0 < size < np.inf):
            return np.inf
        (log_z,) = self.newton.family.moments(direction[:, None] * (COLD / size), 0)
        lowest = -log_z[0] / COLD
        return float(direction @ self.target / size - lowest)

    def _check_feasible(self, *directions: Array) -> None:
        if any(self._slack(direction) < -OUTSIDE for direction in directions):
            raise InfeasibleError(
                "no state has these means: they lie outside the range that the "
                "observables allow; check them, or use gs.estimate for noisy data"
            )

    def _verdict(self, step: Array) -> Array:
        """After a stall, return λ if it is accurate enough, or raise an error saying why not."""
        newton, (_, residual, hessian, noise) = self.newton, self.here
        self._check_feasible(self.lam, step, newton.whiten @ residual)
        miss = abs(residual @ newton.colour) / (newton.scales + OFFSET_SHARE * abs(self.target))
        if not miss.max() <= TOLERANCE:
            raise ConvergenceError(
                f"the fit stopped at a residual of {miss.max():.1e}, "
                f"short of {TOLERANCE}; the means may be out of reach, or all but on the boundary"
            )
        # On a face of the state space the variance across it falls with the residual, far below all
        # others. Strong coupling has small variances too, but on every scale in between.
        curvatures = np.linalg.eigvalsh(hessian)
        floor = FLAT * np.maximum(np.linalg.norm(residual), noise)
        flat = curvatures < floor
        has_gap = (curvatures[~flat] >= min(GAP * floor, CLEARLY_CURVED)).all()
        if flat.any() and (has_gap or self._slack(step) < 2 * EPS):
            raise BoundaryError(
                "the means lie on the boundary of the state space, to within "
                "rounding, so no finite λ has them; gs.estimate gives a state for such data"
            )
        return self.lam
