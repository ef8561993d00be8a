"""Counts that name no setting or no column, and data that are refused."""

import sys

import pytest
from oracles import close

import gibbsym as gs

READOUT = [[0.9, 0.1], [0.2, 0.8]]


def means(sample, *labels):
    found = gs.estimate(gs.GibbsManifold(labels), sample, method="laplace")
    return [found.linear(label)[0] for label in labels]


@pytest.mark.parametrize("text", ["40,30\n20,10", "40,30,20,10", "40\n30\n20\n10"])
def test_a_table_without_a_header_holds_counts(read, text):
    assert means(read(text, count=True), "ZI", "IZ") == close([0.4, 0.2])


@pytest.mark.parametrize("text", ["[690, 310]", '{"0": 690, "1": 310}'])
def test_bare_counts_are_corrected_for_readout(read, text):
    """A state with 70% zeros is read with 0.7 · 0.9 + 0.3 · 0.2 of them."""
    assert means(read(text, "data.json", readout=READOUT), "Z") == close([0.4])


@pytest.mark.parametrize(("register", "mean"), [(0, 0.4), (1, 0.2)])
def test_one_register_of_bare_counts(read, register, mean):
    text = '{"0 0": 40, "0 1": 30, "1 0": 20, "1 1": 10}'
    assert means(read(text, "data.json", register=register), "Z") == close([mean])


def test_a_record_of_counts_may_stand_for_a_setting():
    sample = gs.Sample.from_settings({"X": [{"counts": {"0": 70, "1": 30}}]})
    assert means(sample, "X") == close([0.4])


def test_means_are_matched_to_their_observables_by_name():
    sample = gs.Sample.from_means({"x": "X", "z": "Z"}, {"z": 0.1, "x": 0.5}, 100, "separately")
    assert means(sample, "X", "Z") == close([0.5, 0.1])


@pytest.mark.parametrize(
    ("text", "options", "words"),
    [
        ('{"0x1": 5}', {"name": "a.json", "readout": READOUT}, "how many qubits there are"),
        ('{"0 1": 5}', {"name": "a.json", "register": 2}, "no register 2"),
        ("count\n5\n7", {}, "the only column is count"),
        ("pauli,shots,mean\nX,10,1.2", {}, "10 shots cannot give the mean 1.2"),
        ("pauli,shots,mean\nX,10,0.2\nXZ,10,0", {}, "'XZ' is not a Pauli label"),
        ("first,counts\nH,5\nQ,7", {"photons": ["first"]}, "for each photon, got 'Q'"),
        ("a,count\nx,5", {"background": 1}, "are for photons"),
        ("a,count\nx,5", {"where": {"a": "y"}}, "no row has a = 'y'"),
        ("a,,count\nx,y,5\nz,w,7\nx,w,1\nz,y,2", {}, "column 2 has no name"),
    ],
)
def test_a_file_is_refused_with_its_cause(read, text, options, words):
    with pytest.raises(gs.GibbsymError, match=words):
        read(text, **options)


def test_a_workbook_without_its_reader_says_what_to_install(read, monkeypatch):
    monkeypatch.setitem(sys.modules, "python_calamine", None)
    with pytest.raises(gs.GibbsymError, match="pip install python-calamine"):
        read("PK\x03\x04", "data.xlsx")


def of_a_coin(sample, name="side"):
    (side,) = gs.variables(**{name: [0, 1]})
    return gs.estimate(gs.GibbsManifold([side]), sample)


REFUSALS = {
    "frequencies, not counts": lambda: gs.Sample.from_counts([0.25, 0.75]),
    r"have shape \(3,\)": lambda: of_a_coin(gs.Sample.from_counts([1, 2, 3])),
    "do not match the system": lambda: of_a_coin(gs.Sample.from_observations({"face": [0, 1]})),
    "but is a variable": lambda: of_a_coin(
        gs.Sample.from_observations({"face": [0, 1], "count": [1, 1]}), "count"
    ),
    "but the observables are": lambda: gs.Sample.from_means({"z": "Z"}, {"x": 0.5}, 100),
    "hex outcome is ambiguous": lambda: gs.Sample.from_settings({"ZI": {"0x1": 5}}),
    "holds the settings": lambda: gs.Sample.from_settings(
        {"X": [{"counts": {"0": 5}, "metadata": {"m_idx": [0], "clbits": [0]}}]}
    ),
    "holds several states": lambda: gs.Sample.from_settings(
        [{"counts": {"0": 5}, "metadata": {"m_idx": [0], "p_idx": [0], "clbits": [0]}}]
    ),
    "expected 2 counts": lambda: gs.Sample.from_projectors([[1, 0], [0, 1]], [5]),
    "expected the path of a data file": lambda: gs.read_sample(5),
}


@pytest.mark.parametrize("words", REFUSALS)
def test_data_are_refused_with_their_cause(words):
    with pytest.raises(gs.GibbsymError, match=words):
        REFUSALS[words]()
