"""Products and sums over equally spaced angles, such as the modes of a ring or an open chain.

They follow from factoring zᴺ − 1. With λ± = (A ± √(A² − B²))/2, a factor A − B cos θ is
(λ₊ − Bw/2)(λ₊ − B/2w)/λ₊, where w = exp(iθ).
"""

from enum import Enum, auto
from typing import NamedTuple

import sympy as sp

from gibbsym.symbolic.algebra.sign import Sign
from gibbsym.symbolic.calculus.proof_context import ProofContext, quoted
from gibbsym.symbolic.calculus.term_shapes import NoRule, polynomial
from gibbsym.symbolic.core.budget import GiveUp
from gibbsym.symbolic.core.traversal import substitute
from gibbsym.symbolic.derivative import derivative


class Cover(Enum):
    """Which of N equally spaced angles occur."""

    CIRCLE = auto()  # all those round a circle
    PUNCTURED = auto()  # the same, but for the angle 0
    HALF = auto()  # πk/N, for k from 1 to N − 1


class Angles(NamedTuple):
    """The angles of a sum or a product."""

    cover: Cover
    count: sp.Expr  # N
    first: sp.Expr


def _angles(
    angle: sp.Expr, k: sp.Symbol, low: sp.Expr, high: sp.Expr, work: ProofContext
) -> Angles:
    if not (line := polynomial(angle, k, 1)) or low is -sp.oo or high is sp.oo:
        raise NoRule
    step, terms = line[1], high - low + 1
    first, before = line[0] + step * low, line[0] + step * (low - 1)
    turns = {Cover.CIRCLE: (terms, 2), Cover.PUNCTURED: (terms + 1, 2), Cover.HALF: (terms + 1, 1)}
    for cover, (count, half_turns) in turns.items():
        is_placed = cover is Cover.CIRCLE or work.is_zero(before)
        if is_placed and work.is_zero((step * count) ** 2 - (half_turns * sp.pi) ** 2):
            if work.proved_sign(count) is not Sign.POSITIVE:
                raise GiveUp(f"there may be no angles, as {quoted(count)} may vanish")
            work.rules.append("the roots of unity")
            return Angles(cover, count, first)
    raise NoRule


def _in_one_cosine(factor: sp.Expr, k: sp.Symbol) -> tuple[sp.Expr, sp.Expr, sp.Expr]:
    """Return A, B and θ, if the factor is A − B cos θ. A square doubles the angle."""
    waves = [x for x in factor.atoms(sp.cos, sp.sin) if x.has(k)]
    if len(waves) != 1:
        raise NoRule
    y, (angle,) = sp.Dummy(real=True), waves[0].args
    powers = polynomial(substitute(factor, {waves[0]: y}), y, 2)
    if not powers or sp.Tuple(*powers).has(k):
        raise NoRule
    constant, linear, square = powers
    is_sine = isinstance(waves[0], sp.sin)
    if linear == 0:
        return constant + square / 2, square / 2 if is_sine else -square / 2, 2 * angle
    if square != 0 or is_sine:
        raise NoRule
    return constant, -linear, angle


def _of_cosines(a: sp.Expr, b: sp.Expr, angles: Angles, gap: sp.Expr) -> sp.Expr:
    """Return Π (A − B cos θ), where `gap` is √(A² − B²) and does not vanish."""
    upper, lower, n = (a + gap) / 2, (a - gap) / 2, angles.count
    if angles.cover is Cover.HALF:
        return (upper**n - lower**n) / gap
    if angles.cover is Cover.PUNCTURED:
        return (upper**n + lower**n - 2 * (b / 2) ** n) / (a - b)
    return (
        upper**n + lower**n - 2 * (b / 2) ** n * sp.cos(sp.expand_mul(sp.cancel(n * angles.first)))
    )


def _gap(a: sp.Expr, b: sp.Expr, work: ProofContext) -> sp.Expr:
    """Return √(A² − B²). The formulas are continuous where it vanishes."""
    for side in (a - b, a + b):
        work.require_not_negative(side)
        work.removable(side)
    return sp.sqrt(sp.factor(a**2 - b**2))


def product_over_angles(
    factor: sp.Expr, k: sp.Symbol, low: sp.Expr, high: sp.Expr, work: ProofContext
) -> sp.Expr:
    """Return the product of A − B cos θ, of sin(πk/N), or of A − B exp(iθ)."""
    if factor.has(sp.I):
        return _of_phases(factor, k, low, high, work)
    if isinstance(factor, sp.sin):
        angles = _angles(factor.args[0], k, low, high, work)
        if angles.cover is not Cover.HALF or not work.is_zero(angles.first - sp.pi / angles.count):
            raise NoRule
        return angles.count * 2 ** (1 - angles.count)
    a, b, angle = _in_one_cosine(factor, k)
    angles = _angles(angle, k, low, high, work)
    if angles.cover is Cover.HALF and work.is_zero(a + b):
        b = a  # these angles lie symmetrically about π/2
    if angles.cover is not Cover.CIRCLE and work.is_zero(a - b):  # the limit of the formulas above
        return angles.count ** (1 if angles.cover is Cover.HALF else 2) * (a / 2) ** (
            angles.count - 1
        )
    return _of_cosines(a, b, angles, sp.S.Zero if work.is_zero(a - b) else _gap(a, b, work))


def _of_phases(
    factor: sp.Expr, k: sp.Symbol, low: sp.Expr, high: sp.Expr, work: ProofContext
) -> sp.Expr:
    phases, y = [x for x in factor.atoms(sp.exp) if x.has(k)], sp.Dummy()
    line = polynomial(substitute(factor, {phases[0]: y}), y, 1) if len(phases) == 1 else None
    if (
        not line
        or sp.Tuple(*line).has(k, sp.I)
        or (angle := sp.expand(phases[0].args[0] / sp.I)).has(sp.I)
    ):
        raise NoRule
    work.require_real(sp.Tuple(*line, angle))
    (a, b), (cover, n, first) = (line[0], -line[1]), _angles(angle, k, low, high, work)
    if cover is Cover.HALF:
        raise NoRule
    if cover is Cover.CIRCLE:
        return a**n - b**n * sp.exp(sp.expand_mul(sp.I * sp.cancel(n * first)))
    work.removable(a - b)
    return n * a ** (n - 1) if work.is_zero(a - b) else (a**n - b**n) / (a - b)


def sum_over_angles(
    body: sp.Expr, k: sp.Symbol, low: sp.Expr, high: sp.Expr, work: ProofContext
) -> sp.Expr:
    """Return Σ 1/(A − B cos θ), which is the derivative by A of the logarithm of the product."""
    weight, varying = body.as_independent(k, as_Add=False)
    a, b, angle = _in_one_cosine(1 / varying, k)
    angles = _angles(angle, k, low, high, work)
    if angles.cover is not Cover.CIRCLE and work.is_zero(a - b):
        work.require_positive(a)
        return weight * (angles.count**2 - 1) / (a * (3 if angles.cover is Cover.HALF else 6))
    work.require_positive(a - b, a + b)
    gap, free = _gap(a, b, work), sp.symbols("A gap", cls=sp.Dummy, positive=True)
    product = _of_cosines(free[0], b, angles, free[1])
    slope = derivative(product, free[0]) + derivative(product, free[1]) * free[0] / free[1]
    return weight * substitute(slope / product, dict(zip(free, (a, gap), strict=True)))
