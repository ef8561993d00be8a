"""Tables of text, however they are saved."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import gibbsym as gs

PEOPLE = gs.variables(hair=["dark", "fair"], eye=["brown", "blue"])
CELLS = [
    PEOPLE.hair.equals(h) * PEOPLE.eye.equals(e)
    for h in ("dark", "fair")
    for e in ("brown", "blue")
]
Q0, Q1 = gs.qubits(2)


def sample_means(sample, observables):
    post = gs.estimate(gs.GibbsManifold(observables), sample, 1, "laplace")
    return [post.linear(op)[0] for op in observables]


@pytest.mark.parametrize(
    "text",
    [
        "hair,eye,count\ndark,brown,1200\ndark,blue,0\nfair,brown,2\nfair,blue,1\n",
        "\ufeffEye;Hair;N\r\nBlue;FAIR;1,0\r\n\r\nbrown;fair;2\r\nbrown;dark;1 200\r\n;;\r\n",
        "Survey of 2026\n\nhair\teye\tcount\ndark\tbrown\t1200\nfair\tbrown\t2\nfair\tblue\t1",
        'sex,hair,eye,count\nf,dark,brown,700\nm,"dark", brown,500\nf,fair,brown,2\nm,fair,blue,1',
        "hair,eye\n" + "dark,brown\n" * 1200 + "fair,brown\n" * 2 + "fair,blue\n",
    ],
    ids=["clean", "spreadsheet", "titled", "unused column", "observations"],
)
def test_a_table_however_it_is_saved(read, text):
    sample = read(text)
    assert_allclose(np.array(sample_means(sample, CELLS)) * sample.size, [1200, 0, 2, 1], atol=1e-9)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("hair,eye,count\ndark,brown,5\ndark,green,3", "line 3: eye has no outcome 'green'"),
        ("hair,eye,count\ndark,brown,-5", "line 2: count is '-5'"),
        ("hair,eye,count\ndark,brown,\nfair,blue,\nfair,brown,", "line 2: count is ''"),
        ("hair;eye;count\ndark;brown;1.200", "line 2.*thousands or decimals"),
        ("hair,eye,count\ndark,brown,1,200\nfair,blue,3", "line 2 has 4 values"),
        ("hair,eye,people\ndark,brown,5\nfair,blue,3", "people may hold counts"),
        ("hair,eyes,count\ndark,brown,5", "no column for"),
        ("hair,count\ndark,\nfair,", "line 2: count is ''"),
        ("", "expected a header"),
    ],
)
def test_a_bad_table_names_line_and_cause(read, text, message):
    with pytest.raises(gs.GibbsymError, match=message):
        sample_means(read(text), CELLS)


@pytest.mark.parametrize(
    ("name", "text", "options"),
    [
        ("a.json", '{"XZ": {"01": 7, "00": 3}}', {}),
        ("a.json", '{"zx": {"1 0": 7, "0 0": 3}}', {"order": "qiskit"}),
        ("a.json", '{"ZX": {"0x2": 7, "0x0": 3}}', {"order": "qiskit"}),
        ("a.json", '{"XZ": {"01 1": 7, "00 0": 3}}', {"register": 0, "order": "left"}),
        (
            "a.json",
            '[{"setting": "XZ", "bits": "01", "n": 7}, {"setting": "XZ", "bits": "00", "n": 3}]',
            {},
        ),
        ("a.csv", "setting,outcome,count\nXZ,01,7\nXZ,00,3", {}),
        ("a.csv", "run,basis,n00,n01,n10,n11\na,XZ,3,7,0,0\nb,XZ,9,9,9,9", {"where": {"run": "a"}}),
        ("a.csv", "pauli;shots;mean\nXI;10;1\nIZ;10;-0,4", {}),
        ("a.csv", "pauli,shots,n_plus\nIX,10,10\nZI,10,3", {"order": "qiskit"}),
    ],
)
def test_qubit_data_in_every_layout(read, name, text, options):
    assert_allclose(sample_means(read(text, name, **options), [Q0.x, Q1.z]), [1, -0.4])


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.json", '{"XZ": {"01 1": 7}}', "register=0"),
        ("a.json", '{"XZ": {"01": 7, "01": 3}}', "stands twice"),
        ("a.json", '{"XZ":\n {"01": 7,}}', "line 2"),
        ("a.csv", "setting,outcome,count\nXZ,1,7", "line 2.*2 bits"),
        ("a.csv", "run,basis,n0,n1\na,X,3,7\nb,X,9,9", 'where={"run"'),
    ],
)
def test_unclear_qubit_data_are_refused(read, name, text, message):
    with pytest.raises(gs.GibbsymError, match=message):
        read(text, name)


def test_the_polarisation_convention_is_never_guessed(read):
    text = "photon,count\nH,50\nV,50\nD,50\nR,90"
    for convention, y in (("R=H-iV", -0.8), ("R=H+iV", 0.8)):
        assert_allclose(sample_means(read(text, polarisation=convention), ["Y"]), [y])
    with pytest.raises(gs.GibbsymError, match="line 5: R and L need a convention"):
        read(text, photons=["photon"])


def test_a_linear_error_bar_ignores_far_outcomes_that_never_occur():
    counts, weights = [109, 65, 22, 3, 1] + [0] * 36, 1 / np.cumprod(np.r_[1.0, 1:41])
    m = gs.GibbsManifold({"k": np.arange(41)}, weights)
    mean, error = gs.estimate(m, gs.Sample.from_counts(counts)).linear("k")
    assert_allclose([mean, error], [0.61, (0.61 / 200) ** 0.5], rtol=0.05)


@pytest.mark.parametrize(
    "text", ["pauli,mean,error,shots\nZ,0.5,0.2,1000", "pauli,mean,Error\nZ,0.5,0.2"]
)
def test_stated_errors_are_used(text, tmp_path):
    (tmp_path / "means.csv").write_text(text)
    post = gs.estimate(gs.GibbsManifold(["Z"]), gs.read_sample(tmp_path / "means.csv"))
    assert post.linear("Z") == pytest.approx((0.5, 0.2))


@pytest.mark.parametrize(
    ("name", "text"), [("a.json", "[10, 90, 0, 0]"), ("a.csv", "outcome,count\n00,10\n01,90")]
)
def test_bare_bits_follow_the_order(name, text, tmp_path):
    (tmp_path / name).write_text(text)
    m = gs.GibbsManifold(["ZI", "IZ"])
    for order, flipped in (("left", "IZ"), ("qiskit", "ZI")):
        sample = gs.read_sample(tmp_path / name, order=order)
        assert gs.estimate(m, sample).linear(flipped)[0] == pytest.approx(-0.8)


@pytest.mark.parametrize("header", ["a,,b", "a,b,", "a,b", ",,b", "a,,b\n# a comment"])
@pytest.mark.parametrize("end", ["\n", "\n\n", "\r\r\n"])
def test_a_header_that_lacks_a_name_is_not_a_title(read, header, end):
    with pytest.raises(gs.ParseError, match=r"line 1: column \d has no name"):
        read(end.join([header, "x,y,z", "u,v,w", "u,v,t"]))


@pytest.mark.parametrize(
    "text",
    [
        "Survey,,2026\nhair,eye,count\ndark,blue,2\nfair,blue,1",
        "Survey,,2026\n\nhair,eye,sex\ndark,blue,f\nfair,blue,m\nfair,brown,m",
        "Survey,,\nhair,eye,sex\ndark,blue,f\nfair,blue,m\nfair,brown,m",
    ],
)
def test_a_title_that_cannot_be_the_header_is_skipped(read, text):
    assert read(text).size == 3


@pytest.mark.parametrize("convention", ["R=H-V", "left", True])
def test_an_unknown_polarisation_convention_is_refused(read, convention):
    with pytest.raises(gs.ParseError, match="polarisation is"):
        read("photon,count\nH,90\nV,10", polarisation=convention)
