"""A guard against exact powers with huge exponents, as in a ring of 10²³ sites.

SymPy turns (2x)^N into 2^N x^N at once, and would fill the memory with the digits of 2^N.
"""

import sympy as sp

from gibbsym.errors import TooLargeError
from gibbsym.symbolic.core.traversal import entries_of, nodes, substitute

MAX_WRITTEN_OUT = 10**5  # the largest exponent to which a number is raised


def has_numerical_factor(base: sp.Expr) -> bool:
    """Has this product a rational factor other than 0 and ±1, whose power SymPy would compute?"""
    bases = (factor.as_base_exp()[0] for factor in sp.Mul.make_args(base))
    return any(x.is_Rational and x not in (-1, 0, 1) for x in bases)


def require_writable(expr: sp.Basic, values: dict[sp.Symbol, sp.Expr]) -> None:
    """Raise TooLargeError if substituting `values` would raise a number to a huge power."""
    for node in nodes(entries_of(expr)):
        is_huge = node.is_Pow and node.exp.is_Rational and abs(node.exp.p) > MAX_WRITTEN_OUT
        if is_huge and has_numerical_factor(substitute(node.base, values)):
            raise TooLargeError(
                f"the exact value holds a number to the power {node.exp}, past the limit of "
                f"{MAX_WRITTEN_OUT}; use `at` with `digits`, or a symbol for the size"
            )
