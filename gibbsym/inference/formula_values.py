"""Numbers from `formulas`, so that what is computed is what was proved."""

import inspect
from collections.abc import Callable
from functools import cache

import sympy as sp

from gibbsym.aliases import Array
from gibbsym.symbolic.numeric.lambdify import lambdify

Formula = Callable[..., sp.Expr]


@cache
def compiled(formula: Formula) -> Callable[..., Array]:
    """Return a formula as a numerical function of the same arguments."""
    symbols = sp.symbols(f"x:{len(inspect.signature(formula).parameters)}", real=True)
    return lambdify(symbols, formula(*symbols))


def formula_value(formula: Formula, *values: float) -> float:
    """Return a formula's value at some numbers."""
    return float(compiled(formula)(*values))
