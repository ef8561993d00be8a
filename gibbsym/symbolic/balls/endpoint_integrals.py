"""Rigorous bounds on an integral near a singular or infinite end, and on the tail of a sum.

A variable t > 0 tends to 0 at the end, and Λ = −ln t. The body's expansion in t with a remainder
(its germ, from `endpoint_models.py`) is integrated or summed term by term over t ≤ 2⁻ⁿ. The depth n
is raised until the bound on the remainder is small enough.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from fractions import Fraction
from functools import lru_cache, partial
from typing import NamedTuple

import sympy as sp
from flint import acb, arb, arb_series, ctx

from gibbsym.symbolic.balls.arithmetic import Divergent
from gibbsym.symbolic.balls.endpoint_models import Germs, Unbounded, Unresolved, ball_of
from gibbsym.symbolic.balls.integrand import Integrand
from gibbsym.symbolic.balls.oscillating_tails import Waves, waves_of
from gibbsym.symbolic.core.complex_parts import is_complex, real_and_imaginary, real_pieces
from gibbsym.symbolic.core.function_table import Ball
from gibbsym.symbolic.core.precision import series_length, working_precision
from gibbsym.symbolic.core.traversal import nodes, substitute


class Frequency(NamedTuple):
    """The ω of a factor exp(iωx), and whether it is exactly ±π, so that a sum's terms alternate."""

    value: arb
    alternates: bool


#: Takes n, ω, p and q. Returns the integral or the sum of tᵖΛ^q exp(iω/t) over t ≤ 2⁻ⁿ.
Moment = Callable[[int, Frequency | None, Fraction, Fraction], Ball]

#: The first width is 2 to minus this power: at infinity, and at a finite end.
FAR_DEPTH, NEAR_DEPTH = 5, 4
#: Terms of a Taylor series beyond those that the width calls for, to allow for cancellation.
SPARE_TERMS = 6
#: The widths that are tried before the parameters get their exact values.
QUICK_TRIES = 4

T = sp.Dummy("t", positive=True)


def _depths(is_far: bool, deepest: int) -> Iterator[int]:
    """Yield the depths n at which to try the widths 2⁻ⁿ, up to `deepest`.

    At an infinite end (`is_far`) the steps are smaller, which is enough if the decay is quick.
    """
    depth = FAR_DEPTH if is_far else NEAR_DEPTH
    while depth <= deepest:
        yield depth
        depth += 2 if depth < 20 and is_far else depth if depth > 8 else 3


def near_end(
    f: Integrand, place: sp.Expr, slope: sp.Expr, moment: Moment, tolerance: arb, deepest: int = 0
) -> tuple[Ball, int]:
    """Return the integral or sum of f over the end region 0 < t ≤ 2⁻ⁿ, and the n that was chosen.

    Here x = place(t) and dx = slope · dt. `moment` is `integral_moment` or `sum_moment`.
    """
    depths = list(_depths(place.has(1 / T), deepest or 16 * f.goal))
    # With symbols for the parameters, the algebra is done once for all points. But only their
    # exact values show what cancels at special ones.
    with suppress(Unresolved):
        bodies = _amplitudes(f.body, f.x, place, slope)
        value, depth, is_close = _narrowed(f, bodies, moment, tolerance, depths[:QUICK_TRIES])
        if is_close:
            return value, depth
    bodies = _amplitudes(f.exact, f.x, f.pinned(place), f.pinned(slope))
    return _narrowed(f, bodies, moment, tolerance, depths)[:2]


@lru_cache(maxsize=256)
def _amplitudes(body: sp.Expr, x: sp.Symbol, place: sp.Expr, slope: sp.Expr) -> Waves:
    """Write body · slope at x = place(t) as Σ a(t) exp(iω/t), and return a(t) for each ω."""
    side = -1 if place.has(-1 / T) else 1
    waves = waves_of(body, x) if place.has(1 / T) else {sp.S.Zero: body}
    found = {}
    for frequency, amplitude in waves.items():
        phase = sp.exp(sp.I * frequency * (place - side / T)) if frequency else 1
        found[side * frequency] = multiplied_out(substitute(amplitude, {x: place})) * slope * phase
    return found


def _narrowed(
    f: Integrand, bodies: Waves, moment: Moment, tolerance: arb, depths: list[int]
) -> tuple[Ball, int, bool]:
    """Try ever smaller widths. Return the last value, its depth, and whether it is close enough."""
    best: tuple[Ball, int, bool] | None = None
    reason = Unresolved("no width was small enough")

    for depth in depths:
        try:
            with series_length(int(f.goal / (depth - 1.5)) + SPARE_TERMS):
                value = sum((_of_wave(f, *wave, depth, moment) for wave in bodies.items()), arb(0))
        except Unresolved as error:
            reason = error
            continue
        if value.is_finite():
            is_close = value.rad() <= max(tolerance, value.abs_lower() / 2**f.goal)
            best = value if f.is_complex else value.real, depth, is_close
            if is_close:
                break
    if best is None:
        raise reason
    return best


def multiplied_out(expr: sp.Expr) -> sp.Expr:
    """Expand the small polynomials in t, so that their constant terms cancel exactly."""
    sums = (n for n in nodes([expr]) if n.is_Add and n.has(T) and n.is_polynomial(T))
    small = (n for n in sums if all(p.exp.is_Integer and p.exp <= 4 for p in n.atoms(sp.Pow)))
    return substitute(expr, {node: sp.expand(node) for node in small})


def _of_wave(f: Integrand, frequency: sp.Expr, body: sp.Expr, depth: int, moment: Moment) -> Ball:
    germs = Germs(T, arb(2) ** -depth, f.outer.value)
    rate = Frequency(f.outer.value(frequency), frequency in (sp.pi, -sp.pi)) if frequency else None
    if rate and not (rate.value > 0 or rate.value < 0):
        raise Unresolved("a frequency may be 0")
    if not is_complex(body):
        return _termwise(germs, body, partial(moment, depth), rate)
    for piece in real_pieces(body):
        with suppress(Unbounded):
            germs(piece)  # which shows that it is real
    real, imaginary = (
        _termwise(germs, p, partial(moment, depth), rate) for p in real_and_imaginary(body)
    )
    return real + acb(0, 1) * imaginary


def _termwise(
    germs: Germs, body: sp.Expr, moment: Callable[..., Ball], frequency: Frequency | None
) -> Ball:
    """Integrate or sum the body's Taylor expansion term by term, with Lagrange's remainder.

    Raises Divergent if the leading term shows that there is no finite value.
    """
    try:
        germ = germs(body)
    except Unbounded:
        raise Divergent("a sum or an integral diverges") from None
    # A coefficient that varies within its ball does no harm to a positive weight. For a wave it
    # would, so then only the size of each term is used.
    is_exact = frequency is None or not germs.is_blurred
    (power, logs), lead = germs.leading(germ)
    least = -2 if frequency is not None and is_exact else -1  # a wave need only die down
    if germ.terms and (power < least or (power == least and logs >= -1)):
        if is_exact and (lead.range > 0 or lead.range < 0):
            raise Divergent("a sum or an integral diverges")
        raise Unresolved("it does not converge absolutely")
    any_phase = arb(1) if frequency is None else acb(arb(0, 1), arb(0, 1))
    total: Ball = arb(0)
    for (power, logs), jet in germ.terms.items():
        # A mere bound, as on what decays exponentially, gains nothing from more terms.
        last = (
            0 if germs.is_blurred and jet.at_zero[0].contains(0) and power > 0 else jet.length - 1
        )
        for n, coefficient in enumerate(jet.at_zero.coeffs()[:last]):
            if not coefficient.is_zero():
                weight = moment(frequency if is_exact else None, power + n, logs)
                total += coefficient * weight * (1 if is_exact else any_phase)
        if power + last <= -1 and frequency is not None:
            raise Unresolved("too few terms are known")
        total += jet.anywhere[last] * moment(None, power + last, logs) * any_phase
    return total


def integral_moment(
    depth: int, frequency: Frequency | None, power: Fraction, logs: Fraction
) -> Ball:
    """Return ∫ tᵖΛ^q exp(iω/t) dt from 0 to 2^−depth."""
    start, rate, order = depth * arb.const_log2(), ball_of(power + 1), ball_of(logs + 1)
    if frequency and logs:
        raise Unresolved("there is no bound for a wave times a logarithm")
    if frequency:
        return acb(0, -frequency.value * 2**depth).expint(rate + 1) * (-rate * start).exp()
    if power == -1:
        return -(start**order) / order
    if logs == 0:
        return (-rate * start).exp() / rate
    return (rate * start).gamma_upper(order) / rate**order


def sum_moment(depth: int, frequency: Frequency | None, power: Fraction, logs: Fraction) -> Ball:
    """Return Σ t² · tᵖΛ^q exp(iωk) over t = 1/k for k ≥ 2^depth, by Hurwitz's ζ or Lerch's Φ."""
    s, first = ball_of(power + 2), arb(2) ** depth
    if logs < 0 or logs.denominator > 1 or (logs and frequency and not frequency.alternates):
        raise Unresolved("there is no bound for this power of a logarithm")
    if frequency and not frequency.alternates:
        phase = acb(0, frequency.value)
        return (phase * first).exp() * phase.exp().lerch_phi(s, first)
    # Each logarithm is a derivative by −s. Arb's error in ζ is absolute, and the value is tiny.
    with working_precision(ctx.prec + depth * int(abs(power + 2))), series_length(int(logs) + 1):
        order = arb_series([s, -1])
        if frequency:  # the even terms less the odd ones, whose poles at s = 1 cancel
            even, odd = (order.zeta((first + n) / 2, deflate=True) for n in (0, 1))
            total = (even - odd) * (-order * arb.const_log2()).exp()
        else:
            total = order.zeta(first)
        return total[int(logs)] * arb.fac_ui(int(logs))
