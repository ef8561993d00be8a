"""Taking the body of a sum or an integral apart, by what depends on the small parameter t."""

from collections import defaultdict
from collections.abc import Iterator

import sympy as sp

from gibbsym.symbolic.calculus.convergence import inside
from gibbsym.symbolic.calculus.proof_context import ProofContext
from gibbsym.symbolic.calculus.series.limits import (
    terms_below,
)
from gibbsym.symbolic.calculus.term_shapes import NoRule, terms_of
from gibbsym.symbolic.core.branches import BRANCHED
from gibbsym.symbolic.core.traversal import (
    holds,
)


def powers(
    expr: sp.Expr, s: sp.Symbol, order: int, work: ProofContext
) -> list[tuple[sp.Expr, sp.Expr]]:
    """Return (power, coefficient) for each term below s^order. A logarithm raises NoRule."""
    terms = terms_below(expr, s, sp.Integer(order), work)
    if any(c.has(s) for _, c in terms):
        raise NoRule
    return terms


def fixed_range(
    node: sp.Expr, t: sp.Symbol, work: ProofContext
) -> tuple[sp.Expr, sp.Symbol, ProofContext]:
    """Return the body, variable and context as `inside` does, or raise NoRule.

    The limits must be free of t, and the body free of piecewise functions.
    """
    if node.limits[-1].has(t):
        raise NoRule
    body, x, inner = inside(node, work)
    body = inner.unbranched(body)
    if holds(body, BRANCHED):
        raise NoRule
    return body, x, inner


def exponent_form(
    body: sp.Expr, x: sp.Symbol, t: sp.Symbol
) -> tuple[sp.Expr, sp.Expr, sp.Expr, sp.Expr]:
    """Return c(t), g(x), A(t) and φ(x) such that the body is c g exp(−Aφ)."""
    outside = weight = sp.S.One
    by_scale: dict[sp.Expr, sp.Expr] = defaultdict(lambda: sp.S.Zero)
    for factor in sp.Mul.make_args(body):
        base, exponent = factor.args if factor.is_Pow else factor.as_base_exp()
        if not factor.has(x):
            outside *= factor
        elif not factor.has(t):
            weight *= factor
        else:
            for term in sp.Add.make_args(sp.expand_mul(exponent * sp.log(base))):
                rest, scale = term.as_independent(t, as_Add=False)
                by_scale[scale] -= rest
    weight *= sp.exp(-by_scale.pop(sp.S.One, 0))
    if len(by_scale) != 1 or next(iter(by_scale)).has(x):
        raise NoRule
    return outside, weight, *by_scale.popitem()


def separated(body: sp.Expr, y: sp.Symbol, t: sp.Symbol) -> Iterator[tuple[sp.Expr, sp.Expr]]:
    """Write the body as Σ c(t) g(y)."""
    groups: dict[sp.Expr, sp.Expr] = defaultdict(lambda: sp.S.Zero)
    for term in terms_of(body, y, waves=False):
        varying = sp.Mul(y**term.power, term.rest, *(b ** (s * y) for b, s in term.exponentials))
        if varying.has(t):
            raise NoRule
        rest, scale = sp.factor_terms(term.constant).as_independent(t, as_Add=False)
        groups[scale] += rest * varying
    yield from groups.items()
