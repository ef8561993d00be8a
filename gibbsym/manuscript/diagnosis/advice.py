"""Why a step stays open, and the hint that would let it be checked."""

import sympy as sp

from gibbsym.manuscript.knowledge.definitions import keys_in, names_among
from gibbsym.manuscript.notation.chain import ABOUT, EQUAL, GREATER, LESS
from gibbsym.manuscript.notation.nodes import Mean, Total
from gibbsym.manuscript.notation.reading_printer import name_math
from gibbsym.manuscript.notation.spelling import (
    INDEX,
    OMITTED,
    SLOT,
    UNIVERSAL,
    UNKNOWN,
    is_ket,
    named_in,
    operators_in,
)
from gibbsym.manuscript.tactics.step import Step

_MOST_NAMES = 4
_CHECKED = (*EQUAL, *ABOUT, *LESS, *GREATER, r"\to", r"\propto")


def listed(names: list[str]) -> str:
    """Return the first few names as LaTeX, with i for a running index."""
    return ", ".join(
        name_math(name.replace(INDEX, "i").partition("¦")[0]) for name in names[:_MOST_NAMES]
    )


def kind_hint(names: list[str]) -> str:
    """Return the likeliest hint for kets and operators whose kind is not known."""
    kets = [x for x in names if is_ket(x)]
    return f"let {listed(kets)}: ket" if kets else f"let {listed(names)}: hermitian"


def _on_one_side(step: Step) -> set[str]:
    left, right = (set(names_among(keys_in(x.value))) for x in (step.left, step.right))
    return (left ^ right) - UNIVERSAL


def _from_hint(places: dict[str, set[str]], wanted: set[str]) -> str:
    """Return the hint that names the likeliest place for each of the wanted names."""
    first = {next((x for x in places if name in places[x]), "") for name in wanted}
    chosen = [x for x in places if x in first][:_MOST_NAMES]
    return f"from {', '.join(chosen[::-1])}" if chosen else ""


def what_is_missing(step: Step, places: dict[str, set[str]]) -> tuple[str, str]:
    """Return a reason and a hint. `places` has the names at each place of a likely premise."""
    both = sp.Tuple(step.left.value, step.right.value)
    names = sorted(x.name for x in named_in(both) if SLOT not in x.name)
    if unknown := [x for x in names if x.startswith(UNKNOWN)]:
        return f"${listed(unknown)}$ is not understood", ""
    if any(name.startswith(OMITTED) for name in names):
        return "the terms that the dots stand for are not known", ""
    if step.relation not in _CHECKED:
        return f"a relation ${step.relation}$ is not checked", ""
    closest = min(step.tried, key=lambda pair: sum(map(len, pair.lone)), default=None)
    left, right = closest.lone if closest else map(set, map(names_among, map(keys_in, both)))
    lone = sorted(x for x in (left ^ right) - UNIVERSAL if SLOT not in x)
    premises = _from_hint(places, _on_one_side(step)) or _from_hint(places, set(names))
    operators = [
        x for x in sorted(operators_in(both)) if SLOT not in x and not step.premises.latest(x)
    ]
    if (
        step.is_approximate
        and step.relation not in (*LESS, *GREATER, r"\propto")
        and not step.own_limit
    ):
        variable = next((x for x in names if x not in UNIVERSAL and x not in lone), "x")
        return "no limit was found in which it holds", rf"as {listed([variable])} \to 0"
    if operators and not lone:
        hint = kind_hint(operators)
        return f"it is not known what kind of object ${listed(operators)}$ is", hint
    if both.has(Mean) and not lone:
        return (
            "it is not known how its averages are taken",
            r"let \langle X \rangle = ... for any X",
        )
    if lone:
        return (
            f"no earlier equation was found that ties ${listed(lone)}$ to the other side",
            premises,
        )
    if both.has(Total):
        return "it is not known what its sums or integrals run over", premises
    return "it does not hold by itself, and its premises were not found", premises
