"""Trying a list of rules in turn until one succeeds, with no trace left by those that fail."""

from collections.abc import Callable, Iterable

import sympy as sp

from gibbsym.symbolic.calculus.proof_context import ProofContext
from gibbsym.symbolic.calculus.term_shapes import NoRule
from gibbsym.symbolic.core.budget import GiveUp, OverBudget, library_errors_as


def first_that_applies(
    rules: Iterable[Callable[..., sp.Expr]], work: ProofContext, *arguments: object
) -> sp.Expr:
    """Return the result of the first rule that does not raise GiveUp.

    Each is called as `rule(*arguments, context)`. Only the conditions of the successful rule are
    added to `work`.
    """
    reason: GiveUp = NoRule()
    for rule in rules:
        attempt = work.aside()
        try:
            with library_errors_as(GiveUp):
                result = rule(*arguments, attempt)
        except OverBudget:
            raise
        except GiveUp as failure:
            reason = failure if isinstance(reason, NoRule) else reason
        else:
            work.adopt(attempt)
            return result
    raise reason
