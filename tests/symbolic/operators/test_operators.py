"""The algebra of operators, against explicit matrices and other packages."""

import copy
import itertools
import pickle
from functools import reduce

import mpmath
import numpy as np
import pytest
import scipy.sparse
import sympy as sp
from numpy.testing import assert_allclose
from oracles import PAULI, random_hermitian
from sympy.physics.quantum import Ket
from sympy.physics.quantum.pauli import SigmaX

import gibbsym as gs
from gibbsym import abstract

F, G = abstract.observables("F G")
BETA = sp.Symbol("beta", positive=True)
DUPLICATES = [copy.copy, copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))]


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


def test_qutip(peer):
    qutip = peer("qutip")
    spin, qubit = gs.tensor(gs.spins(1), gs.qubits(1))
    assert gs.operator(qutip.tensor(qutip.jmat(1, "y"), qutip.sigmaz())) == spin.y * qubit.z


def test_qiskit_puts_qubit_zero_on_the_right(peer):
    info = peer("qiskit.quantum_info")
    theirs = info.SparsePauliOp.from_sparse_list([("XY", [0, 2], 0.5), ("Z", [0], -2)], 3)
    q = gs.qubits(3)
    assert gs.operator(theirs) == q[0].x * q[2].y / 2 - 2 * q[0].z
    assert gs.operator(info.Operator(theirs)) == gs.operator(theirs)


def test_a_matrix_is_copied():
    matrix = random_hermitian(np.random.default_rng(0), 3)
    op, before = gs.operator(matrix), matrix.copy()
    matrix *= 2
    assert_allclose(op.numpy(), before)


def test_qutip_spaces_of_restricted_excitations_keep_their_size(peer):
    qutip = peer("qutip")
    lower = qutip.enr_destroy([3, 3], 2)[0]
    state = gs.GibbsManifold([lower.dag() * lower]).at([1])
    assert_allclose(state.log_partition, np.log(3 + 2 / np.e + np.e**-2))
    with pytest.raises(gs.GibbsymError, match="got a vector"):
        gs.operator(qutip.basis(2, 0))
    with pytest.raises(gs.GibbsymError, match="got a superoperator"):
        gs.operator(qutip.spre(qutip.sigmax()))


def test_qiskit_objects_are_read_in_our_order_or_refused(peer):
    info = peer("qiskit.quantum_info")
    from qiskit.circuit import Parameter, library

    control, target = gs.qubits(2)
    cnot = (1 + control.z + (1 - control.z) * target.x) / 2
    assert gs.operator(library.CXGate()) == cnot
    assert gs.operator(info.Clifford(library.CXGate())) == cnot
    assert gs.operator(info.Pauli("-iXZ")) == -sp.I * control.z * target.x
    vector = info.Statevector.from_label("+0")
    assert gs.operator(info.DensityMatrix(vector)) == (1 + control.z) * (1 + target.x) / 4
    with pytest.raises(gs.GibbsymError, match="got a state vector"):
        gs.operator(vector)
    with pytest.raises(gs.GibbsymError, match="gives no matrix"):
        gs.operator(library.RXGate(Parameter("t")))
    for channel in (info.Choi, info.SuperOp, info.PTM, info.Kraus):
        with pytest.raises(gs.GibbsymError, match="is not read as an operator"):
            gs.operator(channel(library.XGate()))
    assert gs.GibbsManifold(info.PauliList(["XI", "ZZ"])).observables["1"] == target.x


@pytest.mark.parametrize(
    "scalar",
    [SigmaX(), 2 * sp.exp(SigmaX()), sp.Symbol("A", commutative=False), Ket("psi")],
    ids=str,
)
def test_what_does_not_commute_is_no_coefficient(scalar):
    z, face, h = gs.qubits(1)[0].z, gs.variables(face=[1, 2]).face, sp.Symbol("h")
    for attempt in (
        lambda: z * scalar,
        lambda: z + scalar,
        lambda: z / scalar,
        lambda: (h * z).subs(h, scalar),
        lambda: face.map({1: scalar}),
        lambda: gs.operator([scalar, 1]),
        lambda: gs.operator([[scalar, 0], [0, 1]]),
    ):
        with pytest.raises(gs.GibbsymError, match="does not commute"):
            attempt()


def test_a_complex_coefficient_without_an_i_is_conjugated():
    op = (-1) ** sp.Rational(1, 3) * gs.operator("Z")
    assert not op.is_hermitian
    assert_allclose(op.dag.numpy(), np.exp(-1j * np.pi / 3) * PAULI["Z"])


@pytest.mark.parametrize(
    ("given", "diagonal"),
    [
        (np.array([2**63, 0], np.uint64), [2**63, 0]),
        (scipy.sparse.csr_array(np.diag(np.array([2**64 - 1, 1], np.uint64))), [2**64 - 1, 1]),
        (np.array([-(2**63), 1]), [-(2**63), 1]),
        (np.array([200, 0], np.uint8), [200, 0]),
        ([2**63 + 1, -1], [2**63 + 1, -1]),
        ([2**53 + 1, 0.5], [2**53 + 1, "1/2"]),
        ([10**30, 1], [10**30, 1]),
        (np.array([0.1, 1], np.float16), ["1/10", 1]),
        (np.array([0.1, 0.3j], np.complex64), ["1/10", "3*I/10"]),
        (mpmath.matrix([[1, 0], [0, 2]]), [1, 2]),
        ([["1/3", "0"], ["0", "2"]], ["1/3", 2]),
    ],
)
def test_numbers_of_every_width_keep_their_value(given, diagonal):
    op = gs.operator(given)
    assert op.matrix() == sp.diag(*map(sp.sympify, diagonal))
    assert op.is_diagonal


def test_integers_carry_no_rounding_error():
    assert not gs.operator([[0, 10**14], [10**14 + 1, 0]]).is_hermitian


Q, FACE = gs.qubits(2), gs.variables(face=[1, 2]).face


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: gs.operator(np.ma.array([1, 2], mask=[0, 1])), "masked entries"),
        (lambda: gs.operator(np.zeros((2, 2), "datetime64[D]")), "needs numbers"),
        (lambda: gs.operator([[1, np.ones(2)], [0, 1]]), "one number|equal length"),
        (lambda: gs.operator([[1, 2], [3]]), "equal length"),
        (lambda: gs.operator([sp.oo, 1]), "finite coefficients"),
        (lambda: gs.operator([10**400, 1]).numpy(), "not finite in floating point"),
        (lambda: (sp.Function("f")(1) * Q[0].z).numpy(), "no numerical value"),
        (lambda: Q[0].z * sp.nan, "finite coefficients"),
        (lambda: Q[0].z * sp.true, "a number or a SymPy expression"),
        (lambda: Q[0].z / np.ones(2), "a number or a SymPy expression"),
        (lambda: Q[0].z / "0", "nonzero number"),
        (lambda: Q[0].z.subs(3), "a symbol and its value"),
        (lambda: Q[0].dot([1, 2]), "three components"),
        (lambda: Q[0.5], "no site 0.5"),
        (lambda: Q[None], "no site None"),
        (lambda: gs.qubits(100)[0].z.diagonal(), "is limited to"),
        (lambda: gs.spins(sp.eye(2)), "a spin is 1/2"),
        (lambda: gs.variables(a=[[1], [2]]), "list of outcomes"),
        (lambda: gs.variables(a=itertools.count()), "the limit is"),
        (lambda: FACE.map([1, 2]), "a function or a dict"),
        (lambda: FACE.equals([1, 2]), "has no label"),
        (lambda: abstract.observables(""), "expected names"),
        (lambda: abstract.State("rho", sp.eye(2)), "abstract observables"),
        (lambda: abstract.State("rho", sp.I * F), "real coefficients"),
        (lambda: abstract.State("rho").expect(F * G), "only linear combinations"),
        (lambda: abstract.State("rho").derivative(1, F), "real SymPy symbol"),
        (lambda: abstract.Gibbs("rho", F, abstract.State("s")), "a level is a list"),
        (lambda: abstract.project("pi", None, [F], abstract.State("s")), "abstract.State"),
    ],
)
def test_bad_input_is_refused_with_its_cause(attempt, message):
    with pytest.raises(gs.GibbsymError, match=message):
        attempt()


@pytest.mark.parametrize("duplicate", DUPLICATES)
def test_systems_and_operators_pickle_and_copy(duplicate):
    system = gs.tensor(gs.spins(1), gs.fermions(2), gs.variables(coin=["heads", "tails"]))
    spin, c, d, coin = system
    op = sp.Symbol("h") * spin.x * c.dag * d + coin.equals("tails")
    twin = duplicate(system)
    assert sp.Symbol("h") * twin[0].x * twin[1].dag * twin[2] + twin.coin.equals("tails") == op
    assert duplicate(op) == op
    assert duplicate(spin).dot(spin) == 2
    assert duplicate(c).n == c.n
    assert duplicate(coin).labels == ("heads", "tails")
    assert duplicate(gs.operator(kron("XY"))) == gs.operator("XY")
    state = abstract.project("pi", abstract.State("rho", -BETA * F), [F], abstract.State("s"))
    assert duplicate(state).expect(G) == duplicate(state.expect(G)) == state.expect(G)


def test_abstract_traces_depend_on_the_parameters_of_their_state():
    rho = abstract.State("rho", -BETA * F)
    tilted = abstract.Gibbs("omega", [G], rho)
    relevant = abstract.project("pi", rho, [G], abstract.State("sigma"))
    for quantity in (
        rho.log_partition,
        rho.expect(G),
        rho.correlate(F, G),
        tilted.log_partition,
        relevant.lagrange[0],
        relevant.expect(F),
    ):
        assert not gs.verify(sp.Derivative(quantity, BETA), 0)
        assert not gs.verify(quantity.subs(BETA, 1), quantity.subs(BETA, 2))
    assert gs.verify(rho.derivative(rho.log_partition, BETA), -rho.expect(F))
    assert not gs.verify(tilted.derivative(rho.log_partition, BETA), 0)
    # This holds, although the prover knows nothing that relates the two sides.
    assert gs.verify(sp.Derivative(rho.log_partition, BETA), -rho.expect(F)).status != "refuted"


def test_what_only_prints_alike_shares_no_trace():
    a, b = abstract.State("rho", -F), abstract.State("rho", -G)
    sigma = abstract.State("sigma")
    pi_a, pi_b = (abstract.project("pi", state, [F], sigma) for state in (a, b))
    for left, right in [
        (a.expect(F), b.expect(F)),
        (a.log_partition, b.log_partition),
        (a.correlate(F, G), b.correlate(F, G)),
        (pi_a.expect(G), pi_b.expect(G)),
        (pi_a.lagrange[0], pi_b.lagrange[0]),
        (pi_a.expect(G), abstract.Gibbs("pi", [F], sigma).expect(G)),
        map(a.expect, abstract.observables("A1 A_1")),
    ]:
        assert not gs.verify(left, right)
    assert gs.verify(a.correlate(F, G), abstract.State("rho", -F).correlate(G, F))
    assert abstract.is_trace(a.partition_function)
    assert not abstract.is_trace(sp.Function("Z_{rho}", positive=True)())
