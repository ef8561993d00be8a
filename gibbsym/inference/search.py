"""Which of many candidate observables belong in the level of description?"""

import itertools
import sys
from collections.abc import Iterator
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from rich.console import Console
from rich.progress import Progress

from gibbsym.errors import GibbsymError, TooLargeError
from gibbsym.inference.estimate import Goodness, goodness
from gibbsym.inference.integrate import laplace_evidence
from gibbsym.inference.peak import Climber, checked_alpha
from gibbsym.inference.problem import Problem, Setting
from gibbsym.inference.sample import Sample
from gibbsym.manifold.manifold import GibbsManifold
from gibbsym.solve.family import Array
from gibbsym.tex.write.display import Tabular

EXHAUSTIVE = 9  # candidates
MAX_CANDIDATES = 1024
TASK = 16  # subsets that go to a worker together
Subset = tuple[int, ...]


@dataclass(frozen=True)
class Ranked:
    names: tuple[str, ...]
    log_evidence: float
    log_prior: float
    probability: float  # among the subsets that were tried
    goodness: Goodness
    manifold: GibbsManifold


@dataclass(repr=False)
class Search(Tabular):
    """The result of `search`: the best subsets, in order."""

    levels: list[Ranked]
    alpha: float
    tried: int
    exhaustive: bool
    method: str = "Laplace (approximate)"

    @property
    def best(self) -> Ranked:
        return self.levels[0]

    def table(self) -> tuple[list[str], list[list[str]], list[str]]:
        header = ["observables", "k", "ln evidence", "probability", "χ²", "dof", "p"]
        rows = []
        for level in self.levels:
            changes = [f"+ {n}" for n in level.names if n not in self.best.names]
            changes += [f"− {n}" for n in self.best.names if n not in level.names]
            names = (
                f"the best {' '.join(changes)}"
                if 0 < len(changes) < len(level.names)
                else ", ".join(level.names) or "none"
            )
            rows.append(
                [
                    names,
                    str(len(level.names)),
                    f"{level.log_evidence:.2f}",
                    f"{level.probability:.3g}",
                    *level.goodness.cells(),
                ]
            )
        how = "all" if self.exhaustive else "stepwise,"
        notes = [
            f"Tried {how} {self.tried} subsets, at α = {self.alpha:.6g}. Method: {self.method}."
        ]
        if self.best.goodness.is_misfit:
            notes.append(
                "Even the best is a misfit: a candidate is missing, or errors are systematic."
            )
        return header, rows, notes


def _score(
    setting: Setting, rows: Array, alpha: float, tasks: list[tuple[Subset, Array]]
) -> list[tuple[float, Array, bool]]:
    """Return each subset's evidence, its peak as λ for all candidates, and whether that recedes."""
    results = []
    for subset, start in tasks:
        problem, lagrange = Problem(setting, rows[list(subset)]), np.zeros(len(rows))
        if problem.size < len(subset):  # the same level has a shorter list
            results.append((-np.inf, lagrange, False))
            continue
        climber = Climber(problem)
        point = climber.at(problem.basis @ (start @ rows))
        peak = climber.climb(point, alpha, 1e-4 - 2e-5 * point.log_likelihood)[0]
        lagrange[list(subset)] = problem.to_lagrange @ peak.z
        results.append((laplace_evidence(problem, peak, alpha), lagrange, peak.recedes))
    return results


class _Searcher:
    def __init__(
        self, setting: Setting, rows: Array, alpha: float, executor: Executor | None, bar: Progress
    ) -> None:
        self.work = partial(_score, setting, rows, alpha)
        self.map = executor.map if executor else map
        self.count, self.bar, self.task = len(rows), bar, bar.add_task("Searching")
        self.evidence: dict[Subset, float] = {}
        self.peaks: dict[Subset, Array] = {}
        self.receding: set[Subset] = set()

    def log_prior(self, subset: Subset) -> float:
        """K^−s for s of K candidates, normalised. It charges for how many could have been tried."""
        return float(-len(subset) * np.log(self.count) - self.count * np.log1p(1 / self.count))

    def ranking(self) -> list[Subset]:
        return sorted(self.evidence, key=lambda s: -self.evidence[s] - self.log_prior(s))

    def visit(self, subsets: Iterator[Subset], start: Array) -> None:
        fresh = [subset for subset in subsets if subset not in self.evidence]
        batches = [[(s, start) for s in fresh[i : i + TASK]] for i in range(0, len(fresh), TASK)]
        self.bar.update(self.task, total=len(self.evidence) + len(fresh))
        for batch, results in zip(batches, self.map(self.work, batches), strict=True):
            for (subset, _), (value, peak, recedes) in zip(batch, results, strict=True):
                self.evidence[subset], self.peaks[subset] = value, peak
                if recedes:
                    self.receding.add(subset)
            self.bar.advance(self.task, len(batch))

    def stepwise(self, subset: Subset, start: Array) -> None:
        """Add or drop one candidate at a time, for as long as that helps."""
        self.visit(iter([subset]), start)
        while subset not in self.receding:  # its neighbours would gain just by receding further
            neighbours = [tuple(sorted(set(subset) ^ {i})) for i in range(self.count)]
            self.visit(iter(neighbours), self.peaks[subset])
            best = max([subset, *neighbours], key=lambda s: self.evidence[s] + self.log_prior(s))
            if best == subset:
                return
            subset = best


def _significant(span: Climber, alpha: float) -> tuple[Subset, Array]:
    """The candidates that stand out when all are fitted at once. They may matter only together."""
    problem, peak = span.problem, span.peaks(alpha)[0]
    correlation, fisher = problem.geometry(peak.state)
    covariance = (
        problem.to_lagrange @ np.linalg.pinv(fisher + alpha * correlation) @ problem.to_lagrange.T
    )
    lagrange = problem.to_lagrange @ peak.z
    chosen = (lagrange**2 > 9 * covariance.diagonal()) | peak.recedes  # no peak, no error bars
    return tuple(np.flatnonzero(chosen).tolist()), lagrange * chosen


def search(
    candidates: Any,
    sample: Sample,
    executor: Executor | None = None,
    *,
    reference: Any = None,
    alpha: float | None = None,
    keep: int = 10,
    progress: bool | None = None,
) -> Search:
    """Rank subsets of the candidates by Laplace evidence, times the prior K^−s for s of K.

    `candidates` is a list or dict of observables, or a manifold. Up to 9 are searched exhaustively,
    and more stepwise. `executor` is any `concurrent.futures` executor. A progress bar shows on a
    terminal, unless `progress` says otherwise.
    """
    whole = (
        candidates
        if isinstance(candidates, GibbsManifold)
        else GibbsManifold(candidates, reference)
    )
    names, operators = whole.labels, list(whole.observables.values())
    if not names or keep < 1:
        raise GibbsymError("a search needs at least one candidate, and one level to keep")
    if len(names) > MAX_CANDIDATES:
        raise TooLargeError(f"a search is limited to {MAX_CANDIDATES} candidates")
    setting = Setting.of([whole], sample)
    rows = setting.rows(whole)
    span = Climber(Problem(setting, rows))
    alpha, exhaustive = checked_alpha(alpha) or span.default_alpha(), len(names) <= EXHAUSTIVE
    shown = sys.stderr.isatty() if progress is None else progress
    with Progress(console=Console(stderr=True), transient=True, disable=not shown) as bar:
        searcher, origin = _Searcher(setting, rows, alpha, executor, bar), np.zeros(len(names))
        if exhaustive:
            sizes = range(len(names) + 1)
            searcher.visit(
                (s for n in sizes for s in itertools.combinations(range(len(names)), n)), origin
            )
        else:
            searcher.stepwise((), origin)
            searcher.stepwise(*_significant(span, alpha))
    ranking = [subset for subset in searcher.ranking() if np.isfinite(searcher.evidence[subset])]
    scores = np.array([searcher.evidence[s] + searcher.log_prior(s) for s in ranking])
    levels = [
        Ranked(
            tuple(names[i] for i in subset),
            searcher.evidence[subset],
            searcher.log_prior(subset),
            float(probability),
            goodness(Climber(Problem(setting, rows[list(subset)]))),
            GibbsManifold(
                {names[i]: operators[i] for i in subset},
                replace(whole.reference, space=whole.model.space),
            ),
        )
        for subset, probability in zip(
            ranking[:keep], np.exp(scores - np.logaddexp.reduce(scores)), strict=False
        )
    ]
    return Search(levels, alpha, len(searcher.evidence), exhaustive)
