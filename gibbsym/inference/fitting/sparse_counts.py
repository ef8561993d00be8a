"""Goodness-of-fit tests that remain valid when many outcomes have few counts.

The deviance G² = −2 ln L is then far from χ²-distributed. The counts are treated as Poisson
variables conditioned on the fitted totals, so that the first three cumulants of G² can be computed,
and a scaled and shifted χ² is matched to them. Where most outcomes are empty G² also has little
power, so classical data also get a score test for each interaction on one or two sites that the
level lacks.
"""

import itertools
import math
from collections.abc import Iterator
from functools import cached_property

import numpy as np
import scipy

from gibbsym.aliases import Array
from gibbsym.gibbs.numeric.spectral_batch import QuantumBatch, SpectralBatch
from gibbsym.inference.fitting.problem import Problem
from gibbsym.inference.likelihood.cells import Cells
from gibbsym.inference.likelihood.flat import TINY

EMPTY_STATE = 1e-3  # the expected counts of an eigenvector that is taken to be outside the support
_EMPTY_CELL = 1e-8  # those of an outcome that the fit excludes; its climb leaves fewer
_OUTSIDE_SUPPORT = 1e3  # a −ln p for which p is 0, while rotations of the support still show
_UNSEEN = 1e-12  # an information this far below the largest is rounding
_NEGLIGIBLE = 0.05  # a shift of G², in its standard deviations, that leaves χ² good
_FEW = 5  # counts for an outcome, on average
_NODES = 64  # counts, over which each Poisson mean is summed
_GAUSSIAN = 1e6  # a mean count from which the moments no longer change
_BATCH = 2**12  # outcomes
_MAX_INDICATORS = 8  # a site with more outcomes is tested for a trend only
_IN_LEVEL = 1e-8  # the share of a term's variance that rounding leaves once the fit has taken it
_LEAST_VARIANCE = 4.0  # of G²; with less it has a few values only, and says little


class CountFit:
    """Computes the goodness-of-fit test of a maximum-likelihood fit to counts, which may be sparse.

    Outcomes that were not seen, and to which the fit gives no probability, are left out.

    Attributes
    ----------
    freedom
        The degrees of freedom: the remaining outcomes, less the number of settings and of fitted
        parameters.
    """

    def __init__(self, problem: Problem, fit: SpectralBatch) -> None:
        self._problem, self._fit = problem, fit
        self._cells = cells = Cells(problem.likelihood.terms)
        self._p = np.maximum(cells.probabilities(fit), (cells.counts > 0) * _EMPTY_CELL**2)
        self._live = (cells.shots * self._p > _EMPTY_CELL) | (cells.counts > 0)
        self._expected = (cells.shots * self._p)[self._live]
        self._shares = self._expected / cells.shots[self._live]  # the leverage of each total
        tangents, bending = _tangents(problem, fit)
        design = self._log_slopes(cells.slopes(fit, tangents)) * np.sqrt(self._expected)
        # These rows are orthonormal, but for directions that the boundary resists.
        self._fitted = _whitened(design, bending)
        self.freedom = len(self._expected) - cells.settings - round((self._fitted**2).sum())
        self._is_on_boundary = isinstance(bending, np.ndarray)

    @cached_property
    def _law(self) -> Array:
        """The mean, the variance and the third cumulant of the deviance G², if the model is right.

        For a fit on the boundary of state space, the cumulants of the constrained fit hold only if
        the true state lies there too. So the result is w × constrained + (1 − w) × unconstrained.
        Here w, capped at 1, is what the constraint has added to G² (the score statistic of all
        directions) over what it adds on average.
        """
        own = self._cumulants(self._fitted)
        if not self._is_on_boundary:
            return own
        roots = np.sqrt(self._expected)
        design = self._log_slopes(self._cells.slopes(self._fit, self._problem.basis)) * roots
        free = _whitened(design, 0.0)
        scores = free @ (self._cells.counts[self._live] / roots - roots)
        loose = self._cumulants(free)
        added, expected = scores @ scores, own[0] - loose[0]
        return own if added >= expected else loose + (own - loose) * added / expected

    def _log_slopes(self, slopes: Array) -> Array:
        return slopes[..., self._live] / self._p[self._live]

    def _explained(self, values: Array, fitted: Array) -> Array:
        """Project a function of the outcomes on the settings' totals and the fitted directions.

        This is a least-squares regression, weighted by the expected counts.
        """
        weighted = np.zeros(len(self._p))
        weighted[self._live] = values * self._shares
        roots = np.sqrt(self._expected)
        along_level = fitted @ (values * roots) @ fitted / roots
        return self._cells.totals(weighted)[self._live] + along_level

    @property
    def is_sparse(self) -> bool:
        """Whether the χ² distribution is too poor an approximation to that of the deviance G².

        The test is the shift in the mean of G², to which an expected count μ adds about 1/(6μ).
        """
        shift = (1 / (6 * self._expected)).sum()
        if self._is_on_boundary:
            shift = max(shift, self.freedom - self._law[0])
        return bool(shift > _NEGLIGIBLE * (2 * self.freedom) ** 0.5)

    def p_value(self, deviance: float) -> float:
        """Return the p-value of the deviance: the chance of a worse fit if the level is right.

        For classical data with few counts for each outcome, it is combined with the score tests of
        `_local_tails`, and corrected for the number of tests.
        """
        mean, variance, third = self._law.tolist()
        overall = _tail(deviance - mean, variance, third)
        if self._problem.quantum or self._expected.mean() >= _FEW:
            return overall
        if not (tails := list(self._local_tails())):
            return overall
        local = _any_of(min(tails), len(tails))
        # Each test has its share of the chance of a false alarm.
        share = 0.5 * min(variance / _LEAST_VARIANCE, 1) + TINY
        return min(_any_of(overall, 1 / share), _any_of(local, 1 / (1 - share)))

    @cached_property
    def _moments(self) -> tuple[Array, Array]:
        mu = np.minimum(self._expected, _GAUSSIAN)
        batches = np.array_split(mu, len(mu) // _BATCH + 1)
        return mu, np.hstack([_poisson_moments(batch) for batch in batches])

    def _cumulants(self, fitted: Array) -> Array:
        """Return the first three cumulants of the deviance G², given the fitted directions.

        The fit fixes whatever is linear in the fitted totals. So only the residual u − βd of each
        outcome fluctuates, with u and d as in `_poisson_moments` and a regression coefficient β.
        """
        mu, (g, ud, uu, udd, uud, uuu) = self._moments
        beta = self._explained(ud / mu, fitted)
        leverage = self._shares + (fitted**2).sum(0)
        second = uu - 2 * beta * ud + beta**2 * mu
        third = uuu - 3 * beta * uud + 3 * beta**2 * udd - beta**3 * mu
        mean = g.sum() - leverage @ (udd / mu - beta) / 2
        return np.array([mean, (1 - leverage) @ second, (1 - leverage) @ third])

    def _local_tails(self) -> Iterator[float]:
        """Yield the p-value of a score test for each one- or two-site term outside the level."""
        excess = self._cells.counts[self._live] - self._expected
        p = self._fit.flat[0]
        for term in _local_terms(self._problem.likelihood.dims):
            change = p * (term - term @ p)
            values = self._log_slopes(self._cells.slopes(self._fit, change[None])[0])
            rest = values - self._explained(values, self._fitted)
            variance = self._expected @ rest**2
            if variance > _IN_LEVEL * max(self._expected @ values**2, 1):
                yield _score_tail(excess @ rest, variance, self._expected @ rest**3)


def _whitened(design: Array, bending: Array | float) -> Array:
    """Return combinations of the rows of `design` whose information matrix is the identity.

    The information is design·designᵀ + `bending`, where `bending` is the boundary's contribution
    from `_tangents`. Directions with no information are dropped.
    """
    information, axes = np.linalg.eigh(design @ design.T + bending)
    seen = information > _UNSEEN * max(information.max(initial=0), 1)
    return (axes[:, seen] / np.sqrt(information[seen])).T @ design


def _tangents(problem: Problem, fit: SpectralBatch) -> tuple[Array, Array | float]:
    """Return the changes of ρ that a fit can make, and the information that the boundary adds.

    The second is a matrix for a rank-deficient fit on the complete quantum level, and otherwise 0.
    Such a fit keeps its rank. Rotating an eigenvector of weight p by an angle x/p puts the weight
    x²/p into an empty one, which lowers the likelihood. So an eigenvector of small p is hardly free
    to rotate.
    """
    is_empty = fit.p[0] < EMPTY_STATE / problem.likelihood.size
    if not (isinstance(fit, QuantumBatch) and is_empty.any()):
        return fit.unscaled(fit.scaled(problem.basis))[0], 0.0
    face = QuantumBatch(np.where(is_empty, _OUTSIDE_SUPPORT, -fit.log_p), fit.vectors)
    tangents = face.unscaled(face.scaled(problem.basis))[0]
    if not problem.is_complete:
        return tangents, 0.0
    _, gradient = problem.likelihood.state_gradient(fit)
    pull = gradient[0] @ fit.flat[0] * problem.likelihood.identity - gradient
    on_empty = face.rotated(pull)[0, 0][is_empty][:, is_empty]
    turns = face.rotated(tangents)[0][:, is_empty][:, :, ~is_empty] / np.sqrt(fit.p[0, ~is_empty])
    return tangents, 2 * np.tensordot(turns.conj(), on_empty @ turns, ((1, 2), (1, 2))).real


def _poisson_moments(mu: Array) -> Array:
    """Return ⟨g⟩, ⟨ud⟩, ⟨u²⟩, ⟨ud²⟩, ⟨u²d⟩ and ⟨u³⟩, for Poisson counts n with the means μ.

    Here g is the deviance, u = g − ⟨g⟩ and d = n − μ. A wide distribution is smooth, so it is
    summed over evenly spaced values of n only.
    """
    reach = 7 * np.sqrt(mu)
    first = np.floor(np.maximum(mu - reach, 0))
    widths = mu + reach + 7 - first
    steps = np.arange(min(math.ceil(widths.max()), _NODES))[:, None]
    n = first + np.ceil(widths / _NODES) * steps
    weights = np.exp(scipy.special.xlogy(n, mu) - mu - scipy.special.gammaln(n + 1))
    weights /= weights.sum(0)
    d = n - mu
    g = 2 * (scipy.special.xlogy(n, n / mu) - d)
    u = g - (weights * g).sum(0)
    return np.array([(weights * x).sum(0) for x in (g, u * d, u * u, u * d * d, u * u * d, u**3)])


def _tail(excess: float, variance: float, third: float) -> float:
    """Return the probability that a variable exceeds its mean by more than `excess`.

    Its distribution is taken as a scaled and shifted χ² with this variance and third cumulant.
    """
    if variance <= 0:  # the totals fix G²
        return 1.0
    scale = max(third / (4 * variance), (variance / _GAUSSIAN) ** 0.5)
    freedom = variance / (2 * scale**2)
    return float(scipy.special.chdtrc(freedom, max(freedom + excess / scale, 0)))


def _score_tail(score: float, variance: float, third: float) -> float:
    """Return the two-sided p-value of a score statistic with this variance and third cumulant.

    To allow for skewness, the score is modelled as a scaled and shifted Poisson count.
    """
    least = (variance / _GAUSSIAN) ** 0.5
    scale = math.copysign(max(abs(third) / variance, least), third)
    mean = variance / scale**2
    count = max(mean + score / scale, 0)
    deviance = 2 * (scipy.special.xlogy(count, count / mean) - count + mean)
    return float(scipy.special.chdtrc(1, max(deviance, 0)))


def _any_of(p: float, tests: float) -> float:
    """Return 1 − (1 − p)^tests, which is Šidák's correction of a p-value for multiple tests."""
    return -math.expm1(tests * math.log1p(-p)) if p < 1 else 1.0


def _local_terms(dims: tuple[int, ...]) -> Iterator[Array]:
    """Yield classical one-site observables and their two-site products, as values on all states."""
    by_site = []
    for site, size in enumerate(dims):
        has_indicators = 2 < size <= _MAX_INDICATORS
        values = np.eye(size) if has_indicators else np.arange(size)[None]
        shape = [size if other == site else 1 for other in range(len(dims))]
        by_site.append([(row - row.mean()).reshape(shape) for row in values])
    pairs = (itertools.product(*two) for two in itertools.combinations(by_site, 2))
    products = (a * b for a, b in itertools.chain(*pairs))
    for term in itertools.chain(*by_site, products):
        yield np.broadcast_to(term, dims).ravel()
