"""The names of the inference methods, and validation of the options α, interval level and seed."""

import math
from typing import TypeAlias

import numpy as np

from gibbsym.aliases import Foreign
from gibbsym.choice import Choice
from gibbsym.errors import GibbsymError

Seed: TypeAlias = int | np.random.Generator | np.random.SeedSequence | None


class Method(Choice):
    """How the user asks for the posterior to be integrated."""

    AUTO = "auto"
    EXACT = "exact"
    LAPLACE = "laplace"
    PAPER = "paper"


class Route(Choice):
    """The method that in fact computed a posterior or an evidence, as reported to the user."""

    NO_INTEGRAL = "no integral"
    IMPORTANCE = "importance sampling"
    ANNEALING = "annealed Hamiltonian Monte Carlo"
    BOTH_SAMPLERS = "importance sampling and annealing"
    LAPLACE = "Laplace (approximate)"
    PAPER_GAUSSIAN = "the paper's Gaussian (approximate)"
    PAPER_ODDS = "Eq. 21 (approximate)"


def as_float(value: Foreign) -> float:
    """Return a real number as a float, and anything else as NaN, which fails every range test."""
    is_array = isinstance(value, np.ndarray) and value.ndim > 0
    if is_array or isinstance(value, np.complexfloating):
        return math.nan
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        return math.nan


def checked_alpha(alpha: float | None) -> float | None:
    """Validate the prior's weight α: return it as a positive float, or None if it is not given."""
    if alpha is None:
        return None
    if not 0 < as_float(alpha) < math.inf:
        raise GibbsymError(f"α must be a positive number, or None to infer it; got {alpha!r}")
    return float(alpha)


def checked_credibility(credibility: float) -> float:
    """Check that an interval's probability lies strictly between 0 and 1, and return it."""
    if not 0 < as_float(credibility) < 1:
        raise GibbsymError(f"the level of an interval lies between 0 and 1, got {credibility!r}")
    return float(credibility)


def generator(rng: Seed) -> np.random.Generator:
    """Return the random generator of a seed."""
    try:
        return np.random.default_rng(rng)
    except (TypeError, ValueError):
        raise GibbsymError(
            f"rng is a whole number from 0 up, or a NumPy generator; got {rng!r}"
        ) from None
