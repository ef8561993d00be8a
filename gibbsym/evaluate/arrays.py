"""Arrays of numbers from what users pass."""

import numpy as np

from gibbsym.aliases import Array, ArrayLike
from gibbsym.errors import GibbsymError
from gibbsym.exact.budget import library_errors_as
from gibbsym.exact.numbers import exact


def exact_array(values: ArrayLike) -> Array:
    """Return an array of exact numbers, with each float read as its shortest decimal."""
    with library_errors_as(lambda _: GibbsymError("expected numbers in a regular array")):
        given = values if isinstance(values, np.ndarray) else np.array(values, dtype=object)
    result = np.empty(given.shape, object)
    for index in np.ndindex(given.shape):
        result[index] = exact(given[index])
    return result


def float_array(values: ArrayLike) -> Array:
    """Return real doubles from numbers, fractions, decimal strings or constant expressions."""
    try:
        array = np.asarray(values)
        if array.dtype.kind in "fiub":
            return array.astype(float, copy=False)
        return exact_array(values).astype(float)
    except (TypeError, ValueError) as error:
        raise GibbsymError(f"expected real numbers in a regular array ({error})") from None
