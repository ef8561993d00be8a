"""The one-step estimator: one step of Fisher scoring from a state that roughly fits the data.

The step is a weighted sum of the residuals, whose weights make it exact to first order along the
level. So to that order the starting state affects only the weights, and any bias that it has from a
prior drops out.
"""

from typing import NamedTuple

import numpy as np

from gibbsym.aliases import Array
from gibbsym.gibbs.numeric.spectral_batch import SpectralBatch
from gibbsym.inference.fitting.problem import Problem
from gibbsym.inference.frequentist.feldman_cousins import Bounds, bounded_interval
from gibbsym.inference.likelihood.cells import Cells
from gibbsym.inference.likelihood.terms import Averages
from gibbsym.inference.summary import Estimate, sigmas_of

HEDGE = 2  # counts, spread over the states so that no probability is zero
_SETTING_HEDGE = 6  # the same for each setting, so that a rare outcome does not weigh too much
LEAST_SHARE = 1e-6  # of a count, or of a hedge; with less the weights would be ill-conditioned
_UNSEEN = 1e-12  # an information this far below the largest is rounding
_OUTSIDE = 1e-6  # the share of a gradient that rounding leaves among the unseen directions
_SAME_WEIGHT = 1e-6  # relative; weights that differ by less belong to one value of the observable


class LinearReading(NamedTuple):
    """An estimate that is linear in the data, with the weights from which its error is computed."""

    value: float
    weights: Array  # of each outcome's frequency
    variance: float  # from the data that are not counts


class OneStep:
    """Estimates expectation values without a prior, by one step of Fisher scoring from `start`.

    The step is a weighted least-squares fit to the residuals, in those directions of the level that
    affect the data.

    Attributes
    ----------
    state
        The flat ρ after the step. It has unit trace, and need not be positive.
    """

    def __init__(self, problem: Problem, start: SpectralBatch, warm: SpectralBatch) -> None:
        """Take the step from `start`, with derivatives evaluated at `warm`.

        `warm` is a state on the level near `start`, in which no probability is zero.
        """
        self._quantum = problem.quantum
        self._cells = cells = Cells(problem.likelihood.terms)
        self._frequencies = cells.counts / cells.shots
        if cells.settings > 1:
            weighing = problem.hedged(start, _SETTING_HEDGE * cells.settings)
        else:
            weighing = problem.hedged(warm, LEAST_SHARE, 1)
        tangents = problem.tangents(warm)

        # Each datum is measured in its standard deviation, so that least squares are efficient.
        self._scales = np.sqrt(cells.shots / cells.probabilities(weighing))
        slopes = [cells.slopes(warm, tangents) * self._scales]
        residuals = [(self._frequencies - cells.probabilities(start)) * self._scales]
        for term in problem.likelihood.terms:
            if isinstance(term, Averages):
                slopes.append(term.information(warm, (term.rows @ tangents.T).T, False))
                residuals.append(term.information(warm, term.residuals(start), False)[0])
        design = np.hstack(slopes)

        information, axes = np.linalg.eigh(design @ design.T)
        seen = information > _UNSEEN * max(information.max(initial=0), 1)
        self._seen, self._unseen = axes[:, seen].T @ tangents, axes[:, ~seen].T @ tangents
        self._solver = (axes[:, seen] / information[seen]).T @ design
        self._start = start.flat[0]
        self.state = self._start + self._solver @ np.concatenate(residuals) @ self._seen

    def sees(self, rows: Array) -> Array:
        """Return for each flattened operator whether the data determine its mean on this level.

        The mean must vary on the level, and only in directions that affect the data.
        """
        seen, unseen = (
            np.linalg.norm(rows @ part.T, axis=1) for part in (self._seen, self._unseen)
        )
        moves = seen > _UNSEEN * np.linalg.norm(rows, axis=1)
        return moves & (unseen <= _OUTSIDE * seen)

    @property
    def blind_directions(self) -> Array:
        """The changes of ρ within the level on which the data carry no Fisher information."""
        return self._unseen

    def read(self, row: Array) -> LinearReading:
        """Return the one-step estimate of ⟨A⟩ for a flattened operator A, with its weights."""
        counted, others = np.split(self._seen @ row @ self._solver, [len(self._scales)])
        return LinearReading(
            float(row @ self.state), counted * self._scales, float(others @ others)
        )

    def noise(self, count: int, rng: np.random.Generator) -> Array:
        """Simulate `count` Gaussian errors of the estimated ρ, as in repeats of the experiment."""
        cells, frequencies = self._cells, self._frequencies
        white = rng.normal(size=(count, self._solver.shape[1]))
        free = white[:, : len(frequencies)] * np.sqrt(frequencies / np.maximum(cells.shots - 1, 1))
        white[:, : len(frequencies)] = cells.constrained(free, frequencies) * self._scales
        return white @ self._solver.T @ self._seen

    def estimate(
        self, reading: LinearReading, bounds: Bounds, credibility: float, curvature: float = 0.0
    ) -> Estimate:
        """Give a linear estimate an error bar and a confidence interval that respect `bounds`.

        An outcome that was not seen may still occur, so the two outcomes that would move the value
        most get half a pseudo-count each. The interval is Feldman and Cousins', and a wider one
        adds more pseudo-counts, as Agresti and Coull's does. For a nonlinear function, `curvature`
        is the variance of its quadratic term, which the weights count twice.
        """

        def padded(extra: float) -> tuple[float, float]:
            value, variance = self._padded(reading, extra)
            return value, max(variance - curvature, curvature) ** 0.5

        mean, error = padded(0.5)
        sigmas = sigmas_of(credibility)
        centre, width = padded(max(1, sigmas**2) / 2)
        ends = [bounded_interval(x, width, sigmas, bounds) for x in (reading.value, centre)]
        lows, highs = zip(*ends, strict=True)
        return Estimate(min(max(mean, bounds[0]), bounds[1]), error, (min(lows), max(highs)))

    def error(self, reading: LinearReading) -> float:
        """Return the standard error of a linear estimate, with the pseudo-counts of `estimate`."""
        return self._padded(reading, 0.5)[1] ** 0.5

    def _padded(self, reading: LinearReading, extra: float) -> tuple[float, float]:
        """Return an estimate's value and variance after pseudo-counts are added to the data.

        `extra` counts go to each of the two outcomes that raise and lower the value most.
        """
        cells, weights = self._cells, reading.weights
        if not cells.settings:
            return reading.value, reading.variance
        pulls = cells.centred(weights, self._frequencies) / (cells.shots + 1)
        counts = cells.counts.copy()
        for sign in (1, -1):
            counts[self._extreme(sign * pulls)] += extra
        shots = cells.totals(counts)
        p = counts / shots
        value = reading.value + weights @ (p - self._frequencies)
        variance = reading.variance + p / shots @ cells.centred(weights, p) ** 2
        return float(value), float(variance)

    def _extreme(self, pulls: Array) -> int:
        """Return the index of the outcome to get a pseudo-count: the one with the largest pull.

        A pull is the change that one more count makes to the estimate. A classical variable may
        have a long tail that never occurs, so there the first outcome beyond those seen is chosen.
        """
        if not self._quantum:
            beyond = pulls > pulls[self._cells.counts > 0].max() + _SAME_WEIGHT * np.ptp(pulls)
            if beyond.any():
                return int(np.where(beyond, pulls, np.inf).argmin())
        return int(pulls.argmax())
