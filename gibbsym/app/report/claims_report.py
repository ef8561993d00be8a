"""The LaTeX report on the claims of derivation scripts, for `gibbsym paper` and `check`."""

import textwrap
from collections.abc import Sequence
from importlib.util import find_spec

import sympy as sp

from gibbsym.app.report import plot
from gibbsym.app.report.latex_document import Document
from gibbsym.app.report.markup import WIDTH, decimal_math, display, table
from gibbsym.claims import table_rows
from gibbsym.claims.derivation import Derivation
from gibbsym.claims.entries import Claim, ClaimStatus, FigureClaim, FormulaClaim
from gibbsym.symbolic.latex.names import text
from gibbsym.symbolic.latex.write.layout import latex
from gibbsym.symbolic.latex.write.width import width

_RELATIONS = {
    "==": ("=", "is"),
    ">=": (r"\ge", "is at least"),
    ">": (">", "exceeds"),
    "<=": (r"\le", "is at most"),
    "<": ("<", "is below"),
}
# Operations in a side that may share a line with the other, and in one that stays in the text.
_SHORT_SIDE, _INLINE_SIDE = 40, 3
_ONE_LINE = WIDTH - 10  # letters, with a margin since this line cannot be broken
_LONG_WORD, _WORD_PIECE = 24, 14  # characters
_DIGITS_IN_A_TABLE = 12
_FIGURE_COLUMNS = {
    "Label": 0.09,
    "Quantity": 0.22,
    "Printed": 0.1,
    "Computed": 0.26,
    "Printed figure is": 0.22,
}


def _breakable(string: str) -> str:
    """Escape text for LaTeX, and allow line breaks inside long words such as numbers and paths."""
    words = []
    for word in string.split():
        pieces = textwrap.wrap(word, _WORD_PIECE) if len(word) > _LONG_WORD else [word]
        words.append(r"\allowbreak{}".join(map(text, pieces)))
    return " ".join(words)


def _paragraph(claim: Claim) -> str:
    status = claim.status.capitalize() + ("" if claim else f", but expected {claim.expect}")
    words = rf"\textbf{{{text(claim.label)}}}\quad \emph{{{status}}}"
    if claim.status is ClaimStatus.DEFINED:
        words += rf" in \texttt{{{text(claim.scope)}}}"
    elif claim.status is not ClaimStatus.CITED:
        words += f" ({_breakable(claim.scope)})"
    remarks = "; ".join(filter(None, [claim.note, claim.detail]))
    return f"{words}: {_breakable(remarks)}." if remarks else f"{words}."


def _on_one_line(claim: FormulaClaim) -> str | None:
    """Return LaTeX for "derived = printed", or the claim's other relation, on a single line.

    The result is None if it is too long, if the sides are identical, or for a refuted inequality.
    """
    longer = max(table_rows.operations(claim.printed), table_rows.operations(claim.derived))
    if longer >= _SHORT_SIDE or claim.derived == claim.printed:
        return None
    sign, _ = _RELATIONS[claim.relation]
    if claim.status is ClaimStatus.REFUTED:
        if claim.relation != "==":
            return None  # it fails somewhere, and no sign says that
        sign = r"\ne"
    math = f"{latex(claim.derived)} {sign} {latex(claim.printed)}"
    if claim.order:
        math += f" + {table_rows.remainder(claim)}"
    return math if width(math) < _ONE_LINE else None


def _formula(claim: FormulaClaim) -> str:
    """Return LaTeX for a claim's relation if it fits on a line, and else for its printed side."""
    if math := _on_one_line(claim):
        return f"\n\\[ {math} \\]"
    is_refuted = claim.status is ClaimStatus.REFUTED
    lead = " The claim is that the derived side " if is_refuted else " The derived side "
    lead += _RELATIONS[claim.relation][1]
    if claim.order:
        lead += f", up to ${table_rows.remainder(claim)}$,"
    is_matrix = isinstance(claim.printed, sp.MatrixBase)
    if not is_matrix and table_rows.operations(claim.printed) < _INLINE_SIDE:
        return f"{lead} ${latex(claim.printed)}$."
    needs_lead = is_refuted or claim.order or claim.relation != "=="
    return (lead if needs_lead else "") + "\n" + display([("", claim.printed)])


def _figure_table(claims: Sequence[Claim], digits: int) -> str:
    cells = []
    for label, quantity, printed, figure in table_rows.figure_rows(claims):
        if figure.printed is None:
            continue
        computed = f"${decimal_math(figure.decimal(min(digits, _DIGITS_IN_A_TABLE)))}$"
        if figure.reading:
            computed += rf"\newline {{\footnotesize {text(figure.reading)}}}"
        math = printed and f"${decimal_math(printed)}$"
        cells.append([text(label), _breakable(quantity), math, computed, text(figure.detail)])
    return table(_FIGURE_COLUMNS, cells) if cells else ""


def _add_derivation(document: Document, derivation: Derivation, digits: int) -> None:
    document.section(derivation.title)
    for claim, shown, is_sharp in table_rows.rows(derivation.claims):
        sharp = " The next order is refuted." if is_sharp else ""
        document.add(_paragraph(claim) + sharp + ("" if shown is None else _formula(shown)))
    document.add(_figure_table(derivation.claims, digits))
    for claim in derivation.claims:
        if isinstance(claim, FigureClaim):
            document.macro(claim.key, decimal_math(claim.decimal(digits)))
        elif (
            claim.status is ClaimStatus.PROVED
            and (shown := table_rows.worth_showing(claim)) is not None
        ):
            document.macro(claim.label, latex(shown.printed))
    if find_spec("matplotlib"):
        for drawn in derivation.plots:
            figure = plot.curves(drawn.curves, drawn.symbol, drawn.span, drawn.logarithmic)
            document.figure(figure, text(drawn.caption))


def fill(document: Document, derivations: Sequence[Derivation], digits: int) -> None:
    """Write the report into `document`: a summary, the errata and a section for each derivation."""
    claims = [claim for derivation in derivations for claim in derivation.claims]
    document.add(text(table_rows.tally(claims)))
    if errata := table_rows.errata(claims):
        document.section("Errata")
        for row in table_rows.rows(errata):
            document.add(_paragraph(row.claim))
        document.add(_figure_table(errata, digits))
    for derivation in derivations:
        _add_derivation(document, derivation, digits)
