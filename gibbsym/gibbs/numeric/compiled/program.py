"""Running a recorded `Tape`, as generated Python code for one point or as NumPy calls for many."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from gibbsym.aliases import Array
from gibbsym.gibbs.numeric.compiled.tape import MatrixProduct, Operand, Operation, Tape, TapeValue

CHUNK = 4096  # points at a time, so that the work rows stay in the cache
PADDING = 8  # rows a power of two apart would compete for the same lines of the cache

#: How each operation is written for floats, and the function that does it for arrays.
_OPERATIONS: dict[Operation, tuple[str, np.ufunc]] = {
    Operation.ADD: ("{} + {}", np.add),
    Operation.SUBTRACT: ("{} - {}", np.subtract),
    Operation.MULTIPLY: ("{} * {}", np.multiply),
    Operation.DIVIDE: ("{} / {}", np.divide),
    Operation.MINIMUM: ("min({}, {})", np.minimum),
    Operation.SQRT: ("sqrt({})", np.sqrt),
    Operation.EXP: ("exp({})", np.exp),
    Operation.LOG: ("log({})", np.log),
    Operation.COPY: ("{}", np.positive),
}


def _name(operand: Operand) -> str:
    return f"v{operand.number}" if isinstance(operand, TapeValue) else repr(float(operand))


class TapeProgram:
    """An executable form of a tape, reduced to the operations on which `outputs` depend."""

    def __init__(self, tape: Tape, outputs: Sequence[Operand]) -> None:
        self.inputs, self.outputs = tape.inputs, outputs
        needed = {value for value in outputs if isinstance(value, TapeValue)}
        for value in reversed(tape.values.values()):
            if value in needed:
                needed.update(x for x in value.inputs if isinstance(x, TapeValue))
        # Inputs are given, and the rows of a product come with it.
        self.steps = [
            value
            for value in tape.values.values()
            if value in needed and value.operation not in (Operation.INPUT, Operation.ROW)
        ]
        self.needed = needed

    @cached_property
    def on_floats(self) -> Callable[..., tuple[float, ...]]:
        """A generated Python function that takes the inputs as floats and returns the outputs."""
        lines = [f"def run({', '.join(map(_name, self.inputs))}):"]
        for value in self.steps:
            names = list(map(_name, value.inputs))
            if not isinstance(value, MatrixProduct):
                spelling, _ = _OPERATIONS[value.operation]
                lines.append(f" {_name(value)} = {spelling.format(*names)}")
                continue
            for row, weights in zip(value.rows, value.matrix.tolist(), strict=True):
                if row in self.needed:
                    terms = [f"{c!r} * {x}" for c, x in zip(weights, names, strict=True) if c]
                    lines.append(f" {_name(row)} = {' + '.join(terms) or 0.0}")
        lines.append(f" return {', '.join(map(_name, self.outputs))},")
        scope = dict(vars(math))
        exec("\n".join(lines), scope)  # it holds only our own names and floats
        return scope["run"]

    @cached_property
    def _plan(self) -> "_ArrayPlan":
        return _ArrayPlan(self)

    def on_rows(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        """Run the program on arrays with one entry for each point, writing into `outputs`."""
        plan, count = self._plan, len(outputs[0])
        width, work = 0, []
        for start in range(0, count, CHUNK):
            stop = min(start + CHUNK, count)
            if stop - start != width:
                width = stop - start
                work = plan.work(width)
            slots = [row[start:stop] for row in (*inputs, *outputs)] + work
            for function, places in plan.calls:
                if len(places) == 3:
                    function(slots[places[0]], slots[places[1]], out=slots[places[2]])
                else:
                    function(slots[places[0]], slots[places[1]])


class _ArrayPlan:
    """A program as a list of in-place NumPy calls, with an array slot allocated to each value.

    Each call gives its arguments by slot, and writes to the last. The slots are the inputs, the
    outputs and the scratch rows, which are reused when they fall free. Constants and runs of
    scratch rows follow them, and are counted from the end.
    """

    def __init__(self, program: TapeProgram) -> None:
        self.calls: list[tuple[np.ufunc, tuple[int, ...]]] = []
        self._first_work = len(program.inputs) + len(program.outputs)
        self._work_rows = 0
        self._extras: list[Array | slice] = []
        self._slots: dict[Operand, int] = {value: i for i, value in enumerate(program.inputs)}
        products = {v: self._place(v) for v in program.steps if isinstance(v, MatrixProduct)}
        outputs = list(enumerate(program.outputs, len(program.inputs)))
        for slot, output in outputs:
            if isinstance(output, TapeValue):
                self._slots.setdefault(output, slot)
        pinned = set(self._slots)
        last_use = {
            x: step for step in program.steps for x in step.inputs if isinstance(x, TapeValue)
        }
        free: list[int] = []
        for step in program.steps:
            if isinstance(step, MatrixProduct):
                self.calls.append((np.matmul, products[step]))
                continue
            given = list(map(self._slot, step.inputs))
            for x in dict.fromkeys(step.inputs):
                if isinstance(x, TapeValue) and last_use[x] is step and x not in pinned:
                    free.append(self._slots[x])
            if step not in self._slots:
                self._slots[step] = (
                    free.pop() if free else self._first_work + self._reserve(1).start
                )
            _, function = _OPERATIONS[step.operation]
            self.calls.append((function, (*given, self._slots[step])))
        for slot, output in outputs:
            if (source := self._slot(output)) != slot:
                self.calls.append((np.positive, (source, slot)))

    def _reserve(self, count: int) -> slice:
        self._work_rows += count
        return slice(self._work_rows - count, self._work_rows)

    def _extra(self, item: Array | slice) -> int:
        self._extras.append(item)
        return -len(self._extras)

    def _slot(self, operand: Operand) -> int:
        if isinstance(operand, TapeValue):
            return self._slots[operand]
        return self._extra(np.array(float(operand)))

    def _place(self, product: MatrixProduct) -> tuple[int, ...]:
        """Allocate adjacent scratch rows to a matrix product; return its slots for `np.matmul`."""
        arguments = [self._extra(product.matrix)]
        for values in (product.inputs, product.rows):
            run = self._reserve(len(values))
            for slot, value in enumerate(values, self._first_work + run.start):
                self._slots[value] = slot
            arguments.append(self._extra(run))
        return tuple(arguments)

    def work(self, width: int) -> list[Array]:
        """Allocate scratch rows for `width` points; return the slots that follow the outputs."""
        block = np.empty((self._work_rows, width + PADDING))[:, :width]
        extras = [block[x] if isinstance(x, slice) else x for x in reversed(self._extras)]
        return [*block, *extras]
