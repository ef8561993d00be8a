"""Proofs that a `Root`, the zero of an equation, exists, and its series in a small parameter."""

import itertools
import math
from collections.abc import Iterator
from contextlib import suppress
from functools import cmp_to_key, partial

import sympy as sp

from gibbsym.symbolic.algebra.compact.tidy import tidy
from gibbsym.symbolic.balls.enclosure import constant_sign
from gibbsym.symbolic.calculus.attempts import first_that_applies
from gibbsym.symbolic.calculus.convergence import require_uniform
from gibbsym.symbolic.calculus.expansions.of_systems import from_a_corner
from gibbsym.symbolic.calculus.proof_context import ProofContext
from gibbsym.symbolic.calculus.series.limits import approach, final_sign, leading_term
from gibbsym.symbolic.calculus.series.ring import Bounded
from gibbsym.symbolic.core.branches import guards
from gibbsym.symbolic.core.budget import SUGGESTION_CALLS, GiveUp, suggestion
from gibbsym.symbolic.core.function_table import Interval
from gibbsym.symbolic.core.traversal import INFINITIES, OPERATIONS, holds, nodes, size, substitute
from gibbsym.symbolic.derivative import derivative
from gibbsym.symbolic.roots.root import Root
from gibbsym.symbolic.roots.solution import Solution
from gibbsym.symbolic.roots.zeros import RankedZero

#: SymPy is asked to solve an equation of up to this size.
MAX_SOLVED = 40
#: The powers of t that are tried for the first term, where Newton's method has no slope to use.
BALANCES = [sp.Rational(p) for p in ("1/2", "1/3", "1/4", "1", "2/3", "3/2", "2", "-1", "-1/2")]


def _equation(root: Solution, work: ProofContext) -> tuple[sp.Expr, sp.Symbol, sp.Expr, sp.Expr]:
    """Return the equation in a new unknown, which is proved continuous on the bracket."""
    equations, unknowns, brackets = root.equations, root.unknowns, root.brackets
    if len(unknowns) > 1:
        raise GiveUp("there is no exact rule for a system of equations")
    (low, high), x = (
        brackets[0],
        sp.Dummy("x", real=True, positive=brackets[0][0].is_nonnegative or None),
    )
    inner = work.within(x, low, high)
    equation = inner.close(substitute(equations[0], {unknowns[0]: x}))
    # A sum that converges uniformly is continuous, and may then count as any real number.
    sums = [node for node in nodes([equation], OPERATIONS) if isinstance(node, sp.Sum)]
    for node in sums:
        require_uniform(node, inner)
    inner.require_continuous(substitute(equation, {node: sp.Dummy(real=True) for node in sums}))
    return equation, x, low, high


def require_existence(root: Root, work: ProofContext) -> None:
    """Raise GiveUp unless the equation is proved to have opposite signs near its bracket's ends."""
    equation, x, low, high = _equation(root, work)
    t, attempt = sp.Dummy("t", positive=True), work.aside()
    ends = (approach(equation, x, end, side, t) for end, side in ((low, 1), (high, -1)))
    if {final_sign(near, t, attempt) for near in ends} != {1, -1}:
        raise GiveUp("the equation could not be shown to have a zero")


def approximate_root(root: Root, t: sp.Symbol, length: int, work: ProofContext) -> sp.Expr:
    """Return the series of a root as t → 0⁺, with a remainder.

    For one equation, terms are guessed and then proved by a change of sign around them. For a
    system, the implicit function theorem gives a Taylor series.
    """
    if len(root.components) > 1:
        return first_that_applies([from_a_corner, _taylor_series], work, root, t, length)
    equation, x, low, high = _equation(root, work)
    for start in _starts(equation, x, low, high, t, work.aside()):
        with suppress(GiveUp):
            return first_that_applies([_branch], work, equation, x, (low, high), start, t, length)
        work.budget.spend(0)  # stops here if it was the budget that ran out
    raise GiveUp("no branch of the root was found")


def approximate_ranked(zero: RankedZero, t: sp.Symbol, length: int, work: ProofContext) -> sp.Expr:
    """Return the series of the k-th of n zeros, once n different branches have been proved."""
    equation, x, low, high = _equation(zero, work)
    branches: list[sp.Expr] = []

    def order(a: sp.Expr, b: sp.Expr) -> int:
        return final_sign(a - b, t, work)

    for start in _starts(equation, x, low, high, t, work.aside()):
        with suppress(GiveUp):  # also if the remainders do not let it be told from an earlier one
            found = first_that_applies([_branch], work, equation, x, (low, high), start, t, length)
            branches += [found] * all(order(found, other) for other in branches)
        if len(branches) == zero.details[1]:
            return sorted(branches, key=cmp_to_key(order))[zero.details[0]]
        work.budget.spend(0)  # stops here if it was the budget that ran out
    raise GiveUp("not every branch of the zeros was found")


def _taylor_series(root: Root, t: sp.Symbol, length: int, work: ProofContext) -> sp.Expr:
    """Return the Taylor series in t of a system's simple solution, by implicit differentiation."""
    equations, brackets = root.equations, root.brackets
    if root.free_symbols != {t} or brackets.has(t) or holds(equations, OPERATIONS):
        raise GiveUp("a system of equations has a series only in its one parameter")
    at_zero = {t: sp.S.Zero}
    solution = {x: substitute(value, at_zero) for x, value in root.components.items()}
    for guard in (root.jacobian.det("laplace"), *guards(equations)):
        if not constant_sign(substitute(guard, solution | at_zero)):
            raise GiveUp("the solution of the system is not simple there")
    work.rules.append("the implicit function theorem")
    total, slope = Bounded() * t**length, root
    for n in range(length):
        slope = derivative(slope, t) if n else slope
        work.budget.spend(size(slope))
        total += substitute(slope, at_zero) * t**n / math.factorial(n)
    return total


def _solutions(expr: sp.Expr, x: sp.Symbol, work: ProofContext) -> list[sp.Expr]:
    """Suggest the zeros of a short equation, and of each factor of a longer one."""
    factors = sp.Mul.make_args(sp.factor_terms(tidy(expr, work.domain)))
    found = []
    for factor in (f for f in factors if f.has(x) and size(f) <= MAX_SOLVED):
        with suppress(GiveUp):
            search = partial(sp.solve, factor, x, check=False, simplify=False)
            found += suggestion(search, SUGGESTION_CALLS // 3)
    return [tidy(value, work.domain) for value in found if not value.has(sp.I)]


def _starts(
    equation: sp.Expr, x: sp.Symbol, low: sp.Expr, high: sp.Expr, t: sp.Symbol, work: ProofContext
) -> Iterator[sp.Expr]:
    """Yield guesses at a root's leading behaviour: zeros of the equation at t = 0, or near them."""
    centres, unsolved = [], []
    for ends in [(low, high)] if low.is_nonnegative else [(sp.S.Zero, high), (low, sp.S.Zero)]:
        with suppress(GiveUp):
            inner = work.within(x, *ends)
            limiting = leading_term(equation, t, inner).coefficient
            centres += (found := _solutions(limiting, x, inner))
            unsolved += [limiting] if limiting.has(x) and not found else []
    centres = list(dict.fromkeys([*centres, *(e for e in (low, high) if e not in INFINITIES)]))
    yield from centres
    for centre in centres:
        yield from _balances(equation, x, centre, (low, high), t, work)
    for limiting in unsolved:
        yield Root(sp.Tuple(limiting), sp.Tuple(x), sp.Tuple((low, high)))


def _balances(
    equation: sp.Expr,
    x: sp.Symbol,
    centre: sp.Expr,
    bracket: Interval,
    t: sp.Symbol,
    work: ProofContext,
) -> Iterator[sp.Expr]:
    """Yield guesses centre ± c tᵖ for a root, by the method of dominant balance."""
    c = sp.Dummy("c", positive=True)
    sides = [side for side, end in zip((-1, 1), bracket, strict=True) if end != centre]
    for power, side in itertools.product(BALANCES, sides):
        with suppress(GiveUp):
            trial = centre + side * c * t**power
            balance = leading_term(substitute(equation, {x: trial}), t, work).coefficient
            for value in _solutions(balance, c, work):
                if work.proved_sign(value).direction > 0:
                    yield substitute(trial, {c: value})


def _branch(
    equation: sp.Expr,
    x: sp.Symbol,
    bracket: tuple[sp.Expr, sp.Expr],
    guess: sp.Expr,
    t: sp.Symbol,
    length: int,
    work: ProofContext,
) -> sp.Expr:
    """Extend a guess into the series of a simple root, and prove it by a change of sign.

    Each of Newton's steps, cut to its leading term, gives one more term.
    """
    slope, step, scale = derivative(equation, x), sp.S.Zero, None
    for _ in range(length // 2 + 1):  # the terms of a root are dear, and seldom of every power
        guess += step
        top = leading_term(substitute(equation, {x: guess}), t, work.aside())
        bottom = leading_term(substitute(slope, {x: guess}), t, work)  # its zeros are special cases
        if bottom.coefficient == 0:  # at a multiple zero, the sign may not change
            raise GiveUp("the root is not simple")
        if top.coefficient == 0:
            step = scale = sp.S.Zero
            break
        smaller = sp.powsimp(top.scale / bottom.scale)
        if leading_term(smaller / (scale or 1), t, work.aside()).trend >= 0 and (
            scale or not guess.has(t)
        ):
            raise GiveUp("Newton's method does not converge from here")
        step, scale = tidy(-top.coefficient / bottom.coefficient, work.domain) * smaller, smaller
    around = (guess + step / 2, guess + 2 * step)
    signs = {final_sign(substitute(equation, {x: place}), t, work) for place in around}
    gaps = (gap for place in around for gap in (place - bracket[0], bracket[1] - place))
    is_inside = all(gap.has(sp.oo) or final_sign(gap, t, work) > 0 for gap in gaps)
    if signs not in ({1, -1}, {0}) or not is_inside:
        raise GiveUp("the branch is not in the bracket")
    work.rules.append("a series for the root, proved by a change of sign")
    return guess + Bounded() * step
