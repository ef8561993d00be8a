"""The normal form behind every proof: a rational function in real generators.

Each rewriting step is an identity on the domain. A root or a logarithm is split only under signs
that are proved, and a relation that was guessed from digits is verified exactly before use.
Generators are otherwise taken as independent, which can miss a proof but cannot forge one.
"""

import math
from collections.abc import Callable
from typing import Any

import sympy as sp
from flint import fmpq

from gibbsym.algebra.elementary import Rotation, turn
from gibbsym.algebra.field import Frac
from gibbsym.algebra.real import HALF, RealField, is_abstract
from gibbsym.exact.budget import GiveUp
from gibbsym.exact.numbers import to_fmpq
from gibbsym.exact.rootsum import RootSumExp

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


class NormalForm(RealField):
    """Adds powers, angles and the other named functions."""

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

    def function(self, expr: sp.Expr) -> Frac:
        kind: Any = type(expr)
        if kind in _REWRITES:
            return self.convert(_REWRITES[kind](*expr.args))
        if is_abstract(expr) or (expr.is_real and (expr.is_Atom or isinstance(expr, sp.CRootOf))):
            if expr is sp.GoldenRatio:
                return self.convert(expr.rewrite(sp.sqrt))
            return self.lift(self.generator("opaque", expr))
        if kind is RootSumExp:
            top, bottom = ([self.plain(self.convert(c)) for c in part] for part in expr.args[:2])
            return self.lift(self.generator("opaque", RootSumExp(top, bottom, expr.args[2])))
        if kind is sp.atan2:
            y, x = map(self.convert, expr.args)
            gap = x + self.root(x * x + y * y, HALF)
            if self.signs.of(gap) != 2 and self.signs.of(y) not in (2, -2):
                raise GiveUp("atan2 may jump, on the negative axis")
            return 2 * self.atan(y / gap)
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
