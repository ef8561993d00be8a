"""Helpers for "flat" operators: real vectors, in the form that `spectral_batch.pack` gives.

A classical operator is its diagonal. A Hermitian matrix S + iT is the real matrix S + T, ravelled.
In both cases the dot product of two rows is the trace of the operators' product.
"""

from typing import NamedTuple, TypeAlias

import numpy as np
import scipy

from gibbsym.aliases import Array

Rows: TypeAlias = "Array | scipy.sparse.csr_array"

TINY = 1e-300  # near the least double: a floor that keeps logarithms and quotients finite
RANK_TOLERANCE = 1e-11  # a singular value of unit rows that is rounding error
_CONSTANT_TOLERANCE = 1e-13  # what rounding leaves of an identity, relative to its norm
_MAX_DENSE = 4096  # entries; a small array is quicker than a sparse one


def flat_identity(states: int, quantum: bool) -> Array:
    """Return the flattened identity operator: a matrix if `quantum`, and otherwise a diagonal."""
    return np.eye(states).ravel() if quantum else np.ones(states)


def selection(outcomes: Array, count: int, quantum: bool) -> Rows:
    """Return a row for each of `count` outcomes, holding the flattened projector on it.

    `outcomes[i]` is the outcome that basis state i gives. A large result is a sparse array.
    """
    states = len(outcomes)
    stride, width = (states + 1, states**2) if quantum else (1, states)
    places = outcomes, np.arange(states) * stride
    rows = scipy.sparse.csr_array((np.ones(states), places), (count, width))
    return rows.toarray() if count * width <= _MAX_DENSE else rows


class Centred(NamedTuple):
    """Operators decomposed as mean × identity + length × unit, with traceless units of norm 1.

    A multiple of the identity has an infinite length and a unit of zero.
    """

    means: Array
    lengths: Array
    units: Array


def centred(rows: Array, identity: Array) -> Centred:
    """Split off each operator's multiple of the identity, and normalise the rest."""
    means = rows @ identity / identity.sum()
    traceless = rows - np.outer(means, identity)
    lengths = np.sqrt(np.einsum("ij,ij->i", traceless, traceless))
    lengths[lengths <= _CONSTANT_TOLERANCE * np.linalg.norm(rows, axis=1)] = np.inf
    return Centred(means, lengths, traceless / lengths[:, None])


def spans(basis: Array, rows: Array) -> bool:
    """Return whether all the unit vectors in `rows` lie in the span of an orthonormal basis."""
    return bool(np.allclose(rows @ basis.T @ basis, rows))
