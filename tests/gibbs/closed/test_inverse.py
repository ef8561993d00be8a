"""λ as a function of the means."""

import pytest
import sympy as sp

import gibbsym as gs


@pytest.mark.parametrize("system", [gs.qubits(2), gs.spins(1, 1)], ids=str)
def test_a_vector_of_zero_means_has_zero_lagrange_parameters(system):
    a, b = system
    means = [sp.Rational(1, 3), 0, sp.Rational(1, 4), 0, 0, 0]
    state = gs.GibbsManifold([*a, *b]).state(expectations=means)
    assert list(state.lagrange[3:]) == [0, 0, 0]
    again = state.manifold.at([float(x) for x in state.lagrange])
    assert again.expectations == pytest.approx([float(g) for g in means])
