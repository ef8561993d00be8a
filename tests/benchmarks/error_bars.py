"""How often the default intervals hold the truth, in tomography of one to four qubits."""

import os
from functools import partial

import numpy as np
import simulate

import gibbsym as gs

RUNS = int(os.environ.get("RUNS", 400))
UNEQUAL = "30 to 300"
TOMOGRAPHY = [  # the target, its qubits, the noise and its strength, and the shots of a setting
    ("random", 1, "white", 0.001, 100),
    ("random", 1, "damping", 0.1, 1000),
    ("GHZ", 2, "white", 0.001, 100),
    ("GHZ", 2, "white", 0.001, 1000),
    ("GHZ", 2, "white", 0.01, 100),
    ("GHZ", 2, "white", 0.01, 1000),
    ("GHZ", 2, "white", 0.1, UNEQUAL),
    ("GHZ", 2, "coherent", 0.01, 1000),
    ("W", 2, "damping", 0.1, 1000),
    ("random", 2, "white", 0.01, UNEQUAL),
    ("GHZ", 3, "white", 0.01, 100),
    ("GHZ", 3, "damping", 0.01, 1000),
    ("W", 3, "white", 0.001, 100),
    ("W", 3, "coherent", 0.01, UNEQUAL),
    ("random", 3, "white", 0.01, 100),
    ("random", 3, "white", 0.1, 1000),
    ("GHZ", 4, "white", 0.01, 1000),
    ("W", 4, "damping", 0.01, 100),
    ("random", 4, "white", 0.01, 100),
]


def holds(found, truth):
    return found.interval[0] <= truth <= found.interval[1]


def line(title, one_run):
    shares = np.mean([one_run() for _ in range(RUNS)], axis=0)
    print(f"| {title} | " + " | ".join(f"{share:.0%}" for share in shares) + " |", flush=True)


def tomography(name, n, kind, strength, shots, rng):
    ket, level = simulate.target(name, n, rng), gs.GibbsManifold(simulate.pauli_strings(n))
    rho = simulate.noisy(ket, kind, strength)
    sizes = rng.integers(30, 301, 3**n) if shots == UNEQUAL else shots
    fidelity = np.vdot(ket, rho @ ket).real
    measures = {"purity": [], "negativity": [list(range(n // 2))], "concurrence": []}
    wanted = dict(list(measures.items())[: {1: 1, 2: 3}.get(n, 2)])
    truths = {key: getattr(gs.information, key)(rho, *sites) for key, sites in wanted.items()}

    def one_run():
        post = gs.estimate(level, simulate.tomography(rho, sizes, rng))
        return [
            holds(post.fidelity(ket), fidelity),
            holds(post.fidelity(ket, 0.95), fidelity),
            *(holds(getattr(post, key)(*sites), truths[key]) for key, sites in wanted.items()),
        ]

    title = "Bell" if (name, n) == ("GHZ", 2) else f"{name}, {n}"
    line(f"{title} | {strength * 100:g}% {kind} | {shots}", one_run)


def observable(title, level, probe, truth, sample):
    def one_run():
        post = gs.estimate(level, sample())
        return [holds(post.expect(probe), truth), holds(post.expect(probe, 0.95), truth)]

    line(title, one_run)


def other_cases(rng):
    def settings(rho, shots):
        return lambda: simulate.tomography(rho, shots, rng)

    bloch, pair = (gs.GibbsManifold(simulate.pauli_strings(n)) for n in (1, 2))
    observable("⟨Z⟩ of 2σ, 100 shots", bloch, "Z", 0.2, settings(np.diag([0.6, 0.4]), 100))
    weak = np.diag([1.063, 0.937, 0.937, 1.063]) / 4
    observable("⟨ZZ⟩ of 2σ, 1,000 shots", pair, "ZZ", 0.063, settings(weak, 1000))
    ket = simulate.target("GHZ", 2, rng)
    bell, rho = np.outer(ket, ket), simulate.noisy(ket, "white", 0.01)
    diagonal = gs.GibbsManifold(["XX", "YY", "ZZ"])
    observable("Bell, 1% white, on XX, YY, ZZ", diagonal, bell, 0.9925, settings(rho, 1000))
    readout = np.array([[[0.99, 0.01], [0.03, 0.97]]] * 2)

    def misread(shots):
        counts = simulate.pauli_counts(rho, shots, rng, readout)
        return gs.Sample.from_settings(counts, readout=readout)

    for shots in (100, 1000):
        title = f"The same on the complete level, readout errors of 1% and 3%, {shots} shots"
        observable(title, pair, bell, 0.9925, partial(misread, shots))
    local = gs.GibbsManifold(simulate.local_strings(3))
    for scale in (0.3, 1):
        rho = local.at(scale * rng.normal(size=27)).density_matrix
        weights, vectors = np.linalg.eigh(rho)
        ground = np.outer(vectors[:, -1], vectors[:, -1].conj())
        title = f"Ground state's weight {weights[-1]:.2f}, on 27 local strings of 3 qubits"
        observable(title, local, ground, weights[-1], settings(rho, 100))

    def means():
        values = 2 * rng.binomial(200, [0.5, 0.6, 0.97]) / 200 - 1
        return gs.Sample.from_means(list("XYZ"), values, 200, "separately")

    observable("⟨Z⟩ = 0.94 from means of 200 shots", bloch, "Z", 0.94, means)


def run():
    rng = np.random.default_rng(0)
    print(
        "| Target, qubits | Noise | Shots | Fidelity | at 95% | Purity | Negativity | Concurrence |"
    )
    print("|---" * 8 + "|")
    for case in TOMOGRAPHY:
        tomography(*case, rng)
    print("\n| Case | At 68% | At 95% |\n|---|---|---|")
    other_cases(rng)
