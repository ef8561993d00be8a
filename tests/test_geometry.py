import numpy as np
import pytest
import sympy as sp
from sympy import cos, cosh, exp, sin, sinh, sqrt

import gibbsym as gs

J, h, a, x = sp.symbols("J h a x", real=True)
r, theta, phi, b, N = sp.symbols("r theta phi b N", positive=True)
BALL = {r: (0, 1), theta: (0, sp.pi)}
BLOCH = [r * sin(theta) * cos(phi), r * sin(theta) * sin(phi), r * cos(theta)]


def ising_link():
    left, right = gs.variables(left=[1, -1], right=[1, -1])
    return [-left * right, -left]


def test_the_curvature_of_the_ising_chain():
    curvature = gs.chain(ising_link(), lagrange=[J, h]).scalar_curvature
    assert gs.verify(curvature, 1 + cosh(h) / sqrt(sinh(h) ** 2 + exp(-4 * J)))


@pytest.mark.parametrize("n", [3, 4, 5])
def test_the_curvature_of_all_distributions(n):
    m = gs.GibbsManifold(list(np.eye(n)[1:]))
    assert gs.verify(m.scalar_curvature, sp.Rational((n - 1) * (n - 2), 4))


def test_the_curvature_of_the_normal_family():
    weight = sp.Integral(exp(-a * x - b * x**2), (x, -sp.oo, sp.oo))
    assert gs.verify(
        gs.GibbsManifold.from_log_partition(sp.log(weight), [a, b]).scalar_curvature, -1
    )


def test_the_curvature_of_the_qubit_by_cumulants_and_by_christoffel_symbols():
    m, u = gs.GibbsManifold(["X", "Y", "Z"]), sp.atanh(r)
    chart = m.chart([r, theta, phi], expectations=BLOCH, domain=BALL)
    known = -(r - (1 - r**2) * u) * ((1 + 3 * r**2) * u - r) / (2 * r**2 * u**2 * (1 - r**2))
    assert gs.verify(chart.express(m.scalar_curvature), known, BALL)
    assert gs.verify(chart.scalar_curvature, known, BALL)
    assert gs.verify(known, -10 * r**2 / 9, order=(r, 4))


def test_a_chart_by_lagrange_parameters():
    chart = gs.GibbsManifold(["X", "Z"]).chart([r, phi], lagrange=[r * cos(phi), r * sin(phi)])
    assert gs.verify(chart.metric, sp.diag(1 / cosh(r) ** 2, r * sp.tanh(r)))


def test_a_ring_of_symbolic_length_against_its_sum_over_states():
    ring = gs.chain(ising_link(), sp.Symbol("N", integer=True, positive=True), [J, h])
    s = list(gs.variables(**{name: [1, -1] for name in "abc"}))
    direct = gs.GibbsManifold([-(s[0] * s[1] + s[1] * s[2] + s[2] * s[0]), -sum(s)], None, [J, h])
    (length,) = ring.couplings
    assert gs.verify(ring.log_partition.subs(length, 3), direct.log_partition)


def test_spin_j_gives_the_brillouin_function():
    j, m = sp.Symbol("j", positive=True), sp.Symbol("m")
    spin = gs.GibbsManifold.from_log_partition(sp.log(sp.Sum(exp(x * m), (m, -j, j))), [x])
    half = sp.S.Half
    brillouin = (j + half) * sp.coth((j + half) * x) - sp.coth(x / 2) / 2
    assert gs.verify(-spin.expectations[0], brillouin)
    assert {type(f) for f in spin.expectations[0].atoms(sp.Function)} == {sp.coth}


def test_the_oscillator_and_its_copies():
    n = sp.Symbol("n", integer=True)
    m = gs.GibbsManifold.from_log_partition(sp.log(sp.Sum(exp(-b * n), (n, 0, sp.oo))), [b])
    assert gs.verify(m.copies(N).expectations, N / (exp(b) - 1))
    np.testing.assert_allclose(m.fit([3]).lagrange, [np.log(4 / 3)])
    with pytest.raises(gs.GibbsymError, match="between"):
        m.at([-1])
