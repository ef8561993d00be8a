"""True formulas of the kinds that recur in appendices, each with its domain."""

import sympy as sp
from sympy import Derivative as D
from sympy import DiracDelta as delta
from sympy import (
    Integral,
    Product,
    Sum,
    besseli,
    besselj,
    besselk,
    bessely,
    binomial,
    cos,
    exp,
    factorial,
    factorial2,
    gamma,
    hermite,
    log,
    oo,
    pi,
    polygamma,
    polylog,
    sin,
    sqrt,
)

x, y, T, V, p = sp.symbols("x y T V p", positive=True)
u, a, b, nu = sp.symbols("u a b nu", real=True)
n, m, N = sp.symbols("n m N", integer=True, positive=True)
k, j = sp.symbols("k j", integer=True)
half, third, unit, line = sp.S.Half, sp.Rational(1, 3), {x: (0, 1)}, (u, -oo, oo)
K, E = sp.elliptic_k, sp.elliptic_e
F, G, f = sp.Function("F")(T, V), sp.Function("G")(T, p), sp.Function("f")
e = sp.IndexedBase("e", real=True)


def psi(argument):
    return polygamma(0, argument)


FUNCTIONAL = [
    (gamma(x) * gamma(x + half), 2 ** (1 - 2 * x) * sqrt(pi) * gamma(2 * x), {}),
    (
        gamma(x) * gamma(x + third) * gamma(x + 2 * third),
        2 * pi * 3 ** (half - 3 * x) * gamma(3 * x),
        {},
    ),
    (gamma(x) * gamma(1 - x), pi / sin(pi * x), unit),
    (gamma(half + u) * gamma(half - u), pi / cos(pi * u), {u: (-half, half)}),
    (gamma(x) * gamma(-x), -pi / (x * sin(pi * x)), unit),
    (gamma(n + half), factorial(2 * n) * sqrt(pi) / (4**n * factorial(n)), {}),
    (sp.beta(x, x), 2 ** (1 - 2 * x) * sp.beta(x, half), {}),
    (
        sp.loggamma(2 * x),
        sp.loggamma(x) + sp.loggamma(x + half) + (2 * x - 1) * log(2) - log(pi) / 2,
        {},
    ),
    (psi(2 * x), (psi(x) + psi(x + half)) / 2 + log(2), {}),
    (psi(1 - x) - psi(x), pi * sp.cot(pi * x), unit),
    (psi(half + u) - psi(half - u), pi * sp.tan(pi * u), {u: (-half, half)}),
    (polygamma(1, x) + polygamma(1, 1 - x), pi**2 / sin(pi * x) ** 2, unit),
    (polygamma(1, x / 2) + polygamma(1, (x + 1) / 2), 4 * polygamma(1, x), {}),
    (polylog(2, x) + polylog(2, -x), polylog(2, x**2) / 2, unit),
    (polylog(y, x) + polylog(y, -x), 2 ** (1 - y) * polylog(y, x**2), unit),
    (
        -polylog(3 * half, -exp(-x)),
        polylog(3 * half, exp(-x)) - polylog(3 * half, exp(-2 * x)) / sqrt(2),
        {},
    ),
    (polylog(2, -x) + polylog(2, -1 / x), -(pi**2) / 6 - log(x) ** 2 / 2, {}),
    (polylog(3, -exp(u)) - polylog(3, -exp(-u)), -(u**3) / 6 - pi**2 * u / 6, {}),
    (
        polylog(4, -exp(u)) + polylog(4, -exp(-u)),
        -(u**4) / 24 - pi**2 * u**2 / 12 - 7 * pi**4 / 360,
        {},
    ),
    (polylog(2, x) + polylog(2, 1 - x), pi**2 / 6 - log(x) * log(1 - x), unit),
    (polylog(2, x) + polylog(2, x / (x - 1)), -(log(1 - x) ** 2) / 2, unit),
    (besseli(nu, x) * besselk(nu + 1, x) + besseli(nu + 1, x) * besselk(nu, x), 1 / x, {}),
    (besseli(0, x) * besselk(1, x) + besseli(1, x) * besselk(0, x), 1 / x, {}),
    (besselj(n, x) * D(bessely(n, x), x) - D(besselj(n, x), x) * bessely(n, x), 2 / (pi * x), {}),
    (
        besselj(y, x) * besselj(1 - y, x) + besselj(-y, x) * besselj(y - 1, x),
        2 * sin(pi * y) / (pi * x),
        {y: (0, 1)},
    ),
    (besselk(y, x), pi * (besseli(-y, x) - besseli(y, x)) / (2 * sin(pi * y)), {y: (0, 1)}),
    (E(x) * K(1 - x) + E(1 - x) * K(x) - K(x) * K(1 - x), pi / 2, unit),
    (K(4 * x / (1 + x) ** 2), (1 + x) * K(x**2), unit),
    (K(-x), K(x / (1 + x)) / sqrt(1 + x), {}),
    (E(-x), E(x / (1 + x)) * sqrt(1 + x), {}),
    (sp.zeta(1 - x), 2 * (2 * pi) ** -x * cos(pi * x / 2) * gamma(x) * sp.zeta(x), {x: (1, oo)}),
]

SUMS = [
    (Sum(exp(2 * pi * sp.I * k / N), (k, 0, N - 1)), 0, {N: (1, oo)}),
    (Sum(cos(2 * pi * k / N) ** 2, (k, 0, N - 1)), N / 2, {N: (2, oo)}),
    (Sum(sin(pi * k / (N + 1)) ** 2, (k, 1, N)), (N + 1) / 2, {}),
    (Sum(sin(pi * k / N), (k, 1, N - 1)), sp.cot(pi / (2 * N)), {}),
    (Product(2 * sin(pi * k / N), (k, 1, N - 1)), N, {}),
    (Product(2 * sp.cosh(x) - 2 * cos(2 * pi * k / N), (k, 0, N - 1)), 2 * sp.cosh(N * x) - 2, {}),
    (Product(1 - x * exp(2 * pi * sp.I * k / N), (k, 0, N - 1)), 1 - x**N, {}),
    (Product(1 - 2 * x * cos(2 * pi * k / N) + x**2, (k, 1, N)), (1 - x**N) ** 2, unit),
    (
        Sum(1 / (sp.cosh(x) - cos(2 * pi * k / N)), (k, 0, N - 1)),
        N * sp.coth(N * x / 2) / sp.sinh(x),
        {},
    ),
    (Sum(log(1 + x**2 - 2 * x * cos(2 * pi * k / N)), (k, 0, N - 1)), 2 * log(1 - x**N), unit),
    (Sum(1 / sin(pi * k / N) ** 2, (k, 1, N - 1)), (N**2 - 1) / 3, {}),
    (Sum(binomial(m, k) * binomial(N, n - k), (k, 0, n)), binomial(m + N, n), {}),
    (Sum((-1) ** k * binomial(n, k) / (k + x), (k, 0, n)), sp.beta(x, n + 1), {}),
    (Sum(binomial(k + m, k) * binomial(n - k + N, N), (k, 0, n)), binomial(n + m + N + 1, n), {}),
    (Sum(cos(2 * pi * k * m / N), (k, 1, N)), 0, {m: (0, N)}),
    (
        Product(2 * sp.cosh(x) + 2 * cos(pi * k / (N + 1)), (k, 1, N)),
        sp.sinh((N + 1) * x) / sp.sinh(x),
        {},
    ),
    (Sum(binomial(n, k) ** 2, (k, 0, n)), binomial(2 * n, n), {}),
    (Sum(k * binomial(n, k) ** 2, (k, 0, n)), n * binomial(2 * n, n) / 2, {}),
    (Sum(binomial(k + m - 1, k), (k, 0, n)), binomial(n + m, n), {}),
    (Sum(binomial(k + N - 1, k) * x**k, (k, 0, oo)), (1 - x) ** -N, unit),
    (
        Sum(k * binomial(k + N - 1, N - 1) * exp(-x * k), (k, 0, oo)),
        N * exp(-x) / (1 - exp(-x)) ** (N + 1),
        {},
    ),
    (Sum(gamma(k + y) / (gamma(y) * factorial(k)) * x**k, (k, 0, oo)), (1 - x) ** -y, unit),
    (Sum(binomial(2 * k, k) * (x / 4) ** k, (k, 0, oo)), 1 / sqrt(1 - x), unit),
    (Product(1 + x**2 / (pi * k) ** 2, (k, 1, oo)), sp.sinh(x) / x, {}),
    (Product(1 - x**2 / k**2, (k, 1, oo)), sin(pi * x) / (pi * x), unit),
    (Product(1 + 4 * x**2 / (pi * (2 * k + 1)) ** 2, (k, 0, oo)), sp.cosh(x), {}),
    (
        Product((k**2 + x**2) / (k**2 + y**2), (k, 1, oo)),
        y * sp.sinh(pi * x) / (x * sp.sinh(pi * y)),
        {},
    ),
    (
        Product(1 / (1 + (x / (2 * pi * k * T)) ** 2), (k, 1, oo)),
        x / (2 * T * sp.sinh(x / (2 * T))),
        {},
    ),
    (Sum(log(1 + x**2 / k**2), (k, 1, oo)), log(sp.sinh(pi * x) / (pi * x)), {}),
    (Sum(x ** abs(k) * cos(k * u), (k, -oo, oo)), (1 - x**2) / (1 - 2 * x * cos(u) + x**2), unit),
    (
        Sum(x ** abs(k) * exp(sp.I * k * u), (k, -oo, oo)),
        (1 - x**2) / (1 - 2 * x * cos(u) + x**2),
        unit,
    ),
    (Sum(abs(k) * exp(-x * abs(k)), (k, -oo, oo)), 1 / (2 * sp.sinh(x / 2) ** 2), {}),
    (Sum(x ** (abs(k) + abs(k - n)), (k, -oo, oo)), x**n * (n + (1 + x**2) / (1 - x**2)), unit),
    (Sum(x ** abs(k), (k, -N, N)), (1 + x - 2 * x ** (N + 1)) / (1 - x), unit),
    (
        Sum(x ** abs(k - j), (k, 1, N), (j, 1, N)),
        N * (1 + x) / (1 - x) - 2 * x * (1 - x**N) / (1 - x) ** 2,
        unit,
    ),
    (Sum(1 / (k * (k + 1)), (k, 1, N)), N / (N + 1), {}),
    (Product(1 - 1 / (k + 1) ** 2, (k, 1, N)), (N + 2) / (2 * N + 2), {}),
]

_RING = sp.Matrix([[a, b, b], [b, a, b], [b, b, a]])
_SYMBOLS = sp.MatrixSymbol("A", 2, 2)
OBJECTS = [
    (Integral(delta(u - a) * cos(u), line), cos(a), {}),
    (Integral(delta(x * u - a) * f(u), line), f(a / x) / x, {}),
    (Integral(delta(u**2 - x**2) * exp(u), line), sp.cosh(x) / x, {}),
    (
        Integral(4 * pi * p**2 * delta(x - p**2 / (2 * y)), (p, 0, oo)),
        2 * pi * (2 * y) ** (3 * half) * sqrt(x),
        {},
    ),
    (Integral(delta(a + 2 * cos(u)), (u, -pi, pi)), 2 / sqrt(4 - a**2), {a: (-2, 2)}),
    (Integral(delta(u - a, 1) * sin(u), line), -cos(a), {}),
    (Integral(delta(x - sqrt(p**2 + y**2)) * p, (p, 0, oo)), x, {x: (y, oo)}),
    (Integral(delta(u + x) * exp(-u), (u, 0, oo)), 0, {}),
    (delta(x * u), delta(u) / x, {}),
    (u * delta(u - a), a * delta(u - a), {}),
    ((e[1] + e[2]) ** 2, e[1] ** 2 + 2 * e[1] * e[2] + e[2] ** 2, {}),
    (
        D(log(Sum(exp(-x * e[k]), (k, 1, 3))), e[2]),
        -x * exp(-x * e[2]) / Sum(exp(-x * e[k]), (k, 1, 3)),
        {},
    ),
    (Sum(e[k + 1] - e[k], (k, 1, N)), e[N + 1] - e[1], {}),
    (D(Sum(exp(-x * e[k]), (k, 1, N)), x), -Sum(e[k] * exp(-x * e[k]), (k, 1, N)), {}),
    (
        Sum((e[k] - a) ** 2, (k, 1, N)),
        Sum(e[k] ** 2, (k, 1, N)) - 2 * a * Sum(e[k], (k, 1, N)) + N * a**2,
        {},
    ),
    (Sum(e[k] * sp.KroneckerDelta(k, n), (k, 1, n + m)), e[n], {}),
    (Product(exp(-x * e[k]), (k, 1, N)), exp(-x * Sum(e[k], (k, 1, N))), {}),
    (factorial2(2 * n - 1), factorial(2 * n) / (2**n * factorial(n)), {}),
    (factorial2(2 * n), 2**n * factorial(n), {}),
    (factorial2(n) * factorial2(n - 1), factorial(n), {}),
    (Integral(u ** (2 * n) * exp(-(u**2) / 2), line), sqrt(2 * pi) * factorial2(2 * n - 1), {}),
    (Product(2 * k - 1, (k, 1, n)), factorial2(2 * n - 1), {}),
    (hermite(n + 1, u), 2 * u * hermite(n, u) - 2 * n * hermite(n - 1, u), {}),
    (D(hermite(n, u), u), 2 * n * hermite(n - 1, u), {}),
    (
        -D(hermite(n, u) * exp(-(u**2) / 2), u, 2),
        (2 * n + 1 - u**2) * hermite(n, u) * exp(-(u**2) / 2),
        {},
    ),
    (Integral(hermite(3, u) ** 2 * exp(-(u**2)), line), 48 * sqrt(pi), {}),
    (Integral(hermite(n, u) ** 2 * exp(-(u**2)), line), 2**n * factorial(n) * sqrt(pi), {}),
    (
        Integral(u * hermite(n, u) * hermite(n + 1, u) * exp(-(u**2)), line),
        2**n * factorial(n + 1) * sqrt(pi),
        {},
    ),
    (Sum(hermite(k, u) * a**k / factorial(k), (k, 0, oo)), exp(2 * a * u - a**2), {}),
    (sp.Determinant(_RING), (a + 2 * b) * (a - b) ** 2, {}),
    (D(log(sp.Determinant(_RING)), a), 1 / (a + 2 * b) + 2 / (a - b), {b: (0, a), a: (0, oo)}),
    (sp.Determinant(_SYMBOLS), (sp.Trace(_SYMBOLS) ** 2 - sp.Trace(_SYMBOLS**2)) / 2, {}),
]

_S, _P, _VOLUME = -D(F, T), -D(F, V), D(G, p)
_H = G - T * D(G, T)
DERIVATIVES = [
    (D(_S, V), D(_P, T), {}),
    (D(F + T * _S, V), T * D(_P, T) - _P, {}),
    (F + T * _S, -(T**2) * D(F / T, T), {}),
    (D(T * D(_S, T), V), T * D(_P, T, 2), {}),
    (-D(_H, p) / D(_H, T), (T * D(_VOLUME, T) - _VOLUME) / (-T * D(G, T, 2)), {}),
    (
        T * (D(_S, T) - D(_S, V) * D(_P, T) / D(_P, V)) - T * D(_S, T),
        -T * D(_P, T) ** 2 / D(_P, V),
        {},
    ),
    (
        D(x * sp.Function("F")(T, V / x), x) * x + V * D(x * sp.Function("F")(T, V / x), V),
        x * sp.Function("F")(T, V / x),
        {},
    ),
    (D(T * f(V * T**3), T) * T, T * f(V * T**3) + 3 * V * D(T * f(V * T**3), V), {}),
    (D(x * F.subs(T, 1 / x), x), (F + T * _S).subs(T, 1 / x), {}),
    (D(log(f(x)), x, 2), D(f(x), x, 2) / f(x) - (D(f(x), x) / f(x)) ** 2, {}),
]

ALL = {"functional": FUNCTIONAL, "sums": SUMS, "objects": OBJECTS, "derivatives": DERIVATIVES}
