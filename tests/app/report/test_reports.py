"""The report of `derive`: golden files, its equations read back, and two columns of a journal.

After an intended change of the output,
`UPDATE_GOLDEN=1 pytest tests/app/report/test_reports.py` rewrites
the golden files.
"""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest
import sympy as sp
import tex
from typer.testing import CliRunner

import gibbsym as gs
from gibbsym.app.cli.main import app
from gibbsym.app.modelfile.model_file import ModelFile
from gibbsym.app.report.operator_latex import OperatorWriter

GOLDEN = Path(__file__).parent / "golden"
MODELS = sorted(path.stem for path in GOLDEN.glob("*.toml"))
POINT = {"J": "7/10", "D": "2/5", "B": "3/10", "h": "3/10", "T": "9/10", "k_B": "6/5", "N": 3}
POINT |= {"V": 5, "a": "1/2", "b": "1/4", "Delta": "1/5", "beta": "1/10"}


def derive(*words, code=0):
    result = CliRunner().invoke(app, ["derive", *map(str, words)], catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    """The folder with each model's appendix, and the formulas that `derive` gave as JSON."""
    folder = tmp_path_factory.mktemp("appendices")
    return folder, {
        name: json.loads(
            derive(GOLDEN / f"{name}.toml", "--json", "--appendix", folder / f"{name}.tex").stdout
        )
        for name in MODELS
    }


@pytest.mark.parametrize("name", MODELS)
def test_the_golden_files(name, written):
    text = (written[0] / f"{name}.tex").read_text()
    if os.environ.get("UPDATE_GOLDEN"):
        (GOLDEN / f"{name}.tex").write_text(text)
    assert text == (GOLDEN / f"{name}.tex").read_text()


def equations(text):
    """Return each side of each displayed or defining equation, with the key of its label."""
    found = [(a, b, "") for a, b in re.findall(r"\$([Ar]_\{\d+\}) = ([^$]*)\$", text)]
    for body in re.findall(r"\\begin\{align\}\n(.*?)\n\\end\{align\}", text, re.DOTALL):
        body = body.replace(r" \displaybreak[1]", "")
        body = re.sub(r" \\nonumber \\\\\n&\\quad", "", body)
        body = body.replace(r"\Bigl", r"\left").replace(r"\Bigr", r"\right")
        for row in body.split(" \\\\\n"):
            match = re.fullmatch(r"(.*) &= (.*)[.,](?: \\label\{.*:(\w+)\})?", row)
            found.append((match[1], match[2], match[3] or ""))
    return found


@pytest.mark.parametrize("name", ["dm_dimer", "ising_chain", "van_der_waals", "xxz_pair"])
def test_the_printed_equations_have_the_derived_values(name, written):
    """Read the page as its reader would, with nothing but its own definitions."""
    folder, formulas = written
    point = {x: sp.Rational(value) for x, value in POINT.items()}
    known = {gs.latex(sp.Symbol(x)): value for x, value in point.items()}
    if name != "xxz_pair":
        known[r"\beta"] = 1 / (point["T"] * (1 if name == "ising_chain" else point["k_B"]))
    text = (folder / f"{name}.tex").read_text().replace(r"\ln Z", r"\Lambda")
    printed = [row for row in equations(text) if row[2] != "H" and r"\max" not in row[1]]
    assert len({left for left, _, _ in printed}) == len(printed)  # nothing is defined twice
    values = {}
    while printed:
        left, right, key = printed.pop(0)
        needed = [row for row in printed if re.match("[Ar]_", row[0]) and row[0] in right]
        if needed:
            printed = [*needed, (left, right, key), *(row for row in printed if row not in needed)]
            continue
        value = sp.Rational(str(gs.parse_latex(right, known).evalf(30)))
        known[left] = value
        values[key] = -value if left in ("M", "p") else value  # the force is minus these
    derived = {key: form for key, form in formulas[name].items() if key in values}
    assert len(derived) >= 7
    for key, form in derived.items():
        assert float(values[key]) == pytest.approx(float(sp.sympify(form, point)), rel=1e-12), key


def test_an_abbreviation_has_no_sign():
    x, y = sp.symbols("x y")
    part = sp.sinh(x * y) ** 2 - sp.cos(x + y) * sp.exp(x - 2 * y) + x**3
    math = gs.latex(sp.Max(0, part) + sp.Abs(part) + sp.sin(part), where=True)
    assert r"\max\left(0, A_{1}\right)" in math and r"\left|A_{1}\right|" in math


@tex.needed
@pytest.mark.parametrize("kind", ["article", "revtex4-2"])
def test_the_appendices_fit_two_columns(kind, written):
    if subprocess.run(["kpsewhich", f"{kind}.cls"], capture_output=True, check=False).returncode:
        pytest.skip(f"{kind} is not installed")
    body = "".join(rf"\input{{{name}}}" for name in MODELS)
    # The article has the columns of the Physical Review.
    (path := written[0] / "paper.tex").write_text(
        rf"\documentclass[twocolumn]{{{kind}}}\usepackage{{amsmath}}"
        r"\textwidth=510pt\columnsep=18pt"
        rf"\begin{{document}}\appendix{body}\end{{document}}"
    )
    assert tex.overfull(path) == []


@pytest.mark.parametrize(
    ("formula", "math"),
    [
        ("-J*c[0].dag*c[1]/2", r"-\frac{J}{2} c_{0}^{\dagger} c_{1}"),
        ("X[0] - (Y[0] - Z[0])", r"\sigma^{x}_{0} - \bigl(\sigma^{y}_{0} - \sigma^{z}_{0}\bigr)"),
        ("sum(s.z^2 for s in S)", r"\sum_{j} \bigl(S_{j}^{z}\bigr)^{2}"),
        (
            "sum(S[i].z for i in range(1, 2))*X[0]",
            r"\bigl(\sum_{i = 1}^{1} S_{i}^{z}\bigr) \sigma^{x}_{0}",
        ),
        (
            "S[0].dot(S[0].cross(S[1]))",
            r"\mathbf{S}_{0} \cdot \bigl(\mathbf{S}_{0} \times \mathbf{S}_{1}\bigr)",
        ),
        ("v.map({'b': -2})", r"\bigl(-2 \delta_{v, \text{b}}\bigr)"),
        ("-XIZ", r"-\sigma^{x}_{0} \sigma^{z}_{2}"),
        ("v.equals('50%')", r"\delta_{v, \text{50\%}}"),
    ],
)
def test_operators_are_stated_as_the_file_writes_them(formula, math, tmp_path):
    (path := tmp_path / "model.toml").write_text(
        'system = { qubits = 1, spins = [1, 1], fermions = 2, variables.v = ["50%", "b"] }\n'
        'symbols.J = "real"'
    )
    assert OperatorWriter(ModelFile(path).names, {})(formula) == math


def test_an_appendix_is_one_file_and_overwrites_no_other(tmp_path):
    model, path = GOLDEN / "van_der_waals.toml", tmp_path / "gas.tex"
    text = derive(model, "--at", "N=1,V=2,T=1,k_B=1,a=0,b=0", "--appendix", path).output
    assert "force_V = -0.5" in text and "p &= 0.5." in path.read_text()
    assert list(tmp_path.iterdir()) == [path]
    assert "different names" in derive(model, "--appendix", path, "--report", path, code=2).output
    path.write_text("mine")
    assert "not a gibbsym report" in derive(model, "--appendix", path, code=2).output
    assert path.read_text() == "mine"
