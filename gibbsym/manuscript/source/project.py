"""A walk through a LaTeX project as TeX would make it, which collects the formulas and the prose.

Nothing is run. Commands are expanded as text, within a budget.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from gibbsym.errors import TooLargeError
from gibbsym.manuscript.source.files import Sources
from gibbsym.manuscript.source.inputs import Inputs
from gibbsym.manuscript.source.marks import HintLine, Marks, Position
from gibbsym.manuscript.source.running_text import RunningText
from gibbsym.manuscript.source.scopes import Scopes
from gibbsym.symbolic.latex.read.packages.library import find
from gibbsym.symbolic.latex.read.tex.expander import Expander
from gibbsym.symbolic.latex.read.tex.macros import Macros, write
from gibbsym.symbolic.latex.read.tex.stream import END_OF_FILE, Runaway
from gibbsym.symbolic.latex.read.tokens import NEW_ROW, PARAGRAPH, Token, joined, letters_of, spaced

INLINE = "$"

_DISPLAYS = (
    "equation|align|alignat|flalign|multline|gather|eqnarray|displaymath|dmath|empheq"
    "|IEEEeqnarray|xalignat"
)
_DISPLAY = re.compile(rf"({_DISPLAYS})\*?")
_BARE_DISPLAY = re.compile(rf"\\(end)?({_DISPLAYS})")  # as inside another environment's definition
_WITH_COLUMNS = ("alignat", "xalignat", "IEEEeqnarray")
_HEADINGS = {r"\part": 0, r"\chapter": 0, r"\section": 1, r"\subsection": 2, r"\subsubsection": 3}
_EXERCISES = re.compile(r"(problem|exercise|example|question)\*?", re.IGNORECASE)
_REFERENCES = re.compile(r"\\(eq|c|C|auto|v|labelc|e|E)?ref")
# What stands in these is beside the argument of the text, so it is no premise and no cue.
_FLOATS = re.compile(r"\w*(figure|table|tabular|picture|algorithm|bibliography)\w*\*?")
_ASIDES = re.compile(r"\\(caption\w*|footnote\w*|(margin|side)(par|note)|todo|thanks|\w*title)")
_NO_PROSE = re.compile(r"\\(label|\w*cite\w*|index|includegraphics|[hv]space|color|pageref)")
_FURTHER_TERM = re.compile(r"&(\\q?quad)+[-+]")
_END_OF_ASIDE = "end of aside"
_HOOKS = (r"\AtBeginDocument", r"\AtEndOfPackage", r"\AtEndOfClass")
_GROUPS = {r"\begingroup": True, r"\endgroup": False}


@dataclass
class Math:
    """A display or an inline formula, with its commands expanded."""

    environment: str  # without its star; INLINE in running text
    start: int
    number: int  # its index in the project
    headings: tuple[str, ...]  # of the chapter, the section and so on down
    passage: int  # counts the headings and exercises so far
    outline: tuple[int, ...]  # a number for each heading that it stands under
    macros: Macros  # as they are defined where it starts
    barred: tuple[range, ...]  # the numbers of the formulas that are no premises of it
    tokens: list[Token] = field(default_factory=list)

    @property
    def chapter(self) -> int:
        """The passage with which its chapter begins. In a document without chapters it is 0."""
        return self.outline[0] if self.outline else 0


class Project:
    """The mathematics of a root file and of those that it reads, in the order of the page."""

    def __init__(
        self, root: Path, hints: Sequence[HintLine] = (), within: Path | None = None
    ) -> None:
        self.sources = Sources(root, within)
        self.marks = Marks(self.sources, list(hints))
        self._outline: tuple[int, ...] = ()
        self.maths: list[Math] = []
        self.text = RunningText()
        self._macros = Macros()
        self._expander = Expander(self._macros, find)
        self._stream = self._expander.stream
        self._inputs = Inputs(self.sources, self._expander)
        self.notes = self._inputs.notes
        self._headings = [""] * len(set(_HEADINGS.values()))
        self._passage = 0
        self._scopes = Scopes()
        self._asides = 0  # that are open
        self._math: Math | None = None
        self._closing = ""  # what ends the math that is open
        self._braces = 0  # open within that math
        self._are_groups: list[bool] = []  # for each brace that is open in the text
        self._previous = ""
        self._has_prose_followed = True  # since the last formula
        try:
            for token in self._expander:
                self._note_hints_before(token)
                with suppress(Runaway):  # an argument that is not closed costs only its command
                    self._step(token)
                self._previous = token.text
        except TooLargeError as error:
            place = "" if str(root.name) in str(error) else f"{root}: "
            raise TooLargeError(f"{place}{error}") from None

    def _position(self, offset: int) -> Position:
        return Position(offset, len(self.maths), self._outline, self._macros.snapshot())

    def _note_hints_before(self, token: Token) -> None:
        """A comment in a branch that TeX skips is no hint."""
        for offset, hint in self.marks.passed_by(token.start):
            skipped = self._expander.conditionals.skipped
            if hint.place or not any(first < offset < last for first, last in skipped):
                self.marks.reached.append((hint, self._position(offset)))

    def _step(self, token: Token) -> None:
        text = token.text
        if text == END_OF_FILE:
            self._close()
            self._inputs.act_on(token)
        elif self._expander.only_defines:
            self._step_in_style_file(token)
        elif text == "$":
            self._dollar(token)
        elif text == _END_OF_ASIDE:
            self._close()
            self._asides = max(0, self._asides - 1)
        elif text in (r"\begin", r"\end"):
            self._environment(token, joined(self._stream.argument()))
        elif text[0] != "\\" or not (self._structure(token) or self._inputs.act_on(token)):
            self._keep(token)

    def _step_in_style_file(self, token: Token) -> None:
        """Braces here hold the code of some hook, which is not for now."""
        if token.text in _HOOKS:
            self._stream.push(self._stream.argument())
        elif token.text == "{":
            self._stream.push([token])
            try:
                self._stream.argument()
            except Runaway:
                self._stream.pop()
        elif (token.text, self._stream.peek(1)) == (r"\begin", "document"):
            self._inputs.leave_file()
        else:
            self._inputs.act_on(token)

    # Structure

    def _structure(self, token: Token) -> bool:
        """Act on a command that opens math or a section. Return whether it is one."""
        text = token.text
        if text in (r"\[", r"\(") and (not self._math or text == r"\["):
            is_display = text == r"\["
            self._open("equation" if is_display else INLINE, r"\]" if is_display else r"\)", token)
        elif self._math and text == self._closing:
            self._close()
        elif text == PARAGRAPH:
            if self._closing in ("$", "$$", r"\)"):  # so a stray dollar spoils one paragraph
                self._close()
            self.text.add("\n")
        elif text in _HEADINGS:
            self._heading(_HEADINGS[text])
        elif bare := _BARE_DISPLAY.fullmatch(text):
            self._environment(token._replace(text=r"\end" if bare[1] else r"\begin"), bare[2])
        else:
            return False
        return True

    def _heading(self, level: int) -> None:
        self._close()
        self._stream.take("*")
        self._stream.option()
        title = spaced(self._stream.argument())
        self._headings[level:] = [title] + [""] * (len(self._headings) - level - 1)
        self._passage += 1
        self._outline = (*(self._outline + (0,) * level)[:level], self._passage)
        self._asides = 0
        self.text.end_sentence()

    def _environment(self, command: Token, name: str) -> None:
        is_opening, defined = command.text == r"\begin", f"{command.text}{{{name}}}"
        self._scopes.cross(name, is_opening, len(self.maths))
        if is_opening and _EXERCISES.fullmatch(name):
            self._passage += 1
        if defined in self._macros.defined and self._expander.expand(defined, command):
            return
        if _DISPLAY.fullmatch(name) or name == "math":
            self._close()
            if is_opening:
                self._open_display(name.rstrip("*"), command)
        elif name == "document":
            self._inputs.has_document_begun = True
            if not is_opening:
                self._close()
                self._inputs.leave_document()
        elif self._math:
            for token in write(f"{command.text}{{{name}}}"):
                self._keep(token._replace(start=command.start))
        else:
            self._group(is_opening)
            if _FLOATS.fullmatch(name):
                self._asides = max(0, self._asides + (1 if is_opening else -1))

    def _group(self, is_opening: bool) -> None:
        (self._macros.open_group if is_opening else self._macros.close_group)()

    # Prose

    def _keep(self, token: Token) -> None:
        text = token.text
        if self._math:
            self._math.tokens += letters_of(token)
            self._braces += (text == "{") - (text == "}")
        elif text[0] == "\\":
            self._command_in_text(token)
        elif text in "{}":
            self._brace_in_text(text == "{")
        elif not self._asides:
            self._has_prose_followed = True
            is_apart = token.is_spaced or self._previous[:1] == "\\"
            self.text.add(" " if text == "~" else " " + text if is_apart else text)

    def _brace_in_text(self, is_opening: bool) -> None:
        """Braces round an argument are no group: what is defined there may be used later."""
        if is_opening:
            is_argument = self._previous in ("}", "]") or self._previous[:1] == "\\"
            self._are_groups.append(self._previous == PARAGRAPH or not is_argument)
        is_group = (
            self._are_groups[-1] if is_opening else self._are_groups and self._are_groups.pop()
        )
        if is_group:
            self._group(is_opening)

    def _command_in_text(self, token: Token) -> None:
        name, stream = token.text, self._stream
        if name == r"\ensuremath":
            stream.push(write(r"\(#1\)", stream.argument()))
        elif name in _GROUPS:
            self._group(_GROUPS[name])
        elif name == r"\item":
            self.text.add("\n")
        elif any(kind.fullmatch(name) for kind in (_REFERENCES, _ASIDES, _NO_PROSE)):
            stream.take("*")
            while stream.option() is not None:
                continue
            argument = stream.argument() if stream.peek() == "{" else []
            if _ASIDES.fullmatch(name):
                self._asides += 1
                stream.push([*argument, Token(_END_OF_ASIDE, token.start)])
            elif name == r"\label":
                self.marks.labels[joined(argument)] = self._position(token.start)
            elif _REFERENCES.fullmatch(name) and not self._asides:
                for label in joined(argument).split(","):
                    self.text.add_reference(label)

    # Mathematics

    def _open_display(self, name: str, command: Token) -> None:
        if name in ("empheq", "dmath"):
            self._stream.option()
        if name == "empheq":
            name = joined(self._stream.argument()).rstrip("*")
        elif name in _WITH_COLUMNS:
            self._stream.argument()
        self._open(INLINE if name == "math" else name, r"\end", command)

    def _dollar(self, token: Token) -> None:
        if not self._math:
            is_display = not self._stream.is_spaced() and self._stream.take("$")
            self._open("equation" if is_display else INLINE, "$$" if is_display else "$", token)
        elif self._braces > 0 or self._closing not in ("$", "$$"):
            self._keep(token)  # it is in a \text
        else:
            if self._closing == "$$":
                self._stream.take("$")
            self._close()

    def _open(self, environment: str, closing: str, token: Token) -> None:
        self._close()
        headings = tuple(self._headings)
        place = token.start, len(self.maths), headings, self._passage, self._outline
        self._math = Math(environment, *place, self._macros.snapshot(), self._scopes.barred)
        self._closing, self._braces = closing, 0
        self._stream.barrier = closing if closing in (r"\]", r"\)") else ""
        self._expander.conditionals.is_in_math = True
        self._macros.open_group()

    def _goes_on(self, math: Math) -> bool:
        """Does a display start with + or −, right after another, as where a page is full?"""
        environments = {math.environment, *(last.environment for last in self.maths[-1:])}
        if self._has_prose_followed or not self.maths or INLINE in environments:
            return False
        return bool(_FURTHER_TERM.match(joined(math.tokens[:8])))

    def _close(self) -> None:
        math, self._math, self._closing = self._math, None, ""
        if math is None:
            return
        self._expander.conditionals.is_in_math, self._stream.barrier = False, ""
        self._macros.close_group()
        if self._goes_on(math):
            self.maths[-1].tokens += [Token(NEW_ROW, math.start), *math.tokens]
            return
        self._has_prose_followed = False
        if not (self._asides and math.environment == INLINE):
            self.maths.append(math)
        if not self._asides:
            self.text.add_formula(math.number)
            is_last = _ends_with_full_stop(math.tokens) and math.environment != INLINE
            self.text.add(". " if is_last else "")


def _ends_with_full_stop(tokens: list[Token]) -> bool:
    ending = re.sub(r"\\(label|tag)\{[^{}]*\}|\\right\.|\\end\{\w*\}", "", joined(tokens[-80:]))
    return bool(re.search(r"(?<!\.)\.(\\[,;!\\]|\\no\w+|[}~])*$", ending))
