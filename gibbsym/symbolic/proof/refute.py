"""The search for a counterexample to an equation or an inequality, certified in ball arithmetic."""

import itertools
import math
import random
from collections.abc import Callable, Iterator
from enum import Enum

import sympy as sp
from flint import arb

from gibbsym.errors import Mismatch
from gibbsym.symbolic.algebra.rewriting_check import with_concrete_functions
from gibbsym.symbolic.balls.arithmetic import Divergent, NoEnclosure, NotReal
from gibbsym.symbolic.balls.enclosure import LOW_EFFORT, Enclosure
from gibbsym.symbolic.core.branches import guards
from gibbsym.symbolic.core.budget import Budget
from gibbsym.symbolic.core.function_table import SPECIAL
from gibbsym.symbolic.core.precision import working_precision
from gibbsym.symbolic.core.traversal import holds, nodes
from gibbsym.symbolic.domain import Domain, Point
from gibbsym.symbolic.proof.kinks import near_zeros
from gibbsym.symbolic.proof.recheck import suspect_points
from gibbsym.symbolic.proof.verdict import place_of
from gibbsym.symbolic.roots.certified_roots import SeveralZeros
from gibbsym.symbolic.roots.solution import Solution

#: Values that are easy to read, and shares of a range that are.
SIMPLE = [sp.S.One, sp.S.Half, sp.S.NegativeOne, sp.Integer(2), sp.S.Zero, sp.Integer(3)]
SHARES = [sp.Rational(1, 2), sp.Rational(1, 4), sp.Rational(3, 4)]
#: Shares of a range that lie near its ends.
ENDS = [s for n in (2, 4, 8, 16) for s in (sp.Rational(1, 10**n), 1 - sp.Rational(1, 10**n))]
#: An integer is not taken beyond this, since it may be the length of a sum.
MAX_INTEGER = 1000
#: The precisions in bits: for the quick search, for generic points, and for the wider search.
QUICK_BITS, CLOSE_BITS, SEARCH_BITS = (192,), (256, 1024, 4096, 16384), (512,)
#: A special function can take seconds at the highest of those precisions.
SPECIAL_CLOSE_BITS = CLOSE_BITS[:2]
#: The same where there is an integral, an infinite sum or a root, and the steps that each costs.
DEAR_CLOSE_BITS, DEAR_SEARCH_BITS, DEAR_STEPS = (240,), (112,), 70_000


class Relation(Enum):
    """The relation between the sides: =, ≥ or >. For ≤ and <, the sides are swapped first."""

    EQUAL = "=="
    AT_LEAST = ">="
    GREATER = ">"


class Refuter:
    """Searches a box for a point at which lhs = rhs, lhs ≥ rhs or lhs > rhs certainly fails.

    Only points that `admits` accepts are tried, and a counterexample must also pass `has_value`. It
    also records to how many digits the sides agree elsewhere.
    """

    def __init__(
        self,
        sides: tuple[sp.Expr, sp.Expr],
        relation: Relation,
        box: Domain,
        budget: Budget,
        symbols: list[sp.Symbol],
        admits: Callable[[Point], bool],
        has_value: Callable[[Point], bool],
    ) -> None:
        self.sides, self.relation, self.box, self.budget = sides, relation, box, budget
        self.symbols, self._admits, self._has_value = symbols, admits, has_value
        parts = nodes(sides)
        self._dear = sum(isinstance(n, sp.Sum | sp.Product | sp.Integral | Solution) for n in parts)
        self._cost = len(parts) // 4 + DEAR_STEPS * self._dear
        #: For each point, the digits to which the sides agree.
        self.agreements: list[int] = []
        self.not_real: Point | None = None
        #: Why a side certainly has no single value at some point.
        self.no_value = ""
        self._failures = 0
        #: The sides at the last point.
        self.values: tuple[arb, arb] = (arb(0), arb(0))

    def _evaluate(self, point: Point) -> tuple[arb, arb] | None:
        try:
            value = Enclosure(point, 4 * LOW_EFFORT)
            return value(self.sides[0]), value(self.sides[1])
        except NotReal:
            self.not_real = point if self.not_real is None else self.not_real
        except (Divergent, SeveralZeros) as error:
            self.no_value = str(error)
        except NoEnclosure:
            self._failures += 1
        return None

    def fails_at(self, point: Point, precisions: tuple[int, ...]) -> bool:
        """Is the point a certified counterexample? Each precision is tried until that is clear."""
        is_hopeless = self._failures > 1 + len(self.agreements)
        if is_hopeless or not self._admits(point):
            return False
        for precision in precisions:
            self.budget.spend(self._cost * (1 + precision // 512))
            with working_precision(precision):
                found = self._evaluate(point)
                if found is None:
                    return False
                values = found
                gap = values[0] - values[1]
            if self._is_violation(gap):
                self.values = values
                return self._has_value(point)
            if gap > 0 or gap == 0:
                self.agreements.append(precision * 3 // 10)
                return False
        if gap.is_finite():
            scale = max(values[0].abs_upper(), values[1].abs_upper(), arb(1))
            self.agreements.append(int(-float((gap.abs_upper() / scale).log()) / math.log(10)))
        return False

    def _is_violation(self, gap: arb) -> bool:
        if not gap.is_finite():
            return False
        if self.relation is Relation.EQUAL:
            return gap < 0 or gap > 0
        return gap < 0 or (gap == 0 and self.relation is Relation.GREATER)

    def quick(self) -> Point | None:
        """Return a counterexample if one of two generic points fails, simplified if possible."""
        for point in self.box.generic_points(self.symbols, 2 if self.symbols else 1):
            if self.fails_at(point, QUICK_BITS):
                values, simpler = self.values, self._simple_points(2 if self._dear else 12)
                simple = next((p for p in simpler if self.fails_at(p, QUICK_BITS)), None)
                self.values = values if simple is None else self.values
                return point if simple is None else simple
        return None

    def recheck(self) -> None:
        """Raise Mismatch if a statement that has been proved turns out to fail somewhere."""
        sides = with_concrete_functions(sp.Tuple(*self.sides))
        self.sides, self._failures = tuple(sides), 0
        for point in suspect_points(sides, self.relation is Relation.EQUAL, self.box, self.symbols):
            if self.fails_at(point, QUICK_BITS):
                raise Mismatch(f"a proof was found, but the sides disagree{place_of(point)}")

    def simplest_not_real(self) -> Point | None:
        """Return a point at which a side is not real, chosen to be easy to read."""
        found, self.not_real = self.not_real, None
        for point in filter(self._admits, self._simple_points(12) if found else ()):
            with working_precision(QUICK_BITS[0]):
                self._evaluate(point)
        self.not_real = self.not_real or found
        return self.not_real

    def thorough(self) -> Point | None:
        """Return a counterexample or None, from generic and simple points, the ends and kinks."""
        close_bits = SPECIAL_CLOSE_BITS if holds(sp.Tuple(*self.sides), SPECIAL) else CLOSE_BITS
        for point in self.box.generic_points(self.symbols, 3 if self.symbols else 1):
            if self.fails_at(point, DEAR_CLOSE_BITS if self._dear else close_bits):
                return point
        origin = [dict.fromkeys(self.symbols, sp.S.Zero)]
        points = itertools.chain(
            self._simple_points(40), origin, self._scattered(), self._near_kinks()
        )
        bits = DEAR_SEARCH_BITS if self._dear else SEARCH_BITS
        return next((p for p in points if self.symbols and self.fails_at(p, bits)), None)

    def _simple_values(self, symbol: sp.Symbol) -> list[sp.Expr]:
        values = dict.fromkeys([*SIMPLE, *(self.box.at(symbol, share) for share in SHARES)])
        return [value for value in values if self.box.allows(symbol, value)]

    def _simple_points(self, count: int) -> Iterator[Point]:
        choices, rng = [self._simple_values(x) for x in self.symbols], random.Random(2)
        for i in range(min(count, math.prod(map(len, choices))) if self.symbols else 0):
            picks = (
                c[i % len(c)] if i < 1 or len(choices) == 1 else rng.choice(c) for c in choices
            )
            yield dict(zip(self.symbols, picks, strict=True))

    def _scattered(self) -> Iterator[Point]:
        """Yield generic points, and points near the ends of the ranges."""
        rng = random.Random(3)
        for i, point in enumerate(
            self.box.generic_points(self.symbols, 24 + 8 * min(len(self.symbols), 6))
        ):
            for x in self.symbols:
                if i % 2 and rng.random() < 0.7:
                    far = self.box.at(
                        x, ENDS[i // 2 % len(ENDS)] if len(self.symbols) == 1 else rng.choice(ENDS)
                    )
                    point[x] = far if not x.is_integer or abs(far) < MAX_INTEGER else point[x]
            yield point

    def _near_kinks(self) -> Iterator[Point]:
        """Yield points near the zeros at which a side may change its formula or stop being real."""
        kinks = guards(sp.Tuple(*self.sides))
        if self.relation is not Relation.EQUAL and not self._dear:
            kinks.append(self.sides[0] - self.sides[1])
        bases = list(self.box.generic_points(self.symbols, 1 if len(self.symbols) == 1 else 3))
        for kink, base in itertools.product(kinks, bases):
            if not any(isinstance(n, sp.Sum | sp.Integral | Solution) for n in nodes([kink])):
                yield from near_zeros(kink, base, self.box, self.budget)
