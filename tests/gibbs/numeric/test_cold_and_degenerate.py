"""Commuting couplings, sectors, small Fermi seas and very cold states."""

import contextlib
import itertools

import mpmath as mp
import numpy as np
import pytest
import sympy as sp
from numpy.testing import assert_allclose
from oracles import close, may_refuse, number

import gibbsym as gs

x, y, mu, B = sp.symbols("x y mu B", real=True)
t, u, v, T = sp.symbols("t u v T", positive=True)
R, oo = sp.Rational, sp.oo


def ring(n):
    return [(i, (i + 1) % n) for i in range(n)]


def exchange(spins, bonds):
    return sum(spins[i].dot(spins[j]) for i, j in bonds)


def energies(n, couplings, up):
    index = {state: k for k, state in enumerate(s for s in range(2**n) if s.bit_count() == up)}
    matrix = np.zeros((len(index), len(index)))
    for (state, k), ((i, j), J) in itertools.product(index.items(), couplings.items()):
        swapped = state ^ ((state >> i ^ state >> j) & 1) * (1 << i | 1 << j)
        matrix[index[swapped], k] += J / 2
        matrix[k, k] -= J / 4
    return np.linalg.eigvalsh(matrix)


def log_z(n, couplings, field, temperature):
    levels = np.concatenate(
        [energies(n, couplings, up) - field * (up - n / 2) for up in range(n + 1)]
    )
    return np.logaddexp.reduce(-levels / temperature)


def test_a_field_along_x_gives_the_same_as_along_z():
    S, bonds = gs.spins(*["1/2"] * 8), [(0, i) for i in range(1, 8)]
    values = gs.thermodynamics(exchange(S, bonds) - B * sum(S).x, 1 / T).at({B: 1, T: 0.5})
    assert values.log_partition == close(log_z(8, dict.fromkeys(bonds, 1), 1, 0.5))


def test_two_commuting_couplings_may_stay_symbols():
    n, first, second = 9, [(8, i) for i in range(8)], ring(8)  # a wheel
    S = gs.spins(*["1/2"] * n)
    values = gs.thermodynamics(u * exchange(S, first) + v * exchange(S, second), 1 / T).at(
        {u: 1, v: 2, T: 0.5}
    )
    assert values.log_partition == close(
        log_z(n, dict.fromkeys(first, 1) | dict.fromkeys(second, 2), 0, 0.5)
    )


def singlets(n, bonds):
    S = gs.spins(*["1/2"] * n)
    return gs.thermodynamics(exchange(S, bonds), 1 / T, sector={sum(S).dot(sum(S)): 0})


def test_the_singlet_sector_has_the_right_partition_function():
    n, temperature = 4, 0.7
    z = [
        np.exp(-energies(n, dict.fromkeys(ring(n), 1), up) / temperature).sum()
        for up in (n // 2, n // 2 + 1)
    ]
    assert singlets(n, ring(n)).at({T: temperature}).log_partition == close(np.log(z[0] - z[1]))


def test_the_singlet_sector_has_the_right_lowest_level():
    n = 6
    bonds = ring(n)[:-1]  # an open chain, whose ground state is a singlet
    assert float(singlets(n, bonds).levels[0].energy) == close(
        energies(n, dict.fromkeys(bonds, 1), n // 2)[0]
    )


def momenta(count):
    return (np.arange(count) + 0.5) * np.pi / count


@pytest.mark.parametrize(
    "dimension, potential, temperature", [(1, -1.99, 1e-3), (2, -3.98, 3e-3)], ids=["1d", "2d"]
)
def test_a_small_fermi_sea_is_not_missed(dimension, potential, temperature):
    L = gs.lattice(gs.fermions(1), dimension)
    site, hops = (
        (L[0], L[0].dag * L[1]) if dimension == 1 else (L[0, 0], L[0, 0].dag * (L[1, 0] + L[0, 1]))
    )
    band = sum(np.ix_(*[-2 * np.cos(momenta(2**20 if dimension == 1 else 2000))] * dimension))
    right = np.exp(-np.logaddexp(0, (band - potential) / temperature)).mean()
    model = gs.thermodynamics(-hops - hops.dag, 1 / T, conserved={mu: site.n})
    with may_refuse() if dimension > 1 else contextlib.nullcontext():
        assert model.at({mu: potential, T: temperature}).mean(mu) == close(right, 1e-5)


def test_the_entropy_of_a_cold_gapless_chain_is_linear_in_the_temperature():
    L, temperature = gs.lattice(gs.qubits(1), 1), 0.01
    hamiltonian, band = -L[0].z * L[1].z - L[0].x, 4 * np.sin(momenta(2**18) / 2)
    weight = np.exp(-band / temperature)
    right = (np.log1p(weight) + band / temperature * weight / (1 + weight)).mean()
    assert gs.thermodynamics(hamiltonian, 1 / T).at({T: temperature}).entropy == close(right, 1e-6)


def test_a_chain_with_well_separated_eigenvalues_is_not_too_cold():

    def bond(a, b):
        return 3 * a * b / 2 - a * a + 2 * a * a * b - a / 2

    states, temperature = [1, 0, -1], 0.5
    with mp.workdps(40):
        matrix = mp.matrix([[mp.exp(-bond(a, b) / temperature) for b in states] for a in states])
        *_, second, first = sorted(float(abs(value)) for value in mp.eig(matrix)[0])
    assert second < 0.99 * first
    s = gs.lattice(gs.variables(s=states), 1)
    assert gs.thermodynamics(bond(s[0], s[1]), 1 / T).at({T: temperature}).log_partition == close(
        np.log(first)
    )


def test_a_degenerate_ground_state_keeps_curies_law_when_very_cold():
    n, temperature = 4, 1e-12
    S = gs.spins(*["1/2"] * n)
    magnet = gs.thermodynamics(-exchange(S, ring(n)) - B * sum(S).z, 1 / T)
    with may_refuse():
        assert magnet.at({B: 0, T: temperature}).susceptibility(B) == close(
            n * (n + 2) / 12 / temperature
        )


def test_a_zero_mode_keeps_its_entropy_when_very_cold():
    n, temperature = 31, 1e-12
    c = gs.fermions(n)
    hops = sum(c[i].dag * c[i + 1] for i in range(n - 1))
    with may_refuse():
        assert gs.thermodynamics(hops + hops.dag, 1 / T).at({T: temperature}).entropy == close(
            np.log(2)
        )


def test_a_cold_ising_chain_has_its_entropy_and_correlation_length():
    s, coupling = gs.lattice(gs.variables(s=[1, -1]), 1), 5
    chain = gs.thermodynamics(-s[0] * s[1], 1 / T)
    cold, odds = chain.at({T: 1 / coupling}), np.exp(-2 * coupling)
    assert cold.entropy == close(np.log1p(odds) + 2 * coupling * odds / (1 + odds))
    assert cold.correlation_length == close(-1 / np.log(np.tanh(coupling)))


def test_a_qubits_ladder_gives_the_levels_of_jaynes_and_cummings():
    atom, mode = gs.tensor(gs.qubits(1), gs.bosons(1, 3))
    hamiltonian = atom.z / 2 + mode.n + (atom.plus * mode + atom.minus * mode.dag) / 10
    dressed = [n - 0.5 + side * np.sqrt(n) / 10 for n in (1, 2, 3) for side in (-1, 1)]
    assert_allclose(np.linalg.eigvalsh(hamiltonian.numpy()), [-0.5, *dressed, 3.5])
    assert gs.verify(atom.plus, (atom.x + sp.I * atom.y) / 2)


@pytest.mark.parametrize("size, coupling, temperature", [(3, 1, 10), (1, 100, 100), (2, 4, 30)])
def test_a_chain_takes_its_largest_eigenvalue(size, coupling, temperature):
    L, m = gs.lattice(gs.spins(size), 1), np.arange(-size, size + 1)
    right = np.log(np.linalg.eigvalsh(np.exp(coupling * np.outer(m, m) / temperature))[-1])
    model = gs.thermodynamics(-coupling * L[0].z * L[1].z, 1 / T)
    assert model.at({T: temperature}).log_partition == close(right)
    with contextlib.suppress(gs.NoClosedFormError):
        assert number(model.log_partition, {T: temperature}) == close(right)


def test_strings_of_finite_length_have_no_spurious_correlation_length():
    Q = gs.lattice(gs.qubits(5), 1)
    model = gs.thermodynamics(sum(-Q[0][i].z * Q[1][i + 1].z for i in range(4)), 1 / T)
    with may_refuse():
        assert model.at({T: 1}).correlation_length == 0


@pytest.mark.parametrize("mass, temperature", [(R(1, 10**8), 2e-5), (R(1, 10**4), 1e-3)])
def test_cold_phonons_keep_their_entropy(mass, temperature):
    b = gs.lattice(gs.bosons(1), 1)
    here, there = (b[n] + b[n].dag for n in (0, 1))
    energy = (mass * here**2 + (here - there) ** 2 / 100 - (b[0] - b[0].dag) ** 2) / 4
    ratio = np.hypot(float(mass) ** 0.5, np.sin(momenta(2**18) / 2) / 5) / temperature
    right = (ratio * np.exp(-ratio) / -np.expm1(-ratio) - np.log1p(-np.exp(-ratio))).mean()
    with may_refuse() if mass < 1e-6 else contextlib.nullcontext():
        assert gs.thermodynamics(energy, 1 / T).at({T: temperature}).entropy == close(right)


def test_a_soft_boson_has_nine_digits_or_none():
    (a, b), soft = gs.bosons(2), R(1, 10**12)
    model = gs.thermodynamics((a - b).dag * (a - b) + soft * (a.n + b.n), 1 / T)
    with may_refuse():
        assert model.at({T: 1}).expect(a.n) == close(0.5 / np.expm1(1e-12))


def test_a_renyi_entropy_of_low_order_needs_the_smallest_eigenvalues():
    a, b = gs.qubits(2)
    manifold = gs.GibbsManifold([a.x + b.x + (a.z + b.z) / 2 + a.dot(b) / 10])
    right = float(gs.information.entropy(manifold.at([40], digits=20), [0], 0.1))
    with may_refuse():
        assert gs.information.entropy(manifold.at([40]), [0], 0.1) == close(right)


def test_levels_in_floats_are_not_split_by_rounding():
    S = gs.spins(*["1/2"] * 10)
    found = gs.thermodynamics(sum(S[i].x * S[j].x + S[i].y * S[j].y for i, j in ring(10)), 1 / T)
    assert np.diff([float(level.energy) for level in found.levels]).min() > 1e-6


@pytest.mark.parametrize("step", [1e-8, 1e-3, 1])
def test_the_relative_entropy_of_large_states_does_not_cancel(step):
    one, many = (gs.GibbsManifold([sum(q.z for q in gs.qubits(n))]) for n in (1, 30))
    right = 30 * gs.relative_entropy(one.at([1.0]), one.at([1 + step]))
    assert gs.relative_entropy(many.at([1.0]), many.at([1 + step])) == close(right, 1e-7)


def test_a_series_is_not_taken_past_its_order():
    q = gs.lattice(gs.qubits(1), 1)
    model = gs.thermodynamics(q[0].dot(q[1]), 1 / T, order=3)
    assert model.high_temperature(model.energy, 2) == -3 / T
    with pytest.raises(gs.GibbsymError, match="raise the model's"):
        model.high_temperature(model.energy, 3)


def test_an_infinite_lagrange_parameter_keeps_close_levels_apart():
    manifold = gs.GibbsManifold([[0, 1e-14, 1]])
    assert_allclose(manifold.at([np.inf]).probabilities, [1, 0, 0])
    with pytest.raises(gs.GibbsymError, match="finite"):
        manifold.state([oo])


def test_a_plane_of_spins_is_no_chain():
    L = gs.lattice(gs.qubits(1), 2)
    with pytest.raises(gs.NoClosedFormError):
        gs.thermodynamics(L[0, 0].z * L[0, 1].z + L[0, 10].z * L[1, -10].z, 1 / T)
