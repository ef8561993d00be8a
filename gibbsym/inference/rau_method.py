"""`method="paper"`: inference by the approximations of Rau's Sections III and IV, as printed.

Every sample gets the likelihood exp(−N S(μ‖ρ)) of Eq. 9, whatever was really measured, and the
posterior and the evidence are those of Gaussian approximations.
"""

from functools import cached_property

import numpy as np

from gibbsym.aliases import Array
from gibbsym.errors import BoundaryError, GibbsymError
from gibbsym.gibbs.manifold.manifold import GibbsManifold
from gibbsym.gibbs.numeric.spectral_batch import thermal, unpack
from gibbsym.inference import formulas
from gibbsym.inference.arguments import Route
from gibbsym.inference.bayes.marginal_likelihood import Evidence
from gibbsym.inference.data.means import require_feasible
from gibbsym.inference.fitting.optimiser import Iterate, PeakOptimiser
from gibbsym.inference.fitting.problem import Experiment, Problem
from gibbsym.inference.formula_values import compiled, formula_value
from gibbsym.inference.likelihood.flat import spans
from gibbsym.inference.likelihood.likelihood import Likelihood
from gibbsym.inference.likelihood.terms import Stein


class PaperMethod:
    """Computes α, the posterior's peak and the evidence by the paper's approximate formulas.

    The data are reduced to one sample size N and the sample means of the measured observables.

    Attributes
    ----------
    experiment : Experiment
        The given one, with Eq. 9 in place of its real likelihood.
    """

    def __init__(self, experiment: Experiment) -> None:
        self._given = given = experiment.likelihood
        self._reference = thermal(-experiment.log_reference[None], given.quantum)
        obeys_eq_9 = given.is_complete_table or isinstance(given.terms[0], Stein)
        self._likelihood = given if obeys_eq_9 else self._idealised()
        self.experiment = Experiment(self._likelihood, experiment.log_reference)

    def _idealised(self) -> Likelihood:
        given = self._given
        means = self._means(given.directions)
        remedy = "the paper's method needs one, but the default does not"
        require_feasible(self._operators(given.directions), means, remedy)
        term = Stein(given.directions, means, given.size, given.identity, given.quantum)
        return Likelihood([term], given.size, given.dims, given.quantum)

    def _operators(self, rows: Array) -> list[Array]:
        return list(unpack(rows) if self._given.quantum else rows)

    def _means(self, rows: Array) -> Array:
        found = [self._given.linear_estimate(row, self._reference) for row in rows]
        if None in found:
            raise GibbsymError(
                "these projectors do not fix the intensity, so they give no sample means"
            )
        return np.array([estimate.value for estimate in found if estimate])

    @cached_property
    def alpha(self) -> float:
        """The prior's weight α = Nk/(χ² − k) of Eq. 16, where χ² is the misfit of σ to the data."""
        k = self._likelihood.freedom
        chi2 = -2 * float(self._likelihood.value(self._reference)[0])
        if chi2 <= k:
            raise GibbsymError(
                f"Eq. 16 needs χ² > k (Eq. 15), but χ² = {abs(chi2):.3g} and k = {k}; "
                "give α, or use the default method"
            )
        return formula_value(formulas.evidence_estimate, self._given.size, k, chi2)

    def peak(self, problem: Problem, alpha: float) -> Iterate:
        """Return the posterior's peak by Eqs. 12 and 14: the fitted λ, shrunk by N/(N + α).

        The fit is on the model's level or on the measured one, whichever lies within the other.
        """
        shared = problem.basis
        if not self._likelihood.covers(shared):
            shared = self._likelihood.directions
            if not spans(problem.basis, shared):
                raise GibbsymError(
                    "Eq. 12 holds only if the model's level and the measured one are nested; "
                    "use the default method"
                )
        if not len(shared):
            return PeakOptimiser(problem).at(problem.origin)
        reference = GibbsManifold(self._operators(self.experiment.log_reference[None])).at([-1])
        try:
            fitted = GibbsManifold(self._operators(shared), reference).fit(self._means(shared))
        except BoundaryError:
            raise BoundaryError(
                "the data lie on the boundary, where Eq. 12 gives certainty; use the default method"
            ) from None
        lagrange = compiled(formulas.interpolation)(0, fitted.lagrange, self._given.size, alpha)
        return PeakOptimiser(problem).at(problem.basis @ shared.T @ lagrange)

    def evidence(self, problem: Problem, chi2: float, alpha: float) -> Evidence:
        """Return a level's log evidence from its odds (Eq. 21) against the reference state alone.

        The evidence of the reference state is just its likelihood. `chi2` is the deviance of the
        level's best fit. The error is the size of the terms that Eq. 21 drops.
        """
        if not self._likelihood.covers(problem.basis):
            raise GibbsymError(
                "Eq. 21 needs levels within the measured one; use the default method"
            )
        k, size = problem.dimension, self._given.size
        of_reference = PeakOptimiser(problem).at(problem.origin).log_likelihood
        entropy = (-of_reference - chi2 / 2) / size  # from the best fit to σ, by Pythagoras
        log_odds = formula_value(formulas.log_odds, size, alpha, k, entropy)
        error = k * (k + 2) / (8 * alpha) + k * alpha / (2 * size)
        return Evidence(of_reference - log_odds, error, Route.PAPER_ODDS)
