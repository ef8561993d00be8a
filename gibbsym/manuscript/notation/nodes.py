"""What a manuscript writes and SymPy has no class for. None of these is carried out here."""

from typing import Self

import sympy as sp
from sympy.core.function import AppliedUndef
from sympy.core.symbol import Str

from gibbsym.manuscript.notation.spelling import UNIVERSAL, differential_of, is_differential

RANGED = (sp.Sum, sp.Product, sp.Integral)
_MOST_VARIABLES = 6


class Notation(sp.Expr):
    """An operation that waits for the checker. Its first argument is what it acts on."""

    is_number = False

    def __new__(cls, *arguments: sp.Basic | str) -> Self:
        return super().__new__(cls, *(Str(x) if isinstance(x, str) else x for x in arguments))

    @property
    def body(self) -> sp.Expr:
        """What it acts on."""
        return self.args[0]

    @property
    def bound(self) -> tuple[sp.Expr, ...]:
        """The variables that it runs over, on which its value does not depend."""
        return ()

    def _eval_is_commutative(self) -> bool:
        return self.body.is_commutative


class Bracket(Notation):
    """The product in (2πm/β)^{3/2}, kept whole so that the power stays as it was printed."""


class Mean(Notation):
    """⟨body⟩. Its second argument is the label that tells one kind of average from another."""

    is_commutative = True


class Total(Notation):
    r"""A sum or an integral over a range that is only implied: (body, label, variables).

    The label is what stands at the sign, unless that is just the variables. That of an integral
    starts with \int.
    """

    @property
    def bound(self) -> tuple[sp.Expr, ...]:
        return self.args[2].args


class TotalProduct(Notation):
    """A product over a range that is only implied: (body, label, variables)."""

    @property
    def bound(self) -> tuple[sp.Expr, ...]:
        return self.args[2].args


class Partial(Notation):
    """∂body/∂x, with some variables held fixed: (body, x, held)."""


class At(Notation):
    """The body at x = value: (body, x, value)."""


class Tends(Notation):
    """The limit as x tends to a value: (body, x, value)."""

    @property
    def bound(self) -> tuple[sp.Expr, ...]:
        return (self.args[1],)


class Remainder(Notation):
    """O(body), or the dots that end a series, whose body is 0."""

    is_commutative = True


class WrittenTrace(Notation):
    """The trace of an operator."""

    is_commutative = True


class Adjoint(Notation):
    """The adjoint of an operator or a ket, or the conjugate of a number."""


class WrittenMatrix(Notation):
    """A matrix that is written out. Its arguments are tuples, one for each row."""

    is_commutative = False


class Dot(Notation):
    """The scalar product of two vectors, whose components may be operators."""

    def _eval_is_commutative(self) -> bool:
        return all(vector.is_commutative for vector in self.args)


class Cross(Notation):
    """The vector product of two vectors."""

    def _eval_is_commutative(self) -> bool:
        return all(vector.is_commutative for vector in self.args)


class Unit(Notation):
    """A unit of measurement. Its one argument is its symbol, such as meV."""

    is_commutative = True


class RootOfPremise(Notation):
    """The value of an unknown for which the body vanishes: (body, unknown)."""

    @property
    def bound(self) -> tuple[sp.Expr, ...]:
        return (self.args[1],)


class Eigen(Notation):
    """An eigenvalue or an eigenvector of the body: (body, index, which of the two)."""


class Component(Notation):
    """A component of a vector, or an entry of a matrix: (body, indices…)."""


def bound_by(node: sp.Basic) -> tuple[sp.Expr, ...]:
    """Return the variables that a sum, an integral or a limit runs over."""
    if isinstance(node, RANGED):
        return (node.args[1][0],)
    return node.bound if isinstance(node, Notation) else ()


def over(kind: type[sp.Expr], body: sp.Expr, *limits: sp.Tuple) -> sp.Expr:
    """Return a `Sum`, a `Product` or an `Integral` just as it is written."""
    node = sp.Expr.__new__(kind, body, *limits)
    node.is_commutative = body.is_commutative
    return node


def without_brackets(expr: sp.Expr) -> sp.Expr:
    """Let SymPy share out the powers of products."""
    return expr.replace(Bracket, lambda body: body)


def total_differential(expr: sp.Expr) -> sp.Expr | None:
    """Return d(xy) as x dy + y dx. That needs a small formula in plain symbols."""
    expr = without_brackets(expr)
    is_plain = expr.is_commutative and not expr.has(Notation, AppliedUndef, sp.Abs, *RANGED)
    constants = UNIVERSAL | {"k", "R"}
    variables = sorted((x for x in expr.free_symbols if x.name not in constants), key=str)
    is_small = 0 < len(variables) <= _MOST_VARIABLES
    if not (is_plain and is_small) or any(is_differential(x.name) for x in variables):
        return None
    return sp.Add(*(expr.diff(x) * differential_of(x.name) for x in variables))
