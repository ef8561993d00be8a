"""What a manuscript writes and SymPy has no class for. None of these is ever carried out here.

A symbol is named by its LaTeX. One with running indices is a function of them, and its name has
# for each: E_j is `Function("E_{#}")(j)`.
"""

from typing import Self

import sympy as sp
from sympy.core.function import AppliedUndef
from sympy.core.symbol import Str

_MOST_VARIABLES = 6
_RANGED = (sp.Sum, sp.Product, sp.Integral)
#: These never vary, whatever is differentiated.
UNIVERSAL = frozenset({"k_{B}", "k_{b}", r"\hbar"})
INDEX = "#"
#: Where an argument stands in the name of an unknown operation, such as the norm \|@\|.
SLOT = "@"
#: How the name of the dots in a₁ + … + aₙ starts.
OMITTED = "…"


class Notation(sp.Expr):
    """An operation that waits for the checker. Its first argument is what it acts on."""

    is_number = False

    def __new__(cls, *arguments: sp.Basic | str) -> Self:
        return super().__new__(cls, *(Str(x) if isinstance(x, str) else x for x in arguments))

    @property
    def body(self) -> sp.Expr:
        """What it acts on."""
        return self.args[0]

    def _eval_is_commutative(self) -> bool:
        return self.body.is_commutative


class Bracket(Notation):
    """The product in (2πm/β)^{3/2}, kept whole so that the power stays as it was printed."""


class Mean(Notation):
    """⟨body⟩. Its second argument is the label that tells one kind of average from another."""

    is_commutative = True


class Total(Notation):
    """A sum or an integral over a range that is only implied: (body, label, variables)."""


class TotalProduct(Notation):
    """A product over a range that is only implied: (body, label, variables)."""


class Partial(Notation):
    """∂body/∂x, with some variables held fixed: (body, x, held)."""


class At(Notation):
    """The body at x = value: (body, x, value)."""


class Tends(Notation):
    """The limit as x tends to a value: (body, x, value)."""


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


def over(kind: type[sp.Expr], body: sp.Expr, limits: sp.Tuple) -> sp.Expr:
    """Return a `Sum`, a `Product` or an `Integral` just as it is written."""
    node = sp.Expr.__new__(kind, body, limits)
    node.is_commutative = body.is_commutative
    return node


def without_brackets(expr: sp.Expr) -> sp.Expr:
    """Let SymPy share out the powers of products."""
    return expr.replace(Bracket, lambda body: body)


def is_ket(name: str) -> bool:
    """Is this the name of a ket, such as |n⟩?"""
    return name.startswith("|")


def total_differential(expr: sp.Expr) -> sp.Expr | None:
    """Return d(xy) as x dy + y dx. That needs a small formula in plain symbols."""
    expr = without_brackets(expr)
    is_plain = expr.is_commutative and not expr.has(Notation, AppliedUndef, sp.Abs, *_RANGED)
    variables = sorted(
        (x for x in expr.free_symbols if x.name not in UNIVERSAL | {"k", "R"}), key=str
    )
    if (
        not is_plain
        or not 0 < len(variables) <= _MOST_VARIABLES
        or any(is_differential(x.name) for x in variables)
    ):
        return None
    return sp.Add(*(expr.diff(x) * differential_of(x.name) for x in variables))


def differential_of(name: str) -> sp.Symbol:
    """Return the symbol dx."""
    return sp.Symbol(rf"\mathrm{{d}}{{{name}}}")


def is_differential(name: str) -> bool:
    """Is this the name of a differential, such as dE?"""
    return name.startswith(r"\mathrm{d}")
