"""Infinite classical chains in floats, by the largest eigenvalue of the transfer matrix."""

from typing import NamedTuple

import numpy as np

from gibbsym.aliases import Array
from gibbsym.errors import PrecisionError
from gibbsym.solve.family import Family

MAX_CONDITION = 1e6  # which leaves the promised nine digits


class Perron(NamedTuple):
    """T over its largest eigenvalue, that one's logarithm, and its eigenvectors with u·v = 1."""

    matrix: Array
    log_value: float
    left: Array
    right: Array
    resolvent: Array  # of the other eigenvalues
    second: float  # the largest modulus among those

    @classmethod
    def of(cls, energies: Array) -> "Perron":
        """Return it for T = exp(−energies)."""
        lowest = energies.min()
        matrix = np.exp(lowest - energies)
        (values, rights), (others, lefts) = np.linalg.eig(matrix), np.linalg.eig(matrix.T)
        top = values.real.argmax()
        value, right = values[top].real, abs(rights[:, top])
        left = abs(lefts[:, others.real.argmax()])
        with np.errstate(all="ignore"):
            left, matrix = left / (left @ right), matrix / value
            shifted = np.eye(len(matrix)) - matrix + np.outer(right, left)
        if not np.isfinite(shifted).all() or np.linalg.cond(shifted) > MAX_CONDITION:
            raise PrecisionError(
                "the chain is too cold for floats to tell its largest eigenvalue from the next; "
                "raise the temperature"
            )
        second = abs(np.delete(values, top)).max() / value
        return cls(matrix, np.log(value) - lowest, left, right, np.linalg.inv(shifted), second)


class Transfer(Family):
    """Each observable is a table, by the states of two neighbouring blocks of so many cells."""

    def __init__(self, tables: Array, cells: int) -> None:
        self.size, self._tables, self._cells = len(tables), tables, cells

    def perron(self, point: Array) -> Perron:
        """Return the transfer matrix at one λ."""
        return Perron.of(np.tensordot(point, self._tables, 1))

    def _at(self, point: Array) -> list[Array]:
        """Perturbation theory for the largest eigenvalue, to second order."""
        matrix, log_value, left, right, resolvent, _ = self.perron(point)
        p = left[:, None] * matrix * right
        means = (self._tables * p).sum((1, 2))
        centred = self._tables - means[:, None, None]
        across = (left @ (centred * matrix)) @ resolvent @ ((centred * matrix) @ right).T
        within = np.einsum("aij,bij->ab", centred * p, centred)
        return [x / self._cells for x in (np.array(log_value), means, within + across + across.T)]

    def moments(self, lam: Array, order: int) -> list[Array]:
        found = [self._at(point)[: order + 1] for point in lam.T]
        return [np.moveaxis(np.array(parts), 0, -1) for parts in zip(*found, strict=True)]
