"""`parse_latex`: what it reads, and what it refuses as ambiguous."""

import contextlib
import json
import random

import pytest
import sympy as sp
import zoo

import gibbsym as gs
from gibbsym.symbolic.core.function_table import TABLE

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
        r"\Gamma(10^9)",
        r"\binom{x}{10^{10}}",
        r"\sqrt[10^{-9}]{3}",
    ],
    ids=len,
)
def test_absurd_input_is_refused(text):
    with pytest.raises(
        gs.ParseError, match=r"limited to|nested more|too large|go up to|not closed"
    ):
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


@pytest.mark.parametrize("write", [gs.latex, sp.latex], ids=["gibbsym", "sympy"])
def test_what_is_written_is_read_back(write):
    rng = random.Random(0)
    symbols = sp.symbols("x e d beta lambda_1 hx J_eff r_prime lambda^a Jp", positive=True)
    if write is sp.latex:  # its e and i are not upright, and it knows no primes
        symbols = [s for s in symbols if s.name in ("x", "d", "beta", "lambda_1", "lambda^a")]
    point, checked = {s: sp.Rational(i + 3, 17) for i, s in enumerate(symbols)}, 0
    for _ in range(400):
        expr = random_expression(rng, symbols, 3)
        if expr.has(sp.zoo, sp.nan, sp.oo, sp.re, sp.im, sp.arg):
            continue
        read = gs.parse_latex(write(expr), dict.fromkeys(symbols) | {"i": sp.I})
        assert read == expr or abs((read / expr).evalf(30, subs=point) - 1) < 1e-20, write(expr)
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


a, b, beta, Z, E_j, n_k = sp.symbols("a b beta Z E_j n_k", positive=True)
j = sp.Symbol("j", integer=True)
A, B = sp.symbols("A B")
MEANINGS = {
    "a": a, "b": b, r"\beta": beta, "Z": Z, "j": j, "E_j": E_j, "n_k": n_k, "c^j": E_j,
    "E_{j+1}": E_j, "J_{ij}": E_j, "E_{k_j}": E_j, r"T_\mathrm{adj}": a, "k_B": 1, "w_j": a * j,
    "Q": 2 * sp.cosh(beta), r"\hat A": A, r"\hat{B}": B,
    r"\hat X": sp.Matrix([[0, 1], [1, 0]]), r"\hat Z": sp.Matrix([[1, 0], [0, -1]]),
}  # fmt: skip
GUESSES = {
    "may apply to": [
        r"\sin{a}^2", r"\ln{a}^2", r"\log{(a)}^2", r"\cosh{\left(a\right)}^{2}", r"\ln{a}!",
        r"\frac{a}{b}^2", r"\ln\frac{a}{b}^2", r"{a+b}^2", r"{2a}^2", r"{\sin a}^2", r"{-a}^2",
    ],
    "braces do not show": [r"2{a+b}", r"a - {a - b}", r"{a+b}/2"],
    "may be an argument of": [
        r"Q(\beta)", r"Q\left(2\beta\right)", r"Q^{-1}(a + b)", r"Q[\beta]", r"\ln Q{(2a)}",
        r"Z(\beta)", r"k_B(a)",
    ],
    "0 only if": [
        r"\frac{\partial \ln Z}{\partial \beta}", r"\partial_\beta (a Z)", r"\partial_a \ln Q",
        r"\frac{\partial^2}{\partial\beta^2} \beta Z", r"\frac{d}{d\beta} \frac{1}{Z}",
        r"\frac{\partial^2 a^2}{\partial a \partial b}",
    ],
    "would not change": [
        r"\sum_{j=1}^2 E_j", r"\sum_{j=1}^\infty e^{-\beta E_{j+1}}", r"\prod_{i=1}^3 J_{ij}",
        r"\sum_{j=1}^2 c^j", r"\sum_{j=1}^2 \frac{1}{E_{k_j}}", r"\int_0^1 n_k \, dk",
        r"\lim_{k \to \infty} n_k", r"\sum_{j=1}^2 \sum_{m=1}^2 m E_j^2",
    ],
    "do not commute": [
        r"\hat A \hat B - \hat B \hat A", r"\hat A \cdot 2 \hat B", r"e^{\hat A} e^{\hat B}",
        r"(\hat A + \hat B)^2", r"\hat A \hat B / \hat A", r"\frac{\hat A}{\hat B}",
        r"\exp(\hat A + \hat B)", r"\hat A (1 + \hat B)",
    ],
    "a later range holds": [r"\sum_{\substack{0 \le j \le 3 \\ 0 \le k \le j}} k"],
    "new row or column": [r"a \\ b", r"\begin{aligned} a \\ & (a + b) \end{aligned}", "a & & b"],
}  # fmt: skip


@pytest.mark.parametrize(
    ("message", "text"), [(message, text) for message in GUESSES for text in GUESSES[message]]
)
def test_the_reader_never_guesses(message, text):
    with pytest.raises(gs.ParseError, match=message):
        gs.parse_latex(text, MEANINGS)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (r"\log{\left(a \right)}^{2}", sp.log(a) ** 2),
        (r"\Gamma^{2}\left(a\right) \max\left(a, b\right)^{2}", (sp.gamma(a) * sp.Max(a, b)) ** 2),
        (r"\ln|a - b|^2 + {(a + b)}^2", sp.log((a - b) ** 2) + (a + b) ** 2),
        (r"Q \cdot (a + b) + k_B (a - b)", 2 * sp.cosh(beta) * (a + b) + a - b),
        (r"\partial_\beta Q + \partial_a (a^2 + b^2)", 2 * sp.sinh(beta) + 2 * a),
        (r"\partial_a^2 a + \frac{\partial^2}{\partial a \partial b} (a + b)", 0),
        (r"\sum_{j=1}^3 w_j T_\mathrm{adj} + E_j", 6 * a**2 + E_j),
        (r"\beta (\hat A + \hat B) + \hat A \hat A", beta * (A + B) + A**2),
        (r"\hat X \hat Z - \hat Z \hat X", sp.Matrix([[0, -2], [2, 0]])),
        (r"2 & a \\ & \times b", 2 * a * b),
    ],
)
def test_what_is_near_a_guess_but_clear_is_read(text, expected):
    assert gs.parse_latex(text, MEANINGS) == expected


def test_any_run_of_tokens_is_read_or_refused():
    rng = random.Random(0)
    pieces = [
        *"ab02+-/^_!{}()|,d&", r"\frac", r"\sqrt", r"\ln", r"\max", r"\Gamma", r"\partial",
        r"\binom", r"\infty", r"\int_0^1", r"\sum_{j=1}^2", r"\lim_{a\to0}", r"\lim_{a\to a}",
        r"\over", r"\sum_{\substack", r"\mathrm{i}", r"\mathrm", r"\hat{X}", "{}", r"\\",
    ]  # fmt: skip
    read = 0
    for _ in range(5000):
        text = " ".join(rng.choices(pieces, k=rng.randint(1, 6)))
        with contextlib.suppress(gs.ParseError):
            read += isinstance(gs.parse_latex(text, MEANINGS), sp.Expr | sp.MatrixBase)
    assert read > 100


@pytest.mark.parametrize(
    ("text", "symbols", "message"),
    [(None, [x], "in a string"), ("x", None, "declare SymPy"), ("x", {x: 3}, "declare SymPy")],
)
def test_wrong_arguments_are_named(text, symbols, message):
    with pytest.raises(gs.GibbsymError, match=message):
        gs.parse_latex(text, symbols)


@pytest.mark.parametrize("write", [gs.latex, sp.latex], ids=["gibbsym", "sympy"])
def test_sums_integrals_and_limits_are_read_back(write):
    k = sp.Symbol("k", integer=True)
    for expr in (
        b * sp.Sum(a**k / sp.factorial(j), (j, 0, k), (k, 1, sp.oo)),
        sp.Product(a + j * k, (j, 1, k), (k, 1, b)) ** 2,
        sp.Integral(sp.log(a) ** 2 * b, (a, 0, b), (b, 0, 1)),
        sp.Limit(a + 1 / a, a, 0, "-"),
        sp.log(2) * sp.cosh(a),
    ):
        assert gs.parse_latex(write(expr), [a, b, j, k]) == expr


def _calls():
    counts = {sp.elliptic_e: [1], sp.stieltjes: [1], sp.Heaviside: [1], sp.LambertW: [1]}
    counts |= {sp.Max: [2], sp.Min: [2], sp.KroneckerDelta: [2], sp.beta: [2]}
    readable = [f for f in TABLE if f not in (sp.factorial2, sp.hermite)]
    calls = [f(*(x, y, j)[:count]) for f in readable for count in counts.get(f) or f.nargs]
    return [*calls, sp.LambertW(x, -1), sp.Heaviside(x, 1)]


@pytest.mark.parametrize("call", _calls(), ids=str)
def test_every_function_of_the_table_is_read_back(call):
    for expr in (call, y * call**2 + 1):
        expected = expr.replace(sp.loggamma, lambda z: sp.log(sp.gamma(z)))
        assert gs.parse_latex(gs.latex(expr), [x, y, j]) == expected


def test_a_declared_symbol_wins_over_a_function_of_its_letter():
    K = sp.Symbol("K")
    assert gs.parse_latex("K(1 - x)", [x]) == sp.elliptic_k(1 - x)
    assert gs.parse_latex("K(1 - x)", [x, K]) == K * (1 - x)
    assert gs.parse_latex(gs.latex(K * sp.elliptic_k(K)), [K]) == K * sp.elliptic_k(K)
    for text in ("H_1", "I(x)", r"\psi_1(x)"):
        with pytest.raises(gs.ParseError, match="not among the declared"):
            gs.parse_latex(text, [x])
