"""Figures. They need matplotlib, which is the extra `plot`."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import sympy as sp

from gibbsym.errors import GibbsymError
from gibbsym.evaluate.lambdify import lambdify
from gibbsym.exact.numbers import exact
from gibbsym.exact.trees import symbols_of
from gibbsym.inference.compare import Comparison
from gibbsym.inference.estimate import Posterior
from gibbsym.inference.search import Search
from gibbsym.tex import names

MAX_SHOWN = 64


def _axes(height: float = 3.2) -> Any:
    try:
        from matplotlib.figure import Figure
    except ImportError:
        raise GibbsymError(
            "plots need matplotlib; install it with pip install matplotlib"
        ) from None
    axes = Figure(figsize=(5.6, height), layout="constrained").subplots()
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def _math(label: str) -> str:
    """A label is math if matplotlib can read it so, and otherwise text."""
    from matplotlib.mathtext import MathTextParser

    try:
        MathTextParser("path").parse(math := f"${label.strip('$')}$")
    except ValueError:
        return label.replace("$", r"\$")
    return math


def curves(
    exprs: Mapping[str, Any],
    symbol: sp.Symbol,
    span: tuple[float, float],
    logarithmic: bool = False,
) -> Any:
    """Return a figure of expressions against one symbol. The keys are math for the legend."""
    if not isinstance(exprs, Mapping) or any(
        getattr(e, "is_Matrix", False) for e in exprs.values()
    ):
        raise GibbsymError("the curves are a dict, from each label to one scalar expression")
    exprs = {label: exact(expr) for label, expr in exprs.items()}
    if free := [s for s in symbols_of(*exprs.values()) if s != symbol]:
        raise GibbsymError(f"a plot needs a value for {free}")
    axes, grid = _axes(), np.linspace(float(span[0]), float(span[1]), 401)
    for i, (label, expr) in enumerate(exprs.items()):
        style = ("-", "--", ":", "-.")[i % 4]
        axes.plot(grid, lambdify(symbol, expr)(grid), style, label=_math(label))
    axes.set(xlabel=_math(names.symbol(symbol.name)), yscale="log" if logarithmic else "linear")
    if len(exprs) > 1:
        axes.legend(frameon=False)
    else:
        axes.set_ylabel(_math(next(iter(exprs))))
    return axes.figure


def _label_rows(axes: Any, labels: list[str]) -> None:
    axes.set_yticks(range(len(labels)), labels, parse_math=False)
    axes.set_ylim(len(labels) - 0.5, -0.5)


def posterior(result: Posterior) -> Any:
    """Return a figure of prior, data and posterior, for the 64 observables that moved most."""
    shown, prior = list(result.estimates), result.prior
    moved = sorted(
        shown,
        key=lambda name: -abs(result.estimates[name].mean - prior[name][0]) / (prior[name][1] or 1),
    )
    shown = [name for name in shown if name in moved[:MAX_SHOWN]]
    series = {
        "prior": [prior[name] for name in shown],
        "data": [result.linear(name) or (np.nan, np.nan) for name in shown],
        "posterior": [
            (result.estimates[name].mean, result.estimates[name].error) for name in shown
        ],
    }
    axes = _axes(1.4 + 0.36 * len(shown))
    for (label, pairs), shift, marker, colour in zip(
        series.items(), (-0.25, 0, 0.25), "s^o", ("0.6", "C1", "C0"), strict=True
    ):
        values, errors = np.reshape(pairs, (-1, 2)).T
        axes.errorbar(
            values,
            np.arange(len(shown)) + shift,
            xerr=errors,
            fmt=marker,
            ms=3.5,
            color=colour,
            label=label,
        )
    labels = dict(zip(result.estimates, result.manifold.labels, strict=True))
    _label_rows(axes, [labels[name] for name in shown])
    axes.set_xlabel("expectation value")
    axes.figure.legend(loc="outside upper center", ncols=3, frameon=False)
    return axes.figure


def evidence(result: Comparison | Search) -> Any:
    """Return a figure of each level's evidence, relative to the best."""
    if isinstance(result, Search):
        labels = [row[0] if i else "the best" for i, row in enumerate(result.table()[1])]
        values, errors = [level.log_evidence for level in result.levels], None
    else:
        labels = result.ranking
        values = [result.log_evidence[name] for name in labels]
        errors = [result.error[name] for name in labels]
    axes = _axes(1.2 + 0.36 * len(labels))
    bars = axes.barh(range(len(labels)), np.subtract(values, values[0]), xerr=errors, height=0.6)
    axes.bar_label(bars, fmt="%.1f", padding=3)
    axes.margins(x=0.15)
    _label_rows(axes, labels)
    axes.set_xlabel("ln evidence, relative to the best level")
    return axes.figure
