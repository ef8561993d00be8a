"""Abstract operators and states, for identities that hold in every dimension.

An observable is a non-commuting symbol. A state ρ = exp(E)/tr exp(E) is known only through the
traces T(A) = tr(e^E A) and K(A, B) = ∫₀¹ tr(e^νE A e^(1−ν)E B) dν, which are left as unknowns.
Four facts are used: both are linear, K is symmetric, K(1, A) = T(A), and Duhamel's formula
dT(A) = K(dE, A). What follows from those holds on any finite Hilbert space.
"""

from collections.abc import Sequence
from typing import Any

import sympy as sp

from gibbsym.errors import GibbsymError
from gibbsym.exact.derivative import derivative

ONE = sp.S.One


def observables(names: str) -> tuple[sp.Symbol, ...]:
    """Return abstract observables, named as for `sympy.symbols`."""
    return sp.symbols(names, commutative=False, seq=True)


def _linear(operator: Any) -> list[tuple[sp.Expr, sp.Expr]]:
    terms = []
    for term in sp.Add.make_args(sp.expand(operator, log=False)):
        scalars, operators = term.args_cnc()
        if len(operators) > 1 or (operators and not operators[0].is_Symbol):
            raise GibbsymError(
                f"only linear combinations of abstract operators are allowed, got {term}"
            )
        terms.append((sp.Mul(*scalars), operators[0] if operators else ONE))
    return terms


class State:
    """A state of full rank. With no exponent given it is arbitrary. `name` is LaTeX."""

    def __init__(self, name: str, exponent: sp.Expr | None = None) -> None:
        self.name = name
        self.exponent = (
            sp.Symbol(f"E_{{{name}}}", commutative=False) if exponent is None else exponent
        )
        self.partition_function = sp.Function(f"Z_{{{name}}}", positive=True)()
        self.log_partition = sp.log(self.partition_function)
        self.log = self.exponent - self.log_partition
        self._traces = {ONE: self.partition_function}
        self._fixed: dict[sp.Expr, sp.Expr] = {}  # expectation values that a constraint sets

    def _trace(self, a: sp.Expr) -> sp.Expr:
        if a in self._fixed:
            return self._fixed[a] * self.partition_function
        if a not in self._traces:
            self._traces[a] = sp.Function(f"T_{{{self.name}}}({sp.latex(a)})", real=True)()
        return self._traces[a]

    def _pair(self, left: Any, right: Any) -> sp.Expr:
        total = sp.S.Zero
        for c, a in _linear(left):
            for d, b in _linear(right):
                names = ", ".join(sorted(map(sp.latex, (a, b))))
                unknown = sp.Function(f"K_{{{self.name}}}({names})", real=True)()
                total += c * d * (self._trace(a * b) if ONE in (a, b) else unknown)
        return total

    def expect(self, operator: Any) -> sp.Expr:
        return sp.Add(*(c * self._trace(a) / self.partition_function for c, a in _linear(operator)))

    def correlate(self, a: Any, b: Any) -> sp.Expr:
        """Return the canonical correlation ⟨A;B⟩ (A1)."""
        return self._pair(a, b) / self.partition_function

    def derivative(self, expr: sp.Expr, parameter: sp.Symbol) -> sp.Expr:
        """Differentiate an expression in this state's traces, by Duhamel's formula."""
        if self._fixed or any(
            f.name.startswith("K_") for f in expr.atoms(sp.Function) if not f.args
        ):
            raise GibbsymError(
                "only expectation values of an unconstrained state can be differentiated"
            )
        change = sp.Add(*(derivative(c, parameter) * a for c, a in _linear(self.exponent)))
        total, x = derivative(expr, parameter), sp.Dummy(positive=True)
        for a, trace in list(self._traces.items()):
            slope = derivative(expr.xreplace({trace: x}), x).xreplace({x: trace})
            total += slope * self._pair(change, a)
        return total


class Gibbs(State):
    """The state B5 on some abstract observables. Its Lagrange parameters are new symbols."""

    def __init__(self, name: str, level: Sequence[sp.Expr], reference: State) -> None:
        self.level, self.reference = tuple(level), reference
        self.lagrange = tuple(
            sp.Symbol(rf"\lambda_{{{name},{a + 1}}}", real=True) for a in range(len(level))
        )
        shifted = reference.log - reference.expect(reference.log)
        super().__init__(
            name, shifted - sum(x * g for x, g in zip(self.lagrange, level, strict=True))
        )

    @property
    def expectations(self) -> list[sp.Expr]:
        return [self.expect(g) for g in self.level]

    @property
    def entropy(self) -> sp.Expr:
        """G1."""
        sigma = self.reference
        return -self.expect(self.log - sigma.log) - sigma.expect(sigma.log)


def project(name: str, state: State, level: Sequence[sp.Symbol], reference: State) -> Gibbs:
    """Return the relevant part: some Gibbs state that agrees with `state` on the level."""
    result = Gibbs(name, level, reference)
    result._fixed = {g: state.expect(g) for g in level}
    return result
