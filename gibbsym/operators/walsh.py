"""The Walsh-Hadamard transform, which links values on bit strings to products of Z."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gibbsym.exact.numbers import exact
from gibbsym.operators.explicit import Explicit
from gibbsym.operators.operator import Operator
from gibbsym.operators.space import Space
from gibbsym.operators.words import Word, index_mask


@cache
def hadamard(bits: int) -> NDArray[np.float64]:
    return signs(np.arange(2**bits), np.arange(2**bits))


def signs(masks: NDArray[Any], states: NDArray[Any]) -> NDArray[np.float64]:
    """Return the value of each product of Z on each state."""
    return 1.0 - 2 * (np.bitwise_count(masks[:, None] & states) & 1)


def walsh(values: NDArray[Any]) -> NDArray[np.float64]:
    """Return Σ (−1)^(i·j) values[j] for each i. A few bits at a time, as matrix products."""
    left = len(values).bit_length() - 1
    while left:
        step = -(-left // -(-left // 4))
        values, left = values.reshape(2**step, -1).T @ hadamard(step), left - step
    return values.ravel()


def as_parities(op: Operator) -> Operator | None:
    """Rewrite whole or half-integer values on 2ⁿ states as a few products of Z, if they are."""
    size = op.space.dimension
    sites = size.bit_length() - 1
    if not isinstance(op, Explicit):
        return op if op.space.is_binary else None
    if size != 2**sites or sites < 4 or not op.is_diagonal or op.values.dtype.kind not in "if":
        return None
    values = op.diagonal()
    if abs(values).max() > 2**20 or (values * 4 != np.round(values * 4)).any():
        return None
    weights = walsh(values) / size
    masks = np.flatnonzero(weights).tolist()
    if len(masks) > sites**2:
        return None
    terms = {
        Word(0, index_mask(m, sites)): exact(int(weights[m] * 4 * size)) / (4 * size) for m in masks
    }
    return Operator(Space.plain(*[2] * sites), terms)
