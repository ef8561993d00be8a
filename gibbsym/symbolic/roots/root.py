"""`Root`: the only zero of some equations within a bracket, as an exact SymPy expression."""

from typing import NamedTuple

import sympy as sp
from flint import arb, ctx
from sympy.printing.printer import Printer

from gibbsym.symbolic.balls.arithmetic import NotReal
from gibbsym.symbolic.balls.enclosure import Enclosed, Enclosure
from gibbsym.symbolic.core.traversal import Binder, substitute, symbols_of
from gibbsym.symbolic.derivative import Differentiator
from gibbsym.symbolic.roots import certified_roots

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


class Root(Binder, Enclosed):
    """The value of one unknown at the only solution of some equations inside their brackets.

    It is a SymPy expression in the equations' parameters, which can be differentiated and
    evaluated.
    """

    is_commutative = is_real = True
    is_number = False  # or else SymPy would evaluate whatever holds one, to learn its sign

    def __new__(
        cls,
        equations: sp.Tuple,
        unknowns: sp.Tuple,
        brackets: sp.Tuple,
        index: int = 0,
        crossing: Crossing | sp.Tuple = Crossing(),  # noqa: B008
    ) -> "Root":
        direction, conditions, onset = crossing
        proved = sp.Tuple(direction, sp.Tuple(*conditions), onset)
        return sp.Expr.__new__(cls, equations, unknowns, brackets, sp.Integer(index), proved)

    @property
    def equations(self) -> sp.Tuple:
        """The expressions that vanish."""
        return self.args[0]

    @property
    def unknowns(self) -> sp.Tuple:
        """The symbols for which the equations are solved."""
        return self.args[1]

    @property
    def brackets(self) -> sp.Tuple:
        """The open interval of each unknown."""
        return self.args[2]

    @property
    def index(self) -> int:
        """Which unknown this is the value of."""
        return int(self.args[3])

    @property
    def crossing(self) -> Crossing:
        """Why a single equation has no second zero, if that has a general proof."""
        direction, conditions, onset = self.args[4]
        return Crossing(int(direction), tuple(conditions), onset)

    @property
    def free_symbols(self) -> set[sp.Symbol]:
        return (self.equations.free_symbols - set(self.unknowns)) | self.brackets.free_symbols

    @property
    def components(self) -> dict[sp.Symbol, "Root"]:
        """A dict from each unknown to the `Root` that is its value."""
        problem = self.equations, self.unknowns, self.brackets
        return {x: Root(*problem, i, self.crossing) for i, x in enumerate(self.unknowns)}

    @property
    def jacobian(self) -> sp.Matrix:
        """The derivatives of the equations by the unknowns."""
        return Differentiator().jacobian(self.equations, self.unknowns)

    def renamed(self) -> "Root":
        """Return the same root with fresh dummy symbols as its unknowns."""
        fresh = {x: sp.Dummy(x.name, **x.assumptions0) for x in self.unknowns}
        return Root(substitute(self.equations, fresh), sp.Tuple(*fresh.values()), *self.args[2:])

    def _eval_subs(self, old: sp.Basic, new: sp.Basic) -> "Root":
        equations, crossing = self.equations, self.args[4].subs(old, new)
        if old.free_symbols.isdisjoint(self.unknowns):
            if not new.free_symbols.isdisjoint(self.unknowns):
                return self.renamed()._eval_subs(old, new)
            equations = substitute(equations, {old: new})
        if not old.is_Symbol and equations != self.equations:
            crossing = Crossing()  # it is another equation now, and not a case of the same one
        return Root(equations, self.unknowns, self.brackets.subs(old, new), self.index, crossing)

    def _eval_derivative(self, symbol: sp.Symbol) -> sp.Expr:
        """Differentiate by a parameter, by the implicit function theorem and Cramer's rule."""
        if symbol in self.unknowns:
            return sp.S.Zero  # it can be free only in a bracket
        jacobian = self.jacobian
        replaced = jacobian.as_mutable()
        replaced[:, self.index] = Differentiator().jacobian(self.equations, [symbol])
        return substitute(-replaced.det("laplace") / jacobian.det("laplace"), self.components)

    def enclosure(self, value: Enclosure) -> arb:
        problem = self.equations, self.unknowns, self.brackets
        key = (Root, *problem, ctx.prec)
        if key not in value.shared:
            if len(self.unknowns) == 1:
                equation, x, bracket = (arguments[0] for arguments in problem)
                zero = certified_roots.only_zero(
                    equation, x, bracket, self._direction(value), value
                )
                value.shared[key] = [zero]
            else:
                value.shared[key] = certified_roots.only_solution(*problem, self.jacobian, value)
        return value.shared[key][self.index]

    def _direction(self, value: Enclosure) -> int:
        """Return the direction of the single crossing, if its conditions hold at this point."""
        direction, conditions, onset = self.crossing
        if not self.args[4].free_symbols <= value.known.keys():
            return 0  # a substitution has taken a parameter out of the equation
        if not all(value(gap) > 0 for gap in conditions):
            return 0
        if value(onset) >= 0:
            raise NotReal("the equation has no zero in its bracket")
        return direction

    def _name(self) -> sp.Symbol:
        return sp.Symbol(f"{self.unknowns[self.index].name}_star")

    def _sympystr(self, printer: Printer) -> str:
        parameters = ", ".join(map(printer._print, symbols_of(self)))
        return printer._print(self._name()) + (f"({parameters})" if parameters else "")

    def _latex(self, printer: Printer) -> str:
        return printer._print(self._name())
