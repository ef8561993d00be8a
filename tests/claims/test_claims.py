"""Each kind of claim, and how it ends."""

import pytest
import sympy as sp

import gibbsym as gs
from gibbsym.claims import table_rows
from gibbsym.claims.claim import collecting

x = sp.Symbol("x")


@pytest.mark.parametrize(
    ("value", "printed", "status"),
    [
        (sp.pi, "3.142", "reproduced"),
        (sp.pi, "3.141", "refuted"),
        (sp.pi, str(sp.pi.evalf(80)), "reproduced"),
        (sp.pi, str(sp.pi.evalf(80) + sp.Rational(1, 10**75)), "refuted"),
        (sp.pi, "22/7", "refuted"),
        (sp.sin(sp.pi / 6), "1/2", "reproduced"),
        (sp.exp(-100), "1e-43", "reproduced"),
        (sp.exp(-100), "1e-44", "refuted"),
        (sp.pi, None, "defined"),
    ],
)
def test_a_figure_is_judged_by_its_last_place(value, printed, status):
    assert gs.claim.figure("1", "key", value, printed).status is gs.ClaimStatus(status)


def test_zeros_agree_with_zeros_only():
    assert gs.claim.sampled("1", [0, 0], [0, 0], 1e-9, scope="two states")
    assert not gs.claim.sampled("1", [0, 1e-30], [0, 0], 1e-9, scope="two states")


def test_the_rows_join_what_belongs_together():
    with collecting() as claims:
        gs.claim("1", sp.sin(x), x, order=(x, 3), sharp=True)
        gs.claim("2", sp.sin(x), x, order=(x, 2), sharp=True)
        gs.claim.figure("3", "a", sp.pi, "3.1", note="circle")
        gs.claim.figure("4", "b", sp.E)
        gs.claim.figure("3", "c", 3, "3.1", "refuted", note="circle")
    found = [(row.claim.label, row.is_sharp, bool(row.claim)) for row in table_rows.rows(claims)]
    assert found == [("1", True, True), ("2", False, True), ("2", False, False)]
    assert [(r.label, r.figure.key) for r in table_rows.figure_rows(claims)] == [
        ("3", "a"),
        ("", "c"),
        ("4", "b"),
    ]
    assert [claim.key for claim in table_rows.errata(claims)] == ["c"]
    assert table_rows.tally(claims).endswith("1 did not end as expected.")


@pytest.mark.parametrize(
    ("state", "message"),
    [
        (lambda: gs.claim("1", x, x, expect="true"), "expects one of proved"),
        (lambda: gs.claim.figure("1", "k", 1, "1", "proved"), "expects one of reproduced"),
        (lambda: gs.claim.figure("1", "k", 1, 1.0), "as a string"),
        (lambda: gs.claim.figure("1", "k", sp.I, "1").status, "not a finite real number"),
        (lambda: gs.claim.sampled("1", [1, 2], [1, 2, 3], 1, scope=""), "of one shape"),
        (lambda: gs.claim.defined("1", 3, ""), "a function, a class or a property"),
    ],
)
def test_a_claim_that_makes_no_sense_is_refused(state, message):
    with pytest.raises(gs.GibbsymError, match=message):
        state()
