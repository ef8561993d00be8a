"""One level of description facing the data, in plain arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gibbsym.errors import GibbsymError
from gibbsym.inference.likelihood import Likelihood
from gibbsym.inference.sample import Sample
from gibbsym.manifold.manifold import GibbsManifold
from gibbsym.solve.family import Array
from gibbsym.solve.thermal import Thermal, thermal


@dataclass
class Setting:
    """What all levels in a call share: the data, and ln σ as a flat operator."""

    likelihood: Likelihood
    log_reference: Array

    @classmethod
    def of(cls, manifolds: Sequence[GibbsManifold], sample: Sample) -> "Setting":
        if not isinstance(sample, Sample):
            raise GibbsymError(
                "expected a sample; make one with gs.Sample.from_… or gs.read_sample"
            )
        first, space = manifolds[0], manifolds[0].model.space
        for manifold in manifolds:
            manifold.model.require_numbers()
            space = space.join(manifold.model.space)
            if not manifold.has_reference_of(first):
                raise GibbsymError("the levels must share one reference state")
        likelihood = sample.likelihood(space, any(m.model.is_quantum for m in manifolds))
        reference = (
            first.model.states(np.zeros((1, first.model.size)), likelihood.quantum)
            if first.model.base
            else None
        )
        uniform = -np.log(space.dimension) * likelihood.identity
        return cls(
            likelihood, uniform if reference is None else reference.assemble(reference.log_p)[0]
        )

    def rows(self, manifold: GibbsManifold) -> Array:
        return manifold.model.rows(self.likelihood.quantum)[: manifold.model.size]


class Problem:
    """States are exp(ln σ − z·basis)/Z, for an orthonormal and traceless basis of the level."""

    def __init__(self, setting: Setting, rows: Array) -> None:
        self.setting, self.likelihood, self.rows = setting, setting.likelihood, rows
        identity, self.quantum = self.likelihood.identity, self.likelihood.quantum
        self.states_count = round(identity.sum())
        centred = rows - np.outer(rows @ identity / self.states_count, identity)
        scales = np.sqrt(np.einsum("ij,ij->i", centred, centred))
        scales[scales <= 1e-13 * np.linalg.norm(rows, axis=1)] = np.inf
        unit = centred / scales[:, None]
        if abs(unit @ unit.T - np.eye(len(rows))).max(initial=0) < 1e-13:
            self.basis = unit
        else:
            _, values, right = np.linalg.svd(unit, full_matrices=False)
            self.basis = right[values > 1e-11]
        self.size = len(self.basis)
        self.is_full = self.size == len(identity) - 1

    @cached_property
    def to_lagrange(self) -> Array:
        """The matrix that takes z to the least λ for the same state."""
        return (
            np.linalg.pinv(self.basis @ self.rows.T, 0)
            if self.size
            else np.zeros((len(self.rows), 0))
        )

    def with_likelihood(self, likelihood: Likelihood) -> "Problem":
        return Problem(Setting(likelihood, self.setting.log_reference), self.basis)

    def states(self, z: Array) -> Thermal:
        return thermal(np.atleast_2d(z) @ self.basis - self.setting.log_reference, self.quantum)

    def coordinates(self, exponents: Array) -> Array:
        """Return z for the flat −ln ρ of states on the manifold."""
        return (exponents + self.setting.log_reference) @ self.basis.T

    def entropy(self, states: Thermal) -> Array:
        """S(ρ‖σ)."""
        return (states.p * states.log_p).sum(1) - states.flat @ self.setting.log_reference

    def geometry(self, state: Thermal) -> tuple[Array, Array]:
        """Return C and the Fisher information, in z."""
        scaled = state.scaled(self.basis)
        changes = self.likelihood.changes(state.unscaled(scaled)[0])
        return scaled[0] @ scaled[0].T, self.likelihood.information(state, changes) + np.zeros(
            (self.size,) * 2
        )

    def effective_size(self, z: Array | None = None) -> float:
        """The mean information in a direction, in units of C. For classical counts it is N."""
        if self.likelihood.is_complete_table or not self.size:
            return self.likelihood.size
        correlation, fisher = self.geometry(self.states(np.zeros(self.size) if z is None else z))
        return float(np.trace(np.linalg.lstsq(correlation, fisher)[0]) / self.size)

    def log_density(self, z: Array, alpha: float, gradient: bool = False) -> tuple[Array, Array]:
        """Return ln(L exp(−αS) √det C), which is the density in z, and perhaps its gradient."""
        step = max(2**17 // (self.size * self.basis.shape[1] * (1 + gradient)), 1)
        with np.errstate(all="ignore"):
            parts = [
                self._log_density(z[i : i + step], alpha, gradient) for i in range(0, len(z), step)
            ]
        values, slopes = map(np.concatenate, zip(*parts, strict=True))
        return np.where(np.isfinite(values), values, -np.inf), np.nan_to_num(slopes)

    def _log_density(self, z: Array, alpha: float, gradient: bool) -> tuple[Array, Array]:
        states = self.states(z)
        scaled = states.scaled(self.basis)
        correlation = scaled @ scaled.mT
        sign, log_det = np.linalg.slogdet(correlation)
        prior = np.where(sign > 0, log_det / 2, -np.inf) - alpha * self.entropy(states)
        if not gradient:
            return self.likelihood.value(states) + prior, z[:, :0]
        value, forces = self.likelihood.forces(states)
        spreads, axes = np.linalg.eigh(correlation)
        whitened = (
            axes / np.sqrt(np.maximum(spreads, 1e-15 * spreads[:, -1:] + 1e-300))[:, None]
        ).mT @ scaled
        volume = scaled @ states.volume_slope(whitened)[:, :, None]
        return value + prior, forces @ self.basis.T - (
            volume + alpha * correlation @ z[:, :, None]
        )[:, :, 0]
