"""Shorten a report's formulas by writing a symbol such as Z for the sum of Boltzmann factors.

That sum stands inside ln Z, and recurs as the denominator of its derivatives.
"""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import sympy as sp

from gibbsym.symbolic.algebra.compact.tidy import Tidier
from gibbsym.symbolic.core.traversal import BINDERS, entries_of, nodes, shortest, size, substitute

#: In operations. A shorter sum reads best written out, and a longer one is slow to compare.
_SHORTEST, _LONGEST = 8, 400

Form: TypeAlias = sp.Expr | sp.MatrixBase


class NamedSum(NamedTuple):
    """A sum of Boltzmann factors that is to be abbreviated by a symbol.

    `multiples` maps each subexpression that is a multiple of the sum to its ratio to the sum.
    """

    value: sp.Expr
    multiples: dict[sp.Expr, sp.Expr]
    is_whole: bool  # is it Z itself?

    def put(self, form: Form, symbol: sp.Symbol) -> Form:
        """Return a formula with the symbol in place of the sum."""
        if isinstance(form, sp.MatrixBase):
            return form.applyfunc(lambda entry: self.put(entry, symbol))
        values = {part: ratio * symbol for part, ratio in self.multiples.items()}
        for part, ratio in self.multiples.items():
            number, waves = ratio.as_independent(sp.exp, as_Add=False)
            exponent = sp.Add(*(wave.args[0] for wave in waves.atoms(sp.exp)))
            values[sp.log(part, evaluate=False)] = exponent + sp.log(number * symbol)
        named = substitute(form, values)
        products = [node for node in nodes([named]) if node.is_Mul and node.has(symbol)]
        named = named.xreplace({node: _one_exponential(node) for node in products})
        return shortest(sp.expand_mul(named, deep=False), named) if named.has(sp.log) else named


def named_sum(log_partition: sp.Expr, forms: Sequence[Form]) -> NamedSum | None:
    """Find the sum of Boltzmann factors in ln Z that the formulas `forms` divide by.

    Of its multiples, the commonest denominator is chosen. The result is None if there is no such
    sum, or if it is too short or too long to abbreviate.
    """
    logarithms = [term for term in sp.Add.make_args(log_partition) if isinstance(term, sp.log)]
    if len(logarithms) != 1:
        return None
    inside = logarithms[0].args[0]
    sums = [factor for factor in sp.Mul.make_args(inside) if factor.is_Add]
    if len(sums) != 1 or not _SHORTEST <= size(inside) <= _LONGEST or inside.has(*BINDERS):
        return None
    divisors = Counter(
        node.base
        for form in forms
        for node in nodes(entries_of(form))
        if node.is_Pow and node.exp.is_Integer and node.exp < 0 and node.base.is_Add
    )
    tidier, ratios = Tidier(), {}
    for part in dict.fromkeys([inside, *sums, *divisors]):
        if part.free_symbols == sums[0].free_symbols and size(part) <= _LONGEST:
            ratio = tidier.rewrite(part / inside)
            if ratio is not None and _is_weight(ratio):
                ratios[part] = ratio
    if not (candidates := [part for part in ratios if divisors[part]]):
        return None
    chosen = min(candidates, key=lambda part: (-divisors[part], size(part)))
    multiples = {part: _one_exponential(ratio / ratios[chosen]) for part, ratio in ratios.items()}
    return NamedSum(chosen, multiples, logarithms[0] == log_partition and chosen == inside)


def _one_exponential(product: sp.Expr) -> sp.Expr:
    factors = sp.Mul.make_args(product)
    exponents = [factor.args[0] for factor in factors if isinstance(factor, sp.exp)]
    if len(exponents) < 2:
        return product
    others = (factor for factor in factors if not isinstance(factor, sp.exp))
    return sp.Mul(sp.exp(sp.factor_terms(sp.expand_mul(sp.Add(*exponents)))), *others)


def _is_weight(ratio: sp.Expr) -> bool:
    """Return whether an expression is a product of positive rationals and exponentials."""
    factors = sp.Mul.make_args(ratio)
    return all(isinstance(f, sp.exp) or (f.is_Rational and f > 0) for f in factors)
