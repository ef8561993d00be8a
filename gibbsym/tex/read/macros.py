"""The commands that a .tex file defines for itself."""

import re
from typing import NamedTuple

from gibbsym.tex.read.symbols import spelling
from gibbsym.tex.read.tokens import MAX_LENGTH, Misread, Token, group_end, raw_tokens

_DEFINING = (r"\newcommand", r"\renewcommand", r"\providecommand", r"\def", r"\DeclareMathOperator")
_SIGNATURE = re.compile(r"\[(\d)\]|(?:#(\d))*")  # [2] in LaTeX, and #1#2 in TeX
_LONGEST_SIGNATURE = 40  # tokens between a command's name and its body


class _Macro(NamedTuple):
    arguments: int
    body: list[Token]


class Macros:
    """The definitions in a source."""

    def __init__(self, source: str) -> None:
        self._source = source
        # None marks a command that has an optional argument or several definitions.
        self._defined: dict[str, _Macro | None] = {}
        tokens = raw_tokens(source)
        for i, token in enumerate(tokens[:-2]):
            if token.text in _DEFINING:
                self._define(tokens, i)

    def _define(self, tokens: list[Token], command: int) -> None:
        name_start = command + 1 + (tokens[command + 1].text == "*")
        name_end = group_end(tokens, name_start)
        name = spelling(tokens[name_start:name_end])
        ahead = [token.text for token in tokens[name_end : name_end + _LONGEST_SIGNATURE]]
        if "{" not in ahead:
            return
        opening = name_end + ahead.index("{")
        signature = _SIGNATURE.fullmatch(spelling(tokens[name_end:opening]))
        if not signature or name in self._defined:
            self._defined[name] = None
            return
        braced = tokens[opening : group_end(tokens, opening)]
        if tokens[command].text == r"\DeclareMathOperator":
            body = [Token(r"\operatorname", braced[0].start), *braced]
        else:
            body = [token for token in braced[1:-1] if token.text != r"\ensuremath"]
        self._defined[name] = _Macro(int(signature[1] or signature[2] or 0), body)

    def expanded(self, tokens: list[Token]) -> list[Token]:
        """Expand the commands. Their tokens take the place at which they are used."""
        pending, done = tokens[::-1], []
        steps = 0
        while pending:
            steps += 1
            if max(steps, len(pending)) > MAX_LENGTH:
                problem = "the commands of this equation expand without end"
                raise Misread(problem, self._source, tokens[0].start)
            token = pending.pop()
            if token.text not in self._defined:
                done.append(token)
            elif macro := self._defined[token.text]:
                arguments = [_pop_argument(pending) for _ in range(macro.arguments)]
                pending += reversed(_filled(macro.body, arguments, token.start))
            else:
                problem = f"{token.text} has an optional argument or several definitions"
                raise Misread(problem, self._source, token.start)
        return done


def _pop_argument(pending: list[Token]) -> list[Token]:
    """Take one token, or what a pair of braces holds."""
    taken, depth = [], 0
    while pending:
        taken.append(pending.pop())
        depth += (taken[-1].text == "{") - (taken[-1].text == "}")
        if depth <= 0:
            break
    return taken[1:-1] if len(taken) > 1 else taken


def _filled(body: list[Token], arguments: list[list[Token]], place: int) -> list[Token]:
    """Return the body at this place, with the arguments for #1, #2 and so on."""
    numbered = {str(n): argument for n, argument in enumerate(arguments, 1)}
    filled: list[Token] = []
    previous = Token("", 0)
    for token in body:
        if previous.text == "#" and token.text in numbered:
            filled += numbered[token.text]
        elif token.text != "#":
            # The digits of a numeral must go on touching each other, and nothing else.
            is_after_digit = previous.text.isdigit() or previous.text == "."
            touches = filled and is_after_digit and token.start == previous.start + 1
            filled.append(Token(token.text, filled[-1].start + 1 if touches else place))
        previous = token
    return filled
