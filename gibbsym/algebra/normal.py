"""The normal form behind every proof: a rational function in real generators.

Each rewriting step is an identity on the domain. A root or a logarithm is split only under signs
that are proved, and a relation that was guessed from digits is verified exactly before use.
Generators are otherwise taken as independent, which can miss a proof but cannot forge one.
"""

import math
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, NoReturn

import sympy as sp
from flint import arb, ctx, fmpq, fmpz
from sympy.core.function import AppliedUndef

from gibbsym.algebra.balls import Enclosure, NoEnclosure, NotReal, constant_sign
from gibbsym.algebra.domain import Domain, Point
from gibbsym.algebra.elementary import Elementary, Rotation, turn
from gibbsym.algebra.exact import from_fmpq, to_fmpq
from gibbsym.algebra.field import Budget, Frac, Generator, GiveUp, Poly
from gibbsym.algebra.relations import integer_relation
from gibbsym.algebra.rootsum import RootSumExp
from gibbsym.algebra.signs import Sign, Signs, sign_of_product, sign_of_sum

HALF = fmpq(1, 2)
_RECIPROCAL = {
    sp.acoth: sp.atanh,
    sp.asech: sp.acosh,
    sp.acsch: sp.asinh,
    sp.acot: sp.atan,
    sp.asec: sp.acos,
    sp.acsc: sp.asin,
}
_REWRITES: dict[type, Callable[..., sp.Expr]] = {
    sp.Max: lambda a, *b: (a + sp.Max(*b) + sp.Abs(a - sp.Max(*b), evaluate=False)) / 2,
    sp.Min: lambda a, *b: (a + sp.Min(*b) - sp.Abs(a - sp.Min(*b), evaluate=False)) / 2,
    sp.Heaviside: lambda x, _: (1 + sp.sign(x)) / 2,
    sp.factorial: lambda n: sp.gamma(n + 1),
    sp.binomial: lambda n, k: sp.gamma(n + 1) / (sp.gamma(k + 1) * sp.gamma(n - k + 1)),
    sp.loggamma: lambda x: sp.log(sp.gamma(x)),
    sp.erfc: lambda x: 1 - sp.erf(x),
    sp.sinc: lambda x: sp.sin(x) / x,
    sp.conjugate: lambda x: x,
    sp.re: lambda x: x,
}
JUMPS = (sp.sign, sp.Heaviside)


class NegativeArgument(GiveUp):
    """The expression is not real in this case."""


class NeedSign(GiveUp):
    """The form depends on the sign of a factor, which varies or is unknown."""

    def __init__(self, factor: sp.Expr) -> None:
        super().__init__("a sign could not be settled")
        self.factor = factor


class NormalForm(Elementary):
    """The normal form on a box, under some assumed signs."""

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
        parts = [self.plain(p).subs(turns[0].expr, x := sp.Dummy()) for p in (value.num, value.den)]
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
        if all(g.kind == "symbol" or _is_abstract(g.expr) for g in used):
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
        with ctx.workprec(2 * bits):
            try:
                balls: list[arb] = list(map(Enclosure(self.point), values))
            except (NotReal, NoEnclosure):
                return None
            return integer_relation(balls, bits, 64)

    def atan(self, value: Frac) -> Frac:
        if value.num.is_zero():
            return value
        if value.num.leading_coefficient() < 0:
            return -self.atan(-value)
        key = ("atan", f"{value.num}/{value.den}")
        if key not in self._transcendentals:
            expr = sp.atan(self.plain(value), evaluate=False)
            related = self._related_angle(expr, value)
            self._transcendentals[key] = related or self.lift(self.generator("atan", expr, value))
        return self._transcendentals[key]

    def _related_angle(self, expr: sp.Expr, slope: Frac) -> Frac | None:
        """A sum of continuous angles whose tangent vanishes is one multiple of π on the box."""
        if self.assumed:
            return None
        known = [(self.lift(g), g.argument) for g in self.generators.values() if g.kind == "atan"]
        known += [(g.argument, self.lift(g)) for g in self.generators.values() if g.kind == "tan"]
        relation = self._guess([expr, *(self.plain(angle) for angle, _ in known), sp.pi])
        if relation is None:
            return None
        product, total = (self.lift(1), self.lift(0)), self.convert(sp.pi) * relation[-1]
        for n, (angle, tangent) in zip(relation, [(self.lift(0), slope), *known], strict=False):
            if n and not self._stays_finite(tangent):
                return None
            product = turn(product, (self.lift(tangent.den), self.lift(tangent.num)), n)
            total += angle * n
        return -total / relation[0] if self.is_zero(product[1]) else None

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

    def unit_rotation(self, angle: Frac) -> Rotation:
        half = angle / 2
        t = self.lift(self.generator("tan", sp.tan(self.plain(half), evaluate=False), half))
        norm = (1 + t * t).num
        return self.frac((1 - t * t).num, norm), self.frac(2 * t.num, norm)

    def rotation_of_term(self, term: Frac, multiple: fmpq) -> tuple[Rotation, int]:
        angle = self.lone_generator(term)
        if angle is None or angle.kind != "atan" or multiple.q > 2:
            return super().rotation_of_term(term, multiple)
        slope = angle.argument
        if multiple.q == 2:
            slope /= 1 + self.root(1 + slope * slope, HALF)
        if multiple.p % 2 == 0:
            square = slope * slope
            return ((1 - square) / (1 + square), 2 * slope / (1 + square)), int(multiple.p) // 2
        cos = self.root(1 + slope * slope, -HALF)
        return (cos, cos * slope), int(multiple.p)

    def exp_of_inverse(self, generator: Generator, multiple: fmpq) -> Frac | None:
        if generator.kind != "log":
            return None
        return self.root(self.lift(generator.argument), multiple)

    def power(self, base: sp.Expr, exponent: sp.Expr) -> Frac:
        value = self.convert(base)
        if exponent.is_Rational:
            return self.root(value, to_fmpq(exponent), base)
        flips = self.lift(1)
        if exponent.is_integer and self.sign(value) < 0:
            value, base = -value, -base
            for term in sp.Add.make_args(sp.expand(exponent)):
                multiple, rest = term.as_coeff_Mul()
                if not (multiple.is_Integer and rest.is_integer):
                    raise GiveUp(f"the parity of {exponent} is unknown")
                flip = -1 if rest == 1 else self.generator("parity", (-1) ** rest, self.one, 2)
                flips *= self.lift(flip) ** (int(multiple) % 2)
        return flips * self.exp(self.convert(exponent) * self.log(value, base))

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

    def function(self, expr: sp.Expr) -> Frac:
        kind: Any = type(expr)
        if kind in _REWRITES:
            return self.convert(_REWRITES[kind](*expr.args))
        if _is_abstract(expr) or (expr.is_real and (expr.is_Atom or isinstance(expr, sp.CRootOf))):
            if expr is sp.GoldenRatio:
                return self.convert(expr.rewrite(sp.sqrt))
            return self.lift(self.generator("opaque", expr))
        if kind is RootSumExp:
            top, bottom = ([self.plain(self.convert(c)) for c in part] for part in expr.args[:2])
            return self.lift(self.generator("opaque", RootSumExp(top, bottom, expr.args[2])))
        if kind is sp.atan2:
            y, x = map(self.convert, expr.args)
            return 2 * self.atan(y / (x + self.root(x * x + y * y, HALF)))
        if not expr.is_Function or len(expr.args) != 1:
            raise GiveUp(f"there is no exact rule for {kind.__name__}")
        x = self.convert(expr.args[0])
        if kind is sp.log:
            return self.log(x, expr.args[0])
        return (
            self._unary(_RECIPROCAL[kind], 1 / x) if kind in _RECIPROCAL else self._unary(kind, x)
        )

    def _unary(self, kind: Any, x: Frac) -> Frac:
        if kind is sp.Abs:
            return x * self.sign(x)
        if kind is sp.sign:
            if self.signs.of(x) in (1, -1):
                raise GiveUp("the argument of a step function may vanish")
            return self.lift(self.sign(x))
        if kind is sp.atanh:
            return (self.log(1 + x) - self.log(1 - x)) / 2
        if kind is sp.asinh:
            return self.log(x + self.root(x * x + 1, HALF))
        if kind is sp.acosh:
            return self.log(x + self.root(x * x - 1, HALF))
        if kind is sp.atan:
            return self.atan(x)
        if kind in (sp.asin, sp.acos):
            angle = 2 * self.atan(x / (1 + self.root(1 - x * x, HALF)))
            return angle if kind is sp.asin else self.convert(sp.pi) / 2 - angle
        if kind is sp.gamma:
            return self._gamma(x)
        if kind is sp.erf:
            return self._opaque(sp.erf(self.plain(x)))
        raise GiveUp(f"there is no exact rule for {kind.__name__}")

    def _opaque(self, expr: sp.Expr) -> Frac:
        multiple, rest = expr.as_coeff_Mul()
        value = self.lift(self.generator("opaque", rest)) if rest.is_Function else None
        return self.convert(expr) if value is None else value * to_fmpq(multiple)

    def _gamma(self, x: Frac) -> Frac:
        """Γ(x + 1) = x Γ(x) brings the constant term into [0, 1)."""
        if self.sign(x) <= 0:
            raise GiveUp("Γ has an argument that is not positive")
        constant = next((c for c, term in self.summands(x) if term.rational() == 1), fmpq(0))
        shift = int(constant.floor())
        self.budget.spend(abs(shift))
        base = x - shift
        result = self._opaque(sp.gamma(self.plain(base))) if base.rational() != 0 else None
        if result is None:
            return self.lift(math.factorial(shift - 1))
        for k in range(min(shift, 0), max(shift, 0)):
            result *= (base + k) ** (1 if shift > 0 else -1)
        return result


def _is_abstract(expr: sp.Expr) -> bool:
    """An arbitrary function, or a derivative of one."""
    return isinstance(expr.expr if isinstance(expr, sp.Derivative) else expr, AppliedUndef)


def _concrete(expr: sp.Expr) -> sp.Expr:
    """Give each arbitrary function a value of its own."""
    atoms = sorted(filter(_is_abstract, expr.atoms(AppliedUndef, sp.Derivative)), key=str)
    return expr.xreplace({atom: sp.Rational(101 + 17 * i * i, 73) for i, atom in enumerate(atoms)})
