"""The counts of all measurement settings, joined into arrays with one entry for each outcome."""

from collections.abc import Iterable

import numpy as np

from gibbsym.aliases import Array
from gibbsym.gibbs.numeric.spectral_batch import SpectralBatch
from gibbsym.inference.likelihood.terms import Counts, LikelihoodTerm


class Cells:
    """The outcomes of all the `Counts` terms of a likelihood, concatenated along one axis.

    Its methods sum and centre such arrays within each measurement setting. Other terms are ignored.

    Attributes
    ----------
    counts, shots
        For each outcome, its own count and the total of its setting.
    settings
        The number of settings.
    """

    def __init__(self, terms: Iterable[LikelihoodTerm]) -> None:
        self._terms = [term for term in terms if isinstance(term, Counts)]
        by_setting = [row for term in self._terms for row in term.counts]
        self._widths = np.array([len(row) for row in by_setting], int)
        self._starts = np.cumsum(self._widths) - self._widths
        self.settings = len(by_setting)
        self.counts = np.concatenate([np.zeros(0), *by_setting])
        self.shots = self.totals(self.counts)
        self._has_fixed_totals = all(term.has_fixed_total for term in self._terms)

    def totals(self, values: Array) -> Array:
        """Return for each outcome the sum over its setting, along the last axis."""
        return np.repeat(np.add.reduceat(values, self._starts, axis=-1), self._widths, axis=-1)

    def centred(self, values: Array, p: Array) -> Array:
        """Subtract from each outcome's value the mean, under p, over the outcomes of its setting.

        Nothing is subtracted if the total counts are not fixed, as with a background.
        """
        return values - self._has_fixed_totals * self.totals(values * p)

    def constrained(self, changes: Array, p: Array) -> Array:
        """Project changes of the frequencies p so that they sum to zero within each setting.

        They are returned as they are if the total counts are not fixed, as with a background.
        """
        return changes - self._has_fixed_totals * p * self.totals(changes)

    def probabilities(self, state: SpectralBatch) -> Array:
        """Return the probability of each outcome in one state."""
        return np.concatenate([np.zeros(0), *(t.probabilities(state)[0][0] for t in self._terms)])

    def slopes(self, state: SpectralBatch, tangents: Array) -> Array:
        """Return the derivative of each outcome's probability along each change of ρ given.

        `tangents` and the result have one row for each change.
        """
        parts = (term.slopes(state, (term.rows @ tangents.T).T) for term in self._terms)
        return np.hstack([np.zeros((len(tangents), 0)), *parts])
