"""Infinite classical chains in floats, by the largest eigenvalue of the transfer matrix.

The state is a Markov chain, whose steps have the probabilities Pᵢⱼ = Tᵢⱼvⱼ/(Λvᵢ). Here Λ is that
eigenvalue, and u and v are its left and right eigenvectors, which Perron's theorem makes positive.
"""

from functools import cached_property

import numpy as np
from flint import acb_mat, arb

from gibbsym.aliases import Array
from gibbsym.errors import PrecisionError
from gibbsym.gibbs.numeric.classical import log_softmax
from gibbsym.gibbs.numeric.family import TINY, Family
from gibbsym.symbolic.core.precision import working_precision

MAX_CONDITION = 1e6  # which leaves the promised nine digits
MAX_SQUARINGS = 48  # ample for any power to underflow, within that condition number
#: Floats give the ratio of the two largest moduli only if it is this far from 0 and from 1.
CLEAR_RATIO = 1e-4
#: Otherwise it takes more bits, in a matrix of at most so many rows.
MAX_PRECISE_ROWS, MAX_BITS = 64, 40_000
SHAKE, SAME_RATE = 1e-15, 1e-9  # a relative change of the energies, and what it may do to a rate

_TOO_COLD = (
    "the chain is too cold for floats to tell its largest eigenvalues apart; raise the temperature"
)


def _balanced(energies: Array) -> tuple[Array, float]:
    """Shift a table of bond energies so that it is ≥ 0, and 0 along a ground state of the chain.

    Returns Eᵢⱼ − e + φⱼ − φᵢ, and the ground energy per bond e, which is the minimum cycle mean by
    Karp's formula. That changes T only by a factor and a diagonal similarity, after which it is
    well scaled and no entry overflows.
    """
    size = len(energies)
    walks = np.zeros((size + 1, size))  # the least energy of so many steps from each state
    for steps in range(size):
        walks[steps + 1] = (energies + walks[steps]).min(1)
    lengths = np.arange(size + 1)[:, None]
    ground = ((walks[-1] - walks[:-1]) / (size - lengths[:-1])).max(0).min()
    potential = (walks - ground * lengths).min(0)
    return energies - ground + potential - potential[:, None], ground


def _eigenvector(matrix: Array, pivot: int) -> Array:
    """Return the positive eigenvector for the eigenvalue 1, with its large entry `pivot` set to 1.

    With M the matrix among those others, 1/(1 − M) = (1 + M)(1 + M²)(1 + M⁴)… has only positive
    terms. So tiny entries keep their digits, which elimination would lose.
    """
    rest, vector = np.arange(len(matrix)) != pivot, np.ones(len(matrix))
    power, vector[rest] = matrix[np.ix_(rest, rest)], matrix[rest, pivot]
    for _ in range(MAX_SQUARINGS):
        vector[rest] += power @ vector[rest]
        power = power @ power
        if not power.any():
            return vector
    raise PrecisionError(_TOO_COLD)


class Perron:
    """The transfer matrix T = exp(−energies), with its largest eigenvalue and Perron eigenvectors.

    `matrix` is T, balanced and divided by that eigenvalue, whose logarithm is `log_value`.
    """

    def __init__(self, energies: Array) -> None:
        self._energies, ground = _balanced(energies)
        matrix = np.exp(-self._energies)
        (values, rights), (others, lefts) = np.linalg.eig(matrix), np.linalg.eig(matrix.T)
        top = values.real.argmax()
        value, right = values[top].real, abs(rights[:, top])
        left = abs(lefts[:, others.real.argmax()])
        self.matrix, self.log_value = matrix / value, np.log(value) - ground
        with np.errstate(all="ignore"):
            shifted = np.eye(len(matrix)) - self.matrix + np.outer(right, left / (left @ right))
        if not np.isfinite(shifted).all() or np.linalg.cond(shifted) > MAX_CONDITION:
            raise PrecisionError(_TOO_COLD)
        likeliest = int((left * right).argmax())
        self.right = _eigenvector(self.matrix, likeliest)
        left = _eigenvector(self.matrix.T, likeliest)
        self.left = left / (left @ self.right)
        #: The probability of each pair of neighbouring states.
        self.pairs = self.left[:, None] * self.matrix * self.right

    @cached_property
    def surprises(self) -> Array:
        """−ln Pᵢⱼ for the Markov chain's transition probabilities P.

        Its mean is the entropy. It is small along a ground state, so nothing cancels at low
        temperature.
        """
        return -log_softmax(np.log(np.maximum(self.right, TINY)) - self._energies)[0]

    def covariance(self, tables: Array) -> Array:
        """Return the covariance matrix, per bond, of the sums along the chain of bond observables.

        Each of `tables` gives one observable's value for each pair of neighbouring states. Adding
        hⱼ − hᵢ to each bond, where h solves the Markov chain's Poisson equation, changes a sum only
        at its ends and makes the bonds uncorrelated. What is left is a sum of squares, which does
        not cancel.
        """
        centred = tables - (tables * self.pairs).sum((1, 2))[:, None, None]
        steps = np.exp(-self.surprises)
        poisson = np.eye(len(steps)) - steps + self.left * self.right
        h = np.linalg.solve(poisson, (centred * steps).sum(2).T).T
        innovations = centred + h[:, None, :] - h[:, :, None]
        return np.einsum("aij,bij->ab", innovations * self.pairs, innovations)

    def decay(self) -> float:
        """Return ln |Λ/Λ′| for the next eigenvalue Λ′, the rate at which correlations fall.

        Rounding can move the eigenvalues of a matrix that is not symmetric by far more than itself.
        So the rate counts only if it stays put when the energies are shaken in their last digit.
        """
        noise = SHAKE * np.random.default_rng(0).normal(size=self._energies.shape)
        rate, shaken = (_decay(self._energies * (1 + share)) for share in (0, noise))
        if rate < np.inf and not np.isclose(rate, shaken, rtol=SAME_RATE, atol=0):
            raise PrecisionError(
                "rounding decides the second eigenvalue of the transfer matrix, so the "
                "correlation length has no value in floats; take `expect` of distant sites"
            )
        return rate


def _decay(energies: Array) -> float:
    """Return ln |Λ/Λ′| for the two leading eigenvalues of exp(−energies), past floats if needed."""
    *_, second, first = np.sort(abs(np.linalg.eigvals(np.exp(-energies))))
    if CLEAR_RATIO < second / first < 1 - CLEAR_RATIO:
        return float(np.log(first / second))
    # The determinant is a sum of products of entries, so that many bits resolve any eigenvalue.
    bits = 128 + int(3 * energies.max(1).sum())
    if len(energies) > MAX_PRECISE_ROWS or bits > MAX_BITS:
        raise PrecisionError(_TOO_COLD)
    rough, fine = (_precise_decay(energies, precision) for precision in (bits, 2 * bits))
    return fine if np.isclose(rough, fine, rtol=SAME_RATE, atol=0) else np.inf  # Λ′ is then 0


def _precise_decay(energies: Array, bits: int) -> float:
    with working_precision(bits):
        matrix = acb_mat([[arb(-energy).exp() for energy in row] for row in energies])
        *_, second, first = sorted(abs(x).mid() for x in matrix.eig(algorithm="approx"))
        return float((first / second).log()) if second > 0 else np.inf


class Transfer(Family):
    """The family of an infinite classical chain, by its transfer matrix, with results per cell.

    Each of `tables` gives one observable's value for each pair of states of two neighbouring
    blocks, and a block has `cells` cells.
    """

    def __init__(self, tables: Array, cells: int) -> None:
        self.size, self._tables, self._cells = len(tables), tables, cells
        self.norms = abs(tables).max((1, 2))

    def perron(self, point: Array) -> Perron:
        """Return the transfer matrix at one λ, with its leading eigenvalue and eigenvectors."""
        return Perron(np.tensordot(point, self._tables, 1))

    def _at(self, point: Array) -> list[Array]:
        chain = self.perron(point)
        means = (self._tables * chain.pairs).sum((1, 2))
        found = (np.array(chain.log_value), means, chain.covariance(self._tables))
        return [x / self._cells for x in found]

    def moments(self, lam: Array, order: int) -> list[Array]:
        found = [self._at(point)[: order + 1] for point in lam.T]
        return [np.moveaxis(np.array(parts), 0, -1) for parts in zip(*found, strict=True)]

    def entropy(self, lam: Array) -> Array:
        chains = map(self.perron, lam.T)
        return np.array([(chain.pairs * chain.surprises).sum() for chain in chains]) / self._cells

    def variance(self, lam: Array) -> Array:
        chains = map(self.perron, lam.T)
        return np.array([x.covariance(x.surprises[None])[0, 0] for x in chains]) / self._cells
