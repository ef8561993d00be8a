"""What the sentence of a display says of its derivation: "thus", "with", "for large N"."""

import re
from collections.abc import Iterator

from gibbsym.manuscript.display.document import Entry
from gibbsym.manuscript.source.running_text import FORMULA, REFERENCE
from gibbsym.symbolic.latex.read.tokens import joined

_CONCLUDES = re.compile(
    r"\b(thus|hence|therefore|so that|consequently|gives?|giving|yields?|yielding|obtain\w*|find"
    r"|get|gets|getting|becomes?|follows|reduces|leads?|implies|arrive|results in|equivalently"
    r"|re-?writ\w+|rearrang\w+|simplif\w+|solv\w+|substitut\w+|insert\w*|differentiating"
    r"|integrating|combining|quindi|ottenia\w+|otten\w+|dunque|donc|ainsi)\b"
)
_DEFINES = re.compile(r"\b(defin\w+|denot\w+|introduc\w+|assume|suppose|let|ansatz)\b[^,]*$")
_ASSUMES = r"\b(?:set|setting|put|putting|with|for|if|when|taking|using|substituting|since|as|at)"
_ASSUMED = re.compile(rf"{_ASSUMES}((?:\s*(?:,|and|that|{FORMULA}))+)")
_EXTREME = re.compile(rf"\b(large|high|long|small|low|weak|short)(?: [a-z]+){{0,2}}\s*{FORMULA}")
_SEVERAL = re.compile(
    r"\b(these|above|previous)( two| three)? (equation|expression|result|relation|expansion)s\b"
)
_GREAT = ("large", "high", "long")
_NEAR = 200  # characters


def is_derived(entry: Entry) -> bool:
    """Does the text present it as a result, with a word such as "thus" or "we obtain"?"""
    lead = re.sub(REFERENCE, "", entry.sentence.lead[-_NEAR:]).lower()
    lead += " " + " ".join(entry.statement.words)
    return bool(_CONCLUDES.search(lead)) and not _DEFINES.search(lead)


def uses_several(entry: Entry) -> bool:
    """Does its sentence point back to more than one display, as "these expansions" does?"""
    return bool(_SEVERAL.search(entry.sentence.lead.lower()))


def names_stirling(entry: Entry) -> bool:
    """Does its sentence, or a note over a sign, name Stirling's formula, and so a large N?"""
    notes = (joined(list(token.note)) for token in entry.statement.tokens)
    return any("Stirling" in words for words in (entry.sentence.lead, *notes))


def assumed_formulas(entry: Entry) -> list[int]:
    """Return the numbers of the formulas after "setting", "with" or "for" in its sentence."""
    runs = (match[1] for match in _ASSUMED.finditer(entry.sentence.lead.lower()))
    return [int(number) for run in runs for number in re.findall(FORMULA, run)]


def formulas_after(entry: Entry) -> list[int]:
    """Return the numbers of the formulas that follow it in its sentence, as in "as x → 0"."""
    return [int(number) for number in re.findall(FORMULA, entry.sentence.trail[:_NEAR])]


def extremes(entry: Entry) -> Iterator[tuple[int, bool]]:
    """Yield the formula in each phrase such as "for large N", and whether it is large."""
    words = (entry.sentence.lead[-_NEAR:] + entry.sentence.trail[:_NEAR]).lower()
    for match in _EXTREME.finditer(words):
        yield int(match[2]), match[1] in _GREAT
