"""Expansions of elementary and special functions at their singular points and at infinity.

Each rule takes the number of terms n and the arguments. It returns an identity in simpler
functions, or the first terms with a remainder. The formulas are those of the NIST Digital Library
of Mathematical Functions (DLMF), with their numbers there.
"""

import math
from collections.abc import Callable

import sympy as sp
from sympy import EulerGamma, S, bernoulli, exp, factorial, gamma, log, oo, pi, rf, sqrt, zeta

from gibbsym.symbolic.calculus.proof_context import ProofContext, quoted
from gibbsym.symbolic.calculus.series.ring import Bounded
from gibbsym.symbolic.core.budget import GiveUp
from gibbsym.symbolic.core.function_table import TABLE
from gibbsym.symbolic.core.special_functions import polylog

Rule = Callable[..., sp.Expr]

#: Γ is shifted away from a pole by at most this much.
MAX_SHIFT = 200


def _series(n: int, term: Callable[[int], sp.Expr], small: sp.Expr, first: int = 0) -> sp.Expr:
    """Return Σ term(k) · smallᵏ for n values of k, with a remainder of the next order."""
    known = (term(k) * small**k for k in range(first, first + n))
    return sp.Add(*known) + Bounded() * small ** (first + n)


def _stirling(n: int, x: sp.Expr) -> sp.Expr:
    """Expand ln Γ(x) for large x, by Stirling's series (DLMF 5.11.1)."""
    tail = x * _series(n, lambda k: bernoulli(2 * k) / (2 * k * (2 * k - 1)), x**-2, 1)
    return (x - S.Half) * log(x) - x + log(2 * pi) / 2 + tail


def _polygamma_large(n: int, order: sp.Expr, x: sp.Expr) -> sp.Expr:
    """Expand a polygamma function for large x (DLMF 5.11.2 and 5.15.9)."""
    _require(order.is_Integer)
    tail = _series(n, lambda k: bernoulli(2 * k) * rf(2 * k, order) / (2 * k), x**-2, 1)
    first = factorial(order - 1) if order else -log(x)
    return (-1) ** (order + 1) * (first + factorial(order) / (2 * x) + tail) / x**order


def _off_the_pole(call: sp.Expr, place: sp.Expr) -> sp.Expr:
    """Shift the argument of Γ or a polygamma function from its pole at −m to 1, by recurrence."""
    x, steps = call.args[-1], range(1 - place)
    if isinstance(call, sp.gamma):
        return gamma(x + len(steps)) / math.prod(x + k for k in steps)
    order = call.args[0]
    jumps = sp.Add(*((x + k) ** -(order + 1) for k in steps))
    return sp.polygamma(order, x + len(steps)) - (-1) ** order * factorial(order) * jumps


def _erfc_large(n: int, x: sp.Expr) -> sp.Expr:
    """Expand erfc x for large x (DLMF 7.12.1)."""
    return exp(-(x**2)) / (sqrt(pi) * x) * _series(n, lambda k: rf(S.Half, k), -(x**-2))


def _erfi_large(n: int, x: sp.Expr) -> sp.Expr:
    return exp(x**2) / (sqrt(pi) * x) * _series(n, lambda k: rf(S.Half, k), x**-2)


def _ei_large(n: int, x: sp.Expr) -> sp.Expr:
    """Expand the exponential integral Ei x for large |x| (DLMF 6.12.1 and 6.12.2)."""
    return exp(x) / x * _series(n, factorial, 1 / x)


def _si_large(n: int, x: sp.Expr) -> sp.Expr:
    """Expand the sine integral Si x for large x (DLMF 6.2.17, 6.12.3 and 6.12.4)."""
    even = _series(n, lambda k: factorial(2 * k), -(x**-2))
    odd = _series(n, lambda k: factorial(2 * k + 1), -(x**-2))
    return pi / 2 - even * sp.cos(x) / x - odd * sp.sin(x) / x**2


def _lowergamma_small(n: int, s: sp.Expr, x: sp.Expr) -> sp.Expr:
    """Expand the lower incomplete gamma function for small x (DLMF 8.7.1)."""
    _require(s.is_positive or (s.is_Rational and not s.is_Integer))
    return x**s * _series(n, lambda k: 1 / (factorial(k) * (s + k)), -x)


def _uppergamma_small(n: int, s: sp.Expr, x: sp.Expr) -> sp.Expr:
    if s == 0:
        return -sp.Ei(-x)
    return gamma(s) - _lowergamma_small(n, s, x)


def _zeta_pole(n: int, s: sp.Expr, shift: sp.Expr = S.One) -> sp.Expr:
    """Expand ζ(s, shift) about s = 1 (DLMF 25.2.4), with only two terms unless the shift is 1."""
    if shift != 1:
        return 1 / (s - 1) - sp.polygamma(0, shift) + Bounded() * (s - 1)
    return 1 / (s - 1) + _series(n, lambda k: sp.stieltjes(k) / factorial(k), 1 - s)


def _zeta_large(n: int, s: sp.Expr, shift: sp.Expr = S.One) -> sp.Expr:
    return sp.Add(*((k + shift) ** -s for k in range(n))) + Bounded() * (n + shift) ** -s


def _polylog_at_one(n: int, s: sp.Expr, z: sp.Expr) -> sp.Expr:
    """Expand Li_s(z) about z = 1, by DLMF 25.12.12 or its limit for a whole order."""
    _require(s.is_Rational)
    mu = log(z)
    if not (s.is_Integer and s > 0):
        return gamma(1 - s) * (-mu) ** (s - 1) + _series(
            n, lambda k: zeta(s - k) / factorial(k), mu
        )

    def term(k: int) -> sp.Expr:
        return (sp.harmonic(k) - log(-mu) if k == s - 1 else zeta(s - k)) / factorial(k)

    return _series(max(n, s), term, mu)


def _sommerfeld(n: int, s: sp.Expr, z: sp.Expr) -> sp.Expr:
    """Expand Li_s(z) as z → −∞, by Sommerfeld's expansion for the degenerate Fermi gas.

    For a whole order the series ends, and the rest is exact.
    """
    _require(s.is_Rational or s.is_positive)
    mu = log(-z)

    def term(k: int) -> sp.Expr:
        falling = math.prod((s - j for j in range(2 * k)), start=S.One)
        return -2 * (1 - S(2) ** (1 - 2 * k)) * zeta(2 * k) * falling / gamma(s + 1)

    if s.is_Integer:
        polynomial = sp.Add(*(term(k) * mu ** (s - 2 * k) for k in range(s // 2 + 1)))
        return polynomial - (-1) ** s * polylog(s, 1 / z)
    return mu**s * _series(n, term, mu**-2)


def _bessel_small(n: int, order: sp.Expr, x: sp.Expr, sign: int) -> sp.Expr:
    """Expand Bessel's I (sign 1, DLMF 10.25.2) or J (sign −1, DLMF 10.2.2) for small x."""
    _require(order.is_Rational or order.is_nonnegative)
    series = _series(n, lambda k: 1 / (factorial(k) * gamma(order + k + 1)), sign * x**2 / 4)
    return (x / 2) ** order * series


def _second_kind_small(n: int, order: sp.Expr, x: sp.Expr, sign: int) -> sp.Expr:
    """Expand Bessel's K (sign 1) or −πY/2 (sign −1) for small x.

    See DLMF 10.27.4 and 10.31.1 for K, and 10.2.3 and 10.8.1 for Y.
    """
    _require(order.is_Rational and (order >= 0 or not order.is_Integer))
    regular = _bessel_small(n, order, x, sign)
    if not order.is_Integer:
        weight = 1 if sign > 0 else sp.cos(pi * order)
        return pi / 2 * (_bessel_small(n, -order, x, sign) - weight * regular) / sp.sin(pi * order)
    square = sign * x**2 / 4
    poles = sp.Add(
        *(factorial(order - k - 1) / factorial(k) * (-square) ** k for k in range(order))
    )

    def term(k: int) -> sp.Expr:
        digammas = sp.harmonic(k) + sp.harmonic(order + k) - 2 * EulerGamma
        return digammas / (factorial(k) * factorial(order + k))

    rest = (x / 2) ** order * _series(n, term, square) / 2 - log(x / 2) * regular
    return poles / (2 * (x / 2) ** order) + (-sign) ** order * rest


def _hankel(order: sp.Expr, k: int) -> sp.Expr:
    """Return the coefficient a_k(ν) of Hankel's expansions of Bessel functions (DLMF 10.17.1)."""
    factors = (4 * order**2 - (2 * j + 1) ** 2 for j in range(k))
    return math.prod(factors, start=1 / (factorial(k) * 8**k))


def _bessel_wave(n: int, order: sp.Expr, x: sp.Expr, lag: sp.Expr) -> sp.Expr:
    """Expand Bessel's J (lag 0) or Y (lag π/2) for large x (DLMF 10.17.3 and 10.17.4)."""
    phase = x - order * pi / 2 - pi / 4 - lag
    even = _series(n, lambda k: _hankel(order, 2 * k), -(x**-2))
    odd = _series(n, lambda k: _hankel(order, 2 * k + 1), -(x**-2)) / x
    return sqrt(2 / (pi * x)) * (sp.cos(phase) * even - sp.sin(phase) * odd)


def _elliptic_weight(k: int) -> sp.Expr:
    return (rf(S.Half, k) / factorial(k)) ** 2


def _elliptic_log(k: int, m: sp.Expr) -> sp.Expr:
    return log(4) - log(1 - m) / 2 + 2 * (sp.harmonic(k) - sp.harmonic(2 * k))


def _elliptic_k_at_one(n: int, m: sp.Expr) -> sp.Expr:
    """Expand the complete elliptic integral K(m) about m = 1 (DLMF 19.12.1)."""
    known = (_elliptic_weight(k) * _elliptic_log(k, m) * (1 - m) ** k for k in range(n))
    return sp.Add(*known) + Bounded() * (1 - m) ** n * log(1 - m)


def _elliptic_e_at_one(n: int, m: sp.Expr) -> sp.Expr:
    """Expand the complete elliptic integral E(m) about m = 1 (DLMF 19.12.2)."""
    total = 1 + Bounded() * (1 - m) ** (n + 1) * log(1 - m)
    for k in range(n):
        bracket = _elliptic_log(k, m) - S.One / ((2 * k + 1) * (2 * k + 2))
        total += _elliptic_weight(k) * (2 * k + 1) / (2 * k + 2) * bracket * (1 - m) ** (k + 1)
    return total


def _lambert_by_logs(n: int, x: sp.Expr, branch: sp.Expr = S.Zero) -> sp.Expr:
    """Expand Lambert's W in logarithms, at ∞ or, for the branch −1, at 0 (DLMF 4.13.10)."""
    sign = -1 if branch else 1
    first = log(sign * x)
    second = log(sign * first)
    total = first - second + Bounded() * (second / first) ** (n + 1)
    for k in range(1, n + 1):
        for m in range(1, k + 1):
            cycles = sp.functions.combinatorial.numbers.stirling(k, k - m + 1, kind=1)
            total += (-1) ** (k - m) * cycles / factorial(m) * second**m / first**k
    return total


def _lambert_at_the_fold(n: int, x: sp.Expr, branch: sp.Expr = S.Zero) -> sp.Expr:
    """Expand Lambert's W about its branch point −1/e (Corless et al. 1996, Eqs. 4.22 to 4.24)."""
    mu, alpha = [S.NegativeOne, S.One], [S(2), S.NegativeOne]
    for k in range(2, n):
        alpha.append(sp.Add(*(mu[j] * mu[k + 1 - j] for j in range(2, k))))
        earlier = (k - 1) * (mu[k - 2] / 2 + alpha[k - 2] / 4) - mu[k - 1]
        mu.append(earlier / (k + 1) - alpha[k] / 2)
    return _series(n, mu.__getitem__, (-1 if branch else 1) * sqrt(2 * (sp.E * x + 1)))


def _require(condition: bool | None) -> None:
    if not condition:
        raise GiveUp("there is no series for this order of the function")


# fmt: off
_RULES: dict[type, dict[sp.Expr, Rule]] = {
    sp.atan: {oo: lambda n, x: pi / 2 - sp.atan(1 / x), -oo: lambda n, x: -pi / 2 - sp.atan(1 / x)},
    sp.asin: {
        S.One: lambda n, x: pi / 2 - 2 * sp.asin(sqrt((1 - x) / 2)),
        -S.One: lambda n, x: 2 * sp.asin(sqrt((1 + x) / 2)) - pi / 2},
    sp.acos: {
        S.One: lambda n, x: 2 * sp.asin(sqrt((1 - x) / 2)),
        -S.One: lambda n, x: pi - 2 * sp.asin(sqrt((1 + x) / 2))},
    sp.erf: {oo: lambda n, x: 1 - sp.erfc(x), -oo: lambda n, x: sp.erfc(-x, evaluate=False) - 1},
    sp.erfc: {oo: _erfc_large, -oo: lambda n, x: 2 - _erfc_large(n, -x)},
    sp.erfi: {oo: _erfi_large, -oo: _erfi_large},
    sp.Ei: {
        S.Zero: lambda n, x: EulerGamma + log(sp.Abs(x))
        + _series(n, lambda k: 1 / (k * factorial(k)), x, 1),
        oo: _ei_large, -oo: _ei_large},
    sp.Si: {
        S.Zero: lambda n, x: x
        * _series(n, lambda k: 1 / ((2 * k + 1) * factorial(2 * k + 1)), -x**2),
        oo: _si_large, -oo: lambda n, x: -_si_large(n, -x)},
    sp.gamma: {oo: lambda n, x: exp(sp.loggamma(x, evaluate=False), evaluate=False)},
    sp.loggamma: {oo: _stirling},
    sp.polygamma: {oo: _polygamma_large},
    sp.uppergamma: {
        S.Zero: _uppergamma_small,
        oo: lambda n, s, x: x ** (s - 1) * exp(-x) * _series(n, lambda k: rf(1 - s, k), -1 / x)},
    sp.lowergamma: {S.Zero: _lowergamma_small},
    sp.zeta: {S.One: _zeta_pole, oo: _zeta_large},
    sp.polylog: {
        S.Zero: lambda n, s, z: _series(n, lambda k: S(k) ** -s, z, 1),
        S.One: _polylog_at_one, -oo: _sommerfeld},
    sp.besseli: {
        S.Zero: lambda n, order, x: _bessel_small(n, order, x, 1),
        oo: lambda n, order, x: exp(x) / sqrt(2 * pi * x)
        * _series(n, lambda k: _hankel(order, k), -1 / x)},
    sp.besselk: {
        S.Zero: lambda n, order, x: _second_kind_small(n, order, x, 1),
        oo: lambda n, order, x: exp(-x) * sqrt(pi / (2 * x))
        * _series(n, lambda k: _hankel(order, k), 1 / x)},
    sp.besselj: {
        S.Zero: lambda n, order, x: _bessel_small(n, order, x, -1),
        oo: lambda n, order, x: _bessel_wave(n, order, x, S.Zero)},
    sp.bessely: {
        S.Zero: lambda n, order, x: -2 / pi * _second_kind_small(n, order, x, -1),
        oo: lambda n, order, x: _bessel_wave(n, order, x, pi / 2)},
    sp.elliptic_k: {
        S.Zero: lambda n, m: pi / 2 * _series(n, _elliptic_weight, m),
        S.One: _elliptic_k_at_one,
        -oo: lambda n, m: sp.elliptic_k(m / (m - 1)) / sqrt(1 - m)},
    sp.elliptic_e: {
        S.Zero: lambda n, m: pi / 2 * _series(n, lambda k: _elliptic_weight(k) / (1 - 2 * k), m),
        S.One: _elliptic_e_at_one,
        -oo: lambda n, m: sp.elliptic_e(m / (m - 1)) * sqrt(1 - m)},
    sp.LambertW: {oo: _lambert_by_logs, S.Zero: _lambert_by_logs, -1 / sp.E: _lambert_at_the_fold},
}
# fmt: on


def landmarks(call: sp.Expr, place: sp.Expr, work: ProofContext) -> list[sp.Expr]:
    """Return the finite values of a call's argument at which it needs a special expansion.

    `place` is the limit of the argument. If it is none of these, a Taylor series serves.
    """
    if isinstance(call, sp.gamma | sp.polygamma):
        if place.is_Rational and place > -MAX_SHIFT:
            return [place] if place.is_Integer and place <= 0 else []
        if work.is_zero(place):
            return [S.Zero]
        work.require_positive(place)
        return []
    entry = TABLE[type(call)]
    places = [*entry.interval(call)]
    if not isinstance(call, sp.LambertW):
        places += _RULES.get(type(call), ())
    if entry.poles and not any(place.is_finite for place in places):
        places.append(S.One)  # that of the derivatives of ζ
    return [place for place in dict.fromkeys(places) if place.is_finite]


def expansion(call: sp.Expr, place: sp.Expr, n: int) -> sp.Expr:
    """Expand a call to n terms, or rewrite it, as its argument tends to a singular point or ±∞."""
    if isinstance(call, sp.gamma | sp.polygamma) and place.is_finite:
        return _off_the_pole(call, place)
    if rule := _RULES.get(type(call), {}).get(place):
        return rule(n, *call.args)
    if definition := TABLE[type(call)].definition:
        return definition(*call.args)
    raise GiveUp(f"there is no series for {type(call).__name__} at {quoted(place)}")
