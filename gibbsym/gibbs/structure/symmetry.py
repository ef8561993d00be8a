"""Finding the symmetries common to some operators: charges, SU(2), spin flip and permutations.

Every test is exact, so an approximate symmetry is never mistaken for a true one.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import product

import sympy as sp

from gibbsym.gibbs.spectrum.factors import support
from gibbsym.gibbs.spectrum.majorana import fermionic_sites, permuted, stripped
from gibbsym.symbolic.operators import words
from gibbsym.symbolic.operators.operator import Operator, Vector
from gibbsym.symbolic.operators.space import Site, SiteKind, Space
from gibbsym.symbolic.operators.systems import System
from gibbsym.symbolic.operators.words import Units, Word, anticommute, multiply, summed

MAX_ORDER = 400  # of the group of permutations. Of a larger one, a subgroup serves.
MAX_GUESSES = 20_000  # in the search for them, which then keeps what it has found

Permutation = tuple[int, ...]  # where each site goes


def _is_on_single_sites(op: Operator) -> bool:
    return all(support(word).bit_count() <= 1 for word in op.terms)


def _commutes_with_local(op: Operator, local: Operator) -> bool:
    """Is [op, local] = 0, where `local` is a sum of one-site terms? It uses Leibniz's rule."""
    on_site = defaultdict(list)
    for word, c in local.terms.items():
        for site in word.sites:
            on_site[site].append((word.moved({site: 0}), c))
    parts = {site: (op.space.dims[site], frozenset(terms)) for site, terms in on_site.items()}

    @cache
    def commutator(factor: Word, part: tuple[int, frozenset[tuple[Word, sp.Expr]]]) -> words.Terms:
        space = Space.plain(part[0])
        first, second = Operator(space, {factor: sp.S.One}), Operator(space, dict(part[1]))
        return (first * second - second * first).terms

    terms, times = [], cache(multiply)
    for word, c in op.terms.items():
        for site in parts.keys() & word.sites:
            others, keep = [unit for unit in word.units if unit[0] != site], ~(1 << site)
            for (x, z, units), weight in commutator(word.moved({site: 0}), parts[site]).items():
                joined = tuple(sorted(others + [(site, i, j) for _, i, j in units]))
                image = Word(word.x & keep | x << site, word.z & keep | z << site, joined)
                terms.append((image, times(weight, c)))
    return not summed(terms)


def commute(a: Operator, b: Operator) -> bool:
    """Is [A, B] exactly zero? The test works on the operators' terms, and builds no matrix."""
    if a.is_diagonal and b.is_diagonal:
        return True
    for first, second in ((a, b), (b, a)):
        if _is_on_single_sites(second):
            return _commutes_with_local(first, second)
    by_site, terms = defaultdict(list), []
    for v in b.terms:
        for site in v.sites:
            by_site[site].append(v)
    for u, c in a.terms.items():
        for v in {v for site in u.sites for v in by_site[site]}:
            if anticommute(u, v) or (u.units and v.units and not (u.is_diagonal and v.is_diagonal)):
                for sign, pair in ((1, (u, v)), (-1, (v, u))):
                    products = words.product(*pair, a.space)
                    terms += [(w, (n, c, b.terms[v], sign)) for n, w in products]
    # Few products are distinct.
    values = {key: key[3] * multiply(key[0], multiply(*key[1:3])) for key in {k for _, k in terms}}
    return not summed((word, values[key]) for word, key in terms)


def all_commute(operators: Sequence[Operator]) -> bool:
    """Do all the operators commute with each other?"""
    return all(commute(a, b) for i, a in enumerate(operators) for b in operators[:i])


def is_charge(op: Operator, others: Sequence[Operator]) -> bool:
    """Is `op` a sum of diagonal one-site terms, like Sz or N, that commutes with all `others`?"""
    is_local = op.is_diagonal and _is_on_single_sites(op)
    return is_local and all(other is op or commute(op, other) for other in others)


def as_spins(dims: Sequence[int]) -> System[Vector]:
    """Return a system of spins whose sites have these dimensions 2S + 1."""
    return System(Space(tuple(Site(SiteKind.SPIN, d) for d in dims)), (1,) * len(dims))


def is_isotropic(operators: Sequence[Operator]) -> bool:
    """Do Hermitian operators commute with the total spin, if each site is taken as a spin?

    One that commutes with S⁺ does so with its adjoint S⁻, and with their commutator.
    """
    space = operators[0].space
    raising: words.Terms = {}
    for site, d in enumerate(space.dims):
        if d == 2:
            raising |= {Word(1 << site): sp.S.Half, Word(1 << site, 1 << site): sp.I / 2}
        else:
            raising |= {Word(units=((site, n - 1, n),)): sp.sqrt(n * (d - n)) for n in range(1, d)}
    return all(commute(op, Operator(space, raising)) for op in operators)


def has_flip(operators: Sequence[Operator]) -> bool:
    """Are all operators invariant under the global spin flip, |n⟩ → |d − 1 − n⟩ on every site?

    The answer is always False if any site is a fermion.
    """
    if fermionic_sites(operators[0].space):
        return False
    return all(op.terms == summed(_flipped_terms(op)) for op in operators)


def _flipped_terms(op: Operator) -> Iterator[tuple[Word, sp.Expr]]:
    def flipped(site: int, i: int, j: int) -> list[tuple[int, Units]]:
        last = op.space.dims[site] - 1
        if i == j == last:  # |0⟩⟨0| = 1 − Σ |n⟩⟨n|
            return [(1, ()), *((-1, ((site, n, n),)) for n in range(1, last + 1))]
        return [(1, ((site, last - i, last - j),))]

    for word, c in op.terms.items():
        for choice in product(*(flipped(*unit) for unit in word.units)):
            negations = word.z.bit_count() + sum(sign < 0 for sign, _ in choice)
            units = tuple(unit for _, part in choice for unit in part)
            yield Word(word.x, word.z, units), -c if negations % 2 else c


def permutations(operators: Sequence[Operator]) -> list[Permutation]:
    """Return a group of permutations of the sites that leave each operator invariant.

    It may be a subgroup of the full one, if that is large or hard to find. The search follows a
    stabiliser chain: for each site in turn, with the earlier ones fixed, it seeks one permutation
    for each place to which the group so far cannot take that site.
    """
    search = _PermutationSearch(operators)
    generators: list[Permutation] = []
    group = [tuple(range(len(search.order)))]
    for depth, site in enumerate(search.order):
        held = search.order[:depth]
        for target in search.order[depth + 1 :]:
            if any(p[site] == target and all(p[s] == s for s in held) for p in group):
                continue
            found = search.extended({s: s for s in held}, [target])
            if found and (larger := _generated([*generators, found])):
                generators.append(found)
                group = larger
    return sorted(group)


def averaged(probe: Operator, operators: Sequence[Operator]) -> Operator:
    """Symmetrise `probe` over the permutations of sites that leave the operators invariant.

    In their Gibbs states, the result has the same expectation value as the probe.
    """
    group, modes = permutations(operators), fermionic_sites(probe.space)
    shares = {word: multiply(sp.Rational(1, len(group)), c) for word, c in probe.terms.items()}
    images = (
        (permuted(word, dict(enumerate(places)), modes, modes), c)
        for places in group
        for word, c in shares.items()
    )
    return Operator(probe.space, summed((word, c * sign) for (sign, word), c in images))


def _generated(generators: list[Permutation]) -> list[Permutation] | None:
    """Return the group that the permutations generate, or None if its order exceeds MAX_ORDER."""
    group = [tuple(range(len(generators[0])))]
    seen = set(group)
    for element in group:
        for generator in generators:
            if (new := tuple(generator[site] for site in element)) not in seen:
                seen.add(new)
                group.append(new)
        if len(group) > MAX_ORDER:
            return None
    return group


class _PermutationSearch:
    """A backtracking search for permutations of the sites that leave some operators invariant.

    It prunes by requiring each pair of sites to map to a pair that is coupled by the same terms.
    """

    def __init__(self, operators: Sequence[Operator]) -> None:
        space = operators[0].space
        self._modes, self._guesses = fermionic_sites(space), 0
        # Each value gets a number, and its negative the negative of that.
        numbers: dict[sp.Expr, int] = {}
        for c in dict.fromkeys(c for op in operators for c in op.terms.values()):
            if c not in numbers:
                numbers[c] = len(numbers) + 1
                numbers[-c] = -numbers[c]
        self._terms = [{word: numbers[c] for word, c in op.terms.items()} for op in operators]
        self._links = self._described_pairs(space)
        self.order = [0]  # each site comes as early as it is joined to an earlier one
        for site in self.order:
            rest = [other for other in range(len(space.dims)) if other not in self.order]
            joined = [other for other in rest if self._links[site][other]]
            self.order += joined or (rest[:1] if site == self.order[-1] else [])

    def _described_pairs(self, space: Space) -> list[list[int]]:
        """Label each pair of sites by the terms that act on both; 0 means that none does."""
        found: dict[tuple[int, int], list[tuple[int, ...]]] = defaultdict(list)
        for site, d in enumerate(space.dims):
            found[site, site].append((-1, d, self._modes >> site & 1))
        for index, terms in enumerate(self._terms):
            for word, number in terms.items():
                bare = stripped(word, self._modes)
                letters = {s: (bare.x >> s & 1, bare.z >> s & 1) for s in bare.sites}
                letters |= {s: (i, j) for s, i, j in bare.units}
                value = abs(number) if word.x & self._modes else number
                for a, b in product(letters, repeat=2):
                    found[a, b].append((index, value, len(letters), *letters[a], *letters[b]))
        kinds: dict[tuple[tuple[int, ...], ...], int] = {(): 0}
        sites = range(len(space.dims))
        return [
            [kinds.setdefault(tuple(sorted(found[a, b])), len(kinds)) for b in sites] for a in sites
        ]

    def extended(self, places: dict[int, int], targets: Sequence[int]) -> Permutation | None:
        """Complete the partial map `places` to a symmetry, or return None if none is found.

        The next site in `order` must go to one of `targets`.
        """
        if len(places) == len(self.order):
            is_symmetry = all(self._keeps(terms, places) for terms in self._terms)
            return tuple(places[site] for site in sorted(places)) if is_symmetry else None
        site = self.order[len(places)]
        own = self._links[site]
        for target in targets:
            theirs = self._links[target]
            if own[site] != theirs[target] or any(own[a] != theirs[b] for a, b in places.items()):
                continue
            self._guesses += 1
            if self._guesses > MAX_GUESSES:
                return None
            longer = places | {site: target}
            if found := self.extended(longer, sorted(set(self.order) - set(longer.values()))):
                return found
        return None

    def _keeps(self, terms: dict[Word, int], places: dict[int, int]) -> bool:
        for word, number in terms.items():
            sign, image = permuted(word, places, self._modes, self._modes)
            if terms.get(image) != sign * number:
                return False
        return True
