"""Reading the products that are not those of numbers: a · b, a × b, A ⊗ B and the like."""

import sympy as sp

from gibbsym.manuscript.hints.kinds import VECTORS
from gibbsym.manuscript.notation.nodes import Cross, Dot
from gibbsym.manuscript.notation.shapes import is_vector_valued
from gibbsym.manuscript.notation.spelling import atom
from gibbsym.manuscript.reading.context import InformalReader

#: Products of which nothing is known, not even that they commute.
OTHER_PRODUCTS = (
    r"\otimes", r"\oplus", r"\wedge", r"\circ", r"\star", r"\cup", r"\cap",
    r"\bmod", r"\mod", r"\div", r"\land", r"\lor", r"\vee", r"\setminus", r"\odot", r"\backslash",
)  # fmt: skip
VECTOR_PRODUCTS = {r"\times": Cross, r"\cdot": Dot}


def other_product(p: InformalReader, sign: str, left: sp.Expr) -> sp.Expr:
    """Read the right operand. It binds less tightly than juxtaposition, as in AB ⊗ CD."""
    right = p.factor()
    while p.at_factor():
        right *= p.factor()
    return atom(f"(@{sign} @)", [left, right], not (left.is_commutative and right.is_commutative))


def holds_vector(p: InformalReader, value: sp.Expr) -> bool:
    """Is it a vector by its spelling, or has the text said that it is one?"""
    is_declared = value.is_Symbol and p.scope.usage.kinds.get(value.name) in VECTORS
    return is_declared or is_vector_valued(value, with_hats=True)


def vector_product(p: InformalReader, sign: str, left: sp.Expr) -> sp.Expr:
    """Read on to the next vector. If there is none, the sign is a plain product."""
    right = -p.factor() if p.take("-") else p.factor()
    while not holds_vector(p, right) and p.at_factor():
        right *= p.factor()
    if not holds_vector(p, right):
        return left * right
    is_symmetric = sign == r"\cdot" and left.is_commutative and right.is_commutative
    return VECTOR_PRODUCTS[sign](*sorted([left, right], key=str) if is_symmetric else (left, right))
