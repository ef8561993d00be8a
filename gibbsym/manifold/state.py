"""Points of a Gibbs manifold: in floats, to many digits, or exact."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import sympy as sp
from flint import arb

from gibbsym.algebra.tidy import Tidier
from gibbsym.calculus.removable import value_at
from gibbsym.errors import GibbsymError
from gibbsym.exact.balls import Enclosure
from gibbsym.exact.domain import Domain
from gibbsym.exact.precision import digit_bits, to_mpf
from gibbsym.exact.trees import entries_of
from gibbsym.operators.convert import observable
from gibbsym.operators.explicit import Explicit
from gibbsym.operators.operator import Operator
from gibbsym.operators.space import MAX_MATRIX, Space
from gibbsym.operators.span import combination
from gibbsym.operators.words import from_entries
from gibbsym.solve.certified import Certified, certify
from gibbsym.solve.family import Array
from gibbsym.solve.model import Model
from gibbsym.solve.thermal import Thermal, pack, unpack

if TYPE_CHECKING:
    from gibbsym.manifold.manifold import GibbsManifold

SMALL_SYSTEM = 256  # up to here, any expectation value comes from the whole density matrix


class GibbsState(ABC):
    """A state of the form B5, or a batch of them. Each attribute is computed on first use."""

    manifold: "GibbsManifold"
    lagrange: Any
    shape: tuple[int, ...] = ()  # of the batch

    @abstractmethod
    def _moment(self, order: int) -> Any: ...

    @cached_property
    def log_partition(self) -> Any:
        return self._moment(0)

    @cached_property
    def expectations(self) -> Any:
        return self._moment(1)

    @cached_property
    def correlation(self) -> Any:
        """The Kubo-Mori correlation matrix (C5)."""
        return self._moment(2)

    @property
    @abstractmethod
    def entropy(self) -> Any:
        """The entropy G1, which for a uniform reference is von Neumann's."""

    @property
    @abstractmethod
    def density_matrix(self) -> Any: ...

    @property
    @abstractmethod
    def probabilities(self) -> Any:
        """The diagonal of the density matrix. Site 0 is the slowest index."""

    @abstractmethod
    def expect(self, value: Any) -> Any:
        """Return the expectation value of any observable of the system."""

    def exponent(self) -> Operator:
        """Return X − λ·G, which is ln ρ up to a constant."""
        if self.shape:
            raise GibbsymError("expected one state, got a batch")
        model = self.manifold.model
        weights = [*(-x for x in self._exact_lagrange()), 1][: len(model.parts)]
        return combination(weights, model.parts) if model.parts else Operator(model.space, {})

    def _exact_lagrange(self) -> Sequence[Any]:
        return list(self.lagrange)

    def _probe(self, value: Any) -> Operator:
        probe = observable(value)
        return probe.on(self.manifold.model.space.join(probe.space))

    def __repr__(self) -> str:
        return f"GibbsState(lagrange={self.lagrange})"


def _extended(model: Model, probe: Operator) -> list[Model]:
    """Models whose last observable is a part of the probe, small enough to keep factors apart."""
    parts = [probe]
    if not isinstance(probe, Explicit) and model.space.dimension > SMALL_SYSTEM:
        halves = (Operator(probe.space, {word: c}) for word, c in probe.terms.items())
        parts = [(half + half.dag) / 2 for half in halves]
    return [Model(model.space, [*model.observables, part], model.base) for part in parts]


class FloatState(GibbsState):
    def __init__(self, manifold: "GibbsManifold", lagrange: Array) -> None:
        self.manifold, self.lagrange, self.shape = manifold, lagrange, lagrange.shape[:-1]
        self._moments: list[Array] = []

    @cached_property
    def _columns(self) -> Array:
        return self.lagrange.reshape(int(np.prod(self.shape)), self.lagrange.shape[-1]).T

    def _shaped(self, values: Array) -> Any:
        """From the batch last and flat, to the batch first."""
        return np.moveaxis(values, -1, 0).reshape(self.shape + values.shape[:-1])[()]

    def _moment(self, order: int) -> Any:
        if len(self._moments) <= order:
            self._moments = self.manifold.family.moments(self._columns, order)
        return self._shaped(self._moments[order])

    @cached_property
    def entropy(self) -> Any:
        return self._shaped(self.manifold.family.entropy(self._columns))

    def thermal(self, quantum: bool = False) -> Thermal:
        return self.manifold.model.states(self._columns.T, quantum)

    def _over_states(self, read: Callable[[Array], Array], quantum: bool) -> Any:
        """Apply a function to the flat states, a bounded number at a time."""
        model, points = self.manifold.model, self._columns.T
        step = max(2**20 // model.space.dimension ** (1 + (quantum or model.is_quantum)), 1)
        chunks = (points[i : i + step] for i in range(0, max(len(points), 1), step))
        found = np.concatenate([read(model.states(chunk, quantum).flat) for chunk in chunks])
        return found.reshape(self.shape + found.shape[1:])[()]

    @cached_property
    def density_matrix(self) -> Any:
        model = self.manifold.model
        model.space.require(MAX_MATRIX, "a density matrix")
        if not model.is_quantum:
            return self.probabilities[..., None] * np.eye(model.space.dimension)
        real = not any(np.iscomplexobj(op.triplets()[2]) for op in model.parts)
        return self._over_states(lambda flat: unpack(flat).real if real else unpack(flat), True)

    @cached_property
    def probabilities(self) -> Any:
        model = self.manifold.model
        stride = model.space.dimension + 1 if model.is_quantum else 1
        return self._over_states(lambda flat: flat[:, ::stride], False)

    def expect(self, value: Any) -> Any:
        model, probe = self.manifold.model, self._probe(value)
        if model.space.dimension <= SMALL_SYSTEM:
            row = model.flat([probe], model.is_quantum)[0]
            return self._over_states(lambda flat: flat @ row, False)
        points = np.vstack([self._columns, np.zeros(self._columns.shape[1])])
        parts = (part.family.moments(points, 1)[1][-1] for part in _extended(model, probe))
        return self._shaped(sum(parts, np.zeros(points.shape[1])))


class LimitState(FloatState):
    """One Lagrange parameter is infinite: the Gibbs state within that observable's ground space."""

    def __init__(self, manifold: "GibbsManifold", lagrange: Array) -> None:
        super().__init__(manifold, lagrange)
        if self.shape or np.isinf(lagrange).sum() != 1:
            raise GibbsymError("an infinite λ is allowed for one parameter of a single state only")
        model, index = manifold.model, int(np.isinf(lagrange).argmax())
        sign = np.sign(lagrange[index])
        energies, vectors = np.linalg.eigh(sign * model.observables[index].numpy())
        noise = 1e-13 * abs(energies).max()
        self._basis = vectors[:, energies <= energies[0] + noise]
        self._ground = 0.0 if abs(energies[0]) <= noise else energies[0]
        space = Space.plain(self._basis.shape[1])
        parts = [observable(self._inside(op)).on(space) for op in model.parts]
        inner = Model(space, parts[: model.size], parts[-1] if model.base else None)
        self._inner, self._finite = inner, np.where(np.isinf(lagrange), 0, lagrange)[:, None]
        self._shift = inner.base_mean - model.base_mean

    def _inside(self, op: Operator) -> Array:
        matrix = self._basis.conj().T @ op.numpy() @ self._basis
        return (matrix + matrix.conj().T) / 2

    def _moment(self, order: int) -> Any:
        value = self._shaped(self._inner.family.moments(self._finite, order)[order])
        if order:
            return value
        return -self._ground * np.inf if self._ground else value + self._shift

    @cached_property
    def entropy(self) -> Any:
        return self._inner.family.entropy(self._finite)[0] + self._shift

    @cached_property
    def density_matrix(self) -> Any:
        inside = unpack(self._inner.states(self._finite.T, True).flat[0])
        return np.real_if_close(self._basis @ inside @ self._basis.conj().T)

    @cached_property
    def probabilities(self) -> Any:
        return self.density_matrix.diagonal().real

    def expect(self, value: Any) -> Any:
        return pack(self.density_matrix) @ pack(self._probe(value).numpy())


class DigitState(GibbsState):
    """Every array is certified to the given digits of its largest entry."""

    def __init__(self, manifold: "GibbsManifold", points: Array, digits: int) -> None:
        self.manifold, self.points, self.shape = manifold, points, points.shape[:-1]
        self.digits, self.bits = digits, digit_bits(digits)

    def _exact_lagrange(self) -> Sequence[Any]:
        return list(self.points)

    def _each(self, balls: Callable[[list[sp.Expr]], Any], exactly: Callable[..., Any]) -> Any:
        """`exactly` reads the same quantity from the exact state, should a zero need a proof."""
        found = []
        for index in np.ndindex(self.shape):
            point = list(self.points[index])
            found.append(certify(
                lambda: balls(point),  # noqa: B023
                self.bits,
                lambda: entries_of(exactly(self.manifold.state(point))),  # noqa: B023
            ))  # fmt: skip
        values = np.frompyfunc(to_mpf, 1, 1)(np.stack(found))
        return values.reshape(self.shape + values.shape[1:])[()]

    @cached_property
    def lagrange(self) -> Any:
        return self._each(lambda point: list(map(Enclosure(), point)), lambda s: s.lagrange)

    def _moment(self, order: int) -> Any:
        moments = self.manifold.ball_moments
        return self._each(lambda point: moments(point, order)[order], lambda s: s._moment(order))

    @cached_property
    def entropy(self) -> Any:
        def balls(point: list[sp.Expr]) -> arb:
            log_z, means = self.manifold.ball_moments(point, 1)
            return log_z + sum(Enclosure()(x) * g for x, g in zip(point, means, strict=True))

        return self._each(balls, lambda s: s.entropy)

    @cached_property
    def density_matrix(self) -> Any:
        def balls(point: list[sp.Expr]) -> Array:
            matrix = np.full((self.manifold.model.space.dimension,) * 2, arb(0), object)
            for group, part in self.manifold.certified.weights(point):
                matrix[np.ix_(group, group)] = part
            return matrix

        return self._each(balls, lambda s: s.density_matrix)

    @cached_property
    def probabilities(self) -> Any:
        def balls(point: list[sp.Expr]) -> Array:
            values = np.empty(self.manifold.model.space.dimension, object)
            for group, part in self.manifold.certified.weights(point):
                values[group] = [entry.real for entry in part.diagonal()]
            return values

        return self._each(balls, lambda s: s.probabilities)

    def ball_expectation(self, probe: Operator) -> Callable[[list[sp.Expr]], arb]:
        parts = [Certified(part) for part in _extended(self.manifold.model, probe)]
        return lambda point: sum((p.moments([*point, sp.S.Zero], 1)[1][-1] for p in parts), arb(0))

    def expect(self, value: Any) -> Any:
        probe = self._probe(value)
        return self._each(self.ball_expectation(probe), lambda s: s.expect(probe))


class ExactState(GibbsState):
    """The closed forms at Lagrange parameters that are exact or symbolic."""

    def __init__(
        self, manifold: "GibbsManifold", lagrange: Sequence[sp.Expr], domain: Domain
    ) -> None:
        self.manifold, self.domain = manifold, domain
        self.lagrange = sp.ImmutableMatrix(len(lagrange), 1, lagrange)
        self._values = {s: x for s, x in zip(manifold.lagrange, lagrange, strict=True) if s != x}
        self._tidy = Tidier(domain, self._values)

    def express(self, expr: Any) -> Any:
        """Return an expression or matrix in the manifold's λ, at this state and tidied."""
        return value_at(expr, self._values, self._tidy)

    def _moment(self, order: int) -> Any:
        return self.express(self.manifold.closed.quantity(order))

    @cached_property
    def partition_function(self) -> sp.Expr:
        return self.express(self.manifold.partition_function)

    @cached_property
    def entropy(self) -> Any:
        return self.express(self.manifold.entropy)

    def _entry(self, i: int, j: int) -> sp.Expr:
        space = self.manifold.model.space
        unit = Operator(space, from_entries({(j, i): sp.S.One}, space))
        return self.express(self.manifold.expectation_of(unit))

    @cached_property
    def density_matrix(self) -> Any:
        model = self.manifold.model
        model.space.require(SMALL_SYSTEM // 4, "an exact density matrix")
        if not model.is_quantum:
            return sp.diag(*self.probabilities).as_immutable()
        size = model.space.dimension
        return sp.ImmutableMatrix(size, size, self._entry)

    @cached_property
    def probabilities(self) -> Any:
        space = self.manifold.model.space
        space.require(SMALL_SYSTEM, "a list of exact probabilities")
        return sp.ImmutableMatrix([self._entry(i, i) for i in range(space.dimension)])

    def expect(self, value: Any) -> Any:
        return self.express(self.manifold.expectation_of(self._probe(value)))
