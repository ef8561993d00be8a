"""The Walsh-Hadamard transform, which links values on bit strings to products of Z."""

import math
from functools import cache

import numpy as np
import sympy as sp

from gibbsym.aliases import Array
from gibbsym.symbolic.operators.explicit import Explicit
from gibbsym.symbolic.operators.operator import Operator
from gibbsym.symbolic.operators.space import Space
from gibbsym.symbolic.operators.words import Word, index_mask

_BITS_PER_PASS = 4  # products with matrices of up to 16 rows are the quickest
_MIN_SITES = 4  # fewer states are as quick to list
# Quarters up to this size, on up to 2^22 states, add up in doubles without rounding.
_MAX_VALUE = 2**20
_DENOMINATOR = 4


@cache
def hadamard(bits: int) -> Array:
    """Return the matrix (−1)^(i·j), where i·j counts the bits that i and j share."""
    return signs(np.arange(2**bits), np.arange(2**bits))


def signs(masks: Array, states: Array) -> Array:
    """Return the value ±1 of each product of Z (rows) on each state (columns), from bit masks."""
    return 1.0 - 2 * (np.bitwise_count(masks[:, None] & states) & 1)


def walsh(values: Array) -> Array:
    """Return the Walsh-Hadamard transform: Σ (−1)^(i·j) values[j] over j, for each i."""
    bits_left = len(values).bit_length() - 1
    while bits_left:
        passes_left = math.ceil(bits_left / _BITS_PER_PASS)
        bits = math.ceil(bits_left / passes_left)  # shared evenly among the passes
        # This transforms the highest bits and makes them the lowest, so all end up in place.
        values = values.reshape(2**bits, -1).T @ hadamard(bits)
        bits_left -= bits
    return values.ravel()


def as_parities(op: Operator) -> Operator | None:
    """Rewrite a diagonal array on 2ⁿ states as a sum of at most n² products of Z, or give None.

    Its values must be multiples of 1/4. An operator that is not an array is returned as it is if
    all its sites have two states.
    """
    if not isinstance(op, Explicit):
        return op if op.space.is_binary else None
    size = op.space.dimension
    sites = size.bit_length() - 1
    holds_real_numbers = op.values.dtype.kind in "if"
    if size != 2**sites or sites < _MIN_SITES or not (op.is_diagonal and holds_real_numbers):
        return None
    values = op.diagonal()
    if abs(values).max() > _MAX_VALUE:
        return None
    numerators = values * _DENOMINATOR
    if (numerators != np.round(numerators)).any():
        return None
    weights = walsh(numerators)
    masks = np.flatnonzero(weights).tolist()
    if len(masks) > sites**2:
        return None
    terms = {
        Word(z=index_mask(mask, sites)): sp.Rational(int(weights[mask]), _DENOMINATOR * size)
        for mask in masks
    }
    return Operator(Space.plain(*[2] * sites), terms)
