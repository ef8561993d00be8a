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
    with pytest.raises(gs.ParseError, match="order"):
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
