"""Integrals and sums without a closed form: sweeps against SciPy, and digits against mpmath."""

import statistics
import time
import tracemalloc

import mpmath
import numpy as np
import sympy as sp
from sympy import Integral, Sum, cos, cosh, exp, log, oo, pi, sin, sqrt, tanh
from timing import row

import gibbsym as gs

x, T = sp.symbols("x T", positive=True)
k = sp.Symbol("k", integer=True)
ENERGY = sqrt(sp.Rational(149, 100) - sp.Rational(7, 5) * cos(x))
CASES = {
    "Ising chain in a transverse field": Integral(log(2 * cosh(ENERGY / T)), (x, 0, pi)),
    "XX chain": Integral(cos(x) * tanh(cos(x) / T), (x, 0, pi)),
    "Onsager's integral": Integral(
        log(1 + sqrt(1 - sin(x) ** 2 / cosh(1 / T) ** 2)), (x, 0, pi / 2)
    ),
    "Debye solid": Integral(x**3 / (exp(x) - 1), (x, 0, 1 / T)),
    "Bloch and Grüneisen's resistance": Integral(
        x**5 / ((exp(x) - 1) * (1 - exp(-x))), (x, 0, 1 / T)
    ),
    "Relativistic fermions": Integral(x**2 / (exp(sqrt(x**2 + 1) / T) + 1), (x, 0, oo)),
    "Non-parabolic band": Integral(sqrt(x * (1 + x)) / (exp((x - 1) / T) + 1), (x, 0, oo)),
    "Anharmonic oscillator": Integral(exp(-(x**2 + x**4) / T), (x, 0, oo)),
    "Second virial coefficient": Integral(
        x**2 * (exp(-4 * (x**-12 - x**-6) / T) - 1), (x, sp.Rational(1, 2), 10)
    ),
    "Rigid rotor": Sum((2 * k + 1) * exp(-k * (k + 1) / T), (k, 0, oo)),
    "Bosons in a trap": Sum((k + 1) * (k + 2) / (exp((k + 1) / T) - 1), (k, 0, oo)),
    "Matsubara sum": Sum((1 + (2 * k + 1) ** 2 * T**2) ** sp.Rational(-3, 2), (k, 0, oo)),
}
TEMPERATURES = np.linspace(0.2, 3, 2000)


def best(call, repeats=3):
    times = []
    for _ in range(repeats):
        start = time.process_time()
        result = call()
        times.append(time.process_time() - start)
    return min(times), result


def peers(expr):
    """SymPy makes `quad` of an integral, and of an infinite sum only mpmath's `nsum`."""
    if isinstance(expr, Integral):
        return sp.lambdify(T, expr, "scipy"), sp.lambdify(T, expr, "mpmath")
    term = sp.lambdify([k, T], expr.function, "mpmath")
    return None, lambda t: mpmath.nsum(lambda n: term(n, t), [0, mpmath.inf])


def timings(expr):
    """Return our time and the peer's, for a sweep and for 50 digits."""
    floats, digits = gs.lambdify(T, expr), gs.lambdify(T, expr, 50)
    by_quad, by_mpmath = peers(expr)
    ours, values = best(lambda: floats(TEMPERATURES))
    sweep = None
    if by_quad:
        with np.errstate(over="ignore"):
            theirs, expected = best(lambda: [by_quad(t) for t in TEMPERATURES], 1)
        np.testing.assert_allclose(values, expected, rtol=1e-6)
        sweep = ours, theirs
    points = iter(["0.7", "0.9", "1.1"] * 2)  # new ones, so that no cache helps
    ours, value = best(lambda: digits(next(points)))
    with mpmath.workdps(50):
        theirs, expected = best(lambda: by_mpmath(mpmath.mpf(next(points))))
        assert abs(value / expected - 1) < 1e-12
    return sweep, (ours, theirs)


def run():
    found = {name: timings(expr) for name, expr in CASES.items()}
    works = [("2,000 points", "`sympy.lambdify`, `quad`"), ("50 certified digits", "mpmath")]
    for i, (work, peer) in enumerate(works):
        pairs = {name: both[i] for name, both in found.items() if both[i]}
        ours, theirs = map(statistics.geometric_mean, zip(*pairs.values(), strict=True))
        row(f"{work}: geometric mean of {len(pairs)}", ours, peer, theirs)
        name = min(pairs, key=lambda name: pairs[name][1] / pairs[name][0])
        row(f"The worst of them: {name}", pairs[name][0], "the same", pairs[name][1])
    debye = gs.lambdify(T, CASES["Debye solid"], 1000)
    row("The Debye solid to 1,000 digits", best(lambda: debye("0.7"), 1)[0])
    tracemalloc.start()
    gs.lambdify(T, CASES["Non-parabolic band"])(np.linspace(0.01, 3, 10**5))
    print(f"\nA sweep of 10⁵ points allocates {tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB.")
    tracemalloc.stop()
