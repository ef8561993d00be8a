"""A way to compute many exponentials with few calls of exp: most are products of two others."""

from collections.abc import Collection, Mapping
from functools import reduce
from operator import add
from typing import TypeAlias

from flint import fmpq

from gibbsym.symbolic.numeric.exponential.form import Monomial

#: An exponential is a product of at most so many that come from exp, for each adds its error.
MAX_FACTORS = 24
#: A call of exp, with its argument, costs about as much as so many products.
COST_OF_EXP = 5

#: The powers of the form's exponentials, in units of their common divisors.
_Powers: TypeAlias = tuple[int, ...]
#: Exponentials in their order, each with its two factors, or with none if it comes from exp.
_Steps: TypeAlias = dict[_Powers, tuple[_Powers, ...]]


def ladder(
    wanted: Collection[Monomial], weights: Collection[Monomial], rises: Mapping[int, bool]
) -> dict[Monomial, tuple[Monomial, ...]]:
    """Plan how to compute the `wanted` exponentials, mostly as products of earlier ones.

    The result maps each, in order, to its two factors, or to () if it needs a call of exp. The
    `weights`, which are known to be small, are the first choice for exp. `rises` says which of the
    form's exponentials are above 1. Then a small step such as e^{−|B|/T} can be added, if it pays,
    which leads from each member of a multiplet to the next.
    """
    variables = sorted({i for monomial in wanted for i, _ in monomial})
    units = [reduce(fmpq.gcd, (abs(dict(m).get(i, fmpq())) for m in wanted)) for i in variables]
    signs = [(1 if rises[i] else -1) if i in rises else 0 for i in variables]

    def packed(monomial: Monomial) -> _Powers:
        powers = dict(monomial)
        return tuple(int(powers.get(i, 0) / unit) for i, unit in zip(variables, units, strict=True))

    def unpacked(powers: _Powers) -> Monomial:
        return tuple(
            (i, n * unit) for i, n, unit in zip(variables, powers, units, strict=True) if n
        )

    def rank(monomial: Monomial) -> tuple[bool, int, int, _Powers]:
        powers = packed(monomial)
        height = sum(n * sign for n, sign in zip(powers, signs, strict=True))
        return monomial not in weights, -height, sum(map(abs, powers)), powers

    order = [packed(monomial) for monomial in sorted(wanted, key=rank)]
    steps = _steps(order)
    for place, sign in enumerate(signs):
        if sign:
            longer = [tuple(-sign * (i == place) for i in range(len(signs))), *order]
            if _cost(tried := _steps(longer)) < _cost(steps):
                order, steps = longer, tried
    depths: dict[_Powers, int] = {}
    for new, pair in steps.items():
        depths[new] = max((1 + depths[known] for known in pair), default=0)
    in_order = sorted(steps, key=depths.__getitem__)
    return {unpacked(new): tuple(map(unpacked, steps[new])) for new in in_order}


def _steps(order: list[_Powers]) -> _Steps:
    """Plan greedily: form any exponential that is a product of known ones, or else call exp."""
    left = dict.fromkeys(order)
    steps: _Steps = {}
    factors: dict[_Powers, int] = {}
    products: _Steps = {}  # those that are left, and within reach

    def count(pair: tuple[_Powers, ...]) -> int:
        return sum(factors[known] for known in pair)

    while left:
        new = next(iter(products or left))
        del left[new]
        steps[new] = products.pop(new, ())
        factors[new] = count(steps[new]) or 1
        for known in steps:
            reached, pair = tuple(map(add, new, known)), (known, new)
            if reached in left and count(pair) <= MAX_FACTORS:
                products[reached] = min(products.get(reached, pair), pair, key=count)
    return steps


def _cost(steps: _Steps) -> int:
    return sum(1 if pair else COST_OF_EXP for pair in steps.values())
