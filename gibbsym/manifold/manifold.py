"""The Gibbs manifold of some observables and a reference state (Appendices B and C)."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import sympy as sp

from gibbsym.algebra.tidy import Tidier, tidy
from gibbsym.aliases import Intervals
from gibbsym.errors import GibbsymError, InfeasibleError, NoClosedFormError
from gibbsym.evaluate.known import remember
from gibbsym.exact.derivative import derivative
from gibbsym.exact.domain import Domain
from gibbsym.exact.numbers import exact
from gibbsym.exact.precision import digit_bits
from gibbsym.exact.trees import symbol_list, symbols_of
from gibbsym.manifold.entropy import relative_entropy
from gibbsym.manifold.geometry import Chart, scalar_curvature
from gibbsym.manifold.level import Level
from gibbsym.manifold.projection import relevant_part
from gibbsym.manifold.reference import as_reference
from gibbsym.manifold.source import EnergySource
from gibbsym.manifold.state import DigitState, ExactState, FloatState, GibbsState, LimitState
from gibbsym.manifold.values import exact_row, numbers
from gibbsym.operators.convert import aligned, named_observables
from gibbsym.operators.operator import Operator
from gibbsym.operators.span import independent
from gibbsym.operators.words import IDENTITY
from gibbsym.solve.certified import Certified
from gibbsym.solve.family import Array, Family
from gibbsym.solve.fit import Fitter
from gibbsym.solve.model import Model
from gibbsym.spectrum.closed import ClosedForm, TracedForm
from gibbsym.spectrum.inverse import invert
from gibbsym.spectrum.response import expectation
from gibbsym.tex.write.display import equations


class GibbsManifold:
    """The states ρ = exp(ln σ − ⟨ln σ⟩ − Σ λᵃ Gₐ)/Z (B5, B6).

    `observables` is a list, or a dict by name, of anything that `gs.operator` takes. `reference`
    is a density matrix, positive weights, a Gibbs state or a system; it is uniform by default.
    `lagrange` gives your own symbols. Closed forms are derived on first use.

    >>> GibbsManifold({"z": "Z"}).expectations
    Matrix([[-tanh(lambda_z)]])
    """

    def __init__(self, observables: Any, reference: Any = None, lagrange: Any = None) -> None:
        named, self.reference = named_observables(observables), as_reference(reference)
        operators = aligned(list(named.values()), self.reference.space)
        space = operators[0].space if operators else self.reference.space
        if space is None:
            raise GibbsymError(
                "without observables the size is unknown; give a reference state or a system"
            )
        base = self.reference.exponent
        self.observables = dict(zip(named, operators, strict=True))
        spelt = isinstance(observables, list | tuple) and all(
            isinstance(x, str) for x in observables
        )
        self.labels = list(observables if spelt else named)  # for tables
        self.model = Model(space, operators, base and base.on(space))
        self.domain = Domain()
        self._indexed: dict[int, Any] = {}
        if lagrange is not None:
            self.lagrange = symbol_list(lagrange, "the Lagrange parameters")
            if len(self.lagrange) != len(named):
                raise GibbsymError(
                    f"expected {len(named)} Lagrange parameters, got {len(self.lagrange)}"
                )
        if free := self.couplings:
            symbols_of(*free, *self.lagrange)
            if free & set(self.lagrange):
                raise GibbsymError(
                    f"{free & set(self.lagrange)} is both a coupling and a Lagrange parameter"
                )

    @classmethod
    def from_log_partition(
        cls, expr: Any, lagrange: Any, domain: Intervals | None = None
    ) -> "GibbsManifold":
        """Return the manifold with this ln Z, which may hold sums, integrals and other symbols."""
        from gibbsym.manifold.given import GivenManifold  # a subclass

        return GivenManifold(expr, lagrange, domain)

    @cached_property
    def lagrange(self) -> tuple[sp.Symbol, ...]:
        return tuple(sp.Symbol(f"lambda_{name}", real=True) for name in self.observables)

    @cached_property
    def _fitter(self) -> Fitter:
        return Fitter(self.model)

    @property
    def independent(self) -> list[int]:
        """The positions of the first observables that are linearly independent, with 1."""
        return self._fitter.pivots

    @property
    def dimension(self) -> int:
        """The number of independent observables (C1)."""
        return len(self.independent)

    @cached_property
    def level(self) -> Level:
        return Level(self.model.observables, self.model.space)

    def has_reference_of(self, other: "GibbsManifold") -> bool:
        bases = [m.model.parts[m.model.size :] for m in (self, other)]
        if bases[0] == bases[1] if not all(bases) else bases[0][0] is bases[1][0]:
            return True
        if not any(op.free_symbols for base in bases for op in base):
            return bool(
                relative_entropy(
                    self.at(np.zeros(len(self.lagrange))), other.at(np.zeros(len(other.lagrange)))
                )
                < 1e-20
            )
        return all(bases) and not Level([bases[0][0] - bases[1][0]]).observables

    def __contains__(self, state: Any) -> bool:
        """Is this exact state or density matrix on the manifold?"""
        logarithm = as_reference(state).exponent or Operator(self.model.space, {})
        return logarithm - (self.model.base or 0) in self.level

    # Closed forms

    @cached_property
    def closed(self) -> ClosedForm:
        return TracedForm(*self.model.split, self.lagrange, self.reference.mean)

    def _quantity(self, order: int) -> Any:
        value = self.closed.quantity(order)
        if order not in self._indexed and not self.couplings:
            self._indexed[order] = remember(value, self._source, order)
        return value

    @cached_property
    def _source(self) -> EnergySource:
        return EnergySource(self)

    @property
    def partition_function(self) -> sp.Expr:
        return self.closed.partition_function

    @property
    def log_partition(self) -> sp.Expr:
        return self._quantity(0)

    @property
    def expectations(self) -> sp.ImmutableMatrix:
        """The column g = −∂ ln Z/∂λ (C2)."""
        return self._quantity(1)

    @property
    def correlation(self) -> sp.ImmutableMatrix:
        """The Kubo-Mori correlation matrix, which is the Hessian of ln Z (C5)."""
        return self._quantity(2)

    @cached_property
    def entropy(self) -> sp.Expr:
        """S = ln Z + λ·g (G2)."""
        linear = sp.Add(*(x * g for x, g in zip(self.lagrange, self.expectations, strict=True)))
        if len(self.closed.potentials) == 1 and self.closed.potentials[0].is_small:
            linear = tidy(linear, self.domain)
        return self.log_partition + linear

    @cached_property
    def scalar_curvature(self) -> sp.Expr:
        return scalar_curvature(self.closed, self.independent, self.domain)

    def cumulant(self, *which: int | str | sp.Symbol) -> sp.Expr:
        """Return a joint cumulant, (−∂)ⁿ ln Z. Observables go by position, name or λ."""
        places: dict[Any, int] = {}
        for keys in (range(len(self.lagrange)), self.observables, self.lagrange):
            places |= {key: i for i, key in enumerate(keys)}
        if not which or any(key not in places for key in which):
            raise GibbsymError(f"a cumulant needs one or more of {list(places)}, got {which}")
        return self.closed.cumulant([places[key] for key in which])

    def coefficients(self, probe: Operator) -> tuple[sp.Expr, list[sp.Expr]] | None:
        """Return c and w such that the observable is c + w·G, or None if it is not in the level."""
        own = self.model.observables
        pivots, echelon = independent([*own, probe])
        if len(own) in pivots:
            return None
        weights = [sp.S.Zero] * len(own)
        for row, pivot in enumerate(pivots):
            weights[pivot] = echelon[row, len(own)]
        traces = [op.terms.get(IDENTITY, sp.S.Zero) for op in [*own, probe]]
        return traces[-1] - sp.Add(*(w * t for w, t in zip(weights, traces, strict=False))), weights

    def expectation_of(self, probe: Operator) -> sp.Expr:
        if probe.is_hermitian and (found := self.coefficients(probe)):
            return found[0] + sp.Add(
                *(w * self.closed.cumulant([a]) for a, w in enumerate(found[1]) if w != 0)
            )
        return expectation(probe, [*self.lagrange, -1][: len(self.model.parts)], self.model.parts)

    def expect(self, value: Any) -> sp.Expr:
        """Return the expectation value of any observable of the system, in closed form."""
        return self.state().expect(value)

    def response(self, value: Any) -> sp.ImmutableMatrix:
        """Return the column ∂⟨A⟩/∂λ = −⟨δG;A⟩ (C3)."""
        mean, tidier = self.expect(value), Tidier(self.domain)
        return sp.ImmutableMatrix([tidier(derivative(mean, x)) for x in self.lagrange])

    def copies(self, count: Any) -> "GibbsManifold":
        """Return the manifold of so many independent copies, with the totals as observables."""
        if exact(count).is_nonpositive:
            raise GibbsymError(f"the number of copies must be positive, got {count}")
        return self.from_log_partition(
            exact(count) * self.log_partition, self.lagrange, self.domain.intervals
        )

    def inverse(self, means: Any = None, domain: Intervals | None = None) -> sp.ImmutableMatrix:
        """Return λ as a function of the expectation values, by default the symbols g_<name>."""
        names = self.observables or range(1, len(self.lagrange) + 1)
        stand_ins = [sp.Symbol(f"g_{name}", real=True) for name in names]
        values = stand_ins if means is None else exact_row(self, means)
        if not isinstance(self.closed, TracedForm):
            raise NoClosedFormError(
                "λ(g) is derived from operators only; use `fit` with numbers, or start from λ"
            )
        tidier = Tidier(Domain(domain), dict(zip(stand_ins, values, strict=True)))
        found = invert(self.closed.factors, self.lagrange, stand_ins, values)
        result = sp.ImmutableMatrix(len(found), 1, [tidier(x) for x in found])
        if any(x.is_number and x.is_extended_real is False for x in result):
            raise InfeasibleError(f"no state has the means {list(values)}")
        return result

    # States

    def state(
        self, lagrange: Any = None, expectations: Any = None, domain: Intervals | None = None
    ) -> ExactState:
        """Return an exact or symbolic state, by its λ or by its expectation values."""
        if lagrange is not None and expectations is not None:
            raise GibbsymError("give either `lagrange` or `expectations`, not both")
        if expectations is None:
            values = self.lagrange if lagrange is None else exact_row(self, lagrange)
        elif symbols_of(*(means := exact_row(self, expectations))):
            values = self.inverse(means, domain)
        else:
            values = list(self._exact_fit(means))
        inherited = {x: self.domain.intervals[x] for x in values if x in self.domain.intervals}
        others = {x: r for x, r in self.domain.intervals.items() if x not in self.lagrange}
        state = ExactState(
            self, list(values), Domain(inherited | others | dict(Domain(domain).intervals))
        )
        if expectations is not None:
            state.expectations = sp.ImmutableMatrix(len(means), 1, means)
        return state

    def _exact_fit(self, means: list[sp.Expr]) -> Sequence[sp.Expr]:
        if not self.couplings and not any(rough := self._fit_digits(means, 64)):
            return rough  # the fit also refuses means that no state has
        try:
            return list(self.inverse(means))
        except NoClosedFormError:
            if self.couplings or not isinstance(self.closed, TracedForm):
                raise
        return self._fitter.fit_exactly(means, [f"{x.name}_star" for x in self.lagrange])

    @property
    def couplings(self) -> set[sp.Symbol]:
        """The free symbols other than λ."""
        return {s for op in self.model.parts for s in op.free_symbols}

    def chart(
        self,
        coordinates: Any,
        lagrange: Any = None,
        expectations: Any = None,
        domain: Intervals | None = None,
    ) -> Chart:
        """Return the chart in which λ, or else the expectation values, are these expressions."""
        return Chart(
            symbol_list(coordinates, "coordinates"), self.state(lagrange, expectations, domain)
        )

    def at(self, values: Any, digits: int | None = None) -> GibbsState:
        """Return the state with these λ. The last axis is the parameters, and the rest a batch.

        With `digits`, its attributes are certified mpmath numbers. With symbols, they are exact.
        """
        if (array := numbers(self, values, digits)) is None:
            return self.state(values)
        self._check_point(array)
        if digits is not None:
            return DigitState(self, array, digits)
        if np.isnan(array).any():
            raise GibbsymError("a Lagrange parameter is NaN")
        return (FloatState if np.isfinite(array).all() else LimitState)(self, array.copy())

    def _check_point(self, array: Array) -> None:
        self.family  # noqa: B018  (a system past the limits is refused now, not on first use)

    def fit(self, means: Any, digits: int | None = None) -> GibbsState:
        """Return the state with these expectation values; of redundant λ, the least in norm.

        Raises BoundaryError, InfeasibleError or ConvergenceError if there is none to return.
        """
        if (array := numbers(self, means, digits)) is None:
            return self.state(expectations=means)
        if digits is not None:
            points = np.empty(array.shape, object)
            for index in np.ndindex(array.shape[:-1]):
                points[index] = self._fit_digits(list(array[index]), digit_bits(digits) + 32)
            return DigitState(self, points, digits)
        if not np.isfinite(array).all():
            raise GibbsymError("the means must be finite numbers")
        if not array.size:
            return FloatState(self, array)
        columns = np.ascontiguousarray(array.reshape(-1, len(self.lagrange)).T)
        return FloatState(self, self._fit_floats(columns).T.reshape(array.shape))

    def _fit_floats(self, targets: Array) -> Array:
        return self._fitter.fit(targets)

    def _fit_digits(self, means: list[sp.Expr], bits: int) -> list[sp.Expr]:
        return self._fitter.fit_digits(means, bits)

    def project(
        self, rho: Any, digits: int | None = None, order: tuple[sp.Symbol, int] | None = None
    ) -> GibbsState:
        """Return the relevant part of a state, density matrix or list of probabilities (B2).

        With `order=(ε, n)`, for a state that tends to the reference as ε → 0, λ is a series up to
        terms of order εⁿ. That needs no closed form for λ(g).
        """
        return relevant_part(self, rho, digits, order)

    # Numerical routes

    @property
    def family(self) -> Family:
        return self.model.family

    @cached_property
    def certified(self) -> Certified:
        return Certified(self.model)

    def ball_moments(self, point: Sequence[sp.Expr], order: int) -> list[Any]:
        return self.certified.moments(point, order)

    def __repr__(self) -> str:
        return f"GibbsManifold(lagrange={self.lagrange})"

    def _repr_latex_(self) -> str | None:
        try:
            return equations([(r"\ln Z", self.log_partition)])
        except NoClosedFormError:
            return None
