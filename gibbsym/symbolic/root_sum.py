"""The sum of exp(x) over the roots of a polynomial, and its derivatives, as SymPy expressions.

With the characteristic polynomial of −βH, this is Z without solving for the energies.
"""

from collections.abc import Sequence

import sympy as sp
from flint import acb, acb_mat, arb, arb_mat
from sympy.printing.printer import Printer

from gibbsym.symbolic.balls.enclosure import Enclosed, Enclosure
from gibbsym.symbolic.derivative import Differentiator


class RootSumExp(Enclosed):
    """The sum of the residues of exp(x) N(x) / P(x)^m over the roots of the monic polynomial P.

    With N = P′ and m = 1 this is Σ exp(x) over the roots. The function is entire in the
    coefficients, so nothing special happens where levels cross. Both polynomials are stored by
    their coefficients, lowest first, and P without its leading 1.
    """

    is_commutative = True
    is_real = is_entire = True

    def __new__(cls, numerator: Sequence[sp.Expr], monic: Sequence[sp.Expr], power: int) -> sp.Expr:
        if all(coefficient == 0 for coefficient in numerator):
            return sp.S.Zero
        return sp.Expr.__new__(cls, sp.Tuple(*numerator), sp.Tuple(*monic), sp.Integer(power))

    @classmethod
    def over_roots(cls, monic: Sequence[sp.Expr]) -> sp.Expr:
        """Return Σ exp(x) over the roots of a monic polynomial, given by its lower coefficients."""
        return cls(_slope(monic), monic, 1)

    @property
    def is_plain_sum(self) -> bool:
        """Whether it is Σ exp(x) over the roots."""
        numerator, monic, power = self.args
        return bool(power == 1 and list(numerator) == _slope(monic))

    def polynomials(self, x: sp.Symbol) -> tuple[sp.Expr, sp.Expr]:
        """Return N(x) and P(x)."""
        numerator, monic, _ = self.args
        top, bottom = (sp.Add(*(c * x**k for k, c in enumerate(p))) for p in (numerator, monic))
        return top, bottom + x ** len(monic)

    def _eval_derivative(self, symbol: sp.Symbol) -> sp.Expr:
        numerator, monic, power = self.args
        slope = Differentiator()
        moved = [slope(c, symbol) for c in monic]
        if self.is_plain_sum:  # by parts, which keeps the pole simple
            return -RootSumExp(moved, monic, 1)
        product = [sp.S.Zero] * (len(numerator) + len(moved) - 1)
        for i, a in enumerate(numerator):
            for j, b in enumerate(moved):
                product[i + j] += a * b
        direct = RootSumExp([slope(c, symbol) for c in numerator], monic, power)
        return direct - power * RootSumExp(product, monic, power + 1)

    def enclosure(self, value: Enclosure) -> arb:
        numerator, monic, power = self.args
        key = (RootSumExp, monic, power)  # the residues serve every numerator
        if key not in value.shared:
            coefficients = [value.value(c) for c in monic]
            if not all(c.is_finite() for c in coefficients):
                return arb.nan()
            value.shared[key] = residues(coefficients, int(power))
        return sum(value.value(c) * r for c, r in zip(numerator, value.shared[key], strict=False))

    def _sympystr(self, printer: Printer) -> str:
        x = self.root_symbol()
        top, bottom = self.polynomials(x)
        if self.is_plain_sum:
            return f"RootSum({printer._print(bottom)}, Lambda({x}, exp({x})))"
        return f"ResidueSum({printer._print(sp.exp(x) * top / bottom ** self.args[2])}, {x})"

    def _latex(self, printer: Printer) -> str:
        x = self.root_symbol()
        return self.latex_with(printer, x, *self.polynomials(x))

    def latex_with(self, printer: Printer, x: sp.Symbol, top: sp.Expr, bottom: sp.Expr) -> str:
        """Return the LaTeX of the sum, with `top` written for N(x) and `bottom` for P(x)."""
        root = printer._print(x)
        if self.is_plain_sum:
            return rf"\sum_{{{root}:\, {printer._print(bottom)} = 0}} {printer._print(sp.exp(x))}"
        body = printer._print(sp.exp(x) * top / bottom ** self.args[2])
        return rf"\sum \operatorname*{{Res}}_{{{root}}} {body}"

    def root_symbol(self) -> sp.Symbol:
        """Return a name for the root that no free symbol has."""
        taken = {symbol.name for symbol in self.free_symbols}
        name = "x"
        while name in taken:
            name += "'"
        return sp.Symbol(name)


def _slope(monic: Sequence[sp.Expr]) -> list[sp.Expr]:
    return [k * c for k, c in enumerate([*monic, sp.S.One])][1:]


def residues(monic: Sequence[arb], power: int) -> list[arb]:
    """Return Σ Res exp(x) x^k / P(x)^power for each k below the degree of the denominator."""
    denominator = [arb(1)]
    for _ in range(power):
        product = [arb(0)] * (len(denominator) + len(monic))
        for i, a in enumerate(denominator):
            for j, b in enumerate([*monic, 1]):
                product[i + j] += a * b
        denominator = product
    size = len(denominator) - 1
    # Measuring x in units of a root bound balances the companion matrix.
    bound = max([1.0] + [float(c.abs_upper().root(len(monic) - k)) for k, c in enumerate(monic)])
    unit = arb(bound)
    companion = (acb_mat if any(isinstance(c, acb) for c in monic) else arb_mat)(size, size)
    for k in range(size):
        companion[k, size - 1] = -denominator[k] / unit ** (size - 1 - k)
        if k:
            companion[k, k - 1] = unit
    exponential = companion.exp()
    return [exponential[size - 1, k] / unit ** (size - 1 - k) for k in range(size)]
