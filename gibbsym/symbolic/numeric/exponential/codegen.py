"""Floating-point code for an exponential form, with a cheap test of its accuracy.

Sums of exponentials with positive coefficients lose no digits. What is left to test is how much
these sums cancel, and that nothing leaves the range of floats.

In the code, w<i> is an exponential, s<i> a sum of these, and p<i> a numerator or a divisor.
`variables.py` has the other names.
"""

import math
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Collection, Container, Mapping, Sequence

import sympy as sp
from flint import fmpq

from gibbsym.symbolic.numeric.exponential.error_bound import Bound
from gibbsym.symbolic.numeric.exponential.exp_products import ladder
from gibbsym.symbolic.numeric.exponential.form import (
    ONE,
    UNIT,
    ExponentialForm,
    Monomial,
    Ratio,
    Term,
    Terms,
    collected,
    split,
)
from gibbsym.symbolic.numeric.exponential.source import (
    LARGEST_COEFFICIENT,
    TOLERANCE,
    number,
    polynomial,
)
from gibbsym.symbolic.numeric.exponential.variables import Variables

#: No product of factors may pass the first. Underflow then cannot disturb what is above the second.
LARGEST, SMALLEST = 1e120, 1e-170


def exponent(form: ExponentialForm, monomial: Monomial, swept: Container[int] = ()) -> str:
    """Return the code of u, where exp(u) is the product of the exponentials in a monomial."""
    terms = {form.exponents[i]: number(n) for i, n in monomial if i in form.exponents}
    return polynomial(terms, last=swept)


class ExponentialCode(ABC):
    """The base of the generators of Python code for an exponential form, on a point or on arrays.

    Once the code in `lines` has run, the `values` are accurate wherever all the `tests` hold.
    `largest` gives the index of the term to factor out of each of the form's sums. `rises` says
    which exponentials are above 1, and `arrays` which symbols are given as arrays.
    """

    def __init__(
        self,
        form: ExponentialForm,
        symbols: Sequence[sp.Symbol],
        largest: Sequence[int],
        rises: Mapping[int, bool],
        arrays: Collection[sp.Symbol] = (),
    ) -> None:
        self._form = form
        shifted = form.around(largest)
        if arrays and shifted.remainders:  # in a sweep, more terms cost nothing
            shifted = form.linear_in_full(shifted)
        self._shifted = shifted
        self._ratios = shifted.ratios
        self._divisors = [terms for ratio in self._ratios for terms in ratio.bottom]
        self._most_divisors = max(ratio.bottom.total() for ratio in self._ratios)
        small = [*self._divisors, *shifted.excesses.values(), *shifted.remainders.values()]
        self._all = [*(ratio.top for ratio in self._ratios), *small]
        monomials = [*form.exponents.values(), *(m for terms in self._all for m, _ in terms)]
        self._variables = Variables(form, symbols, arrays, monomials)
        self._steps = ladder(self._exponentials(self._all), self._exponentials(small), rises)
        #: Each exponential, with those from exp of which it is the product.
        self._factors: dict[Monomial, list[Monomial]] = {(): []}
        for new, pair in self._steps.items():
            self._factors[new] = [m for known in pair for m in self._factors[known]] or [new]
        self._names = {monomial: f"w{i}" for i, monomial in enumerate(self._factors)}
        self._parts: dict[tuple[Terms, bool], str] = {}
        self.tests: list[str] = []
        #: The variables whose error is relative not to their own size, but to their X<i>.
        self._loose = {i for i, u in shifted.excesses.items() if not self._is_positive(u)}
        self._loose |= shifted.remainders.keys()
        self._tail = self._error()
        for i, u in shifted.excesses.items():
            self._logarithm(i, u)
        for i, terms in shifted.remainders.items():
            self._tail += [f"x{i} = {self._value(terms)}", f"X{i} = {self._modulus(terms)}"]
        self.values = [self._quotient(ratio) for ratio in self._ratios]
        self.lines = [*self._variables.lines, *self._variables.moduli, *self._lines_of_sums()]
        self.lines += self._tail

    @abstractmethod
    def _outer(self) -> Collection[int]:
        """Return the plain variables that are factored out of a sum of exponentials."""

    @abstractmethod
    def _sum(self, terms: Sequence[Term]) -> str:
        """Return the code of a sum of terms from which the `_outer` variables are factored out."""

    @abstractmethod
    def _moduli(self, terms: Sequence[Term]) -> str:
        """Return the code of the sum of the absolute values of such terms."""

    @abstractmethod
    def _direct(self) -> str:
        """Return the code of a bound on the exponentials that are computed directly by exp."""

    @abstractmethod
    def _lines_of_sums(self) -> list[str]:
        """Return the lines for the exponentials, and for the sums that were asked for."""

    def _exponentials(self, sums: Sequence[Terms]) -> set[Monomial]:
        return {split(m, self._form.exponents)[0] for terms in sums for m, _ in terms} - {()}

    def _logarithm(self, i: int, u: Terms) -> None:
        self._tail.append(f"X{i} = x{i} = log1p({self._value(u)})")
        if i in self._loose:  # the slope of the logarithm is 1/(1 + u)
            whole = self._part(collected([*ONE, *u]), is_divisor=True)
            self._tail.append(f"X{i} = abs(x{i}) + {self._modulus(u)} / abs({whole})")

    def _value(self, terms: Terms) -> str:
        return polynomial({m: self._sum(inner) for m, inner in self._by_outer(terms).items()})

    def _modulus(self, terms: Terms) -> str:
        """Return the code of the sum of the terms' moduli."""
        moduli = {m: self._moduli(inner) for m, inner in self._by_outer(terms).items()}
        return polynomial(moduli, "XY")

    def _by_outer(self, terms: Terms) -> dict[Monomial, list[Term]]:
        outer = {*self._outer(), *self._shifted.excesses, *self._shifted.remainders}
        groups = defaultdict(list)
        for monomial, c in terms:
            factor, inner = split(monomial, outer)
            groups[factor].append((inner, c))
        return groups

    def _quotient(self, ratio: Ratio) -> str:
        weights = map(self._weight, ratio.bottom.elements())
        number(math.prod(weights))  # which gives up if the divisors' product could overflow
        top = self._part(ratio.top, is_divisor=False)
        divisors = [self._part(terms, is_divisor=True) for terms in ratio.bottom.elements()]
        # The plus copies an array, which may be an argument or another result.
        return f"{top} / ({' * '.join(divisors)})" if divisors else f"+{top}"

    def _weight(self, terms: Terms) -> fmpq:
        """Return the sum of the coefficients' moduli, as if all were multiplied out."""
        remainders, total = self._shifted.remainders, fmpq()
        for monomial, c in terms:
            inner = ((remainders[i], int(n)) for i, n in split(monomial, remainders)[0])
            total += abs(c) * math.prod((1 + self._weight(rest)) ** n for rest, n in inner)
        return total

    def _part(self, terms: Terms, is_divisor: bool) -> str:
        """Emit a numerator or a divisor, with a test against cancellation, and return its name."""
        if (terms, is_divisor) in self._parts:
            return self._parts[terms, is_divisor]
        name = self._parts[terms, is_divisor] = f"p{len(self._parts)}"
        self._tail.append(f"{name} = {self._value(terms)}")
        if is_divisor and self._is_positive(terms):
            return name  # it is 1 + u, with u > 0
        # The product of all divisors must not underflow either.
        share = 1 / max(self._most_divisors, 1)
        least = (SMALLEST * LARGEST_COEFFICIENT) ** share if is_divisor else SMALLEST
        least *= float(number(max(self._weight(terms), UNIT)))
        if len(self._kinds(terms)) == 1 and not any(split(m, self._loose)[0] for m, _ in terms):
            threshold = f"{least!r} / (error < 1.0)"  # infinite if the error is too large
        else:
            threshold = f"error * {self._modulus(terms)} + {least!r}"
        self.tests.append(f"({threshold} < abs({name}))")
        return name

    def _kinds(self, terms: Terms) -> set[tuple[Monomial, bool]]:
        """Return the distinct pairs (non-exponential factor, sign) among the terms.

        If there is only one, the terms cannot cancel.
        """
        return {(split(monomial, self._form.exponents)[1], c > 0) for monomial, c in terms}

    def _is_positive(self, terms: Terms) -> bool:
        return self._kinds(terms) == {((), True)}

    def _error(self) -> list[str]:
        """Return the code of `error`, the rounding error of a term divided by the tolerance.

        A sum is accurate enough if error · Σ |terms| < |sum|.
        """
        bound = Bound(self._form, self._shifted, self._variables, self._factors)
        # If a product could pass LARGEST, the error becomes 1, which fails.
        largest = bound.largest_product(self._all, self._direct())
        overflow = f"{1 / LARGEST!r} * {largest}"
        lines = [f"error = {bound.relative_error(self._all, TOLERANCE)} + {overflow}"]
        # The relative errors of a numerator and its k divisors add up.
        if not (k := self._most_divisors):
            return lines
        if all(map(self._is_positive, self._divisors)):
            # These leave 1 − k·error to the numerator. This is above error / (1 − k·error), or 1.
            return [*lines, f"error = error * (1.0 + {k * (k + 1.0)} * error)"]
        return [*lines, f"error = error * {k + 1.0}"]
