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
