"""`latex`: its output reads back, fits its width, and compiles."""

import random
from decimal import Decimal

import pytest
import sympy as sp
import tex
import zoo

import gibbsym as gs
from gibbsym.app.report.latex_document import Document
from gibbsym.app.report.markup import display
from gibbsym.symbolic.latex.write.width import width

r, theta, x, hx, lam = sp.symbols("r theta x hx lambda_1", real=True)
J, T, k_B = sp.symbols("J T k_B", positive=True)


@pytest.mark.parametrize(
    ("expr", "written"),
    [
        (sp.atanh(r) / r, r"\frac{\operatorname{artanh} r}{r}"),
        (lam * hx, r"h_{x} \lambda_{1}"),
        (sp.diag(1, r), r"\operatorname{diag}\left(1,\ r\right)"),
        (sp.log(2 * sp.cosh(x)), r"\ln\left(2 \cosh x\right)"),
        (1 - r**2, "1 - r^{2}"),
        (sp.exp(-x / 2), r"\mathrm{e}^{-x/2}"),
        (sp.exp(-J / T), r"\mathrm{e}^{-J/T}"),
        (sp.exp(-J / (2 * k_B * T)), r"\mathrm{e}^{-J/(2 k_{B} T)}"),
        (sp.prod(sp.symbols("B g mu_B N")), r"N g \mu_{B} B"),
    ],
)
def test_a_physicists_notation(expr, written):
    assert gs.latex(expr) == written


def test_exponents_with_a_slash_are_read_back():
    rng, pool = random.Random(0), [2, 3, sp.pi, J, T, k_B, T**2, sp.sqrt(T), J + T, sp.cosh(J)]
    for _ in range(60):
        top, bottom = (sp.Mul(*rng.sample(pool, rng.randint(1, 3))) for _ in range(2))
        expr = rng.choice([sp.E, J]) ** (rng.choice([0, J / T]) - top / bottom)
        assert gs.verify(gs.parse_latex(gs.latex(expr), [J, T, k_B]), expr), gs.latex(expr)


def test_symbols_can_be_renamed():
    assert gs.latex(x**2, {x: r"\xi"}) == r"\xi^{2}"


def test_a_symmetric_matrix_by_its_entries_with_its_root_named_once():
    math = gs.latex(zoo.manifold("qubit_general").correlation, name="C", where=True)
    assert math.count(r"\sqrt") == 1 and "C_{13}" in math and "C_{31}" not in math


@pytest.mark.parametrize("columns", [42, 75])
def test_rows_fit_the_column(columns):
    math = gs.latex(zoo.manifold("hubbard_dimer").correlation, name="C", width=columns)
    assert (
        max(width(row.replace("&", "").rstrip("\\")) for row in math.splitlines()[1:-1]) <= columns
    )


def test_notebooks():
    assert r"\ln Z &= \ln" in gs.GibbsManifold(["Z"])._repr_latex_()
    assert "x = -1" in gs.verify(sp.sqrt(x**2), x)._repr_latex_()


@tex.needed
@pytest.mark.parametrize(
    "name", ["qubit_general", "spin1_oblique", "hubbard_dimer", "tfim_ring6", "spin2_oblique"]
)
def test_zoo_reports_have_no_overfull_line(name, tmp_path):
    m, document = zoo.manifold(name), Document(tmp_path / "report.tex", name)
    document.add(
        display([(r"\ln Z", m.log_partition), ("g", m.expectations), ("C", m.correlation)])
    )
    document.write()
    assert tex.overfull(document.path) == []


@tex.needed
def test_users_text_stays_text(tmp_path):
    hostile = r"50% of $5 & #1_a^b \input{missing} ~ }"
    document = Document(tmp_path / "report.tex", hostile)
    document.add(display([("f", sp.Symbol(r"\input{missing}") + sp.Symbol("a%b"))]))
    document.write()
    assert tex.overfull(document.path) == []
    assert r"\input{" not in document.path.read_text()


@tex.needed
def test_macros_can_be_input(tmp_path):
    document = Document(tmp_path / "report.tex", "Title")
    document.macro("thermal.T", "107.3")
    document.write()
    template = (
        r"\documentclass{article}\input{report-macros}\begin{document}$\gibbsym{KEY}$\end{document}"
    )
    (path := tmp_path / "paper.tex").write_text(template.replace("KEY", "thermal.T"))
    assert tex.overfull(path) == []
    path.write_text(template.replace("KEY", "thermal.U"))
    with pytest.raises(AssertionError, match="no value called thermal"):
        tex.overfull(path)


def test_a_report_overwrites_only_its_own_files(tmp_path):
    (path := tmp_path / "thesis.tex").write_text("three years of work")
    with pytest.raises(gs.GibbsymError, match="not a gibbsym report"):
        Document(path, "Title")
    assert path.read_text() == "three years of work"


def test_names_do_not_change_the_formula():
    a, b, u, v = sp.symbols("a b u v")
    assert gs.parse_latex(gs.latex(a**2 * b, {a: "u+v", b: "-v"}), [u, v]) == -((u + v) ** 2) * v
    root = sp.sqrt(u**2 + v**2)
    assert "r_{2} &=" in gs.latex(a * sp.cosh(root) + root, {a: "r_1"}, where=True)
    with pytest.raises(gs.GibbsymError, match="both typeset"):
        gs.latex(sp.Symbol("x1") - sp.Symbol("x_1"))


def test_a_label_that_is_not_math_is_drawn_as_text(tmp_path):
    u = sp.Symbol("u")
    figure = gs.plot.curves({"$C$": u, "50%": 1, r"\foo": u**2}, u, (0, 1))
    figure.savefig(tmp_path / "curves.png")
    assert figure.axes[0].get_legend_handles_labels()[1] == ["$C$", "50%", r"\foo"]


@pytest.mark.parametrize("options", [{}, {"where": True, "width": 42}])
def test_numbers_of_any_length_are_written(options):
    huge = sp.factorial(2000)
    digits = format(Decimal(int(huge)), "f")
    for expr in (huge * x, x / huge + 1, sp.sin(huge * x) ** huge, (1 + x) * sp.sin(x) / huge):
        assert digits in gs.latex(expr, **options)


def test_factors_that_do_not_commute_keep_their_order():
    a, b = sp.symbols("A B", commutative=False)
    assert gs.latex(b * a - a * b) == "B A - A B"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"expr": [[1, 2], [3]]}, "rows, all of one length"),
        ({"expr": ["x + 1"]}, "expected a number"),
        ({"expr": x, "names": {x: 3}}, "strings of LaTeX"),
        ({"expr": x, "width": "wide"}, "letters wide"),
    ],
)
def test_what_cannot_be_typeset_is_named(arguments, message):
    with pytest.raises(gs.GibbsymError, match=message):
        gs.latex(**arguments)


def report_with_figures(path):
    document = Document(path, "Title")
    for _ in range(2):
        document.figure(gs.plot.curves({"x": x}, x, (0, 1)), "A line")
    return document


@tex.needed
def test_no_file_beside_a_report_is_overwritten(tmp_path):
    for name in ("my report.aux", "my report.log", "report.tex"):
        (tmp_path / name).write_text("mine")
    written = report_with_figures(tmp_path / "my report.tex").write()
    assert report_with_figures(tmp_path / "my report.tex").write() == written
    assert len(written) == 5
    assert [p.read_text() for p in set(tmp_path.iterdir()) - set(written)] == ["mine"] * 3
    with pytest.raises(gs.GibbsymError, match=r"figure1\.pdf exists"):
        report_with_figures(tmp_path / "my-report.tex").write()
    for path in written:
        ours = path.read_bytes()
        path.write_text("mine")
        with pytest.raises(gs.GibbsymError, match=f"{path.name} exists"):
            report_with_figures(tmp_path / "my report.tex").write()
        assert path.read_text() == "mine"
        path.write_bytes(ours)


@tex.needed
def test_pdflatex_has_a_time_limit(tmp_path, monkeypatch):
    monkeypatch.setattr("gibbsym.app.report.latex_document.TEX_SECONDS", 0.5)
    document = Document(tmp_path / "report.tex", "Title")
    document.add(r"\def\again{\again}\again")
    with pytest.raises(gs.GibbsymError, match="pdflatex was stopped"):
        document.write()


@pytest.mark.parametrize(
    ("curve", "span", "message"),
    [(sp.I * x, (0, 1), "is complex"), (x, (0, sp.oo), "two finite"), (x, 1, "two finite")],
)
def test_what_cannot_be_drawn_is_named(curve, span, message):
    with pytest.raises(gs.GibbsymError, match=message):
        gs.plot.curves({"f": curve}, x, span)
