import json
import random

import pytest
import sympy as sp
import zoo

import gibbsym as gs

CASES = json.loads((zoo.CASES / "latex_inputs.json").read_text())
NAMES = "r x y z h J T N g d s a b c n alpha beta theta phi lambda lambda_1 lambda_2 g_1 g_2 g_k"
SYMBOLS = {s.name: s for s in sp.symbols(f"{NAMES} r_prime mu_B k_B h_x h_z J_eff")}
x, y = SYMBOLS["x"], SYMBOLS["y"]


def meaning(text):
    return sp.sympify(
        text.replace("lambda_", "l_"), SYMBOLS | {f"l_{i}": SYMBOLS[f"lambda_{i}"] for i in (1, 2)}
    )


@pytest.mark.parametrize(
    "case", [c for c in CASES if c["means"] != "ambiguous"], ids=lambda c: c["latex"]
)
def test_unambiguous_inputs(case):
    expected = meaning(case["means"])
    assert sp.simplify(gs.parse_latex(case["latex"], SYMBOLS.values()) - expected) == 0


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (r"\beta \left(1 - x\right)", "beta*(1 - x)"),
        (r"2 {g}_{k} + 5", "2*g_k + 5"),
        (r"\sin x/\cos x", "tan(x)"),
        (r"\cosh\frac{x}{2}\sinh\frac{y}{2}", "cosh(x/2)*sinh(y/2)"),
        (r"\cosh{\left(x \right)} y", "y*cosh(x)"),
        (r"x^2 y^{-1} \cdot 3", "3*x**2/y"),
        (r"{r'}^2 + r^{\prime 2} + r'^{2}", "3*r_prime**2"),
        (r"\sqrt[3]{x} \sqrt2", "x**(1/3)*sqrt(2)"),
        (r"|x| + |x - |y||", "Abs(x) + Abs(x - Abs(y))"),
        (r"\frac{\partial^2}{\partial x \partial y} x^2 y^2", "4*x*y"),
        (r"\frac{\mathrm{d} \sin x}{\mathrm{d} x} + \partial_y y^2", "cos(x) + 2*y"),
        (r"\int_0^1 x^2 \, \mathrm{d}x + \int_0^y \mathrm{d}t \, t", "1/3 + y**2/2"),
        (r"\sum_{k=0}^{n} \binom{n}{k} + 3!", "Sum(binomial(n, k), (k, 0, n)) + 6"),
        (r"\lim_{t \to 0^+} \frac{\sin t}{t}", "1"),
        (r"\Gamma(s/2)^{-1} {\rm e}^{x}", "exp(x)/gamma(s/2)"),
        (r"β J − 2×10^{3}", "beta*J - 2000"),
        (r"$J_\text{eff} + J_{\rm eff}$", "2*J_eff"),
        (r"\ln 2 \cdot x - \ln\frac12", "x*log(2) + log(2)"),
        (r"\begin{split} x &+ y \\[2pt] &+ z \end{split}.", "x + y + z"),
    ],
)
def test_other_inputs(text, expected):
    read = gs.parse_latex(text, SYMBOLS.values())
    place = {
        s: sp.Rational(i + 2, 7) if s.name != "n" else 3 for i, s in enumerate(SYMBOLS.values())
    }
    assert abs((read.subs(place).doit() - meaning(expected).subs(place).doit()).evalf(30)) < 1e-25


@pytest.mark.parametrize(
    "text",
    [
        r"\ln 2\cosh x", r"2\cosh|\vec{\lambda}|", r"J/k_B T", r"\cosh x/2", r"a/bc", r"1/2x",
        r"\sin x (1 + y)", r"\sin(x)^2", r"\ln^{-1} x", r"(1+x)(1-x", r"x + ", r"x = y", r"x^23",
        r"x^2^3", r"2\frac{1}{2}", r"1e-3", r"2 3", r"q", r"\foo x", r"|a|b|c|", r"\cosh x \, y",
        r"\cosh\frac{x}{2} y", r"\frac{dy}{dx}", r"\frac{\partial y}{\partial x}", r"x^{(2)}", "",
        r"\frac{1}", r"x}", r"{x", r"x_", r"\sqrt", r"\sin", r"\int x",
        r"(x, y)", r"x \pm y", "1.2.3",
        r"\ln\cosh x \sinh y", r"\cosh x e^{y}", r"\sum_{k} k", r"\frac{\partial}{\partial x}(x) y",
    ],
)  # fmt: skip
def test_what_is_ambiguous_or_broken_is_refused_with_its_place(text):
    with pytest.raises(gs.ParseError, match=r"\^$"):
        gs.parse_latex(text, SYMBOLS.values())


def test_declared_symbols_settle_a_superscript():
    lam, a, upper = SYMBOLS["lambda"], SYMBOLS["a"], sp.Symbol("lambda^a")
    assert gs.parse_latex(r"\lambda^a", [lam, a]) == lam**a
    assert gs.parse_latex(r"\lambda^a", [upper, a]) == upper
    assert gs.parse_latex(r"|\vec{\lambda}|", {r"\vec\lambda": x}) == abs(x)
    with pytest.raises(gs.ParseError, match="could also be a power"):
        gs.parse_latex(r"\lambda^a", [lam, a, upper])


@pytest.mark.parametrize(
    "text",
    [
        "x+" * 10**6 + "x",
        "(" * 5000 + "x" + ")" * 5000,
        "{" * 5000 + "x" + "}" * 5000,
        r"\ln" * 5000 + " x",
        "9^{9^{9^{9}}}",
        r"\sqrt{" * 5000,
        "99999!",
    ],
    ids=len,
)
def test_absurd_input_is_refused(text):
    with pytest.raises(gs.ParseError):
        gs.parse_latex(text, [x])


def random_expression(rng, symbols, depth):
    if not depth or rng.random() < 0.1:
        return rng.choice(
            [
                *symbols,
                sp.pi,
                sp.E,
                sp.Rational(rng.randint(-5, 12), rng.choice([1, 1, 2, 3])) or sp.S.One,
            ]
        )
    a, b = (random_expression(rng, symbols, depth - 1) for _ in range(2))
    function = rng.choice(
        [
            sp.exp,
            sp.cosh,
            sp.sinh,
            sp.tanh,
            sp.sin,
            sp.cos,
            sp.atan,
            sp.asinh,
            sp.sech,
            sp.Abs,
            sp.log,
            sp.sqrt,
            sp.atanh,
        ]
    )
    power = rng.choice([2, 3, -1, -2, sp.Rational(3, 2), sp.Rational(-1, 2), sp.Rational(1, 3), b])
    return rng.choice([a + b, a - b, a * b, a * b, a / b, function(a), function(a) * b, a**power])


def test_what_is_written_is_read_back():
    rng = random.Random(0)
    symbols = sp.symbols("x e d beta lambda_1 hx J_eff r_prime lambda^a Jp", positive=True)
    point, checked = {s: sp.Rational(i + 3, 17) for i, s in enumerate(symbols)}, 0
    for _ in range(400):
        expr = random_expression(rng, symbols, 3)
        if expr.has(sp.zoo, sp.nan, sp.oo, sp.re, sp.im, sp.arg):
            continue
        read = gs.parse_latex(gs.latex(expr), symbols)
        assert read == expr or abs((read / expr).evalf(30, subs=point) - 1) < 1e-20, gs.latex(expr)
        checked += 1
    assert checked > 300


@pytest.mark.parametrize("name", [name for name, model in zoo.ZOO.items() if model["lnZ"]])
def test_zoo_forms_are_read_back(name):
    m = zoo.manifold(name)
    point = list(map(sp.Rational, zoo.ZOO[name]["points"][0]["lambda"]))
    for form in (m.log_partition, zoo.textbook_form(name), m.expectations[0]):
        read = gs.parse_latex(gs.latex(form), m.lagrange)
        a, b = gs.lambdify(m.lagrange, [read, form], digits=30)(*point)
        assert abs(a - b) < 1e-25


def test_matrices_are_read_back():
    for matrix in (sp.diag(x, 1 / y), sp.Matrix([[x, y], [1, sp.exp(x)]]), sp.Matrix([x, y])):
        assert gs.parse_latex(gs.latex(matrix), [x, y]) == matrix


@pytest.mark.parametrize("text", ["1.23(4)", r"u^2 \qquad (2)", r"u \quad u"])
def test_what_only_looks_like_a_product_is_refused(text):
    with pytest.raises(gs.ParseError, match="product"):
        gs.parse_latex(text, [sp.Symbol("u")])
