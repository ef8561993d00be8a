"""Fits and many digits against SciPy and mpmath. Each repeat solves from the start."""

import itertools

import baselines as peers
import numpy as np
import scipy.sparse
import sympy as sp
from baselines import best_time
from timing import row

import gibbsym as gs


def lattice(n, edges):
    labels = [("I" * i + a).ljust(n, "I") for a in "XYZ" for i in range(n)]
    for (i, j), (a, b) in itertools.product(edges, itertools.product("XYZ", repeat=2)):
        labels.append("".join(a if s == i else b if s == j else "I" for s in range(n)))
    return labels


def shapes(n):
    line = [(i, i + 1) for i in range(n - 1)]
    ladder = [(i, i + 1) for i in range(0, n, 2)] + [(i, i + 2) for i in range(n - 2)]
    return {"chain": line, "ring": [*line, (0, n - 1)], "ladder": ladder}


def quantum(title, n, observables, rows, rng, sigma=0.3):
    lam = rng.normal(0, sigma, len(observables))
    work = peers.Quantum(n, observables, rows, lam, peers.quantum_moments(rows, lam))
    m = gs.GibbsManifold(observables)
    ours, state = best_time(lambda: m.fit(work.target))
    assert abs(peers.quantum_moments(rows, state.lagrange) - work.target).max() < 1e-10
    row(title, ours, "L-BFGS-B to 1e-8", best_time(lambda: peers.q_lbfgs(work), 3)[0])


def classical(n):
    work = peers.ising(n)
    m = gs.GibbsManifold(list(work.features))
    ours, state = best_time(lambda: m.fit(work.target))
    assert abs(peers.classical_moments(work.features, state.lagrange) - work.target).max() < 1e-10
    routes = [peers.c_lbfgs, peers.c_trust_exact, peers.c_root]
    best = min((best_time(lambda: route(work), 3)[0], route.__name__) for route in routes)  # noqa: B023
    row(f"Pairwise Ising fit, {n} bits", ours, f"best of SciPy (`{best[1]}`)", best[0])


def run():
    rng = np.random.default_rng(1)
    for n in (6, 8):
        for shape, edges in shapes(n).items():
            labels = lattice(n, edges)
            quantum(f"Quantum fit, {shape} of {n} qubits", n, labels, peers.pauli_rows(labels), rng)
    for n in (6, 8):
        labels = sorted({"".join(rng.choice(list("IXYZ"), n)) for _ in range(60)} - {"I" * n})
        quantum(
            f"{len(labels)} random Pauli strings, {2**n} states",
            n,
            labels,
            peers.pauli_rows(labels),
            rng,
        )
        noise = rng.normal(size=(20, 2**n, 2**n)) + 1j * rng.normal(size=(20, 2**n, 2**n))
        dense = (noise + noise.conj().mT) / 2 ** (n / 2 + 1)
        rows = dense.reshape(20, -1)
        sparse = scipy.sparse.csr_array(rows)
        quicker = min(
            (rows, sparse),
            key=lambda r: best_time(lambda: peers.quantum_moments(r, np.ones(20)))[0],
        )
        quantum(f"20 dense observables, {2**n} states", n, list(dense), quicker, rng)
    for n in (14, 16):
        classical(n)

    die, counts = gs.GibbsManifold(list(peers.WOLF_FEATURES)), peers.wolf_bootstrap()
    means = counts @ peers.WOLF_FEATURES.T / counts.sum(1, keepdims=True)
    ours, state = best_time(lambda: die.fit(means))
    theirs, expected = best_time(lambda: peers.b_loop(counts), 2)
    assert np.allclose(state.lagrange, expected, atol=1e-9)
    row("10,000 refits of Wolf's die", ours, "a loop over `scipy.optimize.root`", theirs)
    work = peers.wolf_die()
    row(
        "One fit of Wolf's die",
        best_time(lambda: die.fit(work.target))[0],
        "`scipy.optimize.root`",
        best_time(lambda: peers.c_root(work))[0],
    )

    matrix = peers.rational_symmetric(64)
    m = gs.GibbsManifold([sp.Matrix(matrix)])
    ours = best_time(lambda: m.at([1], digits=50).log_partition)[0]
    row(
        "ln Z of 64 states, 50 certified digits",
        ours,
        "mpmath's `eigsy`",
        best_time(lambda: peers.h_mpmath(matrix), 2)[0],
    )
