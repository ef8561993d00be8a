"""The Gibbs manifold of some observables and a reference state (Appendices B and C)."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import sympy as sp
from flint import ctx

from gibbsym.algebra.balls import digit_bits
from gibbsym.algebra.calculus import derivative
from gibbsym.algebra.closing import close
from gibbsym.algebra.domain import Domain, Intervals
from gibbsym.algebra.exact import entries_of, exact, substitute, symbol_list, symbols_of
from gibbsym.algebra.series import truncated
from gibbsym.algebra.tidy import Tidier, tidy
from gibbsym.errors import GibbsymError, NoClosedFormError
from gibbsym.evaluate.certified import enclose
from gibbsym.evaluate.known import remember
from gibbsym.evaluate.lambdify import exact_array, float_array
from gibbsym.manifold.entropy import density, relative_entropy, spectrum
from gibbsym.manifold.geometry import Chart, scalar_curvature
from gibbsym.manifold.level import Level
from gibbsym.manifold.reference import as_reference
from gibbsym.manifold.state import DigitState, ExactState, FloatState, GibbsState, LimitState
from gibbsym.operators.convert import aligned, named_observables
from gibbsym.operators.operator import Operator
from gibbsym.operators.span import independent
from gibbsym.operators.words import IDENTITY
from gibbsym.solve.certified import Certified, certify
from gibbsym.solve.compiled import Compiled
from gibbsym.solve.family import Array, Family, Formula
from gibbsym.solve.fit import Fitter, Solver, polish
from gibbsym.solve.model import Model, by_levels, numerical
from gibbsym.spectrum.closed import ClosedForm, GivenForm, TracedForm
from gibbsym.spectrum.inverse import invert
from gibbsym.spectrum.response import expectation
from gibbsym.tex.display import equations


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
        self.model = Model(space, operators, base and base.on(space))
        self.domain, self._indexed = Domain(), {}  # type: ignore[var-annotated]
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
        return _GivenManifold(expr, lagrange, domain)

    @cached_property
    def lagrange(self) -> tuple[sp.Symbol, ...]:
        return tuple(sp.Symbol(f"lambda_{name}", real=True) for name in self.observables)

    @property
    def _count(self) -> int:
        return self.model.size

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
                relative_entropy(self.at(np.zeros(self._count)), other.at(np.zeros(other._count)))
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
    def _source(self) -> "_Levels":
        return _Levels(self)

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
        for keys in (range(self._count), self.observables, self.lagrange):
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
        return self.from_log_partition(
            exact(count) * self.log_partition, self.lagrange, self.domain.intervals
        )

    def inverse(self, means: Any = None, domain: Intervals | None = None) -> sp.ImmutableMatrix:
        """Return λ as a function of the expectation values, by default the symbols g_<name>."""
        names = self.observables or range(1, self._count + 1)
        stand_ins = [sp.Symbol(f"g_{name}", real=True) for name in names]
        values = stand_ins if means is None else self._exact_row(means)
        if not isinstance(self.closed, TracedForm):
            raise NoClosedFormError(
                "λ(g) is derived from operators only; give the chart by `lagrange`"
            )
        tidier = Tidier(Domain(domain), dict(zip(stand_ins, values, strict=True)))
        found = invert(self.closed.factors, self.lagrange, stand_ins)
        return sp.ImmutableMatrix(len(found), 1, [tidier(x) for x in found])

    # States

    def state(
        self, lagrange: Any = None, expectations: Any = None, domain: Intervals | None = None
    ) -> ExactState:
        """Return an exact or symbolic state, by its λ or by its expectation values."""
        if lagrange is not None and expectations is not None:
            raise GibbsymError("give either `lagrange` or `expectations`, not both")
        if expectations is None:
            values = self.lagrange if lagrange is None else self._exact_row(lagrange)
        elif symbols_of(*(means := self._exact_row(expectations))):
            values = self.inverse(means, domain)
        else:
            values = self._exact_fit(means)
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

    def _ordered(self, values: Any) -> Any:
        """Values come in the order of the observables, or in a dict by name or by λ."""
        if isinstance(values, sp.MatrixBase):
            return list(values) if 1 in values.shape else values.tolist()
        if not isinstance(values, Mapping):
            return values
        for keys in (list(self.observables), self.lagrange):
            if set(keys) == set(values):
                return np.stack(
                    np.broadcast_arrays(*(np.array(values[k], object) for k in keys)), -1
                )
        raise GibbsymError(
            f"expected a value for each of {list(self.observables or self.lagrange)}, got {list(values)}"
        )

    def _checked(self, array: Array) -> Array:
        array = array.reshape(1) if array.ndim == 0 else array
        if array.shape[-1] != self._count:
            raise GibbsymError(
                f"expected {self._count} values along the last axis, one for each observable, got shape {array.shape}"
            )
        return array

    def _exact_row(self, values: Any) -> list[sp.Expr]:
        array = self._checked(exact_array(self._ordered(values)))
        if array.ndim > 1:
            raise GibbsymError("an exact state is a single one, not a batch")
        return list(array)

    def _numbers(self, values: Any, digits: int | None) -> Array | None:
        """Return floats, or exact numbers if digits are wanted; None if there are symbols."""
        ordered = self._ordered(values)
        if not (isinstance(ordered, np.ndarray) and ordered.dtype.kind in "fiu" and digits is None):
            array = np.array(ordered, object)
            if any(isinstance(x, sp.Basic) and x.free_symbols for x in array.flat):
                return None
        array = self._checked(float_array(ordered) if digits is None else exact_array(ordered))
        if digits is not None and not all(x.is_real for x in array.flat):
            raise GibbsymError("expected finite real numbers")
        return array

    def at(self, values: Any, digits: int | None = None) -> GibbsState:
        """Return the state with these λ. The last axis is the parameters, and the rest a batch.

        With `digits`, its attributes are certified mpmath numbers. With symbols, they are exact.
        """
        if (array := self._numbers(values, digits)) is None:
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
        if (array := self._numbers(means, digits)) is None:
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
        columns = np.ascontiguousarray(array.reshape(-1, self._count).T)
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
        operators, domain = self.model.observables, None
        if isinstance(rho, GibbsState):
            means = [rho.expect(op) for op in operators]
            digits, domain = digits or getattr(rho, "digits", None), getattr(rho, "domain", None)
        else:
            state = density(rho)
            state.space.join(self.model.space)
            if not state.free_symbols:
                spectrum(state)
            means = [_mean(state, op, bool(digits or state.free_symbols)) for op in operators]
        if order:
            return self._series_fit(means, *order, Domain(domain))
        if (isinstance(rho, ExactState) and not digits) or symbols_of(
            *(g for g in means if isinstance(g, sp.Basic))
        ):
            return self.state(expectations=means, domain=domain)
        batch = getattr(rho, "shape", ()) if isinstance(rho, GibbsState) else ()
        return self.fit(np.moveaxis(np.array(means).reshape(len(means), *batch), 0, -1), digits)

    def _series_fit(
        self, means: list[sp.Expr], eps: sp.Symbol, order: int, domain: Domain
    ) -> ExactState:
        """Each step of Newton's method with the Hessian at σ gains one order."""
        tidier, lam = Tidier(domain), sp.zeros(self._count, 1)

        def series(expr: sp.Expr, n: int) -> sp.Expr:
            terms = sp.Add.make_args(truncated(expr, eps, n, domain))
            return sp.Add(
                *(
                    tidier(term.subs(eps, 1)) * eps ** term.as_coeff_exponent(eps)[1]
                    for term in terms
                )
            )

        inverse = self.state(lam).correlation.applyfunc(lambda c: series(c, 1)).inv()
        for n in range(1, order + 1):
            here = dict(zip(self.lagrange, lam, strict=True))
            start = (
                self.state(lam).expectations
                if not any(lam)
                else self.expectations.applyfunc(lambda g: substitute(g, here))
            )  # noqa: B023
            misses = (start - sp.Matrix(means)).applyfunc(lambda g: series(g, n))  # noqa: B023
            if n == 1 and any(misses):
                raise GibbsymError(
                    f"a series needs a state that tends to the reference as {eps} → 0"
                )
            lam = (lam + inverse * misses).applyfunc(lambda x: series(x, n))  # noqa: B023
        return ExactState(self, list(lam), domain)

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


def _mean(state: Operator, op: Operator, exactly: bool) -> Any:
    if exactly:
        entries = op.entries()
        return sp.expand(
            sp.Add(*(v * entries.get((j, i), 0) for (i, j), v in state.entries().items()))
        )
    if state.is_diagonal:
        return state.diagonal() @ op.diagonal()
    rows, columns, values = op.triplets()
    return (state.numpy()[columns, rows] @ values).real


class _Levels:
    """What `lambdify` uses in place of the printed closed forms."""

    def __init__(self, manifold: GibbsManifold) -> None:
        self.manifold, self.symbols = manifold, manifold.lagrange

    @cached_property
    def floats(self) -> Compiled:
        solved = self.manifold.closed.factors  # type: ignore[attr-defined]
        return Compiled(
            self.manifold.model.product([by_levels(s) or numerical(s.factor) for s in solved])
        )

    def balls(self, point: list[sp.Expr], order: int, bits: int) -> list[Any]:
        manifold = self.manifold
        found = certify(
            lambda: manifold.ball_moments(point, order)[order],
            bits,
            lambda: entries_of(manifold.state(point)._moment(order)),
        )
        return list(found.flat)


class _GivenManifold(GibbsManifold):
    """A manifold known by its ln Z alone."""

    def __init__(self, expr: Any, lagrange: Any, domain: Intervals | None) -> None:
        self.lagrange, self.domain = (
            symbol_list(lagrange, "the Lagrange parameters"),
            Domain(domain),
        )
        self.observables, given = {}, exact(expr)
        if unused := set(self.lagrange) - set(symbols_of(given, *self.lagrange)).intersection(
            given.free_symbols
        ):
            raise GibbsymError(f"ln Z does not depend on {sorted(map(str, unused))}")
        tidier, closed = Tidier(self.domain), close(given, self.domain)
        self.closed = GivenForm(given if closed == given else tidier(closed), self.lagrange, tidier)

    def __getattr__(self, name: str) -> Any:
        if name in ("model", "reference"):
            raise GibbsymError(
                "this manifold is known only by its ln Z, so it has no operators or matrices"
            )
        raise AttributeError(name)

    @property
    def _count(self) -> int:
        return len(self.lagrange)

    @property
    def couplings(self) -> set[sp.Symbol]:
        return set(symbols_of(self.log_partition)) - set(self.lagrange)

    def _quantity(self, order: int) -> Any:
        return self.closed.quantity(order)

    @cached_property
    def independent(self) -> list[int]:  # type: ignore[override]
        point = next(self.domain.generic_points(symbols_of(self.log_partition), 1))
        entries = enclose(list(self.correlation), point, 200, underflow=True)
        matrix, chosen = np.array(entries, object).reshape(self._count, -1), []  # type: ignore[var-annotated]
        with ctx.workprec(200):
            for i in range(self._count):
                if not matrix[i, i].contains(0):
                    chosen.append(i)
                    matrix = matrix - np.outer(matrix[i], matrix[i]) / matrix[i, i]
        return chosen

    @cached_property
    def family(self) -> Family:  # type: ignore[override]
        if free := sorted(map(str, self.couplings)):
            raise GibbsymError(
                f"numbers need a value for {free}; pass the closed forms to gs.lambdify"
            )
        return Formula(self.lagrange, self._quantity, [self.domain.range(x) for x in self.lagrange])

    def _check_point(self, array: Array) -> None:
        for x, values in zip(self.lagrange, np.moveaxis(array, -1, 0).astype(float), strict=True):
            low, high = map(float, self.domain.range(x))
            if not ((low < values) & (values < high)).all():
                raise GibbsymError(f"{x} must lie between {low} and {high}")
        super()._check_point(array)

    def ball_moments(self, point: Sequence[sp.Expr], order: int) -> list[Any]:
        return self.family.balls(point, order)  # type: ignore[attr-defined]

    @cached_property
    def _solver(self) -> Solver:
        if self.dimension < self._count:
            raise GibbsymError("the parameters of this ln Z are redundant; leave some out to fit")
        start = np.array([float(self.domain.at(x, sp.S.Half)) for x in self.lagrange])
        return Solver(
            self.family, self.family.moments(start[:, None], 2)[2][..., 0], start, bounded=False
        )

    def _fit_floats(self, targets: Array) -> Array:
        return self._solver.fit(targets)

    def _fit_digits(self, means: list[sp.Expr], bits: int) -> list[sp.Expr]:
        return polish(self.ball_moments, self._fit_floats, means, bits)
