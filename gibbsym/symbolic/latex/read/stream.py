"""Tokens that wait to be read, and the ways in which TeX takes an argument from them."""

from collections.abc import Iterable

from gibbsym.symbolic.latex.read.tokens import Token

_LONGEST_OPTION = 400  # tokens; a [ that is not closed by then is a plain bracket


class Stream:
    """A queue of tokens, to whose front the expansion of a command can be returned."""

    def __init__(self, tokens: Iterable[Token] = ()) -> None:
        self._stack = list(tokens)[::-1]

    def __len__(self) -> int:
        return len(self._stack)

    def peek(self, ahead: int = 0) -> str:
        """Return the text of a token to come, or "" past the end."""
        return self._stack[-1 - ahead].text if ahead < len(self._stack) else ""

    def pop(self) -> Token:
        """Take the next token."""
        return self._stack.pop()

    def push(self, tokens: list[Token]) -> None:
        """Put tokens in front."""
        self._stack += reversed(tokens)

    def keep_last(self, count: int) -> None:
        """Drop all but the last tokens."""
        del self._stack[count:]

    def take(self, *texts: str) -> bool:
        """Drop the next token if it is one of these."""
        is_next = self.peek() in texts
        if is_next:
            self.pop()
        return is_next

    def argument(self) -> list[Token]:
        """Take one token, or what a pair of braces holds."""
        if self.take("{"):
            return self.until("}")
        return [self.pop()] if self.peek() not in ("", "}") else []

    def option(self, opening: str = "[", closing: str = "]") -> list[Token] | None:
        """Take what a pair of brackets holds, if one is next."""
        if self.peek() != opening:
            return None
        if all(self.peek(i) != closing for i in range(1, _LONGEST_OPTION)):
            return None
        self.pop()
        return self.until(closing, opening)

    def until(self, closing: str, opening: str = "") -> list[Token]:
        """Take all up to a token outside braces, and drop that. Each `opening` needs its own."""
        taken: list[Token] = []
        braces = brackets = 0
        while self._stack:
            token = self.pop()
            if not braces and not brackets and token.text == closing:
                break
            braces += (token.text == "{") - (token.text == "}")
            if not braces and opening not in ("", closing):
                brackets += (token.text == opening) - (token.text == closing)
            taken.append(token)
        return taken
