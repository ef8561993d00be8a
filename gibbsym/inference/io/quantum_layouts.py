"""Interpret a table of quantum data as a `Sample`: Pauli settings, Pauli means or photon counts.

Each column is found by the name that an option of `read_sample` gives, or else by a usual name.
"""

import itertools
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from gibbsym.aliases import ArrayLike
from gibbsym.errors import ParseError
from gibbsym.inference.data.columns import COUNT_NAMES, fold, in_order
from gibbsym.inference.data.means import Means
from gibbsym.inference.data.sample import Sample
from gibbsym.inference.io.csv_lines import NUMBER
from gibbsym.inference.io.table import Row, Table, without_thousands
from gibbsym.inference.io.text_files import located

MAX_PHOTONS = 8
_SMALLEST_ERROR = 1e-150  # its inverse square is still a float
OUTCOME = ("outcome", "bits", "bitstring")
_SHOTS = ("shots", "size")
_PLUS = ("n_plus", "plus")
_ERROR = ("error", "std_err", "stderr", "standard_error")
_TOTAL = ("total", "totals", "grand_total", "sum")
_TIME = re.compile(
    r"((integration|acquisition|counting|exposure)_?)?(time|duration|exposure|seconds|secs?)"
    r"(_?[(\[]?(in_)?(s|ms|sec|seconds|min)[)\]]?)?"
)
_LIKE_TIME = re.compile(r".*(time|dur|sec|expos).*|d?t(_.*)?|.*[_(\[]m?s[)\]]?")
_COUNT_OF_BITS = re.compile(r"(?:n|counts?)?_?(?P<bits>[01]+)")  # a column such as n01
_LINEAR_KETS: dict[str, list[complex]] = {"H": [1, 0], "V": [0, 1], "D": [1, 1], "A": [1, -1]}
_V_IN_R = {"R=H-iV": -1j, "R=H+iV": 1j}


@dataclass
class Layouts:
    """A data table with the options of `read_sample`, and a reader for each quantum layout.

    The reader of classical tables also uses its helpers for counts, totals and repeated rows.
    """

    table: Table
    count: str | bool | None
    order: str | None
    register: int | None
    readout: "ArrayLike | None"
    pool: bool
    decimal: str | None

    def _left_first(self, sites: str) -> str:
        """Return bits or letters with site 0 on the left."""
        return sites[::-1] if self.order == "qiskit" else sites

    def _required(self, given: str | None, usual: tuple[str, ...], option: str) -> str:
        if (column := self.table.column(given, usual)) is None:
            raise ParseError(
                f"no column is called {usual[0]!r}; "
                f"name one with {option}=, of {self.table.columns}"
            )
        return column

    def count_column(self, is_required: bool) -> str | None:
        """Return the column of counts, or None if each row is one observation."""
        if self.count is False:
            return None
        given = None if self.count is True else self.count
        if is_required:
            return self._required(given, COUNT_NAMES, "count")
        return self.table.column(given, COUNT_NAMES)

    def weight(self, row: Row, count_column: str | None) -> float:
        """Return the count of a row and its equals. Without a column of counts, each is 1."""
        return row.times * (row.count(count_column, self.decimal) if count_column else 1)

    def written_out(self) -> "Layouts":
        """Return the same with no merged rows."""
        return replace(self, table=self.table.written_out())

    def refuse_repeats(self, *columns: str, remedy: str = "") -> None:
        """Raise an error if two rows agree in all these columns, unless `pool` is set.

        A measurement that is listed twice may belong to two different states.
        """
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
                    f"{remedy}{', ' * bool(remedy)}select the rows of one state with {hint}, "
                    "or add them up with pool=True"
                )

    def refuse_readout(self) -> None:
        """Raise an error if the option `readout` was given, for a layout that cannot apply it."""
        if self.readout is not None:
            raise ParseError("`readout` needs counts of bit strings, in a column `outcome`")

    def without_totals(self, labels: Sequence[str], counts: Sequence[str]) -> Table:
        """Return the table without its rows of totals, after checking that each sum is right.

        Such a row has a word like "total" in one of the columns `labels`.
        """
        is_total = [any(fold(row.cells[c]) in _TOTAL for c in labels) for row in self.table.rows]
        plain = [row for row, found in zip(self.table.rows, is_total, strict=True) if not found]
        for total in itertools.compress(self.table.rows, is_total):
            fixed = [c for c in labels if fold(total.cells[c]) not in ("", *_TOTAL)]
            spanned = [row for row in plain if all(row.cells[c] == total.cells[c] for c in fixed)]
            for column in counts:
                added = sum(self.weight(row, column) for row in spanned if row.cells[column])
                if total.cells[column] and total.count(column, self.decimal) != added:
                    raise ParseError(
                        f"{total.place}: the total is {total.cells[column]}, but its rows give "
                        f"{added:g}; correct or delete it, or rename it if it is an outcome"
                    )
        return replace(self.table, rows=plain)

    def settings(self, setting: str, outcome: str | None) -> Sample:
        """Return the sample of counts for Pauli settings, with a row or a column for each outcome.

        `setting` and `outcome` name the columns of the settings and of the bit strings.
        """
        matches = {column: _COUNT_OF_BITS.fullmatch(fold(column)) for column in self.table.columns}
        bit_columns = {match["bits"]: column for column, match in matches.items() if match}
        if bit_columns and not outcome:
            measurement = [setting]
            rows = self.without_totals(measurement, list(bit_columns.values())).rows
            counted = [self._counts_by_column(row, bit_columns) for row in rows]
        else:
            outcome = self._required(outcome, OUTCOME, "outcome")
            count_column = self.count_column(is_required=True)
            measurement = [setting, outcome] if count_column else []  # single shots do repeat
            rows = self.without_totals(measurement, [count_column] if count_column else []).rows
            counted = [{row.cells[outcome]: self.weight(row, count_column)} for row in rows]
        counts: dict[str, dict[str, float]] = defaultdict(dict)
        for row, own in zip(rows, counted, strict=True):
            letters = row.cells[setting].upper()
            total = counts[letters]
            if not own.keys() <= total.keys():
                with located(row.place):  # try new outcomes alone, so that an error has its line
                    Sample.from_settings({letters: dict.fromkeys(own, 1)}, register=self.register)
            for bits, count in own.items():
                total[bits] = total.get(bits, 0) + count
        if measurement:
            self.refuse_repeats(*measurement)
        return Sample.from_settings(counts, self.order, self.register, self.readout)

    def _counts_by_column(self, row: Row, columns: dict[str, str]) -> dict[str, float]:
        return {
            bits: self.weight(row, column) if row.cells[column] else 0
            for bits, column in columns.items()
        }

    def means(
        self, pauli: str, shots: str | None, plus: str | None, mean: str | None, error: str | None
    ) -> Sample:
        """Return the sample of a table of Pauli expectation values. The arguments name columns.

        Each row has a Pauli string, its shots or standard error, and its mean or count of +1.
        """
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
        self.refuse_repeats(pauli)
        self.refuse_readout()
        data = Means(labels, means, sizes, "separately", errors)
        data.is_order_open = self.order is None
        return Sample(data)

    def _pauli_labels(self, column: str) -> list[str]:
        labels = ["".join(row.cells[column].upper().split()) for row in self.table.rows]
        for row, label in zip(self.table.rows, labels, strict=True):
            if not re.fullmatch("[IXYZ]+", label) or len(label) != len(labels[0]):
                raise ParseError(
                    f"{row.place}: {label!r} is not a Pauli label as long as the first"
                )
        return [self._left_first(label) for label in labels]

    def photons(
        self,
        photons: Sequence[str],
        polarisation: str | None,
        time: str | bool | None,
        background: float,
        selectors: Sequence[str],
    ) -> Sample:
        """Return the sample of coincidence counts, with a polarisation letter for each photon.

        `selectors` are the columns that `where` filtered on, which are not taken for photons. The
        other arguments are those of `read_sample`.
        """
        table = self.table
        if (count_column := self.count_column(is_required=True)) is None:
            raise ParseError("photon coincidences need a column of counts; leave out count=False")
        self.refuse_readout()
        named = [table.named(name) for name in photons]
        others = [c for c in table.columns if c not in (count_column, *selectors, *named)]
        time_column = self._time_column(time, others, bool(np.any(background)))
        columns = named or in_order([c for c in others if _may_be_photon(table.cells(c))] or others)
        table = self.without_totals(columns, [count_column])
        self.refuse_repeats(*columns)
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
        times = [self._time(row, time_column) for row in table.rows] if time_column else None
        return Sample.from_projectors(projectors, counts, times, background)

    def _time(self, row: Row, column: str) -> float:
        """Parse a row's integration time, which is positive and may have thousands separators."""
        text = without_thousands(row.cells[column], self.decimal, f"{row.place}: {column}", ",")
        return _positive(Row(row.place, {column: text}), column)

    def _time_column(
        self, given: str | bool | None, others: list[str], has_background: bool
    ) -> str | None:
        """Return the column of integration times, as given or found among `others`, or None.

        A column that only might hold them raises an error. One of equal times is used only if there
        is a background, whose rate it multiplies.
        """
        if given is not None and given is not True:
            return self.table.named(given) if given else None
        varying = {c: self.table.cells(c) for c in others if len(set(self.table.cells(c))) > 1}
        found = [c for c in (others if has_background else varying) if _TIME.fullmatch(fold(c))]
        if len(found) == 1 and not _is_clock(self.table.cells(found[0])):
            return found[0]
        for column, cells in varying.items():
            has_few_values = 2 * len(set(cells)) <= len(cells) and "0" not in cells
            if _is_numeric(cells) and (_LIKE_TIME.fullmatch(fold(column)) or has_few_values):
                raise ParseError(
                    f"{column} may hold integration times, or may not; "
                    f'set time="{column}", or time=False if all counts took equally long'
                )
        return None


def _may_be_photon(cells: list[str]) -> bool:
    """Return whether a column may hold polarisations: a cell has HVDARL only, or one non-digit."""
    return any(re.fullmatch(r"[HVDARL ]+|[^\d]", cell.upper()) for cell in cells)


def _is_numeric(cells: list[str]) -> bool:
    return all(NUMBER.fullmatch(cell.replace(",", ".")) for cell in cells)


def _is_clock(cells: list[str]) -> bool:
    """Return whether a column holds timestamps, as clock times or rising numbers, not durations."""
    if not _is_numeric(cells):
        return all(":" in cell for cell in cells)
    return bool((np.diff([float(cell.replace(",", ".")) for cell in cells]) > 0).all())


def _positive(row: Row, column: str) -> float:
    if (value := row.number(column)) < _SMALLEST_ERROR:
        raise ParseError(f"{row.place}: {column} must be positive, and above {_SMALLEST_ERROR}")
    return value


def _kets(polarisation: str | None) -> dict[str, list[complex]]:
    """Return the unnormalised ket of each polarisation letter; R and L need a convention."""
    if polarisation is None:
        return _LINEAR_KETS
    convention = "".join(str(polarisation).split()).replace("−", "-")
    if convention not in _V_IN_R:
        raise ParseError(f'polarisation is "R=H-iV" or "R=H+iV", got {polarisation!r}')
    phase = _V_IN_R[convention]
    return _LINEAR_KETS | {"R": [1, phase], "L": [1, -phase]}
