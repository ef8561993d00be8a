"""A statement once it is read: sides, with relations between them."""

from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

import sympy as sp

from gibbsym.manuscript.notation.reading_printer import reading

EQUAL = ("=", r"\equiv")
ABOUT = (r"\approx", r"\sim")
LESS, GREATER = ("<", r"\le"), (">", r"\ge")


class Ambiguity(StrEnum):
    """What can be read in two ways. The value describes the less usual way."""

    SLASH = "only the first factor after a slash below the line"
    ARGUMENT = "the other reach of a function's argument"
    CALL = "the other meaning of a bracket after a name"
    POWER = "the other reach of a power after a function's bracket"
    DERIVATIVE = "the other reach of a derivative"
    SUM = "a sum that reaches over all the terms after it"
    RANGE = "another range where none is printed"
    CONSTANT = "the other meaning of e or i"


class PrintedNumber(NamedTuple):
    """A rounded number that is a whole side, or the factor in 2.27 J/k."""

    value: float
    last_place: float  # 0.01 for 3.14
    has_unit: bool  # or words or symbols after it, which may be one


class Side(NamedTuple):
    """One side of a statement."""

    value: sp.Expr  # in the usual reading
    others: dict[Ambiguity, sp.Expr]  # the value in each other reading
    figure: PrintedNumber | None = None
    problem: str = ""  # why it could not be read; its value is then an unknown symbol


class Chain(NamedTuple):
    """Sides with relations between them, and the conditions that are written over each relation."""

    sides: list[Side]
    relations: list[str]
    notes: list[list["Chain"]]

    @property
    def values(self) -> list[sp.Expr]:
        """The sides in their usual reading."""
        return [side.value for side in self.sides]

    def head(self, count: int) -> "Chain":
        """Return the chain of its first sides."""
        return Chain(self.sides[:count], self.relations[: count - 1], self.notes[: count - 1])


def chain_reading(sides: Sequence[sp.Expr], relations: Sequence[str]) -> str:
    """Return LaTeX for how a chain was read."""
    rest = (f" {sign} {reading(side)}" for sign, side in zip(relations, sides[1:], strict=True))
    return reading(sides[0]) + "".join(rest)
