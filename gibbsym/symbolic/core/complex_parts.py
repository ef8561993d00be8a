"""Splitting an expression into its real and imaginary parts, on the principal branches."""

from functools import reduce

import sympy as sp

from gibbsym.symbolic.core.function_table import lookup
from gibbsym.symbolic.core.traversal import BINDERS, dependents, nodes

Parts = tuple[sp.Expr, sp.Expr]

#: These treat a real and a complex argument differently, so a wrong guess at which would matter.
PROJECTIONS = (sp.re, sp.im, sp.conjugate, sp.arg)
#: A higher whole power goes by modulus and angle, which is shorter than multiplying out.
MAX_POWER = 12


def is_complex(expr: sp.Basic) -> bool:
    """Does the imaginary unit occur in the expression?"""
    return sp.I in nodes([expr])


def real_pieces(expr: sp.Expr) -> list[sp.Expr]:
    """Return the subexpressions without an i that `real_and_imaginary` assumes to be real.

    The split is valid once the caller has proved each of them real.
    """
    marked = _marked(expr)
    split = (n for n in nodes([expr], BINDERS) if n in marked and not isinstance(n, BINDERS))
    inputs = (part for node in split for part in node.args)
    pieces = (part for part in (*inputs, expr) if part not in marked)
    # Where the i has cancelled from its arguments, a function is taken as it stands.
    known = _all_parts(expr) if marked else {}
    calls = (node for node in known if node.is_Pow or lookup(node))
    plain = (known[f][0] for f in calls if all(known.get(x, (x, 0))[1] == 0 for x in f.args))
    return [part for part in dict.fromkeys((*pieces, *plain)) if part.args]


def _marked(expr: sp.Expr) -> set[sp.Basic]:
    """Return the subexpressions that contain i, or a call of re, im, conjugate or arg."""
    parts = nodes([expr], BINDERS)
    sources = [n for n in parts if isinstance(n, PROJECTIONS)]
    sources += [n for n in parts if isinstance(n, BINDERS) and is_complex(n)]
    return dependents(expr, [sp.I, *sources])


def real_and_imaginary(expr: sp.Expr) -> Parts:
    """Return the real and imaginary parts of an expression, assuming its `real_pieces` are real.

    A function for which there is no rule is left inside an unevaluated re and im.
    """
    return _all_parts(expr).get(expr, (expr, sp.S.Zero))


def _all_parts(expr: sp.Expr) -> dict[sp.Basic, Parts]:
    marked = _marked(expr)
    known: dict[sp.Basic, Parts] = {sp.I: (sp.S.Zero, sp.S.One)}
    for node in nodes([expr], BINDERS):
        if node in marked and node not in known and isinstance(node, sp.Expr):
            known[node] = _split(node, [known.get(part, (part, sp.S.Zero)) for part in node.args])
    return known


def _split(node: sp.Expr, inputs: list[Parts]) -> Parts:
    if node.is_Add:
        return sp.Add(*(a for a, _ in inputs)), sp.Add(*(b for _, b in inputs))
    if node.is_Mul:
        return reduce(_times, inputs)
    if node.is_Pow:
        return _power(*inputs)
    if isinstance(node, sp.Piecewise) and not any(is_complex(pair.cond) for pair in node.args):
        cases = [(real_and_imaginary(value), condition) for value, condition in node.args]
        real, imaginary = (sp.Piecewise(*((v[i], when) for v, when in cases)) for i in (0, 1))
        return real, imaginary
    if len(inputs) == 1 and (parts := _function(type(node), *inputs[0])):
        return parts
    if lookup(node) and all(imaginary == 0 for _, imaginary in inputs):
        return node.func(*(real for real, _ in inputs)), sp.S.Zero
    return sp.re(node, evaluate=False), sp.im(node, evaluate=False)


def _times(left: Parts, right: Parts) -> Parts:
    (a, b), (c, d) = left, right
    return a * c - b * d, a * d + b * c


def _power(base: Parts, exponent: Parts) -> Parts:
    (a, b), (n, imaginary) = base, exponent
    if b == 0 and imaginary == 0:
        return a**n, sp.S.Zero
    if imaginary == 0 and n.is_Integer and abs(n) <= MAX_POWER:
        norm = a**2 + b**2
        return reduce(_times, [base if n > 0 else (a / norm, -b / norm)] * abs(n), (sp.S.One, 0))
    if imaginary == 0:
        modulus, angle = (a**2 + b**2) ** (n / 2), n * _angle(a, b)
        return modulus * sp.cos(angle), modulus * sp.sin(angle)
    return _exp(*_times(exponent, _log(a, b)))


def _exp(a: sp.Expr, b: sp.Expr) -> Parts:
    return sp.exp(a) * sp.cos(b), sp.exp(a) * sp.sin(b)


def _log(a: sp.Expr, b: sp.Expr) -> Parts:
    return sp.log(a**2 + b**2) / 2, _angle(a, b)


def _angle(a: sp.Expr, b: sp.Expr) -> sp.Expr:
    # SymPy would write the angle of symbols as a complex logarithm.
    return sp.atan2(b, a, evaluate=bool(a.is_positive or (a.is_Rational and b.is_Rational)))


def _function(kind: type, a: sp.Expr, b: sp.Expr) -> Parts | None:
    zero = sp.S.Zero
    match kind:
        case sp.re | sp.im:
            return a if kind is sp.re else b, zero
        case sp.conjugate:
            return a, -b
        case sp.arg:
            return _angle(a, b), zero
        case sp.Abs:
            return sp.sqrt(a**2 + b**2), zero
        case sp.exp:
            return _exp(a, b)
        case sp.log:
            return _log(a, b)
        case sp.cos:
            return sp.cos(a) * sp.cosh(b), -sp.sin(a) * sp.sinh(b)
        case sp.sin:
            return sp.sin(a) * sp.cosh(b), sp.cos(a) * sp.sinh(b)
        case sp.cosh:
            return sp.cosh(a) * sp.cos(b), sp.sinh(a) * sp.sin(b)
        case sp.sinh:
            return sp.sinh(a) * sp.cos(b), sp.cosh(a) * sp.sin(b)
        case sp.tan | sp.cot:
            sign = 1 if kind is sp.tan else -1
            norm = sp.cosh(2 * b) + sign * sp.cos(2 * a)
            return sp.sin(2 * a) / norm, sign * sp.sinh(2 * b) / norm
        case sp.tanh | sp.coth:
            sign = 1 if kind is sp.tanh else -1
            norm = sp.cosh(2 * a) + sign * sp.cos(2 * b)
            return sp.sinh(2 * a) / norm, sign * sp.sin(2 * b) / norm
    return None
