"""Expressions as functions of numbers."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import mpmath
import numpy as np
import sympy as sp
from flint import arb
from numpy.typing import NDArray

from gibbsym.calculus.operations import OPERATIONS, close
from gibbsym.errors import GibbsymError, PrecisionError
from gibbsym.evaluate.arrays import exact_array, float_array
from gibbsym.evaluate.certified import enclose
from gibbsym.evaluate.floats import TOLERANCE, FloatCode
from gibbsym.evaluate.known import recall
from gibbsym.exact.balls import Enclosure, NotReal
from gibbsym.exact.numbers import exact
from gibbsym.exact.parts import real_and_imaginary
from gibbsym.exact.precision import digit_bits, settled, to_mpf
from gibbsym.exact.trees import entries_of, nodes, symbol_list, symbols_of

Array = NDArray[Any]
_SCALARS = {float, int, np.float64}
CHUNK_VALUES = 2**21  # intermediate numbers held at once


class _Quantity:
    """One expression or matrix. Its accuracy is relative to its largest entry."""

    def __init__(self, value: Any, symbols: tuple[sp.Symbol, ...]) -> None:
        if isinstance(value, sp.MatrixBase | sp.NDimArray):
            self.shape = tuple(map(int, value.shape))
            value = value.as_immutable()
            entries = entries_of(value)
        else:
            self.shape, entries = (), [value := exact(value)]
        self.known = recall(value)
        if self.known and set(self.known.source.symbols) <= set(symbols):
            self.columns = [symbols.index(s) for s in self.known.source.symbols]
            self.entries, self.is_complex = entries, False
            self.selector = self.known.index or (
                (slice(None), None) if self.known.order == 1 else ()
            )
            return
        self.known = None
        whole = exact(sp.Tuple(*entries))
        if missing := [s for s in symbols_of(whole, *symbols) if s not in symbols]:
            raise GibbsymError(f"the expression also depends on {missing}; add them to the symbols")
        parts = nodes([whole])
        if any(isinstance(node, OPERATIONS) for node in parts):
            whole = close(whole)
        self.is_complex = sp.I in parts
        pairs = map(real_and_imaginary, whole)
        self.entries = [x for pair in pairs for x in pair] if self.is_complex else list(whole)

    def shaped(self, rows: Array, batch: tuple[int, ...]) -> Any:
        """Turn one row for each entry into an array with the matrix axes last."""
        if self.is_complex:
            rows = rows[::2] + 1j * rows[1::2]
        return rows.T.reshape(batch + self.shape)[()]


class _Function:
    def __init__(self, symbols: tuple[sp.Symbol, ...], expr: Any) -> None:
        self.symbols, self.is_list = symbols, isinstance(expr, list | tuple)
        self.quantities = [_Quantity(e, symbols) for e in (expr if self.is_list else [expr])]
        for quantity in self.quantities:
            if not quantity.known:  # an unsupported function is refused now, not on some input
                _check_supported(quantity.entries, symbols)

    def _check_count(self, arguments: Sequence[Any]) -> None:
        if len(arguments) != len(self.symbols):
            raise GibbsymError(
                f"expected one value for each of {self.symbols}, got {len(arguments)}"
            )


def _check_supported(entries: list[sp.Expr], symbols: tuple[sp.Symbol, ...]) -> None:
    value = Enclosure(dict.fromkeys(symbols, arb.nan()))
    for node in nodes(entries, (*OPERATIONS, sp.Piecewise, sp.CRootOf)):
        if node.is_Function and not isinstance(node, sp.Piecewise) and not node.has(*OPERATIONS):
            try:
                value(node)
            except NotReal:
                continue


class _DigitFunction(_Function):
    def __init__(self, symbols: tuple[sp.Symbol, ...], expr: Any, digits: int) -> None:
        super().__init__(symbols, expr)
        self.bits = digit_bits(digits)

    def __call__(self, *arguments: Any) -> Any:
        self._check_count(arguments)
        grids = np.broadcast_arrays(*map(exact_array, arguments))
        batch = grids[0].shape if grids else ()
        results = [np.empty(batch + q.shape, object) for q in self.quantities]
        for index in np.ndindex(batch):
            point = [grid[index] for grid in grids]
            for result, quantity in zip(results, self.quantities, strict=True):
                result[index] = np.array(self._at(quantity, point), object).reshape(quantity.shape)[
                    ()
                ]
        return [r[()] for r in results] if self.is_list else results[0][()]

    def _at(self, quantity: _Quantity, point: list[sp.Expr]) -> list[Any]:
        known, balls = quantity.known, []
        if known:
            own, spare = [point[i] for i in quantity.columns], 32 * bool(known.index)
            balls = known.source.balls(own, known.order, self.bits + spare)
            if known.index:  # one entry, which may be too small for the digits of the largest
                entry = balls[np.ravel_multi_index(known.index, (len(own),) * known.order)]
                balls = [entry] if settled([entry], self.bits) else []
        if not balls:
            balls = enclose(
                quantity.entries, dict(zip(self.symbols, point, strict=True)), self.bits
            )
        values = [to_mpf(b) if b.is_finite() else mpmath.mpf(float(b)) for b in balls]
        if quantity.is_complex:
            pairs = zip(values[::2], values[1::2], strict=True)
            return [mpmath.mp.make_mpc((a._mpf_, b._mpf_)) for a, b in pairs]
        return values


class _FloatFunction(_Function):
    def __init__(self, symbols: tuple[sp.Symbol, ...], expr: Any) -> None:
        super().__init__(symbols, expr)
        self._codes: dict[tuple[_Quantity, ...], FloatCode] = {}
        known = [q.known for q in self.quantities if q.known and len(q.known.index) < 2]
        whole = len(known) == len(self.quantities) and len({id(k.source) for k in known}) == 1
        self._order = max(k.order for k in known) if whole else None

    def _code(self, quantities: Sequence[_Quantity]) -> FloatCode:
        key = tuple(quantities)
        if key not in self._codes:
            self._codes[key] = FloatCode(self.symbols, [e for q in key for e in q.entries])
        return self._codes[key]

    def __call__(self, *arguments: Any) -> Any:
        self._check_count(arguments)
        results = None
        if _SCALARS.issuperset(map(type, arguments)):
            point = list(map(float, arguments))
            results = (
                self._one_as_written(point) if self._order is None else self._one_by_energies(point)
            )
        if results is None:
            results = self._many_points(arguments)
        return results if self.is_list else results[0]

    def _one_by_energies(self, point: list[float]) -> list[Any]:
        quantities: list[Any] = self.quantities
        source, columns = quantities[0].known.source, quantities[0].columns
        moments = source.floats.one_point([point[i] for i in columns], self._order)
        return [moments[q.known.order][q.selector] for q in quantities]

    def _one_as_written(self, point: list[float]) -> list[Any] | None:
        """Plain Python is quickest for a single point. None means that it did not suffice."""
        try:
            values, errors, _ = self._code(self.quantities).function(float)(*point)
        except (ArithmeticError, ValueError):
            return None
        results, start = [], 0
        for quantity in self.quantities:
            stop = start + len(quantity.entries)
            own = values[start:stop]
            error, largest = sum(errors[start:stop]), max(map(abs, own), default=0.0)
            if not error * 2.3e-16 <= TOLERANCE * largest < math.inf:
                return None
            results.append(quantity.shaped(np.array(own), ()))
            start = stop
        return results

    def _many_points(self, arguments: Sequence[Any]) -> list[Any]:
        grids = np.broadcast_arrays(*map(float_array, arguments))
        batch = grids[0].shape if grids else ()
        columns = [grid.reshape(-1) for grid in grids]
        rows = self._through_energies(columns)
        if typed := [q for q in self.quantities if not q.known]:
            rows |= self._as_written(typed, columns, math.prod(batch))
        return [quantity.shaped(rows[quantity], batch) for quantity in self.quantities]

    def _through_energies(self, columns: list[Array]) -> dict[_Quantity, Array]:
        rows: dict[_Quantity, Array] = {}
        known = [(q, q.known) for q in self.quantities if q.known]
        for source in {id(k.source): k.source for _, k in known}.values():
            own = [(q, k) for q, k in known if k.source is source]
            points: Any = [columns[i] for i in own[0][0].columns]
            moments = source.floats.many_points(points, max(k.order for _, k in own))
            trace = None
            for quantity, record in own:
                rows[quantity] = moments[record.order][record.index].reshape(
                    len(quantity.entries), -1
                )
                if len(record.index) == 2:  # an entry far below the largest needs its own digits
                    trace = np.trace(moments[2]) if trace is None else trace
                    faint = np.flatnonzero(abs(rows[quantity][0]) < 1e-5 * trace)
                    redone = self._as_written([quantity], [c[faint] for c in columns], len(faint))
                    rows[quantity] = rows[quantity].copy()
                    rows[quantity][:, faint] = redone[quantity]
        return rows

    def _as_written(
        self, quantities: list[_Quantity], columns: list[Array], count: int
    ) -> dict[_Quantity, Array]:
        """Doubles first, then long doubles, then balls, each for the points still in doubt."""
        rows = {q: np.empty((len(q.entries), count)) for q in quantities}
        if not count:
            return rows
        code = self._code(quantities)
        step = min(max(CHUNK_VALUES // (code.length + 1), 256), 8192)
        for start in range(0, count, step):
            stop = min(start + step, count)
            points = np.array([c[start:stop] for c in columns]).reshape(len(columns), stop - start)
            chunk = [rows[q][:, start:stop] for q in quantities]
            doubtful = np.ones((len(quantities), stop - start), bool)
            for kind in (np.float64, np.longdouble):
                if len(where := np.flatnonzero(doubtful.any(0))):
                    _try_floats(code, points[:, where].astype(kind), where, chunk, doubtful)
            for q, i in zip(*np.nonzero(doubtful & np.isfinite(points).all(0)), strict=True):
                chunk[q][:, i] = self._by_balls(quantities[q], points[:, i])
        return rows

    def _by_balls(self, quantity: _Quantity, point: Array) -> list[float]:
        place = dict(zip(self.symbols, map(exact, point), strict=True))
        try:
            return [float(b) if not b.contains(0) or not b.is_finite() else 0.0
                    for b in enclose(quantity.entries, place, 53, underflow=True)]  # fmt: skip
        except PrecisionError:
            return [math.nan] * len(quantity.entries)


def _try_floats(
    code: FloatCode, points: Array, where: Array, chunk: list[Array], doubtful: Array
) -> None:
    """Fill in the points that are in doubt, and clear the doubt where the error bound is small."""
    values, errors = code.on_arrays(points)
    start = 0
    with np.errstate(all="ignore"):
        for rows, doubt in zip(chunk, doubtful, strict=True):
            own = slice(start, start := start + len(rows))
            largest = np.fmax.reduce(abs(values[own]), initial=0)
            sure = errors[own].max(0, initial=0) <= np.maximum(TOLERANCE * largest, 1e-300)
            if doubt.all():
                rows[:] = values[own]
            else:
                rows[:, where] = np.where(doubt[where], values[own], rows[:, where])
            doubt[where] &= ~(sure & np.isfinite(largest))


def lambdify(symbols: Any, expr: Any, digits: int | None = None) -> Callable[..., Any]:
    """Return a function of the symbols that evaluates an expression, a matrix or a list of them.

    Arguments broadcast, and matrix axes come last. The result is good to 1e-9 of its largest
    entry. With `digits` it is an mpmath number, certified to that many digits of the largest
    entry. A removable singularity is filled by its limit; a pole, or a point at which the
    expression is not real, gives inf or NaN.

    >>> import sympy as sp
    >>> r = sp.Symbol("r")
    >>> lambdify(r, sp.atanh(r) / r)([0, 0.5, 2])
    array([1.        , 1.09861229,        nan])
    """
    listed = symbol_list(symbols, "the arguments of a function")
    return _FloatFunction(listed, expr) if digits is None else _DigitFunction(listed, expr, digits)
