"""Approximations. One holds if, in some limit, its error is small beside every term shown."""

import itertools
from contextlib import suppress
from enum import IntEnum

import sympy as sp
from flint import arb

from gibbsym.manuscript.knowledge.definitions import (
    BETA,
    TEMPERATURE,
    key_of,
    keys_in,
    names_among,
    undefined_in,
)
from gibbsym.manuscript.knowledge.edits import with_each_term_doubled
from gibbsym.manuscript.knowledge.limits import Limit
from gibbsym.manuscript.notation.nodes import Remainder
from gibbsym.manuscript.notation.spelling import UNIVERSAL
from gibbsym.manuscript.semantics.comparison import SidePair
from gibbsym.manuscript.semantics.derivatives import near
from gibbsym.manuscript.semantics.instance import NO_VALUE, Bindings, Instance
from gibbsym.symbolic.core.precision import working_precision

# Two distances from the limit, and the bits for them. The first pair shows even a logarithmic
# approach. The second is close enough for a difference of exponentials to be resolved.
_LADDERS = ((2**16, 2**64, 1000), (24, 160, 2500))
_FALL, _SMALL = 2.5, 0.1  # the relative error must fall by this factor, to below this
_UNEVEN = 1.25
_MAX_HINTS = 3
_MAX_EVIDENT = 4


class Fit(IntEnum):
    """How well an approximation holds."""

    NONE = 0
    LEADING_ORDER = 1
    ALL_TERMS = 2


def stated_limits(comparison: SidePair, own: Limit, nearby: Limit) -> list[Limit]:
    """Return the limits that the statement names, or else the text before it."""
    present = [x for x in _variables(comparison) if x != key_of(comparison.left) or x in own]
    if own and not _for_variables(own, present):
        return []
    own, nearby = _for_variables(own, present), _for_variables(nearby, present)
    others = [(x, target) for x, target in nearby.items() if x not in own][-_MAX_HINTS:]
    choices = (itertools.combinations(others[::-1], n) for n in range(len(others) + 1))
    return [own | dict(more) for more in itertools.chain(*choices) if own or more]


def _for_variables(hints: Limit, present: list[str]) -> Limit:
    found = {x: target for x, target in hints.items() if x in present}
    for x, y in ((TEMPERATURE, BETA), (BETA, TEMPERATURE)):  # T → 0 is β → ∞
        if x not in present and y in present and hints.get(x) in (0, sp.oo):
            found.setdefault(y, sp.oo if hints[x] == 0 else sp.S.Zero)
    return found


def _variables(comparison: SidePair) -> list[str]:
    sides = (comparison.right, comparison.left)
    left = [x for side in sides for x in names_among(undefined_in(side, comparison.definitions))]
    return [x for x in dict.fromkeys(left) if x not in UNIVERSAL]


def evident_limits(comparison: SidePair) -> list[Limit]:
    """Return the limits of one variable that both sides show. Any constant is some limit."""
    shown = [
        undefined_in(side, comparison.definitions) for side in (comparison.left, comparison.right)
    ]
    shared = [x for x in _variables(comparison) if all(x in keys for keys in shown)]
    return [{x: target} for x in shared[:_MAX_EVIDENT] for target in (sp.S.Zero, sp.oo)]


class Approach:
    """The points on the way to one limit, at which any right side can be tried."""

    def __init__(
        self, comparison: SidePair, limit: Limit, seed: int = 0, is_ordered: bool = False
    ) -> None:
        self._is_ordered = is_ordered
        self.comparison, self.limit, self.seed = comparison, limit, seed
        self._points: dict[int, Instance] = {}

    def _point(self, far: int) -> Instance:
        if far not in self._points:
            self._points[far] = self._new_point(far)
        return self._points[far]

    def _new_point(self, far: int) -> Instance:
        """Variables that tend to a limit together do so at slightly different speeds.

        Of limits that are taken in order, the first is much closer than the second. It is no whole
        power of that, or else 1/x would pass for y².
        """
        plain = self.comparison.point(self.seed)
        powers = (round(far ** (k**_UNEVEN)) for k in range(len(self.limit), 0, -1))
        distances = powers if self._is_ordered else itertools.count(far, far // 8)
        bound: Bindings = {x: near(plain, to, next(distances)) for x, to in self.limit.items()}
        return self.comparison.point(self.seed, bound)

    def close_point(self) -> Instance:
        """Return a point near the limit, with values that can be printed."""
        return self._new_point(_LADDERS[1][0])

    def fit(self, right: sp.Expr | None = None) -> Fit:
        """Return how well the right side, or another in its place, approximates the left."""
        right = self.comparison.right if right is None else right
        best = Fit.NONE
        for *distances, bits in _LADDERS:
            try:
                with working_precision(bits):
                    points = [self._point(far) for far in distances]
                    errors = [self._relative_error(point, right) for point in points]
                    if errors[1] < points[1].record.error * _FALL and not right.has(sp.Add):
                        return Fit.ALL_TERMS  # it is as close as quadrature can tell
                    if _falls(errors):
                        errors = [self._error_beside_terms(point, right) for point in points]
                        if _falls(errors) and self._is_within_remainder(points, right):
                            return Fit.ALL_TERMS
                        best = Fit.LEADING_ORDER
                    elif best is Fit.NONE and self._is_resolved(points[1], right):
                        return best
            except NO_VALUE:
                continue
        return best

    def _is_resolved(self, point: Instance, right: sp.Expr) -> bool:
        """Is the error known well enough that the other pair of distances need not be tried?"""
        error = self._relative_error(point, right)
        return error.is_finite() and error.rad() < error.mid() / 100

    def _error(self, point: Instance, right: sp.Expr) -> arb:
        left = point.number(self.comparison.left)
        if right in (sp.oo, -sp.oo):
            has_sign = left.real > 0 if right == sp.oo else left.real < 0
            return 1 / abs(left) if has_sign else arb(1)
        return abs(left - point.number(right))

    def _relative_error(self, point: Instance, right: sp.Expr) -> arb:
        error = self._error(point, right)
        return error if right in (0, sp.oo, -sp.oo) else error / abs(point.number(right))

    def _error_beside_terms(self, point: Instance, right: sp.Expr) -> arb:
        """The error, as a share of the least that any term adds. One on both sides is exact."""
        variants = list(with_each_term_doubled(right, unless_in=self.comparison.left))
        if not variants:
            return self._relative_error(point, right)
        value = point.number(right)
        effects = [abs(point.number(variant) - value).lower() for variant in variants]
        return self._error(point, right) / min(effects)

    def _is_within_remainder(self, points: list[Instance], right: sp.Expr) -> bool:
        for rest in sp.Add.make_args(right):
            if isinstance(rest, Remainder) and keys_in(rest.body):
                far, close = (self._error(p, right) / abs(p.number(rest.body)) for p in points)
                return bool(close.upper() < _FALL * far.upper() + 1)
        return True

    def has_values(self) -> bool:
        """Is the error known at some distance from the limit?"""
        for _, far, bits in _LADDERS:
            with suppress(*NO_VALUE), working_precision(bits):
                if self._is_resolved(self._point(far), self.comparison.right):
                    return True
        return False

    def is_real(self) -> bool:
        """Has the right side a real value near the limit? (T_c − T)^β has none as T_c → 0."""
        right = self.comparison.right
        try:
            return right in (sp.oo, -sp.oo) or self.close_point().number(right).imag.contains(0)
        except NO_VALUE:
            return False

    def has_same_order(self) -> bool:
        """Does the ratio of the sides tend to a constant?"""
        if self.fit():
            return True
        *distances, bits = _LADDERS[1]
        sides = self.comparison.left, self.comparison.right
        try:
            with working_precision(bits):
                far, close = (
                    self._point(d).number(sides[0]) / self._point(d).number(sides[1])
                    for d in distances
                )
                return bool(abs(far / close - 1) < _SMALL)
        except NO_VALUE:
            return False


def _falls(errors: list[arb]) -> bool:
    far, close = (error.abs_upper() for error in errors)
    return bool(close < _SMALL and (close * _FALL < far or close < arb(2) ** -100))
