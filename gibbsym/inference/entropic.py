"""Entropic distributions (Appendix E) and their Gaussian products (Appendix F), in symbols.

Densities are with respect to the volume C10. Each `exponent` is minus the logarithm of an
unnormalised density. The Gaussian forms take `order=(ε, n)`, as in `GibbsManifold.project`.
"""

import sympy as sp

from gibbsym.aliases import ExprLike
from gibbsym.errors import GibbsymError
from gibbsym.gibbs.manifold.level import Level
from gibbsym.gibbs.manifold.manifold import GibbsManifold, require_manifold
from gibbsym.gibbs.manifold.state import ExactState
from gibbsym.gibbs.manifold.state_chart import StateChart
from gibbsym.gibbs.measures.relative_entropy import relative_entropy
from gibbsym.inference.formulas import interpolation
from gibbsym.symbolic.core.numbers import as_scalar

Order = tuple[sp.Symbol, int] | None


def _as_exact(state: object, role: str) -> ExactState:
    if not isinstance(state, ExactState):
        raise GibbsymError(f"{role} must be an exact state; make one with `manifold.state`")
    return state


class Entropic:
    """Ent(α, σ, G): the distribution exp(−αS(ρ‖σ)) over the states ρ of a Gibbs manifold (E1).

    Two on one manifold multiply to a third, by E6 and E7.

    Parameters
    ----------
    manifold : GibbsManifold
        G.
    alpha : number or sympy.Expr
        The weight α.
    centre : exact state, optional
        σ, on the manifold. By default it is the manifold's reference.

    Examples
    --------
    >>> import gibbsym as gs
    >>> plane = gs.GibbsManifold(["X", "Z"])
    >>> (gs.Entropic(plane, 1) * gs.Entropic(plane, 3)).gaussian_normaliser
    pi/2
    """

    def __init__(
        self, manifold: GibbsManifold, alpha: ExprLike, centre: ExactState | None = None
    ) -> None:
        require_manifold(manifold)
        if centre is None:
            centre = manifold.state([0] * len(manifold.lagrange))
        self.manifold = manifold
        self.alpha = as_scalar(alpha)
        self.centre = _as_exact(centre, "the centre")

    def exponent(self, state: ExactState | sp.MatrixBase) -> sp.Expr:
        """Return αS(ρ‖σ).

        Parameters
        ----------
        state : exact state or matrix
            ρ.
        """
        return self.alpha * relative_entropy(state, self.centre)

    def density(self, state: ExactState | sp.MatrixBase) -> sp.Expr:
        """Return exp(−αS(ρ‖σ)), which is E1 without its normaliser.

        Parameters
        ----------
        state : exact state or matrix
            ρ. Off the manifold the density is zero.
        """
        return sp.exp(-self.exponent(state)) if state in self.manifold else sp.S.Zero

    def normaliser(self, chart: StateChart | None = None) -> sp.Integral:
        """Return the integral of the density over the volume C10, not yet carried out.

        Parameters
        ----------
        chart : Chart, optional
            Coordinates that cover the manifold once. By default they are λ.
        """
        if not isinstance(chart, StateChart | None):
            raise GibbsymError("expected a chart; make one with `manifold.chart`")
        chart = chart or self.manifold.chart(self.manifold.lagrange)
        ranges = [(x, *chart.state.domain.range(x)) for x in chart.coordinates]
        return sp.Integral(sp.exp(-self.exponent(chart.state)) * chart.volume_element, *ranges)

    @property
    def gaussian_normaliser(self) -> sp.Expr:
        """The normaliser for large α, (2π/α)^(k/2) with k parameters (F2)."""
        return (2 * sp.pi / self.alpha) ** sp.Rational(self.manifold.dimension, 2)

    def __mul__(self, other: "Entropic") -> "Entropic":
        """Multiply two distributions on one manifold: α adds, and the centres' λ are averaged.

        The average is weighted by the α (E6, E7).
        """
        if not isinstance(other, Entropic):
            return NotImplemented
        if other.manifold is not self.manifold:
            raise GibbsymError("entropic distributions multiply only on one and the same manifold")
        mixed = interpolation(self.centre.lagrange, other.centre.lagrange, other.alpha, self.alpha)
        domain = self.centre.domain.intervals | other.centre.domain.intervals
        return Entropic(
            self.manifold, self.alpha + other.alpha, self.manifold.state(mixed, domain=domain)
        )

    def _through(self, level: Level, centre: ExactState | None = None) -> GibbsManifold:
        """Return the Gibbs manifold of `level` whose reference state is `centre`, or our centre."""
        centre = centre or self.centre
        at_reference = not any(centre.lagrange)
        return GibbsManifold(
            level.observables, centre.manifold.reference if at_reference else centre
        )

    def fibre_exponents(
        self, state: ExactState, base: Level, order: Order = None
    ) -> tuple[sp.Expr, sp.Expr]:
        """Return the exponents of F7's two factors: on the complement of `base`, and on `base`.

        Each is αS(π‖σ), for the projection π of the state on that level.

        Parameters
        ----------
        state : exact state
            The state at which the density is split.
        base : Level
            A level within the manifold's.
        order : (sympy.Symbol, int), optional
            Expand the projections in this symbol, up to this order.
        """
        if not isinstance(base, Level):
            raise GibbsymError("the base must be a level; make one with gs.Level(observables)")
        fibre = base.complement(self.centre, within=self.manifold.level)
        on_fibre = self._through(fibre).project(state, order=order)
        on_base = self._through(base).project(state, order=order)
        return self.exponent(on_fibre), self.exponent(on_base)

    def gaussian_product(
        self, state: ExactState, data: ExactState, size: ExprLike, order: Order = None
    ) -> dict[str, sp.Expr]:
        """Return the exponents into which likelihood × prior falls, for nested levels (F8, F9).

        Parameters
        ----------
        state : exact state
            The state at which the product is taken.
        data : exact state
            μ, on the manifold of the measured level.
        size : number or sympy.Expr
            The sample size N.
        order : (sympy.Symbol, int), optional
            Expand the projections in this symbol, up to this order.

        Returns
        -------
        dict
            "misfit" and "prior" do not depend on the state; "measured" and "unmeasured" are the
            posterior of Eqs. 10 and 11. For N → ∞, the terms proportional to N become the
            δ functions of F10 and F11.
        """
        data = _as_exact(data, "the data")
        own, measured = self.manifold.level, data.manifold.level
        is_all_measured = own <= measured
        if not (is_all_measured or measured <= own):
            raise GibbsymError("the Gaussian products hold for nested levels only")
        shared, size = self._through(own & measured), as_scalar(size)
        fitted = _as_exact(shared.project(data, order=order), "the fit")
        peak = (Entropic(shared, self.alpha) * Entropic(shared, size, fitted)).centre
        seen = state if is_all_measured else shared.project(state, order=order)
        unmeasured = sp.S.Zero
        if not is_all_measured:
            rest = self._through(measured.complement(peak, within=own), peak)
            unmeasured = self.alpha * relative_entropy(rest.project(state, order=order), peak)
        return {
            "misfit": size * relative_entropy(data, peak),
            "measured": (self.alpha + size) * relative_entropy(seen, peak),
            "unmeasured": unmeasured,
            "prior": self.exponent(peak),
        }
