"""An infinite λ keeps every ground state, and no other."""

import numpy as np
import pytest
import sympy as sp

import gibbsym as gs


@pytest.mark.parametrize("scale", [0.3, 0.1, sp.sqrt(2), sp.pi / 7, 0.1 + 0.2, np.sqrt(2)], ids=str)
@pytest.mark.parametrize("sites, count", [(4, 7), (6, 18)])
def test_a_frustrated_ring_keeps_its_ground_states(scale, sites, count):
    """At this field they are the rings with no two neighbours up, which Lucas numbers count."""
    q = gs.qubits(sites)
    energy = scale * sum(q[i].z * q[i - 1].z + 2 * q[i].z for i in range(sites))
    for op in energy, energy.numpy():
        assert gs.GibbsManifold([op]).at([np.inf]).entropy == pytest.approx(np.log(count))
    assert gs.GibbsManifold([-energy]).at([-np.inf]).entropy == pytest.approx(np.log(count))


def test_a_ground_energy_of_zero_leaves_ln_z_finite():
    c = gs.fermions(2)
    assert gs.GibbsManifold([0.1 * c[0].n + 0.2 * c[1].n]).at([np.inf]).log_partition == 0


def test_an_exact_gap_counts_however_small():
    q = gs.qubits(2)
    state = gs.GibbsManifold([q[0].z + q[1].z / 10**30]).at([np.inf])
    assert list(state.probabilities) == [0, 0, 0, 1]


def test_levels_that_are_equal_by_an_identity_are_degenerate():
    values = sp.diag(sp.log(6), sp.log(2) + sp.log(3), 5)
    assert gs.GibbsManifold([values]).at([np.inf]).entropy == pytest.approx(np.log(2))
