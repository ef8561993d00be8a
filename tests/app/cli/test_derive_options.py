"""Cumulants, LaTeX and zero field in `derive`, and the files and options that are refused."""

import json
from pathlib import Path

import numpy as np
import pytest
import sympy as sp
from oracles import close, number

import gibbsym as gs

SPIN = 'system.qubits = 1\nlagrange = ["x"]\nobservables.z = "Z"\n'
LEVELS = 'system.qubits = 1\nlevels = { along = ["Z"], across = ["X"] }'
DOUBLING = 'symbols.x = "real"\nformulas.f0 = "x"\n' + "".join(
    f'formulas.f{i + 1} = "sin(f{i}) + cos(f{i})"\n' for i in range(18)
)


@pytest.fixture
def derive(cli, tmp_path):
    def derive(model, options):
        (tmp_path / "model.toml").write_text(model)
        return cli("derive", "model.toml", *options.split())

    return derive


def test_third_cumulants_are_central_moments(derive):
    model = 'lagrange = ["a", "b"]\nobservables = { u = [0, 1, 3], v = [1, 0, 2] }'
    found = json.loads(derive(model, "--cumulant 3 --at a=0.3,b=-0.5 --json").stdout)
    values = np.array([[0, 1, 3], [1, 0, 2]])
    p = np.exp(-np.array([0.3, -0.5]) @ values)
    p /= p.sum()
    u, v = values - (values @ p)[:, None]
    moments = {"1_1_1": u**3, "1_1_2": u * u * v, "1_2_2": u * v * v, "2_2_2": v**3}
    for indices, product in moments.items():
        assert float(found[f"cumulant_{indices}"]) == close(product @ p, 1e-12)


def test_the_printed_latex_reads_back(derive):
    comment, *rows = derive(SPIN, "--show log_partition --latex").stdout.strip().splitlines()
    assert comment == "% 'log_partition'"
    left, right = "".join(rows).removesuffix(r"\end{aligned}").split("&=")
    x = sp.Symbol("x")
    assert left.strip().endswith(r"\ln Z")
    assert number(gs.parse_latex(right, [x]), {x: 0.7}) == close(np.log(2 * np.cosh(0.7)))


def test_the_susceptibility_in_zero_field_is_that_of_bleaney_and_bowers(derive):
    model = """
    system.spins = ["1/2", "1/2"]
    symbols = { J = "positive", T = "positive", B = "real" }
    thermodynamics = { hamiltonian = "J * S[0].dot(S[1]) - B * sum(S).z", beta = "1/T" }
    """
    found = json.loads(derive(model, "--show susceptibility_B --at B=0,J=1,T=2 --json").stdout)
    assert float(found["susceptibility_B"]) == close(1 / (3 + np.exp(0.5)), 1e-13)


@pytest.mark.parametrize(
    ("model", "options", "words"),
    [
        (SPIN, "--cumulant 13", "go up to order 12"),
        (SPIN, "--plot z.png", "needs both --against"),
        (SPIN, "--plot z.bmp --against x=0:1", "a .png, .pdf or .svg file"),
        (SPIN.replace("lagrange", 'log_partition = "1"\nlagrange'), "", "takes the place of"),
        (DOUBLING, "--show f18 --json", "too long to write out"),
        (LEVELS, "", "choose a level with --level, of along, across"),
        ("system.qubits = 1", "", "has no [observables]; add some"),
        ('thermodynamics = { hamiltonian = "Z", derivatives = [["S"]] }', "", "a list such as"),
        (
            'symbols.J = "real"\nformulas.f = "sum(i for i in range(2) if i == J)"',
            "",
            "an `if` cannot depend on a symbol",
        ),
        (f'formulas.f = "{"-" * 3000}1"', "", "nested too deeply"),
    ],
    ids=lambda value: value[:24],
)
def test_derive_refuses_and_says_why(derive, model, options, words):
    done = derive(model, options)
    assert done.exit_code == 2 and words in " ".join(done.stderr.split())


@pytest.mark.parametrize(
    ("script", "options", "words"),
    [
        ("x = 1", [], "state no claim"),
        ("import gibbsym as gs\ngs.claim('1', 1, 1)", ["--label", "2"], "no claim has the label 2"),
    ],
)
def test_a_check_of_no_claims_does_not_pass(cli, tmp_path, script, options, words):
    (tmp_path / "script.py").write_text(script)
    done = cli("check", "script.py", *options)
    assert done.exit_code == 2 and words in done.stderr


def test_the_only_level_is_derived_without_being_named(derive):
    model = 'system.qubits = 1\nlevels.along = ["Z"]'
    found = json.loads(derive(model, "--at lambda_Z=0.5 --json").stdout)
    assert float(found["log_partition"]) == close(np.log(2 * np.cosh(0.5)), 1e-12)
    reports = []
    for options in "", "--level along":
        assert derive(model, f"--report model.tex {options}").exit_code == 0
        reports.append(Path("model.tex").read_text("utf-8"))
    assert reports[0] == reports[1] and r"G_{1} &= \sigma^{z}_{0}" in reports[0]


@pytest.mark.parametrize("count", ["0", "-2", "1.5"])
def test_a_count_in_a_model_file_is_positive_and_whole(derive, count):
    result = derive(SPIN.replace("qubits = 1", f"qubits = {count}"), "")
    assert result.exit_code and "expected a positive whole number" in result.output
