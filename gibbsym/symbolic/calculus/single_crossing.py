"""Proofs that an equation changes its sign at most once in a bracket, whatever its parameters are.

It does so if it is monotonic, or if it is convex and not positive at one end. Such a proof spares
a sweep the subdivision of the bracket at each point.
"""

from contextlib import suppress

import sympy as sp

from gibbsym.symbolic.algebra.decide import prove_continuous, proved_sign
from gibbsym.symbolic.calculus.convergence import inside
from gibbsym.symbolic.calculus.proof_context import ProofContext
from gibbsym.symbolic.calculus.series.limits import one_sided
from gibbsym.symbolic.core.budget import Budget, GiveUp, library_errors_as
from gibbsym.symbolic.core.traversal import BINDERS, INFINITIES, nodes, substitute, symbols_of
from gibbsym.symbolic.derivative import derivative
from gibbsym.symbolic.domain import Domain
from gibbsym.symbolic.roots.argmin import Argmin
from gibbsym.symbolic.roots.envelope import frozen
from gibbsym.symbolic.roots.root import UNKNOWN_ONSET, Crossing
from gibbsym.symbolic.roots.solution import Solution

#: The budget for all the work on one equation, and for each proof of a sign or of continuity.
STEPS, PROOF_STEPS = 100_000, 20_000


def single_crossing(
    equation: sp.Expr, x: sp.Symbol, bracket: sp.Tuple, outer: ProofContext
) -> Crossing:
    """Try to prove that an equation changes sign at most once in the bracket.

    It is tried on the declared ranges of the parameters, and then with the unrestricted ones taken
    as positive. The `Crossing` has the direction 0 if nothing is proved.
    """
    parameters = [y for y in symbols_of(equation, bracket) if y != x]
    declared = {y: outer.domain.range(y) for y in parameters}
    positive = {y: (sp.S.Zero, sp.oo) for y in parameters if declared[y] == INFINITIES[::-1]}
    for ranges in [declared, declared | positive] if positive else [declared]:
        # Plain symbols stand in, so that the proof rests on the ranges and on nothing else.
        plain = {y: sp.Dummy(y.name, real=True) for y in (x, *parameters)}
        low, high = substitute(bracket, plain)
        with suppress(GiveUp), library_errors_as(GiveUp):
            work = outer.on(Domain({plain[y]: ends for y, ends in ranges.items()})).aside()
            work.budget = Budget(STEPS)
            direction, onset = _shape(substitute(equation, plain), plain[x], low, high, work)
            if direction:
                gaps = (gap for y, (a, b) in ranges.items() for gap in (y - a, b - y))
                conditions = tuple(gap for gap in gaps if not gap.has(sp.oo))
                named = {dummy: y for y, dummy in plain.items()}
                return Crossing(direction, conditions, substitute(onset, named))
    return Crossing()


def crossing_direction(
    equation: sp.Expr, x: sp.Symbol, bracket: sp.Tuple, work: ProofContext
) -> int:
    """Return 1 or −1 if the sign is proved to change at most once, upward or downward; else 0."""
    plain = sp.Dummy(x.name, real=True)
    return _shape(substitute(equation, {x: plain}), plain, bracket[0], bracket[1], work)[0]


def _shape(
    equation: sp.Expr, x: sp.Symbol, low: sp.Expr, high: sp.Expr, work: ProofContext
) -> tuple[int, sp.Expr]:
    """Return the direction and onset of a `Crossing`, proved by monotonicity or convexity."""
    inner = work.within(x, low, high)
    equation, minima = _with_minima_held(equation)
    for stand_in, least in minima.items():
        inner = inner.within(stand_in, *least.brackets[least.index])
    slope = derivative(equation, x)
    if direction := _sign(slope, inner):
        return direction * _is_continuous(equation, inner), UNKNOWN_ONSET
    bend = 0 if minima else _sign(derivative(slope, x), inner)
    for end, side in ((low, 1), (high, -1)) if bend and _is_continuous(equation, inner) else ():
        at_the_end = _limit(equation, x, end, side, work)
        if at_the_end is not None and work.proved_sign(-bend * at_the_end).is_not_negative:
            # A convex function that starts at 0 and does not fall has no other zero.
            start = _limit(slope, x, end, side, work) if work.is_zero(at_the_end) else None
            if start is None or start in INFINITIES:
                return bend * side, UNKNOWN_ONSET
            return bend * side, bend * side * start
    return 0, UNKNOWN_ONSET


def _with_minima_held(equation: sp.Expr) -> tuple[sp.Expr, dict[sp.Symbol, Solution]]:
    """The least value of a function is continuous, though its place may jump within the bracket."""
    held, back = frozen(equation)
    return (held, back) if all(isinstance(x, Argmin) for x in back.values()) else (equation, {})


def _limit(
    expr: sp.Expr, x: sp.Symbol, end: sp.Expr, side: int, work: ProofContext
) -> sp.Expr | None:
    """Return a limit that holds for all values of the parameters, or None."""
    attempt = work.aside()
    with suppress(GiveUp):
        value = one_sided(expr, x, end, side, attempt)
        if all(work.proved_sign(condition).is_strict for condition in attempt.nonzero):
            return value
    return None


def _operations(expr: sp.Expr) -> list[sp.Expr]:
    return [node for node in nodes([expr], BINDERS) if isinstance(node, sp.Integral | sp.Sum)]


def _with_unknowns(expr: sp.Expr, work: ProofContext) -> sp.Expr:
    """Put a symbol for each sum and integral, with the sign of its body if that has one."""
    unknowns = {}
    for operation in _operations(expr):
        body, _, inner = inside(operation, work)
        sign = _sign(body, inner)
        unknowns[operation] = sign * sp.Dummy(positive=True) if sign else sp.Dummy(real=True)
    return substitute(expr, unknowns)


def _sign(expr: sp.Expr, work: ProofContext) -> int:
    """Return the sign that the expression is proved to keep, zeros aside, or else 0."""
    expr = _with_unknowns(expr, work)
    if sign := proved_sign(expr, work.domain, PROOF_STEPS).direction:
        return sign
    # What holds for every positive E holds for a root such as E = √(ξ² + Δ²).
    roots = (node for node in nodes([expr]) if node.is_Pow and (2 * node.exp).is_odd)
    sums = {root.base for root in roots if root.base.is_Add}
    radicands = {radicand for radicand in sums if work.proved_sign(radicand).is_not_negative}
    freed = substitute(expr, {radicand: sp.Dummy(positive=True) ** 2 for radicand in radicands})
    return proved_sign(freed, work.domain, PROOF_STEPS).direction if radicands else 0


def _is_continuous(expr: sp.Expr, work: ProofContext) -> bool:
    for operation in _operations(expr):
        body, _, inner = inside(operation, work)
        if not _is_continuous(body, inner):
            return False
    box, moved = work.domain.straighten()
    outer = substitute(sp.Tuple(_with_unknowns(expr, work)), moved)
    return prove_continuous(outer, box, Budget(PROOF_STEPS))
