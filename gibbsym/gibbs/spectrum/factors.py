"""Splitting a model exp(X − λ·G) into independent subsystems, whose partition functions multiply.

Each subsystem is a `Factor`. It is a group of coupled sites, or a set of Pauli strings that is
independent of the rest, rewritten on as few qubits as possible. The module also has helpers for
sets of sites, for the diagonal blocks of a matrix and for the values of diagonal operators.
"""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import sympy as sp

from gibbsym.gibbs.spectrum import pauli
from gibbsym.gibbs.spectrum.quadratic_form import as_quadratic
from gibbsym.symbolic.operators.explicit import Explicit
from gibbsym.symbolic.operators.operator import Operator
from gibbsym.symbolic.operators.space import SiteKind, Space
from gibbsym.symbolic.operators.span import combination
from gibbsym.symbolic.operators.walsh import as_parities
from gibbsym.symbolic.operators.words import IDENTITY, Indices, Terms, Word, anticommute, bits

_MAX_CODE = 2**62  # fits in an int64
_MIN_FREE_SITES = 9
_PROBED_WORDS = 8  # if these commute with all, the relations are likely to solve the model
_MIN_KEPT_QUBITS = 6  # from here, the symmetries that sites show are worth more than one qubit less


@dataclass(eq=False)
class Factor:
    """One independent subsystem of a model, whose trace is a factor of the partition function.

    `operators` are the parts of the observables G that act on it, and `columns` their positions in
    the whole model. `base` is its part of the exponent X of the reference state σ ∝ exp X, or None.
    """

    space: Space
    columns: list[int]  # which observables have a part here
    operators: list[Operator]
    base: Operator | None

    @property
    def parts(self) -> list[Operator]:
        """The observables, and then X if the reference is not uniform."""
        return self.operators + ([] if self.base is None else [self.base])

    @cached_property
    def is_diagonal(self) -> bool:
        """Are all its operators diagonal, so that the subsystem is classical?"""
        return all(op.is_diagonal for op in self.parts)

    @property
    def has_words(self) -> bool:
        """Are all operators sums of products of one-site operators, and none an explicit matrix?

        To expand an explicit matrix in such products is costly.
        """
        return not any(isinstance(op, Explicit) for op in self.parts)

    def weights(self, lagrange: Sequence[sp.Expr]) -> list[sp.Expr]:
        """The coefficients of `parts` in K = λ·G − X."""
        own = [lagrange[column] for column in self.columns]
        return own + ([] if self.base is None else [sp.S.NegativeOne])

    def exponent(self, lagrange: Sequence[sp.Expr]) -> Terms:
        """Return the terms of K = λ·G − X on this subsystem, given the whole model's λ."""
        return combination(self.weights(lagrange), self.parts).terms if self.parts else {}


def split(
    space: Space, observables: Sequence[Operator], base: Operator | None
) -> tuple[list[Factor], int]:
    """Split a model into independent subsystems; return them and an overall degeneracy.

    `base` is the reference's exponent X, or None. The trace of exp(X − λ·G) is the degeneracy times
    the product of the subsystems' traces.
    """
    parts = [*observables, *([] if base is None else [base])]
    count = len(observables)
    if any(isinstance(op, Explicit) for op in parts):
        rewritten = _leading_parities(parts)
        if count and len(rewritten) >= count:
            space = rewritten[0].space
            parts = [op.on(space) for op in rewritten + parts[len(rewritten) :]]
        if len(rewritten) < len(parts):  # an array shows no structure, so all is one factor
            base = None if base is None else parts[-1]
            return [Factor(space, list(range(count)), parts[:count], base)], 1
    factors = []
    for own_space, share in _shares(parts, space):
        own = {column: Operator(own_space, terms) for column, terms in share.items()}
        own_base = own.pop(count, None)
        factors.append(Factor(own_space, list(own), list(own.values()), own_base))
    return factors, space.dimension // math.prod(factor.space.dimension for factor in factors)


def _leading_parities(operators: list[Operator]) -> list[Operator]:
    """Rewrite operators as sums of Pauli strings, stopping at the first with no short such sum."""
    rewritten = []
    for op in operators:
        if (parities := as_parities(op)) is None:
            break
        rewritten.append(parities)
    return rewritten


def _shares(parts: list[Operator], space: Space) -> list[tuple[Space, dict[int, Terms]]]:
    """Return each independent subsystem's space, and the terms on it of each operator by index."""
    words = list(dict.fromkeys(word for op in parts for word in op.terms if word != IDENTITY))
    subsystems = list(_subsystems(words, space)) or [(Space.plain(1), {})]
    homes = {word: i for i, (_, images) in enumerate(subsystems) for word in images}
    shares: list[dict[int, Terms]] = [defaultdict(dict) for _ in subsystems]
    for column, op in enumerate(parts):
        touched = {homes[word] for word in op.terms if word != IDENTITY} or {0}
        for word, coefficient in op.terms.items():
            if word == IDENTITY:  # kept with the factors, so that 1 + e^−ε stays as it is
                for home in touched:
                    shares[home][column][word] = coefficient / len(touched)
            else:
                home = homes[word]
                _, images = subsystems[home]
                sign, image = images[word]
                shares[home][column][image] = coefficient if sign > 0 else -coefficient
    return [(own, share) for (own, _), share in zip(subsystems, shares, strict=True)]


def support(word: Word) -> int:
    """Return the bit mask of the sites on which a product of one-site operators acts."""
    return word.x | word.z | sum(1 << site for site, _, _ in word.units)


def renumbering(sites: int) -> dict[int, int]:
    """Map the sites in a bit mask to 0, 1, 2, … in increasing order."""
    return dict(zip(bits(sites), itertools.count()))


def coupled_sites(operators: Sequence[Operator], sites: int) -> int:
    """Extend a bit mask of sites by all that the operators couple to them, even indirectly."""
    supports = {support(word) for op in operators for word in op.terms}
    return next(group for group in pauli.connected({sites, *supports} - {0}) if group & sites)


def with_parities(operators: Sequence[Operator], space: Space, keep: int) -> int:
    """Extend a bit mask of sites by the fermionic modes whose parity enters their reduced state.

    An entry that changes a kept mode has a Jordan-Wigner string over all earlier modes. If a
    coupled group conserves its parity, its strings come in pairs, and cancel before its first
    kept mode.
    """
    modes = sum(1 << i for i, site in enumerate(space.sites) if site.kind == SiteKind.FERMION)
    if not keep & modes:
        return keep
    words = {word for op in operators for word in op.terms}
    odd = [support(word) for word in words if (word.x & modes).bit_count() % 2]
    needed = keep
    for group in pauli.connected(set(map(support, words)) - {0}):
        if kept := list(bits(group & keep & modes)):
            first = 0 if any(mask & group for mask in odd) else kept[0]
            needed |= modes & sum(1 << site for site in range(first, kept[-1]))
    return needed


def restricted(op: Operator, sites: int) -> Operator:
    """Keep the terms that act only on the sites in a bit mask, as an operator on those sites."""
    places = renumbering(sites)
    terms = {w.moved(places): c for w, c in op.terms.items() if support(w) | sites == sites}
    return Operator(Space(tuple(op.space.sites[site] for site in places)), terms, op.rounded)


def _subsystems(words: list[Word], space: Space) -> Iterator[tuple[Space, dict[Word, pauli.Image]]]:
    """Yield each independent subsystem's space, and a map from its words to their images there."""
    supports = list(map(support, words))
    for group in pauli.connected(set(supports)):
        members = [word for word, mask in zip(words, supports, strict=True) if mask & group]
        if any(word.units for word in members) or _is_large_and_free(members, group, space):
            yield _on_own_sites(members, group, space)
            continue
        sets = pauli.independent_sets(members, len(space.dims))
        for strings in sets:
            qubits, images = pauli.compress(strings, len(space.dims))
            is_large = qubits >= _MIN_KEPT_QUBITS and any(image.word.x for image in images)
            if len(sets) == 1 and is_large and qubits >= group.bit_count() - 1:
                yield _on_own_sites(members, group, space)
            else:
                yield Space.plain(*[2] * qubits), dict(zip(strings, images, strict=True))


def _is_large_and_free(words: list[Word], sites: int, space: Space) -> bool:
    """Do these Pauli strings form a large free-fermion model, best left on its own sites?

    The search for relations between the strings would then not be worth its time.
    """
    if sites.bit_count() < _MIN_FREE_SITES or not any(word.x for word in words):
        return False
    own, images = _on_own_sites(words, sites, space)
    return bool(as_quadratic([Operator(own, {x.word: sp.S.One for x in images.values()})])) and any(
        anticommute(word, other) for word in words[:_PROBED_WORDS] for other in words
    )


def _on_own_sites(
    words: list[Word], sites: int, space: Space
) -> tuple[Space, dict[Word, pauli.Image]]:
    places = renumbering(sites)
    own = Space(tuple(space.sites[site] for site in places))
    if len(places) == len(space.sites):
        return own, {word: pauli.Image(1, word) for word in words}
    return own, {word: pauli.Image(1, word.moved(places)) for word in words}


def blocks(size: int, rows: Indices, columns: Indices) -> list[Indices]:
    """Return the index sets of the diagonal blocks of a matrix, given its nonzero positions.

    They are the connected components of a graph. Each index takes the lowest label among its
    neighbours, until none changes.
    """
    labels = np.arange(size)
    while True:
        lowest = labels.copy()
        np.minimum.at(lowest, rows, labels[columns])
        np.minimum.at(lowest, columns, labels[rows])
        lowest = lowest[lowest]  # a shortcut, which halves the length of chains
        if (lowest == labels).all():
            order = np.argsort(labels, kind="stable")
            return np.split(order, np.flatnonzero(np.diff(labels[order])) + 1)
        labels = lowest


def _distinct_columns(rows: Iterator[Indices], size: int) -> tuple[Indices, Indices]:
    """Group the equal columns of an integer table, which is given row by row.

    Returns the first column index of each group, and the group number of each column.
    """
    codes = np.zeros(size, np.int64)  # each column so far, as one number with a digit for each row
    bound = 1
    for row in rows:
        base = int(row.max() - row.min()) + 1
        if bound * base > _MAX_CODE:
            codes = np.unique(codes, return_inverse=True)[1]
            bound = int(codes.max()) + 1
        codes = codes * base + (row - row.min())
        bound *= base
    _, first, inverse = np.unique(codes, return_index=True, return_inverse=True)
    return first, inverse


def joint_values(
    operators: Sequence[Operator], limit: int
) -> tuple[list[list[sp.Expr]], Indices] | None:
    """Group the basis states on which all of some diagonal operators have the same values.

    Returns each operator's exact value on each group, and the number of states in each group; or
    None if there are more than `limit` groups.
    """
    size, tables = operators[0].space.dimension, []
    for op in operators:
        if (table := diagonal_values(op, limit)) is None:
            return None
        tables.append(table)
    first, classes = _distinct_columns((index for _, index in tables), size)
    if len(first) > limit:
        return None
    return [[values[i] for i in index[first]] for values, index in tables], np.bincount(classes)


def diagonal_values(op: Operator, limit: int) -> tuple[list[sp.Expr], Indices] | None:
    """Return a diagonal operator's exact values, and for each basis state an index into them.

    An operator that is a sum of words gives None if the list would be longer than `limit`.
    """
    size = op.space.dimension
    if isinstance(op, Explicit):  # its pieces do not overlap
        values, index = [sp.S.Zero], np.zeros(size, np.int64)
        for piece in op.pieces():
            index[piece.rows] = len(values)
            values.append(piece.coefficient)
        return values, index
    tallies: dict[sp.Expr, Indices] = {}  # how often each state's value holds each coefficient
    for piece in op.pieces():
        tallies.setdefault(piece.coefficient, np.zeros(size, np.int64))[piece.rows] += piece.signs
    first, index = _distinct_columns(iter(tallies.values()), size)
    if len(first) > limit:
        return None
    return [sp.Add(*(c * int(n[i]) for c, n in tallies.items())) for i in first], index
