"""A tape that records arithmetic by operator overloading, for a `TapeProgram` to replay.

A repeated operation is recorded only once.
"""

from collections.abc import Hashable, Sequence
from enum import Enum, auto
from typing import TypeAlias

import numpy as np

from gibbsym.aliases import Array

FEW_TERMS = 4  # rows with no more terms than this are summed quicker one by one

Operand: TypeAlias = "TapeValue | float"


class Operation(Enum):
    """The kinds of operation that a tape can record."""

    INPUT = auto()
    ADD = auto()
    SUBTRACT = auto()
    MULTIPLY = auto()
    DIVIDE = auto()
    MINIMUM = auto()
    SQRT = auto()
    EXP = auto()
    LOG = auto()
    COPY = auto()
    PRODUCT = auto()  # a constant matrix times the inputs
    ROW = auto()  # one entry of such a product


class TapeValue:
    """The result of one recorded operation. Arithmetic on it records more operations on its tape.

    Constants are plain floats. Trivial operations, such as adding 0, are not recorded.
    """

    __array_ufunc__ = None  # NumPy's scalars defer to the methods below

    def __init__(self, tape: "Tape", operation: Operation, inputs: tuple[Operand, ...]) -> None:
        self.tape = tape
        self.operation = operation
        self.inputs = inputs
        self.number = len(tape.values)

    def __add__(self, other: Operand) -> "TapeValue":
        return self if other == 0 else self.tape.record(Operation.ADD, *_ordered(self, other))

    def __mul__(self, other: Operand) -> Operand:
        if other == 0:
            return 0.0
        return self if other == 1 else self.tape.record(Operation.MULTIPLY, *_ordered(self, other))

    __radd__ = __add__
    __rmul__ = __mul__

    def __sub__(self, other: Operand) -> "TapeValue":
        return self if other == 0 else self.tape.record(Operation.SUBTRACT, self, other)

    def __rsub__(self, other: float) -> "TapeValue":
        return self.tape.record(Operation.SUBTRACT, other, self)

    def __truediv__(self, other: Operand) -> "TapeValue":
        return self.tape.record(Operation.DIVIDE, self, other)

    def __rtruediv__(self, other: float) -> Operand:
        return 0.0 if other == 0 else self.tape.record(Operation.DIVIDE, other, self)


class MatrixProduct(TapeValue):
    """A recorded product of a constant matrix and a vector of values, whose entries are `rows`."""

    def __init__(self, tape: "Tape", matrix: Array, inputs: tuple[TapeValue, ...]) -> None:
        super().__init__(tape, Operation.PRODUCT, inputs)
        self.matrix = matrix
        self.rows: list[TapeValue] = []


def _ordered(a: TapeValue, b: Operand) -> tuple[Operand, Operand]:
    """Put two commuting operands in a fixed order, so that a + b and b + a are recorded once."""
    return (b, a) if isinstance(b, TapeValue) and b.number < a.number else (a, b)


def dot(weights: Sequence[Operand], values: Sequence[Operand]) -> Operand:
    """Return Σ weight × value. Weights of −1 come last, where they are subtractions."""
    total: Operand = 0.0
    for weight, value in sorted(zip(weights, values, strict=True), key=lambda pair: pair[0] == -1):
        total = total - value if weight == -1 and total != 0 else total + value * weight
    return total


class Tape:
    """An ordered record of the arithmetic done on some inputs, with no operation repeated."""

    def __init__(self, inputs: int) -> None:
        self.values: dict[Hashable, TapeValue] = {}
        self.inputs = [self.record(Operation.INPUT, i) for i in range(inputs)]

    def record(self, operation: Operation, *inputs: Operand) -> TapeValue:
        """Record an operation and return its result, reusing an identical earlier one."""
        operands = tuple(x if isinstance(x, TapeValue) else float(x) for x in inputs)
        if (operation, operands) not in self.values:
            self.values[operation, operands] = TapeValue(self, operation, operands)
        return self.values[operation, operands]

    def _append(self, value: TapeValue) -> TapeValue:
        """Add a value to the tape, without looking for an identical earlier one."""
        self.values[value] = value
        return value

    def combine(self, matrix: Array, values: Sequence[Operand]) -> Sequence[Operand]:
        """Return matrix × values. A large one is replayed as a single matrix product."""
        if np.count_nonzero(matrix) <= FEW_TERMS * len(matrix) or len(values) <= FEW_TERMS:
            return [dot(row, values) for row in matrix.tolist()]
        # The values must lie in adjacent work rows, so those that have a place already are copied.
        taken = {x for v in self.values.values() if isinstance(v, MatrixProduct) for x in v.inputs}
        taken.update(self.inputs)
        inputs = []
        for value in values:
            if not isinstance(value, TapeValue) or value in taken:
                value = self._append(TapeValue(self, Operation.COPY, (value,)))
            taken.add(value)
            inputs.append(value)
        product = MatrixProduct(self, matrix, tuple(inputs))
        self._append(product)
        product.rows = [self._append(TapeValue(self, Operation.ROW, (product,))) for _ in matrix]
        return product.rows
