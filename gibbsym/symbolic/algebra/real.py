"""Roots, logarithms and division in the normal form, for real functions on a domain.

Rules such as √(ab) = √a √b and ln ab = ln a + ln b are used only once the signs of the factors are
proved. If a sign is unknown, `NeedSign` asks the caller to split the domain into cases.
"""

import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from copy import copy
from functools import cached_property
from itertools import tee
from typing import NoReturn

import sympy as sp
from flint import arb, fmpq, fmpz
from sympy.core.function import AppliedUndef

from gibbsym.symbolic.algebra.integer_relations import integer_relation
from gibbsym.symbolic.algebra.positivity import Signed
from gibbsym.symbolic.algebra.rational_functions import Frac, Generator, Kind, Poly
from gibbsym.symbolic.algebra.sign import Sign, sign_of_product, sign_of_sum
from gibbsym.symbolic.balls.enclosure import LOW_EFFORT, NO_VALUE, Enclosure, constant_sign
from gibbsym.symbolic.core.budget import Budget, GiveUp
from gibbsym.symbolic.core.numbers import from_fmpq
from gibbsym.symbolic.core.precision import working_precision
from gibbsym.symbolic.core.traversal import is_abstract
from gibbsym.symbolic.domain import Domain, Point

HALF = fmpq(1, 2)
#: Whole numbers are split into primes of up to this many bits. A larger factor is left whole.
PRIME_BITS = 20
#: Generic points that are tried, to find one at which the assumed signs hold.
POINTS_TRIED = 60
#: The points at which a sign is sampled, and the precision there.
SAMPLES, SAMPLE_BITS = 6, 64
#: The largest coefficient in a guessed relation between logarithms or angles.
MAX_MULTIPLE = 64

Factors = list[tuple[Poly, int]]


class NegativeArgument(GiveUp):
    """The argument of a root, a logarithm or the like is outside the range where it is real."""


class NeedSign(GiveUp):
    """Asks for a split into cases, because the normal form depends on the sign of `factor`."""

    def __init__(self, factor: sp.Expr) -> None:
        super().__init__("a sign could not be settled")
        self.factor = factor


class RealField(Signed):
    """Extends `Signed` by roots, logarithms and checked division of real functions on a box.

    `assumed` maps expressions to the sign, 1 or −1, that they have in the present case.
    """

    def __init__(
        self,
        symbols: list[sp.Symbol],
        domain: Domain,
        budget: Budget,
        assumed: Mapping[sp.Expr, int] | None = None,
    ) -> None:
        self.symbols, self.domain, self.assumed = symbols, domain, dict(assumed or {})
        super().__init__(budget)

    def reset(self) -> None:
        super().reset()
        self.divisors: list[Frac] = []  # none may vanish, if the form is to be continuous
        self._nonzero: set[str] = set()
        self._transcendentals: dict[tuple[str, str], Frac] = {}

    @cached_property
    def point(self) -> Point:
        """A generic point at which the assumed signs hold."""
        for point in self._points_of_case(POINTS_TRIED):
            return point
        raise GiveUp("a case has no obvious point")

    @cached_property
    def _samples(self) -> Iterator[Enclosure]:
        """Lazily made ball evaluators at a few sample points. Copy it to iterate again."""
        points = self._points_of_case(SAMPLES if self.symbols else 1)
        return tee(Enclosure(point, LOW_EFFORT) for point in points)[0]

    def _points_of_case(self, tried: int) -> Iterator[Point]:
        """Try `tried` generic points, and yield those at which the assumed signs hold."""
        for point in self.domain.generic_points(self.symbols, tried):
            if all(constant_sign(f, point) == s for f, s in self.assumed.items()):
                yield point

    def sampled_signs(self, poly: Poly) -> Iterator[int]:
        used, terms = self.used(poly), list(poly.terms())
        for value in copy(self._samples):
            total = arb.nan()
            with working_precision(SAMPLE_BITS), suppress(*NO_VALUE):
                balls = [(g.index, value(g.expr)) for g in used]
                total = sum(c * math.prod(x ** n[i] for i, x in balls) for n, c in terms)
            yield int(total > 0) - int(total < 0)

    def is_zero(self, value: Frac) -> bool:
        """Return True only if the value is proved to vanish."""
        if value.num.is_zero():
            return True
        # Only roots, and exponentials of fractions, can hide a relation among the generators.
        hiding = (
            g.order or (g.kind is Kind.EXP and len(g.argument.den) > 1)
            for g in self.used(value.num)
        )
        return any(hiding) and self.sign_of(value.num) is Sign.ZERO

    def is_continuous(self) -> bool:
        """Is everything converted so far defined and continuous on the whole box?"""
        return not self.assumed and all(map(self._never_vanishes, list(self.divisors)))

    def _never_vanishes(self, value: Frac) -> bool:
        if self.sign_of(value).is_strict:
            return True
        # tan(θ/2) may pass a pole where sin θ and cos θ do nothing special.
        turns = [g for g in self.used(value.num, value.den) if g.kind is Kind.TAN]
        if len(turns) != 1 or len(self.used(value.num, value.den)) != 1:
            return False
        if not self._stays_finite(turns[0].argument):
            return False
        parts = [self.plain(p).subs(turns[0].expr, sp.Dummy()) for p in (value.num, value.den)]
        balanced = value.num.total_degree() == value.den.total_degree()
        return balanced and not any(sp.Poly(p).count_roots() for p in parts if p.free_symbols)

    def inverse(self, value: Frac) -> Frac:
        """Return 1/value, and note that the form may have a pole where it vanishes."""
        self.divisors.append(value)
        return super().inverse(value)

    def check_divisor(self, poly: Poly) -> None:
        super().check_divisor(poly)
        if poly.is_constant() or str(poly) in self._nonzero:
            return
        self._nonzero.add(str(poly))
        used = self.used(poly)
        if all(g.kind is Kind.SYMBOL or is_abstract(g.expr) for g in used):
            return
        if len(poly) == 1 and all(g.kind in (Kind.SYMBOL, Kind.EXP) for g in used):
            return
        # An analytic function that is nonzero somewhere vanishes on no open set. A root whose
        # radicand touches zero is not analytic, so then the conjugates must be nonzero too.
        norm = poly
        for root in used:
            if (
                root.order == 2 and not self.sign_of(root.argument).is_strict
            ) or root.kind is Kind.PARITY:
                norm = self.reduced(self.times(norm, self.conjugate(norm, root)))
        if norm != poly and self.sign_of(poly).is_strict:
            return
        if next(self.sampled_signs(norm), 0):
            return
        if not constant_sign(_concrete(self.plain(norm)), self.point):
            raise GiveUp("a denominator could not be shown to be nonzero")

    def positive_factors(self, value: Frac, source: sp.Expr | None = None) -> Factors:
        """Factor a positive value as Π fⁿ, and return the pairs (f, n).

        Each f is positive, or else its n is even. `source` is the value as it was written, whose
        form may show a sign.
        """
        content, factors = fmpq(1), []
        for poly, side in ((value.num, 1), (value.den, -1)):
            self.check_divisor(poly)
            constant, found = self.factors(poly)
            content *= constant**side
            factors += [(factor, side * power) for factor, power in found]
        known_sign, result, unknown = (1 if content > 0 else -1), [], []
        for factor, power in factors:
            sign = self.sign_of(factor)
            if sign.direction < 0:
                factor, known_sign = -factor, known_sign * (-1) ** (power % 2)
            if not sign.is_known and power % 2:
                unknown.append(factor)
                power -= 1
            result.append((factor, power))
        if len(unknown) == 1 and source is not None and self._sign_of_terms(source).direction > 0:
            # The whole is not negative, which leaves only one sign for the last factor.
            self.declare(unknown[0], Sign.of(known_sign, strict=False))
            return self.positive_factors(value)
        if unknown:
            joint = self.reduced(known_sign * math.prod(unknown))
            if len(unknown) == 1 or self.sign_of(joint).direction <= 0:
                self._ask(unknown[0])
            result.append((joint, 1))
        elif known_sign < 0:
            raise NegativeArgument("a root or logarithm is not real on part of the domain")
        for whole, side in ((abs(content.p), 1), (content.q, -1)):
            primes = fmpz(whole).factor_smooth(PRIME_BITS)
            result += [(self.one * prime, side * int(power)) for prime, power in primes]
        return [(factor, power) for factor, power in result if power]

    def _sign_of_terms(self, expr: sp.Expr) -> Sign:
        """Return the sign of an expression from those of its terms, as for a sum of squares."""
        if expr.is_Add or expr.is_Mul:
            combine = sign_of_sum if expr.is_Add else sign_of_product
            if (sign := combine(map(self._sign_of_terms, expr.args))).is_known:
                return sign
        return self.sign_of(self.convert(expr))

    def root(self, value: Frac, exponent: fmpq, source: sp.Expr | None = None) -> Frac:
        """Return a rational power of a value that is not negative."""
        if exponent < 0:
            self.divisors.append(value)
        if exponent.q == 1 or (exponent > 0 and self.is_zero(value)):
            return value ** int(exponent) if exponent.q == 1 else self.lift(0)
        result = self.lift(1)
        for factor, power in self.positive_factors(value, source):
            share = exponent * power
            if not self.sign_of(factor).is_known and (share / 2).q != 1:
                self._ask(factor)
            result *= self._root_of_factor(factor, share)
        return result

    def _root_of_factor(self, factor: Poly, share: fmpq) -> Frac:
        inner = self.as_generator(factor)
        if share.q == 1:
            return self.lift(factor) ** int(share)
        if inner and inner.kind is Kind.EXP:
            return self.exp(inner.argument * share)
        if inner and inner.kind is Kind.ROOT:
            return self._root_of_factor(inner.argument, share / inner.order)
        radicand = self.plain(factor)
        unit = self.unit(("root", radicand), fmpq(1, share.q))
        root = self.generator(Kind.ROOT, radicand ** from_fmpq(unit), factor, int(unit.q))
        return self.lift(root) ** int(share / unit)

    def log(self, value: Frac, source: sp.Expr | None = None) -> Frac:
        """Return the logarithm of a positive value, split over its factors: ln Π fⁿ = Σ n ln f.

        A factor of unknown sign has an even n, and contributes (n/2) ln f².
        """
        total = self.lift(0)
        self.divisors.append(value)
        for factor, power in self.positive_factors(value, source):
            if not self.sign_of(factor).is_known:
                total += self._log_of_factor(self.reduced(factor * factor)) * (power // 2)
            else:
                total += self._log_of_factor(factor) * power
        return total

    def _log_of_factor(self, factor: Poly) -> Frac:
        inner = self.as_generator(factor)
        if inner and inner.kind is Kind.EXP:
            return inner.argument
        if inner and inner.kind is Kind.ROOT:
            return self._log_of_factor(inner.argument) / inner.order
        key = ("log", str(factor))
        if key not in self._transcendentals:
            expr = sp.log(self.plain(factor), evaluate=False)
            related = self._related_log(expr, factor)
            self._transcendentals[key] = related or self.lift(
                self.generator(Kind.LOG, expr, factor)
            )
        return self._transcendentals[key]

    def _related_log(self, expr: sp.Expr, factor: Poly) -> Frac | None:
        """Return ln(factor) as a rational combination of known logarithms and exponents, or None.

        Roots hide relations such as (√2 + 1)(√2 − 1) = 1 from factorisation, so these are guessed
        numerically and then verified.
        """
        logs = [g for g in self.generators.values() if g.kind is Kind.LOG]
        if not any(g.order for g in self.used(factor, *(g.argument for g in logs))):
            return None
        known = [(self.lift(g), g.argument) for g in logs]
        known += [(g.argument, g.poly) for g in self.generators.values() if g.kind is Kind.EXP]
        relation = self._guess([expr, *(self.plain(value) for value, _ in known)])
        if relation is None:
            return None
        product, total = self.lift(factor) ** relation[0], self.lift(0)
        for n, (value, argument) in zip(relation[1:], known, strict=True):
            product, total = product * self.lift(argument) ** n, total + value * n
        return -total / relation[0] if self.is_zero(product - 1) else None

    def _guess(self, values: list[sp.Expr]) -> list[int] | None:
        """Guess integers n with Σ n·value = 0, from digits at one point. This is no proof."""
        bits = 64 + 16 * len(values)
        self.budget.spend(20 * len(values) ** 2)
        with working_precision(2 * bits):
            try:
                balls: list[arb] = list(map(Enclosure(self.point), values))
            except NO_VALUE:
                return None
            return integer_relation(balls, bits, MAX_MULTIPLE)

    def _stays_finite(self, value: Frac) -> bool:
        """Is the value free of poles on the whole box?"""
        for factor, _ in self.factors(value.den)[1]:
            if not self.sign_of(factor).is_known:
                self._ask(factor)
        return self.sign_of(value.den).is_strict and all(
            map(self._is_bounded_locally, self.used(value.num, value.den))
        )

    def _is_bounded_locally(self, generator: Generator) -> bool:
        if generator.kind in (Kind.ROOT, Kind.EXP, Kind.ATAN):
            return self._stays_finite(self.lift(generator.argument))
        return not self.range(generator).is_weak

    def exp_of_inverse(self, generator: Generator, multiple: fmpq) -> Frac | None:
        if generator.kind is not Kind.LOG:
            return None
        return self.root(self.lift(generator.argument), multiple)

    def sign(self, value: Frac) -> int:
        """Return the sign as 1, 0 or −1. Raise NeedSign or GiveUp if it is not proved."""
        sign = self.sign_of(value)
        if not sign.is_known:
            for factor, power in self.factors(value.num)[1] + self.factors(value.den)[1]:
                if power % 2 and not self.sign_of(factor).is_known:
                    self._ask(factor)
            raise GiveUp("a sign could not be settled")
        return sign.direction

    def refuse_jump(self, value: Frac) -> NoReturn:
        """Raise NeedSign for a factor of a step function's argument that may vanish, or GiveUp.

        The step may jump at the zeros of that factor, so they must become cases of their own.
        """
        for factor, _ in self.factors(value.num)[1]:
            if not self.sign_of(factor).is_strict:
                raise NeedSign(self.plain(factor))
        raise GiveUp("the argument of a step function may vanish")

    def _ask(self, factor: Poly) -> NoReturn:
        """Raise NeedSign, to split into cases by the simplest quantity with the factor's sign."""
        if gap := self.exponent_gap(factor):
            self.sign(gap)
        raise NeedSign(self.plain(factor))


def _concrete(expr: sp.Expr) -> sp.Expr:
    """Replace each call or derivative of an unspecified function by a distinct rational number."""
    atoms = sorted(filter(is_abstract, expr.atoms(AppliedUndef, sp.Derivative, sp.Subs)), key=str)
    return expr.xreplace({atom: sp.Rational(101 + 17 * i * i, 73) for i, atom in enumerate(atoms)})
