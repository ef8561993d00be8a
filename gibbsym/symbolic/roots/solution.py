"""`Solution`: what all expressions share that stand for one solution of some equations."""

from collections.abc import Sequence
from typing import Self

import sympy as sp
from flint import arb, ctx
from sympy.core.cache import cacheit
from sympy.printing.printer import Printer

from gibbsym.symbolic.balls.enclosure import Enclosed, Enclosure
from gibbsym.symbolic.core.traversal import BINDERS, Binder, nodes, substitute, symbols_of
from gibbsym.symbolic.derivative import Differentiator
from gibbsym.symbolic.roots.isolation import UNKNOWN_SIGNS, EndSigns


class Solution(Binder, Enclosed):
    """The value of one unknown at a solution of some equations, within their brackets.

    It is a SymPy expression in the equations' parameters, which can be differentiated and
    evaluated. A subclass says which solution is meant, and keeps what it needs for that in
    `details`.
    """

    is_commutative = is_real = True
    is_number = False  # or else SymPy would evaluate whatever holds one, to learn its sign

    def __new__(
        cls,
        equations: sp.Tuple,
        unknowns: sp.Tuple,
        brackets: sp.Tuple,
        index: int,
        details: Sequence[object],
    ) -> Self:
        listed = sp.Tuple(*details)
        return sp.Expr.__new__(cls, equations, unknowns, brackets, sp.Integer(index), listed)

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
        """The interval of each unknown."""
        return self.args[2]

    @property
    def index(self) -> int:
        """Which unknown this is the value of."""
        return int(self.args[3])

    @property
    def details(self) -> sp.Tuple:
        """What singles this solution out."""
        return self.args[4]

    @property
    def free_symbols(self) -> set[sp.Symbol]:
        return (self.equations.free_symbols - set(self.unknowns)) | self.brackets.free_symbols

    @property
    def end_signs(self) -> EndSigns:
        """What has been proved of the sign of a single equation at the ends of its bracket."""
        return UNKNOWN_SIGNS

    def component(self, index: int) -> Self:
        """Return the value of another unknown at the same solution."""
        return type(self)(self.equations, self.unknowns, self.brackets, index, self.details)

    @property
    def components(self) -> dict[sp.Symbol, Self]:
        """A dict from each unknown to the expression that is its value."""
        return {x: self.component(i) for i, x in enumerate(self.unknowns)}

    @property
    def jacobian(self) -> sp.Matrix:
        """The derivatives of the equations by the unknowns."""
        return Differentiator().jacobian(self.equations, self.unknowns)

    def renamed(self) -> Self:
        """Return the same solution with fresh dummy symbols as its unknowns."""
        fresh = {x: sp.Dummy(x.name, **x.assumptions0) for x in self.unknowns}
        equations, details = (substitute(part, fresh) for part in (self.equations, self.details))
        return type(self)(equations, sp.Tuple(*fresh.values()), self.brackets, self.index, details)

    def _eval_subs(self, old: sp.Basic, new: sp.Basic) -> Self:
        equations, details = self.equations, self.details
        if old.free_symbols.isdisjoint(self.unknowns):
            if not new.free_symbols.isdisjoint(self.unknowns):
                return self.renamed()._eval_subs(old, new)
            equations, details = (substitute(part, {old: new}) for part in (equations, details))
        brackets = self.brackets.subs(old, new)
        return type(self)(equations, self.unknowns, brackets, self.index, details)

    def _eval_derivative(self, symbol: sp.Symbol) -> sp.Expr:
        if symbol in self.unknowns:
            return sp.S.Zero  # it can be free only in a bracket
        slope = implicit_slope(self.equations, self.unknowns, self.index, symbol)
        return substitute(slope, self.components)

    def enclosure(self, value: Enclosure) -> arb:
        key = (self.component(0), ctx.prec)
        if key not in value.shared:
            outer, inner = self.unnested()
            balls = {name: value(x) for name, x in inner.items()}
            value.shared[key] = outer._balls(value.moved(balls, False) if balls else value)
        return value.shared[key][self.index]

    @cacheit
    def unnested(self) -> tuple[Self, dict[sp.Symbol, "Solution"]]:
        """Put a parameter for each solution within this one, which is then found only once."""
        within = (x for x in nodes(self.args, BINDERS) if isinstance(x, Solution))
        names = {x: sp.Dummy(real=True) for x in within if x.free_symbols.isdisjoint(self.unknowns)}
        return self.xreplace(names), {name: x for x, name in names.items()}

    def _balls(self, value: Enclosure) -> list[arb]:
        """Return a ball around each component, at the point of the evaluator `value`."""
        raise NotImplementedError

    @property
    def starred(self) -> sp.Symbol:
        """The name under which it is printed."""
        return sp.Symbol(f"{self.unknowns[self.index].name}_star")

    def _sympystr(self, printer: Printer) -> str:
        parameters = ", ".join(map(printer._print, symbols_of(self)))
        return printer._print(self.starred) + (f"({parameters})" if parameters else "")

    def _latex(self, printer: Printer) -> str:
        return printer._print(self.starred)


def implicit_slope(
    equations: Sequence[sp.Expr], unknowns: Sequence[sp.Symbol], index: int, parameter: sp.Symbol
) -> sp.Expr:
    """Differentiate one unknown, by the implicit function theorem and Cramer's rule."""
    jacobian = Differentiator().jacobian(equations, unknowns)
    replaced = jacobian.as_mutable()
    replaced[:, index] = Differentiator().jacobian(equations, [parameter])
    return -replaced.det("laplace") / jacobian.det("laplace")
