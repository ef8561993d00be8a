"""Zeros of a function, as exact constants."""

from typing import Any

import sympy as sp
from flint import arb

from gibbsym.errors import GibbsymError, PrecisionError
from gibbsym.exact.balls import Enclosure, constant_sign
from gibbsym.exact.derivative import derivative
from gibbsym.exact.implicit import Implicit
from gibbsym.exact.numbers import exact
from gibbsym.exact.precision import working_precision
from gibbsym.exact.trees import symbols_of


def root(expr: sp.Expr, symbol: sp.Symbol, bracket: tuple[Any, Any]) -> sp.Expr:
    """Return a zero of a smooth expression between two points at which its signs differ.

    The result is an exact constant, which evaluates to any number of digits.
    """
    expr, (low, high) = exact(expr), map(exact, bracket)
    if symbols_of(expr) != [symbol]:
        raise GibbsymError(f"a root needs an expression in {symbol} alone")
    sign = constant_sign(expr, {symbol: low})
    if not sign or constant_sign(expr, {symbol: high}) != -sign:
        raise GibbsymError(f"the expression must have opposite signs at {low} and {high}")
    for _ in range(60):
        middle = (low + high) / 2
        if (there := constant_sign(expr, {symbol: middle})) == 0:
            return middle
        low, high = (middle, high) if there == sign else (low, middle)
    slope = derivative(expr, symbol)

    def refine(bits: int) -> arb:
        """Interval Newton steps, each of which keeps the root inside."""
        with working_precision(bits + 200):
            ball = Enclosure()(low).union(Enclosure()(high))
            for _ in range(bits.bit_length() + 4):
                step = Enclosure({symbol: ball.mid()})(expr) / Enclosure({symbol: ball})(slope)
                if not step.is_finite():
                    raise PrecisionError(
                        "the root is not simple, or the expression has a pole there"
                    )
                ball = ball.mid() - step
            return ball

    return Implicit(f"{symbol.name}_star", refine)
