"""Families of non-commuting observables, by diagonalisation."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from gibbsym.errors import TooLargeError
from gibbsym.operators.explicit import Explicit
from gibbsym.operators.operator import Operator
from gibbsym.solve.family import Array, Family
from gibbsym.solve.thermal import QuantumThermal, Thermal, thermal, unpack
from gibbsym.spectrum.factors import Factor, blocks

MAX_NUMBERS = 2**29  # in the one array that a correlation matrix needs


def flat_rows(operators: Sequence[Operator], size: int, sparse: bool = False) -> tuple[Any, bool]:
    """Return the operators as rows, in the form of `thermal`, and if all are real."""
    parts = [op.triplets() for op in operators]
    real = not any(np.iscomplexobj(values) and values.imag.any() for _, _, values in parts)
    places = [rows * size + columns for rows, columns, _ in parts]
    values = [v.real if real else v.real + v.imag for _, _, v in parts]
    if sparse and parts and sum(map(len, places)) < 0.1 * len(parts) * size**2:
        from scipy.sparse import csr_array

        starts = np.cumsum([0, *map(len, places)])
        table = csr_array(
            (np.concatenate(values), np.concatenate(places), starts), (len(parts), size**2)
        )
        table.sum_duplicates()
        return table, real
    rows = [np.bincount(p, v, size**2) for p, v in zip(places, values, strict=True)]
    return np.array(rows, float).reshape(len(parts), size**2), real


class Quantum(Family):
    def __init__(self, factor: Factor) -> None:
        self.factor, self.size, self.states = factor, len(factor.operators), factor.space.dimension
        self.width = self.states**2 * max(self.size, 4) // 4
        self.rows, self.real = flat_rows(factor.operators, self.states, self.states > 16)
        self.columns, self.base = self.rows.T, None
        if factor.base is not None:
            (self.base,), real = flat_rows([factor.base], self.states)
            self.real &= real
        identity = np.eye(self.states).ravel()
        self.traces = self.rows @ identity / self.states
        # A large multiple of the identity would swamp the eigenvalues, so it is kept apart.
        squares = (self.rows * self.rows).sum(1) / self.states
        self.offset = np.where(self.traces**2 > 0.9999 * squares, self.traces, 0)
        if self.offset.any():
            self.rows = self._dense(slice(None)) - np.outer(self.offset, identity)
            self.columns, self.traces = self.rows.T, self.traces - self.offset

    def _dense(self, which: slice) -> Array:
        return self.rows[which] if isinstance(self.rows, np.ndarray) else self.rows[which].toarray()

    @cached_property
    def _blocks(self) -> list[Array] | None:
        present = abs(self.columns) @ np.ones(self.size) + (
            0 if self.base is None else abs(self.base)
        )
        groups = blocks(self.states, *np.divmod(np.flatnonzero(present), self.states))
        sizes = sorted({len(group) for group in groups})
        return [np.array([g for g in groups if len(g) == n]) for n in sizes] if groups[1:] else None

    def exponents(self, lam: Array) -> Array:
        flat = self.columns @ lam
        return flat.T if self.base is None else flat.T - self.base

    def _states(self, lam: Array) -> Thermal:
        return thermal(self.exponents(lam), True, self.real, self._blocks)

    def moments(self, lam: Array, order: int) -> list[Array]:
        if order == 2 and self.size * self.states**2 > MAX_NUMBERS:
            raise TooLargeError(
                f"a correlation matrix is limited to observables × states² ≤ {MAX_NUMBERS}, "
                f"and this has {self.size} observables on {self.states} states"
            )
        states = self._states(lam)
        assert isinstance(states, QuantumThermal)
        results = [states.log_z - self.offset @ lam]
        for i in np.flatnonzero(abs(states.log_z) < -1e-5 * states.log_p.min(1)):
            # An eigenvalue near 0 has an error of ε‖K‖, and its Rayleigh quotient far less.
            ground = states.vectors[i, :, (lowest := states.log_p[i].argmax())]
            energy = ground.conj() @ unpack(self.exponents(lam[:, i]), self.real) @ ground
            results[0][i] = -energy.real - states.log_p[i, lowest] - self.offset @ lam[:, i]
        if order:
            results.append(self.rows @ states.flat.T + self.offset[:, None])
        if order == 2:
            scaled = np.empty((lam.shape[1], self.size, self.states**2))
            step = max(2**18 // self.states**2, 1)
            for part in (slice(i, i + step) for i in range(0, self.size, step)):
                scaled[:, part] = states.scaled(self._dense(part), self.real)
            results.append(np.moveaxis(scaled @ scaled.mT, 0, -1))
        return results

    def entropy(self, lam: Array) -> Array:
        states = self._states(lam)
        return -(states.p * states.log_p).sum(1) + (
            0 if self.base is None else states.flat @ self.base
        )

    def uniform_covariance(self) -> Array:
        gram = self.rows @ self.columns / self.states
        return (gram if isinstance(gram, np.ndarray) else gram.toarray()) - np.outer(
            self.traces, self.traces
        )

    @property
    def is_pauli(self) -> bool:
        return self.factor.space.is_binary and not any(
            isinstance(op, Explicit) for op in self.factor.parts
        )
