"""One of several zeros, or the least of several minima, in floats for many parameter values.

Subdivision counts the zeros and Newton's method refines them. Where the choice among them is not
certain the result is NaN, and ball arithmetic takes over.
"""

from typing import NamedTuple

import numpy as np
import sympy as sp

from gibbsym.aliases import Array
from gibbsym.symbolic.numeric.bounded.code_protocol import Compiler, errors_of, rows_of, with_bound
from gibbsym.symbolic.numeric.bounded.float_roots import FloatSolution, inside
from gibbsym.symbolic.roots.argmin import EXCLUDED, HIGH, Argmin


class _Zeros(NamedTuple):
    """Arrays with a column for each point, and a row for each zero from below. The rest is NaN."""

    x: Array
    error: Array
    rising: Array  # 1 where the equation crosses 0 upward, and −1 where downward
    number: Array  # of zeros at each point; −1 if it is not certain


class _FloatZeros(FloatSolution):
    def _zeros(self, columns: list[Array]) -> _Zeros:
        found, kind = self._census(columns), columns[0].dtype
        count = np.array(list(map(len, found.cells)))
        owner = np.arange(len(count)).repeat(count)
        cells = np.array([cell[0] for own in found.cells for cell in own], kind).reshape(-1, 2)
        a, b = cells[np.lexsort((cells.sum(1), owner))].T
        low, high = rows_of(self._ends, columns)[:, owner]
        a, b, own = np.maximum(a, low), np.minimum(b, high), [c[owner] for c in columns]
        a, b = np.where(np.isinf(a), np.nan, a), np.where(np.isinf(b), np.nan, b)
        # The equation is monotonic on each cell.
        rising = np.sign(self._linear((a + b)[None] / 2, own)[1].ravel())
        x = self._between(a, b, rising, own)
        error = np.fmin(self._errors(x[None], own)[0], np.where(x == b, b - a, np.inf))
        rank = np.arange(len(owner)) - (np.cumsum(count) - count)[owner]
        table = np.full((3, max(count.max(), 1), len(count)), np.nan, kind)
        table[:, rank, owner] = x, error, rising
        count[list(found.unresolved)] = -1
        return _Zeros(table[0], table[1], table[2], count)


class FloatRankedZero(_FloatZeros):
    """The k-th zero, where there are as many as there should be."""

    def __call__(self, columns: list[Array]) -> tuple[Array, Array]:
        (rank, count), zeros = map(int, self._root.details[:2]), self._zeros(columns)
        rank = min(rank, len(zeros.x) - 1)
        return np.where(zeros.number == count, zeros.x[rank], np.nan), zeros.error[rank]


class FloatArgmin(_FloatZeros):
    """The least of the local minima on a line. One in several unknowns is left to the balls."""

    def __init__(self, root: Argmin, inputs: list[sp.Symbol], compiler: Compiler) -> None:
        super().__init__(root, inputs, compiler)
        self._faces = root.faces
        if self._size == 1:
            self._function = compiler([*self._root.unknowns, *inputs], [self._root.function])
            self._at_ends = [compiler(inputs, [face.function]) for face in root.faces]

    def __call__(self, columns: list[Array]) -> tuple[Array, Array]:
        if self._size > 1:
            return columns[0] * np.nan, columns[0] * np.nan
        zeros, points = self._zeros(columns), np.arange(len(columns[0]))
        ends, blurs = rows_of(self._ends, columns), errors_of(self._ends, columns)
        sides = [int(face.sides[0] == HIGH) for face in self._faces]
        is_minimum = np.vstack([self._falls_to_ends(zeros, ends, columns)[sides], zeros.rising > 0])
        is_minimum[:2] &= [[face.function is not sp.oo] for face in self._faces]
        heights = [with_bound(f, *columns) for f in self._at_ends]
        heights += zip(*with_bound(self._function, zeros.x, *columns), strict=True)
        height, doubt = np.swapaxes(heights, 0, 1)
        best = np.where(is_minimum, np.nan_to_num(height, nan=0), np.inf).argmin(0)
        # Any other minimum must be certainly higher.
        is_rival = is_minimum & ~(height - doubt > (height + doubt)[best, points])
        is_rival[best, points] = False
        is_sure = is_minimum[best, points] & ~is_rival.any(0) & (zeros.number >= 0)
        is_sure &= (abs(zeros.rising) == 1).sum(0) == zeros.number
        is_sure &= ~np.isin(
            best, [k for k, face in enumerate(self._faces) if face.role == EXCLUDED]
        )
        x = np.vstack([ends[sides], zeros.x])[best, points]
        x = np.where(is_sure & np.isfinite(x) & (ends[0] < ends[1]), x, np.nan)
        if self._root.is_step:
            return np.where(best < len(sides), best + 1, 0) + 0 * x, 0 * x
        return x, np.vstack([blurs[sides], zeros.error])[best, points]

    def _falls_to_ends(self, zeros: _Zeros, ends: Array, columns: list[Array]) -> Array:
        """Return where the function may fall toward the lower end, and where toward the upper."""
        middle = inside(ends[0], ends[1], ends.dtype.type(0.01))
        slope, error = with_bound(self._equations[0], middle, *columns)
        last = zeros.rising[zeros.number.clip(1) - 1, np.arange(len(middle))]
        to_low = np.where(zeros.number > 0, zeros.rising[0] < 0, ~(slope < -error))
        return np.array([to_low, np.where(zeros.number > 0, last < 0, ~(slope > error))])
