"""Matrices by Kronecker products, and thermal quantities from their eigenvectors."""

from functools import reduce

import numpy as np


def spin_matrices(size):
    m = np.arange(size, -size - 1, -1, dtype=float)
    up = np.diag(np.sqrt(size * (size + 1) - m[1:] * (m[1:] + 1)), 1)
    return {"x": (up + up.T) / 2, "y": (up - up.T) / 2j, "z": np.diag(m)}


def spin_matrix(sizes, terms):
    """The sum of terms (c, (site, axis), …)."""
    sites = [spin_matrices(float(size)) for size in sizes]

    def product(factors):
        own = [np.eye(len(site["z"])) for site in sites]
        for i, axis in factors:
            own[i] = own[i] @ sites[i][axis]
        return reduce(np.kron, own)

    return sum((float(c) * product(factors) for c, *factors in terms), 0 * product([]))


def annihilators(count):
    """Fermions, by Jordan and Wigner's strings."""
    sign, lower, one = np.diag([1, -1]), np.array([[0, 1], [0, 0]]), np.eye(2)
    return [reduce(np.kron, [sign] * i + [lower] + [one] * (count - i - 1)) for i in range(count)]


class Gibbs:
    """The state exp(−H/T)/Z. `basis` has columns that span a sector."""

    def __init__(self, hamiltonian, temperature=1.0, basis=None):
        basis = np.eye(len(hamiltonian)) if basis is None else basis
        self.levels, vectors = np.linalg.eigh(basis.conj().T @ hamiltonian @ basis)
        self.vectors, self.temperature = basis @ vectors, temperature
        self.excess = (self.levels - self.levels[0]) / temperature
        log_sum = np.log1p(np.exp(-self.excess[1:]).sum())
        self.p = np.exp(-self.excess - log_sum)
        self.log_partition = log_sum - self.levels[0] / temperature
        self.energy = self.p @ self.levels
        self.free_energy = -temperature * self.log_partition
        self.entropy = log_sum + self.p @ self.excess
        self.heat_capacity = self.p @ (self.excess - self.p @ self.excess) ** 2
        self.rho = self.vectors * self.p @ self.vectors.conj().T

    def turned(self, matrix):
        return self.vectors.conj().T @ matrix @ self.vectors

    def expect(self, matrix):
        return np.trace(self.rho @ matrix)

    def metric(self, matrices, kind="kubo-mori"):
        """Σ ∂ρ ∂ρ/m(p, q), for the changes of H/T by some matrices."""
        gap = np.maximum(abs(self.excess[:, None] - self.excess), 1e-300)
        slope = -np.expm1(-gap) / gap  # (p − q)/ln(p/q), over the larger of p and q
        mean = {
            "kubo-mori": slope,
            "sld": (1 + np.exp(-gap)) / 2,
            "wigner-yanase": (1 + np.exp(-gap / 2)) ** 2 / 4,
        }[kind]
        weights = np.maximum(self.p[:, None], self.p) * slope**2 / mean
        centred = [self.turned(m) - self.expect(m) * np.eye(len(self.p)) for m in matrices]
        return np.einsum("aij,bij,ij->ab", centred, np.conj(centred), weights).real


def of_modes(energies, temperature, sign=1):
    """ln Z, U, S and C of each free mode, for fermions (1) or bosons (−1)."""
    x = abs(energies) / temperature
    weight, ground = np.exp(-x), np.minimum(energies, 0)
    filling = weight / (1 + weight if sign > 0 else -np.expm1(-x))
    log_sum = np.log1p(weight) if sign > 0 else np.log1p(filling)
    return {
        "log_partition": log_sum - ground / temperature,
        "energy": ground + abs(energies) * filling,
        "entropy": log_sum + x * filling,
        "heat_capacity": x**2 * filling * (1 - sign * filling),
    }
