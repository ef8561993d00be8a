"""CSV and TSV as spreadsheets and people save them."""

import csv
import io
import itertools
import math
import re
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from gibbsym.errors import ParseError
from gibbsym.files.common import unknown

_TOO_SHORT = "expected a header and at least one row of data"
_DELIMITERS = "\t;,|"
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
_UNSIGNED = re.compile(r"\+?\d+\.?\d*([eE][+-]?\d+)?")
_IN_THOUSANDS = re.compile(
    r"(?P<whole>[1-9]\d{0,2}(?P<mark>[ '’\u00a0\u202f.,])\d{3}(?:(?P=mark)\d{3})*)"
    r"(?P<fraction>(?!(?P=mark))[.,]\d*)?"
)
_COMMENT = re.compile(r"#(\s|$)|sep=")  # Excel may name its delimiter in a first line


def fold(name: str) -> str:
    """Return a name without what may differ in its spelling: case, spaces and hyphens."""
    return re.sub(r"[\s_-]+", "_", name.strip().casefold())


def read_count(given: str, decimal: str | None, what: str) -> float:
    """Read a whole number, perhaps with its thousands set apart. `what` starts an error."""
    text = given.strip()
    if grouped := _IN_THOUSANDS.fullmatch(text):
        whole, mark, fraction = grouped["whole"], grouped["mark"], grouped["fraction"] or ""
        may_be_decimal = mark in ".," and whole.count(mark) == 1 and not fraction
        if may_be_decimal and decimal is None:
            raise ParseError(
                f'{what} is {given!r}, where "{mark}" may mark thousands or decimals; '
                'set decimal="." or decimal=","'
            )
        if mark != decimal:
            text = whole.replace(mark, "") + fraction
    text = text.replace(",", ".")
    if not _UNSIGNED.fullmatch(text) or not float(text).is_integer():
        hint = "" if text else "; write 0, or leave out the row"
        raise ParseError(f"{what} is {given!r}, but a count is a whole number, 0 or more{hint}")
    return float(text)


@dataclass
class Row:
    """The cells of one line or record, by column."""

    place: str  # "line 7"
    cells: dict[str, str]

    def number(self, column: str) -> float:
        """Read a mean or an error, with a decimal point or comma."""
        given = self.cells[column]
        text = given.replace("−", "-").replace(",", ".")
        if not _NUMBER.fullmatch(text) or math.isinf(float(text)):
            raise ParseError(f"{self.place}: {column} is {given!r}, which is not a number")
        return float(text)

    def count(self, column: str, decimal: str | None) -> float:
        """Read a count."""
        return read_count(self.cells[column], decimal, f"{self.place}: {column}")


@dataclass
class Table:
    """Rows of text under named columns."""

    columns: list[str]
    rows: list[Row]

    def named(self, name: str) -> str:
        """Return the column of this name, as the header spells it."""
        if (column := self.column(None, (fold(str(name)),))) is None:
            raise unknown("column", str(name), self.columns)
        return column

    def column(self, given: str | None, usual: tuple[str, ...]) -> str | None:
        """Return the column that was asked for or, if none was, the one that has a usual name."""
        if given is not None:
            return self.named(given)
        found = [column for column in self.columns if fold(column) in usual]
        if len(found) > 1:
            raise ParseError(f"the columns {found} could play the same role; say which to use")
        return found[0] if found else None


class _Line(NamedTuple):
    number: int
    cells: list[str]
    width: int  # without the empty cells at its end


def _lines(text: str, delimiter: str) -> list[_Line]:
    """Split the text, and drop empty lines and comments."""
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    lines = []
    try:
        for raw in reader:
            cells = [cell.strip() for cell in raw]
            if any(cells) and not _COMMENT.match(cells[0]):
                width = max(i for i, cell in enumerate(cells, 1) if cell)
                lines.append(_Line(reader.line_num, cells, width))
    except csv.Error as error:
        raise ParseError(f"line {reader.line_num}: {error}") from None
    return lines


def _split(text: str) -> tuple[str, list[_Line]]:
    """Find the delimiter that parts most lines, or else the one that trails them."""
    for may_trail, delimiter in itertools.product((False, True), _DELIMITERS):
        lines = _lines(text, delimiter)
        parted = sum((len(line.cells) if may_trail else line.width) > 1 for line in lines)
        if parted > len(lines) / 2:
            break
    return delimiter, lines


def _header_index(lines: list[_Line]) -> int:
    """The header is the first line that is as wide as the data. What stands above is a title."""
    ((width, _),) = Counter(line.width for line in reversed(lines)).most_common(1)
    for i, line in enumerate(lines):
        if len(line.cells) >= width and all(line.cells[1:width]):  # an index column has no name
            return i
    return 0


def read_table(text: str) -> Table:
    """Read a table with a header."""
    delimiter, lines = _split(text)
    if len(lines) < 2:
        raise ParseError(_TOO_SHORT)
    top, *body = lines[_header_index(lines) :]
    header = top.cells[: top.width]
    if all(re.fullmatch(r"[-+\d.,]*", name) for name in header):
        raise ParseError(
            f"line {top.number}: expected the names of the columns, got numbers; add a header"
        )
    if repeated := [name for name, n in Counter(map(fold, header)).items() if n > 1]:
        raise ParseError(f"line {top.number}: two columns are called {repeated[0]!r}")
    rows = []
    for line in body:
        if line.width > len(header):
            raise ParseError(
                f"line {line.number} has {line.width} values for {len(header)} columns; "
                f"quote any that hold {delimiter!r}"
            )
        if line.cells[: len(header)] != header:  # files that were joined repeat it
            pairs = itertools.zip_longest(header, line.cells, fillvalue="")
            rows.append(Row(f"line {line.number}", {name: cell for name, cell in pairs if name}))
    if not rows:
        raise ParseError(_TOO_SHORT)
    return Table([name for name in header if name], rows)
