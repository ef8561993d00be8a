"""A Hamiltonian as local terms, each of which has no trace over any one of its sites.

So a product of terms has no trace unless it touches each of its sites twice.
"""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import sympy as sp

from gibbsym.errors import GibbsymError
from gibbsym.gibbs.spectrum.majorana import fermionic_sites, permuted, stripped
from gibbsym.symbolic.operators.lattice import SitePosition, Window, places_of
from gibbsym.symbolic.operators.operator import Operator
from gibbsym.symbolic.operators.space import Site, Space
from gibbsym.symbolic.operators.words import IDENTITY, Word, multiply, summed

MAX_SORTED_SITES = 4  # a term on more has too many orders to tell which of its sites are alike


def placed(term: Operator, sites: Sequence[int], space: Space) -> Operator:
    """Return a local term with its sites at these places of another space."""
    places, modes = dict(enumerate(sites)), (fermionic_sites(term.space), fermionic_sites(space))
    images = ((permuted(word, places, *modes), c) for word, c in term.terms.items())
    return Operator(space, {word: c if sign > 0 else -c for (sign, word), c in images})


def plain_site(site: Site) -> Site:
    """Return a site without the name and labels, which no trace depends on."""
    return Site(site.kind, site.dimension)


def _traceless_parts(word: Word, space: Space) -> Iterator[tuple[list[int], Word, sp.Expr]]:
    """Write each |n⟩⟨n| as (|n⟩⟨n| − 1/d) + 1/d. Yield the sites of each part, and its words."""
    choices = []
    for site, i, j in word.units:
        mean = sp.Rational(1, space.dims[site])
        whole = ((site,), ((site, i, j),), sp.S.One)
        choices.append([whole, ((site,), (), -mean), ((), (), mean)] if i == j else [whole])
    for choice in itertools.product(*choices):
        sites = [site for own, _, _ in choice for site in own]
        units = tuple(unit for _, own, _ in choice for unit in own)
        yield sites, Word(word.x, word.z, units), sp.Mul(*(weight for _, _, weight in choice))


class LocalTerms(NamedTuple):
    """The mean of H at β = 0, and the rest by its places, of which the first is in cell 0."""

    constant: sp.Expr
    terms: dict[tuple[SitePosition, ...], Operator]


def local_terms(hamiltonian: Operator) -> LocalTerms:
    """Return the terms of one cell, with those that are translates of each other added up."""
    space = hamiltonian.space
    modes, places = fermionic_sites(space), places_of(space)
    if any((word.x & modes).bit_count() % 2 for word in hamiltonian.terms):
        if isinstance(space, Window):
            raise GibbsymError("each term on a lattice must have an even number of fermions")
        space, modes = Space.plain(*space.dims), 0
    found, spaces = defaultdict(list), {}
    for whole, c in hamiltonian.terms.items():
        paulis = stripped(Word(whole.x, whole.z), modes).sites
        for others, word, weight in _traceless_parts(whole, space):
            sites = sorted(paulis + others)
            key = tuple(places[site].seen_from(places[sites[0]].cell) for site in sites)
            own = spaces[key] = Space(tuple(plain_site(space.sites[site]) for site in sites))
            numbers = dict(zip(sites, itertools.count()))
            sign, local = permuted(word, numbers, modes, fermionic_sites(own))
            found[key].append((local, multiply(sign * weight, c)))
    constant = summed(found.pop((), [])).get(IDENTITY, sp.S.Zero)
    terms = {key: Operator(spaces[key], summed(pairs)) for key, pairs in found.items()}
    return LocalTerms(constant, {key: op for key, op in terms.items() if op.terms})


class Kinds:
    """Numbers the distinct local terms, so that a cluster is a graph with coloured edges."""

    def __init__(self) -> None:
        self.terms: list[Operator] = []
        self._numbers: dict[object, int] = {}
        self._reordered: dict[tuple[int, tuple[int, ...]], int] = {}
        self._roles: dict[int, list[int]] = {}

    def number(self, term: Operator) -> int:
        """Return the kind of a term."""
        key = term.space, frozenset(term.terms.items())
        if key not in self._numbers:
            self._numbers[key] = len(self.terms)
            self.terms.append(term)
        return self._numbers[key]

    def reordered(self, kind: int, order: tuple[int, ...]) -> int:
        """Return the kind of the same term, with its sites listed in another order."""
        if (kind, order) not in self._reordered:
            term = self.terms[kind]
            space = Space(tuple(term.space.sites[site] for site in order))
            image = placed(term, [order.index(site) for site in range(len(order))], space)
            self._reordered[kind, order] = self.number(image)
        return self._reordered[kind, order]

    def roles(self, kind: int) -> list[int]:
        """Return a number for each site of a term, which does not depend on their order."""
        if kind not in self._roles:
            size = len(self.terms[kind].space.sites)
            roles = [math.factorial(size)] * size
            if size <= MAX_SORTED_SITES:
                orders = list(itertools.permutations(range(size)))
                roles = [
                    min(self.reordered(kind, order) for order in orders if order[0] == site)
                    for site in range(size)
                ]
            self._roles[kind] = [hash((role, size)) for role in roles]
        return self._roles[kind]
