"""`Table`, rows of text cells under named columns, with header detection and number parsing.

It tolerates what spreadsheets, R, pandas, NumPy and people write: titles above the header, an
unnamed index column, ditto marks, and separators of thousands.
"""

import itertools
import math
import re
from collections import Counter
from dataclasses import dataclass, replace
from functools import cache

from gibbsym.errors import ParseError
from gibbsym.inference.data.columns import fold, site_numbers
from gibbsym.inference.io.csv_lines import NUMBER, Line, commonest
from gibbsym.inference.io.text_files import unknown

INDEX = ""  # the name of a first column that has none

_TOO_SHORT = "expected a header and at least one row of data"
_DITTO = {'"', "〃"}
_DATUM = re.compile(rf"{NUMBER.pattern}|0x[0-9a-f]+|[01]+( [01]+)+|nan|inf|n/?a", re.IGNORECASE)
_BIT = re.compile(r"[+-]?[01](\.0*)?(e\+?0+)?")
_UNSIGNED = re.compile(r"\+?\d+\.?\d*([eE][+-]?\d+)?")
_IN_THOUSANDS = re.compile(
    r"(?P<whole>[1-9]\d{0,2}(?P<mark>[ '’\u00a0\u202f.,])\d{3}(?:(?P=mark)\d{3})*)"
    r"(?P<fraction>(?!(?P=mark))[.,]\d*)?"
)


def without_thousands(given: str, decimal: str | None, what: str, doubtful: str = ".,") -> str:
    """Remove the thousands separators from a number's text, as in "12 345" or "1,234,567".

    In "1,234" the mark could also be a decimal one. If it is among `doubtful` and `decimal` is not
    given, that raises an error, whose message starts with `what`.
    """
    text = given.strip()
    if grouped := _IN_THOUSANDS.fullmatch(text):
        whole, mark, fraction = grouped["whole"], grouped["mark"], grouped["fraction"] or ""
        may_be_decimal = mark in ".," and whole.count(mark) == 1 and not fraction
        if may_be_decimal and mark in doubtful and decimal is None:
            raise ParseError(
                f'{what} is {given!r}, where "{mark}" may mark thousands or decimals; '
                'set decimal="." or decimal=","'
            )
        if not (may_be_decimal and decimal is None) and mark != decimal:
            return whole.replace(mark, "") + fraction
    return text


def read_count(given: str, decimal: str | None, what: str) -> float:
    """Parse a count: a whole number, 0 or more, perhaps with thousands separators.

    `decimal` is the decimal mark, if known, and `what` names the cell in error messages.
    """
    text = without_thousands(given, decimal, what).replace(",", ".")
    if not _UNSIGNED.fullmatch(text) or not float(text).is_integer():
        hint = "" if text else "; write 0, or leave out the row"
        raise ParseError(f"{what} is {given!r}, but a count is a whole number, 0 or more{hint}")
    return float(text)


@dataclass
class Row:
    """One row of a table: its text cells by column name, and its place in the file for errors."""

    place: str  # "line 7"
    cells: dict[str, str]
    times: int = 1  # the equal rows for which it stands

    def number(self, column: str) -> float:
        """Parse the cell in this column as a finite number, with a decimal point or comma."""
        given = self.cells[column]
        text = given.replace("−", "-").replace(",", ".")
        if not NUMBER.fullmatch(text) or math.isinf(float(text)):
            raise ParseError(f"{self.place}: {column} is {given!r}, which is not a number")
        return float(text)

    def count(self, column: str, decimal: str | None) -> float:
        """Parse the cell in this column as a count. `decimal` is the decimal mark, if known."""
        return read_count(self.cells[column], decimal, f"{self.place}: {column}")


@dataclass
class Table:
    """Rows of text under named columns. The rows may also have a cell in the column `INDEX`."""

    columns: list[str]
    rows: list[Row]
    has_header: bool = True  # if not, the columns are called 0, 1, …
    across: str | None = None  # the variable whose outcomes are the columns, if that is known

    @property
    def has_index(self) -> bool:
        """Whether the rows have names or numbers, in a first column without a name."""
        return any(row.cells.get(INDEX) for row in self.rows[:1])

    def written_out(self) -> "Table":
        """Return the table with each row as often as it occurs, for layouts that have counts."""
        once = ((Row(row.place, row.cells), row.times) for row in self.rows)
        return replace(self, rows=[row for row, times in once for _ in range(times)])

    def cells(self, column: str) -> list[str]:
        """Return the cells of one column."""
        return [row.cells[column] for row in self.rows]

    def named(self, name: str) -> str:
        """Return the header's spelling of a column's name, matched in any letter case, or raise."""
        if (column := self.column(None, (fold(str(name)),))) is None:
            raise unknown("column", str(name), self.columns)
        return column

    def column(self, given: str | None, usual: tuple[str, ...]) -> str | None:
        """Return the column named `given` or, for None, the one with a `usual` name, if any."""
        if given is not None:
            return self.named(given)
        found = [column for column in self.columns if fold(column) in usual]
        if len(found) > 1:
            raise ParseError(f"the columns {found} could play the same role; say which to use")
        return found[0] if found else None


def table_of(lines: list[Line]) -> Table:
    """Build a `Table` from split lines: find the header, and skip any title above it.

    If there is no header, the columns are named 0, 1, …
    """
    data = [line for line in lines if not line.is_comment]
    if not data:
        raise ParseError(_TOO_SHORT)
    width = commonest([line.width for line in data])
    full = (i for i, x in enumerate(data) if len(x.cells) >= width and all(x.cells[1:width]))
    start = next(full, 0)
    top, body = data[start], data[start + 1 :]
    # Under a line that is one name short, a mix of words and numbers is a row.
    numbers = sum(bool(NUMBER.fullmatch(cell)) for cell in top.cells[1:width])
    is_row = start and data[start - 1].width == width - 1 > 1 and 0 < numbers < width - 1
    if not is_row and _is_header(top, body):
        if start and not _names_numbers(top, body) and not _is_set_apart(lines, top):
            _refuse_rival_header(data[start - 1], top, width)
        return _table(top.number, top.cells[: top.width], body)
    # The first full line is data, so any names stand above it.
    body = data[start:]
    above = [line for line in lines if line.number < top.number]
    if above and above[-1].is_comment and above[-1].width == width > 1 and _is_words(above[-1]):
        # NumPy writes its header as a comment.
        return _table(above[-1].number, above[-1].cells[:width], body)
    words = above[-1].cells[0].split() if above and above[-1].is_comment else []
    if len(site_numbers(words)) == len(words) == width:  # it takes spaces, whatever parts the rows
        return _table(above[-1].number, words, body)
    for i in reversed(range(start)):
        if data[i].width >= max(width - 1, 2) and _is_words(data[i]):
            return _under_short_header(data[i], data[i + 1 :])
    if stray := [line for line in data[:start] if _DATUM.fullmatch(line.cells[0])]:
        raise ParseError(f"line {stray[0].number} has fewer values than the lines below it")
    table = _table(top.number, [str(i) for i in range(top.width)], body, may_repeat=False)
    table.has_header = False
    return table


def _is_header(line: Line, body: list[Line]) -> bool:
    """Guess whether a line is the header of the rows in `body`, and not a row of data.

    In the main it is a header if some cell is neither a number nor a label that recurs below it.
    """
    cells = line.cells[: line.width]
    if cells == [str(i) for i in range(len(cells))]:  # as pandas numbers the columns
        below = {cell for other in body for cell in other.cells[: other.width]}
        if len(cells) > 2:
            return "2" not in below
        if below and all(_BIT.fullmatch(cell) and "." in cell for cell in below):
            return True  # as a row, it would have decimals too
    is_in_matrix = cells[0] and any(map(_BIT.fullmatch, cells))
    if is_in_matrix and all(
        _BIT.fullmatch(cell) for row in body for cell in row.cells[: row.width]
    ):
        return False  # even if another of its cells is spoilt
    # Files that were joined repeat their header, but so does a lone column its first label.
    others = [other for other in body if other.cells != line.cells or len(cells) == 1]
    return any(
        not _DATUM.fullmatch(cell.replace("−", "-"))
        and not any(other.cells[i : i + 1] == [cell] for other in others)
        for i, cell in enumerate(cells)
    )


def _names_numbers(line: Line, body: list[Line]) -> bool:
    """Does a word stand over a column of numbers, as it would not in a row of data?"""
    for i, name in enumerate(line.cells[: line.width]):
        below = {cell for row in body for cell in row.cells[i : i + 1]} - {"", name}
        if name and below and not _DATUM.fullmatch(name) and all(map(_DATUM.fullmatch, below)):
            return True
    return False


def _is_set_apart(lines: list[Line], top: Line) -> bool:
    """Are there more empty lines above `top` than below it? Some files have one after every row."""
    i = lines.index(top)
    below = lines[i + 1].number - top.number if i + 1 < len(lines) else 1
    start = max(j for j in range(i) if not lines[j].is_comment)
    return any(b.number - a.number > below for a, b in itertools.pairwise(lines[start : i + 1]))


def _refuse_rival_header(above: Line, top: Line, width: int) -> None:
    """Raise if the line just above `top` may be the header, though it lacks a name.

    To take it for a title would lose `top`, which is then a row of data.
    """
    has_names = _is_words(above) and sum(map(bool, above.cells)) > 1
    if above.width >= width or (above.width == width - 1 and has_names):
        column = [*above.cells, ""].index("", 1) + 1
        raise ParseError(
            f"line {above.number}: column {column} has no name; name every column, "
            "or if this line is a title, put an empty line below it"
        )


def _is_words(line: Line) -> bool:
    return not any(map(NUMBER.fullmatch, line.cells))


def _under_short_header(top: Line, body: list[Line]) -> Table:
    """Build a table whose header has fewer cells than its rows.

    R writes such a header by leaving out the name of the index column, which is then restored. In
    any other case a cell is missing, and `_table` reports a row that is too wide.
    """
    names = top.cells[: top.width]
    has_index = len({line.cells[0] for line in body}) == len(body)
    if has_index and all(line.width == len(names) + 1 for line in body):
        names = [INDEX, *names]
    return _table(top.number, names, body)


def _table(number: int, header: list[str], body: list[Line], may_repeat: bool = True) -> Table:
    if repeated := [name for name, n in Counter(map(fold, header)).items() if n > 1]:
        raise ParseError(f"line {number}: two columns are called {repeated[0]!r}")
    if INDEX in header[1:]:
        raise ParseError(
            f"line {number}: column {header.index(INDEX) + 1} has no name; give it one"
        )

    @cache  # single observations repeat
    def by_name(cells: tuple[str, ...]) -> dict[str, str]:
        return dict(itertools.zip_longest(header, cells[: len(header)], fillvalue=""))

    rows: list[Row] = []
    for line in body:
        if line.width > len(header):
            raise ParseError(
                f"line {line.number} has {line.width} values for {len(header)} columns; "
                "name every column, and quote any value that holds the delimiter"
            )
        if may_repeat and line.cells[: len(header)] == header:  # as in files that were joined
            continue
        cells = by_name(tuple(line.cells))
        if rows and not _DITTO.isdisjoint(line.cells):
            cells = cells | {name: rows[-1].cells[name] for name in header if cells[name] in _DITTO}
        rows.append(Row(f"line {line.number}", cells, line.times))
    if not rows:
        raise ParseError(_TOO_SHORT)
    return Table([name for name in header if name], rows)
