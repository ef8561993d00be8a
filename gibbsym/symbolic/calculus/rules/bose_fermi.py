"""Bose and Fermi integrals: ∫ xᵐ f(y) dx from 0 to ∞, where y = exp(−bx).

f is written as a sum of polylogarithms Li_j(zy). Those of order j ≤ 0 are rational, and that of
order 1 is a logarithm. Term by term, each has the integral Γ(m + 1) Li_(m+1+j)(z) / b^(m+1).
"""

from collections import defaultdict
from collections.abc import Iterator

import sympy as sp

from gibbsym.symbolic.calculus.proof_context import ProofContext
from gibbsym.symbolic.calculus.term_shapes import NoRule, polynomial, terms_of
from gibbsym.symbolic.core.budget import suggestion
from gibbsym.symbolic.core.function_table import TABLE
from gibbsym.symbolic.core.special_functions import polylog
from gibbsym.symbolic.core.traversal import nodes, substitute
from gibbsym.symbolic.derivative import derivative

#: The degree in y of a denominator, at most.
MAX_DEGREE = 8

_HYPERBOLIC = (sp.cosh, sp.sinh, sp.tanh, sp.coth, sp.sech, sp.csch)


def by_occupation(body: sp.Expr, x: sp.Symbol, work: ProofContext) -> sp.Expr:
    """Return the integral over x > 0 of powers of x times Bose or Fermi functions."""
    by_power: dict[sp.Expr, sp.Expr] = defaultdict(lambda: sp.S.Zero)
    for term in terms_of(body, x, waves=False):
        by_power[term.power] += term.constant * sp.exp(term.rate(work) * x) * term.rest
    total = sp.Add(*(_moment(power, f, x, work) for power, f in by_power.items()))
    work.rules.append("the Mellin transform of Bose and Fermi functions, which converges")
    return total


def _in_exponentials(expr: sp.Expr, x: sp.Symbol) -> sp.Expr:
    while calls := [
        node for node in nodes([expr]) if isinstance(node, _HYPERBOLIC) and node.has(x)
    ]:
        expr = substitute(expr, {f: TABLE[type(f)].definition(*f.args) for f in calls})  # type: ignore[misc]
    return expr


def _moment(power: sp.Expr, f: sp.Expr, x: sp.Symbol, work: ProofContext) -> sp.Expr:
    y = sp.Dummy("y", positive=True)
    rate, in_y = in_one_exponential(f, x, y, work)
    s, total, rebuilt = power + 1, sp.S.Zero, sp.S.Zero
    work.require_positive(s)
    for weight, order, z, multiple in _polylogarithms(in_y, y, work):
        if order is None:  # the single term yⁿ
            total += weight * multiple**-s
            rebuilt += weight * y**multiple
            continue
        if work.is_zero(z - 1):
            work.require_positive(s + order - 1)
            value = sp.zeta(s + order)
        else:
            work.require_positive(1 - z)
            value = polylog(s + order, z)
        total += weight * value
        rebuilt += weight * polylog(order, z * y)
    if not work.within(y, sp.S.Zero, sp.S.One).is_zero(rebuilt - in_y):
        raise NoRule
    return sp.gamma(s) * total / rate**s


def in_one_exponential(
    f: sp.Expr, x: sp.Symbol, y: sp.Symbol, work: ProofContext
) -> tuple[sp.Expr, sp.Expr]:
    """Return b > 0, and f as a function of y = exp(−bx), with b as large as it can be."""
    f = _in_exponentials(f, x)
    calls = [node for node in nodes([f]) if isinstance(node, sp.exp) and node.has(x)]
    lines = [polynomial(call.args[0], x, 1) for call in calls]
    if not calls or not lines[0]:
        raise NoRule
    rate = lines[0][1] * work.sign(lines[0][1])
    multiples = [sp.cancel(line[1] / rate) if line else x for line in lines]
    if not all(multiple.is_Rational for multiple in multiples):
        raise NoRule
    unit = sp.gcd_list(multiples) if len(multiples) > 1 else abs(multiples[0])
    if max(abs(multiple / unit) for multiple in multiples) > MAX_DEGREE:
        raise NoRule
    powers = {
        call: sp.exp(line[0]) * y ** (-multiple / unit)
        for call, line, multiple in zip(calls, lines, multiples, strict=True)
        if line
    }
    in_y = substitute(f, powers)
    if in_y.has(x):
        raise NoRule
    if work.within(y, sp.S.Zero, sp.S.One).is_zero(in_y - substitute(in_y, {y: -y})):
        even = suggestion(lambda: sp.cancel(in_y)) if in_y.is_rational_function(y) else in_y
        return 2 * rate * unit, substitute(even, {y: sp.sqrt(y)})
    return rate * unit, in_y


_Piece = tuple[sp.Expr, sp.Expr | None, sp.Expr, sp.Expr]


def _polylogarithms(f: sp.Expr, y: sp.Symbol, work: ProofContext) -> Iterator[_Piece]:
    """Decompose f(y) into terms Li(zy) and yⁿ, and yield (weight, order, z, n) for each.

    The order is None for a power yⁿ. The caller verifies the decomposition.
    """
    rational = sp.S.Zero
    for term in sp.Add.make_args(f):
        weight, call = term.as_independent(y, as_Add=False)
        if isinstance(call, sp.polylog):
            yield weight, call.args[0], _slope(call.args[1], y), sp.S.One
        elif isinstance(call, sp.log):
            yield -weight, sp.S.One, _slope(1 - call.args[0], y), sp.S.One
        else:
            rational += term
    if not rational.is_rational_function(y):
        raise NoRule
    bottom = suggestion(lambda: sp.denom(sp.cancel(sp.together(rational))))
    for factor, order in suggestion(lambda: sp.factor_list(bottom, y))[1]:
        line = polynomial(factor, y, 1)
        if not line or line[0] == 0 or order > MAX_DEGREE:
            raise NoRule
        if line[1] == 0:
            continue
        z = sp.cancel(-line[1] / line[0])
        work.nonzero.append(line[0])
        # Li_(1−n)(zy) has the pole (n − 1)!/(1 − zy)ⁿ. Take them off from the highest down.
        for n in range(order, 0, -1):
            regular = suggestion(lambda: sp.cancel(rational * (1 - z * y) ** n))  # noqa: B023
            weight = sp.cancel(substitute(regular, {y: 1 / z})) / sp.factorial(n - 1)
            work.nonzero += [sp.denom(weight)]
            rational -= weight * polylog(1 - n, z * y)
            yield weight, sp.Integer(1 - n), z, sp.S.One
    coefficients = polynomial(suggestion(lambda: sp.cancel(rational)), y, 2 * MAX_DEGREE)
    for n, weight in enumerate(coefficients or ()):
        if n and weight != 0:
            yield weight, None, sp.S.Zero, sp.Integer(n)


def _slope(expr: sp.Expr, y: sp.Symbol) -> sp.Expr:
    z = derivative(sp.cancel(expr), y)
    if z.has(y):
        raise NoRule
    return z
