"""The exact energy levels of one factor, and the trace of exp(−K) that they give."""

import itertools
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import sympy as sp

from gibbsym.algebra.tidy import Tidier
from gibbsym.errors import NoClosedFormError
from gibbsym.exact.derivative import derivative
from gibbsym.exact.rootsum import RootSumExp
from gibbsym.exact.trees import nodes, shortest, size
from gibbsym.operators.space import MAX_STATES
from gibbsym.operators.words import IDENTITY, Terms, anticommute, multiply
from gibbsym.spectrum import pauli, pencil, radicals, transfer
from gibbsym.spectrum.factors import Factor, joint_values

MAX_QUANTUM_STATES = 4096
MAX_LEVELS = 3000
MAX_RELATIONS = 8


@dataclass
class Spectrum:
    """Eigenvalues, with multiplicities. Unsolved ones are a centre plus a polynomial's roots."""

    levels: Counter[sp.Expr] = field(default_factory=Counter)
    unsolved: Counter[tuple[sp.Expr, tuple[sp.Expr, ...]]] = field(default_factory=Counter)

    def add(self, clusters: list[pencil.Cluster]) -> None:
        for cluster in clusters:
            if (roots := radicals.roots(cluster)) is None:
                monic = tuple(pencil.coefficients(cluster))
                self.unsolved[cluster.centre, monic] += cluster.multiplicity
            for root in roots or ():
                self.levels[cluster.centre + root] += cluster.multiplicity

    def trace(self) -> sp.Expr:
        """Return Σ exp(−E), term by term."""
        terms = [count * _weight(level) for level, count in self.levels.items()]
        for (centre, monic), count in self.unsolved.items():
            negated = [c * (-1) ** (len(monic) - k) for k, c in enumerate(monic)]
            terms.append(count * _weight(centre) * RootSumExp.over_roots(negated))
        return sp.Add(*terms)


def _weight(energy: sp.Expr) -> sp.Expr:
    # SymPy's own evaluation is slow, and matters only for constants.
    return sp.exp(-energy, evaluate=bool(energy.is_number or energy.has(sp.log)))


class SolvedFactor:
    """One factor with symbols for its Lagrange parameters. Everything is derived on first use."""

    def __init__(self, factor: Factor, lagrange: Sequence[sp.Symbol]) -> None:
        self.factor, self.lagrange = factor, lagrange
        self.symbols = [lagrange[column] for column in factor.columns]
        self.tidy = Tidier()

    @cached_property
    def _words(self) -> Terms:
        return self.factor.exponent(self.lagrange) if self.factor.has_words else {}

    @cached_property
    def spectrum(self) -> Spectrum:
        factor, spectrum = self.factor, Spectrum()
        states, weights = factor.space.dimension, factor.weights(self.lagrange)
        strings = [word for word in self._words if word != IDENTITY]
        pairs = itertools.combinations(strings, 2)
        if not factor.parts:
            spectrum.levels[sp.S.Zero] = states
        elif len(strings) > 1 and factor.space.is_binary and all(anticommute(*p) for p in pairs):
            radius = radicals.quadratic_root(sp.Add(*(self._words[word] ** 2 for word in strings)))
            for sign in (1, -1):
                spectrum.levels[self._words.get(IDENTITY, 0) + sign * radius] += states // 2
        elif states > (limit := MAX_STATES if factor.is_diagonal else MAX_QUANTUM_STATES):
            raise pencil.too_large(f"{states} coupled states, past the limit of {limit}")
        elif factor.is_diagonal:
            found = None if len(weights) > 200 else joint_values(factor.parts, MAX_LEVELS)
            if found is None:
                raise pencil.too_large(f"more than {MAX_LEVELS} distinct terms or 200 parameters")
            for *values, count in zip(*found[0], found[1].tolist(), strict=True):
                spectrum.levels[sp.Add(*map(multiply, weights, values))] += count
        else:
            matrix = pencil.assemble(weights, factor.parts)
            for group, block in sorted(
                pencil.block_matrices(matrix, states), key=lambda b: -len(b[0])
            ):
                spectrum.add(pencil.clusters(block, len(group)))
        return spectrum

    @cached_property
    def _compact_traces(self) -> list[sp.Expr]:
        """Forms for commuting terms that need no list of states."""
        if not (self.factor.is_diagonal and len(self._words) > 2):
            return []
        space, found = self.factor.space, []
        bond = transfer.ring_bond(self._words, space)
        if bond and transfer.has_real_eigenvalues(bond):
            values = transfer.eigenvalues(bond)
            terms = [m * value ** len(space.dims) for value, m in values if value is not None]
            found += [sp.Add(*terms)] if len(terms) == len(values) else []
        if space.is_binary and (loops := _loop_expansion(self._words, len(space.dims))) is not None:
            found.append(loops)
        return found

    @cached_property
    def trace(self) -> sp.Expr:
        """tr exp(−K), in the shortest form found."""
        if self._compact_traces and self.factor.space.dimension > 1024:
            return shortest(*self._compact_traces)
        self.tidy.steps = 2_000_000
        listed = self.tidy(self.spectrum.trace())
        self.tidy.steps = 40_000
        return shortest(listed, *self._compact_traces)

    @cached_property
    def is_small(self) -> bool:
        """Is it worth putting the derivatives over a common denominator?"""
        hard = any(isinstance(node, RootSumExp | sp.acos) for node in nodes([self.trace]))
        return not hard and size(self.trace) <= 70 and self.factor.space.dimension <= 1024

    @cached_property
    def table(self) -> "EnergyTable | None":
        try:
            return None if self.spectrum.unsolved else _tabulate(self.spectrum.levels, self.symbols)
        except NoClosedFormError:
            return None


def _loop_expansion(terms: Terms, sites: int) -> sp.Expr | None:
    """Π (cosh c − string × sinh c): only products that give the identity have a trace."""
    strings = [word for word in terms if word != IDENTITY]
    basis = pauli.relations(strings, sites)
    if len(basis) > MAX_RELATIONS:
        return None
    loops = [0]
    for relation in basis:
        loops += [loop ^ relation for loop in loops]
    even, odd = ([f(terms[word]) for word in strings] for f in (sp.cosh, lambda c: -sp.sinh(c)))
    products = (
        sp.Mul(*(odd[i] if loop >> i & 1 else even[i] for i in range(len(strings))))
        for loop in loops
    )
    return sp.Mul(
        2**sites, sp.exp(-terms.get(IDENTITY, 0)), sp.Add(*products), evaluate=False
    ).doit(deep=False)


@dataclass
class EnergyTable:
    """Levels E = constant + slopes·λ + Σ c √q, with each q a sum of squares of forms in λ."""

    counts: list[int]
    constants: list[sp.Expr]
    slopes: list[list[sp.Expr]]  # by level: the coefficients of λ, then those of the radicals
    radicands: list[radicals.Squares]


def _tabulate(levels: Counter[sp.Expr], symbols: list[sp.Symbol]) -> EnergyTable | None:
    features: dict[sp.Expr, int] = {symbol: i for i, symbol in enumerate(symbols)}
    rows, constants, radicands = [], [], []
    for level in levels:
        row: Counter[int] = Counter()
        constants.append(sp.S.Zero)
        for term in sp.Add.make_args(level):
            coefficient, feature = term.as_independent(*symbols, as_Add=False)
            if feature == 1 or term == 0:
                constants[-1] += term
                continue
            if feature not in features:
                is_root = feature.is_Pow and feature.exp is sp.S.Half
                plain = is_root and feature.base.is_polynomial(*symbols)
                squares = radicals.as_squares(feature.base, symbols) if plain else None
                if not squares or any(
                    derivative(f, s).has(*symbols) for f in squares.forms for s in symbols
                ):
                    return None
                features[feature] = len(features)
                radicands.append(squares)
            row[features[feature]] += coefficient
        rows.append(row)
    slopes = [[sp.sympify(row[i]) for i in range(len(features))] for row in rows]
    return EnergyTable(list(levels.values()), constants, slopes, radicands)
