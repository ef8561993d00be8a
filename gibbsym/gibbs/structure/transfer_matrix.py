"""Exact eigenvalues of a classical chain's transfer matrix Tᵢⱼ = exp(−Eᵢⱼ), and Z of a ring."""

import math
from collections import defaultdict
from itertools import pairwise

import numpy as np
import sympy as sp
from flint import fmpq

from gibbsym.errors import NoClosedFormError
from gibbsym.gibbs.spectrum import pencil
from gibbsym.gibbs.spectrum.eigenvalues import characteristic_polynomial
from gibbsym.gibbs.spectrum.polynomial_roots import by_formula
from gibbsym.symbolic.algebra.compact.tidy import Tidier
from gibbsym.symbolic.algebra.rational_functions import Frac, Kind
from gibbsym.symbolic.core.budget import GiveUp
from gibbsym.symbolic.core.traversal import is_abstract, nodes, shortest, symbols_of
from gibbsym.symbolic.domain import Domain
from gibbsym.symbolic.operators.operator import Operator
from gibbsym.symbolic.operators.space import Space
from gibbsym.symbolic.operators.words import IDENTITY, Terms

MAX_SITE_STATES = 128
_MAX_RELATED = 8  # states, up to which relations between the entries are used
_MIN_RING = 5  # sites; a shorter ring is as brief by its list of energies
_DISTINCT = 1e-9  # two energies that are closer, relative to the largest, may be equal
_STEPS = 400_000  # the tidier's budget for one transfer matrix

Bond = list[list[sp.Expr]]  # the energy of two neighbours, by the state of each


def bond_energies(pair: Operator) -> Bond:
    """Return the table E[i][j] of a diagonal operator's values on two equal-sized subsystems."""
    size, entries = math.isqrt(pair.space.dimension), pair.entries()
    diagonal = [entries.get((state, state), sp.S.Zero) for state in range(size * size)]
    return [diagonal[i * size : (i + 1) * size] for i in range(size)]


def is_too_varied(pair: Operator) -> bool:
    """Do numbers show at once that `eigenvalues` would give up, for too many distinct entries?"""
    size = math.isqrt(pair.space.dimension)
    if size <= _MAX_RELATED or any(map(is_abstract, nodes(pair.terms.values()))):
        return False
    point = next(Domain().generic_points(symbols_of(*pair.free_symbols), 1))
    table = pair.subs(point).diagonal().reshape(size, size)
    gaps = (np.diff(np.sort(x, axis=None)) for x in (table, table + table.T))
    return all((own > _DISTINCT * abs(table).max()).sum() >= _MAX_RELATED for own in gaps)


def ring_trace(exponent: Terms, space: Space) -> sp.Expr | None:
    """Return tr exp(−K) = tr Tⁿ for a uniform classical ring of n sites, by its transfer matrix T.

    Returns None if K is no such ring, or unless T has real eigenvalues in square roots.
    """
    bond = _ring_bond(exponent, space)
    if bond is None or not has_real_eigenvalues(bond):
        return None
    values = eigenvalues(bond)
    terms = [count * value ** len(space.dims) for value, count in values if value is not None]
    return sp.Add(*terms) if len(terms) == len(values) else None


def _ring_bond(exponent: Terms, space: Space) -> Bond | None:
    """Return the energy table of one bond if K is a uniform nearest-neighbour ring, or None."""
    length, size = len(space.dims), space.dims[0]
    if length < _MIN_RING or set(space.dims) != {size} or size > MAX_SITE_STATES:
        return None
    neighbours: dict[int, set[int]] = defaultdict(set)
    local: dict[frozenset[int], Terms] = defaultdict(dict)
    for word, coefficient in exponent.items():
        sites = word.sites
        local[frozenset(sites)][word] = coefficient
        for site in sites:
            neighbours[site] |= set(sites) - {site}
    if any(len(sites) > 2 for sites in local):
        return None
    if any(len(neighbours[site]) != 2 for site in range(length)):
        return None
    path = [0, min(neighbours[0])]
    while len(path) <= length:
        path.append((neighbours[path[-1]] - {path[-2]}).pop())
    bonds = []
    for a, b in pairwise(path):
        own = local[frozenset([a])] | local[frozenset([a, b])]
        bonds.append({word.moved({a: 0, b: 1}): c for word, c in own.items()})
    is_one_ring = len(set(path)) == length
    if not is_one_ring or any(bond != bonds[0] for bond in bonds):
        return None
    constant = exponent.get(IDENTITY, sp.S.Zero) / length
    return bond_energies(Operator(Space.plain(size, size), bonds[0]) + constant)


def has_real_eigenvalues(bond: Bond) -> bool:
    """Is the transfer matrix similar to a symmetric one?

    It is if E(i, j) − E(j, i) = f(i) − f(j), since a diagonal similarity then removes f.
    """
    states = range(len(bond))
    skew = [[bond[i][j] - bond[j][i] for j in states] for i in states]
    return all(sp.expand(skew[i][j] - skew[i][0] - skew[0][j]) == 0 for i in states for j in states)


def eigenvalues(bond: Bond, cubics: bool = False) -> list[tuple[sp.Expr | None, int]]:
    """Return the eigenvalues of the transfer matrix exp(−bond[i][j]), with their multiplicities.

    None stands for those that were not solved, such as the roots of a factor of degree above 2.
    With `cubics`, those of degree 3 come in Viète's trigonometric form, if they are real.
    """
    tidier, cubics = Tidier(steps=_STEPS), cubics and has_real_eigenvalues(bond)
    try:
        if len(bond) > _MAX_RELATED:
            return _of_many_states(bond, cubics)
        return tidier.run(lambda: _eigenvalues(tidier, bond, cubics))
    except (GiveUp, NoClosedFormError):
        return [(None, len(bond))]


def _of_many_states(bond: Bond, cubics: bool) -> list[tuple[sp.Expr | None, int]]:
    """Return the eigenvalues of a large transfer matrix, with a symbol for each distinct entry.

    That ignores relations between the entries, but the characteristic polynomial still factors by
    every symmetry.
    """
    states = range(len(bond))
    if has_real_eigenvalues(bond):
        bond = [[(bond[i][j] + bond[j][i]) / 2 for j in states] for i in states]
    symbols = {energy: sp.Dummy(positive=True) for row in bond for energy in row}
    if len(symbols) > _MAX_RELATED:
        return [(None, len(bond))]
    block = {(i, j): {(symbols[bond[i][j]], 1): fmpq(1)} for i in states for j in states}
    entries = {symbol: sp.exp(-energy) for energy, symbol in symbols.items()}
    found: list[tuple[sp.Expr | None, int]] = []
    for cluster in pencil.clusters(block, len(bond)):
        if cluster.degree > (3 if cubics else 2):
            found.append((None, cluster.degree * cluster.multiplicity))
            continue
        for root in by_formula(pencil.coefficients(cluster), sp.sqrt) or ():
            found.append(((cluster.centre + root).xreplace(entries), cluster.multiplicity))
    return found


def _eigenvalues(field: Tidier, bond: Bond, cubics: bool) -> list[tuple[sp.Expr | None, int]]:
    matrix = [[field.exp(field.convert(-energy)) for energy in row] for row in bond]
    x = field.generator(Kind.SYMBOL, sp.Dummy("x"))
    polynomial = characteristic_polynomial(matrix, field.lift(x))
    found: list[tuple[sp.Expr | None, int]] = []
    for factor, multiplicity in field.factors(polynomial.num)[1]:
        parts = {n: field.lift(c) for n, c in field.coefficients(factor, x).items()}
        degree, zero = max(parts), field.lift(0)
        if degree == 1:
            found.append((field.express(-parts.get(0, zero) / parts[1]), multiplicity))
        elif degree == 2:
            mean = -parts.get(1, zero) / parts[2] / 2
            product = parts[0] / parts[2]
            found += [(root, multiplicity) for root in _pair(field, mean, product)]
        elif degree == 3 and cubics:
            monic = [field.express(parts.get(n, zero) / parts[3]) for n in range(3)]
            found += [(root, multiplicity) for root in by_formula(monic, sp.sqrt) or ()]
        elif degree:
            found.append((None, degree * multiplicity))
    return found


def _pair(field: Tidier, mean: Frac, product: Frac) -> list[sp.Expr]:
    """Return the roots of x² − 2 mean x + product, with their common exponential factored out."""
    scale = sp.Mul(*(f for f in sp.Mul.make_args(field.express(mean)) if isinstance(f, sp.exp)))
    mean, product = mean / field.convert(scale), product / field.convert(scale**2)
    # A 2 × 2 block has ((a − d)/2)² + bc under its root, and a − d is a + d with some signs turned.
    terms = [field.frac(field.ring.term(c, powers), mean.den) for powers, c in mean.num.terms()]
    halves = [mean, *(mean - term * 2 for term in terms)]
    square = mean * mean - product
    roots = (
        sp.sqrt(field.express(half * n) ** 2 + field.express((square - half * half) * n**2)) / n
        for half in halves
        for n in (1, 2)
    )
    centre, radius = field.express(mean), shortest(*roots)
    return [scale * (centre + radius), scale * (centre - radius)]
