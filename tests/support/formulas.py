"""Identities for the checker: the stored cases, and a generator of true ones and near misses."""

import json
import random

import sympy as sp
from sympy import Abs, acosh, asinh, atan, atanh, cos, cosh, exp, log, sin, sinh, sqrt, tanh
from zoo import CASES

IDENTITIES = json.loads((CASES / "identities.json").read_text())
x, y = sp.symbols("x y", real=True)


def stated(case):
    """Return lhs, rhs and domain."""
    whole = {"integer": True, "positive": True}
    symbols = {
        n: sp.Symbol(n, **(whole if d == "positive integer" else {}))
        for n, d in case["domain"].items()
    }
    domain = {
        symbols[n]: tuple(map(sp.sympify, d))
        for n, d in case["domain"].items()
        if isinstance(d, list)
    }
    return (*(sp.sympify(case[side], symbols, rational=True) for side in ("lhs", "rhs")), domain)


# Each law holds for real a and b, positive p and q, and −1 < r < 1.
LAWS = [
    lambda a, b, p, q, r: (cosh(a + b), cosh(a) * cosh(b) + sinh(a) * sinh(b)),
    lambda a, b, p, q, r: (tanh(2 * a), 2 * tanh(a) / (1 + tanh(a) ** 2)),
    lambda a, b, p, q, r: (sin(a + b), sin(a) * cos(b) + cos(a) * sin(b)),
    lambda a, b, p, q, r: (cos(3 * a), 4 * cos(a) ** 3 - 3 * cos(a)),
    lambda a, b, p, q, r: (log(p * q**2), log(p) + 2 * log(q)),
    lambda a, b, p, q, r: (log(2 * cosh(a)), a + log(1 + exp(-2 * a))),
    lambda a, b, p, q, r: (2 * atanh(r), log(1 + r) - log(1 - r)),
    lambda a, b, p, q, r: (exp(atanh(r)), (1 + r) / sqrt(1 - r**2)),
    lambda a, b, p, q, r: (sqrt(p**2 + 2 * p * q + q**2), p + q),
    lambda a, b, p, q, r: (sqrt(cosh(p) ** 2 - 1), sinh(p)),
    lambda a, b, p, q, r: (sqrt(sp.expand(a**2)), Abs(a)),
    lambda a, b, p, q, r: (asinh(a), -log(sqrt(a**2 + 1) - a)),
    lambda a, b, p, q, r: (acosh(1 + 2 * p), 2 * asinh(sqrt(p))),
    lambda a, b, p, q, r: (atan(p) + atan(1 / p), sp.pi / 2),
    lambda a, b, p, q, r: (1 / (sqrt(p + 1) + sqrt(p)), sqrt(p + 1) - sqrt(p)),
    lambda a, b, p, q, r: (p**a * q**a, exp(a * log(p * q))),
    lambda a, b, p, q, r: (sp.Derivative(log(cosh(a)), x), tanh(a) * a.diff(x)),
]


def generated(count, seed=0):
    """Yield (lhs, rhs, domain, is it true?), in pairs of an identity and a near miss."""
    rng = random.Random(seed)

    def number():
        return sp.Rational(rng.randint(1, 5), rng.randint(1, 3))

    for _ in range(count // 2):
        domain = {x: (0, 1), y: rng.choice([(0, sp.oo), (1, 3)])}
        a, b = (rng.choice([x, y, x * y, x - y, x**2, x - number()]) * number() for _ in range(2))
        p, q = (
            rng.choice([x, y, 1 - x, x + y, 1 + x**2, exp(x), x / y]) * number() for _ in range(2)
        )
        r = rng.choice([x, -x, 2 * x - 1, x / (1 + y), tanh(y), x**2])
        lhs, rhs = rng.choice(LAWS)(a, b, p, q, r)
        scale, shift = rng.choice([1, 1 + x, exp(-y), 1 / (2 + y)]), rng.choice([0, x, log(1 + y)])
        left, right = scale * lhs + shift, sp.expand_mul(scale * rhs) + shift
        yield left, right, domain, True
        c, gap = sp.Rational(rng.randint(1, 999), 1000), sp.Rational(1, 10 ** rng.randint(4, 9))
        dip = sp.expand((x - c) ** 2 - gap**2)
        misses = [
            right - 2 * scale * (rhs if rhs != 0 else 1),  # a sign
            right + sqrt(sp.expand((x - c) ** 2)) - (x - c),  # a branch
            right + rng.choice([1, x, sin(y)]) / sp.Integer(10) ** 40,
            right + Abs(dip) - dip,  # a narrow range
            right + Abs(1 - gap - x) - (1 - gap - x),  # the very end of the range
        ]
        yield left, rng.choice(misses), domain, False
