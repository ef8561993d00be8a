"""All the zeros of one equation in a bracket, and `RankedZero`, which is the k-th of them."""

from fractions import Fraction
from typing import NamedTuple

import numpy as np
import sympy as sp
from flint import arb

from gibbsym.aliases import Array
from gibbsym.errors import GibbsymError
from gibbsym.symbolic.algebra.decide import is_zero
from gibbsym.symbolic.balls.enclosure import Enclosure
from gibbsym.symbolic.core.traversal import is_undefined, substitute
from gibbsym.symbolic.roots import certified_roots
from gibbsym.symbolic.roots.isolation import UNKNOWN_SIGNS, EndSigns
from gibbsym.symbolic.roots.solution import Solution

#: Where subdivision comes to no end, this share of the place is set aside on either side of it.
DOUBTFUL = sp.Rational(1, 1000)
#: A multiple zero is looked for among the fractions with these denominators.
DENOMINATORS = (1, 10, 100, 1000)
#: The places that may be set aside within one another.
MAX_DEPTH = 4
NO_SIGN = 2


class ZeroPlace(NamedTuple):
    """An open interval with just one zero, or a zero that is known exactly as `low` = `high`.

    A place that `is_doubtful` may hold any number of zeros.
    """

    low: sp.Expr
    high: sp.Expr
    is_doubtful: bool = False


def places(
    equation: sp.Expr,
    x: sp.Symbol,
    bracket: sp.Tuple,
    value: Enclosure,
    signs: EndSigns,
    depth: int = MAX_DEPTH,
) -> list[ZeroPlace]:
    """Isolate every zero in the open bracket, in ascending order."""
    problem = sp.Tuple(equation), sp.Tuple(x), sp.Tuple(bracket)
    found = certified_roots.census_at(*problem, value, signs)
    if not found.unresolved:
        cells = sorted(found.cells[0], key=lambda cell: cell.sum())
        return [ZeroPlace(*certified_roots.narrowed(bracket, cell, value)) for cell in cells]
    if not depth:
        return [ZeroPlace(bracket[0], bracket[1], is_doubtful=True)]
    # Subdivision cannot isolate a multiple zero. At the end of a bracket it does no harm.
    middle = _multiple_zero(equation, x, bracket, found.unresolved[0], value)
    middle = middle or _around(bracket, found.unresolved[0], value)
    inner = None if middle.is_doubtful else 0
    halves = (
        (bracket[0], middle.low, (signs[0], inner)),
        (middle.high, bracket[1], (inner, signs[1])),
    )
    below, above = (
        places(equation, x, sp.Tuple(low, high), value, own, depth - 1) if low != high else []
        for low, high, own in halves
    )
    return [*below, middle, *above]


def _around(bracket: sp.Tuple, cell: Array, value: Enclosure) -> ZeroPlace:
    margin = float(DOUBTFUL) * max(min(abs(cell[0])), float(DOUBTFUL))
    low, high = certified_roots.narrowed(bracket, cell + np.array([-margin, margin]), value)
    return ZeroPlace(low, high, is_doubtful=True)


def _multiple_zero(
    equation: sp.Expr, x: sp.Symbol, bracket: sp.Tuple, cell: Array, value: Enclosure
) -> ZeroPlace | None:
    """Return a simple fraction beside a cell, at which the equation is proved to vanish."""
    middle = float(cell.mean())
    for denominator in DENOMINATORS if abs(middle) < float("inf") else ():
        place = sp.Rational(Fraction(middle).limit_denominator(denominator))
        is_near = abs(place - middle) < 10 * DOUBTFUL * max(1, abs(middle))
        is_inside = value(bracket[0]) < value(place) < value(bracket[1])
        if is_near and is_inside and _vanishes(equation, x, place, value):
            return ZeroPlace(place, place)
    return None


def _vanishes(equation: sp.Expr, x: sp.Symbol, place: sp.Expr, value: Enclosure) -> bool:
    exact = {y: v for y, v in value.point.items() if isinstance(v, sp.Basic)}
    there = substitute(equation, exact | {x: place})
    return not is_undefined(there) and is_zero(there)


def zero_in(equation: sp.Expr, x: sp.Symbol, place: ZeroPlace, value: Enclosure) -> arb:
    """Return a ball around the zero of a place, or NaN if more bits are needed."""
    if place.low == place.high:
        return value(place.low)
    zero = certified_roots.refined(equation, x, sp.Tuple(place.low, place.high), value)
    # No number of bits would give the leading digits of 0.
    is_origin = zero.contains(0) and value(place.low) < 0 < value(place.high)
    return arb(0) if is_origin and _vanishes(equation, x, sp.S.Zero, value) else zero


def certain_places(
    equation: sp.Expr,
    x: sp.Symbol,
    bracket: sp.Tuple,
    value: Enclosure,
    signs: EndSigns = UNKNOWN_SIGNS,
) -> list[ZeroPlace]:
    """Return the place of each zero, or raise an error if their number cannot be certified."""
    found = places(equation, x, bracket, value, signs)
    for low, high, _ in (place for place in found if place.is_doubtful):
        raise certified_roots.UncountedZeros(
            f"the zeros in the bracket could not be counted: between {float(value(low)):.4g} and "
            f"{float(value(high)):.4g} the equation may touch 0, have a pole or cancel too much; "
            "ask for the zeros on either side"
        )
    return found


class RankedZero(Solution):
    """The k-th zero of an equation from below, wherever its bracket holds just n zeros.

    Its `details` are k, counted from 0; n; and the sign at each end, or `NO_SIGN` if it is unknown.
    """

    @property
    def end_signs(self) -> EndSigns:
        low, high = (None if sign == NO_SIGN else int(sign) for sign in self.details[2:])
        return low, high

    def place(self, value: Enclosure) -> ZeroPlace:
        """Return where it lies, at the point of the evaluator `value`."""
        rank, count = map(int, self.details[:2])
        found = certain_places(
            self.equations[0], self.unknowns[0], self.brackets[0], value, self.end_signs
        )
        if len(found) != count:
            raise GibbsymError(
                f"at these values the bracket holds {len(found)} zeros, and not the {count} that "
                "`roots` found on its domain; call `roots` again with the values put in"
            )
        return found[rank]

    def _balls(self, value: Enclosure) -> list[arb]:
        return [zero_in(self.equations[0], self.unknowns[0], self.place(value), value)]

    @property
    def starred(self) -> sp.Symbol:
        return sp.Symbol(f"{self.unknowns[0].name}_{self.details[0] + 1}_star")
