"""The statements of a manuscript in the order of the page, each with its place in the text."""

from dataclasses import dataclass
from functools import cached_property

from gibbsym.manuscript.display.statements import Statement, statements
from gibbsym.manuscript.source.display_rows import label_spans
from gibbsym.manuscript.source.project import INLINE, Math, Project
from gibbsym.manuscript.source.running_text import Prose
from gibbsym.symbolic.latex.read.tokens import NEW_ROW

MAX_TOKENS = 12_000  # in one statement; a page of formulas has about 2,000
_MAX_TOKENS_IN_A_DISPLAY = 50_000


@dataclass(frozen=True, eq=False)
class Entry:
    """One statement, displayed or inline, as tokens."""

    number: int  # its index in the document
    statement: Statement
    math: Math  # the display or the inline formula of which it is a part
    project: Project

    @property
    def is_displayed(self) -> bool:
        """Is it set apart from the text?"""
        return self.math.environment != INLINE

    @cached_property
    def span(self) -> tuple[int, int]:
        """The offsets of its first and its last token."""
        offsets = [token.start for token in self.statement.tokens]
        return min(offsets), max(offsets)

    @cached_property
    def place(self) -> tuple[str, int, int]:
        """Its file, relative to the folder of the root file, and its first and last lines."""
        sources = self.project.sources
        first, last = map(sources.place, self.span)
        end = last.line if last.path == first.path else first.line
        return sources.name_of(first.path), first.line, end

    @property
    def row(self) -> int:
        """The row of its display in which it starts."""
        return sum(t.text == NEW_ROW and t.start < self.span[0] for t in self.math.tokens)

    @property
    def source(self) -> str:
        """Its file and its first line, as a finding names it."""
        return f"{self.place[0]}:{self.place[1]}"

    @cached_property
    def labels(self) -> list[str]:
        """The labels of its display, or of its rows if those are numbered one by one."""
        first, last = self.span
        spans = label_spans(self.math) if self.is_displayed else []
        return [label for label, start, end in spans if start <= last and first <= end]

    @cached_property
    def sentence(self) -> Prose:
        """The sentence in which its display or formula stands."""
        return self.project.text.sentence(self.math.number)


def entries(project: Project) -> list[Entry]:
    """Cut every formula of a project into its statements."""
    found: list[Entry] = []
    for math in project.maths:
        is_too_long = len(math.tokens) > _MAX_TOKENS_IN_A_DISPLAY
        for statement in [Statement(math.tokens)] if is_too_long else statements(math.tokens):
            found.append(Entry(len(found), statement, math, project))
    return found
