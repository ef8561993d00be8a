"""Conversion of Pauli labels, arrays, and QuTiP's and Qiskit's objects to `Operator`s."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache, reduce

import numpy as np
import sympy as sp

from gibbsym.aliases import Foreign
from gibbsym.errors import GibbsymError
from gibbsym.symbolic.operators import foreign
from gibbsym.symbolic.operators.operator import Operator, Vector
from gibbsym.symbolic.operators.space import Space
from gibbsym.symbolic.operators.systems import System
from gibbsym.symbolic.operators.words import Word, multiply, summed

_X_BITS = str.maketrans("IXYZ", "0110")
_Z_BITS = str.maketrans("IXYZ", "0011")


def operator(value: Foreign) -> Operator:
    """Return a gibbsym operator.

    Parameters
    ----------
    value : str, matrix, sequence or operator
        One of these:

        - a Pauli label such as "XZI" or "-YY", with site 0 on the left;
        - a square matrix, as nested lists or from NumPy, SciPy, SymPy or mpmath;
        - a flat sequence, which holds the values on the states of a classical system;
        - QuTiP's `Qobj`;
        - Qiskit's `SparsePauliOp`, `Pauli`, `Operator`, `DensityMatrix`, `Clifford` or a gate.
          Qiskit's qubit 0, which it writes on the right, becomes site 0.

        A float is read as its shortest decimal, and an array is copied. State vectors and channels
        are refused.

    Returns
    -------
    Operator
        It combines with the operators of any system that has as many states.

    Examples
    --------
    >>> import gibbsym as gs
    >>> gs.operator("X") * gs.operator([[1, 0], [0, -1]])
    Operator((-I)*Y0)
    """
    if isinstance(value, Operator):
        return value
    if isinstance(value, str):
        return _from_label(value)
    if isinstance(value, np.ndarray | list):
        return foreign.from_array(value)
    if isinstance(value, Vector | System):
        raise GibbsymError("expected one operator; pick a site and a component, as in S[0].z")
    if foreign.is_qiskit(value):
        return _from_qiskit(value)
    if foreign.is_qutip(value):
        return foreign.from_qutip(value)
    if foreign.is_sparse(value):
        return foreign.from_sparse(value)
    return foreign.from_array(value)


@lru_cache(maxsize=64)
def _qubit_space(count: int) -> Space:
    """Return the space of `count` qubits, cached so that labels of one length share it."""
    return Space.plain(*[2] * count)


def _from_label(label: str) -> Operator:
    if not re.fullmatch("[+-]?[IXYZ]+", label):
        raise GibbsymError(
            f"{label!r} is not a Pauli label; use the letters I, X, Y, Z, as in 'XZI'"
        )
    letters = label.lstrip("+-")[::-1]  # site 0 is the lowest bit
    word = Word(int(letters.translate(_X_BITS), 2), int(letters.translate(_Z_BITS), 2))
    sign = sp.Integer(-1 if label.startswith("-") else 1)
    return Operator(_qubit_space(len(letters)), {word: sign})


def _from_qiskit(value: Foreign) -> Operator:
    if foreign.is_qiskit(value, "SparsePauliOp"):
        if value.parameters:
            raise GibbsymError("give the Qiskit parameters values, or use SymPy symbols and labels")
        parts = [_from_label(label[::-1]) * complex(c) for label, c in value.to_list()]
        return sum(parts, Operator(_qubit_space(value.num_qubits), {}))
    if foreign.is_qiskit(value, "Pauli"):
        letters = value.to_label().lstrip("-i")
        return _from_label(letters[::-1]) * (-sp.I) ** int(value.phase)
    return foreign.from_qiskit_matrix(value)


def observable(value: Foreign, name: str = "the observable") -> Operator:
    """Convert a value to an operator, and require it to be Hermitian. Errors call it `name`."""
    try:
        result = operator(value)
    except GibbsymError as error:
        raise type(error)(f"{name}: {error}") from None
    if not result.is_hermitian:
        raise GibbsymError(
            f"{name} is not Hermitian; use A + A.dag, or check its signs and factors i"
        )
    return result


def _is_single(value: object) -> bool:
    """Is this one operator, although it may be iterable over its rows or terms?"""
    if isinstance(value, str | Operator | np.ndarray | sp.MatrixBase):
        return True
    if foreign.is_qiskit(value):
        return not foreign.is_qiskit(value, "PauliList")
    return foreign.is_sparse(value) or not isinstance(value, Iterable)


def named_observables(values: Foreign) -> dict[str, Operator]:
    """Convert a list or a dict of observables to a dict of operators on one common space.

    The entries of a list are named "1", "2", and so on.
    """
    if _is_single(values):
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
    """Return the operators on one common space, the join of their own spaces and `space`."""
    if not operators:
        return []
    spaces = [op.space for op in operators] + ([space] if space else [])
    common = reduce(Space.join, spaces)
    return [op.on(common) for op in operators]


def tensor_operators(a: Operator, b: Operator) -> Operator:
    """Return a ⊗ b, in which the sites of b follow those of a."""
    shift = len(a.space.sites)
    places = {site: site + shift for site in range(len(b.space.sites))}
    moved = [(word.moved(places), d) for word, d in b.terms.items()]
    terms = summed((u.beside(v), multiply(c, d)) for u, c in a.terms.items() for v, d in moved)
    return Operator(a.space * b.space, terms, a.rounded or b.rounded)
