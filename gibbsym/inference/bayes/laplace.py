"""Laplace's approximation, a Gaussian at the posterior's peak: its evidence and its validity."""

import numpy as np

from gibbsym.inference.fitting.optimiser import Iterate
from gibbsym.inference.fitting.problem import Problem
from gibbsym.inference.likelihood.flat import TINY

LEAST_STIFFNESS = 0.1  # below it the volume, and not the curvature, confines the posterior
_SOUND_STIFFNESS = 4  # ln ρ varies by less than 1 within two standard deviations
_FROZEN = 1e-13  # a variance this far below the largest is rounding


def laplace_evidence(problem: Problem, peak: Iterate, alpha: float) -> float:
    """Return the log evidence of a level in Laplace's approximation around `peak`.

    It is ln L − αS − ½ Σ ln(1 + f/α), with Gaussians for both posterior and prior (F2). The f are
    the eigenvalues of the Fisher information relative to the correlation matrix C.
    """
    correlation, fisher = problem.geometry(peak.state)
    variances, axes = np.linalg.eigh(correlation)
    floor = _FROZEN * variances.max(initial=0) + TINY
    whiten = axes / np.sqrt(np.maximum(variances, floor))
    information = np.maximum(np.linalg.eigvalsh(whiten.T @ fisher @ whiten), 0)
    # Where C vanishes that ratio is 0/0, so the mean count per basis state is used instead.
    frozen = (variances < floor).sum()
    average = problem.likelihood.size / problem.state_count
    information[:frozen] = np.maximum(information[:frozen], average)
    return peak.height(alpha) - float(np.log1p(information / alpha).sum()) / 2


def _stiffness(problem: Problem, peak: Iterate, alpha: float) -> float:
    """Return the least eigenvalue of the log posterior's curvature, times the number of states.

    That is the inverse variance of a typical ln p along the least constrained direction.
    """
    _, curvature = problem.curvature(peak.state, alpha)
    return float(np.linalg.eigvalsh(curvature)[0] * problem.state_count)


def is_near_boundary(problem: Problem, peak: Iterate, alpha: float) -> bool:
    """Return whether the peak is too near the boundary of state space for a Gaussian posterior.

    That is so if ln ρ varies by more than 1 within two standard deviations.
    """
    return problem.dimension > 0 and _stiffness(problem, peak, alpha) < _SOUND_STIFFNESS


def laplace_error(problem: Problem, peak: Iterate, alpha: float) -> float:
    """Estimate the error of Laplace's log evidence. It is not a bound.

    It is the size of the first neglected terms, which come from the curvature of the volume.
    """
    if not (k := problem.dimension):
        return 0.0
    stiffness = max(_stiffness(problem, peak, alpha), LEAST_STIFFNESS)
    return k * (k + 2) / 8 * (1 / alpha + 1 / stiffness)
