"""A restricted interpreter for the formulas in a model file.

Formulas have Python's syntax, but are never executed. Their syntax tree is walked, with a fixed
list of operations and functions, and with limits on size and steps.
"""

import ast
import operator
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from types import MethodType
from typing import TypeAlias, cast

import sympy as sp

from gibbsym.errors import GibbsymError, ParseError, TooLargeError
from gibbsym.gibbs.closed.exponential import exp
from gibbsym.inference.io.text_files import unknown
from gibbsym.symbolic.calculus.api import series
from gibbsym.symbolic.calculus.solving import argmin, root, roots
from gibbsym.symbolic.core.numbers import exact
from gibbsym.symbolic.core.special_functions import polylog
from gibbsym.symbolic.core.traversal import is_undefined
from gibbsym.symbolic.operators.convert import operator as as_operator
from gibbsym.symbolic.operators.lattice import Lattice, Offset
from gibbsym.symbolic.operators.noncommuting.commutators import commutator, trace
from gibbsym.symbolic.operators.operator import Operator, Vector
from gibbsym.symbolic.operators.systems import Mode, Variable

#: What a formula, or a part of one, can stand for.
Value: TypeAlias = (
    "sp.Expr | Operator | Vector | str | list[Value] | tuple[Value, ...] | dict[Value, Value]"
    " | Callable[..., Value] | _Constants | Lattice"
)
_Names: TypeAlias = dict[str, Value]

# Within these limits, no formula takes long to work out.
MAX_LENGTH = 20_000
MAX_STEPS = 200_000
MAX_BITS = 20_000
MAX_FACTORIAL = 2000
_BITS_OF_A_SUM = 50  # a power of a sum may be multiplied out later

_ARITHMETIC = (sp.Expr, Operator, Vector)
_ATTRIBUTES: dict[type, tuple[str, ...]] = {
    Vector: ("x", "y", "z", "plus", "minus", "dot", "cross"),
    Mode: ("n", "dag"),
    Variable: ("equals", "map", "indicators", "dag"),
    Operator: ("dag",),
}
_LAMBDA = "lambda_ǃ"  # stands in for Python's keyword; nobody types that letter


@dataclass(frozen=True)
class TakesText:
    """Marks a function that formulas may call with strings or dicts, which most may not take.

    The function must never pass its arguments to SymPy's parser, which would run them as code.
    """

    function: Callable[..., Value]

    def __call__(self, *arguments: Value) -> Value:
        return self.function(*arguments)


class _Constants:
    """The name `constants` in a formula: a lazy proxy for `gs.constants`, whose import is slow."""

    def value(self, name: str) -> sp.Expr:
        from gibbsym.gibbs.thermo import constants

        if name not in constants.__all__:
            raise unknown("constant", name, constants.__all__)
        return getattr(constants, name)


def _range(*ends: Value) -> list[sp.Integer]:
    whole = [int(end) for end in ends if isinstance(end, sp.Integer)]
    if len(whole) != len(ends) or len(ends) not in (1, 2, 3):
        raise ParseError("range takes one to three whole numbers")
    if max(map(abs, whole)) > MAX_STEPS:
        raise TooLargeError(f"a range is limited to {MAX_STEPS}")
    return [sp.Integer(n) for n in range(*whole)]


def _bounded(function: sp.FunctionClass) -> Callable[..., sp.Expr]:
    def call(*arguments: sp.Expr) -> sp.Expr:
        if any(x.is_number and abs(x) > MAX_FACTORIAL for x in arguments):
            raise TooLargeError(f"{function} is limited to arguments up to {MAX_FACTORIAL}")
        return function(*arguments)

    return call


def _projector(ket: list[sp.Expr]) -> Operator:
    column = sp.Matrix(ket)
    return as_operator((column * column.H / (column.H * column)[0]).expand())


def _power(base: sp.Expr | Operator, exponent: sp.Expr) -> sp.Expr | Operator:
    if isinstance(base, sp.Expr) and isinstance(exponent, sp.Rational):
        bits = sum(max(n.p.bit_length(), n.q.bit_length()) for n in base.atoms(sp.Rational))
        if base.is_Add:
            bits += _BITS_OF_A_SUM
        if abs(exponent) * max(bits, 1) > MAX_BITS:
            raise TooLargeError("this power is too large")
    return base**exponent


_FROM_SYMPY = (
    "log", "sqrt", "sin", "cos", "tan", "sinh", "cosh", "tanh", "coth", "asin", "acos",
    "atan", "asinh", "acosh", "atanh", "Sum", "Product", "Integral", "Limit", "Derivative",
    "pi", "I", "oo", "EulerGamma", "Catalan",
)  # fmt: skip
_SPECIAL = (
    "factorial", "binomial", "gamma", "loggamma", "polygamma", "uppergamma", "lowergamma", "zeta",
    "erf", "erfc", "erfi", "Ei", "Si", "besseli", "besselj", "besselk", "bessely", "elliptic_k",
    "elliptic_e", "LambertW",
)  # fmt: skip
_BUILT_IN: _Names = {name: getattr(sp, name) for name in _FROM_SYMPY} | {
    "exp": exp,
    "ln": sp.log,
    "artanh": sp.atanh,
    "abs": sp.Abs,
    **{name: _bounded(getattr(sp, name)) for name in _SPECIAL},
    "polylog": polylog,
    "root": root,
    "roots": roots,
    "argmin": argmin,
    "series": series,
    "constants": _Constants(),
    "sum": lambda terms: sum(terms, sp.S.Zero),
    "prod": sp.prod,
    "range": _range,
    "pauli": as_operator,
    "projector": _projector,
    "commutator": commutator,
    "trace": trace,
}
_BINARY: dict[type, Callable[..., Value]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.MatMult: operator.mul,
    ast.Div: operator.truediv,
    ast.Mod: operator.mod,
    ast.Pow: _power,
}
_COMPARISONS: dict[type, Callable[..., object]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}


def _as_python(text: str) -> str:
    python = re.sub(r"\blambda\b", _LAMBDA, text.strip().replace("^", "**").replace("−", "-"))
    return f"({python}\n)"  # in brackets it may span lines, or be a bare comprehension


def syntax_tree(text: str) -> ast.expr:
    """Parse a model file's formula into a Python syntax tree, without evaluating it."""
    return ast.parse(_as_python(text), mode="eval").body


def evaluate(text: str, names: Mapping[str, Value]) -> Value:
    """Evaluate a formula safely, with the given names and the built-in functions.

    The result may be a SymPy expression, an operator or a list. Decimals are read exactly, and ^ is
    a power.
    """
    if len(text) > MAX_LENGTH:
        raise TooLargeError(f"a formula is limited to {MAX_LENGTH} characters")
    quoted = repr(text[:80])
    try:
        value = _FormulaInterpreter(_as_python(text)).visit(
            syntax_tree(text), {**_BUILT_IN, **names}
        )
    except SyntaxError as error:
        raise ParseError(f"cannot read {quoted}: {error.msg}") from None
    except (RecursionError, MemoryError):
        raise TooLargeError(
            "the formula is nested too deeply; use sum(...) for a long sum"
        ) from None
    except GibbsymError:
        raise
    except (TypeError, ValueError, AttributeError, LookupError, ArithmeticError) as error:
        raise ParseError(f"cannot work out {quoted}: {error}") from None
    if isinstance(value, sp.Expr) and is_undefined(value):
        raise ParseError(f"{quoted} divides by zero")
    return value


class _FormulaInterpreter:
    """Evaluates a formula's syntax tree, and refuses any syntax that `visit` does not list."""

    def __init__(self, source: str) -> None:
        self.source = source
        self.steps = 0

    def visit(self, node: ast.AST, names: _Names) -> Value:
        self._count_step()
        match node:
            case ast.Constant(value=str(text)):
                return text
            case ast.Constant(value=int(number)):
                return sp.Integer(int(number))
            case ast.Constant(value=float() | complex() as number):
                decimal = exact(self._text(node).replace("_", "").rstrip("jJ"))
                return decimal * sp.I if isinstance(number, complex) else decimal
            case ast.Name(id=name):
                return _look_up(name.replace(_LAMBDA, "lambda"), names)
            case ast.UnaryOp(op=ast.USub(), operand=operand):
                return -self._operand(operand, names)
            case ast.UnaryOp(op=ast.UAdd(), operand=operand):
                return self._operand(operand, names)
            case ast.BinOp(left=left, op=op, right=right) if type(op) in _BINARY:
                return _BINARY[type(op)](self._operand(left, names), self._operand(right, names))
            case ast.Compare(left=left, ops=[op], comparators=[right]) if type(op) in _COMPARISONS:
                return _compare(op, self.visit(left, names), self.visit(right, names))
            case ast.List(elts=items):
                return self._each(items, names)
            case ast.Tuple(elts=items):
                return tuple(self._each(items, names))
            case ast.Dict(keys=keys, values=items) if None not in keys:
                labels = self._each([key for key in keys if key], names)
                return dict(zip(labels, self._each(items, names), strict=True))
            case ast.Subscript(value=value, slice=index):
                return _item(self.visit(value, names), self.visit(index, names))
            case ast.Attribute(value=value, attr=name):
                return _attribute(self.visit(value, names), name)
            case ast.Call(func=function, args=arguments, keywords=[]):
                return _call(self.visit(function, names), self._each(arguments, names))
            case ast.GeneratorExp() | ast.ListComp():
                return [self.visit(node.elt, inner) for inner in self._loop(node.generators, names)]
        raise ParseError(f"{self._text(node)!r} is not allowed in a model file")

    def _count_step(self) -> None:
        self.steps += 1
        if self.steps > MAX_STEPS:
            raise TooLargeError(f"a formula is limited to {MAX_STEPS} steps")

    def _text(self, node: ast.AST) -> str:
        return ast.get_source_segment(self.source, node) or ""

    def _each(self, nodes: list[ast.expr], names: _Names) -> list[Value]:
        return [self.visit(node, names) for node in nodes]

    def _operand(self, node: ast.AST, names: _Names) -> sp.Expr | Operator | Vector:
        value = self.visit(node, names)
        if not isinstance(value, _ARITHMETIC):
            raise ParseError(f"{self._text(node)} is neither a number nor an operator")
        return value

    def _loop(self, loops: list[ast.comprehension], names: _Names) -> Iterator[_Names]:
        """Yield the variable bindings for each pass through a comprehension's `for` and `if`s."""
        if not loops:
            yield names
            return
        outer, *inner = loops
        items = self.visit(outer.iter, names)
        if not isinstance(outer.target, ast.Name) or not isinstance(items, list | tuple):
            raise ParseError("a loop takes one name and a list, as in `for i in range(3)`")
        for item in items:
            self._count_step()
            extended = names | {outer.target.id: item}
            if all(_holds(self.visit(condition, extended)) for condition in outer.ifs):
                yield from self._loop(inner, extended)


def _look_up(name: str, names: _Names) -> Value:
    if name not in names:
        raise unknown("name", name, names, "declare it under [symbols] if it is one")
    return names[name]


def _holds(condition: Value) -> bool:
    if isinstance(condition, sp.Expr) and condition.free_symbols:
        raise ParseError("an `if` cannot depend on a symbol; multiply by the comparison instead")
    return bool(condition)


def _compare(op: ast.cmpop, left: Value, right: Value) -> sp.Expr:
    if isinstance(left, Operator) or isinstance(right, Operator):
        raise ParseError("compare a variable with .equals(...)")
    are_scalars = isinstance(left, sp.Expr) and isinstance(right, sp.Expr)
    if are_scalars and isinstance(op, ast.Eq | ast.NotEq):  # a symbol may take either value
        is_equal = sp.KroneckerDelta(left, right)
        return is_equal if isinstance(op, ast.Eq) else 1 - is_equal
    return sp.S.One if _COMPARISONS[type(op)](left, right) else sp.S.Zero


def _item(items: Value, index: Value) -> Value:
    if isinstance(items, Lattice):
        return items[cast(Offset, index)]  # it checks the index itself
    if not isinstance(items, list | tuple) or not isinstance(index, sp.Integer):
        raise ParseError("only a list can be indexed, and only by a whole number")
    if not -len(items) <= index < len(items):
        raise ParseError(
            f"the index {index} is out of range; there are {len(items)} items, counted from 0"
        )
    return items[int(index)]


def _attribute(owner: Value, name: str) -> Value:
    if isinstance(owner, _Constants):
        return owner.value(name)
    allowed = next((names for kind, names in _ATTRIBUTES.items() if isinstance(owner, kind)), ())
    if name not in allowed:
        raise unknown("attribute", name, allowed)
    return getattr(owner, name)


def _call(function: Value, arguments: list[Value]) -> Value:
    if isinstance(function, _ARITHMETIC) or not callable(function):
        raise ParseError("only a function can be called; write * for a product")
    method = function.__func__ if isinstance(function, MethodType) else None
    # SymPy would run a string as code, so text reaches only the functions that take labels.
    takes_labels = function is as_operator or method in (Variable.equals, Variable.map)
    if not (takes_labels or isinstance(function, TakesText)) and _may_hold_text(arguments):
        raise ParseError("this function takes no text")
    if method is Variable.map and not (arguments and isinstance(arguments[0], dict)):
        raise ParseError("map takes a table, as in {'yes': 1, 'no': 0}")
    return function(*arguments)


def _may_hold_text(value: Value) -> bool:
    if isinstance(value, list | tuple):
        return any(map(_may_hold_text, value))
    return isinstance(value, str | dict)
