"""Abstract operators and states, for identities that hold in every dimension.

An observable is a non-commuting symbol. A state ρ = exp(E)/tr exp(E) is known only through the
traces T(A) = tr(e^E A) and K(A, B) = ∫₀¹ tr(e^νE A e^(1−ν)E B) dν, which are left as unknown
functions of the parameters in E. Four facts are used: both are linear, K is symmetric,
K(1, A) = T(A), and Duhamel's formula dT(A) = K(dE, A). What follows from those holds on any finite
Hilbert space. Labels such as (B5) are equations of J. Rau, arXiv:1008.3643.

Examples
--------
>>> import gibbsym as gs
>>> (G,) = gs.abstract.observables("G")
>>> omega = gs.abstract.Gibbs("omega", [G], gs.abstract.State("sigma"))
>>> gs.verify(omega.derivative(omega.log_partition, omega.lagrange[0]), -omega.expect(G))
proved
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import sympy as sp
from sympy.core.function import AppliedUndef

from gibbsym.aliases import ExprLike
from gibbsym.errors import GibbsymError
from gibbsym.symbolic.core.numbers import exact
from gibbsym.symbolic.derivative import derivative
from gibbsym.symbolic.operators.foreign import as_list

__all__ = ["Gibbs", "State", "is_trace", "observables", "project"]

_IDENTITY = sp.S.One


class _UnknownTrace(NamedTuple):
    """The state's exponent and the operators that an unknown trace Z, T or K stands for.

    SymPy tells two functions apart by their attributes as well as their names. So with this
    attached, states or observables that merely print alike never share a trace.
    """

    exponent: sp.Expr
    operators: tuple[sp.Expr, ...]  # one for T, two for K


def is_trace(expr: sp.Basic) -> bool:
    """Tell whether an expression is one of the unknown traces Z, T or K of an abstract state.

    Parameters
    ----------
    expr : sympy.Basic
        Only its outermost node is examined.
    """
    return isinstance(expr, AppliedUndef) and isinstance(
        getattr(expr, "meaning", None), _UnknownTrace
    )


def observables(names: str) -> tuple[sp.Symbol, ...]:
    """Return abstract observables, which are Hermitian non-commuting symbols.

    Parameters
    ----------
    names : str
        As for `sympy.symbols`, such as "F G" or "G_1:4".
    """
    words = [names] if isinstance(names, str) else as_list(names, 'expected names such as "F G"')
    try:
        return sp.symbols(" ".join(words), commutative=False, hermitian=True, seq=True)
    except (TypeError, ValueError):
        raise GibbsymError(f'expected names such as "F G", got {names!r}') from None


def _expression(operator: ExprLike) -> sp.Expr:
    expr = operator if isinstance(operator, sp.Expr) else exact(operator)
    if not isinstance(expr, sp.Expr) or expr.is_Matrix:
        raise GibbsymError(f"expected a combination of abstract observables, got {operator!r}")
    return expr


def _linear(operator: ExprLike) -> list[tuple[sp.Expr, sp.Expr]]:
    """Split an operator into pairs of a coefficient and an observable or the identity."""
    terms = []
    for term in sp.Add.make_args(sp.expand(_expression(operator), log=False)):
        scalars, operators = term.args_cnc()
        if len(operators) > 1 or (operators and not operators[0].is_Symbol):
            raise GibbsymError(
                f"only linear combinations of abstract operators are allowed, got {term}"
            )
        terms.append((sp.Mul(*scalars), operators[0] if operators else _IDENTITY))
    return terms


def _parameters(*operators: sp.Expr) -> list[sp.Symbol]:
    """The ordinary symbols in some operators, in a fixed order."""
    symbols = {s for operator in operators for s in operator.free_symbols if s.is_commutative}
    return sorted(symbols, key=sp.default_sort_key)


def _require_state(state: object, role: str) -> None:
    if not isinstance(state, State):
        raise GibbsymError(f"{role} must be a gs.abstract.State, got {state!r}")


def _level(level: Iterable[ExprLike]) -> tuple[sp.Expr, ...]:
    return tuple(map(_expression, as_list(level, "a level is a list of abstract observables")))


def _lagrange_name(state_name: str, index: int) -> str:
    return rf"\lambda_{{{state_name},{index + 1}}}"


class State:
    """A state of full rank and of any dimension, ρ = exp(E)/Z.

    Parameters
    ----------
    name : str
        LaTeX for the subscript of its traces.
    exponent : sympy.Expr, optional
        E, a real linear combination of abstract observables. By default it is an observable of its
        own, which like any SymPy symbol is known by its name. The state is then arbitrary.

    Attributes
    ----------
    partition_function, log_partition : sympy.Expr
        Z = tr exp(E) and its logarithm, as functions of the parameters in E.
    log : sympy.Expr
        The operator ln ρ = E − ln Z.
    """

    def __init__(self, name: str, exponent: ExprLike | None = None) -> None:
        if exponent is None:
            exponent = sp.Symbol(f"E_{{{name}}}", commutative=False)
        self.name = name
        self.exponent = _expression(exponent)
        if self.exponent.has(sp.I):
            raise GibbsymError(f"the exponent of a state needs real coefficients, got {exponent}")
        self._parameters = _parameters(self.exponent)
        self._fixed: dict[sp.Expr, sp.Expr] = {}  # expectation values that a constraint sets
        self.partition_function = self._unknown(f"Z_{{{name}}}", _IDENTITY)
        self.log_partition = sp.log(self.partition_function)
        self.log = self.exponent - self.log_partition

    def _unknown(self, name: str, *operators: sp.Expr) -> sp.Expr:
        sign = {"positive": True} if operators == (_IDENTITY,) else {"real": True}
        function = sp.Function(name, meaning=_UnknownTrace(self.exponent, operators), **sign)
        return function(*self._parameters)

    def _trace(self, a: sp.Expr) -> sp.Expr:
        """Return T(A) = tr(e^E A), for a single observable or the identity."""
        if a == _IDENTITY:
            return self.partition_function
        if a in self._fixed:
            return self._fixed[a] * self.partition_function
        return self._unknown(f"T_{{{self.name}}}({sp.latex(a)})", a)

    def _kernel(self, a: sp.Expr, b: sp.Expr) -> sp.Expr:
        """Return the Kubo-Mori trace K(A, B) of two single observables, which is symmetric."""
        if _IDENTITY in (a, b):
            return self._trace(a * b)
        pair = sorted((a, b), key=sp.default_sort_key)
        return self._unknown(f"K_{{{self.name}}}({', '.join(map(sp.latex, pair))})", *pair)

    def _bilinear(self, left: ExprLike, right: ExprLike) -> sp.Expr:
        """Return the trace K(A, B) of two linear combinations of observables."""
        terms = (c * d * self._kernel(a, b) for c, a in _linear(left) for d, b in _linear(right))
        return sp.Add(*terms)

    def expect(self, operator: ExprLike) -> sp.Expr:
        """Return the expectation value ⟨A⟩ = T(A)/Z.

        Parameters
        ----------
        operator : sympy.Expr
            A linear combination of abstract observables and the identity.
        """
        return sp.Add(*(c * self._trace(a) / self.partition_function for c, a in _linear(operator)))

    def correlate(self, a: ExprLike, b: ExprLike) -> sp.Expr:
        """Return the canonical correlation ⟨A;B⟩ = K(A, B)/Z (A1).

        Parameters
        ----------
        a, b : sympy.Expr
            Linear combinations of abstract observables and the identity.
        """
        return self._bilinear(a, b) / self.partition_function

    def derivative(self, expr: ExprLike, parameter: sp.Symbol) -> sp.Expr:
        """Differentiate by Duhamel's formula, ∂T(A) = K(∂E, A).

        Parameters
        ----------
        expr : sympy.Expr
            An expression in this state's partition function and expectation values. The derivative
            of another state's trace is left as it stands.
        parameter : sympy.Symbol
            The variable.
        """
        if not (isinstance(parameter, sp.Symbol) and parameter.is_commutative):
            raise GibbsymError(f"the parameter must be a real SymPy symbol, got {parameter!r}")
        expr = _expression(expr)
        traces = {trace: trace.meaning for trace in expr.atoms(AppliedUndef) if is_trace(trace)}
        if self._fixed or any(len(meaning.operators) > 1 for meaning in traces.values()):
            raise GibbsymError(
                "only expectation values of an unconstrained state can be differentiated"
            )
        change = sp.Add(*(derivative(c, parameter) * a for c, a in _linear(self.exponent)))
        duhamel = {
            sp.Derivative(trace, parameter): self._bilinear(change, meaning.operators[0])
            for trace, meaning in traces.items()
            if trace == self._trace(meaning.operators[0])
        }
        return derivative(expr, parameter).xreplace(duhamel)


class Gibbs(State):
    """The Gibbs state ρ ∝ exp(ln σ − ⟨ln σ⟩_σ − λ·G) on some abstract observables (B5).

    Parameters
    ----------
    name : str
        LaTeX for the subscript of its traces and Lagrange parameters.
    level : sequence of sympy.Expr
        The observables G.
    reference : State
        σ.

    Attributes
    ----------
    lagrange : tuple
        λ, as real symbols that are named after the state.
    """

    def __init__(self, name: str, level: Sequence[ExprLike], reference: State) -> None:
        _require_state(reference, "the reference")
        self.level = _level(level)
        self.reference = reference
        self.lagrange = tuple(self._lagrange(name, i) for i in range(len(self.level)))
        centred = reference.log - reference.expect(reference.log)
        tilt = sum(x * g for x, g in zip(self.lagrange, self.level, strict=True))
        super().__init__(name, centred - tilt)

    def _lagrange(self, name: str, index: int) -> sp.Expr:
        return sp.Symbol(_lagrange_name(name, index), real=True)

    @property
    def expectations(self) -> list[sp.Expr]:
        """The means g = ⟨G⟩."""
        return [self.expect(g) for g in self.level]

    @property
    def entropy(self) -> sp.Expr:
        """The thermodynamic entropy S(σ) − S(ρ‖σ) (G1)."""
        sigma = self.reference
        return -self.expect(self.log - sigma.log) - sigma.expect(sigma.log)


class _Projection(Gibbs):
    """A Gibbs state whose λ are not free, but set by the means of another state."""

    def __init__(self, name: str, state: State, level: Sequence[ExprLike], sigma: State) -> None:
        self._source = state
        super().__init__(name, level, sigma)
        self._fixed = {g: state.expect(g) for g in self.level}

    def _lagrange(self, name: str, index: int) -> sp.Expr:
        """Return a Lagrange parameter, as an unknown function of the constraints' symbols."""
        given = (self._source.exponent, self.reference.exponent, *self.level)
        function = sp.Function(_lagrange_name(name, index), real=True, meaning=given)
        return function(*_parameters(*given))


def project(name: str, state: State, level: Sequence[ExprLike], reference: State) -> Gibbs:
    """Return the relevant part of a state: the Gibbs state with the same means ⟨G⟩ (B2).

    Parameters
    ----------
    name : str
        LaTeX for the subscript of its traces and Lagrange parameters.
    state : State
        The state to project.
    level : sequence of sympy.Symbol
        The observables G.
    reference : State
        σ.
    """
    _require_state(state, "the state")
    return _Projection(name, state, level, reference)
