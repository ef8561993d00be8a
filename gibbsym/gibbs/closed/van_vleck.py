"""Van Vleck's formula for a susceptibility, by second-order perturbation theory in the field.

It needs the exact levels at one value of the field only, and not as functions of it.
"""

import sympy as sp

from gibbsym.gibbs.closed.energies import rough_value
from gibbsym.gibbs.closed.lehmann import Lehmann
from gibbsym.gibbs.spectrum.factors import split
from gibbsym.symbolic.algebra.compact.tidy import Tidier
from gibbsym.symbolic.core.traversal import shortest
from gibbsym.symbolic.operators.operator import Operator
from gibbsym.symbolic.operators.words import multiply


def susceptibility(expansion: list[Operator], beta: sp.Expr, tidy: Tidier) -> sp.Expr:
    """Return the susceptibility −∂²F/∂x² at x = 0, for `expansion` = [H, ∂H/∂x, ∂²H/∂x²] there."""
    total = sp.S.Zero
    for factor in split(expansion[0].space, expansion, None)[0]:
        own = dict(zip(factor.columns, factor.operators, strict=True))
        if own.keys() - {0}:
            energy, slope, curvature = (own.get(n, Operator(factor.space, {})) for n in range(3))
            total += _of_one_factor(energy, slope, curvature, beta, tidy)
    return total


def _of_one_factor(
    energy: Operator, slope: Operator, curvature: Operator, beta: sp.Expr, tidy: Tidier
) -> sp.Expr:
    """Return Van Vleck's susceptibility of one subsystem, given H and its first two derivatives.

    It is Σ (β E₁² − 2E₂) e^−βE / Z − β⟨E₁⟩², for levels that move as E + E₁x + E₂x².
    """
    lehmann, identity = Lehmann(energy), energy * 0 + 1
    counts = lehmann.spectrum.energies
    first, squares, second = (dict.fromkeys(counts, sp.S.Zero) for _ in range(3))
    for (e, _), share in lehmann.overlaps(slope, identity).items():
        first[e] += share
    for (e, _), share in lehmann.overlaps(curvature, identity).items():
        second[e] += share
    for (e, is_virtual), share in lehmann.second_order(slope).items():
        if is_virtual:
            second[e] += 2 * share
        else:
            squares[e] += share
    terms = {e: beta * tidy(squares[e]) - tidy(second[e]) for e in counts}

    def measured_from(origin: sp.Expr) -> sp.Expr:
        weights = {e: _boltzmann(beta, e - origin) for e in counts}
        z = sp.Add(*(count * weights[e] for e, count in counts.items()))
        mean = sp.Add(*(first[e] * weights[e] for e in counts)) / z
        top = sp.Add(*(terms[e] * weights[e] for e in counts))
        # The coefficients of a cubic's roots have only a huge denominator in common.
        ratio = top / z if top.has(sp.acos) else sp.factor_terms(top / z, clear=False)
        return ratio - beta * mean**2

    # As in textbooks, energies are measured from the lowest level, with every symbol taken as 1.
    lowest = min(counts, key=rough_value)
    form = measured_from(lowest)
    return form if form.has(sp.acos) else shortest(form, tidy(form))


def _boltzmann(beta: sp.Expr, gap: sp.Expr) -> sp.Expr:
    """Return exp(−β gap), in which a gap that is a number stays whole."""
    return sp.exp(-beta * gap if gap.is_number else multiply(-beta, gap))
