"""Exact constants that are known by the equation that they solve."""

import itertools
from collections.abc import Callable
from typing import Any

import sympy as sp
from flint import arb, ctx

from gibbsym.algebra.balls import Enclosure, constant_sign, to_float
from gibbsym.algebra.calculus import derivative
from gibbsym.algebra.exact import exact, symbols_of
from gibbsym.errors import GibbsymError, PrecisionError

_serial = itertools.count()


class Implicit(sp.AtomicExpr):
    """A real constant. `refine(bits)` returns a ball with that many good bits."""

    # Not `is_number`: SymPy would evaluate every expression that holds one, to learn its sign.
    is_commutative = is_real = True
    _best: tuple[int, arb | None]

    def __new__(cls, name: str, refine: Callable[[int], arb]) -> "Implicit":
        self = sp.AtomicExpr.__new__(cls)
        self.name, self._refine, self._serial, self._best = name, refine, next(_serial), (0, None)
        return self

    def _hashable_content(self) -> tuple[int]:
        return (self._serial,)

    def enclosure(self) -> arb:
        if self._best[0] < ctx.prec:
            self._best = (ctx.prec, self._refine(ctx.prec))
        return self._best[1]

    def _eval_evalf(self, prec: int) -> sp.Float:
        return to_float(self, prec)

    def _sympystr(self, printer: Any) -> str:
        return self.name

    def _latex(self, printer: Any) -> str:
        return printer._print(sp.Symbol(self.name))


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
        with ctx.workprec(bits + 200):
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
