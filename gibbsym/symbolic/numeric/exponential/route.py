"""Evaluation of an exponential form in floats, by code that suits each point's largest terms.

Points at which the error test fails are reported as doubtful, for a slower method to redo.
"""

from collections.abc import Callable, Sequence
from typing import NoReturn, TypeAlias, TypeVar

import numpy as np
import sympy as sp

from gibbsym.aliases import Array
from gibbsym.symbolic.core.budget import GiveUp
from gibbsym.symbolic.numeric.arrays import Column, chunks, taken
from gibbsym.symbolic.numeric.exponential.array_code import Sweep, SweepCode
from gibbsym.symbolic.numeric.exponential.codegen import exponent
from gibbsym.symbolic.numeric.exponential.form import UNIT, ExponentialForm, split
from gibbsym.symbolic.numeric.exponential.scalar_code import PointCode
from gibbsym.symbolic.numeric.exponential.source import compiled, number, product
from gibbsym.symbolic.numeric.exponential.variables import Variables

#: The points in one chunk of a sweep, whose table should fit a processor's cache.
CHUNK = 8192
#: A sweep may cross this many ground states before the rest is left in doubt.
MAX_ROUNDS = 6

#: The place of the largest term in each sum, and whether each exponential is above 1.
Choice: TypeAlias = tuple[tuple[int, ...], tuple[bool, ...]]

Kinds: TypeAlias = tuple[type, ...]

_NOWHERE = np.empty(0, int)
_FAILURES = (ArithmeticError, ValueError)

Key = TypeVar("Key")
Value = TypeVar("Value")


class _Made(dict[Key, Value]):
    """A dict that computes a missing value by `make(key)`, and keeps it."""

    def __init__(self, make: Callable[[Key], Value]) -> None:
        self._make = make

    def __missing__(self, key: Key) -> Value:
        return self.setdefault(key, self._make(key))


class Exponentials:
    """A fast float evaluator for expressions that are ratios of sums of exponentials.

    It raises GiveUp for expressions of another kind. There is one piece of code for each choice of
    the largest terms, and for each set of arguments that are arrays.
    """

    def __init__(self, symbols: Sequence[sp.Symbol], exprs: Sequence[sp.Expr]) -> None:
        self._symbols, self._exprs, self._form = symbols, exprs, ExponentialForm(exprs)
        self._choose = self._chooser()
        self._points = _Made(self._point)
        self._sweeps = _Made(self._sweeps_for)

    def one_point(self, point: Sequence[float]) -> list[float] | None:
        """Return the expressions' values at one point, or None if they may be inaccurate."""
        try:
            largest, _ = self._choose(*point)
        except _FAILURES:
            return None
        return self._points[largest](*point)

    def many_points(self, columns: Sequence[Column], count: int) -> tuple[list[Array], Array]:
        """Return an array for each expression, and the indices of the points that are doubtful."""
        if 0 < count <= CHUNK:
            return self._in_rounds(columns, count)
        values, doubtful = [np.empty(count) for _ in self._form.ratios], [_NOWHERE]
        for chunk in chunks(count, CHUNK):
            found, places = self._in_rounds(taken(columns, chunk), chunk.stop - chunk.start)
            doubtful.append(places + chunk.start)
            for row, own in zip(values, found, strict=True):
                row[chunk] = own
        return values, np.concatenate(doubtful)

    @np.errstate(all="ignore")
    def _in_rounds(
        self, columns: Sequence[Column], count: int, tried: tuple[Choice, ...] = ()
    ) -> tuple[list[Array], Array]:
        """Evaluate with the middle point's largest terms, and recur on the points that fail."""
        try:
            middle = [x if isinstance(x, float) else x.item(count // 2) for x in columns]
            choice = self._choose(*middle)
            if choice in tried or len(tried) == MAX_ROUNDS:
                raise ArithmeticError("another round would not help")
            for sweep in self._sweeps[choice, tuple(map(type, columns))]:
                values, is_sure = sweep(count, *columns)
                if is_sure.all():
                    return values, _NOWHERE
        except _FAILURES:
            return [np.full(count, np.nan) for _ in self._form.ratios], np.arange(count)
        places = np.flatnonzero(~is_sure)
        found, left = self._in_rounds(taken(columns, places), len(places), (*tried, choice))
        for row, own in zip(values, found, strict=True):
            row[places] = own
        return values, places[left]

    def _sweeps_for(self, key: tuple[Choice, Kinds]) -> tuple[Sweep, Sweep]:
        """Return code with one error bound for all points, and slower code with one for each."""
        (largest, rises), kinds = key
        arrays = [x for x, kind in zip(self._symbols, kinds, strict=True) if kind is np.ndarray]
        by_variable = dict(zip(self._form.exponents, rises, strict=True))
        try:
            code = SweepCode(self._form, self._symbols, largest, by_variable, arrays)
        except GiveUp:
            return _fail, _fail
        return code.function(_peak), code.function(_peaks)

    def _point(self, largest: tuple[int, ...]) -> Callable[..., list[float] | None]:
        try:
            code = PointCode(self._form, self._symbols, largest, {})
        except GiveUp:
            return _in_doubt
        return code.function()

    def _chooser(self) -> Callable[..., Choice]:
        """Compile the function that finds, at one point, the largest term of each sum."""
        form = self._form
        variables = Variables(form, self._symbols, (), form.exponents.values())
        lines = [f"z{i} = {exponent(form, ((i, UNIT),))}" for i in form.exponents]
        for k, terms in enumerate(form.sums):
            exponentials = (split(monomial, form.exponents)[0] for monomial, _ in terms)
            powers = ([product(number(n), f"z{i}") for i, n in m] for m in exponentials)
            lines.append(f"sum{k} = [{', '.join(' + '.join(row) or '0.0' for row in powers)}]")
        largest = "".join(f"sum{k}.index(max(sum{k})), " for k in range(len(form.sums)))
        rises = "".join(f"z{i} > 0.0, " for i in form.exponents)
        lines = [*variables.lines, *lines, f"return ({largest}), ({rises})"]
        return compiled(", ".join(variables.arguments), lines, variables.scope)


def _in_doubt(*_: object) -> None:
    return None


def _fail(*_: object) -> NoReturn:
    raise ArithmeticError("there is no code for this choice")


def _peak(moduli: Array) -> float:
    """Return the largest entry, or NaN if there is one. For short arrays `max` is slower."""
    return moduli.item(moduli.argmax())


def _peaks(moduli: Array) -> Array:
    """Return the largest entry at each point."""
    return moduli if moduli.ndim == 1 else moduli.max(0, initial=0)
