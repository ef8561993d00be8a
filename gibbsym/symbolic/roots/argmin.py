"""`Argmin`: where a function is least on a closed bracket or box, as an exact SymPy expression.

The least value lies at a stationary point of the inside, or of one of the faces. For one unknown
the faces are the two ends. All those points are counted and enclosed, and their values compared.
"""

from collections.abc import Iterator
from typing import NamedTuple

import sympy as sp
from flint import arb, ctx

from gibbsym.errors import GibbsymError, PrecisionError
from gibbsym.symbolic.balls.arithmetic import NotReal
from gibbsym.symbolic.balls.enclosure import Enclosure
from gibbsym.symbolic.core.traversal import INFINITIES, bit_size, is_undefined, substitute
from gibbsym.symbolic.derivative import derivative
from gibbsym.symbolic.roots import certified_roots, zeros
from gibbsym.symbolic.roots.isolation import UNKNOWN_SIGNS, EndSigns
from gibbsym.symbolic.roots.solution import Solution, implicit_slope

#: No precision shows that two minima are equal. They count as equal if they agree to so many bits,
#: and to twice as many more as the longest number in the problem has.
TIE_BITS = 1000
#: How a face bears on the derivative. See `Face`.
EXCLUDED, STATIONARY, OWN_SLOPE = map(sp.Integer, range(3))
LOW, FREE, HIGH = map(sp.Integer, (-1, 0, 1))


class Face(NamedTuple):
    """A part of the boundary, on which each unknown is at its LOW or HIGH end, or is FREE.

    `function` is the one to minimise, there. It is NaN if its limit is not known. The `role` is
    EXCLUDED if the minimum is proved not to lie there, STATIONARY if the equations of the inside
    hold there too, and else OWN_SLOPE.
    """

    sides: sp.Tuple
    function: sp.Expr
    role: sp.Integer

    @property
    def stored(self) -> sp.Tuple:
        """It as a part of an expression, which would count as undefined if it held a NaN."""
        return sp.Tuple(self.sides, self.role, *[self.function] * (not is_undefined(self.function)))


def sign_beside(side: int, role: sp.Integer) -> int | None:
    """Return the sign of the slope beside the lower (−1) or the upper end (1), from its role."""
    return {EXCLUDED: side, STATIONARY: 0}.get(role)


class Candidate(NamedTuple):
    """A point at which the minimum may lie."""

    point: list[arb]
    face: int  # its number among the faces, from 1. The inside is 0.
    function: sp.Expr
    place: zeros.ZeroPlace | None = None  # for one unknown


class Argmin(Solution):
    """The value of one unknown where a function is least. Of equal minima it is the largest.

    Its `equations` are the gradient, and its `details` the function and the faces. The component
    after the last unknown is the number of the face on which the minimum lies.
    """

    @property
    def function(self) -> sp.Expr:
        """What is minimised."""
        return self.details[0]

    @property
    def faces(self) -> list[Face]:
        """The ends of the bracket, or the faces, edges and corners of the box."""
        listed = self.details[1:]
        return [Face(sides, known[0] if known else sp.nan, role) for sides, role, *known in listed]

    @property
    def end_signs(self) -> EndSigns:
        if len(self.unknowns) > 1:
            return UNKNOWN_SIGNS
        roles = {face.sides[0]: face.role for face in self.faces}
        low, high = (sign_beside(int(side), roles[side]) for side in (LOW, HIGH))
        return low, high

    @property
    def is_step(self) -> bool:
        """Is it the number of the face, which is constant between the transitions?"""
        return self.index == len(self.unknowns)

    @property
    def free_symbols(self) -> set[sp.Symbol]:
        return super().free_symbols | (self.details.free_symbols - set(self.unknowns))

    def fixed_on(self, face: Face) -> dict[sp.Symbol, sp.Expr]:
        """Return the unknowns that are at an end of their brackets on a face, with those ends."""
        each = zip(self.unknowns, self.brackets, face.sides, strict=True)
        return {x: bracket[int(side == HIGH)] for x, bracket, side in each if side != FREE}

    def _eval_derivative(self, symbol: sp.Symbol) -> sp.Expr:
        if self.is_step:
            return sp.S.Zero
        number, cases = self.component(len(self.unknowns)), []
        for k, face in reversed(list(enumerate(self.faces, 1))):
            if face.role == OWN_SLOPE:  # these come last in the list
                cases.append((self._slope_on(face, symbol), number > k - sp.S.Half))
        inside = super()._eval_derivative(symbol)
        return sp.Piecewise(*cases, (inside, True), evaluate=False) if cases else inside

    def _slope_on(self, face: Face, symbol: sp.Symbol) -> sp.Expr:
        fixed, x = self.fixed_on(face), self.unknowns[self.index]
        if x in fixed:
            return derivative(fixed[x], symbol)
        free = [y for y in self.unknowns if y not in fixed]
        gradient = [derivative(face.function, y) for y in free]
        return substitute(implicit_slope(gradient, free, free.index(x), symbol), self.components)

    @property
    def starred(self) -> sp.Symbol:
        return sp.Symbol("boundary") if self.is_step else super().starred

    # Numbers

    def _balls(self, value: Enclosure) -> list[arb]:
        least = self.least(value)
        return [*least.point, arb(least.face)] if least else [arb.nan()] * (len(self.unknowns) + 1)

    def least(self, value: Enclosure) -> Candidate | None:
        """Return the minimum at the point of `value`, or None if that needs more bits."""
        for bracket in self.brackets:
            certified_roots.require_open(bracket, value)
        found = list(self._on_a_line(value) if len(self.unknowns) == 1 else self._in_a_box(value))
        if not found:
            raise NotReal("the function has no minimum in its bracket")
        if not (least := found[0] if len(found) == 1 else self._compared(found, value)):
            return None
        if least.place and least.place.is_doubtful:
            raise certified_roots.UncountedZeros(
                f"the minimum is so flat near {float(value(least.place.low)):.4g} that it cannot "
                "be told from its neighbours; put an end of the bracket there, or move off it"
            )
        if least.place and least.place.low == least.place.high and least.place.low in INFINITIES:
            raise NotReal("the function falls toward an infinite end, and has no minimum")
        if least.face and self.faces[least.face - 1].role == EXCLUDED:
            raise GibbsymError(
                "the minimum lies at an end of its bracket, or too near one to tell; check that "
                "each parameter is within the range that was declared for it"
            )
        return least

    def _compared(self, found: list[Candidate], value: Enclosure) -> Candidate | None:
        heights = [self._height(candidate, value) for candidate in found]
        pairs = zip(found, heights, strict=True)
        left = [(x, height) for x, height in pairs if not any(h < height for h in heights)]
        if len(left) == 1:
            return left[0][0]
        for candidate, _ in left:
            if candidate.function is sp.nan:
                raise PrecisionError(
                    "the function falls toward an end of its bracket, where its limit is not "
                    "known; give a finite end at which it has a value, or values for its parameters"
                )
            if candidate.place and candidate.place.is_doubtful:
                return candidate
        exact = (v for v in value.point.values() if isinstance(v, sp.Basic))
        bits = TIE_BITS + 2 * bit_size(sp.Tuple(self.function, *exact))
        scale = max(1 + abs(height) for _, height in left)
        if ctx.prec < bits or not all(height.rad() < scale * arb(2) ** -bits for _, height in left):
            return None
        return max((x for x, _ in left), key=lambda x: [float(ball) for ball in x.point])

    def _height(self, candidate: Candidate, value: Enclosure) -> arb:
        there = value.moved(dict(zip(self.unknowns, candidate.point, strict=True)), False)
        return arb.nan() if candidate.function is sp.nan else there(candidate.function)

    def _on_a_line(self, value: Enclosure) -> Iterator[Candidate]:
        """Yield the stationary points and the ends, except those that are no local minima."""
        (slope,), (x,), (bracket,) = self.equations, self.unknowns, self.brackets
        bends = []
        for place in zeros.places(slope, x, bracket, value, self.end_signs):
            if place.is_doubtful:
                point = value(place.low).union(value(place.high))
            else:
                point = zeros.zero_in(slope, x, place, value)
            bends.append(arb.nan() if place.is_doubtful else self._bend(place, point, value))
            if not bends[-1] < 0:
                yield Candidate([point], 0, self.function, place)
        for number, face in enumerate(self.faces, 1):
            side, (end,) = int(face.sides[0]), self.fixed_on(face).values()
            # The function rises toward this end, from the nearest minimum or all the way.
            rises = bends[-(side > 0)] > 0 if bends else side * self._slope_inside(value) > 0
            if not rises and face.function is not sp.oo:
                yield Candidate([value(end)], number, face.function, zeros.ZeroPlace(end, end))

    def _bend(self, place: zeros.ZeroPlace, point: arb, value: Enclosure) -> arb:
        """Return a ball that is positive at a minimum, and negative at a maximum."""
        (slope,), (x,) = self.equations, self.unknowns
        bend = value.moved({x: point}, False)(self.jacobian[0])
        # Beside a singular end that has no value, but the slope changes sign once in its place.
        for side, end in ((-1, place.low), (1, place.high)):
            if (
                not (bend > 0 or bend < 0)
                and place.low != place.high
                and end not in self.brackets[0]
            ):
                bend = side * value.moved({x: end}, False)(slope)
        return bend

    def _slope_inside(self, value: Enclosure) -> arb:
        middle = certified_roots.point_inside(self.brackets[0], 0.01, value)
        return value.moved({self.unknowns[0]: middle}, False)(self.equations[0])

    def _in_a_box(self, value: Enclosure) -> Iterator[Candidate]:
        """Yield the stationary points of the inside and of each face."""
        inside = Face(sp.Tuple(*[FREE] * len(self.unknowns)), self.function, STATIONARY)
        for number, face in enumerate([inside, *self.faces]):
            fixed = {x: value(end) for x, end in self.fixed_on(face).items()}
            free = {
                x: ends
                for x, ends in zip(self.unknowns, self.brackets, strict=True)
                if x not in fixed
            }
            for point in _stationary(face.function, free, value):
                known = fixed | dict(zip(free, point, strict=True))
                yield Candidate([known[x] for x in self.unknowns], number, face.function)


def _stationary(
    function: sp.Expr, brackets: dict[sp.Symbol, sp.Tuple], value: Enclosure
) -> list[list[arb]]:
    """Return every stationary point of a function in an open box, which may be a single point."""
    if function is sp.oo or not brackets:
        return [[]] * (function is not sp.oo)
    gradient = sp.Tuple(*(derivative(function, x) for x in brackets))
    if len(brackets) > 1:
        box = sp.Tuple(*brackets.values())
        return certified_roots.all_solutions(gradient, sp.Tuple(*brackets), box, value)
    ((x, bracket),) = brackets.items()
    if gradient[0] == 0:  # all of this edge is as high as its corners
        return []
    places = zeros.certain_places(gradient[0], x, bracket, value)
    return [[zeros.zero_in(gradient[0], x, place, value)] for place in places]
