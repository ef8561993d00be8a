"""A SymPy atom for a real constant with no formula, which a routine computes to any precision."""

import uuid
from collections.abc import Callable

import sympy as sp
from flint import arb, ctx
from sympy.printing.printer import Printer

from gibbsym.symbolic.balls.enclosure import Enclosed, Enclosure, constant_sign


class Implicit(Enclosed, sp.AtomicExpr):
    """A named real constant, defined by `refine(bits)`, which returns a ball of that accuracy."""

    # Not `is_number`: SymPy would evaluate every expression that holds one, to learn its sign.
    is_commutative = is_real = True
    is_number = False
    _best: tuple[int, arb | None]

    def __new__(cls, name: str, refine: Callable[[int], arb], identity: str = "") -> "Implicit":
        self = sp.AtomicExpr.__new__(cls)
        self.name, self._refine, self._best = name, refine, (0, None)
        self._identity = identity or uuid.uuid4().hex  # a copy is the same constant
        return self

    def __reduce_ex__(self, protocol: object) -> tuple[type, tuple[object, ...]]:
        return Implicit, (self.name, self._refine, self._identity)

    def _hashable_content(self) -> tuple[str, str]:
        return self.name, self._identity

    def enclosure(self, value: Enclosure) -> arb:
        if self._best[0] < ctx.prec:
            self._best = (ctx.prec, self._refine(ctx.prec))
        return self._best[1]

    def _sympystr(self, printer: Printer) -> str:
        return self.name

    def _latex(self, printer: Printer) -> str:
        return printer._print(sp.Symbol(self.name))


def is_real_number(constant: sp.Expr) -> bool:
    """Is it real and finite? SymPy cannot tell that of a formula in `Implicit` constants."""
    if constant.is_real is not None or not constant.has(Implicit):
        return bool(constant.is_real)
    return constant_sign(1 + constant**2) == 1
