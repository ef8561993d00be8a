"""`gibbsym check paper.tex`."""

import sys
from collections import Counter
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

from gibbsym.app.cli import output
from gibbsym.app.modelfile.manuscript_check import check_manuscript
from gibbsym.app.report.latex_document import Document
from gibbsym.app.report.manuscript_page import page
from gibbsym.app.report.manuscript_report import fill
from gibbsym.app.report.own_files import require_own
from gibbsym.app.report.sarif import sarif
from gibbsym.errors import GibbsymError
from gibbsym.manuscript.ahead import usable_cores
from gibbsym.manuscript.findings import Finding, FindingStatus, InterruptedCheck, ManuscriptCheck

_COLOURS = {
    FindingStatus.SUSPECT: "bold red",
    FindingStatus.PROVED: "green",
    FindingStatus.SUPPORTED: "cyan",
    FindingStatus.PARTLY: "yellow",
}
_LONGEST_READING = 600  # characters; the report and the JSON have it all
_MAX_NOTES, _MAX_REASONS = 20, 5


class Request(NamedTuple):
    """What is to be checked, and with what."""

    path: Path
    model: Path | None
    hints: Path | None
    only: list[str]
    jobs: int | None


def _checked(request: Request) -> ManuscriptCheck:
    progress = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        console=Console(stderr=True),
        transient=True,
        auto_refresh=False,  # that takes a thread, and a process with threads should not fork
        disable=not sys.stderr.isatty(),
    )
    with progress:
        task = progress.add_task("Checking", total=None)

        def show(done: int, total: int) -> None:
            progress.update(task, completed=done, total=total, refresh=True)

        path, model, hints, only, jobs = request
        jobs = jobs or usable_cores()
        return check_manuscript(path, model, show, hints=hints, only=only, jobs=jobs)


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


def _writer(report: Path | None, title: str) -> Callable[[ManuscriptCheck], list[Path]]:
    """Return what writes the report. A name that would overwrite other work is refused now."""
    if report is None:
        return lambda found: []
    if report.suffix.lower() not in (".html", ".htm", ".sarif"):
        document = Document(report, title)

        def write_latex(found: ManuscriptCheck) -> list[Path]:
            fill(document, found)
            return document.write()

        return write_latex
    require_own(report)

    def write(found: ManuscriptCheck) -> list[Path]:
        is_sarif = report.suffix.lower() == ".sarif"
        report.write_text(sarif(found, found.folder) if is_sarif else page(found, title), "utf-8")
        return [report]

    return write


def _print_findings(found: ManuscriptCheck, every: bool) -> None:
    others = [x for x in found if x.status is not FindingStatus.SUSPECT] if every else []
    for finding in (*found.suspects, *others):
        _print_finding(finding, found.folder)
    for note in found.notes[:_MAX_NOTES]:
        output.say(note, "dim")
    if more := len(found.notes[_MAX_NOTES:]):
        output.say(f"and {more} more notes, which --json lists", "dim")
    unread = [] if every else [x for x in found if x.status is FindingStatus.UNREAD]
    for reason, count in Counter(x.reason for x in unread).most_common(_MAX_REASONS):
        first = next(x for x in unread if x.reason == reason)
        output.say(
            f"{count} unread, first at {found.folder / first.file}:{first.line}: {reason}", "dim"
        )
    if unread:
        output.say(
            "Simplify such a display, or put % gibbsym: ignore before it. --all lists each.", "dim"
        )
    output.say(f"{found}.", "bold")


def run(request: Request, report: Path | None, as_json: bool, every: bool) -> bool:
    """Check the manuscript and show the result. Return whether nothing is suspect."""
    write, every = (
        _writer(report, f"A check of {request.path.resolve().name}"),
        every or bool(request.only),
    )
    try:
        found = _checked(request)
    except InterruptedCheck as stop:
        if not as_json:
            _print_findings(stop.found, every)
        output.warn("Interrupted, so the rest was not checked.")
        raise
    if as_json:
        output.print_json({"equations": [asdict(x) for x in found], "notes": found.notes})
    else:
        _print_findings(found, every)
    if written := write(found):
        output.announce(written)
    if all(finding.status is FindingStatus.UNREAD for finding in found):
        raise GibbsymError(f"no statement of {request.path} could be read; is it the root file?")
    return bool(found)
