"""Infinite lattices. Their operators act on a window of cells around the origin."""

import itertools
import operator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, NoReturn

from gibbsym.aliases import Foreign
from gibbsym.errors import GibbsymError, TooLargeError
from gibbsym.symbolic.operators.space import Space
from gibbsym.symbolic.operators.systems import System

REACH = {1: 100, 2: 10, 3: 4, 4: 2}  # of the window along each axis, by the number of axes
MAX_CELL = 32  # sites

Offset = tuple[int, ...]


class SitePosition(NamedTuple):
    """A site of a lattice: the coordinates of its cell, and its index within that cell."""

    cell: Offset
    member: int

    def seen_from(self, origin: Offset) -> "SitePosition":
        """Return the position relative to the cell at `origin`."""
        return SitePosition(tuple(map(operator.sub, self.cell, origin)), self.member)


@dataclass(frozen=True)
class Window(Space):
    """The finite patch of an infinite lattice, around its origin, on which operators are written.

    It repeats `cell` along so many `axes`, with the cells in lexicographic order.
    """

    cell: Space
    axes: int

    @cached_property
    def places(self) -> list[SitePosition]:
        """The lattice position of each site, by the site's index."""
        reach = REACH[self.axes]
        cells = itertools.product(range(-reach, reach + 1), repeat=self.axes)
        return [
            SitePosition(cell, member) for cell in cells for member in range(len(self.cell.sites))
        ]

    @cached_property
    def numbers(self) -> dict[SitePosition, int]:
        """The index of the site at each lattice position."""
        return {place: site for site, place in enumerate(self.places)}

    @property
    def dimension(self) -> NoReturn:
        """Refuse, since a lattice has infinitely many states."""
        raise GibbsymError(
            "an infinite lattice has no matrices, and its operators combine only with each other; "
            "pass the terms of one cell to gs.thermodynamics"
        )

    def __str__(self) -> str:
        return f"{self.cell} in {self.axes}D"


def places_of(space: Space) -> list[SitePosition]:
    """Return the lattice position of each site. A finite system is one cell, with no axes."""
    if isinstance(space, Window):
        return space.places
    return [SitePosition((), site) for site in range(len(space.sites))]


def cell_of(space: Space) -> Space:
    """Return the cell of a lattice, or the whole of a finite system."""
    return space.cell if isinstance(space, Window) else space


class _Sites(System[Foreign]):
    """The `System` of all the sites in a lattice's window, with a higher limit on their number."""

    _max_sites = MAX_CELL * (2 * REACH[3] + 1) ** 3


class Lattice:
    """A cell that repeats without end. `L[x, y]` is its site, or a tuple if it has several.

    Examples
    --------
    >>> import gibbsym as gs
    >>> gs.lattice(gs.spins(1, "1/2"), 2)
    Lattice(spin 1 ⊗ spin 1/2 in 2D)
    """

    def __init__(self, cell: System[Foreign], dimension: int) -> None:
        copies = (2 * REACH[dimension] + 1) ** dimension
        self.space = Window(cell.space.sites * copies, cell.space, dimension)
        self._sites = _Sites(self.space, cell._scales * copies)

    def __getitem__(self, position: int | Offset) -> Foreign:
        axes, size = self.space.axes, len(self.space.cell.sites)
        try:
            cell = tuple(
                map(operator.index, position if isinstance(position, tuple) else [position])
            )
        except TypeError:
            cell = ()
        if len(cell) != axes:
            raise GibbsymError(f"a cell has {axes} whole coordinates, got {position!r}")
        if (first := self.space.numbers.get(SitePosition(cell, 0))) is None:
            raise TooLargeError(f"a cell must lie within {REACH[axes]} of the origin on each axis")
        members = tuple(self._sites[first + member] for member in range(size))
        return members if size > 1 else members[0]

    def __iter__(self) -> NoReturn:
        raise GibbsymError(
            "a lattice is infinite; write the terms of one cell, such as L[0] * L[1]"
        )

    def __repr__(self) -> str:
        return f"Lattice({self.space})"


def lattice(cell: System[Foreign], dimension: int) -> Lattice:
    """Return an infinite lattice, for `thermodynamics`.

    A Hamiltonian is the terms of one cell, with all their translates implied. Results are per cell.

    Parameters
    ----------
    cell : System
        The sites of one cell, such as `gs.spins("1/2")` or `gs.fermions(2)`.
    dimension : int
        The number of axes, from 1 to 4.

    Examples
    --------
    >>> import gibbsym as gs, sympy as sp
    >>> L, beta = gs.lattice(gs.spins("1/2"), 1), sp.Symbol("beta")
    >>> gs.thermodynamics(L[0].dot(L[1]), beta, order=4).energy
    -3*beta**2/64 - 3*beta/16
    """
    if not isinstance(cell, System):
        raise GibbsymError(f"a cell is a system, such as gs.spins(1); got {cell!r}")
    if not isinstance(dimension, int) or dimension not in REACH:
        raise GibbsymError(f"a lattice has 1 to {max(REACH)} dimensions, got {dimension!r}")
    if len(cell) > MAX_CELL:
        raise TooLargeError(f"a cell is limited to {MAX_CELL} sites")
    return Lattice(cell, dimension)
