"""`gibbsym estimate`, `compare` and `search`."""

from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from gibbsym.cli import output
from gibbsym.errors import GibbsymError
from gibbsym.files.model import ModelFile
from gibbsym.files.samples import read_sample
from gibbsym.inference.compare import compare
from gibbsym.inference.estimate import Posterior, estimate, with_error
from gibbsym.inference.search import search
from gibbsym.report import plot as plots
from gibbsym.tex.write.display import Tabular

MAX_LISTED_STATES = 64


class Job:
    def __init__(
        self, model: Path, data: Path, where: list[str], plot: Path | None, as_json: bool
    ) -> None:
        output.check_figure_path(plot)
        self.model, self.plot, self.as_json = ModelFile(model), plot, as_json
        options = dict(self.model.content["data"])
        options["where"] = {**options.get("where", {}), **output.assignments(where)}
        self.sample = read_sample(data, **options)

    def _show(
        self, result: Tabular, record: Callable[[], dict[str, Any]], draw: Callable[[Any], Any]
    ) -> None:
        if self.as_json:
            output.print_json({"title": self.model.title, "size": self.sample.size, **record()})
        else:
            output.say(f"{self.model.title}: N = {self.sample.size:.12g}", "bold")
            output.print_table(*result.table())
        if self.plot:
            output.save_figure(draw(result), self.plot)

    def estimate(self, level: str | None, alpha: float | None, method: str, seed: int) -> None:
        post = estimate(self.model.level(level), self.sample, alpha, method, seed)
        probes = {name: post.expect(probe) for name, probe in self.model.probes.items()}
        self._show(post, lambda: _posterior(post, probes, self.model), plots.posterior)
        for name, found in probes.items() if not self.as_json else ():
            linear = (
                ""
                if found.linear is None
                else f" (linear estimate {with_error(found.linear, found.linear_error or 0)})"
            )
            output.say(f"{name} = {with_error(found.mean, found.error)}{linear}")

    def compare(self, alpha: float | None, method: str, seed: int) -> None:
        if len(self.model.levels) < 2:
            raise GibbsymError(f"{self.model.path}: compare needs two or more [levels]")
        result = compare(self.model.levels, self.sample, alpha, self.model.prior, method, seed)
        extras = ("best", "verdict", "ranking", "probability", "chi2")
        self._show(
            result,
            lambda: asdict(result) | {key: getattr(result, key) for key in extras},
            plots.evidence,
        )

    def search(self, level: str | None, alpha: float | None, keep: int) -> None:
        result = search(self.model.level(level), self.sample, alpha=alpha, keep=keep)

        def record() -> dict[str, Any]:
            levels = [
                {key: value for key, value in vars(level).items() if key != "manifold"}
                | {"goodness": asdict(level.goodness)}
                for level in result.levels
            ]
            return vars(result) | {"levels": levels}

        self._show(result, record, plots.evidence)


def _posterior(post: Posterior, probes: dict[str, Any], model: ModelFile) -> dict[str, Any]:
    names, state = list(post.estimates), post.state
    observables = {}
    for name, peak in zip(names, state.expectations.tolist(), strict=True):
        linear, error = post.linear(name) or (None, None)
        observables[name] = asdict(post.estimates[name]) | {
            "peak": peak,
            "linear": linear,
            "linear_error": error,
        }

    def lagrange(absolute: bool) -> dict[str, Any]:
        peaks = state.lagrange + (post.reference_lagrange if absolute else 0)
        found = post.lagrange(absolute=absolute).values()
        return {
            n: {"peak": x, "mean": e.mean, "error": e.error, "interval": e.interval}
            for n, x, e in zip(names, peaks.tolist(), found, strict=True)
        }

    record = {
        "alpha": post.alpha,
        "method": post.method,
        "approximate": post.is_approximate,
        "numerical_error": post.numerical_error,
        "goodness": asdict(post.goodness) | {"misfit": post.goodness.is_misfit},
        "notes": post.notes,
        "observables": observables,
        "lagrange": lagrange(False),
        "absolute_lagrange": None if post.reference_lagrange is None else lagrange(True),
        "probes": {
            name: asdict(found) | {"peak": float(state.expect(model.probes[name]))}
            for name, found in probes.items()
        },
    }
    if post.manifold.model.space.dimension <= MAX_LISTED_STATES:
        record["density_matrix"] = {
            part.__name__: part(state.density_matrix).tolist() for part in (np.real, np.imag)
        }
    return record
