"""The quantities in a formula: whatever an earlier equation could define."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import TypeAlias

import sympy as sp
from sympy.core.function import AppliedUndef

from gibbsym.manuscript.notation.nodes import (
    RANGED,
    Dot,
    Mean,
    Partial,
    Total,
    TotalProduct,
    WrittenTrace,
    bound_by,
)
from gibbsym.manuscript.notation.spelling import INDEX, UNIVERSAL, unprimed

#: The name of a symbol or a function, so that Z and Z(β) are one. An average, a derivative or
#: the like is its own key.
Key: TypeAlias = str | sp.Expr

BETA, TEMPERATURE, BOLTZMANN = r"\beta", "T", "k_{B}"
THERMAL = frozenset({BETA, TEMPERATURE})
#: Authors set these to 1 without a word.
UNITS = UNIVERSAL | {"k", "c"}
#: These are taken not to fluctuate, unless the manuscript averages one of them alone.
PARAMETERS = UNIVERSAL | {BETA, TEMPERATURE, *"NVZJKhkm", r"\mu", r"\lambda", r"\omega"}
COMPOUND = (Dot, Mean, Partial, Total, TotalProduct, WrittenTrace, *RANGED)
_REMEMBERED = 20_000
_WORD = re.compile(r"\\mathrm\{[A-Za-z]{2,}\}")


@dataclass(frozen=True, eq=False)
class Definition:
    """An equation of the manuscript, solved for one quantity."""

    key: Key
    parameters: tuple[sp.Expr, ...]  # x, in f(x) = …
    body: sp.Expr
    source: str  # the equation's file and line, or a standard relation in full
    order: int = 0  # of the equation in the manuscript
    passage: int = -1
    stated_for: sp.Expr | None = None  # the equation's left side
    rests_on: frozenset[Key] = frozenset()  # the quantities from which it was worked out
    statement: int = -1  # the number of its statement in the document
    origins: frozenset[int] = frozenset()  # its statement, and all that this was worked out from
    is_derived: bool = False  # it follows from earlier equations for its quantity
    is_explicit: bool = True  # it was written for this quantity
    is_standard: bool = False
    is_model: bool = False  # it was derived from a model file
    is_convention: bool = False  # a model file states it
    is_condition: bool = False  # it fixes a point, and holds only once derivatives are taken
    is_aside: bool = False  # the prose mentions it in passing, for the next display alone
    is_suspect: bool = False
    is_approximate: bool = False
    rounding: float = 0  # the relative error of a rounded figure

    @property
    def is_thermal(self) -> bool:
        """Is it β = 1/kT, in either direction? That holds throughout, and is hardly a premise."""
        return {self.key, *keys_in(self.body)} - UNITS == THERMAL


Definitions: TypeAlias = Mapping[Key, Definition]


@lru_cache(maxsize=_REMEMBERED)
def key_of(node: sp.Basic) -> Key | None:
    """Return the key of a quantity, and None for any other expression."""
    if isinstance(node, AppliedUndef):  # f(0), f(x + y) or P(error) says nothing of f elsewhere
        are_variables = all(x.is_Symbol and not _WORD.fullmatch(x.name) for x in node.args)
        is_general = are_variables and len(set(node.args)) == len(node.args)
        return node.name if is_general else node
    if node.is_Symbol:
        return node.name
    return node if isinstance(node, COMPOUND) else None


def definition_of(node: sp.Basic, definitions: Definitions) -> Definition | None:
    """Return the definition of a quantity, or of the function of which it is a value."""
    found = definitions.get(key_of(node))
    return definitions.get(node.name) if not found and isinstance(node, AppliedUndef) else found


def is_other(parameter: sp.Expr, argument: sp.Expr) -> bool:
    """Is a function called with something new? Z(T) after Z(β) is the same quantity."""
    return parameter != argument and {key_of(parameter), key_of(argument)} != THERMAL


@lru_cache(maxsize=_REMEMBERED)
def keys_in(expr: sp.Basic) -> tuple[Key, ...]:
    """Return the quantities in an expression, outermost first, without the bound variables."""
    own = key_of(expr)
    found = [] if own is None else [own]
    if isinstance(expr, AppliedUndef):
        found += [expr.name, unprimed(expr.name)]  # f′ may be the derivative of f
    bound = [key_of(x) for x in bound_by(expr)]
    parts = expr.args[:2] if isinstance(expr, Partial) else expr.args
    found += [key for part in parts for key in keys_in(part) if key not in bound]
    return tuple(dict.fromkeys(found))


def undefined_in(expr: sp.Basic, definitions: Definitions) -> dict[Key, None]:
    """Return the quantities that are left once the definitions are put in, as an ordered set."""
    if definitions.keys().isdisjoint(keys_in(expr)):
        return dict.fromkeys(keys_in(expr))
    own, left = key_of(expr), {}
    if definition := definition_of(expr, definitions):
        if not (definition.parameters and expr.args):
            return undefined_in(definition.body, definitions)
        pairs = zip(definition.parameters, expr.args, strict=False)
        replaced = tuple(x for x, argument in pairs if is_other(x, argument))
        left = _undefined_within(definition.body, replaced, definitions)
    elif own is not None:
        left[own] = None
        if isinstance(expr, AppliedUndef):
            plain = definitions.get(unprimed(expr.name))
            left |= undefined_in(plain.body, definitions) if plain else {expr.name: None}
    for part in expr.args[:2] if isinstance(expr, Partial) else expr.args:
        left |= _undefined_within(part, bound_by(expr), definitions)
    return left


def _undefined_within(
    expr: sp.Basic, variables: tuple[sp.Expr, ...], definitions: Definitions
) -> dict[Key, None]:
    bound = [key_of(x) for x in variables]
    if not bound:
        return undefined_in(expr, definitions)
    others = {key: d for key, d in definitions.items() if key not in bound}
    return {key: None for key in undefined_in(expr, others) if key not in bound}


def names_among(keys: Iterable[Key]) -> list[str]:
    """Return the keys that are symbols or functions."""
    return [key for key in keys if isinstance(key, str)]


def reaches(expr: sp.Expr, key: Key, definitions: Definitions) -> bool:
    """Does the quantity stand in the expression, or in a definition that it leads to?"""
    pending, seen = list(keys_in(expr)), set()
    while pending:
        other = pending.pop()
        if other == key:
            return True
        if other in definitions and other not in seen:
            seen.add(other)
            pending += keys_in(definitions[other].body)
    return False


def is_name(side: sp.Expr) -> bool:
    """Does this side only name a quantity, as Z, ⟨E⟩, ln Z, ξ⁻¹ and βF do?"""
    return isinstance(subject(side), sp.Symbol | AppliedUndef | Mean)


def subject(side: sp.Expr) -> sp.Expr | None:
    """Return the one quantity that a left side is about."""
    if key_of(side) is not None:
        return side
    if isinstance(side, sp.log) or (side.is_Pow and side.exp.is_Number):
        return subject(side.args[0])
    if side.is_Mul:
        others = [x for x in side.args if not x.is_Number and key_of(x) != BETA]
        return subject(others[0]) if len(others) == 1 else None
    return None


@lru_cache(maxsize=_REMEMBERED)
def counting_symbols(expr: sp.Expr) -> tuple[frozenset[str], frozenset[str]]:
    """Return the symbols at the ends of finite sums, and those that stand as indices."""
    ends, indices = set(), set()
    for node in sp.preorder_traversal(expr):
        if isinstance(node, sp.Sum | sp.Product):
            ends |= {x.name for end in node.args[1][1:] for x in end.free_symbols}
        elif isinstance(node, Total | TotalProduct) and not node.args[1].name:
            ends.add("N")
        elif isinstance(node, AppliedUndef):
            slots = node.args[: node.name.count(INDEX)]
            indices |= {x.name for index in slots for x in index.free_symbols}
    return frozenset(ends), frozenset(indices)
