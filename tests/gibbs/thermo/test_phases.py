"""Phase transitions with `roots`, `argmin` and `legendre`, against published results."""

import numpy as np
import pytest
import sympy as sp

import gibbsym as gs

T, V, p, t, a, b, L = sp.symbols("T V p t a b L", positive=True)
m, x = sp.symbols("m x", real=True)
R, oo, pi = sp.Rational, sp.oo, sp.pi
FREE_ENERGY = -8 * T / 3 * sp.log(3 * V - 1) - 3 / V  # van der Waals, in reduced units
PRESSURE = -FREE_ENERGY.diff(V)


def proved(lhs, rhs, domain=None):
    return gs.verify(lhs, rhs, domain).status == "proved"


def number(expr):
    return gs.lambdify([], expr, digits=15)()


def coexistence(temperature):
    """The volumes at which liquid and gas have the same pressure and chemical potential."""
    liquid, gas = sp.symbols("v_l v_g", positive=True)
    potential = FREE_ENERGY + PRESSURE * V
    equal = [
        (f.subs(V, liquid) - f.subs(V, gas)).subs(T, temperature) for f in (PRESSURE, potential)
    ]
    return gs.root(equal, [liquid, gas], [(R(1, 3), 1), (1, oo)])


@pytest.mark.parametrize(
    "temperature, liquid, gas, pressure",
    [
        ("0.9", 0.60340190318, 2.3488423762, 0.64699835187),
        ("0.4", 0.38640809759, 203.62908931, 0.0051745207827),
    ],
)
def test_the_coexistence_of_van_der_waals(temperature, liquid, gas, pressure):
    volumes = coexistence(R(temperature))
    assert list(map(number, volumes)) == pytest.approx([liquid, gas], rel=1e-10)
    assert number(PRESSURE.subs({V: volumes[1], T: R(temperature)})) == pytest.approx(
        pressure, rel=1e-10
    )


def test_a_legendre_transform_is_maxwells_construction():
    fluid = gs.Thermodynamics(-FREE_ENERGY / T, 1 / T, domain={V: (R(1, 3), oo)}).legendre(V, p)
    around = 0.64699835187 * np.array([1 - 1e-9, 1 + 1e-9])
    volumes = fluid.at({T: 0.9, p: around}).force(p)
    assert volumes == pytest.approx([2.3488423762, 0.60340190318], rel=1e-8)


def test_lekners_series_near_the_critical_point():
    gas = coexistence(1 - t)[1]
    assert gs.series(gas, t, 2) == 1 + 2 * sp.sqrt(t) + 18 * t / 5 + 147 * t ** R(3, 2) / 25
    assert gs.series(PRESSURE.subs({V: gas, T: 1 - t}), t, 3) == 1 - 4 * t + 24 * t**2 / 5


def test_van_der_waals_with_its_constants():
    log_partition = sp.log((V - b) * T ** R(3, 2)) + a / (V * T)
    fluid = gs.Thermodynamics(log_partition, 1 / T, domain={V: (b, oo)}, constants=[a, b])
    pressure, enthalpy = -fluid.force(V), fluid.energy - V * fluid.force(V)
    assert fluid.controls == (V,)
    flat = [pressure.diff(V), pressure.diff(V, 2)]
    assert proved(gs.root(flat, [T, V], [(0, oo), (b, oo)])[0], 8 * a / (27 * b))
    stiffness = T * V**3 - 2 * a * (V - b) ** 2
    c_p = T * fluid.derivative(fluid.entropy, T, pressure)
    assert proved(c_p - fluid.heat_capacity, T * V**3 / stiffness)
    cooling = V * (2 * a * (V - b) ** 2 - b * T * V**2) / (stiffness * c_p)
    assert proved(fluid.derivative(T, pressure, enthalpy), cooling)


def test_an_isotherm_just_below_the_critical_one_has_three_zeros():
    zeros = gs.roots(PRESSURE.subs(T, R(999, 1000)) - R(996, 1000), V, (R(1, 3), oo))
    cubic = np.roots([3 * 0.996, -(0.996 + 8 * 0.999), 9, -3])
    assert list(map(number, zeros)) == pytest.approx(sorted(cubic.real), rel=1e-10)


def test_curie_weiss_on_both_sides_of_the_transition():
    free_energy = m**2 / 2 - T * sp.log(2 * sp.cosh(m / T))
    order = gs.argmin(free_energy, m, (-1, 1))
    magnet = gs.Thermodynamics(-free_energy.subs(m, order) / T, 1 / T)
    sweep = [0.5, 1 - 1e-7, 1 + 1e-7, 2]
    assert gs.lambdify(T, order)(sweep) == pytest.approx([0.957504024, 5.4772e-4, 0, 0], abs=1e-8)
    assert magnet.at({T: sweep}).heat_capacity[1:] == pytest.approx([1.5, 0, 0], abs=1e-6)


def test_the_transition_of_maier_and_saupe():
    s, legendre = sp.Symbol("S", positive=True), (3 * x**2 - 1) / 2
    free_energy = s**2 / 2 - T * sp.log(sp.Integral(sp.exp(s * legendre / T), (x, 0, 1)))
    box = [(R(3, 10), R(1, 2)), (R(21, 100), R(23, 100))]
    found = gs.root([free_energy.diff(s), free_energy], [s, T], box)
    assert list(map(number, found)) == pytest.approx([0.42902902572, 0.22019355492], abs=1e-10)


def test_the_jump_of_the_potts_model():
    shares = [(1 + 2 * m) / 3, (1 - m) / 3, (1 - m) / 3]
    order = gs.argmin(sum(T * c * sp.log(c) - c**2 / 2 for c in shares), m, (0, 1))
    around = np.array([1 - 1e-9, 1 + 1e-9]) / (4 * np.log(2))
    assert gs.lambdify(T, order)(around) == pytest.approx([0.5, 0], abs=1e-7)


def test_the_logarithm_of_bcs():
    pairing = sp.Integral(sp.tanh(x) / x, (x, 0, 1 / t))
    leading = gs.series(pairing, t, 1)
    assert proved(leading, -sp.log(t) + sp.log(4 / pi) + sp.EulerGamma)
    # With a cutoff of 1, 1/coupling is ln(2/Δ) at T = 0, and this integral to 1/2T at T_c.
    gap = 2 * sp.exp(-leading.subs(t, 2 * T))
    assert proved(2 * gap / T, 2 * pi * sp.exp(-sp.EulerGamma))


def test_the_gap_of_bcs_near_the_transition():
    n, gap = sp.Symbol("n", integer=True, nonnegative=True), sp.Symbol("Delta", positive=True)
    odd, reduced = 2 * n + 1, gap / (pi * (1 - t))  # the gap over the first Matsubara frequency
    equation = sp.log(1 - t) + 2 * sp.Sum(1 / odd - 1 / sp.sqrt(odd**2 + reduced**2), (n, 0, oo))
    leading = gs.series(gs.root(equation, gap, (0, oo)), t, 1)
    assert proved(leading, pi * sp.sqrt(8 * t / (7 * sp.zeta(3))))


def test_bosons_in_a_trap():
    k = sp.Symbol("k", integer=True, positive=True)
    excited = sp.Sum((k + 1) * (k + 2) / (2 * (sp.exp(b * k) - 1)), (k, 1, oo))
    assert proved(gs.series(excited, b, R(-3, 2)), sp.zeta(3) / b**3 + 3 * sp.zeta(2) / (2 * b**2))


def test_the_heat_capacity_of_a_trap_at_fixed_number():
    mu = sp.Symbol("mu", negative=True)
    g2, g3, g4 = (sp.polylog(n, sp.exp(mu / T)) for n in (2, 3, 4))
    trap = gs.Thermodynamics(T**3 * g4, 1 / T, conserved=[mu])
    at_fixed_number = trap.derivative(trap.energy, T, trap.mean(mu))
    assert proved(at_fixed_number, T**3 * (12 * g4 - 9 * g3**2 / g2))
    assert proved(trap.heat_capacity, T * (T**4 * g4).diff(T, 2))


@pytest.mark.parametrize(
    "call, cause",
    [
        (lambda: gs.roots(x**2 - m, x, (-oo, oo)), "may depend on the parameters"),
        (lambda: gs.argmin(sp.exp(-x), x, (0, oo)), "no minimum"),
        (lambda: gs.argmin(abs(x - m), x, (-1, 1)), "kink"),
        (lambda: gs.Thermodynamics(sp.log(V * T), 1 / T).legendre(V, T), "new symbol"),
        (lambda: gs.Thermodynamics(sp.log(V * T), 1 / T, constants=[a]), "a constant is one of"),
    ],
)
def test_refusals_name_their_cause(call, cause):
    with pytest.raises(gs.GibbsymError, match=cause):
        call()
