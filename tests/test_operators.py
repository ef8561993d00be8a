from functools import reduce

import numpy as np
import pytest
import scipy.sparse
import sympy as sp
from numpy.testing import assert_allclose
from oracles import PAULI, random_hermitian

import gibbsym as gs


def kron(label):
    return reduce(np.kron, [PAULI[letter] for letter in label])


def test_site_zero_is_the_leftmost_factor():
    a, b, c = gs.qubits(3)
    assert a.x * b.z == gs.operator("XZI")
    assert_allclose((a.x * c.y - 2 * b.z).numpy(), kron("XIY") - 2 * kron("IZI"))
    assert gs.tensor("X", "Z") == gs.operator("XZ")


@pytest.mark.parametrize("j", ["1/2", 1, "3/2", 3])
def test_spin_algebra(j):
    (S,), j = gs.spins(j), sp.Rational(j)
    assert S.x * S.y - S.y * S.x == sp.I * S.z
    assert S.dot(S) == j * (j + 1)
    assert S.z.matrix()[0, 0] == j


def test_fermions_anticommute_also_beside_other_sites():
    first, spin, second = gs.tensor(gs.fermions(1), gs.spins(1), gs.fermions(1))
    assert first * second.dag + second.dag * first == 0
    assert second * second.dag + second.dag * second == 1
    assert second * spin.x == spin.x * second


def test_a_truncated_boson():
    (a,) = gs.bosons(1, 3)
    assert a.n.matrix() == sp.diag(0, 1, 2, 3)
    assert (a * a.dag - a.dag * a).matrix() == sp.diag(1, 1, 1, -3)


@pytest.mark.parametrize("seed", range(5))
def test_random_products_agree_with_matrices(seed):
    rng = np.random.default_rng(seed)
    s, q, a = gs.tensor(gs.spins(1), gs.qubits(1), gs.bosons(1, 2))
    pool = [*s, *q, a, a.dag]
    u, v, w, x = (pool[i] + int(i) for i in rng.integers(len(pool), size=4))
    expected = (u.numpy() @ v.numpy() - w.numpy()).conj().T @ x.numpy()
    assert_allclose(((u * v - w).dag * x).numpy(), expected, atol=1e-12)


def test_classical_variables():
    system = gs.variables(coin=["heads", "tails"], face=[1, 2, 3])
    assert list((system.coin.equals("tails") * system.face).diagonal()) == [0, 0, 0, 1, 2, 3]
    with pytest.raises(gs.GibbsymError, match="not numbers"):
        system.coin + 1
    with pytest.raises(gs.GibbsymError, match="no label 7"):
        system.face.equals(7)


@pytest.mark.parametrize("kind", [np.array, sp.Matrix, scipy.sparse.csr_array, np.ndarray.tolist])
def test_matrices_of_every_kind(kind):
    assert gs.operator(kind(kron("XY") + 0.1 * kron("ZI"))) == gs.operator("XY") + gs.operator(
        "ZI"
    ) * sp.Rational(1, 10)


def test_float_spin_matrices_have_closed_forms():
    sx = np.array([[0, 1, 0], [1, 0, 1], [0, 1, 0]]) / np.sqrt(2)
    m = gs.GibbsManifold([sx])
    assert m.partition_function == 2 * sp.cosh(m.lagrange[0]) + 1


def test_qutip():
    qutip = pytest.importorskip("qutip")
    spin, qubit = gs.tensor(gs.spins(1), gs.qubits(1))
    assert gs.operator(qutip.tensor(qutip.jmat(1, "y"), qutip.sigmaz())) == spin.y * qubit.z


def test_qiskit_puts_qubit_zero_on_the_right():
    info = pytest.importorskip("qiskit.quantum_info")
    theirs = info.SparsePauliOp.from_sparse_list([("XY", [0, 2], 0.5), ("Z", [0], -2)], 3)
    q = gs.qubits(3)
    assert gs.operator(theirs) == q[0].x * q[2].y / 2 - 2 * q[0].z
    assert gs.operator(info.Operator(theirs)) == gs.operator(theirs)


def test_a_matrix_is_copied():
    matrix = random_hermitian(np.random.default_rng(0), 3)
    op, before = gs.operator(matrix), matrix.copy()
    matrix *= 2
    assert_allclose(op.numpy(), before)
