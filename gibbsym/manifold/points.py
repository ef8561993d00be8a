"""The few things that each kind of arithmetic must say about a state.

A quantity is a function of a `Point`, and so is written once for floats, balls and exact values.
Every answer is a scalar or a NumPy array; in floats, the axes of a batch come first.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
import sympy as sp
from flint import arb

from gibbsym.algebra.tidy import Tidier
from gibbsym.aliases import Array
from gibbsym.calculus.removable import value_at
from gibbsym.errors import GibbsymError
from gibbsym.exact.balls import Enclosure
from gibbsym.exact.domain import Domain
from gibbsym.manifold.backend import Backend
from gibbsym.manifold.powers import require_writable
from gibbsym.operators.convert import observable
from gibbsym.operators.explicit import Explicit
from gibbsym.operators.operator import Operator
from gibbsym.operators.space import MAX_MATRIX, Space
from gibbsym.operators.words import from_entries
from gibbsym.solve.certified import Certified
from gibbsym.solve.model import Model
from gibbsym.solve.thermal import pack, unpack

SMALL_SYSTEM = 256  # up to here, any expectation value comes from the whole density matrix
MAX_EXACT_MATRIX = 64  # rows of an exact density matrix
CHUNK_ENTRIES = 2**20  # of the states of a batch that are held at once
DEGENERATE = 1e-13  # eigenvalues this close, relative to the largest, differ by rounding alone


class Point(ABC):
    """A state in one arithmetic."""

    @abstractmethod
    def lagrange(self) -> Array:
        """Return λ."""

    @abstractmethod
    def moment(self, order: int) -> Array:
        """Return ln Z for order 0, g for 1 and C for 2."""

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
    def exp(self, value: Array) -> Array:
        """Return the exponential of a scalar."""

    def entropy(self) -> Array:
        """Return ln Z + λ·g."""
        linear = (self.lagrange() * self.moment(1)).sum(-1)  # first, since g brings ln Z with it
        return self.moment(0) + linear

    def partition_function(self) -> Array:
        """Return Z."""
        return self.exp(self.moment(0))


def _with_probe(model: Model, probe: Operator) -> list[Model]:
    """Models whose last observable is a part of the probe, small enough to keep factors apart.

    With its λ at 0, that observable leaves the state as it is, and its mean comes with the others.
    """
    parts = [probe]
    if not isinstance(probe, Explicit) and model.space.dimension > SMALL_SYSTEM:
        halves = (Operator(probe.space, {word: c}) for word, c in probe.terms.items())
        parts = [(half + half.dag) / 2 for half in halves]
    return [Model(model.space, [*model.observables, part], model.base) for part in parts]


class FloatPoint(Point):
    """A state, or a batch of them, in floats."""

    def __init__(self, backend: Backend, lagrange: Array) -> None:
        self._backend, self._lagrange = backend, lagrange
        self._shape = lagrange.shape[:-1]
        self._rows = lagrange.reshape(math.prod(self._shape), lagrange.shape[-1])
        self._moments: list[Array] = []

    def _batch_first(self, values: Array) -> Array:
        """From the batch last and flat, as a family gives it, to the batch first."""
        return np.moveaxis(values, -1, 0).reshape(self._shape + values.shape[:-1])[()]

    def _read_states(self, read: Callable[[Array], Array]) -> Array:
        """Apply a function to the flat states, a bounded number at a time."""
        model = self._backend.model
        entries = model.space.dimension ** (2 if model.is_quantum else 1)
        step = max(CHUNK_ENTRIES // entries, 1)
        starts = range(0, max(len(self._rows), 1), step)
        found = np.concatenate([read(model.states(self._rows[i : i + step]).flat) for i in starts])
        return found.reshape(self._shape + found.shape[1:])[()]

    def lagrange(self) -> Array:
        return self._lagrange

    def moment(self, order: int) -> Array:
        if len(self._moments) <= order:
            self._moments = self._backend.family.moments(self._rows.T, order)
        return self._batch_first(self._moments[order])

    def entropy(self) -> Array:
        """The families know a form in which ln Z and λ·g do not cancel."""
        return self._batch_first(self._backend.family.entropy(self._rows.T))

    def density_matrix(self) -> Array:
        model = self._backend.model
        model.space.require(MAX_MATRIX, "a density matrix")
        if not model.is_quantum:
            return self.probabilities()[..., None] * np.eye(model.space.dimension)
        if any(np.iscomplexobj(op.triplets()[2]) for op in model.parts):
            return self._read_states(unpack)
        return self._read_states(lambda flat: unpack(flat).real)

    def probabilities(self) -> Array:
        model = self._backend.model
        stride = model.space.dimension + 1 if model.is_quantum else 1
        return self._read_states(lambda flat: flat[:, ::stride])

    def expect(self, probe: Operator) -> Array:
        model = self._backend.model
        if model.space.dimension <= SMALL_SYSTEM:
            (row,) = model.flat([probe], model.is_quantum)
            return self._read_states(lambda flat: flat @ row)
        total = np.zeros(len(self._rows))
        columns = np.vstack([self._rows.T, total])
        for extended in _with_probe(model, probe):
            _, means = extended.family.moments(columns, 1)
            total += means[-1]
        return self._batch_first(total)

    def exp(self, value: Array) -> Array:
        with np.errstate(over="ignore"):
            return np.exp(value)


class LimitPoint(FloatPoint):
    """One λ is infinite, which leaves a Gibbs state within that observable's ground space."""

    def __init__(self, backend: Backend, lagrange: Array) -> None:
        super().__init__(backend, lagrange)
        infinite = np.isinf(lagrange)
        if self._shape or infinite.sum() != 1:
            raise GibbsymError("an infinite λ is allowed for one parameter of a single state only")
        model, index = backend.model, int(infinite.argmax())
        matrix = np.sign(lagrange[index]) * model.observables[index].numpy()
        energies, vectors = np.linalg.eigh(matrix)
        noise = DEGENERATE * abs(energies).max()
        self._basis = vectors[:, energies <= energies[0] + noise]
        self._ground_energy = 0.0 if abs(energies[0]) <= noise else energies[0]
        self._inner = Model(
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


class BallModels:
    """The exact tables that the points of a state share, at every precision."""

    def __init__(self, backend: Backend) -> None:
        self.backend = backend
        self._probes: list[tuple[Operator, list[Certified]]] = []

    def with_probe(self, probe: Operator) -> list[Certified]:
        """Return the models of `_with_probe`, which are kept for the next precision."""
        for known, models in self._probes:
            if known is probe:
                return models
        models = [Certified(model) for model in _with_probe(self.backend.model, probe)]
        self._probes.append((probe, models))
        return models

    @cached_property
    def whole(self) -> Certified:
        return Certified(self.backend.model)


class BallPoint(Point):
    """One state as balls. It lives within one working precision."""

    def __init__(self, models: BallModels, lagrange: Sequence[sp.Expr]) -> None:
        self._models, self._lagrange = models, lagrange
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

    def exp(self, value: arb) -> arb:
        return value.exp()


class ExactPoint(Point):
    """The closed forms at λ that are exact or symbolic. `means` are g, if they were given."""

    def __init__(
        self,
        backend: Backend,
        lagrange: Sequence[sp.Expr],
        domain: Domain,
        means: Sequence[sp.Expr] | None = None,
    ) -> None:
        self._backend, self._lagrange, self._means = backend, lagrange, means
        self._values = {s: x for s, x in zip(backend.lagrange, lagrange, strict=True) if s != x}
        self._tidy = Tidier(domain, self._values)

    def express(self, expr: sp.Basic) -> sp.Basic:
        """Return an expression or matrix in λ at this point, tidied."""
        if self._values:
            require_writable(expr, self._values)
        value = value_at(expr, self._values, self._tidy)
        return expr if value == expr else value  # the original may carry its source

    def lagrange(self) -> Array:
        return np.array(self._lagrange, object)

    def moment(self, order: int) -> Array:
        if order == 1 and self._means is not None:
            return np.array(self._means, object)
        value = self.express(self._backend.closed_moment(order))
        if order == 0:
            return value
        return np.array(value.flat(), object).reshape((len(self._lagrange),) * order)

    def entropy(self) -> sp.Expr:
        """The back end has a tidier form than the sum."""
        return self.express(self._backend.entropy)

    def partition_function(self) -> sp.Expr:
        """The back end has a tidier form than exp ln Z."""
        return self.express(self._backend.closed.partition_function)

    def _entry(self, row: int, column: int) -> sp.Expr:
        """⟨row|ρ|column⟩ is the expectation value of |column⟩⟨row|."""
        space = self._backend.model.space
        return self.expect(Operator(space, from_entries({(column, row): sp.S.One}, space)))

    def density_matrix(self) -> Array:
        model = self._backend.model
        model.space.require(MAX_EXACT_MATRIX, "an exact density matrix")
        if not model.is_quantum:
            return np.diag(self.probabilities())
        states = range(model.space.dimension)
        return np.array([[self._entry(i, j) for j in states] for i in states], object)

    def probabilities(self) -> Array:
        space = self._backend.model.space
        space.require(SMALL_SYSTEM, "a list of exact probabilities")
        return np.array([self._entry(i, i) for i in range(space.dimension)], object)

    def expect(self, probe: Operator) -> sp.Expr:
        return self.express(self._backend.closed_expectation(probe))

    def exp(self, value: sp.Expr) -> sp.Expr:
        return sp.exp(value)
