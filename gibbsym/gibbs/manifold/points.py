"""Evaluating a Gibbs state at one λ, in floats or in ball (interval) arithmetic.

`GibbsState` computes every quantity through `StatePoint`, which has a subclass for each arithmetic.
Each result is a scalar or a NumPy array; in floats, the axes of a batch come first.
"""

import itertools
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property, reduce

import numpy as np
import sympy as sp
from flint import acb, arb

from gibbsym.aliases import Array
from gibbsym.errors import GibbsymError
from gibbsym.gibbs.closed.lehmann import coupled_part
from gibbsym.gibbs.density import in_balls
from gibbsym.gibbs.density.density import Density
from gibbsym.gibbs.density.in_floats import (
    LOG_ZERO,
    ROUNDING,
    Eigenstates,
    FloatDensity,
    MatrixDensity,
)
from gibbsym.gibbs.density.kernels import KUBO_MORI, Kernel, imaginary_time, monotone
from gibbsym.gibbs.manifold.backend import Backend
from gibbsym.gibbs.numeric.ball_moments import Certified
from gibbsym.gibbs.numeric.numeric_model import NumericModel, is_listable
from gibbsym.gibbs.numeric.spectral_batch import pack, unpack
from gibbsym.gibbs.spectrum.factors import Factor, diagonal_values
from gibbsym.symbolic.balls.enclosure import Enclosure
from gibbsym.symbolic.domain import below
from gibbsym.symbolic.operators.coefficients import machine_number, vanishes
from gibbsym.symbolic.operators.convert import observable
from gibbsym.symbolic.operators.explicit import Explicit
from gibbsym.symbolic.operators.operator import Operator
from gibbsym.symbolic.operators.space import MAX_MATRIX, Space
from gibbsym.symbolic.operators.subsystems import Sites, entry_probe, subspace

SMALL_SYSTEM = 256  # up to here, any expectation value comes from the whole density matrix
MAX_BY_MEANS = 16  # rows of a reduced state whose entries are found one by one
CHUNK_ENTRIES = 2**20  # of the states of a batch that are held at once


class StatePoint(ABC):
    """The interface that computes a Gibbs state's quantities at given λ, in one kind of number."""

    backend: Backend

    @abstractmethod
    def lagrange(self) -> Array:
        """Return λ."""

    @abstractmethod
    def moment(self, order: int) -> Array:
        """Return ln Z for order 0, the means g for 1, and the correlation matrix C for 2."""

    @abstractmethod
    def density_matrix(self) -> Array:
        """Return ρ."""

    @abstractmethod
    def probabilities(self) -> Array:
        """Return the diagonal of ρ."""

    @abstractmethod
    def expect(self, probe: Operator) -> Array:
        """Return tr ρA."""

    @abstractmethod
    def partition_function(self) -> Array:
        """Return Z."""

    @abstractmethod
    def reduced(self, keep: Sites) -> Density:
        """Return the reduced state of the sites in `keep`, in that order, tracing out the rest."""

    @abstractmethod
    def metric(self, factor: Factor, kernel: Kernel, operators: Sequence[Operator]) -> Array:
        """Return the quantum Fisher matrix Σ w(pᵢ, pⱼ) δAᵢⱼ δBⱼᵢ of operators on one subsystem."""

    @abstractmethod
    def correlator(self, a: Operator, b: Operator, tau: Array) -> Array:
        """Return tr(ρ^(1−τ) A ρ^τ B)."""

    def fisher(self, kind: str) -> Array:
        """Return the quantum Fisher matrix of this kind in λ, summed over independent factors."""
        kernel = monotone(kind)
        if kind == KUBO_MORI or self._is_classical():
            return self.moment(2)
        model = self.backend.model
        factors = [factor for factor in model.split[0] if factor.columns]
        zeros = 0 * self.lagrange() + 0
        total = zeros[..., None] + zeros[..., None, :]
        for factor in factors:
            place = np.ix_(factor.columns, factor.columns)
            total[..., *place] += self.metric(factor, kernel, factor.operators)
        return total

    def _is_classical(self) -> bool:
        """Are all operators diagonal, so that every kind of quantum Fisher metric equals C?"""
        return all(factor.is_diagonal for factor in self.backend.model.split[0])

    def _reduced_by_means(self, keep: Sites, unit: object) -> Array:
        """A reduced state from expectation values, for a system too large to write out.

        `unit` is i in this arithmetic.
        """
        space = self.backend.model.space
        own = subspace(space, keep)
        own.require(MAX_BY_MEANS, "a reduced state of a system this large")
        entries = {}
        for i, j in itertools.combinations_with_replacement(range(own.dimension), 2):
            probe = entry_probe(space, keep, i, j)
            if i != j and not self.backend.model.is_quantum:
                probe *= 0
            real = self.expect((probe + probe.dag) / 2)
            imaginary = (
                0 if probe.is_diagonal else unit * self.expect((probe - probe.dag) / (2 * sp.I))
            )
            entries[i, j], entries[j, i] = real + imaginary, real - imaginary
        states = range(own.dimension)
        matrix = np.array([[entries[i, j] for j in states] for i in states])
        return np.moveaxis(matrix, (0, 1), (-2, -1))

    def entropy(self) -> Array:
        """Return ln Z + λ·g."""
        linear = (self.lagrange() * self.moment(1)).sum(-1)  # first, since g brings ln Z with it
        return self.moment(0) + linear

    def mean_logarithm(self, expect: Callable[[Operator], Array]) -> Array:
        """Return the mean of ln ρ = X − ⟨X⟩ − λ·G − ln Z in the state that `expect` averages in."""
        model, lagrange = self.backend.model, np.moveaxis(self.lagrange(), -1, 0)
        linear = sum(x * expect(op) for x, op in zip(lagrange, model.observables, strict=True))
        reference = 0 if model.base is None else expect(model.base) - self._reference_mean()
        return reference - linear - self.moment(0)

    @abstractmethod
    def _reference_mean(self) -> Array:
        """Return ⟨X⟩ in the reference state σ ∝ exp X."""


def chunks(count: int, entries: int) -> list[slice]:
    """Slice `count` states of `entries` numbers each into chunks of bounded size, at least one."""
    step = max(CHUNK_ENTRIES // entries, 1)
    return [slice(start, start + step) for start in range(0, max(count, 1), step)]


def _with_probe(model: NumericModel, probe: Operator) -> list[NumericModel]:
    """Return copies of the model, each with one part of `probe` added as a last observable.

    With its λ at 0 the state is unchanged, and the means of the parts add up to ⟨probe⟩.
    """
    parts = [probe]
    if not isinstance(probe, Explicit) and model.space.dimension > SMALL_SYSTEM:
        halves = (Operator(probe.space, {word: c}) for word, c in probe.terms.items())
        parts = [(half + half.dag) / 2 for half in halves]
    return [NumericModel(model.space, [*model.observables, part], model.base) for part in parts]


class FloatPoint(StatePoint):
    """Computes the quantities of a Gibbs state, or of a batch of them, in floats."""

    def __init__(self, backend: Backend, lagrange: Array) -> None:
        self.backend, self._lagrange = backend, lagrange
        self._shape = lagrange.shape[:-1]
        self._rows = lagrange.reshape(math.prod(self._shape), lagrange.shape[-1])
        self._moments: list[Array] = []
        if np.isfinite(lagrange).all():
            backend.require_resolved(self._rows.T)

    def _batch_first(self, values: Array) -> Array:
        """Move the flat batch axis of a `Family` result to the front, and restore its shape."""
        return np.moveaxis(values, -1, 0).reshape(self._shape + values.shape[:-1])[()]

    def _read_states(self, read: Callable[[Array], Array]) -> Array:
        """Apply `read` to the batch's packed density matrices in chunks, and join the results."""
        model = self.backend.model
        entries = model.space.dimension ** (2 if model.is_quantum else 1)
        pieces = chunks(len(self._rows), entries)
        found = np.concatenate([read(model.states(self._rows[piece]).flat) for piece in pieces])
        return found.reshape(self._shape + found.shape[1:])[()]

    def lagrange(self) -> Array:
        return self._lagrange

    def moment(self, order: int) -> Array:
        if len(self._moments) <= order:
            self._moments = self.backend.family.moments(self._rows.T, order)
        return self._batch_first(self._moments[order])

    def entropy(self) -> Array:
        """Return S = ln Z + λ·g, in the family's own form, which avoids cancellation."""
        return self._batch_first(self.backend.family.entropy(self._rows.T))

    def density_matrix(self) -> Array:
        model = self.backend.model
        model.space.require(MAX_MATRIX, "a density matrix")
        if not model.is_quantum:
            return self.probabilities()[..., None] * np.eye(model.space.dimension)
        if any(np.iscomplexobj(op.triplets()[2]) for op in model.parts):
            return self._read_states(unpack)
        return self._read_states(lambda flat: unpack(flat).real)

    def probabilities(self) -> Array:
        model = self.backend.model
        stride = model.space.dimension + 1 if model.is_quantum else 1
        return self._read_states(lambda flat: flat[:, ::stride])

    def expect(self, probe: Operator) -> Array:
        model = self.backend.model
        if model.space.dimension <= SMALL_SYSTEM:
            (row,) = model.flat([probe], model.is_quantum)
            return self._read_states(lambda flat: flat @ row)
        if (means := model.by_wick(probe, self._rows.T)) is not None:
            return self._batch_first(means)
        total = np.zeros(len(self._rows))
        columns = np.vstack([self._rows.T, total])
        whole = model.with_whole_probe(probe)
        for extended in [whole] if whole else _with_probe(model, probe):
            _, means = extended.family.moments(columns, 1)
            total += means[-1]
        return self._batch_first(total)

    def partition_function(self) -> Array:
        log_partition = self.moment(0)
        with np.errstate(over="ignore"):
            return np.exp(log_partition)

    def _reference_mean(self) -> Array:
        return np.array(self.backend.model.base_mean)

    def _eigenstates(self, factor: Factor) -> FloatDensity:
        return self.backend.eigenstates(factor).at(self._lagrange)

    def whole_state(self) -> FloatDensity:
        """Return ρ, diagonalised."""
        return self._eigenstates(self.backend.model.whole)

    def reduced(self, keep: Sites) -> Density:
        model = self.backend.model
        if is_listable(model.whole):
            return self.whole_state().reduced(keep)
        matrices = np.real_if_close(self._reduced_by_means(keep, 1j))
        return MatrixDensity(subspace(model.space, keep), matrices, error=ROUNDING)

    def metric(self, factor: Factor, kernel: Kernel, operators: Sequence[Operator]) -> Array:
        pieces = chunks(len(self._rows), len(operators) * factor.space.dimension**2)
        states = (self.backend.eigenstates(factor).at(self._rows[piece]) for piece in pieces)
        found = np.concatenate([state.metric(kernel, operators) for state in states])
        return found.reshape(self._shape + found.shape[1:])

    def correlator(self, a: Operator, b: Operator, tau: Array) -> Array:
        whole = self.backend.model.whole
        shape = np.broadcast_shapes(self._shape, tau.shape)
        times = np.broadcast_to(tau, shape).reshape(-1, 1)
        rows = np.broadcast_to(self._lagrange, shape + self._rows.shape[1:]).reshape(
            len(times), self._rows.shape[1]
        )
        single = None if self._shape else self._eigenstates(whole)
        found = []
        for piece in chunks(len(times), whole.space.dimension**2):
            states = single or self.backend.eigenstates(whole).at(rows[piece])
            found.append(states.correlator(imaginary_time(times[piece]), a, b))
        return np.concatenate(found).reshape(shape)[()]


def _ground_space(op: Operator, sign: int) -> tuple[float, Array, Array]:
    """Return the least eigenvalue of ±op, its eigenvectors as columns, and the other ones."""
    matrix = sign * op.numpy()
    if op.is_diagonal and not op.rounded and (table := diagonal_values(op, len(matrix))):
        # Sums in floats would split equal values, and no tolerance tells that from a small gap.
        values = [sign * value for value in table[0]]
        used = np.unique(table[1]).tolist()
        least = reduce(lambda a, b: b if below(b, a) else a, (values[i] for i in used))
        is_ground = np.isin(table[1], [i for i in used if vanishes(values[i] - least)])
        energy, vectors = machine_number(least).real, np.eye(len(matrix))
    else:
        energies, vectors = np.linalg.eigh(matrix)
        noise = ROUNDING * abs(energies).sum()
        is_ground = energies <= energies[0] + noise
        energy = 0.0 if abs(energies[0]) <= noise else energies[0]
    return energy, vectors[:, is_ground], vectors[:, ~is_ground]


class LimitPoint(FloatPoint):
    """The limit of one infinite λ: a Gibbs state within the ground space of that term of λ·G."""

    def __init__(self, backend: Backend, lagrange: Array) -> None:
        super().__init__(backend, lagrange)
        infinite = np.isinf(lagrange)
        if self._shape or infinite.sum() != 1:
            raise GibbsymError("an infinite λ is allowed for one parameter of a single state only")
        model, index = backend.model, int(infinite.argmax())
        self._ground_energy, self._basis, self._excited = _ground_space(
            model.observables[index], int(np.sign(lagrange[index]))
        )
        self._inner = NumericModel(
            Space.plain(self._basis.shape[1]),
            [self._restricted(op) for op in model.observables],
            None if model.base is None else self._restricted(model.base),
        )
        self._finite = np.where(infinite, 0, lagrange)[:, None]
        # The inner model subtracts its own ⟨X⟩ from ln Z, in place of the whole reference's.
        self._shift = self._inner.base_mean - model.base_mean

    def _restricted(self, op: Operator) -> Operator:
        matrix = self._basis.conj().T @ op.numpy() @ self._basis
        return observable((matrix + matrix.conj().T) / 2).on(Space.plain(len(matrix)))

    def moment(self, order: int) -> Array:
        value = self._batch_first(self._inner.family.moments(self._finite, order)[order])
        if order > 0:
            return value
        return value + (-self._ground_energy * np.inf if self._ground_energy else self._shift)

    def entropy(self) -> Array:
        return self._inner.family.entropy(self._finite)[0] + self._shift

    def density_matrix(self) -> Array:
        inside = unpack(self._inner.states(self._finite.T, quantum=True).flat[0])
        return np.real_if_close(self._basis @ inside @ self._basis.conj().T)

    def probabilities(self) -> Array:
        return self.density_matrix().diagonal().real

    def expect(self, probe: Operator) -> Array:
        return pack(self.density_matrix()) @ pack(probe.numpy())

    def _eigenstates(self, factor: Factor) -> FloatDensity:
        inside = Eigenstates(self._inner.whole).at(self._finite[:, 0])
        logs = np.r_[inside.log_p, np.full(self._excited.shape[1], LOG_ZERO)]
        return FloatDensity(factor.space, logs, np.c_[self._basis @ inside.vectors, self._excited])

    def fisher(self, kind: str) -> Array:
        """Return the quantum Fisher matrix within the ground space; other transitions vanish."""
        inside = Eigenstates(self._inner.whole).at(self._finite[:, 0])
        return inside.metric(monotone(kind), self._inner.observables)


class BallModels:
    """A cache of a manifold's `Certified` evaluators, reused as the working precision rises."""

    def __init__(self, backend: Backend) -> None:
        self.backend = backend
        self._probes: list[tuple[Operator, list[Certified]]] = []

    def with_probe(self, probe: Operator) -> list[Certified]:
        """Return cached evaluators whose last observables' means add up to that of `probe`."""
        for known, models in self._probes:
            if known is probe:
                return models
        models = [Certified(model) for model in _with_probe(self.backend.model, probe)]
        self._probes.append((probe, models))
        return models

    @cached_property
    def whole(self) -> Certified:
        """The evaluator in ball arithmetic of the model itself, with no observable added."""
        return Certified(self.backend.model)


class BallPoint(StatePoint):
    """Computes one Gibbs state's quantities as balls, at a single working precision."""

    def __init__(self, models: BallModels, lagrange: Sequence[sp.Expr]) -> None:
        self.backend, self._models, self._lagrange = models.backend, models, lagrange
        self._moments: list[Array] = []

    def lagrange(self) -> Array:
        return np.array(list(map(Enclosure(), self._lagrange)), object)

    def moment(self, order: int) -> Array:
        if len(self._moments) <= order:
            self._moments = self._models.backend.ball_moments(self._lagrange, order)
        return self._moments[order]

    def density_matrix(self) -> Array:
        blocks = self._models.whole.density_blocks(self._lagrange)
        size = self._models.backend.model.space.dimension
        matrix = np.full((size, size), arb(0), object)
        for states, block in blocks:
            matrix[np.ix_(states, states)] = block
        return matrix

    def probabilities(self) -> Array:
        blocks = self._models.whole.density_blocks(self._lagrange)
        values = np.empty(self._models.backend.model.space.dimension, object)
        for states, block in blocks:
            values[states] = [entry.real for entry in block.diagonal()]
        return values

    def expect(self, probe: Operator) -> arb:
        total = arb(0)
        for extended in self._models.with_probe(probe):
            _, means = extended.moments([*self._lagrange, sp.S.Zero], 1)
            total += means[-1]
        return total

    def partition_function(self) -> arb:
        return arb.exp(self.moment(0))

    def _reference_mean(self) -> arb:
        return self._models.whole.base_mean()

    def reduced(self, keep: Sites) -> Density:
        space = self.backend.model.space
        if space.dimension <= SMALL_SYSTEM:
            return in_balls.BallDensity(space, self.density_matrix()).reduced(keep)
        return in_balls.BallDensity(subspace(space, keep), self._reduced_by_means(keep, acb(0, 1)))

    def metric(self, factor: Factor, kernel: Kernel, operators: Sequence[Operator]) -> Array:
        exponent = Operator(factor.space, factor.exponent(self._lagrange))
        sums = in_balls.spectral_sums(exponent, kernel, operators, operators, centred=True)
        return np.frompyfunc(lambda value: value.real, 1, 1)(sums)

    def correlator(self, a: Operator, b: Operator, tau: sp.Expr) -> acb | arb:
        exponent = Operator(a.space, self.backend.model.whole.exponent(self._lagrange))
        _, (exponent, a, b) = coupled_part(exponent, 0, [a, b])
        kernel = imaginary_time(Enclosure()(tau))
        return in_balls.real_if_possible(
            in_balls.spectral_sums(exponent, kernel, [a], [b], centred=False)
        )[0, 0]
