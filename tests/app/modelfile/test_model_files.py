"""What a model file may hold, and the errors for what it may not."""

import pytest
import sympy as sp

import gibbsym as gs
from gibbsym.app.modelfile.model_file import ModelFile


@pytest.fixture
def model(tmp_path):
    def model(text):
        (path := tmp_path / "model.toml").write_text(text, encoding="utf-8")
        return ModelFile(path)

    return model


def test_every_way_to_write_an_observable(model):
    found = model("""
        system.qubits = 2
        [observables]
        label = "XZ"
        formula = "0.1 * X[0] * Z[1] + sum(s.y for s in q)"
        matrix = [[0, 0, 0, "-I"], [0, 0, 0, 0], [0, 0, 0, 0], ["I", 0, 0, 0]]
        values = [1, 1, -1, -1]
        again = "2 * label"
    """).observables
    a, b = gs.qubits(2)
    assert list(found.values()) == [
        a.x * b.z,
        a.x * b.z / 10 + a.y + b.y,
        (a.x * b.y + a.y * b.x) / 2,
        a.z,
        2 * a.x * b.z,
    ]


@pytest.mark.parametrize(
    ("phrase", "dimension"),
    [
        ("single sites", 12),
        ("all pairs", 12 + 54),
        ("All Pairs ZZ", 6),
        ("nearest neighbours", 39),
        ("nearest neighbors on a ring XX YY", 8),
        ("everything on 0, 2", 15),
    ],
)
def test_phrases(model, phrase, dimension):
    assert model(f'system.qubits = 4\nlevels.a = ["{phrase}"]').level("a").dimension == dimension


@pytest.mark.parametrize(
    "reference",
    ["weights = [3, 1]", "matrix = [[0.75, 0], [0, 0.25]]", 'exponent = "log(3) / 2 * Z[0]"'],
)
def test_references(model, reference):
    m = model(f'system.qubits = 1\nobservables.x = "X"\nreference.{reference}').manifold
    assert gs.verify(m.state([0]).probabilities, sp.Matrix([3, 1]) / 4)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[observabels]\na = "X"', "unknown key 'observabels'; did you mean 'observables'"),
        ("[system]\nqubit = 2", r"\[system\].*did you mean 'qubits'"),
        ('system.qubits = 1\nobservables.a = "q[0].w"', r"\[observables\] a: unknown attribute"),
        ('system.qubits = 1\nobservables.a = "q[1].z"', "out of range"),
        ('system.qubits = 1\nobservables.a = "q[0].plus"', "not Hermitian"),
        ('system.qubits = 1\nobservables.a = "J * Z[0]"', "unknown name 'J'"),
        ("format = 2", "reads format 1"),
        ("title = ", "not valid TOML"),
        ('observables.a = "9^9^9^9"', "too large"),
        ('observables.a = "[i for i in range(10^9)]"', "a range is limited"),
    ],
)
def test_mistakes_are_named(model, text, message):
    with pytest.raises(gs.GibbsymError, match=message):
        model(text)


@pytest.mark.parametrize(
    "formula",
    [
        "open('PATH', 'w')",
        "__import__('pathlib').Path('PATH').touch()",
        "exp(\"open('PATH', 'w')\")",
        "projector([\"open('PATH', 'w')\", 1])",
        "[\"open('PATH', 'w')\", 1]",
        "v.map({1: \"open('PATH', 'w')\"})",
        "v.__class__",
        "(lambda: v)()",
    ],
)
def test_a_model_file_runs_no_code(model, tmp_path, formula):
    trace = tmp_path / "trace"
    text = formula.replace("PATH", trace.as_posix())
    with pytest.raises(gs.GibbsymError):
        model(f"system.variables.v = [1, 2]\nobservables.a = '''{text} '''")
    assert not trace.exists()


def test_roots_series_and_constants_in_a_model(tmp_path):
    (path := tmp_path / "model.toml").write_text(
        'symbols = { T = [0, 1], s = "real" }\n[formulas]\nm = "root(s - tanh(s / T), s, (0, 1))"\n'
        'gas = "constants.R * polylog(2, 1) / zeta(2)"\n'
    )
    formulas = ModelFile(path).formulas
    assert gs.lambdify(formulas["m"].free_symbols, formulas["m"])(0.5) == pytest.approx(0.957504024)
    assert formulas["gas"] == gs.constants.R
    path.write_text('[formulas]\nm = "constants.__dict__"')
    with pytest.raises(gs.ParseError, match="constant"):
        ModelFile(path)
