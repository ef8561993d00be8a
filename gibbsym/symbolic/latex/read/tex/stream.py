"""Tokens that wait to be read, and the ways in which TeX takes an argument from them."""

from collections.abc import Iterable, Sequence

from gibbsym.symbolic.latex.read.tokens import PARAGRAPH, Token, is_word, letters_of

#: The token that follows the last one of a file. No argument reaches past it.
END_OF_FILE = "end of file"
#: In the delimiter of a parameter, this stands for a space.
SPACE = " "


class Runaway(Exception):
    """An argument is not closed before its group, paragraph or file ends."""


class Stream:
    """A queue of tokens, to whose front the expansion of a command can be returned."""

    def __init__(self, tokens: Iterable[Token] = ()) -> None:
        self._stack = list(tokens)[::-1]
        #: How many tokens have been searched for the ends of arguments and branches.
        self.searched = 0
        #: The end of the formula that is open. No argument reaches past that either.
        self.barrier = ""

    def __len__(self) -> int:
        return len(self._stack)

    def peek(self, ahead: int = 0) -> str:
        """Return the text of a token to come, or "" past the end."""
        return self._stack[-1 - ahead].text if ahead < len(self._stack) else ""

    def is_spaced(self, ahead: int = 0) -> bool:
        """Does a space stand before that token?"""
        return ahead < len(self._stack) and self._stack[-1 - ahead].is_spaced

    def has_ended(self, ahead: int = 0) -> bool:
        """Does the file or the formula end before that token?"""
        return self.peek(ahead) in ("", END_OF_FILE, self.barrier)

    def pop(self) -> Token:
        """Take the next token, which may be a whole word."""
        return self._stack.pop()

    def push(self, tokens: Sequence[Token]) -> None:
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

    def take_many(self, count: int) -> list[Token]:
        """Take this many tokens."""
        return [self._stack.pop() for _ in range(count)]

    def single(self) -> list[Token]:
        """Take one character or command, or nothing at the end of the file."""
        if self.has_ended():
            return []
        if is_word(self.peek()):
            self.push(letters_of(self.pop()))
        return [self.pop()]

    def argument(self) -> list[Token]:
        """Take one character or command, or what a pair of braces holds."""
        if self.peek() == "{":
            return self.take_many(self._distance(("}",), "{", start=1, is_long=True) + 1)[1:-1]
        return self.single() if self.peek() != "}" else []

    def option(self, opening: str = "[", closing: str = "]") -> list[Token] | None:
        """Take what a pair of brackets holds, if one is next. One that is not closed is no pair."""
        if self.peek() != opening:
            return None
        try:
            return self.take_many(self._distance((closing,), opening, start=1) + 1)[1:-1]
        except Runaway:
            return None

    def until(self, *delimiter: str) -> list[Token]:
        """Take all up to these tokens, outside braces, and drop them."""
        taken = self.take_many(self._distance(delimiter))
        self.take_many(sum(text not in (SPACE, "{") for text in delimiter))
        return taken

    def _distance(
        self, delimiter: Sequence[str], opening: str = "", start: int = 0, is_long: bool = False
    ) -> int:
        """Count the tokens before the delimiter. Each further `opening` needs its own first."""
        braces = brackets = 0
        nests = opening not in ("", "{", delimiter[0])
        ahead = start
        while braces >= 0:
            if not braces and not brackets and self._matches(delimiter, ahead):
                self.searched += ahead
                return ahead
            text = self.peek(ahead)
            if self.has_ended(ahead) or (text == PARAGRAPH and not is_long and not braces):
                break
            braces += (text == "{") - (text == "}")
            if nests and not braces:
                brackets += (text == opening) - (text == delimiter[0])
            ahead += 1
        self.searched += ahead
        raise Runaway

    def _matches(self, delimiter: Sequence[str], ahead: int) -> bool:
        for text in delimiter:
            if not (self.is_spaced(ahead) if text == SPACE else self.peek(ahead) == text):
                return False
            ahead += text != SPACE
        return True
