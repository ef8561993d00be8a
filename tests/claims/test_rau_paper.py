"""The derivations of Rau's paper, against its printed values."""

import json
from dataclasses import replace
from decimal import Decimal, localcontext

import numpy as np
import pytest
import sympy as sp
import tex
import zoo

import gibbsym as gs
from gibbsym import abstract
from gibbsym.app.report.claims_report import fill
from gibbsym.app.report.latex_document import Document
from gibbsym.claims import derivation, table_rows
from gibbsym.claims.entries import FigureClaim, FormulaClaim

# One process derives the paper once for all of these.
pytestmark = pytest.mark.xdist_group("paper")

REFERENCE = {e["id"]: e for e in json.loads((zoo.CASES / "reference_values.json").read_text())}
LENGTHS = {"": 25, "A": 7, "B": 11, "C": 13, "D": 11, "E": 7, "F": 11, "G": 13}
LABELS = {f"{letter}{i + 1}" for letter, count in LENGTHS.items() for i in range(count)}


@pytest.fixture(scope="module")
def derivations():
    return [derivation.run(path) for path in derivation.paper_files()]


@pytest.fixture(scope="module")
def entries(derivations):
    return [entry for found in derivations for entry in found.claims]


@pytest.fixture(scope="module")
def figures(entries):
    return {entry.key: entry for entry in entries if isinstance(entry, FigureClaim)}


def test_every_claim_ends_as_expected(entries):
    assert [entry for entry in entries if not entry or entry.status == "undecided"] == []


def test_every_label_and_table_has_an_entry(entries):
    assert len(LABELS) == 98
    assert LABELS | {"Table I", "Table II", "Table III"} <= {entry.label for entry in entries}


def test_each_label_can_be_run_alone(derivations):
    for path, found in zip(derivation.paper_files(), derivations, strict=True):
        for label in {entry.label for entry in found.claims}:
            assert path in derivation.paper_files(label=label), label


def test_no_label_of_an_equation_is_merely_supported(entries):
    supported = {entry.label for entry in entries if entry.status == "supported"}
    assert supported & LABELS <= {entry.label for entry in entries if entry.status == "proved"}


def test_orders_are_sharp(entries):
    sharp = {e.label for e in entries if isinstance(e, FormulaClaim) and e.is_next_order}
    assert sharp >= {
        "1",
        "10",
        "11",
        "12",
        "25",
        "C7",
        "C9",
        "D7",
        "F1",
        "F2",
        "F4",
        "F5",
        "F7",
        "F8",
        "F9",
    }


def test_the_errata(entries):
    wrong = {e.label for e in table_rows.errata(entries) if e.status == "refuted"}
    assert wrong == {"5", "C13", "E4", "G13", "Table II", "significance"}
    assert {e.label for e in entries if e.note.startswith("repaired")} == {"5", "C13", "E4", "G13"}


def test_every_printed_figure_is_recomputed(figures):
    for key, stored in REFERENCE.items():
        if stored.get("printed"):
            assert figures[key].printed == stored["printed"]
    for key, figure in figures.items():
        with localcontext(prec=450):
            short, long = (Decimal(figure.decimal(digits)) for digits in (200, 400))
            assert abs(short / long - 1) < Decimal("1e-199")
            assert abs(long / Decimal(REFERENCE[key]["value"]) - 1) < Decimal("1e-38")


def test_the_figures_that_are_not_correct_roundings(figures):
    wrong = {key.removeprefix("wolf.chi2.") for key, f in figures.items() if f.status == "refuted"}
    assert wrong == {
        "OG.entropy",
        "OG.quadratic_at_sigma",
        "OG.quadratic_at_p",
        "OF.quadratic_at_f",
    }
    assert figures["wolf.pdf_271"].detail == "order of magnitude"


def perturbed(claim):
    """Change the printed side by a term that is just large enough to make the claim false."""
    if claim.relation != "==":
        return replace(claim, printed=claim.derived + (1 if ">" in claim.relation else -1))
    if claim.printed is sp.oo:
        return replace(claim, printed=sp.S.One)
    change = sp.Rational(1, 10**9) * (claim.order[0] ** (claim.order[1] - 1) if claim.order else 1)
    if isinstance(claim.printed, sp.MatrixBase):
        change = sp.Matrix(*claim.printed.shape, [0] * (len(claim.printed) - 1) + [change])
    return replace(claim, printed=claim.printed + change)


def test_every_proved_claim_fails_when_it_is_perturbed(entries):
    proved = [entry for entry in entries if entry.status == "proved"]
    for claim in map(perturbed, proved):
        assert claim.status in (
            "refuted",
            "undecided" if claim.scope == "every dimension" else "",
        ), claim


def test_every_reproduced_figure_fails_when_it_is_perturbed(figures):
    for figure in (f for f in figures.values() if f.status == "reproduced"):
        if "/" in figure.printed or "e" in figure.printed:
            wrong = "1/5" if "/" in figure.printed else "1e-54"
        else:
            number = Decimal(figure.printed)
            wrong = str(number + 2 * Decimal(1).scaleb(number.as_tuple().exponent))
        assert replace(figure, printed=wrong).status == "refuted", figure


def test_abstract_proofs_fail_on_a_flipped_sign(entries):
    general = [e for e in entries if e.status == "proved" and e.scope == "every dimension"]
    assert len({claim.label for claim in general} & LABELS) >= 12
    for claim in general:
        assert replace(claim, printed=-claim.printed).status != "proved" or claim.derived == 0, (
            claim
        )


def test_the_abstract_calculus_agrees_with_matrices():
    """⟨A⟩ under Duhamel's formula, against a difference quotient of real states."""
    G, A = abstract.observables("G A")
    omega = abstract.Gibbs("w", [G], abstract.State("s"))
    slope = omega.derivative(omega.expect(A), omega.lagrange[0])
    assert gs.verify(slope, omega.expect(G) * omega.expect(A) - omega.correlate(G, A))
    m = gs.GibbsManifold(["X"], [3, 1])
    state, (down, up) = m.at([0.4]), m.at([[0.4 - 1e-5], [0.4 + 1e-5]]).expect("Z")
    wanted = state.expect("X") * state.expect("Z") - gs.canonical_correlation("X", "Z", state)
    np.testing.assert_allclose((up - down) / 2e-5, wanted, rtol=1e-7)


@tex.needed
def test_the_report_compiles_without_an_overfull_line(derivations, tmp_path):
    document = Document(tmp_path / "paper.tex", "The paper")
    fill(document, derivations, 12)
    assert tmp_path / "paper.pdf" in document.write()
    assert tex.overfull(tmp_path / "paper.tex") == []
    assert r"gibbsym@thermal.T\endcsname{107.317073171}" in document.macro_path.read_text()
