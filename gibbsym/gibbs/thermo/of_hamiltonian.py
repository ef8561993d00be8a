"""The base classes for the thermodynamics of a Hamiltonian, and the classes for finite systems.

Closed forms are derived on first use. `at` gives numbers from the operators, without them.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

import numpy as np
import sympy as sp

from gibbsym.aliases import Array, ExprLike, Foreign, Intervals
from gibbsym.errors import GibbsymError, NoClosedFormError, TooLargeError
from gibbsym.gibbs.closed import van_vleck
from gibbsym.gibbs.closed.log_partition import logarithm
from gibbsym.gibbs.manifold.manifold import GibbsManifold
from gibbsym.gibbs.numeric.family import Family
from gibbsym.gibbs.numeric.runner import Runner
from gibbsym.gibbs.numeric.sector import Sector, family_within
from gibbsym.gibbs.structure.symmetry import commute
from gibbsym.gibbs.thermo import energy_levels
from gibbsym.gibbs.thermo.thermal_state import ThermalSetting, slope
from gibbsym.gibbs.thermo.thermal_values import (
    Families,
    FromOperators,
    ThermalValues,
    require_one_of,
)
from gibbsym.gibbs.thermo.thermodynamics import Thermodynamics
from gibbsym.symbolic.core.numbers import exact
from gibbsym.symbolic.core.traversal import by_symbol, substitute
from gibbsym.symbolic.derivative import derivative
from gibbsym.symbolic.operators.convert import observable
from gibbsym.symbolic.operators.operator import Operator


class Ensemble(NamedTuple):
    """The arguments of `thermodynamics`, bundled. `hamiltonian` is H − w·G, such as H − μN."""

    hamiltonian: Operator
    beta: sp.Expr
    conserved: Sequence[sp.Symbol]
    domain: Intervals | None
    constants: Sequence[sp.Symbol]
    runner: Runner


class OfHamiltonian(Thermodynamics, ABC):
    """The base class for thermodynamics whose ln Z is derived from a Hamiltonian, on first use."""

    def __init__(self, ensemble: Ensemble) -> None:
        hamiltonian, beta, conserved, domain, constants, self._runner = ensemble
        self._hamiltonian = hamiltonian
        self._declare(sp.Tuple(*hamiltonian.free_symbols), beta, None, conserved, domain, constants)

    @abstractmethod
    def _closed_log_partition(self, beta: sp.Symbol) -> sp.Expr:
        """Derive ln Z in closed form, with a positive symbol for the inverse temperature."""

    @cached_property
    def _given(self) -> sp.Expr:
        stand_in = sp.Dummy("beta", positive=True)
        return substitute(self._closed_log_partition(stand_in), {stand_in: self.beta})

    def _probe(self, value: Foreign) -> Operator:
        probe = observable(value)
        return probe.on(self._hamiltonian.space.join(probe.space))


class WithNumbers(OfHamiltonian):
    """The base class for models that `at` evaluates from the operators, with no closed form."""

    @abstractmethod
    def _family(self, operators: list[Operator]) -> Family:
        """Return the `Family` that evaluates ln Z of exp(−λ·G) in floats, for these operators G."""

    @cached_property
    def _families(self) -> Families:
        return Families(self._hamiltonian, self._family)

    def _mean_in_floats(self, value: Foreign, operators: list[Operator], lam: Array) -> Array:
        """Return ⟨value⟩ at each column of `lam`, by adding it as an observable whose λ is 0."""
        family = self._family([*operators, self._probe(value)])
        return family.moments(np.vstack([lam, np.zeros(lam.shape[1])]), 1)[1][-1]

    def at(self, values: Mapping[sp.Symbol, Foreign]) -> ThermalValues:
        return FromOperators(self, values, self._families, self._mean_in_floats)


class Finite(WithNumbers):
    """The thermodynamics of a Hamiltonian with finitely many states, through a `GibbsManifold`."""

    def _closed_log_partition(self, beta: sp.Symbol) -> sp.Expr:
        return GibbsManifold([self._hamiltonian], lagrange=[beta]).log_partition

    def _manifold(self, operators: list[Operator]) -> GibbsManifold:
        manifold = GibbsManifold(operators)
        manifold.model.runner = self._runner
        return manifold

    def _family(self, operators: list[Operator]) -> Family:
        return self._manifold(operators).model.family

    def _mean_in_floats(self, value: Foreign, operators: list[Operator], lam: Array) -> Array:
        return self._manifold(operators).at(lam.T).expect(value)

    @property
    def _operators(self) -> ThermalSetting:
        return ThermalSetting(self._hamiltonian, self.beta, self.domain)

    @cached_property
    def levels(self) -> energy_levels.Levels:
        return energy_levels.levels(self._hamiltonian, (), self._runner)

    def susceptibility(
        self, parameter: sp.Symbol, at: Mapping[sp.Symbol, ExprLike] | None = None
    ) -> sp.Expr:
        require_one_of(parameter, self.controls + self.conserved)
        point = {x: exact(value) for x, value in by_symbol(at, "`at`").items()}
        first = slope(self._hamiltonian, parameter)
        # A conserved moment only shifts the levels, and then ln Z is no harder than they are.
        if parameter in point and not commute(first, self._hamiltonian):
            with suppress(NoClosedFormError, TooLargeError):
                if all(value.is_finite is not False for value in point.values()):
                    return self._van_vleck([first, slope(first, parameter)], point)
        return super().susceptibility(parameter, at)

    def _van_vleck(self, slopes: list[Operator], point: Mapping[sp.Symbol, sp.Expr]) -> sp.Expr:
        """Return the susceptibility from the levels at a point, given H's first two derivatives."""
        # Each value goes in once, since it may hold its own symbol, as in {J: 2*J}. The temperature
        # goes into the result, where T = 0 is a limit.
        thermal = {x: value for x, value in point.items() if self.beta.has(x)}
        couplings = [pair for pair in point.items() if pair[0] not in thermal]
        there = [op.subs(couplings) for op in (self._hamiltonian, *slopes)]
        found = van_vleck.susceptibility(there, self.beta, self._tidier)
        return self._put(found, thermal) if thermal else found


def require_conserved(sector: Sector, hamiltonian: Operator) -> None:
    """Refuse a sector unless its observables commute with H and each other, and have values."""
    for i, (op, value) in enumerate(sector):
        if op.free_symbols or not (value.is_number and value.is_real):
            raise GibbsymError("a sector needs observables without symbols, and real numbers")
        if not all(commute(op, x) for x in [hamiltonian, *(x for x, _ in sector[:i])]):
            raise GibbsymError(
                "each observable of a sector must commute with the Hamiltonian and the others"
            )


class InSector(WithNumbers):
    """The thermodynamics of a finite system, with conserved observables fixed at given values."""

    def __init__(self, ensemble: Ensemble, sector: Sector) -> None:
        super().__init__(ensemble)
        self._sector = sector
        require_conserved(sector, self._hamiltonian)

    def _closed_log_partition(self, beta: sp.Symbol) -> sp.Expr:
        spectrum = energy_levels.sector_spectrum(self._hamiltonian * beta, self._sector)
        return logarithm(self._tidy(spectrum.trace()))

    def _family(self, operators: list[Operator]) -> Family:
        return family_within(operators, self._sector, self._runner)

    def _conserving(self, value: Foreign) -> Operator:
        probe = self._probe(value)
        if not all(commute(probe, op) for op, _ in self._sector):
            raise GibbsymError("in a sector, an observable must commute with those that fix it")
        return probe

    def _mean_in_floats(self, value: Foreign, operators: list[Operator], lam: Array) -> Array:
        return super()._mean_in_floats(self._conserving(value), operators, lam)

    def expect(self, value: Foreign) -> sp.Expr:
        source, beta = sp.Dummy(real=True), sp.Dummy(positive=True)
        exponent = self._hamiltonian * beta + self._conserving(value) * source
        log_z = sp.log(energy_levels.sector_spectrum(exponent, self._sector).trace())
        return self._put(substitute(-derivative(log_z, source), {beta: self.beta}), {source: 0})

    @cached_property
    def levels(self) -> energy_levels.Levels:
        return energy_levels.levels(self._hamiltonian, self._sector, self._runner)
