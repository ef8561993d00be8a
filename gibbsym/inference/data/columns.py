"""Heuristics for the columns of a data table: which holds the counts, and which site each is."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from gibbsym.errors import ParseError

COUNT_NAMES = ("count", "counts", "n", "freq", "frequency", "coincidences")
MARGINS = ("total", "totals", "grand_total", "sum", "all")
_MAY_BE_COUNTS = re.compile(
    r"(.*_)?(counts?|freq|frequency|cases|weights?|wt|total|number|tally|occurrences|shots)|n_.+"
    r"|people|persons|individuals|respondents|patients|events"
)
_NUMERIC = re.compile(r"\d[\d.,' ]*")
_BIT = re.compile(r"[01]([.,]0{1,2})?")
_NUMBERED = re.compile(r"(?P<stem>\D*)(?P<number>\d{1,4})\]?")  # as in q0, or c[3]
_LEAST_NUMBERED_ROWS = 3
_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth")


def fold(name: str) -> str:
    """Normalise a name for comparison: lower case, with "_" for each run of spaces or hyphens."""
    return re.sub(r"[\s_-]+", "_", name.strip(" \t#:").casefold())


def cell_text(value: object) -> str:
    """Convert a cell's value to text. A missing value becomes "", and 15.0 becomes "15"."""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    text = str(value).strip()
    return "" if not isinstance(value, str) and text in ("None", "nan", "<NA>", "NaT") else text


def is_row_number(cells: Sequence[str]) -> bool:
    """Return whether a column just numbers its rows, from 0 or 1. It needs at least three."""
    runs = ([str(start + i) for i in range(len(cells))] for start in (0, 1))
    return len(cells) >= _LEAST_NUMBERED_ROWS and list(cells) in runs


def may_be_counts(cells: Sequence[str]) -> bool:
    """Return whether a column could hold counts: mostly numbers, and not only 0 and 1."""
    numbers = {cell: n for cell, n in Counter(cells).items() if _NUMERIC.fullmatch(cell)}
    return 2 * sum(numbers.values()) >= len(cells) and not all(map(_BIT.fullmatch, numbers))


def doubtful_counts(name: str) -> ParseError:
    """Return the error that asks the user to say whether the column `name` holds counts."""
    return ParseError(
        f"{name} may hold counts, or may not; "
        f'set count="{name}", or count=False if each row is one observation'
    )


def count_column(columns: Mapping[str, Sequence[str]], variables: Iterable[str]) -> str | None:
    """Return the name of the column of counts, such as "count" or "freq", or None if none is.

    Columns in `variables` are passed over. If a column only might hold counts, such as "weight", or
    if several do, `ParseError` asks the user to choose.
    """
    others = [name for name in columns if name not in variables]
    found = [name for name in others if fold(name) in COUNT_NAMES]
    if len(found) > 1:
        raise ParseError(f"the columns {found} could play the same role; say which with count=")
    if found and fold(found[0]) == "n" and is_row_number(columns[found[0]]):
        *outcomes, _ = columns.values()
        # Counts of 1, 2, 3, … would come last, after outcomes that all differ.
        if found[0] != list(columns)[-1] or len(set(zip(*outcomes, strict=True))) < len(
            columns[found[0]]
        ):
            raise doubtful_counts(found[0])
    if found or len(columns) == 1:
        return found[0] if found else None
    for name in others:
        cells = columns[name]
        if (
            _MAY_BE_COUNTS.fullmatch(fold(name))
            and may_be_counts(cells)
            and not is_row_number(cells)
        ):
            raise doubtful_counts(name)
    return None


def site_numbers(names: Sequence[object]) -> dict[int, int]:
    """Map the position of each numbered name to its number: ["q1", "q0"] gives {0: 1, 1: 0}.

    The result is empty unless the numbered names share one stem and have distinct numbers.
    """
    matches = {i: m for i, name in enumerate(names) if (m := _NUMBERED.fullmatch(fold(str(name))))}
    numbers = {place: int(match["number"]) for place, match in matches.items()}
    stems = {match["stem"] for match in matches.values()}
    return numbers if len(stems) == 1 and len(set(numbers.values())) == len(numbers) else {}


def in_order(names: list[str]) -> list[str]:
    """Sort names such as photon2 and photon1, or second and first. Others keep their order."""
    if all(fold(name) in _ORDINALS for name in names):
        return sorted(names, key=lambda name: _ORDINALS.index(fold(name)))
    numbers = site_numbers(names)
    if len(numbers) < len(names):
        return names
    return [names[place] for place in sorted(numbers, key=numbers.__getitem__)]
