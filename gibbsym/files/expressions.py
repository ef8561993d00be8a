"""The formulas in a model file. They look like Python, but only arithmetic is ever carried out."""

import ast
import operator
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import sympy as sp

from gibbsym.errors import GibbsymError, ParseError, TooLargeError
from gibbsym.exact.numbers import exact
from gibbsym.exact.trees import is_undefined
from gibbsym.files.common import unknown
from gibbsym.operators.convert import operator as as_operator
from gibbsym.operators.operator import Operator, Vector
from gibbsym.operators.systems import Mode, Variable

MAX_LENGTH = 20_000
MAX_STEPS = 200_000
MAX_BITS = 20_000
_MEMBERS: dict[type, tuple[str, ...]] = {
    Vector: ("x", "y", "z", "plus", "minus", "dot", "cross"),
    Mode: ("n", "dag"),
    Variable: ("equals", "map", "indicators", "dag"),
    Operator: ("dag",),
}


def _range(*ends: Any) -> list[sp.Integer]:
    if not 1 <= len(ends) <= 3 or not all(isinstance(end, sp.Integer) for end in ends):
        raise ParseError("range takes one to three whole numbers")
    if max(map(abs, ends)) > MAX_STEPS:
        raise TooLargeError(f"a range is limited to {MAX_STEPS}")
    return list(map(sp.Integer, range(*map(int, ends))))


def _bounded(function: Any) -> Callable[..., Any]:
    def call(*arguments: sp.Expr) -> sp.Expr:
        if any(x.is_number and abs(x) > 2000 for x in arguments):
            raise TooLargeError(f"{function.__name__} is limited to arguments up to 2000")
        return function(*arguments)

    return call


def _projector(ket: list[Any]) -> Operator:
    column = sp.Matrix(ket)
    return as_operator((column * column.H / (column.H * column)[0]).expand())


def _power(base: Any, exponent: Any) -> Any:
    if isinstance(base, sp.Expr) and isinstance(exponent, sp.Rational):
        bits = (
            sum(max(n.p.bit_length(), n.q.bit_length()) for n in base.atoms(sp.Rational))
            + 50 * base.is_Add
        )
        if abs(exponent) * max(bits, 1) > MAX_BITS:
            raise TooLargeError("this power is too large")
    return base**exponent


_FUNCTIONS = (
    "exp log sqrt sin cos tan sinh cosh tanh coth asin acos atan asinh acosh atanh Sum Integral"
)
BUILT_IN: dict[str, Any] = {name: getattr(sp, name) for name in _FUNCTIONS.split()}
BUILT_IN |= {f.__name__: _bounded(f) for f in (sp.factorial, sp.binomial, sp.gamma)}
BUILT_IN |= {"ln": sp.log, "artanh": sp.atanh, "abs": sp.Abs, "pi": sp.pi, "I": sp.I, "oo": sp.oo}
BUILT_IN |= {"sum": lambda terms: sum(terms, sp.S.Zero), "prod": sp.prod, "range": _range}
BUILT_IN |= {"pauli": as_operator, "projector": _projector}
_BINARY = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.MatMult: operator.mul,
    ast.Div: operator.truediv,
    ast.Mod: operator.mod,
    ast.Pow: _power,
}
_TESTS = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_LAMBDA = "lambda_ǃ"  # stands in for Python's keyword


def evaluate(text: str, names: Mapping[str, Any]) -> Any:
    """Return the value of a formula. Decimals are exact, and ^ is a power."""
    if len(text) > MAX_LENGTH:
        raise TooLargeError(f"a formula is limited to {MAX_LENGTH} characters")
    source = re.sub(r"\blambda\b", _LAMBDA, text.strip().replace("^", "**").replace("−", "-"))
    try:
        tree = ast.parse(f"({source}\n)", mode="eval")
        value = _Evaluator(f"({source}\n)").visit(tree.body, {**BUILT_IN, **names})
    except SyntaxError as error:
        raise ParseError(f"cannot read {text[:80]!r}: {error.msg}") from None
    except (RecursionError, MemoryError):
        raise TooLargeError(
            "the formula is nested too deeply; use sum(...) for a long sum"
        ) from None
    except GibbsymError:
        raise
    except (TypeError, ValueError, AttributeError, ZeroDivisionError) as error:
        raise ParseError(f"cannot work out {text[:80]!r}: {error}") from None
    if isinstance(value, sp.Expr) and is_undefined(value):
        raise ParseError(f"{text[:80]!r} divides by zero")
    return value


class _Evaluator:
    def __init__(self, source: str) -> None:
        self.source, self.steps = source, 0

    def visit(self, node: ast.AST, names: dict[str, Any]) -> Any:
        if (steps := self.steps + 1) > MAX_STEPS:
            raise TooLargeError(f"a formula is limited to {MAX_STEPS} steps")
        self.steps = steps
        match node:
            case ast.Constant(value=str(text)):
                return text
            case ast.Constant(value=int(number)):
                return sp.Integer(int(number))
            case ast.Constant(value=float() | complex() as number):
                digits = (
                    (ast.get_source_segment(self.source, node) or "").replace("_", "").rstrip("jJ")
                )
                return exact(digits) * (sp.I if isinstance(number, complex) else 1)
            case ast.Name(id=name):
                if (name := name.replace(_LAMBDA, "lambda")) not in names:
                    raise unknown("name", name, names, "declare it under [symbols] if it is one")
                return names[name]
            case ast.UnaryOp(op=ast.USub() | ast.UAdd() as sign, operand=operand):
                value = self._number(operand, names)
                return -value if isinstance(sign, ast.USub) else value
            case ast.BinOp(left=left, op=op, right=right) if type(op) in _BINARY:
                return _BINARY[type(op)](self._number(left, names), self._number(right, names))
            case ast.Compare(left=left, ops=[op], comparators=[right]) if type(op) in _TESTS:
                a, b = self.visit(left, names), self.visit(right, names)
                if isinstance(a, Operator) or isinstance(b, Operator):
                    raise ParseError("compare a variable with .equals(...)")
                return sp.Integer(bool(_TESTS[type(op)](a, b)))
            case ast.List(elts=items) | ast.Tuple(elts=items):
                values = [self.visit(item, names) for item in items]
                return tuple(values) if isinstance(node, ast.Tuple) else values
            case ast.Dict(keys=keys, values=items) if None not in keys:
                return {
                    self.visit(k, names): self.visit(v, names)
                    for k, v in zip(filter(None, keys), items, strict=True)
                }
            case ast.Subscript(value=value, slice=index):
                return _item(self.visit(value, names), self.visit(index, names))
            case ast.Attribute(value=value, attr=name):
                owner = self.visit(value, names)
                allowed = next(
                    (members for kind, members in _MEMBERS.items() if isinstance(owner, kind)), ()
                )
                if name not in allowed:
                    raise unknown("attribute", name, allowed)
                return getattr(owner, name)
            case ast.Call(func=function, args=arguments, keywords=[]):
                return self._call(
                    self.visit(function, names), [self.visit(a, names) for a in arguments]
                )
            case (
                ast.GeneratorExp(elt=body, generators=loops)
                | ast.ListComp(elt=body, generators=loops)
            ):
                return [self.visit(body, inner) for inner in self._loop(loops, names)]
        raise ParseError(
            f"{ast.get_source_segment(self.source, node)!r} is not allowed in a model file"
        )

    def _number(self, node: ast.AST, names: dict[str, Any]) -> Any:
        value = self.visit(node, names)
        if not isinstance(value, sp.Expr | Operator | Vector):
            raise ParseError(
                f"{ast.get_source_segment(self.source, node)} is neither a number nor an operator"
            )
        return value

    @staticmethod
    def _call(function: Any, arguments: list[Any]) -> Any:
        if isinstance(function, sp.Expr | Operator | Vector) or not callable(function):
            raise ParseError("only a function can be called; write * for a product")
        # SymPy would run a string as code, so text reaches only the functions that take labels.
        takes_labels = function is as_operator or getattr(function, "__name__", "") in (
            "equals",
            "map",
        )
        if not takes_labels and _holds_text(arguments):
            raise ParseError("this function takes no text")
        if getattr(function, "__name__", "") == "map" and not isinstance(arguments[0], dict):
            raise ParseError("map takes a table, as in {'yes': 1, 'no': 0}")
        return function(*arguments)

    def _loop(
        self, loops: list[ast.comprehension], names: dict[str, Any]
    ) -> Iterator[dict[str, Any]]:
        if not loops:
            yield names
            return
        first, items = loops[0], self.visit(loops[0].iter, names)
        if not isinstance(first.target, ast.Name) or not isinstance(items, list | tuple):
            raise ParseError("a loop takes one name and a list, as in `for i in range(3)`")
        for item in items:
            inner, self.steps = names | {first.target.id: item}, self.steps + 1
            if all(self.visit(test, inner) for test in first.ifs):
                yield from self._loop(loops[1:], inner)


def _holds_text(value: Any) -> bool:
    if isinstance(value, dict):
        return True
    return (
        any(map(_holds_text, value)) if isinstance(value, list | tuple) else isinstance(value, str)
    )


def _item(items: Any, index: Any) -> Any:
    if not isinstance(items, list | tuple) or not isinstance(index, sp.Integer):
        raise ParseError("only a list can be indexed, and only by a whole number")
    if not -len(items) <= index < len(items):
        raise ParseError(
            f"the index {index} is out of range; there are {len(items)} items, counted from 0"
        )
    return items[index]
