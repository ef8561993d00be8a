"""Preparation of one expression or matrix for `lambdify`: closed forms, and real entries."""

from contextlib import suppress
from functools import cached_property

import numpy as np
import sympy as sp
from flint import arb
from sympy.core.assumptions import check_assumptions

from gibbsym.aliases import Array, ExprLike
from gibbsym.errors import GibbsymError, Mismatch
from gibbsym.symbolic.algebra.compact.tidy import tidy
from gibbsym.symbolic.balls.arithmetic import NoEnclosure
from gibbsym.symbolic.calculus.calculation import Calculation
from gibbsym.symbolic.calculus.removable import singular_guards
from gibbsym.symbolic.core.budget import GiveUp
from gibbsym.symbolic.core.complex_parts import PROJECTIONS, is_complex
from gibbsym.symbolic.core.function_table import lookup
from gibbsym.symbolic.core.numbers import exact
from gibbsym.symbolic.core.traversal import (
    OPERATIONS,
    entries_of,
    holds,
    is_undefined,
    nodes,
    substitute,
    symbols_of,
)
from gibbsym.symbolic.derivative import derivative
from gibbsym.symbolic.domain import Point
from gibbsym.symbolic.numeric.ball_route import enclose
from gibbsym.symbolic.numeric.moment_sources import recall

#: Closing an expression must not hold up its evaluation, so the budget is small.
STEPS = 300_000

_ASSUMPTIONS = {
    "positive": lambda x: x > 0,
    "nonnegative": lambda x: x >= 0,
    "negative": lambda x: x < 0,
    "nonpositive": lambda x: x <= 0,
    "nonzero": lambda x: x != 0,
    "integer": lambda x: x % 1 == 0,
    "even": lambda x: x % 2 == 0,
    "odd": lambda x: x % 2 == 1,
}


class Quantity:
    """One result of a lambdified function, a scalar or a matrix, as a flat list of real entries.

    Sums and integrals are closed where possible. A complex entry counts as two real ones. Accuracy
    is measured relative to the largest entry.
    """

    def __init__(self, value: ExprLike | sp.MatrixBase, symbols: tuple[sp.Symbol, ...]) -> None:
        self.known = recall(value)
        if isinstance(value, sp.MatrixBase | sp.NDimArray):
            self.shape, value = tuple(map(int, value.shape)), value.as_immutable()
        else:
            self.shape, value = (), exact(value)
        self.symbols, self.entries, self.is_complex = symbols, entries_of(value), False
        #: What the user wrote, if it holds a sum, an integral or a limit, or was split into parts.
        self.original: sp.Tuple | None = None
        if self.known and set(self.known.source.symbols) <= set(symbols):
            #: The places of the source's symbols among the arguments.
            self.columns = [symbols.index(x) for x in self.known.source.symbols]
            return
        self.known, whole = None, exact(sp.Tuple(*self.entries))
        if missing := [x for x in symbols_of(whole, *symbols) if x not in symbols]:
            raise GibbsymError(f"the expression also depends on {missing}; add them to the symbols")
        closed = _closed(whole)
        _require_known_functions(closed)
        self.is_complex = is_complex(whole)
        if holds(whole, OPERATIONS[1:]) or self.is_complex:
            self.original = whole
        self.entries = self._real_entries(closed)

    def _real_entries(self, whole: sp.Tuple) -> list[sp.Expr]:
        if not self.is_complex:
            return list(whole)
        entries: list[sp.Expr] = []
        for entry in whole:
            try:
                entries += Calculation(None, STEPS).parts(entry)
            except GiveUp:  # a part may not be real somewhere, which ball arithmetic will see
                entries += [sp.re(entry, evaluate=False), sp.im(entry, evaluate=False)]
        return entries

    def shaped(self, rows: Array, batch: tuple[int, ...]) -> Array:
        """Turn one row for each entry into an array with the matrix axes last."""
        if self.is_complex:
            rows = rows[::2] + 1j * rows[1::2]
        return rows.T.reshape(batch + self.shape)[()]

    @cached_property
    def arguments(self) -> list[int]:
        """The indices, among `symbols`, of those on which the quantity depends."""
        used = set(symbols_of(*self.entries, *(self.original or ())))
        return [i for i, x in enumerate(self.symbols) if x in used]

    def meets_assumptions(self, columns: Array) -> Array:
        """Return a mask of the points that meet the closed form's assumptions, such as x > 0."""
        meets = np.ones(columns.shape[1:], bool)
        used = self.original.free_symbols if self.original else ()
        for x, column in zip(self.symbols, columns, strict=True):
            for name in _ASSUMPTIONS if x in used else ():
                if x.assumptions0.get(name):
                    meets &= _ASSUMPTIONS[name](column)
        return meets

    def balls(self, values: list[sp.Expr], bits: int, underflow: bool = False) -> list[arb]:
        """Return the entries at one exact point as balls, by `ball_route.enclose`."""
        point = dict(zip(self.symbols, values, strict=True))
        return enclose(self._entries_at(point), point, bits, underflow)

    def _entries_at(self, point: Point) -> list[sp.Expr]:
        """Return the expressions to evaluate at a point: the closed forms, where they apply.

        Where they do not, or are 0/0, the point is substituted in the original expression.
        """
        if self.original is None:
            return self.entries
        whole = sp.Tuple(*self.entries)
        # An infinite argument is the limit of large ones, which meet the assumptions if ±1 does.
        finite = {x: sp.sign(value) if value.is_infinite else value for x, value in point.items()}
        applies = all(check_assumptions(finite[x], against=x) for x in self.original.free_symbols)
        if finite != point:
            return self.entries if applies else self._real_entries(self.original)
        applies = applies and not holds(whole, (sp.Limit, sp.Subs, sp.Derivative))
        is_plain = all(value.is_Rational for value in point.values())
        if applies and is_plain and not singular_guards(whole, point):
            return self.entries
        there = _closed(substitute(self.original, point))
        if applies and (is_undefined(there) or holds(there, (sp.Limit, sp.Subs))):
            return self.entries  # the original is singular too, and its limit is wanted
        return self._real_entries(there)


def _closed(whole: sp.Tuple) -> sp.Tuple:
    """Close sums, integrals and limits where possible, and take any remaining derivatives.

    Those go under the integral sign without a proof.
    """
    if not holds(whole, OPERATIONS):
        return whole
    # Quadrature needs to see that sinh ln(1 + √2) is exactly 1, where that makes a kink.
    constants = (
        n for n in nodes([whole]) if n.is_Function and n.is_number and n.args[0].has(sp.log)
    )
    whole = whole.xreplace({constant: tidy(constant) for constant in constants})
    with suppress(Mismatch):
        whole = Calculation(None, STEPS).close(whole)
    for node in nodes([whole], (sp.Subs,)):
        if isinstance(node, sp.Derivative) and node.derivative_count.is_Integer:
            taken = derivative(node.expr, *node.variables)
            if not holds(taken, sp.Derivative) and all(x.is_Symbol for x in node.variables):
                return _closed(substitute(whole, {node: taken}))
    return whole


def _require_known_functions(whole: sp.Tuple) -> None:
    """Raise NoEnclosure if the expressions hold a function that cannot be evaluated."""
    for node in nodes([whole], (sp.Limit, sp.Subs, sp.CRootOf)):
        is_call = isinstance(node, sp.Function | sp.Derivative | sp.Max | sp.Min)
        if is_call and not (lookup(node) or isinstance(node, (sp.Piecewise, *PROJECTIONS))):
            raise NoEnclosure(
                f"cannot evaluate {node}; write it in functions that the manual lists"
            )
