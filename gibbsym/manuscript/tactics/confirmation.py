"""Confirming one step: for each reading and each set of premises, the tactics in turn."""

from collections.abc import Callable, Iterator

import sympy as sp

from gibbsym.manuscript.knowledge.definitions import Definitions
from gibbsym.manuscript.notation.nodes import (
    RANGED,
    At,
    Mean,
    Partial,
    Tends,
    Total,
    TotalProduct,
    Unit,
)
from gibbsym.manuscript.notation.reading_printer import reading
from gibbsym.manuscript.notation.units import without_dimensions
from gibbsym.manuscript.semantics.comparison import SidePair
from gibbsym.manuscript.tactics.commutation import by_commutation_rules
from gibbsym.manuscript.tactics.figures import as_figure
from gibbsym.manuscript.tactics.identity import as_identity
from gibbsym.manuscript.tactics.limit_search import in_a_limit
from gibbsym.manuscript.tactics.premise_search import premise_sets
from gibbsym.manuscript.tactics.step import SEARCH_BUDGET, Outcome, Step, StepResult
from gibbsym.symbolic.core.budget import Budget, OverBudget

#: Each returns None if it does not apply. The search for a misprint runs them on the edited step.
TACTICS: tuple[Callable[[Step, SidePair], Outcome | None], ...] = (
    as_identity,
    as_figure,
    by_commutation_rules,
)
_LEAST_SHARE = 400  # of each set of premises, when earlier ones have used the budget up
_LIKELIEST_SETS = 3  # of premises, which get the larger shares
_UNUSUAL_SETS = 12  # of premises, for each of the less usual readings


def by_any_tactic(step: Step, comparison: SidePair) -> Outcome:
    """Return the outcome of the first tactic that applies."""
    return next(filter(None, (tactic(step, comparison) for tactic in TACTICS)), Outcome())


def confirm(step: Step) -> Outcome:
    """Look for premises and a reading under which the step holds."""
    best = Outcome()
    if step.left.problem or step.right.problem:
        return best
    for left, right, remark in readings(step):
        # A phase neither grows nor decays, so a limit cannot be taken with i as a real symbol.
        paired = zip((step.left.value, step.right.value), (left, right), strict=True)
        if step.is_approximate and any(a.has(sp.I) and not b.has(sp.I) for a, b in paired):
            continue
        outcome = _confirm_reading(step, left, right, is_usual=not remark)
        outcome.sides = left, right
        outcome.remarks += [remark] if remark else []
        if outcome.holds:
            return outcome
        if best.result is StepResult.UNKNOWN and outcome.result is not StepResult.UNKNOWN:
            best = outcome
    if best.result is StepResult.UNKNOWN and (sides := _without_shared_integrals(step)):
        best = _confirm_reading(step, *sides, is_usual=True)
        best.sides = step.left.value, step.right.value
    return best


def _without_shared_integrals(step: Step) -> tuple[sp.Expr, sp.Expr] | None:
    """An integral or a sum that stands on both sides needs no value, so put a symbol for it.

    That hides what it depends on, so nothing may be left that acts on it.
    """
    left, right = step.left.value, step.right.value
    shared = sorted(left.atoms(*RANGED) & right.atoms(*RANGED), key=str)
    symbols = {x: sp.Symbol(reading(x), commutative=x.is_commutative) for x in shared}
    if not symbols:
        return None
    left, right = left.xreplace(symbols), right.xreplace(symbols)
    is_acted_on = sp.Tuple(left, right).has(*RANGED, At, Mean, Partial, Tends, Total, TotalProduct)
    return None if is_acted_on else (left, right)


def readings(step: Step) -> Iterator[tuple[sp.Expr, sp.Expr, str]]:
    """Yield the sides in each reading, the usual one first, with a remark on any other."""
    left, right = step.left, step.right
    yield left.value, right.value, ""
    for ambiguity in {**left.others, **right.others}:
        lefts, rights = (
            dict.fromkeys([s.others.get(ambiguity, s.value), s.value]) for s in (left, right)
        )
        pairs = [(a, b) for a in lefts for b in rights][:-1]
        yield from ((a, b, f"read with {ambiguity}") for a, b in pairs)


def _confirm_reading(step: Step, left: sp.Expr, right: sp.Expr, is_usual: bool) -> Outcome:
    left_over, best = SEARCH_BUDGET, Outcome()
    tried: list[SidePair] = []
    for definitions in premise_sets(left, right, step.premises):
        # No one set may use up the budget, and the later ones get less.
        is_likely = len(tried) < _LIKELIEST_SETS
        share = max(_LEAST_SHARE, left_over * 2 // 3 if is_likely else left_over // 8)
        compared = right if _has_units(left, definitions) else without_dimensions(right)
        comparison = SidePair(left, compared, definitions, step.symbols, Budget(share))
        tried.append(comparison)
        if is_usual:
            step.tried.append(comparison)
        elif len(tried) > _UNUSUAL_SETS:
            break
        try:
            outcome = by_any_tactic(step, comparison)
        except OverBudget:
            outcome = Outcome()
        left_over -= share - comparison.budget.left
        outcome.remarks += ["the unit is not checked"] * (compared != right)
        if outcome.holds:
            return outcome
        if best.result is StepResult.UNKNOWN and outcome.result is not StepResult.UNKNOWN:
            best = outcome
    if best.result is StepResult.UNKNOWN and step.is_approximate:
        return in_a_limit(step, tried)
    return best


def _has_units(left: sp.Expr, definitions: Definitions) -> bool:
    """Authors often work with bare numbers, and give a unit to the result alone."""
    return any(expr.has(Unit) for expr in (left, *(d.body for d in definitions.values())))
