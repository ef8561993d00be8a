"""The search for evidence that a step is wrong.

Most equations of a paper fail as identities, since they define or assume something. So failing is
no evidence. It counts only if one small edit makes the step hold, or if a step within a chain
fails although both its sides depend on the very same symbols. `vetoes.py` has the exceptions.
"""

import itertools
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial

import sympy as sp

from gibbsym.manuscript.diagnosis import vetoes
from gibbsym.manuscript.diagnosis.counterexamples import accusation
from gibbsym.manuscript.diagnosis.divergence import divergence
from gibbsym.manuscript.diagnosis.vetoes import ChainPosition, Repair
from gibbsym.manuscript.knowledge import edits
from gibbsym.manuscript.knowledge.definitions import BOLTZMANN, TEMPERATURE, UNITS, is_name, keys_in
from gibbsym.manuscript.knowledge.edits import Edit, Slip
from gibbsym.manuscript.knowledge.limits import Limit
from gibbsym.manuscript.knowledge.wider_edits import wider_edits
from gibbsym.manuscript.notation.chain import PrintedNumber
from gibbsym.manuscript.notation.nodes import Unit
from gibbsym.manuscript.notation.spelling import OMITTED
from gibbsym.manuscript.semantics.comparison import SidePair
from gibbsym.manuscript.semantics.instance import NO_VALUE
from gibbsym.manuscript.tactics.approximation import Approach, Fit
from gibbsym.manuscript.tactics.commutation import has_modes
from gibbsym.manuscript.tactics.confirmation import by_any_tactic
from gibbsym.manuscript.tactics.figures import recomputed
from gibbsym.manuscript.tactics.limit_search import (
    described,
    is_resolved,
    possible_limits,
    stated_limits,
)
from gibbsym.manuscript.tactics.step import SEARCH_BUDGET, Outcome, Step, StepResult
from gibbsym.symbolic.core.budget import Budget, OverBudget

_MAX_EXAMINED = 12  # sets of premises
_MAX_CANDIDATES = 4  # of those, under which edits are tried
_MAX_UNMATCHED = 2  # symbols; one edit cannot account for more
_MAX_UNMATCHED_BY_WIDER, _MAX_CANDIDATES_FOR_WIDER = 3, 5
_NEAR_FIGURE = 0.25  # a figure that is further off may be in other units, or of another case
_SPIN = re.compile(r"(S|s|\\sigma)_")
#: Gives the edits of the right side, and is told whether that is the left side of the step.
_Edits = Callable[[SidePair, bool], Iterator[Edit]]


def look_for_error(step: Step, position: ChainPosition) -> Outcome:
    """Return the evidence against a step that could not be confirmed."""
    budget = Budget(SEARCH_BUDGET)
    tried = [replace(c, budget=budget) for c in step.tried if vetoes.may_accuse(step, c)]
    try:
        if step.right.figure:
            return _wrong_figure(step, step.right.figure, tried)
        if step.is_approximate:
            return _wrong_approximation(step, tried, position)
        return _wrong_equation(step, tried, position)
    except OverBudget:
        return Outcome()


# Equations


def _wrong_equation(step: Step, tried: list[SidePair], position: ChainPosition) -> Outcome:
    found = Outcome()
    for comparison, left, right in itertools.islice(_near_misses(tried), _MAX_CANDIDATES):
        if outcome := _repaired(step, comparison, position, partial(_small_edits, left, right)):
            return outcome
        if left == right and left and found.result is StepResult.UNKNOWN:
            if vetoes.is_plainly_wrong(step, comparison, position):
                found = accusation(comparison, None)
            elif all(vetoes.is_current(step, d) for d in comparison.definitions.values()):
                found = Outcome(StepResult.CONFLICT)
    closest = sorted(
        tried, key=lambda x: (sum(map(len, x.lone)), x.is_rearranged, len(x.definitions))
    )
    for comparison in closest[:_MAX_CANDIDATES_FOR_WIDER]:
        if sum(map(len, comparison.lone)) <= _MAX_UNMATCHED_BY_WIDER and comparison.differs():
            comparison = replace(comparison, budget=Budget(SEARCH_BUDGET // 2))
            with suppress(OverBudget):
                if outcome := _repaired(step, comparison, position, _wider_edits):
                    return outcome
            if found.result is not StepResult.WRONG and vetoes.is_miscalculated(step, comparison):
                found = accusation(replace(comparison, budget=Budget(SEARCH_BUDGET)), None)
        elif outcome := divergence(comparison):
            return outcome
    return found


def _near_misses(tried: list[SidePair]) -> Iterator[tuple[SidePair, set[str], set[str]]]:
    """Yield the comparisons whose sides depend on nearly the same names, with those names."""

    def distance(c: SidePair) -> tuple[int, ...]:
        left, right = c.lone
        return c.has_unknown_slopes, len(right), c.is_rearranged, bool(left), len(c.definitions)

    for comparison in sorted(tried, key=distance)[:_MAX_EXAMINED]:
        if len(comparison.lone[1]) > _MAX_UNMATCHED or not comparison.differs():
            continue
        try:
            left, right = map(comparison.matters, comparison.sides)
        except NO_VALUE:
            continue
        if len(left ^ right) <= _MAX_UNMATCHED:
            yield comparison, left, right


def _repaired(
    step: Step, comparison: SidePair, position: ChainPosition, edits_of: _Edits
) -> Outcome | None:
    """Return the accusation, if an edit of a side that nothing else confirms makes the step hold.

    If either side could have the same kind of slip, both repairs are named.
    """
    mirrored = replace(comparison, left=comparison.right, right=comparison.left)
    may_be_left = not position.is_left_sound and not is_name(comparison.left)
    sides = [mirrored, comparison] if position.is_right_sound else [comparison, mirrored]
    outcome = None
    for oriented in (x for x in sides if x is comparison or may_be_left):
        repairs = _repairs(step, oriented, edits_of(oriented, oriented is mirrored))
        candidates = (Repair(step, edit, repaired, position) for edit, repaired in repairs)
        if not (repair := next(filter(vetoes.is_convincing, candidates), None)):
            continue
        found = accusation(
            replace(comparison, definitions=repair.repaired.definitions), repair.edit
        )
        if outcome and outcome.edit and outcome.edit.slip is repair.edit.slip:
            outcome.repair += f" on the right, or {found.repair.partition(': ')[2]} on the left"
        outcome = outcome or found
        if position.is_right_sound:
            break
    return outcome


def _repairs(
    step: Step, oriented: SidePair, found: Iterable[Edit]
) -> Iterator[tuple[Edit, SidePair]]:
    """Yield the edits of the right side that make the step hold, with the premises it needs."""
    point = oriented.point(0)
    for edit in found:
        # One point rules out nearly all edits. Arbitrary matrices obey no commutation rule.
        if has_modes(oriented) or oriented.agrees_at(point, edit.side):
            repaired = replace(oriented, right=edit.side)
            if (outcome := by_any_tactic(step, repaired)).holds:
                needed = {key: d for key, d in repaired.definitions.items() if d in outcome.uses}
                yield edit, replace(repaired, definitions=needed)


def _small_edits(
    left: set[str], right: set[str], oriented: SidePair, is_mirrored: bool
) -> Iterator[Edit]:
    own, other = (left, right) if is_mirrored else (right, left)
    yield from edits.edits(oriented.right) if own == other else ()
    yield from symbol_edits(oriented, own, other)


def _wider_edits(oriented: SidePair, is_mirrored: bool) -> Iterator[Edit]:
    if not has_modes(oriented):  # for which every edit would need a proof
        yield from wider_edits(
            oriented.right, [x for x in oriented.expressions if x != oriented.right]
        )


def symbol_edits(comparison: SidePair, own: set[str], other: set[str]) -> Iterator[Edit]:
    """Yield edits of the right side, which depends on the names `own` and should on `other`."""
    side, extra, missing = comparison.right, sorted(own - other), sorted(other - own)
    # A spin may be ±1, and so drop out of a formula for a good reason.
    editable = {
        name for name in comparison.plain_symbols if not _SPIN.match(name) and name[0] != OMITTED
    }
    if not (own and other and editable.issuperset(extra + missing)):
        return
    symbols = {name: sp.Symbol(name) for name in sorted((own | other) & editable)}
    if "N" in symbols and not extra and set(missing) <= {"N"}:
        yield from edits.power_edits(side, [symbols["N"]])
    if len(extra + missing) <= 1:
        factors = [symbols[x] for x in extra + missing or symbols if x not in UNITS]
        yield from edits.symbol_edits(side, factors)
    if set(extra + missing) <= {TEMPERATURE, BOLTZMANN} <= symbols.keys():
        energy = symbols[TEMPERATURE] * symbols[BOLTZMANN]
        yield from edits.symbol_edits(side, [energy, energy**2])
    # T for T_c or p for p_x is a change of notation. One case for the other is a slip.
    pairs = itertools.product(extra or sorted(own & editable), missing or sorted(other & editable))
    alike = [(a, b) for a, b in pairs if a != b and (not extra or a.lower() == b.lower())]
    if len(missing) <= 1:
        yield from edits.swaps(side, [(symbols[a], symbols[b]) for a, b in alike])


# Approximations


def _wrong_approximation(step: Step, tried: list[SidePair], position: ChainPosition) -> Outcome:
    for comparison, limit, is_stated in itertools.islice(_limits(step, tried), _MAX_CANDIDATES):
        approach, second = Approach(comparison, limit), Approach(comparison, limit, seed=1)
        if not approach.is_real():
            continue
        is_leading_order_right = bool(approach.fit())
        if is_leading_order_right and step.relation == r"\sim":  # which claims no more
            break
        for edit in _approximate_edits(step, comparison, position, is_stated):
            if is_leading_order_right and not _mends_a_correction(edit, comparison):
                continue
            if all(way.fit(edit.side) is Fit.ALL_TERMS for way in (approach, second)):
                outcome = accusation(comparison, edit, approach.close_point())
                outcome.remarks.insert(0, described(limit))
                return outcome
    return Outcome()


def _limits(step: Step, tried: list[SidePair]) -> Iterator[tuple[SidePair, Limit, bool]]:
    """Yield the stated limits. Without any, yield those in which the sides are of one size."""
    for comparison in tried:
        stated = stated_limits(step, comparison)
        for limit in possible_limits(step, comparison):
            is_plausible = limit in stated or (
                not stated and Approach(comparison, limit).has_same_order()
            )
            is_one_sided = all(target in (0, sp.oo) for target in limit.values())  # T → T_c is not
            if is_plausible and is_one_sided and is_resolved(comparison, limit):
                yield comparison, limit, bool(stated)


def _mends_a_correction(edit: Edit, comparison: SidePair) -> bool:
    """An edit that only makes a term negligible, or copies the left side, mends nothing."""
    is_copy = edits.collected(edit.side) == edits.collected(comparison.left)
    return edit.slip in (Slip.SIGN, Slip.FACTOR) and not is_copy


def _approximate_edits(
    step: Step, comparison: SidePair, position: ChainPosition, is_stated: bool
) -> Iterator[Edit]:
    left, right = comparison.sides
    is_monomial = not left.has(sp.Add, sp.Function) and not comparison.definitions
    if not keys_in(right) and is_monomial and not position.is_left_sound:  # βħω ≈ 1 is a condition
        return
    if is_stated and (step.relation == r"\to" or not left.is_Add):  # a + b ≈ 0 is an equation
        may_diverge = right.is_infinite or step.relation == r"\to"
        yield from (e for e in edits.value_edits(right) if may_diverge or e.side.is_finite)
    for edit in edits.edits(right) if right not in (0, sp.oo, -sp.oo) else ():
        is_overall = edit.old == right and edit.slip is Slip.FACTOR
        if not (is_overall and step.relation == r"\sim"):  # which may mean "scales as"
            yield edit


# Printed figures


def _wrong_figure(step: Step, figure: PrintedNumber, tried: list[SidePair]) -> Outcome:
    for comparison in tried:
        found = recomputed(step, comparison)
        is_copied = is_name(comparison.left) and len(comparison.definitions) < 2
        if found is None or is_copied:  # a symbol may well be given another value
            continue
        value, printed = found[0], figure.value
        is_converted = all(side.has(Unit) for side in comparison.sides)
        may_be_in_other_units = comparison.definitions or (figure.has_unit and not is_converted)
        if may_be_in_other_units and abs(value - printed) > _NEAR_FIGURE * abs(value):
            break
        rounded = round(value / figure.last_place) * figure.last_place
        remark, repair = (
            f"recomputed as {value:.6g}",
            f"the figure: {rounded:.12g} for {printed:.12g}",
        )
        return Outcome(StepResult.WRONG, list(comparison.definitions.values()), [remark], repair)
    return Outcome()
