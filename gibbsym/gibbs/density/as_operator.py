"""Converting a user's density matrix to an `Operator`, with checks of its trace and positivity."""

import numpy as np
import sympy as sp

from gibbsym.aliases import Foreign
from gibbsym.errors import GibbsymError
from gibbsym.gibbs.density.in_floats import NEGATIVE_TOLERANCE
from gibbsym.symbolic.operators.convert import observable
from gibbsym.symbolic.operators.foreign import is_qutip
from gibbsym.symbolic.operators.operator import Operator

TRACE_TOLERANCE = 1e-6  # lets through probabilities that were printed to six digits


def state_operator(value: Foreign) -> Operator:
    """Return a density matrix, a ket of QuTiP or a list of probabilities as an operator."""
    if is_qutip(value) and value.isket:
        value = value.proj()
    state = observable(value, "the state")
    if state.free_symbols:
        return state
    with np.errstate(over="ignore"):
        trace = state.diagonal().sum()
    if abs(trace - 1) > TRACE_TOLERANCE:
        raise GibbsymError(
            f"a state must have trace 1, and this has {trace:.6g}; normalise it, "
            "or for a state vector pass its projector"
        )
    lowest = (state.diagonal() if state.is_diagonal else np.linalg.eigvalsh(state.numpy())).min()
    if lowest < -NEGATIVE_TOLERANCE:
        raise GibbsymError(f"a state cannot have the negative eigenvalue {lowest:.3g}")
    return state


def exact_trace_of_product(a: Operator, b: Operator) -> sp.Expr:
    """Return tr AB, unexpanded."""
    entries = b.entries()
    return sp.Add(*(value * entries.get((j, i), 0) for (i, j), value in a.entries().items()))
