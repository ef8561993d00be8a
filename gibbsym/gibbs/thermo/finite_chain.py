"""The function `chain`: the Gibbs manifold of a classical ring or chain, by its transfer matrix."""

from collections.abc import Iterable, Sequence

import numpy as np
import sympy as sp

from gibbsym.aliases import ExprLike
from gibbsym.errors import GibbsymError, NoClosedFormError, TooLargeError
from gibbsym.gibbs.closed.log_partition import logarithm
from gibbsym.gibbs.manifold.manifold import GibbsManifold
from gibbsym.gibbs.manifold.powers import has_numerical_factor
from gibbsym.gibbs.structure import transfer_matrix
from gibbsym.symbolic.algebra.compact.tidy import tidy
from gibbsym.symbolic.core.numbers import exact
from gibbsym.symbolic.core.traversal import symbols_of
from gibbsym.symbolic.domain import Domain
from gibbsym.symbolic.numeric.lambdify import lambdify
from gibbsym.symbolic.operators.span import combination

SAME_EIGENVALUE = 1e-9  # the accuracy of `lambdify`
LONG_RING = 1000  # past this, the 2^N in Σ tᵢ^N is too long a number to read


def chain(
    bond: Iterable[object],
    length: ExprLike | None = None,
    lagrange: Sequence[sp.Symbol] | None = None,
) -> GibbsManifold:
    """Return a classical ring, with Z = tr Tᴺ, or the infinite chain per site.

    The transfer matrix T has the entries exp(−λ·G) of one link. Each observable of the chain is
    a sum over all links, so a term on one site goes on the left variable only.

    Parameters
    ----------
    bond : list or dict
        The observables G of one link, on a system of two variables with the same outcomes.
    length : int or sympy.Expr, optional
        The number N of sites. Without it, ln Z is the logarithm of T's largest eigenvalue.
    lagrange : list of sympy.Symbol, optional
        Your own symbols for λ.

    Examples
    --------
    >>> import gibbsym as gs
    >>> left, right = gs.variables(left=[1, -1], right=[1, -1])
    >>> gs.chain([-left * right], lagrange=[sp.Symbol("J")]).log_partition
    log(2*cosh(J))
    """
    link = GibbsManifold(bond, lagrange=lagrange)
    dims = link.model.space.dims
    is_pair = len(dims) == 2 and dims[0] == dims[1]
    if not is_pair or link.model.is_quantum or dims[0] > transfer_matrix.MAX_SITE_STATES:
        raise GibbsymError(
            "a link is a pair of classical variables with the same outcomes, "
            f"at most {transfer_matrix.MAX_SITE_STATES}"
        )
    energies = transfer_matrix.bond_energies(combination(link.lagrange, link.model.observables))
    if length is None:
        values = transfer_matrix.eigenvalues(energies, cubics=True)
        log_z = logarithm(largest_eigenvalue(values, energies, link.lagrange))
    else:
        log_z = _ring(energies, _site_count(length), link.lagrange)
    return GibbsManifold.from_log_partition(log_z, link.lagrange)


def _site_count(length: ExprLike) -> sp.Expr:
    count = exact(length)
    is_scalar = isinstance(count, sp.Expr) and not count.is_Matrix
    if not is_scalar or count.is_nonpositive or (count.is_number and not count.is_Integer):
        raise GibbsymError(f"the length must be a positive whole number or a symbol, got {length}")
    return count


def _ring(
    energies: transfer_matrix.Bond, length: sp.Expr, lagrange: Sequence[sp.Symbol]
) -> sp.Expr:
    """Return ln Z = ln Σ tᵢ^N for a ring of N sites, over the transfer matrix's eigenvalues tᵢ."""
    values = transfer_matrix.eigenvalues(energies)
    if any(value is None for value, _ in values) or not transfer_matrix.has_real_eigenvalues(
        energies
    ):
        raise NoClosedFormError(
            "the transfer matrix has eigenvalues that are complex, or of degree 3 or more"
        )
    if not (length.is_Integer and length > LONG_RING):
        return sp.log(sp.Add(*(count * value**length for value, count in values)))
    largest = largest_eigenvalue(values, energies, lagrange)
    shares = (count * _ratio(value, largest) ** length for value, count in values)
    return length * sp.log(largest) + sp.log(sp.Add(*shares))


def _ratio(value: sp.Expr, largest: sp.Expr) -> sp.Expr:
    """Return value/largest with no numerical prefactor, which SymPy would raise to the power N."""
    ratio = tidy(value / largest)
    if not (ratio.is_Function or ratio.is_Atom):  # a longer tidied form may be 0/0 at λ = 0
        # Halves inside the two sums are cancelled too, since SymPy takes them out to find a sign.
        (a, top), (b, bottom) = value.primitive(), largest.primitive()
        ratio = a / b * (top / bottom)
    if has_numerical_factor(ratio):  # as sums of exponentials, they hold the number inside
        ratio = sp.expand(value.rewrite(sp.exp)) / sp.expand(largest.rewrite(sp.exp))
    if has_numerical_factor(ratio):
        raise TooLargeError(
            f"this ring is limited to {LONG_RING} sites, since its ln Z holds a number to that "
            "power; give a symbol as the length, or none for the infinite chain"
        )
    return ratio


def largest_eigenvalue(
    values: Sequence[tuple[sp.Expr | None, int]],
    energies: transfer_matrix.Bond,
    lagrange: Sequence[sp.Symbol],
) -> sp.Expr:
    """Pick the transfer matrix's largest (Perron) eigenvalue from the closed forms `values`.

    It is never degenerate, so the expression that is largest at one generic point is so everywhere.
    The energies are linear in `lagrange`, which is scaled there until none exceeds 1. By Birkhoff's
    theorem, no other eigenvalue then reaches tanh 1 times the largest.
    """
    table = sp.Matrix(energies)
    symbols = symbols_of(table)
    generic = next(Domain().generic_points(symbols, 1))
    size = exact(abs(lambdify(symbols, table)(*generic.values())).max() or 1)
    point = [value / size if x in lagrange else value for x, value in generic.items()]
    largest = abs(np.linalg.eigvals(np.exp(-lambdify(symbols, table)(*point)))).max()
    for value, _ in values:
        if value is None:
            continue
        if abs(lambdify(symbols, value)(*point) / largest - 1) < SAME_EIGENVALUE:
            return value
    raise NoClosedFormError(
        "the largest eigenvalue of the transfer matrix has no closed form; for numbers, use `at` "
        "of gs.thermodynamics on a gs.lattice"
    )
