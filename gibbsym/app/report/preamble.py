"""The opening text of a `gibbsym derive` report: the system, operators, state and conventions."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

import sympy as sp

from gibbsym.app.modelfile.model_file import ModelFile
from gibbsym.app.modelfile.schema import TomlTable, as_count, as_list, as_table
from gibbsym.app.modelfile.vocabulary import LISTS, outcomes
from gibbsym.app.report.appendix import MAX_ROWS, LevelTable, Sentence
from gibbsym.app.report.markup import decimal_math, listed
from gibbsym.app.report.operator_latex import OperatorWriter, pauli_sum
from gibbsym.errors import GibbsymError
from gibbsym.gibbs.manifold.manifold import GibbsManifold
from gibbsym.gibbs.thermo.choose_route import thermodynamics
from gibbsym.gibbs.thermo.thermodynamics import Thermodynamics
from gibbsym.symbolic.latex import names
from gibbsym.symbolic.latex.write.layout import Line, latex
from gibbsym.symbolic.latex.write.printer import Verbatim, inline
from gibbsym.symbolic.operators.operator import Operator
from gibbsym.symbolic.operators.space import Space
from gibbsym.symbolic.operators.span import combination

_MAX_STATES = 4096  # past this, the levels may cost more than the results did
_DIGITS, _LONGEST_NUMBER = 10, 30  # of a decimal, and characters of an exact number
_LISTED_OUTCOMES = 6
_NUMBERS = ("no", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")

Part = Sentence | LevelTable


def _counted(count: object, noun: str) -> str:
    number = _NUMBERS[count] if isinstance(count, int) and count < len(_NUMBERS) else count
    return f"{number} {noun}" + "s" * (count != 1)


def _cell(system: TomlTable) -> list[str]:
    """Return the name of each site of a lattice's unit cell, such as S, or [] with no lattice.

    The name is that of the list of sites of its kind, or that of a classical variable.
    """
    cell: list[str] = []
    for kind, given in system.items() if "lattice" in system else ():
        if kind == "variables":
            cell += as_table(given)
        elif kind == "spins":
            cell += LISTS[kind] * len(as_list(given))
        elif kind != "lattice":
            cell += LISTS[kind] * as_count(as_table(given)["modes"] if kind == "bosons" else given)
    return cell


def _as_set(labels: Sequence[object]) -> str:
    shown = [str(x) if isinstance(x, int) else rf"\text{{{names.text(str(x))}}}" for x in labels]
    first = labels[0]
    is_range = isinstance(first, int) and list(labels) == list(range(first, first + len(labels)))
    if is_range and len(labels) > _LISTED_OUTCOMES:
        shown = [*shown[:2], r"\ldots", shown[-1]]
    return r"\{" + r",\allowbreak ".join(shown) + r"\}"


class Setting:
    """Writes the sentences and equations that describe a model at the start of its report.

    `taken` holds the LaTeX symbols that are already in use, which the notation must avoid.
    """

    def __init__(self, model: ModelFile, taken: set[str]) -> None:
        self._model = model
        self.taken = taken | {names.symbol(name) for name in model.table("symbols")}
        self._has_probes = False  # have they been stated?
        self._renamed: dict[str, str] = {}
        self._notation = OperatorWriter(model.names, self._renamed, _cell(model.table("system")))

    def letter(self, wanted: str) -> str:
        """Return the letter `wanted`, or its calligraphic form if the model already uses it."""
        return rf"\mathcal{{{wanted}}}" if wanted in self.taken else wanted

    def system(self) -> Iterator[Part]:
        """Yield the sentences that describe the system's sites, such as its qubits or spins."""
        system = self._model.table("system")
        yield from self._variables()
        kinds = [self._sites(kind, given) for kind, given in system.items() if kind != "lattice"]
        if "lattice" in system:
            lattice = (
                f"The system is an infinite lattice in {_counted(system['lattice'], 'dimension')}"
            )
            yield Sentence(f"{lattice}, and all results are per cell.")
            yield Sentence(f"A cell holds {listed(kinds)}.")
        elif kinds:
            whole = "Each link of the chain" if self._model.table("chain") else "The system"
            yield Sentence(f"{whole} consists of {listed(kinds)}.")

    def _variables(self) -> Iterator[Part]:
        over, measure = self._model.over, self._model.measure
        if ranges := [f"${_variable(x, *ends)}$" for x, ends in over.items()]:
            verb = "s are" if ranges[1:] else " is"
            weight = f", with the measure ${inline(measure)}$" * (measure != 1)
            yield Sentence(f"The variable{verb} {listed(ranges)}{weight}.")

    def transforms(self) -> Iterator[Part]:
        """Yield a sentence for each Legendre transform."""
        for name, given in as_table(
            self._model.table("thermodynamics").get("legendre", {})
        ).items():
            volume, pressure = self._model.scalar(name), self._model.scalar(given)
            yield Sentence(
                f"We fix ${latex(pressure)}$ in place of ${latex(volume)}$, so the free energy "
                f"includes the term ${latex(pressure * volume)}$, and is taken at its minimum."
            )

    def _index(self, count: object) -> str:
        return "0" if count == 1 and "lattice" not in self._model.table("system") else "j"

    def _sites(self, kind: str, given: object) -> str:
        if kind == "qubits":
            vector = rf"\boldsymbol{{\sigma}}_{self._index(given)}"
            return _counted(given, "qubit") + f" with the Pauli matrices ${vector}$"
        if kind == "fermions":
            return _counted(given, "fermion mode") + r" with $n_j = c_j^\dagger c_j$"
        if kind == "spins":
            sizes = [f"${sp.nsimplify(size)}$" for size in as_list(given)]
            shown = sizes[0] if len(set(sizes)) == 1 else listed(sizes)
            vector = rf"\mathbf{{S}}_{self._index(len(sizes))}"
            return _counted(len(sizes), "spin") + f" ${vector}$ of size {shown}"
        if kind == "bosons":
            bosons = as_table(given)
            cutoff = f" with at most {bosons['cutoff']} quanta" if "cutoff" in bosons else ""
            return (
                _counted(bosons["modes"], "boson mode")
                + f" $a_{self._index(bosons['modes'])}$"
                + cutoff
            )
        variables = [
            rf"${names.symbol(name)} \in {_as_set(outcomes(labels))}$"
            for name, labels in as_table(given).items()
        ]
        return "the classical variable" + "s" * (len(variables) > 1) + " " + listed(variables)

    def _written(self, given: object, operator: Operator | None = None) -> sp.Expr | sp.MatrixBase:
        """Return an operator for typesetting: the file's formula in LaTeX, or else its matrix."""
        if self._model.over:
            return self._model.scalar(given)
        if isinstance(given, str):
            return Verbatim(self._notation(given))
        return (operator or self._model.operator(given)).matrix()

    def _observable(self, name: str, operator: Operator) -> sp.Expr | sp.MatrixBase:
        """Return a named observable for typesetting, by the file's formula if it has its own.

        One that came from a phrase or a list is written as a sum of Pauli strings on qubits, and
        otherwise by its name.
        """
        entries, system = self._model.table("observables"), self._model.table("system")
        if self._model.over:
            return operator
        if name in entries:
            return self._written(entries[name], operator)
        vector, _, axis = name.rpartition("_")
        if axis in ("x", "y", "z") and isinstance(entries.get(vector), str):
            return self._written(f"({entries[vector]}).{axis}")
        if system.keys() <= {"qubits"} and operator.space.is_binary:
            return Verbatim(pauli_sum(operator))
        return Verbatim(rf"\text{{{names.text(name)}}}")

    def manifold(self, manifold: GibbsManifold) -> Iterator[Part]:
        """Yield text that gives the observables, the Gibbs state and its exponent's eigenvalues."""
        model = self._model
        is_own = manifold is model.manifold
        observables = model.observables if is_own else manifold.observables
        parameters = listed([f"${latex(x)}$" for x in manifold.lagrange] or ["none"])
        if not observables:
            yield Sentence(f"The model is given by its partition function $Z$, in {parameters}.")
            return
        letter = self.letter("G")
        symbols = [f"{letter}_{{{k}}}" for k in range(1, len(observables) + 1)]
        lines: list[Line] = []
        for symbol, (name, operator) in zip(symbols, observables.items(), strict=True):
            lines.append((symbol, self._observable(name, operator)))
            self._renamed.setdefault(name, symbol)
        yield Sentence("The observable" + ("s are" if lines[1:] else " is"), lines, "observables")
        exponent = " + ".join(
            f"{latex(x)} {symbol}" for x, symbol in zip(manifold.lagrange, symbols, strict=True)
        )
        yield from self._state(exponent, is_own)
        yield from self._probes()
        if not (model.table("chain") or model.table("reference") or model.over):
            total = combination(manifold.lagrange, list(observables.values()))
            yield from self._levels(
                self.letter("K"), thermodynamics(total, sp.Dummy()), total.space
            )

    def _state(self, exponent: str, is_own: bool) -> Iterator[Part]:
        model, k = self._model, self.letter("K")
        if length := model.table("chain").get("length"):
            size = "infinite, and all results are per site"
            if length != "infinite":
                size = f"a ring of ${self._notation(str(length))}$ sites"
            yield Sentence(f"The chain is {size}.")
            words = rf"Its weight is $\mathrm{{e}}^{{-{k}}}/Z$, where ${k}$ sums over all links"
            yield Sentence(words, [(f"{k}_{{\\text{{link}}}}", Verbatim(exponent))], "exponent")
        elif reference := model.table("reference"):
            ((key, given),) = reference.items()
            sigma = r"\ln \sigma" if key == "exponent" else r"\sigma"
            up_to = " up to a constant" if key == "exponent" else " up to normalisation"
            yield Sentence(f"The reference state is,{up_to},", [(sigma, self._written(given))])
            words = r"The state is $\rho = \exp(\ln \sigma - \langle \ln \sigma \rangle_\sigma"
            yield Sentence(f"{words} - {k})/Z$, with", [(k, Verbatim(exponent))], "exponent")
        else:
            words = rf"The state is $\rho = \mathrm{{e}}^{{-{k}}}/Z$, with"
            yield Sentence(words, [(k, Verbatim(exponent))], "exponent")
        if is_own and (copies := model.key("copies")):
            yield Sentence(f"Results are for ${self._notation(str(copies))}$ independent copies.")

    def thermal(self, t: Thermodynamics, with_levels: bool) -> Iterator[Part]:
        """Yield text that defines the Hamiltonian and the ensemble, and a table of energy levels.

        The table is included if `with_levels`, or if the levels are few.
        """
        table, h = self._model.table("thermodynamics"), self.letter("H")
        beta = _beta(t) if t.is_canonical else ""
        if "hamiltonian" not in table:
            ensemble = "canonical" if t.is_canonical else "microcanonical"
            ensemble = "grand canonical" if t.conserved else ensemble
            yield Sentence(f"The model is given by its {ensemble} partition function $Z${beta}.")
            if not t.is_canonical:
                words = f"The energy ${latex(t.variable)}$ is sharp"
                yield Sentence(f"{words}, and $F$ is differentiated at fixed temperature.")
            return
        hamiltonian = self._written(table["hamiltonian"])
        if "lattice" in self._model.table("system"):
            words = f"The Hamiltonian ${h}$ is the sum of all translates of"
            yield Sentence(words, [(rf"{h}_{{\text{{cell}}}}", hamiltonian)], "H")
        else:
            yield Sentence("The Hamiltonian is", [(h, hamiltonian)], "H")
            if re.search(r"\[\w* *- *\d+\]", str(table["hamiltonian"])):
                yield Sentence("A negative index counts back from the end.")
        exponent = h
        charges = as_table(table.get("conserved", {})).values()
        for w, given in zip(t.conserved, charges, strict=True):
            is_number = w.name == "mu"
            charge = rf"\hat{{{self.letter('N')}}}" if is_number else rf"\hat{{Q}}_{{{latex(w)}}}"
            per_cell = " in each cell" * ("lattice" in self._model.table("system"))
            words = f"The quantity that couples to ${latex(w)}${per_cell} is"
            yield Sentence(words, [(charge, self._written(given))])
            exponent += f" - {latex(w)} {charge}"
        power = f"({exponent})" if t.conserved else exponent
        yield Sentence(rf"The state is $\rho = \mathrm{{e}}^{{-\beta {power}}}/Z${beta}.")
        if sector := as_table(table.get("sector", {})):
            fixed = [
                f"${self._notation(op)} = {self._notation(str(x))}$" for op, x in sector.items()
            ]
            yield Sentence(f"Only the states with {listed(fixed)} count.")
        yield from self._probes()
        if not self._model.over:
            space = self._model.operator(table["hamiltonian"]).space
            yield from self._levels(exponent, t, space, with_levels)

    def _probes(self) -> Iterator[Part]:
        probes, table = self._model.probes, self._model.table("probes")
        lines = [
            (names.symbol(x), self._written(table[x], probes[x])) for x in probes if x in table
        ]
        if lines and not self._has_probes:
            self._has_probes = True
            yield Sentence("We also consider", lines)

    def _levels(
        self, name: str, t: Thermodynamics, space: Space, is_asked: bool = False
    ) -> Iterator[Part]:
        if is_asked:
            yield LevelTable(name, t.levels)
            return
        with suppress(GibbsymError):  # the levels are then an extra, which no result needs
            if space.dimension <= _MAX_STATES and len(t.levels) <= MAX_ROWS:
                yield LevelTable(name, t.levels)

    def conventions(self, symbols: Sequence[sp.Symbol]) -> Iterator[Part]:
        """Yield a sentence with the ranges of these symbols and the units, such as k_B = 1."""
        t = self._model.thermodynamics
        unit = 1 / (t.temperature * t.beta) if t else None  # Boltzmann's constant
        declared = (x for x in self._model.ranges if x != unit and x in symbols)
        ranges = {x: self._model.domain.ends(x) for x in declared}
        positive = [x for x, ends in ranges.items() if ends == (0, sp.oo) and not x.is_integer]
        conditions = [r",\allowbreak ".join(map(latex, positive)) + " > 0"] * bool(positive)
        conditions += [_range(x, *ends) for x, ends in ranges.items() if x not in positive]
        if unit is not None and unit.is_number:
            conditions.append(f"k_{{B}} = {decimal(unit)}")
        if "spins" in self._model.table("system"):
            conditions.append(r"\hbar = 1")
        if any(conditions):
            yield Sentence(f"We take {listed([f'${math}$' for math in conditions if math])}.")


def decimal(value: sp.Expr) -> str:
    """Return LaTeX for a number: a decimal if ten digits are exact or its exact form is long."""
    short = f"{float(value):.{_DIGITS}g}"
    is_exact = value.is_Rational and sp.Rational(short) == value
    if is_exact or len(inline(value)) > _LONGEST_NUMBER:
        return decimal_math(short)
    return inline(value)


def _beta(t: Thermodynamics) -> str:
    if t.beta.is_Symbol and t.beta.name == "beta":
        return ""
    unit = 1 / (t.temperature * t.beta)
    shown = t.beta * unit / sp.Symbol("k_B") if unit.is_number and unit != 1 else t.beta
    return rf", with $\beta = {inline(shown)}$"


def _variable(x: sp.Symbol, low: sp.Expr, high: sp.Expr) -> str:
    if not x.is_integer:
        return f"{inline(low)} < {latex(x)} < {inline(high)}"
    first = [r"\ldots", "-1", "0", "1"] if low == -sp.oo else [inline(low), inline(low + 1)]
    return f"{latex(x)} = " + ", ".join([*first, r"\ldots", *[inline(high)] * (high != sp.oo)])


def _range(x: sp.Symbol, low: sp.Expr, high: sp.Expr) -> str:
    """Return LaTeX for a symbol's range, such as "0 < x < 1", or "" if it is unrestricted."""
    if x.is_integer:
        return rf"{latex(x)} = 1, 2, \ldots" if x.is_positive else ""
    if high == sp.oo:
        return "" if low == -sp.oo else f"{latex(x)} > {inline(low)}"
    below = "" if low == -sp.oo else f"{inline(low)} < "
    return f"{below}{latex(x)} < {inline(high)}"
