"""Floating-point code that carries a bound on its own rounding error."""

import math
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
import sympy as sp
from numpy.typing import NDArray

from gibbsym.errors import PrecisionError
from gibbsym.exact.balls import REAL_ON, NoEnclosure, NotReal, to_float
from gibbsym.exact.trees import nodes

TOLERANCE = 1e-10

# For each function: a bound on its slope, and the distance over which that bound holds.
# `a` is the argument and `v` the value.
_FUNCTIONS = {
    sp.exp: ("{v}", "1"),
    sp.cosh: ("{v}", "1"),
    sp.sinh: ("(1 + abs({v}))", "1"),
    sp.tanh: ("(1 - {v} * {v} + EPS)", "1"),
    sp.sin: ("1", "1"),
    sp.cos: ("1", "1"),
    sp.tan: ("(1 + {v} * {v})", "1 / (1 + abs({v}))"),
    sp.atan: ("1 / (1 + {a} * {a})", "1 + abs({a})"),
    sp.asinh: ("1 / hypot(1, {a})", "1 + abs({a})"),
    sp.log: ("1 / abs({a})", "abs({a})"),
    sp.atanh: ("1 / abs(1 - {a} * {a})", "1 - abs({a})"),
    sp.asin: ("1 / sqrt(abs(1 - {a} * {a}))", "1 - abs({a})"),
    sp.acos: ("1 / sqrt(abs(1 - {a} * {a}))", "1 - abs({a})"),
    sp.acosh: ("1 / sqrt(abs(1 - {a} * {a}))", "{a} - 1"),
    sp.sign: ("0", "abs({a})"),
    sp.erf: ("2 * exp(-{a} * {a})", "1 / (1 + abs({a}))"),
    sp.erfc: ("2 * exp(-{a} * {a})", "1 / (1 + abs({a}))"),
    sp.gamma: ("abs({v}) * (2 / {a} + abs(log({a})))", "{a} / (1 + {a})"),
}
_REWRITES: dict[type, Callable[..., sp.Expr]] = {
    sp.coth: lambda x: 1 / sp.tanh(x),
    sp.sech: lambda x: 1 / sp.cosh(x),
    sp.csch: lambda x: 1 / sp.sinh(x),
    sp.cot: lambda x: sp.cos(x) / sp.sin(x),
    sp.sec: lambda x: 1 / sp.cos(x),
    sp.csc: lambda x: 1 / sp.sin(x),
    sp.sinc: lambda x: sp.sin(x) / x,
    sp.acoth: lambda x: sp.atanh(1 / x),
    sp.factorial: lambda n: sp.gamma(n + 1),
}


class FloatCode:
    """Compiled code for some expressions. A result is trusted only if its error bound is small.

    Bounds are in units of the machine epsilon, and take each input to be its shortest decimal.
    """

    def __init__(self, symbols: Sequence[sp.Symbol], exprs: Sequence[sp.Expr]) -> None:
        self._names: dict[sp.Basic, int] = {symbol: i for i, symbol in enumerate(symbols)}
        self._lines = [f"e{i} = INPUT * abs(v{i})" for i in range(len(symbols))]
        self._constants: dict[int, str] = {}
        self._outside: dict[int, str] = {}  # tests for arguments certainly outside a domain
        self._count = len(symbols)
        self._moving = set(symbols)
        results = [self._emit(expr) for expr in exprs]
        outside = [self._leaves_domain(expr) for expr in exprs]
        self.length = len(self._lines)
        body = "".join(f"    {line}\n" for line in self._lines)
        arguments = ", ".join(f"v{i}" for i in range(len(symbols)))
        values, errors = (", ".join(f"{kind}{i}" for i in results) for kind in "ve")
        ending = f"    return [{values}], [{errors}], [{', '.join(outside)}]"
        self._source = f"def run({arguments}):\n{body}{ending}"
        self.function: Callable[[Any], Any] = cache(self._compile)

    def _leaves_domain(self, expr: sp.Expr) -> str:
        inside = (self._names.get(node) for node in nodes([expr])) if self._outside else ()
        return " | ".join(self._outside[i] for i in inside if i in self._outside) or "False"

    def _compile(self, kind: type) -> Callable[..., Any]:
        scope = dict(_scalar_scope() if kind is float else _array_scope(kind))
        for i, text in self._constants.items():
            scope[f"v{i}"] = value = float(text) if kind is float else _parse(kind, text)
            scope[f"e{i}"] = abs(value) + scope["TINY"] * (text != "0")
        exec(self._source, scope)  # built from fixed templates; no user text enters it
        return scope["run"]

    def _new(self, value: str, error: str) -> int:
        i, self._count = self._count, self._count + 1
        self._lines += [f"v{i} = {value}", f"e{i} = {error.replace('{v}', f'v{i}')}"]
        return i

    def _emit(self, root: sp.Expr) -> int:
        for node in nodes([root]):
            if any(argument in self._moving for argument in node.args):
                self._moving.add(node)
        return self._name(root)

    def _name(self, expr: sp.Expr) -> int:
        if expr not in self._names:
            self._names[expr] = self._rule(expr) if expr in self._moving else self._constant(expr)
        return self._names[expr]

    def _constant(self, expr: sp.Expr) -> int:
        i, self._count = self._count, self._count + 1
        try:
            value = expr.evalf(22) if expr.is_Rational else to_float(expr, 72)
            self._constants[i] = str(value) if value else "0"
        except (NotReal, NoEnclosure, PrecisionError):
            self._constants[i] = "nan"
        return i

    def _rule(self, expr: sp.Expr) -> int:
        kind = type(expr)
        if kind in _REWRITES:
            return self._emit(_REWRITES[kind](*expr.args))
        if not (expr.is_Add or expr.is_Mul or expr.is_Pow or kind in (*_FUNCTIONS, sp.Abs)):
            return self._constant(sp.nan)  # left to ball arithmetic
        if expr.is_Pow:
            return self._power(*expr.args)
        a, *rest = map(self._name, expr.args)
        for b in rest:
            if expr.is_Add:
                a = self._new(f"v{a} + v{b}", f"e{a} + e{b} + abs({{v}})")
            else:
                error = f"(abs(v{a}) + EPS * e{a}) * e{b} + abs(v{b}) * e{a} + abs({{v}}) + TINY"
                a = self._new(f"v{a} * v{b}", error)
        if kind is sp.Abs:
            return self._new(f"abs(v{a})", f"e{a}")
        if kind not in _FUNCTIONS:
            return a
        slope, reach = (part.replace("{a}", f"v{a}") for part in _FUNCTIONS[kind])
        own = "DOUBLE * 8" if kind in (sp.erf, sp.erfc, sp.gamma) else "2"
        error = f"{slope} * near(e{a}, {reach}) + {own} * (abs({{v}}) + TINY)"
        i = self._new(f"{kind.__name__}(v{a})", error)
        if kind in REAL_ON:
            self._restrict(i, a, *REAL_ON[kind])
        return i

    def _restrict(self, i: int, a: int, low: float, high: float) -> None:
        self._outside[i] = f"(v{a} + EPS * e{a} < {low})"
        if high < math.inf:
            self._outside[i] += f" | (v{a} - EPS * e{a} > {high})"

    def _power(self, base: sp.Expr, exponent: sp.Expr) -> int:
        a = self._name(base)
        if exponent == sp.S.Half:
            i = self._new(f"sqrt(v{a})", f"e{a} / sqrt(v{a} + EPS * e{a} + TINY) + {{v}}")
            self._restrict(i, a, 0, math.inf)
            return i
        if exponent.is_Integer and 1 < exponent < 1000:
            n = int(exponent)
            slope = f"{n} * (abs(v{a}) + EPS * e{a}) ** {n - 1}"
            return self._new(f"v{a} ** {n}", f"{slope} * e{a} + abs({{v}}) + TINY")
        b = self._name(exponent)
        spread = f"abs(v{b}) * near(e{a}, abs(v{a}) / (1 + abs(v{b}))) / abs(v{a})"
        if not exponent.is_Rational or exponent.q > 2:
            spread += f" + near(abs(log(abs(v{a}))) * e{b}, 1)"
        error = f"abs({{v}}) * ({spread} + 2) + TINY"
        i = self._new(f"1 / v{a}" if exponent == -1 else f"pow(v{a}, v{b})", error)
        if exponent.is_Rational and exponent.q > 1:
            self._restrict(i, a, 0, math.inf)
        return i

    def on_arrays(self, columns: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
        """Return values and absolute error bounds. What is not real is NaN, with bound 0."""
        kind, count = columns.dtype.type, columns.shape[1]
        with np.errstate(all="ignore"):
            rows = self.function(kind)(*columns)
            values, errors = np.empty((2, len(rows[0]), count), kind)
            for i, (value, error, outside) in enumerate(zip(*rows, strict=True)):
                values[i], errors[i] = value, error * np.finfo(kind).eps
                errors[i, ~np.isfinite(values[i])] = np.inf
                if outside is not False:
                    values[i, outside], errors[i, outside] = np.nan, 0
        return values, errors


def _parse(kind: type, text: str) -> Any:
    value = np.float64(float(text))
    return kind(text) if np.isfinite(value) and abs(value) > 1e-300 else kind(value)


def _limits(kind: type) -> dict[str, Any]:
    info = np.finfo(kind)
    coarser = np.finfo(float).eps / info.eps
    return {"EPS": info.eps, "TINY": 4 * np.finfo(float).tiny * coarser, "DOUBLE": coarser,
            "INPUT": coarser / 2}  # fmt: skip


def _scalar_scope() -> dict[str, Any]:
    eps = float(np.finfo(float).eps)
    return {
        **vars(math),
        **{name: float(value) for name, value in _limits(float).items()},
        "sign": lambda x: (x > 0) - (x < 0),
        "near": lambda error, reach: 1.1 * error if 100 * eps * error < reach else math.inf,
    }


def _array_scope(kind: type) -> dict[str, Any]:
    def special(name: str) -> Callable[[Any], Any]:
        from scipy import special

        return lambda x: getattr(special, name)(np.asarray(x, float))

    eps = np.finfo(kind).eps
    scope = {f.__name__: getattr(np, f.__name__, None) for f in _FUNCTIONS} | _limits(kind)
    scope |= {name: lambda x, name=name: special(name)(x) for name in ("erf", "erfc", "gamma")}
    return scope | {
        "sqrt": np.sqrt,
        "hypot": np.hypot,
        "pow": np.power,
        "near": lambda error, reach: np.where(100 * eps * error < reach, 1.1 * error, np.inf),
    }
