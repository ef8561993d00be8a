"""What a notebook shows of the package, its claims and its verdicts."""

import sympy as sp

import gibbsym as gs

x = sp.Symbol("x")


def test_completion_lists_every_public_name():
    assert {"GibbsManifold", "claim", "verify"} <= set(dir(gs)) == set(gs.__all__)


def test_a_notebook_shows_the_label_and_status_of_a_claim():
    math = gs.claim("7", sp.sqrt(x**2), x, expect="refuted")._repr_latex_()
    assert "7: refuted" in math and "x = -1" in math


def test_equal_verdicts_are_one_member_of_a_set():
    assert len({gs.verify(x, x), gs.verify(x, x), gs.verify(x, x + 1)}) == 2
