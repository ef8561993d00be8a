"""Proofs that a polynomial in the generators keeps one sign on the domain."""

import itertools
from abc import abstractmethod
from collections.abc import Iterator

import sympy as sp
from flint import arb, fmpq, fmpq_poly

from gibbsym.errors import Mismatch
from gibbsym.symbolic.algebra.ranges import Ranged
from gibbsym.symbolic.algebra.rational_functions import Frac, Generator, Kind, Poly
from gibbsym.symbolic.algebra.sign import Sign, sign_of_product, sign_of_sum
from gibbsym.symbolic.balls.enclosure import Enclosure, constant_sign
from gibbsym.symbolic.core.numbers import from_fmpq
from gibbsym.symbolic.core.precision import working_precision

#: Real roots are isolated up to this degree.
MAX_ROOT_DEGREE = 200
#: A sum of logarithms is turned into a product up to this power of each factor.
MAX_LOG_MULTIPLE = 20
#: The proof of one sign may recur this deep into others, which keeps within Python's stack.
MAX_DEPTH = 40


class Signed(Ranged):
    """Extends `Ranged` by `sign_of`, which proves the sign of a polynomial in the generators.

    Each `_by_…` method is one sufficient test, and returns UNKNOWN where it does not apply.
    """

    def reset(self) -> None:
        super().reset()
        self._signs: dict[str, Sign] = {}
        self._depth = 0

    @abstractmethod
    def log(self, value: Frac, source: sp.Expr | None = None) -> Frac:
        """Return the logarithm of a positive value."""

    @abstractmethod
    def sampled_signs(self, poly: Poly) -> Iterator[int]:
        """Yield the sign at a few points of the domain, or 0 where it is not plain to see."""

    def sign_of(self, value: Frac | Poly) -> Sign:
        if isinstance(value, Frac):
            top = self.sign_of(value.num)
            if not top.direction:
                return top
            bottom = self.sign_of(value.den)
            return top * bottom if bottom.direction else Sign.UNKNOWN
        poly = self.reduced(value)
        if poly.is_constant():
            return Sign.ZERO if poly.is_zero() else _sign_of_number(poly.leading_coefficient())
        key = str(poly)
        if key not in self._signs:
            self._signs[key] = Sign.UNKNOWN  # a proof must not rest on itself
            self._depth += 1
            try:
                if self._depth <= MAX_DEPTH:
                    self._signs[key] = self._by_factors(poly)
            finally:
                self._depth -= 1
            if not self._depth:  # only the outermost sign is checked numerically
                self._check(poly, self._signs[key])
        return self._signs[key]

    def _check(self, poly: Poly, sign: Sign) -> None:
        """Raise Mismatch if a proved sign contradicts the numerical value at one sample point."""
        if sign.is_known and next(self.sampled_signs(poly), 0) not in (0, sign.direction):
            raise Mismatch(f"{self.plain(poly)} does not have the sign that was proved of it")

    def declare(self, factor: Poly, sign: Sign) -> None:
        """Record a sign that was proved in another way."""
        self._signs[str(factor)] = sign

    def _by_factors(self, poly: Poly) -> Sign:
        if (sign := self._by_coefficients(poly)).is_known:
            return sign
        content, factors = self.factors(poly)
        if len(factors) == 1 and factors[0][1] == 1 and content == 1:
            return self._of_irreducible(poly)
        signs = [self.sign_of(f) if n % 2 else self.sign_of(f).squared for f, n in factors]
        total = sign_of_product([_sign_of_number(content), *signs])
        return total if total.is_known else self._by_root(poly)

    def _of_irreducible(self, poly: Poly) -> Sign:
        if self.assumed and (direction := self.assumed.get(self.plain(poly))):
            return Sign.of(direction, strict=False)
        rules = (
            self._by_value,
            self._by_exponents,
            self._by_real_roots,
            self._by_root,
            self._by_logarithms,
            self._by_one_generator,
            self._by_growth,
        )
        return next((sign for rule in rules if (sign := rule(poly)).is_known), Sign.UNKNOWN)

    def _by_value(self, poly: Poly) -> Sign:
        """Return the sign of a constant polynomial, by evaluating it in ball arithmetic."""
        if any(g.expr.free_symbols for g in self.used(poly)):
            return Sign.UNKNOWN
        return Sign.of(constant_sign(self.plain(poly)) or None)

    def _by_coefficients(self, poly: Poly) -> Sign:
        """Prove a sign by mapping each range to (0, ∞) and finding all coefficients of one sign."""
        used, unbounded = self.used(poly), []
        if len({c > 0 for c in poly.coeffs()}) == 1 and all(map(self.is_surely_positive, used)):
            return _sign_of_number(poly.leading_coefficient())
        for generator in used:
            low, high = self.rational_range(generator)
            if low is None and high is None:
                unbounded.append(generator.index)
            elif (low, high) != (0, None):
                poly = self._stretched(poly, generator, low, high)
        terms = list(poly.terms())
        self.budget.spend(len(terms))
        # A generator of either sign may occur in even powers, but those can vanish.
        has_odd_power = any(powers[i] % 2 for powers, _ in terms for i in unbounded)
        if has_odd_power or len({c > 0 for _, c in terms}) != 1:
            return Sign.UNKNOWN
        has_nonzero_term = any(not any(powers[i] for i in unbounded) for powers, _ in terms)
        return self._weakened(_sign_of_number(terms[0][1]), used, not has_nonzero_term)

    def _weakened(self, sign: Sign, used: list[Generator], anyway: bool = False) -> Sign:
        return sign.weak if anyway or any(self.range(g).is_weak for g in used) else sign

    def _stretched(self, poly: Poly, g: Generator, low: fmpq | None, high: fmpq | None) -> Poly:
        """Put g = low + u, high − u or (low + high·u)/(1 + u), and clear the denominator."""
        if low is None or high is None:
            top, bottom = (high - g.poly if low is None else low + g.poly), self.one
        else:
            top, bottom = low + high * g.poly, 1 + g.poly
        parts = self.coefficients(poly, g)
        result, scale = 0 * poly, self.one
        for power in range(max(parts), -1, -1):
            result = self.times(result, top) + parts.get(power, 0) * scale
            scale *= bottom
            self.budget.spend(len(result) // 4)
        return result

    def _by_real_roots(self, poly: Poly) -> Sign:
        """Prove the sign of an irreducible polynomial in one generator, by isolating its roots.

        It changes sign at each real root and only there, so none may lie inside the range.
        """
        generator, *others = self.used(poly)
        if others or poly.total_degree() > MAX_ROOT_DEGREE:
            return Sign.UNKNOWN
        parts = {int(powers[generator.index]): c for powers, c in poly.terms()}
        line = fmpq_poly([parts.get(k, 0) for k in range(max(parts) + 1)])
        ends, roots_above = self.range(generator), 0
        self.budget.spend(line.degree() ** 2)
        with working_precision(128):
            value = Enclosure()
            roots = [z.real for z, _ in line.complex_roots() if z.imag == 0]
            for root in roots:
                if root > value(ends.high) or _is_end(line, root, roots, ends.high):
                    roots_above += 1
                elif not (root < value(ends.low) or _is_end(line, root, roots, ends.low)):
                    return Sign.UNKNOWN
        sign = _sign_of_number(line.leading_coefficient() * (-1) ** roots_above)
        return self._weakened(sign, [generator])

    def _by_root(self, poly: Poly) -> Sign:
        """Prove the sign of a + b√q from those of its parts, and of a² − b²q if they differ."""
        root = next((g for g in self.used(poly) if g.order), None)
        if root is None or root.order != 2 or root.kind is not Kind.ROOT:
            return Sign.UNKNOWN
        parts = self.coefficients(poly, root)
        a, b = parts.get(0, 0 * poly), parts[1]
        radicand = self.sign_of(root.argument)
        first = self.sign_of(a)
        second = self.sign_of(b) * (radicand if radicand.direction else Sign.UNKNOWN)
        if (first + second).is_known or not (first.is_known or second.is_known):
            return first + second
        larger = self.sign_of(self.times(a, a) - self.times(self.times(b, b), root.argument))
        if larger is Sign.ZERO:  # the parts are equal in size, and cancel if their signs differ
            return Sign.ZERO if first.direction and second.direction else Sign.UNKNOWN
        if not larger.is_known:
            return larger
        return (first if larger.direction > 0 else second) * larger.squared

    def exponent_gap(self, poly: Poly) -> Frac | None:
        """For a·exp(u) − b·exp(v), return u − v + ln(a/b), which has the same sign."""
        used = self.used(poly)
        if len(poly) != 2 or any(g.kind is not Kind.EXP for g in used):
            return None
        (up, a), (down, b) = sorted(poly.terms(), key=lambda term: term[1] < 0)
        if a * b > 0:
            return None
        gap = self.log(self.lift(-a / b))
        return sum((g.argument * int(up[g.index] - down[g.index]) for g in used), gap)

    def _by_exponents(self, poly: Poly) -> Sign:
        gap = self.exponent_gap(poly)
        return Sign.UNKNOWN if gap is None else self.sign_of(gap)

    def _by_logarithms(self, poly: Poly) -> Sign:
        """Prove the sign of Σ n ln f, which is that of Π fⁿ − 1."""
        used = self.used(poly)
        is_linear = poly.total_degree() == 1 and len(poly) == len(used) > 1
        if not is_linear or any(g.kind is not Kind.LOG for g in used):
            return Sign.UNKNOWN
        powers = [poly.derivative(g.index).leading_coefficient() for g in used]
        if any(n.q != 1 or abs(n) > MAX_LOG_MULTIPLE for n in powers):
            return Sign.UNKNOWN
        product = self.lift(1)
        for g, n in zip(used, powers, strict=True):
            product *= self.lift(g.argument) ** int(n)
        return self.sign_of(product - 1)

    def _by_one_generator(self, poly: Poly) -> Sign:
        """Prove a sign by viewing the polynomial as one in a single generator, for each in turn."""
        used = self.used(poly)
        if len(used) == 1 or {1, -1} <= set(self.sampled_signs(poly)):
            return Sign.UNKNOWN  # the search is long, and no use if the sign does change
        rules = (self._term_by_term, self._as_quadratic, self._as_linear)
        for g in used:
            parts = self.coefficients(poly, g)
            for rule in rules:
                if (sign := rule(g, parts)).is_known:
                    return sign
        return Sign.UNKNOWN

    def _by_growth(self, poly: Poly) -> Sign:
        """Prove the sign of a polynomial in y > 0 and exp(cy), from its derivative and value at 0.

        Those two must agree in sign. The derivative is again such a polynomial, so the test recurs.
        It proves sinh y > y, and that Langevin's function is concave.
        """
        used = self.used(poly)
        waves = [g for g in used if g.kind is Kind.EXP]
        others = [g for g in used if g.kind is not Kind.EXP]
        if not waves or any(g.kind is not Kind.SYMBOL for g in others) or self.assumed:
            return Sign.UNKNOWN
        if {1, -1} <= set(self.sampled_signs(poly)):
            return Sign.UNKNOWN
        for y in (g for g in others if g.expr.is_Symbol and not g.expr.is_integer):
            rates = [g.argument / y for g in waves]
            inputs = self.used(*(part for rate in rates for part in (rate.num, rate.den)))
            is_linear = y not in inputs and all(g.kind is Kind.SYMBOL for g in inputs)
            if not is_linear or self.range(y).low != 0:
                continue
            slope = self.lift(poly.derivative(y.index))
            for g, rate in zip(waves, rates, strict=True):
                slope += rate * (g.poly * poly.derivative(g.index))
            start = self.sign_of(poly.subs({y.index: 0} | {g.index: 1 for g in waves}))
            return start + self.sign_of(slope) if start.is_known else Sign.UNKNOWN
        return Sign.UNKNOWN

    def _term_by_term(self, g: Generator, parts: dict[int, Poly]) -> Sign:
        own = self.sign_of(g.poly)
        powers = {n: own if n % 2 else own.squared for n in parts} | {0: Sign.POSITIVE}
        return self._weakened(
            sign_of_sum(powers[n] * self.sign_of(c) for n, c in parts.items()), [g]
        )

    def _as_quadratic(self, g: Generator, parts: dict[int, Poly]) -> Sign:
        """Prove the sign of ay² + by + c, for a power y of g: it is that of a if 4ac − b² ≥ 0."""
        top = max(parts)
        if top % 2 or set(parts) != {0, top // 2, top}:
            return Sign.UNKNOWN
        a, b, c = parts[top], parts[top // 2], parts[0]
        gap = self.sign_of(4 * self.times(a, c) - self.times(b, b))
        if not (gap.is_not_negative and self.sign_of(a).direction):
            return Sign.UNKNOWN
        return self._weakened(self.sign_of(a) * (gap if gap.direction else Sign.NONNEGATIVE), [g])

    def _as_linear(self, g: Generator, parts: dict[int, Poly]) -> Sign:
        """Prove the sign of a polynomial linear in g, from its signs at both ends of g's range."""
        ends = self.rational_range(g)
        if max(parts) != 1 or None in ends:
            return Sign.UNKNOWN
        sign = sign_of_sum(self.sign_of(parts.get(0, 0) + parts[1] * end) for end in ends)
        return self._weakened(sign, [g]) if sign.direction else Sign.UNKNOWN


def _sign_of_number(number: fmpq) -> Sign:
    return Sign.POSITIVE if number > 0 else Sign.NEGATIVE


def _is_end(line: fmpq_poly, root: arb, roots: list[arb], end: sp.Expr) -> bool:
    """Is this root exactly the end of the range? The end must be a root, and near no other."""
    if end.is_infinite:
        return False
    ball = Enclosure()(end)
    if not root.overlaps(ball) or sum(other.overlaps(ball) for other in roots) > 1:
        return False
    powers = itertools.accumulate([end] * line.degree(), lambda a, b: sp.expand(a * b), initial=1)
    terms = (from_fmpq(c) * power for c, power in zip(line.coeffs(), powers, strict=True))
    return bool(sp.Add(*terms) == 0)
