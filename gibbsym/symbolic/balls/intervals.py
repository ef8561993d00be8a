"""Interval arithmetic on NumPy arrays, for many points or cells at once.

An interval is an array with two rows, the lower and the upper bounds, and each step rounds outward.
Unlike a ball, it may be infinite at one end, and it stays tight on a wide cell. What has no rule
here is handed to ball arithmetic, one entry at a time.
"""

from collections.abc import Callable, Mapping
from functools import lru_cache, reduce

import numpy as np
import sympy as sp
from flint import arb

from gibbsym.aliases import Array
from gibbsym.errors import GibbsymError
from gibbsym.symbolic.balls.arithmetic import NotReal, step
from gibbsym.symbolic.balls.enclosure import LOW_EFFORT, Enclosure
from gibbsym.symbolic.core.function_table import TABLE, lookup
from gibbsym.symbolic.core.precision import working_precision
from gibbsym.symbolic.core.traversal import BINDERS, nodes

#: The relative error of NumPy's elementary functions, with a margin.
FUNCTION_ERROR = 8 * np.finfo(float).eps
BALL_BITS = 64

_OUTWARD = np.array([[-np.inf], [np.inf]])
_SIDES = np.array([[-1.0], [1.0]])
_SMALLEST = np.finfo(float).smallest_subnormal
_RISING = (sp.exp, sp.log, sp.sinh, sp.tanh, sp.atan, sp.asin, sp.asinh, sp.acosh, sp.atanh)
_BY_DEFINITION = (sp.coth, sp.sech, sp.csch, sp.tan, sp.cot, sp.sec, sp.csc)
_WITH_RULES = (
    *(sp.Add, sp.Mul, sp.Pow, sp.Abs, sp.cosh, sp.sin, sp.cos, sp.acos, sp.Max, sp.Min),
    *_RISING,
    *_BY_DEFINITION,
)


def thin(values: Array) -> Array:
    """Return intervals of zero width, one for each of the doubles."""
    return np.array([values, values])


def outward(bounds: Array) -> Array:
    """Round bounds outward by one unit in the last place. A 0 is exact, which keeps a sign."""
    return np.where(bounds == 0, 0.0, np.nextafter(bounds, _OUTWARD))


def of_ball(ball: arb) -> Array:
    """Return the interval around a ball, as one column."""
    if ball.is_nan() or not ball.rad().is_finite():
        return _OUTWARD
    ends = (ball.lower(), ball.upper()) if ball.is_finite() else (ball, ball)
    return outward(np.array([[float(end) or float(end.sgn()) * _SMALLEST] for end in ends]))


def sign(bounds: Array) -> Array:
    """Return 1 or −1 where the sign is certain, and else 0."""
    return (bounds[0] > 0).astype(int) - (bounds[1] < 0)


def plus(a: Array, b: Array) -> Array:
    """Return the sum of two intervals, rounded outward."""
    return outward(a + b)


def minus(a: Array, b: Array) -> Array:
    """Return the difference of two intervals, rounded outward."""
    return outward(a - b[::-1])


def times(a: Array, b: Array) -> Array:
    """Return the product, whose extremes are among the four products of the bounds."""
    products = a[:, None] * b
    products = np.where(products == 0, _underflow(products), products)
    products[(a == 0)[:, None] | (b == 0)] = 0  # also against an infinite bound
    return outward(np.array([products.min((0, 1)), products.max((0, 1))]))


def _underflow(zeros: Array) -> Array:
    """Replace zeros that may be underflows by the smallest subnormal numbers of the same sign."""
    return np.copysign(np.finfo(zeros.dtype).smallest_subnormal, zeros)


def needs_balls(expr: sp.Basic) -> bool:
    """Does the expression hold a varying function with no interval rule? Arb is then needed."""
    parts = (node for node in nodes([expr], BINDERS) if isinstance(node, sp.Expr) and node.args)
    return any(not isinstance(node, _WITH_RULES) and node.free_symbols for node in parts)


class IntervalEnclosure:
    """Bounds real expressions on `count` boxes at once. Use it with NumPy's warnings off.

    The bounds hold for the points of a box at which the expression is real.
    """

    def __init__(self, box: Mapping[sp.Basic, Array], count: int) -> None:
        self._known, self._count = dict(box), count
        #: Where some part has certainly no real value on the whole box.
        self.is_not_real = np.zeros(count, bool)
        #: Where some part may have a pole or stop being real inside the box.
        self.may_break = np.zeros(count, bool)

    def __call__(self, expr: sp.Expr) -> Array:
        """Return the lower and the upper bound on each box."""
        return np.broadcast_to(self._bounds(expr), (2, self._count))

    def _bounds(self, expr: sp.Expr) -> Array:
        if expr not in self._known:
            self._known[expr] = self._rule(expr) if expr.args else _constant(expr)
        return self._known[expr]

    def _rule(self, expr: sp.Expr) -> Array:
        if not isinstance(expr, _WITH_RULES):
            return self._by_balls(expr)
        if isinstance(expr, _BY_DEFINITION):
            return self._bounds(TABLE[type(expr)].definition(*expr.args))  # type: ignore[misc]
        if expr.is_Pow:
            return self._power(*expr.args)
        arguments = [self._bounds(argument) for argument in expr.args]
        if expr.is_Add or expr.is_Mul:
            return reduce(plus if expr.is_Add else times, arguments)
        if isinstance(expr, sp.Max | sp.Min):
            return reduce(np.maximum if isinstance(expr, sp.Max) else np.minimum, arguments)
        return self._function(type(expr), arguments[0])

    def _function(self, kind: type, x: Array) -> Array:
        if kind is sp.Abs:
            return _modulus(x)
        if kind is sp.cosh:
            return _image(np.cosh, _modulus(x))
        if kind in (sp.sin, sp.cos):
            return _wave(kind, x)
        entry = TABLE[kind]
        x = self._within(x, *map(float, entry.real_on))  # type: ignore[arg-type]
        return _image(getattr(np, entry.floats), x[::-1] if kind is sp.acos else x)

    def _within(self, x: Array, low: float, high: float) -> Array:
        """Keep the part of an argument for which a function is real."""
        if (low, high) == (-np.inf, np.inf):
            return x
        self.is_not_real |= (x[1] < low) | (x[0] > high)
        self.may_break |= (x[0] < low) | (x[1] > high)
        return x.clip(low, high)

    def _power(self, base: sp.Expr, exponent: sp.Expr) -> Array:
        if not exponent.is_Integer:
            x, y = self._bounds(base), self._bounds(exponent)
            if not exponent.is_Rational and (x[0] < 0).any():  # the exponent may be whole
                return self._by_balls(sp.Pow(base, exponent, evaluate=False))
            return _image(np.exp, times(y, self._function(sp.log, x)))
        x, n = self._bounds(base), int(exponent)
        if n < 0:
            self.may_break |= (x[0] < 0) & (x[1] > 0)
        if abs(n) > 1:
            x = _image(lambda ends: ends ** float(abs(n)), x if n % 2 else _modulus(x))
        return x if n > 0 else _inverse(x)

    def _by_balls(self, expr: sp.Expr) -> Array:
        """Evaluate a call on balls around its arguments, and anything else around its symbols."""
        entry = lookup(expr)
        if entry and entry.is_alias and entry.definition:
            return self._bounds(entry.definition(*expr.args))
        is_call = bool(entry or expr.is_Pow)
        inputs = list(expr.args if is_call else expr.free_symbols)
        columns = [_as_doubles(self(part)).T.tolist() for part in inputs]
        found = np.repeat(_OUTWARD, self._count, axis=1)
        with working_precision(BALL_BITS):
            for i in range(self._count):
                balls = list(map(_as_ball, inputs, (column[i] for column in columns)))
                if not all(ball.is_finite() for ball in balls):
                    continue
                try:
                    if is_call:
                        value = step(expr)(*balls)
                    else:
                        value = Enclosure(dict(zip(inputs, balls, strict=True)), LOW_EFFORT)(expr)
                except NotReal:
                    self.is_not_real[i] = True
                except GibbsymError:
                    pass  # nothing is known of this entry, as its infinite bounds say
                else:
                    found[:, i : i + 1] = of_ball(value)
        self.may_break |= ~np.isfinite(found).all(0)
        return found


def _as_doubles(bounds: Array) -> Array:
    rounded = bounds.astype(float)
    return np.where(rounded == bounds, rounded, np.nextafter(rounded, _OUTWARD))


def _as_ball(expr: sp.Expr, bounds: list[float]) -> arb:
    """A whole number, such as the order of a Bessel function, stays exact."""
    return arb(int(expr)) if expr.is_Integer else arb(bounds[0]).union(arb(bounds[1]))


@lru_cache(maxsize=1024)
def _constant(atom: sp.Expr) -> Array:
    with working_precision(BALL_BITS):
        ball = Enclosure()(atom)
        is_a_double = ball.is_exact() and ball == float(ball)
        return thin(np.array([float(ball)])) if is_a_double else of_ball(ball)


def _modulus(x: Array) -> Array:
    return np.array([np.maximum(np.maximum(x[0], -x[1]), 0), np.maximum(-x[0], x[1])])


def _inverse(x: Array) -> Array:
    """Return 1/x. An end at 0 gives an infinite bound, and a 0 inside gives the whole line."""
    inverse = outward(1 / np.where(x == 0, -0.0 * _SIDES, x)[::-1])
    return np.where(((x[0] < 0) & (x[1] > 0)) | (x[0] == x[1]) & (x[0] == 0), _OUTWARD, inverse)


def _image(function: Callable[[Array], Array], x: Array) -> Array:
    """Apply a monotonic function to the bounds, which are given in the order of the result."""
    y = function(x)
    if function is not np.log:  # whose zero is exact; any other may be an underflow
        y = np.where((y == 0) & ((x != 0) | (function is np.exp)), _underflow(y), y)
    return outward(y * (1 + FUNCTION_ERROR * _SIDES * np.sign(y)))


def _wave(kind: type, x: Array) -> Array:
    """Bound sin or cos on intervals, by Taylor's formula about the midpoint with |f″| ≤ 1."""
    middle = (x[0] + x[1]) / 2
    radius = np.maximum(x[1] - middle, middle - x[0])
    value, slope = (np.sin, np.cos) if kind is sp.sin else (np.cos, np.sin)
    height = value(middle)
    spread = radius * (abs(slope(middle)) + radius / 2) * (1 + 4 * FUNCTION_ERROR)
    bounds = outward(height + _SIDES * (spread + FUNCTION_ERROR * abs(height) + _SMALLEST))
    return np.where(np.isnan(bounds), _SIDES, bounds).clip(-1, 1)
