"""The goodness-of-fit test of a level: the deviance χ², its degrees of freedom and its p-value."""

from dataclasses import dataclass

import numpy as np

from gibbsym.inference import formulas
from gibbsym.inference.fitting.optimiser import Iterate, PeakOptimiser
from gibbsym.inference.fitting.problem import Problem
from gibbsym.inference.fitting.sparse_counts import EMPTY_STATE, CountFit
from gibbsym.inference.formula_values import formula_value
from gibbsym.inference.likelihood.terms import Counts

MISFIT = 1e-3  # a fit with a p-value below this is reported as a misfit
_UNSEEN = 1e-10  # an information this far below that of an average state is rounding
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
        The probability of a worse fit if the level is right. On ample counts that is Eq. 3.
    is_bound : bool
        Whether the fit was still improving at very large λ, so that χ² is only an upper bound.
    is_sparse : bool
        Whether the counts are too few for Eq. 3, so that p comes from a test for sparse ones.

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
    is_sparse: bool = False

    @property
    def is_misfit(self) -> bool:
        """Whether p < 0.001, so that counting noise is not the only error."""
        return self.p < MISFIT

    def __str__(self) -> str:
        at_most, at_least = ("≤", "≥") if self.is_bound else ("=", "=")
        degrees = "degree" if self.dof == 1 else "degrees"
        test = " for sparse counts" if self.is_sparse else ""
        warning = "; a misfit, so counting noise is not the only error" if self.is_misfit else ""
        return (
            f"χ² {at_most} {self.chi2:.6g} on {self.dof} {degrees} of freedom, "
            f"p {at_least} {self.p:.2g}{test}{warning}"
        )


def table_cells(fit: Goodness) -> list[str]:
    """Format a goodness of fit as the three table cells χ², degrees of freedom and p."""
    at_most, at_least = ("≤ ", "≥ ") if fit.is_bound else ("", "")
    return [f"{at_most}{fit.chi2:.2f}", str(fit.dof), f"{at_least}{fit.p:.2g}"]


def goodness(climber: PeakOptimiser) -> Goodness:
    """Return χ², its degrees of freedom and the p-value of the optimiser's best fit to the data."""
    problem, fit = climber.problem, climber.best_fit
    chi2 = max(0.0, -2 * fit.log_likelihood)
    if all(isinstance(term, Counts) for term in problem.likelihood.terms):
        counted = CountFit(problem, fit.state)
        dof = counted.freedom
        if dof > 0 and counted.is_sparse:
            return Goodness(chi2, dof, counted.p_value(chi2), fit.recedes, is_sparse=True)
    else:
        dof = problem.likelihood.freedom - _fitted_parameters(problem, fit)
    if dof <= 0:
        if chi2 <= _PERFECT:
            return Goodness(0.0, 0, 1.0, fit.recedes)
        dof = 1  # the data lie beyond the boundary, which is then one constraint
    return Goodness(chi2, dof, formula_value(formulas.chi2_tail, chi2, dof), fit.recedes)


def _fitted_parameters(problem: Problem, fit: Iterate) -> int:
    """Return the number of fitted parameters to subtract from the degrees of freedom of χ².

    Directions that do not affect the data are not counted. On the complete quantum level, the
    number is at most the dimension of the states that have the fit's rank.
    """
    count, d, size = problem.dimension, problem.state_count, problem.likelihood.size
    if not problem.likelihood.covers(problem.basis):
        spread = (0.25 * d / count) ** 0.5  # so that a typical ln p moves by ½
        generic = problem.states(np.random.default_rng(0).normal(size=count) * spread)
        _, fisher = problem.geometry(generic)
        count = int((np.linalg.eigvalsh(fisher) > _UNSEEN * size / d).sum())
    if problem.is_complete and problem.quantum:
        rank = int((fit.state.p[0] > EMPTY_STATE / size).sum())
        count = min(count, 2 * d * rank - rank**2 - 1)  # the dimension of the states of that rank
    return count
