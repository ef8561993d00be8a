"""The report on some derivation files."""

import itertools
import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence

import sympy as sp

from gibbsym.algebra.calculus import size
from gibbsym.algebra.exact import entries_of
from gibbsym.proof.claims import Claim, Entry, Figure, Plot
from gibbsym.proof.derivation import Derivation
from gibbsym.report import plots
from gibbsym.report.document import Document, display, number, table
from gibbsym.tex.layout import latex
from gibbsym.tex.names import text

MAX_SHOWN = 400  # operations in a formula


def figure_groups(entries: Sequence[Entry]) -> Iterator[list[Figure]]:
    """Yield the readings of each printed figure together."""
    groups: dict[tuple[str, str, str | None], list[Figure]] = {}
    for entry in entries:
        if isinstance(entry, Figure) and entry.printed is not None:
            groups.setdefault((entry.label, entry.note or entry.key, entry.printed), []).append(
                entry
            )
    return iter(groups.values())


def is_erratum(entry: Entry) -> bool:
    return entry.status == "refuted" and not getattr(entry, "sharpness", False)


def tally(entries: Sequence[Entry]) -> str:
    checked = [entry for entry in entries if getattr(entry, "printed", "") is not None]
    counts = Counter(
        "orders shown to be sharp" if getattr(e, "sharpness", False) and e else e.status
        for e in checked
    )
    surprises = sum(not entry for entry in entries)
    ending = f"{surprises} did not end as expected" if surprises else "all end as expected"
    return ", ".join(f"{n} {status}" for status, n in counts.most_common()) + f"; {ending}."


def formula_of(claim: Claim) -> sp.Basic | None:
    """The printed side, if it is worth showing."""
    entries = entries_of(claim.printed)
    trivial = (
        all(entry.is_Rational for entry in entries) and len(entries) > 4
    ) or claim.scope == "every dimension"
    return (
        None if claim.sharpness or trivial or sum(map(size, entries)) > MAX_SHOWN else claim.printed
    )


def _breakable(string: str) -> str:
    """Let a long number or path break."""
    return " ".join(
        r"\allowbreak{}".join(map(text, textwrap.wrap(word, 14))) if len(word) > 24 else text(word)
        for word in string.split()
    )


def _paragraph(entry: Entry) -> str:
    status = entry.status + ("" if entry else f", but expected {entry.expect}")
    scope = (
        rf"\texttt{{{text(entry.scope)}}}" if entry.status == "defined" else _breakable(entry.scope)
    )
    note = (
        entry.note
        and entry.note[0].upper() * entry.note.isascii() + entry.note[entry.note.isascii() :]
    )
    lead = rf"\textbf{{{text(entry.label)}}}\quad " + (f"{_breakable(note)}. " if note else "")
    where = {"cited": "", "defined": f" in {scope}"}.get(entry.status, f" ({scope})")
    detail = f": {_breakable(entry.detail)}" if entry.detail else ""
    return rf"{lead}\emph{{{text(status.capitalize())}}}{where}{detail}."


def _formula(claim: Claim) -> str:
    if (printed := formula_of(claim)) is None:
        return ""
    shown = display([("", printed)])
    extras = {
        ">=": "The derived side is at least",
        ">": "The derived side exceeds",
        "<=": "The derived side is at most",
        "<": "The derived side is below",
    }
    if claim.order:
        return f" Up to $O({latex(claim.order[0] ** claim.order[1])})$:\n{shown}"
    return f" {extras.get(claim.relation, '')}\n{shown}"


def _figures(entries: Sequence[Entry], digits: int) -> str:
    rows = []
    for group in figure_groups(entries):
        for i, figure in enumerate(group):
            lead = [
                text(figure.label),
                _breakable(figure.note or figure.key),
                f"${number(str(figure.printed))}$",
            ]
            value = f"${number(figure.decimal(min(digits, 12)))}$"
            rows.append(
                [
                    *(lead if i == 0 else [""] * 3),
                    value
                    + (
                        rf"\newline {{\footnotesize {text(figure.reading)}}}"
                        if figure.reading
                        else ""
                    ),
                    text(figure.detail),
                ]
            )
    return (
        table(
            [0.09, 0.22, 0.1, 0.26, 0.22],
            ["Label", "Quantity", "Printed", "Computed", "Printed figure is"],
            rows,
        )
        if rows
        else ""
    )


def fill(document: Document, derivations: Sequence[Derivation], digits: int) -> None:
    everything = [entry for derivation in derivations for entry in derivation.entries]
    document.parts.append(text(tally(everything)))
    if errata := list(filter(is_erratum, everything)):
        document.section("Errata")
        document.parts += [_paragraph(entry) for entry in errata if not isinstance(entry, Figure)]
        document.parts.append(_figures(errata, digits))
    for derivation in derivations:
        document.section(derivation.title)
        for entry, following in itertools.pairwise([*derivation.entries, None]):
            if isinstance(entry, Figure):
                document.macro(entry.key, number(entry.decimal(digits)))
            elif isinstance(entry, Claim) and not (entry.sharpness and entry):
                sharp = (
                    " The next order is refuted."
                    if getattr(following, "sharpness", False) and following
                    else ""
                )
                document.parts.append(_paragraph(entry) + sharp + _formula(entry))
                if entry.status == "proved" and formula_of(entry) is not None:
                    document.macro(entry.label, latex(entry.printed))
            elif entry is not None and not isinstance(entry, Claim):
                document.parts.append(_paragraph(entry))
        document.parts.append(_figures(derivation.entries, digits))
        for plot in derivation.plots if document.has_plots else ():
            document.figure(_drawn(plot), plot.caption)


def _drawn(plot: Plot) -> object:
    return plots.curves(plot.curves, plot.symbol, plot.span, plot.logarithmic)
