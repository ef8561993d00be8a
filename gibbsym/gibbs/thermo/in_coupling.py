"""Thermodynamics from the series of ln Z in a coupling, at any temperature."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property, partial

import sympy as sp

from gibbsym.aliases import ExprLike, Foreign, Intervals
from gibbsym.errors import GibbsymError
from gibbsym.gibbs.closed.energies import rough_value
from gibbsym.gibbs.manifold.chart import Chart
from gibbsym.gibbs.numeric.sector import Sector
from gibbsym.gibbs.perturbation.expansion import CouplingExpansion
from gibbsym.gibbs.perturbation.power_series import (
    by_powers,
    exponential,
    logarithm,
    quotient,
    taylor,
)
from gibbsym.gibbs.structure.phase_space import PhaseSpace
from gibbsym.gibbs.thermo.continuous import Continuous
from gibbsym.gibbs.thermo.energy_levels import EnergyLevel, Levels
from gibbsym.gibbs.thermo.of_hamiltonian import Ensemble, OfHamiltonian, require_conserved
from gibbsym.gibbs.thermo.thermodynamics import Thermodynamics
from gibbsym.symbolic.core.numbers import as_scalar
from gibbsym.symbolic.core.traversal import is_undefined, substitute
from gibbsym.symbolic.operators.lattice import Window
from gibbsym.symbolic.operators.operator import Operator

MAX_ORDER = 40
MAX_LEVELS = 1024  # states whose energies are listed
_BY_THE_COUPLING = (
    "a derivative by {g} is known to one order less than the series; use force({g}) or "
    "susceptibility({g}), or take .diff({g}) in a model of a higher order"
)


class InCoupling(Thermodynamics, ABC):
    """The base class for a ln Z that is a polynomial in g, with an error of O(g^order)."""

    def _expand_in(self, order: Sequence[object]) -> None:
        g, count = order if len(order) == 2 else (None, None)
        if not isinstance(g, sp.Symbol) or type(count) is not int or not 0 < count <= MAX_ORDER:
            raise GibbsymError(
                f"the order is a coupling and a whole number from 1 to {MAX_ORDER}, as in (g, 3); "
                f"got {order!r}"
            )
        if g not in (couplings := (*self.controls, *self.constants, *self.conserved)):
            raise GibbsymError(f"the coupling is one of {couplings}, got {g}")
        if any(sp.Tuple(*ends).has(g) for ends in self.domain.intervals.values()):
            raise GibbsymError(f"{g} is small, so no range may depend on it; give it the range")
        self._g, self._order = g, count

    @abstractmethod
    def _series(self, order: int) -> sp.Expr:
        """Return ln Z with an error of O(g^order)."""

    @cached_property
    def log_partition(self) -> sp.Expr:
        return self._series(self._order)

    def _conjugate(self, symbol: sp.Symbol) -> sp.Expr:
        """A derivative by g costs an order, so it is taken of a series that has one more."""
        if symbol != self._g:
            return super()._conjugate(symbol)
        return self._over_beta(self._derive(self._series(self._order + 1), symbol))

    def susceptibility(
        self, parameter: sp.Symbol, at: Mapping[sp.Symbol, ExprLike] | None = None
    ) -> sp.Expr:
        if parameter != self._g or parameter in self.constants:
            return super().susceptibility(parameter, at)
        curvature = self._derive(self._series(self._order + 2), parameter, parameter)
        return self._put(self._over_beta(curvature), at)

    @cached_property
    def _work(self) -> sp.Expr:
        return self._tidy(sp.Add(*(w * self.mean(w) for w in self.conserved)))

    def _termwise(self, step: Callable[[sp.Expr], sp.Expr], expr: sp.Expr) -> sp.Expr:
        """Apply a step to the coefficient of each known power of g, or to all of a quotient."""
        powers = by_powers(expr, self._g) or {0: expr}
        return sp.Add(*(step(c) * self._g**n for n, c in powers.items() if n < self._order))

    def _tidy(self, expr: sp.Expr) -> sp.Expr:
        return self._termwise(super()._tidy, expr)

    def _over_beta(self, expr: sp.Expr) -> sp.Expr:
        return self._termwise(super()._over_beta, expr)

    def derivative(
        self, x: ExprLike, y: ExprLike, fixed: ExprLike | Sequence[ExprLike] = ()
    ) -> sp.Expr:
        """Refuse a derivative whose known orders depend on the terms that a series lacks."""
        given = [x, y, *(fixed if isinstance(fixed, list | tuple) else [fixed])]
        lacking, exprs = sp.Dummy(real=True), list(map(as_scalar, given))
        for n in (n for n, expr in enumerate(exprs) if not expr.is_Symbol and expr != self.beta):
            blurred = [
                own + int(n == k) * lacking * self._g**self._order for k, own in enumerate(exprs)
            ]
            change = self._derive(self._partial(blurred[0], blurred[1], blurred[2:]), lacking)
            change = self._tidier(substitute(change, {lacking: sp.S.Zero}) / self._g**self._order)
            if is_undefined(substitute(change, {self._g: sp.S.Zero})):
                raise GibbsymError(_BY_THE_COUPLING.format(g=self._g))
        return super().derivative(x, y, fixed)

    def chart(self, coordinates: Sequence[sp.Symbol], kind: str = "ruppeiner") -> Chart:
        if self._g in self._estimated(coordinates):
            raise GibbsymError(_BY_THE_COUPLING.format(g=self._g))
        return super().chart(coordinates, kind)

    def legendre(self, control: sp.Symbol, conjugate: ExprLike) -> Thermodynamics:
        raise GibbsymError(
            "a truncated series may have false minima, so it has no Legendre transform; to accept "
            "that, pass its log_partition to gs.Thermodynamics with a domain on which it holds"
        )

    def low_temperature(
        self, expr: ExprLike, order: int = 1, domain: Intervals | None = None
    ) -> sp.Expr:
        """Return the first terms as T → 0 of the coefficient of each power of g."""
        cold = super().low_temperature
        return self._termwise(lambda c: cold(c, order, domain), as_scalar(expr))


class Perturbed(InCoupling, OfHamiltonian):
    """The series for finitely many sites, which may be bosons without a cutoff."""

    def __init__(self, ensemble: Ensemble, order: Sequence[object], sector: Sector) -> None:
        super().__init__(ensemble)
        self._expand_in(order)
        if isinstance(self._hamiltonian.space, Window):
            raise GibbsymError(
                "a series in a coupling needs finitely many sites; take a finite ring, or ask "
                "for the lattice's series in β, as with order=6"
            )
        require_conserved(sector, self._hamiltonian)
        self._means: dict[sp.Expr, list[Operator]] = {}  # what `expect` gave, and for what
        self._expansion = CouplingExpansion(
            self._hamiltonian, self._g, self._order, sector, self.domain
        )

    def _closed_log_partition(self, beta: sp.Symbol) -> sp.Expr:
        return self._expansion.log_partition(beta)

    def _series(self, order: int) -> sp.Expr:
        beta = sp.Dummy("beta", positive=True)
        series = self._expansion._replace(order=order).log_partition(beta)
        return substitute(series, {beta: self.beta})

    def expect(self, value: Foreign) -> sp.Expr:
        beta = sp.Dummy("beta", positive=True)
        probe = self._probe(value)
        mean = substitute(self._expansion.mean(probe, beta), {beta: self.beta})
        self._means.setdefault(mean, []).append(probe)
        return mean

    @cached_property
    def levels(self) -> Levels:
        if self._hamiltonian.space.is_unbounded:
            raise GibbsymError(
                "bosons without a cutoff have endless levels; the lowest is "
                "zero_temperature(free_energy)"
            )
        self._hamiltonian.space.require(MAX_LEVELS, "a list of levels in a coupling")

        def rank(level: EnergyLevel) -> list[float]:
            return list(map(rough_value, taylor(level.energy, self._g, self._order)))

        return Levels(sorted((EnergyLevel(*x) for x in self._expansion.energies()), key=rank))

    def zero_temperature(self, expr: ExprLike, domain: Intervals | None = None) -> sp.Expr:
        """Return the series of the limit β → ∞.

        That is the limit of each term if H₀ has one ground state. Otherwise the two limits do not
        commute, and the quantity comes from the energy of the lowest state after the splitting.
        """
        given, cold = as_scalar(expr), super().zero_temperature
        expansion = self._expansion._replace(domain=self._in_phase(domain))
        ((_, degeneracy),) = expansion._replace(order=1).energies(only_lowest=True)
        if degeneracy == 1:
            return self._termwise(lambda c: cold(c, domain), given)
        if not given.has(self.variable):  # as a mean may be 0 at each T, and yet not at T = 0
            raise GibbsymError(
                f"{given} could stand for several quantities, which differ at T = 0 because the "
                f"ground state at {self._g} = 0 is degenerate; raise the model's `order`"
            )
        # Two quantities may have the same first terms, so each that fits must give the same limit.
        found = set()
        for warm, frozen in self._from_ground_energy(expansion):
            if warm != 0 and (multiple := self._ratio(given, warm)) is not None:
                found.add(self._tidy(multiple * frozen()))
        if len(found) == 1 and not sp.Tuple(*found).has(sp.nan):
            return found.pop()
        raise GibbsymError(
            f"the ground state at {self._g} = 0 is degenerate, so T = 0 is known only for one "
            "quantity at a time, such as the energy; for the entropy, a susceptibility or "
            "`expect`, raise the `order` until it leaves one ground state and tells them apart"
        )

    def _ratio(self, given: sp.Expr, quantity: sp.Expr) -> sp.Expr | None:
        """Return the number c, if the expression is c times the quantity."""
        own, theirs = (by_powers(x, self._g) or {} for x in (given, quantity))
        leading = max(theirs)
        ratio = self._tidier(own.get(leading, 0) / theirs[leading])
        is_multiple = ratio.is_number and self._tidy(given - ratio * quantity) == 0
        return ratio if is_multiple else None

    def _from_ground_energy(
        self, expansion: CouplingExpansion
    ) -> Iterator[tuple[sp.Expr, Callable[[], sp.Expr]]]:
        """Yield each quantity and how to find it at T = 0, by Hellmann and Feynman's theorem."""

        def slope(sign: int, *symbols: sp.Symbol) -> sp.Expr:
            deeper = expansion._replace(order=self._order + symbols.count(self._g))
            ((energy, _),) = deeper.energies(only_lowest=True)
            return sign * (self._derive(energy, *symbols) if symbols else energy)

        def total() -> sp.Expr:
            return slope(1) + sp.Add(*(w * slope(-1, w) for w in self.conserved))

        yield self.grand_potential, partial(slope, 1)
        yield self.free_energy, total
        yield self.energy, total
        yield self.heat_capacity, lambda: sp.S.Zero
        yield from ((self.force(x), partial(slope, 1, x)) for x in self.controls)
        yield from ((self.mean(w), partial(slope, -1, w)) for w in self.conserved)
        ((_, degeneracy),) = expansion.energies(only_lowest=True)
        if degeneracy > 1:  # a higher order may still split the level, and change these
            yield from ((warm, lambda: sp.nan) for warm in (self.entropy, *self._means))
            return
        yield self.entropy, lambda: sp.S.Zero
        for x in (*self.controls, *self.conserved):
            yield self.susceptibility(x), partial(slope, -1, x, x)
        for warm, probes in self._means.items():
            yield from ((warm, partial(expansion.ground_mean, probe)) for probe in probes)


class PerturbedContinuous(InCoupling, Continuous):
    """The series for classical variables, from Z = Z₀ ⟨exp(−βV)⟩₀."""

    def __init__(
        self,
        hamiltonian: sp.Expr,
        beta: sp.Expr,
        conserved: Sequence[sp.Symbol],
        domain: Intervals | None,
        space: PhaseSpace,
        constants: Sequence[sp.Symbol],
        order: Sequence[object],
    ) -> None:
        parameters = sp.Tuple(*space.parameters(hamiltonian))
        self._declare(parameters, beta, None, conserved, domain, constants)
        self._expand_in(order)
        if self._g in space.parameters() or hamiltonian.has(self.variable):
            raise GibbsymError(
                f"the measure and the ranges must be free of {self._g}, and the Hamiltonian of "
                f"{self.variable}"
            )
        free = taylor(hamiltonian, self._g, 1)[0]
        self._free = Continuous(free, beta, (), self.domain.intervals, space, ())
        self._hamiltonian, self._space, self.domain = hamiltonian, space, self._free.domain

    def _weighted(self, value: sp.Expr, order: int) -> list[sp.Expr]:
        """Return the coefficients of ⟨value · exp(−βV)⟩₀."""
        exponent = taylor(-self.beta * self._hamiltonian, self._g, order)
        weight = exponential(list(map(sp.expand_mul, exponent)))
        probe = taylor(value, self._g, order)
        products = ([probe[k] * weight[n - k] for k in range(n + 1)] for n in range(order))
        return [self._free.expect(sp.expand(sp.Add(*own))) for own in products]

    def _summed(self, coefficients: list[sp.Expr]) -> sp.Expr:
        return sp.Add(*(self._tidier(c) * self._g**n for n, c in enumerate(coefficients)))

    def _series(self, order: int) -> sp.Expr:
        return self._free.log_partition + self._summed(logarithm(self._weighted(sp.S.One, order)))

    def expect(self, value: Foreign) -> sp.Expr:
        probe = self._space.function(value, "an observable")
        return self._summed(quotient(*(self._weighted(x, self._order) for x in (probe, sp.S.One))))

    def zero_temperature(self, expr: ExprLike, domain: Intervals | None = None) -> sp.Expr:
        raise GibbsymError(
            f"a series in {self._g} for classical variables need not hold down to T = 0; leave out "
            "`order`, or take the limit of each term with low_temperature"
        )
