"""An exact equation: the sides agree at arbitrary points, and `verify` then looks for a proof."""

from dataclasses import replace

from gibbsym.manuscript.notation.nodes import Partial
from gibbsym.manuscript.semantics.comparison import SidePair
from gibbsym.manuscript.semantics.proofs import prove
from gibbsym.manuscript.tactics.step import SEARCH_BUDGET, Outcome, Step, StepResult, outcome_of
from gibbsym.manuscript.tactics.untested_terms import remarks_on_terms
from gibbsym.symbolic.core.budget import Budget
from gibbsym.symbolic.proof.verdict import Status


def as_identity(step: Step, comparison: SidePair) -> Outcome | None:
    """Confirm sides that are equal. An arrow says more than that: a limit, a map or a change."""
    # What stands on one side only may cancel, but hardly on both sides at once.
    is_hopeless = all(comparison.lone) and not all(x.has(Partial) for x in comparison.sides)
    if step.relation == r"\to" or is_hopeless or not comparison.agrees_at(comparison.point(0)):
        return None
    comparison = replace(comparison, budget=Budget(10 * SEARCH_BUDGET))
    if not comparison.agrees():
        return None
    comparison = fewest_premises(comparison)
    if (remarks := remarks_on_terms(comparison)) is None:
        return None
    status, assumption = prove(comparison)
    if status is Status.REFUTED:  # somewhere other than at our points
        return None
    result = StepResult.PROVED if status is Status.PROVED else StepResult.SUPPORTED
    return outcome_of(result, comparison, assumption, *remarks)


def fewest_premises(comparison: SidePair) -> SidePair:
    """Drop each premise without which the sides still agree."""
    for key in reversed(list(comparison.definitions)):
        rest = {other: d for other, d in comparison.definitions.items() if other != key}
        if (shorter := replace(comparison, definitions=rest)).agrees():
            return fewest_premises(shorter)  # another may have been needed only for this one
    return comparison
