"""Certified zeros. A search finds them, and ball arithmetic then proves that they are there."""

import itertools
from collections.abc import Callable, Sequence
from contextlib import suppress

import sympy as sp
from flint import arb, arb_mat, ctx

from gibbsym.errors import GibbsymError
from gibbsym.exact.arithmetic import NoEnclosure, NotReal
from gibbsym.exact.balls import NO_VALUE, Enclosure
from gibbsym.exact.precision import working_precision

#: The scan for a change of sign, in a coordinate u in which an end is about 2^−|u| away.
#: The offset keeps the points from being simple numbers.
SCAN = sorted(
    side * u + 0.01 for side in (1, -1) for u in (0.25, 0.75, 1.4, 2.2, 3.2, 5, 8, 16, 30)
)
DEEP_SCAN = sorted([*SCAN, *(side * 2**n for side in (1, -1) for n in range(6, 11))])
#: The precision of the search, and the bisections after it.
SEARCH_BITS, BISECTIONS = 64, 12
#: Newton's method for a system starts from these values of u, and takes at most so many steps.
STARTS, MAX_STEPS = (-3.1, -1.1, 0.1, 1.2, 3.3), 60
#: Bits of the working precision that a zero may lose.
SPARE_BITS = 40


class SeveralZeros(GibbsymError):
    """A bracket does not single out one zero."""

    def __init__(self, values: Sequence[object]) -> None:
        super().__init__(
            f"the bracket holds several zeros, near {', '.join(map(str, values))}; narrow it to one"
        )


def _inside(bracket: sp.Tuple, u: float, value: Enclosure) -> arb:
    """Map the real line onto the open bracket."""
    low, high = map(value.moved({}, False), bracket)
    stretch = arb(2) ** u
    if low.is_finite() and high.is_finite():
        return (low + (high - low) * stretch / (1 + stretch)).mid()
    if low.is_finite() or high.is_finite():
        return (low + stretch if low.is_finite() else high - 1 / stretch).mid()
    return (stretch - 1 / stretch).mid()


def _sign(ball: arb) -> int:
    return int(ball > 0) - int(ball < 0)


def only_zero(equation: sp.Expr, x: sp.Symbol, bracket: sp.Tuple, value: Enclosure) -> arb:
    """Return the point at which a function changes sign. Raises NotReal if none is found."""

    def f(place: arb) -> arb:
        return value.moved({x: place}, False)(equation)

    def bits_at(u: float) -> int:
        return SEARCH_BITS + 3 * int(abs(u))

    def sign_at(u: float) -> int:
        with working_precision(bits_at(u)), suppress(*NO_VALUE):
            return _sign(f(_inside(bracket, u, value)))
        return 0

    for scan in (SCAN, DEEP_SCAN):
        signs = [(u, sign) for u in scan if (sign := sign_at(u))]
        changes = [(a, b, s) for (a, s), (b, other) in itertools.pairwise(signs) if s != other]
        if changes:
            break
    if not signs:
        raise NoEnclosure("the equation of a root could not be evaluated in its bracket")
    if not changes:
        raise NotReal("the equation has no zero in its bracket")
    if len(changes) > 1:
        raise SeveralZeros(
            [_inside(bracket, (a + b) / 2, value).str(2, radius=False) for a, b, _ in changes]
        )
    a, b, first_sign = changes[0]
    for _ in range(BISECTIONS):
        if sign := sign_at(middle := (a + b) / 2):
            a, b = (middle, b) if sign == first_sign else (a, middle)
    goal = ctx.prec - SPARE_BITS
    with working_precision(ctx.prec + bits_at(a) - SEARCH_BITS):
        low, high = (_inside(bracket, u, value) for u in (a, b))
        return _squeezed(f, low, high, first_sign, goal)


def _squeezed(f: Callable[[arb], arb], low: arb, high: arb, first_sign: int, goal: int) -> arb:
    """Follow the secant, and then prove a change of sign around the point that it reaches."""
    before, now, f_before = low, high, f(low)
    for _ in range(4 * goal.bit_length() + MAX_STEPS):
        f_now = f(now)
        step = (f_now * (now - before) / (f_now - f_before)).mid()
        if not _sign(f_now) or not _sign(f_now - f_before) or not low <= now - step <= high:
            break
        before, now, f_before = now, (now - step).mid(), f_now
        if abs(step) < abs(now) * arb(2) ** -(goal + SPARE_BITS // 2):
            break
    radius = (abs(now) if abs(now) > (high - low) / 4 else high - low) * arb(2) ** -(goal + 8)
    while radius < high - low:
        left, right = (now - radius).mid(), (now + radius).mid()
        if _sign(f(left)) == first_sign == -_sign(f(right)):
            low, high = left.max(low), right.min(high)
            break
        radius = (
            radius * 2**8 if radius * 2**64 > high - low else (radius**7 * (high - low)).root(8)
        )
    ball = low.union(high)
    if not f(ball).is_finite():
        raise NoEnclosure("the equation of a root may have a pole where it changes sign")
    return ball


def only_solution(
    equations: sp.Tuple, unknowns: sp.Tuple, box: sp.Tuple, jacobian: sp.Matrix, value: Enclosure
) -> list[arb]:
    """Return the simple solution of a system in a box. Raises NotReal if none is found."""
    system = _System(equations, unknowns, box, jacobian, value)
    found: list[list[arb]] = []
    with working_precision(2 * SEARCH_BITS):
        for start in itertools.product(STARTS if len(box) < 3 else STARTS[::2], repeat=len(box)):
            point = [_inside(bracket, u, value) for bracket, u in zip(box, start, strict=True)]
            with suppress(ZeroDivisionError, *NO_VALUE):
                balls = system.certified(system.newton(point, SEARCH_BITS), SEARCH_BITS // 2)
                if balls and not any(all(map(arb.overlaps, balls, other)) for other in found):
                    found.append(balls)
    if not found:
        raise NotReal("no simple solution of the equations was found in their brackets")
    if len(found) > 1:
        raise SeveralZeros([tuple(round(float(x), 3) for x in balls) for balls in found])
    with suppress(ZeroDivisionError):
        point = system.newton([ball.mid() for ball in found[0]], ctx.prec - SPARE_BITS // 2)
        return system.certified(point, ctx.prec - SPARE_BITS) or found[0]
    return found[0]


class _System:
    def __init__(
        self,
        equations: sp.Tuple,
        unknowns: sp.Tuple,
        box: sp.Tuple,
        jacobian: sp.Matrix,
        value: Enclosure,
    ) -> None:
        self.equations, self.unknowns, self.jacobian = equations, unknowns, jacobian.tolist()
        self.value, self.ends = value, [tuple(map(value, bracket)) for bracket in box]

    def _at(self, point: list[arb]) -> tuple[arb_mat, arb_mat]:
        there = self.value.moved(dict(zip(self.unknowns, point, strict=True)), False)
        values = arb_mat([[there(equation)] for equation in self.equations])
        return values, arb_mat([[there(entry) for entry in row] for row in self.jacobian])

    def _holds(self, point: list[arb]) -> bool:
        return all(low < x < high for x, (low, high) in zip(point, self.ends, strict=True))

    def newton(self, point: list[arb], bits: int) -> list[arb]:
        """Take Newton's steps, shortened so as to stay in the box."""
        for _ in range(MAX_STEPS):
            values, slopes = self._at(point)
            steps = slopes.mid().solve(values.mid(), algorithm="approx").entries()
            for shrink in range(MAX_STEPS):
                moved = [(x - d / 2**shrink).mid() for x, d in zip(point, steps, strict=True)]
                if self._holds(moved):
                    break
            else:
                break
            point = moved
            if max(map(abs, steps)) < (max(map(abs, point)) + arb(2) ** -bits) * arb(2) ** -bits:
                break
        return point

    def certified(self, point: list[arb], bits: int) -> list[arb] | None:
        """Krawczyk's test: if Newton's map takes a box into itself, it holds just one solution."""
        radius = (max(map(abs, point)) + arb(2) ** -bits) * arb(2) ** -bits
        box = [x + arb(0, radius) for x in point]
        (values, slopes), spread = self._at(point), self._at(box)[1]
        inverse, size = slopes.mid().inv().mid(), len(point)
        identity = arb_mat([[int(i == j) for j in range(size)] for i in range(size)])
        offsets = arb_mat([[ball - x] for ball, x in zip(box, point, strict=True)])
        moves = ((identity - inverse * spread) * offsets - inverse * values).entries()
        image = [x + move for x, move in zip(point, moves, strict=True)]
        return image if self._holds(box) and all(map(arb.contains_interior, box, image)) else None
