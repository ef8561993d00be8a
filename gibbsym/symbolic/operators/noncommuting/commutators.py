"""Commutators and traces, of operators and of SymPy's non-commuting symbols."""

from collections import defaultdict

import sympy as sp
from sympy.printing.latex import LatexPrinter
from sympy.printing.str import StrPrinter

from gibbsym.aliases import Foreign
from gibbsym.errors import GibbsymError
from gibbsym.symbolic.core.numbers import exact
from gibbsym.symbolic.core.traversal import nodes
from gibbsym.symbolic.operators.convert import operator
from gibbsym.symbolic.operators.operator import Operator, require_few_products
from gibbsym.symbolic.operators.words import Word, summed


class Trace(sp.Expr):
    """The trace of an expression in non-commuting symbols. That of 1 is the dimension."""

    is_commutative = True

    def __new__(cls, argument: sp.Expr) -> sp.Expr:
        return sp.S.Zero if argument == 0 else sp.Expr.__new__(cls, sp.sympify(argument))

    def _sympystr(self, printer: StrPrinter) -> str:
        return f"trace({printer._print(self.args[0])})"

    def _latex(self, printer: LatexPrinter) -> str:
        return rf"\operatorname{{tr}}\left({printer._print(self.args[0])}\right)"


def _does_not_commute(part: sp.Expr) -> bool:
    """Is this part non-commuting? SymPy says so of every `Limit`, so those are passed over."""
    return part.is_commutative is False and not part.has(sp.Limit)


def holds_operators(value: object) -> bool:
    """Is this a SymPy expression with a non-commuting symbol or a trace in it?"""
    if not isinstance(value, sp.Expr) or value.is_Matrix:
        return False
    parts = nodes([value], (sp.MatrixExpr,))
    return any(
        isinstance(part, Trace)
        or (isinstance(part, sp.Expr) and not part.is_Matrix and _does_not_commute(part))
        for part in parts
    )


def _operand(value: Foreign) -> Operator | sp.Expr:
    if isinstance(value, sp.MatrixExpr) and not isinstance(value, sp.MatrixBase):
        raise GibbsymError(
            f"{value} has no entries; for any size, use sympy.Symbol(name, commutative=False)"
        )
    if isinstance(value, sp.Expr | int | float | complex) and not isinstance(value, sp.MatrixBase):
        return exact(value)
    return operator(value)


def commutator(a: Foreign, b: Foreign) -> Operator | sp.Expr:
    """Return [A, B] = AB − BA.

    Parameters
    ----------
    a, b : operator or sympy.Expr
        Two operators, as anything that `gs.operator` takes, or two expressions in SymPy's
        non-commuting symbols.

    Examples
    --------
    >>> import gibbsym as gs
    >>> (a,) = gs.bosons(1)
    >>> gs.commutator(a, a.dag)
    Operator((1)*1)
    >>> gs.commutator(*sp.symbols("A B", commutative=False))
    A*B - B*A
    """
    left, right = _operand(a), _operand(b)
    if isinstance(left, Operator) and isinstance(right, Operator):
        return _by_overlaps(*left._with(right))
    return left * right - right * left


def _by_overlaps(a: Operator, b: Operator) -> Operator:
    """Return the commutator [a, b], from only those pairs of terms that share a site."""
    on_site = defaultdict(list)
    for word in b.terms:
        for site in word.sites:
            on_site[site].append(word)
    overlaps = sum(len(on_site[site]) for word in a.terms for site in word.sites)
    require_few_products(min(overlaps, len(a.terms) * len(b.terms)))
    terms: list[tuple[Word, sp.Expr]] = []
    for word, coefficient in a.terms.items():
        near = {other: b.terms[other] for site in word.sites for other in on_site[site]}
        left, right = Operator(a.space, {word: coefficient}), Operator(a.space, near)
        terms += (left * right - right * left).terms.items()
    return Operator(a.space, summed(terms), a.rounded or b.rounded)


def trace(a: Foreign) -> sp.Expr:
    """Return tr A.

    Parameters
    ----------
    a : operator or sympy.Expr
        The trace of an operator is worked out. That of an expression in non-commuting symbols
        stays as it is, and `verify` knows it to be linear and cyclic. `trace(1)` is the dimension.

    Examples
    --------
    >>> import gibbsym as gs
    >>> gs.trace(gs.spins(1)[0].z ** 2)
    2
    >>> A, B = sp.symbols("A B", commutative=False)
    >>> gs.verify(gs.trace(A * B), gs.trace(B * A))
    proved
    """
    value = _operand(a)
    return (
        value.space.dimension * uniform_mean(value) if isinstance(value, Operator) else Trace(value)
    )


def uniform_mean(op: Operator) -> sp.Expr:
    """Return tr A / d, the mean of an operator in the maximally mixed state."""
    shares = (
        coefficient / sp.prod(op.space.dims[site] for site in word.sites)
        for word, coefficient in op.terms.items()
        if word.is_diagonal and not word.z
    )
    return sp.Add(*shares)
