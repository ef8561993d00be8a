"""Holding an appendix that `gibbsym derive` wrote, perhaps since edited, against its model.

Its labels say which quantity each display gives: `eq:FILE:KEY`. The rows after the first are the
further entries of a vector or a matrix, whose subscripts say which.
"""

import re
from pathlib import PurePosixPath

import sympy as sp
from sympy.core.function import AppliedUndef

from gibbsym.manuscript.against_model import SOURCE, ManuscriptModel, against_value, in_manuscript
from gibbsym.manuscript.knowledge.definitions import THERMAL, Definition, key_of
from gibbsym.manuscript.notation.chain import Side
from gibbsym.manuscript.notation.nodes import WrittenMatrix
from gibbsym.manuscript.notation.reading_printer import reading
from gibbsym.manuscript.notation.spelling import named_in
from gibbsym.manuscript.reading.formulas import Formula
from gibbsym.manuscript.tactics.step import Outcome, Step

_ENTRY = re.compile(r"_\{(\d+)(?:,(\d+))?\}")
_FORCES = ("X", r"\mu")
_MAX_DEPTH = 20  # of abbreviations within abbreviations


class DerivedAppendix:
    """Finds the model's value for each display that has such a label."""

    def __init__(self, formulas: list[Formula], model: ManuscriptModel) -> None:
        self._model, self._formulas = model, formulas
        self._keys: dict[int, str] = {}  # by the number of the display
        for entry in (formula.entry for formula in formulas):
            prefix = f"eq:{PurePosixPath(entry.place[0]).stem}:"
            keys = [
                label.removeprefix(prefix) for label in entry.labels if label.startswith(prefix)
            ]
            self._keys.update((entry.math.number, key) for key in keys)

    def outcome(self, formula: Formula, step: Step) -> Outcome | None:
        """Judge the last side of a statement, with its abbreviations written out."""
        key = self._keys.get(formula.entry.math.number)
        value = self._model.by_key(key) if key else None
        if isinstance(value, sp.MatrixBase):
            value = _entry(value, step.left.value, step.right.value)
        if value is None:
            return None
        is_force = bool(key and key.startswith("force_"))
        if is_force and not reading(step.left.value).startswith(_FORCES):
            value = -value  # it is shown as a magnetisation or a pressure
        step.left = Side(in_manuscript(value), {})
        own = THERMAL | {x.name for x in named_in(step.left.value)}
        step.right = Side(self._written_out(step.right.value, formula, own), {})
        source = Definition("", (), sp.S.Zero, SOURCE, is_standard=True, is_model=True)
        return against_value(step, source)

    def _written_out(self, side: sp.Expr, formula: Formula, own: frozenset[str]) -> sp.Expr:
        """Put in each name that is not the model's, from the equation for it that is nearest."""
        entry = formula.entry
        others = (
            x for x in self._formulas if x.entry.place[0] == entry.place[0] and x is not formula
        )
        farthest_first = sorted(others, key=lambda x: -abs(x.entry.number - entry.number))
        chains = (
            x.chains[0] for x in farthest_first if x.chains and x.chains[0].relations == ["="]
        )
        bodies = {key_of(chain.values[0]): chain.values for chain in chains}
        for _ in range(_MAX_DEPTH):
            found = {
                x: _called(x, *bodies[x.name])
                for x in named_in(side)
                if x.name in bodies.keys() - own
            }
            if not found:
                break
            side = side.xreplace(found)
        return side.xreplace({x: sp.Symbol(x.name) for x in side.free_symbols})  # all are numbers


def _called(named: sp.Expr, left: sp.Expr, body: sp.Expr) -> sp.Expr:
    is_call = isinstance(named, AppliedUndef) and len(named.args) == len(left.args)
    return body.xreplace(dict(zip(left.args, named.args, strict=True))) if is_call else body


def _entry(matrix: sp.MatrixBase, left: sp.Expr, right: sp.Expr) -> sp.Expr | None:
    """Return the entry that the subscript of the left side names, or all if all are printed."""
    if isinstance(right, WrittenMatrix):
        return WrittenMatrix(*(sp.Tuple(*row) for row in matrix.tolist()))
    if len(matrix) == 1:
        return matrix[0]
    first, second = [("", ""), *_ENTRY.findall(reading(left).replace("{{", "{"))][-1]
    digits = [first, second] if second else [first] if 1 in matrix.shape else list(first)
    place = [int(x) - 1 for x in digits if x]
    shape = (len(matrix),) if 1 in matrix.shape else matrix.shape
    if len(place) != len(shape) or not all(0 <= i < n for i, n in zip(place, shape, strict=True)):
        return None
    return matrix[place[0]] if len(place) == 1 else matrix[place[0], place[1]]
