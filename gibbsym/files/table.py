"""CSV and TSV as spreadsheets and people save them."""

import csv
import io
import itertools
import re
from collections import Counter
from dataclasses import dataclass

from gibbsym.errors import ParseError
from gibbsym.files.common import unknown


def fold(name: str) -> str:
    return re.sub(r"[\s_-]+", "_", name.strip().casefold())


@dataclass
class Row:
    place: str  # "line 7"
    cells: dict[str, str]

    def number(self, column: str) -> float:
        """A mean or an error, with a decimal point or comma."""
        text = self.cells[column].replace("−", "-").replace(",", ".")
        if not re.fullmatch(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", text):
            raise ParseError(
                f"{self.place}: {column} is {self.cells[column]!r}, which is not a number"
            )
        return float(text)

    def count(self, column: str, decimal: str | None) -> float:
        return count(self.cells[column], decimal, f"{self.place}: {column}")


def count(given: str, decimal: str | None, what: str) -> float:
    """A whole number, perhaps with its thousands set apart."""
    text = given.strip()
    if grouped := re.fullmatch(
        r"([1-9]\d{0,2}([ '’\u00a0\u202f.,])\d{3}(?:\2\d{3})*)((?!\2)[.,]\d*)?", text
    ):
        whole, mark, fraction = grouped.groups()
        once = whole.count(mark) == 1 and not fraction
        if mark in ".," and once and decimal is None:
            raise ParseError(
                f'{what} is {given!r}, where "{mark}" may mark thousands or decimals; '
                'set decimal="." or decimal=","'
            )
        text = text if mark == decimal else whole.replace(mark, "") + (fraction or "")
    text = text.replace(",", ".")
    if not re.fullmatch(r"\+?\d+\.?\d*([eE][+-]?\d+)?", text) or float(text) % 1:
        hint = "; write 0, or leave out the row" if not text else ""
        raise ParseError(f"{what} is {given!r}, but a count is a whole number, 0 or more{hint}")
    return float(text)


@dataclass
class Table:
    columns: list[str]
    rows: list[Row]

    def column(self, given: str | None, usual: tuple[str, ...] = ()) -> str | None:
        """The column that was asked for or, if none was, the one that has a usual name."""
        wanted = usual if given is None else (fold(str(given)),)
        found = [column for column in self.columns if fold(column) in wanted]
        if given is not None and not found:
            raise unknown("column", str(given), self.columns)
        if len(found) > 1:
            raise ParseError(f"the columns {found} could play the same role; say which to use")
        return found[0] if found else None


def _records(text: str, delimiter: str) -> list[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    try:
        found = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    except csv.Error as error:
        raise ParseError(f"line {reader.line_num}: {error}") from None
    return [
        (line, cells)
        for line, cells in found
        if any(cells) and not re.match(r"#(\s|$)|sep=", cells[0])
    ]


def _width(cells: list[str]) -> int:
    return max(i for i, cell in enumerate(cells, 1) if cell)


def _split(text: str) -> tuple[str, list[tuple[int, list[str]]]]:
    """Find the delimiter that parts most rows, or else the one that trails them."""
    for measure, delimiter in itertools.product((_width, len), "\t;,|"):
        records = _records(text, delimiter)
        if sum(measure(cells) > 1 for _, cells in records) > len(records) / 2:
            break
    return delimiter, records


def read_table(text: str) -> Table:
    """The header is the first row that is as wide as the data. What stands above it is a title."""
    delimiter, records = _split(text)
    if len(records) < 2:
        raise ParseError("expected a header and at least one row of data")
    width = Counter(_width(cells) for _, cells in reversed(records)).most_common(1)[0][0]
    full = (
        i for i, (_, cells) in enumerate(records) if len(cells) >= width and all(cells[1:width])
    )
    (line, header), *body = records[next(full, 0) :]
    header = header[: _width(header)]
    if all(re.fullmatch(r"[-+\d.,]*", name) for name in header):
        raise ParseError(
            f"line {line}: expected the names of the columns, got numbers; add a header"
        )
    if repeated := [name for name, n in Counter(map(fold, header)).items() if n > 1]:
        raise ParseError(f"line {line}: two columns are called {repeated[0]!r}")
    rows = []
    for line, cells in body:
        if _width(cells) > len(header):
            raise ParseError(
                f"line {line} has {_width(cells)} values for {len(header)} columns; "
                f"quote any that hold {delimiter!r}"
            )
        if cells[: len(header)] != header:  # files that were joined repeat it
            padded = cells + [""] * len(header)
            rows.append(
                Row(
                    f"line {line}",
                    {name: cell for name, cell in zip(header, padded, strict=False) if name},
                )
            )
    return Table([name for name in header if name], rows)
