"""The reference (prior) state σ of a Gibbs manifold, stored by an exponent X with σ ∝ exp X."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import sympy as sp

from gibbsym.aliases import Array
from gibbsym.errors import GibbsymError
from gibbsym.gibbs.closed.response import expectation
from gibbsym.gibbs.density.exact_logarithm import (
    eigenvalues,
    exact_logarithm,
    mean_logarithm,
    populations,
)
from gibbsym.gibbs.spectrum.factors import blocks
from gibbsym.symbolic.algebra.decide import sign_on
from gibbsym.symbolic.operators.convert import observable
from gibbsym.symbolic.operators.explicit import Explicit
from gibbsym.symbolic.operators.operator import Operator, SignedMatrix
from gibbsym.symbolic.operators.space import Space
from gibbsym.symbolic.operators.systems import System

#: An eigenvalue from LAPACK is off by up to this, times the size and the largest eigenvalue.
EIGENVALUE_NOISE = 4e-16
MAX_COMPARED_EXACTLY = 4096  # more weights count as equal if their floats are
SINGULAR = (
    "the reference state must have full rank, and this one has an eigenvalue that is {}; "
    "mix in a little of the uniform state, or leave out the impossible outcomes"
)


class Exponential(ABC):
    """The interface of a state whose logarithm is known, so that it can serve as a reference."""

    _is_exact = False

    @abstractmethod
    def _exponent(self) -> Operator:
        """Return ln ρ up to a constant."""


@dataclass
class Reference:
    """The reference state σ ∝ exp X of a manifold, with X as `exponent`."""

    space: Space | None = None  # None if the state is uniform on any system
    exponent: Operator | None = None  # None for the uniform state
    density: Operator | None = None  # σ up to a factor, if it was given as a matrix or weights
    from_numerical_state: bool = False

    @cached_property
    def mean(self) -> sp.Expr:
        """The exact expectation value tr σX of the exponent, which ln Z subtracts."""
        if self.exponent is None:
            return sp.S.Zero
        if self.density is None:
            return expectation(self.exponent, [-1], [self.exponent])
        return mean_logarithm(self.density)

    @property
    def is_exact(self) -> bool:
        """Is σ free of rounding errors?"""
        return not self.from_numerical_state and not (self.density and self.density.rounded)

    @classmethod
    def from_exponent(cls, exponent: Operator) -> "Reference":
        """Return the state exp X / tr exp X."""
        return cls(exponent.space, exponent)

    def exponent_on(self, space: Space) -> Operator | None:
        """Return X as an operator on a compatible `space`, or None if σ is uniform."""
        return None if self.exponent is None else self.exponent.on(space)


def as_reference(value: object) -> Reference:
    """Convert a Gibbs state, density matrix or weights to a `Reference` of full rank.

    None or a system gives the uniform state.
    """
    if value is None:
        return Reference()
    if isinstance(value, Reference):
        return value
    if isinstance(value, System):
        return Reference(value.space)
    if isinstance(value, Exponential):
        exponent = value._exponent()
        return Reference(exponent.space, exponent, from_numerical_state=not value._is_exact)
    state = observable(value, "the reference state")
    if state.free_symbols:
        if any(sign_on(p) in (0, -1) for p, _ in populations(state)):
            raise GibbsymError(SINGULAR.format("zero or negative"))
        return Reference(state.space, exact_logarithm(state), state)
    logarithm = _Logarithm(state.space, *_float_logarithm(state), _ExactLogarithm(state))
    return Reference(state.space, None if _is_uniform(state) else logarithm, state)


def _is_uniform(state: Operator) -> bool:
    if not state.is_diagonal or np.ptp(state.diagonal()) > 0:
        return False
    if state.rounded or state.space.dimension > MAX_COMPARED_EXACTLY:
        return True
    return len(eigenvalues(state)) == 1


class _ExactLogarithm:
    """The exact ln σ, derived on first use and shared by all copies of a `_Logarithm`."""

    def __init__(self, state: Operator) -> None:
        self.state = state

    @cached_property
    def value(self) -> Operator:
        return exact_logarithm(self.state)


class _Logarithm(Explicit):
    """The operator ln σ as a matrix of floats, whose exact entries are derived only on demand."""

    rounded = False

    def __init__(
        self, space: Space, rows: Array, columns: Array, values: Array, exact: _ExactLogarithm
    ) -> None:
        super().__init__(space, rows, columns, values)
        self._exact = exact

    def on(self, space: Space) -> Operator:
        return _Logarithm(space, self.rows, self.columns, self.values, self._exact)

    def pieces(self) -> Iterator[SignedMatrix]:
        return self._exact.value.pieces()


def _float_logarithm(state: Operator) -> tuple[Array, Array, Array]:
    """Return the rows, columns and values of ln σ in floats, diagonalising block by block."""
    size = state.space.dimension
    if state.is_diagonal:
        weights, index = state.diagonal(), np.arange(size)
        _require_positive(weights, noise=0)
        log_total = np.log(weights.max()) + np.log((weights / weights.max()).sum())  # no overflow
        return index, index, np.log(weights) - log_total
    matrix = state.numpy()
    logarithm = np.zeros_like(matrix)
    for group in blocks(size, *np.nonzero(matrix)):
        block = np.ix_(group, group)
        p, vectors = np.linalg.eigh(matrix[block])
        _require_positive(p, EIGENVALUE_NOISE * len(p) * abs(p).max() if len(p) > 1 else 0)
        if matrix.trace().real <= 0:
            raise GibbsymError(SINGULAR.format("negative"))
        logarithm[block] = (vectors * np.log(p / matrix.trace().real)) @ vectors.conj().T
    rows, columns = np.nonzero(logarithm)
    return rows, columns, logarithm[rows, columns]


def _require_positive(values: Array, noise: float) -> None:
    if values.min() <= noise:
        raise GibbsymError(SINGULAR.format("negative" if values.min() < -noise else "zero"))
