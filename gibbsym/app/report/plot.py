"""`gs.plot`: plots of formulas, estimates and evidence. They need matplotlib, the extra `plot`.

Each function returns a matplotlib figure, which Jupyter shows and `savefig` writes.

Examples
--------
>>> x = sp.Symbol("x")
>>> gs.plot.curves({"m": sp.tanh(x)}, x, (-3, 3)).savefig("magnetisation.png")
"""

import itertools
import re
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

import numpy as np
import sympy as sp

from gibbsym.aliases import ExprLike
from gibbsym.errors import GibbsymError
from gibbsym.inference.compare import Comparison
from gibbsym.inference.estimate import Posterior
from gibbsym.inference.search import Search
from gibbsym.symbolic.core.numbers import exact
from gibbsym.symbolic.core.traversal import symbols_of
from gibbsym.symbolic.latex import names
from gibbsym.symbolic.numeric.lambdify import lambdify

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

__all__ = ["curves", "evidence", "posterior"]

_MAX_OBSERVABLES = 64
_POINTS = 401  # odd, so that the middle of the span is among them
_WIDTH, _HEIGHT, _ROW_HEIGHT, _ROUND_THE_ROWS = 5.6, 3.2, 0.36, 1.3  # inches
_LINE_STYLES = ("-", "--", ":", "-.")
# For each series: its shift within a row, its marker and its colour.
_SERIES = {
    "prior": (-0.25, "s", "0.6"),
    "data": (0, "^", "C1"),
    "estimate": (0.25, "o", "C0"),
    "rests on the prior": (0.25, "x", "C3"),
}


def _new_figure(height: float) -> tuple["Figure", "Axes"]:
    try:
        from matplotlib.figure import Figure
    except ImportError:
        raise GibbsymError(
            "plots need matplotlib; install it with pip install matplotlib"
        ) from None
    figure = Figure(figsize=(_WIDTH, height), layout="constrained")
    axes = figure.subplots()
    axes.spines[["top", "right"]].set_visible(False)
    return figure, axes


def _figure_of_rows(labels: list[str]) -> tuple["Figure", "Axes"]:
    figure, axes = _new_figure(_ROUND_THE_ROWS + _ROW_HEIGHT * len(labels))
    axes.set_yticks(range(len(labels)), labels, parse_math=False)
    axes.set_ylim(max(len(labels), 1) - 0.5, -0.5)
    return figure, axes


def _math(label: str) -> str:
    """Wrap a label in $…$ if matplotlib can parse it as math, and otherwise escape it as text."""
    from matplotlib.mathtext import MathTextParser

    if re.fullmatch(r"[^\\$^_]*\w \w[^\\$^_]*", label):  # words, whose spaces math would drop
        return label
    math = f"${label.strip('$')}$"
    try:
        MathTextParser("path").parse(math)
    except ValueError:
        return label.replace("$", r"\$")
    return math


def curves(
    exprs: Mapping[str, ExprLike],
    symbol: sp.Symbol,
    span: tuple[float, float],
    logarithmic: bool = False,
) -> "Figure":
    r"""Return a figure of expressions against one symbol.

    Parameters
    ----------
    exprs : dict
        For each label, an expression in `symbol` alone. A label is math if it can be read so,
        unless it is plain words.
    symbol : sympy.Symbol
        The horizontal axis.
    span : (float, float)
        Its ends.
    logarithmic : bool, default False
        Make the vertical axis logarithmic.

    Examples
    --------
    >>> x = sp.Symbol("x")
    >>> figure = gs.plot.curves({r"\tanh x": sp.tanh(x), "x": x}, x, (0, 2))
    >>> len(figure.axes[0].lines)
    2
    """
    is_dict = isinstance(exprs, Mapping) and len(exprs) > 0
    if not is_dict or any(isinstance(expr, sp.MatrixBase) for expr in exprs.values()):
        raise GibbsymError("the curves are a dict, from each label to one scalar expression")
    labelled = {str(label): exact(expr) for label, expr in exprs.items()}
    if free := [x for x in symbols_of(*labelled.values()) if x != symbol]:
        raise GibbsymError(f"a plot needs a value for {free}")
    ends = [exact(end) for end in span] if isinstance(span, Iterable) else []
    if len(ends) != 2 or not all(end.is_number and end.is_real for end in ends):
        raise GibbsymError(f"the span of a plot is two finite numbers, got {span!r}")

    figure, axes = _new_figure(_HEIGHT)
    grid = np.linspace(float(ends[0]), float(ends[1]), _POINTS)
    for (label, expr), style in zip(labelled.items(), itertools.cycle(_LINE_STYLES)):
        values = lambdify(symbol, expr)(grid)
        if np.any(abs(np.imag(values)) > 0):
            raise GibbsymError(f"the curve {label} is complex; plot its real or imaginary part")
        axes.plot(grid, np.real(values), style, label=_math(label))
    axes.set(xlabel=_math(names.symbol(symbol.name)), yscale="log" if logarithmic else "linear")
    if len(labelled) > 1:
        axes.legend(frameon=False)
    else:
        axes.set_ylabel(_math(*labelled))
    return figure


def posterior(result: Posterior) -> "Figure":
    """Return a figure of prior, data and estimate, for the 64 observables that moved most.

    Parameters
    ----------
    result : Posterior
        From `estimate`.

    Examples
    --------
    >>> result = gs.estimate(gs.GibbsManifold(["Z"]), gs.Sample.from_counts([70, 30]))
    >>> gs.plot.posterior(result).savefig("posterior.png")
    """
    if not isinstance(result, Posterior):
        raise GibbsymError(f"expected the result of gs.estimate, got {type(result).__name__}")
    estimates, prior = result.estimates, result.prior

    def movement(name: str) -> float:
        mean, spread = prior[name]
        return abs(estimates[name].mean - mean) / (spread or 1)

    moved_most = sorted(estimates, key=movement, reverse=True)[:_MAX_OBSERVABLES]
    shown = [name for name in estimates if name in moved_most]
    absent = (np.nan, np.nan)

    def estimated(rests_on_prior: bool) -> list[tuple[float, float]]:
        found = (estimates[name] for name in shown)
        return [(e.mean, e.error) if e.rests_on_prior == rests_on_prior else absent for e in found]

    series = {
        "prior": [prior[name] for name in shown],
        "data": [result.linear(name) or absent for name in shown],
        "estimate": estimated(False),
        "rests on the prior": estimated(True),
    }
    labels = dict(zip(estimates, result.manifold.labels, strict=True))
    figure, axes = _figure_of_rows([labels[name] for name in shown])
    for label, (shift, marker, colour) in _SERIES.items():
        values, errors = np.reshape(series[label], (-1, 2)).T
        if shown and np.isnan(values).all():
            continue
        heights = np.arange(len(shown)) + shift
        axes.errorbar(values, heights, xerr=errors, fmt=marker, ms=3.5, color=colour, label=label)
    axes.set_xlabel("expectation value")
    figure.legend(loc="outside upper center", ncols=len(_SERIES), frameon=False)
    return figure


def evidence(result: Comparison | Search) -> "Figure":
    """Return a figure of each level's evidence, relative to the best.

    Parameters
    ----------
    result : Comparison or Search
        From `compare` or `search`.

    Examples
    --------
    >>> levels = {"z": gs.GibbsManifold(["Z"]), "xz": gs.GibbsManifold(["X", "Z"])}
    >>> sample = gs.Sample.from_settings({"Z": {"0": 70, "1": 30}, "X": {"0": 52, "1": 48}})
    >>> gs.plot.evidence(gs.compare(levels, sample)).savefig("evidence.png")
    """
    if isinstance(result, Search):
        _, rows, _ = result.table()
        labels = ["the best", *(row[0] for row in rows[1:])]
        values, errors = [level.log_evidence for level in result.levels], None
    elif isinstance(result, Comparison):
        labels = result.ranking
        values = [result.log_evidence[name] for name in labels]
        errors = [result.error[name] for name in labels]
    else:
        raise GibbsymError(
            f"expected the result of gs.compare or gs.search, got {type(result).__name__}"
        )
    figure, axes = _figure_of_rows(labels)
    bars = axes.barh(range(len(labels)), np.subtract(values, values[0]), xerr=errors, height=0.6)
    axes.bar_label(bars, fmt="%.1f", padding=3)
    axes.margins(x=0.15)
    axes.set_xlabel("ln evidence, relative to the best level")
    return figure
