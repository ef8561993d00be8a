"""The Gibbs manifold of some observables and a reference state (Appendices B and C)."""

from collections.abc import Hashable, Iterable, Sequence
from functools import cached_property
from typing import TypeAlias

import numpy as np
import sympy as sp

from gibbsym.aliases import ExprLike, Intervals
from gibbsym.errors import GibbsymError, NoClosedFormError
from gibbsym.gibbs.density.kernels import KUBO_MORI
from gibbsym.gibbs.manifold.backend import Backend, Manifold
from gibbsym.gibbs.manifold.curvature import scalar_curvature
from gibbsym.gibbs.manifold.float_point import FloatPoint
from gibbsym.gibbs.manifold.from_log_partition import LogPartitionBackend
from gibbsym.gibbs.manifold.from_operators import OperatorBackend
from gibbsym.gibbs.manifold.from_variables import VariableBackend
from gibbsym.gibbs.manifold.level import Level
from gibbsym.gibbs.manifold.locate import exact_state, fitted_state, state_at
from gibbsym.gibbs.manifold.per_observable import Values, exact_row
from gibbsym.gibbs.manifold.projection import relevant_part
from gibbsym.gibbs.manifold.reference import as_reference
from gibbsym.gibbs.manifold.state import ExactState, GibbsState
from gibbsym.gibbs.manifold.state_chart import StateChart
from gibbsym.gibbs.structure.phase_space import PhaseSpace
from gibbsym.symbolic.algebra.compact.tidy import Tidier
from gibbsym.symbolic.core.numbers import as_scalar, exact
from gibbsym.symbolic.core.traversal import symbol_list
from gibbsym.symbolic.derivative import derivative
from gibbsym.symbolic.domain import Domain
from gibbsym.symbolic.latex.write.jupyter import equations
from gibbsym.symbolic.operators.operator import Operator

Symbols: TypeAlias = sp.Symbol | Sequence[sp.Symbol]
SAME_STATE = 1e-20  # the relative entropy of two states that differ by 1e-10


class GibbsManifold(Manifold):
    """The states ρ = exp(ln σ − ⟨ln σ⟩ − Σ λᵃ Gₐ)/Z (B5, B6).

    Closed forms are derived on first use. `at` and `fit` need none.

    Parameters
    ----------
    observables : list or dict
        The G, each as anything that `gs.operator` takes. A dict gives them names.
    reference : state, optional
        σ, as a density matrix, positive weights, a Gibbs state or a system. It is uniform by
        default.
    lagrange : list of sympy.Symbol, optional
        Your own symbols for λ, in place of lambda_<name>.
    over : dict, optional
        Continuous or unbounded variables, each with its range. The G are then SymPy expressions,
        and Z = ∫ measure · exp(−λ·G). An integer symbol is summed, with both ends included.
    measure : expression, optional
        The weight of the variables at λ = 0, such as sin θ or 1/n!. It need not be normalised.
    domain : dict, optional
        With `over`, an open interval for each of some symbols. It is narrowed to where Z is finite.

    Examples
    --------
    >>> import gibbsym as gs
    >>> spin = gs.GibbsManifold({"z": "Z"})
    >>> spin.expectations
    Matrix([[-tanh(lambda_z)]])
    >>> spin.fit([0.5]).lagrange
    array([-0.54930614])
    >>> x = sp.Symbol("x")
    >>> gs.GibbsManifold([x], over={x: (0, sp.oo)}).inverse()
    Matrix([[1/g_1]])
    """

    def __init__(
        self,
        observables: Iterable[object] | Backend,
        reference: object = None,
        lagrange: Symbols | None = None,
        *,
        over: Intervals | None = None,
        measure: ExprLike = 1,
        domain: Intervals | None = None,
    ) -> None:
        symbols = None if lagrange is None else _symbols(lagrange, "the Lagrange parameters")
        if isinstance(observables, Backend):
            super().__init__(observables)
        elif over is None:
            if domain is not None or as_scalar(measure) != 1:
                raise GibbsymError("`measure` and `domain` go with `over`; give that too")
            super().__init__(OperatorBackend(observables, as_reference(reference), symbols))
        elif reference is None:
            space = PhaseSpace(over, measure)
            super().__init__(VariableBackend(observables, symbols, space, Domain(domain)))
        else:
            raise GibbsymError(
                "with `over`, give the reference as `measure=`, and λ as `lagrange=`"
            )

    @property
    def domain(self) -> dict[sp.Symbol, tuple[sp.Expr, sp.Expr]]:
        """The open interval of each symbol that has one. For operators, λ is unrestricted."""
        return dict(self._backend.domain.intervals)

    @classmethod
    def from_log_partition(
        cls, expr: ExprLike, lagrange: Symbols, domain: Intervals | None = None
    ) -> "GibbsManifold":
        """Return the manifold with this ln Z. It has no operators, and so no density matrices.

        Parameters
        ----------
        expr : sympy.Expr
            ln Z, which may hold sums, integrals and other symbols.
        lagrange : list of sympy.Symbol
            The symbols that are λ.
        domain : dict, optional
            An open interval for each symbol, within which ln Z is finite.
        """
        symbols = _symbols(lagrange, "the Lagrange parameters")
        return cls(LogPartitionBackend(exact(expr), symbols, Domain(domain)))

    def has_reference_of(self, other: "GibbsManifold") -> bool:
        """Say whether two manifolds have the same reference state σ.

        Parameters
        ----------
        other : GibbsManifold
            A manifold on the same system.
        """
        own, theirs = self.model.base, other.model.base
        if own is theirs:
            return True
        exponents = [x for x in (own, theirs) if x is not None]
        if not any(x.free_symbols for x in exponents):
            origins = (FloatPoint(m._backend, np.zeros(len(m.lagrange))) for m in (self, other))
            sigma, tau = (point.whole_state() for point in origins)
            return bool(sigma.relative_entropy(tau) < SAME_STATE)
        if own is None or theirs is None:
            return False
        return Level([own - theirs]).dimension == 1  # the exponents differ by a constant

    def __contains__(self, state: object) -> bool:
        """Is this exact state or density matrix on the manifold?"""
        logarithm = as_reference(state).exponent or Operator(self.model.space, {})
        return logarithm - (self.model.base or 0) in self.level

    # Closed forms

    @property
    def partition_function(self) -> sp.Expr:
        """Z = tr exp(ln σ − ⟨ln σ⟩ − λ·G) (B6)."""
        return self._backend.closed.partition_function

    @property
    def log_partition(self) -> sp.Expr:
        """ln Z."""
        return self._backend.closed_moment(0)

    @property
    def expectations(self) -> sp.ImmutableMatrix:
        """The column g = −∂ ln Z/∂λ (C2)."""
        return self._backend.closed_moment(1)

    @property
    def correlation(self) -> sp.ImmutableMatrix:
        """The Kubo-Mori correlation matrix C = ∂² ln Z/∂λ∂λ (C5)."""
        return self._backend.closed_moment(2)

    @property
    def entropy(self) -> sp.Expr:
        """S = ln Z + λ·g (G2)."""
        return self._backend.entropy

    @cached_property
    def scalar_curvature(self) -> sp.Expr:
        """The scalar curvature of the metric C, which is positive for a sphere."""
        backend = self._backend
        return scalar_curvature(backend.closed, backend.independent, backend.domain)

    def cumulant(self, *which: int | str | sp.Symbol) -> sp.Expr:
        """Return the joint cumulant (−∂ₐ)(−∂ᵦ)… ln Z.

        Parameters
        ----------
        *which : int, str or sympy.Symbol
            One or more observables, each by its position, its name or its λ.
        """
        places: dict[object, int] = {}
        for keys in (range(len(self.lagrange)), self.observables, self.lagrange):
            places |= {key: i for i, key in enumerate(keys)}
        if not which or not all(isinstance(key, Hashable) and key in places for key in which):
            raise GibbsymError(f"a cumulant needs one or more of {list(places)}, got {which}")
        return self._backend.closed.cumulant([places[key] for key in which])

    def expect(self, value: object) -> sp.Expr:
        """Return the expectation value tr ρA as a function of λ.

        Parameters
        ----------
        value : operator
            Any observable A of the system, as anything that `gs.operator` takes.
        """
        return self.state().expect(value)

    def response(self, value: object) -> sp.ImmutableMatrix:
        """Return the column ∂⟨A⟩/∂λ = −⟨δG;A⟩ (C3).

        Parameters
        ----------
        value : operator
            Any observable A of the system.
        """
        mean, tidier = self.expect(value), Tidier(self._backend.domain)
        return sp.ImmutableMatrix([tidier(derivative(mean, x)) for x in self.lagrange])

    def copies(self, count: ExprLike) -> "GibbsManifold":
        """Return the manifold with N ln Z: independent copies, with the totals as observables.

        Parameters
        ----------
        count : number or sympy.Expr
            The number N of copies.
        """
        n = exact(count)
        is_scalar = isinstance(n, sp.Expr) and not n.is_Matrix
        if not is_scalar or n.is_nonpositive or (n.is_number and not n.is_positive):
            raise GibbsymError(f"the number of copies must be positive, got {count}")
        intervals = self._backend.domain.intervals
        return self.from_log_partition(n * self.log_partition, self.lagrange, intervals)

    def inverse(
        self, means: "Values | None" = None, domain: Intervals | None = None
    ) -> sp.ImmutableMatrix:
        """Return the column λ(g), which solves −∂ ln Z/∂λ = g.

        Parameters
        ----------
        means : list or dict, optional
            Numbers or expressions for g. By default they are the symbols g_<name>.
        domain : dict, optional
            An open interval for each symbol, which helps to tidy the result.

        Raises
        ------
        NoClosedFormError
            If λ(g) has no closed form. `fit` gives numbers then.
        """
        values = None if means is None else exact_row(self._backend, means)
        return self._backend.inverse(values, Domain(domain))

    # States

    def state(
        self,
        lagrange: "Values | None" = None,
        expectations: "Values | None" = None,
        domain: Intervals | None = None,
    ) -> ExactState:
        """Return an exact or symbolic state. By default it is the general one, in the symbols λ.

        Parameters
        ----------
        lagrange, expectations : list or dict, optional
            Numbers or expressions for λ, or else for g. A dict goes by name or by λ.
        domain : dict, optional
            An open interval for each symbol in them.
        """
        return exact_state(self, lagrange, expectations, domain)

    def chart(
        self,
        coordinates: Symbols,
        lagrange: "Values | None" = None,
        expectations: "Values | None" = None,
        domain: Intervals | None = None,
        kind: str = KUBO_MORI,
    ) -> StateChart:
        """Return a chart of the manifold, or of a part of it.

        Parameters
        ----------
        coordinates : list of sympy.Symbol
            The coordinates x.
        lagrange, expectations : list or dict, optional
            λ(x), or else g(x). With neither, the coordinates are some of the symbols λ.
        domain : dict, optional
            An open interval for each coordinate.
        kind : str, optional
            The metric, with its volume element and curvature: "kubo-mori", "sld" or
            "wigner-yanase", as for `GibbsState.fisher`.
        """
        state = self.state(lagrange, expectations, domain)
        return StateChart(_symbols(coordinates, "coordinates"), state, kind)

    def at(self, values: Values, digits: int | None = None) -> GibbsState:
        """Return the state with these λ, in floats unless they hold symbols.

        Parameters
        ----------
        values : array or dict
            λ along the last axis, and a batch along the others; or a dict by name or by λ.
            One parameter of a single state may be infinite.
        digits : int, optional
            With it, the state's attributes are mpmath numbers, certified to so many digits.
        """
        return state_at(self, values, digits)

    def fit(self, means: Values, digits: int | None = None) -> GibbsState:
        """Return the state with tr ρG = g. Of redundant λ, it has the least in norm.

        Parameters
        ----------
        means : array or dict
            g along the last axis, and a batch along the others; or a dict by name or by λ.
        digits : int, optional
            With it, the state's attributes are mpmath numbers with so many digits.

        Raises
        ------
        BoundaryError, InfeasibleError, ConvergenceError
            If the means need an infinite λ, if no state has them, or if the solver stops short.
        """
        return fitted_state(self, means, digits)

    def project(
        self, rho: object, digits: int | None = None, order: tuple[sp.Symbol, int] | None = None
    ) -> GibbsState:
        """Return the relevant part of ρ: the state of this manifold with the same means (B2).

        Parameters
        ----------
        rho : state
            A Gibbs state, a density matrix or a list of probabilities.
        digits : int, optional
            As for `fit`.
        order : (sympy.Symbol, int), optional
            (ε, n), for a state that tends to the reference as ε → 0. Then λ is a series with an
            error of O(εⁿ), which needs no closed form for λ(g).
        """
        return relevant_part(self, rho, digits, order)

    def __repr__(self) -> str:
        return f"GibbsManifold(lagrange={self.lagrange})"

    def _repr_latex_(self) -> str | None:
        try:
            return equations([(r"\ln Z", self.log_partition)])
        except NoClosedFormError:
            return None


def _symbols(given: Symbols, role: str) -> tuple[sp.Symbol, ...]:
    is_sequence = isinstance(given, Iterable | sp.MatrixBase | sp.Tuple)
    is_scalar_array = isinstance(given, np.ndarray) and given.ndim == 0
    return symbol_list(given if is_sequence and not is_scalar_array else [given], role)


def require_manifold(manifold: object) -> None:
    """Refuse anything but a Gibbs manifold."""
    if not isinstance(manifold, GibbsManifold):
        raise GibbsymError(
            f"expected a manifold, got {type(manifold).__name__}; "
            "make one with gs.GibbsManifold(observables)"
        )
