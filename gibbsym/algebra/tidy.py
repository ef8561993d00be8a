"""Short, readable forms of an expression, without a search through rewrite rules.

The expression becomes one rational function, which is cancelled, factored and folded back.
"""

import math
from collections.abc import Mapping
from typing import Any

import sympy as sp
from flint import fmpq, fmpz

from gibbsym.algebra.decide import sign_on
from gibbsym.algebra.elementary import Rotation
from gibbsym.algebra.express import Expressive
from gibbsym.algebra.field import Frac, Generator, Poly
from gibbsym.exact.budget import Budget, GiveUp
from gibbsym.exact.domain import Domain
from gibbsym.exact.numbers import from_fmpq
from gibbsym.exact.trees import shortest, substitute


class Tidier(Expressive):
    """Tidies expressions that are real on a domain, after some substitutions."""

    def __init__(
        self,
        domain: Domain | None = None,
        values: Mapping[sp.Symbol, sp.Expr] | None = None,
        steps: int = 40_000,
    ) -> None:
        self.domain, self.values, self.steps = domain or Domain(), dict(values or {}), steps
        self._signs: dict[sp.Expr, int | None] = {}
        super().__init__(Budget(steps))

    def reset(self) -> None:
        super().reset()
        self._outside = True

    def __call__(self, expr: sp.Expr) -> sp.Expr:
        """Return the tidied form, or the expression itself if that is shorter."""
        forms = [self.rewrite(expr), substitute(expr, self.values)]
        if expr.is_Add and len(expr.args) <= 6 and forms[0] is not None:
            parts = [self.rewrite(term) for term in expr.args]
            forms.append(None if None in parts else sp.Add(*parts))
        return shortest(*(form for form in forms if form is not None))

    def rewrite(self, expr: sp.Expr) -> sp.Expr | None:
        """Return the tidied form, or None if it would take more than the allowed steps."""
        self.budget = Budget(self.steps)
        try:
            return self.run(lambda: self.express(self.convert(expr)))
        except GiveUp:
            return None

    def convert(self, expr: sp.Expr) -> Frac:
        if not self._outside:  # inside a substituted value, a symbol stands for itself
            return self._convert(expr)
        return super().convert(expr)

    def _convert(self, expr: sp.Expr) -> Frac:
        if isinstance(expr, sp.cos | sp.sin) and expr.is_number:
            return self.lift(self.generator("opaque", expr))
        return super()._convert(expr)

    def symbol(self, expr: sp.Expr) -> Frac:
        if expr in self.values and self._outside:
            return self._convert_inside(self.values[expr])
        return super().symbol(expr)

    def unit_rotation(self, angle: Frac) -> Rotation:
        argument = self.plain(angle)
        cos = self.generator("cos", sp.cos(argument))
        sin = self.generator("sin", sp.sin(argument), 1 - cos.poly**2, 2)
        return self.lift(cos), self.lift(sin)

    def exp_of_inverse(self, generator: Generator, multiple: fmpq) -> Frac | None:
        if generator.kind == "atanh":
            base, multiple = (1 + generator.argument) / (1 - generator.argument), multiple / 2
        elif generator.kind == "log":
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
        return self.lift(self.generator("opaque", power)) * value ** int(whole)

    def _known_sign(self, poly: Poly) -> int | None:
        expr = self.plain(poly)
        if expr not in self._signs:
            self._signs[expr] = sign_on(expr, self.domain, 3000)
        return self._signs[expr]

    def sqrt(self, value: Frac, source: sp.Expr | None = None) -> Frac:
        """Take out the squares whose sign is known, and name what is left."""
        if value.num.is_zero():
            return value
        constant, factors = self.factors(self.times(value.num, value.den))
        written = (
            [substitute(source, self.values if self._outside else {})] if source is not None else []
        )
        waves = all(g.kind == "exp" for g in self.used(value.den)) and len(value.den) == 1
        if waves and [n for f, n in factors if len(f) > 1] == [1] and not value.den.is_one():
            # √(e^2J sinh²h + e^−2J) is best left whole. The generator is that root times `scale`.
            shown = sp.sqrt(shortest(*written, self.express(value)))
            root = self.generator("root", shown, value.num * value.den, 2)
            root.notes["scale"] = value.den
            return self.lift(root) / self.lift(value.den)
        outside, inside = self.lift(1), self.one * (1 if constant > 0 else -1)
        for prime, power in fmpz(abs(constant.p) * constant.q).factor_smooth(16):
            outside, inside = outside * prime ** (power // 2), inside * prime ** (power % 2)
        for factor, power in factors:
            base = self.as_generator(factor)
            if base and base.kind == "exp":
                outside *= self.exp(base.argument * fmpq(power, 2))
                continue
            outside *= self._modulus(factor, power // 2)
            inside *= factor ** (power % 2)
        for sine in [g for g in self.generators.values() if g.kind == "sin"]:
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
            primes = fmpz(radicand.leading_coefficient().p).factor_smooth(16)
            roots = [self.generator("root", sp.sqrt(int(p)), self.one * p, 2) for p, _ in primes]
            return math.prod(map(self.lift, roots), start=self.lift(1))
        for root in self.generators.values():
            if root.kind == "root" and root.argument == radicand and "scale" not in root.notes:
                return self.lift(root)
        shown = self.express(self.lift(radicand))
        if shown.is_Mul:  # SymPy would split the root of a product
            shown = shown if shown.has(sp.exp, sp.cosh, sp.sinh) else self.plain(radicand)
        return self.lift(self.generator("root", sp.sqrt(shortest(shown, *written)), radicand, 2))

    def _modulus(self, factor: Poly, power: int) -> Frac:
        """Return |factor|^power."""
        if power % 2 == 0:
            return self.lift(factor) ** power
        if sign := self._known_sign(factor):
            return self.lift(sign * factor) ** power
        shown = sp.Abs(self.express(self.lift(factor)))
        return self.lift(self.generator("root", shown, self.reduced(factor**2), 2)) ** power

    def function(self, expr: sp.Expr) -> Frac:
        if expr is sp.I:
            return self.lift(self.generator("root", expr, -self.one, 2))
        if not expr.is_Function or len(expr.args) != 1 or not isinstance(expr.args[0], sp.Expr):
            whole = substitute(expr, self.values) if self._outside else expr
            return self.lift(self.generator("opaque", whole)) if whole != 0 else self.lift(0)
        kind: Any = type(expr)
        x = self.convert(expr.args[0])
        if kind is sp.Abs:
            return self.sqrt(x * x)
        if kind in (sp.log, sp.atanh):
            linear = self._log_of_exponentials(x if kind is sp.log else (1 + x) / (1 - x))
            if linear:
                return linear if kind is sp.log else linear / 2
        shown = kind(self.express(x))
        if kind is sp.atanh and shown.could_extract_minus_sign():
            return -self.lift(self.generator("atanh", -shown, -x))
        if type(shown) is not kind:
            return self._convert_inside(shown)
        return self.lift(
            self.generator(kind.__name__ if kind in (sp.log, sp.atanh) else "opaque", shown, x)
        )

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
        if not single or any(g.kind != "exp" for g in used):
            return None
        total, constant = self.lift(0), value.num.leading_coefficient()
        for g in used:
            total += g.argument * int(value.num.degrees()[g.index] - value.den.degrees()[g.index])
        for whole, side in ((constant.p, 1), (constant.q, -1)):
            for prime, power in fmpz(whole).factor_smooth(16):
                log = self.generator("log", sp.log(int(prime)), self.lift(prime))
                total += self.lift(log) * (side * int(power))
        return total


def tidy(
    expr: sp.Expr, domain: Domain | None = None, values: Mapping[sp.Symbol, sp.Expr] | None = None
) -> sp.Expr:
    """Return a short form of an expression, after substituting `values`."""
    return Tidier(domain, values)(expr)
