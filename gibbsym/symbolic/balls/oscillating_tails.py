"""Decomposition of an oscillating integrand or summand as Σ a(x) exp(iωx).

The tail of each such wave can then be bounded from the expansion of its smooth amplitude a(x).
"""

from collections import defaultdict

import sympy as sp

from gibbsym.symbolic.balls.arithmetic import NoEnclosure
from gibbsym.symbolic.core.traversal import dependents, nodes, substitute

#: Powers of a sine are multiplied out up to this one.
MAX_POWER = 12

Waves = dict[sp.Expr, sp.Expr]


def waves_of(body: sp.Expr, x: sp.Symbol) -> Waves:
    """Write the body as Σ a(x) exp(iωx), and return the amplitude a(x) for each frequency ω.

    A part that cannot be multiplied out into such waves stays in the amplitude.
    """
    linear = {}
    for call in body.atoms(sp.sin, sp.cos, sp.exp):
        slope = sp.expand(call.args[0]).coeff(x)
        rest = sp.expand(call.args[0] - slope * x)
        if slope != 0 and not rest.has(x) and slope.has(sp.I) == isinstance(call, sp.exp):
            linear[call] = slope, rest
    oscillating = dependents(body, linear)

    def split(expr: sp.Expr) -> Waves:
        if expr in linear:
            return _of_call(expr, *linear[expr], x)
        is_power = expr.is_Pow and expr.exp.is_Integer and 0 < expr.exp <= MAX_POWER
        if expr not in oscillating or not (expr.is_Add or expr.is_Mul or is_power):
            return {sp.S.Zero: expr}
        parts = [split(expr.base)] * int(expr.exp) if is_power else list(map(split, expr.args))
        total = parts[0]
        for part in parts[1:]:
            total = _sum(total, part) if expr.is_Add else _product(total, part)
        return total

    return {frequency: amplitude for frequency, amplitude in split(body).items() if amplitude != 0}


def _of_call(call: sp.Expr, slope: sp.Expr, rest: sp.Expr, x: sp.Symbol) -> Waves:
    if isinstance(call, sp.exp):
        frequency = slope.coeff(sp.I)
        return {frequency: sp.exp(rest + sp.expand(slope - sp.I * frequency) * x)}
    weight = sp.S.Half if isinstance(call, sp.cos) else -sp.I / 2
    return {slope: weight * sp.exp(sp.I * rest), -slope: weight.conjugate() * sp.exp(-sp.I * rest)}


def _sum(a: Waves, b: Waves) -> Waves:
    return {frequency: a.get(frequency, 0) + b.get(frequency, 0) for frequency in a | b}


def _product(a: Waves, b: Waves) -> Waves:
    total: Waves = defaultdict(lambda: sp.S.Zero)
    for first, left in a.items():
        for second, right in b.items():
            total[first + second] += left * right
    return total


def without_signs(expr: sp.Expr, j: sp.Symbol) -> sp.Expr:
    """Write (−b)^(2j + n) as ±b^(2j + n), for a whole number j."""
    plain = {}
    for node in (n for n in nodes([expr]) if n.is_Pow and n.base.is_negative and n.exp.has(j)):
        exponent = sp.expand(node.exp)
        if exponent.is_even is None:
            raise NoEnclosure(f"the sign of {node} follows no simple pattern")
        plain[node] = (-node.base) ** exponent * (1 if exponent.is_even else -1)
    return substitute(expr, plain)
