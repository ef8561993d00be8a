"""LaTeX math as tokens, without what only affects its looks."""

import re
from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

from gibbsym.errors import ParseError
from gibbsym.symbolic.latex.names import greek_name

MAX_LENGTH = 200_000
NEW_ROW = "\\\\"
TIMES = (r"\cdot", r"\times", "*")

_TOKEN = re.compile(r"%[^\n]*|\\[A-Za-z]+|\\.|\S", re.DOTALL)
_ROW_SKIP = re.compile(r"\[-?[\d.]+(pt|ex|em|mm|cm)\]")  # as in \\[2pt]
_LONGEST_ROW_SKIP = 12
_EXCERPT_BEFORE, _EXCERPT_AFTER = 60, 30  # characters that an error shows about its place


class Gap(IntEnum):
    """What parts a token from the one before it."""

    NONE = 0
    THIN = 1
    WIDE = 2
    BREAK = 3  # a new row, or a new column of equations


_SPACES = dict.fromkeys([r"\,", r"\;", r"\:", "\\ ", "\\\n", "~", r"\thinspace"], Gap.THIN)
_SPACES |= dict.fromkeys([r"\>", r"\enspace", r"\medspace", r"\thickspace"], Gap.THIN)
_SPACES |= dict.fromkeys([r"\quad", r"\qquad"], Gap.WIDE)
# Each command that sizes a delimiter, and whether it says that this is a left or a right one.
_SIZES = {r"\left": "l", r"\right": "r"} | {
    "\\" + size + ending: ending.strip("m")
    for size in ("big", "Big", "bigg", "Bigg")
    for ending in ("", "l", "r", "m")
}
_IGNORED = {
    r"\!", r"\displaystyle", r"\textstyle", r"\limits", r"\nolimits", r"\nonumber", r"\notag",
    r"\allowbreak", r"\middle", r"\scriptstyle", r"\scriptscriptstyle", r"\hfill", r"\qedhere",
    r"\displaybreak", r"\relax", r"\xspace", r"\protect", r"\mathstrut", r"\strut", r"\/", r"\par",
    r"\small", r"\footnotesize", r"\scriptsize", r"\tiny", r"\normalsize", r"\large", r"\Large",
    r"\negthinspace", r"\noindent", r"\centering", r"\boldmath", r"\hline", r"\nobreak",
}  # fmt: skip
_IGNORED_WITH_ARGUMENT = {
    r"\tag", r"\label", r"\hspace", r"\vspace", r"\phantom", r"\vphantom", r"\hphantom",
    r"\color", r"\mspace", r"\footnote", r"\marginnote", r"\marginpar", r"\noalign", r"\cite",
    r"\addtocounter", r"\stepcounter", r"\refstepcounter", r"\index",
}  # fmt: skip
ROW_ENVIRONMENTS = ("split", "aligned", "gathered", "multlined", "alignedat")
_SYNONYMS = {
    r"\dfrac": r"\frac", r"\tfrac": r"\frac", r"\cfrac": r"\frac", r"\dbinom": r"\binom",
    r"\tbinom": r"\binom", r"\lbrack": "[", r"\rbrack": "]", r"\lbrace": r"\{", r"\rbrace": r"\}",
    r"\vert": "|", r"\ast": "*", r"\leq": r"\le", r"\geq": r"\ge", r"\leqslant": r"\le",
    r"\geqslant": r"\ge", r"\coloneqq": r"\equiv", r"\rightarrow": r"\to",
    r"\bm": r"\boldsymbol", r"\widehat": r"\hat", r"\widetilde": r"\tilde", r"\overline": r"\bar",
    r"\textrm": r"\mathrm", r"\text": r"\mathrm", r"\mathit": r"\mathrm", "−": "-", "·": r"\cdot",
    "×": r"\times", "≤": r"\le", "≥": r"\ge", "′": "'", "∞": r"\infty", "∂": r"\partial",
    r"\triangleq": r"\equiv", r"\doteq": r"\equiv", r"\eqqcolon": r"\equiv", "≡": r"\equiv",
    r"\coloneq": r"\equiv", r"\longrightarrow": r"\to", "→": r"\to", r"\neq": r"\ne", "≠": r"\ne",
    r"\approxeq": r"\approx", r"\simeq": r"\approx", r"\cong": r"\approx", "≈": r"\approx",
    r"\lt": "<", r"\gt": ">", r"\dag": r"\dagger", "†": r"\dagger", "±": r"\pm", r"\mid": "|",
    r"\ldots": r"\dots", r"\cdots": r"\dots", r"\dotsb": r"\dots", r"\dotsc": r"\dots",
    "…": r"\dots", "⟨": r"\langle", "⟩": r"\rangle", r"\Vert": r"\|", r"\lVert": r"\|",
    r"\rVert": r"\|", r"\textbf": r"\mathbf", r"\textit": r"\mathrm", r"\mbox": r"\mathrm",
    r"\textnormal": r"\mathrm", r"\mathsf": r"\mathrm", r"\mathtt": r"\mathrm",
    r"\texttt": r"\mathrm", r"\textsf": r"\mathrm", r"\textup": r"\mathrm", r"\pmb": r"\boldsymbol",
    r"\mathscr": r"\mathcal", r"\mathds": r"\mathbb", r"\mathbbm": r"\mathbb",
    r"\overrightarrow": r"\vec",
    r"\hslash": r"\hbar", r"\varOmega": r"\Omega", r"\varGamma": r"\Gamma", r"\varPhi": r"\Phi",
    r"\varDelta": r"\Delta", r"\intop": r"\int", "∑": r"\sum", "∫": r"\int", "\u00a0": "~",
}  # fmt: skip


class Token(NamedTuple):
    """A character or a command, with its offset in the source and the layout before it."""

    text: str
    start: int
    gap: Gap = Gap.NONE
    is_aligned: bool = False  # it follows an &, or its row is centred on its own
    is_sized: bool = False  # it follows \left, \big or the like
    note: tuple["Token", ...] = ()  # what stands over a relation, or the words of a remark
    is_primitive: bool = False  # \let has fixed its meaning, so it is not expanded again


class Misread(ParseError):
    """An error that points at a place in the source."""

    def __init__(self, problem: str, source: str, offset: int) -> None:
        line_start = source.rfind("\n", 0, offset) + 1
        first = max(line_start, offset - _EXCERPT_BEFORE)
        excerpt = source[first : offset + _EXCERPT_AFTER].split("\n")[0].replace("\t", " ")
        super().__init__(f"{problem}\n    {excerpt}\n    {' ' * (offset - first)}^")
        self.problem = problem
        self.offset = offset


def raw_tokens(source: str, start: int = 0, end: int | None = None) -> list[Token]:
    """Split the source between two offsets as TeX does, and drop its comments."""
    found = _TOKEN.finditer(source, start, len(source) if end is None else end)
    return [Token(match.group(), match.start()) for match in found if match.group()[0] != "%"]


def joined(tokens: list[Token]) -> str:
    """Return the tokens' text, without spaces."""
    return "".join(token.text for token in tokens)


def group_end(tokens: list[Token], i: int) -> int:
    """Return the index just past the token or braced group at i; past the end if it is open."""
    depth = 0
    for j in range(i, len(tokens)):
        depth += (tokens[j].text == "{") - (tokens[j].text == "}")
        if depth <= 0:
            return j + 1
    return len(tokens) + 1


def outermost(tokens: list[Token]) -> Iterator[int]:
    """Yield the indices of the tokens that stand outside all braces and environments."""
    depth = 0
    for i, token in enumerate(tokens):
        depth += token.text.startswith(("{", r"\begin"))
        if not depth:
            yield i
        depth -= token.text.startswith(("}", r"\end"))


def cleaned(tokens: list[Token]) -> list[Token]:
    r"""Turn spacing, sizes and alignment into fields of the next token, and drop tags.

    Synonyms get one spelling, `\begin{name}` is one token, and a sized bar is \lvert or \rvert.
    """
    return _Cleaner(tokens).run()


class _Cleaner:
    def __init__(self, tokens: list[Token]) -> None:
        self.tokens = tokens
        self.i = 0
        self.kept: list[Token] = []
        self.open_matrices = 0
        self.is_gathered = False
        self.ampersands = 0  # in this row
        # The layout since the last token that was kept.
        self.gap = Gap.NONE
        self.is_aligned = False
        self.side: str | None = None

    def run(self) -> list[Token]:
        while self.i < len(self.tokens):
            token = self.tokens[self.i]
            self.i += 1
            if token.text in (r"\begin", r"\end"):
                self._environment(token)
            elif token.text in _IGNORED_WITH_ARGUMENT:
                self._skip("*")
                self.i = group_end(self.tokens, self.i)
                if token.text == r"\addtocounter":
                    self.i = group_end(self.tokens, self.i)
            elif token.text in _SIZES:
                self.side = _SIZES[token.text]
                if self._skip("."):  # the invisible delimiter
                    self.side = None
            elif token.text in _SPACES:
                self.gap = max(self.gap, _SPACES[token.text])
            elif token.text == NEW_ROW and not self.open_matrices:
                self._new_row()
            elif token.text == "&" and not self.open_matrices:
                self._ampersand()
            elif token.text not in _IGNORED:
                self._keep(token)
        return self.kept

    def _skip(self, text: str) -> bool:
        is_next = self.i < len(self.tokens) and self.tokens[self.i].text == text
        self.i += is_next
        return is_next

    def _environment(self, command: Token) -> None:
        start, self.i = self.i, group_end(self.tokens, self.i)
        name = joined(self.tokens[start + 1 : self.i - 1])
        is_opening = command.text == r"\begin"
        if is_opening and name in ("array", "alignedat"):  # these say what their columns are
            self.i = group_end(self.tokens, self.i)
        if name in ROW_ENVIRONMENTS:
            self.is_gathered = is_opening and name == "gathered"
        else:
            self.open_matrices += 1 if is_opening else -1
            self._keep(Token(f"{command.text}{{{name}}}", command.start))

    def _new_row(self) -> None:
        if skip := _ROW_SKIP.match(joined(self.tokens[self.i : self.i + _LONGEST_ROW_SKIP])):
            self.i += len(skip.group())
        self.gap, self.ampersands = Gap.BREAK, 0

    def _ampersand(self) -> None:
        """As in amsmath, the first & aligns within an equation, and the second starts another."""
        self.ampersands += 1
        self.is_aligned = True
        if self.ampersands % 2 == 0:
            self.gap = Gap.BREAK

    def _keep(self, token: Token) -> None:
        text = _SYNONYMS.get(token.text, token.text)
        if text == "=" and self.kept and self.kept[-1].text == ":":
            self.kept[-1] = self.kept[-1]._replace(text=r"\equiv")
            return
        if text in "<>" and self.side is not None:
            text = r"\langle" if text == "<" else r"\rangle"
        elif text == "|" and self.side:
            text = rf"\{self.side}vert"
        elif len(text) == 1 and not text.isascii() and (name := greek_name(text)):
            text = "\\" + name
        is_aligned = self.is_aligned or self.is_gathered
        is_sized = self.side is not None
        self.kept.append(Token(text, token.start, self.gap, is_aligned, is_sized, token.note))
        self.gap, self.is_aligned, self.side = Gap.NONE, False, None
