"""The output and the exit status of each command."""

import json
import math
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import mpmath
import pytest
import sympy as sp
import tex
from typer.testing import CliRunner

from gibbsym.app.cli.main import app

EXAMPLES = Path(__file__).parents[3] / "docs" / "examples"


def run(line, *paths, code=0):
    words = [str(EXAMPLES / w) if (EXAMPLES / w).is_file() else w for w in line.split()]
    result = CliRunner().invoke(app, [*words, *map(str, paths)], catch_exceptions=False)
    assert result.exit_code == code, result.output
    return json.loads(result.stdout) if "--json" in words else result.output


def test_help_does_not_import_sympy():
    command = [sys.executable, "-X", "importtime", "-m", "gibbsym", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "derive" in result.stdout and "typer" in result.stderr
    assert "sympy" not in result.stderr and "numpy" not in result.stderr


def test_one_label_of_the_paper():
    (claim,) = run("paper --label d9 --json")["claims"]
    assert (claim["label"], claim["status"]) == ("D9", "proved")
    assert claim["latex"].startswith(r"\operatorname{diag}")


def test_one_section_to_any_digits():
    values = run("paper --section VI --digits 60 --json")["values"]
    with mpmath.workdps(70):
        r = mpmath.mpf("0.73")
        assert abs(mpmath.mpf(values["qubit.r0.73.metric_theta"]) - r * mpmath.atanh(r)) < 1e-60


def test_check_exits_1_on_a_surprise():
    claims = run("check check_manuscript.py --json", code=1)["claims"]
    assert [c["label"] for c in claims if c["status"] != "proved"] == ["exchange"]


def test_a_broken_derivation_is_located(tmp_path):
    (path := tmp_path / "mine.py").write_text("import gibbsym as gs\ngs.GibbsManifold('X')")
    assert "mine.py:2: expected a list" in run("check", path, code=2)


def examples_not_in_the_manual():
    """`test_docs.py` runs the others."""
    manual = "".join(page.read_text("utf-8") for page in EXAMPLES.parent.glob("*.md"))
    return [
        path for path in sorted(EXAMPLES.glob("*.toml")) if f"```toml {path.name}" not in manual
    ]


@pytest.mark.parametrize("path", examples_not_in_the_manual(), ids=lambda path: path.stem)
def test_every_example_derives(path):
    level = "--level bell_diagonal" * (path.stem == "bell")
    assert sp.sympify(
        run(f"derive {path.name} {level} --json")["log_partition"], {"N": sp.Symbol("N")}
    ).has(sp.log)


def test_derive_gives_values_and_fits():
    found = run("derive qubit.toml --fit 0,0,1/3 --show entropy --digits 30 --json")
    assert found["lagrange"][2] == "-0.346573590279972654708616060729"
    found = run("derive dimer.toml --at J=0,h=0 --json")
    assert found["correlation"] == [["0.1875", "0.0"], ["0.0", "0.5"]]


@tex.needed
def test_derive_writes_a_report_and_a_plot(tmp_path):
    line = "derive magnet.toml --at J=1,B=0.5 --show heat_capacity --against T=0.02:2 --plot"
    run(line, tmp_path / "c.png", "--report", tmp_path / "magnet.tex")
    assert tex.overfull(tmp_path / "magnet.tex") == []
    assert (tmp_path / "c.png").read_bytes().startswith(b"\x89PNG")


def test_the_three_inference_commands(tmp_path):
    post = run("estimate wolf.toml wolf.csv --json --plot", tmp_path / "a.svg")
    assert post["observables"]["centre"]["linear"] == pytest.approx(0.0983)
    assert run("compare wolf.toml wolf.csv --json --plot", tmp_path / "b.pdf")["best"] == "jaynes"
    assert run("search wolf.toml wolf.csv --json")["levels"][0]["names"] == ["centre", "axis"]
    assert {path.name for path in tmp_path.iterdir()} == {"a.svg", "b.pdf"}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("derive nowhere.toml", "nowhere.toml: the file cannot be read"),
        ("derive dimer.toml --show entropie", "did you mean 'entropy'"),
        ("derive dimer.toml --at K=1", "unknown symbol 'K'"),
        ("derive qubit.toml --fit 1,1,1", "no state has these means"),
        ("estimate wolf.toml bell.json", "2 qubits"),
        ("estimate wolf.toml wolf.csv --alpha -1", "α must be a positive number"),
        ("paper --section Z", "no section Z"),
    ],
)
def test_errors_are_one_line(line, message):
    output = run(line, code=2)
    assert message in output and output.count("\n") == 1


def test_exact_numbers_may_be_long(tmp_path):
    (path := tmp_path / "m.toml").write_text(
        'lagrange = "x"\nlog_partition = "factorial(2000)*x^2"'
    )
    found = run("derive --show log_partition --json", path)["log_partition"]
    assert Decimal(found.removesuffix("*x**2")) == math.factorial(2000)


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("data.where = 3", "[data] where: expected a table"),
        ("data.variables = 3", "variables is a list of names"),
        ("data.register = 'a'", "register a number"),
    ],
)
def test_data_options_of_the_wrong_kind_are_named(entry, message, tmp_path):
    (path := tmp_path / "m.toml").write_text(f"observables.z = 'Z'\n{entry}")
    assert message in run("estimate", path, EXAMPLES / "wolf.csv", code=2)
