"""Models with symmetry, for the tests and the benchmarks. Each gives H and the total Sz."""

import json
import pickle
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations
from pathlib import Path

import numpy as np
import sympy as sp

import gibbsym as gs

J, T = sp.symbols("J T", positive=True)
B = sp.Symbol("B")


def published(key, **names):
    """The formula of a published case. `names` gives its symbols, or values for them."""
    cases = json.loads((Path(__file__).parents[1] / "cases" / "published.json").read_text("utf-8"))
    (text,) = (case["formula"] for case in cases["cases"] if case["id"] == key)
    found = sp.sympify(text, {"J": J, "T": T} | {name: sp.S(x) for name, x in names.items()})
    if isinstance(found, list):
        return [float(x) if x.is_Float else x for x in found]
    return float(found) if found.is_Float else found


class Counting(ThreadPoolExecutor):
    """Sends each task through a pickle, as another process would get it."""

    count = 0

    def submit(self, work, *arguments):
        self.count += 1
        work, arguments = pickle.loads(pickle.dumps((work, arguments)))
        return super().submit(work, *arguments)


def exchange(sizes, bonds, delta=1):
    S = gs.spins(*sizes)
    terms = (J * (S[i].dot(S[j]) + (delta - 1) * S[i].z * S[j].z) for J, i, j in bonds)
    return sum(terms), sum(s.z for s in S)


def ring(n, spin="1/2", delta=1):
    return exchange([spin] * n, [(1, i, (i + 1) % n) for i in range(n)], delta)


def open_chain(n, j2=0.5):
    bonds = [(J, i, i + d) for J, d in ((1, 1), (j2, 2)) for i in range(n - d)]
    return exchange(["1/2"] * n, bonds)


def icosahedron():
    phi = (1 + 5**0.5) / 2
    corners = [np.roll([0, a, b * phi], r) for r in range(3) for a in (1, -1) for b in (1, -1)]
    pairs = combinations(range(12), 2)
    edges = [(1, i, j) for i, j in pairs if np.linalg.norm(corners[i] - corners[j]) < 2.1]
    return exchange(["1/2"] * 12, edges)


def hubbard(n, u=4, phase=1):
    """A ring at the chemical potential u/2."""
    c = gs.fermions(2 * n)
    up, down = c[:n], c[n:]
    hops = sum(phase * a[i].dag * a[(i + 1) % n] for a in (up, down) for i in range(n))
    repulsion = sum(u * a.n * b.n - u * (a.n + b.n) / 2 for a, b in zip(up, down, strict=True))
    return repulsion - hops - hops.dag, sum(a.n - b.n for a, b in zip(up, down, strict=True)) / 2


def brute_force(observables, lam, base=0):
    """ln Z, g, C and S from the eigenvectors of the whole matrix."""
    matrices = np.array([op.numpy() for op in observables])
    energies, vectors = np.linalg.eigh(np.tensordot(lam, matrices, 1) - base)
    log_z = np.logaddexp.reduce(-energies)
    p, rotated = np.exp(-energies - log_z), vectors.conj().T @ matrices @ vectors
    means = np.einsum("aii,i->a", rotated, p).real
    gaps = np.maximum(abs(energies[:, None] - energies), 1e-300)
    weights = np.maximum(p[:, None], p) * -np.expm1(-gaps) / gaps
    centred = (rotated - means[:, None, None] * np.eye(len(p))) * np.sqrt(weights)
    flat = centred.reshape(len(means), -1)
    excess = energies - energies[0]
    entropy = np.logaddexp.reduce(-excess) + p @ excess
    return log_z, means, (flat @ flat.conj().T).real, entropy


def assert_as_brute_force(observables, seed=0, scales=(0.4, 6)):
    points = np.random.default_rng(seed).normal(size=(len(scales), len(observables)))
    points *= np.array(scales)[:, None]
    state = gs.GibbsManifold(observables).at(points)
    found = state.log_partition, state.expectations, state.correlation, state.entropy
    for i, lam in enumerate(points):
        for own, expected in zip(found, brute_force(observables, lam), strict=True):
            assert np.allclose(own[i], expected, rtol=0, atol=1e-9 * np.max(abs(expected)) + 1e-12)
