"""Slow and obvious ways to the same numbers, which share no code with the library."""

import contextlib
import itertools

import mpmath
import numpy as np
import pytest
import sympy as sp
from scipy.linalg import expm

from gibbsym import GibbsymError

PAULI = {
    "I": np.eye(2),
    "X": np.array([[0, 1], [1, 0]]),
    "Y": np.array([[0, -1j], [1j, 0]]),
    "Z": np.diag([1, -1]),
}


def may_refuse():
    """For a call that must give the right answer or an error, and nothing else."""
    return contextlib.suppress(GibbsymError)


def number(expr, point):
    return complex(sp.N(sp.sympify(expr).subs(point), 30))


def close(value, rel=1e-8):
    return pytest.approx(value, rel=rel, abs=0)


def moments(log_partition, point, digits):
    """ln Z, g and C by central differences, at three times the digits that are wanted."""
    with mpmath.workdps(3 * digits + 40):
        h, k = mpmath.mpf(10) ** -(digits // 2 + 20), len(point)
        # An irrational nudge steps off removable singularities.
        centre = [mpmath.mpf(x.p) / x.q + h * h * mpmath.sqrt(i + 2) for i, x in enumerate(point)]

        def at(*steps):
            moved = list(centre)
            for i, sign in steps:
                moved[i] += sign * h
            return mpmath.re(log_partition(*moved))

        here = at()
        up, down = ([at((i, sign)) for i in range(k)] for sign in (1, -1))
        second = np.diag([(up[i] - 2 * here + down[i]) / h**2 for i in range(k)])
        for i, j in itertools.combinations(range(k), 2):
            both = at((i, 1), (j, 1)) + at((i, -1), (j, -1)) - 2 * here
            second[i, j] = second[j, i] = (both / h**2 - second[i, i] - second[j, j]) / 2
        return here, np.array([(b - a) / (2 * h) for a, b in zip(up, down, strict=True)]), second


def by_eigenvalues(matrices):
    """ln tr exp(−λ·G) for SymPy matrices, as a function for `moments`."""

    def log_partition(*point):
        total = mpmath.zeros(matrices[0].rows)
        for x, matrix in zip(point, matrices, strict=True):
            for (i, j), entry in matrix.todok().items():
                total[i, j] += x * sp.lambdify((), entry, "mpmath")()
        return mpmath.log(sum(mpmath.exp(-e) for e in mpmath.eigh(total, eigvals_only=True)))

    return log_partition


def gibbs(matrices, point, log_reference=0):
    """The density matrix, by SciPy's matrix exponential."""
    weight = expm(log_reference - sum(x * m for x, m in zip(point, matrices, strict=True)))
    return weight / weight.trace()


def error(actual, expected):
    """The largest difference, relative to the largest expected entry."""
    with mpmath.workdps(500):
        a, b = ([mpmath.mpmathify(x) for x in np.ravel(v).tolist()] for v in (actual, expected))
        worst = max(abs(x - y) for x, y in zip(a, b, strict=True))
        return worst / max(*map(abs, b), mpmath.mpf("1e-4000"))


def random_hermitian(rng, size):
    matrix = rng.normal(size=(size, size)) + 1j * rng.normal(size=(size, size))
    return (matrix + matrix.conj().T) / 2


def random_state(rng, size):
    root = random_hermitian(rng, size)
    state = root @ root + 0.1 * np.eye(size)
    return state / state.trace().real


def function_of(hermitian, function):
    values, vectors = np.linalg.eigh(hermitian)
    return vectors * function(values) @ vectors.conj().T


def reduced(rho, dims, kept):
    """Trace out all sites but those kept."""
    count = len(dims)
    columns = [count + site if site in kept else site for site in range(count)]
    left = [*kept, *(count + site for site in kept)]
    size = int(np.prod([dims[site] for site in kept]))
    tensor = np.einsum(rho.reshape([*dims, *dims]), [*range(count), *columns], left)
    return tensor.reshape(size, size)


def entropy(rho):
    weights = np.linalg.eigvalsh(rho)
    return -sum(p * np.log(p) for p in weights if p > 0)


def square_root(rho):
    return function_of(rho, lambda weights: np.sqrt(weights.clip(0)))


def concurrence(rho):
    """Wootters' formula, by singular values."""
    flip, root = np.kron(PAULI["Y"], PAULI["Y"]), square_root(rho)
    first, *others = np.linalg.svd(root @ flip @ root.conj(), compute_uv=False)
    return max(0, first - sum(others))


def negativity(rho, dims, site):
    transposed = rho.reshape([*dims, *dims]).swapaxes(site, len(dims) + site).reshape(rho.shape)
    return -np.linalg.eigvalsh(transposed).clip(max=0).sum()


def fidelity(rho, sigma):
    return np.linalg.svd(square_root(rho) @ square_root(sigma), compute_uv=False).sum() ** 2


def measures(rho, sigma, dims):
    """The measures of a state whose first two sites are qubits, and its distances from another."""
    last = len(dims) - 1
    first, end, pair = (reduced(rho, dims, kept) for kept in ([0], [last], [0, last]))
    weights = np.linalg.eigvalsh(first)
    return {
        "reduced": end,
        "pair": pair,
        "entropy": entropy(rho),
        "part": entropy(end),
        "renyi": 2 * np.log(np.sqrt(weights.clip(0)).sum()),
        "third": -np.log(np.trace(rho @ rho @ rho).real) / 2,
        "least": -np.log(weights.max()),
        "purity": np.trace(pair @ pair).real,
        "mutual": entropy(first) + entropy(end) - entropy(pair),
        "concurrence": concurrence(reduced(rho, dims, [0, 1])),
        "negativity": negativity(rho, dims, last),
        "fidelity": fidelity(rho, sigma),
        "distance": abs(np.linalg.eigvalsh(rho - sigma)).sum() / 2,
    }
