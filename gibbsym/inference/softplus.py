"""The complete level in coordinates H with ρ ∝ softplus(H).

In λ, the posterior of a nearly pure state is a long curved funnel. Here large eigenvalues are
linear, as the likelihood wants, and small ones logarithmic, which removes the boundary.
"""

import numpy as np

from gibbsym.inference.problem import Problem
from gibbsym.inference.sampling import Mixture
from gibbsym.solve.family import Array
from gibbsym.solve.thermal import QuantumThermal, Thermal, logarithmic_mean, pack, unpack


class Softplus:
    def __init__(self, problem: Problem, alpha: float, near: Thermal) -> None:
        """`near` is one state in the bulk of the density."""
        self.problem, self.alpha, self.likelihood = problem, alpha, problem.likelihood
        d, size = problem.states_count, problem.basis.shape[1]
        floor = 0.5 / (
            self.likelihood.size + alpha + d * d
            if problem.quantum
            else self.likelihood.size + alpha + d
        )
        state = self._states(-np.log(near.p + floor), getattr(near, "vectors", None))
        frame = (
            state.restored(unpack(np.eye(size))[None])[0]
            if isinstance(state, QuantumThermal)
            else np.eye(size)
        )
        means = pack(logarithmic_mean(state.log_p))[0] if problem.quantum else state.p[0]
        information = self.likelihood.information(state, self.likelihood.changes(frame)) + np.diag(
            alpha / means
        )
        self.knee = float(np.mean(information.diagonal() + size * d) ** -0.5) * (
            d**0.5 if problem.quantum else 1
        )
        self.slack = self.knee * (
            1 if problem.quantum else d**0.5
        )  # the spread allowed to tr softplus(H)
        x = np.maximum(state.p / self.knee, 0.02) - 1e-6 * np.arange(d)
        h = x + np.log(-np.expm1(-x))
        slopes = (
            pack(self._divided(h, x, -np.expm1(-x)))[0] if problem.quantum else -np.expm1(-x[0])
        )
        trace = frame @ self.likelihood.identity * slopes
        keep = np.eye(size) - np.outer(frame @ self.likelihood.identity, frame @ state.flat[0])
        precision = (keep @ information @ keep.T) * np.outer(slopes, slopes) * self.knee**2
        softness = np.maximum(x[0, :, None], x[0]).ravel() if problem.quantum else x[0]
        precision += (
            np.diag(0.5 / (1 + softness) ** 2)
            + np.outer(trace, trace) * (self.knee / self.slack) ** 2
        )
        values, axes = np.linalg.eigh(precision)
        self.start = Mixture(state.assemble(h), (frame.T @ (axes / np.sqrt(values)) @ axes.T)[None])

    @staticmethod
    def _states(energies: Array, vectors: Array | None) -> Thermal:
        return Thermal(energies) if vectors is None else QuantumThermal(energies, vectors)

    @staticmethod
    def _divided(h: Array, values: Array, slopes: Array) -> Array:
        """The divided differences of a function, from its values and slopes."""
        gaps = h[:, :, None] - h[:, None]
        close = abs(gaps) < 1e-7
        return np.where(
            close,
            slopes[:, None],
            (values[:, :, None] - values[:, None]) / np.where(close, 1, gaps),
        )

    def _decomposed(self, points: Array) -> tuple[Array, Array, Array, Thermal]:
        h, vectors = np.linalg.eigh(unpack(points)) if self.problem.quantum else (points, None)
        f = np.logaddexp(0, np.maximum(h, -600))
        return h, f, -np.expm1(-f), self._states(-np.log(f), vectors)

    def coordinates(self, points: Array) -> Array:
        states = self._decomposed(points)[3]
        return self.problem.coordinates(states.assemble(-states.log_p))

    def log_density(self, points: Array, gradient: bool = True) -> tuple[Array, Array]:
        """L exp(−αS) times the volume C10 and the Jacobian, with a Gaussian for the spare trace."""
        problem, (h, f, slope, states) = self.problem, self._decomposed(points)
        d, size, total = h.shape[1], points.shape[1], f.sum(1)
        value, pull = self.likelihood.pulled(states)
        value -= self.alpha * problem.entropy(states)
        pull += self.alpha * (problem.setting.log_reference - states.assemble(states.log_p))
        excess, power = (self.knee * total - 1) / self.slack, 1 - size / 2
        value += (
            power * np.log(total)
            - excess**2 / 2
            + np.log(self.knee / self.slack / (2 * np.pi) ** 0.5)
        )
        value += (np.log(slope) - np.log(f) / 2).sum(1)
        along_total = (
            power - (pull * states.flat).sum(1)
        ) / total - excess * self.knee / self.slack
        own = along_total[:, None] * slope + 1 - slope - slope / f / 2
        if not isinstance(states, QuantumThermal):
            return value, own + pull * slope / total[:, None]
        gaps = h[:, :, None] - h[:, None] + np.eye(d)
        for values, slopes in ((np.log(f), slope / f), (f, slope)):
            divided = self._divided(h, values, slopes)
            value += (np.log(divided).sum((1, 2)) - np.log(slopes).sum(1)) / 2
            own += ((slopes[:, :, None] / divided - 1) / gaps).sum(2)
        matrices = states.rotated(pull[:, None]) * (divided / total[:, None, None])[:, None]
        matrices[:, 0, np.arange(d), np.arange(d)] += own
        return np.where(np.isfinite(value), value, -np.inf), np.nan_to_num(
            states.restored(matrices)[:, 0]
        )
