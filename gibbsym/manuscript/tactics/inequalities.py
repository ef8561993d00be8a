"""Inequalities. Most are conditions, so one is either proved by itself or left alone."""

import sympy as sp

from gibbsym.errors import GibbsymError
from gibbsym.manuscript.knowledge.definitions import keys_in
from gibbsym.manuscript.notation.nodes import Notation, without_brackets
from gibbsym.manuscript.source.display_rows import EXACT
from gibbsym.manuscript.tactics.step import Outcome, StepResult
from gibbsym.symbolic.core.budget import GiveUp, library_errors_as
from gibbsym.symbolic.proof.verify import verify

_STEPS = 5_000
_MAX_OPERATIONS = 40


def inequality(left: sp.Expr, right: sp.Expr, relation: str) -> Outcome:
    """Prove it for all real values. That a symbol is positive may be the very claim."""
    both = without_brackets(sp.Tuple(left, right))
    is_plain = not both.has(Notation, sp.Sum, sp.Integral, sp.oo, -sp.oo)
    is_small = sp.count_ops(both) <= _MAX_OPERATIONS
    if relation not in EXACT or not (is_plain and is_small):
        return Outcome()
    is_bound = keys_in(both) and not both.has(sp.Pow) and not {*keys_in(left)} & {*keys_in(right)}
    if is_bound or not all(side.is_commutative for side in both):
        return Outcome()
    try:
        with library_errors_as(GiveUp):
            verdict = verify(both[0], both[1], relation=EXACT[relation], steps=_STEPS)
    except (GiveUp, GibbsymError):
        return Outcome()
    return Outcome(StepResult.PROVED, remarks=["for all real values"]) if verdict else Outcome()
