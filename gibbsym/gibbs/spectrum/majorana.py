"""Pauli strings as products of Majorana operators, by Jordan and Wigner's map.

Mode j has γ₂ⱼ = Z…Z Xⱼ and γ₂ⱼ₊₁ = Z…Z Yⱼ, with a Z on each earlier mode. Throughout, `modes` has
a bit for each site that is a fermion.
"""

from collections.abc import Iterable, Mapping

from gibbsym.symbolic.operators.space import SiteKind, Space
from gibbsym.symbolic.operators.words import Word, bits, pauli_product


def fermionic_sites(space: Space) -> int:
    """Return the sites that are fermions, as bits."""
    return sum(1 << i for i, site in enumerate(space.sites) if site.kind == SiteKind.FERMION)


def stripped(word: Word, modes: int) -> Word:
    """Return the word without its strings. On a mode, X and Y then stand for its two γ."""
    z = word.z
    for site in bits(word.x & modes):
        z ^= modes & ((1 << site) - 1)
    return Word(word.x, z, word.units)


def _dressed(bare: Word, order: Iterable[int], modes: int) -> tuple[int, Word]:
    """Return n and w such that iⁿ w is a stripped word, with its lone γ in this order of sites."""
    lone = bare.x & modes
    turns, word = 0, Word(bare.x ^ lone, bare.z & ~lone)
    for site in order:
        bit = 1 << site
        more, word = pauli_product(word, Word(bit, modes & (bit - 1) | bare.z & bit))
        turns += more
    return turns, Word(word.x, word.z, bare.units)


def permuted(word: Word, places: Mapping[int, int], modes: int, new_modes: int) -> tuple[int, Word]:
    """Return the sign and the word that a word becomes, when its sites go to other places."""
    if not word.x & modes:
        return 1, word.moved(places)
    bare, lone = stripped(word, modes), list(bits(word.x & modes))
    before, _ = _dressed(bare, lone, modes)
    after, image = _dressed(bare.moved(places), [places[site] for site in lone], new_modes)
    return (-1 if (after - before) % 4 else 1), image


def degree(word: Word, modes: int) -> int:
    """Return the number of γ in a string on modes alone."""
    bare = stripped(word, modes)
    return bare.x.bit_count() + 2 * (bare.z & ~bare.x).bit_count()


def factorised(word: Word, modes: int) -> tuple[int, list[int]]:
    """Return n and the numbers of some γ, in order, whose product times iⁿ is the string."""
    bare, numbers = stripped(word, modes), []
    for site in bare.sites:
        has_x, has_z = bare.x >> site & 1, bare.z >> site & 1
        numbers += [2 * site + has_z] if has_x else [2 * site, 2 * site + 1]
    turns, product = 0, Word()
    for number in numbers:
        bit = 1 << number // 2
        more, product = pauli_product(product, Word(bit, modes & (bit - 1) | bit * (number % 2)))
        turns -= more
    return turns % 4, numbers
