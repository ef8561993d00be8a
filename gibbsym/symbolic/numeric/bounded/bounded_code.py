"""Compilation of expressions to floating-point code with a running bound on its rounding error."""

import itertools
import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import sympy as sp

from gibbsym.aliases import Array
from gibbsym.errors import PrecisionError
from gibbsym.symbolic.balls.enclosure import NO_VALUE, to_float
from gibbsym.symbolic.core.function_table import SPECIAL, FunctionFacts, lookup
from gibbsym.symbolic.core.traversal import BINDERS, INFINITIES, dependents, holds, nodes
from gibbsym.symbolic.numeric.bounded.code_protocol import Run
from gibbsym.symbolic.numeric.bounded.float_integrals import FloatIntegral
from gibbsym.symbolic.numeric.bounded.float_roots import FloatRoot
from gibbsym.symbolic.numeric.bounded.float_sums import FloatSum, polylog_integral
from gibbsym.symbolic.numeric.bounded.float_zeros import FloatArgmin, FloatRankedZero
from gibbsym.symbolic.numeric.bounded.scopes import Scope, array_scope, parse_constant, scalar_scope
from gibbsym.symbolic.roots.argmin import Argmin
from gibbsym.symbolic.roots.root import Root
from gibbsym.symbolic.roots.solution import Solution
from gibbsym.symbolic.roots.zeros import RankedZero

#: A result is trusted if its error bound is below this share of it. The promise is 1e-9.
TOLERANCE = 1e-10
#: A constant is worked out to more bits than a long double has.
CONSTANT_BITS = 72
#: An imaginary part is certain if the error of the value is below this share of it.
CLEARLY_COMPLEX = 1e-6
#: A whole power below this has a simple bound of its own.
MAX_WHOLE_POWER = 1000

_OPERATIONS: dict[type, type] = {
    sp.Integral: FloatIntegral,
    sp.Sum: FloatSum,
    Root: FloatRoot,
    RankedZero: FloatRankedZero,
    Argmin: FloatArgmin,
}
_COMPLEX_KINDS = (np.complex128, np.clongdouble)
_HAS_LONG_DOUBLES = np.finfo(np.longdouble).eps < np.finfo(float).eps


class FloatCode:
    """Generated floating-point code that returns the values of expressions with error bounds.

    Bounds are in units of the machine epsilon, and take each input to be its shortest decimal. In
    the code, step i has the value v<i> and the bound e<i>. What has no rule is NaN, and so is left
    to ball arithmetic.
    """

    def __init__(self, symbols: Sequence[sp.Symbol], exprs: Sequence[sp.Expr]) -> None:
        self._symbols, self._count = list(symbols), len(symbols)
        self._names: dict[sp.Basic, int] = {symbol: i for i, symbol in enumerate(symbols)}
        self._values: list[str] = []
        self._lines = [f"e{i} = INPUT * abs(v{i})" for i in range(len(symbols))]
        self._constants: dict[int, str] = {}
        self._operations: dict[str, Callable[..., tuple[Array, Array]]] = {}
        self._outside: dict[int, str] = {}  # tests for arguments certainly outside a domain
        self._moving = set(symbols)
        self._is_elementary = all(map(_takes_complex, nodes(exprs)))
        results = [self._emit(expr) for expr in exprs]
        outside = ", ".join(self._leaves_domain(expr) for expr in exprs)
        values, errors = (", ".join(f"{kind}{i}" for i in results) for kind in "ve")
        arguments = ", ".join(f"v{i}" for i in range(len(symbols)))
        self.length = len(self._lines)
        self._source = "\n    ".join(
            [f"def run({arguments}):", *self._lines, f"return [{values}], [{errors}], [{outside}]"]
        ) + "\n    ".join([f"\ndef plain({arguments}):", *self._values, f"return [{values}]"])
        self._scopes: dict[type, Scope] = {}

    def function(self, kind: type) -> Run:
        """Return the compiled function, for Python's floats or for arrays of a NumPy type.

        It returns the values, their error bounds, and where some part is certainly not real.
        """
        return self._scope(kind)["run"]

    def plain(self, *columns: Array) -> list[Array]:
        """Return the values without error bounds, which is quicker. The columns broadcast."""
        return list(self._scope(columns[0].dtype.type)["plain"](*columns))

    def _leaves_domain(self, expr: sp.Expr) -> str:
        """Return code that tests whether a part of `expr` is certainly not real.

        Parts inside a Piecewise are not tested, since their branch may not be taken.
        """
        parts = nodes([expr], (*BINDERS, sp.Piecewise)) if self._outside else ()
        inside = (self._names.get(node) for node in parts)
        return " | ".join(self._outside[i] for i in inside if i in self._outside) or "False"

    def _scope(self, kind: type) -> Scope:
        if kind not in self._scopes:
            scope = scalar_scope() if kind is float else array_scope(kind)
            for i, text in self._constants.items():
                scope[f"v{i}"] = value = parse_constant(kind, text)
                scope[f"e{i}"] = abs(value) + (scope["TINY"] if text != "0" else 0)
            scope |= {name: partial(_call, call, kind) for name, call in self._operations.items()}
            exec(self._source, scope)  # built from fixed templates; no user text enters it
            self._scopes[kind] = scope
        return self._scopes[kind]

    def _new(self, value: str, error: str) -> int:
        i, self._count = self._count, self._count + 1
        self._values.append(f"v{i} = {value}")
        self._lines += [f"v{i} = {value}", f"e{i} = {error.replace('{v}', f'v{i}')}"]
        return i

    def _emit(self, root: sp.Expr) -> int:
        self._moving |= dependents(root, self._symbols)
        return self._name(root)

    def _name(self, expr: sp.Expr) -> int:
        if expr not in self._names:
            i = self._rule(expr) if expr in self._moving else self._constant(expr)
            # Floats can do a double integral over the plane, for which balls have no bound.
            if self._constants.get(i) == "nan" and _is_a_constant_integral(expr):
                i = self._rule(expr)
            self._names[expr] = i
        return self._names[expr]

    def _constant(self, expr: sp.Expr) -> int:
        i, self._count = self._count, self._count + 1
        if expr in (sp.nan, sp.zoo, *INFINITIES):
            self._constants[i] = str(float(expr)) if expr in INFINITIES else "nan"
            return i
        try:
            value = expr.evalf(22) if expr.is_Rational else to_float(expr, CONSTANT_BITS)
            self._constants[i] = (
                str(value) if value else "0" if expr == 0 else "0.0"
            )  # maybe just tiny
        except (*NO_VALUE, PrecisionError):
            self._constants[i] = "nan"
        return i

    def _rule(self, expr: sp.Expr) -> int:
        if expr.is_Add or expr.is_Mul:
            return self._sum(expr) if expr.is_Add else self._product(expr)
        if expr.is_Pow:
            return self._power(*expr.args)
        if isinstance(expr, sp.Integral | sp.Sum | Solution):
            return self._operation(expr)
        if isinstance(expr, sp.Product):
            return self._emit(sp.exp(sp.Sum(sp.log(expr.function), *expr.limits), evaluate=False))
        if isinstance(expr, sp.polylog):
            return self._emit(polylog_integral(*expr.args))
        entry = lookup(expr)
        if entry and entry.floats:
            return self._call(expr, entry)
        if entry and entry.definition:
            return self._emit(entry.definition(*expr.args))
        if isinstance(expr, sp.Max | sp.Min):
            return self._extreme(expr)
        if isinstance(expr, sp.Heaviside):  # at the jump, the sign's bound is infinite
            return self._emit((1 + sp.sign(expr.args[0], evaluate=False)) / 2)
        if isinstance(expr, sp.Piecewise):
            return self._piecewise(expr)
        return self._constant(sp.nan)

    def _sum(self, expr: sp.Add) -> int:
        constant, rest = expr.as_coeff_Add()
        factor, call = rest.as_coeff_Mul()
        if isinstance(call, sp.exp) and factor == -constant and abs(constant) == 1:
            a = self._name(call.args[0])
            error = f"(1 + {factor} * {{v}} + EPS) * near(e{a}, 1) + 2 * abs({{v}}) + TINY"
            return self._new(f"{'-' * (factor == -1)}expm1(v{a})", error)
        a, *others = map(self._name, expr.args)
        for b in others:
            a = self._new(f"v{a} + v{b}", f"e{a} + e{b} + abs({{v}})")
        return a

    def _product(self, expr: sp.Mul) -> int:
        a, *others = map(self._name, expr.args)
        for b in others:
            error = f"(abs(v{a}) + EPS * e{a}) * e{b} + abs(v{b}) * e{a} + abs({{v}}) + TINY"
            a = self._new(f"v{a} * v{b}", error)
        return a

    def _extreme(self, expr: sp.Expr) -> int:
        a, *others = map(self._name, expr.args)
        for b in others:
            a = self._new(f"{type(expr).__name__.lower()}imum(v{a}, v{b})", f"e{a} + e{b}")
        return a

    def _piecewise(self, expr: sp.Piecewise) -> int:
        """Emit the code of a Piecewise, with an infinite bound if a condition is too close."""
        result = self._constant(sp.nan)
        for value, condition in reversed(expr.args):
            a = self._name(value)
            if condition is sp.true or not condition.is_Relational:
                result = a if condition is sp.true else self._constant(sp.nan)
                continue
            gap = self._emit(condition.lhs - condition.rhs)
            test = f"v{gap} {condition.rel_op} 0"
            error = f"where({test}, e{a}, e{result}) + 0 * near(e{gap} + TINY, abs(v{gap}))"
            result = self._new(f"where({test}, v{a}, v{result})", error)
        return result

    def _call(self, expr: sp.Expr, entry: FunctionFacts) -> int:
        x = entry.argument(expr)
        if isinstance(expr, sp.log) and x.as_coeff_Add()[0] == 1:
            a = self._emit(x - 1)
            error = f"near(e{a}, abs(1 + v{a})) / abs(1 + v{a}) + 2 * abs({{v}}) + TINY"
            return self._restricted(self._new(f"log1p(v{a})", error), a, -1, math.inf)
        a, inputs = self._name(x), [self._name(part) for part in expr.args]
        call = f"{entry.floats}({', '.join(f'v{i}' for i in inputs)})"
        if isinstance(expr, sp.Abs):
            return self._new(call, f"e{a}")
        if entry.slope:
            slope, reach = (part.replace("{a}", f"v{a}") for part in entry.slope)
            error = f"{slope} * near(e{a}, {reach}) + 2 * (abs({{v}}) + TINY)"
        else:
            bounds = ["None" if part.is_Integer else f"e{self._name(part)}" for part in expr.args]
            pairs = ", ".join(f"(v{i}, {bound})" for i, bound in zip(inputs, bounds, strict=True))
            error = f"spread({entry.floats}, {{v}}, {pairs})"
        i = self._new(call, error)
        # For another order, the same function may be real beyond this range.
        is_fixed = self._moving.isdisjoint(entry.parameters(expr))
        return self._restricted(i, a, *map(float, entry.interval(expr))) if is_fixed else i

    def _operation(self, expr: sp.Expr) -> int:
        inner: dict[sp.Symbol, Solution] = {}
        if isinstance(expr, Solution):
            expr, inner = expr.unnested()
        inputs = [x for x in self._symbols if x in expr.free_symbols]
        values = [f"v{self._names[x]}" for x in inputs]
        # An inner solution is an input that is known only to within its bound.
        found = list(map(self._emit, inner.values()))
        inputs, values = [*inputs, *inner], [*values, *(f"v{k}" for k in found)] or ["0.0"]
        inputs = inputs or [sp.Dummy()]  # an operation takes the number of points from its input
        if isinstance(expr, sp.Integral) and len(expr.limits[-1]) != 3:
            return self._constant(sp.nan)
        i, self._count = self._count, self._count + 1
        self._operations[f"operation{i}"] = _OPERATIONS[type(expr)](expr, inputs, FloatCode)
        call = f"operation{i}({', '.join(values)})"
        self._values.append(f"v{i}, e{i} = {call}; v{i} = trusted(v{i}, e{i})")
        self._lines.append(f"v{i}, e{i} = {call}")
        for k, side in itertools.product(found, "+-"):
            moved = [f"{v} {side} EPS * e{k}" if v == f"v{k}" else v for v in values]
            self._lines.append(f"e{i} += abs(operation{i}({', '.join(moved)})[0] - v{i}) / EPS")
        return i

    def _restricted(self, i: int, a: int, low: float, high: float) -> int:
        """Record that step i is real only while its argument a lies between these bounds."""
        tests = [f"(v{a} + 2 * EPS * e{a} < {low})"] * (low > -math.inf)
        tests += [f"(v{a} - 2 * EPS * e{a} > {high})"] * (high < math.inf)
        if tests:
            self._outside[i] = " | ".join(tests)
        return i

    def _power(self, base: sp.Expr, exponent: sp.Expr) -> int:
        a = self._name(base)
        if exponent == sp.S.Half:
            i = self._new(f"sqrt(v{a})", f"e{a} / sqrt(v{a} + EPS * e{a} + TINY) + {{v}}")
            return self._restricted(i, a, 0, math.inf)
        if exponent.is_Integer and 1 < exponent < MAX_WHOLE_POWER:
            n = int(exponent)
            slope = f"{n} * (abs(v{a}) + EPS * e{a}) ** {n - 1}"
            value = " * ".join([f"v{a}"] * n) if n <= 4 else f"v{a} ** {n}"  # `pow` is slow
            return self._new(value, f"{slope} * e{a} + {min(n - 1, 3)} * abs({{v}}) + TINY")
        b = self._name(exponent)
        spread = f"abs(v{b}) * near(e{a}, abs(v{a}) / (1 + abs(v{b}))) / abs(v{a})"
        if not exponent.is_Rational or exponent.q > 2:
            spread += f" + near(abs(log(abs(v{a}))) * e{b}, 1)"
        error = f"abs({{v}}) * ({spread} + 2) + TINY"
        i = self._new(f"1 / v{a}" if exponent == -1 else f"pow(v{a}, v{b})", error)
        is_root = exponent.is_Rational and exponent.q > 1
        return self._restricted(i, a, 0, math.inf) if is_root else i

    def on_arrays(self, columns: Array) -> tuple[Array, Array]:
        """Return values and absolute error bounds. What is surely not real is NaN, with bound 0."""
        kind, count = columns.dtype.type, columns.shape[1]
        with np.errstate(all="ignore"):
            rows = self.function(kind)(*columns)
            values, errors = np.empty((2, len(rows[0]), count), kind)
            for i, (value, error, outside) in enumerate(zip(*rows, strict=True)):
                values[i], errors[i] = value, error * np.finfo(kind).eps
                errors[i, ~np.isfinite(values[i])] = np.inf
                if outside is not False:
                    where = np.flatnonzero(np.broadcast_to(outside, count))
                    values[i, where] = np.nan
                    errors[i, where] = np.where(
                        self._stays_complex(i, columns[:, where]), 0, np.inf
                    )
        return values, errors

    def _stays_complex(self, result: int, columns: Array) -> Array:
        """Return a mask of the points at which the result with this index is clearly not real.

        It is evaluated in complex floats, since it may be real though a part is not, as in cos √−1.
        """
        if not self._is_elementary or not columns.size:
            return np.zeros(columns.shape[1], bool)
        # An imaginary part that is only rounding error would differ between two precisions.
        value, finer = (self.plain(*columns.astype(kind))[result] for kind in _COMPLEX_KINDS)
        error = abs(value - finer) + np.finfo(float).eps * abs(value)
        return (abs(np.imag(value)) * CLEARLY_COMPLEX > error) & _HAS_LONG_DOUBLES


def _is_a_constant_integral(expr: sp.Expr) -> bool:
    return not expr.free_symbols and holds(expr, sp.Integral) and not holds(expr, Solution)


def _takes_complex(node: sp.Basic) -> bool:
    entry = lookup(node)
    if entry:
        return not (isinstance(node, SPECIAL) or entry.breaks)
    return not isinstance(node, (*BINDERS, sp.Piecewise))


def _call(
    operation: Callable[..., tuple[Array, Array]], kind: type, *inputs: Array
) -> tuple[Array, Array]:
    """Run an operation, which works on flat arrays, on inputs of any shape."""
    grids = np.broadcast_arrays(*(np.asarray(x, kind) for x in inputs))
    with np.errstate(all="ignore"):
        values, errors = operation([grid.ravel() for grid in grids])
        errors = np.where(np.isfinite(values), errors / np.finfo(kind).eps, np.inf)
    if kind is float:
        return values.item(), errors.item()
    return values.reshape(grids[0].shape), errors.reshape(grids[0].shape)
