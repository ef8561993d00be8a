"""Values for what a manuscript leaves free: arbitrary, but the same for the same name and seed."""

import re
import zlib
from functools import lru_cache

import sympy as sp
from flint import acb, acb_mat, arb, ctx, fmpz

#: Below 1, so that √(1 − m²) and Σxⁿ have values, and well away from 0.
LOWEST, HIGHEST = sp.Rational(1, 5), sp.Rational(9, 10)
DIMENSION = 3  # of the matrices that stand for operators
_PAULI = {"x": [[0, 1], [1, 0]], "y": [[0, -1j], [1j, 0]], "z": [[1, 0], [0, -1]]}
_CHOICES = 997


@lru_cache(maxsize=50_000)
def fraction(*labels: object) -> float:
    """Return a number between 0 and 1 that depends on the labels alone."""
    # A checksum is linear, so the square of one is taken to mix the bits.
    checksum = zlib.crc32(repr(labels).encode())
    return (zlib.crc32(str(checksum**2).encode()) % _CHOICES + 1) / (_CHOICES + 1)


def number(*labels: object, low: float = float(LOWEST), high: float = float(HIGHEST)) -> acb:
    """Return a number with three decimals, so that a counterexample is short."""
    return acb(round(1000 * (low + (high - low) * fraction(*labels)))) / 1000


def within(low: sp.Expr, high: sp.Expr, labels: object) -> acb:
    """Return a number in a declared range. An open end is taken to be one or two units away."""
    start = float(low) if low.is_finite else min(float(high), 1) - 2
    end = float(high) if high.is_finite else max(start, 0) + 1
    return acb(start) + (end - start) * number(labels, low=0.1)


def function(arguments: list[acb], *labels: object) -> acb:
    """Return the value of a smooth positive function with no symmetry, and below 1."""
    indices = tuple(x.unique_fmpz() if x.is_exact() else None for x in arguments)
    return _waves(arguments, labels) if None in indices else _member(indices, labels, ctx.prec)


@lru_cache(maxsize=20_000)
def _member(indices: tuple[fmpz, ...], labels: tuple[object, ...], bits: int) -> acb:
    """Whole arguments are mostly indices, and every sum asks for the same few members again."""
    return _waves(list(map(acb, indices)), labels)


def _waves(arguments: list[acb], labels: tuple[object, ...]) -> acb:
    scale, waves = _shape(len(arguments), labels)
    value = acb(scale)
    for offset, *rates in waves:
        phase = acb(offset)
        for rate, x in zip(rates, arguments, strict=True):
            phase += x * rate
        value *= 1 + phase.sin() / 4
    return value


@lru_cache(maxsize=20_000)
def _shape(count: int, labels: tuple[object, ...]) -> tuple[float, list[list[float]]]:
    """The size of a function, and the phase and the rates of each of its two waves."""
    waves = [
        [6 * fraction(wave, *labels), *(0.4 + fraction(wave, i, *labels) for i in range(count))]
        for wave in range(2)
    ]
    return 0.2 + 0.4 * fraction(*labels), waves


def pauli(name: str) -> acb_mat | None:
    """Return the matrix for σ_x, σ^y and the like, which are not free."""
    match = re.fullmatch(r"(\\hat\{)?\\sigma\}?[_^]\{([xyz])\}", name)
    return acb_mat(_PAULI[match[2]]) if match else None


def matrix(columns: int, arguments: list[acb], *labels: object) -> acb_mat:
    """Return a complex matrix, or with one column a ket."""

    def entry(*place: int) -> acb:
        real, imaginary = (function(arguments, part, *place, *labels) for part in range(2))
        return real + acb(0, 1) * (imaginary - arb(1) / 3)

    return acb_mat([[entry(i, j) for j in range(columns)] for i in range(DIMENSION)])


def expectation(value: acb | acb_mat) -> acb:
    """Return a number that is linear in each entry of a matrix, and is 1 for the identity."""
    if not isinstance(value, acb_mat):
        return value
    weights = acb_mat(value.ncols(), value.nrows(), [*map(fraction, range(len(value.entries())))])
    diagonal = sum(weights[i, i] for i in range(min(value.nrows(), value.ncols())))
    return (value * weights).trace() / diagonal
