"""The prose of a manuscript as one string, in which formulas and references are placeholders."""

import bisect
import re
from functools import cached_property
from typing import NamedTuple

# These characters are of Unicode's private area, so no manuscript needs them.
_FORMULA, _REFERENCE, _END, _BREAK = "\ue000", "\ue001", "\ue002", "\ue003"
#: Matches a formula, with its number in the project as its one group.
FORMULA = rf"{_FORMULA}(\d+){_END}"
#: Matches a reference, with its label as its one group.
REFERENCE = rf"{_REFERENCE}([^{_END}]*){_END}"

_ABBREVIATIONS = "[Ee]qn?s?|[Ff]igs?|[Rr]efs?|[Ss]ect?|[Aa]pp|[Cc]f|[Cc]h|vs|viz|resp|al|[a-z]"
_FULL_STOP = re.compile(
    rf"\b(?:{_ABBREVIATIONS})\.|(?P<end>[.?!](?=\s)|。|{_BREAK}|\n(?=\s*[A-Z]))"
)
_LONGEST_SENTENCE = 1_000  # characters on either side of a formula


class Prose(NamedTuple):
    """The sentence in which a formula stands, without that formula."""

    lead: str = ""  # what comes before it
    trail: str = ""
    earlier: str = ""  # the sentence before

    @property
    def references(self) -> list[str]:
        """The labels to which the text refers on its way to the formula."""
        return re.findall(REFERENCE, self.lead)


class RunningText:
    """Collects the text, and then gives the sentence round any formula."""

    def __init__(self) -> None:
        self._parts: list[str] = []

    def add(self, text: str) -> None:
        """Add a word, a sign or a space. A line break ends a paragraph."""
        self._parts.append("" if _FORMULA <= text[:1] <= _BREAK else text)

    def add_formula(self, number: int) -> None:
        """Add the placeholder of a formula."""
        self._parts.append(f" {_FORMULA}{number}{_END}")

    def add_reference(self, label: str) -> None:
        """Add the placeholder of a reference."""
        self._parts.append(f" {_REFERENCE}{label}{_END}")

    def end_sentence(self) -> None:
        """Start afresh, as after a heading."""
        self._parts.append(_BREAK)

    @cached_property
    def _text(self) -> str:
        return "".join(self._parts)

    @cached_property
    def _spans(self) -> dict[int, tuple[int, int]]:
        return {int(match[1]): match.span() for match in re.finditer(FORMULA, self._text)}

    @cached_property
    def _starts(self) -> list[int]:
        ends = [match.end() for match in _FULL_STOP.finditer(self._text) if match["end"]]
        return [0, 0, *ends, len(self._text)]

    def sentence(self, number: int) -> Prose:
        """Return the sentence round a formula. One in a caption or a footnote has none."""
        if number not in self._spans:
            return Prose()
        start, end = self._spans[number]
        i = bisect.bisect(self._starts, start) - 1
        earlier, first = (max(k, start - _LONGEST_SENTENCE) for k in self._starts[i - 1 : i + 1])
        last = min(self._starts[i + 1], end + _LONGEST_SENTENCE)
        before = self._text[earlier:first]
        return Prose(self._text[first:start], self._text[end:last], before * (_BREAK not in before))
