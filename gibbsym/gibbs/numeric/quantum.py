"""ln Z, means and Kubo-Mori correlations in floats for quantum observables, by diagonalisation."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import scipy

from gibbsym.aliases import Array
from gibbsym.errors import TooLargeError
from gibbsym.gibbs.numeric.classical import Energies, spread
from gibbsym.gibbs.numeric.family import COLD, ROUNDING, Family, Rows
from gibbsym.gibbs.numeric.spectral_batch import QuantumBatch, diagonalise, unpack
from gibbsym.gibbs.spectrum.factors import Factor, blocks
from gibbsym.symbolic.operators.operator import Operator

MAX_NUMBERS = 2**29  # in the one array that a correlation matrix needs
ENTRIES_AT_ONCE = 2**18  # of the observables that are rotated together
MIN_RAY = 3  # temperatures, for which one diagonalisation pays
MAX_DENSE_STATES = 16  # up to here, or above this density, a sparse table gains nothing
SPARSE_DENSITY = 0.1
MOSTLY_IDENTITY = 0.9999  # this share of tr G² would cost the eigenvalues two digits
FAINT_SHARE = 1e-5  # a ln Z below this share of the bandwidth is blurred by the eigenvalues' error


def flat_rows(operators: Sequence[Operator], size: int, sparse: bool = False) -> tuple[Array, bool]:
    """Return each operator packed into a row, as `pack` does, and whether all of them are real.

    With `sparse`, the rows are a sparse array of SciPy if most entries are zero.
    """
    triplets = [op.triplets() for op in operators]
    real = not any(np.iscomplexobj(values) and values.imag.any() for _, _, values in triplets)
    places = [rows * size + columns for rows, columns, _ in triplets]
    values = [v.real if real else v.real + v.imag for _, _, v in triplets]
    shape = (len(operators), size**2)
    if sparse and sum(map(len, places)) < SPARSE_DENSITY * shape[0] * shape[1]:
        starts = np.cumsum([0, *map(len, places)])
        table = scipy.sparse.csr_array(
            (np.concatenate(values), np.concatenate(places), starts), shape
        )
        table.sum_duplicates()
        return table, real
    rows = [np.bincount(p, v, size**2) for p, v in zip(places, values, strict=True)]
    return np.array(rows, float).reshape(shape), real


def _dense(table: Array) -> Array:
    return table if isinstance(table, np.ndarray) else table.toarray()


class Quantum(Family):
    """The family of one subsystem with non-diagonal operators, diagonalised afresh at each λ."""

    is_diagonalised = True

    def __init__(self, factor: Factor) -> None:
        self.factor, self.size, self.states = factor, len(factor.operators), factor.space.dimension
        self.width = self.states**2 * max(self.size, 4) // 4
        sparse = self.states > MAX_DENSE_STATES
        self.rows, self.real = flat_rows(factor.operators, self.states, sparse)
        self.base = None
        if factor.base is not None:
            (self.base,), base_is_real = flat_rows([factor.base], self.states)
            self.real &= base_is_real
        identity = np.eye(self.states).ravel()
        self.traces = self.rows @ identity / self.states  # the means in the uniform state
        # A large multiple of the identity would swamp the eigenvalues, so it is kept apart.
        squares = (self.rows * self.rows).sum(1) / self.states
        self.offset = np.where(self.traces**2 > MOSTLY_IDENTITY * squares, self.traces, 0)
        if self.offset.any():
            self.rows = _dense(self.rows) - np.outer(self.offset, identity)
            self.traces = self.traces - self.offset
        self.columns = self.rows.T

    @cached_property
    def norms(self) -> Array:  # type: ignore[override]
        """The largest sum of moduli along a row of each matrix."""
        rows = (_dense(self.rows[i : i + 1]).reshape(self.states, -1) for i in range(self.size))
        return np.array([abs(matrix).sum(1).max() for matrix in rows])

    @cached_property
    def _blocks(self) -> list[Array] | None:
        """The blocks' basis indices, in one array for each size; None for a single block."""
        present = abs(self.columns) @ np.ones(self.size)
        if self.base is not None:
            present += abs(self.base)
        groups = blocks(self.states, *np.divmod(np.flatnonzero(present), self.states))
        if len(groups) == 1:
            return None
        sizes = sorted({len(group) for group in groups})
        return [np.array([group for group in groups if len(group) == size]) for size in sizes]

    def exponents(self, lam: Array) -> Array:
        """Return K = λ·G − X as packed matrices, batch first, leaving out each G's `offset`."""
        flat = self.columns @ lam
        return flat.T if self.base is None else flat.T - self.base

    def diagonalised(self, lam: Array) -> QuantumBatch:
        """Diagonalise K at each column of λ, and return the batch of Gibbs states."""
        return diagonalise(self.exponents(lam), self.real, self._blocks)

    def for_sweep(self, lam: Rows, count: int, order: int) -> Family:
        """A sweep of the temperature alone has one eigenbasis, and means need only its diagonal."""
        if order > 1 or self.base is not None or count < MIN_RAY or not self.size:
            return self
        points = np.array(lam)
        far = points[:, abs(points).sum(0).argmax()]
        leading = int(abs(far).argmax())
        is_warm = 0 < self.norms @ abs(far) < COLD / 10  # or else degenerate levels need care
        if not is_warm or not np.allclose(
            points * far[leading], np.outer(far, points[leading]), ROUNDING, 0
        ):
            return self
        (vectors,) = self.diagonalised(far[:, None]).vectors
        matrices = (unpack(_dense(self.rows[i : i + 1])[0], self.real) for i in range(self.size))
        diagonals = np.array([(vectors.conj() * (x @ vectors)).sum(0).real for x in matrices])
        return Energies(diagonals + self.offset[:, None], np.zeros(self.states))

    def _log_partition(self, states: QuantumBatch, lam: Array) -> Array:
        """Return ln Z, with the ground energy refined by its Rayleigh quotient if ln Z is near 0.

        An eigenvalue near 0 has an error of ε‖K‖, and its Rayleigh quotient far less.
        """
        log_z = states.log_z.copy()
        bandwidths = -states.log_p.min(1)
        for i in np.flatnonzero(abs(log_z) < FAINT_SHARE * bandwidths):
            lowest = states.log_p[i].argmax()
            ground = states.vectors[i, :, lowest]
            energy = ground.conj() @ unpack(self.exponents(lam[:, i]), self.real) @ ground
            log_z[i] = -energy.real - states.log_p[i, lowest]
        return log_z - self.offset @ lam

    def moments(self, lam: Array, order: int) -> list[Array]:
        if order == 2 and self.size * self.states**2 > MAX_NUMBERS:
            raise TooLargeError(
                f"a correlation matrix is limited to observables × states² ≤ {MAX_NUMBERS}, "
                f"and this has {self.size} observables on {self.states} states"
            )
        states = self.diagonalised(lam)
        results = [self._log_partition(states, lam)]
        if order >= 1:
            results.append(self.rows @ states.flat.T + self.offset[:, None])
        if order == 2:
            scaled = np.empty((lam.shape[1], self.size, self.states**2))
            step = max(ENTRIES_AT_ONCE // self.states**2, 1)
            for start in range(0, self.size, step):
                some = slice(start, start + step)
                scaled[:, some] = states.scaled(_dense(self.rows[some]), self.real)
            results.append(np.moveaxis(scaled @ scaled.mT, 0, -1))
        return results

    def entropy(self, lam: Array) -> Array:
        states = self.diagonalised(lam)
        von_neumann = -(states.p * states.log_p).sum(1)
        return von_neumann if self.base is None else von_neumann + states.flat @ self.base

    def variance(self, lam: Array) -> Array:
        states = self.diagonalised(lam)
        return spread(states.log_p, states.energies)

    def uniform_covariance(self) -> Array:
        return _dense(self.rows @ self.columns / self.states) - np.outer(self.traces, self.traces)

    @property
    def is_pauli(self) -> bool:
        """Are all operators sums of Pauli strings?"""
        return self.factor.space.is_binary and self.factor.has_words
