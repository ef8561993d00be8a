"""Typeset sentences, numbered equations and a table of eigenvalues as a paper's appendix."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import sympy as sp

from gibbsym.app.report.markup import aligned
from gibbsym.gibbs.thermo.energy_levels import Levels
from gibbsym.symbolic.latex.write.layout import Layout, Line
from gibbsym.symbolic.latex.write.width import width as measure

#: Letters in a formula, which leave room for its number: on a page, and in one of two columns.
PAGE, COLUMN = 78, 44
MAX_ROWS = 24  # of a table; more would not fit on a page
_ROWS_KEPT_TOGETHER = 8  # a longer display may run on into the next column
_DEFINITIONS_IN_A_DISPLAY = 40  # TeX holds a whole display in memory, and `check` limits its size
_DIGITS = 9  # of an energy that was found in floats
_NAME = re.compile(r"(?<![A-Za-z\\])([AKPQr])_\{\d+\}")  # as `Abbreviations` makes them
_IN_THE_TEXT = 26  # letters in a definition that needs no display
_BESIDE_THE_ENERGY = 14  # letters that the other columns of the table take

Equation = list[str]  # its rows


class Sentence(NamedTuple):
    """A sentence of a report: its words in LaTeX, and any displayed equations that complete it."""

    words: str
    lines: Sequence[Line] = ()
    key: str = ""  # of its \label
    relation: str = "="
    starts_paragraph: bool = False


class LevelTable(NamedTuple):
    """A report's table of eigenvalues and degeneracies. `operator` is the operator's LaTeX name."""

    operator: str
    levels: Levels

    @property
    def lines(self) -> list[Line]:
        """A pair of a name E_n and a value for each eigenvalue that the table shows."""
        energies = (sp.S(level.energy) for level in self.levels[:MAX_ROWS])
        rounded = (
            e.xreplace({x: sp.Float(x, _DIGITS) for x in e.atoms(sp.Float)}) for e in energies
        )
        return [(f"E_{{{n}}}", energy) for n, energy in enumerate(rounded, 1)]

    @property
    def subject(self) -> str:
        """A phrase for the caption, such as "the lowest 24 eigenvalues of $H$"."""
        count = len(self.levels)
        is_ordered = all(sp.S(level.energy).is_number for level in self.levels)
        some = f"the {'lowest' if is_ordered else 'first'} {MAX_ROWS}"
        which = "the" if count <= MAX_ROWS else some
        return f"{which} eigenvalues of ${self.operator}$"


class Appendix:
    """Typesets sentences and tables as LaTeX, with numbered equations of at most `width` letters.

    All are laid out together, so that each abbreviation has one meaning and is defined once. Each
    label includes `stem`, so that a paper can hold several appendices.
    """

    def __init__(self, parts: Sequence[Sentence | LevelTable], stem: str, width: int) -> None:
        self._parts, self._stem, self._width = parts, stem, width
        self._layout = Layout([line for part in parts for line in part.lines], width=width)
        self._defined: list[str] = []  # the abbreviations, in the order in which they are met

    def text(self) -> str:
        """Return the LaTeX of all the sentences, equations and tables, in order."""
        pieces, first = [], 0
        for part in self._parts:
            lines = range(first, first := first + len(part.lines))
            equations = [rows for line in lines for rows in self._layout.equations(line)]
            if isinstance(part, LevelTable):
                pieces.append(self._table(part, equations))
            else:
                pieces.append("\n" * part.starts_paragraph + self._statement(part, equations))
        return self._renumbered("\n".join(pieces).strip())

    def _label(self, kind: str, key: str) -> str:
        return re.sub(r"[^A-Za-z0-9:_-]", "-", f"{kind}:{self._stem}:{key}")

    def _statement(self, statement: Sentence, equations: list[Equation]) -> str:
        if not equations:
            return statement.words
        for rows in equations:
            rows[0] = rows[0].replace("&=", f"&{statement.relation}", 1)
        label = rf" \label{{{self._label('eq', statement.key)}}}" if statement.key else ""
        where = self._where(equations)
        display = _numbered(equations, "," if where else ".", label)
        return f"{statement.words}\n{display}{where}".rstrip() + _omitted(statement, equations)

    def _new_definitions(self, equations: list[Equation]) -> list[Equation]:
        """Return the definitions of the abbreviations that these equations are the first to use.

        Abbreviations within those definitions are included, and all are recorded as defined.
        """
        pending = list(equations)
        for rows in pending:
            for name in (match[0] for match in _NAME.finditer(" ".join(rows))):
                if name not in self._defined and (definition := self._layout.definition(name)):
                    self._defined.append(name)
                    pending.append(definition)
        return pending[len(equations) :]

    def _where(self, equations: list[Equation]) -> str:
        definitions = self._new_definitions(equations)
        if not definitions:
            return ""
        math = [" ".join(rows).replace("&", "") for rows in definitions]
        if len(math) <= 2 and all(measure(m) < _IN_THE_TEXT and r"\frac" not in m for m in math):
            return "where " + " and ".join(f"${m}$" for m in math) + "."
        starts = range(0, len(definitions), _DEFINITIONS_IN_A_DISPLAY)
        groups = [definitions[start : start + _DEFINITIONS_IN_A_DISPLAY] for start in starts]
        return "where\n" + "".join(_numbered(x, "." if x is groups[-1] else ",") for x in groups)

    def _table(self, table: LevelTable, equations: list[Equation]) -> str:
        """Return LaTeX for a table of eigenvalues, and the sentence that refers to it.

        An eigenvalue that is too wide for the table is given as a separate equation.
        """
        has_spin = table.levels[0].spin is not None
        rows, too_wide = [], []
        for level, equation in zip(table.levels[:MAX_ROWS], equations, strict=True):
            name, energy = equation[0].split(" &= ", 1)
            if len(equation) > 1 or measure(energy) > self._width - _BESIDE_THE_ENERGY:
                too_wide.append(equation)
                energy = name
            spin = [f"${level.spin}$"] * has_spin
            rows.append(
                " & ".join([rf"$\displaystyle {energy}$", str(level.degeneracy), *spin]) + r" \\"
            )
        label = self._label("tab", "levels")
        words = rf"Table~\ref{{{label}}} lists {table.subject}"
        where = self._where(equations)
        if too_wide:
            words += ", with\n" + _numbered(too_wide, "," if where else ".") + where
        else:
            words += f", {where}" if where else "."
        return "\n".join([words.rstrip(), "", *_floating(table, rows, label)])

    def _renumbered(self, text: str) -> str:
        """Renumber the abbreviations, such as A_{1} and A_{2}, in order of definition."""
        new: dict[str, str] = {}
        for letter in {name[0] for name in self._defined}:
            own = [name for name in self._defined if name[0] == letter]
            new.update(zip(own, sorted(own, key=lambda name: (len(name), name)), strict=True))
        return _NAME.sub(lambda match: new.get(match[0], match[0]), text)


def _omitted(statement: Sentence, equations: list[Equation]) -> str:
    """Return a sentence that says that a matrix's unlisted entries vanish or follow by symmetry.

    It is "" if no entries were left out.
    """
    (name, matrix), *others = statement.lines
    is_whole = equations[0][0].startswith(f"{name} &")
    if others or is_whole or not isinstance(matrix, sp.MatrixBase) or len(equations) == len(matrix):
        return ""
    if matrix != matrix.T:
        return "\nThe other entries vanish."
    has_zeros = len(matrix.todok()) < len(matrix)
    return "\nThe other entries " + "vanish or " * has_zeros + "follow by symmetry."


def _floating(table: LevelTable, rows: list[str], label: str) -> Iterator[str]:
    is_energy = table.operator.startswith(("H", r"\mathcal{H}"))
    headings = ["Energy" if is_energy else "Eigenvalue", "Degeneracy"]
    headings += ["Spin"] * (table.levels[0].spin is not None)
    with_spin = " and total spins" * (len(headings) == 3)
    yield r"\begin{table}[htbp]"
    yield rf"\caption{{T{table.subject[1:]}, with their degeneracies{with_spin}.}}"
    yield rf"\label{{{label}}}\smallskip"
    stretch = 2.3 if any(r"\frac" in row for row in rows) else 1.2
    yield rf"\centering\renewcommand{{\arraystretch}}{{{stretch}}}\setlength{{\tabcolsep}}{{6pt}}"
    yield rf"\begin{{tabular}}{{{'c' * len(headings)}}}"
    yield r"\hline\hline " + " & ".join(headings) + r" \\ \hline"
    yield from rows
    yield r"\hline\hline"
    yield r"\end{tabular}"
    yield r"\end{table}"


def _numbered(equations: list[Equation], stop: str, label: str = "") -> str:
    """Return an `align` environment in which each equation is numbered on its last row.

    Each equation ends with a comma, except the last, which ends with `stop`. The first gets
    `label`.
    """
    rows: list[str] = []
    for n, (*upper, last) in enumerate(equations, 1):
        rows += [row + r" \nonumber" for row in upper]
        rows.append(last + (stop if n == len(equations) else ",") + (label if n == 1 else ""))
    if len(rows) > _ROWS_KEPT_TOGETHER:
        rows = [*(row + r" \displaybreak[1]" for row in rows[:-1]), rows[-1]]
    return aligned(rows, "align")
