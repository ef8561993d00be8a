"""Families built from others: a sum over symmetry sectors, and a family with some λ held fixed."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gibbsym.aliases import Array
from gibbsym.gibbs.numeric.classical import log_softmax, spread
from gibbsym.gibbs.numeric.family import Family, Product


class Share(NamedTuple):
    """One component of a `SectorMixture`: a family of the observables that are not charges.

    It occurs `copies` times for each row of `charges`, which holds the charges' values in a sector.
    """

    family: Family
    charges: Array
    copies: int = 1


class SectorMixture(Family):
    """A family that sums over sectors of conserved charges q: Z = Σ exp(−λ·q) Z_share.

    `varying` and `charges` are the positions of the two kinds of observable. Each share is
    evaluated only once for points that differ in the charges' λ alone.
    """

    width = 16  # a large chunk lets more points share their sums
    is_diagonalised = True

    def __init__(self, varying: list[int], charges: list[int], shares: Sequence[Share]) -> None:
        self.size, self._varying, self._charges = len(varying) + len(charges), varying, charges
        self._families = [Product.of(share.family) for share in shares]
        self.free_order = min(family.free_order for family in self._families)
        self._owners = np.repeat(np.arange(len(shares)), [len(share.charges) for share in shares])
        self._values = np.concatenate([share.charges for share in shares])
        self._log_copies = np.log([share.copies for share in shares])[self._owners, None]

    @cached_property
    def norms(self) -> Array:  # type: ignore[override]
        """A bound on each observable's values over all sectors, including any subtracted offset."""
        norms = np.zeros(self.size)
        for (share, _), *_ in (family.parts for family in self._families):
            own = abs(share.offset) + (0 if share.norms is None else share.norms)
            norms[self._varying] = np.maximum(norms[self._varying], own)
        norms[self._charges] = abs(self._values).max(0)
        return norms

    def _distinct(self, lam: Array) -> tuple[Array, Array]:
        distinct, places = np.unique(lam[self._varying], axis=1, return_inverse=True)
        return distinct, places.ravel()

    def _sectors(self, lam: Array, order: int) -> tuple[Array, Array, list[Array]]:
        """Return ln p of each sector, ln Z, and the moments within each share."""
        distinct, places = self._distinct(lam)
        by_share = (family.moments(distinct, order) for family in self._families)
        log_z, *moments = (np.array(x)[..., places] for x in zip(*by_share, strict=True))
        exponents = log_z[self._owners] + self._log_copies - self._values @ lam[self._charges]
        log_p, total = log_softmax(exponents.T)
        return log_p.T, total, moments

    def moments(self, lam: Array, order: int) -> list[Array]:
        log_p, log_z, within = self._sectors(lam, order)
        if order == 0:
            return [log_z]
        p = np.exp(log_p)
        means = np.empty((self.size, *p.shape))
        means[self._varying] = within[0].swapaxes(0, 1)[:, self._owners]
        means[self._charges] = self._values.T[:, :, None]
        # Measured from the likeliest sector, the spread between sectors does not cancel.
        anchor = means[:, p.argmax(0), np.arange(p.shape[1])]
        means -= anchor[:, None]
        shift = np.einsum("asn,sn->an", means, p)
        if order == 1:
            return [log_z, anchor + shift]
        covariance = np.einsum("asn,bsn->abn", means * p, means) - shift[:, None] * shift
        by_share = np.add.reduceat(p, np.flatnonzero(np.diff(self._owners, prepend=-1)))
        inside = np.einsum("sabn,sn->abn", within[1], by_share)
        covariance[np.ix_(self._varying, self._varying)] += inside
        return [log_z, anchor + shift, covariance]

    def entropy(self, lam: Array) -> Array:
        log_p, _, _ = self._sectors(lam, 0)
        distinct, places = self._distinct(lam)
        within = np.array([family.entropy(distinct) for family in self._families])[:, places]
        return (np.exp(log_p) * (within[self._owners] + self._log_copies - log_p)).sum(0)

    def variance(self, lam: Array) -> Array:
        log_p, _, (means,) = self._sectors(lam, 1)
        distinct, places = self._distinct(lam)
        within = np.array([family.variance(distinct) for family in self._families])[:, places]
        exponents = (means * lam[self._varying]).sum(1)[self._owners]
        exponents += self._values @ lam[self._charges]
        return spread(log_p.T, exponents.T) + (np.exp(log_p) * within[self._owners]).sum(0)


class Held(Family):
    """A family with its last few λ held at given values."""

    def __init__(self, family: Family, held: Sequence[float]) -> None:
        self._family, self._held = family, np.array(held, float)
        self.size, self.width = family.size - len(held), family.width
        self.free_order, self.is_diagonalised = family.free_order, family.is_diagonalised

    @cached_property
    def norms(self) -> Array | None:  # type: ignore[override]
        """The bounds on the values of the observables whose λ are not held fixed."""
        return None if self._family.norms is None else self._family.norms[: self.size]

    def variance(self, lam: Array) -> Array:
        return self._family.variance(self._extended(lam))

    def _extended(self, lam: Array) -> Array:
        return np.vstack([lam, np.outer(self._held, np.ones(lam.shape[1]))])

    def moments(self, lam: Array, order: int) -> list[Array]:
        found = self._family.moments(self._extended(lam), order)
        return [moment[(slice(self.size),) * rank] for rank, moment in enumerate(found)]

    def entropy(self, lam: Array) -> Array:
        point = self._extended(lam)
        held_means = self._family.moments(point, 1)[1][self.size :]
        return self._family.entropy(point) - self._held @ held_means
