"""Verdicts on identities of operators, against explicit matrices."""

import math
import pickle
import random

import numpy as np
import pytest
import sympy as sp
from scipy.linalg import expm
from sympy import I, adjoint, exp, log
from sympy.physics import paulialgebra, quantum
from typer.testing import CliRunner

import gibbsym as gs
from gibbsym import commutator, trace
from gibbsym.app.cli.main import app

A, B, C = sp.symbols("A B C", commutative=False)
H, K = sp.symbols("H K", commutative=False, hermitian=True)
x, t = sp.symbols("x t")
eps, n = sp.Symbol("epsilon", positive=True), sp.Symbol("n", positive=True, integer=True)
P, Q = quantum.Operator("P"), quantum.HermitianOperator("Q")


def on_matrices(expr, values, size):
    """Evaluate with NumPy and SciPy alone."""
    if expr in values:
        value = np.array(values[expr], complex)
        return value if value.ndim else value * np.eye(size)
    if expr.is_number and expr.is_Atom:
        return complex(expr) * np.eye(size)
    parts = [on_matrices(part, values, size) for part in expr.args]
    if expr.is_Add or expr.is_Mul:
        return sum(parts) if expr.is_Add else np.linalg.multi_dot(parts)
    if expr.is_Pow:
        return np.linalg.matrix_power(parts[0], int(expr.exp))
    if isinstance(expr, adjoint | sp.conjugate):
        return parts[0].conj().T
    return expm(parts[0]) if isinstance(expr, exp) else np.trace(parts[0]) * np.eye(size)


@pytest.mark.parametrize(
    ("lhs", "rhs"),
    [
        (
            commutator(A, commutator(B, C)) + commutator(B, commutator(C, A)),
            -commutator(C, commutator(A, B)),
        ),
        (commutator(A, B * C), commutator(A, B) * C + B * commutator(A, C)),
        (adjoint((x + I) * A * B + C), (x - I) * adjoint(B) * adjoint(A) + adjoint(C)),
        (adjoint(I * commutator(H, K)), I * commutator(H, K)),
        (trace(A * B * C), trace(C * A * B)),
        (trace(x * A + 2), x * trace(A) + 2 * trace(1)),
        (sp.conjugate(trace(A * H)), trace(H * adjoint(A))),
        (trace(exp(-x * H) * commutator(H, A)), 0),
        (trace(exp(x * (H + K)) * A * exp(-x * H - x * K)), trace(A)),
        (log(trace(exp(H) * A)), log(trace(A * exp(H)))),
        (adjoint(exp(I * t * H)) * exp(I * t * H), 1),
        (sp.cos(A) ** 2 + sp.sin(A) ** 2, 1),
        (A**-1 - B**-1, A**-1 * (B - A) * B**-1),
        (sp.cosh(x) ** 2 * A * B, A * B + sp.sinh(x) ** 2 * A * B),
        (quantum.Dagger(quantum.Commutator(P, Q)), quantum.Commutator(Q, quantum.Dagger(P))),
        (quantum.AntiCommutator(P, Q), P * Q + Q * P),
    ],
)
def test_true_identities_are_proved(lhs, rhs):
    verdict = gs.verify(lhs, rhs)
    assert verdict and verdict.argument


@pytest.mark.parametrize(
    ("lhs", "rhs"),
    [
        ((A + B) ** 2, A**2 + 2 * A * B + B**2),
        (trace(A * B * C), trace(A * C * B)),
        (trace(A * B), trace(A) * trace(B)),
        (adjoint(A), A),
        (adjoint(H * K), H * K),
        (sp.conjugate(trace(A)), trace(A)),
        (exp(A) * exp(B), exp(A + B)),
        (adjoint(exp(I * A)) * exp(I * A), sp.S.One),
        ((A + B) ** -1, A**-1 + B**-1),
        (commutator(commutator(A, B) ** 2, C), sp.S.Zero),  # Hall's identity, true of 2 × 2
        (trace(A * B * A**2 * B**2), trace(A * B**2 * A**2 * B)),  # as is this
    ],
)
def test_a_refutation_shows_matrices_that_refute(lhs, rhs):
    verdict = gs.verify(lhs, rhs)
    assert verdict.status == "refuted"
    size = next(iter(verdict.counterexample.values())).rows
    left, right = (on_matrices(side, verdict.counterexample, size) for side in (lhs, rhs))
    assert abs(left - right).max() > 1e-3
    assert "matrix" in verdict._repr_latex_()


def test_scalars_keep_their_domain_and_their_branches():
    assert gs.verify(abs(x) * A, x * A).counterexample[x] < 0
    assert gs.verify(abs(x) * A, x * A, {x: (0, 1)})
    assert gs.verify(sp.Max(0, x - 1000) * A, 0, {x: (eps, None)}).status == "refuted"
    assert not gs.verify(adjoint(sp.sqrt(x) * H), sp.sqrt(x) * H)
    assert gs.verify(abs(trace(A)) ** 2, trace(A) ** 2).status == "refuted"
    assert gs.verify(sp.sqrt(trace(A) ** 2), trace(A)).status == "refuted"


def test_what_the_rules_miss_is_never_proved():
    assert gs.verify(B * exp(A * B), exp(B * A) * B).status == "supported"
    assert gs.verify(log(A * B), log(A) + log(B)).status == "undecided"
    assert gs.verify(sp.Derivative(exp(A + t * B), t), B * exp(A + t * B)).status == "undecided"
    assert gs.verify(exp(A + eps * B), exp(A), order=(eps, 2)).status == "undecided"
    assert gs.verify(sp.Function("f")(x) * BRACKET, 0).status == "undecided"
    assert not gs.verify((A + B + C) ** 40, (A + B + C) ** 39 * A, steps=10_000)


BRACKET = commutator(A, B)
THIRD = (commutator(A, BRACKET) - commutator(B, BRACKET)) / 12


@pytest.mark.parametrize(
    ("lhs", "rhs", "order"),
    [
        (
            log(exp(eps * A) * exp(eps * B)),
            eps * (A + B) + eps**2 * BRACKET / 2 + eps**3 * THIRD,
            4,
        ),
        (exp(eps * A) * B * exp(-eps * A), B + eps * BRACKET, 2),
        ((exp(eps * A / 4) * exp(eps * B / 4)) ** 4, exp(eps * (A + B)), 2),
        (exp(eps * A / 2) * exp(eps * B) * exp(eps * A / 2), exp(eps * (A + B)), 3),
        (exp(eps * A) * exp(eps * B) * exp(-eps * A) * exp(-eps * B), exp(eps**2 * BRACKET), 3),
        ((exp(eps * A) * B - B * exp(eps * A)) / sp.sin(eps), BRACKET, 1),
        ((A + eps * B) ** -1, A**-1 - eps * A**-1 * B * A**-1, 2),
        (log(trace(exp(-eps * H))), log(trace(1)) - eps * trace(H) / trace(1), 2),
        (trace(exp(eps * A) * exp(eps * B)), trace(exp(eps * (A + B))), 4),
        ((exp(eps * A / n) * exp(eps * B / n)) ** n, exp(eps * (A + B)), 2),
        (sp.sqrt(1 + eps * A), 1 + eps * A / 2, 2),
    ],
)
def test_series_hold_to_their_order_and_no_further(lhs, rhs, order):
    assert gs.verify(lhs, rhs, order=(eps, order))
    assert gs.verify(lhs, rhs, order=(eps, order + 1)).status == "refuted"


def random_expression(rng, depth):
    if depth == 0:
        return rng.choice([A, B, H, adjoint(A), I * B, x * H, A**-1, exp(H / 2)])
    a, b = (random_expression(rng, depth - 1) for _ in range(2))
    return rng.choice([a * b, a + b, commutator(a, b), adjoint(a) * b, trace(a * b) + a])


@pytest.mark.parametrize("seed", range(30))
def test_verdicts_on_symbols_agree_with_random_matrices(seed):
    rng, numbers = random.Random(seed), np.random.default_rng(seed)
    a, b, c = (random_expression(rng, rng.randint(0, 2)) for _ in range(3))
    values = {s: numbers.normal(size=(5, 5)) + 1j * numbers.normal(size=(5, 5)) for s in (A, B, H)}
    values |= {H: (values[H] + values[H].conj().T) / 2, x: 0.7}
    for lhs, rhs in [
        (trace(a * b * c), trace(rng.choice([c * a * b, b * a * c]))),
        (adjoint(a * (b + c)), rng.choice([(adjoint(b) + adjoint(c)) * adjoint(a), b * a + c * a])),
    ]:
        left, right = (on_matrices(side, values, 5) for side in (lhs, rhs))
        holds = abs(left - right).max() < 1e-9 * max(abs(left).max(), 1)
        assert gs.verify(lhs, rhs).status == ("proved" if holds else "refuted")


def generators(cutoff):
    spin, c, d, a = gs.tensor(gs.spins(1), gs.fermions(2), gs.bosons(1, cutoff))
    return [spin.x, spin.y, spin.z, c, c.dag, d, d.dag, a, a, a.dag, a.dag]


@pytest.mark.parametrize("seed", range(20))
def test_verdicts_on_operators_agree_with_their_matrices(seed):
    rng, cutoff = random.Random(seed), 9
    ours, matrices = generators(None), [op.numpy() for op in generators(cutoff)]
    low = np.arange(len(matrices[0])) % (cutoff + 1) < 5  # no product reaches the cutoff from here
    for _ in range(5):
        word = rng.choices(range(len(ours)), k=4)
        other, sign = rng.sample(word, 4), rng.choice([1, 1, -1])
        left, right = (np.linalg.multi_dot([matrices[i] for i in w]) for w in (word, other))
        lhs, rhs = (math.prod(ours[i] for i in w) for w in (word, other))
        holds = np.allclose(left[:, low], sign * right[:, low])
        assert gs.verify(lhs, sign * rhs).status == ("proved" if holds else "refuted")


def test_bosons_without_a_cutoff():
    atom, a = gs.tensor(gs.qubits(1), gs.bosons(1))
    hamiltonian = x * a.n + atom.z + t * (a * atom.plus + a.dag * atom.minus)
    assert gs.verify(commutator(hamiltonian, a.n + atom.z / 2), 0)
    assert gs.verify(a**3 * a.dag**3, (a.n + 1) * (a.n + 2) * (a.n + 3))
    assert gs.verify(commutator(hamiltonian, a.n), 0).status == "refuted"
    assert gs.verify(sp.cos(eps) * a, a, order=(eps, 2))
    assert pickle.loads(pickle.dumps(hamiltonian)) == hamiltonian
    (truncated,) = gs.bosons(1, 3)
    assert gs.verify(commutator(truncated, truncated.dag), 1).status == "refuted"
    for needs_states in (gs.Operator.matrix, trace, lambda h: gs.thermodynamics(h, eps).energy):
        with pytest.raises(gs.GibbsymError, match="cutoff"):
            needs_states(hamiltonian)
    with pytest.raises(gs.GibbsymError, match="cutoff"):
        gs.Level.complete(gs.bosons(1))


def test_traces_and_commutators_of_operators():
    s = gs.spins(1, "3/2")
    op = (s[0].dot(s[1]) + I * s[0].z) ** 3
    assert complex(trace(op)) == pytest.approx(np.trace(op.numpy()))
    assert trace(gs.qubits(100)[3].z ** 2) == 2**100
    assert gs.verify(commutator("X", np.diag([1, -1])), -2 * I * gs.operator("Y"))
    assert gs.verify(gs.operator("X"), [[0, 1], [1, 0]])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: gs.verify(A * A, A, relation=">="), "only equations"),
        (lambda: gs.verify(quantum.UnitaryOperator("U") * A, A), "not known"),
        (lambda: gs.verify(exp(paulialgebra.Pauli(1)), A), "not known"),
        (lambda: gs.verify(gs.qubits(1)[0].x, A), "does not commute"),
        (lambda: gs.verify(gs.qubits(1)[0], [1, 2]), "components"),
        (lambda: gs.verify(sp.Symbol("z", complex=True) * A, A), "not real"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(gs.GibbsymError, match=message):
        call()


DERIVATION = """
import sympy as sp
import gibbsym as gs

A, B = sp.symbols("A B", commutative=False)
(a,), (spin,), x = gs.bosons(1), gs.spins(1), sp.Symbol("x")
gs.claim("boson", gs.commutator(x * a, a.dag), x)
gs.claim("spin", spin.cross(spin), sp.I * spin)
gs.claim("order", a * a.dag, a.n, expect="refuted")
gs.claim("cyclic", gs.trace(sp.adjoint(A * B)), gs.trace(sp.adjoint(A) * sp.adjoint(B)))
gs.claim("square", (A + B) ** 2, A**2 + 2 * A * B + B**2, expect="refuted")
"""


def test_claims_and_their_reports(tmp_path):
    (script := tmp_path / "algebra.py").write_text(DERIVATION)
    report = tmp_path / "out.tex"
    for options in (["--json"], ["--report", str(report)]):
        result = CliRunner().invoke(app, ["check", str(script), *options], catch_exceptions=False)
        assert result.exit_code == 0, result.output
    assert "3 proved, 2 refuted" in result.output
    assert r"\operatorname{tr}" in report.read_text("utf-8")


@pytest.mark.parametrize("seed", range(5))
def test_commutators_of_mixed_systems_against_matrices(seed):
    dice = random.Random(seed)
    first, spin, second, mode = gs.tensor(
        gs.fermions(1), gs.spins(1), gs.fermions(1), gs.bosons(1, 2)
    )
    parts = [first, first.dag, second, second.dag, spin.x, spin.z, mode, mode.n]
    a, b = (sum(dice.choice(parts) * dice.choice([*parts, 2]) for _ in range(4)) + 1 for _ in "ab")
    wanted = a.numpy() @ b.numpy() - b.numpy() @ a.numpy()
    np.testing.assert_allclose(commutator(a, b).numpy(), wanted, atol=1e-12)
