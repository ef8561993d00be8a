"""Short, readable forms of an expression, without a search through rewrite rules.

The expression becomes one rational function, which is cancelled, factored and folded back.
"""

import itertools
import math
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import sympy as sp
from flint import fmpq, fmpz

from gibbsym.algebra.calculus import shortest, size
from gibbsym.algebra.decide import sign_on
from gibbsym.algebra.domain import Domain
from gibbsym.algebra.elementary import Elementary, Rotation
from gibbsym.algebra.exact import from_fmpq, substitute
from gibbsym.algebra.field import Budget, Frac, Generator, GiveUp, Poly
from gibbsym.algebra.fold import Exponent, Folder, Terms, content

MAX_TERMS = 3000
Factors = list[tuple[Poly, int]]


class Tidier(Elementary):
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
        self._folder = Folder([])
        self._folded: dict[str, tuple[sp.Expr, Exponent]] = {}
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

    # Into the field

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
        return self.lift(self.generator(kind.__name__ if kind in _INVERSES else "opaque", shown, x))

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

    # Back to SymPy

    def express(self, value: Frac) -> sp.Expr:
        if (number := value.rational()) is not None:
            return from_fmpq(number)
        if len(value.num) + len(value.den) > MAX_TERMS:
            raise GiveUp("too many terms to be readable")
        forms = [self._express(*self._displayed(value))]
        if scaled := [g for g in self.used(value.num, value.den) if "scale" in g.notes]:
            value, root = self.rationalised(value), scaled[0]
            parts = self.coefficients(value.num, root).items()
            halves = (self.frac(part * root.poly**n, value.den) for n, part in parts)
            forms.append(sp.Add(*(self._express(*self._displayed(half)) for half in halves)))
        return shortest(*forms)

    def _displayed(self, value: Frac) -> tuple[Poly, Poly]:
        """From here on a root stands for what is displayed, so no power may be reduced."""
        num, den = value.num, value.den
        scaled = [g for g in self.used(num, den) if "scale" in g.notes]
        if not scaled:
            return num, den
        images = list(self.ring.gens())
        for root in scaled:
            images[root.index] *= root.notes["scale"]
            monomial = root.argument.term_content()
            while (den % (radicand := root.argument / monomial)).is_zero():
                num, den = num * monomial, den / radicand * root.poly**2
        return _cancelled(num.compose(*images), den.compose(*images))

    def _express(self, num: Poly, den: Poly) -> sp.Expr:
        """Write one fraction, or a sum that keeps the kinds of generators apart."""
        used = self.used(num, den)
        forms = [self._fraction(num, den)]
        if len(den) == 1 < len(num) and {g.kind for g in self.used(den)} == {"exp"}:
            forms.insert(0, self._laurent(num, den))
        heavy = [g for g in used if g.kind in ("opaque", *_INVERSE_NAMES) and not g.expr.is_number]
        waves = [g for g in used if g.kind == "exp"]
        if heavy and len(heavy) < len(used):
            forms.append(self._grouped(num, den, heavy))
        elif waves and len(waves) < len(used):
            forms.append(self._grouped(num, den, [g for g in used if g.kind != "exp"]))
        return shortest(*(form for form in forms if form is not None))

    def _grouped(self, num: Poly, den: Poly, outer: list[Generator]) -> sp.Expr | None:
        """Write Σ (a function of the outer generators) × (a function of the others)."""
        axes = {g.index for g in outer}
        top, bottom = self._separate(num, axes), self._separate(den, axes)
        if len(bottom) > 1 or not 1 < len(top) <= 8:
            return None
        (outer_den, inner_den), terms = bottom[0], []
        for outer_num, inner_num in top:
            left = self._fraction(*_cancelled(outer_num, outer_den))
            terms.append(left * self._express(*_cancelled(inner_num, inner_den)))
        return sp.Add(*terms)

    def _separate(self, poly: Poly, axes: set[int]) -> list[tuple[Poly, Poly]]:
        rows: dict[tuple[int, ...], dict[tuple[int, ...], fmpq]] = defaultdict(dict)
        self.budget.spend(len(poly))
        for powers, c in poly.terms():
            outer = tuple(n if i in axes else 0 for i, n in enumerate(powers))
            rows[outer][tuple(0 if i in axes else n for i, n in enumerate(powers))] = c
        groups: dict[str, tuple[Poly, Poly]] = {}
        for outer, row in rows.items():
            inner = self.ring.from_dict(row)
            lead = inner.leading_coefficient()
            so_far = groups.get(str(inner / lead), (0, None))[0]
            groups[str(inner / lead)] = (so_far + self.ring.term(lead, outer), inner / lead)
        return list(groups.values())

    def _exponentials(self) -> list[Generator]:
        exps = [g for g in self.generators.values() if g.kind == "exp"]
        if len(exps) != len(self._folder.rates):
            self._folder, self._folded = Folder([g.expr.args[0] for g in exps]), {}
        return exps

    def _laurent(self, num: Poly, den: Poly) -> sp.Expr:
        """A sum of exponentials with nothing taken out, as in 1 + e^−x."""
        exps = self._exponentials()
        terms = self._terms(num / den.leading_coefficient(), exps)
        return self._folder.fold(terms, tuple(2 * int(den.degrees()[g.index]) for g in exps))

    def _fraction(self, num: Poly, den: Poly) -> sp.Expr:
        exps = self._exponentials()
        constant, shift = fmpq(1), [0] * len(exps)
        powers: dict[sp.Expr, int] = defaultdict(int)
        for poly, side in ((num, 1), (den, -1)):
            lead, factors = self._best_factors(poly, exps)
            constant *= lead**side
            for factor, power in factors:
                shown, moved = self._fold(factor, exps)
                shift = [n + m * side * power for n, m in zip(shift, moved, strict=True)]
                for part in sp.Mul.make_args(shown):
                    base, times = part.as_base_exp() if part.is_Pow else (part, 1)
                    powers[base] += times * side * power
        wave = self._folder.wave(sp.exp, tuple(shift))[0] if any(shift) else 1
        return _product(from_fmpq(constant) * wave, powers)

    def _best_factors(self, poly: Poly, exps: list[Generator]) -> tuple[fmpq, Factors]:
        """Factor, but no further than shortens the result."""
        factors: Factors = []
        for root in [g for g in self.generators.values() if g.order and len(g.argument) > 1]:
            if root.kind == "sin" or (root.argument.total_degree() == 2 and len(root.argument) > 2):
                while (poly % root.argument).is_zero():
                    poly, factors = poly / root.argument, [*factors, (root.poly, 2)]
        monomial = poly.term_content()
        factors += [(g.poly, int(monomial.degrees()[g.index])) for g in self.used(monomial)]
        poly /= monomial
        if poly.is_constant():
            return poly.leading_coefficient(), factors
        deflated, strides = poly.deflation()
        lead, found = self.factors(deflated)
        found = _merged([(factor.inflate(strides), power) for factor, power in found])
        if len(found) > 1 and len(poly) < 200:
            apart = sum(size(self._fold(f, exps)[0]) + 1 + (n > 1) for f, n in found)
            if size(self._fold(poly / lead, exps)[0]) + 1 < apart:
                found = [(poly / lead, 1)]
        return lead, factors + found

    def _fold(self, poly: Poly, exps: list[Generator]) -> tuple[sp.Expr, Exponent]:
        """Return the polynomial as an expression times exp(shift)."""
        key = str(poly)
        if key not in self._folded:
            forms = [self._fold_as_it_is(form, exps) for form in self._variants(poly)]
            self._folded[key] = min(forms, key=lambda form: size(form[0]))
        return self._folded[key]

    def _variants(self, poly: Poly) -> list[Poly]:
        """The polynomial, and the same with a radicand traded for the square of its root."""
        variants = [poly]
        for root in self.generators.values():
            if root.order and len(root.argument) > 1 and "scale" not in root.notes:
                traded, rest, power = 0 * poly, variants[-1], 0
                while not rest.is_zero():
                    rest, remainder = divmod(rest, root.argument)
                    traded, power = traded + remainder * root.poly**power, power + 2
                if len(traded) < len(variants[-1]) or (root.kind == "sin" and power > 2):
                    variants.append(traded)
        return variants

    def _terms(self, poly: Poly, exps: list[Generator]) -> Terms:
        others = [g for g in self.used(poly) if g.kind != "exp"]
        self.budget.spend(10 * len(poly))
        terms: Terms = {}
        for powers, c in poly.terms():
            atoms = frozenset((g.expr, int(n)) for g in others if (n := powers[g.index]))
            terms[tuple(2 * int(powers[g.index]) for g in exps), atoms] = c
        return terms

    def _fold_as_it_is(self, poly: Poly, exps: list[Generator]) -> tuple[sp.Expr, Exponent]:
        terms = self._terms(poly, exps)
        common = content(list(terms.values()))
        terms = {key: c / common for key, c in terms.items()}
        shift = self._folder.centre(terms)
        shown = self._folder.fold(terms, shift)
        return shown if common == 1 else _scaled(from_fmpq(common), shown), shift


_INVERSES = (sp.log, sp.atanh)
_INVERSE_NAMES = ("log", "atanh")


def _cancelled(num: Poly, den: Poly) -> tuple[Poly, Poly]:
    shared = num.gcd(den)
    return num / shared, den / shared


def _merged(factors: Factors) -> Factors:
    """Multiply back the factors that belong together, as 1 − r and 1 + r do."""
    for (i, (f, m)), (j, (g, n)) in itertools.combinations(enumerate(factors), 2):
        if m == n and len(f) * len(g) < 400 and len(f * g) <= max(len(f), len(g)):
            return _merged([(f * g, m), *(x for k, x in enumerate(factors) if k not in (i, j))])
    return factors


def _scaled(number: sp.Rational, expr: sp.Expr) -> sp.Expr:
    """A multiple that keeps its bracket, until `_product` takes it apart."""
    return sp.Mul(number, expr, evaluate=False) if expr.is_Add else number * expr


def _product(prefactor: sp.Expr, powers: dict[sp.Expr, Any]) -> sp.Expr:
    """Multiply powers. sinh over cosh becomes tanh, and a minus sign enters a difference."""
    for base in [b for b in powers if isinstance(b, sp.sinh)]:
        cosh = sp.cosh(base.args[0], evaluate=False)
        up, down = powers[base], powers.get(cosh, 0)
        if up * down < 0:
            shared = min(abs(up), abs(down)) * (1 if up > 0 else -1)
            powers[base], powers[cosh] = up - shared, down + shared
            powers[(sp.tanh if up > 0 else sp.coth)(base.args[0], evaluate=False)] = abs(shared)
    numbers = [base for base in powers if base.is_Rational]
    prefactor *= sp.Mul(*(base ** powers.pop(base) for base in numbers))
    for base, power in list(powers.items()):
        if base.is_Add and power == int(power):
            signs = [term.could_extract_minus_sign() for term in base.args]
            constant = base.as_coeff_Add()[0]
            negative = power % 2 and prefactor.could_extract_minus_sign()
            if 2 * sum(signs) >= len(signs) and (
                negative or (constant < 0 and base.is_polynomial())
            ):
                prefactor *= (-1) ** (power % 2)
                powers[-base] = powers.get(-base, 0) + powers.pop(base)
    return sp.Mul(prefactor, *(base**power for base, power in powers.items()))


def tidy(
    expr: sp.Expr, domain: Domain | None = None, values: Mapping[sp.Symbol, sp.Expr] | None = None
) -> sp.Expr:
    """Return a short form of an expression, after substituting `values`."""
    return Tidier(domain, values)(expr)
