"""The interface between a Gibbs manifold and the code that computes its ln Z, means and fits.

`Backend` is implemented in `from_operators.py`, `from_variables.py` and `from_log_partition.py`.
States and charts use only it and the base class `Manifold`, and need not import `GibbsManifold`.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property

import sympy as sp

from gibbsym.aliases import Array
from gibbsym.gibbs.closed.log_partition import ClosedForm
from gibbsym.gibbs.closed.response import expectation
from gibbsym.gibbs.density.in_floats import Eigenstates
from gibbsym.gibbs.manifold.level import Level
from gibbsym.gibbs.manifold.reference import Reference
from gibbsym.gibbs.numeric import too_cold
from gibbsym.gibbs.numeric.caches import DropsCaches
from gibbsym.gibbs.numeric.family import Family
from gibbsym.gibbs.numeric.numeric_model import NumericModel
from gibbsym.gibbs.spectrum.factors import Factor
from gibbsym.symbolic.algebra.compact.tidy import tidy
from gibbsym.symbolic.domain import Domain
from gibbsym.symbolic.operators.convert import observable
from gibbsym.symbolic.operators.operator import Operator
from gibbsym.symbolic.operators.span import independent
from gibbsym.symbolic.operators.words import IDENTITY

FEASIBILITY_BITS = 64  # of the fit that precedes an exact one


class Backend(DropsCaches, ABC):
    """Computes a manifold's ln Z and derivatives exactly, in floats or as balls, and solves for λ.

    An `order` counts derivatives: 0 is ln Z, 1 the expectations and 2 the correlation matrix.
    """

    has_operators = True
    observables: dict[str, Operator]  # with `over` they are expressions, and ln Z alone has none
    labels: list[str]  # what tables call them
    from_qiskit: Sequence[Operator] = ()  # the observables that were given as objects of Qiskit
    domain = Domain()  # where ln Z is finite; for operators, everywhere

    @property
    @abstractmethod
    def lagrange(self) -> tuple[sp.Symbol, ...]:
        """The symbols λ."""

    @property
    @abstractmethod
    def couplings(self) -> set[sp.Symbol]:
        """The free symbols other than λ."""

    @property
    @abstractmethod
    def independent(self) -> list[int]:
        """The indices of the first observables that are linearly independent modulo constants."""

    @property
    @abstractmethod
    def model(self) -> NumericModel:
        """The observables and reference as a `NumericModel`; a GibbsymError if there are none."""

    @property
    @abstractmethod
    def reference(self) -> Reference:
        """The reference state. A back end that has none raises a GibbsymError."""

    @property
    @abstractmethod
    def closed(self) -> ClosedForm:
        """The symbolic ln Z, from which the closed forms of its derivatives are taken."""

    @property
    @abstractmethod
    def family(self) -> Family:
        """The `Family` that evaluates ln Z and its derivatives in floats."""

    @abstractmethod
    def ball_moments(self, point: Sequence[sp.Expr], order: int) -> list[Array]:
        """Return ln Z, g and C up to the order, as balls at the working precision."""

    @abstractmethod
    def fit_floats(self, means: Array) -> Array:
        """Return the λ, in floats, that give these means of shape (parameters, points)."""

    @abstractmethod
    def fit_digits(self, means: list[sp.Expr], bits: int) -> list[sp.Expr]:
        """Return rational λ that are within 2^−bits of those that give these means."""

    @abstractmethod
    def fit_exactly(self, means: list[sp.Expr]) -> list[sp.Expr]:
        """Return the exact λ that give these means, which must hold no symbols."""

    @abstractmethod
    def inverse(self, means: list[sp.Expr] | None, domain: Domain) -> sp.ImmutableMatrix:
        """Return λ(g) in closed form, by default in the symbols g_<name>."""

    @property
    def mean_symbols(self) -> list[sp.Symbol]:
        """The symbols g_<name>. Without observables, the names are "1", "2", …"""
        names = self.observables or range(1, len(self.lagrange) + 1)
        return [sp.Symbol(f"g_{name}", real=True) for name in names]

    def mean_of(self, value: object) -> sp.Expr:
        """Return the mean of any observable as a function of λ."""
        probe = observable(value)
        return self.closed_expectation(probe.on(self.model.space.join(probe.space)))

    def means_of(self, other: "Backend") -> list[sp.Expr]:
        """Return the means of another manifold's observables, as functions of this one's λ."""
        return list(map(self.mean_of, other.model.observables))

    def contains(self, other: "Backend") -> bool:
        """Is the other a coarser level of description, or the same?"""
        theirs, own = (Level(x.model.observables, x.model.space) for x in (other, self))
        return theirs <= own

    @cached_property
    def _eigenstates(self) -> dict[Factor, Eigenstates]:
        return {}

    def eigenstates(self, factor: Factor) -> Eigenstates:
        """Return the cached `Eigenstates` that diagonalises one subsystem of the model at any λ."""
        return self._eigenstates.setdefault(factor, Eigenstates(factor))

    def require_allowed(self, points: Array) -> None:
        """Raise an error at once if the model cannot be evaluated numerically at these λ."""
        _ = self.family

    def require_resolved(self, lam: Array) -> None:
        """Raise PrecisionError if rounding would spoil the weights at these λ, of shape (k, n)."""
        too_cold.require_resolved(self.family, lam)

    def closed_moment(self, order: int) -> sp.Basic:
        """Return ln Z (order 0), the means g (1) or the correlation matrix C (2) in closed form."""
        return self.closed.quantity(order)

    @cached_property
    def entropy(self) -> sp.Expr:
        """S = ln Z + λ·g (G2), in closed form."""
        pairs = zip(self.lagrange, self.closed.expectations, strict=True)
        linear = sp.Add(*(x * g for x, g in pairs))
        terms = self.closed.potentials
        if len(terms) == 1 and terms[0].is_small:
            linear = tidy(linear, self.domain)
        return self.closed.log_partition + linear

    def decompose(self, probe: Operator) -> tuple[sp.Expr, list[sp.Expr]] | None:
        """Return c and w such that probe = c + w·G, or None if there are none."""
        own = self.model.observables
        pivots, echelon = independent([*own, probe])
        if len(own) in pivots:
            return None
        weights = [sp.S.Zero] * len(own)
        for row, pivot in enumerate(pivots):
            weights[pivot] = echelon[row, len(own)]
        offsets = (w * op.terms.get(IDENTITY, 0) for w, op in zip(weights, own, strict=True))
        return probe.terms.get(IDENTITY, sp.S.Zero) - sp.Add(*offsets), weights

    def closed_expectation(self, probe: Operator) -> sp.Expr:
        """Return the expectation value of any operator, as a function of λ."""
        found = self.decompose(probe) if probe.is_hermitian else None
        if found is None:
            return expectation(probe, self.model.weights(self.lagrange), self.model.parts)
        constant, weights = found
        terms = (w * self.closed.cumulant([a]) for a, w in enumerate(weights) if w != 0)
        return constant + sp.Add(*terms)


class Manifold:
    """The base class of `GibbsManifold`, which exposes a back end's symbols and operators.

    `GibbsManifold` adds the closed forms, and the methods that make states.
    """

    def __init__(self, backend: Backend) -> None:
        self._backend = backend

    @property
    def lagrange(self) -> tuple[sp.Symbol, ...]:
        """The symbols λ, one for each observable."""
        return self._backend.lagrange

    @property
    def observables(self) -> dict[str, Operator]:
        """The observables G by name. A list is named "1", "2", …"""
        return self._backend.observables

    @property
    def labels(self) -> list[str]:
        """What tables call the observables: their names, or their Pauli labels."""
        return self._backend.labels

    @property
    def couplings(self) -> set[sp.Symbol]:
        """The free symbols other than λ."""
        return self._backend.couplings

    @property
    def dimension(self) -> int:
        """The number of independent observables, which is the rank of C (C1)."""
        return len(self._backend.independent)

    @cached_property
    def level(self) -> Level:
        """The span of the observables and the identity."""
        return Level(self.model.observables, self.model.space)

    @property
    def model(self) -> NumericModel:
        """The operators, in the form that the numerical routes take."""
        return self._backend.model

    @property
    def reference(self) -> Reference:
        """The reference state σ."""
        return self._backend.reference
