"""Physical systems as ordered lists of sites."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from fractions import Fraction
from functools import cached_property

from gibbsym.errors import GibbsymError, TooLargeError

MAX_STATES = 2**22  # listed one by one, as for a classical distribution
MAX_MATRIX = 2**12  # rows of a dense matrix
UNBOUNDED = 0  # the `dimension` of a boson without a cutoff


class SiteKind(StrEnum):
    """The kind of a site: a spin, a fermion, a boson, a classical variable, or a bare array."""

    SPIN = "spin"
    FERMION = "fermion"
    BOSON = "boson"
    VARIABLE = "variable"
    MATRIX = "matrix"  # from a matrix or a Pauli label
    VALUES = "values"  # from a list of classical values


@dataclass(frozen=True)
class Site:
    """One tensor factor of a system. Only a classical variable has a name and labels."""

    kind: SiteKind
    dimension: int
    name: str | None = None
    labels: tuple[Hashable, ...] = ()

    @property
    def outcomes(self) -> Sequence[Hashable]:
        """The names of the states in data: a variable's labels, m for a spin > ½, or 0, 1, …"""
        if self.kind == SiteKind.SPIN and self.dimension > 2:
            return [(self.dimension - 1) / 2 - i for i in range(self.dimension)]
        return self.labels if self.kind == SiteKind.VARIABLE else range(self.dimension)

    def __str__(self) -> str:
        if self.kind == SiteKind.SPIN:
            return f"spin {Fraction(self.dimension - 1, 2)}"
        return f"{self.name or self.kind}({self.dimension or '∞'})"


@dataclass(frozen=True)
class Space:
    """A tensor product of sites. Site 0 is the leftmost factor."""

    sites: tuple[Site, ...]

    @classmethod
    def plain(cls, *dimensions: int, classical: bool = False) -> "Space":
        """Return the space of a bare matrix or label, which can join any system that it fits."""
        kind = SiteKind.VALUES if classical else SiteKind.MATRIX
        return cls(tuple(Site(kind, dimension) for dimension in dimensions))

    @cached_property
    def dims(self) -> tuple[int, ...]:
        """The number of states of each site."""
        return tuple(site.dimension for site in self.sites)

    @cached_property
    def dimension(self) -> int:
        """The number of states of the whole system."""
        if self.is_unbounded:
            raise GibbsymError(
                "a boson without a cutoff has no matrix, trace or manifold, and combines only with "
                "operators of its own system; give one, as in gs.bosons(1, cutoff=8), or pass a "
                "quadratic Hamiltonian to gs.thermodynamics with no `order`"
            )
        return math.prod(self.dims)

    @cached_property
    def is_unbounded(self) -> bool:
        """Is any site a boson without a cutoff?"""
        return UNBOUNDED in self.dims

    @cached_property
    def strides(self) -> tuple[int, ...]:
        """How far the index of a state moves when each site goes to its next state."""
        return tuple(math.prod(self.dims[i + 1 :]) for i in range(len(self.dims)))

    @cached_property
    def is_binary(self) -> bool:
        """Has every site two states?"""
        return set(self.dims) == {2}

    @property
    def is_plain(self) -> bool:
        """Does the space come only from bare matrices, labels or values, with no named kinds?"""
        return all(site.kind in (SiteKind.MATRIX, SiteKind.VALUES) for site in self.sites)

    @property
    def is_classical(self) -> bool:
        """Is every site a classical variable?"""
        return all(site.kind in (SiteKind.VARIABLE, SiteKind.VALUES) for site in self.sites)

    def __mul__(self, other: "Space") -> "Space":
        names = [site.name for site in self.sites + other.sites if site.name]
        if len(set(names)) < len(names):
            raise GibbsymError(f"the variables of a system need distinct names, got {names}")
        return Space(self.sites + other.sites)

    def _firmness(self) -> tuple[bool, bool, bool]:
        """Rank the space for `join`: a named system wins, then several sites, then quantum."""
        return not self.is_plain, len(self.sites) > 1, not self.is_classical

    def join(self, other: "Space") -> "Space":
        """Return the common space on which operators of both act, or raise if there is none."""
        if self is other or self == other:
            return self
        if self.dimension != other.dimension:
            raise GibbsymError(
                f"mismatched sizes: one operator acts on {self.dimension} states and another on "
                f"{other.dimension}; build all of them on one system, with gs.tensor if need be"
            )
        loose, firm = sorted((self, other), key=Space._firmness)
        sites_agree = len(loose.sites) == 1 or loose.dims == firm.dims
        if not (loose.is_plain and sites_agree):
            raise GibbsymError(
                f"the operators belong to different systems, {self} and {other}; "
                "join the systems with gs.tensor and take all operators from the result"
            )
        return firm

    def require(self, limit: int, what: str) -> None:
        """Raise TooLargeError, naming the task `what`, if there are more states than `limit`."""
        if self.dimension > limit:
            is_legible = self.dimension < 10**9
            states = self.dimension if is_legible else f"2^{math.log2(self.dimension):.0f}"
            raise TooLargeError(f"{what} is limited to {limit} states, and this needs {states}")

    def __str__(self) -> str:
        return " ⊗ ".join(map(str, self.sites))
