"""Proofs and rewritings where a rule is tempting but false, and the checks behind the rules."""

import numpy as np
import pytest
import sympy as sp
from oracles import close, may_refuse, number

import gibbsym as gs
from gibbsym.gibbs.numeric.large import blocks
from gibbsym.symbolic.algebra import positivity
from gibbsym.symbolic.algebra.compact import tidy
from gibbsym.symbolic.algebra.sign import Sign
from gibbsym.symbolic.proof import refute, scalar

x, y, mu, B = sp.symbols("x y mu B", real=True)
t, u, v, T = sp.symbols("t u v T", positive=True)
R, oo = sp.Rational, sp.oo


def test_the_sign_of_a_bessel_function_follows_its_argument():
    ratio = sp.besseli(1, 1 / (1 - y)) / sp.besseli(0, 1 / (1 - y))
    assert number(ratio, {y: R(99, 100)}).real > 0.99
    assert gs.verify(ratio < R(95, 100), domain={y: (0, 1)}).status != "proved"


def test_terms_that_are_displayed_alike_are_all_kept():
    expr, point = sp.cos(x + 1) + sp.cos(x - 1) + sp.cos(1) * sp.cos(x), {x: R(1, 3)}
    assert number(gs.simplify(expr), point) == close(number(expr, point))


def test_a_series_covers_the_value_zero_of_a_nonnegative_symbol():
    c = sp.Symbol("c", nonnegative=True)
    with may_refuse():
        assert number(gs.series(1 / (sp.exp(c / T) + 1), T, 2), {c: 0, T: R(1, 10)}) == close(0.5)


def test_simplify_keeps_the_value_of_a_complex_part():
    expr, domain, point = sp.sqrt(sp.exp(2 * sp.I * x)), {x: (2, 3)}, {x: R(5, 2)}
    with may_refuse():
        assert number(gs.simplify(expr, domain), point) == close(number(expr, point))


def test_the_trace_of_an_arbitrary_operator_may_be_complex():
    s = 1 + gs.trace(sp.Symbol("A", commutative=False)) ** 2
    with may_refuse():
        assert (
            gs.verify(sp.sqrt(s**2 + t), s, order=(t, 1)).status != "proved"
        )  # 3 and -3 for tr A = 2i


def test_the_fermi_integral_of_any_order_is_settled():
    s = sp.Symbol("s", positive=True)
    integral = sp.Integral(t ** (s - 1) / (sp.exp(t) + 1), (t, 0, oo))
    verdict = gs.verify(integral, (1 - 2 ** (1 - s)) * sp.gamma(s) * sp.zeta(s))
    assert verdict.status in ("proved", "supported")


# Each of these tests breaks a rule on purpose, and sees that the check behind it objects.


@pytest.mark.mismatch
@pytest.mark.parametrize(
    "lhs, rhs",
    [
        (sp.Abs(x + 50), x + 50),
        (sp.Min(u, 100), u),
        (sp.sign(sp.Symbol("c", nonnegative=True)), 1),
    ],
    ids=["far away", "near an end", "at a closed end"],
)
def test_a_false_proof_meets_a_counterexample(monkeypatch, lhs, rhs):
    monkeypatch.setattr(scalar, "_prove", lambda *_: ["by a broken rule"])
    monkeypatch.setattr(refute.Refuter, "quick", lambda _: None)
    assert gs.verify(lhs, rhs).status == "undecided"


@pytest.mark.mismatch
def test_a_rewriting_that_changes_the_value_is_not_returned(monkeypatch):
    def as_cosh(tidier, expr):
        return convert(tidier, expr.replace(sp.sinh, sp.cosh))

    convert, expr = tidy.Tidier._convert, sp.sinh(x) * (x + 1) - sp.sinh(x) * x
    monkeypatch.setattr(tidy.Tidier, "_convert", as_cosh)
    with may_refuse():
        assert number(gs.simplify(expr), {x: 1}) == close(np.sinh(1))


@pytest.mark.mismatch
def test_a_wrong_sign_is_not_used(monkeypatch):
    monkeypatch.setattr(positivity.Signed, "_by_factors", lambda *_: Sign.NEGATIVE)
    assert gs.verify(sp.Abs(x**2 - x + 1), x**2 - x + 1).status == "undecided"


@pytest.mark.mismatch
def test_a_spectrum_that_breaks_a_sum_rule_is_refused(monkeypatch):
    def reordered(matrices, norms):
        return np.sort(joint_eigenvalues(matrices, norms), axis=1)

    joint_eigenvalues = blocks.joint_eigenvalues
    monkeypatch.setattr(blocks, "joint_eigenvalues", reordered)
    hub, *rim = gs.spins(*["1/2"] * 9)
    wheel = u * hub.dot(sum(rim)) + v * sum(rim[i].dot(rim[i - 1]) for i in range(8))
    with pytest.raises(gs.PrecisionError, match="sum rule"):
        gs.thermodynamics(wheel, 1 / T).at({u: 1, v: 2, T: 1}).energy  # noqa: B018
