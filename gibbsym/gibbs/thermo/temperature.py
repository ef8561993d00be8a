"""The thermal variable: finding it in β, eliminating it, and expanding in the temperature."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import sympy as sp

from gibbsym.aliases import ExprLike, Intervals
from gibbsym.errors import GibbsymError, NoClosedFormError
from gibbsym.symbolic.algebra.decide import is_zero, sign_on
from gibbsym.symbolic.calculus.api import (
    MAX_ORDER,
    as_power,
    compact,
    expanded,
    failures_as_errors,
    first_terms,
    up_to_order,
)
from gibbsym.symbolic.calculus.calculation import Calculation, limit
from gibbsym.symbolic.core.budget import GiveUp, suggestion
from gibbsym.symbolic.core.numbers import as_scalar
from gibbsym.symbolic.core.traversal import substitute, symbols_of
from gibbsym.symbolic.domain import Domain

#: In β = 1/(k_B T), this is how the constant is told from the temperature.
_BOLTZMANN = re.compile(r"k(_?\{?(\\(mathrm|rm|text) ?)?\{?[Bb]\}*)?|R")


def thermal_variable(beta: sp.Expr) -> sp.Symbol:
    """Return the symbol in β that is not Boltzmann's constant."""
    symbols = symbols_of(beta)
    others = [x for x in symbols if not _BOLTZMANN.fullmatch(x.name)]
    if len(symbols) == 1:
        return symbols[0]
    if len(others) != 1 or (beta * others[0]).has(others[0]):
        raise GibbsymError(
            "β or the energy must be a symbol, or a function of one such as 1/T, or 1/(k_B*T) "
            f"with the constant called k_B, k or R; got {beta}"
        )
    return others[0]


def variable_at(value: sp.Expr, beta: sp.Expr, variable: sp.Symbol, domain: Domain) -> sp.Expr:
    """Solve `beta` = `value` for the thermal variable. SymPy suggests, and a proof confirms."""
    unknown = sp.Dummy(positive=True)
    with suppress(GiveUp):
        found = suggestion(lambda: sp.solve(beta - unknown, variable, check=False))
        for root in (root for root in found if sign_on(root, domain) != -1):
            if is_zero(substitute(beta, {variable: root}) - unknown, domain):
                return root.xreplace({unknown: value})
    raise NoClosedFormError(
        f"β = {beta} could not be solved for {variable}; give β as a symbol or as 1/T"
    )


def compact_limit(expr: sp.Expr, symbol: sp.Symbol, point: sp.Expr, domain: Domain) -> sp.Expr:
    """Return the limit in a compact form, from above if the point is finite."""
    with failures_as_errors("there is no limit", expr, symbol):
        return compact(limit(expr, symbol, point, 1, domain), domain)


def thermal_series(
    expand: Callable[[Calculation, sp.Expr], sp.Expr],
    expr: sp.Expr,
    small: sp.Symbol,
    domain: Domain,
) -> sp.Expr:
    """Return the terms that `expand` takes of the series in `small`, which is β or 1/β."""
    with failures_as_errors("there is no series in the temperature", expr, small):
        return expanded(expand, expr, small, domain)


class TemperatureLimits:
    """The part of `Thermodynamics` that takes limits and series in the temperature."""

    beta: sp.Expr
    variable: sp.Symbol
    domain: Domain
    is_canonical: bool

    def _in_beta(self, expr: ExprLike, beta: sp.Expr) -> sp.Expr:
        """Eliminate the thermal variable from `expr`, in favour of the expression `beta` for β."""
        if not self.is_canonical:
            raise GibbsymError("limits in temperature need the canonical pairing")
        value = variable_at(beta, self.beta, self.variable, self.domain)
        return substitute(as_scalar(expr), {self.variable: value})

    def _in_phase(self, domain: Intervals | None) -> Domain:
        return Domain(self.domain.intervals | Domain(domain).intervals)

    def zero_temperature(self, expr: ExprLike, domain: Intervals | None = None) -> sp.Expr:
        """Return the limit β → ∞.

        Parameters
        ----------
        expr : expression
            A quantity, such as the entropy.
        domain : dict, optional
            Says in which phase the couplings lie.
        """
        beta = sp.Dummy("beta", positive=True)
        return compact_limit(self._in_beta(expr, beta), beta, sp.oo, self._in_phase(domain))

    def low_temperature(
        self, expr: ExprLike, order: int = 1, domain: Intervals | None = None
    ) -> sp.Expr:
        """Return the first terms that do not vanish as T → 0: powers of T, or activated terms.

        Parameters
        ----------
        expr : expression
            A quantity, such as the heat capacity.
        order : int
            The number of terms.
        domain : dict, optional
            Says in which phase the couplings lie.
        """
        if not isinstance(order, int) or not 0 < order <= MAX_ORDER:
            raise GibbsymError(
                f"the order is a number of terms from 1 to {MAX_ORDER}, got {order!r}"
            )
        small = sp.Dummy("T", positive=True)
        expand = partial(first_terms, x=small, count=order)
        terms = thermal_series(
            expand, self._in_beta(expr, 1 / small), small, self._in_phase(domain)
        )
        return substitute(terms, {small: 1 / self.beta})

    def high_temperature(self, expr: ExprLike, order: ExprLike = 1) -> sp.Expr:
        """Return the series in β.

        Parameters
        ----------
        expr : expression
            A quantity, such as the susceptibility.
        order : int or fraction
            The error is O(β^order). By default, the result is the limit and what diverges.
        """
        small = sp.Dummy("beta", positive=True)
        expand = partial(up_to_order, x=small, order=as_power(order))
        terms = thermal_series(expand, self._in_beta(expr, small), small, self.domain)
        return substitute(terms, {small: self.beta})
