"""Physical systems as ordered lists of sites."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

from gibbsym.errors import GibbsymError, TooLargeError

MAX_STATES = 2**22  # listed one by one, as for a classical distribution
MAX_MATRIX = 2**12  # rows of a dense matrix


@dataclass(frozen=True)
class Site:
    kind: str  # "spin", "fermion", "boson", "variable", or "any" for a bare matrix
    dimension: int
    name: str | None = None
    labels: tuple[Any, ...] = ()

    @property
    def outcomes(self) -> Sequence[Any]:
        """What data call the states: a variable's labels, m for a spin above ½, or else 0, 1, …"""
        if self.kind == "spin" and self.dimension > 2:
            return [(self.dimension - 1) / 2 - i for i in range(self.dimension)]
        return self.labels if self.kind == "variable" else range(self.dimension)

    def __str__(self) -> str:
        if self.kind == "spin":
            return f"spin {Fraction(self.dimension - 1, 2)}"
        return f"{self.name or self.kind}({self.dimension})"


@dataclass(frozen=True)
class Space:
    """A tensor product of sites. Site 0 is the leftmost factor."""

    sites: tuple[Site, ...]

    @classmethod
    def plain(cls, *dimensions: int, classical: bool = False) -> "Space":
        """The space of a bare matrix or label, which adapts to any system that it fits."""
        labels = ("classical",) if classical else ()
        return cls(tuple(Site("any", d, labels=labels) for d in dimensions))

    @cached_property
    def dims(self) -> tuple[int, ...]:
        return tuple(site.dimension for site in self.sites)

    @cached_property
    def dimension(self) -> int:
        return math.prod(self.dims)

    @cached_property
    def strides(self) -> tuple[int, ...]:
        return tuple(math.prod(self.dims[i + 1 :]) for i in range(len(self.dims)))

    @cached_property
    def is_binary(self) -> bool:
        return set(self.dims) == {2}

    @property
    def is_plain(self) -> bool:
        return all(site.kind == "any" for site in self.sites)

    @property
    def is_classical(self) -> bool:
        return all(s.kind == "variable" or s.labels == ("classical",) for s in self.sites)

    def __mul__(self, other: "Space") -> "Space":
        names = [site.name for site in self.sites + other.sites if site.name]
        if len(set(names)) < len(names):
            raise GibbsymError(f"the variables of a system need distinct names, got {names}")
        return Space(self.sites + other.sites)

    def join(self, other: "Space") -> "Space":
        """Return the one system on which operators of both spaces act."""
        if self is other or self == other:
            return self
        if self.dimension != other.dimension:
            raise GibbsymError(
                f"mismatched sizes: one operator acts on {self.dimension} states and another on "
                f"{other.dimension}; build all of them on one system, with gs.tensor if need be"
            )
        loose, firm = sorted((self, other), key=lambda s: (not s.is_plain, len(s.sites) > 1,
                                                           not s.is_classical))  # fmt: skip
        if not loose.is_plain or (len(loose.sites) > 1 and loose.dims != firm.dims):
            raise GibbsymError(
                f"the operators belong to different systems, {self} and {other}; "
                "join the systems with gs.tensor and take all operators from the result"
            )
        return firm

    def require(self, limit: int, what: str) -> None:
        if self.dimension > limit:
            states = (
                self.dimension if self.dimension < 10**9 else f"2^{math.log2(self.dimension):.0f}"
            )
            raise TooLargeError(f"{what} is limited to {limit} states, and this needs {states}")

    def __str__(self) -> str:
        return " ⊗ ".join(map(str, self.sites))
