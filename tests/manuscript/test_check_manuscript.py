"""What `gibbsym check paper.tex` concludes."""

import json
import random
from pathlib import Path

import pytest
import sympy as sp
import tex
from notes import MISPRINTS, notes
from typer.testing import CliRunner

import gibbsym as gs
from gibbsym.app.cli.main import app

VERIFIED = ("proved", "supported")
SPIN = """
system.spins = ["1/2"]
symbols = { h = "real", T = "positive" }
thermodynamics = { hamiltonian = "-2 * h * S[0].z", beta = "1/T" }
"""


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def check(source, model=None):
    Path("a.tex").write_text(source, "utf-8")
    if model:
        Path("m.toml").write_text(model)
    return gs.check_manuscript("a.tex", model and "m.toml").equations


def statuses(*displays, model=None):
    source = "\n".join(
        rf"\[ {x} \]" if "$" not in x and "section" not in x else x for x in displays
    )
    return " ".join(x.status for x in check(source, model))


def test_right_notes_are_verified_but_for_their_definitions():
    found = check(notes()[0])
    assert [x.line for x in found if x.status not in VERIFIED] == [18, 23, 26, 30, 33]
    assert not [x for x in found if x.status in ("suspect", "unread")]


@pytest.mark.parametrize("number", range(MISPRINTS))
@pytest.mark.slow
def test_a_misprint_is_found_where_it_is_made_and_nowhere_else(number):
    source, line = notes(number)
    suspects = [x for x in check(source) if x.status == "suspect"]
    assert [x.line for x in suspects] == [line]
    assert suspects[0].repair


def test_a_suspect_has_its_premises_a_counterexample_and_a_repair():
    *_, wrong = check("\\[ f = x^3 y \\]\n\\[ g = \\partial_x f = 2 x^2 y \\]")
    assert (wrong.uses, wrong.repair) == (["a.tex:1"], "a factor: $3 x^{2} y$ for $2 x^{2} y$")
    x, y = wrong.counterexample["x"], wrong.counterexample["y"]
    assert f"{3 * x**2 * y:.6g} and {2 * x**2 * y:.6g}" in wrong.reason


def test_what_follows_from_a_suspect_is_neither_proved_nor_accused():
    assert statuses("f = (1+x)^2 = 1 + 3x + x^2", "f - 1 = 3x + x^2") == "suspect open"


def test_the_steps_before_an_error_are_still_premises():
    slipped = "f = (1+x)^2 = (1+x)(1+x) = 1 + 3x + x^2"
    assert statuses(slipped, "f - 1 = 2x + x^2") == "suspect proved"
    assert statuses(slipped, "f - 1 = 3x + x^2") == "suspect open"
    assert statuses(slipped, "g = f - 1 = 2x + x^2", "2 g = 4x + 3x^2") == "suspect proved suspect"


def test_readings_and_assumptions_are_named():
    slash, root, standard = check(
        r"\[ a/2b = \frac{ab}{2} \] \[ \sqrt{x^2 y} = x \sqrt y \] \[ 2\beta k_B T = 2 \]"
    )
    assert slash.status == "proved" and "after a slash" in slash.reason
    assert root.reason == "for positive symbols"
    assert standard.status == "proved" and "k_B" in standard.uses[0]


@pytest.mark.parametrize(
    "displays",
    [
        [r"m = \tanh \beta m"],
        ["x^2 = 2x"],
        ["f(x) = -f(-x)"],
        ["c_1 c_2 = -c_2 c_1"],
        ["|x| = x"],
        [r"\langle A B \rangle = \langle A \rangle \langle B \rangle"],
        [r"\langle N^2 \rangle = \langle N \rangle^2"],
        [r"\hat A \hat B = \hat B \hat A"],
        [r"e^{\hat A} e^{\hat B} = e^{\hat A + \hat B}"],
        [r"\Tr(ABC) = \Tr(BAC)"],
        [r"(\vec a \cdot \vec b)^2 = \vec a^2 \vec b^2"],
        [r"\sum_i a_i b_i = \sum_i a_i \sum_j b_j"],
        [r"(\partial S/\partial T)_V = (\partial S/\partial T)_p"],
        [r"\frac{\partial (\beta F)}{\partial \beta} = F"],
        [r"\frac{\partial U}{\partial V} = 0"],
        ["x^2 > x"],
        [r"\beta \hbar \omega \approx 1"],
        [r"n = \frac{1}{e^x - 1}", r"n = \frac{1}{e^x + 1}"],
        [r"Z = 2\cosh x", r"\section{Another}", r"Z = 2\sinh x"],
        [r"\mathbf{A} \mathbf{B} = \mathbf{B} \mathbf{A}"],
        ["v = 2a", r"v = 2a/N"],
        ["x = 1", "x = 2", "y = 3"],
    ],
    ids=lambda displays: displays[-1],
)
def test_a_condition_or_a_new_definition_is_neither_verified_nor_suspect(displays):
    assert set(statuses(*displays).split()) <= {"given", "open"}


@pytest.mark.parametrize(
    ("displays", "status"),
    [
        (["pV = NkT", r"V = \frac{NkT}{p}"], "proved"),
        ([r"y = \frac{1 + m}{1 - m}", r"m = \frac{y - 1}{y + 1}"], "proved"),
        ([r"y = \frac{1 + m}{1 - m}", r"m = \frac{1 - y}{y + 1}"], "suspect"),
        ([r"\int_0^1 x^2 dx = \left[ \frac{x^3}{3} \right]_0^1 = \frac13"], "proved"),
        ([r"{d \over dx} x^2 = \left. x^2 + y \right|_{y = 2x - x^2}"], "proved"),
        ([r"[\sigma_x, \sigma_y] = 2i\sigma_z"], "supported"),
        ([r"T = \frac{2J}{\ln(1 + \sqrt2)} \approx 2.269 J"], "supported"),
        ([r"T = \frac{2J}{\ln(1 + \sqrt2)} \approx 2.296 J"], "suspect"),
        ([r"E = 3 \times 1.6 \times 10^{-19} \approx 3.0 \text{ eV}"], "open"),
        ([r"(a - \lambda)^2 - b^2 = 0", r"\lambda_\pm = a \pm b"], "proved"),
        ([r"\partial_x (f g) = 0", r"f \partial_x g + g \partial_x f = 0"], "proved"),
        ([r"\partial_x (f g) = 0", r"f \partial_x g - g \partial_x f = 0"], "suspect"),
        (["F = U - TS", "dU = T dS - p dV", "dF = -S dT - p dV"], "proved"),
        (["F = U - TS", "dU = T dS - p dV", "dF = S dT - p dV"], "suspect"),
        ([r"\frac{d}{dx} \frac{1}{f(x)} = -\frac{f'(x)}{f(x)^2}"], "supported"),
        (["y = 2", "z = x + x = 2x = y"], "partly"),
        (["Z_N = x^N", r"\ln Z = N \ln x"], "proved"),
        ([r"\langle E \rangle = 2T", r"\langle E \rangle(T) - T = T"], "proved"),
        ([r"\partial_\beta F(\beta) = -T^2 \partial_T F(T)"], "proved"),
        ([r"\tanh \beta = 1 - 2e^{-2\beta} + O(e^{-4\beta})"], "supported"),
        ([r"\tanh \beta = 1 - e^{-2\beta} + O(e^{-4\beta})"], "suspect"),
        (["f(x) = x^2", "f(2y) - f(y) = 3y^2"], "proved"),
        ([r"\lambda_\pm = a \pm b", r"\lambda_+ \lambda_- = a^2 - b^2"], "proved"),
        (["g = a + h", "For $h = 0$,", "g^2 = a^2"], "proved"),
        ([r"\Tr(A[B, C]) = \Tr([A, B]C)"], "proved"),
        ([r"(\hat A \hat B)^\dagger = \hat B^\dagger \hat A^\dagger"], "proved"),
        ([r"[a, a^\dagger] = 1", r"[a^\dagger a, a^\dagger] = a^\dagger"], "proved"),
        ([r"\{c, c^\dagger\} = 1", r"c^\dagger c c^\dagger c = c^\dagger c"], "proved"),
        ([r"x^2 + y^2 \ge 2xy"], "proved"),
        ([r"p_i = e^{-E_i}/Z", r"Z = \sum_j e^{-E_j}", r"\sum_k p_k = 1"], "supported"),
        ([r"\ln N! \approx N \ln N - N"], "supported"),
        ([r"\ln N! \approx N \ln N + N"], "suspect"),
        ([r"\ln N! = N \ln N - N"], "partly"),
        ([r"\coth x \overset{x \to \infty}{\longrightarrow} 1"], "supported"),
        ([r"\coth x \overset{x \to \infty}{\longrightarrow} 0"], "suspect"),
        ([r"e^x = 1 + x + \frac{x^2}{2} + \cdots"], "supported"),
        ([r"\sin x = x + O(x^5)"], "partly"),
        ([r"y = \sqrt{x^2} = \begin{cases} x & x > 0 \\ -x & x < 0 \end{cases}"], "open"),
        ([r"E = \sum_{i=1}^N \epsilon_j"], "suspect"),
        ([r"r = \frac{\pi^2}{6} \approx 1.645"], "supported"),
        ([r"r = \frac{\pi^2}{6} \approx 1.644"], "partly"),
        ([r"r = \frac{\pi^2}{6} \approx 1.654"], "suspect"),
        ([r"Take $a = 2.00$ and $b = 3.00$.", r"c = a b^2 = 1.80 \times 10^{1}"], "proved"),
        ([r"Take $a = 2.00$ and $b = 3.00$.", r"c = a b^2 = 19.0"], "suspect"),
        ([r"Take $a = 2.0$ and $b = 3.0$.", r"c = a b^2 = 18.4"], "partly"),
    ],
    ids=lambda value: value[-1] if isinstance(value, list) else value,
)
def test_the_status_of_the_last_statement(displays, status):
    assert statuses(*displays).split()[-1] == status


def test_a_where_clause_and_its_statement_do_not_prove_each_other():
    assert statuses(r"f = 2ab = 2c \quad \text{where} \quad c = ab") == "proved given"


def test_the_first_of_a_list_of_values_is_no_premise():
    assert statuses("E = 2k - N = -(N - k)", r"with $k = 0, \dots, N$") == "suspect"


def test_a_result_of_another_system_proves_nothing():
    first = ["Z = x^2", r"F = \ln Z = 2 \ln x", r"\section{Another}", "Z = x^3"]
    assert statuses(*first, r"\partial_x F = 3/x").endswith("proved")
    assert statuses(*first, r"\partial_x F = 2/x").split()[-1] not in VERIFIED


def test_random_steps_are_verified_only_if_sympy_agrees():
    rng, (x, y) = random.Random(1), sp.symbols("x y", positive=True)
    parts = [x, y, x * y, sp.exp(x), sp.cosh(x * y), sp.log(1 + x), 1 / (x + y), sp.sqrt(x)]
    lines, truths = [], []
    for i in range(30):
        f = rng.choice(parts) * rng.choice(parts) + x * rng.choice(parts)
        slope = f.diff(x) if i % 2 else (f + rng.choice(parts) * x / 3).diff(x)
        truths.append(bool(i % 2))
        lines += [rf"\section{{{i}}} $f = {gs.latex(f)}$", rf"\partial_x f = {gs.latex(slope)}"]
    assert [status in VERIFIED for status in statuses(*lines).split()] == truths


@pytest.mark.parametrize(
    ("display", "status"),
    [
        (r"Z = 2\cosh(h/T)", "proved"),
        (r"Z = 2\cosh \beta h", "proved"),
        (r"M = \tanh(h/k_B T)", "proved"),
        (r"C = \frac{h^2}{T^2 \cosh^2(h/T)}", "proved"),
        (r"Z = 2\sinh(h/T)", "suspect"),
        (r"U = -h^3/T^2 + e^{-h/T}", "suspect"),
        (r"Z = 2", "partly"),
        (r"S = k \ln W", "given"),
    ],
)
def test_a_quantity_must_agree_with_the_model(display, status):
    assert statuses(display, model=SPIN) == status


def test_a_model_has_a_section_names_and_conventions():
    model = (
        SPIN
        + r"""
    information.P = "purity()"
    [manuscript]
    section = "one spin"
    names = { m = "-force_h / 2" }
    conventions = ['x = h/T']
    """
    )
    displays = [r"\section{One spin}", r"m = \tanh x", r"P = \frac{1 + \tanh^2 x}{2}"]
    assert statuses(*displays, r"\section{Two}", "Z = h/T", model=model) == "suspect proved given"
    with pytest.raises(gs.GibbsymError, match=r"m\.toml.*no section"):
        statuses("Z = 1", model=model)


def test_the_command_shows_suspects_first_and_exits_1():
    source, line = notes(2)
    Path("a.tex").write_text(source)
    shown = CliRunner().invoke(app, ["check", "a.tex"])
    assert shown.exit_code == 1 and shown.stdout.startswith(f"a.tex:{line}: suspect")
    records = json.loads(CliRunner().invoke(app, ["check", "a.tex", "--json"]).stdout)["equations"]
    assert {"file", "line", "end", "status", "reading", "uses", "reason", "repair"} <= {*records[0]}
    Path("a.tex").write_text(notes()[0])
    assert CliRunner().invoke(app, ["check", "a.tex"]).exit_code == 0


@pytest.mark.parametrize(
    "words",
    [["gone.tex"], ["a.tex", "a.tex"], ["a.py", "--model", "m"], ["wide.tex"], ["empty.tex"]],
)
def test_bad_input_exits_2(words):
    Path("a.tex").write_text(r"\[ x = 1 \]")
    Path("wide.tex").write_text(r"\[ x = 1 \]", "utf-16")
    Path("empty.tex").touch()
    assert CliRunner().invoke(app, ["check", *words]).exit_code == 2


@tex.needed
def test_the_report_typesets_every_reading_and_none_of_the_source():
    hostile = r"""\[ x_{\immediate\write18{touch pwned}} = y^{\mathrm{\catcode}} \]
    \[ \openout $ = 1 \]
    \[ a_{^^5cinput} = \hat{b}_{c_d}^{\dagger} |\psi_{1}'\rangle \] \input{100%_&#}"""
    Path("a_1.tex").write_text(notes(3)[0].replace(r"\end{document}", hostile))
    result = CliRunner().invoke(app, ["check", "a_1.tex", "--report", "out.tex"])
    assert result.exit_code == 1 and Path("out.pdf").exists(), result.output
    report = Path("out.tex").read_text()
    assert report.count(r"\reading{") > 20
    assert not any(word in report for word in (r"\write", r"\catcode", r"\openout", "^^"))
