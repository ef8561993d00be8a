"""Expressions in non-commuting symbols, evaluated on small integer matrices in ball arithmetic."""

import math
import random
from collections.abc import Iterator
from functools import reduce

import sympy as sp
from flint import acb, acb_mat

from gibbsym.symbolic.balls.arithmetic import NoEnclosure, NotReal
from gibbsym.symbolic.balls.enclosure import Enclosure
from gibbsym.symbolic.core.budget import GiveUp
from gibbsym.symbolic.core.complex_parts import real_and_imaginary
from gibbsym.symbolic.domain import Point
from gibbsym.symbolic.operators.noncommuting.commutators import Trace, holds_operators
from gibbsym.symbolic.operators.noncommuting.free_algebra import is_hermitian

#: The size of each sample, and whether it is complex. Small matrices obey identities of their own:
#: for those of size n, the shortest has the degree 2n.
SAMPLES = [(2, False)] * 6 + [(2, True)] * 3 + [(3, False), (3, True), (4, True), (6, True)]
_SCALAR_FUNCTIONS = (sp.exp, sp.log, sp.sin, sp.cos, sp.tan, sp.sinh, sp.cosh, sp.tanh)
_PROJECTIONS = {sp.Abs: abs, sp.re: lambda z: z.real, sp.im: lambda z: z.imag}


def samples(
    atoms: list[sp.Expr], kinds: list[tuple[int, bool]] = SAMPLES
) -> Iterator[tuple[int, Point]]:
    """Yield pairs (size, values), with a small pseudo-random integer matrix for each symbol.

    `kinds` lists each size, and whether its matrices are complex. Every call gives the same ones.
    """
    rng = random.Random(0)
    for count, (size, is_complex) in enumerate(kinds):
        reach, point = 1 if count < 4 else 2, {}  # the first are the easiest to check by hand
        for atom in atoms:
            parts = [[rng.randint(-reach, reach) for _ in range(size**2)] for _ in range(2)]
            real, imaginary = (sp.ImmutableMatrix(size, size, part) for part in parts)
            matrix = real + sp.I * imaginary * int(is_complex)
            point[atom] = matrix + matrix.H if is_hermitian(atom) else matrix
        yield size, point


class MatrixEnclosure:
    """Evaluates expressions as matrices of complex balls, given a value for each symbol.

    A scalar becomes a multiple of the identity.
    """

    def __init__(self, size: int, matrices: Point, scalars: Point) -> None:
        self._one = acb_mat(size, size, [int(i == j) for i in range(size) for j in range(size)])
        self._real = Enclosure({x: Enclosure()(value) for x, value in scalars.items()})
        self._known = {
            atom: acb_mat(size, size, list(map(self._number, matrix)))
            for atom, matrix in matrices.items()
        }

    def _number(self, expr: sp.Expr) -> acb:
        return acb(*map(self._real, real_and_imaginary(expr)))

    def __call__(self, expr: sp.Expr) -> acb_mat:
        """Return the value, or NaN where there is none. Raises GiveUp if it knows no rule."""
        if expr not in self._known:
            try:
                self._known[expr] = self._evaluate(expr)
            except (NotReal, ZeroDivisionError):
                self._known[expr] = self._one * acb(math.nan)
            except NoEnclosure as reason:
                raise GiveUp(str(reason)) from None
        return self._known[expr]

    def _evaluate(self, expr: sp.Expr) -> acb_mat:
        if expr.is_Add or expr.is_Mul:
            return reduce(acb_mat.__add__ if expr.is_Add else acb_mat.__mul__, map(self, expr.args))
        if isinstance(expr, sp.adjoint | sp.conjugate | sp.transpose):
            value = self(expr.args[0])
            value = value if isinstance(expr, sp.conjugate) else value.transpose()
            return value if isinstance(expr, sp.transpose) else value.conjugate()
        if not holds_operators(expr):
            return self._one * self._number(expr)
        if isinstance(expr, Trace):
            return self._one * self(expr.args[0]).trace()
        if expr.is_Pow and expr.exp.is_Integer:
            base = self(expr.base)
            return (base if expr.exp > 0 else base.inv()) ** abs(int(expr.exp))
        if all(part.is_commutative for part in expr.args):
            return self._one * self._of_scalars(expr)
        if isinstance(expr, sp.exp):
            return self(expr.args[0]).exp()
        if isinstance(expr, sp.sin | sp.cos | sp.sinh | sp.cosh):
            unit = acb(0, 1) if isinstance(expr, sp.sin | sp.cos) else acb(1)
            up, down = ((self(expr.args[0]) * (sign * unit)).exp() for sign in (1, -1))
            return (
                (up + down) / 2 if isinstance(expr, sp.cos | sp.cosh) else (up - down) / (2 * unit)
            )
        raise GiveUp(f"{expr} cannot be evaluated on matrices")

    def _of_scalars(self, expr: sp.Expr) -> acb:
        """Evaluate a function or a power whose arguments are scalars that hold traces."""
        if not (expr.is_Pow or isinstance(expr, (*_SCALAR_FUNCTIONS, *_PROJECTIONS))):
            raise GiveUp(f"{expr} cannot be evaluated on matrices")
        value, *others = (self(part)[0, 0] for part in expr.args)
        if expr.is_Pow:
            return value ** others[0]
        if type(expr) in _PROJECTIONS:
            return acb(_PROJECTIONS[type(expr)](value))
        return getattr(value, type(expr).__name__)()
