"""`Family`, the interface that evaluates ln Z, means and correlations in floats for many λ.

The module also has the product of independent families, and a family that evaluates closed forms.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import TypeAlias

import numpy as np
import sympy as sp
from flint import ctx

from gibbsym.aliases import Array
from gibbsym.gibbs.closed.log_partition import ClosedForm
from gibbsym.gibbs.numeric.caches import DropsCaches
from gibbsym.symbolic.core.traversal import entries_of
from gibbsym.symbolic.domain import Domain
from gibbsym.symbolic.numeric.arrays import chunks
from gibbsym.symbolic.numeric.ball_route import enclose
from gibbsym.symbolic.numeric.lambdify import lambdify

CHUNK = 2**17  # numbers in the largest intermediate array, so that it stays in the cache
MAX_CHUNK_POINTS = 8192
TINY = 1e-300  # stands in for 0 in a divisor
ROUNDING = 2e-15  # of an eigenvalue, relative to the largest of its matrix
COLD = 1e6  # beyond this ‖λ·G‖, that rounding shows in the ninth digit of a weight
SMALL_BATCH = 64  # up to here, copying into the results costs as much as computing them

#: One row of values for each parameter. As a list, it need not be copied into one array first.
Rows: TypeAlias = Array | Sequence[Array]


class Family(ABC):
    """A family of Gibbs states ρ ∝ exp(X − λ·G), which gives ln Z and its derivatives in floats.

    For k parameters and n points, λ and the means g have the shape (k, n), and the correlation
    matrix C has (k, k, n).
    """

    size: int  # k
    width: int = 1  # intermediate numbers for each point
    free_order: int = 0  # moments up to this order cost little more than ln Z alone
    #: A bound on each observable's values, which sets the scale of rounding errors, or None.
    norms: Array | None = None
    #: The constant that was subtracted from each observable before `norms` were taken.
    offset: Array = np.zeros(1)
    #: Whether those values come from diagonalisation, and so have an error relative to the largest.
    is_diagonalised: bool = False

    @abstractmethod
    def moments(self, lam: Array, order: int) -> list[Array]:
        """Return ln Z, then g if the order is 1 or 2, then C if it is 2."""

    def entropy(self, lam: Array) -> Array:
        """Return ln Z + λ·g. Families that list their states do so without the cancellation."""
        log_z, means = self.moments(lam, 1)
        return log_z + (lam * means).sum(0)

    def variance(self, lam: Array) -> Array:
        """Return the variance of the exponent. For a uniform reference it is the heat capacity.

        It is then λ·C·λ, which families that list their states give without the cancellation.
        """
        return np.einsum("an,abn,bn->n", lam, self.moments(lam, 2)[2], lam)

    def uniform_covariance(self) -> Array:
        """Return C at λ = 0, for a family whose reference is uniform."""
        return self.moments(np.zeros((self.size, 1)), 2)[2][..., 0]

    def for_sweep(self, lam: Rows, count: int, order: int) -> "Family":
        """Return the quickest family that has the same moments up to this order at these points."""
        return self

    def chunks(self, count: int) -> Iterator[slice]:
        """Cut a batch into pieces whose intermediate arrays fit the cache."""
        step = min(max(CHUNK // self.width, 1), MAX_CHUNK_POINTS)
        return chunks(count, step)


class Product(Family):
    """The family of independent subsystems, whose ln Z is the sum of theirs plus a constant.

    `parts` pairs each subsystem's family with the indices of the parameters that it takes.
    """

    def __init__(self, size: int, parts: list[tuple[Family, list[int]]], constant: float) -> None:
        self.size, self.parts, self.constant = size, parts, constant
        #: The only factor, if it has all the parameters in their order.
        self.whole: Family | None = None
        if len(parts) == 1 and parts[0][1] == list(range(size)):
            self.whole = parts[0][0]
        self.free_order = min((family.free_order for family, _ in parts), default=0)

    @classmethod
    def of(cls, family: Family) -> "Product":
        """Wrap a single family, so that large batches are evaluated in chunks."""
        return cls(family.size, [(family, list(range(family.size)))], 0.0)

    def _swept(self, lam: Rows, count: int, order: int) -> list[tuple[Family, list[int]]]:
        return [(x.for_sweep([lam[i] for i in own], count, order), own) for x, own in self.parts]

    def moments(self, lam: Rows, order: int) -> list[Array]:
        count = len(lam[0]) if self.size else np.shape(lam)[1]
        if self.whole and 0 < count <= SMALL_BATCH and count * self.whole.width <= CHUNK:
            found = self.whole.moments(np.asarray(lam), order)
            return [found[0] + self.constant, *found[1:]] if self.constant else found
        results = [np.zeros((self.size,) * rank + (count,)) for rank in range(order + 1)]
        results[0] += self.constant
        filled: set[int] = set()
        for family, columns in self._swept(lam, count, order):
            is_first = filled.isdisjoint(columns)  # then nothing is there yet to be added to
            filled.update(columns)
            for chunk in family.chunks(count):
                log_z, *moments = family.moments(_rows(lam, columns, chunk), order)
                results[0][chunk] += log_z
                for rank, moment in enumerate(moments, 1):
                    axes = (slice(None),) * rank if self.whole else np.ix_(*[columns] * rank)
                    if is_first:
                        results[rank][*axes, chunk] = moment
                    else:
                        results[rank][*axes, chunk] += moment
        return results

    def entropy(self, lam: Array) -> Array:
        return self.constant + self._added(lambda family, own: family.entropy(own), lam)

    def variance(self, lam: Array) -> Array:
        return self._added(lambda family, own: family.variance(own), lam)

    def _added(self, read: Callable[[Family, Array], Array], lam: Array) -> Array:
        total = np.zeros(lam.shape[1])
        for family, columns in self._swept(lam, len(total), 1):
            for chunk in family.chunks(len(total)):
                total[chunk] += read(family, lam[columns, chunk])
        return total

    def uniform_covariance(self) -> Array:
        total = np.zeros((self.size, self.size))
        for family, columns in self.parts:
            total[np.ix_(columns, columns)] += family.uniform_covariance()
        return total


def _rows(lam: Rows, columns: list[int], chunk: slice) -> Array:
    """Return the rows `columns` of λ, for the points in `chunk`."""
    if not columns:
        return np.zeros((0, chunk.stop - chunk.start))
    return np.array([lam[column][chunk] for column in columns])


class ClosedFormFamily(DropsCaches, Family):
    """A family that evaluates a symbolic ln Z and its derivatives. It is NaN outside `domain`."""

    def __init__(self, form: ClosedForm, domain: Domain | None = None) -> None:
        self.size = len(form.lagrange)
        self.width = self.size**2 + 1
        self._form, self._domain = form, domain

    @cached_property
    def _gaps(self) -> Callable[..., Array] | None:
        gaps = self._domain.moving_gaps if self._domain else []
        return lambdify(self._form.lagrange, sp.Matrix(gaps)) if gaps else None

    @cached_property
    def _bounds(self) -> Array:
        ranges = list(map((self._domain or Domain()).range, self._form.lagrange))
        return np.array(ranges, float).reshape(-1, 2).T[:, :, None]

    def is_inside(self, lam: Array) -> Array:
        """Return a mask of the points at which ln Z holds."""
        low, high = self._bounds
        is_inside = ((low < lam) & (lam < high)).all(0)
        if self._gaps and is_inside.any():
            is_inside[is_inside] = (self._gaps(*lam[:, is_inside]) > 0).all((1, 2))
        return is_inside

    @cached_property
    def _functions(self) -> dict[int, Callable[..., list[Array]]]:
        return {}

    def moments(self, lam: Array, order: int) -> list[Array]:
        if order not in self._functions:
            forms = [self._form.quantity(rank) for rank in range(order + 1)]
            self._functions[order] = lambdify(self._form.lagrange, forms)
        if self._domain:
            lam = np.where(self.is_inside(lam), lam, np.nan)
        return [
            np.moveaxis(values, 0, -1).reshape((self.size,) * rank + (lam.shape[1],))
            for rank, values in enumerate(self._functions[order](*lam))
        ]

    def balls(self, point: Sequence[sp.Expr], order: int) -> list[Array]:
        """Return the moments at one point, as balls at the working precision."""
        place = dict(zip(self._form.lagrange, point, strict=True))
        moments = []
        for rank in range(order + 1):
            balls = enclose(entries_of(self._form.quantity(rank)), place, ctx.prec)
            moments.append(np.array(balls, object).reshape((self.size,) * rank)[()])
        return moments


def snapped(values: Array, noise: float) -> Array:
    """Replace each run of values within `noise` of each other by its mean, or by 0 if it is near 0.

    That restores the degeneracies which rounding has split, and which matter at low temperature.
    """
    order = np.argsort(values)
    runs = np.cumsum(np.diff(values[order], prepend=-np.inf) > noise) - 1
    means = np.bincount(runs, values[order]) / np.bincount(runs)
    found = np.empty_like(values)
    found[order] = np.where(abs(means) > noise, means, 0)[runs]
    return found
