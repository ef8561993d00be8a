"""Code for the variables of an exponential form that are neither exponentials nor logarithms.

x<i> is a variable and y<i> its inverse, and X<i> and Y<i> are their moduli. A variable is swept
if it depends on an argument that is an array. `size` turns an array of moduli into their bound.
"""

import math
from collections.abc import Collection, Iterable, Sequence

import numpy as np
import sympy as sp

from gibbsym.symbolic.balls.enclosure import NO_VALUE, to_float
from gibbsym.symbolic.core.budget import GiveUp
from gibbsym.symbolic.numeric.bounded.bounded_code import CONSTANT_BITS, FloatCode
from gibbsym.symbolic.numeric.bounded.scopes import Scope
from gibbsym.symbolic.numeric.exponential.form import ExponentialForm, Monomial, Terms
from gibbsym.symbolic.numeric.exponential.source import degree, number, polynomial

#: What underflow can do to a polynomial whose factors are in range, in machine epsilons.
UNDERFLOW = 1e-120


class Variables:
    """Generates the code that computes a form's plain variables, their inverses and their moduli.

    Plain variables are symbols, constants, roots and other calls. `lines` computes those that occur
    in `monomials` from the function's `arguments`.
    """

    def __init__(
        self,
        form: ExponentialForm,
        symbols: Sequence[sp.Symbol],
        arrays: Collection[sp.Symbol],
        monomials: Iterable[Monomial],
    ) -> None:
        numbers, plain = form.numbers, form.plain
        self._names = {
            x: f"x{numbers[x]}" if x in numbers else f"a{i}" for i, x in enumerate(symbols)
        }
        self.arguments = list(self._names.values())
        self.swept = {i for i, expr in plain.items() if not expr.free_symbols.isdisjoint(arrays)}
        self.scope: Scope = {"sqrt": math.sqrt, "roots": np.sqrt}
        self.lines: list[str] = []
        #: The code of each computed variable's relative error, in units of the machine epsilon.
        self.doubts: dict[int, str] = {}
        factors = {(i, n < 0) for m in monomials for i, n in m if i in plain}
        used = {i: plain[i] for i, _ in sorted(factors)}
        #: The monomials under square roots.
        self.inside: list[Monomial] = []
        others = {}
        for i, expr in used.items():
            if not expr.free_symbols:
                self._constant(i, expr)
            elif i in form.radicands:
                self._square_root(i, form.radicands[i])
            elif not expr.is_Symbol:
                others[i] = expr
        self._with_bounds({i: x for i, x in others.items() if i not in self.swept}, float)
        self._with_bounds({i: x for i, x in others.items() if i in self.swept}, np.float64)
        for i in (i for i, is_inverse in sorted(factors) if is_inverse):
            self.lines.append(f"y{i} = 1.0 / x{i}")
        factors |= {(i, False) for monomial in self.inside for i, _ in monomial}
        #: The lines for the moduli, which only a test of the accuracy needs.
        self.moduli = [f"{'XY'[y]}{i} = abs({'xy'[y]}{i})" for i, y in sorted(factors)]
        #: The letters of bounds on the moduli, which hold for all the points of a sweep.
        self.bounds = "UV" if arrays else "XY"
        for i, y in sorted(factors) if arrays else ():
            self.moduli.append(f"{'UV'[y]}{i} = " + self.size(f"{'XY'[y]}{i}", i))

    def size(self, modulus: str, variable: int) -> str:
        """Return the code of a bound on a modulus: a call of `size` if the variable is an array."""
        return f"size({modulus})" if variable in self.swept else modulus

    def _constant(self, i: int, expr: sp.Expr) -> None:
        try:
            self.scope[f"x{i}"] = float(to_float(expr, CONSTANT_BITS))
        except NO_VALUE:
            raise GiveUp("a constant has no value") from None

    def _square_root(self, i: int, radicand: Terms) -> None:
        """Emit the code of a polynomial's square root, and record its relative error.

        Each input, product and sum errs by half an epsilon of the moduli. The root halves that.
        """
        value = polynomial({m: number(c) for m, c in radicand}, last=self.swept)
        moduli = polynomial({m: number(abs(c)) for m, c in radicand}, "XY", self.swept)
        roundings = len(radicand) + 2 * max((degree(m) for m, _ in radicand), default=0)
        self.lines += [f"r{i} = {value}", f"x{i} = {'roots' if i in self.swept else 'sqrt'}(r{i})"]
        self.doubts[i] = self.size(
            f"({(roundings + 2) / 4} * {moduli} + {UNDERFLOW}) / abs(r{i})", i
        )
        self.inside += [monomial for monomial, _ in radicand]

    def _with_bounds(self, exprs: dict[int, sp.Expr], kind: type) -> None:
        """Emit a call of `FloatCode` for variables with no rule here, and record its errors."""
        if not exprs:
            return
        used = [x for x in self._names if any(expr.has(x) for expr in exprs.values())]
        name = f"as_{kind.__name__}"
        self.scope[name] = FloatCode(used, list(exprs.values())).function(kind)
        values, errors = (", ".join(f"{letter}{i}" for i in exprs) for letter in "xe")
        arguments = ", ".join(self._names[x] for x in used)
        self.lines.append(f"[{values}], [{errors}], _ = {name}({arguments})")
        self.doubts |= {i: self.size(f"e{i} / abs(x{i})", i) for i in exprs}
