"""The functional equations of special functions, at the arguments that a statement holds.

Each is an expression that vanishes wherever all its calls are real and finite. The formulas are
standard: see chapters 5, 10, 18, 19 and 25 of the NIST Digital Library of Mathematical Functions.
"""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import sympy as sp
from sympy import besseli, besselj, besselk, bessely, gamma, log, pi, polygamma, sin, sqrt

from gibbsym.symbolic.calculus.proof_context import ProofContext
from gibbsym.symbolic.core.special_functions import polylog
from gibbsym.symbolic.derivative import derivative

#: Gauss's multiplication formula is used with up to this many factors.
MAX_MULTIPLE = 6
#: A recurrence or an inversion is used up to this order.
MAX_ORDER = 12
HALF = sp.S.Half
K, E = sp.elliptic_k, sp.elliptic_e


class Identity(NamedTuple):
    """An expression that vanishes, with the name of its formula."""

    name: str
    zero: sp.Expr


def identities(calls: Sequence[sp.Expr], work: ProofContext) -> Iterator[Identity]:
    """Yield the identities that may relate these calls, which are a normal form's generators."""
    for call in calls:
        others = [x for x in calls if x != call]
        if isinstance(call, gamma | polygamma):
            yield from _of_gamma(call, others)
        elif isinstance(call, sp.polylog):
            yield from _of_polylogarithm(call, others, work)
        elif isinstance(call, besseli | besselj):
            yield from _of_bessel(call, others, work)
        elif isinstance(call, K):
            yield from _of_elliptic(call.args[0], others, work)
        elif isinstance(call, sp.zeta):
            yield from _of_zeta(call, others, work)
        elif isinstance(call, sp.hermite):
            yield from _of_hermite(call, others)


def _slope_ratio(z: sp.Expr, other: sp.Expr) -> sp.Expr:
    """Return the ratio of the parts of two arguments that are not constant."""
    own, theirs = (x.as_independent(*x.free_symbols, as_Add=True)[1] for x in (z, other))
    return sp.cancel(own / theirs) if theirs != 0 else sp.nan


def _of_gamma(call: sp.Expr, others: list[sp.Expr]) -> Iterator[Identity]:
    *order, z = call.args
    kin = [x.args[-1] for x in others if x.func == call.func and list(x.args[:-1]) == order]
    ratios = {_slope_ratio(z, other) for other in kin}
    if z.is_Rational and kin:  # as Γ(1/3) is a product of Γ(1/6) and Γ(2/3)
        ratios = {sp.Integer(other.q) / z.q for other in kin if other.is_Rational}
    multiples = {abs(r.p) for r in ratios if r.is_Rational and 1 < abs(r.p) <= MAX_MULTIPLE}
    for m in sorted(multiples):
        parts = [call.func(*order, (z + k) / m, evaluate=False) for k in range(m)]
        if order:
            whole = sp.Add(*parts) / m ** (order[0] + 1) + (log(m) if order == [0] else 0)
        else:
            whole = (2 * pi) ** (HALF * (1 - m)) * m ** (z - HALF) * sp.Mul(*parts)
        yield Identity("Gauss's multiplication formula", call - whole)
    has_mirror = any(r.is_negative for r in ratios) or z.is_Rational
    if (
        order
        and order[0].is_Integer
        and has_mirror
        and not any(x.is_integer for x in z.free_symbols)
    ):
        y, (n,) = sp.Dummy(real=True), order
        poles = pi * derivative(sp.cot(pi * y), *[y] * n).xreplace({y: z})
        mirror = (-1) ** n * polygamma(n, 1 - z, evaluate=False)
        yield Identity("the reflection formula of ψ", call - mirror + poles)


def _is_between(low: sp.Expr, x: sp.Expr, high: sp.Expr, work: ProofContext) -> bool:
    gaps = (gap for gap in (x - low, high - x) if not gap.has(sp.oo, -sp.oo))
    return all(work.proved_sign(gap).direction > 0 for gap in gaps)


def _eta(k: int) -> sp.Expr:
    """Return Dirichlet's η(k), which is −Liₖ(−1)."""
    return (1 - HALF ** (k - 1)) * sp.zeta(k)


def _of_polylogarithm(
    call: sp.Expr, others: list[sp.Expr], work: ProofContext
) -> Iterator[Identity]:
    s, z = call.args
    kin = [x.args[1] for x in others if isinstance(x, sp.polylog) and x.args[0] == s]

    def is_held(argument: sp.Expr) -> bool:
        return any(work.is_zero(argument - x) for x in kin)

    if (is_held(-z) or is_held(z**2)) and _is_between(-1, z, 1, work):
        doubled = 2 ** (1 - s) * polylog(s, z**2)
        yield Identity("the duplication formula of Li", call + polylog(s, -z) - doubled)
    if s.is_Integer and 1 < s <= MAX_ORDER and is_held(1 / z) and _is_between(-sp.oo, z, 0, work):
        evens = range(0, s + 1, 2)
        terms = (_eta(k) * log(-z) ** (s - k) / sp.factorial(s - k) for k in evens)
        inverted = (-1) ** s * polylog(s, 1 / z) + 2 * sp.Add(*terms)
        yield Identity("the inversion formula of Li", call + inverted)
    if s == 2 and is_held(1 - z) and _is_between(0, z, 1, work):
        rest = polylog(s, 1 - z) + log(z) * log(1 - z) - pi**2 / 6
        yield Identity("Euler's reflection of Li₂", call + rest)
    if s == 2 and is_held(z / (z - 1)) and _is_between(-sp.oo, z, 1, work):
        rest = polylog(s, z / (z - 1)) + log(1 - z) ** 2 / 2
        yield Identity("Landen's identity of Li₂", call + rest)


def _of_bessel(call: sp.Expr, others: list[sp.Expr], work: ProofContext) -> Iterator[Identity]:
    (n, x), first = call.args, call.func
    second, sign = (besselk, 1) if first is besseli else (bessely, -1)
    kin = [y for y in others if isinstance(y, first | second) and y.args[1] == x]
    if not _is_between(0, x, sp.oo, work):
        return

    def f(kind: type, order: sp.Expr) -> sp.Expr:
        return kind(order, x, evaluate=False)

    if any(isinstance(y, second) for y in kin):
        crossed = f(first, n + 1) * f(second, n) + sign * call * f(second, n + 1)
        yield Identity("the Wronskian", crossed - (1 / x if first is besseli else 2 / (pi * x)))
    is_fractional = not any(y.is_integer for y in (n, *n.free_symbols))
    if is_fractional and any(y.func is first and (y.args[0] + n).is_Integer for y in kin):
        mirror, angle = f(first, -n), pi * n
        crossed = call * f(first, -n - 1) - sign * f(first, n + 1) * mirror
        yield Identity("the Wronskian", crossed + 2 * sin(angle) / (pi * x))
        if any(isinstance(y, second) for y in kin):
            mixed = pi * (mirror - call) / 2 if first is besseli else call * sp.cos(angle) - mirror
            yield Identity("the connection formula", f(second, n) * sin(angle) - mixed)


def _of_elliptic(m: sp.Expr, others: list[sp.Expr], work: ProofContext) -> Iterator[Identity]:
    kin = [x.args[0] for x in others if isinstance(x, K | E)]

    def is_held(parameter: sp.Expr) -> bool:
        return any(work.is_zero(parameter - x) for x in kin)

    if _is_between(-sp.oo, m, 1, work) and is_held(other := m / (m - 1)):
        name = "the imaginary-modulus transformation"
        yield from (
            Identity(name, K(m) * sqrt(1 - m) - K(other)),
            Identity(name, E(m) - sqrt(1 - m) * E(other)),
        )
    if not _is_between(0, m, 1, work):
        return
    if is_held(1 - m):
        crossed = E(m) * K(1 - m) + E(1 - m) * K(m) - K(m) * K(1 - m)
        yield Identity("Legendre's relation", crossed - pi / 2)
    if is_held(other := 4 * sqrt(m) / (1 + sqrt(m)) ** 2):
        name = "Landen's transformation"
        yield Identity(name, K(other) - (1 + sqrt(m)) * K(m))
        yield Identity(name, (1 + sqrt(m)) * E(other) - 2 * E(m) + (1 - m) * K(m))


def _of_zeta(call: sp.Expr, others: list[sp.Expr], work: ProofContext) -> Iterator[Identity]:
    s, a = (*call.args, sp.S.One)[:2]
    kin = [(*x.args, sp.S.One)[:2] for x in others if isinstance(x, sp.zeta)]
    if a == 1 and any(work.is_zero(s + t - 1) for t, _ in kin) and _is_between(0, s, sp.oo, work):
        mirror = 2 * (2 * pi) ** -s * sp.cos(pi * s / 2) * gamma(s) * call
        yield Identity("Riemann's functional equation", sp.zeta(1 - s) - mirror)
    shifts = [b for t, b in kin if t == s]
    if any(work.is_zero(b - a - 1) for b in shifts):
        yield Identity("the recurrence of Hurwitz's ζ", call - sp.zeta(s, a + 1) - a**-s)
    if any(work.is_zero(2 * b - a) for b in shifts):
        halves = sp.zeta(s, a / 2) + sp.zeta(s, (a + 1) / 2)
        yield Identity("the duplication formula of ζ", halves - 2**s * call)


def _of_hermite(call: sp.Expr, others: list[sp.Expr]) -> Iterator[Identity]:
    n, x = call.args
    kin = [y for y in others if isinstance(y, sp.hermite)]
    steps = [y.args[0] - n for y in kin if y.args[1] == x]
    steps = [int(step) for step in steps if step.is_Integer]
    if steps and min(steps) > 0 and max(steps) <= MAX_ORDER:  # it is the lowest of its ladder
        for lower, middle in itertools.pairwise(n + j for j in range(max(steps))):
            rest = 2 * x * sp.hermite(middle, x) - 2 * middle * sp.hermite(lower, x)
            yield Identity("the recurrence of H", sp.hermite(middle + 1, x) - rest)
