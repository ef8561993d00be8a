"""A numerical check that a simplified expression equals its original.

Both are evaluated in complex ball arithmetic at a few points. Disjoint balls raise `Mismatch`.
"""

import random
from collections.abc import Iterable, Mapping

import sympy as sp
from flint import acb, arb
from sympy.core.function import AppliedUndef

from gibbsym.errors import GibbsymError, Mismatch
from gibbsym.symbolic.balls.arithmetic import NoEnclosure, NotReal
from gibbsym.symbolic.balls.enclosure import LOW_EFFORT, ComplexEnclosure
from gibbsym.symbolic.core.function_table import REAL_LINE, Ball
from gibbsym.symbolic.core.precision import working_precision
from gibbsym.symbolic.core.traversal import BINDERS, is_abstract, nodes, substitute
from gibbsym.symbolic.derivative import derivative
from gibbsym.symbolic.domain import Domain

BITS = 64


def with_concrete_functions(expr: sp.Basic) -> sp.Basic:
    """Put a sum of two exponentials for each unspecified function, and take its derivatives."""
    calls = [node for node in nodes([expr]) if isinstance(node, AppliedUndef)]
    names = sorted({call.func for call in calls}, key=str)

    def replaced(node: sp.Basic) -> sp.Basic:
        if not calls or not node.has(*names):
            return node
        if isinstance(node, sp.Derivative):
            return derivative(replaced(node.expr), *node.variables)
        arguments = [replaced(argument) for argument in node.args]
        if isinstance(node, sp.Subs):
            return substitute(arguments[0], dict(zip(*arguments[1:], strict=True)))
        if isinstance(node, AppliedUndef):
            return _example(node, names.index(node.func), arguments)
        return node.func(*arguments)

    return replaced(expr)


def _example(call: sp.Expr, number: int, arguments: list[sp.Expr]) -> sp.Expr:
    """Return a smooth stand-in for an unspecified function, with its sign and with no symmetry."""
    rates = [sp.Rational(2 + i, 7 + number + 3 * i) for i in range(len(arguments))]
    first = sp.exp(sp.Add(*(rate * x for rate, x in zip(rates, arguments, strict=True))))
    second = sp.exp(-sp.Add(*(x * (1 - rate) for rate, x in zip(rates, arguments, strict=True))))
    if call.is_integer:
        return sp.nan  # no smooth function is an example of it
    if call.is_nonnegative or call.is_nonpositive:
        return (first + second / (2 + number)) * (1 if call.is_nonnegative else -1)
    return first - second / (2 + number)


class SamplePoint(ComplexEnclosure):
    """A ball evaluator at one pseudo-random point of a domain.

    The symbols in `at_zero` are 0. Each other symbol is drawn when it is first met.
    """

    def __init__(self, domain: Domain, seed: int, at_zero: Iterable[sp.Symbol] = ()) -> None:
        super().__init__(dict.fromkeys(at_zero, sp.S.Zero), LOW_EFFORT)
        self._domain, self._random = domain, random.Random(seed)

    def _evaluate(self, expr: sp.Basic) -> Ball:
        if expr.is_Symbol:
            self.point[expr] = self._drawn(expr)
            return self.point[expr]
        if isinstance(expr, BINDERS):  # the evaluators inside it copy the point
            for x in sorted(expr.free_symbols, key=str):
                self.value(x)
        return super()._evaluate(expr)

    def _sharpened(self, expr: sp.Expr, rough: Ball) -> Ball:
        return rough  # the symbols that are still to be met have no exact value

    def _drawn(self, x: sp.Symbol) -> arb:
        share = self._random.uniform(0.1, 0.9)
        stated = self._domain.intervals.get(x, REAL_LINE)
        if x.is_integer:
            whole = self._domain.at(x, sp.Rational(share))
            value, is_allowed = arb(int(whole)), self._domain.allows(x, whole)
        else:
            low, high = map(self, self._domain.range(x))
            if not all(end.is_number for end in stated):
                low, high = _larger(low, self(stated[0])), -_larger(-high, -self(stated[1]))
            value = _between(low, high, share)
            is_allowed = x.is_commutative and low < value < high
        if not (is_allowed and self(stated[0]) < value < self(stated[1])):
            raise NoEnclosure(f"no value was found for {x}")
        return value


def _larger(a: arb, b: arb) -> arb:
    return b if b > a else a


def _between(low: arb, high: arb, share: float) -> arb:
    if low.is_finite() and high.is_finite():
        return (low + (high - low) * share).mid()
    if low.is_finite() or high.is_finite():
        return (low + 2 * share if low.is_finite() else high - 2 * share).mid()
    return arb(4 * share - 2)


class RewritingCheck:
    """Checks numerically, at `count` points of a domain, that rewritten forms equal the originals.

    The rewritten forms are those after `values` have been substituted. The points are kept from one
    comparison to the next, so a part that several expressions share is evaluated once.
    """

    def __init__(self, domain: Domain, values: Mapping[sp.Symbol, sp.Expr], count: int = 1) -> None:
        self._domain, self._values = domain, values
        self._points = [SamplePoint(domain, seed) for seed in range(count)]
        self._at_an_end: dict[sp.Symbol, SamplePoint] = {}

    def __call__(self, original: sp.Expr, rewritten: sp.Expr) -> None:
        """Raise Mismatch if the two certainly differ at a generic point or at a closed end."""
        if rewritten is original:
            return
        with working_precision(BITS):
            for point in self._points:
                self._compare(original, rewritten, point)
            for x in [x for x in self._points[0].point if x.is_nonnegative or x.is_nonpositive]:
                if not x.is_nonzero and self._domain.closed_ends(x):
                    point = self._at_an_end.setdefault(x, SamplePoint(self._domain, 0, [x]))
                    self._compare(original, rewritten, point)

    def _compare(self, original: sp.Expr, rewritten: sp.Expr, point: SamplePoint) -> None:
        try:
            before, after = self._before(original, point), acb(point.value(rewritten))
        except (NotReal, GibbsymError):
            pair = sp.Tuple(original, rewritten)
            if any(map(is_abstract, nodes([pair]))):
                original, rewritten = with_concrete_functions(pair)
                self._compare(original, rewritten, point)
            return  # where a side has no value, there is nothing to compare
        if before.is_finite() and after.is_finite() and not before.overlaps(after):
            place = ", ".join(f"{x} = {float(point.known[x]):.4g}" for x in point.point)
            raise Mismatch(f"a simplified form differs from its original at {place or 'once'}")

    def _before(self, original: sp.Expr, point: SamplePoint) -> acb:
        if not self._values:
            return acb(point.value(original))
        outer = {x: point.value(self._values.get(x, x)) for x in _symbols(original)}
        return acb(ComplexEnclosure(outer, LOW_EFFORT).value(original))


def _symbols(expr: sp.Expr) -> list[sp.Symbol]:
    parts = nodes([expr], BINDERS)
    free = (x for node in parts if isinstance(node, BINDERS) for x in node.free_symbols)
    return [*(node for node in parts if node.is_Symbol), *sorted(free, key=str)]
