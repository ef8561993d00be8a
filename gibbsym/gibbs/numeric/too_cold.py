"""Detecting the λ at which the temperature is too low for double precision.

An eigenvalue of the exponent K = λ·G has a rounding error of about 1e-15 ‖K‖, which is a relative
error in its Boltzmann weight. Beyond ‖K‖ = 10⁶ that breaks the promised nine digits, unless the
state has frozen into its lowest level, so that no other weight matters.
"""

import numpy as np

from gibbsym.aliases import Array
from gibbsym.errors import PrecisionError
from gibbsym.gibbs.numeric.family import COLD, Family, Product

#: A level that is alone in the state at this ‖K‖ has a gap that keeps its eigenvector accurate.
WELL_GAPPED = 1e9
#: Up to this ‖K‖, a splitting below the rounding cannot change the entropy of a degenerate level.
MAX_DEGENERATE = 1e10
#: A term below this share of ‖K‖ may be lost in the rounding, and yet split a degenerate level.
INVISIBLE = 1e-12


def too_cold(family: Family, lam: Array) -> Array:
    """Return a mask of the points where rounding may leave under nine digits. λ is (k, n)."""
    found = np.zeros(lam.shape[1], bool)
    if isinstance(family, Product):
        for part, columns in family.parts:
            found |= too_cold(part, lam[columns])
    elif family.norms is not None and len(cold := np.flatnonzero(family.norms @ abs(lam) > COLD)):
        is_settled = _diagonalised if family.is_diagonalised else _listed
        with np.errstate(all="ignore"):
            found[cold] = ~is_settled(Product.of(family), family.norms, lam[:, cold])
    return found


def _listed(family: Family, norms: Array, lam: Array) -> Array:
    """Return a mask of the points that stay accurate, for energies that come from a table.

    Such energies have only the rounding error of their own terms, and degenerate ones tie exactly.
    """
    _, means, covariance = family.moments(lam, 2)
    typical = np.sqrt(means**2 + abs(np.einsum("aan->an", covariance)))
    return ((abs(lam) * typical).sum(0) < COLD) | (family.variance(lam) == 0)


def _diagonalised(family: Family, norms: Array, lam: Array) -> Array:
    """Return a mask of the points that stay accurate, being safely frozen into the lowest level."""
    terms = norms[:, None] * abs(lam)
    size = terms.sum(0)
    warmer = lam * np.minimum(WELL_GAPPED / size, 1)
    is_frozen = family.variance(warmer) == 0
    is_plain = (size < MAX_DEGENERATE) & ((terms == 0) | (terms > INVISIBLE * size)).all(0)
    return is_frozen & (is_plain | (family.entropy(warmer) == 0))


def require_resolved(family: Family, lam: Array) -> None:
    """Raise PrecisionError if rounding would spoil the Boltzmann weights at any of these λ."""
    if too_cold(family, lam).any():
        raise PrecisionError(
            "the state is too cold for floats, whose rounding would decide between its lowest "
            "levels; raise the temperature, or use `digits`, an infinite λ or the closed form"
        )
