"""What the names of columns say: which one holds counts, and which site each one is."""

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
    """Return a name without what may differ in its spelling: case, spaces and punctuation."""
    return re.sub(r"[\s_-]+", "_", name.strip(" \t#:").casefold())


def cell_text(value: object) -> str:
    """Return a cell as a text file would hold it: a missing one is empty, and 15.0 is 15."""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    text = str(value).strip()
    return "" if not isinstance(value, str) and text in ("None", "nan", "<NA>", "NaT") else text


def is_row_number(cells: Sequence[str]) -> bool:
    """Do these cells count the rows, from 0 or from 1?"""
    runs = ([str(start + i) for i in range(len(cells))] for start in (0, 1))
    return len(cells) >= _LEAST_NUMBERED_ROWS and list(cells) in runs


def may_be_counts(cells: Sequence[str]) -> bool:
    """Are these mostly numbers, and not just bits?"""
    numbers = {cell: n for cell, n in Counter(cells).items() if _NUMERIC.fullmatch(cell)}
    return 2 * sum(numbers.values()) >= len(cells) and not all(map(_BIT.fullmatch, numbers))


def doubtful_counts(name: str) -> ParseError:
    """Return the error for a column that may or may not hold counts."""
    return ParseError(
        f"{name} may hold counts, or may not; "
        f'set count="{name}", or count=False if each row is one observation'
    )


def count_column(columns: Mapping[str, Sequence[str]], variables: Iterable[str]) -> str | None:
    """Return the column that holds counts by its name, if any. Doubt is an error."""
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
    """Return the number in each name such as q1 and q0, by its place, if they form one series."""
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
