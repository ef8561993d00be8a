"""Choosing the numerical method for free particles: a finite system, a lattice or a spin ring."""

from collections.abc import Sequence

import numpy as np

from gibbsym.aliases import Array
from gibbsym.gibbs.numeric.family import Family
from gibbsym.gibbs.numeric.large.brillouin_zone import OverZone
from gibbsym.gibbs.numeric.large.modes import Modes
from gibbsym.gibbs.numeric.large.rings import Ring
from gibbsym.gibbs.spectrum.majorana import stripped
from gibbsym.gibbs.spectrum.quadratic_form import Quadratic
from gibbsym.gibbs.structure.symmetry import all_commute
from gibbsym.symbolic.operators.lattice import Window, places_of
from gibbsym.symbolic.operators.operator import Operator

MAX_JOINT = 4  # observables. More of them seldom commute, and are not tried.
_AT_REST = np.zeros((1, 0))  # a finite system has one momentum, with no components


def free_family(operators: Sequence[Operator], quadratic: Quadratic) -> Family:
    """Return the `Family` that evaluates quadratic observables in floats, by their normal modes."""
    if quadratic.is_ring:
        return Ring(operators, quadratic.fields)
    forms = [quadratic.fields.form(op) for op in operators]
    if isinstance(quadratic.fields.space, Window):
        return OverZone(forms)
    return Modes(forms, _AT_REST, len(operators) <= MAX_JOINT and all_commute(operators))


def free_mean(
    probe: Operator, operators: Sequence[Operator], quadratic: Quadratic, lam: Array
) -> Array:
    """Return ⟨probe⟩ by Wick's theorem, in the Gibbs states of quadratic operators at λ (k, n)."""
    fields = quadratic.fields
    if quadratic.is_ring:
        return Ring(operators, fields).expect(probe, fields, lam)
    forms = [fields.form(op) for op in operators]
    if not isinstance(fields.space, Window):
        return Modes(forms, _AT_REST, doubled=True).expect(probe, fields, lam)
    places = places_of(fields.space)
    words = (w for w in probe.terms if fields.is_bosonic or fields.degree(w) % 2 == 0)
    cells = [
        places[s].cell for word in words for s in stripped(fields.turned(word), fields.modes).sites
    ]
    span = int(np.ptp(cells, axis=0).max()) if cells else 0
    return OverZone(forms, doubled=True, reach=span // 2).expect(probe, fields, lam)
