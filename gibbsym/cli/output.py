"""Tables, JSON and figures. Users' text is never read as markup."""

import json
import math
import sys
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from gibbsym.errors import GibbsymError

_COLOURS = {
    "proved": "green",
    "reproduced": "green",
    "supported": "cyan",
    "refuted": "red",
    "undecided": "yellow",
}


def _console() -> Console:
    return Console(
        markup=False, highlight=False, emoji=False, width=None if sys.stdout.isatty() else 200
    )


def _plain(string: str) -> str:
    return "".join(
        repr(c)[1:-1] if unicodedata.category(c) == "Cc" and c != "\n" else c for c in string
    )


def say(line: str = "", style: str = "") -> None:
    _console().print(Text(_plain(line), style), soft_wrap=True)


def print_line(label: str, status: str, note: str, aside: str) -> None:
    parts = zip(
        map(_plain, (label, status, note, aside)),
        ("bold", _COLOURS.get(status, ""), "", "dim"),
        strict=True,
    )
    _console().print(Text.assemble(*parts), soft_wrap=True)


def print_table(
    header: Sequence[str], rows: Sequence[Sequence[str]], notes: Sequence[str] = ()
) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for name in header:
        table.add_column(Text(name), overflow="fold")
    for row in rows:
        table.add_row(*(Text(_plain(cell), _COLOURS.get(cell, "")) for cell in row))
    console = _console()
    with console.capture() as captured:
        console.print(table)
    print("\n".join(line.rstrip() for line in captured.get().splitlines()), end="\n\n")
    for note in notes:
        say(note)


def print_json(value: Any) -> None:
    def finite(item: Any) -> Any:
        if isinstance(item, dict):
            return {key: finite(entry) for key, entry in item.items()}
        if isinstance(item, list | tuple):
            return list(map(finite, item))
        return None if isinstance(item, float) and not math.isfinite(item) else item

    print(json.dumps(finite(value), indent=2))


def announce(paths: Sequence[Path]) -> None:
    print("Wrote " + ", ".join(map(str, paths)), file=sys.stderr)


def check_figure_path(path: Path | None) -> None:
    if path and (path.suffix.lower() not in (".png", ".pdf", ".svg") or not path.parent.is_dir()):
        raise GibbsymError(
            f"a plot goes to a .png, .pdf or .svg file in a folder that exists, not to {path}"
        )


def save_figure(figure: Any, path: Path) -> None:
    figure.savefig(path, dpi=200)
    announce([path])


def assignments(given: Sequence[str]) -> dict[str, str]:
    pairs = [item.partition("=") for item in given]
    if strays := [name for name, sign, _ in pairs if not sign]:
        raise GibbsymError(f"expected NAME=VALUE, got {strays[0]!r}")
    return {name.strip(): value.strip() for name, _, value in pairs}
