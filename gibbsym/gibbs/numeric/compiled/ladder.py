"""A plan for computing many Boltzmann factors from few exponentials.

Most energies differ by one of a handful of steps, so each weight is an earlier one multiplied or
divided by the exponential of a step. A product costs a tenth of an exponential.
"""

import itertools
from collections import defaultdict
from typing import NamedTuple, TypeAlias

import numpy as np

from gibbsym.aliases import Array
from gibbsym.gibbs.numeric.family import TINY

SAME_STEP_DIGITS = 14  # differences that agree this far differ by rounding alone
MAX_CANDIDATES = 50  # of the commonest steps, among which each next one is chosen

Pair: TypeAlias = tuple[int, int]  # an energy, and the one that lies a step below it


class Rung(NamedTuple):
    """One instruction of the plan: level `energy` is level `source` plus or minus step `step`.

    All three are indices, and `is_up` means plus.
    """

    energy: int
    source: int
    step: int
    is_up: bool


def ladder(values: Array) -> tuple[list[Array], list[Rung]]:
    """Find a few difference vectors (steps) that connect all columns of `values`, the levels.

    Returns the steps, and the `Rung`s that reach each level from an earlier one, starting at the
    first.
    """
    energies = values.T
    candidates = _pairs_by_step(energies)
    groups = list(range(len(energies)))  # energies that the steps so far connect share a label
    steps: list[Array] = []
    rungs_from: dict[int, list[Rung]] = defaultdict(list)
    while len(set(groups)) > 1:  # greedily, take the step that joins the most groups
        candidates = [
            pairs for pairs in candidates if any(groups[i] != groups[j] for i, j in pairs)
        ]
        options = (_joined(groups, pairs) for pairs in candidates[:MAX_CANDIDATES])
        groups, used = max(options, key=lambda option: len(option[1]))
        for upper, lower in used:
            rungs_from[lower].append(Rung(upper, lower, len(steps), is_up=True))
            rungs_from[upper].append(Rung(lower, upper, len(steps), is_up=False))
        upper, lower = used[0]
        steps.append(energies[upper] - energies[lower])
    plan, reached = [], [0]
    for source in reached:  # breadth first: the list grows as it is read
        for rung in rungs_from[source]:
            if rung.energy not in reached:
                reached.append(rung.energy)
                plan.append(rung)
    return steps, plan


def _pairs_by_step(energies: Array) -> list[list[Pair]]:
    """Group all pairs of energies by their difference, the commonest first."""
    scales = np.maximum(abs(energies).max(0), TINY)
    differences = np.round((energies[:, None] - energies) / scales, SAME_STEP_DIGITS).tolist()
    pairs = defaultdict(list)
    for i, j in itertools.combinations(range(len(energies)), 2):
        upper, lower = (i, j) if differences[i][j] > differences[j][i] else (j, i)
        pairs[tuple(differences[upper][lower])].append((upper, lower))
    return sorted(pairs.values(), key=len, reverse=True)


def _joined(groups: list[int], pairs: list[Pair]) -> tuple[list[int], list[Pair]]:
    """Merge the groups of levels that the pairs link; return the new labels and the pairs used."""
    parent: dict[int, int] = {}
    used = []

    def find(group: int) -> int:
        while group in parent:
            group = parent[group]
        return group

    for i, j in pairs:
        a, b = find(groups[i]), find(groups[j])
        if a != b:
            parent[a] = b
            used.append((i, j))
    return [find(group) for group in groups], used
