"""Rigorous enclosures of real expressions, by Arb's ball arithmetic."""

import math
from collections.abc import Callable, Iterator, Mapping
from functools import reduce
from typing import Any

import sympy as sp
from flint import acb, arb, ctx, fmpz_poly

from gibbsym.errors import NoClosedFormError, PrecisionError
from gibbsym.exact.numbers import to_fmpq
from gibbsym.exact.precision import precisions, settled, to_mpf, working_precision
from gibbsym.exact.rootsum import RootSumExp, residues

MAX_TERMS = 100_000
MAX_INTEGRAL_BITS = 3000
_UNARY = "exp log sin cos tan cot sec csc sinh cosh tanh coth sech csch sinc erf erfc erfi gamma"
_UNARY += " asin acos atan asinh acosh atanh floor"
_METHODS = {getattr(sp, name): name for name in _UNARY.split()}
_METHODS |= {sp.sign: "sgn", sp.ceiling: "ceil", sp.Ei: "ei", sp.Si: "si"}
_OTHERS: dict[type, Callable[..., arb]] = {
    sp.Abs: abs,
    sp.re: lambda x: x,
    sp.conjugate: lambda x: x,
    sp.im: lambda x: 0 * x,
    sp.acot: lambda x: (1 / x).atan(),
    sp.acoth: lambda x: (1 / x).atanh(),
    sp.asech: lambda x: (1 / x).acosh(),
    sp.acsch: lambda x: (1 / x).asinh(),
    sp.atan2: arb.atan2,
    sp.Max: lambda *xs: reduce(arb.max, xs),
    sp.Min: lambda *xs: reduce(arb.min, xs),
    sp.Heaviside: lambda x, middle: middle if x == 0 else (1 + x.sgn()) / 2,
    sp.loggamma: arb.lgamma,
    sp.factorial: lambda x: (x + 1).gamma(),
    sp.binomial: lambda n, k: (n + 1).gamma() * (k + 1).rgamma() * (n - k + 1).rgamma(),
    sp.polygamma: lambda order, x: acb(x).polygamma(order).real,
    sp.uppergamma: lambda s, x: x.gamma_upper(s),
    sp.lowergamma: lambda s, x: x.gamma_lower(s),
    sp.zeta: arb.zeta,
    sp.LambertW: lambda x, branch=0: x.lambertw(int(float(branch))),
    sp.polylog: lambda s, x: x.polylog(s),
    sp.besseli: lambda order, x: x.bessel_i(order),
    sp.besselj: lambda order, x: x.bessel_j(order),
    sp.besselk: lambda order, x: x.bessel_k(order),
}
_CONSTANTS = {
    sp.pi: arb.pi,
    sp.E: arb.const_e,
    sp.EulerGamma: arb.const_euler,
    sp.Catalan: arb.const_catalan,
    sp.GoldenRatio: lambda: (1 + arb(5).sqrt()) / 2,
    sp.oo: arb.pos_inf,
    -sp.oo: arb.neg_inf,
    sp.zoo: arb.nan,
    sp.nan: arb.nan,
}
REAL_ON: dict[type, tuple[float, float]] = {
    sp.log: (0, math.inf),
    sp.acosh: (1, math.inf),
    sp.asin: (-1, 1),
    sp.acos: (-1, 1),
    sp.atanh: (-1, 1),
}


class NotReal(ArithmeticError):
    """A subexpression is certainly not real at this point."""


class NoEnclosure(NoClosedFormError):
    """An expression holds something that ball arithmetic cannot evaluate."""


class Enclosure:
    """Evaluates expressions at one point, at the working precision. NaN means "unresolved"."""

    def __init__(self, point: Mapping[sp.Basic, Any] | None = None) -> None:
        self.known: dict[Any, Any] = {}
        self.point = dict(point or {})
        for symbol, value in self.point.items():
            self.known[symbol] = self(value) if isinstance(value, sp.Basic) else value

    def __call__(self, expr: sp.Basic) -> arb:
        value = self.known.get(expr)
        if value is None:
            value = self.known[expr] = self._evaluate(expr)
        return value

    def _evaluate(self, expr: sp.Basic) -> arb:
        kind = type(expr)
        if expr.is_Rational:
            return arb(to_fmpq(expr))
        if expr.is_Add:
            return sum(map(self, expr.args))
        if expr.is_Mul:
            return math.prod(map(self, expr.args))
        if expr.is_Pow:
            return self._power(*expr.args)
        if kind in _METHODS:
            return self._function(expr)
        if kind in _OTHERS:
            return _OTHERS[kind](*map(self, expr.args))
        if expr in _CONSTANTS:
            return _CONSTANTS[expr]()
        if expr is sp.I:
            raise NotReal(expr)
        if hasattr(expr, "enclosure"):
            return expr.enclosure()
        rule = getattr(self, f"_{kind.__name__}", None)
        if rule is None:
            raise NoEnclosure(f"cannot evaluate {expr if expr.is_Atom else kind.__name__}")
        return rule(expr)

    def _function(self, expr: sp.Basic) -> arb:
        argument = self(expr.args[0])
        low, high = REAL_ON.get(type(expr), (-math.inf, math.inf))
        if argument < low or argument > high:
            raise NotReal(expr)
        return getattr(argument, _METHODS[type(expr)])()

    def _power(self, base: sp.Expr, exponent: sp.Expr) -> arb:
        value, power = self(base), self(exponent)
        if exponent.is_Integer:
            return _integer_power(value, int(exponent))
        if value < 0 and not power.contains_integer():
            raise NotReal(base**exponent)
        if exponent.is_Rational and exponent.q == 2:
            return _integer_power(value.sqrt(), exponent.p)
        return value**power

    def _Piecewise(self, expr: sp.Piecewise) -> arb:
        for value, condition in expr.args:
            holds = condition.subs(self.point)
            if holds is sp.true:
                return self(value)
            if holds is not sp.false:
                break
        return arb.nan()

    def _terms(self, expr: sp.Sum) -> Iterator[arb]:
        *inner, (index, low, high) = expr.limits
        body = expr.func(expr.function, *inner) if inner else expr.function
        first, last = self(low).unique_fmpz(), self(high).unique_fmpz()
        if first is None or last is None or not -1 <= last - first < MAX_TERMS:
            raise NoEnclosure(
                f"{expr} has no closed form and too many terms; give it a finite upper limit"
            )
        for k in range(int(first), int(last) + 1):
            yield Enclosure(self.point | {index: sp.Integer(k)})(body)

    def _Sum(self, expr: sp.Sum) -> arb:
        return sum(self._terms(expr), arb(0))

    def _Product(self, expr: sp.Product) -> arb:
        return math.prod(self._terms(expr), start=arb(1))

    def _Integral(self, expr: sp.Integral) -> arb:
        if len(expr.limits) != 1 or len(expr.limits[0]) != 3:
            raise NoEnclosure("only single definite integrals can be enclosed")
        variable, low, high = expr.limits[0]
        if not (self(low).is_finite() and self(high).is_finite()):
            raise NoEnclosure(f"{expr} has no closed form, and is improper; give it finite limits")
        if ctx.prec > MAX_INTEGRAL_BITS:
            return arb.nan()
        body = expr.function.rewrite([sp.atanh, sp.asinh, sp.atan, sp.asin, sp.acos], sp.log)

        def integrand(z: acb, analytic: bool) -> acb:
            return self._holomorphic(body, variable, z, analytic)

        value = acb.integral(integrand, self(low), self(high), eval_limit=20 * ctx.prec)
        if not value.imag.contains(0):
            raise NotReal(expr)
        return value.real

    def _holomorphic(self, expr: sp.Expr, variable: sp.Symbol, z: acb, analytic: bool) -> acb:
        """The integrand off the real axis. Arb must be told of every branch cut."""
        if expr == variable or expr is sp.I:
            return z if expr == variable else acb(0, 1)
        if not expr.has(variable, sp.I):
            return acb(self(expr))
        parts = [self._holomorphic(a, variable, z, analytic) for a in expr.args]
        if expr.is_Add or expr.is_Mul:
            return sum(parts) if expr.is_Add else math.prod(parts)
        if expr.is_Pow:
            if expr.exp.is_Integer:
                return parts[0] ** int(expr.exp)
            return parts[0].pow(parts[1], analytic=analytic)
        if isinstance(expr, sp.log):
            return parts[0].log(analytic=analytic)
        if isinstance(expr, sp.Abs):
            return parts[0].real_abs(analytic=analytic)
        if type(expr).__name__ in _UNARY.split()[:19]:  # meromorphic
            return getattr(parts[0], _METHODS[type(expr)])()
        raise NoEnclosure(f"cannot enclose an integral of {type(expr).__name__}")

    def _ComplexRootOf(self, expr: sp.CRootOf) -> arb:
        roots = fmpz_poly([int(c) for c in reversed(expr.poly.all_coeffs())]).complex_roots()
        real = sorted((z.real for z, _ in roots if z.imag == 0), key=lambda x: x.mid())
        if expr.index >= len(real):
            raise NotReal(expr)
        return real[expr.index]

    def _RootSumExp(self, expr: RootSumExp) -> arb:
        numerator, monic, power = expr.args
        key = (RootSumExp, monic, power)
        if key not in self.known:
            coefficients = [self(c) for c in monic]
            if not all(c.is_finite() for c in coefficients):
                return arb.nan()
            self.known[key] = residues(coefficients, int(power))
        return sum(self(c) * r for c, r in zip(numerator, self.known[key], strict=False))


def _integer_power(value: arb, exponent: int) -> arb:
    if exponent > 0 and value.contains(0):  # Arb's own power is NaN on a ball around zero
        top = value.abs_upper() ** exponent
        return top.union(-top if exponent % 2 else arb(0))
    return value**exponent


def to_float(expr: sp.Expr, bits: int) -> sp.Float:
    """Return a constant to this many bits. What stays below 2^−4000 counts as zero."""
    for precision in precisions(bits + 64, bits + 40_000):
        with working_precision(precision):
            value = Enclosure()(expr)
            if settled([value], bits) or (value.contains(0) and value.rad() < arb(2) ** -4000):
                return sp.Float(to_mpf(value), precision=bits)
    raise PrecisionError("a sum over roots did not settle; its arguments are too large")


def constant_sign(expr: sp.Expr, point: Mapping[sp.Basic, Any] | None = None) -> int | None:
    """Return the sign of a value, or None if ball arithmetic cannot tell."""
    if expr.is_Rational or expr in (sp.oo, -sp.oo):
        return int(sp.sign(expr))
    for precision in precisions(64, 2048):
        with working_precision(precision):
            try:
                value = Enclosure(point)(expr)
            except (NotReal, NoEnclosure):
                return None
            if value > 0 or value < 0 or value == 0:
                return int(value > 0) - int(value < 0)
    return None
