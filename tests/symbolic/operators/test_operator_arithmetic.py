"""Signs and differences of operators and vectors, and arithmetic that is refused."""

import numpy as np
import pytest
import sympy as sp
from oracles import PAULI

import gibbsym as gs

J = sp.Symbol("J")
A, B = sp.symbols("A B", commutative=False)


def test_vectors_subtract_by_components():
    a, b = gs.qubits(2)
    right = np.kron(PAULI["Y"], PAULI["I"]) - np.kron(PAULI["I"], PAULI["Y"])
    assert np.array_equal((+(a - b).y).numpy(), right)
    assert np.array_equal((-(b - a)).y.numpy(), right)


def test_a_trace_comes_out_of_an_exponential():
    assert gs.verify(sp.exp(A + gs.trace(A)), sp.exp(gs.trace(A)) * sp.exp(A)).status == "proved"
    assert gs.verify(sp.exp(A + gs.trace(A)), sp.exp(A)).status == "refuted"


def test_the_inverse_of_a_hidden_zero_decides_nothing():
    zero = B * sp.exp(A * B) - sp.exp(B * A) * B
    verdict = gs.verify(B * zero**-1, A)
    assert verdict.status == "undecided" and "could not be compared" in verdict.reason


def slope_in_a_projection():
    (F,) = gs.abstract.observables("F")
    rho, sigma = gs.abstract.State("rho"), gs.abstract.State("sigma")
    return gs.abstract.project("pi", rho, [F], sigma).derivative(rho.expect(F), J)


REFUSALS = {
    "of an unconstrained state": slope_in_a_projection,
    "a power of an operator must be": lambda: gs.operator("Z") ** -1,
    "belong to different systems": lambda: gs.qubits(1)[0].z + gs.fermions(1)[0].n,
    r"need a value for \['J'\]": lambda: (J * gs.operator("Z")).numpy(),
    "has no entries": lambda: gs.trace(sp.MatrixSymbol("M", 2, 2)),
}


@pytest.mark.parametrize("words", REFUSALS)
def test_the_refusal_names_its_cause(words):
    with pytest.raises(gs.GibbsymError, match=words):
        REFUSALS[words]()
