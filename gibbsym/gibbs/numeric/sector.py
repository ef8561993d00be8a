"""Numerical evaluation within one sector, in which conserved observables have given values."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
import sympy as sp

from gibbsym.errors import GibbsymError, TooLargeError
from gibbsym.gibbs.numeric.classical import Energies
from gibbsym.gibbs.numeric.family import Family, Product
from gibbsym.gibbs.numeric.large.blocks import has_value
from gibbsym.gibbs.numeric.large.sectors import MAX_FLIPS
from gibbsym.gibbs.numeric.large.symmetric import MAX_BLOCK, Symmetric, can_search
from gibbsym.gibbs.numeric.mixture import Held
from gibbsym.gibbs.numeric.runner import Runner
from gibbsym.symbolic.operators.coefficients import machine_number
from gibbsym.symbolic.operators.operator import Operator
from gibbsym.symbolic.operators.space import MAX_STATES

Sector: TypeAlias = Sequence[tuple[Operator, sp.Expr]]  # each observable with its value
NO_STATE = "no state has the values that `sector` asks for; give eigenvalues of its observables"


def blocks_within(operators: Sequence[Operator], sector: Sector, runner: Runner) -> Symmetric:
    """Return the symmetry blocks that lie within a sector of given conserved values.

    The blocks' observables are the operators, followed by those that define the sector.
    """
    everything = [*operators, *(op for op, _ in sector)]
    in_words = [Operator(op.space, op.terms) for op in everything]
    values = {len(operators) + i: machine_number(x).real for i, (_, x) in enumerate(sector)}
    blocks = Symmetric(in_words, runner, values) if can_search(in_words) else None
    if blocks is None or blocks.largest_block > MAX_BLOCK:
        raise TooLargeError(
            f"levels and sectors are limited to {MAX_STATES} states that symmetry cuts into blocks "
            f"of {MAX_BLOCK}, and to terms that flip {MAX_FLIPS} sites; take fewer sites"
        )
    if not blocks.multiplets:
        raise GibbsymError(NO_STATE)
    return blocks


def family_within(operators: Sequence[Operator], sector: Sector, runner: Runner) -> Family:
    """Return the `Family` of the operators, with the trace restricted to the sector's states."""
    family: Family
    if all(op.is_diagonal for op in [*operators, *(op for op, _ in sector)]):
        wanted = ((op.diagonal(), machine_number(x).real) for op, x in sector)
        tests = (has_value(values, x, abs(values).max()) for values, x in wanted)
        if not (inside := np.all(list(tests), axis=0)).any():
            raise GibbsymError(NO_STATE)
        values = np.array([op.diagonal()[inside] for op in operators])
        family = Energies.merged(values, np.zeros(values.shape[1]))
    else:
        family = Held(blocks_within(operators, sector, runner).family(), [0.0] * len(sector))
    return Product.of(family)
