"""Arithmetic on complex balls and matrices of them. A number beside a matrix is a multiple of 1."""

from collections.abc import Callable, Iterable
from typing import TypeAlias

import sympy as sp
from flint import acb, acb_mat, ctx

from gibbsym.manuscript.notation.nodes import WrittenMatrix
from gibbsym.symbolic.core.function_table import CONSTANTS, SPECIAL, lookup

Value: TypeAlias = acb | acb_mat

_MAX_MATRIX_POWER = 64
_LARGEST_COUNT = 200  # of the terms of a sum
_SLOW = tuple(set(SPECIAL) - {sp.gamma, sp.loggamma, sp.binomial, sp.erf, sp.erfc})
_LARGEST_ARGUMENT = 1000


def scalar(value: Value) -> acb:
    """Return a value that must be a number."""
    if isinstance(value, acb_mat):
        raise TypeError("a number is expected")
    return value


def total(terms: Iterable[Value]) -> Value:
    """Add."""
    result: Value = acb(0)
    for term in terms:
        is_swapped = isinstance(term, acb_mat)  # FLINT adds a number to a matrix, as a diagonal
        result = term + result if is_swapped else result + term
    return result


def product(factors: Iterable[Value]) -> Value:
    """Multiply, in order. A bra times a ket is a number."""
    result: Value = acb(1)
    for factor in factors:
        result = result * factor
        if isinstance(result, acb_mat) and result.nrows() == result.ncols() == 1:
            result = result[0, 0]
    return result


def power(base: Value, exponent: Value) -> Value:
    """Raise to a power."""
    if isinstance(exponent, acb_mat):
        return (exponent * scalar(base).log()).exp()
    if not isinstance(base, acb_mat):
        return base**exponent
    count = exponent.unique_fmpz() if exponent.is_exact() else None
    if count is None or abs(count) > _MAX_MATRIX_POWER:
        return on_eigenvalues(base, lambda x: x**exponent)
    return (base.inv() if count < 0 else base) ** abs(int(count))


def eigensystem(matrix: acb_mat) -> tuple[list[acb], acb_mat]:
    """Return the eigenvalues and eigenvectors, without error bounds, which degeneracy defeats."""
    if not all(x.is_finite() for x in matrix.entries()):
        raise ArithmeticError("a matrix is not finite")
    values, vectors = matrix.mid().eig(right=True, algorithm="approx")
    return list(map(_without_noise, values)), vectors


def _without_noise(value: acb) -> acb:
    """Rounding must not move a real eigenvalue across the cut of a root or a logarithm."""
    is_real = abs(value.imag) < abs(value) / 2 ** (ctx.prec // 2)
    return acb(value.real) if is_real else value


def on_eigenvalues(matrix: acb_mat, function: Callable[[acb], acb]) -> acb_mat:
    """Return a function of a matrix that can be diagonalised."""
    values, vectors = eigensystem(matrix)
    size = range(len(values))
    diagonal = acb_mat([[function(values[i]) if i == j else 0 for j in size] for i in size])
    return vectors * diagonal * vectors.inv()


def adjoint(value: Value) -> Value:
    """Return the adjoint of a matrix, or the conjugate of a number."""
    return value.conjugate().transpose() if isinstance(value, acb_mat) else value.conjugate()


def entries_of(value: Value) -> list[acb]:
    """Return the entries of a matrix, or a number as the one entry."""
    return value.entries() if isinstance(value, acb_mat) else [value]


def whole(value: acb) -> int:
    """Return a value that must be a small whole number."""
    count = value.unique_fmpz()
    if count is None or abs(count) > _LARGEST_COUNT:
        raise ValueError("a small whole number is expected")
    return int(count)


def applied(node: sp.Basic, arguments: list[Value]) -> Value:
    """Return a constant, or a function of the table at these arguments."""
    if node in CONSTANTS:
        return acb(CONSTANTS[node]())
    if node is sp.I:
        return acb(0, 1)
    if isinstance(node, sp.exp):
        return arguments[0].exp()
    if len(arguments) == 1 and isinstance(matrix := arguments[0], acb_mat):
        if not isinstance(node, sp.Abs):
            return on_eigenvalues(matrix, lambda x: scalar(applied(node, [x])))
        if node.args[0].is_Atom or isinstance(node.args[0], WrittenMatrix):
            return matrix.det()  # between other operators, the bars may as well be a norm
    numbers, entry = [scalar(x) for x in arguments], lookup(node)
    if entry is None:
        raise ValueError(f"{type(node).__name__} has no value")
    if isinstance(node, sp.factorial):
        return (numbers[0] + 1).gamma()
    if isinstance(node, sp.Abs):
        return acb(abs(numbers[0]))
    if isinstance(node, _SLOW) and not all(abs(x) < _LARGEST_ARGUMENT for x in numbers):
        raise ValueError("this function takes too long at so large an argument")
    if entry.ball is None:
        method = getattr(numbers[0], type(node).__name__, None)
        if method is None:
            raise ValueError(f"{type(node).__name__} has no value")
        return method()
    if not all(x.imag.contains(0) for x in numbers):
        raise ValueError("a real argument is expected")
    return acb(entry.ball(*(x.real for x in numbers)))


def distance(a: Value, b: Value) -> tuple[float, float, float]:
    """Return the least and the most by which two values may differ, and their size."""
    gaps, sizes = entries_of(total([a, -b])), entries_of(a) + entries_of(b)
    if not all(x.is_finite() for x in sizes):
        raise ArithmeticError("a side is not finite")
    size = max(x.abs_lower() for x in sizes)
    scale = size if size > 0 else 1
    least, most = max(x.abs_lower() for x in gaps), max(x.abs_upper() for x in gaps)
    return float(least / scale), float(most / scale), float(size)
