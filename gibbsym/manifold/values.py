"""One value for each observable of a manifold, however it is given."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import sympy as sp

from gibbsym.errors import GibbsymError
from gibbsym.evaluate.arrays import exact_array, float_array
from gibbsym.solve.family import Array

if TYPE_CHECKING:
    from gibbsym.manifold.manifold import GibbsManifold


def _ordered(manifold: "GibbsManifold", values: Any) -> Any:
    """Values come in the order of the observables, or in a dict by name or by λ."""
    if isinstance(values, sp.MatrixBase):
        return list(values) if 1 in values.shape else values.tolist()
    if not isinstance(values, Mapping):
        return values
    for keys in (list(manifold.observables), manifold.lagrange):
        if set(keys) == set(values):
            return np.stack(np.broadcast_arrays(*(np.array(values[k], object) for k in keys)), -1)
    wanted = list(manifold.observables or manifold.lagrange)
    raise GibbsymError(f"expected a value for each of {wanted}, got {list(values)}")


def _checked(manifold: "GibbsManifold", array: Array) -> Array:
    array = array.reshape(1) if array.ndim == 0 else array
    if array.shape[-1] != len(manifold.lagrange):
        raise GibbsymError(
            f"expected {len(manifold.lagrange)} values along the last axis, "
            f"one for each observable, got shape {array.shape}"
        )
    return array


def exact_row(manifold: "GibbsManifold", values: Any) -> list[sp.Expr]:
    array = _checked(manifold, exact_array(_ordered(manifold, values)))
    if array.ndim > 1:
        raise GibbsymError("an exact state is a single one, not a batch")
    return list(array)


def numbers(manifold: "GibbsManifold", values: Any, digits: int | None) -> Array | None:
    """Return floats, or exact numbers if digits are wanted; None if there are symbols."""
    ordered = _ordered(manifold, values)
    if not isinstance(ordered, np.ndarray) or ordered.dtype == object:
        entries = np.array(ordered, object).flat
        if any(isinstance(x, sp.Basic) and x.free_symbols for x in entries):
            return None
    if digits is None:
        return _checked(manifold, float_array(ordered))
    array = _checked(manifold, exact_array(ordered))
    if not all(x.is_real for x in array.flat):
        raise GibbsymError("expected finite real numbers")
    return array
