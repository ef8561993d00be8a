"""What the prose says a name is: "the operator $A$", or "where $f$ is any function"."""

import re
from collections.abc import Iterator

from gibbsym.manuscript.display.brackets import RELATIONS, bracket_after, split_at
from gibbsym.manuscript.display.document import Entry
from gibbsym.manuscript.display.written_names import written
from gibbsym.manuscript.hints.kinds import NameKind
from gibbsym.manuscript.source.running_text import FORMULA
from gibbsym.symbolic.latex.read.tokens import Token

_MATRIX = "(?:operators?|matrix|matrices|operator[ei]|matric[ei]|opérateurs?)"
_OF_A_FUNCTION = "arbitrary|any|smooth|test|some|given|convex|concave|differentiable|continuous"
# The first that fits counts.
_PHRASES = {
    rf"(?:density|statistical) {_MATRIX}": NameKind.STATE,
    rf"pauli (?:spin )?{_MATRIX}": NameKind.PAULI,
    rf"(?:hermitian|self-adjoint)(?: {_MATRIX})?|observables?": NameKind.HERMITIAN,
    rf"unitar(?:y|ies)(?: {_MATRIX})?": NameKind.UNITARY,
    rf"{_MATRIX}|projectors?|generators?|commutators?": NameKind.OPERATOR,
    "unit vectors?": NameKind.UNIT,
    "integration constants?|constants? of integration": NameKind.CONSTANT,
    rf"(?:{_OF_A_FUNCTION}) functions?": NameKind.FUNCTION,
}
_OTHER_NAMES = rf"(?:\s*(?:,|and|or|{FORMULA}))*"
_QUALIFIERS = r"(?:(?!of |in |on |to |by |for |with |that |which |and )[\w-]+,? ){0,4}?"
_VERB = r"(?:is|are|be|denotes?|represents?|being|è|sono|est|sont)"
# A noun that another noun follows only qualifies that one, as in "matrix element".
_END = r"(?![\w-])(?! (?:element|entr|norm|trace|product|eigen|repr|index|indices|size))"
_BEFORE = [(re.compile(rf"\b(?:{words}){_OTHER_NAMES}\s*$"), k) for words, k in _PHRASES.items()]
_AFTER = [
    (re.compile(rf"{_OTHER_NAMES}\s*{_VERB} {_QUALIFIERS}(?:{words}){_END}"), kind)
    for words, kind in _PHRASES.items()
]
_ANY = re.compile("|".join(_PHRASES))
_NEAR = 120  # characters


def stated_kinds(entry: Entry) -> Iterator[tuple[list[Token], NameKind]]:
    """Yield each name in an inline formula whose kind the words round it give."""
    names = list(_names(entry.statement.tokens))
    if not names or entry.is_displayed:
        return
    lead = " ".join(entry.sentence.lead[-_NEAR:].lower().split())
    trail = " ".join(entry.sentence.trail[:_NEAR].lower().split())
    if not _ANY.search(f"{lead} {trail}"):  # as for most formulas
        return
    before = (kind for words, kind in _BEFORE if words.search(lead))
    after = (kind for words, kind in _AFTER if words.match(trail))
    if kind := next(after, None) or next(before, None):
        yield from ((name, kind) for name in names)


def _names(tokens: list[Token]) -> Iterator[list[Token]]:
    """Yield the names in a list such as A, B, or the one that an equation is written for."""
    for item in split_at(split_at(tokens, *RELATIONS)[0], ","):
        if name := written(item, 0):
            bracket = bracket_after(item, name.end)
            if (bracket[1] if bracket else name.end) == len(item):
                yield item
