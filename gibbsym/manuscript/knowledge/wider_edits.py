"""The larger edits that undo a slip: a wrong letter, a moved bracket, a lost function or sign.

So many of them can be tried that one often fits by chance, and they need a veto of their own.
"""

import itertools
from collections.abc import Iterator

import sympy as sp
from sympy.core.function import AppliedUndef

from gibbsym.manuscript.knowledge.edits import Edit, Slip, is_term, parts_of, rebuilt, times
from gibbsym.manuscript.notation.nodes import Partial

_MOST_SYMBOLS = 10


def wider_edits(side: sp.Expr, others: list[sp.Expr]) -> Iterator[Edit]:
    """Yield edits of a side, which may bring in a symbol or a factor of some other formulas."""
    symbols = sorted(sp.Tuple(side, *others).free_symbols, key=str)[:_MOST_SYMBOLS]
    yield from _letters(side, [x for x in symbols if x.is_commutative])
    yield from _functions(side)
    yield from _products(side, others)


def _letters(side: sp.Expr, symbols: list[sp.Symbol]) -> Iterator[Edit]:
    """One symbol stands for another, also as an argument or as the variable of a derivative."""
    for node, _, rebuild in parts_of(side):
        places = {Partial: [1]}.get(type(node), range(len(node.args)))
        if node in symbols:
            yield from (Edit(Slip.LETTER, rebuild(x), node, x) for x in symbols if x != node)
        elif isinstance(node, Partial | AppliedUndef):
            for i, x in itertools.product(places, symbols):
                if node.args[i].is_Symbol and node.args[i] != x:
                    new = node.func(*node.args[:i], x, *node.args[i + 1 :])
                    yield Edit(Slip.LETTER, rebuild(new), node, new)
    for a, b in itertools.combinations([x for x in symbols if side.has(x)], 2):
        swapped = side.xreplace({a: b, b: a})
        yield Edit(Slip.EXCHANGE, swapped, sp.Tuple(a, b), sp.Tuple(b, a))


def _functions(side: sp.Expr) -> Iterator[Edit]:
    """An exponential, a logarithm or a root is lost or added, or its bracket closes too late."""
    for node, _, rebuild in parts_of(side):
        news = [] if node.is_Number else [f(node, evaluate=False) for f in (sp.exp, sp.log)]
        if isinstance(node, sp.exp | sp.log):
            news.append(node.args[0])
        yield from (Edit(Slip.LOST_FUNCTION, rebuild(new), node, new) for new in news)
        if isinstance(node, sp.Function) and not isinstance(node, AppliedUndef):
            for part, rest in _each_with_the_rest(node.args[0]):
                new = node.args[0].func(rebuilt(node, [rest, *node.args[1:]]), part)
                yield Edit(Slip.BRACKET, rebuild(new), node, new)
        if node.is_Mul and node.is_commutative:
            for a, b in itertools.permutations(node.args, 2):
                if isinstance(a, sp.exp | sp.log | sp.sin | sp.cos | sp.tanh | sp.cosh | sp.sinh):
                    new = node / a / b * a.func(a.args[0] * b)
                    yield Edit(Slip.BRACKET, rebuild(new), node, new)
            powers = [x for x in node.args if x.is_Pow and x.exp.is_negative]
            if len(powers) > 1:  # the root of a whole denominator
                new = node / sp.Mul(*powers) * sp.sqrt(sp.Mul(*powers))
                yield Edit(Slip.LOST_FUNCTION, rebuild(new), node, new)


def _products(side: sp.Expr, others: list[sp.Expr]) -> Iterator[Edit]:
    """A plus sign is lost, or a factor that the other formulas have."""
    factors = {x for other in others for x in other.atoms(sp.Function, sp.Symbol, sp.Pow)}
    for part in filter(is_term, parts_of(side)):
        node, _, rebuild = part
        if node.is_Mul and len(node.args) == 2 and not node.args[0].is_Number:
            new = sp.Add(*node.args)
            yield Edit(Slip.BRACKET, rebuild(new), node, new)
        for _, rest in _each_with_the_rest(node) if node.is_Mul else ():
            yield Edit(Slip.LOST_FACTOR, rebuild(rest), node, rest)
        for factor in sorted((x for x in factors if x.is_commutative), key=str):
            new = times(factor, node)
            yield Edit(Slip.LOST_FACTOR, rebuild(new), node, new)


def _each_with_the_rest(whole: sp.Expr) -> Iterator[tuple[sp.Expr, sp.Expr]]:
    parts = whole.args if whole.is_Add or whole.is_Mul else ()
    for i, part in enumerate(parts):
        if not part.is_Number:
            yield part, whole.func(*parts[:i], *parts[i + 1 :])
