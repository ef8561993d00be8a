"""The information geometry of a Gibbs manifold: charts, metrics, volume elements and curvature.

The scalar curvature is positive for a sphere.
"""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
import sympy as sp

from gibbsym.aliases import Array
from gibbsym.errors import GibbsymError, TooLargeError
from gibbsym.gibbs.closed.log_partition import ClosedForm
from gibbsym.gibbs.density.kernels import KUBO_MORI, require_kind
from gibbsym.gibbs.manifold.backend import Manifold
from gibbsym.gibbs.manifold.locate import exact_state
from gibbsym.gibbs.manifold.state import ExactState
from gibbsym.gibbs.numeric.caches import DropsCaches
from gibbsym.gibbs.spectrum.pauli import connected
from gibbsym.symbolic.algebra.compact.tidy import Tidier
from gibbsym.symbolic.algebra.rational_functions import Frac
from gibbsym.symbolic.core.budget import GiveUp
from gibbsym.symbolic.core.traversal import is_undefined, shortest
from gibbsym.symbolic.derivative import Differentiator
from gibbsym.symbolic.domain import Domain

MAX_DIMENSION = 8
CURVATURE_STEPS = 600_000  # of field arithmetic; past them the result is exact but not tidied
METRIC_STEPS = 200_000


class _Algebra(Tidier):
    """Arithmetic on rational functions that rationalises each inverse, for long calculations."""

    keep_roots = True

    def inverse(self, value: Frac) -> Frac:
        return self.rationalised(super().inverse(value))


def _computed(formula: Callable[..., Array], tables: Sequence[Array], domain: Domain) -> sp.Expr:
    """Apply a rational formula to tensors of expressions, and return the simplified result.

    If the simplifier's budget runs out, the formula is applied to the expressions as they are.
    """
    field = _Algebra(domain, steps=CURVATURE_STEPS)
    convert = np.frompyfunc(field.convert, 1, 1)

    def in_field() -> sp.Expr:
        result: sp.Expr = formula(*map(convert, tables))
        return field.express(result)

    try:
        return field.run(in_field)
    except GiveUp:
        return formula(*tables)


def inverted(metric: Array) -> tuple[Array, sp.Expr]:
    """Return a metric's inverse and determinant, by Gauss-Jordan elimination without pivoting."""
    rows, determinant = metric.copy(), 1
    for i in range(len(rows)):
        pivot = rows[i, i]
        zero = pivot * 0  # in whichever arithmetic the entries have
        determinant = pivot * determinant
        rows[i, i] = zero + 1
        rows[i] = rows[i] * (1 / pivot)
        for j in range(len(rows)):
            if j != i:
                factor, rows[j, i] = rows[j, i], zero
                rows[j] = rows[j] - rows[i] * factor
    return rows, determinant


def _table(function: Callable[..., sp.Expr], size: int, rank: int) -> Array:
    """Return the array of shape (size,) * rank whose entries are function(*index)."""
    if size > MAX_DIMENSION:
        raise TooLargeError(
            f"curvature and volume are limited to {MAX_DIMENSION} coupled coordinates"
        )
    table = np.empty((size,) * rank, object)
    for index in np.ndindex(table.shape):
        table[index] = function(*index)
    return table


def _contract(a: Array, b: Array, axes: int = 1) -> Array:
    """Contract the last `axes` axes of a with the first of b. Unlike NumPy, let errors through."""
    product = a.reshape(a.shape + (1,) * (b.ndim - axes)) * b
    return product.sum(tuple(range(a.ndim - axes, a.ndim)))


def _hessian_curvature(metric: Array, skew: Array) -> Array:
    """Return the scalar curvature R = (T_abc T^abc − T_a T^a)/4 of a Hessian metric.

    `metric` and `skew`, which is T, are the second and third derivatives of its potential.
    """
    inverse = inverted(metric)[0]
    mixed = _contract(inverse, skew)  # T^a_bc
    trace = mixed.diagonal().sum(1)
    squares = _contract(mixed.transpose(2, 1, 0), mixed, 2)
    return _contract(squares - trace[:, None] * trace, inverse, 2) / 4


def scalar_curvature(form: ClosedForm, independent: Sequence[int], domain: Domain) -> sp.Expr:
    """Return the scalar curvature of the metric C = ∂² ln Z/∂λ∂λ, in the `independent` λ.

    The curvatures of uncoupled groups of parameters add.
    """
    symbols = [form.lagrange[i] for i in independent]
    # Bit i of a term's mask says that the term depends on symbol i.
    masks = [sum(1 << i for i, s in enumerate(symbols) if s in t.symbols) for t in form.potentials]
    total = sp.S.Zero
    for group in connected(mask for mask in masks if mask):
        coupled = [symbol for i, symbol in enumerate(symbols) if group >> i & 1]
        terms = [t.value for t, mask in zip(form.potentials, masks, strict=True) if mask & group]
        if len(coupled) > 1:  # a line is flat
            total += _curvature_of_potential(sp.Add(*terms), coupled, domain)
    return total


def _curvature_of_potential(
    potential: sp.Expr, symbols: list[sp.Symbol], domain: Domain
) -> sp.Expr:
    derive = Differentiator()

    def entry(*index: int) -> sp.Expr:
        return derive(potential, *(symbols[i] for i in sorted(index)))

    tables = [_table(entry, len(symbols), rank) for rank in (2, 3)]
    return _computed(_hessian_curvature, tables, domain)


def _riemann_curvature(metric: Array, first: Array, second: Array) -> Array:
    """Return the scalar curvature of any metric g, from its Christoffel symbols.

    `first` is ∂g[a, b, c] and `second` is ∂∂g[a, b, c, d], with the derivatives' indices last.
    """
    inverse = inverted(metric)[0]
    lower = (first + first.transpose(0, 2, 1) - first.transpose(2, 0, 1)) / 2  # Γ_{a,bc}
    upper = _contract(inverse, lower)  # Γ^a_bc
    bends = _contract(second.transpose(0, 2, 1, 3) - second, inverse, 2)
    trace = _contract(lower, inverse, 2)
    products = _contract(_contract(lower, inverse).transpose(1, 0, 2), upper.transpose(0, 2, 1), 2)
    return _contract(bends + products - trace[:, None] * trace, inverse, 2)


class Chart(DropsCaches):
    """Coordinates on a Gibbs manifold, or on a part of it of lower dimension.

    `GibbsManifold.chart` makes one.

    Attributes
    ----------
    coordinates : tuple of sympy.Symbol
        The coordinates x.
    state : GibbsState
        The exact state as a function of them.
    domain : dict
        The open interval of each symbol that has one.
    kind : str
        Which monotone metric it has, as for `GibbsState.fisher`.

    Examples
    --------
    >>> import gibbsym as gs
    >>> m = sp.Symbol("m")
    >>> chart = gs.GibbsManifold(["Z"]).chart([m], expectations=[m], domain={m: (-1, 1)})
    >>> chart.metric
    Matrix([[1/(1 - m**2)]])
    """

    def __init__(
        self, coordinates: tuple[sp.Symbol, ...], state: ExactState, kind: str = KUBO_MORI
    ) -> None:
        require_kind(kind)
        self.kind = kind
        self.coordinates, self.state, self.domain = coordinates, state, state.domain.intervals
        # The metric is pulled back through λ alone, so nothing else may move with a coordinate.
        if moving := [x for x in coordinates if x in state.manifold.couplings]:
            raise GibbsymError(
                f"the coordinates {moving} are also couplings of the manifold, which a chart holds "
                "fixed; give the coordinates other symbols, or move the couplings into λ: "
                "for the observable x·A with λ = f(x), take A with λ = x·f(x)"
            )
        if len(coordinates) > state.manifold.dimension:
            raise GibbsymError(
                f"{len(coordinates)} coordinates are too many for a manifold "
                f"of dimension {state.manifold.dimension}"
            )
        if unused := [x for x in coordinates if not self.lagrange.has(x)]:
            raise GibbsymError(f"the state does not depend on the coordinates {unused}")

    @cached_property
    def _derive(self) -> Differentiator:
        return Differentiator()

    @cached_property
    def _tidy(self) -> Tidier:
        return Tidier(self.state.domain, steps=METRIC_STEPS)

    @property
    def lagrange(self) -> sp.ImmutableMatrix:
        """The column λ(x)."""
        return self.state.lagrange

    @property
    def expectations(self) -> sp.ImmutableMatrix:
        """The column g(x)."""
        return self.state.expectations

    def express(self, expr: sp.Basic) -> sp.Basic:
        """Return a closed form in these coordinates.

        Parameters
        ----------
        expr : sympy.Expr or sympy.Matrix
            A function of the manifold's λ.
        """
        return self.state.express(expr)

    @cached_property
    def metric(self) -> sp.ImmutableMatrix:
        """The metric in λ, pulled back to the coordinates. For C that is −∂λ/∂xⁱ · ∂g/∂xʲ (C4)."""
        size = len(self.coordinates)
        if not size:
            return sp.ImmutableMatrix(0, 0, [])
        lagrange_slopes = self._derive.jacobian(list(self.lagrange), self.coordinates)
        if self.kind == KUBO_MORI:
            mean_slopes = self._derive.jacobian(list(self.expectations), self.coordinates)
            raw = -lagrange_slopes.T * mean_slopes
        else:
            raw = lagrange_slopes.T * self.state.fisher(self.kind) * lagrange_slopes
        return sp.ImmutableMatrix(size, size, lambda i, j: self._tidy(raw[min(i, j), max(i, j)]))

    def _volume(self, axes: Sequence[int]) -> sp.Expr:
        """The volume element of the surface along which these coordinates vary."""
        if not axes:
            return sp.S.One
        table = _table(lambda i, j: self.metric[axes[i], axes[j]], len(axes), 2)
        determinant = _computed(lambda metric: inverted(metric)[1], [table], self.state.domain)
        _require_regular(determinant)
        tidied = self._tidy.rewrite(sp.Pow(determinant, sp.S.Half, evaluate=False))
        plain = sp.sqrt(determinant)
        return plain if tidied is None else shortest(tidied, plain)

    @cached_property
    def volume_element(self) -> sp.Expr:
        """The root of the metric's determinant (C10)."""
        return self._volume(range(len(self.coordinates)))

    @cached_property
    def scalar_curvature(self) -> sp.Expr:
        """The scalar curvature R of the metric, from its Christoffel symbols."""
        if not self.coordinates:
            return sp.S.Zero

        def entry(a: int, b: int, *axes: int) -> sp.Expr:
            return self._derive(self.metric[a, b], *(self.coordinates[i] for i in sorted(axes)))

        tables = [_table(entry, len(self.coordinates), rank) for rank in (2, 3, 4)]
        curvature = _computed(_riemann_curvature, tables, self.state.domain)
        _require_regular(curvature)
        return curvature

    def fibration(self, base: Manifold) -> tuple[sp.Expr, sp.Expr, sp.Expr]:
        """Split the volume element into those of a base and a fibre, and a third factor.

        Parameters
        ----------
        base : GibbsManifold
            A coarser manifold, whose expectation values depend on the first coordinates alone.

        Returns
        -------
        base, fibre, factor : sympy.Expr
            Their product is this chart's volume element. The factor, which C13 leaves out, is
            √(det C/det C′), for the base's correlations in its own state and in the chart's.
        """
        if not isinstance(base, Manifold):
            raise GibbsymError(f"the base must be a GibbsManifold, got {base!r}")
        if self.kind != KUBO_MORI:
            raise GibbsymError(f'a fibration needs a chart of the kind "{KUBO_MORI}"')
        count, backend = base.dimension, self.state.manifold._backend
        means = [self.state.expect(op) for op in base.model.observables]
        if count < len(means) or any(g.has(*self.coordinates[count:]) for g in means):
            raise GibbsymError(
                "the base needs independent observables whose means fix the first coordinates"
            )
        below = Chart(self.coordinates[:count], exact_state(base, None, means, self.domain))
        slopes = sp.zeros(count, len(backend.lagrange))
        for row, op in enumerate(base.model.observables):
            if (found := backend.decompose(op)) is None:
                raise GibbsymError("the base must be a coarser level than the chart's")
            slopes[row, :] = [found[1]]
        here = self.express(slopes * backend.closed.correlation * slopes.T)
        ratio = below.state.correlation.det("berkowitz") / here.det("berkowitz")
        fibre = self._volume(range(count, len(self.coordinates)))
        return below.volume_element, fibre, self._tidy(sp.sqrt(ratio))


def _require_regular(value: sp.Expr) -> None:
    if is_undefined(value):
        raise GibbsymError("the metric is singular: these coordinates are not independent")
