"""What the command line refuses, so that nothing is lost or changed in silence."""

import math
import re
import shutil

import pytest

MODEL = """
system.spins = {spins}
symbols = {{ J = "positive", T = "positive" }}

[thermodynamics]
hamiltonian = "J * sum(S[i].dot(S[i - 1]) for i in range({count}))"
beta = "1/T"
"""


def write_ring(folder, spins):
    (folder / "ring.toml").write_text(MODEL.format(spins=spins, count=len(spins)))


def test_a_plot_does_not_overwrite_a_foreign_file(cli, tmp_path):
    pytest.importorskip("matplotlib")
    write_ring(tmp_path, ["1/2"] * 3)
    target, content = tmp_path / "paper.pdf", b"%PDF-1.4\n% a paper\n%%EOF\n"
    target.write_bytes(content)
    done = cli(
        "derive",
        "ring.toml",
        "--show",
        "energy",
        "--at",
        "J=1",
        "--against",
        "T=0.1:3",
        "--plot",
        target.name,
    )
    assert target.read_bytes() == content
    assert done.exit_code == 2 and target.name in done.stderr


def test_two_values_for_one_symbol_are_refused(cli, tmp_path):
    write_ring(tmp_path, ["1/2"] * 3)
    assert cli("derive", "ring.toml", "--show", "energy", "--at", "J=1,J=2,T=1").exit_code == 2


def test_fewer_digits_than_were_asked_for_are_not_given_in_silence(cli, tmp_path):
    write_ring(tmp_path, ["5/2"] * 6)
    done = cli("derive", "ring.toml", "--show", "energy", "--at", "J=1,T=1", "--digits", "30")
    has_them = re.search(r"\.\d{27}", done.stdout)
    assert has_them or "digits" in done.stdout + done.stderr


@pytest.mark.parametrize("kind", ["zip", "gztar"], ids=["zip", "tar"])
def test_an_archive_is_not_run_as_python(cli, tmp_path, kind):
    (folder := tmp_path / "paper").mkdir()
    formula = r"\[ (a + b)^2 = a^2 + 2ab + b^2 \]"
    (folder / "main.tex").write_text(
        r"\documentclass{article}\begin{document}" + formula + r"\end{document}"
    )
    done = cli("check", shutil.make_archive(folder, kind, folder))
    assert not re.search(
        "ImportError|SyntaxError|__main__|null bytes|Traceback", done.stdout + done.stderr
    )
    assert done.exit_code == 2 or "1 proved" in done.stdout


@pytest.mark.parametrize("name", ["c.png", "c.svg", "c.pdf"])
def test_a_plot_replaces_an_earlier_plot(cli, tmp_path, name):
    write_ring(tmp_path, ["1/2"] * 3)
    words = ["derive", "ring.toml", "--show", "energy", "--against", "T=0.1:3", "--plot", name]
    cli(*words, "--at", "J=1")
    first = (tmp_path / name).read_bytes()
    assert cli(*words, "--at", "J=2").exit_code == 0 and (tmp_path / name).read_bytes() != first


LINK = """
system.variables = { left = [1, -1], right = [1, -1] }
observables.bond = "-left * right"
levels.plain = ["bond"]
"""
MODELS = {  # a model file, the options of `derive`, and the number that it prints
    "beta as a formula": (
        """symbols = { T = "positive", h = "real" }
        formulas = { beta = "1/T", x = "beta * h" }
        thermodynamics = { log_partition = "log(2 * cosh(x))" }""",
        "--show energy --at T=1,h=1",
        -math.tanh(1),
    ),
    "a level of a chain": (
        LINK + 'chain.length = "infinite"',
        "--show log_partition --level plain --at lambda_bond=1",
        math.log(2 * math.cosh(1)),
    ),
    "a level of copies": (
        "copies = 10" + LINK,
        "--show log_partition --level plain --at lambda_bond=1",
        10 * math.log(4 * math.cosh(1)),
    ),
    "a comparison in a sum": (
        """symbols = { x = "real", n = "integer" }
        formulas.f = "Sum((2 - (n == 0)) * x^n, (n, 0, 2))" """,
        "--show f --at x=2",
        13,
    ),
}


@pytest.mark.parametrize("text, options, right", MODELS.values(), ids=MODELS)
def test_every_part_of_a_model_file_counts(cli, tmp_path, text, options, right):
    (tmp_path / "model.toml").write_text(text)
    done = cli("derive", "model.toml", *options.split())
    assert float(done.stdout.split("=")[-1]) == pytest.approx(right)


@pytest.mark.parametrize(
    "extra, values", [("copies = 10", "T=1"), ("", "T=1,J=2")], ids=["copies", "a formula's value"]
)
def test_what_would_have_no_effect_is_refused(cli, tmp_path, extra, values):
    rest = 'system.qubits = 1\nsymbols.T = "positive"\nformulas.J = "1"\n'
    table = 'thermodynamics = { hamiltonian = "J * Z[0]", beta = "1/T" }'
    (tmp_path / "model.toml").write_text(f"{extra}\n{rest}{table}")
    assert cli("derive", "model.toml", "--show", "energy", "--at", values).exit_code == 2
