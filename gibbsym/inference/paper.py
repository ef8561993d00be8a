"""Sections III and IV as printed: Eq. 9 for every sample, and Gaussians throughout."""

from functools import cache, cached_property
from typing import Any

import numpy as np
import sympy as sp

from gibbsym.errors import BoundaryError, GibbsymError
from gibbsym.evaluate.lambdify import lambdify
from gibbsym.inference import formulas
from gibbsym.inference.likelihood import Likelihood, Stein
from gibbsym.inference.means import require_feasible
from gibbsym.inference.peak import Climber, Point
from gibbsym.inference.problem import Problem, Setting
from gibbsym.manifold.manifold import GibbsManifold
from gibbsym.solve.family import Array
from gibbsym.solve.thermal import thermal, unpack


@cache
def _compiled(formula: Any, count: int) -> Any:
    symbols = sp.symbols(f"x:{count}", positive=True)
    return lambdify(symbols, formula(*symbols))


def formula_value(formula: Any, *values: float) -> float:
    """Evaluate one of `formulas`."""
    return float(_compiled(formula, len(values))(*values))


class Paper:
    """The data as the paper sees them: one N, and the means of the measured level F."""

    def __init__(self, setting: Setting) -> None:
        given, self.size = setting.likelihood, setting.likelihood.size
        self._given, self._reference = given, thermal(-setting.log_reference[None], given.quantum)
        self.likelihood = given
        if not given.is_complete_table and not isinstance(given.terms[0], Stein):
            means = self._means(given.directions)
            require_feasible(
                self._operators(given.directions),
                means,
                "the paper's method needs one, but the default does not",
            )
            term = Stein(given.directions, means, self.size, given.identity, given.quantum)
            self.likelihood = Likelihood([term], self.size, given.identity, given.quantum)
        self.setting = Setting(self.likelihood, setting.log_reference)

    def _operators(self, rows: Array) -> list[Array]:
        return list(unpack(rows) if self._given.quantum else rows)

    def _means(self, rows: Array) -> Array:
        found = [self._given.linear_estimate(row, self._reference) for row in rows]
        if None in found:
            raise GibbsymError(
                "these projectors do not fix the intensity, so they give no sample means"
            )
        return np.array([estimate[0] for estimate in found if estimate])

    @cached_property
    def alpha(self) -> float:
        """Eq. 16."""
        k, chi2 = self.likelihood.freedom, -2 * float(self.likelihood.value(self._reference)[0])
        if chi2 <= k:
            raise GibbsymError(
                f"Eq. 16 needs χ² > k (Eq. 15), but χ² = {abs(chi2):.3g} and k = {k}; "
                "give α, or use the default method"
            )
        return formula_value(formulas.evidence_estimate, self.size, k, chi2)

    def peak(self, problem: Problem, alpha: float) -> Point:
        """Eqs. 12 and 14, for a problem on this setting."""
        shared, z = problem.basis, np.zeros(problem.size)
        if not self.likelihood.covers(shared):
            shared = self.likelihood.directions
            if not np.allclose(shared @ problem.basis.T @ problem.basis, shared):
                raise GibbsymError(
                    "Eq. 12 holds only if the model's level and the measured one are nested; "
                    "use the default method"
                )
        if len(shared):
            reference = GibbsManifold(self._operators(self.setting.log_reference[None])).at([-1])
            try:
                fitted = GibbsManifold(self._operators(shared), reference).fit(self._means(shared))
            except BoundaryError:
                raise BoundaryError(
                    "the data lie on the boundary, where Eq. 12 gives certainty; "
                    "use the default method"
                ) from None
            z = (
                problem.basis
                @ shared.T
                @ _compiled(formulas.interpolation, 4)(0, fitted.lagrange, self.size, alpha)
            )
        return Climber(problem).at(z)
