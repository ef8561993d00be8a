"""ln Z and its derivatives in closed form, factor by factor."""

from collections.abc import Sequence
from functools import cached_property

import sympy as sp

from gibbsym.algebra.tidy import Tidier
from gibbsym.exact.derivative import Differentiator
from gibbsym.exact.trees import shortest
from gibbsym.spectrum.energies import SolvedFactor
from gibbsym.spectrum.factors import Factor


def logarithm(product: sp.Expr) -> sp.Expr:
    """Return ln of a positive product, with exponentials taken out where that is shorter."""
    factors = sp.Mul.make_args(product)
    linear = sp.Add(*(f.args[0] for f in factors if isinstance(f, sp.exp)))
    rest = sp.Mul(*(f for f in factors if not isinstance(f, sp.exp)))
    if rest.is_number:
        return linear + sp.log(rest)
    return shortest(sp.log(product, evaluate=False), linear + sp.log(rest, evaluate=False))


class Potential:
    """One term of ln Z, with its derivatives."""

    def __init__(
        self,
        value: sp.Expr,
        symbols: Sequence[sp.Symbol],
        tidy: Tidier | None,
        stepwise: bool = False,
    ) -> None:
        """`stepwise` differentiates each tidied derivative in turn, which keeps coth as coth."""
        self._stepwise = stepwise
        self.value, self.symbols, self._tidy = value, set(symbols), tidy
        self.is_small, self._derive = tidy is not None, Differentiator()
        self._known: dict[tuple[sp.Symbol, ...], sp.Expr] = {}

    def derivative(self, symbols: tuple[sp.Symbol, ...]) -> sp.Expr:
        """Return (−∂)ⁿ of the term, which is its share of a cumulant."""
        if symbols not in self._known:
            if self._stepwise and len(symbols) > 1:
                raw = -self._derive(self.derivative(symbols[:-1]), symbols[-1])
            else:
                raw = (-1) ** len(symbols) * self._derive(self.value, *symbols)
            self._known[symbols] = raw if self._tidy is None or raw.is_Atom else self._tidy(raw)
        return self._known[symbols]


class ClosedForm:
    """ln Z as a sum of terms, each in a few of the Lagrange parameters."""

    lagrange: tuple[sp.Symbol, ...]
    potentials: list[Potential]
    log_partition: sp.Expr
    partition_function: sp.Expr

    def quantity(self, order: int) -> sp.Basic:
        return getattr(self, ("log_partition", "expectations", "correlation")[order])

    def cumulant(self, indices: Sequence[int]) -> sp.Expr:
        symbols = tuple(self.lagrange[i] for i in sorted(indices))
        terms = (term for term in self._by_symbol[symbols[0]] if term.symbols.issuperset(symbols))
        return sp.Add(*(term.derivative(symbols) for term in terms))

    @cached_property
    def _by_symbol(self) -> dict[sp.Symbol, list[Potential]]:
        return {s: [term for term in self.potentials if s in term.symbols] for s in self.lagrange}

    @cached_property
    def expectations(self) -> sp.ImmutableMatrix:
        count = len(self.lagrange)
        return sp.ImmutableMatrix(count, 1, [self.cumulant([i]) for i in range(count)])

    @cached_property
    def correlation(self) -> sp.ImmutableMatrix:
        count = len(self.lagrange)
        entries = [self.cumulant([i, j]) for i in range(count) for j in range(count)]
        return sp.ImmutableMatrix(count, count, entries)


class GivenForm(ClosedForm):
    """A ln Z that the user wrote down."""

    def __init__(
        self, log_partition: sp.Expr, lagrange: tuple[sp.Symbol, ...], tidy: Tidier
    ) -> None:
        self.lagrange, self.log_partition = lagrange, log_partition
        self.potentials = [Potential(log_partition, lagrange, tidy, stepwise=True)]

    @cached_property
    def partition_function(self) -> sp.Expr:
        """SymPy would multiply out the 2^N of a mole of spins."""
        modest = all(abs(n) <= 1000 for n in self.log_partition.atoms(sp.Rational))
        return sp.exp(self.log_partition, evaluate=modest)


class TracedForm(ClosedForm):
    """ln tr exp(X − λ·G) − ⟨X⟩, derived from the operators."""

    def __init__(
        self, factors: list[Factor], degeneracy: int, lagrange: tuple[sp.Symbol, ...], mean: sp.Expr
    ) -> None:
        self.lagrange, self._degeneracy, self._mean = lagrange, degeneracy, mean
        self.factors = [SolvedFactor(factor, lagrange) for factor in factors]

    @cached_property
    def potentials(self) -> list[Potential]:  # type: ignore[override]
        return [
            Potential(logarithm(f.trace), f.symbols, f.tidy if f.is_small else None)
            for f in self.factors
        ]

    @cached_property
    def log_partition(self) -> sp.Expr:
        if len(self.factors) == 1:
            return logarithm(self._degeneracy * self.factors[0].trace) - self._mean
        constant = sp.expand_log(sp.log(self._degeneracy), factor=True)
        return sp.Add(constant, -self._mean, *(term.value for term in self.potentials))

    @cached_property
    def partition_function(self) -> sp.Expr:
        return sp.Mul(self._degeneracy, sp.exp(-self._mean), *(f.trace for f in self.factors))
