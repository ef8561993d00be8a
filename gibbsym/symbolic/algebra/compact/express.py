"""Conversion of a rational function in generators back to a short SymPy expression.

It is factored, grouped by kinds of generator, and its exponentials are folded into cosh and sinh.
Of the forms tried, the one with the fewest operations is kept.
"""

import itertools
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

import sympy as sp
from flint import fmpq

from gibbsym.symbolic.algebra.compact.fold import Exponent, Folder, Terms, content, product_of
from gibbsym.symbolic.algebra.elementary import Elementary
from gibbsym.symbolic.algebra.rational_functions import Frac, Generator, Kind, Poly
from gibbsym.symbolic.core.budget import GiveUp
from gibbsym.symbolic.core.numbers import from_fmpq
from gibbsym.symbolic.core.traversal import shortest, size

#: A longer result would not be read.
MAX_TERMS = 3000
#: Other forms are tried only for polynomials with fewer terms, since each costs as much again.
MAX_TRIAL_TERMS = 200
#: More groups than this read no better than one fraction.
MAX_GROUPS = 8
#: A polynomial of up to this many terms is searched for squares among its coefficients.
MAX_COLLECTED = 30

Factors = list[tuple[Poly, int]]


class Expressive(Elementary):
    """Extends `Elementary` by `express`, which turns a `Frac` into a short SymPy expression."""

    def reset(self) -> None:
        super().reset()
        self._folder = Folder([])
        self._folded: dict[str, tuple[sp.Expr, Exponent]] = {}

    def express(self, value: Frac) -> sp.Expr:
        """Return the shortest of a few ways to write the value."""
        if (number := value.rational()) is not None:
            return from_fmpq(number)
        if len(value.num) + len(value.den) > MAX_TERMS:
            raise GiveUp("too many terms to be readable")
        forms = [self._express(*self._displayed(value))]
        if scaled := [g for g in self.used(value.num, value.den) if g.scale is not None]:
            value, root = self.rationalised(value), scaled[0]
            parts = self.coefficients(value.num, root).items()
            halves = (self.frac(part * root.poly**n, value.den) for n, part in parts)
            forms.append(sp.Add(*(self._express(*self._displayed(half)) for half in halves)))
        elif self._hides_factors(value.den):
            with suppress(GiveUp):
                plain = self.rationalised(value)
                forms.append(self._express(plain.num, plain.den))
        return shortest(*forms)

    def _hides_factors(self, den: Poly) -> bool:
        """Is it worth rationalising this denominator? It is if it is short and holds a + b√q.

        Such a sum may share a factor with the numerator that no polynomial gcd finds.
        """
        roots = [g for g in self.used(den) if g.kind is Kind.ROOT and g.order == 2]
        return len(den) < MAX_TRIAL_TERMS and any(len(self.coefficients(den, g)) > 1 for g in roots)

    def _displayed(self, value: Frac) -> tuple[Poly, Poly]:
        """Return numerator and denominator, with each scaled root replaced by its displayed form.

        The relations of those roots then no longer hold, so the result must not be reduced.
        """
        num, den = value.num, value.den
        scaled = [g for g in self.used(num, den) if g.scale is not None]
        if not scaled:
            return num, den
        images = list(self.ring.gens())
        for root in scaled:
            images[root.index] *= root.scale
            monomial = root.argument.term_content()
            while (den % (radicand := root.argument / monomial)).is_zero():
                num, den = num * monomial, den / radicand * root.poly**2
        return _cancelled(num.compose(*images), den.compose(*images))

    def _express(self, num: Poly, den: Poly) -> sp.Expr:
        """Write one fraction, or a sum that keeps the kinds of generators apart."""
        used = self.used(num, den)
        forms = [self._fraction(num, den)]
        if len(den) == 1 < len(num) and {g.kind for g in self.used(den)} == {Kind.EXP}:
            forms.insert(0, self._laurent(num, den))
        heavy = [
            g
            for g in used
            if g.kind in (Kind.OPAQUE, Kind.LOG, Kind.ATANH) and not g.expr.is_number
        ]
        waves = [g for g in used if g.kind is Kind.EXP]
        if heavy and len(heavy) < len(used):
            forms.append(self._grouped(num, den, heavy))
        elif waves and len(waves) < len(used):
            forms.append(self._grouped(num, den, [g for g in used if g.kind is not Kind.EXP]))
        return shortest(*(form for form in forms if form is not None))

    def _grouped(self, num: Poly, den: Poly, outer: list[Generator]) -> sp.Expr | None:
        """Write Σ (a function of the outer generators) × (a function of the others)."""
        axes = {g.index for g in outer}
        top, bottom = self._separate(num, axes), self._separate(den, axes)
        if len(bottom) > 1 or not 1 < len(top) <= MAX_GROUPS:
            return None
        (outer_den, inner_den), terms = bottom[0], []
        for outer_num, inner_num in top:
            left = self._fraction(*_cancelled(outer_num, outer_den))
            terms.append(left * self._express(*_cancelled(inner_num, inner_den)))
        return sp.Add(*terms)

    def _separate(self, poly: Poly, axes: set[int]) -> list[tuple[Poly, Poly]]:
        """Write a polynomial as Σ (one in the generators of `axes`) × (one in the others)."""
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
        exps = [g for g in self.generators.values() if g.kind is Kind.EXP]
        if len(exps) != len(self._folder.rates):
            self._folder, self._folded = Folder([g.expr.args[0] for g in exps]), {}
        return exps

    def _laurent(self, num: Poly, den: Poly) -> sp.Expr:
        """Divide out a monomial denominator of exponentials term by term, as in 1 + e^−x."""
        exps = self._exponentials()
        terms = self._terms(num / den.leading_coefficient(), exps)
        return self._folder.fold(terms, tuple(2 * int(den.degrees()[g.index]) for g in exps))

    def _fraction(self, num: Poly, den: Poly) -> sp.Expr:
        """Write a quotient as a product of powers of folded factors."""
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
        """Return the constant and the factors of a polynomial, split only as far as shortens it."""
        factors: Factors = []
        for root in [g for g in self.generators.values() if g.order and len(g.argument) > 1]:
            if root.kind is Kind.SIN or (
                root.argument.total_degree() == 2 and len(root.argument) > 2
            ):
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
        if len(found) > 1 and len(poly) < MAX_TRIAL_TERMS:
            apart = sum(size(self._fold(f, exps)[0]) + 1 + (n > 1) for f, n in found)
            if size(self._fold(poly / lead, exps)[0]) + 1 < apart:
                found = [(poly / lead, 1)]
        return lead, factors + found

    def _fold(self, poly: Poly, exps: list[Generator]) -> tuple[sp.Expr, Exponent]:
        """Return e, written with cosh and sinh, and a shift such that poly = e · exp(shift)."""
        key = str(poly)
        if key not in self._folded:
            forms = [self._fold_as_it_is(form, exps) for form in self._variants(poly)]
            forms += [(form, (0,) * len(exps)) for form in self._collected(poly)]
            self._folded[key] = min(forms, key=lambda form: size(form[0]))
        return self._folded[key]

    def _collected(self, poly: Poly) -> Iterator[sp.Expr]:
        """Yield forms a + xb in which a or b has a square factor, such as TV³ − 2a(V − b)²."""
        used = self.used(poly)
        if not 3 < len(poly) <= MAX_COLLECTED or any(g.kind is Kind.EXP for g in used):
            return
        for x in (g for g in used if poly.degrees()[g.index] == 1):
            parts = self.coefficients(poly, x)
            factors = (own for part in parts.values() for own in part.factor_squarefree()[1])
            if any(len(factor) > 1 and power > 1 for factor, power in factors):
                terms = (part * x.poly**n for n, part in parts.items())
                yield sp.Add(*(self._fraction(term, self.one) for term in terms))

    def _variants(self, poly: Poly) -> list[Poly]:
        """Return the polynomial, and equal ones with a radicand written as its root squared."""
        variants = [poly]
        for root in self.generators.values():
            if root.order and len(root.argument) > 1 and root.scale is None:
                traded, rest, power = 0 * poly, variants[-1], 0
                while not rest.is_zero():
                    rest, remainder = divmod(rest, root.argument)
                    traded, power = traded + remainder * root.poly**power, power + 2
                if len(traded) < len(variants[-1]) or (root.kind is Kind.SIN and power > 2):
                    variants.append(traded)
        return variants

    def _terms(self, poly: Poly, exps: list[Generator]) -> Terms:
        others = [g for g in self.used(poly) if g.kind is not Kind.EXP]
        self.budget.spend(10 * len(poly))
        terms: Terms = defaultdict(fmpq)  # two generators may be displayed alike
        for powers, c in poly.terms():
            atoms = product_of((g.expr, int(n)) for g in others if (n := powers[g.index]))
            terms[tuple(2 * int(powers[g.index]) for g in exps), atoms] += c
        return {key: c for key, c in terms.items() if c}

    def _fold_as_it_is(self, poly: Poly, exps: list[Generator]) -> tuple[sp.Expr, Exponent]:
        terms = self._terms(poly, exps)
        if not terms:
            return sp.S.Zero, (0,) * len(exps)
        common = content(list(terms.values()))
        terms = {key: c / common for key, c in terms.items()}
        shift = self._folder.centre(terms)
        shown = self._folder.fold(terms, shift)
        number = from_fmpq(common)
        if shown.is_Add and all(term.as_coeff_Mul()[0].p % 2 == 0 for term in shown.args):
            twos, shown = shown.primitive()  # each cosh and sinh has brought a 2 with it
            number *= twos
        return shown if number == 1 else _scaled(number, shown), shift


def _cancelled(num: Poly, den: Poly) -> tuple[Poly, Poly]:
    shared = num.gcd(den)
    return num / shared, den / shared


def _merged(factors: Factors) -> Factors:
    """Multiply pairs of factors whose product is no longer than they are, as (1 − r)(1 + r) is."""
    for (i, (f, m)), (j, (g, n)) in itertools.combinations(enumerate(factors), 2):
        if m == n and len(f) * len(g) < 2 * MAX_TRIAL_TERMS and len(f * g) <= max(len(f), len(g)):
            return _merged([(f * g, m), *(x for k, x in enumerate(factors) if k not in (i, j))])
    return factors


def _scaled(number: sp.Rational, expr: sp.Expr) -> sp.Expr:
    """Return number · expr, not distributed over a sum, so that `_product` can split it."""
    return sp.Mul(number, expr, evaluate=False) if expr.is_Add else number * expr


def _product(prefactor: sp.Expr, powers: dict[sp.Expr, sp.Expr | int]) -> sp.Expr:
    """Return prefactor · Π base^power, with sinh/cosh as tanh and minus signs moved into sums."""
    for base in [b for b in powers if isinstance(b, sp.sinh)]:
        cosh = sp.cosh(base.args[0], evaluate=False)
        up, down = powers[base], powers.get(cosh, 0)
        if sp.S(up).is_Rational and sp.S(down).is_Rational and up * down < 0:
            shared = min(abs(up), abs(down)) * (1 if up > 0 else -1)
            powers[base], powers[cosh] = up - shared, down + shared
            ratio = (sp.tanh if up > 0 else sp.coth)(base.args[0], evaluate=False)
            powers[ratio] = powers.get(ratio, 0) + abs(shared)
    numbers = [base for base in powers if base.is_Rational]
    prefactor *= sp.Mul(*(base ** powers.pop(base) for base in numbers))
    for base, power in list(powers.items()):
        if base.is_Add and sp.S(power).is_Integer:
            signs = [term.could_extract_minus_sign() for term in base.args]
            constant = base.as_coeff_Add()[0]
            negative = power % 2 and prefactor.could_extract_minus_sign()
            mostly = 2 * sum(signs) >= len(signs)
            minus_one = constant < 0 and base.is_polynomial()
            is_reversed = power % 2 == 0 and _subtracts_a_symbol(base)
            if (mostly and (negative or minus_one)) or (negative and minus_one) or is_reversed:
                prefactor *= (-1) ** (power % 2)
                powers[-base] = powers.get(-base, 0) + powers.pop(base)
    return sp.Mul(prefactor, *(base**power for base, power in powers.items()))


def _subtracts_a_symbol(difference: sp.Expr) -> bool:
    """Is it like Nb − V, whose square reads better as (V − Nb)²?"""
    if len(difference.args) != 2 or not difference.is_polynomial():
        return False
    short, long = sorted(difference.args, key=lambda term: not (-term).is_Symbol)
    return bool((-short).is_Symbol and long.is_Mul and not long.could_extract_minus_sign())
