"""The formulas of Sections II to IV. Each is written once, for symbols and numbers alike."""

from typing import Any

import numpy as np
import sympy as sp

from gibbsym.aliases import Intervals
from gibbsym.errors import GibbsymError
from gibbsym.exact.numbers import exact
from gibbsym.manifold.entropy import relative_entropy
from gibbsym.manifold.geometry import inverted
from gibbsym.manifold.manifold import GibbsManifold
from gibbsym.manifold.state import ExactState

N, alpha = sp.symbols("N alpha", positive=True)
_SIZE, _ALPHA = N, alpha


def chi2(size: Any, entropy: Any) -> sp.Expr:
    """Eq. 1: χ² = 2NS."""
    return 2 * exact(size) * exact(entropy)


def chi2_quadratic(size: Any, correlation: sp.MatrixBase, deviation: Any) -> sp.Expr:
    """Eq. 2: N δfᵀ C⁻¹ δf."""
    column = np.array([exact(x) for x in deviation], object)
    return exact(size) * (
        column @ inverted(np.array(exact(correlation).tolist(), object))[0] @ column
    )


def chi2_density(x: Any, k: Any) -> sp.Expr:
    """Eq. 3: the density of χ² with k degrees of freedom."""
    x, half = exact(x), exact(k) / 2
    return (x / 2) ** (half - 1) * sp.exp(-x / 2) / (2 * sp.gamma(half))


def chi2_tail(x: Any, k: Any) -> sp.Expr:
    """The probability of a χ² above x."""
    half = exact(k) / 2
    return sp.uppergamma(half, exact(x) / 2, evaluate=False) / sp.gamma(half)


def prior_share(size: Any, alpha: Any) -> sp.Expr:
    """t = α/(α + N)."""
    return exact(alpha) / (exact(alpha) + exact(size))


def interpolation(prior: Any, fitted: Any, size: Any, alpha: Any) -> Any:
    """Eqs. 12 and 14: the mix of two logarithms of states, or of two Lagrange parameters."""
    t = prior_share(size, alpha)
    return t * prior + (1 - t) * fitted


def evidence_estimate(size: Any, dimension: Any, chi2: Any) -> sp.Expr:
    """Eq. 16, solved for α: the prior's share t is k/χ²."""
    return exact(size) * exact(dimension) / (exact(chi2) - exact(dimension))


def log_odds(size: Any, alpha: Any, extra: Any, entropy: Any) -> sp.Expr:
    """The logarithm of Eq. 21, for `extra` more parameters and S between the two fits."""
    size, alpha = exact(size), exact(alpha)
    return exact(extra) * sp.log(size / alpha) / 2 - (size - alpha) * exact(entropy)


def rule_of_thumb(chi2: Any, extra: Any, size: Any) -> sp.Expr:
    """Eq. 22: χ²/s in units of ln N. Well below 1, keep the coarser level; well above, expand."""
    return exact(chi2) / (exact(extra) * sp.log(exact(size)))


def occam_ratio(
    coarse: GibbsManifold,
    fine: GibbsManifold,
    data: Any = None,
    size: Any = _SIZE,
    alpha: Any = _ALPHA,
    domain: Intervals | None = None,
) -> sp.Expr:
    """Return Eq. 21, the odds for the coarser of two nested levels, as one exact expression.

    `data` holds the sample means of the finer level's observables, as numbers or expressions, or
    is an exact state. By default the means, N and α are the symbols g_<name>, N and alpha.
    """
    if not coarse.level <= fine.level:
        raise GibbsymError("Eq. 21 needs nested levels, the coarser first; gs.compare takes any")
    if any(exact(x).is_nonpositive for x in (size, alpha)):
        raise GibbsymError("N and α must be positive")
    if not coarse.has_reference_of(fine):
        raise GibbsymError("Eq. 21 needs the same reference state for both levels")
    if isinstance(data, ExactState):
        fitted = data if data.manifold is fine else fine.project(data)
    else:
        means = [sp.Symbol(f"g_{name}", real=True) for name in fine.observables]
        fitted = fine.state(expectations=means if data is None else data, domain=domain)
    entropy = relative_entropy(fitted, coarse.project(fitted))
    return sp.exp(log_odds(size, alpha, fine.dimension - coarse.dimension, entropy))
