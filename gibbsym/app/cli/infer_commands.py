"""Run `gibbsym estimate`, `compare` and `search`, and show the results as tables, JSON or plots."""

from collections.abc import Callable, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from gibbsym.app.cli import options, output
from gibbsym.app.cli.output import Record
from gibbsym.app.modelfile.model_file import ModelFile
from gibbsym.app.report import plot
from gibbsym.errors import GibbsymError
from gibbsym.inference.compare import Comparison, compare
from gibbsym.inference.estimate import Posterior, estimate
from gibbsym.inference.search import Search, search
from gibbsym.inference.summary import Estimate, with_error
from gibbsym.symbolic.latex.write.jupyter import Tabular
from gibbsym.symbolic.operators.operator import Operator

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MAX_LISTED_STATES = 64  # a larger density matrix is left out of the JSON
_Result = TypeVar("_Result", bound=Tabular)


class Inference:
    """Loads a model file and a data file, and runs an inference command on them.

    Each method prints its result as a table or as JSON, and saves a plot if one was asked for.
    """

    def __init__(
        self, model: Path, data: Path, where: list[str], figure_path: Path | None, as_json: bool
    ) -> None:
        output.check_figure_path(figure_path)
        self._model = ModelFile(model)
        self._sample = self._model.sample(data, options.assignments(where))
        self._figure_path = figure_path
        self._as_json = as_json

    def estimate(self, level: str | None, alpha: float | None, method: str, seed: int) -> None:
        """Estimate the state on one level, and print its observables and the model's [probes]."""
        post = estimate(self._model.level(level), self._sample, alpha, method, seed)
        probes = self._model.probes
        self._show(post, lambda post: _posterior_record(post, probes), plot.posterior)
        if not self._as_json:
            for name, probe in probes.items():
                output.say(f"{name} = {_in_words(post.expect(probe))}")

    def compare(self, alpha: float | None, method: str, seed: int) -> None:
        """Compare the model's levels of description, and print the evidence for each."""
        model = self._model
        if len(model.levels) < 2:
            raise GibbsymError(f"{model.path}: compare needs two or more [levels]")
        result = compare(model.levels, self._sample, alpha, model.prior, method, seed)
        self._show(result, _comparison_record, plot.evidence)

    def search(self, level: str | None, alpha: float | None, keep: int) -> None:
        """Search the subsets of one level's observables, and print the `keep` most probable."""
        result = search(self._model.level(level), self._sample, alpha=alpha, keep=keep)
        self._show(result, _search_record, plot.evidence)

    def _show(
        self,
        result: _Result,
        record: Callable[[_Result], Record],
        draw: Callable[[_Result], "Figure"],
    ) -> None:
        title, size = self._model.title, self._sample.size
        if self._as_json:
            output.print_json({"title": title, "size": size, **record(result)})
        else:
            output.say(f"{title}: N = {size:.12g}", "bold")
            output.print_table(*result.table())
        if self._figure_path:
            output.save_figure(draw(result), self._figure_path)


def _in_words(found: Estimate) -> str:
    words = with_error(found.mean, found.error)
    if found.rests_on_prior:
        return f"{words} (not measured, so it rests on the prior)"
    if found.linear is None:
        return words
    return f"{words} (linear estimate {with_error(found.linear, found.linear_error or 0)})"


def _comparison_record(result: Comparison) -> Record:
    return asdict(result) | {
        "best": result.best,
        "verdict": result.verdict,
        "ranking": result.ranking,
        "probability": result.probability,
        "chi2": result.chi2,
    }


def _search_record(result: Search) -> Record:
    levels = [
        {
            "names": level.names,
            "log_evidence": level.log_evidence,
            "log_prior": level.log_prior,
            "probability": level.probability,
            "goodness": asdict(level.goodness),
        }
        for level in result.levels
    ]
    return {
        "levels": levels,
        "alpha": result.alpha,
        "tried": result.tried,
        "exhaustive": result.exhaustive,
        "method": result.method,
    }


def _observables_record(post: Posterior) -> Record:
    record: Record = {}
    peaks = post.state.expectations.tolist()
    for (name, found), peak in zip(post.estimates.items(), peaks, strict=True):
        linear, error = post.linear(name) or (None, None)
        record[name] = asdict(found) | {"peak": peak, "linear": linear, "linear_error": error}
    return record


def _lagrange_record(post: Posterior, absolute: bool) -> Record:
    peaks = post.state.lagrange + (post.reference_lagrange if absolute else 0)
    estimates = post.lagrange(absolute=absolute).values()
    return {
        name: {
            "peak": peak,
            "mean": found.mean,
            "error": found.error,
            "interval": found.interval,
            "rests_on_prior": found.rests_on_prior,
        }
        for name, peak, found in zip(post.estimates, peaks.tolist(), estimates, strict=True)
    }


def _posterior_record(post: Posterior, probes: Mapping[str, Operator]) -> Record:
    has_absolute = post.reference_lagrange is not None
    probed = {
        name: asdict(post.expect(probe)) | {"peak": float(post.state.expect(probe))}
        for name, probe in probes.items()
    }
    record: Record = {
        "alpha": post.alpha,
        "method": post.method,
        "approximate": post.is_approximate,
        "numerical_error": post.numerical_error,
        "goodness": asdict(post.goodness) | {"misfit": post.goodness.is_misfit},
        "notes": post.notes,
        "observables": _observables_record(post),
        "lagrange": _lagrange_record(post, absolute=False),
        "absolute_lagrange": _lagrange_record(post, absolute=True) if has_absolute else None,
        "probes": probed,
    }
    if post.manifold.model.space.dimension <= _MAX_LISTED_STATES:
        rho = post.state.density_matrix
        record["density_matrix"] = {"real": np.real(rho).tolist(), "imag": np.imag(rho).tolist()}
    return record
