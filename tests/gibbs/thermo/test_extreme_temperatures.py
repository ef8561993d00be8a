"""Numbers at temperatures so low or high that the plain formulas would cancel."""

import mpmath as mp
import numpy as np
import sympy as sp
from oracles import close

import gibbsym as gs

J, h, T = sp.symbols("J h T", positive=True)


def heat_capacity(energies, temperature):
    with mp.workdps(60):
        x = np.array([mp.mpf(energy) / temperature for energy in energies])
        p = np.array([mp.exp(-value) for value in x])
        p /= p.sum()
        return float(p @ (x - p @ x) ** 2)


def test_a_ring_in_a_transverse_field_has_the_heat_capacity_of_its_spectrum():
    q = gs.qubits(9)
    hamiltonian = -sum(J * q[i].z * q[i - 1].z + h * q[i].x for i in range(9))
    energies = np.linalg.eigvalsh(hamiltonian.subs({J: 1, h: 3}).numpy())
    values = gs.thermodynamics(hamiltonian, 1 / T).at({J: 1, h: 3, T: 0.1})
    assert values.heat_capacity == close(heat_capacity(energies, 0.1))


def test_listed_energies_are_resolved_however_cold():
    manifold = gs.GibbsManifold([[1, 1, 2, 3], [0, 1, 0, 5]])
    assert manifold.at([1e12, 0]).entropy == close(np.log(2))
    die = gs.GibbsManifold([[0, 0, 2, 3], [0, 1, 0, 5]])
    assert die.at([1e12, 1]).expectations[1] == close(1 / (1 + np.e))


def test_a_cold_spin_points_against_its_field():
    qubit = gs.GibbsManifold(["X", "Z"])
    means = gs.lambdify(qubit.lagrange, qubit.expectations)(3e12, 4e12)
    assert means.ravel() == close([-0.6, -0.8])


def test_a_correlation_length_whose_second_eigenvalue_is_too_faint_for_floats():
    """The chain has four states, and its transfer matrix has no eigenvalues in closed form."""
    heights, temperature = [-3, -1, 1, 3], 1e5
    s = gs.lattice(gs.variables(s=heights), 1)
    chain = gs.thermodynamics(-J * s[0] * s[1] / 9 - h * s[0], 1 / T)
    found = chain.at({J: 1, h: 2**-20, T: temperature}).correlation_length
    with mp.workdps(60):
        energies = [[mp.mpf(a * b) / 9 + (a + b) * 2**-21 for a in heights] for b in heights]
        matrix = mp.matrix(energies).apply(lambda x: mp.exp(x / temperature))
        *_, second, first = sorted(map(abs, mp.eigh(matrix, eigvals_only=True)))
        assert found == close(float(1 / mp.log(first / second)))
