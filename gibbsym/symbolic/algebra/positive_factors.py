"""Splitting the root or the logarithm of a product, by the factors that are proved positive."""

import sympy as sp

from gibbsym.symbolic.algebra.decide import proved_sign
from gibbsym.symbolic.core.traversal import BINDERS, nodes, substitute
from gibbsym.symbolic.domain import Domain


def _split(product: sp.Expr, domain: Domain) -> tuple[list[tuple[sp.Expr, sp.Expr]], sp.Expr]:
    """Return the positive bases of a product with their powers, and what is left of it."""
    positive, rest = [], sp.S.One
    for factor in sp.Mul.make_args(product):
        base, power = factor.as_base_exp() if not factor.is_Rational else (factor, sp.S.One)
        sign = proved_sign(base, domain)
        if sign.is_strict and (sign.direction > 0 or power.is_Integer):
            positive.append((sign.direction * base, power))
            rest *= sign.direction**power
        else:
            rest *= factor
    return positive, rest


def split_powers(expr: sp.Expr, domain: Domain) -> sp.Expr:
    """Write each (ab)ᵖ with a > 0 as aᵖ bᵖ."""
    found = {}
    for node in nodes([expr], BINDERS):
        if node.is_Pow and not node.exp.is_integer and (node.base.is_Mul or node.base.is_Pow):
            positive, rest = _split(node.base, domain)
            found[node] = sp.Mul(rest**node.exp, *(a ** (n * node.exp) for a, n in positive))
    return substitute(expr, found)


def split_logarithms(expr: sp.Expr, domain: Domain) -> sp.Expr:
    """Write each ln(aⁿb) with a > 0 as n ln a + ln b."""
    found = {}
    for node in nodes([expr], BINDERS):
        if isinstance(node, sp.log):
            positive, rest = _split(node.args[0], domain)
            own = sp.log(rest, evaluate=rest.is_number)
            found[node] = sp.Add(own, *(n * sp.log(a) for a, n in positive))
    return substitute(expr, found)
