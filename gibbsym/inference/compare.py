"""`gs.compare`: Bayesian model comparison between levels of description (Section IV)."""

import itertools
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np

from gibbsym.choice import Choice
from gibbsym.errors import GibbsymError
from gibbsym.gibbs.manifold.manifold import GibbsManifold
from gibbsym.inference import formulas
from gibbsym.inference.arguments import Method, Route, Seed, as_float, checked_alpha, generator
from gibbsym.inference.bayes.marginal_likelihood import evidence
from gibbsym.inference.data.sample import Sample
from gibbsym.inference.fitting.goodness import Goodness, goodness, table_cells
from gibbsym.inference.fitting.optimiser import PeakOptimiser
from gibbsym.inference.fitting.problem import Experiment, Problem
from gibbsym.inference.formula_values import formula_value
from gibbsym.inference.likelihood.flat import spans
from gibbsym.inference.rau_method import PaperMethod
from gibbsym.inference.summary import with_error
from gibbsym.symbolic.latex.write.jupyter import Tabular

DECISIVE = np.log(10)  # odds of 10 to 1
_UNSEEN_ERROR = 1e-4  # it does not reach the three decimals of a table


class Decision(Choice):
    """A comparison's verdict: keep the smaller model, expand to the larger, or inconclusive."""

    KEEP = "keep"
    EXPAND = "expand"
    INCONCLUSIVE = "inconclusive"


@dataclass(frozen=True)
class Refinement:
    """The comparison of two nested levels. Odds are for the coarser, as natural logarithms.

    Attributes
    ----------
    coarse, fine : str
        Their names.
    extra : int
        s, the number of parameters that the finer adds.
    chi2 : float
        What the finer gains in χ².
    log_odds, log_occam_ratio : float
        Eq. 18, and its approximation by Eq. 21.
    rule_of_thumb : float
        χ²/(s ln N), of Eq. 22.
    verdict : str
        As from `Comparison.between`.
    """

    coarse: str
    fine: str
    extra: int
    chi2: float
    log_odds: float
    log_occam_ratio: float
    rule_of_thumb: float
    verdict: Decision

    def __str__(self) -> str:
        return (
            f"{self.coarse} → {self.fine}: {self.verdict}. "
            f"Odds for {self.coarse} {_odds_text(self.log_odds)}; "
            f"by Eq. 21 {_odds_text(self.log_occam_ratio)}; "
            f"by rule 22, χ²/s is {self.rule_of_thumb:.2g} ln N."
        )


@dataclass(repr=False)
class Comparison(Tabular):
    """The result of `gs.compare`. Each dict goes by the names of the levels. It prints as a table.

    Attributes
    ----------
    alpha : float
        The prior's weight, which all levels share.
    dimension : dict
        The number of parameters.
    log_evidence, error, method : dict
        The logarithm of Eq. 19, relative to a model that predicts the data exactly; its numerical
        error; and how it was computed.
    log_prior : dict
        The logarithm of the prior probability.
    goodness : dict
        The `Goodness` of the best fit.
    refinements : list of Refinement
        One for each nested pair.

    Examples
    --------
    >>> import gibbsym as gs
    >>> coins = {"fair": gs.GibbsManifold([], [1, 1]), "bent": gs.GibbsManifold([[1, 0]])}
    >>> result = gs.compare(coins, gs.Sample.from_counts([505, 495]), alpha=2)
    >>> result.ranking, result.between("fair", "bent")
    (['fair', 'bent'], 'keep')
    """

    alpha: float
    dimension: dict[str, int]
    log_evidence: dict[str, float]
    error: dict[str, float]
    method: dict[str, Route]
    log_prior: dict[str, float]
    goodness: dict[str, Goodness]
    refinements: list[Refinement] = field(default_factory=list)

    @property
    def chi2(self) -> dict[str, float]:
        """The deviance χ² of each level's best fit to the data, by name."""
        return {name: fit.chi2 for name, fit in self.goodness.items()}

    @property
    def ranking(self) -> list[str]:
        """The names of the levels, the most probable first."""
        return sorted(
            self.dimension, key=lambda name: -self.log_evidence[name] - self.log_prior[name]
        )

    @property
    def best(self) -> str:
        """The name of the most probable level."""
        return self.ranking[0]

    @property
    def probability(self) -> dict[str, float]:
        """Each level's posterior probability, among those that were compared."""
        best = self.best
        odds = {name: np.exp(self.log_odds(name, best)) for name in self.dimension}
        return {name: float(value / sum(odds.values())) for name, value in odds.items()}

    @property
    def verdict(self) -> Decision:
        """The verdict between the two most probable levels, as from `between`.

        It is "inconclusive" unless the best level wins decisively against every other.
        """
        best, *others = self.ranking
        verdicts = [self.between(best, other) for other in others]
        return Decision.INCONCLUSIVE if Decision.INCONCLUSIVE in verdicts else verdicts[0]

    def log_odds(self, a: str, b: str) -> float:
        """Return the logarithm of Eq. 18, which is the ratio of evidence × prior of two levels.

        Parameters
        ----------
        a, b : str
            The names of two levels. The result is positive if a is the more probable.
        """
        self._require_levels(a, b)
        return self.log_evidence[a] + self.log_prior[a] - self.log_evidence[b] - self.log_prior[b]

    def between(self, a: str, b: str) -> Decision:
        """Return "keep" if the smaller level wins, "expand" if the larger does, or "inconclusive".

        To win takes odds of 10 to 1, with twice the method's error to spare. Of two levels of one
        size, the one listed first in the comparison counts as the smaller.

        Parameters
        ----------
        a, b : str
            The names of two levels, in either order.
        """
        self._require_levels(a, b)
        names = list(self.dimension)
        smaller, larger = sorted((a, b), key=lambda name: (self.dimension[name], names.index(name)))
        log_odds = self.log_odds(smaller, larger)
        if abs(log_odds) < DECISIVE + 2 * np.hypot(self.error[a], self.error[b]):
            return Decision.INCONCLUSIVE
        return Decision.KEEP if log_odds > 0 else Decision.EXPAND

    def table(self) -> tuple[list[str], list[list[str]], list[str]]:
        """Return the header, a row for each level, and the notes below, all as text."""
        header = ["level", "k", "ln evidence", "probability", "χ²", "dof", "p", "method"]
        rows, probability = [], self.probability
        for name in self.ranking:
            value, error = self.log_evidence[name], self.error[name]
            rows.append([
                str(name),
                str(self.dimension[name]),
                with_error(value, error) if error > _UNSEEN_ERROR else f"{value:.3f}",
                f"{probability[name]:.3g}",
                *table_cells(self.goodness[name]),
                str(self.method[name]),
            ])  # fmt: skip
        notes = [str(refinement) for refinement in self.refinements]
        best, second = self.ranking[:2]
        notes.append(
            f"Verdict: {self.verdict}. The odds for {best} against {second} are "
            f"{_odds_text(self.log_odds(best, second))}, at α = {self.alpha:.6g}."
        )
        if self.goodness[best].is_misfit:
            notes.append(f"Even {best} is a misfit, so counting noise is not the only error.")
        return header, rows, notes

    def _require_levels(self, *names: str) -> None:
        known = list(self.dimension)
        for name in names:
            if not isinstance(name, Hashable) or name not in known:
                raise GibbsymError(f"there is no level {name!r}; the levels are {known}")


def _odds_text(log_odds: float) -> str:
    """Format log odds as a ratio such as "4.2:1" or "1:9.5e53", even beyond the range of floats."""
    exponent = abs(log_odds) / np.log(10)
    ratio = f"{10**exponent:.3g}" if exponent < 3 else f"{10 ** (exponent % 1):.1f}e{int(exponent)}"
    return f"{ratio}:1" if log_odds >= 0 else f"1:{ratio}"


def _log_prior(names: list[str], prior: Mapping[str, float] | None) -> dict[str, float]:
    if prior is None:
        prior = dict.fromkeys(names, 1.0)
    weights = {n: as_float(w) for n, w in prior.items()} if isinstance(prior, Mapping) else {}
    if set(weights) != set(names) or not all(0 < w < np.inf for w in weights.values()):
        raise GibbsymError(f"the prior needs a positive weight for each of {names}")
    return {name: float(np.log(weights[name] / sum(weights.values()))) for name in names}


def _shared_alpha(experiment: Experiment, climbers: list[PeakOptimiser]) -> float:
    """Return the prior's weight α for a comparison, inferred on the span of all its levels.

    If one of the levels is that span, its fit is reused.
    """
    span = Problem(experiment, np.vstack([climber.problem.basis for climber in climbers]))
    spanning = (climber for climber in climbers if climber.problem.dimension == span.dimension)
    return next(spanning, PeakOptimiser(span)).default_alpha()


def _refinements(result: Comparison, problems: dict[str, Problem]) -> Iterator[Refinement]:
    for (a, coarse), (b, fine) in itertools.permutations(problems.items(), 2):
        extra = fine.dimension - coarse.dimension
        if extra <= 0 or not spans(fine.basis, coarse.basis):
            continue
        size = fine.likelihood.size
        gain = max(result.goodness[a].chi2 - result.goodness[b].chi2, 0.0)
        entropy = gain / (2 * size)
        yield Refinement(
            coarse=a,
            fine=b,
            extra=extra,
            chi2=gain,
            log_odds=result.log_odds(a, b),
            log_occam_ratio=formula_value(formulas.log_odds, size, result.alpha, extra, entropy),
            rule_of_thumb=formula_value(formulas.rule_of_thumb, gain, extra, size),
            verdict=result.between(a, b),
        )


def compare(
    levels: Mapping[str, GibbsManifold],
    sample: Sample,
    alpha: float | None = None,
    prior: Mapping[str, float] | None = None,
    method: str = "auto",
    rng: Seed = 0,
) -> Comparison:
    """Return the evidence (Eq. 19) and the odds (Eq. 18) of some levels, nested or not.

    A level's evidence is the mean of the likelihood under its entropic prior exp(−αS(ρ‖σ)).

    Parameters
    ----------
    levels : dict
        Two or more manifolds by name, with one reference state.
    sample : Sample
        The data.
    alpha : float, optional
        The prior's weight, which all levels share. By default it is inferred on their span.
    prior : dict, optional
        A positive weight for each level. By default they are equal.
    method : {"auto", "exact", "laplace", "paper"}
        As for `gs.estimate`. "paper" takes the evidence from Eq. 21.
    rng : int or numpy.random.Generator
        The seed of the sampling.

    Examples
    --------
    >>> import gibbsym as gs
    >>> coins = {"fair": gs.GibbsManifold([], [1, 1]), "bent": gs.GibbsManifold([[1, 0]])}
    >>> result = gs.compare(coins, gs.Sample.from_counts([700, 300]))
    >>> result.best, result.verdict
    ('bent', 'expand')
    """
    if not isinstance(levels, Mapping) or len(levels) < 2:
        raise GibbsymError("compare needs a dict of two or more manifolds, by name")
    alpha, asked = checked_alpha(alpha), Method.read(method, "the method")
    log_prior, stream = _log_prior(list(levels), prior), generator(rng)
    experiment = Experiment.of(list(levels.values()), sample)
    paper = PaperMethod(experiment) if asked is Method.PAPER else None
    if paper:
        experiment = paper.experiment
    problems = {name: Problem(experiment, experiment.rows(m)) for name, m in levels.items()}
    climbers = {name: PeakOptimiser(problem) for name, problem in problems.items()}
    if alpha is None:
        alpha = paper.alpha if paper else _shared_alpha(experiment, list(climbers.values()))
    fits = {name: goodness(climber) for name, climber in climbers.items()}
    found = {}
    for name, problem in problems.items():
        if paper:
            found[name] = paper.evidence(problem, fits[name].chi2, alpha)
        else:
            found[name] = evidence(problem, climbers[name].peaks(alpha), alpha, asked, stream)
    result = Comparison(
        alpha=alpha,
        dimension={name: problem.dimension for name, problem in problems.items()},
        log_evidence={name: own.log_value for name, own in found.items()},
        error={name: own.error for name, own in found.items()},
        method={name: own.method for name, own in found.items()},
        log_prior=log_prior,
        goodness=fits,
    )
    result.refinements.extend(_refinements(result, problems))
    return result
