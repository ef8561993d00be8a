"""Roots, logarithms and quotients of real functions, each taken only under a proved sign."""

import math
from collections.abc import Mapping
from functools import cached_property
from typing import Any, NoReturn

import sympy as sp
from flint import arb, fmpq, fmpz
from sympy.core.function import AppliedUndef

from gibbsym.algebra.elementary import Elementary
from gibbsym.algebra.field import Frac, Generator, Poly
from gibbsym.algebra.relations import integer_relation
from gibbsym.algebra.signs import Sign, Signs, sign_of_product, sign_of_sum
from gibbsym.exact.balls import Enclosure, NoEnclosure, NotReal, constant_sign
from gibbsym.exact.budget import Budget, GiveUp
from gibbsym.exact.domain import Domain, Point
from gibbsym.exact.numbers import from_fmpq
from gibbsym.exact.precision import working_precision

HALF = fmpq(1, 2)


class NegativeArgument(GiveUp):
    """The expression is not real in this case."""


class NeedSign(GiveUp):
    """The form depends on the sign of a factor, which varies or is unknown."""

    def __init__(self, factor: sp.Expr) -> None:
        super().__init__("a sign could not be settled")
        self.factor = factor


class RealField(Elementary):
    """A field of real functions on a box, under some assumed signs."""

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
        self.signs = Signs(self)
        self.divisors: list[Frac] = []  # with the arguments of logarithms
        self._nonzero: set[str] = set()
        self._transcendentals: dict[tuple[str, str], Frac] = {}

    @cached_property
    def point(self) -> Point:
        """A generic point at which the assumed signs hold."""
        for point in self.domain.generic_points(self.symbols, 60):
            if all(constant_sign(f, point) == s // abs(s) for f, s in self.assumed.items()):
                return point
        raise GiveUp("a case has no obvious point")

    def is_zero(self, value: Frac) -> bool:
        if value.num.is_zero():
            return True
        # Only roots, and exponentials of fractions, can hide a relation among the generators.
        hiding = (
            g.order or (g.kind == "exp" and len(g.argument.den) > 1) for g in self.used(value.num)
        )
        return any(hiding) and self.signs.of(value.num) == 0

    def is_continuous(self) -> bool:
        """Is everything converted so far defined and continuous on the whole box?"""
        return not self.assumed and all(map(self._never_vanishes, list(self.divisors)))

    def _never_vanishes(self, value: Frac) -> bool:
        if self.signs.of(value) in (2, -2):
            return True
        # tan(θ/2) may pass a pole where sin θ and cos θ do nothing special.
        turns = [g for g in self.used(value.num, value.den) if g.kind == "tan"]
        if len(turns) != 1 or len(self.used(value.num, value.den)) != 1:
            return False
        if not self._stays_finite(turns[0].argument):
            return False
        parts = [self.plain(p).subs(turns[0].expr, sp.Dummy()) for p in (value.num, value.den)]
        balanced = value.num.total_degree() == value.den.total_degree()
        return balanced and not any(sp.Poly(p).count_roots() for p in parts if p.free_symbols)

    def inverse(self, value: Frac) -> Frac:
        self.divisors.append(value)
        return super().inverse(value)

    def check_divisor(self, poly: Poly) -> None:
        super().check_divisor(poly)
        if poly.is_constant() or str(poly) in self._nonzero:
            return
        self._nonzero.add(str(poly))
        used = self.used(poly)
        if all(g.kind == "symbol" or is_abstract(g.expr) for g in used):
            return
        if len(poly) == 1 and all(g.kind in ("symbol", "exp") for g in used):
            return
        # An analytic function that is nonzero somewhere vanishes on no open set. A root whose
        # radicand touches zero is not analytic, so then the conjugates must be nonzero too.
        norm = poly
        for root in used:
            if (root.order == 2 and self.signs.of(root.argument) != 2) or root.kind == "parity":
                norm = self.reduced(self.times(norm, self.conjugate(norm, root)))
        if norm != poly and self.signs.of(poly):
            return
        if not constant_sign(_concrete(self.plain(norm)), self.point):
            raise GiveUp("a denominator could not be shown to be nonzero")

    def positive_factors(self, value: Frac, source: sp.Expr | None = None) -> list[Any]:
        """Write a positive value as Π f^n. Each f is positive, or else its n is even."""
        content, factors = fmpq(1), []
        for poly, side in ((value.num, 1), (value.den, -1)):
            self.check_divisor(poly)
            constant, found = self.factors(poly)
            content *= constant**side
            factors += [(factor, side * power) for factor, power in found]
        signs = [self.signs.of(factor) for factor, _ in factors]
        unknown = [i for i, (_, n) in enumerate(factors) if signs[i] is None and n % 2]
        flips = sum(n for (_, n), sign in zip(factors, signs, strict=True) if sign and sign < 0)
        rest = (-1) ** (flips % 2) * (1 if content > 0 else -1)
        if len(unknown) == 1 and source is not None and (self._sign_of_terms(source) or 0) > 0:
            self.signs.declare(factors[unknown[0]][0], rest)
            return self.positive_factors(value)
        result = [(-f if (s or 0) < 0 else f, n) for (f, n), s in zip(factors, signs, strict=True)]
        if unknown:
            joint = self.reduced(rest * math.prod(factors[i][0] for i in unknown))
            if len(unknown) == 1 or (self.signs.of(joint) or 0) <= 0:
                self._ask(factors[unknown[0]][0])
            result = [(f, n - (i in unknown)) for i, (f, n) in enumerate(result)] + [(joint, 1)]
        elif rest < 0:
            raise NegativeArgument(
                "a root or logarithm has a negative argument on part of the domain"
            )
        for whole, side in ((abs(content.p), 1), (content.q, -1)):
            result += [(self.one * p, side * int(n)) for p, n in fmpz(whole).factor_smooth(20)]
        return [(f, n) for f, n in result if n]

    def _sign_of_terms(self, expr: sp.Expr) -> Sign:
        """The sign that the written form shows, as a sum of squares does."""
        if expr.is_Add or expr.is_Mul:
            combine = sign_of_sum if expr.is_Add else sign_of_product
            if (sign := combine(map(self._sign_of_terms, expr.args))) is not None:
                return sign
        return self.signs.of(self.convert(expr))

    def root(self, value: Frac, exponent: fmpq, source: sp.Expr | None = None) -> Frac:
        """Return a rational power of a value that is not negative."""
        if exponent.q == 1 or (exponent > 0 and self.is_zero(value)):
            return value ** int(exponent) if exponent.q == 1 else self.lift(0)
        result = self.lift(1)
        for factor, power in self.positive_factors(value, source):
            share = exponent * power
            if self.signs.of(factor) is None and (share / 2).q != 1:
                self._ask(factor)
            result *= self._root_of_factor(factor, share)
        return result

    def _root_of_factor(self, factor: Poly, share: fmpq) -> Frac:
        inner = self.as_generator(factor)
        if share.q == 1:
            return self.lift(factor) ** int(share)
        if inner and inner.kind == "exp":
            return self.exp(inner.argument * share)
        if inner and inner.kind == "root":
            return self._root_of_factor(inner.argument, share / inner.order)
        radicand = self.plain(factor)
        unit = self.unit(("root", radicand), fmpq(1, share.q))
        root = self.generator("root", radicand ** from_fmpq(unit), factor, int(unit.q))
        return self.lift(root) ** int(share / unit)

    def log(self, value: Frac, source: sp.Expr | None = None) -> Frac:
        total = self.lift(0)
        self.divisors.append(value)
        for factor, power in self.positive_factors(value, source):
            if self.signs.of(factor) is None:
                total += self._log_of_factor(self.reduced(factor * factor)) * (power // 2)
            else:
                total += self._log_of_factor(factor) * power
        return total

    def _log_of_factor(self, factor: Poly) -> Frac:
        inner = self.as_generator(factor)
        if inner and inner.kind == "exp":
            return inner.argument
        if inner and inner.kind == "root":
            return self._log_of_factor(inner.argument) / inner.order
        key = ("log", str(factor))
        if key not in self._transcendentals:
            expr = sp.log(self.plain(factor), evaluate=False)
            related = self._related_log(expr, factor)
            self._transcendentals[key] = related or self.lift(self.generator("log", expr, factor))
        return self._transcendentals[key]

    def _related_log(self, expr: sp.Expr, factor: Poly) -> Frac | None:
        """Roots hide products such as (√2 + 1)(√2 − 1) = 1 from factorisation."""
        logs = [g for g in self.generators.values() if g.kind == "log"]
        if not any(g.order for g in self.used(factor, *(g.argument for g in logs))):
            return None
        known = [(self.lift(g), g.argument) for g in logs]
        known += [(g.argument, g.poly) for g in self.generators.values() if g.kind == "exp"]
        relation = self._guess([expr, *(self.plain(value) for value, _ in known)])
        if relation is None:
            return None
        product, total = self.lift(factor) ** relation[0], self.lift(0)
        for n, (value, argument) in zip(relation[1:], known, strict=True):
            product, total = product * self.lift(argument) ** n, total + value * n
        return -total / relation[0] if self.is_zero(product - 1) else None

    def _guess(self, values: list[sp.Expr]) -> list[int] | None:
        bits = 64 + 16 * len(values)
        self.budget.spend(20 * len(values) ** 2)
        with working_precision(2 * bits):
            try:
                balls: list[arb] = list(map(Enclosure(self.point), values))
            except (NotReal, NoEnclosure):
                return None
            return integer_relation(balls, bits, 64)

    def _stays_finite(self, value: Frac) -> bool:
        for factor, _ in self.factors(value.den)[1]:
            if self.signs.of(factor) is None:
                self._ask(factor)
        return self.signs.of(value.den) in (2, -2) and all(
            map(self._is_bounded_locally, self.used(value.num, value.den))
        )

    def _is_bounded_locally(self, generator: Generator) -> bool:
        if generator.kind in ("root", "exp", "atan"):
            return self._stays_finite(self.lift(generator.argument))
        self.signs.range(generator)
        return not generator.notes.get("weak")

    def exp_of_inverse(self, generator: Generator, multiple: fmpq) -> Frac | None:
        if generator.kind != "log":
            return None
        return self.root(self.lift(generator.argument), multiple)

    def sign(self, value: Frac) -> int:
        """Return 1, 0 or −1, or ask for a case distinction."""
        sign = self.signs.of(value)
        if sign is None:
            for factor, power in self.factors(value.num)[1] + self.factors(value.den)[1]:
                if power % 2 and self.signs.of(factor) is None:
                    self._ask(factor)
            raise GiveUp("a sign could not be settled")
        return sign and sign // abs(sign)

    def _ask(self, factor: Poly) -> NoReturn:
        """Ask for a case distinction, on the simplest quantity that has the factor's sign."""
        if gap := self.signs.exponent_gap(factor):
            self.sign(gap)
        raise NeedSign(self.plain(factor))


def is_abstract(expr: sp.Expr) -> bool:
    """An arbitrary function, or a derivative of one."""
    return isinstance(expr.expr if isinstance(expr, sp.Derivative) else expr, AppliedUndef)


def _concrete(expr: sp.Expr) -> sp.Expr:
    """Give each arbitrary function a value of its own."""
    atoms = sorted(filter(is_abstract, expr.atoms(AppliedUndef, sp.Derivative)), key=str)
    return expr.xreplace({atom: sp.Rational(101 + 17 * i * i, 73) for i, atom in enumerate(atoms)})
