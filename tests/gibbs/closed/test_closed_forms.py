"""ln Z, g and C of many models, against brute force."""

import mpmath
import numpy as np
import oracles
import pytest
import sympy as sp
import zoo

import gibbsym as gs


def values(m, point, digits=30):
    """Plain SymPy evaluates the printed forms, so no shortcut of the library is involved."""
    place = dict(zip(m.lagrange, point, strict=True))
    forms = ([m.log_partition], m.expectations, m.correlation)
    with mpmath.workdps(digits + 10):
        return [[sp.re(x.xreplace(place).evalf(digits))._to_mpmath(150) for x in f] for f in forms]


def brute_force(m):
    operators = list(m.observables.values())
    if not all(op.is_diagonal for op in operators):
        return oracles.by_eigenvalues([op.matrix() for op in operators])
    levels, counts = np.unique([op.diagonal() for op in operators], axis=1, return_counts=True)
    return lambda *point: mpmath.log(
        sum(
            int(n) * mpmath.exp(-mpmath.fdot(point, e))
            for e, n in zip(levels.T, counts, strict=True)
        )
    )


@pytest.mark.parametrize("name", zoo.ZOO)
@pytest.mark.slow
def test_the_zoo_to_25_digits(name):
    m, model = zoo.manifold(name), zoo.ZOO[name]
    for stored in model["points"]:
        point = list(map(sp.Rational, stored["lambda"]))
        form = (m.log_partition - zoo.constant(name)).xreplace(
            dict(zip(m.lagrange, point, strict=True))
        )
        assert abs(form.evalf(35) - sp.Float(stored["lnZ"], 35)) < 1e-25
    if model["lnZ"]:
        assert not m.log_partition.has(sp.CRootOf) and "RootSum" not in sp.srepr(m.log_partition)
        oracle = sp.lambdify(m.lagrange, zoo.textbook_form(name) + zoo.constant(name), "mpmath")
        expected = oracles.moments(oracle, point, 30)
    else:  # certified diagonalisation, which shares nothing with the characteristic polynomial
        state = m.at(point, digits=30)
        expected = state.log_partition, state.expectations, state.correlation
    for actual, wanted in zip(values(m, point), expected, strict=True):
        assert oracles.error(actual, wanted) < 1e-25


def random_model(rng):
    def pick(pool):
        return pool[rng.integers(len(pool))]

    kind = rng.integers(4)
    if kind == 0:
        n = rng.integers(2, 4)
        words = ["".join(rng.choice(list("IXYZ"), n)) for _ in range(4)]
        return [words[0], words[1], gs.operator(words[2]) - 2 * gs.operator(words[3])]
    if kind == 1:
        a, b = gs.spins("1/2", pick(["1/2", 1]))
        pool = [a.dot(b), a.z, b.x, b.z**2, a.x * b.x, a.cross(b).z, a.z + b.z]
        return [pick(pool), pick(pool) + pick(pool)]
    if kind == 2:
        c = gs.fermions(3)
        pool = [c[0].dag * c[1], c[1].dag * c[2], c[0] * c[2], c[0].n * c[1].n, c[2].n]
        return [(term := pick(pool) + pick(pool)) + term.dag for _ in range(2)]
    return [rng.integers(-2, 3, 7).tolist() for _ in range(3)]


@pytest.mark.parametrize("seed", range(40))
@pytest.mark.slow
def test_random_models_against_diagonalisation(seed):
    rng = np.random.default_rng(seed)
    m = gs.GibbsManifold(random_model(rng))
    point = [sp.Rational(int(n), 37) for n in rng.choice(range(-60, 60, 7), len(m.lagrange), False)]
    for actual, wanted in zip(
        values(m, point), oracles.moments(brute_force(m), point, 25), strict=True
    ):
        assert max(abs(np.subtract(actual, np.ravel(wanted)))) < 1e-22


def test_the_qubit_reads_as_in_the_paper():
    m = gs.GibbsManifold(["X", "Y", "Z"])
    assert m.partition_function == 2 * sp.cosh(sp.sqrt(sum(x**2 for x in m.lagrange)))


def test_two_coupled_qubits_in_a_transverse_field():
    beta, (a, b) = sp.Symbol("beta", positive=True), gs.qubits(2)
    m = gs.GibbsManifold([a.z * b.z + a.x + b.x], lagrange=[beta])
    assert gs.verify(m.partition_function, 2 * sp.cosh(beta) + 2 * sp.cosh(sp.sqrt(5) * beta))


def test_entries_with_free_symbols():
    d, x = sp.symbols("d x", positive=True)
    m = gs.GibbsManifold([sp.Matrix([[1, d], [d, -1]])], lagrange=[x])
    assert gs.verify(m.partition_function, 2 * sp.cosh(x * sp.sqrt(1 + d**2)))
    with pytest.raises(gs.GibbsymError, match=r"numbers need a value for \[d\]"):
        m.at([1])


def test_a_stabiliser_hamiltonian_on_30_qubits():
    q = list(gs.qubits(30))
    m = gs.GibbsManifold([sum(q[i - 2].z * q[i - 1].x * q[i].z for i in range(30))])
    assert gs.verify(m.log_partition, 30 * sp.log(2 * sp.cosh(m.lagrange[0])))


def test_cumulants_and_the_response_of_other_observables():
    X, Y, Z = gs.qubits(1)[0]
    m = gs.GibbsManifold([Z], gs.GibbsManifold([X]).state([-1]), sp.symbols("h,", real=True))
    (h,) = m.lagrange
    r = sp.sqrt(1 + h**2)
    assert gs.verify(m.cumulant(0, 0, 0), -sp.log(sp.cosh(r)).diff(h, 3))
    assert gs.verify(m.expect(X + Y), sp.tanh(r) / r)
    assert gs.verify(m.response(X), (sp.tanh(r) / r).diff(h))


@pytest.mark.parametrize(
    ("observables", "means"),
    [
        (lambda: ["X", "Y", "Z"], ["1/5", "-1/2", "1/3"]),
        (lambda: ["ZI", "IX"], ["1/5", "-1/2"]),
        (lambda: list(gs.spins(1)[0]), ["1/5", "-1/2", "1/3"]),
        (lambda: [gs.spins(1)[0].z], ["-4/5"]),
        (lambda: [[1, 0, -1, 0], [1, 1, 0, 0], [0, 1, 4, 9]], ["1/10", "1/2", "3"]),
    ],
)
def test_the_inverse_map_is_on_the_physical_branch(observables, means):
    m = gs.GibbsManifold(observables())
    g = sp.symbols(f"g:{len(means)}", real=True)
    lam = m.inverse(g).subs(dict(zip(g, map(sp.Rational, means), strict=True))).evalf()
    reached = m.at([float(x) for x in lam]).expectations
    np.testing.assert_allclose(reached, [float(sp.Rational(x)) for x in means])


def test_without_an_inverse_the_error_points_to_fit():
    with pytest.raises(gs.NoClosedFormError, match="use `fit`"):
        zoo.manifold("wolf_die").inverse()
