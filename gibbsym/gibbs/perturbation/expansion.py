"""`CouplingExpansion`: from a Hamiltonian to the series of ln Z, of a mean and of the energies."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

import sympy as sp

from gibbsym.errors import NoClosedFormError, TooLargeError
from gibbsym.gibbs.numeric.runner import progress_bar
from gibbsym.gibbs.numeric.sector import Sector
from gibbsym.gibbs.perturbation import splitting
from gibbsym.gibbs.perturbation.bloch import dressed, effective
from gibbsym.gibbs.perturbation.power_series import taylor
from gibbsym.gibbs.perturbation.thermal import ThermalSeries
from gibbsym.gibbs.perturbation.transitions import Series
from gibbsym.gibbs.perturbation.unperturbed import Unperturbed
from gibbsym.symbolic.algebra.compact.tidy import Tidier
from gibbsym.symbolic.core.budget import GiveUp
from gibbsym.symbolic.core.stand_ins import StandIns
from gibbsym.symbolic.derivative import derivative
from gibbsym.symbolic.domain import Domain
from gibbsym.symbolic.operators.operator import Operator
from gibbsym.symbolic.operators.words import summed

STEPS = 20_000_000  # of exact arithmetic, for one series

Result = TypeVar("Result")


class CouplingExpansion(NamedTuple):
    """A Hamiltonian, to be expanded in g with an error of O(g^order)."""

    hamiltonian: Operator
    g: sp.Symbol
    order: int
    sector: Sector
    domain: Domain

    def _by_order(self, op: Operator) -> list[Operator]:
        rows = {word: taylor(c, self.g, self.order) for word, c in op.terms.items()}
        orders = (summed((word, row[n]) for word, row in rows.items()) for n in range(self.order))
        return [Operator(op.space, terms) for terms in orders]

    def _solved(self, task: Callable[[Unperturbed, Series], Result]) -> Result:
        """Run a task on H₀ and the perturbation, in one field of rational functions."""
        free, *higher = self._by_order(self.hamiltonian)
        field = Tidier(self.domain, steps=STEPS)

        def attempt() -> Result:
            try:
                start = Unperturbed(free, self.sector, field)
            except NoClosedFormError as error:
                raise NoClosedFormError(f"at {self.g} = 0, {error}") from None
            return task(start, [{}, *map(start.words, higher)])

        try:
            with progress_bar(f"Expanding in {self.g}"):
                return field.run(attempt)
        except GiveUp as reason:
            raise TooLargeError(
                f"the series in {self.g} is too long to work out ({reason}); lower the order, or "
                "give other couplings numbers, with `subs` on the Hamiltonian"
            ) from None

    def _summed(self, coefficients: list[sp.Expr]) -> sp.Expr:
        return sp.Add(*(c * self.g**n for n, c in enumerate(coefficients)))

    def log_partition(self, beta: sp.Symbol) -> sp.Expr:
        """Return ln Z."""
        held = StandIns()

        def task(start: Unperturbed, perturbation: Series) -> list[sp.Expr]:
            shift = effective(start.algebra, perturbation).shift
            return ThermalSeries(start.algebra, shift, beta, held).log_partition(start.offset)

        return self._summed(self._solved(task))

    def mean(self, observable: Operator, beta: sp.Symbol) -> sp.Expr:
        """Return the thermal mean of an observable, which may itself depend on g."""
        held, orders = StandIns(), self._by_order(observable)

        def task(start: Unperturbed, perturbation: Series) -> list[sp.Expr]:
            wave, shift = effective(start.algebra, perturbation, needs_wave=True)
            probe = dressed(start.algebra, list(map(start.words, orders)), wave)
            return ThermalSeries(start.algebra, shift, beta, held).mean(probe)

        return self._summed(self._solved(task))

    def energies(self, only_lowest: bool = False) -> list[tuple[sp.Expr, int]]:
        """Return each energy with its degeneracy at this order, or else the ground state's."""

        def task(start: Unperturbed, perturbation: Series) -> list[tuple[sp.Expr, int]]:
            field = start.algebra.field
            choose = splitting.lowest_level(self.g, field) if only_lowest else splitting.every_level
            found = splitting.branches(start.algebra, start.offset, perturbation, choose)
            return [
                (self._summed([field.express(field.rationalised(c)) for c in energy]), count)
                for energy, count in found
            ]

        return self._solved(task)

    def ground_mean(self, observable: Operator) -> sp.Expr:
        """Return the mean in the one ground state, as the slope of its energy by a source.

        The source enters at a power of g that is too high to change which state is lowest.
        """
        source, late = sp.Dummy(real=True), self.g**self.order
        sourced = self.hamiltonian + observable * source * late
        deeper = self._replace(hamiltonian=sourced, order=2 * self.order)
        ((energy, _),) = deeper.energies(only_lowest=True)
        return self._summed(taylor(derivative(energy, source), self.g, deeper.order)[self.order :])
