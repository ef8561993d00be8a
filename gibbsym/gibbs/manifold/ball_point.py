"""Evaluating a Gibbs state in ball (interval) arithmetic, for certified digits."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import sympy as sp
from flint import acb, arb

from gibbsym.aliases import Array
from gibbsym.gibbs.closed.lehmann import coupled_part
from gibbsym.gibbs.density import in_balls
from gibbsym.gibbs.density.density import Density
from gibbsym.gibbs.density.kernels import Kernel, imaginary_time
from gibbsym.gibbs.manifold.backend import Backend
from gibbsym.gibbs.manifold.points import SMALL_SYSTEM, StatePoint, models_with_probe
from gibbsym.gibbs.numeric.ball_moments import Certified
from gibbsym.gibbs.spectrum.factors import Factor
from gibbsym.symbolic.balls.enclosure import Enclosure
from gibbsym.symbolic.operators.operator import Operator
from gibbsym.symbolic.operators.subsystems import Sites, subspace


class BallModels:
    """Caches the ball evaluators of a manifold and of added observables, for all precisions."""

    def __init__(self, backend: Backend) -> None:
        self.backend = backend
        self._probes: list[tuple[Operator, list[Certified]]] = []

    def with_probe(self, probe: Operator) -> list[Certified]:
        """Return cached evaluators whose last observables' means add up to that of `probe`."""
        for known, models in self._probes:
            if known is probe:
                return models
        models = [Certified(model) for model in models_with_probe(self.backend.model, probe)]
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
