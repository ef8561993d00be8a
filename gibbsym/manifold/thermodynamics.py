"""Thermodynamics from a partition function (Appendix G)."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import sympy as sp
from sympy.matrices.utilities import dotprodsimp

from gibbsym.algebra.tidy import Tidier, tidy
from gibbsym.aliases import Intervals
from gibbsym.calculus.operations import close
from gibbsym.calculus.series import coefficients
from gibbsym.calculus.special import limit_everywhere
from gibbsym.errors import GibbsymError, NoClosedFormError
from gibbsym.exact.budget import GiveUp
from gibbsym.exact.derivative import Differentiator
from gibbsym.exact.domain import Domain
from gibbsym.exact.numbers import exact
from gibbsym.exact.trees import is_undefined, substitute, symbol_list, symbols_of
from gibbsym.manifold.manifold import GibbsManifold
from gibbsym.operators.convert import observable


class Thermodynamics:
    """Potentials and responses, as functions of one thermal variable, the wᵃ and the controls ξ.

    Give ln Z with `beta` if the energy is fixed on average, or with the symbol `energy` if it is
    sharp. `beta` may be a symbol, or an expression such as 1/T. Each symbol in `conserved` is a
    wᵃ = −λᵃ/β, such as a chemical potential. Every other symbol is a control parameter.
    """

    def __init__(
        self,
        log_partition: Any,
        beta: Any = None,
        energy: sp.Symbol | None = None,
        conserved: Sequence[sp.Symbol] = (),
        domain: Intervals | None = None,
    ) -> None:
        if (beta is None) == (energy is None) or (energy is not None and conserved):
            raise GibbsymError("give `beta`, perhaps with `conserved`, or else a sharp `energy`")
        self.is_canonical = energy is None
        self.variable = _one_symbol(beta if energy is None else energy)
        self.conserved = symbol_list(conserved, "the conserved variables")
        positive = {self.variable: (0, sp.oo)} if self.is_canonical else {}
        self.domain = Domain(positive | dict(domain or {}))
        self._tidy, self._derive = Tidier(self.domain), Differentiator()
        self.log_partition = close(exact(log_partition), self.domain)
        fixed = (self.variable, *self.conserved)
        self.controls = tuple(s for s in symbols_of(self.log_partition, *fixed) if s not in fixed)
        sharp = None if self.is_canonical else self._derive(self.log_partition, self.variable)
        self.beta = exact(beta) if sharp is None else self._tidy(sharp)

    def _over_beta(self, expr: sp.Expr) -> sp.Expr:
        return sp.Add(*(term / self.beta for term in sp.Add.make_args(expr)))

    def _conjugate(self, symbol: sp.Symbol) -> sp.Expr:
        """(∂ ln Z/∂x)/β. With the step scaled by 1/β, each exponent's own β cancels at once."""
        step = sp.Dummy(real=True)
        moved = substitute(self.log_partition, {symbol: symbol + step / self.beta})
        return substitute(self._derive(moved, step), {step: sp.S.Zero})

    def _by_beta(self, expr: sp.Expr) -> sp.Expr:
        return self._derive(expr, self.variable) / self._derive(self.beta, self.variable)

    @cached_property
    def temperature(self) -> sp.Expr:
        return 1 / self.beta

    def mean(self, w: sp.Symbol) -> sp.Expr:
        """Return the g that pairs with w, such as the particle number for μ."""
        self._require(w, self.conserved)
        return self._tidy(self._conjugate(w))

    def force(self, control: sp.Symbol) -> sp.Expr:
        """Return X = −κ/β (G4, G7): minus the pressure for V, minus the magnetisation for B."""
        self._require(control, self.controls)
        return self._tidy(-self._conjugate(control))

    def susceptibility(
        self, parameter: sp.Symbol, at: Mapping[sp.Symbol, Any] | None = None
    ) -> sp.Expr:
        """Return ∂M/∂B, or ∂N/∂μ, at fixed temperature; with `at={B: 0}`, in zero field."""
        self._require(parameter, self.controls + self.conserved)
        return self.at(self._partial(self._conjugate(parameter), parameter, [self.beta]), at)

    def at(self, expr: sp.Expr, values: Mapping[sp.Symbol, Any] | None) -> sp.Expr:
        """Substitute values one by one, as a limit where the expression is singular."""
        for symbol, value in (values or {}).items():
            there = substitute(expr, {symbol: exact(value)})
            expr = (
                self._limit(expr, symbol, exact(value), self.domain)
                if is_undefined(there)
                else there
            )
        return self._tidy(expr)

    @staticmethod
    def _require(symbol: sp.Symbol, allowed: tuple[sp.Symbol, ...]) -> None:
        if symbol not in allowed:
            raise GibbsymError(f"expected one of {allowed}, got {symbol}")

    @cached_property
    def _heat(self) -> sp.Expr:
        """U − w·g."""
        return (
            self._tidy(-self._by_beta(self.log_partition)) if self.is_canonical else self.variable
        )

    @cached_property
    def _work(self) -> sp.Expr:
        return sp.Add(*(w * self.mean(w) for w in self.conserved))

    @cached_property
    def energy(self) -> sp.Expr:
        return self._tidy(self._heat + self._work) if self.conserved else self._heat

    @cached_property
    def entropy(self) -> sp.Expr:
        """G2, in which a sharp energy has no term."""
        return self.log_partition + (self.beta * self._heat if self.is_canonical else 0)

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
        if self.is_canonical:
            return self._tidy(self.beta**2 * self._by_beta(self._by_beta(self.log_partition)))
        return self._tidy(-(self.beta**2) * self._by_beta(self.variable))

    def derivative(self, x: Any, y: Any, fixed: Any = ()) -> sp.Expr:
        """Return (∂x/∂y) with the quantities in `fixed` held constant.

        The symbols that move are those named outright in y or `fixed`, then the thermal variable,
        then the w and the controls in order, as many as are needed. The others stay fixed too.
        """
        held = list(fixed) if isinstance(fixed, list | tuple) else [fixed]
        return self._tidy(self._partial(exact(x), exact(y), [exact(z) for z in held]))

    def _partial(self, x: sp.Expr, y: sp.Expr, held: list[sp.Expr]) -> sp.Expr:
        known = (self.variable, *self.conserved, *self.controls)
        named = [s for z in (y, *held, x) if len(z.free_symbols) == 1 for s in z.free_symbols]
        moving = list(dict.fromkeys([*(s for s in named if s in known), self.variable]))
        spare = [s for s in known if s not in moving]
        missing = len(held) + 1 - len(moving)
        if 0 < missing == len(spare) or 0 < missing == len(set(spare) & set(self.conserved)):
            moving += spare[:missing]
        elif missing > 0:
            raise GibbsymError(
                f"it is unclear which of {spare} may vary; add the others to `fixed`"
            )
        moving = moving[: len(held) + 1]
        with dotprodsimp(False):  # SymPy would expand each product, which can take minutes
            top, bottom = (self._derive.jacobian([z, *held], moving).det("laplace") for z in (x, y))
        if self._tidy(bottom) == 0:
            raise GibbsymError(f"{y} cannot vary while {held} stay fixed")
        return top / bottom

    def _limit(self, expr: sp.Expr, symbol: sp.Symbol, point: sp.Expr, domain: Domain) -> sp.Expr:
        try:
            value = limit_everywhere(expr, symbol, point, 1, domain)
        except GiveUp as reason:
            raise NoClosedFormError(
                f"{reason}; give the couplings values, or narrow their ranges"
            ) from None
        return value if value.has(sp.oo, -sp.oo, sp.Piecewise) else tidy(value, domain)

    def _in_beta(self, expr: Any, beta: sp.Symbol) -> sp.Expr:
        if not self.is_canonical:
            raise GibbsymError("limits in temperature need the canonical pairing")
        (value,) = sp.solve(self.beta - beta, self.variable, check=False)
        return substitute(exact(expr), {self.variable: value})

    def zero_temperature(self, expr: Any, domain: Intervals | None = None) -> sp.Expr:
        """Return the limit β → ∞. `domain` says in which phase the couplings lie."""
        beta = sp.Dummy("beta", positive=True)
        return self._limit(
            self._in_beta(expr, beta),
            beta,
            sp.oo,
            Domain(self.domain.intervals | dict(domain or {})),
        )

    def high_temperature(self, expr: Any, order: int = 1) -> sp.Expr:
        """Return the series in β with an error of O(β^order); by default, just the limit."""
        beta = sp.Dummy("beta", positive=True)
        try:
            terms = list(coefficients(self._in_beta(expr, beta), beta, order, self.domain))
        except GiveUp as reason:
            raise NoClosedFormError(f"there is no high-temperature series: {reason}") from None
        return sp.Add(*(self._tidy(c) * self.beta**n for n, c in terms))


def _one_symbol(value: Any) -> sp.Symbol:
    symbols = symbols_of(exact(value))
    if len(symbols) != 1:
        raise GibbsymError(
            f"β or the energy must be a symbol, or a function of one such as 1/T, with k_B = 1; "
            f"got {value}"
        )
    return symbols[0]


def thermodynamics(
    hamiltonian: Any,
    beta: Any,
    conserved: Mapping[sp.Symbol, Any] | None = None,
    domain: Intervals | None = None,
) -> Thermodynamics:
    """Return the thermodynamics of exp(−β(H − Σ wᵃ Gₐ)), with `conserved={w: G}`.

    >>> B, beta = sp.symbols("B beta")
    >>> thermodynamics(sp.diag(-B, B), beta).energy
    -B*tanh(B*beta)
    """
    total = observable(hamiltonian, "the Hamiltonian")
    for w, charge in (conserved or {}).items():
        total = total - w * observable(charge, f"the observable of {w}")
    if _one_symbol(beta) in total.free_symbols:
        raise GibbsymError(f"the Hamiltonian must not depend on {_one_symbol(beta)}")
    stand_in = sp.Dummy("beta", positive=True)
    log_z = GibbsManifold([total], lagrange=[stand_in]).log_partition
    return Thermodynamics(
        substitute(log_z, {stand_in: exact(beta)}), beta, None, list(conserved or ()), domain
    )
