"""Hints, and the concrete instances on which they have a step tested."""

import re
from pathlib import Path

import pytest
from passages import PASSAGES

import gibbsym as gs

HOLDS = ("proved", "supported")
CASES = sorted((Path(__file__).parent.parent / "cases" / "hinted").glob("*.tex"))
FLOOR_WITHOUT_HINTS = 8


@pytest.fixture
def run(tmp_path):
    def run(source, hints=None, **options):
        (tmp_path / "a.tex").write_text(source, "utf-8")
        (tmp_path / "a.hints").write_bytes((hints or "").encode())
        return gs.check_manuscript(tmp_path / "a.tex", hints=tmp_path / "a.hints", **options)

    return run


def with_typo(path):
    """Return a passage, and the same with the typo that its first line gives."""
    head, text = path.read_text("utf-8").split("\n", 1)
    old, new = head.removeprefix("% typo: ").split(" => ")
    return text, new.join(text.rsplit(old, 1))


@pytest.mark.parametrize("path", CASES, ids=lambda path: path.stem)
def test_a_hinted_passage_is_confirmed_and_its_typo_caught(run, path):
    right, wrong = map(run, with_typo(path))
    assert right.equations[-1].status in HOLDS
    assert (right.suspects, right.notes) == ([], [])
    assert wrong.suspects == wrong.equations[-1:]


def test_cues_alone_confirm_some_passages_and_no_typo(run):
    bare = [[re.sub("% gibbsym.*", "", text) for text in with_typo(path)] for path in CASES]
    holds = [[run(text).equations[-1].status in HOLDS for text in pair] for pair in bare]
    assert sum(right for right, _ in holds) >= FLOOR_WITHOUT_HINTS
    assert not any(wrong for _, wrong in holds)


@pytest.mark.parametrize("name", PASSAGES)
def test_each_ability_confirms_a_true_step_and_accuses_a_false_one(run, name):
    hints, premises, true, (old, new) = PASSAGES[name]
    lines = [rf"\[ {premise} \]" for premise in premises]
    hints = ["from " + ", ".join(f"a.tex:{i + 1}" for i in range(len(premises))), *hints]
    lines += [f"% gibbsym: {hint}" for hint in hints]
    false = new.join(true.rsplit(old, 1))
    right, wrong = (run("\n".join([*lines, rf"\[ {x} \]"])) for x in (true, false))
    assert right.equations[-1].status in HOLDS, right.equations[-1].reason
    assert right.notes == []
    assert wrong.equations[-1].status == "suspect", wrong.equations[-1].reason


ROWS = r"""\section{One}
\begin{align}
  a &= b + c \label{first} \\
  % gibbsym: assume c = 0
  % gibbsym: from first
  a^2 &= b^2 \label{second} \\
  a^3 &= b^3 + 1
\end{align}
"""


def test_inside_a_display_a_hint_is_for_the_next_row(run):
    assert [x.status for x in run(ROWS)] == ["given", "proved", "open"]


def test_a_condition_passes_on_to_what_follows(run):
    found = run(ROWS + "% gibbsym: from second\n" + r"\[ a^2 + c b = b^2 \]").equations[-1]
    assert found.status in HOLDS
    assert "a.tex:4" in found.uses


@pytest.mark.parametrize(
    ("heading", "holds"), [("", True), (r"\subsection{Below}", True), (r"\section{Next}", False)]
)
def test_a_let_holds_to_the_end_of_its_section(run, heading, holds):
    source = f"\\section{{One}}\n% gibbsym: let u = 2 w\n{heading}\n" + r"\[ u^2 = 4 w^2 \]"
    assert (run(source).equations[-1].status in HOLDS) == holds


def test_a_file_of_hints_acts_as_comments_do(run):
    source = re.sub(" *% gibbsym.*", "%", ROWS)
    hints = "\ufeff# mine\r\n\r\nsecond: assume $c = 0$ % zero\r\na.tex:6 : from \\eqref{first}\r\n"
    found = run(source, hints)
    assert ([x.status for x in found], found.notes) == (["given", "proved", "open"], [])


@pytest.mark.parametrize(
    ("hint", "note"),
    [
        ("second: form first", "a.hints:1: a hint cannot start with 'form'; write from PLACE"),
        ("second: from frist", "a.hints:1: there is no equation at 'frist'; write first"),
        ("secnd: given", "a.hints:1: there is no equation at 'secnd'; write second"),
        ("second: let a: hermitean", "a.hints:1: 'hermitean' is no kind; write hermitian"),
        ("second: let q: real", "a.hints:1: this hint is never used"),
        ("second: let a + b: real", "a.hints:1: a + b is no name"),
        ("second: as a = 0", r"a.hints:1: write as FORMULA \to VALUE"),
        ("second: assume a = (", "a.hints:1: "),
        ("given", "a.hints:1: write PLACE: HINT"),
        ("a.tex:99: given", "a.hints:1: there is no equation at 'a.tex:99'"),
    ],
)
def test_a_bad_hint_is_reported_at_its_line(run, hint, note):
    (found,) = run(re.sub(" *% gibbsym.*", "%", ROWS), hint).notes
    assert found.startswith(note)


def test_a_hint_that_tex_skips_is_none(run):
    found = run("\\iffalse\n% gibbsym: from\n\\fi\n" + r"\[ x + 1 = x^2 \]")
    assert (found.suspects, found.notes) == ([], [])


def test_premises_may_come_later_but_not_in_a_circle(run):
    source = r"\begin{gather} a = 2 b \label{p} \\ b = a / 2 \label{q} \end{gather}"
    assert [x.status for x in run(source, "p: from q\nq: given")] == ["proved", "given"]
    assert [x.status for x in run(source, "p: from q\nq: from p")] == ["open", "open"]


def test_an_ignored_display_is_no_premise_and_a_restated_hint_no_result(run):
    source = "\\[ u = 2 w \\]\n\\[ u^2 = 4 w^2 \\]"
    assert run(source, "a.tex:1: ignore").equations[-1].status not in HOLDS
    assert run(source, "a.tex:1: assume u = 2 w").equations[0].status == "given"


def test_solutions_that_disagree_leave_a_statement_open(run):
    source = "\\[ (x - a)(x - 3 a) = 0 \\]\n\\[ x = a \\]"
    assert run(source, "a.tex:2: from a.tex:1").equations[-1].status not in HOLDS


def test_an_open_statement_says_what_is_missing(run):
    source = r"\begin{equation} \label{z} Z = 2 \cosh x \end{equation} Thus \[ Z^2 = 4 + y \]"
    found = run(source).equations[-1]
    assert (found.status, found.hint) == ("open", "% gibbsym: from z")
    assert "y$ to the other side" in found.reason


def test_only_one_place_is_checked(run):
    assert [(x.label, x.status) for x in run(ROWS, only="second")] == [("second", "proved")]
    with pytest.raises(gs.GibbsymError, match="write second"):
        run(ROWS, only="secnd")


@pytest.mark.parametrize(
    ("formula", "holds"),
    [
        ("(S/T)_V = (S/T)_p", False),
        ("(S/T)_p = (S/T)_V + (S/V)_T (V/T)_p", True),
        ("(p/T)_V (T/V)_p (V/p)_T = -1", True),
        ("(p/T)_V (T/V)_p (V/p)_T = 1", False),
    ],
)
def test_what_is_held_fixed_matters(last, formula, holds):
    formula = re.sub(r"\((\w)/(\w)\)", r"(\\partial \1 / \\partial \2)", formula)
    assert (last(formula).status in HOLDS) == holds
    assert (last("y = S(T, V)", formula).status in HOLDS) == holds


@pytest.mark.parametrize(
    ("hints", "statement"),
    [
        (["assume y = x"], "y = a b w"),
        (["assume y = a b"], "y < 0"),
        (["assume t = 2 c"], "f(2 c) = t^2"),
        ([r"as x \to \infty"], r"\ln(1 + x e^{-x}) = x e^{-x} + O(e^{-2 x})"),
    ],
)
def test_a_failure_that_may_be_for_want_of_a_premise_is_not_suspect(run, hints, statement):
    lines = [f"% gibbsym: {hint}" for hint in ["from", *hints]]
    assert run("\n".join([*lines, rf"\[ {statement} \]"])).equations[0].status in ("open", "partly")


def test_a_delta_function_beside_a_moving_end_confirms_nothing(run):
    source = r"\[ F = \int_a^\infty \delta(t - s) dt \]" + "\n% gibbsym: from a.tex:1\n"
    assert run(source + r"\[ F^2 = 1 \]").equations[-1].status not in HOLDS


def test_an_operator_of_another_section_does_not_spread(run):
    source = r"""\section{One} Take the Hermitian operator $A$. \section{Two}
    \[ q = A \cos t \] \[ \int_0^\infty e^{-q x} dx = 1 / q \]"""
    assert run(source).equations[-1].status in HOLDS


@pytest.mark.parametrize(
    ("source", "old", "new"),
    [
        (r"\[ \int_a^b w(x) dx + \int_b^c w(x) dx = \int_a^c w(x) dx \]", "_a^c", "_c^a"),
        (
            r"\[ \frac{1}{y(x)} \frac{dy}{dx} = 2 x \] This gives \[ \ln y(x) = x^2 + C \]"
            " where $C$ is a constant of integration.",
            "x^2",
            "x^3",
        ),
        (
            r"\[ y \cos x = e^x \] \[ \cos x \approx 1 \] \[ e^x \approx 1 + x \]"
            r" These equations give \[ y - 1 = x \]",
            "- 1",
            "+ 1",
        ),
    ],
)
def test_without_hints_a_step_is_confirmed_and_its_misprint_is_not(run, source, old, new):
    assert run(source).equations[-1].status in HOLDS
    assert run(source.replace(old, new)).equations[-1].status not in HOLDS


@pytest.mark.parametrize("end", ["a", r"\infty"])
def test_an_unknown_integrand_is_not_taken_for_even(run, end):
    source = rf"\[ \int_{{-{end}}}^{end} w(x) dx = 2 \int_0^{end} w(x) dx \]"
    assert run(source).equations[0].status not in HOLDS


@pytest.mark.parametrize("keyword", ["from", "let z: real"])
@pytest.mark.parametrize(
    ("hint", "formula"),
    [
        ("let x: real", r"\sqrt{x^2} = x"),
        ("let x, y: real", "|x + y| = |x| + |y|"),
        ("let a: boson", "a^4 = 0"),
        ("let p_i: probability", r"-\sum_i p_i \ln p_i \le 2"),
        ("let x: positive", r"x^2 \le x + 100"),
    ],
)
def test_what_holds_only_for_special_instances_is_not_confirmed(run, keyword, hint, formula):
    found = run(f"% gibbsym: {keyword}\n% gibbsym: {hint}\n\\[ {formula} \\]").equations[-1]
    assert found.status not in HOLDS


def test_a_real_function_takes_both_signs(run):
    formula = r"\[ \int_0^1 |f(x)| \, dx = \left| \int_0^1 f(x) \, dx \right| \]"
    assert run(formula, "a.tex:1: from\na.tex:1: let f(x): real").equations[0].status not in HOLDS


RESULTS_OF_CUES = {  # the text before a result, the result, and a slip in it
    "a limit in words": (
        r"\[ v = 3 n^2 + n \] In the limit $n \to \infty$ this becomes",
        "v = 3 n^2",
        ("3", "6"),
    ),
    "a term that is dropped": (
        r"\[ \frac{1}{P(a)} \frac{dP}{da} = \frac{1}{F(a)} \frac{dF}{da} - \mu - \mu t F(a) \]"
        r" We assume $t \ll 1/\mu$. This simplifies to",
        r"\frac{1}{P(a)} \frac{dP}{da} = \frac{1}{F(a)} \frac{dF}{da} - \mu",
        (r"- \mu", r"+ \mu"),
    ),
}


@pytest.mark.parametrize("name", RESULTS_OF_CUES)
def test_the_prose_alone_confirms_a_result_and_shows_its_slip(run, name):
    before, result, (old, new) = RESULTS_OF_CUES[name]
    right, wrong = (run(rf"{before} \[ {x} \]") for x in (result, result.replace(old, new)))
    assert right.equations[-1].status in HOLDS
    assert wrong.suspects == wrong.equations[-1:]


def test_limits_in_order_tie_no_power_of_one_variable_to_the_other(run):
    hints = "a.tex:1: from\na.tex:1: as x \\to 0\na.tex:1: as y \\to \\infty"
    assert run(r"\[ 1/x + y \approx y^2 \]", hints).equations[0].status not in HOLDS
    assert run(r"\[ 1/x + y \approx 1/x \]", hints).equations[0].status in HOLDS


@pytest.mark.parametrize(("result", "holds"), [("0", True), (r"\mathrm{tr}(L L^\dagger)", False)])
def test_a_rule_may_define_a_superoperator(run, result, holds):
    hints = r"""
    a.tex:1: from
    a.tex:1: assume L: operator
    a.tex:1: assume \rho: state
    a.tex:1: assume \mathcal{D}: function
    a.tex:1: assume \mathcal{D}[A]\rho = A\rho A^\dagger - \frac12\{A^\dagger A, \rho\} for any A
    """
    found = run(rf"\[ \mathrm{{tr}}(\rho + \mathcal{{D}}[L]\rho) = 1 + {result} \]", hints)
    assert (found.equations[0].status in HOLDS) == holds


@pytest.mark.parametrize(("value", "holds"), [(r"\pi", True), (r"2 \pi", False)])
def test_an_integrand_may_fall_as_a_power(run, value, holds):
    source = rf"\[ \int_0^\infty \frac{{w \, dT}}{{T^2 \cosh(w / 2T)}} = {value} \]"
    assert (run(source, "a.tex:1: from").equations[0].status in HOLDS) == holds


def test_the_hint_to_try_names_the_displays_that_have_the_missing_names(run):
    source = r"""
    \begin{equation} \label{u} u + u^3 = \sin w \end{equation}
    \begin{equation} \label{other} p = q^2 \end{equation}
    Thus \[ u^5 = x + w \]"""
    assert run(source).equations[-1].hint == "% gibbsym: from u"
