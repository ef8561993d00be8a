"""Sparse action of operators on product basis states, and the sectors that they conserve.

An operator is a sum of `Move`s, each of which takes a basis state to at most one other. A sector is
a set of basis states that the moves connect, such as those with one value of Sz.
"""

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import sympy as sp

from gibbsym.aliases import Array
from gibbsym.symbolic.operators.coefficients import machine_number
from gibbsym.symbolic.operators.operator import Operator
from gibbsym.symbolic.operators.space import Space
from gibbsym.symbolic.operators.systems import on_one_site
from gibbsym.symbolic.operators.words import PHASES, Units, Word, bits, multiply, summed

MAX_FLIPS = 8  # sites with X or Y in one word, which is 2⁸ moves


class Move(NamedTuple):
    """A term that takes each basis state to at most one other, up to a sign.

    It is a product of matrix units |i⟩⟨j|, listed as (site, i, j), and of Z on the bit mask `z`.
    """

    units: Units
    z: int = 0


def _expanded(op: Operator) -> Iterator[tuple[Move, sp.Expr]]:
    """Yield each `Move` and its coefficient, by X = |0⟩⟨1| + |1⟩⟨0| and Y = −i|0⟩⟨1| + i|1⟩⟨0|."""
    for word, c in op.terms.items():
        flipped = list(bits(word.x))
        for rows in itertools.product((0, 1), repeat=len(flipped)):
            units = [(site, row, 1 - row) for site, row in zip(flipped, rows, strict=True)]
            turns = sum(row - column for site, row, column in units if word.z >> site & 1)
            move = Move(tuple(sorted([*units, *word.units])), word.z & ~word.x)
            yield move, multiply(PHASES[turns % 4], c)


def exact_moves(op: Operator) -> dict[Move, sp.Expr]:
    """Write an operator as `Move`s with exact coefficients, dropping those that cancel."""
    return summed(_expanded(op))


def _steps(move: Move) -> int:
    return sum(row - column for _, row, column in move.units)


def conserving(probe: Operator, operators: Sequence[Operator]) -> Operator:
    """Drop the terms of `probe` that change Sz or the particle number, if that is conserved.

    Those terms have a mean of zero. Unless all the `operators` conserve it, the probe is unchanged.
    """
    if any(_steps(move) for op in operators for move in exact_moves(op)):
        return probe
    total = Operator(probe.space, {})
    for move, c in exact_moves(probe).items():
        if not _steps(move):
            factors = (on_one_site(probe.space, s, {(i, j): sp.S.One}) for s, i, j in move.units)
            total += math.prod(factors, start=Operator(probe.space, {Word(z=move.z): c}))
    return total


def digits_of(states: Array, space: Space) -> Array:
    """Decode indices of basis states into rows that hold the state of each site."""
    strides, dims = np.array(space.strides, np.int32), np.array(space.dims, np.int32)
    return (states.astype(np.int32)[:, None] // strides % dims).astype(np.int16)


class Moves:
    """An operator as a sum of `Move`s, which generates rows of its sparse matrix on demand."""

    def __init__(self, space: Space, terms: dict[Move, complex]) -> None:
        self.space, self.terms = space, terms
        self.values = np.array(list(terms.values()))
        self.is_real = not np.iscomplexobj(self.values)
        self._starts = np.cumsum([0, *space.dims])
        # A move applies to a state that has as many of the marked digits as the move has units.
        self._marks = np.zeros((self._starts[-1], len(terms)), np.float32)
        self._signed = np.zeros((len(space.dims), len(terms)), np.float32)
        self._shifts = np.zeros(len(terms), int)
        for index, move in enumerate(terms):
            for site, row, column in move.units:
                self._marks[self._starts[site] + row, index] = 1
                self._shifts[index] += (column - row) * space.strides[site]
            for site in bits(move.z):
                self._signed[site, index] = 1

    @classmethod
    def of(cls, op: Operator) -> "Moves":
        """Return the moves of an operator without symbols."""
        return cls(op.space, {move: machine_number(c) for move, c in exact_moves(op).items()})

    @classmethod
    def lowering_after_raising(cls, space: Space) -> "Moves":
        """Return S⁻S⁺ = S² − Sz(Sz + 1) for the total spin, with each site taken as a spin."""
        steps = [
            (site, n, (n * (d - n)) ** 0.5)
            for site, d in enumerate(space.dims)
            for n in range(1, d)
        ]
        terms: dict[Move, complex] = {}
        for (a, n, down), (b, m, up) in itertools.product(steps, repeat=2):
            if a != b:
                terms[Move(((a, n, n - 1), (b, m - 1, m)))] = down * up
            elif n == m:
                terms[Move(((a, n, n),))] = down * up
        return cls(space, terms)

    def rows(self, states: Array) -> tuple[Array, Array, Array]:
        """Return the matrix entries in the rows `states`, as (index in `states`, column, value)."""
        digits = digits_of(states, self.space)
        present = np.zeros((len(states), self._starts[-1]), np.float32)
        np.put_along_axis(present, digits + self._starts[:-1], 1, axis=1)
        rows, moves = np.nonzero(present @ self._marks == self._marks.sum(0))
        downs = (digits.astype(np.float32) @ self._signed)[rows, moves].astype(int)
        return rows, states[rows] + self._shifts[moves], self.values[moves] * (1 - 2 * (downs & 1))

    def diagonal(self, states: Array) -> Array:
        """Return the values in some states, of an operator that is diagonal."""
        rows, _, values = self.rows(states)
        return np.bincount(rows, values.real, len(states))


def sectors(space: Space, operators: Iterable[Moves]) -> Array:
    """Label each basis state by the lowest index among those to which the operators connect it.

    That separates the values of every conserved charge and parity that is diagonal in this basis,
    without identifying any.
    """
    labels = np.arange(space.dimension, dtype=np.int32)
    ends = {frozenset(_ends(move.units)) for op in operators for move in op.terms}
    views = [[_view(labels, space, end) for end in pair] for pair in ends if len(pair) == 2]
    while True:
        before = labels.copy()
        for a, b in views:
            np.minimum(a, b, out=a)
            b[...] = a
        labels[:] = labels[labels]  # a shortcut, which halves the length of chains
        if (labels == before).all():
            return labels


def _ends(units: Units) -> Sequence[tuple[tuple[int, int], ...]]:
    """Return the (site, state) pairs of some matrix units' rows, and those of their columns."""
    return tuple((s, i) for s, i, _ in units), tuple((s, j) for s, _, j in units)


def _view(labels: Array, space: Space, digits: tuple[tuple[int, int], ...]) -> Array:
    fixed = {site: slice(digit, digit + 1) for site, digit in digits}
    index = tuple(fixed.get(site, slice(None)) for site in range(len(space.dims)))
    return labels.reshape(space.dims)[index]
