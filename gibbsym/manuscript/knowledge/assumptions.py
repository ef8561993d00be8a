"""What hints, cues and named equations say of one statement, once they are read."""

from dataclasses import dataclass, field
from typing import NamedTuple

import sympy as sp

from gibbsym.manuscript.hints.kinds import NameKind
from gibbsym.manuscript.knowledge.definitions import Definition
from gibbsym.manuscript.notation.chain import Chain


class Declared(NamedTuple):
    """The kind of one name."""

    named: sp.Expr  # with its indices and its arguments
    kind: NameKind
    spaces: tuple[str, ...]
    of: sp.Expr | None  # the operator whose eigenvalue or eigenvector it is
    origin: Definition


class Premise(NamedTuple):
    """A relation that is taken for true."""

    chain: Chain
    origin: Definition
    may_fix_a_point: bool = False  # it is an assumption, such as h = 0, and no result


class Rule(NamedTuple):
    """An equation that holds whatever is put for some names."""

    left: sp.Expr
    right: sp.Expr
    wild: set[str]
    origin: Definition


class Tending(NamedTuple):
    """A formula that tends to a value."""

    formula: sp.Expr
    target: sp.Expr
    origin: Definition


@dataclass
class Assumptions:
    """All that a statement is to be tested under."""

    declared: list[Declared] = field(default_factory=list)
    premises: list[Premise] = field(default_factory=list)
    rules: list[Rule] = field(default_factory=list)
    limits: list[Tending] = field(default_factory=list)  # in the order in which they are taken
