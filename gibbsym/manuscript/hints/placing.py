"""Reading the hints of a manuscript, and finding the statements for which each holds."""

import bisect
import difflib
import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from gibbsym.errors import GibbsymError, TooLargeError
from gibbsym.manuscript.display.document import Entry
from gibbsym.manuscript.hints.grammar import Content, parse
from gibbsym.manuscript.source.marks import HintLine, Position
from gibbsym.manuscript.source.project import Project

MAX_BYTES = 1_000_000  # of a file of hints
_MOST_ROWS = 500  # statements in one display
_LINE = re.compile(r"(?P<place>.+?):\s*(?P<hint>(?i:from|let|assume|as|given|ignore)(\s.*)?)")
_ANY_LINE = re.compile(r"(?P<place>\S+):\s+(?P<hint>.*)")


@dataclass(frozen=True, eq=False)
class Hint:
    """A hint that was understood, or a cue in the prose that says the same."""

    content: Content
    source: str  # its file and line
    is_lasting: bool = False  # it holds to the end of its section
    is_cue: bool = False


def read_hints(path: Path) -> list[HintLine]:
    """Return the lines of a file of hints. Nothing in it is run."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise TooLargeError(f"{path}: a file of hints is limited to {MAX_BYTES:,} bytes")
        text = path.read_text("utf-8-sig")
    except OSError as error:
        raise GibbsymError(f"{path}: the file cannot be read ({error.strerror})") from None
    except UnicodeDecodeError:
        raise GibbsymError(f"{path}: this is not UTF-8 text; save it as UTF-8") from None
    found = []
    for number, line in enumerate(text.split("\n"), 1):
        line = re.sub(r"^\s*#.*|(?<!\\)%(\s*gibbsym:|.*)", "", line).strip()
        match = _LINE.fullmatch(line) or _ANY_LINE.fullmatch(line)
        hint, place = (match["hint"], match["place"].strip()) if match else (line, "")
        found += [HintLine(hint, f"{path.name}:{number}", place)] * bool(line)
    return found


class Hints:
    """The hints of a project, by the statements that they hold for, and what is wrong with them."""

    def __init__(self, project: Project, entries: list[Entry]) -> None:
        self.problems: list[str] = []
        self.unused: dict[Hint, None] = {}
        self._project, self.entries = project, entries
        self._displayed = [entry for entry in entries if entry.is_displayed]
        self._own: dict[int, list[Hint]] = defaultdict(list)
        self._lasting: list[tuple[Hint, Position]] = []
        self._labelled: dict[str, list[Entry]] = defaultdict(list)
        for entry in self._displayed:
            for label in entry.labels:
                self._labelled[label].append(entry)
        reached = {line: position for line, position in project.marks.reached if line.place}
        placed: list[tuple[HintLine, Position | None]]
        placed = [pair for pair in project.marks.reached if not pair[0].place]
        placed += [(x, self._at_label(x.place) or reached.get(x)) for x in project.marks.lines]
        for line, position in placed:
            try:
                self._add(line, position)
            except GibbsymError as error:
                self.problems.append(f"{line.source}: {error}")
        self._lasting.sort(key=lambda pair: pair[1].formula)

    def _at_label(self, label: str) -> Position | None:
        if label not in self._labelled:
            return self._project.marks.labels.get(label)
        first = self._labelled[label][0]
        math = first.math
        is_whole = self._labelled[label] == [x for x in self._displayed if x.math is math]
        return Position(
            math.start if is_whole else first.span[0], math.number, math.outline, math.macros
        )

    def _add(self, line: HintLine, position: Position | None) -> None:
        if position is None:
            raise GibbsymError(self._no_place(line.place) if line.place else "write PLACE: HINT")
        keyword, content = parse(line.text, position.macros)
        hint = Hint(content, line.source, is_lasting=keyword == "let")
        if keyword == "let":
            self._lasting.append((hint, position))
        elif following := self._next_statements(position):
            for entry in following:
                self._own[entry.number].append(hint)
        else:
            raise GibbsymError("no display follows this hint; put it just before one")
        self.unused[hint] = None

    def _next_statements(self, position: Position) -> list[Entry]:
        """Return the statements of the next display, or inside a display those of the next row."""
        start = bisect.bisect_left(self._displayed, position.formula, key=lambda x: x.math.number)
        ahead = [x for x in self._displayed[start : start + _MOST_ROWS] if _follows(x, position)]
        whole = [entry for entry in ahead if entry.math is ahead[0].math]
        return [x for x in whole if not _is_inside(position, x) or x.row == whole[0].row]

    def of(self, entry: Entry) -> list[Hint]:
        """Return the hints for a statement: the lasting ones, and then its own."""
        lasting = [
            hint
            for hint, position in self._lasting
            if _follows(entry, position)
            and entry.math.outline[: len(position.outline)] == position.outline
        ]
        return lasting + self.own(entry)

    def own(self, entry: Entry) -> list[Hint]:
        """Return the hints that are for this statement alone."""
        return self._own.get(entry.number, [])

    def at(self, place: str) -> list[Entry]:
        """Return the statements at a label or at file:line, which may be inline ones."""
        if place in self._labelled:
            return self._labelled[place]
        name, _, line = place.rpartition(":")
        if not (name and line.isdecimal()):
            return []
        in_file = [x for x in self.entries if f"/{x.place[0]}".endswith(f"/{name}")]
        here = [x for x in in_file if x.place[1] <= int(line) <= x.place[2]]
        opening = f"{name}:{line}"  # the line on which a display begins stands for all of it
        begun = [x for x in in_file if self._project.sources.source(x.math.start).endswith(opening)]
        return [x for x in here if x.is_displayed] or [x for x in begun if x.is_displayed] or here

    def displayed_at(self, place: str) -> list[Entry]:
        """Return the displayed statements at a place, of which there must be one."""
        if not (found := [entry for entry in self.at(place) if entry.is_displayed]):
            raise GibbsymError(self._no_place(place))
        return found

    def _no_place(self, place: str) -> str:
        nearest = difflib.get_close_matches(place, self._labelled, 1)
        remedy = nearest[0] if nearest else "a label, or file:line as in a finding"
        return f"there is no equation at '{place}'; write {remedy}"

    def note_use(self, hint: Hint) -> None:
        """Note that a hint has had an effect."""
        self.unused.pop(hint, None)

    def report_place(self, hint: Hint, place: str) -> None:
        """Note that a hint names a place at which there is no equation."""
        self.report(hint, self._no_place(place))

    def report(self, hint: Hint, problem: str) -> None:
        """Note what is wrong with a hint. A cue is ours, and not the author's to mend."""
        self.note_use(hint)
        if not hint.is_cue and (text := f"{hint.source}: {problem}") not in self.problems:
            self.problems.append(text)

    @property
    def never_used(self) -> list[str]:
        """A note on each hint that has had no effect."""
        idle = "this hint is never used; no statement in its scope has the names that it is about"
        return [f"{hint.source}: {idle}" for hint in self.unused]


def _follows(entry: Entry, position: Position) -> bool:
    if _is_inside(position, entry):
        return position.offset <= entry.span[1]
    return position.formula <= entry.math.number


def _is_inside(position: Position, entry: Entry) -> bool:
    """Does it lie within the display of this statement?"""
    math = entry.math
    return position.formula == math.number and math.start < position.offset <= math.tokens[-1].start
