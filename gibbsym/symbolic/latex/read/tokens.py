"""LaTeX as tokens: each is a character or a command, with its place in the source."""

import re
from collections.abc import Iterable, Iterator, Sequence
from enum import IntEnum
from typing import NamedTuple

from gibbsym.errors import ParseError

MAX_LENGTH = 200_000
NEW_ROW = "\\\\"
PARAGRAPH = r"\par"
#: The offset of a token that is not yet placed, such as one in the body of a definition.
NOWHERE = -1
TIMES = (r"\cdot", r"\times", "*")

_TOKEN = re.compile(r"%[^\n]*|\\[A-Za-z]+|\\.|\S", re.DOTALL)
_EXCERPT_BEFORE, _EXCERPT_AFTER = 60, 30  # characters that an error shows about its place


class Gap(IntEnum):
    """What parts a token from the one before it."""

    NONE = 0
    THIN = 1
    WIDE = 2
    BREAK = 3  # a new row, or a new column of equations


class Token(NamedTuple):
    """A character or a command, with its offset in the source and the layout before it."""

    text: str
    start: int
    is_spaced: bool = False  # a space that TeX reads precedes it; one after a command is none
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


def raw_tokens(source: str) -> list[Token]:
    """Split the source as TeX does, and drop its comments."""
    return tokens_from(_TOKEN.finditer(source))


def tokens_from(matches: Iterable[re.Match[str]], offset: int = 0) -> list[Token]:
    """Return a token for each match that is no comment, and note which follow a space."""
    tokens: list[Token] = []
    end, skips_space, is_spaced = 0, True, False
    for match in matches:
        text, start = match[0], match.start()
        is_spaced |= start > end and not skips_space
        end = match.end()
        skips_space = text[0] == "%" or (text[0] == "\\" and text[-1].isalpha())
        if text[0] != "%":
            tokens.append(Token(text, offset + start, is_spaced))
            is_spaced = False
    return tokens


def is_word(text: str) -> bool:
    """Is this several letters? In running text, a word is kept as one token, for speed."""
    return len(text) > 1 and text.isalpha()


def letters_of(token: Token) -> list[Token]:
    """Return a token for each letter of a word. Any other token stays as it is."""
    if not is_word(token.text):
        return [token]
    step = token.start != NOWHERE
    return [
        Token(letter, token.start + i * step, token.is_spaced and not i)
        for i, letter in enumerate(token.text)
    ]


def joined(tokens: Sequence[Token]) -> str:
    """Return the tokens' text, without spaces."""
    return "".join(token.text for token in tokens)


def spaced(tokens: Sequence[Token]) -> str:
    """Return the tokens' text, with the spaces that TeX reads between them."""
    return "".join(" " * token.is_spaced + token.text for token in tokens).strip()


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
