"""A manifold that is known by its ln Z alone."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import sympy as sp

from gibbsym.algebra.tidy import Tidier
from gibbsym.aliases import Intervals
from gibbsym.calculus.operations import close
from gibbsym.errors import GibbsymError
from gibbsym.evaluate.certified import enclose
from gibbsym.exact.domain import Domain
from gibbsym.exact.numbers import exact
from gibbsym.exact.precision import working_precision
from gibbsym.exact.trees import symbol_list, symbols_of
from gibbsym.manifold.manifold import GibbsManifold
from gibbsym.solve.family import Array, Formula
from gibbsym.solve.fit import Solver, polish
from gibbsym.spectrum.closed import GivenForm


class GivenManifold(GibbsManifold):
    """A manifold known by its ln Z alone."""

    def __init__(self, expr: Any, lagrange: Any, domain: Intervals | None) -> None:
        self.lagrange = symbol_list(lagrange, "the Lagrange parameters")
        self.domain = Domain(domain)
        self.observables, self.labels, given = {}, [], exact(expr)
        if unused := set(self.lagrange) - set(symbols_of(given, *self.lagrange)).intersection(
            given.free_symbols
        ):
            raise GibbsymError(f"ln Z does not depend on {sorted(map(str, unused))}")
        tidier, closed = Tidier(self.domain), close(given, self.domain)
        self.closed = GivenForm(given if closed == given else tidier(closed), self.lagrange, tidier)

    def __getattr__(self, name: str) -> Any:
        if name in ("model", "reference"):
            raise GibbsymError(
                "this manifold is known only by its ln Z, so it has no operators or matrices"
            )
        raise AttributeError(name)

    @property
    def couplings(self) -> set[sp.Symbol]:
        return set(symbols_of(self.log_partition)) - set(self.lagrange)

    def _quantity(self, order: int) -> Any:
        return self.closed.quantity(order)

    @cached_property
    def independent(self) -> list[int]:
        point = next(self.domain.generic_points(symbols_of(self.log_partition), 1))
        entries = enclose(list(self.correlation), point, 200, underflow=True)
        matrix, chosen = np.array(entries, object).reshape(len(self.lagrange), -1), []
        with working_precision(200):
            for i in range(len(self.lagrange)):
                if not matrix[i, i].contains(0):
                    chosen.append(i)
                    matrix = matrix - np.outer(matrix[i], matrix[i]) / matrix[i, i]
        return chosen

    @cached_property
    def family(self) -> Formula:
        if free := sorted(map(str, self.couplings)):
            raise GibbsymError(
                f"numbers need a value for {free}; pass the closed forms to gs.lambdify"
            )
        return Formula(self.lagrange, self._quantity, [self.domain.range(x) for x in self.lagrange])

    def _check_point(self, array: Array) -> None:
        for x, values in zip(self.lagrange, np.moveaxis(array, -1, 0).astype(float), strict=True):
            low, high = map(float, self.domain.range(x))
            if not ((low < values) & (values < high)).all():
                raise GibbsymError(f"{x} must lie between {low} and {high}")
        super()._check_point(array)

    def ball_moments(self, point: Sequence[sp.Expr], order: int) -> list[Any]:
        return self.family.balls(point, order)

    @cached_property
    def _solver(self) -> Solver:
        if self.dimension < len(self.lagrange):
            raise GibbsymError("the parameters of this ln Z are redundant; leave some out to fit")
        for share in map(sp.Rational, ("1/2", "3/4", "1/4")):
            start = np.array([float(self.domain.at(x, share)) for x in self.lagrange])
            moments = self.family.moments(start[:, None], 2)
            if all(np.isfinite(moment).all() for moment in moments):
                return Solver(self.family, moments[2][..., 0], start, bounded=False)
        raise GibbsymError("no point was found at which ln Z is finite; give its `domain`")

    def _fit_floats(self, targets: Array) -> Array:
        return self._solver.fit(targets)

    def _fit_digits(self, means: list[sp.Expr], bits: int) -> list[sp.Expr]:
        return polish(self.ball_moments, self._fit_floats, means, bits)
