"""Code generation for an exponential form on arrays of points, with few calls of NumPy."""

from collections.abc import Callable, Collection, Sequence
from functools import cached_property
from itertools import takewhile
from typing import TypeAlias

import numpy as np

from gibbsym.aliases import Array
from gibbsym.symbolic.numeric.exponential.codegen import ExponentialCode, exponent
from gibbsym.symbolic.numeric.exponential.form import Monomial, Term, Terms, split
from gibbsym.symbolic.numeric.exponential.source import (
    compiled,
    indented,
    number,
    polynomial,
    product,
)

#: Below this many points, a call of NumPy costs more than copying the rows that it works on.
SHORT = 500
#: With no more exponentials than this, a table does not pay.
FEW_EXPONENTIALS = 2
#: Gathering rows pays from this many products on.
MANY_PRODUCTS = 5

_LIBRARY = {name: getattr(np, name) for name in ("exp", "log1p", "multiply", "empty", "full")}

#: Takes the number of points and the arguments. Returns the values, and where they are sure.
Sweep: TypeAlias = Callable[..., tuple[list[Array], Array]]
#: For each term: its exponential, the code of its other factors, and its coefficient.
_Row: TypeAlias = tuple[tuple[Monomial, str, str], ...]


class SweepCode(ExponentialCode):
    """Generates NumPy code that evaluates an exponential form on an array of points.

    The exponentials are the rows of a table, and all their sums are one matrix product. Arguments
    that are single numbers go into the matrix, so the work does not grow with their count.
    """

    def function(self, size: Callable[[Array], Array | float]) -> Sweep:
        """Return the compiled function, which gives the values and a mask of the accurate ones.

        `size` reduces moduli to their bound: one for all points, or one for each.
        """
        result = f"return [{', '.join(self.values)}], {' & '.join(self.tests)}"
        scope = _LIBRARY | self._variables.scope | self._arrays | {"size": size}
        arguments = ", ".join(["count", *self._variables.arguments])
        return compiled(arguments, [*self.lines, result], scope)

    @cached_property
    def _arrays(self) -> dict[str, Array]:
        return {}

    @cached_property
    def _rows(self) -> dict[_Row, str]:
        return {}

    def _outer(self) -> Collection[int]:
        return self._variables.swept

    def _row(self, terms: Sequence[Term], letters: str) -> str:
        parts = ((*split(monomial, self._form.exponents), c) for monomial, c in sorted(terms))
        row = tuple((w, polynomial({m: "1.0"}, letters), number(c)) for w, m, c in parts)
        if not any(exponential for exponential, _, _ in row):
            return _coefficient(row, ())  # which is the same at all points
        return self._rows.setdefault(row, f"s{len(self._rows)}")

    def _part(self, terms: Terms, is_divisor: bool) -> str:
        name = super()._part(terms, is_divisor)
        if all(i in self._form.plain and i not in self._outer() for m, _ in terms for i, _ in m):
            self._tail.append(f"{name} = full(count, {name})")  # all parts are to be arrays
        return name

    def _sum(self, terms: Sequence[Term]) -> str:
        return self._row(terms, "xy")

    def _moduli(self, terms: Sequence[Term]) -> str:
        return self._row([(monomial, abs(c)) for monomial, c in terms], "XY")

    def _direct(self) -> str:
        names = [self._names[monomial] for monomial, pair in self._steps.items() if not pair]
        if self._has_table and len(names) > 1:
            return f"size(table[1:{1 + len(names)}])"
        return " + ".join(f"size({name})" for name in names)

    def _lines_of_sums(self) -> list[str]:
        return self._with_table() if self._has_table else self._term_by_term()

    @cached_property
    def _has_table(self) -> bool:
        return len(self._steps) > FEW_EXPONENTIALS

    def _exp(self, exponential: Monomial, place: str) -> str:
        power = exponent(self._form, exponential, self._variables.swept)
        return f"{self._names[exponential]} = exp({power}, {place})"

    def _term_by_term(self) -> list[str]:
        names, lines = self._names | {(): "1.0"}, []
        for new, pair in self._steps.items():
            if pair:
                lines.append(f"{names[new]} = {names[pair[0]]} * {names[pair[1]]}")
            else:
                lines.append(self._exp(new, "empty(count)"))
        for row, name in self._rows.items():
            exponentials = dict.fromkeys(exponential for exponential, _, _ in row)
            terms = (product(_coefficient(row, m), names[m]) for m in exponentials)
            lines.append(f"{name} = {' + '.join(terms)}")
        return lines

    def _with_table(self) -> list[str]:
        places = {monomial: i for i, monomial in enumerate(self._names)}
        lines = [f"table = empty(({len(places)}, count))", "table[0].fill(1.0)"]
        products = []
        for new, pair in self._steps.items():
            if pair:
                products.append([places[monomial] for monomial in (new, *pair)])
            else:
                lines.append(self._exp(new, f"table[{places[new]}]"))
        singly, gathered = list(map(_product, products)), self._gathered(products)
        if len(gathered) < len(singly):
            lines += [f"if count < {SHORT}:", *indented(gathered), "else:", *indented(singly)]
        else:
            lines += singly
        lines.append(f"sums = {self._weights(places)}.dot(table)")
        return lines + [f"{name} = sums[{i}]" for i, name in enumerate(self._rows.values())]

    def _gathered(self, products: list[list[int]]) -> list[str]:
        """Return code that computes each group of independent products in one NumPy call."""
        groups: list[list[list[int]]] = []
        for rows in products:
            if not groups or max(rows[1:]) >= groups[-1][0][0]:
                groups.append([])
            groups[-1].append(rows)
        # The first groups are small. They are taken singly, which gives their rows names.
        small = list(takewhile(lambda group: len(group) < MANY_PRODUCTS, groups))
        lines = [_product(rows) for group in small for rows in group]
        for i, group in enumerate(groups[len(small) :]):
            new, *factors = np.transpose(group)
            self._arrays[f"PAIRS{i}"] = np.array(factors)
            lines.append(f"pairs = table.take(PAIRS{i}, 0)")
            lines.append(f"multiply(pairs[0], pairs[1], table[{new[0]}:{new[-1] + 1}])")
        return lines

    def _weights(self, places: dict[Monomial, int]) -> str:
        """Return the code of the coefficient matrix that turns the table's rows into the sums."""
        products = list(dict.fromkeys(text for row in self._rows for _, text, _ in row))
        shape = len(self._rows), len(places)
        matrix = np.zeros((*shape, len(products)))
        for i, row in enumerate(self._rows):
            for exponential, text, c in row:
                matrix[i, places[exponential], products.index(text)] = float(c)
        if products == ["1.0"]:
            self._arrays["MATRIX"] = matrix.reshape(shape)
            return "MATRIX"
        self._arrays["MATRIX"] = matrix.reshape(-1, len(products))
        return f"MATRIX.dot([{', '.join(products)}]).reshape{shape}"


def _coefficient(row: _Row, exponential: Monomial) -> str:
    terms = [product(c, text) for monomial, text, c in row if monomial == exponential]
    return terms[0] if len(terms) == 1 else f"({' + '.join(terms) or 0.0})"


def _product(rows: Sequence[int]) -> str:
    new, first, second = rows
    return f"w{new} = multiply(w{first}, w{second}, table[{new}])"
