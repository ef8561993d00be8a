"""Conversion of exponential, hyperbolic and circular functions to rational functions.

A "rotation" is the pair (cos θ, sin θ). The prover (`NormalForm`) and the simplifier (`Tidier`)
share this code. They differ in how they treat roots, logarithms and angles.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable

import sympy as sp
from flint import fmpq

from gibbsym.symbolic.algebra.rational_functions import Field, Frac, Generator, Kind
from gibbsym.symbolic.core.budget import GiveUp
from gibbsym.symbolic.core.numbers import from_fmpq, to_fmpq

Rotation = tuple[Frac, Frac]  # cosine and sine

_HYPERBOLIC: dict[type, Callable[[Frac], Frac]] = {
    sp.exp: lambda e: e,
    sp.cosh: lambda e: (e * e + 1) / (2 * e),
    sp.sinh: lambda e: (e * e - 1) / (2 * e),
    sp.tanh: lambda e: (e * e - 1) / (e * e + 1),
    sp.coth: lambda e: (e * e + 1) / (e * e - 1),
    sp.sech: lambda e: 2 * e / (e * e + 1),
    sp.csch: lambda e: 2 * e / (e * e - 1),
}
_CIRCULAR: dict[type, Callable[[Frac, Frac], Frac]] = {
    sp.cos: lambda c, s: c,
    sp.sin: lambda c, s: s,
    sp.tan: lambda c, s: s / c,
    sp.cot: lambda c, s: c / s,
    sp.sec: lambda c, s: 1 / c,
    sp.csc: lambda c, s: 1 / s,
}


def turn(a: Rotation, b: Rotation, times: int = 1) -> Rotation:
    """Return a · b^times, for complex numbers given as pairs such as (cos θ, sin θ).

    A negative `times` takes the power of the conjugate of b.
    """
    c, s = (b[0], -b[1]) if times < 0 else b
    times = abs(times)
    while times:
        if times % 2:
            a = (a[0] * c - a[1] * s, a[0] * s + a[1] * c)
        times //= 2
        if times:
            c, s = c * c - s * s, 2 * c * s
    return a


class Elementary(Field, ABC):
    """Converts SymPy expressions to `Frac`s, which are rational functions in generators.

    Arithmetic, exponentials and trigonometry are done here, and other functions in subclasses.
    """

    def reset(self) -> None:
        super().reset()
        self._converted: dict[sp.Expr, Frac] = {}

    def convert(self, expr: sp.Expr) -> Frac:
        """Return the element for an expression. Raises GiveUp if there is none."""
        value = self._converted.get(expr)
        if value is None:
            value = self._converted[expr] = self._convert(expr)
        return value

    def _convert(self, expr: sp.Expr) -> Frac:
        kind = type(expr)
        if expr.is_Rational:
            return self.lift(to_fmpq(expr))
        if expr.is_Symbol or expr is sp.pi:
            return self.symbol(expr)
        if expr.is_Add:
            return sum(map(self.convert, expr.args[1:]), self.convert(expr.args[0]))
        if expr.is_Mul:
            return math.prod(map(self.convert, expr.args[1:]), start=self.convert(expr.args[0]))
        if expr.is_Pow:
            if expr.exp.is_Integer:
                return self.convert(expr.base) ** int(expr.exp)
            return self.power(*expr.args)
        if expr is sp.E:
            return self.exp(self.lift(1))
        if kind in _HYPERBOLIC:
            return _HYPERBOLIC[kind](self.exp(self.convert(expr.args[0])))
        if kind in _CIRCULAR:
            return _CIRCULAR[kind](*self.rotation(self.convert(expr.args[0])))
        if expr in (sp.nan, sp.zoo, sp.oo, -sp.oo):
            raise GiveUp("the expression is not finite")
        return self.function(expr)

    def symbol(self, expr: sp.Expr) -> Frac:
        """Return the element for a symbol, or for π."""
        return self.lift(self.generator(Kind.SYMBOL, expr))

    def algebraic(self, root: sp.CRootOf) -> Frac:
        """Return a generator for an algebraic number, to be reduced by its defining polynomial."""
        generator = self.generator(Kind.OPAQUE, root)
        terms = (to_fmpq(c) * generator.poly**n for (n,), c in root.poly.terms())
        self.relate(generator, sum(terms))
        return self.lift(generator)

    def lone_generator(self, value: Frac) -> Generator | None:
        """Return the generator that the value is, if it is one."""
        return self.as_generator(value.num) if value.den.is_one() else None

    def exp(self, value: Frac) -> Frac:
        """Return the exponential, as a product of powers of generators."""
        result = self.lift(1)
        for multiple, term in self.summands(value):  # exp(Σ cᵢtᵢ) = Π exp(unit · tᵢ)^(cᵢ/unit)
            inverse = self.lone_generator(term)
            power = self.exp_of_inverse(inverse, multiple) if inverse else None
            if power is None:
                base = self.plain(term)
                unit = self.unit(("exp", base), multiple)
                expr = sp.exp(from_fmpq(unit) * base, evaluate=False)
                power = self.lift(self.generator(Kind.EXP, expr, term * unit)) ** int(
                    multiple / unit
                )
            result *= power
        return result

    def rotation(self, value: Frac) -> Rotation:
        """Return the cosine and sine of an angle, by the addition theorems."""
        result = (self.lift(1), self.lift(0))
        for multiple, term in self.summands(value):
            result = turn(result, *self.rotation_of_term(term, multiple))
        return result

    def rotation_of_term(self, term: Frac, multiple: fmpq) -> tuple[Rotation, int]:
        """Return (cos, sin) of a basic angle, and n such that n · angle = multiple · term."""
        base = self.plain(term)
        if base is sp.pi:
            cos, sin = (f(from_fmpq(multiple) * base) for f in (sp.cos, sp.sin))
            if not sp.Tuple(cos, sin).has(sp.cos, sp.sin):
                return (self.convert(cos), self.convert(sin)), 1
        unit = self.unit(("rotation", base), multiple)
        return self.unit_rotation(term * unit), int(multiple / unit)

    @abstractmethod
    def unit_rotation(self, angle: Frac) -> Rotation:
        """Return the cosine and sine of a basic angle."""

    @abstractmethod
    def exp_of_inverse(self, generator: Generator, multiple: fmpq) -> Frac | None:
        """Return exp(multiple × generator) if the generator is a logarithm of some kind."""

    @abstractmethod
    def power(self, base: sp.Expr, exponent: sp.Expr) -> Frac:
        """Return a power whose exponent is not a whole number."""

    @abstractmethod
    def function(self, expr: sp.Expr) -> Frac:
        """Convert a call or a constant for which this class has no rule, such as a logarithm."""
