"""The form in which a thermodynamic quantity reads best, which is not always a single fraction."""

import sympy as sp

from gibbsym.gibbs.spectrum.pauli import connected
from gibbsym.symbolic.algebra.compact.tidy import CLEAR_GAIN, Tidier
from gibbsym.symbolic.core.traversal import nodes, size

#: A formula with more operations is read with names for its repeated parts.
LONG = 100


def each_times(total: sp.Expr, factor: sp.Expr) -> sp.Expr:
    """Multiply each term, so that those of independent subsystems can be tidied apart."""
    return sp.Add(*(term * factor for term in sp.Add.make_args(total)))


def short_form(expr: sp.Expr, variable: sp.Symbol, tidy: Tidier) -> sp.Expr:
    """Tidy a quantity, but keep independent modes as a sum, and Boltzmann weights whole."""
    found = tidy(expr)
    if len(parts := _independent_parts(expr, variable)) > 1:
        apart = sp.Add(*map(tidy, parts))
        found = found if CLEAR_GAIN * size(found) < size(apart) else apart
    is_torn = size(found) > LONG and _named_size(expr) < _named_size(found)
    return expr if is_torn else found


def _independent_parts(expr: sp.Expr, variable: sp.Symbol) -> list[sp.Expr]:
    """Split a sum into parts whose functions of the temperature have no argument in common."""
    numbers: dict[sp.Expr, int] = {}
    masks = {}
    for term in sp.Add.make_args(expr):
        calls = (x for x in nodes([term]) if x.is_Function and x.has(variable))
        masks[term] = sum({1 << numbers.setdefault(x.args[0], len(numbers)) for x in calls})
    groups = connected(mask for mask in masks.values() if mask)
    parts = [sp.Add(*(term for term, mask in masks.items() if mask & own)) for own in groups]
    return [*parts, expr - sp.Add(*parts)] if len(parts) > 1 else [expr]


def _named_size(expr: sp.Expr) -> int:
    """Count the operations, with each repeated part written once."""
    return sum(max(len(node.args) - 1, 1) for node in nodes([expr]) if node.args)
