"""Operators that add and multiply as on paper."""

from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import sympy as sp
from numpy.typing import NDArray

from gibbsym.algebra.decide import is_zero
from gibbsym.errors import GibbsymError, TooLargeError
from gibbsym.exact.numbers import exact_entry
from gibbsym.exact.parts import real_and_imaginary
from gibbsym.exact.trees import symbols_of
from gibbsym.operators import words
from gibbsym.operators.space import MAX_MATRIX, MAX_STATES, Space
from gibbsym.operators.words import IDENTITY, PHASES, Indices, Terms, Word, multiply, summed

Piece = tuple[sp.Expr, Indices, Indices, Indices]  # a coefficient, rows, columns and signs
MAX_PRODUCTS = 2_000_000


class Operator:
    """A linear combination of words, with exact coefficients that may hold symbols.

    A number added to an operator is a multiple of the identity.
    """

    __array_ufunc__ = None  # NumPy scalars defer to the methods below
    _op_priority = 20.0  # and so do SymPy's

    def __init__(self, space: Space, terms: Terms, rounded: bool = False) -> None:
        self.space, self.terms = space, terms
        self.rounded = rounded  # some coefficient came from a float that was computed, not typed

    def on(self, space: Space) -> "Operator":
        """Return the same operator on a system that its own space has joined."""
        if space is self.space:
            return self
        if space.dims == self.space.dims:
            return Operator(space, self.terms, self.rounded)
        return Operator(space, words.from_entries(self.entries(), space), self.rounded)

    def _with(self, other: Any) -> tuple["Operator", "Operator"]:
        if not isinstance(other, Operator):
            if isinstance(other, np.ndarray | sp.MatrixBase | list | str):
                raise GibbsymError("convert a matrix or label with gs.operator before combining it")
            value, rounded = exact_entry(other)
            value = value if value.is_Atom else sp.expand(value, power_exp=False, log=False)
            return self, Operator(self.space, summed([(IDENTITY, value)]), rounded)
        space = self.space.join(other.space)
        return self.on(space), other.on(space)

    def __add__(self, other: Any) -> "Operator":
        a, b = self._with(other)
        terms = dict(a.terms)
        for word, coefficient in b.terms.items():
            terms[word] = terms[word] + coefficient if word in terms else coefficient
            if terms[word] is sp.S.Zero:
                del terms[word]
        return Operator(a.space, terms, a.rounded or b.rounded)

    def __mul__(self, other: Any) -> "Operator":
        if isinstance(other, Vector):
            return NotImplemented
        a, b = self._with(other)
        if len(a.terms) * len(b.terms) > MAX_PRODUCTS:
            raise TooLargeError(
                f"a product of operators is limited to {MAX_PRODUCTS} pairs of terms"
            )
        terms = summed(
            (word, multiply(PHASES[turns], multiply(c, d)))
            for u, c in a.terms.items()
            for v, d in b.terms.items()
            for turns, word in words.product(u, v, a.space)
        )
        return Operator(a.space, terms, a.rounded or b.rounded)

    __radd__, __rmul__, __matmul__ = __add__, __mul__, __mul__

    def __neg__(self) -> "Operator":
        return Operator(self.space, {w: -c for w, c in self.terms.items()}, self.rounded)

    def __pos__(self) -> "Operator":
        return self

    def __sub__(self, other: Any) -> "Operator":
        return self + -self._with(other)[1]

    def __rsub__(self, other: Any) -> "Operator":
        return -self + other

    def __truediv__(self, other: Any) -> "Operator":
        if isinstance(other, Operator) or other == 0:
            raise GibbsymError("an operator can be divided only by a nonzero number")
        value, rounded = exact_entry(other)
        quotient = self * (1 / value)
        return Operator(self.space, quotient.terms, self.rounded or rounded)

    def __pow__(self, exponent: int) -> "Operator":
        if not isinstance(exponent, int | np.integer | sp.Integer) or not 0 <= exponent <= 1000:
            raise GibbsymError(f"a power of an operator must be 0, 1, … 1000, got {exponent}")
        if exponent < 2:
            return self if exponent else self * 0 + 1
        half = self ** (exponent // 2)
        return half * half * self if exponent % 2 else half * half

    def __eq__(self, other: object) -> bool:
        try:
            difference = self - other
        except GibbsymError:
            return False
        return all(is_zero(x) for c in difference.terms.values() for x in real_and_imaginary(c))

    @property
    def dag(self) -> "Operator":
        """The adjoint."""
        terms = {w.transposed_units(): conjugate(c) for w, c in self.terms.items()}
        return Operator(self.space, terms, self.rounded)

    @cached_property
    def is_hermitian(self) -> bool:
        if all(c.is_Rational and not w.units for w, c in self.terms.items()):
            return True
        return self.terms == self.dag.terms or self == self.dag

    @cached_property
    def is_diagonal(self) -> bool:
        return all(word.is_diagonal for word in self.terms)

    @cached_property
    def free_symbols(self) -> set[sp.Symbol]:
        return set(symbols_of(*(c for c in self.terms.values() if not c.is_Rational)))

    def subs(self, *values: Any) -> "Operator":
        """Give values to symbols, as SymPy's `subs` does."""
        parts = (
            Operator(self.space, {w: sp.S.One}) * c.subs(*values) for w, c in self.terms.items()
        )
        return sum(parts, Operator(self.space, {}, self.rounded))

    def pieces(self) -> Iterator[Piece]:
        """Yield sparse matrices of signs, with the coefficients that add them up to this one."""
        self.space.require(MAX_STATES, "writing out an operator")
        for word, coefficient in self.terms.items():
            phase, rows, columns, signs = words.action(word, self.space)
            yield multiply(phase, coefficient), rows, columns, signs

    def entries(self) -> dict[tuple[int, int], sp.Expr]:
        pairs = (
            ((i, j), value if sign > 0 else -value)
            for value, *arrays in self.pieces()
            for i, j, sign in zip(*(array.tolist() for array in arrays), strict=True)
        )
        return summed(pairs)

    def matrix(self) -> sp.ImmutableMatrix:
        """Return the exact matrix."""
        self.space.require(MAX_MATRIX, "a matrix")
        size = self.space.dimension
        return sp.ImmutableMatrix(sp.SparseMatrix(size, size, self.entries()))

    def triplets(self) -> tuple[Indices, Indices, NDArray[Any]]:
        """Return rows, columns and numerical values. Repeated places add up."""
        pieces = [(r, c, machine_number(value) * s) for value, r, c, s in self.pieces()]
        empty = (np.zeros(0, int), np.zeros(0, int), np.zeros(0))
        rows, columns, values = map(np.concatenate, zip(empty, *pieces, strict=True))
        return rows, columns, values

    def numpy(self) -> NDArray[Any]:
        """Return the matrix as a NumPy array."""
        self.space.require(MAX_MATRIX, "a matrix")
        rows, columns, values = self.triplets()
        result = np.zeros((self.space.dimension,) * 2, values.dtype)
        np.add.at(result, (rows, columns), values)
        return result

    def diagonal(self) -> NDArray[np.float64]:
        """Return the real diagonal."""
        result = np.zeros(self.space.dimension)
        for value, rows, columns, signs in self.pieces():
            if len(rows) and rows[0] == columns[0]:
                result[rows] += machine_number(value).real * signs
        return result

    def __repr__(self) -> str:
        parts = [f"({c})*{_spell(w)}" for w, c in list(self.terms.items())[:12]]
        more = " + …" * (len(self.terms) > 12)
        return f"Operator({' + '.join(parts) or 0}{more})"


def _spell(word: Word) -> str:
    paulis = [
        f"{'IXZY'[(word.x >> s & 1) + 2 * (word.z >> s & 1)]}{s}"
        for s in words.bits(word.x | word.z)
    ]
    return " ".join(paulis + [f"|{i}><{j}|{s}" for s, i, j in word.units]) or "1"


def conjugate(value: sp.Expr) -> sp.Expr:
    return value if value.is_Rational else value.xreplace({sp.I: -sp.I})


@lru_cache(maxsize=65536)
def machine_number(value: sp.Expr) -> Any:
    """Return a constant as a float, or as a complex number if it must be."""
    if value.is_Rational:
        return value.p / value.q
    if value.free_symbols:
        raise GibbsymError(
            f"numbers need a value for {sorted(map(str, value.free_symbols))}; substitute it with "
            "`subs`, or pass the closed forms to gs.lambdify"
        )
    result = complex(value.evalf(20))
    return result if result.imag else result.real


class Vector:
    """Three operators, such as the components of a spin."""

    __array_ufunc__ = None
    _op_priority = 21.0

    def __init__(self, x: Operator, y: Operator, z: Operator) -> None:
        self.x, self.y, self.z = x, y, z

    def __iter__(self) -> Iterator[Operator]:
        return iter((self.x, self.y, self.z))

    @property
    def plus(self) -> Operator:
        """x + iy. For a spin this raises m; for Pauli matrices it is twice that."""
        return self.x + sp.I * self.y

    @property
    def minus(self) -> Operator:
        return self.x - sp.I * self.y

    def dot(self, other: "Vector | Sequence[Any]") -> Operator:
        a, b, c = other
        return self.x * a + self.y * b + self.z * c

    def cross(self, other: "Vector | Sequence[Any]") -> "Vector":
        a, b, c = other
        return Vector(self.y * c - self.z * b, self.z * a - self.x * c, self.x * b - self.y * a)

    def __add__(self, other: Any) -> "Vector":
        if not isinstance(other, Vector):
            return self if other == 0 else NotImplemented  # `sum` starts from 0
        return Vector(self.x + other.x, self.y + other.y, self.z + other.z)

    def __mul__(self, factor: Any) -> "Vector":
        if isinstance(factor, Vector):
            raise GibbsymError("multiply two vectors with .dot or .cross")
        return Vector(*(component * factor for component in self))

    def __rmul__(self, factor: Any) -> "Vector":
        return Vector(*(factor * component for component in self))

    __radd__ = __add__

    def __neg__(self) -> "Vector":
        return self * -1

    def __sub__(self, other: "Vector") -> "Vector":
        return self + -other

    def __truediv__(self, divisor: Any) -> "Vector":
        return Vector(*(component / divisor for component in self))
