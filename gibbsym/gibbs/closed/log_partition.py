"""Closed forms of ln Z and its derivatives, from the operators or from a given expression.

ln Z is kept as a sum of terms, one for each independent subsystem, which are differentiated
separately.
"""

from collections.abc import Sequence
from functools import cached_property

import sympy as sp

from gibbsym.gibbs.closed.energies import SolvedFactor
from gibbsym.gibbs.spectrum.factors import Factor
from gibbsym.symbolic.algebra.compact.tidy import Tidier
from gibbsym.symbolic.algebra.decide import sign_on
from gibbsym.symbolic.algebra.positive_factors import split_logarithms
from gibbsym.symbolic.core.traversal import shortest
from gibbsym.symbolic.derivative import Differentiator
from gibbsym.symbolic.domain import Domain

_MAX_MULTIPLIED_POWER = 1000  # SymPy would multiply out the 2^N of a mole of spins


def logarithm(product: sp.Expr) -> sp.Expr:
    """Return ln of a positive product, with exponentials taken out unless that is longer."""
    factors = sp.Mul.make_args(product)
    linear = sp.Add(*(f.args[0] for f in factors if isinstance(f, sp.exp)))
    rest = sp.Mul(*(f for f in factors if not isinstance(f, sp.exp)))
    if rest.is_number:
        return linear + sp.log(rest)
    return shortest(linear + sp.log(rest, evaluate=False), sp.log(product, evaluate=False))


def logarithm_of_factors(factors: Sequence[sp.Expr], domain: Domain) -> sp.Expr:
    """Return ln of a product of positive factors, as a sum."""
    tidy = Tidier(domain)
    parts = [part for factor in factors for part in sp.Mul.make_args(tidy(factor))]
    open_ones = [part for part in parts if isinstance(part, sp.Integral | sp.Sum)]
    closed = sp.Mul(*(part for part in parts if part not in open_ones))
    if open_ones and sign_on(closed, domain) != 1:  # the sign has moved into an integral
        return sp.Add(*(sp.log(factor, evaluate=False) for factor in factors))
    forms = (logarithm(closed), split_logarithms(sp.log(closed, evaluate=False), domain))
    # A power with a symbolic exponent overflows, and reads badly under a logarithm.
    has_power = any(x.is_Pow and not x.exp.is_Rational for x in sp.Mul.make_args(closed))
    own = (sp.log(part, evaluate=False) for part in open_ones)
    return sp.Add(forms[1] if has_power else shortest(*forms), *own)


class Potential:
    """One additive term of ln Z, which computes and caches its derivatives.

    `tidy` shortens each derivative, and is None if the term is too large for that to pay.
    `stepwise` differentiates each tidied derivative in turn, which keeps coth as coth.
    """

    def __init__(
        self,
        value: sp.Expr,
        symbols: Sequence[sp.Symbol],
        tidy: Tidier | None,
        stepwise: bool = False,
    ) -> None:
        self.value = value
        self.symbols = set(symbols)
        self.is_small = tidy is not None
        self._tidy = tidy
        self._stepwise = stepwise
        self._derive = Differentiator()
        self._known: dict[tuple[sp.Symbol, ...], sp.Expr] = {}

    def derivative(self, symbols: tuple[sp.Symbol, ...]) -> sp.Expr:
        """Apply −∂/∂x for each of the symbols x, which gives this term's part of a cumulant."""
        if symbols not in self._known:
            if self._stepwise and len(symbols) > 1:
                raw = -self._derive(self.derivative(symbols[:-1]), symbols[-1])
            else:
                raw = (-1) ** len(symbols) * self._derive(self.value, *symbols)
            self._known[symbols] = raw if self._tidy is None or raw.is_Atom else self._tidy(raw)
        return self._known[symbols]


class ClosedForm:
    """The base class for a symbolic ln Z, which derives the means, correlations and cumulants.

    ln Z is held as a sum of `potentials`, each of which depends on some of the Lagrange parameters.
    """

    lagrange: tuple[sp.Symbol, ...]
    potentials: list[Potential]
    log_partition: sp.Expr
    partition_function: sp.Expr

    def quantity(self, order: int) -> sp.Basic:
        """Return ln Z for order 0, the means g for 1, and the correlation matrix C for 2."""
        if order == 0:
            return self.log_partition
        return self.expectations if order == 1 else self.correlation

    def cumulant(self, indices: Sequence[int]) -> sp.Expr:
        """Return (−∂)ⁿ ln Z in the Lagrange parameters with these indices."""
        symbols = tuple(self.lagrange[i] for i in sorted(indices))
        terms = (term for term in self._by_symbol[symbols[0]] if term.symbols.issuperset(symbols))
        return sp.Add(*(term.derivative(symbols) for term in terms))

    @cached_property
    def _by_symbol(self) -> dict[sp.Symbol, list[Potential]]:
        return {s: [term for term in self.potentials if s in term.symbols] for s in self.lagrange}

    @cached_property
    def expectations(self) -> sp.ImmutableMatrix:
        """The column g = −∂ ln Z/∂λ."""
        count = len(self.lagrange)
        return sp.ImmutableMatrix(count, 1, [self.cumulant([i]) for i in range(count)])

    @cached_property
    def correlation(self) -> sp.ImmutableMatrix:
        """The matrix C = ∂² ln Z/∂λ∂λ."""
        count = len(self.lagrange)
        entries = [self.cumulant([i, j]) for i in range(count) for j in range(count)]
        return sp.ImmutableMatrix(count, count, entries)


class GivenForm(ClosedForm):
    """A symbolic ln Z that the user supplied as an expression, with no operators behind it."""

    def __init__(
        self, log_partition: sp.Expr, lagrange: tuple[sp.Symbol, ...], tidy: Tidier
    ) -> None:
        self.lagrange = lagrange
        self.log_partition = log_partition
        self.potentials = [Potential(log_partition, lagrange, tidy, stepwise=True)]

    @cached_property
    def partition_function(self) -> sp.Expr:
        """Z = exp(ln Z), left unevaluated if SymPy would otherwise multiply out a huge power."""
        numbers = self.log_partition.atoms(sp.Rational)
        modest = all(abs(n) <= _MAX_MULTIPLIED_POWER for n in numbers)
        return sp.exp(self.log_partition, evaluate=modest)


class TracedForm(ClosedForm):
    """The symbolic ln Z = ln tr exp(X − λ·G) − ⟨X⟩, derived from the operators.

    The trace is `degeneracy` times the product of the factors' traces, and `mean` is ⟨X⟩.
    """

    def __init__(
        self, factors: list[Factor], degeneracy: int, lagrange: tuple[sp.Symbol, ...], mean: sp.Expr
    ) -> None:
        self.lagrange = lagrange
        self._degeneracy = degeneracy
        self._mean = mean
        self.factors = [SolvedFactor(factor, lagrange) for factor in factors]

    @cached_property
    def potentials(self) -> list[Potential]:  # type: ignore[override]
        """The logarithm of each factor's trace."""
        return [
            Potential(
                f.by_modes.log if f.by_modes else logarithm(f.trace),
                f.symbols,
                f.tidy if f.is_small else None,
            )
            for f in self.factors
        ]

    @cached_property
    def log_partition(self) -> sp.Expr:
        """ln Z, as one logarithm for each factor."""
        if len(self.factors) == 1 and not self.factors[0].by_modes:
            return logarithm(self._degeneracy * self.factors[0].trace) - self._mean
        constant = sp.expand_log(sp.log(self._degeneracy), factor=True)
        return sp.Add(constant, -self._mean, *(term.value for term in self.potentials))

    @cached_property
    def partition_function(self) -> sp.Expr:
        """Z, as the product of the factors' traces."""
        return sp.Mul(self._degeneracy, sp.exp(-self._mean), *(f.trace for f in self.factors))
