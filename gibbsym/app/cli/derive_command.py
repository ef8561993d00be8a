"""Output the results of `gibbsym derive` as text, LaTeX, JSON, a plot or a report."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import sympy as sp

from gibbsym.app.cli import options, output
from gibbsym.app.modelfile.derived import Decimals, Derived, DerivedValue
from gibbsym.app.report import plot
from gibbsym.app.report.appendix import COLUMN, PAGE, Appendix
from gibbsym.app.report.latex_document import Body, Document
from gibbsym.app.report.markup import decimal_math
from gibbsym.app.report.writeup import Writeup, values_in_words
from gibbsym.claims.table_rows import operations
from gibbsym.errors import GibbsymError, TooLargeError
from gibbsym.gibbs.thermo.energy_levels import EnergyLevel
from gibbsym.inference.io.text_files import unknown
from gibbsym.symbolic.core.traversal import symbols_of
from gibbsym.symbolic.latex import names
from gibbsym.symbolic.latex.write.abbreviations import Abbreviations
from gibbsym.symbolic.latex.write.layout import independent_entries, latex
from gibbsym.symbolic.latex.write.printer import Verbatim

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MAX_WRITTEN = 500_000  # operations in a formula of the JSON, counting each repeat
_MAX_IN_A_MACRO = 500  # operations; a longer formula gets names for its parts
_PAGE_WIDTH = 75  # letters
_VECTORS = ("expectations", "inverse", "chart_lagrange")  # lists in the JSON, even of one entry


def _as_formula(result: DerivedValue, wrap: Callable[[str], sp.Expr]) -> sp.Expr | sp.MatrixBase:
    """Return a result as a SymPy expression or matrix, converting decimal strings with `wrap`."""

    def wrapped(decimals: Decimals) -> object:
        return wrap(decimals) if isinstance(decimals, str) else [wrapped(d) for d in decimals]

    if isinstance(result.value, list):
        return sp.ImmutableMatrix(wrapped(result.value))
    return wrap(result.value) if isinstance(result.value, str) else result.value


def _typeset(result: DerivedValue) -> sp.Expr | sp.MatrixBase:
    return _as_formula(result, lambda decimal: Verbatim(decimal_math(decimal)))


def _parameters(derived: Derived) -> list[str]:
    return [x.name for x in derived.manifold.lagrange] if derived.manifold else []


def print_text(derived: Derived) -> None:
    """Print each result in SymPy's notation, with abbreviations for repeated subexpressions."""
    output.say(derived.model.title, "bold")
    if derived.manifold:
        output.say("parameters: " + ", ".join(_parameters(derived)))
    for result in derived.results:
        if result.key == "levels":
            _print_levels(_as_formula(result, sp.Symbol))
            continue
        lines = independent_entries(result.key, _as_formula(result, sp.Symbol), plain=True)
        parts = Abbreviations([expr for _, expr in lines])
        parts.name_repeats()
        output.say()
        for (name, _), expr in zip(lines, parts.exprs, strict=True):
            output.say(f"{name} = {expr}")
        for symbol, meaning in parts.definitions.items():
            output.say(f"  where {symbol} = {meaning}")


def _print_levels(levels: sp.MatrixBase) -> None:
    output.say()
    rows = [[str(x).removesuffix(".0") for x in row] for row in levels.tolist()]
    output.print_table(EnergyLevel._fields[: levels.cols], rows)


def print_latex(derived: Derived) -> None:
    """Print each result as LaTeX, broken into lines that fit a page."""
    for result in derived.results:
        math = latex(_typeset(result), name=result.symbol, where=True, width=_PAGE_WIDTH)
        print(f"% {result.key!r}\n{math}\n")


def _strings(result: DerivedValue) -> Decimals:
    value = result.value
    if isinstance(value, str | list):
        return value
    if operations(value) > _MAX_WRITTEN:
        raise TooLargeError(
            "a formula is too long to write out; leave out --json to see it in parts"
        )
    if not isinstance(value, sp.MatrixBase):
        return str(value)
    if value.cols == 1 and value.rows > 1:
        return [str(entry) for entry in value]
    return [[str(entry) for entry in row] for row in value.tolist()]


def print_json(derived: Derived) -> None:
    """Print each quantity as a string or nested lists of strings, and again as LaTeX."""
    record: output.Record = {"title": derived.model.title, "parameters": _parameters(derived)}
    for result in derived.results:
        strings = _strings(result)
        record[result.key] = np.ravel(strings).tolist() if result.key in _VECTORS else strings
    record["latex"] = {result.key: latex(_typeset(result)) for result in derived.results}
    output.print_json(record)


class Files:
    """The output files of `gibbsym derive`: a LaTeX report, an appendix and a plot, each optional.

    The constructor checks the options, so that a mistake in them is reported before any work.
    """

    def __init__(
        self,
        report: Path | None,
        appendix: Path | None,
        figure_path: Path | None,
        against: str | None,
    ) -> None:
        output.check_figure_path(figure_path)
        if (figure_path and not against) or (against and not (figure_path or report or appendix)):
            raise GibbsymError(
                "a plot needs both --against NAME=LOW:HIGH and --plot FILE (or --report)"
            )
        if (
            report
            and appendix
            and report.with_suffix("").resolve() == appendix.with_suffix("").resolve()
        ):
            raise GibbsymError("--report and --appendix need different names")
        self._report, self._appendix = report, appendix
        self._figure_path = figure_path
        self._axis = options.axis(against) if against else None

    def write(self, derived: Derived) -> None:
        """Write the requested report, appendix and plot for these results."""
        figure = _drawn(derived, *self._axis) if self._axis else None
        for path, kind, width in ((self._report, Document, PAGE), (self._appendix, Body, COLUMN)):
            if path:
                document = kind(path, derived.model.title)
                _fill(document, derived, width)
                if figure and self._axis:
                    document.figure(figure, _caption(derived, self._axis[0]))
                output.announce(document.write())
        if figure and self._figure_path:
            output.save_figure(figure, self._figure_path)


def _caption(derived: Derived, axis: str) -> str:
    at = f", at {values_in_words(derived.values)}" if derived.values else ""
    return f"{names.text(derived.model.title)}: the results against ${names.symbol(axis)}${at}."


def _drawn(derived: Derived, name: str, span: tuple[sp.Expr, sp.Expr]) -> "Figure":
    """Plot the results that are formulas against the symbol `name`, over the range `span`."""
    formulas = [result for result in derived.results if not isinstance(result.value, str | list)]
    symbols = {x.name: x for x in symbols_of(*(result.value for result in formulas))}
    if name not in symbols:
        raise unknown("symbol", name, symbols)
    curves = dict(line for f in formulas for line in independent_entries(f.symbol, f.value))
    return plot.curves(curves, symbols[name], span)


def _fill(document: Document, derived: Derived, width: int) -> None:
    """Add the write-up of the results to a document, and a LaTeX macro for each result."""
    forms = {result.key: _typeset(result) for result in derived.results}
    document.add(Appendix(Writeup(derived, forms).parts(), document.path.stem, width).text())
    for key, formula in forms.items():
        document.macro(key, latex(formula, where=operations(formula) > _MAX_IN_A_MACRO))
        if isinstance(formula, sp.MatrixBase) and len(formula) > 1:
            for name, entry in independent_entries(key, formula, plain=True):
                if operations(entry) <= _MAX_IN_A_MACRO:
                    dotted = re.sub(r"[\[,]", ".", name).rstrip("]")  # C[1,2] is C.1.2
                    document.macro(dotted, latex(entry))
