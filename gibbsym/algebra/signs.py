"""Proofs that a polynomial in the generators keeps one sign on the domain.

A sign is ±2 if it is strict, ±1 if the value may also vanish or be undefined on a set without
interior, 0 if the value is zero throughout, and None if nothing was proved.
"""

import itertools
from collections.abc import Iterable
from typing import TYPE_CHECKING

import sympy as sp
from flint import arb, fmpq, fmpq_poly

from gibbsym.algebra.field import Frac, Generator, Poly
from gibbsym.exact.balls import Enclosure, constant_sign
from gibbsym.exact.domain import Interval, below
from gibbsym.exact.numbers import from_fmpq, to_fmpq
from gibbsym.exact.precision import working_precision

if TYPE_CHECKING:
    from gibbsym.algebra.real import RealField

Sign = int | None
REAL_LINE = (-sp.oo, sp.oo)


def weak(sign: Sign) -> Sign:
    return sign and (1 if sign > 0 else -1)


def sign_of_product(signs: Iterable[Sign]) -> Sign:
    found = list(signs)
    if 0 in found or None in found:
        return 0 if 0 in found else None
    negative = sum(s in (-1, -2) for s in found) % 2
    return (1 if 1 in found or -1 in found else 2) * (-1 if negative else 1)


def sign_of_sum(signs: Iterable[Sign]) -> Sign:
    total = 0
    for sign in signs:
        if sign is None or sign * total < 0:
            return None
        total = max(total, sign, key=abs)
    return total


def _outer(bound: sp.Expr, side: int) -> fmpq | None:
    """A rational just outside the bound, or None for an infinite one."""
    if bound.is_Rational or bound.is_infinite:
        return None if bound.is_infinite else to_fmpq(bound)
    with working_precision(64):
        ball = Enclosure()(bound)
        edge = ball.lower() if side < 0 else ball.upper()
        return edge.fmpq() if ball.is_finite() and arb(2) ** -300 < abs(edge) < 2**300 else None


class Signs:
    """The sign prover of one field."""

    def __init__(self, form: "RealField") -> None:
        self.form = form
        self._known: dict[str, Sign] = {}

    def of(self, value: Frac | Poly) -> Sign:
        if isinstance(value, Frac):
            top = self.of(value.num)
            return top and sign_of_product([top, self.of(value.den) or None])
        poly = self.form.reduced(value)
        if poly.is_constant():
            return 0 if poly.is_zero() else 2 if poly.leading_coefficient() > 0 else -2
        key = str(poly)
        if key not in self._known:
            self._known[key] = None  # a proof must not rest on itself
            self._known[key] = self._by_factors(poly)
        return self._known[key]

    def declare(self, factor: Poly, sign: Sign) -> None:
        self._known[str(factor)] = sign

    def _by_factors(self, poly: Poly) -> Sign:
        if sign := self._by_coefficients(poly):
            return sign
        content, factors = self.form.factors(poly)
        if len(factors) == 1 and factors[0][1] == 1 and content == 1:
            return self._by_rules(poly)
        signs: list[Sign] = [2 if content > 0 else -2]
        for factor, power in factors:
            sign = self.of(factor)
            signs.append(sign if power % 2 else 1 if sign is None else abs(sign))
        total = sign_of_product(signs)
        return self._by_root(poly) if total is None else total

    def _by_rules(self, poly: Poly) -> Sign:
        if self.form.assumed and (sign := self.form.assumed.get(self.form.plain(poly))):
            return sign
        rules = (
            self._by_value,
            self._by_exponents,
            self._by_real_roots,
            self._by_root,
            self._by_logarithms,
            self._by_one_generator,
        )
        return next((sign for rule in rules if (sign := rule(poly)) is not None), None)

    def _by_value(self, poly: Poly) -> Sign:
        if not any(g.expr.free_symbols for g in self.form.used(poly)):
            return 2 * (constant_sign(self.form.plain(poly)) or 0) or None
        return None

    def _by_coefficients(self, poly: Poly) -> Sign:
        """Map each range to (0, ∞). If all coefficients then share a sign, so does the value."""
        used, unbounded = self.form.used(poly), []
        for generator in used:
            low, high = self._rational_range(generator)
            if low is None and high is None:
                unbounded.append(generator.index)
            elif (low, high) != (0, None):
                poly = self._stretched(poly, generator, low, high)
        terms = list(poly.terms())
        self.form.budget.spend(len(terms))
        if any(powers[i] % 2 for powers, _ in terms for i in unbounded):
            return None
        if len({c > 0 for _, c in terms}) != 1:
            return None
        anchored = any(not any(powers[i] for i in unbounded) for powers, _ in terms)
        strict = anchored and not any(g.notes.get("weak") for g in used)
        return (2 if strict else 1) * (1 if terms[0][1] > 0 else -1)

    def _stretched(self, poly: Poly, g: Generator, low: fmpq | None, high: fmpq | None) -> Poly:
        if low is None or high is None:
            top, bottom = (high - g.poly if low is None else low + g.poly), self.form.one
        else:
            top, bottom = low + high * g.poly, 1 + g.poly
        parts = self.form.coefficients(poly, g)
        result, scale = 0 * poly, self.form.one
        for power in range(max(parts), -1, -1):
            result = self.form.times(result, top) + parts.get(power, 0) * scale
            scale *= bottom
            self.form.budget.spend(len(result) // 4)
        return result

    def _by_real_roots(self, poly: Poly) -> Sign:
        """A polynomial in one generator keeps its sign between its real roots."""
        generator, *others = self.form.used(poly)
        if others or poly.total_degree() > 200:
            return None
        parts = {int(powers[generator.index]): c for powers, c in poly.terms()}
        line = fmpq_poly([parts.get(k, 0) for k in range(max(parts) + 1)])
        low, high = self.range(generator)
        above = 0
        self.form.budget.spend(line.degree() ** 2)
        with working_precision(128):
            value = Enclosure()
            for root in (z.real for z, _ in line.complex_roots() if z.imag == 0):
                if root > value(high) or _is_end(line, root, high):
                    above += 1
                elif not (root < value(low) or _is_end(line, root, low)):
                    return None
        sign = (-1) ** above * (2 if line.leading_coefficient() > 0 else -2)
        return weak(sign) if generator.notes.get("weak") else sign

    def _by_root(self, poly: Poly) -> Sign:
        """a + b√q has the sign of its larger part, and a² − b²q tells which that is."""
        root = next((g for g in self.form.used(poly) if g.order), None)
        if root is None or root.order != 2 or root.kind != "root":
            return None
        parts = self.form.coefficients(poly, root)
        a, b = parts.get(0, 0 * poly), parts[1]
        first, second = self.of(a), sign_of_product([self.of(b), self.of(root.argument) or None])
        if (total := sign_of_sum([first, second])) is not None:
            return total
        if first is None and second is None:
            return None
        times = self.form.times
        larger = self.of(times(a, a) - times(times(b, b), root.argument))
        if larger == 0:
            return 0 if first and second else None
        return larger and sign_of_product([first if larger > 0 else second, abs(larger)])

    def exponent_gap(self, poly: Poly) -> Frac | None:
        """For a·exp(u) − b·exp(v), return u − v + ln(a/b), which has the same sign."""
        used = self.form.used(poly)
        if len(poly) != 2 or any(g.kind != "exp" for g in used):
            return None
        (up, a), (down, b) = sorted(poly.terms(), key=lambda term: term[1] < 0)
        gap = self.form.log(self.form.lift(-a / b))
        return sum((g.argument * int(up[g.index] - down[g.index]) for g in used), gap)

    def _by_exponents(self, poly: Poly) -> Sign:
        gap = self.exponent_gap(poly)
        return None if gap is None else self.of(gap)

    def _by_logarithms(self, poly: Poly) -> Sign:
        """Σ n ln f has the sign of Π f^n − 1."""
        used = self.form.used(poly)
        linear = poly.total_degree() == 1 and len(poly) == len(used) > 1
        if not linear or any(g.kind != "log" for g in used):
            return None
        powers = [poly.derivative(g.index).leading_coefficient() for g in used]
        if any(n.q != 1 or abs(n) > 20 for n in powers):
            return None
        product = self.form.lift(1)
        for g, n in zip(used, powers, strict=True):
            product *= self.form.lift(g.argument) ** int(n)
        return self.of(product - 1)

    def _by_one_generator(self, poly: Poly) -> Sign:
        """Read the polynomial in one generator: as a quadratic, term by term, or at its ends."""
        used = self.form.used(poly)
        for g in used if len(used) > 1 else ():
            parts = self.form.coefficients(poly, g)
            top, own = max(parts), self.of(g.poly)
            powers = {n: own if n % 2 else abs(own or 1) if n else 2 for n in parts}
            terms = (sign_of_product([powers[n], self.of(c)]) for n, c in parts.items())
            if (sign := sign_of_sum(terms)) is not None:
                return sign
            if top % 2 == 0 and set(parts) == {0, top // 2, top}:
                square = self.form.times(parts[top // 2], parts[top // 2])
                gap = self.of(4 * self.form.times(parts[top], parts[0]) - square)
                if gap is not None and gap >= 0 and (lead := self.of(parts[top])):
                    return sign_of_product([lead, gap or 1])
            low, high = self._rational_range(g)
            if top == 1 and low is not None and high is not None:
                ends = (self.of(poly.subs({g.index: end})) for end in (low, high))
                if sign := sign_of_sum(ends):
                    return weak(sign) if g.notes.get("weak") else sign
        return None

    def _rational_range(self, generator: Generator) -> tuple[fmpq | None, fmpq | None]:
        if "outer" not in generator.notes:
            low, high = self.range(generator)
            ends = [_outer(low, -1), _outer(high, 1)]
            if ends[0] is None and not below(low, sp.S.Zero):
                ends[0] = fmpq(0)
            generator.notes["outer"] = tuple(ends)
        return generator.notes["outer"]

    def range(self, generator: Generator) -> Interval:
        """Return open bounds. The note "weak" marks a generator that may reach or lose them."""
        if "range" not in generator.notes:
            low, high = self._find_range(generator)
            for factor, sign in self.form.assumed.items():
                if (
                    (cut := generator.expr - factor).is_Rational
                    and below(low, cut)
                    and below(cut, high)
                ):
                    low, high = (cut, high) if sign > 0 else (low, cut)
                    generator.notes["weak"] = True
            generator.notes["range"] = low, high
        return generator.notes["range"]

    def _find_range(self, g: Generator) -> Interval:
        if g.expr.is_number and g.kind != "opaque":
            low, high = _outer(g.expr, -1), _outer(g.expr, 1)
            if low is not None and high is not None and low != high:
                return from_fmpq(low), from_fmpq(high)
        if g.kind == "symbol":
            return self.form.domain.range(g.expr)
        if g.kind not in ("exp", "log", "root", "atan", "tan"):
            g.notes["weak"] = not g.expr.is_positive
            return (sp.S.Zero, sp.oo) if g.expr.is_nonnegative else REAL_LINE
        low, high = self._bounds(self.form.lift(g.argument), g)
        if g.kind == "tan":
            return self._tangent_range(g, low, high)
        if g.kind == "root":
            return low ** sp.Rational(1, g.order), high ** sp.Rational(1, g.order)
        if g.kind == "log":
            return -sp.oo if low == 0 else sp.log(low), sp.log(high)
        return (sp.exp(low), sp.exp(high)) if g.kind == "exp" else (sp.atan(low), sp.atan(high))

    def _bounds(self, value: Frac, owner: Generator) -> Interval:
        """Bounds on the argument of a function, from its landmarks and its one generator."""
        used = self.form.used(value.num, value.den)
        low, high = REAL_LINE
        if len(used) == 1 and value.den.is_one() and value.num.total_degree() == 1:
            slope = from_fmpq(value.num.leading_coefficient())
            offset = self.form.plain(value.num.subs({used[0].index: 0}))
            low, high = [offset + slope * end for end in self.range(used[0])][:: sp.sign(slope)]
        else:
            for landmark in (0, 1) if owner.kind in ("log", "root") else (0,):
                if sign := self.of(value - landmark):
                    owner.notes["weak"] = owner.notes.get("weak") or abs(sign) == 1
                    low, high = (landmark, high) if sign > 0 else (low, landmark)
        low, high = sp.sympify(low), sp.sympify(high)
        if owner.kind in ("log", "root") and not below(sp.S.Zero, low) and low != 0:
            low, owner.notes["weak"] = sp.S.Zero, True
        for inner in used:
            self.range(inner)
        if any(inner.notes.get("weak") for inner in used) or self.of(value.den) not in (2, -2):
            owner.notes["weak"] = True
        return low, high

    def _tangent_range(self, g: Generator, low: sp.Expr, high: sp.Expr) -> Interval:
        if low.is_finite and high.is_finite:
            pole = (sp.floor(low / sp.pi + sp.S.Half) + sp.S.Half) * sp.pi
            if high == pole or below(high, pole):
                ends = sp.tan(low), sp.tan(high)
                return (
                    -sp.oo if ends[0] is sp.zoo else ends[0],
                    sp.oo if ends[1] is sp.zoo else ends[1],
                )
        g.notes["weak"] = True
        return REAL_LINE


def _is_end(line: fmpq_poly, root: arb, end: sp.Expr) -> bool:
    """Is this isolated root exactly the end of the range?"""
    if end.is_infinite or not root.overlaps(Enclosure()(end)):
        return False
    powers = itertools.accumulate([end] * line.degree(), lambda a, b: sp.expand(a * b), initial=1)
    return bool(
        sp.Add(*(from_fmpq(c) * p for c, p in zip(line.coeffs(), powers, strict=True))) == 0
    )
