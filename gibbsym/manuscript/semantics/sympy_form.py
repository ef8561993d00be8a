"""A formula with its definitions put in, as an expression that the prover understands."""

from collections.abc import Callable, Iterable, Mapping
from typing import TypeAlias

import sympy as sp
from sympy.core.function import AppliedUndef

from gibbsym.manuscript.knowledge.definitions import Definitions, definition_of, is_other
from gibbsym.manuscript.knowledge.symbol_table import SymbolTable
from gibbsym.manuscript.notation.nodes import Partial
from gibbsym.manuscript.notation.spelling import is_ket
from gibbsym.symbolic.core.budget import GiveUp

Bound: TypeAlias = frozenset[sp.Expr]
Form: TypeAlias = Callable[["ToSympy", sp.Expr, Bound], sp.Expr]


class ToSympy:
    """Puts the definitions into the expressions of one step. It may give up."""

    def __init__(
        self,
        expressions: Iterable[sp.Expr],
        definitions: Definitions,
        symbols: SymbolTable,
        forms: Mapping[type, Form],
        operators: frozenset[str],
    ) -> None:
        self.definitions, self.symbols = definitions, symbols
        self._forms, self._operators = forms, operators
        self.variables: dict[str, set[str]] = {}  # of what follows a variable in an unknown way
        self.unknowns: dict[sp.Expr, sp.Symbol] = {}
        for derivative in sp.Tuple(*expressions).atoms(Partial) - definitions.keys():
            variable, following = symbols.variation(derivative, definitions)
            if following and derivative.args[2]:
                raise GiveUp("it is not known how the state changes")
            for name in following:
                self.variables.setdefault(name, set()).add(str(variable))

    def __call__(self, node: sp.Expr, bound: Bound = frozenset()) -> sp.Expr:
        if node in bound:
            return node
        if definition := definition_of(node, self.definitions):
            pairs = list(zip(definition.parameters, node.args, strict=False))
            pairs = [(x, given) for x, given in pairs if is_other(x, given)]
            body = self(definition.body, bound | {x for x, _ in pairs})
            arguments = {x: self(given, bound) for x, given in pairs}
            return body.subs(arguments, simultaneous=True) if pairs else body
        if node.is_Symbol or isinstance(node, AppliedUndef):
            return self._free(node, bound)
        if form := self._forms.get(type(node)):
            return form(self, node, bound)
        return node.func(*(self(part, bound) for part in node.args)) if node.args else node

    def _free(self, node: sp.Expr, bound: Bound) -> sp.Expr:
        name = node.name
        if self.symbols.is_derivative(name, self.definitions):
            return left_to_numbers(self, node, bound)
        usual = self.symbols[name].arguments
        is_usual = len(usual) == len(node.args) and not any(map(is_other, usual, node.args))
        arguments = [self(x, bound) for x in (usual if is_usual or not node.args else node.args)]
        arguments += map(sp.Symbol, sorted(self.variables.get(name, ())))
        if name in self._operators:
            if arguments or is_ket(name):
                return left_to_numbers(self, node, bound)
            return sp.Symbol(name, commutative=False)
        return sp.Function(name)(*arguments) if arguments else node


def as_unknown(write: ToSympy, node: sp.Expr, bound: Bound) -> sp.Expr:
    """Return a new symbol for notation that SymPy has no class for, such as an average."""
    has_defined = any(x.name in write.definitions for x in node.atoms(sp.Symbol))
    if bound or write.variables or has_defined:
        raise GiveUp("an unknown would hide what it depends on")
    symbol = sp.Symbol(f"unknown {len(write.unknowns)}", commutative=node.is_commutative)
    return write.unknowns.setdefault(node, symbol)


def left_to_numbers(write: ToSympy, node: sp.Expr, bound: Bound) -> sp.Expr:
    """Give up the proof. The step can still be supported."""
    raise GiveUp("this is left to the numbers")
