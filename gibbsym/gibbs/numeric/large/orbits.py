"""Matrices of operators in a symmetry-adapted basis, built from the orbits of basis states.

A vector in the irreducible representation D is a function ψ of the basis states, with ψ(gr) = ±D(g)
ψ(r). So it is fixed by its value at one representative r of each orbit, and ψ(r) lies in the
subspace that the stabiliser of r leaves invariant.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gibbsym.aliases import Array
from gibbsym.gibbs.numeric.large.irreps import Group, Irrep
from gibbsym.gibbs.numeric.large.sectors import Moves, digits_of

STATES_AT_ONCE = 2**14  # whose images under all elements are held together


class _Entries(NamedTuple):
    """An operator's matrix entries between orbits, with the orbits' indices as rows and columns.

    What a representation makes of an entry depends on three things: the stabilisers of the two
    orbits, and the group element that takes the column's state to its representative. The few
    distinct triples are the columns of `cases`, and `case_of` says which one each entry has.
    """

    rows: Array
    columns: Array
    values: Array
    cases: Array
    case_of: Array


class Orbits:
    """The orbits of a sector's basis states under a group, with operators' entries between them."""

    def __init__(self, group: Group, states: Array, operators: Sequence[Moves]) -> None:
        digits = digits_of(states, group.space)
        elements, firsts = np.empty((2, len(states)), int)
        for start in range(0, len(states), STATES_AT_ONCE):
            some = slice(start, start + STATES_AT_ONCE)
            images = group.images(digits[some])
            elements[some], firsts[some] = images.argmin(1), images.min(1)
        is_first = firsts == states
        chosen, own_digits = states[is_first], digits[is_first]
        orbits, signs = np.searchsorted(chosen, firsts), group.signs(elements, digits)

        # For each orbit, ±1 for the elements that keep its first state. Few rows are distinct.
        keepers = np.zeros((len(chosen), group.order), np.int8)
        rows, keeping = np.nonzero(group.images(own_digits) == chosen[:, None])
        keepers[rows, keeping] = group.signs(keeping, own_digits[rows])
        as_bytes = keepers.view(f"V{group.order}")[:, 0]
        _, examples, self._kinds = np.unique(as_bytes, return_index=True, return_inverse=True)
        counts = np.bincount(rows)
        self._averages = keepers[examples] / counts[examples, None]

        self._entries = []
        for op in operators:
            rows, targets, values = op.rows(chosen)
            places = np.searchsorted(states, targets)
            columns = orbits[places]
            values = values * signs[places] * np.sqrt(counts[columns] / counts[rows])
            triples = self._kinds[rows], elements[places], self._kinds[columns]
            shape = len(examples), group.order, len(examples)
            codes, case_of = np.unique(np.ravel_multi_index(triples, shape), return_inverse=True)
            cases = np.array(np.unravel_index(codes, shape))
            self._entries.append(_Entries(rows, columns, values, cases, case_of))

    def blocks(self, irrep: Irrep) -> list[Array]:
        """Return each operator's block for one irreducible representation, as a dense matrix."""
        matrices = irrep.matrices
        d = matrices.shape[1]
        projectors = (self._averages @ matrices.reshape(-1, d * d)).reshape(-1, d, d)
        values, bases = np.linalg.eigh(projectors)
        is_used = (values > 0.5)[self._kinds]  # a projector's eigenvalues are 0 and 1
        size = int(is_used.sum())
        # Directions that are not used go to one more row and column, which is dropped.
        places = np.where(is_used, is_used.cumsum().reshape(-1, d) - 1, size)
        found = []
        for rows, columns, values, (left, elements, right), case_of in self._entries:
            by_case = (matrices[elements] @ bases[left]).conj().mT @ bases[right]
            parts = (by_case[case_of] * values[:, None, None]).ravel()
            flat = (places[rows, :, None] * (size + 1) + places[columns, None, :]).ravel()
            block = np.zeros((size + 1) ** 2, parts.dtype)
            np.add.at(block, flat, parts)
            found.append(block.reshape(size + 1, size + 1)[:size, :size])
        return found
