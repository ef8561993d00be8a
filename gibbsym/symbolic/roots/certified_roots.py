"""Certified root finding: a narrow ball around the only zero in a bracket, or in a box.

That there is no other zero is either known from the form of the equation, or shown by subdivision
(`isolation.py` and `krawczyk.py`). The zero is then refined by the secant method or by Newton's,
and ball arithmetic proves where it lies.
"""

import itertools
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache, partial

import numpy as np
import sympy as sp
from flint import arb, arb_mat, ctx

from gibbsym.aliases import Array
from gibbsym.errors import GibbsymError, PrecisionError
from gibbsym.symbolic.balls.arithmetic import NoEnclosure, NotReal
from gibbsym.symbolic.balls.enclosure import FULL_EFFORT, MAX_EXACT_BITS, NO_VALUE, Enclosure
from gibbsym.symbolic.balls.intervals import needs_balls, of_ball
from gibbsym.symbolic.core.precision import working_precision
from gibbsym.symbolic.core.traversal import INFINITIES, bit_size, is_undefined, substitute
from gibbsym.symbolic.derivative import Differentiator
from gibbsym.symbolic.roots.isolation import (
    UNKNOWN_SIGNS,
    Census,
    EndSigns,
    census_in_runs,
    sides_of,
)
from gibbsym.symbolic.roots.krawczyk import Krawczyk

#: The scan for the change of sign, in a coordinate u in which an end is about 2^−|u| away.
#: The offset keeps the points from being simple numbers.
SCAN = sorted(
    side * u + 0.01 for side in (1, -1) for u in (0.25, 0.75, 1.4, 2.2, 3.2, 5, 8, 16, 30)
)
DEEP_SCAN = sorted([*SCAN, *(side * 2**n for side in (1, -1) for n in range(6, 13))])
#: The precision of the scan, and the bisections after it.
SEARCH_BITS, BISECTIONS = 64, 12
#: Newton's method takes at most so many steps.
MAX_STEPS = 60
#: Bits of the working precision that a zero may lose.
SPARE_BITS = 40
#: The sign of the equation at an end is looked for within these distances from it.
END_WIDTHS = (2.0**-8, 2.0**-40, 2.0**-200)

_sides_of = lru_cache(maxsize=64)(sides_of)


class SeveralZeros(GibbsymError):
    """The bracket of a root holds more than one zero."""


class UncountedZeros(NoEnclosure, PrecisionError):
    """It could not be shown how many zeros a bracket holds."""


def _near(cell: Array) -> str:
    """Describe a cell for an error message: by its midpoint, or by its ends if it is wide."""
    names = [
        f"{(a + b) / 2:.4g}" if b - a < abs(a + b) / 200 else f"{a:.4g} to {b:.4g}" for a, b in cell
    ]
    return names[0] if len(names) == 1 else f"({', '.join(names)})"


def _require_resolved(found: Census) -> None:
    if found.unresolved:
        raise UncountedZeros(
            f"the zeros in the bracket could not be counted: at {_near(found.unresolved[0])} the "
            "equation may touch 0, have a pole or cancel too much; narrow the bracket to the zero"
        )


def _only_cell(found: Census) -> Array:
    """Return the one cell that holds a zero. Raise if the count is 0, above 1 or unknown."""
    (cells,) = found.cells
    if len(cells) > 1:
        places = "; ".join(map(_near, sorted(cells, key=lambda cell: cell[0, 0])[:5]))
        raise SeveralZeros(f"the bracket holds several zeros, at {places}; narrow it to one")
    _require_resolved(found)
    if not cells:
        raise NotReal("the equation has no zero in its bracket")
    return cells[0]


def census_at(
    equations: sp.Tuple,
    unknowns: sp.Tuple,
    box: sp.Tuple,
    value: Enclosure,
    signs: EndSigns = UNKNOWN_SIGNS,
) -> Census:
    """Count the zeros in the box, with the parameters at the point of `value`.

    Exact values are substituted first, since only they show what cancels at a critical point.
    """
    free = (equations.free_symbols - set(unknowns)) | box.free_symbols
    given = {x: value.point.get(x) for x in sorted(free, key=str)}
    exact = {x: v for x, v in given.items() if isinstance(v, sp.Basic)}
    exact = {x: v for x, v in exact.items() if bit_size(v) < MAX_EXACT_BITS}
    balls = {x: of_ball(value(x)) for x in given if x not in exact}
    inside = {x: v for x, v in exact.items() if x not in unknowns}
    equations, box = substitute(equations, inside), substitute(box, exact)
    if is_undefined(sp.Tuple(equations, box)):
        raise UncountedZeros("the equation of a root is singular at these values; move off them")
    count = partial(
        census_of, equations, unknowns, box, balls, 1, signs, value.effort / FULL_EFFORT
    )
    found = count()
    # Long doubles hold the Boltzmann factors of a far colder system.
    is_worth_it = found.unresolved and len(unknowns) == 1 and not needs_balls(equations)
    return count(np.longdouble) if is_worth_it else found


def census_of(
    equations: sp.Tuple,
    unknowns: sp.Tuple,
    box: sp.Tuple,
    parameters: Mapping[sp.Basic, Array],
    count: int,
    signs: EndSigns = UNKNOWN_SIGNS,
    share: float = 1,
    kind: type = float,
) -> Census:
    """Count and isolate the zeros in the box, at `count` values of the parameters at once.

    `parameters` gives each symbol one interval for each of those points. `share` is the part of
    the usual number of cells that may be used.
    """
    packed = tuple((x, bounds.tobytes()) for x, bounds in parameters.items())
    return _cached_census(equations, unknowns, box, packed, count, signs, share, kind)


@lru_cache(maxsize=16)  # each component of a solution asks again, and so does each precision
def _cached_census(
    equations: sp.Tuple,
    unknowns: sp.Tuple,
    box: sp.Tuple,
    packed: tuple[tuple[sp.Symbol, bytes], ...],
    count: int,
    signs: EndSigns,
    share: float,
    kind: type,
) -> Census:
    parameters = {x: np.frombuffer(bounds).reshape(2, count) for x, bounds in packed}
    if len(unknowns) == 1:
        sides = _sides_of(equations[0], unknowns[0], *box[0], signs)
        return census_in_runs(sides, parameters, count, share, kind)
    jacobian = Differentiator().jacobian(equations, unknowns)
    return Krawczyk(equations, unknowns, box, jacobian, share).census(parameters, count)


def require_open(bracket: sp.Tuple, value: Enclosure) -> None:
    """Raise an error unless the lower end of a bracket is certainly below the upper one."""
    low, high = map(value.moved({}, False), bracket)
    if low >= high:
        raise NotReal("the bracket is empty")
    if not low < high:
        raise UncountedZeros("the ends of the bracket could not be told apart; widen it")


def _sign(ball: arb) -> int:
    return int(ball > 0) - int(ball < 0)


def only_zero(
    equation: sp.Expr, x: sp.Symbol, bracket: sp.Tuple, crossing: int, value: Enclosure
) -> arb:
    """Return a ball around the only zero in the bracket, or NaN if more bits are needed.

    Raises NotReal if there is no zero. `crossing` is 1 if the equation is known to change its sign
    at most once, and then upward, and −1 for downward. It is 0 if nothing is known.
    """
    search = _SignChangeSearch(equation, x, bracket, value)
    require_open(bracket, value)
    if crossing:
        if (zero := search.zero(SCAN)) is not None:
            return zero
        # With one sign all along the scan, a zero could only lie near one of the ends.
        for sign in set(search.signs.values()) - {0}:
            if _sign_at_end(equation, x, bracket, int(sign != crossing), value) == sign:
                raise NotReal("the equation has no zero in its bracket")
        if (zero := search.zero(DEEP_SCAN)) is not None:
            return zero
    cell = _only_cell(census_at(sp.Tuple(equation), sp.Tuple(x), sp.Tuple(bracket), value))
    return refined(equation, x, narrowed(bracket, cell, value), value)


def narrowed(bracket: sp.Tuple, cell: Array, value: Enclosure) -> sp.Tuple:
    """Return the part of a bracket that a cell covers, with exact ends."""
    low, high = cell[0]
    return sp.Tuple(
        sp.Rational(low) if value(bracket[0]) < arb(low) else bracket[0],
        sp.Rational(high) if value(bracket[1]) > arb(high) else bracket[1],
    )


def refined(equation: sp.Expr, x: sp.Symbol, bracket: sp.Tuple, value: Enclosure) -> arb:
    """Return a ball around the zero of a monotonic equation, or NaN if it needs more bits."""
    search = _SignChangeSearch(equation, x, bracket, value)
    zero = search.zero(SCAN, DEEP_SCAN)
    return search.beyond_the_scan() if zero is None else zero


def point_inside(bracket: sp.Tuple, u: float, value: Enclosure) -> arb:
    """Map the real line of u onto the open bracket."""
    low, high = map(value.moved({}, False), bracket)
    stretch = arb(2) ** u
    if low.is_finite() and high.is_finite():
        return (low + (high - low) * stretch / (1 + stretch)).mid()
    if low.is_finite() or high.is_finite():
        return (low + stretch if low.is_finite() else high - 1 / stretch).mid()
    return (stretch - 1 / stretch).mid()


def _sign_at_end(
    equation: sp.Expr, x: sp.Symbol, bracket: sp.Tuple, end: int, value: Enclosure
) -> int:
    """Return the equation's sign near the bracket's lower (0) or upper end (1), or 0 if unknown."""
    if bracket[end] not in INFINITIES:
        with suppress(*NO_VALUE):
            if sign := _sign(value.moved({x: bracket[end]}, False)(equation)):
                return sign
    side = _sides_of(equation, x, *bracket)[-end]
    is_upper = end or side.grid[0] == 0  # on a half line, t grows toward the infinite end
    place = side.grid[-1 if is_upper else 0] if bracket[end] in INFINITIES else 0
    return next(filter(None, (side.sign_near(place, width, value) for width in END_WIDTHS)), 0)


class _SignChangeSearch:
    """Finds the zero of an equation that changes sign at most once: scan, bisect, then secant."""

    def __init__(
        self, equation: sp.Expr, x: sp.Symbol, bracket: sp.Tuple, value: Enclosure
    ) -> None:
        self._equation, self._x, self._bracket, self._value = equation, x, bracket, value
        #: The sign at each u that was tried, or 0 where it is not certain.
        self.signs: dict[float, int] = {}

    def _f(self, place: arb) -> arb:
        return self._value.moved({self._x: place}, False)(self._equation)

    def _place(self, u: float) -> arb:
        return point_inside(self._bracket, u, self._value)

    def _sign_at(self, u: float) -> int:
        """Return the equation's sign at the scan coordinate u, or 0, trying few bits first."""
        for bits in (SEARCH_BITS, ctx.prec) if u not in self.signs else ():
            with working_precision(bits + _extra_bits(u)), suppress(*NO_VALUE):
                self.signs[u] = _sign(self._f(self._place(u)))
            if self.signs.setdefault(u, 0):
                break
        return self.signs[u]

    def zero(self, *scans: Sequence[float]) -> arb | None:
        """Return the zero, or None if no scan has a change of sign."""
        for scan in scans:
            signs = [(u, sign) for u in scan if (sign := self._sign_at(u))]
            for (a, first_sign), (b, other) in itertools.pairwise(signs):
                if first_sign != other:
                    return self._refined(a, b, first_sign)
        return None

    def beyond_the_scan(self) -> arb:
        """Enclose the zero of a monotonic equation that has had one sign all along the scan."""
        certain = sorted(u for u, sign in self.signs.items() if sign)
        with working_precision(ctx.prec + _extra_bits(DEEP_SCAN[-1])), suppress(*NO_VALUE):
            below, above = (abs(self._f(self._place(u))) for u in (-1, 1))
            if certain and (below < above or above < below):
                side = int(above < below)  # the equation tends to 0 toward that end
                return self._place(certain[-side]).union(self._value(self._bracket[side]))
        return arb.nan()

    def _refined(self, a: float, b: float, first_sign: int) -> arb:
        for _ in range(BISECTIONS):
            if sign := self._sign_at(middle := (a + b) / 2):
                a, b = (middle, b) if sign == first_sign else (a, middle)
        goal = ctx.prec - SPARE_BITS
        with working_precision(ctx.prec + _extra_bits(a)):
            return _squeezed(self._f, self._place(a), self._place(b), first_sign, goal)


def _extra_bits(u: float) -> int:
    """Return the extra precision for the scan coordinate u, which is about 2^−|u| from an end."""
    return 3 * int(abs(u))


def _squeezed(f: Callable[[arb], arb], low: arb, high: arb, first_sign: int, goal: int) -> arb:
    """Refine a zero by the secant method, and return a ball across which f changes sign."""
    before, now, f_before = low, high, f(low)
    for _ in range(4 * goal.bit_length() + MAX_STEPS):
        f_now = f(now)
        if not _sign(f_now):
            break
        step = (f_now * (now - before) / (f_now - f_before)).mid()
        if abs(step) < abs(now) * arb(2) ** -(goal + SPARE_BITS // 2):
            break
        inner = (now, high) if _sign(f_now) == first_sign else (low, now)
        if not (inner[0] <= now - step <= inner[1] and step.is_finite()):
            low, high = inner
            step = now - (low + high) / 2  # the secant has gone astray, so bisect
        before, now, f_before = now, (now - step).mid(), f_now
    radius = (abs(now) if abs(now) > (high - low) / 4 else high - low) * arb(2) ** -(goal + 8)
    while radius < high - low:
        left, right = (now - radius).mid().max(low), (now + radius).mid().min(high)
        if _sign(f(left)) == first_sign == -_sign(f(right)):
            return left.union(right)
        radius = (
            radius * 2**8 if radius * 2**64 > high - low else (radius**7 * (high - low)).root(8)
        )
    return low.union(high)


def only_solution(
    equations: sp.Tuple, unknowns: sp.Tuple, box: sp.Tuple, value: Enclosure
) -> list[arb]:
    """Return the only solution of a system in a box. Raises NotReal if there is none."""
    cell = _only_cell(census_at(equations, unknowns, box, value))
    return _solution_in(cell, equations, unknowns, value)


def all_solutions(
    equations: sp.Tuple, unknowns: sp.Tuple, box: sp.Tuple, value: Enclosure
) -> list[list[arb]]:
    """Return every solution of a system in a box."""
    found = census_at(equations, unknowns, box, value)
    _require_resolved(found)
    return [_solution_in(cell, equations, unknowns, value) for cell in found.cells[0]]


def _solution_in(
    cell: Array, equations: sp.Tuple, unknowns: sp.Tuple, value: Enclosure
) -> list[arb]:
    jacobian = Differentiator().jacobian(equations, unknowns)
    rough = [arb(low).union(arb(high)) for low, high in cell]
    system = _EquationSystem(equations, unknowns, jacobian, value)
    with suppress(ZeroDivisionError):
        point = system.newton([ball.mid() for ball in rough], ctx.prec - SPARE_BITS // 2)
        balls = system.certified(point, ctx.prec - SPARE_BITS)
        if balls and all(map(arb.overlaps, balls, rough)):
            return balls
    return rough


class _EquationSystem:
    """Refines the solution of a system by Newton's method, and certifies it by Krawczyk's test."""

    def __init__(
        self, equations: sp.Tuple, unknowns: sp.Tuple, jacobian: sp.Matrix, value: Enclosure
    ) -> None:
        self.equations, self.unknowns, self.jacobian = equations, unknowns, jacobian.tolist()
        self.value = value

    def _at(self, point: list[arb]) -> tuple[arb_mat, arb_mat]:
        there = self.value.moved(dict(zip(self.unknowns, point, strict=True)), False)
        values = arb_mat([[there(equation)] for equation in self.equations])
        return values, arb_mat([[there(entry) for entry in row] for row in self.jacobian])

    def newton(self, point: list[arb], bits: int) -> list[arb]:
        """Take Newton's steps, from a cell on which Krawczyk's test has shown them to converge."""
        for _ in range(MAX_STEPS):
            values, slopes = self._at(point)
            steps = slopes.mid().solve(values.mid(), algorithm="approx").entries()
            point = [(x - step).mid() for x, step in zip(point, steps, strict=True)]
            if max(map(abs, steps)) < (max(map(abs, point)) + arb(2) ** -bits) * arb(2) ** -bits:
                break
        return point

    def certified(self, point: list[arb], bits: int) -> list[arb] | None:
        """Return narrow balls around the solution at `point`, or None if Krawczyk's test fails."""
        radius = (max(map(abs, point)) + arb(2) ** -bits) * arb(2) ** -bits
        box = [x + arb(0, radius) for x in point]
        (values, slopes), spread = self._at(point), self._at(box)[1]
        inverse, size = slopes.mid().inv().mid(), len(point)
        identity = arb_mat([[int(i == j) for j in range(size)] for i in range(size)])
        offsets = arb_mat([[ball - x] for ball, x in zip(box, point, strict=True)])
        moves = ((identity - inverse * spread) * offsets - inverse * values).entries()
        image = [x + move for x, move in zip(point, moves, strict=True)]
        return image if all(map(arb.contains_interior, box, image)) else None
