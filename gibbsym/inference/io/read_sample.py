"""`gs.read_sample`: read a data file, recognise its format and layout, and return a `Sample`."""

import inspect
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Literal

import numpy as np

from gibbsym.aliases import ArrayLike, Foreign
from gibbsym.errors import GibbsymError
from gibbsym.inference.data.classical_counts import label_key
from gibbsym.inference.data.qiskit_results import recorded_counts
from gibbsym.inference.data.sample import Sample
from gibbsym.inference.io import sheets
from gibbsym.inference.io.classical_layouts import Classical
from gibbsym.inference.io.csv_lines import split
from gibbsym.inference.io.json_data import nested_sample, read_json, table_or_counts
from gibbsym.inference.io.quantum_layouts import Layouts
from gibbsym.inference.io.table import Row, Table, table_of
from gibbsym.inference.io.text_files import located, read_text
from gibbsym.symbolic.operators.foreign import is_instance

_MAX_LISTED_VALUES = 20


def read_sample(
    path: Foreign,
    *,
    where: Mapping[str, object] | None = None,
    count: str | bool | None = None,
    variables: Sequence[str] | None = None,
    setting: str | None = None,
    outcome: str | None = None,
    wide: bool | Sequence[str] | None = None,
    order: Literal["left", "qiskit"] | None = None,
    register: int | None = None,
    readout: "ArrayLike | None" = None,
    pauli: str | None = None,
    shots: str | None = None,
    plus: str | None = None,
    mean: str | None = None,
    error: str | None = None,
    photons: Sequence[str] | None = None,
    polarisation: str | None = None,
    time: str | bool | None = None,
    background: float = 0,
    sheet: str | None = None,
    pool: bool = False,
    decimal: Literal[".", ","] | None = None,
) -> Sample:
    r"""Read measured data from a text table, JSON, a workbook, an array or a data frame.

    A table has a header, and one of four layouts:

    - Classical counts: a column for each variable, named as in the model, and ``count``. Without
      counts, each row is one observation. A wide table has the outcomes of one variable as its
      header. A matrix of 0/1 or ±1 needs no header.
    - Pauli settings: ``setting, outcome, count``, as in ``XZ, 01, 17``; or ``setting`` and a
      column for each outcome, such as ``n01``. Bit 0 is the eigenvalue +1.
    - Pauli means: ``pauli, shots`` and ``mean`` or ``n_plus``. With ``error`` the means are
      Gaussian, and ``shots`` may be left out.
    - Photon coincidences: a letter of H, V, D, A, R, L for each photon, and ``count``. Give
      `photons` or `polarisation` to choose this layout.

    JSON holds ``{setting: {bits: count}}``, ``{outcome: count}``, a list of counts or of shots,
    a list of records that is read as a table, or a saved result of Qiskit. Letter case does not
    matter, and omitted outcomes count as 0.

    Parameters
    ----------
    path : str, Path, data frame, array, or a result of Qiskit
        A file is text in UTF-8, unless its name ends in .npy, .xlsx, .xlsm, .xls or .ods. It is
        JSON if its name ends in .json.
    where : dict, optional
        Use only the rows that have these values, as in ``{"state": "+"}``. A list allows several.
    count : str or bool, optional
        The column of counts, if it is not called count, counts, n, freq, frequency or
        coincidences. False says that each row is one observation, and True that a table without a
        header holds counts.
    variables : list of str, optional
        The columns of classical outcomes, by default all the others. In JSON, the axes' names.
    setting, outcome : str, optional
        The columns of Pauli settings (setting or basis) and of bits (outcome, bits or bitstring).
    wide : bool or list of str, optional
        Whether the header holds outcomes; or the variables of the rows and the columns, or only
        the last. By default the model's variable that has those outcomes is taken.
    order : {"left", "qiskit"}, optional
        Qubit 0 is on the left or, as in Qiskit's counts, on the right. By default it is on the
        left, unless the data are Qiskit's results or have hex or spaced keys.
    readout : array_like, optional
        Confusion matrices, as for `Sample.from_settings`.
    register : int, optional
        Which group of an outcome such as "01 1" was measured, counted from 0 on the left. By
        default the groups are joined.
    pauli, shots : str, optional
        The columns of Pauli strings (pauli or observable) and of their shots (shots or size).
    plus, mean : str, optional
        The column of +1 results (n_plus or plus), or that of means (mean).
    error : str, optional
        The column of standard errors (error, std_err, stderr or standard_error).
    photons : list of str, optional
        The columns of polarisations, by default all the others.
    polarisation : {"R=H-iV", "R=H+iV"}, optional
        The convention for circular light. Without it, R and L are refused.
    time : str or False, optional
        The photons' column of integration times (such as time, seconds or duration). False says
        that they are equal.
    background : float, default 0
        The photons' dark counts in each unit of time, or in each row if there are no times.
    sheet : str, optional
        The sheet of a workbook that has several.
    pool : bool, default False
        Add up a quantum measurement that is listed twice. Otherwise that is refused, since the
        rows may belong to two states.
    decimal : {".", ","}, optional
        The decimal mark. Without it, a count such as 1.234 is refused.

    Returns
    -------
    Sample
        For `estimate`, `compare` and `search`.

    Raises
    ------
    ParseError
        If the file cannot be read in exactly one way. The message names the line and the cause.

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("z.csv").write_text("run,setting,n0,n1\na,Z,70,30\nb,Z,45,55")
    >>> sample = gs.read_sample("z.csv", where={"run": "a"})
    >>> sample.size
    100.0
    >>> mean, error = gs.estimate(gs.GibbsManifold(["Z"]), sample).linear("Z")
    >>> round(mean, 2), round(error, 2)
    (0.4, 0.09)
    """
    source = str(path) if isinstance(path, str | PathLike) else "the data"
    with located(source):
        if order not in (None, "left", "qiskit") or decimal not in (None, ".", ","):
            raise GibbsymError('order is "left" or "qiskit", and decimal is "." or ","')
        if not isinstance(where, Mapping | None) or not isinstance(register, Integral | None):
            raise GibbsymError("where is a dict from columns to values, and register a number")
        where, variables = where or {}, _column_names(variables, "variables")
        content = _content(path, sheet)
        if not isinstance(content, Table):
            if where or time or background:
                raise GibbsymError("`where`, `time` and `background` are for data in a table")
            if recorded_counts(content) is not None:
                return Sample.from_settings(content, order, register, readout)
            return nested_sample(content, variables or None, order, register, readout)

        layouts = Layouts(_selected(content, where), count, order, register, readout, pool, decimal)
        if photons or polarisation:
            selectors = [content.named(name) for name in where]
            columns = _column_names(photons, "photons")
            return layouts.written_out().photons(columns, polarisation, time, background, selectors)
        if time or background:
            raise GibbsymError(
                "`time` and `background` are for photons; give `photons` or `polarisation` too"
            )
        if not variables and (column := content.column(pauli, ("pauli", "observable"))):
            return layouts.written_out().means(column, shots, plus, mean, error)
        if not variables and (column := content.column(setting, ("setting", "basis"))):
            return layouts.settings(column, outcome)
        if not isinstance(wide, bool | None):
            wide = _column_names(wide, "wide")
        return Classical(layouts, variables, source).read(outcome, wide)


#: The keys of a model file's [data].
OPTIONS = tuple(inspect.signature(read_sample).parameters)[1:]


def _content(source: Foreign, sheet: str | None) -> Foreign:
    """Load a path, array or data frame as a `Table`, nested counts or a Qiskit result."""
    if is_instance(source, "pandas", "DataFrame"):
        return sheets.frame_table(source)
    if isinstance(source, np.ndarray):
        return sheets.array_table(source)
    if not isinstance(source, str | PathLike):
        if recorded_counts(source) is None and not is_instance(source, "qiskit.result", "Counts"):
            raise GibbsymError(
                "expected the path of a data file, a data frame, an array or a result of Qiskit, "
                f"got {type(source).__name__}"
            )
        return source
    path = Path(source)
    suffix = path.suffix.lower()
    if suffix in sheets.WORKBOOKS:
        return sheets.read_workbook(path, sheet)
    if suffix == ".npy":
        return sheets.read_array(path)
    if suffix != ".json":
        return table_of(split(read_text(path)))
    content = read_json(read_text(path))
    return table_or_counts(content) if recorded_counts(content) is None else content


def _column_names(given: Sequence[str] | None, option: str) -> list[str]:
    if given is None:
        return []
    if not isinstance(given, Iterable):
        raise GibbsymError(f"{option} is a list of names, got {given!r}")
    return [given] if isinstance(given, str) else list(given)


def _selected(table: Table, where: Mapping[str, object]) -> Table:
    rows = table.rows
    for name, value in where.items():
        column = table.named(name)
        present = list(dict.fromkeys(row.cells[column] for row in rows))
        values = value if isinstance(value, list) else [value]
        wanted = {cell for own in values for cell in _matching(own, present)}
        rows = [row for row in rows if row.cells[column] in wanted]
        if not rows:
            raise GibbsymError(
                f"no row has {column} = {value!r}; there are {present[:_MAX_LISTED_VALUES]}"
            )
    return replace(table, rows=_with_signs(rows, table) if where else rows)


def _matching(value: object, cells: list[str]) -> list[str]:
    """Return the cells that a value of the filter `where` selects.

    Cells match as numbers or in any letter case. But a string that is not purely letters, and that
    occurs exactly, selects only itself.
    """
    if isinstance(value, str) and value in cells and not value.isalpha():  # 1.1 is not 1.10
        return [value]
    return [cell for cell in cells if label_key(cell) == label_key(value)]


def _with_signs(rows: list[Row], whole: Table) -> list[Row]:
    """Rewrite 1 as +1 in the selected rows, in each column that holds ±1 in the whole table.

    Otherwise a selection without any −1 would be misread as bits.
    """
    signed = [c for c in whole.columns if set(map(label_key, set(whole.cells(c)))) == {-1, 1}]
    return [
        replace(row, cells=row.cells | {c: "+1" for c in signed if label_key(row.cells[c]) == 1})
        for row in rows
    ]
