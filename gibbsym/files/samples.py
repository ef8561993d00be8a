"""Data files. The roles of columns go by the options, or else by a few usual names."""

import inspect
import json
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np

from gibbsym.errors import GibbsymError, ParseError
from gibbsym.files.common import located, read_text
from gibbsym.files.table import Row, Table, count, fold, read_table
from gibbsym.inference.sample import Sample
from gibbsym.inference.tally import Tally, label_key

_COUNT = ("count", "counts", "n", "freq", "frequency", "coincidences")
_OUTCOME = ("outcome", "bits", "bitstring")
_CIRCULAR = {"R=H-iV": -1j, "R=H+iV": 1j}


def read_sample(
    path: str | Path,
    *,
    where: Mapping[str, Any] | None = None,
    count: str | bool | None = None,
    variables: Sequence[str] | None = None,
    setting: str | None = None,
    outcome: str | None = None,
    order: str = "left",
    register: int | None = None,
    pauli: str | None = None,
    shots: str | None = None,
    plus: str | None = None,
    mean: str | None = None,
    error: str | None = None,
    photons: Sequence[str] | None = None,
    polarisation: str | None = None,
    pool: bool = False,
    decimal: str | None = None,
) -> Sample:
    """Read a CSV, TSV or JSON file. docs/data.md describes the layouts and the options."""
    with located(path):
        if order not in ("left", "qiskit") or decimal not in (None, ".", ","):
            raise GibbsymError('order is "left" or "qiskit", and decimal is "." or ","')
        text = read_text(Path(path))
        content = _json(text) if Path(path).suffix.lower() == ".json" else read_table(text)
        if not isinstance(content, Table):
            if where:
                raise GibbsymError("`where` selects rows, and this file has none")
            return _nested(content, variables, order, register)
        reader = _Reader(
            _selected(content, where or {}),
            list(map(content.column, where or {})),
            order,
            pool,
            decimal,
        )
        if photons or polarisation:
            return reader.projectors(count, photons, polarisation)
        if not variables and (column := content.column(pauli, ("pauli", "observable"))):
            return reader.means(column, shots, plus, mean, error)
        if not variables and (column := content.column(setting, ("setting", "basis"))):
            return reader.settings(column, outcome, count, register)
        return reader.classical(count, variables, str(path))


OPTIONS = tuple(inspect.signature(read_sample).parameters)[1:]


def _json(text: str) -> Any:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if repeated := [key for key, n in Counter(key for key, _ in pairs).items() if n > 1]:
            raise ParseError(f"the key {repeated[0]!r} stands twice in one object")
        return dict(pairs)

    try:
        content = json.loads(text, object_pairs_hook=without_repeats)
    except json.JSONDecodeError as error:
        raise ParseError(f"line {error.lineno}: this is not valid JSON ({error.msg})") from None
    except RecursionError:
        raise ParseError("the JSON is nested too deeply") from None
    if (
        isinstance(content, list)
        and content
        and all(isinstance(record, dict) for record in content)
    ):
        columns = list({key: 0 for record in content for key in record})
        rows = [
            Row(f"record {i}", {c: "" if r.get(c) is None else str(r[c]).strip() for c in columns})
            for i, r in enumerate(content, 1)
        ]
        return Table(columns, rows)
    return content


def _nested(
    content: Any, variables: Sequence[str] | None, order: str, register: int | None
) -> Sample:
    """JSON of the form {setting: {bits: count}}, {outcome: count} or [count, …]."""

    def counts(value: Any, key: str) -> Any:
        if isinstance(value, dict):
            return {k: counts(v, f"{key} {k!r}") for k, v in value.items()}
        if isinstance(value, list):
            return [counts(v, key) for v in value]
        return count(str(value), None if isinstance(value, str) else ".", key)

    if not isinstance(content, dict | list):
        raise ParseError("expected an object or a list of counts")
    content = counts(content, "the count at")
    nested = (
        [isinstance(value, dict | list) for value in content.values()]
        if isinstance(content, dict)
        else []
    )
    if any(nested):
        return Sample.from_settings(content, order, register)
    if order == "qiskit" and isinstance(content, list):
        return Sample.from_settings({"Z" * (len(content).bit_length() - 1): content}, order)
    if order == "qiskit" and nested:
        bits = max(
            len(key.split()[register or 0] if register is not None else key.replace(" ", ""))
            for key in content
        )
        if any(key.lower().startswith("0x") for key in content):
            raise ParseError(
                'hex outcomes do not show how many qubits there are; nest them, as in {"ZZ": {...}}'
            )
        return Sample.from_settings({"Z" * bits: content}, order, register)
    return Sample.from_counts(content, variables)


def _selected(table: Table, where: Mapping[str, Any]) -> Table:
    rows = table.rows
    for name, value in where.items():
        column = str(table.column(name))
        wanted = {label_key(v) for v in (value if isinstance(value, list) else [value])}
        present = list({row.cells[column]: 0 for row in rows})
        if not (rows := [row for row in rows if label_key(row.cells[column]) in wanted]):
            raise GibbsymError(f"no row has {column} = {value!r}; there are {present[:20]}")
    return Table(table.columns, rows)


class _Reader:
    def __init__(
        self, table: Table, selectors: list[Any], order: str, pool: bool, decimal: str | None
    ) -> None:
        self.table = table
        self.selectors = selectors
        self.order = order
        self.pool = pool
        self.decimal = decimal
        self.step = 1 if order == "left" else -1

    def _need(self, given: Any, usual: tuple[str, ...], option: str) -> str:
        if (column := self.table.column(given, usual)) is None:
            raise ParseError(
                f"no column is called {usual[0]!r}; "
                f"name one with {option}=, of {self.table.columns}"
            )
        return column

    def _once_each(self, *columns: str) -> None:
        """A measurement that is listed twice may belong to two different states."""
        seen: dict[Any, Row] = {}
        for row in self.table.rows:
            first = seen.setdefault(tuple(fold(row.cells[c]) for c in columns), row)
            if first is not row and not self.pool:
                differing = [c for c in self.table.columns if first.cells[c] != row.cells[c]]
                hint = f'where={{"{differing[0]}": ...}}' if differing else "where"
                raise ParseError(
                    f"{row.place} repeats the measurement of {first.place}; "
                    f"select the rows of one state with {hint}, or add them up with pool=True"
                )

    def classical(
        self, given: str | bool | None, variables: Sequence[str] | None, path: str
    ) -> Sample:
        table = self.table
        tally = None if given is False else table.column(None if given is True else given, _COUNT)
        listed = [variables] if isinstance(variables, str) else variables
        columns = (
            [str(table.column(name)) for name in listed]
            if listed
            else [c for c in table.columns if c != tally]
        )
        if given is None and tally is None:
            self._refuse_hidden_counts(columns if listed else [])
        if not columns:
            raise ParseError(
                f"the only column is {tally}; add one with the outcomes, or set count=False"
            )
        counts: dict[tuple[str, ...], float] = defaultdict(float)
        places: dict[tuple[str, ...], str] = {}
        for row in table.rows:
            cell = tuple(row.cells[column] for column in columns)
            counts[cell] += row.count(tally, self.decimal) if tally else 1
            places.setdefault(cell, f"{path}: {row.place}: ")
        first, *others = next(iter(counts))
        if not others and fold(columns[0]) in _OUTCOME and re.fullmatch("[01]{2,}", first):
            # One column holds the bits of all sites.
            turned = {cell: (cell[0][:: self.step],) for cell in counts}
            located_at = {turned[cell]: place for cell, place in places.items()}
            return Sample(Tally({turned[c]: n for c, n in counts.items()}, None, located_at))
        return Sample(Tally(counts, columns, places))

    def _refuse_hidden_counts(self, outcomes: list[str]) -> None:
        """Counts under an unusual name must not pass for a list of single observations."""
        rows, columns = self.table.rows, self.table.columns
        for column in (c for c in columns[::-1] if c not in outcomes and len(columns) > 1):
            values = [row.cells[column] for row in rows]
            others = {tuple(row.cells[c] for c in columns if c != column) for row in rows}
            numeric = all(re.fullmatch(r"[\d.,' ]*", value) for value in values)
            if numeric and len(others) == len(rows) and not set(values) <= {"0", "1"}:
                raise ParseError(
                    f'no column is called "count", but {column} may hold counts; '
                    f'set count="{column}", '
                    "or count=False if each row is one observation"
                )

    def settings(
        self, column: str, outcome: str | None, tally: Any, register: int | None
    ) -> Sample:
        table = self.table
        counts: dict[str, Counter[str]] = defaultdict(Counter)
        wide = {
            c: match.group(1)
            for c in table.columns
            if (match := re.fullmatch(r"(?:n|counts?)?_?([01]+)", fold(c)))
        }
        if outcome or not wide:
            outcome = self._need(outcome, _OUTCOME, "outcome")
            tally = None if tally is False else self._need(tally, _COUNT, "count")
        for row in table.rows:
            if outcome:
                own = {row.cells[outcome]: row.count(tally, self.decimal) if tally else 1}
            else:
                own = {
                    bits: row.count(c, self.decimal) if row.cells[c] else 0
                    for c, bits in wide.items()
                }
            key = row.cells[column].upper()
            if not own.keys() <= counts[key].keys():
                with located(row.place):
                    Sample.from_settings({key: dict.fromkeys(own, 1)}, self.order, register)
            counts[key].update(own)
        if not outcome or tally:
            self._once_each(column, *filter(None, [outcome]))
        return Sample.from_settings(counts, self.order, register)

    def means(
        self, column: str, shots: str | None, plus: str | None, mean: str | None, error: str | None
    ) -> Sample:
        table, usual = self.table, ("shots", "size")
        error = table.column(error, ("error", "std_err", "stderr", "standard_error"))
        shots = table.column(shots, usual) if error else self._need(shots, usual, "shots")
        plus = None if mean or not shots else table.column(plus, ("n_plus", "plus"))
        mean = None if plus else self._need(mean, ("mean",), "mean")
        errors = [row.number(error) for row in table.rows] if error else None
        labels: list[str] = []
        means, sizes = [], []
        for row in table.rows:
            label = "".join(row.cells[column].upper().split())
            if error and row.number(error) <= 0:
                raise ParseError(f"{row.place}: {error} must be positive")
            # Without a count of shots, as many as would give this error for a mean of 0.
            size = (
                row.count(shots, self.decimal)
                if shots
                else max(round(row.number(str(error)) ** -2), 1)
            )
            if not re.fullmatch("[IXYZ]+", label) or len(label) != len((labels or [label])[0]):
                raise ParseError(
                    f"{row.place}: {label!r} is not a Pauli label as long as the first"
                )
            value = (
                2 * row.count(plus, self.decimal) / max(size, 1) - 1
                if plus
                else row.number(str(mean))
            )
            if not size or (abs(value) > 1 and not error):
                raise ParseError(
                    f"{row.place}: {size:g} shots cannot give the mean {value:.6g}; "
                    "if it was corrected, name its `error` column"
                )
            labels.append(label[:: self.step])
            means.append(value)
            sizes.append(size)
        self._once_each(column)
        return Sample.from_means(labels, means, sizes, "separately", errors)

    def projectors(
        self, tally: Any, photons: Sequence[str] | None, polarisation: str | None
    ) -> Sample:
        table, tally = self.table, self._need(tally, _COUNT, "count")
        rest = [c for c in table.columns if c != tally and c not in self.selectors]
        columns = (
            [str(table.column(c)) for c in ([photons] if isinstance(photons, str) else photons)]
            if photons
            else rest
        )
        kets: dict[str, list[complex]] = {"H": [1, 0], "V": [0, 1], "D": [1, 1], "A": [1, -1]}
        if (
            turn := _CIRCULAR.get("".join(str(polarisation).split()).replace("−", "-"))
        ) is not None:
            kets |= {"R": [1, turn], "L": [1, -turn]}
        self._once_each(*columns)
        projectors: list[Any] = []
        for row in table.rows:
            letters = "".join(row.cells[c] for c in columns).upper().replace(" ", "")
            if {"R", "L"} & set(letters) and turn is None:
                raise ParseError(
                    f'{row.place}: R and L need a convention; set polarisation="R=H-iV" or "R=H+iV"'
                )
            if (
                not letters
                or set(letters) - set(kets)
                or len(letters) > 8
                or (projectors and 2 ** len(letters) != len(projectors[0]))
            ):
                raise ParseError(
                    f"{row.place}: "
                    f"expected one of H, V, D, A, R, L for each photon, got {letters!r}"
                )
            projectors.append(
                reduce(np.kron, [np.array(kets[letter]) for letter in letters[:: self.step]])
            )
        return Sample.from_projectors(
            projectors, [row.count(tally, self.decimal) for row in table.rows]
        )
