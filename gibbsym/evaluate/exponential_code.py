"""Floating-point code for an exponential form, with a cheap test of its accuracy.

Most exponentials are products of two earlier ones. Their sums with positive coefficients lose no
digits, and for arrays are one matrix product. What is left to test is how much these sums cancel.

In the code, x<i> is a variable and y<i> its inverse, and X<i> and Y<i> are their moduli. w<i> is an
exponential, and s<i> a positive sum of these.
"""

import math
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import TypeAlias

import numpy as np
import sympy as sp
from flint import fmpq

from gibbsym.aliases import Foreign
from gibbsym.evaluate.exponential_form import ExponentialForm, Monomial, Term, Terms, merged
from gibbsym.evaluate.floats import CONSTANT_BITS, FloatCode
from gibbsym.evaluate.scopes import Scope
from gibbsym.exact.balls import NO_VALUE, to_float
from gibbsym.exact.budget import GiveUp

#: It gives a float and a bool for one point, and two arrays for many.
Compiled: TypeAlias = Callable[..., tuple[Foreign, Foreign]]

#: What is promised. The bound is for the worst case, and takes each rounding at twice its size.
TOLERANCE = 1e-9
#: No product of factors may pass the first. Underflow then cannot disturb what is above the second.
LARGEST, SMALLEST = 1e120, 1e-170
#: Nor may a coefficient, or its inverse, pass this.
LARGEST_COEFFICIENT = 1e60
#: An exponential is a product of at most so many that were computed directly.
MAX_FACTORS = 12


class ExponentialCode:
    """`function` gives the value and whether it is sure. `largest` gives the terms to take out."""

    def __init__(
        self, form: ExponentialForm, symbols: Sequence[sp.Symbol], largest: Sequence[int]
    ) -> None:
        self._form, self._symbols = form, symbols
        self._ratio, self._excesses = form.around(largest)
        self._all = [self._ratio.top, *self._ratio.bottom, *self._excesses.values()]
        #: Each exponential, with those of which it is the product.
        self._factors: dict[Monomial, list[Monomial]] = {(): []}
        self._steps: list[tuple[str, str]] = []
        self._sums: dict[Terms, str] = {}
        self._scope: Scope = {}
        self._others: FloatCode | None = None
        self._doubts: list[str] = []  # the relative errors of variables that are not simple
        self._used: list[tuple[int, bool]] = []  # each variable, and whether as its inverse
        self._head = self._variables()
        self._exponentials()
        self._tail = self._result()
        self.rows = len(self._factors) + len(self._sums)

    def function(self, kind: type) -> Compiled:
        """Return the code for Python's floats, or for arrays, which takes their length first."""
        if kind is float:
            return self._compiled(kind, [*self._one_by_one(), *self._tail])
        return self._compiled(kind, [*self._as_a_table(), *self._tail], "count")

    def largest(self) -> Callable[..., tuple[int, ...]]:
        """Return the code that finds the largest exponential of each sum at one point."""
        rows = ([self._exponent(self._split(m)[0]) for m, _ in terms] for terms in self._form.sums)
        lists = ", ".join(f"[{', '.join(row)}]" for row in rows)
        found = f"[row.index(max(row)) for row in [{lists}]]"
        return self._compiled(float, [f"return tuple({found})"])

    def _compiled(self, kind: type, lines: list[str], *first: str) -> Callable[..., tuple]:
        library = math if kind is float else np
        scope = self._scope | {"exp": library.exp, "log1p": library.log1p}
        scope["others"] = self._others and self._others.function(kind)
        arguments = ", ".join([*first, *map(self._argument, self._symbols)])
        # Built from fixed templates; no user text enters it.
        exec("\n    ".join([f"def run({arguments}):", *self._head, *lines]), scope)
        return scope["run"]

    def _argument(self, x: sp.Symbol) -> str:
        is_used = x in self._form.numbers
        return f"x{self._form.numbers[x]}" if is_used else f"a{self._symbols.index(x)}"

    def _variables(self) -> list[str]:
        """Return the lines that give each variable that is no exponential and no logarithm."""
        plain, lines = self._form.plain, []
        for i, expr in plain.items():
            if not expr.free_symbols:
                try:
                    self._scope[f"x{i}"] = float(to_float(expr, CONSTANT_BITS))
                except NO_VALUE:
                    raise GiveUp("a constant has no value") from None
        others = {i: expr for i, expr in plain.items() if expr.free_symbols and not expr.is_Symbol}
        if others:
            used = [x for x in self._symbols if any(expr.has(x) for expr in others.values())]
            self._others = FloatCode(used, list(others.values()))
            values, errors = (", ".join(f"{letter}{i}" for i in others) for letter in "xe")
            arguments = ", ".join(map(self._argument, used))
            lines.append(f"[{values}], [{errors}], _ = others({arguments})")
            self._doubts = [f"e{i} / abs(x{i})" for i in others]
        monomials = [*self._form.exponents.values(), *(m for t in self._all for m, _ in t)]
        self._used = sorted({(i, n < 0) for m in monomials for i, n in m if i in plain})
        return lines + [f"y{i} = 1 / x{i}" for i, is_inverse in self._used if is_inverse]

    def _split(self, monomial: Monomial) -> tuple[Monomial, Monomial]:
        """Return the exponentials of a monomial, and the rest."""
        exponential = tuple(pair for pair in monomial if pair[0] in self._form.exponents)
        return exponential, merged(monomial, exponential, -1)

    def _exponent(self, exponential: Monomial) -> str:
        terms = {self._form.exponents[i]: _number(n) for i, n in exponential}
        return _polynomial(terms) if terms else "0.0"

    def _exponentials(self) -> None:
        """Take the exponentials from the simplest up, each as a product where that is possible."""
        wanted = {self._split(m)[0] for terms in self._all for m, _ in terms} - {()}
        names: dict[Monomial, str] = {(): "w0"}
        for new in sorted(wanted, key=lambda m: (sum(abs(n) for _, n in m), m)):
            self._factors[new], step = [new], ("exp", self._exponent(new))
            for first in list(names)[1:]:
                second = merged(new, first, -1)
                if second in names:
                    factors = self._factors[first] + self._factors[second]
                    if len(factors) <= MAX_FACTORS:
                        self._factors[new], step = factors, (names[first], names[second])
                        break
            names[new] = f"w{len(names)}"
            self._steps.append(step)

    def _sum(self, terms: Iterable[tuple[Monomial, fmpq | int]]) -> str:
        return self._sums.setdefault(tuple(sorted(terms)), f"s{len(self._sums)}")

    def _signed(self, terms: Terms) -> tuple[str, str | None]:
        """Return the code of a sum, and that of its terms' moduli, unless nothing can cancel."""
        parts: dict[Monomial, dict[str, list[Term]]] = defaultdict(lambda: defaultdict(list))
        for monomial, c in terms:
            exponential, rest = self._split(monomial)
            parts[rest]["+" if c > 0 else "-"].append((exponential, abs(c)))
        values, moduli = {}, {}
        for rest, by_sign in parts.items():
            names = {sign: self._sum(by_sign[sign]) for sign in sorted(by_sign)}
            values[rest] = f"({' '.join(sign + name for sign, name in names.items()).lstrip('+')})"
            moduli[rest] = f"({' + '.join(names.values())})"
        is_safe = len(parts) == 1 and len(by_sign) == 1
        return _polynomial(values), None if is_safe else _polynomial(moduli, "XY")

    def _result(self) -> list[str]:
        """Return the lines that follow the positive sums."""
        lines = [f"X{i} = x{i} = log1p({self._sum(u)})" for i, u in self._excesses.items()]
        lines += [f"{'XY'[inverse]}{i} = abs({'xy'[inverse]}{i})" for i, inverse in self._used]
        lines.append(f"error = {self._relative_error()}")
        top, bottom = self._ratio.top, self._ratio.bottom
        weights = (sum(abs(c) for _, c in terms) for terms in bottom.elements())
        _number(math.prod(weights))  # which gives up if the divisors' product could overflow
        tests, divisors = [], []
        for i, terms in enumerate([top, *bottom]):
            value, moduli = self._signed(terms)
            lines.append(f"p{i} = {value}")
            divisors += [f"p{i}"] * (bottom[terms] if i else 0)
            if i and self._is_positive(terms):
                continue  # a divisor 1 + u, with u > 0, needs no test of its own
            # The relative errors of the quotient's parts add up, so they share the tolerance.
            count = 1 + bottom.total()
            if not moduli:
                weight = f"{count} * m{i}"
            elif all(map(self._is_positive, bottom)):
                weight = f"{moduli} + {count - 1} * m{i}"
            else:
                weight = f"{count} * {moduli}"
            least = (SMALLEST * LARGEST_COEFFICIENT) ** (1 / bottom.total()) if i else SMALLEST
            least *= max(1, *(abs(float(c)) for _, c in terms))
            lines.append(f"m{i} = abs(p{i})")
            tests.append(f"(error * ({weight}) + {least!r} < m{i})")
        quotient = f"p0 / ({' * '.join(divisors)})" if divisors else "p0"
        return [*lines, f"return {quotient}, {' & '.join(tests)}"]

    def _is_positive(self, terms: Terms) -> bool:
        return all(c > 0 and not self._split(monomial)[1] for monomial, c in terms)

    def _degree(self, terms: Terms) -> int:
        """Return the largest number of factors in a term, with those in its exponents."""
        splits = (self._split(monomial) for monomial, _ in terms)
        own = max(len(self._factors[e]) + _count(rest) for e, rest in splits)
        return max(own, *map(_count, self._form.exponents.values()), 1)

    def _relative_error(self) -> str:
        """Return a bound on the error of any term and its addition, as a share of the tolerance.

        Each step adds one rounding. An exponential also turns the absolute error of its exponent
        into a relative one, so the size of the exponents counts too.
        """
        reach: dict[Monomial, float] = defaultdict(float)
        for factors in self._factors.values():
            for i, monomial in self._form.exponents.items():
                total = sum(abs(float(dict(factor).get(i, 0))) for factor in factors)
                reach[monomial] = max(reach[monomial], total)
        degree = max(map(self._degree, self._all))
        in_exponent = max(map(_count, reach))
        logarithms = max(sum(int(n) for i, n in m if i in self._excesses) for m, _ in self._all[0])
        unit = sys.float_info.epsilon / TOLERANCE * (1 + logarithms)
        doubts = " + ".join(["2", *self._doubts])
        in_each = f"({unit * in_exponent!r} * ({doubts}) + {unit * (len(reach) + 1)!r})"
        parts = {m: [f"{in_each} * {size!r}"] for m, size in reach.items()}
        steps = f"{unit * degree!r} * ({doubts}) + {unit * (max(map(len, self._all)) + 4)!r}"
        parts.setdefault((), []).append(steps)
        # A factor so large that a product could pass LARGEST makes the error 1, which fails.
        degree = max(degree, sum(map(self._degree, self._ratio.bottom.elements())))
        share = LARGEST ** (-1 / degree)
        for i, is_inverse in self._used:
            parts.setdefault(((i, fmpq(-1 if is_inverse else 1)),), []).append(repr(share))
        direct = [m for m, factors in self._factors.items() if factors == [m]]
        weight = fmpq(*max(share, 2 / LARGEST_COEFFICIENT).as_integer_ratio())
        variables = _polynomial({m: f"({' + '.join(texts)})" for m, texts in parts.items()}, "XY")
        return f"{variables} + {self._sum((m, weight) for m in direct)}"

    def _one_by_one(self) -> list[str]:
        places = {monomial: i for i, monomial in enumerate(self._factors)}
        lines = []
        for i, (a, b) in enumerate(self._steps, 1):
            lines.append(f"w{i} = exp({b})" if a == "exp" else f"w{i} = {a} * {b}")
        for terms, name in self._sums.items():
            products = (_product(_number(c), f"w{places[m]}" if m else "1.0") for m, c in terms)
            lines.append(f"{name} = {' + '.join(products) or '0.0'}")
        return lines

    def _as_a_table(self) -> list[str]:
        rows = map(dict, self._sums)
        matrix = [[float(_number(row.get(m, 0))) for m in self._factors] for row in rows]
        self._scope |= {"MATRIX": np.array(matrix), "multiply": np.multiply, "empty": np.empty}
        names = ", ".join(f"w{i}" for i in range(len(self._factors)))
        lines = [f"[{names}] = table = empty(({len(self._factors)}, count))", "w0.fill(1)"]
        for i, (a, b) in enumerate(self._steps, 1):
            lines.append(f"exp({b}, w{i})" if a == "exp" else f"multiply({a}, {b}, w{i})")
        return [*lines, f"[{', '.join(self._sums.values())}] = MATRIX.dot(table)"]


def _count(monomial: Monomial) -> int:
    return sum(abs(int(n)) for _, n in monomial)


def _number(c: fmpq | int) -> str:
    if c and not 1 / LARGEST_COEFFICIENT < abs(float(c)) < LARGEST_COEFFICIENT:
        raise GiveUp("a coefficient is extreme")
    return repr(float(c))


def _product(*factors: str) -> str:
    return " * ".join(factor for factor in factors if factor != "1.0") or "1.0"


def _polynomial(terms: dict[Monomial, str], letters: str = "xy") -> str:
    """Return the code of Σ coefficient · monomial, by Horner's rule.

    The commonest variable is applied last, and an inverse for choice. That is mostly the one that
    is swept, as 1/T is, and so the others meet as single numbers.
    """
    counts = Counter((n < 0, i) for monomial in terms for i, n in monomial)
    if not counts:
        return terms[()]
    is_inverse, i = max(counts, key=lambda factor: (counts[factor], factor[0]))
    factor = ((i, fmpq(-1 if is_inverse else 1)),)
    holders = [m for m in terms if dict(m).get(i, 0) * factor[0][1] > 0]
    inner = _polynomial({merged(m, factor, -1): terms[m] for m in holders}, letters)
    product = _product(inner, f"{letters[is_inverse]}{i}")
    others = {m: c for m, c in terms.items() if m not in holders}
    return f"({_polynomial(others, letters)} + {product})" if others else product
