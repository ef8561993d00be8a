"""Comparing a display of `gibbsym derive` with the model's formula in certified numbers.

This is for what the tactics cannot take: a formula that fills pages, a starred root of an equation,
and a sum over the roots of a polynomial.
"""

from collections.abc import Iterable

import sympy as sp

from gibbsym.errors import GibbsymError
from gibbsym.manuscript.against_model import name_of
from gibbsym.manuscript.notation.nodes import Total
from gibbsym.manuscript.notation.reading_printer import name_math
from gibbsym.manuscript.tactics.step import Outcome, StepResult
from gibbsym.symbolic.balls.enclosure import NO_VALUE, Enclosure
from gibbsym.symbolic.core.budget import GiveUp
from gibbsym.symbolic.core.precision import working_precision
from gibbsym.symbolic.core.traversal import nodes, substitute
from gibbsym.symbolic.domain import Domain
from gibbsym.symbolic.latex.write.starred import stars_in
from gibbsym.symbolic.root_sum import RootSumExp

POINTS, BITS = 4, 256
#: Balls agree only if they are narrower than this, relative to their size.
NARROW = 1e-30
_RESIDUE = r"\mathrm{Res}_"


class DerivedNumbers:
    """Evaluates displays at the same few points, so that each abbreviation is worked out once."""

    def __init__(self, domain: Domain) -> None:
        self._domain = domain
        self._points: dict[frozenset[sp.Symbol], list[Enclosure]] = {}
        self._sums: dict[Total, sp.Expr] = {}

    def outcome(self, value: sp.Expr, side: sp.Expr, marked: Iterable[sp.Expr]) -> Outcome | None:
        """Compare the model's value with a side, in which a star marks a root of these formulas."""
        meanings = {name_of(star): root for root, star in stars_in(marked).items()}
        own = sp.Tuple(value, *meanings.values()).free_symbols
        meanings |= {name_of(x): x for x in own}
        try:
            sums = (x for x in nodes([side], (Total,)) if isinstance(x, Total))
            side = substitute(side, {x: self._sum(x) for x in sums})
            if not {x.name for x in side.free_symbols} <= meanings.keys():
                return None
            side = substitute(side, {x: meanings[x.name] for x in side.free_symbols})
            with working_precision(BITS):
                return _compared(value, side, self._at(frozenset(own)))
        except (GiveUp, GibbsymError, sp.PolynomialError, *NO_VALUE):
            return None

    def _at(self, symbols: frozenset[sp.Symbol]) -> list[Enclosure]:
        if symbols not in self._points:
            points = self._domain.sample_points(sorted(symbols, key=str), POINTS)
            self._points[symbols] = list(map(Enclosure, points))
        return self._points[symbols]

    def _sum(self, total: Total) -> sp.Expr:
        if total not in self._sums:
            self._sums[total] = _root_sum(total)
        return self._sums[total]


def _root_sum(total: Total) -> sp.Expr:
    """Read Σ eˣ over the zeros of P, or Σ Res Q eˣ/Pⁿ, where P and Q have been written out."""
    body = total.args[0]
    if len(total.bound) == 2 and body == sp.exp(x := total.bound[0]):
        if str(total.args[1]).endswith("=0"):
            return RootSumExp.over_roots(_below_the_leading(total.bound[1], x))
        raise GiveUp("the sum does not run over zeros")
    factors = set(sp.Mul.make_args(body))
    signs = [f for f in factors if f.is_Symbol and f.name.startswith(_RESIDUE)]
    x = sp.Symbol(signs[0].name.removeprefix(_RESIDUE).strip("{}")) if len(signs) == 1 else None
    poles = [f for f in factors if f.is_Pow and f.exp.is_negative and f.exp.is_Integer and f.has(x)]
    if x is None or sp.exp(x) not in factors or len(poles) != 1:
        raise GiveUp("it is no sum of residues")
    top = sp.Mul(*factors - {*signs, *poles, sp.exp(x)})
    return RootSumExp(_coefficients(top, x), _below_the_leading(poles[0].base, x), -poles[0].exp)


def _coefficients(polynomial: sp.Expr, x: sp.Symbol) -> list[sp.Expr]:
    """Return them lowest first. Their own parts are left as they are, since they may be long."""
    parts = (part for part in nodes([polynomial]) if part.is_Add and x not in part.free_symbols)
    held = {part: sp.Dummy() for part in parts}
    listed = sp.Poly(polynomial.xreplace(held), x).all_coeffs()
    return [c.xreplace({name: part for part, name in held.items()}) for c in reversed(listed)]


def _below_the_leading(polynomial: sp.Expr, x: sp.Symbol) -> list[sp.Expr]:
    *lower, leading = _coefficients(polynomial, x)
    if leading != 1:
        raise GiveUp("the polynomial is not monic")
    return lower


def _compared(value: sp.Expr, side: sp.Expr, points: list[Enclosure]) -> Outcome | None:
    is_narrow = bool(points)
    for at in points:
        left, right = at(value), at(side)
        if left.is_finite() and right.is_finite() and not left.overlaps(right):
            place = {name_of(x): float(number) for x, number in at.point.items()}
            where = ", ".join(f"${name_math(name)} = {x:.4g}$" for name, x in place.items())
            remark = f"the sides are {float(left):.6g} and {float(right):.6g} at {where}"
            return Outcome(StepResult.WRONG, [], [remark], counterexample=place)
        is_narrow &= bool((left - right).rad() < NARROW * (1 + abs(left)))
    return Outcome(StepResult.SUPPORTED) if is_narrow else None
