"""What a thermodynamic model cannot answer, and the remedy that it names."""

import pytest
import sympy as sp

import gibbsym as gs

J, h, g, T = sp.symbols("J h g T", positive=True)


def given():
    return gs.Thermodynamics(sp.log(2 * sp.cosh(J / T)) + h * g / T, beta=1 / T)


def series():
    return gs.thermodynamics(J * gs.qubits(1)[0].z, 1 / T, order=3)


def ising(reach):
    s = gs.lattice(gs.variables(s=[1, -1]), 1)
    return gs.thermodynamics(-J * s[0] * s[reach], 1 / T), s[0]


def correlation_over_two_cells():
    chain, s = ising(2)
    return chain.correlation(s, s, 1)


def rotating_ring():
    left, right = gs.variables(left=range(3), right=range(3))
    return gs.chain([sum(left.equals(i) * right.equals((i + 1) % 3) for i in range(3))], 4)


def levels_of_mixed_fields():
    q = gs.qubits(9)
    terms = (J * q[i].z * q[i - 1].z + h * q[i].x + g * q[i].z for i in range(9))
    return gs.thermodynamics(sum(terms), 1 / T).levels


def levels_of_many_spins():
    S = gs.spins(*["1/2"] * 30)
    return gs.thermodynamics(sum(S[i].dot(S[i - 1]) for i in range(30)), 1 / T).levels


def many_bosons():
    (a,) = gs.bosons(1)
    return gs.thermodynamics(J * a.n, 1 / T).expect(a.dag**9 * a**9)


def frozen_metal():
    c = gs.lattice(gs.fermions(1), 1)
    hop = c[0].dag * c[1]
    return gs.thermodynamics(-hop - hop.dag, 1 / T).at({T: 1e-9}).energy


REFUSALS = {
    "give a Hamiltonian": lambda: given().levels,
    "a Hamiltonian": lambda: given().expect("Z"),
    "`correlation` needs an infinite classical chain": lambda: given().correlation("Z", "Z", 1),
    "a correlation length needs an infinite": lambda: given().correlation_length,
    "unclear which of": lambda: given().derivative(J * h / T, T, [given().energy]),
    "number of terms from 1": lambda: given().low_temperature(T, order=0),
    "could not be solved for T": lambda: gs.Thermodynamics(
        1 / T, beta=1 / T + sp.exp(-T)
    ).high_temperature(T),
    "series": lambda: series().low_temperature(T),
    "expected an executor": lambda: gs.thermodynamics("Z", 1 / T, executor=4),
    "limited to 512 rows": lambda: ising(10),
    "pass the product to `expect`": correlation_over_two_cells,
    "a link is a pair of classical variables": lambda: gs.chain(["XX"]),
    "eigenvalues that are complex": rotating_ring,
    "give the couplings numbers": levels_of_mixed_fields,
    "take fewer sites": levels_of_many_spins,
    "written out for 16 factors, not 18": many_bosons,
    "Brillouin zone does not settle": frozen_metal,
}


@pytest.mark.parametrize("words", REFUSALS)
def test_the_refusal_names_its_cause(words):
    with pytest.raises(gs.GibbsymError, match=words):
        REFUSALS[words]()
