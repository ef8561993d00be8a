"""Random distributions with no symmetry, with their marginals and conditionals.

Outcomes are given as a dictionary from the place of each variable in the declaration to its value.
Those that are missing are summed or integrated out.
"""

import itertools
import math

from flint import acb

from gibbsym.manuscript.semantics import random_values

Labels = tuple[object, ...]
_COMPONENTS = range(2)  # of a mixture


def probability(
    outcomes: dict[int, int], sizes: list[int], parameters: list[acb], labels: Labels, skew: float
) -> acb:
    """Return the probability of some outcomes. A greater skew makes the weights more unequal."""
    found = whole = acb(0)
    for state in itertools.product(*map(range, sizes)):
        weight = random_values.function(parameters, state, *labels) ** skew
        whole += weight
        found += weight if all(state[place] == x for place, x in outcomes.items()) else 0
    return found / whole


def density(
    outcomes: dict[int, acb], half_lines: set[int], parameters: list[acb], labels: Labels
) -> acb:
    """Return a mixture of two products of Gaussians, or of gamma densities on a half line."""
    weights = [random_values.function(parameters, "weight", k, *labels) for k in _COMPONENTS]
    value = acb(0)
    for k, weight in enumerate(weights):
        factors = []
        for place, x in outcomes.items():
            a, b = (random_values.function(parameters, n, k, place, *labels) for n in range(2))
            if place in half_lines:
                order, rate = 4 + k, 1 + 2 * b + a  # so that it vanishes smoothly at 0
                factors.append(
                    rate * (rate * x) ** order * (-rate * x).exp() / math.factorial(order)
                )
            else:
                centre, width = 2 * a - k, 1 + b
                bell = (-(((x - centre) / width) ** 2) / 2).exp()
                factors.append(bell / (width * (2 * acb.pi()).sqrt()))
        value += math.prod(factors, start=weight)
    return value / sum(weights)
