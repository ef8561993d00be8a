"""Exact diagonalisation in floats of large quantum systems, in blocks that symmetry gives.

Conserved charges split the basis into sectors. Of the sectors that a permutation of sites or the
spin flip maps to each other, only one is solved, and the irreducible representations of its
stabiliser split it further. With SU(2), the sector of lowest |Sz| holds one state of every
multiplet, and no other is needed.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from gibbsym.aliases import Array
from gibbsym.gibbs.numeric.classical import Energies
from gibbsym.gibbs.numeric.family import Family, snapped
from gibbsym.gibbs.numeric.large import sum_rules
from gibbsym.gibbs.numeric.large.blocks import (
    BlockPlan,
    BlockStates,
    has_value,
    solved,
    solved_spin,
)
from gibbsym.gibbs.numeric.large.irreps import Group, Irrep
from gibbsym.gibbs.numeric.large.orbits import Orbits
from gibbsym.gibbs.numeric.large.sectors import MAX_FLIPS, Moves, digits_of, sectors
from gibbsym.gibbs.numeric.large.total_spin import exchange_blocks, multiplet_counts
from gibbsym.gibbs.numeric.mixture import SectorMixture, Share
from gibbsym.gibbs.numeric.quantum import Quantum
from gibbsym.gibbs.numeric.runner import Runner
from gibbsym.gibbs.spectrum.factors import Factor
from gibbsym.gibbs.spectrum.majorana import fermionic_sites
from gibbsym.gibbs.structure import symmetry
from gibbsym.symbolic.operators.explicit import Explicit
from gibbsym.symbolic.operators.operator import Operator
from gibbsym.symbolic.operators.space import MAX_STATES, Space

MAX_BLOCK = 5000  # rows, after all symmetries are used
MAX_SECTORS = 20_000
SMALL_WORK = 10**8  # Σ rows³ of blocks that take milliseconds
SMALL_SECTOR = 80  # states. Up to here, cutting a sector costs more than it saves.


class _Sector(NamedTuple):
    """A sector to solve: its first basis state, its symmetry group, and all equivalent sectors."""

    first: int
    group: Group
    copies: Array


class Multiplets(NamedTuple):
    """Blocks, with their degeneracies, that recur in the same sectors and have the same spin.

    `charges` has a row of the conserved charges' values for each of those sectors.
    """

    pieces: list[tuple[BlockStates, int]]
    charges: Array
    twice_spin: int | None

    def merged(self) -> tuple[Array, Array]:
        """Return the distinct joint eigenvalues, as columns, and how often each occurs."""
        values = np.concatenate([piece.values for piece, _ in self.pieces], axis=1)
        counts = np.concatenate([np.full(piece.values.shape[1], n) for piece, n in self.pieces])
        noises = np.array([piece.rounding for piece, _ in self.pieces]).max(0).reshape(-1)
        values = np.array([snapped(*pair) for pair in zip(values, noises, strict=True)])
        order = np.lexsort(values[::-1])
        starts = np.flatnonzero(np.r_[True, np.diff(values[:, order]).any(0)])
        return values[:, order[starts]], np.add.reduceat(counts[order], starts)


def can_search(operators: Sequence[Operator]) -> bool:
    """Can `Symmetric` take these? They must be sums of words with few flips, on few states."""
    if any(isinstance(op, Explicit) for op in operators):
        return False
    flips = (word.x.bit_count() for op in operators for word in op.terms)
    return operators[0].space.dimension <= MAX_STATES and max(flips, default=0) <= MAX_FLIPS


class Symmetric:
    """Finds the symmetries of some operators, and on demand diagonalises them block by block.

    The operators divide into `charges`, which are constant in each sector, and the `varying` rest.
    `fixed` maps the positions of some conserved operators to values, and leaves out other states.
    """

    def __init__(
        self, operators: Sequence[Operator], runner: Runner, fixed: dict[int, float] | None = None
    ) -> None:
        self.space, self._runner, self._fixed = operators[0].space, runner, fixed or {}
        columns = range(len(operators))
        self.charges = [i for i in columns if symmetry.is_charge(operators[i], operators)]
        if len(self.charges) == len(operators):
            self.charges.pop(0)  # something must be left to make a block of
        self.varying = [i for i in columns if i not in self.charges]
        self._operators = [operators[i] for i in self.varying]
        self._charge_moves = [Moves.of(operators[i]) for i in self.charges]
        self._moves = [Moves.of(op) for op in self._operators]
        self._labels = sectors(self.space, self._moves)
        self._firsts = np.flatnonzero(self._labels == np.arange(len(self._labels)))
        self._is_real = all(moves.is_real for moves in self._moves)
        self.sector_count = len(self._firsts)
        self._all = operators

    @cached_property
    def _traces(self) -> Array:
        return sum_rules.exact_traces(self._all)

    @cached_property
    def commute(self) -> bool:
        """Do all the operators commute, so that one basis diagonalises them for every λ?"""
        return symmetry.all_commute(self._operators)

    @cached_property
    def _downs(self) -> Array | None:
        """With SU(2), how many steps each sector's Sz lies below the highest; else None."""
        steps = sum(self.space.dims) - len(self.space.dims)
        if self.sector_count != steps + 1 or fermionic_sites(self.space):
            return None
        if not symmetry.is_isotropic(self._operators):
            return None
        return digits_of(self._firsts, self.space).sum(1)

    @cached_property
    def _charge_values(self) -> Array:
        """The values of the conserved charges, with a row for each sector."""
        values = np.array([moves.diagonal(self._firsts) for moves in self._charge_moves])
        return values.reshape(len(self.charges), self.sector_count).T

    @cached_property
    def _is_wanted(self) -> Array:
        """A mask of the sectors whose charges have the values that `fixed` asks for."""
        wanted = np.ones(self.sector_count, bool)
        for column, values in zip(self.charges, self._charge_values.T, strict=True):
            if column in self._fixed:
                wanted &= has_value(values, self._fixed[column], abs(values).max())
        return wanted

    @cached_property
    def _sectors(self) -> list[_Sector]:
        places = np.array(symmetry.permutations(self._operators))
        flips = [False, True] if symmetry.has_flip(self._operators) else [False]
        group = Group(self.space, np.tile(places, (len(flips), 1)), np.repeat(flips, len(places)))
        firsts = self._firsts
        if self._downs is not None:
            firsts = firsts[self._downs == self._downs.max() // 2]
        images = self._labels[group.images(digits_of(firsts, self.space))]
        found = []
        for first, reached in zip(firsts.tolist(), images, strict=True):
            copies = np.searchsorted(self._firsts, np.unique(reached))
            if self._downs is not None or (
                first == reached.min() and self._is_wanted[copies].any()
            ):
                is_large = self._sizes[first] > SMALL_SECTOR
                members = reached == first if is_large else np.arange(group.order) == 0
                found.append(_Sector(first, group.subgroup(members), copies))
        return found

    @cached_property
    def _sizes(self) -> Array:
        return np.bincount(self._labels)

    @cached_property
    def _block_sizes(self) -> list[int]:
        """About how many rows the block of each representation has."""
        return [
            int(self._sizes[sector.first]) * len(irrep.matrices[0]) // sector.group.order
            for sector in self._sectors
            for irrep in sector.group.irreps(self._is_real)
        ]

    @cached_property
    def _spin_blocks(self) -> dict[int, int]:
        """The rows for each 2S, if blocks of one total spin are less work than those; else none."""
        are_pairs = all(len(word.sites) <= 2 for op in self._operators for word in op.terms)
        if self._downs is None or self._fixed or not (self.space.is_binary and are_pairs):
            return {}
        counts = multiplet_counts(len(self.space.dims))
        own, theirs = (sum(n**3 for n in x) for x in (counts.values(), self._block_sizes))
        return counts if theirs > max(own, SMALL_WORK) else {}

    @cached_property
    def largest_block(self) -> int:
        """About how many rows the largest block has."""
        if self.sector_count > MAX_SECTORS:
            return self.space.dimension
        return max(self._spin_blocks.values() or self._block_sizes, default=0)

    def _tasks(self) -> Iterator[tuple[Orbits, Irrep]]:
        moves = self._moves
        if self._downs is not None:
            moves = [*moves, Moves.lowering_after_raising(self.space)]
        for first, group, _ in self._sectors:
            orbits = Orbits(group, np.flatnonzero(self._labels == first), moves)
            yield from ((orbits, irrep) for irrep in group.irreps(self._is_real))

    def _solved_blocks(self) -> Iterator[tuple[_Sector, int, list[BlockStates]]]:
        """Yield each block's sector, the degeneracy of its representation, and its states."""
        twice_sz = None if self._downs is None else int(self._downs.max()) % 2
        fixed = {self.varying.index(i): x for i, x in self._fixed.items() if i in self.varying}
        # A block may hold nothing but the rounding of an observable, so the whole sets its scale.
        norms = np.sqrt(self._traces.diagonal()[1:][self.varying])
        plan = BlockPlan(twice_sz, self.commute, fixed, norms, bool(self._fixed))
        if spins := self._spin_blocks:
            blocks = [(self._sectors[0], 1)] * len(spins)
            tasks = exchange_blocks(self._operators).items()
            found = self._runner.map(partial(solved_spin, plan), tasks, len(spins), "Diagonalising")
        else:
            groups = ((sector, sector.group.irreps(self._is_real)) for sector in self._sectors)
            blocks = [(sector, x.multiplicity) for sector, irreps in groups for x in irreps]
            found = self._runner.map(
                partial(solved, plan), self._tasks(), len(blocks), "Diagonalising"
            )
        return ((*block, pieces) for block, pieces in zip(blocks, found, strict=True))

    @cached_property
    def multiplets(self) -> list[Multiplets]:
        """All the blocks, solved and grouped by spin and charges. This is the costly step."""
        alike, charges = defaultdict(list), {}
        for sector, multiplicity, pieces in self._solved_blocks():
            for piece in pieces:
                copies = sector.copies
                if self._downs is not None:  # a multiplet has one state for each Sz
                    (copies,) = np.nonzero(
                        abs(self._downs.max() - 2 * self._downs) <= piece.twice_spin
                    )
                if not len(own := self._charge_values[copies[self._is_wanted[copies]]]):
                    continue
                key = (piece.twice_spin, len(own), own.tobytes())
                alike[key].append((piece, multiplicity))
                charges[key] = own
        found = [Multiplets(pieces, charges[key], key[0]) for key, pieces in alike.items()]
        if not self._fixed:
            self._check(found)
        return found

    def _check(self, spectrum: list[Multiplets]) -> None:
        """Raise Mismatch unless the blocks reproduce the operators' traces tr A and tr AB."""
        total = np.zeros_like(self._traces)
        varying, charges = np.array([-1, *self.varying]) + 1, np.array(self.charges, int) + 1
        for alike in spectrum:
            traces = sum(count * sum_rules.traces_of(x.values) for x, count in alike.pieces)
            # A charge is a multiple of the identity on these states.
            weights = np.zeros((len(alike.charges), len(total), len(varying)))
            weights[:, varying, range(len(varying))] = 1
            weights[:, charges, 0] = alike.charges
            total += (weights @ traces @ weights.mT).sum(0)
        sizes = np.sqrt(self._traces.diagonal())
        sum_rules.require_equal(total / self.space.dimension, self._traces, sizes)

    def family(self) -> Family:
        """Return the `Family` that sums over all blocks, diagonalised once if they commute."""
        shares = []
        for alike in self.multiplets:
            if self.commute:
                values, counts = alike.merged()
                shares.append(Share(Energies(values, np.log(counts)), alike.charges))
            else:
                shares += [Share(_of_matrices(p.values), alike.charges, n) for p, n in alike.pieces]
        return SectorMixture(self.varying, self.charges, shares)


def _of_matrices(matrices: Array) -> Quantum:
    size = matrices.shape[1]
    space, (rows, columns) = Space.plain(size), np.indices((size, size)).reshape(2, -1)
    operators: list[Operator] = [Explicit(space, rows, columns, m.ravel()) for m in matrices]
    return Quantum(Factor(space, list(range(len(operators))), operators, None))
