"""Proofs from one value and equal steps: by induction on an integer, or by equal derivatives."""

from collections.abc import Callable, Iterator
from contextlib import suppress

import sympy as sp

from gibbsym.symbolic.calculus.proof_context import ProofContext, quoted
from gibbsym.symbolic.core.budget import GiveUp
from gibbsym.symbolic.core.function_table import JUMPS, SPECIAL
from gibbsym.symbolic.core.traversal import (
    BINDERS,
    INFINITIES,
    holds,
    is_undefined,
    nodes,
    substitute,
    symbols_of,
    unnested,
)
from gibbsym.symbolic.derivative import derivative

#: The symbols by which the sides are differentiated, at most.
MAX_VARIABLES = 2
#: Says whether two expressions without sums are proved equal, in a context.
AreEqual = Callable[[sp.Expr, sp.Expr, ProofContext], bool]


def by_induction(lhs: sp.Expr, rhs: sp.Expr, work: ProofContext, are_equal: AreEqual) -> list[str]:
    """Prove a statement that is linear in one sum or product, whose upper limit alone holds n."""
    operations = [x for x in nodes([lhs, rhs], BINDERS) if isinstance(x, BINDERS)]
    if len(operations) != 1 or not isinstance(operation := operations[0], sp.Sum | sp.Product):
        return []
    body, (k, low, high) = unnested(operation)
    counters = [x for x in symbols_of(high) if x.is_integer and derivative(high, x) == 1]
    counters = [x for x in counters if x not in sp.Tuple(body, low).free_symbols - {k}]
    # The steps must reach every whole number, which those from an even n or a prime do not.
    counters = [x for x in counters if {x.is_even, x.is_prime, x.is_composite} == {None}]
    counters = [x for x in counters if x.is_positive or not x.is_nonzero]
    unknown = sp.Dummy(real=True)
    difference = substitute(lhs - rhs, {operation: unknown})
    weight = derivative(difference, unknown)
    if not counters or weight.has(unknown) or holds(body, BINDERS) or work.domain.moving_gaps:
        return []
    n, claimed = counters[0], -substitute(difference, {unknown: sp.S.Zero}) / weight
    if (bound := work.domain.range(n)[0]) in INFINITIES or holds(sp.Tuple(body, claimed), JUMPS):
        return []
    first = sp.ceiling(bound)  # the bounds of an integer lie between whole numbers
    start = work.close(substitute(operation, {n: first}))
    term = substitute(body, {k: high + 1})
    following = claimed + term if isinstance(operation, sp.Sum) else claimed * term
    # A pole at one n would break the chain, and a zero of the weight would hide the sum there.
    work.require_continuous(*(x for x in (claimed, term, 1 / weight) if x.has(n)))
    step = sp.Tuple(following, substitute(claimed, {n: n + 1}))
    pairs = [sp.Tuple(start, substitute(claimed, {n: first})), substitute(step, {n: first}), step]
    if not all(not is_undefined(pair) and are_equal(pair[0], pair[1], work) for pair in pairs):
        return []
    return [f"It holds for {quoted(n)} = {first}, and by induction for each larger value."]


def by_equal_slopes(
    lhs: sp.Expr, rhs: sp.Expr, work: ProofContext, are_equal: AreEqual
) -> list[str]:
    """On a box, smooth sides with equal derivatives by x are equal if they are so at one x."""
    sides = sp.Tuple(lhs, rhs)
    if holds(sides, JUMPS):
        return []
    calls = [x for x in nodes([sides]) if isinstance(x, SPECIAL)]
    moving = [x for x in symbols_of(*(call.args[-1] for call in calls)) if not x.is_integer]
    for x in moving[:MAX_VARIABLES]:
        slope = derivative(lhs - rhs, x)
        with suppress(GiveUp):
            if holds(slope, sp.Derivative) or not are_equal(slope, sp.S.Zero, work):
                continue
            work.require_continuous(lhs, rhs)
            for place, value in _values(lhs - rhs, x, work):
                with suppress(GiveUp):
                    if not holds(value, sp.Limit) and are_equal(value, sp.S.Zero, work):
                        return [
                            f"The sides have equal derivatives by {quoted(x)}, and agree {place}."
                        ]
    return []


def _values(difference: sp.Expr, x: sp.Symbol, work: ProofContext) -> Iterator[tuple[str, sp.Expr]]:
    """Yield the value at some simple points inside the range of x, and the limit at each end."""
    for point in map(sp.Integer, (0, 1, -1)):
        if work.domain.allows(x, point) and not is_undefined(
            there := substitute(difference, {x: point})
        ):
            yield f"at {point}", there
    for end, side in zip(work.domain.range(x), "+-", strict=True):
        limit = work.close(sp.Limit(difference, x, end, side))
        if limit not in INFINITIES:
            yield f"in the limit at {end}", limit
