"""The search for a limit in which the right side of a step approximates the left."""

from dataclasses import replace

from gibbsym.manuscript.knowledge.definitions import keys_in, names_among, undefined_in
from gibbsym.manuscript.knowledge.limits import Limit, limit_of_remainder
from gibbsym.manuscript.notation.reading_printer import name_math, reading
from gibbsym.manuscript.semantics.comparison import SidePair
from gibbsym.manuscript.tactics import approximation
from gibbsym.manuscript.tactics.approximation import Approach, Fit
from gibbsym.manuscript.tactics.step import SEARCH_BUDGET, Outcome, Step, StepResult, outcome_of
from gibbsym.symbolic.core.budget import Budget, OverBudget

_MAX_LIMIT_TRIALS = 24


def stated_limits(step: Step, comparison: SidePair) -> list[Limit]:
    """Return the limits that the statement or the text names, and that bear on these sides."""
    own = limit_of_remainder(comparison.right) | step.own_limit
    return approximation.stated_limits(comparison, own, step.nearby_limit)


def possible_limits(step: Step, comparison: SidePair) -> list[Limit]:
    """Return the stated limits, and for an approximation that names none the evident ones."""
    if comparison.is_rearranged:
        return []
    stated = stated_limits(step, comparison)
    is_free = step.is_approximate and step.relation != r"\to" and not step.own_limit
    evident = approximation.evident_limits(comparison) if is_free else []
    return stated + [limit for limit in evident if limit not in stated]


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
        for limit in possible_limits(step, comparison):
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
                return outcome_of(StepResult.SUPPORTED, comparison, described(limit))
            if fit and best.result is StepResult.UNKNOWN:
                remark = f"to leading order only, {described(limit)}"
                best = outcome_of(StepResult.LEADING_ORDER, comparison, remark)
    return best


def described(limit: Limit) -> str:
    """Return "as x → 0"."""
    return "as " + ", ".join(rf"${name_math(x)} \to {reading(to)}$" for x, to in limit.items())
