"""What an appendix says of each kind of model, and that TeX accepts it."""

import pytest
import tex
from typer.testing import CliRunner

from gibbsym.app.cli.main import app

MODELS = {  # a model file, the options of `derive`, and what the appendix must say
    "bosons": (
        """
        system = { bosons = { modes = 1, cutoff = 2 }, fermions = 1 }
        observables = { quanta = "a[0].n", particles = "c[0].n" }
        """,
        "--show expectations",
        ["one boson mode $a_0$ with at most 2 quanta", r"a_{0}^{\dagger} a_{0}", "&= n_{0}"],
    ),
    "vector": (
        'system.spins = ["1/2"]\nobservables.moment = "S[0]"',
        "--show log_partition",
        ["G_{1} &= S_{0}^{x}", "G_{2} &= S_{0}^{y}", "G_{3} &= S_{0}^{z}"],
    ),
    "level": (
        'system.qubits = 2\nlevels.only = ["X[0] * Y[1] - Z[1] / 2"]',
        "--level only --show log_partition",
        [r"\sigma^{x}_{0} \sigma^{y}_{1} - \frac{1}{2} \sigma^{z}_{1}"],
    ),
    "condition": (
        'system.qubits = 3\nobservables.ends = "sum(Z[i] for i in range(3) if i != 1)"',
        "--show log_partition",
        [r"\sum_{i = 0,\ i \ne 1}^{2} \sigma^{z}_{i}", r"\ln 2 + 2 \ln\left(2 \cosh"],
    ),
    "ring": (
        """
        system.variables = { left = [1, -1], right = [1, -1] }
        symbols.N = "positive integer"
        observables.bond = "-left * right"
        chain.length = "N"
        """,
        "--show log_partition",
        ["The chain is a ring of $N$ sites.", "sums over all links"],
    ),
    "reference": (
        'system.qubits = 1\nobservables.z = "Z"\nreference.exponent = "2 * Z[0]"',
        "--show log_partition",
        ["The reference state is, up to a constant,", r"\ln \sigma &= 2 \sigma^{z}_{0}"],
    ),
    "charges": (
        """
        system.fermions = 2
        symbols = { U = "positive", T = "positive" }
        [thermodynamics]
        hamiltonian = "U * c[0].n * c[1].n"
        beta = "1/T"
        conserved = { mu = "c[0].n", w = "c[1].n" }
        """,
        "--show log_partition,mean_mu,mean_w",
        [
            r"The quantity that couples to $\mu$ is",
            r"\mathrm{e}^{-\beta (H - \mu \hat{N} - w \hat{Q}_{w})}/Z",
            r"The mean particle number $N = -\partial \Omega/\partial \mu$ is",
            r"The mean value $Q_{w} = -\partial \Omega/\partial w$ is",
            "The partition function is",
        ],
    ),
    "sector": (
        """
        system.spins = ["1/2", "1/2"]
        thermodynamics = { hamiltonian = "S[0].dot(S[1])", sector = { "S[0].z + S[1].z" = 0 } }
        """,
        "--show energy",
        ["Only the states with $S_{0}^{z} + S_{1}^{z} = 0$ count."],
    ),
    "root": (
        'symbols = { T = [0, 1], s = "real" }\nformulas.m = "root(s - tanh(s / T), s, (0, 1))"',
        "--show m",
        ["A star marks the only solution, with $0 < s^{*} < 1$, of", "m &= s^{*}"],
    ),
    "quartic": (
        """
        lagrange = ["a", "b"]
        observables.A = [[0, 0, 0, 0], [0, 1, 0, 0], [0, 0, 3, 0], [0, 0, 0, 7]]
        observables.B = [[0, 1, 0, 0], [1, 0, 1, 0], [0, 1, 0, 1], [0, 0, 1, 0]]
        """,
        "--show log_partition",
        ["A sum over $x$ runs over the roots of a polynomial"],
    ),
    "constant": (
        'symbols.T = "positive"\nformulas.E = "constants.k_B * T"',
        "--show E",
        [r"1.380649 \times 10^{-23}"],
    ),
    "long": (
        "system.qubits = 6\n"
        'observables.bonds = "Z[0]*Z[1] + Z[1]*Z[2] - Z[2]*Z[3] + Z[3]*Z[4] - Z[4]*Z[5]'
        ' + 2*(Z[0]*Z[2] - Z[1]*Z[3]) + Z[0]*Z[5] + Z[1]*Z[5] - Z[2]*Z[5] + Z[3]*Z[5]"',
        "--show log_partition",
        [r"\nonumber \\" + "\n" + r"&\quad + ", r"- \sigma^{z}_{2} \sigma^{z}_{5}"],
    ),
}


def appendix(folder, name, *more):
    model, options, _ = MODELS[name]
    (path := folder / f"{name}.toml").write_text(model)
    words = ["derive", path, *options.split(), "--appendix", path.with_suffix(".tex"), *more]
    result = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return path.with_suffix(".tex").read_text()


def overfull(folder, names):
    """Compile some appendices in the columns of the Physical Review."""
    body = "".join(rf"\input{{{name}}}" for name in names)
    (path := folder / "paper.tex").write_text(
        r"\documentclass[twocolumn]{article}\usepackage{amsmath,graphicx}"
        r"\textwidth=510pt\columnsep=18pt"
        rf"\begin{{document}}\appendix{body}\end{{document}}"
    )
    return tex.overfull(path)


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    folder = tmp_path_factory.mktemp("appendices")
    return folder, {name: appendix(folder, name) for name in MODELS}


@pytest.mark.parametrize("name", MODELS)
def test_the_appendix_states_the_model(name, written):
    assert [words for words in MODELS[name][2] if words not in written[1][name]] == []


@tex.needed
def test_every_kind_of_model_fits_two_columns(written):
    assert overfull(written[0], MODELS) == []


@tex.needed
def test_the_figure_of_an_appendix_floats(tmp_path):
    pytest.importorskip("matplotlib")
    text = appendix(tmp_path, "sector", "--against", "beta=1:2")
    assert r"\begin{figure}" in text and r"the results against $\beta$" in text
    assert overfull(tmp_path, ["sector"]) == []
