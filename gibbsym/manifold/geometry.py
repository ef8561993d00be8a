"""Charts, metrics and curvature. Curvature is positive for a sphere."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import sympy as sp

from gibbsym.algebra.field import Frac
from gibbsym.algebra.tidy import Tidier
from gibbsym.errors import GibbsymError, TooLargeError
from gibbsym.exact.budget import GiveUp
from gibbsym.exact.derivative import Differentiator
from gibbsym.exact.domain import Domain
from gibbsym.exact.trees import is_undefined, shortest
from gibbsym.solve.family import Array
from gibbsym.spectrum.closed import ClosedForm
from gibbsym.spectrum.pauli import connected

if TYPE_CHECKING:
    from gibbsym.manifold.manifold import GibbsManifold
    from gibbsym.manifold.state import ExactState

MAX_DIMENSION = 8
STEPS = 600_000


class _Algebra(Tidier):
    """The tidier's field, set up for long calculations: all denominators stay canonical."""

    keep_roots = True

    def inverse(self, value: Frac) -> Frac:
        return self.rationalised(super().inverse(value))


def _computed(formula: Callable[..., Any], tables: Sequence[Array], domain: Domain) -> sp.Expr:
    """Apply a rational formula in a field or, if that swells, to the expressions as they are."""
    field = _Algebra(domain, steps=STEPS)
    try:
        return field.run(
            lambda: field.express(formula(*map(np.frompyfunc(field.convert, 1, 1), tables)))
        )
    except GiveUp:
        return formula(*tables)


def inverted(metric: Array) -> tuple[Array, Any]:
    """Return the inverse and the determinant. A positive matrix needs no pivoting."""
    rows, determinant = metric.copy(), 1
    for i in range(len(rows)):
        pivot = rows[i, i]
        determinant, rows[i, i] = pivot * determinant, pivot * 0 + 1
        rows[i] = rows[i] * (1 / pivot)
        for j in range(len(rows)):
            if j != i:
                factor, rows[j, i] = rows[j, i], pivot * 0
                rows[j] = rows[j] - rows[i] * factor
    return rows, determinant


def _table(function: Callable[..., sp.Expr], size: int, rank: int) -> Array:
    if size > MAX_DIMENSION:
        raise TooLargeError(
            f"curvature and volume are limited to {MAX_DIMENSION} coupled coordinates"
        )
    table = np.empty((size,) * rank, object)
    for index in np.ndindex(table.shape):
        table[index] = function(*index)
    return table


def _contract(a: Array, b: Array, axes: int = 1) -> Any:
    """Sum over the last axes of a and the first of b. Unlike NumPy's, this lets errors through."""
    product = a.reshape(a.shape + (1,) * (b.ndim - axes)) * b
    return product.sum(tuple(range(a.ndim - axes, a.ndim)))


def _hessian_curvature(metric: Array, skew: Array) -> Any:
    """R = (T_abc T^abc − T_a T^a)/4, from the second and third cumulants alone."""
    inverse = inverted(metric)[0]
    mixed = _contract(inverse, skew)
    trace = mixed.diagonal().sum(1)
    squares = _contract(mixed.transpose(2, 1, 0), mixed, 2)
    return _contract(squares - trace[:, None] * trace, inverse, 2) / 4


def scalar_curvature(form: ClosedForm, independent: Sequence[int], domain: Domain) -> sp.Expr:
    """The curvatures of independent factors add."""
    symbols, derive, total = [form.lagrange[i] for i in independent], Differentiator(), sp.S.Zero
    masks = [sum(1 << i for i, s in enumerate(symbols) if s in t.symbols) for t in form.potentials]
    for group in connected(mask for mask in masks if mask):
        own = [s for i, s in enumerate(symbols) if group >> i & 1]
        potential = sp.Add(
            *(t.value for t, mask in zip(form.potentials, masks, strict=True) if mask & group)
        )

        def entry(*index: int) -> sp.Expr:
            return derive(potential, *(own[i] for i in sorted(index)))  # noqa: B023

        if len(own) > 1:
            total += _computed(
                _hessian_curvature, [_table(entry, len(own), n) for n in (2, 3)], domain
            )
    return total


def _riemann_curvature(metric: Array, first: Array, second: Array) -> Any:
    """The general formula, from ∂g[a, b, c] and ∂∂g[a, b, c, d], derivatives last."""
    inverse = inverted(metric)[0]
    lower = (first + first.transpose(0, 2, 1) - first.transpose(2, 0, 1)) / 2  # Γ_{a,bc}
    upper = _contract(inverse, lower)
    bends = _contract(second.transpose(0, 2, 1, 3) - second, inverse, 2)
    trace = _contract(lower, inverse, 2)
    products = _contract(_contract(lower, inverse).transpose(1, 0, 2), upper.transpose(0, 2, 1), 2)
    return _contract(bends + products - trace[:, None] * trace, inverse, 2)


class Chart:
    """Coordinates on a Gibbs manifold, or on a part of it of lower dimension."""

    def __init__(self, coordinates: tuple[sp.Symbol, ...], state: "ExactState") -> None:
        self.coordinates, self.state, self.domain = coordinates, state, state.domain.intervals
        self.lagrange = state.lagrange
        self._derive, self._tidy = Differentiator(), Tidier(state.domain, steps=200_000)
        if len(coordinates) > state.manifold.dimension:
            raise GibbsymError(
                f"{len(coordinates)} coordinates are too many for a manifold "
                f"of dimension {state.manifold.dimension}"
            )
        if unused := [x for x in coordinates if not self.lagrange.has(x)]:
            raise GibbsymError(f"the state does not depend on the coordinates {unused}")

    @property
    def expectations(self) -> sp.ImmutableMatrix:
        return self.state.expectations

    def express(self, expr: Any) -> Any:
        """Return an expression or matrix in the manifold's λ, written in these coordinates."""
        return self.state.express(expr)

    @cached_property
    def metric(self) -> sp.ImmutableMatrix:
        """C pulled back to the coordinates, which by C4 is −dλ·dg."""
        slopes = [
            self._derive.jacobian(list(x), self.coordinates)
            for x in (self.lagrange, self.expectations)
        ]
        raw = -slopes[0].T * slopes[1]
        return sp.ImmutableMatrix(*raw.shape, lambda i, j: self._tidy(raw[min(i, j), max(i, j)]))

    def _volume(self, axes: Sequence[int]) -> sp.Expr:
        table = _table(lambda i, j: self.metric[axes[i], axes[j]], len(axes), 2)
        determinant = (
            _computed(lambda metric: inverted(metric)[1], [table], self.state.domain) if axes else 1
        )
        root = sp.Pow(determinant, sp.S.Half, evaluate=False)
        tidied = self._tidy.rewrite(root)
        return shortest(*([] if tidied is None else [tidied]), sp.sqrt(determinant))

    @cached_property
    def volume_element(self) -> sp.Expr:
        """The root of the metric's determinant (C10)."""
        return self._volume(range(len(self.coordinates)))

    @cached_property
    def scalar_curvature(self) -> sp.Expr:
        def entry(a: int, b: int, *axes: int) -> sp.Expr:
            return self._derive(self.metric[a, b], *(self.coordinates[i] for i in sorted(axes)))

        tables = [_table(entry, len(self.coordinates), rank) for rank in (2, 3, 4)]
        curvature = _computed(_riemann_curvature, tables, self.state.domain)
        if is_undefined(curvature):
            raise GibbsymError("the metric is singular: these coordinates are not independent")
        return curvature

    def fibration(self, base: "GibbsManifold") -> tuple[sp.Expr, sp.Expr, sp.Expr]:
        """Return the volume elements of base and fibre, and the factor that C13 leaves out.

        The base's expectation values must depend on the first coordinates alone. The product of
        the three is this chart's volume element.
        """
        count, manifold = base.dimension, self.state.manifold
        means = [self.state.expect(op) for op in base.observables.values()]
        if count < len(means) or any(g.has(*self.coordinates[count:]) for g in means):
            raise GibbsymError(
                "the base needs independent observables whose means fix the first coordinates"
            )
        below = base.chart(self.coordinates[:count], expectations=means, domain=self.domain)
        found = [manifold.coefficients(op) for op in base.observables.values()]
        if not all(found):
            raise GibbsymError("the base must be a coarser level than the chart's")
        slopes = sp.Matrix([pair[1] for pair in found if pair])
        here = self.express(slopes * manifold.correlation * slopes.T)
        ratio = self._tidy(
            sp.sqrt(below.state.correlation.det("berkowitz") / here.det("berkowitz"))
        )
        return below.volume_element, self._volume(range(count, len(self.coordinates))), ratio
