"""Read measured data from JSON: a list of records as a table, or else nested counts."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from typing import TypeAlias

from gibbsym.aliases import ArrayLike, Foreign
from gibbsym.errors import ParseError
from gibbsym.inference.data.columns import cell_text
from gibbsym.inference.data.sample import Sample, sample_of_bits
from gibbsym.inference.io.table import Row, Table, read_count

Counts: TypeAlias = "dict[str, float | Counts] | list[float | Counts]"


def read_json(text: str) -> Foreign:
    """Parse JSON text, which must hold an object or a list, and no object with a repeated key."""
    try:
        # As floats, very long whole numbers are no error of Python's.
        content = json.loads(text, object_pairs_hook=_without_repeats, parse_int=float)
    except json.JSONDecodeError as error:
        raise ParseError(f"line {error.lineno}: this is not valid JSON ({error.msg})") from None
    except RecursionError:
        raise ParseError("the JSON is nested too deeply") from None
    if not isinstance(content, dict | list):
        raise ParseError("expected an object or a list of counts")
    return content


def table_or_counts(content: Foreign) -> "Table | Counts":
    """Convert parsed JSON to a `Table` if it is a list of records, and else to validated counts.

    Counts are {setting: {bits: count}}, {outcome: count} or [count, …].
    """
    if isinstance(content, list) and content and all(isinstance(r, dict) for r in content):
        return _table(content)
    try:
        return _counts(content, "the count at")
    except RecursionError:
        raise ParseError("the JSON is nested too deeply") from None


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    if repeated := [key for key, n in Counter(key for key, _ in pairs).items() if n > 1]:
        raise ParseError(f"the key {repeated[0]!r} stands twice in one object")
    return dict(pairs)


def _table(records: list[dict[str, object]]) -> Table:
    columns = list(dict.fromkeys(key for record in records for key in record))
    rows = []
    for number, record in enumerate(records, 1):
        cells = {key: cell_text(value) for key, value in record.items()}
        rows.append(Row(f"record {number}", dict.fromkeys(columns, "") | cells))
    return Table(columns, rows)


def _counts(nest: dict[str, object] | list[object], place: str) -> Counts:
    def entry(value: object, place: str) -> "float | Counts":
        if isinstance(value, dict | list):
            return _counts(value, place)
        return read_count(cell_text(value), None if isinstance(value, str) else ".", place)

    if isinstance(nest, dict):
        return {key: entry(value, f"{place} {key!r}") for key, value in nest.items()}
    if _are_shots(nest):
        return dict(Counter(map(str, nest)))
    return [entry(value, place) for value in nest]


def _are_shots(items: list[object]) -> bool:
    """Return whether a list holds each shot's outcome as a string (bits, hex or a word)."""
    texts = [item for item in items if isinstance(item, str)]
    if not texts or len(texts) < len(items):
        return False
    is_bits = len(set(map(len, texts))) == 1 and not "".join(texts).strip("01 ")
    return is_bits or all(re.match(r"0x|[^\W\d]", text) for text in texts)


def nested_sample(
    counts: Counts,
    variables: Sequence[str] | None,
    order: str | None,
    register: int | None,
    readout: "ArrayLike | None",
) -> Sample:
    """Build a sample from counts in JSON: {setting: counts}, {outcome: count} or a list.

    Bit strings without a setting are taken as measurements of Z.
    """
    if isinstance(counts, dict) and any(isinstance(v, dict | list) for v in counts.values()):
        return Sample.from_settings(counts, order, register, readout)
    if register is None and readout is None:
        return Sample.from_counts(counts, variables, order)
    if isinstance(counts, list):
        counts = {f"{i:0{len(counts).bit_length() - 1}b}": n for i, n in enumerate(counts)}
    return sample_of_bits(counts, order, register, readout)
