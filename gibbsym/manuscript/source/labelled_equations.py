"""The labelled equations of a .tex file."""

import difflib
import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import sympy as sp

from gibbsym.errors import GibbsymError, ParseError
from gibbsym.manuscript.source.display_rows import EXACT, LOOSE, OPERATORS, labelled, relations
from gibbsym.manuscript.source.files import Sources
from gibbsym.manuscript.source.project import INLINE, Project
from gibbsym.symbolic.latex.read.cleaning import cleaned
from gibbsym.symbolic.latex.read.parser import read
from gibbsym.symbolic.latex.read.reader import Formula
from gibbsym.symbolic.latex.read.symbols import (
    Declarations,
    Name,
    argument_end,
    declare,
    read_name,
    starts_name,
)
from gibbsym.symbolic.latex.read.tex.expander import ENDLESS
from gibbsym.symbolic.latex.read.tokens import Gap, Misread, Token


class LabelledSide(NamedTuple):
    """One side of an equation, as it was read."""

    value: Formula
    relation: str | None  # to the side before, as `verify` spells it
    place: str  # the file and the line


@dataclass(frozen=True)
class _Source:
    files: Sources
    meanings: dict[Name, sp.Expr]

    def place(self, offset: int) -> str:
        return str(self.files.place(offset))

    @contextmanager
    def locating_errors(self) -> Iterator[None]:
        try:
            yield
        except Misread as error:
            raise ParseError(f"{self.place(error.offset)}: {error}") from None


class Equation:
    r"""One labelled equation of a `Manuscript`, or a chain such as a = b = c.

    Pass it to `claim` as the printed side.

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("a.tex").write_text(r"\begin{equation} 1/Z = 2x = x + x \label{a} \end{equation}")
    >>> x = sp.Symbol("x")
    >>> equation = gs.Manuscript("a.tex", [x])["a"]
    >>> gs.claim("steps", None, equation.rest)
    steps: proved
    >>> gs.claim("last side", 2 * x, equation.side(-1))
    last side: proved
    """

    def __init__(self, source: _Source, tokens: list[Token], offset: int) -> None:
        self._source = source
        self._tokens = tokens
        self._offset = offset  # where an error points if a side is empty
        cuts = [-1, *relations(tokens), len(tokens)]
        self._spans = [slice(before + 1, after) for before, after in itertools.pairwise(cuts)]

    def side(self, index: int) -> "Equation":
        """Return one side as an equation of its own.

        Parameters
        ----------
        index : int
            0 is the first side, and −1 the last.
        """
        count = len(self._spans)
        if not isinstance(index, int) or not -count <= index < count:
            place = self._source.place(self._offset)
            raise GibbsymError(f"{place}: there is no side {index!r}, but 0 to {count - 1}")
        span = self._spans[index]
        self._require_one_formula([span])
        return Equation(self._source, self._tokens[span], self._offset)

    @property
    def rest(self) -> "Equation":
        """The chain without its first side."""
        self._require_one_formula(self._spans)
        return Equation(self._source, self._tokens[self._spans[0].stop + 1 :], self._offset)

    def _require_one_formula(self, spans: list[slice]) -> None:
        for span in spans:
            if start := _second_equation(self._tokens, span):
                with self._source.locating_errors():
                    raise Misread(
                        "another equation may start here; give each a row and a label of its own",
                        self._source.files.text,
                        start.start,
                    )

    def _read(self, span: slice, to_order: bool) -> LabelledSide:
        tokens = self._tokens[span]
        place = self._source.place(tokens[0].start if tokens else self._offset)
        relation = self._tokens[span.start - 1].text if span.start else ""
        if to_order and relation == r"\approx":
            relation = "="
        if relation in LOOSE:
            raise ParseError(
                f"{place}: {relation} is no exact relation; give an `order`, or take one .side(i)"
            )
        if not tokens:
            raise ParseError(f"{place}: a side of this equation is empty")
        with self._source.locating_errors():
            value = read(tokens, self._source.files.text, self._source.meanings)
        return LabelledSide(value, EXACT.get(relation), place)


def read_sides(equation: Equation, skip_name: bool, to_order: bool) -> list[LabelledSide]:
    """Read each side.

    With `skip_name`, a first side such as Z(λ) only names the rest. With `to_order`, ≈ is =.
    """
    equation._require_one_formula(equation._spans)
    first, *others = equation._spans
    sides = []
    may_be_name = skip_name and bool(others)
    if not (may_be_name and _is_name(equation._tokens[first], equation._source.meanings)):
        try:
            sides.append(equation._read(first, to_order))
        except ParseError as error:
            remedy = "\nTo leave out the first side, take the equation's .rest"
            raise ParseError(f"{error}{remedy if may_be_name else ''}") from None
    return sides + [equation._read(span, to_order) for span in others]


def _second_equation(tokens: list[Token], span: slice) -> Token | None:
    r"""Find where `a &= b \\ -c &= d` starts anew, which would else be a = b − c = d.

    Only a side between two relations can be the end of one equation and the start of the next.
    """
    if span.start == 0 or span.stop >= len(tokens) - 1:
        return None
    relation, after = tokens[span.stop : span.stop + 2]
    parted = [i for i in range(span.start + 1, span.stop) if tokens[i].gap >= Gap.WIDE]
    if not parted or relation.gap is Gap.BREAK:
        return None
    start, before = tokens[parted[-1]], tokens[parted[-1] - 1]
    if before.text in OPERATORS:
        return None
    if start.gap is Gap.WIDE:  # as in a = b \qquad -1 < x < 1
        return start if start.text == "-" else None
    is_left_side = relation.is_aligned or after.is_aligned
    is_flush_with_first = tokens[0].is_aligned and start.is_aligned and start.text == "-"
    return start if is_left_side or is_flush_with_first else None


def _is_name(tokens: list[Token], meanings: dict[Name, sp.Expr]) -> bool:
    """Is it one expectation value ⟨…⟩, or a symbol that has no meaning yet: Z, Z(β, h) or ln Z?"""
    texts = [token.text for token in tokens]
    if texts[:1] == [r"\langle"] and texts.count(r"\rangle") == 1:
        end = texts.index(r"\rangle") + 1
        if texts[end : end + 1] == ["_"]:
            end = argument_end(tokens, end + 1)
        return end == len(texts)
    is_logarithm = texts[:1] in ([r"\ln"], [r"\log"])
    start = 1 if is_logarithm else 0
    if start == len(texts) or not starts_name(texts[start]):
        return False
    reading = read_name(tokens, start)
    name, following = reading.name, texts[reading.end :]
    is_power = name.upper.lstrip("-").isdigit()
    if is_power or name.base in ("e", r"\pi"):
        return False
    if (meaning := meanings.get(name.without_upper)) is not None:
        return isinstance(meaning, sp.Symbol) and not (name.upper or is_logarithm or following)
    is_call = following[:1] == ["("] and following[-1] == ")" and texts.count(")") == 1
    return reading.end == len(texts) or is_call


class Manuscript:
    r"""The equations of a .tex file. Index it by `\label`, which gives an `Equation`.

    Equations are found in every display, in this file and in those that it reads. The commands
    that they define are expanded.

    Parameters
    ----------
    path : str or Path
        The file.
    symbols : list of sympy.Symbol, or dict
        The symbols that its equations may use, as for `parse_latex`.

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("a.tex").write_text(r"\begin{equation} Z = 2\cosh x \label{eq:Z} \end{equation}")
    >>> x = sp.Symbol("x")
    >>> paper = gs.Manuscript("a.tex", [x])
    >>> gs.claim("Z", sp.exp(x) + sp.exp(-x), paper["eq:Z"])
    Z: proved
    """

    def __init__(self, path: str | PathLike[str], symbols: Declarations) -> None:
        if not isinstance(path, str | PathLike):
            raise GibbsymError(f"expected the path of a .tex file, got {type(path).__name__}")
        project = Project(Path(path))
        self._source = _Source(project.sources, declare(symbols))
        self._labelled: dict[str, list[list[Token]]] = {}
        for math in project.maths:
            if math.environment != INLINE:
                for label, chain in labelled(math):
                    self._labelled.setdefault(label, []).append(chain)

    def __getitem__(self, label: str) -> Equation:
        source = self._source
        key = "".join(str(label).split())
        if key not in self._labelled:
            close = difflib.get_close_matches(str(label), self._labelled, 1)
            hint = f"; did you mean {close[0]!r}?" if close else ""
            raise ParseError(f"{source.files.root} has no equation labelled {label!r}{hint}")
        tokens, *others = self._labelled[key]
        if others:
            place = source.place(others[0][0].start)
            raise ParseError(f"{place}: the label {label!r} is used twice")
        if any(token.text == ENDLESS for token in tokens):
            place = source.place(tokens[0].start)
            raise ParseError(f"{place}: the commands of this equation expand without end")
        return Equation(source, cleaned(tokens), tokens[0].start)
