"""The code of an exponential form for one point, in Python's own floats."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property
from typing import TypeAlias

import numpy as np

from gibbsym.aliases import Foreign
from gibbsym.symbolic.numeric.arrays import SCALARS
from gibbsym.symbolic.numeric.exponential.codegen import ExponentialCode, exponent
from gibbsym.symbolic.numeric.exponential.form import Term, Terms
from gibbsym.symbolic.numeric.exponential.source import attempt, compiled, indented, number, product

#: Gives the function for arguments of these types. None stands for any other call.
ByTypes: TypeAlias = Mapping[tuple[type, ...] | None, Callable[..., Foreign]]


class PointCode(ExponentialCode):
    """Positive and negative terms are added apart, so that a sum and its moduli share the work."""

    def function(self, is_list: bool, otherwise: ByTypes) -> Callable[..., Foreign]:
        """Return a function that hands on whatever is not one point, or is in doubt.

        It is what the user calls, for a further call would take a good share of its time.
        """
        names = self._variables.arguments
        results = ", ".join(f"float64({value})" for value in self.values)
        body = [
            *(f"{x} = float({x})" for x in names),
            *self.lines,
            f"if {' and '.join(self.tests)}:",
            f"    return [{results}]" if is_list else f"    return {results}",
        ]
        lines = [
            f"if named or len(arguments) != {len(names)}:",
            "    return otherwise[None](*arguments, **named)",
            f"[{', '.join(names)}] = arguments",
            f"if {' and '.join(f'type({x}) in SCALARS' for x in names) or True}:",
            *indented(attempt(body)),
            f"return otherwise[({''.join(f'type({x}), ' for x in names)})](*arguments)",
        ]
        library = {"exp": math.exp, "log1p": math.log1p, "float64": np.float64}
        scope = self._variables.scope | library | {"SCALARS": SCALARS, "otherwise": otherwise}
        return compiled("*arguments, **named", lines, scope)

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
