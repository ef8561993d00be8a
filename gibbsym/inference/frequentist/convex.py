"""Frequentist estimates of purity, concurrence and negativity, which are nonlinear in the state.

Each is convex in ρ, so it is the maximum of its tangent planes, and a tangent is the mean of an
observable. The tangent at the estimated state is estimated like any other observable. Choosing it
with the same data biases the result upwards, and simulated repeats of the experiment (a parametric
bootstrap) give the correction.
"""

from abc import ABC, abstractmethod

import numpy as np

from gibbsym.aliases import Array
from gibbsym.errors import GibbsymError
from gibbsym.gibbs.density.density import SPIN_FLIP
from gibbsym.gibbs.measures import information
from gibbsym.gibbs.numeric.spectral_batch import pack, unpack
from gibbsym.inference.fitting.positive import assembled, denoised, likeliest_states, noise_floor
from gibbsym.inference.frequentist.feldman_cousins import Bounds
from gibbsym.inference.frequentist.one_step import OneStep
from gibbsym.inference.summary import Estimate
from gibbsym.symbolic.operators.space import Space
from gibbsym.symbolic.operators.subsystems import Sites, arrangement, partial_transpose, subspace

_REPEATS = 200  # simulated experiments; they give the bias to 1/14 of its standard deviation
_UNMOVED = 1e-7  # a change in a reduced state below this, for a unit change of ρ, is rounding


class Subsystem:
    """Some sites of a system, with the partial trace and its adjoint for flattened matrices."""

    def __init__(self, space: Space, sites: Sites, quantum: bool) -> None:
        self.space = subspace(space, sites)
        self.quantum = quantum
        self._states = space.dimension
        self._index, signs = arrangement(space, sites)
        if quantum:  # the entry (a, b) of the part is the sum over r of the entries (ar, br)
            entries = self._index[:, None] * self._states + self._index
            self._index = entries.reshape(-1, entries.shape[-1])
            self._signs = (signs[:, None] * signs).reshape(self._index.shape)
        else:
            self._signs = np.ones_like(signs)

    def reduced(self, states: Array) -> Array:
        """Return the reduced states of these sites, by a partial trace of flattened states."""
        return (states[..., self._index] * self._signs).sum(-1)

    def extended(self, row: Array) -> Array:
        """Embed a flattened operator on these sites in the whole system, as A ⊗ identity."""
        whole = np.zeros(self._states**2 if self.quantum else self._states)
        whole[self._index] = row[:, None] * self._signs
        return whole


class Convex(ABC):
    """The base class of convex functions of a subsystem's state, with their estimate from data."""

    bounds: Bounds

    def __init__(self, part: Subsystem) -> None:
        self.part = part

    @abstractmethod
    def values(self, states: Array) -> Array:
        """Return the function's value for each flattened state of the subsystem."""

    @abstractmethod
    def tangents(self, states: Array, noise: Array) -> Array:
        """Return the function's gradient in ρ, as a flattened operator, at each estimate of ρ.

        The estimates need not be positive. `noise` holds simulated errors of such an estimate.
        """

    def offset(self, state: Array) -> float:
        """Return f(ρ) − tr(ρ ∇f), the constant of the tangent, which is 0 if f has degree one."""
        return 0.0

    def is_seen(self, step: OneStep) -> bool:
        """Return whether the data determine the reduced state of the subsystem."""
        return bool(abs(self.part.reduced(step.blind_directions)).max(initial=0) < _UNMOVED)

    def estimate(self, step: OneStep, credibility: float, rng: np.random.Generator) -> Estimate:
        """Return the bias-corrected estimate of the function, with its error and interval."""
        state = self.part.reduced(step.state)
        noise = self.part.reduced(step.noise(_REPEATS, rng))
        tangents = self.tangents(np.vstack([state, state + noise]), noise)
        gains = ((tangents[1:] - tangents[0]) * noise).sum(1)
        reading = step.read(self.part.extended(tangents[0]))
        # A tangent at the wrong point lies below the function, which cancels half of the bias.
        value = float(reading.value + self.offset(state) - gains.mean() / 2)
        corrected = reading._replace(value=value)
        # Half of each gain is the term that is quadratic in the noise.
        return step.estimate(corrected, self.bounds, credibility, float((gains / 2).var()))


class Purity(Convex):
    """The purity tr ρ² of a subsystem, which is defined whether or not ρ is positive."""

    def __init__(self, part: Subsystem) -> None:
        super().__init__(part)
        self.bounds = (1 / part.space.dimension, 1.0)

    def values(self, states: Array) -> Array:
        return (states**2).sum(1)

    def tangents(self, states: Array, noise: Array) -> Array:
        return 2 * states

    def offset(self, state: Array) -> float:
        return -float(state @ state)


class Entanglement(Convex):
    """The base class of entanglement measures. It refuses a classical model with classical data."""

    def __init__(self, part: Subsystem) -> None:
        if not part.quantum:
            raise GibbsymError(
                "the level and the data are both classical, so they show no entanglement; "
                "measure in other bases too, and use a level that holds those observables"
            )
        super().__init__(part)


class Concurrence(Entanglement):
    """Wootters' concurrence of two qubits, max(0, s₁ − s₂ − s₃ − s₄).

    The s² are the eigenvalues of √ρ ρ̃ √ρ in falling order, where ρ̃ is the spin-flipped state.
    """

    bounds = (0.0, 1.0)

    def __init__(self, part: Subsystem) -> None:
        if part.space.dims != (2, 2):
            raise GibbsymError(
                f"the concurrence is for two qubits, and these sites have {list(part.space.dims)} "
                "states; `negativity` takes any sites"
            )
        super().__init__(part)

    def values(self, states: Array) -> Array:
        return np.asarray(information.concurrence(unpack(states)))

    def tangents(self, states: Array, noise: Array) -> Array:
        p, vectors = likeliest_states(states, noise)
        root = assembled(np.sqrt(p), vectors)
        squares, axes = np.linalg.eigh(root @ _flipped(root @ root) @ root)
        signs = np.array([-1, -1, -1, 1])
        # This is twice the gradient in ρ̃. The s are symmetric in ρ and ρ̃, so its flip is the whole.
        return pack(_flipped(root @ assembled(signs / np.sqrt(abs(squares)), axes) @ root))


class Negativity(Entanglement):
    """The negativity: minus the sum of the negative eigenvalues of the partial transpose of ρ.

    `side` lists the sites that are transposed.
    """

    def __init__(self, part: Subsystem, side: Sites) -> None:
        if len(side) == len(part.space.sites):
            raise GibbsymError(f"a cut needs sites on both sides, and {list(side)} are all of them")
        super().__init__(part)
        self._side = side
        states = subspace(part.space, side).dimension
        self.bounds = (0.0, (min(states, part.space.dimension // states) - 1) / 2)

    def values(self, states: Array) -> Array:
        dims = self.part.space.dims
        return np.asarray(information.negativity(unpack(states), self._side, dims=dims))

    def tangents(self, states: Array, noise: Array) -> Array:
        values, vectors = np.linalg.eigh(self._transposed(assembled(*denoised(states))))
        # Noise alone makes some eigenvalues negative. They count only if one stands clear of it.
        has_several = values[0, 1] < -noise_floor(noise) * self.part.space.dimension**0.5
        is_negative = (values < 0) & has_several
        is_negative[:, 0] = True  # even a state that seems separable needs an error bar
        return pack(self._transposed(assembled(-1.0 * is_negative, vectors)))

    def _transposed(self, matrices: Array) -> Array:
        return partial_transpose(matrices, self.part.space.dims, self._side)


def _flipped(matrices: Array) -> Array:
    return SPIN_FLIP @ matrices.conj() @ SPIN_FLIP
