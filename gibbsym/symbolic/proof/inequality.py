"""Proofs that an expression is ≥ 0: by its normal form, by bisection, or by monotonicity."""

from collections.abc import Iterator

import sympy as sp

from gibbsym.symbolic.algebra.decide import prove_continuous, prove_sign
from gibbsym.symbolic.algebra.sign import Sign, sign_of_sum
from gibbsym.symbolic.balls.enclosure import NO_VALUE, Enclosure, constant_sign
from gibbsym.symbolic.calculus.calculation import limit
from gibbsym.symbolic.core.budget import Budget, GiveUp, OverBudget
from gibbsym.symbolic.core.precision import working_precision
from gibbsym.symbolic.core.traversal import BINDERS, holds, is_undefined, substitute, symbols_of
from gibbsym.symbolic.derivative import derivative
from gibbsym.symbolic.domain import Domain, below

#: How many derivatives deep a proof by monotonicity may go, and what each attempt costs in steps.
MAX_DEPTH, ATTEMPT_STEPS = 4, 1000
#: A proof by enclosure has at most so many symbols, boxes, and bisections of each symbol.
MAX_SYMBOLS, MAX_BOXES, MAX_BISECTIONS = 3, 3000, 20
#: The points at which the sign is tried first, to spare the work on what is false.
TRIAL_POINTS = 6


def lower_sign(expr: sp.Expr, domain: Domain, budget: Budget, depth: int = 0) -> tuple[Sign, str]:
    """Try to prove expr ≥ 0. Return the `Sign`, or UNKNOWN, and a sentence on the method."""
    box, moved = domain.straighten()
    expr = substitute(expr, moved)
    symbols = symbols_of(expr)
    best = Sign.UNKNOWN, ""
    if not symbols and constant_sign(expr) == 1:
        return Sign.POSITIVE, "Ball arithmetic certifies that the difference is positive."
    if any(constant_sign(expr, point) == -1 for point in box.generic_points(symbols, TRIAL_POINTS)):
        return best
    budget.spend(ATTEMPT_STEPS)
    methods = {
        _by_form: "In the normal form, the difference has factors and terms of known sign.",
        _by_enclosure: "Ball arithmetic certifies a positive difference on all of the domain.",
        _by_monotonicity: "The difference is continuous, and grows from where its sign is known.",
    }
    for method, sentence in methods.items():
        try:
            sign = method(expr, box, budget, depth)
        except OverBudget:
            raise
        except GiveUp:
            continue
        if sign.is_not_negative:
            best = sign, sentence
            if sign is not Sign.NONNEGATIVE or depth:  # or else another method may make it strict
                break
    return best


def _by_form(expr: sp.Expr, box: Domain, budget: Budget, depth: int) -> Sign:
    return prove_sign(expr, box, budget)


def _by_enclosure(expr: sp.Expr, box: Domain, budget: Budget, depth: int) -> Sign:
    """Bisect a bounded box until ball arithmetic shows each part to be positive."""
    symbols = symbols_of(expr)
    ranges = [box.range(x) for x in symbols]
    is_bounded = all(end.is_finite for ends in ranges for end in ends)
    if depth or not 0 < len(symbols) <= MAX_SYMBOLS or not is_bounded or holds(expr, BINDERS):
        return Sign.UNKNOWN
    with working_precision(64):
        pending = [([Enclosure()(low).union(Enclosure()(high)) for low, high in ranges], 0)]
        for _ in range(MAX_BOXES):
            if not pending:
                return Sign.POSITIVE
            balls, splits = pending.pop()
            try:
                if Enclosure(dict(zip(symbols, balls, strict=True)))(expr) > 0:
                    continue
            except NO_VALUE:
                break
            if splits >= MAX_BISECTIONS * len(symbols):
                break
            i = splits % len(symbols)
            for end in (balls[i].lower(), balls[i].upper()):
                half = balls[i].mid().union(end)
                pending.append(([*balls[:i], half, *balls[i + 1 :]], splits + 1))
    return Sign.UNKNOWN


def _anchors(x: sp.Symbol, others: list[sp.Symbol], box: Domain) -> Iterator[sp.Expr]:
    """Yield candidates for the x at which a function is least: ends, 0, 1, ½ and other symbols."""
    low, high = box.range(x)
    yield from (low, high)
    yield from (c for c in (sp.S.Zero, sp.S.One, sp.S.Half) if below(low, c) and below(c, high))
    yield from (y for y in others if box.range(y) == (low, high) and not y.is_integer)


def _by_monotonicity(expr: sp.Expr, box: Domain, budget: Budget, depth: int) -> Sign:
    """Prove expr ≥ 0 by showing that it grows away from some point, at which it is ≥ 0."""
    symbols = symbols_of(expr)
    if depth >= MAX_DEPTH or not prove_continuous(sp.Tuple(expr), box, budget):
        return Sign.UNKNOWN
    for x in (symbol for symbol in symbols if not symbol.is_integer):
        slope, (low, high) = derivative(expr, x), box.range(x)
        for anchor in _anchors(x, [symbol for symbol in symbols if symbol != x], box):
            slopes = [(-slope, low, anchor), (slope, anchor, high)]
            rise = sign_of_sum(
                lower_sign(rate, box.narrowed(x, a, b), budget, depth + 1)[0]
                for rate, a, b in slopes
                if a != b
            )
            if not rise.is_known:
                continue
            is_end = anchor in (low, high)
            side = 1 if anchor == low else -1
            value = limit(expr, x, anchor, side, box) if is_end else substitute(expr, {x: anchor})
            if is_undefined(value):
                continue
            least = lower_sign(value, box, budget, depth + 1)[0]
            if least.is_known:
                # An analytic function of one symbol that rises somewhere is nowhere constant.
                somewhere = next(box.generic_points(symbols, 1))
                climbs = rise.is_strict or (len(symbols) == 1 and constant_sign(slope, somewhere))
                return least + (Sign.POSITIVE if is_end and climbs else rise.weak)
    return Sign.UNKNOWN
