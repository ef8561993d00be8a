"""Simplified square roots of quadratic forms, such as the √(J² + B²) in an energy level."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import sympy as sp

from gibbsym.symbolic.algebra.decide import is_zero
from gibbsym.symbolic.core.traversal import shortest
from gibbsym.symbolic.operators.words import multiply


@dataclass
class Squares:
    """A quadratic form as Σ weight × (linear form)²."""

    weights: list[sp.Expr]
    forms: list[sp.Expr]

    def total(self) -> sp.Expr:
        """Return the sum, with each form's numerical content moved into its weight."""
        terms = []
        for weight, form in zip(self.weights, self.forms, strict=True):
            content, primitive = form.as_content_primitive()
            terms.append(weight * content**2 * primitive**2)
        return sp.Add(*terms)


def as_squares(form: sp.Expr, variables: Sequence[sp.Expr]) -> Squares | None:
    """Write a quadratic polynomial as a weighted sum of squares, or return None if that fails.

    The squares are completed in the order of `variables`. A constant remainder becomes the weight
    of a last square, 1².
    """
    squares, rest = Squares([], []), sp.expand(form)
    for variable in variables:
        weight, slope = rest.coeff(variable, 2), rest.coeff(variable, 1)
        if not weight.is_number or rest.has(variable**3) or not rest.is_polynomial(variable):
            return None
        if not is_zero(weight):
            linear = sp.expand(variable + slope * sp.radsimp(1 / (2 * weight)))
            squares.weights.append(weight)
            squares.forms.append(linear)
            rest = sp.expand(rest - weight * linear**2)
    if not is_zero(rest):
        if not rest.is_number:
            return None
        squares.weights.append(rest)
        squares.forms.append(sp.S.One)
    return squares


def denested_root(number: sp.Expr) -> sp.Expr:
    """Return the square root of a constant, with nested radicals removed where possible."""
    return sp.sqrtdenest(sp.sqrt(number))


@lru_cache(maxsize=1024)
def quadratic_root(radicand: sp.Expr) -> sp.Expr:
    """Return ±√radicand, simplified so that multiples of one radicand share the same radical.

    The sign is left open, since energies come in pairs with both. So √(x²) is x, and not |x|.
    """
    radicand = sp.expand(radicand, log=False)
    content, primitive = radicand.as_content_primitive()
    if content != 1:
        return multiply(sp.sqrt(content), quadratic_root(primitive))
    if not radicand.is_number and (root := _with_squares_taken_out(radicand)) is not None:
        return root
    symbols = sorted(radicand.free_symbols, key=sp.default_sort_key)
    if len(sp.Add.make_args(radicand)) == len(symbols) > 1:  # a term for each: nothing is shorter
        return sp.sqrt(radicand)
    candidates = [radicand]
    for order in (symbols, symbols[::-1]):
        if (squares := as_squares(radicand, order)) is None:
            continue
        if len(squares.forms) == 1:
            return multiply(denested_root(squares.weights[0]), squares.forms[0])
        candidates.append(squares.total())
    return sp.sqrt(shortest(*candidates))


def _total_degree(term: sp.Expr) -> sp.Expr:
    return sp.Add(*(n for base, n in term.as_powers_dict().items() if base.free_symbols))


def _with_squares_taken_out(radicand: sp.Expr) -> sp.Expr | None:
    """Return ±√radicand with a square factor such as β² taken outside, or None if it has none.

    A polynomial of degree 2 or less is not tried.
    """
    degrees = map(_total_degree, sp.Add.make_args(radicand))
    if all(degree.is_Integer and degree <= 2 for degree in degrees):
        return None
    if radicand.has(sp.sin) and not radicand.has(sp.acos):  # as in a field at an angle
        radicand = sp.trigsimp(radicand)
    product = sp.factor_terms(radicand)
    outside = sp.S.One
    for base, n in product.as_powers_dict().items():
        if sp.sympify(n).is_Integer and base.free_symbols:
            outside *= base ** (n // 2)
    return None if outside == 1 else outside * quadratic_root(product / outside**2)
