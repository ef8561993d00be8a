"""Generates code that bounds the rounding error and the size of an exponential form's terms."""

import sys
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import or_

from flint import fmpq

from gibbsym.symbolic.numeric.exponential.form import (
    ExponentialForm,
    Monomial,
    Shifted,
    Terms,
    split,
)
from gibbsym.symbolic.numeric.exponential.source import FUNCTION_ERROR, degree, polynomial
from gibbsym.symbolic.numeric.exponential.variables import Variables

#: Stands for the exponentials that come from exp, among the names of the variables' bounds.
_DIRECT = "w"


@dataclass(frozen=True)
class Bound:
    """Writes the code of bounds on the rounding error and the size of any term of a form.

    `factors` maps each exponential to the direct results of exp whose product it is.
    """

    form: ExponentialForm
    shifted: Shifted
    variables: Variables
    factors: Mapping[Monomial, Sequence[Monomial]]

    def relative_error(self, sums: Sequence[Terms], tolerance: float) -> str:
        """Return a bound on the error of any term and its addition, as a share of the tolerance.

        A factor rounds three times, by half an epsilon: as an input, an inverse and in its product.
        An exponential turns the absolute error of its exponent into a relative one, so the size of
        the exponent counts too.
        """
        exponents = self.form.exponents
        reach: dict[Monomial, fmpq] = defaultdict(fmpq)
        for factors in self.factors.values():
            for i, monomial in exponents.items():
                total = sum(abs(dict(factor).get(i, 0)) for factor in factors)
                reach[monomial] = max(reach[monomial], fmpq(total))
        parts = [split(monomial, exponents) for terms in sums for monomial, _ in terms]
        rests = [rest for _, rest in parts]
        factors_in_term = max(len(self.factors[w]) + degree(rest) for w, rest in parts)
        in_term = (1 + FUNCTION_ERROR) * (factors_in_term + 1) + max(map(len, sums))
        in_exponent = (3 * max(map(degree, reach)) + len(reach) + 1) / 2
        # A logarithm or a remainder has the error of its own sum.
        inner_sums = _highest(rests, {*self.shifted.excesses, *self.shifted.remainders})
        unit = sys.float_info.epsilon / tolerance * (1 + inner_sums)
        sizes = polynomial({m: repr(float(n)) for m, n in reach.items()}, self.variables.bounds)
        of_exponent = self._roundings(in_exponent, reach, unit)
        return f"{self._roundings(in_term, rests, unit)} + {of_exponent} * {sizes}"

    def _roundings(self, count: float, monomials: Iterable[Monomial], unit: float) -> str:
        """Return the code of the error from `count` roundings and from the computed variables."""
        doubts = self.variables.doubts
        power = _highest(monomials, doubts)
        computed = f" + {unit * power!r} * ({' + '.join(doubts.values())})" if power else ""
        return f"({unit * count!r}{computed})"

    def largest_product(self, sums: Sequence[Terms], direct: str) -> str:
        """Return the code of a bound on any product that is formed, to guard against overflow.

        `direct` is the code of a bound on the direct results of exp.
        """
        inner = [*self.form.exponents.values(), *self.variables.inside]
        powers = [self._powers(inner), *(self._powers(m for m, _ in terms) for terms in sums)]
        for ratio in self.shifted.ratios:
            divisors = (self._powers(m for m, _ in terms) for terms in ratio.bottom.elements())
            powers.append(sum(divisors, Counter()))
        by_power = defaultdict(list)
        for name, n in reduce(or_, powers).items():
            by_power[n].append(f"(1.0 + {direct if name == _DIRECT else name})")
        bases = {n: " * ".join(factors) for n, factors in by_power.items()}
        return " * ".join(f"({x}) ** {n}" if n > 1 else x for n, x in bases.items()) or "1.0"

    def _powers(self, monomials: Iterable[Monomial]) -> Counter[str]:
        """Return the highest power to which each bounded factor occurs. Logarithms are ignored."""
        highest = Counter[str]()
        for monomial in monomials:
            exponential, rest = split(monomial, self.form.exponents)
            plain, _ = split(rest, self.form.plain)
            powers = {f"{self.variables.bounds[n < 0]}{i}": abs(int(n)) for i, n in plain}
            own = Counter({_DIRECT: len(self.factors[exponential]), **powers})
            for i, n in split(rest, self.shifted.remainders)[0]:
                own = sum([self._powers(m for m, _ in self.shifted.remainders[i])] * int(n), own)
            highest |= own
        return highest


def _highest(monomials: Iterable[Monomial], variables: Container[int]) -> int:
    """Return the highest degree in these variables that any of the monomials has."""
    return max(degree(split(monomial, variables)[0]) for monomial in monomials)
