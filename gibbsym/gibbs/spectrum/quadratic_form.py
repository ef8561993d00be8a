"""Recognising free (quadratic) fermions and bosons, and extracting their single-particle matrix.

With the Nambu vector Ψ = (a₀, a₀†, a₁, a₁†, …), such an operator is ½ Ψ†MΨ + v†Ψ + c. Only bosons
have a v. Spins count if the Jordan-Wigner transformation makes them quadratic. In a ring of spins
the closing bond is quadratic times the parity P = ΠZ, so each value of P has a form of its own.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import sympy as sp

from gibbsym.aliases import Array
from gibbsym.gibbs.spectrum.majorana import degree, factorised, fermionic_sites
from gibbsym.symbolic.operators.coefficients import machine_number
from gibbsym.symbolic.operators.explicit import Explicit
from gibbsym.symbolic.operators.lattice import Offset, Window, cell_of, places_of
from gibbsym.symbolic.operators.operator import Operator
from gibbsym.symbolic.operators.space import UNBOUNDED, Space
from gibbsym.symbolic.operators.words import PHASES, Word, multiply, pauli_product, summed

Field = dict[int, sp.Expr]  # a combination of the Ψ
Hop = tuple[Offset, int, int]  # from the row's cell to the column's, and each one's number in it
_GAMMAS = ((sp.S.One, sp.S.One), (-sp.I, sp.I))  # of a mode, in its a and a†


@dataclass(frozen=True)
class QuadraticForm:
    """The coefficients M, v and c of a quadratic operator ½ Ψ†MΨ + v†Ψ + c, for one unit cell.

    `size` is the number of components of Ψ in the cell, and `axes` the dimension of the lattice,
    which is 0 for a finite system. `matrix` is keyed by (offset between cells, row, column).
    """

    size: int
    axes: int
    matrix: dict[Hop, sp.Expr]
    linear: Field
    constant: sp.Expr
    is_bosonic: bool

    @property
    def conserves_number(self) -> bool:
        """Does it conserve the particle number, with no pairing terms and no linear terms?"""
        return not self.linear and all(i % 2 == j % 2 for _, i, j in self.matrix)

    def halved(self) -> "QuadraticForm":
        """Rewrite a number-conserving form as a†ha + c, whose matrix h has half the size of M."""
        matrix = {(r, i // 2, j // 2): c for (r, i, j), c in self.matrix.items() if i % 2 == 0}
        half_trace = sp.Add(*(c for (r, i, j), c in matrix.items() if i == j and not any(r))) / 2
        constant = self.constant + (half_trace if self.is_bosonic else -half_trace)
        return replace(self, size=self.size // 2, matrix=matrix, constant=sp.expand(constant))

    def floats(self, momenta: Array) -> Array:
        """Return the Bloch matrices M(k) = Σ M(r) exp(ik·r) in floats, for each row k."""
        values = [machine_number(c) for c in self.matrix.values()]
        is_real = not self.axes and not np.iscomplexobj(values)
        found = np.zeros((len(momenta), self.size, self.size), float if is_real else complex)
        for (offset, i, j), value in zip(self.matrix, values, strict=True):
            found[:, i, j] += value * np.exp(1j * momenta @ offset) if any(offset) else value
        return found


class Fields:
    """Converts operators on a space into products of creation and annihilation operators Ψ.

    Spins go through the Jordan-Wigner transformation, after `turns` cyclic permutations X → Y → Z
    of their axes.
    """

    def __init__(self, space: Space, turns: int = 0) -> None:
        self.space, self._turns = space, turns
        self.is_bosonic = space.is_unbounded
        self.modes = (1 << len(space.dims)) - 1

    def turned(self, word: Word) -> Word:
        """Return a Pauli string after this object's cyclic permutations X → Y → Z of the axes."""
        for _ in range(self._turns):
            word = Word(word.x ^ word.z, word.x)
        return word

    def degree(self, word: Word) -> int:
        """Return the number of Majorana operators, or bosonic ladder operators, in a word."""
        if self.is_bosonic:
            return sum(i + j for _, i, j in word.units)
        return degree(self.turned(word), self.modes)

    def factors(self, word: Word) -> tuple[sp.Expr, list[Field]]:
        """Write a word as a phase times an ordered product of linear combinations of the Ψ.

        Each factor is a Majorana operator for fermions, and a single a or a† for bosons.
        """
        if self.is_bosonic:
            numbers = (n for s, i, j in word.units for n in [2 * s + 1] * i + [2 * s] * j)
            return sp.S.One, [{number: sp.S.One} for number in numbers]
        turns, gammas = factorised(self.turned(word), self.modes)
        pairs = ((n - n % 2, _GAMMAS[n % 2]) for n in gammas)
        return PHASES[turns], [{first: a, first + 1: b} for first, (a, b) in pairs]

    @cached_property
    def _places(self) -> list[tuple[Offset, int]]:
        return [
            (cell, 2 * member + dag) for cell, member in places_of(self.space) for dag in (0, 1)
        ]

    def hop(self, row: int, column: int) -> Hop:
        """Convert two indices into Ψ to (offset between their cells, row, column in a cell)."""
        (start, i), (end, j) = self._places[row], self._places[column]
        return tuple(b - a for a, b in zip(start, end, strict=True)), i, j

    def _in_parity(self, op: Operator, parity: int) -> dict[Word, sp.Expr]:
        """Return the operator's terms, with the parity operator P replaced by its value ±1."""
        whole, terms = Word(z=self.modes), []
        for _ in range(-self._turns % 3):
            whole = Word(whole.x ^ whole.z, whole.x)
        for word, c in op.terms.items():
            if self.degree(word) > 2:
                turns, word = pauli_product(whole, word)
                c = multiply(parity * PHASES[turns], c)
            terms.append((word, c))
        return summed(terms)

    def form(self, op: Operator, parity: int = 0) -> QuadraticForm:
        """Return M, v and c of a quadratic operator. A ring of spins needs its `parity`, ±1."""
        matrix, linear, constants = [], [], []
        for word, c in (self._in_parity(op, parity) if parity else op.terms).items():
            phase, factors = self.factors(word)
            if not factors:
                constants.append(c)
            elif len(factors) == 1:
                linear += [(self._places[number ^ 1][1], c) for number in factors[0]]
            else:
                for a, u in factors[0].items():
                    for b, v in factors[1].items():
                        value = multiply(phase * u * v, c)
                        matrix.append((self.hop(a ^ 1, b), value))
                        matrix.append((self.hop(b ^ 1, a), value if self.is_bosonic else -value))
                        if self.is_bosonic and a == b ^ 1:  # a†a is ½{a†, a} − ½
                            constants.append(-value / 2)
        size = 2 * len(cell_of(self.space).sites)
        axes = self.space.axes if isinstance(self.space, Window) else 0
        return QuadraticForm(
            size, axes, summed(matrix), summed(linear), sp.Add(*constants), self.is_bosonic
        )


class Quadratic(NamedTuple):
    """The mapping to free particles under which some operators are quadratic.

    `is_ring` marks a periodic spin chain, which is quadratic only within each sector of parity.
    """

    fields: Fields
    is_ring: bool


def as_quadratic(operators: Sequence[Operator]) -> Quadratic | None:
    """Return a mapping to free fermions or bosons that makes all operators quadratic, or None."""
    space = operators[0].space
    if set(space.dims) not in ({2}, {UNBOUNDED}) or any(isinstance(x, Explicit) for x in operators):
        return None
    words = {word for op in operators for word in op.terms}
    if space.is_unbounded:
        fields = Fields(space)
        return Quadratic(fields, False) if all(fields.degree(w) <= 2 for w in words) else None
    if isinstance(space, Window) and not fermionic_sites(space):
        # Jordan and Wigner's strings run along the last axis, so each term must lie in one row.
        rows = ({space.places[site].cell[:-1] for site in word.sites} for word in words)
        if any(len(own) > 1 for own in rows):
            return None
    choices = [Fields(space, turns) for turns in ([0] if fermionic_sites(space) else range(3))]
    for is_ring in [False] if isinstance(space, Window) else [False, True]:
        allowed = {0, 2, 2 * len(space.dims) - 2} if is_ring else {0, 2}
        for fields in choices:
            if all(fields.degree(word) in allowed for word in words):
                return Quadratic(fields, is_ring)
    return None


def in_majoranas(matrix: Array) -> Array:
    """Return the real antisymmetric A for which ½ Ψ†MΨ is (i/4) γᵀAγ."""
    change, modes = np.array([[1, 1j], [1, -1j]]) / 2, len(matrix) // 2  # Ψ of a mode, in its γ
    pairs = matrix.reshape(modes, 2, modes, 2).swapaxes(1, 2)
    return 2 * (change.conj().T @ pairs @ change).imag.swapaxes(1, 2).reshape(matrix.shape)


def folded(form: QuadraticForm, largest_cell: int) -> tuple[QuadraticForm, list[sp.Expr]] | None:
    """Find the unit cell of a finite form that is periodic or antiperiodic around a ring.

    Returns the cell's form and the allowed momenta, or None if no cell of at most `largest_cell`
    components of Ψ repeats.
    """
    for size in range(2, min(largest_cell, form.size // 2) + 1, 2):
        for twist in (1, -1) if form.size % size == 0 else ():
            if _repeats(form, size, twist):
                return _one_cell(form, size, twist)
    return None


def _repeats(form: QuadraticForm, size: int, twist: int) -> bool:
    for (_, i, j), c in form.matrix.items():
        (i_wraps, row), (j_wraps, column) = (divmod(n + size, form.size) for n in (i, j))
        if form.matrix.get(((), row, column)) != (c if twist > 0 or i_wraps == j_wraps else -c):
            return False
    return True


def _one_cell(form: QuadraticForm, size: int, twist: int) -> tuple[QuadraticForm, list[sp.Expr]]:
    cells = form.size // size
    matrix: dict[Hop, sp.Expr] = defaultdict(lambda: sp.S.Zero)
    for (_, i, j), c in form.matrix.items():
        if i < size:  # each hop goes the shorter way round, or half of it each way
            ahead, column = divmod(j, size)
            share = (1 + sp.sign(cells - 2 * ahead)) / 2
            matrix[(ahead,), i, column] += share * c
            matrix[(ahead - cells,), i, column] += (1 - share) * twist * c
    steps = (n for n in range(1 - cells, cells + 1) if n % 2 == (twist < 0))
    cell = QuadraticForm(
        size, 1, summed(matrix.items()), {}, form.constant / cells, form.is_bosonic
    )
    return cell, [sp.pi * sp.Rational(n, cells) for n in steps]
