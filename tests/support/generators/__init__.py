"""Seeded cases that hold the public functions against plain NumPy or mpmath.

A family is a function of a seeded `Dice`. It builds one input, works out the answer without
gibbsym, and calls `agree`. The inputs lean to where shortcuts break: equal and zero couplings,
degenerate levels, extreme temperatures, and the ends of a domain. `runner.py` counts the outcomes.
"""

from generators import (  # noqa: F401
    bad_input,
    expressions,
    gaussian_states,
    inferences,
    lattices,
    manifolds,
    perturbations,
    phases,
    systems,
)
from generators.runner import FAMILIES, outcome

__all__ = ["FAMILIES", "outcome"]
