"""Thermodynamics from the high-temperature series of ln Z, truncated at a given order in β."""

import sympy as sp

from gibbsym.aliases import ExprLike, Foreign, Intervals
from gibbsym.errors import GibbsymError
from gibbsym.gibbs.thermo.of_hamiltonian import Ensemble, OfHamiltonian
from gibbsym.gibbs.thermo.series.expansion import ClusterExpansion
from gibbsym.symbolic.calculus.api import as_power
from gibbsym.symbolic.core.traversal import substitute
from gibbsym.symbolic.derivative import derivative
from gibbsym.symbolic.operators.operator import Operator

MAX_ORDER = 40
_NOT_COLD = "a series in β says nothing of low temperatures; leave out `order`"


class HighTemperature(OfHamiltonian):
    """The thermodynamics of a Hamiltonian, from the series of ln Z with an error of O(β^order).

    Each quantity is a derivative of that polynomial in β.
    """

    def __init__(self, ensemble: Ensemble, order: int) -> None:
        if isinstance(order, bool) or not isinstance(order, int) or not 0 < order <= MAX_ORDER:
            raise GibbsymError(f"the order is a whole number from 1 to {MAX_ORDER}, got {order!r}")
        super().__init__(ensemble)
        self._order = order

    def _series_of(self, hamiltonian: Operator, beta: sp.Symbol) -> sp.Expr:
        return ClusterExpansion(hamiltonian, self._order - 1).log_partition(beta, self._runner)

    def _closed_log_partition(self, beta: sp.Symbol) -> sp.Expr:
        return self._series_of(self._hamiltonian, beta)

    def _tidy(self, expr: sp.Expr) -> sp.Expr:
        """Multiply the expression out, since a series reads best term by term."""
        return sp.expand(expr, power_exp=False, log=False)

    def expect(self, value: Foreign) -> sp.Expr:
        source, beta = sp.Dummy(real=True), sp.Dummy(positive=True)
        log_z = self._series_of(self._hamiltonian + self._probe(value) * source, beta)
        mean = self._tidy(-substitute(derivative(log_z, source), {source: sp.S.Zero}) / beta)
        return substitute(mean, {beta: self.beta})

    def high_temperature(self, expr: ExprLike, order: ExprLike = 1) -> sp.Expr:
        """Return a quantity's series in β, or raise an error if it is not known to that order.

        An energy or a response is known to one order less than ln Z, as it is a derivative by β or
        by β times a coupling.
        """
        is_whole = any(expr == x for x in (self.log_partition, self.entropy, self.heat_capacity))
        known = self._order if is_whole else self._order - 1
        if as_power(order) > known:
            raise GibbsymError(f"this is known only up to O(β^{known}); raise the model's `order`")
        return super().high_temperature(expr, order)

    def zero_temperature(self, expr: ExprLike, domain: Intervals | None = None) -> sp.Expr:
        raise GibbsymError(_NOT_COLD)

    def low_temperature(
        self, expr: ExprLike, order: int = 1, domain: Intervals | None = None
    ) -> sp.Expr:
        raise GibbsymError(_NOT_COLD)
