"""Quadratic models by their normal modes, against whole matrices and published formulas."""

import numpy as np
import pytest
import sympy as sp
from magnets import J, T, assert_as_brute_force, published

import gibbsym as gs
from gibbsym.gibbs.numeric import numeric_model

beta, h, w, g = sp.symbols("beta h w g", positive=True)
mu = sp.Symbol("mu")


def hermitian(op):
    return op + op.dag


def closed(expr, point):
    return gs.lambdify(list(point), expr)(*point.values())


def transverse_ring(n):
    q = gs.qubits(n)
    return -J * sum(q[i].z * q[i - 1].z for i in range(n)) - h * sum(q).x


def whole(hamiltonian, point, probe=None):
    """ln Z or a mean, from the whole matrix."""
    energies, vectors = np.linalg.eigh(hamiltonian.subs(point).numpy() * point[beta])
    log_z = np.logaddexp.reduce(-energies)
    if probe is None:
        return log_z
    return np.exp(-energies - log_z) @ (vectors.conj() * (probe.numpy() @ vectors)).sum(0).real


def random_model(kind, rng):
    """Three observables, and a probe that is not quadratic."""

    def number():
        return sp.Rational(int(rng.integers(-9, 10)), 7)

    if kind in ("hopping", "pairing"):
        c, pairs = gs.fermions(8), [(i, j) for i in range(8) for j in range(i + 1)]
        hops = [sum((number() + sp.I * number()) * c[i].dag * c[j] for i, j in pairs) for _ in "ab"]
        if kind == "pairing":
            hops[1] += sum((number() + sp.I * number()) * c[i] * c[j] for i, j in pairs)
        probe = c[1].n * c[5].n + hermitian(
            sp.I * c[0].dag * c[3].dag * c[4] * c[7] + c[2] * c[6] + c[3]
        )
        return [*map(hermitian, hops), sum(a.n for a in c)], probe
    axes = [np.roll(list(s), len(kind)) for s in gs.qubits(8)]
    bonds = [(axes[i - 1], axes[i]) for i in range(kind == "chain", 8)]
    first = sum(number() * a[0] * b[0] + number() * a[1] * b[0] for a, b in bonds)
    second = sum(number() * a[1] * b[1] + number() * a[0] * b[1] for a, b in bonds)
    probe = axes[1][0] * axes[5][0] + axes[0][2] * axes[3][2] + axes[2][1] * axes[7][0] + axes[3][0]
    return [first + 1, second, sum(number() * a[2] for a in axes)], probe


@pytest.mark.parametrize("kind", ["hopping", "pairing", "chain", "ring", "a ring"])
def test_random_models_agree_with_the_whole_matrix(kind, monkeypatch):
    monkeypatch.setattr(numeric_model, "MIN_FREE_STATES", 256)
    monkeypatch.setattr(numeric_model, "_by_symmetry", None)
    observables, probe = random_model(kind, np.random.default_rng(len(kind)))
    assert_as_brute_force(observables, scales=(0.3, 2, 40))
    for lam in ([0.3, -0.5, 0.4], [3, 2, -90]):
        total = sum(x * op for x, op in zip(lam, observables, strict=True))
        own = gs.GibbsManifold(observables).model.by_wick(probe, np.array(lam)[:, None])
        assert own[0] == pytest.approx(whole(total, {beta: 1}, probe), abs=1e-11)


def test_hundreds_of_fermions():
    c = gs.fermions(200)
    hopping = hermitian(sum(c[i].dag * c[i + 1] for i in range(199)))
    values = gs.thermodynamics(-hopping, 1 / T, {mu: sum(a.n for a in c)}).at(
        {T: [0.1, 2], mu: 0.3}
    )
    levels = (2 * np.cos(np.arange(1, 201) * np.pi / 201)[:, None] - 0.3) / [0.1, 2]
    assert values.log_partition == pytest.approx(np.logaddexp(0, -levels).sum(0), rel=1e-11)
    assert values.mean(mu) == pytest.approx((1 / (np.exp(levels) + 1)).sum(0), rel=1e-11)


def test_the_transverse_field_ring():
    t = gs.thermodynamics(transverse_ring(12), beta)
    own = gs.lambdify([J, h, beta], t.log_partition)
    for point in ({J: 1, h: 0.6, beta: 1.1}, {J: 0.5, h: 1.4, beta: 0.8}):
        expected = float(sp.log(published("L2", N=12, h=h, beta=beta).xreplace(point).doit()))
        assert own(*point.values()) == pytest.approx(expected, rel=1e-11)
        assert t.at(point).log_partition == pytest.approx(expected, rel=1e-11)


def closed_models():
    q, c = gs.qubits(8), gs.fermions(7)
    yield transverse_ring(7)
    yield sum(J * (q[i].x * q[i - 1].x + q[i].y * q[i - 1].y) + h * q[i].z for i in range(8))
    yield sum(J * q[i].x * q[i - 1].x + q[i].y * q[i - 1].x + h * q[i].z for i in range(8))
    yield sum((J, 1)[i % 2] * q[i].x * q[i - 1].x + h * q[i].z for i in range(8))
    yield sum(J * hermitian(c[i].dag * c[i + 1]) for i in range(6)) + h * sum(a.n for a in c)
    yield sum(hermitian((J + sp.I) * c[i].dag * c[i - 1] + h * c[i] * c[i - 2]) for i in range(7))


@pytest.mark.parametrize("hamiltonian", closed_models())
def test_closed_forms_agree_with_the_whole_matrix(hamiltonian):
    manifold = gs.GibbsManifold([hamiltonian], lagrange=[beta])
    assert manifold._backend.closed.factors[0].by_modes
    for point in ({J: 1.2, h: 0.3, beta: 1.1}, {J: 0.5, h: 1.4, beta: 0.8}):
        own = float(manifold.log_partition.xreplace(point))
        assert own == pytest.approx(whole(hamiltonian, point))


def test_the_kitaev_chain():
    c = gs.fermions(12)
    hamiltonian = -J * sum((c[i].dag - c[i]) * (c[i + 1].dag + c[i + 1]) for i in range(11))
    own = sp.exp(gs.thermodynamics(hamiltonian, beta).log_partition)
    assert gs.verify(own, published("L4", N=12, t=J, beta=beta)).status == "proved"


def test_two_oscillators():
    a, b = gs.bosons(2)
    t = gs.thermodynamics(w * (a.n + b.n) + g * hermitian(a) * hermitian(b), beta)
    point = {w: 1.3, g: 0.4, beta: 0.9}
    expected = float(sp.log(published("L5", w=w, g=g, beta=beta).xreplace(point)))
    assert closed(t.log_partition, point) == pytest.approx(expected, rel=1e-11)
    assert t.at(point).log_partition == pytest.approx(expected, rel=1e-11)
    with pytest.raises(gs.GibbsymError, match="unstable"):
        _ = t.at(point | {g: 0.7}).energy


@pytest.mark.parametrize("squeezed", [0, 1])
def test_bosons_agree_with_a_high_cutoff(squeezed):
    def operators(a, b):
        mixing = hermitian(sp.I * a.dag * b / 4 + squeezed * (a * b / 5 + (a + sp.I * b) / 4))
        return w * (a.n + b.n) + g * mixing, a.n * b.n + hermitian(
            a.dag * a.dag * b + sp.I * a.dag * b
        )

    (free, probe), (cut, cut_probe) = operators(*gs.bosons(2)), operators(*gs.bosons(2, 11))
    t, point = gs.thermodynamics(free, beta), {w: 1.5, g: 0.9, beta: 1.7}
    ours, theirs = t.at(point), gs.thermodynamics(cut, beta).at(point)
    for name in ("log_partition", "energy", "entropy", "heat_capacity"):
        assert getattr(ours, name) == pytest.approx(getattr(theirs, name), rel=1e-8)
    assert ours.susceptibility(g) == pytest.approx(theirs.susceptibility(g), rel=1e-8)
    assert closed(t.log_partition, point) == pytest.approx(theirs.log_partition, rel=1e-8)
    expected = pytest.approx(whole(cut, point, cut_probe), rel=1e-7)
    assert ours.expect(probe) == expected
    assert squeezed or closed(t.expect(probe), point) == expected


def test_unstable_and_interacting_bosons_are_refused():
    (a, b), L = gs.bosons(2), gs.lattice(gs.bosons(1), 1)
    for form in (
        a.n + b.n + hermitian(a * b),
        -w * a.n + b.n,
        a.n,
        L[0].n + hermitian(L[0].dag * L[1]),
    ):
        with pytest.raises(gs.GibbsymError, match="unstable"):
            gs.thermodynamics(form, beta)
    with pytest.raises(gs.NoClosedFormError, match="cutoff"):
        gs.thermodynamics(a.n * b.n, beta)


def test_the_infinite_transverse_field_chain():
    L = gs.lattice(gs.qubits(1), 1)
    t = gs.thermodynamics(-J * L[0].z * L[1].z - h * L[0].x, beta)
    point = {J: 1, h: 0.6, beta: 1.1}
    expected = float(published("L1", h=h, beta=beta).xreplace(point).evalf())
    assert closed(t.log_partition, point) == pytest.approx(expected, rel=1e-10)
    assert t.at(point).log_partition == pytest.approx(expected, rel=1e-10)
    ground = float(published("L3", h=h).xreplace(point))
    assert t.at(point | {beta: 60}).energy == pytest.approx(ground, rel=1e-9)
    assert gs.verify(t.zero_temperature(t.energy), published("L3", h=h)).status == "proved"
    q, ring = gs.qubits(44), gs.thermodynamics(transverse_ring(44), beta).at(point | {beta: 0.5})
    infinite, finite = (s[0].z * s[2].z + s[1].y * s[2].y + s[0].z for s in (L, q))
    expected = pytest.approx(ring.expect(finite), rel=1e-9)
    assert closed(t.expect(infinite), point | {beta: 0.5}) == expected
    assert t.at(point | {beta: 0.5}).expect(infinite) == expected


def test_where_the_xx_chain_loses_its_concurrence():
    L = gs.lattice(gs.spins("1/2"), 1)
    t = gs.thermodynamics(L[0].x * L[1].x + L[0].y * L[1].y, 1 / T)
    gap = -2 * t.expect(L[0].x * L[1].x) - t.expect(L[0].z * L[1].z) - sp.Rational(1, 4)
    below, above = gs.lambdify([T], gap)(published("Q8") + np.array([-5e-5, 5e-5]))
    assert below > 0 > above


def lattices():
    square, two = gs.lattice(gs.fermions(1), 2), gs.lattice(gs.fermions(2), 2)
    yield hermitian(
        square[0, 0].dag * (square[1, 0] + sp.I * square[0, 1]) + square[0, 0] * square[1, 0] / 2
    )
    yield (
        hermitian(two[0, 0][0].dag * (two[0, 0][1] + two[1, 0][1] + two[0, 1][1])) + two[0, 0][0].n
    )
    c = gs.lattice(gs.fermions(2), 1)
    yield hermitian(
        c[0][0].dag * c[0][1] + 2 * c[0][1].dag * c[1][0] + sp.I * c[0][0].dag * c[1][0]
    )


@pytest.mark.parametrize("hamiltonian", lattices())
def test_a_zone_integral_agrees_with_the_series(hamiltonian):
    t, series = gs.thermodynamics(hamiltonian, beta), gs.thermodynamics(hamiltonian, beta, order=7)
    expected = series.at({beta: 0.03})
    assert t.at({beta: 0.03}).heat_capacity == pytest.approx(expected.heat_capacity, rel=1e-5)
    integral = t._given  # before the search for a simpler form
    (zone,) = integral.atoms(sp.Integral)
    grid = np.meshgrid(*(np.linspace(float(a), float(b), 17)[1::2] for _, a, b in zone.limits))
    mean = sp.lambdify([beta, *zone.variables], zone.function)(0.03, *grid).mean()
    volume = sp.prod(b - a for _, a, b in zone.limits)
    own = float(integral.xreplace({zone: mean * volume, beta: 0.03}))
    assert own == pytest.approx(expected.log_partition, rel=1e-9)


def test_a_chain_of_oscillators_agrees_with_a_long_ring():
    def terms(a, b):
        return w * a.n + (hermitian(a) - hermitian(b)) ** 2 / 5 + hermitian(a) / 3

    L, ring, point = gs.lattice(gs.bosons(1), 1), gs.bosons(30), {w: 1.2, beta: 0.8}
    t = gs.thermodynamics(terms(L[0], L[1]), beta)
    finite = gs.thermodynamics(sum(terms(ring[i - 1], ring[i]) for i in range(30)), beta).at(point)
    assert closed(t.log_partition, point) == pytest.approx(finite.log_partition / 30)
    assert t.at(point).heat_capacity == pytest.approx(finite.heat_capacity / 30)
    expected = pytest.approx(finite.expect(ring[0].n * ring[1].n))
    assert t.at(point).expect(L[0].n * L[1].n) == expected
    assert closed(t.expect(L[0].n), point) == pytest.approx(finite.expect(ring[0].n))
