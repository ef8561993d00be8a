"""The figure of the levels that a search has found."""

import sys

import pytest
import sympy as sp

import gibbsym as gs

SAMPLE = gs.Sample.from_settings({"Z": [70, 30], "X": [52, 48]})


def test_the_bars_of_a_search_are_the_evidence_against_the_best():
    pytest.importorskip("matplotlib")
    found = gs.search({"x": "X", "z": "Z"}, SAMPLE)
    (axes,) = gs.plot.evidence(found).axes
    gaps = [level.log_evidence - found.best.log_evidence for level in found.levels]
    assert len(gaps) > 1 and [bar.get_width() for bar in axes.patches] == pytest.approx(gaps)
    assert axes.get_yticklabels()[0].get_text() == "the best"


def test_a_sample_has_no_evidence_to_draw():
    with pytest.raises(gs.GibbsymError, match="got Sample"):
        gs.plot.evidence(SAMPLE)


def test_a_figure_without_matplotlib_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.figure", None)
    qubit = gs.GibbsManifold(["Z"])
    with pytest.raises(gs.GibbsymError, match="pip install matplotlib"):
        gs.plot.curves({"g": qubit.expectations[0]}, qubit.lagrange[0], (0, 1))


def test_a_label_of_words_keeps_its_spaces():
    pytest.importorskip("matplotlib")
    x = sp.Symbol("x")
    figure = gs.plot.curves({"as printed": x, r"\tanh x": sp.tanh(x)}, x, (0, 1))
    assert [line.get_label() for line in figure.axes[0].lines] == ["as printed", r"$\tanh x$"]
