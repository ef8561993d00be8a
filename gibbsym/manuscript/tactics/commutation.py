"""Commutation rules that a manuscript states for itself: [a, a†] = 1 and {c, c†} = 1."""

from collections.abc import Callable
from functools import reduce
from operator import mul

import sympy as sp

from gibbsym.errors import GibbsymError
from gibbsym.manuscript.hints.kinds import NameKind
from gibbsym.manuscript.notation.chain import Chain
from gibbsym.manuscript.notation.nodes import Adjoint
from gibbsym.manuscript.notation.spelling import operators_in
from gibbsym.manuscript.semantics.comparison import SidePair
from gibbsym.manuscript.semantics.proofs import PROOF_STEPS
from gibbsym.manuscript.tactics.step import Outcome, Step, StepResult, outcome_of
from gibbsym.symbolic.core.budget import GiveUp, library_errors_as
from gibbsym.symbolic.operators.operator import Operator
from gibbsym.symbolic.operators.systems import System, bosons, fermions
from gibbsym.symbolic.proof.verify import verify

_HIGHEST_POWER = 6
_SYSTEMS: dict[NameKind | None, Callable[[int], System]] = {
    NameKind.FERMION: fermions,
    NameKind.BOSON: bosons,
}


def stated_rule(chain: Chain) -> tuple[str, bool] | None:
    """Return the name of the mode whose rule this is, and whether it is a fermion."""
    left = chain.sides[0].value
    if chain.relations[:1] != ["="] or chain.sides[-1].value != 1 or len(left.free_symbols) != 1:
        return None
    (a,) = left.free_symbols
    for sign in (1, -1):
        if not a.is_commutative and left == a * Adjoint(a) + sign * Adjoint(a) * a:
            return a.name, sign == 1
    return None


def by_commutation_rules(step: Step, comparison: SidePair) -> Outcome | None:
    """Prove an equation between polynomials in such modes. Different modes are independent."""
    if all(comparison.lone) or step.is_approximate or not has_modes(comparison):
        return None
    try:
        with library_errors_as(GiveUp):
            sides = list(map(comparison.in_sympy(), comparison.sides))
            known = {
                name: comparison.symbols[name] for name in sorted(operators_in(sp.Tuple(*sides)))
            }
            kinds = [entry.kind for entry in known.values()]
            if not kinds or not set(kinds) <= _SYSTEMS.keys():
                return None
            system = reduce(mul, (_SYSTEMS[kind](1) for kind in kinds))
            modes: dict[str, Operator] = dict(zip(known, system, strict=True))
            left, right = (_operator(side, modes) for side in sides)
            verdict = verify(left, right, steps=PROOF_STEPS)
    except (GiveUp, GibbsymError):
        return None
    if not verdict:
        return None
    outcome = outcome_of(StepResult.PROVED, comparison, "by the commutation rules")
    outcome.uses += [entry.source for entry in known.values() if entry.source]
    return outcome


def has_modes(comparison: SidePair) -> bool:
    """Does it hold an operator whose commutation rule is known?"""
    return any(comparison.symbols[name].kind in _SYSTEMS for name in comparison.operators)


def _operator(expr: sp.Expr, modes: dict[str, Operator]) -> Operator | sp.Expr:
    if expr.is_commutative:
        return expr.xreplace({x: sp.Symbol(x.name, positive=True) for x in expr.free_symbols})
    if expr.is_Symbol:
        return modes[expr.name]
    parts = [_operator(part, modes) for part in expr.args]
    if expr.is_Add:
        return sum(parts[1:], parts[0])
    if expr.is_Mul:
        return sp.prod(parts)
    if isinstance(expr, sp.adjoint):
        return parts[0].dag
    if expr.is_Pow and expr.exp.is_Integer and 0 < expr.exp <= _HIGHEST_POWER:
        return parts[0] ** int(expr.exp)
    raise GiveUp("this is no polynomial in the modes")
