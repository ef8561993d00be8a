"""Compute the results of `gibbsym derive`, as formulas or as decimals at given values.

`app/cli/derive_command.py` prints them.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import mpmath
import numpy as np
import sympy as sp

from gibbsym.aliases import Array
from gibbsym.app.modelfile.model_file import ModelFile
from gibbsym.app.modelfile.quantities import (
    WIDE_GUARD_DIGITS,
    Derivable,
    Limit,
    Selection,
    quantities,
    selected_manifold,
)
from gibbsym.errors import GibbsymError
from gibbsym.gibbs.manifold.manifold import GibbsManifold
from gibbsym.gibbs.manifold.state import GibbsState
from gibbsym.inference.io.text_files import unknown
from gibbsym.symbolic.calculus.removable import value_at
from gibbsym.symbolic.core.numbers import exact
from gibbsym.symbolic.core.traversal import symbols_of
from gibbsym.symbolic.numeric.lambdify import lambdify

#: A number as it is printed, or a list or a table of them.
Decimals: TypeAlias = "str | list[Decimals]"

_GUARD_DIGITS = 5  # so that rounding the certified digits again changes none that is shown
_OF_A_STATE = ("log_partition", "expectations", "correlation", "entropy")


@dataclass(frozen=True)
class DerivedValue:
    """One result of `gibbsym derive`: a formula or, if all its symbols have values, decimals."""

    key: str
    symbol: str  # LaTeX
    value: "sp.Expr | sp.MatrixBase | Decimals"


@dataclass(frozen=True)
class Derived:
    """All results of one run of `gibbsym derive`, with the model, options and symbols' values."""

    model: ModelFile
    selection: Selection
    manifold: GibbsManifold | None
    values: dict[str, sp.Expr]
    results: list[DerivedValue]
    #: The keys of the results that came from floats, and so have only their digits.
    rough: list[str]


def work_out(
    model: ModelFile,
    selection: Selection,
    given: Mapping[str, sp.Expr],
    means: Sequence[sp.Expr],
    digits: int,
) -> Derived:
    """Derive the selected quantities of a model, and substitute the values `given` by name.

    If `means` is not empty, the Lagrange parameters are first fitted to those expectation values. A
    quantity whose symbols all have values is evaluated to `digits` digits.
    """
    chosen = quantities(model, selection, given)
    thermal = model.thermodynamics
    if thermal and thermal.is_canonical and given.get(thermal.variable.name) == 0:
        raise GibbsymError(f"{thermal.variable} = 0 is a limit; use --limit {' or '.join(Limit)}")
    manifold = model.whole_system(selection.level) if means else selected_manifold(model, selection)
    values, state, results, rough = dict(given), None, [], []
    known = set()  # the names of all symbols that were met
    if manifold:
        parameters = [x.name for x in manifold.lagrange]
        known.update(parameters)
        values = _by_parameter(model, manifold, values)
        if means:
            state = manifold.fit(means, digits + WIDE_GUARD_DIGITS)
            values.update(zip(parameters, map(exact, state.lagrange), strict=True))
            results.append(DerivedValue("lagrange", r"\lambda", _decimals(state.lagrange, digits)))
        else:
            state = _numerical_state(manifold, values, digits)

    for quantity in chosen:
        if state and quantity.key in _OF_A_STATE:
            value = _decimals(getattr(state, quantity.key), digits)
        else:
            direct = quantity.directly and quantity.directly(values, digits)
            form = quantity.derive() if direct is None else direct
            known.update(x.name for x in symbols_of(form))
            rough += [quantity.key] * form.has(sp.Float)
            value = _evaluated(model, quantity, exact(form), values, digits)
        results.append(DerivedValue(quantity.key, quantity.symbol, value))
    known |= {name for name, value in model.names.items() if isinstance(value, sp.Symbol)}
    if strays := sorted(values.keys() - known):
        raise unknown("symbol", strays[0], sorted(known))
    return Derived(model, selection, manifold, values, results, rough)


def _by_parameter(
    model: ModelFile, manifold: GibbsManifold, values: dict[str, sp.Expr]
) -> dict[str, sp.Expr]:
    """Rename each key of `values` that names an observable to that of its Lagrange parameter.

    A key that is also the name of a symbol is left as it is.
    """
    parameters = {
        name: x.name
        for name, x in zip(manifold.observables, manifold.lagrange, strict=False)
        if not isinstance(model.names.get(name), sp.Symbol)
    }
    return {parameters.get(name, name): value for name, value in values.items()}


def _numerical_state(
    manifold: GibbsManifold, values: Mapping[str, sp.Expr], digits: int
) -> GibbsState | None:
    """Return the numerical Gibbs state if every λ has a value and no other symbol remains.

    Otherwise return None. With such a state the main quantities need no closed form.
    """
    if not manifold.observables or manifold.couplings:
        return None
    if any(x.name not in values for x in manifold.lagrange):
        return None
    return manifold.at([values[x.name] for x in manifold.lagrange], digits + _GUARD_DIGITS)


def _evaluated(
    model: ModelFile,
    quantity: Derivable,
    form: sp.Expr | sp.MatrixBase,
    values: Mapping[str, sp.Expr],
    digits: int,
) -> "sp.Expr | sp.MatrixBase | Decimals":
    symbols = symbols_of(form)
    point = {x: values[x.name] for x in symbols if x.name in values}
    model.require_allowed(point)
    if (not values and quantity.key != "distance") or len(point) < len(symbols):
        return value_at(form, point) if point else form
    numbers = lambdify(list(point), form, digits + _GUARD_DIGITS)(*point.values())
    is_column = np.shape(numbers)[1:] == (1,) and quantity.key != "correlation"
    return _decimals(np.ravel(numbers) if is_column else numbers, digits)


def _decimals(numbers: Array | mpmath.mpf, digits: int) -> Decimals:
    if np.ndim(numbers):
        return [_decimals(entry, digits) for entry in numbers]
    return mpmath.nstr(numbers, digits)
