"""Finite and infinite sums in floats, for many parameter values at once, with error estimates."""

from contextlib import suppress
from functools import partial

import numpy as np
import sympy as sp

from gibbsym.aliases import Array
from gibbsym.symbolic.balls.arithmetic import NoEnclosure
from gibbsym.symbolic.balls.oscillating_tails import without_signs
from gibbsym.symbolic.core.traversal import nodes, substitute, upward_halves
from gibbsym.symbolic.derivative import derivative
from gibbsym.symbolic.numeric.bounded.blind_spots import CheckedBody
from gibbsym.symbolic.numeric.bounded.breakpoints import Features, dies_out
from gibbsym.symbolic.numeric.bounded.code_protocol import Compiler, rows_of, with_bound
from gibbsym.symbolic.numeric.bounded.float_integrals import BLOCK, GOALS, FloatIntegral

#: An infinite sum adds this many terms at first, and then doubles them up to the second number.
FIRST_TERMS, MAX_INFINITE_TERMS = 16, 2**14
#: The indices at which the terms are looked at, beyond those that were added.
PROBES = np.round([*np.geomspace(FIRST_TERMS, 1e5, 20), 1e7, 1e12, 1e40])
#: A longer finite sum is left to ball arithmetic, which refuses it.
MAX_FINITE_TERMS = 10**7
#: Gregory's formula: a tail is its integral plus these multiples of the forward differences.
GREGORY = [1 / 2, -1 / 12, 1 / 24, -19 / 720, 3 / 160, -863 / 60480, 275 / 24192, -33953 / 3628800]
#: The terms of an alternating sum must have fallen to a thousandth by this index.
FAR_INDEX = 1e30


def polylog_integral(s: sp.Expr, z: sp.Expr) -> sp.Expr:
    """Return Li_s(z) as a Bose or Fermi integral. For a low order, that is integrated by parts."""
    t = sp.Dummy("t", positive=True)
    parts = max(int(sp.ceiling(sp.S.Half - s)), 0) if s.is_Rational else 0
    occupation = derivative(1 / (sp.powsimp(sp.exp(t) / z) - 1), *[t] * parts)
    integral = sp.Integral(t ** (s + parts - 1) * occupation, (t, 0, sp.oo))
    return (-1) ** parts * integral / sp.gamma(s + parts)


class FloatSum:
    """A finite or infinite sum, compiled for evaluation in floats.

    Called with an array for each free symbol, it returns the values and their estimated errors.
    """

    def __init__(self, operation: sp.Sum, inputs: list[sp.Symbol], compiler: Compiler) -> None:
        _, low, high = operation.limits[-1]
        j = sp.Dummy("j", integer=True, nonnegative=True)
        self._is_infinite = high is sp.oo or low is -sp.oo
        halves = upward_halves(operation, j)
        if not self._is_infinite:
            self._count = compiler(inputs, [high - low + 1])
            self._terms = compiler([j, *inputs], halves)
            return
        self._halves = [_InfiniteSum(half, j, inputs, compiler) for half in halves]

    def __call__(self, columns: list[Array]) -> tuple[Array, Array]:
        if self._is_infinite:
            total, error = np.sum([half(columns) for half in self._halves], axis=0)
            return total, error
        count, blur = with_bound(self._count, *columns)
        is_plain = (count == count.round()) & (count >= 0) & (count <= MAX_FINITE_TERMS)
        is_plain &= blur < 0.5  # a floor in a limit may be rounded to the wrong side
        total, error = np.zeros((2, len(count)), count.dtype)
        start = 0
        while len(points := np.flatnonzero(is_plain & (count > start))):
            stop = min(start + max(BLOCK // len(points), 1), int(count[points].max()))
            j = np.arange(start, stop, dtype=count.dtype)[:, None]
            values, errors = with_bound(self._terms, j, *(c[points] for c in columns))
            errors = errors + np.finfo(count.dtype).eps * np.log2(count[points] + 1) * abs(values)
            total[points] += np.where(j < count[points], values, 0).sum(0)
            error[points] += np.where(j < count[points], errors, 0).sum(0)
            start = stop
        return np.where(is_plain, total, np.nan), error


class _InfiniteSum:
    """Sums over j = 0, 1, 2, … in floats, with Gregory's formula for a slowly decaying tail."""

    def __init__(
        self, body: sp.Expr, j: sp.Symbol, inputs: list[sp.Symbol], compiler: Compiler
    ) -> None:
        self._unpaired = None
        if any(n.is_Pow and n.base.is_negative and n.exp.has(j) for n in nodes([body])):
            with suppress(NoEnclosure):  # in pairs, the terms are smooth
                even, odd = (without_signs(substitute(body, {j: 2 * j + n}), j) for n in (0, 1))
                body, self._unpaired = even + odd, compiler([j, *inputs], [even])
        start = sp.Dummy("start", real=True)
        self._terms = CheckedBody(body, [j, *inputs], compiler)
        self._tail = FloatIntegral(sp.Integral(body, (j, start, sp.oo)), [start, *inputs], compiler)
        self._features = Features(body, j, inputs, compiler)
        self._dies_out = partial(dies_out, body, j, 1, inputs)
        # Between the whole numbers, a wave says nothing of its values at them.
        self._is_smooth = not any(wave.has(j) for wave in body.atoms(sp.sin, sp.cos, sp.floor))

    def __call__(self, columns: list[Array]) -> tuple[Array, Array]:
        kind, points = columns[0].dtype.type, np.arange(len(columns[0]))
        head, rounding = np.zeros((2, len(points)), kind)
        total, error = np.full((2, len(points)), np.nan, kind)
        found, is_crowded = self._features(head, head + np.inf, columns)
        last_feature = np.fmax.reduce([np.where(is_crowded, np.inf, head), *found])
        probes = self._probes(columns)
        start, stop = 0, FIRST_TERMS
        while len(points) and stop <= MAX_INFINITE_TERMS:
            own = [column[points] for column in columns]
            added, bound, late = self._block(start, stop, own)
            head[points] += added
            rounding[points] += bound
            goal = GOALS[kind] * abs(head[points])
            # Terms that have died out need no tail, unless a peak is still to come.
            late = np.maximum(stop * late, probes[stop <= PROBES][:, points].max(0))
            value, gap = head[points], np.where(stop > last_feature[points], late, np.inf)
            is_open = ~(gap < goal / 100)
            if stop > 2 * FIRST_TERMS and self._is_smooth and is_open.any():
                tail, bound = self._gregory(stop, [column[is_open] for column in own])
                value[is_open] += tail
                change = abs(value - total[points])[is_open]
                gap[is_open] = np.where(
                    stop > last_feature[points][is_open], bound + change, np.inf
                )
            total[points], error[points] = value, gap + rounding[points]
            points = points[~(gap <= GOALS[kind] * abs(value)) & np.isfinite(head[points])]
            start, stop = stop, 2 * stop
        if self._unpaired:
            first, far = (
                rows_of(self._unpaired, [np.full_like(head, j), *columns])[0]
                for j in (9, FAR_INDEX)
            )
            error[abs(far) > abs(first) / 1000] = np.inf
        return total, np.where(total == 0, np.inf, error)

    def _probes(self, columns: list[Array]) -> Array:
        """Return j · |term| at some far indices j, which shows whether the terms rise again."""
        far = PROBES[:, None].astype(columns[0].dtype)
        weights = far * abs(rows_of(self._terms.code, [far, *columns])[0])
        if not np.isfinite(weights).all() and self._dies_out(columns):
            weights[np.isnan(weights)] = 0
        return weights

    def _block(self, start: int, stop: int, columns: list[Array]) -> Array:
        """Return the sum of some terms, its rounding error, and the largest of the last four."""
        j = np.arange(start, stop, dtype=columns[0].dtype)[:, None]
        results, width = np.empty((3, len(columns[0])), j.dtype), max(BLOCK // len(j), 1)
        for first in range(0, len(columns[0]), width):
            block = slice(first, first + width)
            values, errors = self._terms.with_error(j, *(column[block] for column in columns))
            rounding = errors.sum(0) + np.finfo(j.dtype).eps * np.log2(stop) * abs(values).sum(0)
            results[:, block] = values.sum(0), rounding, abs(values[-4:]).max(0)
        return results

    def _gregory(self, start: int, columns: list[Array]) -> tuple[Array, Array]:
        j = np.arange(start, start + len(GREGORY), dtype=columns[0].dtype)[:, None]
        differences = np.broadcast_arrays(self._terms.code.plain(j, *columns)[0], j, columns[0])[0]
        total, error = self._tail([np.full_like(columns[0], start), *columns])
        for weight in GREGORY:
            correction = weight * differences[0]
            total, differences = total + correction, np.diff(differences, axis=0)
        return total, error + abs(correction)
