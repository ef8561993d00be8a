"""The commands that a manuscript has defined, and what each of them expands to."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple, TypeAlias

from gibbsym.symbolic.latex.read.tex.signatures import SIZE, Argument, Parameter, take_arguments
from gibbsym.symbolic.latex.read.tex.stream import Stream
from gibbsym.symbolic.latex.read.tokens import NOWHERE, Token, letters_of, raw_tokens

#: What an optional argument becomes in a macro's body if it was left out and has no default.
NO_VALUE = r"\NoValue"
#: A package: for names with spaces between them, a signature, and a template or a function.
Commands: TypeAlias = dict[str, tuple[str, str | Callable[..., list[Token]]]]

# Classes and authors restyle these, and mean by them what they always mean.
_KEPT = re.compile(
    r"\\(begin|end|label|tag|nonumber|notag|(eq|c|C|auto)?ref|cite\w*|caption|footnote|item|par"
    r"|input|include|frac|sqrt|left|right|sum|int|exp|log|ln|text|q?quad|[^\w|]"
    r"|part|chapter|(sub)*section|appendix"
    r"|(begin|end)\{(document|(equation|align|eqnarray|gather|multline|figure|table)\*?)\})"
)
# A command with one of these builds boxes or inspects its input, which is beyond text replacement.
_TYPESETTING = re.compile(
    r"\\(\w*@[\w@]*|[hvio]+align|setbox|futurelet|vcenter|[ab]\w+group|mathpalette|raise|lower"
    r"|raisebox|rotatebox|reflectbox|tikz|[hv]rule|rule|advance|catcode|loop|the|mathchar\w*"
    r"|scriptscriptstyle)"
)
#: These have an @ in their name, but only choose between their arguments.
KERNEL_TESTS = (
    r"\@ifstar", r"\@ifnextchar", r"\@ifundefined", r"\@ifpackageloaded", r"\@firstoftwo",
    r"\@secondoftwo", r"\@gobble", r"\@empty", r"\@undefined",
)  # fmt: skip


class Macro(NamedTuple):
    """A command's definition."""

    #: Tokens with #1, #2 and so on. For a command of a package, it may be a function instead.
    body: Sequence[Token] | Callable[..., list[Token]]
    parameters: Sequence[Parameter] = ()
    opening: Sequence[str] = ()  # what must follow its name, as in \def\a(#1){…}

    def arguments(self, stream: Stream) -> list[Argument]:
        """Take the arguments of one use, with the default for each that is left out."""
        for text in self.opening:
            stream.take(text)
        pairs = zip(self.parameters, take_arguments(stream, self.parameters), strict=True)
        return [
            filled(kind.default, []) if given is None and kind.default is not None else given
            for kind, given in pairs
            if kind != SIZE
        ]

    def expansion(self, arguments: list[Argument]) -> list[Token]:
        """Return what the command stands for."""
        if callable(self.body):
            return self.body(*arguments)
        absent = [Token(NO_VALUE, NOWHERE)]
        return filled(self.body, [absent if given is None else given for given in arguments])


def filled(body: Sequence[Token], arguments: Sequence[Argument]) -> list[Token]:
    """Return the body with the arguments for #1, #2 and so on. Its own tokens have no place yet."""
    numbered = {str(n): argument or [] for n, argument in enumerate(arguments, 1)}
    result: list[Token] = []
    sign = None  # the # just before
    for token in body:
        if sign and token.text in numbered:
            first, rest = numbered[token.text][:1], numbered[token.text][1:]
            result += [one._replace(is_spaced=sign.is_spaced) for one in first] + rest
        elif sign or token.text != "#":  # ## stands for #
            result += letters_of(token._replace(start=NOWHERE))
        sign = token if token.text == "#" and not sign else None
    return result


_tokens_of = cache(raw_tokens)


def write(template: str, *arguments: Argument) -> list[Token]:
    """Return the tokens of some LaTeX, with these arguments for #1, #2 and so on."""
    return filled(_tokens_of(template), arguments)


class Macros:
    r"""The definitions that are in force. An environment x is `\begin{x}` and `\end{x}`."""

    def __init__(self) -> None:
        self.defined: dict[str, Macro] = {}
        self.switches = {r"\iftrue": True, r"\iffalse": False}  # as \newif makes them
        self.packages: list[str] = []  # in the order in which they were loaded
        self.taken: set[str] = set()  # the names that \newcommand would find in use
        # For each open group, the earlier meaning of each command that it has redefined.
        self._groups: list[dict[str, Macro | None]] = []
        self._snapshot: Macros | None = None

    def define(self, name: str, macro: Macro | None, is_global: bool = False) -> None:
        """Give a command a meaning, or with None take it away, until the end of the group."""
        if not name.startswith("\\") or _KEPT.fullmatch(name):
            return
        if is_global:
            for group in self._groups:
                group.pop(name, None)
        elif self._groups:
            self._groups[-1].setdefault(name, self.defined.get(name))
        self._set(name, macro)

    def _set(self, name: str, macro: Macro | None) -> None:
        self._snapshot = None
        if macro is None:
            self.defined.pop(name, None)
            self.taken.discard(name)
        else:
            self.defined[name] = macro

    def open_group(self) -> None:
        """Start a group, whose definitions are local to it."""
        self._groups.append({})

    def close_group(self) -> None:
        """End the innermost group, and restore what it has redefined."""
        for name, macro in self._groups.pop().items() if self._groups else ():
            self._set(name, macro)

    def load(self, package: str, taken: Iterable[str] = ()) -> None:
        """Note that a package is in use. It takes these names for itself, whatever they meant."""
        self.packages.append(package)
        for name in taken:
            self.defined.pop(name, None)
            self.taken.add(name)
        self._snapshot = None

    def snapshot(self) -> "Macros":
        """Return a copy that later definitions do not change."""
        if self._snapshot is None:
            self._snapshot = copy = Macros()
            copy.defined, copy.switches = dict(self.defined), dict(self.switches)
            copy.packages = list(self.packages)
        return self._snapshot

    def is_plain(self, name: str) -> bool:
        """Is the command mere text replacement, through all the commands that it uses?"""
        return not any(
            _TYPESETTING.fullmatch(used) and used not in (*KERNEL_TESTS, *self.switches)
            for used in self._undefined_under(name)
        )

    def _undefined_under(self, name: str) -> Iterator[str]:
        pending, seen = [name], {name}
        while pending:
            body = self.defined[pending.pop()].body
            for used in [] if callable(body) else [t.text for t in body if t.text[0] == "\\"]:
                if used not in self.defined:
                    yield used
                elif used not in seen:
                    seen.add(used)
                    pending.append(used)
