"""`Estimate`, a value with its error bar and interval, and helpers that build and format it."""

from dataclasses import dataclass

import numpy as np
import scipy

from gibbsym.aliases import Array

ONE_SIGMA = 0.6826894921370859  # erf(1/√2)
_PLAIN_PLACES = range(-3, 10)  # decimal places that are written without an exponent
_DOUBLE_DIGITS = 15


@dataclass(frozen=True)
class Estimate:
    """The estimate of one quantity, with its standard error and an interval.

    Attributes
    ----------
    mean, error : float
        Its estimate and standard error; of a posterior, the mean and standard deviation.
    interval : tuple of float
        A confidence interval; of a posterior, the central credible one.
    linear, linear_error : float or None
        The unbiased estimate and its standard error. `Posterior.expect` gives them, if the
        quantity was measured.
    rests_on_prior : bool
        Whether the data leave it open, so that the answer depends on the prior.

    Examples
    --------
    >>> import gibbsym as gs
    >>> post = gs.estimate(gs.GibbsManifold(["Z"]), gs.Sample.from_counts([900, 100]))
    >>> found = post.expect("Z")
    >>> print(f"{found.mean:.2f} ± {found.error:.2f}, by inversion {found.linear:.2f}")
    0.80 ± 0.02, by inversion 0.80
    """

    mean: float
    error: float
    interval: tuple[float, float]
    linear: float | None = None
    linear_error: float | None = None
    rests_on_prior: bool = False


def sigmas_of(credibility: float) -> float:
    """Convert an interval's probability to a Gaussian's standard deviations: 0.95 gives 1.96."""
    return float(scipy.special.ndtri((1 + credibility) / 2))


def from_draws(values: Array, weights: Array, credibility: float) -> list[Estimate]:
    """Return the weighted mean, standard deviation and central interval of each column of draws."""
    means = weights @ values
    errors = np.sqrt(weights @ (values - means) ** 2)
    tails = [(1 - credibility) / 2, (1 + credibility) / 2]
    ends = np.quantile(values, tails, axis=0, weights=weights, method="inverted_cdf")
    table = np.vstack([means, errors, ends]).T.tolist()
    return [Estimate(mean, error, (low, high)) for mean, error, low, high in table]


def from_gaussians(means: Array, errors: Array, credibility: float) -> list[Estimate]:
    """Return an `Estimate` with a Gaussian central interval for each mean and standard error."""
    sigmas = sigmas_of(credibility)
    return [
        Estimate(mean, error, (mean - sigmas * error, mean + sigmas * error))
        for mean, error in zip(means.tolist(), errors.tolist(), strict=True)
    ]


def rounded(value: float, error: float) -> tuple[str, str]:
    """Format a value and its error, both rounded at the error's second significant digit."""
    if not 0 < error < np.inf:
        return f"{value:.6g}", f"{error:.2g}"
    places = 1 - int(np.floor(np.log10(error)))
    if places not in _PLAIN_PLACES:
        digits = min(int(np.log10(abs(value) / error + 1)) + 1, _DOUBLE_DIGITS)
        return f"{value:.{digits}e}", f"{error:.1e}"
    style = f"z.{max(places, 0)}f"  # z writes −0.0 as 0.0
    return format(round(value, places), style), format(round(error, places), style)


def with_error(value: float, error: float) -> str:
    """Write "value ± error"."""
    return " ± ".join(rounded(value, error))
