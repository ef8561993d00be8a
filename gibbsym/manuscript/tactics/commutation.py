"""Commutation rules that a manuscript states for itself: [a, a†] = 1 and {c, c†} = 1."""

from functools import reduce
from operator import mul

import sympy as sp

from gibbsym.errors import GibbsymError
from gibbsym.manuscript.knowledge.definitions import Definition
from gibbsym.manuscript.reading.document import Chain
from gibbsym.manuscript.semantics.comparison import SidePair
from gibbsym.manuscript.semantics.to_sympy import PROOF_STEPS, ToSympy
from gibbsym.symbolic.core.budget import GiveUp, library_errors_as
from gibbsym.symbolic.latex.informal_nodes import Adjoint
from gibbsym.symbolic.operators.operator import Operator
from gibbsym.symbolic.operators.systems import bosons, fermions
from gibbsym.symbolic.proof.verdict import Verdict
from gibbsym.symbolic.proof.verify import verify

_HIGHEST_POWER = 6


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


def by_rules(comparison: SidePair) -> tuple[Verdict, list[Definition]] | None:
    """Judge polynomials in such modes by their rules. Different modes are independent."""
    known = comparison.facts.modes
    if not known or known.keys().isdisjoint(comparison.operators):
        return None
    try:
        with library_errors_as(GiveUp):
            sides = list(map(ToSympy(comparison), comparison.sides))
            names = sorted(
                {x.name for side in sides for x in side.free_symbols if not x.is_commutative}
            )
            if not names or not set(names) <= known.keys():
                return None
            system = reduce(mul, ((fermions if known[name][0] else bosons)(1) for name in names))
            modes: dict[str, Operator] = dict(zip(names, system, strict=True))
            left, right = (_operator(side, modes) for side in sides)
            verdict = verify(left, right, steps=PROOF_STEPS)
    except (GiveUp, GibbsymError):
        return None
    return verdict, [known[name][1] for name in names]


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
