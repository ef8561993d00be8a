"""States of a given ln Z, of a reference, of many sites, and with λ known only implicitly."""

import pickle

import mpmath as mp
import numpy as np
import pytest
import sympy as sp
from oracles import close, error, number
from scipy.special import softmax

import gibbsym as gs

x, y, N = sp.symbols("x y N")


def given(factor=1):
    return gs.GibbsManifold.from_log_partition(factor * sp.log(2 * sp.cosh(x)), [x])


def test_a_given_log_partition_has_an_exact_state_at_its_origin():
    state = given().state(expectations=[0])
    assert list(state.lagrange) == [0] and state.entropy == sp.log(2)


def test_a_relative_entropy_to_many_digits_counts_the_reference():
    manifold = gs.GibbsManifold([[0, 1, 2]], reference=[sp.Rational(n, 6) for n in (1, 2, 3)])
    other = gs.GibbsManifold([[1, 0, 0]])
    found = gs.relative_entropy(other.at([1], digits=30), manifold.at([2], digits=30))
    with mp.workdps(50):
        p, q = np.array([mp.exp(-1), 1, 1]), np.array([1, 2 * mp.exp(-2), 3 * mp.exp(-4)])
        p, q = p / p.sum(), q / q.sum()
        assert error(found, sum(a * mp.log(a / b) for a, b in zip(p, q, strict=True))) < 1e-29


def test_a_relative_entropy_of_many_sites_counts_the_reference():
    moment = sum(site.z for site in gs.qubits(14))
    plain = gs.GibbsManifold([moment])
    biased = gs.GibbsManifold([moment], reference=plain.at([0.5]))
    p, q = softmax([-0.25, 0.25]), softmax([-1.5, 1.5])
    assert gs.relative_entropy(plain.at([0.25]), biased.at([1])) == close(14 * p @ np.log(p / q))


def test_a_chain_too_long_to_list_has_many_digits_and_an_entropy():
    q = gs.qubits(24)
    ring = gs.GibbsManifold([sum(q[i].z * q[i - 1].z for i in range(24))])

    def log_partition(a):
        return mp.log((2 * mp.cosh(a)) ** 24 + (2 * mp.sinh(a)) ** 24)

    with mp.workdps(50):
        assert error(ring.at([1], digits=30).log_partition, log_partition(1)) < 1e-29
        assert ring.at([1]).entropy == close(float(log_partition(1) - mp.diff(log_partition, 1)))


def test_a_cold_chain_too_long_to_list_has_a_heat_capacity():
    q, T = gs.qubits(24), sp.Symbol("T", positive=True)
    ring = gs.thermodynamics(-sum(q[i].z * q[i - 1].z for i in range(24)), 1 / T)
    with mp.workdps(60):
        bend = mp.diff(lambda b: mp.log(mp.cosh(b) ** 24 + mp.sinh(b) ** 24), 8, 2)
    assert ring.at({T: 0.125}).heat_capacity == close(float(64 * bend))


def test_a_mean_that_no_ball_shows_to_vanish_is_exactly_zero():
    a, b = sp.sqrt(2), sp.sqrt(3)
    manifold = gs.GibbsManifold([[a, b, -a - b]])
    assert gs.lambdify(manifold.lagrange, manifold.expectations, digits=15)(0).item() == 0


def test_the_probabilities_of_many_observables_on_many_states():
    q, couplings = gs.qubits(18), np.linspace(-1, 1, 17)
    state = gs.GibbsManifold([q[i].z * q[i + 1].z for i in range(17)]).at(couplings)
    spins = 1 - 2 * (np.arange(2**18)[:, None] >> np.arange(18)[::-1] & 1)
    right = softmax(-(spins[:, 1:] * spins[:, :-1]) @ couplings)
    np.testing.assert_allclose(state.probabilities, right, rtol=1e-12)


def uneven_ring(count):
    q = gs.qubits(count)
    return sum((2 if i == 1 else 1) * q[i].z * q[i - 1].z + q[i].x for i in range(count))


def test_a_short_ring_whose_couplings_do_not_repeat_has_a_closed_form():
    manifold = gs.GibbsManifold([uneven_ring(6)], lagrange=[x])
    right = np.log(np.exp(-0.5 * np.linalg.eigvalsh(uneven_ring(6).numpy())).sum())
    assert number(manifold.log_partition, {x: sp.S.Half}) == close(right, 1e-12)


def test_references_with_symbols_agree_if_their_exponents_differ_by_a_constant():
    def ratio(exponent):
        own, other = (gs.GibbsManifold([row]).state([x]) for row in ([0, 0, 1], exponent))
        fine = gs.GibbsManifold([[1, 0, 0], [0, 1, 0]], reference=other)
        return gs.occam_ratio(
            gs.GibbsManifold([[1, 0, 0]], reference=own), fine, ["1/2", "1/4"], 9, 4
        )

    # At x = 0 the data are the fit of the coarse level, which leaves only Occam's factor.
    assert number(ratio([1, 1, 2]), {x: 0}) == close(1.5)
    with pytest.raises(gs.GibbsymError, match="the same reference state"):
        ratio([0, 1, 2])


def test_parameters_without_a_closed_form_are_numbers_that_survive_a_pickle():
    values = np.array([0, 1, 3, 7, 8])
    (found,) = gs.GibbsManifold([values.tolist()], lagrange=[x]).state(expectations=[2]).lagrange
    assert softmax(-float(found) * values) @ values == close(2, 1e-13)
    copy = pickle.loads(pickle.dumps(found))
    assert copy == found and float(copy) == float(found)
    assert gs.verify(sp.sinh(2 * found), 2 * sp.sinh(found) * sp.cosh(found))
    assert sp.latex(found) == sp.latex(sp.Symbol("x_star"))


def test_a_sum_over_roots_prints_its_polynomial():
    matrix = np.diag([0, 1, 3, 7, 8]) + np.eye(5, k=1, dtype=int) + np.eye(5, k=-1, dtype=int)
    manifold = gs.GibbsManifold([matrix], lagrange=[y])
    text = str(manifold.partition_function.subs(y, 1))
    assert "RootSum(" in text and "ResidueSum(" in str(manifold.expectations[0])
    assert number(sp.sympify(text), {}) == close(np.exp(-np.linalg.eigvalsh(matrix)).sum())


def test_levels_are_compared_only_over_one_reference():
    def level(observables, weights):
        return gs.GibbsManifold(observables, reference=weights)

    sample = gs.Sample.from_counts([30, 50, 20])
    weights = [0.5, 0.25, 0.25]
    coarse = level([[1, 0, 0]], weights)
    fine = [[1, 0, 0], [0, 1, 0]]
    found = gs.compare({"coarse": coarse, "fine": level(fine, weights)}, sample, method="laplace")
    assert found.chi2["coarse"] == close(2 * (50 * np.log(50 / 35) + 20 * np.log(20 / 35)))
    with pytest.raises(gs.GibbsymError, match="reference"):
        gs.compare({"coarse": coarse, "fine": level(fine, [0.25, 0.5, 0.25])}, sample)


def test_manifolds_states_and_levels_print_what_they_are():
    manifold = gs.GibbsManifold(["X", "Z"], lagrange=[x, y])
    assert repr(manifold) == "GibbsManifold(lagrange=(x, y))"
    assert "GibbsState(lagrange=[1. 2.])" in repr(manifold.at([1, 2]))
    assert repr(manifold.level).startswith("Level(dimension 3 on ")


def fibration_over_the_wrong_coordinate():
    chart = gs.GibbsManifold(["ZI", "IZ"]).chart([x, y], lagrange=[x, y])
    return chart.fibration(gs.GibbsManifold(["IZ"]))


def exact_logarithm_of_many_states():
    matrix = (sp.eye(17) + sp.ones(17)) / 34
    return gs.GibbsManifold([list(range(17))], reference=matrix).log_partition


def many_digits_of_a_large_block():
    hops = np.eye(257, k=1) + np.eye(257, k=-1)
    return gs.GibbsManifold([hops]).at([1], digits=20).log_partition


def closed_form_of_a_large_block():
    hops = np.eye(129, k=1, dtype=int) + np.eye(129, k=-1, dtype=int)
    return gs.GibbsManifold([hops, [n * n for n in range(129)]]).log_partition


def many_hoppings():
    c = gs.fermions(400)
    hops = [c[i].dag * c[i + 1] + c[i + 1].dag * c[i] for i in range(399)]
    return gs.GibbsManifold(hops).at(np.ones(399)).log_partition


def correlation_of_many_observables():
    q = gs.qubits(12)
    terms = [op for i in range(11) for op in (q[i].z * q[i + 1].z, q[i].x, q[i].z)]
    return gs.GibbsManifold(terms).at(np.ones(33)).correlation


REFUSALS = {
    "399 observables on 400 modes": many_hoppings,
    "33 observables on 4096 states": correlation_of_many_observables,
    "couplings do not repeat": lambda: gs.GibbsManifold([uneven_ring(13)]).log_partition,
    "limited to 8 coupled": lambda: (
        gs.GibbsManifold(np.eye(10, dtype=int)[:9].tolist()).scalar_curvature
    ),
    "undecided whether the eigenvalues": lambda: gs.relative_entropy(
        sp.diag(1, 0), (sp.eye(2) + sp.exp(-1000) * sp.Matrix([[0, 1], [1, 0]])) / 2
    ),
    "known only by its ln Z": lambda: given().at([1]).density_matrix,
    "has no operators": lambda: given().reference,
    "use `fit` with numbers": lambda: gs.GibbsManifold.from_log_partition(
        sp.log(sp.sinh(x) / x), [x]
    ).inverse(),
    r"need a value for \['N'\]": lambda: given(N).at([1]).log_partition,
    "the observables are redundant": lambda: gs.GibbsManifold(["Z", "Z"]).inverse(),
    "2 coordinates are too many": lambda: gs.GibbsManifold(["Z"]).chart([x, y], lagrange=[x + y]),
    "fix the first coordinates": fibration_over_the_wrong_coordinate,
    "must have trace 1": lambda: gs.GibbsManifold(["Z"]).project(np.eye(2)),
    "limited to 16 states": exact_logarithm_of_many_states,
    "blocks of 256 states, not 257": many_digits_of_a_large_block,
    "a block of 129 states that mixes": closed_form_of_a_large_block,
}


@pytest.mark.parametrize("words", REFUSALS)
def test_the_refusal_names_its_cause(words):
    with pytest.raises(gs.GibbsymError, match=words):
        REFUSALS[words]()


def test_a_mean_that_was_given_is_returned_as_it_is():
    means = sp.symbols("g1:4", real=True)
    state = gs.GibbsManifold(list("XYZ")).state(expectations=means)
    assert state.expect(gs.operator("X")) == means[0]
