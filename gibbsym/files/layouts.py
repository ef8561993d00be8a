"""The four layouts of a table of data. A column's role goes by an option, or by a usual name."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from gibbsym.errors import ParseError
from gibbsym.files.common import located
from gibbsym.files.table import Row, Table, fold
from gibbsym.inference.sample import Sample
from gibbsym.inference.tally import Tally

MAX_PHOTONS = 8
_SMALLEST_ERROR = 1e-150  # its inverse square is still a float
_COUNT = ("count", "counts", "n", "freq", "frequency", "coincidences")
_OUTCOME = ("outcome", "bits", "bitstring")
_SHOTS = ("shots", "size")
_PLUS = ("n_plus", "plus")
_ERROR = ("error", "std_err", "stderr", "standard_error")
_COUNT_OF_BITS = re.compile(r"(?:n|counts?)?_?(?P<bits>[01]+)")  # a column such as n01
_LINEAR_KETS: dict[str, list[complex]] = {"H": [1, 0], "V": [0, 1], "D": [1, 1], "A": [1, -1]}
_V_IN_R = {"R=H-iV": -1j, "R=H+iV": 1j}


@dataclass
class Layouts:
    """Reads a table in each layout. The fields and arguments are the options of `read_sample`."""

    table: Table
    count: str | bool | None
    order: str
    pool: bool
    decimal: str | None

    def _left_first(self, sites: str) -> str:
        """Return bits or letters with site 0 on the left."""
        return sites if self.order == "left" else sites[::-1]

    def _required(self, given: str | None, usual: tuple[str, ...], option: str) -> str:
        if (column := self.table.column(given, usual)) is None:
            raise ParseError(
                f"no column is called {usual[0]!r}; "
                f"name one with {option}=, of {self.table.columns}"
            )
        return column

    def _count_column(self, is_required: bool) -> str | None:
        if self.count is False:
            return None
        given = None if self.count is True else self.count
        if is_required:
            return self._required(given, _COUNT, "count")
        return self.table.column(given, _COUNT)

    def _weight(self, row: Row, count_column: str | None) -> float:
        """Without a column of counts, each row is one observation."""
        return row.count(count_column, self.decimal) if count_column else 1

    def _refuse_repeats(self, *columns: str) -> None:
        """A measurement that is listed twice may belong to two different states."""
        if self.pool:
            return
        seen: dict[tuple[str, ...], Row] = {}
        for row in self.table.rows:
            first = seen.setdefault(tuple(fold(row.cells[c]) for c in columns), row)
            if first is not row:
                differing = [c for c in self.table.columns if first.cells[c] != row.cells[c]]
                hint = f'where={{"{differing[0]}": ...}}' if differing else "where"
                raise ParseError(
                    f"{row.place} repeats the measurement of {first.place}; "
                    f"select the rows of one state with {hint}, or add them up with pool=True"
                )

    def classical(self, variables: Sequence[str], path: str) -> Sample:
        """Read a column for each variable, and perhaps one of counts."""
        count_column = self._count_column(is_required=False)
        named = [self.table.named(name) for name in variables]
        if self.count is None and count_column is None:
            self._refuse_hidden_counts(named)
        columns = named or [c for c in self.table.columns if c != count_column]
        if not columns:
            raise ParseError(
                f"the only column is {count_column}; add one with the outcomes, or set count=False"
            )
        is_outcome = len(columns) == 1 and fold(columns[0]) in _OUTCOME
        # One column may hold the bits of all sites.
        is_bits = is_outcome and re.fullmatch("[01]{2,}", self.table.rows[0].cells[columns[0]])
        counts: dict[tuple[str, ...], float] = defaultdict(float)
        places: dict[tuple[str, ...], str] = {}
        for row in self.table.rows:
            labels = tuple(row.cells[column] for column in columns)
            if is_bits:
                labels = (self._left_first(*labels),)
            counts[labels] += self._weight(row, count_column)
            places.setdefault(labels, f"{path}: {row.place}: ")
        return Sample(Tally(counts, None if is_bits else columns, places))

    def _refuse_hidden_counts(self, variables: list[str]) -> None:
        """Counts under an unusual name must not pass for a list of single observations."""
        rows, columns = self.table.rows, self.table.columns
        if len(columns) == 1:
            return
        for column in reversed(columns):
            values = {row.cells[column] for row in rows}
            is_numeric = all(re.fullmatch(r"[\d.,' ]*", value) for value in values)
            if column in variables or not is_numeric or values <= {"0", "1"}:
                continue
            outcomes = {tuple(row.cells[c] for c in columns if c != column) for row in rows}
            if len(outcomes) == len(rows):  # observations would repeat
                raise ParseError(
                    f'no column is called "count", but {column} may hold counts; '
                    f'set count="{column}", or count=False if each row is one observation'
                )

    def settings(self, setting: str, outcome: str | None, register: int | None) -> Sample:
        """Read Pauli settings, with a row or a column for each outcome."""
        rows = self.table.rows
        matches = {column: _COUNT_OF_BITS.fullmatch(fold(column)) for column in self.table.columns}
        bit_columns = {match["bits"]: column for column, match in matches.items() if match}
        if bit_columns and not outcome:
            measurement = [setting]
            counted = [self._counts_by_column(row, bit_columns) for row in rows]
        else:
            outcome = self._required(outcome, _OUTCOME, "outcome")
            count_column = self._count_column(is_required=True)
            measurement = [setting, outcome] if count_column else []  # single shots do repeat
            counted = [{row.cells[outcome]: self._weight(row, count_column)} for row in rows]
        counts: dict[str, dict[str, float]] = defaultdict(dict)
        for row, own in zip(rows, counted, strict=True):
            letters = row.cells[setting].upper()
            total = counts[letters]
            if not own.keys() <= total.keys():
                with located(row.place):  # try new outcomes alone, so that an error has its line
                    Sample.from_settings({letters: dict.fromkeys(own, 1)}, self.order, register)
            for bits, count in own.items():
                total[bits] = total.get(bits, 0) + count
        if measurement:
            self._refuse_repeats(*measurement)
        return Sample.from_settings(counts, self.order, register)

    def _counts_by_column(self, row: Row, columns: dict[str, str]) -> dict[str, float]:
        return {
            bits: row.count(column, self.decimal) if row.cells[column] else 0
            for bits, column in columns.items()
        }

    def means(
        self, pauli: str, shots: str | None, plus: str | None, mean: str | None, error: str | None
    ) -> Sample:
        """Read Pauli strings, each with its shots or its error, and its mean or its count of +1."""
        table = self.table
        error = table.column(error, _ERROR)
        shots = table.column(shots, _SHOTS) if error else self._required(shots, _SHOTS, "shots")
        plus = table.column(plus, _PLUS) if shots and not mean else None
        value = plus or self._required(mean, ("mean",), "mean")
        labels = self._pauli_labels(pauli)
        errors = [_positive(row, error) for row in table.rows] if error else None
        if shots:
            sizes = [row.count(shots, self.decimal) for row in table.rows]
        else:  # as many as would give this error for a mean of 0
            sizes = [max(round(error**-2), 1) for error in errors or ()]
        means = []
        for row, size in zip(table.rows, sizes, strict=True):
            if plus:
                means.append(2 * row.count(value, self.decimal) / max(size, 1) - 1)
            else:
                means.append(row.number(value))
            if not size or (abs(means[-1]) > 1 and not error):
                raise ParseError(
                    f"{row.place}: {size:g} shots cannot give the mean {means[-1]:.6g}; "
                    "if it was corrected, name its `error` column"
                )
        self._refuse_repeats(pauli)
        return Sample.from_means(labels, means, sizes, "separately", errors)

    def _pauli_labels(self, column: str) -> list[str]:
        labels = ["".join(row.cells[column].upper().split()) for row in self.table.rows]
        for row, label in zip(self.table.rows, labels, strict=True):
            if not re.fullmatch("[IXYZ]+", label) or len(label) != len(labels[0]):
                raise ParseError(
                    f"{row.place}: {label!r} is not a Pauli label as long as the first"
                )
        return [self._left_first(label) for label in labels]

    def photons(
        self, photons: Sequence[str], polarisation: str | None, selectors: Sequence[str]
    ) -> Sample:
        """Read a polarisation for each photon, and a count. `selectors` are no photons."""
        table = self.table
        if (count_column := self._count_column(is_required=True)) is None:
            raise ParseError("photon coincidences need a column of counts; leave out count=False")
        others = [c for c in table.columns if c != count_column and c not in selectors]
        columns = [table.named(name) for name in photons] or others
        self._refuse_repeats(*columns)
        kets = _kets(polarisation)
        words = ["".join(r.cells[c] for c in columns).upper().replace(" ", "") for r in table.rows]
        projectors = []
        for row, letters in zip(table.rows, words, strict=True):
            strays = set(letters) - kets.keys()
            if strays & {"R", "L"}:
                raise ParseError(
                    f'{row.place}: R and L need a convention; set polarisation="R=H-iV" or "R=H+iV"'
                )
            if strays or len(letters) != len(words[0]) or not 0 < len(letters) <= MAX_PHOTONS:
                raise ParseError(
                    f"{row.place}: "
                    f"expected one of H, V, D, A, R, L for each photon, got {letters!r}"
                )
            factors = [np.array(kets[letter]) for letter in self._left_first(letters)]
            projectors.append(reduce(np.kron, factors))
        counts = [row.count(count_column, self.decimal) for row in table.rows]
        return Sample.from_projectors(projectors, counts)


def _positive(row: Row, column: str) -> float:
    if (value := row.number(column)) < _SMALLEST_ERROR:
        raise ParseError(f"{row.place}: {column} must be positive, and above {_SMALLEST_ERROR}")
    return value


def _kets(polarisation: str | None) -> dict[str, list[complex]]:
    """R and L have kets only under a convention."""
    convention = "".join(str(polarisation).split()).replace("−", "-")
    if convention not in _V_IN_R:
        return _LINEAR_KETS
    phase = _V_IN_R[convention]
    return _LINEAR_KETS | {"R": [1, phase], "L": [1, -phase]}
