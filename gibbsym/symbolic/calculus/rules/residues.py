"""Closed forms for sums of rational functions, such as Matsubara sums, by partial fractions."""

import math
from contextlib import suppress
from dataclasses import dataclass

import sympy as sp

from gibbsym.symbolic.balls.arithmetic import NoEnclosure
from gibbsym.symbolic.balls.oscillating_tails import without_signs
from gibbsym.symbolic.calculus.proof_context import ProofContext
from gibbsym.symbolic.calculus.term_shapes import MAX_SIZE, NoRule, polynomial, real_part
from gibbsym.symbolic.core.budget import suggestion
from gibbsym.symbolic.core.traversal import nodes, size, substitute
from gibbsym.symbolic.derivative import derivative

#: The degree of a denominator that is split into partial fractions, at most.
MAX_DEGREE = 8
#: A half of a symmetric sum may start this far from the middle.
MAX_OFFSET = 20


@dataclass(frozen=True)
class Fraction:
    """One partial fraction, weight / (k − pole)^order."""

    weight: sp.Expr
    pole: sp.Expr
    order: int


def rational_sum(
    body: sp.Expr, k: sp.Symbol, low: sp.Expr, high: sp.Expr, work: ProofContext
) -> sp.Expr:
    """Return the sum of a rational function of k, perhaps times (−1)ᵏ."""
    if any(node.is_Pow and node.base == -1 and node.exp.has(k) for node in nodes([body])):
        return _alternating(body, k, low, high, work)
    fractions = partial_fractions(body, k, work)
    # With residues that add up to 0, the terms fall as 1/k², and the sum converges absolutely.
    residues = work.parts(sp.Add(*(f.weight for f in fractions if f.order == 1)))
    if (low is -sp.oo or high is sp.oo) and not all(map(work.is_zero, residues)):
        raise NoRule
    work.rules.append("partial fractions")
    if (low, high) == (-sp.oo, sp.oo):
        return _whole_line(fractions, work)
    if low is -sp.oo:
        raise NoRule
    if any(f.pole.has(sp.I) for f in fractions):
        return _by_symmetry(body, k, low, high, fractions, work)
    beyond = [] if high is sp.oo else [high + 1]
    work.require_positive(*(end - f.pole for f in fractions for end in (low, *beyond)))
    return _from(low, fractions) - sp.Add(*(_from(end, fractions) for end in beyond))


def _from(start: sp.Expr, fractions: list[Fraction]) -> sp.Expr:
    """Return the sum of partial fractions over k ≥ start, in polygamma functions.

    Σ 1/(k + a)ⁿ⁺¹ over k ≥ 0 is ±ψ⁽ⁿ⁾(a)/n!. For n = 0 the infinite constants cancel.
    """
    total = sp.S.Zero
    for f in fractions:
        n = f.order - 1
        total += f.weight * (-1) ** f.order * sp.polygamma(n, start - f.pole) / math.factorial(n)
    return total


def _whole_line(fractions: list[Fraction], work: ProofContext) -> sp.Expr:
    """Return the sum of partial fractions over all integers k.

    It uses Σ 1/(k − z) = −π cot πz, and its derivatives. At a whole z the sum has no value.
    """
    work.rules.append("the residues of π cot πz")
    z, total = sp.Dummy("z"), sp.S.Zero
    for f in fractions:
        if f.pole.is_integer:
            raise NoRule
        kernel = derivative(-sp.pi * sp.cot(sp.pi * z), *[z] * (f.order - 1))
        total += f.weight * substitute(kernel, {z: f.pole}) / math.factorial(f.order - 1)
    return real_part(total, work)


def _by_symmetry(
    body: sp.Expr,
    k: sp.Symbol,
    low: sp.Expr,
    high: sp.Expr,
    fractions: list[Fraction],
    work: ProofContext,
) -> sp.Expr:
    """Sum over k ≥ low by halving the sum over all integers, if f(c − k) = f(k) for some c."""
    mirror = 2 * sp.Add(*(work.parts(f.pole)[0] for f in fractions)) / len(fractions)
    if high is not sp.oo or not (mirror.is_Integer and low.is_Integer):
        raise NoRule
    if abs(2 * low - mirror) > MAX_OFFSET or not work.is_zero(
        substitute(body, {k: mirror - k}) - body
    ):
        raise NoRule
    between = work.close(sp.Sum(body, (k, mirror - low + 1, low - 1)))
    return (_whole_line(fractions, work) - between) / 2


def _alternating(
    body: sp.Expr, k: sp.Symbol, low: sp.Expr, high: sp.Expr, work: ProofContext
) -> sp.Expr:
    """Sum (−1)ᵏ times a rational function by pairing its terms, which must tend to 0."""
    if high is not sp.oo or not (low.is_Integer or low is -sp.oo):
        raise NoRule
    start, j = (0, sp.Dummy("j", integer=True))
    if low.is_Integer:
        start, low = low, sp.S.Zero
    try:
        even, odd = (without_signs(substitute(body, {k: start + 2 * j + n}), j) for n in (0, 1))
    except NoEnclosure:
        raise NoRule from None
    partial_fractions(even, j, work)  # which refuses terms that do not tend to 0
    with suppress(NoRule):  # if the sum converges absolutely, the halves may go apart
        return rational_sum(even, j, low, high, work) + rational_sum(odd, j, low, high, work)
    return rational_sum(even + odd, j, low, high, work)


def partial_fractions(body: sp.Expr, k: sp.Symbol, work: ProofContext) -> list[Fraction]:
    """Return the partial fractions of a proper rational function of k, verified exactly.

    The denominator must split into linear and quadratic factors.
    """
    if size(body) > MAX_SIZE or not body.is_rational_function(k):
        raise NoRule
    top, bottom = suggestion(lambda: sp.fraction(sp.cancel(sp.together(body))))
    if not polynomial(sp.expand(bottom), k, MAX_DEGREE) or sp.degree(top, k) >= sp.degree(
        bottom, k
    ):
        raise NoRule
    poles: list[tuple[sp.Expr, int]] = []
    for factor, order in suggestion(lambda: sp.factor_list(bottom, k))[1]:
        poles += [(pole, order) for pole in _roots(factor, k, work)]
    scale, fractions = sp.LC(bottom, k), []
    for i, (pole, order) in enumerate(poles):
        others = poles[:i] + poles[i + 1 :]
        for other, _ in others:
            work.removable(sp.Add(*(part**2 for part in work.parts(pole - other))))
        regular = top / (scale * math.prod((k - other) ** n for other, n in others))
        for n in range(order):
            weight = substitute(derivative(regular, *[k] * n), {k: pole}) / math.factorial(n)
            fractions.append(Fraction(weight, pole, order - n))
    work.nonzero.append(scale)
    rebuilt = sp.Add(*(f.weight / (k - f.pole) ** f.order for f in fractions))
    if not all(map(work.is_zero, work.parts(rebuilt - body))):
        raise NoRule
    return fractions


def _roots(factor: sp.Expr, k: sp.Symbol, work: ProofContext) -> list[sp.Expr]:
    match polynomial(factor, k, 2):
        case [c, b, 0] if b != 0:
            return [-c / b]
        case [c, b, a] if a != 0:
            square = sp.factor((b**2 - 4 * a * c) / (4 * a**2))
            sign = work.proved_sign(square).direction
            if sign:
                spread = sp.sqrt(sign * square) * (1 if sign > 0 else sp.I)
                return [-b / (2 * a) - spread, -b / (2 * a) + spread]
        case [_, _, _]:
            return []
    raise NoRule
