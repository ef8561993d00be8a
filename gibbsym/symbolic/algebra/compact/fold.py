"""Rewriting a polynomial in exponentials with cosh and sinh, and collecting common factors.

A polynomial is held as `Terms`, which maps (exponent, atoms) to a rational coefficient. The
exponent has one whole number for each rate, and the atoms are the term's other factors.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache

import sympy as sp
from flint import fmpq

from gibbsym.symbolic.core.numbers import from_fmpq
from gibbsym.symbolic.core.traversal import size

# An exponent n stands for exp(n · rate/2), so that 1 + eˣ can be centred as 2 e^(x/2) cosh(x/2).
Exponent = tuple[int, ...]
Atoms = frozenset[tuple[sp.Expr, int]]
Terms = dict[tuple[Exponent, Atoms], fmpq]
Products = dict[Atoms, fmpq]

_cost = lru_cache(maxsize=4096)(size)


class Folder:
    """Writes polynomials in exp(r₁), exp(r₂), … with cosh and sinh, for fixed `rates` rᵢ."""

    def __init__(self, rates: Sequence[sp.Expr]) -> None:
        self.rates = rates
        self.wave = cache(self._wave)

    def _wave(self, function: type, exponent: Exponent) -> tuple[sp.Expr, int]:
        """Return exp, cosh or sinh of an exponent, and the sign taken out of an odd sinh."""
        parts = (
            sp.Rational(n, 2) * rate for n, rate in zip(exponent, self.rates, strict=True) if n
        )
        argument, sign = sp.Add(*parts), 1
        has_log = argument.has(sp.log)
        if argument.is_number or (has_log and function is sp.exp):
            return function(argument), 1
        factors = (set(sp.Mul.make_args(term.as_coeff_Mul()[1])) for term in argument.args)
        if argument.is_Add and not has_log and set.intersection(*factors):
            argument = sp.factor_terms(argument)  # as in (2j + 1)x/2
        if function is not sp.exp and argument.could_extract_minus_sign():
            argument, sign = -argument, -1 if function is sp.sinh else 1
        return function(argument, evaluate=False), sign

    def centre(self, terms: Terms) -> Exponent:
        """Return the exponent to factor out, so that what remains is even or odd in the rates.

        Its entry is 0 for a rate in which the polynomial has no such symmetry.
        """
        columns = list(zip(*(exponent for exponent, _ in terms), strict=True))
        middle = [(min(column) + max(column)) // 2 for column in columns]

        def symmetric(axes: Sequence[int]) -> bool:
            parity: dict[Atoms, fmpq] = {}  # each cofactor may have its own
            for (exponent, atoms), c in terms.items():
                image = tuple(2 * middle[i] - n if i in axes else n for i, n in enumerate(exponent))
                ratio = terms.get((image, atoms), 0) / c
                if ratio not in (1, -1) or parity.setdefault(atoms, ratio) != ratio:
                    return False
            return True

        if symmetric(range(len(middle))):
            return tuple(middle)
        return tuple(n if n and symmetric([i]) else 0 for i, n in enumerate(middle))

    def fold(self, terms: Terms, shift: Exponent | None = None) -> sp.Expr:
        """Return the polynomial divided by exp(shift), with eˣ ± e⁻ˣ written as cosh or sinh."""
        if shift:
            terms = {
                (tuple(n - m for n, m in zip(exponent, shift, strict=True)), atoms): c
                for (exponent, atoms), c in terms.items()
            }
        axes = [i for i in range(len(self.rates)) if any(exponent[i] for exponent, _ in terms)]
        for axis in sorted(axes, key=lambda i: -_cost(self.rates[i])):
            terms = self._pair(terms, [axis])
        if len(axes) > 1:
            terms = self._pair(terms, axes)
        products: Products = defaultdict(fmpq)
        for (exponent, atoms), c in terms.items():
            growth = [(self.wave(sp.exp, exponent)[0], 1)] if any(exponent) else []
            products[product_of([*atoms, *growth])] += c
        return collect({atoms: c for atoms, c in products.items() if c})

    def _pair(self, terms: Terms, axes: Sequence[int]) -> Terms:
        """Combine pairs of terms with opposite exponents in the rates `axes` into cosh or sinh."""
        paired: Terms = defaultdict(fmpq)
        for (exponent, atoms), c in terms.items():
            along = tuple(n if i in axes else 0 for i, n in enumerate(exponent))
            rest = tuple(n - m for n, m in zip(exponent, along, strict=True))
            image = tuple(n - m for n, m in zip(rest, along, strict=True))
            other = terms.get((image, atoms))
            if image == exponent or other not in (c, -c):
                paired[exponent, atoms] += c
            elif exponent > image:
                wave, sign = self.wave(sp.cosh if other == c else sp.sinh, along)
                paired[rest, product_of([*atoms, (wave, 1)])] += 2 * sign * c
        return {key: c for key, c in paired.items() if c}


def product_of(powers: Iterable[tuple[sp.Expr, int]]) -> Atoms:
    """Return a product as a set of (base, exponent) pairs, adding the exponents of equal bases."""
    exponents: dict[sp.Expr, int] = defaultdict(int)
    for base, exponent in powers:
        exponents[base] += exponent
    return frozenset(exponents.items())


def _product(coefficient: fmpq, atoms: Atoms) -> sp.Expr:
    return sp.Mul(from_fmpq(coefficient), *(atom**power for atom, power in atoms))


def collect(products: Products) -> sp.Expr:
    """Add up products, taking out the shared factors that save the most writing."""
    products = dict(products)
    sums: list[sp.Expr] = []
    while True:
        cofactors: dict[tuple[sp.Expr, int], Products] = defaultdict(dict)
        for atoms, c in products.items():
            for atom in atoms:
                cofactors[atom][atoms - {atom}] = c
        shared = [atom for atom, cofactor in cofactors.items() if len(cofactor) > 1]
        if not shared:
            return sp.Add(*sums, *(_product(c, atoms) for atoms, c in products.items()))
        saving = {a: (len(cofactors[a]) - 1) * (_cost(a[0]) + min(a[1], 2)) for a in shared}
        most = max(saving.values())
        best = min((a for a in shared if saving[a] == most), key=lambda a: (a[0].sort_key(), a[1]))
        inner = cofactors[best]
        # Every other multiple of the same cofactor joins in.
        first = next(iter(inner))
        outer: Products = {}
        for rest in [atoms - first for atoms in products if first <= atoms]:
            ratio = products.get(rest | first, 0) / inner[first]
            if ratio and all(
                not rest & atoms and products.get(rest | atoms) == ratio * c
                for atoms, c in inner.items()
            ):
                outer[rest] = ratio
                for atoms in inner:
                    del products[rest | atoms]
        common = content(list(inner.values()))
        left = collect({atoms: c * common for atoms, c in outer.items()})
        sums.append(left * collect({atoms: c / common for atoms, c in inner.items()}))


def content(coefficients: Sequence[fmpq]) -> fmpq:
    """Return the common factor whose removal leaves coprime integers, most of them positive."""
    common = abs(coefficients[0])
    for c in coefficients:
        common /= (c / common).q
    return -common if 2 * sum(c < 0 for c in coefficients) > len(coefficients) else common
