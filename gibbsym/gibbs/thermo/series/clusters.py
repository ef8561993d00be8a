"""Enumerating the connected clusters of lattice sites, up to translation, and counting by graph.

A cluster is an integer bit mask of sites. The lattice is numbered along one line, row after row,
with rows so long that no cluster can wrap around and meet itself.
"""

from collections import Counter
from functools import cache
from typing import NamedTuple

from gibbsym.errors import TooLargeError
from gibbsym.gibbs.thermo.series.graphs import Graph, Numbering, lowest_order_of_pairs
from gibbsym.symbolic.operators.lattice import SitePosition
from gibbsym.symbolic.operators.words import bits

MAX_CLUSTERS = 4_000_000
SURE_OF_GROWTH = 1000  # clusters. From here, one step's growth foretells that of the next.


def too_high(order: int, cause: str) -> TooLargeError:
    """Return the TooLargeError for a series past a limit, which advises `order` as the highest."""
    return TooLargeError(f"this series needs {cause}; ask for order={order} or less")


class _ClusterTerm(NamedTuple):
    """A local term placed on the lattice: its type, its sites and their bit mask."""

    kind: int
    sites: tuple[int, ...]
    mask: int


class Clusters:
    """Enumerates the connected clusters of sites that can contribute to ln Z up to β^power.

    `cell` gives the type of each site of the unit cell, and `terms` maps the positions of each
    local term to its type.
    """

    def __init__(
        self, cell: list[int], terms: dict[tuple[SitePosition, ...], int], power: int
    ) -> None:
        self._cell, self._power = cell, power
        coordinates = [x for places in terms for place in places for x in place.cell]
        row = (power + 1) * (max(coordinates, default=0) - min(coordinates, default=0)) + 1

        def number(place: SitePosition) -> int:
            cells = sum(x * row**axis for axis, x in enumerate(reversed(place.cell)))
            return cells * len(cell) + place.member

        self._patterns = [(kind, tuple(map(number, places))) for places, kind in terms.items()]
        self._is_finite = not coordinates
        # A cluster's first cell starts at this site, which leaves room for the terms around it.
        self._start = 0
        if coordinates:
            self._start = max(sites[-1] for _, sites in self._patterns) // len(cell) * len(cell)
        self._has_pairs_only = all(len(sites) <= 2 for _, sites in self._patterns)
        self._through, self._around = cache(self._terms_through), cache(self._neighbours)

    def _terms_through(self, site: int) -> list[_ClusterTerm]:
        found = []
        for kind, sites in self._patterns:
            for shift in (site - own for own in sites):
                if shift == 0 if self._is_finite else shift % len(self._cell) == 0:
                    moved = tuple(own + shift for own in sites)
                    found.append(_ClusterTerm(kind, moved, sum(1 << own for own in moved)))
        return found

    def _neighbours(self, site: int) -> int:
        return sum(
            {1 << other for term in self._through(site) for other in term.sites} - {1 << site}
        )

    def _grown(self, clusters: set[int]) -> set[int]:
        """Return every cluster that results from adding the sites of one overlapping term."""
        size, start = len(self._cell), self._start
        found = {
            mask | term.mask for mask in clusters for s in bits(mask) for term in self._through(s)
        }
        if self._is_finite:
            return found
        return {mask << start - ((mask & -mask).bit_length() - 1) // size * size for mask in found}

    def _all(self) -> set[int]:
        """Return the bit masks of all clusters that up to power − 1 connected terms can cover.

        That suffices, since a product with a trace touches each site twice, so its last term adds
        no site.
        """
        newest = {1 << self._start + member for member in range(len(self._cell))}
        found = set(newest)
        for count in range(1, self._power):
            earlier, newest = len(newest), self._grown(newest) - found
            found |= newest
            if not self._is_finite and len(newest) > SURE_OF_GROWTH:
                self._require_few(count, len(newest), len(newest) / earlier)
            elif len(found) > MAX_CLUSTERS // 10:
                raise too_high(count + 1, "too many clusters of sites")
        return found

    def _require_few(self, count: int, newest: int, growth: float) -> None:
        for later in range(count + 1, self._power):
            if newest * growth ** (later - count) > MAX_CLUSTERS:
                # Growth still quickens, so the advice leaves an order to spare.
                raise too_high(max(later, count + 2), f"over {MAX_CLUSTERS} clusters of sites")

    def counted(self, numbering: Numbering) -> Counter[Graph]:
        """Return how many clusters per unit cell have each graph: its lattice constant."""
        found: Counter[Graph] = Counter()
        for mask in self._all():
            sites = list(bits(mask))
            if self._has_pairs_only:
                leaves = [(self._around(site) & mask).bit_count() for site in sites].count(1)
                if lowest_order_of_pairs(len(sites), leaves) > self._power:
                    continue
            number = {site: i for i, site in enumerate(sites)}.__getitem__
            edges = (
                (kind, tuple(map(number, own)))
                for site in sites
                for kind, own, term in self._through(site)
                if own[0] == site and term & mask == term
            )
            kinds = (self._cell[site % len(self._cell)] for site in sites)
            found[numbering(Graph(tuple(kinds), tuple(edges)))] += 1
        return found
