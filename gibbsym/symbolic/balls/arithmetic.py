"""The ball arithmetic of one node of an expression: a sum, a product, a power or a function.

A ball that is not finite means "unresolved": more precision, or a smaller input, may settle it.
"""

import math
import operator
from collections.abc import Callable
from functools import partial, reduce

import sympy as sp
from flint import acb, arb, ctx

from gibbsym.errors import GibbsymError, NoClosedFormError
from gibbsym.symbolic.core.complex_parts import is_complex
from gibbsym.symbolic.core.function_table import CONSTANTS, REAL_LINE, Ball, FunctionFacts, lookup
from gibbsym.symbolic.core.numbers import to_fmpq

Step = Callable[..., Ball]

#: Beyond 2 to this power, an argument of a special function could keep Arb busy for minutes.
MAX_SPECIAL_BITS = 4096
#: So could a Bessel function, if the order times the number of bits is beyond this.
MAX_BESSEL_WORK = 5 * 10**7
_BESSEL = (sp.besseli, sp.besselj, sp.besselk, sp.bessely)

_PROJECTIONS: dict[type, Step] = {
    sp.re: lambda z: z.real,
    sp.im: lambda z: z.imag,
    sp.conjugate: lambda z: z.conjugate() if isinstance(z, acb) else z,
    sp.arg: lambda z: arb.nan() if z.contains(0) else acb(z).arg(),
}


class NotReal(ArithmeticError):
    """A part of a formula that has no i in it is certainly not real at this point."""


class NoEnclosure(NoClosedFormError):
    """An expression holds something that ball arithmetic cannot evaluate."""


class Divergent(GibbsymError):
    """A sum or an integral certainly has no finite value."""


def atom(expr: sp.Basic) -> Ball:
    """Return the ball of a rational number, a named constant, i or an infinity."""
    if expr.is_Rational:
        return arb(to_fmpq(expr))
    if expr in CONSTANTS:
        return CONSTANTS[expr]()
    if expr is sp.I:
        return acb(0, 1)
    if expr is sp.oo or expr is -sp.oo:
        return arb.pos_inf() if expr is sp.oo else arb.neg_inf()
    if expr is sp.nan or expr is sp.zoo:
        return arb.nan()
    raise NoEnclosure(f"cannot evaluate {expr}")


def step(node: sp.Expr) -> Step:
    """Return the function that maps the balls of a node's arguments to the ball of the node."""
    if node.is_Add or node.is_Mul:
        combine = operator.add if node.is_Add else operator.mul
        return combine if len(node.args) == 2 else lambda *balls: reduce(combine, balls)
    if node.is_Pow and node.exp.is_Integer:
        whole = node.exp.p
        return lambda base, _: _whole_power(base, whole)
    if node.is_Pow:
        return partial(_power, node, node.exp.p if node.exp.is_Rational and node.exp.q == 2 else 0)
    if type(node) in _PROJECTIONS:
        return _PROJECTIONS[type(node)]
    entry = _entry(node)
    function = entry.ball or operator.methodcaller(type(node).__name__)
    if len(node.args) == 1 and entry.real_on == REAL_LINE and not _has_cuts(entry):
        return function  # meromorphic: Arb itself gives NaN at a pole
    return partial(_guarded, node, entry, function, _ends(entry, node))


def holomorphic_step(node: sp.Expr) -> Step:
    """Like `step`, but continued to complex balls, and NaN on one where it is not analytic.

    Arb's quadrature bounds its error by these values, so it must be told of every cut and kink.
    """
    if node.is_Pow and node.exp.is_Rational and node.exp.q == 2:
        halves = node.exp.p
        return lambda base, _: _whole_power(acb(base).sqrt(analytic=True), halves)
    if node.is_Pow and not node.exp.is_Integer:
        return lambda base, exponent: acb(base).pow(exponent, analytic=True)
    if node.is_Add or node.is_Mul or node.is_Pow:
        return step(node)
    if type(node) in _PROJECTIONS or (_entry(node).breaks and is_complex(node)):
        return lambda *_: arb.nan()
    careful: dict[type, Step] = {
        sp.log: lambda z: acb(z).log(analytic=True),
        sp.Abs: lambda z: acb(z).real_abs(analytic=True),
        sp.sign: lambda z: acb(z).real_sgn(analytic=True),
        sp.Heaviside: lambda z, _: acb(z).real_heaviside(analytic=True),
        sp.Max: lambda *zs: reduce(partial(acb.real_max, analytic=True), map(acb, zs)),
        sp.Min: lambda *zs: reduce(partial(acb.real_min, analytic=True), map(acb, zs)),
        sp.acot: lambda z: acb(z).real_sgn(analytic=True) * arb.pi() / 2 - _arctangent(z),
        sp.atan2: lambda y, x: _angle(acb(y), acb(x)),
        sp.floor: lambda z: acb(z).real_floor(analytic=True),
        sp.ceiling: lambda z: acb(z).real_ceil(analytic=True),
        sp.Ei: lambda z: z.ei() if z.real > 0 else -(-z).expint(1) if z.real < 0 else arb.nan(),
    }
    return careful.get(type(node)) or step(node)


def is_principal(node: sp.Expr, balls: list[Ball]) -> bool:
    """May `principal_value` be used for this node, with these balls as its arguments?

    A function's parameters must be real, and no argument so large that Arb would stall.
    """
    if node.is_Pow or len(balls) == 1:
        return True
    parameters = [ball for i, ball in enumerate(balls) if i != _entry(node).position % len(balls)]
    is_small = all(abs(ball) < MAX_BESSEL_WORK / ctx.prec for ball in balls)
    return is_small and all(isinstance(ball, arb) for ball in parameters)


def principal_value(node: sp.Expr, *balls: Ball) -> Ball:
    """Return a power or a function on its principal complex branch, even on the branch cut.

    On a cut, Arb and SymPy take the same side.
    """
    if node.is_Pow:
        return acb(balls[0]) ** balls[1]
    entry = _entry(node)
    arguments = list(balls)
    arguments[entry.position] = acb(balls[entry.position])
    return (entry.ball or operator.methodcaller(type(node).__name__))(*arguments)


def _arctangent(z: Ball) -> Ball:
    return arb.nan() if z.real.contains(0) and not abs(z.imag) < 1 else z.atan()


def _angle(y: acb, x: acb) -> Ball:
    """Return the analytic continuation of atan2(y, x), or NaN if the balls may meet its jump."""
    if x.real > 0:
        return _arctangent(y / x)
    return y.real_sgn(analytic=True) * arb.pi() / 2 - _arctangent(x / y)


def _entry(node: sp.Expr) -> FunctionFacts:
    entry = lookup(node)
    if entry is None:
        name = node if len(node.args) > 1 and node.is_Function else type(node).__name__
        raise NoEnclosure(f"cannot evaluate {name}")
    return entry


def _has_cuts(entry: FunctionFacts) -> bool:
    return entry.imaginary_cuts or entry.breaks is not None


def _ends(entry: FunctionFacts, node: sp.Expr) -> list[arb]:
    # −1/e, for Lambert's W, is the one end that is not an atom.
    return [atom(end) if end.is_Atom else -1 / arb.const_e() for end in entry.interval(node)]


def _guarded(
    node: sp.Expr, entry: FunctionFacts, function: Step, ends: list[arb], *balls: Ball
) -> Ball:
    """Apply a function only where the table says that Arb's value is the principal one."""
    low, high = ends
    x = balls[entry.position]
    if len(balls) == 1 and isinstance(x, arb) and low < x < high:
        return function(x)
    if len(balls) > 1 and any(abs(ball) > 2**MAX_SPECIAL_BITS for ball in balls):
        return arb.nan()
    if isinstance(node, _BESSEL) and abs(balls[0]) * ctx.prec > MAX_BESSEL_WORK:
        return arb.nan()
    if not any(isinstance(ball, acb) for ball in balls):
        if x < low or x > high:
            raise NotReal(node)
        inside = (x >= low or not low.is_finite()) and (x <= high or not high.is_finite())
        return function(*balls) if inside else arb.nan()
    if isinstance(node, sp.Abs):
        return abs(x)
    x = acb(x)
    if isinstance(node, sp.log) and x.imag == 0 and x.real < 0 and is_complex(node):
        return x.log()  # exactly on the cut, Arb takes the upper side, as SymPy does
    on_real_cut = x.imag.contains(0) and not low < x.real < high
    on_imaginary_cut = entry.imaginary_cuts and x.real.contains(0) and not abs(x.imag) < 1
    complex_parameter = sum(isinstance(ball, acb) for ball in balls) > isinstance(
        balls[entry.position], acb
    )
    if entry.breaks or on_real_cut or on_imaginary_cut or complex_parameter:
        return arb.nan()
    return function(*balls)


def _power(node: sp.Pow, halves: int, base: Ball, exponent: Ball) -> Ball:
    """Return base^exponent in balls. `halves` is twice the exponent if that is odd, and else 0."""
    if halves and isinstance(base, arb) and base >= 0:
        return _whole_power(base.sqrt(), halves)
    if isinstance(exponent, arb) and exponent.is_exact() and exponent.is_integer():
        whole = exponent.unique_fmpz() if abs(exponent) < 2**64 else None
        return base**exponent if whole is None else _whole_power(base, int(whole))
    if isinstance(base, acb) or isinstance(exponent, acb):
        return acb(base) ** exponent
    if base < 0 and not exponent.contains_integer():
        raise NotReal(node)
    return base**exponent


def _whole_power(base: Ball, exponent: int) -> Ball:
    if abs(exponent) == 1:
        return base if exponent > 0 else 1 / base
    if exponent > 0 and base.contains(0):  # Arb's own power is NaN on a ball around zero
        top = base.abs_upper() ** exponent
        if isinstance(base, acb):
            return math.prod([base] * exponent) if exponent < 5 else acb(arb(0, top), arb(0, top))
        return top.union(-top if exponent % 2 else arb(0))
    return base**exponent
