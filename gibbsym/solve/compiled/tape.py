"""Records arithmetic once, and replays it on Python floats or in place on rows of an array."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

_SPELLING = {
    "add": "{} + {}",
    "subtract": "{} - {}",
    "multiply": "{} * {}",
    "divide": "{} / {}",
    "minimum": "min({}, {})",
    "positive": "{}",
}
CHUNK = 4096


class Value:
    """One recorded operation. Constants are plain floats."""

    __array_ufunc__ = None

    def __init__(self, tape: "Tape", operation: str, inputs: tuple[Any, ...]) -> None:
        self.tape = tape
        self.operation = operation
        self.inputs = inputs
        self.number = len(tape.values)

    def __add__(self, other: Any) -> "Value":
        return self if other == 0 else self.tape.record("add", *_ordered(self, other))

    def __mul__(self, other: Any) -> Any:
        if other in (0, 1):
            return self if other else 0.0
        return self.tape.record("multiply", *_ordered(self, other))

    __radd__, __rmul__ = __add__, __mul__

    def __sub__(self, other: Any) -> "Value":
        return self if other == 0 else self.tape.record("subtract", self, other)

    def __rsub__(self, other: Any) -> "Value":
        return self.tape.record("subtract", other, self)

    def __truediv__(self, other: Any) -> "Value":
        return self.tape.record("divide", self, other)

    def __rtruediv__(self, other: Any) -> Any:
        return self.tape.record("divide", other, self) if other else 0.0

    def apply(self, function: str, *others: Any) -> "Value":
        """Apply a function that `math` and NumPy both have."""
        return self.tape.record(function, self, *others)


def _ordered(a: Value, b: Any) -> tuple[Any, Any]:
    return (b, a) if isinstance(b, Value) and b.number < a.number else (a, b)


def dot(weights: Sequence[Any], values: Sequence[Any]) -> Any:
    total: Any = 0.0
    for weight, value in sorted(zip(weights, values, strict=True), key=lambda pair: pair[0] == -1):
        total = total - value if weight == -1 and total != 0 else total + value * weight
    return total


class Tape:
    def __init__(self, inputs: int) -> None:
        self.values: dict[Any, Value] = {}
        self.inputs = [self.record("input", i) for i in range(inputs)]

    def record(self, operation: str, *inputs: Any) -> Value:
        key = (operation, *(x if isinstance(x, Value | tuple) else float(x) for x in inputs))
        if key not in self.values:
            self.values[key] = Value(self, operation, key[1:])
        return self.values[key]

    def combine(self, matrix: NDArray[Any], values: Sequence[Any]) -> list[Any]:
        """Return matrix × values. A large one is replayed as a single matrix product."""
        if np.count_nonzero(matrix) <= 4 * len(matrix) or len(values) <= 4:
            return [dot(row, values) for row in matrix.tolist()]
        taken = [v if isinstance(v, Value) and v.operation != "input" else None for v in values]
        rows = [
            v if v and v not in taken[:i] else self._copy(values[i]) for i, v in enumerate(taken)
        ]
        product = self.record("product", tuple(map(tuple, matrix.tolist())), *rows)
        return [self.record("row", product, i) for i in range(len(matrix))]

    def _copy(self, value: Any) -> Value:
        copy = Value(self, "positive", (value,))
        self.values[copy] = copy
        return copy


class Program:
    """The part of a tape that some outputs need."""

    def __init__(self, tape: Tape, outputs: Sequence[Any]) -> None:
        self.inputs, self.outputs = tape.inputs, outputs
        needed = {value for value in outputs if isinstance(value, Value)}
        for value in reversed(tape.values.values()):
            if value in needed:
                needed.update(x for x in value.inputs if isinstance(x, Value))
        self.steps = [v for v in tape.values.values() if v in needed and v.operation != "input"]

    @cached_property
    def on_floats(self) -> Callable[..., tuple[float, ...]]:
        def name(x: Any) -> str:
            return f"v{x.number}" if isinstance(x, Value) else repr(float(x))

        lines = [f"def run({', '.join(map(name, self.inputs))}):"]
        for value in self.steps:
            if value.operation == "row":
                (matrix, *rows), index = value.inputs[0].inputs, int(value.inputs[1])
                text = " + ".join(
                    f"{c!r} * {name(x)}" for c, x in zip(matrix[index], rows, strict=True) if c
                )
                lines.append(f" {name(value)} = {text or 0.0}")
            elif value.operation != "product":
                form = _SPELLING.get(value.operation, value.operation + "({})")
                lines.append(f" {name(value)} = {form.format(*map(name, value.inputs))}")
        scope = dict(vars(math))
        exec(
            "\n".join([*lines, f" return {', '.join(map(name, self.outputs))},"]), scope
        )  # no user text
        return scope["run"]

    @cached_property
    def _plan(self) -> tuple[int, list[Any], list[Any]]:
        """Give each value a slot: an input, an output, or a work row that is reused when free."""
        count = len(self.inputs) + len(self.outputs)
        slots: dict[Any, Any] = {value: i for i, value in enumerate(self.inputs)}
        rows, free, plan, extras = 0, [], [], []

        def extra(item: Any) -> int:
            extras.append(item)
            return -len(extras)

        for product in (v for v in self.steps if v.operation == "product"):
            matrix, *given = product.inputs
            slots |= {value: count + rows + i for i, value in enumerate(given)}
            middle, end = rows + len(given), rows + len(given) + len(matrix)
            slots[product] = (
                extra(np.array(matrix)),
                extra(slice(rows, middle)),
                extra(slice(middle, end)),
            )
            slots |= {
                v: count + middle + int(v.inputs[1])
                for v in self.steps
                if v.operation == "row" and v.inputs[0] is product
            }
            rows = end
        for i, value in enumerate(self.outputs, len(self.inputs)):
            if isinstance(value, Value):
                slots.setdefault(value, i)
        last = {x: value for value in self.steps for x in value.inputs if isinstance(x, Value)}
        pinned = {*slots}
        for value in self.steps:
            if value.operation == "product":
                plan.append((np.matmul, slots[value]))
            elif value.operation != "row":
                given = [
                    slots[x] if isinstance(x, Value) else extra(np.array(x)) for x in value.inputs
                ]
                free += [
                    slots[x]
                    for x in dict.fromkeys(value.inputs)
                    if last.get(x) is value and x not in pinned
                ]
                if value not in slots:
                    slots[value] = free.pop() if free else count + rows
                    rows = max(rows, slots[value] - count + 1)
                plan.append((getattr(np, value.operation), (*given, slots[value])))
        for i, value in enumerate(self.outputs, len(self.inputs)):
            source = slots[value] if isinstance(value, Value) else extra(np.array(value))
            if source != i:
                plan.append((cast(Any, np.copyto), (i, source)))
        return rows, plan, extras[::-1]

    def on_rows(self, inputs: Sequence[NDArray[Any]], outputs: Sequence[NDArray[Any]]) -> None:
        """Fill the outputs, a chunk at a time so that the work rows stay in the cache."""
        rows, plan, extras = self._plan
        count, width, work = len(outputs[0]), 0, []
        for start in range(0, count, CHUNK):
            stop = min(start + CHUNK, count)
            if stop - start != width:
                block = np.empty((rows, (width := stop - start) + 8))[:, :width]
                work = [*block, *(block[x] if isinstance(x, slice) else x for x in extras)]
            slots = [row[start:stop] for row in (*inputs, *outputs)] + work
            for function, places in plan:
                if len(places) == 3:
                    function(slots[places[0]], slots[places[1]], out=slots[places[2]])
                else:
                    function(slots[places[0]], slots[places[1]])
