"""The exact spectrum and partition function tr exp(−K) of one independent subsystem.

K = λ·G − X is the exponent of the Gibbs state, and its eigenvalues are called energies.
`SolvedFactor` chooses the method: anticommuting Pauli strings, Kambe's vector coupling, normal
modes, a transfer matrix, a loop expansion, a list of classical states, or characteristic
polynomials block by block.
"""

import itertools
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import sympy as sp

from gibbsym.errors import NoClosedFormError
from gibbsym.gibbs.spectrum import pauli, pencil, polynomial_roots, radicals
from gibbsym.gibbs.spectrum.charpoly import too_large
from gibbsym.gibbs.spectrum.factors import Factor, joint_values
from gibbsym.gibbs.spectrum.quadratic_form import as_quadratic
from gibbsym.gibbs.structure import kambe, quadratic_trace, transfer_matrix
from gibbsym.symbolic.algebra.compact.tidy import Tidier
from gibbsym.symbolic.core.budget import library_errors_as
from gibbsym.symbolic.core.traversal import nodes, shortest, size, substitute
from gibbsym.symbolic.derivative import derivative
from gibbsym.symbolic.operators.operator import Operator
from gibbsym.symbolic.operators.space import MAX_STATES
from gibbsym.symbolic.operators.words import IDENTITY, Terms, anticommute, multiply
from gibbsym.symbolic.root_sum import RootSumExp

MAX_QUANTUM_STATES = 4096
MAX_ENERGIES = 3000  # distinct ones, of a classical factor
MAX_PARAMETERS = 200  # of a classical factor
MAX_RELATIONS = 8  # among commuting strings; their trace has 2⁸ terms

_FEW_STATES = 1024  # up to here, the list of all energies may give the shortest formula
_MAX_TABLED_FREE_STATES = 256  # beyond, a free model is quicker by its modes than by its energies
_MIN_FREE_STATES = 64  # with fewer, the list of all energies is as short as the product
_MIN_COLLECTIVE_STATES = 65  # fewer are as quick in blocks
_MAX_COLLECTIVE_SITES = 200  # more have too many distinct energies
_SMALL_TRACE = 70  # nodes
# The tidier's budgets. The trace is tidied once, and a derivative for each entry of g and C.
_TRACE_STEPS = 2_000_000
_DERIVATIVE_STEPS = 40_000


class Unsolved(NamedTuple):
    """Eigenvalues with no closed form: centre + x, for the roots x of a monic polynomial."""

    centre: sp.Expr
    coefficients: tuple[sp.Expr, ...]  # lowest first, and without the leading 1


@dataclass
class Spectrum:
    """Exact eigenvalues with multiplicities, as explicit `energies` or as `unsolved` roots."""

    energies: Counter[sp.Expr] = field(default_factory=Counter)
    unsolved: Counter[Unsolved] = field(default_factory=Counter)

    def add(self, clusters: list[pencil.Cluster]) -> None:
        """Add the eigenvalues of a block, in radicals where they have such a form."""
        for cluster in clusters:
            if (found := polynomial_roots.in_radicals(cluster)) is None:
                unsolved = Unsolved(cluster.centre, tuple(pencil.coefficients(cluster)))
                self.unsolved[unsolved] += cluster.multiplicity
            else:
                for root in found:
                    self.energies[cluster.centre + root] += cluster.multiplicity

    def trace(self) -> sp.Expr:
        """Return the partition function Σ exp(−E), with root sums for the unsolved energies."""
        terms = [count * _weight(energy) for energy, count in self.energies.items()]
        for (centre, monic), count in self.unsolved.items():
            # The polynomial whose roots are −x.
            negated = [c * (-1) ** (len(monic) - k) for k, c in enumerate(monic)]
            terms.append(count * _weight(centre) * RootSumExp.over_roots(negated))
        return sp.Add(*terms)


def _weight(energy: sp.Expr) -> sp.Expr:
    # SymPy's own evaluation is slow, and matters only for constants.
    return sp.exp(-energy, evaluate=bool(energy.is_number or energy.has(sp.log)))


def rough_value(energy: sp.Expr) -> float:
    """Return a sorting key for an energy: its value with all symbols set to 1, or 0 if not real."""
    value = substitute(energy, dict.fromkeys(energy.free_symbols, sp.S.One)).evalf()
    return float(value) if value.is_real else 0.0


def _by_blocks(weights: Sequence[sp.Expr], operators: Sequence[Operator]) -> Spectrum:
    """Return the exact spectrum of Σ weight × operator, by solving each diagonal block."""
    if (states := operators[0].space.dimension) > MAX_QUANTUM_STATES:
        raise too_large(f"{states} coupled states, past the limit of {MAX_QUANTUM_STATES}")
    blocks, spectrum = (
        pencil.block_matrices(pencil.assemble(weights, operators), states),
        Spectrum(),
    )
    # The largest goes first, so that one past the limits is refused at once.
    for own, block in sorted(blocks, key=lambda pair: -len(pair[0])):
        spectrum.add(pencil.clusters(block, len(own)))
    return spectrum


def _of_cores(cores: list[kambe.Core]) -> Spectrum:
    spectrum = Spectrum()
    for core in cores:
        own = _by_blocks([sp.S.One], [core.energy])
        for shift, copies in core.shifts.items():
            for energy, count in own.energies.items():
                spectrum.energies[energy + shift] += count * copies
            for (centre, monic), count in own.unsolved.items():
                spectrum.unsolved[Unsolved(centre + shift, monic)] += count * copies
    return spectrum


class SolvedFactor:
    """The exact spectrum and partition function of one independent subsystem, in the symbols λ.

    Each is derived on first use, for the exponent K = λ·G − X.
    """

    def __init__(self, factor: Factor, lagrange: Sequence[sp.Symbol]) -> None:
        self.factor = factor
        self.lagrange = lagrange
        self.symbols = [lagrange[column] for column in factor.columns]
        self.tidy = Tidier()

    @cached_property
    def _words(self) -> Terms:
        """The terms of K = λ·G − X, or an empty dict if any operator is an explicit matrix."""
        return self.factor.exponent(self.lagrange) if self.factor.has_words else {}

    @cached_property
    def spectrum(self) -> Spectrum:
        """The eigenvalues of K."""
        factor, states = self.factor, self.factor.space.dimension
        if not factor.parts:
            return Spectrum(Counter({sp.S.Zero: states}))
        if (spectrum := self._anticommuting_spectrum()) is not None:
            return spectrum
        if self.cores:
            return _of_cores(self.cores)
        if not factor.is_diagonal:
            return _by_blocks(factor.weights(self.lagrange), factor.parts)
        if states > MAX_STATES:
            raise too_large(f"{states} coupled states, past the limit of {MAX_STATES}")
        return self._diagonal_spectrum()

    @cached_property
    def cores(self) -> list[kambe.Core] | None:
        """The smaller spin models to which Kambe's vector coupling reduces K, or None."""
        space = self.factor.space
        is_tried = (
            space.dimension >= _MIN_COLLECTIVE_STATES and len(space.dims) <= _MAX_COLLECTIVE_SITES
        )
        if self.factor.is_diagonal or not (is_tried and self._words):
            return None
        return kambe.cores(self._words, space)

    def _anticommuting_spectrum(self) -> Spectrum | None:
        """Return the spectrum if all Pauli strings P in K anticommute, and otherwise None.

        Then (Σ cP)² = Σ c², and as Σ cP is traceless, ±√(Σ c²) occur equally often.
        """
        strings = [word for word in self._words if word != IDENTITY]
        if len(strings) < 2 or not self.factor.space.is_binary:
            return None
        if not all(anticommute(a, b) for a, b in itertools.combinations(strings, 2)):
            return None
        radius = radicals.quadratic_root(sp.Add(*(self._words[word] ** 2 for word in strings)))
        centre, spectrum = self._words.get(IDENTITY, 0), Spectrum()
        for sign in (1, -1):
            spectrum.energies[centre + sign * radius] += self.factor.space.dimension // 2
        return spectrum

    def _diagonal_spectrum(self) -> Spectrum:
        weights, spectrum = self.factor.weights(self.lagrange), Spectrum()
        if len(weights) > MAX_PARAMETERS:
            raise too_large(f"more than {MAX_PARAMETERS} parameters")
        if (found := joint_values(self.factor.parts, MAX_ENERGIES)) is None:
            raise too_large(f"more than {MAX_ENERGIES} distinct terms")
        by_operator, counts = found
        for *values, count in zip(*by_operator, counts.tolist(), strict=True):
            spectrum.energies[sp.Add(*map(multiply, weights, values))] += count
        return spectrum

    @cached_property
    def _compact_traces(self) -> list[sp.Expr]:
        """Formulas for a classical tr exp(−K) by transfer matrix or loop expansion, if any."""
        if not (self.factor.is_diagonal and len(self._words) > 2):
            return []
        space = self.factor.space
        forms = [transfer_matrix.ring_trace(self._words, space)]
        if space.is_binary:
            forms.append(_loop_expansion(self._words, len(space.dims)))
        return [form for form in forms if form is not None]

    @cached_property
    def by_modes(self) -> quadratic_trace.TraceFactors | None:
        """The trace as a product over normal modes, for a large K that is quadratic."""
        if self.factor.is_diagonal or self.factor.space.dimension < _MIN_FREE_STATES:
            return None
        exponent = Operator(self.factor.space, self._words)
        if not self._words or (quadratic := as_quadratic([exponent])) is None:
            return None
        try:
            with library_errors_as(NoClosedFormError):
                return quadratic_trace.exponent_trace(exponent, quadratic)
        except NoClosedFormError:
            if self.factor.space.dimension > MAX_QUANTUM_STATES:
                raise
            return None  # a sum over the roots of the whole may still do

    @cached_property
    def trace(self) -> sp.Expr:
        """tr exp(−K), in the shortest form found."""
        if self.by_modes:
            return self.by_modes.value
        if self._compact_traces and self.factor.space.dimension > _FEW_STATES:
            return shortest(*self._compact_traces)
        self.tidy.steps = _TRACE_STEPS
        listed = self.tidy(self.spectrum.trace())
        self.tidy.steps = _DERIVATIVE_STEPS
        return shortest(listed, *self._compact_traces)

    @cached_property
    def is_small(self) -> bool:
        """Is the trace simple enough that simplifying the derivatives of its logarithm pays?"""
        if any(isinstance(node, RootSumExp | sp.acos) for node in nodes([self.trace])):
            return False
        return size(self.trace) <= _SMALL_TRACE and self.factor.space.dimension <= _FEW_STATES

    @cached_property
    def table(self) -> "EnergyTable | None":
        """The energies as linear functions of λ and of square roots, or None if unavailable."""
        try:
            if self.factor.space.dimension > _MAX_TABLED_FREE_STATES and self.by_modes:
                return None
            spectrum = self.spectrum
        except NoClosedFormError:
            return None
        return None if spectrum.unsolved else _tabulate(spectrum.energies, self.symbols)


def _loop_expansion(terms: Terms, sites: int) -> sp.Expr | None:
    """Return tr exp(−K) for Ising terms K = Σ cP, by the exact high-temperature (loop) expansion.

    In Π (cosh c − P sinh c), only the sets of strings P whose product is the identity have a trace.
    Returns None if there are too many such loops.
    """
    strings = [word for word in terms if word != IDENTITY]
    basis = pauli.relations(strings, sites)
    if len(basis) > MAX_RELATIONS:
        return None
    loops = [0]
    for relation in basis:
        loops += [loop ^ relation for loop in loops]
    outside = [sp.cosh(terms[word]) for word in strings]
    inside = [-sp.sinh(terms[word]) for word in strings]
    products = (
        sp.Mul(*(inside[i] if loop >> i & 1 else outside[i] for i in range(len(strings))))
        for loop in loops
    )
    # Built unevaluated, so that 2ⁿ is not multiplied into each term of the sum.
    trace = sp.Mul(2**sites, sp.exp(-terms.get(IDENTITY, 0)), sp.Add(*products), evaluate=False)
    return trace.doit(deep=False)


@dataclass
class EnergyTable:
    """A spectrum of the form E = constant + slopes·λ + Σ c √q, with one row for each energy.

    Each radicand q is a sum of squares of linear forms in λ, and `counts` are the degeneracies.
    """

    counts: list[int]
    constants: list[sp.Expr]
    slopes: list[list[sp.Expr]]  # by energy: the coefficients of λ, then those of the radicals
    radicands: list[radicals.Squares]


def _tabulate(energies: Counter[sp.Expr], symbols: list[sp.Symbol]) -> EnergyTable | None:
    columns: dict[sp.Expr, int] = {symbol: i for i, symbol in enumerate(symbols)}
    rows, constants, radicands = [], [], []
    for energy in energies:
        row: Counter[int] = Counter()
        constant = sp.S.Zero
        for term in sp.Add.make_args(energy):
            coefficient, feature = term.as_independent(*symbols, as_Add=False)
            if feature == 1 or term == 0:
                constant += term
                continue
            if feature not in columns:
                if (squares := _radicand(feature, symbols)) is None:
                    return None
                columns[feature] = len(columns)
                radicands.append(squares)
            row[columns[feature]] += coefficient
        rows.append(row)
        constants.append(constant)
    slopes = [[sp.sympify(row[i]) for i in range(len(columns))] for row in rows]
    return EnergyTable(list(energies.values()), constants, slopes, radicands)


def _radicand(root: sp.Expr, symbols: list[sp.Symbol]) -> radicals.Squares | None:
    """Return q if `root` is √q for a sum q of squares of linear forms, and otherwise None."""
    if not (root.is_Pow and root.exp is sp.S.Half and root.base.is_polynomial(*symbols)):
        return None
    if (squares := radicals.as_squares(root.base, symbols)) is None:
        return None
    slopes = (derivative(form, symbol) for form in squares.forms for symbol in symbols)
    return None if any(slope.has(*symbols) for slope in slopes) else squares
