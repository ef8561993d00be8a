"""Whether a formula stands for a number, a vector or an operator, as far as its spelling tells."""

import re
from functools import lru_cache

import sympy as sp
from sympy.core.function import AppliedUndef

from gibbsym.manuscript.notation.nodes import Adjoint, Bracket, Cross, Partial, Total
from gibbsym.manuscript.notation.spelling import is_ket, is_vector

_LINEAR = (Partial, Total, sp.Sum, sp.Integral, Bracket)
_UNIT_VECTOR = re.compile(r"\\hat\{([a-z]|\\(mathbf|boldsymbol|vec)\{)")
_REMEMBERED = 20_000


def has_direction(name: str) -> bool:
    """Is it the name of a vector, or a small letter with a hat, as a unit vector has?"""
    return is_vector(name) or bool(_UNIT_VECTOR.match(name))


@lru_cache(maxsize=_REMEMBERED)
def is_vector_valued(expr: sp.Basic, with_hats: bool = False) -> bool:
    """Is it a vector, or a sum, a multiple or a derivative of one?"""
    if isinstance(expr, sp.Symbol | AppliedUndef):
        return has_direction(expr.name) if with_hats else is_vector(expr.name)
    if isinstance(expr, _LINEAR):
        return is_vector_valued(expr.args[0], with_hats)
    parts = expr.args if expr.is_Add or expr.is_Mul else ()
    return isinstance(expr, Cross) or any(is_vector_valued(part, with_hats) for part in parts)


@lru_cache(maxsize=_REMEMBERED)
def is_number_valued(expr: sp.Basic) -> bool:
    """Is it no operator and no ket? What starts with a bra and ends with a ket is a number."""
    if expr.is_commutative is not False:
        return True
    if isinstance(expr, sp.Symbol | AppliedUndef):
        return False
    if expr.is_Mul:
        first, *_, last = [x for x in expr.args if not is_number_valued(x)] * 2 or [None, None]
        return first is None or (isinstance(first, Adjoint) and _is_ket(first.body, last))
    return bool(expr.args) and all(map(is_number_valued, expr.args)) and not _is_table(expr)


def _is_ket(*parts: sp.Basic) -> bool:
    return all(isinstance(x, sp.Symbol | AppliedUndef) and is_ket(x.name) for x in parts)


def _is_table(expr: sp.Basic) -> bool:
    return all(isinstance(row, sp.Tuple) for row in expr.args)
