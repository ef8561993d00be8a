"""Laplace's method: a Gaussian at the peak, and how far it can be trusted."""

import numpy as np

from gibbsym.inference.fitting.optimiser import Iterate
from gibbsym.inference.fitting.problem import Problem
from gibbsym.inference.likelihood.flat import TINY

LEAST_STIFFNESS = 0.1  # below it the volume, and not the curvature, confines the posterior
_SOUND_STIFFNESS = 4  # ln ρ varies by less than 1 within two standard deviations
_FROZEN = 1e-13  # a variance this far below the largest is rounding


def laplace_evidence(problem: Problem, peak: Iterate, alpha: float) -> float:
    """Return ln L − αS − ½ Σ ln(1 + information/α), with Gaussians for posterior and prior (F2).

    The sum runs over the directions of the level, with the information in units of C.
    """
    correlation, fisher = problem.geometry(peak.state)
    variances, axes = np.linalg.eigh(correlation)
    floor = _FROZEN * variances.max(initial=0) + TINY
    whiten = axes / np.sqrt(np.maximum(variances, floor))
    information = np.maximum(np.linalg.eigvalsh(whiten.T @ fisher @ whiten), 0)
    # Where the state is frozen that ratio is 0/0, so the counts of an average state stand in.
    frozen = (variances < floor).sum()
    average = problem.likelihood.size / problem.state_count
    information[:frozen] = np.maximum(information[:frozen], average)
    return peak.height(alpha) - float(np.log1p(information / alpha).sum()) / 2


def _stiffness(problem: Problem, peak: Iterate, alpha: float) -> float:
    """The inverse variance of a typical ln p, along the softest direction."""
    _, curvature = problem.curvature(peak.state, alpha)
    return float(np.linalg.eigvalsh(curvature)[0] * problem.state_count)


def is_near_boundary(problem: Problem, peak: Iterate, alpha: float) -> bool:
    """Does ln ρ vary by more than 1 within the error bars? Then a Gaussian is no good."""
    return problem.dimension > 0 and _stiffness(problem, peak, alpha) < _SOUND_STIFFNESS


def laplace_error(problem: Problem, peak: Iterate, alpha: float) -> float:
    """The size of the first neglected terms, from the curvature of the volume. It is no bound."""
    if not (k := problem.dimension):
        return 0.0
    stiffness = max(_stiffness(problem, peak, alpha), LEAST_STIFFNESS)
    return k * (k + 2) / 8 * (1 / alpha + 1 / stiffness)
