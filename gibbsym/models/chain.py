"""Classical chains of any length, by transfer matrix."""

from typing import Any

import numpy as np
import sympy as sp

from gibbsym.errors import GibbsymError, NoClosedFormError
from gibbsym.evaluate.lambdify import lambdify
from gibbsym.exact.domain import Domain
from gibbsym.exact.numbers import exact
from gibbsym.exact.trees import symbols_of
from gibbsym.manifold.manifold import GibbsManifold
from gibbsym.operators.span import combination
from gibbsym.spectrum import transfer


def chain(bond: Any, length: Any = None, lagrange: Any = None) -> GibbsManifold:
    """Return a classical ring of this length or, without one, the infinite chain per site.

    `bond` holds the observables of one link, on a system of two like variables. Each observable
    of the chain is its sum over all links, so a term on one site goes on the left variable only.
    """
    link = GibbsManifold(bond, lagrange=lagrange)
    dims = link.model.space.dims
    if (
        len(dims) != 2
        or dims[0] != dims[1]
        or link.model.is_quantum
        or dims[0] > transfer.MAX_SITE_STATES
    ):
        raise GibbsymError(
            "a link is a pair of classical variables with the same outcomes, "
            f"at most {transfer.MAX_SITE_STATES}"
        )
    energies = transfer.bond_energies(combination(link.lagrange, link.model.observables))
    values = transfer.eigenvalues(energies)
    if length is None:
        return GibbsManifold.from_log_partition(sp.log(_largest(values, energies)), link.lagrange)
    if any(value is None for value, _ in values) or not transfer.has_real_eigenvalues(energies):
        raise NoClosedFormError(
            "the transfer matrix has eigenvalues that are complex, or of degree 3 or more"
        )
    total = sp.Add(*(count * value ** exact(length) for value, count in values))
    return GibbsManifold.from_log_partition(sp.log(total), link.lagrange)


def _largest(values: list[tuple[sp.Expr | None, int]], energies: transfer.Bond) -> sp.Expr:
    """Perron's eigenvalue is simple, so a branch that is largest somewhere is so everywhere."""
    matrix = sp.Matrix(energies).applyfunc(lambda energy: sp.exp(-energy))
    symbols = symbols_of(matrix)
    point = list(next(Domain().generic_points(symbols, 1)).values())
    largest = abs(np.linalg.eigvals(lambdify(symbols, matrix)(*point))).max()
    for value, _ in values:
        if value is not None and abs(lambdify(symbols, value)(*point) / largest - 1) < 1e-9:
            return value
    raise NoClosedFormError("the largest eigenvalue of the transfer matrix has degree 3 or more")
