"""Choosing how to expand a call f(x), according to the limit of x as t → 0⁺.

At a regular point it has a Taylor series. At a singular point or at infinity it is replaced by a
formula from `dlmf.py`. A piecewise function is replaced by the branch that holds for small t.
"""

from dataclasses import dataclass
from typing import Protocol

import sympy as sp

from gibbsym.symbolic.balls.enclosure import Enclosed
from gibbsym.symbolic.calculus.proof_context import DependsOnSign, ProofContext
from gibbsym.symbolic.calculus.series.dlmf import expansion, landmarks
from gibbsym.symbolic.calculus.series.ring import Bounded
from gibbsym.symbolic.core.branches import BRANCHED, branch
from gibbsym.symbolic.core.budget import GiveUp
from gibbsym.symbolic.core.function_table import TABLE, FunctionFacts, lookup
from gibbsym.symbolic.core.traversal import (
    OPERATIONS,
    is_abstract,
)

_ENTIRE = (sp.sin, sp.cos, sp.sinh, sp.cosh)
#: Poles, and removable points, of these are plain to see in their definitions.
_QUOTIENTS = (sp.tan, sp.cot, sp.sec, sp.csc, sp.coth, sp.csch, sp.sinc, sp.binomial)


@dataclass(frozen=True)
class Lead:
    """The leading term as t → 0⁺: a constant `coefficient` times a positive function `scale`.

    `trend` is 1 if the scale tends to infinity, 0 if it is constant, and −1 if it tends to 0.
    """

    coefficient: sp.Expr
    scale: sp.Expr = sp.S.One
    trend: int = 0


class Small(Protocol):
    """The part of `gruntz.Asymptotics` that this module uses: limits and signs as t → 0⁺."""

    t: sp.Symbol
    work: ProofContext
    length: int

    def finite_limit(self, expr: sp.Expr, or_bounded: bool = False) -> sp.Expr | None:
        """Return the limit, or None if it may diverge."""

    def limit(self, expr: sp.Expr) -> sp.Expr:
        """Return the limit, which may be ±∞."""

    def lead(self, expr: sp.Expr) -> Lead:
        """Return the leading term."""

    def sign(self, expr: sp.Expr) -> int:
        """Return the sign that the expression has for all small enough t."""


def replacement(small: Small, expr: sp.Expr, moving: set[sp.Basic]) -> sp.Expr:
    """Rewrite a call in simpler functions, for small t, or return it if it has a Taylor series.

    `moving` is the set of subexpressions that depend on t.
    """
    if isinstance(expr, BRANCHED):
        return _branch(small, expr)
    if is_abstract(expr):
        if len(abstract_call(expr).args) != 1 or isinstance(expr, sp.Subs):
            raise GiveUp("there is no series for a function of several variables")
        if small.finite_limit(abstract_call(expr).args[0]) is None:
            raise GiveUp("nothing is known of an arbitrary function at infinity")
        return expr
    if isinstance(expr, (*OPERATIONS, Enclosed)):
        return small.work.approximate(expr, small.t, small.length)
    entry = lookup(expr)
    if entry is None:
        raise GiveUp(f"there is no series for {type(expr).__name__}")
    if entry.definition and (entry.is_alias or isinstance(expr, _QUOTIENTS)):
        return entry.definition(*expr.args)
    if not moving.isdisjoint(entry.parameters(expr)):
        raise GiveUp(f"there is no series in a parameter of {type(expr).__name__}")
    small.work.require_real(sp.Tuple(*entry.parameters(expr)))
    if isinstance(expr, sp.floor | sp.ceiling):
        return _whole_part(small, expr)
    x = entry.argument(expr)
    place = small.finite_limit(x, or_bounded=isinstance(expr, _ENTIRE))
    if place is None:
        return _at_infinity(small, expr, entry, x)
    return _at_finite(small, expr, entry, place)


def logarithm_of_factors(small: Small, logarithm: sp.Expr) -> sp.Expr:
    """Take exponentials and large factorials out of a logarithm, since they are positive.

    The expansion then need not know which of them grows the fastest.
    """
    taken, rest = sp.S.Zero, sp.S.One
    pending = [(factor, sp.S.One) for factor in sp.Mul.make_args(logarithm.args[0])]
    while pending:
        factor, power = pending.pop()
        if factor.is_Pow and factor.exp.is_Integer:
            pending.append((factor.base, power * factor.exp))
        elif isinstance(factor, sp.binomial | sp.factorial | sp.beta) and factor.has(small.t):
            gammas = TABLE[type(factor)].definition(*factor.args)  # type: ignore[misc]
            pending += [(part, power) for part in sp.Mul.make_args(gammas)]
        elif isinstance(factor, sp.exp) and factor.has(small.t):
            taken += power * factor.args[0]
        elif isinstance(factor, sp.gamma) and small.limit(factor.args[0]) is sp.oo:
            taken += power * sp.loggamma(factor.args[0], evaluate=False)
        else:
            rest *= factor**power
    return logarithm if taken == 0 else taken + sp.log(rest, evaluate=rest == 1)


def _branch(small: Small, expr: sp.Expr) -> sp.Expr:
    try:
        return branch(expr, small.sign)
    except DependsOnSign:
        if not isinstance(expr, sp.Abs):
            raise
    constant = small.lead(expr.args[0]).coefficient
    return expr.args[0] * constant / sp.Abs(constant)


def _whole_part(small: Small, expr: sp.Expr) -> sp.Expr:
    x, place = expr.args[0], small.finite_limit(expr.args[0])
    if place is None:
        return x + Bounded()
    if not place.is_Rational:
        raise GiveUp("a floor may jump there")
    outward = -1 if isinstance(expr, sp.floor) else 1
    crosses = place.is_Integer and small.sign(x - place) == outward
    return expr.func(place) + outward * int(crosses)


def _at_infinity(small: Small, expr: sp.Expr, entry: FunctionFacts, x: sp.Expr) -> sp.Expr:
    if isinstance(expr, sp.sin | sp.cos):
        return Bounded()
    if isinstance(expr, sp.cosh | sp.sinh | sp.tanh | sp.sech) and entry.definition:
        return entry.definition(x)
    place = small.limit(x)
    if place.is_finite or place not in entry.interval(expr):
        raise GiveUp(f"{type(expr).__name__} is not real near the point")
    return expansion(expr, place, small.length)


def _at_finite(small: Small, expr: sp.Expr, entry: FunctionFacts, place: sp.Expr) -> sp.Expr:
    low, high = entry.interval(expr)
    for landmark in landmarks(expr, place, small.work):
        if small.work.is_zero(place - landmark):
            inward = {low: 1, high: -1}.get(landmark, 0)
            if inward and small.sign(entry.argument(expr) - landmark) == -inward:
                raise GiveUp(f"{type(expr).__name__} is not real near the point")
            return expansion(expr, landmark, small.length)
        small.work.nonzero.append(place - landmark)
    ends = ((low, 1), (high, -1))
    small.work.require_positive(*(side * (place - end) for end, side in ends if end.is_finite))
    return expr


def abstract_call(expr: sp.Expr) -> sp.Expr:
    """Return the f(x) in a derivative of an arbitrary function."""
    return abstract_call(expr.expr) if isinstance(expr, sp.Derivative | sp.Subs) else expr
