"""The back end for observables that are functions of continuous or unbounded variables."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import NoReturn

import sympy as sp

from gibbsym.errors import GibbsymError
from gibbsym.gibbs.closed.log_partition import logarithm_of_factors
from gibbsym.gibbs.manifold.backend import Backend
from gibbsym.gibbs.manifold.from_log_partition import WithoutOperators
from gibbsym.gibbs.numeric.family import Family
from gibbsym.gibbs.numeric.one_rule import OneRule
from gibbsym.gibbs.structure.phase_space import PhaseSpace
from gibbsym.symbolic.algebra.compact.tidy import tidy
from gibbsym.symbolic.algebra.decide import is_zero
from gibbsym.symbolic.core.traversal import holds, symbols_of
from gibbsym.symbolic.domain import Domain


class VariableBackend(WithoutOperators):
    """The back end for Z = ∫ measure · exp(−λ·G), whose domain is where that can be finite."""

    def __init__(
        self,
        observables: Iterable[object],
        lagrange: tuple[sp.Symbol, ...] | None,
        space: PhaseSpace,
        domain: Domain,
    ) -> None:
        if not isinstance(observables, Iterable) or isinstance(observables, str):
            raise GibbsymError("the observables are a list or a dict of expressions")
        pairs = (
            observables.items() if isinstance(observables, Mapping) else enumerate(observables, 1)
        )
        self.observables = {str(name): space.function(g, "an observable") for name, g in pairs}
        self.labels, self.space = list(self.observables), space
        own = tuple(sp.Symbol(f"lambda_{name}", real=True) for name in self.observables)
        self._lagrange = own if lagrange is None else lagrange
        if len(self.lagrange) != len(own):
            raise GibbsymError(f"expected {len(own)} Lagrange parameters, got {len(self.lagrange)}")
        for name, g in self.observables.items():
            if g.free_symbols.isdisjoint(space.ranges):
                raise GibbsymError(f"observable {name} holds none of the variables in `over`")
        symbols_of(*self.couplings, *space.ranges, *self.lagrange)  # refuses one name for two
        if both := (self.couplings | set(space.ranges)) & set(self.lagrange):
            raise GibbsymError(f"{both} cannot also be a Lagrange parameter; rename one")
        terms = zip(self.lagrange, self.observables.values(), strict=True)
        self._exponent = sp.Add(*(x * g for x, g in terms))
        self.domain = space.where_finite(self._exponent, domain)

    @cached_property
    def couplings(self) -> set[sp.Symbol]:
        return self.space.parameters(*self.observables.values())

    @cached_property
    def _log_partition(self) -> sp.Expr:
        return logarithm_of_factors(self.space.factors(self._exponent, self.domain), self.domain)

    def _refuse_operators(self) -> NoReturn:
        raise GibbsymError("a manifold with `over` has functions, and no operators or matrices")

    def mean_of(self, value: object) -> sp.Expr:
        function = self.space.function(value, "an observable")
        if (weights := self._combination(function)) is None:
            return tidy(self.space.mean(function, self._exponent, self.domain), self.domain)
        constant, *slopes = weights
        terms = (w * self.closed.cumulant([a]) for a, w in enumerate(slopes) if w != 0)
        return constant + sp.Add(*terms)

    def _combination(self, function: sp.Expr) -> list[sp.Expr] | None:
        """Return c and the w for which a function is c + w·G, or None if none are found."""
        basis = [sp.S.One, *self.observables.values()]
        weights = [sp.Dummy() for _ in basis]
        rest = function - sp.Add(*(w * g for w, g in zip(weights, basis, strict=True)))
        equations = sp.expand(rest).as_coefficients_dict(*self.space.ranges).values()
        for solution in sp.linsolve(list(equations), weights):
            return list(solution.xreplace(dict.fromkeys(weights, 0)))
        return None

    def means_of(self, other: Backend) -> list[sp.Expr]:
        if not (isinstance(other, VariableBackend) and self.has_measure_of(other)):
            raise GibbsymError("the two manifolds need the same `over` and the same `measure`")
        return list(map(self.mean_of, other.observables.values()))

    def has_measure_of(self, other: "VariableBackend") -> bool:
        """Do both have the same variables, ranges and measure?"""
        return self.space == other.space and is_zero(self.space.measure - other.space.measure)

    def contains(self, other: Backend) -> bool:
        if not (isinstance(other, VariableBackend) and self.has_measure_of(other)):
            return False
        return all(self._combination(g) is not None for g in other.observables.values())

    @cached_property
    def family(self) -> Family:
        (x, ends), *others = self.space.ranges.items()
        if self.couplings or others or x.is_integer or not holds(self._log_partition, sp.Integral):
            return self._closed_family
        functions = list(self.observables.values())
        return OneRule(functions, self.space.measure, x, ends, lambda: self._closed_family)
