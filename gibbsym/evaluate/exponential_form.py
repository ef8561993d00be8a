"""An expression as one sum of exponentials over a product of others, multiplied out exactly.

What cancels between the terms of a heat capacity or an entropy then cancels here, in rational
numbers, and costs no digits later.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import TypeAlias

import sympy as sp
from flint import fmpq

from gibbsym.exact.budget import GiveUp
from gibbsym.exact.functions import lookup
from gibbsym.exact.numbers import to_fmpq
from gibbsym.exact.trees import dependents, nodes

#: Pairs of a variable's number and its power. Only an exponential has powers that are not whole.
Monomial: TypeAlias = tuple[tuple[int, fmpq], ...]
Term: TypeAlias = tuple[Monomial, fmpq]
#: Terms in the order of their monomials, so that equal sums compare equal.
Terms: TypeAlias = tuple[Term, ...]

#: Beyond these, the expression is quicker as it was written.
MAX_TERMS, MAX_PRODUCTS, MAX_POWER = 800, 20_000, 24
#: The logarithm of a number is split by its prime factors up to this one.
MAX_PRIME = 100

UNIT = fmpq(1)
ONE: Terms = (((), UNIT),)
_HYPERBOLIC = (sp.cosh, sp.sinh, sp.tanh, sp.coth, sp.sech, sp.csch)


def collected(terms: Iterable[Term]) -> Terms:
    """Add the coefficients of equal monomials."""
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


def divided(terms: Terms, by: Term, power: int = 1) -> Terms:
    """Divide a sum by a power of one term."""
    return collected((merged(m, by[0], -power), c / by[1] ** power) for m, c in terms)


@dataclass(frozen=True)
class Ratio:
    """A sum over powers of sums."""

    top: Terms
    bottom: Counter[Terms]


class ExponentialForm:
    """The form of one expression. Raises GiveUp if it has no exponentials, or grows too large.

    Its variables are symbols, exponentials of monomials, logarithms of positive sums of
    exponentials, and whatever else the expression holds, which is left as it is.
    """

    def __init__(self, expr: sp.Expr) -> None:
        self.numbers: dict[object, int] = {}
        self.plain: dict[int, sp.Expr] = {}
        self.exponents: dict[int, Monomial] = {}
        self.logarithms: dict[int, Terms] = {}
        calls = [node for node in nodes([expr]) if isinstance(node, (sp.exp, *_HYPERBOLIC))]
        if not calls:
            raise GiveUp("there is no exponential")
        self._exponential = dependents(expr, calls)
        self._done: dict[sp.Expr, Ratio] = {}
        self._products = 0
        self.ratio = self._convert(expr)
        in_bottom = {v for terms in self.ratio.bottom for m, _ in terms for v, _ in m}
        in_bottom |= {v for m, _ in self.ratio.top for v, n in m if n < 0}
        if not (self.exponents and self.ratio.top) or in_bottom & self.logarithms.keys():
            raise GiveUp("this is no sum of exponentials")
        #: The sums that have a largest term, by which they can be divided.
        self.sums = [*self.ratio.bottom, *self.logarithms.values()]

    def around(self, largest: Sequence[int]) -> tuple[Ratio, dict[int, Terms]]:
        """Take these terms out of `sums`. Also return the u of each logarithm, now ln(1 + u).

        If they are the largest, nothing overflows, and the ground energy drops out exactly.
        """
        self._products = 0
        pivots = iter(terms[i] for terms, i in zip(self.sums, largest, strict=True))
        top, bottom, excesses = self.ratio.top, Counter[Terms](), {}
        for terms, power in self.ratio.bottom.items():
            pivot = next(pivots)
            top = divided(top, pivot, power)
            bottom[divided(terms, pivot)] += power
        for variable, terms in self.logarithms.items():
            pivot = next(pivots)
            excesses[variable] = tuple(term for term in divided(terms, pivot) if term[0])
            whole = collected([(((variable, UNIT),), UNIT), *self._logarithm(pivot)])
            top = collected(term for old in top for term in self._replaced(old, variable, whole))
        return Ratio(top, bottom), excesses

    def _replaced(self, term: Term, variable: int, value: Terms) -> Terms:
        power = int(dict(term[0]).get(variable, 0))
        rest = (merged(term[0], ((variable, UNIT),), -power), term[1])
        return self._times([(rest,), *[value] * power])

    def _logarithm(self, term: Term) -> Terms:
        """Return the logarithm of a positive number times exponentials."""
        monomial, c = term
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
            return collected((merged(m, n), c * d) for m, c in first for n, d in second)

        return reduce(product, sorted(factors, key=len) or [ONE])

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
        common = reduce(Counter.__or__, (part.bottom for part in parts))
        tops = (self._times([part.top, *(common - part.bottom).elements()]) for part in parts)
        return Ratio(collected(term for top in tops for term in top), common)

    def _product(self, parts: list[Ratio]) -> Ratio:
        bottom = sum((part.bottom for part in parts), Counter[Terms]())
        return Ratio(self._times(part.top for part in parts), bottom)

    def _power(self, base: sp.Expr, exponent: sp.Rational) -> Ratio:
        is_whole = exponent.q == 1
        if not is_whole or (exponent < 0 and base.is_Add and base not in self._exponential):
            root = sp.Pow(base, sp.Rational(1, exponent.q), evaluate=is_whole)
            return _single(merged((), self._variable(root), exponent.p))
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
        is_positive = all(c > 0 and all(v in self.exponents for v, _ in m) for m, c in terms)
        if argument.bottom or len(terms) < 2 or not is_positive:
            return None
        variable = self._number((sp.log, terms))
        self.logarithms[variable] = terms
        return _single(((variable, UNIT),))


def _single(monomial: Monomial) -> Ratio:
    return Ratio(((monomial, UNIT),), Counter())
