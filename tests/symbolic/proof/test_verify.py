"""Verdicts on equations, inequalities, limits and approximations."""

import pytest
import sympy as sp
from formulas import IDENTITIES, generated, stated
from sympy import Derivative, Integral, Limit, Sum, oo, pi

import gibbsym as gs

x, y, z = sp.symbols("x y z")
n, k = sp.Symbol("n", integer=True, positive=True), sp.Symbol("k", integer=True)
UNIT, POSITIVE, BOTH = {x: (0, 1)}, {x: (0, oo)}, {x: (0, oo), y: (0, oo)}
SQUARE, SIGNED = {x: (0, 1), y: (0, 1)}, {x: (-1, 1)}


def read(text):
    return sp.sympify(text, {"x": x, "y": y, "z": z, "n": n, "k": k}, rational=True)


@pytest.mark.parametrize("case", IDENTITIES, ids=lambda case: case["name"])
def test_stored_identities(case):
    lhs, rhs, domain = stated(case)
    verdict = gs.verify(lhs, rhs, domain)
    assert verdict.status == ("proved" if case["true"] else "refuted")
    if not case["true"]:
        gap = (lhs - rhs).doit().subs(verdict.counterexample)
        assert gap.evalf(20, maxn=2000, strict=True) != 0


TRUE = [
    ("asinh(sinh(x))", "x", None),
    ("Integral(y**3/(exp(x*y) - 1), (y, 0, oo))", "pi**4/(15*x**4)", POSITIVE),
    ("Integral(y/(exp(y/x) + 1), (y, 0, oo))", "pi**2*x**2/12", POSITIVE),
    ("Integral(exp(-x*y**4), (y, -oo, oo))", "gamma(1/4)/(2*x**(1/4))", POSITIVE),
    ("Integral(cos(n*y), (y, 0, 2*pi))", "0", None),
    ("Limit(sin(x*y)/(x*y), x, 0)", "1", None),
    ("Sum(1/k**2, (k, 1, oo))", "pi**2/6", None),
    ("acosh(cosh(x))", "Abs(x)", None),
    ("asinh(x/sqrt(1 - x**2))", "atanh(x)", SIGNED),
    ("tanh(atanh(x)/2)", "x/(1 + sqrt(1 - x**2))", SIGNED),
    ("acoth(x)", "log((x + 1)/(x - 1))/2", {x: (1, oo)}),
    ("sqrt(3 + 2*sqrt(2))", "1 + sqrt(2)", None),
    ("sqrt(2 + sqrt(3))", "(sqrt(6) + sqrt(2))/2", None),
    ("sqrt(x + 2*sqrt(x - 1))", "1 + sqrt(x - 1)", {x: (1, oo)}),
    ("log(3 + 2*sqrt(2))", "2*asinh(1)", None),
    ("2*atanh(1/3)", "log(2)", None),
    ("4*atan(1/5) - atan(1/239)", "pi/4", None),
    ("asin(sin(x))", "pi - x", {x: (pi / 2, pi)}),
    ("acos(cos(x))", "x", {x: (0, pi)}),
    ("atan(tan(x))", "x", {x: (-pi / 2, pi / 2)}),
    ("atan(sinh(x))", "2*atan(exp(x)) - pi/2", None),
    ("atan(x) + atan(y)", "atan((x + y)/(1 - x*y))", SQUARE),
    ("atan(x) + atan(1/x)", "pi*x/Abs(x)/2", None),
    ("asin(x)", "atan(x/sqrt(1 - x**2))", SIGNED),
    ("acos(2*x**2 - 1)", "2*acos(x)", UNIT),
    ("sqrt((1 - cos(x))/2)", "sin(x/2)", {x: (0, 2 * pi)}),
    ("sqrt(1 - sin(x)**2)", "Abs(cos(x))", None),
    ("sqrt(1 - sin(x)**2)", "cos(x)", {x: (-pi / 2, pi / 2)}),
    ("cos(asin(x)/2)", "(sqrt(1 + x) + sqrt(1 - x))/2", SIGNED),
    ("sqrt(x**2 + y**2 - 2*x*y)", "Max(x, y) - Min(x, y)", None),
    ("sqrt(x**2 + y**2 - 2*x*y)", "x - y", {x: (0, oo), y: (0, x)}),
    ("log(exp(x) + exp(y))", "Max(x, y) + log(1 + exp(-Abs(x - y)))", None),
    ("log(x**2)", "2*log(Abs(x))", None),
    ("(x**3)**(1/6)*x**(1/2)", "x", POSITIVE),
    ("cosh(sqrt(x**2))", "cosh(x)", None),
    ("Abs(x)*sign(x)", "x", None),
    ("sqrt(cosh(x - 1)**2 - 1)", "-sinh(x - 1)", UNIT),
    ("sqrt(exp(2*x)*cosh(y)**2 - 2*sinh(2*x))", "exp(x)*sqrt(sinh(y)**2 + exp(-4*x))", None),
    ("x**y*(1/x)**y", "1", POSITIVE),
    ("(-cosh(x))**(2*n)", "cosh(x)**(2*n)", None),
    ("gamma(x + 2)", "x*(x + 1)*gamma(x)", POSITIVE),
    ("Sum(k*exp(-k*x), (k, 0, oo))", "1/(4*sinh(x/2)**2)", POSITIVE),
    ("Sum(k**3, (k, 1, n))", "Sum(k, (k, 1, n))**2", None),
    ("Sum(k*binomial(n, k)*x**k*(1 - x)**(n - k), (k, 0, n))", "n*x", UNIT),
    ("Sum(k**2*exp(-x)*x**k/factorial(k), (k, 0, oo))", "x + x**2", POSITIVE),
    ("Sum(cosh(k*x), (k, 1, n))", "sinh((n + 1/2)*x)/(2*sinh(x/2)) - 1/2", POSITIVE),
    ("Sum(x**k/k, (k, 1, oo))", "-log(1 - x)", SIGNED),
    ("Sum(x**k, (k, 0, n))", "(1 - x**(n + 1))/(1 - x)", UNIT),
    ("Sum(1/(k*(k + 1)), (k, 1, oo))", "1", None),
    ("Integral(exp(-x*y), (y, 0, oo))", "1/x", POSITIVE),
    ("Integral(y**2*exp(-x*y**2), (y, -oo, oo))", "sqrt(pi)/(2*x**(3/2))", POSITIVE),
    ("Integral(exp(-x*y**2), (y, 0, oo))", "sqrt(pi/x)/2", POSITIVE),
    ("Integral(exp(x*cos(y))*sin(y), (y, 0, pi))", "2*sinh(x)/x", None),
    ("Integral(atanh(y), (y, 0, x))", "x*atanh(x) + log(1 - x**2)/2", UNIT),
    ("Integral(1/(1 - y**2), (y, 0, x))", "atanh(x)", SIGNED),
    ("Integral(1/sqrt(y*(1 - y)), (y, 0, 1))", "pi", None),
    ("Integral(1/((z + x)*(z + y)), (z, 0, oo))", "log(x/y)/(x - y)", BOTH),
    ("Integral(1/cosh(y), (y, -oo, oo))", "pi", None),
    ("Integral(z*x**z*y**(1 - z), (z, 0, 1))", "(x*log(x/y) - x + y)/log(x/y)**2", BOTH),
    ("Integral(Integral(x*y, (x, 0, y)), (y, 0, 1))", "1/8", None),
    ("Limit(log(2*cosh(x*y))/y, y, oo)", "x", POSITIVE),
    ("Limit((1 + x/y)**y, y, oo)", "exp(x)", None),
    ("Limit((coth(x) - 1/x)/x, x, 0, '+-')", "1/3", None),
    ("Limit(atanh(x), x, 1, '-')", "oo", None),
]


@pytest.mark.parametrize(("lhs", "rhs", "domain"), TRUE, ids=[case[0] for case in TRUE])
def test_proved_and_a_tiny_change_refuted(lhs, rhs, domain):
    assert gs.verify(read(lhs), read(rhs), domain)
    wrong = 5 if rhs == "oo" else read(rhs) + sp.Rational(1, 10**60)
    assert gs.verify(read(lhs), wrong, domain).status == "refuted"


@pytest.mark.parametrize(
    ("lhs", "rhs", "domain", "status"),
    [
        ("log(x*y)", "log(x) + log(y)", None, "undecided"),
        ("sqrt(x)*sqrt(x + 1)", "sqrt(x**2 + x)", None, "undecided"),
        ("atanh(x)", "atanh(x)", {x: (0, 2)}, "undecided"),
        ("log(x - 1e-30)", "log(x - 1e-30)", UNIT, "undecided"),
        ("1/(cosh(x)**2 - sinh(x)**2 - 1)", "1/(cosh(x)**2 - sinh(x)**2 - 1)", None, "undecided"),
        ("(Abs(x) + x)/(sqrt(x**2) + x)", "1", None, "not proved"),
        ("Integral(1/y**2, (y, -1, 1))", "-2", None, "undecided"),
        ("Sum(x**k, (k, 0, oo))", "1/(1 - x)", {x: (0, 2)}, "undecided"),
        ("Integral(1/(2 + cos(y)), (y, 0, 2*pi))", "0", None, "refuted"),
        ("sign(x)**2", "1", None, "refuted"),
        ("Abs(x - 1e-30)", "x - 1e-30", UNIT, "refuted"),
        ("Integral(y**(x - 1)/(exp(y) - 1), (y, 0, oo))", "gamma(x)*zeta(x)", UNIT, "undecided"),
        ("Integral(cos(k*y), (y, 0, 2*pi))", "0", None, "refuted"),
        ("Integral(sin(n*y)*sin(y), (y, 0, pi))", "0", None, "refuted"),
        ("Sum((-1)**(n*k), (k, 0, 2*n - 1))", "0", None, "refuted"),
        ("Limit(x/(x + y), x, 0)", "0", None, "refuted"),
        ("Limit(exp(-x*(n - 1)), x, oo)", "0", None, "refuted"),
        ("Limit(exp(-x)/(y + exp(-x)), x, oo)", "0", None, "refuted"),
        ("Limit(tanh(x*(y**2 + z**2)), x, oo)", "1", None, "refuted"),
        ("Integral(y**2*exp(-x*y**2), (x, 0, oo))", "1", None, "not proved"),
        ("atan2(y, x) + atan2(-y, x)", "0", None, "refuted"),
        ("Limit(acot(y - x), x, 0)", "acot(y)", None, "not proved"),
        ("sign(x - 1)**2*Sum(x**k, (k, 0, n))", "Sum(x**k, (k, 0, n))", POSITIVE, "not proved"),
        ("Abs(n - 2)", "n - 2", None, "refuted"),
        ("Abs(exp(x) - 1e9)", "1e9 - exp(x)", None, "refuted"),
        ("Abs(x**2 + y**2 - 1e-6)", "x**2 + y**2 - 1e-6", None, "refuted"),
        ("Limit(Abs(x)/x, x, 0, '+-')", "1", None, "undecided"),
        (
            "y*polylog(3, (3 - sqrt(5))/2)",
            "y*(12*zeta(3) - 2*pi**2*log((1 + sqrt(5))/2) + 10*log((1 + sqrt(5))/2)**3)/15",
            None,
            "supported",
        ),
    ],
)
def test_what_cannot_be_proved_is_not(lhs, rhs, domain, status):
    verdict = gs.verify(read(lhs), read(rhs), domain)
    assert verdict.status != "proved" and status in (verdict.status, "not proved")
    assert verdict.reason and (
        verdict.status != "supported" or verdict.points > 10 < verdict.digits
    )


@pytest.mark.parametrize(
    ("lhs", "relation", "rhs", "domain", "status"),
    [
        ("atanh(x)", ">", "x", UNIT, "proved"),
        ("exp(x)", ">=", "1 + x", None, "proved"),
        ("exp(x)", ">", "1 + x", None, "refuted"),
        ("log(x)", "<=", "x - 1", POSITIVE, "proved"),
        ("(x + y)/2", ">=", "sqrt(x*y)", BOTH, "proved"),
        ("cosh(x)", "<=", "exp(x**2/2)", {x: (1, 3)}, "proved"),
        ("x*log(x/y) + (1 - x)*log((1 - x)/(1 - y))", ">=", "0", SQUARE, "proved"),
        ("(x - 1/3)**2", ">=", "1e-20", UNIT, "refuted"),
        ("tanh(x)", "<", "x", None, "refuted"),
        ("n", ">", "1", None, "refuted"),
        ("k**2", ">", "k", None, "refuted"),
        ("k**2", ">=", "k", None, "proved"),
    ],
)
def test_inequalities(lhs, relation, rhs, domain, status):
    assert gs.verify(read(lhs), read(rhs), domain, relation=relation).status == status


def test_a_closed_end_counts():
    t = sp.Symbol("t", nonnegative=True)
    assert gs.verify(sp.sinh(t), 0, relation=">").counterexample == {t: 0}
    assert gs.verify(Limit(sp.exp(-t * x), x, oo), 0).counterexample == {t: 0}
    assert gs.verify(Integral(t * sp.exp(-t * x), (x, 0, oo)), 1).counterexample == {t: 0}


def test_a_complex_symbol_is_refused():
    with pytest.raises(gs.GibbsymError, match="not real"):
        gs.verify(sp.Symbol("w", complex=True) ** 2, 0, relation=">=")


def test_orders():
    entropy = x * sp.atanh(x) + sp.log(1 - x**2) / 2
    assert gs.verify(entropy, x**2 / 2, order=(x, 4))
    assert "order x^4" in gs.verify(entropy, x**2 / 2, order=sp.O(x**5)).reason
    assert gs.verify(sp.coth(x * y), 1 / (x * y) + x * y / 3, order=(x, 3))
    assert "where y = 0" in gs.verify(x / (x + y), 0, order=(x, 1)).reason


def test_matrices_and_the_entry_that_fails():
    hessian = sp.Matrix(2, 2, lambda i, j: Derivative(sp.log(sp.cosh(x + y)), [x, y][i], [x, y][j]))
    assert gs.verify(hessian, sp.ones(2) / sp.cosh(x + y) ** 2)
    assert "entry 2 of 4" in gs.verify(hessian, sp.eye(2) / sp.cosh(x + y) ** 2).reason
    with pytest.raises(gs.GibbsymError, match="shapes"):
        gs.verify(hessian, 1)


def test_the_budget_ends_the_work():
    many = sp.symbols("a:12")
    verdict = gs.verify(
        sum(many) ** 40 * sp.cosh(x), sum(many) ** 40 * (sp.exp(x) + sp.exp(-x)) / 2
    )
    assert verdict.status == "supported" and "budget" in verdict.reason


def test_bad_domains_and_twin_symbols():
    with pytest.raises(gs.GibbsymError, match="no value"):
        gs.verify(x, x, {x: (1, 0)})
    with pytest.raises(gs.GibbsymError, match="two different symbols"):
        gs.verify(x, sp.Symbol("x", positive=True))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.slow
def test_generated_identities_and_near_misses(seed):
    verdicts = [(true, gs.verify(*claim).status) for *claim, true in generated(500, seed)]
    assert (True, "refuted") not in verdicts and (False, "proved") not in verdicts
    assert verdicts.count((True, "proved")) >= 0.9 * 250
    assert verdicts.count((False, "refuted")) >= 0.95 * 250


def test_a_claim_is_an_assertion():
    assert gs.claim("sum", Sum(k, (k, 1, n)), n * (n + 1) / 2)
    assert gs.claim("limit", Limit(sp.tanh(x), x, oo), 0, expect="refuted")
    with pytest.raises(AssertionError, match=r"refuted, but expected proved \(at x = 1"):
        assert gs.claim("area", Integral(y, (y, 0, x)), x**2)


def test_questions_without_one_meaning_are_refused():
    with pytest.raises(gs.GibbsymError, match="from above"):
        gs.verify(abs(x), x, {x: (-1, 0)}, order=(x, 2))
    with pytest.raises(gs.GibbsymError, match="shrinks"):
        gs.verify(abs(y - x), x - y, {x: (0, 1), y: (0, x)}, order=(x, 3))
    with pytest.raises(gs.GibbsymError, match="eigenvalues"):
        gs.verify(gs.operator("X"), 0, relation=">=")
