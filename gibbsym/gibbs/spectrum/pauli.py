"""Linear algebra over GF(2) on Pauli strings: relations, independent sets and fewer qubits.

A string is a vector of its X and Z bits, so that a product of strings is a sum of vectors.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from gibbsym.symbolic.operators.words import IDENTITY, Word, anticommute, bits, pauli_product


class Image(NamedTuple):
    """A signed Pauli string, which represents an original one on a smaller set of qubits."""

    sign: int
    word: Word


class _Echelon:
    """Gaussian elimination over GF(2) on bit masks, tracking which inputs make up each row.

    `relations` is a basis of the subsets of the inputs that sum to zero, each as a bit mask.
    """

    def __init__(self, masks: Iterable[int]) -> None:
        self._rows: dict[int, tuple[int, int]] = {}  # a mask and its origin, by its highest bit
        self.relations: list[int] = []
        for i, given in enumerate(masks):
            mask, origin = self.reduce(given, 1 << i)
            if mask:
                self._rows[mask.bit_length()] = (mask, origin)
            else:
                self.relations.append(origin)

    def reduce(self, mask: int, origin: int = 0) -> tuple[int, int]:
        """Reduce a vector by the rows; return the remainder and the bit mask of the inputs used."""
        while (row := self._rows.get(mask.bit_length())) is not None:
            row_mask, row_origin = row
            mask ^= row_mask
            origin ^= row_origin
        return mask, origin

    def basis(self) -> list[int]:
        return [self._rows[top][0] for top in sorted(self._rows)]


def _mask(word: Word, sites: int) -> int:
    """A string as a vector over GF(2), in which products are sums."""
    return word.x << sites | word.z


def relations(words: Sequence[Word], sites: int) -> list[int]:
    """Return a basis of the subsets of strings whose product is a multiple of the identity.

    Each subset is a bit mask of positions in `words`, and `sites` is the number of qubits.
    """
    return _Echelon(_mask(word, sites) for word in words).relations


def connected(links: Iterable[int]) -> list[int]:
    """Merge overlapping sets, given as bit masks, and return the connected components."""
    groups: list[int] = []
    for link in links:
        apart = [group for group in groups if not group & link]
        for group in groups:
            if group & link:
                link |= group
        groups = [*apart, link]
    return sorted(groups, key=lambda group: group & -group)  # by lowest bit


def independent_sets(words: Sequence[Word], sites: int) -> list[list[Word]]:
    """Partition Pauli strings into sets that act as independent subsystems.

    Strings of different sets commute, and each product of strings that is a multiple of the
    identity splits into such products within the sets.
    """
    links = relations(words, sites) + [1 << i for i in range(len(words))]
    if len(groups := connected(links)) > 1:
        flipping = [i for i, word in enumerate(words) if word.x]  # every clash has one
        clashes = (
            sum(1 << j for j, other in enumerate(words) if anticommute(words[i], other)) | 1 << i
            for i in flipping
        )
        groups = connected([*groups, *clashes])
    return [[words[i] for i in bits(group)] for group in groups]


def compress(words: Sequence[Word], sites: int) -> tuple[int, list[Image]]:
    """Represent Pauli strings on as few qubits as possible; return that number and their images.

    The images obey the same algebra. Diagonal strings stay diagonal, so that conservation laws
    still show as blocks.
    """
    qubits, generators = _symplectic_basis(words, sites)
    used = 0
    for word in words:
        used |= word.x | word.z
    is_diagonal = not any(word.x for word in words)
    all_commute = len(generators) == qubits
    if qubits == used.bit_count() and (is_diagonal or not all_commute):  # nothing to gain
        if used == (1 << qubits) - 1:
            return qubits, [Image(1, word) for word in words]
        places = {site: i for i, site in enumerate(bits(used))}
        return qubits, [Image(1, word.moved(places)) for word in words]
    lookup = _Echelon(_mask(generator, sites) for generator, _ in generators)
    images = []
    for word in words:
        # Multiply generators up to the word, and their images alike. The phases differ by 1 or i².
        original, image, turns = IDENTITY, IDENTITY, 0
        for i in bits(lookup.reduce(_mask(word, sites))[1]):
            generator, generator_image = generators[i]
            original_turns, original = pauli_product(original, generator)
            image_turns, image = pauli_product(image, generator_image)
            turns += image_turns - original_turns
        images.append(Image(-1 if turns % 4 else 1, image))
    return qubits, images


def _symplectic_basis(words: Sequence[Word], sites: int) -> tuple[int, list[tuple[Word, Word]]]:
    """Run symplectic Gram-Schmidt; return the number of new qubits and (generator, image) pairs.

    A pair that anticommutes becomes Z and X of a new qubit, and a string that commutes with all
    becomes a Z alone. That keeps every commutator, so it is an isomorphism of the algebras.
    """
    span = _Echelon(_mask(word, sites) for word in words)
    pool = [Word(x=mask >> sites, z=mask % (1 << sites)) for mask in span.basis()]
    generators: list[tuple[Word, Word]] = []
    qubits = 0
    while pool:
        a, bit = pool.pop(0), 1 << qubits
        generators.append((a, Word(z=bit)))
        qubits += 1
        if (b := next((word for word in pool if anticommute(a, word)), None)) is not None:
            pool.remove(b)
            generators.append((b, Word(x=bit)))
            pool = [_commuting_with(a, b, word) for word in pool]
    return qubits, generators


def _commuting_with(a: Word, b: Word, word: Word) -> Word:
    """Multiply a string by a and b, which anticommute, until it commutes with both."""
    if anticommute(word, b):
        word = pauli_product(word, a)[1]
    return pauli_product(word, b)[1] if anticommute(word, a) else word
