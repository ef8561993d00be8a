"""The search for a point at which a statement certainly fails."""

import itertools
import math
import random
from collections.abc import Iterator

import sympy as sp
from flint import arb

from gibbsym.exact.balls import REAL_ON, Enclosure, NoEnclosure, NotReal
from gibbsym.exact.budget import Budget
from gibbsym.exact.derivative import derivative
from gibbsym.exact.domain import Domain, Point
from gibbsym.exact.precision import working_precision
from gibbsym.exact.trees import BINDERS, nodes, substitute, symbols_of

SHARES = [sp.Rational(1, 2), sp.Rational(1, 4), sp.Rational(3, 4)]
ENDS = [
    share for n in (2, 4, 8, 16) for share in (sp.Rational(1, 10**n), 1 - sp.Rational(1, 10**n))
]
SIMPLE = [sp.S.One, sp.S.Half, sp.S.NegativeOne, sp.Integer(2), sp.S.Zero, sp.Integer(3)]
SCAN = 96


class Refuter:
    """Looks at lhs − rhs, which should be zero or, for an inequality, not negative."""

    def __init__(
        self, lhs: sp.Expr, rhs: sp.Expr, relation: str, box: Domain, budget: Budget
    ) -> None:
        self.sides, self.relation, self.box, self.budget = (lhs, rhs), relation, box, budget
        self.symbols, self.nodes = symbols_of(lhs, rhs), nodes([lhs, rhs], BINDERS)
        self.cost = len(self.nodes) // 4 + 5000 * sum(
            isinstance(n, BINDERS[:3]) for n in self.nodes
        )
        self.agreements: list[int] = []  # for each point, the digits to which the sides agree
        self.not_real: Point | None = None
        self.obstacle = ""
        self.values: tuple[arb, arb] = (arb(0), arb(0))

    def fails_at(self, point: Point, precisions: tuple[int, ...]) -> bool:
        if self.obstacle or not all(self.box.allows(x, value) for x, value in point.items()):
            return False
        for precision in precisions:
            self.budget.spend(self.cost * (1 + precision // 512))
            with working_precision(precision):
                try:
                    value = Enclosure(point)
                    left, right = self.values = value(self.sides[0]), value(self.sides[1])
                except NotReal:
                    self.not_real = point if self.not_real is None else self.not_real
                    return False
                except NoEnclosure as error:
                    self.obstacle = str(error)
                    return False
                gap = left - right
                if not gap.is_finite():
                    continue
                if (
                    gap < 0
                    or (gap > 0 and self.relation == "==")
                    or (gap == 0 and self.relation == ">")
                ):
                    return True
                if gap > 0 or gap == 0:
                    break
        if gap.is_finite():
            scale = max(left.abs_upper(), right.abs_upper(), arb(1))
            exact = gap > 0 or gap == 0
            self.agreements.append(
                precision * 3 // 10
                if exact
                else int(-float((gap.abs_upper() / scale).log()) / math.log(10))
            )
        return False

    def quick(self) -> Point | None:
        """Two generic points. If one fails, a simpler point is preferred for the report."""
        for point in self.box.generic_points(self.symbols, 2 if self.symbols else 1):
            if self.fails_at(point, (192,)):
                values = self.values
                simple = next(
                    (p for p in self._simple_points(12) if self.fails_at(p, (192,))), None
                )
                self.values = values if simple is None else self.values
                return point if simple is None else simple
        return None

    def simplest_not_real(self) -> Point | None:
        """A point at which a side is not real, chosen to be easy to read."""
        for point in self._simple_points(12) if self.not_real else ():
            try:
                with working_precision(192):
                    list(map(Enclosure(point), self.sides))
            except NotReal:
                return point
            except NoEnclosure:
                break
        return self.not_real

    def thorough(self) -> Point | None:
        for point in self.box.generic_points(self.symbols, 3 if self.symbols else 1):
            if self.fails_at(point, (256, 1024, 4096, 16384)):
                return point
        origin = [dict.fromkeys(self.symbols, sp.S.Zero)]
        points = itertools.chain(
            self._simple_points(40), origin, self._scattered(), self._near_kinks()
        )
        return next((p for p in points if self.symbols and self.fails_at(p, (512,))), None)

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
        """Generic points, and points near the ends of the ranges."""
        rng = random.Random(3)
        for i, point in enumerate(
            self.box.generic_points(self.symbols, 24 + 8 * min(len(self.symbols), 6))
        ):
            for x in self.symbols:
                if i % 2 and rng.random() < 0.7:
                    far = self.box.at(
                        x, ENDS[i // 2 % len(ENDS)] if len(self.symbols) == 1 else rng.choice(ENDS)
                    )
                    point[x] = far if not x.is_integer or abs(far) < 1000 else point[x]
            yield point

    def _kinks(self) -> list[sp.Expr]:
        """The expressions at whose zeros a side may change its formula or stop being real."""
        found = []
        for node in self.nodes:
            if (
                isinstance(node, sp.Abs | sp.sign | sp.Heaviside)
                or (node.is_Pow and not node.exp.is_positive)
                or (node.is_Pow and not node.exp.is_Integer)
            ):
                found += sp.Mul.make_args(node.args[0])
            elif type(node) in REAL_ON:
                found += [node.args[0] - end for end in REAL_ON[type(node)] if abs(end) < math.inf]
            elif isinstance(node, sp.Max | sp.Min):
                found += [a - b for a, b in itertools.combinations(node.args, 2)]
            elif isinstance(node, sp.core.relational.Relational):
                found.append(node.lhs - node.rhs)
        if self.relation != "==":
            found.append(self.sides[0] - self.sides[1])
        return [kink for kink in dict.fromkeys(found) if kink.free_symbols]

    def _near_kinks(self) -> Iterator[Point]:
        bases = list(self.box.generic_points(self.symbols, 1 if len(self.symbols) == 1 else 3))
        for kink, base in itertools.product(self._kinks(), bases):
            for x in symbols_of(kink):
                centres = self._zeros(kink, x, base) or self._dips(kink, x, base)
                for centre in centres:
                    nearest = [sp.Rational(centre).limit_denominator(10**n) for n in (1, 3, 7)]
                    steps = (
                        sign * (abs(centre) or 1) / sp.Integer(10) ** n
                        for n in (1, 3, 5, 8, 12)
                        for sign in (1, -1)
                    )
                    whole = [sp.floor(centre) + n for n in (-1, 0, 1, 2)]
                    values = (
                        whole
                        if x.is_integer
                        else [*nearest, centre, *(centre + step for step in steps)]
                    )
                    yield from (base | {x: value} for value in dict.fromkeys(values))
                if centres and not x.is_integer:  # descend, to reach a dip that is narrow every way
                    base = base | {x: centres[0]}

    def _zeros(self, kink: sp.Expr, x: sp.Symbol, base: Point) -> list[sp.Expr]:
        """The exact zero of a linear kink, which no scan finds if it is very near an end."""
        slope = derivative(kink, x)
        if not slope.is_Rational or slope == 0:
            return []
        zero = -substitute(kink, base | {x: sp.S.Zero}) / slope
        return [zero] if zero.is_Rational and self.box.allows(x, zero) else []

    def _dips(self, kink: sp.Expr, x: sp.Symbol, base: Point) -> list[sp.Expr]:
        """Return the local minima of |kink| along one symbol, deepest first."""
        cost, (low, high) = len(nodes([kink])) // 4 + 1, self.box.range(x)
        with working_precision(128):
            fixed = {s: Enclosure()(value) for s, value in base.items()}
            ends = Enclosure()(low), Enclosure()(high)

            def place(u: arb) -> arb:
                if low.is_finite and high.is_finite:
                    return ends[0] + (ends[1] - ends[0]) / (1 + (-u).exp())
                if low.is_finite:
                    return ends[0] + u.exp()
                return ends[1] - u.exp() if high.is_finite else u.sinh()

            def height(u: arb) -> arb:
                self.budget.spend(cost)
                try:
                    value = abs(Enclosure(fixed | {x: place(u).mid()})(kink))
                except (NotReal, NoEnclosure):
                    return arb.pos_inf()
                return value.mid() if value.is_finite() else arb.pos_inf()

            grid = [(arb(2 * i - SCAN) / SCAN * 4 + 0.01).sinh() for i in range(SCAN + 1)]
            heights = list(map(height, grid))
            minima = [
                i
                for i in range(1, SCAN)
                if heights[i] < heights[i - 1] and heights[i] <= heights[i + 1]
            ]
            centres = []
            for i in sorted(minima, key=lambda i: heights[i])[:6]:
                a, b = grid[i - 1], grid[i + 1]
                for _ in range(56):
                    middle, nudge = ((a + b) / 2).mid(), ((b - a) / 64).mid()
                    a, b = (
                        (a, middle + nudge)
                        if height(middle - nudge) < height(middle + nudge)
                        else (middle - nudge, b)
                    )
                centres.append(sp.Rational(place(a).mid().str(18, radius=False)))
        return centres
