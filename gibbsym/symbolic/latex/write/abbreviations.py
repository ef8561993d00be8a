"""Abbreviations such as A₁ for large repeated subexpressions, to be defined in a "where" list."""

import itertools
import re
from collections import Counter
from collections.abc import Sequence

import sympy as sp

from gibbsym.symbolic.core.traversal import BINDERS, nodes, size
from gibbsym.symbolic.latex import names

# A repeated part gets a name if it has so many operations, and that saves so many. A repeated
# root always does.
_NAMED_SIZE, _NAMED_SAVING = 6, 12
_OPAQUE = (*BINDERS, sp.Derivative)  # their parts hold bound symbols, and cannot be named outside


def rebuilt(node: sp.Expr, arguments: Sequence[sp.Expr]) -> sp.Expr:
    """Return the node with other arguments. A function is not evaluated anew, which is slow."""
    if tuple(arguments) == node.args:
        return node
    if node.is_Function and len(arguments) == 1:
        return node.func(*arguments, evaluate=False)
    return node.func(*arguments)


def _is_whole_power(node: sp.Basic) -> bool:
    return bool(node.is_Pow and node.exp.is_Integer)


def _is_worth_a_name(operations: int, times: int) -> bool:
    return operations >= _NAMED_SIZE and operations * (times - 1) >= _NAMED_SAVING


class Abbreviations:
    """Replaces subexpressions of some formulas by new symbols, and keeps their definitions.

    `exprs` holds the formulas, and `definitions` maps each new symbol to its meaning. The new
    symbols differ from those of the formulas, and from the LaTeX names in `taken`.
    """

    def __init__(self, exprs: Sequence[sp.Expr], taken: Sequence[str] = ()) -> None:
        self.exprs = list(exprs)
        self.definitions: dict[sp.Symbol, sp.Expr] = {}
        self._symbols: dict[sp.Expr, sp.Symbol] = {}
        self._taken = {names.symbol(node.name) for node in nodes(exprs) if node.is_Symbol}
        self._taken |= {re.sub(r"_(\w)", r"_{\1}", math) for math in taken}

    def name(self, expr: sp.Expr, letter: str = "A") -> sp.Symbol:
        """Return the symbol that abbreviates `expr`. A new one is the letter with a free index."""
        if expr not in self._symbols:
            numbered = (f"{letter}_{n}" for n in itertools.count(1))
            name = next(name for name in numbered if names.symbol(name) not in self._taken)
            self._taken.add(names.symbol(name))
            # It has no sign, or SymPy would turn |A| and max(0, A) into A.
            self._symbols[expr] = sp.Symbol(name, commutative=expr.is_commutative is not False)
            self.definitions[self._symbols[expr]] = expr
        return self._symbols[expr]

    def name_repeats(self) -> None:
        """Replace each large part that is repeated in `exprs` by a name."""
        parts = nodes(self.exprs, _OPAQUE)
        parents, written = self._counts(parts)
        under_roots = Counter[sp.Expr]()
        for node in parts:
            if node.is_Pow and node.exp.is_Rational and node.exp.q == 2 and node.base.is_Add:
                under_roots[node.base] += written[node]

        formulas = Counter(self.exprs)  # a whole formula has a name already
        short: dict[sp.Basic, sp.Basic] = {}
        for node in parts:
            if isinstance(node, _OPAQUE) or not node.args:
                short[node] = node
            elif node.is_Pow and under_roots[node.base] > 1 and (2 * node.exp).is_Integer:
                short[node] = short[node.base].base ** (2 * node.exp)  # a whole power of r
            else:
                plain = rebuilt(node, [short[argument] for argument in node.args])
                is_shared = parents[node] > 1 and formulas[node] != 1
                can_be_named = is_shared and isinstance(node, sp.Expr) and not _is_whole_power(node)
                if under_roots[node] > 1:
                    plain = self.name(sp.sqrt(plain), "r") ** 2
                elif can_be_named and _is_worth_a_name(size(plain), written[node]):
                    plain = self.name(plain)
                short[node] = plain
        self.exprs = [short[expr] for expr in self.exprs]

    def _counts(self, parts: list[sp.Basic]) -> tuple[Counter[sp.Basic], Counter[sp.Basic]]:
        """Count for each part the distinct parts that hold it, and how often it is written."""
        parents, written = Counter(self.exprs), Counter(self.exprs)
        for node in reversed(parts):
            parents.update(node.args)
            if _is_whole_power(node):  # name Z, not 1/Z²
                parents[node.base] += parents[node] - 1
            written.update(dict.fromkeys(node.args, written[node]))
        return parents, written
