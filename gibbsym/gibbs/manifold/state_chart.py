"""Charts of a Gibbs manifold, whose metric is pulled back from that in λ."""

from functools import cached_property

import sympy as sp

from gibbsym.errors import GibbsymError
from gibbsym.gibbs.density.kernels import KUBO_MORI, require_kind
from gibbsym.gibbs.manifold.backend import Manifold
from gibbsym.gibbs.manifold.chart import Chart
from gibbsym.gibbs.manifold.locate import exact_state
from gibbsym.gibbs.manifold.state import ExactState


class StateChart(Chart):
    """Coordinates on a Gibbs manifold, or on a part of it of lower dimension.

    `GibbsManifold.chart` makes one.

    Attributes
    ----------
    state : GibbsState
        The exact state as a function of the coordinates x.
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
        below = StateChart(self.coordinates[:count], exact_state(base, None, means, self.domain))
        slopes = sp.zeros(count, len(backend.lagrange))
        for row, op in enumerate(base.model.observables):
            if (found := backend.decompose(op)) is None:
                raise GibbsymError("the base must be a coarser level than the chart's")
            slopes[row, :] = [found[1]]
        here = self.express(slopes * backend.closed.correlation * slopes.T)
        ratio = below.state.correlation.det("berkowitz") / here.det("berkowitz")
        fibre = self._volume(range(count, len(self.coordinates)))
        return below.volume_element, fibre, self._tidy(sp.sqrt(ratio))
