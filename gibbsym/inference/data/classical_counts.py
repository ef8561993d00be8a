"""Counts of classical outcomes, matched to a system by the names of sites and outcomes."""

import re
from collections.abc import Hashable, Iterable, Mapping, Sequence
from decimal import Decimal, InvalidOperation
from typing import Protocol, runtime_checkable

import numpy as np

from gibbsym.aliases import Array, Foreign
from gibbsym.errors import GibbsymError
from gibbsym.inference.data.columns import MARGINS, fold, site_numbers
from gibbsym.inference.data.qiskit_results import HEX_KEY, QubitOrder
from gibbsym.inference.likelihood.flat import selection
from gibbsym.inference.likelihood.terms import Counts, LikelihoodTerm
from gibbsym.inference.probes import divided
from gibbsym.symbolic.numeric.arrays import float_array
from gibbsym.symbolic.operators.foreign import as_list, is_instance
from gibbsym.symbolic.operators.space import SiteKind, Space

_MAX_COUNT = 1e300  # their sum stays finite
_ROUNDED_ONE = 1.001  # what frequencies that were rounded to a few digits may add up to
_DECIMAL_COMMA = re.compile(r"^(-?\d+),(\d{1,2})$")  # "1,000" could be a thousand
_LISTED = 8  # labels in a message

Cell = tuple[Hashable, ...]  # a label for each column of the data


@runtime_checkable
class Keyed(Protocol):
    """Anything with `items()`: a dict, or a pandas series or data frame, which is no `Mapping`."""

    def items(self) -> Iterable[tuple[Hashable, Foreign]]:
        """Return each key with its value."""


def is_labelled(values: Foreign) -> bool:
    """Return whether the values have labels: a dict, or pandas data without the default index."""
    is_counted = is_instance(getattr(values, "index", None), "pandas", "RangeIndex")
    return isinstance(values, Keyed) and not is_counted


def refuse_totals(name: object, labels: Iterable[object]) -> None:
    """Raise an error if the column `name`, which will be summed over, has a label like "total".

    Such a row probably repeats the other rows' counts, which would then be counted twice.
    """
    if found := [label for label in labels if fold(str(label)) in MARGINS]:
        raise GibbsymError(
            f"{name} is summed over, but has the label {found[0]}, which may be a total; "
            "delete those rows, or rename the label"
        )


def checked_counts(values: Foreign) -> Array:
    """Return counts as a float array, after checking that they are valid and not frequencies.

    They must be finite, not negative and not all zero. They need not be whole, since some are
    weighted or corrected.
    """
    counts = float_array(values)
    if not ((counts >= 0) & (counts < _MAX_COUNT)).all():
        raise GibbsymError("counts must be finite and not negative")
    if not counts.sum():
        raise GibbsymError("the sample is empty")
    if counts.sum() <= _ROUNDED_ONE and (counts % 1).any():
        raise GibbsymError(
            "these are frequencies, not counts; multiply them by the number of shots"
        )
    return counts


def listed_counts(counts: Mapping[Foreign, Foreign]) -> Array:
    """Return the counts of a dict from outcome to count, as a one-dimensional float array."""
    values = float_array(list(counts.values()))
    if values.ndim != 1:
        raise GibbsymError("each outcome needs one count, not a list of them")
    return values


def variable_names(variables: Iterable[str | None] | None) -> list[str]:
    """Normalise the option `variables` (None, one name or several) to a list of names."""
    if variables is None:
        return []
    if isinstance(variables, str):
        return [variables]
    names = as_list(variables, "variables is a list of names")
    if not all(isinstance(name, Hashable) for name in names):
        raise GibbsymError(f"variables is a list of names, got {variables!r}")
    return names


def label_key(label: object) -> Decimal | str:
    """Return the key by which labels are compared: a number if possible, else lower-case text.

    So "1.0" matches 1, and "Heads" matches "heads".
    """
    text = str(label).strip()
    try:
        number = Decimal(_DECIMAL_COMMA.sub(r"\1.\2", text.replace("−", "-")))
    except InvalidOperation:
        return " ".join(text.casefold().split())
    return number if number.is_finite() and "_" not in text else text.casefold()


def _position(wanted: object, known: Sequence[object]) -> int | None:
    """Return the index of a label in `known`: an exact match, a unique loose one, or None."""
    if wanted in known:
        return known.index(wanted)
    matches = [i for i, label in enumerate(known) if label_key(label) == label_key(wanted)]
    return matches[0] if len(matches) == 1 else None


class Tally:
    """Counts of classical outcomes, given as an array or as a dict from outcome to count.

    `variables` names the array's axes, or the places in an outcome. A name of None is later matched
    to the only site that has that column's outcomes. For error messages, `places` gives the file
    and line of each outcome, and `counted_by` names the column that held the counts.

    Attributes
    ----------
    is_order_open
        Whether the data are matched to sites by position, and the user has not said whether
        site 0 is on the left or on the right.
    """

    is_quantum = False

    def __init__(
        self,
        counts: Foreign,
        variables: Iterable[str | None] | None,
        order: QubitOrder | None = None,
        places: Mapping[Foreign, str] | None = None,
        counted_by: str | None = None,
    ) -> None:
        self._variables = variable_names(variables)
        self._is_reversed = order is QubitOrder.QISKIT
        self._places = places or {}
        self._counted_by = counted_by
        self._cells: list[Cell] | None = None
        if is_instance(counts, "pandas", "DataFrame"):  # a contingency table
            counts = counts.stack(list(range(counts.columns.nlevels))).dropna()
        if is_instance(counts, "pandas", "Series"):
            checked_counts(counts.to_numpy())  # since the sum would pass over a missing count
            counts = counts.groupby(level=list(range(counts.index.nlevels)), dropna=False).sum()
            if counts.index.nlevels > 1 and all(counts.index.names):
                self._variables = self._variables or list(counts.index.names)
        if isinstance(counts, Keyed):
            by_outcome = dict(counts.items())
            self._cells = [key if isinstance(key, tuple) else (key,) for key in by_outcome]
            counts = listed_counts(by_outcome)
        self._counts = checked_counts(counts)
        self.size = float(self._counts.sum())
        self.is_order_open = order is None and not self._variables

    def terms(self, space: Space, quantum: bool) -> list[LikelihoodTerm]:
        """Return the multinomial likelihood term of these counts on the system `space`.

        Sites that have no column in the data count as not measured.
        """
        if self._is_reversed or (
            self._cells and all(_is_several_sites(c, space) for c in self._cells)
        ):
            space = divided(space)
        sites = self._sites(space)
        if not space.is_classical:
            self._refuse_pooled_settings(sites)
        for place in [i for i, site in enumerate(sites) if site is None and self._counted_by]:
            refuse_totals(self._variables[place], {cell[place] for cell in self._cells or ()})
        used = [site for site in sites if site is not None]
        shape = tuple(space.dims[site] for site in used)
        if self._cells is None:
            table = self._table_from_array(sites, shape)
        else:
            table = self._table_from_cells(self._cells, space, sites, shape)
        states = np.arange(space.dimension)
        digits = [states // space.strides[site] % space.dims[site] for site in used]
        outcomes = np.ravel_multi_index(digits, shape)
        return [Counts(selection(outcomes, table.size, quantum), table.reshape(1, -1))]

    def _sites(self, space: Space) -> list[int | None]:
        """Return the site of each column of the data, or None if the system lacks that variable."""
        columns, names = self._variables, [site.name for site in space.sites]
        if self._counted_by and _position(self._counted_by, names) is not None:
            raise GibbsymError(
                f"{self._counted_by} was read as counts, but is a variable; set count=False"
            )
        if not any(names) and (numbers := site_numbers(columns)):
            ranked = sorted(numbers.values())
            if len(ranked) == len(names):  # they may count from 0 or from 1
                return [
                    ranked.index(numbers[i]) if i in numbers else None for i in range(len(columns))
                ]
            if len(ranked) == len(columns) and ranked[0] == 0 and ranked[-1] < len(names):
                return list(numbers.values())
            if any(fold(str(columns[place])).startswith("q") for place in numbers):
                raise GibbsymError(
                    f"the columns {columns} do not number all {len(names)} qubits; name them in "
                    "`variables` or `wide`, from q0 on"
                )
        if not columns or (not any(names) and len(columns) == len(names)):
            return [*range(len(names))[:: -1 if self._is_reversed else 1]]
        sites = [None if column is None else _position(column, names) for column in columns]
        for place in [i for i, column in enumerate(columns) if column is None]:
            sites[place] = self._site_by_outcomes(place, space, sites)
        used = [site for site in sites if site is not None]
        if not used or len(set(used)) < len(used):
            raise GibbsymError(
                f"the data have the columns {columns}, which do not match the system {space}"
            )
        spare = [column for column, site in zip(columns, sites, strict=True) if site is None]
        missing = [name for site, name in enumerate(names) if site not in used]
        if spare and missing:  # most likely a misspelling
            raise GibbsymError(
                f"the data have no column for {missing}, but have {spare}; rename one side"
            )
        return sites

    def _refuse_pooled_settings(self, sites: list[int | None]) -> None:
        """Raise an error if a column that would be summed over seems to hold Pauli settings.

        Columns that match no site are summed over, which would mix counts from different bases.
        """
        for place in [i for i, site in enumerate(sites) if site is None]:
            labels = {str(x) for cell in self._cells or () for x in cell[place : place + 1]}
            if len(labels) > 1 and all(re.fullmatch("[IXYZ]+", label) for label in labels):
                name = self._variables[place]
                raise GibbsymError(f'{name} may hold Pauli settings; set setting="{name}"')

    def _site_by_outcomes(self, column: int, space: Space, taken: list[int | None]) -> int:
        """Identify an unnamed column: return the only site not `taken` that has all its labels."""
        labels = list(dict.fromkeys(cell[column] for cell in self._cells or ()))
        fitting = [
            i
            for i, site in enumerate(space.sites)
            if i not in taken and all(_position(x, site.outcomes) is not None for x in labels)
        ]
        if len(fitting) != 1:
            raise GibbsymError(
                f"{len(fitting) or 'no'} variables of {space} could have the table's unnamed "
                f"outcomes {labels[:_LISTED]}; name its variables with wide=[rows, columns], "
                "or set count=False if each row is one observation"
            )
        return fitting[0]

    def _table_from_array(self, sites: list[int | None], shape: tuple[int, ...]) -> Array:
        counts = self._counts
        if counts.ndim == len(sites):
            counts = counts.sum(tuple(axis for axis, site in enumerate(sites) if site is None))
        either_is_flat = counts.ndim <= 1 or len(shape) <= 1
        if counts.size != np.prod(shape) or not (either_is_flat or counts.shape == shape):
            raise GibbsymError(
                f"the counts have shape {counts.shape}, but the system has {shape} outcomes"
            )
        return counts.reshape(shape)

    def _table_from_cells(
        self, cells: list[Cell], space: Space, sites: list[int | None], shape: tuple[int, ...]
    ) -> Array:
        table = np.zeros(shape)
        columns = [(column, site) for column, site in enumerate(sites) if site is not None]
        positions: list[dict[Hashable, int]] = [{} for _ in sites]  # of the labels met so far
        labels = {
            label
            for cell in cells
            for label, site in zip(cell, sites, strict=False)
            if site is not None
        }
        if _are_spins(labels, space):  # the eigenvalue +1 is bit 0
            positions = [{x: int(label_key(x) == -1) for x in labels} for _ in sites]
        for cell, count in zip(cells, self._counts, strict=True):
            where = self._places.get(cell, "")
            if len(sites) > 1 and len(cell) == 1 and isinstance(cell[0], str):
                cell = tuple(_spelled(cell[0], len(sites)))  # a character for each, as in "0110"
            elif len(cell) == 1 and space.is_binary and cell[0] in ("0x0", "0x1"):
                cell = (_spelled(str(cell[0]), 1),)
            if len(cell) != len(sites):
                raise GibbsymError(f"{where}the outcome {cell} needs {len(sites)} labels")
            index = []
            for column, site in columns:
                label, known = cell[column], positions[column]
                if label not in known:
                    known[label] = _outcome_position(label, space, site, where)
                index.append(known[label])
            table[tuple(index)] += count
        return table


def _is_several_sites(cell: Cell, space: Space) -> bool:
    """Return whether an outcome has n bits or labels while the system has 2ⁿ states."""
    is_bits = len(cell) == 1 and isinstance(cell[0], str) and not cell[0].strip("01")
    return 2 ** len(str(cell[0]) if is_bits else cell) == space.dimension


def _spelled(key: str, sites: int) -> str:
    return f"{int(key, 16):0{sites}b}" if HEX_KEY.fullmatch(key) else key.replace(" ", "")


def _are_spins(labels: set[Hashable], space: Space) -> bool:
    """Return whether the outcomes of qubits are written as eigenvalues ±1 instead of bits."""
    is_qubits = all(site.kind in (SiteKind.SPIN, SiteKind.MATRIX) for site in space.sites)
    if not (is_qubits and space.is_binary):
        return False
    values = set(map(label_key, labels))
    return (-1 in values or "+1" in labels) and values <= {-1, 1}


def _outcome_position(label: Hashable, space: Space, site: int, where: str) -> int:
    outcomes = space.sites[site].outcomes
    if (position := _position(label, outcomes)) is None:
        name = space.sites[site].name or f"site {site}"
        raise GibbsymError(f"{where}{name} has no outcome {label!r}; it has {list(outcomes)}")
    return position
