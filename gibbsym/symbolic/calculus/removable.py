"""Removable singularities: the value of a formula where it is 0/0, found as a limit."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, lru_cache

import sympy as sp

from gibbsym.symbolic.algebra.compact.tidy import Tidier
from gibbsym.symbolic.algebra.decide import sign_on
from gibbsym.symbolic.balls.arithmetic import NotReal
from gibbsym.symbolic.balls.enclosure import NO_VALUE, Enclosure, constant_sign
from gibbsym.symbolic.calculus.calculation import Calculation
from gibbsym.symbolic.calculus.proof_context import ProofContext
from gibbsym.symbolic.calculus.series.gruntz import SMALL
from gibbsym.symbolic.calculus.series.limits import one_sided
from gibbsym.symbolic.calculus.special_cases import special_values
from gibbsym.symbolic.core.branches import guards
from gibbsym.symbolic.core.budget import GiveUp, library_errors_as
from gibbsym.symbolic.core.function_table import POSITIVE, REAL_LINE, Interval
from gibbsym.symbolic.core.numbers import exact
from gibbsym.symbolic.core.precision import working_precision
from gibbsym.symbolic.core.traversal import is_undefined, substitute, symbols_of
from gibbsym.symbolic.derivative import derivative
from gibbsym.symbolic.domain import Domain, Point

#: The budget for the proof of one limit.
STEPS = 400_000
#: A denominator or radicand that this many bits cannot tell from 0 is treated as singular.
GUARD_BITS = 256

_T = sp.Dummy("t", positive=True)


def value_at(
    expr: sp.Expr | sp.MatrixBase, values: Point, tidy: Tidier | None = None
) -> sp.Expr | sp.MatrixBase:
    """Substitute values into a formula and simplify it, taking the limit where it is 0/0.

    The formula must stand for an analytic quantity, so that its limit along a few lines is its
    value. The result is NaN if no common limit is found.
    """
    tidy = tidy or Tidier(None, values)
    if isinstance(expr, sp.MatrixBase):
        return expr.applyfunc(lambda entry: value_at(entry, values, tidy)).as_immutable()
    value = tidy(exact(expr))
    if not is_undefined(value):
        return value
    t, limits = sp.Dummy("t", positive=True), []
    work = Calculation(tidy.domain)
    try:
        for steps in approaches(len(values), t):
            moved = {x: values[x] + step for x, step in zip(values, steps, strict=True)}
            path = substitute(expr, moved)
            limits += [_along(path, t, work)] if _is_real_near(path, t, {}) else []
        return Tidier(tidy.domain)(_common(limits, work))
    except GiveUp:
        return sp.nan


def approaches(count: int, t: sp.Symbol) -> Iterator[list[sp.Expr]]:
    """Yield displacements of `count` symbols, linear in t, along which to approach a point.

    They are both sides of one line and, for several symbols, one side of another.
    """
    line = [(3 * i + 1) * t for i in range(count)]
    yield line
    yield [-step for step in line]
    if count > 1:
        yield [(-1) ** i * (7 * i * i + 11) * t for i in range(count)]


def _along(path: sp.Expr, t: sp.Symbol, work: ProofContext) -> sp.Expr:
    with library_errors_as(GiveUp):
        real, imaginary = (one_sided(part, t, sp.S.Zero, 1, work) for part in work.parts(path))
    return real + sp.I * imaginary


def limit_at(expr: sp.Expr, point: Point) -> sp.Expr:
    """Return the limit at a point from all directions, or NaN if there is proved to be none.

    Raises GiveUp if neither is proved. Directions in which the formula is not real are left out.
    """
    plain = {x: _plain(x) for x in symbols_of(expr)}  # the point may defy their assumptions
    expr, point = substitute(expr, plain), {plain[x]: point[x] for x in plain}
    if len(point) == 1:
        return _in_one_symbol(expr, *point.popitem())
    singular = singular_guards(expr, point)
    if not singular:
        raise GiveUp("no part is singular there")
    for guard in singular:
        # The wide box serves many points of a sweep. The narrow one settles more signs.
        for box in (_orthant, _small_box):
            with suppress(GiveUp):
                return _in_one_quantity(expr, guard, point, box)
    return _in_polar_coordinates(expr, point, symbols_of(*singular))


@cache
def _plain(x: sp.Symbol) -> sp.Symbol:
    return sp.Dummy(x.name, real=True)


def singular_guards(expr: sp.Expr, point: Point) -> list[sp.Expr]:
    """Return the denominators, radicands and the like that may vanish at the point."""
    with working_precision(GUARD_BITS):
        value = Enclosure(point)

        def may_vanish(guard: sp.Expr) -> bool:
            with suppress(*NO_VALUE):
                return value.value(guard).contains(0)
            return False

        return list(filter(may_vanish, guards(expr)))


@lru_cache(maxsize=1024)
def _in_one_symbol(expr: sp.Expr, x: sp.Symbol, value: sp.Expr) -> sp.Expr:
    t, work = sp.Dummy("t", positive=True), Calculation(None, STEPS)
    paths = (substitute(expr, {x: value + side * t}) for side in (1, -1))
    return _common([_along(path, t, work) for path in paths if _is_real_near(path, t, {})], work)


def _common(limits: list[sp.Expr], work: ProofContext) -> sp.Expr:
    if len(set(limits)) <= 1:
        return limits[0] if limits else sp.nan
    gaps = [value - limits[0] for value in limits[1:]]
    if any(value.is_infinite for value in limits) or any(map(constant_sign, gaps)):
        return sp.nan
    if not all(work.is_zero(part) for gap in gaps for part in work.parts(gap)):
        raise GiveUp("the limits from different sides could not be compared")
    return limits[0]


def _in_one_quantity(
    expr: sp.Expr, guard: sp.Expr, point: Point, box: Callable[[sp.Expr], Interval]
) -> sp.Expr:
    """Return the limit at a point, by expanding in the one quantity, `guard`, that vanishes there.

    The symbols become parameters. The expansion is uniform near the point if none of its conditions
    fails there.
    """
    limits, work = [], Calculation(None, STEPS)
    if not work.is_zero(substitute(guard, point)):
        raise GiveUp("the quantity is not proved to vanish")
    for path in _paths(expr, guard):
        if _is_real_near(path, _T, point):
            ranges = tuple((x, box(value)) for x, value in point.items() if path.has(x))
            value, conditions = _with_conditions(path, ranges)
            if value is None or not all(constant_sign(c, point) for c in conditions):
                raise GiveUp("the expansion is not uniform")
            limits.append(substitute(value, point))
    return _common(limits, work)


@lru_cache(maxsize=256)
def _paths(expr: sp.Expr, guard: sp.Expr) -> list[sp.Expr]:
    """Return the formula with the guard set to t and, if it can be negative, to −t."""
    direction, paths = sign_on(guard), []
    slopes = {x: derivative(guard, x) for x in symbols_of(guard)}
    x = next((x for x, slope in slopes.items() if slope.is_Rational and slope != 0), None)
    for step in (direction * _T,) if direction else (_T, -_T):
        # A linear guard is solved for a symbol, which finds it in every form that it takes.
        moved = {guard: step} if x is None else {x: sp.expand_mul(x + (step - guard) / slopes[x])}
        paths.append(substitute(expr, moved))
    return paths


@lru_cache(maxsize=1024)
def _with_conditions(
    path: sp.Expr, ranges: tuple[tuple[sp.Symbol, Interval], ...]
) -> tuple[sp.Expr | None, list[sp.Expr]]:
    """Return the limit on a box, or None, and what must not vanish for it to hold."""
    work = Calculation(Domain(dict(ranges)), STEPS)
    try:
        value = _along(path, _T, work)
    except GiveUp:
        return None, []
    return value, [*work.nonzero, *(guard for guard in guards(path) if not guard.has(_T))]


def _orthant(value: sp.Expr) -> Interval:
    return {1: POSITIVE, -1: (-sp.oo, sp.S.Zero)}.get(constant_sign(value) or 0, REAL_LINE)


def _small_box(value: sp.Expr) -> Interval:
    margin = SMALL * (abs(value) if value.is_Rational and value else 1)
    return value - margin, value + margin


def _in_polar_coordinates(expr: sp.Expr, point: Point, moving: list[sp.Symbol]) -> sp.Expr:
    """Return the limit along point + t·u as t → 0, if it is the same for all directions u."""
    t, fixed = sp.Dummy("t", positive=True), {x: v for x, v in point.items() if x not in moving}
    work = Calculation(Domain({x: _small_box(value) for x, value in fixed.items()}), STEPS)
    directions = {x: sp.Dummy("u", real=True) for x in moving}
    path = substitute(expr, {x: point[x] + t * u for x, u in directions.items()})
    value = substitute(_along(path, t, work), fixed)
    others = [guard for guard in guards(path) if not guard.has(t)]
    # Each direction has a component that is not 0, and scaling makes the largest one ±1. These
    # directions form a compact set, so conditions that hold on all of it hold uniformly.
    for u in directions.values():
        for end in (1, -1):
            face = work.aside()
            face.nonzero = [substitute(c, {u: sp.Integer(end)}) for c in (*work.nonzero, *others)]
            if 0 in face.nonzero or special_values(face, []):
                raise GiveUp("the expansion fails in some direction")
    sample = substitute(
        value, {u: sp.Integer(3 * i + 1) for i, u in enumerate(directions.values())}
    )
    if value != sample and not work.is_zero(value - sample):
        raise GiveUp("the limit may depend on the direction")
    return sample


def _is_real_near(path: sp.Expr, t: sp.Symbol, point: Point) -> bool:
    """May the formula be real for small t > 0? False only if it is not real at two such t."""
    for bits in (40, 400):
        with working_precision(4 * bits):
            try:
                Enclosure(point | {t: sp.S.Half**bits}).value(path)
            except NotReal:
                continue
            except NO_VALUE:
                return True
            return True
    return False
