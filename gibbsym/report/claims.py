"""The report on some derivation files."""

import itertools
import re
import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import sympy as sp

from gibbsym.check.claims import Claim, Entry, Figure, Plot
from gibbsym.check.derivation import Derivation
from gibbsym.exact.trees import entries_of, size
from gibbsym.report import plot as plots
from gibbsym.report.document import WIDTH, Document, decimal_math, display, table
from gibbsym.tex.names import text
from gibbsym.tex.write.layout import latex
from gibbsym.tex.write.width import width

MAX_SHOWN = 400  # operations in a formula
_RELATIONS = {
    "==": ("=", "is"),
    ">=": (r"\ge", "is at least"),
    ">": (">", "exceeds"),
    "<=": (r"\le", "is at most"),
    "<": ("<", "is below"),
}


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
        "of sharp order" if getattr(e, "sharpness", False) and e else e.status for e in checked
    )
    surprises = sum(not entry for entry in entries)
    ending = f"{surprises} did not end as expected" if surprises else "all end as expected"
    return ", ".join(f"{n} {status}" for status, n in counts.most_common()) + f"; {ending}."


def _size(side: Any) -> int:
    return sum(map(size, entries_of(side)))


def formula_of(claim: Claim) -> sp.Basic | None:
    """The printed side, if it is worth showing."""
    table = len(entries := entries_of(claim.printed)) > 1 and all(x.is_Rational for x in entries)
    if claim.sharpness or claim.of_levels or table or claim.scope == "every dimension":
        return None
    return claim.printed if _size(claim.printed) <= MAX_SHOWN // (6 if claim.order else 1) else None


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
    note = re.sub(r"^(a |[a-z]{2})", lambda start: start.group().capitalize(), entry.note)
    note = entry.note if entry.note.startswith(("ln ", "method")) else note
    lead = rf"\textbf{{{text(entry.label)}}}\quad " + (f"{_breakable(note)}. " if note else "")
    where = {"cited": "", "defined": f" in {scope}"}.get(entry.status, f" ({scope})")
    detail = f": {_breakable(entry.detail)}" if entry.detail else ""
    return rf"{lead}\emph{{{text(status.capitalize())}}}{where}{detail}."


def _formula(claim: Claim) -> str:
    """The whole relation if it fits on a line, and otherwise its printed side."""
    if (printed := formula_of(claim)) is None:
        return ""
    order = f"O({latex(claim.order[0] ** claim.order[1])})" if claim.order else ""
    sign, words = _RELATIONS[claim.relation]
    if max(_size(printed), _size(claim.derived)) < 40 and claim.derived != printed:
        sign = r"\ne" if claim.relation == "==" and claim.status == "refuted" else sign
        math = f"{latex(claim.derived)} {sign} {latex(printed)}" + (order and f" + {order}")
        if width(math) < WIDTH - 10 and (claim.status != "refuted" or claim.relation == "=="):
            return f"\n\\[ {math} \\]"
    lead = (
        " The claim is that the derived side" if claim.status == "refuted" else " The derived side"
    )
    lead += f" {words}" + (order and f", up to ${order}$,")
    if _size(printed) < 3 and not isinstance(printed, sp.MatrixBase):
        return f"{lead} ${latex(printed)}$."
    plain = claim.relation == "==" and not order and claim.status != "refuted"
    return ("" if plain else lead) + "\n" + display([("", printed)])


def _figures(entries: Sequence[Entry], digits: int) -> str:
    rows = []
    for group in figure_groups(entries):
        for i, figure in enumerate(group):
            lead = [
                text(figure.label),
                _breakable(figure.note or figure.key),
                f"${decimal_math(str(figure.printed))}$",
            ]
            value = f"${decimal_math(figure.decimal(min(digits, 12)))}$"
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
        document.parts += [
            _paragraph(entry)
            for entry in everything
            if not isinstance(entry, Figure)
            and (is_erratum(entry) or entry.note.startswith("repaired"))
        ]
        document.parts.append(_figures(errata, digits))
    for derivation in derivations:
        document.section(derivation.title)
        for entry, following in itertools.pairwise([*derivation.entries, None]):
            if isinstance(entry, Figure):
                document.macro(entry.key, decimal_math(entry.decimal(digits)))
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
