"""The class `Thermodynamics`: potentials and responses as derivatives of ln Z (Appendix G)."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import sympy as sp

from gibbsym.aliases import ExprLike, Foreign, Intervals
from gibbsym.errors import GibbsymError
from gibbsym.gibbs.density.kernels import require_kind
from gibbsym.gibbs.manifold.chart import Chart
from gibbsym.gibbs.manifold.state import GibbsState
from gibbsym.gibbs.thermo.energy_levels import Levels
from gibbsym.gibbs.thermo.legendre import legendre_transform
from gibbsym.gibbs.thermo.partial_derivatives import jacobians
from gibbsym.gibbs.thermo.short_forms import each_times, short_form
from gibbsym.gibbs.thermo.temperature import (
    TemperatureLimits,
    compact_limit,
    thermal_variable,
)
from gibbsym.gibbs.thermo.thermal_state import ThermalSetting
from gibbsym.gibbs.thermo.thermal_values import ThermalValues, require_one_of
from gibbsym.symbolic.algebra.compact.tidy import Tidier
from gibbsym.symbolic.calculus.api import (
    failures_as_errors,
)
from gibbsym.symbolic.calculus.calculation import close
from gibbsym.symbolic.core.numbers import as_scalar, exact
from gibbsym.symbolic.core.traversal import (
    by_symbol,
    is_undefined,
    substitute,
    symbol_list,
    symbols_of,
)
from gibbsym.symbolic.derivative import Differentiator
from gibbsym.symbolic.domain import Domain
from gibbsym.symbolic.roots.envelope import envelope_derivative, frozen

THERMAL_METRICS = ("ruppeiner", "weinhold")
_FINITE = "on finitely many states, with no `order`"


class Thermodynamics(TemperatureLimits):
    """Potentials and responses, as functions of one thermal variable, the wᵃ and the controls ξ.

    Parameters
    ----------
    log_partition : expression
        ln Z. It may hold sums, integrals and roots, with or without a closed form.
    beta : Symbol or expression, optional
        Give it if the energy is fixed on average: a symbol, 1/T, or 1/(k_B*T). In the last form,
        k_B is a number or a symbol called k_B, k or R, and is the unit of entropy.
    energy : Symbol, optional
        Give it instead if the energy is sharp.
    conserved : sequence of Symbol
        Each is a wᵃ = −λᵃ/β, such as a chemical potential. Every other symbol is a control.
    domain : dict, optional
        An open interval for each of some symbols.
    constants : sequence of Symbol
        Symbols that are no controls, such as a and b of van der Waals. Nothing responds to them.

    Examples
    --------
    >>> import gibbsym as gs, sympy as sp
    >>> N, V, T, k_B = sp.symbols("N V T k_B", positive=True)
    >>> gas = gs.Thermodynamics(N * sp.log(V * T ** sp.Rational(3, 2)), beta=1 / (k_B * T))
    >>> gas.heat_capacity, -gas.force(V)
    (3*N*k_B/2, N*T*k_B/V)
    """

    def __init__(
        self,
        log_partition: ExprLike,
        beta: ExprLike | None = None,
        energy: sp.Symbol | None = None,
        conserved: Sequence[sp.Symbol] = (),
        domain: Intervals | None = None,
        constants: Sequence[sp.Symbol] = (),
    ) -> None:
        if (beta is None) == (energy is None) or (energy is not None and conserved):
            raise GibbsymError("give `beta`, perhaps with `conserved`, or else a sharp `energy`")
        self._given = exact(log_partition)
        self._declare(self._given, beta, energy, conserved, domain, constants)

    def _declare(
        self,
        source: sp.Basic,
        beta: ExprLike | None,
        energy: sp.Symbol | None,
        conserved: Sequence[sp.Symbol],
        domain: Intervals | None,
        constants: Sequence[sp.Symbol],
    ) -> None:
        """Sort the symbols by their role. Those of `source` that have no other are controls."""
        self._thermal = as_scalar(beta if energy is None else energy)
        self.is_canonical = energy is None
        self.variable = thermal_variable(self._thermal)
        self.conserved = symbol_list(conserved, "the conserved variables")
        positive = dict.fromkeys(symbols_of(self._thermal) if self.is_canonical else (), (0, sp.oo))
        self.domain = Domain(positive | Domain(domain).intervals)
        fixed = (*symbols_of(self._thermal), *self.conserved)
        others = [x for x in symbols_of(source, *fixed) if x not in fixed]
        self.constants = symbol_list(constants, "the constants")
        if strays := [x for x in self.constants if x not in others]:
            raise GibbsymError(f"a constant is one of {others}; got {strays[0]}")
        self.controls = tuple(x for x in others if x not in self.constants)
        #: Each (V, p) of a Legendre transform, with V as a function of the present variables.
        self._exchanged: tuple[tuple[sp.Expr, sp.Expr], ...] = ()
        unit = 1 / (self._thermal * self.variable)
        #: Boltzmann's constant.
        self._unit = unit if self.is_canonical and not unit.has(self.variable) else sp.S.One
        self._derive = Differentiator()

    def _tidy(self, expr: sp.Expr) -> sp.Expr:
        return short_form(expr, self.variable, self._tidier)

    @cached_property
    def _tidier(self) -> Tidier:
        return Tidier(self.domain)

    def __getstate__(self) -> dict[str, object]:
        caches = ("_tidier", "_families")
        return {name: value for name, value in vars(self).items() if name not in caches}

    @cached_property
    def log_partition(self) -> sp.Expr:
        """ln Z, with its sums and integrals carried out where they can be."""
        with failures_as_errors("ln Z could not be worked out", self._given, self.variable):
            return close(self._given, self.domain)

    @cached_property
    def beta(self) -> sp.Expr:
        """β. For a sharp energy it is ∂ ln Z/∂U."""
        if self.is_canonical:
            return self._thermal
        return self._tidy(envelope_derivative(self.log_partition, self.variable))

    def _over_beta(self, expr: sp.Expr) -> sp.Expr:
        return each_times(expr, 1 / self.beta)

    def _conjugate(self, symbol: sp.Symbol) -> sp.Expr:
        """Return (∂ ln Z/∂x)/β for a symbol x, by a step scaled by 1/β so that β cancels early."""
        step, (held, solutions) = sp.Dummy(real=True), frozen(self.log_partition)
        moved = substitute(held, {symbol: symbol + step / self.beta})
        return substitute(self._derive(moved, step), {step: sp.S.Zero} | solutions)

    def _by_beta(self, expr: sp.Expr) -> sp.Expr:
        slope = self._derive(expr, self.variable)
        return each_times(slope, 1 / self._derive(self.beta, self.variable))

    @cached_property
    def _slope(self) -> sp.Expr:
        """∂ ln Z/∂β. An order parameter at which ln Z is stationary need not be differentiated."""
        held, solutions = frozen(self.log_partition)
        slope = self._by_beta(held)
        return substitute(self._tidy(slope), solutions) if solutions else slope

    @cached_property
    def temperature(self) -> sp.Expr:
        """T = 1/(k_B β)."""
        return 1 / (self._unit * self.beta)

    def mean(self, w: sp.Symbol) -> sp.Expr:
        """Return g = (∂ ln Z/∂w)/β, such as the particle number for μ.

        Parameters
        ----------
        w : Symbol
            One of the conserved variables.
        """
        require_one_of(w, self.conserved)
        return self._tidy(self._conjugate(w))

    def force(self, control: sp.Symbol) -> sp.Expr:
        """Return X = −κ/β (G4, G7): minus the pressure for V, minus the magnetisation for B.

        Parameters
        ----------
        control : Symbol
            The ξ in X = ∂F/∂ξ.
        """
        require_one_of(control, self.controls)
        return self._tidy(-self._conjugate(control))

    def susceptibility(
        self, parameter: sp.Symbol, at: Mapping[sp.Symbol, ExprLike] | None = None
    ) -> sp.Expr:
        """Return ∂M/∂B, or ∂N/∂μ, at fixed temperature; with `at={B: 0}`, in zero field.

        Parameters
        ----------
        parameter : Symbol
            A control or a conserved variable.
        at : dict, optional
            Values to put in. If they hold the parameter, the levels at that point alone are
            needed, and the result has Van Vleck's form.
        """
        require_one_of(parameter, self.controls + self.conserved)
        return self._put(self._partial(self._conjugate(parameter), parameter, [self.beta]), at)

    def at(self, values: Mapping[sp.Symbol, Foreign]) -> ThermalValues:
        """Return these quantities as numbers. From a Hamiltonian, they need no closed form.

        Parameters
        ----------
        values : dict
            A number or an array for each symbol. Arrays broadcast together.
        """
        return ThermalValues(self, values)

    def _put(self, expr: sp.Expr, values: Mapping[sp.Symbol, ExprLike] | None) -> sp.Expr:
        """Substitute values one by one, as a limit where the expression is singular."""
        for symbol, value in by_symbol(values, "`at`").items():
            there = substitute(expr, {symbol: exact(value)})
            expr = (
                compact_limit(expr, symbol, exact(value), self.domain)
                if is_undefined(there)
                else there
            )
        return self._tidy(expr)

    @cached_property
    def _heat(self) -> sp.Expr:
        """U − w·g: the mean of H − w·G, or the energy's symbol if the energy is sharp."""
        return self._tidy(-self._slope) if self.is_canonical else self.variable

    @cached_property
    def _work(self) -> sp.Expr:
        return sp.Add(*(w * self.mean(w) for w in self.conserved))

    @cached_property
    def energy(self) -> sp.Expr:
        """U = −∂ ln Z/∂β + w·g."""
        return self._tidy(self._heat + self._work) if self.conserved else self._heat

    @cached_property
    def entropy(self) -> sp.Expr:
        """S = k_B (ln Z + β(U − w·g)) (G2), in which a sharp energy has no term."""
        heat = self.beta * self._heat if self.is_canonical else 0
        entropy = self._unit * (self.log_partition + heat)
        return self._tidy(entropy) if self._has_an_order_parameter else entropy

    @property
    def _has_an_order_parameter(self) -> bool:
        return bool(frozen(self.log_partition)[1])

    @cached_property
    def grand_potential(self) -> sp.Expr:
        """A = U − TS − w·g (G10). It is −T ln Z (G13) only if the energy is canonical."""
        return (0 if self.is_canonical else self.variable) - self._over_beta(self.log_partition)

    @cached_property
    def free_energy(self) -> sp.Expr:
        """F = U − TS (G9)."""
        return self.grand_potential + self._work

    @cached_property
    def heat_capacity(self) -> sp.Expr:
        """T ∂S/∂T at fixed w and ξ."""
        if self.is_canonical and self._has_an_order_parameter:  # S has lost the terms of the energy
            return self._tidy(-self.beta * self._by_beta(self.entropy))
        if self.is_canonical:
            variance = self._by_beta(-self._heat)  # the tidied energy has the shorter derivative
            return self._tidy(each_times(variance, self._unit * self.beta**2))
        return self._tidy(-(self.beta**2) * self._by_beta(self.variable))

    def legendre(self, control: sp.Symbol, conjugate: ExprLike) -> "Thermodynamics":
        """Return the ensemble at a fixed pressure p, whose free energy is the least of F + pV.

        Its energy is the enthalpy, its heat capacity C_p, and `force(p)` the volume of the stable
        phase. So it includes Maxwell's construction.

        Parameters
        ----------
        control : Symbol
            V, which ranges over its interval in the domain, or else as far as its sign allows.
        conjugate : expression
            p, in a new symbol. For a particle number, it is −μ.

        Examples
        --------
        >>> import gibbsym as gs, sympy as sp
        >>> N, V, T, p = sp.symbols("N V T p", positive=True)
        >>> gas = gs.Thermodynamics(N * sp.log(V * T ** sp.Rational(3, 2)), 1 / T).legendre(V, p)
        >>> gas.force(p), gas.heat_capacity
        (N*T/p, 5*N/2)
        """
        require_one_of(control, self.controls)
        if not self.is_canonical:
            raise GibbsymError("a Legendre transform needs `beta`, and not a sharp energy")
        pressure = as_scalar(conjugate)
        found = legendre_transform(self.log_partition, self.beta, control, pressure, self.domain)
        result = Thermodynamics(
            found.log_partition, self.beta, None, self.conserved, found.domain, self.constants
        )
        earlier = ((substitute(v, {control: found.stable}), p) for v, p in self._exchanged)
        result._exchanged = (*earlier, (found.stable, pressure))
        return result

    def chart(self, coordinates: Sequence[sp.Symbol], kind: str = "ruppeiner") -> Chart:
        """Return the thermodynamic geometry of the states, with all other symbols held fixed.

        Parameters
        ----------
        coordinates : list of Symbol
            Some of the thermal variable, the controls and the conserved variables.
        kind : str
            "ruppeiner" is minus the Hessian of S, as a function of the energy, the controls and the
            conserved means. "weinhold" is T times that.
        """
        if kind not in THERMAL_METRICS:
            raise GibbsymError(f'the kind is "ruppeiner" or "weinhold", got {kind!r}')
        chosen = self._estimated(coordinates)
        # dS/k_B = β dU + Σ βp dV − Σ βw dg, where p = −∂F/∂V.
        pairs = [(self.beta, self.energy - sp.Add(*(v * p for v, p in self._exchanged)))]
        pairs += [(self.beta * p, v) for v, p in self._exchanged]
        pairs += [(-self.beta * w, self.mean(w)) for w in self.conserved]
        pressures = sp.Tuple(*(p for _, p in self._exchanged))
        extensive = (x for x in chosen if x in self.controls and not pressures.has(x))
        pairs += [(-self.beta * self.force(x), x) for x in extensive]
        slopes, amounts = (self._derive.jacobian(own, chosen) for own in zip(*pairs, strict=True))
        factor = self._unit if kind == "ruppeiner" else 1 / self.beta
        products = -factor * slopes.T * amounts  # symmetric, by Maxwell's relations
        metric = ((products + products.T) / 2).applyfunc(self._tidy)
        return Chart(metric, chosen, self.domain.intervals)

    @property
    def _operators(self) -> ThermalSetting:
        raise GibbsymError(f"for a state, give a Hamiltonian {_FINITE} or `sector`")

    @cached_property
    def levels(self) -> Levels:
        """Each `energy` of H − w·G, with its `degeneracy` and `spin`. They print as a table."""
        raise GibbsymError(f"for levels, give a Hamiltonian {_FINITE}")

    def expect(self, value: Foreign) -> sp.Expr:
        """Return the expectation value of an observable. It needs a Hamiltonian.

        Parameters
        ----------
        value : operator, or anything that `operator` takes
            With `over`, an expression in the variables.
        """
        return self.state.expect(value)

    @cached_property
    def state(self) -> GibbsState:
        """The exact state exp(−β(H − w·G))/Z. For free bosons it is a `GaussianState`."""
        return self._operators.state()

    def correlation(self, a: Foreign, b: Foreign, distance: ExprLike) -> sp.Expr:
        """Return ⟨A₀Bᵣ⟩ − ⟨A⟩⟨B⟩ in an infinite classical chain.

        Parameters
        ----------
        a, b : operator
            Observables of the cell L[0].
        distance : int or Symbol
            The number r ≥ 0 of cells by which B is moved.
        """
        raise GibbsymError("`correlation` needs an infinite classical chain; use `expect`")

    @cached_property
    def correlation_length(self) -> sp.Expr:
        """The number of cells over which an infinite classical chain's correlations fall by e."""
        raise GibbsymError("a correlation length needs an infinite classical chain")

    def _estimated(self, parameters: sp.Symbol | Sequence[sp.Symbol]) -> tuple[sp.Symbol, ...]:
        chosen = symbol_list(parameters, "the parameters")
        for x in chosen or [None]:
            require_one_of(x, (self.variable, *self.controls, *self.conserved))
        return chosen

    def fisher(self, parameter: sp.Symbol | Sequence[sp.Symbol], kind: str = "sld") -> sp.Basic:
        """Return the quantum Fisher information F. From n copies, the variance is at least 1/nF.

        Parameters
        ----------
        parameter : Symbol or list of them
            The thermal variable, a coupling or a conserved variable. A list gives the matrix.
        kind : str
            As for `GibbsState.fisher`. For the temperature all kinds agree.
        """
        require_kind(kind)
        chosen = self._estimated(parameter)
        if self.is_canonical and chosen == (self.variable,):  # the energy's variance
            variance = self._by_beta(self._slope)
            value = self._tidy(self._derive(self.beta, self.variable) ** 2 * variance)
            matrix = sp.ImmutableMatrix([value])
        else:
            matrix = self._operators.fisher(chosen, kind)
        return matrix[0, 0] if isinstance(parameter, sp.Symbol) else matrix

    def derivative(
        self, x: ExprLike, y: ExprLike, fixed: ExprLike | Sequence[ExprLike] = ()
    ) -> sp.Expr:
        """Return (∂x/∂y) with the quantities in `fixed` held constant.

        The symbols that move are those named outright in y or `fixed`, then the thermal variable,
        then the w and the controls in order, as many as are needed. The others stay fixed too.

        Parameters
        ----------
        x, y : expression
            Symbols, or quantities such as the entropy.
        fixed : expression or list of them
        """
        held = list(fixed) if isinstance(fixed, list | tuple) else [fixed]
        return self._tidy(self._partial(as_scalar(x), as_scalar(y), list(map(as_scalar, held))))

    def _partial(self, x: sp.Expr, y: sp.Expr, held: list[sp.Expr]) -> sp.Expr:
        known = (self.variable, *self.conserved, *self.controls)
        top, bottom = jacobians(x, y, held, known, self.conserved, self._derive)
        if self._tidy(bottom) == 0:
            raise GibbsymError(f"{y} cannot vary while {held} stay fixed")
        return top / bottom
