"""Workbooks with cells that hold no number, and counts from pandas."""

from zipfile import ZipFile

import pytest
from oracles import may_refuse

import gibbsym as gs


def workbook(path, rows):
    pytest.importorskip("python_calamine")
    book = pytest.importorskip("openpyxl").Workbook()
    for row in rows:
        book.active.append(row)
    book.save(path)
    return path


def counts_table(cell):
    site = gs.variables(coat=["dark", "light"], tail=["long", "short"])
    level = gs.GibbsManifold([site.coat.equals("dark"), site.tail.equals("long")])
    return level, [["coat", "long", "short"], ["dark", 10, 20], ["light", cell, 40]]


def settings_table(cell):
    return gs.GibbsManifold(["Z"]), [["setting", "n0", "n1"], ["Z", 70, cell]]


@pytest.mark.parametrize(
    "table, cell", [(counts_table, "#REF!"), (settings_table, "#N/A")], ids=["counts", "settings"]
)
def test_an_error_cell_of_a_workbook_is_refused(tmp_path, table, cell):
    level, rows = table(cell)
    path = workbook(tmp_path / "data.xlsx", rows)
    with pytest.raises(gs.GibbsymError):
        gs.estimate(level, gs.read_sample(path))


def test_a_formula_without_a_saved_value_is_not_zero(tmp_path):
    _, rows = counts_table("=15*2")
    path = workbook(tmp_path / "data.xlsx", rows)
    with may_refuse():
        assert gs.read_sample(path).size == 100


def test_counts_from_pandas_2_are_read(monkeypatch):
    pd = pytest.importorskip("pandas")
    frame = pd.DataFrame({"a": list("yynn"), "b": list("ynyn")})
    counts = pd.crosstab(frame.a, frame.b)
    real_sum = pd.api.typing.SeriesGroupBy.sum

    def sum_of_pandas_2(self, numeric_only=False, min_count=0, engine=None, engine_kwargs=None):
        return real_sum(self, numeric_only=numeric_only, min_count=min_count)

    monkeypatch.setattr(pd.api.typing.SeriesGroupBy, "sum", sum_of_pandas_2)
    monkeypatch.setattr(pd, "__version__", "2.3.3")
    assert gs.Sample.from_counts(counts).size == len(frame)


@pytest.mark.parametrize(
    "cell, message",
    [
        ('table:formula="of:=15*2">', "never calculated"),
        (
            'table:formula="of:=1/0" office:value-type="float" office:value="0">'
            "<text:p>#DIV/0!</text:p>",
            "DIV/0",
        ),
    ],
    ids=["no value", "an error saved as 0"],
)
def test_an_opendocument_formula_without_a_value_is_refused(tmp_path, cell, message):
    spaces = " ".join(f'xmlns:{name}="{name}"' for name in ("office", "table", "text"))
    with ZipFile(path := tmp_path / "data.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f"""<office:document-content {spaces}><table:table table:name="S"><table:table-row>
            <table:table-cell office:value-type="float" office:value="1"/>
            <table:table-cell {cell}</table:table-cell>
            </table:table-row></table:table></office:document-content>""",
        )
    with pytest.raises(gs.ParseError, match=message):
        gs.read_sample(path)
