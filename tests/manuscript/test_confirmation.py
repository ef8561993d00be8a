"""A confirmation means that something was tested, and each veto keeps its false alarm away."""

import pytest

import gibbsym as gs
from gibbsym.manuscript.diagnosis import vetoes

HOLDS = ("proved", "supported")
OPERATORS = "Let $A$ and $B$ be Hermitian operators that do not commute. "


@pytest.mark.parametrize(
    ("body", "holds"),
    [
        (OPERATORS + r"\[ e^{A + B} = e^A e^B \]", False),
        (OPERATORS + r"\[ (A + B)^2 = A^2 + 2AB + B^2 \]", False),
        (OPERATORS + r"\[ (A + B)^2 = A^2 + AB + BA + B^2 \]", True),
        (OPERATORS + r"\[ \cosh^2 A - \sinh^2 A = 1 \]", True),
        (OPERATORS + r"\[ \ln(AB) = \ln A + \ln B \]", False),
        (OPERATORS + r"Put $x = AB$ and $y = BA$. \[ x y = y x \]", False),
        (r"\[ C = e^{-b D} \] \[ [\hat{P}, C] = 0 \]", False),
        (r"\[ \vec{a} \times \vec{b} = \vec{b} \times \vec{a} \]", False),
        (r"\[ \vec{a} \cdot (\vec{a} \times \vec{b}) = 0 \]", True),
        (r"\[ |\vec{a} + \vec{b}|^2 = \vec{a}^2 + 2 \vec{a} \cdot \vec{b} + \vec{b}^2 \]", True),
        (r"\[ (\vec{a} \cdot \vec{b})^2 = \vec{a}^2 \vec{b}^2 \]", False),
        (r"\[ y = (\foo + 1)^2 = \foo^2 + 2 \foo + 1 \]", True),
        (r"\[ y = \foo{a + b} = \foo{a} + \foo{b} \]", False),
        (r"\[ E = 25\,\mathrm{meV} = 0.025\,\mathrm{eV} \]", True),
        (r"\[ E = 25\,\mathrm{meV} = 0.025\,\mathrm{K} \]", False),
        (r"\[ E = 3\,\mathrm{widgets} + 1\,\mathrm{widgets} = 4\,\mathrm{gadgets} \]", False),
        (r"\[ \int_a^b \frac{1}{b - a} dx = 1 \]", True),
        (r"\[ u = a \] \[ w = b + 5 c (u - a) = b \]", False),
    ],
)
def test_only_what_is_true_and_tested_is_confirmed(check, body, holds):
    assert (check(body)[-1].status in HOLDS) == holds


def test_a_term_that_a_condition_kills_is_named(check):
    found = check(r"With $h = 0$, \[ E = (J + 1)^2 + h m = J^2 + 2J + 1 \]")[-1]
    assert found.status == "proved"
    assert "the term $h m$ vanishes" in found.reason


def test_a_where_clause_does_not_follow_from_what_it_explains(check):
    found = check(r"\[ y = (1 + a)^2 = b^2 \] where \[ b = 1 + a \]")
    assert [f.status for f in found] == ["proved", "given"]


def test_a_repeat_says_so_and_is_counted_apart(check, tmp_path):
    body = "\\[ Z(b) = \\sum_i e^{-b E_i} \\]\n\\[ Z = \\sum_j e^{-b E_j} \\]\n"
    body += "\\[ (2x)^2 - x^2 = 3x^2 \\]"
    found = check(body)
    assert [f.repeats for f in found] == ["", "main.tex:4", ""]
    assert found[1].reason == "it only repeats main.tex:4"
    summary = "3 statements: 1 proved, 1 repeated, 1 given"
    assert repr(gs.check_manuscript(tmp_path / "main.tex")) == summary


def test_the_other_steps_of_a_chain_are_judged_if_a_side_is_unread(last):
    assert last(r"y + = (1 + x)^2 = 1 + 2x + x^2").status == "partly"
    assert last(r"y + = (1 + x)^2 = 1 + 3x + x^2").status == "suspect"


SECTION = r"\section{Another}"
FALSE_ALARMS = {
    "names_a_regime": r"At high temperature, $\beta \to 0$. In the other case, \[ T \to 0 \]",
    "not_understood": r"\[ y = \foo{x} + (1 + x)^2 = \foo{x} + 1 + 3x + x^2 \]",
    "doubtful_premise": r"\[ u \approx 1 + x \] \[ y = u^2 = 1 + 3x + x^2 \]",
    "unstated_convention": r"\[ Z = \cosh(\beta h) \] \[ U = h \tanh(\beta h) \]",
    "stale_premise": rf"\[ Z = (1 + x)^2 \] {SECTION} \[ Z = 1 + x + x^2 \]",
    "condition_made_trivial": r"\[ a b = -b a \]",
    "different_processes": r"\[ dU = dQ + dW \] \[ dQ = T dS, dW = -p dV \] \[ dU = T dS + p dV \]",
    "long_way_round": r"\[ a + b = c \] \[ y = x a = x c + x b \]",
    "among_numbers": r"With $x = 1$, \[ x + 3 x^2 = 2 \]",
    "other_statistics": r"\[ n = \frac{1}{e^x + 1} \] \[ n = \frac{1}{e^x - 1} \]",
    "generalisation": r"\[ Z = \sum_{n=0}^\infty x^n \] \[ Z = \frac{g}{1 - x} \]",
    "fits_by_chance": r"\[ a (b + c) = a b + a d \]",
    "too_little_to_match": r"\[ y = \partial (x z) / \partial x = 0 \]",
    "letter_in_use": r"\[ y = \sum_{i,j} (S_i + S_j) J_{ij} = 2 \sum_{i,j} J_{ij} S_i \]",
    "deliberate_variant": r"\begin{align} v &= 1 + x^2 \\ v &= 1 - x^2 \end{align}",
}


@pytest.mark.parametrize(
    "veto", vetoes.PREMISE_VETOES + vetoes.REPAIR_VETOES, ids=lambda veto: veto.__name__
)
def test_each_veto_keeps_a_false_alarm_away(check, monkeypatch, veto):
    body = FALSE_ALARMS[veto.__name__].replace("] ", "]\n")
    assert check(body)[-1].status != "suspect"
    for table in ("PREMISE_VETOES", "REPAIR_VETOES"):
        monkeypatch.setattr(vetoes, table, [x for x in getattr(vetoes, table) if x is not veto])
    assert check(body)[-1].status == "suspect"


@pytest.mark.parametrize(
    ("prose", "holds"),
    [
        ("In one dimension, $d = 1$, and so", True),
        ("We set $d = 1$. This is simple. Nothing else changes. Then", True),
        ("It is as stable as it is in $d = 1$. This is simple. Nothing else changes. Then", False),
        ("Either $d = 1$ or $d = 2$, and", False),
    ],
)
def test_a_value_in_the_prose_is_a_premise_only_where_it_is_meant(check, prose, holds):
    found = check(rf"\[ K = \ln x \] {prose} \[ e^K = 2^{{d - 1}} x \]")
    assert (found[-1].status in HOLDS) == holds


def test_a_list_of_arguments_is_no_claim(last):
    assert last(r"P = w \rho", r"P = P(\rho, s)").status == "given"


@pytest.mark.parametrize(
    "formula",
    [
        r"D(p \,||\, q) = \sum_x p(x) \ln\frac{p(x)}{q(x)}",
        r"S \Bigm\lvert_{T = \infty} = S_0",
        r"\div \vec{E} = \rho",
        r"\langle \operatorname{sgn} \rangle = e^{-N}",
        r"S(k, :) = 1",
    ],
)
def test_rarer_notation_is_read(last, formula):
    assert last(formula).status != "unread"


@pytest.mark.parametrize(("factor", "statuses"), [("2", HOLDS), ("3", ("suspect",))])
def test_an_integral_on_both_sides_needs_no_value(last, factor, statuses):
    wild = r"\int_0^\infty \int_0^\infty \sin(e^{u} \ln v) \, du \, dv"
    assert last(rf"y = (1 + x)^2 {wild} = (1 + {factor} x + x^2) {wild}").status in statuses


def test_a_display_that_starts_with_a_further_term_goes_on_from_the_last(check):
    rows = (
        r"\begin{align} (a + b)^2 &= a^2 + b^2 \end{align} \begin{align} &\quad + 2ab \end{align}"
    )
    assert [x.status for x in check(rows)] == ["proved"]
