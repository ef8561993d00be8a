"""How often the goodness of fit rejects a level at 5%."""

from functools import partial

import numpy as np
import simulate
from error_bars import line

import gibbsym as gs

TABLES = {  # the distribution of each variable, and the number of rows
    "10 fair bits": ([[0.5, 0.5]] * 10, 2000),
    "12 fair bits": ([[0.5, 0.5]] * 12, 100),
    "8 bits, each set in 10%": ([[0.9, 0.1]] * 8, 100),
    "6 fair bits": ([[0.5, 0.5]] * 6, 20_000),
    "Two dice": ([np.ones(6) / 6] * 2, 40),
    "A skew table of 4 × 5": ([[0.6, 0.25, 0.1, 0.05], [0.5, 0.3, 0.1, 0.07, 0.03]], 60),
}
STATES = [  # the target, its qubits, the white noise, and the shots of a setting
    ("random", 2, 0.1, 1000),
    ("random", 2, 0.01, 100),
    ("GHZ", 2, 0.01, 1000),
    ("random", 3, 0.05, 1000),
    ("random", 3, 0.01, 100),
    ("GHZ", 3, 0.01, 100),
    ("random", 3, 0.5, 30),
    ("random", 3, 0.01, 30),
]


def rejections(title, level, sample):
    line(title, lambda: [gs.estimate(level, sample()).goodness.p < 0.05])


def run():
    rng = np.random.default_rng(0)
    print("| True level | Rejected |\n|---|---|")
    for title, (marginals, size) in TABLES.items():
        level = simulate.independent(*map(len, marginals))
        rejections(f"{title}, N = {size}", level, partial(simulate.table, marginals, size, rng))
    for name, n, noise, shots in STATES:
        rho = simulate.noisy(simulate.target(name, n, rng), "white", noise)
        title = f"{name}, {n} qubits, {noise:.0%} white noise, {shots} shots"
        level = gs.GibbsManifold(simulate.pauli_strings(n))
        rejections(title, level, partial(simulate.tomography, rho, shots, rng))
    print("\n| False level | Rejected |\n|---|---|")
    title = "12 bits with a pair correlated at 0.9, N = 100"
    rejections(title, simulate.independent(*[2] * 12), partial(simulate.correlated_pair, rng))
