"""Two sides at arbitrary points: do they agree, and on what do they depend?"""

from dataclasses import dataclass
from functools import cached_property

import sympy as sp
from flint import acb

from gibbsym.manuscript.knowledge.definitions import (
    Definitions,
    counting_symbols,
    names_among,
    undefined_in,
)
from gibbsym.manuscript.knowledge.symbol_table import SymbolTable
from gibbsym.manuscript.notation.nodes import Partial
from gibbsym.manuscript.notation.spelling import UNIT_VECTORS, operators_in
from gibbsym.manuscript.semantics.ball_matrices import Value, distance
from gibbsym.manuscript.semantics.instance import NO_VALUE, Bindings, Instance
from gibbsym.manuscript.semantics.meanings import FORMS, RULES
from gibbsym.manuscript.semantics.random_values import pauli
from gibbsym.manuscript.semantics.sympy_form import ToSympy
from gibbsym.symbolic.core.budget import Budget

BITS = 320
POINTS = 4
#: Sides agree if they are this close. A derivative by differences is right to about 10⁻³⁸.
_CLOSE = 1e-17
_NOTICEABLE = 1e-6
ZERO = 1e-30
_ROOM_FOR_QUADRATURE = 10


@dataclass(frozen=True)
class SidePair:
    """Two sides, with some definitions in force."""

    left: sp.Expr
    right: sp.Expr
    definitions: Definitions
    symbols: SymbolTable
    budget: Budget

    @cached_property
    def expressions(self) -> list[sp.Expr]:
        """The sides, and the bodies of the definitions."""
        return [self.left, self.right, *(d.body for d in self.definitions.values())]

    @property
    def sides(self) -> tuple[sp.Expr, sp.Expr]:
        """The left side and the right."""
        return self.left, self.right

    @property
    def is_rearranged(self) -> bool:
        """Was a premise solved for a quantity other than its own? T = 1/β does not count."""
        return any(not (d.is_explicit or d.is_thermal) for d in self.definitions.values())

    @property
    def has_unknown_slopes(self) -> bool:
        """Is something differentiated whose dependence on the variable is not known?"""
        left = (key for side in self.sides for key in undefined_in(side, self.definitions))
        try:
            slopes = [key for key in left if isinstance(key, Partial)]
            return any(self.symbols.variation(slope, self.definitions)[1] for slope in slopes)
        except NO_VALUE:
            return True

    @property
    def leaves_something_open(self) -> bool:
        """Does its value rest on stand-ins, as for an average or an unknown function?"""
        point = self.point(0)
        self.agrees_at(point)
        return point.record.is_formal or point.record.has_functions

    @cached_property
    def operators(self) -> frozenset[str]:
        """The names of the symbols that do not commute, in the sides and the definitions."""
        return frozenset().union(*map(operators_in, self.expressions))

    @property
    def plain_symbols(self) -> set[str]:
        """The names of the plain symbols in the sides and the definitions."""
        return {x.name for expr in self.expressions for x in expr.free_symbols if x.is_commutative}

    @cached_property
    def lone(self) -> tuple[set[str], set[str]]:
        """The names that are left undefined on the left only, and on the right only."""
        left, right = (set(names_among(undefined_in(x, self.definitions))) for x in self.sides)
        fixed = {name for name in left ^ right if pauli(name) is not None or name in UNIT_VECTORS}
        return left - right - fixed, right - left - fixed

    def has(self, *kinds: type) -> bool:
        """Do the sides or the definitions hold such a function?"""
        return any(expr.has(*kinds) for expr in self.expressions)

    def point(self, seed: int, bound: Bindings | None = None) -> Instance:
        """Return one of the points. Where there are sums, their ends and indices are whole."""
        whole: Bindings = {}
        found = [counting_symbols(expr) for expr in self.expressions]
        ends = sorted(set().union(*(pair[0] for pair in found)) - set(self.definitions))
        indices = sorted(set().union(*(pair[1] for pair in found)) - {*ends, *self.definitions})
        for rank, name in enumerate(indices):
            whole[name] = acb(1 + (rank + seed) % (2 if ends else 5))
        for rank, name in enumerate(ends):
            whole[name] = acb(2 + (rank + seed + 1) % 3)
        values, known = whole | (bound or {}), (self.definitions, self.symbols)
        point = Instance(seed, *known, self.budget, RULES, values, self.operators)
        # That symbols are positive is no reason for |x| = x.
        point.has_negatives = seed >= 2 and self.has(sp.Abs, sp.sign)
        return point

    def agrees_at(self, point: Instance, right: sp.Expr | None = None) -> bool | None:
        """Do the sides agree at this point? None means that it cannot be told."""
        try:
            a, b = point.side(self.left), point.side(self.right if right is None else right)
            least, most, size = distance(a, b)
        except NO_VALUE:
            return None
        tolerance = max(_CLOSE, _ROOM_FOR_QUADRATURE * point.record.error)
        if most < tolerance or (
            size < ZERO and most * size < ZERO and 0 in (self.left, self.right)
        ):
            return True
        return False if least > tolerance else None

    def vanishes(self, term: sp.Expr) -> bool:
        """Is this part of a side 0, with our definitions?"""
        point = self.point(0)
        try:
            return distance(point(term), acb(0))[2] < ZERO
        except NO_VALUE:
            return False

    def in_sympy(self) -> ToSympy:
        """Return what writes the sides for the prover."""
        return ToSympy(self.expressions, self.definitions, self.symbols, FORMS, self.operators)

    def agrees(self) -> bool:
        """Do they agree at all the points? A modulus needs more, for each choice of signs."""
        count = 2 * POINTS if self.has(sp.Abs, sp.sign) else POINTS
        return all(self.agrees_at(self.point(seed)) for seed in range(count))

    def differs(self) -> bool:
        """Do they differ at two points, although one at least is real?"""
        point = self.point(0)
        if self.agrees_at(point) is not False:
            return False
        is_complex = self.has(sp.I)
        if not is_complex and not any(is_real(point(side)) for side in (self.left, self.right)):
            return False
        return self.agrees_at(self.point(1)) is False

    def matters(self, side: sp.Expr) -> set[str]:
        """Return the names on which a side truly depends. Others cancel."""
        point = self.point(0)
        value, found = point(side), set()
        for name in names_among(undefined_in(side, self.definitions)):
            if name in point.bound:
                other = point.bound[name] + 1
            elif name in point.record.free:
                other = point.record.free[name] * 0.875
            else:  # a function
                found.add(name)
                continue
            if distance(value, self.point(0, {name: other})(side))[0] > _NOTICEABLE:
                found.add(name)
        return found


def is_real(value: Value) -> bool:
    """Is it a real number, or a matrix?"""
    return (
        not isinstance(value, acb)
        or abs(value.imag) <= abs(value) * _CLOSE
        or value.imag.contains(0)
    )
