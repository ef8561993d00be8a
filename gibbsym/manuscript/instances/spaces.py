"""Tensor products of named factors.

The factors have the sizes 2, 3 and 4, whose products all differ. So the size of a matrix tells on
which factors it acts, and the values need carry no labels.
"""

import itertools
import math

import numpy as np
from flint import acb, acb_mat

from gibbsym.manuscript.semantics.ball_matrices import Value

_SIZES = (2, 3, 4)


def kronecker(*factors: acb_mat) -> acb_mat:
    """Return the Kronecker product of matrices or columns."""
    whole = np.array([[acb(1)]])
    for factor in factors:
        whole = np.kron(whole, np.array(factor.tolist()))
    return acb_mat(whole.tolist())


def identity(size: int) -> acb_mat:
    """Return the unit matrix."""
    return acb_mat(size, size, 1)


class Spaces:
    """The factors of one instance, each with its size."""

    def __init__(self, labels: list[str], seed: int) -> None:
        if len(labels) > len(_SIZES):
            raise ValueError(f"a tensor product may have {len(_SIZES)} named factors")
        orders = list(itertools.permutations(_SIZES[: max(2, len(labels))]))
        self.sizes = dict(zip(labels, orders[seed % len(orders)], strict=False))

    def size(self, labels: tuple[str, ...] = ()) -> int:
        """Return the size of the product of some factors, or of all."""
        return math.prod(self.sizes[label] for label in labels or self.sizes)

    def _labels_of(self, matrix: acb_mat) -> tuple[str, ...]:
        for count in range(1, len(self.sizes) + 1):
            for labels in itertools.combinations(self.sizes, count):
                if self.size(labels) == max(matrix.nrows(), matrix.ncols()):
                    return labels
        raise ValueError("this matrix acts on none of the named factors")

    def _states(self, labels: tuple[str, ...], part: tuple[str, ...]) -> list[tuple[int, int]]:
        """For each basis state of some factors, return its index within a part and in the rest."""
        indices = []
        for digits in itertools.product(*(range(self.sizes[label]) for label in labels)):
            pair = [0, 0]
            for label, digit in zip(labels, digits, strict=True):
                pair[label not in part] = pair[label not in part] * self.sizes[label] + digit
            indices.append((pair[0], pair[1]))
        return indices

    def widened(self, matrix: acb_mat, labels: tuple[str, ...]) -> acb_mat:
        """Return an operator on more factors. On the new ones it is the identity."""
        own = self._labels_of(matrix)
        if own == labels or matrix.nrows() != matrix.ncols():
            return matrix
        states = self._states(labels, own)
        return acb_mat([[matrix[i, j] if a == b else 0 for j, b in states] for i, a in states])

    def on_common_factors(self, values: list[Value]) -> list[Value]:
        """Widen the operators among some values, so that they can be added or multiplied."""
        matrices = [value for value in values if isinstance(value, acb_mat)]
        if not self.sizes or len(matrices) < 2:
            return values
        used = {label for matrix in matrices for label in self._labels_of(matrix)}
        labels = tuple(label for label in self.sizes if label in used)
        return [self.widened(x, labels) if isinstance(x, acb_mat) else x for x in values]

    def tensor(self, left: Value, right: Value) -> Value:
        """Return A ⊗ B. A number is that multiple of the identity on the other factors."""
        if isinstance(left, acb_mat) and isinstance(right, acb_mat):
            if not self.sizes or left.nrows() != left.ncols():
                return kronecker(left, right)
            if set(self._labels_of(left)) & set(self._labels_of(right)):
                raise ValueError("the operands of ⊗ act on the same factor")
            left, right = self.on_common_factors([left, right])
            return left * right
        matrix = left if isinstance(left, acb_mat) else right
        if not isinstance(matrix, acb_mat):
            return left * right
        if self.sizes:
            is_pair = len(self.sizes) == 2  # of more factors, it is not said which the 1 acts on
            return self.widened(left * right, tuple(self.sizes)) if is_pair else left * right
        unit = identity(max(matrix.nrows(), matrix.ncols()))
        return kronecker(*(x if x is matrix else unit * x for x in (left, right)))

    def traced(self, value: Value, label: str) -> Value:
        """Return the partial trace over the factors that a subscript such as B or AB names."""
        over = (label,) if label in self.sizes else tuple(label.replace(",", ""))
        if not over or not set(over) <= self.sizes.keys():
            raise ValueError("the trace is over no named factor")
        if not isinstance(value, acb_mat):
            return value * self.size(over)
        labels = tuple(x for x in self.sizes if x in (*self._labels_of(value), *over))
        whole, states = self.widened(value, labels), self._states(labels, over)
        size = self.size(labels) // self.size(over)
        result = acb_mat(size, size)
        for (row, (a, i)), (column, (b, j)) in itertools.product(enumerate(states), repeat=2):
            result[i, j] += whole[row, column] if a == b else 0
        return result if size > 1 else result[0, 0]
