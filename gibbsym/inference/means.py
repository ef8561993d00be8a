"""Sample means, each kind with the law of its real measurement."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from gibbsym.errors import BoundaryError, GibbsymError, InfeasibleError
from gibbsym.evaluate.arrays import float_array
from gibbsym.inference.likelihood import Counts, Gaussian, JointMeans, Stein, Term
from gibbsym.inference.tally import selection
from gibbsym.manifold.manifold import GibbsManifold
from gibbsym.operators.convert import named_observables
from gibbsym.operators.space import Space
from gibbsym.solve.family import Array
from gibbsym.solve.model import Model
from gibbsym.solve.thermal import pack, unpack


def require_feasible(observables: Sequence[Any], means: Array, remedy: str) -> None:
    try:
        GibbsManifold(observables).fit(means)
    except BoundaryError:
        return
    except InfeasibleError:
        raise InfeasibleError(
            f"no state has the means {np.array2string(means, threshold=8)}; {remedy}"
        ) from None


class Means:
    def __init__(
        self, observables: Any, means: Any, size: Any, measured: str | None, errors: Any
    ) -> None:
        named = named_observables(observables)
        self.operators, self.measured = list(named.values()), measured
        if isinstance(means, Mapping) and set(means) == set(named):
            means = [means[name] for name in named]
        self.means, self.errors = np.atleast_1d(float_array(means)), None
        if not named or self.means.shape != (len(named),) or not np.isfinite(self.means).all():
            raise GibbsymError(f"expected {len(named)} finite means, one for each observable")
        if measured not in (None, "separately", "stein"):
            raise GibbsymError(f'measured is "separately" or "stein", got {measured!r}')
        self.sizes = self._positive(size, "size")
        self.is_quantum = not all(op.is_diagonal for op in self.operators)
        if errors is not None:
            self.errors, self.measured = self._positive(errors, "errors"), "separately"
        elif np.ndim(size) and measured != "stein":
            self.measured = "separately"
        if self.measured != "separately" and np.ptp(self.sizes):
            raise GibbsymError("Eq. 9 has one sample size")
        self.size = float(self.sizes.sum() if self.measured == "separately" else self.sizes[0])
        if self.measured is None and self.is_quantum and not self._commute():
            raise GibbsymError(
                "these observables do not commute, so say how they were measured: "
                'measured="separately" '
                "if each had shots of its own, "
                'or "stein" for the idealisation of the paper\'s Eq. 9'
            )

    def _positive(self, values: Any, name: str) -> Array:
        array = float_array(values)
        if (
            array.shape not in ((), self.means.shape)
            or not ((array > 0) & np.isfinite(array)).all()
        ):
            raise GibbsymError(f"{name} must be a positive number, or one for each observable")
        return np.broadcast_to(array, self.means.shape)

    def _commute(self) -> bool:
        matrices = [(m := op.numpy()) / max(abs(m).max(), 1e-300) for op in self.operators]
        return all(abs(a @ b - b @ a).max() < 1e-10 for a, b in itertools.combinations(matrices, 2))

    def terms(self, space: Space, quantum: bool) -> list[Term]:
        space = space.join(self.operators[0].space)
        rows = Model(space, [], None).flat(self.operators, quantum)
        if self.errors is not None:
            return [Gaussian(rows, self.means, self.errors)]
        if self.measured == "stein":
            require_feasible(
                self.operators, self.means, 'Eq. 9 does not apply, but measured="separately" does'
            )
            identity = np.eye(space.dimension).ravel() if quantum else np.ones(space.dimension)
            return [Stein(rows, self.means, self.size, identity, quantum)]
        groups = [[i] for i in range(len(rows))] if self.measured else [list(range(len(rows)))]
        terms: list[Any] = [
            _joint_term(rows[g], self.means[g], self.sizes[g[0]], quantum) for g in groups
        ]
        if all(
            isinstance(t, Counts) and t.counts.shape == (1, 2) and isinstance(t.rows, np.ndarray)
            for t in terms
        ):
            return [
                Counts(np.vstack([t.rows for t in terms]), np.vstack([t.counts for t in terms]))
            ]
        return terms


def _joint_term(rows: Array, means: Array, size: float, quantum: bool) -> Term:
    """Means of commuting observables. If they fix the frequencies, they are as good as counts."""
    scaled = rows / (abs(rows).max(1, keepdims=True) + 1e-300)
    if quantum:
        mixing = np.random.default_rng(0).uniform(1, 2, len(rows))
        vectors = np.linalg.eigh(unpack(mixing @ scaled))[1]
        projectors = pack(np.einsum("io,jo->oij", vectors, vectors.conj()))
        rows, scaled = rows @ projectors.T, scaled @ projectors.T
    _, first, outcomes = np.unique(scaled.round(11), axis=1, return_index=True, return_inverse=True)
    effects, values = selection(outcomes.ravel(), len(first), False), rows[:, first]
    effects = effects @ projectors if quantum else effects
    remedy = "if they were corrected or calibrated, give their standard `errors`"
    table = np.vstack([values, np.ones(len(first))])
    if table.shape[0] == table.shape[1] == 2:
        frequencies = np.array([values[0, 1] - means[0], means[0] - values[0, 0]]) / (
            values[0, 1] - values[0, 0]
        )
        if frequencies.min() > -1e-12:
            return Counts(effects, size * np.where(frequencies > 1e-14, frequencies, 0)[None])
    require_feasible(list(values), means, remedy)
    if len(first) <= len(table) and np.linalg.matrix_rank(
        table / abs(table).max(1, keepdims=True)
    ) == len(first):
        frequencies = np.linalg.lstsq(table, np.r_[means, 1])[0]
        return Counts(effects, size * np.where(frequencies > 1e-14, frequencies, 0)[None])
    return JointMeans(effects, values, means, size)
