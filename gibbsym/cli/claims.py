"""`gibbsym paper` and `gibbsym check`."""

import itertools
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from gibbsym.check import derivation
from gibbsym.check.claims import Claim, Entry, Figure
from gibbsym.cli.output import announce, print_json, print_line, print_table, say
from gibbsym.errors import GibbsymError
from gibbsym.files.common import located
from gibbsym.report.claims import figure_groups, fill, formula_of, tally
from gibbsym.report.document import Document
from gibbsym.tex.write.layout import latex

MAX_LATEX = 300  # characters; longer formulas are left to the report and the JSON


def _checked(files: Sequence[Path], label: str | None, digits: int) -> list[derivation.Derivation]:
    done, columns = [], (TextColumn("{task.description}", markup=False), BarColumn())
    with Progress(
        *columns, console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()
    ) as bar:
        task = bar.add_task("", total=len(files))
        for path in files:
            bar.update(task, description=path.name)
            done.append(found := derivation.run(path, label))
            for entry in found.entries:
                bar.update(
                    task,
                    description=f"{found.title}: {entry.label}",
                    advance=1 / len(found.entries),
                )
                with located(f"{path}: {entry.label}"):
                    entry.decimal(digits) if isinstance(entry, Figure) else entry.status
    if not any(found.entries for found in done):
        raise GibbsymError(
            f"no claim has the label {label}"
            if label
            else "these files state no claim; use gs.claim"
        )
    return done


def _record(entry: Entry) -> dict[str, Any]:
    record: dict[str, Any] = {
        key: getattr(entry, key) for key in ("label", "status", "scope", "expect", "note", "detail")
    }
    if isinstance(entry, Figure):
        record |= {"id": entry.key, "printed": entry.printed}
    if isinstance(entry, Claim):
        point = entry.verdict.counterexample
        record["counterexample"] = point and {str(x): str(value) for x, value in point.items()}
        record["latex"] = None if formula_of(entry) is None else latex(entry.printed)
    return record


def _print_entry(entry: Entry, following: Entry | None) -> None:
    if getattr(entry, "sharpness", False) and entry:
        return
    print_line(f"{entry.label:<8} ", entry.status, f"  {entry.note}".rstrip(), f" ({entry.scope})")
    lines = [entry.detail, "" if entry else f"EXPECTED {entry.expect}"]
    if (
        isinstance(entry, Claim)
        and formula_of(entry) is not None
        and not getattr(entry.printed, "is_Atom", False)
    ):
        order = f" + O({latex(entry.order[0] ** entry.order[1])})" if entry.order else ""
        lines.append(math if len(math := latex(entry.printed) + order) <= MAX_LATEX else "")
    lines += ["the next order is refuted"] * bool(
        getattr(following, "sharpness", False) and following
    )
    for line in filter(None, lines):
        say(" " * 9 + line)


def _print(found: derivation.Derivation, digits: int) -> None:
    say(found.title, "bold")
    say()
    for entry, following in itertools.pairwise([*found.entries, None]):
        if entry is not None and not isinstance(entry, Figure):
            _print_entry(entry, following)
    say()
    rows = []
    for group in figure_groups(found.entries):
        for i, f in enumerate(group):
            lead = [""] * 3 if i else [f.label, f.note or f.key, str(f.printed)]
            rows.append(
                [
                    *lead,
                    f.decimal(digits),
                    f.detail + ("" if f else f"\nEXPECTED {f.expect}"),
                    f.reading,
                ]
            )
    rows += [
        [f.label, f.note or f.key, "", f.decimal(digits), "", f.reading]
        for f in found.entries
        if isinstance(f, Figure) and f.printed is None
    ]
    if rows:
        print_table(
            ["label", "quantity", "printed", "computed", "the printed figure is", "reading"], rows
        )


def run(
    files: Sequence[Path],
    label: str | None,
    digits: int,
    report: Path | None,
    title: str,
    as_json: bool,
) -> bool:
    document = report and Document(report, title)
    derivations = _checked(files, label, digits)
    entries = [entry for found in derivations for entry in found.entries]
    if as_json:
        values = {e.key: e.decimal(digits) for e in entries if isinstance(e, Figure)}
        print_json(
            {
                "claims": [_record(e) for e in entries if getattr(e, "printed", "") is not None],
                "values": values,
            }
        )
    else:
        for found in (found for found in derivations if found.entries):
            _print(found, digits)
        say(tally(entries), "bold")
    if document:
        fill(document, derivations, digits)
        announce(document.write())
    return all(entries)
