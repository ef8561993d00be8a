"""The walk through a LaTeX project, and how its formulas are read."""

import contextlib
import random

import pytest
import sympy as sp

import gibbsym as gs
from gibbsym.manuscript.display.document import entries
from gibbsym.manuscript.notation.reading_printer import reading
from gibbsym.manuscript.reading.formulas import formulas
from gibbsym.manuscript.source.project import Project


def displayed(folder, source, **others):
    for name, text in {"main": source, **others}.items():
        path = folder / (name.replace("_", ".") if "_" in name else f"{name}.tex")
        path.write_text(text, "utf-8")
    return [f for f in formulas(entries(Project(folder / "main.tex"))) if f.entry.is_displayed]


def sides(found):
    return [
        [str(side.value) for side in f.chains[0].sides] if not f.problem else None for f in found
    ]


def test_files_are_read_in_order_with_their_own_lines(tmp_path):
    found = displayed(
        tmp_path,
        "\\usepackage{mine}\n\\input one\n\\include{gone}\\subfile{two.tex}\n$$c=\\k$$",
        one="\n\n\\[a=\\k\\]\\endinput \\[x=0\\]",
        two=r"\documentclass{subfiles}\begin{document}\[b=1\]\end{document}\[x=0\]",
        mine_sty=r"\def\k{7}",
    )
    assert sides(found) == [["a", "7"], ["b", "1"], ["c", "7"]]
    assert [f.entry.place[:2] for f in found] == [
        ("one.tex", 3), ("two.tex", 1), ("main.tex", 4),
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (r"\newcommand{\f}[2][3]{#1#2}\[a=\f{x}+\f[5]y\]", ["3*x + 5*y"]),
        (r"\def\f{x}\[a=\f\]\gdef\f{y}\[a=\f\]", ["x", "y"]),
        (r"\def\f{x}\let\g=\f\renewcommand\f{y}\[a=\g-\f\]", ["x - y"]),
        (r"\let\old\cosh\renewcommand{\cosh}{2\old}\[a=\cosh x\]", ["2*cosh(x)"]),
        (r"\def\f(#1;#2){#1^#2}\[a=\f(x;2)\]", ["x**2"]),
        (r"\def\be{\begin{equation}}\def\ee{\end{equation}}\be a=x\ee", ["x"]),
        (r"\newenvironment{eq}{\[}{\]}\begin{eq}a=x\end{eq}", ["x"]),
        (r"\DeclarePairedDelimiter\md{\lvert}{\rvert}\[a=\md*{x}\]", ["Abs(x)"]),
        (r"\NewDocumentCommand\f{O{2}m}{#1#2}\[a=\f x\]", ["2*x"]),
        (r"\iffalse\[a=0\]\ifx ab\fi\[a=0\]\else\[a=x\]\fi", ["x"]),
        (r"\newif\iflong\longtrue\iflong\[a=x\]\else\[a=0\]\fi", ["x"]),
        ("% \\[a=0\\]\n\\verb|\\[|\\begin{verbatim}%\\[a=0\\]\\end{verbatim}\\[a=x\\]", ["x"]),
        ("It costs $5.\n\n\\[a=x\\]\\end{document}\\[a=0\\]", ["x"]),
        (r"\begin{alignat*}{2}a&=x&b&=y\end{alignat*}", ["x", "y"]),
        (r"\begin{empheq}[box=\fbox]{align}a&=x\end{empheq}", ["x"]),
    ],
)
def test_commands_act_as_in_tex(source, expected, tmp_path):
    assert [chain[-1] for chain in sides(displayed(tmp_path, source))] == expected


@pytest.mark.parametrize(
    ("math", "expected"),
    [
        (r"a = b, \quad c = d \Rightarrow f = g", [["a", "b"], ["c", "d"], ["f", "g"]]),
        (r"a &= b + \\ &+ c \\ &= f \quad \text{for } x > 0", [["a", "b + c", "f"]]),
        (r"a &= b \cr &= c", [["a", "b", "c"]]),
        (r"a &= b - \\ &- c", [["a", "b - c"]]),
        (r"a &= b \\ -c &= f", [["a", "b"], ["-c", "f"]]),
        (r"\boxed{a = \underbrace{b + c}_{\text{all}}} \qquad (n = 1, 2)", [["a", "b + c"]]),
        (r"a &= b \text{, so that} \\ c &= f .", [["a", "b"], ["c", "f"]]),
        (r"a = {\textstyle\frac12} x \stackrel{!}{=} 0", [["a", "x/2", "0"]]),
    ],
)
def test_a_display_is_cut_into_statements(math, expected, tmp_path):
    assert sides(displayed(tmp_path, rf"\begin{{align}}{math}\end{{align}}")) == expected


@pytest.mark.parametrize(
    ("math", "expected"),
    [
        (r"e^{-E/k_B T}", r"\mathrm{e}^{-E/(k_{B} T)}"),
        (r"\ln 2\cosh x", r"\ln\left(2 \cosh x\right)"),
        (r"N(N-1) f(x)", r"N \left(N - 1\right) f\left(x\right)"),
        (r"<E^2> \Delta E", r"\Delta E \left\langle E^{2}\right\rangle"),
        (r"\qty(\pdv{S}{T})_V", r"\left(\frac{\partial S}{\partial T}\right)_{V}"),
        (r"\diffp{S}{T}[V]", r"\left(\frac{\partial S}{\partial T}\right)_{V}"),
        (
            r"\left.\frac{dS}{dT}\right|_{T=0}",
            r"\left[\frac{\partial S}{\partial T}\right]_{T = 0}",
        ),
        (r"\sum_i p_i E_{i+1}", r"\sum_{i}\left[E_{1 + i} p_{i}\right]"),
        (r"\int_0^1 \frac{\dd x}{1+x}", r"\int_{0}^{1} \frac{1}{1 + x}\, dx"),
        (r"\mel{m}{\hat H}{n}", r"\langle m| \hat{H} |n\rangle"),
        (r"\comm{A}{B}", "A B - B A"),
        (r"\Tr(\rho A)", r"\operatorname{Tr}\left[\rho A\right]"),
        (r"\vec b \cdot \vec a", r"(\vec{a}\cdot \vec{b})"),
    ],
)
def test_notation_is_read(math, expected, tmp_path):
    (found,) = displayed(tmp_path, rf"\usepackage{{physics}}\[ y = {math} \]")
    assert reading(found.chains[0].sides[1].value) == expected


def test_a_broken_equation_or_an_endless_command_costs_only_itself(tmp_path):
    source = r"""\def\a{\a\a}\def\b{x\b}\def\c#1{\c{#1#1}}
    \[ y = \a \] \b \[ y = \c x \] \[ y = \frac{(1}{ \] \[ y = \unknown \] \[ y = 1 \]"""
    found = displayed(tmp_path, source)
    assert sides(found) == [None, None, None, ["y", r"?\unknown"], ["y", "1"]]
    assert "without end" in found[0].problem


def test_only_tex_sources_are_opened_and_none_within_itself(tmp_path):
    (tmp_path / "link.tex").symlink_to(tmp_path / "secret.txt")
    source = r"\input{secret.txt}\input{link}\input{main}\input{other}\[a=1\]"
    found = displayed(tmp_path, source, secret_txt=r"\[s=1\]", other=r"\input{./main.tex}")
    assert sides(found) == [["a", "1"]]
    assert len(gs.check_manuscript(tmp_path / "main.tex").notes) == 4


def test_absurd_sizes_are_refused(tmp_path):
    files = {f"f{i}": rf"\input{{f{i + 1}}}" * 9 for i in range(9)}
    with pytest.raises(gs.TooLargeError, match="files"):
        displayed(tmp_path, r"\input{f0}", **files)
    with pytest.raises(gs.TooLargeError, match="bytes"):
        displayed(tmp_path, "x" * 6_000_000)
    for math in ("x+" * 9000 + "x", "(" * 900 + "x" + ")" * 900, "9^{9^{9^9}}"):
        assert sides(displayed(tmp_path, rf"\[ y = {math} \]")) == [None]


@pytest.mark.parametrize(
    "math",
    [
        "".join(rf"\sum_{{{k}=1}}^5" for k in "abcfghklmnpq") + r"\sin(abcfghklmnpq)",
        r"\frac{d^{50}}{dx^{50}} e^{\sin x^2}",
        r"\mathrm{Li}_x(-e^{1/x})",
        r"\partial_x a" * 20,
        r"\sqrt{" + "7" * 3000 + "}",
    ],
    ids=len,
)
def test_a_hard_equation_ends_within_its_budget(math, tmp_path):
    (tmp_path / "a.tex").write_text(rf"\[ {math} \approx x \] \[ 2x = x + x \]")
    hard, easy = gs.check_manuscript(tmp_path / "a.tex")
    assert hard.status in ("open", "given") and easy.status == "proved"


def test_a_label_on_a_row_without_a_number_goes_to_the_next_number(tmp_path):
    source = r"\def\two{2}\begin{align} a &= x \label{l} \nonumber \\ b &= \two x \end{align}"
    (tmp_path / "part.tex").write_text(source)
    (tmp_path / "main.tex").write_text(r"\input{part}")
    x = sp.Symbol("x")
    assert gs.claim("l", 2 * x, gs.Manuscript(tmp_path / "main.tex", [x])["l"])


def test_any_run_of_tokens_gets_a_status(tmp_path):
    rng = random.Random(0)
    pieces = [
        *"xyi02+-/^_!{}()[]|,.d&='<>", r"\frac", r"\sqrt", r"\ln", r"\Gamma", r"\partial", r"\int",
        r"\sum", r"\sum_i", r"\lim_{x\to0}", r"\langle", r"\rangle", r"\pdv", r"\qty", r"\ket",
        r"\hat", r"\text{ a}", r"\approx", r"\infty", r"\pm", r"\dots", r"\left", r"\Tr", " = ",
        r"\\", "x_i",
        r"\begin{cases}", r"\end{cases}", r"\begin{pmatrix}", r"\end{pmatrix}", r"\mathrm", r"\to",
    ]  # fmt: skip
    runs = (" ".join(rng.choices(pieces, k=rng.randint(1, 7))) for _ in range(1500))
    (tmp_path / "a.tex").write_text("\n".join(rf"\[ x = {run} \]" for run in runs))
    with contextlib.chdir(tmp_path):
        found = gs.check_manuscript("a.tex")
    assert len({x.line for x in found}) == 1500
    assert sum(x.status != "unread" for x in found) > 100
