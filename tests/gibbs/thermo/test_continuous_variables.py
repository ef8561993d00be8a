"""Classical models with `over`, against textbook results and plain quadrature."""

import mpmath
import numpy as np
import pytest
import sympy as sp

import gibbsym as gs

x, p, theta, phi = sp.symbols("x p theta phi", real=True)
g, T, B, mu, r = sp.symbols("g T B mu r", positive=True)
k = sp.Symbol("k", integer=True)
R, oo, pi = sp.Rational, sp.oo, sp.pi
LINE = (-oo, oo)


def proved(lhs, rhs, domain=None):
    return gs.verify(lhs, rhs, domain).status == "proved"


def digits(expr, count=20):
    return gs.lambdify([], expr, digits=count)()


def test_the_quartic_well_is_a_bessel_function():
    well = gs.thermodynamics(x**2 / 2 + g * x**4, 1 / T, over={x: LINE})
    z = 1 / (32 * g * T)
    published = sp.exp(z) * sp.besselk(R(1, 4), z) / sp.sqrt(8 * g)
    partition = sp.exp(well.log_partition)
    assert proved(partition, published)
    assert sp.count_ops(well.log_partition) <= 2 * sp.count_ops(published)
    assert digits(partition.subs({g: 1, T: 1})) == pytest.approx(1.5548178021, abs=1e-10)


def test_the_cold_series_of_the_anharmonic_oscillator():
    energy = p**2 / 2 + x**2 / 2 + g * x**4
    oscillator = gs.thermodynamics(energy, 1 / T, over={x: LINE, p: LINE})
    series = oscillator.low_temperature(oscillator.heat_capacity, 3)
    assert sp.expand(series) == 1 - 6 * g * T + 288 * g**2 * T**2
    assert proved(oscillator.expect(p**2), T)


def test_a_dipole_follows_langevin():
    sphere = {"over": {theta: (0, pi), phi: (0, 2 * pi)}, "measure": sp.sin(theta)}
    dipole = gs.thermodynamics(-mu * B * sp.cos(theta), 1 / T, **sphere)
    assert proved(-dipole.force(B), mu * (sp.coth(mu * B / T) - T / (mu * B)))


def test_two_dipoles_attract_as_keesom_found():
    a, b, e = *sp.symbols("a b", real=True), sp.Symbol("e", positive=True)
    energy = sp.sin(a) * sp.sin(b) * sp.cos(phi) - 2 * sp.cos(a) * sp.cos(b)
    angles = {a: (0, pi), b: (0, pi), phi: (0, 2 * pi)}
    pair = gs.thermodynamics(energy, e, over=angles, measure=sp.sin(a) * sp.sin(b) / (8 * pi))
    assert gs.series(sp.exp(pair.log_partition), e, 6) == 1 + e**2 / 3 + e**4 / 25


def test_maximum_entropy_with_two_moments():
    state = gs.GibbsManifold([x**2, x**4], over={x: LINE}).fit([1, 2])
    assert state.lagrange == pytest.approx([-0.278406611013, 0.194601652753], abs=1e-11)
    assert state.expectations == pytest.approx([1, 2], rel=1e-12)


def test_maximum_entropy_to_any_digits():
    a, b = gs.GibbsManifold([x**2, x**4], over={x: LINE}).fit([1, 2], digits=25).lagrange
    with mpmath.workdps(35):
        weight, fourth = (
            mpmath.quad(lambda y, n=n: y**n * mpmath.exp(-a * y**2 - b * y**4), [0, 2, 4, 9])
            for n in (0, 4)
        )
        assert abs(fourth / weight - 2) < 1e-22


def test_the_normal_family():
    a, b, m, s = sp.symbols("a b m s", real=True)
    normal = gs.GibbsManifold([x, x**2], lagrange=[a, b], over={x: LINE})
    assert proved(normal.log_partition, a**2 / (4 * b) + sp.log(pi / b) / 2, normal.domain)
    assert normal.scalar_curvature == -1
    inverse = normal.inverse([m, s])
    assert proved(inverse[1], 1 / (2 * (s - m**2)), {s: (m**2, oo)})
    first, second = (normal.state(expectations=[c, c**2 + 1]) for c in (0, m))
    assert proved(gs.relative_entropy(first, second), m**2 / 2)


@pytest.mark.parametrize(
    "measure, log_partition, inverse",
    [
        (1 / sp.factorial(k), sp.exp(-g), -sp.log(mu)),
        (1, -sp.log(1 - sp.exp(-g)), sp.log(1 + 1 / mu)),
    ],
    ids=["Poisson", "geometric"],
)
def test_the_families_of_counts(measure, log_partition, inverse):
    counts = gs.GibbsManifold([k], lagrange=[g], over={k: (0, oo)}, measure=measure)
    assert proved(counts.log_partition, log_partition)
    assert proved(counts.correlation[0, 0], log_partition.diff(g, 2))
    assert proved(counts.inverse([mu])[0], inverse, {mu: (0, 1)})


def test_the_gamma_family():
    a, b = sp.symbols("a b", real=True)
    gamma = gs.GibbsManifold([r, sp.log(r)], lagrange=[a, b], over={r: (0, oo)})
    assert proved(gamma.log_partition, sp.loggamma(1 - b) + (b - 1) * sp.log(a), gamma.domain)
    assert proved(gamma.correlation[1, 1], sp.polygamma(1, 1 - b), gamma.domain)
    fitted = gamma.fit([1.5, float(sp.digamma(3) - sp.log(2))])
    assert fitted.lagrange == pytest.approx([2, -2])


def virial(potential):
    """The second virial coefficient, over that of hard spheres of diameter 1."""
    return 3 * sp.Integral((1 - sp.exp(-potential / T)) * r**2, (r, 0, oo))


def test_second_virial_coefficients():
    assert proved(virial(r**-12).subs(T, 1), sp.gamma(R(3, 4)))
    lennard_jones = virial(4 * (r**-12 - r**-6))
    assert digits(lennard_jones.subs(T, 1)) == pytest.approx(-2.5380813363, abs=1e-10)
    boyle = gs.root(lennard_jones, T, (3, 4))
    assert gs.lambdify([], boyle)() == pytest.approx(3.417928023, abs=1e-9)


def test_the_powder_average_of_a_spin():
    (spin,), u = gs.spins("5/2"), sp.Symbol("u", real=True)
    along = sp.sqrt(1 - u**2) * spin.x + u * spin.z
    moment = -gs.thermodynamics(spin.z**2 - B * along, 1 / T).force(B).subs({B: 2, T: 2})
    assert gs.lambdify([], sp.Integral(moment, (u, 0, 1)))() == pytest.approx(
        1.7952252141, abs=1e-9
    )


def test_numbers_without_a_closed_form():
    well = gs.thermodynamics(x**6 - B * x, 1 / T, over={x: LINE})
    grid = np.linspace(-4, 4, 4001)
    weights = np.exp(-(grid**6 - grid) / 0.7)
    assert well.at({B: 1, T: 0.7}).force(B) == pytest.approx(-np.average(grid, weights=weights))


@pytest.mark.parametrize(
    "energy, options, cause",
    [
        (x**3, {"over": {x: LINE}}, "diverges"),
        (-(x**2), {"over": {x: LINE}}, "diverges"),
        (x**2, {"over": {x: LINE, p: LINE}}, "diverges"),
        (x, {"over": {x: (1, 0)}}, "leaves no value"),
        (x, {"over": {x: (0, 1)}, "measure": -1}, "must be positive"),
        (r, {"over": {r: (-1, 1)}}, "declared positive"),
        ("Z", {"measure": 2}, "goes with `over`"),
    ],
)
def test_refusals_name_their_cause(energy, options, cause):
    with pytest.raises(gs.GibbsymError, match=cause):
        _ = gs.thermodynamics(energy, 1 / T, **options).log_partition
