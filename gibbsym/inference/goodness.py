"""How well the best state of a level fits the data."""

from dataclasses import dataclass

import numpy as np

from gibbsym.inference import formulas
from gibbsym.inference.peak import Climber, Point
from gibbsym.inference.problem import Problem
from gibbsym.inference.values import formula_value

MISFIT = 1e-3  # a p below which chance is no fair explanation
_UNSEEN = 1e-10  # an information this far below that of an average state is rounding
_EMPTY = 1e-3  # the expected counts of an eigenvector that is taken to be outside the support
_PERFECT = 1e-6  # the χ² that the climb towards α = 0 may leave of an exact fit


@dataclass(frozen=True)
class Goodness:
    """How well the best state of a level fits the data.

    Attributes
    ----------
    chi2 : float
        The deviance, χ² = 2NS (Eq. 1).
    dof : int
        Its degrees of freedom.
    p : float
        The probability of a larger χ² if the level is right (Eq. 3).
    is_bound : bool
        Whether the fit was still improving at very large λ, so that χ² is only an upper bound.

    Examples
    --------
    >>> import gibbsym as gs
    >>> fair = gs.GibbsManifold([], [1, 1])
    >>> print(gs.estimate(fair, gs.Sample.from_counts([60, 40])).goodness)
    χ² = 4.0271 on 1 degree of freedom, p = 0.045
    """

    chi2: float
    dof: int
    p: float
    is_bound: bool = False

    @property
    def is_misfit(self) -> bool:
        """Whether p < 0.001, so that counting noise is not the only error."""
        return self.p < MISFIT

    def __str__(self) -> str:
        at_most, at_least = ("≤", "≥") if self.is_bound else ("=", "=")
        degrees = "degree" if self.dof == 1 else "degrees"
        warning = "; a misfit, so counting noise is not the only error" if self.is_misfit else ""
        return (
            f"χ² {at_most} {self.chi2:.6g} on {self.dof} {degrees} of freedom, "
            f"p {at_least} {self.p:.2g}{warning}"
        )


def table_cells(fit: Goodness) -> list[str]:
    """Return the columns χ², dof and p."""
    at_most, at_least = ("≤ ", "≥ ") if fit.is_bound else ("", "")
    return [f"{at_most}{fit.chi2:.2f}", str(fit.dof), f"{at_least}{fit.p:.2g}"]


def goodness(climber: Climber) -> Goodness:
    """Return the goodness of the best fit on a climber's level."""
    problem, fit = climber.problem, climber.best_fit
    chi2 = max(0.0, -2 * fit.log_likelihood)
    dof = problem.likelihood.freedom - _fitted_parameters(problem, fit)
    if dof <= 0:
        if chi2 <= _PERFECT:
            return Goodness(0.0, 0, 1.0, fit.recedes)
        dof = 1  # the data lie beyond the boundary, which is then one constraint
    return Goodness(chi2, dof, formula_value(formulas.chi2_tail, chi2, dof), fit.recedes)


def _fitted_parameters(problem: Problem, fit: Point) -> int:
    """Count the directions that the data can see and the fit can move in."""
    count, d, size = problem.dimension, problem.state_count, problem.likelihood.size
    if not problem.likelihood.covers(problem.basis):
        spread = (0.25 * d / count) ** 0.5  # so that a typical ln p moves by ½
        generic = problem.states(np.random.default_rng(0).normal(size=count) * spread)
        _, fisher = problem.geometry(generic)
        count = int((np.linalg.eigvalsh(fisher) > _UNSEEN * size / d).sum())
    if problem.is_complete and problem.quantum:
        rank = int((fit.state.p[0] > _EMPTY / size).sum())
        count = min(count, 2 * d * rank - rank**2 - 1)  # the dimension of the states of that rank
    return count
