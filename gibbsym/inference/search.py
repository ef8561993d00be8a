"""`gs.search`: find which subset of many candidate observables best explains the data.

Each subset is scored by its evidence in Laplace's approximation, times a prior that penalises its
size. Few candidates are searched exhaustively, and more by stepwise selection.
"""

import itertools
import sys
from collections.abc import Iterable
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
from rich.console import Console
from rich.progress import Progress

from gibbsym.aliases import Array, Foreign
from gibbsym.errors import GibbsymError, TooLargeError
from gibbsym.gibbs.manifold.manifold import GibbsManifold
from gibbsym.inference.arguments import Route, checked_alpha
from gibbsym.inference.bayes.laplace import laplace_evidence
from gibbsym.inference.data.sample import Sample
from gibbsym.inference.fitting.goodness import Goodness, goodness, table_cells
from gibbsym.inference.fitting.optimiser import PeakOptimiser
from gibbsym.inference.fitting.problem import Experiment, Problem
from gibbsym.symbolic.latex.write.jupyter import Tabular

MAX_EXHAUSTIVE = 9  # candidates
MAX_CANDIDATES = 1024
_BATCH = 16  # subsets that go to a worker together
_SIGNIFICANT_SIGMAS = 3
# A climb stops this near its peak. A subset that fits badly will not rank, and may stop sooner.
_TOLERANCE = 1e-4  # nats
_RELATIVE_TOLERANCE = 2e-5

Subset = tuple[int, ...]


@dataclass(frozen=True)
class Ranked:
    """One subset of the candidate observables in a search's result, with its evidence and fit.

    Attributes
    ----------
    names : tuple of str
        Its observables.
    log_evidence, log_prior : float
        The logarithms of Eq. 19, by Laplace's method, and of the prior probability.
    probability : float
        Its posterior probability among the subsets that were tried.
    goodness : Goodness
        Of its best fit.
    manifold : GibbsManifold
        Its manifold, for `gs.estimate` or `gs.compare`.
    """

    names: tuple[str, ...]
    log_evidence: float
    log_prior: float
    probability: float
    goodness: Goodness
    manifold: GibbsManifold


@dataclass(repr=False)
class Search(Tabular):
    """The result of `gs.search`. It prints as a table.

    Attributes
    ----------
    levels : list of Ranked
        The best subsets, in order.
    alpha : float
        The prior's weight, which they all share.
    tried : int
        How many subsets were scored.
    exhaustive : bool
        Whether that was all of them.
    method : str
        How the evidence was computed.

    Examples
    --------
    >>> import gibbsym as gs
    >>> found = gs.search(["ZI", "IZ", "ZZ"], gs.Sample.from_counts([400, 100, 100, 400]))
    >>> found.tried, found.exhaustive
    (8, True)
    """

    levels: list[Ranked]
    alpha: float
    tried: int
    exhaustive: bool
    method: Route = Route.LAPLACE

    @property
    def best(self) -> Ranked:
        """The most probable subset."""
        return self.levels[0]

    def table(self) -> tuple[list[str], list[list[str]], list[str]]:
        """Return the header, a row for each subset, and the notes below, all as text."""
        header = ["observables", "k", "ln evidence", "probability", "χ²", "dof", "p"]
        rows = [
            [
                self._describe(level.names),
                str(len(level.names)),
                f"{level.log_evidence:.2f}",
                f"{level.probability:.3g}",
                *table_cells(level.goodness),
            ]
            for level in self.levels
        ]
        how = "all" if self.exhaustive else "stepwise,"
        notes = [
            f"Tried {how} {self.tried} subsets, at α = {self.alpha:.6g}. Method: {self.method}."
        ]
        if self.best.goodness.is_misfit:
            notes.append(
                "Even the best is a misfit: a candidate is missing, or errors are systematic."
            )
        return header, rows, notes

    def _describe(self, names: tuple[str, ...]) -> str:
        """Label a subset by its observables, or by how it differs from the best if that is less."""
        changes = [f"+ {name}" for name in names if name not in self.best.names]
        changes += [f"− {name}" for name in self.best.names if name not in names]
        if 0 < len(changes) < len(names):
            return f"the best {' '.join(changes)}"
        return ", ".join(names) or "none"


class _Score(NamedTuple):
    log_evidence: float
    lagrange: Array  # the peak, as λ for all candidates
    recedes: bool


def _scores(
    experiment: Experiment, rows: Array, alpha: float, start: Array, subsets: list[Subset]
) -> list[_Score]:
    """Return the Laplace log evidence and the peak of each subset of the candidates in `rows`.

    Each fit starts from the Lagrange parameters `start`. A linearly dependent subset scores −∞.
    This is the task that a parallel worker runs.
    """
    scores = []
    for subset in subsets:
        problem, lagrange = Problem(experiment, rows[list(subset)]), np.zeros(len(rows))
        if problem.dimension < len(subset):  # the same level has a shorter list
            scores.append(_Score(-np.inf, lagrange, False))
            continue
        climber = PeakOptimiser(problem)
        point = climber.at(problem.basis @ (start @ rows))
        peak = climber.climb(point, alpha, _TOLERANCE - _RELATIVE_TOLERANCE * point.log_likelihood)
        lagrange[list(subset)] = problem.to_lagrange @ peak.z
        scores.append(_Score(laplace_evidence(problem, peak, alpha), lagrange, peak.recedes))
    return scores


class _Searcher:
    """Searches the subsets of the observables of `span`, and caches the evidence of each."""

    def __init__(
        self, span: Problem, alpha: float, executor: Executor | None, bar: Progress
    ) -> None:
        self.scores: dict[Subset, _Score] = {}
        self._work = partial(_scores, span.experiment, span.rows, alpha)
        self._map = executor.map if executor else map
        self._count = len(span.rows)
        self._bar = bar
        self._task = bar.add_task("Searching")

    def log_prior(self, subset: Subset) -> float:
        """Return the log prior of a subset of s out of K candidates, which is K^−s, normalised.

        It penalises a subset for the number of others of its size that could have been tried.
        """
        return float(-len(subset) * np.log(self._count) - self._count * np.log1p(1 / self._count))

    def log_weight(self, subset: Subset) -> float:
        return self.scores[subset].log_evidence + self.log_prior(subset)

    def ranking(self) -> list[tuple[Subset, float]]:
        """Return each linearly independent subset scored, with its probability, the best first."""
        subsets = [s for s, score in self.scores.items() if np.isfinite(score.log_evidence)]
        subsets.sort(key=self.log_weight, reverse=True)
        log_weights = np.array([self.log_weight(subset) for subset in subsets])
        probabilities = np.exp(log_weights - np.logaddexp.reduce(log_weights))
        return list(zip(subsets, probabilities.tolist(), strict=True))

    def exhaustive(self) -> None:
        candidates, sizes = range(self._count), range(self._count + 1)
        subsets = (s for size in sizes for s in itertools.combinations(candidates, size))
        self._visit(subsets, np.zeros(self._count))

    def stepwise(self, subset: Subset, start: Array) -> None:
        """Search greedily from `subset`, adding or dropping one candidate while that scores more.

        `start` holds the Lagrange parameters from which the first fit starts.
        """
        self._visit([subset], start)
        # If a fit runs off to λ = ∞, its neighbours would score higher just by running further.
        while not self.scores[subset].recedes:
            neighbours = [tuple(sorted(set(subset) ^ {i})) for i in range(self._count)]
            self._visit(neighbours, self.scores[subset].lagrange)
            best = max([subset, *neighbours], key=self.log_weight)
            if best == subset:
                return
            subset = best

    def _visit(self, subsets: Iterable[Subset], start: Array) -> None:
        fresh = [subset for subset in subsets if subset not in self.scores]
        batches = [fresh[i : i + _BATCH] for i in range(0, len(fresh), _BATCH)]
        self._bar.update(self._task, total=len(self.scores) + len(fresh))
        results = self._map(partial(self._work, start), batches)
        for batch, scores in zip(batches, results, strict=True):
            self.scores.update(zip(batch, scores, strict=True))
            self._bar.advance(self._task, len(batch))


def _significant(span: PeakOptimiser, alpha: float) -> tuple[Subset, Array]:
    """Fit all candidates at once, and return those whose λ is over 3 standard errors from zero.

    Their λ are returned too, with 0 for the others. A stepwise search from this subset finds
    observables that matter only together.
    """
    problem, peak = span.problem, span.peaks(alpha)[0]
    correlation, fisher = problem.geometry(peak.state)
    to_lagrange = problem.to_lagrange
    covariance = to_lagrange @ np.linalg.pinv(fisher + alpha * correlation) @ to_lagrange.T
    lagrange = to_lagrange @ peak.z
    stands_out = lagrange**2 > _SIGNIFICANT_SIGMAS**2 * covariance.diagonal()
    chosen = stands_out | peak.recedes  # with no peak there are no error bars, so all are kept
    return tuple(np.flatnonzero(chosen).tolist()), lagrange * chosen


def _submanifold(whole: GibbsManifold, subset: Subset) -> GibbsManifold:
    operators = list(whole.observables.values())
    reference = replace(whole.reference, space=whole.model.space)  # an empty subset has no space
    return GibbsManifold({whole.labels[i]: operators[i] for i in subset}, reference)


def search(
    candidates: Foreign,
    sample: Sample,
    executor: Executor | None = None,
    *,
    reference: Foreign = None,
    alpha: float | None = None,
    keep: int = 10,
    progress: bool | None = None,
) -> Search:
    """Rank subsets of the candidates by Laplace evidence, times the prior K^−s for s of K.

    Up to 9 candidates are searched exhaustively, and more stepwise.

    Parameters
    ----------
    candidates : list, dict or GibbsManifold
        The observables to choose from.
    sample : Sample
        The data.
    executor : concurrent.futures.Executor, optional
        Scores the subsets in parallel.
    reference : optional
        σ, as for `gs.GibbsManifold`. A manifold of candidates brings its own.
    alpha : float, optional
        The prior's weight. By default it is inferred on the span of all candidates.
    keep : int
        How many of the best subsets to return.
    progress : bool, optional
        Whether to show a progress bar. By default one shows on a terminal.

    Examples
    --------
    >>> import gibbsym as gs
    >>> gs.search(["ZI", "IZ", "ZZ"], gs.Sample.from_counts([400, 100, 100, 400])).best.names
    ('ZZ',)
    """
    is_manifold = isinstance(candidates, GibbsManifold)
    whole = candidates if is_manifold else GibbsManifold(candidates, reference)
    names = whole.labels
    if not (names and isinstance(keep, int | np.integer) and keep >= 1):
        raise GibbsymError("a search needs at least one candidate, and one level to keep")
    if len(names) > MAX_CANDIDATES:
        raise TooLargeError(f"a search is limited to {MAX_CANDIDATES} candidates")
    if executor is not None and not callable(getattr(executor, "map", None)):
        raise GibbsymError(f"expected an executor of concurrent.futures, got {executor!r}")
    experiment = Experiment.of([whole], sample)
    rows = experiment.rows(whole)
    span = PeakOptimiser(Problem(experiment, rows))
    alpha = checked_alpha(alpha) or span.default_alpha()
    exhaustive = len(names) <= MAX_EXHAUSTIVE
    shown = sys.stderr.isatty() if progress is None else progress
    with Progress(console=Console(stderr=True), transient=True, disable=not shown) as bar:
        searcher = _Searcher(span.problem, alpha, executor, bar)
        if exhaustive:
            searcher.exhaustive()
        else:
            searcher.stepwise((), np.zeros(len(names)))
            searcher.stepwise(*_significant(span, alpha))
    levels: list[Ranked] = []
    for subset, probability in searcher.ranking()[:keep]:
        # Other starts seldom mend a misfit, so only the best subset gets them.
        climber = PeakOptimiser(Problem(experiment, rows[list(subset)]), is_thorough=not levels)
        level = Ranked(
            names=tuple(names[i] for i in subset),
            log_evidence=searcher.scores[subset].log_evidence,
            log_prior=searcher.log_prior(subset),
            probability=probability,
            goodness=goodness(climber),
            manifold=_submanifold(whole, subset),
        )
        levels.append(level)
    return Search(levels, alpha, len(searcher.scores), exhaustive)
