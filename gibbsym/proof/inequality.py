"""Proofs that an expression is not negative: by its form, by monotonicity, or by enclosure."""

from collections.abc import Iterator

import sympy as sp

from gibbsym.algebra.decide import prove_sign
from gibbsym.calculus.limits import limit
from gibbsym.calculus.operations import require_continuous
from gibbsym.exact.balls import Enclosure, NoEnclosure, NotReal, constant_sign
from gibbsym.exact.budget import Budget, GiveUp, OverBudget
from gibbsym.exact.derivative import derivative
from gibbsym.exact.domain import Domain, below
from gibbsym.exact.precision import working_precision
from gibbsym.exact.trees import substitute, symbols_of

MAX_DEPTH = 4
MAX_BOXES = 3000


def lower_sign(expr: sp.Expr, domain: Domain, budget: Budget, depth: int = 0) -> int | None:
    """Return 2 if expr > 0 is proved, 1 or 0 if expr ≥ 0 is, and None otherwise."""
    box, moved = domain.straighten()
    expr = substitute(expr, moved)
    if expr is sp.oo:
        return 2
    symbols = symbols_of(expr)
    if any(constant_sign(expr, point) == -1 for point in box.generic_points(symbols, 6)):
        return None
    if not symbols and constant_sign(expr) == 1:
        return 2
    budget.spend(1000)
    best = None
    for method in (_by_form, _by_enclosure, _by_monotonicity):
        try:
            sign = method(expr, box, budget, depth)
        except OverBudget:
            raise
        except GiveUp:
            continue
        if sign is not None and sign >= 0:
            if sign != 1 or depth:
                return sign
            best = sign
    return best


def _by_form(expr: sp.Expr, box: Domain, budget: Budget, depth: int) -> int | None:
    return prove_sign(expr, box, budget)


def _by_enclosure(expr: sp.Expr, box: Domain, budget: Budget, depth: int) -> int | None:
    """Bisect a bounded box until ball arithmetic shows each part to be positive."""
    symbols = symbols_of(expr)
    ranges = [box.range(x) for x in symbols]
    if depth or len(symbols) > 3 or not all(end.is_finite for ends in ranges for end in ends):
        return None
    with working_precision(64):
        pending = [([Enclosure()(low).union(Enclosure()(high)) for low, high in ranges], 0)]
        for _ in range(MAX_BOXES):
            if not pending:
                return 2
            balls, splits = pending.pop()
            try:
                if Enclosure(dict(zip(symbols, balls, strict=True)))(expr) > 0:
                    continue
            except (NotReal, NoEnclosure):
                return None
            if splits >= 20 * len(symbols):
                return None
            ball = balls[i := splits % len(symbols)]
            for end in (ball.lower(), ball.upper()):
                pending.append(([*balls[:i], ball.mid().union(end), *balls[i + 1 :]], splits + 1))
    return None


def _anchors(x: sp.Symbol, others: list[sp.Symbol], box: Domain) -> Iterator[sp.Expr]:
    low, high = box.range(x)
    yield from (low, high)
    yield from (c for c in (sp.S.Zero, sp.S.One, sp.S.Half) if below(low, c) and below(c, high))
    yield from (y for y in others if box.range(y) == (low, high) and not y.is_integer)


def _by_monotonicity(expr: sp.Expr, box: Domain, budget: Budget, depth: int) -> int | None:
    """A continuous function that grows away from an anchor is at least its value there."""
    symbols = symbols_of(expr)
    if depth >= MAX_DEPTH:
        return None
    require_continuous(sp.Tuple(expr), box)
    for x in (s for s in symbols if not s.is_integer):
        slope, (low, high) = derivative(expr, x), box.range(x)
        for anchor in _anchors(x, [s for s in symbols if s != x], box):
            parts = [(-slope, low, anchor), (slope, anchor, high)]
            rises = []
            for rate, a, b in (part for part in parts if part[1] != part[2]):
                rises.append(lower_sign(rate, box.narrowed(x, a, b), budget, depth + 1))
                if rises[-1] is None:
                    break
            if None in rises:
                continue
            at_end = anchor in (low, high)
            value = (
                limit(expr, x, anchor, 1 if anchor == low else -1, box)
                if at_end
                else substitute(expr, {x: anchor})
            )
            if (floor := lower_sign(value, box, budget, depth + 1)) is not None:
                climbs = at_end and (rises == [2] or (rises == [1] and len(symbols) == 1))
                return 2 if floor == 2 or climbs else 1 if floor or any(rises) else 0
    return None
