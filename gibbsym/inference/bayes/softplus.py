"""Coordinates for sampling over all states: a matrix H with ρ ∝ softplus(H) = ln(1 + exp H).

In λ, the posterior of a nearly pure state is a long curved funnel. Here large eigenvalues are
linear, as the likelihood wants, and small ones logarithmic, which removes the boundary. H has one
coordinate more than ρ. That spare one, the trace of softplus(H), is given a Gaussian of its own.

Below, h are the eigenvalues of H, and f = softplus(h), whose slope is 1 − exp(−f).
"""

import numpy as np

from gibbsym.aliases import Array
from gibbsym.gibbs.numeric.spectral_batch import (
    QuantumBatch,
    SpectralBatch,
    logarithmic_mean,
    pack,
    unpack,
)
from gibbsym.inference.bayes.importance import StudentMixture
from gibbsym.inference.fitting.problem import Problem

_LEAST_START = 0.02  # of f: the bulk of the density lies near the knee, however cold its peak is
_SPLITTING = 1e-6  # keeps the start's eigenvalues apart
_COINCIDENT = 1e-7  # about √(machine epsilon): closer than this, a slope beats a quotient
_LEAST_H = -600  # exp of it is still a normal double


def _divided_differences(h: Array, values: Array, slopes: Array) -> Array:
    """Return (F(hᵢ) − F(hⱼ))/(hᵢ − hⱼ) for each pair of eigenvalues, from F's values and slopes.

    In the eigenbasis of H this is ∂F(H)ᵢⱼ/∂Hᵢⱼ. The slope is used where two eigenvalues coincide.
    """
    gaps = h[:, :, None] - h[:, None]
    close = abs(gaps) < _COINCIDENT
    quotients = (values[:, :, None] - values[:, None]) / np.where(close, 1, gaps)
    return np.where(close, slopes[:, None], quotients)


class Softplus:
    """The posterior over all states, as a density in the matrix H with ρ ∝ ln(1 + exp H).

    `near` is a state in the bulk of the posterior, which sets the scale of the coordinates.

    Attributes
    ----------
    start : StudentMixture
        An approximation to the density, from its curvature at `near`.
    """

    def __init__(self, problem: Problem, alpha: float, near: SpectralBatch) -> None:
        self._problem = problem
        self._alpha = alpha
        likelihood = problem.likelihood
        d, width = problem.state_count, len(likelihood.identity)
        energies = -np.log(near.p + 0.5 / (likelihood.size + alpha + width))  # half a count more
        # The frame holds the flat operators that are the coordinate axes in the eigenbasis.
        if isinstance(near, QuantumBatch):
            quantum_state = QuantumBatch(energies, near.vectors)
            state: SpectralBatch = quantum_state
            frame = quantum_state.restored(unpack(np.eye(width))[None])[0]
            variances = pack(logarithmic_mean(state.log_p))[0]
        else:
            state = SpectralBatch(energies)
            frame = np.eye(width)
            variances = state.p[0]
        information = likelihood.information(state, likelihood.changes(frame))
        information = information + np.diag(alpha / variances)
        # The knee is the eigenvalue of ρ at which softplus bends: about the least that is resolved.
        resolution = float(np.mean(information.diagonal() + width * d) ** -0.5)
        self._knee = resolution * d**0.5 if problem.quantum else resolution
        self._slack = resolution * d**0.5  # the spread of knee × tr softplus(H) about 1
        self.start = self._approximation(state, frame, information)

    def _approximation(
        self, state: SpectralBatch, frame: Array, information: Array
    ) -> StudentMixture:
        """Return a Student approximation to the density in H, centred on `state`.

        Its precision comes from `information`, the curvature in ρ along the axes `frame`, by the
        chain rule.
        """
        f = np.maximum(state.p / self._knee, _LEAST_START)
        f -= _SPLITTING * np.arange(self._problem.state_count)
        slope = -np.expm1(-f)
        h = f + np.log(slope)
        if self._problem.quantum:
            slopes = pack(_divided_differences(h, f, slope))[0]
            heights = np.maximum(f[0, :, None], f[0]).ravel()
        else:
            slopes, heights = slope[0], f[0]
        identity = frame @ self._problem.likelihood.identity
        normalising = np.eye(len(frame)) - np.outer(identity, frame @ state.flat[0])
        of_state = normalising @ information @ normalising.T
        of_state = of_state * np.outer(slopes, slopes) * self._knee**2
        of_volume = np.diag(0.5 / (1 + heights) ** 2)
        of_trace = np.outer(identity * slopes, identity * slopes) * (self._knee / self._slack) ** 2
        precisions, axes = np.linalg.eigh(of_state + (of_volume + of_trace))
        root = frame.T @ (axes / np.sqrt(precisions)) @ axes.T
        return StudentMixture(state.assemble(h), root[None])

    def _decomposed(self, points: Array) -> tuple[Array, Array, SpectralBatch]:
        """For each flattened H, return its eigenvalues h, f = softplus(h), and the state ρ."""
        h, vectors = np.linalg.eigh(unpack(points)) if self._problem.quantum else (points, None)
        f = np.logaddexp(0, np.maximum(h, _LEAST_H))
        energies = -np.log(f)
        return h, f, SpectralBatch(energies) if vectors is None else QuantumBatch(energies, vectors)

    def coordinates(self, points: Array) -> Array:
        """Convert flattened matrices H to the coordinates z of the same states in the `Problem`."""
        _, _, states = self._decomposed(points)
        return self._problem.coordinates(states.assemble(-states.log_p))

    def log_density(self, points: Array, gradient: bool = True) -> tuple[Array, Array]:
        """Return the unnormalised log posterior at each flattened H, and its gradient.

        The density is L exp(−αS) times the volume element C10 and the Jacobian, with a Gaussian for
        the trace of softplus(H). The gradient is always returned, since it costs little more.
        """
        problem = self._problem
        h, f, states = self._decomposed(points)
        slope, trace = -np.expm1(-f), f.sum(1)

        # ln L − αS, and its gradient in ρ.
        value, pull = problem.likelihood.state_gradient(states)
        value -= self._alpha * problem.entropy(states)
        pull += self._alpha * (problem.experiment.log_reference - states.assemble(states.log_p))

        # The spare trace: its Gaussian, and the Jacobian of normalising.
        excess = (self._knee * trace - 1) / self._slack
        power = 1 - points.shape[1] / 2
        log_norm = np.log(self._knee / self._slack / (2 * np.pi) ** 0.5)
        value += power * np.log(trace) - excess**2 / 2 + log_norm
        by_trace = (power - (pull * states.flat).sum(1)) / trace - excess * self._knee / self._slack

        # Each eigenvalue has the volume df/√f.
        value += (np.log(slope) - np.log(f) / 2).sum(1)
        by_eigenvalue = by_trace[:, None] * slope + 1 - slope - slope / f / 2
        if not isinstance(states, QuantumBatch):
            return value, by_eigenvalue + pull * slope / trace[:, None]

        # Each pair of eigenvalues has the divided differences of ln f and of f.
        diagonal = np.arange(problem.state_count)
        gaps = h[:, :, None] - h[:, None] + np.eye(problem.state_count)
        of_log = _divided_differences(h, np.log(f), slope / f)
        of_f = _divided_differences(h, f, slope)
        for divided, slopes in ((of_log, slope / f), (of_f, slope)):
            value += (np.log(divided).sum((1, 2)) - np.log(slopes).sum(1)) / 2
            by_eigenvalue += ((slopes[:, :, None] / divided - 1) / gaps).sum(2)
        matrices = states.rotated(pull[:, None]) * (of_f / trace[:, None, None])[:, None]
        matrices[:, 0, diagonal, diagonal] += by_eigenvalue
        slopes = states.restored(matrices)[:, 0]
        return np.where(np.isfinite(value), value, -np.inf), np.nan_to_num(slopes)
