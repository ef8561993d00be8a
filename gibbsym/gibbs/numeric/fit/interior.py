"""Solving for λ where ln Z is finite only on a part of the space, by an interior-point method.

Plain Newton steps can stall at the edge of that part, as at λ₄ = 0 for exp(−λ₂x² − λ₄x⁴).
So ln Z + λ·g is minimised together with a barrier −μ Σ ln(gap), whose strength μ is lowered to 0.
The method is in chapter 11 of Boyd and Vandenberghe, Convex Optimization.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import sympy as sp

from gibbsym.aliases import Array
from gibbsym.errors import BoundaryError, ConvergenceError, FitError
from gibbsym.gibbs.numeric.caches import DropsCaches
from gibbsym.gibbs.numeric.family import Family
from gibbsym.gibbs.numeric.fit.newton import EPS, LAST_SQUARED_STEP, SUFFICIENT_GAIN, solve_each
from gibbsym.symbolic.derivative import Differentiator
from gibbsym.symbolic.numeric.bounded.bounded_code import FloatCode
from gibbsym.symbolic.numeric.bounded.code_protocol import rows_of

MAX_STEPS = 200
#: The barrier's first strength, its factor at each weakening, and the strength at which it is lost.
FIRST_STRENGTH, WEAKENING, LAST_STRENGTH = 0.1, 0.01, 1e-22
#: A step is cut by this factor if it fails. If it is cut this far, the search has come to a halt.
CUT, SHORTEST = 0.5, 1e-30
#: A step must stay inside the domain even if it were this much longer.
MARGIN = 1.1
_LENGTHS = CUT ** np.arange(64)


class _Search(NamedTuple):
    """The points of a batch that are not yet solved, along the last axis of each array."""

    points: Array  # their places in the batch
    targets: Array
    lam: Array
    rows: Array  # from `InteriorSolver._evaluated`
    strength: Array  # of the barrier
    share: Array  # of the next step that is tried


class InteriorSolver(DropsCaches):
    """Solves for the λ with given means, where each of the `gaps` in λ must stay positive."""

    def __init__(
        self, family: Family, lagrange: Sequence[sp.Symbol], gaps: Sequence[sp.Expr], start: Array
    ) -> None:
        self._family, self._lagrange, self._gaps = family, lagrange, gaps
        self._start = start[:, None]

    @cached_property
    def _codes(self) -> tuple[FloatCode, FloatCode]:
        barrier, derive = (
            -sp.Add(*(sp.log(x, evaluate=False) for x in self._gaps)),
            Differentiator(),
        )
        slopes = [derive(barrier, x) for x in self._lagrange]
        parts = [barrier, *slopes, *derive.jacobian(slopes, self._lagrange)]
        return FloatCode(self._lagrange, self._gaps), FloatCode(self._lagrange, parts)

    def _evaluated(self, lam: Array) -> Array:
        """Return ln Z and the barrier, each as rows of its value, its gradient and its Hessian."""
        log_z, means, correlation = self._family.moments(lam, 2)
        own = np.concatenate([log_z[None], -means, correlation.reshape(-1, lam.shape[1])])
        return np.array([own, rows_of(self._codes[1], list(lam))])

    @cached_property
    def _at_start(self) -> Array:
        return self._evaluated(self._start)

    def _longest(self, lam: Array, step: Array) -> Array:
        """Return the share of each step that keeps well inside the domain."""
        trials = lam[:, None] + MARGIN * _LENGTHS[:, None] * step[:, None]
        is_inside = (rows_of(self._codes[0], list(trials)) > 0).all(0)
        return np.where(is_inside.any(0), _LENGTHS[is_inside.argmax(0)], 0)

    def fit(self, targets: Array) -> Array:
        """Return λ for means of shape (k, n), or raise a FitError that says why there is none."""
        count, found = targets.shape[1], np.empty(targets.shape)
        with np.errstate(all="ignore"):
            start = self._start.repeat(count, 1), self._at_start.repeat(count, 2)
            controls = np.full(count, FIRST_STRENGTH), np.ones(count)
            now = _Search(np.arange(count), targets, *start, *controls)
            for _ in range(MAX_STEPS):
                step, square = _newton_step(now.rows[0], now.targets)
                if (done := abs(square) < LAST_SQUARED_STEP).any():
                    found[:, now.points[done]] = (now.lam + step)[:, done]
                    if done.all():
                        return found
                    now = _Search(*(part[..., ~done] for part in now))
                now = self._advanced(now, count)
        raise _failure(False, now.points[0], count)

    def _advanced(self, now: _Search, count: int) -> _Search:
        """Try one Newton step for each point. One that does not gain is shortened the next time."""
        points, targets, lam, rows, strength, share = now
        is_centred = _newton_step(rows[0] + strength * rows[1], targets)[1] < strength
        strength = np.where(is_centred, WEAKENING * strength, strength)
        here = rows[0] + strength * rows[1]
        step, promised = _newton_step(here, targets)
        is_lost = (strength < LAST_STRENGTH) | (share < SHORTEST) | ~(promised >= 0)
        if is_lost.any():
            raise _failure(strength[is_lost][0] < LAST_STRENGTH, points[is_lost][0], count)
        length = share * self._longest(lam, step)
        trial = self._evaluated(moved := lam + length * step)
        gain = here[0] - trial[0, 0] - strength * trial[1, 0] - length * (step * targets).sum(0)
        rounding = 100 * EPS * (1 + abs(here[0]) + abs(lam * targets).sum(0))
        gains = gain > SUFFICIENT_GAIN * length * promised - rounding
        lam, rows = np.where(gains, moved, lam), np.where(gains, trial, rows)
        return _Search(points, targets, lam, rows, strength, np.where(gains, 1, share * CUT))


def _newton_step(rows: Array, targets: Array) -> tuple[Array, Array]:
    """Return the step for a potential plus λ·g, and its squared length in the Hessian's metric."""
    size = len(targets)
    residual = -rows[1 : 1 + size] - targets
    step = solve_each(rows[1 + size :].reshape(size, size, -1), residual)
    return step, (step * residual).sum(0)


def _failure(is_at_an_edge: bool, point: int, count: int) -> FitError:
    where = f"point {point} of the batch: " * (count > 1)
    if is_at_an_edge:
        return BoundaryError(
            f"{where}no state of this manifold has these means: λ runs into the edge of its "
            "domain, so the entropy has no maximum; add an observable, or confine the variables"
        )
    return ConvergenceError(
        f"{where}no λ with these means was found; they may be out of reach, as a negative variance "
        "is, or all but on the boundary"
    )
