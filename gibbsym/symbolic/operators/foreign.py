"""Reading arrays, and the objects of SciPy, QuTiP and Qiskit, as operators.

Many of those objects turn into an array when asked, but not one that means an operator in our order
of sites. So each package's classes are admitted one by one, and the rest are refused.
"""

import contextlib
import math
import sys

import mpmath
import numpy as np
import sympy as sp

from gibbsym.aliases import Array, Foreign
from gibbsym.errors import GibbsymError
from gibbsym.symbolic.operators.coefficients import as_coefficient
from gibbsym.symbolic.operators.explicit import Explicit
from gibbsym.symbolic.operators.operator import Operator
from gibbsym.symbolic.operators.space import Space

_LARGEST_EXACT_FLOAT = 2**53  # a double holds every integer up to this one


def is_instance(value: object, module: str, *classes: str) -> bool:
    """Test for classes of an optional package without importing it.

    If the package has not been imported, none of its objects can exist.
    """
    loaded = sys.modules.get(module)
    return loaded is not None and isinstance(value, tuple(getattr(loaded, c) for c in classes))


def is_qiskit(value: object, *classes: str) -> bool:
    """Is this an object of Qiskit, or if classes are named, one of those in `quantum_info`?"""
    if classes:
        return is_instance(value, "qiskit.quantum_info", *classes)
    return any(str(kind.__module__).partition(".")[0] == "qiskit" for kind in type(value).__mro__)


def is_qutip(value: object) -> bool:
    """Is this an object of QuTiP?"""
    return is_instance(value, "qutip", "Qobj")


def is_sparse(value: object) -> bool:
    """Is this a sparse matrix of SciPy?"""
    return is_instance(value, "scipy.sparse", "sparray", "spmatrix")


def as_list(values: Foreign, expectation: str) -> list[Foreign]:
    """Return a collection as a list. For a string or a non-collection, raise with `expectation`."""
    if not isinstance(values, str):
        with contextlib.suppress(TypeError):
            return list(values)
    raise GibbsymError(f"{expectation}, got {values!r}")


def from_qutip(value: Foreign) -> Operator:
    """Convert QuTiP's `Qobj` to an operator, keeping its tensor factors as sites."""
    if value.issuper:
        raise GibbsymError("expected an operator, got a superoperator")
    if value.shape[0] != value.shape[1]:
        raise GibbsymError("expected an operator, got a vector; a ket's projector is ket.proj()")
    matrix = from_array(value.full())
    left, right = value.dims
    # A space of restricted excitations lists its modes, but is smaller than their product.
    is_product = left == right and math.prod(left) == value.shape[0]
    return matrix.on(Space.plain(*left)) if is_product else matrix


def from_qiskit_matrix(value: Foreign) -> Operator:
    """Read one of Qiskit's matrices or gates, whose qubit 0 is the rightmost factor."""
    if is_qiskit(value, "Statevector"):
        raise GibbsymError(
            "expected an operator, got a state vector; its projector is DensityMatrix(vector)"
        )
    if is_qiskit(value, "Operator", "DensityMatrix"):
        # Qiskit lists the sizes of its sites from qubit 0 on, as they now stand in the matrix.
        sites = value.dims() if is_qiskit(value, "DensityMatrix") else value.input_dims()
        matrix = from_array(value.reverse_qargs().data)
        return matrix.on(Space.plain(*sites)) if len(sites) > 1 else matrix
    if is_qiskit(value, "Clifford", "ScalarOp") or is_instance(value, "qiskit.circuit", "Gate"):
        from qiskit import QiskitError, quantum_info

        try:
            return from_qiskit_matrix(quantum_info.Operator(value))
        except (QiskitError, TypeError) as error:
            raise GibbsymError(f"Qiskit gives no matrix for this object ({error})") from None
    raise GibbsymError(
        f"Qiskit's {type(value).__name__} is not read as an operator; "
        "pass a SparsePauliOp, Pauli, Operator or DensityMatrix"
    )


def from_sparse(value: Foreign) -> Operator:
    """Read a sparse matrix of SciPy."""
    _require_square(value.shape)
    entries = value.tocoo(copy=True)
    entries.sum_duplicates()
    rows, columns = entries.row.astype(int), entries.col.astype(int)
    return Explicit(Space.plain(entries.shape[0]), rows, columns, _entries(entries.data))


def from_array(value: Foreign) -> Operator:
    """Read a square matrix, or a flat list of the values on classical states."""
    array = _as_array(value)
    if array.ndim == 0:
        raise GibbsymError(f"expected an operator, a Pauli label or an array, got {value!r}")
    if array.dtype.kind not in "biufcOU":
        raise GibbsymError(f"an operator needs numbers, got an array of {array.dtype}")
    if array.ndim == 1 and len(array):
        index = np.arange(len(array))
        return Explicit(Space.plain(len(array), classical=True), index, index, _entries(array))
    _require_square(array.shape)
    try:
        rows, columns = np.nonzero(array != 0)
    except Exception:  # each entry brings its own ==, which may raise anything
        raise GibbsymError("each entry of a matrix must be one number") from None
    values = _entries(array[rows, columns])
    if values.dtype == object:  # a zero may have been written as "0" or 0.0
        kept = np.flatnonzero([value is not sp.S.Zero for value in values])
        rows, columns, values = rows[kept], columns[kept], values[kept]
    return Explicit(Space.plain(len(array)), rows, columns, values)


def ket_amplitudes(value: Foreign) -> Array | None:
    """Return the amplitudes of a state vector in our order of sites, or None if it is not one."""
    if is_qiskit(value, "Statevector"):
        value = value.reverse_qargs().data
    elif is_qutip(value) and (value.isket or value.isbra):
        value = (value if value.isket else value.dag()).full()
    if not isinstance(value, np.ndarray | list | tuple | sp.MatrixBase):
        return None
    amplitudes = np.squeeze(_as_array(value))
    if amplitudes.ndim != 1:
        return None
    try:
        return amplitudes.astype(complex)
    except (TypeError, ValueError, OverflowError):
        raise GibbsymError(f"a ket is a list of numbers, got {value!r}") from None


def _as_array(value: Foreign) -> Array:
    if isinstance(value, np.ndarray):
        if type(value) is not np.ndarray and np.ma.is_masked(value):
            raise GibbsymError("the array has masked entries; give them values with `filled`")
        return np.asarray(value)
    if isinstance(value, sp.MatrixBase | mpmath.matrix):
        value = value.tolist()
    try:
        return np.array(value, object)
    except (TypeError, ValueError) as error:
        raise GibbsymError(f"an operator needs rows of equal length ({error})") from None


def _require_square(shape: tuple[int, ...]) -> None:
    if len(shape) != 2 or shape[0] != shape[1] or not shape[0]:
        raise GibbsymError(
            f"an operator is a square matrix or a flat list of classical values, got shape {shape}"
        )


def _entries(array: Array) -> Array:
    """Return a copy of a flat array: machine numbers if that loses nothing, and else exact."""
    if array.dtype == object:
        array = _as_machine_numbers(array)
    if array.dtype.kind in "OU":
        return _exact_entries(array)
    if array.dtype.kind in "biu":
        fits = array.dtype.itemsize < 8 or _largest(array) <= _LARGEST_EXACT_FLOAT
        return array.astype(np.int64) if fits else _exact_entries(array)
    is_complex = array.dtype.kind == "c" and array.imag.any()
    given, double = (array, complex) if is_complex else (array.real, float)
    # A float of another width stands for its shortest decimal, just as a double does.
    doubles = (given if given.dtype == double else given.astype(str)).astype(double)
    if not np.isfinite(doubles).all():
        raise GibbsymError("an operator needs finite numbers; this one holds NaN or inf")
    return doubles


def _largest(integers: Array) -> int:
    """The largest modulus, without `abs`, which overflows on the least int64."""
    return max(int(integers.max()), -int(integers.min())) if len(integers) else 0


def _as_machine_numbers(objects: Array) -> Array:
    """Unbox Python's and NumPy's numbers, unless a large integer would be rounded to a float."""
    listed = objects.tolist()
    kinds = set(map(type, listed))
    if not all(issubclass(kind, int | float | complex | np.number) for kind in kinds):
        return objects
    unboxed = np.array(listed)
    if unboxed.dtype.kind in "fc" and any(issubclass(kind, int | np.integer) for kind in kinds):
        large = objects[abs(unboxed) >= _LARGEST_EXACT_FLOAT]
        if any(isinstance(entry, int | np.integer) for entry in large):
            return objects
    return unboxed


def _exact_entries(array: Array) -> Array:
    if any(isinstance(entry, list | tuple | np.ndarray) for entry in array):
        raise GibbsymError("an operator needs rows of equal length")
    exact = (as_coefficient(entry)[0] for entry in array.tolist())
    return np.array([x if x.is_Atom else sp.expand(x, power_exp=False) for x in exact], object)
