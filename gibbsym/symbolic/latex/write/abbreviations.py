"""Abbreviations such as A₁ for large repeated subexpressions, to be defined in a "where" list."""

import itertools
import re
from collections import Counter
from collections.abc import Mapping, Sequence

import sympy as sp

from gibbsym.symbolic.core.traversal import BINDERS, nodes, size
from gibbsym.symbolic.latex import names

# A repeated part gets a name if it has so many operations, and that saves so many. A repeated
# root always does.
_NAMED_SIZE, _NAMED_SAVING = 6, 12
_LONG_NUMBER = 12  # operations; a constant with more would hide the form of its formula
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


def _is_root(node: sp.Basic) -> bool:
    return bool(node.is_Pow and node.exp.is_Rational and node.exp.q == 2)


def _is_in_a_cubic(node: sp.Expr) -> bool:
    """Is it the θ or the cos(θ/3 + …) of a cubic's roots, for a cubic whose θ is a number?"""
    is_trigonometric = isinstance(node, sp.acos | sp.cos | sp.sin)
    return bool(is_trigonometric and node.is_number and node.has(sp.acos))


def _common_power(bases: Sequence[sp.Expr], product: sp.Expr) -> sp.Expr | None:
    """Return the whole or half-whole power with which a product holds each of the bases, if any."""
    powers = dict(factor.as_base_exp() for factor in product.args)
    first, *others = (powers.get(base, sp.S.Zero) for base in bases)
    return first if (2 * first).is_Integer and set(others) == {first} else None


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
        self._name_products_of_roots()
        parts = nodes(self.exprs, _OPAQUE)
        parents, written = self._counts(parts)
        # A radicand that also stands alone is the square of its root.
        radicands = (node.base for node in parts if _is_root(node) and node.base.is_Add)
        under_roots = Counter({base: written[base] for base in radicands})

        formulas = Counter(self.exprs)  # a whole formula has a name already
        short: dict[sp.Basic, sp.Basic] = {}
        for node in parts:
            if isinstance(node, _OPAQUE) or not node.args:
                short[node] = node
            elif node.is_Pow and under_roots[node.base] > 1 and (2 * node.exp).is_Integer:
                short[node] = short[node.base].base ** (2 * node.exp)  # a whole power of r
            else:
                plain = self._with_named_numbers(node, short)
                is_shared = parents[node] > 1 and formulas[node] != 1
                can_be_named = is_shared and isinstance(node, sp.Expr) and not _is_whole_power(node)
                if under_roots[node] > 1:
                    plain = self.name(sp.sqrt(plain), "r") ** 2
                elif (written[node] > 1 and _is_in_a_cubic(node)) or (
                    can_be_named and _is_worth_a_name(size(plain), written[node])
                ):
                    plain = self.name(plain)
                short[node] = plain
        self.exprs = [short[expr] for expr in self.exprs]

    def _with_named_numbers(self, node: sp.Expr, short: Mapping[sp.Basic, sp.Basic]) -> sp.Expr:
        """Rebuild a part from its shortened arguments. A long exact constant in it gets a name."""
        numbers = [x for x in node.args if x.is_number] if node.is_Add or node.is_Mul else []
        is_sum = node.is_Add or any(x.is_Add for x in numbers)
        is_long = is_sum and sum(map(size, numbers)) > _LONG_NUMBER
        if not is_long or len(numbers) == len(node.args):
            return rebuilt(node, [short[argument] for argument in node.args])
        constant = self.name(node.func(*(short[x] for x in numbers)), "K")
        return node.func(constant, *(short[x] for x in node.args if x not in numbers))

    def _name_products_of_roots(self) -> None:
        """SymPy splits a frequency √(ω(ω + 2g)) into two roots, which get one name together."""
        products = (node.args for node in nodes(self.exprs, _OPAQUE) if node.is_Mul)
        roots = (
            [x for x in own if _is_root(x) and x.exp > 0 and not x.is_number] for own in products
        )
        for bases in dict.fromkeys(tuple(x.base for x in own) for own in roots if len(own) > 1):
            parts = nodes(self.exprs, _OPAQUE)
            holders = {x: n for x in parts if x.is_Mul and (n := _common_power(bases, x))}
            if len(holders) < 2:
                continue
            root = self.name(sp.Pow(sp.Mul(*bases), sp.S.Half, evaluate=False), "r")
            short: dict[sp.Basic, sp.Basic] = {}
            for node in parts:
                if node in holders:
                    others = (short[x] for x in node.args if x.as_base_exp()[0] not in bases)
                    short[node] = sp.Mul(*others, root ** (2 * holders[node]))
                elif isinstance(node, _OPAQUE):
                    short[node] = node
                else:
                    short[node] = rebuilt(node, [short[argument] for argument in node.args])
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
