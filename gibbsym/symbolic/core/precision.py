"""Setting and raising the precision of balls, testing if they are tight, and converting them."""

import math
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import mpmath
from flint import acb, arb, ctx

from gibbsym.errors import GibbsymError

MAX_DIGITS = 100_000
#: Bits beyond the digits asked for, so that the last digit rounds correctly almost always.
GUARD_BITS = 10

_LOCK = threading.RLock()


@contextmanager
def working_precision(bits: int) -> Iterator[None]:
    """Compute with this many bits. FLINT has one precision for all threads, so they take turns."""
    with _LOCK, ctx.workprec(bits):
        yield


@contextmanager
def series_length(terms: int) -> Iterator[None]:
    """Keep this many terms of Arb's power series."""
    with _LOCK:
        before, ctx.cap = ctx.cap, terms
        try:
            yield
        finally:
            ctx.cap = before


def precisions(first: int, last: int) -> Iterator[int]:
    """Yield working precisions in bits, doubling from `first` until `last` is passed."""
    while True:
        yield first
        if first >= last:
            return
        first *= 2


def digit_bits(digits: int) -> int:
    """Return the bits that certify this many digits."""
    if isinstance(digits, bool) or not isinstance(digits, int) or not 1 <= digits <= MAX_DIGITS:
        raise GibbsymError(f"digits must be a whole number from 1 to {MAX_DIGITS}, got {digits!r}")
    return math.ceil(digits * math.log2(10)) + GUARD_BITS


def settled(values: Iterable[arb | acb], bits: int) -> bool:
    """Is every radius below 2^−bits of the largest entry?"""
    balls = list(values)
    if not all(ball.is_finite() for ball in balls):
        return False
    largest = max((ball.abs_lower() for ball in balls), default=arb(0))
    return all(ball.rad() <= largest * arb(2) ** -bits for ball in balls)


def to_mpf(ball: arb | acb) -> mpmath.mpf | mpmath.mpc:
    """Return the midpoint for mpmath, whatever mpmath's own precision is. Dust becomes 0."""
    if isinstance(ball, acb):
        return mpmath.mp.make_mpc((to_mpf(ball.real)._mpf_, to_mpf(ball.imag)._mpf_))
    if not ball.is_finite():
        return mpmath.mpf(float(ball) if ball.rad() == 0 else "nan")
    if ball.contains(0):
        return mpmath.mpf(0)
    mantissa, exponent = ball.mid().man_exp()
    return mpmath.mp.make_mpf(mpmath.libmp.from_man_exp(int(mantissa), int(exponent)))
