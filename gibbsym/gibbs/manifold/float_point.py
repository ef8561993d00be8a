"""Evaluating a Gibbs state, or a batch of them, in floats."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from gibbsym.aliases import Array
from gibbsym.gibbs.density.density import Density
from gibbsym.gibbs.density.in_floats import (
    ROUNDING,
    FloatDensity,
    MatrixDensity,
)
from gibbsym.gibbs.density.kernels import Kernel, imaginary_time
from gibbsym.gibbs.manifold.backend import Backend
from gibbsym.gibbs.manifold.points import SMALL_SYSTEM, StatePoint, models_with_probe
from gibbsym.gibbs.numeric.numeric_model import is_listable
from gibbsym.gibbs.numeric.spectral_batch import unpack
from gibbsym.gibbs.spectrum.factors import Factor
from gibbsym.symbolic.operators.operator import Operator
from gibbsym.symbolic.operators.space import MAX_MATRIX
from gibbsym.symbolic.operators.subsystems import Sites, subspace

CHUNK_ENTRIES = 2**20  # of the states of a batch that are held at once


def chunks(count: int, entries: int) -> list[slice]:
    """Slice `count` states of `entries` numbers each into chunks of bounded size, at least one."""
    step = max(CHUNK_ENTRIES // entries, 1)
    return [slice(start, start + step) for start in range(0, max(count, 1), step)]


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
        for extended in [whole] if whole else models_with_probe(model, probe):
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
