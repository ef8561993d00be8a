"""Certified integrals and sums.

Arb integrates where the integrand is analytic. Near a singular or infinite end, the integrand's
germ is integrated term by term instead, over a width that shrinks until the bound is small enough.
The tail of a sum is found in the same way, from the germ in t = 1/k.
"""

import itertools
from collections.abc import Callable, Iterator
from contextlib import suppress
from fractions import Fraction

import sympy as sp
from flint import acb, arb, arb_series, ctx

from gibbsym.exact.arithmetic import Divergent, NoEnclosure
from gibbsym.exact.functions import Ball
from gibbsym.exact.germs import Germs, Unbounded, Unresolved, ball_of
from gibbsym.exact.integrand import Integrand
from gibbsym.exact.parts import real_and_imaginary, real_pieces
from gibbsym.exact.precision import series_length, working_precision
from gibbsym.exact.trees import INFINITIES, nodes, substitute

#: Takes p and q, and returns the integral or the sum of tᵖΛ^q near the end.
Moment = Callable[[Fraction, Fraction], arb]

#: Bits of the working precision that are left for rounding errors.
SPARE_BITS = 48
#: The first width of an end is 2 to minus this power.
FIRST_DEPTH = 5
#: Terms of a sum that are added one by one, at most.
MAX_TERMS = 200_000
#: Terms of a Taylor series beyond those that the width calls for, to allow for cancellation.
SPARE_TERMS = 6

_T = sp.Dummy("t", positive=True)


def _goal(f: Integrand) -> int:
    """Return the bits to aim for, which cannot be more than the parameters have."""
    balls = (value for value in f.outer.point.values() if not isinstance(value, sp.Basic))
    known = min(
        (ball.rel_accuracy_bits() for ball in balls if not ball.is_zero()), default=ctx.prec
    )
    return max(min(max(ctx.prec - SPARE_BITS, ctx.prec // 2), known), 4)


def integral(f: Integrand, low: sp.Expr, high: sp.Expr, effort: int) -> Ball:
    """Return the integral. `effort` is the evaluations allowed for each piece and bit."""
    start, stop = f.outer.value(low), f.outer.value(high)
    if isinstance(start, acb) or isinstance(stop, acb):
        if not f.always_analytic:
            raise NoEnclosure("the limits of an integral must be real")
        return _by_arb(f, start, stop, arb(2) ** -_goal(f), effort)
    if start.is_nan() or stop.is_nan():
        return arb.nan()
    if start > stop:
        return -integral(f, high, low, effort)
    if low == high or start == stop:
        return arb(0)
    if not start < stop or f.always_analytic:
        total = _by_arb(f, start, stop, arb(2) ** -_goal(f), effort)
    else:
        middle = f.breaks(start, stop) or [sp.S.Zero] * ((low, high) == (-sp.oo, sp.oo))
        pieces = list(itertools.pairwise([f.pinned(low), *middle, f.pinned(high)]))
        size = max(_rough_size(f, *map(f.outer.value, piece)) for piece in pieces)
        total = sum(_piece(f, *piece, size * arb(2) ** -_goal(f), effort) for piece in pieces)
    return total if f.is_complex or f.always_analytic else total.real


def _rough_size(f: Integrand, start: arb, stop: arb) -> arb:
    """Sample the integrand, to learn what an error is small against."""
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
            place, slope = finite[0] - side / _T, 1 / _T**2
        elif f(acb(f.outer.value(end)), True).is_finite():
            cuts.append(end)
            continue
        else:
            place, slope = end + side * span * _T, span
        try:
            value, width = _near_end(f, place, slope, _power_integral, tolerance)
        except Unresolved as reason:
            if end in INFINITIES or not f(f.outer.value(end)).is_finite():
                raise NoEnclosure(f"the integral could not be bounded at {end}: {reason}") from None
            cuts.append(end)  # the integrand is bounded, so Arb's bisection can cope
            continue
        total += value
        cuts.append(substitute(place, {_T: sp.S.Half**width}))
        depth = max(depth, width if end not in INFINITIES else 0)
    goal = _goal(f)
    with working_precision(ctx.prec + 2 * depth):  # for what cancels near the ends
        outer = f.outer.moved({}, False)
        inner = Integrand(f.body, f.x, outer, False) if depth > SPARE_BITS // 2 else f
        start, stop = map(outer.value, cuts)
        return total + _by_arb(inner, start, stop, tolerance, effort, goal)


def _by_arb(f: Integrand, a: Ball, b: Ball, tolerance: arb, effort: int, goal: int = 0) -> acb:
    if not (a.is_finite() and b.is_finite()):
        raise NoEnclosure("an inner integral needs a closed form or finite limits")
    failures: list[BaseException] = []
    goal = goal or _goal(f)

    def callback(x: acb, analytic: bool) -> acb:
        # An exception cannot pass through Arb. Zeros let it finish at once.
        try:
            f.outer.spend(0 if failures else 1)
            return acb(0 if failures else f(x, analytic))
        except BaseException as failure:
            failures.append(failure)
            return acb(0)

    try:
        value = acb.integral(
            callback, a, b, rel_tol=arb(2) ** -goal, abs_tol=tolerance.upper(),
            eval_limit=effort * (goal + goal**2 // 200), depth_limit=4 * ctx.prec, use_heap=True,
        )  # fmt: skip
    except SystemError as error:  # Ctrl-C arrived just outside the callback's own handler
        raise KeyboardInterrupt from error
    if failures:
        raise failures[0]
    return value


def _depths(is_far: bool, deepest: int) -> Iterator[int]:
    """Yield n for the widths 2⁻ⁿ. At infinity a small step is enough, if the decay is quick."""
    depth = FIRST_DEPTH + 2 * (not is_far)
    while depth <= deepest:
        yield depth
        depth = depth + 2 if depth < 20 and is_far else 2 * depth


def _near_end(
    f: Integrand,
    place: sp.Expr,
    slope: sp.Expr,
    moments: Callable[[int], Moment],
    tolerance: arb,
    deepest: int = 0,
) -> tuple[Ball, int]:
    """Return the share of 0 < t ≤ 2⁻ⁿ, where x = place(t), and n."""
    body = _multiplied_out(substitute(f.exact, {f.x: place})) * slope
    parts = real_and_imaginary(body) if f.is_complex else (body,)
    best: tuple[Ball, int] | None = None
    reason = Unresolved("no width was small enough")
    goal = _goal(f)
    for depth in _depths(place.has(1 / _T), deepest or 16 * goal):
        with series_length(goal // max(depth - 2, 1) + SPARE_TERMS):
            germs = Germs(_T, arb(2) ** -depth, f.outer.value)
            try:
                for piece in real_pieces(body) if f.is_complex else ():
                    with suppress(Unbounded):
                        germs(piece)
                values = [_termwise(germs, part, moments(depth)) for part in parts]
            except Unresolved as error:
                reason = error
                continue
        value = acb(*values) if f.is_complex else values[0]
        if value.is_finite():
            best = value, depth
            if value.rad() <= max(tolerance, value.abs_lower() * arb(2) ** -goal):
                break
    if best is None:
        raise reason
    return best


def _multiplied_out(expr: sp.Expr) -> sp.Expr:
    """Expand the small polynomials in t, so that their constant terms cancel exactly."""
    sums = (n for n in nodes([expr]) if n.is_Add and n.has(_T) and n.is_polynomial(_T))
    small = (n for n in sums if all(p.exp.is_Integer and p.exp <= 4 for p in n.atoms(sp.Pow)))
    return substitute(expr, {node: sp.expand(node) for node in small})


def _termwise(germs: Germs, body: sp.Expr, moment: Moment) -> arb:
    try:
        germ = germs(body)
    except Unbounded:
        raise Divergent("a sum or an integral diverges") from None
    (power, logs), lead = germs.leading(germ)
    if germ.terms and (power < -1 or (power == -1 and logs >= -1)):
        if lead.range > 0 or lead.range < 0:
            raise Divergent("a sum or an integral diverges")
        raise Unresolved("it does not converge absolutely")
    total = arb(0)
    for (power, logs), jet in germ.terms.items():
        # Taylor's theorem: the last coefficient is taken somewhere in the range. The weights tᵖΛ^q
        # are positive, so a coefficient that varies within its ball does no harm.
        last = jet.length - 1
        for n, coefficient in enumerate(jet.at_zero.coeffs()[:last]):
            if not coefficient.is_zero():
                total += coefficient * moment(power + n, logs)
        total += jet.anywhere[last] * moment(power + last, logs)
    return total


def _power_integral(depth: int) -> Moment:
    """∫ tᵖΛ^q dt from 0 to 2^−depth."""
    start = depth * arb.const_log2()

    def moment(power: Fraction, logs: Fraction) -> arb:
        rate, order = ball_of(power + 1), ball_of(logs + 1)
        if power == -1:
            return -(start**order) / order
        if logs == 0:
            return (-rate * start).exp() / rate
        return (rate * start).gamma_upper(order) / rate**order

    return moment


def _power_sum(depth: int) -> Moment:
    """Σ t² · tᵖΛ^q over t = 1/k for k ≥ 2^depth, which is a derivative of Hurwitz's ζ."""

    def moment(power: Fraction, logs: Fraction) -> arb:
        s, first = ball_of(power + 2), arb(2) ** depth
        if logs == 0:
            # Arb's error in ζ is absolute, and the value is tiny.
            with working_precision(ctx.prec + depth * int(power + 2)):
                return s.zeta(first)
        if logs < 0 or logs.denominator > 1:
            raise Unresolved("there is no bound for this power of a logarithm")
        with series_length(int(logs) + 1):
            return arb_series([s, -1]).zeta(first)[int(logs)] * arb.fac_ui(int(logs))

    return moment


def infinite_sum(f: Integrand) -> Ball:
    """Return the sum over x = 0, 1, 2, …"""
    if any(_alternates(node, f.x) for node in nodes([f.exact])):
        return _in_pairs(f)
    size = _largest(abs(f(arb(k))) for k in range(3))
    try:
        tolerance = size * arb(2) ** -_goal(f)
        deepest = MAX_TERMS.bit_length() - 1
        tail, depth = _near_end(f, 1 / _T, 1 / _T**2, _power_sum, tolerance, deepest)
    except Unresolved as reason:
        raise NoEnclosure(f"the tail of the sum could not be bounded: {reason}") from None
    f.outer.spend(2**depth)
    return sum((f(arb(k)) for k in range(2**depth)), tail)


def _alternates(node: sp.Basic, k: sp.Symbol) -> bool:
    return bool(node.is_Pow and node.base.is_negative and node.exp.has(k))


def _in_pairs(f: Integrand) -> Ball:
    """Add even and odd terms, which is valid if the terms tend to 0."""
    j = sp.Dummy("j", integer=True, nonnegative=True)
    even, odd = (without_signs(substitute(f.exact, {f.x: 2 * j + n}), j) for n in (0, 1))
    with series_length(SPARE_TERMS):
        germs = Germs(_T, arb(2) ** -(2 * SPARE_BITS), f.outer.value)
        try:
            (power, logs), lead = germs.leading(germ := germs(substitute(even, {j: 1 / _T})))
        except Unbounded:
            raise Divergent("a sum diverges") from None
        except Unresolved as reason:
            raise NoEnclosure(f"the terms of the sum could not be bounded: {reason}") from None
    if germ.terms and (power < 0 or (power == 0 and logs >= 0)):
        if lead.range.contains(0):
            raise NoEnclosure("the terms of the sum may not tend to 0")
        raise Divergent("a sum diverges: its terms do not tend to 0")
    return infinite_sum(Integrand(even + odd, j, f.outer, False))


def without_signs(expr: sp.Expr, j: sp.Symbol) -> sp.Expr:
    """Write (−b)^(2j + n) as ±b^(2j + n), for a whole number j."""
    plain = {}
    for node in (node for node in nodes([expr]) if _alternates(node, j)):
        exponent = sp.expand(node.exp)
        if exponent.is_even is None:
            raise NoEnclosure(f"the sign of {node} follows no simple pattern")
        plain[node] = (-node.base) ** exponent * (1 if exponent.is_even else -1)
    return substitute(expr, plain)
