"""Candidate counterexamples near a kink: the zero of a radicand, a denominator or the like.

A formula that holds elsewhere may fail there, in a region too narrow for random points to hit.
"""

from collections.abc import Iterator

import sympy as sp
from flint import arb

from gibbsym.symbolic.balls.enclosure import NO_VALUE, Enclosure
from gibbsym.symbolic.core.budget import Budget
from gibbsym.symbolic.core.precision import working_precision
from gibbsym.symbolic.core.traversal import nodes, substitute, symbols_of
from gibbsym.symbolic.derivative import derivative
from gibbsym.symbolic.domain import Domain, Point

#: The nodes of the scan for minima of abs(kink), the minima kept, and the steps that narrow each.
SCAN, MAX_DIPS, NARROWINGS = 96, 6, 56
#: A zero is tried from these numbers of decimal places away, on both sides.
PLACES_AWAY = (1, 3, 5, 8, 12)


def near_zeros(kink: sp.Expr, base: Point, box: Domain, budget: Budget) -> Iterator[Point]:
    """Yield points near the zeros of the expression `kink`, moving one symbol at a time.

    The other symbols start from their values in `base`.
    """
    for x in symbols_of(kink):
        centres = _linear_zero(kink, x, base) or _dips(kink, x, base, box, budget)
        for centre in centres:
            yield from (base | {x: value} for value in dict.fromkeys(_around(centre, x)))
        if centres and not x.is_integer:  # descend, to reach a dip that is narrow every way
            base = base | {x: centres[0]}


def _around(centre: sp.Rational, x: sp.Symbol) -> list[sp.Expr]:
    if x.is_integer:
        return [sp.floor(centre) + n for n in (-1, 0, 1, 2)]
    nearest = [centre.limit_denominator(10**n) for n in (1, 3, 7)]
    steps = (
        side * (abs(centre) or 1) / sp.Integer(10) ** n for n in PLACES_AWAY for side in (1, -1)
    )
    return [*nearest, centre, *(centre + step for step in steps)]


def _linear_zero(kink: sp.Expr, x: sp.Symbol, base: Point) -> list[sp.Expr]:
    """Return the exact zero of a kink that is linear in x, in a list, or else [].

    A scan would miss it if it is very near an end.
    """
    slope = derivative(kink, x)
    if not slope.is_Rational or slope == 0:
        return []
    zero = -substitute(kink, base | {x: sp.S.Zero}) / slope
    return [zero] if zero.is_Rational else []


def _dips(kink: sp.Expr, x: sp.Symbol, base: Point, box: Domain, budget: Budget) -> list[sp.Expr]:
    """Return the local minima of |kink| along one symbol, deepest first."""
    cost = len(nodes([kink])) // 4 + 1
    with working_precision(128):
        fixed = {symbol: Enclosure()(value) for symbol, value in base.items()}
        low, high = map(Enclosure(), box.range(x))

        def place(u: arb) -> arb:
            """Map the real line onto the range."""
            if low.is_finite() and high.is_finite():
                return low + (high - low) / (1 + (-u).exp())
            if low.is_finite():
                return low + u.exp()
            return high - u.exp() if high.is_finite() else u.sinh()

        def height(u: arb) -> arb:
            budget.spend(cost)
            try:
                value = abs(Enclosure(fixed | {x: place(u).mid()})(kink))
            except NO_VALUE:
                return arb.pos_inf()
            return value.mid() if value.is_finite() else arb.pos_inf()

        grid = [(arb(2 * i - SCAN) / SCAN * 4 + 0.01).sinh() for i in range(SCAN + 1)]
        heights = list(map(height, grid))
        minima = [i for i in range(1, SCAN) if heights[i - 1] > heights[i] <= heights[i + 1]]
        centres = []
        for i in sorted(minima, key=heights.__getitem__)[:MAX_DIPS]:
            a, b = grid[i - 1], grid[i + 1]
            for _ in range(NARROWINGS):
                middle, nudge = ((a + b) / 2).mid(), ((b - a) / 64).mid()
                rises = height(middle - nudge) < height(middle + nudge)
                a, b = (a, middle + nudge) if rises else (middle - nudge, b)
            centres.append(sp.Rational(place(a).mid().str(18, radius=False)))
    return centres
