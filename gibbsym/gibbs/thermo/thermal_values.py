"""Thermodynamic quantities as numbers, from closed forms or straight from the operators."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Protocol

import numpy as np
import sympy as sp

from gibbsym.aliases import Array, Foreign
from gibbsym.errors import GibbsymError
from gibbsym.gibbs.gaussian.state import GaussianState
from gibbsym.gibbs.numeric.family import Family
from gibbsym.gibbs.numeric.too_cold import require_resolved
from gibbsym.gibbs.structure.symmetry import all_commute, is_charge
from gibbsym.gibbs.thermo.thermal_state import GaussianSetting, ThermalSetting
from gibbsym.symbolic.core.numbers import exact
from gibbsym.symbolic.core.traversal import substitute
from gibbsym.symbolic.derivative import derivative
from gibbsym.symbolic.domain import Domain
from gibbsym.symbolic.numeric.lambdify import lambdify
from gibbsym.symbolic.operators.coefficients import machine_number
from gibbsym.symbolic.operators.explicit import Explicit
from gibbsym.symbolic.operators.operator import Operator
from gibbsym.symbolic.operators.span import Parts, combination, parts_of

KEPT_FAMILIES = 4
#: A variance below this share of the squares from which it came has fewer than nine digits.
CANCELLATION = 1e-6


class Potentials(Protocol):
    """The attributes of a `Thermodynamics` that `ThermalValues` reads: its symbols, β and k_B."""

    variable: sp.Symbol
    conserved: tuple[sp.Symbol, ...]
    controls: tuple[sp.Symbol, ...]
    constants: tuple[sp.Symbol, ...]
    domain: Domain
    _thermal: sp.Expr
    _unit: sp.Expr

    @property
    def _operators(self) -> ThermalSetting: ...


class ThermalValues:
    """The quantities of a `Thermodynamics` under the same names, as floats or arrays of them.

    Take it from `Thermodynamics.at`. Each quantity is worked out on first use.

    Examples
    --------
    >>> import gibbsym as gs, sympy as sp
    >>> B, T = sp.symbols("B T")
    >>> gs.thermodynamics(sp.diag(-B, B), 1 / T).at({B: 1, T: [1, 2]}).energy
    array([-0.76159416, -0.46211716])
    """

    def __init__(self, source: Potentials, values: Mapping[sp.Symbol, Foreign]) -> None:
        symbols = {*source._thermal.free_symbols, *source.conserved, *source.controls}
        symbols.update(source.constants)
        if not isinstance(values, Mapping) or set(values) != symbols:
            raise GibbsymError(
                f"`at` takes a dict with values for {sorted(symbols, key=str)}, "
                "whose keys are the SymPy symbols themselves"
            )
        self._source, self._given = source, dict(values)
        self._point = {x: _floats(x, value, source.domain) for x, value in values.items()}
        try:
            self._shape = np.broadcast_shapes(*(x.shape for x in self._point.values()))
        except ValueError:
            raise GibbsymError("the shapes of the values do not broadcast together") from None
        for gap in source.domain.moving_gaps:
            if gap.free_symbols <= symbols and (self._evaluate(gap) < 0).any():
                raise GibbsymError(f"these values are outside the domain, on which {gap} > 0")

    def _evaluate(self, expr: sp.Expr) -> Array:
        if expr.is_Rational or expr.is_Symbol:
            value = self._point[expr] if expr.is_Symbol else machine_number(expr)
        else:
            value = lambdify(list(self._point), expr)(*self._point.values())
        return value + np.zeros(self._shape)

    def _closed(self, name: str, *arguments: object) -> Array:
        found = getattr(self._source, name)
        return self._evaluate(found(*arguments) if arguments else found)

    @cached_property
    def log_partition(self) -> Array:
        """ln Z."""
        return self._closed("log_partition")

    @cached_property
    def energy(self) -> Array:
        """The internal energy U."""
        return self._closed("energy")

    @cached_property
    def entropy(self) -> Array:
        """The entropy S."""
        return self._closed("entropy")

    @cached_property
    def grand_potential(self) -> Array:
        """A = U − TS − w·g."""
        return self._closed("grand_potential")

    @cached_property
    def free_energy(self) -> Array:
        """F = U − TS."""
        return self.grand_potential + self._work

    @cached_property
    def heat_capacity(self) -> Array:
        """T ∂S/∂T at fixed w and ξ."""
        return self._closed("heat_capacity")

    @cached_property
    def correlation_length(self) -> Array:
        """The correlation length of an infinite classical chain, in cells."""
        return self._closed("correlation_length")

    @property
    def _work(self) -> Array:
        return sum((self._point[w] * self.mean(w) for w in self._source.conserved), np.zeros(()))

    def mean(self, w: sp.Symbol) -> Array:
        """Return the mean of the observable that belongs to a conserved variable w."""
        return self._closed("mean", w)

    def force(self, control: sp.Symbol) -> Array:
        """Return ∂F/∂ξ for a control ξ."""
        return self._closed("force", control)

    def susceptibility(self, parameter: sp.Symbol) -> Array:
        """Return ∂M/∂B for a control B, or ∂N/∂μ for a conserved variable μ."""
        return self._closed("susceptibility", parameter)

    def expect(self, value: Foreign) -> Array:
        """Return the expectation value of an observable."""
        return self._closed("expect", value)

    @cached_property
    def state(self) -> GaussianState:
        """The state of free bosons without a cutoff, for the functions of `gs.information`."""
        if not isinstance(setting := self._source._operators, GaussianSetting):
            raise GibbsymError(
                "this state in numbers is a manifold's: use gs.GibbsManifold([H]).at([beta])"
            )
        return setting._replace(point=self._point).state()


def _floats(symbol: sp.Symbol, value: Foreign, domain: Domain) -> Array:
    try:
        found = np.asarray(exact(value) if isinstance(value, str) else value, float)
    except (TypeError, ValueError):
        raise GibbsymError(f"{symbol} needs a real number or an array, got {value!r}") from None
    low, high = map(float, domain.constant_bounds(symbol))
    # A coupling may lie on the edge of its range, as a positive field does at 0.
    if not (np.isfinite(found) & (low <= found) & (found <= high)).all():
        raise GibbsymError(f"{symbol} must be finite, and lie between {low} and {high}")
    return found


def require_one_of(symbol: sp.Symbol, allowed: tuple[sp.Symbol, ...]) -> None:
    """Raise an error unless `symbol` is one of the `allowed` symbols."""
    if not isinstance(symbol, sp.Symbol) or symbol not in allowed:
        raise GibbsymError(f"expected one of {allowed}, got {symbol}")


class Families:
    """Builds the numerical `Family` of a Hamiltonian H = Σ θ G, and caches the last few.

    Each θ is an expression in the couplings, and G the operator that it multiplies. A cached family
    keeps its eigenvalues, so that it need not be diagonalised again.
    """

    def __init__(self, hamiltonian: Operator, make: Callable[[list[Operator]], Family]) -> None:
        self.parts, self.make = parts_of(hamiltonian), make
        self._kept: dict[object, Family] = {}

    @cached_property
    def _always_apart(self) -> list[sp.Expr]:
        """The coefficients θ whose operators commute with all others, and so are never merged."""
        operators = list(self.parts.values())
        if len(operators) == 1:
            return list(self.parts)
        if any(isinstance(op, Explicit) for op in operators):
            return []
        if all_commute(operators):
            return list(self.parts)
        return [theta for theta, op in self.parts.items() if is_charge(op, operators)]

    def grouped(self, fixed: Mapping[sp.Symbol, sp.Expr]) -> Parts:
        """Return H as a map from θ to G, merging the terms whose symbols all have `fixed` values.

        The merged operator has θ = 1. The terms in `_always_apart` stay separate.
        """
        merged = [
            x for x in self.parts if x not in self._always_apart and x.free_symbols <= set(fixed)
        ]
        found = {theta: op for theta, op in self.parts.items() if theta not in merged}
        if merged:
            weights = [substitute(theta, fixed) for theta in merged]
            total = combination(weights, [self.parts[theta] for theta in merged])
            found[sp.S.One] = total + found.get(sp.S.One, 0)
        return found

    def family(self, parts: Parts, fixed: Mapping[sp.Symbol, sp.Expr]) -> Family:
        """Return the cached or new `Family` of the operators that `grouped(fixed)` returned."""
        merged = (theta for theta in self.parts if theta not in parts)
        key = tuple(parts), tuple(substitute(theta, fixed) for theta in merged)
        if key not in self._kept:
            self._kept = dict(list(self._kept.items())[1 - KEPT_FAMILIES :])
            self._kept[key] = self.make(list(parts.values()))
        return self._kept[key]


class _CachedMoments:
    """A family at a batch of λ = βθ. A call with order 0, 1 or 2 gives ln Z, g or C, cached."""

    def __init__(self, family: Family, parts: Parts, lam: Array) -> None:
        self.family, self.parts, self.lam = family, parts, lam
        self._known: list[Array] = []

    def __call__(self, order: int) -> Array:
        if len(self._known) <= order:
            self._known = self.family.moments(self.lam, max(order, self.family.free_order))
        return self._known[order]


class FromOperators(ThermalValues):
    """Thermodynamic quantities in floats, computed from the operators with no closed form.

    With H = Σ θ G, the thermal state is the Gibbs state of the observables G at λ = βθ. The
    quantities follow from its ln Z, means and correlation matrix.
    """

    def __init__(
        self,
        source: Potentials,
        values: Mapping[sp.Symbol, Foreign],
        families: Families,
        expect: Callable[[Foreign, list[Operator], Array], Array],
    ) -> None:
        super().__init__(source, values)
        self._families, self._expect = families, expect
        with np.errstate(all="ignore"):
            self._beta = self._evaluate(source._thermal)
        if not (np.isfinite(self._beta) & (self._beta > 0)).all():
            raise GibbsymError(f"β = {source._thermal} must be positive and finite")
        self._by_parts: dict[tuple[sp.Expr, ...], _CachedMoments] = {}
        self._main = self._moments()

    def _rows(self, exprs: Sequence[sp.Expr]) -> Array:
        return np.array([self._evaluate(x).ravel() for x in exprs])

    def _shaped(self, values: Array) -> Array:
        return values.reshape(self._shape)[()]

    def _moments(self, moving: sp.Symbol | None = None) -> _CachedMoments:
        """Return the evaluator of ln Z, g and C, with the terms of H merged where possible.

        Terms that depend on `moving`, or on a symbol with an array of values, stay separate
        observables.
        """
        single = (x for x, value in self._point.items() if not value.ndim and x != moving)
        fixed = {x: exact(self._given[x]) for x in single}
        parts = self._families.grouped(fixed)
        if (key := tuple(parts)) not in self._by_parts:
            family, lam = self._families.family(parts, fixed), self._rows(key) * self._beta.ravel()
            require_resolved(family, lam)
            self._by_parts[key] = _CachedMoments(family, parts, lam)
        return self._by_parts[key]

    def _slope(self, x: sp.Symbol, order: int = 1) -> Array:
        """Return the mean of the derivative of H − w·G by the symbol x, of the given order."""
        moments = self._moments(x)
        slopes = self._rows([derivative(theta, *[x] * order) for theta in moments.parts])
        return self._shaped((slopes * moments(1)).sum(0))

    def _variance(self, moments: _CachedMoments, weights: Array) -> Array:
        return self._shaped(np.einsum("an,abn,bn->n", weights, moments(2), weights))

    @cached_property
    def log_partition(self) -> Array:
        return self._shaped(self._main(0))

    @cached_property
    def energy(self) -> Array:
        return self._shaped((self._main.lam * self._main(1)).sum(0)) / self._beta + self._work

    @cached_property
    def entropy(self) -> Array:
        entropy = self._shaped(self._main.family.entropy(self._main.lam))
        return entropy * self._evaluate(self._source._unit)

    @cached_property
    def grand_potential(self) -> Array:
        return -self.log_partition / self._beta

    @cached_property
    def heat_capacity(self) -> Array:
        moments, lam = self._main, self._main.lam
        variance = np.einsum("an,abn,bn->n", lam, moments(2), lam)
        # In the cold, the variance of the energy is a small difference of the squares of its terms.
        terms = abs(lam) * np.sqrt(abs(np.einsum("aan->an", moments(2))) + moments(1) ** 2)
        if len(faint := np.flatnonzero(variance < CANCELLATION * terms.sum(0) ** 2)):
            variance[faint] = moments.family.variance(lam[:, faint])
        return self._shaped(variance) * self._evaluate(self._source._unit)

    def mean(self, w: sp.Symbol) -> Array:
        require_one_of(w, self._source.conserved)
        return -self._slope(w)

    def force(self, control: sp.Symbol) -> Array:
        require_one_of(control, self._source.controls)
        return self._slope(control)

    def susceptibility(self, parameter: sp.Symbol) -> Array:
        require_one_of(parameter, self._source.controls + self._source.conserved)
        moments = self._moments(parameter)
        slopes = self._rows([derivative(theta, parameter) for theta in moments.parts])
        return self._beta * self._variance(moments, slopes) - self._slope(parameter, 2)

    def expect(self, value: Foreign) -> Array:
        return self._shaped(self._expect(value, list(self._main.parts.values()), self._main.lam))
