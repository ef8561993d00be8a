"""Clusters as labelled graphs, renumbered so that isomorphic ones nearly always compare equal.

Equal graphs are certainly isomorphic. If two isomorphic ones differ, that only costs time.
"""

from collections.abc import Iterator
from typing import NamedTuple

from gibbsym.gibbs.spectrum.pauli import connected
from gibbsym.gibbs.thermo.series.local_terms import Kinds
from gibbsym.symbolic.operators.words import bits

Edge = tuple[int, tuple[int, ...]]  # a kind of term, and its sites


class Graph(NamedTuple):
    """A cluster as a hypergraph: the type of each site, and an edge for each term within it."""

    sites: tuple[int, ...]
    edges: tuple[Edge, ...]

    def without_each_site(self) -> Iterator["Graph"]:
        """Yield the connected parts that are left when one site is taken out, for each site."""
        everything = (1 << len(self.sites)) - 1
        masks = [sum(1 << site for site in sites) for _, sites in self.edges]
        for gone in bits(everything):
            links = [mask for mask in masks if not mask >> gone & 1]
            for part in connected([*links, *(1 << site for site in bits(everything ^ 1 << gone))]):
                numbers = {site: i for i, site in enumerate(bits(part))}
                edges = (
                    (kind, tuple(map(numbers.__getitem__, sites)))
                    for (kind, sites), mask in zip(self.edges, masks, strict=True)
                    if mask & part == mask
                )
                yield Graph(tuple(self.sites[site] for site in numbers), tuple(edges))

    def lowest_order(self) -> int:
        """Return a lower bound on the first power of β in this cluster's weight."""
        widest = max((len(sites) for _, sites in self.edges), default=1)
        if widest > 2:
            return -(-2 * len(self.sites) // widest)
        ends = [site for _, sites in self.edges if len(sites) == 2 for site in sites]
        leaves = sum(ends.count(site) == 1 for site in range(len(self.sites)))
        return lowest_order_of_pairs(len(self.sites), leaves)


def lowest_order_of_pairs(sites: int, leaves: int) -> int:
    """Return a lower bound on the order in β of a cluster whose terms act on one or two sites.

    The terms must connect all `sites` and touch each twice. A tree on the inner sites takes one
    term fewer than there are such sites, and each of the `leaves` takes two more.
    """
    return max(sites, sites + leaves - 1) if sites > 2 else 2


class Numbering:
    """Renumbers the sites of a graph into a nearly canonical order, and caches the results."""

    def __init__(self, kinds: Kinds) -> None:
        self._kinds = kinds
        self._known: dict[Graph, Graph] = {}

    def __call__(self, graph: Graph) -> Graph:
        if (found := self._known.get(graph)) is None:
            found = self._known[graph] = self._renumbered(graph)
        return found

    def _colours(self, graph: Graph) -> list[int]:
        """Give each site a distinct colour by colour refinement, breaking any tie arbitrarily."""
        edges = [
            list(zip(sites, self._kinds.roles(kind), strict=True)) for kind, sites in graph.edges
        ]
        colours = [hash((kind, 1)) for kind in graph.sites]
        while (count := len(set(colours))) < len(colours):
            sums = colours.copy()
            for edge in edges:
                total = sum([role * colours[site] for site, role in edge])
                for site, role in edge:
                    sums[site] += hash((role, total))
            colours = list(map(hash, zip(colours, sums, strict=True)))
            if len(set(colours)) <= count:
                tied = min(colour for colour in colours if colours.count(colour) > 1)
                colours[colours.index(tied)] += 1
        return colours

    def _renumbered(self, graph: Graph) -> Graph:
        colours = self._colours(graph)
        order = sorted(range(len(colours)), key=colours.__getitem__)
        numbers = {site: i for i, site in enumerate(order)}
        edges = []
        for kind, sites in graph.edges:
            new, old = zip(*sorted([(numbers[s], i) for i, s in enumerate(sites)]), strict=True)
            edges.append((self._kinds.reordered(kind, old), new))
        return Graph(tuple(graph.sites[site] for site in order), tuple(sorted(edges)))
