"""Code generation for an exponential form at a single point, in Python's own floats."""

import math
from collections.abc import Callable, Collection, Sequence
from functools import cached_property

import numpy as np

from gibbsym.symbolic.numeric.exponential.codegen import ExponentialCode, exponent
from gibbsym.symbolic.numeric.exponential.form import Term, Terms
from gibbsym.symbolic.numeric.exponential.source import attempt, compiled, number, product


class PointCode(ExponentialCode):
    """Generates Python code that evaluates an exponential form at a single point.

    Positive and negative terms are added apart, which gives both a sum and that of its moduli.
    """

    def function(self) -> Callable[..., list[float] | None]:
        """Return a function of floats that gives the values, or None if they are in doubt."""
        results = ", ".join(f"float64({value})" for value in self.values)
        body = [*self.lines, f"if {' and '.join(self.tests)}:", f"    return [{results}]"]
        library = {"exp": math.exp, "log1p": math.log1p, "float64": np.float64}
        arguments = ", ".join(self._variables.arguments)
        return compiled(arguments, attempt(body), self._variables.scope | library)

    @cached_property
    def _sums(self) -> dict[Terms, str]:
        return {}

    def _outer(self) -> Collection[int]:
        return self._form.plain

    def _by_sign(self, terms: Sequence[Term]) -> dict[str, str]:
        parts = {
            "+": [(m, c) for m, c in terms if c > 0],
            "-": [(m, -c) for m, c in terms if c < 0],
        }
        return {
            sign: self._sums.setdefault(tuple(sorted(part)), f"s{len(self._sums)}")
            for sign, part in parts.items()
            if part
        }

    def _sum(self, terms: Sequence[Term]) -> str:
        signed = " ".join(f"{sign} {name}" for sign, name in self._by_sign(terms).items())
        return f"({signed.removeprefix('+ ') or 0.0})"

    def _moduli(self, terms: Sequence[Term]) -> str:
        return f"({' + '.join(self._by_sign(terms).values()) or 0.0})"

    def _direct(self) -> str:
        return " + ".join(self._names[m] for m, pair in self._steps.items() if not pair)

    def _lines_of_sums(self) -> list[str]:
        names, lines = self._names | {(): "1.0"}, []
        for new, pair in self._steps.items():
            value = " * ".join(names[m] for m in pair) or f"exp({exponent(self._form, new)})"
            lines.append(f"{names[new]} = {value}")
        for terms, name in self._sums.items():
            lines.append(f"{name} = {' + '.join(product(number(c), names[m]) for m, c in terms)}")
        return lines
