"""A walk through a LaTeX project as TeX would make it, which collects the mathematics.

Nothing is run. Commands are expanded as text, within a budget.
"""

import re
from dataclasses import dataclass, field
from pathlib import Path

from gibbsym.errors import GibbsymError, TooLargeError
from gibbsym.manuscript.source.files import PARAGRAPH, Sources
from gibbsym.symbolic.latex.read.macros import Macro, Macros
from gibbsym.symbolic.latex.read.packages import in_plain_latex
from gibbsym.symbolic.latex.read.stream import Stream
from gibbsym.symbolic.latex.read.tokens import Token, joined

INLINE = "$"
#: What stands for a command whose expansion does not end.
ENDLESS = r"\endless"
MAX_EXPANSION = 20_000  # tokens that one use of a command may give, beyond its arguments
MAX_TOTAL_EXPANSION = 1_000_000
MAX_FILES = 2_000

_DISPLAY = re.compile(
    r"(equation|align|alignat|flalign|multline|gather|eqnarray|displaymath|dmath|empheq"
    r"|IEEEeqnarray|xalignat)\*?"
)
_WITH_COLUMNS = ("alignat", "xalignat", "IEEEeqnarray")
_HEADINGS = {r"\part": 0, r"\chapter": 0, r"\section": 1, r"\subsection": 2, r"\subsubsection": 3}
_EXERCISES = re.compile(r"(problem|exercise|example|question)\*?", re.IGNORECASE)
_INPUTS = (r"\input", r"\include", r"\subfile", r"\import", r"\subimport")
_PACKAGES = {r"\usepackage": ".sty", r"\RequirePackage": ".sty", r"\documentclass": ".cls"}
_END_OF_FILE = "end of file"
_CONDITIONALS = {
    r"\if", r"\ifx", r"\ifnum", r"\ifdim", r"\ifodd", r"\ifcase", r"\ifdefined", r"\ifcsname",
    r"\ifcat", r"\ifvmode", r"\ifhmode", r"\ifpdf",
}  # fmt: skip


@dataclass
class Math:
    """A display or an inline formula, with its commands expanded."""

    environment: str  # without its star; INLINE in running text
    start: int
    headings: tuple[str, ...]  # of the chapter, the section and so on down
    passage: int  # counts the headings and exercises so far
    tokens: list[Token] = field(default_factory=list)


class Project:
    """The mathematics of a root file and of those that it reads, in the order of the page."""

    def __init__(self, root: Path) -> None:
        self.sources = Sources(root)
        self.maths: list[Math] = []
        self.notes: list[str] = []  # on files that were left out
        self._macros = Macros()
        self._packages: set[str] = set()
        self._switches = {r"\iftrue": True, r"\iffalse": False}
        self._stream = Stream()
        self._open_files: list[Path] = []
        self._files_read = 0
        self._headings = [""] * len(set(_HEADINGS.values()))
        self._passage = 0
        self._math: Math | None = None
        self._closing = ""  # what ends the math that is open
        self._braces = 0  # open within that math
        # The outermost command that is being expanded, the tokens behind it, and its cost so far.
        self._outermost, self._behind, self._cost = "", 0, 0
        self._total_cost = 0
        self._enter(root)
        while self._stream:
            self._step(self._stream.pop())
        self._close()

    def _step(self, token: Token) -> None:
        text = token.text
        if text == _END_OF_FILE:
            self._open_files.pop()
        elif text == "$":
            self._dollar(token)
        elif text[0] != "\\":
            self._keep(token)
        elif text in self._macros.defined and not token.is_primitive:
            self._expand(text, token.start)
        elif text in self._macros.definers:
            self._macros.definers[text](self._stream)
        elif text in (r"\begin", r"\end"):
            self._environment(token)
        elif not (self._conditional(text) or self._structure(token)):
            self._keep(token)

    # Commands

    def _expand(self, name: str, place: int) -> None:
        stream, before = self._stream, len(self._stream)
        is_outermost = before < self._behind or not self._outermost
        expansion = self._macros.defined[name].expansion(stream, place)
        if is_outermost:
            self._outermost, self._cost = name, -len(expansion)
        self._behind = len(stream) if is_outermost else min(self._behind, len(stream))
        self._cost += len(expansion) + 1
        self._total_cost += len(expansion) + 1
        if self._total_cost > MAX_TOTAL_EXPANSION:
            raise TooLargeError(
                f"{self.sources.place(place)}: the commands expand to more than "
                f"{MAX_TOTAL_EXPANSION:,} tokens; check the manuscript in parts"
            )
        if self._cost > MAX_EXPANSION:
            stream.keep_last(self._behind)
            expansion = [Token(ENDLESS, place, is_primitive=True)]
            self._macros.defined[self._outermost] = Macro(expansion)
        stream.push(expansion)

    def _conditional(self, text: str) -> bool:
        """Follow a switch. Of a test that only TeX can make, the first branch is taken."""
        switch = re.fullmatch(r"\\(\w+)(true|false)", text)
        if text == r"\newif":
            self._switches[joined(self._stream.argument())] = False
        elif text in self._switches or text == r"\ifmmode":
            if not self._switches.get(text, self._math is not None):
                self._skip_branch()
        elif text == r"\else":
            self._skip_branch()
        elif switch and rf"\if{switch[1]}" in self._switches:
            self._switches[rf"\if{switch[1]}"] = switch[2] == "true"
        else:
            return text == r"\fi"
        return True

    def _skip_branch(self) -> None:
        depth = 0
        while self._stream.peek() not in ("", _END_OF_FILE):
            text = self._stream.pop().text
            if not depth and text in (r"\else", r"\fi"):
                return
            depth += text in _CONDITIONALS or text in self._switches or text == r"\ifmmode"
            depth -= text == r"\fi"

    def _structure(self, token: Token) -> bool:
        """Act on a command that opens math, a section or a file. Return whether it is one."""
        text = token.text
        if text in (r"\[", r"\(") and (not self._math or text == r"\["):
            is_display = text == r"\["
            self._open("equation" if is_display else INLINE, r"\]" if is_display else r"\)", token)
        elif self._math and text == self._closing:
            self._close()
        elif text == PARAGRAPH:
            if self._closing in ("$", "$$", r"\)"):  # so a stray dollar spoils one paragraph
                self._close()
        elif text in _HEADINGS:
            self._heading(_HEADINGS[text])
        elif text in _INPUTS:
            self._input(token)
        elif text in _PACKAGES:
            self._load_packages(token)
        elif text == r"\endinput":
            self._leave_file()
        else:
            return False
        return True

    def _heading(self, level: int) -> None:
        self._close()
        self._stream.take("*")
        self._stream.option()
        title = self._words(self._stream.argument())
        self._headings[level:] = [title] + [""] * (len(self._headings) - level - 1)
        self._passage += 1

    def _words(self, tokens: list[Token]) -> str:
        """The text of some tokens, with the spaces that the source has between them."""
        source = self.sources.text
        spaced = (" " * source[t.start - 1].isspace() + t.text for t in tokens)
        return "".join(spaced).strip()

    def _environment(self, command: Token) -> None:
        braced = self._stream.argument()
        name, is_opening = joined(braced), command.text == r"\begin"
        if is_opening and _EXERCISES.fullmatch(name):
            self._passage += 1
        if f"{command.text}{{{name}}}" in self._macros.defined:
            self._expand(f"{command.text}{{{name}}}", command.start)
        elif _DISPLAY.fullmatch(name) or name == "math":
            self._close()
            if is_opening:
                self._open_display(name.rstrip("*"), command)
        elif name == "document" and not is_opening:
            self._leave_file()
        else:
            for token in (command, Token("{", command.start), *braced, Token("}", command.start)):
                self._keep(token)

    # Mathematics

    def _open_display(self, name: str, command: Token) -> None:
        if name == "empheq":
            self._stream.option()
            name = joined(self._stream.argument()).rstrip("*")
        elif name in _WITH_COLUMNS:
            self._stream.argument()
        self._open(INLINE if name == "math" else name, r"\end", command)

    def _dollar(self, token: Token) -> None:
        if not self._math:
            is_display = self._stream.take("$")
            self._open("equation" if is_display else INLINE, "$$" if is_display else "$", token)
        elif self._braces > 0 or self._closing not in ("$", "$$"):
            self._keep(token)  # it is in a \text
        else:
            if self._closing == "$$":
                self._stream.take("$")
            self._close()

    def _open(self, environment: str, closing: str, token: Token) -> None:
        self._close()
        self._math = Math(environment, token.start, tuple(self._headings), self._passage)
        self._closing, self._braces = closing, 0

    def _keep(self, token: Token) -> None:
        if self._math:
            self._math.tokens.append(token)
            self._braces += (token.text == "{") - (token.text == "}")

    def _close(self) -> None:
        if self._math:
            self._math.tokens = in_plain_latex(self._math.tokens, "physics" in self._packages)
            self.maths.append(self._math)
        self._math, self._closing = None, ""

    # Files

    def _enter(self, path: Path) -> None:
        self._files_read += 1
        if self._files_read > MAX_FILES:
            raise TooLargeError(f"{path}: a manuscript may read {MAX_FILES:,} files, and no more")
        tokens = self.sources.read(path)
        self._open_files.append(path)
        end = len(self.sources.text) - 1
        self._stream.push([*tokens, Token(PARAGRAPH, end), Token(_END_OF_FILE, end)])
        self._outermost = ""

    def _leave_file(self) -> None:
        self._close()
        while self._stream.peek() not in ("", _END_OF_FILE):
            self._stream.pop()

    def _input(self, command: Token) -> None:
        name = self._file_name()
        if command.text.endswith("import"):
            name = str(Path(name, self._file_name()))
        place = self.sources.place(command.start)
        path = self.sources.find(name, ".tex", place.path)
        if path is None:
            self.notes.append(f"{place}: {name} is missing, or is no TeX source")
        elif any(path.samefile(other) for other in self._open_files):
            self.notes.append(f"{place}: {name} reads itself, and is not read again")
        else:
            self._enter_or_note(path)

    def _enter_or_note(self, path: Path) -> None:
        try:
            self._enter(path)
        except TooLargeError:
            raise
        except GibbsymError as error:
            self.notes.append(str(error))

    def _file_name(self) -> str:
        is_braced = self._stream.peek() == "{"
        tokens = self._stream.argument()
        if tokens and not is_braced:  # TeX's own \input takes all up to a space
            while re.fullmatch(r"[\w./-]", self._stream.peek()):
                token = self._stream.pop()
                if token.start != tokens[-1].start + 1:
                    self._stream.push([token])
                    break
                tokens.append(token)
        known = self._macros.defined
        parts = (known[t.text].body if t.text in known else [t] for t in tokens)
        return self._words([token for part in parts for token in part]).strip('"')

    def _load_packages(self, command: Token) -> None:
        """Read the author's own packages. Those of a TeX distribution are not looked for."""
        self._stream.option()
        near = self.sources.place(command.start).path
        for name in reversed(joined(self._stream.argument()).split(",")):
            if name not in self._packages:
                self._packages.add(name)
                if path := self.sources.find(name, _PACKAGES[command.text], near):
                    self._enter_or_note(path)
