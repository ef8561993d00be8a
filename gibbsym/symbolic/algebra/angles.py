"""Trigonometric functions and arctangents in the normal form.

Sine and cosine become rational functions of tan(θ/2), by the Weierstrass substitution. An
arctangent is a new generator, unless it is a rational combination of known angles and π.
"""

import sympy as sp
from flint import fmpq

from gibbsym.symbolic.algebra.elementary import Rotation, turn
from gibbsym.symbolic.algebra.rational_functions import Frac, Kind
from gibbsym.symbolic.algebra.real import HALF, RealField


class AngleField(RealField):
    """Extends `RealField` by sines, cosines and arctangents."""

    def atan(self, value: Frac) -> Frac:
        """Return the arctangent, in terms of the known angles if it can be."""
        if value.num.is_zero():
            return value
        if value.num.leading_coefficient() < 0:
            return -self.atan(-value)
        key = ("atan", f"{value.num}/{value.den}")
        if key not in self._transcendentals:
            expr = sp.atan(self.plain(value), evaluate=False)
            related = self._related_angle(expr, value)
            self._transcendentals[key] = related or self.lift(
                self.generator(Kind.ATAN, expr, value)
            )
        return self._transcendentals[key]

    def _related_angle(self, expr: sp.Expr, slope: Frac) -> Frac | None:
        """Return arctan(slope) as a rational combination of the known angles and π, or None.

        The relation is guessed at one point. It is proved by the addition theorem: a sum of
        continuous angles whose tangent vanishes is the same multiple of π on the whole box.
        """
        if self.assumed:
            return None
        known = [
            (self.lift(g), g.argument) for g in self.generators.values() if g.kind is Kind.ATAN
        ]
        known += [
            (g.argument, self.lift(g)) for g in self.generators.values() if g.kind is Kind.TAN
        ]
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
        t = self.lift(self.generator(Kind.TAN, sp.tan(self.plain(half), evaluate=False), half))
        norm = (1 + t * t).num
        return self.frac((1 - t * t).num, norm), self.frac(2 * t.num, norm)

    def rotation_of_term(self, term: Frac, multiple: fmpq) -> tuple[Rotation, int]:
        """Return (cos, sin) of a basic angle, and n such that n · angle = multiple · term.

        For an arctangent, or half of one, the cosine and sine are algebraic.
        """
        angle = self.lone_generator(term)
        if angle is None or angle.kind is not Kind.ATAN or multiple.q > 2:
            return super().rotation_of_term(term, multiple)
        slope = angle.argument
        if multiple.q == 2:
            slope /= 1 + self.root(1 + slope * slope, HALF)
        if multiple.p % 2 == 0:
            square = slope * slope
            return ((1 - square) / (1 + square), 2 * slope / (1 + square)), int(multiple.p) // 2
        cos = self.root(1 + slope * slope, -HALF)
        return (cos, cos * slope), int(multiple.p)
