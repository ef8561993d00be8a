"""Expressions as functions of numbers."""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import TypeAlias

import mpmath
import numpy as np
import sympy as sp

from gibbsym.aliases import Array, ArrayLike, ExprLike, Foreign
from gibbsym.errors import GibbsymError, PrecisionError
from gibbsym.evaluate.arrays import SCALARS, broadcast, exact_array, float_array, float_columns
from gibbsym.evaluate.exponentials import Exponentials
from gibbsym.evaluate.floats import TOLERANCE, FloatCode
from gibbsym.evaluate.known import Known, Moments
from gibbsym.evaluate.quantity import Quantity
from gibbsym.exact.budget import GiveUp, library_errors_as
from gibbsym.exact.numbers import exact
from gibbsym.exact.precision import digit_bits, settled, to_mpf
from gibbsym.exact.trees import symbol_list

Formula: TypeAlias = ExprLike | sp.MatrixBase

#: Intermediate numbers that are held at once, and the least and most points in a chunk.
CHUNK_VALUES, MIN_CHUNK, MAX_CHUNK = 2**21, 256, 8192
#: Bits beyond the digits asked for, so that a small entry of a matrix may have them too.
ENTRY_BITS = 32
#: An entry of the correlation matrix below this share of its trace needs digits of its own.
FAINT = 1e-5
#: An error below this is underflow.
TINY = 1e-300

_EPSILON = float(np.finfo(float).eps)


class _Function:
    def __init__(self, symbols: tuple[sp.Symbol, ...], expr: Formula | Sequence[Formula]) -> None:
        self.symbols, self.is_list = symbols, isinstance(expr, list | tuple)
        listed = expr if isinstance(expr, list | tuple) else [expr]
        with library_errors_as(GibbsymError):
            self.quantities = [Quantity(formula, symbols) for formula in listed]

    def _check_count(self, arguments: Sequence[ArrayLike]) -> None:
        if len(arguments) != len(self.symbols):
            raise GibbsymError(
                f"expected one value for each of {self.symbols}, got {len(arguments)}"
            )


class _DigitFunction(_Function):
    def __init__(
        self, symbols: tuple[sp.Symbol, ...], expr: Formula | Sequence[Formula], digits: int
    ) -> None:
        self.bits = digit_bits(digits)
        super().__init__(symbols, expr)

    def __call__(self, *arguments: ArrayLike) -> Array | list[Array]:
        self._check_count(arguments)
        grids = broadcast(map(exact_array, arguments))
        batch = grids[0].shape if grids else ()
        results = [np.empty(batch + q.shape, object) for q in self.quantities]
        for index in np.ndindex(batch):
            point = [grid[index] for grid in grids]
            for result, quantity in zip(results, self.quantities, strict=True):
                with library_errors_as(PrecisionError):
                    values = np.array(self._at(quantity, point), object)
                result[index] = values.reshape(quantity.shape)[()]
        return [result[()] for result in results] if self.is_list else results[0][()]

    def _at(self, quantity: Quantity, point: list[sp.Expr]) -> list[mpmath.mpf]:
        known, balls = quantity.known, []
        if known:
            own = [point[i] for i in quantity.columns]
            balls = known.source.balls(own, known.order, self.bits + ENTRY_BITS * bool(known.index))
            if known.index:  # one entry, which may be too small for the digits of the largest
                entry = balls[np.ravel_multi_index(known.index, (len(own),) * known.order)]
                balls = [entry] if settled([entry], self.bits) else []
        values = list(map(to_mpf, balls or quantity.balls(point, self.bits)))
        if quantity.is_complex:
            pairs = zip(values[::2], values[1::2], strict=True)
            return [mpmath.mp.make_mpc((a._mpf_, b._mpf_)) for a, b in pairs]
        return values


class _FloatFunction(_Function):
    def __init__(self, symbols: tuple[sp.Symbol, ...], expr: Formula | Sequence[Formula]) -> None:
        super().__init__(symbols, expr)
        self._codes: dict[tuple[Quantity, ...], FloatCode] = {}
        self._by_source: dict[Moments, list[tuple[Quantity, Known]]] = {}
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
        state = {name: value for name, value in vars(self).items() if name != "_exponentials"}
        return state | {"_codes": {}}

    @cached_property
    def _exponentials(self) -> list[Exponentials]:
        """The quick route for each quantity, if all are real numbers that have one."""
        if any(q.known or q.shape or q.original or q.is_complex for q in self.quantities):
            return []
        try:
            with library_errors_as(GiveUp):
                return [Exponentials(self.symbols, q.entries[0]) for q in self.quantities]
        except (GiveUp, GibbsymError):
            return []

    def _code(self, quantities: Sequence[Quantity]) -> FloatCode:
        key = tuple(quantities)
        if key not in self._codes:
            with library_errors_as(GibbsymError):
                self._codes[key] = FloatCode(self.symbols, [e for q in key for e in q.entries])
        return self._codes[key]

    def __call__(self, *arguments: ArrayLike) -> np.float64 | Array | list[Array]:
        if len(arguments) != len(self.symbols):
            self._check_count(arguments)
        is_one_point, results = SCALARS.issuperset(map(type, arguments)), None
        if routes := self._exponentials:
            if is_one_point and not self.is_list:
                value = routes[0].one_point(arguments)  # type: ignore[arg-type]
                if value is not None:
                    return np.float64(value)
            results = self._by_exponentials(arguments)
        elif is_one_point:
            point = list(map(float, arguments))  # type: ignore[arg-type]
            results = self._one_known(point) if self._selectors else self._one_as_written(point)
        if results is None:
            results = self._many_points(arguments)
        return results if self.is_list else results[0]

    def _one_known(self, point: list[float]) -> list[Array]:
        (source,), columns = self._by_source, self.quantities[0].columns
        moments = source.floats.one_point([point[i] for i in columns], self._order)
        return [moments[order][selector] for order, selector in self._selectors]

    def _one_as_written(self, point: list[float]) -> list[Array] | None:
        """Plain Python is quickest for a single point. None means that it did not suffice."""
        run = self._code(self.quantities).function(float)
        try:
            values, errors, _ = run(*point)
        except (ArithmeticError, ValueError):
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

    def _by_exponentials(self, arguments: Sequence[ArrayLike]) -> list[Array]:
        columns, batch = float_columns(arguments)
        count, results = math.prod(batch), []
        for quantity, route in zip(self.quantities, self._exponentials, strict=True):
            values, doubtful = route.many_points(columns, count)
            if len(doubtful):
                rest = [np.broadcast_to(column, count)[doubtful] for column in columns]
                values[doubtful] = self._as_written([quantity], rest, len(doubtful))[quantity][0]
            results.append(values if len(batch) == 1 else values.reshape(batch)[()])
        return results

    def _many_points(self, arguments: Sequence[ArrayLike]) -> list[Array]:
        grids = broadcast(map(float_array, arguments))
        batch = grids[0].shape if grids else ()
        columns = [grid.reshape(-1) for grid in grids]
        rows = self._from_sources(columns)
        if typed := [q for q in self.quantities if not q.known]:
            rows |= self._as_written(typed, columns, math.prod(batch))
        return [quantity.shaped(rows[quantity], batch) for quantity in self.quantities]

    def _from_sources(self, columns: list[Array]) -> dict[Quantity, Array]:
        rows: dict[Quantity, Array] = {}
        for source, own in self._by_source.items():
            points = [columns[i] for i in own[0][0].columns]
            moments = source.floats.many_points(points, max(known.order for _, known in own))
            trace = None
            for quantity, known in own:
                values = moments[known.order][known.index]
                rows[quantity] = values.reshape(len(quantity.entries), -1)
                if len(known.index) == 2:
                    trace = np.trace(moments[2]) if trace is None else trace
                    faint = np.flatnonzero(abs(values) < FAINT * trace)
                    redone = self._as_written([quantity], [c[faint] for c in columns], len(faint))
                    rows[quantity] = rows[quantity].copy()
                    rows[quantity][:, faint] = redone[quantity]
        return rows

    def _as_written(
        self, quantities: list[Quantity], columns: list[Array], count: int
    ) -> dict[Quantity, Array]:
        """Doubles first, then long doubles, then balls, each for the points still in doubt."""
        rows = {q: np.empty((len(q.entries), count)) for q in quantities}
        if not count:
            return rows
        code = self._code(quantities)
        step = min(max(CHUNK_VALUES // (code.length + 1), MIN_CHUNK), MAX_CHUNK)
        for start in range(0, count, step):
            stop = min(start + step, count)
            points = np.array([c[start:stop] for c in columns]).reshape(len(columns), stop - start)
            chunk = [rows[q][:, start:stop] for q in quantities]
            doubtful = np.ones((len(quantities), stop - start), bool)
            for kind in (np.float64, np.longdouble):
                if len(where := np.flatnonzero(doubtful.any(0))):
                    _try_floats(code, points[:, where].astype(kind), where, chunk, doubtful)
            with np.errstate(invalid="ignore"):
                doubtful |= [~quantity.meets_assumptions(points) for quantity in quantities]
            for q, i in zip(*np.nonzero(doubtful & np.isfinite(points).all(0)), strict=True):
                chunk[q][:, i] = _by_balls(quantities[q], points[:, i])
        return rows


def _selector(known: Known) -> tuple[int | slice | None, ...]:
    """The expectations are a column, as in SymPy."""
    return known.index or ((slice(None), None) if known.order == 1 else ())


def _by_balls(quantity: Quantity, point: Array) -> list[float]:
    with library_errors_as(PrecisionError):
        balls = quantity.balls(list(map(exact, point)), 53, underflow=True)
    return [0.0 if ball.is_finite() and ball.contains(0) else float(ball) for ball in balls]


def _try_floats(
    code: FloatCode, points: Array, where: Array, chunk: list[Array], doubtful: Array
) -> None:
    """Fill in the points that are in doubt, and clear the doubt where the error bound is small."""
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


def lambdify(
    symbols: sp.Symbol | Iterable[sp.Symbol],
    expr: Formula | Sequence[Formula],
    digits: int | None = None,
) -> Callable[..., Foreign]:
    """Return a function of the symbols that evaluates an expression, a matrix or a list of them.

    The function's arguments broadcast, and matrix axes come last. A removable singularity is filled
    by its limit. A pole, or a point at which the expression is not real, gives inf or NaN. Sums,
    integrals and roots need no closed form.

    Parameters
    ----------
    symbols : Symbol or sequence of Symbol
        The function's arguments, in order.
    expr : expression, matrix, or list of them
        A list shares its work, and gives a list of results.
    digits : int, optional
        With it, the results are mpmath numbers that are certified to this many digits of the
        largest entry. Without it they are floats, good to 1e-9 of that entry.

    Returns
    -------
    callable
        It raises `PrecisionError` for a value that cannot be settled, and `GibbsymError` for a sum
        or an integral that diverges.

    Examples
    --------
    >>> import gibbsym as gs, sympy as sp
    >>> r, x = sp.symbols("r x")
    >>> gs.lambdify(r, sp.atanh(r) / r)([0, 0.5, 2])
    array([1.        , 1.09861229,        nan])
    >>> debye = sp.Integral(x**3 / (sp.exp(x) - 1), (x, 0, r))
    >>> sp.Float(gs.lambdify(r, debye, digits=25)(1), 25)
    0.2248051880259382266998729
    """
    listed = symbol_list(symbols, "the arguments of a function")
    return _FloatFunction(listed, expr) if digits is None else _DigitFunction(listed, expr, digits)
