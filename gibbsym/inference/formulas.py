"""The statistical formulas of Sections II to IV of Rau's paper, for symbols and numbers alike.

Examples
--------
>>> import gibbsym as gs
>>> gs.formulas.prior_share(size=90, alpha=10)
1/10
"""

import numpy as np
import sympy as sp

from gibbsym.aliases import ArrayLike, ExprLike, Intervals
from gibbsym.errors import GibbsymError
from gibbsym.gibbs.manifold.curvature import inverted
from gibbsym.gibbs.manifold.manifold import GibbsManifold, require_manifold
from gibbsym.gibbs.manifold.state import ExactState
from gibbsym.gibbs.measures.relative_entropy import relative_entropy
from gibbsym.symbolic.core.numbers import as_scalar
from gibbsym.symbolic.numeric.arrays import exact_array

__all__ = [
    "chi2",
    "chi2_density",
    "chi2_quadratic",
    "chi2_tail",
    "evidence_estimate",
    "interpolation",
    "log_odds",
    "occam_ratio",
    "prior_share",
    "rule_of_thumb",
]

#: SymPy would write out the N-th powers of the frequencies, which beyond this N takes long.
MAX_WRITTEN_OUT = 1000
_SIZE, _ALPHA = sp.symbols("N alpha", positive=True)
_MAX_FACTORIAL = 10_000


def _gamma(x: sp.Expr) -> sp.Expr:
    """Return Γ(x), left unevaluated for a huge rational x, whose factorial SymPy would compute."""
    return sp.gamma(x, evaluate=not (x.is_Rational and abs(x) > _MAX_FACTORIAL))


def chi2(size: ExprLike, entropy: ExprLike) -> sp.Expr:
    """Return χ² = 2NS (Eq. 1).

    Parameters
    ----------
    size : number or sympy.Expr
        The sample size N.
    entropy : number or sympy.Expr
        The relative entropy S of the data to the model.
    """
    return 2 * as_scalar(size) * as_scalar(entropy)


def chi2_quadratic(
    size: ExprLike, correlation: "sp.MatrixBase | ArrayLike", deviation: ArrayLike
) -> sp.Expr:
    """Return χ² ≈ N δfᵀ C⁻¹ δf (Eq. 2).

    Parameters
    ----------
    size : number or sympy.Expr
        The sample size N.
    correlation : matrix
        The correlation matrix C.
    deviation : sequence
        δf, the sample means minus the model's.
    """
    matrix = exact_array(correlation)
    column = np.array(list(map(as_scalar, exact_array(deviation).flat)), object)
    if matrix.shape != column.shape * 2:
        raise GibbsymError(
            f"expected a k × k matrix and k deviations, got {matrix.shape} and {column.shape}"
        )
    return as_scalar(size) * (column @ inverted(matrix)[0] @ column)


def chi2_density(x: ExprLike, k: ExprLike) -> sp.Expr:
    """Return the density of χ², (x/2)^(k/2 − 1) exp(−x/2) / 2Γ(k/2) (Eq. 3).

    Parameters
    ----------
    x, k : number or sympy.Expr
        The value of χ², and its degrees of freedom.
    """
    x, half = as_scalar(x), as_scalar(k) / 2
    return (x / 2) ** (half - 1) * sp.exp(-x / 2) / (2 * _gamma(half))


def chi2_tail(x: ExprLike, k: ExprLike) -> sp.Expr:
    """Return the probability of a χ² above x, Γ(k/2, x/2)/Γ(k/2).

    Parameters
    ----------
    x, k : number or sympy.Expr
        The value of χ², and its degrees of freedom.
    """
    half = as_scalar(k) / 2
    return sp.uppergamma(half, as_scalar(x) / 2, evaluate=False) / _gamma(half)


def prior_share(size: ExprLike, alpha: ExprLike) -> sp.Expr:
    """Return the prior's share in the posterior, t = α/(α + N).

    Parameters
    ----------
    size, alpha : number or sympy.Expr
        The sample size N, and the prior's weight α.
    """
    return as_scalar(alpha) / (as_scalar(alpha) + as_scalar(size))


def interpolation(prior: sp.Expr, fitted: sp.Expr, size: ExprLike, alpha: ExprLike) -> sp.Expr:
    """Return t × prior + (1 − t) × fitted, with t = α/(α + N) (Eqs. 12 and 14).

    Parameters
    ----------
    prior, fitted : number, sympy.Expr or matrix
        The logarithms of two states, or their Lagrange parameters.
    size, alpha : number or sympy.Expr
        The sample size N, and the prior's weight α.
    """
    t = prior_share(size, alpha)
    try:
        return t * prior + (1 - t) * fitted
    except (NotImplementedError, TypeError, ValueError):
        raise GibbsymError(
            "expected two numbers, expressions, operators or matrices of one shape"
        ) from None


def evidence_estimate(size: ExprLike, dimension: ExprLike, chi2: ExprLike) -> sp.Expr:
    """Return α = Nk/(χ² − k), at which the prior's share t is k/χ² (Eq. 16).

    Parameters
    ----------
    size, dimension : number or sympy.Expr
        The sample size N, and the number k of parameters that were measured.
    chi2 : number or sympy.Expr
        The misfit of the reference state, which must exceed k (Eq. 15).
    """
    k = as_scalar(dimension)
    return as_scalar(size) * k / (as_scalar(chi2) - k)


def log_odds(size: ExprLike, alpha: ExprLike, extra: ExprLike, entropy: ExprLike) -> sp.Expr:
    """Return the log odds for the coarser of two levels, (s/2) ln(N/α) − (N − α)S (Eq. 21).

    Parameters
    ----------
    size, alpha : number or sympy.Expr
        The sample size N, and the prior's weight α.
    extra : number or sympy.Expr
        The number s of parameters that the finer level adds.
    entropy : number or sympy.Expr
        The relative entropy S of the finer fit to the coarser.
    """
    size, alpha = as_scalar(size), as_scalar(alpha)
    return as_scalar(extra) * sp.log(size / alpha) / 2 - (size - alpha) * as_scalar(entropy)


def rule_of_thumb(chi2: ExprLike, extra: ExprLike, size: ExprLike) -> sp.Expr:
    """Return χ²/(s ln N) (Eq. 22). Well below 1, keep the coarser level; well above, expand.

    Parameters
    ----------
    chi2, extra : number or sympy.Expr
        What the finer level gains in χ², and the number s of parameters that it adds.
    size : number or sympy.Expr
        The sample size N.
    """
    return as_scalar(chi2) / (as_scalar(extra) * sp.log(as_scalar(size)))


def occam_ratio(
    coarse: GibbsManifold,
    fine: GibbsManifold,
    data: "ArrayLike | ExactState | None" = None,
    size: ExprLike = _SIZE,
    alpha: ExprLike = _ALPHA,
    domain: Intervals | None = None,
) -> sp.Expr:
    """Return the odds for the coarser of two nested levels, (N/α)^(s/2) exp(−(N − α)S) (Eq. 21).

    The finer level adds s parameters, and S is the relative entropy of its fit to the coarser one.

    Parameters
    ----------
    coarse, fine : GibbsManifold
        Nested levels with one reference state.
    data : sequence or exact state, optional
        The sample means of the finer level's observables, as numbers or expressions. By default
        they are the symbols g_<name>.
    size, alpha : number or sympy.Expr, optional
        N and α, by default the positive symbols N and alpha.
    domain : dict, optional
        An open interval for each of some symbols in the means.

    Examples
    --------
    >>> import gibbsym as gs
    >>> gs.occam_ratio(gs.GibbsManifold(["Z"]), gs.GibbsManifold(["X", "Z"]), [0, "1/2"], 400, 4)
    10
    """
    require_manifold(coarse)
    require_manifold(fine)
    if not fine._backend.contains(coarse._backend):
        raise GibbsymError("Eq. 21 needs nested levels, the coarser first; gs.compare takes any")
    if as_scalar(size).is_nonpositive or as_scalar(alpha).is_nonpositive:
        raise GibbsymError("N and α must be positive")
    if fine._backend.has_operators and not coarse.has_reference_of(fine):
        raise GibbsymError("Eq. 21 needs the same reference state for both levels")
    if isinstance(data, ExactState):
        fitted = data if data.manifold is fine else fine.project(data)
    else:
        means = fine._backend.mean_symbols
        fitted = fine.state(expectations=means if data is None else data, domain=domain)
    entropy = relative_entropy(fitted, coarse.project(fitted))
    exponent = log_odds(size, alpha, fine.dimension - coarse.dimension, entropy)
    is_large = (as_scalar(size) - MAX_WRITTEN_OUT).is_positive
    is_long = not exponent.free_symbols and entropy != 0 and is_large
    return sp.exp(exponent, evaluate=not is_long)
