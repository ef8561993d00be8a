"""Fits to given means: inside their range, on its boundary and beyond it."""

import itertools

import numpy as np
import oracles
import pytest
import simulate
import sympy as sp
from numpy.testing import assert_allclose

import gibbsym as gs

FACES = np.arange(1, 7)
AXIS = np.array([2, 3, 6]) / 7


def test_the_loaded_die():
    assert_allclose(gs.GibbsManifold([FACES]).fit([4.5]).lagrange, [-0.371048938081033], rtol=1e-12)


def test_redundant_observables_give_the_least_lagrange_parameters():
    m = gs.GibbsManifold([FACES, 2 * FACES])
    assert m.dimension == 1
    for digits in (None, 20):
        lagrange = m.fit([4.5, 9], digits).lagrange.astype(float)
        assert_allclose(lagrange, -0.371048938081033 * np.array([1, 2]) / 5)


@pytest.mark.parametrize(
    ("observables", "means", "error"),
    [
        ([FACES], [6], gs.BoundaryError),
        ([FACES], [6.5], gs.InfeasibleError),
        ([FACES, 2 * FACES], [4.5, 8], gs.InfeasibleError),
        ([FACES, FACES**2], [3.5, 12.5], gs.BoundaryError),
        ([FACES, FACES**2], [3.5, 12.4], gs.InfeasibleError),
        (["X", "Y", "Z"], AXIS, gs.BoundaryError),
        (["X", "Y", "Z"], 1.000001 * AXIS, gs.InfeasibleError),
        (["ZI", "IZ", "ZZ"], [1, 1, 1], gs.BoundaryError),
        (["XX", "YY", "ZZ"], [0.5, 0.5, 0.5], gs.InfeasibleError),
    ],
)
def test_means_without_a_state(observables, means, error):
    causes = {gs.BoundaryError: "lie on the boundary", gs.InfeasibleError: "outside|is redundant"}
    with pytest.raises(error, match=causes[error]):
        gs.GibbsManifold(observables).fit(means)


@pytest.mark.parametrize("gap", [1e-4, 1e-8, 1e-11])
def test_near_purity(gap):
    state = gs.GibbsManifold(["X", "Y", "Z"]).fit((1 - gap) * AXIS)
    assert_allclose(state.lagrange, -np.arctanh(1 - gap) * AXIS, rtol=1e-4)
    assert_allclose(state.expectations, (1 - gap) * AXIS, atol=1e-13)


def models(rng):
    bits = gs.qubits(10)
    return {
        "chain": simulate.local_strings(5),
        "strings": list(rng.choice(simulate.pauli_strings(4), 20, replace=False)),
        "dense": [oracles.random_hermitian(rng, 20) / 4 for _ in range(8)],
        "ising": [s.z for s in bits] + [a.z * b.z for a, b in itertools.combinations(bits, 2)],
        "table": list(rng.normal(size=(6, 50))),
    }


@pytest.mark.parametrize("kind", ["chain", "strings", "dense", "ising", "table"])
@pytest.mark.parametrize("strength", [0.2, 1])
def test_random_fits_reach_their_means(kind, strength):
    rng = np.random.default_rng(len(kind))
    m = gs.GibbsManifold(models(rng)[kind])
    target = m.at(strength * rng.normal(size=len(m.lagrange))).expectations
    state = m.fit(target)
    if kind in ("ising", "table"):
        reached = [op.diagonal() @ state.probabilities for op in m.observables.values()]
    else:
        matrices = [op.numpy() for op in m.observables.values()]
        rho = oracles.gibbs(matrices, state.lagrange)
        reached = [(rho @ g).trace().real for g in matrices]
    assert_allclose(reached, target, atol=1e-10, rtol=0)


def test_badly_scaled_observables():
    m = gs.GibbsManifold([1e-9 * FACES, 1e9 * FACES**2])
    assert_allclose(m.fit(m.at([3e8, -1e-10]).expectations).lagrange, [3e8, -1e-10])


def test_one_bad_row_fails_a_batch_and_is_named():
    with pytest.raises(gs.InfeasibleError, match="point 2 of the batch: no state"):
        gs.GibbsManifold([FACES]).fit([[3], [4], [7]])


def test_digits_reach_closer_to_the_boundary_than_floats():
    m = gs.GibbsManifold(["Z"])
    assert_allclose(float(m.fit(["0." + "9" * 30], digits=40).lagrange[0]), -np.log(2e30) / 2)
    with pytest.raises(gs.BoundaryError):
        m.fit([1], digits=40)


def test_a_tiny_mean_is_inside_with_digits():
    state = gs.GibbsManifold([[0, 1, 2]]).fit(["1e-30"], digits=20)
    assert float(state.lagrange[0]) == pytest.approx(30 * np.log(10))


def test_a_cold_state_is_its_own_relevant_part():
    m = gs.GibbsManifold(["Z"])
    assert m.project(m.at([20])).lagrange == [20]
    wider = gs.GibbsManifold(["Z", "X"]).project(m.at([20]), digits=15)
    assert float(wider.lagrange[0]) == pytest.approx(20, rel=1e-14)


def test_a_given_log_partition_needs_no_domain():
    rate = sp.Symbol("a")
    m = gs.GibbsManifold.from_log_partition(-sp.log(rate), [rate])
    assert m.fit([2]).lagrange == pytest.approx([0.5])


def test_a_mole_of_spins():
    mole = gs.GibbsManifold(["Z"]).copies(6 * 10**23)
    assert mole.at([1]).expectations == pytest.approx([-6e23 * np.tanh(1)])
    assert mole.partition_function == sp.exp(mole.log_partition, evaluate=False)
