"""Output for the commands: styled text, tables, JSON and saved plots.

Text that comes from the user is never interpreted as Rich's markup.
"""

import json
import math
import os
import sys
import unicodedata
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from gibbsym.errors import GibbsymError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

#: An object of the JSON output.
Record: TypeAlias = dict[str, object]

_PIPED_WIDTH = 200  # so that a table in a file is not folded to 80 columns
_FIGURE_FORMATS = (".png", ".pdf", ".svg")
_DOTS_PER_INCH = 200


def _console() -> Console:
    width = None if sys.stdout.isatty() else _PIPED_WIDTH
    return Console(markup=False, highlight=False, emoji=False, width=width)


def _harmless(string: str) -> str:
    """Escape control characters other than newlines, so that a terminal does not act on them."""
    return "".join(
        repr(c)[1:-1] if unicodedata.category(c) == "Cc" and c != "\n" else c for c in string
    )


def say(line: str = "", style: str = "") -> None:
    """Print a line, in one of Rich's styles."""
    say_in_styles((line, style))


def say_in_styles(*parts: tuple[str, str]) -> None:
    """Print a line of several parts, each with its style."""
    line = Text.assemble(*((_harmless(words), style) for words, style in parts))
    _console().print(line, soft_wrap=True)


def print_table(
    header: Sequence[str], rows: Sequence[Sequence[str]], notes: Sequence[str] = ()
) -> None:
    """Print a table with notes below, and no spaces at the ends of its lines."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for name in header:
        table.add_column(Text(name), overflow="fold")
    for row in rows:
        table.add_row(*(Text(_harmless(cell)) for cell in row))
    console = _console()
    with console.capture() as captured:
        console.print(table)
    print("\n".join(line.rstrip() for line in captured.get().splitlines()), end="\n\n")
    for note in notes:
        say(note)


def _without_infinities(item: object) -> object:
    if isinstance(item, dict):
        return {key: _without_infinities(entry) for key, entry in item.items()}
    if isinstance(item, list | tuple):
        return [_without_infinities(entry) for entry in item]
    return None if isinstance(item, float) and not math.isfinite(item) else item


def print_json(record: Record) -> None:
    """Print JSON. It has no infinity and no NaN, so these become null."""
    print(json.dumps(_without_infinities(record), indent=2))


def announce(paths: Sequence[Path]) -> None:
    """Print the paths of the files that were written, to standard error."""
    print("Wrote " + ", ".join(map(str, paths)), file=sys.stderr)


def warn(sentence: str) -> None:
    """Print a warning to standard error, so that it stays out of the results."""
    print(_harmless(sentence), file=sys.stderr)


def check_figure_path(path: Path | None) -> None:
    """Raise an error if a plot's path has a bad suffix or folder, or would overwrite other work.

    Commands call it before they start to compute.
    """
    if path and (path.suffix.lower() not in _FIGURE_FORMATS or not path.parent.is_dir()):
        raise GibbsymError(
            f"a plot goes to a .png, .pdf or .svg file in a folder that exists, not to {path}"
        )
    is_taken = path is not None and path.exists()
    if path and is_taken and (path.is_dir() or _mark(path).encode() not in path.read_bytes()):
        raise GibbsymError(f"{path} is no plot of gibbsym's; move it away, or choose another name")


def _mark(path: Path) -> str:
    """Return the mark in a plot's metadata by which we recognise the file as ours to overwrite.

    It depends on the file's name, since a user's PDF that includes our plot holds its mark too.
    """
    return f"gibbsym plot {zlib.crc32(os.fsencode(path.name)):08x}"


def save_figure(figure: "Figure", path: Path) -> None:
    """Save a figure with gibbsym's mark in its metadata, and print its path to standard error."""
    figure.savefig(path, dpi=_DOTS_PER_INCH, metadata={"Creator": _mark(path)})
    announce([path])
