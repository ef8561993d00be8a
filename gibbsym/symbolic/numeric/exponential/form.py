"""The exponential form: an expression as a sum of exponentials over a product of such sums.

It is multiplied out exactly. What cancels between the terms of a heat capacity or an entropy then
cancels here, in rational numbers, and costs no digits later.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import TypeAlias

import sympy as sp
from flint import fmpq

from gibbsym.symbolic.core.budget import GiveUp
from gibbsym.symbolic.core.function_table import lookup
from gibbsym.symbolic.core.numbers import to_fmpq
from gibbsym.symbolic.core.traversal import dependents, nodes

#: Pairs of a variable's number and its power. Only an exponential has powers that are not whole.
Monomial: TypeAlias = tuple[tuple[int, fmpq], ...]
Term: TypeAlias = tuple[Monomial, fmpq]
#: Terms in the order of their monomials, so that equal sums compare equal.
Terms: TypeAlias = tuple[Term, ...]

#: Beyond these, the expression is quicker as it was written.
MAX_TERMS, MAX_PRODUCTS, MAX_POWER = 800, 20_000, 24
#: The code nests one bracket for each variable, and Python allows 200.
MAX_VARIABLES = 100
#: If a product of sums would have more terms than the first number, each sum longer than the second
#: is set aside: it gets a variable of its own, and is not multiplied out.
MAX_PAIRS, MIN_ASIDE = 300, 4
#: The logarithm of a number is split by its prime factors up to this one.
MAX_PRIME = 100

UNIT = fmpq(1)
ONE: Terms = (((), UNIT),)
_HYPERBOLIC = (sp.cosh, sp.sinh, sp.tanh, sp.coth, sp.sech, sp.csch)


def collected(terms: Iterable[Term]) -> Terms:
    """Return the terms as a sorted sum, with the coefficients of equal monomials added."""
    totals: dict[Monomial, fmpq] = {}
    for monomial, c in terms:
        totals[monomial] = totals.get(monomial, 0) + c
    return tuple(sorted(term for term in totals.items() if term[1]))


def merged(first: Monomial, second: Monomial, power: int | fmpq = 1) -> Monomial:
    """Return the first monomial times a power of the second."""
    powers = dict(first)
    for variable, n in second:
        powers[variable] = powers.get(variable, 0) + power * n
    return tuple(sorted(pair for pair in powers.items() if pair[1]))


def split(monomial: Monomial, variables: Container[int]) -> tuple[Monomial, Monomial]:
    """Return the part of a monomial that is in these variables, and the rest."""
    inside = tuple(pair for pair in monomial if pair[0] in variables)
    return inside, tuple(pair for pair in monomial if pair[0] not in variables)


def divided(terms: Terms, by: Term, power: int = 1) -> Terms:
    """Divide a sum by a power of one term."""
    return collected((merged(m, by[0], -power), c / by[1] ** power) for m, c in terms)


@dataclass(frozen=True)
class Ratio:
    """A quotient: the sum `top`, over a product of sums that `bottom` lists with their powers."""

    top: Terms
    bottom: Counter[Terms]


@dataclass(frozen=True)
class Shifted:
    """An exponential form after the largest term has been factored out of each of its sums."""

    ratios: list[Ratio]
    #: The u of each logarithm, which is now ln(1 + u).
    excesses: dict[int, Terms]
    #: The smaller terms of each sum that was set aside, for which its variable now stands.
    remainders: dict[int, Terms]


class ExponentialForm:
    """Some expressions, each multiplied out as a `Ratio` of sums of exponentials.

    Its variables are symbols, exponentials of monomials, logarithms of sums of exponentials, long
    sums that are set aside, and whatever else the expressions hold, which is left as it is. GiveUp
    is raised if an expression has no exponentials, or grows too large.
    """

    def __init__(self, exprs: Sequence[sp.Expr]) -> None:
        self.numbers: dict[object, int] = {}
        self.plain: dict[int, sp.Expr] = {}
        self.exponents: dict[int, Monomial] = {}
        self.logarithms: dict[int, Terms] = {}
        self.aside: dict[int, Terms] = {}
        #: The plain variables that are square roots of polynomials in the symbols.
        self.radicands: dict[int, Terms] = {}
        self._exponential: set[sp.Basic] = set()
        self._done: dict[sp.Expr, Ratio] = {}
        self.ratios = [self._whole(expr) for expr in exprs]
        divisors = [terms for ratio in self.ratios for terms in ratio.bottom]
        #: The sums that have a largest term, by which they can be divided.
        self.sums = list(
            dict.fromkeys([*divisors, *self.logarithms.values(), *self.aside.values()])
        )

    def _whole(self, expr: sp.Expr) -> Ratio:
        calls = [node for node in nodes([expr]) if isinstance(node, (sp.exp, *_HYPERBOLIC))]
        if not calls:
            raise GiveUp("there is no exponential")
        self._exponential |= dependents(expr, calls)
        self._products = 0
        ratio = self._convert(expr)
        if len(self.numbers) > MAX_VARIABLES:
            raise GiveUp("there are too many variables")
        in_bottom = {v for terms in ratio.bottom for m, _ in terms for v, _ in m}
        in_bottom |= {v for m, _ in ratio.top for v, n in m if n < 0}
        if not (self.exponents and ratio.top) or in_bottom & {*self.logarithms, *self.aside}:
            raise GiveUp("this is no sum of exponentials")
        return ratio

    def around(self, largest: Sequence[int]) -> Shifted:
        """Factor one term out of each of `sums`, as in log-sum-exp. `largest` has their indices.

        If they are the largest terms, nothing overflows, and the ground energy drops out exactly.
        """
        pivots = {terms: terms[i] for terms, i in zip(self.sums, largest, strict=True)}
        shifted, values = Shifted([], {}, {}), {}
        for variable, terms in self.logarithms.items():
            shifted.excesses[variable] = tuple(t for t in divided(terms, pivots[terms]) if t[0])
            values[variable] = [(((variable, UNIT),), UNIT), *self._logarithm(pivots[terms])]
        for variable, terms in self.aside.items():
            scale = self._scale(pivots[terms])
            smaller = tuple(term for term in terms if self._scale(term) != scale)
            shifted.remainders[variable] = divided(smaller, (scale, UNIT))
            leading = [term for term in terms if self._scale(term) == scale]
            values[variable] = [*leading, (merged(scale, ((variable, UNIT),)), UNIT)]
        for ratio in self.ratios:
            self._products = 0
            top, bottom = ratio.top, Counter[Terms]()
            for terms, power in ratio.bottom.items():
                top = divided(top, pivots[terms], power)
                bottom[divided(terms, pivots[terms])] += power
            for variable, value in values.items():
                whole = collected(value)
                top = collected(new for old in top for new in self._replaced(old, variable, whole))
            shifted.ratios.append(Ratio(top, bottom))
        return shifted

    def linear_in_full(self, shifted: Shifted) -> Shifted:
        """Multiply out the terms that are linear in a remainder and have no exponential factor.

        They dominate at low temperature, where they cancel much, and they add no new exponential.
        """

        def in_full(term: Term) -> Terms:
            inner, _ = split(term[0], {*self.exponents, *shifted.remainders})
            if len(inner) != 1 or inner[0][0] in self.exponents or inner[0][1] != 1:
                return (term,)
            self._products = 0
            return self._replaced(term, inner[0][0], shifted.remainders[inner[0][0]])

        tops = (collected(new for old in r.top for new in in_full(old)) for r in shifted.ratios)
        ratios = [Ratio(top, r.bottom) for top, r in zip(tops, shifted.ratios, strict=True)]
        return replace(shifted, ratios=ratios)

    def _scale(self, term: Term) -> Monomial:
        return split(term[0], self.exponents)[0]

    def _replaced(self, term: Term, variable: int, value: Terms) -> Terms:
        power = int(dict(term[0]).get(variable, 0))
        if not power:
            return (term,)
        rest = (merged(term[0], ((variable, UNIT),), -power), term[1])
        return self._times([(rest,), *[value] * power])

    def _logarithm(self, term: Term) -> Terms:
        """Return the logarithm of a positive number times exponentials."""
        monomial, c = term
        if c < 0:
            raise GiveUp("the largest term under a logarithm is negative")
        primes = sp.factorrat(sp.Rational(int(c.p), int(c.q)), limit=MAX_PRIME)
        constants = ((self._variable(sp.log(p)), fmpq(int(n))) for p, n in primes.items())
        return collected([*constants, *((self.exponents[v], n) for v, n in monomial)])

    def _number(self, key: object) -> int:
        return self.numbers.setdefault(key, len(self.numbers))

    def _variable(self, expr: sp.Expr) -> Monomial:
        self.plain[self._number(expr)] = expr
        return ((self._number(expr), UNIT),)

    def _times(self, factors: Iterable[Terms]) -> Terms:
        def product(first: Terms, second: Terms) -> Terms:
            self._products += len(first) * len(second)
            if self._products > MAX_PRODUCTS or len(first) > MAX_TERMS:
                raise GiveUp("the expression is too large to multiply out")
            pairs = ((merged(m, n), c * d) for m, c in first for n, d in second)
            return collected(term for pair in pairs for term in self._without_squares(pair))

        return reduce(product, sorted(factors, key=len) or [ONE])

    def _without_squares(self, term: Term) -> Terms:
        """Replace the square of a root in a term by its radicand, as SymPy has done elsewhere."""
        monomial, c = term
        for variable, power in monomial if self.radicands else ():
            if variable in self.radicands and power >= 2:
                rest = merged(monomial, ((variable, UNIT),), -2)
                return self._times([((rest, c),), self.radicands[variable]])
        return (term,)

    def _convert(self, expr: sp.Expr) -> Ratio:
        if expr not in self._done:
            self._done[expr] = self._rule(expr) or _single(self._variable(expr))
        return self._done[expr]

    def _rule(self, expr: sp.Expr) -> Ratio | None:
        if expr.is_Rational:
            return Ratio(collected([((), to_fmpq(expr))]), Counter())
        if expr.is_Add or expr.is_Mul:
            parts = [self._convert(part) for part in expr.args]
            return self._sum(parts) if expr.is_Add else self._product(parts)
        if expr.is_Pow and expr.exp.is_Rational and abs(expr.exp) <= MAX_POWER:
            return self._power(*expr.args)
        if isinstance(expr, sp.exp):
            return self._exp(self._convert(expr.args[0]))
        if isinstance(expr, sp.log) and expr in self._exponential:
            return self._log(self._convert(expr.args[0]))
        entry = lookup(expr)
        if isinstance(expr, _HYPERBOLIC) and entry and entry.definition:
            x = expr.args[0]
            self._exponential |= set(nodes([written := entry.definition(x)])) - set(nodes([x]))
            return self._convert(written)
        return None

    def _sum(self, parts: list[Ratio]) -> Ratio:
        """Add fractions. Those over powers of the same sums go first, as in Z″/Z − (Z′/Z)².

        They cancel most, and their products are still short enough to be multiplied out.
        """
        alike = defaultdict(list)
        for part in parts:
            alike[frozenset(part.bottom)].append(part)
        return self._over_one_divisor([self._over_one_divisor(own) for own in alike.values()])

    def _over_one_divisor(self, parts: list[Ratio]) -> Ratio:
        common = reduce(Counter.__or__, (part.bottom for part in parts))
        tops = (self._lazily([part.top, *(common - part.bottom).elements()]) for part in parts)
        return Ratio(collected(term for top in tops for term in top), common)

    def _product(self, parts: list[Ratio]) -> Ratio:
        bottom = sum((part.bottom for part in parts), Counter[Terms]())
        return Ratio(self._lazily([part.top for part in parts]), bottom)

    def _lazily(self, factors: list[Terms]) -> Terms:
        """Multiply sums, but set long ones aside as variables if the product would be too long.

        `around` later multiplies out their largest terms.
        """
        lengths = [len(set(map(self._scale, terms))) for terms in factors]
        if math.prod(lengths) <= MAX_PAIRS or sum(length > MIN_ASIDE for length in lengths) < 2:
            return self._times(factors)
        pairs = zip(factors, lengths, strict=True)
        return self._times(self._named(terms) if n > MIN_ASIDE else terms for terms, n in pairs)

    def _named(self, terms: Terms) -> Terms:
        if any(v in self.logarithms or v in self.aside for m, _ in terms for v, _ in m):
            return terms
        variable = self._number((sp.Add, terms))
        self.aside[variable] = terms
        return ((((variable, UNIT),), UNIT),)

    def _power(self, base: sp.Expr, exponent: sp.Rational) -> Ratio:
        is_whole = exponent.q == 1
        if base.is_Integer and base > 0 and exponent == sp.S.Half:
            primes = sp.factorint(base, limit=MAX_PRIME)
            if len(primes) > 1 and set(primes.values()) == {1}:  # √6 should cancel against √2 √3
                return self._product([self._convert(sp.sqrt(prime)) for prime in primes])
        if not is_whole or (exponent < 0 and base.is_Add and base not in self._exponential):
            root = sp.Pow(base, sp.Rational(1, exponent.q), evaluate=is_whole)
            variable = self._variable(root)
            if exponent.q == 2 and _is_polynomial(base):
                self.radicands[self.numbers[root]] = self._convert(base).top
            return _single(merged((), variable, exponent.p))
        ratio = self._convert(base)
        if exponent < 0:
            if not ratio.top:
                raise GiveUp("a divisor is 0")
            # Sums that differ only by a factor should be the same divisor.
            first = min(ratio.top, key=lambda term: self._powers(term[0]))
            bottom = Counter([divided(ratio.top, first)] * (len(ratio.top) > 1))
            ratio = Ratio(divided(self._times(ratio.bottom.elements()), first), bottom)
        return self._product([ratio] * abs(exponent.p))

    def _powers(self, monomial: Monomial) -> list[fmpq]:
        powers = defaultdict(fmpq, monomial)
        return [powers[variable] for variable in range(len(self.numbers))]

    def _exp(self, argument: Ratio) -> Ratio | None:
        if argument.bottom or any(v not in self.plain for m, _ in argument.top for v, _ in m):
            return None
        powers = {self._number((sp.exp, m)): (m, c) for m, c in argument.top}
        self.exponents |= {variable: m for variable, (m, _) in powers.items()}
        return _single(tuple(sorted((variable, c) for variable, (_, c) in powers.items())))

    def _log(self, argument: Ratio) -> Ratio | None:
        terms = argument.top
        if argument.bottom or len(terms) < 2 or any(self._scale(term) != term[0] for term in terms):
            return None
        variable = self._number((sp.log, terms))
        self.logarithms[variable] = terms
        return _single(((variable, UNIT),))


def _is_polynomial(expr: sp.Expr) -> bool:
    """Return whether it is built from symbols and fractions by sums, products and small powers."""
    if expr.is_Pow:
        return expr.exp.is_Integer and 0 < expr.exp <= MAX_POWER and _is_polynomial(expr.base)
    if expr.is_Add or expr.is_Mul:
        return all(map(_is_polynomial, expr.args))
    return expr.is_Symbol or expr.is_Rational


def _single(monomial: Monomial) -> Ratio:
    return Ratio(((monomial, UNIT),), Counter())
