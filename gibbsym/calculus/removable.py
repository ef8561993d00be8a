"""Values at points where a formula is 0/0."""

import random
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import sympy as sp
from flint import arb

from gibbsym.algebra.decide import is_zero
from gibbsym.algebra.tidy import Tidier
from gibbsym.calculus.limits import limit
from gibbsym.exact.balls import Enclosure, NotReal
from gibbsym.exact.budget import GiveUp
from gibbsym.exact.numbers import exact
from gibbsym.exact.trees import is_undefined, nodes, substitute


def value_at(expr: Any, values: dict[sp.Symbol, sp.Expr], tidy: Tidier | None = None) -> Any:
    """Substitute into an expression or matrix and tidy it. A removable singularity is filled."""
    tidy = tidy or Tidier(None, values)
    if isinstance(expr, sp.MatrixBase):
        return expr.applyfunc(lambda entry: value_at(entry, values, tidy)).as_immutable()
    value = tidy(exact(expr))
    if {sp.nan, sp.zoo} & set(nodes([value])):
        return Tidier(tidy.domain)(limit_at(expr, tuple(values.items())))
    return value


@lru_cache(maxsize=1024)
def limit_at(expr: sp.Expr, place: tuple[tuple[sp.Symbol, sp.Expr], ...]) -> sp.Expr:
    """Return the limit at a point if all approaches agree on it, and NaN otherwise."""
    t, limits = sp.Dummy("t", positive=True), []
    for steps in approaches(len(place), t):
        along = substitute(expr, {s: x + step for (s, x), step in zip(place, steps, strict=True)})
        if not _is_real_near(along, t):
            continue
        try:
            limits.append(limit(along, t, sp.S.Zero))
        except GiveUp:
            return expr if not is_undefined(substitute(expr, dict(place))) else sp.nan
        if limits[-1] != limits[0] and (
            sp.Tuple(*limits).has(sp.oo, -sp.oo) or not is_zero(limits[-1] - limits[0])
        ):
            return sp.nan
    return limits[0] if limits and not is_undefined(limits[0]) else sp.nan


def approaches(count: int, t: sp.Symbol) -> Iterator[list[sp.Expr]]:
    """Both sides for one symbol. For more, also parabolas, which expose x²/y and its kin."""
    rng = random.Random(0)
    line = [(3 * i + 1) * t for i in range(count)]
    yield line
    yield [-step for step in line]
    if count > 1:
        yield [rng.randint(11, 29) * (-1) ** i * t for i in range(count)]
        for slow in range(min(count, 3)):
            yield [(i + 2) * t ** (1 if i == slow else 2) for i in range(count)]


def _is_real_near(expr: sp.Expr, t: sp.Symbol) -> bool:
    others = dict.fromkeys(expr.free_symbols, arb.nan())
    try:
        Enclosure(others | {t: arb(2) ** -40})(expr)
    except NotReal:
        return False
    return True
