"""Short formulas in which no array can cancel, such as B²/(T cosh(B/T))².

These need no test at each point. If the processor flags no overflow and no underflow, the argument
of each exponential is small, and the relative error has a bound that is known beforehand.
"""

import sys
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

import numpy as np
import sympy as sp

from gibbsym.aliases import Array
from gibbsym.symbolic.core.budget import GiveUp
from gibbsym.symbolic.core.numbers import to_fmpq
from gibbsym.symbolic.numeric.exponential.source import FUNCTION_ERROR, TOLERANCE, compiled, number

#: With more steps on arrays than this, the exponential form is quicker.
MAX_STEPS = 14
#: An exponential that stays among the normal floats has a smaller argument than this.
MAX_EXPONENT = 711
#: A sum of single numbers may be so many times smaller than its terms.
MAX_CANCELLATION = 30

#: How much each function can magnify a relative error, and its least value if that is not negative.
_FUNCTIONS = {
    sp.exp: (MAX_EXPONENT, 0),
    sp.cosh: (MAX_EXPONENT, 1),
    sp.sinh: (MAX_EXPONENT, None),
    sp.tanh: (1, None),
}
_LIBRARY = ("exp", "cosh", "sinh", "tanh", "log", "sqrt", "power", "float64")


@dataclass(frozen=True)
class _Value:
    code: str
    is_array: bool
    #: The relative error, in machine epsilons.
    error: float
    #: A lower bound, if the value is never negative.
    least: float | None


def tame(
    symbols: Sequence[sp.Symbol], arrays: Collection[sp.Symbol], exprs: Sequence[sp.Expr]
) -> Callable[..., list[Array]]:
    """Return a function that is right if NumPy raises its flags as errors, or raise GiveUp."""
    writer = _Writer(symbols, arrays)
    values = [writer.value(expr) for expr in exprs]
    if not all(v.is_array and v.error * sys.float_info.epsilon < TOLERANCE for v in values):
        raise GiveUp("the bound on the error is too large")
    arguments = ", ".join(f"a{i}" for i in range(len(symbols)))
    # The plus copies an array that is returned a second time.
    results = (f"+{v.code}" if v in values[:i] else v.code for i, v in enumerate(values))
    lines = [*writer.lines, f"return [{', '.join(results)}]"]
    return compiled(arguments, lines, {name: getattr(np, name) for name in _LIBRARY})


class _Writer:
    def __init__(self, symbols: Sequence[sp.Symbol], arrays: Collection[sp.Symbol]) -> None:
        self._done = {x: _Value(f"a{i}", x in arrays, 1, None) for i, x in enumerate(symbols)}
        # Python's own floats would raise no flags.
        self.lines = [
            f"{v.code} = float64({v.code})" for v in self._done.values() if not v.is_array
        ]
        self._steps = 0

    def value(self, expr: sp.Expr) -> _Value:
        if expr not in self._done:
            self._done[expr] = self._rule(expr)
        return self._done[expr]

    def _step(self, code: str, parts: list[_Value], error: float, least: float | None) -> _Value:
        name, is_array = f"v{len(self.lines)}", any(part.is_array for part in parts)
        self._steps += is_array
        if self._steps > MAX_STEPS:
            raise GiveUp("the formula is long")
        self.lines.append(f"{name} = {code}")
        return _Value(name, is_array, error + FUNCTION_ERROR, least)

    def _rule(self, expr: sp.Expr) -> _Value:
        if expr.is_Rational:
            return _Value(number(to_fmpq(expr)), False, 1, float(expr) if expr > 0 else None)
        if expr.is_Add:
            return self._sum([self.value(term) for term in expr.args])
        if expr.is_Mul or (expr.is_Pow and expr.exp.is_negative):
            return self._product(sp.Mul.make_args(expr))
        if expr.is_Pow and expr.exp.is_Rational and expr.exp.q <= 2:
            return self._power(self.value(expr.base), expr.exp)
        if isinstance(expr, sp.coth):
            return self.value(1 / sp.tanh(expr.args[0]))
        if type(expr) in _FUNCTIONS:
            x, (slope, least) = self.value(expr.args[0]), _FUNCTIONS[type(expr)]
            return self._step(f"{type(expr).__name__}({x.code})", [x], slope * x.error, least)
        if isinstance(expr, sp.log) and ((x := self.value(expr.args[0])).least or 0) >= 2:
            return self._step(f"log({x.code})", [x], x.error / np.log(2), 0)
        raise GiveUp("this may cancel")

    def _sum(self, terms: list[_Value]) -> _Value:
        total, *others = sorted(terms, key=lambda term: term.is_array)
        for term in others:
            code, error = f"{total.code} + {term.code}", max(total.error, term.error)
            if total.least is not None and term.least is not None:
                total = self._step(code, [total, term], error, total.least + term.least)
            elif term.is_array:
                raise GiveUp("this may cancel")
            else:
                moduli = f"abs({total.code}) + abs({term.code})"
                self.lines.append(f"if {moduli} > {MAX_CANCELLATION} * abs({code}):")
                self.lines.append("    raise FloatingPointError")
                total = self._step(code, [total, term], MAX_CANCELLATION * error, None)
        return total

    def _product(self, factors: Sequence[sp.Expr]) -> _Value:
        """Single numbers come first, so that they meet before they meet an array."""
        powers = [(f.is_Pow and f.exp.is_negative is True, f) for f in factors]
        parts = [(is_below, self.value(1 / f if is_below else f)) for is_below, f in powers]
        parts.sort(key=lambda part: (part[1].is_array, part[0]))
        total = self.value(sp.S.One) if parts[0][0] else parts.pop(0)[1]
        for is_below, factor in parts:
            least = None
            if total.least is not None and factor.least is not None:
                least = 0 if is_below else total.least * factor.least
            code = f"{total.code} {'/' if is_below else '*'} {factor.code}"
            total = self._step(code, [total, factor], total.error + factor.error, least)
        return total

    def _power(self, base: _Value, exponent: sp.Rational) -> _Value:
        code = {2: f"{base.code} * {base.code}", sp.S.Half: f"sqrt({base.code})"}.get(exponent)
        is_positive = base.least is not None or exponent.q == 2 or exponent.p % 2 == 0
        power = float(exponent)
        code = code or f"power({base.code}, {power})"
        return self._step(code, [base], power * base.error, 0 if is_positive else None)
