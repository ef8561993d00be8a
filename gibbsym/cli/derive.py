"""`gibbsym derive`."""

import re
from pathlib import Path
from typing import Any

import mpmath
import numpy as np
import sympy as sp

from gibbsym.calculus.removable import value_at
from gibbsym.cli import output
from gibbsym.errors import GibbsymError, TooLargeError
from gibbsym.evaluate.lambdify import lambdify
from gibbsym.exact.trees import entries_of, size, symbols_of
from gibbsym.files.common import located, unknown
from gibbsym.files.expressions import evaluate
from gibbsym.files.model import ModelFile
from gibbsym.files.quantities import LIMITS, Quantity, quantities
from gibbsym.report import plot as plots
from gibbsym.report.document import Document, decimal_math, display
from gibbsym.tex.names import symbol, text
from gibbsym.tex.write.layout import Abbreviations, Verbatim, independent_entries, latex

MAX_WRITTEN = 500_000  # operations, counting each repeat
_OF_A_STATE = ("lagrange", "log_partition", "expectations", "correlation", "entropy")


def _split(items: list[str]) -> list[str]:
    return [part.strip() for item in items for part in item.split(",")]


def _constant(text: str) -> sp.Expr:
    with located(repr(text)):
        if not isinstance(value := evaluate(text, {}), sp.Expr) or not value.is_real:
            raise GibbsymError("expected a finite real number")
    return value


class Job:
    """Works out the chosen quantities. Each result is a formula, or decimals in nested lists."""

    def __init__(
        self,
        path: Path,
        level: str | None,
        show: list[str],
        cumulant: int | None,
        limit: str | None,
        order: int,
        at: list[str],
        fit: str | None,
        digits: int,
    ) -> None:
        self.model, self.digits = ModelFile(path), digits
        self.values = {
            name: _constant(text) for name, text in output.assignments(_split(at)).items()
        }
        self.chosen = quantities(
            self.model, level, _split(show), cumulant, limit, order, self.values
        )
        self.manifold = self.model.level(level) if level or fit or self.model.manifold else None
        self._unused = set(self.values)
        t = self.model.thermodynamics
        if t and t.is_canonical and self.values.get(t.variable.name) == 0:
            raise GibbsymError(f"{t.variable} = 0 is a limit; use --limit {' or '.join(LIMITS)}")
        self._known: set[str] = set()
        self._state = self._numerical_state(fit)
        if fit:
            self.chosen.insert(0, Quantity("lagrange", r"\lambda", sp.zeros))
        self.results = {quantity.key: self._result(quantity) for quantity in self.chosen}
        if strays := sorted(self._unused - set(self.model.names)):
            raise unknown("symbol", strays[0], sorted(self._known))

    def _numerical_state(self, fit: str | None) -> Any:
        """With every λ known, the main quantities need no closed form."""
        if (m := self.manifold) is None:
            return None
        if fit:
            state: Any = m.fit(list(map(_constant, _split([fit]))), self.digits + 5)
            self.values |= {
                x.name: value for x, value in zip(m.lagrange, state.points, strict=True)
            }
            return state
        for name, x in zip(m.observables, m.lagrange, strict=False):
            if name in self.values and not isinstance(self.model.names.get(name), sp.Symbol):
                self.values[x.name] = self.values.pop(name)
                self._unused.discard(name)
        self._unused -= {x.name for x in m.lagrange}
        self._known |= {x.name for x in m.lagrange}
        if not m.observables or m.couplings or any(x.name not in self.values for x in m.lagrange):
            return None
        return m.at([self.values[x.name] for x in m.lagrange], self.digits + 5)

    def _result(self, quantity: Quantity) -> Any:
        if self._state and quantity.key in _OF_A_STATE:
            return self._decimals(getattr(self._state, quantity.key))
        form = quantity.derive()
        symbols = symbols_of(form)
        self._known |= {x.name for x in symbols}
        self._unused -= self._known
        given = {x: self.values[x.name] for x in symbols if x.name in self.values}
        self.model.require_allowed(given)
        if not self.values or len(given) < len(symbols):
            return value_at(form, given) if given else form
        numbers = lambdify(list(given), form, self.digits + 5)(*given.values())
        return self._decimals(
            numbers[:, 0]
            if np.shape(numbers)[1:] == (1,) and quantity.key != "correlation"
            else numbers
        )

    def _decimals(self, values: Any) -> Any:
        return (
            list(map(self._decimals, values))
            if np.ndim(values)
            else mpmath.nstr(values, self.digits)
        )

    def _typeset(self, result: Any) -> Any:
        """Decimals become symbols whose names are their LaTeX."""
        if isinstance(result, str):
            return Verbatim(decimal_math(result))
        if isinstance(result, list):
            return sp.ImmutableMatrix(
                [
                    list(map(self._typeset, row)) if isinstance(row, list) else self._typeset(row)
                    for row in result
                ]
            )
        return result

    def print(self, as_latex: bool, as_json: bool) -> None:
        if as_json:
            output.print_json(self._record())
        elif as_latex:
            for quantity in self.chosen:
                result = self._typeset(self.results[quantity.key])
                math = latex(result, name=quantity.symbol, where=True, width=75)
                print(f"% {quantity.key!r}\n{math}\n")
        else:
            self._print_text()

    def _record(self) -> dict[str, Any]:
        def plain(result: Any) -> Any:
            if (
                not isinstance(result, str | list)
                and sum(map(size, entries_of(result))) > MAX_WRITTEN
            ):
                raise TooLargeError(
                    "a formula is too long to write out; leave out --json to see it in parts"
                )
            if isinstance(result, sp.MatrixBase):
                return (
                    list(map(str, result))
                    if result.cols == 1 < result.rows
                    else [list(map(str, row)) for row in result.tolist()]
                )
            return result if isinstance(result, list) else str(result)

        forms = {key: plain(result) for key, result in self.results.items()}
        for key in {"expectations", "inverse", "chart_lagrange"} & set(forms):
            forms[key] = np.ravel(forms[key]).tolist()
        return {
            "title": self.model.title,
            "parameters": [x.name for x in self.manifold.lagrange] if self.manifold else [],
            **forms,
            "latex": {key: latex(self._typeset(result)) for key, result in self.results.items()},
        }

    def _print_text(self) -> None:
        output.say(self.model.title, "bold")
        if self.manifold:
            output.say("parameters: " + ", ".join(x.name for x in self.manifold.lagrange))
        for key, result in self.results.items():
            if isinstance(result, list):
                result = sp.Matrix(np.vectorize(sp.Symbol)(result))
            elif isinstance(result, str):
                result = sp.Symbol(result)
            lines = independent_entries(key, result, plain=True)
            parts = Abbreviations([expr for _, expr in lines])
            parts.name_repeats()
            output.say()
            for (name, _), expr in zip(lines, parts.exprs, strict=True):
                output.say(f"{name} = {expr}")
            for name, meaning in parts.definitions.items():
                output.say(f"  where {name} = {meaning}")

    def _curves(self, against: str) -> Any:
        ((name, span),) = output.assignments([against]).items()
        if span.count(":") != 1:
            raise GibbsymError("give the axis as NAME=LOW:HIGH")
        forms = {
            q.symbol: self.results[q.key]
            for q in self.chosen
            if not isinstance(self.results[q.key], str | list)
        }
        symbols = {x.name: x for x in symbols_of(*forms.values())}
        if name not in symbols:
            raise unknown("symbol", name, symbols)
        curves = dict(
            line for math, form in forms.items() for line in independent_entries(math, form)
        )
        return plots.curves(curves, symbols[name], tuple(map(_constant, span.split(":"))))

    def write(self, report: Path | None, plot: Path | None, against: str | None) -> None:
        output.check_figure_path(plot)
        if (plot and not against) or (against and not (plot or report)):
            raise GibbsymError(
                "a plot needs both --against NAME=LOW:HIGH and --plot FILE (or --report)"
            )
        figure = against and self._curves(against)
        if plot:
            output.save_figure(figure, plot)
        if not report:
            return
        document = Document(report, self.model.title)
        if self.manifold and self.manifold.observables:
            pairs = zip(self.manifold.lagrange, self.manifold.observables, strict=True)
            document.parts.append(
                "The Lagrange parameters, in order, are "
                + ", ".join(f"${latex(x)}$ for {text(name)}" for x, name in pairs)
                + "."
            )
        if self.values:
            document.parts.append(
                "At "
                + ", ".join(
                    f"${symbol(name)} = {decimal_math(str(value.evalf(8)))}$"
                    for name, value in self.values.items()
                )
                + "."
            )
        for quantity in self.chosen:
            result = self._typeset(self.results[quantity.key])
            document.section(
                _HEADINGS.get(quantity.key)
                or quantity.key[0].upper() + quantity.key[1:].replace("_", " ")
            )
            document.parts.append(display([(quantity.symbol, result)]))
            document.macro(
                quantity.key, latex(result, where=sum(map(size, entries_of(result))) > 500)
            )
            for name, entry in (
                independent_entries(quantity.key, result, plain=True)
                if isinstance(result, sp.MatrixBase) and len(result) > 1
                else ()
            ):
                if size(entry) <= 500:
                    document.macro(re.sub(r"[\[,]", ".", name).rstrip("]"), latex(entry))
        if figure:
            document.figure(figure, f"{self.model.title}.")
        output.announce(document.write())


_HEADINGS = {
    "log_partition": "Partition function",
    "expectations": "Expectation values",
    "correlation": "Correlation matrix",
    "inverse": "Lagrange parameters from the expectation values",
    "lagrange": "Lagrange parameters",
    "chart_lagrange": "Lagrange parameters in the chart",
}
