"""Heisenberg couplings of spins ½ as matrices on the multiplets of one total spin.

A multiplet is a path: the total spin of the first k sites, which rises or falls by ½ with each. In
that basis the exchange of two neighbours has at most two entries to a row (Young's orthogonal
form), and σᵢ·σⱼ is twice the exchange of i and j, minus 1.
"""

import math
from functools import cache
from typing import TypeAlias

import numpy as np
import scipy

from gibbsym.symbolic.operators.coefficients import machine_number
from gibbsym.symbolic.operators.operator import Operator
from gibbsym.symbolic.operators.words import IDENTITY

Sparse: TypeAlias = "scipy.sparse.csr_array"  # quoted, so that SciPy loads it only on use


def multiplet_counts(sites: int) -> dict[int, int]:
    """Return the number of multiplets for each 2S."""
    falls = range(sites // 2 + 1)
    return {
        sites - 2 * n: math.comb(sites, n) * (sites - 2 * n + 1) // (sites - n + 1) for n in falls
    }


def exchange_blocks(operators: list[Operator]) -> dict[int, list[Sparse]]:
    """Return, for each 2S, the matrices of isotropic operators whose terms couple two sites."""
    sites = len(operators[0].space.dims)
    paths = np.arange(2**sites)  # bit k is set where the spin falls
    heights = np.cumsum(1 - 2 * (paths[:, None] >> np.arange(sites) & 1), axis=1)  # each is a 2S
    paths, heights = (x[heights.min(1) >= 0] for x in (paths, heights))
    size, rows = len(paths), np.arange(len(paths))

    @cache
    def exchange(i: int, j: int) -> Sparse:
        if j > i + 1:
            return exchange(j - 1, j) @ exchange(i, j - 1) @ exchange(j - 1, j)
        turn = (paths >> i & 1) - (paths >> j & 1)  # 1 in a valley, and −1 on a peak
        diagonal = np.where(turn, turn / (1.0 + (heights[:, i - 1] if i else 0)), 1)
        is_mixed = abs(diagonal) < 1
        partners = np.searchsorted(paths, paths[is_mixed] ^ (3 << i))
        values = np.r_[diagonal, np.sqrt(1 - diagonal[is_mixed] ** 2)]
        places = np.r_[rows, rows[is_mixed]], np.r_[rows, partners]
        return scipy.sparse.csr_array((values, places), (size, size))

    def matrix(op: Operator) -> Sparse:
        bonds = [(machine_number(c), w.sites) for w, c in op.terms.items() if w.z and not w.x]
        constant = machine_number(op.terms[IDENTITY]) if IDENTITY in op.terms else 0
        shift = (constant - sum(c for c, _ in bonds)) * scipy.sparse.eye_array(size, format="csr")
        return sum((2 * c * exchange(*pair) for c, pair in bonds), shift)

    # No exchange alters the total spin, which is the height at which a path ends.
    matrices = list(map(matrix, operators))
    members = {spin: rows[heights[:, -1] == spin] for spin in multiplet_counts(sites)}
    return {spin: [whole[own][:, own] for whole in matrices] for spin, own in members.items()}
