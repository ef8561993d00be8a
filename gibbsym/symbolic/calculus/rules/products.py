"""Products in closed form: of powers, of rational functions, and over equally spaced angles."""

import sympy as sp

from gibbsym.symbolic.calculus.proof_context import ProofContext
from gibbsym.symbolic.calculus.rules.roots_of_unity import product_over_angles
from gibbsym.symbolic.calculus.term_shapes import MAX_SIZE, NoRule, polynomial
from gibbsym.symbolic.core.traversal import holds, size


def closed_product(
    body: sp.Expr, k: sp.Symbol, low: sp.Expr, high: sp.Expr, work: ProofContext
) -> sp.Expr:
    """Return the closed form of a product over k from low to high, or raise GiveUp."""
    if low is -sp.oo:
        raise NoRule
    if body.is_rational_function(k) and size(body) <= MAX_SIZE:
        body = sp.factor(body)
    if high is sp.oo:
        return _infinite(body, k, low, work)
    work.rules.append("a product of powers and rising factorials")
    total, count = sp.S.One, high - low + 1
    for factor in sp.Mul.make_args(body):
        base, exponent = factor.args if factor.is_Pow else factor.as_base_exp()
        if not (factor.has(sp.I) and exponent == 1 and factor.has(k)):
            work.require_real(factor)
        if not factor.has(k):
            total *= factor**count
        elif not base.has(k):
            work.require_positive(base)
            total *= base ** work.close(sp.Sum(exponent, (k, low, high)))
        elif exponent.has(k):
            raise NoRule
        elif holds(base, (sp.cos, sp.sin)) or base.has(sp.I):
            total *= product_over_angles(base, k, low, high, work) ** exponent
        else:
            total *= _of_a_line(base, k, low, high, work) ** exponent
    return total


def _of_a_line(
    base: sp.Expr, k: sp.Symbol, low: sp.Expr, high: sp.Expr, work: ProofContext
) -> sp.Expr:
    """Return the product of a linear factor that keeps its sign, as a ratio of Γ functions."""
    if not (line := polynomial(base, k, 1)):
        raise NoRule
    shift, count = line[0] / line[1], high - low + 1
    if work.proved_sign(low + shift).direction > 0:
        first, beyond, step = low + shift, high + 1 + shift, line[1]
    else:  # count from the other end
        first, beyond, step = -high - shift, 1 - low - shift, -line[1]
    work.require_positive(first, beyond)
    work.sign(step)
    return step**count * sp.gamma(beyond) / sp.gamma(first)


def _infinite(body: sp.Expr, k: sp.Symbol, low: sp.Expr, work: ProofContext) -> sp.Expr:
    """Return a product of a rational function that is 1 + O(1/k²), by Euler's formula for Γ.

    Each factor k + a then gives 1/Γ(low + a).
    """
    if not body.is_rational_function(k):
        raise NoRule
    work.require_real(body)
    leading, degree, trace, total = sp.S.One, 0, sp.S.Zero, sp.S.One
    for base, power in (factor.as_base_exp() for factor in sp.Mul.make_args(body)):
        if not base.has(k):
            leading *= base**power
            continue
        if not (coefficients := polynomial(base, k, 1) or polynomial(base, k, 2)):
            raise NoRule
        *lower, top = coefficients
        work.sign(top)
        leading, degree = leading * top**power, degree + power * len(lower)
        trace += power * lower[-1] / top
        total /= _gammas([c / top for c in lower], low, work) ** power
    if degree or not (work.is_zero(leading - 1) and work.is_zero(trace)):
        raise NoRule
    work.rules.append("Euler's product")
    return total


def _gammas(monic: list[sp.Expr], low: sp.Expr, work: ProofContext) -> sp.Expr:
    """Return Π Γ(low + a) over the factors k + a of a linear or quadratic polynomial."""
    start = low + monic[-1] / len(monic)
    square = sp.factor(monic[0] - monic[1] ** 2 / 4) if monic[1:] else sp.S.Zero
    if not monic[1:] or work.proved_sign(-square).is_not_negative:
        starts = [start + side * sp.sqrt(-square) for side in (1, -1)[: len(monic)]]
        if not any(
            x.free_symbols and not any(y.is_integer for y in x.free_symbols) for x in starts
        ):
            work.require_positive(*starts)  # or else a factor may vanish throughout
        return sp.Mul(*map(sp.gamma, starts))
    work.require_not_negative(square)
    work.removable(square)
    if not ((2 * start).is_Integer and 0 < start < MAX_SIZE):
        raise NoRule
    # |Γ(1 + ic)|² and |Γ(1/2 + ic)|² are elementary, and the recurrence leads on from there.
    c = sp.sqrt(square)
    first = sp.pi * c / sp.sinh(sp.pi * c) if start.is_Integer else sp.pi / sp.cosh(sp.pi * c)
    return first * sp.Mul(*((start - j) ** 2 + square for j in range(1, sp.ceiling(start))))
