"""Simpler expressions for a solution: a plain root if it has no parameters, or else radicals."""

import math
from contextlib import suppress
from functools import lru_cache, partial

import sympy as sp
from flint import arb

from gibbsym.errors import PrecisionError
from gibbsym.symbolic.balls.enclosure import Enclosure
from gibbsym.symbolic.calculus.proof_context import ProofContext
from gibbsym.symbolic.core.budget import GiveUp, library_errors_as, suggestion
from gibbsym.symbolic.core.precision import precisions, working_precision
from gibbsym.symbolic.core.traversal import INFINITIES, size, substitute
from gibbsym.symbolic.roots.argmin import Argmin
from gibbsym.symbolic.roots.root import Root
from gibbsym.symbolic.roots.solution import Solution
from gibbsym.symbolic.roots.zeros import RankedZero, ZeroPlace, zero_in

#: Equations up to this size are solved in radicals, and a longer solution is no gain.
MAX_SOLVED, MAX_RADICALS = 60, 30
#: The bits with which minima are compared, at first and at most.
FIRST_BITS, MOST_BITS = 64, 8000
#: The ends of a bracket are rounded to at most this many decimals.
MAX_DECIMALS = 8


def pinned_down(solution: Solution) -> sp.Expr:
    """Return a ranked zero or a minimum that has no parameters, as a number or as a `Root`."""
    if not isinstance(solution, RankedZero | Argmin) or len(solution.unknowns) > 1:
        return solution
    if isinstance(solution, RankedZero):
        with working_precision(FIRST_BITS):
            return _in_place(solution, solution.place(Enclosure()))
    for bits in precisions(FIRST_BITS, MOST_BITS):
        with working_precision(bits):
            if (least := solution.least(Enclosure())) and least.place:
                return (
                    sp.Integer(least.face) if solution.is_step else _in_place(solution, least.place)
                )
    raise PrecisionError("two minima could not be compared; narrow the bracket to one of them")


def _in_place(solution: Solution, place: ZeroPlace) -> sp.Expr:
    if place.low == place.high:
        return place.low
    (equation,), (x,) = solution.equations, solution.unknowns
    if (place.low.is_negative and place.high.is_positive) and substitute(equation, {x: 0}) == 0:
        return sp.S.Zero
    bracket = _in_short_decimals(place, zero_in(equation, x, place, Enclosure()))
    return Root(solution.equations, solution.unknowns, sp.Tuple(bracket))


def _in_short_decimals(place: ZeroPlace, zero: arb) -> sp.Tuple:
    """Return a bracket within the place that reads well, such as (0.9, 0.96)."""
    ends, value = [place.low, place.high], Enclosure()
    for i, rounded in enumerate((math.floor, math.ceil) if zero.is_finite() else ()):
        shorter = (sp.Rational(rounded(float(zero) * 10**n), 10**n) for n in range(MAX_DECIMALS))
        side = 1 - 2 * i
        fitting = (x for x in shorter if side * (zero - value(x)) > 0 <= side * value(x - ends[i]))
        ends[i] = next(fitting, ends[i]) if ends[i].is_Rational else ends[i]
    return sp.Tuple(*ends)


def closed_solution(solution: sp.Expr, work: ProofContext) -> sp.Expr:
    """Return the root of polynomial equations in radicals, or else the solution as it is.

    SymPy suggests all solutions. One must be proved to lie in the brackets, and the others not to.
    """
    if not isinstance(solution, Root):
        return solution
    with suppress(GiveUp), library_errors_as(GiveUp):
        found = _all_solutions(solution.equations, solution.unknowns)
        left = [values for values in found if not _is_outside(values, solution, work)]
        if len(left) == 1 and size(left[0]) <= MAX_RADICALS * len(left[0]):
            there = substitute(
                solution.equations, dict(zip(solution.unknowns, left[0], strict=True))
            )
            work.require_real(left[0])
            is_inside = all(work.proved_sign(gap).direction > 0 for gap in _gaps(left[0], solution))
            is_strict = all(work.proved_sign(gap).is_strict for gap in _gaps(left[0], solution))
            if is_inside and is_strict and all(map(work.is_zero, there)):
                return left[0][solution.index]
    return solution


@lru_cache(maxsize=256)
def _all_solutions(equations: sp.Tuple, unknowns: sp.Tuple) -> list[sp.Tuple]:
    """Suggest every solution of equations that are rational in the unknowns, or give none."""
    if size(equations) > MAX_SOLVED or not all(
        e.is_rational_function(*unknowns) for e in equations
    ):
        return []
    plain = [sp.Dummy(x.name) for x in unknowns]  # SymPy would drop some by the assumptions
    rational = substitute(equations, dict(zip(unknowns, plain, strict=True)))
    with suppress(GiveUp):
        if len(plain) == 1:
            top = sp.Poly(sp.numer(sp.cancel(rational[0])), plain[0])
            zeros = suggestion(partial(sp.roots, top, cubics=False, quartics=False))
            return list(map(sp.Tuple, zeros)) if sum(zeros.values()) == top.degree() else []
        found = suggestion(partial(sp.solve, list(rational), plain, dict=True, simplify=False))
        if all(len(values) == len(plain) for values in found):
            return [sp.Tuple(*(sp.factor(values[x]) for x in plain)) for values in found]
    return []


def _gaps(values: sp.Tuple, root: Root) -> list[sp.Expr]:
    """Return what must be positive for the values to lie inside the brackets."""
    each = zip(values, root.brackets, strict=True)
    gaps = (gap for x, (low, high) in each for gap in (x - low, high - x))
    return [gap for gap in gaps if not gap.has(*INFINITIES)]


def _is_outside(values: sp.Tuple, root: Root, work: ProofContext) -> bool:
    if values.has(sp.I):
        return any(work.proved_sign(work.parts(x)[1]).is_strict for x in values)
    return any(work.proved_sign(-gap).is_not_negative for gap in _gaps(values, root))
