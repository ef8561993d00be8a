"""Typeset a model file's operator formulas in LaTeX, keeping the terms and sums as written.

It works on a formula's syntax tree, so `sum(Z[j] for j in range(4))` stays a sum over j.
"""

import ast
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

import sympy as sp

from gibbsym.app.modelfile.expressions import Value, evaluate, syntax_tree
from gibbsym.errors import GibbsymError
from gibbsym.symbolic.latex import names
from gibbsym.symbolic.latex.write.layout import latex
from gibbsym.symbolic.latex.write.order import is_negated, without_minus
from gibbsym.symbolic.latex.write.printer import Printer
from gibbsym.symbolic.operators.operator import Operator

# The letter of each list of sites.
_LETTERS = {
    "S": r"\mathbf{S}",
    "q": r"\boldsymbol{\sigma}",
    "X": r"\sigma^{x}",
    "Y": r"\sigma^{y}",
    "Z": r"\sigma^{z}",
}
_ABOVE = {"x": "x", "y": "y", "z": "z", "plus": "+", "minus": "-", "dag": r"\dagger"}
_PRODUCTS = {"dot": r"\cdot", "cross": r"\times"}
_LOOPS = {"sum": r"\sum", "prod": r"\prod"}
_RELATIONS = {
    ast.Eq: "=",
    ast.NotEq: r"\ne",
    ast.Lt: "<",
    ast.LtE: r"\le",
    ast.Gt: ">",
    ast.GtE: r"\ge",
}
_BOLD = re.compile(r"\\(?:mathbf|boldsymbol)\{([^{}]*)\}")
_INDICES = "jklmnpqrs"


def _bracketed(math: str) -> str:
    r"""Enclose LaTeX in brackets, with \bigl instead of \left so that a line may break inside."""
    return rf"\bigl[{math}\bigr]" if r"\bigl(" in math else rf"\bigl({math}\bigr)"


def _raised(math: str, above: str) -> str:
    is_taken = "^" in math and not math.startswith(r"\bigl")
    return f"{_bracketed(math) if is_taken else math}^{{{above}}}"


def _pauli_string(label: str) -> str:
    sign, letters = "-" * label.startswith("-"), label.lstrip("+-")
    factors = [f"{_LETTERS[c]}_{{{site}}}" for site, c in enumerate(letters) if c in "XYZ"]
    return sign + (" ".join(factors) or "1")


def pauli_sum(operator: Operator) -> str:
    """Return LaTeX for an operator on qubits, as a sum of Pauli strings with coefficients."""
    letters = {(0, 0): "I", (1, 0): "X", (1, 1): "Y", (0, 1): "Z"}
    sites = range(len(operator.space.sites))
    terms = []
    for word, coefficient in operator.terms.items():
        label = "".join(letters[word.x >> s & 1, word.z >> s & 1] for s in sites)
        terms.append(_signed(coefficient, [_pauli_string(label)] if word.sites else []))
    return _joined(terms)


def _signed(coefficient: sp.Expr, factors: list[str]) -> str:
    sign = "-" if is_negated(coefficient) else "+"
    coefficient = without_minus(coefficient) if sign == "-" else coefficient
    front = [] if coefficient == 1 and factors else [Printer().term(coefficient)]
    return " ".join([sign, *front, *factors])


def _joined(terms: list[str]) -> str:
    math = " ".join(terms) or "+ 0"
    return math[2:] if math.startswith("+") else "-" + math[2:]


def _terms(node: ast.expr, sign: int = 1) -> Iterator[tuple[int, ast.expr]]:
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub):
        yield from _terms(node.left, sign)
        yield -sign if isinstance(node.op, ast.Sub) else sign, node.right
    else:
        yield sign, node


def _is_sum(node: ast.expr) -> bool:
    return isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub)


class OperatorWriter:
    """Converts the operator formulas of a model file to LaTeX. They must be known to be valid.

    `values` holds the names that the file defines, and `renamed` the LaTeX to use for some of them.
    On a lattice, `cell` names each site of the unit cell by its list, such as S, or by its
    variable.
    """

    def __init__(
        self, values: Mapping[str, Value], renamed: Mapping[str, str], cell: Sequence[str] = ()
    ) -> None:
        self._values, self._renamed, self._cell = values, renamed, cell
        self._scalars = {name: x for name, x in values.items() if isinstance(x, sp.Expr)}
        self._members: dict[str, ast.expr] = {}  # what the variable of a loop over sites means

    def __call__(self, formula: str) -> str:
        """Return LaTeX for a formula, or for a Pauli string such as "XZ"."""
        is_named = isinstance(self._values.get(formula), Operator | sp.Expr)
        if re.fullmatch("[+-]?[IXYZ]+", formula) and not is_named:
            return _pauli_string(formula)
        return self._sum(syntax_tree(formula))

    def _scalar(self, node: ast.expr) -> sp.Expr | None:
        with suppress(GibbsymError):
            if isinstance(value := evaluate(ast.unparse(node), self._scalars), sp.Expr):
                return value
        return None

    def _sum(self, node: ast.expr) -> str:
        if (scalar := self._scalar(node)) is not None:
            return latex(scalar)
        return _joined([self._term(sign, term) for sign, term in _terms(node)])

    def _term(self, sign: int, node: ast.expr) -> str:
        """Return LaTeX for one term of a sum, with its sign and its scalar factors in front."""
        scalars, operators = self._factors(node)
        parts = []
        for factor in operators:
            is_open = self._is_loop(factor) and factor is not operators[-1]
            math = self._sum(factor) if _is_sum(factor) else self._factor(factor)
            parts.append(_bracketed(math) if is_open or _is_sum(factor) else math)
        return _signed(sp.Mul(sign, *scalars), parts)

    def _factors(self, node: ast.expr) -> tuple[list[sp.Expr], list[ast.expr]]:
        if (scalar := self._scalar(node)) is not None:
            return [scalar], []
        match node:
            case ast.UnaryOp(op=sign, operand=operand):
                scalars, operators = self._factors(operand)
                return [*scalars, sp.S(-1 if isinstance(sign, ast.USub) else 1)], operators
            case ast.BinOp(op=ast.Mult() | ast.MatMult()):
                left, right = self._factors(node.left), self._factors(node.right)
                return left[0] + right[0], left[1] + right[1]
            case ast.BinOp(op=ast.Div()) if (divisor := self._scalar(node.right)) is not None:
                scalars, operators = self._factors(node.left)
                return [*scalars, 1 / divisor], operators
        return [], [node]

    @staticmethod
    def _is_loop(node: ast.expr) -> bool:
        return isinstance(node, ast.Call) and ast.unparse(node.func) in _LOOPS

    def _closed(self, node: ast.expr) -> str:
        """Return LaTeX for a node, bracketed if needed to take a superscript or a dot product."""
        is_plain = isinstance(node, ast.Name | ast.Subscript | ast.List | ast.Tuple)
        return self._factor(node) if is_plain else _bracketed(self._sum(node))

    def _factor(self, node: ast.expr) -> str:
        match node:
            case ast.Name(id=name) if name in self._members:
                return self._factor(self._members[name])
            case ast.Name(id=name):
                return self._renamed.get(name) or names.symbol(name)
            case ast.Constant(value=str(label)):
                return rf"\text{{{names.text(label)}}}"
            case ast.Subscript():
                return self._site(node)
            case ast.Attribute(value=owner, attr="n"):
                mode = self._closed(owner)
                if mode.startswith("c_"):  # n is kept for fermions, as bosons may be present too
                    return "n" + mode[1:]
                return _raised(mode, r"\dagger") + f" {mode}"
            case ast.Attribute(value=owner, attr=part) if part in _ABOVE:
                math = self._closed(owner)
                plain = _BOLD.sub(r"\1", math, 1) if _BOLD.match(math) else math
                return _raised(plain, _ABOVE[part])
            case ast.BinOp(left=base, op=ast.Pow(), right=power):
                return _raised(self._closed(base), self._sum(power))
            case ast.List(elts=items) | ast.Tuple(elts=items):
                return _bracketed(self._listed(items))
            case ast.Call():
                return self._call(node)
        return rf"\text{{\texttt{{{names.text(ast.unparse(node))}}}}}"

    def _listed(self, items: list[ast.expr]) -> str:
        return ", ".join(map(self._sum, items))

    def _site(self, node: ast.expr) -> str:
        indices: list[ast.expr] = []
        while isinstance(node, ast.Subscript):
            indices[:0] = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
            node = node.value
        if isinstance(node, ast.Name):
            name = self._in_cell(indices[-1]) if self._cell and node.id == "L" else node.id
            letter = self._renamed.get(name) or _LETTERS.get(name) or names.symbol(name)
        else:
            letter = self._closed(node)
        letter = f"{{{letter}}}" if "_" in letter else letter
        return f"{letter}_{{{self._listed(indices)}}}"

    def _in_cell(self, member: ast.expr) -> str:
        """Return the letter for a lattice site from its index in the unit cell, or L if unknown."""
        if len(set(self._cell)) == 1:
            return self._cell[0]
        number = self._scalar(member)
        return self._cell[number] if isinstance(number, sp.Integer) else "L"

    def _call(self, node: ast.Call) -> str:
        match node.func, node.args:
            case ast.Attribute(value=left, attr=product), [right] if product in _PRODUCTS:
                return f"{self._closed(left)} {_PRODUCTS[product]} {self._closed(right)}"
            case ast.Attribute(value=variable, attr="equals"), labels:
                deltas = [rf"\delta_{{{self._listed([variable, label])}}}" for label in labels]
                return deltas[0] if len(deltas) == 1 else _bracketed(" + ".join(deltas))
            case ast.Name(id=name), [ast.GeneratorExp() | ast.ListComp() as loop] if name in _LOOPS:
                return self._loop(_LOOPS[name], loop)
            case ast.Name(id=name), [ast.Name(id=sites)] if name in _LOOPS:
                return self._factor(syntax_tree(f"{name}(_ for _ in {sites})"))
            case ast.Name(id="sum"), [ast.List(elts=items)]:
                return _bracketed(_joined([self._term(1, item) for item in items]))
            case ast.Attribute(value=variable, attr="map"), [ast.Dict() as values]:
                terms = (
                    f"({ast.unparse(value)}) * {ast.unparse(variable)}.equals({ast.unparse(label)})"
                    for label, value in zip(values.keys, values.values, strict=True)
                    if label
                )
                return self._closed(syntax_tree(" + ".join(terms) or "0"))
            case ast.Name(id="pauli"), [ast.Constant(value=str(label))]:
                return _pauli_string(label) if label[0] != "-" else _bracketed(_pauli_string(label))
            case ast.Name(id="commutator"), pair:
                return rf"\bigl[{self._listed(pair)}\bigr]"
            case ast.Name(id=name), arguments:
                return rf"\operatorname{{{names.text(name)}}}" + _bracketed(self._listed(arguments))
        return rf"\text{{\texttt{{{names.text(ast.unparse(node))}}}}}"

    def _loop(self, sign: str, loop: ast.GeneratorExp | ast.ListComp) -> str:
        inner = OperatorWriter(self._values, self._renamed, self._cell)
        inner._scalars, inner._members = dict(self._scalars), dict(self._members)
        signs = [sign + inner._enter(clause) for clause in loop.generators]
        body = inner._sum(loop.elt)
        return " ".join([*signs, _bracketed(body) if _is_sum(loop.elt) or body[0] == "-" else body])

    def _enter(self, clause: ast.comprehension) -> str:
        """Bind a `for` clause's variable, and return the LaTeX limits of its sum or product."""
        name, above = ast.unparse(clause.target), ""
        self._members.pop(name, None)
        match clause.iter:
            case ast.Name(id=sites):  # it gets an index, so that s in S reads as S_j
                index = next((c for c in _INDICES if c not in self._scalars), name)
                self._scalars.pop(name, None)
                self._members[name] = syntax_tree(f"{sites}[{index}]")
                name, below = index, names.symbol(index)
            case ast.Call(func=ast.Name(id="range"), args=[*start, stop]) if len(start) < 2:
                below = f"{names.symbol(name)} = {self._listed(start) or 0}"
                above = self._sum(ast.BinOp(stop, ast.Sub(), ast.Constant(1)))
            case ast.List(elts=items) | ast.Tuple(elts=items):
                below = rf"{names.symbol(name)} \in \{{{self._listed(items)}\}}"
            case other:
                below = rf"{names.symbol(name)} \in {self._factor(other)}"
        is_counted = isinstance(clause.iter, ast.Name) or ast.unparse(clause.iter).startswith(
            "range("
        )
        self._scalars[name] = sp.Symbol(name, integer=is_counted or None, real=True)
        for condition in clause.ifs:
            below += rf",\ {self._condition(condition)}"
        return f"_{{{below}}}" + (f"^{{{above}}}" if above else "")

    def _condition(self, node: ast.expr) -> str:
        match node:
            case ast.Compare(left=left, ops=[relation], comparators=[right]):
                return f"{self._sum(left)} {_RELATIONS[type(relation)]} {self._sum(right)}"
        return self._factor(node)
