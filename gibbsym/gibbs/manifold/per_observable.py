"""Converting a user's λ or means, given as a list, array, matrix or dict, to an ordered array."""

from collections.abc import Mapping
from typing import TypeAlias

import numpy as np
import sympy as sp

from gibbsym.aliases import Array, ArrayLike
from gibbsym.errors import GibbsymError
from gibbsym.gibbs.manifold.backend import Backend
from gibbsym.symbolic.numeric.arrays import exact_array, float_array

#: Values in the order of the observables, along the last axis; or in a dict by name or by λ.
Values: TypeAlias = "ArrayLike | Mapping[str, ArrayLike] | Mapping[sp.Symbol, ArrayLike]"
_MACHINE_NUMBERS = {float, int, np.float64, np.float32, np.int64, np.int32}


def _in_order(backend: Backend, values: object) -> Array:
    """Return an array whose last axis runs over the observables."""
    array = values if isinstance(values, np.ndarray) else _as_array(backend, values)
    if array.ndim == 0:
        array = array.reshape(1)
    if array.shape[-1] != len(backend.lagrange):
        raise GibbsymError(
            f"expected {len(backend.lagrange)} values along the last axis, "
            f"one for each observable, got shape {array.shape}"
        )
    return array


def _as_array(backend: Backend, values: object) -> Array:
    if isinstance(values, sp.MatrixBase):
        values = list(values) if 1 in values.shape else values.tolist()
    try:
        if isinstance(values, Mapping):
            return _from_columns(backend, values)
        return np.array(values, object)
    except GibbsymError:
        raise
    except ValueError as error:
        raise GibbsymError(f"expected values that form a regular array ({error})") from None


def _from_columns(backend: Backend, values: Mapping[object, object]) -> Array:
    """Stack a dict's values along a last axis. Its keys are the observables' names or the λ."""
    names, symbols = list(backend.observables), list(backend.lagrange)
    for keys in (names, symbols):
        if set(keys) == set(values):
            columns = [np.array(values[key], object) for key in keys]
            return np.stack(np.broadcast_arrays(*columns), -1) if columns else np.zeros(0)
    raise GibbsymError(f"expected a value for each of {names or symbols}, got {list(values)}")


def exact_row(backend: Backend, values: Values) -> list[sp.Expr]:
    """Return one exact real value for each observable, as a list. A batch is refused."""
    array = exact_array(_in_order(backend, values))
    if array.ndim > 1:
        raise GibbsymError("an exact state is a single one, not a batch")
    for value in array:
        is_scalar = isinstance(value, sp.Expr) and not value.is_Matrix
        if not is_scalar or value is sp.nan or value.is_extended_real is False:
            raise GibbsymError(f"expected real numbers or expressions, got {value}")
    return list(array)


def numbers(backend: Backend, values: Values, digits: int | None) -> Array | None:
    """Return the values as an array whose last axis runs over the observables.

    It holds floats, or exact numbers if `digits` is given. The result is None if a value has
    symbols.
    """
    array = _in_order(backend, values)
    if array.dtype == object:
        kinds = set(map(type, array.flat))
        are_plain = kinds <= _MACHINE_NUMBERS
        if not are_plain and any(isinstance(x, sp.Basic) and x.free_symbols for x in array.flat):
            return None
        if are_plain and digits is None:
            return _plain_floats(array)
    if digits is None:
        return float_array(array)
    array = exact_array(array)
    if not all(isinstance(x, sp.Expr) and x.is_real for x in array.flat):
        raise GibbsymError("expected finite real numbers")
    if 0 in array.shape[:-1]:
        raise GibbsymError("with `digits`, a batch needs at least one point")
    return array


def _plain_floats(array: Array) -> Array:
    try:
        return array.astype(float)
    except OverflowError:
        raise GibbsymError("a value is too large for a float; ask for `digits`") from None
