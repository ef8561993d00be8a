"""Thermodynamics as numbers, levels, sectors, and Kambe's and Van Vleck's formulas."""

import pickle
from collections import Counter

import magnets
import numpy as np
import pytest
import sympy as sp
from magnets import B, Counting, J, T, published

import gibbsym as gs

D, mu = sp.Symbol("D", positive=True), sp.Symbol("mu")


def log_z(hamiltonian, point, basis=None):
    matrix = hamiltonian.subs({x: v for x, v in point.items() if x != T}).numpy()
    matrix = matrix if basis is None else basis.conj().T @ matrix @ basis
    return np.logaddexp.reduce(-np.linalg.eigvalsh(matrix) / point[T])


def closed(expr, point):
    return gs.lambdify(list(point), expr)(*point.values())


def test_ring_of_sixteen():
    exchange, sz = magnets.ring(16)
    values = gs.thermodynamics(exchange - B * sz, 1 / T).at({T: 0.25, B: 0})
    found = np.array([values.energy, values.heat_capacity, values.susceptibility(B)]) / 16
    assert found == pytest.approx(published("S1"), abs=2e-9)


def test_ferric_wheel():
    levels = gs.thermodynamics(magnets.ring(6, "5/2")[0], 1 / T).levels
    singlet, triplet = levels[:2]
    assert (singlet[1:], triplet[1:]) == ((1, 0), (3, 1))
    found = [singlet.energy, triplet.energy - singlet.energy]
    assert found == pytest.approx(published("S2"), abs=2e-5)
    multiplets = Counter()
    for _, degeneracy, spin in levels:
        multiplets[spin] += degeneracy / (2 * spin + 1)
    assert [multiplets[spin] for spin in range(16)] == published("S4")
    assert repr(levels).endswith("more")


def test_chromium_ring_and_icosahedron():
    singlet, triplet = gs.thermodynamics(magnets.ring(8, "3/2")[0], 1 / T).levels[:2]
    assert triplet.energy - singlet.energy == pytest.approx(published("S3"), abs=5e-4)
    ground = gs.thermodynamics(J * magnets.icosahedron()[0], 1 / T).levels[0]
    assert ground.energy / J == pytest.approx(published("S7"), abs=1e-5)


def test_star_of_thirteen():
    centre, *leaves = gs.spins(*["1/2"] * 13)
    own = gs.thermodynamics(J * centre.dot(sum(leaves)), 1 / T).log_partition
    assert gs.verify(sp.exp(own), published("S5", N=12).doit()).status == "proved"


@pytest.mark.parametrize("seed", range(4))
def test_kambe_agrees_with_the_whole_matrix(seed):
    rng = np.random.default_rng(seed)
    S = gs.spins(*rng.permutation(["1/2", "1/2", "1/2", "1/2", "1/2", "1"]))
    a, b = S[0] + S[1] + S[2], S[3] + S[4]
    hamiltonian = J * a.dot(b + S[5]) + D * S[0].dot(S[1]) + b.dot(S[5]) / 3 + 2
    hamiltonian -= B * [sum(S).z, sum(S).x + sum(S).y / 2, S[5].dot(a), 0][seed]
    point = {J: 0.7, D: 1.1, B: 0.4, T: 0.9}
    assert gs.GibbsManifold([hamiltonian])._backend.closed.factors[0].cores
    own = gs.thermodynamics(hamiltonian, 1 / T).log_partition
    assert closed(own, point) == pytest.approx(log_z(hamiltonian, point), rel=1e-10)


def test_van_vleck_for_spin_five_halves():
    (S,) = gs.spins("5/2")
    own = gs.thermodynamics(D * S.z**2 - B * S.x, 1 / T).susceptibility(B, at={B: 0})
    assert gs.verify(own, published("S6", D=D)).status == "proved"
    assert len(str(own)) < 120


def test_van_vleck_with_a_mean_a_curvature_and_two_factors():
    S = gs.spins(1, "1/2", "3/2")
    hamiltonian = J * S[0].dot(S[1]) - B * (S[0].y + S[1].z + S[1].z ** 2) + B**2 * S[0].z ** 2
    hamiltonian += D * S[2].z - B * (S[2].x + S[2].z)
    own = gs.thermodynamics(hamiltonian, 1 / T).susceptibility(B, at={B: 0})
    point, step = {J: 0.7, D: 1.1, T: 0.9}, 1e-3
    low, middle, high = (log_z(hamiltonian, point | {B: x}) for x in (-step, 0, step))
    assert closed(own, point) == pytest.approx(0.9 * (low - 2 * middle + high) / step**2, rel=1e-5)


def test_numbers_agree_with_closed_forms():
    k_B, q = sp.Symbol("k_B", positive=True), gs.qubits(2)
    hamiltonian = J * q[0].x - B * q[0].z + B**2 * q[1].z + 1
    t = gs.thermodynamics(hamiltonian, 1 / (k_B * T), {mu: q[1].z})
    point = {J: 0.8, B: [0.4, -1.5], mu: 0.3, k_B: 2, T: [[0.2], [1.5], [4]]}
    given = gs.Thermodynamics(t.log_partition, 1 / (k_B * T), conserved=[mu])
    ours, theirs = pickle.loads(pickle.dumps(t)).at(point), given.at(point)
    for name in [
        "log_partition",
        "energy",
        "entropy",
        "free_energy",
        "grand_potential",
        "heat_capacity",
    ]:
        assert getattr(ours, name) == pytest.approx(getattr(theirs, name), rel=1e-9), name
    for name, x in [("force", B), ("force", J), ("mean", mu), ("susceptibility", B)]:
        assert getattr(ours, name)(x) == pytest.approx(getattr(theirs, name)(x), rel=1e-9), name
    assert ours.expect(q[1].z) == pytest.approx(theirs.mean(mu))


def test_numbers_follow_a_coupling_from_call_to_call():
    (exchange, sz), anisotropy = magnets.ring(8), magnets.ring(8, delta=3)[0]
    hamiltonian = exchange + J * anisotropy - B * sz
    t = gs.thermodynamics(hamiltonian, 1 / T)
    for coupling in (0.5, 2, 0.5):
        point = {J: coupling, B: 0.3, T: 0.7}
        assert t.at(point).log_partition == pytest.approx(log_z(hamiltonian, point), rel=1e-11)


@pytest.mark.parametrize(
    "point", [{T: 1}, {T: 0, B: 1}, {T: -1, B: 1}, {T: 1, B: 1j}, {T: [1, 2], B: [1, 2, 3]}, 3]
)
def test_bad_values_are_refused(point):
    with pytest.raises(gs.GibbsymError):
        _ = gs.thermodynamics(B * gs.qubits(1)[0].z, 1 / T).at(point).energy


def sectors():
    (exchange, sz), S = magnets.ring(6), gs.spins(*["1/2"] * 6)
    yield J * exchange - B * sz, sz, 1
    yield J * exchange - B * sz, sum(S).dot(sum(S)), 2
    yield J * magnets.ring(6, delta=2)[0] - B * sz, sz, -2
    c = gs.fermions(5)
    yield sum((J * i + B) * a.n for i, a in enumerate(c)), sum(a.n for a in c), 2
    q = gs.qubits(3)
    yield J * (q[0].z * q[1].z + q[1].z * q[2].z) + B * sum(q).x, gs.operator("XXX"), -1


@pytest.mark.parametrize(("hamiltonian", "charge", "value"), sectors())
def test_a_sector_agrees_with_a_projection(hamiltonian, charge, value):
    values, vectors = np.linalg.eigh(charge.numpy())
    basis, point = vectors[:, abs(values - value) < 1e-9], {J: 0.7, B: 0.4, T: 0.9}
    t = gs.thermodynamics(hamiltonian, 1 / T, sector={charge: value})
    expected = pytest.approx(log_z(hamiltonian, point, basis), rel=1e-10)
    assert t.at(point).log_partition == expected and closed(t.log_partition, point) == expected
    assert t.at(point).entropy == pytest.approx(closed(t.entropy, point))
    assert t.at(point).expect(charge) == pytest.approx(value) == closed(t.expect(charge), point)
    weights = [n * np.exp(-closed(sp.S(energy), point) / 0.9) for energy, n, _ in t.levels]
    assert np.log(sum(weights)) == expected


def test_levels_in_floats_hold_every_state():
    hamiltonian, sz = magnets.hubbard(5)
    levels = gs.thermodynamics(hamiltonian - B * sz, 1 / T).levels
    energies = np.array([float(sp.S(x.energy).xreplace({B: 0.3})) for x in levels])
    listed = np.sort(np.repeat(energies, [x.degeneracy for x in levels]))
    assert np.allclose(listed, np.linalg.eigvalsh((hamiltonian - 0.3 * sz).numpy()), atol=1e-11)


def test_bad_sectors_are_refused():
    exchange, sz = magnets.ring(4)
    with pytest.raises(gs.GibbsymError, match="commute"):
        gs.thermodynamics(exchange, 1 / T, sector={gs.spins(*["1/2"] * 4)[0].z: 0.5})
    empty = gs.thermodynamics(exchange, 1 / T, sector={sz: 0.5})
    for ask in (lambda: empty.log_partition, lambda: empty.at({T: 1}), lambda: empty.levels):
        with pytest.raises(gs.GibbsymError, match="no state has"):
            ask()


def test_an_executor_takes_the_blocks(capsys):
    exchange = magnets.ring(10)[0]
    with Counting(1) as executor:
        t = gs.thermodynamics(exchange, 1 / T, executor=executor, progress=True)
        assert t.at({T: 1}).energy == gs.thermodynamics(exchange, 1 / T).at({T: 1}).energy
        assert pickle.loads(pickle.dumps(t)).at({T: 1}).energy == t.at({T: 1}).energy
    assert executor.count > 5 and "Diagonalising" in capsys.readouterr().err
