"""Splitting a Hamiltonian into local terms whose partial trace over any one site vanishes.

A product of such terms is traceless unless it touches each of its sites at least twice, which
limits the clusters that a high-temperature series needs.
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
    """Embed a local term in a larger space, with its site i at sites[i] and any fermionic signs."""
    places, modes = dict(enumerate(sites)), (fermionic_sites(term.space), fermionic_sites(space))
    images = ((permuted(word, places, *modes), c) for word, c in term.terms.items())
    return Operator(space, {word: c if sign > 0 else -c for (sign, word), c in images})


def plain_site(site: Site) -> Site:
    """Return a site with only its kind and dimension, as no trace depends on its labels."""
    return Site(site.kind, site.dimension)


def _traceless_parts(word: Word, space: Space) -> Iterator[tuple[list[int], Word, sp.Expr]]:
    """Expand a word by writing each projector |n⟩⟨n| as (|n⟩⟨n| − 1/d) + 1/d.

    For each word of the result, yield the sites other than qubits on which its part is traceless,
    the word and its coefficient.
    """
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
    """A Hamiltonian as its mean at β = 0 plus traceless terms, keyed by their sites' positions.

    Each term is translated so that its first site lies in cell 0.
    """

    constant: sp.Expr
    terms: dict[tuple[SitePosition, ...], Operator]


def local_terms(hamiltonian: Operator) -> LocalTerms:
    """Split a Hamiltonian into a constant and traceless local terms, adding up translates."""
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
    """A registry that numbers the distinct local terms. The number, or kind, labels graph edges."""

    def __init__(self) -> None:
        self.terms: list[Operator] = []
        self._numbers: dict[object, int] = {}
        self._reordered: dict[tuple[int, tuple[int, ...]], int] = {}
        self._roles: dict[int, list[int]] = {}

    def number(self, term: Operator) -> int:
        """Return the number that identifies a local term, and register the term if it is new."""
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
        """Label each site of a term, so that sites which a symmetry of the term swaps agree.

        On a term with more than MAX_SORTED_SITES sites, all get the same label.
        """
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
