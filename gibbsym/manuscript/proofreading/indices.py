"""Indices and variables that a sum or an integral fails to bind, or binds by mistake."""

import itertools
import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import sympy as sp
from sympy.core.function import AppliedUndef

from gibbsym.manuscript.knowledge.definitions import keys_in, names_among
from gibbsym.manuscript.notation.nodes import RANGED, Total, TotalProduct, bound_by
from gibbsym.manuscript.notation.reading_printer import name_math
from gibbsym.manuscript.notation.spelling import (
    INDEX,
    has_unknown,
    named_in_order,
    scripts_of,
)

_SUMS = (*RANGED, Total, TotalProduct)
_LETTER = re.compile(r"[A-Za-z]'?|\\[a-z]+")


class Misplaced(NamedTuple):
    """A suspect index of a sum or variable of an integral, with the letter that was meant."""

    reason: str
    right: str = ""
    wrong: str = ""


def _ranged(side: sp.Expr) -> Iterator[tuple[sp.Expr, str]]:
    """Yield each sum, product and integral over one variable, with its name."""
    for node in sp.preorder_traversal(side):
        is_ranged = isinstance(node, _SUMS)
        if is_ranged and len(bound_by(node)) == 1 and not has_unknown(node):
            yield node, bound_by(node)[0].name


def _is_integral(node: sp.Expr) -> bool:
    return isinstance(node, sp.Integral) or getattr(node.args[1], "name", "").startswith(r"\int")


def _letters(expr: sp.Expr) -> Counter[str]:
    """Count the letters that stand as symbols or in scripts, bound or not."""
    found: Counter[str] = Counter()
    for node in sp.preorder_traversal(expr):
        if isinstance(node, sp.Symbol | AppliedUndef):
            base, lower, upper = scripts_of(node.name)
            found.update([base, *_LETTER.findall(f"{lower} {upper}")])
        elif isinstance(node, Total | TotalProduct):
            found.update(_LETTER.findall(node.args[1].name))
    return found


def _subscripts(expr: sp.Expr) -> Iterator[tuple[str, str]]:
    """Yield each name with a subscript of one letter, as the name of its family and that letter."""
    for named in named_in_order((expr,)):
        base, lower, upper = scripts_of(named.name)
        family = f"{base}_{{{INDEX}}}" + (f"^{{{upper}}}" if upper else "")
        if _LETTER.fullmatch(lower):
            yield family, lower
        elif lower == INDEX and named.args and named.args[0].is_Symbol:
            yield family, named.args[0].name


def unbound_index(sides: list[sp.Expr], nearby: list[sp.Expr]) -> Iterator[Misplaced]:
    """Under Σᵢ stands an E_a, although a is nowhere else and the neighbours write E_i."""
    whole = sp.Tuple(*sides)
    sums = (x for side in sides for x in sp.preorder_traversal(side) if isinstance(x, _SUMS))
    for node in (x for x in sums if not _is_integral(x) and not has_unknown(x) and sides[1:]):
        inside, own = _letters(node), [x.name for x in bound_by(node)]
        bound = {
            x.name
            for part in sp.preorder_traversal(whole)
            for x in bound_by(part)
            if part.has(node) or node.has(part)
        }
        for (family, letter), index in itertools.product(_subscripts(node.args[0]), own):
            used = Counter(
                x for expr in (whole, *nearby) for f, x in _subscripts(expr) if f == family
            )
            if letter in bound or not used[index] or len(own) > 2:  # more are a word
                continue
            is_index = letter in keys_in(node)
            is_lone = _letters(whole)[letter] == inside[letter] == 1 and (
                is_index or used[letter] == 1
            )
            if is_lone or (is_index and len(own) == 1 and index not in _letters(node.args[0])):
                ours, stray = name_math(index), name_math(letter)
                reason = f"it runs over ${ours}$, and nothing binds the index ${stray}$ in its term"
                yield Misplaced(reason, index, letter)


def wrong_variable(sides: list[sp.Expr], nearby: list[sp.Expr]) -> Iterator[Misplaced]:
    """A sum or an integral runs over one letter, and its term is a function of another."""
    for side in sides:
        for node, name in _ranged(side):
            body = node.args[0]
            if name in keys_in(body) or name in _letters(body) or len(sides) < 2:
                continue
            strays = [
                x
                for x in _alike(name, node, sides)
                if x in keys_in(side) and sum(x in keys_in(other) for other in sides) == 1
            ]
            if len(strays) == 1:
                old, new = name_math(name), name_math(strays[0])
                reason = f"it runs over ${old}$, but its term has only ${new}$, which is free"
                yield Misplaced(reason, strays[0], name)


def _alike(name: str, node: sp.Expr, sides: list[sp.Expr]) -> list[str]:
    """Return the names in a term that may have been meant for the variable."""
    body, calls = node.args[0], node.args[0].atoms(AppliedUndef)
    if not _is_integral(node):
        indices = (
            y for call in calls for x in call.args[: call.name.count(INDEX)] for y in x.free_symbols
        )
        return sorted({x.name for x in indices}) if name in tuple("ijkl") else []
    subscript = scripts_of(name)[1]
    if subscript.isdigit():  # dx₁ of a function of r₁ and y₁
        return [x for x in names_among(keys_in(body)) if scripts_of(x)[1] == subscript]
    # An integrand may depend on its variable without showing it, so the ends must bear it out.
    ends = {
        scripts_of(x.name)[0]
        for end in node.args[1:2]
        if isinstance(node, sp.Integral)
        for x in sp.Tuple(*end[1:]).free_symbols
    }
    arguments = {x.name for call in calls for x in call.args if x.is_Symbol}
    return sorted(arguments & ends) if scripts_of(name)[0].rstrip("'") not in ends else []


def bound_and_free(sides: list[sp.Expr], nearby: list[sp.Expr]) -> Iterator[Misplaced]:
    """In ∫ dr′ up to r′, the prime was meant to tell the variable from the end."""
    for node, name in (pair for side in sides for pair in _ranged(side)):
        if (
            isinstance(node, sp.Integral)
            and name.endswith("'")
            and sp.Symbol(name) in node.args[1][1:]
        ):
            reason = f"${name_math(name)}$ is both the variable of an integral and its end"
            yield Misplaced(reason, name[:-1], name)


CHECKS = (unbound_index, wrong_variable, bound_and_free)
