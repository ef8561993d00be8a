"""The quick route: it chooses the code for each point, and says which points are left in doubt."""

import contextvars
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import NoReturn, TypeAlias, TypeVar

import numpy as np
import sympy as sp

from gibbsym.aliases import Array, Foreign
from gibbsym.symbolic.core.budget import GiveUp
from gibbsym.symbolic.numeric.arrays import SCALARS, Column, chunks, taken
from gibbsym.symbolic.numeric.bounded.scopes import Scope
from gibbsym.symbolic.numeric.exponential.array_code import SHORT, Sweep, SweepCode
from gibbsym.symbolic.numeric.exponential.codegen import exponent
from gibbsym.symbolic.numeric.exponential.form import UNIT, ExponentialForm, split
from gibbsym.symbolic.numeric.exponential.scalar_code import PointCode
from gibbsym.symbolic.numeric.exponential.source import attempt, compiled, indented, number, product
from gibbsym.symbolic.numeric.exponential.tame import tame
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
#: NumPy ignores its flags in a copy of the first context, and raises them in one of the second.
#: These are entered much sooner than `errstate`.
_QUIET, _STRICT = contextvars.Context(), contextvars.Context()
_QUIET.run(np.seterr, all="ignore")
_STRICT.run(np.seterr, all="raise")

Key = TypeVar("Key")
Value = TypeVar("Value")


class _Made(dict[Key, Value]):
    """Makes each value when it is first needed."""

    def __init__(self, make: Callable[[Key], Value]) -> None:
        self._make = make

    def __missing__(self, key: Key) -> Value:
        return self.setdefault(key, self._make(key))


class Exponentials:
    """Gives the values that it is sure of. Raises GiveUp for expressions of another kind.

    There is one piece of code for each choice of the largest terms, and for each set of arguments
    that are arrays.
    """

    def __init__(self, symbols: Sequence[sp.Symbol], exprs: Sequence[sp.Expr]) -> None:
        self._symbols, self._exprs, self._form = symbols, exprs, ExponentialForm(exprs)
        self._choose = self._chooser()
        self._points = _Made(self._point)
        self._codes = _Made(self._code)
        self._at_once = _Made(partial(self._short_sweep, is_list=True, otherwise=_in_doubt))
        self._point_by_point = _Made(partial(self._sweep, _peaks))

    def entry(self, is_list: bool, otherwise: Callable[..., Foreign]) -> Callable[..., Foreign]:
        """Return a function for one point or a short sweep, which hands on all else."""
        sweeps = _Made(partial(self._short_sweep, is_list=is_list, otherwise=otherwise))
        # For one point the choice matters only in the cold. Under a logarithm it must be positive.
        signs = ([c > 0 for _, c in terms] for terms in self._form.sums)
        any_choice = [row.index(max(row)) for row in signs]
        return PointCode(self._form, self._symbols, any_choice, {}).function(is_list, sweeps)

    def one_point(self, point: Sequence[float]) -> list[float] | None:
        """Return the values, or None if they are in doubt."""
        try:
            largest, _ = self._choose(*point)
        except _FAILURES:
            return None
        return self._points[largest](*point)

    def many_points(self, columns: Sequence[Column], count: int) -> tuple[list[Array], Array]:
        """Return the values, and the places of those in doubt."""
        values, doubtful = [np.empty(count) for _ in self._form.ratios], [_NOWHERE]
        at_once = self._at_once[tuple(map(type, columns))]
        for chunk in chunks(count, CHUNK):
            part = taken(columns, chunk)
            if (found := at_once(*part)) is None:
                found, places = self._in_rounds(part, chunk.stop - chunk.start)
                doubtful.append(places + chunk.start)
            for row, own in zip(values, found, strict=True):
                row[chunk] = own
        return values, np.concatenate(doubtful)

    @np.errstate(all="ignore")
    def _in_rounds(
        self, columns: Sequence[Column], count: int, tried: tuple[Choice, ...] = ()
    ) -> tuple[list[Array], Array]:
        """Take out the terms that are largest in the middle, and then the same for what is left."""
        try:
            middle = [x if isinstance(x, float) else x.item(count // 2) for x in columns]
            choice = self._choose(*middle)
            if choice in tried or len(tried) == MAX_ROUNDS:
                raise ArithmeticError("another round would not help")
            sweep = self._point_by_point[choice, tuple(map(type, columns))]
            values, is_sure = sweep(count, *columns)
        except _FAILURES:
            return [np.full(count, np.nan) for _ in self._form.ratios], np.arange(count)
        if not len(places := np.flatnonzero(~is_sure)):
            return values, places
        found, left = self._in_rounds(taken(columns, places), len(places), (*tried, choice))
        for row, own in zip(values, found, strict=True):
            row[places] = own
        return values, places[left]

    def _short_sweep(
        self, kinds: Kinds | None, is_list: bool, otherwise: Callable[..., Foreign]
    ) -> Callable[..., Foreign]:
        """Return a function for numbers and flat arrays that gives all values, or hands on.

        It takes one bound on the error for all points. That is quicker, but T = 0 can spoil it.
        """
        if not kinds or set(kinds) - SCALARS != {np.ndarray}:
            return otherwise
        names = [f"x{i}" for i in range(len(kinds))]
        arrays = [x for x, kind in zip(names, kinds, strict=True) if kind is np.ndarray]
        fits = [f"{arrays[0]}.ndim == 1", f"0 < (count := len({arrays[0]})) <= {CHUNK}"]
        fits += [f"{x}.shape == (count,)" for x in arrays[1:]]
        fits += [f"{x}.dtype == FLOAT" for x in arrays]
        middle = ", ".join(f"{x}.item(count // 2)" if x in arrays else x for x in names)
        arguments = ", ".join(names)
        result = "return values" if is_list else "return values[0]"
        by_form = [
            *(f"{x} = float({x})" for x in names if x not in arrays),
            f"values, is_sure = quiet().run(sweeps[choose({middle})], count, {arguments})",
            "if 0 not in is_sure.tobytes():",
            *indented([result]),
        ]
        body = attempt(by_form)
        scope: Scope = {"FLOAT": np.dtype(float), "quiet": _QUIET.copy, "strict": _STRICT.copy}
        scope["sweeps"] = _Made(lambda choice: self._sweep(_peak, (choice, kinds)))
        scope |= {"choose": self._choose, "otherwise": otherwise}
        with suppress(GiveUp):
            scope["tame"] = tame(self._symbols, self._arrays(kinds), self._exprs)
            as_written = attempt([f"values = strict().run(tame, {arguments})", result])
            body = [f"if count < {SHORT}:", *indented(as_written), *body]
        lines = [f"if {' and '.join(fits)}:", *indented(body), f"return otherwise({arguments})"]
        return compiled(arguments, lines, scope)

    def _arrays(self, kinds: Kinds) -> tuple[sp.Symbol, ...]:
        return tuple(x for x, kind in zip(self._symbols, kinds, strict=True) if kind is np.ndarray)

    def _sweep(self, size: Callable[[Array], Array | float], key: tuple[Choice, Kinds]) -> Sweep:
        choice, kinds = key
        code = self._codes[choice, self._arrays(kinds)]
        return code.function(size) if code else _fail

    def _code(self, key: tuple[Choice, tuple[sp.Symbol, ...]]) -> SweepCode | None:
        (largest, rises), arrays = key
        by_variable = dict(zip(self._form.exponents, rises, strict=True))
        try:
            return SweepCode(self._form, self._symbols, largest, by_variable, arrays)
        except GiveUp:
            return None

    def _point(self, largest: tuple[int, ...]) -> Callable[..., list[float] | None]:
        try:
            code = PointCode(self._form, self._symbols, largest, {})
        except GiveUp:
            return _in_doubt
        return code.function(True, _Made(lambda _: _in_doubt))

    def _chooser(self) -> Callable[..., Choice]:
        """Return the code that makes the choice at one point."""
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
