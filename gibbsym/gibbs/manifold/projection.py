"""Projecting a state on a Gibbs manifold, by matching the means of its observables.

Rau's Appendix B calls the result the relevant part of the state.
"""

import numpy as np
import sympy as sp

from gibbsym.errors import GibbsymError, NoClosedFormError
from gibbsym.gibbs.density.as_operator import exact_trace_of_product, state_operator
from gibbsym.gibbs.manifold.backend import Manifold
from gibbsym.gibbs.manifold.locate import exact_state, fitted_state, state_at
from gibbsym.gibbs.manifold.state import ExactState, GibbsState, LimitState
from gibbsym.symbolic.algebra.compact.tidy import Tidier
from gibbsym.symbolic.calculus.calculation import coefficients
from gibbsym.symbolic.core.budget import GiveUp
from gibbsym.symbolic.core.precision import digit_bits
from gibbsym.symbolic.core.traversal import substitute, symbols_of
from gibbsym.symbolic.domain import Domain
from gibbsym.symbolic.operators.operator import Operator

SPARE_DIGITS = 40  # the means of a cold state fix λ to fewer digits than they have


def relevant_part(
    manifold: Manifold, rho: object, digits: int | None, order: tuple[sp.Symbol, int] | None
) -> GibbsState:
    """Return the state of the manifold whose means are those of ρ: see `GibbsManifold.project`."""
    domain, count = Domain(), len(manifold.lagrange)
    batch: tuple[int, ...] = ()
    if digits is not None:
        digit_bits(digits)  # refuses what is not a number of digits
    if isinstance(rho, GibbsState):
        source: GibbsState = rho
        digits, domain, batch = digits or rho.digits, rho.domain, rho.shape
        if not isinstance(rho, ExactState | LimitState):
            if order is None and rho.manifold is manifold and manifold.dimension == count:
                return state_at(manifold, rho.points, digits)
            if digits:
                source = state_at(rho.manifold, rho.points, 2 * digits + SPARE_DIGITS)
        means = source._means_of(manifold)
    else:
        means = _means(state_operator(rho), manifold, exactly=bool(digits) or order is not None)
    if order is not None:
        return _series_fit(manifold, means, order, domain)
    has_symbols = symbols_of(*(mean for mean in means if isinstance(mean, sp.Basic)))
    if has_symbols or (isinstance(rho, ExactState) and not digits):
        return exact_state(manifold, expectations=means, domain=domain.intervals)
    by_observable = np.array(means).reshape(len(means), *batch)
    return fitted_state(manifold, np.moveaxis(by_observable, 0, -1), digits)


def _means(state: Operator, manifold: Manifold, exactly: bool) -> list[sp.Expr | float]:
    """tr ρG for each observable of the manifold."""
    operators = manifold.model.observables
    state.space.join(manifold.model.space)  # refuses another system
    if exactly or state.free_symbols:
        return [sp.expand(exact_trace_of_product(state, op)) for op in operators]
    if state.is_diagonal:
        return [state.diagonal() @ op.diagonal() for op in operators]
    matrix, triplets = state.numpy(), (op.triplets() for op in operators)
    return [(matrix[columns, rows] @ values).real for rows, columns, values in triplets]


def _series_fit(
    manifold: Manifold, means: list[sp.Expr], order: tuple[sp.Symbol, int], domain: Domain
) -> ExactState:
    """Solve for λ as a power series in ε with an error of O(εⁿ), where `order` is (ε, n).

    The means must tend to those of the reference σ as ε → 0. Each step of Newton's method, with the
    Hessian at σ, gains one order.
    """
    match order:
        case (sp.Symbol() as eps, int() | sp.Integer() as last) if last >= 1:
            pass
        case _:
            raise GibbsymError(f"`order` must be a symbol and a whole number, got {order!r}")
    if not all(isinstance(mean, sp.Expr) for mean in means):
        raise GibbsymError("a series needs an exact state; use m.state(...) or a SymPy matrix")
    if manifold.dimension < len(means):
        raise GibbsymError("a series needs independent observables; leave the redundant ones out")
    tidy = Tidier(domain)

    def truncated(matrix: sp.Matrix, n: int) -> sp.Matrix:
        def series(entry: sp.Expr) -> sp.Expr:
            return sp.Add(*(tidy(c) * eps**m for m, c in coefficients(entry, eps, n, domain)))

        try:
            return matrix.applyfunc(series)
        except GiveUp as reason:
            raise NoClosedFormError(f"the means have no series in {eps}: {reason}") from None

    lagrange, target = sp.zeros(len(means), 1), sp.Matrix(len(means), 1, means)
    origin = exact_state(manifold, lagrange)
    reached = origin.expectations
    if any(truncated(reached - target, 1)):
        raise GibbsymError(f"a series needs a state that tends to the reference as {eps} → 0")
    inverse = truncated(origin.correlation, 1).inv()
    for n in range(2, last + 1):
        lagrange = truncated(lagrange + inverse * truncated(reached - target, n), n)
        here = dict(zip(manifold.lagrange, lagrange, strict=True))
        reached = sp.Matrix([substitute(g, here) for g in manifold._backend.closed.expectations])
    return ExactState(manifold, list(lagrange), domain)
