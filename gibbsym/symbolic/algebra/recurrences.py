"""Special functions in the normal form: Γ, polygamma, Bessel functions and others.

Recurrences such as Γ(x + 1) = x Γ(x) reduce each call to a standard argument or order. The standard
call then becomes an independent generator.
"""

import math

import sympy as sp
from flint import fmpq

from gibbsym.symbolic.algebra.angles import AngleField
from gibbsym.symbolic.algebra.rational_functions import Frac, Generator, Kind
from gibbsym.symbolic.algebra.real import NegativeArgument
from gibbsym.symbolic.algebra.sign import Sign
from gibbsym.symbolic.core.budget import GiveUp
from gibbsym.symbolic.core.function_table import FunctionFacts
from gibbsym.symbolic.core.numbers import to_fmpq
from gibbsym.symbolic.core.traversal import is_undefined, rebuilt

#: A recurrence is applied up to this many times.
MAX_SHIFT = 2000
#: A negative argument of Γ must be proved to exceed minus this.
MAX_DEPTH = 8

#: a and b in f(ν + 1) = a f(ν − 1) + b (2ν/x) f(ν).
_BESSEL_SIGNS = {sp.besseli: (1, -1), sp.besselk: (1, 1), sp.besselj: (-1, 1), sp.bessely: (-1, 1)}
#: f(ν + 1/2) is elementary. These are f(1/2) and f(−1/2), over √(2/πx).
_HALF_ORDERS = {
    sp.besseli: (sp.sinh, sp.cosh),
    sp.besselk: (lambda x: sp.pi / 2 * sp.exp(-x),) * 2,
    sp.besselj: (sp.sin, sp.cos),
    sp.bessely: (lambda x: -sp.cos(x), sp.sin),
}


class SpecialField(AngleField):
    """Extends `AngleField` by special functions, which it reduces by their recurrences."""

    def canonical(self, expr: sp.Expr) -> sp.Expr:
        """Return the normal form as a SymPy expression, so that equal arguments look the same.

        The conversion also proves that the expression is real.
        """
        return self.plain(self.convert(expr))

    def opaque(self, expr: sp.Expr, guard: Frac | None = None, sign: int = 0) -> Frac:
        """Return an independent generator for a function, defined where `guard` does not vanish.

        `sign` is 1 or −1 if the function is known to have that sign there.
        """
        generator = self.generator(Kind.OPAQUE, -expr if sign < 0 else expr, guard)
        generator.is_positive = bool(sign)
        return self.lift(generator) * (sign or 1)

    def special(self, expr: sp.Expr, entry: FunctionFacts) -> Frac:
        """Convert a call of a special function, after proving its argument in the real range."""
        x = self.convert(entry.argument(expr))
        for end, side in zip(entry.interval(expr), (1, -1), strict=True):
            if end.is_finite and self.sign((x - self.convert(end)) * side) < 0:
                raise NegativeArgument(f"{expr.func} is not real on part of the domain")
        if isinstance(expr, sp.polylog) and x.rational() == -1 and _varies_freely(expr.args[0]):
            order = expr.args[0]  # at the order 1, this follows by continuity
            return self.convert((2 ** (1 - order) - 1) * sp.zeta(order))
        if isinstance(expr, sp.gamma):
            return self._gamma(x)
        if isinstance(expr, sp.polygamma):
            return self._polygamma(expr.args[0], x)
        guard = self.convert(entry.poles(*expr.args)) if entry.poles else self.lift(1)
        self.inverse(guard)  # refuses a pole that fills the domain, and records any other
        if type(expr) in _BESSEL_SIGNS:
            return self._bessel(type(expr), self.convert(expr.args[0]), x)
        return self._standard(expr, guard, self._sign_of_call(expr, x))

    def _sign_of_call(self, call: sp.Expr, x: Frac) -> int:
        """Return the known sign of a call, or 0 if none is known.

        The elliptic K and E are positive. Li_s(x) has the sign of x for s > 0, by its Bose
        integral.
        """
        if isinstance(call, sp.polylog) and call.args[0].is_positive and self.sign_of(x).is_strict:
            return self.sign_of(x).direction
        return int(isinstance(call, sp.elliptic_k | sp.elliptic_e))

    def _standard(self, expr: sp.Expr, guard: Frac, sign: int = 0) -> Frac:
        """Return a call with canonical arguments, or the simpler value that it then has.

        `sign` is that of the call. SymPy may take a factor out of it, as in I₁(−x) = −I₁(x).
        """
        call = rebuilt(expr, [self.canonical(argument) for argument in expr.args])
        multiple, rest = call.as_coeff_Mul()
        if is_undefined(call):
            raise GiveUp(f"{expr} is a pole")
        if type(rest) is not type(expr):
            return self.convert(call)
        return self.opaque(rest, guard, sign if multiple > 0 else -sign) * to_fmpq(multiple)

    def _whole_shift(self, x: Frac) -> int:
        """Return the floor of the rational constant term of x, such as 2 for y + 5/2."""
        constant = next((c for c, term in self.summands(x) if term.rational() == 1), fmpq(0))
        shift = int(constant.floor())
        if abs(shift) > MAX_SHIFT:
            raise GiveUp("an argument is too large")
        self.budget.spend(abs(shift))
        return shift

    def _shifted_base(self, x: Frac) -> tuple[Frac, int]:
        """Write x as base + shift, with the least base that is positive."""
        if self.sign(x) <= 0:
            shifts = (n for n in range(1, MAX_DEPTH) if self.sign_of(x + n) is Sign.POSITIVE)
            has_integers = any(y.is_integer for y in self.plain(x).free_symbols)
            if has_integers or (shift := next(shifts, None)) is None:  # integers would meet poles
                raise GiveUp("Γ has an argument that is not positive")
            base, further = self._shifted_base(x + shift)
            self.divisors += [x + n for n in range(shift)]
            return base, further - shift
        self.divisors.append(x)
        shift = self._whole_shift(x)
        while self.sign_of(x - shift).direction <= 0:
            shift -= 1  # this ends at 0, if not before
        return x - shift, shift

    def _gamma(self, x: Frac) -> Frac:
        """Return Γ(x), reduced by Γ(x + 1) = x Γ(x) and Γ(x) Γ(1 − x) = π/sin πx."""
        base, shift = self._shifted_base(x)
        number = base.rational()
        is_upper = base.num.leading_coefficient() < 0 if number is None else 1 < 2 * number < 2
        if is_upper and self.sign_of(1 - base) is Sign.POSITIVE:
            pi = self.convert(sp.pi)
            result = pi / (self.rotation(pi * base)[1] * self._gamma(1 - base))
        else:
            call = sp.gamma(self.plain(base), evaluate=False)
            result = self._standard(call, base, sign=1)
        factors = (base + k for k in range(min(shift, 0), max(shift, 0)))
        return result * math.prod(factors, start=self.lift(1)) ** (1 if shift > 0 else -1)

    def _polygamma(self, order: sp.Expr, x: Frac) -> Frac:
        """Return ψ⁽ⁿ⁾(x), reduced by ψ(x + 1) = ψ(x) + 1/x and its derivatives."""
        base, shift = self._shifted_base(x)
        if not order.is_Integer:
            base, shift = x, 0
        result = self._standard(sp.polygamma(order, self.plain(base), evaluate=False), base)
        for k in range(min(shift, 0), max(shift, 0)):
            step = (base + k) ** -int(order + 1) * int((-1) ** order * math.factorial(order))
            result += step if shift > 0 else -step
        return result

    def _bessel(self, kind: type, order: Frac, x: Frac) -> Frac:
        """Return a Bessel function in terms of two standard orders, by its three-term recurrence.

        Their constant terms lie in [0, 2), or they are ±1/2, where the function is elementary.
        """
        varying = self.plain(order).as_coeff_Add()[1]
        if kind is sp.besselk and varying.could_extract_minus_sign():
            order = -order  # K is even in its order
        shift = self._whole_shift(order)
        base = order - shift
        if base.rational() == fmpq(1, 2):
            scale = self.root(2 / (self.convert(sp.pi) * x), fmpq(1, 2))
            upper, lower = (scale * self.convert(f(self.plain(x))) for f in _HALF_ORDERS[kind])
            base, shift = base - 1, shift + 1
        else:
            lower, upper = (self._bessel_call(kind, base + n, x) for n in (0, 1))
        a, b = _BESSEL_SIGNS[kind]
        for n in range(shift):
            lower, upper = upper, a * lower + b * 2 * (base + n + 1) / x * upper
        for n in range(0, shift, -1):
            lower, upper = a * (upper - b * 2 * (base + n) / x * lower), lower
        return lower

    def _bessel_call(self, kind: type, order: Frac, x: Frac) -> Frac:
        call = kind(self.plain(order), self.plain(x), evaluate=False)
        if kind is sp.besseli and order.rational() == 0:
            return self._standard(call, self.lift(1), sign=1)
        is_positive = kind is sp.besselk or (
            kind is sp.besseli and self.sign_of(order).direction > 0 < self.sign_of(x).direction
        )
        return self._standard(call, x, int(is_positive))

    def exp_of_inverse(self, generator: Generator, multiple: fmpq) -> Frac | None:
        """Return exp(multiple × generator) for a logarithm, or for Lambert's W by exp W = x/W."""
        if isinstance(generator.expr, sp.LambertW) and multiple.q == 1:
            x = self.convert(generator.expr.args[0])
            if self.sign_of(x) in (Sign.POSITIVE, Sign.NEGATIVE):
                return (x / self.lift(generator)) ** int(multiple)
        return super().exp_of_inverse(generator, multiple)


def _varies_freely(expr: sp.Expr) -> bool:
    """Is it linear in continuous symbols, so that it is constant on no open set?"""
    symbols = expr.free_symbols
    is_linear = symbols and expr.is_polynomial() and sp.total_degree(expr) == 1
    return bool(is_linear and not any(x.is_integer for x in symbols))
