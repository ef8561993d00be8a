"""`Chart`: the geometry of any metric. The scalar curvature is positive for a sphere."""

from collections.abc import Sequence
from functools import cached_property

import sympy as sp

from gibbsym.aliases import Array, ExprLike, Intervals
from gibbsym.errors import GibbsymError
from gibbsym.gibbs.manifold import curvature
from gibbsym.gibbs.manifold.geodesics import Geodesics
from gibbsym.gibbs.numeric.caches import DropsCaches
from gibbsym.gibbs.structure.phase_space import innermost_first
from gibbsym.symbolic.algebra.compact.tidy import Tidier
from gibbsym.symbolic.algebra.decide import is_zero
from gibbsym.symbolic.algebra.positive_factors import split_powers
from gibbsym.symbolic.balls.enclosure import constant_sign
from gibbsym.symbolic.calculus.api import simplify
from gibbsym.symbolic.core.function_table import Interval
from gibbsym.symbolic.core.numbers import as_scalar
from gibbsym.symbolic.core.traversal import (
    BINDERS,
    INFINITIES,
    is_undefined,
    nodes,
    shortest,
    substitute,
    symbol_list,
    symbols_of,
)
from gibbsym.symbolic.derivative import Differentiator
from gibbsym.symbolic.domain import Domain, interval_of

METRIC_STEPS = 200_000
#: The places along a curve, or in a domain, at which the signs under a root are tested.
TESTED_POINTS = 8


class Chart(DropsCaches):
    """Coordinates with a metric. `GibbsManifold.chart` and `Thermodynamics.chart` make one too.

    Parameters
    ----------
    metric : matrix
        It is symmetric. Its other symbols are parameters.
    coordinates : list of sympy.Symbol
    domain : dict, optional
        An open interval for each of some symbols. An end may hold other symbols.

    Attributes
    ----------
    metric, coordinates, domain
        As they were given, or as they were derived.

    Examples
    --------
    >>> import gibbsym as gs, sympy as sp
    >>> theta, phi = sp.symbols("theta phi")
    >>> ranges = {theta: (0, sp.pi), phi: (0, 2 * sp.pi)}
    >>> sphere = gs.Chart(sp.diag(1, sp.sin(theta) ** 2), [theta, phi], ranges)
    >>> sphere.scalar_curvature, sphere.volume
    (2, 4*pi)
    """

    def __init__(
        self,
        metric: sp.MatrixBase | Sequence[Sequence[ExprLike]],
        coordinates: Sequence[sp.Symbol],
        domain: Intervals | None = None,
    ) -> None:
        self.coordinates = symbol_list(coordinates, "coordinates")
        self.domain, count = Domain(domain).intervals, len(self.coordinates)
        rows = metric.tolist() if hasattr(metric, "tolist") else metric
        is_table = isinstance(rows, Sequence) and all(isinstance(x, Sequence) for x in rows)
        if not (count and is_table and {len(rows), *map(len, rows)} == {count}):
            raise GibbsymError(f"a metric in {count} coordinates is a {count} × {count} matrix")
        given = sp.ImmutableMatrix([list(map(as_scalar, row)) for row in rows])
        symbols_of(given, *self.coordinates, *self.domain)  # refuses two symbols with one name
        if {sp.I, sp.nan, sp.zoo, *INFINITIES} & set(nodes(list(given), BINDERS)):
            raise GibbsymError("the entries of a metric must be real and finite")
        if not all(is_zero(gap, self._domain) for gap in (given - given.T).values()):
            raise GibbsymError("a metric must be symmetric; write each mixed term on both sides")
        self.metric = sp.ImmutableMatrix(count, count, lambda i, j: given[min(i, j), max(i, j)])

    @cached_property
    def _domain(self) -> Domain:
        return Domain(self.domain)

    @cached_property
    def _derive(self) -> Differentiator:
        return Differentiator()

    @cached_property
    def _tidy(self) -> Tidier:
        return Tidier(self._domain, steps=METRIC_STEPS)

    def _derivatives(self, order: int) -> list[Array]:
        """Return the metric and its derivatives up to an order, each with their indices last."""

        def entry(a: int, b: int, *axes: int) -> sp.Expr:
            return self._derive(self.metric[a, b], *(self.coordinates[i] for i in sorted(axes)))

        return [curvature.tabulated(entry, len(self.coordinates), 2 + n) for n in range(order + 1)]

    def _volume(self, axes: Sequence[int]) -> sp.Expr:
        """The volume element of the surface along which these coordinates vary."""
        if not axes:
            return sp.S.One
        table = curvature.tabulated(lambda i, j: self.metric[axes[i], axes[j]], len(axes), 2)
        determinant = curvature.computed(lambda g: curvature.inverted(g)[1], [table], self._domain)
        _require_regular(determinant)
        tidied = self._tidy.rewrite(sp.Pow(determinant, sp.S.Half, evaluate=False))
        plain = sp.sqrt(determinant)
        return plain if tidied is None else shortest(tidied, plain)

    @cached_property
    def volume_element(self) -> sp.Expr:
        """The root of the metric's determinant (C10)."""
        return self._volume(range(len(self.coordinates)))

    @cached_property
    def _ranges(self) -> dict[sp.Symbol, Interval]:
        return innermost_first({x: self._domain.ends(x) for x in self.coordinates})

    @cached_property
    def volume(self) -> sp.Expr:
        """The integral of the volume element over the domain, carried out if it can be."""
        total = self.volume_element
        _require_positive(total**2, self._domain, "the determinant of the metric")
        total = split_powers(total, self._domain)
        for x, ends in self._ranges.items():
            total = sp.Integral(total, (x, *ends))
        return simplify(total, self._domain.without(self.coordinates))

    @cached_property
    def christoffel(self) -> sp.ImmutableDenseNDimArray:
        """The Christoffel symbols: the entry [a, b, c] is Γᵃ_bc."""
        found = curvature.computed(
            curvature.christoffel_symbols, self._derivatives(1), self._domain
        )
        _require_regular(sp.Tuple(*found.flat))
        return sp.ImmutableDenseNDimArray(found.tolist())

    @cached_property
    def scalar_curvature(self) -> sp.Expr:
        """The scalar curvature R of the metric, from its Christoffel symbols."""
        if not self.coordinates:
            return sp.S.Zero
        found = curvature.computed(curvature.riemann_curvature, self._derivatives(2), self._domain)
        _require_regular(found)
        return found

    def _point(self, values: Sequence[ExprLike], role: str) -> dict[sp.Symbol, sp.Expr]:
        listed = list(values) if hasattr(values, "__len__") else [values]
        if len(listed) != len(self.coordinates):
            raise GibbsymError(f"{role} needs a value for each of {list(self.coordinates)}")
        return dict(zip(self.coordinates, map(as_scalar, listed), strict=True))

    def length(
        self, path: Sequence[ExprLike], parameter: tuple[sp.Symbol, ExprLike, ExprLike]
    ) -> sp.Expr:
        """Return the length of a curve, as an integral that is carried out if it can be.

        Parameters
        ----------
        path : list of expressions
            Each coordinate as a function of s.
        parameter : (s, a, b)
            The symbol s, with the values at which the curve starts and ends.
        """
        if not (isinstance(parameter, Sequence | sp.Tuple) and len(parameter) == 3):
            raise GibbsymError("give the parameter of the curve with its ends, as (s, 0, 1)")
        (given,), ends = symbol_list(parameter[:1], "the parameter"), parameter[1:]
        s = sp.Dummy(given.name, real=True)
        point = {x: substitute(v, {given: s}) for x, v in self._point(path, "a curve").items()}
        low, high = interval_of(given, ends)
        low, high = (high, low) if (high - low).is_negative else (low, high)
        if low == high:
            return sp.S.Zero
        velocity = self._derive.jacobian(list(point.values()), [s])
        square = (velocity.T * substitute(self.metric, point) * velocity)[0]
        others = self._domain.without([*self.coordinates, given])
        along = Domain(others | {s: (low, high)})
        for x, (first, last) in self._ranges.items():
            for gap in (gap for gap in (x - first, last - x) if not gap.has(*INFINITIES)):
                _require_positive(substitute(gap, point), along, f"{gap}, on the curve,")
        _require_positive(square, along, "the square of the speed")
        speed = Tidier(along)(sp.sqrt(square, evaluate=False))
        return simplify(sp.Integral(speed, (s, low, high)), others).xreplace({s: given})

    @cached_property
    def _geodesics(self) -> Geodesics:
        if free := sorted(map(str, set(symbols_of(self.metric)) - set(self.coordinates))):
            raise GibbsymError(f"a distance is a number, so put values for {free} into the model")
        return Geodesics(self.metric, self.coordinates, self._ranges)

    def distance(self, a: Sequence[ExprLike], b: Sequence[ExprLike]) -> float:
        """Return the length of the shortest geodesic that is found between two points.

        It lies within the domain, and is good to nine digits.

        Parameters
        ----------
        a, b : list of numbers
            The coordinates of points inside the domain.
        """
        points = [self._point(x, "a point") for x in (a, b)]
        for point in points:
            if not all(x.is_real and x.is_number for x in point.values()):
                raise GibbsymError(f"a point needs finite numbers, got {list(point.values())}")
            if not self._domain.contains(point):
                raise GibbsymError(f"{list(point.values())} is not inside the open domain")
        return self._geodesics.distance(*points)


def _require_regular(value: sp.Basic) -> None:
    if is_undefined(value):
        raise GibbsymError("the metric is singular: these coordinates are not independent")


def _require_positive(expr: sp.Expr, domain: Domain, what: str) -> None:
    for point in domain.sample_points(symbols_of(expr), TESTED_POINTS):
        if constant_sign(expr, point) == -1:
            place = ", ".join(f"{x.name} = {float(value):.3g}" for x, value in point.items())
            raise GibbsymError(f"{what} is negative at {place}; keep to where it is positive")
