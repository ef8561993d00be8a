"""What the parser knows while it reads one statement, and the choices that it makes."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import sympy as sp

from gibbsym.manuscript.display.written_names import math_of
from gibbsym.manuscript.hints.kinds import NameKind
from gibbsym.manuscript.notation.chain import Ambiguity
from gibbsym.manuscript.reading.habits import Habits
from gibbsym.symbolic.latex.read.reader import Reader, Scope
from gibbsym.symbolic.latex.read.symbols import Name
from gibbsym.symbolic.latex.read.tokens import Token


@dataclass(frozen=True)
class Usage:
    """How the names of one statement are used, by its section and by the statement itself."""

    habits: Habits = field(default_factory=Habits)
    kinds: Mapping[str, NameKind] = field(default_factory=dict)  # as hints and the prose give them
    has_operators: bool = False  # so capitals may not commute
    has_differentials: bool = False  # so a plain d is one
    plain: frozenset[str] = frozenset()  # the names that stand in it with no bracket after them


@dataclass
class Attempt:
    """One reading of a side: the ambiguity that it settles the unusual way, and what it has met."""

    unusual: Ambiguity | None = None
    met: set[Ambiguity] = field(default_factory=set)
    #: Each differential that was read, in order, with its variable and its dimension.
    differentials: list[tuple[sp.Expr, sp.Expr, sp.Expr]] = field(default_factory=list)
    #: The identity of each token that has gone into the reading.
    accounted: set[int] = field(default_factory=set)


@dataclass(frozen=True)
class Context(Scope):
    """The scope of a formula whose symbols declare themselves."""

    usage: Usage = field(default_factory=Usage)
    attempt: Attempt = field(default_factory=Attempt)
    integrals: int = 0  # that are open

    @property
    def habits(self) -> Habits:
        """How the section uses its letters."""
        return self.usage.habits

    def running_over(self, *symbols: sp.Symbol) -> "Context":
        """Return the scope inside a sum or an integral over these."""
        return replace(self, running={**self.running, **{Name(x.name): x for x in symbols}})

    def runs(self, name: str) -> bool:
        """Does a sum or an integral run over this name?"""
        return Name(name) in self.running


class InformalReader(Reader):
    """A reader that chooses where the strict one refuses, and records that it chose."""

    scope: Context

    @abstractmethod
    def denominator(self) -> sp.Expr:
        """Read what stands below a slash."""

    @abstractmethod
    def at_set(self) -> bool:
        """Does a bracket start here that holds a set or a condition, and no formula?"""

    def prefers_unusual(self, ambiguity: Ambiguity) -> bool:
        """Note a choice, and say whether this attempt takes the less usual way."""
        self.scope.attempt.met.add(ambiguity)
        return ambiguity is self.scope.attempt.unusual

    def is_next(self, *texts: str) -> bool:
        """Do these tokens come next, in this order?"""
        return all(self.peek(i) == text for i, text in enumerate(texts))

    def account_for(self, tokens: list[Token]) -> None:
        """Note that these tokens have gone into the reading."""
        self.scope.attempt.accounted.update(map(id, tokens))

    def pass_to(self, end: int) -> None:
        """Move on to a token. Those on the way have gone into the reading."""
        self.account_for(self.tokens[self.i : end])
        self.i = end

    def label(self, tokens: list[Token]) -> str:
        """Return the spelling of tokens that become a part of a name."""
        self.account_for(tokens)
        return math_of(tokens)

    def read(self, tokens: list[Token]) -> sp.Expr:
        """Read other tokens in the same scope."""
        if not tokens:
            self.fail("an argument is missing")
        with self.nested():
            return type(self)(list(tokens), self.source, self.scope, self.depth).whole()
