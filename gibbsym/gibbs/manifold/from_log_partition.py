"""The back end of a manifold that is known by its ln Z alone."""

from collections.abc import Sequence
from functools import cached_property
from typing import NoReturn

import numpy as np
import sympy as sp

from gibbsym.aliases import Array
from gibbsym.errors import GibbsymError, NoClosedFormError
from gibbsym.gibbs.closed.log_partition import GivenForm
from gibbsym.gibbs.manifold.backend import Backend
from gibbsym.gibbs.manifold.reference import Reference
from gibbsym.gibbs.numeric.family import ClosedFormFamily
from gibbsym.gibbs.numeric.fit.fit import Solver
from gibbsym.gibbs.numeric.fit.refine import polish
from gibbsym.gibbs.numeric.numeric_model import NumericModel
from gibbsym.symbolic.algebra.compact.tidy import Tidier
from gibbsym.symbolic.calculus.calculation import close
from gibbsym.symbolic.core.precision import working_precision
from gibbsym.symbolic.core.traversal import symbols_of
from gibbsym.symbolic.domain import Domain
from gibbsym.symbolic.numeric.ball_route import enclose

RANK_BITS = 200  # a pivot of C that these bits cannot tell from 0 counts as 0
START_SHARES = ("1/2", "3/4", "1/4")  # where in the range of each λ a fit tries to start


class LogPartitionBackend(Backend):
    """The back end for a ln Z that is given as an expression, with no operators.

    It evaluates the sums and integrals in ln Z where it can, and differentiates the result.
    """

    def __init__(self, given: sp.Expr, lagrange: tuple[sp.Symbol, ...], domain: Domain) -> None:
        if not isinstance(given, sp.Expr) or given.is_Matrix:
            raise GibbsymError(f"ln Z must be one expression, got {given}")
        symbols_of(given, *lagrange)  # refuses two symbols with one name
        if unused := set(lagrange) - set(symbols_of(given)):
            raise GibbsymError(f"ln Z does not depend on {sorted(map(str, unused))}")
        self.observables, self.labels = {}, []
        self._lagrange, self.domain = lagrange, domain
        carried_out = close(given, domain)
        self._log_partition = given if carried_out == given else Tidier(domain)(carried_out)

    @property
    def lagrange(self) -> tuple[sp.Symbol, ...]:
        return self._lagrange

    @property
    def couplings(self) -> set[sp.Symbol]:
        return set(symbols_of(self._log_partition)) - set(self.lagrange)

    @cached_property
    def independent(self) -> list[int]:
        """The indices of independent λ: the pivots of the correlation matrix at a generic point."""
        point = next(self.domain.generic_points(symbols_of(self._log_partition), 1))
        entries = enclose(list(self.closed.correlation), point, RANK_BITS, underflow=True)
        size = len(self.lagrange)
        matrix, pivots = np.array(entries, object).reshape(size, size), []
        with working_precision(RANK_BITS):
            for i in range(size):
                if not matrix[i, i].contains(0):
                    pivots.append(i)
                    matrix = matrix - np.outer(matrix[i], matrix[i]) / matrix[i, i]
        return pivots

    @property
    def model(self) -> NumericModel:
        _refuse_operators()

    @property
    def reference(self) -> Reference:
        _refuse_operators()

    @cached_property
    def closed(self) -> GivenForm:
        return GivenForm(self._log_partition, self.lagrange, Tidier(self.domain))

    def inverse(self, means: list[sp.Expr] | None, domain: Domain) -> sp.ImmutableMatrix:
        raise NoClosedFormError(
            "λ(g) is derived from operators only; use `fit` with numbers, or start from λ"
        )

    @cached_property
    def family(self) -> ClosedFormFamily:
        if free := sorted(map(str, self.couplings)):
            raise GibbsymError(
                f"numbers need a value for {free}; pass the closed forms to gs.lambdify"
            )
        return ClosedFormFamily(self.closed, [self.domain.range(x) for x in self.lagrange])

    def require_allowed(self, points: Array) -> None:
        for x, values in zip(self.lagrange, np.moveaxis(points, -1, 0).astype(float), strict=True):
            low, high = map(float, self.domain.range(x))
            if not ((low < values) & (values < high)).all():
                raise GibbsymError(f"{x} must lie between {low} and {high}")
        super().require_allowed(points)

    def ball_moments(self, point: Sequence[sp.Expr], order: int) -> list[Array]:
        return self.family.balls(point, order)

    @cached_property
    def _solver(self) -> Solver:
        if len(self.independent) < len(self.lagrange):
            raise GibbsymError("the parameters of this ln Z are redundant; leave some out to fit")
        for share in map(sp.Rational, START_SHARES):
            start = np.array([float(self.domain.at(x, share)) for x in self.lagrange])
            moments = self.family.moments(start[:, None], 2)
            if all(np.isfinite(moment).all() for moment in moments):
                correlation = moments[2][..., 0]
                if (correlation.diagonal() > 0).all():
                    return Solver(self.family, correlation, start, bounded=False)
        raise GibbsymError(
            "no point was found at which ln Z is finite and convex; give its `domain`"
        )

    def fit_floats(self, means: Array) -> Array:
        return self._solver.fit(means)

    def fit_digits(self, means: list[sp.Expr], bits: int) -> list[sp.Expr]:
        return polish(self.ball_moments, self.fit_floats, means, bits)

    def fit_exactly(self, means: list[sp.Expr]) -> list[sp.Expr]:
        """Return λ = 0 if that has these means. Otherwise raise an error, as λ(g) is not known."""
        if not self.couplings and not any(rough := self.fit_digits(means, RANK_BITS)):
            return rough
        return list(self.inverse(means, self.domain))


def _refuse_operators() -> NoReturn:
    raise GibbsymError(
        "this manifold is known only by its ln Z, so it has no operators or matrices"
    )
