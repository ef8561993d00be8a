"""Reduced states of modes that are not neighbours, against the whole matrix with its signs."""

import itertools

import numpy as np
import pytest
from scipy.linalg import expm

import gibbsym as gs

c = gs.fermions(4)


def hop(i, j):
    return c[i].dag * c[j] + c[j].dag * c[i]


def traced(rho, keep):
    """Move the kept modes to the front, with a sign for each exchange, and trace out the rest."""
    order = [*keep, *(i for i in range(4) if i not in keep)]
    move = np.zeros((16, 16))
    for old, filled in enumerate(itertools.product((0, 1), repeat=4)):
        swaps = sum(filled[a] * filled[b] for a, b in itertools.combinations(order, 2) if a > b)
        move[int("".join(str(filled[i]) for i in order), 2), old] = (-1) ** swaps
    rest = 16 >> len(keep)
    return np.einsum("aibi->ab", (move @ rho @ move.T).reshape(-1, rest, 16 // rest, rest))


@pytest.mark.parametrize(
    "energy",
    [
        hop(0, 2) * (1 - 2 * c[1].n),
        hop(0, 2) * (1 - 2 * c[1].n) + c[1].n,
        hop(0, 3) * (1 - 2 * c[1].n) * (1 - 2 * c[2].n) + c[1].n + 2 * c[2].n,
        hop(0, 2) * (1 - 2 * c[1].n) + c[1].n * c[3].n,
        hop(1, 3) + c[0].n,
        (c[2] + c[2].dag) * (1 - 2 * c[0].n) * (1 - 2 * c[1].n) + c[0].n,
    ],
)
@pytest.mark.parametrize("keep", [(0, 2), (3, 0), (1, 3), (2,)], ids=str)
def test_a_mode_between_kept_ones_gives_its_sign(energy, keep):
    manifold = gs.GibbsManifold([energy])
    weights = expm(-energy.numpy())
    expected = traced(weights / weights.trace(), keep)
    for state in manifold.at([1]), manifold.at([1], digits=15), manifold.state([1]):
        found = np.array(gs.information.reduced(state, keep).tolist(), complex)
        assert found == pytest.approx(expected, abs=1e-12)
