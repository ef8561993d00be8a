"""Observables and a reference state, and the numerical family that they define."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import sympy as sp

from gibbsym.errors import GibbsymError, NoClosedFormError, TooLargeError
from gibbsym.exact.trees import symbols_of
from gibbsym.operators.explicit import Explicit
from gibbsym.operators.operator import Operator, machine_number
from gibbsym.operators.space import MAX_MATRIX, MAX_STATES, Space
from gibbsym.operators.walsh import walsh
from gibbsym.operators.words import index_mask
from gibbsym.solve.classical import Energies, Parities
from gibbsym.solve.family import Array, Family, Formula, Product
from gibbsym.solve.quantum import Quantum, flat_rows
from gibbsym.solve.radicals import RadicalEnergies
from gibbsym.solve.thermal import Thermal, thermal
from gibbsym.spectrum.closed import TracedForm
from gibbsym.spectrum.energies import SolvedFactor
from gibbsym.spectrum.factors import Factor, split

MAX_CACHED = 2**22
MAX_TABLE = 2**27  # observables × states, for values that are listed state by state


class Model:
    """The states exp(X − λ·G)/Z. The exponent X of the reference is `base`, or None if uniform."""

    def __init__(
        self, space: Space, observables: Sequence[Operator], base: Operator | None
    ) -> None:
        self.space, self.observables, self.base = space, list(observables), base
        self.size = len(self.observables)
        self._rows: dict[bool, Array] = {}

    @property
    def parts(self) -> list[Operator]:
        return self.observables + ([] if self.base is None else [self.base])

    @cached_property
    def split(self) -> tuple[list[Factor], int]:
        return split(self.space, self.observables, self.base)

    @cached_property
    def reference(self) -> "Model":
        """The model whose one observable is X, so that λ = −1 is the reference state."""
        return Model(self.space, self.parts[self.size :], None)

    @cached_property
    def base_mean(self) -> float:
        """⟨X⟩ in the reference state, which B6 subtracts."""
        return (
            0.0
            if self.base is None
            else self.reference.family.moments(-np.ones((1, 1)), 1)[1][0, 0]
        )

    def require_numbers(self) -> None:
        if free := symbols_of(*(s for op in self.parts for s in op.free_symbols)):
            raise GibbsymError(
                f"numbers need a value for {free}; substitute it in the operators with `subs`, "
                "or pass the closed forms to gs.lambdify"
            )

    @cached_property
    def family(self) -> Product:
        self.require_numbers()
        return self.product([numerical(factor) for factor in self.split[0]])

    def product(self, families: list[Family]) -> Product:
        factors, degeneracy = self.split
        parts = [(family, factor.columns) for family, factor in zip(families, factors, strict=True)]
        return Product(self.size, parts, math.log(degeneracy) - self.base_mean)

    @cached_property
    def is_quantum(self) -> bool:
        return not all(op.is_diagonal for op in self.parts)

    def flat(self, operators: Sequence[Operator], quantum: bool) -> Array:
        """Return operators on the whole system as rows, in the form of `thermal`."""
        size = self.space.dimension
        self.space.require(MAX_MATRIX if quantum else MAX_STATES, "a whole state")
        if len(operators) * size ** (1 + quantum) > MAX_TABLE:
            raise TooLargeError(f"{len(operators)} operators on {size} states are too many to list")
        if quantum:
            return flat_rows(operators, size)[0]
        return np.array([op.diagonal() for op in operators]).reshape(len(operators), size)

    def states(self, lam: Array, quantum: bool = False) -> Thermal:
        """Return the states of the whole system, for λ of shape (n, k)."""
        quantum |= self.is_quantum
        self.require_numbers()
        weights = np.c_[lam, -np.ones(len(lam))][:, : len(self.parts)]
        if len(self.parts) * self.space.dimension ** (1 + quantum) <= MAX_CACHED:
            return thermal(weights @ self.rows(quantum), quantum)
        exponents = weights[:, :0] @ self.flat([], quantum)
        for column, op in zip(weights.T, self.parts, strict=True):
            exponents += column[:, None] * self.flat([op], quantum)
        return thermal(exponents, quantum)

    def rows(self, quantum: bool) -> Array:
        """Return `parts` as rows."""
        rows = self._rows[quantum] if quantum in self._rows else self.flat(self.parts, quantum)
        if rows.size <= MAX_CACHED:
            self._rows[quantum] = rows
        return rows


def is_listable(factor: Factor) -> bool:
    return factor.space.dimension <= (MAX_STATES if factor.is_diagonal else MAX_MATRIX)


def numerical(factor: Factor) -> Family:
    """Choose how to evaluate one factor."""
    states, count = factor.space.dimension, len(factor.operators)
    if not is_listable(factor):
        return closed_alone(factor)
    if not factor.is_diagonal:
        return Quantum(factor)
    log_weights = None if factor.base is None else factor.base.diagonal()
    if (
        states > 64
        and factor.space.is_binary
        and not any(isinstance(op, Explicit) for op in factor.operators)
    ):
        masks, weights = _parities(factor)
        if count > 8 and len(masks) <= 4096:
            return Parities(len(factor.space.dims), masks, weights, log_weights)
        rows = (walsh(np.bincount(masks, row, states)) for row in weights)
    else:
        rows = (op.diagonal() for op in factor.operators)
    if count * states > MAX_TABLE:
        raise TooLargeError(f"{count} observables on {states} states exceed {MAX_TABLE} values")
    values = np.array(list(rows)).reshape(count, states)
    return Energies.merged(values, np.zeros(states) if log_weights is None else log_weights)


def _parities(factor: Factor) -> tuple[Array, Array]:
    index = {word: i for i, word in enumerate({w: 0 for op in factor.operators for w in op.terms})}
    weights = np.zeros((len(factor.operators), len(index)))
    for row, op in zip(weights, factor.operators, strict=True):
        for word, coefficient in op.terms.items():
            row[index[word]] = machine_number(coefficient)
    return np.array([index_mask(word.z, len(factor.space.dims)) for word in index], int), weights


def closed_alone(factor: Factor) -> Formula:
    """The closed form of a factor that is too large to list."""
    count = len(factor.columns)
    alone = Factor(factor.space, list(range(count)), factor.operators, factor.base)
    form = TracedForm([alone], 1, tuple(sp.Dummy(real=True) for _ in range(count)), sp.S.Zero)
    try:
        form.log_partition  # noqa: B018
    except NoClosedFormError:
        limit = MAX_STATES if factor.is_diagonal else MAX_MATRIX
        raise TooLargeError(
            f"2^{math.log2(factor.space.dimension):.4g} states are "
            "coupled and have no closed form; "
            f"the limit is {limit} coupled states"
        ) from None
    return Formula(form.lagrange, form.quantity)


def by_energies(solved: SolvedFactor) -> Family | None:
    """A quantum factor is evaluated quickest from its exact levels."""
    table = None if solved.factor.is_diagonal else solved.table
    return RadicalEnergies(table, solved.symbols) if table else None
