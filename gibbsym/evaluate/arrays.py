"""Arrays of numbers from what users pass."""

from typing import Any

import numpy as np

from gibbsym.aliases import Array
from gibbsym.errors import GibbsymError
from gibbsym.exact.numbers import exact


def exact_array(values: Any) -> Array:
    """Return an array of exact numbers, with each float read as its shortest decimal."""
    given = values if isinstance(values, np.ndarray) else np.array(values, dtype=object)
    result = np.empty(given.shape, object)
    for index in np.ndindex(given.shape):
        result[index] = exact(given[index])
    return result


def float_array(values: Any) -> Array:
    """Return real doubles from numbers, fractions, decimal strings or constant expressions."""
    try:
        array = np.asarray(values)
        if array.dtype.kind in "fiub":
            return array.astype(float, copy=False)
        return exact_array(values).astype(float)
    except (TypeError, ValueError) as error:
        raise GibbsymError(f"expected real numbers in a regular array ({error})") from None
