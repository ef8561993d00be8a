"""Read spreadsheet workbooks, NumPy arrays and pandas data frames into a `Table` of text cells."""

import re
from collections.abc import Sequence
from pathlib import Path
from xml.etree import ElementTree
from zipfile import ZipFile

import numpy as np

from gibbsym.aliases import Array, Foreign
from gibbsym.errors import GibbsymError, ParseError
from gibbsym.inference.data.columns import cell_text
from gibbsym.inference.io.csv_lines import Line
from gibbsym.inference.io.table import Row, Table, table_of
from gibbsym.inference.io.text_files import unknown

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_BOOK_PARTS = ("xl/workbook.xml", "xl/_rels/workbook.xml.rels")
_FORMULA = re.compile(rb"<(\w+:)?f[ >/]")


def read_workbook(path: Path, sheet: str | None) -> Table:
    """Read the named sheet, or else the only one that is not empty."""
    try:
        from python_calamine import CalamineError, CalamineWorkbook, CellError
    except ImportError:
        raise GibbsymError(
            "workbooks need the extra `excel`; install it with pip install python-calamine"
        ) from None
    try:
        with CalamineWorkbook.from_path(path) as book:
            if sheet is not None and sheet not in book.sheet_names:
                raise unknown("sheet", str(sheet), book.sheet_names)
            names = book.sheet_names if sheet is None else [sheet]
            loaded = {n: book.get_sheet_by_name(n, load_merged_cells=False) for n in names}
            sheets = {
                name: own.to_python(skip_empty_area=False, preserve_errors=True)
                for name, own in loaded.items()
            }
    except (CalamineError, OSError) as error:
        raise ParseError(f"the workbook cannot be read ({error})") from None
    filled = {name: rows for name, rows in sheets.items() if rows}
    if len(filled) > 1:
        raise ParseError(f"the workbook has the sheets {list(filled)}; choose one with sheet=")
    name = next(iter(filled), "")
    cells: Sequence[Sequence[object]] = filled.get(name, [])
    for i, row in enumerate(cells, 1):
        if broken := [cell.value for cell in row if isinstance(cell, CellError)]:
            raise ParseError(f"row {i} holds the error {broken[0]}; mend or delete that cell")
    if name and path.suffix.lower() in (".xlsx", ".xlsm"):
        _require_calculated(path, name)
    if name and path.suffix.lower() == ".ods":
        _require_calculated_ods(path, name)
    rows = [[cell_text(cell) for cell in row] for row in cells]
    margin = min((i for row in rows for i, cell in enumerate(row) if cell), default=0)
    lines = [Line(number, row[margin:]) for number, row in enumerate(rows, 1) if any(row)]
    return table_of([line._replace(is_comment=line.cells[0][:2] == "# ") for line in lines])


def _require_calculated(path: Path, sheet: str) -> None:
    """Raise an error if a sheet of an Excel workbook has a formula that was never calculated.

    A formula that a script wrote has no value, or else 0, until a spreadsheet program saves it.
    """
    with ZipFile(path) as archive:
        book, links = (ElementTree.fromstring(archive.read(name)) for name in _BOOK_PARTS)
        entry = next(item for item in book.iterfind(".//{*}sheet") if item.get("name") == sheet)
        link = next(value for key, value in entry.items() if key.endswith("}id"))
        target = next(item.attrib["Target"] for item in links if item.get("Id") == link)
        text = archive.read(target[1:] if target.startswith("/") else f"xl/{target}")
    is_fresh = book.find("{*}calcPr[@fullCalcOnLoad='1']") is not None
    cells = ElementTree.fromstring(text).iterfind(".//{*}c[{*}f]") if _FORMULA.search(text) else ()
    for cell in cells:
        value = cell.findtext("{*}v")
        if (not value and cell.get("t") != "str") or (is_fresh and value == "0"):
            raise _uncalculated(f"in {cell.get('r')}")


def _require_calculated_ods(path: Path, sheet: str) -> None:
    """Raise an error if an OpenDocument sheet has a formula that failed or was never calculated.

    In this format a failed formula may be saved as the number 0.
    """
    with ZipFile(path) as archive:
        text = archive.read("content.xml")
    tables = ElementTree.fromstring(text).iterfind(".//{*}table") if b":formula=" in text else ()
    for table in (table for table in tables if _attributes(table).get("name") == sheet):
        for cell in table.iterfind(".//{*}table-cell"):
            own, shown = _attributes(cell), "".join(cell.itertext())
            if "formula" in own and shown.startswith(("#", "Err:")):
                raise ParseError(f"a cell holds the error {shown}; mend or delete that cell")
            if "formula" in own and "value-type" not in own and cell.find("{*}p") is None:
                raise _uncalculated(own["formula"])


def _attributes(element: ElementTree.Element) -> dict[str, str]:
    """Return an element's attributes by their names without a namespace."""
    return {key.rpartition("}")[2]: value for key, value in element.items()}


def _uncalculated(formula: str) -> ParseError:
    return ParseError(
        f"the formula {formula} was never calculated; open the file in a spreadsheet, and save it"
    )


def read_array(path: Path) -> Table:
    """Read an array that NumPy saved."""
    try:
        with path.open("rb") as file:
            return array_table(np.lib.format.read_array(file, allow_pickle=False))
    except (OSError, ValueError) as error:
        raise ParseError(f"the array cannot be read ({error})") from None


def array_table(array: Array) -> Table:
    """Convert an array to a `Table`, with no header unless it has named fields."""
    if names := array.dtype.names:
        return _table(list(names), array.ravel().tolist())
    if array.ndim not in (1, 2) or not array.size:
        raise ParseError(f"expected a row for each observation, got the shape {array.shape}")
    matrix = (array.astype(int) if array.dtype == bool else array).reshape(len(array), -1)
    table = _table([str(i) for i in range(matrix.shape[1])], matrix.tolist())
    table.has_header = False
    return table


def frame_table(frame: Foreign) -> Table:
    """Convert a pandas data frame to a `Table`, with its index as the first columns."""
    if frame.columns.nlevels > 1:
        raise ParseError("the columns have several levels; use Sample.from_counts(frame)")
    names = [name or "" for name in frame.index.names] + list(map(cell_text, frame.columns))
    labels = (label if frame.index.nlevels > 1 else (label,) for label in frame.index)
    rows = zip(labels, frame.itertuples(index=False), strict=True)
    table = _table(list(map(str, names)), [[*label, *cells] for label, cells in rows])
    table.across = frame.columns.name
    return table


def _table(names: list[str], rows: list[list[object]]) -> Table:
    columns = [name for name in names if name]
    if len(set(columns)) < len(columns) or not rows:
        raise ParseError("expected at least one row, under columns with distinct names")
    cells = (dict(zip(names, map(cell_text, row), strict=True)) for row in rows)
    return Table(columns, [Row(f"row {i}", own) for i, own in enumerate(cells, 1)])
