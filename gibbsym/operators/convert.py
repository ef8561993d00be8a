"""The one door through which labels, arrays and other packages' operators come in."""

import re
from collections.abc import Iterable, Mapping
from functools import reduce
from typing import Any

import numpy as np
import sympy as sp

from gibbsym.errors import GibbsymError
from gibbsym.exact.numbers import exact_entry
from gibbsym.operators.explicit import Explicit
from gibbsym.operators.operator import Operator, Vector
from gibbsym.operators.space import Space
from gibbsym.operators.systems import System
from gibbsym.operators.words import Word, multiply, summed

_X, _Z = str.maketrans("IXYZ", "0110"), str.maketrans("IXYZ", "0011")
_qubits: dict[int, Space] = {}


def pauli_word(label: str) -> Word:
    return Word(int(label[::-1].translate(_X), 2), int(label[::-1].translate(_Z), 2))


def _from_label(label: str) -> Operator:
    if not re.fullmatch("[+-]?[IXYZ]+", label):
        raise GibbsymError(
            f"{label!r} is not a Pauli label; use the letters I, X, Y, Z, as in 'XZI'"
        )
    letters, sign = label.lstrip("+-"), -1 if label[0] == "-" else 1
    space = _qubits.get(len(letters)) or Space.plain(*[2] * len(letters))
    return Operator(
        _qubits.setdefault(len(letters), space), {pauli_word(letters): sp.Integer(sign)}
    )


def operator(value: Any) -> Operator:
    """Return a gibbsym operator.

    Takes a Pauli label such as "XZI"; a square matrix from SymPy, NumPy, SciPy or QuTiP; Qiskit's
    `SparsePauliOp` or `Pauli`; or a sequence of classical values. Qiskit's qubit 0, which it writes
    on the right, becomes site 0.
    """
    if isinstance(value, Operator):
        return value
    if isinstance(value, str):
        return _from_label(value)
    if isinstance(value, Vector | System):
        raise GibbsymError("expected one operator; pick a site and a component, as in S[0].z")
    if hasattr(value, "paulis") and hasattr(value, "to_list"):  # SparsePauliOp
        if getattr(value, "parameters", None):
            raise GibbsymError("give the Qiskit parameters values, or use SymPy symbols and labels")
        parts = [_from_label(label[::-1]) * complex(c) for label, c in value.to_list()]
        return sum(parts[1:], parts[0])
    if hasattr(value, "to_label") and hasattr(value, "phase"):  # Pauli
        return _from_label(value.to_label().lstrip("-i")[::-1]) * (-sp.I) ** int(value.phase)
    if hasattr(value, "full") and hasattr(value, "dims"):  # Qobj
        if getattr(value, "issuper", False):
            raise GibbsymError("expected an operator, got a superoperator")
        matrix = _from_array(value.full())
        return matrix.on(Space.plain(*value.dims[0])) if value.dims[0] == value.dims[1] else matrix
    if hasattr(value, "num_qubits") and hasattr(value, "reverse_qargs"):  # Qiskit's matrices
        return _from_array(value.reverse_qargs().data)
    if hasattr(value, "tocoo"):
        entries = value.tocoo(copy=True)
        entries.sum_duplicates()
        _require_square(entries.shape)
        rows, columns = entries.row.astype(int), entries.col.astype(int)
        return Explicit(Space.plain(entries.shape[0]), rows, columns, _values(entries.data))
    return _from_array(value.tolist() if isinstance(value, sp.MatrixBase) else value)


def _require_square(shape: tuple[int, ...]) -> None:
    if len(shape) != 2 or shape[0] != shape[1] or not shape[0]:
        raise GibbsymError(
            f"an operator is a square matrix or a flat list of classical values, got shape {shape}"
        )


def _from_array(value: Any) -> Operator:
    try:
        array = np.asarray(value) if isinstance(value, np.ndarray) else np.array(value, object)
    except ValueError as error:
        raise GibbsymError(f"an operator needs rows of equal length ({error})") from None
    if array.ndim == 1 and len(array):
        index = np.arange(len(array))
        return Explicit(Space.plain(len(array), classical=True), index, index, _values(array))
    if array.ndim == 0:
        raise GibbsymError(f"expected an operator, a Pauli label or an array, got {value!r}")
    _require_square(array.shape)
    rows, columns = np.nonzero(array != 0)
    return Explicit(Space.plain(len(array)), rows, columns, _values(array[rows, columns]))


def _values(array: np.ndarray) -> np.ndarray:
    """Return a copy that holds machine numbers, or else exact SymPy objects."""
    if array.dtype == object and all(
        isinstance(x, int | float | complex | np.number) for x in array
    ):
        array = np.array(array.tolist())
    if array.dtype.kind in "OU":
        if any(isinstance(x, list | tuple | np.ndarray) for x in array):
            raise GibbsymError("an operator needs rows of equal length")
        exact = (exact_entry(x)[0] for x in array.tolist())
        return np.array([x if x.is_Atom else sp.expand(x, power_exp=False) for x in exact], object)
    if array.dtype.kind not in "biufc" or not np.isfinite(array).all():
        raise GibbsymError("an operator needs finite numbers; this one holds NaN, inf or text")
    if array.dtype.kind == "c" and array.imag.any():
        return array.astype(complex)
    if array.dtype == np.float32:
        return array.astype(str).astype(float)
    return array.real.astype(float if array.dtype.kind in "fc" else np.int64)


def observable(value: Any, name: str = "the observable") -> Operator:
    try:
        result = operator(value)
    except GibbsymError as error:
        raise type(error)(f"{name}: {error}") from None
    if not result.is_hermitian:
        raise GibbsymError(
            f"{name} is not Hermitian; use A + A.dag, or check its signs and factors i"
        )
    return result


def named_observables(values: Any) -> dict[str, Operator]:
    """Return a list or a dict of observables by name, all on one system."""
    if hasattr(values, "to_labels"):  # Qiskit's PauliList
        values = list(values)
    bare = isinstance(values, str | Operator | np.ndarray | sp.MatrixBase)
    if (
        bare
        or hasattr(values, "tocoo")
        or hasattr(values, "paulis")
        or not isinstance(values, Iterable)
    ):
        raise GibbsymError(
            "expected a list or dict of observables, got a single one: wrap it in a list"
        )
    pairs = list(values.items() if isinstance(values, Mapping) else enumerate(values, 1))
    if any(isinstance(value, int | float | sp.Number | np.number) for _, value in pairs):
        raise GibbsymError(
            "expected observables, got numbers; for one observable, wrap it in a list"
        )
    found = aligned([observable(value, f"observable {name}") for name, value in pairs])
    named = dict(zip((str(name) for name, _ in pairs), found, strict=True))
    if len(named) < len(pairs):
        raise GibbsymError("the observables need distinct names")
    return named


def aligned(operators: list[Operator], space: Space | None = None) -> list[Operator]:
    spaces = [op.space for op in operators] + ([space] if space else [])
    common = reduce(Space.join, spaces) if spaces else None
    return [op.on(common) for op in operators] if common else []


def tensor_operators(a: Operator, b: Operator) -> Operator:
    shift = len(a.space.sites)
    places = {site: site + shift for site in range(len(b.space.sites))}
    moved = [(word.moved(places), d) for word, d in b.terms.items()]
    terms = summed(
        (Word(u.x | v.x, u.z | v.z, u.units + v.units), multiply(c, d))
        for u, c in a.terms.items()
        for v, d in moved
    )
    return Operator(a.space * b.space, terms, a.rounded or b.rounded)
