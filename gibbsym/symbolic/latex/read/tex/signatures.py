r"""The arguments that a command takes, written in the letters of LaTeX's `\NewDocumentCommand`.

m is mandatory. o and O{default} are optional in square brackets, and g and G{default} in braces.
d(), D(){default}, r() and R(){default} have the delimiters that follow the letter. s is a star,
t/ any other token that may follow, and e{_^} some scripts. l is all up to the next brace, and
u{tokens} all up to those tokens. After a !, the argument counts only if no space precedes it.

Two letters are our own. z passes over the stars and sizes that only set the height of a bracket,
and gives no argument. a is a bracket of any kind, with its delimiters.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple, TypeAlias

from gibbsym.symbolic.latex.read.tex.stream import Runaway, Stream
from gibbsym.symbolic.latex.read.tokens import Token, joined, raw_tokens

#: None is an argument that was left out. A star that was given is itself.
Argument: TypeAlias = list[Token] | None


class Parameter(NamedTuple):
    """How a command takes one argument."""

    kind: str = "m"  # one of m, g, d, t, e, u, z and a
    marks: tuple[str, ...] = ()  # its delimiters, or the token that announces it
    default: Sequence[Token] | None = None
    must_touch: bool = False


def in_brackets(default: Sequence[Token] | None = None) -> Parameter:
    """Return the parameter for an optional argument in square brackets."""
    return Parameter("d", ("[", "]"), default)


STAR, SIZE = Parameter("t", ("*",)), Parameter("z")
_SIZES = ("big", "Big", "bigg", "Bigg")
_PAIRS = {"(": ")", "[": "]", "|": "|", "<": ">", "{": "}", r"\{": r"\}", r"\|": r"\|"}


@cache
def signature(letters: str) -> tuple[Parameter, ...]:
    """Return the parameters that some letters stand for."""
    return parameters_of(raw_tokens(letters))


def parameters_of(tokens: list[Token]) -> tuple[Parameter, ...]:
    """Read a signature. One with a letter that is not known here raises `Runaway`."""
    return tuple(_parameters(Stream(tokens)))


def _parameters(stream: Stream) -> Iterator[Parameter]:
    def marks() -> tuple[str, ...]:
        return tuple(token.text for token in stream.argument())

    while stream:
        stream.take("+")  # it allows paragraphs in the argument
        must_touch = stream.take("!")
        letter = joined(stream.single())
        match letter.lower():
            case "m" | "g" | "z" | "a":
                found = [Parameter(letter.lower())]
            case "o":
                found = [in_brackets()]
            case "s":
                found = [STAR]
            case "l":
                found = [Parameter("u", ("{",))]
            case "t" | "u":
                found = [Parameter(letter, marks())]
            case "d" | "r":
                found = [Parameter("d", (joined(stream.single()), joined(stream.single())))]
            case "e" if letter == "e":
                found = [Parameter("e", (mark,)) for mark in marks()]
            case _:
                raise Runaway
        default = stream.argument() if letter.isupper() else None
        yield from (one._replace(default=default, must_touch=must_touch) for one in found)


def take_arguments(stream: Stream, parameters: Sequence[Parameter]) -> list[Argument]:
    """Take an argument for each parameter."""
    taken: list[Argument] = []
    for i, parameter in enumerate(parameters):
        taken.append(_argument(stream, parameter))
        # Scripts come in either order, so the one before this has a second chance.
        if parameter.kind == "e" and i and parameters[i - 1].kind == "e" and taken[-2] is None:
            taken[-2] = _argument(stream, parameters[i - 1])
    return taken


def _argument(stream: Stream, parameter: Parameter) -> Argument:
    kind, marks, _, must_touch = parameter
    if must_touch and stream.is_spaced():
        return None
    if kind == "m" or (kind == "g" and stream.peek() == "{"):
        return stream.argument()
    if kind == "z":
        _pass_sizes(stream)
        return None
    if kind == "a":
        return _any_bracket(stream)
    if kind == "u":
        return stream.until(*marks)
    if kind == "d":
        return stream.option(*marks)
    if kind != "g" and stream.peek() in marks:
        mark = stream.pop()
        return stream.argument() if kind == "e" else [mark]
    return None


def _pass_sizes(stream: Stream) -> None:
    while stream.take("*", *("\\" + size for size in _SIZES)):
        continue
    if (stream.peek(), stream.peek(2)) == ("[", "]") and stream.peek(1).lstrip("\\") in _SIZES:
        stream.take_many(3)


def _any_bracket(stream: Stream) -> Argument:
    opening = stream.peek()
    if opening not in _PAIRS:
        return None
    stream.push([left := stream.pop()])
    inside = stream.argument() if opening == "{" else stream.option(opening, _PAIRS[opening])
    if inside is None:
        return None
    return [left, *inside, (inside or [left])[-1]._replace(text=_PAIRS[opening], is_spaced=False)]


def between_commas(tokens: Sequence[Token], comma: str = ",") -> list[list[Token]]:
    """Part a list at the commas that stand outside braces."""
    parts: list[list[Token]] = [[]]
    depth = 0
    for token in tokens:
        depth += (token.text == "{") - (token.text == "}")
        if token.text == comma and not depth:
            parts.append([])
        else:
            parts[-1].append(token)
    return parts
