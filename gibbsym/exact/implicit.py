"""Exact constants that are known by the equation that they solve."""

import itertools
from collections.abc import Callable
from typing import Any

import sympy as sp
from flint import arb, ctx

from gibbsym.exact.balls import to_float

_serial = itertools.count()


class Implicit(sp.AtomicExpr):
    """A real constant. `refine(bits)` returns a ball with that many good bits."""

    # Not `is_number`: SymPy would evaluate every expression that holds one, to learn its sign.
    is_commutative = is_real = True
    _best: tuple[int, arb | None]

    def __new__(cls, name: str, refine: Callable[[int], arb]) -> "Implicit":
        self = sp.AtomicExpr.__new__(cls)
        self.name, self._refine, self._serial, self._best = name, refine, next(_serial), (0, None)
        return self

    def _hashable_content(self) -> tuple[int]:
        return (self._serial,)

    def enclosure(self) -> arb:
        if self._best[0] < ctx.prec:
            self._best = (ctx.prec, self._refine(ctx.prec))
        return self._best[1]

    def _eval_evalf(self, prec: int) -> sp.Float:
        return to_float(self, prec)

    def _sympystr(self, printer: Any) -> str:
        return self.name

    def _latex(self, printer: Any) -> str:
        return printer._print(sp.Symbol(self.name))
