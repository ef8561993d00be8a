"""The float version of `lambdify`: a cascade of methods ("routes"), from quickest to surest.

A manifold's registered moments are evaluated from its energies, and sums of exponentials by
`exponential/`. The rest goes to error-bounded code in doubles, then in long doubles, and then to
ball arithmetic. Each route takes only the points at which those before were not accurate.
"""

import math
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property

import numpy as np
import sympy as sp

from gibbsym.aliases import Array, ArrayLike, Foreign
from gibbsym.errors import GibbsymError, PrecisionError
from gibbsym.symbolic.core.budget import GiveUp, library_errors_as
from gibbsym.symbolic.core.numbers import exact
from gibbsym.symbolic.numeric.arrays import SCALARS, Column, chunks, float_columns, taken
from gibbsym.symbolic.numeric.ball_sweep import sweep
from gibbsym.symbolic.numeric.bounded.bounded_code import TOLERANCE, FloatCode
from gibbsym.symbolic.numeric.exponential.route import Exponentials
from gibbsym.symbolic.numeric.function import Formula, LambdifiedFunction
from gibbsym.symbolic.numeric.moment_sources import Known, MomentSource
from gibbsym.symbolic.numeric.quantity import Quantity

#: Intermediate numbers that are held at once, and the least and most points in a chunk.
CHUNK_VALUES, MIN_CHUNK, MAX_CHUNK = 2**21, 256, 8192
#: An entry of the correlation matrix below this share of its trace needs digits of its own.
FAINT = 1e-5
#: With fewer doubtful points than this, compiling a formula for balls does not pay.
MIN_SWEEP = 16
#: An error below this is underflow.
TINY = 1e-300

_EPSILON = float(np.finfo(float).eps)


class FloatFunction(LambdifiedFunction):
    """The callable that `lambdify` returns for floats, good to 1e-9 of a result's largest entry."""

    def __init__(self, symbols: tuple[sp.Symbol, ...], expr: Formula | Sequence[Formula]) -> None:
        super().__init__(symbols, expr)
        self._codes: dict[tuple[Quantity, ...], FloatCode] = {}
        self._routes: dict[tuple[Quantity, ...], Exponentials | None] = {}
        self._by_source: dict[MomentSource, list[tuple[Quantity, Known]]] = {}
        for quantity in self.quantities:
            if quantity.known:
                own = self._by_source.setdefault(quantity.known.source, [])
                own.append((quantity, quantity.known))
        # One point takes a shortcut if all quantities come whole from one source.
        first = next(iter(self._by_source.values()), [])
        is_one = len(first) == len(self.quantities) and all(len(k.index) < 2 for _, k in first)
        self._selectors = [(k.order, _selector(k)) for _, k in first] if is_one else []
        self._order = max((order for order, _ in self._selectors), default=0)

    def __getstate__(self) -> dict[str, object]:
        # Compiled code does not pickle, and is soon made again.
        state = {k: value for k, value in vars(self).items() if k != "_all_at_once"}
        return state | {"_codes": {}, "_routes": {}}

    @cached_property
    def _all_at_once(self) -> Exponentials | None:
        return self._route(*self.quantities)

    def _route(self, *quantities: Quantity) -> Exponentials | None:
        """Return the `Exponentials` evaluator for these quantities, or None if there is none."""
        if quantities not in self._routes:
            self._routes[quantities] = None
            if not any(q.known or q.shape or q.original or q.is_complex for q in quantities):
                with suppress(GiveUp, GibbsymError), library_errors_as(GiveUp):
                    exprs = [quantity.entries[0] for quantity in quantities]
                    self._routes[quantities] = Exponentials(self.symbols, exprs) if exprs else None
        return self._routes[quantities]

    def _code(self, quantities: Sequence[Quantity]) -> FloatCode:
        key = tuple(quantities)
        if key not in self._codes:
            with library_errors_as(GibbsymError):
                self._codes[key] = FloatCode(self.symbols, [e for q in key for e in q.entries])
        return self._codes[key]

    def __call__(self, /, *arguments: ArrayLike, **named: ArrayLike) -> Foreign:
        arguments = self._in_order(arguments, named)
        try:
            is_one_point = SCALARS.issuperset(map(type, arguments))
            results = self._one_point(list(map(float, arguments))) if is_one_point else None  # type: ignore[arg-type]
            if results is None:
                results = self._many_points(*float_columns(arguments))
        except OverflowError:
            raise GibbsymError("an argument is too large for a float; give `digits`") from None
        return results if self.is_list else results[0]

    def _one_point(self, point: list[float]) -> list[Foreign] | None:
        """Evaluate at one point without arrays, for speed. None means that this did not suffice."""
        if self._selectors:
            (source,) = self._by_source
            if source.symbols != self.symbols:
                point = [point[i] for i in self.quantities[0].columns]
            moments = source.floats.one_point(point, self._order)
            if not math.isfinite(moments[0]):
                return None
            return [moments[order][selector] for order, selector in self._selectors]
        values = self._all_at_once and self._all_at_once.one_point(point)
        return values or self._one_as_written(point)

    def _one_as_written(self, point: list[float]) -> list[Array] | None:
        run = self._code(self.quantities).function(float)
        try:
            values, errors, outside = run(*point)
        except (ArithmeticError, ValueError):
            return None
        if any(outside) or not math.isfinite(sum(point)):
            return None
        results, start = [], 0
        for quantity in self.quantities:
            stop = start + len(quantity.entries)
            own = values[start:stop]
            error, largest = sum(errors[start:stop]), max(map(abs, own), default=0.0)
            if not error * _EPSILON <= TOLERANCE * largest < math.inf:
                return None
            if quantity.original and not quantity.meets_assumptions(np.array(point)):
                return None
            results.append(quantity.shaped(np.array(own, float), ()))
            start = stop
        return results

    def _many_points(self, columns: list[Column], batch: tuple[int, ...]) -> list[Array]:
        count = math.prod(batch)
        if self._all_at_once:
            values = self._by_exponentials(self._all_at_once, self.quantities, columns, count)
            return values if len(batch) == 1 else [row.reshape(batch)[()] for row in values]
        rows = self._from_sources(_filled(columns, count)) if self._by_source else {}
        rows |= self._one_by_one([q for q in self.quantities if not q.known], columns, count)
        return [quantity.shaped(rows[quantity], batch) for quantity in self.quantities]

    def _by_exponentials(
        self, route: Exponentials, quantities: list[Quantity], columns: list[Column], count: int
    ) -> list[Array]:
        values, doubtful = route.many_points(columns, count)
        if len(doubtful):
            # Of several quantities, only one may be in doubt.
            redo = self._one_by_one if len(quantities) > 1 else self._as_written
            rows = redo(quantities, taken(columns, doubtful), len(doubtful))
            for quantity, row in zip(quantities, values, strict=True):
                row[doubtful] = rows[quantity][0]
        return values

    def _one_by_one(
        self, quantities: list[Quantity], columns: list[Column], count: int
    ) -> dict[Quantity, Array]:
        """Evaluate each quantity by its own `Exponentials` if it has one, and else as written."""
        rows = {}
        for quantity in quantities:
            if route := self._route(quantity):
                rows[quantity] = self._by_exponentials(route, [quantity], columns, count)[0][None]
        return rows | self._as_written([q for q in quantities if q not in rows], columns, count)

    def _from_sources(self, columns: list[Array]) -> dict[Quantity, Array]:
        rows: dict[Quantity, Array] = {}
        for source, own in self._by_source.items():
            points = [columns[i] for i in own[0][0].columns]
            moments = source.floats.many_points(points, max(known.order for _, known in own))
            trace, unsettled = None, ~np.isfinite(moments[0])
            for quantity, known in own:
                values = moments[known.order][known.index]
                rows[quantity] = values.reshape(len(quantity.entries), -1)
                doubtful = unsettled
                if len(known.index) == 2:
                    trace = np.trace(moments[2]) if trace is None else trace
                    doubtful = unsettled | (abs(values) < FAINT * trace)
                if len(places := np.flatnonzero(doubtful)):
                    redone = self._as_written([quantity], taken(columns, places), len(places))
                    rows[quantity] = rows[quantity].copy()
                    rows[quantity][:, places] = redone[quantity]
        return rows

    def _as_written(
        self, quantities: list[Quantity], columns: Sequence[Column], count: int
    ) -> dict[Quantity, Array]:
        """Evaluate in doubles, then long doubles, then balls, each at the points still in doubt."""
        rows = {q: np.empty((len(q.entries), count)) for q in quantities}
        if not (count and quantities):
            return rows
        code = self._code(quantities)
        step = min(max(CHUNK_VALUES // (code.length + 1), MIN_CHUNK), MAX_CHUNK)
        for part in chunks(count, step):
            size = part.stop - part.start
            points = np.array(_filled(taken(columns, part), size)).reshape(len(columns), size)
            chunk = [rows[q][:, part] for q in quantities]
            doubtful = np.ones((len(quantities), size), bool)
            for kind in (np.float64, np.longdouble):
                if len(where := np.flatnonzero(doubtful.any(0))):
                    _try_floats(code, points[:, where].astype(kind), where, chunk, doubtful)
            with np.errstate(invalid="ignore"):
                doubtful |= [~quantity.meets_assumptions(points) for quantity in quantities]
            if not np.isfinite(points).all():
                _doubt_what_is_not_finite(quantities, points, chunk, doubtful)
            for quantity, own, doubt in zip(quantities, chunk, doubtful, strict=True):
                _try_a_sweep_of_balls(quantity, points, own, doubt)
            for q, i in zip(*np.nonzero(doubtful), strict=True):
                chunk[q][:, i] = _by_balls(quantities[q], points[:, i])
        return rows


def _filled(columns: Sequence[Column], count: int) -> list[Array]:
    return [np.broadcast_to(x, count) if isinstance(x, float) else x for x in columns]


def _selector(known: Known) -> tuple[int | slice | None, ...]:
    """Return the index that picks a quantity from its moments. Expectations become a column."""
    return known.index or ((slice(None), None) if known.order == 1 else ())


def _doubt_what_is_not_finite(
    quantities: list[Quantity], points: Array, chunk: list[Array], doubtful: Array
) -> None:
    """Set results to NaN where an argument is NaN, and mark them doubtful where one is infinite."""
    for quantity, rows, doubt in zip(quantities, chunk, doubtful, strict=True):
        own = points[quantity.arguments]
        is_missing = np.isnan(own).any(0)
        rows[:, is_missing] = np.nan
        doubt[:] = (doubt | np.isinf(own).any(0)) & ~is_missing


def _try_a_sweep_of_balls(quantity: Quantity, points: Array, rows: Array, doubt: Array) -> None:
    """Evaluate a plain scalar formula at its doubtful points, and clear those that settle."""
    where = np.flatnonzero(doubt & np.isfinite(points).all(0))
    if len(where) < MIN_SWEEP or quantity.shape or quantity.original:
        return
    with library_errors_as(PrecisionError):
        rows[0, where] = sweep(quantity.entries[0], quantity.symbols, points[:, where])
    doubt[where] = np.isnan(rows[0, where])


def _by_balls(quantity: Quantity, point: Array) -> list[float]:
    with library_errors_as(PrecisionError):
        own = [exact(x) if i in quantity.arguments else sp.S.One for i, x in enumerate(point)]
        balls = quantity.balls(own, 53, underflow=True)
    return [0.0 if ball.is_finite() and ball.contains(0) else float(ball) for ball in balls]


def _try_floats(
    code: FloatCode, points: Array, where: Array, chunk: list[Array], doubtful: Array
) -> None:
    """Evaluate the points `where` into `chunk`, and clear `doubtful` where the error is small."""
    values, errors = code.on_arrays(points)
    start = 0
    with np.errstate(all="ignore"):
        for rows, doubt in zip(chunk, doubtful, strict=True):
            own = slice(start, start + len(rows))
            largest = np.fmax.reduce(abs(values[own]), initial=0)
            is_sure = errors[own].max(0, initial=0) <= np.maximum(TOLERANCE * largest, TINY)
            if doubt.all():
                rows[:] = values[own]
            else:
                rows[:, where] = np.where(doubt[where], values[own], rows[:, where])
            doubt[where] &= ~(is_sure & np.isfinite(largest))
            start = own.stop
