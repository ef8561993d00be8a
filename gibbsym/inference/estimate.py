"""`gs.estimate` and its result `Posterior`: infer a Gibbs state from data (Section III)."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from gibbsym.aliases import Array, Foreign
from gibbsym.errors import GibbsymError
from gibbsym.gibbs.manifold.manifold import GibbsManifold
from gibbsym.gibbs.manifold.state import GibbsState
from gibbsym.gibbs.measures.information import SiteList
from gibbsym.inference.arguments import (
    Method,
    Route,
    Seed,
    checked_alpha,
    checked_credibility,
    generator,
)
from gibbsym.inference.bayes.laplace import is_near_boundary
from gibbsym.inference.bayes.posterior import Bayes
from gibbsym.inference.data.sample import Sample
from gibbsym.inference.fitting.goodness import Goodness, goodness
from gibbsym.inference.fitting.optimiser import PeakOptimiser
from gibbsym.inference.fitting.problem import Experiment, Problem
from gibbsym.inference.frequentist.convex import Concurrence, Convex, Negativity, Purity, Subsystem
from gibbsym.inference.frequentist.estimator_choice import EstimatorChoice
from gibbsym.inference.probes import Probes, divided
from gibbsym.inference.rau_method import PaperMethod
from gibbsym.inference.summary import ONE_SIGMA, Estimate, rounded, with_error
from gibbsym.symbolic.latex.write.jupyter import Tabular
from gibbsym.symbolic.operators.operator import Operator

_ON_LEVEL = 1e-9  # the relative rounding of ln σ, which came from a diagonalisation
_FROM_PRIOR = " *"


class Posterior(Tabular):
    """The result of `gs.estimate`. It prints as a table.

    If α was inferred, what the data measure is reported without the prior's bias, and the rest
    comes from the posterior L(ρ) exp(−αS(ρ‖σ)), in the volume C10. If α was given, everything
    does. The posterior is sampled only when it is needed.

    Attributes
    ----------
    manifold : GibbsManifold
        The manifold on which it lies.

    Examples
    --------
    >>> import gibbsym as gs
    >>> coin = gs.GibbsManifold({"heads": [1, 0]})
    >>> post = gs.estimate(coin, gs.Sample.from_counts([700, 300]))
    >>> post.expectations.round(2), post.errors.round(3)
    (array([0.7]), array([0.014]))
    """

    def __init__(self, manifold: GibbsManifold, answers: EstimatorChoice, probes: Probes) -> None:
        self._answers = answers
        self._problem = answers.bayes.climber.problem
        self._probes = probes
        self.manifold = manifold

    @property
    def alpha(self) -> float:
        """The prior's weight, as given or inferred."""
        return self._answers.bayes.alpha

    @cached_property
    def state(self) -> GibbsState:
        """The posterior's peak."""
        return self._at(self._answers.bayes.peaks[0].z)

    @cached_property
    def rivals(self) -> list[GibbsState]:
        """The states at any other local maxima of the posterior that are not negligible."""
        return [self._at(peak.z) for peak in self._answers.bayes.peaks[1:]]

    @cached_property
    def posterior(self) -> "Posterior":
        """The same result with every estimate taken from the posterior, as if α had been given."""
        answers = EstimatorChoice(self._answers.bayes, is_bayesian=True)
        return Posterior(self.manifold, answers, self._probes)

    def draws(self) -> tuple[GibbsState, Array]:
        """Return a batch of states from the posterior, and their weights, which add up to 1."""
        points, weights = self._answers.bayes.weighted_points
        return self._at(points), weights

    # Observables

    @cached_property
    def estimates(self) -> dict[str, Estimate]:
        """The estimate of each of the manifold's observables, by name."""
        return self._by_name(self._answers.of_operators(self._problem.rows, ONE_SIGMA))

    @property
    def expectations(self) -> Array:
        """The estimated means of the manifold's observables."""
        return np.array([found.mean for found in self.estimates.values()])

    @property
    def errors(self) -> Array:
        """The standard errors of the estimated means of the manifold's observables."""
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
        """Return the estimate of ⟨A⟩ = tr(ρA), with the linear one if A was measured.

        Parameters
        ----------
        value : str or operator
            A: the name of one of the manifold's observables, or anything that `gs.operator` reads.
            A flat array that may be a ket is refused.
        level : float
            The probability of the interval, by default that of one standard deviation.
        """
        probe = self._probes.observable(value)
        row = self._row(probe)
        (found,) = self._answers.of_operators(row, checked_credibility(level))
        if not self._is_representable(probe):  # its coherences are 0 only because the level's are
            return replace(found, rests_on_prior=True)
        linear, error = self._answers.linear(row[0]) or (None, None)
        return replace(found, linear=linear, linear_error=error)

    def linear(self, value: Foreign) -> tuple[float, float] | None:
        """Return the estimate by linear inversion and its error, or None if it was not measured.

        It is a weighted sum of the frequencies, so it is unbiased and owes nothing to the prior.

        Parameters
        ----------
        value : str or operator
            As for `expect`.
        """
        probe = self._probes.observable(value)
        return self._answers.linear(self._row(probe)[0]) if self._is_representable(probe) else None

    # Quantum information. Each `level` is as for `expect`.

    def fidelity(self, target: Foreign, level: float = ONE_SIGMA) -> Estimate:
        """Return the estimate of ⟨ψ|ρ|ψ⟩, for a ket of any norm or a pure density matrix."""
        return self.expect(self._probes.target(target), level)

    def purity(self, sites: SiteList | None = None, level: float = ONE_SIGMA) -> Estimate:
        """Return the estimate of tr ρ², of some sites or by default of the whole."""
        return self._convex(Purity(self._part(sites)), level)

    def concurrence(self, sites: SiteList = (0, 1), level: float = ONE_SIGMA) -> Estimate:
        """Return the estimate of Wootters' concurrence of two qubits."""
        return self._convex(Concurrence(self._part(sites)), level)

    def negativity(self, sites: SiteList, level: float = ONE_SIGMA) -> Estimate:
        """Return the estimate of the negativity between some sites and all the rest."""
        return self._convex(Negativity(self._part(None), self._probes.sites(sites)), level)

    # Lagrange parameters

    def lagrange(self, level: float = ONE_SIGMA, absolute: bool = False) -> dict[str, Estimate]:
        """Return the estimate of each λ, by the name of its observable.

        Near the boundary the data allow an infinite λ, so there it rests on the prior.

        Parameters
        ----------
        level : float
            The probability of the interval, by default that of one standard deviation.
        absolute : bool
            If the reference is itself a Gibbs state of this level, add its own λ (Eqs. 13 and 14).
            For a thermal reference that gives β, and not the change in β.
        """
        credibility = checked_credibility(level)
        shift = self.reference_lagrange if absolute else 0
        if shift is None:
            raise GibbsymError("the reference state is not a Gibbs state of this level")
        return self._by_name(self._answers.of_lagrange(shift, credibility))

    @cached_property
    def reference_lagrange(self) -> Array | None:
        """The Lagrange parameters of the reference σ relative to the uniform state.

        It is None if σ is not a Gibbs state of this level's observables.
        """
        problem = self._problem
        exponent, identity = -problem.experiment.log_reference, problem.likelihood.identity
        z = problem.basis @ exponent
        constant = exponent @ identity / problem.state_count
        outside = exponent - z @ problem.basis - constant * identity
        if abs(outside).max() > _ON_LEVEL * abs(exponent).max():
            return None
        return problem.to_lagrange @ z

    # Diagnostics

    @cached_property
    def goodness(self) -> Goodness:
        """How well the best state of the level fits the data."""
        return goodness(self._answers.bayes.climber)

    @property
    def method(self) -> Route:
        """How the posterior is computed, as a string such as "importance sampling"."""
        return self._answers.bayes.route

    @property
    def is_approximate(self) -> bool:
        """Whether the posterior is approximated by a Gaussian at its peak instead of sampled."""
        return self._answers.bayes.sampled is None

    @property
    def numerical_error(self) -> float:
        """The sampling error of a posterior mean, in error bars. It is NaN if approximate."""
        return self._answers.bayes.numerical_error

    @cached_property
    def notes(self) -> list[str]:
        """Warnings about the error bars: no peak, a state near the boundary, or several peaks."""
        notes, peak = [], self._answers.bayes.peaks[0]
        if peak.recedes:
            notes.append(
                "The fit still improves at very large λ, so there may be no peak, "
                "and the state is the best that was found. A larger level may suit the data better."
            )
        is_gaussian = self._uses_posterior and self.is_approximate
        if is_gaussian and is_near_boundary(self._problem, peak, self.alpha):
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
        """Return the header, a row for each observable, and the notes below, all as text."""
        heading, lagrange = self._lagrange_column()
        rows = []
        for label, name, own in zip(self.manifold.labels, self.estimates, lagrange, strict=True):
            found, linear = self.estimates[name], self.linear(name)
            rows.append([
                label,
                with_error(found.mean, found.error) + _FROM_PRIOR * found.rests_on_prior,
                " to ".join(rounded(end, found.error)[0] for end in found.interval),
                with_error(*linear) if linear else "not measured",
                own,
            ])  # fmt: skip
        header = ["observable", "mean", "68% interval", "linear estimate", heading]
        return header, rows, [*self._sources(), f"{self.goodness}.", *self.notes]

    # Private helpers

    def _lagrange_column(self) -> tuple[str, list[str]]:
        """Return the heading and the cells of the table's column of Lagrange parameters.

        If error bars would need the posterior to be sampled for this column alone, it shows only
        the values at the peak.
        """
        shift = self.reference_lagrange if self.manifold.model.base is not None else None
        heading = "λ" if shift is None else "λ(σ) + λ"
        if self._uses_posterior or self._answers.data_fix_lagrange:
            found = self.lagrange(absolute=shift is not None).values()
            return heading, [with_error(own.mean, own.error) for own in found]
        peak = self.state.lagrange + (0 if shift is None else shift)
        return f"{heading} at the peak", [f"{value:.3g}" for value in peak]

    def _sources(self) -> list[str]:
        """Return the table's footnotes on which numbers come from the data or the posterior."""
        lines = []
        if not self._answers.is_bayesian:
            lines.append("What the data measure is given without the prior's bias.")
        if any(found.rests_on_prior for found in self.estimates.values()):
            lines.append(f"A mean with{_FROM_PRIOR} was not measured, and rests on the prior.")
        if self._uses_posterior:
            error = f", good to {self.numerical_error:.0%} of an error bar"
            lines.append(
                f"α = {self.alpha:.6g}. Method: {self.method}{error * (not self.is_approximate)}."
            )
        return lines

    @property
    def _uses_posterior(self) -> bool:
        return self._answers.is_bayesian or any(e.rests_on_prior for e in self.estimates.values())

    def _at(self, z: Array) -> GibbsState:
        return self.manifold.at(z @ self._problem.to_lagrange.T)

    def _by_name(self, estimates: list[Estimate]) -> dict[str, Estimate]:
        return dict(zip(self.manifold.observables, estimates, strict=True))

    def _is_representable(self, probe: Operator) -> bool:
        return self._problem.quantum or probe.is_diagonal

    def _row(self, probe: Operator) -> Array:
        return self.manifold.model.flat([probe], self._problem.quantum)

    def _part(self, sites: SiteList | None) -> Subsystem:
        return Subsystem(
            divided(self.manifold.model.space), self._probes.sites(sites), self._problem.quantum
        )

    def _convex(self, convex: Convex, level: float) -> Estimate:
        return self._answers.of_convex(convex, checked_credibility(level))


def estimate(
    manifold: GibbsManifold,
    sample: Sample,
    alpha: float | None = None,
    method: str = "auto",
    rng: Seed = 0,
) -> Posterior:
    """Estimate the state, from the real likelihood L(ρ) and the entropic prior exp(−αS(ρ‖σ)) (E1).

    Parameters
    ----------
    manifold : GibbsManifold
        The states ρ to consider, with the reference σ.
    sample : Sample
        The data.
    alpha : float, optional
        The prior's weight, in counts. With it, every answer is the posterior's. By default it is
        inferred by Eq. 16, and decides only what the data do not measure.
    method : {"auto", "exact", "laplace", "paper"}
        How the posterior is found. "exact" integrates numerically or raises `ConvergenceError`.
        "auto" falls back on "laplace", a Gaussian at the peak, and says so. "paper" is Eqs. 10 to
        16 as printed, and answers everything.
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
    is_bayesian = alpha is not None or asked is Method.PAPER
    if asked is Method.PAPER:
        paper = PaperMethod(experiment)
        climber = PeakOptimiser(Problem(paper.experiment, rows))
        bayes = Bayes(climber, alpha or paper.alpha, asked, rng)
        bayes.peaks = [paper.peak(climber.problem, bayes.alpha)]
    else:
        bayes = Bayes(PeakOptimiser(Problem(experiment, rows)), alpha, asked, rng)
    probes = Probes(manifold, experiment.likelihood.quantum, sample._data.is_order_open)
    return Posterior(manifold, EstimatorChoice(bayes, is_bayesian), probes)
