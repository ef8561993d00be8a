"""The posterior on one Gibbs manifold (Section III)."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import ndtri

from gibbsym.errors import GibbsymError
from gibbsym.inference import formulas
from gibbsym.inference.integrate import checked_method, hessian, integrate, is_near_boundary
from gibbsym.inference.paper import Paper, formula_value
from gibbsym.inference.peak import Climber, Point, checked_alpha
from gibbsym.inference.problem import Problem, Setting
from gibbsym.inference.sample import Sample
from gibbsym.inference.sampling import Draws
from gibbsym.manifold.manifold import GibbsManifold
from gibbsym.manifold.state import GibbsState
from gibbsym.operators.convert import observable
from gibbsym.operators.operator import Operator
from gibbsym.solve.family import Array
from gibbsym.solve.thermal import Thermal, thermal
from gibbsym.tex.write.display import Tabular

ONE_SIGMA = 0.6826894921370859
MISFIT = 1e-3


@dataclass(frozen=True)
class Goodness:
    """The level's best fit: the deviance χ² = 2NS, its degrees of freedom, and its tail."""

    chi2: float
    dof: int
    p: float
    is_bound: bool = False  # the fit was still improving at very large λ

    @property
    def is_misfit(self) -> bool:
        return self.p < MISFIT

    def __str__(self) -> str:
        verdict = "; a misfit, so counting noise is not the only error" if self.is_misfit else ""
        chi2, p = ("≤", "≥") if self.is_bound else ("=", "=")
        return (
            f"χ² {chi2} {self.chi2:.6g} on {self.dof} degree{'s' * (self.dof != 1)} of freedom, "
            f"p {p} {self.p:.2g}{verdict}"
        )

    def cells(self) -> list[str]:
        chi2, p = ("≤ ", "≥ ") if self.is_bound else ("", "")
        return [f"{chi2}{self.chi2:.2f}", str(self.dof), f"{p}{self.p:.2g}"]


def goodness(climber: Climber) -> Goodness:
    problem, fit = climber.problem, climber.best_fit
    fitted, d = problem.size, problem.states_count
    if not problem.likelihood.covers(problem.basis):  # count only what the data can see
        generic = problem.states(
            np.random.default_rng(0).normal(size=fitted) * (0.25 * d / fitted) ** 0.5
        )
        information = np.linalg.eigvalsh(problem.geometry(generic)[1])
        fitted = int((information > 1e-10 * problem.likelihood.size / d).sum())
    if problem.is_full and problem.quantum:
        rank = int((fit.state.p[0] > 1e-3 / problem.likelihood.size).sum())
        fitted = min(fitted, 2 * d * rank - rank**2 - 1)
    chi2, dof = max(0.0, -2 * fit.log_likelihood), max(problem.likelihood.freedom - fitted, 0)
    if not dof:  # any χ² that is left means data beyond the boundary, which is then one constraint
        chi2, dof = (chi2, 1) if chi2 > 1e-6 else (0.0, 0)
    return Goodness(
        chi2, dof, formula_value(formulas.chi2_tail, chi2, dof) if dof else 1.0, fit.recedes
    )


@dataclass(frozen=True)
class Estimate:
    """The posterior of one quantity. `linear` is the unbiased estimate, if it was measured."""

    mean: float
    error: float
    interval: tuple[float, float]
    linear: float | None = None
    linear_error: float | None = None


class Posterior(Tabular):
    """The result of `estimate`. All but the peak is computed on first use.

    `state` is the peak of the density with respect to C10, and `rivals` are any other peaks.
    """

    def __init__(
        self,
        manifold: GibbsManifold,
        climber: Climber,
        peaks: list[Point],
        alpha: float,
        method: str,
        rng: Any,
    ) -> None:
        self.manifold, self.alpha = manifold, alpha
        self._climber = climber
        self._problem = climber.problem
        self._peaks = peaks
        self._asked = method
        self._rng = rng
        states = [manifold.at(self._problem.to_lagrange @ peak.z) for peak in peaks]
        self.state: GibbsState = states[0]
        self.rivals = states[1:]

    @cached_property
    def _draws(self) -> Draws | None:
        if self._asked in ("laplace", "paper"):
            return None
        rng = np.random.default_rng(self._rng)
        return integrate(self._problem, self._peaks, self.alpha, rng, True, self._asked == "exact")

    @property
    def is_approximate(self) -> bool:
        return self._draws is None

    @property
    def method(self) -> str:
        if self._draws:
            return self._draws.method
        return (
            "the paper's Gaussian (approximate)"
            if self._asked == "paper"
            else "Laplace (approximate)"
        )

    @property
    def numerical_error(self) -> float:
        """The sampling error of a mean, as a share of its error bar. It is NaN if approximate."""
        return (
            self._draws.worth(self._values(self._problem.rows)) ** -0.5 if self._draws else np.nan
        )

    @cached_property
    def goodness(self) -> Goodness:
        return goodness(self._climber)

    @cached_property
    def _covariance(self) -> Array:
        covariance = np.linalg.inv(hessian(self._problem, self._peaks[0], self.alpha)[1])
        return covariance * np.nan if self._peaks[0].recedes else covariance  # no peak, no Gaussian

    def _values(self, rows: Array) -> Array:
        assert self._draws
        points, step = self._draws.points, max(2**20 // rows.shape[1], 1)
        return np.vstack(
            [
                self._problem.states(points[i : i + step]).flat @ rows.T
                for i in range(0, len(points), step)
            ]
        )

    def _of_rows(self, rows: Array, level: float = ONE_SIGMA) -> list[Estimate]:
        if self._draws:
            return _summaries(self._values(rows), self._draws.weights, level)
        state, problem = self._peaks[0].state, self._problem
        slopes = state.scaled(rows)[0] @ state.scaled(problem.basis)[0].T
        errors = np.sqrt(abs((slopes @ self._covariance * slopes).sum(1)))
        # Less than one count can resolve is a Gaussian that has collapsed on the boundary.
        spread = np.linalg.norm(rows @ problem.basis.T, axis=1) / problem.states_count**0.5
        errors[errors < 0.1 * spread / (problem.likelihood.size + self.alpha)] = np.nan
        return _gaussians(rows @ state.flat[0], errors, level)

    @cached_property
    def estimates(self) -> dict[str, Estimate]:
        """The posterior of each of the manifold's observables."""
        return dict(zip(self.manifold.observables, self._of_rows(self._problem.rows), strict=True))

    @cached_property
    def prior(self) -> dict[str, tuple[float, float]]:
        """Each observable's mean in σ, and the prior's width in the Gaussian approximation."""
        problem = self._problem
        state = problem.states(np.zeros(problem.size))
        widths = np.linalg.norm(state.scaled(problem.rows)[0], axis=1) / self.alpha**0.5
        return dict(
            zip(
                self.manifold.observables,
                zip(problem.rows @ state.flat[0], widths, strict=True),
                strict=True,
            )
        )

    @property
    def expectations(self) -> Array:
        return np.array([found.mean for found in self.estimates.values()])

    @property
    def errors(self) -> Array:
        return np.array([found.error for found in self.estimates.values()])

    def _probe(self, value: Any) -> Operator:
        named = isinstance(value, str) and value in self.manifold.observables
        probe = self.manifold.observables[value] if named else observable(value)
        self.manifold.model.space.join(probe.space)
        return probe

    def _row(self, value: Any) -> Array:
        return self.manifold.model.flat([self._probe(value)], self._problem.quantum)

    def expect(self, value: Any, level: float = ONE_SIGMA) -> Estimate:
        """Return the posterior of any observable, or of one by name, with a central interval."""
        (found,) = self._of_rows(self._row(value), level)
        return Estimate(found.mean, found.error, found.interval, *(self.linear(value) or ()))

    def linear(self, value: Any) -> tuple[float, float] | None:
        """Return the estimate by linear inversion and its error, or None if it was not measured."""
        if not (self._problem.quantum or self._probe(value).is_diagonal):
            return None
        return self._problem.likelihood.linear_estimate(self._row(value)[0], self._hedged)

    @cached_property
    def _hedged(self) -> Thermal:
        """The peak with two more counts spread over the states, so that no variance is zero."""
        problem, state = self._problem, self._peaks[0].state
        uniform = 1 / problem.states_count
        spread = uniform if problem.quantum else np.exp(problem.setting.log_reference)
        log_p = np.log(state.p + 2 * spread / problem.likelihood.size + 1e-300)
        return thermal(state.assemble(-log_p), problem.quantum)

    def lagrange(self, level: float = ONE_SIGMA, absolute: bool = False) -> dict[str, Estimate]:
        """Return the posterior of each λ.

        If the reference is itself a Gibbs state of this level, `absolute` adds its own λ (Eqs. 13
        and 14): for a thermal reference that gives β, and not the change in β.
        """
        problem, shift = self._problem, self.reference_lagrange if absolute else 0
        if shift is None:
            raise GibbsymError("the reference state is not a Gibbs state of this level")
        if self._draws:
            found = _summaries(
                self._draws.points @ problem.to_lagrange.T + shift, self._draws.weights, level
            )
        else:
            variances = (problem.to_lagrange @ self._covariance * problem.to_lagrange).sum(1)
            found = _gaussians(self.state.lagrange + shift, np.sqrt(abs(variances)), level)
        return dict(zip(self.manifold.observables, found, strict=True))

    @cached_property
    def reference_lagrange(self) -> Array | None:
        """λ(σ), measured from the uniform state, or None if σ is not on this level."""
        problem = self._problem
        exponent, identity = -problem.setting.log_reference, problem.likelihood.identity
        z = problem.basis @ exponent
        rest = exponent - z @ problem.basis - exponent @ identity / problem.states_count * identity
        return problem.to_lagrange @ z if abs(rest).max() <= 1e-9 * abs(exponent).max() else None

    @cached_property
    def notes(self) -> list[str]:
        """What a reader of the error bars should know."""
        notes = []
        if self._peaks[0].recedes:
            notes.append(
                "The fit still improves at very large λ, so there may be no peak, "
                "and the state is the best that was found. A larger level may suit the data better."
            )
        if self.is_approximate and is_near_boundary(self._problem, self._peaks[0], self.alpha):
            notes.append(
                "The state is near the boundary, where Gaussian error bars are unsound; "
                "one that has collapsed is NaN."
            )
        if self.rivals:
            notes.append(
                f"The posterior has {len(self.rivals) + 1} separate peaks, "
                "so a mean may lie between them."
            )
        return notes

    def table(self) -> tuple[list[str], list[list[str]], list[str]]:
        absolute = self.manifold.model.base is not None and self.reference_lagrange is not None
        header = [
            "observable",
            "mean",
            "68% interval",
            "linear estimate",
            "λ(σ) + λ" if absolute else "λ",
        ]
        rows, lagrange = [], self.lagrange(absolute=absolute)
        for label, (name, found) in zip(self.manifold.labels, self.estimates.items(), strict=True):
            linear = self.linear(name)
            rows.append([
                label,
                with_error(found.mean, found.error),
                " to ".join(with_error(end, found.error).split(" ± ")[0] for end in found.interval),
                with_error(*linear) if linear else "not measured",
                with_error(lagrange[name].mean, lagrange[name].error),
            ])  # fmt: skip
        accuracy = (
            "" if self.is_approximate else f", good to {self.numerical_error:.0%} of an error bar"
        )
        return (
            header,
            rows,
            [
                f"α = {self.alpha:.6g}. Method: {self.method}{accuracy}.",
                f"{self.goodness}.",
                *self.notes,
            ],
        )


def with_error(value: float, error: float) -> str:
    """Round to two digits of the error."""
    if not 0 < error < np.inf:
        return f"{value:.6g} ± {error:.2g}"
    places = 1 - int(np.floor(np.log10(error)))
    if not -3 <= places <= 9:
        return (
            f"{value:.{min(max(int(np.log10(abs(value) / error + 1)) + 1, 1), 15)}e} ± {error:.1e}"
        )
    return " ± ".join(f"{round(x, places) + 0.0:.{max(places, 0)}f}" for x in (value, error))


def _check_level(level: float) -> None:
    if not 0 < level < 1:
        raise GibbsymError(f"the level of an interval lies between 0 and 1, got {level}")


def _summaries(values: Array, weights: Array, level: float) -> list[Estimate]:
    _check_level(level)
    means = weights @ values
    errors = np.sqrt(weights @ (values - means) ** 2)
    ends = np.quantile(
        values, [(1 - level) / 2, (1 + level) / 2], axis=0, weights=weights, method="inverted_cdf"
    )
    return [Estimate(m, e, (a, b)) for m, e, a, b in np.vstack([means, errors, ends]).T.tolist()]


def _gaussians(means: Array, errors: Array, level: float) -> list[Estimate]:
    _check_level(level)
    width = float(ndtri((1 + level) / 2))
    return [
        Estimate(m, e, (m - width * e, m + width * e))
        for m, e in zip(means.tolist(), errors.tolist(), strict=True)
    ]


def estimate(
    manifold: GibbsManifold,
    sample: Sample,
    alpha: float | None = None,
    method: str = "auto",
    rng: Any = 0,
) -> Posterior:
    """Return the posterior from the sample's real likelihood and an entropic prior (E1).

    α is inferred unless given. "exact" integrates numerically or raises; "auto" falls back on
    "laplace" and says so; "paper" is Eqs. 10 to 16 as printed. `rng` seeds the sampling.
    """
    alpha, setting = checked_alpha(alpha), Setting.of([manifold], sample)
    paper = Paper(setting) if checked_method(method) == "paper" else None
    climber = Climber(Problem(paper.setting if paper else setting, setting.rows(manifold)))
    alpha = alpha or (paper.alpha if paper else climber.default_alpha())
    peaks = [paper.peak(climber.problem, alpha)] if paper else climber.peaks(alpha)
    return Posterior(manifold, climber, peaks, alpha, method, rng)
