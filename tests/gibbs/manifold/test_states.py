"""The one interface of all states, copies, and what closed forms carry."""

import copy
import gc
import pickle

import numpy as np
import pytest
import sympy as sp
from numpy.testing import assert_allclose

import gibbsym as gs
from gibbsym.symbolic.numeric.moment_sources import recall

x, y = sp.symbols("x y", real=True)
POINT = [sp.Rational(1, 2), sp.Rational(-1, 4)]
QUANTITIES = [
    "lagrange",
    "partition_function",
    "log_partition",
    "expectations",
    "correlation",
    "entropy",
    "density_matrix",
    "probabilities",
]
KINDS = {
    "exact": lambda m: m.state(POINT),
    "floats": lambda m: m.at(POINT),
    "digits": lambda m: m.at(POINT, digits=20),
}
CLONES = [copy.copy, copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))]


def plane(reference=None):
    return gs.GibbsManifold(["X", "Z"], reference, [x, y])


def flat(value):
    return np.array(value, complex).ravel()


def public(value):
    return {name for name in dir(value) if not name.startswith("_")}


@pytest.mark.parametrize("kind", ["floats", "digits"])
def test_a_numerical_state_has_all_that_an_exact_one_has(kind):
    m = plane([3, 1])
    exact, state = m.state(POINT), KINDS[kind](m)
    assert public(state) == public(exact) == public(m.at([np.inf, 0]))
    for name in QUANTITIES:
        assert_allclose(flat(getattr(state, name)), flat(getattr(exact, name)))
    assert_allclose(flat(state.express(m.correlation)), flat(exact.correlation))
    assert_allclose(flat(state.express(x * sp.exp(y))), 0.5 * np.exp(-0.25))


@pytest.mark.parametrize("kind", KINDS)
def test_a_new_quantity_is_one_function_of_a_point(kind):
    def purity(point):
        return (abs(point.density_matrix()) ** 2).sum((-1, -2))

    expected = (1 + np.tanh(np.hypot(0.5, 0.25)) ** 2) / 2
    assert float(KINDS[kind](plane())._evaluate(purity)) == pytest.approx(expected)


def test_a_closed_form_on_a_batch_and_at_zero_temperature():
    m, points = plane(), np.random.default_rng(0).normal(size=(3, 4, 2))
    assert_allclose(m.at(points).express(m.entropy), m.at(points).entropy)
    assert m.at([np.inf, 1]).express(sp.tanh(x) + y) == pytest.approx(2)
    assert gs.GibbsManifold([[0, 0, 1]]).at([np.inf]).partition_function == pytest.approx(2)


MANIFOLDS = {
    "uniform": plane,
    "weights": lambda: plane([3, 1]),
    "matrix": lambda: plane(sp.Matrix([[2, 1], [1, 2]])),
    "state": lambda: plane(gs.GibbsManifold(["Y"]).state([1])),
    "given": lambda: gs.GibbsManifold.from_log_partition(sp.log(1 + sp.exp(x) + sp.exp(y)), [x, y]),
}


@pytest.mark.parametrize("clone", CLONES)
@pytest.mark.parametrize("name", MANIFOLDS)
def test_a_manifold_is_cloned_after_use(name, clone):
    m = MANIFOLDS[name]()
    means = m.at(POINT).expectations
    used = [m.correlation, m.entropy, m.fit(means).lagrange, m.fit(means, digits=20).lagrange]
    twin = clone(m)
    assert (twin.correlation, twin.entropy) == (used[0], used[1])
    assert_allclose(twin.fit(means).lagrange, used[2])
    assert list(twin.fit(means, digits=20).lagrange) == list(used[3])


@pytest.mark.parametrize("clone", CLONES)
@pytest.mark.parametrize("make", [*KINDS.values(), lambda m: m.at([np.inf, 1])])
def test_a_state_is_cloned_after_use(make, clone):
    state = make(plane([3, 1]))
    before = [flat(getattr(state, name)) for name in QUANTITIES]
    twin = clone(state)
    for name, expected in zip(QUANTITIES, before, strict=True):
        assert_allclose(flat(getattr(twin, name)), expected)
    assert_allclose(flat(twin.expect("X")), flat(state.expect("X")))


@pytest.mark.parametrize("clone", CLONES)
def test_charts_and_levels_are_cloned_after_use(clone):
    chart = gs.GibbsManifold(["Z"]).chart([x], expectations=[x], domain={x: (-1, 1)})
    metric = chart.metric
    twin = clone(chart)
    assert (twin.metric, twin.expectations[0], twin.domain) == (metric, x, chart.domain)
    level = plane().level
    assert clone(level).complement() == gs.Level(["Y"])


@pytest.mark.parametrize("clone", CLONES)
def test_what_a_closed_form_carries_is_cloned(clone):
    m = plane([3, 1])
    known = recall(m.correlation)
    expected = known.source.floats.one_point([0.5, -0.25], 2)[2]
    assert_allclose(clone(known).source.floats.one_point([0.5, -0.25], 2)[2], expected)
    assert clone(m.correlation) == m.correlation


def test_closed_forms_lead_to_their_source_while_the_manifold_lives():
    m = plane()
    log_z, means, correlation = m.log_partition, m.expectations, m.correlation
    expected = m.at([0.5, 2]).correlation
    found = [recall(form) for form in (log_z, means, means[1], correlation, correlation[1, 0])]
    assert [(k.order, k.index) for k in found] == [
        (0, ()),
        (1, ()),
        (1, (1,)),
        (2, ()),
        (2, (1, 0)),
    ]
    assert_allclose(gs.lambdify([x, y], correlation)(0.5, 2), expected)
    del m, found
    gc.collect()
    assert recall(correlation) is None
    assert_allclose(gs.lambdify([x, y], correlation)(0.5, 2), expected)


def test_closed_forms_are_plain_and_nothing_else_is_marked():
    m = plane()
    typed = sp.log(2 * sp.cosh(sp.sqrt(x**2 + y**2)))
    assert m.log_partition == typed
    assert (type(m.log_partition), hash(m.log_partition)) == (type(typed), hash(typed))
    g, c = m.expectations, m.correlation
    others = [2 * m.log_partition, g[0].subs(y, 1), g.T, g[::-1, :], c[:, 0], c + sp.eye(2)]
    others += [sp.Matrix([m.log_partition]), sp.Matrix([g[0], 1])]
    assert [recall(form) for form in others] == [None] * len(others)
