"""Results come out in the forms in which papers print them."""

import numpy as np
import pytest
import sympy as sp

import gibbsym as gs

x, T, g, w, B, J, K, h, N, V, a, b = sp.symbols("x T g omega B J K h N V a b", positive=True)


def column(expr):
    return gs.latex(expr, where=True, width=42)


@pytest.mark.parametrize(
    ("expr", "printed"),
    [
        (gs.series(sp.log(2 * sp.cosh(x)), x, 6), r"\ln 2 + \frac{x^{2}}{2} - \frac{x^{4}}{12}"),
        (
            1 - (sp.pi * T) ** 4 / 80 - (sp.pi * T) ** 2 / 12,
            r"1 - \frac{\pi^{2} T^{2}}{12} - \frac{\pi^{4} T^{4}}{80}",
        ),
        (J - T**2 / J - T**4 / J**3, r"J - \frac{T^{2}}{J} - \frac{T^{4}}{J^{3}}"),
        (T + 1 / (12 * T) - 1 / (720 * T**3), r"T + \frac{1}{12 T} - \frac{1}{720 T^{3}}"),
        (x / 15 + sp.S(1) / 3 + 1 / x, r"\frac{1}{x} + \frac{1}{3} + \frac{x}{15}"),
        (x**3 - 3 * x + 2, "x^{3} - 3 x + 2"),
    ],
)
def test_a_series_starts_with_its_leading_term(expr, printed):
    assert gs.latex(expr) == printed


def order_parameter():
    u = sp.Symbol("u")
    root = gs.root(u - sp.tanh(u / T), u, (0, 1))
    return root**2 / 2 - T * sp.log(2 * sp.cosh(root / T))


def test_a_root_is_defined_below_its_formula():
    definition = column(order_parameter()).partition("where")[2]
    assert r"0 &= u^{*} - \tanh" in definition and "0 < u^{*} < 1" in definition


def two_modes():
    first, second = gs.bosons(2)
    coupling = (first + first.dag) * (second + second.dag)
    return gs.thermodynamics(w * (first.n + second.n) + g * coupling, 1 / T).heat_capacity


def test_two_modes_are_two_terms_in_named_frequencies():
    lines = column(two_modes()).splitlines()
    term = r"\frac{r_{%d}^{2}}{4 T^{2} \sinh^{2}\left(\frac{r_{%d}}{2 T}\right)}"
    assert lines[1] == rf"&{term % (1, 1)} + {term % (2, 2)} \\"
    assert r"\sqrt{\omega \left(\omega + 2 g\right)}" in lines[4]


def van_der_waals():
    log_z = N * sp.log((V - N * b) * T ** sp.Rational(3, 2) / N) + N + a * N**2 / (V * T)
    return gs.Thermodynamics(log_z, 1 / T, constants=[a, b])


def test_the_free_volume_stays_whole():
    gas = van_der_waals()
    assert gas.controls == (N, V)
    assert all(r"\left(V - N b\right)^{2}" in gs.latex(gas.susceptibility(y)) for y in (N, V))


def cubic_field():
    """J = 15/2, in Stevens's O₄/120 + O₆/27720."""
    (s,), square = gs.spins("15/2"), sp.Rational(255, 4)
    z, fourfold = s.z, s.plus**4 + s.minus**4
    fourth = 35 * z**4 - (30 * square - 25) * z**2 + 3 * square**2 - 6 * square + 5 * fourfold / 2
    axial = 231 * z**6 - (315 * square - 735) * z**4 + (105 * square**2 - 525 * square + 294) * z**2
    axial += -5 * square**3 + 40 * square**2 - 60 * square
    factor = 11 * z**2 - square - 38
    sixth = axial - 21 * (factor * fourfold + fourfold * factor) / 4
    return gs.thermodynamics(fourth / 120 + sixth / 27720 - B * z, 1 / T)


def test_van_vleck_for_the_roots_of_a_cubic():
    ion, temperatures = cubic_field(), np.array([5.0, 50, 500])
    chi = ion.susceptibility(B, at={B: 0})
    expected = ion.at({B: 0, T: temperatures}).susceptibility(B)
    np.testing.assert_allclose(gs.lambdify(T, chi)(temperatures), expected, rtol=1e-9)
    formula, _, names = column(chi).partition("where")
    assert formula.count(r"\mathrm{e}^") == 4 and len(formula) < 420 and len(names) < 1550


def diamond_chain():
    def weight(spins):
        pair = sp.exp(-K / (4 * T)) * sp.cosh((spins - h) / T) + sp.exp(K / (4 * T)) * sp.cosh(
            J / (2 * T)
        )
        return 2 * sp.exp(h * spins / (2 * T)) * pair

    up, mixed, down = map(weight, (1, 0, -1))
    log_z = sp.log((up + down) / 2 + sp.sqrt((up - down) ** 2 / 4 + mixed**2))
    return -gs.Thermodynamics(log_z, 1 / T).force(h), T * log_z.diff(h)


def test_boltzmann_weights_stay_whole():
    found, expected = diamond_chain()
    assert gs.lambdify([J, K, h, T], found / expected)(1, 2, 0.5, 0.7) == pytest.approx(1)
    assert column(found).partition("where")[0].count(r"\\") <= 6
