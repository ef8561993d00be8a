"""The guard that every term must matter.

Sides may agree only because the premises, or our stand-ins, make a term vanish. Any misprint in
that term would then pass. So each term is changed in turn, and the sides must then differ.
"""

from collections.abc import Iterator
from dataclasses import replace

import sympy as sp

from gibbsym.manuscript.knowledge.definitions import key_of
from gibbsym.manuscript.knowledge.edits import with_each_term_scaled
from gibbsym.manuscript.knowledge.premises import is_special
from gibbsym.manuscript.notation.reading_printer import reading
from gibbsym.manuscript.semantics.comparison import SidePair

_CHANGE = sp.Rational(33, 32)


def remarks_on_terms(comparison: SidePair) -> list[str] | None:
    """Name the terms that a stated condition makes vanish. Return None if another is untested."""
    untested = list(_untested(comparison))
    if not untested or not (comparison.definitions or comparison.leaves_something_open):
        return []  # in a plain calculation, that a term vanishes is part of the claim
    conditions = {
        key for key, d in comparison.definitions.items() if is_special(d) or d.is_condition
    }
    others = {key: d for key, d in comparison.definitions.items() if key not in conditions}
    in_general = replace(comparison, definitions=others)
    remarks = []
    for term in untested:
        is_the_claim = term in comparison.sides and 0 in comparison.sides
        if not in_general.vanishes(term):
            if comparison.vanishes(comparison.right) and comparison.right != 0:
                return None
            if key_of(term) not in conditions:
                remarks.append(f"the term ${reading(term)}$ vanishes under the stated condition")
        elif not is_the_claim:
            return None
    return remarks


def _untested(comparison: SidePair) -> Iterator[sp.Expr]:
    """Yield the terms that vanish, and whose size therefore makes no difference."""
    mirrored = replace(comparison, left=comparison.right, right=comparison.left)
    point = comparison.point(0)
    for oriented in (mirrored, comparison):
        for term, changed in with_each_term_scaled(oriented.right, _CHANGE):
            is_idle = oriented.agrees_at(point, changed) is not False
            if term != 0 and is_idle and oriented.vanishes(term):
                yield term
