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


def _powers(expr: sp.Expr, beta: sp.Symbol) -> list[sp.Expr]:
    """Return the power of β in each term, or none unless this is a sum of its powers."""
    terms = [sp.factor_terms(term).as_coeff_exponent(beta) for term in sp.Add.make_args(expr)]
    is_polynomial = all(n.is_Rational and not c.has(beta) for c, n in terms)
    return [n for _, n in terms] if is_polynomial else []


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
        by β times a coupling. A function of them may be known to fewer still: 1/χ loses two more.
        """
        is_whole = any(expr == x for x in (self.log_partition, self.entropy, self.heat_capacity))
        known = self._order if is_whole else self._order - 1
        if as_power(order) > known:
            raise GibbsymError(f"this is known only up to O(β^{known}); raise the model's `order`")
        if is_whole or any(expr == x for x in (self.energy, self.free_energy)):
            return super().high_temperature(expr, order)
        beta = sp.Dummy("beta", positive=True)
        given = self._in_beta(expr, beta)
        blurred = self._with_remainders(given, beta)
        found = super().high_temperature(substitute(blurred, {beta: self.beta}), order)
        if found.has(*(blurred.free_symbols - given.free_symbols)):
            raise GibbsymError(
                f"this is not known up to O(β^{order}), since it depends on terms that the series "
                "lacks; raise the model's `order`"
            )
        return found

    def _with_remainders(self, expr: sp.Expr, beta: sp.Symbol) -> sp.Expr:
        """Add to each polynomial in β and 1/β within `expr` the first term that it may lack.

        Its coefficient is a new symbol. A response begins at β and is cut at β^(order − 1).
        Multiplying it by a power of T, as `simplify` may do, moves both ends alike.
        """
        remainders: dict[sp.Expr, sp.Expr] = {}
        walk = sp.preorder_traversal(expr)
        for node in walk:
            # The whole may be a series with a single term, as Tχ is at a low order.
            may_be_series = node != 0 if node is expr else node.is_Add and node.has(beta)
            if may_be_series and (powers := _powers(node, beta)):
                cut = max(max(powers) + 1, min(*powers, 1) + self._order - 2)
                remainders[node] = node + sp.Dummy(real=True) * beta**cut
                walk.skip()
        return expr.xreplace(remainders)

    def zero_temperature(self, expr: ExprLike, domain: Intervals | None = None) -> sp.Expr:
        raise GibbsymError(_NOT_COLD)

    def low_temperature(
        self, expr: ExprLike, order: int = 1, domain: Intervals | None = None
    ) -> sp.Expr:
        raise GibbsymError(_NOT_COLD)
