"""Charts, metrics and curvatures, against known forms."""

import mpmath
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
    with pytest.raises(gs.GibbsymError, match="b must lie between 0"):
        m.at([-1])


def lattice_gas_link():
    left, right = gs.variables(left=[0, 1], right=[0, 1])
    return [left * right]


def potts_link():
    left, right = gs.variables(left=range(3), right=range(3))
    return [-left.equals(right)]


@pytest.mark.parametrize("link", [ising_link, lattice_gas_link, potts_link])
def test_a_long_ring_against_the_power_of_its_transfer_matrix(link):
    bond, length = link(), 1001
    point = [3.5, 0.001][: len(bond)]  # so cold that the second eigenvalue counts
    energies = sum(value * op.diagonal() for value, op in zip(point, bond, strict=True))
    size = round(len(energies) ** 0.5)
    power = mpmath.matrix(np.exp(-energies).reshape(size, size).tolist()) ** length
    expected = float(mpmath.log(sum(power[i, i] for i in range(size))))
    assert gs.chain(bond, length).at(point).log_partition == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize("link", [ising_link, lattice_gas_link, potts_link])
def test_a_mole_of_sites_is_the_infinite_chain(link):
    ring, per_site = gs.chain(link(), 10**23), gs.chain(link())
    point = [0.5, 0.25][: ring.dimension]
    expected = 1e23 * per_site.at(point).expectations
    np.testing.assert_allclose(
        gs.lambdify(ring.lagrange, ring.expectations)(*point)[:, 0], expected
    )
    np.testing.assert_allclose(ring.fit(expected).lagrange, point)


def test_a_mole_of_ising_spins_orders_at_a_finite_coupling():
    ring = gs.chain(ising_link()[:1], 10**23, [J])
    assert ring.log_partition == 10**23 * sp.log(2 * cosh(J)) + sp.log(1 + sp.tanh(J) ** 10**23)


def test_an_exact_power_too_long_to_write_is_refused():
    with pytest.raises(gs.TooLargeError, match="holds a number to the power"):
        _ = gs.chain(potts_link(), 10**23).state([sp.log(2)]).expectations


@pytest.mark.parametrize("length", [0, -3, 2.5, sp.oo, sp.I])
def test_a_ring_has_a_whole_number_of_sites(length):
    with pytest.raises(gs.GibbsymError, match="positive whole number"):
        gs.chain(ising_link(), length)


@pytest.mark.parametrize("kind", ["kubo-mori", "sld"])
def test_a_coupling_cannot_be_a_coordinate(kind):
    (qubit,) = gs.qubits(1)
    for manifold in gs.GibbsManifold([b * qubit.z]), gs.GibbsManifold([qubit.z], sp.diag(b, 1)):
        with pytest.raises(gs.GibbsymError, match="also couplings"):
            manifold.chart([b], lagrange=[b], kind=kind)
    # As the error advises, the coupling moves into λ. The metric is then (dλ/db)² var Z.
    (metric,) = gs.GibbsManifold([qubit.z]).chart([b], lagrange=[b**2], kind=kind).metric
    assert gs.verify(metric, 4 * b**2 / cosh(b**2) ** 2)
