"""Data in JSON: a list of records, which is a table, or nested counts."""

import json
from collections import Counter
from collections.abc import Sequence
from typing import TypeAlias

from gibbsym.errors import ParseError
from gibbsym.files.table import Row, Table, read_count
from gibbsym.inference.sample import Sample

Counts: TypeAlias = "dict[str, float | Counts] | list[float | Counts]"


def read_json(text: str) -> "Table | Counts":
    """Read a table, or counts as {setting: {bits: count}}, {outcome: count} or [count, …]."""
    try:
        # Whole numbers stay text, since Python refuses to convert very long ones.
        content = json.loads(text, object_pairs_hook=_without_repeats, parse_int=str)
        if isinstance(content, list) and content and all(isinstance(r, dict) for r in content):
            return _table(content)
        if not isinstance(content, dict | list):
            raise ParseError("expected an object or a list of counts")
        return _counts(content, "the count at")
    except json.JSONDecodeError as error:
        raise ParseError(f"line {error.lineno}: this is not valid JSON ({error.msg})") from None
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
        cells = {key: str(value).strip() for key, value in record.items() if value is not None}
        rows.append(Row(f"record {number}", dict.fromkeys(columns, "") | cells))
    return Table(columns, rows)


def _counts(nest: dict[str, object] | list[object], place: str) -> Counts:
    def entry(value: object, place: str) -> "float | Counts":
        if isinstance(value, dict | list):
            return _counts(value, place)
        return read_count(str(value), None if isinstance(value, str) else ".", place)

    if isinstance(nest, dict):
        return {key: entry(value, f"{place} {key!r}") for key, value in nest.items()}
    return [entry(value, place) for value in nest]


def nested_sample(
    counts: Counts, variables: Sequence[str] | None, order: str, register: int | None
) -> Sample:
    """Return the sample of some nested counts. Qiskit's bare counts are measurements of Z."""
    if isinstance(counts, dict) and any(isinstance(v, dict | list) for v in counts.values()):
        return Sample.from_settings(counts, order, register)
    if order != "qiskit" or not counts:
        return Sample.from_counts(counts, variables)
    if isinstance(counts, list):
        return Sample.from_settings({"Z" * (len(counts).bit_length() - 1): counts}, order)
    qubits = max(_bit_count(key, register) for key in counts)
    return Sample.from_settings({"Z" * qubits: counts}, order, register)


def _bit_count(key: str, register: int | None) -> int:
    if key.lower().startswith("0x"):
        raise ParseError(
            'hex outcomes do not show how many qubits there are; nest them, as in {"ZZ": {...}}'
        )
    groups = key.split()
    if register is None:
        return sum(map(len, groups))
    if not -len(groups) <= register < len(groups):
        raise ParseError(f"the outcome {key!r} has no register {register}; they count from 0")
    return len(groups[register])
