"""`StatePoint`, the interface through which a `GibbsState` computes its quantities at one λ.

It has a subclass for each arithmetic: floats, balls (intervals) and closed forms. Each result is a
scalar or a NumPy array; in floats, the axes of a batch come first.
"""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

import numpy as np
import sympy as sp

from gibbsym.aliases import Array
from gibbsym.gibbs.density.density import Density
from gibbsym.gibbs.density.kernels import KUBO_MORI, Kernel, monotone
from gibbsym.gibbs.manifold.backend import Backend
from gibbsym.gibbs.numeric.numeric_model import NumericModel
from gibbsym.gibbs.spectrum.factors import Factor
from gibbsym.symbolic.operators.explicit import Explicit
from gibbsym.symbolic.operators.operator import Operator
from gibbsym.symbolic.operators.subsystems import Sites, entry_probe, subspace

SMALL_SYSTEM = 256  # up to here, any expectation value comes from the whole density matrix
MAX_BY_MEANS = 16  # rows of a reduced state whose entries are found one by one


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
        if not self.backend.has_operators:
            return bool(self.backend.observables)  # of ln Z alone, that is not known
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


def models_with_probe(model: NumericModel, probe: Operator) -> list[NumericModel]:
    """Return copies of the model, each with one part of `probe` added as a last observable.

    With its λ at 0 the state is unchanged, and the means of the parts add up to ⟨probe⟩.
    """
    parts = [probe]
    if not isinstance(probe, Explicit) and model.space.dimension > SMALL_SYSTEM:
        halves = (Operator(probe.space, {word: c}) for word, c in probe.terms.items())
        parts = [(half + half.dag) / 2 for half in halves]
    return [NumericModel(model.space, [*model.observables, part], model.base) for part in parts]
