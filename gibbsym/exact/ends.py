"""The share of an integral near a singular or infinite end, and the tail of a sum.

The body's germ in the distance t is integrated, or summed, term by term. The width of the end
shrinks until the bound on the remainder is small enough.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from fractions import Fraction
from functools import partial

import sympy as sp
from flint import acb, arb, arb_series, ctx

from gibbsym.exact.arithmetic import Divergent
from gibbsym.exact.functions import Ball
from gibbsym.exact.germs import Germs, Unbounded, Unresolved, ball_of
from gibbsym.exact.integrand import Integrand
from gibbsym.exact.parts import is_complex, real_and_imaginary, real_pieces
from gibbsym.exact.precision import series_length, working_precision
from gibbsym.exact.trees import nodes, substitute
from gibbsym.exact.waves import waves_of

#: Takes n, ω, p and q. Returns the integral or the sum of tᵖΛ^q exp(iω/t) over t ≤ 2⁻ⁿ.
Moment = Callable[[int, arb | None, Fraction, Fraction], Ball]

#: The first width is 2 to minus this power: at infinity, and at a finite end.
FAR_DEPTH, NEAR_DEPTH = 5, 4
#: Terms of a Taylor series beyond those that the width calls for, to allow for cancellation.
SPARE_TERMS = 6

T = sp.Dummy("t", positive=True)


def _depths(is_far: bool, deepest: int) -> Iterator[int]:
    """Yield n for the widths 2⁻ⁿ. At infinity a small step is enough, if the decay is quick."""
    depth = FAR_DEPTH if is_far else NEAR_DEPTH
    while depth <= deepest:
        yield depth
        depth += 2 if depth < 20 and is_far else depth if depth > 8 else 3


def near_end(
    f: Integrand, place: sp.Expr, slope: sp.Expr, moment: Moment, tolerance: arb, deepest: int = 0
) -> tuple[Ball, int]:
    """Return the share of 0 < t ≤ 2⁻ⁿ, where x = place(t) and dx = slope · dt, and n."""
    is_far = place.has(1 / T)
    side = -1 if place.has(-1 / T) else 1
    waves = waves_of(f.exact, f.x) if is_far else {sp.S.Zero: f.exact}
    bodies = {
        side * frequency: _multiplied_out(substitute(amplitude, {f.x: place}))
        * slope
        * sp.exp(sp.I * frequency * (place - side / T) if frequency else 0)
        for frequency, amplitude in waves.items()
    }
    best: tuple[Ball, int] | None = None
    reason = Unresolved("no width was small enough")
    for depth in _depths(is_far, deepest or 16 * f.goal):
        try:
            with series_length(int(f.goal / (depth - 1.5)) + SPARE_TERMS):
                value = sum(_of_wave(f, *wave, depth, moment) for wave in bodies.items()) + arb(0)
        except Unresolved as error:
            reason = error
            continue
        if value.is_finite():
            best = value if f.is_complex else value.real, depth
            if value.rad() <= max(tolerance, value.abs_lower() * arb(2) ** -f.goal):
                break
    if best is None:
        raise reason
    return best


def _multiplied_out(expr: sp.Expr) -> sp.Expr:
    """Expand the small polynomials in t, so that their constant terms cancel exactly."""
    sums = (n for n in nodes([expr]) if n.is_Add and n.has(T) and n.is_polynomial(T))
    small = (n for n in sums if all(p.exp.is_Integer and p.exp <= 4 for p in n.atoms(sp.Pow)))
    return substitute(expr, {node: sp.expand(node) for node in small})


def _of_wave(f: Integrand, frequency: sp.Expr, body: sp.Expr, depth: int, moment: Moment) -> Ball:
    germs = Germs(T, arb(2) ** -depth, f.outer.value)
    rate = f.outer.value(frequency) if frequency != 0 else None
    if rate is not None and not (rate > 0 or rate < 0):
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
    germs: Germs, body: sp.Expr, moment: Callable[..., Ball], frequency: arb | None
) -> Ball:
    """Taylor's theorem, in which the last coefficient is taken somewhere in the range."""
    try:
        germ = germs(body)
    except Unbounded:
        raise Divergent("a sum or an integral diverges") from None
    # A coefficient that varies within its ball does no harm to a positive weight. For a wave it
    # would, so then only the size of each term is used.
    is_exact = frequency is None or not (germs.is_blurred or any(q for _, q in germ.terms))
    (power, logs), lead = germs.leading(germ)
    least = -2 if frequency is not None and is_exact else -1  # a wave need only die down
    if germ.terms and (power < least or (power == least and logs >= -1)):
        if is_exact and (lead.range > 0 or lead.range < 0):
            raise Divergent("a sum or an integral diverges")
        raise Unresolved("it does not converge absolutely")
    any_phase = arb(1) if frequency is None else acb(arb(0, 1), arb(0, 1))
    total: Ball = arb(0)
    for (power, logs), jet in germ.terms.items():
        last = jet.length - 1
        for n, coefficient in enumerate(jet.at_zero.coeffs()[:last]):
            if not coefficient.is_zero():
                weight = moment(frequency if is_exact else None, power + n, logs)
                total += coefficient * weight * (1 if is_exact else any_phase)
        if power + last <= -1 and frequency is not None:
            raise Unresolved("too few terms are known")
        total += jet.anywhere[last] * moment(None, power + last, logs) * any_phase
    return total


def integral_moment(depth: int, frequency: arb | None, power: Fraction, logs: Fraction) -> Ball:
    """Return ∫ tᵖΛ^q exp(iω/t) dt from 0 to 2^−depth. With a wave, there is no logarithm."""
    start, rate, order = depth * arb.const_log2(), ball_of(power + 1), ball_of(logs + 1)
    if frequency is not None:
        return acb(0, -frequency * 2**depth).expint(rate + 1) * (-rate * start).exp()
    if power == -1:
        return -(start**order) / order
    if logs == 0:
        return (-rate * start).exp() / rate
    return (rate * start).gamma_upper(order) / rate**order


def sum_moment(depth: int, frequency: arb | None, power: Fraction, logs: Fraction) -> Ball:
    """Return Σ t² · tᵖΛ^q exp(iωk) over t = 1/k for k ≥ 2^depth, by Hurwitz's ζ or Lerch's Φ."""
    s, first = ball_of(power + 2), arb(2) ** depth
    if frequency is not None:
        return acb(0, frequency * first).exp() * acb(0, frequency).exp().lerch_phi(s, first)
    if logs == 0:
        # Arb's error in ζ is absolute, and the value is tiny.
        with working_precision(ctx.prec + depth * int(power + 2)):
            return s.zeta(first)
    if logs < 0 or logs.denominator > 1:
        raise Unresolved("there is no bound for this power of a logarithm")
    with series_length(int(logs) + 1):
        return arb_series([s, -1]).zeta(first)[int(logs)] * arb.fac_ui(int(logs))
