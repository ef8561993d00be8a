"""`ModelFile`, which reads a TOML model file into operators, manifolds and thermodynamics.

A model file is data: nothing in it is ever run as code.
"""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

import sympy as sp

from gibbsym.aliases import Foreign
from gibbsym.app.modelfile import schema
from gibbsym.app.modelfile.chart_table import chart_of, curve_of, points_of
from gibbsym.app.modelfile.information_table import Information
from gibbsym.app.modelfile.schema import TomlTable, as_list, as_table
from gibbsym.app.modelfile.thermodynamics_table import thermodynamics_of, transformed
from gibbsym.app.modelfile.vocabulary import Vocabulary
from gibbsym.errors import GibbsymError, ParseError
from gibbsym.gibbs.manifold.chart import Chart
from gibbsym.gibbs.manifold.manifold import GibbsManifold
from gibbsym.gibbs.manifold.reference import Reference, as_reference
from gibbsym.gibbs.thermo.finite_chain import chain
from gibbsym.gibbs.thermo.of_hamiltonian import Finite
from gibbsym.gibbs.thermo.quadratic_lattice import Free
from gibbsym.gibbs.thermo.thermodynamics import Thermodynamics
from gibbsym.inference.data.sample import Sample
from gibbsym.inference.io.read_sample import read_sample
from gibbsym.inference.io.text_files import located, unknown
from gibbsym.symbolic.calculus.api import simplify
from gibbsym.symbolic.core.numbers import exact
from gibbsym.symbolic.domain import Domain
from gibbsym.symbolic.operators.operator import Operator


class ModelFile:
    """A parsed TOML model file, with the manifolds, thermodynamics and other objects it defines.

    Symbols, formulas and operators are read at once, and the rest on first use.
    """

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        with located(path):
            self._keys, self._tables = schema.load(self.path)
            self.title = str(self._keys.get("title", self.path.stem))
            self._read = Vocabulary(self._tables["system"], self._tables["symbols"])
            self.names = self._read.names
            if self._tables["over"] and any(
                self._tables[x] for x in ("system", "reference", "chain")
            ):
                raise ParseError("[over] takes the place of [system], [reference] and [chain]")
            self._read.declare_variables(self._tables["over"], self._keys.get("measure"))
            self.over, self.measure = self._read.over, self._read.measure
            self._entries: dict[str, dict[str, Operator]] = {}  # one entry may give several
            self.formulas = self._formulas()
            self.observables = self._operators("observables")
            self.probes = self._operators("probes")
            with located("[reference]"):
                self._reference = self._read_reference(self._tables["reference"])

    def _formulas(self) -> dict[str, sp.Expr]:
        """Evaluate the table [formulas], and define each name for use in later formulas."""
        found = {}
        for name, given in self._tables["formulas"].items():
            with located(f"[formulas] {name}"):
                if name in self.names:
                    raise ParseError("a symbol or a site has this name; rename one")
                found[name] = self.names[name] = self._read.scalar(given)
        return found

    def simplified(self, name: str) -> sp.Expr:
        """Return the named entry of [formulas], simplified on the ranges declared in [symbols]."""
        with located(f"{self.path}: [formulas] {name}"):
            return simplify(self.formulas[name], self._read.domain)

    def _operators(self, table: str) -> dict[str, Operator]:
        found: dict[str, Operator] = {}
        for name, given in self._tables[table].items():
            with located(f"[{table}] {name}"):
                own = self._entries[name] = self._read.operators(name, given)
                if clashes := [key for key in own if key in found and found[key] != own[key]]:
                    raise ParseError(f"the name {clashes[0]} is used twice; rename one")
            found |= own
            if name in own:  # later formulas may use it
                self.names.setdefault(name, own[name])
        return found

    def _read_reference(self, table: TomlTable) -> Reference | None:
        if self.over:
            return None
        if len(table) > 1:
            raise ParseError("give one of weights, matrix and exponent")
        if "exponent" in table:
            return Reference.from_exponent(self._read.operator(table["exponent"]))
        if table:
            return as_reference(self._read.value(*table.values()))
        if self._read.system:
            return as_reference(self._read.system)
        first = next(iter(self.observables.values()), None)
        return as_reference(None if first is None else Reference(first.space))

    def table(self, name: str) -> TomlTable:
        """Return the TOML table of this name, unevaluated. It is empty if the file lacks it."""
        return self._tables[name]

    def key(self, name: str) -> object:
        """Return the unevaluated value of a top-level key, such as `copies`, or None if absent."""
        return self._keys.get(name)

    def operator(self, given: object) -> Operator:
        """Evaluate a TOML value (a formula, a Pauli label or a matrix) as a single operator."""
        return self._read.operator(given)

    def scalar(self, given: object) -> sp.Expr:
        """Evaluate a TOML number or formula in the symbols."""
        return self._read.scalar(given)

    @property
    def manuscript(self) -> TomlTable:
        """The unevaluated table [manuscript], with the options for checking a manuscript."""
        return self._tables["manuscript"]

    @property
    def ranges(self) -> dict[sp.Symbol, tuple[sp.Expr, sp.Expr]]:
        """The interval of each symbol in [symbols]."""
        symbols = (self.names[name] for name in self._tables["symbols"])
        return {x: self.domain.range(x) for x in symbols if x not in self.over}

    @cached_property
    def domain(self) -> Domain:
        """The ranges of [symbols], with the bounds that hold other symbols."""
        return Domain(self._read.domain)

    def require_allowed(self, values: Mapping[sp.Symbol, sp.Expr]) -> None:
        """Raise an error if a symbol's value is outside its declared range.

        The ends of a range are allowed, as limits.
        """
        for x, value in values.items():
            low, high = Domain(self._read.domain).range(x)
            if not low <= value <= high or (x.is_integer and not value.is_integer):
                raise GibbsymError(f"{x} = {value} is outside the range that the model declares")

    @cached_property
    def manifold(self) -> GibbsManifold | None:
        """The Gibbs manifold defined by [observables] or by `log_partition`, or None if neither."""
        with located(self.path):
            one = self._one_copy()
            return one and self._with_copies(one)

    def _with_copies(self, one: GibbsManifold) -> GibbsManifold:
        count = self._keys.get("copies")
        return one if count is None else one.copies(self._read.scalar(count))

    def whole_system(self, level: str | None) -> GibbsManifold:
        """Return the manifold of a level for the whole system, with [chain] and `copies` applied.

        The entries of [levels] themselves describe one link or one copy, as measured data do.
        """
        one = self.level(level)
        if one is self.manifold:
            return one
        with located(self.path):
            return self._with_copies(self._chain(one.observables) if self._tables["chain"] else one)

    def _one_copy(self) -> GibbsManifold | None:
        keys, read = self._keys, self._read
        lagrange = read.symbols(keys["lagrange"]) if "lagrange" in keys else None
        if "log_partition" in keys:
            if not lagrange or self.observables:
                raise ParseError(
                    "log_partition needs `lagrange`, and takes the place of [observables]"
                )
            log_partition = read.scalar(keys["log_partition"])
            return GibbsManifold.from_log_partition(log_partition, lagrange, read.domain)
        if not self.observables:
            return None
        if not self._tables["chain"]:
            return self._manifold_of(self.observables, lagrange)
        return self._chain(self.observables, lagrange)

    def _manifold_of(
        self, observables: Mapping[str, Operator], lagrange: list[sp.Symbol] | None = None
    ) -> GibbsManifold:
        if not self.over:
            return GibbsManifold(observables, self._reference, lagrange)
        domain = self._read.domain
        return GibbsManifold(
            observables, None, lagrange, over=self.over, measure=self.measure, domain=domain
        )

    def _chain(
        self, link: Mapping[str, Operator], lagrange: list[sp.Symbol] | None = None
    ) -> GibbsManifold:
        if self._tables["reference"]:
            raise ParseError("a [chain] takes no [reference]")
        given = self._tables["chain"]["length"]
        return chain(link, None if given == "infinite" else self._read.scalar(given), lagrange)

    @cached_property
    def levels(self) -> dict[str, GibbsManifold]:
        """The manifold of each level of description in [levels]."""
        levels = {}
        for name, entries in self._tables["levels"].items():
            with located(f"{self.path}: [levels] {name}"):
                observables: dict[str, Operator] = {}
                for entry in as_list(entries):
                    if not isinstance(entry, str):
                        raise ParseError("a level lists names, formulas or phrases, each in quotes")
                    observables |= self._entries.get(entry) or self._read.operators(entry, entry)
                levels[name] = self._manifold_of(observables)
        return levels

    def level(self, name: str | None) -> GibbsManifold:
        """Return the manifold of a named level; by default [observables], or the only level."""
        if name is not None:
            if name not in self.levels:
                raise unknown("level", name, self.levels)
            return self.levels[name]
        if self.manifold:
            return self.manifold
        if len(self.levels) == 1:
            return next(iter(self.levels.values()))
        choice = f"choose a level with --level, of {', '.join(self.levels)}"
        remedy = choice if self.levels else "add some"
        raise GibbsymError(f"{self.path} has no [observables]; {remedy}")

    @cached_property
    def prior(self) -> dict[str, float] | None:
        """The prior weight of each level of description, from [prior], or None if it is empty."""
        with located(f"{self.path}: [prior]"):
            table = as_table(self._tables["prior"], self.levels)
            return {name: float(exact(weight)) for name, weight in table.items()} or None

    def sample(self, path: Path, where: Mapping[str, str]) -> Sample:
        """Read a data file with the options of [data], and the further row filters in `where`."""
        options: dict[str, Foreign] = dict(self._tables["data"])  # `read_sample` checks them
        with located(f"{self.path}: [data] where"):
            options["where"] = {**as_table(options.get("where", {})), **where}
        return read_sample(path, **options)

    def chart(self, manifold: GibbsManifold | None) -> Chart | None:
        """Return the chart that [chart] defines, or None if there is no such table."""
        if not (table := self._tables["chart"]):
            return None
        with located(f"{self.path}: [chart]"):
            return chart_of(table, self._read, manifold, self.thermodynamics)

    def length(self, chart: Chart) -> sp.Expr:
        """Return the length of the `path` in [chart]."""
        with located(f"{self.path}: [chart]"):
            path, (s, start, end) = curve_of(self._tables["chart"], self._read)
            return chart.length(path, (s, start, end))

    def distance(self, chart: Chart) -> float:
        """Return the distance between the two points in [chart]."""
        with located(f"{self.path}: [chart]"):
            return chart.distance(*points_of(self._tables["chart"], self._read))

    def information(self, manifold: GibbsManifold | None) -> Information | None:
        """Return an evaluator of quantum-information measures for the model's state, or None.

        The state is the Hamiltonian's thermal state, if that has finitely many states or is
        Gaussian, and otherwise the manifold's.
        """
        thermal = self.thermodynamics
        if isinstance(thermal, Finite) or (isinstance(thermal, Free) and thermal.is_gaussian):
            return Information(thermal, self.names, Domain(self._read.domain))
        if manifold and manifold.observables and not self.over:
            return Information(manifold, self.names, Domain(self._read.domain))
        if self.measures:
            raise ParseError(
                f"{self.path}: [information] needs [observables] or a hamiltonian "
                "on finitely many states or of free bosons, with no order or sector"
            )
        return None

    @property
    def measures(self) -> TomlTable:
        """The table [information]: the unevaluated formula of each named measure of the state."""
        return self._tables["information"]

    @cached_property
    def untransformed(self) -> Thermodynamics | None:
        """The `Thermodynamics` of the Hamiltonian or ln Z in [thermodynamics], or None."""
        if not (table := self._tables["thermodynamics"]):
            return None
        with located(f"{self.path}: [thermodynamics]"):
            has_manifold = (
                self.observables or self._tables["levels"] or "log_partition" in self._keys
            )
            is_unused = self._tables["chain"] or self._tables["reference"] or "copies" in self._keys
            if is_unused and not has_manifold:
                raise ParseError("[chain], [reference] and `copies` act only on [observables]")
            return thermodynamics_of(table, self._read)

    @cached_property
    def thermodynamics(self) -> Thermodynamics | None:
        """The same, after any Legendre transforms."""
        model = self.untransformed
        with located(f"{self.path}: [thermodynamics] legendre"):
            return model and transformed(model, self._tables["thermodynamics"], self._read)

    @cached_property
    def derivatives(self) -> list[list[str]]:
        """The derivatives requested in [thermodynamics], each as [x, y, fixed…] for ∂x/∂y."""
        found = []
        for entry in as_list(self._tables["thermodynamics"].get("derivatives", [])):
            is_list = isinstance(entry, list) and all(isinstance(item, str) for item in entry)
            formulas = [str(item) for item in as_list(entry)]
            if not is_list or len(formulas) < 2:
                raise ParseError(
                    f'{self.path}: each of the derivatives is a list such as ["S", "B", "T"], '
                    "for ∂S/∂B at fixed T"
                )
            found.append(formulas)
        return found
