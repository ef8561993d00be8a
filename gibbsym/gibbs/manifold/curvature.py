"""The tensor algebra of a metric: its inverse, its Christoffel symbols and its scalar curvature.

The scalar curvature is positive for a sphere.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

import numpy as np
import sympy as sp

from gibbsym.aliases import Array
from gibbsym.errors import TooLargeError
from gibbsym.gibbs.closed.log_partition import ClosedForm
from gibbsym.gibbs.spectrum.pauli import connected
from gibbsym.symbolic.algebra.compact.tidy import Tidier
from gibbsym.symbolic.algebra.rational_functions import Frac, Kind
from gibbsym.symbolic.core.budget import GiveUp
from gibbsym.symbolic.core.traversal import size
from gibbsym.symbolic.derivative import Differentiator
from gibbsym.symbolic.domain import Domain

MAX_DIMENSION = 8
SHORT = 40  # operations in a result that needs no second attempt
CURVATURE_STEPS = 600_000  # of field arithmetic; past them the result is exact but not tidied


class _Algebra(Tidier):
    """Arithmetic on rational functions that rationalises each inverse, for long calculations."""

    def __init__(self, domain: Domain, keep_roots: bool) -> None:
        self.keep_roots = keep_roots
        super().__init__(domain, steps=CURVATURE_STEPS)

    def apply(self, formula: Callable[..., Array], tables: Sequence[Array]) -> Array:
        converted = map(np.frompyfunc(self.convert, 1, 1), tables)
        return np.frompyfunc(self.express, 1, 1)(formula(*converted))

    def inverse(self, value: Frac) -> Frac:
        return self.rationalised(super().inverse(value))


def computed(formula: Callable[..., Array], tables: Sequence[Array], domain: Domain) -> sp.Expr:
    """Apply a rational formula to tensors of expressions, and return the simplified result.

    If the simplifier's budget runs out, the formula is applied to the expressions as they are.
    """
    found: list[Array] = []
    # A root may stand for one of the symbols under it, as the length of a vector does, or else be
    # reduced by its square. Which of the two is shorter is seen only at the end.
    for keep_roots in (True, False):
        field = _Algebra(domain, keep_roots)
        with suppress(GiveUp):
            found.append(field.run(partial(field.apply, formula, tables)))
        is_short = found and _size(found[0]) <= SHORT * np.size(found[0])
        if is_short or not any(g.kind is Kind.ROOT for g in field.generators.values()):
            break
    return min(found, key=_size) if found else formula(*tables)


def _size(values: Array) -> int:
    return sum(map(size, np.ravel(values)))


def inverted(metric: Array) -> tuple[Array, sp.Expr]:
    """Return a metric's inverse and determinant, by Gauss-Jordan elimination without pivoting."""
    rows, determinant = metric.copy(), 1
    for i in range(len(rows)):
        pivot = rows[i, i]
        zero = pivot * 0  # in whichever arithmetic the entries have
        determinant = pivot * determinant
        rows[i, i] = zero + 1
        rows[i] = rows[i] * (1 / pivot)
        for j in range(len(rows)):
            if j != i:
                factor, rows[j, i] = rows[j, i], zero
                rows[j] = rows[j] - rows[i] * factor
    return rows, determinant


def tabulated(function: Callable[..., sp.Expr], count: int, rank: int) -> Array:
    """Return the array of shape (count,) * rank whose entries are function(*index)."""
    if count > MAX_DIMENSION:
        raise TooLargeError(
            f"curvature and volume are limited to {MAX_DIMENSION} coupled coordinates"
        )
    table = np.empty((count,) * rank, object)
    for index in np.ndindex(table.shape):
        table[index] = function(*index)
    return table


def _contract(a: Array, b: Array, axes: int = 1) -> Array:
    """Contract the last `axes` axes of a with the first of b. Unlike NumPy, let errors through."""
    product = a.reshape(a.shape + (1,) * (b.ndim - axes)) * b
    return product.sum(tuple(range(a.ndim - axes, a.ndim)))


def _hessian_curvature(metric: Array, skew: Array) -> Array:
    """Return the scalar curvature R = (T_abc T^abc − T_a T^a)/4 of a Hessian metric.

    `metric` and `skew`, which is T, are the second and third derivatives of its potential.
    """
    inverse = inverted(metric)[0]
    mixed = _contract(inverse, skew)  # T^a_bc
    trace = mixed.diagonal().sum(1)
    squares = _contract(mixed.transpose(2, 1, 0), mixed, 2)
    return _contract(squares - trace[:, None] * trace, inverse, 2) / 4


def scalar_curvature(form: ClosedForm, independent: Sequence[int], domain: Domain) -> sp.Expr:
    """Return the scalar curvature of the metric C = ∂² ln Z/∂λ∂λ, in the `independent` λ.

    The curvatures of uncoupled groups of parameters add.
    """
    symbols = [form.lagrange[i] for i in independent]
    # Bit i of a term's mask says that the term depends on symbol i.
    masks = [sum(1 << i for i, s in enumerate(symbols) if s in t.symbols) for t in form.potentials]
    total = sp.S.Zero
    for group in connected(mask for mask in masks if mask):
        coupled = [symbol for i, symbol in enumerate(symbols) if group >> i & 1]
        terms = [t.value for t, mask in zip(form.potentials, masks, strict=True) if mask & group]
        if len(coupled) > 1:  # a line is flat
            total += _curvature_of_potential(sp.Add(*terms), coupled, domain)
    return total


def _curvature_of_potential(
    potential: sp.Expr, symbols: list[sp.Symbol], domain: Domain
) -> sp.Expr:
    derive = Differentiator()

    def entry(*index: int) -> sp.Expr:
        return derive(potential, *(symbols[i] for i in sorted(index)))

    tables = [tabulated(entry, len(symbols), rank) for rank in (2, 3)]
    return computed(_hessian_curvature, tables, domain)


def christoffel_symbols(metric: Array, first: Array) -> Array:
    """Return Γ^a_bc, where `first` is ∂g[a, b, c], with the derivative's index last."""
    return _contract(inverted(metric)[0], _first_kind(first))


def _first_kind(first: Array) -> Array:
    return (first + first.transpose(0, 2, 1) - first.transpose(2, 0, 1)) / 2


def riemann_curvature(metric: Array, first: Array, second: Array) -> Array:
    """Return the scalar curvature of any metric g, from its Christoffel symbols.

    `first` is ∂g[a, b, c] and `second` is ∂∂g[a, b, c, d], with the derivatives' indices last.
    """
    inverse = inverted(metric)[0]
    lower = _first_kind(first)  # Γ_{a,bc}
    upper = _contract(inverse, lower)  # Γ^a_bc
    bends = _contract(second.transpose(0, 2, 1, 3) - second, inverse, 2)
    trace = _contract(lower, inverse, 2)
    products = _contract(_contract(lower, inverse).transpose(1, 0, 2), upper.transpose(0, 2, 1), 2)
    return _contract(bends + products - trace[:, None] * trace, inverse, 2)
