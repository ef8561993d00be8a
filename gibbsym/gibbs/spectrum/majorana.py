"""The Jordan-Wigner transformation between Pauli strings and products of Majorana operators.

Mode j has γ₂ⱼ = Z…Z Xⱼ and γ₂ⱼ₊₁ = Z…Z Yⱼ, with a Z on each earlier mode. Throughout, `modes` is
the bit mask of the sites that are fermions.
"""

from collections.abc import Iterable, Mapping

from gibbsym.symbolic.operators.space import SiteKind, Space
from gibbsym.symbolic.operators.words import Word, bits, pauli_product


def fermionic_sites(space: Space) -> int:
    """Return the bit mask of the sites that are fermionic modes."""
    return sum(1 << i for i, site in enumerate(space.sites) if site.kind == SiteKind.FERMION)


def stripped(word: Word, modes: int) -> Word:
    """Remove the Jordan-Wigner Z strings, so that X and Y on a mode stand for its two Majoranas."""
    z = word.z
    for site in bits(word.x & modes):
        z ^= modes & ((1 << site) - 1)
    return Word(word.x, z, word.units)


def _dressed(bare: Word, order: Iterable[int], modes: int) -> tuple[int, Word]:
    """Put the Jordan-Wigner strings back on a stripped word; return n and w for the result iⁿ w.

    The unpaired Majorana operators are multiplied in the given order of their sites.
    """
    lone = bare.x & modes
    turns, word = 0, Word(bare.x ^ lone, bare.z & ~lone)
    for site in order:
        bit = 1 << site
        more, word = pauli_product(word, Word(bit, modes & (bit - 1) | bare.z & bit))
        turns += more
    return turns, Word(word.x, word.z, bare.units)


def permuted(word: Word, places: Mapping[int, int], modes: int, new_modes: int) -> tuple[int, Word]:
    """Move a word's sites to `places`; return the fermionic reordering sign and the new word.

    `modes` and `new_modes` are the bit masks of the fermionic sites before and after the move.
    """
    if not word.x & modes:
        return 1, word.moved(places)
    bare, lone = stripped(word, modes), list(bits(word.x & modes))
    before, _ = _dressed(bare, lone, modes)
    after, image = _dressed(bare.moved(places), [places[site] for site in lone], new_modes)
    return (-1 if (after - before) % 4 else 1), image


def degree(word: Word, modes: int) -> int:
    """Return the number of Majorana factors in a Pauli string that acts only on fermionic modes."""
    bare = stripped(word, modes)
    return bare.x.bit_count() + 2 * (bare.z & ~bare.x).bit_count()


def factorised(word: Word, modes: int) -> tuple[int, list[int]]:
    """Write a Pauli string as iⁿ times an ordered product of Majoranas; return n and indices."""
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
