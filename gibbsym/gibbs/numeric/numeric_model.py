"""`NumericModel`, which holds a model's operators and picks a numerical method for each factor."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import sympy as sp

from gibbsym.aliases import Array
from gibbsym.errors import GibbsymError, NoClosedFormError, TooLargeError
from gibbsym.gibbs.closed.energies import SolvedFactor
from gibbsym.gibbs.closed.log_partition import TracedForm
from gibbsym.gibbs.numeric import too_cold
from gibbsym.gibbs.numeric.caches import DropsCaches
from gibbsym.gibbs.numeric.classical import Energies, Parities
from gibbsym.gibbs.numeric.family import (
    COLD,
    ROUNDING,
    ClosedFormFamily,
    Family,
    Product,
    Rows,
    snapped,
)
from gibbsym.gibbs.numeric.large.quadratic_family import free_family, free_mean
from gibbsym.gibbs.numeric.large.sectors import conserving
from gibbsym.gibbs.numeric.large.symmetric import MAX_BLOCK, Symmetric, can_search
from gibbsym.gibbs.numeric.mixture import Held
from gibbsym.gibbs.numeric.quantum import Quantum, flat_rows
from gibbsym.gibbs.numeric.runner import Runner
from gibbsym.gibbs.numeric.spectral_batch import SpectralBatch, thermal, unpack
from gibbsym.gibbs.numeric.square_root_levels import RadicalEnergies
from gibbsym.gibbs.spectrum.factors import Factor, split
from gibbsym.gibbs.spectrum.quadratic_form import Quadratic, as_quadratic
from gibbsym.gibbs.structure.symmetry import all_commute, averaged
from gibbsym.symbolic.core.traversal import symbols_of
from gibbsym.symbolic.operators.coefficients import machine_number
from gibbsym.symbolic.operators.explicit import Explicit
from gibbsym.symbolic.operators.operator import Operator
from gibbsym.symbolic.operators.space import MAX_MATRIX, MAX_STATES, Space
from gibbsym.symbolic.operators.walsh import walsh
from gibbsym.symbolic.operators.words import index_mask

# The search for symmetry takes a few milliseconds, as one diagonalisation of this size does.
MIN_SEARCHED_STATES = 256
MIN_FREE_STATES = 512  # from here, normal modes are quicker than blocks
MIN_SWEPT_STATES, MIN_SWEEP = 16, 100  # a sweep this large is worth diagonalising just once
FEW_POINTS = 8
MAX_SEARCHED_OBSERVABLES = 12  # more of them seldom share a symmetry, and fit quickest whole
MIN_MEAN_SECTOR = 3  # states. Sectors that are smaller still are quickest in stacks.
USE_SERIES = "take fewer sites, or the series in β that gs.thermodynamics gives with `order`"
MAX_CACHED = 2**22  # numbers in the rows that a model keeps
MAX_TABLE = 2**27  # observables × states, for values that are listed state by state
# Transforms beat a table of values from these sizes on, unless the pairs of parities are too many.
MIN_WALSH_STATES, MIN_WALSH_OBSERVABLES, MAX_PARITIES = 65, 9, 4096


class NumericModel(DropsCaches):
    """The operators of the Gibbs states exp(X − λ·G)/Z, with their evaluation in floats.

    `observables` are the G. `base` is the exponent X of the reference state, or None if that is
    uniform.
    """

    runner = Runner()  # runs the blocks' diagonalisations, in parallel if it has an executor

    def __init__(
        self, space: Space, observables: Sequence[Operator], base: Operator | None
    ) -> None:
        self.space, self.observables, self.base = space, list(observables), base
        self.size = len(self.observables)

    @property
    def parts(self) -> list[Operator]:
        """The observables, followed by X if there is one."""
        return self.observables + ([] if self.base is None else [self.base])

    def weights(self, lagrange: Sequence[sp.Expr]) -> list[sp.Expr]:
        """Return the coefficients of `parts` in K = λ·G − X."""
        return [*lagrange] + ([] if self.base is None else [sp.S.NegativeOne])

    @cached_property
    def split(self) -> tuple[list[Factor], int]:
        """The independent subsystems, and the degeneracy that multiplies their traces."""
        return split(self.space, self.observables, self.base)

    @cached_property
    def whole(self) -> Factor:
        """The entire system as a single `Factor`, neither split nor reduced to fewer qubits."""
        return Factor(self.space, list(range(self.size)), self.observables, self.base)

    @cached_property
    def reference(self) -> "NumericModel":
        """The model whose one observable is X, so that λ = −1 is the reference state."""
        return NumericModel(self.space, self.parts[self.size :], None)

    @cached_property
    def base_mean(self) -> float:
        """The mean of X in the reference state σ ∝ exp X, which ln Z subtracts (B6)."""
        if self.base is None:
            return 0.0
        _, means = self.reference.family.moments(-np.ones((1, 1)), 1)
        return means[0, 0]

    def require_numbers(self) -> None:
        """Refuse operators that hold symbols."""
        if free := symbols_of(*(s for op in self.parts for s in op.free_symbols)):
            raise GibbsymError(
                f"numbers need a value for {free}; substitute it in the operators with `subs`, "
                "or pass the closed forms to gs.lambdify"
            )

    @cached_property
    def family(self) -> Product:
        """The `Family` that evaluates this model's ln Z, means and correlations in floats."""
        self.require_numbers()
        return self.product([numerical(factor, self.runner) for factor in self.split[0]])

    @cached_property
    def _bounds(self) -> Array:
        """For each observable, a rough bound on its norm that needs no matrix."""
        self.require_numbers()
        return np.array(list(map(_bound, self.observables)))

    def require_resolved(self, lam: Array) -> None:
        """Raise PrecisionError if rounding would spoil the weights at these λ, of shape (k, n)."""
        if (self._bounds @ abs(lam)).max(initial=0) > COLD:
            too_cold.require_resolved(self.family, lam)

    def product(self, families: list[Family]) -> Product:
        """Return the whole family, given one for each factor."""
        factors, degeneracy = self.split
        parts = [(family, factor.columns) for family, factor in zip(families, factors, strict=True)]
        return Product(self.size, parts, math.log(degeneracy) - self.base_mean)

    @cached_property
    def is_quantum(self) -> bool:
        """Does any operator have entries off the diagonal?"""
        return not all(op.is_diagonal for op in self.parts)

    @cached_property
    def _quadratic(self) -> Quadratic | None:
        return as_quadratic(self.parts) if self.is_quantum else None

    def by_wick(self, probe: Operator, lam: Array) -> Array | None:
        """Return ⟨probe⟩ at λ (k, n) by Wick's theorem, or None unless large and quadratic."""
        is_large = self.space.dimension >= MIN_FREE_STATES
        if not (is_large and self._quadratic) or isinstance(probe, Explicit):
            return None
        self.require_numbers()
        weights = lam if self.base is None else np.vstack([lam, -np.ones(lam.shape[1])])
        return free_mean(probe, self.parts, self._quadratic, weights)

    def with_whole_probe(self, probe: Operator) -> "NumericModel | None":
        """Return the model with one more observable, whose mean is ⟨probe⟩; or None.

        The probe is symmetrised first, so that the model keeps its symmetries. None means that the
        operators cannot be searched for symmetry, or that the model has independent or reduced
        factors, which the probe might couple.
        """
        factors, degeneracy = self.split
        if len(factors) > 1 or degeneracy > 1 or not can_search([*self.parts, probe]):
            return None
        own = averaged(conserving(probe, self.parts), self.parts) if self.is_quantum else probe
        extended = NumericModel(self.space, [*self.observables, own], self.base)
        extended.runner = self.runner
        return extended

    def _row_length(self, quantum: bool) -> int:
        return self.space.dimension ** (2 if quantum else 1)

    def flat(self, operators: Sequence[Operator], quantum: bool) -> Array:
        """Return a row for each operator: its packed matrix if `quantum`, or else its diagonal."""
        size = self.space.dimension
        self.space.require(MAX_MATRIX if quantum else MAX_STATES, "a whole state")
        if len(operators) * self._row_length(quantum) > MAX_TABLE:
            raise TooLargeError(f"{len(operators)} operators on {size} states are too many to list")
        if quantum:
            return flat_rows(operators, size)[0]
        return np.array([op.diagonal() for op in operators]).reshape(len(operators), size)

    def states(self, lam: Array, quantum: bool = False) -> SpectralBatch:
        """Return the states of the whole system, for λ of shape (n, k)."""
        quantum |= self.is_quantum
        self.require_numbers()
        weights = lam if self.base is None else np.c_[lam, -np.ones(len(lam))]
        if len(self.parts) * self._row_length(quantum) <= MAX_CACHED:
            return thermal(weights @ self.rows(quantum), quantum)
        # Too many to keep, the rows are made and added up one at a time.
        pairs = zip(weights.T, self.parts, strict=True)
        terms = (column[:, None] * self.flat([op], quantum) for column, op in pairs)
        exponents = next(terms)
        for term in terms:
            exponents += term
        return thermal(exponents, quantum)

    @cached_property
    def _rows(self) -> dict[bool, Array]:
        return {}

    def rows(self, quantum: bool) -> Array:
        """Return the observables and X as the rows that `flat` gives, cached if they are small."""
        rows = self._rows[quantum] if quantum in self._rows else self.flat(self.parts, quantum)
        if rows.size <= MAX_CACHED:
            self._rows[quantum] = rows
        return rows


def _bound(op: Operator) -> float:
    if isinstance(op, Explicit):
        return abs(op.triplets()[2]).sum()
    return sum(abs(machine_number(c)) for c in op.terms.values())


def _state_limit(factor: Factor) -> int:
    return MAX_STATES if factor.is_diagonal else MAX_MATRIX


def is_listable(factor: Factor) -> bool:
    """Is the subsystem small enough to enumerate its states, or if quantum to diagonalise whole?"""
    return factor.space.dimension <= _state_limit(factor)


def has_numbers(operators: Sequence[Operator]) -> bool:
    """Can one subsystem be evaluated in floats with no closed form? Nothing is solved here."""
    if operators[0].space.dimension <= MAX_MATRIX:
        return True
    if all(op.is_diagonal for op in operators):
        return operators[0].space.dimension <= MAX_STATES
    if as_quadratic(operators):
        return True
    return can_search(operators) and Symmetric(operators, Runner()).largest_block <= MAX_BLOCK


def _with_reference(of_parts: Family, factor: Factor) -> Family:
    return of_parts if factor.base is None else Held(of_parts, [-1])  # K = λ·G − X


def _by_symmetry(factor: Factor, runner: Runner) -> Family | None:
    """Return a quantum subsystem's family in symmetry blocks, or None if they would not help."""
    states, must = factor.space.dimension, not is_listable(factor)
    if not can_search(factor.parts) or (len(factor.parts) > MAX_SEARCHED_OBSERVABLES and not must):
        return None
    found = Symmetric(factor.parts, runner)
    if must:
        pays = found.largest_block <= MAX_BLOCK
    else:
        few_sectors = found.sector_count <= states // MIN_MEAN_SECTOR
        pays = few_sectors and (found.commute or found.largest_block <= states // 2)
    return _with_reference(found.family(), factor) if pays else None


class _Whole(Quantum):
    """A quantum family that diagonalises its whole matrix at each λ.

    For a long sweep over commuting observables, `for_sweep` diagonalises only once instead.
    """

    @cached_property
    def _diagonalised_once(self) -> Family | None:
        factor = self.factor
        if self.states < MIN_SWEPT_STATES:
            return None
        if self.size == 1 and factor.base is None:
            values = np.linalg.eigvalsh(unpack(self.exponents(np.ones(1)), self.real))
            values = snapped(values, ROUNDING * abs(values).max()) + self.offset
            return Energies.merged(values[None], np.zeros(self.states))
        if not can_search(factor.parts):
            return None
        is_few = len(factor.parts) <= MAX_SEARCHED_OBSERVABLES
        return _by_symmetry(factor, Runner()) if is_few and all_commute(factor.parts) else None

    def for_sweep(self, lam: Rows, count: int, order: int) -> Family:
        is_long = count * self.states**2 >= MIN_SWEEP * MIN_SWEPT_STATES**2 and count >= FEW_POINTS
        return (is_long and self._diagonalised_once) or super().for_sweep(lam, count, order)


def _quantum(factor: Factor, runner: Runner) -> Family:
    if factor.space.dimension < MIN_SEARCHED_STATES:
        return _Whole(factor)
    if factor.space.dimension >= MIN_FREE_STATES and (quadratic := as_quadratic(factor.parts)):
        return _with_reference(free_family(factor.parts, quadratic), factor)
    if (family := _by_symmetry(factor, runner)) is not None:
        return family
    return _Whole(factor) if is_listable(factor) else closed_alone(factor)


def numerical(factor: Factor, runner: Runner = NumericModel.runner) -> Family:
    """Return the `Family` that best evaluates one independent subsystem in floats."""
    states, count = factor.space.dimension, len(factor.operators)
    if not factor.is_diagonal:
        return _quantum(factor, runner)
    if not is_listable(factor):
        return closed_alone(factor)
    log_weights = None if factor.base is None else factor.base.diagonal()
    has_words = not any(isinstance(op, Explicit) for op in factor.operators)
    if states >= MIN_WALSH_STATES and factor.space.is_binary and has_words:
        masks, weights = _parities(factor)
        if count >= MIN_WALSH_OBSERVABLES and len(masks) <= MAX_PARITIES:
            return Parities(len(factor.space.dims), masks, weights, log_weights)
        rows = (walsh(np.bincount(masks, row, states)) for row in weights)
    else:
        rows = (op.diagonal() for op in factor.operators)
    if count * states > MAX_TABLE:
        raise TooLargeError(f"{count} observables on {states} states exceed {MAX_TABLE} values")
    values = np.array(list(rows)).reshape(count, states)
    return Energies.merged(values, np.zeros(states) if log_weights is None else log_weights)


def _parities(factor: Factor) -> tuple[Array, Array]:
    """Return the bit masks of the products of Z that occur, and each observable's coefficients."""
    words = dict.fromkeys(word for op in factor.operators for word in op.terms)
    index = {word: i for i, word in enumerate(words)}
    weights = np.zeros((len(factor.operators), len(words)))
    for row, op in zip(weights, factor.operators, strict=True):
        for word, coefficient in op.terms.items():
            row[index[word]] = machine_number(coefficient)
    return np.array([index_mask(word.z, len(factor.space.dims)) for word in words], int), weights


def closed_alone(factor: Factor) -> ClosedFormFamily:
    """Return a family that evaluates the closed form of a subsystem too large to enumerate."""
    count = len(factor.columns)
    alone = Factor(factor.space, list(range(count)), factor.operators, factor.base)
    form = TracedForm([alone], 1, tuple(sp.Dummy(real=True) for _ in range(count)), sp.S.Zero)
    try:
        _ = form.log_partition
    except NoClosedFormError:
        raise TooLargeError(
            f"2^{math.log2(factor.space.dimension):.4g} states are coupled and have no closed "
            f"form; the limit is {_state_limit(factor)} coupled states, or without `digits` "
            f"{MAX_STATES} that symmetry cuts into blocks of {MAX_BLOCK}. "
            f"Instead, {USE_SERIES}"
        ) from None
    return ClosedFormFamily(form)


def by_energies(solved: SolvedFactor) -> Family | None:
    """Return a fast family from a quantum subsystem's table of exact energies, or None."""
    table = None if solved.factor.is_diagonal else solved.table
    return RadicalEnergies(table, solved.symbols) if table else None
