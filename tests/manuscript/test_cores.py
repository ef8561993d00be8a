"""A manuscript on several cores: the same findings as on one, and Ctrl-C ends every helper."""

import io
import multiprocessing
import pickle

import pytest
import sympy as sp

import gibbsym as gs
from gibbsym.manuscript import ahead
from gibbsym.manuscript.checker import Checker
from gibbsym.manuscript.findings import InterruptedCheck

# Each part has a slip whose consequences lie in the next, which another helper may have.
PART = r"""
\[ y_@ = z_# + 1 = (a + #)^2 + 2 \]
\[ Z_@ = \sum_{i=1}^2 \sum_{j=1}^2 e^{i j b} = e^b + 2 e^{2 b} + e^{4 b} \]
\[ v_@ = \int_0^1 \int_0^1 s t \, ds \, dt = \frac{1}{4} \]
\[ w_@ = 1/2c + 1/2c = 1/c \]
\[ \frac{d}{db} \ln (2 \cosh @b) = @ \tanh @b \]
\[ z_@ = (a + @)^2 = a^2 + 2 \cdot @ a + @^2 + @ a \]
\[ 2 z_@ = 2 a^2 + 6 \cdot @ a + 2 \cdot @^2 \]
\[ z_@ - a^2 = 3 \cdot @ a + @^2 \]
"""


@pytest.fixture
def paper(tmp_path):
    parts = (PART.replace("@", str(k + 1)).replace("#", str(k)) for k in range(1, 6))
    (tmp_path / "a.tex").write_text("".join(parts), "utf-8")
    return tmp_path / "a.tex"


@pytest.mark.parametrize("can_fork", sorted({False, ahead.CAN_FORK}))
def test_two_processes_find_what_one_does(paper, monkeypatch, can_fork):
    alone, own, judge = gs.check_manuscript(paper, jobs=1), [], Checker._judgements
    monkeypatch.setattr(ahead, "CAN_FORK", can_fork)
    monkeypatch.setattr(Checker, "_judgements", lambda *x: own.append(x) or judge(*x))
    assert gs.check_manuscript(paper, jobs=2) == alone
    assert any("follows from a suspect" in finding.reason for finding in alone)
    assert 0 < len(own) < len(alone.equations)  # some work of the helpers is used, and some is not


def test_an_interrupt_keeps_the_findings_and_leaves_no_helper(paper):
    def interrupt(done, total):
        if done == 3:
            raise KeyboardInterrupt

    with pytest.raises(InterruptedCheck) as stop:
        gs.check_manuscript(paper, progress=interrupt, jobs=2)
    assert len(stop.value.found.equations) == 3
    assert multiprocessing.active_children() == []


def test_a_bad_number_of_jobs_is_refused(paper):
    with pytest.raises(gs.GibbsymError, match="jobs is a number of processes"):
        gs.check_manuscript(paper, jobs=0)


def test_a_double_integral_travels_between_processes():
    x, y = sp.symbols("x y")
    double = sp.Integral(x * y, (x, 0, 1), (y, 0, 2))
    ahead._AsWritten(stream := io.BytesIO()).dump(double)
    assert pickle.loads(stream.getvalue()) == double


def test_a_helper_that_is_told_of_a_suspect_sees_what_the_walk_does(tmp_path):
    (path := tmp_path / "a.tex").write_text(r"\[ f = (1+x)^2 = 1 + 3x + x^2 \] \[ g = f - 1 \]")
    walk, helper = Checker(path), Checker(path)
    walk.run()
    last = helper.formulas[-1].entry.number
    list(helper.walk({last}, lambda number, standpoint, work_out: work_out()))
    assert not helper.in_force.premises.latest("f").is_suspect
    helper.in_force.doubt(walk.in_force.suspects)
    assert helper.in_force.premises.view(["f"]) == walk.in_force.premises.view(["f"])
