"""Wick's theorem: in a Gaussian state, the mean of a product is a sum over its pairings."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Generic, Protocol, TypeVar

import numpy as np
import sympy as sp

from gibbsym.aliases import Array
from gibbsym.errors import TooLargeError
from gibbsym.gibbs.spectrum.quadratic_form import Field

MAX_FACTORS = 16  # of a product whose pairings are written out

Value = TypeVar("Value", sp.Expr, Array, covariant=True)


class WickState(Protocol, Generic[Value]):
    """The interface of a Gaussian state that Wick's theorem needs: one- and two-point functions."""

    def mean(self, field: Field) -> Value:
        """Return ⟨φ⟩, for a linear combination φ of creation and annihilation operators."""

    def pair(self, first: Field, second: Field) -> Value:
        """Return the contraction ⟨φχ⟩ − ⟨φ⟩⟨χ⟩ of two linear combinations of ladder operators."""


def by_pairings(state: WickState[Value], factors: Sequence[Field], is_bosonic: bool) -> Value | int:
    """Return the mean of a product of fields in a Gaussian state, by Wick's theorem.

    The recursion contracts the first factor with each later one, or for bosons also takes its mean.
    """
    if len(factors) > MAX_FACTORS:
        raise TooLargeError(
            f"Wick's theorem is written out for {MAX_FACTORS} factors, not {len(factors)}; "
            "for fermions and spins, `at` gives numbers for any"
        )
    pair: Callable[[int, int], Value] = cache(lambda i, j: state.pair(factors[i], factors[j]))

    known: dict[tuple[int, ...], Value | int] = {(): 1}

    def mean(left: tuple[int, ...]) -> Value | int:
        if left in known:
            return known[left]
        first, rest = left[0], left[1:]
        total = state.mean(factors[first]) * mean(rest) if is_bosonic else 0
        for n, other in enumerate(rest):
            sign = 1 if is_bosonic else (-1) ** n
            total = total + sign * pair(first, other) * mean(rest[:n] + rest[n + 1 :])
        known[left] = total
        return total

    return mean(tuple(range(len(factors))))


def pfaffian_factors(matrix: Array) -> Array:
    """Return numbers whose product is the matrix's Pfaffian, by elimination with pivoting."""
    rest, factors = np.array(matrix), []
    while len(rest):
        pivot = 1 + int(abs(rest[0, 1:]).argmax()) if len(rest) > 1 else 0
        if not rest[0, pivot]:
            return np.zeros(1)
        factors.append(rest[0, pivot] if pivot == 1 else -rest[0, pivot])
        rest[[1, pivot]] = rest[[pivot, 1]]
        rest[:, [1, pivot]] = rest[:, [pivot, 1]]
        update = np.outer(rest[1, 2:], rest[0, 2:] / rest[0, 1])
        rest = rest[2:, 2:] + update - update.T
    return np.array(factors)
