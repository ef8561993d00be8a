"""Run derivation scripts and show their claims, for `gibbsym paper` and `gibbsym check FILE.py`."""

import os
import sys
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import nullcontext
from functools import partial
from pathlib import Path

import sympy as sp
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from gibbsym.app.cli import output
from gibbsym.app.report.claims_report import fill
from gibbsym.app.report.latex_document import Document
from gibbsym.claims import derivation, table_rows
from gibbsym.claims.derivation import Derivation
from gibbsym.claims.entries import Claim, ClaimStatus, FigureClaim, FormulaClaim
from gibbsym.errors import GibbsymError
from gibbsym.inference.io.text_files import located
from gibbsym.symbolic.latex.write.layout import latex

_MAX_LATEX = 300  # characters; longer formulas are left to the report and the JSON
_LABEL_WIDTH = 8
_COLOURS = {
    ClaimStatus.PROVED: "green",
    ClaimStatus.REPRODUCED: "green",
    ClaimStatus.SUPPORTED: "cyan",
    ClaimStatus.REFUTED: "red",
    ClaimStatus.UNDECIDED: "yellow",
}
_FIGURE_HEADER = ("label", "quantity", "printed", "computed", "the printed figure is", "reading")


def _settled(path: Path, label: str | None, digits: int) -> Derivation:
    """Run a derivation script and check all its claims at once, instead of lazily.

    The work then happens under the progress bar, and an error can name its file and claim.
    """
    found = derivation.run(path, label)
    for claim in found.claims:
        with located(f"{path}: {claim.label}"):
            if isinstance(claim, FigureClaim):
                claim.decimal(digits)
            _ = claim.status
    return found


def _checked(
    files: Sequence[Path], label: str | None, digits: int, in_parallel: bool
) -> list[Derivation]:
    progress = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        console=Console(stderr=True),
        transient=True,
        disable=not sys.stderr.isatty(),
    )
    work = partial(_settled, label=label, digits=digits)
    workers = min(len(files), os.cpu_count() or 1) if in_parallel else 1
    with ProcessPoolExecutor(workers) if workers > 1 else nullcontext() as pool:
        # The paper's long derivations come last, and should not be left to one core.
        results = pool.map(work, files[::-1]) if pool else map(work, files)
        with progress:
            done = list(progress.track(results, len(files), description="Checking"))
    done = done[::-1] if pool else done
    if any(found.claims for found in done):
        return done
    if label:
        raise GibbsymError(f"no claim has the label {label}")
    raise GibbsymError("these files state no claim; use gs.claim")


def _record(claim: Claim) -> output.Record:
    record: output.Record = {
        "label": claim.label,
        "status": claim.status,
        "scope": claim.scope,
        "expect": claim.expect,
        "note": claim.note,
        "detail": claim.detail,
    }
    if isinstance(claim, FigureClaim):
        record |= {"id": claim.key, "printed": claim.printed}
    if isinstance(claim, FormulaClaim):
        point = claim.verdict.counterexample
        record["counterexample"] = point and {str(x): str(value) for x, value in point.items()}
        record["latex"] = None if table_rows.worth_showing(claim) is None else latex(claim.printed)
    return record


def _print_row(row: table_rows.ClaimRow) -> None:
    claim, shown = row.claim, row.shown
    output.say_in_styles(
        (f"{claim.label:<{_LABEL_WIDTH}} ", "bold"),
        (claim.status, _COLOURS.get(claim.status, "")),
        (f"  {claim.note}".rstrip(), ""),
        (f" ({claim.scope})", "dim"),
    )
    lines = [claim.detail] if claim.detail else []
    if not claim:
        lines.append(f"EXPECTED {claim.expect}")
    if shown is not None and not isinstance(shown.printed, sp.Atom):
        math = " + ".join(filter(None, [latex(shown.printed), table_rows.remainder(shown)]))
        if len(math) <= _MAX_LATEX:
            lines.append(math)
    if row.is_sharp:
        lines.append("the next order is refuted")
    for line in lines:
        output.say(" " * (_LABEL_WIDTH + 1) + line)


def _print_derivation(found: Derivation, digits: int) -> None:
    output.say(found.title, "bold")
    output.say()
    for row in table_rows.rows(found.claims):
        _print_row(row)
    output.say()
    cells = []
    for label, quantity, printed, figure in table_rows.figure_rows(found.claims):
        agreement = "" if figure.printed is None else figure.detail
        if not figure:
            agreement += f"\nEXPECTED {figure.expect}"
        cells.append([label, quantity, printed, figure.decimal(digits), agreement, figure.reading])
    if cells:
        output.print_table(_FIGURE_HEADER, cells)


def run(
    files: Sequence[Path],
    label: str | None,
    digits: int,
    report: Path | None,
    title: str,
    as_json: bool,
    in_parallel: bool = False,
) -> bool:
    """Run derivation scripts and show their claims. Return whether all have the expected status.

    Only files that do not depend on each other, and whose claims pickle, may run in parallel.
    """
    document = Document(report, title) if report else None
    derivations = _checked(files, label, digits, in_parallel)
    claims = [claim for found in derivations for claim in found.claims]
    if as_json:
        records = [_record(claim) for claim in claims if table_rows.is_assertion(claim)]
        values = {c.key: c.decimal(digits) for c in claims if isinstance(c, FigureClaim)}
        output.print_json({"claims": records, "values": values})
    else:
        for found in derivations:
            if found.claims:
                _print_derivation(found, digits)
        output.say(table_rows.tally(claims), "bold")
    if document:
        fill(document, derivations, digits)
        output.announce(document.write())
    return all(claims)
