"""Exponential tilting: the state μ with given means that has the least relative entropy to ω.

The likelihoods of sample means need it for a whole batch of states ω at once.
"""

import numpy as np

from gibbsym.aliases import Array
from gibbsym.gibbs.numeric.spectral_batch import SpectralBatch, thermal
from gibbsym.inference.likelihood.flat import RANK_TOLERANCE, TINY, centred

_MAX_STEPS = 100
_MAX_SHORTENINGS = 12  # of one step, each to a quarter
_RESIDUAL = 1e-13  # in the means of unit operators; floats reach little further
_ROUNDING = 1e-14  # of the objective, relative to the size of κ
_DAMPING = 1e-3  # times the residual, so it fades at the solution and Newton stays quadratic
_LEAST_VARIANCE = 1e-16  # of a unit operator; less is rounding


class Tilt:
    """Finds the state μ that minimises S(μ‖ω) among those with given means of some operators.

    The solution is μ ∝ exp(ln ω − κ·basis), where κ minimises the convex function ln Z(κ) +
    κ·target, whose least value is −S(μ‖ω).

    Attributes
    ----------
    basis, target
        Orthonormal traceless operators with the span of the given ones, and their means.
    """

    def __init__(self, rows: Array, means: Array, identity: Array, quantum: bool) -> None:
        offsets, lengths, units = centred(rows, identity)
        left, values, right = np.linalg.svd(units, full_matrices=False)
        keep = values > RANK_TOLERANCE
        self.basis = right[keep]
        self.target = (means - offsets) / lengths @ left[:, keep] / values[keep]
        self._quantum = quantum
        uniform, origin = np.zeros((1, len(identity))), np.zeros((1, len(self.basis)))
        self._uniform_kappa = self._solve(uniform, origin)[0][0]

    def __call__(self, exponents: Array) -> tuple[Array, SpectralBatch]:
        """Return S(μ‖ω) and μ for each state ω, which is given as a flattened row −ln ω."""
        # This start is exact if ω differs from the uniform state only by the measured observables.
        kappa, values = self._solve(exponents, self._uniform_kappa - exponents @ self.basis.T)
        return -values, thermal(exponents + kappa @ self.basis, self._quantum)

    def _objective(self, exponents: Array, kappa: Array) -> tuple[Array, SpectralBatch]:
        states = thermal(exponents + kappa @ self.basis, self._quantum)
        return states.log_z + kappa @ self.target, states

    def _solve(self, exponents: Array, kappa: Array) -> tuple[Array, Array]:
        """Minimise ln Z(κ) + κ·target for each state, by damped Newton steps from `kappa`.

        Return κ and the minima. States that have converged drop out of the iteration.
        """
        live = np.arange(len(exponents))
        values, states = self._objective(exponents, kappa)
        for _ in range(_MAX_STEPS):
            residual = states.flat @ self.basis.T - self.target
            far = abs(residual).max(1, initial=0) > _RESIDUAL
            if not far.any():
                break
            damping = _DAMPING * np.linalg.norm(residual, axis=1)[:, None, None] + TINY
            hessian = states.correlation(self.basis) + damping * np.eye(len(self.basis))
            steps = np.linalg.solve(hessian, residual[:, :, None])[far, :, 0]
            live = live[far]
            ceiling = values[live] + _ROUNDING * (1 + abs(kappa[live]).max(1))
            for _ in range(_MAX_SHORTENINGS):
                trial, states = self._objective(exponents[live], kappa[live] + steps)
                worse = trial > ceiling
                if not worse.any():
                    break
                steps[worse] /= 4
            kappa[live] += steps
            values[live] = trial
        return kappa, values

    def whitened(self, state: SpectralBatch, changes: Array) -> Array:
        """Rescale changes δ in the means of `basis` so that their squared norm is δᵀC⁻¹δ.

        C is the Kubo-Mori correlation matrix of `basis` in the state.
        """
        variances, axes = np.linalg.eigh(state.correlation(self.basis)[0])
        return changes @ axes / np.sqrt(np.maximum(variances, _LEAST_VARIANCE))
