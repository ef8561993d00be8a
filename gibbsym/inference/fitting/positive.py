"""Turn linear-inversion estimates of ρ, which may have negative eigenvalues, into positive ones.

The estimates come in batches, with one flattened matrix in each row.
"""

import numpy as np

from gibbsym.aliases import Array
from gibbsym.gibbs.numeric.spectral_batch import pack, unpack

_LEAST_EIGENVALUE = 1e-7  # its square is still above rounding error
_SINGULAR = 1e-10  # a floor on the way, for data that show no noise at all
_BARRIER = 0.5  # an eigenvalue that is measured as 0 ± s becomes s times the root of this
_MAX_STEPS = 40
_TO_BOUNDARY = 0.8  # the share of the way that one step may go
_SETTLED = 0.02  # a relative change of the eigenvalues


def assembled(values: Array, vectors: Array) -> Array:
    """Return the matrices with these eigenvalues and eigenvectors."""
    return (vectors * values[:, None]) @ vectors.conj().mT


def denoised(estimates: Array) -> tuple[Array, Array]:
    """Return positive eigenvalues, and eigenvectors, for each flattened linear estimate of ρ.

    Eigenvalues that are no larger than the noise, as judged from the most negative one, are
    replaced by their mean. Weights that followed that noise would be correlated with the data, and
    bias the result.
    """
    values, vectors = np.linalg.eigh(unpack(estimates))
    is_noise = values < -2 * values[:, :1]  # noise reaches about as far above zero as below
    is_noise[:, -1] = False
    means = (values * is_noise).sum(1) / np.maximum(is_noise.sum(1), 1)
    return np.maximum(np.where(is_noise, means[:, None], values), _LEAST_EIGENVALUE), vectors


def _nearest_states(estimates: Array, floor: float) -> tuple[Array, Array]:
    """Project each estimate on the density matrices, and return eigenvalues and eigenvectors.

    The eigenvalues are raised to at least `floor`, and then normalised again.
    """
    values, vectors = np.linalg.eigh(unpack(estimates))
    # The projection lowers all eigenvalues alike, until the positive ones add up to 1.
    sums = np.cumsum(values[:, ::-1], axis=1)
    shift = ((sums - 1) / np.arange(1, values.shape[1] + 1)).max(1, keepdims=True)
    p = np.maximum(values - shift, max(floor, _LEAST_EIGENVALUE))
    return p / p.sum(1, keepdims=True), vectors


def noise_floor(noise: Array) -> float:
    """Return the root-mean-square error of an entry of ρ, from simulated errors of ρ."""
    return float(np.sqrt((noise**2).mean()))


def likeliest_states(estimates: Array, noise: Array) -> tuple[Array, Array]:
    """Fit a positive matrix to each linear estimate of ρ, and return its eigenvalues and vectors.

    The fit minimises χ²/2 − β ln det ρ by Newton's method, which suits small matrices. χ² uses the
    covariance of the simulated errors in `noise`, and β is the weight of the barrier. Unlike a
    projection, this keeps a population small if the data show that it is, and so it floors each
    eigenvalue at its own noise.
    """
    size = estimates.shape[1]
    one_count = max(noise_floor(noise) ** 2 * size**0.5, _LEAST_EIGENVALUE)  # no error is less
    precision = np.linalg.inv(noise.T @ noise / len(noise) + one_count**2 * np.eye(size))
    units = unpack(np.eye(size))
    states = pack(assembled(*_nearest_states(estimates, noise_floor(noise))))
    for _ in range(_MAX_STEPS):
        values, vectors = np.linalg.eigh(unpack(states))
        inverse_root = (vectors / np.sqrt(np.maximum(values, _SINGULAR))[:, None]).conj().mT
        inverse = inverse_root.conj().mT @ inverse_root
        gradient = (states - estimates) @ precision - _BARRIER * pack(inverse)
        # The barrier's Hessian takes X to ρ⁻¹Xρ⁻¹.
        hessian = pack(np.einsum("nij,ajk,nkl->nail", inverse, units, inverse, optimize=True))
        steps = -np.linalg.solve(precision + _BARRIER * hessian, gradient[:, :, None])[:, :, 0]
        changes = np.linalg.eigvalsh(inverse_root @ unpack(steps) @ inverse_root.conj().mT)
        states = states + steps / np.maximum(-changes[:, :1] / _TO_BOUNDARY, 1)
        if abs(changes).max() < _SETTLED:
            break
    values, vectors = np.linalg.eigh(unpack(states))
    return np.maximum(values, _LEAST_EIGENVALUE), vectors
