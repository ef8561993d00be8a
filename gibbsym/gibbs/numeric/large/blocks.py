"""The eigenvalues of one block of a symmetric system, by total spin where that is conserved."""

import math
from typing import NamedTuple

import numpy as np

from gibbsym.aliases import Array
from gibbsym.errors import Mismatch
from gibbsym.gibbs.numeric.family import ROUNDING
from gibbsym.gibbs.numeric.large import sum_rules
from gibbsym.gibbs.numeric.large.irreps import Irrep
from gibbsym.gibbs.numeric.large.orbits import Orbits
from gibbsym.gibbs.numeric.large.total_spin import Sparse

SAME_VALUE = 1e-11  # far above the rounding, and far below the steps of a conserved observable
MAX_DRAWS = 8  # of a random sum, whose eigenvalues may come too close by chance
UNMIXED = 1e-8  # a joint eigenvector with this residual has values that are right to its square


class BlockStates(NamedTuple):
    """One solved block, with 2S if the total spin is conserved.

    For each observable that is not a charge, `values` has a row of joint eigenvalues if they
    commute, and otherwise a matrix.
    """

    values: Array
    twice_spin: int | None
    rounding: Array | float = 0.0  # of each row of eigenvalues


def has_value(values: Array, wanted: float, norm: float) -> Array:
    """Return a mask of the eigenvalues that equal `wanted`, to a tolerance relative to `norm`."""
    return abs(values - wanted) <= SAME_VALUE * norm


class BlockPlan(NamedTuple):
    """The settings with which `solved` treats every block."""

    #: With SU(2), twice the Sz of the one sector that is used.
    twice_sz: int | None
    commute: bool
    #: The values of some varying observables, by position.
    fixed: dict[int, float]
    #: The root mean square of each varying observable, over all states.
    norms: Array
    #: Whether only some states are wanted, so that the sum rules apply block by block.
    is_partial: bool


def solved(plan: BlockPlan, task: tuple[Orbits, Irrep]) -> list[BlockStates]:
    """Build one representation's block, apply the `fixed` values, and solve it spin by spin."""
    orbits, irrep = task
    matrices = orbits.blocks(irrep)
    for position, value in plan.fixed.items():
        values, vectors = np.linalg.eigh(matrices[position])
        basis = vectors[:, has_value(values, value, plan.norms[position])]
        matrices = [basis.conj().T @ matrix @ basis for matrix in matrices]
    if not len(matrices[0]):
        return []
    pieces = _pieces(matrices, plan)
    if plan.is_partial:
        before = sum_rules.traces_of(np.array(matrices[: len(plan.norms)]))
        after = np.sum([sum_rules.traces_of(piece.values) for piece in pieces], axis=0)
        sizes = np.sqrt(before.diagonal() + before[0, 0] * np.r_[0, plan.norms] ** 2)
        sum_rules.require_equal(after, before, sizes)
    return pieces


def solved_spin(plan: BlockPlan, block: tuple[int, list[Sparse]]) -> list[BlockStates]:
    """Solve the block of one total spin, which is given as 2S and the operators' matrices."""
    twice_spin, matrices = block
    return [_piece([matrix.toarray() for matrix in matrices], twice_spin, plan)]


def _pieces(matrices: list[Array], plan: BlockPlan) -> list[BlockStates]:
    if plan.twice_sz is None:
        return [_piece(matrices, None, plan)]
    *matrices, ladder = matrices
    if len(matrices) == 1:
        return _by_bands(matrices[0], ladder, plan.twice_sz, plan.norms[0])
    values, vectors = np.linalg.eigh(ladder)
    spins = _twice_spins(values, plan.twice_sz)
    bases = {spin: vectors[:, spins == spin] for spin in np.unique(spins).tolist()}
    return [_piece([v.conj().T @ m @ v for m in matrices], s, plan) for s, v in bases.items()]


def _twice_spins(values: Array, twice_sz: int) -> Array:
    """Return 2S for the nearest of the values S(S + 1) − Sz(Sz + 1) that S⁻S⁺ can have."""
    allowed = np.arange(twice_sz, 2 * math.sqrt(abs(values).max() + 1) + 3, 2).astype(int)
    return allowed[abs(values[:, None] - _ladder_value(allowed, twice_sz)).argmin(1)]


def _ladder_value(twice_spin: Array, twice_sz: int) -> Array:
    return (twice_spin * (twice_spin + 2) - twice_sz * (twice_sz + 2)) / 4


def _by_bands(matrix: Array, ladder: Array, twice_sz: int, norm: float) -> list[BlockStates]:
    """Return the eigenvalues of H for each total spin, from one diagonalisation of H + c S⁻S⁺.

    As S⁻S⁺ has gaps of 2 or more, c > ‖H‖ puts each spin's levels in a band of their own.
    """
    diagonal = matrix.diagonal().real
    centre = (diagonal.max() + diagonal.min()) / 2
    bound = (abs(matrix).sum(1) - abs(diagonal) + abs(diagonal - centre)).max()
    scale = max(1.01 * bound, norm) or 1.0
    ladder = ladder * scale + matrix
    ladder[np.diag_indices(len(matrix))] -= centre
    banded = np.linalg.eigvalsh(ladder)
    spins = _twice_spins(banded / scale, twice_sz)
    energies = banded - scale * _ladder_value(spins, twice_sz) + centre
    rounding = ROUNDING * (abs(banded).max() + abs(centre))
    return [BlockStates(energies[None, spins == s], s, rounding) for s in np.unique(spins).tolist()]


def _piece(matrices: list[Array], twice_spin: int | None, plan: BlockPlan) -> BlockStates:
    if not plan.commute:
        return BlockStates(np.array([(m + m.conj().T) / 2 for m in matrices]), twice_spin)
    values = joint_eigenvalues(matrices, plan.norms)
    return BlockStates(values, twice_spin, ROUNDING * np.maximum(abs(values).max(1), plan.norms))


def joint_eigenvalues(matrices: list[Array], norms: Array) -> Array:
    """Return the simultaneous eigenvalues of commuting matrices, with a row for each matrix.

    They come from the eigenvectors of a random linear combination. `norms` are the sizes of the
    whole operators, of which the matrices may be blocks.
    """
    if len(matrices) == 1:
        return np.linalg.eigvalsh(matrices[0])[None]
    sizes, rng = np.where(norms > 0, norms, 1), np.random.default_rng(0)
    for _ in range(MAX_DRAWS):
        weights = rng.uniform(1, 2, len(matrices)) / sizes
        _, vectors = np.linalg.eigh(np.tensordot(weights, matrices, 1))
        images = np.array(matrices) @ vectors
        values = (vectors.conj() * images).sum(1).real
        if (abs(images - vectors * values[:, None]).max((1, 2)) <= UNMIXED * sizes).all():
            return values
    raise Mismatch(
        "no common eigenvectors were found for observables that commute; "
        "put numbers for the couplings into the Hamiltonian, with `subs`"
    )
