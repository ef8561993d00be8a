"""Reduced states, entropies, entanglement and distances.

Each function takes a `GibbsState` of any kind, and answers in that state's own kind of number. It
also takes a density matrix, or an array of them: a SymPy matrix gives a closed form, mpmath numbers
give mpmath numbers, and all else gives floats. A `GaussianState` of bosons serves too. Logarithms
are natural, and sites count from 0.

All share two keywords. `dims` lists the sizes of the sites of a bare matrix, which are otherwise
qubits. `domain` gives symbols open intervals, which helps to tidy a closed form.

Examples
--------
>>> import gibbsym as gs
>>> a, b = gs.qubits(2)
>>> dimer = gs.GibbsManifold([a.dot(b)])
>>> gs.information.concurrence(dimer.state([1]))
(-3 + exp(4))/(3 + exp(4))
>>> gs.information.concurrence(dimer.at([[0.2], [1]]))
array([0.        , 0.89582999])
"""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
import sympy as sp

from gibbsym.aliases import Array, ExprLike, Intervals
from gibbsym.errors import GibbsymError
from gibbsym.gibbs.density.kernels import require_kind
from gibbsym.gibbs.gaussian.state import GaussianState
from gibbsym.gibbs.manifold.exact_point import ExactPoint
from gibbsym.gibbs.manifold.points import SMALL_SYSTEM, StatePoint
from gibbsym.gibbs.measures.given_states import (
    Given,
    Result,
    Source,
    measure,
    narrowed,
    read_pair,
    read_state,
)
from gibbsym.gibbs.measures.local_fisher import fisher_of
from gibbsym.symbolic.core.numbers import as_scalar
from gibbsym.symbolic.operators.subsystems import Sites, site_list, subspace

__all__ = [
    "concurrence",
    "entropy",
    "fidelity",
    "fisher",
    "mutual_information",
    "negativity",
    "purity",
    "reduced",
    "trace_distance",
]

SiteList: TypeAlias = int | str | Sequence[int | str]
Dims: TypeAlias = Sequence[int] | None


def _chosen(sites: SiteList | None, given: Given) -> Sites:
    """The sites that were asked for, and by default all."""
    return tuple(range(len(given.space.sites))) if sites is None else site_list(sites, given.space)


def reduced(
    state: object, keep: SiteList, *, dims: Dims = None, domain: Intervals | None = None
) -> Result:
    """Return the density matrix of some sites, with the others traced out.

    Parameters
    ----------
    state : state
        A Gibbs state or a density matrix.
    keep : int or list of int
        The sites, in the order that the result has them. Fermions move with their signs, so that
        ⟨c†c′⟩ is the same in the reduced state. Of a Gaussian state, the result is another.

    Examples
    --------
    >>> import gibbsym as gs
    >>> gs.information.reduced(np.diag([0.5, 0.25, 0.25, 0]), [1]).round(6)
    array([[0.75, 0.  ],
           [0.  , 0.25]])
    """
    given = read_state(state, dims)
    if isinstance(given.value, GaussianState):
        return given.value._of(site_list(keep, given.space))
    given, (sites,) = narrowed(given, site_list(keep, given.space))
    return measure(lambda source: source.reduced(sites).matrix(), [given], domain)


def _entropy(source: Source, sites: Sites, order: sp.Expr) -> Array:
    if isinstance(source, StatePoint) and order == 1:
        model = source.backend.model
        is_whole = len(sites) == len(model.space.sites) and model.base is None
        is_large = model.space.dimension > SMALL_SYSTEM
        if is_whole and (is_large or isinstance(source, ExactPoint)):
            return source.entropy()  # ln Z + λ·g needs no matrix of the whole system
    return source.reduced(tuple(sorted(sites))).entropy(order)


def entropy(
    state: object,
    sites: SiteList | None = None,
    order: ExprLike = 1,
    *,
    dims: Dims = None,
    domain: Intervals | None = None,
) -> Result:
    """Return von Neumann's entropy −tr ρ ln ρ, or Rényi's ln(tr ρ^α)/(1 − α).

    Parameters
    ----------
    state : state
        A Gibbs state or a density matrix.
    sites : int or list of int, optional
        The subsystem. By default it is the whole.
    order : number or sympy.Expr, optional
        α > 0. It is 1 for von Neumann's entropy, and may be infinite.

    Examples
    --------
    >>> import gibbsym as gs
    >>> gs.information.entropy(sp.diag(3, 1) / 4, order=2)
    -log(5/8)
    """
    given, alpha = read_state(state, dims, sites is not None), as_scalar(order)
    if alpha.free_symbols and not given.is_exact:
        raise GibbsymError("a symbolic order needs an exact state; use m.state(...)")
    if alpha is sp.nan or alpha.is_extended_positive is False:
        raise GibbsymError(f"the order of an entropy must be positive, got {order}")
    given, (chosen,) = narrowed(given, _chosen(sites, given))
    return measure(lambda source: _entropy(source, chosen, alpha), [given], domain)


def purity(
    state: object,
    sites: SiteList | None = None,
    *,
    dims: Dims = None,
    domain: Intervals | None = None,
) -> Result:
    """Return tr ρ².

    Parameters
    ----------
    state : state
        A Gibbs state or a density matrix.
    sites : int or list of int, optional
        The subsystem. By default it is the whole.

    Examples
    --------
    >>> import gibbsym as gs
    >>> gs.information.purity(sp.eye(4) / 4, [0])
    1/2
    """
    given = read_state(state, dims, sites is not None)
    given, (chosen,) = narrowed(given, _chosen(sites, given))
    return measure(lambda source: source.reduced(chosen).purity(), [given], domain)


def mutual_information(
    state: object, a: SiteList, b: SiteList, *, dims: Dims = None, domain: Intervals | None = None
) -> Result:
    """Return S(A) + S(B) − S(AB).

    Parameters
    ----------
    state : state
        A Gibbs state or a density matrix.
    a, b : int or list of int
        Two subsystems, which share no site.

    Examples
    --------
    >>> import gibbsym as gs
    >>> gs.information.mutual_information(sp.diag(1, 0, 0, 1) / 2, [0], [1])
    log(2)
    """
    given = read_state(state, dims)
    left, right = site_list(a, given.space), site_list(b, given.space)
    if shared := sorted(set(left) & set(right)):
        raise GibbsymError(f"the two subsystems must not overlap, and both have the sites {shared}")
    given, (left, right) = narrowed(given, left, right)

    def formula(source: Source) -> Array:
        first, second, both = (_entropy(source, x, sp.S.One) for x in (left, right, left + right))
        total = first + second - both
        if isinstance(total, sp.Expr):
            return source.reduced(left).tidied(total)
        return np.maximum(total, 0) if isinstance(total, np.ndarray | float) else total

    return measure(formula, [given], domain)


def concurrence(
    state: object, sites: SiteList = (0, 1), *, dims: Dims = None, domain: Intervals | None = None
) -> Result:
    """Return Wootters' concurrence of two qubits: 0 if they are separable, and 1 for a Bell pair.

    Parameters
    ----------
    state : state
        A Gibbs state or a density matrix.
    sites : list of int, optional
        The two sites, each of two states. Any others are traced out.

    Examples
    --------
    >>> import gibbsym as gs
    >>> pair = sp.Matrix([3, 0, 0, 4]) / 5
    >>> gs.information.concurrence(pair * pair.T)
    24/25
    """
    given = read_state(state, dims)
    pair = tuple(sorted(site_list(sites, given.space)))
    if (sizes := subspace(given.space, pair).dims) != (2, 2):
        raise GibbsymError(
            f"the concurrence is for two qubits, and the sites {list(pair)} have "
            f"{[n or sp.oo for n in sizes]} states; `negativity` takes any sites"
        )
    given, (pair,) = narrowed(given, pair)
    return measure(lambda source: source.reduced(pair).concurrence(), [given], domain)


def negativity(
    state: object,
    sites: SiteList,
    *,
    keep: SiteList | None = None,
    dims: Dims = None,
    domain: Intervals | None = None,
) -> Result:
    """Return the sum of the moduli of the negative eigenvalues of the partial transpose.

    Parameters
    ----------
    state : state
        A Gibbs state or a density matrix.
    sites : int or list of int
        One side of the cut. The other side is all the rest.
    keep : list of int, optional
        Both sides of the cut, if other sites are to be traced out first.

    Examples
    --------
    >>> import gibbsym as gs
    >>> pair = sp.Matrix([3, 0, 0, 4]) / 5
    >>> gs.information.negativity(pair * pair.T, [0])
    12/25
    """
    given = read_state(state, dims)
    side, whole = site_list(sites, given.space), _chosen(keep, given)
    if not set(side) < set(whole):
        raise GibbsymError(
            f"a cut needs some of the sites {list(whole)}, and not the whole system; "
            f"got {list(side)}"
        )
    places = tuple(map(whole.index, side))
    given, (whole,) = narrowed(given, whole)
    return measure(lambda source: source.reduced(whole).negativity(places), [given], domain)


def _pair(a: object, b: object, dims: Dims) -> tuple[list[Given], list[Sites]]:
    """Validate two states of equal dimension; return them, and the tuple of all sites of each."""
    pair = read_pair(a, b, dims)
    return pair, [_chosen(None, given) for given in pair]


def fidelity(a: object, b: object, *, dims: Dims = None, domain: Intervals | None = None) -> Result:
    """Return (tr √(√a b √a))², which for pure states is |⟨a|b⟩|².

    Parameters
    ----------
    a, b : state
        Gibbs states or density matrices of one size. Batches broadcast. The result is exact if
        both are, and in floats if either is.

    Examples
    --------
    >>> import gibbsym as gs
    >>> gs.information.fidelity(sp.diag(1, 0), sp.eye(2) / 2)
    1/2
    """
    pair, (left, right) = _pair(a, b, dims)
    return measure(lambda x, y: x.reduced(left).fidelity(y.reduced(right)), pair, domain)


def trace_distance(
    a: object, b: object, *, dims: Dims = None, domain: Intervals | None = None
) -> Result:
    """Return ½ tr |a − b|.

    Parameters
    ----------
    a, b : state
        As for `fidelity`.

    Examples
    --------
    >>> import gibbsym as gs
    >>> gs.information.trace_distance(sp.diag(1, 0), sp.ones(2, 2) / 2)
    sqrt(2)/2
    """
    pair, (left, right) = _pair(a, b, dims)
    if pair[0].space.is_unbounded:
        raise GibbsymError(
            "Gaussian states have no formula for the trace distance; it lies between 1 − √F and "
            "√(1 − F), where F is their `fidelity`"
        )
    return measure(lambda x, y: x.reduced(left).trace_distance(y.reduced(right)), pair, domain)


def fisher(
    state: object,
    parameter: sp.Symbol,
    sites: SiteList | None = None,
    kind: str = "sld",
    *,
    dims: Dims = None,
    domain: Intervals | None = None,
) -> Result:
    """Return the quantum Fisher information about a parameter, of some sites or of all.

    Parameters
    ----------
    state : state
        An exact or a Gaussian state, a matrix with symbols, or a manifold's state in floats.
    parameter : Symbol
        A symbol of the state. For a manifold's state in floats, it is one of `m.lagrange`.
    sites : int or list of int, optional
        The subsystem. By default it is the whole.
    kind : str, optional
        As for `GibbsState.fisher`.

    Examples
    --------
    >>> import gibbsym as gs
    >>> p = sp.Symbol("p", positive=True)
    >>> gs.information.fisher(sp.diag(p, 1 - p), p)
    1/(1 - p) + 1/p
    """
    require_kind(kind)
    given = read_state(state, dims, sites is not None)
    return fisher_of(given, parameter, _chosen(sites, given), kind, domain)
