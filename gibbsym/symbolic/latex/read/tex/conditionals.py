r"""Deciding conditionals: TeX's `\if…\else…\fi`, and LaTeX's commands with a branch in braces.

A test that needs the typeset page, such as `\ifdim`, cannot be decided. Its first branch is taken,
after the token `UNDECIDED`, so that a formula which depends on it is not misread.
"""

import operator
import re
from collections.abc import Callable

from gibbsym.symbolic.latex.read.tex.macros import NO_VALUE, Macro, Macros
from gibbsym.symbolic.latex.read.tex.signatures import between_commas
from gibbsym.symbolic.latex.read.tex.stream import Stream
from gibbsym.symbolic.latex.read.tokens import NOWHERE, Token, joined

UNDECIDED = r"\undecided"

_COMPARISONS = {"=": operator.eq, "<": operator.lt, ">": operator.gt}
_NUMBERS = re.compile(r"(-?\d{1,9})([=<>])(-?\d{1,9})")
_EMPTY = (r"\empty", r"\@empty")
_TEX_TESTS = re.compile(
    r"\\if(x|num|dim|odd|case|defined|csname|cat|[vhm]mode|inner|pdf|(xe|lua|pdf)tex|\w*@[\w@]*)?"
)


class Conditionals:
    """Acts on the conditionals in a stream. `expanded` replaces the commands in some tokens."""

    def __init__(
        self, macros: Macros, stream: Stream, expanded: Callable[[list[Token]], list[Token]]
    ) -> None:
        self.macros, self.stream, self.expanded = macros, stream, expanded
        self.is_in_math = False
        self.place = NOWHERE  # the offset of the command that is acted on
        self.skipped: list[tuple[int, int]] = []  # the offsets between which a branch was dropped

    def act_on(self, name: str) -> bool:
        """Carry out the command that was just taken, and return whether it is a conditional."""
        if name in (r"\else", r"\or"):  # the branch that was taken ends here
            self._skip_to(r"\fi")
        elif name == r"\unless" and self._is_test(self.stream.peek()):
            outcome = self._tex_test(self.stream.pop().text)
            self._follow(None if outcome is None else not outcome)
        elif name == r"\ifcase" and self.stream.peek().isdigit():
            for _ in range(int(self.stream.pop().text)):
                if self._skip_to(r"\or", r"\else", r"\fi") != r"\or":
                    break
        elif self._is_test(name):
            self._follow(self._tex_test(name))
        elif setter := re.fullmatch(r"\\([\w@]+)(true|false)", name):
            if rf"\if{setter[1]}" not in self.macros.switches:
                return False
            self.macros.switches[rf"\if{setter[1]}"] = setter[2] == "true"
        else:
            return name == r"\fi" or self._choose_argument(name)
        return True

    # \if … \else … \fi

    def _is_test(self, name: str) -> bool:
        return name in self.macros.switches or bool(_TEX_TESTS.fullmatch(name))

    def _follow(self, outcome: bool | None) -> None:
        if outcome is None:
            self.stream.push([Token(UNDECIDED, NOWHERE)])
        elif not outcome:
            self._skip_to(r"\else", r"\fi")

    def _skip_to(self, *ends: str) -> str:
        """Drop a branch with the command that ends it. If the file has no such, drop nothing."""
        ahead = depth = 0
        while not self.stream.has_ended(ahead):
            text = self.stream.peek(ahead)
            if not depth and text in ends:
                branch = self.stream.take_many(ahead + 1)
                if NOWHERE not in (self.place, branch[-1].start):
                    self.skipped.append((self.place, branch[-1].start))
                return text
            is_named = ahead and self.stream.peek(ahead - 1) == r"\newif"
            depth += (self._is_test(text) and not is_named) - (text == r"\fi")
            ahead += 1
        self.stream.searched += ahead
        return ""

    def _tex_test(self, name: str) -> bool | None:
        stream = self.stream
        if name in self.macros.switches:
            return self.macros.switches[name]
        if name == r"\ifx":
            return self._meaning(stream.single()) == self._meaning(stream.single())
        if name == r"\if":
            return self._next_character() == self._next_character()
        if name == r"\ifdefined":
            return joined(stream.single()) in self.macros.defined
        if name == r"\ifcsname":
            return "\\" + joined(stream.until(r"\endcsname")) in self.macros.defined
        if name == r"\ifnum":
            return _compared(self._number() + joined(stream.single()) + self._number())
        return {r"\ifmmode": self.is_in_math, r"\ifinner": False}.get(name)

    def _meaning(self, tokens: list[Token]) -> object:
        r"""Return what `\ifx` compares: the text of a macro, or else the token itself."""
        name = joined(tokens)
        macro = self.macros.defined.get(name, Macro([]) if name in _EMPTY else None)
        if macro is None:
            return r"\undefined" if name == r"\@undefined" else name
        if callable(macro.body):
            return name
        is_alias = len(macro.body) == 1 and macro.body[0].is_primitive
        return macro.body[0].text if is_alias else [token.text for token in macro.body]

    def _expand_next(self) -> None:
        if self.stream.take(r"\detokenize"):
            self.stream.push([t._replace(text=t.text[-1]) for t in self.stream.argument()])
        elif self.stream.peek() in self.macros.defined:
            self.stream.push(self.expanded([self.stream.pop()]))

    def _next_character(self) -> str:
        r"""Return what `\if` compares, to which all commands are alike."""
        self._expand_next()
        return joined(self.stream.single())[:1]

    def _number(self) -> str:
        self._expand_next()
        digits = "-" * self.stream.take("-")
        while self.stream.peek().isdigit() and not (digits and self.stream.is_spaced()):
            digits += self.stream.pop().text
        return digits

    # \command{test}{if true}{if false}

    def _choose_argument(self, name: str) -> bool:
        stream = self.stream
        if kind := re.fullmatch(r"\\If(NoValue|Value|Boolean|Blank)(TF|T|F)", name):
            given = joined(stream.argument())
            outcome = not given if kind[1] == "Blank" else (given == NO_VALUE) == ("No" in name)
            branches = [stream.argument() if letter in kind[2] else [] for letter in "TF"]
            stream.push(branches[not outcome])
        elif name in (r"\@ifstar", r"\@ifnextchar"):
            wanted = "*" if name == r"\@ifstar" else joined(stream.argument())
            branches = [stream.argument(), stream.argument()]
            is_next = stream.take("*") if name == r"\@ifstar" else stream.peek() == wanted
            stream.push(branches[not is_next])
        elif name in _TESTS:
            count, test = _TESTS[name]
            found = test(self, *(stream.argument() for _ in range(count)))
            branches = [stream.argument(), stream.argument()]
            stream.push([Token(UNDECIDED, NOWHERE)] * (found is None) + branches[found is False])
        else:
            return False
        return True

    def is_on(self, name: list[Token]) -> bool | None:
        """Return the value of a toggle or a boolean."""
        return self.macros.switches.get(rf"\if{joined(name)}")

    def if_then_else(self, test: list[Token]) -> bool | None:
        """Decide a test of the package ifthen, with at most one kind of connective."""
        for words, combine in (((r"\OR", r"\or"), any), ((r"\AND", r"\and"), all)):
            for word in words:
                if len(parts := between_commas(test, word)) > 1:
                    outcomes = [self.if_then_else(part) for part in parts]
                    return None if None in outcomes else combine(outcomes)
        stream = Stream(test)
        if stream.take(r"\NOT", r"\not"):
            outcome = self.if_then_else(test[1:])
            return None if outcome is None else not outcome
        if stream.take(r"\equal"):
            first, second = (joined(self.expanded(stream.argument())) for _ in range(2))
            return first == second
        if stream.take(r"\isempty"):
            return not stream.argument()
        if stream.take(r"\isundefined"):
            return joined(stream.argument()) not in self.macros.defined
        if stream.take(r"\boolean"):
            return self.is_on(stream.argument())
        return _compared(joined(self.expanded(test)))


def _compared(text: str) -> bool | None:
    """Decide a comparison of whole numbers, such as 2<3."""
    match = _NUMBERS.fullmatch(text)
    return bool(_COMPARISONS[match[2]](int(match[1]), int(match[3]))) if match else None


# For each command, how many arguments its test has, and that test.
_TESTS: dict[str, tuple[int, Callable[..., bool | None]]] = {
    r"\ifthenelse": (1, Conditionals.if_then_else),
    r"\iftoggle": (1, Conditionals.is_on),
    r"\ifbool": (1, Conditionals.is_on),
    r"\ifblank": (1, lambda _, text: not text),
    r"\ifstrempty": (1, lambda _, text: not text),
    r"\notblank": (1, lambda _, text: bool(text)),
    r"\ifstrequal": (2, lambda _, a, b: joined(a) == joined(b)),
    r"\IfFileExists": (1, lambda _, name: None),
    r"\@ifundefined": (1, lambda own, name: "\\" + joined(name) not in own.macros.defined),
    r"\@ifpackageloaded": (1, lambda own, name: joined(name) in own.macros.packages),
    r"\@firstoftwo": (0, lambda _: True),
    r"\@secondoftwo": (0, lambda _: False),
}
