"""Guessing integer relations between real numbers, by LLL lattice reduction.

A relation is found from finitely many digits, so the caller must verify it exactly.
"""

from collections.abc import Sequence

from flint import arb, fmpz_mat


def integer_relation(values: Sequence[arb], bits: int, largest: int) -> list[int] | None:
    """Return integers n with |Σ n·value| < 2^−bits, or None if none are found.

    The first is not 0, and none exceeds `largest` in size.
    """
    scaled = [(value * 2**bits).mid().floor().unique_fmpz() for value in values]
    if None in scaled:
        return None
    size = len(values)
    lattice = fmpz_mat([[int(i == j) for j in range(size)] + [scaled[i]] for i in range(size)])
    for *row, _ in lattice.lll().tolist():
        if row[0] != 0 and max(map(abs, row)) <= largest:
            total = sum(n * value for n, value in zip(row, values, strict=True))
            if abs(total) < arb(2) ** -bits:
                return [int(n) for n in row]
    return None
