"""Arrange checked claims into rows, errata and a summary, for the terminal, JSON and reports."""

import itertools
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import sympy as sp

from gibbsym.claims.entries import Claim, ClaimStatus, FigureClaim, FormulaClaim
from gibbsym.symbolic.core.traversal import entries_of, size
from gibbsym.symbolic.latex.write.layout import latex

# A formula of more operations is not shown. A series of that length would say even less.
_MAX_OPERATIONS, _MAX_OPERATIONS_OF_A_SERIES = 400, 66


class ClaimRow(NamedTuple):
    """The row that displays one claim. Claims about printed numbers have a `FigureRow` instead."""

    claim: Claim
    shown: FormulaClaim | None  # the same claim, if its printed side is worth showing
    is_sharp: bool  # the next order is refuted


class FigureRow(NamedTuple):
    """A table row that sets a computed number beside the printed one.

    The first three cells are empty if the row is another formula for the printed number above it.
    """

    label: str
    quantity: str
    printed: str
    figure: FigureClaim


def operations(side: sp.Expr | sp.MatrixBase) -> int:
    """Count the operations in an expression or a matrix."""
    return sum(map(size, entries_of(side)))


def worth_showing(claim: Claim) -> FormulaClaim | None:
    """Return the claim if its printed formula should be displayed, and otherwise None.

    Formulas that are very long, illegible or just a matrix of rationals are not displayed.
    """
    if not isinstance(claim, FormulaClaim) or claim.is_next_order or not claim.is_legible:
        return None
    entries = entries_of(claim.printed)
    is_table = len(entries) > 1 and all(entry.is_Rational for entry in entries)
    most = _MAX_OPERATIONS_OF_A_SERIES if claim.order else _MAX_OPERATIONS
    return None if is_table or operations(claim.printed) > most else claim


def remainder(claim: FormulaClaim) -> str:
    """Return LaTeX for the O(xⁿ) of a claim that holds to some order, and "" for any other."""
    return f"O({latex(claim.order[0] ** claim.order[1])})" if claim.order else ""


def _is_next_order(claim: Claim | None) -> bool:
    return isinstance(claim, FormulaClaim) and claim.is_next_order


def _shows_sharpness(claim: Claim | None) -> bool:
    return _is_next_order(claim) and bool(claim)


def is_assertion(claim: Claim) -> bool:
    """Return whether a claim asserts something: all do, except a number with no printed value."""
    return not (isinstance(claim, FigureClaim) and claim.printed is None)


def rows(claims: Sequence[Claim]) -> list[ClaimRow]:
    """Return a display row for each claim that is not a `FigureClaim`.

    The extra claim that `sharp` adds gets no row if it is refuted as expected. It sets `is_sharp`
    in the row before.
    """
    return [
        ClaimRow(claim, worth_showing(claim), is_sharp=_shows_sharpness(following))
        for claim, following in itertools.zip_longest(claims, claims[1:])
        if not isinstance(claim, FigureClaim) and not _shows_sharpness(claim)
    ]


def figure_rows(claims: Sequence[Claim]) -> list[FigureRow]:
    """Return a row for each `FigureClaim`, grouped by printed number, with unprinted ones last."""
    readings: dict[tuple[str, str, str], list[FigureClaim]] = {}
    unprinted = []
    for figure in (claim for claim in claims if isinstance(claim, FigureClaim)):
        quantity = figure.note or figure.key
        if figure.printed is None:
            unprinted.append(FigureRow(figure.label, quantity, "", figure))
        else:
            readings.setdefault((figure.label, quantity, figure.printed), []).append(figure)
    printed = []
    for cells, (first, *others) in readings.items():
        printed += [FigureRow(*cells, first), *(FigureRow("", "", "", f) for f in others)]
    return printed + unprinted


def errata(claims: Sequence[Claim]) -> list[Claim]:
    """Return the refuted claims and, if there are any, those whose note starts with "repaired"."""

    def is_erratum(claim: Claim) -> bool:
        return claim.status is ClaimStatus.REFUTED and not _is_next_order(claim)

    if not any(map(is_erratum, claims)):
        return []
    return [claim for claim in claims if is_erratum(claim) or claim.note.startswith("repaired")]


def tally(claims: Sequence[Claim]) -> str:
    """Return a sentence that counts the claims by status, and those with an unexpected one."""
    counts = Counter(
        "of sharp order" if _shows_sharpness(claim) else claim.status
        for claim in filter(is_assertion, claims)
    )
    surprises = sum(not claim for claim in claims)
    ending = f"{surprises} did not end as expected" if surprises else "all end as expected"
    return ", ".join(f"{n} {status}" for status, n in counts.most_common()) + f"; {ending}."
