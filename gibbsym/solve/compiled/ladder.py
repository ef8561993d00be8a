"""Many Boltzmann factors from few exponentials.

Levels mostly differ by a handful of steps, so each weight is an earlier one times or over the
exponential of a step. A product costs a tenth of an exponential.
"""

import itertools
from collections import defaultdict
from typing import Any

import numpy as np

from gibbsym.solve.family import Array

Pair = tuple[int, int]


def ladder(values: Array) -> tuple[list[Array], list[tuple[int, int, int, bool]]]:
    """Return steps, and for each level but the first (level, earlier level, step, is it added?)."""
    points, links = values.T, defaultdict(list)
    rounded = np.round(
        (points[:, None] - points) / np.maximum(abs(points).max(0), 1e-300), 14
    ).tolist()
    for i, j in itertools.combinations(range(len(points)), 2):
        up, down = tuple(rounded[i][j]), tuple(rounded[j][i])
        links[max(up, down)].append((i, j) if up > down else (j, i))
    groups, neighbours = list(range(len(points))), defaultdict(list)
    steps: list[Any] = []
    candidates = sorted(links.values(), key=len, reverse=True)
    while len(set(groups)) > 1:
        candidates = [
            pairs for pairs in candidates if any(groups[i] != groups[j] for i, j in pairs)
        ]
        groups, used = max(
            (_joined(groups, pairs) for pairs in candidates[:50]), key=lambda j: len(j[1])
        )
        for i, j in used:
            neighbours[j].append((i, len(steps), True))
            neighbours[i].append((j, len(steps), False))
        steps.append(points[used[0][0]] - points[used[0][1]])
    plan, reached = [], [0]
    for source in reached:
        for level, step, added in neighbours[source]:
            if level not in reached:
                reached.append(level)
                plan.append((level, source, step, added))
    return steps, plan


def _joined(groups: list[int], pairs: list[Pair]) -> tuple[list[int], list[Pair]]:
    """Merge the groups that the pairs link; return the new groups and the pairs used."""
    parent: dict[int, int] = {}
    used = []

    def find(group: int) -> int:
        while group in parent:
            group = parent[group]
        return group

    for i, j in pairs:
        if (a := find(groups[i])) != (b := find(groups[j])):
            parent[a] = b
            used.append((i, j))
    return [find(group) for group in groups], used
