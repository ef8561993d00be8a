"""The numerical form of an inference problem: one level of description, the data and the prior.

`Problem` gives the level's states orthonormal coordinates z, and supplies what optimisers and
samplers need as functions of z. Throughout, S is the relative entropy S(ρ‖σ), α is the prior's
weight, and C is the Kubo-Mori correlation matrix of the level's basis.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gibbsym.aliases import Array
from gibbsym.errors import GibbsymError
from gibbsym.gibbs.manifold.manifold import GibbsManifold, require_manifold
from gibbsym.gibbs.numeric.spectral_batch import SpectralBatch, thermal
from gibbsym.inference.data.sample import Sample, likelihood_of
from gibbsym.inference.likelihood.flat import RANK_TOLERANCE, TINY, centred
from gibbsym.inference.likelihood.likelihood import Likelihood
from gibbsym.inference.probes import require_symmetric

EIGENVALUE_ROUNDING = 1e-15  # of a symmetric matrix, relative to its largest eigenvalue or trace
_RESOLVED = 1e-12  # the least share of the largest variance that is clearly above that rounding
_ORTHONORMAL = 1e-13  # the rounding in dot products of unit rows
_BATCH_ENTRIES = 2**17  # so that the arrays of one batch stay in the processor's cache


@dataclass
class Experiment:
    """The likelihood of the data and the reference state, which all levels in one call share.

    `log_reference` is ln σ as a flattened operator.
    """

    likelihood: Likelihood
    log_reference: Array

    @classmethod
    def of(cls, manifolds: Sequence[GibbsManifold], sample: Sample) -> "Experiment":
        """Build the experiment for a sample and some manifolds with one system and reference."""
        if not isinstance(sample, Sample):
            raise GibbsymError(
                "expected a sample; make one with gs.Sample.from_… or gs.read_sample"
            )
        for manifold in manifolds:
            require_manifold(manifold)
        first = manifolds[0].model
        space = first.space
        for manifold in manifolds:
            manifold.model.require_numbers()
            space = space.join(manifold.model.space)
            if not manifold.has_reference_of(manifolds[0]):
                raise GibbsymError("the levels must share one reference state")
        for manifold in manifolds if sample._data.is_order_open else ():
            for op in manifold._backend.from_qiskit:
                require_symmetric(op, space)
        likelihood = likelihood_of(sample, space, any(m.model.is_quantum for m in manifolds))
        if first.base is None:
            return cls(likelihood, -np.log(space.dimension) * likelihood.identity)
        reference = first.states(np.zeros((1, first.size)), likelihood.quantum)
        return cls(likelihood, reference.assemble(reference.log_p)[0])

    def rows(self, manifold: GibbsManifold) -> Array:
        """Return a manifold's observables as flat operators."""
        return manifold.model.rows(self.likelihood.quantum)[: manifold.model.size]


class Problem:
    """One level of description (a span of observables) to be fitted to the data of an experiment.

    Its states are exp(ln σ − z·basis)/Z, for an orthonormal and traceless basis of the level.

    Attributes
    ----------
    rows
        The observables as they were given, which may be redundant.
    dimension
        k, the number of coordinates z.
    is_complete
        Whether the level holds every observable.
    """

    def __init__(self, experiment: Experiment, rows: Array) -> None:
        self.experiment = experiment
        self.likelihood = experiment.likelihood
        self.quantum = self.likelihood.quantum
        self.rows = rows
        identity = self.likelihood.identity
        self.state_count = round(identity.sum())
        self.basis = _orthonormal(centred(rows, identity).units)
        self.dimension = len(self.basis)
        self.is_complete = self.dimension == len(identity) - 1

    @property
    def origin(self) -> Array:
        """The coordinates z = 0, which are those of the reference state σ."""
        return np.zeros(self.dimension)

    @cached_property
    def to_lagrange(self) -> Array:
        """The matrix that converts z to Lagrange parameters λ, of least norm if not unique."""
        if not self.dimension:
            return np.zeros((len(self.rows), 0))
        return np.linalg.pinv(self.basis @ self.rows.T, 0)

    def without_data(self) -> "Problem":
        """Return the same level with a constant likelihood, for integrals over the prior alone."""
        experiment = Experiment(self.likelihood.without_data(), self.experiment.log_reference)
        return Problem(experiment, self.basis)

    def states(self, z: Array) -> SpectralBatch:
        """Return the Gibbs states with the coordinates z, which is one point or a batch of them."""
        return thermal(np.atleast_2d(z) @ self.basis - self.experiment.log_reference, self.quantum)

    def coordinates(self, exponents: Array) -> Array:
        """Return the coordinates z of states on the manifold, each given as a flattened −ln ρ."""
        return (exponents + self.experiment.log_reference) @ self.basis.T

    def entropy(self, states: SpectralBatch) -> Array:
        """Return the relative entropy S(ρ‖σ) of each state to the reference state."""
        return (states.p * states.log_p).sum(1) - states.flat @ self.experiment.log_reference

    def hedged(
        self, state: SpectralBatch, counts: float, least_share: float = 0.0
    ) -> SpectralBatch:
        """Smooth a state by adding `counts` pseudo-counts, so that no probability is zero.

        They are spread evenly over the eigenstates of a quantum state. Classical states share them
        in proportion to σ, but each gets at least `least_share` of an even share.
        """
        even = 1 / self.state_count
        spread = even if self.quantum else np.exp(self.experiment.log_reference)
        added = counts * np.maximum(spread, least_share * even) / self.likelihood.size
        return thermal(state.assemble(-np.log(state.p + added + TINY)), self.quantum)

    def tangents(self, state: SpectralBatch) -> Array:
        """Return a basis of the manifold's tangent space at a state, as flattened changes of ρ.

        The basis is orthonormal in the Kubo-Mori metric.
        """
        units = np.linalg.qr(state.scaled(self.basis)[0].T)[0].T
        return state.unscaled(units[None])[0]

    def geometry(self, state: SpectralBatch) -> tuple[Array, Array]:
        """Return the Kubo-Mori correlation matrix C and the data's Fisher information, in z."""
        scaled = state.scaled(self.basis)
        correlation = scaled[0] @ scaled[0].T
        changes = self.likelihood.changes(state.unscaled(scaled)[0])
        fisher = np.zeros_like(correlation) + self.likelihood.information(state, changes)
        return correlation, fisher

    def curvature(self, state: SpectralBatch, alpha: float) -> tuple[Array, Array]:
        """Return the correlation matrix C, and the Gauss-Newton Hessian of −(ln L − αS) in z.

        The latter is the Fisher information plus αC, with a tiny ridge that keeps it invertible.
        """
        correlation, fisher = self.geometry(state)
        curvature = fisher + alpha * correlation
        curvature.flat[:: self.dimension + 1] += EIGENVALUE_ROUNDING * curvature.trace() + TINY
        return correlation, curvature

    def effective_size(self, z: Array) -> float:
        """Return the effective sample size at z, which is tr(C⁻¹F)/k for Fisher information F.

        For a complete table of classical counts it is the sample size N.
        """
        if self.likelihood.is_complete_table or not self.dimension:
            return self.likelihood.size
        correlation, fisher = self.geometry(self.states(z))
        return float(np.trace(np.linalg.lstsq(correlation, fisher)[0]) / self.dimension)

    def log_density(self, z: Array, gradient: bool, alpha: float) -> tuple[Array, Array]:
        """Return the unnormalised log posterior ln(L exp(−αS) √det C) at each z, and its gradient.

        The array of gradients is empty unless `gradient` is true.
        """
        batch = max(_BATCH_ENTRIES // (self.basis.size * (2 if gradient else 1)), 1)
        with np.errstate(all="ignore"):  # a state too cold for floats has no density
            parts = [
                self._log_density(z[i : i + batch], gradient, alpha)
                for i in range(0, len(z), batch)
            ]
        values, slopes = map(np.concatenate, zip(*parts, strict=True))
        return np.where(np.isfinite(values), values, -np.inf), np.nan_to_num(slopes)

    def resolved_log_density(self, z: Array, alpha: float) -> Array:
        """Return the log posterior at each z, or −∞ where det C is lost in rounding error.

        Far from the peak, that error would otherwise add spurious weight to an integral.
        """
        batches = np.array_split(z, 1 + len(z) * self.basis.size // _BATCH_ENTRIES)
        with np.errstate(all="ignore"):
            scaled = (np.nan_to_num(self.states(batch).scaled(self.basis)) for batch in batches)
            variances = np.concatenate([np.linalg.eigvalsh(rows @ rows.mT) for rows in scaled])
        is_resolved = variances[:, 0] > _RESOLVED * variances[:, -1]
        return np.where(is_resolved, self.log_density(z, False, alpha)[0], -np.inf)

    def _log_density(self, z: Array, gradient: bool, alpha: float) -> tuple[Array, Array]:
        states = self.states(z)
        scaled = states.scaled(self.basis)
        correlation = scaled @ scaled.mT
        sign, log_det = np.linalg.slogdet(correlation)
        log_prior = np.where(sign > 0, log_det / 2, -np.inf) - alpha * self.entropy(states)
        if not gradient:
            return self.likelihood.value(states) + log_prior, z[:, :0]
        log_likelihood, pull = self.likelihood.lagrange_gradient(states)
        variances, axes = np.linalg.eigh(correlation)
        floor = EIGENVALUE_ROUNDING * variances[:, -1:] + TINY
        whitened = (axes / np.sqrt(np.maximum(variances, floor))[:, None]).mT @ scaled
        volume_loss = scaled @ states.volume_slope(whitened)[:, :, None]
        entropy_slope = alpha * correlation @ z[:, :, None]  # ∂S/∂z = Cz
        slopes = pull @ self.basis.T - (volume_loss + entropy_slope)[:, :, 0]
        return log_likelihood + log_prior, slopes


def _orthonormal(units: Array) -> Array:
    """Return an orthonormal basis of the span of unit rows. Orthonormal rows are kept as given."""
    if abs(units @ units.T - np.eye(len(units))).max(initial=0) < _ORTHONORMAL:
        return units
    _, values, right = np.linalg.svd(units, full_matrices=False)
    return right[values > RANK_TOLERANCE]
