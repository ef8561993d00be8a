"""Refining a fitted λ from floats to many digits, and enclosing it by Krawczyk's test."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeAlias

import numpy as np
import sympy as sp
from flint import arb, arb_mat

from gibbsym.aliases import Array
from gibbsym.errors import BoundaryError, ConvergenceError, PrecisionError
from gibbsym.symbolic.balls.enclosure import Enclosure
from gibbsym.symbolic.core.numbers import exact
from gibbsym.symbolic.core.precision import to_mpf, working_precision
from gibbsym.symbolic.roots.implicit import Implicit

#: Gives ln Z, g and C at an exact λ, up to an order, as balls at the working precision.
BallMoments: TypeAlias = Callable[[Sequence[sp.Expr], int], list[Array]]

GUARD_BITS = 96  # of the first working precision
MARGIN_BITS = 16  # the last step is this much shorter than the accuracy asks
TINY_MEAN = 1e-9  # floats may take a smaller mean for a boundary at 0, although it lies inside
STEPS_FROM_BOUNDARY = 400  # each moves λ by at most 1
GOOD_CONTRACTION = 1e6  # while steps shrink by this factor, the old Hessian still serves
STEP_RESOLUTION = 1000  # a step must exceed its own error by this factor to be worth taking
MAX_GROWTH = 64  # of the working precision
MAX_GROWTH_IF_SINGULAR = 16


def polish(
    moments: BallMoments, rough: Callable[[Array], Array], target: Sequence[sp.Expr], bits: int
) -> list[sp.Expr]:
    """Return rational λ with the `target` means, by Newton's method in ball arithmetic.

    It starts from the fit in floats that `rough` computes, and stops when the certified step is
    below 2^−bits relative to λ.
    """
    lam, boundary = _start(rough, target)
    first_precision = precision = bits + GUARD_BITS
    inverse, last_length = None, arb(1)
    # Each step gains at least log₂ GOOD_CONTRACTION > 16 bits, or else renews the Hessian.
    for _ in range(STEPS_FROM_BOUNDARY if boundary else 100 + bits // 16):
        if precision > MAX_GROWTH * first_precision:
            break
        with working_precision(precision):
            found = moments(lam, 2 if inverse is None else 1)
            try:
                inverse = arb_mat(found[2].tolist()).inv() if inverse is None else inverse
            except ZeroDivisionError:
                precision *= 2
                if precision > MAX_GROWTH_IF_SINGULAR * first_precision:
                    break
                continue
            balls = list(map(Enclosure(), lam))
            steps = (inverse * _residual(found[1], target)).entries()
            bounds = _negligible(balls, inverse, bits)
            if all(abs(step) <= bound for step, bound in zip(steps, bounds, strict=True)):
                rows = zip(lam, balls, bounds, strict=True)
                return [sp.S.Zero if ball.abs_upper() <= bound else x for x, ball, bound in rows]
            length = max(step.abs_upper() for step in steps)
            blur = max(step.rad() for step in steps)
            if all(step.contains(0) for step in steps) or blur > length / STEP_RESOLUTION:
                precision *= 2
            if not length < last_length / GOOD_CONTRACTION:
                inverse = None
            last_length = length
            damping = 1 / max(length.mid(), arb(1)) if boundary else 1
            moved = (x + damping * step for x, step in zip(balls, steps, strict=True))
            lam = [exact(to_mpf(x.mid())) for x in moved]
    raise boundary or ConvergenceError("the fit could not be refined to the requested digits")


def _start(
    rough: Callable[[Array], Array], target: Sequence[sp.Expr]
) -> tuple[list[sp.Expr], BoundaryError | None]:
    """Return the starting λ for `polish` from the fit in floats, and None.

    If that fit finds the means on the boundary, but their further digits may put them inside,
    return λ = 0 and the BoundaryError instead.
    """
    floats = np.array(target, float)
    if not np.isfinite(floats).all():
        raise ConvergenceError("a fit starts from floats, and these means overflow; rescale them")
    try:
        return list(map(exact, rough(floats[:, None])[:, 0])), None
    except BoundaryError as error:
        lost_nothing = all(mean == exact(x) for mean, x in zip(target, floats, strict=True))
        if lost_nothing and not any(0 < abs(x) < TINY_MEAN for x in floats):
            raise
        return [sp.S.Zero] * len(target), error


def _residual(means: Array, target: Sequence[sp.Expr]) -> arb_mat:
    enclose = Enclosure()
    return arb_mat(len(target), 1, [g - enclose(t) for g, t in zip(means, target, strict=True)])


def _negligible(lam: list[arb], inverse: arb_mat, bits: int) -> list[arb]:
    """Return for each λ the largest Newton step that counts as converged at `bits` of accuracy.

    The step must be small relative to the largest λ, both unscaled and when each is scaled by its
    observable's spread.
    """
    sizes = [x.abs_upper() for x in lam]
    spreads = [inverse[a, a].rsqrt() for a in range(len(lam))]
    scaled = max((size * spread).abs_upper() for size, spread in zip(sizes, spreads, strict=True))
    accuracy = arb(2) ** -(bits + MARGIN_BITS)
    return [max(sizes).min(scaled / spread) * accuracy for spread in spreads]


def _constant(ball: arb, _bits: int) -> arb:
    return ball


def enclose_solution(
    moments: BallMoments, centre: list[sp.Expr], target: Sequence[sp.Expr], bits: int
) -> list[arb]:
    """Return balls around `centre` that are proved to hold the λ with the `target` means.

    The proof is Krawczyk's test: if Newton's map sends a box into itself, the box holds the
    solution. Raises PrecisionError if the test fails.
    """
    size = len(centre)
    with working_precision(2 * bits + 128):  # so that rounding is far below the box's radius
        middle = list(map(Enclosure(), centre))
        spread = arb(0, max(x.abs_upper() for x in middle) * arb(2) ** -bits)
        box = [x + spread for x in middle]
        _, means = moments(centre, 1)
        *_, correlation = moments([Implicit("box", partial(_constant, x)) for x in box], 2)
        hessian = arb_mat(correlation.tolist())
        try:
            inverse = hessian.mid().inv().mid()
        except ZeroDivisionError:
            inverse = arb_mat(size, size)  # with which the test fails
        contraction = inverse**0 - inverse * hessian
        image = inverse * _residual(means, target) + contraction * arb_mat(size, 1, [spread] * size)
        if not all(spread.contains_interior(entry) for entry in image.entries()):
            raise PrecisionError(
                "the fit could not be enclosed; its correlation matrix is nearly singular"
            )
        return box
