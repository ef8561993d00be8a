"""Finding the root file in a folder, or in an archive from arXiv or Overleaf.

Only TeX sources are taken from an archive, into a temporary folder, and nothing in it is run.
"""

import gzip
import re
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple

from gibbsym.errors import GibbsymError, TooLargeError
from gibbsym.manuscript.source.files import MAX_BYTES, SUFFIXES

ARCHIVES = (".zip", ".gz", ".tgz", ".tar")
MAX_MEMBERS = 20_000
MAX_UNPACKED = 500_000_000  # bytes, with the figures, which a .tar.gz has to be read through
MAX_SOURCES = 4 * MAX_BYTES  # which leaves room for drafts that the root file does not read

_CLASS = re.compile(rb"^[^%\n]*\\document(?:class|style)\s*(?:\[[^]]*\])?\s*\{(.*?)\}", re.M)
_BEGIN = re.compile(rb"^[^%\n]*\\begin\s*\{document\}", re.M)
_PARTS = (b"subfiles", b"standalone")
_DAMAGED = (OSError, EOFError, RuntimeError, zipfile.BadZipFile, tarfile.TarError, zlib.error)
_MOST_NAMED = 6


class _Member(NamedTuple):
    """A file in an archive."""

    name: str
    size: int
    open: Callable[[], IO[bytes] | gzip.GzipFile | None]


@contextmanager
def root_of(path: Path) -> Iterator[tuple[Path, Path | None]]:
    """Give the root file, and for an archive the folder that it is unpacked to meanwhile."""
    if path.is_dir():
        yield _root_in(path, path), None
    elif path.suffix.lower() not in ARCHIVES:
        yield path, None
    else:
        with tempfile.TemporaryDirectory() as folder:
            _unpack(path, Path(folder))
            yield _root_in(Path(folder), path), Path(folder)


def _root_in(folder: Path, given: Path) -> Path:
    sources = sorted(
        x for x in folder.rglob("*") if x.suffix.lower() in (".tex", ".ltx") and x.is_file()
    )
    marks = {x: _marks_of_a_root(x) for x in sources}
    best = max(marks.values(), default=0)
    roots = [x for x in sources if marks[x] == best and (best or len(sources) == 1)]
    if len(roots) == 1:
        return roots[0]
    if not roots:
        raise GibbsymError(rf"{given}: no .tex file in it has a \documentclass; give the root file")
    names = ", ".join(x.relative_to(folder).as_posix() for x in roots[:_MOST_NAMED])
    remedy = "give one of them" if given.is_dir() else "unpack it, and give one of them"
    raise GibbsymError(f"{given} has {len(roots)} root files ({names}); {remedy}")


def _marks_of_a_root(path: Path) -> int:
    """Return 2 if a file begins a document, and 1 if it only has the class, as a preamble may."""
    with path.open("rb") as file:
        text = file.read(MAX_BYTES)
    if (found := _CLASS.search(text)) and found[1].strip() in _PARTS:
        return 0
    return 2 if _BEGIN.search(text) else int(bool(found))


def _members(path: Path) -> Iterator[_Member]:
    """arXiv's .gz is a tar file, or else a single source."""
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as zipped:
            yield from (_Member(x.filename, 0, partial(zipped.open, x)) for x in zipped.infolist())
    elif tarfile.is_tarfile(path):
        with tarfile.open(path) as tar:
            for x in tar:  # a link might lead anywhere, so it gets no name
                yield _Member(x.name * x.isfile(), x.size, partial(tar.extractfile, x))
    else:
        yield _Member(f"{path.stem.removesuffix('.tex')}.tex", 0, partial(gzip.open, path))


def _unpack(path: Path, folder: Path) -> None:
    unpacked, room = 0, MAX_SOURCES
    try:
        for count, member in enumerate(_members(path)):
            unpacked += member.size
            if count == MAX_MEMBERS or unpacked > MAX_UNPACKED:
                limit = f"{MAX_MEMBERS:,} files and {MAX_UNPACKED:,} bytes"
                raise TooLargeError(f"{path}: an archive is limited to {limit}; unpack it yourself")
            if (name := _source_name(member.name)) and (file := member.open()):
                with file:
                    data = file.read(room + 1)  # whatever size the archive claims
                if (room := room - len(data)) < 0:
                    limit = f"{MAX_SOURCES:,} bytes of TeX"
                    raise TooLargeError(
                        f"{path}: an archive is limited to {limit}; check it in parts"
                    )
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).write_bytes(data)
    except GibbsymError:
        raise
    except _DAMAGED as error:
        cause = getattr(error, "strerror", None) or error
        raise GibbsymError(
            f"{path}: the archive cannot be read ({cause}); unpack it yourself"
        ) from None


def _source_name(name: str) -> PurePosixPath | None:
    """Return the path of a TeX source that stays inside the archive, and is no macOS metadata."""
    path = PurePosixPath(name.replace("\\", "/"))
    is_inside = not path.is_absolute() and ".." not in path.parts and ":" not in name
    is_source = path.suffix.lower() in SUFFIXES and not path.name.startswith("._")
    return path if is_inside and is_source else None
