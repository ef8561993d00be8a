"""Equations that a script takes from a manuscript by their labels."""

import pytest
import sympy as sp

import gibbsym as gs

x, y = sp.symbols("x y", positive=True)
SOURCE = r"""\newcommand{\half}{\tfrac{1}{2}}
\newcommand\sq[1]{\left(#1\right)^2}
\DeclareMathOperator{\sech}{sech}
\def\loop{\loop x}
% \begin{equation} x = 2 \label{chain} \end{equation}
\begin{align}
  f(x) &= \sq{x + y} \nonumber \\
       &= x^2 + 2xy \nonumber \\
       &\quad + y^2 , \label{chain} \\
  \sech^2 x &= 1 - \tanh^2 x \label{plain} \\
            &= 1 - \tanh x . \label{wrong}
\end{align}
\begin{multline}\label{long}
  \cosh^2 x = \half \\ + \half \cosh(2x)
\end{multline}
\begin{equation} g \le x \label{bound} \end{equation}
\begin{equation} \sinh x \approx x \label{near} \end{equation}
\begin{equation} g = \cosh x/2 \label{unclear} \end{equation}
\begin{equation} g = \loop \label{endless} \end{equation}
"""


@pytest.fixture
def paper(tmp_path):
    (path := tmp_path / "paper.tex").write_text(SOURCE)
    return gs.Manuscript(path, [x, y])


def test_chains_are_checked_step_by_step(paper):
    chain = gs.claim("a", (x + y) ** 2, paper["chain"])
    assert chain and len(chain.steps) == 2
    assert not gs.claim("a", (x - y) ** 2, paper["chain"])
    assert gs.claim("b", None, paper["long"])


def test_a_failure_gives_the_line_the_reading_and_a_counterexample(paper):
    chain = gs.claim("c", None, paper["wrong"])
    assert [step.status for step in chain.steps] == ["proved", "refuted"]
    assert "paper.tex:11, read as 1 - tanh(x); at x = 1" in chain.detail


def test_a_named_left_side_keeps_its_relation(paper):
    assert gs.claim("d", sp.tanh(x), paper["bound"])
    assert gs.claim("d", sp.sinh(x), paper["bound"], expect="refuted")


def test_an_approximation_needs_its_order(paper):
    assert gs.claim("e", None, paper["near"], order=(x, 3))
    with pytest.raises(gs.ParseError, match="give an `order`"):
        gs.claim("e", None, paper["near"])


@pytest.mark.parametrize(
    ("label", "message"),
    [
        ("unclear", r"paper\.tex:18: it is unclear"),
        ("endless", "without end"),
        ("chian", "did you mean 'chain'"),
    ],
)
def test_what_cannot_be_read_is_located(paper, label, message):
    with pytest.raises(gs.ParseError, match=message):
        gs.claim("f", x, paper[label])


def equation(folder, math):
    (folder / "a.tex").write_text(rf"\begin{{equation}}{math} = 2x\label{{a}}\end{{equation}}")
    return gs.Manuscript(folder / "a.tex", [x, y])["a"]


@pytest.mark.parametrize("name", ["Z", r"\ln Z", r"Z_N(x, y)", r"\langle S^z \rangle_{\rho}"])
def test_a_name_stands_for_the_derived_side(name, tmp_path):
    assert gs.claim("a", 2 * x, equation(tmp_path, name))


@pytest.mark.parametrize("side", [r"\frac{1}{Z}", "Z - 1", "-Z", "Z^2", r"\sinh(x X)"])
def test_no_other_side_is_passed_over(side, tmp_path):
    with pytest.raises(gs.ParseError, match=r"(?s)not among the declared.*\.rest"):
        gs.claim("a", 2 * x, equation(tmp_path, side))
    assert gs.claim("a", 2 * x, equation(tmp_path, side).rest)


def displayed(folder, environment, math):
    (folder / "a.tex").write_text(rf"\begin{{{environment}}}{math}\label{{a}}\end{{{environment}}}")
    return gs.Manuscript(folder / "a.tex", [x, y])["a"]


@pytest.mark.parametrize(
    ("environment", "math"),
    [
        ("equation", r"\begin{aligned} x &= 1 \\ y &= 2 \end{aligned}"),
        ("equation", r"\begin{split} x =& 1 \\ -y =& 2 \end{split}"),
        ("equation", r"\begin{gathered} x = 1 \\ -y = 2 \end{gathered}"),
        ("equation", r"x = 1 \qquad -1 < y"),
        ("multline", r"x = 1 \\ y = 2"),
        ("align", r"x &= 1 & y &= 2"),
        ("align", r"x &= 1 & -y &= 2"),
        ("align", r"&x = 1 \\ &-y = 2"),
        ("gather", r"x = 1 \\ y"),
    ],
)
def test_two_equations_are_not_glued_into_a_chain(environment, math, tmp_path):
    glued = displayed(tmp_path, environment, math)
    for take in (lambda: glued, lambda: glued.rest, lambda: glued.side(1)):
        with pytest.raises(gs.ParseError, match=r"a\.tex:1: .*(another equation|another formula)"):
            gs.claim("a", x, take())


@pytest.mark.parametrize(
    ("environment", "math"),
    [
        ("equation", r"\begin{split} x &= 2x \\ &\quad - x = x \end{split}"),
        ("multline", r"x = 2x \\ - x = x"),
        ("align", r"x &= 2x - \\[2pt] x &= x"),
        ("eqnarray", r"x &=& 2x \\ && - x \\ &=& x"),
    ],
)
def test_a_chain_may_go_on_in_the_next_row(environment, math, tmp_path):
    chain = gs.claim("a", None, displayed(tmp_path, environment, math))
    assert chain and len(chain.steps) == 2


def test_a_missing_file_or_side_is_named(paper, tmp_path):
    with pytest.raises(gs.GibbsymError, match=r"nowhere\.tex: the file cannot be read"):
        gs.Manuscript(tmp_path / "nowhere.tex", [x])
    with pytest.raises(gs.GibbsymError, match="there is no side 2"):
        paper["bound"].side(2)
