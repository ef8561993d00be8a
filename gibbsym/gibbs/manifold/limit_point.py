"""Evaluating a Gibbs state with one infinite λ, which confines it to a ground space."""

from functools import reduce

import numpy as np

from gibbsym.aliases import Array
from gibbsym.errors import GibbsymError
from gibbsym.gibbs.density.in_floats import (
    LOG_ZERO,
    ROUNDING,
    Eigenstates,
    FloatDensity,
)
from gibbsym.gibbs.density.kernels import monotone
from gibbsym.gibbs.manifold.backend import Backend
from gibbsym.gibbs.manifold.float_point import FloatPoint
from gibbsym.gibbs.numeric.numeric_model import NumericModel
from gibbsym.gibbs.numeric.spectral_batch import pack, unpack
from gibbsym.gibbs.spectrum.factors import Factor, diagonal_values
from gibbsym.symbolic.domain import below
from gibbsym.symbolic.operators.coefficients import machine_number, vanishes
from gibbsym.symbolic.operators.convert import observable
from gibbsym.symbolic.operators.operator import Operator
from gibbsym.symbolic.operators.space import Space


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
