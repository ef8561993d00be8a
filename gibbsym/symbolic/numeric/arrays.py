"""Conversion of the user's numerical arguments to NumPy arrays, exact or of floats."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TypeAlias

import numpy as np

from gibbsym.aliases import Array, ArrayLike, Foreign
from gibbsym.errors import GibbsymError
from gibbsym.symbolic.core.budget import library_errors_as
from gibbsym.symbolic.core.numbers import exact

SCALARS = {float, int, np.float64}

#: The values of one argument at all points. One number stays one, which saves steps in a sweep.
Column: TypeAlias = Array | float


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


def broadcast(arrays: Iterable[Array]) -> tuple[Array, ...]:
    """Return the arguments of a function in their common shape."""
    listed = list(arrays)
    try:
        return np.broadcast_arrays(*listed)
    except ValueError:
        raise GibbsymError(
            f"the arguments have the shapes {[a.shape for a in listed]}, which do not broadcast; "
            "for a grid, give one of them a new axis, as in x[:, None]"
        ) from None


def float_columns(arguments: Sequence[Foreign]) -> tuple[list[Column], tuple[int, ...]]:
    """Broadcast the arguments and flatten each array. Return them, and their common shape.

    A single number stays a float.
    """
    columns = [float(x) if type(x) in SCALARS else float_array(x) for x in arguments]
    arrays = [x for x in columns if not isinstance(x, float)]
    if len(arrays) == 1 == arrays[0].ndim:
        return columns, arrays[0].shape
    shape = broadcast(arrays)[0].shape if arrays else ()
    flat = [x if isinstance(x, float) else np.broadcast_to(x, shape).ravel() for x in columns]
    return flat, shape


def taken(columns: Sequence[Column], places: slice | Array) -> list[Column]:
    """Index each array among the columns by `places`. A single float is left as it is."""
    return [column if isinstance(column, float) else column[places] for column in columns]


def chunks(count: int, size: int) -> Iterator[slice]:
    """Yield the slices that cut so many points into pieces of at most this size."""
    return (slice(start, min(start + size, count)) for start in range(0, count, size))
