"""The text of a `gibbsym derive` report: the model, and then each result in a sentence."""

import re
from collections.abc import Iterator, Mapping
from decimal import Decimal
from typing import NamedTuple

import sympy as sp

from gibbsym.app.modelfile.derived import Derived
from gibbsym.app.modelfile.quantities import Limit
from gibbsym.app.modelfile.schema import as_list, as_table
from gibbsym.app.report.appendix import LevelTable, Sentence
from gibbsym.app.report.markup import listed
from gibbsym.app.report.partition import Form, named_sum
from gibbsym.app.report.preamble import Part, Setting, decimal
from gibbsym.app.report.stars import definition
from gibbsym.gibbs.manifold.chart import Chart
from gibbsym.gibbs.manifold.state_chart import StateChart
from gibbsym.manuscript.derived_appendix import STAR_KEY
from gibbsym.symbolic.algebra.compact.tidy import tidy
from gibbsym.symbolic.core.traversal import entries_of, nodes, shortest, size, symbols_of
from gibbsym.symbolic.domain import Domain
from gibbsym.symbolic.latex import names
from gibbsym.symbolic.latex.write.layout import latex
from gibbsym.symbolic.latex.write.order import is_negated
from gibbsym.symbolic.latex.write.printer import Verbatim, inline
from gibbsym.symbolic.latex.write.starred import stars_in
from gibbsym.symbolic.root_sum import RootSumExp

_SHORT_ENERGY = 16  # operations; the entropy refers to a longer energy, and does not repeat it
_LONG_NUMBER = 10**12
_FIELDS = ("B", "H", "h", "B_z", "Bz", "h_z", "hz")
_OF_A_CHART = ("chart_", "metric", "volume", "christoffel_", "length", "distance")
_WAVES = (sp.exp, sp.cosh, sp.sinh, sp.tanh, sp.coth)
# What goes before each formula whose words depend on nothing else.
_WORDS = {
    "partition_function": "The partition function is",
    "log_partition": "The logarithm of the partition function is",
    "thermal_log_partition": "In the thermal state, the logarithm of the partition function is",
    "expectations": r"The expectation values $g_a = -\partial \ln Z/\partial \lambda_a$ are",
    "correlation": r"The correlation matrix $C_{ab} = -\partial g_a/\partial \lambda_b$ reads",
    "inverse": "In terms of the expectation values, the Lagrange parameters are",
    "lagrange": "The state with the required means has",
    "chart_lagrange": "In these coordinates, the Lagrange parameters are",
    "metric": "The metric is given by",
    "chart_curvature": "The scalar curvature of this metric is",
    "volume": "The volume of the whole domain is",
    "length": "The length of the curve is",
    "distance": "The distance between the two points is",
    "fisher": "The quantum Fisher information is",
    "energy": "The internal energy is",
    "thermal_entropy": "The thermal entropy is",
    "free_energy": "The free energy is",
    "concurrence": "The concurrence of sites 0 and 1 is",
    "negativity": "The negativity of sites 0 and 1 is",
    "mutual_information": "The mutual information of sites 0 and 1 is",
}
_NOUNS = (
    "entropy", "scalar_curvature", "volume_element", "temperature", "grand_potential",
    "heat_capacity", "purity", "correlation_length",
)  # fmt: skip
_WORDS |= {key: f"The {key.replace('_', ' ')} is" for key in _NOUNS}
_AT_FIXED_PRESSURE = {
    "energy": ("enthalpy", "H"),
    "free_energy": ("Gibbs free energy", "G"),
    "heat_capacity": ("heat capacity at constant pressure", "C_{p}"),
}


class Wording(NamedTuple):
    """The words and the LaTeX symbol that introduce a result, and a sign by which it is multiplied.

    The sign turns a generalised force into a magnetisation or a pressure.
    """

    words: str
    symbol: str
    sign: int = 1


class Writeup:
    """Composes the sentences, equations and tables of the report of `gibbsym derive`.

    `forms` holds each result by its key, ready to be typeset.
    """

    def __init__(self, derived: Derived, forms: Mapping[str, Form]) -> None:
        self._derived, self._model, self._forms = derived, derived.model, dict(forms)
        self._thermal = self._model.thermodynamics
        parameters = derived.manifold.lagrange if derived.manifold else ()
        symbols = symbols_of(*forms.values(), *parameters)
        if t := self._thermal:
            symbols += (t.variable, *t.controls, *t.conserved, *t.constants)
        if chart := self._model.table("chart"):
            symbols += tuple(self._model.names[str(x)] for x in as_list(chart["coordinates"]))
        self._symbols = symbols
        taken = {names.symbol(name) for name in [*self._model.probes, *map(str, symbols)]}
        self._setting = Setting(self._model, taken)
        self._exchanged = as_table(self._model.table("thermodynamics").get("legendre", {}))
        self._wordings = dict(self._of_couplings())

    def parts(self) -> list[Part]:
        """Return the report's sentences and tables in order: the model first, then the results."""
        setting, manifold = self._setting, self._derived.manifold
        with_levels = self._forms.pop("levels", None) is not None  # they are shown as a table
        opening = [*setting.system()]
        opening += setting.manifold(manifold) if manifold else ()
        if thermal := self._model.untransformed:
            opening += [*setting.thermal(thermal, with_levels), *setting.transforms()]
        opening += setting.conventions(self._symbols)
        opening.sort(key=lambda part: isinstance(part, LevelTable))  # a table ends the paragraph
        body = [*self._conditions(), *self._results()]
        return [*opening, *(first._replace(starts_paragraph=True) for first in body[:1]), *body[1:]]

    def _conditions(self) -> Iterator[Sentence]:
        derived = self._derived
        if derived.manifold and derived.manifold.lagrange:
            parameters = listed([f"${latex(x)}$" for x in derived.manifold.lagrange])
            verb = r"s $\lambda_a$ are, in order," if derived.manifold.lagrange[1:] else " is"
            yield Sentence(f"The Lagrange parameter{verb} {parameters}.")
        if derived.manifold and self._model.over:
            gaps = Domain(derived.manifold.domain).gaps(derived.manifold.lagrange)
            needs = [f"${inline(gap)} > 0$" for gap in gaps]
            yield from [Sentence(f"The state exists for {listed(needs)}.")] if needs else []
        if derived.values and "lagrange" not in self._forms:
            yield Sentence(f"The results below are for {values_in_words(derived.values)}.")
        if order := self._model.table("thermodynamics").get("order"):
            small, power = order if isinstance(order, list) else ("beta", order)
            error = latex(sp.Symbol(small) ** power)
            yield Sentence(rf"The results come from the series of $\ln Z$, up to $O({error})$.")
        order = derived.selection.order
        if derived.selection.limit == Limit.ZERO_TEMPERATURE:
            yield Sentence("Each result is the limit at zero temperature.")
        elif derived.selection.limit == Limit.LOW_TEMPERATURE:
            terms = "term" if order == 1 else f"{order} terms"
            yield Sentence(f"Each result gives the leading {terms} at low temperature.")
        elif derived.selection.limit == Limit.HIGH_TEMPERATURE:
            error = latex(sp.Symbol("beta") ** order)
            yield Sentence(f"Each result holds at high temperature, up to $O({error})$.")

    def _results(self) -> Iterator[Sentence]:
        is_series = self._derived.selection.limit in (Limit.LOW_TEMPERATURE, Limit.HIGH_TEMPERATURE)
        is_series |= "order" in self._model.table("thermodynamics")
        if self._thermal and not self._thermal.is_canonical and len(self._forms) > 1:
            self._forms.pop("energy", None)  # it is the variable itself
        self._shorten_entropy()
        yield from self._name_the_roots()
        yield from self._name_the_sum()
        manifold = self._derived.manifold
        chart = None if self._derived.selection.limit else self._model.chart(manifold)
        for result in self._derived.results:
            if result.key not in self._forms:
                continue
            words, symbol, sign = self._wording(result.key, result.symbol)
            if result.key.startswith(_OF_A_CHART) and chart:
                yield self._coordinates(chart)
                chart = None
            form = self._forms[result.key]
            form = form if sign == 1 else _negated(form)
            relation = r"\simeq" if is_series else "="
            yield Sentence(words, [(symbol, self._finished(form))], result.key, relation)

    def _coordinates(self, chart: Chart) -> Sentence:
        table = self._model.table("chart")
        coordinates = listed([f"${latex(x)}$" for x in chart.coordinates])
        if not isinstance(chart, StateChart):
            owner = str(table.get("kind", "ruppeiner")).capitalize()
            metric = "" if "metric" in table else f", with {owner}'s metric"
            return Sentence(f"We use the coordinates {coordinates}{metric}.", starts_paragraph=True)
        words = f"The state is now described by the coordinates {coordinates}"
        if "expectations" not in table:
            return Sentence(words + ".", starts_paragraph=True)
        lines = [("g", chart.state.expectations)]
        return Sentence(words + ", with", lines, "chart", starts_paragraph=True)

    def _shorten_entropy(self) -> None:
        """Rewrite the entropy as k_B ln Z + U/T if U is long, and both are shown before it.

        If U is short, the entropy is simplified instead, since terms may cancel.
        """
        t, derived, keys = self._thermal, self._derived, list(self._forms)
        is_as_derived = not (derived.values or derived.selection.limit or derived.manifold)
        if not (t and is_as_derived and "entropy" in keys and t.is_canonical and not t.conserved):
            return
        if size(t.energy) <= _SHORT_ENERGY or self._exchanged:
            self._forms["entropy"] = shortest(t.entropy, tidy(t.entropy, t.domain))
        elif {"log_partition", "energy"} <= set(keys[: keys.index("entropy")]):
            energy, unit = sp.Symbol(self._setting.letter("U")), 1 / (t.beta * t.temperature)
            self._forms["entropy"] = unit * Verbatim(r"\ln Z") + energy / t.temperature

    def _name_the_roots(self) -> Iterator[Sentence]:
        """Replace implicit roots in the results by starred symbols, and yield their definitions.

        A sentence also explains any sum over the roots of a polynomial.
        """
        entries = [entry for form in self._forms.values() for entry in entries_of(form)]
        parts = nodes(entries)
        if any(isinstance(part, RootSumExp) for part in parts):
            yield Sentence(
                "A sum over $x$ runs over the roots of a polynomial, and a sum of residues over "
                "those of the denominator."
            )
        stars = stars_in(entries)
        for number, root in enumerate(root for root in stars if root.index == 0):
            words, lines = definition(root, stars)
            lines = [(name, self._finished(form)) for name, form in lines]
            yield Sentence(words, lines, f"{STAR_KEY}{number or ''}")
        if stars:
            self._forms = {key: form.xreplace(stars) for key, form in self._forms.items()}

    def _name_the_sum(self) -> Iterator[Sentence]:
        forms = self._forms
        if "log_partition" not in forms:
            return
        if not (found := named_sum(forms["log_partition"], list(forms.values()))):
            return
        letter = self._setting.letter("Z")
        letter = letter if found.is_whole else rf"\tilde{{{letter}}}"
        symbol = sp.Symbol(letter, positive=True)
        forms.update({key: found.put(form, symbol) for key, form in forms.items()})
        words = "Up to a factor, the partition function is"
        if found.is_whole:
            words = _WORDS["partition_function"]
            del forms["log_partition"]
            forms.pop("partition_function", None)
        else:
            self._wordings["log_partition"] = Wording("In terms of it,", r"\ln Z")
        yield Sentence(words, [(letter, self._finished(found.value))], "sum")

    def _finished(self, form: Form) -> Form:
        form = self._with_beta(form)
        numbers = (node for node in nodes(entries_of(form)) if node.is_Rational)
        return form.xreplace({x: short for x in numbers if (short := _as_decimal(x))})

    def _with_beta(self, form: Form) -> Form:
        """Write β for 1/T or 1/(k_B T) in the arguments of exponential and hyperbolic functions."""
        t = self._thermal
        if not t or not t.is_canonical or "beta" in self._model.names:
            return form
        unit = 1 / (t.beta * t.variable)
        if not (unit == 1 or (unit.is_Symbol and unit.name not in self._derived.values)):
            return form
        if isinstance(form, sp.MatrixBase):
            return form.applyfunc(self._with_beta)
        temperature = t.variable * t.beta / sp.Symbol("beta", positive=True)

        def is_over_temperature(x: sp.Expr) -> bool:
            return x.has(t.variable) and not sp.expand_mul(x / t.beta).has(*t.beta.free_symbols)

        waves = {
            wave: wave.func(wave.args[0].xreplace({t.variable: temperature}), evaluate=False)
            for wave in nodes(entries_of(form))
            if isinstance(wave, _WAVES) and is_over_temperature(wave.args[0])
        }
        return form.xreplace(waves)

    def _wording(self, key: str, symbol: str) -> Wording:
        model = self._model
        if key in model.measures:
            return Wording(f"The {_measure(str(model.measures[key]))} is", symbol)
        if key in model.formulas:
            return Wording(f"The quantity ${symbol}$ is", symbol)
        if key in self._wordings:
            return self._wordings[key]
        if key in _AT_FIXED_PRESSURE and list(self._exchanged) == ["V"]:
            noun, letter = _AT_FIXED_PRESSURE[key]
            return Wording(f"The {noun} is", self._setting.letter(letter))
        if key == "grand_potential":
            symbol = "A" if r"\Omega" in self._setting.taken else r"\Omega"
        symbol = self._setting.letter(symbol) if symbol.isupper() and len(symbol) == 1 else symbol
        kinds = {
            "expect_": "The expectation value ${}$ is",
            "response_": r"Its derivatives with respect to the $\lambda_a$ are",
            "christoffel_": "The Christoffel symbols ${}$ are",
            "cumulant_": "The cumulant ${}$ is",
            "fisher_": "The quantum Fisher information ${}$ is",
        }
        matching = (words for start, words in kinds.items() if key.startswith(start))
        other = next(matching, "The derivative ${}$ is")
        return Wording(_WORDS.get(key) or other.replace("{}", symbol), symbol)

    def _of_couplings(self) -> Iterator[tuple[str, Wording]]:
        """Yield the key and the wording of each coupling's conjugate quantity and susceptibility.

        Names such as magnetisation or pressure are guessed from the coupling's symbol. So each
        sentence also gives the defining derivative, which holds whatever the name.
        """
        if not (t := self._thermal):
            return
        letter = self._setting.letter
        free_energy = letter("G" if list(self._exchanged) == ["V"] else "F")
        potential = r"\Omega" if t.conserved else free_energy
        has_operators = "hamiltonian" in self._model.table("thermodynamics")
        fields = [x for x in t.controls if x.name in _FIELDS and (has_operators or x.name == "B")]
        for x in (*t.conserved, *t.controls):
            math = latex(x)
            noun, symbol, sign = "generalised force", f"X_{{{math}}}", 1
            response, chi = "response", rf"\chi_{{{math}}}"
            if x in t.conserved:
                noun, symbol = "mean value", f"Q_{{{math}}}"
                if x.name == "mu":
                    noun, symbol = "mean particle number", letter("N")
            elif self._exchanged.get("V") == x.name:
                noun, symbol = "volume", "V"
            elif x in fields[:1]:
                noun, symbol, sign = "magnetisation", letter("M"), -1
                response, chi = "susceptibility", r"\chi"
            elif x.name == "V" and not has_operators:
                noun, symbol, sign = "pressure", "P" if "p" in self._setting.taken else "p", -1
            elif x.name == "N" and not has_operators and r"\mu" not in self._setting.taken:
                noun, symbol = "chemical potential", r"\mu"
            minus = "-" * (sign < 0 or x in t.conserved)
            slope = rf"{minus}\partial {potential}/\partial {math}"
            key = f"mean_{x}" if x in t.conserved else f"force_{x}"
            yield key, Wording(f"The {noun} ${symbol} = {slope}$ is", symbol, sign)
            curvature = rf"-\partial^2 {potential}/\partial {{{math}}}^2"
            yield f"susceptibility_{x}", Wording(f"The {response} ${chi} = {curvature}$ is", chi)


def _as_decimal(number: sp.Rational) -> sp.Float | None:
    """Return a rational with a huge numerator or denominator as an equal decimal, or else None.

    Exact constants of nature, such as k_B in SI units, are of this kind.
    """
    if max(abs(number.p), number.q) < _LONG_NUMBER:
        return None
    short = (Decimal(number.p) / number.q).normalize()
    is_exact = sp.Rational(*short.as_integer_ratio()) == number
    return sp.Float(str(short), len(short.as_tuple().digits) + 1) if is_exact else None


def _measure(formula: str) -> str:
    """Put a formula such as "concurrence(0, 1)" into words. An unfamiliar one is quoted as code."""
    pair = r"(concurrence|negativity|mutual_information)\((\d+,\d+)\)"
    part = r"(entropy|purity)\(\[(\d+(?:,\d+)*)\]\)"
    plain = formula.replace(" ", "")
    if not (match := re.fullmatch(pair, plain) or re.fullmatch(part, plain)):
        return rf"measure \texttt{{{names.text(formula)}}}"
    sites = match[2].split(",")
    return f"{match[1].replace('_', ' ')} of site{'s' * (len(sites) > 1)} {listed(sites)}"


def _negated(form: sp.Expr) -> sp.Expr:
    """Return −form. For a decimal that is already LaTeX, the sign is changed in the text."""
    if isinstance(form, Verbatim):
        is_zero = not form.math.strip("0.")
        return Verbatim(form.math[1:] if form.math[0] == "-" else "-" * (not is_zero) + form.math)
    return sp.Add(*(_minus_absorbed(-term) for term in sp.Add.make_args(form)))


def _minus_absorbed(term: sp.Expr) -> sp.Expr:
    """Absorb a term's leading minus sign in one of its sums, as in −1/(b − V) → 1/(V − b)."""
    for factor in sp.Mul.make_args(term) if is_negated(term) else ():
        base, power = factor.as_base_exp()
        if base.is_Add and power.is_odd and 2 * sum(map(is_negated, base.args)) >= len(base.args):
            return -(term / factor) * (-base) ** power
    return term


def values_in_words(values: Mapping[str, sp.Expr]) -> str:
    """Return LaTeX that lists the symbols' values, as in "J = 1 and B = 0.5"."""
    return listed([f"${names.symbol(name)} = {decimal(value)}$" for name, value in values.items()])
