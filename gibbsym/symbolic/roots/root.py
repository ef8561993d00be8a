"""`Root`: the only zero of some equations within a bracket, as an exact SymPy expression."""

from typing import NamedTuple, Self

import sympy as sp
from flint import arb

from gibbsym.symbolic.balls.arithmetic import NotReal
from gibbsym.symbolic.balls.enclosure import Enclosure
from gibbsym.symbolic.roots import certified_roots
from gibbsym.symbolic.roots.solution import Solution

UNKNOWN_ONSET = sp.S.NegativeOne


class Crossing(NamedTuple):
    """A proved fact about an equation: its sign changes at most once in the bracket.

    It does so upward (`direction` 1) or downward (−1), wherever all the `conditions` are positive.
    The direction 0 says that nothing is proved. Where the `onset` is not negative there is no zero
    at all: for m − tanh(m/T) it is the slope 1 − 1/T at m = 0.
    """

    direction: int = 0
    conditions: tuple[sp.Expr, ...] = ()
    onset: sp.Expr = UNKNOWN_ONSET


class Root(Solution):
    """The value of one unknown at the only solution of some equations inside their brackets."""

    def __new__(
        cls,
        equations: sp.Tuple,
        unknowns: sp.Tuple,
        brackets: sp.Tuple,
        index: int = 0,
        crossing: Crossing | sp.Tuple = Crossing(),  # noqa: B008
    ) -> Self:
        direction, conditions, onset = crossing
        proved = direction, sp.Tuple(*conditions), onset
        return super().__new__(cls, equations, unknowns, brackets, index, proved)

    @property
    def crossing(self) -> Crossing:
        """Why a single equation has no second zero, if that has a general proof."""
        direction, conditions, onset = self.details
        return Crossing(int(direction), tuple(conditions), onset)

    def _eval_subs(self, old: sp.Basic, new: sp.Basic) -> Self:
        moved = super()._eval_subs(old, new)
        # After that it is another equation, and not a case of the one for which the proof holds.
        is_other = not old.is_Symbol and moved.equations != self.equations
        return type(self)(*moved.args[:4]) if is_other else moved

    def _balls(self, value: Enclosure) -> list[arb]:
        problem = self.equations, self.unknowns, self.brackets
        if len(self.unknowns) > 1:
            return certified_roots.only_solution(*problem, value)
        equation, x, bracket = (arguments[0] for arguments in problem)
        return [certified_roots.only_zero(equation, x, bracket, self._direction(value), value)]

    def _direction(self, value: Enclosure) -> int:
        """Return the direction of the single crossing, if its conditions hold at this point."""
        direction, conditions, onset = self.crossing
        if not self.details.free_symbols <= value.known.keys():
            return 0  # a substitution has taken a parameter out of the equation
        if not all(value(gap) > 0 for gap in conditions):
            return 0
        if value(onset) >= 0:
            raise NotReal("the equation has no zero in its bracket")
        return direction
