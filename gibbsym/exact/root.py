"""The zero of some equations within a bracket, as an exact expression."""

import sympy as sp
from flint import arb, ctx
from sympy.printing.printer import Printer

from gibbsym.exact import zeros
from gibbsym.exact.balls import Enclosed, Enclosure
from gibbsym.exact.derivative import Differentiator
from gibbsym.exact.trees import Binder, substitute, symbols_of


class Root(Binder, Enclosed):
    """One component of the only point inside the brackets at which the equations vanish.

    The arguments are the equations, the unknowns, their open brackets, and the component's index.
    """

    is_commutative = is_real = True
    is_number = False  # or else SymPy would evaluate whatever holds one, to learn its sign

    def __new__(
        cls, equations: sp.Tuple, unknowns: sp.Tuple, brackets: sp.Tuple, index: int
    ) -> "Root":
        return sp.Expr.__new__(cls, equations, unknowns, brackets, sp.Integer(index))

    @property
    def free_symbols(self) -> set[sp.Symbol]:
        equations, unknowns, brackets, _ = self.args
        return (equations.free_symbols - set(unknowns)) | brackets.free_symbols

    @property
    def components(self) -> dict[sp.Symbol, "Root"]:
        """Each unknown with its value."""
        equations, unknowns, brackets, _ = self.args
        return {x: Root(equations, unknowns, brackets, i) for i, x in enumerate(unknowns)}

    @property
    def jacobian(self) -> sp.Matrix:
        """The derivatives of the equations by the unknowns."""
        return Differentiator().jacobian(*self.args[:2])

    def renamed(self) -> "Root":
        """Return the same root with unknowns that occur nowhere else."""
        equations, unknowns, brackets, index = self.args
        fresh = {x: sp.Dummy(x.name, **x.assumptions0) for x in unknowns}
        return Root(substitute(equations, fresh), sp.Tuple(*fresh.values()), brackets, index)

    def _eval_subs(self, old: sp.Basic, new: sp.Basic) -> "Root":
        equations, unknowns, brackets, index = self.args
        if not old.free_symbols.isdisjoint(unknowns):
            return Root(equations, unknowns, brackets.subs(old, new), index)
        if not new.free_symbols.isdisjoint(unknowns):
            return self.renamed()._eval_subs(old, new)
        return Root(substitute(equations, {old: new}), unknowns, brackets.subs(old, new), index)

    def _eval_derivative(self, symbol: sp.Symbol) -> sp.Expr:
        """The implicit function theorem, by Cramer's rule."""
        equations, unknowns, _, index = self.args
        if symbol in unknowns:
            return sp.S.Zero  # it can be free only in a bracket
        jacobian = self.jacobian
        replaced = jacobian.as_mutable()
        replaced[:, int(index)] = Differentiator().jacobian(equations, [symbol])
        return substitute(-replaced.det("laplace") / jacobian.det("laplace"), self.components)

    def enclosure(self, value: Enclosure) -> arb:
        equations, unknowns, brackets, index = self.args
        key = (Root, equations, unknowns, brackets, ctx.prec)
        if key not in value.shared:
            if len(unknowns) == 1:
                value.shared[key] = [zeros.only_zero(equations[0], unknowns[0], brackets[0], value)]
            else:
                value.shared[key] = zeros.only_solution(
                    equations, unknowns, brackets, self.jacobian, value
                )
        return value.shared[key][index]

    def _name(self) -> sp.Symbol:
        return sp.Symbol(f"{self.args[1][self.args[3]].name}_star")

    def _sympystr(self, printer: Printer) -> str:
        parameters = ", ".join(map(printer._print, symbols_of(self)))
        return printer._print(self._name()) + (f"({parameters})" if parameters else "")

    def _latex(self, printer: Printer) -> str:
        return printer._print(self._name())
