"""Bayesian comparison of levels of description (Section IV)."""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from gibbsym.errors import GibbsymError
from gibbsym.inference import formulas
from gibbsym.inference.estimate import Goodness, goodness, with_error
from gibbsym.inference.integrate import checked_method, evidence
from gibbsym.inference.paper import Paper, formula_value
from gibbsym.inference.peak import Climber, checked_alpha
from gibbsym.inference.problem import Problem, Setting
from gibbsym.inference.sample import Sample
from gibbsym.manifold.manifold import GibbsManifold
from gibbsym.tex.write.display import Tabular

DECISIVE = np.log(10)  # odds of 10 to 1


@dataclass(frozen=True)
class Refinement:
    """A pair of nested levels. Odds are for the coarser, as natural logarithms."""

    coarse: str
    fine: str
    extra: int  # s
    chi2: float  # gained by the finer level
    log_odds: float  # Eq. 18
    log_occam_ratio: float  # Eq. 21
    rule_of_thumb: float  # Eq. 22: χ²/(s ln N)
    verdict: str


@dataclass(repr=False)
class Comparison(Tabular):
    """The result of `compare`. Evidence is relative to a model that predicts the data exactly."""

    alpha: float
    dimension: dict[str, int]
    log_evidence: dict[str, float]
    error: dict[str, float]  # of log_evidence
    method: dict[str, str]
    log_prior: dict[str, float]
    goodness: dict[str, Goodness]
    refinements: list[Refinement]

    @property
    def chi2(self) -> dict[str, float]:
        """Each level's best misfit to the data."""
        return {name: fit.chi2 for name, fit in self.goodness.items()}

    def log_odds(self, a: str, b: str) -> float:
        """Return the logarithm of Eq. 18, the posterior odds for level a over level b."""
        return self.log_evidence[a] + self.log_prior[a] - self.log_evidence[b] - self.log_prior[b]

    @property
    def ranking(self) -> list[str]:
        return sorted(
            self.dimension, key=lambda name: -self.log_evidence[name] - self.log_prior[name]
        )

    @property
    def best(self) -> str:
        return self.ranking[0]

    @property
    def probability(self) -> dict[str, float]:
        odds = {name: np.exp(self.log_odds(name, self.best)) for name in self.dimension}
        return {name: float(value / sum(odds.values())) for name, value in odds.items()}

    def between(self, a: str, b: str) -> str:
        """Return "keep" if the smaller level wins, "expand" if the larger does, or "inconclusive".

        To win takes odds of 10 to 1, with twice the method's error to spare. Of two levels of one
        size, the one listed first counts as the smaller.
        """
        a, b = sorted(
            (name for name in self.dimension if name in (a, b)), key=self.dimension.__getitem__
        )
        if abs(odds := self.log_odds(a, b)) < DECISIVE + 2 * np.hypot(self.error[a], self.error[b]):
            return "inconclusive"
        return "keep" if odds > 0 else "expand"

    @property
    def verdict(self) -> str:
        """The verdict between the best level and the next, if the best is clear of all."""
        verdicts = [self.between(self.best, other) for other in self.ranking[1:]]
        return "inconclusive" if "inconclusive" in verdicts else verdicts[0]

    def table(self) -> tuple[list[str], list[list[str]], list[str]]:
        header = ["level", "k", "ln evidence", "probability", "χ²", "dof", "p", "method"]
        rows, probability = [], self.probability
        for name in self.ranking:
            fit, value, error = self.goodness[name], self.log_evidence[name], self.error[name]
            shown = with_error(value, error) if error > 1e-4 else f"{value:.3f}"
            rows.append(
                [
                    name,
                    str(self.dimension[name]),
                    shown,
                    f"{probability[name]:.3g}",
                    *fit.cells(),
                    self.method[name],
                ]
            )
        notes = [
            f"{r.coarse} → {r.fine}: {r.verdict}. Odds for {r.coarse} {odds_text(r.log_odds)}; "
            "by Eq. 21 "
            f"{odds_text(r.log_occam_ratio)}; by rule 22, χ²/s is {r.rule_of_thumb:.2g} ln N."
            for r in self.refinements
        ]
        best, second = self.ranking[:2]
        notes.append(
            f"Verdict: {self.verdict}. The odds for {best} against {second} are "
            f"{odds_text(self.log_odds(best, second))}, at α = {self.alpha:.6g}."
        )
        if self.goodness[best].is_misfit:
            notes.append(f"Even {best} is a misfit, so counting noise is not the only error.")
        return header, rows, notes


def odds_text(log_odds: float) -> str:
    tens = abs(log_odds) / np.log(10)
    ratio = f"{10**tens:.3g}" if tens < 3 else f"{10 ** (tens % 1):.1f}e{int(tens)}"
    return f"{ratio}:1" if log_odds >= 0 else f"1:{ratio}"


def _log_prior(names: list[str], prior: Mapping[str, float] | None) -> dict[str, float]:
    prior = dict.fromkeys(names, 1.0) if prior is None else prior
    if (
        not isinstance(prior, Mapping)
        or set(prior) != set(names)
        or not all(0 < w < np.inf for w in prior.values())
    ):
        raise GibbsymError(f"the prior needs a positive weight for each of {names}")
    return {name: float(np.log(float(prior[name] / sum(prior.values())))) for name in names}


def compare(
    levels: Mapping[str, GibbsManifold],
    sample: Sample,
    alpha: float | None = None,
    prior: Mapping[str, float] | None = None,
    method: str = "auto",
    rng: Any = 0,
) -> Comparison:
    """Return the evidence (Eq. 19) and the odds (Eq. 18) of some levels, nested or not.

    All share one α, which is by default inferred on their span. `prior` gives each level a weight.
    The methods are those of `estimate`; "paper" takes the evidence from Eq. 21.
    """
    if not isinstance(levels, Mapping) or len(levels) < 2:
        raise GibbsymError("compare needs a dict of two or more manifolds, by name")
    alpha, log_prior = checked_alpha(alpha), _log_prior(list(levels), prior)
    setting = Setting.of(list(levels.values()), sample)
    paper = Paper(setting) if checked_method(method) == "paper" else None
    setting, size = paper.setting if paper else setting, setting.likelihood.size
    climbers = {name: Climber(Problem(setting, setting.rows(m))) for name, m in levels.items()}
    problems = {name: climber.problem for name, climber in climbers.items()}
    if paper:
        alpha = alpha or paper.alpha
    elif alpha is None:
        span = Problem(setting, np.vstack([problem.basis for problem in problems.values()]))
        alpha = next(
            (c for c in climbers.values() if c.problem.size == span.size), Climber(span)
        ).default_alpha()
    fits = {name: goodness(climber) for name, climber in climbers.items()}
    generator = np.random.default_rng(rng)
    if paper:
        found = {
            name: _paper_evidence(c, fits[name].chi2, size, alpha) for name, c in climbers.items()
        }
    else:
        found = {
            name: evidence(c.problem, c.peaks(alpha), alpha, method, generator)
            for name, c in climbers.items()
        }
    values, errors, methods = (
        dict(zip(levels, column, strict=True)) for column in zip(*found.values(), strict=True)
    )
    result = Comparison(
        alpha,
        {n: p.size for n, p in problems.items()},
        values,
        errors,
        methods,
        log_prior,
        fits,
        [],
    )
    for (a, coarse), (b, fine) in itertools.permutations(problems.items(), 2):
        extra, gain = fine.size - coarse.size, max(fits[a].chi2 - fits[b].chi2, 0.0)
        if extra > 0 and np.allclose(coarse.basis @ fine.basis.T @ fine.basis, coarse.basis):
            occam = formula_value(formulas.log_odds, size, alpha, extra, gain / (2 * size))
            rule = formula_value(formulas.rule_of_thumb, gain, extra, size)
            result.refinements.append(
                Refinement(
                    a, b, extra, gain, result.log_odds(a, b), occam, rule, result.between(a, b)
                )
            )
    return result


def _paper_evidence(
    climber: Climber, chi2: float, size: float, alpha: float
) -> tuple[float, float, str]:
    """Eq. 21 against the level O, whose own evidence needs no integral."""
    problem = climber.problem
    if not problem.likelihood.covers(problem.basis):
        raise GibbsymError("Eq. 21 needs levels within the measured one; use the default method")
    stubborn, k = climber.at(np.zeros(problem.size)).log_likelihood, problem.size
    odds = formula_value(formulas.log_odds, size, alpha, k, (-stubborn - chi2 / 2) / size)
    return (
        stubborn - odds,
        k * (k + 2) / (8 * alpha) + k * alpha / (2 * size),
        "Eq. 21 (approximate)",
    )
