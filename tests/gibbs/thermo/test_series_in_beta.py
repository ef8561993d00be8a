"""High-temperature series, against published coefficients and the traces of whole matrices."""

import math
import pickle

import magnets
import numpy as np
import pytest
import sympy as sp
from magnets import B, Counting, J, T, published

import gibbsym as gs
from gibbsym.gibbs.thermo.series import expansion

beta, x = sp.symbols("beta x", positive=True)


def up_to(expr, symbol, order):
    return sum(sp.expand(expr).coeff(symbol, n) * symbol**n for n in range(order))


def test_heisenberg_chain():
    L = gs.lattice(gs.spins("1/2"), 1)
    t = gs.thermodynamics(J * L[0].dot(L[1]) - B * L[0].z, 1 / T, order=11)
    heat, susceptibility = published("L11", x=J / T)
    assert up_to(t.heat_capacity.subs(B, 0), J, 8) == sp.expand(heat)
    assert sp.expand(T * t.susceptibility(B, at={B: 0})) == susceptibility


def test_square_lattices():
    L = gs.lattice(gs.spins("1/2"), 2)
    t = gs.thermodynamics(J * L[0, 0].dot(L[1, 0] + L[0, 1]) - B * L[0, 0].z, 1 / T, order=8)
    assert sp.expand(4 * T * t.susceptibility(B, at={B: 0})) == published("L12", x=J / T)
    s = gs.lattice(gs.variables(s=[1, -1]), 2)
    t = gs.thermodynamics(-s[0, 0] * (s[1, 0] + s[0, 1] + B), beta, order=10)
    loops, susceptibility = published("L13", v=sp.tanh(beta))
    expected = gs.series(sp.log(2 * sp.cosh(beta) ** 2) + loops, beta, 10)
    assert sp.expand(t.log_partition.subs(B, 0) - expected) == 0
    assert (
        sp.expand(t.susceptibility(B, at={B: 0}) / beta - gs.series(susceptibility, beta, 8)) == 0
    )


def by_traces(hamiltonian, order):
    """The coefficients of ln Z, from the moments of the whole matrix."""
    energies = np.linalg.eigvalsh(hamiltonian.numpy())
    moments = [np.mean((-energies) ** n) / math.factorial(n) for n in range(order)]
    logs = [math.log(len(energies))]
    for n in range(1, order):
        logs.append(moments[n] - sum(k * logs[k] * moments[n - k] for k in range(1, n)) / n)
    return np.array(logs)


def coefficients(t, order):
    return [float(sp.expand(t.log_partition).coeff(beta, n)) for n in range(order)]


def hermitian(op):
    return op + op.dag


#: A cell, the terms of the cell at 0 given its neighbours, an order, and a long enough ring.
CHAINS = {
    "anisotropic": (gs.qubits(1), lambda a, b, c: a.x * b.y + 0.37 * a.z * b.x + a.y - a.z, 8, 8),
    "spin 1": (gs.spins(1), lambda a, b, c: a.dot(b) ** 2 + a.z**2 + a.x / 3 + a.cross(b).z, 5, 5),
    "next neighbours": (gs.spins("1/2"), lambda a, b, c: a.dot(b + c / 2) + a.z, 5, 9),
    "three sites": (gs.qubits(1), lambda a, b, c: a.z * b.x * c.z + a.z * b.z + a.x, 5, 9),
    "ferrimagnet": (gs.spins(1, "1/2"), lambda a, b, c: a[1].dot(a[0] + b[0]) + a[0].z, 6, 3),
    "fermions": (
        gs.fermions(1),
        lambda a, b, c: hermitian(a.dag * b + sp.I * a.dag * c + a * b / 2) + a.n * b.n,
        5,
        9,
    ),
    "hubbard": (
        gs.fermions(2),
        lambda a, b, c: hermitian(a[0].dag * b[0] + a[1].dag * b[1]) + 3 * a[0].n * a[1].n,
        4,
        4,
    ),
    "bosons": (gs.bosons(1, 2), lambda a, b, c: hermitian(a.dag * b + a) + a.n * a.n, 5, 5),
    "potts": (gs.variables(s=range(3)), lambda a, b, c: a.equals(b) + a * b.equals(1), 6, 6),
}


@pytest.mark.parametrize("name", CHAINS)
def test_a_chain_agrees_with_a_ring_that_no_cluster_goes_around(name):
    cell, terms, order, length = CHAINS[name]
    L, size = gs.lattice(cell, 1), len(cell)
    if name == "potts":
        sites = list(gs.variables(**{f"s{i}": range(3) for i in range(length)}))
    else:
        sites = list(gs.tensor(*[cell] * length))
    cells = sites if size == 1 else [sites[i : i + size] for i in range(0, len(sites), size)]
    ring = sum(terms(*(cells[(i + d) % length] for d in range(3))) for i in range(length))
    own = coefficients(gs.thermodynamics(terms(L[-1], L[0], L[1]), beta, order=order), order)
    assert own == pytest.approx(by_traces(ring, order) / length, rel=1e-9, abs=1e-11)


@pytest.mark.parametrize("seed", range(4))
def test_a_finite_system_agrees_with_its_matrix(seed):
    rng = np.random.default_rng(seed)
    spin, *modes = gs.tensor(gs.spins(1), gs.fermions(4))
    total = modes[2] * (seed == 3)  # a lone fermion
    for _ in range(5):
        a, b, c = (modes[i] for i in rng.permutation(4)[:3])
        factor = [1, c.n, spin.z, spin.plus][rng.integers(4)]
        total += round(rng.normal(), 9) * sp.I ** int(rng.integers(2)) * a.dag * b * factor
    own = coefficients(gs.thermodynamics(hermitian(total), beta, order=7), 7)
    assert own == pytest.approx(by_traces(hermitian(total), 7), rel=1e-9, abs=1e-11)


def test_one_lattice_in_two_descriptions():
    """The triangular lattice, with one site in a cell and with two; and with a flux as well."""

    def hop(a, b, phase=1):
        return hermitian(phase * a.dag * b) + a.n * b.n

    one, two = gs.lattice(gs.fermions(1), 2), gs.lattice(gs.fermions(2), 2)
    steps = [(1, 0, 1), (0, 1, 1), (1, -1, sp.I)]
    small = sum(hop(one[0, 0], one[dx, dy], phase) for dx, dy, phase in steps)
    large = sum(
        hop(two[0, 0][m], two[dx, (m + dy) // 2][(m + dy) % 2], phase)
        for dx, dy, phase in steps
        for m in (0, 1)
    )
    first, second = (gs.thermodynamics(op, beta, order=6).log_partition for op in (small, large))
    assert sp.expand(2 * first - second, log=True).subs(sp.log(4), 2 * sp.log(2)) == 0


def test_means_numbers_and_an_executor():
    L = gs.lattice(gs.spins("1/2"), 1)
    with Counting(1) as executor:
        t = gs.thermodynamics(J * L[0].dot(L[1]), 1 / T, order=7, executor=executor)
        assert sp.expand(3 * J * t.expect(L[3].z * L[4].z) - t.energy) == 0
    assert executor.count > 2
    ring = gs.thermodynamics(J * magnets.ring(10)[0], 1 / T).at({J: 1, T: 20})
    copy = pickle.loads(pickle.dumps(t))
    assert copy.at({J: 1, T: 20}).energy == pytest.approx(ring.energy / 10, rel=1e-7)


@pytest.mark.parametrize(
    ("cell", "axes", "order"), [(gs.spins("1/2"), 3, 20), (gs.spins("5/2"), 1, 12)]
)
def test_too_high_an_order_is_refused_before_any_trace(cell, axes, order, monkeypatch):
    monkeypatch.setattr(expansion, "log_trace", None)
    L = gs.lattice(cell, axes)
    bonds = sum(L[(0,) * axes].dot(L[tuple(step)]) for step in np.eye(axes, dtype=int))
    with pytest.raises(gs.TooLargeError, match=r"order=\d+ or less"):
        _ = gs.thermodynamics(bonds, beta, order=order).log_partition


def test_bad_lattices_are_refused():
    L, c = gs.lattice(gs.qubits(1), 2), gs.lattice(gs.fermions(1), 1)
    for wrong in [
        lambda: L[0],
        lambda: L[0.5, 1],
        lambda: L[0, 99],
        lambda: list(L),
        lambda: L[0, 0].z.numpy(),
        lambda: L[0, 0].z + c[0].n,
        lambda: gs.lattice(gs.qubits(1), 0),
        lambda: gs.lattice("X", 1),
        lambda: gs.GibbsManifold([L[0, 0].z]).log_partition,
        lambda: gs.thermodynamics(L[0, 0].z, beta, order=0),
        lambda: gs.thermodynamics(L[0, 0].z, beta, sector={L[0, 0].z: 1}),
        lambda: gs.thermodynamics(c[0] + c[0].dag, beta, order=3).energy,
        lambda: gs.thermodynamics(L[0, 0].z, beta, order=3).zero_temperature(1),
    ]:
        with pytest.raises(gs.GibbsymError):
            wrong()


@pytest.mark.parametrize("order", [3, 4, 5, 6])
@pytest.mark.parametrize(
    ("function", "lost"),
    [
        (lambda chi: chi, 1),
        (lambda chi: T * chi, 2),
        (lambda chi: sp.expand(T * chi), 2),
        (lambda chi: 1 / chi, 3),
        (lambda chi: sp.cancel(1 / chi), 3),
    ],
)
def test_a_function_of_a_series_goes_only_as_far_as_it_is_known(order, function, lost):
    s = gs.lattice(gs.variables(s=[1, -1]), 1)
    model = gs.thermodynamics(-J * s[0] * s[1] - B * s[0], 1 / T, order=order)
    quantity, known = function(model.susceptibility(B, at={B: 0})), order - lost
    right = sp.series(function(sp.exp(2 * J / T) / T).subs(T, 1 / x), x, 0, known + 1).removeO()
    right = sum(sp.expand(right).coeff(x, n) / T**n for n in range(-1, known))
    assert sp.expand(model.high_temperature(quantity, known) - right) == 0
    with pytest.raises(gs.GibbsymError, match="raise the model's"):
        model.high_temperature(quantity, known + 1)
