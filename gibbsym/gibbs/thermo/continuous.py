"""The thermodynamics of a classical Hamiltonian in continuous or unbounded variables."""

from collections.abc import Sequence
from functools import cached_property

import sympy as sp

from gibbsym.aliases import ExprLike, Foreign, Intervals
from gibbsym.errors import GibbsymError
from gibbsym.gibbs.closed.log_partition import logarithm_of_factors
from gibbsym.gibbs.structure.phase_space import PhaseSpace
from gibbsym.gibbs.thermo.thermodynamics import Thermodynamics
from gibbsym.symbolic.core.traversal import substitute


class Continuous(Thermodynamics):
    """Z = ∫ measure · exp(−βH), where `hamiltonian` is H − w·G."""

    def __init__(
        self,
        hamiltonian: sp.Expr,
        beta: sp.Expr,
        conserved: Sequence[sp.Symbol],
        domain: Intervals | None,
        space: PhaseSpace,
        constants: Sequence[sp.Symbol],
    ) -> None:
        self._hamiltonian, self._space = hamiltonian, space
        parameters = sp.Tuple(*space.parameters(hamiltonian))
        self._declare(parameters, beta, None, conserved, domain, constants)
        if parameters.has(self.variable) or self.beta.has(*space.ranges):
            raise GibbsymError(f"the Hamiltonian and its variables must be free of {self.variable}")
        self.domain = space.where_finite(self.beta * hamiltonian, self.domain)

    @cached_property
    def log_partition(self) -> sp.Expr:
        factors = self._space.factors(self.beta * self._hamiltonian, self.domain)
        return logarithm_of_factors(factors, self.domain)

    def high_temperature(self, expr: ExprLike, order: ExprLike = 1) -> sp.Expr:
        low, high = ends = self.domain.ends(self.variable)
        if all(substitute(self.beta, {self.variable: end}) != 0 for end in ends):
            raise GibbsymError(f"there is no β → 0, since {low} < {self.variable} < {high}")
        return super().high_temperature(expr, order)

    def expect(self, value: Foreign) -> sp.Expr:
        function = self._space.function(value, "an observable")
        return self._tidy(self._space.mean(function, self.beta * self._hamiltonian, self.domain))
