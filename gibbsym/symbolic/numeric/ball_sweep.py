"""Ball arithmetic at many points, for a formula that cancels there, as an entropy does in the cold.

The formula is compiled once. Singular points, and whatever else does not settle, are left to
`ball_route.py`.
"""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import sympy as sp
from flint import arb

from gibbsym.aliases import Array
from gibbsym.symbolic.balls.enclosure import NO_VALUE, Enclosure
from gibbsym.symbolic.balls.integrand_code import program_for
from gibbsym.symbolic.core.precision import working_precision

#: The last is enough for terms of size 1 that cancel to the smallest double.
PRECISIONS = (192, 512, 1280)
DOUBLE_BITS = 53


def sweep(expr: sp.Expr, symbols: Sequence[sp.Symbol], columns: Array) -> Array:
    """Return a real expression at finite points, to a double's digits. NaN means not settled."""
    values = np.full(columns.shape[1], np.nan)
    program = program_for(expr, *symbols)
    if program is None:
        return values
    for bits in PRECISIONS:
        with working_precision(bits), suppress(*NO_VALUE):
            constants = list(map(Enclosure().value, program.constants))
            pending = np.flatnonzero(np.isnan(values))
            for i, point in zip(pending, columns.T[pending].tolist(), strict=True):
                # A float stands for its shortest decimal, as everywhere.
                ball = program.pointwise(*map(arb, map(repr, point)), *constants)
                is_real = isinstance(ball, arb) and ball.is_finite()
                if is_real and ball.rel_accuracy_bits() >= DOUBLE_BITS:
                    values[i] = float(ball)
    return values
