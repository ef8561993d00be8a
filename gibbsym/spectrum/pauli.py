"""The algebra that a set of Pauli strings generates, over GF(2)."""

from collections.abc import Iterable, Sequence

from gibbsym.operators.words import IDENTITY, Word, anticommute, bits, pauli_product


class Echelon:
    """Gaussian elimination on bit masks, which remembers how each was combined."""

    def __init__(self) -> None:
        self._rows: dict[int, tuple[int, int]] = {}

    def reduce(self, mask: int, origin: int = 0) -> tuple[int, int]:
        while (row := self._rows.get(mask.bit_length())) is not None:
            mask, origin = mask ^ row[0], origin ^ row[1]
        return mask, origin

    def add(self, mask: int, label: int) -> int | None:
        """Add a mask. If it is dependent, return the labels that sum to zero with it, as bits."""
        mask, origin = self.reduce(mask, 1 << label)
        if not mask:
            return origin
        self._rows[mask.bit_length()] = (mask, origin)
        return None

    def basis(self) -> list[int]:
        return [self._rows[top][0] for top in sorted(self._rows)]


def _mask(word: Word, sites: int) -> int:
    return word.x << sites | word.z


def relations(words: Sequence[Word], sites: int) -> list[int]:
    """Return a basis of the subsets, as bits, whose product is a multiple of the identity."""
    echelon = Echelon()
    found = (echelon.add(_mask(word, sites), i) for i, word in enumerate(words))
    return [relation for relation in found if relation]


def connected(links: Iterable[int]) -> list[int]:
    """Merge the sets, given as bits, that overlap."""
    groups: list[int] = []
    for link in links:
        apart = [group for group in groups if not group & link]
        for group in groups:
            link |= group if group & link else 0
        groups = [*apart, link]
    return sorted(groups, key=lambda group: group & -group)


def independent_sets(words: Sequence[Word], sites: int) -> list[list[Word]]:
    """Split the strings into sets that commute with each other and share no relation."""
    links = relations(words, sites) + [1 << i for i in range(len(words))]
    if len(groups := connected(links)) > 1:
        flipping = [i for i, word in enumerate(words) if word.x]
        clashes = (
            sum(1 << j for j, other in enumerate(words) if anticommute(words[i], other)) | 1 << i
            for i in flipping
        )
        groups = connected([*groups, *clashes])
    return [[words[i] for i in bits(group)] for group in groups]


def compress(words: Sequence[Word], sites: int) -> tuple[int, list[tuple[int, Word]]]:
    """Represent the strings on as few qubits as possible; return that number, signs and images.

    Diagonal strings stay diagonal, so that conservation laws still show as blocks.
    """
    span = Echelon()
    for i, word in enumerate(words):
        span.add(_mask(word, sites), i)
    pool = [Word(mask >> sites, mask & (1 << sites) - 1) for mask in span.basis()]
    generators: list[tuple[Word, Word]] = []
    qubits = 0
    while pool:
        a, bit = pool.pop(0), 1 << qubits
        generators.append((a, Word(0, bit)))
        qubits += 1
        if (b := next((word for word in pool if anticommute(a, word)), None)) is not None:
            pool.remove(b)
            generators.append((b, Word(bit, 0)))
            pool = [_commuting_with(a, b, word) for word in pool]
    used = 0
    for word in words:
        used |= word.x | word.z
    if qubits == used.bit_count() and (len(generators) > qubits or not any(w.x for w in words)):
        places = {site: i for i, site in enumerate(bits(used))}
        same = used == (1 << qubits) - 1
        return qubits, [(1, word if same else word.moved(places)) for word in words]
    lookup = Echelon()
    for i, (generator, _) in enumerate(generators):
        lookup.add(_mask(generator, sites), i)
    images = []
    for word in words:
        here, there, turns = IDENTITY, IDENTITY, 0
        for i in bits(lookup.reduce(_mask(word, sites))[1]):
            (m, here), (n, there) = map(pauli_product, (here, there), generators[i])
            turns += n - m
        images.append((1 - turns % 4, there))
    return qubits, images


def _commuting_with(a: Word, b: Word, word: Word) -> Word:
    if anticommute(word, b):
        word = pauli_product(word, a)[1]
    return pauli_product(word, b)[1] if anticommute(word, a) else word
