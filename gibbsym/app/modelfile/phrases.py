"""Sets of observables that a model file names in words, such as "all pairs"."""

import itertools
import math
import re
from functools import reduce
from operator import mul
from typing import TypeAlias

from gibbsym.errors import ParseError, TooLargeError
from gibbsym.gibbs.manifold.level import site_basis
from gibbsym.symbolic.operators.operator import Operator
from gibbsym.symbolic.operators.space import SiteKind, Space

MAX_OBSERVABLES = 4096
_PHRASE = re.compile(
    r"(?i:(?P<groups>everything|single sites|all pairs|all triples"
    r"|nearest neighbou?rs(?P<ring> on a ring)?))(?P<letters>(?: [XYZ]+)*)"
    r"|(?i:everything on) (?P<sites>.+)"
)
_GROUP_SIZES = {"single sites": 1, "all pairs": 2, "all triples": 3}

_Group: TypeAlias = tuple[int, ...]  # some sites
_Product: TypeAlias = tuple[tuple[int, str], ...]  # for each of some sites, an operator's name
_Bases: TypeAlias = dict[int, dict[str, Operator]]  # the operators of each site, by name


def expand(text: str, space: Space | None) -> dict[str, Operator] | None:
    """Expand a phrase such as "all pairs" to observables by name. Other text gives None."""
    if not (phrase := _PHRASE.fullmatch(" ".join(text.split()))):
        return None
    if space is None:
        raise ParseError(f"{text!r} needs a [system]")
    if phrase["sites"]:
        groups = [_named_sites(phrase["sites"], space)]
    else:
        groups = _groups(phrase["groups"].lower(), bool(phrase["ring"]), len(space.sites))
    for group in groups:
        states = math.prod(space.dims[site] for site in group)
        _require_few(states if space.is_classical else states**2)
    bases = {site: _basis(space, site) for site in set().union(*groups)}
    if phrase["letters"]:
        products = _pauli_products(groups, phrase["letters"].split(), bases)
        if products is None:
            raise ParseError(f"{text!r} needs qubits, and one letter for each site of a group")
    else:
        products = _all_products(groups, bases)
    _require_few(len(products))
    return {
        "*".join(name for _, name in product): reduce(mul, (bases[s][name] for s, name in product))
        for product in products
    }


def _require_few(count: int) -> None:
    if count > MAX_OBSERVABLES:
        raise TooLargeError(f"a phrase is limited to {MAX_OBSERVABLES} observables")


def _named_sites(listed: str, space: Space) -> _Group:
    known = {site.name or str(i): i for i, site in enumerate(space.sites)}
    names = re.split(r", ?| ", listed)
    if strays := [name for name in names if name not in known]:
        raise ParseError(f"the system has no site {strays[0]!r}; it has {', '.join(known)}")
    return tuple(sorted({known[name] for name in names}))


def _groups(words: str, is_ring: bool, sites: int) -> list[_Group]:
    if words.startswith("nearest"):
        bonds = sites if is_ring and sites > 2 else sites - 1  # a ring of two has one bond
        return [(i, (i + 1) % sites) for i in range(bonds)]
    size = min(_GROUP_SIZES.get(words, sites), sites)
    _require_few(math.comb(sites, size))
    return list(itertools.combinations(range(sites), size))


def _basis(space: Space, index: int) -> dict[str, Operator]:
    """Return a basis of one site's observables by name, without the identity.

    For a classical variable with two outcomes, it is +1 on the first and −1 on the second.
    """
    site, basis = space.sites[index], site_basis(space, index)[1:]
    if site.kind is SiteKind.VARIABLE and site.dimension == 2:
        names = [str(site.name)]
    elif site.kind is SiteKind.VARIABLE:
        names = [f"{site.name}={label}" for label in site.labels[1:]]
    elif site.dimension == 2:
        names = [f"{letter}{index}" for letter in "XYZ"]
    else:
        names = [f"T{n + 1}_{index}" for n in range(len(basis))]
    return dict(zip(names, basis, strict=True))


def _pauli_products(groups: list[_Group], words: list[str], bases: _Bases) -> list[_Product] | None:
    """Return the product for each Pauli word, such as ZZ, on each group of sites.

    The result is None if a word's length or letters do not fit the sites.
    """
    products = []
    for group, word in itertools.product(groups, words):
        if len(word) != len(group):
            return None
        product = tuple((site, f"{letter}{site}") for site, letter in zip(group, word, strict=True))
        if any(name not in bases[site] for site, name in product):
            return None
        products.append(product)
    return products


def _all_products(groups: list[_Group], bases: _Bases) -> list[_Product]:
    """Return all products of one-site basis operators within each group, the shortest first."""
    supports = {
        tuple(sorted(support))
        for group in groups
        for size in range(1, len(group) + 1)
        for support in itertools.combinations(group, size)
    }
    products: list[_Product] = []
    for support in sorted(supports, key=lambda sites: (len(sites), sites)):
        products += itertools.product(*([(s, name) for name in bases[s]] for s in support))
    return products
