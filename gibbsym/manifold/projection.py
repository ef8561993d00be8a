"""The relevant part of a state (Appendix B)."""

from typing import TYPE_CHECKING, Any

import numpy as np
import sympy as sp

from gibbsym.algebra.tidy import Tidier
from gibbsym.calculus.series import coefficients
from gibbsym.errors import GibbsymError
from gibbsym.exact.domain import Domain
from gibbsym.exact.trees import substitute, symbols_of
from gibbsym.manifold.entropy import density, spectrum
from gibbsym.manifold.state import ExactState, GibbsState, LimitState
from gibbsym.operators.operator import Operator

if TYPE_CHECKING:
    from gibbsym.manifold.manifold import GibbsManifold


def relevant_part(
    manifold: "GibbsManifold", rho: Any, digits: int | None, order: tuple[sp.Symbol, int] | None
) -> GibbsState:
    operators, domain = manifold.model.observables, None
    batch: tuple[int, ...] = ()
    if isinstance(rho, GibbsState):
        digits, domain = digits or getattr(rho, "digits", None), getattr(rho, "domain", None)
        if not isinstance(rho, ExactState | LimitState):
            point = getattr(rho, "points", rho.lagrange)
            if rho.manifold is manifold and manifold.dimension == len(operators):
                return manifold.at(point, digits)
            if digits:  # the means of a cold state fix λ to fewer digits than they have
                rho = rho.manifold.at(point, 2 * digits + 40)
        means, batch = [rho.expect(op) for op in operators], rho.shape
    else:
        state = density(rho)
        state.space.join(manifold.model.space)
        if not state.free_symbols:
            spectrum(state)  # refuses a matrix that is not positive
        means = [_mean(state, op, bool(digits or state.free_symbols)) for op in operators]
    if order:
        return _series_fit(manifold, means, *order, Domain(domain))
    symbolic = symbols_of(*(g for g in means if isinstance(g, sp.Basic)))
    if symbolic or (isinstance(rho, ExactState) and not digits):
        return manifold.state(expectations=means, domain=domain)
    return manifold.fit(np.moveaxis(np.array(means).reshape(len(means), *batch), 0, -1), digits)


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


def _series_fit(
    manifold: "GibbsManifold", means: list[sp.Expr], eps: sp.Symbol, order: int, domain: Domain
) -> ExactState:
    """Each step of Newton's method with the Hessian at σ gains one order."""
    tidy = Tidier(domain)

    def series(matrix: sp.Matrix, n: int) -> sp.Matrix:
        return matrix.applyfunc(
            lambda x: sp.Add(*(tidy(c) * eps**m for m, c in coefficients(x, eps, n, domain)))
        )

    lam, target = sp.zeros(len(means), 1), sp.Matrix(means)
    origin = manifold.state(lam)
    if any(series(origin.expectations - target, 1)):
        raise GibbsymError(f"a series needs a state that tends to the reference as {eps} → 0")
    inverse, reached = series(origin.correlation, 1).inv(), origin.expectations
    for n in range(2, order + 1):
        lam = series(lam + inverse * series(reached - target, n), n)
        here = dict(zip(manifold.lagrange, lam, strict=True))
        reached = sp.Matrix([substitute(g, here) for g in manifold.expectations])
    return ExactState(manifold, list(lam), domain)
