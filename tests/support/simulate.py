"""Simulated experiments."""

import itertools
from functools import cache, reduce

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


@cache
def pauli_kets(n):
    """The kets of the outcomes of each Pauli setting."""
    settings = map("".join, itertools.product("XYZ", repeat=n))
    return {setting: reduce(np.kron, map(EIGENVECTORS.get, setting)) for setting in settings}


def pauli_counts(rho, shots, rng, confusion=None):
    """Counts for every Pauli setting. `shots` is one number, or one for each setting."""
    counts, settings = {}, pauli_kets(int(np.log2(len(rho))))
    for (setting, kets), size in zip(
        settings.items(), np.broadcast_to(shots, len(settings)), strict=True
    ):
        p = ((kets.conj() @ rho) * kets).sum(1).real.clip(0)
        if confusion is not None:
            p = p @ reduce(np.kron, confusion)
        counts[setting] = rng.multinomial(size, p / p.sum())
    return counts


def tomography(rho, shots, rng):
    return gs.Sample.from_settings(pauli_counts(rho, shots, rng))


def target(name, n, rng):
    """The ket called GHZ (which for two qubits is Bell's), W or random."""
    ket = np.zeros(2**n, complex)
    if name == "random":
        ket += rng.normal(size=2**n) + 1j * rng.normal(size=2**n)
    else:
        ket[[0, -1] if name == "GHZ" else 2 ** np.arange(n)] = 1
    return ket / np.linalg.norm(ket)


def noisy(ket, kind, strength):
    """The state after white noise, or after damping or a rotation of each qubit."""
    rho, n = np.outer(ket, ket.conj()), int(np.log2(len(ket)))
    if kind == "white":
        return (1 - strength) * rho + strength * np.eye(2**n) / 2**n
    stay, move = (1 - strength) ** 0.5, strength**0.5
    kraus = {
        "damping": [np.diag([1, stay]), np.array([[0, move], [0, 0]])],
        "coherent": [np.array([[stay, -1j * move], [-1j * move, stay]])],
    }[kind]
    products = (reduce(np.kron, factors) for factors in itertools.product(kraus, repeat=n))
    return sum(k @ rho @ k.conj().T for k in products)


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


def independent(*sizes):
    """The level on which variables with so many outcomes are independent."""
    system = gs.variables(**{f"v{i}": range(size) for i, size in enumerate(sizes)})
    return gs.GibbsManifold([term for variable in system for term in variable.indicators])


def table(marginals, size, rng):
    """Counts of independent variables with these distributions."""
    return gs.Sample.from_counts(rng.multinomial(size, reduce(np.kron, marginals)))


def correlated_pair(rng):
    """A hundred rows of 12 fair bits, of which two have the correlation 0.9."""
    bits = rng.integers(2, size=(100, 12))
    bits[:, 7] = bits[:, 2] ^ (rng.random(100) < 0.05)
    return gs.Sample.from_observations(bits)
