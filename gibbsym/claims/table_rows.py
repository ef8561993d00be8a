"""What is shown of some claims. The terminal, the JSON and the report all lay out these rows."""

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
    """A claim other than a printed figure."""

    claim: Claim
    shown: FormulaClaim | None  # the same claim, if its printed side is worth showing
    is_sharp: bool  # the next order is refuted


class FigureRow(NamedTuple):
    """A number. The first three cells are empty in a further reading of the same figure."""

    label: str
    quantity: str
    printed: str
    figure: FigureClaim


def operations(side: sp.Expr | sp.MatrixBase) -> int:
    """Count the operations in an expression or a matrix."""
    return sum(map(size, entries_of(side)))


def worth_showing(claim: Claim) -> FormulaClaim | None:
    """Return the claim if a reader gains from seeing its printed side."""
    if not isinstance(claim, FormulaClaim) or claim.is_next_order or not claim.is_legible:
        return None
    entries = entries_of(claim.printed)
    is_table = len(entries) > 1 and all(entry.is_Rational for entry in entries)
    most = _MAX_OPERATIONS_OF_A_SERIES if claim.order else _MAX_OPERATIONS
    return None if is_table or operations(claim.printed) > most else claim


def remainder(claim: FormulaClaim) -> str:
    """Return math for the O(xⁿ) of a claim to some order, and otherwise ""."""
    return f"O({latex(claim.order[0] ** claim.order[1])})" if claim.order else ""


def _is_next_order(claim: Claim | None) -> bool:
    return isinstance(claim, FormulaClaim) and claim.is_next_order


def _shows_sharpness(claim: Claim | None) -> bool:
    return _is_next_order(claim) and bool(claim)


def is_assertion(claim: Claim) -> bool:
    """Is it more than a number that is listed, with no printed figure beside it?"""
    return not (isinstance(claim, FigureClaim) and claim.printed is None)


def rows(claims: Sequence[Claim]) -> list[ClaimRow]:
    """Return a row for each claim but the figures. A refuted next order joins its claim's row."""
    return [
        ClaimRow(claim, worth_showing(claim), is_sharp=_shows_sharpness(following))
        for claim, following in itertools.zip_longest(claims, claims[1:])
        if not isinstance(claim, FigureClaim) and not _shows_sharpness(claim)
    ]


def figure_rows(claims: Sequence[Claim]) -> list[FigureRow]:
    """Return the printed figures, each with all its readings, and then the other numbers."""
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
    """Return the refuted claims, and with them those whose note starts with "repaired"."""

    def is_erratum(claim: Claim) -> bool:
        return claim.status is ClaimStatus.REFUTED and not _is_next_order(claim)

    if not any(map(is_erratum, claims)):
        return []
    return [claim for claim in claims if is_erratum(claim) or claim.note.startswith("repaired")]


def tally(claims: Sequence[Claim]) -> str:
    """Return a sentence that counts how the claims end."""
    counts = Counter(
        "of sharp order" if _shows_sharpness(claim) else claim.status
        for claim in filter(is_assertion, claims)
    )
    surprises = sum(not claim for claim in claims)
    ending = f"{surprises} did not end as expected" if surprises else "all end as expected"
    return ", ".join(f"{n} {status}" for status, n in counts.most_common()) + f"; {ending}."
