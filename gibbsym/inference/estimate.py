"""The posterior on one Gibbs manifold (Section III)."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from gibbsym.aliases import Array, Foreign
from gibbsym.errors import GibbsymError
from gibbsym.inference.flat import TINY
from gibbsym.inference.goodness import Goodness, goodness
from gibbsym.inference.integrate import integrate
from gibbsym.inference.laplace import is_near_boundary
from gibbsym.inference.options import (
    Method,
    Route,
    Seed,
    checked_alpha,
    checked_credibility,
    generator,
)
from gibbsym.inference.paper import PaperMethod
from gibbsym.inference.peak import Climber, Point
from gibbsym.inference.problem import Experiment, Problem
from gibbsym.inference.sample import Sample
from gibbsym.inference.sampling import Draws
from gibbsym.inference.summary import (
    ONE_SIGMA,
    Estimate,
    from_draws,
    from_gaussians,
    rounded,
    with_error,
)
from gibbsym.manifold.manifold import GibbsManifold
from gibbsym.manifold.state import GibbsState
from gibbsym.operators.convert import observable
from gibbsym.operators.operator import Operator
from gibbsym.solve.thermal import Thermal, thermal
from gibbsym.tex.write.display import Tabular

_BATCH_ENTRIES = 2**20  # of the states that are held at once
_COLLAPSED = 0.1  # an error bar below this share of one count has collapsed on the boundary
_HEDGE = 2  # counts
_ON_LEVEL = 1e-9  # the relative rounding of ln σ, which came from a diagonalisation


class Posterior(Tabular):
    """The result of `gs.estimate`: the density L(ρ) exp(−αS(ρ‖σ)), in the volume C10.

    All but the peak is computed on first use. It prints as a table.

    Attributes
    ----------
    state : GibbsState
        The peak.
    rivals : list of GibbsState
        Any other peaks that have weight.
    alpha : float
        The prior's weight, as given or inferred.
    manifold : GibbsManifold
        The manifold on which it lies.

    Examples
    --------
    >>> import gibbsym as gs
    >>> coin = gs.GibbsManifold({"heads": [1, 0]})
    >>> post = gs.estimate(coin, gs.Sample.from_counts([700, 300]))
    >>> post.expectations.round(2), post.method
    (array([0.7]), 'importance sampling')
    """

    def __init__(
        self,
        manifold: GibbsManifold,
        climber: Climber,
        peaks: list[Point],
        alpha: float,
        method: Method,
        rng: Seed,
    ) -> None:
        self._climber = climber
        self._problem = climber.problem
        self._peaks = peaks
        self._peak = peaks[0]
        self._asked = method
        self._seed = rng
        states = [manifold.at(self._problem.to_lagrange @ peak.z) for peak in peaks]
        self.manifold = manifold
        self.alpha = alpha
        self.state: GibbsState = states[0]
        self.rivals = states[1:]

    # Observables

    @cached_property
    def estimates(self) -> dict[str, Estimate]:
        """The posterior of each of the manifold's observables, by name."""
        return self._by_name(self._estimates_of(self._problem.rows, ONE_SIGMA))

    @property
    def expectations(self) -> Array:
        """The posterior means of the manifold's observables."""
        return np.array([found.mean for found in self.estimates.values()])

    @property
    def errors(self) -> Array:
        """Their posterior standard deviations."""
        return np.array([found.error for found in self.estimates.values()])

    @cached_property
    def prior(self) -> dict[str, tuple[float, float]]:
        """Each observable's mean in σ, and the prior's Gaussian width √(C/α), by name."""
        problem = self._problem
        reference = problem.states(problem.origin)
        means = problem.rows @ reference.flat[0]
        widths = np.linalg.norm(reference.scaled(problem.rows)[0], axis=1) / self.alpha**0.5
        return dict(zip(self.manifold.observables, zip(means, widths, strict=True), strict=True))

    def expect(self, value: Foreign, level: float = ONE_SIGMA) -> Estimate:
        """Return the posterior of ⟨A⟩ = tr(ρA), with the linear estimate if A was measured.

        Parameters
        ----------
        value : str or operator
            A: the name of one of the manifold's observables, or anything that `gs.operator` reads.
        level : float
            The probability in the central interval, by default that of one standard deviation.
        """
        (found,) = self._estimates_of(self._row(self._probe(value)), checked_credibility(level))
        linear, error = self.linear(value) or (None, None)
        return replace(found, linear=linear, linear_error=error)

    def linear(self, value: Foreign) -> tuple[float, float] | None:
        """Return the estimate by linear inversion and its error, or None if it was not measured.

        It is a weighted sum of the frequencies, so it is unbiased and owes nothing to the prior.

        Parameters
        ----------
        value : str or operator
            As for `expect`.
        """
        probe = self._probe(value)
        if not (self._problem.quantum or probe.is_diagonal):
            return None
        found = self._problem.likelihood.linear_estimate(self._row(probe)[0], self._hedged)
        return None if found is None else (found.value, found.error)

    # Lagrange parameters

    def lagrange(self, level: float = ONE_SIGMA, absolute: bool = False) -> dict[str, Estimate]:
        """Return the posterior of each λ, by the name of its observable.

        Parameters
        ----------
        level : float
            The probability in the central interval, by default that of one standard deviation.
        absolute : bool
            If the reference is itself a Gibbs state of this level, add its own λ (Eqs. 13 and 14).
            For a thermal reference that gives β, and not the change in β.
        """
        credibility = checked_credibility(level)
        shift = self.reference_lagrange if absolute else 0
        if shift is None:
            raise GibbsymError("the reference state is not a Gibbs state of this level")
        to_lagrange = self._problem.to_lagrange
        if self._draws:
            values = self._draws.points @ to_lagrange.T + shift
            return self._by_name(from_draws(values, self._draws.weights, credibility))
        errors = self._gaussian_errors(to_lagrange)
        return self._by_name(from_gaussians(self.state.lagrange + shift, errors, credibility))

    @cached_property
    def reference_lagrange(self) -> Array | None:
        """λ(σ), measured from the uniform state, or None if σ is not on this level."""
        problem = self._problem
        exponent, identity = -problem.experiment.log_reference, problem.likelihood.identity
        z = problem.basis @ exponent
        constant = exponent @ identity / problem.state_count
        outside = exponent - z @ problem.basis - constant * identity
        if abs(outside).max() > _ON_LEVEL * abs(exponent).max():
            return None
        return problem.to_lagrange @ z

    # How far to trust it

    @cached_property
    def goodness(self) -> Goodness:
        """How well the best state of the level fits the data."""
        return goodness(self._climber)

    @property
    def method(self) -> Route:
        """How the posterior was computed, as a string such as "importance sampling"."""
        if self._draws:
            return self._draws.method
        return Route.PAPER_GAUSSIAN if self._asked is Method.PAPER else Route.LAPLACE

    @property
    def is_approximate(self) -> bool:
        """Whether a Gaussian at the peak stands in for the posterior."""
        return self._draws is None

    @property
    def numerical_error(self) -> float:
        """The sampling error of a mean, as a share of its error bar. It is NaN if approximate."""
        if self._draws is None:
            return np.nan
        return self._draws.effective_count(self._values(self._draws, self._problem.rows)) ** -0.5

    @cached_property
    def notes(self) -> list[str]:
        """What a reader of the error bars should know."""
        notes = []
        if self._peak.recedes:
            notes.append(
                "The fit still improves at very large λ, so there may be no peak, "
                "and the state is the best that was found. A larger level may suit the data better."
            )
        if self.is_approximate and is_near_boundary(self._problem, self._peak, self.alpha):
            notes.append(
                "The state is near the boundary, where Gaussian error bars are unsound; "
                "one that has collapsed is NaN."
            )
        if self.rivals:
            notes.append(
                f"The posterior has {len(self._peaks)} separate peaks, "
                "so a mean may lie between them."
            )
        return notes

    def table(self) -> tuple[list[str], list[list[str]], list[str]]:
        """Return the header, a row for each observable, and the notes below, all as text."""
        absolute = self.manifold.model.base is not None and self.reference_lagrange is not None
        header = ["observable", "mean", "68% interval", "linear estimate"]
        header.append("λ(σ) + λ" if absolute else "λ")
        rows, lagrange = [], self.lagrange(absolute=absolute)
        for label, (name, found) in zip(self.manifold.labels, self.estimates.items(), strict=True):
            linear = self.linear(name)
            rows.append([
                label,
                with_error(found.mean, found.error),
                " to ".join(rounded(end, found.error)[0] for end in found.interval),
                with_error(*linear) if linear else "not measured",
                with_error(lagrange[name].mean, lagrange[name].error),
            ])  # fmt: skip
        summary = f"α = {self.alpha:.6g}. Method: {self.method}"
        if not self.is_approximate:
            summary += f", good to {self.numerical_error:.0%} of an error bar"
        return header, rows, [f"{summary}.", f"{self.goodness}.", *self.notes]

    # The work behind them

    @cached_property
    def _draws(self) -> Draws | None:
        if self._asked in (Method.LAPLACE, Method.PAPER):
            return None
        rng, strict = generator(self._seed), self._asked is Method.EXACT
        return integrate(self._problem, self._peaks, self.alpha, rng, for_draws=True, strict=strict)

    def _by_name(self, estimates: list[Estimate]) -> dict[str, Estimate]:
        return dict(zip(self.manifold.observables, estimates, strict=True))

    def _probe(self, value: Foreign) -> Operator:
        is_name = isinstance(value, str) and value in self.manifold.observables
        probe = self.manifold.observables[value] if is_name else observable(value)
        self.manifold.model.space.join(probe.space)  # refuses an operator of another system
        return probe

    def _row(self, probe: Operator) -> Array:
        return self.manifold.model.flat([probe], self._problem.quantum)

    def _values(self, draws: Draws, rows: Array) -> Array:
        """The expectation value of each flat operator at each draw."""
        size = max(_BATCH_ENTRIES // rows.shape[1], 1)
        batches = (draws.points[i : i + size] for i in range(0, len(draws.points), size))
        return np.vstack([self._problem.states(batch).flat @ rows.T for batch in batches])

    def _estimates_of(self, rows: Array, credibility: float) -> list[Estimate]:
        if self._draws:
            return from_draws(self._values(self._draws, rows), self._draws.weights, credibility)
        state, problem = self._peak.state, self._problem
        errors = self._gaussian_errors(state.scaled(rows)[0] @ state.scaled(problem.basis)[0].T)
        spread = np.linalg.norm(rows @ problem.basis.T, axis=1) / problem.state_count**0.5
        one_count = spread / (problem.likelihood.size + self.alpha)
        errors[errors < _COLLAPSED * one_count] = np.nan
        return from_gaussians(rows @ state.flat[0], errors, credibility)

    def _gaussian_errors(self, slopes: Array) -> Array:
        """The standard deviations of quantities with these gradients in z."""
        return np.sqrt(abs((slopes @ self._covariance * slopes).sum(1)))

    @cached_property
    def _covariance(self) -> Array:
        _, curvature = self._problem.curvature(self._peak.state, self.alpha)
        if self._peak.recedes:  # with no peak there is no Gaussian
            return np.full_like(curvature, np.nan)
        return np.linalg.inv(curvature)

    @cached_property
    def _hedged(self) -> Thermal:
        """The peak with two more counts spread over the states, so that no variance is zero."""
        problem, state = self._problem, self._peak.state
        uniform = 1 / problem.state_count
        spread = uniform if problem.quantum else np.exp(problem.experiment.log_reference)
        log_p = np.log(state.p + _HEDGE * spread / problem.likelihood.size + TINY)
        return thermal(state.assemble(-log_p), problem.quantum)


def estimate(
    manifold: GibbsManifold,
    sample: Sample,
    alpha: float | None = None,
    method: str = "auto",
    rng: Seed = 0,
) -> Posterior:
    """Return the posterior L(ρ) exp(−αS(ρ‖σ)), from the real likelihood and an entropic prior (E1).

    Parameters
    ----------
    manifold : GibbsManifold
        The states ρ to consider, with the reference σ.
    sample : Sample
        The data.
    alpha : float, optional
        The prior's weight, in counts. By default it is inferred by Eq. 16, and is at most N/3.
    method : {"auto", "exact", "laplace", "paper"}
        "exact" integrates numerically or raises `ConvergenceError`. "auto" falls back on "laplace",
        a Gaussian at the peak, and says so. "paper" is Eqs. 10 to 16 as printed.
    rng : int or numpy.random.Generator
        The seed of the sampling.

    Examples
    --------
    >>> import gibbsym as gs
    >>> sample = gs.Sample.from_settings({"X": [600, 400], "Z": [900, 100]})
    >>> post = gs.estimate(gs.GibbsManifold(["X", "Z"]), sample)
    >>> post.expectations.round(2), post.errors.round(2)
    (array([0.2, 0.8]), array([0.03, 0.02]))
    """
    alpha, asked = checked_alpha(alpha), Method.read(method, "the method")
    generator(rng)  # refuses a bad seed now, and not at the first draw
    experiment = Experiment.of([manifold], sample)
    rows = experiment.rows(manifold)
    if asked is Method.PAPER:
        paper = PaperMethod(experiment)
        climber = Climber(Problem(paper.experiment, rows))
        alpha = alpha or paper.alpha
        peaks = [paper.peak(climber.problem, alpha)]
    else:
        climber = Climber(Problem(experiment, rows))
        alpha = alpha or climber.default_alpha()
        peaks = climber.peaks(alpha)
    return Posterior(manifold, climber, peaks, alpha, asked, rng)
