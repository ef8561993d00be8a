"""Simulated experiments."""

import itertools
from functools import reduce

import numpy as np

import gibbsym as gs

EIGENVECTORS = {
    "Z": np.eye(2),
    "X": np.array([[1, 1], [1, -1]]) / 2**0.5,
    "Y": np.array([[1, 1j], [1, -1j]]) / 2**0.5,
}


def pauli_strings(n):
    return ["".join(letters) for letters in itertools.product("IXYZ", repeat=n)][1:]


def local_strings(n):
    words = [*"XYZ", *map("".join, itertools.product("XYZ", repeat=2))]
    return [("I" * i + w).ljust(n, "I") for w in words for i in range(n - len(w) + 1)]


def tomography(rho, shots, rng):
    """Counts for every Pauli setting, with `shots` in each."""
    counts = {}
    for setting in itertools.product("XYZ", repeat=int(np.log2(len(rho)))):
        kets = reduce(np.kron, map(EIGENVECTORS.get, setting))
        p = np.einsum("oi,ij,oj->o", kets.conj(), rho, kets).real.clip(0)
        counts["".join(setting)] = rng.multinomial(shots, p / p.sum())
    return gs.Sample.from_settings(counts)


def qubit(bloch, size, rng):
    shots = [len(part) for part in np.array_split(range(size), 3)]
    ups = rng.binomial(shots, (1 + np.array(bloch)) / 2)
    return gs.Sample.from_settings(
        {a: [up, n - up] for a, up, n in zip("XYZ", ups, shots, strict=True)}
    )


def bloch_from_prior(alpha, rng):
    """With r = tanh x, the entropic prior's radial density is x tanh x sech x exp(−αS)."""
    x = np.linspace(1e-3, 25, 20_000)
    density = x * np.tanh(x) / np.cosh(x) * np.exp(-alpha * (x * np.tanh(x) - np.log(np.cosh(x))))
    direction = rng.normal(size=3)
    return np.tanh(rng.choice(x, p=density / density.sum())) * direction / np.linalg.norm(direction)


def planted_chain(seed):
    """Five of the 39 local strings of four qubits, and 10⁵ shots."""
    rng, labels = np.random.default_rng(seed), local_strings(4)
    planted = [labels[i] for i in rng.choice(len(labels), 5, replace=False)]
    state = gs.GibbsManifold(planted).at(rng.uniform(0.2, 0.6, 5) * rng.choice([-1, 1], 5))
    return planted, tomography(state.density_matrix, 10**5 // 81, rng)
