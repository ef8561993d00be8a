"""What a step is tested under, and the random choices that make one instance of it."""

from dataclasses import dataclass, field
from typing import NamedTuple

import sympy as sp

from gibbsym.manuscript.hints.kinds import NameKind
from gibbsym.manuscript.knowledge.definitions import Definition, Key
from gibbsym.manuscript.knowledge.symbol_table import Declaration, SymbolTable
from gibbsym.manuscript.notation.spelling import named_in_order, scripts_of, unaccented

SIZES = (3, 2, 4, 5)  # odd and even, since two levels or an even ring hide some errors
_LARGE = 12
#: A hint on one of these holds for its letter, whatever the accent and the scripts.
ON_SITES = (NameKind.PAULI, NameKind.FERMION, NameKind.BOSON)


class Flow(NamedTuple):
    """A differential equation ∂f/∂x = rate, for a function f that nothing else defines."""

    variable: str
    rate: sp.Expr


class Inequality(NamedTuple):
    """An inequality that the instances must meet."""

    smaller: sp.Expr
    larger: sp.Expr


@dataclass
class InstanceSetting:
    """The kinds of the names and the equations between them, in a form that can be evaluated."""

    symbols: SymbolTable = field(default_factory=SymbolTable)
    definitions: dict[Key, Definition] = field(default_factory=dict)
    flows: dict[str, list[Flow]] = field(default_factory=dict)
    bounds: list[Inequality] = field(default_factory=list)
    expressions: list[sp.Expr] = field(default_factory=list)  # all that may be evaluated
    uses: list[Definition] = field(default_factory=list)  # the hints and premises that went in
    left_out: list[Definition] = field(default_factory=list)  # premises that could not be met

    def bound(self, inequality: Inequality) -> None:
        """Add an inequality. For N > 2 or x < 0, the name is drawn where it holds."""
        self.bounds.append(inequality)
        smaller, larger = inequality
        if larger.is_Symbol and smaller.is_Rational and smaller >= 1:
            self.symbols[larger.name].range = (smaller, sp.oo)
        elif smaller.is_Symbol and larger.is_Rational and larger <= 0:
            self.symbols[smaller.name].range = (larger - 1, larger)

    def named(self) -> tuple[sp.Expr, ...]:
        """Return the symbols and the calls in all the expressions, in a fixed order."""
        return named_in_order(tuple(self.expressions))

    def declaration(self, name: str) -> Declaration:
        """Return what is known of a name. p(x|y) is of the kind of p, and σ_x of that of σ."""
        own = self.symbols[name]
        if own.kind:
            return own
        joint = self.symbols[name.partition("¦")[0]]
        letter = self.symbols[unaccented(scripts_of(name)[0])]
        if joint.kind in (NameKind.PROBABILITY, NameKind.DENSITY):
            return joint
        return letter if letter.kind in ON_SITES else own

    def kinds(self) -> set[NameKind]:
        """Return the kinds of the names that occur."""
        return {kind for x in self.named() if (kind := self.declaration(x.name).kind)}


@dataclass(frozen=True)
class Draw:
    """One random choice of everything that is free."""

    seed: int
    spread: float = 1  # each free object is scaled by up to this factor, up or down
    start: float = 1  # by how much the start of the search for a root is scaled
    is_large: bool = False  # some bounds fail only among many outcomes
    cut: int = 0  # by how many further levels a boson's ladder is lengthened
    reseeded: tuple[tuple[str, int], ...] = ()  # names that are drawn with another seed

    @property
    def size(self) -> int:
        """The number of outcomes, of sites and of levels, where nothing else fixes it."""
        return _LARGE if self.is_large else SIZES[self.seed % len(SIZES)]

    def labels(self, name: str) -> tuple[object, ...]:
        """Return what makes the random value of one name."""
        return name, dict(self.reseeded).get(name, self.seed)
