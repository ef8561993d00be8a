"""Spans of observables, their lattice, and the canonical correlation."""

import numpy as np
import pytest
import sympy as sp
from numpy.testing import assert_allclose
from oracles import random_hermitian, random_state
from scipy.linalg import fractional_matrix_power as power

import gibbsym as gs
from gibbsym.symbolic.operators.span import reduce_exactly

X, Y, Z = gs.qubits(1)[0]


def test_the_lattice():
    plane, other = gs.Level([X, Z]), gs.Level([X + Z + 3, Y])
    assert plane & other == gs.Level([X + Z])
    assert plane | other == gs.Level.complete(gs.qubits(1))
    assert gs.Level([X - Z]) < plane
    assert not plane <= other
    assert 2 * X + 1 in plane
    assert gs.tensor(plane, gs.Level([Y])).dimension == 6


def test_a_span_does_not_depend_on_scale():
    assert gs.Level([1e-24 * X.numpy(), 1e24 * Z.numpy(), (X + Z).numpy()]).dimension == 3


def integral(sigma, x, y):
    nodes, weights = np.polynomial.legendre.leggauss(20)
    values = [(power(sigma, nu) @ x @ power(sigma, 1 - nu) @ y).trace() for nu in (nodes + 1) / 2]
    return (weights @ values).real / 2


@pytest.mark.parametrize("seed", range(3))
def test_correlation_and_complement_against_quadrature(seed):
    rng = np.random.default_rng(seed)
    sigma, a, b = random_state(rng, 3), random_hermitian(rng, 3), random_hermitian(rng, 3)
    assert_allclose(gs.canonical_correlation(a, b, sigma), integral(sigma, a, b))
    rest = gs.Level([a]).complement(sigma)
    assert rest.dimension == 8
    for op in rest.observables:
        product = (sigma @ a).trace() * (sigma @ op.numpy()).trace()
        assert integral(sigma, a, op.numpy()) == pytest.approx(product.real, abs=1e-9)


def test_an_exact_correlation():
    assert gs.verify(gs.canonical_correlation(X, X, sp.diag(3, 1) / 4), 1 / sp.log(3))


def degenerate_models():
    a, b = gs.spins("1/2", "1/2")
    yield [a.dot(b)], a.z, a.z
    yield [a.dot(b), a.z + b.z], a.x, b.x  # the singlet crosses a state of the triplet
    a, b = gs.spins(1, "1/2")
    yield [a.dot(b)], a.z, b.z
    a, b, c = gs.spins("1/2", "1/2", "1/2")
    yield [a.dot(b) + b.dot(c) + c.dot(a)], a.z, b.z


@pytest.mark.parametrize(("observables", "a", "b"), list(degenerate_models()))
def test_an_exact_correlation_at_degenerate_energies(observables, a, b):
    m, point = gs.GibbsManifold(observables), [1] * len(observables)
    state, expected = m.state(point), integral(m.at(point).density_matrix, a.numpy(), b.numpy())
    for reference in (state, state.density_matrix):
        found = gs.canonical_correlation(a, b, reference)
        assert not found.atoms(sp.Float)
        assert float(found) == pytest.approx(expected, rel=1e-10)


def test_one_eigenvalue_in_two_forms():
    sigma = sp.diag(sp.log(6), sp.log(2) + sp.log(3))
    assert gs.verify(gs.canonical_correlation(X, X, sigma), 1)
    assert gs.Level([X]).complement(sigma) == gs.Level([Y, Z])


def test_eigenvalues_that_agree_only_on_the_domain():
    t = sp.Symbol("t", real=True)
    found = gs.canonical_correlation(X, X, sp.diag(1 + abs(t), 1 + t), domain={t: (0, 1)})
    assert gs.verify(found, 1, {t: (0, 1)})


def test_the_echelon_form_with_logarithms_agrees_with_that_of_numbers():
    p, a = sp.symbols("p a", positive=True)
    first, second = [1, sp.log(p), a, 0], [p, 1 / a, sp.log(1 - p) / p, 2]
    rows = [first, second, [a * x - sp.log(p) * y for x, y in zip(first, second, strict=True)]]
    pivots, echelon = reduce_exactly([{j: sp.S(x) for j, x in enumerate(r) if x} for r in rows], 4)
    point = {p: 0.3, a: 1.7}
    wanted, _ = sp.Matrix(rows[:2]).subs(point).rref()
    assert pivots == [0, 1] and (echelon.subs(point) - wanted).norm() < 1e-12


P, Q = sp.symbols("p q", positive=True)


@pytest.mark.parametrize(
    ("whole", "parts"),
    [
        (P * Q, {P: 1, Q: 1}),
        (4 / P**2, {2: 2, P: -2}),
        (6 * P, {2: 1, 3: 1, P: 1}),
        (P**2 + P, {P: 1, 1 + P: 1}),
        (P / (1 - P**2), {P: 1, 1 + P: -1, 1 - P: -1}),
    ],
)
def test_related_logarithms_add_no_dimension(whole, parts):
    apart = sum(n * sp.log(x) for x, n in parts.items())
    assert gs.Level([X + sp.log(whole) * Z, X + apart * Z]).dimension == 2
