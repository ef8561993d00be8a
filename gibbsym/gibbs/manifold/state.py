"""States on a Gibbs manifold: in floats, to many digits, or exact.

`GibbsState` defines each quantity once, as a function of a `StatePoint`. Its subclasses differ in
the arithmetic of the `StatePoint` to which they apply that function.
"""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Generic, TypeAlias, TypeVar

import numpy as np
import sympy as sp

from gibbsym.aliases import Array, ArrayLike
from gibbsym.errors import GibbsymError
from gibbsym.gibbs.density.kernels import require_kind
from gibbsym.gibbs.manifold.backend import Manifold
from gibbsym.gibbs.manifold.ball_point import BallModels, BallPoint
from gibbsym.gibbs.manifold.exact_point import ExactPoint
from gibbsym.gibbs.manifold.float_point import FloatPoint
from gibbsym.gibbs.manifold.limit_point import LimitPoint
from gibbsym.gibbs.manifold.points import StatePoint
from gibbsym.gibbs.manifold.reference import Exponential
from gibbsym.gibbs.numeric.ball_moments import certify
from gibbsym.gibbs.numeric.caches import DropsCaches
from gibbsym.symbolic.algebra.decide import sign_on
from gibbsym.symbolic.core.numbers import as_scalar, exact
from gibbsym.symbolic.core.precision import digit_bits, to_mpf
from gibbsym.symbolic.core.traversal import substitute
from gibbsym.symbolic.domain import Domain
from gibbsym.symbolic.numeric.arrays import float_array
from gibbsym.symbolic.numeric.lambdify import lambdify
from gibbsym.symbolic.operators.convert import observable, operator
from gibbsym.symbolic.operators.operator import Operator
from gibbsym.symbolic.operators.span import combination

Quantity: TypeAlias = Callable[[StatePoint], Array]
Value = TypeVar("Value")
TIME_RANGE = "τ is a share of β, from 0 to 1; got {}"


class GibbsState(DropsCaches, Exponential, Generic[Value]):
    """A state ρ = exp(ln σ − ⟨ln σ⟩ − λ·G)/Z (B5), or a batch of them.

    A manifold makes it, with `at`, `fit`, `state` or `project`. Each attribute is computed on
    first use. It holds floats; or mpmath numbers, if `digits` were asked for; or, in an exact
    state, SymPy expressions and matrices. The axes of a batch come first.

    Attributes
    ----------
    manifold : GibbsManifold
        The manifold that made it.
    shape : tuple of int
        The shape of the batch, which is () for one state.
    digits : int or None
        The digits to which each array is certified, relative to its largest entry.

    Examples
    --------
    >>> import gibbsym as gs
    >>> spin = gs.GibbsManifold(["Z"])
    >>> spin.state([1]).partition_function
    2*cosh(1)
    >>> spin.at([[0], [1]]).partition_function
    array([2.        , 3.08616127])
    """

    digits: int | None = None
    domain = Domain()  # of the symbols in λ, which only an exact state has

    def __init__(self, manifold: Manifold, points: Array) -> None:
        self.manifold = manifold
        self.points = points  # λ as it was given, with the parameters along the last axis
        self.shape: tuple[int, ...] = points.shape[:-1]

    @abstractmethod
    def _evaluate(self, quantity: Quantity) -> Value:
        """Apply `quantity` to this state's `StatePoint`, and convert the result for the user."""

    @cached_property
    def lagrange(self) -> Value:
        """The Lagrange parameters λ."""
        return self._evaluate(lambda point: point.lagrange())

    @cached_property
    def partition_function(self) -> Value:
        """Z = tr exp(ln σ − ⟨ln σ⟩ − λ·G) (B6). In floats it may overflow where ln Z does not."""
        return self._evaluate(lambda point: point.partition_function())

    @cached_property
    def log_partition(self) -> Value:
        """ln Z."""
        return self._evaluate(lambda point: point.moment(0))

    @cached_property
    def expectations(self) -> Value:
        """The expectation values g = tr ρG = −∂ ln Z/∂λ (C2)."""
        return self._evaluate(lambda point: point.moment(1))

    @cached_property
    def correlation(self) -> Value:
        """The Kubo-Mori correlation matrix C = ∂² ln Z/∂λ∂λ (C5)."""
        return self._evaluate(lambda point: point.moment(2))

    @cached_property
    def entropy(self) -> Value:
        """S = ln Z + λ·g (G2), which for a uniform reference is von Neumann's."""
        return self._evaluate(lambda point: point.entropy())

    @cached_property
    def density_matrix(self) -> Value:
        """ρ as a matrix. Site 0 is the slowest index."""
        return self._evaluate(lambda point: point.density_matrix())

    @cached_property
    def probabilities(self) -> Value:
        """The diagonal of the density matrix."""
        return self._evaluate(lambda point: point.probabilities())

    def expect(self, value: object) -> Value:
        """Return the expectation value tr ρA.

        Parameters
        ----------
        value : operator
            Any observable A of the system, as anything that `gs.operator` takes. With `over`, it
            is an expression in the variables.
        """
        if not self.manifold._backend.has_operators:
            return self.express(self.manifold._backend.mean_of(value))
        probe = self._on_system(observable(value))
        return self._evaluate(lambda point: point.expect(probe))

    def _means_of(self, other: Manifold) -> list[Value]:
        """Return the means of another manifold's observables."""
        if self.manifold._backend.has_operators:
            return list(map(self.expect, other.model.observables))
        return list(map(self.express, self.manifold._backend.means_of(other._backend)))

    def fisher(self, kind: str = "sld") -> Value:
        """Return a quantum Fisher information matrix in λ, which is Σ ∂ρᵢⱼ ∂ρⱼᵢ / m(pᵢ, pⱼ).

        Parameters
        ----------
        kind : str
            The mean m of two eigenvalues. All agree if the observables commute.

            - "sld": (p + q)/2. It sets the quantum Cramér-Rao bound, and is four times the
              Bures metric.
            - "wigner-yanase": (√p + √q)²/4.
            - "kubo-mori": (p − q)/(ln p − ln q), which gives `correlation`.

        Examples
        --------
        >>> import gibbsym as gs
        >>> gs.GibbsManifold(["X", "Z"]).state([0, 1]).fisher("sld")
        Matrix([
        [tanh(1)**2,             0],
        [         0, cosh(1)**(-2)]])
        """
        require_kind(kind)
        return self._evaluate(lambda point: point.fisher(kind))

    def correlator(self, a: object, b: object, tau: ArrayLike) -> Value:
        """Return tr(ρ^(1−τ) A ρ^τ B), which is ⟨A(t) B⟩ at the imaginary time t = βτ.

        Parameters
        ----------
        a, b : operator
            Any operators of the system, Hermitian or not.
        tau : number, array or sympy.Expr
            τ, from 0 to 1. In floats, an array broadcasts against the batch.

        Examples
        --------
        >>> import gibbsym as gs
        >>> gs.GibbsManifold(["Z"]).state([1]).correlator("X", "X", "1/2")
        1/cosh(1)
        """
        left, right = (self._on_system(operator(value)) for value in (a, b))
        time = self._time(tau)
        return self._evaluate(lambda point: point.correlator(left, right, time))

    def _time(self, tau: ArrayLike) -> Array:
        """Check that the imaginary time τ is in [0, 1], and convert it to this state's numbers."""
        time = as_scalar(tau)
        if time.free_symbols and not self._is_exact:
            raise GibbsymError("a symbolic τ needs an exact state; use m.state(...)")
        is_real = time.is_real or time.free_symbols
        if not is_real or -1 in (sign_on(time, self.domain), sign_on(1 - time, self.domain)):
            raise GibbsymError(TIME_RANGE.format(tau))
        return time

    def express(self, expr: sp.Basic) -> Value:
        """Return a closed form at this state.

        Parameters
        ----------
        expr : sympy.Expr or sympy.Matrix
            A function of the manifold's λ, such as its `scalar_curvature`.
        """
        function = lambdify(self.manifold.lagrange, _formula(expr), self.digits)
        return function(*np.moveaxis(self.points, -1, 0))

    def _on_system(self, op: Operator) -> Operator:
        return op.on(self.manifold.model.space.join(op.space))

    def _exponent(self) -> Operator:
        """Return X − λ·G, which is ln ρ up to a constant."""
        if self.shape:
            raise GibbsymError("expected one state, got a batch")
        model = self.manifold.model
        if not model.parts:
            return Operator(model.space, {})
        return combination([-w for w in model.weights(list(self.points))], model.parts)

    def __repr__(self) -> str:
        return f"GibbsState(lagrange={self.lagrange})"


def common_shape(*shapes: tuple[int, ...]) -> tuple[int, ...]:
    """Return the shape to which batches broadcast."""
    try:
        return np.broadcast_shapes(*shapes)
    except ValueError:
        listed = " and ".join(map(str, shapes))
        raise GibbsymError(f"batches of the shapes {listed} do not broadcast") from None


def as_sympy(value: Array | sp.Expr) -> sp.Basic:
    """Return an exact array as a matrix, in which a vector is a column."""
    if not isinstance(value, np.ndarray):
        return value
    rows, columns = value.shape if value.ndim == 2 else (len(value), 1)
    return sp.ImmutableMatrix(rows, columns, list(value.flat))


def _formula(expr: object) -> sp.Basic:
    """Convert the input to an exact SymPy expression or matrix, or raise an error."""
    value = exact(expr)
    if not isinstance(value, sp.Expr | sp.MatrixBase):
        raise GibbsymError(f"expected an expression or a matrix, got {expr!r}")
    return value


class FloatState(GibbsState[Array]):
    """A Gibbs state, or a batch of them, whose quantities are computed in floats."""

    @cached_property
    def _point(self) -> StatePoint:
        return FloatPoint(self.manifold._backend, self.points)

    def _evaluate(self, quantity: Quantity) -> Array:
        return quantity(self._point)

    def _time(self, tau: ArrayLike) -> Array:
        time = float_array(super()._time(tau) if isinstance(tau, sp.Expr | str) else tau)
        if not ((time >= 0) & (time <= 1)).all():
            raise GibbsymError(TIME_RANGE.format(tau))
        common_shape(self.shape, time.shape)
        return time


class LimitState(FloatState):
    """The limit of a state in floats as one λ becomes infinite."""

    def __init__(self, manifold: Manifold, points: Array) -> None:
        super().__init__(manifold, points)
        _ = self._point  # refuses now what has no such limit

    @cached_property
    def _point(self) -> StatePoint:
        return LimitPoint(self.manifold._backend, self.points)

    def express(self, expr: sp.Basic) -> Array:
        """Return the limit of a closed form as the one λ becomes infinite.

        Parameters
        ----------
        expr : sympy.Expr or sympy.Matrix
            A function of the manifold's λ.
        """
        values = dict(zip(self.manifold.lagrange, map(exact, self.points), strict=True))
        symbol = self.manifold.lagrange[int(np.isinf(self.points).argmax())]
        end = values.pop(symbol)

        def limit(entry: sp.Expr) -> sp.Expr:
            return sp.Limit(substitute(entry, values), symbol, end)

        formula = _formula(expr)
        return lambdify((), formula.applyfunc(limit) if formula.is_Matrix else limit(formula))()

    def _exponent(self) -> Operator:
        raise GibbsymError("a state at an infinite λ lacks full rank; use a large finite λ")


class DigitState(GibbsState[Array]):
    """A Gibbs state, or a batch, whose quantities are mpmath numbers certified by ball arithmetic.

    Each array is accurate to `digits` digits, relative to its largest entry.
    """

    def __init__(self, manifold: Manifold, points: Array, digits: int) -> None:
        super().__init__(manifold, points)
        self.digits, self._bits = digits, digit_bits(digits)

    @cached_property
    def _models(self) -> BallModels:
        return BallModels(self.manifold._backend)

    def _certify(self, quantity: Quantity, lagrange: list[sp.Expr]) -> Array:
        """Evaluate a quantity at one λ as balls, raising the precision until they are tight.

        No ball can show that a quantity is exactly zero, so the closed form is used to prove that.
        """

        def exactly() -> list[sp.Expr]:
            point = ExactPoint(self.manifold._backend, lagrange, Domain())
            return [sp.sympify(entry) for entry in np.ravel(np.array(quantity(point), object))]

        return certify(lambda: quantity(BallPoint(self._models, lagrange)), self._bits, exactly)

    def _evaluate(self, quantity: Quantity) -> Array:
        balls = [self._certify(quantity, list(self.points[i])) for i in np.ndindex(self.shape)]
        values = np.frompyfunc(to_mpf, 1, 1)(np.stack(balls))
        return values.reshape(self.shape + values.shape[1:])[()]


class ExactState(GibbsState[sp.Basic]):
    """A Gibbs state with exact or symbolic λ, whose quantities are SymPy expressions or matrices.

    Vectors are columns.
    """

    _is_exact = True

    def __init__(
        self,
        manifold: Manifold,
        lagrange: Sequence[sp.Expr],
        domain: Domain,
        means: Sequence[sp.Expr] | None = None,
    ) -> None:
        super().__init__(manifold, np.array(lagrange, object))
        self.domain, self._means = domain, means

    @cached_property
    def _point(self) -> ExactPoint:
        return ExactPoint(self.manifold._backend, list(self.points), self.domain, self._means)

    def _evaluate(self, quantity: Quantity) -> sp.Basic:
        return as_sympy(quantity(self._point))

    def express(self, expr: sp.Basic) -> sp.Basic:
        """Return a closed form at this state, tidied.

        Parameters
        ----------
        expr : sympy.Expr or sympy.Matrix
            A function of the manifold's λ.
        """
        return self._point.express(_formula(expr))
