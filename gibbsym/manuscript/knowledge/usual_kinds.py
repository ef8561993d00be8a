"""The kinds that notation alone suggests: σ⃗ is Pauli's, ρ in a trace a state, p(x|y) a probability.

These narrow what a name may be, so they are tried last, and a finding names each that it uses.
"""

import re
from collections.abc import Iterator
from dataclasses import replace

import sympy as sp
from sympy.core.function import AppliedUndef

from gibbsym.manuscript.hints.kinds import NameKind
from gibbsym.manuscript.knowledge.assumptions import Declared, Rule
from gibbsym.manuscript.knowledge.definitions import Definition
from gibbsym.manuscript.notation.nodes import Adjoint, Mean, WrittenTrace
from gibbsym.manuscript.notation.reading_printer import reading
from gibbsym.manuscript.notation.spelling import (
    INDEX,
    is_ket,
    is_operator,
    is_vector,
    named_in_order,
    scripts_of,
    unaccented,
)

_BLANK = Definition("", (), sp.S.Zero, "", is_standard=True)
_OF_LETTER = {
    r"\rho": NameKind.STATE, r"\varrho": NameKind.STATE, "H": NameKind.HERMITIAN,
    "U": NameKind.UNITARY,
}  # fmt: skip


def usual_kinds(expressions: list[sp.Expr], taken: set[str]) -> Iterator[Declared]:
    """Yield a kind for each name whose spelling suggests one, except those that are taken."""
    everything = named_in_order(tuple(expressions))
    traced = (re.fullmatch(r"\\mathrm\{Tr\}_\{(\w)\}", x.name) for x in everything)
    factors = tuple(sorted({match[1] for match in traced if match}))
    for named in everything:
        # An author who writes ⟨u|u⟩ does not take it for 1.
        has_norm = is_ket(named.name) and sp.Tuple(*expressions).has(Adjoint(named) * named)
        if named.name not in taken and not has_norm and (kind := _kind(named, factors)):
            lower = scripts_of(named.name)[1]
            spaces = (lower,) if lower in factors else factors if len(factors) > 1 else ()
            if kind is NameKind.PROBABILITY:
                named = sp.Function(named.name.partition("¦")[0])(*named.args)
            origin = replace(_BLANK, source=f"${reading(named)}$: {kind}")
            yield Declared(named, kind, spaces, None, origin)


def _kind(named: sp.Expr, factors: tuple[str, ...]) -> NameKind | None:
    base, lower, upper = scripts_of(named.name)
    letter = unaccented(base)
    if letter == r"\sigma" and (is_vector(base) or {*lower, *upper} & set("xyz")):
        return NameKind.PAULI if is_operator(named) or is_vector(base) else None
    if re.fullmatch(r"[pP]¦\d", named.name) and all(x.is_Symbol for x in named.args):
        return NameKind.PROBABILITY
    if is_ket(named.name):
        return NameKind.BASIS if INDEX in named.name else NameKind.KET
    if is_operator(named) and not (isinstance(named, AppliedUndef) and INDEX in named.name):
        return _OF_LETTER.get(letter, NameKind.OPERATOR if lower in factors else None)
    return None


def usual_average(expressions: list[sp.Expr], states: list[sp.Expr]) -> Iterator[Rule]:
    """⟨X⟩ is the average in the state, if there is only one."""
    if len(states) == 1 and sp.Tuple(*expressions).has(Mean):
        x = sp.Symbol("X", commutative=False)
        left, right = Mean(x, ""), WrittenTrace(states[0] * x)
        origin = replace(_BLANK, source=f"${reading(left)} = {reading(right)}$")
        yield Rule(left, right, {x.name}, origin)
