"""The display of formulas, verdicts and tables in Jupyter, and of tables in a terminal."""

import html
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence

import sympy as sp

from gibbsym.symbolic.latex.write.layout import Layout, Line, latex

_NOTEBOOK_WIDTH = 110  # letters


def equations(lines: Sequence[Line]) -> str:
    """Return LaTeX for Jupyter that shows pairs (left-hand side, formula) as aligned equations."""
    return rf"$\displaystyle {Layout(lines, width=_NOTEBOOK_WIDTH).aligned()}$"


def _words(text: str) -> str:
    r"""Wrap text in \text, with spaces for the special characters that MathJax cannot escape."""
    return r"\text{" + "".join(" " if c in "\\{}$%#&" else c for c in text) + "}"


def verdict_math(status: str, point: Mapping[sp.Symbol, sp.Expr] | None, reason: str) -> str:
    """Return math for a verdict, with its counterexample and its reason."""
    parts = [_words(status)]
    if point:
        values = (f"{latex(x)} = {latex(value)}" for x, value in point.items())
        parts += [_words(" at "), r",\ ".join(values)]
    if reason:
        parts.append(_words(f": {reason}"))
    return f"${' '.join(parts)}$"


def _html_row(tag: str, cells: Sequence[str]) -> str:
    return "<tr>" + "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in cells) + "</tr>"


class Tabular(ABC):
    """A base class for results that display as a table with notes, as plain text or as HTML."""

    @abstractmethod
    def table(self) -> tuple[list[str], list[list[str]], list[str]]:
        """Return the header, the rows and the notes below."""

    def __repr__(self) -> str:
        header, rows, notes = self.table()
        widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
        lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in (header, *rows)]
        return "\n".join(lines + notes)

    def _repr_html_(self) -> str:
        header, rows, notes = self.table()
        body = _html_row("th", header) + "".join(_html_row("td", row) for row in rows)
        return f"<table>{body}</table>" + "".join(f"<p>{html.escape(note)}</p>" for note in notes)
