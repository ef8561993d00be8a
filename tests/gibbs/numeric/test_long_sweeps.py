"""The shortcuts for sweeps and for Heisenberg couplings, against whole matrices."""

import itertools

import magnets
import numpy as np
import pytest
from magnets import B, T
from numpy.testing import assert_allclose

import gibbsym as gs
from gibbsym.gibbs.numeric.large import symmetric, total_spin


@pytest.mark.parametrize("sites", [2, 3, 6, 7])
def test_blocks_of_one_total_spin_have_the_whole_spectrum(sites):
    rng = np.random.default_rng(sites)
    pairs = itertools.combinations(range(sites), 2)
    bonds = [(int(rng.integers(-2, 3)) or 1, *pair) for pair in pairs]
    hamiltonian = magnets.exchange(["1/2"] * sites, bonds)[0] + 3
    found = []
    for twice_spin, (block,) in total_spin.exchange_blocks([hamiltonian]).items():
        assert block.shape[0] == total_spin.multiplet_counts(sites)[twice_spin]
        found += [*np.linalg.eigvalsh(block.toarray())] * (twice_spin + 1)
    assert_allclose(sorted(found), np.linalg.eigvalsh(hamiltonian.numpy()), atol=1e-12)


def test_two_heisenberg_couplings_that_do_not_commute(monkeypatch):
    monkeypatch.setattr(symmetric, "SMALL_WORK", 0)
    first, moment = magnets.exchange(["1/2"] * 9, [(i + 1, i, i + 1) for i in range(8)])
    second, _ = magnets.exchange(["1/2"] * 9, [(1, 0, 5), (-2, 2, 4)])
    magnets.assert_as_brute_force([first, second, moment])


@pytest.mark.parametrize("sites", [5, 9])
def test_a_mean_over_many_temperatures(sites):
    exchange, moment = magnets.ring(sites, delta=0.5)
    spins, temperatures = gs.spins(*["1/2"] * sites), np.geomspace(0.01, 50, 70)
    probe = spins[0].x * spins[2].x + spins[1].z
    found = gs.thermodynamics(exchange - B * moment, 1 / T).at({T: temperatures, B: 0.3})
    energies, vectors = np.linalg.eigh((exchange - 0.3 * moment).numpy())
    weights = np.exp(-np.outer(1 / temperatures, energies - energies[0]))
    expected = weights @ (vectors.conj().T @ probe.numpy() @ vectors).diagonal().real
    assert_allclose(found.expect(probe), expected / weights.sum(1), atol=1e-11)


@pytest.mark.parametrize("field", [0.3, 1, 2])
def test_a_transverse_ring_over_many_temperatures(field):
    q, temperatures = gs.qubits(9), np.geomspace(0.02, 50, 9)
    hamiltonian = sum(q[i].z * q[i - 1].z + field * q[i].x for i in range(9))
    found = gs.thermodynamics(hamiltonian, 1 / T).at({T: temperatures})
    energies = np.linalg.eigvalsh(hamiltonian.numpy())
    excess = np.outer(1 / temperatures, energies - energies[0])
    p = np.exp(-excess) / np.exp(-excess).sum(1, keepdims=True)
    assert_allclose(found.energy, p @ energies, rtol=1e-10)
    variance = (p * (excess - (p * excess).sum(1, keepdims=True)) ** 2).sum(1)
    assert_allclose(found.heat_capacity, variance, rtol=1e-7, atol=1e-20)
