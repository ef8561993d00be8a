"""ln Z and thermal means, order by order, from the level shift W.

W commutes with H₀, so Z = Z₀ ⟨exp(−βW)⟩₀ and ⟨A⟩ = ⟨exp(−βW) Ω⁻¹AΩ⟩₀/⟨exp(−βW)⟩₀. The occupations
of the levels stay symbols until the end, so that all that depends on them is a polynomial.
"""

import math
from functools import cached_property

import sympy as sp

from gibbsym.gibbs.closed.log_partition import logarithm as logarithm_of_product
from gibbsym.gibbs.perturbation.eigenbasis import collected, grouped
from gibbsym.gibbs.perturbation.power_series import logarithm, quotient
from gibbsym.gibbs.perturbation.transitions import Part, Series, Transitions, Words, scaled
from gibbsym.symbolic.algebra.compact.tidy import Tidier
from gibbsym.symbolic.algebra.rational_functions import Frac
from gibbsym.symbolic.core.stand_ins import StandIns


class ThermalSeries:
    """Means in the thermal state of H₀ + W, where each part of H₀ is independent."""

    def __init__(self, algebra: Transitions, shift: Series, beta: sp.Symbol, held: StandIns):
        self._algebra, self._shift, self._beta, self._held = algebra, shift, beta, held
        self._field, self._tidy = algebra.field, Tidier(algebra.field.domain)
        #: For each part, its ln Z and the share of each state. A mode has ⟨b†b⟩ in place of those.
        self._parts = [self._of_mode(x) if x.is_mode else self._of_levels(x) for x in algebra.parts]

    def _symbol(self, function: sp.Expr) -> Frac:
        sign = -1 if function.could_extract_minus_sign() else 1
        return self._field.convert(self._held.held(sign * function)) * sign

    def _of_mode(self, part: Part) -> tuple[sp.Expr, list[Frac]]:
        half = self._beta * self._field.express(part.energies[0]) / 2
        return half - sp.log(2 * sp.sinh(half)), [(self._symbol(sp.coth(half)) - 1) / 2]

    def _of_levels(self, part: Part) -> tuple[sp.Expr, list[Frac]]:
        field, size = self._field, len(part.energies)
        levels = grouped(zip(part.energies, range(size), strict=True), field)
        exponents = [-self._beta * field.express(energy) for energy, _ in levels]
        weights = [
            len(states) * sp.exp(x) for x, (_, states) in zip(exponents, levels, strict=True)
        ]
        total = self._tidy(sp.Add(*weights))
        if len(levels) == 1:
            shares = [field.lift(1) / size]
        elif [len(states) for _, states in levels] == [size / 2] * 2:
            half_gap = field.express((levels[1][0] - levels[0][0]) / 2)
            polarisation = self._symbol(sp.tanh(self._beta * half_gap))
            shares = [(1 + polarisation) / size, (1 - polarisation) / size]
        else:
            shares = [self._symbol(sp.exp(x)) * self._symbol(1 / total) for x in exponents]
        of_state = {i: p for p, (_, states) in zip(shares, levels, strict=True) for i in states}
        log_z = logarithm_of_product(total) - exponents[0]  # counted from the first level
        return log_z, [of_state[i] for i in range(size)]

    def _mean(self, operator: Words) -> Frac:
        """Return ⟨·⟩₀. Only diagonal words count, with ⟨(b†)ᵏbᵏ⟩ = k! ⟨b†b⟩ᵏ."""
        total = self._field.lift(0)
        for word, value in operator.items():
            if all(i == j for _, i, j in word):
                for part, i, _ in word:
                    shares = self._parts[part][1]
                    is_mode = self._algebra.parts[part].is_mode
                    value *= shares[0] ** i * math.factorial(i) if is_mode else shares[i]
                total += value
        return total

    @cached_property
    def _weight(self) -> Series:
        """exp(−βW), whose k-th power of W starts at the k-th order."""
        algebra, beta = self._algebra, self._field.convert(self._beta)
        terms: list[Series] = [[algebra.one] + [{} for _ in self._shift[1:]]]
        for k in range(1, len(self._shift)):
            step = [scaled(own, -beta / k) for own in self._shift]
            terms.append(algebra.series_product(terms[-1], step))
        by_order = zip(*terms, strict=True)
        return [collected(item for own in order for item in own.items()) for order in by_order]

    def log_partition(self, offset: Frac) -> list[sp.Expr]:
        """Return the coefficients of ln Z, given the energy from which the parts count theirs."""
        constant = sp.expand_mul(-self._beta * self._field.express(offset))
        free = sp.Add(constant, *(sp.expand_mul(log_z, deep=False) for log_z, _ in self._parts))
        return [free, *map(self._shown, logarithm(list(map(self._mean, self._weight)))[1:])]

    def mean(self, observable: Series) -> list[sp.Expr]:
        """Return the coefficients of ⟨A⟩, given Ω⁻¹AΩ."""
        top = map(self._mean, self._algebra.series_product(self._weight, observable))
        return list(map(self._shown, quotient(list(top), list(map(self._mean, self._weight)))))

    def _shown(self, value: Frac) -> sp.Expr:
        """Write a coefficient by powers of β, each of which has a short factor of its own."""
        field = self._field
        value, (beta,) = field.rationalised(value), field.used(field.convert(self._beta).num)
        terms = []
        for n, part in field.coefficients(value.num, beta).items():
            factor = self._held.restored(field.express(field.frac(part, value.den)))
            # Boltzmann weights over their sum may cancel, as tanh and coth do not.
            terms.append(self._beta**n * (self._tidy(factor) if factor.has(sp.exp) else factor))
        return sp.Add(*terms)
