"""`gibbsym check paper.tex`."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

from gibbsym.app.cli import output
from gibbsym.app.modelfile.manuscript_table import check_manuscript
from gibbsym.app.report.latex_document import Document
from gibbsym.app.report.manuscript_report import fill
from gibbsym.manuscript.findings import Finding, FindingStatus, ManuscriptCheck

_COLOURS = {
    FindingStatus.SUSPECT: "bold red",
    FindingStatus.PROVED: "green",
    FindingStatus.SUPPORTED: "cyan",
    FindingStatus.PARTLY: "yellow",
}
_LONGEST_READING = 600  # characters; the report and the JSON have it all
_MAX_NOTES = 20


class Request(NamedTuple):
    """What is to be checked, and with what."""

    path: Path
    model: Path | None
    hints: Path | None
    only: list[str]


def _checked(request: Request) -> ManuscriptCheck:
    progress = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        console=Console(stderr=True),
        transient=True,
        disable=not sys.stderr.isatty(),
    )
    with progress:
        task = progress.add_task("Checking", total=None)

        def show(done: int, total: int) -> None:
            progress.update(task, completed=done, total=total)

        path, model, hints, only = request
        return check_manuscript(path, model, show, hints=hints, only=only)


def _print_finding(finding: Finding, folder: Path) -> None:
    """The place comes first, with a path that an editor can open from here."""
    place, label = f"{folder / finding.file}:{finding.line}: ", f" ({finding.label})"
    status = finding.status, _COLOURS.get(finding.status, "")
    output.say_in_styles((place, "bold"), status, (label * bool(finding.label), "dim"))
    is_long = len(finding.reading) > _LONGEST_READING
    details = {
        "read as": finding.reading[:_LONGEST_READING] + " …" * is_long,
        "using": ", ".join(finding.uses),
        "found": finding.reason,
        "repair": finding.repair,
        "try": finding.hint,
    }
    for label, words in details.items():
        if words:
            output.say_in_styles((f"  {label:<8} ", "dim"), (words.replace("$", ""), ""))
    output.say()


def run(request: Request, report: Path | None, as_json: bool, every: bool) -> bool:
    """Check the manuscript and show the result. Return whether nothing is suspect."""
    path, every = request.path, every or bool(request.only)
    document = Document(report, f"A check of {path.name}") if report else None
    found = _checked(request)
    if as_json:
        output.print_json({"equations": [asdict(x) for x in found], "notes": found.notes})
    else:
        others = [x for x in found if x.status is not FindingStatus.SUSPECT] if every else []
        for finding in (*found.suspects, *others):
            _print_finding(finding, path.parent)
        for note in found.notes[:_MAX_NOTES]:
            output.say(note, "dim")
        if more := len(found.notes[_MAX_NOTES:]):
            output.say(f"and {more} more notes, which --json lists", "dim")
        output.say(f"{found}.", "bold")
    if document:
        fill(document, found)
        output.announce(document.write())
    return bool(found)
