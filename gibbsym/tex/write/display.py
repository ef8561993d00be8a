"""Math for Jupyter."""

import html
from collections.abc import Mapping, Sequence
from typing import Any

import sympy as sp

from gibbsym.tex.write.layout import Layout, aligned, latex


def equations(lines: Sequence[tuple[str, Any]]) -> str:
    return rf"$\displaystyle {aligned(Layout(lines, None, True, 110))}$"


def _words(text: str) -> str:
    """MathJax knows no escapes inside \\text, so what it would act on is left out."""
    return r"\text{" + "".join(" " if c in "\\{}$%#&" else c for c in text) + "}"


def verdict_math(status: str, point: Mapping[sp.Symbol, sp.Expr] | None, reason: str) -> str:
    place = r",\ ".join(f"{latex(x)} = {latex(value)}" for x, value in (point or {}).items())
    parts = [
        _words(status),
        *([_words(" at "), place] if place else []),
        *([_words(f": {reason}")] if reason else []),
    ]
    return f"${' '.join(parts)}$"


class Tabular:
    """A result that shows as a table with notes: in a terminal, as text, and in Jupyter."""

    def table(self) -> tuple[list[str], list[list[str]], list[str]]:
        """Return the header, the rows and the notes below."""
        raise NotImplementedError

    def __repr__(self) -> str:
        header, rows, notes = self.table()
        widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
        lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in (header, *rows)]
        return "\n".join(lines + notes)

    def _repr_html_(self) -> str:
        header, rows, notes = self.table()
        cells = [("th", header), *(("td", row) for row in rows)]
        body = "".join(
            "<tr>" + "".join(f"<{t}>{html.escape(c)}</{t}>" for c in row) + "</tr>"
            for t, row in cells
        )
        return f"<table>{body}</table>" + "".join(f"<p>{html.escape(note)}</p>" for note in notes)
