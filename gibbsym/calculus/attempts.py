"""Trying rules in turn."""

from collections.abc import Callable, Iterable

import sympy as sp

from gibbsym.calculus.terms import NoRule
from gibbsym.calculus.working import Working
from gibbsym.exact.budget import GiveUp, OverBudget, library_errors_as


def first_that_applies(
    rules: Iterable[Callable[..., sp.Expr]], work: Working, *arguments: object
) -> sp.Expr:
    """Return the result of the first rule that does not give up, and keep only its conditions.

    Each rule takes the arguments and then the work.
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
