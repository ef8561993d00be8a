"""Counts of classical outcomes, matched to a system by the names of sites and outcomes."""

import re
from collections.abc import Mapping, Sequence
from decimal import Decimal, InvalidOperation
from typing import Any

import numpy as np

from gibbsym.errors import GibbsymError
from gibbsym.evaluate.arrays import float_array
from gibbsym.inference.likelihood import Counts, Term
from gibbsym.operators.space import Space
from gibbsym.solve.family import Array


def checked_counts(values: Any) -> Array:
    counts = float_array(values)
    if not (np.isfinite(counts).all() and (counts >= 0).all()):
        raise GibbsymError("counts must be finite and not negative")
    if not counts.sum():
        raise GibbsymError("the sample is empty")
    if counts.sum() <= 1.001 and (counts % 1).any():
        raise GibbsymError(
            "these are frequencies, not counts; multiply them by the number of shots"
        )
    return counts


def label_key(label: Any) -> Any:
    """Labels match as numbers, or else as text in any letter case."""
    text = str(label).strip()
    try:
        number = Decimal(re.sub(r"^(-?\d+),(\d{1,2})$", r"\1.\2", text.replace("−", "-")))
        return number if number.is_finite() else text.casefold()
    except InvalidOperation:
        return " ".join(text.casefold().split())


def _position(wanted: Any, known: Sequence[Any]) -> int | None:
    if wanted in known:
        return known.index(wanted)
    matches = [i for i, label in enumerate(known) if label_key(label) == label_key(wanted)]
    return matches[0] if len(matches) == 1 else None


def selection(outcomes: Array, count: int, quantum: bool) -> Any:
    """The flat projectors that add up the states with the same outcome."""
    from scipy.sparse import csr_array

    size = len(outcomes)
    columns = np.arange(size) * (size + 1 if quantum else 1)
    rows = csr_array((np.ones(size), (outcomes, columns)), (count, size ** (1 + quantum)))
    return rows.toarray() if count * rows.shape[1] <= 4096 else rows


class Tally:
    is_quantum = False

    def __init__(
        self, counts: Any, variables: Sequence[str] | None, places: Mapping[Any, str] | None = None
    ) -> None:
        self.variables = (
            [variables] if isinstance(variables, str) else variables and list(variables)
        )
        self.cells, self.places = None, places or {}
        if isinstance(counts, Mapping) or hasattr(counts, "to_dict"):
            counts = dict(counts.items())
            self.cells = [key if isinstance(key, tuple) else (key,) for key in counts]
            counts = list(counts.values())
        self.counts = checked_counts(counts)
        self.size = float(self.counts.sum())

    def _sites(self, space: Space) -> list[int | None]:
        """For each column of the data, its site."""
        if not self.variables:
            return list(range(len(space.sites)))
        names = [site.name for site in space.sites]
        if not any(names) and len(self.variables) == len(names):
            return list(range(len(names)))
        sites = [_position(name, names) for name in self.variables]
        used = [site for site in sites if site is not None]
        if not used or len(set(used)) < len(used):
            raise GibbsymError(
                f"the data have the columns {self.variables}, which do not match the system {space}"
            )
        unused = [name for name, site in zip(self.variables, sites, strict=True) if site is None]
        if unused and (missing := [name for i, name in enumerate(names) if i not in used]):
            raise GibbsymError(
                f"the data have no column for {missing}, but have {unused}; rename one side"
            )
        return sites

    def _table(self, space: Space, sites: list[int | None]) -> Array:
        used = [site for site in sites if site is not None]
        shape = [space.dims[site] for site in used]
        if self.cells is None:
            spare = tuple(axis for axis, site in enumerate(sites) if site is None)
            counts = self.counts.sum(spare) if self.counts.ndim == len(sites) else self.counts
            if counts.size != np.prod(shape) or (
                counts.ndim > 1 < len(shape) and list(counts.shape) != shape
            ):
                raise GibbsymError(
                    f"the counts have shape {counts.shape}, "
                    f"but the system has {tuple(shape)} outcomes"
                )
            return counts.reshape(shape)
        table = np.zeros(shape)
        known: list[dict[Any, int]] = [{} for _ in sites]
        for cell, count in zip(self.cells, self.counts, strict=True):
            where = self.places.get(cell, "")
            if len(cell) == 1 < len(sites) and isinstance(cell[0], str):
                cell = tuple(cell[0].replace(" ", ""))
            if len(cell) != len(sites):
                raise GibbsymError(f"{where}the outcome {cell} needs {len(sites)} labels")
            for label, site, seen in zip(cell, sites, known, strict=True):
                if site is not None and label not in seen:
                    own = space.sites[site]
                    labels = own.outcomes
                    if (position := _position(label, labels)) is None:
                        raise GibbsymError(
                            f"{where}{own.name or f'site {site}'} has no outcome {label!r}; "
                            f"it has {list(labels)}"
                        )
                    seen[label] = position
            table[tuple(seen[label] for label, seen in zip(cell, known, strict=True) if seen)] += (
                count
            )
        return table

    def terms(self, space: Space, quantum: bool) -> list[Term]:
        sites = self._sites(space)
        table = self._table(space, sites)
        digits = [
            np.arange(space.dimension) // space.strides[s] % space.dims[s]
            for s in sites
            if s is not None
        ]
        outcomes = np.ravel_multi_index(digits, table.shape)
        return [Counts(selection(outcomes, table.size, quantum), table.reshape(1, -1))]
