"""One step of a chain, and what can be found of it."""

from dataclasses import dataclass, field
from enum import Enum, auto

import sympy as sp

from gibbsym.manuscript.knowledge.definitions import Definition
from gibbsym.manuscript.knowledge.edits import Edit
from gibbsym.manuscript.knowledge.limits import Limit
from gibbsym.manuscript.knowledge.premises import Premises
from gibbsym.manuscript.knowledge.symbol_table import SymbolTable
from gibbsym.manuscript.notation.chain import EQUAL, Side
from gibbsym.manuscript.notation.nodes import Remainder
from gibbsym.manuscript.semantics.comparison import SidePair

#: Evaluations of a part of a formula that one search may use, about a quarter of a second.
SEARCH_BUDGET = 30_000


class StepResult(Enum):
    """What was found of a step."""

    PROVED = auto()
    SUPPORTED = auto()
    LEADING_ORDER = auto()
    INHERITED = auto()  # it follows, but from something suspect
    WRONG = auto()
    CONFLICT = auto()  # the sides differ, which may be a new definition
    UNKNOWN = auto()


@dataclass
class Outcome:
    """The result of a step, with what it rests on."""

    result: StepResult = StepResult.UNKNOWN
    uses: list[Definition] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    repair: str = ""
    edit: Edit | None = None
    counterexample: dict[str, float] = field(default_factory=dict)
    sides: tuple[sp.Expr, sp.Expr] | None = None  # in the reading that holds
    is_mixed: bool = False  # it fails on some instances, so nothing else may confirm it
    hint: str = ""  # that would let an open step be checked
    failed: SidePair | None = None  # the instances in which it fails
    limit: Limit = field(default_factory=dict)  # in which it fails

    @property
    def holds(self) -> bool:
        """Is it proved or supported?"""
        return self.result in (StepResult.PROVED, StepResult.SUPPORTED)


@dataclass
class Step:
    """Two sides and their relation, with all that is in force where they stand."""

    left: Side
    right: Side
    relation: str
    premises: Premises
    symbols: SymbolTable
    own_limit: Limit  # named in the statement
    nearby_limit: Limit  # named in the text before it
    #: The comparisons that were made in the usual reading, for whoever looks for an error.
    tried: list[SidePair] = field(default_factory=list)

    @property
    def is_approximate(self) -> bool:
        """Does it claim less than equality?"""
        has_remainder = self.left.value.has(Remainder) or self.right.value.has(Remainder)
        return self.relation not in EQUAL or has_remainder


def outcome_of(result: StepResult, comparison: SidePair, *remarks: str) -> Outcome:
    """Return a result that rests on the premises of a comparison, and is no better than they."""
    uses = list(comparison.definitions.values())
    if any(definition.is_suspect for definition in uses):
        result = StepResult.INHERITED
    return Outcome(result, uses, [remark for remark in remarks if remark])
