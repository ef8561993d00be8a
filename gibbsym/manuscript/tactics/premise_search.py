"""The sets of premises that a step may rest on, the likeliest first.

A set has one definition of each quantity, and none that leads back to itself. So it cannot
contradict itself: give the undefined quantities any values, and all its equations hold.
"""

import heapq
import itertools
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import TypeAlias

import sympy as sp

from gibbsym.manuscript.knowledge.definitions import (
    Definition,
    Definitions,
    Key,
    keys_in,
    names_among,
    reaches,
    undefined_in,
)
from gibbsym.manuscript.knowledge.premises import Premises, is_special
from gibbsym.manuscript.notation.nodes import Partial
from gibbsym.manuscript.notation.spelling import UNIVERSAL, operators_in

MAX_SETS = 60
MAX_PREMISES = 7
# How far a set is from fitting: each name on one side only adds one of the first two, as it has a
# definition or none. A set's rank is that distance, and a share of what its premises cost.
_DEFINED, _UNDEFINED, _STRANGER, _SHARE_OF_COST = 1.5, 0.3, 0.4, 0.6

_Options: TypeAlias = list[tuple[Definition, float]]


def premise_sets(left: sp.Expr, right: sp.Expr, premises: Premises) -> Iterator[Definitions]:
    """Yield sets of definitions, starting with none."""
    ties = itertools.count()
    queue: list[tuple[float, int, float, Definitions]] = [(0, next(ties), 0, {})]
    seen: set[frozenset[Definition]] = set()
    usable = cache(partial(_usable, left, right, premises))
    for _ in range(MAX_SETS):
        if not queue:
            return
        _, _, cost, chosen = heapq.heappop(queue)
        yield chosen
        for definition, price, distance in _additions(left, right, chosen, usable):
            identity = frozenset([*chosen.values(), definition])
            if identity not in seen and len(chosen) < MAX_PREMISES:
                seen.add(identity)
                rank = _SHARE_OF_COST * (cost + price) + distance
                larger = {**chosen, definition.key: definition}
                heapq.heappush(queue, (rank, next(ties), cost + price, larger))


def _usable(left: sp.Expr, right: sp.Expr, premises: Premises, key: Key) -> _Options:
    """A special value must not hide a slip in what both sides show.

    That of k_B is for figures alone, as is one that the prose has mentioned in passing.
    """
    is_operator = key in operators_in(left) | operators_in(right)
    is_shown = key in keys_in(right) and key in keys_in(left)
    return [
        (d, cost)
        for d, cost in premises.candidates(key)
        if not (is_special(d) and is_shown and d not in premises.local)
        and not (is_operator and _is_of_a_number(d, premises))
        and not (d.is_aside and keys_in(right))
        and not (d.rounding and key in UNIVERSAL and keys_in(right))
    ]


def _is_of_a_number(definition: Definition, premises: Premises) -> bool:
    """Is it about a number with the same letter, as ρ = N/V is?"""
    is_ours = definition.passage == premises.passage or definition.is_model
    return bool(definition.body.is_commutative) and not (is_ours or definition.is_convention)


def _additions(
    left: sp.Expr, right: sp.Expr, chosen: Definitions, usable: Callable[[Key], _Options]
) -> Iterator[tuple[Definition, float, float]]:
    """Yield each definition that may join a set, its cost, and the distance that is then left."""
    ours, theirs = undefined_in(left, chosen), undefined_in(right, chosen)
    present = {**ours, **theirs}
    lone = {key for key in present if (key in ours) != (key in theirs)}
    gap = sum(_DEFINED if _is_defined(usable(x)) else _UNDEFINED for x in sorted(names_among(lone)))
    has_derivative = any(isinstance(key, Partial) for key in present)
    for key in present:
        for definition, price in usable(key):
            new = [x for x in names_among(keys_in(definition.body)) if x not in chosen]
            new = [x for x in new if sp.Symbol(x) not in definition.parameters]
            strangers = sum(x not in present for x in new)
            if strangers > 1 and not definition.is_explicit:
                continue
            # To put in what both sides have is of use only for what it brings, or to differentiate.
            is_aimless = key not in lone and lone.isdisjoint(new) and not has_derivative
            if is_aimless and strangers and isinstance(key, str):
                continue
            if not reaches(definition.body, key, chosen):
                here, there = (ours, theirs) if key in ours else (theirs, ours)
                matched = sum(x in there and x not in here for x in new)
                distance = gap - _DEFINED * (key in lone) - matched + _STRANGER * strangers
                yield definition, price + (key not in lone), distance


def _is_defined(options: _Options) -> bool:
    return any(d.is_explicit and not is_special(d) for d, _ in options)
