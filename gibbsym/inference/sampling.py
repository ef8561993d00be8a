"""Integrals of a density and draws from it: by importance sampling, or else by annealing."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import gammaincinv, gammaln, logsumexp, ndtri

from gibbsym.solve.family import Array

Density = Callable[[Array, bool], tuple[Array, Array]]  # points, gradient? → ln density, gradient
POINTS = 4096
PARTICLES = 64
TAILS = 6  # degrees of freedom of the Student proposal


@dataclass
class Draws:
    points: Array
    weights: Array  # these add up to 1
    log_integral: float
    error: float  # of log_integral
    method: str
    chains: int = 0  # if the points come from Markov chains, which take turns

    def worth(self, values: Array) -> float:
        """How many independent draws these are worth, for the worst of some quantities."""
        if not self.chains:
            return float(1 / (self.weights @ self.weights))
        trace = values.reshape(-1, self.chains, values.shape[1])
        ratios = (trace.var((0, 1)) + 1e-300) / (trace.mean(0).var(0) + 1e-300 / len(trace))
        return float(min(self.chains * ratios.min(), len(values)))


@dataclass
class Mixture:
    """Student distributions in equal shares. Each is centre + root·(a standard one)."""

    centres: Array
    roots: Array
    tails: float = TAILS

    def __post_init__(self) -> None:
        k, nu = self.centres.shape[1], self.tails
        self._inverses = np.linalg.inv(self.roots)
        constant = gammaln((nu + k) / 2) - gammaln(nu / 2) - k / 2 * np.log(nu * np.pi)
        self._constants = constant - np.linalg.slogdet(self.roots)[1] - np.log(len(self.centres))

    def draw(self, uniform: Array) -> Array:
        """Map points of the unit cube, with one axis more than the space, to draws."""
        scale = np.sqrt(self.tails / 2 / gammaincinv(self.tails / 2, uniform[:, :1]))
        parts = np.array_split(ndtri(uniform[:, 1:]) * scale, len(self.centres))
        return np.vstack(
            [
                c + part @ root.T
                for c, root, part in zip(self.centres, self.roots, parts, strict=True)
            ]
        )

    def evaluate(self, points: Array) -> tuple[Array, Array, Array]:
        """Return ln density, its gradient, and each component's share at each point."""
        white = (points - self.centres[:, None]) @ self._inverses.mT
        spread, power = 1 + (white**2).sum(2) / self.tails, (self.tails + points.shape[1]) / 2
        logs = self._constants[:, None] - power * np.log(spread)
        total = np.logaddexp.reduce(logs)
        shares = np.exp(logs - total)
        pulls = (white @ self._inverses) * (2 * power / self.tails * shares / spread)[:, :, None]
        return total, -pulls.sum(0), shares


def find_mode(density: Density, start: Array, scale: Array) -> tuple[Array, Array]:
    """Return a maximum and the root of its covariance. `scale` is a first guess at that root."""
    point, k, lengths = start, len(start), np.array([0.03, 0.1, 0.3, 0.6, 1, 2, 4])
    for _ in range(40):
        values, slopes = density(np.vstack([point, point + 0.02 * scale.T]), True)
        hessian = (slopes[0] - slopes[1:]) @ scale / 0.02
        curvatures, axes = np.linalg.eigh(hessian + hessian.T)
        scale = scale @ axes / np.sqrt(np.clip(abs(curvatures) / 2, 0.1, 1e6))
        white = slopes[0] @ scale
        trials = point + lengths[:, None] * (scale @ white) / max(
            np.linalg.norm(white) / 30 / k**0.5, 1
        )
        heights = density(trials, False)[0]
        if heights.max() > values[0]:
            point = trials[heights.argmax()]
        if not heights.max() > values[0] + 0.01 and abs(curvatures).min() > 0.2:
            break
    return point, scale


def _normalised(log_weights: Array) -> tuple[Array, float]:
    """Return the weights, and their effective number as a share of all."""
    weights = np.exp(log_weights - log_weights.max())
    weights /= weights.sum()
    return weights, float(1 / (weights @ weights) / len(weights))


def importance(density: Density, proposal: Mixture, rng: np.random.Generator) -> Draws | None:
    """Adapt the proposal on Sobol points. Seeds can agree on a wrong value, so the result is
    trusted only if the draws are worth a quarter of their number."""
    from scipy.stats.qmc import Sobol

    k = proposal.centres.shape[1]
    count = min(256 * 2 ** int(np.log2(k)), POINTS)
    for round_ in range(5):
        cube = Sobol(k + 1, rng=rng).random(count)
        points = proposal.draw(np.clip(cube, 1e-12, 1 - 1e-12))
        own, _, shares = proposal.evaluate(points)
        log_weights = density(points, False)[0] - own
        weights, worth = _normalised(log_weights)
        if count == POINTS and worth > (0.25 if round_ > 2 else 0.5):
            error = np.sqrt(max(1 / worth - 1, 0) / count)
            total = logsumexp(log_weights) - np.log(count)
            return Draws(points, weights, float(total), float(error), "importance sampling")
        if round_ > 1 and worth < 0.03:
            break
        if worth < 0.8:
            proposal = _refitted(proposal, points, shares * weights)
        count = POINTS if worth > 0.4 or round_ > 1 else count
    return None


def _refitted(proposal: Mixture, points: Array, weights: Array) -> Mixture:
    centres, roots, k = [], [], points.shape[1]
    for centre, root, own in zip(proposal.centres, proposal.roots, weights + 1e-300, strict=True):
        own = own / own.sum()
        trust = 1 / (1 + 3 * k * (own @ own))  # few good draws move the proposal little
        mean = own @ points
        spread = ((points - mean).T * own) @ (points - mean) * (proposal.tails - 1) / proposal.tails
        centres.append(trust * mean + (1 - trust) * centre)
        roots.append(np.linalg.cholesky(trust * spread + (1 - trust) * root @ root.T))
    return Mixture(np.array(centres), np.array(roots), proposal.tails)


class _Annealer:
    """Particles that pass from a Gaussian to the density, moved by Hamiltonian dynamics."""

    def __init__(self, density: Density, start: Mixture, rng: np.random.Generator) -> None:
        self.density, self.rng, self.root = density, rng, start.roots[0]
        self.start = Mixture(start.centres, start.roots, 1e7)
        k = len(self.root)
        self.scales, self.step, self.share = np.ones(k), k**-0.25, 0.0
        self.particles = self._evaluate(self.start.draw(rng.uniform(1e-12, 1, (PARTICLES, k + 1))))

    def _evaluate(self, points: Array) -> list[Array]:
        """Positions, then both logarithms, then both gradients."""
        (target, pull), (own, own_pull, _) = self.density(points, True), self.start.evaluate(points)
        return [points, np.maximum(target, -1e300), own, pull @ self.root, own_pull @ self.root]

    def _mixed(self, particles: list[Array]) -> tuple[Array, Array]:
        _, target, own, pull, own_pull = particles
        return own + self.share * (target - own), own_pull + self.share * (pull - own_pull)

    def move(self, leaps: int, adapt: bool = True) -> None:
        rng, trial = self.rng, self.particles
        before, force = self._mixed(trial)
        momentum = rng.normal(size=force.shape)
        before = before - (momentum**2).sum(1) / 2
        steps = self.scales * self.step * rng.uniform(0.5, 1.3, (PARTICLES, 1))
        for _ in range(leaps):
            momentum = np.clip(momentum + steps * force / 2, -100, 100)
            trial = self._evaluate(trial[0] + (steps * momentum) @ self.root.T)
            after, force = self._mixed(trial)
            momentum = np.clip(momentum + steps * force / 2, -100, 100)
        accepted = np.log(rng.uniform(size=PARTICLES)) < after - (momentum**2).sum(1) / 2 - before
        for old, new in zip(self.particles, trial, strict=True):
            old[accepted] = new[accepted]
        if adapt:
            self.step *= np.exp(accepted.mean() - 0.75)
            white = self.particles[0] @ self.start._inverses[0].T
            ideal = np.sqrt((white.std(0) + 1e-3) / (self._mixed(self.particles)[1].std(0) + 1e-3))
            self.scales *= (ideal / self.scales) ** 0.3

    def advance(self, kept: float) -> tuple[float, float]:
        """Go on until this share of the particles is left; return ln ∫ gained, with variance."""
        gaps, rise = self.particles[1] - self.particles[2], 1 - self.share
        while (found := _normalised(rise * gaps))[1] < kept and rise > 1e-9:
            rise *= 0.8
        self.share = 1.0 if rise == 1 - self.share else self.share + rise
        places = (self.rng.uniform() + np.arange(PARTICLES)) / PARTICLES
        chosen = np.minimum(np.searchsorted(np.cumsum(found[0]), places), PARTICLES - 1)
        self.particles = [array[chosen] for array in self.particles]
        return float(logsumexp(rise * gaps) - np.log(PARTICLES)), (1 / found[1] - 1) / PARTICLES


def anneal(
    density: Density, start: Mixture, rng: np.random.Generator, draws: int, careful: bool
) -> Draws | None:
    """Sequential Monte Carlo. `careful` takes the smaller steps that the integral needs."""
    with np.errstate(all="ignore"):
        chain, total, variance = _Annealer(density, start, rng), 0.0, 0.0
        for stage in range(600):
            if chain.share == 1:
                break
            gain, noise = chain.advance(0.95 if careful else 0.6)
            total, variance = total + gain, variance + noise
            chain.move(4 + 3 * (stage % 2))
        else:
            return None
        history = []
        for turn in range(-12 if draws else 0, draws // PARTICLES):
            chain.move(int(np.clip(2.2 / chain.step, 3, 24)) + turn % 3, adapt=turn < 0)
            history += [chain.particles[0].copy()] * (turn >= 0)
    points = np.vstack(history or chain.particles[:1])
    # Particles that share ancestors make the plain estimate of the error too small.
    return Draws(
        points,
        np.full(len(points), 1 / len(points)),
        total,
        3 * variance**0.5,
        "annealed Hamiltonian Monte Carlo",
        PARTICLES,
    )
