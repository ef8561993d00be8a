"""The quick route for closed forms: straight-line code from the levels, which checks itself.

The code takes no care over overflow or cancellation. It returns a margin instead, and the points
at which that is not positive are done again by the careful families.
"""

import itertools
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from gibbsym.solve.classical import CANCELLATION, FAINT, Energies
from gibbsym.solve.compiled.ladder import ladder
from gibbsym.solve.compiled.tape import Program, Tape, Value, dot
from gibbsym.solve.family import Array, Product
from gibbsym.solve.radicals import RadicalEnergies

MAX_LEVELS = 200
MAX_EXPONENT = 600
SMALL_ROOT = 1e-4
BLOCK = 2**16


class Compiled:
    def __init__(self, family: Product) -> None:
        self.family, self.size = family, family.size
        self.parts: list[Any] = [
            (getattr(f, "levels", f), getattr(f, "roots", []), c) for f, c in family.parts
        ]
        self.applies = self.size > 0 and all(
            isinstance(f, Energies | RadicalEnergies) and 1 < len(levels.log_weights) <= MAX_LEVELS
            and levels.size <= 16 and abs(levels.log_weights).max() < 50
            for (f, _), (levels, _, _) in zip(family.parts, self.parts, strict=True)
        )  # fmt: skip
        self.largest = min(map(_largest_safe, self.parts)) if self.applies else 0.0
        self._program = cache(self._record)

    def _record(self, order: int) -> tuple[Program, Array]:
        """Return the program, and its outputs' places among 1 + k + k². The last is the margin."""
        tape, k = Tape(self.size), self.size
        totals: dict[int, Any] = {0: self.family.constant}
        margins: list[Any] = []
        for levels, roots, columns in self.parts:
            found = _factor(tape, levels, roots, [tape.inputs[i] for i in columns], order, margins)
            for index, value in found.items():
                own = [columns[i] for i in index]
                place = (
                    0 if not own else 1 + own[0] if len(own) == 1 else 1 + k + own[0] * k + own[1]
                )
                totals[place] = totals.get(place, 0.0) + value
        margin = totals[0] * totals[0] - FAINT**2
        for other in margins:
            margin = margin.apply("minimum", other)
        totals = {place: value for place, value in totals.items() if value != 0}
        return Program(tape, [*totals.values(), margin]), np.array(list(totals))

    def _split(self, rows: Array, order: int) -> list[Array]:
        k = self.size
        parts = [rows[0], rows[1 : 1 + k]]
        return (
            [*parts, rows[1 + k :].reshape((k, k, *rows.shape[1:]))]
            if order == 2
            else parts[: order + 1]
        )

    def one_point(self, point: Sequence[float], order: int) -> list[Array]:
        if self.applies and max(map(abs, point)) < self.largest:
            program, places = self._program(order)
            try:
                *values, margin = program.on_floats(*point)
            except ZeroDivisionError:
                margin = 0
            if margin > 0:
                rows = np.zeros((1, 1 + self.size, 1 + self.size + self.size**2)[order])
                rows[places] = values
                return self._split(rows, order)
        return [x[..., 0] for x in self.many_points(np.array(point, float)[:, None], order, False)]

    def many_points(self, points: Any, order: int, quickly: bool = True) -> list[Array]:
        """`points` is a list of one row for each parameter."""
        with np.errstate(all="ignore"):
            if not (self.applies and quickly):
                return self.family.moments(points, order)
            count, (program, places) = len(points[0]), self._program(order)
            rows = np.zeros((sum(self.size**rank for rank in range(order + 1)), count))
            for start in range(0, count, BLOCK):
                block = rows[:, start : start + BLOCK]
                inputs = [x[start : start + BLOCK] for x in points]
                margin = np.empty(block.shape[1])
                program.on_rows(inputs, [*(block[i] for i in places), margin])
                for x in inputs:
                    if not max(x.max(), -x.min()) < self.largest:
                        margin[~(abs(x) < self.largest)] = 0
                if len(doubtful := np.flatnonzero(~(margin > 0))):
                    found = self.family.moments([x[doubtful] for x in inputs], order)
                    redone = np.vstack([x.reshape(-1, len(doubtful)) for x in found])
                    block[places[:, None], doubtful] = redone[places]
        return self._split(rows, order)


def _largest_safe(part: tuple[Energies, list[Any], list[int]]) -> float:
    """Up to this |λ|, no weight leaves the range of a double."""
    levels, roots, columns = part
    spans, k = np.ptp(levels.values, axis=1), len(columns)
    slope = spans[:k].sum() + spans[k:] @ [np.linalg.norm(abs(r.slopes).sum(1)) for r in roots]
    return (MAX_EXPONENT - spans[k:] @ [np.linalg.norm(r.offset) for r in roots]) / max(
        slope, 1e-300
    )


def _factor(
    tape: Tape, levels: Energies, roots: list[Any], lam: list[Value], order: int, margins: list[Any]
) -> dict[tuple[int, ...], Any]:
    k, values = len(lam), levels.values
    vectors = [
        [dot(row, lam) + y for row, y in zip(r.slopes.tolist(), r.offset.tolist(), strict=True)]
        for r in roots
    ]
    features = lam + [dot(vector, vector).apply("sqrt") for vector in vectors]
    steps, plan = ladder(values)
    factors = [dot((-step).tolist(), features).apply("exp") for step in steps]
    weights: list[Any] = [1.0] * values.shape[1]
    for level, source, step, added in plan:
        weights[level] = (
            weights[source] * factors[step] if added else weights[source] / factors[step]
        )
    active = np.flatnonzero(values.any(1)).tolist()
    indices = [
        i for n in range(order + 1) for i in itertools.combinations_with_replacement(active, n)
    ]
    powers = np.array([values[list(index)].prod(0) for index in indices]) * np.exp(
        levels.log_weights.T
    )
    distinct, which = np.unique(powers, axis=0, return_inverse=True)
    sums = tape.combine(distinct, weights)
    total = sums[which[0]]
    results: dict[tuple[int, ...], Any] = {
        (): total.apply("log") - dot((values[:, 0] + levels.offset).tolist(), features)
    }
    raw = {
        index: sums[row] * (1 / total) if row != which[0] else 1.0
        for index, row in zip(indices, which, strict=True)
    }
    if not order:
        return results
    # For each λ, the features that it moves and how fast.
    chain: list[dict[int, Any]] = [{a: 1.0} if a in active else {} for a in range(k)]
    for u, (root, vector) in enumerate(zip(roots, vectors, strict=True), k):
        margins.append(features[u] - SMALL_ROOT / abs(values[u][values[u] != 0]).min())
        for a, column in enumerate(root.slopes.T.tolist()):
            chain[a][u] = dot(column, vector) * (1 / features[u])
    for a in range(k):
        results[(a,)] = sum(raw[(u,)] * rate for u, rate in chain[a].items()) + float(
            levels.offset[a]
        )
    if order == 1:
        return results
    spread = {pair: raw[pair] - raw[pair[:1]] * raw[pair[1:]] for pair in indices if len(pair) == 2}
    bends, scale = [], sum(raw[u, u] for u in active if u < k)
    for u, root in enumerate(roots, k):
        form, softness = root.slopes.T @ root.slopes, raw[(u,)] * (1 / features[u])
        spread[u, u] += softness
        bends.append((-form, softness))
        scale += (raw[u, u] - softness) * float(form.trace())
    for a in range(k):
        half = {
            v: sum(spread[min(u, v), max(u, v)] * rate for u, rate in chain[a].items())
            for v in active
        }
        for b in range(a, k):
            entry = sum(half[v] * rate for v, rate in chain[b].items())
            results[a, b] = results[b, a] = dot(
                [1, *(float(q[a, b]) for q, _ in bends)], [entry, *(h for _, h in bends)]
            )
    margins.append(sum(results[a, a] for a in range(k)) - scale * CANCELLATION)
    return results
