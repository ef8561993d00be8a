"""The table [chart] of a model file: a manifold's chart, a thermodynamic one, or any metric."""

import sympy as sp

from gibbsym.app.modelfile.schema import TomlTable, as_list
from gibbsym.app.modelfile.vocabulary import Vocabulary
from gibbsym.errors import ParseError
from gibbsym.gibbs.density.kernels import KUBO_MORI
from gibbsym.gibbs.manifold.chart import Chart
from gibbsym.gibbs.manifold.manifold import GibbsManifold
from gibbsym.gibbs.thermo.thermodynamics import THERMAL_METRICS, Thermodynamics


def _formulas(given: object, read: Vocabulary) -> list[sp.Expr]:
    return [read.scalar(formula) for formula in as_list(given)]


def chart_of(
    table: TomlTable,
    read: Vocabulary,
    manifold: GibbsManifold | None,
    thermal: Thermodynamics | None,
) -> Chart:
    """Return the chart that the table defines."""
    coordinates = read.symbols(table.get("coordinates"))
    kind = str(table.get("kind", KUBO_MORI if manifold else THERMAL_METRICS[0]))
    is_of_states = manifold and kind not in THERMAL_METRICS and "metric" not in table
    if not is_of_states and table.keys() & {"lagrange", "expectations"}:
        raise ParseError("`lagrange` and `expectations` belong to a chart of [observables]")
    if "metric" in table:
        rows = [_formulas(row, read) for row in as_list(table["metric"])]
        return Chart(rows, coordinates, read.domain)
    if manifold and is_of_states:
        keys = (key for key in ("lagrange", "expectations") if key in table)
        given = {key: _formulas(table[key], read) for key in keys}
        lagrange, means = given.get("lagrange"), given.get("expectations")
        return manifold.chart(coordinates, lagrange, means, read.domain, kind)
    if thermal is None:
        raise ParseError("give a `metric`, or else [observables] or [thermodynamics] to have one")
    return thermal.chart(coordinates, kind)


def curve_of(table: TomlTable, read: Vocabulary) -> tuple[list[sp.Expr], tuple[sp.Expr, ...]]:
    """Return the `path` of the table, and its `parameter` with both ends."""
    name, *ends = as_list(table.get("parameter", [])) or [None]
    if len(ends) != 2:
        raise ParseError('a `path` needs its parameter with both ends, as ["s", 0, 1]')
    parameter = read.symbol(name), *_formulas(ends, read)
    return _formulas(table["path"], read), parameter


def points_of(table: TomlTable, read: Vocabulary) -> list[list[sp.Expr]]:
    """Return the two points whose distance the table asks for."""
    if len(points := as_list(table["distance"])) != 2:
        raise ParseError("`distance` takes two points, as [[0, 1], [1, 2]]")
    return [_formulas(point, read) for point in points]
