"""Model files, in TOML. A model file is data: nothing in it is ever run as code."""

import re
import tomllib
from collections.abc import Collection
from functools import cached_property
from pathlib import Path
from typing import Any

import sympy as sp

from gibbsym.errors import GibbsymError, ParseError
from gibbsym.exact.domain import Domain
from gibbsym.exact.numbers import exact, exact_entry
from gibbsym.files import phrases
from gibbsym.files.common import located, read_text, unknown
from gibbsym.files.expressions import evaluate
from gibbsym.files.samples import OPTIONS
from gibbsym.manifold.geometry import Chart
from gibbsym.manifold.level import tensor
from gibbsym.manifold.manifold import GibbsManifold
from gibbsym.manifold.reference import Reference, as_reference
from gibbsym.manifold.thermodynamics import Thermodynamics, thermodynamics
from gibbsym.models.chain import chain
from gibbsym.operators import systems
from gibbsym.operators.convert import observable
from gibbsym.operators.operator import Operator, Vector

FORMAT = 1
_TABLES: dict[str, Collection[str] | None] = {
    "system": ("qubits", "spins", "fermions", "bosons", "variables"),
    "symbols": None,
    "observables": None,
    "probes": None,
    "levels": None,
    "prior": None,
    "reference": ("weights", "matrix", "exponent"),
    "chain": ("length",),
    "chart": ("coordinates", "lagrange", "expectations"),
    "thermodynamics": (
        "hamiltonian",
        "log_partition",
        "beta",
        "energy",
        "conserved",
        "derivatives",
    ),
    "data": OPTIONS,
}
_LETTERS = {"qubits": "q", "spins": "S", "fermions": "c", "bosons": "a", "variables": "sites"}
_KEYS = ("format", "title", "lagrange", "log_partition", "copies", *_TABLES)
_KINDS = {
    "real": {"real": True},
    "positive": {"positive": True},
    "negative": {"negative": True},
    "integer": {"integer": True},
    "positive integer": {"integer": True, "positive": True},
}


def _table(value: Any, keys: Collection[str] | None) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise ParseError("expected a table of keys and values")
    for key in value:
        if keys is not None and key not in keys:
            raise unknown("key", key, keys)
    return value


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


class ModelFile:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        with located(path):
            try:
                self.content = _table(tomllib.loads(read_text(self.path)), _KEYS)
            except tomllib.TOMLDecodeError as error:
                raise ParseError(f"this is not valid TOML: {error}") from None
            if self.content.get("format", FORMAT) != FORMAT:
                raise ParseError(
                    f"this gibbsym reads format {FORMAT}, and the file has another; upgrade gibbsym"
                )
            for name, keys in _TABLES.items():
                with located(f"[{name}]"):
                    _table(self.content.setdefault(name, {}), keys)
            self.title = str(self.content.get("title", self.path.stem))
            self.names: dict[str, Any] = {}
            self._groups: dict[str, dict[str, Operator]] = {}  # the observables of each entry
            self.domain: dict[sp.Symbol, Any] = {}
            with located("[system]"):
                self.system = self._system(self.content["system"])
            self._declare()
            self.observables = self._observables("observables")
            self.probes = self._observables("probes")
            with located("[reference]"):
                self.reference = self._reference(self.content["reference"])

    def _define(self, name: str, value: Any) -> None:
        if self.names.setdefault(name, value) is not value:
            raise ParseError(f"the name {name} is used twice; rename one")

    def _system(self, table: dict[str, Any]) -> systems.System | None:
        parts: dict[str, systems.System] = {}
        for kind, value in table.items():
            if kind == "bosons":
                if set(_table(value, ("modes", "cutoff"))) != {"modes", "cutoff"}:
                    raise ParseError("write bosons = { modes = 1, cutoff = 4 }")
                parts[kind] = systems.bosons(value["modes"], value["cutoff"])
            elif kind == "variables":
                parts[kind] = systems.variables(
                    **{n: self._labels(v) for n, v in _table(value, None).items()}
                )
            else:
                parts[kind] = (
                    systems.spins(*_listed(value))
                    if kind == "spins"
                    else getattr(systems, kind)(value)
                )
        if not parts:
            return None
        system, start = tensor(*parts.values()), 0
        for kind, part in parts.items():
            own, start = system[start : start + len(part)], start + len(part)
            self._define(_LETTERS[kind], own)
            for axis in "xyz" if kind == "qubits" else "":
                self._define(axis.upper(), [getattr(qubit, axis) for qubit in own])
            for variable in own if kind == "variables" else ():
                self._define(variable.name, variable)
        return system

    @staticmethod
    def _labels(value: Any) -> Any:
        labels = evaluate(value, {}) if isinstance(value, str) else value
        if not isinstance(labels, list) or any(isinstance(label, list | dict) for label in labels):
            raise ParseError(
                'a variable needs a list of outcomes, or a formula such as "range(1, 7)"'
            )
        return [int(label) if isinstance(label, sp.Integer) else label for label in labels]

    def _declare(self) -> None:
        for name, kind in self.content["symbols"].items():
            with located(f"[symbols] {name}"):
                is_range = isinstance(kind, list) and len(kind) == 2
                if not is_range and str(kind) not in _KINDS:
                    raise unknown("kind of symbol", str(kind), [*_KINDS, "[low, high]"])
                self._define(
                    name, symbol := sp.Symbol(name, **_KINDS["real" if is_range else kind])
                )
                if is_range:
                    self.domain[symbol] = tuple(self.scalar(end) for end in kind)

    def require_allowed(self, values: dict[sp.Symbol, sp.Expr]) -> None:
        """The ends of a range count, as limits."""
        for x, value in values.items():
            low, high = Domain(self.domain).range(x)
            if not low <= value <= high or (x.is_integer and not value.is_integer):
                raise GibbsymError(f"{x} = {value} is outside the range that the model declares")

    def value(self, given: Any) -> Any:
        """Work out the formulas in a TOML value."""
        if isinstance(given, list):
            return [self.value(item) for item in given]
        if isinstance(given, str):
            return evaluate(given, self.names)
        if isinstance(given, bool) or not isinstance(given, int | float):
            raise ParseError(f"expected a number, a formula or a list, got {given!r}")
        return exact(given) if abs(given) == float("inf") else exact_entry(given)[0]

    def scalar(self, given: Any) -> sp.Expr:
        if not isinstance(value := self.value(given), sp.Expr):
            raise ParseError(f"expected a number or a formula in symbols, got {given!r}")
        return value

    def symbol(self, name: Any) -> sp.Symbol:
        """A declared symbol, or else a new real one."""
        if not isinstance(name, str) or not name.isidentifier():
            raise ParseError(f"expected the name of a symbol, got {name!r}")
        known = self.names.get(name)
        if not isinstance(known, sp.Symbol):
            self.names[name] = known = sp.Symbol(name, real=True)
        return known

    def operators(self, name: str, given: Any) -> dict[str, Operator]:
        """One entry gives one observable or, as a phrase or a list of operators, several."""
        space = self.system.space if self.system else None
        if isinstance(given, str) and (found := phrases.expand(given, space)) is not None:
            return found
        is_label = (
            isinstance(given, str)
            and re.fullmatch("[+-]?[IXYZ]+", given)
            and not isinstance(self.names.get(given), Operator | sp.Expr)
        )
        value = given if is_label else self.value(given)
        if isinstance(value, Vector):
            values = {f"{name}_{axis}": part for axis, part in zip("xyz", value, strict=True)}
        elif (
            isinstance(value, list) and value and all(isinstance(item, Operator) for item in value)
        ):
            values = {f"{name}_{i}": item for i, item in enumerate(value)}
        elif isinstance(value, sp.Expr):
            raise ParseError("this is a number, not an operator")
        else:
            values = {name: value}
        found = {key: observable(item, "the observable") for key, item in values.items()}
        return {key: op.on(space.join(op.space)) if space else op for key, op in found.items()}

    def _one(self, given: Any) -> Operator:
        first, *others = self.operators("", given).values()
        if others:
            raise ParseError("expected one operator, got several")
        return first

    def _observables(self, table: str) -> dict[str, Operator]:
        found: dict[str, Operator] = {}
        for name, given in self.content[table].items():
            with located(f"[{table}] {name}"):
                own = self._groups[name] = self.operators(name, given)
                if clash := [key for key in own if key in found and found[key] != own[key]]:
                    raise ParseError(f"the name {clash[0]} is used twice; rename one")
                found |= own
                if name in own:
                    self.names.setdefault(name, own[name])
        return found

    def _reference(self, table: dict[str, Any]) -> Any:
        if len(table) > 1:
            raise ParseError("give one of weights, matrix and exponent")
        if "exponent" in table:
            return Reference.from_exponent(self._one(table["exponent"]))
        spaces = [op.space for op in self.observables.values()]
        uniform = self.system or (Reference(spaces[0]) if spaces else None)
        return as_reference(self.value(*table.values()) if table else uniform)

    @cached_property
    def manifold(self) -> GibbsManifold | None:
        """The manifold of [observables], or of `log_partition`."""
        content = self.content
        with located(self.path):
            lagrange = (
                [self.symbol(name) for name in _listed(content["lagrange"])]
                if "lagrange" in content
                else None
            )
            if "log_partition" in content:
                if not lagrange or self.observables:
                    raise ParseError(
                        "log_partition needs `lagrange`, and takes the place of [observables]"
                    )
                found = GibbsManifold.from_log_partition(
                    self.scalar(content["log_partition"]), lagrange, self.domain
                )
            elif not self.observables:
                return None
            elif content["chain"]:
                if content["reference"]:
                    raise ParseError("a [chain] takes no [reference]")
                length = content["chain"]["length"]
                found = chain(
                    self.observables,
                    None if length == "infinite" else self.scalar(length),
                    lagrange,
                )
            else:
                found = GibbsManifold(self.observables, self.reference, lagrange)
            return found.copies(self.scalar(content["copies"])) if "copies" in content else found

    @cached_property
    def levels(self) -> dict[str, GibbsManifold]:
        levels = {}
        for name, entries in self.content["levels"].items():
            with located(f"{self.path}: [levels] {name}"):
                found: dict[str, Operator] = {}
                for entry in _listed(entries):
                    if not isinstance(entry, str):
                        raise ParseError("a level lists names, formulas or phrases, each in quotes")
                    found |= self._groups.get(entry) or self.operators(entry, entry)
                levels[name] = GibbsManifold(found, self.reference)
        return levels

    def level(self, name: str | None) -> GibbsManifold:
        """The named level; by default [observables], or else the only level."""
        if name is not None and name not in self.levels:
            raise unknown("level", name, self.levels)
        if name is None and (self.manifold or len(self.levels) == 1):
            return self.manifold or next(iter(self.levels.values()))
        if name is None:
            choice = f"choose a level with --level, of {', '.join(self.levels)}"
            raise GibbsymError(
                f"{self.path} has no [observables]; {choice if self.levels else 'add some'}"
            )
        return self.levels[name]

    @cached_property
    def prior(self) -> dict[str, float] | None:
        with located(f"{self.path}: [prior]"):
            return {
                name: float(exact(weight))
                for name, weight in _table(self.content["prior"], self.levels).items()
            } or None

    def chart(self, manifold: GibbsManifold) -> Chart | None:
        if not (table := self.content["chart"]):
            return None
        with located(f"{self.path}: [chart]"):
            coordinates = [self.symbol(name) for name in _listed(table.get("coordinates"))]
            values = {
                key: list(map(self.scalar, _listed(table[key])))
                for key in ("lagrange", "expectations")
                if key in table
            }
            return manifold.chart(coordinates, domain=self.domain, **values)

    @cached_property
    def thermodynamics(self) -> Thermodynamics | None:
        if not (table := self.content["thermodynamics"]):
            return None
        with located(f"{self.path}: [thermodynamics]"):
            if ("hamiltonian" in table) == ("log_partition" in table):
                raise ParseError("give either a hamiltonian or a log_partition")
            energy = self.symbol(table["energy"]) if "energy" in table else None
            given = table.get("beta", None if energy else "beta")
            beta = given and (
                self.symbol(given) if str(given).isidentifier() else self.scalar(given)
            )
            conserved = table.get("conserved", {})
            if "log_partition" in table:
                symbols = [
                    self.symbol(name)
                    for name in (conserved if isinstance(conserved, dict) else _listed(conserved))
                ]
                return Thermodynamics(
                    self.scalar(table["log_partition"]), beta, energy, symbols, self.domain
                )
            charges = {
                self.symbol(w): self._one(charge) for w, charge in _table(conserved, None).items()
            }
            return thermodynamics(self._one(table["hamiltonian"]), beta, charges, self.domain)
