"""Entropic distributions (Appendix E) and their Gaussian products (Appendix F), in symbols.

Densities are with respect to the volume C10. Each `exponent` is minus the logarithm of an
unnormalised density. The Gaussian forms take `order=(ε, n)`, as in `GibbsManifold.project`.
"""

from typing import Any

import sympy as sp

from gibbsym.errors import GibbsymError
from gibbsym.exact.numbers import exact
from gibbsym.inference.formulas import interpolation
from gibbsym.manifold.entropy import relative_entropy
from gibbsym.manifold.geometry import Chart
from gibbsym.manifold.level import Level
from gibbsym.manifold.manifold import GibbsManifold
from gibbsym.manifold.state import ExactState

Order = tuple[sp.Symbol, int] | None


class Entropic:
    """Ent(α, σ, G): a distribution over a Gibbs manifold, centred on one of its exact states.

    The centre is by default the manifold's reference.
    """

    def __init__(
        self, manifold: GibbsManifold, alpha: Any, centre: ExactState | None = None
    ) -> None:
        self.manifold, self.alpha = manifold, exact(alpha)
        self.centre = centre or manifold.state([0] * len(manifold.lagrange))

    def exponent(self, state: Any) -> sp.Expr:
        return self.alpha * relative_entropy(state, self.centre)

    def density(self, state: Any) -> sp.Expr:
        """Return E1 without its normaliser. It is zero for a state off the manifold."""
        return sp.exp(-self.exponent(state)) if state in self.manifold else sp.S.Zero

    def normaliser(self, chart: Chart | None = None) -> sp.Integral:
        """Return the integral of the density, in a chart that covers the manifold once."""
        chart = chart or self.manifold.chart(self.manifold.lagrange)
        ranges = [(x, *chart.state.domain.range(x)) for x in chart.coordinates]
        return sp.Integral(sp.exp(-self.exponent(chart.state)) * chart.volume_element, *ranges)

    @property
    def gaussian_normaliser(self) -> sp.Expr:
        """F2."""
        return (2 * sp.pi / self.alpha) ** sp.Rational(self.manifold.dimension, 2)

    def __mul__(self, other: "Entropic") -> "Entropic":
        """E6: two distributions on one manifold multiply to a third, centred as in E7."""
        if other.manifold is not self.manifold:
            raise GibbsymError("entropic distributions multiply only on one and the same manifold")
        mixed = interpolation(self.centre.lagrange, other.centre.lagrange, other.alpha, self.alpha)
        domain = self.centre.domain.intervals | other.centre.domain.intervals
        return Entropic(
            self.manifold, self.alpha + other.alpha, self.manifold.state(mixed, domain=domain)
        )

    def _through(self, level: Level, centre: ExactState | None = None) -> GibbsManifold:
        """The manifold of another level that passes through a centre."""
        centre = centre or self.centre
        at_reference = not any(centre.lagrange)
        return GibbsManifold(
            level.observables, centre.manifold.reference if at_reference else centre
        )

    def fibre_exponents(
        self, state: ExactState, base: Level, order: Order = None
    ) -> tuple[sp.Expr, sp.Expr]:
        """Return the exponents of F7's two factors: on the complement of `base`, and on `base`."""
        fibre = base.complement(self.centre, within=self.manifold.level)
        a, b = (
            self.exponent(self._through(level).project(state, order=order))
            for level in (fibre, base)
        )
        return a, b

    def gaussian_product(
        self, state: ExactState, data: ExactState, size: Any, order: Order = None
    ) -> dict[str, sp.Expr]:
        """Return the exponents into which likelihood × prior falls, for nested levels (F8, F9).

        `data` is μ, on the manifold of the measured level. "misfit" and "prior" do not depend on
        the state; "measured" and "unmeasured" are the posterior of Eqs. 10 and 11. For N → ∞, the
        terms proportional to N become the δ functions of F10 and F11.
        """
        own, measured = self.manifold.level, data.manifold.level
        if not (own <= measured or measured <= own):
            raise GibbsymError("the Gaussian products hold for nested levels only")
        shared, size = self._through(own & measured), exact(size)
        fitted: Any = shared.project(data, order=order)
        peak = (Entropic(shared, self.alpha) * Entropic(shared, size, fitted)).centre
        seen = state if own <= measured else shared.project(state, order=order)
        terms = {
            "misfit": size * relative_entropy(data, peak),
            "measured": (self.alpha + size) * relative_entropy(seen, peak),
            "unmeasured": sp.S.Zero,
            "prior": self.exponent(peak),
        }
        if not own <= measured:
            rest = self._through(measured.complement(peak, within=own), peak)
            terms["unmeasured"] = self.alpha * relative_entropy(
                rest.project(state, order=order), peak
            )
        return terms
