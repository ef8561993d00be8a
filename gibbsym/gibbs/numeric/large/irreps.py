"""Groups of site permutations and spin flip, and their irreducible representations, in floats."""

import itertools
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gibbsym.aliases import Array
from gibbsym.gibbs.spectrum.majorana import fermionic_sites
from gibbsym.symbolic.operators.space import Space

# The eigenvalues of a random matrix are equal to rounding, or else far apart. If two fall
# between these bounds, another matrix is drawn.
EQUAL, APART = 1e-11, 1e-7
SAME_CHARACTER = 1e-6  # distinct characters differ by more than 1 somewhere


class Irrep(NamedTuple):
    """An irreducible representation, as the unitary matrix of each element of the group.

    `multiplicity` is the degeneracy that it gives each eigenvalue of its block: its dimension,
    doubled if it also stands for its complex conjugate.
    """

    matrices: Array
    multiplicity: int


class Group:
    """A finite group of permutations of the sites, each perhaps combined with a global spin flip.

    Element g takes site i to `places[g, i]`, and reverses the states of every site if `flips[g]`.
    """

    def __init__(self, space: Space, places: Array, flips: Array) -> None:
        self.space, self.places, self.flips = space, places, flips
        self.order = len(places)
        self._strides = np.array(space.strides, float)[places].T
        self._subgroups: dict[bytes, Group] = {}
        self._irreps: dict[bool, list[Irrep]] = {}

    def subgroup(self, members: Array) -> "Group":
        """Return the group of the elements that a mask selects."""
        key = members.tobytes()
        if key not in self._subgroups:
            self._subgroups[key] = Group(self.space, self.places[members], self.flips[members])
        return self._subgroups[key]

    def images(self, digits: Array) -> Array:
        """Return the index of the image of each basis state (rows) under each element (columns).

        `digits` has a row for each basis state, with the state of each site.
        """
        moved = (digits @ self._strides).astype(np.int32)
        moved[:, self.flips] = self.space.dimension - 1 - moved[:, self.flips]
        return moved

    @cached_property
    def _crossings(self) -> Array | None:
        """For each element, the pairs of fermions whose order it reverses."""
        modes = fermionic_sites(self.space)
        is_mode = np.array([modes >> site & 1 for site in range(len(self.space.dims))])
        pairs = np.triu(np.outer(is_mode, is_mode), 1).astype(np.int8)
        return (self.places[:, :, None] > self.places[:, None]) * pairs if modes else None

    def signs(self, elements: Array, digits: Array) -> Array:
        """Return the fermionic sign that elements[i] gives to the basis state digits[i]."""
        if self._crossings is None:
            return np.ones(len(elements), np.int8)
        swaps = np.einsum("si,sij,sj->s", digits, self._crossings[elements], digits)
        return 1 - 2 * (swaps & 1).astype(np.int8)

    @cached_property
    def _table(self) -> Array:
        """The multiplication table: the index of the element gh, for each g and h."""
        rng = np.random.default_rng(0)
        weights = 2 * rng.integers(2**50, size=self.places.shape[1])  # a hash, odd for a flip
        keys = self.places @ weights + self.flips
        products = np.array([g[self.places] @ weights for g in self.places])
        order = np.argsort(keys)
        return order[np.searchsorted(keys[order], products + (self.flips[:, None] ^ self.flips))]

    def irreps(self, real: bool) -> list[Irrep]:
        """Return the inequivalent irreducible representations, in real matrices where possible.

        If the operators are `real`, two complex conjugate representations give the same
        eigenvalues, so only one of them is returned.
        """
        if real not in self._irreps:
            self._irreps[real] = self._find_irreps(real)
        return self._irreps[real]

    def _find_irreps(self, real: bool) -> list[Irrep]:
        table, found = self._table, []
        characters = np.zeros((0, self.order))
        identity = np.flatnonzero(table[0] == 0)[0]
        inverses = (table == identity).argmax(1)
        conjugates = table[inverses, table]  # h⁻¹gh, for each g and h
        for is_complex in (False, True):
            for basis in _invariant_subspaces(table[inverses], is_complex):
                # The regular representation takes |h⟩ to |gh⟩. The projector P commutes with it,
                # so that its trace Σ P(h, gh) is Σ P(1, h⁻¹gh).
                character = (basis.conj() @ basis[identity])[conjugates].sum(1)
                is_irreducible = abs(np.vdot(character, character) / self.order - 1) < 0.5
                is_known = (abs(characters - character).max(1) < SAME_CHARACTER).any()
                if is_known or not is_irreducible:
                    continue
                is_pair = real and abs(character.imag).max() > SAME_CHARACTER
                characters = np.vstack([characters, character, *[character.conj()] * int(is_pair)])
                found.append(Irrep(basis[table].conj().mT @ basis, basis.shape[1] * (1 + is_pair)))
                if sum(len(x.matrices[0]) * x.multiplicity for x in found) == self.order:
                    return found
        raise AssertionError("the regular representation holds every irreducible one")


def _invariant_subspaces(quotients: Array, is_complex: bool) -> list[Array]:
    """Return bases of invariant subspaces of the regular representation.

    They are the eigenspaces of a matrix that commutes with it. Any function of g⁻¹h, which
    `quotients` tabulates, is such a matrix, and a random one has no accidental degeneracy.
    """
    for seed in itertools.count():
        real, imaginary = np.random.default_rng(seed).normal(size=(2, len(quotients)))
        matrix = (real + 1j * imaginary if is_complex else real)[quotients]
        values, vectors = np.linalg.eigh(matrix + matrix.conj().T)
        gaps = np.diff(values) / abs(values).max()
        if not ((gaps > EQUAL) & (gaps < APART)).any():
            break
    return np.split(vectors, np.flatnonzero(gaps >= APART) + 1, axis=1)
