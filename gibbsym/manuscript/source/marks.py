"""The places in the source at which hints stand, and what is in force at each."""

import bisect
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from gibbsym.manuscript.source.files import Sources
from gibbsym.symbolic.latex.read.tex.macros import Macros


class HintLine(NamedTuple):
    """One hint, as it was typed."""

    text: str
    source: str  # the file and the line in which it is typed
    place: str = ""  # a label or file:line, if it is not a comment at its place


class Position(NamedTuple):
    """How far the walk through a project has come."""

    offset: int
    formula: int  # the number of the formula that is open, or else of the next
    outline: tuple[int, ...]  # a number for each heading that it stands under, the outermost first
    macros: Macros


@dataclass
class Marks:
    """Gives each hint its position. Those at a label are looked up afterwards, in `labels`."""

    sources: Sources
    lines: list[HintLine]  # of a file of hints

    def __post_init__(self) -> None:
        self.reached: list[tuple[HintLine, Position]] = []
        self.labels: dict[str, Position] = {}  # those outside displays
        self._waiting: list[list[tuple[int, HintLine]]] = []  # for each file, the last first

    def passed_by(self, offset: int) -> list[tuple[int, HintLine]]:
        """Take the hints that stand in the file of this offset, and not after it."""
        while len(self._waiting) < len(self.sources.files):
            self._waiting.append(self._hints_in(len(self._waiting)))
        waiting = self._waiting[bisect.bisect(self.sources.file_starts, offset) - 1]
        passed = []
        while waiting and waiting[-1][0] <= offset:
            passed.append(waiting.pop())
        return passed

    def _hints_in(self, file: int) -> list[tuple[int, HintLine]]:
        sources = self.sources
        found = [(at, HintLine(text, sources.source(at))) for at, text in sources.comments[file]]
        for hint in self.lines:
            name, _, line = hint.place.rpartition(":")
            if line.isdecimal() and _is_named(sources.files[file], name, sources.root.parent):
                start = sources.line_start(file, int(line))
                found += [] if start is None else [(start, hint)]
        return sorted(found, key=lambda pair: pair[0])[::-1]


def _is_named(path: Path, name: str, folder: Path) -> bool:
    """A file is named as in a finding, or by the end of its path."""
    return bool(name) and (path.resolve() == (folder / name).resolve() or path.match(name))
