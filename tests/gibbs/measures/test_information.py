"""Quantum information of every kind of state, against QuTiP, brute force and published formulas."""

import itertools
import pickle

import mpmath
import numpy as np
import oracles
import pytest
import sympy as sp
from scipy.linalg import expm, fractional_matrix_power, solve_sylvester, sqrtm
from typer.testing import CliRunner

import gibbsym as gs
from gibbsym.app.cli.main import app
from gibbsym.app.modelfile.derived import work_out
from gibbsym.app.modelfile.model_file import ModelFile
from gibbsym.app.modelfile.quantities import Selection, quantities
from gibbsym.symbolic.operators.subsystems import entry_probe, partial_trace

info = gs.information
J, T, beta = sp.symbols("J T beta", positive=True)
B, a, c, tau = sp.symbols("B a c tau", real=True)
KINDS = ("sld", "wigner-yanase", "kubo-mori")


def numbers(form):
    real, imaginary = (form.subs(sp.I, 0), form.subs(sp.I, 1) - form.subs(sp.I, 0))
    return gs.lambdify([], real)() + 1j * gs.lambdify([], imaginary)()


def close(actual, expected, tolerance=1e-9):
    actual = np.array(numbers(actual) if isinstance(actual, sp.Basic) else actual, complex)
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance)


def thermal(hamiltonian):
    return gs.GibbsManifold([hamiltonian]).state([1 / T])


def ring(n):
    q = gs.qubits(n)
    return sum(q[i].dot(q[(i + 1) % n]) for i in range(n)), sum(s.z for s in q)


def measures(state, other, count, **options):
    last = count - 1
    return {
        "reduced": info.reduced(state, [last], **options),
        "pair": info.reduced(state, [0, last], **options),
        "entropy": info.entropy(state, **options),
        "part": info.entropy(state, [last], **options),
        "renyi": info.entropy(state, [0], "1/2", **options),
        "third": info.entropy(state, None, 3, **options),
        "least": info.entropy(state, [0], sp.oo, **options),
        "purity": info.purity(state, [0, last], **options),
        "mutual": info.mutual_information(state, [0], [last], **options),
        "concurrence": info.concurrence(state, **options),
        "negativity": info.negativity(state, [last], **options),
        "fidelity": info.fidelity(state, other),
        "distance": info.trace_distance(state, other),
    }


def by_qutip(qutip, matrix, other, dims):
    rho, sigma = (qutip.Qobj(m, dims=[list(dims)] * 2) for m in (matrix, other))
    last = len(dims) - 1
    pair, first = rho.ptrace([0, last]), rho.ptrace(0).eigenenergies()
    transposed = qutip.partial_transpose(rho, [0] * last + [1]).eigenenergies()
    return {
        "reduced": rho.ptrace(last).full(),
        "pair": pair.full(),
        "entropy": qutip.entropy_vn(rho),
        "part": qutip.entropy_vn(rho.ptrace(last)),
        "renyi": 2 * np.log(np.sqrt(first).sum()),
        "third": -np.log((rho**3).tr().real) / 2,
        "least": -np.log(first.max()),
        "purity": pair.purity(),
        "mutual": qutip.entropy_mutual(pair, 0, 1),
        "concurrence": qutip.concurrence(rho.ptrace([0, 1])),
        "negativity": -transposed[transposed < 0].sum(),
        "fidelity": qutip.fidelity(rho, sigma) ** 2,
        "distance": qutip.tracedist(rho, sigma),
    }


def agree(found, expected, pick=lambda value: value, tolerance=1e-7):
    for name, value in expected.items():
        try:
            close(pick(found[name]), value, tolerance)
        except AssertionError as error:
            raise AssertionError(name) from error


def random_model(seed, system):
    """Two dense observables that entangle the first two sites, and a reference for odd seeds."""
    rng, size = np.random.default_rng(seed), system.space.dimension
    bond = system[0].dot(system[1])
    bond = bond / abs(np.linalg.eigvalsh(bond.numpy())).max() * 3
    noises = [np.round(oracles.random_hermitian(rng, size), 1) for _ in range(2)]
    observables = [bond + gs.operator(noises[0]) / 8, gs.operator(noises[1]) / 4]
    weights = rng.integers(2, 5, size) if seed % 2 else np.ones(size, int)
    manifold = gs.GibbsManifold(observables, reference=weights.tolist())
    matrices = [op.numpy() for op in manifold.observables.values()]
    return manifold, lambda point: oracles.gibbs(matrices, point, np.diag(np.log(weights)))


SYSTEMS = [gs.qubits(2), gs.qubits(2), gs.qubits(3), gs.spins("1/2", "1/2", 1)]


@pytest.mark.parametrize("seed", range(4))
def test_numerical_states_and_matrices_agree_with_brute_force(seed):
    dims = SYSTEMS[seed].space.dims
    m, gibbs = random_model(seed, SYSTEMS[seed])
    points, there, count = np.array([[1, 0.5], [0.25, -1], [1.5, 0.25]]), [0.5, 1], len(dims)
    expected = [oracles.measures(gibbs(point), gibbs(there), dims) for point in points]
    assert expected[0]["concurrence"] > 0.1
    stack = np.array([gibbs(point) for point in points])
    batches = [
        measures(m.at(points), m.at(there), count),
        measures(stack, gibbs(there), count, dims=dims),
    ]
    for (i, values), batch in itertools.product(enumerate(expected), batches):
        agree(batch, values, lambda value: value[i])  # noqa: B023
    agree(measures(m.at(points[0]), gibbs(there), count), expected[0])
    if count == 2 or seed == 2:
        precise, other = m.at(points[0], digits=25), m.at(there, digits=25)
        agree(measures(precise, other, count), expected[0])
        agree(measures(precise.density_matrix, other, count), expected[0])


@pytest.mark.parametrize("seed", range(4))
def test_states_of_qutip_give_what_qutip_does(seed, peer):
    qutip, dims = peer("qutip"), SYSTEMS[seed].space.dims
    m, gibbs = random_model(seed, SYSTEMS[seed])
    rho, there = gibbs([1, 0.5]), [0.5, 1]
    found = measures(qutip.Qobj(rho, dims=[list(dims)] * 2), m.at(there), len(dims))
    agree(found, by_qutip(qutip, rho, gibbs(there), dims))


def structured_models():
    p, q = gs.qubits(2)
    s = gs.spins("1/2", "1/2", 1)
    return {
        "XYZ": [p.x * q.x + p.y * q.y / 2 + p.z * q.z / 3, p.z + q.z / 2],
        "twisted": [p.dot(q) + p.cross(q).z, p.z + q.z],
        "transverse": [2 * p.z * q.z, 3 * (p.x + q.x)],
        "ring": list(ring(3)),
        "mixed": [4 * s[0].dot(s[1]), s[0].z + s[1].z + s[2].z],
    }


@pytest.mark.parametrize("name", structured_models())
@pytest.mark.slow
def test_closed_forms_agree_with_brute_force_and_with_many_digits(name):
    m = gs.GibbsManifold(structured_models()[name])
    dims, matrices = m.model.space.dims, [op.numpy() for op in m.observables.values()]
    point, there = [sp.Rational(3, 4), sp.Rational(-1, 3)], [sp.S.Half, 0]
    rho, sigma = (oracles.gibbs(matrices, np.array(x, float)) for x in (point, there))
    expected = oracles.measures(rho, sigma, dims)
    forms = measures(m.state([J, B]), m.state(there), len(dims))
    agree(forms, expected, lambda form: gs.lambdify([J, B], form)(*map(float, point)))
    precise = measures(m.at(point, digits=40), m.at(there, digits=40), len(dims))
    for key, form in forms.items():
        assert oracles.error(precise[key], gs.lambdify([J, B], form, digits=45)(*point)) < 1e-38


def test_exact_states_and_exact_matrices():
    m = gs.GibbsManifold(structured_models()["twisted"])
    state, other = m.state([1, "1/2"]), m.state([0, 0])
    expected = oracles.measures(m.at([1, 0.5]).density_matrix, np.eye(4) / 4, (2, 2))
    agree(measures(state, other, 2), expected)
    agree(measures(state.density_matrix, sp.eye(4) / 4, 2), expected)
    z = sp.Symbol("z")
    singlet = sp.Matrix([0, 1, -1, 0]) * sp.Matrix([[0, 1, -1, 0]]) / 2
    werner = z * singlet + (1 - z) * sp.eye(4) / 4
    assert info.concurrence(werner, domain={z: (0, 1)}) == sp.Max(0, (3 * z - 1) / 2)
    assert info.concurrence(werner, domain={z: (0, "1/3")}) == 0


def published():
    p, q = gs.qubits(2)
    s = gs.spins("1/2", "1/2")
    heisenberg = thermal(2 * J * p.dot(q) + B * (p.z + q.z))
    xx = thermal(J / 2 * (p.x * q.x + p.y * q.y) + B / 2 * (p.z + q.z))
    werner, z = thermal(J * s[0].dot(s[1])), (sp.exp(J / T) - 1) / (sp.exp(J / T) + 3)
    e, r = sp.exp(8 * J / T), sp.sqrt(a**2 + c**2)
    dimer = gs.GibbsManifold([s[0].dot(s[1])]).state([beta])
    return {
        "Heisenberg": (
            lambda: info.concurrence(heisenberg),
            sp.Max(0, (e - 3) / (1 + 2 * sp.cosh(2 * B / T) + e)),
        ),
        "XX": (
            lambda: info.concurrence(xx),
            sp.Max(0, (sp.sinh(J / T) - 1) / (sp.cosh(J / T) + sp.cosh(B / T))),
        ),
        "mutual information": (
            lambda: info.mutual_information(werner, [0], [1]),
            3 * (1 - z) / 4 * sp.log(1 - z) + (1 + 3 * z) / 4 * sp.log(1 + 3 * z),
        ),
        "negativity": (lambda: info.negativity(werner, [0]), sp.Max(0, (3 * z - 1) / 4)),
        "Fisher": (
            lambda: gs.GibbsManifold(["X", "Z"]).state([a, c]).fisher("sld")[0, 0],
            a**2 / (r * sp.cosh(r)) ** 2 + c**2 * sp.tanh(r) ** 2 / r**4,
        ),
        "correlator": (
            lambda: dimer.correlator(s[0].z, s[0].z, tau / beta),
            (2 + sp.exp(tau) + sp.exp(beta - tau)) / (4 * (3 + sp.exp(beta))),
        ),
        "its mean": (
            lambda: sp.Integral(dimer.correlator(s[0].z, s[0].z, tau), (tau, 0, 1)),
            (1 + (sp.exp(beta) - 1) / beta) / (2 * (3 + sp.exp(beta))),
        ),
    }


@pytest.mark.parametrize("name", published())
def test_published_formulas_are_derived_compactly(name):
    derive, printed = published()[name]
    derived = derive()
    assert gs.verify(derived, printed)
    assert sp.count_ops(derived) <= 1.5 * sp.count_ops(printed)


def fisher_by_differences(gibbs, point, kind):
    rho, steps = gibbs(point), 1e-5 * np.eye(len(point))

    def slopes(function):
        return [(function(gibbs(point + h)) - function(gibbs(point - h))) / 2e-5 for h in steps]

    if kind == "wigner-yanase":
        left = right = [2 * slope for slope in slopes(sqrtm)]
    elif kind == "sld":
        left = slopes(np.array)
        right = [solve_sylvester(rho, rho, 2 * slope) for slope in left]
    else:
        left, right = slopes(np.array), slopes(lambda m: oracles.function_of(m, np.log))
    return np.array([[np.trace(x @ y).real for y in right] for x in left])


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", range(3))
def test_fisher_information_is_that_of_its_definition(kind, seed):
    m, gibbs = random_model(seed, SYSTEMS[seed])
    point = np.array([0.5, -0.75])
    expected = fisher_by_differences(gibbs, point, kind)
    close(m.at(point).fisher(kind), expected, 1e-7)
    close(m.at([[point, 2 * point]]).fisher(kind)[0, 0], expected, 1e-7)
    close(m.at(point, digits=20).fisher(kind), expected, 1e-7)


@pytest.mark.parametrize("kind", KINDS[:2])
@pytest.mark.parametrize("name", ["XYZ", "twisted", "transverse"])
def test_fisher_information_in_closed_form(kind, name):
    m = gs.GibbsManifold([*structured_models()[name], "ZI" if name == "twisted" else "YY"])
    matrices, point = [op.numpy() for op in m.observables.values()], np.array([0.5, -0.75, 0.25])
    expected = fisher_by_differences(lambda x: oracles.gibbs(matrices, x), point, kind)
    form = m.state().fisher(kind)
    close(gs.lambdify(m.lagrange, form)(*point), expected, 1e-7)
    precise = gs.lambdify(m.lagrange, form, digits=35)(*point)
    assert oracles.error(m.at(point, digits=30).fisher(kind), precise) < 1e-29
    close(m.state([0, 0, 0]).fisher(kind), m.at([0, 0, 0]).correlation)


def test_the_metrics_of_independent_spins_add_and_classical_ones_agree():
    q = gs.qubits(40)
    many = gs.GibbsManifold([sum(s.x for s in q), sum(s.z for s in q)])
    one = gs.GibbsManifold(["X", "Z"]).at([0.3, 0.4])
    close(many.at([0.3, 0.4]).fisher("sld"), 40 * one.fisher("sld"))
    close(info.reduced(many.at([[0.3, 0.4]] * 3), [7]), [one.density_matrix] * 3)
    close(info.reduced(many.at([0.3, 0.4], digits=20), [7]), one.density_matrix)
    close(info.reduced(many.state([0.3, 0.4]), [7]), one.density_matrix)
    close(info.entropy(many.at([0.3, 0.4])), 40 * one.entropy)
    classical = gs.GibbsManifold(["ZZ", "ZI"]).state()
    assert all(classical.fisher(kind) == classical.correlation for kind in KINDS)


@pytest.mark.parametrize(("kind", "curvature"), [("sld", 6), ("wigner-yanase", sp.Rational(3, 2))])
def test_the_bloch_ball_is_part_of_a_sphere(kind, curvature):
    r, theta, phi = coordinates = sp.symbols("r theta phi", positive=True)
    means = [r * sp.sin(theta) * sp.cos(phi), r * sp.sin(theta) * sp.sin(phi), r * sp.cos(theta)]
    domain = {r: (0, 1), theta: (0, sp.pi)}
    chart = gs.GibbsManifold(list("XYZ")).chart(coordinates, None, means, domain, kind=kind)
    assert chart.scalar_curvature == curvature
    across = r**2 if kind == "sld" else 2 - 2 * sp.sqrt(1 - r**2)
    assert gs.verify(chart.volume_element, across * sp.sin(theta) / sp.sqrt(1 - r**2), domain)


def test_correlators_of_any_operators():
    q = gs.qubits(2)
    m = gs.GibbsManifold(structured_models()["twisted"])
    rho, point = m.at([0.5, 0.25]).density_matrix, [0.5, 0.25]
    for left, right in [(q[0].x, q[1].y), (q[0].plus, q[1].minus + q[0].z), (q[0].z, q[0].z)]:
        expected = [
            np.trace(
                fractional_matrix_power(rho, 1 - t)
                @ left.numpy()
                @ fractional_matrix_power(rho, t)
                @ right.numpy()
            )
            for t in (0, 0.25, 1)
        ]
        close(m.at(point).correlator(left, right, [0, 0.25, 1]), expected)
        close(m.at([[point]] * 2).correlator(left, right, [0, 0.25, 1]), [expected] * 2)
        close(m.at(point, digits=20).correlator(left, right, 0.25), expected[1])
        close(m.state(point).correlator(left, right, tau).subs(tau, 0.25), expected[1])


@pytest.mark.parametrize("cold", [5, 15, 60])
def test_cold_states_keep_their_relative_accuracy(cold):
    m = gs.GibbsManifold(list(ring(2)))
    for point in ([cold / 8, cold / 16], [cold / 8, cold]):  # a singlet, and a product state
        rough, precise = m.at(point), m.at(point, digits=20)
        for measure in (info.entropy, info.concurrence, lambda s: info.entropy(s, [0], 0.25)):
            assert oracles.error(measure(rough), measure(precise)) < 1e-9
        np.testing.assert_allclose(rough.fisher("sld"), precise.correlation.astype(float), 1e-9)


@pytest.mark.parametrize("cold", [1e3, 1e9, np.inf])
def test_a_degenerate_ground_level_stays_evenly_filled(cold):
    state = gs.GibbsManifold([ring(3)[0]]).at([cold])
    close(info.entropy(state), np.log(4))
    close(info.mutual_information(state, [0], [1]), np.log(2) - np.log(3) / 2)
    close([info.concurrence(state), state.fisher("sld")[0, 0]], 0)
    z = gs.qubits(3)[0].z
    close(state.correlator(z, z, [0, 0.5]), [1, 5 / 9])


@pytest.mark.parametrize("step", [1e-12, -1e-12, 0.05, -0.05])
def test_renyi_entropies_near_order_one(step):
    order = 1 + sp.Rational(step)
    expected = sp.N(
        sp.log((sp.S(3) / 4) ** order.evalf(50) + (sp.S(1) / 4) ** order.evalf(50)) / (1 - order),
        30,
    )
    close(info.entropy(np.diag([0.75, 0.25, 0]), order=order), float(expected), 1e-14)


@pytest.mark.parametrize("least", [0, 1e-13, 1e-11, 1e-6])
def test_the_fidelity_of_a_matrix_near_the_boundary(least):
    rng = np.random.default_rng(1)
    basis, _ = np.linalg.qr(rng.normal(size=(4, 4)) + 1j * rng.normal(size=(4, 4)))
    p, q = np.array([least, 0.2, 0.3, 0.5 - least]), np.array([0.4, 0.3, 0.2, 0.1])
    a, b = (basis * x @ basis.conj().T for x in (p, q))
    assert gs.information.fidelity(a, b) == pytest.approx(np.sqrt(p * q).sum() ** 2, abs=1e-9)


def test_pure_states_lose_no_digits():
    rng = np.random.default_rng(0)
    kets = rng.normal(size=(20, 4)) + 1j * rng.normal(size=(20, 4))
    kets /= np.linalg.norm(kets, axis=1, keepdims=True)
    states = kets[:, :, None] * kets[:, None].conj()
    expected = 2 * abs(np.linalg.det(kets.reshape(-1, 2, 2)))
    close(info.concurrence(states), expected, 1e-13)
    close(info.negativity(states, [0]), expected / 2, 1e-13)
    close(info.fidelity(states, states[0]), abs(kets @ kets[0].conj()) ** 2, 1e-13)


def test_fermions_keep_their_signs_in_a_reduced_state():
    f, pair = gs.fermions(3), gs.fermions(2)
    hop = f[0].dag * f[1] + f[1].dag * f[2]
    m = gs.GibbsManifold([hop + hop.dag])
    one_body = np.linalg.inv(np.eye(3) + expm(np.eye(3, k=1) + np.eye(3, k=-1)))
    n = np.linalg.eigvalsh(one_body[::2, ::2])
    for state in (m.at([1]), m.state([1]), m.at([1], digits=20)):
        close(info.entropy(state, [0, 2]), -(n * np.log(n) + (1 - n) * np.log(1 - n)).sum())
        rho = np.array(info.reduced(state, [2, 0]), complex)
        close(np.trace(rho @ (pair[0].dag * pair[1]).numpy()), one_body[2, 0])


def test_entries_found_one_by_one_have_the_same_signs():
    space = gs.tensor(gs.fermions(2), gs.spins(1), gs.fermions(2)).space
    rho = oracles.random_state(np.random.default_rng(0), space.dimension)
    for keep in [(0, 3), (4, 1), (3, 2)]:
        expected = partial_trace(rho, space, keep)
        for i, j in np.ndindex(expected.shape):
            close(np.trace(rho @ entry_probe(space, keep, i, j).numpy()), expected[i, j])


def test_a_spectrum_without_radicals_still_gives_reduced_states():
    p, q = gs.qubits(2)
    m = gs.GibbsManifold([p.z * q.z + p.x + 2 * q.x + p.z + 3 * q.z])
    close(gs.lambdify(J, info.reduced(m.state([J]), [1]))(1), info.reduced(m.at([1]), [1]))
    with pytest.raises(gs.NoClosedFormError, match="numbers"):
        m.state([1]).correlator(p.x, p.x, tau)


def test_sites_that_are_independent_drop_out():
    q = gs.qubits(5)
    observables = [q[1].dot(q[4]) + q[0].x + 1, q[2].z * q[3].x]
    reference = gs.GibbsManifold([q[4].z + q[2].y]).state([1])
    m = gs.GibbsManifold(observables, reference)
    for state in (m.at([1, 0.5]), m.at([1, 0.5], digits=20), m.state([1, 0.5])):
        for keep in ([4, 1], [0, 4]):
            close(info.reduced(state, keep), info.reduced(m.at([1, 0.5]).density_matrix, keep))


def test_a_ring_too_large_to_write_out():
    z = [s.z for s in gs.qubits(30)]
    m = gs.GibbsManifold([sum(z[i - 1] * z[i] for i in range(30))])
    t = np.tanh(-0.5)
    bond = (t + t**29) / (1 + t**30)
    close(info.reduced(m.at([[0.5]]), [0, 1])[0], np.diag(1 + bond * np.array([1, -1, -1, 1])) / 4)


def test_classical_variables_and_bare_matrices():
    v = gs.variables(x=[0, 1, 2], y=[0, 1])
    m = gs.GibbsManifold([v.x * v.y])
    joint = m.at([1]).probabilities.reshape(3, 2)
    expected = (joint * np.log(joint / np.outer(joint.sum(1), joint.sum(0)))).sum()
    for state in (m.at([1]), m.state([1]), m.at([1], digits=20)):
        close(info.mutual_information(state, "x", "y"), expected)
    bare = gs.GibbsManifold([ring(2)[0].numpy()])
    for state in (bare.at([1]), bare.state([1]), bare.at([1], digits=20)):
        close(info.concurrence(state), (np.exp(8) - 3) / (np.exp(8) + 3))
        close(info.entropy(state, [0]), np.log(2))
        assert pickle.loads(pickle.dumps(state)).shape == ()


def test_exact_zeros_are_certified():
    state = gs.GibbsManifold(["XI", "IZ"]).at([1, 2], digits=20)
    zeros = [info.concurrence(state), info.mutual_information(state, 0, 1)]
    assert [*zeros, info.trace_distance(state, state)] == [mpmath.mpf(0)] * 3


MIXED = gs.GibbsManifold([gs.spins(1, "1/2")[0].z]).at([1])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: info.concurrence(MIXED), "two qubits"),
        (lambda: info.concurrence(np.eye(8) / 8, [0, 1, 2]), "two qubits"),
        (lambda: info.concurrence(np.eye(4) / 4, [0, 0]), "distinct"),
        (lambda: info.reduced(MIXED, [2]), "out of range"),
        (lambda: info.reduced(MIXED, [-1]), "out of range"),
        (lambda: info.reduced(MIXED, [0.5]), "whole number"),
        (lambda: info.mutual_information(MIXED, [0], [0, 1]), "overlap"),
        (lambda: info.negativity(MIXED, [0, 1]), "whole system"),
        (lambda: info.entropy(MIXED, order=-1), "positive"),
        (lambda: info.entropy(np.eye(2)), "trace 1"),
        (lambda: info.entropy(sp.diag(a, a)), "trace 1"),
        (lambda: info.entropy(np.diag([1.5, -0.5])), "negative"),
        (lambda: info.entropy(sp.Matrix([[1, 2], [2, 1]]) / 2), "negative"),
        (lambda: info.entropy(sp.Matrix([[1, 2 + J], [2 + J, 1]]) / 2), "negative"),
        (lambda: info.entropy(np.array([[0.5, 1], [0, 0.5]])), "Hermitian"),
        (lambda: info.entropy(np.ones((2, 3))), "square"),
        (lambda: info.entropy(np.full((2, 2), np.nan)), "finite"),
        (lambda: info.entropy(np.eye(6) / 6, [0]), "dims="),
        (lambda: info.entropy(np.eye(6) / 6, [0], dims=[2, 2]), "product is 6"),
        (lambda: info.fidelity(np.eye(2) / 2, MIXED), "one size"),
        (lambda: info.fidelity(np.eye(2) / 2, thermal("Z")), "symbols"),
        (lambda: info.entropy(MIXED.manifold), "expected a state"),
        (lambda: MIXED.fisher("bures"), "sld"),
        (lambda: MIXED.correlator(np.eye(6), np.eye(6), 2), "from 0 to 1"),
        (lambda: MIXED.correlator(np.eye(6), np.eye(6), tau), "exact state"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(gs.GibbsymError, match=message):
        call()


def test_the_threshold_temperature_to_fifty_digits():
    p, q = gs.qubits(2)
    t = gs.thermodynamics((p.x * q.x + p.y * q.y) / 2 + (p.z + q.z), 1 / T)
    _, excess = info.concurrence(t.state).args
    threshold = gs.lambdify([], gs.root(excess, T, (1, 2)), digits=50)()
    assert oracles.error(threshold, sp.N(1 / sp.asinh(1), 60)) < 1e-50


@pytest.mark.parametrize("kind", KINDS)
def test_fisher_information_of_temperature_and_couplings(kind):
    p, q = gs.qubits(2)
    hamiltonian, charge = J**2 * p.x * q.x + B * (p.z + q.z), p.z * q.z
    t = gs.thermodynamics(hamiltonian, 1 / T, conserved={a: charge})
    point = np.array([1.5, 0.75, 0.5, 0.25])

    def gibbs(x):
        total = x[1] ** 2 * (p.x * q.x).numpy() + x[2] * (p.z + q.z).numpy() - x[3] * charge.numpy()
        return oracles.gibbs([total], [1 / x[0]])

    expected, symbols = fisher_by_differences(gibbs, point, kind), [T, J, B, a]
    close(gs.lambdify(symbols, t.fisher(symbols, kind))(*point), expected, 1e-7)
    singles = [t.fisher(x, kind) for x in symbols]
    close(gs.lambdify(symbols, singles)(*point), expected.diagonal(), 1e-7)
    assert pickle.loads(pickle.dumps(t)).state.density_matrix == t.state.density_matrix


def test_a_given_partition_function_has_a_fisher_information_but_no_state():
    t = gs.Thermodynamics(J * sp.log(T), 1 / T)
    assert t.fisher(T) == J / T**2
    for needs_operators in (lambda: t.state, lambda: t.fisher(J)):
        with pytest.raises(gs.GibbsymError, match="Hamiltonian"):
            needs_operators()


MEASURES = """
[information]
C = "concurrence(0, 2)"
N = "2 * negativity([0], [1]) + entropy([0], 2) + purity([1]) + mutual_information(0, [1, 2])"
far = "fidelity({B: B/2}) + trace_distance({B: 0}) + fidelity(projector([0, 1, 0, 0, 0, 0, 0, 0]))"
F = "fisher(B, 'wigner-yanase')"
G = "correlator(X[0], X[0], s)"
rho = "reduced([0])"
"""
SOURCES = [
    '[thermodynamics]\nhamiltonian = "J * q[0].dot(q[2]) + B * Z[0]"\nbeta = "1/T"\n',
    'lagrange = ["J", "B"]\n[observables]\nbond = "q[0].dot(q[2]) / T"\nfield = "Z[0] / T"\n',
]


def derive(tmp_path, text, *options):
    head = 'system.qubits = 3\nsymbols = {J = "real", B = "real", T = "positive", s = [0, 1]}\n'
    (tmp_path / "m.toml").write_text(head + text)
    return CliRunner().invoke(
        app, ["derive", str(tmp_path / "m.toml"), *options], catch_exceptions=False
    )


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.slow
def test_model_files_give_the_same_in_closed_form_and_directly(source, tmp_path):
    q, values = gs.qubits(3), {"J": 1, "B": sp.S.Half, "T": 2, "s": sp.Rational(1, 4)}
    m = gs.GibbsManifold([q[0].dot(q[2]) / 2, q[0].z / 2])
    state = m.at([1, 0.5])
    expected = {
        "C": info.concurrence(state, [0, 2]),
        "N": 2 * info.negativity(info.reduced(state, [0, 1]), 0)
        + info.entropy(state, 0, 2)
        + info.purity(state, 1)
        + info.mutual_information(state, 0, [1, 2]),
        "far": info.fidelity(state, m.at([1, 0.25]))
        + info.trace_distance(state, m.at([1, 0]))
        + state.probabilities[1],
        "F": state.fisher("wigner-yanase")[1, 1],
        "G": state.correlator(q[0].x, q[0].x, 0.25),
        "rho": info.reduced(state, 0),
        "purity": info.purity(state),
        "fisher_J": state.fisher()[0, 0],
    }
    keys, report = ",".join(expected), str(tmp_path / "out.tex")
    assert (
        derive(
            tmp_path, source + MEASURES, "--show", "C,G,rho,purity", "--report", report
        ).exit_code
        == 0
    )
    assert r"\max" in (tmp_path / "out.tex").read_text("utf-8")
    selection, model = (
        Selection(None, keys.split(","), None, None, 1),
        ModelFile(tmp_path / "m.toml"),
    )
    direct = work_out(model, selection, {k: sp.S(v) for k, v in values.items()}, [], 15).results
    for result, quantity in zip(direct, quantities(model, selection, {}), strict=True):
        close(np.array(result.value, float), expected[result.key])
        symbols = sorted((form := quantity.derive()).free_symbols, key=str)
        close(gs.lambdify(symbols, form)(*(values[x.name] for x in symbols)), expected[result.key])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SOURCES[0] + '[information]\nx = "concurrence(0, 3)"', "out of range"),
        (SOURCES[0] + '[information]\nenergy = "purity()"', "taken"),
        (SOURCES[0] + '[information]\nx = "fisher(s)"', "expected one of"),
        (SOURCES[0] + "[information]\nx = \"entropy(0, 'exit()')\"", "expected a number"),
        (SOURCES[0] + '[information]\nx = "fidelity({s: 0})"', "depends on"),
        (SOURCES[1] + '[chart]\ncoordinates = ["J"]\nkind = "bures"', "kind of metric"),
        ('[thermodynamics]\nlog_partition = "J"\n[information]\nx = "purity()"', "needs"),
    ],
)
def test_bad_model_files_are_refused(text, message, tmp_path):
    result = derive(tmp_path, text)
    assert result.exit_code == 2 and message in " ".join(result.output.split())


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.slow
def test_closed_forms_hold_for_couplings_of_either_sign(seed):
    """A wrong sign under a root, or a candidate dropped from a maximum, would show here."""
    rng = np.random.default_rng(seed)
    labels = np.array(["XX", "YY", "ZZ", "XY", "YX", "ZI", "IZ"])
    axes = str.maketrans("XYZ", ["XYZ", "YZX", "ZXY"][seed % 3])
    m = gs.GibbsManifold(
        [
            sum(int(rng.choice([-2, -1, 1, 2])) * gs.operator(x.translate(axes)) for x in chosen)
            for chosen in (rng.choice(labels, 2, replace=False) for _ in range(2))
        ]
    )
    points = rng.normal(size=(12, 2))

    def some(state, other):
        return [
            info.concurrence(state),
            info.negativity(state, 0),
            info.entropy(state, 1),
            info.trace_distance(state, other),
            info.fidelity(state, other),
        ]

    forms = some(m.state([a, c]), m.state([0, 0]))
    close(gs.lambdify([a, c], forms)(*points.T), some(m.at(points), m.at([0, 0])))


def test_a_nearly_product_matrix_keeps_its_small_entropy():
    turn, small = np.array([[0.6, -0.8], [0.8, 0.6]]), 1e-14
    ket = np.kron(turn, turn) @ np.sqrt([1 - small, 0, 0, small])
    found = gs.information.entropy(np.outer(ket, ket), [0])
    assert found == pytest.approx(small * (1 - np.log(small)), rel=1e-6, abs=0)


def test_the_relative_entropy_takes_what_the_fidelity_takes():
    qubit, lam = gs.GibbsManifold(["X", "Z"]), [sp.Rational(1, 3), sp.Rational(-1, 2)]
    rho, sigma = qubit.at(lam).density_matrix, np.array([[0.75, 0.25], [0.25, 0.25]])
    right = -oracles.entropy(rho) - np.trace(rho @ oracles.function_of(sigma, np.log))
    with_digits = qubit.at(lam, 30)
    for first in (rho, qubit.at(lam), qubit.state(lam), with_digits, with_digits.density_matrix):
        for second in (sigma, sp.Matrix([[3, 1], [1, 1]]) / 4):
            assert float(gs.relative_entropy(first, second)) == pytest.approx(right)
    assert gs.relative_entropy([rho, sigma], sigma) == pytest.approx([right, 0], abs=1e-14)
    batch = gs.relative_entropy(qubit.at([lam, lam], 30), qubit.state([0, 0]))
    assert list(map(float, batch)) == pytest.approx([np.log(2) - oracles.entropy(rho)] * 2)
    assert gs.relative_entropy(with_digits, sp.diag(1, 0)) == mpmath.inf
