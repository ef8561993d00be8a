"""The small edits that undo a misprint: a sign, a factor, an exponent, a function or a symbol."""

from collections.abc import Callable, Iterator
from enum import StrEnum
from typing import NamedTuple, TypeAlias

import sympy as sp
from sympy.core.function import AppliedUndef

from gibbsym.manuscript.notation.nodes import (
    Bracket,
    Mean,
    Partial,
    Remainder,
    Total,
    WrittenTrace,
    over,
)

_FACTORS = [sp.Rational(*pair) for pair in ((2, 1), (1, 2), (3, 1), (1, 3), (4, 1), (1, 4))]
_WRAPPERS = (Bracket, Mean, Partial, Total, WrittenTrace)
_CONFUSED = (
    (sp.sinh, sp.cosh, sp.tanh, sp.coth), (sp.sin, sp.cos, sp.tan), (sp.sin, sp.sinh),
    (sp.cos, sp.cosh), (sp.tan, sp.tanh), (sp.erf, sp.erfc), (sp.atanh, sp.tanh, sp.atan),
)  # fmt: skip

#: Gives the whole side, with one part replaced.
Rebuild: TypeAlias = Callable[[sp.Expr], sp.Expr]


class Slip(StrEnum):
    """The kinds of misprint."""

    SIGN = "a sign"
    FACTOR = "a factor"
    EXPONENT = "an exponent"
    FUNCTION = "a function"
    SYMBOL = "a symbol"
    VALUE = "the value"
    # Those of `wider_edits.py`
    LETTER = "a letter"
    EXCHANGE = "two symbols exchanged"
    BRACKET = "a bracket or a sign between terms"
    LOST_FUNCTION = "a function lost or added"
    LOST_FACTOR = "a factor lost or added"


WIDER = (Slip.LETTER, Slip.EXCHANGE, Slip.BRACKET, Slip.LOST_FUNCTION, Slip.LOST_FACTOR)


class Edit(NamedTuple):
    """A side with one part changed."""

    slip: Slip
    side: sp.Expr
    old: sp.Expr
    new: sp.Expr


class _Subexpression(NamedTuple):
    node: sp.Expr
    parent: sp.Expr | None
    rebuild: Rebuild


def parts_of(
    node: sp.Expr, parent: sp.Expr | None = None, rebuild: Rebuild = lambda x: x
) -> Iterator[_Subexpression]:
    """Yield the parts that may be edited. What an unknown function or an integral holds may not."""
    if isinstance(node, Remainder):
        return
    yield _Subexpression(node, parent, rebuild)
    is_finite_sum = isinstance(node, sp.Sum) and not node.args[1].has(sp.oo)
    if is_finite_sum or isinstance(node, _WRAPPERS):
        count = 1
    else:
        is_plain = node.is_Add or node.is_Mul or node.is_Pow or isinstance(node, sp.Function)
        count = len(node.args) if is_plain and not isinstance(node, AppliedUndef) else 0
    for i in range(count):

        def replaced(new: sp.Expr, i: int = i) -> sp.Expr:
            return rebuild(rebuilt(node, [*node.args[:i], new, *node.args[i + 1 :]]))

        yield from parts_of(node.args[i], node, replaced)


def rebuilt(node: sp.Expr, arguments: list[sp.Expr]) -> sp.Expr:
    """Return a node with other arguments, and nothing worked out."""
    if isinstance(node, sp.Sum):
        return over(sp.Sum, *arguments)
    if isinstance(node, _WRAPPERS):
        return node.func(*arguments)
    return node.func(*arguments, evaluate=False)


def collected(expr: sp.Expr) -> sp.Expr:
    """Let SymPy collect the factors that an edit has added."""
    if expr.is_Add or expr.is_Mul or expr.is_Pow:
        return expr.func(*map(collected, expr.args))
    if isinstance(expr, sp.Function):
        return expr.func(*map(collected, expr.args), evaluate=False)
    return expr


def times(factor: sp.Expr, node: sp.Expr) -> sp.Expr:
    """Return a product, with nothing worked out."""
    return sp.Mul(factor, node, evaluate=False)


def is_term(part: _Subexpression) -> bool:
    """Is it a whole product, to which a factor could be added?"""
    return part.parent is None or (
        not part.parent.is_Mul
        and not (part.parent.is_Pow and part.node.is_Atom and part.node is part.parent.base)
    )


def with_each_term_doubled(side: sp.Expr, unless_in: sp.Expr) -> Iterator[sp.Expr]:
    """Yield the side with one term or argument doubled, except in what another side has too."""
    for node, parent, rebuild in parts_of(side):
        is_argument = isinstance(parent, sp.Function) and not node.is_number
        is_a_term = parent is not None and (parent.is_Add or is_argument)
        is_shown = not any(isinstance(factor, Remainder) for factor in sp.Mul.make_args(node))
        if is_a_term and is_shown and not unless_in.has(parent):
            yield rebuild(times(sp.Integer(2), node))


def with_each_term_scaled(side: sp.Expr, factor: sp.Expr) -> Iterator[tuple[sp.Expr, sp.Expr]]:
    """Yield the side and each of its terms, with the side that results if that is scaled.

    Under a derivative, a term may well make no difference, so those are left out.
    """
    derivatives = side.atoms(Partial)
    for node, parent, rebuild in parts_of(side):
        is_a_term = parent is None or parent.is_Add
        is_differentiated = parent is not None and any(d.has(parent) for d in derivatives)
        if is_a_term and not is_differentiated and not node.has(Remainder):
            yield node, rebuild(times(factor, node))


def _scaled(slip: Slip, part: _Subexpression, factor: sp.Expr) -> Edit:
    """An exponent or an argument is shown with its power or function, so that it can be found."""
    node, parent, new = part.node, part.parent, times(factor, part.node)
    if parent is None or not (parent.is_Pow or isinstance(parent, sp.Function)):
        return Edit(slip, part.rebuild(new), node, new)
    whole = rebuilt(parent, [new if x is node else x for x in parent.args])
    return Edit(slip, part.rebuild(new), parent, whole)


def edits(side: sp.Expr) -> Iterator[Edit]:
    """Yield the edits that leave the symbols as they are, the commonest slips first."""
    parts = list(parts_of(side))
    terms = [part for part in parts if is_term(part)]
    yield from (_scaled(Slip.SIGN, part, sp.S.NegativeOne) for part in terms)
    for node, _, rebuild in parts:
        for kind in dict.fromkeys(f for group in _CONFUSED if type(node) in group for f in group):
            if kind is not type(node):
                new = kind(*node.args, evaluate=False)
                yield Edit(Slip.FUNCTION, rebuild(new), node, new)
    for part in terms:
        is_exponent = (
            part.parent is not None and part.parent.is_Pow and part.node is part.parent.exp
        )
        for factor in _factors(part.node, is_exponent):
            yield _scaled(Slip.EXPONENT if is_exponent else Slip.FACTOR, part, factor)
    for node, parent, rebuild in parts:
        is_factor = parent is None or not parent.is_Pow or node is parent.exp
        if is_factor and not (node.is_Number or node.is_Pow or (node.is_Mul and parent is None)):
            for exponent in (2, -1, 3, sp.S.Half):
                new = sp.Pow(node, exponent, evaluate=False)
                yield Edit(Slip.EXPONENT, rebuild(new), node, new)
    # In bringing terms to a common denominator, one of them is easily left as it was.
    denominators = [x.node for x in parts if x.node.is_Pow and x.node.exp == -1]
    for part in (x for x in terms if x.parent is not None and x.parent.is_Add):
        for factor in dict.fromkeys(y for x in denominators for y in (x, x.base)):
            yield _scaled(Slip.FACTOR, part, factor)


def _factors(node: sp.Expr, is_exponent: bool) -> list[sp.Expr]:
    """Doubling and the like, and whatever changes a printed numerator or denominator a little."""
    coefficient = node.as_coeff_Mul()[0]
    factors = list(_FACTORS)
    if coefficient.is_Rational and coefficient:
        top, bottom = abs(coefficient.p), coefficient.q
        factors += [sp.Rational(top + change, top) for change in (1, -1, 2, -2)]
        factors += [sp.Rational(bottom, bottom + change) for change in (1, -1) if bottom > 1]
        factors += [1 / abs(coefficient), coefficient**-2]
    if not is_exponent:
        factors += [sp.pi, 1 / sp.pi, sp.sqrt(2), 1 / sp.sqrt(2)] if node.has(sp.pi) else []
    return [factor for factor in dict.fromkeys(factors) if factor not in (0, 1) and factor > 0]


def symbol_edits(side: sp.Expr, symbols: list[sp.Symbol]) -> Iterator[Edit]:
    """Yield the edits that add or drop one of these symbols as a factor."""
    for part in filter(is_term, parts_of(side)):
        # A derivative could be made to vanish, and a bracket has its product as a further part.
        if isinstance(part.parent, Partial) or isinstance(part.node, Bracket):
            continue
        for factor in (power for x in symbols for power in (x, 1 / x)):
            new = times(factor, part.node)
            yield Edit(Slip.SYMBOL, part.rebuild(new), part.node, new)


def power_edits(side: sp.Expr, exponents: list[sp.Symbol]) -> Iterator[Edit]:
    """Yield the edits that raise a factor to a power such as N."""
    for node, parent, rebuild in parts_of(side):
        if not node.is_Number and (parent is None or parent.is_Mul):
            for new in (sp.Pow(node, n, evaluate=False) for n in exponents):
                yield Edit(Slip.EXPONENT, rebuild(new), node, new)


def swaps(side: sp.Expr, pairs: list[tuple[sp.Symbol, sp.Symbol]]) -> Iterator[Edit]:
    """Yield the edits that put the second symbol of a pair for the first, in one place."""
    for node, _, rebuild in parts_of(side):
        for old, new in pairs:
            if node == old:
                yield Edit(Slip.SYMBOL, rebuild(new), old, new)


def value_edits(side: sp.Expr) -> Iterator[Edit]:
    """Yield the other values that a limit commonly has."""
    values = [sp.S.Zero, sp.S.One, sp.oo, -sp.oo]
    if side in values:
        yield from (Edit(Slip.VALUE, value, side, value) for value in values if value != side)
