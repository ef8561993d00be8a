r"""Following `\input`, `\usepackage` and their kin to the files that TeX would open.

A class or a style file is opened only for its definitions, and only if it lies with the
manuscript. A copy of a package whose commands we know is not opened at all.
"""

import re
from dataclasses import dataclass, field
from pathlib import Path

from gibbsym.errors import GibbsymError, TooLargeError
from gibbsym.manuscript.source.files import Sources
from gibbsym.symbolic.latex.read.packages.library import PACKAGES
from gibbsym.symbolic.latex.read.tex.expander import Expander
from gibbsym.symbolic.latex.read.tex.stream import END_OF_FILE
from gibbsym.symbolic.latex.read.tokens import PARAGRAPH, Token, joined, spaced

MAX_FILES = 2_000

_PLAIN = (r"\input", r"\include", r"\InputIfFileExists", r"\includestandalone")
_SUBFILES = (r"\subfile", r"\subfileinclude")
_IMPORT = re.compile(r"\\(sub)?(import|inputfrom|includefrom)")
_SUFFIXES = dict.fromkeys([r"\usepackage", r"\RequirePackage"], ".sty") | dict.fromkeys(
    [r"\documentclass", r"\documentstyle", r"\LoadClass", r"\LoadClassWithOptions"], ".cls"
)
# physics has a \pdv too, with other arguments, but none of these.
_SHOWS_DERIVATIVE = re.compile(r"\\(odv|odif|pdif|ab)(?![A-Za-z])")


@dataclass
class _OpenFile:
    """A file that is being read."""

    path: Path
    folders: list[Path]  # in which the package import looks first, the innermost first
    only_defines: bool = False
    options: list[str] = field(default_factory=list)  # of a package
    is_document: bool = False  # it has a \documentclass of its own


class Inputs:
    """The stack of open files. Their tokens go to the stream of the `Expander`."""

    def __init__(self, sources: Sources, expander: Expander) -> None:
        self.sources, self.expander, self.stream = sources, expander, expander.stream
        self.notes: list[str] = []  # on files that were left out
        self.has_document_begun = False
        self._open: list[_OpenFile] = []
        self._count = 0
        self._enter(_OpenFile(sources.root, [], is_document=True))

    def act_on(self, token: Token) -> bool:
        """Carry out a command that opens or ends a file, and return whether it is one."""
        name, current = token.text, self._open[-1]
        if name == END_OF_FILE:
            self._open.pop()
            self.expander.only_defines = bool(self._open) and self._open[-1].only_defines
        elif name == r"\endinput":
            self.leave_file()
        elif name in _PLAIN:
            self.stream.option()
            self._input(token, self._file_name(), current.folders)
        elif name in _SUBFILES:
            given = Path(self._file_name())
            self._import(token, given.parent, given.name, is_relative=True)
        elif match := _IMPORT.fullmatch(name):
            self.stream.take("*")
            self._import(token, Path(self._file_name()), self._file_name(), bool(match[1]))
        elif name in _SUFFIXES:
            self._load(name)
        elif name == r"\DeclareOption" and not self.stream.take("*"):
            option, code = joined(self.stream.argument()), self.stream.argument()
            self.stream.push(code if option in current.options else [])
        else:
            return False
        return True

    def leave_file(self) -> None:
        """Drop the rest of the innermost file."""
        while not self.stream.has_ended():
            self.stream.pop()

    def leave_document(self) -> None:
        """Drop all up to the end of the innermost file that is a document of its own."""
        self.leave_file()
        while not self._open[-1].is_document:
            self.act_on(self.stream.pop())
            self.leave_file()

    def _enter(self, file: _OpenFile) -> None:
        self._count += 1
        if self._count > MAX_FILES:
            raise TooLargeError(f"{file.path}: a manuscript may read {MAX_FILES:,} files at most")
        start = len(self.sources.text)
        tokens = self.sources.read(file.path)
        macros, end = self.expander.macros, len(self.sources.text) - 1
        if _SHOWS_DERIVATIVE.search(self.sources.text, start) and not file.only_defines:
            macros.packages[:0] = {"derivative"} - set(macros.packages)  # the last resort
        self._open.append(file)
        self.expander.only_defines = file.only_defines
        self.expander.read_file([*tokens, Token(PARAGRAPH, end), Token(END_OF_FILE, end)])

    def _enter_or_note(self, file: _OpenFile) -> None:
        try:
            self._enter(file)
        except TooLargeError:
            raise
        except GibbsymError as error:
            self.notes.append(str(error))

    def _file_name(self) -> str:
        if self.stream.peek() == "{":
            tokens = self.stream.argument()
        else:  # TeX's own \input takes all up to a space
            tokens = []
            while re.fullmatch(r"[\w./-]+", self.stream.peek()):
                tokens.append(self.stream.pop())
                if self.stream.is_spaced():
                    break
        return spaced(self.expander.expanded(tokens)).strip('"')

    def _search_path(self, folders: list[Path]) -> list[Path]:
        """TeX looks beside the root file. Last, we look beside the file that is being read."""
        root, listed = self.sources.root.parent, self.expander.macros.defined.get(r"\input@path")
        further = [] if not listed or callable(listed.body) else spaced(listed.body).split("}")
        others = [root / name.strip(" {") for name in further]
        return [*folders, root, *others, self._open[-1].path.parent]

    def _import(self, command: Token, folder: Path, name: str, is_relative: bool) -> None:
        folders = self._open[-1].folders
        bases = self._search_path(folders if is_relative else [])
        found = next((b for b in bases if self.sources.find(name, ".tex", [b / folder])), None)
        if found is None:
            self._note(command, f"{folder / name} is missing, or is no TeX source")
        else:
            self._input(command, name, [found / folder, *folders])

    def _input(self, command: Token, name: str, folders: list[Path]) -> None:
        path = self.sources.find(name, ".tex", self._search_path(folders))
        if path is None:
            self._note(command, f"{name} is missing, or is no TeX source")
        elif any(path.samefile(file.path) for file in self._open):
            self._note(command, f"{name} reads itself, and is not read again")
        else:
            is_style = self._open[-1].only_defines or path.suffix in _SUFFIXES.values()
            self._enter_or_note(_OpenFile(path, folders, is_style))

    def _note(self, command: Token, problem: str) -> None:
        if not self._open[-1].only_defines:
            self.notes.append(f"{self.sources.place(command.start)}: {problem}")

    def _load(self, command: str) -> None:
        option = spaced(self.stream.option() or [])
        names = joined(self.expander.expanded(self.stream.argument())).split(",")
        current, macros = self._open[-1], self.expander.macros
        is_part = self.has_document_begun or (names == ["subfiles"] and len(self._open) > 1)
        if command == r"\documentclass" and is_part:
            current.is_document = True
            self._skip_preamble()
        elif names == ["subfiles"] and command == r"\documentclass":
            # A part that is checked alone has the preamble of the whole.
            if path := self.sources.find(option, ".tex", [current.path.parent]):
                self._enter_or_note(_OpenFile(path, [path.parent], only_defines=True))
        else:
            new = [name for name in dict.fromkeys(names) if name not in macros.packages]
            for name in new:
                # The other packages have gained names over the years, which authors may have used.
                macros.load(Path(name).name, PACKAGES[name] if name == "physics" else ())
            folders = self._search_path(current.folders)
            for name in reversed(new):  # the stream takes the last one first
                path = self.sources.find(name, _SUFFIXES[command], folders)
                if path and path.suffix != ".tex" and Path(name).name not in PACKAGES:
                    options = option.replace(" ", "").split(",")
                    self._enter_or_note(_OpenFile(path, current.folders, True, options))

    def _skip_preamble(self) -> None:
        stream = self.stream
        while not stream.has_ended() and (stream.peek(), stream.peek(2)) != (r"\begin", "document"):
            stream.pop()
