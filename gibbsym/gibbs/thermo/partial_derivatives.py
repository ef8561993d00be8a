"""The derivative (∂x/∂y) at fixed z, as the ratio of the Jacobians ∂(x, z) and ∂(y, z)."""

from collections.abc import Sequence

import sympy as sp
from sympy.matrices.utilities import dotprodsimp

from gibbsym.errors import GibbsymError
from gibbsym.symbolic.derivative import Differentiator


def jacobians(
    x: sp.Expr,
    y: sp.Expr,
    held: Sequence[sp.Expr],
    known: Sequence[sp.Symbol],
    conserved: Sequence[sp.Symbol],
    derive: Differentiator,
) -> tuple[sp.Expr, sp.Expr]:
    """Return both, by some of the `known` symbols, of which the first is the thermal variable."""
    named = [s for z in (y, *held, x) if len(z.free_symbols) == 1 for s in z.free_symbols]
    moving = list(dict.fromkeys([*(s for s in named if s in known), known[0]]))
    spare = [s for s in known if s not in moving]
    missing = len(held) + 1 - len(moving)
    if 0 < missing == len(spare) or 0 < missing == len(set(spare) & set(conserved)):
        moving += spare[:missing]
    elif missing > 0:
        raise GibbsymError(
            f"it is unclear which of {spare} may vary; add the others to `fixed` or to `constants`"
        )
    moving = moving[: len(held) + 1]
    with dotprodsimp(False):  # SymPy would expand each product, which can take minutes
        top, bottom = (derive.jacobian([z, *held], moving).det("laplace") for z in (x, y))
    return top, bottom
