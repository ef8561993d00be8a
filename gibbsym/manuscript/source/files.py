"""The files of a LaTeX project. Nothing but TeX sources is opened on a manuscript's word."""

import bisect
import os
import re
from pathlib import Path
from typing import NamedTuple

from gibbsym.errors import GibbsymError, TooLargeError
from gibbsym.symbolic.latex.read.tokens import PARAGRAPH, Token, tokens_from

MAX_BYTES = 5_000_000  # in all files together: a book of some 1,500 pages
SUFFIXES = (".tex", ".ltx", ".sty", ".cls")
_VERBATIM = "verbatim|Verbatim|lstlisting|minted|comment|alltt|filecontents"
_TOKEN = re.compile(
    rf"""%[^\n]*
    | (?P<verbatim> \\begin\s*\{{(?P<name>(?:{_VERBATIM})\*?)\}} .*? (?:\\end\{{(?P=name)\}}|\Z)
        | \\(?:verb\*?|lstinline)(?P<mark>[^A-Za-z\s\[{{]) [^\n]{{0,500}}? (?P=mark)
        | \\(?:url|href|lstinline)\{{[^{{}}\n]{{0,500}}\}} )
    | \n[ \t]*(?=\n)
    | [A-Za-zÀ-ÖØ-öø-ɏ]+ | \\[A-Za-z]+(?:@[A-Za-z@]*)? | \\@[A-Za-z@]+ | \\. | \S""",
    re.DOTALL | re.VERBOSE,
)
_HINT = re.compile(r"%+[ \t]*gibbsym[ \t]*:([^%\n]*)")


class Place(NamedTuple):
    """A line of a file."""

    path: Path
    line: int

    def __str__(self) -> str:
        return f"{self.path}:{self.line}"


class Sources:
    """The text of the files that were read, end to end, so that one offset names a place."""

    def __init__(self, root: Path, within: Path | None = None) -> None:
        self.root = root
        self._within = within and within.resolve()  # the folder that an archive may not leave
        self.text = ""
        self.files: list[Path] = []
        self.file_starts: list[int] = []
        #: For each file, the offset and the text of each comment that is a hint.
        self.comments: list[list[tuple[int, str]]] = []
        self._names: dict[Path, str] = {}
        self._line_starts: list[int] = []

    def find(self, name: str, suffix: str, folders: list[Path]) -> Path | None:
        """Return the TeX source of this name in the first folder that has one."""
        for folder in folders:
            for path in (folder / (name + suffix), folder / name):
                # A link may be named like a source and lead to anything.
                if os.path.isfile(path) and path.resolve().suffix.lower() in SUFFIXES:
                    is_inside = not self._within or path.resolve().is_relative_to(self._within)
                    return Path(os.path.normpath(path)) if is_inside else None
        return None

    def read(self, path: Path) -> list[Token]:
        """Add a file. Return its tokens, without comments and verbatim text."""
        try:
            if len(self.text) + path.stat().st_size > MAX_BYTES:
                raise TooLargeError(
                    f"{path}: a manuscript is limited to {MAX_BYTES:,} bytes; check it in parts"
                )
            # Only the math is read, so prose in an older encoding does no harm.
            text = path.read_text("utf-8-sig", "replace")
        except OSError as error:
            raise GibbsymError(f"{path}: the file cannot be read ({error.strerror})") from None
        if "\0" in text:
            raise GibbsymError(f"{path}: this is not text that TeX reads; save it as UTF-8")
        if not self.text and not text.strip():
            raise GibbsymError(f"{path}: the file is empty")
        start = len(self.text)
        self.text += text + "\n"
        self.files.append(path)
        self.file_starts.append(start)
        self._line_starts += [start + line.start() for line in re.finditer("^", text, re.MULTILINE)]
        matches = [match for match in _TOKEN.finditer(text) if not match["verbatim"]]
        hints = (_HINT.match(text, m.start()) for m in matches) if "gibbsym" in text else ()
        self.comments.append([(start + hint.start(), hint[1]) for hint in hints if hint])
        tokens = tokens_from(matches, start)
        return [t._replace(text=PARAGRAPH) if t.text[0] == "\n" else t for t in tokens]

    def place(self, offset: int) -> Place:
        """Return the file and the line of an offset."""
        file = bisect.bisect(self.file_starts, offset) - 1
        lines_before = bisect.bisect_left(self._line_starts, self.file_starts[file])
        return Place(self.files[file], bisect.bisect(self._line_starts, offset) - lines_before)

    def name_of(self, path: Path) -> str:
        """Return the name of a file, relative to the folder of the root file."""
        if path not in self._names:
            self._names[path] = Path(os.path.relpath(path, self.root.parent)).as_posix()
        return self._names[path]

    def source(self, offset: int) -> str:
        """Return the file and the line of an offset, as a finding names them."""
        path, line = self.place(offset)
        return f"{self.name_of(path)}:{line}"

    def line_start(self, file: int, line: int) -> int | None:
        """Return the offset at which a line starts, if the file has so many."""
        i = bisect.bisect_left(self._line_starts, self.file_starts[file]) + line - 1
        end = [*self.file_starts, len(self.text)][file + 1]
        is_there = line > 0 and i < len(self._line_starts) and self._line_starts[i] < end
        return self._line_starts[i] if is_there else None
