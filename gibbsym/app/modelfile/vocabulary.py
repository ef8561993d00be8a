"""Declare a model file's sites and symbols, and evaluate its entries in terms of them."""

import math
import re
from functools import partial

import sympy as sp

from gibbsym.app.modelfile import phrases
from gibbsym.app.modelfile.expressions import Value, evaluate
from gibbsym.app.modelfile.schema import TomlTable, as_count, as_list, as_table
from gibbsym.errors import ParseError
from gibbsym.gibbs.manifold.level import tensor
from gibbsym.inference.io.text_files import located, unknown
from gibbsym.symbolic.calculus.solving import argmin, roots
from gibbsym.symbolic.core.numbers import exact, exact_entry
from gibbsym.symbolic.operators import systems
from gibbsym.symbolic.operators.convert import observable
from gibbsym.symbolic.operators.lattice import lattice
from gibbsym.symbolic.operators.operator import Operator, Vector

# The name under which formulas find the sites of each kind.
LISTS = {"qubits": "q", "spins": "S", "fermions": "c", "bosons": "a", "variables": "sites"}
_ASSUMPTIONS = {
    "real": {"real": True},
    "positive": {"positive": True},
    "negative": {"negative": True},
    "integer": {"integer": True},
    "positive integer": {"integer": True, "positive": True},
}


def outcomes(given: object) -> list[object]:
    """Return the outcomes of a classical variable, from a list or a formula like "range(1, 7)"."""
    labels = evaluate(given, {}) if isinstance(given, str) else given
    if not isinstance(labels, list) or any(isinstance(label, list | dict) for label in labels):
        raise ParseError('a variable needs a list of outcomes, or a formula such as "range(1, 7)"')
    return [int(label) if isinstance(label, sp.Integer) else label for label in labels]


def _subsystem(kind: str, given: object) -> systems.System:
    if kind == "qubits":
        return systems.qubits(as_count(given))
    if kind == "fermions":
        return systems.fermions(as_count(given))
    if kind == "spins":
        return systems.spins(*map(exact, as_list(given)))
    if kind == "variables":
        declared = {name: outcomes(labels) for name, labels in as_table(given).items()}
        return systems.variables(**declared)
    bosons = as_table(given, ("modes", "cutoff"))
    if "modes" not in bosons:
        raise ParseError("write bosons = { modes = 1, cutoff = 4 }, or leave out the cutoff")
    cutoff = as_count(bosons["cutoff"]) if "cutoff" in bosons else None
    return systems.bosons(as_count(bosons["modes"]), cutoff)


class Vocabulary:
    """The namespace of a model file, which evaluates its entries to scalars and operators.

    `names` holds the sites of [system] and the symbols of [symbols]. `domain` holds the interval of
    each symbol that was declared with one, and `over` the range of each variable.
    """

    def __init__(self, system: TomlTable, symbols: TomlTable) -> None:
        self.names: dict[str, Value] = {}
        self.domain: dict[sp.Symbol, tuple[sp.Expr, sp.Expr]] = {}
        with located("[system]"):
            self.system = self._declare_sites(system) if system else None
        for name, kind in symbols.items():
            with located(f"[symbols] {name}"):
                self._declare_symbol(name, kind)
        self.over: dict[sp.Symbol, tuple[sp.Expr, sp.Expr]] = {}
        self.measure = sp.S.One

    def declare_variables(self, over: TomlTable, measure: object) -> None:
        """Read the table [over] and the measure. A variable is real, unless [symbols] says more."""
        for x, (name, ends) in zip(self.symbols(list(over)), over.items(), strict=True):
            with located(f"[over] {name}"):
                if not isinstance(ends, list) or len(ends) != 2:
                    raise ParseError('a range is [low, high], such as [0, "oo"]')
                self.over[x] = self.scalar(ends[0]), self.scalar(ends[1])
        if measure is not None and not over:
            raise ParseError("a `measure` needs the variables of [over]")
        self.measure = self.scalar(1 if measure is None else measure)

    def _define(self, name: str, value: Value) -> None:
        if self.names.setdefault(name, value) is not value:
            raise ParseError(f"the name {name} is used twice; rename one")

    def _declare_sites(self, table: TomlTable) -> systems.System | None:
        """Build the system of [system], define the names of its sites, and return it.

        For an infinite lattice, the other entries form the unit cell, only the name L is defined,
        and None is returned.
        """
        parts = {
            kind: _subsystem(kind, given) for kind, given in table.items() if kind != "lattice"
        }
        if not parts:
            raise ParseError('a lattice needs the sites of its cell too, as in spins = "1/2"')
        system = tensor(*parts.values())
        if "lattice" in table:
            self._define("L", lattice(system, as_count(table["lattice"])))
            return None
        sites = iter(system)
        for kind, part in parts.items():
            own = [next(sites) for _ in range(len(part))]
            self._define(LISTS[kind], own)
            if kind == "qubits":
                for axis in "xyz":
                    self._define(axis.upper(), [getattr(qubit, axis) for qubit in own])
            elif kind == "variables":
                for name, variable in zip(as_table(table[kind]), own, strict=True):
                    self._define(name, variable)
        return system

    def _declare_symbol(self, name: str, kind: object) -> None:
        if isinstance(kind, list) and len(kind) == 2:
            self._define(name, symbol := sp.Symbol(name, real=True))
            self.domain[symbol] = self.scalar(kind[0]), self.scalar(kind[1])
        elif str(kind) in _ASSUMPTIONS:
            self._define(name, sp.Symbol(name, **_ASSUMPTIONS[str(kind)]))
        else:
            raise unknown("kind of symbol", str(kind), [*_ASSUMPTIONS, "[low, high]"])

    def value(self, given: object) -> Value:
        """Evaluate a TOML value: a string as a formula, a number exactly, a list by its items."""
        if isinstance(given, list):
            return [self.value(item) for item in given]
        if isinstance(given, str):
            solvers = {f.__name__: partial(f, domain=self.domain) for f in (roots, argmin)}
            return evaluate(given, solvers | self.names)
        if isinstance(given, bool) or not isinstance(given, int | float):
            raise ParseError(f"expected a number, a formula or a list, got {given!r}")
        if isinstance(given, int) or math.isinf(given):
            return exact(given)
        entry, _ = exact_entry(given)
        return entry

    def scalar(self, given: object) -> sp.Expr:
        """Evaluate a TOML number or formula, which must give a scalar SymPy expression."""
        if not isinstance(value := self.value(given), sp.Expr):
            raise ParseError(f"expected a number or a formula in symbols, got {given!r}")
        return value

    def symbol(self, name: object) -> sp.Symbol:
        """Return the symbol of this name, first declaring it as real if it is new."""
        if not isinstance(name, str) or not name.isidentifier():
            raise ParseError(f"expected the name of a symbol, got {name!r}")
        if not isinstance(self.names.get(name), sp.Symbol):
            if isinstance(self.names.get(name), sp.Expr):
                raise ParseError(f"{name} is a formula, but a symbol is needed here; rename one")
            self.names[name] = sp.Symbol(name, real=True)
        return self.names[name]

    def symbols(self, names: object) -> list[sp.Symbol]:
        """Return the symbols for one name or a list of them."""
        return [self.symbol(name) for name in as_list(names)]

    def operators(self, name: str, given: object) -> dict[str, Operator]:
        """Evaluate the entry `name = given`, and return its observables by name.

        A phrase such as "all pairs", a vector or a list of operators gives several.
        """
        if self.over:  # an observable is then a function of the variables
            return {name: self.scalar(given)}
        space = self.system.space if self.system else None
        if isinstance(given, str) and (phrase := phrases.expand(given, space)) is not None:
            return phrase
        value = given if self._is_pauli_label(given) else self.value(given)
        parts: dict[str, object] = {name: value}
        if isinstance(value, sp.Expr):
            raise ParseError("this is a number, not an operator")
        if isinstance(value, Vector):
            parts = {f"{name}_{axis}": part for axis, part in zip("xyz", value, strict=True)}
        elif isinstance(value, list) and value and all(isinstance(x, Operator) for x in value):
            parts = {f"{name}_{i}": part for i, part in enumerate(value)}
        found = {key: observable(part, "the observable") for key, part in parts.items()}
        return {key: op.on(space.join(op.space)) if space else op for key, op in found.items()}

    def operator(self, given: object) -> Operator:
        """Evaluate a TOML value that must give exactly one observable, and return that."""
        found = list(self.operators("", given).values())
        if len(found) != 1:
            raise ParseError(f"expected one operator, got {len(found)}")
        return found[0]

    def _is_pauli_label(self, given: object) -> bool:
        """Return whether an entry is a Pauli string such as "XZ".

        It is not if the file defines an operator or a scalar of that name. The lists X, Y and Z do
        not count as such.
        """
        if not isinstance(given, str) or not re.fullmatch("[+-]?[IXYZ]+", given):
            return False
        return not isinstance(self.names.get(given), Operator | sp.Expr)
