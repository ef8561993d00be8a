"""The posterior and the evidence (Eq. 19) of one level: numerically, or by Laplace's method."""

from dataclasses import replace
from functools import partial

import numpy as np

from gibbsym.errors import ConvergenceError, GibbsymError
from gibbsym.inference.peak import Climber, Point
from gibbsym.inference.problem import Problem
from gibbsym.inference.sampling import Draws, Mixture, anneal, find_mode, importance
from gibbsym.inference.softplus import Softplus
from gibbsym.solve.family import Array

METHODS = ("auto", "exact", "laplace", "paper")
MAX_WORK = 4e7  # operations for one value of the density
MAX_UNASKED = 4e6  # the same for annealing by default, which at this size takes a minute or two
MAX_IMPORTANCE = 64  # parameters
MAX_ANNEALED = 1024
DRAWS = 2048


def checked_method(method: str) -> str:
    if method not in METHODS:
        raise GibbsymError(f"the method is one of {METHODS}, got {method!r}")
    return method


def hessian(problem: Problem, peak: Point, alpha: float) -> tuple[Array, Array]:
    """Return C, and the curvature of ln L − αS in its Gauss-Newton form."""
    correlation, fisher = problem.geometry(peak.state)
    curvature = fisher + alpha * correlation
    return correlation, curvature + (1e-15 * curvature.trace() + 1e-300) * np.eye(problem.size)


def log_gains(problem: Problem, peak: Point, alpha: float) -> Array:
    """ln(1 + information/α) for each direction, in units of C."""
    correlation, fisher = problem.geometry(peak.state)
    spreads, axes = np.linalg.eigh(correlation)
    whiten = axes / np.sqrt(np.maximum(spreads, 1e-13 * spreads.max(initial=0) + 1e-300))
    gains = np.maximum(np.linalg.eigvalsh(whiten.T @ fisher @ whiten), 0)
    frozen = spreads < 1e-13 * spreads.max(initial=0) + 1e-300
    gains[: frozen.sum()] = np.maximum(
        gains[: frozen.sum()], problem.likelihood.size / problem.states_count
    )
    return np.log1p(gains / alpha)


def laplace_evidence(problem: Problem, peak: Point, alpha: float) -> float:
    """Gaussians for both posterior and prior (F2)."""
    return peak.height(alpha) - float(log_gains(problem, peak, alpha).sum()) / 2


def is_near_boundary(problem: Problem, peak: Point, alpha: float) -> bool:
    """Does ln ρ vary by more than 1 within the error bars? Then a Gaussian is no good."""
    if not problem.size:
        return False
    return bool(np.linalg.eigvalsh(hessian(problem, peak, alpha)[1])[0] * problem.states_count < 4)


def laplace_error(problem: Problem, peak: Point, alpha: float) -> float:
    """The size of the first neglected terms, from the curvature of the volume. It is no bound."""
    if not problem.size:
        return 0.0
    k = problem.size
    least = np.linalg.eigvalsh(hessian(problem, peak, alpha)[1])[0] * problem.states_count
    return float(k * (k + 2) / 8 * (1 / alpha + 1 / max(least, 0.1)))


def integrate(
    problem: Problem,
    peaks: list[Point],
    alpha: float,
    rng: np.random.Generator,
    draws: bool,
    strict: bool,
) -> Draws | None:
    """Return draws of z and the integral of L exp(−αS), or None if no method is within reach.

    Without `draws` the effort goes to the integral. If `strict`, failure is an error.
    """
    k, width = problem.size, problem.basis.shape[1]
    if not k:
        return Draws(np.zeros((1, 0)), np.ones(1), peaks[0].height(alpha), 0.0, "no integral")
    found, wanted = None, DRAWS * draws
    work = k * width * (k + 8 * problem.states_count * problem.quantum)
    funnel = problem.is_full and problem.quantum and k > 3
    if work <= MAX_WORK and not funnel and (k <= MAX_IMPORTANCE or not problem.is_full):

        def density(z: Array, gradient: bool) -> tuple[Array, Array]:
            return problem.log_density(z, alpha, gradient)

        modes = [find_mode(density, *_tame_start(problem, peak, alpha)) for peak in peaks]
        centres, roots = map(np.array, zip(*modes, strict=True))
        start = Mixture(centres, roots, tails=max(6, k))
        found = importance(density, start, rng) if k <= MAX_IMPORTANCE else None
        if found is None and not problem.is_full and (strict or work <= MAX_UNASKED):
            found = anneal(density, start, rng, wanted, not draws)
        if found and peaks[0].recedes:
            found = _down_the_valley(found, problem, peaks[0], alpha)
    if found is None and problem.is_full and k < MAX_ANNEALED:
        target = Softplus(problem, alpha, peaks[0].state)
        found = anneal(target.log_density, target.start, rng, wanted, not draws)
        found = found and replace(found, points=target.coordinates(found.points))
    if found is None and strict:
        raise ConvergenceError(
            f'the integral over {k} parameters is out of reach; use method="laplace"'
        )
    return found


def _down_the_valley(found: Draws, problem: Problem, peak: Point, alpha: float) -> Draws | None:
    """The volume keeps the posterior at finite λ even if the peak recedes, but a sampler may stop
    short of it. Sound draws lie about k/2 below the peak, and seeds differ by twice the usual."""
    states = problem.states(found.points)
    heights = problem.likelihood.value(states) - alpha * problem.entropy(states)
    arrived = found.weights @ heights > peak.height(alpha) - 2 * problem.size - 10
    return replace(found, error=2 * found.error) if arrived else None


def _tame_start(problem: Problem, peak: Point, alpha: float) -> tuple[Array, Array]:
    """A peak on the boundary is far from the bulk of the density, so start from a warmer one."""
    climber = Climber(problem)
    for _ in range(40):
        if (
            not problem.likelihood.terms
            or not is_near_boundary(problem, peak, alpha)
            or alpha > problem.likelihood.size
        ):
            break
        alpha *= 4
        shrunk = peak.z / max(np.ptp(peak.state.log_p) / 20, 1)
        peak = climber.climb(climber.at(shrunk), alpha, 0.01)[0]
    correlation, curvature = hessian(problem, peak, alpha)
    values, axes = np.linalg.eigh(curvature + correlation)
    return peak.z, axes / np.sqrt(np.maximum(values, 0.1 / problem.states_count))


def evidence(
    problem: Problem, peaks: list[Point], alpha: float, method: str, rng: np.random.Generator
) -> tuple[float, float, str]:
    """Return ln of Eq. 19, its error, and how it was found."""
    if method != "laplace":
        prior = problem.with_likelihood(problem.likelihood.without_data())
        run = partial(integrate, alpha=alpha, rng=rng, draws=False, strict=method == "exact")
        top = run(problem, peaks)
        bottom = top and run(prior, [Climber(prior).at(np.zeros(prior.size))])
        if top and bottom:
            how = top.method if top.method == bottom.method else "importance sampling and annealing"
            return (
                top.log_integral - bottom.log_integral,
                float(np.hypot(top.error, bottom.error)),
                how,
            )
    total = np.logaddexp.reduce([laplace_evidence(problem, peak, alpha) for peak in peaks])
    return float(total), laplace_error(problem, peaks[0], alpha), "Laplace (approximate)"
