"""The grammar of hints. A line of text becomes a typed hint, with its mathematics as tokens."""

import difflib
import re
from dataclasses import dataclass, field
from typing import TypeAlias

from gibbsym.errors import ParseError
from gibbsym.manuscript.display.brackets import RELATIONS, split_at, top_level
from gibbsym.manuscript.display.preparation import prepared
from gibbsym.manuscript.hints.kinds import NameKind
from gibbsym.symbolic.latex.read.packages.library import in_plain_latex
from gibbsym.symbolic.latex.read.tex.macros import Macros
from gibbsym.symbolic.latex.read.tokens import Token, raw_tokens

FORMS = {
    "from": "from PLACE, ...",
    "let": "let NAME: KIND, or let RELATION",
    "assume": "assume NAME: KIND, or assume RELATION",
    "as": r"as FORMULA \to VALUE",
    "given": "given",
    "ignore": "ignore",
}
_LONGEST = 2_000  # characters
_DECLARATION = re.compile(
    r"(?P<names>.+?):\s*(?P<kind>[A-Za-z]+)(\s+on\s+(?P<spaces>.+)|\s+of\s+(?P<of>.+))?"
)
_FOR_ANY = re.compile(r",?\s+for (?:any|all)\s+")
_SPECTRAL = (NameKind.EIGENVALUES, NameKind.EIGENVECTORS)


@dataclass(frozen=True)
class From:
    """The next statement is derived, from the equations at these places."""

    places: list[str]


@dataclass(frozen=True)
class KindOf:
    """Some names stand for objects of one kind."""

    names: list[list[Token]]
    kind: NameKind
    spaces: tuple[str, ...] = ()  # the factors of a tensor product on which they act
    of: list[Token] = field(default_factory=list)  # the operator whose spectrum they are


@dataclass(frozen=True)
class Relations:
    """Some relations hold, perhaps for anything that is put for certain names."""

    relations: list[list[Token]]
    for_any: list[list[Token]] = field(default_factory=list)


@dataclass(frozen=True)
class InLimit:
    """The next statement holds as a formula tends to a value."""

    tokens: list[Token]


@dataclass(frozen=True)
class Unchecked:
    """The next statement is not to be checked."""

    is_premise: bool


Content: TypeAlias = From | KindOf | Relations | InLimit | Unchecked


def parse(text: str, macros: Macros) -> tuple[str, Content]:
    """Return the keyword of a hint and what it says. Its mathematics may use these macros."""
    if len(text) > _LONGEST:
        raise ParseError(f"a hint is limited to {_LONGEST:,} characters; split it")
    word, rest = [*text.replace("$", "").strip().rstrip(".").split(None, 1), "", ""][:2]
    keyword = word.lower()
    if keyword not in FORMS:
        guess = "let" if re.search("[=:]", rest) else "from"
        nearest = next(iter(difflib.get_close_matches(keyword, FORMS, 1)), guess)
        raise ParseError(f"a hint cannot start with '{word}'; write {FORMS[nearest]}")
    if keyword == "from":
        places = (re.sub(r"\\\w*ref\{(.*)\}", r"\1", place.strip()) for place in rest.split(","))
        return keyword, From([place for place in places if place])
    if keyword in ("given", "ignore") and not rest:
        return keyword, Unchecked(keyword == "given")
    if keyword == "as" and len(split_at(tokens := _math(rest, macros), r"\to")) == 2:
        return keyword, InLimit(tokens)
    if keyword in ("let", "assume") and (fact := _fact(rest, macros)):
        return keyword, fact
    raise ParseError(f"write {FORMS[keyword]}")


def _math(text: str, macros: Macros) -> list[Token]:
    return prepared(in_plain_latex(raw_tokens(text.replace("->", r"\to ")), macros))


def _listed(text: str, macros: Macros) -> list[list[Token]]:
    return [item for item in split_at(_math(text, macros), ",") if item]


def _fact(text: str, macros: Macros) -> KindOf | Relations | None:
    if match := _DECLARATION.fullmatch(text):
        kind = _kind(match["kind"].lower())
        if (kind in _SPECTRAL) != bool(match["of"]):
            raise ParseError(f"write NAME: {kind}" + " of OPERATOR" * (kind in _SPECTRAL))
        spaces = tuple(re.findall(r"[^\s,{}]+", match["spaces"] or ""))
        return KindOf(
            _listed(match["names"], macros), kind, spaces, _math(match["of"] or "", macros)
        )
    relations, names = [*_FOR_ANY.split(text, 1), ""][:2]
    items = _listed(relations, macros)
    are_relations = all(any(x[i].text in RELATIONS for i in top_level(x)) for x in items)
    return Relations(items, _listed(names, macros)) if items and are_relations else None


def _kind(word: str) -> NameKind:
    kinds = [kind.value for kind in NameKind]
    if word not in kinds:
        nearest = difflib.get_close_matches(word, kinds, 1) or [f"one of {', '.join(kinds)}"]
        raise ParseError(f"'{word}' is no kind; write {nearest[0]}")
    return NameKind(word)
