"""Newton's method for the λ with given means, in coordinates in which σ's spread is 1."""

import numpy as np

from gibbsym.errors import BoundaryError, ConvergenceError, InfeasibleError
from gibbsym.solve.family import Array, Family

TOLERANCE = 1e-10  # in the means, in units of each observable's spread
EPS = np.finfo(float).eps


def solve_each(matrices: Array, vectors: Array) -> Array:
    """Solve positive definite systems whose last axis is the batch. Failure gives NaN or inf."""
    k, count = vectors.shape
    if count == 1 and k > 32:
        from scipy.linalg.lapack import dposv

        _, solution, failed = dposv(matrices[..., 0].T, vectors, lower=True)
        return solution + np.nan if failed else solution
    if k > 8 or (k > 2 and count < 8 * k * k):
        try:
            return np.linalg.solve(matrices.T, vectors.T[:, :, None])[:, :, 0].T
        except np.linalg.LinAlgError:
            return np.full(vectors.shape, np.nan)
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


class Newton:
    """`spread` is the covariance that sets the scale, and `start` a point where all is finite."""

    def __init__(self, family: Family, spread: Array, start: Array, bounded: bool = True) -> None:
        self.family, self.spread, self.start, self.bounded = family, spread, start, bounded
        self.scales = np.sqrt(spread.diagonal())
        values, vectors = np.linalg.eigh(spread / np.outer(self.scales, self.scales))
        self.condition = values[-1] / max(values[0], 1e-300)
        self.whiten = vectors / np.sqrt(np.maximum(values, 1e-300)) / self.scales[:, None]
        self.colour = (vectors * np.sqrt(abs(values)) * self.scales[:, None]).T

    def plain(self, targets: Array, start: Array, moments: list[Array]) -> tuple[Array, Array]:
        """Step a whole batch at once. Return λ, and which points have certainly converged."""
        lam, done = np.empty(targets.shape), np.zeros(targets.shape[1], bool)
        with np.errstate(all="ignore"):
            for chunk in self.family.chunks(targets.shape[1]):
                lam[:, chunk], done[chunk] = self._plain(targets[:, chunk], start, moments)
        return lam, done

    def _plain(self, targets: Array, start: Array, moments: list[Array]) -> tuple[Array, Array]:
        # The first step shares one Hessian. After a Newton step of length ε the error is ε².
        lam, step = start, np.dot(moments[1], moments[0] - targets)
        for iteration in range(16):
            lengths = np.square(np.dot(self.colour, step)).sum(0)
            longest = lengths.max()
            if longest < 1e-13 and iteration:
                break
            if not longest < 1:
                step = np.where(np.isfinite(lengths), step / np.maximum(np.sqrt(lengths), 1), 0)
            lam = lam + step
            _, means, correlation = self.family.moments(lam, 2)
            step = solve_each(correlation, means - targets)
        else:
            lengths = np.square(np.dot(self.colour, step)).sum(0)
        # Rounding can also halt the steps at the boundary, but only far out.
        return lam + step, (lengths < 1e-13) & (np.square(np.dot(self.colour, lam)).sum(0) < 49)

    def careful(self, target: Array, lam: Array) -> Array:
        """A trust region for one point. Raises an error that says why if there is no state."""
        with np.errstate(all="ignore"):
            return _Descent(self, target, lam).run()


class _Descent:
    """Minimises ln Z + λ·target, which is convex."""

    def __init__(self, newton: Newton, target: Array, lam: Array) -> None:
        self.newton, self.target = newton, target
        self.lam, self.point = lam, self._evaluate(lam)

    def _evaluate(self, lam: Array) -> tuple[float, Array, Array, float]:
        """Return the objective, the residual, the Hessian, and the rounding in the residual."""
        whiten = self.newton.whiten
        log_z, means, correlation = (x[..., 0] for x in self.newton.family.moments(lam[:, None], 2))
        sizes = abs(self.target) + np.sqrt(abs(correlation.diagonal()))
        noise = EPS * np.linalg.norm(abs(whiten).T @ sizes)
        return (
            log_z + lam @ self.target,
            (means - self.target) @ whiten,
            whiten.T @ correlation @ whiten,
            noise,
        )

    def run(self) -> Array:
        newton, radius, best, idle = self.newton, 1.0, np.inf, 0
        step = self.lam
        for _ in range(400):
            value, residual, hessian, noise = self.point
            size = float(np.linalg.norm(residual))
            curvatures, axes = np.linalg.eigh(hessian)
            along = residual @ axes
            if curvatures[0] > 30 * noise and np.linalg.norm(along / curvatures) < 1e-7:
                return self.lam + newton.whiten @ axes @ (along / curvatures)
            best, idle = (size, 0) if size < 0.8 * best else (best, idle + 1)
            if size <= noise or idle > (5 if size < 1e-12 + 100 * noise else 60):
                break
            whitened = axes @ (along / (abs(curvatures) + size / radius))
            step = newton.whiten @ whitened
            if np.linalg.norm(whitened) > 10:
                self._check_feasible(self.lam, step)
            trial = self._evaluate(self.lam + step)
            rounding = 8 * EPS * (abs(value) + abs(self.lam) @ abs(self.target) + 1)
            gain = value - trial[0]
            if gain > max(0.01 * whitened @ residual, rounding) or (
                gain > -rounding and np.linalg.norm(trial[1]) < size
            ):
                self.lam, self.point, radius = self.lam + step, trial, min(3 * radius, 1e12)
            else:
                radius = min(radius, float(np.linalg.norm(whitened))) / 4
        return self._verdict(step)

    def _slack(self, direction: Array) -> float:
        """How far the target is inside the supporting plane, in units of the terms' size."""
        size = abs(direction) @ (self.newton.scales + abs(self.target))
        if not (self.newton.bounded and size > 0):
            return np.inf
        lowest = -self.newton.family.moments(direction[:, None] * (1e20 / size), 0)[0][0] / 1e20
        return direction @ self.target / size - lowest

    def _check_feasible(self, *directions: Array) -> None:
        if min(map(self._slack, directions)) < -1e-13:
            raise InfeasibleError(
                "no state has these means: they lie outside the range that the "
                "observables allow; check them, or use gs.estimate for noisy data"
            )

    def _verdict(self, step: Array) -> Array:
        _, residual, hessian, noise = self.point
        size, curvatures = np.linalg.norm(residual), np.linalg.eigvalsh(hessian)
        self._check_feasible(self.lam, step, self.newton.whiten @ residual)
        miss = abs(residual @ self.newton.colour) / (self.newton.scales + 1e-5 * abs(self.target))
        if not miss.max() <= TOLERANCE:
            raise ConvergenceError(
                f"the fit stopped at a residual of {miss.max():.1e}, "
                f"short of {TOLERANCE}; the means may be out of reach, or all but on the boundary"
            )
        # On a face of the state space the variance across it falls with the residual, far below all
        # others. Strong coupling has small variances too, but on every scale in between.
        floor = 100 * np.maximum(size, noise)
        flat = curvatures < floor
        gap = not (~flat & (curvatures < min(1e6 * floor, 1e-7))).any()
        if flat.any() and (gap or self._slack(step) < 2 * EPS):
            raise BoundaryError(
                "the means lie on the boundary of the state space, to within "
                "rounding, so no finite λ has them; gs.estimate gives a state for such data"
            )
        return self.lam
