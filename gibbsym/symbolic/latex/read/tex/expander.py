"""The loop that replaces commands by their meanings, within a budget, until none is left."""

from collections.abc import Callable, Iterator, Sequence

from gibbsym.errors import TooLargeError
from gibbsym.symbolic.latex.names import ACCENTS
from gibbsym.symbolic.latex.read.tex.conditionals import Conditionals
from gibbsym.symbolic.latex.read.tex.definitions import DEFINERS, read_def
from gibbsym.symbolic.latex.read.tex.macros import Macro, Macros, write
from gibbsym.symbolic.latex.read.tex.stream import Runaway, Stream
from gibbsym.symbolic.latex.read.tokens import NOWHERE, Token, joined, letters_of

#: What stands for a command whose expansion does not end, or whose argument is not closed.
ENDLESS, UNCLOSED = r"\endless", r"\unclosed"
MAX_EXPANSION = 20_000  # tokens that one use of a command may give, beyond its arguments
MAX_WORK = 5_000_000  # tokens that are written or searched, in a whole manuscript
_COPIES = 20  # of its arguments, which one use may make as the commands in them are expanded
_MAX_NESTING = 20  # of tests within tests
# These take a command as one argument, before it is expanded. The number says how many they take.
_TAKE_ARGUMENTS = dict.fromkeys([r"\frac", r"\dfrac", r"\tfrac", r"\binom"], 2) | {
    "\\" + name: 1 for name in (*ACCENTS, "sqrt", "overline", "widehat", "widetilde", "bm")
}

#: Finds the command of a package by its name, given the packages that are loaded.
Library = Callable[[str, Sequence[str]], Macro | None]


class Expander:
    """Hands out the tokens of a stream that are no macros, definitions or conditionals."""

    def __init__(self, macros: Macros, library: Library, depth: int = 0) -> None:
        self.macros, self.stream = macros, Stream()
        self.conditionals = Conditionals(macros, self.stream, self.expanded)
        #: In a class or a style file, the definitions are read and no macro is expanded.
        self.only_defines = False
        self.place = 0  # the offset of the last token that has one
        self._library, self._depth = library, depth
        self._written = 0
        # The outermost command that is being expanded, the tokens behind it, and its budget.
        self._outermost, self._behind, self._budget = "", 0, 0

    def __iter__(self) -> Iterator[Token]:
        while self.stream:
            token = self.stream.pop()
            if token.start == NOWHERE:
                token = token._replace(start=self.place)
            if token.text == r"\noexpand":
                yield from self.stream.single()
            elif token.text[0] != "\\" or not self._act_on(token):
                yield token

    def expanded(self, tokens: Sequence[Token], is_in_math: bool = False) -> list[Token]:
        """Return other tokens, expanded with the same definitions and split into characters."""
        if self._depth > _MAX_NESTING:
            return [Token(ENDLESS, self.place)]
        inner = Expander(self.macros, self._library, self._depth + 1)
        inner.conditionals.is_in_math, inner.place = is_in_math, self.place
        inner._written = self._written
        inner.stream.push(tokens)
        found = [letter for token in inner for letter in letters_of(token)]
        self._written = inner._written + 1
        return found

    def read_file(self, tokens: list[Token]) -> None:
        """Put the tokens of a file in front. They do not count as a command's expansion."""
        self.stream.push(tokens)
        self._outermost = ""

    def _act_on(self, token: Token) -> bool:
        """Carry out a command, and return whether it is one that this class deals with."""
        name, self.place = token.text, token.start
        if self._written + self.stream.searched > MAX_WORK:
            raise TooLargeError(
                f"the commands expand to more than {MAX_WORK:,} tokens; check the text in parts"
            )
        try:
            if name in self.macros.defined and not token.is_primitive:
                return self.only_defines or self.expand(name, token)
            if name in DEFINERS:
                DEFINERS[name](self.macros, self.stream)
                return True
            self.conditionals.place = token.start
            if self.conditionals.act_on(name) or self._primitive(name):
                return True
            if self.conditionals.is_in_math:
                return self._in_math(token)
        except Runaway:  # this costs the one definition or the one formula
            self.stream.push([Token(UNCLOSED, token.start)])
            return True
        return False

    def expand(self, name: str, token: Token) -> bool:
        """Replace a use of one of the manuscript's own commands, unless TeX alone could."""
        if not self.macros.is_plain(name):
            return self.conditionals.is_in_math and self._in_math(token)
        self._replace(name, self.macros.defined[name], token)
        return True

    def _in_math(self, token: Token) -> bool:
        if macro := self._library(token.text, self.macros.packages):
            self._replace(token.text, macro, token)
            return True
        count = _TAKE_ARGUMENTS.get(token.text, 0)
        if count and self.stream.peek() != "[" and self._has_bare_macro(count):
            arguments = [self.stream.argument() for _ in range(count)]
            self.stream.push(write("{#1}{#2}"[: 4 * count], *arguments))
        return False

    def _has_bare_macro(self, count: int) -> bool:
        r"""Is one of the next arguments a command without braces, as in `\frac\a\b`?"""
        ahead = 0
        for _ in range(count):
            if self.stream.peek(ahead) in self.macros.defined:
                return True
            depth = int(self.stream.peek(ahead) == "{")
            ahead += 1
            while depth and not self.stream.has_ended(ahead):
                depth += (self.stream.peek(ahead) == "{") - (self.stream.peek(ahead) == "}")
                ahead += 1
        self.stream.searched += ahead
        return False

    def _replace(self, name: str, macro: Macro, token: Token) -> None:
        stream = self.stream
        is_outermost = len(stream) < self._behind or not self._outermost
        expansion = macro.expansion(macro.arguments(stream))
        if is_outermost:
            self._outermost, self._behind = name, len(stream)
            self._budget = MAX_EXPANSION + _COPIES * len(expansion)
        self._behind = min(self._behind, len(stream))
        self._budget -= len(expansion) + 1
        self._written += len(expansion) + 1
        if self._budget < 0:
            stream.keep_last(self._behind)
            expansion = [Token(ENDLESS, NOWHERE, is_primitive=True)]
            if self._outermost in self.macros.defined:  # so the next use fails at once
                self.macros.define(self._outermost, Macro(expansion), is_global=True)
        placed = [t._replace(start=token.start) if t.start == NOWHERE else t for t in expansion]
        stream.push([t._replace(is_spaced=token.is_spaced) for t in placed[:1]] + placed[1:])

    def _primitive(self, name: str) -> bool:
        """Carry out one of TeX's own commands that control expansion."""
        stream = self.stream
        if name == r"\csname":
            built = joined(self.expanded(stream.until(r"\endcsname")))
            stream.push([Token("\\" + built, self.place)] if built else [])
        elif name == r"\expandafter":
            first = stream.single()
            # A run of them is passed over, or it would nest without bound.
            if stream.peek()[:1] == "\\" and stream.peek() != name:
                second = stream.pop()
                if second.text == r"\csname":
                    self._primitive(second.text)
                elif second.text in DEFINERS or not self._act_on(second):
                    stream.push([second])
            stream.push(first)
        elif name in (r"\edef", r"\xdef"):
            defined, macro = read_def(stream)
            if not callable(macro.body) and not self.only_defines:
                macro = macro._replace(body=self.expanded(macro.body))
            self.macros.define(defined, macro, is_global=name == r"\xdef")
        elif name == r"\@gobble":
            stream.argument()
        else:
            return name in (r"\protect", r"\long", r"\empty", r"\@empty")
        return True
