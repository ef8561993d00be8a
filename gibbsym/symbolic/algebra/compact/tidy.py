"""Simplification to a short, readable form, without a search through rewrite rules.

The expression becomes one rational function in generators. That is cancelled, factored and written
back with cosh and sinh, and the result is checked numerically against the input.
"""

import math
from collections.abc import Mapping

import sympy as sp
from flint import fmpq, fmpz

from gibbsym.errors import Mismatch
from gibbsym.symbolic.algebra.compact.express import Expressive, Factors
from gibbsym.symbolic.algebra.decide import sign_on
from gibbsym.symbolic.algebra.elementary import Rotation
from gibbsym.symbolic.algebra.rational_functions import Frac, Generator, Kind, Poly
from gibbsym.symbolic.algebra.rewriting_check import RewritingCheck
from gibbsym.symbolic.core.budget import Budget, GiveUp
from gibbsym.symbolic.core.complex_parts import is_complex
from gibbsym.symbolic.core.numbers import from_fmpq
from gibbsym.symbolic.core.traversal import (
    BINDERS,
    holds,
    is_undefined,
    nodes,
    rebuilt,
    shortest,
    size,
    substitute,
    unnested,
)
from gibbsym.symbolic.domain import Domain

#: The budgets for one expression, and for the sign of one factor under a root.
STEPS, SIGN_STEPS = 40_000, 3000
#: A sum of up to this many terms is also tidied term by term.
MAX_SEPARATE_TERMS = 6
#: In an expression with up to this many moduli, each is tested for being needless.
MAX_MODULI = 2
#: A form that is this many times shorter than the input is not compared with the input itself.
CLEAR_GAIN = 1.5
#: Whole numbers are split into primes of up to this many bits.
PRIME_BITS = 16

_KINDS = {sp.log: Kind.LOG, sp.atanh: Kind.ATANH}


class Tidier(Expressive):
    """Simplifies expressions on a domain, after substituting `values` for symbols.

    Each result is compared numerically with its input at `points` generic points, and at 0 for a
    symbol that is only declared ≥ 0 or ≤ 0. `steps` is the budget for one expression.
    """

    def __init__(
        self,
        domain: Domain | None = None,
        values: Mapping[sp.Symbol, sp.Expr] | None = None,
        steps: int = STEPS,
        points: int = 1,
    ) -> None:
        self.domain, self.values, self.steps = domain or Domain(), dict(values or {}), steps
        self._signs: dict[sp.Expr, int | None] = {}
        self._comparison = RewritingCheck(self.domain, self.values, points)
        super().__init__(Budget(steps))

    def reset(self) -> None:
        super().reset()
        self._outside = True  # not within a substituted value

    def __call__(self, expr: sp.Expr) -> sp.Expr:
        """Return the tidied form, or the expression itself if that is shorter."""
        forms = [self.rewrite(expr)]
        # SymPy is slow to put in long values, which is not worth it once they have cancelled.
        if forms[0] is None or CLEAR_GAIN * size(forms[0]) >= size(expr, self.values):
            forms.append(substitute(expr, self.values))
        if expr.is_Add and len(expr.args) <= MAX_SEPARATE_TERMS and forms[0] is not None:
            parts = [self.rewrite(term) for term in expr.args]
            forms.append(None if None in parts else sp.Add(*parts))
        return self._without_moduli(shortest(*(form for form in forms if form is not None)))

    def _without_moduli(self, expr: sp.Expr) -> sp.Expr:
        """Replace |x| by x where the expression is even in it, as cosh|x| and sinh|x|/|x| are."""
        if not holds(expr, sp.Abs) or holds(expr, (*BINDERS, sp.Derivative)) or expr.has(sp.I):
            return expr  # under an integral, x may have both signs at once
        moduli = [node for node in nodes([expr]) if isinstance(node, sp.Abs)]
        if len(moduli) > MAX_MODULI:
            return expr
        plain = Tidier(self.domain, steps=SIGN_STEPS)  # the values have been put in already
        for modulus in moduli:
            x = modulus.args[0]
            if x.is_polynomial():  # or else it might not be real
                plus, minus = (substitute(expr, {modulus: y}) for y in (x, -x))
                if not is_undefined(plus) and plain.rewrite(plus - minus) == 0:
                    tidied = plain.rewrite(plus)
                    expr = plus if tidied is None else shortest(plus, tidied)
        return expr

    def rewrite(self, expr: sp.Expr) -> sp.Expr | None:
        """Return the tidied form, or None if it takes too many steps or fails its check."""
        self.budget = Budget(self.steps)
        try:
            tidied = self.run(lambda: self.express(self.convert(expr)))
            self.check(expr, tidied)
        except (GiveUp, Mismatch):
            return None
        return tidied

    def check(self, expr: sp.Expr, tidied: sp.Expr) -> None:
        """Raise Mismatch if the tidied form does not have the value of the expression."""
        self._comparison(expr, tidied)

    def convert(self, expr: sp.Expr) -> Frac:
        if not self._outside:  # inside a substituted value, a symbol stands for itself
            return self._convert(expr)
        return super().convert(expr)

    def _convert(self, expr: sp.Expr) -> Frac:
        if isinstance(expr, sp.cos | sp.sin) and expr.is_number:
            return self.lift(self.generator(Kind.OPAQUE, expr))
        return super()._convert(expr)

    def symbol(self, expr: sp.Expr) -> Frac:
        """Return a symbol, or the value that is substituted for it."""
        if expr in self.values and self._outside:
            return self._convert_inside(self.values[expr])
        return super().symbol(expr)

    def is_real(self, value: Frac) -> bool:
        """Is the value free of i? It is then taken as real, which allows rules like √(x²) = |x|."""
        return not any(is_complex(g.expr) for g in self.used(value.num, value.den))

    def unit_rotation(self, angle: Frac) -> Rotation:
        argument = self.plain(angle)
        cos = self.generator(Kind.COS, sp.cos(argument))
        sin = self.generator(Kind.SIN, sp.sin(argument), 1 - cos.poly**2, 2)
        return self.lift(cos), self.lift(sin)

    def exp_of_inverse(self, generator: Generator, multiple: fmpq) -> Frac | None:
        if generator.kind is Kind.ATANH and self.is_real(self.lift(generator)):
            base, multiple = (1 + generator.argument) / (1 - generator.argument), multiple / 2
        elif generator.kind is Kind.LOG:
            base = generator.argument
        else:
            return None
        if multiple.q > 2:
            return None
        return (self.sqrt(base) if multiple.q == 2 else base) ** int(multiple.p)

    def power(self, base: sp.Expr, exponent: sp.Expr) -> Frac:
        if exponent.is_Rational and exponent.q == 2:
            return self.sqrt(self.convert(base), base) ** exponent.p
        whole, rest = exponent.as_coeff_Add()
        whole, rest = sp.floor(whole), rest + whole - sp.floor(whole)
        value = self.convert(base)
        if value.num.leading_coefficient() == 1 and (logarithm := self._log_of_exponentials(value)):
            return self.exp(logarithm * self.convert(exponent))
        power = self.express(value) ** self.express(self.convert(rest))
        return self.lift(self.generator(Kind.OPAQUE, power)) * value ** int(whole)

    def _known_sign(self, poly: Poly) -> int | None:
        expr = self.plain(poly)
        if expr not in self._signs:
            self._signs[expr] = sign_on(expr, self.domain, SIGN_STEPS)
        return self._signs[expr]

    def sqrt(self, value: Frac, source: sp.Expr | None = None) -> Frac:
        """Return the square root, with square factors taken out and a generator for the rest.

        `source` is the radicand as the user wrote it, which is displayed if it is shorter.
        """
        if value.num.is_zero():
            return value
        if not self.is_real(value):
            return self.lift(self.generator(Kind.OPAQUE, sp.sqrt(self.express(value))))
        constant, factors = self.factors(self.times(value.num, value.den))
        written = (
            [substitute(source, self.values if self._outside else {})] if source is not None else []
        )
        waves = all(g.kind is Kind.EXP for g in self.used(value.den)) and len(value.den) == 1
        if waves and [n for f, n in factors if len(f) > 1] == [1] and not value.den.is_one():
            # √(e^2J sinh²h + e^−2J) is best left whole. The generator is that root times `scale`.
            shown = sp.sqrt(shortest(*written, self.express(value)))
            root = self.generator(Kind.ROOT, shown, value.num * value.den, 2)
            root.scale = value.den
            return self.lift(root) / self.lift(value.den)
        return self._reduced_root(value, constant, factors, written)

    def _reduced_root(
        self, value: Frac, constant: fmpq, factors: Factors, written: list[sp.Expr]
    ) -> Frac:
        """Return √(p/q) as √(pq)/|q|, where `constant` and `factors` are those of pq."""
        outside, inside = self.lift(1), self.one * (1 if constant > 0 else -1)
        for prime, power in fmpz(abs(constant.p) * constant.q).factor_smooth(PRIME_BITS):
            outside, inside = outside * prime ** (power // 2), inside * prime ** (power % 2)
        for factor, power in factors:
            base = self.as_generator(factor)
            if base and base.kind is Kind.EXP:
                outside *= self.exp(base.argument * fmpq(power, 2))
                continue
            outside *= self._modulus(factor, power // 2)
            inside *= factor ** (power % 2)
        for sine in [g for g in self.generators.values() if g.kind is Kind.SIN]:
            while (inside % sine.argument).is_zero():
                outside, inside = outside * self._modulus(sine.poly, 1), inside / sine.argument
        for factor, power in self.factors(value.den)[1]:
            outside *= self._modulus(factor, -power)
        outside /= abs(self.factors(value.den)[0]) * constant.q
        ratio = (value / self.lift(inside)).rational()
        written = [form / from_fmpq(ratio) for form in written if ratio and form.is_Add]
        return outside * self._named_root(inside, written)

    def _named_root(self, radicand: Poly, written: list[sp.Expr]) -> Frac:
        if radicand.is_constant() and radicand.leading_coefficient() > 0:
            primes = fmpz(radicand.leading_coefficient().p).factor_smooth(PRIME_BITS)
            roots = [self.generator(Kind.ROOT, sp.sqrt(int(p)), self.one * p, 2) for p, _ in primes]
            return math.prod(map(self.lift, roots), start=self.lift(1))
        for root in self.generators.values():
            if root.kind is Kind.ROOT and root.argument == radicand and root.scale is None:
                return self.lift(root)
        shown = self.express(self.lift(radicand))
        if shown.is_Mul:  # SymPy would split the root of a product
            shown = shown if shown.has(sp.exp, sp.cosh, sp.sinh) else self.plain(radicand)
        return self.lift(self.generator(Kind.ROOT, sp.sqrt(shortest(shown, *written)), radicand, 2))

    def _modulus(self, factor: Poly, power: int) -> Frac:
        """Return |factor|^power."""
        if power % 2 == 0:
            return self.lift(factor) ** power
        if sign := self._known_sign(factor):
            return self.lift(sign * factor) ** power
        shown = sp.Abs(self.express(self.lift(factor)))
        return self.lift(self.generator(Kind.ROOT, shown, self.reduced(factor**2), 2)) ** power

    def function(self, expr: sp.Expr) -> Frac:
        if isinstance(expr, sp.CRootOf):
            return self.algebraic(expr)
        if expr is sp.I:
            return self.lift(self.generator(Kind.ROOT, expr, -self.one, 2))
        if not expr.is_Function or len(expr.args) != 1 or not isinstance(expr.args[0], sp.Expr):
            whole = substitute(expr, self.values) if self._outside else expr
            if isinstance(whole, sp.Sum | sp.Integral) and len(whole.limits[-1]) == 3:
                return self._operation(whole)
            return self.lift(self.generator(Kind.OPAQUE, whole)) if whole != 0 else self.lift(0)
        kind = type(expr)
        if kind is sp.gamma and expr.args[0].is_Rational and 0 < abs(n := expr.args[0] // 1) < 10:
            fraction = expr.args[0] - n  # so that Γ(5/4) and Γ(1/4) can cancel
            return self._convert_inside(sp.rf(fraction, n) * sp.gamma(fraction))
        x = self.convert(expr.args[0])
        if kind is sp.Abs and self.is_real(x):
            return self.sqrt(x * x)
        if kind in (sp.log, sp.atanh):
            linear = self._log_of_exponentials(x if kind is sp.log else (1 + x) / (1 - x))
            if linear:
                return linear if kind is sp.log else linear / 2
        shown = rebuilt(expr, [self.express(x)])
        if kind is sp.atanh and shown.could_extract_minus_sign():
            return -self.lift(self.generator(Kind.ATANH, -shown, -x))
        if type(shown) is not kind:
            return self._convert_inside(shown)
        return self.lift(self.generator(_KINDS.get(kind, Kind.OPAQUE), shown, x))

    def _operation(self, operation: sp.Expr) -> Frac:
        """Tidy the body of a sum or an integral, and take its constant factor out."""
        body, limits = unnested(operation)
        inside = self.domain.narrowed(limits[0], -sp.oo, sp.oo)
        if any(sp.Tuple(*ends).has(limits[0]) for ends in inside.intervals.values()):
            inside = Domain()  # the bound symbol has the name of another symbol's bound
        factor, rest = self._for_body(inside)(body).as_independent(limits[0], as_Add=False)
        unknown = self.generator(Kind.OPAQUE, operation.func(rest, limits))
        return self._convert_inside(factor) * unknown

    def _for_body(self, domain: Domain) -> "Tidier":
        """Return the tidier for the body of a sum or an integral."""
        return Tidier(domain)

    def _convert_inside(self, expr: sp.Expr) -> Frac:
        outside, self._outside = self._outside, False
        try:
            return self.convert(expr)
        finally:
            self._outside = outside

    def _log_of_exponentials(self, value: Frac) -> Frac | None:
        """Return the logarithm of a product of exponentials and a positive rational."""
        used = self.used(value.num, value.den)
        single = len(value.num) == len(value.den) == 1 and value.num.leading_coefficient() > 0
        if not single or any(g.kind is not Kind.EXP for g in used) or not self.is_real(value):
            return None
        total, constant = self.lift(0), value.num.leading_coefficient()
        for g in used:
            total += g.argument * int(value.num.degrees()[g.index] - value.den.degrees()[g.index])
        for whole, side in ((constant.p, 1), (constant.q, -1)):
            for prime, power in fmpz(whole).factor_smooth(PRIME_BITS):
                log = self.generator(Kind.LOG, sp.log(int(prime)), self.lift(prime))
                total += self.lift(log) * (side * int(power))
        return total


def tidy(
    expr: sp.Expr, domain: Domain | None = None, values: Mapping[sp.Symbol, sp.Expr] | None = None
) -> sp.Expr:
    """Return a short form of an expression, after substituting `values`."""
    return Tidier(domain, values)(expr)
