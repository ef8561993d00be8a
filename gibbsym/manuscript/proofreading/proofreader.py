"""Running the checks that need no derivation on one statement, among its neighbours."""

import itertools
import re
from collections import Counter
from functools import cache
from typing import NamedTuple

from gibbsym.manuscript.notation.reading_printer import name_math
from gibbsym.manuscript.proofreading import indices
from gibbsym.manuscript.proofreading.dimensions import Ballot, clash
from gibbsym.manuscript.reading.formulas import Formula
from gibbsym.symbolic.latex.read.tokens import joined

_NEIGHBOURS = 12  # displayed statements on either side, within the chapter
_BRACKETS = (("(", ")"), ("[", "]"))
_NUMBERED = re.compile(r"\w{1,3}\)")  # an item of a list
_SAME_DIFFERENTIAL = re.compile(r"\\int.*?(d|\\mathrm\{d\})([a-ce-z]|\\[a-z]+)\1\2(?![_^'])")
_NO_MATH = re.compile(r"(?<!\\)%.*|\\\\\[[^]]*\]|\\[][()]")


class Flaw(NamedTuple):
    """What is wrong with a statement, in words."""

    reason: str
    repair: str = ""


class Proofreader:
    """Finds the flaws that a statement shows without any premise."""

    def __init__(self, formulas: list[Formula]) -> None:
        self._displayed = [formula for formula in formulas if formula.entry.is_displayed]
        self._index = {formula.entry.number: i for i, formula in enumerate(self._displayed)}
        self._ballot = cache(lambda i: _ballot_of(self._displayed[i]))

    def flaw(self, formula: Formula) -> Flaw | None:
        """Return the first flaw of a displayed statement, if it has one."""
        i = self._index[formula.entry.number]
        if formula.problem:
            return _unbalanced(formula)
        if formula.no_claim or not formula.chains:
            return None
        if twice := _SAME_DIFFERENTIAL.search(joined(formula.entry.statement.tokens)):
            return Flaw(f"it is integrated over ${name_math(twice[2])}$ twice")
        chapter = formula.entry.math.headings[0]
        window = range(max(0, i - _NEIGHBOURS), min(len(self._displayed), i + _NEIGHBOURS + 1))
        others = [
            k for k in window if k != i and self._displayed[k].entry.math.headings[0] == chapter
        ]
        nearby = [
            side for k in others for chain in self._displayed[k].chains[:1] for side in chain.values
        ]
        found = (check(formula.chains[0].values, nearby) for check in indices.CHECKS)
        for reason, right, wrong in itertools.chain.from_iterable(found):
            return Flaw(
                reason, f"a symbol: ${name_math(right)}$ for ${name_math(wrong)}$" * bool(right)
            )
        reason = clash(self._ballot(i), [self._ballot(k) for k in others])
        return Flaw(reason) if reason else None


def _ballot_of(formula: Formula) -> Ballot:
    return Ballot(formula.chains, formula.entry.statement.is_remarked)


def _unbalanced(formula: Formula) -> Flaw | None:
    """A bracket must lack its partner in the whole display, both as typed and as expanded.

    Round and square brackets are counted together, so that an interval [0, 1) is balanced.
    """
    entry = formula.entry
    first, last = entry.span
    if _NUMBERED.match(joined(entry.statement.tokens)):
        return None
    typed = _NO_MATH.sub("", entry.project.sources.text[first : last + 1])
    texts = (
        [token.text for token in entry.math.tokens],
        [t.text for t in entry.statement.tokens],
        typed,
    )
    counts = [Counter(text) for text in texts]
    excess = [sum(count[a] - count[b] for a, b in _BRACKETS) for count in counts]
    if not all(x > 0 for x in excess) and not all(x < 0 for x in excess):
        return None
    return Flaw(
        "a bracket is not closed" if excess[0] > 0 else "a bracket is closed, but not opened"
    )
