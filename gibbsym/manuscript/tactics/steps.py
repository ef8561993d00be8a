"""The judgement on one step of a chain: it holds, it is wrong, or nothing can be said."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from enum import Enum, auto

import sympy as sp
from flint import acb

from gibbsym.manuscript.knowledge.definitions import (
    Definition,
    key_of,
    keys_in,
    names_among,
    undefined_in,
)
from gibbsym.manuscript.knowledge.edits import Edit
from gibbsym.manuscript.knowledge.facts import Facts
from gibbsym.manuscript.knowledge.premises import Premises, is_special
from gibbsym.manuscript.knowledge.rearranging import EQUAL
from gibbsym.manuscript.reading.document import Side
from gibbsym.manuscript.reading.reading_printer import name_math, reading
from gibbsym.manuscript.semantics.ball_matrices import distance
from gibbsym.manuscript.semantics.comparison import ZERO, SidePair
from gibbsym.manuscript.semantics.evaluate import NO_VALUE, Bindings
from gibbsym.manuscript.semantics.to_sympy import prove
from gibbsym.manuscript.tactics import approximation
from gibbsym.manuscript.tactics.approximation import Approach, Fit, Limit
from gibbsym.manuscript.tactics.commutation import by_rules
from gibbsym.manuscript.tactics.premise_search import premise_sets
from gibbsym.symbolic.core.budget import Budget, OverBudget
from gibbsym.symbolic.latex.informal_nodes import Partial, Remainder
from gibbsym.symbolic.proof.verdict import Status

#: Evaluations of a part of a formula that one search may use, about a quarter of a second.
SEARCH_BUDGET = 30_000
_LEAST_SHARE = 400  # of each set of premises, when earlier ones have used the budget up
_ROUND_OFF = 1e-9
_MAX_LIMIT_TRIALS = 24
_UNUSUAL_SETS = 12  # of premises, for each of the less usual readings


class StepResult(Enum):
    """What was found of a step."""

    PROVED = auto()
    SUPPORTED = auto()
    LEADING_ORDER = auto()
    INHERITED = auto()  # it follows, but from something suspect
    WRONG = auto()
    CONFLICT = auto()  # the sides differ, which may be a new definition
    UNKNOWN = auto()


@dataclass
class Outcome:
    """The result of a step, with what it rests on."""

    result: StepResult = StepResult.UNKNOWN
    uses: list[Definition] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    repair: str = ""
    edit: Edit | None = None
    counterexample: dict[str, float] = field(default_factory=dict)
    sides: tuple[sp.Expr, sp.Expr] | None = None  # in the reading that holds

    @property
    def holds(self) -> bool:
        """Is it proved or supported?"""
        return self.result in (StepResult.PROVED, StepResult.SUPPORTED)


@dataclass
class Step:
    """Two sides and their relation, with all that is in force where they stand."""

    left: Side
    right: Side
    relation: str
    premises: Premises
    facts: Facts
    own_limit: Limit  # named in the statement
    nearby_limit: Limit  # named in the text before it
    #: The comparisons that were made in the usual reading, for whoever looks for an error.
    tried: list[SidePair] = field(default_factory=list)

    @property
    def is_approximate(self) -> bool:
        """Does it claim less than equality?"""
        has_remainder = self.left.value.has(Remainder) or self.right.value.has(Remainder)
        return self.relation not in EQUAL or has_remainder

    def stated_limits(self, comparison: SidePair) -> list[Limit]:
        """Return the limits that bear on these sides."""
        own = approximation.limit_of_remainder(comparison.right) | self.own_limit
        return approximation.stated_limits(comparison, own, self.nearby_limit)

    def limits(self, comparison: SidePair) -> list[Limit]:
        """Return the stated limits, and for an approximation that names none the evident ones."""
        if comparison.is_rearranged:
            return []
        stated = self.stated_limits(comparison)
        is_free = self.is_approximate and self.relation != r"\to" and not self.own_limit
        evident = approximation.evident_limits(comparison) if is_free else []
        return stated + [limit for limit in evident if limit not in stated]


def confirm(step: Step) -> Outcome:
    """Look for premises and a reading under which the step holds."""
    best = Outcome()
    for left, right, remark in _readings(step):
        outcome = _confirm_reading(step, left, right, is_usual=not remark)
        outcome.sides = left, right
        outcome.remarks += [remark] if remark else []
        if outcome.holds:
            return outcome
        if best.result is StepResult.UNKNOWN and outcome.result is not StepResult.UNKNOWN:
            best = outcome
    return best


def _readings(step: Step) -> Iterator[tuple[sp.Expr, sp.Expr, str]]:
    left, right = step.left, step.right
    yield left.value, right.value, ""
    for doubt in {**left.others, **right.others}:
        lefts, rights = (
            dict.fromkeys([s.others.get(doubt, s.value), s.value]) for s in (left, right)
        )
        pairs = [(a, b) for a in lefts for b in rights][:-1]
        yield from ((a, b, f"read with {doubt}") for a, b in pairs)


def _confirm_reading(step: Step, left: sp.Expr, right: sp.Expr, is_usual: bool) -> Outcome:
    left_over, best = SEARCH_BUDGET, Outcome()
    tried: list[SidePair] = []
    for definitions in premise_sets(left, right, step.premises):
        # No one set may use up the budget, and the later ones get less.
        share = max(_LEAST_SHARE, left_over * 2 // 3 if len(tried) < 3 else left_over // 8)
        comparison = SidePair(left, right, definitions, step.facts, Budget(share))
        tried.append(comparison)
        if is_usual:
            step.tried.append(comparison)
        elif len(tried) > _UNUSUAL_SETS:
            break
        try:
            outcome = (
                _exactly(comparison) or _as_figure(step, comparison) or _in_modes(step, comparison)
            )
        except OverBudget:
            outcome = None
        left_over -= share - comparison.budget.left
        if outcome and outcome.holds:
            return outcome
        best = best if best.result is not StepResult.UNKNOWN or not outcome else outcome
    if best.result is StepResult.UNKNOWN and step.is_approximate:
        return in_a_limit(step, tried)
    return best


def _outcome(result: StepResult, comparison: SidePair, *remarks: str) -> Outcome:
    uses = list(comparison.definitions.values())
    if any(definition.is_suspect for definition in uses):
        result = StepResult.INHERITED
    return Outcome(result, uses, [remark for remark in remarks if remark])


def fewest_premises(comparison: SidePair) -> SidePair:
    """Drop each premise without which the sides still agree."""
    for key in reversed(list(comparison.definitions)):
        rest = {other: d for other, d in comparison.definitions.items() if other != key}
        if (shorter := replace(comparison, definitions=rest)).agrees():
            comparison = shorter
    return comparison


def _exactly(comparison: SidePair) -> Outcome | None:
    # What stands on one side only may cancel, but hardly on both sides at once.
    is_hopeless = all(comparison.lone) and not all(x.has(Partial) for x in comparison.sides)
    if is_hopeless or not comparison.agrees_at(comparison.point(0)):
        return None
    comparison = replace(comparison, budget=Budget(10 * SEARCH_BUDGET))
    if not comparison.agrees() or _is_degenerate(comparison):
        return None
    comparison = fewest_premises(comparison)
    status, assumption = prove(comparison)
    if status is Status.REFUTED:  # somewhere other than at our points
        return None
    result = StepResult.PROVED if status is Status.PROVED else StepResult.SUPPORTED
    return _outcome(result, comparison, assumption)


def _in_modes(step: Step, comparison: SidePair) -> Outcome | None:
    """Judge by the commutation rules that the manuscript has stated."""
    if all(comparison.lone) or step.is_approximate or not (found := by_rules(comparison)):
        return None
    verdict, rules = found
    if not verdict:
        return None
    outcome = _outcome(StepResult.PROVED, comparison, "by the commutation rules")
    outcome.uses += rules
    return outcome


def _is_degenerate(comparison: SidePair) -> bool:
    """Do the premises wipe out a quantity that the right side shows? Any slip in it would hide."""
    point = comparison.point(0)
    for node in sp.preorder_traversal(comparison.right):
        definition = comparison.definitions.get(key_of(node))
        if definition and not is_special(definition) and node != comparison.right:
            with suppress(*NO_VALUE):
                if distance(point(node), acb(0))[2] < ZERO:
                    return True
    return False


def recomputed(step: Step, comparison: SidePair) -> tuple[float, float] | None:
    """Return the value that a printed figure should have, and the error of what it rests on."""
    figure = step.right.figure
    if not figure or any(comparison.lone):
        return None

    def value_at(seed: int, bound: Bindings | None = None) -> acb:
        point = comparison.point(seed, bound)
        return point.number(comparison.left) / point.number(comparison.right) * figure.value

    try:
        value, error = value_at(0), 0.0
        if not (value.imag.contains(0) and abs(value_at(1) - value) <= abs(value) * _ROUND_OFF):
            return None
        for key, definition in comparison.definitions.items():
            if definition.rounding:
                moved = comparison.point(0).number(definition.body) * (1 + definition.rounding)
                error += float(abs(value_at(0, {key: moved}) - value))
    except NO_VALUE:
        return None
    return float(value.real), error


def _as_figure(step: Step, comparison: SidePair) -> Outcome | None:
    figure, found = step.right.figure, recomputed(step, comparison)
    if not figure or not found:
        return None
    value, error = found
    miss, half = abs(value - figure.value), figure.last_place / 2 * (1 + _ROUND_OFF)
    remark = f"recomputed as {value:.6g}"
    if miss <= half:
        return _outcome(StepResult.SUPPORTED, comparison, remark)
    if miss <= 2 * half + error:
        why = "is within the rounding of its inputs" if miss <= half + error else "is badly rounded"
        return _outcome(StepResult.LEADING_ORDER, comparison, f"{remark}: the figure {why}")
    return None


def is_resolved(comparison: SidePair, limit: Limit) -> bool:
    """Does the right side show nothing that the left has not?"""
    left, right = (
        undefined_in(side, comparison.definitions) for side in (comparison.left, comparison.right)
    )
    targets = [key for target in limit.values() for key in keys_in(target)]
    return all(name in left or name in targets for name in names_among(right))


def in_a_limit(step: Step, tried: list[SidePair]) -> Outcome:
    """Look for a limit in which the right side approximates the left."""
    best, trials = Outcome(), 0
    for comparison in tried:
        for limit in step.limits(comparison):
            comparison = replace(comparison, budget=Budget(SEARCH_BUDGET // 15))
            if not is_resolved(comparison, limit):
                continue
            if (trials := trials + 1) > _MAX_LIMIT_TRIALS:
                return best
            try:
                fit = Approach(comparison, limit).fit()
                fit = fit and min(fit, Approach(comparison, limit, seed=1).fit())
            except OverBudget:
                trials += _MAX_LIMIT_TRIALS // 4
                continue
            if fit is Fit.ALL_TERMS:
                return _outcome(StepResult.SUPPORTED, comparison, described(limit))
            if fit and best.result is StepResult.UNKNOWN:
                remark = f"to leading order only, {described(limit)}"
                best = _outcome(StepResult.LEADING_ORDER, comparison, remark)
    return best


def described(limit: Limit) -> str:
    """Return "as x → 0"."""
    return "as " + ", ".join(rf"${name_math(x)} \to {reading(to)}$" for x, to in limit.items())
