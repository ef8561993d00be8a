"""The back ends of manifolds without operators, and that of one known by its ln Z alone."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from functools import cached_property, partial
from typing import NoReturn

import numpy as np
import sympy as sp
from flint import arb

from gibbsym.aliases import Array
from gibbsym.errors import GibbsymError, InfeasibleError, NoClosedFormError
from gibbsym.gibbs.closed.inverse import solved_for_lagrange
from gibbsym.gibbs.closed.log_partition import GivenForm
from gibbsym.gibbs.manifold.backend import FEASIBILITY_BITS, Backend
from gibbsym.gibbs.manifold.reference import Reference
from gibbsym.gibbs.numeric.family import ClosedFormFamily, Family
from gibbsym.gibbs.numeric.fit.fit import CENTRE_BITS, Solver
from gibbsym.gibbs.numeric.fit.interior import InteriorSolver
from gibbsym.gibbs.numeric.fit.refine import enclose_solution, polish
from gibbsym.gibbs.numeric.numeric_model import NumericModel
from gibbsym.symbolic.algebra.compact.tidy import Tidier
from gibbsym.symbolic.algebra.decide import is_zero
from gibbsym.symbolic.balls.enclosure import Enclosure, constant_sign
from gibbsym.symbolic.calculus.calculation import close
from gibbsym.symbolic.calculus.removable import value_at
from gibbsym.symbolic.core.precision import working_precision
from gibbsym.symbolic.core.traversal import entries_of, substitute, symbols_of
from gibbsym.symbolic.domain import Domain, Point
from gibbsym.symbolic.numeric.ball_route import enclose
from gibbsym.symbolic.roots.implicit import Implicit, is_real_number

RANK_BITS = 200  # a pivot of C that these bits cannot tell from 0 counts as 0
START_SHARES = ("1/2", "3/4", "1/4")  # where in the range of each λ a fit tries to start


class WithoutOperators(Backend):
    """The base class for back ends that derive everything from an expression for ln Z."""

    has_operators = False
    _lagrange: tuple[sp.Symbol, ...]
    _log_partition: sp.Expr

    @abstractmethod
    def _refuse_operators(self) -> NoReturn:
        """Raise the error for whatever needs an operator or a matrix."""

    @property
    def lagrange(self) -> tuple[sp.Symbol, ...]:
        return self._lagrange

    @cached_property
    def independent(self) -> list[int]:
        """The indices of independent λ: the pivots of the correlation matrix at a generic point."""
        point = next(self.domain.sample_points([*self.lagrange, *self.couplings], 1))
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
        self._refuse_operators()

    @property
    def reference(self) -> Reference:
        self._refuse_operators()

    @cached_property
    def closed(self) -> GivenForm:
        return GivenForm(self._log_partition, self.lagrange, Tidier(self.domain))

    @cached_property
    def _closed_inverse(self) -> list[sp.Expr] | None:
        return solved_for_lagrange(self.closed, self.mean_symbols, self.domain)

    def inverse(self, means: list[sp.Expr] | None, domain: Domain) -> sp.ImmutableMatrix:
        if self._closed_inverse is None:
            raise NoClosedFormError("no closed form of λ(g) was found; use `fit` with numbers")
        values = dict(zip(self.mean_symbols, means or self.mean_symbols, strict=True))
        found = list(map(Tidier(domain, values), self._closed_inverse))
        point = dict(zip(self.lagrange, found, strict=True))
        if not (self.couplings or symbols_of(*found) or self._is_reached(point, values.values())):
            raise InfeasibleError(f"no state has the means {list(values.values())}")
        return sp.ImmutableMatrix(len(found), 1, found)

    def _is_reached(self, point: Point, means: Iterable[sp.Expr]) -> bool:
        """The formula for λ(g) may have a value even at means that no state has."""
        gaps = (substitute(gap, point) for gap in self.domain.gaps(self.lagrange))
        if not (
            all(map(is_real_number, point.values())) and all(constant_sign(x) == 1 for x in gaps)
        ):
            return False
        pairs = zip(self.closed.expectations, means, strict=True)
        return not any(constant_sign(substitute(g, point) - mean) for g, mean in pairs)

    @cached_property
    def _closed_family(self) -> ClosedFormFamily:
        if free := sorted(map(str, self.couplings)):
            raise GibbsymError(
                f"numbers need a value for {free}; pass the closed forms to gs.lambdify"
            )
        return ClosedFormFamily(self.closed, self.domain)

    @cached_property
    def family(self) -> Family:
        return self._closed_family

    def require_allowed(self, points: Array) -> None:
        columns = points.reshape(-1, len(self.lagrange)).T.astype(float)
        for x, values in zip(self.lagrange, columns, strict=True):
            low, high = map(float, self.domain.range(x))
            if not ((low < values) & (values < high)).all():
                raise GibbsymError(f"{x} must lie between {low} and {high}")
        if not self._closed_family.is_inside(columns).all():
            gaps = " and ".join(f"{gap} > 0" for gap in self.domain.gaps(self.lagrange))
            raise GibbsymError(f"ln Z is finite only where {gaps}")

    def ball_moments(self, point: Sequence[sp.Expr], order: int) -> list[Array]:
        return self._closed_family.balls(point, order)

    @cached_property
    def _solver(self) -> Solver | InteriorSolver:
        family = self.family
        if len(self.independent) < len(self.lagrange):
            raise GibbsymError("the parameters of this ln Z are redundant; leave some out to fit")
        box, moved = self.domain.straighten()
        places = sp.Tuple(*(moved.get(x, x) for x in self.lagrange))
        for share in map(sp.Rational, START_SHARES):
            point = {x: box.at(x, share) for x in places.free_symbols}
            start = np.array(substitute(places, point), float)
            moments = family.moments(start[:, None], 2)
            if all(np.isfinite(moment).all() for moment in moments):
                correlation = moments[2][..., 0]
                if (correlation.diagonal() > 0).all():
                    if gaps := self.domain.gaps(self.lagrange):
                        return InteriorSolver(family, self.lagrange, gaps, start)
                    return Solver(family, correlation, start, bounded=False)
        raise GibbsymError(
            "no point was found at which ln Z is finite and convex; give its `domain`"
        )

    def fit_floats(self, means: Array) -> Array:
        return self._solver.fit(means)

    def fit_digits(self, means: list[sp.Expr], bits: int) -> list[sp.Expr]:
        return polish(self.ball_moments, self.fit_floats, means, bits)

    def fit_exactly(self, means: list[sp.Expr]) -> list[sp.Expr]:
        """Return λ(g) in closed form, or else as named constants that have any precision."""
        if self.couplings or self._closed_inverse is not None:
            return list(self.inverse(means, Domain()))
        if not any(rough := self.fit_digits(means, FEASIBILITY_BITS)):
            return rough
        named = enumerate(f"{x.name}_star" for x in self.lagrange)
        return [Implicit(name, partial(self._ball, tuple(means), i)) for i, name in named]

    def _on_a_box(self, point: Sequence[sp.Expr], order: int) -> list[Array]:
        """Return the moments for λ that are themselves balls, which no more bits would narrow."""
        there = np.frompyfunc(Enclosure(dict(zip(self.lagrange, point, strict=True))), 1, 1)
        found = (np.array(entries_of(self.closed.quantity(n)), object) for n in range(order + 1))
        return [there(x).reshape((len(point),) * n) for n, x in enumerate(found)]

    @cached_property
    def _boxes(self) -> dict[tuple[tuple[sp.Expr, ...], int], list[arb]]:
        return {}

    def _ball(self, means: tuple[sp.Expr, ...], index: int, bits: int) -> arb:
        if (means, bits) not in self._boxes:
            centre = self.fit_digits(list(means), bits + CENTRE_BITS)
            self._boxes[means, bits] = enclose_solution(self._on_a_box, centre, means, bits)
        return self._boxes[means, bits][index]


class LogPartitionBackend(WithoutOperators):
    """The back end for a ln Z that is given as an expression, with no observables.

    It evaluates the sums and integrals in ln Z where it can, and differentiates the result. Another
    such manifold is a coarser level if it is this one with some of the λ at 0.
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
    def couplings(self) -> set[sp.Symbol]:
        return set(symbols_of(self._log_partition)) - set(self.lagrange)

    def _refuse_operators(self) -> NoReturn:
        raise GibbsymError(
            "this manifold is known only by its ln Z, so it has no operators or matrices"
        )

    def mean_of(self, value: object) -> sp.Expr:
        self._refuse_operators()

    def _restricted(self, expr: sp.Expr, coarse: Backend) -> sp.Expr:
        zeros = {x: sp.S.Zero for x in self.lagrange if x not in coarse.lagrange}
        return value_at(expr, zeros, Tidier(coarse.domain, zeros))

    def contains(self, other: Backend) -> bool:
        if not isinstance(other, LogPartitionBackend) or set(other.lagrange) - set(self.lagrange):
            return False
        own = self._restricted(self._log_partition, other)
        return other is self or is_zero(own - other._log_partition, other.domain)

    def means_of(self, other: Backend) -> list[sp.Expr]:
        if self.contains(other):
            return [self.closed.cumulant([self.lagrange.index(x)]) for x in other.lagrange]
        if isinstance(other, LogPartitionBackend) and other.contains(self):
            return [other._restricted(g, self) for g in other.closed.expectations]
        raise GibbsymError(
            "two manifolds that are given by ln Z can be compared only if one is the other with "
            "some λ at 0; use the same symbols for the λ that they share"
        )
