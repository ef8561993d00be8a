"""Numerical integration in floats by double-exponential quadrature, for many points at once.

A point is one set of values of the parameters. The rule crowds its nodes at the ends of a range, so
the range is cut wherever the integrand may have a kink, an edge or a peak. Each point halves the
step until its own error test passes.
"""

from functools import partial
from itertools import pairwise

import numpy as np
import sympy as sp

from gibbsym.aliases import Array
from gibbsym.symbolic.core.branches import guards
from gibbsym.symbolic.core.traversal import substitute, unnested
from gibbsym.symbolic.numeric.bounded.blind_spots import CheckedBody
from gibbsym.symbolic.numeric.bounded.breakpoints import Features, dies_out
from gibbsym.symbolic.numeric.bounded.code_protocol import Compiler, errors_of, rows_of, with_bound

#: The first step and the reach in the rule's variable u.
#: At the reach, an end is 1e-275 away, or x is 1e137.
FIRST_STEP, REACH = 0.5, 6
#: How often the step may be halved.
MAX_HALVINGS = 9
#: Values of the integrand that are held at once, so that they stay in the processor's cache.
BLOCK = 2**14
#: The relative error at which a point is done, for doubles and for long doubles.
GOALS = {np.float64: 2e-11, np.longdouble: 1e-16}
#: A term below this share of the largest cannot matter.
NEGLIGIBLE = 1e-18
#: The rounding error is sampled at the first nodes that carry more than this share of the sum.
WEIGHTY = 1e-4
#: An integral that cancels to less than this share of its size cannot reach the goal.
CANCELLATION = 1e-4
#: The nodes that round onto an end of a range of length 1 weigh less than this together.
AT_THE_END = 1e-13
TINY = 1e-300
#: Estimates of an error are multiplied by this.
CAUTION = 10
#: A pole is looked for at these distances from an end, as shares of that end or else of NEAR_ZERO.
BESIDE, NEAR_ZERO = np.array([[1e-7], [1e-10]]), 1e-30
#: An oscillating integrand with a singular part is cut at up to this many multiples of π.
MAX_TURNS = 8


class FloatIntegral:
    """A definite integral, compiled for double-exponential quadrature in floats.

    Called with an array for each free symbol, it returns the values and their estimated errors.
    """

    def __init__(self, integral: sp.Integral, inputs: list[sp.Symbol], compiler: Compiler) -> None:
        body, (variable, low, high) = unnested(integral)
        x = sp.Dummy("x", real=True)
        body = substitute(body, {variable: x})
        cuts, self._features = [], Features(body, x, inputs, compiler)
        self._dies_out = partial(dies_out, body, x, inputs=inputs)
        if low.is_infinite and high.is_infinite:
            cuts.append(sp.S.Zero)
        elif any(guard.has(sp.sin, sp.cos) for guard in guards(body)):
            turns = (n * sp.pi for n in range(-MAX_TURNS, MAX_TURNS + 1))
            cuts += [cut for cut in turns if (cut - low).is_positive and (high - cut).is_positive]
        self._body = CheckedBody(body, [x, *inputs], compiler)
        self._ends = compiler(inputs, [low, high, *(cut for cut in cuts if cut not in (low, high))])

    def __call__(self, columns: list[Array]) -> tuple[Array, Array]:
        low, high, *cuts = rows_of(self._ends, columns)
        first, last = np.minimum(low, high), np.maximum(low, high)
        found, is_crowded = self._features(first, last, columns)
        inside = [np.fmin(np.fmax(cut, first), last) for cut in (*cuts, *found)]
        ends = np.sort([first, *inside, last], axis=0)
        total, error = np.zeros((2, len(low)), low.dtype)
        for a, b in pairwise(ends):
            shapes = (np.isfinite(a) & np.isfinite(b), b == np.inf, a == -np.inf)
            for chosen in (np.flatnonzero(shape & (a < b)) for shape in shapes):
                for start in range(0, len(chosen), BLOCK // 8):
                    points = chosen[start : start + BLOCK // 8]
                    piece = _SmoothRange(
                        self._body, a[points], b[points], [c[points] for c in columns]
                    )
                    value, bound = piece.integrate()
                    if piece.overflows and not self._dies_out(
                        int(piece.scale[0]), columns=piece.columns
                    ):
                        bound[:] = np.inf
                    total[points] += value
                    error[points] += bound
        # An error in a limit counts beside the length of the range, and beside that limit itself.
        for end, blur in zip((low, high), errors_of(self._ends, columns), strict=False):
            scale = np.minimum(last - first, np.where(end == 0, np.inf, abs(end)))
            error += np.where(np.isinf(end) | (blur == 0), 0, blur / scale * (abs(total) + TINY))
        # Nothing but zeros may mean that the nodes have missed all that there is.
        error[((total == 0) & (low != high)) | is_crowded | np.isnan(low + 0 * np.sign(high))] = (
            np.inf
        )
        return np.where(high < low, -total, total), error


class _SmoothRange:
    """Double-exponential quadrature over one smooth piece (a, b), for many parameter values.

    The piece is finite for all of them, or else a half line for all. They lie along the last axis.
    """

    def __init__(self, body: CheckedBody, a: Array, b: Array, columns: list[Array]) -> None:
        self.body, self.columns, self.kind = body, columns, a.dtype.type
        self.is_finite = bool(np.isfinite(a[0] + b[0]))
        self.start, self.stop = (b, a) if a[0] == -np.inf else (a, b)
        self.scale = b - a if self.is_finite else np.sign(self.stop)
        #: Whether floats failed on the way to infinity.
        self.overflows = False
        # With common limits, whatever depends on x alone is worked out once for all points.
        self.is_common = bool((a == a[0]).all() and (b == b[0]).all())

    def _nodes(self, u: Array, points: Array | slice) -> Array:
        """Return the quadrature nodes x, with a row for each value of the rule's variable u."""
        own = slice(1) if self.is_common else points
        growth = np.pi * np.sinh(u)[:, None]
        if not self.is_finite:
            return self.start[own] + self.scale[own] * np.exp(growth / 2)
        share = 1 / (1 + np.exp(abs(growth)))  # measured from the nearer end
        left = int(np.searchsorted(u, 0))
        near_start = self.start[own] + self.scale[own] * share[:left]
        return np.concatenate([near_start, self.stop[own] - self.scale[own] * share[left:]])

    def _weights(self, u: Array) -> Array:
        """Return dx/du, over the length of the range."""
        growth, slope = np.pi * np.sinh(u), np.pi * np.cosh(u)
        return (
            slope / (4 * np.cosh(growth / 2) ** 2)
            if self.is_finite
            else slope * np.exp(growth / 2) / 2
        )

    def _values(self, u: Array, points: Array) -> Array:
        (values,) = self.body.code.plain(self._nodes(u, points), *(c[points] for c in self.columns))
        return np.broadcast_to(values, (len(u), len(points)))

    def _sums(self, u: Array, points: Array) -> Array:
        """Return Σ w f and Σ w |f| over the nodes u, and an estimate for non-finite terms."""
        sums, weights = np.zeros((3, len(points)), self.kind), self._weights(u)
        width = max(BLOCK // len(u), 1)
        for start in range(0, len(points), width):
            block = slice(start, start + width)
            values = self._values(u, points[block])
            sums[0, block] = weights @ values
            if not np.isfinite(sums[0, block]).all():
                # Far out, 0·∞ stands for a term that is nothing. Its neighbours must show that.
                gaps = ~np.isfinite(values)
                values = np.where(gaps, 0, values)
                hidden = weights[1:] @ (abs(values[1:]) * gaps[:-1])
                hidden += weights[:-1] @ (abs(values[:-1]) * gaps[1:])
                sums[0, block] = weights @ values
                sums[2, block] = np.where(gaps.all(0), np.inf, hidden)
            sums[1, block] = weights @ abs(values)
        return sums

    def integrate(self) -> tuple[Array, Array]:
        """Return the integrals and their errors."""
        points, step = np.arange(len(self.scale)), FIRST_STEP
        u = np.arange(-REACH, REACH + step / 2, step, dtype=self.kind)
        terms = self._weights(u)[:, None] * self._values(u, points)
        self.overflows = not self.is_finite and not np.isfinite(terms[u > 0]).all()
        # Where only nodes that round onto an end have a value, nothing is known of the integrand.
        seen = self._weights(u) @ np.isfinite(terms)
        is_blind = seen < AT_THE_END * (1 + abs(self.start / self.scale))
        is_blind &= ~np.isfinite(terms).all(0)
        terms[~np.isfinite(terms)] = 0
        sizes = abs(terms)
        total, size = step * terms.sum(0), step * sizes.sum(0)
        rounding, cut_off = self._rounding(u, sizes), sizes[0] + sizes[-1]
        matters = np.flatnonzero((sizes > NEGLIGIBLE * size).any(1))
        first, last = (max(matters[0] - 1, 0), matters[-1] + 1) if len(matters) else (0, len(u))
        u = u[first : last + 1]
        if not self.is_finite and not sizes[first:][: len(u)].all():
            cut_off = cut_off + self._lost_tail(u, sizes[first:][: len(u)])
        error, change = np.zeros((2, len(points)), self.kind)
        for halving in range(MAX_HALVINGS):
            between = np.arange(u[0] + step / 2, u[-1], step, dtype=self.kind)
            step /= 2
            added, added_size, hidden = step * self._sums(between, points)
            new_change = abs(added - total[points] / 2)
            total[points] = total[points] / 2 + added
            size[points] = size[points] / 2 + added_size
            # The error falls at least as quickly as it just has, and as a rule far more quickly.
            fall = np.fmin(CAUTION * new_change / change[points], 1)
            error[points], change[points] = new_change * fall + CAUTION * hidden, new_change
            goal = GOALS[self.kind] * np.maximum(abs(total[points]), CANCELLATION * size[points])
            points = points[(error[points] > goal) | (halving == 0)]
            if not len(points):
                break
        length, error[is_blind | self._has_a_pole()] = abs(self.scale), np.inf
        return length * total, length * (error + rounding * size + cut_off)

    def _has_a_pole(self) -> Array:
        """Return a mask of the points at which the integrand grows as 1/distance toward an end.

        That diverges however small its weight is, and a small one passes every test of the error.
        """
        ends = np.array([self.start, self.stop][: 1 + self.is_finite])[:, None]
        inward = np.sign(self.scale) * np.array([1, -1])[: len(ends), None, None]
        x = ends + inward * np.maximum(abs(ends), NEAR_ZERO) * BESIDE
        values = abs(np.broadcast_to(self.body.code.plain(x, *self.columns)[0], x.shape))
        grows = values[:, 1] * BESIDE[1] > 0.99 * values[:, 0] * BESIDE[0]
        if grows.any():  # what grows may be the rounding error of a 0/0
            errors = with_bound(self.body.code, x, *self.columns)[1]
            grows &= (CAUTION * errors < values).all(1)
        return grows.any(0)

    def _lost_tail(self, u: Array, sizes: Array) -> Array:
        """Bound the term after the last one that is not 0, since an overflow may have made it 0."""
        after = np.minimum(len(u) - (sizes[::-1] > 0).argmax(0), len(u) - 1)
        x = np.broadcast_to(self._nodes(u, slice(None)), sizes.shape)[after, np.arange(len(after))]
        values, errors = self.body.with_error(x, *self.columns)
        return np.where(values == 0, self._weights(u[after]) * errors, 0)

    def _rounding(self, u: Array, sizes: Array) -> Array:
        """Estimate the rounding error relative to Σ |terms|, from the nodes that weigh most."""
        shares = (sizes / (sizes.sum(0) + TINY)).max(1)
        chosen = np.flatnonzero(shares > WEIGHTY) if shares.max() > WEIGHTY else np.arange(len(u))
        chosen = np.union1d(chosen, [len(u) // 2 - 1, len(u) // 2 + 1])  # where a 0 may be false
        x = self._nodes(u[chosen], slice(None))
        values, errors = with_bound(self.body.code, x, *self.columns)
        errors = np.where(
            np.isfinite(errors), errors, np.where(np.isfinite(values), abs(values), 0)
        )
        share = self._weights(u[chosen]) @ errors / (sizes[chosen].sum(0) + TINY)
        return share + CAUTION * np.finfo(self.kind).eps
