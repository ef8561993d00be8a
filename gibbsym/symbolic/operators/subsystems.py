"""Subsystems: partial traces and transposes, with the signs that fermions need."""

import itertools
from collections.abc import Iterable, Sequence

import numpy as np
import sympy as sp

from gibbsym.aliases import Array
from gibbsym.errors import GibbsymError
from gibbsym.symbolic.operators.operator import Operator
from gibbsym.symbolic.operators.space import MAX_STATES, UNBOUNDED, SiteKind, Space
from gibbsym.symbolic.operators.systems import on_one_site
from gibbsym.symbolic.operators.words import Indices, Word, from_entries

Sites = tuple[int, ...]


def site_list(given: object, space: Space) -> Sites:
    """Convert one site or several, by index or by a variable's name, to a tuple of indices."""
    is_many = isinstance(given, Iterable) and not isinstance(given, str)
    listed = list(given) if isinstance(given, Iterable) and is_many else [given]
    sites = tuple(_position(site, space) for site in listed)
    if not sites or len(set(sites)) < len(sites):
        raise GibbsymError(f"expected one or more distinct sites, got {listed}")
    return sites


def _position(site: object, space: Space) -> int:
    names = [each.name for each in space.sites]
    if isinstance(site, str) and site in names:
        return names.index(site)
    if isinstance(site, bool) or not isinstance(site, int | np.integer | sp.Integer):
        raise GibbsymError(f"a site is a whole number, such as 0; got {site!r}")
    if not 0 <= site < len(names):
        raise GibbsymError(
            f"site {site} is out of range: the system {space} has the sites 0 to {len(names) - 1}"
        )
    return int(site)


def subspace(space: Space, keep: Sites) -> Space:
    """Return the system of these sites alone, in their order."""
    return Space(tuple(space.sites[site] for site in keep))


def _crossings(space: Space, keep: Sites) -> list[tuple[int, int]]:
    """The pairs of fermions that change places when the kept sites move to the front."""
    order = [*keep, *(site for site in range(len(space.sites)) if site not in keep)]
    fermions = [site for site in order if space.sites[site].kind == SiteKind.FERMION]
    return [(a, b) for a, b in itertools.combinations(fermions, 2) if a > b]


def arrangement(space: Space, keep: Sites) -> tuple[Indices, Indices]:
    """Return the index and the sign of |a⟩|r⟩, for a on the kept sites and r on the rest.

    The sign is −1 for each pair of occupied fermionic modes that change places.
    """
    space.require(MAX_STATES, "a partial trace")
    states = np.arange(space.dimension).reshape(space.dims)
    index = np.moveaxis(states, keep, range(len(keep))).reshape(subspace(space, keep).dimension, -1)
    signs = np.ones_like(index)
    for a, b in _crossings(space, keep):
        signs *= 1 - 2 * (index // space.strides[a] % 2) * (index // space.strides[b] % 2)
    return index, signs


def partial_trace(matrix: Array, space: Space, keep: Sites) -> Array:
    """Trace a matrix over all sites but those in `keep`."""
    index, signs = arrangement(space, keep)
    return (matrix[index[:, None], index] * (signs[:, None] * signs).astype(object)).sum(-1)


def partial_transpose(matrices: Array, dims: Sequence[int], sites: Sites) -> Array:
    """Return the partial transpose, on these sites, of a matrix or a stack of matrices."""
    tensor = matrices.reshape(*matrices.shape[:-2], *dims, *dims)
    for site in sites:
        tensor = tensor.swapaxes(site - 2 * len(dims), site - len(dims))
    return tensor.reshape(matrices.shape)


def entry_probe(space: Space, keep: Sites, row: int, column: int) -> Operator:
    """Return |column⟩⟨row| on the kept sites, whose mean is an entry of their reduced state."""
    own = subspace(space, keep)
    terms = from_entries({(column, row): sp.S.One}, own)
    places = dict(enumerate(keep))
    probe = Operator(space, {word.moved(places): c for word, c in terms.items()})
    left, right = (
        dict(zip(keep, np.unravel_index(i, own.dims), strict=True)) for i in (row, column)
    )
    for a, b in _crossings(space, keep):  # the signs of `arrangement`, of which a is always kept
        if b in keep:
            probe *= (-1) ** int(left[a] * left[b] + right[a] * right[b])
        elif left[a] != right[a]:
            probe *= Operator(space, {Word(z=1 << b): sp.S.One})
    return probe


def local_matrix(op: Operator, sites: Sites, quanta: int) -> sp.ImmutableMatrix:
    """Return the matrix of the terms that act within some sites.

    A boson without a cutoff is shown up to so many quanta. Its entries are exact even so, since
    in normal order no factor passes through a higher state.
    """
    whole, places = op.space, {site: i for i, site in enumerate(sites)}
    space = Space.plain(*(whole.dims[site] or quanta + 1 for site in sites))
    total = Operator(space, {})
    for word, coefficient in op.terms.items():
        if not set(word.sites) <= set(sites):
            continue
        units = tuple(unit for unit in word.units if whole.dims[unit[0]] != UNBOUNDED)
        term = Operator(space, {Word(word.x, word.z, units).moved(places): coefficient})
        for site, created, annihilated in set(word.units) - set(units):
            entries = {(n - 1, n): sp.sqrt(n) for n in range(1, quanta + 1)}
            lower = on_one_site(space, places[site], entries)
            term *= lower.dag**created * lower**annihilated
        total += term
    return total.matrix()
