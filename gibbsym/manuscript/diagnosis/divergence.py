"""An integral that diverges, and is set equal to something finite."""

import itertools
from collections.abc import Iterator
from contextlib import suppress

import sympy as sp
from flint import acb

from gibbsym.manuscript.notation.reading_printer import name_math, reading
from gibbsym.manuscript.semantics.comparison import SidePair
from gibbsym.manuscript.semantics.instance import NO_VALUE, Instance
from gibbsym.manuscript.tactics.step import Outcome, StepResult

# The distances at which an end is looked at. They are irregular, so that a wave changes its sign.
_NEAR_AN_END = (1009, 30_011, 700_001, 20_000_003, 600_000_007, 10_000_000_019)
_ALMOST = 0.99


def divergence(comparison: SidePair) -> Outcome | None:
    """Return the evidence, if one side has a divergent factor and the other is a plain formula.

    Both must hold the same names, or one in the integrand might depend on the variable unseen.
    """
    if any(comparison.lone) or comparison.is_rearranged or _may_converge_elsewhere(comparison):
        return None
    for side, other in (comparison.sides, comparison.sides[::-1]):
        with suppress(*NO_VALUE):
            point = comparison.point(0)
            if other.has(sp.Integral, sp.Sum, sp.oo, -sp.oo) or not point.number(other).is_finite():
                continue
            for x, end in _divergent_ends(point, side):
                if not (point.record.is_formal or point.record.has_functions):
                    remark = f"the integral over ${name_math(x.name)}$ diverges at ${reading(end)}$"
                    uses = list(comparison.definitions.values())
                    return Outcome(
                        StepResult.WRONG, uses, [f"{remark}, and the other side is finite"]
                    )
    return None


def _may_converge_elsewhere(comparison: SidePair) -> bool:
    """Whether ∫xᵃ or ∫e^{(a − b)x} converges depends on values that we only draw at random."""
    everything = sp.Tuple(*comparison.expressions)
    has_power = any(not x.exp.is_number for x in everything.atoms(sp.Pow))
    return has_power or everything.has(sp.I) or any(x.has(sp.Add) for x in everything.atoms(sp.exp))


def _divergent_ends(point: Instance, expr: sp.Expr) -> Iterator[tuple[sp.Symbol, sp.Expr]]:
    """Yield the variable and the end of each divergent integral that is a factor, at any depth."""
    for factor in sp.Mul.make_args(expr):
        if isinstance(factor, sp.Integral):
            body, (x, *ends) = factor.args
            if body.has(sp.Integral):
                yield from _divergent_ends(point.where({x.name: acb(0.625)}), body)
            else:
                pairs = zip(ends, (1, -1), strict=True)
                yield from ((x, end) for end, way in pairs if _diverges(point, body, x, end, way))


def _diverges(point: Instance, body: sp.Expr, x: sp.Symbol, end: sp.Expr, inward: int) -> bool:
    """The integrand keeps its sign, and times the distance it does not fall."""
    weights = []
    for far in _NEAR_AN_END:
        distance = acb(far) if end.is_infinite else acb(1) / far
        place = -inward * distance if end.is_infinite else point.number(end) + inward * distance
        weights.append(point.where({x.name: place}).number(body) * distance)
    return all((b / a).real > _ALMOST for a, b in itertools.pairwise(weights))
