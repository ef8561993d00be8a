"""Ising models with many observables, which are summed by Walsh transforms."""

import itertools

import mpmath as mp
import numpy as np
import pytest
import sympy as sp
from oracles import close, error

import gibbsym as gs

SITES = 7
PAIRS = [(i, (i + step) % SITES) for step in (1, 2) for i in range(SITES)]
SPINS = np.array(list(itertools.product([1, -1], repeat=SITES))).T
VALUES = np.array([*SPINS, *(SPINS[i] * SPINS[j] for i, j in PAIRS)])
q = gs.qubits(SITES)
OBSERVABLES = [*(site.z for site in q), *(q[i].z * q[j].z for i, j in PAIRS)]
POINT = -np.random.default_rng(0).integers(4, 12, len(VALUES)) / 8


def probabilities(point):
    """The weights of all states, as mpmath's numbers."""
    weights = np.array([mp.exp(x) for x in -point @ VALUES])
    return weights / weights.sum()


@pytest.mark.parametrize("beta", [0.25, 4])
def test_entropy_and_correlation_against_the_sum_over_states(beta):
    state = gs.GibbsManifold(OBSERVABLES).at(beta * POINT)
    with mp.workdps(50):
        p = probabilities(beta * POINT)
        centred = VALUES - (VALUES @ p)[:, None]
        assert state.entropy == close(float(-sum(x * mp.log(x) for x in p)), 1e-10)
        assert error(state.correlation, centred * p @ centred.T) < 1e-10


def test_a_cold_heat_capacity_keeps_its_digits():
    couplings = sp.symbols(f"J:{len(POINT)}")
    T = sp.Symbol("T", positive=True)
    hamiltonian = sum(J * op for J, op in zip(couplings, OBSERVABLES, strict=True))
    values = gs.thermodynamics(hamiltonian, 1 / T).at(
        {T: 0.25, **dict(zip(couplings, POINT, strict=True))}
    )
    with mp.workdps(50):
        p, energies = probabilities(4 * POINT), 4 * POINT @ VALUES
        assert values.heat_capacity == close(float(p @ (energies - p @ energies) ** 2), 1e-9)


def test_lists_of_values_are_recognised_as_independent_spins():
    manifold = gs.GibbsManifold([SPINS[0] / 2, SPINS[3] * SPINS[4] * 1.0])
    a, b = manifold.lagrange
    assert gs.verify(manifold.partition_function, 2**SITES * sp.cosh(a / 2) * sp.cosh(b))
    assert not manifold.partition_function.has(sp.Add)
