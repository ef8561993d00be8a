"""Sum rules that a spectrum must obey: the traces of 1, of each observable and of each product.

The operator algebra gives these traces from the words alone, with no matrix and no symmetry. So
they are an independent check on eigenvalues that were put together from symmetric blocks.
"""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from gibbsym.aliases import Array
from gibbsym.errors import Mismatch
from gibbsym.symbolic.operators.coefficients import machine_number
from gibbsym.symbolic.operators.operator import Operator
from gibbsym.symbolic.operators.words import IDENTITY, Units, Word

#: A trace may be off by this share of the size of its two operators.
TOLERANCE = 1e-10


def exact_traces(operators: Sequence[Operator]) -> Array:
    """Return tr(AB)/d from the terms of Hermitian operators, for all pairs, with 1 as the first."""
    dims, count = operators[0].space.dims, len(operators) + 1
    # Two words have a trace together only if they differ in their diagonal matrix units alone.
    groups: dict[Word, dict[Units, Array]] = defaultdict(dict)
    groups[IDENTITY][()] = np.eye(count, dtype=complex)[0]
    for i, op in enumerate(operators, 1):
        for word, c in op.terms.items():
            diagonal = tuple(unit for unit in word.units if unit[1] == unit[2])
            rest = word._replace(units=tuple(unit for unit in word.units if unit[1] != unit[2]))
            groups[rest].setdefault(diagonal, np.zeros(count, complex))[i] = machine_number(c)
    traces = np.zeros((count, count))
    for rest, members in groups.items():
        coefficients = np.array(list(members.values()))
        share = np.prod([1 / dims[site] for site, _, _ in rest.units])
        traces += share * (coefficients.conj().T @ _overlaps(members, dims) @ coefficients).real
    return traces


def _overlaps(products: dict[Units, Array], dims: Sequence[int]) -> Array:
    """Return the share of the states in which two products of projectors |n⟩⟨n| are both 1."""
    overlaps = np.ones((len(products),) * 2)
    levels = [{site: n for site, n, _ in units} for units in products]
    for site in set().union(*levels):
        n = np.array([own.get(site, -1) for own in levels])  # −1 stands for the identity
        is_free = n < 0
        agree = (n[:, None] == n) | is_free[:, None] | is_free
        overlaps *= np.where(is_free[:, None] & is_free, 1, agree / dims[site])
    return overlaps


def traces_of(values: Array) -> Array:
    """Return tr AB for all pairs of operators, with the identity added as the first.

    `values` holds either a row of joint eigenvalues or a matrix for each operator.
    """
    identity = np.ones(values.shape[1]) if values.ndim == 2 else np.eye(values.shape[1]).ravel()
    rows = np.vstack([identity, values.reshape(len(values), -1)])
    return (rows.conj() @ rows.T).real


def require_equal(found: Array, expected: Array, sizes: Array) -> None:
    """Raise Mismatch unless two tables of traces agree. `sizes` has the root of each tr A²."""
    if not (abs(found - expected) <= TOLERANCE * np.outer(sizes, sizes)).all():
        raise Mismatch(
            "the spectrum that symmetry gave breaks a sum rule of its operators; "
            "put numbers for the couplings into the Hamiltonian, with `subs`"
        )
