"""Evaluate the symbolic formulas of `formulas.py` in floats, so that each is written only once."""

import inspect
from collections.abc import Callable
from functools import cache

import sympy as sp

from gibbsym.aliases import Array
from gibbsym.symbolic.numeric.lambdify import lambdify

Formula = Callable[..., sp.Expr]


@cache
def compiled(formula: Formula) -> Callable[..., Array]:
    """Compile a function that builds a SymPy formula into a numerical one, and cache the result."""
    symbols = sp.symbols(f"x:{len(inspect.signature(formula).parameters)}", real=True)
    return lambdify(symbols, formula(*symbols))


def formula_value(formula: Formula, *values: float) -> float:
    """Evaluate one of the symbolic formulas at numerical arguments, and return a float."""
    return float(compiled(formula)(*values))
