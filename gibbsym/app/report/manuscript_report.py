"""The report on a manuscript. None of its source is passed to TeX, only our own readings."""

import itertools
import re

from gibbsym.app.report.latex_document import Document
from gibbsym.app.report.markup import listed
from gibbsym.manuscript.findings import Finding, ManuscriptCheck
from gibbsym.manuscript.notation.reading_printer import is_typesettable
from gibbsym.symbolic.latex.names import text

_LONGEST_READING = 3_000  # characters
# A reading may be of any width, and TeX breaks no line within a bracket. So it is scaled to fit.
_FITTED = r"""\newsavebox{\readingbox}
\newcommand{\reading}[1]{\sbox{\readingbox}{$\displaystyle #1$}\par\nopagebreak\hspace*{1em}%
  \ifdim\wd\readingbox>0.95\linewidth\resizebox{0.95\linewidth}{!}{\usebox{\readingbox}}%
  \else\usebox{\readingbox}\fi\par}
\providecommand{\mathbb}{\mathbf}\providecommand{\mathfrak}{\mathbf}"""
_NEXT_SIDE = re.compile(r" (?=(?:=|\\equiv|\\approx|\\sim) )")


def _mixed(words: str) -> str:
    """Return LaTeX for text with formulas between dollar signs."""
    parts = words.split("$")
    return "".join(
        f"${part}$" if i % 2 and is_typesettable(part) else text(part)
        for i, part in enumerate(parts)
    )


def _lines(reading: str) -> list[str]:
    """Return a short reading whole, and a long one side by side."""
    sides = _NEXT_SIDE.split(reading)
    return sides if len(reading) > 250 and all(map(is_typesettable, sides)) else [reading]


def _source(use: str, file: str) -> str:
    """Name a premise: by its formula, by its line if it is in the same file, or else in full."""
    if use.startswith("$"):
        return _mixed(use)
    where, _, line = use.rpartition(":")
    return f"line~{line}" if where == file and line.isdigit() else text(use)


def _entry(finding: Finding, with_file: bool = False) -> str:
    place = f"{text(finding.file)}, line" if with_file else "Line"
    head = rf"\medskip\textbf{{{place}~{finding.line}.}} \emph{{{finding.status.capitalize()}}}"
    if finding.uses:
        head += ", using " + listed([_source(use, finding.file) for use in finding.uses])
    if finding.reason:  # that of an unread statement may quote the source
        head += ": " + (_mixed if finding.reading else text)(finding.reason)
    lines = [head + "."]
    for math in _lines(finding.reading) if finding.reading else []:
        is_fit = len(math) <= _LONGEST_READING and is_typesettable(math)
        lines.append(rf"\reading{{{math}}}" if is_fit else r"\par (This part is in the JSON only.)")
    if finding.repair:
        lines.append(rf"\emph{{Repair}}---{_mixed(finding.repair)}.")
    return "\n".join(lines)


def fill(document: Document, found: ManuscriptCheck) -> None:
    """Add the tally, the suspects, and then every statement of each file."""
    document.add(_FITTED)
    document.add(text(f"{found}."))
    for note in found.notes:
        document.add(text(note))
    if found.suspects:
        document.section("Suspects")
        for finding in found.suspects:
            document.add(_entry(finding, with_file=True))
    for file, findings in itertools.groupby(found, lambda finding: finding.file):
        document.section(f"The statements of {file}")
        for finding in findings:
            document.add(_entry(finding))
