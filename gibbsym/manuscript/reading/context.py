"""What a manuscript has shown of its notation, and the choices of one attempt to read a formula."""

from abc import abstractmethod
from dataclasses import dataclass, field, replace
from enum import StrEnum

import sympy as sp

from gibbsym.symbolic.latex.read.reader import Reader, Scope
from gibbsym.symbolic.latex.read.symbols import Name


class Ambiguity(StrEnum):
    """What can be read in two ways. The value describes the less usual way."""

    SLASH = "only the first factor after a slash below the line"
    ARGUMENT = "the other reach of a function's argument"
    CALL = "a bracket after a function's name as a factor"
    POWER = "the other reach of a power after a function's bracket"
    DERIVATIVE = "the other reach of a derivative"
    SUM = "a sum that reaches over all the terms after it"
    RANGE = "another range where none is printed"
    IMAGINARY = "i as a variable"


@dataclass
class Habits:
    """The names that a part of a manuscript uses in a special way."""

    functions: set[str] = field(default_factory=set)  # written f(x) somewhere
    own_functions: set[str] = field(default_factory=set)  # and defined, so not Euler's Γ
    indices: set[str] = field(default_factory=lambda: {"i", "j"})  # summed over somewhere
    integrated: set[str] = field(default_factory=set)  # written after a d in an integral
    operators: set[str] = field(default_factory=set)  # defined as a matrix, or with a dagger


@dataclass
class Attempt:
    """One reading of a statement."""

    habits: Habits
    unusual: frozenset[Ambiguity] = frozenset()
    has_operators: bool = False  # so capitals may not commute
    has_differentials: bool = False  # so a plain d is one
    met: set[Ambiguity] = field(default_factory=set)
    #: Each differential that was read, in order, with its variable and its dimension.
    differentials: list[tuple[sp.Expr, sp.Expr, sp.Expr]] = field(default_factory=list)


@dataclass(frozen=True)
class Context(Scope):
    """The scope of a formula whose symbols declare themselves."""

    attempt: Attempt = field(default_factory=lambda: Attempt(Habits()))
    integrals: int = 0  # that are open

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

    def prefers_unusual(self, doubt: Ambiguity) -> bool:
        """Note a choice, and say whether this attempt takes the less usual way."""
        self.scope.attempt.met.add(doubt)
        return doubt in self.scope.attempt.unusual

    def is_next(self, *texts: str) -> bool:
        """Do these tokens come next, in this order?"""
        return all(self.peek(i) == text for i, text in enumerate(texts))
