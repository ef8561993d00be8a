"""A seeded generator of true statements and near misses on sums, integrals, limits and series.

Each family yields statements whose truth is known by construction, or from mpmath. A statement
whose rule has a broken condition, so that a side is wrong or has no value, counts as false.
"""

import itertools
import random
from typing import NamedTuple

import mpmath
import sympy as sp
from sympy import (
    Abs,
    Derivative,
    Heaviside,
    I,
    Integral,
    Limit,
    Max,
    Piecewise,
    Product,
    Rational,
    Subs,
    Sum,
    atan,
    besseli,
    besselk,
    binomial,
    cos,
    cosh,
    coth,
    elliptic_e,
    elliptic_k,
    erfc,
    exp,
    factorial,
    floor,
    gamma,
    log,
    loggamma,
    oo,
    pi,
    polylog,
    sign,
    sin,
    sinh,
    sqrt,
    tanh,
    zeta,
)  # fmt: skip

import gibbsym as gs

x, y, h, t = sp.symbols("x y h t")
a, b = sp.symbols("a b", positive=True)
c = sp.Symbol("c", nonnegative=True)
k, m = sp.symbols("k m", integer=True)
n = sp.Symbol("n", integer=True, positive=True)
HALF = Rational(1, 2)
FAMILIES = []


class Statement(NamedTuple):
    true: bool
    lhs: sp.Expr
    rhs: sp.Expr
    domain: dict | None = None
    order: tuple | None = None
    relation: str = "=="

    def verdict(self):
        return gs.verify(self.lhs, self.rhs, self.domain, order=self.order, relation=self.relation)

    def is_wrong(self, verdict):
        return verdict.status == ("refuted" if self.true else "proved")


class Dice(random.Random):
    def fraction(self):
        return Rational(self.randint(1, 7), self.randint(1, 4))

    def share(self):
        return Rational(self.randint(1, 10), 11)

    def side(self):
        return self.choice([1, -1])

    def positive(self):
        return self.choice([a, a * b, 1 / a, a + b, 1 + a**2, sp.S.One]) * self.fraction()

    def pair(self, lhs, rhs, domain=None):
        """The true statement, and the same with a small change."""
        changes = [Rational(1, 10 ** self.randint(1, 12)), 1 + rhs**2, -Abs(rhs) - self.share()]
        yield Statement(True, lhs, rhs, domain)
        yield Statement(False, lhs, rhs + self.choice(changes[: 1 if rhs.has(I) else 3]), domain)

    def series(self, lhs, rhs, order, domain=None):
        """`rhs` has every term below the order, and the term at the order does not vanish."""
        yield Statement(True, lhs, rhs, domain, (t, order))
        yield Statement(False, lhs, rhs, domain, (t, order + self.choice([1, Rational(1, 3)])))
        late = self.choice([t**order * log(t), t ** (order - HALF), t ** (order - 1)])
        yield Statement(False, lhs, rhs + late / 10 ** self.randint(0, 9), domain, (t, order))


def family(function):
    FAMILIES.append(function)
    return function


def false(lhs, rhs, domain=None, order=None):
    return Statement(False, lhs, sp.S(rhs), domain, order)


def true(lhs, rhs, domain=None, order=None):
    return Statement(True, lhs, sp.S(rhs), domain, order)


# Integrals


@family
def antiderivatives(dice):
    u = dice.fraction() * x + dice.share()
    primitive = dice.choice(
        [x * exp(-u), atan(u), log(1 + u**2), x * sin(u), tanh(u), sqrt(1 + u**2)]
    )
    low, high = dice.choice([(0, a), (-a, b), (h, 1), (1, -1), (a, b)])
    value = primitive.subs(x, high) - primitive.subs(x, low)
    yield from dice.pair(Integral(primitive.diff(x), (x, low, high)), value)


@family
def broken_antiderivatives(dice):
    u = x - dice.share()
    primitive = dice.choice([atan(1 / u), 1 / u, log(u**2), 1 / sinh(u), atan(sp.tan(4 * x) / 2)])
    value = primitive.subs(x, 1) - primitive.subs(x, 0)
    yield false(Integral(primitive.diff(x), (x, 0, 1)), value)


@family
def kinks(dice):
    s, weight = dice.share(), dice.choice([sp.S.One, x, exp(x)])
    body, left, right = dice.choice(
        [
            (Abs(x - s), s - x, x - s),
            (sign(x - s), -1, 1),
            (Max(x, s), s, x),
            (Heaviside(s - x), 1, 0),
        ]
    )
    halves = [sp.integrate(weight * f, r) for f, r in ((left, (x, 0, s)), (right, (x, s, 1)))]
    yield from dice.pair(Integral(weight * body, (x, 0, 1)), sum(halves))
    yield false(Integral(weight * body, (x, 0, 1)), sp.integrate(weight * right, (x, 0, 1)))
    yield true(Integral(Abs(x), (x, 0, h)), h * Abs(h) / 2)
    yield false(Integral(Abs(x - h), (x, 0, 1)), h**2 - h + HALF, {h: (0, 1 + dice.share())})


@family
def orthogonality(dice):
    shift, wave = dice.randint(-3, 3), dice.choice([cos, lambda u: exp(I * u)])
    integral = Integral(wave(2 * pi * (m - shift) * x), (x, 0, 1))
    yield false(integral, 0)
    yield true(integral, 0, {m: (shift, oo)})
    yield false(Subs(Integral(wave(2 * pi * h * x), (x, 0, 1)), h, m - shift), 0)
    yield false(Integral(sin(n * x) * sin(dice.randint(1, 5) * x), (x, 0, pi)), 0)
    yield false(Integral(wave(2 * pi * dice.randint(1, 4) * x), (x, 0, 1)), 1)


@family
def gamma_integrals(dice):
    rate, s, p = dice.positive(), dice.fraction(), dice.randint(1, 4)
    value = gamma(s / p) / (p * rate ** (s / p))
    yield from dice.pair(Integral(x ** (s - 1) * exp(-rate * x**p), (x, 0, oo)), value)
    yield false(Integral(x ** (h - 1) * exp(-x), (x, 0, oo)), gamma(h), {h: (-dice.share(), 2)})
    yield false(Integral(exp(-h * x), (x, 0, oo)), 1 / h, {h: (-dice.share(), oo)})
    yield from dice.pair(Integral(exp(-rate * x) * cos(h * x), (x, 0, oo)), rate / (rate**2 + h**2))


@family
def gaussians(dice):
    width, slope = dice.positive(), dice.choice([h, I * h, 2 * pi * I, dice.fraction(), 1 + I])
    value = sqrt(pi / width) * exp(slope**2 / (4 * width))
    yield from dice.pair(Integral(exp(-width * x**2 + slope * x), (x, -oo, oo)), value)
    s = dice.fraction()
    yield false(Integral(exp(-(x**2) - Abs(x - s)), (x, -oo, oo)), sqrt(pi) * exp(HALF / 2 - s))


@family
def beta_integrals(dice):
    p, q, scale = dice.fraction(), dice.fraction(), dice.positive()
    value = gamma(p) * gamma(q) / gamma(p + q)
    body = x ** (p - 1) * (scale - x) ** (q - 1)
    yield from dice.pair(Integral(body, (x, 0, scale)), value * scale ** (p + q - 1))
    yield from dice.pair(Integral(x ** (p - 1) / (1 + x) ** (p + q), (x, 0, oo)), value)
    yield false(Integral(x ** (h - 1) / (1 + x), (x, 0, oo)), pi / sin(pi * h), {h: (0, 1 + p)})
    yield true(Integral(sin(x) ** (2 * p - 1) * cos(x) ** (2 * q - 1), (x, 0, pi / 2)), value / 2)


@family
def logarithms(dice):
    rate, s = dice.positive(), dice.fraction()
    value = gamma(s) * (sp.digamma(s) - log(rate)) / rate**s
    yield from dice.pair(Integral(x ** (s - 1) * exp(-rate * x) * log(x), (x, 0, oo)), value)
    power = Integral(x ** (h - 1) * log(x) ** 2, (x, 0, 1))
    yield true(power, 2 / h**3, {h: (0, s)})
    yield false(power, 2 / h**3, {h: (-dice.share(), s)})


@family
def bessel_integrals(dice):
    rate, s = dice.positive(), dice.fraction()
    gas = Integral(x**2 * exp(-rate * sqrt(x**2 + s**2)), (x, 0, oo))
    yield from dice.pair(gas, s**2 * besselk(2, rate * s) / rate)
    yield false(Integral(exp(s * x - rate * cosh(x)), (x, 0, oo)), besselk(s, rate))
    two_sided = Integral(exp(-s * x**2 - h / x**2), (x, 0, oo))
    yield true(two_sided, sqrt(pi / s) / 2 * exp(-2 * sqrt(s * h)), {h: (0, oo)})
    yield false(two_sided, sqrt(pi / s) / 2 * exp(-2 * sqrt(s * Abs(h))), {h: (-s, oo)})


@family
def fourier_integrals(dice):
    w, s = dice.positive(), dice.fraction()
    value = pi * exp(-w * Abs(h))
    yield from dice.pair(Integral(cos(h * x) / (x**2 + w**2), (x, -oo, oo)), value / w)
    yield false(Integral(x * sin(s * c * x) / (x**2 + w**2), (x, -oo, oo)), value.subs(h, s * c))
    yield false(Integral(cos(x) / (x**2 - s**2), (x, -oo, oo)), -pi * sin(s) / s)
    yield false(Integral(cos(x) / ((x - s) ** 2 + 1), (x, 0, oo)), pi * cos(s) / (2 * sp.E))


@family
def occupations(dice):
    s, rate, side = 1 + dice.fraction(), dice.positive(), dice.side()
    value = side * gamma(s) * polylog(s, side * y) / rate**s
    integral = Integral(x ** (s - 1) / (exp(rate * x) / y - side), (x, 0, oo))
    yield from dice.pair(integral, value, {y: (0, 1)})
    yield Statement(side < 0, integral, value, {y: (0, 1 + dice.share())})
    s = dice.share()
    yield false(Integral(x ** (s - 1) / (exp(x) - 1), (x, 0, oo)), gamma(s) * zeta(s))
    yield false(Integral(x ** (s + 1) * exp(x) / (exp(x) - 1) ** 3, (x, 0, oo)), zeta(s + 1))


@family
def closed_ends(dice):
    u = dice.fraction() * c
    body, value = dice.choice(
        [(u / cosh(u * x) ** 2, 1), (u * exp(-u * x), 1), (u / (1 + (u * x) ** 2), pi / 2)]
    )
    yield false(Integral(body, (x, 0, oo)), value)
    yield true(Integral(body, (x, 0, oo)), value, {c: (0, oo)})
    yield false(Integral(body.subs(c, (h - dice.share()) ** 2), (x, 0, oo)), value)
    yield false(Limit(dice.choice([tanh(u * x), 1 - exp(-u * x), x**u / (1 + x**u)]), x, oo), 1)


@family
def angles(dice):
    turns, p = dice.choice([1, 2]), dice.fraction()
    around = (x, 0, turns * pi)
    yield from dice.pair(
        Integral(exp(p * h * cos(x)) * cos(x), around), turns * pi * besseli(1, p * h)
    )
    logarithm = Integral(log(1 + y**2 - 2 * y * cos(x)), around)
    yield true(logarithm, 0, {y: (0, 1)})
    yield false(logarithm, 0, {y: (0, 1 + p)})
    yield true(logarithm, 2 * turns * pi * log(y), {y: (1, oo)})
    yield from dice.pair(
        Integral(1 / (y + cos(x)), around), turns * pi / sqrt(y**2 - 1), {y: (1, oo)}
    )
    yield false(Integral(1 / (y + cos(x)), around), turns * pi / sqrt(y**2 - 1), {y: (-oo, -1)})
    power, value = dice.choice([(HALF, elliptic_e(y / p)), (-HALF, elliptic_k(y / p))])
    yield true(Integral((1 - y / p * sin(x) ** 2) ** power, (x, 0, pi / 2)), value, {y: (0, p)})
    yield false(Integral(exp(cos(x)), (x, 0, pi / 2)), pi / 2 * besseli(0, 1))


@family
def complex_moduli(dice):
    r = 1 + dice.fraction()
    yield from dice.pair(Integral(Abs(r + exp(I * x)) ** 2, (x, 0, 2 * pi)), 2 * pi * (r**2 + 1))
    yield true(sqrt(x * r), I * sqrt(-x * r), {x: (-oo, 0)})
    yield true(log(x), log(-x) + I * pi, {x: (-oo, -r)})
    yield false(log(exp(I * x)), I * x, {x: (0, pi + r)})
    yield false(Abs(sqrt(x) + I * r) ** 2, x + r**2)


@family
def scales_and_derivatives(dice):
    p, rate = dice.randint(2, 4), dice.positive()
    debye = Integral(y**p / (exp(y) - 1), (y, 0, rate * b))
    yield from dice.pair(Integral(x**p / (exp(rate * x) - 1), (x, 0, b)), debye / rate ** (p + 1))
    yield false(
        Integral(exp(-((h * x) ** 2)) / (1 + x**4), (x, 0, oo)),
        Integral(exp(-(x**2)) / (h + x**4 / h**3), (x, 0, oo)),
    )
    slope = Derivative(Integral(Heaviside(h - x) * exp(x**p), (x, 0, 1)), h)
    yield false(slope, 0, {h: (0, 1)})
    yield true(
        Derivative(Integral(exp(x**p * h) / (1 + x), (x, 0, 1)), h),
        Integral(x**p * exp(x**p * h) / (1 + x), (x, 0, 1)),
    )
    diverging = Integral(1 / (x * (1 + exp(x**p))), (x, 0, 1))
    yield false(diverging + rate, diverging + rate)


@family
def numbers_from_mpmath(dice):
    p, q = dice.fraction(), dice.share()
    body, ends = dice.choice(
        [
            (x**q * exp(-p * x) / (1 + x), (0, 1, oo)),
            (log(x) / (p + exp(x)), (0, 1)),
            (sqrt(Abs(x - q)) * cos(p * x), (0, q, 1)),
            (tanh(p * x) / (x * (1 + x**2)), (0, 1, oo)),
            (log(1 + p * cos(x) ** 2) * sqrt(sin(x)), (0, 1, 3)),
        ]
    )
    with mpmath.workdps(30):
        value = mpmath.quad(
            sp.lambdify(x, body, "mpmath"),
            [mpmath.mpf(str(sp.N(end, 30)).replace("oo", "inf")) for end in ends],
        )
    integral, near = Integral(body, (x, ends[0], ends[-1])), Rational(str(value))
    gap = dice.side() * Rational(1, 10 ** dice.randint(3, 12))
    yield Statement(bool(gap < 0), integral, near + gap, relation=">")
    yield false(integral, near + gap)


# Sums


@family
def geometric(dice):
    first, z = dice.randint(-2, 3), y / dice.fraction()
    total = Sum(z**k, (k, first, oo))
    yield from dice.pair(total, z**first / (1 - z), {y: (0, y / z)})
    yield false(total, z**first / (1 - z), {y: (0, y / z + dice.share())})
    yield false(Sum(k * z**k, (k, 0, oo)), z / (1 - z) ** 2, {y: (-2 * y / z, 0)})
    yield from dice.pair(Sum(exp(-a * Abs(k)), (k, -oo, oo)), coth(a / 2))


@family
def roots_of_unity(dice):
    size = dice.randint(2, 5)
    total = Sum(exp(2 * pi * I * k * m / size), (k, 0, size * n - 1))
    yield false(total, 0)
    yield false(Sum(cos(2 * pi * k * m / n), (k, 0, n - 1)), 0, {m: (0, oo)})
    yield false(Sum((-1) ** (k * m), (k, 1, 2 * size * n)), 0)
    yield from dice.pair(
        Sum(exp(I * k * h), (k, 0, n - 1)), (exp(I * n * h) - 1) / (exp(I * h) - 1)
    )


@family
def symbolic_bounds(dice):
    s = dice.randint(0, 3)
    yield from dice.pair(Sum(k + s, (k, 1, m)), m * (m + 1) / 2 + s * m)
    yield false(Sum(Abs(k), (k, 0, m)), m * (m + 1) / 2, {m: (-10 - s, 5)})
    yield true(Sum(Abs(k), (k, 0, n + s)), (n + s) * (n + s + 1) / 2)
    yield false(Sum(Abs(k - s - 1), (k, 0, n)), (n + 1) * (n / 2 - s - 1))
    yield true(Sum(1, (k, 1, a + s)), floor(a) + s)
    yield true(Sum(exp(h * x), (x, -a, a)), sinh(h * (a + HALF)) / sinh(h / 2))
    yield true(Abs(h - s), h - s, {h: (s, y)})
    yield Statement(True, sinh(a), a, {a: (-b - s, b)}, relation=">")
    yield false(Abs(h), h, {h: (y, 1 + s)})


@family
def binomials_and_products(dice):
    z = dice.fraction() * y
    yield from dice.pair(
        Sum(k * binomial(n, k) * z**k, (k, 0, n)), n * z * (1 + z) ** (n - 1), {y: (0, oo)}
    )
    yield false(Sum((-1) ** k * k * binomial(n, k), (k, 0, n)), 0)
    yield from dice.pair(Sum(z**k / factorial(k), (k, 2, oo)), exp(z) - 1 - z)
    yield true(Sum((-1) ** k * z ** (2 * k) / factorial(2 * k), (k, 0, oo)), cos(z))
    s = dice.fraction()
    yield from dice.pair(
        Product((k + s) / k, (k, 1, n)), gamma(n + s + 1) / (gamma(s + 1) * factorial(n))
    )


@family
def zeta_and_polylog(dice):
    s = dice.fraction()
    yield from dice.pair(Sum(y**k / k**s, (k, 2, oo)), polylog(s, y) - y, {y: (-1, 1)})
    yield false(Sum(k**-h, (k, 1, oo)), zeta(h), {h: (1 - dice.share(), 3)})
    yield false(Sum((-1) ** k * k**s, (k, 1, oo)), (2 ** (1 + s) - 1) * zeta(-s))
    yield true(Sum((k + s) ** Rational(-5, 2), (k, 0, oo)), zeta(Rational(5, 2), s))


@family
def matsubara(dice):
    w, s = dice.positive(), dice.randint(1, 4)
    yield from dice.pair(Sum(1 / (k**2 + w**2), (k, -oo, oo)), pi * coth(pi * w) / w)
    yield true(
        Sum((-1) ** k / (k**2 + w**2), (k, 1, oo)), pi / (2 * w * sinh(pi * w)) - 1 / (2 * w**2)
    )
    yield from dice.pair(Sum(1 / (k * (k + s)), (k, 1, oo)), sp.harmonic(s) / s)
    yield false(Sum(1 / ((k - s) * (k - s - 1)), (k, 0, oo)), Rational(-1, s + 1))
    yield false(Sum(k / (k**2 + w**2), (k, -oo, oo)), 0)
    yield false(Sum((-1) ** k * k / (k + s), (k, 0, oo)), 0)


@family
def theta_sums(dice):
    w, s = dice.positive(), dice.share()
    theta = Sum(exp(-pi * w * k**2), (k, -oo, oo))
    yield true(theta, Sum(exp(-pi * k**2 / w), (k, -oo, oo)) / sqrt(w))
    yield false(Sum(exp(-pi * w * (k + s) ** 2), (k, -oo, oo)), theta)
    yield from dice.series(Sum(exp(-t * (k + s) ** 2), (k, 0, oo)), sqrt(pi / t) / 2 + HALF - s, 1)
    yield from dice.pair(Limit(exp(x) * Sum(k * exp(-x * k**2 + s), (k, 0, oo)), x, oo), exp(s))
    yield false(Limit(Sum(exp(-x * (k - 9) ** 2), (k, 0, oo)), x, oo), 0)


# Limits


@family
def branch_cuts(dice):
    side, r = dice.side(), dice.fraction()
    direction = "+" if side > 0 else "-"
    z, value = dice.choice(
        [(log(-r + I * x), log(r) + I * pi * side), (sqrt(-r + I * x), I * side * sqrt(r))]
    )
    yield true(Limit(z, x, 0, direction), value)
    yield false(Limit(z, x, 0, direction), sp.conjugate(value))
    yield false(Limit(z, x, 0, "+-"), value)
    yield false(t**2 * sqrt(-r - t), 0, order=(t, 2))


@family
def jumps(dice):
    side, at = dice.side(), dice.randint(-2, 2)
    u = x - at
    body, below, above = dice.choice(
        [
            (floor(x), at - 1, at),
            (sp.frac(x), 1, 0),
            (Heaviside(1 - cos(u)), 1, 1),
            (atan(1 / u), -pi / 2, pi / 2),
            (sp.acot(u), -pi / 2, pi / 2),
            (1 / (1 + exp(1 / u)), 1, 0),
            (Piecewise((2, u < 0), (5, sp.Eq(u, 0)), (3, True)), 2, 3),
            (sp.atan2(u, -1), -pi, pi),
        ]
    )
    limit = Limit(body, x, at, "+" if side > 0 else "-")
    yield from dice.pair(limit, sp.S(above if side > 0 else below), {x: (at, oo)})
    if below != above:
        yield false(limit, below if side > 0 else above)


@family
def special_parameters(dice):
    s = dice.choice([dice.fraction(), y])
    yield false(Limit(x / (x + h - s), x, 0), 0)
    yield false(Limit(x * gamma(h + x), x, 0), 0, {h: (-dice.share(), 5)})
    yield false(Limit(exp(-x * (n - dice.randint(1, 4)) ** 2), x, oo), 0)
    yield false(t / (t + (h - s) ** 2), 0, order=(t, 1))
    yield false(Limit(x / sp.Function("f")(x), x, 0), 0)
    low = dice.share()
    power = Limit((x**a + x) / x, x, oo)
    yield true(power, 1, {a: (0, low)})
    yield false(power, 1, {a: (dice.choice([low, 1]), 3)})
    yield false(
        Limit(Integral(x * h * exp(-x * h * y) + exp(-x * h * y), (y, 0, 1)), x, oo),
        1 + 0 * h,
        {h: (-1, 1)},
    )


@family
def towers(dice):
    p, q = dice.fraction(), dice.fraction()
    body, value = dice.choice(
        [
            ((1 + p / x) ** (q * x), exp(p * q)),
            (exp(x) * (exp(1 / x + p * exp(-x)) - exp(1 / x)), p),
            (log(exp(p * x) + exp(q * x)) / x, max(p, q)),
            (log(log(x**p + 1)) - log(log(x)), log(p)),
            (x ** (p / log(x)), exp(p)),
            ((x + sin(q * x)) / (p * x + cos(x)), 1 / p),
            (sqrt(x**2 + p * x) - x, p / 2),
            (gamma(x + p) / (gamma(x) * x**p), 1),
            (x * (besselk(p, x) / besselk(q, x) - 1), (p**2 - q**2) / 2),
            (polylog(p, -exp(x)) / x**p, -1 / gamma(p + 1)),
            (x * exp(x**2) * erfc(x + p / x), exp(-2 * p) / sqrt(pi)),
            (sp.LambertW(x**p) / log(x), p),
            (x * (zeta(1 + p / x) - x / p) / x, sp.EulerGamma),
            (elliptic_k(1 - p / x) - log(x) / 2, log(4) - log(p) / 2),
        ]
    )
    yield from dice.pair(Limit(body, x, oo), sp.S(value))
    yield false(
        Limit(dice.choice([sin(p * x), x * sin(x) ** 2, cos(log(x)), sp.frac(x)]), x, oo), 0
    )


# Series


@family
def taylor_from_mpmath(dice):
    inner = dice.share() / 2 + dice.choice([t, sin(t), t / (1 + t), t + t**2]) * dice.share()
    outer = dice.choice(
        [
            atan, sp.asin, sp.acos, sp.atanh, sp.asinh, sp.erf, gamma, loggamma, zeta, sp.Ei, sp.Si,
            elliptic_k, elliptic_e, sp.LambertW, sp.tan, coth, lambda u: besseli(HALF / 2, u),
            lambda u: sp.bessely(1, u), lambda u: polylog(3, u),
            lambda u: sp.uppergamma(HALF / 2, u),
        ]
    )  # fmt: skip
    body, order = outer(inner), dice.randint(1, 3)
    with mpmath.workdps(30):
        terms = mpmath.taylor(sp.lambdify(t, body, "mpmath"), 0, order)
    slope = Limit(Derivative(body, (t, order)), t, 0) / factorial(order)
    gap = dice.side() * Rational(1, 10**9)
    yield Statement(bool(gap < 0), slope, Rational(str(terms[-1].real)) + gap, relation=">")


@family
def singular_series(dice):
    p = dice.fraction()
    u = p * t
    yield from dice.series(
        *dice.choice(
            [
                (sp.acos(1 - u), sqrt(2 * u), Rational(3, 2)),
                (gamma(u - 1), -1 / u + sp.EulerGamma - 1, 1),
                (loggamma(1 / u), (HALF - 1 / u) * log(u) - 1 / u + log(2 * pi) / 2 + u / 12, 3),
                (polylog(HALF * 3, exp(-u)), zeta(HALF * 3) - 2 * sqrt(pi * u), 1),
                (polylog(2, exp(-u)), pi**2 / 6 + u * (log(u) - 1), 2),
                (besseli(0, 1 / u) * exp(-1 / u), sqrt(u / (2 * pi)), Rational(3, 2)),
                (sp.LambertW((u**2 / 2 - 1) / sp.E), -1 + u - u**2 / 3, 3),
                (sp.Ei(-u), sp.EulerGamma + log(u) - u, 2),
                (exp(I * u) / (1 - I * u), 1 + 2 * I * u, 2),
                (Abs(h + u), Abs(h), 1),
                (1 / (1 + u + exp(-1 / u)), 1 - u, 2),
            ]
        )
    )
    yield false(u**u, 1, order=(t, 1))
    yield false(besselk(1, u), 1 / u, order=(t, 1))
    yield false(t**2 * sin(1 / u), 0, order=(t, 3))


@family
def integrals_in_series(dice):
    p, s = dice.fraction(), dice.share()
    yield from dice.series(
        *dice.choice(
            [
                (
                    Integral(x**2 / (exp(x) - 1), (x, 0, p * t)),
                    (p * t) ** 2 / 2 - (p * t) ** 3 / 6,
                    4,
                ),
                (
                    Integral(exp(-(x**2) - p * t * x**4), (x, -oo, oo)),
                    sqrt(pi) * (1 - 3 * p * t / 4),
                    2,
                ),
                (Integral(exp(-x / t) / (1 + p * x**3), (x, 0, 1)), t, 4),
                (Integral(exp((1 - cosh(x - s)) / t), (x, -1, 2)), sqrt(2 * pi * t), HALF * 3),
                (Integral(x**s / (exp((x - 1) / t) + 1), (x, 0, oo)), 1 / (1 + s), 2),
                (Integral(log(cosh(p * t * cos(x))), (x, 0, pi)), pi * (p * t) ** 2 / 4, 4),
            ]
        )
    )
    yield false(
        Integral(exp(-((x**2 - 1) ** 2) / t) * exp(s * x), (x, -2, 2)),
        sqrt(pi * t) * exp(s) / 2,
        order=(t, 1),
    )
    yield false(Integral(t / (t**2 + (x - s) ** 2) / (2 + sin(x**2)), (x, 0, 1)), 0, order=(t, 1))
    yield false(Integral(exp(p * t * x**4 - x**2), (x, -oo, oo)), sqrt(pi), order=(t, 1))


@family
def roots(dice):
    p = dice.fraction()
    w = gs.root(x * exp(x) - p * a, x, (0, oo))
    yield true(log(w), log(p * a) - w)
    yield from dice.pair(Derivative(w, a), w / (a * (1 + w)))
    yield from dice.series(w.subs(a, t), p * t - (p * t) ** 2, 3)
    ordered = gs.root(x - tanh(x / y), x, (0, 1))
    yield from dice.series(ordered.subs(y, 1 - p * t) ** 2, 3 * p * t, 2)
    yield false(tanh(ordered / y), ordered, {y: (0, 1 + p)})
    product = gs.root((x - a) * (x + p), x, (0, oo))
    yield false(product, -p)


# Functional equations, symbolic sizes, δ and unspecified functions


@family
def functional_equations(dice):
    z, s, order = dice.positive(), dice.share(), dice.randint(2, 5)
    yield from dice.pair(gamma(z) * gamma(z + HALF), 2 ** (1 - 2 * z) * sqrt(pi) * gamma(2 * z))
    yield false(gamma(z) * gamma(z + s), 2 ** (1 - 2 * z) * sqrt(pi) * gamma(2 * z))
    mirrored = sp.polygamma(0, 1 - s * a) - sp.polygamma(0, s * a)
    yield from dice.pair(mirrored, pi * sp.cot(pi * s * a), {a: (0, 1)})
    doubled = polylog(order, s * a) + polylog(order, -s * a)
    yield from dice.pair(doubled, polylog(order, (s * a) ** 2) / 2 ** (order - 1), {a: (0, 1)})
    yield false(doubled, polylog(order, (s * a) ** 2) / 2 ** (order - 1), {a: (0, 2 / s)})
    yield from dice.pair(polylog(2, -z) + polylog(2, -1 / z), -(pi**2) / 6 - log(z) ** 2 / 2)
    yield false(polylog(2, a) + polylog(2, 1 / a), -(pi**2) / 6 - log(a) ** 2 / 2)
    yield from dice.pair(
        besseli(s, z) * besselk(s + 1, z) + besseli(s + 1, z) * besselk(s, z), 1 / z
    )
    yield false(besseli(s, z) * besselk(s + 1, z) + besseli(s + 1, z) * besselk(s, 2 * z), 1 / z)
    first, second = (f(x) * elliptic_k(1 - x) for f in (elliptic_e, elliptic_k))
    legendre = first + first.subs(x, 1 - x) - second
    yield from dice.pair(legendre, pi / 2, {x: (0, 1)})
    yield false(legendre, pi / 2, {x: (-s, 1)})
    yield false(sp.erf(x) + atan(1 / x) + atan(x), sp.erf(x) + pi / 2)  # equal slopes, but a jump


@family
def symbolic_sizes(dice):
    z, turns, count = (
        dice.share(),
        dice.randint(1, 3),
        sp.Symbol("M", integer=True, nonnegative=True),
    )
    waves = Sum(cos(2 * pi * turns * k / n), (k, 0, n - 1))
    yield from dice.pair(waves, sp.S.Zero, {n: (turns, oo)})
    yield false(waves, 0, {n: (turns - 1, oo)})
    ring = Product(2 * cosh(z * a) - 2 * cos(2 * pi * k / n), (k, 1, n))
    yield from dice.pair(ring, 2 * cosh(n * z * a) - 2)
    yield false(ring.subs(n, count), 2 * cosh(count * z * a) - 2)
    yield false(Product(ring.function, (k, 0, n)), 2 * cosh(n * z * a) - 2)
    shared = binomial(n, k) * binomial(count + turns, n - k)
    yield from dice.pair(Sum(shared, (k, 0, n)), binomial(n + count + turns, n))
    yield false(Sum(shared, (k, 0, n - 1)), binomial(n + count + turns, n))
    negative = Sum(binomial(k + n - 1, k) * (z * a) ** k, (k, 0, oo))
    yield from dice.pair(negative, (1 - z * a) ** -n, {a: (0, 1)})
    yield false(negative, (1 - z * a) ** -n, {a: (0, 2 / z)})
    yield from dice.pair(Product(1 + (z * a / k) ** 2, (k, 1, oo)), sinh(pi * z * a) / (pi * z * a))
    yield false(Product(1 + z * a / k, (k, 1, oo)), 1 / gamma(1 + z * a))
    kinked, closed = Sum(z ** Abs(k - m), (k, 0, oo)), (1 + z - z ** (m + 1)) / (1 - z)
    yield from dice.pair(kinked, closed, {m: (-1, oo)})
    yield false(kinked, closed)
    yield from dice.pair(Sum(binomial(k + turns, k), (k, 0, n)), binomial(n + turns + 1, n))
    yield false(
        Sum(1 / ((k - turns) * (k - turns - 1)), (k, 0, n)),
        -1 / (n - turns) - sp.S(1) / (turns + 1),
    )


@family
def deltas_and_polynomials(dice):
    p, delta, e = dice.fraction(), sp.DiracDelta, sp.IndexedBase("e")
    yield from dice.pair(Integral(delta(p * x - a) * cos(x), (x, 0, oo)), cos(a / p) / p)
    yield false(Integral(delta(p * x - y) * cos(x), (x, 0, oo)), cos(y / p) / p)
    yield false(Integral(delta(p * x - c) * cos(x), (x, 0, oo)), cos(c / p) / p)
    yield false(Integral(delta(x - c) * cos(x), (x, -oo, 0)), 0)
    yield from dice.pair(Integral(delta(x**2 - a**2) * exp(p * x), (x, -oo, oo)), cosh(p * a) / a)
    yield false(Integral(delta(x**2 - a**2), (x, -oo, oo)), 1 / (2 * a))
    yield false(Integral(delta(x) * sign(x), (x, -p, p)), 1)
    yield false(Integral(delta(x**2), (x, -p, p)), 0)
    yield false(delta(y * x), delta(x) / y)
    yield from dice.pair(sp.factorial2(2 * n + 1), (2 * n + 1) * sp.factorial2(2 * n - 1))
    yield false(sp.factorial2(n), 2 ** (n * HALF) * gamma(n * HALF + 1))
    square = sp.hermite(n, p * x) ** 2
    norm = 2**n * factorial(n) * sqrt(pi) / p
    yield from dice.pair(Integral(square * exp(-((p * x) ** 2)), (x, -oo, oo)), norm)
    yield false(Integral(square * exp(-2 * (p * x) ** 2), (x, -oo, oo)), norm)
    yield true(Sum(e[k + 1] - e[k], (k, 1, n)), e[n + 1] - e[1])
    yield false(e[n] * e[1], e[1] ** 2)
    yield from dice.pair(sp.Determinant(sp.Matrix([[x, p], [y, a]])), x * a - p * y)


@family
def unspecified_functions(dice):
    free, p = sp.Function("F")(a, b), dice.fraction()
    entropy, pressure = -Derivative(free, a), -Derivative(free, b)
    yield true(Derivative(p * entropy, b), p * Derivative(pressure, a))
    yield false(Derivative(entropy, b), -p * Derivative(pressure, a))
    yield false(Derivative(entropy, a), Derivative(pressure, b))
    yield true(Derivative(free + a * entropy, b), a * Derivative(pressure, a) - pressure)


def generated(count, seed=0):
    """Yield so many statements, from each family in turn."""
    dice = Dice(seed)
    rounds = (statement for make in itertools.cycle(FAMILIES) for statement in make(dice))
    return itertools.islice(rounds, count)
