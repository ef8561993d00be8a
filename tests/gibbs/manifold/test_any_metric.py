"""`Chart` for any metric, and the thermodynamic ones, against published curvatures and volumes."""

import numpy as np
import pytest
import sympy as sp

import gibbsym as gs

M, J, T, v, a, b, c, sigma = sp.symbols("M J T v a b c sigma", positive=True)
theta, phi, mu, s = sp.symbols("theta phi mu s", real=True)
oo, pi = sp.oo, sp.pi
ANGLES = {theta: (0, pi), phi: (0, 2 * pi)}


def is_proved_and_short(found, published, domain):
    is_short = sp.count_ops(found) <= 2 * sp.count_ops(published)
    return is_short and gs.verify(found, published, domain).status == "proved"


def test_the_curvature_of_a_kerr_black_hole():
    domain, root = {J: (0, M**2)}, sp.sqrt(1 - J**2 / M**4)
    hole = gs.Thermodynamics(2 * M**2 + 2 * sp.sqrt(M**4 - J**2), energy=M, domain=domain)
    curvature = hole.chart([M, J]).scalar_curvature
    assert is_proved_and_short(curvature, (root - 2) / (4 * M**2 * root), domain)


def test_the_curvature_of_a_van_der_waals_fluid():
    log_partition, domain = sp.log(v - b) + c * sp.log(T) + a / (v * T), {v: (b, oo)}
    fluid = gs.Thermodynamics(log_partition, 1 / T, domain=domain, constants=[a, b, c])
    pull = a * (v - b) ** 2
    published = 2 * pull * (T * v**3 - pull) / (c * (T * v**3 - 2 * pull) ** 2)
    assert is_proved_and_short(fluid.chart([T, v]).scalar_curvature, published, domain)
    ratio = fluid.chart([T, v], "weinhold").metric - T * fluid.chart([T, v]).metric
    assert gs.simplify(ratio).is_zero_matrix


def test_the_jeffreys_volume_of_three_outcomes():
    outcomes = gs.GibbsManifold([[1, 0, 0], [0, 1, 0]])
    chart = outcomes.chart([a, b], expectations=[a, b], domain={a: (0, 1), b: (0, 1 - a)})
    assert chart.volume == 2 * pi


def test_the_volume_of_a_qubit():
    direction = [sp.sin(theta) * sp.cos(phi), sp.sin(theta) * sp.sin(phi), sp.cos(theta)]
    means, ball = [a * x for x in direction], ANGLES | {a: (0, 1)}
    chart = gs.GibbsManifold(["X", "Y", "Z"]).chart(
        [a, theta, phi], expectations=means, domain=ball
    )
    assert gs.verify(chart.volume, 2 * pi**2).status == "proved"


@pytest.mark.parametrize("first, second", [((0, 1), (1, 2)), ((-5, 0.1), (4, 0.3))])
def test_the_distance_of_two_normal_distributions(first, second):
    normal = gs.Chart(sp.diag(1, 2) / sigma**2, [mu, sigma])
    gap = (first[0] - second[0]) ** 2 + 2 * (first[1] - second[1]) ** 2
    published = np.sqrt(2) * np.arccosh(1 + gap / (4 * first[1] * second[1]))
    assert normal.distance(first, second) == pytest.approx(published, rel=1e-9)


def test_the_sphere():
    sphere = gs.Chart(sp.diag(1, sp.sin(theta) ** 2), [theta, phi], ANGLES)
    assert gs.verify(sphere.christoffel[0, 1, 1], -sp.sin(theta) * sp.cos(theta)).status == "proved"
    assert sphere.length([pi / 6, s], (s, 0, 2 * pi)) == pi


@pytest.mark.parametrize(
    "call, cause",
    [
        (lambda: gs.Chart([[1, a], [0, 1]], [a, b]), "symmetric"),
        (lambda: gs.Chart([[1]], [a, b]), "2 × 2"),
        (lambda: gs.Chart([[1, 1], [1, 1]], [a, b]).scalar_curvature, "singular"),
        (lambda: gs.Chart([[c]], [a]).distance([1], [2]), "put values"),
        (lambda: gs.Chart([[1]], [a]).distance([-1], [2]), "not inside"),
        (lambda: gs.Chart([[1 - a]], [a]).length([s], (s, 0, 2)), "is negative"),
    ],
)
def test_refusals_name_their_cause(call, cause):
    with pytest.raises(gs.GibbsymError, match=cause):
        call()
