"""Thermodynamics of an infinite classical chain, by its transfer matrix T.

Cells are grouped into blocks long enough that each term lies within two neighbouring blocks. With T
divided by its largest eigenvalue, and u and v the left and right eigenvectors of that eigenvalue,
the mean of a product is u D₀ T D₁ T … v. Each diagonal matrix D is the factor on one block.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property

import numpy as np
import sympy as sp

from gibbsym.aliases import Array, ExprLike, Foreign
from gibbsym.errors import GibbsymError, NoClosedFormError, TooLargeError
from gibbsym.gibbs.closed.log_partition import logarithm
from gibbsym.gibbs.numeric.large.perron import Transfer
from gibbsym.gibbs.structure import transfer_matrix
from gibbsym.gibbs.thermo.finite_chain import largest_eigenvalue
from gibbsym.gibbs.thermo.of_hamiltonian import Ensemble, WithNumbers
from gibbsym.gibbs.thermo.thermal_values import FromOperators, ThermalValues
from gibbsym.symbolic.algebra.decide import is_zero
from gibbsym.symbolic.core.numbers import as_scalar
from gibbsym.symbolic.core.traversal import substitute
from gibbsym.symbolic.operators.coefficients import machine_number
from gibbsym.symbolic.operators.lattice import cell_of, places_of
from gibbsym.symbolic.operators.operator import Operator
from gibbsym.symbolic.operators.space import Space
from gibbsym.symbolic.operators.words import Word, summed

MAX_BLOCK_STATES = 512
_USE_AT = "the transfer matrix has eigenvalues with no real closed form; use `at`, which needs none"


def _sandwich(left: Array, matrix: Array, right: Array, diagonals: list[Array]) -> Array:
    row = left * diagonals[0]
    for diagonal in diagonals[1:]:
        row = (row @ matrix) * diagonal
    return row @ right


class ClassicalChain(WithNumbers):
    """The thermodynamics per cell of an infinite one-dimensional lattice with diagonal terms.

    It is solved by the transfer matrix, which also gives correlations and the correlation length.
    """

    def __init__(self, ensemble: Ensemble) -> None:
        super().__init__(ensemble)
        space = self._hamiltonian.space
        self._cell, self._places = cell_of(space), places_of(space)
        spans = (np.ptp(self._cells(word)) for word in self._hamiltonian.terms)
        self._length = int(max([1, *spans]))  # of a block
        self._block = Space(self._cell.sites * self._length)
        if self._block.dimension > MAX_BLOCK_STATES:
            raise TooLargeError(
                f"a transfer matrix is limited to {MAX_BLOCK_STATES} rows; "
                "ask for the series in β, as with order=6"
            )
        self._beta = sp.Dummy("beta", positive=True)

    def _cells(self, word: Word) -> list[int]:
        return [self._places[site].cell[0] for site in word.sites] or [0]

    def _starting_at(self, word: Word, cell: int) -> dict[int, int]:
        """Map a term's sites to positions on the chain, translated so that it begins at `cell`."""
        shift, size = cell - min(self._cells(word)), len(self._cell.sites)
        places = ((site, self._places[site]) for site in word.sites)
        return {site: (x.cell[0] + shift) * size + x.member for site, x in places}

    def _link(self, op: Operator) -> Operator:
        """Return the operator on two blocks that sums all translates starting in the first."""
        terms = (
            (word.moved(self._starting_at(word, cell)), c)
            for word, c in op.terms.items()
            for cell in range(self._length)
        )
        return Operator(Space(self._block.sites * 2), summed(terms))

    def _products(self, value: Foreign) -> Iterator[tuple[sp.Expr, list[Array]]]:
        """Yield each diagonal term of an observable as its coefficient and a diagonal per block."""
        size = len(self._block.sites)
        for word, c in self._probe(value).terms.items():
            if word.is_diagonal:
                blocks: dict[int, dict[int, int]] = defaultdict(dict)
                for site, number in self._starting_at(word, 0).items():
                    blocks[number // size][site] = number % size
                parts = (word.moved(blocks[n]) for n in range(max(blocks, default=0) + 1))
                diagonals = [Operator(self._block, {part: sp.S.One}).diagonal() for part in parts]
                yield c, [diagonal.astype(int) for diagonal in diagonals]

    # Closed forms

    @cached_property
    def _energies(self) -> transfer_matrix.Bond:
        if self._block.dimension > transfer_matrix.MAX_SITE_STATES:
            raise NoClosedFormError(_USE_AT)
        if transfer_matrix.is_too_varied(link := self._link(self._hamiltonian)):
            raise NoClosedFormError(_USE_AT)
        return transfer_matrix.bond_energies(link * self._beta)

    @cached_property
    def _eigenvalues(self) -> list[tuple[sp.Expr | None, int]]:
        return transfer_matrix.eigenvalues(self._energies, cubics=True)

    @cached_property
    def _largest(self) -> sp.Expr:
        return largest_eigenvalue(self._eigenvalues, self._energies, [self._beta])

    def _closed_log_partition(self, beta: sp.Symbol) -> sp.Expr:
        return substitute(logarithm(self._largest) / self._length, {self._beta: beta})

    @cached_property
    def _others(self) -> list[sp.Expr]:
        """The distinct eigenvalues of T but the largest. All must be real and in closed form."""
        values = [value for value, _ in self._eigenvalues]
        if None in values or not transfer_matrix.has_real_eigenvalues(self._energies):
            raise NoClosedFormError(_USE_AT)
        # A large T is solved without the relations between its entries, so one eigenvalue may come
        # in two forms, and the projector would divide by their difference.
        distinct: list[sp.Expr] = []
        for value in sorted(values, key=sp.count_ops):
            if value != self._largest and not any(is_zero(value - x) for x in distinct):
                distinct.append(value)
        return distinct

    @cached_property
    def _matrix(self) -> Array:
        return np.array([[sp.exp(-energy) for energy in row] for row in self._energies], object)

    def _projected(self, matrix: Array, vector: Array, value: sp.Expr) -> Array:
        """Project a vector on the eigenspace of `matrix` for `value`, by Lagrange's polynomial."""
        for other in (x for x in [self._largest, *self._others] if x != value):
            vector = (matrix @ vector - other * vector) / (value - other)
        return np.array(list(map(self._tidy, vector)), object)

    @cached_property
    def _perron(self) -> tuple[Array, Array]:
        """The left and right eigenvectors u and v of T's largest eigenvalue, with u·v = 1.

        They are projected from a vector of ones, which being positive has a component along each.
        """
        ones = np.full(len(self._matrix), sp.S.One)
        left, right = (
            self._projected(m, ones, self._largest) for m in (self._matrix.T, self._matrix)
        )
        return left / (left @ right), right

    def _in_symbols(self, expr: sp.Expr) -> sp.Expr:
        return substitute(self._tidy(expr), {self._beta: self.beta})

    def expect(self, value: Foreign) -> sp.Expr:
        (left, right), matrix = self._perron, self._matrix / self._largest
        terms = (c * _sandwich(left, matrix, right, own) for c, own in self._products(value))
        return self._in_symbols(sp.Add(*terms))

    def correlation(self, a: Foreign, b: Foreign, distance: ExprLike) -> sp.Expr:
        steps = as_scalar(distance)
        if steps.is_negative or steps.is_integer is False:
            raise GibbsymError(f"the distance is 0, 1, 2, … or a symbol, got {distance}")
        probes = [self._probe(a), self._probe(b)]
        is_local = all(set(self._cells(word)) == {0} for op in probes for word in op.terms)
        if self._length > 1 or not (is_local and all(op.is_diagonal for op in probes)):
            raise GibbsymError(
                "`correlation` takes diagonal observables of the cell L[0], in a chain with terms "
                "on neighbouring cells; for others, pass the product to `expect`"
            )
        zero, (left, right) = np.full(len(self._matrix), sp.S.Zero), self._perron
        first, second = (sum((c * x[0] for c, x in self._products(op)), zero) for op in probes)
        return sp.Add(
            *(
                self._in_symbols(
                    (left * first) @ self._projected(self._matrix, second * right, value)
                )
                * self._in_symbols(value / self._largest) ** steps
                for value in self._others
            )
        )

    @cached_property
    def correlation_length(self) -> sp.Expr:
        ratios = (sp.Abs(self._in_symbols(value / self._largest)) for value in self._others)
        second = sp.Max(*dict.fromkeys(ratios), evaluate=False)
        return sp.S.Zero if second == 0 else -self._length / sp.log(second)

    # Numbers

    def _family(self, operators: list[Operator]) -> Transfer:
        shape = (self._block.dimension,) * 2
        return Transfer(
            np.array([self._link(x).diagonal().reshape(shape) for x in operators]), self._length
        )

    def _mean_in_floats(self, value: Foreign, operators: list[Operator], lam: Array) -> Array:
        products = [(machine_number(c).real, own) for c, own in self._products(value)]
        states = map(self._family(operators).perron, lam.T)
        return np.array(
            [
                sum(c * _sandwich(x.left, x.matrix, x.right, own) for c, own in products)
                for x in states
            ]
        )

    def _length_in_floats(self, operators: list[Operator], lam: Array) -> Array:
        rates = np.array([x.decay() for x in map(self._family(operators).perron, lam.T)])
        with np.errstate(divide="ignore"):
            return self._length / rates

    def at(self, values: Mapping[sp.Symbol, Foreign]) -> ThermalValues:
        with suppress(NoClosedFormError):  # square roots stay right however cold the chain is
            if not any(x.has(sp.acos) for x in [self._largest, *self._others]):
                return ThermalValues(self, values)
        found = _ChainValues(self, values, self._families, self._mean_in_floats)
        found.lengths = self._length_in_floats
        return found


class _ChainValues(FromOperators):
    """A chain's thermodynamic quantities in floats, with its correlation length."""

    lengths: Callable[[list[Operator], Array], Array]

    @cached_property
    def correlation_length(self) -> Array:
        return self._shaped(self.lengths(list(self._main.parts.values()), self._main.lam))
