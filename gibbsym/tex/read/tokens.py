"""LaTeX math as tokens, without what only affects its looks."""

import re
from dataclasses import dataclass

from gibbsym.errors import ParseError
from gibbsym.tex.names import greek_name

_TOKEN = re.compile(r"%[^\n]*|\\[A-Za-z]+|\\.|\S", re.DOTALL)
_SIZES = {
    "\\" + size + side for size in ("big", "Big", "bigg", "Bigg") for side in ("", "l", "r", "m")
}
_LOOKS = _SIZES | {"&", "\\\\", r"\!", r"\displaystyle", r"\textstyle", r"\limits", r"\nolimits"}
_LOOKS |= {r"\nonumber", r"\notag", r"\allowbreak", r"\middle"}
_SPACES = {r"\,", r"\;", r"\:", "\\ ", "\\\n", "~", r"\quad", r"\qquad", r"\thinspace"}
_WITH_ARGUMENT = {
    r"\tag",
    r"\label",
    r"\hspace",
    r"\vspace",
    r"\phantom",
    r"\vphantom",
    r"\hphantom",
}
_ROWS = ("split", "aligned", "gathered", "multlined")
_SAME = {
    r"\dfrac": r"\frac", r"\tfrac": r"\frac", r"\cfrac": r"\frac", r"\dbinom": r"\binom",
    r"\tbinom": r"\binom", r"\lbrack": "[", r"\rbrack": "]", r"\lbrace": r"\{", r"\rbrace": r"\}",
    r"\vert": "|", r"\ast": "*", r"\leq": r"\le", r"\geq": r"\ge", r"\leqslant": r"\le",
    r"\geqslant": r"\ge", r"\equiv": "=", r"\coloneqq": "=", r"\rightarrow": r"\to",
    r"\bm": r"\boldsymbol", r"\widehat": r"\hat", r"\widetilde": r"\tilde", r"\overline": r"\bar",
    r"\textrm": r"\mathrm", r"\text": r"\mathrm", r"\mathit": r"\mathrm", "−": "-", "·": r"\cdot",
    "×": r"\times", "≤": r"\le", "≥": r"\ge", "′": "'", "∞": r"\infty", "∂": r"\partial",
}  # fmt: skip
MAX_LENGTH = 200_000


@dataclass(frozen=True)
class Token:
    text: str
    start: int
    spaced: int = 0  # 1 if an explicit space stands before it, and 2 if a wide one does


class Misread(ParseError):
    """Points at a place in the text."""

    def __init__(self, problem: str, source: str, offset: int) -> None:
        first = max(source.rfind("\n", 0, offset) + 1, offset - 60)
        excerpt = source[first : offset + 30].split("\n")[0].replace("\t", " ")
        super().__init__(f"{problem}\n    {excerpt}\n    {' ' * (offset - first)}^")
        self.offset = offset


def raw_tokens(source: str, start: int = 0, end: int | None = None) -> list[Token]:
    found = _TOKEN.finditer(source, start, len(source) if end is None else end)
    return [Token(match.group(), match.start()) for match in found if match.group()[0] != "%"]


def group_end(tokens: list[Token], i: int) -> int:
    """Return the index just past the token or braced group at i."""
    depth = 0
    for j in range(i, len(tokens)):
        if (depth := depth + (tokens[j].text == "{") - (tokens[j].text == "}")) <= 0:
            return j + 1
    return len(tokens) + 1


def cleaned(tokens: list[Token]) -> list[Token]:
    """Drop spacing, sizes, alignment and tags. A sized bar becomes \\lvert or \\rvert."""
    result: list[Token] = []
    i, spaced, side, matrices = 0, 0, "", 0
    while i < len(tokens):
        text, start = tokens[i].text, tokens[i].start
        i += 1
        if text in (r"\begin", r"\end"):
            end = group_end(tokens, i)
            name, i = "".join(t.text for t in tokens[i + 1 : end - 1]), end
            if name not in _ROWS:
                matrices += 1 if text == r"\begin" else -1
                result.append(Token(f"{text}{{{name}}}", start))
        elif text in _WITH_ARGUMENT:
            i = group_end(tokens, i + (i < len(tokens) and tokens[i].text == "*"))
        elif text in (r"\left", r"\right") or text in _SIZES:
            side = {"t": "l" if text == r"\left" else "r", "l": "l", "r": "r"}.get(text[-1], "")
            i += i < len(tokens) and tokens[i].text == "."
        elif text in _SPACES:
            spaced = max(spaced, 1 + text.endswith("quad"))
        elif text == "\\\\" and not matrices:
            skip = re.match(
                r"\[-?[\d.]+(pt|ex|em|mm|cm)\]", "".join(t.text for t in tokens[i : i + 12])
            )
            i, spaced = i + (len(skip.group()) if skip else 0), 1
        elif text not in _LOOKS or (matrices and text in ("&", "\\\\")):
            text = _SAME.get(text, text)
            text = rf"\{side}vert" if text == "|" and side else text
            greek = greek_name(text) if len(text) == 1 else None
            result.append(Token(f"\\{greek}" if greek else text, start, spaced))
            spaced, side = 0, ""
    return result
