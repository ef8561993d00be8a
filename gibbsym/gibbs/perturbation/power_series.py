"""Truncated power series, each as the list of its coefficients, lowest power first."""

from typing import TypeVar

import sympy as sp

from gibbsym.errors import GibbsymError
from gibbsym.symbolic.algebra.rational_functions import Frac
from gibbsym.symbolic.calculus.api import series
from gibbsym.symbolic.core.traversal import substitute
from gibbsym.symbolic.operators.words import multiply, summed

Number = TypeVar("Number", Frac, sp.Expr)


def by_powers(expr: sp.Expr, g: sp.Symbol) -> dict[int, sp.Expr] | None:
    """Return the coefficient of each power of g, or None if it is no polynomial in g.

    Parts that are free of g are not multiplied out.
    """
    if not expr.has(g):
        return {0: expr}
    if expr == g or (expr.is_Pow and expr.base == g and expr.exp.is_Integer and expr.exp > 0):
        return {int(expr.as_base_exp()[1]): sp.S.One}
    is_power = expr.is_Pow and expr.exp.is_Integer and expr.exp > 0
    if not (expr.is_Add or expr.is_Mul or is_power):
        return None
    total = {} if expr.is_Add else {0: sp.S.One}
    for part in [expr.base] * int(expr.exp) if is_power else expr.args:
        if (own := by_powers(part, g)) is None:
            return None
        if expr.is_Add:
            total = summed([*total.items(), *own.items()])
        else:
            total = summed((m + n, a * b) for m, a in total.items() for n, b in own.items())
    return total


def taylor(expr: sp.Expr, g: sp.Symbol, order: int) -> list[sp.Expr]:
    """Return the coefficients of g⁰ to g^(order − 1), of an expression that is analytic at 0."""
    powers = by_powers(expr, g)
    if powers is None and expr.is_meromorphic(g, 0):
        small = sp.Dummy("g", positive=True)
        powers = by_powers(series(substitute(expr, {g: small}), small, order), small)
    if powers is None:
        raise GibbsymError(
            f"{expr} has no Taylor series at {g} = 0; expand in a symbol in which the "
            "Hamiltonian is smooth, such as a factor of the small terms"
        )
    return [powers.get(n, sp.S.Zero) for n in range(order)]


def quotient(top: list[Number], bottom: list[Number]) -> list[Number]:
    """Divide by a series that starts with 1."""
    found: list[Number] = []
    for n, coefficient in enumerate(top):
        for k in range(n):
            coefficient = coefficient - found[k] * bottom[n - k]
        found.append(coefficient)
    return found


def logarithm(terms: list[Number]) -> list[Number]:
    """Return ln f for a series f that starts with 1, from g (ln f)′ = g f′/f."""
    slope = quotient([c * n for n, c in enumerate(terms)], terms)
    return [c / max(n, 1) for n, c in enumerate(slope)]


def exponential(terms: list[sp.Expr]) -> list[sp.Expr]:
    """Return exp f for a series f whose first term is taken as 0, from (exp f)′ = f′ exp f."""
    found = [sp.S.One]
    for n in range(1, len(terms)):
        parts = (multiply(k * terms[k] / n, found[n - k]) for k in range(1, n + 1))
        found.append(sp.Add(*parts))
    return found
