"""Interpret a table of classical data as a `Sample`, in one of three layouts.

A long table has a column for each variable, and perhaps one of counts. A wide (contingency) table
has the outcomes of one variable as its header. A bare matrix has no header.
"""

import itertools
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from gibbsym.errors import ParseError
from gibbsym.inference.data.classical_counts import Tally, label_key, refuse_totals
from gibbsym.inference.data.columns import (
    MARGINS,
    count_column,
    doubtful_counts,
    fold,
    is_row_number,
    may_be_counts,
    site_numbers,
)
from gibbsym.inference.data.qiskit_results import qubit_order
from gibbsym.inference.data.sample import Sample, sample_of_bits
from gibbsym.inference.io.csv_lines import NUMBER
from gibbsym.inference.io.quantum_layouts import OUTCOME, Layouts
from gibbsym.inference.io.table import INDEX, Row, Table

_DISTINCT = 2 / 3  # in a table of counts at least this share of the rows have outcomes of their own
_BITS = re.compile(r"[01]+( [01]+)*|0x[0-9a-f]+", re.IGNORECASE)


@dataclass
class Classical:
    """Reads a table of classical counts or observations into a `Sample`.

    `layouts` holds the table and the options. `source` names the file in errors that arise later,
    when the data are matched to a model.
    """

    layouts: Layouts
    variables: Sequence[str]
    source: str

    def read(self, outcome: str | None, wide: bool | Sequence[str] | None) -> Sample:
        """Detect whether the table is long, wide or without a header, and return its sample."""
        if self.layouts.count is True:  # in a bare matrix of counts, the place of a row matters
            self.layouts = self.layouts.written_out()
        table = self.layouts.table
        if not table.has_header:
            return self._bare()
        if wide:
            return self._wide([] if wide is True else wide)
        named = [table.named(name) for name in ([outcome] if outcome else self.variables)]
        if self.layouts.count is None:
            may_be_wide = wide is None and not named
            has_margin = fold(table.columns[-1]) in MARGINS
            if may_be_wide and (table.across is not None or (has_margin and self._is_wide())):
                return self._wide([])
            counts = count_column({c: table.cells(c) for c in table.columns}, named)
            if may_be_wide and not counts and self._is_wide():
                return self._wide([])
            if not counts:
                self._refuse_hidden_counts(named)
        else:
            counts = self.layouts.count_column(is_required=False)
        columns = named or [column for column in table.columns if column != counts]
        if not columns and not table.has_index:
            raise ParseError(
                f"the only column is {counts}; add one with the outcomes, or set count=False"
            )
        return self._long(columns or [INDEX], counts, bool(outcome))

    def _long(self, columns: list[str], counts: str | None, is_outcome: bool) -> Sample:
        """Read a long table: a column for each variable, or one of bit strings, and any counts.

        Without a column of `counts`, each row is one observation.
        """
        layouts = self.layouts
        if counts:
            unused = [c for c in layouts.table.columns if c not in (*columns, counts)]
            margins = [c for c in unused if set(MARGINS) & set(map(fold, layouts.table.cells(c)))]
            layouts = replace(layouts, table=layouts.without_totals(columns + margins, [counts]))
            for column in margins:
                refuse_totals(column, layouts.table.cells(column))
        table = layouts.table
        is_outcome |= len(columns) == 1 and fold(columns[0]) in OUTCOME
        is_bits = is_outcome and all(map(_BITS.fullmatch, table.cells(columns[0])))
        self._refuse_hidden_settings(table)
        is_qubits = is_bits or (
            len(site_numbers(columns)) == len(columns) and columns[0][0] in "qQ"
        )
        if counts and is_qubits:
            layouts.refuse_repeats(*columns, remedy="name the column of settings with setting=")
        weights = [layouts.weight(row, counts) for row in table.rows]
        if is_bits and (layouts.readout is not None or len(table.cells(columns[0])[0]) > 1):
            return self._bits(table.cells(columns[0]), weights)
        outcomes = list(zip(*map(table.cells, columns), strict=True))
        names = [column or None for column in columns]
        return self._tally(table.rows, outcomes, weights, names, counts)

    def _bits(self, keys: list[str], weights: list[float]) -> Sample:
        counts: dict[str, float] = defaultdict(float)
        for key, weight in zip(keys, weights, strict=True):
            counts[key] += weight
        return sample_of_bits(
            counts, self.layouts.order, self.layouts.register, self.layouts.readout
        )

    def _tally(
        self,
        rows: list[Row],
        outcomes: list[tuple[str, ...]],
        weights: list[float],
        names: Sequence[str | None],
        counted_by: str | None = None,
    ) -> Sample:
        self.layouts.refuse_readout()
        counts: dict[tuple[str, ...], float] = defaultdict(float)
        places: dict[tuple[str, ...], str] = {}
        for row, outcome, weight in zip(rows, outcomes, weights, strict=True):
            counts[outcome] += weight
            if outcome not in places:
                places[outcome] = f"{self.source}: {row.place}: "
        return Sample(Tally(counts, names, qubit_order(self.layouts.order), places, counted_by))

    def _refuse_hidden_counts(self, variables: list[str]) -> None:
        """Raise an error if a numeric column may hold counts under an unrecognised name.

        Otherwise each row would wrongly be taken for a single observation.
        """
        table = self.layouts.table
        if len(table.columns) == 1:
            return
        for column in reversed(table.columns):
            cells = table.cells(column)
            if column in variables or not may_be_counts(cells):
                continue
            others = [c for c in table.columns if c != column]
            distinct = len({tuple(row.cells[c] for c in others) for row in table.rows})
            # Observations would repeat.
            size = sum(row.times for row in table.rows)
            if distinct == size or (distinct > _DISTINCT * size and not is_row_number(cells)):
                raise doubtful_counts(column)

    def _refuse_hidden_settings(self, table: Table) -> None:
        """Raise an error if a column seems to hold Pauli settings, whose counts would be pooled."""
        if self.variables or not any(fold(column) in OUTCOME for column in table.columns):
            return
        for column in table.columns:
            cells = set(table.cells(column))
            if len(cells) > 1 and all(re.fullmatch("[IXYZ]+", cell) for cell in cells):
                raise ParseError(
                    f'{column} may hold Pauli settings; set setting="{column}", or list `variables`'
                )

    def _split(self) -> tuple[list[str], list[str]]:
        """Return a wide table's leading columns of labels, and the columns of counts after them."""
        table = self.layouts.table
        columns = [INDEX] * table.has_index + table.columns
        words = [sum(bool(c) and not c[0].isdigit() for c in table.cells(x)) for x in columns]
        is_text = [2 * count > len(table.rows) for count in words]
        labels = max((i for i, found in enumerate(is_text, 1) if found), default=1)
        return columns[:labels], columns[labels:]

    def _is_wide(self) -> bool:
        """Guess whether it is a contingency table: distinct row labels, then columns of counts."""
        table = self.layouts.table
        if len({tuple(row.cells.values()) for row in table.rows}) < len(table.rows):
            return False  # rows that repeat are observations
        labels, across = self._split()
        keys = [tuple(row.cells[column] for column in labels) for row in table.rows]
        cells = {cell for column in across for cell in table.cells(column)}
        if (
            len(across) < 2
            or len(set(keys)) < len(keys)
            or set(map(label_key, cells)) <= {0, 1, -1}
        ):
            return False
        # Numbers down the side may only count the rows, unless numbers also stand across the top.
        return not all(NUMBER.fullmatch(key[-1]) for key in keys) or all(
            NUMBER.fullmatch(name) or fold(name) in MARGINS for name in across
        )

    def _wide(self, given: Sequence[str]) -> Sample:
        """Read a contingency table, whose header holds the outcomes of the last variable.

        `given` names the last few variables; the others take the names of their columns.
        """
        labels, across = self._split()
        layouts, table = self.layouts, self.layouts.table
        if table.has_index and len(labels) > 1:  # the index only numbers the rows
            labels = labels[1:]
        names = [column or None for column in labels] + [table.across]
        names[max(len(names) - len(given), 0) :] = given
        if not across or len(names) != len(labels) + 1:
            raise ParseError(f"a wide table needs {len(names) - 1} columns of labels, then counts")
        rows = _melted(table, labels, across)
        columns = [str(i) for i in range(len(names))]
        rows = replace(layouts, table=Table(columns, rows)).without_totals(columns, ["count"]).rows
        outcomes = [tuple(row.cells[column] for column in columns) for row in rows]
        weights = [layouts.weight(row, "count") if row.cells["count"] else 0 for row in rows]
        return self._tally(rows, outcomes, weights, names)

    def _bare(self) -> Sample:
        """Read a table without a header: as counts if `count` is True, and else as observations.

        Unless `count` is False, observations must be bits or ±1, since other numbers may be counts.
        """
        table, count = self.layouts.table, self.layouts.count
        outcomes = [tuple(row.cells.values()) for row in table.rows]
        if count is True:
            self.layouts.refuse_readout()
            counts = [[self.layouts.weight(row, c) for c in table.columns] for row in table.rows]
            flat = len(counts) == 1 or len(table.columns) == 1
            array = [count for row in counts for count in row] if flat else counts
            return Sample.from_counts(array, self.variables or None, self.layouts.order)
        weights = [self.layouts.weight(row, None) for row in table.rows]
        first = [outcome[0] for outcome in outcomes]
        is_bits = len(table.columns) == 1 and len(set(map(len, first))) == 1 and len(first[0]) > 1
        if is_bits and all(map(_BITS.fullmatch, first)):
            return self._bits(first, weights)
        values = {label_key(cell) for cell in set().union(*outcomes)}
        if count is not False and not (values <= {0, 1} or values <= {-1, 1}):
            raise ParseError(
                f"{table.rows[0].place}: there are no column names; add a header, "
                "or set count=False if each row is one observation, or count=True if all are counts"
            )
        return self._tally(table.rows, outcomes, weights, self.variables)


def _melted(table: Table, labels: list[str], across: list[str]) -> list[Row]:
    """Unpivot a wide table to a row for each count, with its labels in the columns 0, 1, …"""
    # pandas calls both margins All, which elsewhere may well be an outcome.
    renamed = {"All": "Total"} if across[-1] == table.rows[-1].cells[labels[0]] == "All" else {}
    rows = []
    for row, top in itertools.product(table.rows, across):
        outcome = [*(row.cells[column] for column in labels), top]
        cells = {str(i): renamed.get(label, label) for i, label in enumerate(outcome)}
        rows.append(Row(row.place, cells | {"count": row.cells[top]}, row.times))
    return rows
