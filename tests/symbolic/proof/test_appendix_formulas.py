"""The kinds of formula that recur in appendices are proved, and their misprints are not."""

import appendix_formulas as true
import pytest
import sympy as sp
from appendix_formulas import D, F, T, V

import gibbsym as gs


@pytest.mark.parametrize("kind", true.ALL)
def test_each_is_proved(kind):
    verdicts = [(lhs, gs.verify(lhs, rhs, domain)) for lhs, rhs, domain in true.ALL[kind]]
    assert [pair for pair in verdicts if not pair[1]] == []


@pytest.mark.parametrize("kind", true.ALL)
def test_none_is_proved_with_a_misprint(kind):
    for lhs, rhs, domain in true.ALL[kind][::3]:
        assert not gs.verify(lhs, 2 * rhs if rhs != 0 else 1, domain)


def test_a_wrong_maxwell_relation_is_refuted_by_an_example():
    entropy, pressure = -D(F, T), -D(F, V)
    verdict = gs.verify(D(entropy, V), -D(pressure, T))
    assert verdict.status == "refuted" and verdict.reason.startswith("for F(T, V) = ")


def test_a_proof_names_its_functional_equation():
    assert "Legendre's relation" in gs.verify(*true.FUNCTIONAL[26]).argument[-1]


def test_an_empty_ring_has_no_angles():
    size, k, x = sp.Symbol("N", integer=True, nonnegative=True), true.k, true.x
    product = sp.Product(1 - x * sp.exp(2 * sp.pi * sp.I * k / size), (k, 0, size - 1))
    assert not gs.verify(product, 1 - x**size)


def test_double_factorials_and_hermite_polynomials_as_numbers():
    n, u = true.n, true.u
    for order in range(1, 8):
        for call in (sp.factorial2(n), sp.hermite(n, u)):
            expected = float(call.subs({n: order, u: sp.Rational(3, 4)}))
            assert gs.lambdify([n, u], call)(order, 0.75) == pytest.approx(expected, rel=1e-12)


def test_induction_does_not_skip_every_other_step():
    n, k = sp.Symbol("n", even=True, positive=True), true.k
    assert not gs.verify(sp.Sum((1 + (-1) ** k) * sp.binomial(k, 200), (k, 0, n)), 0)


def test_no_verdict_misses_the_delta_of_a_kink():
    u, delta = true.u, sp.DiracDelta(true.u)
    assert gs.verify(D(abs(u), u, 2), 2 * delta).status == "undecided"
    assert gs.verify(delta + D(abs(u), u, 2), delta).status == "undecided"
    assert gs.verify(sp.DiracDelta(u + 2), 0, relation=">=").status == "undecided"
    assert not gs.verify(sp.Integral(sp.DiracDelta(u, 2) * abs(u), (u, -1, 1)), 0)


def test_an_open_chain_at_the_edge_of_its_band():
    k, size = true.k, true.N
    product = sp.Product(2 + 2 * sp.cos(sp.pi * k / (size + 1)), (k, 1, size))
    assert gs.simplify(product) == size + 1


def test_indices_keep_their_meaning():
    e, k, matrix = true.e, true.k, sp.MatrixSymbol("A", 2, 2)
    squares, total = (sp.Sum(e[k] ** n, (k, 1, true.N)) for n in (2, 1))
    assert not gs.verify(D(squares, e[k]), 2 * total)
    assert gs.verify(matrix[0, 0], matrix[-2, 0])
