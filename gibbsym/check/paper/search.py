"""The sets of premises that a step may rest on, the likeliest first.

A set has one definition of each quantity, and none that leads back to itself. So it cannot
contradict itself: give the undefined quantities any values, and all its equations hold.
"""

import heapq
import itertools
from collections.abc import Iterator

import sympy as sp

from gibbsym.check.paper.premises import Premises, is_special
from gibbsym.check.paper.quantities import (
    Definition,
    Definitions,
    Key,
    keys_in,
    reaches,
    undefined_in,
)
from gibbsym.tex.notation import UNIVERSAL, Partial

MAX_SETS = 60
MAX_PREMISES = 7


def premise_sets(left: sp.Expr, right: sp.Expr, premises: Premises) -> Iterator[Definitions]:
    """Yield sets of definitions, starting with none."""
    ties = itertools.count()
    queue: list[tuple[float, int, float, dict[Key, Definition]]] = [(0, next(ties), 0, {})]
    seen: set[frozenset[Definition]] = set()
    options: dict[Key, list[tuple[Definition, float]]] = {}

    def usable(key: Key) -> list[tuple[Definition, float]]:
        if key not in options:
            # A special value must not hide a slip in a quantity that the step still shows.
            is_shown = key in keys_in(right) and key in keys_in(left)
            options[key] = [
                (d, cost)
                for d, cost in premises.candidates(key)
                if not (is_special(d) and is_shown and d not in premises.local)
                and not (d.rounding and key in UNIVERSAL and keys_in(right))
            ]
        return options[key]

    for _ in range(MAX_SETS):
        if not queue:
            return
        _, _, cost, chosen = heapq.heappop(queue)
        yield chosen
        if len(chosen) == MAX_PREMISES:
            continue
        ours, theirs = undefined_in(left, chosen), undefined_in(right, chosen)
        # What stands on one side only must go, if it can. Few such quantities mean a good set.
        lone = [key for key in {**ours, **theirs} if (key in ours) != (key in theirs)]
        gap = sum(1.5 if _is_defined(usable(key)) else 0.3 for key in lone if isinstance(key, str))
        has_derivative = any(isinstance(key, Partial) for key in {**ours, **theirs})
        for key in {**ours, **theirs}:
            for definition, price in usable(key):
                identity = frozenset([*chosen.values(), definition])
                if identity in seen or reaches(definition.body, key, chosen):
                    continue
                new = [
                    k for k in keys_in(definition.body) if isinstance(k, str) and k not in chosen
                ]
                strangers = sum(k not in ours and k not in theirs for k in new)
                if strangers > 1 and not definition.is_explicit:
                    continue
                is_aimless = key not in lone and new and not set(new).intersection(lone)
                if is_aimless and strangers and not has_derivative and isinstance(key, str):
                    continue
                seen.add(identity)
                spent = cost + price + (key not in lone)
                here, there = (ours, theirs) if key in ours else (theirs, ours)
                matched = sum(k in there and k not in here for k in new)
                estimate = gap - 1.5 * (key in lone) - matched + 0.4 * strangers
                entry = (0.6 * spent + estimate, next(ties), spent, {**chosen, key: definition})
                heapq.heappush(queue, entry)


def _is_defined(options: list[tuple[Definition, float]]) -> bool:
    return any(d.is_explicit and not is_special(d) for d, _ in options)
