"""Thermodynamics of free particles on an infinite lattice, and of free bosons without a cutoff."""

import sympy as sp

from gibbsym.aliases import Array, ExprLike, Foreign, Intervals
from gibbsym.gibbs.numeric.family import Family, Product
from gibbsym.gibbs.numeric.large.quadratic_family import free_family, free_mean
from gibbsym.gibbs.spectrum.quadratic_form import Quadratic
from gibbsym.gibbs.structure.quadratic_trace import QuadraticState, require_stable
from gibbsym.gibbs.thermo.of_hamiltonian import Ensemble, WithNumbers
from gibbsym.gibbs.thermo.thermal_state import GaussianSetting, ThermalSetting
from gibbsym.symbolic.calculus.api import simplify
from gibbsym.symbolic.core.traversal import substitute
from gibbsym.symbolic.operators.lattice import Window
from gibbsym.symbolic.operators.operator import Operator


def _sign(energy: sp.Expr) -> sp.Expr:
    """Return the sign of a mode's energy, taking square roots as positive, as at almost all k."""
    factors = sp.Mul.make_args(energy)
    return sp.sign(sp.Mul(*(x for x in factors if not (x.is_Pow and x.exp is sp.S.Half))))


class Free(WithNumbers):
    """The thermodynamics of a quadratic Hamiltonian, as a sum over independent normal modes.

    For bosons with symbolic couplings, the closed forms hold only where the model is stable.
    """

    def __init__(self, ensemble: Ensemble, quadratic: Quadratic) -> None:
        super().__init__(ensemble)
        self._quadratic, self._form = quadratic, quadratic.fields.form(self._hamiltonian)
        if self._form.is_bosonic:
            require_stable(self._form, self.domain)

    def _gaussian(self, beta: sp.Symbol) -> QuadraticState:
        return QuadraticState(self._form, self._quadratic.fields, beta)

    def _closed_log_partition(self, beta: sp.Symbol) -> sp.Expr:
        return self._gaussian(beta).log_partition()

    @property
    def is_gaussian(self) -> bool:
        """Are there finitely many bosons, so that the state is a covariance matrix?"""
        return not isinstance(self._hamiltonian.space, Window)

    @property
    def _operators(self) -> ThermalSetting:
        if not self.is_gaussian:
            return super()._operators
        return GaussianSetting(self._hamiltonian, self.beta, self.domain)

    def expect(self, value: Foreign) -> sp.Expr:
        beta = sp.Dummy("beta", positive=True)
        return substitute(self._gaussian(beta).expect(self._probe(value)), {beta: self.beta})

    def zero_temperature(self, expr: ExprLike, domain: Intervals | None = None) -> sp.Expr:
        """Return the limit β → ∞, taken inside the integrals over momentum where that is valid.

        It is valid for a polynomial in tanh(βε) and coth(βε), which tend monotonically to ±1.
        """
        beta = sp.Dummy("beta", positive=True)
        whole = self._in_beta(expr, beta)
        slopes = {x: sp.expand(x.args[0] / beta) for x in whole.atoms(sp.tanh, sp.coth)}
        is_linear = all(not slope.has(beta) for slope in slopes.values())
        if whole.has(sp.Integral) and is_linear:
            stand_ins = {x: sp.Dummy() for x in slopes}
            rest, signs = whole.xreplace(stand_ins), list(stand_ins.values())
            integrands = (x.function for x in rest.atoms(sp.Integral))
            if not rest.has(beta) and all(x.is_polynomial(*signs) for x in integrands):
                limit = whole.xreplace({x: _sign(x.args[0] / beta) for x in slopes})
                return simplify(limit, self._in_phase(domain).intervals)
        return super().zero_temperature(expr, domain)

    def _family(self, operators: list[Operator]) -> Family:
        return Product.of(free_family(operators, self._quadratic))

    def _mean_in_floats(self, value: Foreign, operators: list[Operator], lam: Array) -> Array:
        return free_mean(self._probe(value), operators, self._quadratic, lam)
