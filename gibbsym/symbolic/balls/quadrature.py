"""Certified numerical integrals and infinite sums, in ball arithmetic.

Arb integrates where the integrand is analytic. A singular or infinite end, and the tail of a sum,
are left to `endpoint_integrals.py`.
"""

import itertools
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

import sympy as sp
from flint import acb, arb, ctx

from gibbsym.symbolic.balls.arithmetic import NoEnclosure
from gibbsym.symbolic.balls.endpoint_integrals import T, integral_moment, near_end, sum_moment
from gibbsym.symbolic.balls.endpoint_models import Unresolved
from gibbsym.symbolic.balls.integrand import SPARE_BITS, Integrand, TightIntegrand
from gibbsym.symbolic.core.function_table import Ball
from gibbsym.symbolic.core.precision import working_precision
from gibbsym.symbolic.core.traversal import BINDERS, INFINITIES, nodes, substitute

#: At most 2 to this power of the terms of an infinite sum are added one by one.
MAX_SUM_DEPTH = 17
#: With less effort than this, the value is optional, and a second attempt is not worth its cost.
MIN_EFFORT_TO_RETRY = 1000
#: The values of an integrand are charged to the budget in batches of this many.
CALLS_COUNTED = 64


def integral(f: Integrand, low: sp.Expr, high: sp.Expr, effort: int) -> Ball:
    """Return a ball around ∫ f from low to high. `effort` limits evaluations per piece and bit."""
    start, stop = f.outer.value(low), f.outer.value(high)
    if isinstance(start, acb) or isinstance(stop, acb):
        if not f.always_analytic:
            raise NoEnclosure("the limits of an integral must be real")
        return _by_arb(f, start, stop, arb(2) ** -f.goal, effort)
    if start.is_nan() or stop.is_nan():
        return arb.nan()
    if not (start.is_finite() and stop.is_finite()):
        low, high = f.pinned(low), f.pinned(high)  # a symbol may stand for infinity
    if start > stop:
        return -integral(f, high, low, effort)
    if low == high or start == stop:
        return arb(0)
    if not start < stop or f.always_analytic:
        total = _by_arb(f, start, stop, arb(2) ** -f.goal, effort)
    else:
        middle = f.breaks(start, stop) or [sp.S.Zero] * ((low, high) == (-sp.oo, sp.oo))
        pieces = list(itertools.pairwise([low, *middle, high]))
        size = max(_rough_size(f, *map(f.outer.value, piece)) for piece in pieces)
        total = sum(_piece(f, *piece, size * arb(2) ** -f.goal, effort) for piece in pieces)
    return total if f.is_complex or f.always_analytic else total.real


def _rough_size(f: Integrand, start: arb, stop: arb) -> arb:
    """Estimate the size of an integral from a few samples, to set its absolute tolerance."""
    if start.is_finite() and stop.is_finite():
        samples = [(start + (stop - start) * share, stop - start) for share in (0.11, 0.53, 0.87)]
    else:
        origin, side = (start, 1) if start.is_finite() else (stop, -1)
        samples = [(origin + side * arb(7.3) ** n, arb(7.3) ** n) for n in (-3, -1, 0, 1, 3)]
    return _largest(abs(f(x) * length) for x, length in samples)


def _largest(sizes: Iterator[arb]) -> arb:
    return max((size.lower() for size in sizes if size > 0), default=arb(1))


def _piece(f: Integrand, low: sp.Expr, high: sp.Expr, tolerance: arb, effort: int) -> Ball:
    """Integrate over a range that has no known break inside."""
    finite = [end for end in (low, high) if end not in INFINITIES]
    span = high - low if len(finite) == 2 else sp.S.One
    total, cuts, depth = arb(0), [], 0
    for end, side in ((low, 1), (high, -1)):
        if end in INFINITIES:
            place, slope = finite[0] - side / T, 1 / T**2
        elif f.at_a_point(acb(f.outer.value(end) + arb(0, arb(2) ** -ctx.prec)), True).is_finite():
            cuts.append(end)
            continue
        else:
            place, slope = end + side * span * T, span
        try:
            value, width = near_end(f, place, slope, integral_moment, tolerance)
        except Unresolved as reason:
            if end in INFINITIES or not f.at_a_point(f.outer.value(end)).is_finite():
                raise NoEnclosure(f"the integral could not be bounded at {end}: {reason}") from None
            cuts.append(end)  # the integrand is bounded, so Arb's bisection can cope
            continue
        total += value
        cuts.append(substitute(place, {T: sp.S.Half**width}))
        depth = max(depth, width if end not in INFINITIES else 0)
    goal = f.goal
    with working_precision(ctx.prec + 2 * depth):  # for what cancels near the ends
        outer = f.outer.moved({}, False)
        inner = Integrand(f.body, f.x, outer, False) if depth > SPARE_BITS // 2 else f
        start, stop = map(outer.value, cuts)
        middle = _by_arb(inner, start, stop, tolerance, effort, goal)
        if not middle.is_finite() and effort >= MIN_EFFORT_TO_RETRY:
            middle = _by_arb(TightIntegrand(inner), start, stop, tolerance, effort, goal)
        return total + middle


@contextmanager
def _noting_interrupts(failures: list[BaseException]) -> Iterator[None]:
    """Note Ctrl-C in `failures` as it arrives, since FLINT may drop it or leave it pending."""
    usual = signal.getsignal(signal.SIGINT)
    if not callable(usual) or threading.current_thread() is not threading.main_thread():
        yield
        return

    def note(number: int, frame: FrameType | None) -> None:
        try:
            usual(number, frame)
        except BaseException as interrupt:
            failures.append(interrupt)
            raise

    try:
        signal.signal(signal.SIGINT, note)
        yield
    finally:
        signal.signal(signal.SIGINT, usual)


def _by_arb(f: Integrand, a: Ball, b: Ball, tolerance: arb, effort: int, goal: int = 0) -> acb:
    if not (a.is_finite() and b.is_finite()):
        raise NoEnclosure("an inner integral needs a closed form or finite limits")
    failures: list[BaseException] = []
    goal, calls = goal or f.goal, itertools.count()

    def callback(x: acb, analytic: bool) -> acb:
        # An exception cannot pass through Arb. Zeros let it finish at once.
        try:
            if not next(calls) % CALLS_COUNTED and not failures:
                f.outer.spend(CALLS_COUNTED)
            return acb(0 if failures else f.at_a_point(x, analytic))
        except BaseException as failure:
            failures.append(failure)
            return acb(0)

    try:
        with _noting_interrupts(failures):
            value = acb.integral(
                callback, a, b, rel_tol=arb(2) ** -goal, abs_tol=tolerance.upper(),
                eval_limit=effort * (goal + goal**2 // 200), depth_limit=4 * ctx.prec,
                use_heap=True,
            )  # fmt: skip
    except SystemError as error:  # Python's wrapper around an exception that FLINT left pending
        failures.append(error.__cause__ or error)
    if failures:
        raise failures[0]
    return value


def infinite_sum(f: Integrand) -> Ball:
    """Return a ball around Σ f(x) over x = 0, 1, 2, …: the first terms, plus a bounded tail."""
    size = _largest(abs(f(arb(k))) for k in range(3))
    # Where n is whole, (−b)ⁿ is the wave bⁿ cos πn.
    powers = (n for n in nodes([f.body], BINDERS) if n.is_Pow and n.exp.has(f.x))
    negative = [n for n in powers if not n.base.has(f.x, sp.I) and f.outer.value(n.base) < 0]
    k = sp.Dummy("k", positive=True)  # or else SymPy would undo that
    exponents = {power: substitute(power.exp, {f.x: k}) for power in negative}
    waves = {power: (-power.base) ** n * sp.cos(sp.pi * n) for power, n in exponents.items()}
    smooth = Integrand(substitute(f.body, waves | {f.x: k}), k, f.outer, False) if waves else f
    try:
        tolerance = size * arb(2) ** -f.goal
        tail, depth = near_end(smooth, 1 / T, 1 / T**2, sum_moment, tolerance, MAX_SUM_DEPTH)
    except Unresolved as reason:
        raise NoEnclosure(f"the tail of the sum could not be bounded: {reason}") from None
    f.outer.spend(2**depth)
    return sum(map(f, map(arb, range(2**depth))), tail)
