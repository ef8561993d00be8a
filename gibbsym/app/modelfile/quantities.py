"""List the quantities that `gibbsym derive` offers for a model file, and select among them.

Each is a `Derivable`, which is computed only if it is selected.
"""

import itertools
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import partial
from operator import attrgetter, methodcaller
from typing import TypeAlias

import sympy as sp

from gibbsym.aliases import Foreign
from gibbsym.app.modelfile.expressions import evaluate
from gibbsym.app.modelfile.information_table import Information
from gibbsym.app.modelfile.model_file import ModelFile
from gibbsym.errors import GibbsymError, NoClosedFormError, ParseError, TooLargeError
from gibbsym.gibbs.manifold.chart import Chart
from gibbsym.gibbs.manifold.manifold import GibbsManifold
from gibbsym.gibbs.manifold.state_chart import StateChart
from gibbsym.gibbs.thermo.continuous import Continuous
from gibbsym.gibbs.thermo.infinite_chain import ClassicalChain
from gibbsym.gibbs.thermo.of_hamiltonian import Finite, InSector, OfHamiltonian
from gibbsym.gibbs.thermo.thermal_values import ThermalValues
from gibbsym.gibbs.thermo.thermodynamics import Thermodynamics
from gibbsym.inference.io.text_files import located, unknown
from gibbsym.symbolic.calculus.removable import value_at
from gibbsym.symbolic.latex import names

#: Beyond so many states, numbers come from floats unless more digits than a double's are wanted.
MAX_SOUGHT, DOUBLE_DIGITS = 128, 15
FLOAT_DIGITS = 9  # that `at` promises
WIDE_GUARD_DIGITS = 15  # a fit's λ, or a measure, goes into other formulas, which lose some
MAX_LEVELS = 5000
MAX_CUMULANT_ORDER = 12
MAX_CUMULANT_ENTRIES = 100_000
# The attributes of `Thermodynamics`, by the letters that stand for them.
_POTENTIALS = {
    "T": "temperature",
    "U": "energy",
    "S": "entropy",
    "F": "free_energy",
    "A": "grand_potential",
    "C": "heat_capacity",
}
# The symbol and the formula of each common measure of a state.
_MEASURES = {
    "concurrence": (r"\mathcal{C}", "concurrence(0, 1)"),
    "negativity": (r"\mathcal{N}", "negativity(0, 1)"),
    "mutual_information": ("I", "mutual_information(0, 1)"),
    "purity": (r"\operatorname{tr} \rho^{2}", "purity()"),
    "fisher": (r"\mathcal{F}", "fisher()"),
}


_Reader: TypeAlias = Callable[[Thermodynamics | ThermalValues], Foreign]


class Limit(StrEnum):
    """The temperature limits that the option `--limit` of `gibbsym derive` can take."""

    ZERO_TEMPERATURE = "zero_temperature"
    LOW_TEMPERATURE = "low_temperature"
    HIGH_TEMPERATURE = "high_temperature"


@dataclass(frozen=True)
class Selection:
    """The options of `gibbsym derive` that select quantities. Empty `keys` mean the defaults."""

    level: str | None
    keys: Sequence[str]
    cumulant: int | None
    limit: str | None
    order: int  # the power of β at high temperature, or the number of terms at low temperature


@dataclass(frozen=True)
class Derivable:
    """A quantity that `gibbsym derive` offers: its key, its symbol and a function to derive it."""

    key: str
    symbol: str  # LaTeX
    derive: Callable[[], sp.Expr | sp.MatrixBase]
    is_usual: bool = True  # shown unless others are asked for
    #: Takes the symbols' values and the digits, and evaluates the quantity even if it has no closed
    #: form. It returns None if it cannot, as when a symbol lacks its value.
    directly: "Callable[[Mapping[str, sp.Expr], int], sp.Expr | sp.MatrixBase | None] | None" = None


def selected_manifold(model: ModelFile, selection: Selection) -> GibbsManifold | None:
    """Return the manifold whose quantities are offered, or None if the model is about others."""
    has_others = model.thermodynamics or model.formulas or "metric" in model.table("chart")
    is_needed = selection.level or model.manifold or not has_others
    return model.whole_system(selection.level) if is_needed else None


def quantities(
    model: ModelFile, selection: Selection, values: Mapping[str, sp.Expr]
) -> list[Derivable]:
    """Return the quantities of a model that `selection` asks for, not yet derived.

    `values` are the symbols' values by name, which are substituted before any limit is taken.
    """
    thermal, manifold = model.thermodynamics, selected_manifold(model, selection)
    offered: list[Derivable] = []
    if manifold and not selection.limit:
        offered += _of_manifold(model, manifold)
    chart = None if selection.limit else model.chart(manifold)
    if isinstance(chart, StateChart):
        offered += _of_chart(model, chart)
    if thermal:
        offered += _of_thermodynamics(model, thermal, "thermal_" if manifold else "")
    if chart and not isinstance(chart, StateChart):
        offered += _of_chart(model, chart)
    if (information := model.information(manifold)) and (thermal or not selection.limit):
        offered += _of_information(model, information, {quantity.key for quantity in offered})
    for name in model.formulas:
        if any(quantity.key == name for quantity in offered):
            raise ParseError(f"{model.path}: [formulas] {name}: that key is taken; rename it")
        offered.append(Derivable(name, names.symbol(name), partial(model.simplified, name)))
    by_key = {quantity.key: quantity for quantity in offered}
    for key in selection.keys:
        if key not in by_key:
            raise unknown("quantity", key, by_key)
    chosen = [by_key[key] for key in dict.fromkeys(selection.keys)]
    if selection.cumulant:
        chosen += _cumulants(manifold, selection.cumulant)
    elif not chosen:
        chosen = [quantity for quantity in offered if quantity.is_usual]
    return chosen if selection.limit is None else _limits(model, chosen, selection, values)


def _of_manifold(model: ModelFile, m: GibbsManifold) -> Iterator[Derivable]:
    yield Derivable("partition_function", "Z", lambda: m.partition_function, is_usual=False)
    yield Derivable("log_partition", r"\ln Z", lambda: m.log_partition)
    yield Derivable("expectations", "g", lambda: m.expectations)
    yield Derivable("correlation", "C", lambda: m.correlation)
    yield Derivable("entropy", "S", lambda: m.entropy, is_usual=False)
    yield Derivable("scalar_curvature", "R", lambda: m.scalar_curvature, is_usual=False)
    yield Derivable("inverse", r"\lambda", m.inverse, is_usual=False)
    for name, probe in model.probes.items():
        mean = rf"\langle {names.symbol(name)} \rangle"
        yield Derivable(f"expect_{name}", mean, partial(m.expect, probe))
        yield Derivable(f"response_{name}", rf"\nabla {mean}", partial(m.response, probe))


def _of_chart(model: ModelFile, chart: Chart) -> Iterator[Derivable]:
    table, is_of_states = model.table("chart"), isinstance(chart, StateChart)
    if isinstance(chart, StateChart):
        yield Derivable("chart_lagrange", r"\lambda", lambda: chart.lagrange)
    yield Derivable("metric", "M" if is_of_states else "g", lambda: chart.metric)
    element = r"\sqrt{\det M}" if is_of_states else r"\sqrt{\det g}"
    yield Derivable("volume_element", element, lambda: chart.volume_element, is_of_states)
    yield Derivable("chart_curvature", "R", lambda: chart.scalar_curvature, not is_of_states)
    yield Derivable("volume", r"\mathcal{V}", lambda: chart.volume, is_usual=False)

    def christoffel(upper: int) -> sp.ImmutableMatrix:
        return sp.ImmutableMatrix(chart.christoffel[upper].tolist())

    for i, x in enumerate(chart.coordinates):
        symbol = rf"\Gamma^{{{names.symbol(x.name)}}}"
        yield Derivable(f"christoffel_{x}", symbol, partial(christoffel, i), is_usual=False)
    if "path" in table:
        yield Derivable("length", r"\ell", partial(model.length, chart))
    if "distance" in table:
        yield Derivable("distance", "d", lambda: _rounded(model.distance(chart)))


def _rounded(value: float) -> sp.Expr:
    """Round a float to its nine reliable digits, as a SymPy `Float` to mark it as inexact."""
    return sp.Float(f"{value:.{FLOAT_DIGITS - 1}e}", 2 * FLOAT_DIGITS)


def _levels(t: Thermodynamics) -> sp.ImmutableMatrix:
    """Return the energy levels as a matrix, with rows of energy, degeneracy and any total spin."""
    if len(t.levels) > MAX_LEVELS:
        raise TooLargeError(f"a table is limited to {MAX_LEVELS} levels; choose a `sector`")
    rows = sp.ImmutableMatrix([[x for x in level if x is not None] for level in t.levels])
    return rows.xreplace({x: _rounded(float(x)) for x in rows.atoms(sp.Float)})


class _Numbers:
    """Evaluates thermodynamic quantities at given values, in floats if there is no closed form."""

    def __init__(self, model: ModelFile, t: Thermodynamics) -> None:
        self._model, self._t = model, t
        self._symbols = [*t.beta.free_symbols, *t.conserved, *t.controls, *t.constants]
        self._found: ThermalValues | None = None

    def value(self, read: _Reader, values: Mapping[str, sp.Expr], digits: int) -> sp.Expr | None:
        if not all(x.name in values and values[x.name].is_finite for x in self._symbols):
            return None
        point = {x: values[x.name] for x in self._symbols}
        if self._is_large and digits <= DOUBLE_DIGITS:
            with suppress(GibbsymError):  # such as a state that is too cold for floats
                return self._in_floats(read, point)
        if self._found is None:
            with suppress(NoClosedFormError, TooLargeError):
                return read(self._t)
        return self._in_floats(read, point)

    @property
    def _is_large(self) -> bool:
        """Might a closed form take long to find, and longer to evaluate?"""
        own = self._t._hamiltonian if isinstance(self._t, Finite | InSector) else None
        return own is not None and not own.is_diagonal and own.space.dimension > MAX_SOUGHT

    def _in_floats(self, read: _Reader, point: Mapping[sp.Symbol, sp.Expr]) -> sp.Expr:
        if self._found is None:
            self._model.require_allowed(point)
            self._found = self._t.at(point)
        return _rounded(float(read(self._found)))

    def susceptibility(
        self, x: sp.Symbol, values: Mapping[str, sp.Expr], digits: int
    ) -> sp.Expr | None:
        """Return the susceptibility to the field x, or None if some symbol has no value.

        For a finite system at x = 0, Van Vleck's closed form is tried first.
        """
        if isinstance(self._t, Finite) and values.get(x.name) == 0 and self._found is None:
            self._model.require_allowed({x: sp.S.Zero})
            with suppress(NoClosedFormError, TooLargeError):
                return self._t.susceptibility(x, at={x: 0})
        return self.value(methodcaller("susceptibility", x), values, digits)


def _of_thermodynamics(model: ModelFile, t: Thermodynamics, prefix: str) -> Iterator[Derivable]:
    """Yield the thermodynamic quantities that can be derived: ln Z, U, S, F, C and the others.

    `prefix` goes before the keys "log_partition" and "entropy", if a manifold has those too.
    """
    numbers = _Numbers(model, t)

    def quantity(key: str, symbol: str, read: _Reader, is_usual: bool = True) -> Derivable:
        return Derivable(key, symbol, partial(read, t), is_usual, partial(numbers.value, read))

    yield quantity(f"{prefix}log_partition", r"\ln Z", attrgetter("log_partition"))
    yield Derivable("temperature", "T", lambda: t.temperature, is_usual=not t.is_canonical)
    yield quantity("energy", "U", attrgetter("energy"))
    yield quantity(f"{prefix}entropy", "S", attrgetter("entropy"))
    yield quantity("free_energy", "F", attrgetter("free_energy"))
    yield quantity("grand_potential", "A", attrgetter("grand_potential"), bool(t.conserved))
    yield quantity("heat_capacity", "C", attrgetter("heat_capacity"))
    for x in (*t.conserved, *t.controls):
        index = f"_{{{names.symbol(x.name)}}}"
        if x in t.conserved:
            yield quantity(f"mean_{x}", "g" + index, methodcaller("mean", x))
        else:
            yield quantity(f"force_{x}", "X" + index, methodcaller("force", x))
        response = quantity(
            f"susceptibility_{x}", r"\chi" + index, methodcaller("susceptibility", x)
        )
        yield replace(response, directly=partial(numbers.susceptibility, x))
    if isinstance(t, OfHamiltonian):
        yield Derivable("levels", "E", partial(_levels, t), is_usual=False)
    if isinstance(t, OfHamiltonian | Continuous):
        for name, probe in () if prefix else model.probes.items():
            mean = rf"\langle {names.symbol(name)} \rangle"
            yield quantity(f"expect_{name}", mean, methodcaller("expect", probe))
    if isinstance(t, ClassicalChain):
        yield quantity("correlation_length", r"\xi", attrgetter("correlation_length"), False)
    for formulas in model.derivatives:
        yield _derivative(model, t, formulas)


def _of_information(
    model: ModelFile, information: Information, taken: set[str]
) -> Iterator[Derivable]:
    """Yield the quantum-information measures: those in [information], then the standard ones.

    The standard ones are shown only on request, and those of a pair refer to sites 0 and 1. `taken`
    holds the keys that are already in use.
    """
    if clashes := sorted(taken & model.measures.keys()):
        raise ParseError(f"{model.path}: [information] {clashes[0]}: that key is taken; rename it")

    def quantity(key: str, symbol: str, formula: object, is_usual: bool) -> Derivable:
        def work_out(source: Information) -> sp.Expr | sp.MatrixBase:
            with located(f"{model.path}: [information] {key}"):
                return source.work_out(formula)

        def directly(values: Mapping[str, sp.Expr], digits: int) -> sp.Expr | sp.MatrixBase | None:
            words = set(re.findall(r"\w+", str(formula)))
            mentioned = [
                x for name, x in model.names.items() if name in words and isinstance(x, sp.Symbol)
            ]
            symbols = [*information.symbols, *mentioned]
            if not all(x.name in values and values[x.name].is_finite for x in symbols):
                return None
            model.require_allowed(point := {x: values[x.name] for x in symbols})
            with suppress(TooLargeError):  # the closed form may still be within reach
                return work_out(information.at(point, digits + WIDE_GUARD_DIGITS))
            return None

        return Derivable(key, symbol, partial(work_out, information), is_usual, directly)

    for name, formula in model.measures.items():
        yield quantity(name, _MEASURES.get(name, [names.symbol(name)])[0], formula, True)
    common = dict(_MEASURES)
    for x in information.parameters:
        common[f"fisher_{x}"] = rf"\mathcal{{F}}_{{{names.symbol(x.name)}}}", f"fisher({x})"
    for key, (symbol, formula) in common.items():
        if key not in model.measures:
            yield quantity(key, symbol, formula, False)


def _derivative(model: ModelFile, t: Thermodynamics, formulas: list[str]) -> Derivable:
    """Return the thermodynamic derivative ∂x/∂y for the formulas [x, y, *those held fixed]."""

    def value(formula: str) -> sp.Expr:
        # Only what the formula may mention is derived.
        known = {name: getattr(t, key) for name, key in _POTENTIALS.items() if name in formula}
        known |= {x.name: x for x in (t.variable, *t.conserved, *t.controls, *t.constants)}
        known |= {f"X_{x}": t.force(x) for x in t.controls if f"X_{x}" in formula}
        known |= {f"g_{x}": t.mean(x) for x in t.conserved if f"g_{x}" in formula}
        with located(f"{model.path}: [thermodynamics] derivatives"):
            return evaluate(formula, known)

    def derive() -> sp.Expr:
        x, y, *fixed = map(value, formulas)
        return t.derivative(x, y, fixed)

    x, y, *fixed = formulas
    ratio = rf"\partial {names.symbol(x)}/\partial {names.symbol(y)}"
    symbol = rf"\left({ratio}\right)_{{{','.join(map(names.symbol, fixed))}}}"
    return Derivable("_".join([f"d{x}", f"d{y}", *fixed]), symbol, derive)


def _cumulants(m: GibbsManifold | None, order: int) -> Iterator[Derivable]:
    if m is None or order > MAX_CUMULANT_ORDER or len(m.lagrange) ** order > MAX_CUMULANT_ENTRIES:
        raise GibbsymError(
            f"cumulants need [observables], and go up to order {MAX_CUMULANT_ORDER} "
            f"and {MAX_CUMULANT_ENTRIES} entries"
        )
    for indices in itertools.combinations_with_replacement(range(len(m.lagrange)), order):
        numbers = [str(i + 1) for i in indices]
        symbol = rf"\kappa_{{{','.join(numbers)}}}"
        yield Derivable("_".join(["cumulant", *numbers]), symbol, partial(m.cumulant, *indices))


def _limits(
    model: ModelFile, chosen: list[Derivable], selection: Selection, values: Mapping[str, sp.Expr]
) -> list[Derivable]:
    t = model.thermodynamics
    if t is None or selection.limit not in list(Limit):
        raise GibbsymError(f"a limit needs [thermodynamics], and is one of {', '.join(Limit)}")
    # The phase at zero temperature depends on the couplings, so they get their values first.
    others = (*t.controls, *t.conserved, *t.constants)
    couplings = {x: values[x.name] for x in others if x.name in values}
    model.require_allowed(couplings)

    def limit(quantity: Derivable) -> sp.Expr:
        form = value_at(quantity.derive(), couplings)
        if selection.limit == Limit.ZERO_TEMPERATURE:
            return t.zero_temperature(form)
        if selection.limit == Limit.LOW_TEMPERATURE:
            return t.low_temperature(form, order=selection.order)
        return t.high_temperature(form, order=selection.order)

    return [
        replace(quantity, derive=partial(limit, quantity), directly=None) for quantity in chosen
    ]
