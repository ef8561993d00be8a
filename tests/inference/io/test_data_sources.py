"""Data as people have them: other programs' tables, Qiskit's results, and imperfect detectors."""

import json

import numpy as np
import pandas as pd
import pytest
import simulate
import zoo
from numpy.testing import assert_allclose
from test_data_files import sample_means
from typer.testing import CliRunner

import gibbsym as gs
from gibbsym.app.cli.main import app

Sample = gs.Sample
FILES = zoo.CASES / "files"
PEOPLE = gs.variables(smokes=["yes", "no"], drinks=["yes", "no"])
SHARES = [PEOPLE.smokes.equals("yes"), PEOPLE.drinks.equals("yes")]
LONG = "smokes,drinks,count\nyes,yes,15\nyes,no,5\nno,yes,55\nno,no,25\n"
COUNTED = pd.DataFrame(
    {"smokes": ["yes", "yes", "no", "no"], "drinks": ["yes", "no"] * 2, "Freq": [15, 5, 55, 25]}
)
SINGLY = COUNTED.loc[COUNTED.index.repeat(COUNTED.Freq), ["smokes", "drinks"]].reset_index(
    drop=True
)
PAIR = gs.GibbsManifold(simulate.pauli_strings(2))
BELL = np.array([1, 0, 0, 1]) / 2**0.5


def assert_survey(sample):
    assert_allclose([sample.size, *sample_means(sample, SHARES)], [100, 0.2, 0.7])


def z_means(sample, qubits):
    return sample_means(sample, [qubit.z for qubit in gs.qubits(qubits)])


@pytest.mark.parametrize(
    "text",
    [
        (FILES / "wide_table.csv").read_text(),
        (FILES / "r_write_table.tsv").read_text(),
        (FILES / "r_write_table.tsv").read_text().replace("\t", " "),
        "Survey\nof 2026\n" + (FILES / "r_write_table.tsv").read_text(),
        LONG + "Total,,100",
        LONG + "yes,Total,20\nTotal,Total,100",
        '# the 5" form\n' + LONG.replace("yes,no,5", '# "checked\nyes,no,5'),
        'smokes,drinks,count\nyes,yes,15\n",no,5\nno,yes,55\n",no,25',
        'smokes,drinks,n,by\nyes,yes,15,me\nyes,no,5,"\nno,yes,55,"\nno,no,25,"',
        'smokes,drinks,n,by\nyes,yes,15,"you\nand me"\nyes,no,5,\nno,yes,55,\nno,no,25,',
        "drinks,yes,no,Total\nyes,15,55,70\nno,5,25,30\nTotal,20,80,100",
        pd.crosstab(SINGLY.smokes, SINGLY.drinks, margins=True).to_csv(),
        SINGLY.to_csv(),
    ],
)
def test_the_survey_in_text(read, text):
    assert_survey(read(text))


def test_the_survey_in_pandas_and_in_a_workbook(tmp_path):
    crossed = pd.crosstab(SINGLY.drinks, SINGLY.smokes)
    for frame in (COUNTED, SINGLY, crossed):
        assert_survey(gs.read_sample(frame))
        assert_survey(Sample.from_observations(frame))
        frame.to_excel(tmp_path / "a.xlsx", startrow=2, startcol=1)
        assert_survey(gs.read_sample(tmp_path / "a.xlsx"))
    assert_survey(Sample.from_counts(crossed))
    assert_survey(Sample.from_counts(SINGLY.groupby(["drinks", "smokes"]).size()))
    with pd.ExcelWriter(tmp_path / "b.xlsx") as book:
        SINGLY[:9].to_excel(book, sheet_name="pilot")
        COUNTED.to_excel(book, sheet_name="main")
    assert_survey(gs.read_sample(tmp_path / "b.xlsx", sheet="main"))
    with pytest.raises(gs.GibbsymError, match="sheet="):
        gs.read_sample(tmp_path / "b.xlsx")


def test_a_wide_table_with_no_names_needs_them_only_if_in_doubt(read):
    text = '"","yes","no"\n"yes",15,5\n"no",55,25'
    assert_survey(read(text, wide=["smokes", "drinks"]))
    with pytest.raises(gs.GibbsymError, match="wide="):
        assert_survey(read(text))


@pytest.mark.parametrize(
    ("name", "options", "size", "means"),
    [
        ("stray_quote.csv", {}, 300, [0]),
        ("columns_q1_q0.csv", {}, 100, [-0.8, 1]),
        ("memory_8_shots.json", {}, 8, [0.75, 0.5, -0.25]),
        ("savetxt_one_column.txt", {}, 5, [0.6]),
        ("savetxt_header.csv", {}, 3, [1 / 3, 1 / 3, -1]),
        ("outcome_named_otherwise.csv", {"outcome": "Measurement outcome"}, 1000, [1, 0.2]),
    ],
)
def test_files_of_qubits(name, options, size, means):
    sample = gs.read_sample(FILES / name, **options)
    assert_allclose([sample.size, *z_means(sample, len(means))], [size, *means], atol=1e-9)


@pytest.mark.parametrize("spins", [False, True])
def test_a_matrix_without_a_header(spins, tmp_path):
    bits = np.array([[0, 1, 1], [0, 0, 1], [1, 0, 1], [0, 1, 1]])
    matrix = 1 - 2 * bits if spins else bits
    np.savetxt(tmp_path / "a.txt", matrix)
    np.savetxt(tmp_path / "a.csv", matrix, "%d", ",")
    np.save(tmp_path / "a.npy", matrix)
    np.savetxt(tmp_path / "titled.csv", matrix, "%.1f", ",", header="Three bits", comments="")
    pd.DataFrame(matrix).to_csv(tmp_path / "numbered.csv", index=False)
    frame = pd.DataFrame(matrix, columns=["q1", "q2", "q3"]).assign(remark="checked")
    frame[["q3", "remark", "q1", "q2"]].to_csv(tmp_path / "named.csv")
    samples = [gs.read_sample(source) for source in (matrix, *tmp_path.iterdir())]
    for sample in (*samples, Sample.from_observations(matrix)):
        assert_allclose([sample.size, *z_means(sample, 3)], [4, 0.5, 0, -1], atol=1e-9)


def test_the_numbers_of_columns_are_a_header_only_beyond_doubt(read):
    sample = read(pd.DataFrame([[0.0, 1.0], [1.0, 1.0]]).to_csv(index=False))
    assert_allclose([sample.size, *z_means(sample, 2)], [2, 0, -1], atol=1e-9)
    assert read("0\n1\n-1\n1\n-1\n", count=False).size == 5


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ((FILES / "cases_repeated_row.csv").read_text(), "cases may hold counts"),
        ((FILES / "cases_dash.csv").read_text(), "cases may hold counts"),
        ((FILES / "cases_dash.csv").read_text().replace("cases", "k"), "k may hold counts"),
        ((FILES / "row_number_N.csv").read_text(), "N may hold counts"),
        (LONG + "Total,,99", "line 6: the total is 99"),
        (LONG.partition("\n")[2], "add a header"),
        ("3\n5\n2", "count=True"),
        ("about 0,1\n1,1\n0,0", "add a header"),
        ("1\n1,1\n0,0\n0,1", "line 1 has fewer"),
        ("smokes,yes,no\nyes,15,-\nno,55,25", "line 2: count is '-'"),
        ("outcome,count\n0,5\n1,7\n0,9\n1,2", "column of settings"),
        ("axis,outcome,count\nX,0,5\nZ,0,9", 'setting="axis"'),
        ("smokes,drinks,count\nyes,yes,1,a\nyes,no,2,b\nno,no,3,c", "line 2 has 4 values"),
    ],
)
def test_doubt_is_an_error(read, text, message):
    with pytest.raises(gs.GibbsymError, match=message):
        read(text)


def test_settings_under_another_name_are_not_pooled(read):
    with pytest.raises(gs.GibbsymError, match='setting="axis"'):
        z_means(read("axis,0,1\nX,48,3\nZ,90,10"), 1)


def test_the_fidelity_of_a_ghz_state_from_the_command_line():
    words = ["estimate", str(FILES / "ghz3.toml"), str(FILES / "ghz3.json")]
    _, _, mean, _, error, *_ = CliRunner().invoke(app, words).stdout.splitlines()[-1].split()
    assert abs(float(mean) - 0.95625) < 2 * float(error) < 0.03


def test_integration_times(read):
    text = (FILES / "photons_unequal_times.csv").read_text()
    found = gs.estimate(PAIR, read(text, polarisation="R=H-iV")).fidelity(BELL)
    assert abs(found.mean - 0.97) < 2 * found.error < 0.05
    with pytest.raises(gs.GibbsymError, match='time="gate"'):
        read(text.replace("seconds", "gate"), polarisation="R=H-iV")


@pytest.mark.parametrize("names", ["second,first", "photon 2,photon 1"])
def test_photons_go_by_name(names, read):
    sample = read(f"{names},count\nH,V,90\nH,H,10\nV,V,0\nV,H,0", polarisation="R=H-iV")
    assert_allclose(
        gs.estimate(gs.GibbsManifold(["ZI", "IZ"]), sample).expectations, [-0.8, 1], atol=0.03
    )


def test_errors_of_readout_are_undone():
    rng, readout = np.random.default_rng(0), [[[0.99, 0.01], [0.03, 0.97]], [[0.9, 0.1], [0, 1]]]
    ket = simulate.target("random", 2, rng)
    counts = simulate.pauli_counts(
        simulate.noisy(ket, "white", 0.04), 10**5, rng, np.array(readout)
    )
    for given in (readout, np.array(readout).mT):
        found = gs.estimate(PAIR, Sample.from_settings(counts, readout=given)).fidelity(ket)
        assert abs(found.mean - 0.97) < 3 * found.error < 0.005
    classical = Sample.from_settings({"Z": [510, 490]}, readout=readout[0])
    assert_allclose(z_means(classical, 1), [0], atol=1e-9)


def saved_result(*entries):
    return {"results": [{"shots": 10, "success": True, **entry} for entry in entries]}


ONE_CIRCUIT = {"data": {"counts": {"0x0": 5, "0x1": 5}}, "header": {"memory_slots": 2}}


def test_what_is_evidently_qiskits_is_read_in_its_order(read, peer):
    result, primitives = map(peer, ("qiskit.result", "qiskit.primitives"))
    counts, saved = result.Counts({"00": 5, "01": 5}), saved_result(ONE_CIRCUIT)
    about = {"backend_name": "", "backend_version": "", "job_id": "", "success": True}
    for sample in (
        Sample.from_settings({"ZZ": {"0x0": 5, "0x1": 5}}),
        Sample.from_settings({"ZZ": {"0 0": 5, "0 1": 5}}),
        Sample.from_settings({"ZZ": {(0, 0): 5, (1, 0): 5}}),
        Sample.from_settings({"ZZ": counts}),
        Sample.from_counts(counts),
        Sample.from_counts({"0x0": 5, "0x1": 5}),
        Sample.from_counts(primitives.BitArray.from_counts(counts, 2)),
        Sample.from_settings(result.Result.from_dict(saved | about)),
        read(json.dumps(saved), "result.json"),
        read('["0x0", "0x1"]', "memory.json"),
    ):
        assert_allclose(z_means(sample, 2), [0, 1], atol=1e-9)


def test_qiskits_tomography_against_its_own_state(read, peer):
    qiskit, info = map(peer, ("qiskit", "qiskit.quantum_info"))
    circuit = qiskit.QuantumCircuit(2)
    circuit.ry(0.6, 0)
    circuit.ry(2.2, 1)
    circuit.cz(0, 1)
    path = FILES / "qiskit_tomography.json"
    records = [
        {"counts": own, "metadata": {"m_idx": [*map("ZXY".index, s[::-1])], "clbits": [0, 1]}}
        for s, own in json.loads(path.read_text()).items()
    ]
    for sample in (
        gs.read_sample(path, order="qiskit"),
        Sample.from_settings(records),
        read(json.dumps(records), "saved.json"),
    ):
        assert gs.estimate(PAIR, sample).fidelity(info.Statevector(circuit)).mean > 0.99
    unstated = gs.estimate(PAIR, gs.read_sample(path))
    assert unstated.expect(info.Pauli("ZZ")) == unstated.expect("ZZ")
    with pytest.raises(gs.GibbsymError, match='order="qiskit"'):
        unstated.expect(info.DensityMatrix(circuit))
    for infer in (gs.estimate, gs.search):
        for given in (iter([info.Pauli("ZI")]), {"z": info.Pauli("ZI")}, info.PauliList(["ZI"])):
            level = gs.GibbsManifold(given)
            with pytest.raises(gs.GibbsymError, match='order="qiskit"'):
                infer(level, gs.read_sample(path))
    assert gs.estimate(level, gs.read_sample(path, order="qiskit")).expectations[0] < -0.5
    assert gs.estimate(gs.GibbsManifold([info.Pauli("ZZ")]), gs.read_sample(path)).errors[0] > 0


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: Sample.from_settings({"ZZ": {"00": 50.3, "11": 49.7}}), "not counts"),
        (lambda: Sample.from_settings({"Z": [1, 2]}, readout=[0.01, 0.03]), "2 × 2"),
        (lambda: Sample.from_settings({"Z": [1, 2]}, readout=np.ones((2, 2))), "add up to 1"),
        (lambda: Sample.from_projectors([[1, 0], [0, 1]], [1, 2], [1, 0]), "a positive number"),
        (lambda: Sample.from_settings(saved_result(ONE_CIRCUIT, ONE_CIRCUIT)), "do not name"),
        (lambda: Sample.from_settings(saved_result({})), "no counts"),
        (lambda: gs.read_sample(COUNTED, readout=np.eye(2)), "bit strings"),
    ],
)
def test_bad_input_is_refused_with_its_cause(attempt, message):
    with pytest.raises(gs.GibbsymError, match=message):
        attempt()
