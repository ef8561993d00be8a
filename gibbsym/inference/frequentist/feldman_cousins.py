"""The interval of Feldman and Cousins, for a Gaussian measurement of a bounded quantity.

It is value ± z·error far from the bounds. Near one, or past it, it stays inside and is never empty,
and it still holds the truth as often as it says.
"""

import math

import scipy

Bounds = tuple[float, float]

_PRECISION = 1e-6  # of an end, in standard deviations


def bounded_interval(value: float, error: float, sigmas: float, bounds: Bounds) -> Bounds:
    """Return the Feldman-Cousins interval for a measured value ± error of a bounded quantity.

    Its confidence is that of ± `sigmas` standard deviations of a Gaussian.
    """
    best = min(max(value, bounds[0]), bounds[1])
    if not error:
        return best, best
    if min(value - bounds[0], bounds[1] - value) > 2 * sigmas * error:
        return value - sigmas * error, value + sigmas * error
    # From here on lengths are in standard deviations, and start at the best allowed value.
    measured, low, high = ((x - best) / error for x in (value, *bounds))
    ndtr = scipy.special.ndtr
    confidence = 2 * ndtr(sigmas) - 1

    def excess(truth: float) -> float:
        """Return the chance of a higher likelihood ratio than observed, less the confidence.

        It is computed for the true value `truth`, and is zero at the ends of the interval.
        """
        root = math.sqrt(abs(truth * (truth - 2 * measured)))  # of −2 ln(likelihood ratio)
        return ndtr(_reach(root, high - truth)) - ndtr(-_reach(root, truth - low)) - confidence

    def end(limit: float) -> float:
        if excess(limit) <= 0:
            return limit
        return scipy.optimize.brentq(excess, 0, limit, xtol=_PRECISION)

    lower, upper = end(max(low, -2 * sigmas)), end(min(high, 2 * sigmas))
    return (
        bounds[0] if lower == low else best + error * lower,
        bounds[1] if upper == high else best + error * upper,
    )


def _reach(root: float, gap: float) -> float:
    """Return how far a measurement lies from the true value when −2 ln(likelihood ratio) = root².

    The distance is towards a bound that is `gap` from the true value. Both are in standard
    deviations.
    """
    if root <= gap:
        return root
    return (root**2 + gap**2) / (2 * gap) if gap else math.inf
