"""Integrate the posterior of one level, for draws or for its evidence (marginal likelihood).

This module chooses the method: importance sampling first, then annealed sequential Monte Carlo, and
for the evidence Laplace's approximation if neither is within reach. The evidence is the paper's Eq.
19.
"""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from gibbsym.aliases import Array
from gibbsym.errors import ConvergenceError
from gibbsym.inference.arguments import Method, Route
from gibbsym.inference.bayes.annealing import anneal
from gibbsym.inference.bayes.importance import (
    TAILS,
    Draws,
    StudentMixture,
    find_mode,
    importance,
    with_far_tails,
)
from gibbsym.inference.bayes.laplace import (
    LEAST_STIFFNESS,
    is_near_boundary,
    laplace_error,
    laplace_evidence,
)
from gibbsym.inference.bayes.softplus import Softplus
from gibbsym.inference.fitting.optimiser import Iterate, PeakOptimiser
from gibbsym.inference.fitting.problem import Problem

MAX_WORK = 4e7  # operations for one value of the density
MAX_UNASKED = 4e6  # the same for annealing by default, which at this size takes a minute or two
MAX_IMPORTANCE = 64  # parameters
MAX_FAR = 4  # with more parameters, random draws would miss the thin ridges of a far tail
MAX_ANNEALED = 1024
_DRAWS = 2048  # from annealing
_QUBIT_PARAMETERS = 3  # a larger complete quantum level is a funnel in λ

_MAX_WARMINGS = 40  # each multiplies α by 4
_WARM_RANGE = 20  # of ln p
_WARM_TOLERANCE = 0.01  # nats
_VALLEY_MARGIN = 10  # nats


class Evidence(NamedTuple):
    """A level's log evidence (Eq. 19), its numerical error, and the method that computed it."""

    log_value: float
    error: float
    method: Route


def integrate(
    problem: Problem,
    peaks: list[Iterate],
    alpha: float,
    rng: np.random.Generator,
    *,
    for_draws: bool,
    strict: bool,
) -> Draws | None:
    """Sample the posterior around its `peaks`, and return draws of z with ln ∫ L exp(−αS).

    Annealing spends its effort on the draws if `for_draws`, and otherwise on the integral. If no
    sampler is within reach, the result is None or, if `strict`, `ConvergenceError` is raised.
    """
    k = problem.dimension
    if not k:
        return Draws(np.zeros((1, 0)), np.ones(1), peaks[0].height(alpha), 0.0, Route.NO_INTEGRAL)
    count = _DRAWS if for_draws else 0
    found = _in_lagrange(problem, peaks, alpha, rng, count, strict)
    if found is None and problem.is_complete and k < MAX_ANNEALED:
        target = Softplus(problem, alpha, peaks[0].state)
        found = anneal(target.log_density, target.start, rng, count, careful=not for_draws)
        if found is not None:
            found = replace(found, points=target.coordinates(found.points))
    if found is None and strict:
        raise ConvergenceError(
            f'the integral over {k} parameters is out of reach; use method="laplace"'
        )
    return found


def _in_lagrange(
    problem: Problem,
    peaks: list[Iterate],
    alpha: float,
    rng: np.random.Generator,
    count: int,
    strict: bool,
) -> Draws | None:
    """Integrate in the coordinates z, which are linear in λ, by importance sampling or annealing.

    `count` is the number of draws wanted from annealing, or 0 if the integral is wanted. The result
    is None if the work is too great or the samplers fail. The complete level is tried here only by
    importance sampling, and only if it is small.
    """
    k = problem.dimension
    rotations = 8 * problem.state_count if problem.quantum else 0  # into the eigenbasis
    work = problem.basis.size * (k + rotations)
    most_if_complete = _QUBIT_PARAMETERS if problem.quantum else MAX_IMPORTANCE
    if work > MAX_WORK or (problem.is_complete and k > most_if_complete):
        return None

    def density(z: Array, gradient: bool) -> tuple[Array, Array]:
        return problem.log_density(z, gradient, alpha)

    modes = [find_mode(density, *_warm_start(problem, peak, alpha)) for peak in peaks]
    centres, roots = map(np.array, zip(*modes, strict=True))
    start = StudentMixture(centres, roots, tails=max(TAILS, k))
    found = importance(density, start, rng) if k <= MAX_IMPORTANCE else None
    if found is None and not problem.is_complete and (strict or work <= MAX_UNASKED):
        found = anneal(density, start, rng, count, careful=not count)
    if found is not None and not count and k <= MAX_FAR:
        found = with_far_tails(partial(problem.resolved_log_density, alpha=alpha), found)
    if found is not None and peaks[0].recedes:
        return _if_arrived(found, problem, peaks[0], alpha)
    return found


def _if_arrived(found: Draws, problem: Problem, peak: Iterate, alpha: float) -> Draws | None:
    """Check the draws of a posterior whose peak runs off to λ = ∞, and return None if unsound.

    The volume element keeps the posterior at finite λ, but a sampler may stop short of it. Sound
    draws have a mean ln L − αS about k/2 below the peak's, for k parameters; draws far below that
    are rejected. Accepted ones get twice the usual error, since seeds differ by that much.
    """
    states = problem.states(found.points)
    heights = problem.likelihood.value(states) - alpha * problem.entropy(states)
    lowest = peak.height(alpha) - 2 * problem.dimension - _VALLEY_MARGIN
    return replace(found, error=2 * found.error) if found.weights @ heights > lowest else None


def _warm_start(problem: Problem, peak: Iterate, alpha: float) -> tuple[Array, Array]:
    """Return first guesses of the posterior density's mode in z, and of its covariance's root.

    A peak on the boundary of state space is far from the bulk of the density, so α is raised until
    the peak has moved inside.
    """
    climber, likelihood = PeakOptimiser(problem), problem.likelihood
    for _ in range(_MAX_WARMINGS):
        data_dominate = likelihood.terms and alpha <= likelihood.size
        if not (data_dominate and is_near_boundary(problem, peak, alpha)):
            break
        alpha *= 4
        shrunk = peak.z / max(np.ptp(peak.state.log_p) / _WARM_RANGE, 1)
        peak = climber.climb(climber.at(shrunk), alpha, _WARM_TOLERANCE)
    correlation, curvature = problem.curvature(peak.state, alpha)
    precisions, axes = np.linalg.eigh(curvature + correlation)
    return peak.z, axes / np.sqrt(np.maximum(precisions, LEAST_STIFFNESS / problem.state_count))


def evidence(
    problem: Problem, peaks: list[Iterate], alpha: float, method: Method, rng: np.random.Generator
) -> Evidence:
    """Return the log evidence of a level (Eq. 19), which is ln of the prior mean of L.

    It is ∫ L exp(−αS) over ∫ exp(−αS), both by Monte Carlo. Laplace's approximation is used if
    `method` asks for it, or as the fallback of the method "auto".
    """
    if method is not Method.LAPLACE:
        strict = method is Method.EXACT
        prior = problem.without_data()
        centre = [PeakOptimiser(prior).at(prior.origin)]
        top = integrate(problem, peaks, alpha, rng, for_draws=False, strict=strict)
        bottom = top and integrate(prior, centre, alpha, rng, for_draws=False, strict=strict)
        if top and bottom:
            return Evidence(
                top.log_integral - bottom.log_integral,
                float(np.hypot(top.error, bottom.error)),
                top.method if top.method is bottom.method else Route.BOTH_SAMPLERS,
            )
    total = np.logaddexp.reduce([laplace_evidence(problem, peak, alpha) for peak in peaks])
    return Evidence(float(total), laplace_error(problem, peaks[0], alpha), Route.LAPLACE)
