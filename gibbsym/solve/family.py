"""Numerical Gibbs families: ln Z, expectations and correlations at many points at once."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import sympy as sp
from flint import ctx
from numpy.typing import NDArray

from gibbsym.evaluate.certified import enclose
from gibbsym.evaluate.lambdify import lambdify
from gibbsym.exact.trees import entries_of

Array = NDArray[Any]
CHUNK = 2**17  # numbers in the largest intermediate array, so that it stays in the cache
MAX_CHUNK_POINTS = 8192


class Family(ABC):
    """In every array the last axis runs over points: λ is (k, n), and C is (k, k, n)."""

    size: int  # k
    width: int = 1  # intermediate numbers for each point

    @abstractmethod
    def moments(self, lam: Array, order: int) -> list[Array]:
        """Return ln Z, then g if the order is 1 or 2, then C if it is 2."""

    def entropy(self, lam: Array) -> Array:
        """Return ln Z + λ·g. Families that list their states do so without the cancellation."""
        log_z, means = self.moments(lam, 1)
        return log_z + (lam * means).sum(0)

    def uniform_covariance(self) -> Array:
        return self.moments(np.zeros((self.size, 1)), 2)[2][..., 0]

    def chunks(self, count: int) -> Iterator[slice]:
        step = min(max(CHUNK // self.width, 1), MAX_CHUNK_POINTS)
        return (slice(start, start + step) for start in range(0, count, step))


class Product(Family):
    """Independent factors, each in some of the parameters. Works through a batch in chunks."""

    def __init__(self, size: int, parts: list[tuple[Family, list[int]]], constant: float) -> None:
        self.size, self.parts, self.constant = size, parts, constant
        self.whole = parts[0][0] if len(parts) == 1 and parts[0][1] == list(range(size)) else None

    def moments(self, lam: Any, order: int) -> list[Array]:
        """`lam` may also be a list of k rows."""
        count = len(lam[0]) if self.size else lam.shape[1]
        if self.whole and count <= 64 and count * self.whole.width <= CHUNK:
            found = self.whole.moments(np.asarray(lam), order)
            return [found[0] + self.constant, *found[1:]] if self.constant else found
        results = [np.zeros((self.size,) * rank + (count,)) for rank in range(order + 1)]
        for number, (family, columns) in enumerate(self.parts):
            shared = number > 0 and any(set(columns) & set(c) for _, c in self.parts[:number])
            for chunk in family.chunks(count):
                found = family.moments(_rows(lam, columns, chunk, count), order)
                results[0][chunk] += found[0] + (0 if number else self.constant)
                for result, part in zip(results[1:], found[1:], strict=True):
                    place: Any = (..., chunk)
                    if not self.whole:
                        place = (*np.ix_(*[columns] * (part.ndim - 1)), chunk)
                    result[place] = result[place] + part if shared else part
        return results

    def entropy(self, lam: Array) -> Array:
        total = np.full(lam.shape[1], self.constant)
        for family, columns in self.parts:
            for chunk in family.chunks(len(total)):
                total[chunk] += family.entropy(lam[columns, chunk])
        return total

    def uniform_covariance(self) -> Array:
        total = np.zeros((self.size, self.size))
        for family, columns in self.parts:
            total[np.ix_(columns, columns)] += family.uniform_covariance()
        return total


def _rows(lam: Any, columns: list[int], chunk: slice, count: int) -> Array:
    if not columns:
        return np.zeros((0, len(range(count)[chunk])))
    return np.array([lam[column][chunk] for column in columns])


class Formula(Family):
    """A family known by its closed forms. Outside the ranges of its parameters it is NaN."""

    def __init__(
        self, symbols: Sequence[sp.Symbol], quantity: Any, ranges: Sequence[Any] = ()
    ) -> None:
        """`quantity(order)` returns the closed form of ln Z, g or C."""
        self.size, self.width = len(symbols), len(symbols) ** 2 + 1
        self._symbols, self._quantity = symbols, quantity
        self._ranges = np.array(ranges, float).reshape(-1, 2, 1)
        self._functions: dict[int, Any] = {}

    def moments(self, lam: Array, order: int) -> list[Array]:
        if order not in self._functions:
            forms = [self._quantity(n) for n in range(order + 1)]
            self._functions[order] = lambdify(self._symbols, forms)
        if len(self._ranges):
            lam = np.where((self._ranges[:, 0] < lam) & (lam < self._ranges[:, 1]), lam, np.nan)
        found = enumerate(self._functions[order](*lam))
        return [np.moveaxis(x, 0, -1).reshape((self.size,) * rank + (-1,)) for rank, x in found]

    def balls(self, point: Sequence[sp.Expr], order: int) -> list[Any]:
        """The same for one point, at the working precision of ball arithmetic."""
        place = dict(zip(self._symbols, point, strict=False))
        forms = [entries_of(self._quantity(n)) for n in range(order + 1)]
        found = (np.array(enclose(entries, place, ctx.prec), object) for entries in forms)
        return [x.reshape((self.size,) * rank)[()] for rank, x in enumerate(found)]
