"""Operators as sums of transitions between the levels of H₀.

H₀ is a sum over independent parts, each with finitely many levels or a bosonic normal mode. A word
is a product of one |i⟩⟨j| or (b†)ⁱbʲ for each part. It changes the energy by a fixed gap, since
[H₀, word] = gap · word, and it is resonant if that gap is 0.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from gibbsym.errors import TooLargeError
from gibbsym.gibbs.perturbation.eigenbasis import Matrix, collected, is_null, reciprocal
from gibbsym.symbolic.algebra.compact.tidy import Tidier
from gibbsym.symbolic.algebra.rational_functions import Frac
from gibbsym.symbolic.operators.space import UNBOUNDED
from gibbsym.symbolic.operators.words import Units, matrix_unit, units_product

MAX_PAIRS = 500_000  # of words, in one product

Words = dict[Units, Frac]  # an operator, as the coefficient of each word
Series = list[Words]  # an operator, order by order


class Part(NamedTuple):
    """One independent part of H₀, with its energies. A normal mode has only its ω."""

    energies: list[Frac]
    is_mode: bool = False

    def gap(self, i: int, j: int) -> Frac:
        """Return the energy that |i⟩⟨j| or (b†)ⁱbʲ adds."""
        return self.energies[0] * (i - j) if self.is_mode else self.energies[i] - self.energies[j]


class Transitions:
    """The products and the gaps of words, for one H₀."""

    def __init__(self, parts: Sequence[Part], field: Tidier) -> None:
        self.parts, self.field = parts, field
        self.one: Words = {(): field.lift(1)}
        self._dims = [UNBOUNDED if part.is_mode else len(part.energies) for part in parts]
        self._inverse_gaps: dict[Units, Frac | None] = {}
        self._by_value: dict[str, Frac | None] = {}

    def on_part(self, part: int, matrix: Matrix) -> Words:
        """Return the operator that has this matrix in the eigenbasis of one part."""
        return collected(
            (word, value * sign)
            for (i, j), value in matrix.items()
            for sign, word in matrix_unit(part, self._dims[part], i, j)
        )

    def inverse_gap(self, word: Units) -> Frac | None:
        """Return 1/gap, or None if the word is resonant."""
        if word not in self._inverse_gaps:
            gaps = (self.parts[part].gap(i, j) for part, i, j in word if i != j)
            gap = sum(gaps, self.field.lift(0))
            if (key := f"{gap.num} / {gap.den}") not in self._by_value:
                self._by_value[key] = None if is_null(gap, self.field) else reciprocal(gap)
            self._inverse_gaps[word] = self._by_value[key]
        return self._inverse_gaps[word]

    def resonant(self, operator: Words) -> Words:
        """Return the part of an operator that commutes with H₀."""
        return {word: c for word, c in operator.items() if self.inverse_gap(word) is None}

    def products(self, pairs: Iterable[tuple[Words, Words]], only_resonant: bool = False) -> Words:
        """Return Σ a·b, or only its resonant part, which is less work."""
        return collected(term for a, b in pairs for term in self._terms(a, b, only_resonant))

    def _terms(self, a: Words, b: Words, only_resonant: bool) -> Iterator[tuple[Units, Frac]]:
        for left, right in self._meeting(a, b):
            terms = units_product(left, right, self._dims)
            if terms and not (only_resonant and self.inverse_gap(terms[0][1]) is not None):
                value = a[left] * b[right]
                yield from ((word, value if n == 1 else value * n) for n, word in terms)

    def _meeting(self, a: Words, b: Words) -> Iterator[tuple[Units, Units]]:
        """Yield the pairs of words, less those in which ⟨j|k⟩ = 0 on the largest finite part."""
        largest = max(range(len(self.parts)), key=self._dims.__getitem__, default=None)
        by_row: dict[int | None, list[Units]] = defaultdict(list)

        def unit(word: Units) -> tuple[int, int] | tuple[None, None]:
            own = ((i, j) for part, i, j in word if part == largest and self._dims[part])
            return next(own, (None, None))

        for word in b:
            by_row[unit(word)[0]].append(word)
        partners: dict[int | None, list[Units]]
        partners = {j: [*by_row[j], *by_row[None]] for _, j in map(unit, a) if j is not None}
        rights = [partners.get(unit(word)[1], b.keys()) for word in a]
        if sum(map(len, rights)) > MAX_PAIRS:
            raise TooLargeError(
                f"this order has over {MAX_PAIRS} products of transitions; lower the order, "
                "or take a smaller system or a `sector`"
            )
        return ((left, right) for left, own in zip(a, rights, strict=True) for right in own)

    def series_product(self, a: Series, b: Series) -> Series:
        """Multiply two series of operators, to the same order."""
        return [self.products((a[k], b[n - k]) for k in range(n + 1)) for n in range(len(a))]


def scaled(operator: Words, factor: Frac | int) -> Words:
    """Multiply an operator by a number that is not 0."""
    return {word: c * factor for word, c in operator.items()}
