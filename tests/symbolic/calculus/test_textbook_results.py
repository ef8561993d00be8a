"""Sums, integrals, series and roots: against textbooks, published figures and mpmath."""

import copy
import json
import pickle

import mpmath
import numpy as np
import pytest
import sympy as sp
from numpy.testing import assert_allclose
from sympy import (
    Integral,
    Product,
    Rational,
    Sum,
    cos,
    cosh,
    exp,
    log,
    oo,
    pi,
    sin,
    sinh,
    sqrt,
    tanh,
)
from zoo import CASES

import gibbsym as gs
from gibbsym.symbolic.calculus.series.dlmf import _RULES
from gibbsym.symbolic.core.function_table import TABLE

TEXTBOOK = json.loads((CASES / "textbook.json").read_text())
PUBLISHED = {
    c["id"]: c["formula"] for c in json.loads((CASES / "published.json").read_text())["cases"]
}
x, y, t = sp.symbols("x y t", real=True)
T, J, h, K, S = sp.symbols("T J h K S", positive=True)
k, HALF = sp.Symbol("k", integer=True), Rational(1, 2)


def published(key):
    return sp.sympify(
        PUBLISHED[key], {"t": t, "x": x, "J": J, "h": h, "K": K, "S": S}, rational=True
    )


def assert_digits(expr, wanted, digits):
    """The published figure is good to this many digits."""
    with mpmath.workdps(digits + 10):
        assert (
            abs(gs.lambdify([], expr, digits + 5)() / mpmath.mpf(sp.N(wanted, 50)) - 1)
            < 10.0**-digits
        )


@pytest.mark.parametrize("case", TEXTBOOK["cases"], ids=lambda case: case["name"])
def test_textbook_statements(case):
    names = {}
    exec(TEXTBOOK["prelude"], names)
    lhs, rhs, domain, order = (eval(case[key], names) for key in ("lhs", "rhs", "domain", "order"))
    verdict = gs.verify(lhs, rhs, domain, order=order, relation=case["relation"])
    assert verdict.status == ("supported" if "at Tc" in case["name"] else "proved")


P, RATE, MASS = sp.symbols("p r M", positive=True)
WAVE = sp.Symbol("q", real=True)


@pytest.mark.parametrize(
    ("body", "high", "wanted"),
    [
        (exp(-P) * log(P) ** 2, oo, sp.EulerGamma**2 + pi**2 / 6),
        (log(P) / (P**2 + MASS**2), oo, pi * log(MASS) / (2 * MASS)),
        (log(P) / sqrt(1 - P**2), 1, -pi * log(2) / 2),
        (
            P**2 * exp(-RATE * sqrt(P**2 + MASS**2)),
            oo,
            MASS**2 * sp.besselk(2, RATE * MASS) / RATE,
        ),
        (exp(-RATE * sp.cosh(P)) * sp.cosh(WAVE * P), oo, sp.besselk(WAVE, RATE)),
        (exp(-RATE * P**2 - 1 / P**2), oo, sqrt(pi / RATE) / 2 * exp(-2 * sqrt(RATE))),
        (cos(WAVE * P) / (P**2 + MASS**2), oo, pi * exp(-MASS * abs(WAVE)) / (2 * MASS)),
        (P * sp.sin(WAVE * P) / (P**2 + 1), oo, pi * exp(-abs(WAVE)) * sp.sign(WAVE) / 2),
    ],
)
def test_integrals_from_tables(body, high, wanted):
    integral = Integral(body, (P, 0, high))
    assert gs.verify(integral, wanted).status == "proved"
    assert gs.verify(integral, wanted * (1 + sp.Rational(1, 10**12))).status == "refuted"


@pytest.mark.slow
def test_mean_field_theory():
    m = gs.root(x - tanh(x / (1 - t)), x, (0, 1))
    assert gs.verify(gs.series(m**2, t, 4), published("M1"))
    brillouin = log(sinh((S + HALF) * y) / sinh(y / 2)).diff(y)
    critical = S * (S + 1) / 3
    m = gs.root(x - brillouin.subs(y, x / (critical * (1 - t))), x, (0, S))
    assert gs.verify(gs.series(m**2 / (2 * critical), t, 2), published("M2") * t)


def test_coexistence():
    def pressure(v):
        return 8 * T / (3 * v - 1) - 3 / v**2

    areas = Integral(pressure(t), (t, x, y)) - pressure(x) * (y - x)
    liquid, gas = gs.root([pressure(x) - pressure(y), areas], [x, y], [("1/3", 1), (1, oo)])
    for digits in (None, 20):
        found = gs.lambdify(T, [pressure(liquid), liquid, gas], digits)("0.9")
        assert_allclose(np.array(found, float), np.array(published("M5"), float), atol=5e-5)
    clapeyron = gs.lambdify(
        T,
        [
            pressure(liquid).diff(T),
            8 * log((3 * gas - 1) / (3 * liquid - 1)) / (3 * (gas - liquid)),
        ],
    )
    assert_allclose(*clapeyron([0.6, 0.9]), rtol=1e-8)


@pytest.mark.parametrize("q", [3, 5])
def test_the_first_order_transition_of_the_potts_model(q):
    shares = [(1 + (q - 1) * x) / q] + [(1 - x) / q] * (q - 1)
    free = sum(-K * p**2 / 2 + p * log(p) for p in shares)
    found = gs.root([free - free.subs(x, 0), free.diff(x)], [K, x], [(1, 5), ("1/10", 1)])
    for value, wanted in zip(found, published("M3"), strict=True):
        assert_digits(value, wanted.subs("q", q), 25)


@pytest.mark.slow
def test_quantum_gases():
    number, energy = (Integral(x**s / (exp(x) - 1), (x, 0, oo)) for s in (HALF, 3 * HALF))
    assert_digits(5 * energy / (2 * number), published("G1"), 23)
    density = Integral(sqrt(x) / (exp((x - y) / t) + 1), (x, 0, oo))
    mu = gs.root(density - Rational(2, 3), y, (-oo, oo), {t: (0, oo)})
    assert gs.series(mu, t, 5) == published("G2")
    assert gs.lambdify(t, mu)(0.01) == pytest.approx(
        float(published("G2").subs(t, 0.01)), abs=1e-11
    )


def test_the_debye_solid_and_the_rotor():
    solid = gs.Thermodynamics(-9 * Integral(x**2 * log(1 - exp(-x / T)), (x, 0, 1)), 1 / T)
    at_theta, cold = published("G3")
    assert gs.lambdify(T, solid.heat_capacity / 3)(1) == pytest.approx(float(at_theta), abs=1e-7)
    assert solid.low_temperature(solid.heat_capacity) == cold * T**3
    rotor = Sum((2 * k + 1) * exp(-x * k * (k + 1)), (k, 0, oo))
    assert gs.series(rotor, x, 4) == published("G4")


def test_peaks():
    two_levels = gs.thermodynamics([0, 1], 1 / T)
    peak = gs.root(two_levels.heat_capacity.diff(T), T, ("0.1", 2))
    for value, wanted in zip(
        [peak, two_levels.heat_capacity.subs(T, peak)], published("C1"), strict=True
    ):
        assert_digits(value, wanted, 29)
    assert_digits(gs.root((1 / (T * (3 + exp(1 / T)))).diff(T), T, ("0.1", 2)), published("C2"), 29)
    assert_digits(1 / (1 + sp.LambertW(3 / sp.E)), published("C2"), 29)
    thermometer = gs.thermodynamics([0] + [x] * 9, 1 / T).heat_capacity.subs(T, 1)
    assert_digits(gs.root(thermometer.diff(x), x, (1, 10)), published("Q6"), 24)


def test_ising_models_from_their_integrals():
    ground = -Integral(sqrt(J**2 + h**2 - 2 * J * h * cos(t)), (t, 0, pi)) / pi
    assert gs.verify(ground, published("L3"))
    modulus = 2 * sinh(2 * K) / cosh(2 * K) ** 2
    body = log((1 + sqrt(1 - modulus**2 * sin(t) ** 2)) / 2)
    onsager = gs.Thermodynamics(log(2 * cosh(2 * K)) + Integral(body, (t, 0, pi)) / (2 * pi), K)
    assert_digits(onsager.log_partition.subs(K, log(1 + sqrt(2)) / 2), published("C3"), 24)
    assert gs.verify(onsager.energy, published("L6")).status in ("proved", "supported")


def test_units():
    curie = gs.constants.N_A * gs.constants.mu_B**2 / (3 * gs.constants.k_B)
    assert float(curie / 10) == pytest.approx(float(published("C4")), abs=5e-6)  # 1 emu is 10 SI
    k_B, hbar = sp.symbols("k_B hbar", positive=True)
    einstein = gs.Thermodynamics(
        log(Sum(exp(-hbar * h * k / (k_B * T)), (k, 0, oo))), 1 / (k_B * T)
    )
    assert einstein.temperature == T and einstein.controls == (h, hbar)
    assert einstein.high_temperature(einstein.heat_capacity) == k_B
    assert gs.verify(einstein.heat_capacity, T * einstein.entropy.diff(T))
    assert gs.verify(einstein.free_energy, einstein.energy - T * einstein.entropy)
    with pytest.raises(gs.GibbsymError, match="called k_B"):
        gs.Thermodynamics(log(T), 1 / (J * T))


def test_activated_terms():
    a, b = gs.spins("1/2", "1/2")
    dimer = gs.thermodynamics(J * a.dot(b), 1 / T)
    assert dimer.low_temperature(dimer.entropy, 2) == 3 * exp(-J / T) * J / T + 3 * exp(-J / T)
    assert dimer.low_temperature(dimer.energy) == -3 * J / 4


def test_a_ring_whose_energies_are_roots():
    spins = gs.spins(*["1/2"] * 8)
    hamiltonian = sum(spins[i - 1].dot(spins[i]) for i in range(8))
    ring, energies = gs.thermodynamics(hamiltonian, K), np.linalg.eigvalsh(hamiltonian.numpy())
    assert ring.high_temperature(ring.heat_capacity, 4) == 3 * K**2 / 2 + 3 * K**3 / 4
    assert float(ring.zero_temperature(ring.energy)) == pytest.approx(energies[0])


ORDERS = {
    sp.polygamma: [0, 2], sp.uppergamma: [HALF / 2], sp.lowergamma: [HALF / 2],
    sp.polylog: [-HALF, 3 * HALF, 2, 3], sp.besseli: [0, HALF / 2], sp.besselj: [1, HALF / 2],
    sp.besselk: [0, 2, HALF / 2], sp.bessely: [0, 1, HALF / 2],
}  # fmt: skip


def calls(kind, argument):
    return [kind(n, argument) for n in ORDERS[kind]] if kind in ORDERS else [kind(argument)]


def by_mpmath(call, symbol, value):
    if isinstance(call, sp.lowergamma):
        return mpmath.gammainc(call.args[0], 0, sp.lambdify(symbol, call.args[1], "mpmath")(value))
    return mpmath.re(sp.lambdify(symbol, call, "mpmath")(value))


SINGULAR = [
    call
    for kind, rules in _RULES.items()
    for place in rules
    if (kind, place) != (sp.LambertW, 0)
    for call in calls(
        kind, sp.sign(place) / T if place.is_infinite else place + (-T if place == 1 else T)
    )
] + [sp.LambertW(-T, -1), sp.gamma(T - 2), sp.polygamma(1, T - 1)]


@pytest.mark.parametrize("call", SINGULAR, ids=str)
def test_each_expansion_follows_its_function(call):
    """With four terms the error is far below that with one, and about the size of the next."""
    source = gs.Thermodynamics(0, 1 / T)
    try:
        short, long = (source.low_temperature(call, n) for n in (1, 4))
    except gs.NoClosedFormError:
        assert call.has(sp.besselj, sp.bessely, sp.Si)  # these oscillate
        assert gs.verify(sp.Limit(call**2, T, 0), pi**2 / 4 if call.has(sp.Si) else 0)
        return
    point = Rational(1, 10**60 if long.has(log) else 100)
    with mpmath.workdps(150):
        exact = by_mpmath(call, T, mpmath.mpf(point.p) / point.q)
        errors = [abs(gs.lambdify(T, terms, 100)(point) - exact) for terms in (short, long)]
        assert errors[1] <= errors[0] / 20 + 1e-90 * abs(exact)


UNARY = [
    kind
    for kind in TABLE
    if 1 in kind.nargs and kind not in (sp.stieltjes, sp.harmonic, sp.factorial2, sp.Max, sp.Min)
]


@pytest.mark.parametrize("kind", [*UNARY, *ORDERS], ids=str)
def test_each_function_in_floats_in_balls_and_differentiated(kind):
    for call in calls(kind, x):
        points = np.array([-2.7, -0.3, 0.1, 0.7, 1.4, 5.2])
        floats, digits = (gs.lambdify(x, call, d)(points) for d in (None, 20))
        assert np.isfinite(floats).any()
        assert_allclose(floats, digits.astype(float), rtol=1e-9)
        point = float(points[np.isfinite(floats)][-1])
        with mpmath.workdps(30):
            wanted = mpmath.mpf(sp.N(call.subs(x, Rational(str(point))), 30).as_real_imag()[0])
            assert gs.lambdify(x, call)(point) == pytest.approx(float(wanted), rel=1e-9)
        if not (TABLE[kind].jumps or kind is sp.frac):
            ends = gs.lambdify(x, call, 40)(
                [Rational(str(point)) + side * Rational(1, 10**9) for side in (1, -1)]
            )
            slope = gs.lambdify(x, sp.Derivative(call, x))(point)
            assert slope == pytest.approx(float(mpmath.fsub(*ends, exact=True)) / 2e-9, rel=1e-8)


@pytest.mark.parametrize(
    ("expr", "pieces"),
    [
        (Integral(x**3 / (exp(x) - 1), (x, 0, 1 / T)), lambda t: [0, 1 / t]),
        (
            Integral(sqrt(x * (1 + x)) / (exp((x - 3) / T) + 1), (x, 0, oo)),
            lambda t: [0, 3, 4, mpmath.inf],
        ),
        (Integral(log(x) * exp(-T * x**3) / (1 + x), (x, 0, oo)), lambda t: [0, 1, mpmath.inf]),
        (Integral(exp(cos(x) / T) * sp.Abs(x - T) ** (HALF / 2), (x, 0, 4)), lambda t: [0, t, 4]),
        (
            Integral(exp(-((x - 500) ** 2) / T) / (1 + x**2), (x, -oo, oo)),
            lambda t: [480, 497, 500, 503, 520],
        ),
        (
            Integral(tanh(x / T) / (x * (1 + x**4)), (x, -oo, oo)),
            lambda t: [-mpmath.inf, -1, 0, 1, mpmath.inf],
        ),
        (Integral(log(1 - cos(x) * T / 3) * sp.Max(x, T), (x, 2, 0)), lambda t: [2, min(t, 2), 0]),
        (Sum((2 * k + 1) * exp(-k * (k + 1) / (100 * T)), (k, 0, oo)), None),
        (Sum(1 / sqrt(k**4 + T), (k, -oo, oo)), None),
        (Sum((-1) ** k / sqrt(k + T), (k, 0, oo)), None),
        (Product(1 + T / k**3, (k, 1, oo)), None),
    ],
)
def test_numbers_without_a_closed_form(expr, pieces):
    temperatures = ["0.05", "0.7", "3"]
    floats, digits = gs.lambdify(T, expr)(temperatures), gs.lambdify(T, expr, 25)(temperatures)
    index, low, high = expr.limits[0]
    # The spare digits keep 1 − cos x from being 0 at the nodes next to an end.
    body = mpmath.extradps(100)(sp.lambdify([index, T], expr.function, "mpmath"))
    with mpmath.workdps(45):
        for value, rough, fine in zip(map(mpmath.mpf, temperatures), floats, digits, strict=True):
            if pieces:
                wanted = mpmath.quad(lambda u: body(u, value), pieces(value), maxdegree=8)  # noqa: B023
            else:
                total = mpmath.nsum if isinstance(expr, Sum) else mpmath.nprod
                wanted = total(lambda n: body(n, value), [float(low), float(high)])  # noqa: B023
            assert abs(rough / wanted - 1) < 1e-9 and abs(fine / wanted - 1) < 1e-20


def test_double_and_oscillating_integrals():
    double = Integral(1 / (3 + T * (cos(x) + cos(y))), (x, 0, pi), (y, 0, pi))
    wanted = 2 * np.pi * float(mpmath.ellipk(4 / 9)) / 3
    assert_allclose(
        [gs.lambdify(T, double)(1), float(gs.lambdify(T, double, 12)(1))], wanted, rtol=1e-10
    )
    assert gs.lambdify(T, Integral(sin(T * x) / x, (x, 0, oo)))([2, -3]) == pytest.approx(
        [np.pi / 2, -np.pi / 2]
    )


@pytest.mark.parametrize(
    "expr",
    [
        Integral(1 / (x * (T + exp(x**2))), (x, 0, 1)),
        Integral(exp(T * x) / (1 + x**4), (x, 0, oo)),
        Integral(cos(x**3) / (x - T) ** 2, (x, 0, 2)),
        Sum(1 / sqrt(k**2 + T), (k, 0, oo)),
        Sum((-1) ** k * k / sqrt(k**2 + T), (k, 0, oo)),
        # These seem to converge at first.
        Sum(k**2 * exp(50 * T / k**2), (k, 1, oo)),
        Sum(sp.factorial(k) * (T / 1000) ** k, (k, 0, oo)),
        Integral(exp(-(x**2) + T * x**4 / 1000), (x, 0, oo)),
    ],
)
@pytest.mark.parametrize("digits", [None, 15])
def test_what_diverges_is_an_error(expr, digits):
    with pytest.raises(gs.GibbsymError, match="diverges"):
        gs.lambdify(T, expr, digits)(1.0)


def test_a_thousand_digits():
    debye = Integral(x / (exp(x) - 1), (x, 0, 2))
    with mpmath.workdps(1010):
        z = mpmath.exp(-2)
        wanted = mpmath.pi**2 / 6 + 2 * mpmath.log(1 - z) - mpmath.polylog(2, z)
        assert abs(gs.lambdify([], debye, 1000)() - wanted) < mpmath.mpf(10) ** -999


def test_roots_in_a_sweep():
    m = gs.root(x - tanh(x / T), x, (0, 1))
    values = gs.lambdify(T, m)(temperatures := np.array([0.01, 0.5, 1 - 1e-9, 1.5]))
    assert_allclose(values[:3], np.tanh(values / temperatures)[:3], rtol=1e-12)
    assert values[2] == pytest.approx(np.sqrt(3e-9), rel=1e-7) and np.isnan(values[3])
    with pytest.raises(gs.GibbsymError, match="several zeros"):
        gs.lambdify(T, gs.root(x - tanh(x / T), x, (-1, 1)))(0.5)
    with pytest.raises(gs.GibbsymError, match="no zero"):
        gs.root(x**2 + 1, x, (-1, 1))
    with pytest.raises(gs.GibbsymError, match="several zeros"):
        gs.root(sin(x), x, (1, 10))


def test_the_series_of_a_system_follows_its_solution():
    u, v = sp.symbols("u v")
    first, _ = gs.root([u**3 + v - 2 - T, u - exp(v - 1) + T], [u, v], [(0, 3), (0, 3)])
    error = gs.lambdify(T, first - gs.series(first, T, 3), 20)
    assert error("0.002") / error("0.001") == pytest.approx(2**3, rel=0.01)


def test_a_special_value_gets_a_series_of_its_own():
    found = gs.series(t / (t + y), t, 2)
    assert found.subs(y, 0) == 1 and found.subs(y, 2) == t / 2


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))])
def test_roots_functions_and_thermodynamics_can_be_copied(clone):
    m, manifold = gs.root(x - tanh(x / T), x, (0, 1)), gs.GibbsManifold(["X", "Z"])
    assert clone(m) == m
    for symbols, expr in [
        ([T], m),
        ([T], Integral(x**x, (x, 0, T))),
        (manifold.lagrange, manifold.correlation),
    ]:
        for digits in (None, 12):
            function, point = gs.lambdify(symbols, expr, digits), [0.5] * len(symbols)
            wanted = function(*point)
            assert np.array_equal(clone(function)(*point), wanted)
    gas = gs.Thermodynamics(log(cosh(h / T)), 1 / T)
    assert gas.energy == clone(gas).energy and clone(gas).entropy == gas.entropy
