"""The quick route for sums of exponentials and what is built from them."""

from collections.abc import Sequence
from contextlib import suppress
from typing import SupportsFloat

import numpy as np
import sympy as sp

from gibbsym.aliases import Array
from gibbsym.evaluate.exponential_code import Compiled, ExponentialCode
from gibbsym.evaluate.exponential_form import ExponentialForm
from gibbsym.exact.budget import GiveUp

#: The numbers in the table of one chunk of a sweep, which should fit a processor's cache.
CHUNK_VALUES, MIN_CHUNK, MAX_CHUNK = 2**17, 2048, 8192
#: A sweep may cross this many ground states before the rest is left in doubt.
MAX_ROUNDS = 6

_NOWHERE = np.empty(0, int)
_FAILURES = (ArithmeticError, ValueError, GiveUp)


class Exponentials:
    """Gives the values that it is sure of. Raises GiveUp for an expression of another kind.

    There is one piece of code for each choice of the largest terms, made when it is first needed.
    """

    def __init__(self, symbols: Sequence[sp.Symbol], expr: sp.Expr) -> None:
        self._symbols, self._form = symbols, ExponentialForm(expr)
        self._functions: dict[tuple[tuple[int, ...], type], Compiled] = {}
        code = ExponentialCode(self._form, symbols, [0] * len(self._form.sums))
        self._largest, self._any_choice = code.largest(), code.function(float)
        self._chunk = min(max(CHUNK_VALUES // code.rows, MIN_CHUNK), MAX_CHUNK)

    def _function(self, largest: tuple[int, ...], kind: type) -> Compiled:
        if (largest, kind) not in self._functions:
            code = ExponentialCode(self._form, self._symbols, largest)
            self._functions[largest, kind] = code.function(kind)
        return self._functions[largest, kind]

    def one_point(self, point: Sequence[SupportsFloat]) -> float | None:
        """Return the value, or None if it is in doubt."""
        try:  # unless it is cold, the choice does not matter
            value, is_sure = self._any_choice(*map(float, point))
            if is_sure:
                return value
        except _FAILURES:
            pass
        with suppress(*_FAILURES):
            floats = list(map(float, point))
            value, is_sure = self._function(self._largest(*floats), float)(*floats)
            return value if is_sure else None
        return None

    @np.errstate(all="ignore")
    def many_points(self, columns: Sequence[Array | float], count: int) -> tuple[Array, Array]:
        """Return the values, and the places of those in doubt. A column may be a single float."""
        if 0 < count <= self._chunk:
            return self._in_rounds(columns, count)
        values, doubtful = np.empty(count), [_NOWHERE]
        for start in range(0, count, self._chunk):
            chunk = slice(start, min(start + self._chunk, count))
            values[chunk], places = self._in_rounds(_taken(columns, chunk), chunk.stop - start)
            doubtful.append(places + start)
        return values, np.concatenate(doubtful)

    def _in_rounds(
        self, columns: Sequence[Array | float], count: int, tried: tuple[object, ...] = ()
    ) -> tuple[Array, Array]:
        """Take out the terms that are largest in the middle, and then the same for what is left."""
        try:
            middle = [x if isinstance(x, float) else x.item(count // 2) for x in columns]
            largest = self._largest(*middle)
            if largest in tried or len(tried) == MAX_ROUNDS:
                raise GiveUp("another round would not help")
            values, is_sure = self._function(largest, np.float64)(count, *columns)
        except _FAILURES:
            return np.full(count, np.nan), np.arange(count)
        if np.count_nonzero(is_sure) == count:
            return values, _NOWHERE
        places = np.flatnonzero(~is_sure)
        rest = _taken(columns, places)
        values[places], left = self._in_rounds(rest, len(places), (*tried, largest))
        return values, places[left]


def _taken(columns: Sequence[Array | float], index: int | slice | Array) -> list[Array | float]:
    return [column if isinstance(column, float) else column[index] for column in columns]
