"""Data go by their labels, whatever holds them, and totals are never counted twice."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from oracles import may_refuse

import gibbsym as gs

Z, PAIR = gs.GibbsManifold(["Z"]), gs.GibbsManifold(["ZI", "IZ"])
SMOKES = gs.GibbsManifold([gs.variables(smokes=["yes", "no"]).smokes.equals("yes")])


def means(level, sample):
    return gs.estimate(level, sample).expectations


def test_a_series_goes_by_its_labels():
    counts = pd.Series(["1"] * 900 + ["0"] * 100).value_counts()
    assert_allclose(means(Z, gs.Sample.from_settings({"Z": counts})), [-0.8], atol=0.01)
    named, measured = {"Z": "Z", "X": "X"}, pd.Series({"X": 0.1, "Z": 0.8})
    sample = gs.Sample.from_means(named, measured, 1000, "separately")
    assert_allclose(means(gs.GibbsManifold(named), sample), [0.8, 0.1], atol=0.01)


@pytest.mark.parametrize(
    "text, options, right",
    [
        ("p,time,count\nH,10,1400\nV,10,600\n", {"background": 50}, 0.8),
        ('p,time,count\nH,"1,000",2000\nV,500,1000\n', {"decimal": ".", "time": "time"}, 0),
    ],
    ids=["equal times", "thousands"],
)
def test_integration_times(read, text, options, right):
    assert_allclose(means(Z, read(text, photons=["p"], **options)), [right], atol=0.01)


@pytest.mark.parametrize(
    "text, options, right",
    [
        ("state,q0,q1\n" + "up,1,1\ndown,-1,-1\n" * 99, {"where": {"state": "up"}}, [1, 1]),
        ("q0,q1\n" + "+1,+1\n" * 99, {}, [1, 1]),
        ("#q1,q0\n" + "1,0\n" * 99, {}, [1, -1]),
        ("# q1 q0\n" + "1,0\n" * 99, {}, [1, -1]),
    ],
    ids=["selected", "signed", "marked header", "header as a comment"],
)
def test_qubits_keep_their_signs_and_their_order(read, text, options, right):
    assert_allclose(means(PAIR, read(text, **options)), right, atol=0.02)


def test_the_fields_of_a_record_array_are_names():
    rows = np.array([(1, 0)] * 99, [("q1", int), ("q0", int)])
    assert_allclose(means(PAIR, gs.Sample.from_observations(rows)), [1, -1], atol=0.02)


@pytest.mark.parametrize("text", ["q1,0,1\n0,5,10\n1,80,5\n", "run,q1,count\n0,0,5\n1,1,9\n"])
def test_qubits_that_are_only_partly_numbered_do_not_go_by_position(read, text):
    with pytest.raises(gs.GibbsymError):
        means(PAIR, read(text))


@pytest.mark.parametrize("label", ["Total", "Total:", "All"])
@pytest.mark.parametrize("variables", [None, ["smokes"]])
def test_a_total_is_not_counted(read, label, variables):
    rows = [("m", "yes", 30), ("f", "yes", 10), ("m", "no", 60), (label, "yes", 40)]
    frame = pd.DataFrame(rows, columns=["sex", "smokes", "count"])
    for make in (
        lambda: read(frame.to_csv(index=False), variables=variables),
        lambda: gs.Sample.from_observations(frame, variables),
    ):
        with may_refuse():
            assert means(SMOKES, make())[0] == pytest.approx(0.4, abs=0.01)


@pytest.mark.parametrize("run, other", [("1.1", "1.10"), ("1_11", "11_1")])
def test_where_takes_only_the_label_that_it_names(read, run, other):
    text = f"run,setting,n0,n1\n{run},Z,70,30\n{other},X,45,55"
    assert read(text, where={"run": run}).size == 100


def test_a_record_with_a_setting_is_not_measured_in_z(read):
    with may_refuse():
        sample = read('[{"setting": "X", "counts": {"0": 90, "1": 10}}]', "data.json")
        assert gs.estimate(gs.GibbsManifold(["X"]), sample).linear("X")
