"""`Operator`, an exact sum of products of one-site operators, and `Vector`, a triple of them."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np
import sympy as sp

from gibbsym.aliases import Array, ExprLike
from gibbsym.errors import GibbsymError, TooLargeError
from gibbsym.symbolic.algebra.decide import is_zero
from gibbsym.symbolic.core.complex_parts import real_and_imaginary
from gibbsym.symbolic.core.traversal import symbols_of
from gibbsym.symbolic.operators import words
from gibbsym.symbolic.operators.coefficients import as_coefficient, conjugate, machine_number
from gibbsym.symbolic.operators.space import MAX_MATRIX, MAX_STATES, Space
from gibbsym.symbolic.operators.words import IDENTITY, Indices, Terms, multiply, summed

MAX_PRODUCTS = 2_000_000  # pairs of terms
MAX_POWER = 1000
_SHOWN_TERMS = 12

Operand: TypeAlias = "Operator | ExprLike"


class SignedMatrix(NamedTuple):
    """A coefficient times a sparse matrix whose entries are ±1."""

    coefficient: sp.Expr
    rows: Indices
    columns: Indices
    signs: Indices


def require_few_products(pairs: int) -> None:
    """Raise TooLargeError if a product of operators has too many pairs of terms to multiply."""
    if pairs > MAX_PRODUCTS:
        raise TooLargeError(f"a product of operators is limited to {MAX_PRODUCTS} pairs of terms")


class Operator:
    """A linear combination of products of one-site operators, with exact coefficients.

    Take operators from a system such as `gs.qubits(2)`, or convert one with `gs.operator`. They
    combine with ``+``, ``-``, ``*``, ``/`` and ``**``, and ``==`` compares them exactly. A number
    added to an operator is a multiple of the identity. Coefficients may hold real SymPy symbols.

    Attributes
    ----------
    space : Space
        The sites on which it acts.
    terms : dict
        The coefficient of each word, which is a product of one-site operators.
    rounded : bool
        Whether a coefficient came from a float that was computed, and not typed.

    Examples
    --------
    >>> import gibbsym as gs
    >>> a, b = gs.qubits(2)
    >>> (a.x + b.z) ** 2
    Operator((2)*1 + (2)*X0 Z1)
    """

    __array_ufunc__ = None  # NumPy scalars defer to the methods below
    _op_priority = 20.0  # and so do SymPy's

    def __init__(self, space: Space, terms: Terms, rounded: bool = False) -> None:
        self.space = space
        self.terms = terms
        self.rounded = rounded

    def on(self, space: Space) -> "Operator":
        """Return the same operator on a system that its own space has joined.

        Parameters
        ----------
        space : Space
            It has as many states, which it may divide into sites in another way.
        """
        if space is self.space:
            return self
        if space.dims == self.space.dims:
            return Operator(space, self.terms, self.rounded)
        return Operator(space, words.from_entries(self.entries(), space), self.rounded)

    def _with(self, other: object) -> tuple["Operator", "Operator"]:
        """Return both operands as operators on one space."""
        if isinstance(other, Operator):
            space = self.space.join(other.space)
            return self.on(space), other.on(space)
        if isinstance(other, np.ndarray | sp.MatrixBase | list | str):
            raise GibbsymError("convert a matrix or label with gs.operator before combining it")
        value, rounded = as_coefficient(other)
        if not value.is_Atom:
            value = sp.expand(value, power_exp=False, log=False)
        return self, Operator(self.space, summed([(IDENTITY, value)]), rounded)

    def __add__(self, other: Operand) -> "Operator":
        a, b = self._with(other)
        terms = dict(a.terms)
        for word, coefficient in b.terms.items():
            terms[word] = terms[word] + coefficient if word in terms else coefficient
            if terms[word] is sp.S.Zero:
                del terms[word]
        return Operator(a.space, terms, a.rounded or b.rounded)

    def __mul__(self, other: Operand) -> "Operator":
        if isinstance(other, Vector):
            return NotImplemented
        a, b = self._with(other)
        require_few_products(len(a.terms) * len(b.terms))
        terms = summed(
            (word, multiply(weight, multiply(c, d)))
            for u, c in a.terms.items()
            for v, d in b.terms.items()
            for weight, word in words.product(u, v, a.space)
        )
        return Operator(a.space, terms, a.rounded or b.rounded)

    # Python reflects an operation only for a scalar on the left, and scalars commute.
    __radd__ = __add__
    __rmul__ = __mul__
    __matmul__ = __mul__

    def __neg__(self) -> "Operator":
        return Operator(self.space, {w: -c for w, c in self.terms.items()}, self.rounded)

    def __pos__(self) -> "Operator":
        return self

    def __sub__(self, other: Operand) -> "Operator":
        a, b = self._with(other)
        return a + -b

    def __rsub__(self, other: Operand) -> "Operator":
        return -self + other

    def __truediv__(self, other: ExprLike) -> "Operator":
        value, rounded = (0, False) if isinstance(other, Operator) else as_coefficient(other)
        if value == 0:
            raise GibbsymError("an operator can be divided only by a nonzero number")
        quotient = self * (1 / value)
        return Operator(self.space, quotient.terms, self.rounded or rounded)

    def __pow__(self, exponent: int) -> "Operator":
        is_whole = isinstance(exponent, int | np.integer | sp.Integer)
        if not (is_whole and 0 <= exponent <= MAX_POWER):
            raise GibbsymError(
                f"a power of an operator must be 0, 1, … {MAX_POWER}, got {exponent}"
            )
        if exponent == 0:
            return self * 0 + 1
        if exponent == 1:
            return self
        half = self ** (exponent // 2)
        return half * half * self if exponent % 2 else half * half

    def __eq__(self, other: object) -> bool:
        try:
            a, b = self._with(other)
            difference = a - b
        except GibbsymError:
            return False
        return all(is_zero(x) for c in difference.terms.values() for x in real_and_imaginary(c))

    def __hash__(self) -> int:
        """Equal operators may be written in other words or spaces, so all hash alike.

        That serves for a few keys of a dict, as in `sector={N: 3}`.
        """
        return 0

    @property
    def dag(self) -> "Operator":
        """The adjoint A†."""
        terms = {word.adjoint(): conjugate(c) for word, c in self.terms.items()}
        return Operator(self.space, terms, self.rounded)

    @cached_property
    def is_hermitian(self) -> bool:
        """Whether A = A†. A matrix of floats may miss that by its rounding error."""
        if all(c.is_Rational and not word.units for word, c in self.terms.items()):
            return True  # real multiples of Pauli strings
        return self.terms == self.dag.terms or self == self.dag

    @cached_property
    def is_diagonal(self) -> bool:
        """Whether the matrix is diagonal, so that the operator is classical."""
        return all(word.is_diagonal for word in self.terms)

    @cached_property
    def free_symbols(self) -> set[sp.Symbol]:
        """The symbols in the coefficients."""
        return set(symbols_of(*(c for c in self.terms.values() if not c.is_Rational)))

    def subs(self, *values: object) -> "Operator":
        """Return the operator with values in place of symbols.

        Parameters
        ----------
        *values
            As for SymPy's `subs`: a symbol and its value, a dict, or a list of pairs.
        """
        total = Operator(self.space, {}, self.rounded)
        for word, coefficient in self.terms.items():
            try:
                value = coefficient.subs(*values)
            except (AttributeError, TypeError, ValueError):
                raise GibbsymError(
                    f"subs takes a symbol and its value, or a dict of them; got {values}"
                ) from None
            total += Operator(self.space, {word: sp.S.One}) * value
        return total

    def pieces(self) -> Iterator[SignedMatrix]:
        """Yield the operator's matrix as a sum of `SignedMatrix`es: a coefficient times signs."""
        self.space.require(MAX_STATES, "writing out an operator")
        for word, coefficient in self.terms.items():
            phase, rows, columns, signs = words.action(word, self.space)
            yield SignedMatrix(multiply(phase, coefficient), rows, columns, signs)

    def entries(self) -> dict[tuple[int, int], sp.Expr]:
        """Return the exact nonzero entries of the matrix, by row and column."""
        return summed(
            ((i, j), value if sign > 0 else -value)
            for value, rows, columns, signs in self.pieces()
            for i, j, sign in zip(rows.tolist(), columns.tolist(), signs.tolist(), strict=True)
        )

    def matrix(self) -> sp.ImmutableMatrix:
        """Return the exact matrix, in which site 0 is the leftmost tensor factor."""
        self.space.require(MAX_MATRIX, "a matrix")
        size = self.space.dimension
        return sp.ImmutableMatrix(sp.SparseMatrix(size, size, self.entries()))

    def triplets(self) -> tuple[Indices, Indices, Array]:
        """Return the matrix as sparse rows, columns and floats. Repeated places add up."""
        pieces = [(r, c, machine_number(value) * s) for value, r, c, s in self.pieces()]
        empty = (np.zeros(0, int), np.zeros(0, int), np.zeros(0))
        rows, columns, values = map(np.concatenate, zip(empty, *pieces, strict=True))
        return rows, columns, values

    def numpy(self) -> Array:
        """Return the matrix as a NumPy array, which is real if it can be."""
        self.space.require(MAX_MATRIX, "a matrix")
        rows, columns, values = self.triplets()
        result = np.zeros((self.space.dimension,) * 2, values.dtype)
        np.add.at(result, (rows, columns), values)
        return result

    def diagonal(self) -> Array:
        """Return the real part of the diagonal, as a NumPy array."""
        self.space.require(MAX_STATES, "writing out an operator")
        result = np.zeros(self.space.dimension)
        for value, rows, columns, signs in self.pieces():
            if len(rows) and rows[0] == columns[0]:  # a word lies all on the diagonal, or all off
                result[rows] += machine_number(value).real * signs
        return result

    def __repr__(self) -> str:
        parts = [
            f"({c})*{word.spelt(self.space)}" for word, c in list(self.terms.items())[:_SHOWN_TERMS]
        ]
        if len(self.terms) > _SHOWN_TERMS:
            parts.append("…")
        return f"Operator({' + '.join(parts) or 0})"


def _three(components: Iterable[Operand]) -> tuple[Operand, Operand, Operand]:
    try:
        x, y, z = components
    except (TypeError, ValueError):
        raise GibbsymError(f"expected a vector of three components, got {components!r}") from None
    return x, y, z


class Vector:
    """Three operators, such as the components of a spin.

    Vectors add, and are multiplied by scalars and operators, one component at a time.

    Parameters
    ----------
    x, y, z : Operator
        The components, which are also its attributes and what it iterates over.

    Examples
    --------
    >>> import gibbsym as gs
    >>> (S,) = gs.spins(1)
    >>> S.dot(S)
    Operator((2)*1)
    """

    __array_ufunc__ = None
    _op_priority = 21.0  # above Operator's

    def __init__(self, x: Operator, y: Operator, z: Operator) -> None:
        self.x, self.y, self.z = x, y, z
        #: 2 for Pauli matrices, 1 for a spin, and 0 for a sum of both kinds.
        self._scale = 1

    def _on_scale(self, scale: int) -> "Vector":
        self._scale = scale
        return self

    def _ladder(self, unit: sp.Expr) -> Operator:
        if not self._scale:
            raise GibbsymError("take `plus` and `minus` of the qubits and of the spins apart")
        return (self.x + unit * self.y) / self._scale

    def __iter__(self) -> Iterator[Operator]:
        return iter((self.x, self.y, self.z))

    @property
    def plus(self) -> Operator:
        """The raising operator: Sx + iSy for spins, and (X + iY)/2 for qubits."""
        return self._ladder(sp.I)

    @property
    def minus(self) -> Operator:
        """The lowering operator, which is the adjoint of `plus`."""
        return self._ladder(-sp.I)

    def dot(self, other: Iterable[Operand]) -> Operator:
        """Return the scalar product Σ AᵢBᵢ, with this vector's components on the left.

        Parameters
        ----------
        other : Vector or sequence
            B, as three operators or scalars.
        """
        x, y, z = _three(other)
        return self.x * x + self.y * y + self.z * z

    def cross(self, other: Iterable[Operand]) -> "Vector":
        """Return the vector product A × B, with this vector's components on the left.

        Parameters
        ----------
        other : Vector or sequence
            B, as three operators or scalars.
        """
        x, y, z = _three(other)
        return Vector(self.y * z - self.z * y, self.z * x - self.x * z, self.x * y - self.y * x)

    def __add__(self, other: "Vector | int") -> "Vector":
        if isinstance(other, Vector):
            total = Vector(self.x + other.x, self.y + other.y, self.z + other.z)
            return total._on_scale(self._scale if self._scale == other._scale else 0)
        starts_a_sum = not isinstance(other, np.ndarray) and other == 0
        return self if starts_a_sum else NotImplemented

    __radd__ = __add__

    def __mul__(self, factor: Operand) -> "Vector":
        if isinstance(factor, Vector):
            raise GibbsymError("multiply two vectors with .dot or .cross")
        return Vector(*(component * factor for component in self))._on_scale(self._scale)

    def __rmul__(self, factor: Operand) -> "Vector":
        if isinstance(factor, Operator):
            return Vector(*(factor * component for component in self))._on_scale(self._scale)
        return self * factor

    def __neg__(self) -> "Vector":
        return self * -1

    def __sub__(self, other: "Vector") -> "Vector":
        return self + -other

    def __truediv__(self, divisor: ExprLike) -> "Vector":
        return Vector(*(component / divisor for component in self))._on_scale(self._scale)
