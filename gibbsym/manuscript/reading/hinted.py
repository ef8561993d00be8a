"""Reading the mathematics of hints, and reading a statement again once its names have kinds."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

import sympy as sp
from sympy.core.function import AppliedUndef

from gibbsym.errors import ParseError
from gibbsym.manuscript.display.brackets import bracket_after, split_at
from gibbsym.manuscript.display.written_names import GREEK, head_of, math_of, written
from gibbsym.manuscript.hints.grammar import KindOf
from gibbsym.manuscript.hints.kinds import FAMILIES, NameKind
from gibbsym.manuscript.notation.chain import Chain
from gibbsym.manuscript.notation.spelling import unaccented
from gibbsym.manuscript.reading.context import Usage
from gibbsym.manuscript.reading.sides import read_chain
from gibbsym.symbolic.latex.read.tokens import Token, spaced

_USUAL_INDICES = {*"ijklmn", r"\alpha", r"\mu", r"\nu"}
_WHOLE_LETTER = (NameKind.PAULI, NameKind.FERMION, NameKind.BOSON)


def with_kinds(usage: Usage, declarations: Iterable[KindOf], operators: set[str]) -> Usage:
    """Return a section's usage, with the kinds, indices and arguments that hints give its names."""
    habits, kinds = usage.habits, dict(usage.kinds)
    indices, functions = set(habits.indices), defaultdict(set, habits.functions)
    for declaration in declarations:
        for tokens in declaration.names:
            is_state = tokens[0].text in ("|", r"\lvert")
            name = written(tokens, is_state)
            script = [] if name is None else name.lower or tokens[1 : name.end] * is_state
            letters = {t.text for t in script if t.text in GREEK or re.fullmatch("[a-z]", t.text)}
            is_family = declaration.kind in FAMILIES and len(script) == 1
            indices |= letters if is_family or letters <= _USUAL_INDICES else set()
            if name is None or is_state:
                continue
            kinds[head_of(name)] = declaration.kind
            if declaration.kind in _WHOLE_LETTER:
                kinds[unaccented(name.base)] = kinds[name.base] = declaration.kind
            elif letters and letters <= indices:
                kinds.setdefault(name.base, declaration.kind)
            if bracket := bracket_after(tokens, name.end):
                functions[head_of(name)] = {math_of(x) for x in split_at(bracket[0], ",", ";", "|")}
    habits = replace(
        habits, indices=indices, functions=functions, operators=habits.operators | operators
    )
    return replace(usage, habits=habits, kinds=kinds)


def hinted_chain(tokens: list[Token], usage: Usage) -> Chain:
    """Read a relation or a formula of a hint."""
    chain = read_chain([token._replace() for token in tokens], "", usage)
    if problem := next((side.problem for side in chain.sides if side.problem), ""):
        raise ParseError(f"{spaced(tokens)} cannot be read: {problem}")
    return chain


def hinted_name(tokens: list[Token], usage: Usage) -> sp.Expr:
    """Read a name of a hint, with its indices and its arguments."""
    named, *others = hinted_chain(tokens, usage).values
    if others or not isinstance(named, sp.Symbol | AppliedUndef):
        raise ParseError(rf"{spaced(tokens)} is no name; write one such as H, p_i or \rho(t)")
    return named
