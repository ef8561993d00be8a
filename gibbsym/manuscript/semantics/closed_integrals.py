"""Values of infinite sums and of integrals: a closed form if there is one, and else quadrature."""

import math
from collections.abc import Callable
from functools import lru_cache, partial

import sympy as sp
from flint import acb
from sympy.core.function import AppliedUndef

from gibbsym.errors import GibbsymError
from gibbsym.manuscript.notation.nodes import Bracket, Notation
from gibbsym.symbolic.calculus.calculation import Calculation
from gibbsym.symbolic.core.budget import GiveUp, library_errors_as
from gibbsym.symbolic.domain import Domain

CLOSING_STEPS = 20_000
#: The largest relative error of a sum or an integral that is still of use.
TOLERANCE = 1e-7
_MAX_TERMS = 400
_PATIENCE = 30  # terms after which a sum must be seen to converge
_STEP, _REACH = 1 / 12, 44  # of the double-exponential rule, and its nodes on each side


class _SlowTail(ArithmeticError):
    """An integrand has not died away at the last node."""


@lru_cache(maxsize=2_000)
def closed(operation: sp.Expr) -> sp.Expr | None:
    """Return the closed form of a sum or an integral, for positive symbols."""
    if operation.has(AppliedUndef) or any(
        not isinstance(x, Bracket) for x in operation.atoms(Notation)
    ):
        return None
    try:
        with library_errors_as(GiveUp):
            expr = typed(operation)
            plain = {x: sp.Symbol(x.name) for x in expr.free_symbols}
            value = Calculation(Domain(), CLOSING_STEPS).close(expr)
    except (GiveUp, GibbsymError):
        return None
    return (
        None if value.has(sp.Sum, sp.Integral, sp.Product, sp.Piecewise) else value.xreplace(plain)
    )


def typed(expr: sp.Basic, kinds: dict[sp.Symbol, sp.Symbol] | None = None) -> sp.Expr:
    """Return the expression with positive symbols, real variables and whole indices."""
    kinds = kinds or {}
    if isinstance(expr, Bracket):
        return typed(expr.body, kinds)
    if expr.is_Symbol:
        return (
            kinds.get(expr) or sp.Symbol(expr.name, positive=True) if expr.is_commutative else expr
        )
    if isinstance(expr, sp.Sum | sp.Product | sp.Integral):
        x, low, high = expr.args[1]
        variable = sp.Dummy("x", **{"real" if isinstance(expr, sp.Integral) else "integer": True})
        body = typed(expr.args[0], {**kinds, x: variable})
        return expr.func(body, (variable, typed(low, kinds), typed(high, kinds)))
    return expr.func(*(typed(part, kinds) for part in expr.args)) if expr.args else expr


def series(term: Callable[[acb], acb], first: acb) -> acb:
    """Add terms until two in a row are negligible."""
    total, small = acb(0), 0
    for k in range(_MAX_TERMS):
        value = term(first + k)
        total += value
        small = small + 1 if abs(value) < abs(total) * TOLERANCE**2 else 0
        if small == 2:
            return total
        if k == _PATIENCE and not abs(value) < abs(total) / _PATIENCE / 10:
            break
    raise ArithmeticError("the sum does not converge fast")


def quadrature(integrand: Callable[[acb], acb], low: acb | None, high: acb | None) -> acb:
    """Integrate by the double-exponential rule. An end that is None is infinite."""
    if low is None and high is None:
        return quadrature(lambda x: integrand(x) + integrand(-x), acb(0), None)
    if low is None:
        return quadrature(lambda x: integrand(-x), None if high is None else -high, None)
    if high is not None:
        return _trapezoids(integrand, partial(_on_an_interval, low, high))
    try:
        return _trapezoids(integrand, partial(_for_exponential_decay, low))
    except _SlowTail:
        return _trapezoids(integrand, partial(_for_power_decay, low))


# Each map takes the variable of the rule to a node, and gives its slope there.


def _on_an_interval(low: acb, high: acb, t: float) -> tuple[acb, acb]:
    share = 1 / (1 + acb(-math.pi * math.sinh(t)).exp())
    return low + (high - low) * share, (high - low) * share * (1 - share) * math.pi * math.cosh(t)


def _for_exponential_decay(low: acb, t: float) -> tuple[acb, acb]:
    x = acb(math.exp(1.2 * t - math.exp(-t)))
    return low + x, x * (1.2 + math.exp(-t))


def _for_power_decay(low: acb, t: float) -> tuple[acb, acb]:
    x = acb(math.exp(math.sinh(t)))
    return low + x, x * math.cosh(t)


def _trapezoids(integrand: Callable[[acb], acb], node: Callable[[float], tuple[acb, acb]]) -> acb:
    nodes = (node(k * _STEP) for k in range(-_REACH, _REACH + 1))
    terms = [integrand(x) * slope for x, slope in nodes]
    fine, coarse = sum(terms) * _STEP, sum(terms[::2]) * 2 * _STEP
    # Halving the step about doubles the digits.
    has_converged = abs(fine - coarse) < abs(fine) * TOLERANCE**0.75
    starts_small, ends_small = (abs(terms[k]) < abs(fine) * TOLERANCE / 2 for k in (0, -1))
    if not (has_converged and starts_small and ends_small):
        error = _SlowTail if starts_small and not ends_small else ArithmeticError
        raise error("the integral does not converge fast")
    return fine
