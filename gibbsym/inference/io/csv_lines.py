"""Split delimited text (CSV, TSV and the like) into rows of cells, detecting the delimiter.

A quote that is never closed is read as a plain character, so it cannot swallow later rows.
"""

import csv
import itertools
import re
from collections import Counter
from functools import cache, partial
from typing import NamedTuple

from gibbsym.errors import ParseError

NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
_DELIMITERS = "\t;,|"
_COMMENT = re.compile(r'\s*"?(#(\s|$|[;,|])|sep=)')  # Excel may name its delimiter in a first line
_MAX_CELL_LINES = 100
_HEAD = 200  # the first lines, among which a title and the header stand, are never merged
_LONE_QUOTE = re.compile(r'(^|[\s;,|])"(\s|$|[;,|])|""""|〃')


class Line(NamedTuple):
    """One row of a file: its line number, its cells as text, and whether it is a comment."""

    number: int
    cells: list[str]
    is_comment: bool = False
    times: int = 1  # the equal rows for which it stands

    @property
    def width(self) -> int:
        """The number of cells, without the empty ones at the end."""
        width = len(self.cells)
        while width and not self.cells[width - 1]:
            width -= 1
        return width


def commonest(widths: list[int]) -> int:
    """Return the most frequent row width. A tie goes to the later rows, since titles come first."""
    return Counter(reversed(widths)).most_common(1)[0][0] if widths else 0


def _is_open(text: str, delimiter: str) -> bool:
    """Return whether the text ends inside a quoted cell."""
    return '"' in text and len(_parsed([text, ""], delimiter)) == 1


def _parsed(texts: list[str], delimiter: str) -> list[list[str]]:
    return list(csv.reader(texts, delimiter=delimiter, skipinitialspace=True))


def _cells(text: str, delimiter: str) -> list[str]:
    """Split one row. If a quote in it is never closed, it is just a character."""
    if _is_open(text, delimiter):
        return [re.sub('^"(.*)"$', r"\1", cell.strip()) for cell in text.split(delimiter)]
    return [cell.strip() for cell in _parsed([text], delimiter)[0]]


def _row_end(texts: list[str], start: int, delimiter: str, usual: int) -> int:
    """Return the index just past the last line of the row that begins at `texts[start]`.

    A quoted cell may span several lines, unless these look like rows themselves, as judged by the
    `usual` number of cells.
    """
    if '"' not in texts[start]:
        return start + 1
    is_whole_row = texts[start].count(delimiter) + 1 >= usual
    for end in range(start + 1, min(start + _MAX_CELL_LINES, len(texts) + 1)):
        if not _is_open("\n".join(texts[start:end]), delimiter):
            return end
        following = texts[end].count(delimiter) + 1 if end < len(texts) else usual
        if is_whole_row and following >= max(usual - 1, min(usual, 2)):
            break
    return start + 1


def _lines(texts: list[str], delimiter: str) -> list[Line]:
    usual = commonest([text.count(delimiter) + 1 for text in texts if text.strip()])
    cells_of = cache(partial(_cells, delimiter=delimiter))  # single observations repeat
    lines, start = [], 0
    while start < len(texts):
        is_comment = bool(_COMMENT.match(texts[start]))
        try:
            end = start + 1 if is_comment else _row_end(texts, start, delimiter, usual)
            text = "\n".join(texts[start:end])
            cells = cells_of(text.lstrip("# ") if is_comment else text)
        except csv.Error as error:
            raise ParseError(f"line {start + 1}: {error}") from None
        if any(cells):
            lines.append(Line(start + 1, cells, is_comment))
        start = end
    return lines


def split(text: str) -> list[Line]:
    """Split a file's text into its non-empty rows of cells, detecting the delimiter.

    The delimiter is the first of tab, semicolon, comma and bar that splits most rows or, failing
    that, ends them. Spaces are tried last.
    """
    texts, places = _merged(text.split("\n"))
    found = ((line, *places[line.number - 1]) for line in _by_best_delimiter(texts))
    return [Line(number, line.cells, line.is_comment, times) for line, number, times in found]


def _merged(texts: list[str]) -> tuple[list[str], list[tuple[int, int]]]:
    """Return fewer lines that hold the same rows, each with its number and how often it counts.

    Single observations repeat a few lines many times. Below the head of the file, a line is kept
    twice at most, so that it is still seen to repeat.
    """
    head, counts = texts[:_HEAD], Counter(texts[_HEAD:])
    is_plain = 2 * len(counts) < len(texts) - _HEAD and not any(
        map(_leans_on_others, {*head, *counts})
    )
    if not is_plain:
        return texts, [(number, 1) for number in range(1, len(texts) + 1)]
    places, index = [(number, 1) for number in range(1, _HEAD + 1)], _HEAD - 1
    for line, count in counts.items():  # in the order in which they first occur
        index = texts.index(line, index + 1)
        shares = [times for times in (1, count - 1) if times]
        head += [line] * len(shares)
        places += [(index + 1, times) for times in shares]
    return head, places


def _leans_on_others(text: str) -> bool:
    """May the line hold a ditto mark, or a part of a cell that spans lines?"""
    return bool(text.count('"') % 2 or _LONE_QUOTE.search(text))


def _by_best_delimiter(texts: list[str]) -> list[Line]:
    text = "\n".join(texts)
    for may_trail, delimiter in itertools.product((False, True), _DELIMITERS):
        if delimiter in text:
            lines = _lines(texts, delimiter)
            data = [line for line in lines if not line.is_comment]
            parted = sum((len(line.cells) if may_trail else line.width) > 1 for line in data)
            if parted > len(data) / 2:
                return lines
    spaced = _lines([text.strip() for text in texts], " ")
    return spaced if _is_table(spaced, '" "' in text) else _lines(texts, _DELIMITERS[-1])


def _is_table(spaced: list[Line], is_quoted: bool) -> bool:
    """Return whether rows that were split at spaces form a table, and not labels with spaces.

    Every row needs two cells or more, and there must be quoted cells or a number in the last row.
    """
    data = [line for line in spaced if not line.is_comment]
    if not data or min(line.width for line in data) < 2:
        return False
    return is_quoted or any(map(NUMBER.fullmatch, data[-1].cells))
