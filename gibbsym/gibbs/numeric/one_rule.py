"""ln Z and all its moments for one continuous variable, from a single rule of quadrature.

The observables are evaluated once at the nodes of a double-exponential rule, so that each λ costs
no more than a classical system with that many states. A λ that the finest rule does not resolve
goes to a family that integrates adaptively.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import sympy as sp

from gibbsym.aliases import Array
from gibbsym.gibbs.numeric.caches import DropsCaches
from gibbsym.gibbs.numeric.family import Family
from gibbsym.symbolic.core.function_table import Interval
from gibbsym.symbolic.numeric.bounded.bounded_code import FloatCode
from gibbsym.symbolic.numeric.bounded.code_protocol import errors_of, rows_of

#: The numbers of steps in the rule's variable u, and its reach. There an end is 1e-37 away.
STEPS, REACH = (2**10, 2**12), 4
#: A rule is trusted if every other node alone gives the same to this share.
AGREEMENT = 1e-11
#: A node whose exponent is this far below the largest does not matter.
NEGLIGIBLE = 40
#: The exponent may bend by this much from node to node, at a peak that is resolved.
RESOLVED_BEND = 1.0
#: Rounding may change the exponent of a node that matters by this much.
MAX_ROUNDING = 1e-11
_EPS = np.finfo(float).eps


class _Nodes(NamedTuple):
    values: Array  # a row for each observable
    errors: Array  # of the values
    log_weights: Array
    alternating: Array  # +1 and −1 in turn; with it a sum is the difference of two coarser rules


class OneRule(DropsCaches, Family):
    """The family of weights measure · exp(−λ·G) on an interval with constant ends."""

    free_order = 2
    width = STEPS[-1]

    def __init__(
        self,
        observables: Sequence[sp.Expr],
        measure: sp.Expr,
        x: sp.Symbol,
        ends: Interval,
        adaptive: Callable[[], Family],
    ) -> None:
        self.size, self._adaptive = len(observables), adaptive
        self._formulas, self._x, self._ends = [measure, *observables], x, ends

    @cached_property
    def _rules(self) -> list[_Nodes]:
        code, rules = FloatCode([self._x], self._formulas), []
        with np.errstate(all="ignore"):
            for count in STEPS:
                x, weights = _nodes(float(self._ends[0]), float(self._ends[1]), count)
                (measure, *values), errors = rows_of(code, [x]), errors_of(code, [x])[1:]
                errors, signs = errors + _EPS * np.abs(values), (-1.0) ** np.arange(count + 1)
                rule = _Nodes(np.array(values), errors, np.log(weights * measure), signs)
                # Beside an end, floats may fail. The test of the last nodes shows if that matters.
                finite = np.flatnonzero(np.isfinite(np.vstack(rule)).all(0))
                if len(finite) > count // 2 and (np.diff(finite) == 1).all():
                    rules.append(_Nodes(*(part[..., finite] for part in rule)))
        return rules

    def moments(self, lam: Array, order: int) -> list[Array]:
        found = [np.full((self.size,) * rank + lam.shape[1:], np.nan) for rank in range(3)]
        with np.errstate(all="ignore"):
            left = [i for i, own in enumerate(lam.T) if not self._fill(own, i, found)]
        if left:
            adaptive = self._adaptive().moments(lam[:, left], order)
            for whole, part in zip(found, adaptive, strict=False):
                whole[..., left] = part
        return found[: order + 1]

    def _fill(self, lam: Array, column: int, found: list[Array]) -> bool:
        for rule in self._rules:
            if moments := _on_nodes(rule, lam):
                found[0][column], found[1][:, column], found[2][:, :, column] = moments
                return True
        return False


def _nodes(low: float, high: float, count: int) -> tuple[Array, Array]:
    """Return the nodes and the weights of Takahasi and Mori's rule for this kind of interval."""
    u, step = np.linspace(-REACH, REACH, count + 1, retstep=True)
    growth, slope = np.pi / 2 * np.sinh(u), step * np.pi / 2 * np.cosh(u)
    if np.isinf(low) and np.isinf(high):
        return np.sinh(growth), slope * np.cosh(growth)
    if np.isinf(low) or np.isinf(high):
        distance = np.exp(2 * growth)
        return low + distance if np.isinf(high) else high - distance, 2 * slope * distance
    distance = (high - low) / (1 + np.exp(2 * abs(growth)))  # from the nearer end
    x = np.where(u < 0, low + distance, high - distance)
    return x, (high - low) / 2 * slope / np.cosh(growth) ** 2


def _on_nodes(rule: _Nodes, lam: Array) -> tuple[float, Array, Array] | None:
    """Return ln Z, g and C at one λ, or None if the rule cannot vouch for them."""
    exponent = rule.log_weights - lam @ rule.values
    top = exponent.max()
    exponent -= top
    weights = np.exp(exponent)
    total = weights.sum()
    weights /= total
    means = rule.values @ weights
    centred = rule.values - means[:, None]
    weighted = centred * weights
    correlation = weighted @ centred.T
    shares = np.vstack([weighted * centred / correlation.diagonal()[:, None], weights])
    # Two coarser rules must agree, and the last nodes must carry nothing, for each variance too.
    doubt = abs(shares @ rule.alternating) + shares[:, 0] + shares[:, -1]
    rounding = abs(lam) @ (rule.errors @ weights)
    if not (doubt.max() < AGREEMENT and rounding < MAX_ROUNDING) or _may_hide_a_peak(exponent):
        return None
    return top + np.log(total), means, correlation


def _may_hide_a_peak(exponent: Array) -> bool:
    """Between the nodes around a sharp local maximum, the exponent may rise as far as it bends."""
    slopes = exponent[1:] - exponent[:-1]
    peaks = np.flatnonzero((slopes[:-1] > 0) & (slopes[1:] <= 0))
    bends = slopes[peaks] - slopes[peaks + 1]
    return bool(((bends > RESOLVED_BEND) & (exponent[peaks + 1] + bends > -NEGLIGIBLE)).any())
