"""The back end of a manifold that is given by observables and a reference state."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property

import sympy as sp
from flint import arb

from gibbsym.aliases import Array
from gibbsym.errors import GibbsymError, InfeasibleError, NoClosedFormError
from gibbsym.gibbs.closed.inverse import invert
from gibbsym.gibbs.closed.log_partition import TracedForm
from gibbsym.gibbs.manifold.backend import FEASIBILITY_BITS, Backend
from gibbsym.gibbs.manifold.reference import Reference
from gibbsym.gibbs.numeric.ball_moments import Certified, certify
from gibbsym.gibbs.numeric.compiled.moments import Compiled
from gibbsym.gibbs.numeric.family import Family
from gibbsym.gibbs.numeric.fit.fit import Fitter
from gibbsym.gibbs.numeric.numeric_model import (
    USE_SERIES,
    NumericModel,
    by_energies,
    has_numbers,
    numerical,
)
from gibbsym.gibbs.spectrum.charpoly import USE_NUMBERS
from gibbsym.gibbs.spectrum.factors import Factor
from gibbsym.symbolic.algebra.compact.tidy import Tidier
from gibbsym.symbolic.calculus.removable import value_at
from gibbsym.symbolic.core.traversal import entries_of, symbols_of
from gibbsym.symbolic.domain import Domain
from gibbsym.symbolic.numeric.moment_sources import Known, register
from gibbsym.symbolic.operators.convert import aligned, named_observables
from gibbsym.symbolic.operators.foreign import is_qiskit
from gibbsym.symbolic.operators.span import parts_of


class OperatorBackend(Backend):
    """The back end that computes ln Z and its derivatives from traces of exp(X − λ·G).

    It also registers itself as the `MomentSource` of its closed forms, so that `lambdify` can
    evaluate them from the energies and not from the printed expression.
    """

    def __init__(
        self,
        observables: Iterable[object],
        reference: Reference,
        lagrange: tuple[sp.Symbol, ...] | None,
    ) -> None:
        if isinstance(observables, Iterator):
            observables = list(observables)
        named = named_observables(observables)
        operators = aligned(list(named.values()), reference.space)
        space = operators[0].space if operators else reference.space
        if space is None:
            raise GibbsymError(
                "without observables the size is unknown; give a reference state or a system"
            )
        self.observables = dict(zip(named, operators, strict=True))
        given = observables.values() if isinstance(observables, Mapping) else observables
        self.from_qiskit = [op for op, x in zip(operators, given, strict=True) if is_qiskit(x)]
        self.labels = _pauli_labels(observables) or list(named)
        self._model = NumericModel(space, operators, reference.exponent_on(space))
        self._reference, self._chosen_lagrange = reference, lagrange
        if lagrange is not None and len(lagrange) != len(named):
            raise GibbsymError(f"expected {len(named)} Lagrange parameters, got {len(lagrange)}")
        if self.couplings:
            symbols_of(*self.couplings, *self.lagrange)  # refuses two symbols with one name
            if both := self.couplings & set(self.lagrange):
                raise GibbsymError(f"{both} is both a coupling and a Lagrange parameter")

    @cached_property
    def lagrange(self) -> tuple[sp.Symbol, ...]:
        if self._chosen_lagrange is not None:
            return self._chosen_lagrange
        return tuple(sp.Symbol(f"lambda_{name}", real=True) for name in self.observables)

    def require_resolved(self, lam: Array) -> None:
        self.model.require_resolved(lam)

    @property
    def couplings(self) -> set[sp.Symbol]:
        return {symbol for op in self.model.parts for symbol in op.free_symbols}

    @property
    def independent(self) -> list[int]:
        return self._fitter.pivots

    @property
    def model(self) -> NumericModel:
        return self._model

    @property
    def reference(self) -> Reference:
        return self._reference

    # Closed forms

    @cached_property
    def closed(self) -> TracedForm:
        return TracedForm(*self.model.split, self.lagrange, self.reference.mean)

    @cached_property
    def _closed_moments(self) -> dict[int, tuple[sp.Basic, list[Known]]]:
        """A cache of each order's closed form, which also keeps its `register` entries alive."""
        return {}

    def closed_moment(self, order: int) -> sp.Basic:
        if order not in self._closed_moments:
            try:
                form = self.closed.quantity(order)
            except NoClosedFormError as error:
                if all(map(_has_numbers, self.model.split[0])):
                    raise
                raise NoClosedFormError(str(error).replace(USE_NUMBERS, USE_SERIES)) from None
            self._closed_moments[order] = (
                form,
                [] if self.couplings else register(form, self, order),
            )
        return self._closed_moments[order][0]

    def inverse(self, means: list[sp.Expr] | None, domain: Domain) -> sp.ImmutableMatrix:
        stand_ins = self.mean_symbols
        values = stand_ins if means is None else means
        tidier = Tidier(domain, dict(zip(stand_ins, values, strict=True)))
        found = list(map(tidier, invert(self.closed.factors, self.lagrange, stand_ins, values)))
        if any(x.is_number and x.is_extended_real is False for x in found):
            raise InfeasibleError(f"no state has the means {values}")
        return sp.ImmutableMatrix(len(found), 1, found)

    # Numbers

    @property
    def family(self) -> Family:
        return self.model.family

    @cached_property
    def _certified(self) -> Certified:
        return Certified(self.model)

    def ball_moments(self, point: Sequence[sp.Expr], order: int) -> list[Array]:
        return self._certified.moments(point, order)

    @cached_property
    def _fitter(self) -> Fitter:
        return Fitter(self.model)

    def fit_floats(self, means: Array) -> Array:
        return self._fitter.fit(means)

    def fit_digits(self, means: list[sp.Expr], bits: int) -> list[sp.Expr]:
        return self._fitter.fit_digits(means, bits)

    def fit_exactly(self, means: list[sp.Expr]) -> list[sp.Expr]:
        if self.couplings:
            return list(self.inverse(means, Domain()))
        rough = self.fit_digits(means, FEASIBILITY_BITS)  # refuses means that no state has
        if not any(rough):
            return rough
        try:
            return list(self.inverse(means, Domain()))
        except NoClosedFormError:
            return self._fitter.fit_exactly(means, [f"{x.name}_star" for x in self.lagrange])

    # What `lambdify` evaluates in place of the printed forms: see `MomentSource`

    @property
    def symbols(self) -> tuple[sp.Symbol, ...]:
        """The λ, in the order that `floats` and `balls` take them."""
        return self.lagrange

    @cached_property
    def floats(self) -> Compiled:
        """The fast evaluator of ln Z, g and C in floats, built from exact energies where known."""
        families = [by_energies(s) or numerical(s.factor) for s in self.closed.factors]
        return Compiled(self.model.product(families))

    def balls(self, point: list[sp.Expr], order: int, bits: int) -> list[arb]:
        """Return the certified entries of ln Z, g or C at one point."""

        def exactly() -> list[sp.Expr]:
            values = dict(zip(self.lagrange, point, strict=True))
            return entries_of(value_at(self.closed.quantity(order), values, Tidier(None, values)))

        return list(certify(lambda: self.ball_moments(point, order)[order], bits, exactly).flat)


def _has_numbers(factor: Factor) -> bool:
    """Could this subsystem be evaluated numerically, whatever values its couplings were given?"""
    parts = [part for op in factor.parts for part in parts_of(op).values()]
    return not parts or has_numbers(parts)


def _pauli_labels(observables: Iterable[object]) -> list[str]:
    """Return the observables if they are a list of strings such as "XZ", and otherwise []."""
    if not isinstance(observables, list | tuple):
        return []
    return list(observables) if all(isinstance(x, str) for x in observables) else []
