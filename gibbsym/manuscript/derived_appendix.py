"""Holding an appendix that `gibbsym derive` wrote, perhaps since edited, against its model.

Its labels say which quantity each display gives: `eq:FILE:KEY`. The rows after the first are the
further entries of a vector or a matrix, whose subscripts say which.
"""

import re
from dataclasses import replace
from pathlib import PurePosixPath

import sympy as sp
from sympy.core.function import AppliedUndef

from gibbsym.manuscript.against_model import (
    SOURCE,
    ManuscriptModel,
    against_value,
    in_manuscript,
    name_of,
)
from gibbsym.manuscript.derived_numbers import DerivedNumbers
from gibbsym.manuscript.knowledge.definitions import THERMAL, Definition, key_of
from gibbsym.manuscript.notation.chain import Side
from gibbsym.manuscript.notation.nodes import WrittenMatrix
from gibbsym.manuscript.notation.reading_printer import reading
from gibbsym.manuscript.reading.formulas import Formula
from gibbsym.manuscript.tactics.step import Outcome, Step
from gibbsym.symbolic.core.traversal import entries_of, holds, nodes, size, substitute
from gibbsym.symbolic.domain import Domain
from gibbsym.symbolic.root_sum import RootSumExp
from gibbsym.symbolic.roots.argmin import Argmin
from gibbsym.symbolic.roots.solution import Solution

#: How the label of an equation that defines a starred symbol starts.
STAR_KEY = "star"
_ENTRY = re.compile(r"_\{(\d+)(?:,(\d+))?\}")
_ABBREVIATION = re.compile(r"[AKPQr]_\{\d+\}")
_NEGATED = ("M", r"\mathcal{M}", "p", "P")
_BETA = sp.Symbol(r"\beta")
_LONG = 2_000  # operations; a longer formula is compared in numbers, and gets no repair
_MAX_DEPTH = 20  # of abbreviations within abbreviations


class DerivedAppendix:
    """Finds the model's value for each display that has such a label."""

    def __init__(self, formulas: list[Formula], model: ManuscriptModel) -> None:
        self._model, self._formulas = model, formulas
        self._numbers = DerivedNumbers(Domain(model.ranges))
        self._keys: dict[int, str] = {}  # by the number of the display
        for entry in (formula.entry for formula in formulas):
            prefix = f"eq:{PurePosixPath(entry.place[0]).stem}:"
            keys = [
                label.removeprefix(prefix) for label in entry.labels if label.startswith(prefix)
            ]
            self._keys.update((entry.math.number, key) for key in keys)

    def is_abbreviation(self, formula: Formula) -> bool:
        """Does it define a name such as A₁? That is checked with each result that holds it."""
        if not (
            _is_equation(formula) and _ABBREVIATION.fullmatch(str(formula.chains[0].values[0]))
        ):
            return False
        beside = (x.entry for x in self._formulas if x.entry.place[0] == formula.entry.place[0])
        keys = (self._keys[x.math.number] for x in beside if x.math.number in self._keys)
        return any(self._model.by_key(key) is not None for key in keys)

    def outcome(self, formula: Formula, step: Step) -> Outcome | None:
        """Judge the last side of a statement, with its abbreviations written out."""
        key = self._keys.get(formula.entry.math.number, "")
        is_definition = key.startswith(STAR_KEY)
        value = self._defining(step.left.value) if is_definition else self._value(key)
        if isinstance(value, sp.MatrixBase):
            value = _entry(value, step.left.value, step.right.value)
        if value is None:
            return None
        if key.startswith("force_") and reading(step.left.value).startswith(_NEGATED):
            value = -value  # it is shown as a magnetisation or a pressure
        has_root = is_definition or holds(value, Solution)
        marked = [*self._all_values(), value] if has_root else [value]
        own = {name_of(x) for x in sp.Tuple(*marked).free_symbols}
        source = Definition("", (), sp.S.Zero, SOURCE, is_standard=True, is_model=True)
        written = step.right.value
        if not (has_root or holds(value, RootSumExp) or size(value) > _LONG):
            step.left = Side(in_manuscript(value), {})
            step.right = Side(self._written_out(written, formula, THERMAL | own), {})
            if outcome := against_value(step, source):
                return outcome
        side = self._written_out(written, formula, frozenset(own))
        outcome = self._numbers.outcome(value, self._without_beta(side, own), marked)
        return outcome and replace(outcome, uses=[source])

    def _value(self, key: str) -> sp.Expr | sp.MatrixBase | None:
        return self._model.by_key(key) if key else None

    def _defining(self, left: sp.Expr) -> sp.Expr | None:
        """A star is defined by an equation that vanishes there, or by a function Φ to minimise."""
        if not isinstance(left, AppliedUndef):
            return sp.S.Zero
        minima = (x for x in nodes(self._all_values()) if isinstance(x, Argmin))
        arguments = list(map(str, left.args))
        functions = {x.function for x in minima if list(map(name_of, x.unknowns)) == arguments}
        return functions.pop() if len(functions) == 1 else None

    def _all_values(self) -> list[sp.Expr]:
        values = (self._model.by_key(key) for key in self._keys.values())
        return [x for value in values if value is not None for x in entries_of(value)]

    def _without_beta(self, side: sp.Expr, own: set[str]) -> sp.Expr:
        """The text writes β for the model's 1/T, unless the model has a β of its own."""
        beta = self._model.beta
        is_short = beta is not None and _BETA.name not in own
        return substitute(side, {_BETA: in_manuscript(beta)}) if is_short else side

    def _written_out(self, side: sp.Expr, formula: Formula, own: frozenset[str]) -> sp.Expr:
        """Put in each name that is not the model's, from the equation for it that is nearest."""
        entry = formula.entry
        others = (
            x for x in self._formulas if x.entry.place[0] == entry.place[0] and x is not formula
        )
        farthest_first = sorted(others, key=lambda x: -abs(x.entry.number - entry.number))
        equations = (_solved(*x.chains[0].values) for x in farthest_first if _is_equation(x))
        bodies = {key_of(left): (left, right) for left, right in equations}
        for _ in range(_MAX_DEPTH):
            named = (x for x in nodes([side]) if x.is_Symbol or isinstance(x, AppliedUndef))
            found = {x: _called(x, *bodies[x.name]) for x in named if x.name in bodies.keys() - own}
            if not found:
                break
            side = substitute(side, found)
        symbols = (x for x in nodes([side]) if x.is_Symbol)
        return substitute(side, {x: sp.Symbol(x.name) for x in symbols})  # all are numbers


def _is_equation(formula: Formula) -> bool:
    return bool(formula.chains) and formula.chains[0].relations == ["="]


def _solved(left: sp.Expr, right: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    """An equation for ln Z gives Z."""
    is_logarithm = isinstance(left, sp.log)
    return (left.args[0], sp.exp(right, evaluate=False)) if is_logarithm else (left, right)


def _called(named: sp.Expr, left: sp.Expr, body: sp.Expr) -> sp.Expr:
    is_call = isinstance(named, AppliedUndef) and len(named.args) == len(left.args)
    return body.xreplace(dict(zip(left.args, named.args, strict=True))) if is_call else body


def _entry(matrix: sp.MatrixBase, left: sp.Expr, right: sp.Expr) -> sp.Expr | None:
    """Return the entry that the subscript of the left side names, or all if all are printed."""
    if isinstance(right, WrittenMatrix):
        return WrittenMatrix(*(sp.Tuple(*row) for row in matrix.tolist()))
    if isinstance(right, AppliedUndef) and right.name == r"\mathrm{diag}" and matrix.is_diagonal():
        return right.func(*matrix.diagonal())
    if len(matrix) == 1:
        return matrix[0]
    first, second = [("", ""), *_ENTRY.findall(reading(left).replace("{{", "{"))][-1]
    digits = [first, second] if second else [first] if 1 in matrix.shape else list(first)
    place = [int(x) - 1 for x in digits if x]
    shape = (len(matrix),) if 1 in matrix.shape else matrix.shape
    if len(place) != len(shape) or not all(0 <= i < n for i, n in zip(place, shape, strict=True)):
        return None
    return matrix[place[0]] if len(place) == 1 else matrix[place[0], place[1]]
