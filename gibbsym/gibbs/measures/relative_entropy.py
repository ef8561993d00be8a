"""The relative entropy S(ρ‖σ) = tr ρ (ln ρ − ln σ), which is Eq. B1.

For a Gibbs state, ln σ is a known sum of operators minus ln Z, so S needs only their means in ρ.
That route serves closed forms, many digits and large systems. Otherwise both states are
diagonalised, and the subclasses of `Density` compute S from the eigenvalues and eigenvectors.
"""

from functools import partial

import numpy as np
import sympy as sp
from flint import arb

from gibbsym.aliases import Array, Foreign, Intervals
from gibbsym.errors import GibbsymError
from gibbsym.gibbs.density.in_balls import BallDensity
from gibbsym.gibbs.density.in_closed_form import ExactDensity
from gibbsym.gibbs.gaussian.state import GaussianState
from gibbsym.gibbs.manifold.ball_point import BallPoint
from gibbsym.gibbs.manifold.exact_point import ExactPoint
from gibbsym.gibbs.manifold.float_point import FloatPoint
from gibbsym.gibbs.manifold.points import StatePoint
from gibbsym.gibbs.manifold.state import ExactState, GibbsState, common_shape
from gibbsym.gibbs.measures.given_states import Given, Result, measure, read_pair
from gibbsym.symbolic.algebra.compact.tidy import Tidier, tidy
from gibbsym.symbolic.algebra.decide import is_zero
from gibbsym.symbolic.algebra.positive_factors import split_logarithms
from gibbsym.symbolic.calculus.removable import value_at
from gibbsym.symbolic.core.traversal import shortest, substitute
from gibbsym.symbolic.domain import Domain
from gibbsym.symbolic.numeric.lambdify import lambdify
from gibbsym.symbolic.operators.noncommuting import abstract
from gibbsym.symbolic.operators.space import Space

WHOLE_STATE = 1024  # in floats, states up to this size are diagonalised, so that nothing cancels
CANCELLATION = 1e-6  # a difference of two ln Z below this share of them has under nine digits
LINE_NODES = (6, 12)  # of two rules of Gauss and Legendre, which must agree


def relative_entropy(a: object, b: object, domain: Intervals | None = None) -> Result:
    """Return the relative entropy S(a‖b) = tr a (ln a − ln b) (B1).

    Parameters
    ----------
    a, b : state
        Gibbs states, density matrices or lists of probabilities, of one size. Batches broadcast.
    domain : dict, optional
        An open interval for each symbol, which helps to tidy an exact result.

    Returns
    -------
    float, array, mpmath.mpf or sympy.Expr
        It is exact if both are, in floats if either is, and otherwise has many digits.
        It is +∞ where a has weight outside the support of b.

    Examples
    --------
    >>> import gibbsym as gs
    >>> print(gs.relative_entropy([1, 0], [0.5, 0.5]).round(6))
    0.693147
    >>> spin = gs.GibbsManifold(["Z"])
    >>> gs.relative_entropy(spin.state([0]), spin.state())
    log(2*cosh(lambda_1)) - log(2)
    """
    if isinstance(a, abstract.State) and isinstance(b, abstract.State):
        return a.expect(a.log - b.log)
    if any(isinstance(x, GibbsState) and not x.manifold._backend.has_operators for x in (a, b)):
        return _without_operators(a, b, Domain(domain))
    if any(isinstance(x, GaussianState) for x in (a, b)):
        raise GibbsymError(
            "for Gaussian states, write S as β′⟨H′⟩ + ln Z′ − S, with `expect` and the entropy of "
            "the first model; or give the bosons a cutoff"
        )
    # The sites do not matter here, so a Gibbs state keeps those of its own manifold.
    pair = [
        Given(value, value.manifold.model.space if isinstance(value, GibbsState) else space)
        for value, space in read_pair(a, b, None)
    ]
    if all(isinstance(state.value, GibbsState) for state in pair):
        pair[0].space.join(pair[1].space)  # refuses two different systems
    return measure(partial(_between, pair), pair, domain)


def _without_operators(a: object, b: object, domain: Domain) -> Result:
    """Return S = (μ·⟨G′⟩ + ln Z′) − (λ·g + ln Z), where b has μ and G′, and the means are a's."""
    if not (isinstance(a, GibbsState) and isinstance(b, GibbsState)):
        raise GibbsymError("a state without operators is compared with one of a like manifold")
    own, other = a.manifold._backend, b.manifold._backend
    renamed = {x: sp.Dummy(x.name, real=True) for x in other.lagrange}
    terms = zip(renamed.values(), own.means_of(other), strict=True)
    cross = substitute(other.closed.log_partition, renamed) + sp.Add(*(x * g for x, g in terms))
    formula, symbols = cross - own.entropy, [*own.lagrange, *renamed.values()]
    values = [*np.moveaxis(a.points, -1, 0), *np.moveaxis(b.points, -1, 0)]
    if inexact := [x for x in (a, b) if not isinstance(x, ExactState)]:
        common_shape(a.shape, b.shape)
        digits = min(x.digits or 0 for x in inexact)
        return lambdify(symbols, formula, digits or None)(*values)
    domain = Domain(a.domain.intervals | b.domain.intervals | domain.intervals)
    point = dict(zip(symbols, values, strict=True))
    entropy = value_at(formula, point, Tidier(domain, point))
    forms = (entropy, split_logarithms(entropy, domain))
    return shortest(*(_shortened(form, domain) for form in forms))


def _shortened(entropy: sp.Expr, domain: Domain) -> sp.Expr:
    entropy = sp.S.Zero if is_zero(entropy, domain) else tidy(entropy, domain)
    return shortest(entropy, entropy.replace(sp.log, _split_log))


def _between(pair: list[Given], rho: Foreign, sigma: Foreign) -> Array:
    """Return S(ρ‖σ) by the method that suits two `StatePoint` or `Density` of one arithmetic."""
    if isinstance(rho, ExactPoint | ExactDensity):
        entropy = _by_means(rho, sigma, pair[0].space)
        return sp.oo if sp.oo in sp.Add.make_args(entropy) else _shortened(entropy, rho.domain)
    if isinstance(sigma, BallPoint):
        return _by_means(rho, sigma, pair[0].space)
    if isinstance(rho, BallPoint) and sigma.nullity:
        return arb("inf")  # a Gibbs state has weight everywhere, however little
    is_large = type(rho) is type(sigma) is FloatPoint and pair[0].space.dimension > WHOLE_STATE
    if is_large and (found := _of_large(rho, sigma, pair[0].space)) is not None:
        return found
    first, second = (tuple(range(len(state.space.sites))) for state in pair)
    return rho.reduced(first).relative_entropy(sigma.reduced(second))


def _by_means(
    rho: StatePoint | ExactDensity | BallDensity, sigma: StatePoint | ExactDensity, space: Space
) -> Array:
    """Return ⟨ln ρ⟩ − ⟨ln σ⟩, with both means taken in ρ, which lives on this space."""
    if isinstance(rho, BallDensity):
        return -rho.entropy(sp.S.One) - sigma.mean_logarithm(rho.expect)
    other = sigma.mean_logarithm(lambda op: rho.expect(op.on(space.join(op.space))))
    return rho.mean_logarithm(rho.expect) - other


def _of_large(rho: FloatPoint, sigma: FloatPoint, space: Space) -> Array | None:
    """Return S(ρ‖σ) of two large Gibbs states in floats, from ln Z and means, with no matrix.

    Returns None if cancellation would cost too many digits.
    """
    if rho.backend is not sigma.backend:
        found = _by_means(rho, sigma, space)
        return found if np.all(found > CANCELLATION * abs(rho.moment(0))) else None
    start, end = np.broadcast_arrays(rho.lagrange(), sigma.lagrange())
    linear = ((end - start) * rho.moment(1)).sum(-1)
    found = np.array(linear + sigma.moment(0) - rho.moment(0))  # C8
    is_faint = found < CANCELLATION * (abs(linear) + abs(rho.moment(0)))
    if (near := _along_the_line(rho, start[is_faint], end[is_faint])) is None:
        return None
    found[is_faint] = near
    return found


def _along_the_line(point: StatePoint, start: Array, end: Array) -> Array | None:
    """Return S = ∫₀¹ (1 − t) δλ·C·δλ dt along the line from λ = `start` to `end`.

    This form has no cancellation for close states. Returns None if two Gauss-Legendre rules
    disagree.
    """
    step, results = end - start, []
    for count in LINE_NODES:
        nodes, weights = np.polynomial.legendre.leggauss(count)
        t = (nodes + 1) / 2
        metric = FloatPoint(point.backend, start + t[:, None, None] * step).moment(2)
        results.append(np.einsum("t,na,tnab,nb->n", weights * (1 - t) / 2, step, metric, step))
    rough, fine = results
    return fine if np.allclose(rough, fine, rtol=1e-9, atol=0) else None


def _split_log(argument: sp.Expr) -> sp.Expr:
    """Return ln(argument), with ln(c √x) as ln c + ½ ln x so that constants can cancel."""
    constant, rest = argument.as_coeff_Mul()
    base, power = rest.as_base_exp()
    is_root = constant > 0 and power.is_Rational and power.q == 2
    return sp.log(constant) + power * sp.log(base) if is_root else sp.log(argument, evaluate=False)
